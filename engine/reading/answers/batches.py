"""The lines of providers' batch files, and requests that failed."""

from collections.abc import Callable, Container, Mapping
from typing import Any, NamedTuple

_ANTHROPIC_OUTCOMES = ("succeeded", "errored", "expired", "canceled")
_BESIDE_AN_ERROR = frozenset(("error", "type", "id", "custom_id", "key", "request_id", "response"))


class FailedRequest(NamedTuple):
    """Stands where the provider sent no answer."""

    reason: str


class BatchLine(NamedTuple):
    provider: str
    fits: Callable[[Mapping[Any, Any]], object]
    response: Callable[[Mapping[Any, Any]], Any]  # or a `FailedRequest`


def _failure(error: Any, fallback: object = "error") -> FailedRequest:
    """The error's code, since messages differ from request to request."""
    while isinstance(error, Mapping) and isinstance(error.get("error"), Mapping):
        error = error["error"]
    if isinstance(error, Mapping):
        error = next(filter(None, map(error.get, ("status", "code", "type", "message"))), None)
    return FailedRequest(str(error or fallback)[:100])


def _has_status_code(response: Any) -> bool:
    return isinstance(response, Mapping) and "status_code" in response and "body" in response


def _http_body(response: Mapping[Any, Any]) -> Any:
    code, body = response["status_code"], response["body"]
    if isinstance(code, (int, float)) and code >= 400:
        return _failure(isinstance(body, Mapping) and body.get("error"), f"status {code}")
    return body


def _is_anthropic_line(row: Mapping[Any, Any]) -> bool:
    result = row.get("result")
    is_result = isinstance(result, Mapping) and result.get("type") in _ANTHROPIC_OUTCOMES
    return is_result and "custom_id" in row


def _anthropic_message(row: Mapping[Any, Any]) -> Any:
    result = row["result"]
    if result["type"] == "succeeded":
        return result.get("message")
    return _failure(result.get("error"), result["type"])


def is_gemini_response(value: Any) -> bool:
    """A prompt that was blocked has no candidates."""
    if not isinstance(value, Mapping):
        return False
    candidates = value.get("candidates")
    if isinstance(candidates, list) and candidates and isinstance(candidates[0], Mapping):
        first = candidates[0]
        has_parts = isinstance(first.get("content"), Mapping) and "parts" in first["content"]
        return has_parts or "finishReason" in first or "finish_reason" in first
    return bool(value.get("promptFeedback") or value.get("prompt_feedback"))


def _is_error_alone(row: Mapping[Any, Any]) -> bool:
    given = (name for name, value in row.items() if value is not None)
    return bool(row.get("error")) and not row.get("response") and _BESIDE_AN_ERROR.issuperset(given)


BATCH_LINES = (
    BatchLine(
        "OpenAI",
        lambda row: _has_status_code(row.get("response")),
        lambda row: _http_body(row["response"]),
    ),
    BatchLine("OpenAI, its field `response`", _has_status_code, _http_body),
    BatchLine("Anthropic", _is_anthropic_line, _anthropic_message),
    BatchLine(
        "Gemini", lambda row: is_gemini_response(row.get("response")), lambda row: row["response"]
    ),
    BatchLine(
        "Gemini on Vertex, failed",
        lambda row: (
            isinstance(row.get("request"), Mapping)
            and row.get("status")
            and not row.get("response")
        ),
        lambda row: _failure(row["status"]),
    ),
    BatchLine("any, failed", _is_error_alone, lambda row: _failure(row["error"])),
)
BATCH_KEYS = frozenset(("response", "status_code", "result", "request", "error"))


def batch_line_of(row: Any, gold_keys: Container[Any] = ()) -> BatchLine | None:
    """Which provider's line this is. A record may have such keys too, and then its gold has."""
    if not isinstance(row, Mapping) or BATCH_KEYS.isdisjoint(row):
        return None
    if any(key in gold_keys for key in BATCH_KEYS if row.get(key) is not None):
        return None
    for line in BATCH_LINES:
        if line.fits(row):
            return line
    return None
