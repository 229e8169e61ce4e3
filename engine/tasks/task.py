"""What every configuration provides: read, match, count and explain, and its formulas."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, ClassVar, Protocol, Self

from ..arrays import Array
from ..counts import Counts, Tallies, add_up
from ..errors import InputError
from ..options import READING_OPTIONS, Options
from ..outcomes import Advice, Kind, OutcomeRows, Sweep
from ..reading.containers import rows_of
from ..reading.findings import Survey, merge_surveys
from ..reading.join.ids import JoinRules
from ..reading.join.sides import Joined, join_sides
from ..reading.rows import Rows
from ..schemes import Scheme
from ..scores import Scores


class Purpose(Enum):
    """Why examples are read, which decides how much of them is kept."""

    SCORE = auto()  # under the options that are given now
    STORE = auto()  # until `compute`, which may set other options
    ANALYZE = auto()  # to be shown as well


class Run(Protocol):
    """Consecutive examples of both sides, checked and in a task's own form."""

    first: int  # the position of the first one among all that were added
    ids: list[Any]  # one for each example; None where it has none


@dataclass
class Matching[PartT]:
    """The pairings of all examples."""

    labels: list[str]  # parts and tallies name a label by its index here; never empty
    parts: Iterable[PartT]  # may be made as they are used, so that few are held at once
    survey: Survey = field(default_factory=Survey)


class Task[RunT: Run, PartT](ABC):
    """The class is a configuration. An instance holds the examples that were added to it."""

    config: ClassVar[str]  # its name for `evaluate.load`
    title: ClassVar[str]  # what it scores, in a few words
    option_names: ClassVar[tuple[str, ...]]
    features: ClassVar[tuple[Any, ...]]  # an example's main shapes, with the names of Arrow types
    subjects: ClassVar[Mapping[str, str]]  # what it counts, with titles; the primary one first
    schemes: ClassVar[tuple[Scheme, ...]]
    score_titles: ClassVar[Mapping[str, str]]  # of the scores that belong to no scheme
    headline: ClassVar[tuple[str, ...]]  # the scores to show first; the primary one leads
    kinds: ClassVar[Mapping[str, Kind]]  # of the rows that `explain` gives
    label_title: ClassVar[str] = "Label"
    confuses_labels: ClassVar[bool] = True  # whether items of different labels can be paired
    linking_subjects: ClassVar[tuple[str, ...]] = ()  # whose items are shown as rows, not marks
    further_subjects: ClassVar[Mapping[str, str]] = {}  # of rows of errors that no scheme counts
    listed_kinds: ClassVar[Mapping[str, str]] = {}  # of errors that a report lists, with titles
    unnamed_subjects: ClassVar[tuple[str, ...]] = ()  # whose labels are no classes
    known_by_label: ClassVar[tuple[str, ...]] = ()  # subjects whose gold text varies with the run
    reads_generated_text: ClassVar[bool] = True  # which a reward needs
    # With these findings it gives every score, whatever kinds of item the examples have.
    findings_of_all_scores: ClassVar[tuple[str, ...]] = ()
    join_rules: ClassVar[type[JoinRules]] = JoinRules
    takes_repeated_keys: ClassVar[bool] = False  # whether it judges a JSON key that stands twice
    class_id_axes: ClassVar[int] = 2  # of a Trainer's gold: 2 for each token, 1 for each example

    def __init__(self, purpose: Purpose) -> None:
        self.purpose = purpose
        self.runs: list[RunT] = []
        self._read_with: Options | None = None
        self._join_surveys: list[Survey] = []
        self._from_files: list[tuple[int, Joined]] = []  # each with the position of its first

    @staticmethod
    def rows(rows: Rows, side: str, options: Options) -> Rows:
        """One side with a row for each example, however its container laid them out."""
        return rows

    @staticmethod
    @abstractmethod
    def holds_examples(value: list[Any] | Mapping[Any, Any], options: Options) -> bool | str:
        """Whether a file's only JSON value is several examples, or else words for both readings."""

    @staticmethod
    def fits(gold: Rows, options: Options) -> bool:
        """Whether the command line and the Space may take this task if none is named."""
        return False

    @staticmethod
    def named_labels(options: Options) -> list[str]:
        """The labels that `label_names` can give. A Trainer logs them even if they go unused."""
        return []

    @abstractmethod
    def read(self, sides: Joined, options: Options) -> list[RunT]:
        """Check examples, which follow the `size` that are held, and copy what is needed."""

    @abstractmethod
    def match(self, options: Options) -> Matching[PartT]:
        """Make the checks that need all examples or the final options, and then pair the items."""

    @abstractmethod
    def count(self, part: PartT) -> Tallies:
        """Credit by example and label. Resampling and several processes rest on it adding up."""

    @abstractmethod
    def explain(self, matching: Matching[PartT]) -> list[OutcomeRows]:
        """A row for each pair and for each item that was left over."""

    @staticmethod
    @abstractmethod
    def score(counts: Counts, options: Options) -> Scores:
        """The overall scores. The counts may have a first axis, of resamples or of groups."""

    @staticmethod
    @abstractmethod
    def score_labels(counts: Counts, options: Options) -> dict[str, Scores]:
        """For each subject that the input has, the scores of each label."""

    @staticmethod
    def review(counts: Counts, options: Options) -> None:
        """Refuse, or warn of, what shows only once all processes' examples are together."""
        return None

    @staticmethod
    def failed_answers(counts: Counts) -> Array:
        """How many predictions were None, or did not parse."""
        return counts.overall("unanswered")

    @classmethod
    def is_right_and_empty(cls, counts: Counts) -> Array:
        """Mark the examples whose gold has no items, and whose answer says so and nothing else."""
        faults = cls.failed_answers(counts)
        for subject in cls.subjects:
            items = counts.overall(f"{subject}_predicted") + counts.overall(f"{subject}_gold")
            faults = faults + items
        return faults == 0

    @classmethod
    def primary_score(cls, scores: Scores, counts: Counts) -> Array:
        """Of each example's scores, the one that its gold asks for."""
        return scores[cls.headline[0]]

    @staticmethod
    def is_scored_by_name(label: str) -> bool:
        """Whether `score` may single this label out. Saying no speeds up `per_example`."""
        return True

    @staticmethod
    def advice(errors: Iterable[Any], options: Options) -> Iterable[Advice]:
        """What would mend most errors of a label, given the rows of `errors`."""
        return ()

    def sweeps(self, matching: Matching[PartT], options: Options) -> list[Sweep]:
        """What a confidence threshold would do, if predictions have confidences."""
        return []

    def sources(self) -> list[Any]:
        """Each example's text or tokens, or None, for the viewer."""
        return [None] * self.size

    def reference_rows(self, sides: Joined) -> Iterable[Any]:
        """The references, as mappings where they have fields to group by."""
        return sides.gold.values

    @property
    def size(self) -> int:
        return self.runs[-1].first + len(self.runs[-1].ids) if self.runs else 0

    def ids(self) -> list[Any]:
        return [key for run in self.runs for key in run.ids]

    def copy(self) -> Self:
        """A twin that can be added to without changing this one."""
        twin = copy(self)
        twin.runs, twin._join_surveys = [*self.runs], [*self._join_surveys]
        return twin

    def add(self, predictions: Any, references: Any, options: Options) -> Joined:
        """Join the sides, and add every example, or raise and add none."""
        self._check_reading_options(options)
        gold = self.rows(
            rows_of(references, "references", options.keys_of("references")), "references", options
        )
        predicted = self.rows(
            rows_of(predictions, "predictions", options.keys_of("predictions")),
            "predictions",
            options,
        )
        sides = join_sides(predicted, gold, self.join_rules(options), self.size)
        self.add_joined(sides, options)
        return sides

    def add_joined(self, sides: Joined, options: Options) -> None:
        """The same for sides that have been joined, or that are taken as they were given."""
        self._check_reading_options(options)
        first = self.size
        try:
            runs, self._read_with = self.read(sides, options), options
        except InputError as error:
            raise _in_files(error, [(first, sides)]) from None
        self.runs += runs  # one step, which an interrupt cannot split
        if sides.survey:
            self._join_surveys.append(sides.survey)
            if sides.gold.locate or sides.predicted.locate:
                self._from_files = [*self._from_files, (first, sides)]

    def survey_of(self, surveys: Iterable[Survey]) -> Survey:
        """The findings of the joins, and then these."""
        return merge_surveys([*self._join_surveys, *surveys])

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Put the file and the line in front of an error about examples that came from files."""
        try:
            yield
        except InputError as error:
            raise _in_files(error, self._from_files) from None

    def counts(self, options: Options) -> Counts:
        self._check_reading_options(options)
        with self.locating():
            matching = self.match(options)
            counts = add_up(matching.labels, map(self.count, matching.parts), matching.survey)
        counts.locating = self.locating
        return counts

    def _check_reading_options(self, options: Options) -> None:
        is_other = self.runs and options is not self._read_with
        for name in (*READING_OPTIONS, "coverage") if is_other else ():  # which keeps the texts
            if getattr(options, name) != getattr(self._read_with, name):
                raise ValueError(
                    f"{name} decides how examples are read, and some were added without it. Give "
                    "it to evaluate.load, or give the examples to compute."
                )


def _in_files(error: InputError, joins: list[tuple[int, Joined]]) -> ValueError:
    for first, sides in reversed(joins):
        rows = sides.predicted if error.side == "predictions" else sides.gold
        position = None if error.position is None else error.position - first
        if rows.locate and (position is None or 0 <= position < len(rows)):
            return rows.located(str(error), position)
    return error


type AnyTask = Task[Any, Any]
