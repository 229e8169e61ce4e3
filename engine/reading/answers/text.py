"""Find the answer in what a model returned: text, chat messages, a tool call or an API's response.

Nothing here raises, and each character of a text is looked at a fixed number of times.
"""

import re
from collections.abc import Container
from typing import Any, NamedTuple

from .batches import FailedRequest
from .envelopes import call_arguments, unwrapped
from .repeated_keys import PairKeepingDecoder

PYTHON_NOTICE = (
    "{} prediction(s) are text in Python's spelling, which is not JSON and earns nothing. If "
    "pandas wrote them to a CSV file, read them back with ast.literal_eval."
)
REASONING_TAGS = "think|thinking|reasoning|thought"
# What begins like JSON, or like a broken attempt at it. Other brackets belong to prose.
_OPENING = re.compile(
    rf"<(?P<reasoning>{REASONING_TAGS})>|(?P<late></(?:{REASONING_TAGS})>)"
    r"""|\{(?=\s*(?:["'{}]|\w+\s*:|//|$))|\[(?=\s*(?:["'\[\]{(\d-]|true|false|null|$))"""
)
_STRING_OR_BRACKET = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|[\[\]{}]', re.DOTALL)
_BEFORE_ANSWER = re.compile(
    r"(?:<(?:answer|tool_call)>\s*)?(?:(```+|~~~+)[ \t]*(?:[A-Za-z][\w+-]*)?)?"
)
# How Python begins a list or a dict that JSON would spell otherwise.
PYTHON_SPELLING = re.compile(r"[\[{]{1,3}(?:'|\()")
_ANSWER_MARK = re.compile(r"</?answer>|```+|~~~+")
_CLOSING_TAG = re.compile(r"</(?:answer|tool_call)>$")


class Answer(NamedTuple):
    """What there is to score of a model's output."""

    value: Any  # None if there is nothing
    failure: str = ""  # why the output is not just JSON; there may be a value all the same
    text: str | None = None  # as the model wrote it, if it wrote text
    is_failed_request: bool = False

    def is_python(self) -> bool:
        """Whether it failed for its spelling, as when pandas wrote it to a CSV file."""
        return bool(self.failure and self.text and PYTHON_SPELLING.match(self.text))

    def described(self) -> str:
        """The failure, with the start of the text."""
        return self.failure + ("" if self.text is None else f", in: {self.text[:300]}")


def read_answer(output: Any, extract: bool, gold_keys: Container[Any] = ()) -> Answer:
    """Take off envelopes and parse text. A key that the gold has too marks no envelope."""
    output = unwrapped(output, gold_keys)
    if output is None:
        return Answer(None, "there is no answer")
    if isinstance(output, FailedRequest):
        return Answer(None, f"the request failed ({output.reason})")
    if isinstance(output, bytes):
        output = output.decode(errors="replace")
    if not isinstance(output, str):
        return Answer(output)
    value, failure = parse_answer_text(output)
    if (arguments := call_arguments(value, gold_keys)) is not None:
        value, broken = _load(arguments) if isinstance(arguments, str) else (arguments, "")
        failure = failure or broken
    return Answer(value if extract or not failure else None, failure, output)


_JSON_DECODER = PairKeepingDecoder()


def _load(text: str) -> tuple[Any, str]:
    try:
        return _JSON_DECODER.decode(text), ""
    except ValueError as error:
        return None, str(error)
    except RecursionError:
        return None, "it is nested too deeply"


def parse_answer_text(text: str) -> tuple[Any, str]:
    """The value that is the answer, and what is wrong unless it stands alone."""
    value, failure = _load(text)
    if not failure:
        return value, ""
    pieces = _top_level_pieces(text)
    value, failure = _load(_without_fence("".join(piece for piece, _ in pieces)))
    if not failure:
        return value, ""
    for candidate in _candidates(pieces):
        if not (loaded := _load(candidate))[1]:
            return loaded[0], "there is other text around the JSON"
    return None, failure


def _candidates(pieces: list[tuple[str, bool]]) -> list[str]:
    """The bracketed values, the likeliest answer first: in tags, in a fence, or else the last."""
    ranked, is_tagged, is_fenced = [], False, False
    for position, (piece, is_bracketed) in enumerate(pieces):
        if is_bracketed:
            ranked.append((is_tagged, is_fenced, position, piece))
            continue
        for mark in _ANSWER_MARK.findall(piece):
            if mark.startswith("<"):
                is_tagged = mark == "<answer>"
            else:
                is_fenced = not is_fenced
    ranked.sort(reverse=True)
    has_tagged = bool(ranked) and ranked[0][0]
    return [piece for is_own, _, _, piece in ranked if is_own or not has_tagged]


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
