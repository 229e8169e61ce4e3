"""A reward function for TRL: each completion's score against its own gold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any
from weakref import WeakSet

import numpy as np

from ..analysis.example_scores import for_each_example, lone_scores, tally_examples
from ..arrays import Array
from ..counts import Counts
from ..errors import InputError, shown
from ..notices import collect_notices, notify
from ..reading.containers import rows_of
from ..reading.findings import Found
from ..reading.join.sides import Joined
from ..reading.rows import Rows
from ..reading.values import is_gap, joined, plain
from ..scorer import Scorer
from ..scores import Scores, in_percent
from ..tasks.task import Purpose

_REWARDS_IN_USE: WeakSet[Reward] = WeakSet()


class Reward:
    """What `metric.reward` returns. It is a class so that it can be pickled."""

    def __init__(self, key: str | None, column: str, name: str | None, scorer: Scorer) -> None:
        if not isinstance(key, (str, type(None))) or not isinstance(column, str):
            raise ValueError(
                'reward takes the name of a score and of a column, as in reward("json_validity", '
                'column="gold"). Call it, and give the function that it returns to the trainer.'
            )
        if not scorer.task.reads_generated_text:
            raise ValueError(
                f"There is no reward for {scorer.task.title}, as they are not read from generated "
                "text. Parse the completions in a function of your own, and call per_example."
            )
        self.key, self.column = key, column
        # A completion is the prediction itself, and no row that holds one.
        self._scorer = Scorer(scorer.task, replace(scorer.options, prediction_field=()))
        self._has_warned = False
        self.__name__ = name or self._free_name()
        _REWARDS_IN_USE.add(self)

    def _free_name(self) -> str:
        """TRL logs a reward under its name, and would average two that share one."""
        name = self.key or "extraction_score"
        if self.column != "references":
            name += f"_{self.column}"
        signature = self._scorer.signature
        taken = {
            other.__name__ for other in _REWARDS_IN_USE if other._scorer.signature != signature
        }
        numbered = (name if number == 1 else f"{name}_{number}" for number in count(1))
        return next(free for free in numbered if free not in taken)

    def __call__(self, completions: Sequence[Any], **columns: Any) -> list[float | None]:
        """A score for each completion, or None where it has no gold."""
        if self.column not in columns:
            lists = [name for name, values in columns.items() if isinstance(values, list)]
            raise ValueError(
                f"The reward needs the gold in a column {self.column!r}, but was given "
                f"{shown(lists)}. Name yours with reward(column=...), and leave the trainer's "
                "remove_unused_columns off."
            )
        if isinstance(completions, (str, Mapping)) or isinstance(
            columns[self.column], (str, Mapping)
        ):
            raise ValueError("completions and their gold must be lists, with an item for each.")
        answers, golds = (
            list(rows_of(completions, "predictions", {}).values),
            rows_of(columns[self.column], "references", {}),
        )
        if len(answers) != len(golds):
            raise ValueError(f"completions has length {len(answers)}, and the gold {len(golds)}.")
        rows = [row for row, gold in enumerate(golds.values) if not is_gap(gold)]
        rewards = (
            self._scores([answers[row] for row in rows], golds.take(rows), rows) if rows else []
        )
        return list(map(dict(zip(rows, rewards)).get, range(len(golds))))

    def _scores(self, completions: list[Any], golds: Rows, rows: list[int]) -> list[float]:
        """A completion that cannot be read, or is past a matcher's limit, counts as no text."""
        answers = ["" if is_gap(answer) else answer or "" for answer in map(plain, completions)]
        try:
            return self._batch_scores(answers, golds, rows)
        except InputError:
            # This raises in turn if the gold is to blame.
            of_blanks = self._batch_scores([""] * len(answers), golds, rows)
        if len(answers) == 1:
            return of_blanks
        alone = (self._scores([a], golds.take([n]), [rows[n]]) for n, a in enumerate(answers))
        return joined(alone)

    def _batch_scores(self, answers: list[Any], golds: Rows, rows: list[int]) -> list[float]:
        """Only the first batch gives warnings."""
        with collect_notices() as notices:
            examples = self._scorer.task(Purpose.SCORE)
            examples.add_joined(Joined(Rows(answers), golds, rows), self._scorer.options)
            _, counts, ledger = tally_examples(examples, self._scorer)
            counts.survey.predicted.note(Found.AS_GIVEN)
            self._scorer.task.review(counts, self._scorer.options)
            if (subject := self._subject()) and not counts.overall(f"{subject}_gold"):
                notify(f"The reward is {self.key}, but the first batch's gold has no {subject}.")
        # Which scores there are may not depend on what else the batch holds.
        for kind in self._scorer.task.findings_of_all_scores:
            ledger.survey.gold.note(kind)
        rewards = for_each_example(ledger, self._scorer, self._rewards)["reward"]
        has_warned, self._has_warned = self._has_warned, True
        for notice in () if has_warned else notices:
            notify(notice)
        return rewards.astype(float).tolist()

    def _subject(self) -> str | None:
        """What the key counts, if it belongs to a scheme."""
        for scheme in self._scorer.task.schemes:
            if self.key in [
                f"{scheme.key}_{name}" for name in ("precision", "recall", "f1", "fbeta")
            ]:
                return scheme.subject
        return None

    def _rewards(self, counts: Counts) -> Scores:
        reward = self._chosen(lone_scores(counts, self._scorer), counts)
        if reward.dtype.kind == "f":  # `accuracy` takes no answer for the negative label
            reward = np.where(counts.overall("unanswered"), 0.0, reward)
        return {"reward": reward}

    def _chosen(self, scores: Scores, counts: Counts) -> Array:
        task = self._scorer.task
        if self.key is None:
            return task.primary_score(scores, counts)
        if self.key in scores:
            return scores[self.key]
        if (subject := self._subject()) and not counts.overall(f"{subject}_gold").any():
            # Such as row_f1, in a batch that happens to have no rows.
            is_right = task.is_right_and_empty(counts).astype(float)
            return in_percent({self.key: is_right}, self._scorer.options)[self.key]
        raise ValueError(
            f"There is no score {self.key!r} to reward. With this gold and these options there "
            f"are {', '.join(scores)}."
        )
