"""The one reader of users' files: read the gold once, and pair each system with it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..engine.errors import InputError
from ..engine.inputs.item_tables import DocumentsById
from ..engine.notices import record_notices
from ..engine.scorer import Scorer
from ..engine.scores import Result
from .cell_types import with_types
from .examples import Examples
from .file_checks import check_annotated, check_ends_agree
from .folders import open_path
from .formats.format import Request, Source
from .pairing import only_shared, pair_sides
from .record_pairing import pair_records
from .settings import GOLD, PREDICTIONS, ReadSettings
from .sides import join_side, open_sources, read_source
from .storage import File, FileError

if TYPE_CHECKING:
    from ..engine.analysis.tables import Analysis

_PAIRINGS = {"records": pair_records}  # the tasks whose examples do not pair as documents do
type ColumnChoice = int | str | Sequence[int | str] | None


@dataclass
class Paired:
    """Both sides have ids, or neither has and they are in the same order."""

    gold: Examples
    predicted: Examples
    notices: list[str]  # from reading the files

    def inputs(self) -> dict[str, Any]:
        """The arguments of `compute`."""
        return {PREDICTIONS: self._container(self.predicted), GOLD: self._container(self.gold)}

    def compute(self, scorer: Scorer) -> Result:
        with self._locating():
            return scorer.compute(**self.inputs())

    def analyze(self, scorer: Scorer) -> Analysis:
        # This imports pandas, which plain scores do without.
        from ..engine.analysis.tables import Analysis

        with self._locating():
            analysis = Analysis(**self.inputs(), scorer=scorer)
        analysis.notices[:] = dict.fromkeys([*self.notices, *analysis.notices])
        return analysis

    def describe(self, side: str, scorer: Scorer, scores: Result) -> str:
        """What was read, as in "CoNLL, column 3 of 4: 2,200 sentences, 2,674 entities"."""
        examples, wrong = (self.gold, "fn") if side == GOLD else (self.predicted, "fp")
        counts = [_counted(len(examples), examples.noun, f"{examples.noun}s")]
        for subject, title in reversed(list(scorer.task.subjects.items())):
            if f"{subject}_tp" in scores:
                count = int(scores[f"{subject}_tp"] + scores[f"{subject}_{wrong}"])
                counts.append(_counted(count, subject, title.lower()))
        return f"{examples.description}: {', '.join(counts)}"

    def _keys(self) -> list[Any]:
        """All ids, in the order in which the metric scores them."""
        return list(dict.fromkeys([*(self.gold.ids or ()), *(self.predicted.ids or ())]))

    def _container(self, side: Examples) -> Any:
        if side.ids is None:
            return side.values
        by_id: dict[Any, Any] = dict(zip(side.ids, side.values))
        if not side.omits_empty:
            return by_id
        # Spelt out, as the engine that `evaluate.load` copies has a class of its own by this name.
        return DocumentsById({key: by_id.get(key, {}) for key in self._keys()})

    @contextmanager
    def _locating(self) -> Iterator[None]:
        """Put the file and the line in front of the metric's errors."""
        try:
            yield
        except InputError as error:
            side = self.predicted if error.side == PREDICTIONS else self.gold
            position = error.position
            # An error about a whole side names the first example that showed the fault.
            if position is None and (
                named := re.search(rf"{error.side}, example (\d+)", str(error))
            ):
                position = int(named[1])
            if position is not None and side.ids is not None:
                key = self._keys()[position]
                position = side.ids.index(key) if key in side.ids else None
            if position is None:
                raise FileError(side.name, None, str(error)) from None
            raise side.error(position, str(error)) from None


class GoldFiles:
    """The gold, read once for any number of systems."""

    def __init__(self, files: Sequence[File], settings: ReadSettings, has_both: bool) -> None:
        """`has_both` says that these files hold the predictions too."""
        self._settings = settings
        sources = open_sources(files, settings, (GOLD, PREDICTIONS) if has_both else (GOLD,))
        self._kept = sources * has_both  # so that they are parsed once
        with record_notices() as self._notices:
            self._gold = self._read(sources, Request(GOLD))
        check_annotated(self._gold, settings)

    def pair(self, predictions: Sequence[File] | None) -> Paired:
        """Set a system's files beside the gold. With none, the gold's files hold that system."""
        sources = self._kept
        if predictions:
            sources = open_sources(predictions, self._settings, (PREDICTIONS,))
        pair = _PAIRINGS.get(self._settings.config, pair_sides)
        with record_notices() as notices:
            predicted = self._read(sources, Request(PREDICTIONS, self._gold))
            gold = self._gold
            if self._settings.options.only_shared:
                gold, predicted = only_shared(gold, predicted)
            gold, predicted = pair(gold, predicted)
        options = self._settings.options
        typed = with_types(gold, predicted, options), with_types(predicted, gold, options)
        return Paired(*typed, self._notices + notices)

    def _read(self, sources: Sequence[Source], request: Request) -> Examples:
        parts = [read_source(source, request) for source in sources]
        side = join_side(parts)
        check_ends_agree(parts, request.side, request.gold or side, self._settings)
        return side


def read_files(
    gold: str | Path,
    predictions: str | Path | None = None,
    *,
    format: str | None = None,
    records: bool = False,
    config: str | None = None,
    column: ColumnChoice = None,
    prediction_column: ColumnChoice = None,
    encoding: str = "utf-8",
    **options: Any,
) -> dict[str, Any]:
    """Read files, folders or zip archives for `metric.compute(**read_files(gold, predictions))`.

    Leave out `predictions` when one file holds both sides. `records=True` is `config="records"`.
    `options` are the metric's, such as `prediction_field` or `scheme`. They guide the reading, and
    are returned with the two sides so that the metric uses the same.
    """
    scorer = Scorer.of("records" if records else config, options)
    columns = _column_names(column), _column_names(prediction_column)
    settings = ReadSettings(scorer.task.config, scorer.options, format, *columns, encoding)
    files = GoldFiles(open_path(gold), settings, has_both=predictions is None)
    return files.pair(None if predictions is None else open_path(predictions)).inputs() | options


def _column_names(choice: ColumnChoice) -> tuple[str, ...]:
    return tuple(map(str, [choice] if isinstance(choice, (int, str)) else choice or ()))


def _counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"
