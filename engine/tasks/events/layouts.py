"""The layouts in which benchmarks and tools keep events."""

from typing import Any

from ...errors import Unreadable, shown
from ...reading.spellings import USUAL_KEYS
from ...reading.values import all_of, joined, plain
from ..documents.read.units import CHARACTERS, TOKENS
from ..documents.tools.brat import BRAT_ROWS
from ..documents.tools.layout import PLAIN, Layout, Row, first_row, listed_rows

ENTITY_LISTS = ("entity_mentions", *USUAL_KEYS["entities"])

_TEXTEE = Layout("TextEE or OneIE", (), unit=TOKENS)
_DYGIE_EVENTS = Layout(
    "DyGIE++", (), {"tokens": "sentences", "text": None}, TOKENS, has_inclusive_ends=True
)
_BRAT_EVENTS = Layout("", (), {"events": "events"}, CHARACTERS)


def event_layout(row: Row, name: str | None) -> tuple[Layout, Row]:
    """The layout of a row whose events stand under `name`, and the row in the usual form."""
    if name == "event_mentions":
        return _TEXTEE, row
    if "brat" in row and BRAT_ROWS.fits and BRAT_ROWS.fits(row):
        lines = row["brat"]
        return _BRAT_EVENTS, {
            "text": row["text"],
            "entities": lines["entities"],
            "events": lines["events"],
        }
    if name and isinstance(plain(first_row(row[name])), list):  # a list for each sentence
        events = joined(map(listed_rows, listed_rows(row[name])))
        sentences = joined(map(plain, listed_rows(row.get("sentences"))))
        return _DYGIE_EVENTS, row | {name: list(map(_dygie_event, events)), "sentences": sentences}
    return PLAIN, row


def _dygie_event(event: Any) -> Row:
    """A trigger such as [4, "Attack"], and then arguments such as [0, 1, "Target"]."""
    if not (parts := list(map(listed_rows, listed_rows(event)))):
        raise Unreadable(f"{shown(event)} is not a trigger followed by its arguments.")
    trigger, *arguments = parts
    if len(trigger) > 1 and isinstance(trigger[1], str):
        trigger = [trigger[0], *trigger]
    span = _dygie_span(trigger, "label")
    return {
        "trigger": span,
        "label": span["label"],
        "arguments": [_dygie_span(own, "role") for own in arguments],
    }


def _dygie_span(item: list[Any], role: str) -> Row:
    """A prediction ends with a logit and a probability."""
    if len(item) < 3 or not all_of(item[:2], int):
        raise Unreadable(f"{shown(item)} is not the offsets of tokens and then a {role}.")
    span = {"start": item[0], "end": item[1], role: item[2]}
    return span | {"score": item[-1]} if len(item) > 3 else span
