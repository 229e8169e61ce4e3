"""Make nodes of JSON values, with the key that its rule gives each leaf."""

from typing import Any

from ....errors import shown
from ....options import Options
from ....reading.spellings import ONE_OF
from ..rules.readings import TWO_READINGS, UNSURE, ReadingRule, ValueReading
from ..rules.rule_book import RuleBook
from ..rules.rules import Accepted, BadGold, Unread
from .nodes import EMPTY_NODE, Field, Node, path_label, sorting_key
from .spots import Spot

_NO_CHILDREN: frozenset[Field] = frozenset()


class Draft:
    """A node, with how and where its parts were written, which nodes leave out to be equal."""

    __slots__ = ("choices", "inner_rows", "is_loose", "node", "rows", "values")
    node: Node

    def __init__(self) -> None:
        self.values: dict[Field, Any] = {}  # each field as it was written
        self.rows: dict[Field, tuple[int, Draft]] = {}  # each child's position in its list
        self.choices: dict[str, dict[Node, Draft]] = {}  # by path
        self.is_loose = False
        self.inner_rows = 0


class Flattener:
    """Flattens the records of one side. Only in gold does `$one_of` have a meaning."""

    def __init__(
        self, options: Options, rules: RuleBook, is_gold: bool, is_careful: bool = False
    ) -> None:
        """`is_careful` makes each whole reading of an amount or a date its key."""
        self.is_ordered, self.is_gold, self._is_careful = options.ordered_lists, is_gold, is_careful
        self.marks: list[str] = []  # of the readings in the last record
        self.unread_gold: list[str] = []  # the gold values that their rules cannot read
        self.root = Spot("", rules)
        self.first_ambiguous = ""  # a value that has two readings
        # Where this rule holds, a string is its own key.
        self._verbatim = None if options.normalize else rules.exact

    def flatten(self, value: Any) -> Draft:
        self.marks = []
        return self._draft(value, self.root, False)

    def _draft(self, value: Any, spot: Spot, is_item: bool) -> Draft:
        draft = Draft()
        self._collect(value, spot, draft, is_item)
        fields = frozenset(draft.values)
        children = frozenset(draft.rows) if draft.rows else _NO_CHILDREN
        choices = _sorted_choices(draft) if draft.choices else ()
        if not (fields or children or choices):
            draft.node = EMPTY_NODE
            return draft
        is_row = is_item and type(value) is dict and spot.path not in draft.choices
        parts = fields, children, choices, is_row, draft.is_loose, draft.inner_rows + is_row
        draft.node = tuple.__new__(Node, parts)  # Node(*parts), in half the time
        return draft

    def _collect(self, value: Any, spot: Spot, draft: Draft, is_item: bool = False) -> None:
        if type(value) is dict and not (self.is_gold and value.get(ONE_OF) is not None):
            for name, item in value.items():
                inner = spot.below.get(name) or spot.step_to(name)
                if type(item) is list:
                    self._collect_items(item, inner, draft)
                elif type(item) is not str:
                    self._collect(item, inner, draft)
                elif inner.rule is self._verbatim:
                    draft.values[inner.path, item, 0] = item
                elif field := inner.text_fields.get(item) or self._text_field(item, inner, draft):
                    draft.values[field] = item
                    if type(field[1]) is Accepted:
                        draft.is_loose = True
        elif type(value) is list:
            self._collect_items(value, spot, draft)
        elif type(value) is not dict or self._is_plain_choice(value, spot):
            if (key := self._key(value, spot, draft)) is not None:
                draft.values[spot.path, key, 0] = value
        else:
            drafts = [self._draft(other, spot, is_item) for other in _listed_choices(value, spot)]
            if any(other.node is not EMPTY_NODE for other in drafts):
                draft.choices[spot.path] = {other.node: other for other in drafts}
                draft.is_loose = True

    def _collect_items(self, items: list[Any], outer: Spot, draft: Draft) -> None:
        repeats: dict[Any, int] = {}
        for position, item in enumerate(items):
            step = position if self.is_ordered else None
            spot = outer.below.get(step) or outer.step_to(step)
            if type(item) is dict:
                is_leaf = ONE_OF in item and self._is_plain_choice(item, spot)
            else:
                is_leaf = type(item) is not list
            if is_leaf:
                if (key := self._key(item, spot, draft)) is not None:
                    repeats[spot.path, key] = repeat = repeats.get((spot.path, key), -1) + 1
                    draft.values[spot.path, key, repeat] = item
                continue
            row = self._draft(item, spot, True)
            if spot.path in row.choices:
                _refuse_plain_choices(item, spot)
            if (node := row.node) is EMPTY_NODE:
                continue
            placed = position, row
            if draft.rows.setdefault((spot.path, node, 0), placed) is not placed:
                repeats[node] = repeat = repeats.get(node, 0) + 1
                draft.rows[spot.path, node, repeat] = placed
            draft.is_loose |= row.is_loose
            draft.inner_rows += node.row_count

    def _text_field(self, text: str, spot: Spot, draft: Draft) -> Field | None:
        marks = len(self.marks)
        if (key := self._key(text, spot, draft)) is None:
            return None
        field = spot.path, key, 0
        if len(self.marks) == marks:  # a mark must be made again each time
            spot.text_fields[text] = field
        return field

    def _is_plain_choice(self, value: Any, spot: Spot) -> bool:
        """Whether an object is a choice of plain values, and so a leaf."""
        if not self.is_gold or value.get(ONE_OF) is None:
            return False
        return all(map(_is_plain, _listed_choices(value, spot)))

    def _key(self, value: Any, spot: Spot, draft: Draft) -> Any:
        if value is None:
            return None
        if type(value) is dict:
            keys = {self._read(other, spot) for other in _listed_choices(value, spot)}
            keys = tuple(sorted(keys, key=repr))
        else:
            keys = (self._read(value, spot),)
        is_loose = spot.rule.is_loose or type(keys[0]) is ValueReading
        if len(keys) == 1 and not (self.is_gold and is_loose):
            return keys[0]
        draft.is_loose = True
        return Accepted(keys, spot.rule)

    def _read(self, value: Any, spot: Spot) -> Any:
        if not isinstance(spot.rule, ReadingRule):
            return spot.rule.key(value)
        reading = spot.rule.reading(value, self.is_gold)
        if reading.mark:
            self.marks.append(reading.mark)
        if len(reading.values) != 1:
            self._note_unsure(f"{shown(value)} in {path_label(spot.path)}", reading)
        if self._is_careful:
            return reading
        return reading.values[0] if reading.values else Unread(repr(value))

    def _note_unsure(self, where: str, reading: ValueReading) -> None:
        if self.is_gold and reading.doubt:
            raise BadGold(f"{where} {reading.doubt}. Correct the value, or its rule in fields.")
        if doubt := reading.doubt or (reading.values and TWO_READINGS):
            self.first_ambiguous = self.first_ambiguous or f"{where} {doubt}"
        if self.is_gold:
            self.marks.append(UNSURE)
            self.unread_gold += [] if reading.values else [where]


def _sorted_choices(draft: Draft) -> tuple[tuple[Node, ...], ...]:
    paths = sorted(draft.choices)
    return tuple(tuple(sorted(draft.choices[path], key=sorting_key)) for path in paths)


def _is_plain(value: Any) -> bool:
    return value is not None and type(value) not in (dict, list)


def _listed_choices(value: Any, spot: Spot) -> list[Any]:
    """The alternatives of a `$one_of`, and of those directly within it."""
    if type(value) is not dict or (listed := value.get(ONE_OF)) is None:
        return [value]
    # A table gives every object every key, so nulls may stand beside it.
    if type(listed) is not list or not listed or sum(v is not None for v in value.values()) > 1:
        raise BadGold(
            f"{ONE_OF} in {path_label(spot.path)} must be the only key of its object, and list at "
            f"least one value. It is {shown(value)}."
        )
    return [choice for other in listed for choice in _listed_choices(other, spot)]


def _refuse_plain_choices(item: Any, spot: Spot) -> None:
    """The plain values and the rows of a list are paired apart, so an item cannot be either."""
    if any(map(_is_plain, _listed_choices(item, spot))):
        raise BadGold(
            f"{ONE_OF} in {path_label(spot.path)} mixes plain values with null, objects or lists, "
            f"which an item of a list cannot. Put {ONE_OF} around the whole list."
        )
