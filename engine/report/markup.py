"""Build HTML in which any plain string stays text."""

import html
import re
from collections.abc import Iterable
from string.templatelib import Template
from typing import Any

# `$` and braces are written as entities so that no template engine around a page acts on them.
_HTML_ENTITIES = {sign: html.escape(sign) for sign in "&<>\"'"}
_HTML_ENTITIES |= {sign: f"&#{ord(sign)};" for sign in "${}`"}
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NOT_PLAIN = re.compile(f"[{''.join(_HTML_ENTITIES)}]|{_CONTROL.pattern}")


class Html(str):
    """Markup that is already safe."""


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal or reorder a page."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def join(parts: Iterable[Any]) -> Html:
    return Html("".join(map(_escaped, parts)))


def filled_in(template: Template) -> Html:
    """Markup as it is written, in which each value that is filled in stays text."""
    return join(Html(part) if isinstance(part, str) else part.value for part in template)


def element(tag: str, *children: Any, **attributes: Any) -> Html:
    """`class_` and `aria_label` stand for `class` and `aria-label`. None is left out."""
    written = ""
    for name, value in attributes.items():
        if value is not None:
            written += f' {name.rstrip("_").replace("_", "-")}="{_escaped(value)}"'
    return Html(f"<{tag}{written}>{''.join(map(_escaped, children))}</{tag}>")


def note(text: str) -> Html:
    return filled_in(t'<p class="sl-note">{text}</p>') if text else Html()


def _escaped(part: Any) -> str:
    if isinstance(part, Html):
        return part
    return "" if part is None else _NOT_PLAIN.sub(_spelled_out, str(part))


def _spelled_out(found: re.Match[str]) -> str:
    return _HTML_ENTITIES.get(found[0]) or printable(found[0])
