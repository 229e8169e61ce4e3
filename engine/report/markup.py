"""Build HTML in which any plain string stays text."""

import html
import re
from collections.abc import Iterable
from typing import Any

# `$` and braces are written as entities so that no template engine around a page acts on them.
_HTML_ENTITIES = str.maketrans({"$": "&#36;", "{": "&#123;", "}": "&#125;", "`": "&#96;"})
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Html(str):
    """Markup that is already safe."""


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal or reorder a page."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def join(parts: Iterable[Any]) -> Html:
    return Html("".join(_escaped(part) for part in parts if part is not None))


def element(tag: str, *children: Any, **attributes: Any) -> Html:
    """`class_` and `aria_label` stand for `class` and `aria-label`."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{_escaped(value)}"'
        for name, value in attributes.items()
        if value is not None
    )
    return Html(f"<{tag}{written}>{join(children)}</{tag}>")


def _escaped(part: Any) -> str:
    if isinstance(part, Html):
        return part
    return html.escape(printable(str(part))).translate(_HTML_ENTITIES)
