"""Take items whose values need no converting or mending, as is usual, a column at a time.

Each function takes the items of one example or of many. It never refuses: it returns None for
anything else, and the items are then read one by one.
"""

from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from operator import getitem
from types import NoneType
from typing import Any

import numpy as np

from ....reading.values import all_of, joined
from ..links.linked_labels import linked_label
from .item_plans import ABSENT, ItemPlan, ItemPlans

PHRASE_NAMES = ("subject", "sub", "object", "obj")  # which are text, and never name an entity
_USUAL_OFFSET = 10**9  # Python compares small integers faster. Larger ones are read one by one
_NO_NAMES: frozenset[Any] = frozenset()

type ItemColumns = list[list[Any]]  # a list for each part of a `Mention` or a `Relation`
type RowsById = Mapping[Any, int]


def values_under(items: list[Any], key: Any) -> list[Any]:
    if key is ABSENT:
        return [None] * len(items)
    try:
        return [item[key] for item in items]
    except KeyError:
        return [item.get(key) for item in items]


def _parts(
    items: list[Any], plans: ItemPlans, size: int
) -> tuple[ItemColumns, ItemPlan | None] | None:
    """The first `size` roles of dicts that have one key for each, or the parts of triples."""
    if type(items[0]) is dict:
        try:
            plan = plans[_NO_NAMES.union(*items)]
            columns = [values_under(items, key) for key in plan.keys[:size]]
        except AttributeError, TypeError:  # an item of another kind
            return None
        return (columns, plan) if plan.is_plain else None
    if plans.positions or not (all_of(items, tuple) or all_of(items, list)):
        return None
    if set(map(len, items)) != {3}:
        return None
    flat = joined(items)
    absent = [[None] * len(items) for _ in range(size - 3)]
    return [flat[0::3], flat[1::3], flat[2::3], *absent], None


def mention_columns(
    items: list[Any], plans: ItemPlans, is_inclusive: bool, needs_label: bool = True
) -> tuple[ItemColumns, ItemPlan | None] | None:
    """All of the mentions have offsets, or all have only a text."""
    if (found := _parts(items, plans, 5)) is None:
        return None
    (starts, ends, labels, scores, texts), plan = found
    if plan and (link := plan.key_of["link"]) is not ABSENT:
        try:
            labels = [linked_label(label, item[link]) for label, item in zip(labels, items)]
        except KeyError, TypeError:
            return None
    if not needs_label and all_of(labels, NoneType):
        labels = [""] * len(labels)
    if starts[0] is None:
        for start, end, label, text in zip(starts, ends, labels, texts):
            if not (start is end is None and type(label) is type(text) is str):
                return None
        return [starts, ends, labels, scores, texts, [None] * len(items)], plan
    if type(starts[0]) is np.int64 and all_of(starts, np.int64) and all_of(ends, np.int64):
        starts, ends = list(map(int, starts)), list(map(int, ends))
    if is_inclusive:
        ends = [end + 1 if type(end) is int else end for end in ends]
    for start, end, label in zip(starts, ends, labels):
        if type(start) is not int or type(end) is not int or type(label) is not str:
            return None
        if start < 0 or end <= start or end > _USUAL_OFFSET:
            return None
    return [starts, ends, labels, scores, texts, [None] * len(items)], plan


def relation_columns(
    items: list[Any], plans: ItemPlans
) -> tuple[ItemColumns, ItemPlan | None, bool] | None:
    """The arguments are yet to be checked. The last value says that they can only be phrases."""
    if (found := _parts(items, plans, 4)) is None:
        return None
    columns, plan = found
    if plan is None:
        columns[1], columns[2] = columns[2], columns[1]  # a triple has its label in the middle
        are_phrases = True
    elif (are_phrases := plan.keys[0] in PHRASE_NAMES) != (plan.keys[1] in PHRASE_NAMES):
        return None
    return (columns, plan, are_phrases) if all_of(columns[2], str) else None


def entity_rows(
    arguments: list[Any], counts: Sequence[int], targets: Sequence[RowsById] | Sequence[int]
) -> list[int] | None:
    """The entity that each argument names, where `counts` says how many each example has.

    `targets` has each example's rows by id or, where arguments are indexes, its number of entities.
    """
    own: Any = (
        repeat(targets[0])
        if len(counts) == 1
        else chain.from_iterable(map(repeat, targets, counts))
    )
    if type(targets[0]) is int:
        for argument, size in zip(arguments, own):
            if type(argument) is not int or argument < 0 or argument >= size:
                return None
        return arguments
    try:
        return list(map(getitem, own, arguments))
    except KeyError, TypeError:
        return None


def says_more(plan: ItemPlan | None) -> bool:
    """Whether the names of a mention's keys say what its offsets count, or who wrote its text."""
    return plan is not None and (counts_characters(plan) or has_pipeline_words(plan))


def counts_characters(plan: ItemPlan) -> bool:
    return plan.keys[0] == "start_char" or plan.keys[2] == "entity_group"


def has_pipeline_words(plan: ItemPlan) -> bool:
    return plan.keys[4] == "word"
