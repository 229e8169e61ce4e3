"""The formats. A new one is a module beside this one, and an entry here."""

from dataclasses import replace

from .brat import BRAT
from .conll.coreference import CONLL_2012
from .conll.tag_lines import TAG_LINES
from .conll.tags import CONLL, CONLLEVAL
from .conll.universal import CONLL_U
from .doc_bin import DOC_BIN
from .format import Format, Source
from .json_files import JSON, JSON_LINES
from .label_files import LABEL_LINES, SEMEVAL_2010
from .pubtator import PUBTATOR
from .tables.delimited import CSV
from .tables.excel import EXCEL
from .tables.parquet import PARQUET

# The first that recognises a file reads it. So binary formats lead, and the loosest comes last.
FORMATS = {
    format.name: format
    for format in (
        PARQUET,
        EXCEL,
        DOC_BIN,
        BRAT,
        PUBTATOR,
        JSON,
        JSON_LINES,
        replace(JSON, name="dygie"),
        replace(JSON, name="docred"),
        SEMEVAL_2010,
        LABEL_LINES,
        CONLL_U,
        CSV,
        TAG_LINES,
        CONLL,
        CONLLEVAL,
        CONLL_2012,
    )
}


def format_of(source: Source) -> Format:
    """The format that the user chose, or else the one that the content shows."""
    settings = source.settings
    serving = {name: f for name, f in FORMATS.items() if settings.config in f.configs}
    names = ", ".join(serving)
    if settings.format in serving:
        return serving[settings.format]
    if settings.format:
        raise ValueError(f"format must be one of {names}, not {settings.format!r}.")
    for format in serving.values():
        if format.recognises(source):
            return format
    raise source.error(1, f"this is none of the formats that the task reads: {names}.")
