"""Every option, declared once. The command line's flags and the Space's form are made from it."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from enum import Enum, auto
from functools import partial
from importlib.util import find_spec
from numbers import Number
from types import CodeType
from typing import Any

from .option_checks import (
    Check,
    checked_beta,
    checked_choice,
    checked_facts,
    checked_flag,
    checked_function,
    checked_label_map,
    checked_label_names,
    checked_labels,
    checked_number,
    checked_schema,
)
from .reading.keys import Keys, checked_keys
from .tasks.records.rules.field_rules import RuleSpec, checked_fields
from .texts import canonical

VERSION = "0.2.0"
OFFSET_UNITS = ("characters", "tokens", "utf-16", "bytes")
_LIBRARIES = {"scheme": "seqeval", "graded": "rapidfuzz"}  # evaluate.load installs nothing


class Form(Enum):
    """How people type an option's value where they cannot pass a Python object."""

    FLAG = auto()
    LIST = auto()  # apart by commas
    PAIRS = auto()  # old=new, apart by commas
    NUMBER = auto()
    CHOICE = auto()
    FUNCTION = auto()  # by its name
    JSON = auto()  # a file on the command line, and text in the Space


@dataclass(frozen=True)
class Declaration:
    """All that is said of an option, besides its name, type and default."""

    form: Form
    check: Check
    title: str  # its label in the Space
    help: str
    choices: tuple[str, ...] = ()


def _option(default: object, *declared: Any) -> Any:
    return field(default=default, metadata={"declaration": Declaration(*declared)})


def _flag(title: str, help: str, default: bool = False) -> Any:
    return _option(default, Form.FLAG, checked_flag, title, help)


def _keys(title: str, help: str) -> Any:
    return _option((), Form.PAIRS, checked_keys, title, help)


def _choice(title: str, help: str, *choices: str) -> Any:
    return _option(None, Form.CHOICE, partial(checked_choice, choices), title, help, choices)


@dataclass(frozen=True)
class Options:
    """The checked values of all options. Each task names those that it takes."""

    symmetric: tuple[str, ...] = _option(
        ("Corefer-Description", "Corefer-Symbol"),
        Form.LIST,
        checked_labels,
        "Symmetric relations",
        "relations whose direction is ignored; none if left empty",
    )
    ignore_labels: tuple[str, ...] = _option(
        (), Form.LIST, checked_labels, "Ignored labels", "drop these labels from both sides"
    )
    label_map: tuple[tuple[str, str | None], ...] = _option(
        (),
        Form.PAIRS,
        checked_label_map,
        "Renamed labels",
        "rename labels, as in person=PER; misc= drops one",
    )
    negative_labels: tuple[str, ...] = _option(
        ("NA", "Other", "no_relation"),
        Form.LIST,
        checked_labels,
        "Negative labels",
        "the labels that mean no relation, and earn no credit",
    )
    seen_facts: tuple[tuple[str, str, str], ...] | None = _option(
        None,
        Form.JSON,
        checked_facts,
        "Seen facts",
        "for Ign F1: DocRED's training documents, or a list of [head, tail, relation]",
    )
    threshold: float | None = _option(
        None,
        Form.NUMBER,
        checked_number,
        "Confidence threshold",
        "drop predictions with a lower score",
    )
    match: str | None = _choice("Match by", "compare mentions by text, not by offsets", "text")
    scheme: str | None = _choice(
        "Tag scheme", "read tags strictly", "IOB1", "IOB2", "IOE1", "IOE2", "IOBES", "BILOU"
    )
    suffix: bool = _flag("Suffix tags", "tags look like PER-B")
    label_names: tuple[str, ...] | None = _option(
        None, Form.LIST, checked_label_names, "Label names", "the names that class ids stand for"
    )
    prediction_field: tuple[str, ...] = _option(
        (), Form.LIST, checked_labels, "Prediction field", "the key or column of the predictions"
    )
    reference_field: tuple[str, ...] = _option(
        (), Form.LIST, checked_labels, "Reference field", "the key or column of the gold"
    )
    keys: tuple[tuple[str, str | None], ...] = _keys(
        "Keys", "where a role stands, as in entity.label=category"
    )
    prediction_keys: tuple[tuple[str, str | None], ...] = _keys(
        "Prediction keys", "keys for the predictions alone"
    )
    reference_keys: tuple[tuple[str, str | None], ...] = _keys(
        "Reference keys", "keys for the gold alone"
    )
    inclusive_ends: str | None = _choice(
        "Inclusive ends", "whose spans include their end", "predictions", "references", "both"
    )
    prediction_offsets: str | None = _choice(
        "Prediction offsets", "what the predictions' offsets count", *OFFSET_UNITS
    )
    reference_offsets: str | None = _choice(
        "Reference offsets", "what the gold's offsets count", *OFFSET_UNITS
    )
    only_shared: bool = _flag(
        "Only shared ids", "score only the ids that both sides have, as for two annotators"
    )
    extract: bool = _flag(
        "Extract JSON from prose", "score the last JSON value if other text surrounds it", True
    )
    singletons: bool = _flag("Singletons", "score mentions that corefer with no other", True)
    schema: Any = _option(
        None, Form.JSON, checked_schema, "JSON Schema", "a JSON Schema that records should satisfy"
    )
    fields: dict[str, RuleSpec] | None = _option(
        None, Form.JSON, checked_fields, "Field rules", 'how values compare: {"total": "number"}'
    )
    null_values: tuple[str, ...] = _option(
        (), Form.LIST, checked_labels, "Null values", "texts that mean not populated, such as N/A"
    )
    single_as_list: bool = _flag("Single as list", "take an object for a list of one object")
    ordered_lists: bool = _flag("Ordered lists", "pair the items of a record's lists by position")
    graded: bool = _flag("Graded", "add ANLS*, which gives credit for values that are nearly right")
    normalize: Callable[[str], str] | None = _option(
        None,
        Form.FUNCTION,
        checked_function,
        "Normalize text",
        "change texts before they are compared; compact is lower without spaces and _",
    )
    coverage: bool = _flag("Coverage", "add what a redaction hides and leaks, whatever the labels")
    beta: float | None = _option(
        None, Form.NUMBER, checked_beta, "F-beta", "add F-beta scores; 2 weighs recall higher"
    )
    per_label: bool = _flag("Per label", "add scores for each label")
    percent: bool = _flag("Percent", "give scores from 0 to 100, as tables always do")

    def updated(self, given: Mapping[str, object]) -> Options:
        """Return these options with the given ones on top. None restores an option's default."""
        values = {
            name: getattr(Options, name) if value is None else DECLARATIONS[name].check(name, value)
            for name, value in given.items()
        }
        for name, library in _LIBRARIES.items():
            if values.get(name) and find_spec(library) is None:
                raise ImportError(f"{name}= needs {library}: pip install {library}")
        return replace(self, **values)

    def keys_of(self, side: str) -> Keys:
        own = self.prediction_keys if side == "predictions" else self.reference_keys
        return dict(self.keys + own)

    def fields_of(self, side: str) -> tuple[str, ...]:
        """The fields that the user said hold a side's annotations."""
        return self.prediction_field if side == "predictions" else self.reference_field

    def unit_of(self, side: str) -> str | None:
        return self.prediction_offsets if side == "predictions" else self.reference_offsets

    def for_reading(self) -> Options:
        """Only the options that decide how a pair of examples is read."""
        return Options(**{name: getattr(self, name) for name in (*READING_OPTIONS, "match")})

    def has_inclusive_ends(self, side: str) -> bool:
        return self.inclusive_ends in (side, "both")

    def normalized(self, text: str) -> str:
        """The canonical form of a text, after `normalize` if there is one."""
        text = canonical(text)
        result = self.normalize(text) if self.normalize else text
        if not isinstance(result, str):
            raise ValueError(f"normalize must return a string, but gave {result!r} for {text!r}.")
        return result

    def is_in_effect(self, name: str) -> bool:
        """Whether an option was changed, or has a default that does something."""
        default = getattr(Options, name)
        return (bool(default) and default is not True) or getattr(self, name) != default

    def described(self, name: str) -> str:
        """An option's value as a signature shows it. What may be long is a digest."""
        value, form = getattr(self, name), DECLARATIONS[name].form
        if value is None or value == ():
            return "none"
        if form is Form.JSON or name == "label_names":
            return _digest(json.dumps(value, sort_keys=True, default=_described_object))
        if form is Form.FUNCTION:
            return _described_object(value)
        if isinstance(value, tuple):
            return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return str(value)


# These decide how examples are read, so `compute` cannot change them for examples that were added.
FIELD_OPTIONS = ("prediction_field", "reference_field", "keys", "prediction_keys", "reference_keys")
READING_OPTIONS = (
    *FIELD_OPTIONS,
    *("inclusive_ends", "prediction_offsets", "reference_offsets", "extract", "only_shared"),
)
DECLARATIONS: dict[str, Declaration] = {
    option.name: option.metadata["declaration"] for option in fields(Options)
}


def flag_of(option: str) -> str:
    """An option's name on the command line."""
    return "--" + option.replace("_", "-")


def _described_object(value: object) -> str:
    if not callable(value):
        return str(value)
    described = getattr(value, "__qualname__", type(value).__name__)
    if isinstance(value, partial) or hasattr(value, "__code__"):
        # Every lambda has the same name, so a digest of its code tells them apart.
        described += "#" + _digest(repr(_fingerprint(value)))
    return described


def _fingerprint(value: Any, depth: int = 0) -> object:
    """A function's code and constants, without what differs between two runs of a program."""
    if value is None or isinstance(value, (str, bytes, Number, re.Pattern)):
        return value
    if depth > 8:  # a function may refer to itself
        return None
    if isinstance(value, frozenset):
        return sorted(repr(_fingerprint(item, depth + 1)) for item in value)
    if isinstance(value, tuple):
        parts = value
    elif isinstance(value, partial):
        parts = (value.func, value.args, *sorted(value.keywords.items()))
    elif isinstance(value, CodeType):
        parts = (value.co_code, value.co_names, value.co_consts)
    elif hasattr(value, "__code__"):
        enclosed = tuple(cell.cell_contents for cell in value.__closure__ or ())
        defaults = (value.__defaults__, *sorted((value.__kwdefaults__ or {}).items()))
        parts = (value.__code__, defaults, enclosed)
    else:
        return getattr(value, "__qualname__", type(value).__name__)
    return [_fingerprint(part, depth + 1) for part in parts]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
