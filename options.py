"""The options that users can set, checked once, and the signature that names them."""

import hashlib
import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

VERSION = "0.1.0"

SCHEMES = ("IOB1", "IOB2", "IOE1", "IOE2", "IOBES", "BILOU")
COREFERENCE = ("Corefer-Description", "Corefer-Symbol")

_SHARED = ("normalize", "per_label", "percent")
_KNOWN = {
    "default": (
        *("symmetric", "ignore_labels", "threshold", "match"),
        *("scheme", "suffix", "label_names", *_SHARED),
    ),
    "records": ("schema", "ordered_lists", *_SHARED),
}


@dataclass(frozen=True)
class Options:
    config: str = "default"
    symmetric: tuple[str, ...] = COREFERENCE
    ignore_labels: tuple[str, ...] = ()
    threshold: float | None = None
    match: str | None = None
    scheme: str | None = None
    suffix: bool = False
    label_names: tuple[str, ...] | None = None
    schema: Any = None
    ordered_lists: bool = False
    normalize: Callable[[str], str] | None = None
    per_label: bool = False
    percent: bool = False

    def __post_init__(self) -> None:
        if self.config not in _KNOWN:
            raise ValueError(
                f"Unknown configuration {self.config!r}. Leave it out for entities, relations "
                'and tags, or pass "records" for JSON records.'
            )

    def updated(self, given: Mapping[str, Any]) -> "Options":
        """Return these options with the given ones on top. None restores an option's default."""
        values = dict(vars(self))
        for name, value in given.items():
            if name not in _KNOWN[self.config]:
                raise ValueError(self._unknown(name))
            values[name] = getattr(Options, name) if value is None else _CHECKS[name](name, value)
        return Options(**values)

    def normalized(self, text: str) -> str:
        result = self.normalize(text) if self.normalize else text
        if not isinstance(result, str):
            raise ValueError(f"normalize must return a string, but gave {result!r} for {text!r}.")
        return result

    @property
    def signature(self) -> str:
        parts = [f"symlink_metric:{VERSION}", f"config:{self.config}"]
        for field in fields(self):
            if field.name in _KNOWN[self.config] and field.name != "per_label":
                parts.append(f"{field.name}:{_describe(field.name, getattr(self, field.name))}")
        return "|".join(parts)

    def _unknown(self, name: str) -> str:
        message = f"Unknown option {name!r}. The options are {', '.join(_KNOWN[self.config])}."
        if name in _KNOWN["records"]:
            message += ' To score JSON records, use evaluate.load(path, "records") or --records.'
        elif name == "mode":
            message += " scheme= alone turns on seqeval's strict mode."
        return message


def _describe(name: str, value: Any) -> str:
    if value is None or value == ():
        return "none"
    if name in ("schema", "label_names"):
        return _digest(json.dumps(value, sort_keys=True, default=str))
    if name == "normalize":
        described = getattr(value, "__qualname__", type(value).__name__)
        if code := getattr(value, "__code__", None):
            # Every lambda has the same name, so a digest of its code tells them apart.
            constants = [item for item in code.co_consts if isinstance(item, (str, int))]
            described += "#" + _digest(repr((code.co_code, code.co_names, constants)))
        return described
    if isinstance(value, tuple):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return str(value)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _labels(name: str, value: Any) -> tuple[str, ...]:
    labels = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    if not all(isinstance(item, (str, Integral)) and not isinstance(item, bool) for item in labels):
        raise ValueError(f'{name} must be a list of labels, such as ["Direct"], not {value!r}.')
    return tuple(sorted(set(map(str, labels))))


def _label_names(name: str, value: Any) -> tuple[str, ...]:
    names = value
    if isinstance(value, Mapping):  # id2label, whose keys are strings once saved as JSON
        names = [value.get(index, value.get(str(index))) for index in range(len(value))]
    elif isinstance(value, Iterable) and not isinstance(value, (str, set, frozenset)):
        names = list(value)
    if not isinstance(names, list) or not names or not all(isinstance(n, str) for n in names):
        raise ValueError(f'{name} must list the tags by id, such as ["O", "B-PER", "I-PER"].')
    return tuple(map(str, names))


def _threshold(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def _flag(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def _one_of(*choices: str) -> Callable[[str, Any], str]:
    def check(name: str, value: Any) -> str:
        value = getattr(value, "__name__", value)  # seqeval's users pass its scheme classes
        if value not in choices:
            raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
        return value

    return check


def _function(name: str, value: Any) -> Callable[[str], str]:
    if not callable(value):
        raise ValueError(f"{name} must be a function such as str.lower, not {value!r}.")
    return value  # pyright: ignore[reportReturnType]


def _schema(name: str, value: Any) -> Any:
    if hasattr(value, "model_json_schema"):
        return value.model_json_schema()
    if not isinstance(value, (dict, bool)):
        raise ValueError(f"{name} must be a JSON Schema as a dict, or a Pydantic model class.")
    return value


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "symmetric": _labels,
    "ignore_labels": _labels,
    "threshold": _threshold,
    "match": _one_of("text"),
    "scheme": _one_of(*SCHEMES),
    "suffix": _flag,
    "label_names": _label_names,
    "schema": _schema,
    "ordered_lists": _flag,
    "normalize": _function,
    "per_label": _flag,
    "percent": _flag,
}
