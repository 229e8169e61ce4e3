"""A table's rows as examples: each row is an item of a document, a whole example or a record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ...engine.inputs.adapters.adapter import Unreadable
from ...engine.inputs.item_tables import document_ids, item_table_field, item_table_of_columns
from ..examples import Examples
from ..settings import GOLD, PREDICTIONS, column_flag
from .format import Request, Source
from .keys import with_ids

_ITEM_NOUNS = {"entities": "entity", "relations": "relation", "tags": "token"}


@dataclass
class Rows:
    """A table, whichever kind of file held it."""

    header: list[str]  # as it stands, so that --column can count
    columns: dict[str, list[Any]]  # None is an empty cell
    title: str  # the kind of file
    place_of: Callable[[int], int | str]  # where a row stands in the file
    is_untyped: bool = False  # whether all cells came as text
    index: Sequence[Any] | None = None  # of the frame, if pandas saved it

    def as_dicts(self, names: list[str]) -> list[dict[str, Any]]:
        return [dict(zip(names, cells)) for cells in zip(*self.columns.values())]


def table_examples(source: Source, table: Rows, request: Request) -> Examples:
    """One side of a table."""
    settings, side, name = source.settings, request.side, source.file.name
    chosen = {role: _chosen(source, table, role) for role in (GOLD, PREDICTIONS)}
    if chosen[GOLD] == chosen[PREDICTIONS]:
        source.check_sides_differ()
    is_records, fields = settings.config == "records", settings.fields(side)
    first = {key: next(filter(None, cells), None) for key, cells in table.columns.items()}
    has_items = settings.config not in ("records", "labels")
    if has_items and (meaning := item_table_field(first, chosen[side])):
        return _documents(source, table, meaning, side)
    if settings.columns(side):
        raise source.error(
            None,
            f"each row is a whole example, so {column_flag(side)} does not apply. Name its "
            "column with --reference-field or --prediction-field.",
        )
    # doccano's rows are known by their list of Comments.
    is_doccano = any(isinstance(cell, list) for cell in table.columns.get("Comments", ()))
    as_spelt = (*fields, "Comments") if is_doccano else fields
    rows = table.as_dicts([n if is_records or n in as_spelt else n.lower() for n in table.columns])
    if not rows:
        raise source.error(None, "the table has a header, but no rows.")
    noun = "record" if is_records else "example"
    examples = Examples(
        rows,
        None,
        lambda position: (name, table.place_of(position)),
        f"{table.title}, a row for each {noun}",
        noun,
        is_untyped=table.is_untyped and is_records and not fields,
        index=table.index,
    )
    return with_ids(examples, settings, side)


def _chosen(source: Source, table: Rows, side: str) -> list[str]:
    """The names of the columns that the user gave for a side."""
    numbered = {str(number): name for number, name in enumerate(table.header, 1)}
    given = source.settings.fields(side) or source.settings.columns(side)
    return [numbered.get(name, name) for name in given]


def _documents(source: Source, table: Rows, meaning: str, side: str) -> Examples:
    chosen, name, place_of = _chosen(source, table, side), source.file.name, table.place_of
    if len(chosen) > 1:
        raise source.error(None, "a table of items has one column of labels. Choose only one.")
    try:
        documents = item_table_of_columns(table.columns, meaning, chosen)
    except Unreadable as problem:
        raise source.error(None, str(problem)) from None
    field = next(iter(source.settings.fields(side)), meaning)
    for document in documents.values() if chosen else ():
        document[field] = document.pop(chosen[0])
    ids = list(documents)

    def locate(position: int) -> tuple[str, int | str]:
        return name, place_of(document_ids(table.columns).index(ids[position])) if ids else ""

    description = f"{table.title}, a row for each {_ITEM_NOUNS[meaning]}"
    description += "".join(f", column {column}" for column in chosen)
    return Examples(list(documents.values()), ids, locate, description, "document", True)
