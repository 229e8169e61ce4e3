"""A task with its options. The metric, the command line and the Space all score through it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .counts import Counts
from .options import DECLARATIONS, VERSION, Options
from .reading.findings import Found
from .reading.summary import Reading, SideReading
from .scores import Result, Scores, in_percent, used_labels, with_fbeta
from .tasks.table import TASKS
from .tasks.task import AnyTask, Purpose


@dataclass(frozen=True)
class Scorer:
    task: type[AnyTask]
    options: Options

    @staticmethod
    def of(config: str | None, given: Mapping[str, object]) -> Scorer:
        """The scorer of a configuration, by its name."""
        if (task := TASKS.get(config or "default")) is None:
            known = ", ".join(f'"{name}" for {other.title}' for name, other in TASKS.items())
            raise ValueError(f"Unknown configuration {config!r}. There are {known}.")
        return Scorer(task, Options()).updated(given)

    def updated(self, given: Mapping[str, object]) -> Scorer:
        """The same task, with these options on top."""
        for name in given:
            if name not in self.task.option_names:
                raise ValueError(self._unknown(name))
        return Scorer(self.task, self.options.updated(given)) if given else self

    @property
    def signature(self) -> str:
        """One line with the version and every option in effect that changes the scores."""
        parts = [f"symlink_metric:{VERSION}", f"config:{self.task.config}"]
        for name in DECLARATIONS:
            if (
                name != "per_label"
                and name in self.task.option_names
                and self.options.is_in_effect(name)
            ):
                parts.append(f"{name}:{self.options.described(name)}")
        return "|".join(parts)

    def compute(self, predictions: Any, references: Any) -> Result:
        """Read, match, count and score."""
        return self.result(self.count(predictions, references))

    def count(self, predictions: Any, references: Any, stored: AnyTask | None = None) -> Counts:
        """Count the stored examples, and those that are given unless both sides are None."""
        examples = stored or self.task(Purpose.SCORE)
        if predictions is not None or references is not None:
            examples.add(predictions, references, self.options)
        return examples.counts(self.options)

    def reading(self, counts: Counts) -> Reading:
        """What was read, with the numbers of the items that were scored."""
        subjects = [
            name for name in reversed(list(self.task.subjects)) if f"{name}_gold" in counts.totals
        ]
        ours, theirs = (
            SideReading.of(
                found,
                {
                    name: int(counts.overall(f"{name}_{own}"))
                    for name in subjects
                    if counts.overall(f"{name}_gold") + counts.overall(f"{name}_predicted")
                },
            )
            for found, own in zip(counts.survey.sides(), ("predicted", "gold"))
        )
        paired_by = ", ".join(counts.survey.gold.details(Found.PAIRED_BY))
        return Reading(self.task.title, theirs, ours, paired_by)

    def scores(self, counts: Counts) -> Scores:
        """The overall scores, for each resample or group if the counts have such an axis."""
        return in_percent(self.rates(counts), self.options)

    def rates(self, counts: Counts) -> Scores:
        """The same from 0 to 1, whatever `percent` says."""
        return with_fbeta(self.task.score(counts, self.options), self.options.beta)

    def label_scores(self, counts: Counts) -> dict[str, Scores]:
        """By subject, the scores of each label."""
        found = self.task.score_labels(counts, self.options)
        return {
            subject: in_percent(with_fbeta(scores, self.options.beta), self.options)
            for subject, scores in found.items()
        }

    def result(self, counts: Counts, always: Iterable[str] = ()) -> Result:
        """Review the counts, and return their flat dict of scores."""
        with counts.locating():
            self.task.review(counts, self.options)
        return self.flat_scores(counts, always)

    def flat_scores(self, counts: Counts, always: Iterable[str] = ()) -> Result:
        """`always` lists labels that get lines even if neither side uses them."""
        result = {key: value.item() for key, value in self.scores(counts).items()}
        if self.options.per_label:
            for subject, scores in self.label_scores(counts).items():
                codes = {*used_labels(counts, subject).tolist(), *map(counts.labels.index, always)}
                lines = {key: values.tolist() for key, values in scores.items()}
                for code in sorted(codes):
                    result |= {f"{k}/{counts.labels[code]}": v[code] for k, v in lines.items()}
        return result

    def _unknown(self, name: str) -> str:
        known = ", ".join(self.task.option_names)
        message = f'Unknown option {name!r}. The options of "{self.task.config}" are {known}.'
        for config, other in TASKS.items():
            if name in other.option_names and name not in TASKS["default"].option_names:
                cure = f'evaluate.load(path, "{config}") or --{config}'
                message += f" To score {other.title}, use {cure}."
        if name == "mode":
            message += " scheme= alone turns on seqeval's strict mode."
        return message
