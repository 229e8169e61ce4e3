"""Check the value of an option. Each function takes its name and value, and returns it clean."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from types import NoneType
from typing import Any

from .errors import Unreadable, shown
from .reading.values import plain
from .tasks.documents.tools.vertex_sets import facts_of, is_docred
from .tasks.records.schemas import read_schema
from .texts import canonical

type Check = Callable[[str, Any], Any]


def checked_labels(name: str, value: object) -> tuple[str, ...]:
    labels = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    if not all(isinstance(item, (str, Integral)) and not isinstance(item, bool) for item in labels):
        raise ValueError(f'{name} must be a list of labels, such as ["Direct"], not {value!r}.')
    return tuple(sorted(set(map(str, labels))))


def checked_label_names(name: str, value: object) -> tuple[str, ...]:
    names = value
    if isinstance(value, Mapping):  # id2label, whose keys are strings once saved as JSON
        names = [value.get(index, value.get(str(index))) for index in range(len(value))]
    elif isinstance(value, Iterable) and not isinstance(value, (str, set, frozenset)):
        names = list(value)
    if not isinstance(names, list) or not names or not all(isinstance(n, str) for n in names):
        raise ValueError(f'{name} must list the labels by id, such as ["O", "B-PER", "I-PER"].')
    return tuple(map(str, names))


def checked_number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def checked_beta(name: str, value: object) -> float:
    if not 0 < (beta := checked_number(name, value)) <= 1000:
        raise ValueError(f"{name} must be above 0 and at most 1,000, such as 2, not {value!r}.")
    return beta


def checked_flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def checked_choice(choices: Sequence[str], name: str, value: object) -> object:
    value = getattr(value, "__name__", value)  # seqeval's users pass its scheme classes
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
    return value


def checked_function(name: str, value: object) -> object:
    if not callable(value):
        raise ValueError(f"{name} must be a function such as str.lower, not {value!r}.")
    return value


def checked_schema(name: str, value: Any) -> object:
    return read_schema(value)


def checked_label_map(name: str, value: object) -> tuple[tuple[str, str | None], ...]:
    if not isinstance(value, Mapping) or not all(
        isinstance(label, (str, Integral, NoneType)) for pair in value.items() for label in pair
    ):
        raise ValueError(f'{name} must be a dict such as {{"person": "PER"}}, not {value!r}.')
    renamed = {canonical(str(old)): new if new is None else str(new) for old, new in value.items()}
    return tuple(sorted(renamed.items()))


def checked_facts(name: str, value: object) -> tuple[tuple[str, str, str], ...]:
    cure = "Give DocRED's training documents, or a list of [head, tail, relation]."
    if not isinstance(value, Iterable) or isinstance(value, (str, bytes, Mapping)):
        raise ValueError(f"{name} cannot be {shown(value)}. {cure}")
    facts = set()
    for position, item in enumerate(map(plain, value)):
        is_triple = isinstance(item, (list, tuple)) and len(item) == 3
        if is_triple and isinstance(item[0], str) and isinstance(item[1], str):
            facts.add((item[0], item[1], str(item[2])))
        elif not is_docred(item):
            raise ValueError(f"{name}, item {position}: cannot read {shown(item)}. {cure}")
        else:
            try:
                facts.update(facts_of(item))
            except Unreadable as problem:
                raise ValueError(f"{name}, item {position}: {problem}") from None
    return tuple(sorted(facts))
