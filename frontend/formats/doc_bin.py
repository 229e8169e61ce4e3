"""spaCy's .spacy files, which only spaCy can read."""

import zlib

from ...engine.reading.containers import rows_of
from ...engine.reading.rows import Rows
from ..settings import GOLD
from ..storage import check_size
from .format import Format, Request, Source


def _recognises(source: Source) -> bool:
    """A DocBin is a zlib stream, whose first two bytes no text has."""
    return source.file.content.startswith(b"\x78\x9c") or source.file.name.endswith(".spacy")


def _docs(source: Source) -> list[object]:
    try:
        from spacy.tokens import DocBin
    except ImportError:
        raise source.error(None, "a .spacy file needs spaCy: pip install spacy") from None
    content, limit = source.file.content, source.settings.max_bytes
    try:
        size = len(zlib.decompressobj().decompress(content, limit + 1))
        docs = rows_of(DocBin().from_bytes(content), GOLD, {}).values if size <= limit else []
    except zlib.error, ValueError, KeyError, TypeError:
        problem = "this is no DocBin, or it is cut off. Save it again with DocBin.to_disk."
        raise source.error(None, problem) from None
    check_size(size, source.file.name, limit)
    if not docs:
        raise source.error(None, "the file holds no documents.")
    return docs


def _decode(source: Source, request: Request) -> Rows:
    return source.rows(
        source.parsed(_docs), "spaCy DocBin", lambda n: f"document {n + 1}", noun="document"
    )


DOC_BIN = Format("spacy", ("default",), _recognises, _decode, suffixes=(".spacy",))
