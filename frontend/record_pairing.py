"""Pair records, whose own ids are also fields that a model may have got wrong."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from ..engine.inputs.item_tables import id_columns, id_text
from ..engine.tasks.records.json_values import read_predicted_record, scored_value
from .examples import Examples
from .pairing import check_ids, check_lengths
from .positions import in_order_of_places

_KEY = re.compile(r"(?i:(.*[_ ])?id)|.*[a-z]I[dD]")


def pair_records(gold: Examples, predicted: Examples) -> tuple[Examples, Examples]:
    """Afterwards both sides have ids, or neither has and they are in the same order."""
    if gold.ids is None and predicted.ids is None:
        gold, predicted = _by_own_ids(gold, predicted)
    elif gold.ids is None:
        gold = _keyed_like(gold, predicted, is_gold=True)
    elif predicted.ids is None:
        predicted = _keyed_like(predicted, gold, is_gold=False)
    if gold.ids is not None and predicted.ids is not None:
        check_ids(gold, predicted)
        return gold, predicted
    check_lengths(gold, predicted)
    if _key_of(gold) is None:
        predicted = in_order_of_places(gold, predicted)
    return replace(gold, ids=None), replace(predicted, ids=None)


def record_fields(record: Any) -> dict[str, Any]:
    """A record's fields, also if it is a model's text. There are none if that does not parse."""
    if isinstance(record, str):
        record = read_predicted_record(record)
    return record if isinstance(record, dict) else {}


def scored_fields(side: Examples, position: int, other: Any = None) -> dict[str, Any]:
    """The fields that the metric will find in a row: in its chosen field, in prose or in a chat."""
    row = side.values[position]
    if side.record_field:
        row = record_fields(row).get(side.record_field)
    try:
        record = scored_value(read_predicted_record(row, other))
    except TypeError:  # which the metric will report
        return {}
    return record if isinstance(record, dict) else {}


def _own_ids(side: Examples, key: str) -> list[str | None]:
    values = (record_fields(record).get(key) for record in side.values)
    return [None if value is None else id_text(value) for value in values]


def _key_of(side: Examples) -> str | None:
    """The field that is named like an id, and tells all records apart."""
    names = list(map(str, record_fields(side.values[0])))
    for name in sorted(names, key=lambda name: name.lower() != "id"):
        if _KEY.fullmatch(name) or id_columns([name]):
            ids = _own_ids(side, name)
            if None not in ids and len(set(ids)) == len(ids):
                return name
    return None


def _by_own_ids(gold: Examples, predicted: Examples) -> tuple[Examples, Examples]:
    if not (key := _key_of(gold)):
        return gold, predicted
    known = _own_ids(gold, key)
    if (ids := _settled(predicted, key, known)) is None:
        return gold, predicted
    return replace(gold, ids=known), replace(predicted, ids=ids)


def _keyed_like(side: Examples, keyed: Examples, is_gold: bool) -> Examples:
    """Give bare records the ids that the other side has around its own, or as keys."""
    known = list(keyed.ids or ())
    key = _key_of(side) or "id"
    ids = _own_ids(side, key)
    if set(ids).isdisjoint(known):
        return side
    if not is_gold:
        ids = _settled(side, key, known) or known
    if None in ids or len(ids) != len(side):
        return side
    answers = list(filter(None, (scored_fields(keyed, n) for n in range(len(keyed)))))
    # One answer that adds an id does not decide how the other records are read.
    needed = len(answers) / 2 if is_gold else 0
    if sum(key in answer for answer in answers) > needed:
        return replace(side, ids=ids)
    # The other side shows that the id is not among the fields to extract.
    values = [
        {name: value for name, value in fields.items() if name != key} if fields else record
        for record, fields in zip(side.values, map(record_fields, side.values))
    ]
    return replace(side, values=values, ids=ids)


def _settled(predicted: Examples, key: str, known: list[str | None]) -> list[str | None] | None:
    """An id of the gold's for each prediction, or None if they pair by position."""
    own = _own_ids(predicted, key)
    counts, in_gold = Counter(own), set(known)
    fitting = {n: name for n, name in enumerate(own) if name in in_gold and counts[name] == 1}
    left = [n for n in range(len(own)) if n not in fitting]
    misplaced = [n for n, name in fitting.items() if n >= len(known) or known[n] != name]
    is_same_length, is_shuffled = len(own) == len(known), 2 * len(misplaced) > len(fitting)
    is_certain = key.lower() == "id" and not left
    if not fitting or len(own) > len(known):
        return None
    if is_same_length and not is_certain and not misplaced:
        return None
    # An answer with no fields scores the same against any record. So does the last one left.
    answered = [n for n in left if record_fields(predicted.values[n])]
    is_decided = not answered or (is_same_length and len(left) == 1 and is_shuffled)
    if not is_decided or (is_same_length and key.lower() != "id" and not is_shuffled):
        raise predicted.error(
            (answered or misplaced)[0],
            f"by their field {key!r}, the records are not in the gold's order, but a model may "
            'have got that field wrong. Put each inside {"id": ..., "record": ...} with the id '
            "of its gold, or with its line's number on both sides to pair them by position.",
        )
    taken = set(fitting.values())
    free = (name for name in known if name not in taken)
    return [fitting[n] if n in fitting else next(free) for n in range(len(own))]
