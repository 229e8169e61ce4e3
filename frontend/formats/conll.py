"""CoNLL columns: a token to a line, its tag last, and a blank line after each sentence."""

import re
from collections import Counter

from ...engine.inputs.names import TAG
from ..entries import Entry
from ..storage import FileError

Line = tuple[int, list[str]]  # its number and its columns, which are none at a sentence's end
_HEADINGS = ("tag", "tags", "label", "labels", "ner", "ner_tags", "prediction", "predicted", "pred")
_COLUMN = re.compile(r"[^ \t]+")


def read_conll(name: str, text: str, role: str, format: str | None, alone: bool) -> list[Entry]:
    """`alone` says that this one file holds the gold and the predictions."""
    lines = _data_lines(name, text, is_chosen=format is not None)
    both = format == "conlleval" or (format is None and _has_two_tag_columns(lines))
    first = next(number for number, columns in lines if columns)
    width = min(len(columns) for _, columns in lines if columns)
    if (alone and not both) or (both and width < 2):
        raise FileError(
            name,
            first,
            "the last two columns do not look like gold and predicted tags. Give a predictions "
            "file too, or choose the format conlleval if they are.",
        )
    if both and not alone and role == "gold" and format is None:
        raise FileError(
            name,
            first,
            "the last two columns both hold tags. Choose the format conll if gold is the last, "
            "or conlleval if it is the one before.",
        )
    column = -2 if both and role == "gold" else -1
    _check_tags(name, lines, column)

    entries: list[Entry] = []
    is_open = False
    for number, columns in lines:
        if columns and not is_open:
            entries.append(Entry(name, number, {"tokens": [], "tags": []}))
        if is_open := bool(columns):
            entries[-1].example["tokens"].append(columns[0])
            entries[-1].example["tags"].append(columns[column])
    for entry in entries if width <= -column else ():
        del entry.example["tokens"]  # the file has only tags
    return entries


def _data_lines(name: str, text: str, is_chosen: bool) -> list[Line]:
    lines: list[Line] = []
    for number, line in enumerate(text.split("\n"), 1):
        columns = _COLUMN.findall(line)
        if columns and line.lstrip(" ").startswith("\t") and len(columns) == 1:
            columns.insert(0, " ")  # the token is a space
        lines.append((number, [] if columns and columns[0] == "-DOCSTART-" else columns))

    plain = [columns for _, columns in lines if columns and not columns[0].startswith("#")]
    tags = {columns[-1] for columns in plain}
    bare = not any(TAG.fullmatch(tag) for tag in tags - {"O"})
    widths = Counter(map(len, plain or (columns for _, columns in lines if columns)))
    width = widths.most_common(1)[0][0] if widths else 0

    def is_comment(columns: list[str]) -> bool:
        """`#` is also a token, in a line that has the usual columns and ends in a tag."""
        last = columns[-1]
        is_tag = last in tags or TAG.fullmatch(last) or (bare and last.isupper())
        return columns[0].startswith("#") and not (len(columns) == width and is_tag)

    lines = [line for line in lines if not line[1] or not is_comment(line[1])]
    rows = [line for line in lines if line[1]]
    last = [columns[-1] for _, columns in rows]
    if last and last[0].lower() in _HEADINGS and last.count(last[0]) == 1:
        lines.remove(rows.pop(0))
    if not rows or not (is_chosen or any(TAG.fullmatch(columns[-1]) for _, columns in rows)):
        raise FileError(
            name,
            rows[0][0] if rows else 1,
            "this is neither JSON nor CoNLL columns, which have a token and its tag on each "
            "line, apart by tabs or spaces.",
        )
    for number, columns in rows:
        if len(columns) < width:
            raise FileError(
                name,
                number,
                f"the line has {len(columns)} column(s) where others have {width}. "
                "A tag is missing, or the file is cut off.",
            )
    return lines


def _has_two_tag_columns(lines: list[Line]) -> bool:
    rows = [columns for _, columns in lines if columns]
    if min(map(len, rows)) < 2:
        return False
    before, last = ({columns[index] for columns in rows} for index in (-2, -1))
    tags = last | set(filter(TAG.fullmatch, before))
    if sum(columns[-2] in tags for columns in rows) < 0.8 * len(rows):
        return False  # it holds tokens, of which a few may read like a label
    # Part-of-speech and chunk columns share no label with the entities beside them.
    labels = [{re.sub(r"^[BIESLUM][-_]", "", tag) for tag in tags} for tags in (before, last)]
    return "O" in before and last == {"O"} or bool(labels[0] & labels[1] - {"O"})


def _check_tags(name: str, lines: list[Line], column: int) -> None:
    """Among prefixed tags, a bare word is a damaged line and not a label."""
    tags = {columns[column] for _, columns in lines if columns} - {"O"}
    strays = {tag for tag in tags if not TAG.fullmatch(tag)}
    if strays and strays != tags:
        number, columns = next(line for line in lines if line[1] and line[1][column] in strays)
        raise FileError(
            name,
            number,
            f"{columns[column]!r} is not a tag like the file's others, such as "
            f"{min(tags - strays)!r}. Mend the line, or start it with '# ' if it is a comment.",
        )
