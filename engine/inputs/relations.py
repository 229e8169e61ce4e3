"""Check relations and read them into columns, finding the entity that each argument names."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from ..arrays import Array, filled, owners
from ..errors import shown
from ..tasks.documents.columns import IN_PLACE, NO_OFFSET, Relations
from .choices import choices_in, read_listed
from .items import ENTITY, RELATION, Items, row_items
from .mentions import MALFORMED, Listed, read_labels, read_scores
from .names import HEAD_PHRASE, HEAD_POINTER, RELATION_LABEL, TAIL_PHRASE, TAIL_POINTER
from .pointers import entity_ids, find_entities
from .reading import Reading
from .rows import Column, Fields, all_of, fill_gaps, plain

_ROLES = ("head", "tail")


def read_relations(
    items: Items, entities: Listed | None, reading: Reading
) -> tuple[Relations, Listed | None]:
    """Return the relations, and those of their arguments that are written in place."""
    pointers = _pointers(items)
    ids = entity_ids(entities.items) if pointers and entities else None
    if pointers and entities:
        targets = find_entities(pointers, items.counts, ids, entities)
    else:
        targets = filled(2 * items.size, IN_PLACE)

    in_place = None
    rows = (targets == IN_PLACE).nonzero()[0]
    if len(rows):
        in_place = _read_in_place(items, pointers, rows, _has_names(items, entities, ids), reading)
    known = reading.vocabularies.relation
    label = read_labels(items, items.fields.get(*RELATION_LABEL), known)
    if items.faults:
        label = label.copy()
        label[list(items.faults)] = known[MALFORMED]
    scores = read_scores(items, reading)
    return Relations(items.counts, targets.reshape(-1, 2), label, scores), in_place


def _pointers(items: Items) -> Column | None:
    """Beside a `subject`, a `source` says where a triple was found, and is no argument."""
    pointers = _both_arguments(items, HEAD_POINTER, TAIL_POINTER)
    if "target" not in items.fields.names:
        return pointers
    ends = _both_arguments(items, ["source"], ["target"]) or []
    phrases = _both_arguments(items, HEAD_PHRASE, TAIL_PHRASE) or repeat(None)
    return fill_gaps(
        pointers, [end if phrase is None else None for end, phrase in zip(ends, phrases)]
    )


def _both_arguments(items: Items, head: Sequence[str], tail: Sequence[str]) -> Column | None:
    """A column in which heads and tails alternate."""
    heads, tails = items.fields.get(*head), items.fields.get(*tail)
    if heads is None and tails is None:
        return None
    arguments: Column = [None] * (2 * items.size)
    if heads:
        arguments[0::2] = heads
    if tails:
        arguments[1::2] = tails
    return arguments


def _has_names(items: Items, entities: Listed | None, ids: Column | None) -> Array:
    """Mark the examples in which a string is an entity's id, and never a phrase."""
    marked = np.zeros(len(items.counts), bool)
    if entities:
        is_named = entities.mentions.start != NO_OFFSET
        if ids:
            is_named |= [name is not None for name in ids]
        marked[owners(entities.mentions.counts)[is_named]] = True
    if items.keys:
        marked[owners(items.counts)[[key is not None for key in items.keys]]] = True
    return marked


def _read_in_place(
    items: Items, pointers: Column | None, rows: Array, has_names: Array, reading: Reading
) -> Listed:
    """Read the arguments that name no entity as mentions. `rows` are theirs in `pointers`."""
    example = owners(2 * items.counts)[rows]
    counts = np.bincount(example, minlength=len(items.counts))
    phrases = _both_arguments(items, HEAD_PHRASE, TAIL_PHRASE)
    given = pointers or phrases
    may_be_text = pointers is None or (phrases is None and not has_names.any())
    if given and may_be_text and len(given) == len(rows) and all_of(given, str):
        arguments = Items(counts, given, Fields({"text"}, lambda name: given))
    else:
        blank = [None] * (2 * items.size)
        written = [
            _written(items, row, pointers or blank, phrases or blank, is_named, reading)
            for row, is_named in zip(rows.tolist(), has_names[example].tolist())
        ]
        arguments = row_items(counts, [*written], ENTITY)
        arguments.rows = written
        # A relation that cannot be read stands in for its own arguments, to be shown.
        faulty = (
            np.isin(rows // 2, list(items.faults)).nonzero()[0].tolist() if items.faults else []
        )
        for n, relation in zip(faulty, items.as_given((rows[faulty] // 2).tolist())):
            arguments.faults[n], written[n] = items.faults[int(rows[n]) // 2], relation
    listed = read_listed(arguments, reading, need_labels=False)
    for n, (problem, is_in_offsets) in listed.items.faults.items():
        items.reject(rows[n] // 2, f"in the {_ROLES[rows[n] % 2]}, {problem}", is_in_offsets)
    return listed


def _written(
    items: Items, row: int, pointers: Column, phrases: Column, has_names: bool, reading: Reading
) -> Any:
    """An argument that names no entity as a span, with a phrase as a span's text."""
    value = pointers[row]
    if type(value) is dict:
        return value
    if value is None:
        is_text = isinstance(pointers[row ^ 1], str) and not has_names
        if choices_in(phrases[row]) is not None:
            return {"text": phrases[row]}
        return {"text": _phrase(items, row, phrases, is_text, reading)}
    value = plain(value)
    if isinstance(value, (list, tuple)) and len(value) in (2, 3):
        return value if len(value) == 3 else (*value, "")
    if isinstance(value, (Mapping, set, frozenset)):
        return value
    is_number = type(value) in (int, float) and isinstance(pointers[row ^ 1], str)  # such as a year
    if not (isinstance(value, str) or is_number) or has_names:
        items.reject(
            row // 2,
            f"the {_ROLES[row % 2]} {shown(value)} points at no entity. Use an entity's id "
            "if the entities have ids, otherwise its index, or write the span in place.",
        )
    return {"text": value}


def _phrase(items: Items, row: int, phrases: Column, is_text: bool, reading: Reading) -> str:
    value = plain(phrases[row])
    if value is None:
        # One empty argument makes a wrong answer, and a well-formed one.
        if not (reading.predicted and (is_text or phrases[row ^ 1] is not None)):
            items.reject(row // 2, f"the {_ROLES[row % 2]} is missing. {RELATION.cure}")
        return ""
    if isinstance(value, (Mapping, list, tuple)):
        items.reject(row // 2, f"{shown(value)} is not text. Write spans under 'head' and 'tail'.")
    return str(value)
