"""Decode users' files into the rows that the metric takes."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..engine.reading.rows import Rows
from ..engine.scorer import Scorer
from ..engine.tasks.table import TASKS
from .folders import open_path
from .formats.format import Request
from .settings import GOLD, PREDICTIONS, ReadSettings
from .sides import decode_side, open_sources
from .storage import File

type ColumnChoice = int | str | Sequence[int | str] | None


class GoldFiles:
    """The gold, decoded once for any number of systems."""

    def __init__(self, files: Sequence[File], settings: ReadSettings, has_both: bool) -> None:
        """`has_both` says that these files hold the predictions too."""
        self.settings = settings
        self._workbook = files if settings.prediction_sheet else None
        has_both = has_both and not self._workbook  # two sheets are read as two files are
        self._sources = open_sources(files, settings, (GOLD, PREDICTIONS) if has_both else (GOLD,))
        self.rows = decode_side(self._sources, Request(GOLD))

    def predictions(self, files: Sequence[File] | None) -> Rows:
        """A system's rows. With no files, the gold's files hold that system."""
        files = files or self._workbook
        sources = open_sources(files, self.settings, (PREDICTIONS,)) if files else self._sources
        return decode_side(sources, Request(PREDICTIONS, self.rows, self._sources[0]))


def gold_of_fitting_task(
    files: Sequence[File], settings_of: Callable[[str], ReadSettings], has_both: bool
) -> GoldFiles:
    """The gold under the first task that it fits, or else under the default one."""
    gold = fitting_gold(files, settings_of, has_both, TASKS)
    return gold or GoldFiles(files, settings_of("default"), has_both)


def fitting_gold(
    files: Sequence[File],
    settings_of: Callable[[str], ReadSettings],
    has_both: bool,
    configs: Iterable[str],
) -> GoldFiles | None:
    for config in configs:
        with suppress(ValueError):  # the options or the format are not this task's
            gold = GoldFiles(files, settings_of(config), has_both)
            if TASKS[config].fits(gold.rows, gold.settings.options):
                return gold
    return None


class ListedRows(list[Any]):
    """A plain list to its user. While it is unchanged, the metric knows where each row is from."""

    decoded_rows: Rows


class KeyedRows(dict[Any, Any]):
    """The same for rows that have keys."""

    decoded_rows: Rows


def read_files(
    gold: str | Path,
    predictions: str | Path | None = None,
    *,
    format: str | None = None,
    config: str | None = None,
    column: ColumnChoice = None,
    prediction_column: ColumnChoice = None,
    encoding: str = "utf-8",
    reference_encoding: str | None = None,
    prediction_encoding: str | None = None,
    reference_sheet: str | None = None,
    prediction_sheet: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Read files, folders or zip archives for `metric.compute(**read_files(gold, predictions))`.

    Leave out `predictions` when one file holds both sides. `options` are the metric's, such as
    `prediction_field` or `keys`. They are returned with the two sides, so that it uses the same.
    """
    scorer = Scorer.of(config, options)
    columns = _column_names(column), _column_names(prediction_column)
    settings = ReadSettings(
        scorer.task.config,
        scorer.options,
        format,
        *columns,
        encoding=encoding,
        reference_encoding=reference_encoding,
        prediction_encoding=prediction_encoding,
        reference_sheet=reference_sheet,
        prediction_sheet=prediction_sheet,
        is_held=True,
    )
    files = GoldFiles(open_path(gold), settings, has_both=predictions is None)
    predicted = files.predictions(None if predictions is None else open_path(predictions))
    return {PREDICTIONS: _for_python(predicted), GOLD: _for_python(files.rows)} | options


def _for_python(rows: Rows) -> ListedRows | KeyedRows:
    """A key that stands twice is for the join to judge, so its rows stay a list."""
    is_keyed = rows.keys is not None and len(set(rows.keys)) == len(rows.keys)
    held = KeyedRows(zip(rows.keys or (), rows.values)) if is_keyed else ListedRows(rows.values)
    held.decoded_rows = rows
    return held


def _column_names(choice: ColumnChoice) -> tuple[str, ...]:
    return tuple(map(str, [choice] if isinstance(choice, (int, str)) else choice or ()))
