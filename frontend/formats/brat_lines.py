"""The lines of one brat .ann file, as a document."""

import re
from collections.abc import Iterable
from itertools import combinations
from typing import Any

from ...engine.errors import FileError, shown

_ENTITY = re.compile(r"(T\S*)\s+([^\t]+?) (\d+)[ \t](\d+)((?: ?; ?\d+ \d+)*)(?:[\t ](.*))?")
_RELATION = re.compile(r"R\S*\s+(\S+)\s+(\S+):(\S+)\s+(\S+):(\S+)\s*(?:\t.*)?")
_EVENT = re.compile(r"(E\S*)\s+\S+:(\S+)(?:\s.*)?")
_EQUIVALENCE = re.compile(r"\*\S*\s+(\S+)((?: +\S+){2,})\s*")
_REMARK = re.compile(r"([AMN])\S*\t.*")
_ROLES = (("arg1", "arg2"), ("source", "target"), ("from", "to"), ("head", "tail"))
_REMARK_KINDS = {"A": "attributes", "M": "attributes", "N": "normalizations"}


def brat_document(name: str, content: str) -> dict[str, Any]:
    """`name` is the file's, for errors."""
    entities, relations, symmetric, unscored = [], [], [], set()
    triggers: dict[str, str] = {}  # by the event's id
    # Not splitlines: a span's text may hold a form feed or another of Unicode's separators.
    for number, line in enumerate(content.split("\n"), 1):
        if found := _ENTITY.fullmatch(line):
            entities.append(_entity(*found.groups()))
        elif found := _RELATION.fullmatch(line):
            label, first_role, head, second_role, tail = found.groups()
            roles = first_role.lower(), second_role.lower()
            relations.append((head, tail, label, roles))
        elif found := _EQUIVALENCE.fullmatch(line):
            symmetric.append(found[1])
            pairs = combinations(found[2].split(), 2)
            relations += [(head, tail, found[1], ()) for head, tail in pairs]
        elif found := _EVENT.fullmatch(line):
            triggers[found[1]] = found[2]
            unscored.add("events")
        elif found := _REMARK.fullmatch(line):
            unscored.add(_REMARK_KINDS[found[1]])
        elif line.strip() and not line.startswith("#"):
            raise FileError(
                name,
                number,
                f"{shown(line)} is not a line of brat. An entity is written "
                "'T1<tab>Label 0 4<tab>text', and a relation 'R1<tab>Label Arg1:T1 Arg2:T2'.",
            )
    relations = [(triggers.get(h, h), triggers.get(t, t), *rest) for h, t, *rest in relations]
    return {
        "entities": entities,
        "relations": relations,
        "symmetric": symmetric,
        "unscored": sorted(unscored),
    }


def settle_directions(documents: Iterable[list[Any]]) -> None:
    """Let a relation's roles give its direction, in whichever order its line has them.

    Of roles that say nothing by their names, the one that first stands first is the head.
    """
    orders = {frozenset(roles): roles for roles in _ROLES}
    for relations in documents:
        for row, (head, tail, label, roles) in enumerate(relations):
            if orders.setdefault(frozenset(roles), roles) != roles:
                relations[row] = tail, head, label, roles[::-1]


def _entity(
    key: str, label: str, start: str, end: str, more: str, text: str | None
) -> dict[str, Any]:
    text = text and text.rstrip()
    if not more:
        return {"id": key, "label": label, "start": int(start), "end": int(end), "text": text}
    spans = [list(map(int, piece.split())) for piece in f"{start} {end}{more}".split(";")]
    return {"id": key, "label": label, "spans": spans, "text": text}
