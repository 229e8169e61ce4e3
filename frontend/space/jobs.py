"""What a worker does for each request. Only a worker ever reads a visitor's input."""

import pickle
from collections.abc import Sequence
from typing import NamedTuple

from ...engine.errors import FileError
from ...engine.notices import collect_notices
from ...engine.report.markup import Html, element, join, printable
from ...engine.tasks.table import TASKS
from .boxes import Settings
from .cures import cure_buttons
from .documents import Selection, document_page
from .findings import other_task, reads_gold
from .sides import Sides
from .wording import in_page_words
from .workbench import run


class Answer(NamedTuple):
    shown: dict[str, object]  # for the page: `parts`, or else a `problem` and its `cures`
    viewer: bytes | None = None  # pickled, so that its size is known and nothing else is held


def score(sides: Sides, settings: Settings) -> Answer:
    names = [file.name for files in sides.values() for file in files]
    fitting = other_task(sides, settings)
    try:
        with collect_notices() as notices:
            scored = run(sides, settings)
    except ValueError as error:
        message, choices = str(error), error.choices if isinstance(error, FileError) else {}
        # Under a task that cannot read the gold, the refusal would blame something else.
        if fitting and not reads_gold(sides, settings):
            choices = {}
            held, chosen = TASKS[fitting].title, TASKS[settings.config].title
            message = f"The gold holds {held}, and cannot be scored as {chosen}. Pass --{fitting}."
        cures = cure_buttons(message, names, sides, settings, choices)
        return Answer({"problem": printable(in_page_words(message, names)), "cures": cures})
    if fitting:
        notices.append(f"The gold holds {TASKS[fitting].title}. To score those, pass --{fitting}.")
    scored.parts["notices"] = join(_notice(text, names, sides, settings) for text in notices)
    return Answer({"parts": scored.parts}, pickle.dumps(scored.viewer))


def documents(viewer: bytes, selection: Selection) -> Html:
    return document_page(pickle.loads(viewer), selection)


def _notice(message: str, names: Sequence[str], sides: Sides, settings: Settings) -> Html:
    cures = cure_buttons(message, names, sides, settings, {})
    return element("div", in_page_words(message, names), cures, class_="sl-notice")
