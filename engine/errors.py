"""Errors that say where in the input a problem is."""

import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, SupportsInt

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 120
_SHORT.maxdict = 8
_SHORT.maxlevel = 3
shown = _SHORT.repr


class InputError(ValueError):
    """Bad input. Front ends turn `side` and `position` into a file and a line."""

    def __init__(self, message: str, side: str | None = None, position: int | None = None) -> None:
        super().__init__(message)
        self.side = side
        self.position = position


class FileError(ValueError):
    """A problem with a file. `place` is a line's number, or words such as "row 3".

    `choices` has, by the name of a setting that would cure it, the values that the file offers.
    """

    def __init__(
        self,
        name: str,
        place: int | str | None,
        problem: str,
        choices: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.choices = choices or {}
        place = f"line {place}" if isinstance(place, int) else place
        super().__init__(f"{name}, {place}: {problem}" if place else f"{name}: {problem}")


class Unreadable(ValueError):
    """What is wrong with an example or its item, and the cure. The caller adds the place."""

    def __init__(self, problem: str, item: str = "", side: str | None = None) -> None:
        super().__init__(problem)
        self.item, self.side = item, side


@dataclass
class Place:
    """One side of a run of examples."""

    side: str
    first: int  # the position of the run's first example among all that were added
    ids: Sequence[Any]
    earlier: int = 0  # how many examples earlier calls added
    _names: dict[int, str] = field(default_factory=dict, init=False, repr=False, compare=False)

    def name(self, example: SupportsInt) -> str:
        """Kept, since many findings name the same example."""
        if (example := int(example)) not in self._names:
            self._names[example] = self._name(example)
        return self._names[example]

    def _name(self, example: int) -> str:
        position = self.first + example
        notes = [f"{position - self.earlier} in this batch"] if self.earlier else []
        if self.ids[example] is not None:
            notes.append(f"id {shown(self.ids[example])}")
        return f"{self.side}, example {position}" + (f" ({', '.join(notes)})" if notes else "")

    def error(self, example: SupportsInt, problem: str, item: str = "") -> InputError:
        where = self.name(example) + (f", {item}" if item else "")
        return InputError(f"{where}: {problem}", self.side, self.first + int(example))


def number_of(count: int, noun: str) -> str:
    """Such as "1 example" and "1,200 examples"."""
    plural = f"{noun[:-1]}ies" if noun.endswith("ty") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"
