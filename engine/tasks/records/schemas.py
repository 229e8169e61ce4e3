"""Take a JSON Schema out of an API's wrapper or a Pydantic class, and check records against it."""

import json
from collections.abc import Callable
from typing import Any, NoReturn, cast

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
_KEYWORDS_AGAINST_NULL = ("type", "enum", "const", "not", "$ref", "allOf", "anyOf", "oneOf")
_ASSERTING_KEYWORDS = (
    *("type", "enum", "const", "not", "oneOf", "contains", "format", "pattern", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("maxLength", "maxItems", "maxProperties", "$ref", "$dynamicRef", "$recursiveRef"),
)


class ModelSchema(dict[str, Any]):
    """A Pydantic class. Its JSON Schema only tells it from others in a signature."""

    def __init__(self, model: Any) -> None:
        super().__init__(model.model_json_schema())
        self.model: Any = model if isinstance(model, type) else type(model)

    def check(self, value: Any, given_as: type) -> str | None:
        # Pydantic has checked an instance. What it writes (aliases, computed fields) may not read.
        if issubclass(given_as, self.model):
            return None
        try:
            self.model.model_validate_json(json.dumps(value))
        except Exception as error:  # a validator may raise anything on an odd value
            if not hasattr(error, "errors"):
                return f"/: {_first_line(error)}"
            first = cast(Any, error).errors()[0]
            return f"/{'/'.join(map(str, first['loc']))}: {first['msg'][:300]}"
        return None


def read_schema(given: Any) -> Any:
    """The schema that an option's value stands for. A bad one is refused, before any training."""
    schema = _without_wrappers(given)
    if hasattr(schema, "model_json_schema"):
        return ModelSchema(schema)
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
    if isinstance(schema, ModelSchema):
        return schema.check
    try:
        import jsonschema_rs
    except ImportError:
        raise ImportError("schema= needs jsonschema-rs: pip install jsonschema-rs") from None

    def refuse(uri: str) -> NoReturn:
        raise ValueError(f"{uri} is not fetched; copy what it holds into the schema's $defs")

    try:
        validator = jsonschema_rs.validator_for(
            _with_nulls(_canonical_schema(schema)), validate_formats=True, retriever=refuse
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise ValueError(f"The schema cannot be used: {_first_line(error)}") from None

    def check(value: Any, given_as: type) -> str | None:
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


def _with_nulls(part: Any) -> Any:
    """Spell OpenAPI's `nullable`, which JSON Schema would ignore, as a choice of null."""
    if isinstance(part, list):
        return list(map(_with_nulls, part))
    if not isinstance(part, dict):
        return part
    own = {}
    for key, item in part.items():
        if key in (*_NAMED_SUBSCHEMA_KEYWORDS, "$defs", "definitions") and isinstance(item, dict):
            own[key] = {name: _with_nulls(schema) for name, schema in item.items()}
        else:
            own[key] = item if key in ("const", "enum") else _with_nulls(item)
    if own.get("nullable") is not True:
        return own
    # The other keywords let null pass as they are, and a `$ref` may point into them.
    strict = {key: own.pop(key) for key in _KEYWORDS_AGAINST_NULL if key in own}
    return own | {"anyOf": [{"type": "null"}, strict]}


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:300]
