"""The rules that read a value before they compare it: amounts and dates.

Most values have one plain reading, which is their key. Where a record has doubts, as two currencies
or gold that reads in two ways, it is compared again with each whole `Reading` as the key.
"""

from collections.abc import Collection
from decimal import MAX_PREC, Context, Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from ....errors import shown
from ....options import Options
from ....reading.answers.repeated_keys import as_whole
from .amounts import Ambiguous, UnfitValue, read_amounts
from .currencies import may_be_one_currency
from .dates import read_date, with_full_year
from .rules import KEPT_VERDICTS, BadGold, Rule, TextRule

UNSURE = "unsure"  # marks gold that has no reading, or two
_SHORT_YEAR = "short year"
_UNROUNDED = Context(prec=MAX_PREC)
TWO_READINGS = (
    'has two readings. Give its rule a "decimal_separator": "." or ",", or "none" if amounts '
    "have no decimals"
)


class ValueReading(NamedTuple):
    values: tuple[Any, ...]  # none if the rule cannot read it
    mark: str  # its currency, or that its year is short
    text: str  # what it is compared as then
    doubt: str = ""  # why it has no reading, if a setting would give it one


def needs_care(ours: Collection[str], theirs: Collection[str]) -> bool:
    """Whether, given the marks of a record's two sides, plain keys could give a wrong verdict."""
    if UNSURE in theirs or _SHORT_YEAR in theirs or _SHORT_YEAR in ours:
        return True
    return not all(may_be_one_currency(own, other) for own in set(ours) for other in set(theirs))


class ReadingRule(Rule):
    def __init__(self) -> None:
        self._as_text = TextRule(Options()).key
        self.reading = lru_cache(KEPT_VERDICTS, typed=True)(self.reading)

    def reading(self, value: Any, is_gold: bool) -> ValueReading:
        try:
            return ValueReading(*self._read(value, is_gold), self._as_text(value))
        except UnfitValue as reason:
            doubt = str(reason) if isinstance(reason, Ambiguous) else ""
            return ValueReading((), "", self._as_text(value), doubt)

    def agrees(self, predicted: Any, gold: Any) -> bool:
        if type(gold) is not ValueReading:
            return self._are_near(predicted, gold)
        if len(gold.values) != 1 and predicted.text == gold.text:
            return True
        return bool(predicted.values and gold.values) and self._readings_agree(predicted, gold)

    def _read(self, value: Any, is_gold: bool) -> tuple[tuple[Any, ...], str]:
        raise NotImplementedError

    def _are_near(self, predicted: Any, gold: Any) -> bool:
        return predicted == gold

    def _readings_agree(self, predicted: ValueReading, gold: ValueReading) -> bool:
        raise NotImplementedError


class NumberRule(ReadingRule):
    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__()
        self.decimal_separator = settings.get("decimal_separator")
        # In decimals, so that 1.01 is within 0.01 of 1.
        self.tolerance = Decimal(repr(settings.get("tolerance", 0)))
        self.relative_tolerance = Decimal(repr(settings.get("relative_tolerance", 0)))
        self.is_loose = bool(self.tolerance or self.relative_tolerance)
        self.agrees = lru_cache(KEPT_VERDICTS)(self.agrees)

    def _read(self, value: Any, is_gold: bool) -> tuple[tuple[Any, ...], str]:
        """The amounts as text, because decimals can be made to collide as integers can."""
        amounts, currency = read_amounts(value, self.decimal_separator)
        texts = [str(_UNROUNDED.normalize(amount) or 0) for amount in amounts]
        return tuple(texts if is_gold else texts[:1]), currency

    def _are_near(self, predicted: str, gold: str) -> bool:
        if not self.is_loose:
            return predicted == gold
        gap = _UNROUNDED.subtract(Decimal(predicted), Decimal(gold)).copy_abs()
        if gap <= self.tolerance:
            return True
        return gap <= _UNROUNDED.multiply(self.relative_tolerance, Decimal(gold).copy_abs())

    def _readings_agree(self, predicted: ValueReading, gold: ValueReading) -> bool:
        if not may_be_one_currency(predicted.mark, gold.mark):
            return False
        verdicts = {self._are_near(predicted.values[0], amount) for amount in gold.values}
        if len(verdicts) > 1:
            raise BadGold(f"{shown(gold.text)}, against {shown(predicted.text)}, {TWO_READINGS}.")
        return verdicts.pop()


class DateRule(ReadingRule):
    def __init__(self, day_first: bool | None) -> None:
        super().__init__()
        self.day_first = day_first

    def _read(self, value: Any, is_gold: bool) -> tuple[tuple[Any, ...], str]:
        value = as_whole(value) if type(value) is float else value
        if self.day_first is not None and (full := with_full_year(value)):
            return (read_date(full, self.day_first),), _SHORT_YEAR
        return (read_date(value, self.day_first),), ""

    def _readings_agree(self, predicted: ValueReading, gold: ValueReading) -> bool:
        (own,), (other,) = predicted.values, gold.values
        if not (predicted.mark or gold.mark):
            return own == other
        return (own.year % 100, own.month, own.day) == (other.year % 100, other.month, other.day)
