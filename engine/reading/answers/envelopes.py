"""Take what a model wrote out of chat messages, tool calls and the responses of APIs.

A record may look like an envelope. So each function takes `gold_keys`, and keeps what has them.
"""

from collections.abc import Container, Mapping
from typing import Any, TypeGuard

import numpy as np

from ..values import library_of

_API_LIBRARIES = ("openai", "anthropic", "litellm", "langchain_core")
_SPEAKERS = ("assistant", "model", "user", "system", "developer", "tool")
_MESSAGE_KEYS = ("content", "tool_calls")
_ARGUMENT_KEYS = ("arguments", "parameters", "input", "args")
_CALL_KEYS = frozenset((*_ARGUMENT_KEYS, "name", "id", "call_id", "type", "status"))
_CALL_TYPES = ("tool_use", "function_call", "tool_call", "function", "custom", "custom_tool_call")
_TEXT_TYPES = ("text", "output_text")
_OTHER_BLOCK_TYPES = ("thinking", "redacted_thinking", "reasoning", "refusal")
# A dict with none of these keys is no envelope.
ENVELOPE_KEYS = frozenset(
    (
        *("role", "choices", "message", "generated_text", "output"),
        *("tool_calls", "function", "custom", *_ARGUMENT_KEYS),
    )
)


def unwrapped(output: Any, gold_keys: Container[Any] = ()) -> Any:
    """What stands inside all envelopes. Of several messages or calls, only the last counts."""
    if type(output) is str:
        return output
    for _ in range(8):  # a response, its list of outputs, a message, its calls, and some to spare
        if (inner := _inside(output, gold_keys)) is output:
            break
        output = inner
    return output


def _inside(output: Any, gold_keys: Container[Any]) -> Any:
    if isinstance(output, np.ndarray) and output.dtype == object and output.ndim == 1:
        messages = list(output)  # as pandas holds a list
        inner = _inside(messages, gold_keys)
        return output if inner is messages else inner
    if isinstance(output, list):
        return _inside_list(output, gold_keys)
    if _is_api_object(output):
        output = _dumped(output)
        if _word(output, "type") in (*_TEXT_TYPES, *_OTHER_BLOCK_TYPES):
            return _inside_content([output])
        if _is_message(output):
            return _inside_message(output)
    return _inside_dict(output, gold_keys)


def _inside_list(output: list[Any], gold_keys: Container[Any]) -> Any:
    last = output[-1] if output else None
    if not _is_api_object(last) and _inside_dict(last, gold_keys) is last:
        return output
    parts = list(map(_dumped, output))
    replies = [part for part in parts if _word(part, "role") in (None, "assistant", "model")]
    if messages := [part for part in replies if _is_message(part)]:
        is_call_last = _word(replies[-1], "type") in _CALL_TYPES
        return replies[-1] if is_call_last else messages[-1]
    if _is_api_object(last):
        return _inside_content(replies)
    return replies[-1] if replies else None


def _inside_dict(output: Any, gold_keys: Container[Any]) -> Any:
    if not _is_dict(output) or ENVELOPE_KEYS.isdisjoint(output):
        return output

    def has(key: str) -> bool:
        return output.get(key) is not None and key not in gold_keys

    if _is_message(output):
        # A gold with a role alone, as a person has, does not make every message a record.
        is_record = "role" in gold_keys and any(key in gold_keys for key in _MESSAGE_KEYS)
        return output if is_record else _inside_message(output)
    if has("choices") and isinstance(output["choices"], list) and output["choices"]:
        choice = output["choices"][0]
        if _is_dict(choice) and _is_dict(choice.get("message")):
            return _inside_message(choice["message"])
        if _is_dict(choice) and "finish_reason" in choice:
            return choice.get("text")
    if "choices" not in gold_keys and all(key in output for key in ("choices", "created", "model")):
        return None  # a response without any choice
    if has("message") and _is_message(output["message"]):
        return _inside_message(output["message"])
    if has("output") and _word(output, "object") == "response":
        return _inside_response(output["output"])
    if has("generated_text"):
        return output["generated_text"]
    arguments = call_arguments(output, gold_keys)
    return output if arguments is None else arguments


def _inside_response(items: Any) -> Any:
    """OpenAI's Responses API lists reasoning, searches, messages and calls. It may be cut off."""
    for item in reversed(items) if isinstance(items, list) else ():
        if _is_message(item):
            return _inside_message(item)
        if _word(item, "type") in _CALL_TYPES:
            return item
    return None


def _inside_message(message: Mapping[Any, Any]) -> Any:
    calls = message.get("tool_calls")
    if isinstance(calls, (list, np.ndarray)) and len(calls):
        return calls[-1]
    if _is_dict(message.get("function_call")):
        return message["function_call"]
    return _inside_content(message.get("content"))


def _inside_content(content: Any) -> Any:
    """A message's text. It may come in blocks, of which some are reasoning or calls."""
    if not isinstance(content, (list, np.ndarray)):
        return content
    blocks = list(map(_dumped, content))
    if not all(_word(block, "type") for block in blocks):
        return content
    if calls := [block for block in blocks if block["type"] in _CALL_TYPES]:
        return calls[-1]
    return "".join(_word(block, "text") or "" for block in blocks if block["type"] in _TEXT_TYPES)


def call_arguments(value: Any, gold_keys: Container[Any]) -> Any:
    """The arguments, if this is a tool call, and otherwise None."""
    is_marked = _word(value, "type") in _CALL_TYPES
    for key in ("function", "custom"):
        if _is_dict(value) and _is_dict(value.get(key)) and key not in gold_keys:
            value = value[key]
    if _word(value, "name") is None:
        return None
    if not is_marked and any(value[key] is not None for key in value.keys() - _CALL_KEYS):
        return None
    for key in _ARGUMENT_KEYS:
        arguments = None if key in gold_keys else value.get(key)
        if _is_dict(arguments):
            return arguments
        # {"name": "Ann", "input": "hello"} is a record with a field too many.
        if isinstance(arguments, str) and (is_marked or arguments.lstrip().startswith(("{", "["))):
            return arguments
    return None


def _is_message(value: Any) -> bool:
    if _word(value, "role") in _SPEAKERS:
        return any(key in value for key in _MESSAGE_KEYS)
    return _word(value, "type") == "ai" and "tool_calls" in value  # LangChain's


def _is_api_object(value: Any) -> bool:
    return library_of(value) in _API_LIBRARIES and hasattr(value, "model_dump")


def _dumped(value: Any) -> Any:
    # A parsed response holds the user's own class, of which its serializer would warn.
    return value.model_dump(warnings=False) if _is_api_object(value) else value


def _is_dict(value: object) -> TypeGuard[Mapping[Any, Any]]:
    return isinstance(value, Mapping)


def _word(value: Any, key: str) -> str | None:
    """The string under a key, if the value is a dict that has one."""
    found = value.get(key) if _is_dict(value) else None
    return found if isinstance(found, str) else None


def is_response(row: Mapping[Any, Any]) -> bool:
    """Whether a row is a provider's response or a batch's line, whose `id` is the provider's."""
    return row.get("custom_id") is not None or _inside_dict(row, ()) is not row
