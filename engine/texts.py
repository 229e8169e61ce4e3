"""Forms of a text that differences which do not count are gone from."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby, takewhile

_MAYBE_ACCENTS = re.compile(r"[^\w\x00-\x7f]{100,}")


def canonical(text: str) -> str:
    """One spelling for all that Unicode calls canonically equivalent.

    Half a surrogate pair, which a cut-off generation can leave and Arrow refuses, is spelled out.
    """
    if text.isascii():
        return text
    text = _MAYBE_ACCENTS.sub(_with_accents_in_order, text)
    return unicodedata.normalize("NFC", text).encode(errors="backslashreplace").decode()


def _with_accents_in_order(run: re.Match[str]) -> str:
    """The order that normalizing gives, which takes it quadratic time on a long pile of accents."""
    characters = "".join(unicodedata.normalize("NFD", character) for character in run[0])
    groups = groupby(characters, lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(group, key=unicodedata.combining)) for _, group in groups)


def squeezed(text: str) -> str:
    """Without any whitespace, which tokens do not keep."""
    return "".join(canonical(text).split())


def shared_length(*sequences: Sequence[object]) -> int:
    """How many characters or words at the start are the same in all."""
    same = takewhile(lambda column: len(set(column)) == 1, zip(*sequences))
    return sum(1 for _ in same)
