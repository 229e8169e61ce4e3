"""Tables that have a row for each entity, triple or token, and a column that names its document."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby, pairwise
from typing import Any

from ....errors import Unreadable
from ....options import Options
from ....reading.join.ids import joint_ids
from ....reading.keys import Keys, names_of_role
from ....reading.rows import Rows, grouped_rows
from ....reading.spellings import (
    ANNOTATION_ROLES,
    DOCUMENT_ID,
    ITEM_NAMES,
    ROLE_OF_ANNOTATIONS,
    USUAL_KEYS,
    side_named_in,
)
from ....reading.values import all_of, columns_of, first_given, id_text, is_structured, without
from ..read.document import Seen, noted
from ..tools.layout import NOTES, Row

TOKEN_COLUMNS = ("token", "word", "tokens", "words")
TAG_COLUMNS = ("tag", "ner_tag", "ner", "tags", "ner_tags", "label")
_PART_OF_DOCUMENT = re.compile(
    r"(sent|sentence|para|paragraph|chunk|page|segment|section|passage|line|turn)"
    r"([ _-]?(id|#|no|num|number|idx|index))?"
)
_ITEM_NOUNS = {"entities": "entity", "relations": "relation", "tags": "token"}

type TableColumns = dict[str, list[Any]]


def role_of_columns(names: Iterable[Any], keys: Keys, chosen: Sequence[str] = ()) -> str | None:
    """The role that rows with these columns would be the items of, or None if of none."""
    lowered = {str(name).strip().lower() for name in names}

    def has(*own: str) -> bool:
        return not lowered.isdisjoint(map(str.lower, own))

    def has_roles(*roles: str) -> bool:
        return all(
            has(*(n for n in names_of_role(role, keys) if n != "source" or has("target")))
            for role in roles
        )

    if has_roles("relation.head", "relation.tail"):
        return "relations"
    if has_roles("entity.start", "entity.end") or has_roles("entity.start", "entity.length"):
        return "entities"
    if keys.get("tags") and has_roles("tags", "tokens"):
        return "tags"
    if has(*TOKEN_COLUMNS) and (has(*TAG_COLUMNS[:-1]) or (has("token") and has("label", *chosen))):
        return "tags"
    return "entities" if has_roles("entity.text", "entity.label") else None


def id_columns(names: Iterable[Any], keys: Keys) -> list[Any]:
    """The columns that together say which document a row belongs to."""
    lowered = {name: str(name).strip().lower() for name in names}
    if path := keys.get("id"):
        return [name for name, text in lowered.items() if text == path.lower()]
    found = [name for name, text in lowered.items() if DOCUMENT_ID.fullmatch(text)]
    return sorted(found, key=lowered.__getitem__) or [
        name for name in lowered if lowered[name] == "id"
    ]


def is_item_row(row: Any, keys: Keys, chosen: Sequence[str]) -> bool:
    """Whether a dict outside a table is an item. There, a plain `id` is the item's own."""
    if type(row) is not dict or not _are_item_keys(tuple(row), tuple(keys.items()), tuple(chosen)):
        return False
    return not _holds_examples_in({name: [cell] for name, cell in row.items()}, keys, chosen)


@lru_cache(maxsize=256)
def _are_item_keys(names: tuple[Any, ...], named: tuple[Any, ...], chosen: tuple[str, ...]) -> bool:
    keys = dict(named)
    if id_columns(names, keys) in ([], ["id"]) and not keys.get("id"):
        return False
    role = role_of_columns(names, keys, chosen)
    is_placed = not set(names).isdisjoint(names_of_role("entity.start", keys))
    is_text_with_class = "text" in names and "label" in names and not keys.get("entity.text")
    return role in ("relations", "tags") or bool(role and (is_placed or not is_text_with_class))


def _holds_examples_in(columns: Mapping[Any, list[Any]], keys: Keys, chosen: Sequence[str]) -> bool:
    """Whether some row has a list or a model's answer where an item would have a single value."""
    chosen = [name.lower() for name in chosen]
    described = {*ITEM_NAMES, *ROLE_OF_ANNOTATIONS, *TOKEN_COLUMNS, *TAG_COLUMNS, *chosen}
    described |= {path.lower() for role in ANNOTATION_ROLES if (path := keys.get(role))}
    for name, cells in columns.items():
        if (name := str(name).lower()) in described:
            samples = dict(zip(map(type, cells), cells)).values()  # one cell of each type
            if any(map(is_structured, samples)):
                return True
            if name in chosen and any(
                re.search(r"[\[{]", cell) for cell in set(cells) if type(cell) is str
            ):
                return True
    return False


def documents_of_table(rows: Rows, side: str, options: Options) -> Rows | None:
    """The documents that a table's rows make up, or None if each row is a whole example."""
    keys, fields = options.keys_of(side), options.fields_of(side)
    chosen = [rows.column] if rows.column else fields
    if rows.header is None and not (len(rows) and is_item_row(rows.values[0], keys, chosen)):
        return None
    if not (role := role_of_columns(rows.header or rows.values[0], keys, chosen)):
        return None
    if not all_of(values := list(rows.values), dict):
        return None
    columns = columns_of(values) or {name: [] for name in rows.header or ()}
    if _holds_examples_in(columns, keys, chosen):
        return None
    if rows.index_names and rows.index:
        levels = zip(*rows.index) if len(rows.index_names) > 1 else [rows.index]
        columns |= dict(zip(rows.index_names, map(list, levels)))
    named = {path.lower(): path for path in keys.values() if path}
    columns = {
        named.get(lowered := str(name).strip().lower(), lowered): cells
        for name, cells in columns.items()
    }
    try:
        return _grouped(rows, columns, role, keys, chosen, fields[0] if fields else None)
    except Unreadable as problem:
        raise rows.located(f"The {side} are a table, and {problem}") from None


def _grouped(
    rows: Rows,
    columns: TableColumns,
    role: str,
    keys: Keys,
    chosen: Sequence[str],
    field: str | None,
) -> Rows:
    id_names, column = id_columns(columns, keys), chosen[0].lower() if chosen else None
    if len(chosen) > 1:
        raise Unreadable("a table of items has one column of labels. Choose only one.")
    if len(rows) and not id_names:
        raise Unreadable(
            "it has a row for each item, but no column says which document a row belongs to. "
            "Call that column 'doc_id', or name it with keys={'id': '...'} (--keys id=...). "
            "If each row is an example with one label, pass --labels."
        )
    if column and column not in columns:
        raise Unreadable(f"it has no column {chosen[0]!r}, only {', '.join(columns)}.")
    for name in columns.keys() & {
        *USUAL_KEYS["entity.text"],
        *USUAL_KEYS["relation.head"],
        *USUAL_KEYS["relation.tail"],
    }:
        _check_not_widened(name, columns[name])
    ids = joint_ids([columns.pop(name) for name in id_names]) if id_names else []
    groups: dict[Any, list[Row]] = {}
    firsts = []
    for number, (key, cells) in enumerate(zip(ids, zip(*columns.values()))):
        if key is None:
            if any(cell is not None for cell in cells):
                raise Unreadable(
                    f"row {number + 1} of its data has no {id_names[0]!r}. Give each row one."
                )
            continue
        if key not in groups:
            groups[key] = []
            firsts.append(number)
        groups[key].append(dict(zip(columns, cells)))
    name = field or keys.get(role) or role  # where the reader will look for the items
    if role == "tags":
        _check_not_token_numbers(ids, id_names)
        documents = {key: _tagged(group, column, keys, name) for key, group in groups.items()}
    else:
        for part in columns:
            if _PART_OF_DOCUMENT.fullmatch(part) or DOCUMENT_ID.fullmatch(part):
                _check_offsets_run_through(groups, part, keys)
        text = _document_text_column(groups.values(), keys) if role == "entities" else None
        documents = {
            key: _itemised(group, column, text, keys, name) for key, group in groups.items()
        }
    description = f"{rows.description}, a row for each {_ITEM_NOUNS[role]}"
    description += f", column {chosen[0]}" if chosen else ""
    return replace(
        grouped_rows(rows, documents, firsts, "/".join(id_names)), description=description
    )


def _check_not_widened(name: Any, cells: list[Any]) -> None:
    """One gap makes pandas hold 1969 as 1969.0, which would not equal the text "1969"."""
    given = [cell for cell in cells if cell is not None]
    if 0 < len(given) < len(cells) and all_of(given, float) and all(map(float.is_integer, given)):
        raise Unreadable(
            f"its column {name!r} has gaps, so {given[0]} may once have been {int(given[0])}. "
            "Build or read it with dtype=str."
        )


def _check_not_token_numbers(ids: list[str | None], id_names: list[str]) -> None:
    """A sentence's tokens stand together, and some sentence has more than one."""
    if id_names == ["id"] and len(list(groupby(ids))) == len(ids) > 3:
        raise Unreadable(
            "its column 'id' changes in every row, so it numbers the tokens. Add a column "
            "'sentence_id', or rename 'id' to that if it does name the sentence."
        )


def _check_offsets_run_through(groups: Mapping[Any, list[Row]], part: str, keys: Keys) -> None:
    """The spans of two sentences cannot lie among each other, unless offsets count anew in each."""
    start_names, end_names = (names_of_role(f"entity.{role}", keys) for role in ("start", "end"))
    for key, rows in groups.items():
        offsets: dict[str, list[Any]] = defaultdict(list)
        for row in rows:
            start, end = first_given(row, start_names), first_given(row, end_names)
            if row[part] is not None and isinstance(start, (int, float)):
                last = end - 1 if isinstance(end, (int, float)) else start
                offsets[id_text(row[part])] += start, max(start, last)
        stretches = sorted((min(own), max(own)) for own in offsets.values())
        if any(later[0] <= earlier[1] for earlier, later in pairwise(stretches)):
            raise Unreadable(
                f"in the document {key!r}, offsets seem to count anew for each {part!r}. If they "
                "do, call the two columns 'doc_id' and 'sentence_id' on both sides, and name no "
                "id. If not, remove that column."
            )


def _tagged(rows: list[Row], column: str | None, keys: Keys, name: str) -> Row:
    tag_names = [column or keys.get("tags")] if column or keys.get("tags") else TAG_COLUMNS
    token_names = [keys["tokens"]] if keys.get("tokens") else TOKEN_COLUMNS
    # The reader knows which side this is, and so whether it may leave the other columns unread.
    document = without(columns_of(rows), *TOKEN_COLUMNS, *TAG_COLUMNS, *tag_names, "text")
    if column:
        document = {other: cells for other, cells in document.items() if not side_named_in(other)}
    tokens = [str(first_given(row, token_names)) for row in rows]
    return document | {
        keys.get("tokens") or "tokens": tokens,
        name: [first_given(row, tag_names) for row in rows],
    }


def _itemised(rows: list[Row], column: str | None, text: str | None, keys: Keys, name: str) -> Row:
    document: Row = {text: rows[0][text]} if text else {}
    if text:
        rows = [without(row, text) for row in rows]
    if column:  # a row without a label there is an item of the other side only
        label = keys.get("entity.label") or keys.get("relation.label") or "label"
        own = [other for other in rows[0] if other != column and not side_named_in(other)]
        rows = [
            {other: row[other] for other in own} | {label: row[column]}
            for row in rows
            if row[column] is not None
        ]
        if any(row[label] == "O" for row in rows):
            document[NOTES] = [noted(Seen.OUTSIDE_CELL)]
    else:  # a row in which only the text is filled in is a document without items
        telling = [
            other
            for other in rows[0]
            if other != "text" and (other in ITEM_NAMES or other in keys.values())
        ]
        rows = [row for row in rows if first_given(row, telling) is not None]
    return document | {name: rows}


def _document_text_column(groups: Iterable[list[Row]], keys: Keys) -> str | None:
    """`text` is the document's if it is the same in all its rows, though their spans differ."""
    if "text" in keys:
        return keys["text"]
    has_several = False
    for rows in groups:
        text = rows[0].get("text")
        if not isinstance(text, str) or any(row["text"] != text for row in rows):
            return None
        ends = {first_given(row, names_of_role("entity.end", keys)) for row in rows}
        ends = {end for end in ends if isinstance(end, (int, float))}
        if max(ends, default=0) > len(text):
            return None
        has_several |= len(ends) > 1
    return "text" if has_several else None
