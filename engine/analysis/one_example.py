"""Score one example, and say in a few lines what was wrong with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..counts import Counts, add_up
from ..errors import InputError
from ..notices import collect_notices
from ..outcomes import OutcomeRows
from ..reading.findings import Found
from ..reading.join.sides import Joined
from ..reading.rows import Rows
from ..scorer import Scorer
from ..scores import Result
from ..tasks.task import Purpose
from .example_scores import lone_scores

_MAX_FEEDBACK_LINES = 10
_MAX_FEEDBACK_TEXT = 200


@dataclass(frozen=True)
class ExampleScore:
    """What `metric.score_one` returns."""

    value: float  # what `reward` gives by default
    scores: Result  # its row of `per_example`
    feedback: str


def score_one_example(prediction: Any, reference: Any, scorer: Scorer) -> ExampleScore:
    """A prediction that cannot be read is no answer. If that fails too, the gold is to blame."""
    with collect_notices():
        try:
            counts, lines = _counted(prediction, reference, scorer)
        except InputError as error:
            counts, _ = _counted(None, reference, scorer)
            lines = [f"The answer cannot be read: {error}"]
    scores = {key: value.item() for key, value in lone_scores(counts, scorer).items()}
    for kind in scorer.task.findings_of_all_scores:
        counts.survey.gold.note(kind)
    value = scorer.task.primary_score(lone_scores(counts, scorer), counts)
    if (more := len(lines) - _MAX_FEEDBACK_LINES) > 0:
        lines[_MAX_FEEDBACK_LINES:] = [f"And {more:,} more."]
    is_blank = not lines and scorer.task.failed_answers(counts)
    feedback = "There is no answer." if is_blank else "\n".join(lines) or "No errors."
    return ExampleScore(float(value), scores, feedback)


def _counted(prediction: Any, reference: Any, scorer: Scorer) -> tuple[Counts, list[str]]:
    examples = scorer.task(Purpose.ANALYZE)
    examples.add_joined(Joined(Rows([prediction]), Rows([reference]), [None]), scorer.options)
    matching = examples.match(scorer.options)
    matching.parts = list(matching.parts)
    counts = add_up(matching.labels, map(examples.count, matching.parts), matching.survey)
    counts.survey.predicted.note(Found.AS_GIVEN)
    scorer.task.review(counts, scorer.options)
    return counts, [line for rows in examples.explain(matching) for line in _error_lines(rows)]


def _error_lines(rows: OutcomeRows) -> Iterator[str]:
    """Such as 'Wrong value: expected city "Oslo", got city "Rome".'"""

    def cell(name: str, row: int) -> Any:
        column = rows.get(name)
        return column if column is None or isinstance(column, str) else column[row]

    for row in range(len(rows["example"])):
        if (kind := cell("kind", row)) == "correct":
            continue
        sides = []
        for side, word in (("gold", "expected"), ("predicted", "got")):
            parts = (cell(f"{side}_{name}", row) for name in ("label", "text"))
            if said := " ".join(" ".join(filter(None, parts)).split()):
                sides.append(f"{word} {said[:_MAX_FEEDBACK_TEXT]}")
        notes = [note for name in ("row", "cause") if (note := cell(name, row))]
        where = f" ({'; '.join(notes)})" if notes else ""
        yield f"{kind.replace('_', ' ').capitalize()}{where}: {', '.join(sides)}"
