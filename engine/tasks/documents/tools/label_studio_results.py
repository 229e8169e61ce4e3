"""The `result` of one Label Studio annotation or prediction, as entities and relations."""

import re
from collections import defaultdict
from typing import Any

from ....errors import Unreadable, shown
from ....reading.findings import Found
from ..links.linked_labels import UNLABELLED
from ..read.document import Document, Mention, Note, noted, surface
from ..read.recounting import decoding, fitting
from .layout import Row

_UNLABELLED = [UNLABELLED]


def read_results(results: list[Any], notes: list[Note]) -> Row:
    """A region is an entity for each of its labels, and likewise a relation."""
    entities: list[Row] = []
    regions: dict[Any, list[int]] = defaultdict(list)  # by id: the positions of its entities
    links, targets, others = [], set(), []
    for result in results:
        kind = result.get("type")
        if kind == "labels":
            value = result["value"]
            targets.add(result.get("to_name"))
            for entity in region_entities(value):
                if result.get("score") is not None:
                    entity["score"] = result["score"]
                regions[result.get("id")].append(len(entities))
                entities.append(entity)
        elif kind == "relation":
            links.append(result)
        elif kind is None or kind.endswith("labels"):
            raise Unreadable(
                f"it has a result of the type {shown(kind)}. Only spans of plain text are read, "
                "which have the type 'labels'."
            )
        else:
            others.append(kind)
    if len(targets - {None}) > 1:
        names = " and ".join(sorted(map(repr, targets - {None})))
        raise Unreadable(f"its spans lie in several texts, {names}. Make a task of each.")
    document: Row = {"entities": entities}
    if links:
        document["relations"] = [r for link in links for r in _linked(link, regions, entities)]
    notes += [noted(Found.OTHER_TASK, kind) for kind in others]
    return document


def region_entities(value: Row) -> list[Row]:
    """The entities of one highlighted stretch of text."""
    start, end, text, score = value["start"], value["end"], value.get("text"), value.get("score")
    labels = value.get("labels") or _UNLABELLED
    return [
        {"start": start, "end": end, "label": label, "text": text, "score": score}
        for label in ([labels] if isinstance(labels, str) else labels)
    ]


def settle_regions(document: Document, gold: Document | None, stated_unit: str | None) -> None:
    """Older versions counted UTF-16 units. The spans' own text shows whether these do."""
    text = document.text or (gold and gold.text)
    if any("\\n" in own for *_, own, _ in document.entities if isinstance(own, str)):
        document.change_spans(lambda mention: _with_line_ends(mention, text))
    if stated_unit or not text or not (moved := decoding(text, "utf-16")):
        return
    if fitting(document, text, moved) > fitting(document, text, None):
        document.move_spans(moved)


def _with_line_ends(mention: Mention, text: str | None) -> Mention:
    """The editor writes each line end in a span's text as a backslash and an n."""
    start, end, label, score, own, pieces = mention
    if isinstance(own, str) and len(own) > end - start:  # so no LaTeX command such as \nu is meant
        found = surface(text, start, end)
        is_same = found and re.sub(r"[\n\r]", r"\\n", found) == own
        own = found if is_same else own.replace("\\n", "\n")
    return start, end, label, score, own, pieces


def _linked(link: Row, regions: dict[Any, list[int]], entities: list[Row]) -> list[Any]:
    first, second = (_argument(link[end], regions, entities) for end in ("from_id", "to_id"))
    ways = {
        "right": [(first, second)],
        "left": [(second, first)],
        "bi": [(first, second), (second, first)],
    }
    if (direction := link.get("direction") or "right") not in ways:
        raise Unreadable(f"a relation's direction is {shown(direction)}, not right, left or bi.")
    return [
        {"head": head, "tail": tail, "label": label, "score": link.get("score")}
        for head, tail in ways[direction]
        for label in link.get("labels") or _UNLABELLED
    ]


def _argument(region: Any, regions: dict[Any, list[int]], entities: list[Row]) -> Any:
    if region not in regions:
        raise Unreadable(
            f"a relation names the region {shown(region)}, which is no labelled span of this "
            "annotation. Delete the relation."
        )
    first, *others = regions[region]
    if not others:
        return first
    return {"start": entities[first]["start"], "end": entities[first]["end"]}
