"""Check relations and read them into columns, finding the entity that each argument names."""

from collections.abc import Hashable, Mapping
from itertools import repeat
from typing import Any

import numpy as np

from ..arrays import Array, encode, filled, first_rows, integers, mask, owners
from ..errors import InputError, shown
from .columns import IN_PLACE, NO_OFFSET, Mentions, Relations
from .items import ENTITY, RELATION, Column, Items, all_of, fill_gaps, has_gaps, plain, row_reader
from .mentions import MAX_OFFSET, Reading, read_labels, read_mentions, read_scores

POINTERS = (("head", "arg0"), ("tail", "arg1"))
PHRASES = (("subject", "sub"), ("object", "obj"))
RELATION_LABEL = ("label", "type", "predicate", "relation", "rel")
_SCALARS = (int, str, float, np.generic)
_ROLES = ("head", "tail")


def read_relations(
    items: Items, entity_items: Items | None, entities: Mentions | None, reading: Reading
) -> tuple[Relations, Mentions | None]:
    """Return the relations, and those of their arguments that are written in place."""
    pointers = _both_arguments(items, POINTERS)  # head and tail alternate in argument columns
    ids = _ids(entity_items) if pointers and entity_items else None
    if pointers and entity_items and entities:
        targets = _find(pointers, items.counts, ids, entity_items, entities)
    else:
        targets = filled(2 * items.size, IN_PLACE)

    in_place = None
    rows = (targets == IN_PLACE).nonzero()[0]
    labels = items.field(*RELATION_LABEL)
    if len(rows):
        example = owners(2 * items.counts)[rows]
        named = np.zeros(len(items.counts), bool)
        if entities:  # where entities have ids or offsets, a string is an id and never a phrase
            has_id = [name is not None for name in ids] if ids else False
            named[owners(entities.counts)[(entities.start != NO_OFFSET) | has_id]] = True
        in_place = _read_in_place(items, pointers, rows, example, named, reading)
        if reading.predicted and labels and not pointers and not all(labels):
            labels = fill_gaps(labels, [""] * items.size)  # an empty predicate is a wrong answer
    label = read_labels(items, labels, reading.vocabularies.relation)
    scores = read_scores(items, reading)
    return Relations(items.counts, targets.reshape(-1, 2), label, scores), in_place


def _both_arguments(items: Items, names: tuple[tuple[str, ...], ...]) -> Column | None:
    heads, tails = items.field(*names[0]), items.field(*names[1])
    if heads is None and tails is None:
        return None
    arguments: Column = [None] * (2 * items.size)
    if heads:
        arguments[0::2] = heads
    if tails:
        arguments[1::2] = tails
    return arguments


def _ids(entities: Items) -> Column | None:
    keys = entities.keys
    return keys if keys and not has_gaps(keys) else fill_gaps(keys, entities.field("id"))


def _find(
    pointers: Column, counts: Array, ids: Column | None, items: Items, entities: Mentions
) -> Array:
    """Return the index in its example of the entity that each pointer names, or IN_PLACE."""
    given = ids + pointers if ids else pointers
    try:
        codes, names = encode(given)
    except TypeError:  # spans in place, or ids that are lists
        codes, names = encode([None if type(name) is dict else _hashable(name) for name in given])
    wanted = codes[len(given) - len(pointers) :]
    counts = 2 * counts

    def by_index() -> Array:
        index = integers(list(map(_index, names)))[wanted]
        return np.where(index < entities.counts.repeat(counts), index, IN_PLACE)

    if not ids:
        return by_index()
    # An entity's key is its example and its id.
    examples = np.arange(len(counts)) * len(names)
    keys = examples.repeat(entities.counts) + codes[: len(ids)]
    rows = keys.argsort(kind="stable")
    unnamed = next((code for code, name in enumerate(names) if name is None), None)
    if unnamed is not None:
        rows = rows[codes[rows] != unnamed]
        if not len(rows):
            return by_index()
    keys, wanted_keys = keys[rows], examples.repeat(counts) + wanted
    if np.count_nonzero(keys[1:] == keys[:-1]):
        rows = _settle_repeated_ids(keys, rows, ids, items, entities)
    found = keys.searchsorted(wanted_keys)
    targets = rows.take(found, mode="clip") - first_rows(entities.counts).repeat(counts)
    targets[keys.take(found, mode="clip") != wanted_keys] = IN_PLACE
    if unnamed is None:
        return targets
    has_ids = mask(len(counts), owners(entities.counts)[rows])
    return np.where(has_ids.repeat(counts), targets, by_index())


def _hashable(value: Any) -> Any:
    if type(value) is not list and type(value) is not tuple:
        value = plain(value)
    if isinstance(value, (list, tuple)):
        return tuple(value) if all(map(isinstance, value, repeat(_SCALARS))) else repr(list(value))
    return value if isinstance(value, Hashable) else None


def _index(name: Any) -> int:
    if type(name) not in (int, str, tuple):
        name = plain(name)
    is_index = type(name) in (int, float) and 0 <= name <= MAX_OFFSET and name % 1 == 0
    return int(name) if is_index else IN_PLACE


def _settle_repeated_ids(
    keys: Array, rows: Array, ids: Column, items: Items, entities: Mentions
) -> Array:
    """Only exact repeats may share an id, which then names the one with the highest score."""
    repeats = (keys[1:] == keys[:-1]).nonzero()[0]
    first, second = rows[repeats], rows[repeats + 1]
    text = entities.texts()
    differ = (entities.start[first] == NO_OFFSET) & (text[first] != text[second])
    for column in (entities.start, entities.end, entities.label):
        differ |= column[first] != column[second]
    if differ.any():
        row = int(second[differ.argmax()])
        problem = f"the id {shown(ids[row])} also names another entity. Give each its own id."
        raise items.error(row, problem)
    return rows[np.lexsort([-entities.score[rows], keys])]


def _written(
    items: Items,
    pointers: Column | None,
    phrases: Column | None,
    rows: Array,
    named: Array,
    reading: Reading,
) -> Column:
    """Return the arguments that name no entity as spans, with a phrase as a span's text."""
    blank = [None] * (2 * items.size)
    pointers, phrases = pointers or blank, phrases or blank
    written = []
    for row, has_names in zip(rows.tolist(), named.tolist()):
        value = pointers[row]
        if type(value) is dict or (type(value) is str and not has_names and items.keys is None):
            pass
        elif value is None:
            is_text = isinstance(pointers[row ^ 1], str) and not has_names
            value = _phrase(items, row, phrases, is_text, reading)
        elif isinstance(value := plain(value), (list, tuple)) and len(value) in (2, 3):
            value = value if len(value) == 3 else (*value, "")
        elif not isinstance(value, Mapping) and (type(value) is not str or has_names or items.keys):
            raise items.error(
                row // 2,
                f"the {_ROLES[row % 2]} {shown(value)} points at no entity. Use an entity's id "
                "if the entities have ids, otherwise its index, or write the span in place.",
            )
        written.append({"text": value} if type(value) is str else value)
    return written


def _phrase(items: Items, row: int, phrases: Column, is_text: bool, reading: Reading) -> str:
    value = plain(phrases[row])
    if value is None:
        if reading.predicted and (is_text or phrases[row ^ 1] is not None):
            return ""  # an empty argument is a wrong answer
        raise items.error(row // 2, f"the {_ROLES[row % 2]} is missing. {RELATION.cure}")
    if isinstance(value, Mapping) or (isinstance(value, (list, tuple)) and not reading.predicted):
        problem = f"{shown(value)} is not text. Write spans under 'head' and 'tail'."
        raise items.error(row // 2, problem)
    return str(value)


def _read_in_place(
    items: Items,
    pointers: Column | None,
    rows: Array,
    example: Array,
    named: Array,
    reading: Reading,
) -> Mentions:
    def error(row: int, problem: str) -> InputError:
        return items.error(rows[row] // 2, f"in the {_ROLES[rows[row] % 2]}, {problem}")

    phrases = _both_arguments(items, PHRASES)
    given = pointers or phrases
    may_be_text = pointers is None or (phrases is None and items.keys is None and not named.any())
    if given and may_be_text and len(given) == len(rows) and all_of(given, str):
        read = {"text": given}.get
    else:
        written = _written(items, pointers, phrases, rows, named[example], reading)
        read = row_reader(written, ENTITY, error)
    counts = np.bincount(example, minlength=len(items.counts))
    return read_mentions(Items(counts, len(rows), read, error), reading, need_labels=False)
