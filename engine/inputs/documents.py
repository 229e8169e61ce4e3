"""Bring one example, whatever its shape, into the one form of a document."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..errors import shown
from ..options import Options
from .adapters.adapter import (
    CHOSEN,
    GAP,
    MARKS,
    Document,
    Role,
    Unreadable,
    field_option,
    has_annotations,
)
from .adapters.generated import is_model_output
from .adapters.table import adapter_for, tool_of
from .looks import annotation_field, field_of
from .names import ANNOTATION_NAMES, CONTEXT_NAMES, MEANINGS
from .row_keys import row_keys
from .rows import is_gap, plain
from .unread import account_for_unchosen


def as_document(example: Any, role: Role, options: Options) -> Document:
    """The example as a document. If a chosen field was found, it has the key CHOSEN."""
    if type(example) not in (dict, list, str):
        example = plain(example)
        example = dict(example) if isinstance(example, Mapping) else example
    if tool := tool_of(example):
        document = tool.convert(example, role)
        return _from_chosen_fields(document, role, options) if role.chosen else document
    adapter = adapter_for(example)
    if role.chosen and type(example) is dict and not (adapter and adapter.takes_choice):
        return _from_chosen_fields(example, role, options)
    if adapter:
        return adapter.convert(example, role)
    if type(example) is dict:
        return example
    if is_gap(example) and role.side == "predictions":
        return {GAP: True}
    if isinstance(example, (list, tuple, set, frozenset)):
        items = list(example)
        return {field_of(items, role.wanted()): items} if items else {}
    raise Unreadable(
        f"cannot read {shown(example)}. An example is a document (a dict), or a list of spans, "
        "triples or tags; [] if empty."
    )


def _from_chosen_fields(example: Document, role: Role, options: Options) -> Document:
    """Annotations under the usual names are then the other side's, and are left out."""
    document = {name: example[name] for name in (CONTEXT_NAMES | MARKS).intersection(example)}
    document |= row_keys(example)
    for name in role.chosen:
        if is_gap(example.get(name)):
            continue
        part = _chosen_part(name, example, role, options)
        if twice := ANNOTATION_NAMES.intersection(part, document):
            raise Unreadable(f"two of the chosen fields hold {min(twice)}. Choose one of them.")
        document |= {key: value for key, value in part.items() if value is not None}
        document[CHOSEN] = True
    if example and CHOSEN not in document:  # {} is how a table of items leaves a document empty
        document[GAP] = True
    if unread := account_for_unchosen(example, document, options, role.side):
        raise Unreadable(
            f"its field {shown(unread)} is not read. Name it too, as in "
            f"{field_option(role.side)}={[*role.chosen, unread]}, or remove it."
        )
    return document


def _chosen_part(name: str, example: Document, role: Role, options: Options) -> Document:
    value = plain(example[name])
    if name in MEANINGS:
        may_be_answer = role.side == "predictions" and MEANINGS[name] != "tags"
        if not (may_be_answer and is_model_output(value)):
            return {MEANINGS[name]: value}
    if isinstance(value, Mapping) and not has_annotations(value):
        first = next(filter(None, value.values()), None)
        if isinstance(first, Mapping) and (meaning := annotation_field([first])):
            return {meaning: value}  # items by id
    return as_document(value, replace(role, chosen=()), options)
