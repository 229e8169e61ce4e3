"""The adapters. The first one that recognises an example converts it."""

from typing import Any

from .adapter import Adapter, has_annotations
from .general import ITEMS_BY_COLUMNS, MENTIONS_BY_LABEL, ONE_ITEM, VAGUE_FIELDS
from .generated import GENERATED_ADAPTERS
from .spacy_objects import SPACY_ADAPTERS

ADAPTERS = (
    *SPACY_ADAPTERS,
    *GENERATED_ADAPTERS,
    ITEMS_BY_COLUMNS,
    ONE_ITEM,
    VAGUE_FIELDS,
    MENTIONS_BY_LABEL,
)
ADAPTER_KEYS = frozenset(key for adapter in ADAPTERS for key in adapter.keys)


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
