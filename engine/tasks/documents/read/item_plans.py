"""From the keys of an entity or a relation: where each of its roles stands."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ....errors import shown
from ....reading.findings import Found
from ....reading.keys import Keys, field_option, keys_cure, names_of_role, with_paths_as_keys
from ....reading.spellings import ONE_OF, USUAL_KEYS, snake_case
from ....reading.values import is_gap, plain
from .document import Note, Seen

ABSENT = object()  # the key of a role that an item lacks
_MAX_ITEM_PLANS = 1000

_ITEM_ROLES = {
    "entity": ("start", "end", "label", "score", "text", "id", "length", "link"),
    "relation": ("head", "tail", "label", "score"),
}
_FURTHER_PARTS = {
    "entity": ("fragments", "offsets", "locations", "children", "nested", "entities", "mentions"),
    "relation": ("arg2", "arg3", "args", "arguments"),
}
_OFFSET_NAME = re.compile(r"(?i)(.*_)?(start|end|begin|span|offset|interval|position|range)(_.*)?")
_ARGUMENT_PART = re.compile(
    r"(?i)(head|tail|sub|obj|subj|subject|object)_(.*_)?(type|label|span|start|end|offsets?|pos)"
)
_SECOND_LABEL = {
    side: re.compile(rf"(?i)(?!is_)(.*_)?({words})(_(type|tag|class|label))?")
    for side, words in (
        ("predictions", "preds?|predicted|predictions?"),
        ("references", "gold|true|truth"),
    )
}


class Fault(Exception):
    """What is wrong with an item. A model's is a wrong answer, and a user's is an error."""

    def __init__(self, problem: str, is_users: bool = False) -> None:
        super().__init__(problem)
        self.is_users = is_users  # offsets and the names of keys come from the user's code


@dataclass(frozen=True, eq=False)
class ItemPlan:
    key_of: Mapping[str, Any]  # by role; ABSENT if the item lacks it
    keys: tuple[Any, ...]  # the same, in the order of the roles
    unread: tuple[str, ...]
    doubtful: tuple[str, ...]  # those of them that, with some values, would make it another item
    is_plain: bool  # whether one key for each role is all that there is to it
    note: Note


class ItemPlans(dict[frozenset[Any], ItemPlan]):
    """The plans of one side's entities or relations, each made when its keys are first met."""

    def __init__(self, noun: str, side: str, keys: Keys, unit: str | None) -> None:
        super().__init__()
        self.noun, self.side = noun, side
        self.names = {role: names_of_role(f"{noun}.{role}", keys) for role in _ITEM_ROLES[noun]}
        named = [path for role, path in keys.items() if path and role.startswith(f"{noun}.")]
        self.paths = [path for path in named if "." in path]
        self.positions = [path for path in named if path.partition(".")[0].isdecimal()]
        for role, own in self.names.items():
            if own and own[0] in self.positions:  # which say nothing of items that are dicts
                self.names[role] = own + USUAL_KEYS[f"{noun}.{role}"]
            elif f"{noun}.{role}" not in keys:
                self.names[role] = tuple(name for name in own if name not in named)
        self._is_unit_stated = unit is not None
        if unit == "tokens" and noun == "entity":  # `start` then wins over `start_char`
            self.names |= {role: self.names[role][::-1] for role in ("start", "end")}

    def __missing__(self, names: frozenset[Any]) -> ItemPlan:
        if len(self) > _MAX_ITEM_PLANS:
            self.clear()
        given = {role: [name for name in own if name in names] for role, own in self.names.items()}
        if given.get("start"):  # beside offsets, a `name` may be anything
            given["text"] = [name for name in given["text"] if name != "name"]
        key_of = {role: own[0] if own else ABSENT for role, own in given.items()}
        read = {*key_of.values(), "spans", ONE_OF} & names
        unread = tuple(sorted(name for name in names - read if isinstance(name, str)))
        doubtful = tuple(name for name in unread if self._is_doubtful(name, key_of))
        is_plain = not (doubtful or self.paths or given.get("length") or {"spans", ONE_OF} & names)
        found = [(Found.READ, f"{self.noun}.{name}") for name in read]
        found += [(Found.UNREAD, f"{self.noun}.{name}") for name in unread]
        found += [(Seen.UNCOMPARED, name) for name in unread if _ARGUMENT_PART.fullmatch(name)]
        self[names] = plan = ItemPlan(
            key_of,
            tuple(key_of.values()),
            unread,
            doubtful,
            is_plain and all(len(own) < 2 for own in given.values()),
            Note(tuple(found)),
        )
        return plan

    def _is_doubtful(self, name: str, key_of: Mapping[str, Any]) -> bool:
        if name in _FURTHER_PARTS[self.noun] or _SECOND_LABEL[self.side].fullmatch(
            snake_case(name)
        ):
            return True
        if self.noun == "relation":
            return name == "direction"
        if key_of["start"] is ABSENT:
            return bool(_OFFSET_NAME.fullmatch(snake_case(name)))
        return name in self.names["start"] and not self._is_unit_stated

    def values_of(
        self, item: Mapping[Any, Any], notes: list[Note]
    ) -> tuple[dict[str, Any], ItemPlan]:
        """One item's value for each role. A key that is None counts as missing."""
        item = with_paths_as_keys(item, self.paths) if self.paths else item
        plan = self[frozenset(name for name, value in item.items() if not is_gap(value))]
        notes.append(plan.note)
        values = {role: item.get(key) for role, key in plan.key_of.items()}
        for name in plan.doubtful:
            self._check_doubtful(name, plain(item[name]), item, values)
        return values, plan

    def _check_doubtful(
        self, name: str, value: Any, item: Mapping[Any, Any], values: Mapping[str, Any]
    ) -> None:
        problem = f"its field {name!r} is not read."
        if name in _FURTHER_PARTS[self.noun]:
            is_harmless, cure = value == [], "Rename or remove it."
            if self.noun == "entity":
                cure += " Offsets are 'start' and 'end', or 'spans': [[start, end], ...]."
        elif name == "direction":
            is_harmless = not isinstance(value, str) or value.lower() in ("right", "forward", "")
            cure = "Put the arguments in their order, and remove it."
        elif name in self.names.get("start", ()):
            is_harmless = value == plain(values["start"])
            problem = (
                f"it has several starts that differ: {shown(_present(item, self.names['start']))}."
            )
            cure = f'Say which count, with {unit_option(self.side)}="characters" or "tokens".'
        elif _SECOND_LABEL[self.side].fullmatch(snake_case(name)):
            is_harmless = not isinstance(value, str) and "label" not in name
            cure = (
                f"If it is the label, pass {keys_cure(self.side, {f'{self.noun}.label': name})}, "
                f"or for a table {field_option(self.side)}. Otherwise remove it."
            )
        else:
            is_harmless = isinstance(value, str) or item.get("spans") is not None
            offsets = {"entity.start": "...", "entity.end": "..."}
            cure = f"Name its offsets, as in {keys_cure(self.side, offsets)}."
        if not is_harmless:
            raise Fault(f"{problem} {cure}", is_users=True)

    def lacking(self, roles: Iterable[str], plan: ItemPlan, problem: str) -> Fault:
        """An item lacks these roles. If it has keys that are not read, they stand under those."""
        if not plan.unread:
            return Fault(problem)
        cure = keys_cure(self.side, {f"{self.noun}.{role}": "..." for role in roles})
        unread = ", ".join(map(shown, plan.unread[:10]))
        return Fault(f"{problem} Its keys {unread} are not read. Name them with {cure}.", True)


def _present(item: Mapping[Any, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: item[name] for name in names if item.get(name) is not None}


def unit_option(side: str) -> str:
    """The option that says what a side's offsets count."""
    return f"{side.removesuffix('s')}_offsets"
