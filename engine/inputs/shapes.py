"""Split one side's examples into the fields of the one form.

Examples that all have that form already, or are all lists of one kind of item, are taken as they
are. Any others are converted one by one, so none is read by the shape of its neighbours.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, repeat
from operator import itemgetter
from types import NoneType
from typing import Any

import numpy as np

from ..errors import Place
from ..options import Options
from .adapters.adapter import (
    CHOSEN,
    GENERATED,
    UNANSWERED,
    Document,
    Role,
    Unreadable,
    field_option,
)
from .adapters.doccano import may_be_doccano
from .adapters.table import ADAPTER_KEYS
from .arrow import Groups, Structs
from .documents import as_document
from .looks import common_field, field_of_dicts, looks_like_tags
from .names import ANNOTATION_FIELDS, ANNOTATION_NAMES, CONTEXT_NAMES, MEANINGS
from .rows import (
    NO_FIELDS,
    Column,
    Fields,
    all_of,
    dict_fields,
    fill_gaps,
    has_gaps,
    plain,
    struct_fields,
)
from .survey import SideSurvey
from .unread import account_for_fields, stray_field, unread_error


@dataclass
class Shapes:
    """One side's examples. Each column has a value for each example, or is None if none has."""

    examples: Any  # as they were given
    groups: dict[str, Any]  # by the keys of ANNOTATION_FIELDS: a column of items, or Groups
    ids: Column | None = None
    texts: Column | None = None
    tokens: Column | None = None
    answers: Column | None = None  # an `Answer` where the example is what a model wrote
    documents: Any = None  # in the one form, unless they are bare lists
    document_ids: Column | None = None  # which several examples may share
    unanswered: Column | None = None  # true where it was rejected, cancelled or never annotated
    fields: Fields = NO_FIELDS  # of `documents`

    def without_unanswered(self, others: Any) -> Column:
        """The other side's examples, emptied where this side has no answer."""
        return [{} if is_out else other for other, is_out in zip(others, self.unanswered or ())]

    def in_one_form(self) -> Iterable[Document]:
        """Each example as a document that has its annotations under their main names."""
        documents = repeat({}) if self.documents is None else self.documents
        for _, document, *groups in zip(
            range(len(self.examples)), documents, *self.groups.values()
        ):
            yield document | dict(zip(self.groups, groups))


def split_examples(
    examples: Any, place: Place, options: Options, found: SideSurvey, gold: Shapes | None = None
) -> Shapes:
    """Find each example's annotations, and account for the fields that are left."""
    chosen = getattr(options, field_option(place.side))
    if gold and gold.unanswered:  # with no gold, a prediction is neither right nor wrong
        examples = gold.without_unanswered(examples)
    if isinstance(examples, np.ndarray):
        return Shapes(examples, {"tags": examples})
    documents = examples
    if isinstance(examples, Groups):
        if not len(examples.items):
            return Shapes(examples, {})
        if name := field_of_dicts(struct_fields(examples.items)):
            return Shapes(examples, {name: examples})
        fields = None
    elif isinstance(examples, Structs):
        fields = struct_fields(examples)
    else:
        kinds = set(map(type, examples))
        if kinds <= {list, tuple} and (bare := _bare_lists(examples, gold)) is not None:
            return Shapes(examples, bare)
        fields = dict_fields(examples) if kinds == {dict} else None
    if fields is None or chosen or _may_need_adapters(fields) or may_be_doccano(examples, fields):
        documents = _converted(examples, chosen, place, options, gold)
        fields = dict_fields(documents)
        found.has_chosen_field = any(fields.get(CHOSEN) or ())

    tokens = _token_lists(fields.get("tokens", "words"))
    groups = _annotation_groups(documents, fields, tokens, place)

    def is_annotated(example: int) -> bool:
        return any(type(group) is Groups or group[example] is not None for group in groups.values())

    # A field that was chosen for the other side holds that side's annotations.
    if theirs := {*options.prediction_field, *options.reference_field}:
        fields = replace(fields, names=fields.names - (theirs - _FORM_NAMES))
    account_for_fields(fields, is_annotated, place, found)
    if not groups and not chosen:
        found.first_stray_field = stray_field(documents, place)
    return Shapes(
        examples,
        groups,
        fields.get("id"),
        _strings(fields.get("text")),
        tokens,
        fields.get(GENERATED),
        documents,
        fields.get("doc_id", "doc_key"),
        fields.get(UNANSWERED),
        fields,
    )


def _bare_lists(examples: Column, gold: Shapes | None) -> dict[str, Any] | None:
    firsts = list(map(itemgetter(0), filter(None, examples)))
    if not firsts:
        return {}
    name = common_field(firsts)
    if name == "tags":
        if gold and "relations" in gold.groups:
            return None  # a model may put a stray word among its triples
        may_be_items = gold and "tags" not in gold.groups
        last = map(itemgetter(-1), filter(None, examples))
        if {dict, list, tuple} & set(map(type, chain(*examples) if may_be_items else last)):
            return None  # so it may among its mentions; or this is a text with its annotations
    return {name: examples} if name else None


def _may_need_adapters(fields: Fields) -> bool:
    if not ADAPTER_KEYS.isdisjoint(fields.names):
        return True
    if fields.names <= _FORM_NAMES:
        return False
    return all(has_gaps(fields.column(name)) for name in ANNOTATION_NAMES & fields.names)


_FORM_NAMES = ANNOTATION_NAMES | CONTEXT_NAMES


def _converted(
    examples: Any, chosen: tuple[str, ...], place: Place, options: Options, gold: Shapes | None
) -> list[Document]:
    documents: list[Document] = []
    references = cache(lambda: list(gold.in_one_form())) if gold else None
    role = Role(place.side, chosen, options, references)
    try:
        for position, example in enumerate(examples):
            role.position = position
            documents.append(as_document(example, role, options))
    except Unreadable as problem:
        raise place.error(len(documents), str(problem)) from None
    return documents


def _annotation_groups(
    documents: Any, fields: Fields, tokens: Column | None, place: Place
) -> dict[str, Any]:
    columns = {
        name: documents.columns[name] if isinstance(documents, Structs) else fields.column(name)
        for name in ANNOTATION_NAMES & fields.names
    }
    if "tags" in columns and len(columns) > 1:
        columns["tags"] = _without_keywords(columns, tokens)
    groups = {}
    for name in [name for name in MEANINGS if name in columns]:
        meaning, values = MEANINGS[name], columns[name]
        values = values if type(values) in (list, Groups) else list(values)
        if meaning in groups:
            values = _either(list(groups[meaning]), list(values), name, place)
        if type(values) is Groups or not all_of(values, NoneType):
            groups[meaning] = values
    if "tags" in groups and "entities" in groups:
        groups["tags"] = _without_doubles(groups["tags"], groups["entities"], place)
    return groups


def _without_keywords(columns: dict[str, Any], tokens: Column | None) -> Column:
    """Beside other annotations, `tags` without prefixes or tokens are a document's keywords."""
    others = {name: list(values) for name, values in columns.items() if name != "tags"}
    kept = []
    for example, tags in enumerate(map(plain, columns["tags"])):
        beside = {name for name, values in others.items() if values[example] is not None}
        words = tokens[example] if tokens else None
        fits_tokens = (
            words is not None and isinstance(tags, (list, tuple)) and len(tags) == len(words)
        )
        has_entities = not beside.isdisjoint(ANNOTATION_FIELDS["entities"])
        is_tags = not beside or looks_like_tags(tags) or (fits_tokens and not has_entities)
        kept.append(tags if is_tags else None)
    return kept


def _either(values: Column, others: Column, name: str, place: Place) -> Column:
    """Join two names of one field. An example may use both only to say the same."""
    for example, (value, other) in enumerate(zip(values, others)):
        if value is not None and other is not None and plain(value) != plain(other):
            raise unread_error(name, example, place)
    return fill_gaps(values, others) or []


def _without_doubles(tags: Column, entities: Column | Groups, place: Place) -> Column:
    for example, (own, listed) in enumerate(zip(tags, entities)):
        if own is not None and listed is not None:
            raise place.error(
                example,
                "it has both entities and tags. Say which to score, as in "
                f'{field_option(place.side)}="entities".',
            )
    return tags


def _strings(texts: Column | None) -> Column | None:
    if texts is None or all_of(texts, str):
        return texts
    return [str(text) if isinstance(text, str) else None for text in texts]


def _token_lists(tokens: Column | None) -> Column | None:
    """Tokens count only as lists of strings. They are copied, as callers may reuse theirs."""
    if tokens is None:
        return None
    lists = [
        list(words)
        if isinstance(words, (list, tuple)) and words and type(words[0]) is str
        else None
        for words in (tokens if all_of(tokens, list) else map(plain, tokens))
    ]
    return lists if any(lists) else None
