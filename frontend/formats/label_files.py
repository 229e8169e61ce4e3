"""Files of relation labels: one on each line, perhaps after an id, or SemEval-2010's sentences."""

import re

from ...engine.inputs.label_rows import may_hold_label
from ..examples import Examples
from ..settings import GOLD, PREDICTIONS
from .format import Format, Request, Source

# A label may hold spaces and commas, so only after a number do those end an id.
_ID_AND_LABEL = re.compile(r"([^\t]+(?=\t)|[0-9]+(?=[ ,]))[\t ,](.*)")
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
    if source.has_both_sides:
        raise source.error(None, "this file holds only one side. Give a predictions file too.")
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


def _read_lines(source: Source, request: Request) -> Examples:
    """Without ids, an empty line is an example that has no answer."""
    labels, ids, name = _lines(source), None, source.file.name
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
    return Examples(labels, ids, lambda position: (name, numbers[position]), description)


def _read_sentences(source: Source, request: Request) -> Examples:
    """Each example is a numbered sentence, its label, a comment and an empty line."""
    lines, name = [*_lines(source), ""], source.file.name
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
    ids = [row["id"] for row in rows]
    return Examples(rows, ids, lambda n: (name, numbers[n]), "SemEval-2010", "sentence")


def _has_sentences(source: Source) -> bool:
    return bool(_MARKED_SENTENCE.fullmatch(source.text.lstrip().partition("\n")[0].strip()))


SEMEVAL_2010 = Format("semeval2010", ("labels",), _has_sentences, _read_sentences)
LABEL_LINES = Format(
    "labels", ("labels",), lambda source: not has_label_header(source), _read_lines
)
