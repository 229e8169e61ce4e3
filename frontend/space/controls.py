"""The HTML of labelled controls."""

from collections.abc import Mapping
from typing import Any

from ...engine.report.markup import Html, element


def input_element(**attributes: Any) -> Html:
    return Html(element("input", **attributes).removesuffix("</input>"))


def menu(choices: Mapping[str, str], **attributes: Any) -> Html:
    """`choices` gives each value's title."""
    options = (element("option", title, value=value) for value, title in choices.items())
    return element("select", *options, **attributes)


def button(title: str, **attributes: Any) -> Html:
    return element("button", title, type="button", **attributes)


def labelled(title: str, control_id: str, *content: Html | None, **attributes: Any) -> Html:
    label = element("label", title, for_=control_id)
    return element("div", label, *content, class_="field", **attributes)
