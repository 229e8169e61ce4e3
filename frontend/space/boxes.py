"""The form's boxes for settings, and what a visitor's values in them stand for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...engine.options import DECLARATIONS, Form, Options
from ...engine.scorer import Scorer
from ...engine.tasks.table import TASKS
from ..formats.table import FORMATS
from ..settings import COLUMN_HELP, PREDICTION_COLUMN_HELP, SIDE_SETTINGS, ReadSettings
from ..typed_options import choices_of, typed_list, typed_value
from .sides import MAX_BYTES

type Typed = str | bool  # what a box holds; a bool if it is a checkbox

_ALWAYS_ON = ("per_label", "percent")  # the page shows both


@dataclass(frozen=True)
class Box:
    title: str
    help: str = ""
    default: Typed = ""
    choices: Mapping[str, str] = field(default_factory=dict)  # each value's title, for a menu
    tasks: tuple[str, ...] = tuple(TASKS)  # the configurations that it applies to
    holds_json: bool = False


def _menu(unchosen: str, choices: tuple[str, ...]) -> dict[str, str]:
    return {"": unchosen} | {choice: choice for choice in choices} if choices else {}


def _option_box(name: str) -> Box:
    declared, default = DECLARATIONS[name], getattr(Options, name)
    return Box(
        declared.title,
        declared.help,
        default if declared.form is Form.FLAG else ", ".join(default or ()),
        _menu("Default", choices_of(name)),
        tuple(config for config, task in TASKS.items() if name in task.option_names),
        declared.form is Form.JSON,
    )


BOXES = {
    "task": Box("Task", "", "default", {config: task.title for config, task in TASKS.items()}),
    **{name: _option_box(name) for name in DECLARATIONS if name not in _ALWAYS_ON},
    "group_by": Box("Group by", "a field of the gold; default: topic"),
    "format": Box("Format", choices=_menu("Recognise", tuple(FORMATS))),
    "column": Box("Tag column", COLUMN_HELP),
    "prediction_column": Box("Prediction column", PREDICTION_COLUMN_HELP),
    **{
        name: Box(name.replace("_", " ").capitalize(), help_text)
        for name, help_text in SIDE_SETTINGS.items()
    },
}


@dataclass(frozen=True)
class Settings:
    """The values in BOXES, by name. A box that `typed` lacks holds its default."""

    typed: Mapping[str, Typed] = field(default_factory=dict)

    @property
    def config(self) -> str:
        return self.text("task")

    def for_task(self, config: str) -> Settings:
        return Settings({**self.typed, "task": config})

    def text(self, name: str) -> str:
        return str(self.value(name))

    def options(self) -> dict[str, Any]:
        """The task's options that differ from their defaults."""
        options: dict[str, Any] = {}
        for name, value in self.changed().items():
            if name in DECLARATIONS and isinstance(value, str):
                options[name] = typed_value(name, value, f"“{BOXES[name].title}”")
            elif name in DECLARATIONS:
                options[name] = value
        return options

    def reading(self) -> dict[str, Any]:
        """The settings for reading files that were filled in."""
        given = {
            "format": self.text("format"),
            "column": tuple(typed_list(self.text("column"))),
            "prediction_column": tuple(typed_list(self.text("prediction_column"))),
            **{name: self.text(name) for name in SIDE_SETTINGS},
        }
        return {name: value for name, value in given.items() if value}

    def reading_for(self, config: str) -> ReadSettings:
        """How files are read and scored under a task."""
        options = Scorer.of(config, self.for_task(config).options() | {"percent": True}).options
        return ReadSettings(config, options, max_bytes=MAX_BYTES, **self.reading())

    def in_effect(self) -> dict[str, str]:
        """By title, the value of each box that was changed or has a default that does something."""
        changed, shown = self.changed(), {}
        for name, box in BOXES.items():
            value = self.value(name)
            if isinstance(value, bool):
                if name in changed:
                    shown[box.title] = "on" if value else "off"
            elif name in changed or (value and self.config in box.tasks):
                shown[box.title] = box.choices.get(value, value) or "none"
        return shown

    def value(self, name: str) -> Typed:
        value = self.typed.get(name, BOXES[name].default)
        return value.strip() if isinstance(value, str) else value

    def changed(self) -> dict[str, Typed]:
        """The boxes of other tasks are hidden, so they do not count."""
        return {
            name: self.value(name)
            for name, box in BOXES.items()
            if self.config in box.tasks and self.value(name) != box.default
        }
