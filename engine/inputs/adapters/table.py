"""The adapters. The first one that recognises an example converts it."""

from functools import lru_cache
from typing import Any

from .adapter import Adapter, Tool, has_annotations
from .casrel import CASREL
from .doccano import DOCCANO
from .docred import DOCRED_ADAPTERS
from .dygie import DYGIE_ROWS
from .general import ITEMS_BY_COLUMNS, MENTIONS_BY_LABEL, ONE_ITEM, VAGUE_FIELDS
from .generated import GENERATED_ADAPTERS
from .gliner import GLINER
from .label_studio import LABEL_STUDIO, LABEL_STUDIO_MIN
from .langextract import LANGEXTRACT, LANGEXTRACT_OBJECT
from .prodigy import PRODIGY
from .spacy_objects import SPACY_ADAPTERS

TOOLS = (LABEL_STUDIO, DOCCANO, LABEL_STUDIO_MIN, PRODIGY, GLINER, CASREL, LANGEXTRACT, DYGIE_ROWS)
ADAPTERS = (
    *SPACY_ADAPTERS,
    LANGEXTRACT_OBJECT,
    *DOCRED_ADAPTERS,
    *GENERATED_ADAPTERS,
    ITEMS_BY_COLUMNS,
    ONE_ITEM,
    VAGUE_FIELDS,
    MENTIONS_BY_LABEL,
)
ADAPTER_KEYS = frozenset(key for adapter in (*TOOLS, *ADAPTERS) for key in adapter.keys)


@lru_cache(maxsize=256)
def _tools_for(names: tuple[object, ...]) -> list[Tool]:
    return [tool for tool in TOOLS if not (tool.keys | tool.hints).isdisjoint(names)]


def tool_of(example: Any) -> Tool | None:
    """The tool whose row this is."""
    for tool in _tools_for(tuple(example)) if type(example) is dict else ():
        if tool.recognises(example):
            return tool
    return None


def adapter_for(example: Any) -> Adapter | None:
    """The adapter of one example. It sees nothing of the examples beside it."""
    if type(example) is dict:
        is_unknown = not has_annotations(example)
        offered = (
            adapter
            for adapter in ADAPTERS
            if adapter.takes_dicts and (is_unknown or not adapter.keys.isdisjoint(example))
        )
    else:
        offered = (adapter for adapter in ADAPTERS if not adapter.takes_dicts)
    return next((adapter for adapter in offered if adapter.recognises(example)), None)
