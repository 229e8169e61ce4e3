"""Choose a side's tag column. Where several could be meant, the user is asked."""

import re
from collections.abc import Sequence

from ....engine.notices import notify
from ....engine.reading.rows import Rows
from ....engine.reading.spellings import SIDE_NAMES
from ...settings import GOLD, PREDICTIONS, column_flag
from ..format import Request, Source
from .lines import Columns, parse_columns

_PREFIX = re.compile(r"^[BIESLUM][-_]|-[BIESLU]$")
_PHRASES = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"}
_PHRASES |= {"NC", "VC", "PC"}  # of CoNLL-2003's German


def choose_columns(source: Source, columns: Columns, request: Request) -> list[int]:
    """The columns of a side's tags, from 0. Several are layers of one set of entities."""
    if source.has_both_sides:
        return _of_both_sides(source, columns)[request.side]
    if chosen := _named(source, columns, request.side):
        _check_not_a_copy(source, columns, chosen, request)
        return chosen
    if source.settings.format == "conlleval":
        return _of_both_sides(source, columns)[request.side]
    found = _candidates(source, columns, 1)
    if len(found) > 1:
        found = _by_header(columns, found, request.side) or found
    if len(found) > 1 and request.gold:
        found = [n for n in found if not _is_gold(columns, n, request.gold)] or found[:1]
    if len(found) > 1 and source.settings.format == "conll" and found[-1] == columns.width - 1:
        notify(f"{source.file.name} has tags in several columns. The last is scored.")
        return found[-1:]
    if len(found) > 1:
        flag = column_flag(request.side)
        raise _several(
            source,
            columns,
            f"Choose one, as in {flag} {found[0] + 1}, or several as layers of one set of "
            "entities. Choose the format conlleval if they are gold and predicted tags.",
        )
    return found


def _of_both_sides(source: Source, columns: Columns) -> dict[str, list[int]]:
    gold, predicted = (_named(source, columns, side) for side in (GOLD, PREDICTIONS))
    if gold == predicted:
        predicted = []  # --column alone cannot name both
    if not (gold and predicted):
        found = _candidates(source, columns, 2)
        gold = gold or _by_header(columns, found, GOLD)
        predicted = predicted or _by_header(columns, found, PREDICTIONS)
        left = [n for n in found if n not in (*gold, *predicted)]
        is_forced = source.settings.format == "conlleval"
        is_pair = is_forced or (len(left) == 2 and _are_alike(columns, *left))
        if len(left) == 1 and bool(gold) != bool(predicted):
            gold, predicted = gold or left, predicted or left
        elif not gold and not predicted and is_pair:
            gold, predicted = left[-2:-1], left[-1:]
    if gold and predicted:
        return {GOLD: gold, PREDICTIONS: predicted}
    raise _several(
        source,
        columns,
        "That does not show which are gold and which predicted. Give a predictions file too, or "
        "name both with --column and --prediction-column.",
    )


def _named(source: Source, columns: Columns, side: str) -> list[int]:
    """The columns that the user gave, by number or by header."""
    found = []
    fields = source.settings.fields(side)
    if len(fields) > 1:
        raise source.error(None, f"name layers of tags with {column_flag(side)}, not as fields.")
    for name in fields or source.settings.columns(side):
        headed = [n for n, cell in enumerate(columns.header) if cell.lower() == name.lower()]
        if name.isdecimal() and 1 <= int(name) <= columns.width:
            found.append(int(name) - 1)
        elif len(headed) == 1:
            found += headed
        else:
            problem = f"there is no column {name!r}. Give a number from 1 to {columns.width}"
            headers = f", or one of {', '.join(columns.header)}" * bool(columns.header)
            raise source.error(None, f"{problem}{headers}.")
    for column in found:
        if column not in columns.tagged and not _holds_labels(source, columns, column):
            raise _no_tags(source, columns, column)
    return list(dict.fromkeys(found))


def _candidates(source: Source, columns: Columns, wanted: int) -> list[int]:
    """The columns of tags, without a parser's chunks where entities stand beside them."""
    found = columns.tagged
    if len(found) < wanted and source.settings.format:
        last = range(max(columns.width - wanted, 0), columns.width)
        found = sorted({*found, *(n for n in last if _holds_labels(source, columns, n))})
    if not found:
        raise _no_tags(source, columns, columns.width - 1)
    if len(found) <= wanted:
        return found
    entities = [n for n in found if not _is_chunks(_labels(columns, n))]
    return entities if len(entities) >= wanted else found


def _holds_labels(source: Source, columns: Columns, column: int) -> bool:
    """Without an O or a prefix, labels are known by their capitals or by `label_names`."""
    words, names = columns.counts(column), source.settings.options.label_names or ()
    is_ids = bool(names) and all(word.isdecimal() or word == "-100" for word in words)
    lettered = [word for word in words if any(map(str.isalpha, word))]
    is_capitals = column > 0 and bool(lettered) and all(map(str.isupper, lettered))
    return is_ids or is_capitals or words.keys() <= set(names)


def _labels(columns: Columns, column: int) -> set[str]:
    return {_PREFIX.sub("", tag) for tag in columns.counts(column)} - {"O"}


def _is_chunks(labels: set[str]) -> bool:
    return {"NP", "VP"} <= labels or (bool(labels) and labels <= _PHRASES)


def _are_alike(columns: Columns, gold: int, predicted: int) -> bool:
    """Chunks beside entities are not a model's try at them."""
    ours, theirs = _labels(columns, gold), _labels(columns, predicted)
    return bool(ours & theirs) or not theirs or _is_chunks(ours) == _is_chunks(theirs)


def _by_header(columns: Columns, found: list[int], side: str) -> list[int]:
    named = [n for n in found if columns.header and SIDE_NAMES[side].fullmatch(columns.header[n])]
    return named if len(named) == 1 else []


def _is_gold(columns: Columns, column: int, gold: Rows) -> bool:
    documents = (value for value in gold.values if isinstance(value, dict))
    tags = [tag for document in documents for tag in document.get("tags") or ()]
    return tags == columns.grid.words[columns.codes(column)].tolist()


def _check_not_a_copy(
    source: Source, columns: Columns, chosen: list[int], request: Request
) -> None:
    """A system may add its column to the gold's. Then --column names a copy of the gold."""
    gold, settings = request.gold, source.settings
    is_inherited = not settings.prediction_column and not settings.fields(PREDICTIONS)
    gold_columns = request.gold_source and request.gold_source.was_parsed(parse_columns)
    if not gold or not is_inherited or (gold_columns and gold_columns.width == columns.width):
        return
    has_later = any(column > max(chosen) for column in columns.tagged)
    if has_later and (len(chosen) > 1 or _is_gold(columns, chosen[0], gold)):
        cure = "--column may name a copy of the gold here. Choose with --prediction-column."
        raise _several(source, columns, cure)


def _several(source: Source, columns: Columns, cure: str) -> ValueError:
    numbers = [str(column + 1) for column in columns.tagged]
    choices = {"column" if side == GOLD else "prediction_column": numbers for side in source.sides}
    listed = " and ".join(_shown_column(columns, column) for column in columns.tagged)
    return source.error(
        int(columns.grid.line[0]), f"there are tags in {listed or 'no column'}. {cure}", choices
    )


def _no_tags(source: Source, columns: Columns, column: int) -> ValueError:
    if not (source.settings.format or source.settings.column or columns.tagged):
        problem = (
            "this is neither JSON nor CoNLL columns, which have a token and its tag on each line, "
            "nor a table with a header such as doc_id, start, end, label. If each line is a "
            "relation's label, pass --labels, and if it is a record of a table, --records."
        )
    elif (columns.grid.width < columns.width).any():
        problem = "its lines have no common columns."
    else:
        problem = (
            f"{_shown_column(columns, column)} holds no tags, as it has no O and no prefix such "
            "as B-. Choose another with --column. If these are labels or class ids, list the "
            "labels in --label-names."
        )
    return source.error(int(columns.grid.line[0]), problem)


def _shown_column(columns: Columns, column: int) -> str:
    counts = columns.counts(column)
    commonest: Sequence[str] = sorted(counts, key=counts.__getitem__, reverse=True)[:4]
    title = f"{columns.header[column]}: " if columns.header else ""
    return f"column {column + 1} ({title}{', '.join(word[:30] for word in commonest)})"
