"""brat's standoff files: a document is NAME.ann, with its text in NAME.txt."""

import re

from ...engine.reading.rows import NAME_OF_FILE, Rows
from ...engine.tasks.coreference.task import CoreferenceTask
from ...engine.tasks.documents.mention_task import MentionTask
from ...engine.tasks.table import TASKS
from ..storage import File
from .brat_lines import brat_document, settle_directions
from .format import Format, Request, Source

_FIRST_LINE = re.compile(rb"(?:\xef\xbb\xbf)?T\d+\t\S+ \d+ \d+(?:;\d+ \d+)*\t")
_SUFFIX = ".ann"


def _recognises(source: Source) -> bool:
    file = source.file
    return file.name.lower().endswith(_SUFFIX) or bool(_FIRST_LINE.match(file.content))


def _decode(source: Source, request: Request) -> Rows:
    """All .ann files of the side, for which `source` stands."""
    encoding = source.settings.encoding
    wants_clusters = source.settings.config == CoreferenceTask.config
    files, texts = _named(source, _SUFFIX), _named(source, ".txt")
    if source.file not in files.values():
        files = {"": source.file}  # pasted text has no name
    documents = [
        {
            "text": texts[path].decoded(encoding, keeps_line_ends=True) if path in texts else None,
            "brat": brat_document(
                file.name, file.decoded(encoding).removeprefix("\ufeff"), wants_clusters
            ),
        }
        for path, file in files.items()
    ]
    settle_directions(document["brat"]["relations"] for document in documents)
    ids, names = (
        [re.split(r"[/\\]", path)[-1] for path in files],
        [file.name for file in files.values()],
    )
    return Rows(
        documents,
        "brat",
        "document",
        ids if all(ids) else None,
        NAME_OF_FILE,
        locate=lambda n: (names[n], None),
    )


def _named(source: Source, suffix: str) -> dict[str, File]:
    """The side's files that have this suffix, by their path without it."""
    files = source.neighbours.items()
    return {name[: -len(suffix)]: file for name, file in files if name.lower().endswith(suffix)}


BRAT = Format(
    "brat",
    tuple(name for name, task in TASKS.items() if issubclass(task, MentionTask)),
    _recognises,
    _decode,
    suffixes=(_SUFFIX,),
    companions=(".txt",),
)
