"""The lines of one brat .ann file, as a document."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import combinations
from typing import Any

from ...engine.errors import FileError, shown

_ENTITY = re.compile(r"(T\S*)\s+([^\t]+?) (\d+)[ \t](\d+)((?: ?; ?\d+ \d+)*)(?:[\t ](.*))?")
_RELATION = re.compile(r"R\S*\s+(\S+)\s+(\S+):(\S+)\s+(\S+):(\S+)\s*(?:\t.*)?")
_EVENT = re.compile(r"(E\S*)\s+(\S+):(\S+)((?:\s+\S+:\S+)*)\s*")
_EQUIVALENCE = re.compile(r"\*\S*\s+(\S+)((?: +\S+){2,})\s*")
_NORMALIZATION = re.compile(r"N\S*\s+\S+ (\S+) (\S+)(?:\t.*)?")
_REMARK = re.compile(r"([AMN])\S*\t.*")
_ROLES = (("arg1", "arg2"), ("source", "target"), ("from", "to"), ("head", "tail"))
_REMARK_KINDS = {"A": "attributes", "M": "attributes", "N": "normalizations"}
MAX_PAIRED_MEMBERS = 100  # of a `*` line, each pair of which is a relation


def brat_document(name: str, content: str, wants_clusters: bool) -> dict[str, Any]:
    """`name` is the file's, for errors."""
    entities, relations, equivalences, unscored = [], [], [], set()
    events, links = [], defaultdict(list)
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
            equivalences.append((number, found[1], found[2].split()))
        elif found := _EVENT.fullmatch(line):
            triggers[found[1]] = found[3]
            events.append(
                (found[2], found[3], [part.rpartition(":")[::2] for part in found[4].split()])
            )
            unscored.add("events")
        elif found := _NORMALIZATION.fullmatch(line):
            links[found[1]].append(found[2])
        elif found := _REMARK.fullmatch(line):
            unscored.add(_REMARK_KINDS[found[1]])
        elif line.strip() and not line.startswith("#"):
            raise FileError(
                name,
                number,
                f"{shown(line)} is not a line of brat. An entity is written "
                "'T1<tab>Label 0 4<tab>text', and a relation 'R1<tab>Label Arg1:T1 Arg2:T2'.",
            )
    label_of = {entity["id"]: entity["label"] for entity in entities}
    for number, label, members in equivalences:
        pairs: list[tuple[str, str]] = []
        if wants_clusters:
            members, pairs = _chained(members, lambda key: label_of.get(triggers.get(key, key)))
        if len(members) > MAX_PAIRED_MEMBERS:
            problem = f"a * line may relate {MAX_PAIRED_MEMBERS} members, and this has more."
            cure = " If they are a cluster, pass --coreference." * (not wants_clusters)
            raise FileError(name, number, problem + cure)
        pairs += combinations(members, 2)
        relations += [(head, tail, label, ()) for head, tail in pairs]
    relations = [(triggers.get(h, h), triggers.get(t, t), *rest) for h, t, *rest in relations]
    if links.keys() - {entity["id"] for entity in entities}:  # such as an event's
        unscored.add("normalizations")
    return {
        "entities": [e | {"link": links[e["id"]]} for e in entities] if links else entities,
        "events": [_event(label, trigger, own, triggers) for label, trigger, own in events],
        "relations": relations,
        "symmetric": [label for _, label, _ in equivalences],
        "unscored": sorted(unscored),
    }


def _chained(
    members: list[str], label_of: Callable[[str], str | None]
) -> tuple[list[str], list[tuple[str, str]]]:
    """One member of each label, and the links that join each other member to that one.

    These make the same cluster as all pairs do, whichever labels are then ignored.
    """
    first: dict[str | None, str] = {}
    links = [(first.setdefault(label_of(member), member), member) for member in members]
    return list(first.values()), [(head, tail) for head, tail in links if head != tail]


def settle_directions(documents: Iterable[list[Any]]) -> None:
    """Let a relation's roles give its direction, in whichever order its line has them.

    Of roles that say nothing by their names, the one that first stands first is the head.
    """
    orders = {frozenset(roles): roles for roles in _ROLES}
    for relations in documents:
        for row, (head, tail, label, roles) in enumerate(relations):
            if orders.setdefault(frozenset(roles), roles) != roles:
                relations[row] = tail, head, label, roles[::-1]


def _event(
    label: str, trigger: str, arguments: list[Any], triggers: dict[str, str]
) -> dict[str, Any]:
    """brat numbers a role that repeats, as in Theme and Theme2. An event stands for its trigger."""
    roles = {role for role, _ in arguments}
    named = [
        {
            "role": bare if (bare := role.rstrip("0123456789")) in roles else role,
            "entity_id": triggers.get(key, key),
        }
        for role, key in arguments
    ]
    return {"trigger": trigger, "label": label, "arguments": named}


def _entity(
    key: str, label: str, start: str, end: str, more: str, text: str | None
) -> dict[str, Any]:
    text = text and text.rstrip()
    if not more:
        return {"id": key, "label": label, "start": int(start), "end": int(end), "text": text}
    spans = [list(map(int, piece.split())) for piece in f"{start} {end}{more}".split(";")]
    return {"id": key, "label": label, "spans": spans, "text": text}
