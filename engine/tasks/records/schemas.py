"""Take a JSON Schema out of an API's wrapper or a Pydantic class, and check records against it."""

import datetime
import json
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from ...errors import shown
from ...texts import canonical

_WRAPPER_KEYS = (
    *("schema", "parameters", "input_schema", "inputSchema", "json_schema"),
    *("function", "format", "response_format"),
)
_WRAPPER_TYPES = ("function", "json_schema", "custom")
# Keywords that are as strict as the schemas in them: one, a list, or one for each name.
_SUBSCHEMA_KEYWORDS = (
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "allOf", "anyOf"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames", "then", "else"),
)
_NAMED_SUBSCHEMA_KEYWORDS = ("properties", "patternProperties", "dependentSchemas")
_LOWER_BOUND_KEYWORDS = (
    *("required", "dependentRequired", "dependencies", "uniqueItems"),
    *("minLength", "minItems", "minProperties"),
)
_ASSERTING_KEYWORDS = (
    *("type", "enum", "const", "not", "oneOf", "contains", "format", "pattern", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("maxLength", "maxItems", "maxProperties", "$ref", "$dynamicRef", "$recursiveRef"),
)


class ModelSchema(dict[str, Any]):
    """The JSON Schema of a Pydantic class, whose times and patterns mean what they do there."""

    def __init__(self, model: Any) -> None:
        from pydantic.json_schema import GenerateJsonSchema

        class WithOwnFormats(GenerateJsonSchema):
            def datetime_schema(self, schema: Any) -> Any:
                return _with_own_format(super().datetime_schema(schema), schema)

            def time_schema(self, schema: Any) -> Any:
                return _with_own_format(super().time_schema(schema), schema)

            def timedelta_schema(self, schema: Any) -> Any:
                return _with_own_format(super().timedelta_schema(schema), schema)

        super().__init__(model.model_json_schema(schema_generator=WithOwnFormats))
        self.model: type = model if isinstance(model, type) else type(model)


def _with_own_format(json_schema: dict[str, Any], core_schema: Any) -> dict[str, Any]:
    """JSON Schema's formats demand a time zone, and have no negative or fractional duration."""
    zone = core_schema.get("tz_constraint")
    if "format" not in json_schema or zone not in (None, "naive"):
        return json_schema
    naive = "naive " if zone and core_schema["type"] == "datetime" else ""
    return json_schema | {"format": naive + core_schema["type"]}


def _pydantic_formats() -> dict[str, Callable[[str], bool]]:
    from pydantic import NaiveDatetime, TypeAdapter

    def parses(adapter: Any, text: str) -> bool:
        try:
            adapter.validate_json(json.dumps(text), strict=True)
        except ValueError:
            return False
        return True

    kinds = {
        "datetime": datetime.datetime,
        "naive datetime": NaiveDatetime,
        "time": datetime.time,
        "timedelta": datetime.timedelta,
    }
    return {name: partial(parses, TypeAdapter(kind)) for name, kind in kinds.items()}


def read_schema(given: Any) -> Any:
    """The schema that an option's value stands for. A bad one is refused, before any training."""
    schema = _without_wrappers(given)
    if hasattr(schema, "model_json_schema"):
        schema = ModelSchema(schema)
    if not isinstance(schema, (dict, bool)):
        raise ValueError("schema must be a JSON Schema as a dict, or a Pydantic model class.")
    schema_checker(schema)
    if not _constrains(schema):
        raise ValueError(
            f"The schema cannot be used: {shown(schema)} constrains nothing, so every record would "
            'be valid. Write it as {"type": "object", "properties": {...}, "required": [...]}.'
        )
    return schema


def _without_wrappers(schema: Any) -> Any:
    """OpenAI's response formats and tools, and Anthropic's and MCP's tools, hold a schema."""
    if not isinstance(schema, dict):
        return schema
    inner = {
        key: schema[key]
        for key in _WRAPPER_KEYS
        if isinstance(schema.get(key), dict) or hasattr(schema.get(key), "model_json_schema")
    }
    rest = {key: value for key, value in schema.items() if key not in inner}
    if rest.get("type") in _WRAPPER_TYPES:
        del rest["type"]
    if len(inner) != 1 or _constrains(rest):
        return schema
    return _without_wrappers(*inner.values())


def _constrains(schema: Any) -> bool:
    """Whether a keyword can reject something. JSON Schema ignores the keys it does not know."""
    if isinstance(schema, (list, tuple)):
        return any(map(_constrains, schema))
    if not isinstance(schema, dict):
        return schema is False
    named = (schema.get(keyword) for keyword in _NAMED_SUBSCHEMA_KEYWORDS)
    return (
        any(keyword in schema for keyword in _ASSERTING_KEYWORDS)
        or any(map(schema.get, _LOWER_BOUND_KEYWORDS))
        or _constrains([schema.get(keyword) for keyword in _SUBSCHEMA_KEYWORDS])
        or _constrains([list(parts.values()) for parts in named if isinstance(parts, dict)])
    )


def schema_checker(schema: Any) -> Callable[[Any, type], str | None]:
    """Return a function that says why a record breaks the schema, or None if it does not.

    It takes the record as JSON, and the class of the object that it was given as.
    """
    try:
        import jsonschema_rs
    except ImportError:
        raise ImportError("schema= needs jsonschema-rs: pip install jsonschema-rs") from None

    def refuse(uri: str) -> NoReturn:
        raise ValueError(f"{uri} is not fetched; copy what it holds into the schema's $defs")

    dialect: dict[str, Any] = {}
    if isinstance(schema, ModelSchema):
        # In JSON Schema's own syntax, \w and \b know only ASCII.
        patterns = jsonschema_rs.FancyRegexOptions(syntax="engine")
        dialect = {"formats": _pydantic_formats(), "pattern_options": patterns}
    try:
        validator = jsonschema_rs.validator_for(
            _canonical_schema(schema), validate_formats=True, retriever=refuse, **dialect
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise ValueError(f"The schema cannot be used: {_first_line(error)}") from None

    def check(value: Any, given_as: type) -> str | None:
        # Pydantic has checked it. What it writes (aliases, computed fields) is not what it reads.
        if isinstance(schema, ModelSchema) and issubclass(given_as, schema.model):
            return None
        try:
            validator.validate(value)
        except ValueError as error:
            path = "".join(f"/{part}" for part in getattr(error, "instance_path", ()))
            return f"{path or '/'}: {_first_line(error)}"
        return None

    return check


def _canonical_schema(part: Any) -> Any:
    """A schema whose texts are spelled as those of records are."""
    if isinstance(part, dict):
        return {_canonical_schema(key): _canonical_schema(item) for key, item in part.items()}
    if isinstance(part, (list, tuple)):
        return list(map(_canonical_schema, part))
    return canonical(part) if isinstance(part, str) else part


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:300]
