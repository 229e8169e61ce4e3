"""Read the day that a text names, or refuse it.

dateutil fills in what a text lacks and picks an order for day and month. So it is asked in several
ways, and only an answer that stays the same is taken.
"""

import datetime
import re

from .amounts import MAX_VALUE_LENGTH, Ambiguous, UnfitValue

_FILLERS = datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 28)
_BEFORE_SHORT_YEAR = re.compile(
    r"(\D*\d\d?(?:st|nd|rd|th)?[-./ ]+(?:\d\d?|[A-Za-z]+)[-./, ]+|[A-Za-z., ]+\d\d?\w*[-./, ]+)"
    r"'?(?=\d\d(?![\d:]))"
)
_DAY_AND_MONTH = re.compile(r"(?<![\d:])(\d\d?)[-./ ]+(\d\d?)[-./ ]+\d{4}")


def with_full_year(value: object) -> str | None:
    """Turn "03/04/26" into "03/04/2026". A value without a year of two digits gives None."""
    if type(value) is not str or len(value) > MAX_VALUE_LENGTH or re.search(r"\d{4}", value):
        return None
    found = _BEFORE_SHORT_YEAR.match(value)
    return found and f"{found[1]}20{value[found.end() :]}"


def read_date(value: object, day_first: bool | None) -> datetime.date:
    """The day of a text that has a day, a month and a year of four digits. A time is dropped."""
    if type(value) not in (str, int) or len(text := str(value)) > MAX_VALUE_LENGTH:
        raise UnfitValue("is not a date")
    day, refilled = (_parsed_day(text, filler, bool(day_first)) for filler in _FILLERS)
    year = f"{day.year:04}"
    if day != refilled or year not in text:
        raise UnfitValue("lacks a day, a month or a year of four digits")
    if re.search(rf"(?<![\d:]){year}([-./ ]+\d\d?[-./ ]+\d|\d{{4}})", text):
        return _parsed_day(text, _FILLERS[0], False)  # after the year, the month comes first
    if day_first is None:
        if day != _parsed_day(text, _FILLERS[0], True):
            raise Ambiguous('has two readings unless the rule has "day_first"')
    elif (numbers := _DAY_AND_MONTH.search(text)) and int(
        numbers[1 if day_first else 2]
    ) != day.day:
        raise UnfitValue('is not in the order that "day_first" says')
    return day


def _parsed_day(text: str, filler: datetime.datetime, day_first: bool) -> datetime.date:
    from dateutil.parser import parse

    try:
        return parse(text, default=filler, dayfirst=day_first, ignoretz=True).date()
    except ValueError, ArithmeticError, TypeError:
        raise UnfitValue("is not a date") from None
