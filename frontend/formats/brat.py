"""brat's standoff files: a document is NAME.ann, with its text in NAME.txt."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import Any

from ...engine.inputs.adapters.utf16 import utf16_to_characters
from ..examples import Examples
from ..storage import File
from .brat_lines import brat_document, settle_directions
from .format import Format, Request, Source

_FIRST_LINE = re.compile(rb"(?:\xef\xbb\xbf)?T\d+\t\S+ \d+ \d+(?:;\d+ \d+)*\t")
_SUFFIX = ".ann"
_Entities = list[dict[str, Any]]


def _recognises(source: Source) -> bool:
    file = source.file
    return file.name.lower().endswith(_SUFFIX) or bool(_FIRST_LINE.match(file.content))


def _read(source: Source, request: Request) -> Examples:
    """All .ann files of the side, for which `source` stands."""
    source.check_sides_differ()
    encoding, gold = source.settings.encoding, request.gold
    files, texts = _named(source, _SUFFIX), _named(source, ".txt")
    if source.file not in files.values():
        files = {"": source.file}  # pasted text has no name
    references = dict(zip(gold.ids or (), gold.values)) if gold else {}
    ids = [re.split(r"[/\\]", path)[-1] for path in files]
    # The names of two single files say whose they are, and not which document they hold.
    is_single = gold is not None and len(gold) == len(files) == 1
    if gold and is_single:
        references = {ids[0]: gold.values[0]}
    documents = []
    for key, (path, file) in zip(ids, files.items()):
        document = brat_document(file.name, file.decoded(encoding).removeprefix("\ufeff"))
        _add_text(document, texts.get(path), references.get(key), encoding)
        documents.append(document)
    settle_directions([*(gold.values if gold and gold.description == "brat" else ()), *documents])
    names, has_ids = [file.name for file in files.values()], all(ids) and not is_single
    return Examples(
        documents, ids if has_ids else None, lambda n: (names[n], ""), "brat", "document"
    )


def _named(source: Source, suffix: str) -> dict[str, File]:
    """The side's files that have this suffix, by their path without it."""
    files = source.neighbours.items()
    return {name[: -len(suffix)]: file for name, file in files if name.lower().endswith(suffix)}


def _add_text(document: dict[str, Any], own: File | None, reference: Any, encoding: str) -> None:
    """Line ends may have changed since the spans were made. Their text shows what they count."""
    entities = document["entities"]
    gold_text = reference.get("text") if isinstance(reference, dict) else None
    text = own.decoded(encoding, keeps_line_ends=True) if own else gold_text
    if not isinstance(text, str):
        return
    if _fitting(entities, text) < len(entities):
        entities, text = max(_readings(entities, text), key=lambda reading: _fitting(*reading))
    if isinstance(gold_text, str) and gold_text != text and _bare(gold_text) == _bare(text):
        entities, text = _moved(entities, _between(text, gold_text)), gold_text
    document |= {"entities": entities, "text": text}


def _readings(entities: _Entities, text: str) -> Iterator[tuple[_Entities, str]]:
    """The spans and the text as they are, and in each other way that they may have been counted."""
    for whole in (text, text.removeprefix("\ufeff")):
        short = whole.replace("\r\n", "\n")
        for form in dict.fromkeys((whole, short, short.replace("\n", "\r\n"))):
            yield entities, form
            if moved := utf16_to_characters(form):
                yield _moved(entities, moved), form


def _bare(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def _fitting(entities: _Entities, text: str) -> int:
    """How many entities have their own text at their offsets."""
    count = 0
    for entity in entities:
        if "spans" in entity:
            count += " ".join(text[start:end] for start, end in entity["spans"]) == entity["text"]
        else:
            count += text[entity["start"] : entity["end"]].rstrip() == entity["text"]
    return count


def _between(text: str, other: str) -> Callable[[int], int]:
    """What moves an offset to another form of the same text."""
    extra = re.compile("^\ufeff|\r(?=\n)")
    dropped = [found.start() for found in extra.finditer(text)]
    # Where the other's extra characters stand, once all before them are taken out.
    added = [found.start() - n for n, found in enumerate(extra.finditer(other))]
    if other.startswith("\ufeff"):
        added[0] = -1  # it stands before a span that starts at 0

    def moved(offset: int) -> int:
        bare = offset - bisect_left(dropped, offset)
        return bare + bisect_left(added, bare)

    return moved


def _moved(entities: _Entities, moved: Callable[[int], int]) -> _Entities:
    return [
        entity | {"spans": [list(map(moved, span)) for span in entity["spans"]]}
        if "spans" in entity
        else entity | {"start": moved(entity["start"]), "end": moved(entity["end"])}
        for entity in entities
    ]


BRAT = Format(
    "brat",
    ("default", "coreference"),
    _recognises,
    _read,
    suffixes=(_SUFFIX,),
    companions=(".txt",),
)
