"""List what became of each field of a record, with its row and the values as they were written."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...arrays import objects
from ...outcomes import OutcomeRows
from .match.fields import Comparison, Outcome
from .match.flattening import Draft
from .match.leaf_pairs import differing_leaves
from .match.nodes import EMPTY_NODE, Field, Node, path_label
from .reshaping import KeyPath

_ENCODER = json.JSONEncoder(ensure_ascii=False)


class FieldLine(NamedTuple):
    """One field. Lines sort by row, and within a row by label."""

    order: tuple[tuple[str, bool, int], ...]  # by list: its name, if gold lacks the row, where
    label: str
    kind: str
    predicted: str  # as JSON; empty if the side lacks the field
    gold: str
    cause: str | None = None

    def row(self) -> str:
        """Such as `items[2]`, by its place in gold, or `items[+2]` if only predicted."""
        steps = (f"{name}[{'+' * is_extra}{position}]" for name, is_extra, position in self.order)
        return "".join(steps).removeprefix(".")


def field_lines(comparison: Comparison, predicted: Draft, gold: Draft) -> list[FieldLine]:
    comparison.compare(predicted.node, gold.node, Outcome())  # it remembers how it paired
    return sorted(_lines_within(comparison, predicted, gold, "", ()))


def with_causes(lines: list[FieldLine], paths: set[KeyPath]) -> list[FieldLine]:
    """Point out the fields that lie below an object where the other side has a list."""
    stems = tuple("".join(f"{key}." for key in path) for path in paths)
    return [
        line._replace(cause="an object against a list; see single_as_list")
        if line.kind in ("spurious", "missed") and line.label.replace("[]", "").startswith(stems)
        else line
        for line in lines
    ]


def line_columns(lines: list[FieldLine]) -> OutcomeRows:
    """The lines as `explain` gives them. What a line lacks is None."""
    columns = {
        "kind": [line.kind for line in lines],
        "cause": [line.cause for line in lines],
        "row": [line.row() or None for line in lines],
        "predicted_label": [line.label if line.predicted else None for line in lines],
        "predicted_text": [line.predicted or None for line in lines],
        "gold_label": [line.label if line.gold else None for line in lines],
        "gold_text": [line.gold or None for line in lines],
    }
    return {name: objects(values) for name, values in columns.items()}


def _lines_within(
    comparison: Comparison, predicted: Draft, gold: Draft, path: str, order: tuple[Any, ...]
) -> Iterator[FieldLine]:
    ours, gold = predicted.node, _settled_draft(comparison, predicted.node, gold)
    theirs = gold.node
    shared = [("correct", field, field) for field in ours.fields & theirs.fields]
    for kind, our_field, their_field in shared + differing_leaves(ours.fields, theirs.fields):
        texts = _as_json(predicted, our_field), _as_json(gold, their_field)
        yield FieldLine(order, path_label((our_field or their_field)[0]), kind, *texts)
    pairs = [(child, child) for child in ours.children & theirs.children]
    if ours.children != theirs.children:
        pairs += comparison.paired_lists(ours.children, theirs.children).pairs
    for our_child, their_child in pairs:
        our_position, our_row = predicted.rows.get(our_child) or (0, _blank_draft())
        position, their_row = gold.rows.get(their_child) or (our_position, _blank_draft())
        inner_path = (our_child or their_child)[0]
        step = inner_path[len(path) : inner_path.rindex("[")], their_child is None, position
        yield from _lines_within(comparison, our_row, their_row, inner_path, (*order, step))


def _settled_draft(comparison: Comparison, predicted: Node, gold: Draft) -> Draft:
    """Gold with the alternatives that the comparison picked."""
    if not gold.choices:
        return gold
    settled = Draft()
    settled.node, picks = comparison.settled(predicted, gold.node)
    settled.values, settled.rows = dict(gold.values), dict(gold.rows)
    for path, pick in zip(sorted(gold.choices), picks):
        part = _settled_draft(comparison, predicted, gold.choices[path][pick])
        settled.values |= part.values
        settled.rows |= part.rows
    return settled


def _blank_draft() -> Draft:
    draft = Draft()
    draft.node = EMPTY_NODE
    return draft


def _as_json(draft: Draft, field: Field | None) -> str:
    return "" if field is None else _ENCODER.encode(draft.values[field])
