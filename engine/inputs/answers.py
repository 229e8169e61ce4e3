"""Find the answer in what a model returned: text, chat messages, a tool call or an API's response.

Nothing here raises, and each character of a text is looked at a fixed number of times.
"""

import json
import re
from collections.abc import Container, Mapping
from typing import Any, NamedTuple, TypeGuard

from .rows import library_of

_REASONING_TAGS = "think|thinking|reasoning|thought"
# What begins like JSON, or like a broken attempt at it. Other brackets belong to prose.
_OPENING = re.compile(
    rf"<(?P<reasoning>{_REASONING_TAGS})>|(?P<late></(?:{_REASONING_TAGS})>)"
    r"""|\{(?=\s*(?:["'{}]|\w+\s*:|//|$))|\[(?=\s*(?:["'\[\]{(\d-]|true|false|null|$))"""
)
_STRING_OR_BRACKET = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|[\[\]{}]', re.DOTALL)
_BEFORE_ANSWER = re.compile(
    r"(?:<(?:answer|tool_call)>\s*)?(?:(```+|~~~+)[ \t]*(?:[A-Za-z][\w+-]*)?)?"
)
_CLOSING_TAG = re.compile(r"</(?:answer|tool_call)>$")
_CALL_KEYS = frozenset(
    ("name", "arguments", "parameters", "input", "args", "id", "call_id", "type", "status")
)
_CALL_TYPES = ("tool_use", "function_call", "tool_call", "function")
# A dict with none of these keys is no envelope.
ENVELOPE_KEYS = frozenset(
    (
        "role",
        "choices",
        "generated_text",
        "function",
        "arguments",
        "parameters",
        "input",
        "args",
        "tool_calls",
        "output",
    )
)


class Answer(NamedTuple):
    """What there is to score of a model's output."""

    value: Any  # None if there is nothing
    failure: str = ""  # why the output is not just JSON; there may be a value all the same
    text: str | None = None  # as the model wrote it, if it wrote text

    def described(self) -> str:
        """The failure, with the start of the text."""
        return self.failure + ("" if self.text is None else f", in: {self.text[:300]}")


class RepeatingObject(dict[str, Any]):
    """A JSON object in which a key repeats. `pairs` has all that was written."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def read_answer(output: Any, extract: bool, gold_keys: Container[Any] = ()) -> Answer:
    """Take off envelopes and parse text. A key that the gold has too marks no envelope."""
    output = unwrapped(output, gold_keys)
    if output is None:
        return Answer(None, "there is no answer")
    if isinstance(output, bytes):
        output = output.decode(errors="replace")
    if not isinstance(output, str):
        return Answer(output)
    value, failure = parse_answer_text(output)
    if (arguments := _call_arguments(value, gold_keys)) is not None:
        value, broken = _load(arguments) if isinstance(arguments, str) else (arguments, "")
        failure = failure or broken
    return Answer(value if extract or not failure else None, failure, output)


def unwrapped(output: Any, gold_keys: Container[Any] = ()) -> Any:
    """What stands inside all envelopes. Of several messages or calls, only the last counts."""
    for _ in range(8):  # a response, its choice, its message, its call, and some to spare
        is_response = library_of(output) in ("openai", "anthropic", "litellm", "langchain_core")
        if is_response and hasattr(output, "model_dump"):
            output = output.model_dump()
        if (inner := _inside(output, gold_keys)) is output:
            break
        output = inner
    return output


def _inside(output: Any, gold_keys: Container[Any]) -> Any:
    if isinstance(output, list):
        if not output or _inside_dict(output[-1], gold_keys) is output[-1]:
            return output
        replies = [
            part
            for part in output
            if not _is_dict(part) or part.get("role") in (None, "assistant", "model")
        ]
        return replies[-1] if replies else None
    return _inside_dict(output, gold_keys)


def _is_dict(value: object) -> TypeGuard[Mapping[Any, Any]]:
    return isinstance(value, Mapping)


def _inside_dict(output: Any, gold_keys: Container[Any]) -> Any:
    if not _is_dict(output) or ENVELOPE_KEYS.isdisjoint(output):
        return output

    def has(key: str) -> bool:
        return output.get(key) is not None and key not in gold_keys

    is_speaker = output.get("role") in ("assistant", "model", "user", "system", "tool")
    is_message = has("role") and is_speaker and ("content" in output or "tool_calls" in output)
    if is_message or (output.get("type") == "ai" and "tool_calls" in output):
        return (
            output.get("tool_calls")
            or output.get("function_call")
            or _content(output.get("content"))
        )
    if has("choices") and isinstance(output["choices"], list) and output["choices"]:
        choice = output["choices"][0]
        if _is_dict(choice) and ("message" in choice or "finish_reason" in choice):
            return choice.get("message") or choice.get("text")
    if has("output") and output.get("object") == "response":
        return output["output"]
    if has("generated_text"):
        return output["generated_text"]
    arguments = _call_arguments(output, gold_keys)
    return output if arguments is None else arguments


def _content(content: Any) -> Any:
    """A message's text. It may come in blocks, of which some are reasoning or calls."""
    if not isinstance(content, list) or not all(_is_dict(b) and "type" in b for b in content):
        return content
    if calls := [block for block in content if block["type"] in _CALL_TYPES]:
        return calls[-1]
    return "".join(str(b.get("text")) for b in content if b["type"] in ("text", "output_text"))


def _call_arguments(value: Any, gold_keys: Container[Any]) -> Any:
    """The arguments, if this is a tool call, and otherwise None."""
    if _is_dict(value) and _is_dict(value.get("function")) and "function" not in gold_keys:
        value = value["function"]
    if not _is_dict(value) or not isinstance(value.get("name"), str):
        return None
    keys = {key for key, item in value.items() if item is not None}
    if keys <= _CALL_KEYS or value.get("type") in _CALL_TYPES:
        for key in ("arguments", "parameters", "input", "args"):
            if key not in gold_keys and isinstance(value.get(key), (str, Mapping)):
                return value[key]
    return None


def _parsed_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    return found if len(found) == len(pairs) else RepeatingObject(pairs)


_JSON_DECODER = json.JSONDecoder(object_pairs_hook=_parsed_object)


def _load(text: str) -> tuple[Any, str]:
    try:
        return _JSON_DECODER.decode(text), ""
    except ValueError as error:
        return None, str(error)
    except RecursionError:
        return None, "it is nested too deeply"


def parse_answer_text(text: str) -> tuple[Any, str]:
    """The last complete top-level value, and what is wrong unless it stands alone."""
    value, failure = _load(text)
    if not failure:
        return value, ""
    pieces = _top_level_pieces(text)
    value, failure = _load(_without_fence("".join(piece for piece, _ in pieces)))
    if not failure:
        return value, ""
    for piece, is_bracketed in reversed(pieces):
        if is_bracketed and not (loaded := _load(piece))[1]:
            return loaded[0], "there is other text around the JSON"
    return None, failure


def _without_fence(text: str) -> str:
    text = text.strip()
    opening = _BEFORE_ANSWER.match(text)
    assert opening  # every part of the pattern is optional
    body = text[opening.end() :]
    if opening[0].startswith("<"):
        body = _CLOSING_TAG.sub("", body).rstrip()
    if not opening[1]:
        return body
    return body.removesuffix(opening[1]) if body.endswith(opening[1]) else text


def _top_level_pieces(text: str) -> list[tuple[str, bool]]:
    """Split into prose and bracketed values, and leave out the reasoning.

    'So <think>[1]</think>{"a": [2]}.' gives 'So ', '', the object, and '.'.
    """
    pieces: list[tuple[str, bool]] = []
    position = 0
    while found := _OPENING.search(text, position):
        pieces.append((text[position : found.start()], False))
        if found["late"]:  # the chat template opened the block
            pieces, position = [], found.end()
        elif tag := found["reasoning"]:
            end = text.find(f"</{tag}>", found.end())
            position = len(text) if end < 0 else end + len(f"</{tag}>")
        else:
            position = _end_of_value(text, found.start())
            pieces.append((text[found.start() : position], True))
    return [*pieces, (text[position:], False)]


def _end_of_value(text: str, start: int) -> int:
    """Where the bracket at `start` is closed. If it never is, the value runs to the end."""
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if not depth:
            return token.end()
    return len(text)
