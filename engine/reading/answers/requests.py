"""Count the requests of a run that failed, and say why."""

from collections.abc import Container, Iterator
from typing import Any

from ...counts import Counts
from ...errors import number_of
from ...scores import Scores, as_items
from ..findings import Found, Survey
from .batches import FailedRequest, batch_line_of
from .envelopes import dumped

FAILED_REQUESTS = "failed_requests"  # the name of the count, and of the score
_MAX_REASONS = 5


def request_outcome(output: Any, gold_keys: Container[Any] = ()) -> str | None:
    """Why a request failed, "" if it did not, or None if the output does not say."""
    if type(output) is str or not (line := batch_line_of(output := dumped(output), gold_keys)):
        return None
    response = line.response(output)
    return response.reason if isinstance(response, FailedRequest) else ""


def request_scores(counts: Counts) -> Scores:
    if Found.REQUEST not in counts.survey:
        return {}
    return {FAILED_REQUESTS: as_items(counts.overall(FAILED_REQUESTS))}


def request_notices(survey: Survey) -> Iterator[str]:
    outcomes = survey.predicted.details(Found.REQUEST)
    failures = sorted((-found.count, reason) for reason, found in outcomes.items() if reason)
    if failures:
        reasons = ", ".join(f"{reason} ({-count:,})" for count, reason in failures[:_MAX_REASONS])
        failed = number_of(-sum(count for count, _ in failures), "request")
        yield f"{failed} failed, which counts as no answer: {reasons}."
