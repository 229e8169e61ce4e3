"""Buttons for the cures that a message names, so that no visitor has to type an option."""

from collections.abc import Iterable, Mapping, Sequence

from ...engine.report.markup import Html, element, join
from ..settings import GOLD, PREDICTIONS
from .boxes import BOXES, Settings
from .controls import button
from .findings import found_fields
from .sides import Sides
from .wording import named_settings

_FIELD_BOXES = {"reference_field": GOLD, "prediction_field": PREDICTIONS}
_USUAL_ENCODINGS = ("cp1252", "utf-16", "latin-1", "mac-roman")
_MAX_CHOICES = 30


def cure_buttons(
    message: str,
    file_names: Iterable[str],
    sides: Sides,
    settings: Settings,
    choices: Mapping[str, Sequence[str]],
) -> Html:
    """A line for each box that the message names. `choices` has what the file offers, by box."""
    offered: dict[str, list[str]] = {}
    for name, value in named_settings(message, file_names):
        offered.setdefault(name, []).extend([value] if value else [])
    lines = []
    for name, named in offered.items():
        values = [*named, *choices.get(name, ())]
        if name in _FIELD_BOXES:
            values += found_fields(sides, settings, _FIELD_BOXES[name])
        elif name.endswith("_encoding"):
            values += _USUAL_ENCODINGS
        lines.append(_line(name, values, settings))
    return join(lines)


def _line(name: str, values: list[str], settings: Settings) -> Html:
    """Buttons that set a box and score again. With no value to offer, one leads to the box."""
    box = BOXES[name]
    if isinstance(box.default, bool):
        now = "on" if settings.value(name) else "off"
        values = values or ["off" if now == "on" else "on"]
    else:
        now = settings.text(name)
    others = [value for value in dict.fromkeys(values) if value != now and "..." not in value]
    buttons = [
        button(box.choices.get(value, value), data_box=name, data_value=value)
        for value in others[:_MAX_CHOICES]
    ]
    content = buttons or [button("Change…", data_box=name)]
    title = element("span", f"{box.title}:")
    return element(
        "div", title, *content, class_="cure", role="group", aria_label=f"Set {box.title}"
    )
