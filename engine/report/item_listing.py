"""The table under an example's text: each item's gold side beside its predicted side."""

import re
from collections import defaultdict
from typing import NamedTuple

from .differences import marked_differences, shortened
from .markup import Html, element, join
from .passages import Mark, Passage
from .shown_items import CLUSTER_SUBJECTS, SIGNS, ShownItem, ShownSide

_OPEN_ITEMS = 10
_LINK_ARROW = re.compile(" ([→↔]) ")


class _ItemGroup(NamedTuple):
    """Items that are shown together: the fields of a record's row, or else a single item."""

    items: list[ShownItem]
    rank: int
    row: str | None = None


def item_tables(items: list[ShownItem], passage: Passage | None) -> Html | None:
    """The errors first. What follows the first few items is folded away."""
    if not items:
        return None
    subjects = " or ".join(sorted({item.subject for item in items})).capitalize()
    header = element("tr", *(element("th", name) for name in (subjects, "Gold", "Predicted")))

    def table(groups: list[_ItemGroup]) -> Html:
        bodies = (_group_html(group, passage) for group in groups)
        return element("table", element("thead", header), *bodies, class_="sl-items")

    opened, folded, size = [], [], 0
    for group in sorted(_item_groups(items), key=lambda group: group.rank):
        (opened if size < _OPEN_ITEMS else folded).append(group)
        size += len(group.items)
    if not folded:
        return table(opened)
    rest = [item for group in folded for item in group.items]
    wrong = sum(item.state != "right" for item in rest)
    summary = element("summary", f"{len(rest)} more: {wrong} wrong, {len(rest) - wrong} right")
    return join([table(opened), element("details", summary, table(folded))])


def _item_groups(items: list[ShownItem]) -> list[_ItemGroup]:
    by_row = defaultdict(list)
    for item in items:
        by_row[item.row].append(item)
    alone = [_ItemGroup([item], item.rank()) for item in by_row.pop(None, [])]
    rows = [_ItemGroup(own, min(map(ShownItem.rank, own)), row) for row, own in by_row.items()]
    return alone + rows


def _group_html(group: _ItemGroup, passage: Passage | None) -> Html:
    lines = [_item_html(item, passage) for item in group.items]
    if group.row is None:
        return element("tbody", *lines)
    wrong = sum(item.state != "right" for item in group.items)
    verdict = f"{wrong} of {len(lines)} wrong" if wrong else "right"
    kinds = {item.kind for item in group.items}
    if kinds in ({"spurious"}, {"missed"}):
        verdict = f"all {kinds.pop()}"
    title = (group.row, element("span", verdict, class_="sl-verdict"))
    heading = element("tr", element("th", *title, colspan=3, scope="rowgroup"))
    return element("tbody", heading, *lines, class_="sl-row")


def _item_html(item: ShownItem, passage: Passage | None) -> Html:
    sign = f"{SIGNS[item.state]} {item.kind.replace('_', ' ')}"
    tag = element("span", sign, class_=f"sl-tag sl-{item.state}", title=item.meaning)
    cause = item.cause and element("span", item.cause, class_="sl-cause")
    gold, predicted = (side.text for side in item.sides)
    quotes = [gold, predicted]
    if item.subject != "cluster":  # whose text is a list of parts, and is short for each
        quotes = [text and shortened(text) for text in quotes]
    if gold and predicted and item.kind == "wrong_value":
        quotes = marked_differences(gold, predicted)
    cells = [_side_cell(item, side, quote, passage) for side, quote in zip(item.sides, quotes)]
    keys = [side.mention_key(mention) for side in item.sides for mention in side.mentions]
    if item.subject in CLUSTER_SUBJECTS and not keys and passage is not None:
        keys = [side.cluster_key() for side in item.sides if side.label]
    lights = {"data_lights": " ".join(keys), "tabindex": 0} if keys else {}
    return element("tr", element("td", tag, cause), *cells, **lights)


def _side_cell(
    item: ShownItem, side: ShownSide, quote: str | None, passage: Passage | None
) -> Html:
    if quote is None:  # the label is all that there is to say
        return element("td", side.label)
    label = side.label and element("span", side.label, class_="sl-name")
    if item.is_linking and len(parts := _LINK_ARROW.split(quote)) == 3:
        head, arrow, tail = parts  # a bare arrow would read as part of a formula
        quote = join([head, " ", element("span", arrow, class_="sl-arrow"), " ", tail])
    sentence = None
    if passage is not None and side.mentions and item.state != "right":
        marks = [Mark(*fragment, item.state) for mention in side.mentions for fragment in mention]
        sentence = element("span", passage.excerpt(marks), class_="sl-sentence")
    return element("td", label, element("span", quote, class_="sl-quote"), sentence)
