"""Read an amount such as "$1,250.00".

price-parser knows the currencies and converts the digits. Left to itself it takes the first number
of any text, drops the sign and guesses the separator, so the shape of the whole is checked here.
"""

import re
from decimal import Decimal
from functools import lru_cache

MAX_VALUE_LENGTH = 100  # of an amount or a date

_AMOUNT = re.compile(r"(\D*?)((?:(?<![^\W\d])[.,])?\d(?:[\d.,' ]*\d)?)(\D*)")
_SCIENTIFIC = re.compile(r"[+-]?\d+(\.\d+)?[eE][+-]?\d{1,3}")
# The whole part is plain, in groups of three, or in the Indian groups of two and a last of three.
_DIGITS_BY_SEPARATOR = {
    decimal: re.compile(
        rf"(\d*|[1-9]\d?\d?([{group}' ])\d\d\d(\2\d\d\d)*|[1-9]\d?([{group}]\d\d)+[{group}]\d\d\d)"
        rf"([{decimal}]\d+)?"
    )
    for decimal, group in (".,", ",.")
}
_PLAIN_SIGNS = str.maketrans("−–’", "--'")
# After a number these may be a unit, a multiple, a fraction or a side of the ledger.
_NOT_CURRENCIES = {
    "km",
    "kgs",
    "k",
    "m",
    "b",
    "t",
    "l",
    "g",
    "mn",
    "bn",
    "mm",
    "cr",
    "dr",
    "c",
    "p",
    "¢",
}
# In lower case these are units or words, and in capitals the codes of currencies.
_UNITS = {"kgs", "cup", "all", "pen", "top", "try", "mop", "gel", "bob", "sos", "mad", "lbs"}


class UnfitValue(ValueError):
    """A value is not what its rule reads. The message completes a sentence about the value."""


class Ambiguous(UnfitValue):
    """A value has two readings, and its rule does not say which holds."""


def read_amounts(value: object, decimal_separator: str | None) -> tuple[list[Decimal], str]:
    """The readings of a number with at most a sign and a currency, and that currency.

    Only a text such as "1.250" has two, if no separator is given: 1.25 and then 1250.
    """
    if type(value) in (int, float):
        return [Decimal(repr(value))], ""
    if not isinstance(value, str) or len(value) > MAX_VALUE_LENGTH:
        raise UnfitValue("is not a number")
    text = " ".join(value.translate(_PLAIN_SIGNS).split())
    if decimal_separator != "," and _SCIENTIFIC.fullmatch(text):
        return [Decimal(text)], ""
    if not (parts := _AMOUNT.fullmatch(text)):
        raise UnfitValue("is not one number")
    before, digits, after = parts.groups()
    is_negative, currency = _sign_and_currency(before, after)
    separators = decimal_separator if decimal_separator in (".", ",") else ".,"
    fitting = [mark for mark in separators if _DIGITS_BY_SEPARATOR[mark].fullmatch(digits)]
    amounts = sorted({_number(digits, mark) for mark in fitting})
    if not amounts:
        raise UnfitValue("has a separator out of place")
    if decimal_separator == "none" or "," in digits:  # the mark groups thousands if it can
        amounts = amounts[-1:]
    return [amount.copy_negate() if is_negative else amount for amount in amounts], currency


def _number(digits: str, decimal_separator: str) -> Decimal:
    from price_parser.parser import parse_number

    amount = parse_number(digits.replace("'", ""), decimal_separator)
    if amount is None:
        raise UnfitValue("is not a number")
    return amount


@lru_cache(maxsize=2**10)
def _sign_and_currency(before: str, after: str) -> tuple[bool, str]:
    """Whether the text around the digits makes them negative, and the currency that it names."""
    from price_parser import Price

    after = re.sub(r"^[.,]-+", "", after)  # "12,-" is twelve and no cents
    signs = "".join(re.findall(r"[-+()#]", f"{before}#{after}"))
    if signs not in ("#", "+#", "-#", "#-", "(#)"):
        raise UnfitValue("has no clear sign")
    prefix, suffix = (text.strip("-+() ") for text in (before, after))
    for name in filter(None, (prefix, suffix)):
        may_be_code = name == prefix or (len(name) == 3 and name not in _UNITS)
        spellings = (name, name.removesuffix("."), name.upper() if may_be_code else name)
        is_currency = any(Price.fromstring(None, text).currency == text for text in spellings)
        if not is_currency or suffix.lower().removesuffix(".") in _NOT_CURRENCIES:
            raise UnfitValue("has more than a currency beside its number")
    return signs not in ("#", "+#"), prefix or suffix
