"""Second looks at a visitor's files, for what the page can offer beside a message."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from ...engine.analysis.tables import Analysis
from ...engine.notices import collect_notices
from ...engine.options import Options
from ...engine.scorer import Scorer
from ...engine.tasks.table import TASKS
from ..files import GoldFiles, fitting_gold
from ..formats.format import Request
from ..settings import PREDICTIONS
from ..sides import decode_side, open_sources
from .boxes import Settings
from .sides import Sides

_SAMPLED_ROWS = 100


def other_task(sides: Sides, settings: Settings) -> str | None:
    """The task that the gold fits, if the visitor chose one that it does not."""
    if settings.config == "default" or "gold" not in sides:  # the default takes what fits
        return None
    configs = dict.fromkeys([settings.config, *TASKS])
    with collect_notices():
        gold = fitting_gold(
            sides["gold"], settings.reading_for, "predictions" not in sides, configs
        )
    return gold.settings.config if gold and gold.settings.config != settings.config else None


def reads_gold(sides: Sides, settings: Settings) -> bool:
    """Whether the chosen task can score the gold against itself."""
    with suppress(ValueError), collect_notices():
        reading = settings.reading_for(settings.config)
        rows = GoldFiles(sides["gold"], reading, "predictions" not in sides).rows
        options = replace(reading.options, prediction_field=reading.options.reference_field)
        Analysis(rows, rows, Scorer(TASKS[settings.config], options))
        return True
    return False


def found_fields(sides: Sides, settings: Settings, side: str) -> list[str]:
    """The columns or keys of a side's first rows, if it is a table or JSON."""
    files = sides.get("predictions" if side == PREDICTIONS else "gold") or sides.get("gold", ())
    with suppress(ValueError), collect_notices():
        # Records are the task that takes a row as it is.
        reading = replace(settings.reading_for("records"), options=Options())
        rows = decode_side(open_sources(files, reading, (side,)), Request(side))
        first = (rows.values[n] for n in range(min(len(rows), _SAMPLED_ROWS)))
        keys = (key for row in first if isinstance(row, Mapping) for key in row)
        return list(map(str, rows.header or dict.fromkeys(keys)))
    return []
