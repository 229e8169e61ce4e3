"""Files of relation labels: one on each line, perhaps after an id, or SemEval-2010's sentences."""

import re

from ...engine.reading.rows import Rows
from ...engine.tasks.labels.rows import may_hold_label
from ..settings import GOLD, PREDICTIONS
from .format import Format, Request, Source

# A label may hold spaces and commas, so only after a number do those end an id.
_ID_AND_LABEL = re.compile(r"([^\t]+(?=\t)|[0-9]+(?=[ ,]))[\t ,](.*)")
_FIRST_CELL = re.compile(r"[^(,;|]+[,;|]|\S*\d\S* ")
_SEVERAL_NUMBERS = re.compile(r"-?[0-9]*\.[0-9][-+.,0-9eE\s]*")
_HEADER = re.compile(r"(?i)class(es)?|category|rel|type|y|y_?hat|target|output|answer|[,;\t].+")
_MARKED_SENTENCE = re.compile(r'([0-9]+)\t"(.*<e[12]>.*)"')


def has_label_header(source: Source) -> bool:
    """Whether the first line names a column of labels, so that the file is a table."""
    cells = re.split(r"[,\t;|]", source.text.lstrip().partition("\n")[0])
    names = [cell.strip(' "\r') for cell in cells]
    return any(
        name in source.settings.fields(side) or name == "id" or may_hold_label(name.lower(), side)
        for name in names
        for side in (GOLD, PREDICTIONS)
        if name.lower() != "true"  # which is a label
    )


def _lines(source: Source) -> list[str]:
    if not source.text.strip():
        raise source.error(1, "the file holds no examples.")
    return [line.strip(" \r") for line in source.text.rstrip("\r\n ").split("\n")]


def _may_be_header(lines: list[str]) -> bool:
    """pandas heads a series without a name 0, and its index with nothing."""
    first, others = lines[0], lines[1:]
    if first in others or not others:
        return False
    if first == "0":
        return not any(map(str.isdecimal, others))
    return bool(_HEADER.fullmatch(first))


def _read_lines(source: Source, request: Request) -> Rows:
    """Without ids, an empty line is an example that has no answer."""
    labels, ids = _lines(source), None
    if source.settings.format != "labels" and _may_be_header(labels):
        raise source.error(
            1,
            f"{labels[0]!r} may be a header or a label. Make it 'label' if it is a header, or "
            "pass --format labels if it is not.",
        )
    numbers = range(1, len(labels) + 1)
    if "\t" in source.text or all(map(_ID_AND_LABEL.fullmatch, filter(None, labels))):
        numbers = [number for number, line in zip(numbers, labels) if line.strip()]
        pairs = []
        for number in numbers:
            pair = _ID_AND_LABEL.fullmatch(labels[number - 1])
            if not pair or "\t" in pair[2].strip():
                raise source.error(
                    number,
                    "expected an id, a tab and a label. A file with other columns needs a header, "
                    "such as id, text and label.",
                )
            pairs.append(pair)
        ids, labels = [pair[1].strip() for pair in pairs], [pair[2] for pair in pairs]
    if _SEVERAL_NUMBERS.fullmatch(labels[0]) and float(re.split(r"[,\s]", labels[0])[0]) % 1:
        raise source.error(
            numbers[0], "this is no label. Write logits as a JSON list on each line."
        )
    description = "an id and a label on each line" if ids else "a label on each line"
    if not ids and source.settings.format != "labels" and _may_begin_with_ids(labels):
        raise source.error(
            1,
            f"{labels[0]!r} may be a label, or an id and a label. For the second, put a tab "
            "between the two, or add the header id,label if a comma is there. For the first, "
            "pass --format labels.",
        )
    blanks = source.text[len(source.text.rstrip()) :].count("\n") - 1
    return source.rows(
        labels,
        description,
        numbers.__getitem__,
        keys=ids,
        key_name="id",
        blank_rows=("", max(blanks, 0)),
    )


def _may_begin_with_ids(lines: list[str]) -> bool:
    """Whether each line starts with a word of its own, where labels would come again."""
    firsts = [_FIRST_CELL.match(line) for line in lines if line]
    return all(firsts) and len({found[0] for found in firsts if found}) == len(firsts)


def _read_sentences(source: Source, request: Request) -> Rows:
    """Each example is a numbered sentence, its label, a comment and an empty line."""
    lines = [*_lines(source), ""]
    rows, numbers = [], []
    for number, line in enumerate(lines, 1):
        if sentence := _MARKED_SENTENCE.fullmatch(line):
            label = lines[number]
            if not label or label.startswith("Comment") or _MARKED_SENTENCE.fullmatch(label):
                raise source.error(number, "no label follows this sentence. Use the full release.")
            rows.append({"id": sentence[1], "text": sentence[2], "label": label})
            numbers.append(number)
        elif line and not line.startswith("Comment") and number - 1 not in numbers[-1:]:
            raise source.error(number, 'expected a number, a tab and a "sentence with <e1>".')
    return source.rows(rows, "SemEval-2010", numbers.__getitem__, noun="sentence")


def _has_sentences(source: Source) -> bool:
    return bool(_MARKED_SENTENCE.fullmatch(source.text.lstrip().partition("\n")[0].strip()))


SEMEVAL_2010 = Format("semeval2010", ("labels",), _has_sentences, _read_sentences)
LABEL_LINES = Format(
    "labels", ("labels",), lambda source: not has_label_header(source), _read_lines
)
