"""All that a user can say about how files are to be read."""

from dataclasses import dataclass, field

from ..engine.options import Options

MAX_BYTES = 1_000_000_000
GOLD, PREDICTIONS = "references", "predictions"  # the sides, as the engine names them

COLUMN_HELP = "the tag column, by number from 1 or by header; several are layers of entities"
PREDICTION_COLUMN_HELP = "where the predictions' tags stand, if elsewhere"
ENCODING_HELP = "of text files, such as latin-1 or utf-16; default: utf-8"
# What can be said of each side apart, by the name of the setting:
SIDE_SETTINGS = {
    "reference_encoding": "of the gold's text files, such as cp1252 or utf-16",
    "prediction_encoding": "of the predictions' text files",
    "reference_sheet": "the gold's sheet, in a workbook with several",
    "prediction_sheet": "the predictions' sheet; the gold's workbook may hold it",
}


@dataclass(frozen=True)
class ReadSettings:
    config: str = "default"  # the task, which decides the formats that are tried
    options: Options = field(default_factory=Options)  # the metric's
    format: str | None = None  # recognised from the content if None
    column: tuple[str, ...] = ()  # each a number from 1, or a header
    prediction_column: tuple[str, ...] = ()  # `column` if empty
    encoding: str = "utf-8"
    reference_encoding: str | None = None  # `encoding` if None
    prediction_encoding: str | None = None
    reference_sheet: str | None = None  # if None, the only one with a table
    prediction_sheet: str | None = None
    max_bytes: int = MAX_BYTES  # for each side, unpacked
    is_held: bool = False  # whether even a large file's rows are all decoded at once

    def columns(self, side: str) -> tuple[str, ...]:
        """The columns that were chosen for a side."""
        return self.column if side == GOLD else self.prediction_column or self.column

    def own_encoding(self, side: str) -> str | None:
        return self.reference_encoding if side == GOLD else self.prediction_encoding

    def sheet(self, side: str) -> str | None:
        return self.reference_sheet if side == GOLD else self.prediction_sheet

    def fields(self, side: str) -> tuple[str, ...]:
        """The fields in which the metric will look for a side's annotations, if it was told."""
        return self.options.fields_of(side)

    def chosen_names(self) -> list[str]:
        """The columns that the user named for either side."""
        names = (
            name
            for side in (GOLD, PREDICTIONS)
            for name in (
                *self.fields(side),
                *self.columns(side),
                *self.options.keys_of(side).values(),
            )
        )
        return [name for name in names if name and not name.isdecimal()]


def column_flag(side: str) -> str:
    return "--column" if side == GOLD else "--prediction-column"


def side_setting(side: str, setting: str) -> str:
    """Such as "reference_sheet"."""
    return f"{side.removesuffix('s')}_{setting}"
