"""Offsets from a browser, which counts a character past U+FFFF, such as an emoji, as two."""

import re
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

_DOUBLE = re.compile("[\U00010000-\U0010ffff]")


def utf16_to_characters(text: Any) -> Callable[[Any], Any] | None:
    """What turns this text's UTF-16 offsets into Python's, or None if the two agree.

    In "😀 Ann", the emoji takes the units 0 and 1, so the name starts at unit 3 and character 2.
    """
    if not isinstance(text, str) or text.isascii() or not _DOUBLE.search(text):
        return None
    doubles = [found.start() + earlier for earlier, found in enumerate(_DOUBLE.finditer(text))]

    def converted(offset: Any) -> Any:
        if not isinstance(offset, (int, float)):
            return offset  # which the reader of entities refuses, with its place
        return offset - bisect_left(doubles, offset - 1)

    return converted
