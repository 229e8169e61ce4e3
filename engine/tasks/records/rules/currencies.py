"""Whether two ways of naming a currency can mean the same one."""

from collections import defaultdict
from functools import cache

# Signs that price-parser reads, but that its table of currencies lacks.
_FURTHER_SIGNS = {
    "₽": "RUB",
    "р": "RUB",
    "₺": "TRY",
    "₾": "GEL",
    "₼": "AZN",
    "₸": "KZT",
    "֏": "AMD",
    "грн": "UAH",
}


def may_be_one_currency(ours: str, theirs: str) -> bool:
    """A symbol agrees with any ISO code that uses it, and no currency with any."""
    if not ours or not theirs or ours == theirs:
        return True
    own, other = (_codes_by_name().get(name, {name}) for name in map(_folded, (ours, theirs)))
    return not own.isdisjoint(other)


def _folded(name: str) -> str:
    return name.casefold().removesuffix(".")


@cache
def _codes_by_name() -> dict[str, set[str]]:
    from price_parser._currencies import CURRENCIES

    codes: dict[str, set[str]] = defaultdict(set)
    for code, known in CURRENCIES.items():
        names = [code, known["s"], known["sn"], *known.get("sn2", ())]
        names += [known[form].split()[-1] for form in ("n", "np")]  # as in "dollars"
        if not (sign := known["s"][-1]).isalpha() and sign != ".":
            names += [sign, code[:2] + sign, code[0] + sign]  # as in $, US$ and A$
        for name in names:
            codes[_folded(name)].add(code)
    return dict(codes) | {sign: {code} for sign, code in _FURTHER_SIGNS.items()}
