"""Show where two values differ, however long they are."""

import re
from difflib import SequenceMatcher

from ..texts import shared_length
from .markup import Html, element, join

MAX_QUOTED = 500
_KEPT_AROUND = 40  # characters of what is the same, beside a difference
_WORD_OR_SIGN = re.compile(r"\w+|\W")


def shortened(text: str, limit: int = MAX_QUOTED) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]} … {text[-limit // 2 :]}"


def marked_differences(first: str, second: str) -> tuple[Html, Html]:
    """Both texts, with what the other lacks set apart. Long stretches that agree are cut."""
    shown: tuple[list[str], list[str]] = ([], [])
    for pieces in _aligned_pieces(first, second):
        for parts, piece in zip(shown, pieces):
            if pieces[0] == pieces[1]:
                parts.append(shortened(piece, 2 * _KEPT_AROUND))
            elif piece:
                parts.append(element("b", shortened(piece), class_="sl-differs"))
    return join(shown[0]), join(shown[1])


def _aligned_pieces(first: str, second: str) -> list[tuple[str, str]]:
    """The texts "12 Elm St" and "12 Oak St" give three pairs, with ("Elm", "Oak") between."""
    opening = first[: shared_length(first, second)]
    first, second = first[len(opening) :], second[len(opening) :]
    ending = first[len(first) - shared_length(first[::-1], second[::-1]) :]
    first, second = first.removesuffix(ending), second.removesuffix(ending)
    middle = [(first, second)]
    # Aligning takes quadratic time. Past this, all between the outermost differences is marked.
    if max(len(first), len(second)) <= 4 * MAX_QUOTED:
        ours, theirs = _WORD_OR_SIGN.findall(first), _WORD_OR_SIGN.findall(second)
        steps = SequenceMatcher(str.isspace, ours, theirs).get_opcodes()
        middle = [("".join(ours[a:b]), "".join(theirs[c:d])) for _, a, b, c, d in steps]
    return [(opening, opening), *middle, (ending, ending)]
