"""Tables that have a row for each entity, triple or token, and a column that names its document."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, groupby
from typing import Any

from .adapters.adapter import OUTSIDE, Document, Unreadable, without
from .looks import looks_like_tags
from .names import (
    ANNOTATION_NAMES,
    END,
    ENTITY_LABEL,
    HEAD_PHRASE,
    HEAD_POINTER,
    ITEM_NAMES,
    MENTION_TEXT,
    START,
    TAIL_PHRASE,
    TAIL_POINTER,
)
from .row_keys import DOCUMENT_ID
from .rows import all_of, dict_fields, plain
from .unread import is_named_for_a_side

_TELLING_NAMES = ITEM_NAMES - {"text"}  # a row in which all are empty is a document without items
_PART_OF_DOCUMENT = re.compile(
    r"(sent|sentence|para|paragraph|chunk|page|segment|section|passage|line|turn)"
    r"([ _-]?(id|#|no|num|number|idx|index))?"
)
_TOKEN_COLUMNS = ("token", "word", "tokens", "words")
_TAG_COLUMNS = ("tag", "ner_tag", "ner", "tags", "ner_tags", "label")


class DocumentsById(dict[str, Any]):
    """Documents by id. One without items has no row, so an id that it lacks is an empty one."""


def item_table_field(first_row: Mapping[Any, Any], chosen: Sequence[str] = ()) -> str | None:
    """The field that a table's rows are the items of, or None if each row is a whole example."""
    names = {str(name).strip().lower(): plain(value) for name, value in first_row.items()}
    described = ITEM_NAMES | ANNOTATION_NAMES | {*_TOKEN_COLUMNS, *map(str.lower, chosen)}
    if any(isinstance(names[name], (list, tuple, dict)) for name in described & names.keys()):
        return None
    if any(re.search(r"[\[{]", str(names.get(name.lower()))) for name in chosen):
        return None  # a model's answer, beside the offsets of its passage

    def has(*aliases: str) -> bool:
        return not names.keys().isdisjoint(aliases)

    is_labelled = has(*map(str.lower, chosen))
    if has(*HEAD_POINTER, *HEAD_PHRASE) and has(*TAIL_POINTER, *TAIL_PHRASE):
        return "relations"
    if has(*START) and has(*END):
        return "entities"
    if has(*_TOKEN_COLUMNS) and (
        has(*_TAG_COLUMNS[:-1]) or (has("token") and (is_labelled or has("label")))
    ):
        return "tags"
    return "entities" if has(*MENTION_TEXT) and has(*ENTITY_LABEL) else None


def item_table(
    rows: Sequence[Mapping[Any, Any]], meaning: str, chosen: Sequence[str] = ()
) -> DocumentsById:
    """Group rows by their document. A chosen column holds the labels. Raises `Unreadable`."""
    columns = columns_of(rows)
    for name in columns.keys() & {*HEAD_PHRASE, *TAIL_PHRASE, *MENTION_TEXT, "head", "tail"}:
        _check_not_widened(name, columns[name])
    return item_table_of_columns(columns, meaning, chosen)


def columns_of(rows: Sequence[Mapping[Any, Any]]) -> dict[Any, list[Any]]:
    """The rows as columns, in the order in which their names first occur."""
    names = dict.fromkeys(chain.from_iterable(rows))
    return {name: [row.get(name) for row in rows] for name in names}


def _check_not_widened(name: Any, cells: list[Any]) -> None:
    """One gap makes pandas hold 1969 as 1969.0, which would not equal the text "1969"."""
    given = [cell for cell in cells if cell is not None]
    if 0 < len(given) < len(cells) and all_of(given, float) and all(map(float.is_integer, given)):
        raise Unreadable(
            f"its column {name!r} has gaps, so {given[0]} may once have been {int(given[0])}. "
            "Build or read it with dtype=str."
        )


def item_table_of_columns(
    columns: Mapping[Any, list[Any]], meaning: str, chosen: Sequence[str] = ()
) -> DocumentsById:
    """`item_table` for a table that is held by columns."""
    columns = {str(name).strip().lower(): cells for name, cells in columns.items()}
    column = chosen[0].lower() if chosen else None
    keys = id_columns(columns)
    if not any(columns.values()):
        return DocumentsById()
    if not keys:
        raise Unreadable(
            "it has a row for each item, but no column says which document a row belongs to. "
            "Call that column 'id' or 'doc_id'."
        )
    if column and column not in columns:
        raise Unreadable(f"it has no column {chosen[0]!r}, only {', '.join(columns)}.")
    ids = document_ids(columns)
    if None in ids:
        number = ids.index(None) + 1
        raise Unreadable(f"row {number} of its data has no {keys[0]!r}. Give each row one.")
    kept = without(columns, *keys)
    groups: dict[Any, list[dict[str, Any]]] = defaultdict(list)
    for key, cells in zip(ids, zip(*kept.values())):
        groups[key].append(dict(zip(kept, cells)))
    if meaning == "tags" and keys == ["id"]:
        _check_not_token_numbers(ids)
    if meaning == "tags":
        documents = {key: _tagged(group, column) for key, group in groups.items()}
    else:
        for name in filter(_PART_OF_DOCUMENT.fullmatch, kept):
            _check_offsets_run_through(groups, name)
        has_text = meaning == "entities" and _is_document_text(groups.values())
        documents = {
            key: _listed(group, meaning, column, has_text) for key, group in groups.items()
        }
    for document in documents.values() if chosen else ():
        document[chosen[0]] = document.pop(meaning)  # where the reader will look for them
    return DocumentsById(documents)


def id_columns(names: Iterable[Any]) -> list[Any]:
    """The columns that together say which document a row belongs to."""
    lowered = {name: str(name).strip().lower() for name in names}
    found = [name for name, text in lowered.items() if DOCUMENT_ID.fullmatch(text)]
    return found or [name for name, text in lowered.items() if text == "id"]


def document_ids(columns: Mapping[Any, list[Any]]) -> list[str | None]:
    """The id of each row's document, or None where its id columns are empty."""
    parts = list(zip(*(columns[name] for name in id_columns(columns))))
    blank = (None,) * len(id_columns(columns))
    try:
        texts = {key: "/".join(map(id_text, key)) for key in set(parts) - {blank}}
    except TypeError:  # a list or an object is no id
        return [None] * len(parts)
    return list(map(texts.get, parts))


def document_ids_of_rows(rows: Sequence[Mapping[Any, Any]]) -> list[str | None] | None:
    """`document_ids` by the first row's id columns, or None if it has none."""
    if not (names := id_columns(rows[0])):
        return None
    return document_ids({name: [row.get(name) for row in rows] for name in names})


def _check_not_token_numbers(ids: list[str | None]) -> None:
    """A sentence's tokens stand together, and some sentence has more than one."""
    runs = len(list(groupby(ids)))
    if runs == len(ids) > 3:
        raise Unreadable(
            "its column 'id' changes in every row, so it numbers the tokens. Add a column "
            "'sentence_id', or rename 'id' to that if it does name the sentence."
        )


def _check_offsets_run_through(groups: Mapping[Any, list[dict[str, Any]]], part: str) -> None:
    """Spans of two sentences cannot start at one place, unless offsets count anew in each."""
    for key, rows in groups.items():
        fields, part_at = dict_fields(rows), {}
        for name, start in zip(fields.column(part), fields.get(*START) or ()):
            is_known = name is not None and isinstance(start, (int, float))
            if is_known and part_at.setdefault(start, id_text(name)) != id_text(name):
                raise Unreadable(
                    f"in the document {key!r}, offsets seem to count anew for each {part!r}. "
                    "If they do, rename that column to 'sentence_id' on both sides. If not, "
                    "remove it."
                )


def id_text(key: Any) -> str:
    """An id as text, since a table may hold 7 as "7" or as 7.0."""
    if type(key) is str:
        return key
    key = plain(key)
    return str(int(key)) if isinstance(key, float) and key.is_integer() else str(key)


def _tagged(rows: list[dict[str, Any]], column: str | None) -> Document:
    fields = dict_fields(rows)
    others = () if column else fields.names - {*_TOKEN_COLUMNS, *_TAG_COLUMNS}
    # The reader knows which side this is, and so whether it may leave these unread.
    document = {
        name: fields.column(name)
        for name in others
        if is_named_for_a_side(name) or looks_like_tags(fields.column(name))
    }
    tags = fields.get(column) if column else fields.get(*_TAG_COLUMNS)
    tokens = list(map(str, fields.get(*_TOKEN_COLUMNS) or ()))
    return document | {"tokens": tokens, "tags": tags}


def _listed(
    rows: list[dict[str, Any]], meaning: str, column: str | None, has_text: bool
) -> Document:
    document = {"text": rows[0]["text"]} if has_text else {}
    items = []
    telling = (rows[0].keys() | {"label"} if column else rows[0].keys()) & _TELLING_NAMES
    for row in rows:
        item = without(row, "text") if has_text else row
        if column:
            if item.get(column) is None:
                continue  # only the other side has this item
            own = {name: value for name, value in item.items() if not is_named_for_a_side(name)}
            item = own | {"label": item[column]}
        for name in telling:
            if item.get(name) is not None:
                items.append(item)
                break
    if column and any(item["label"] == "O" for item in items):
        document[OUTSIDE] = True
    return document | {meaning: items}


def _is_document_text(groups: Iterable[list[dict[str, Any]]]) -> bool:
    """Whether `text` is the document's: the same in all its rows, though their spans differ."""
    has_several = False
    for rows in groups:
        fields = dict_fields(rows)
        texts, ends = fields.get("text"), fields.get(*END)
        if not texts or not ends or len(set(texts)) > 1 or not isinstance(texts[0], str):
            return False
        known = {end for end in ends if isinstance(end, (int, float))}
        if max(known, default=0) > len(texts[0]):
            return False
        has_several |= len(known) > 1
    return has_several
