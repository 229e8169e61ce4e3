"""The `result` of one Label Studio annotation or prediction, as entities and relations."""

from collections import defaultdict
from typing import Any

from ...errors import shown
from .adapter import UNSCORED, Document, Unreadable
from .utf16 import utf16_to_characters

_UNLABELLED = ["(unlabelled)"]


def read_results(results: list[Any], text: str | None) -> Document:
    """A region is an entity for each of its labels, and likewise a relation."""
    entities: list[Document] = []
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
    settle_utf16(entities, text)
    document: Document = {"entities": entities}
    if links:
        document["relations"] = [r for link in links for r in _linked(link, regions, entities)]
    if others:
        document[UNSCORED] = others
    return document


def region_entities(value: Document) -> list[Document]:
    """The entities of one highlighted stretch of text."""
    start, end, text, score = value["start"], value["end"], value.get("text"), value.get("score")
    labels = value.get("labels") or _UNLABELLED
    return [
        {"start": start, "end": end, "label": label, "text": text, "score": score}
        for label in ([labels] if isinstance(labels, str) else labels)
    ]


def settle_utf16(entities: list[Document], text: str | None) -> None:
    """Older versions counted UTF-16 units. The spans' own text shows whether these do."""
    if not text or not (moved := utf16_to_characters(text)):
        return
    spans = [e for e in entities if type(e["start"]) is type(e["end"]) is int]
    as_given = sum(text[e["start"] : e["end"]] == e["text"] for e in spans)
    if sum(text[moved(e["start"]) : moved(e["end"])] == e["text"] for e in spans) > as_given:
        for entity in spans:
            entity["start"], entity["end"] = moved(entity["start"]), moved(entity["end"])


def _linked(link: Document, regions: dict[Any, list[int]], entities: list[Document]) -> list[Any]:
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


def _argument(region: Any, regions: dict[Any, list[int]], entities: list[Document]) -> Any:
    if region not in regions:
        raise Unreadable(
            f"a relation names the region {shown(region)}, which is no labelled span of this "
            "annotation. Delete the relation."
        )
    first, *others = regions[region]
    if not others:
        return first
    return {"start": entities[first]["start"], "end": entities[first]["end"]}
