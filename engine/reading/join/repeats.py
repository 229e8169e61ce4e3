"""Rows that lack an id, or share one."""

from collections import Counter

from ...errors import shown
from ...notices import notify
from ..rows import Rows, is_untyped
from .ids import Ids, JoinRules, KeyColumns


def without_replaced_rows(
    rows: Rows, marks: KeyColumns, ids: list[Ids], rules: JoinRules
) -> Rows | None:
    """The rows that count, or None if all do."""
    if marks and rows.header and len(rows) and is_untyped(rows.values[0]):
        # In a sheet whose rows have ids, an empty row only spaces them out.
        filled = [n for n, row in enumerate(rows.values) if any(row.values())]
        if len(filled) < len(rows):
            return rows.take(filled)
    if not rows.files or not ids or not ids[0].is_firm or ids[0].tells_apart():
        return None
    return _with_later_files_winning(rows, rows.files, ids[0], rules)


def _with_later_files_winning(
    rows: Rows, files: list[str], ids: Ids, rules: JoinRules
) -> Rows | None:
    last: dict[str, int] = {}
    replaced: dict[int, tuple[str, str]] = {}
    for position, key in enumerate(ids.texts):
        earlier = last.get(key)
        last[key] = position
        if key is None or earlier is None or files[earlier] == files[position]:
            continue
        row = rows.values[position]
        if rules.is_one_annotator_s(row) and row != rows.values[earlier]:
            raise rows.located(
                f"the id {shown(key)} stands in {files[earlier]} too, as when a tool writes a "
                "file for each annotator. Give the one file that should count. To measure "
                "agreement, give one as each side, with --only-shared.",
                position,
            )
        replaced[earlier] = files[earlier], files[position]
    for (earlier, later), size in Counter(replaced.values()).items():
        notify(f"{size} id(s) stand in both {earlier} and {later}. The later file's are used.")
    return rows.take([n for n in range(len(rows)) if n not in replaced]) if replaced else None


def refuse_gaps_and_repeats(rows: Rows, ids: Ids, side: str) -> None:
    """For sides that do not stand in the same order, and so need their ids to be paired."""
    if ids.tells_apart():
        return
    first: dict[str, int] = {}
    for position, key in enumerate(ids.texts):
        where = f"{side}, example {position}"
        if key is None:
            problem = "this example has no id, though others do. Give every one an id."
            raise rows.located(f"{where}: {problem}", position)
        if (earlier := first.setdefault(key, position)) != position:
            place = rows.locate(earlier)[1] if rows.locate else f"example {earlier}"
            raise rows.located(
                f"{where}: the id {shown(key)} is repeated from "
                f"{'line ' * isinstance(place, int)}{place}. Remove one of the two, give each its "
                "own id, or put both sides in the same order.",
                position,
            )
