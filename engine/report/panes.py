"""An example's text twice, side by side: with gold's marks, and with the prediction's."""

from .markup import Html, element, join, note
from .passages import Mark, Passage, Stretch
from .shown_items import SIGNS, ShownItem, ShownSide

_MAX_TEXT = 8000


def text_panes(passage: Passage, items: list[ShownItem]) -> tuple[Html, list[ShownItem]]:
    """The marked text, and the items that still need a row of their own."""
    placed = [item for item in items if item.stretches()]
    size = len(passage.text)
    focus = min(placed, key=ShownItem.rank).stretches()[0][0] if placed else 0
    start = max(0, min(focus - _MAX_TEXT // 4, size - _MAX_TEXT))
    shown = (start, min(size, start + _MAX_TEXT))

    def text(marks: list[Mark]) -> Html:
        before, after = "… " * (shown[0] > 0), " …" * (shown[1] < size)
        return element("p", before, passage.marked(shown, marks), after, class_="sl-text")

    cut = None
    if size > _MAX_TEXT:
        cut = note(
            f"Characters {shown[0]:,} to {shown[1]:,} of {size:,} are shown. "
            "Errors elsewhere are listed below."
        )
    if not placed:
        return join([text([]), cut]), items
    listed = [item for item in items if _needs_row(item, shown)]
    is_lit = any(
        item.is_linking or item.subject == "cluster" or item.stretches() for item in listed
    )
    panes = [
        element("div", element("h5", title), text(_side_marks(placed, side, is_lit)))
        for side, title in enumerate(("Gold", "Predicted"))
    ]
    both = element("div", *panes, class_="sl-panes sl-pinned" if is_lit else "sl-panes")
    return join([both, cut]), listed


def _needs_row(item: ShownItem, shown: Stretch) -> bool:
    """An entity that the text shows needs one only if a filter asks for it."""
    stretches = item.stretches()
    if item.is_linking or item.row or item.is_sought or not stretches:
        return True
    is_outside = any(start < shown[0] or end > shown[1] for start, end in stretches)
    return is_outside and item.state != "right"


def _side_marks(items: list[ShownItem], position: int, is_lit: bool) -> list[Mark]:
    """`position` is that of the side in `ShownItem.sides`."""
    marks: list[Mark] = []
    marked = set()
    # Relations come last, as an argument gets a mark of its own only if it is no entity.
    for item in sorted(items, key=lambda item: item.is_linking):
        side = item.sides[position]
        for mention in side.mentions:
            key = side.mention_key(mention)
            if not item.is_linking:
                marks += _mention_marks(item, side, mention, key if is_lit else None)
            elif key not in marked:
                marks += [Mark(*fragment, "plain", keys=key) for fragment in mention]
            marked.add(key)
    return marks


def _mention_marks(
    item: ShownItem, side: ShownSide, mention: list[Stretch], keys: str | None
) -> list[Mark]:
    tag, lights = f"{SIGNS[item.state]} {side.label}", None
    if item.subject == "mention":
        clusters = [either.cluster_key() for either in item.sides if either.label]
        keys, lights = " ".join([side.mention_key(mention), *clusters]), side.cluster_key()
    if len(mention) == 1:
        return [Mark(*mention[0], item.state, tag, keys, lights)]
    whole = side.mention_key(mention)
    return [
        Mark(*fragment, item.state, f"{tag} {n} of {len(mention)}", keys or whole, lights or whole)
        for n, fragment in enumerate(mention, 1)
    ]
