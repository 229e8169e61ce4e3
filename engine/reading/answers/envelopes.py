"""Take what a model wrote out of chat messages, tool calls and the responses of APIs.

A record may look like an envelope. So each function takes `gold_keys`, and keeps what has them.
"""

from collections.abc import Callable, Container, Mapping
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from ..values import library_of
from .batches import BATCH_KEYS, batch_line_of, is_gemini_response

_API_LIBRARIES = ("openai", "anthropic", "google", "ollama", "litellm", "langchain_core")
_SPEAKERS = ("assistant", "model", "user", "system", "developer", "tool")
_MESSAGE_KEYS = ("content", "tool_calls")
_ARGUMENT_KEYS = ("arguments", "parameters", "input", "args")
_CALL_KEYS = frozenset((*_ARGUMENT_KEYS, "name", "id", "call_id", "type", "status"))
_CALL_TYPES = ("tool_use", "function_call", "tool_call", "function", "custom", "custom_tool_call")
_TEXT_TYPES = ("text", "output_text")
_OTHER_BLOCK_TYPES = ("thinking", "redacted_thinking", "reasoning", "refusal")


def unwrapped(output: Any, gold_keys: Container[Any] = ()) -> Any:
    """What stands inside all envelopes. Of several messages or calls, only the last counts."""
    if type(output) is str:
        return output
    for _ in range(8):  # a batch's line, a response, a message, its calls, and some to spare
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
        output = dumped(output)
        if _word(output, "type") in (*_TEXT_TYPES, *_OTHER_BLOCK_TYPES):
            return _inside_content([output])
        if _is_message(output):
            return _inside_message(output)
    return _inside_dict(output, gold_keys)


def _inside_list(output: list[Any], gold_keys: Container[Any]) -> Any:
    last = output[-1] if output else None
    if not _is_api_object(last) and _inside_dict(last, gold_keys) is last:
        return output
    parts = list(map(dumped, output))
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
    if line := batch_line_of(output, gold_keys):
        return line.response(output)
    if _is_message(output):
        # A gold with a role alone, as a person has, does not make every message a record.
        is_record = "role" in gold_keys and any(key in gold_keys for key in _MESSAGE_KEYS)
        return output if is_record else _inside_message(output)
    for key, fits, inside in _ENVELOPES:
        if key in output and key not in gold_keys and fits(output):
            return inside(output)
    arguments = call_arguments(output, gold_keys)
    return output if arguments is None else arguments


def _first_choice(response: Mapping[Any, Any]) -> Mapping[Any, Any]:
    choices = response["choices"]
    return choices[0] if isinstance(choices, list) and choices and _is_dict(choices[0]) else {}


def _is_completion(response: Mapping[Any, Any]) -> bool:
    choice = _first_choice(response)
    is_marked = "created" in response and "model" in response  # it may have no choice at all
    return is_marked or _is_dict(choice.get("message")) or "finish_reason" in choice


def _inside_completion(response: Mapping[Any, Any]) -> Any:
    choice = _first_choice(response)
    message = choice.get("message")
    return _inside_message(message) if _is_dict(message) else choice.get("text")


def _inside_candidates(response: Mapping[Any, Any]) -> Any:
    candidates = response.get("candidates")
    content = (
        candidates[0].get("content")
        if isinstance(candidates, list) and candidates and _is_dict(candidates[0])
        else None
    )
    return _inside_parts(content) if _is_dict(content) else None


def _inside_parts(content: Mapping[Any, Any]) -> Any:
    """Gemini's text comes in parts, of which some are thoughts or calls."""
    parts = content.get("parts")
    parts = list(filter(_is_dict, parts)) if isinstance(parts, (list, np.ndarray)) else []
    calls = (part.get("functionCall") or part.get("function_call") for part in reversed(parts))
    if call := next(filter(_is_dict, calls), None):
        return call.get("args") or {}
    return "".join(_word(part, "text") or "" for part in parts if not part.get("thought"))


class _Envelope(NamedTuple):
    key: str  # which it has. If the gold has it too, this is a record
    fits: Callable[[Mapping[Any, Any]], object]
    inside: Callable[[Mapping[Any, Any]], Any]


_ENVELOPES = (
    # OpenAI's chat completions and Responses:
    _Envelope("choices", _is_completion, _inside_completion),
    _Envelope(
        "output",
        lambda r: _word(r, "object") == "response",
        lambda r: _inside_response(r["output"]),
    ),
    # Gemini:
    _Envelope("candidates", is_gemini_response, _inside_candidates),
    _Envelope("promptFeedback", is_gemini_response, _inside_candidates),
    _Envelope("parts", lambda r: _word(r, "role") == "model", _inside_parts),
    # Ollama's chat and generate:
    _Envelope(
        "message", lambda r: _is_message(r["message"]), lambda r: _inside_message(r["message"])
    ),
    _Envelope("response", lambda r: "done" in r and "model" in r, lambda r: r["response"]),
    # A transformers pipeline:
    _Envelope(
        "generated_text", lambda r: r["generated_text"] is not None, lambda r: r["generated_text"]
    ),
)
# A dict with none of these keys is no envelope.
ENVELOPE_KEYS = BATCH_KEYS | {
    *(envelope.key for envelope in _ENVELOPES),
    *("role", "tool_calls", "function", "custom", *_ARGUMENT_KEYS),
}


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
    blocks = list(map(dumped, content))
    if not all(_word(block, "type") for block in blocks):
        return content
    if calls := [block for block in blocks if block["type"] in _CALL_TYPES]:
        return calls[-1]
    text = ""
    for block in blocks:
        if block["type"].endswith("_tool_result"):  # what came before announced a server's tool
            text = ""
        elif block["type"] in _TEXT_TYPES:
            text += _word(block, "text") or ""
    return text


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


def dumped(value: Any) -> Any:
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
