"""spaCy's objects, recognised without importing it. All their offsets count characters."""

from collections.abc import Callable, Mapping
from typing import Any

from ..looks import looks_like_tags
from ..names import ITEM_NAMES
from ..rows import library_of, plain
from .adapter import CHOSEN, PARTLY_ANNOTATED, Adapter, Document, Role, Unreadable, without


def _is_spacy(example: object, *attributes: str) -> bool:
    return library_of(example) == "spacy" and all(hasattr(example, name) for name in attributes)


def docs_of(examples: Any) -> Any:
    """The Docs of a DocBin. Any other container is returned as it is."""
    if not _is_spacy(examples, "get_docs"):
        return examples
    from spacy.vocab import Vocab

    return list(examples.get_docs(Vocab()))


def _choose_groups(groups: Mapping[str, Any], role: Role) -> list[Any]:
    """The spans of the chosen groups, or of the only one that has any. `ents` is a group too."""
    groups = {name: spans for name, spans in groups.items() if spans is not None}
    names = role.chosen or [name for name, spans in groups.items() if len(spans)]
    if not role.chosen and len(names) > 1:
        raise Unreadable(
            f"it has spans in {' and '.join(map(repr, names))}. Choose with "
            f"{role.option}={names[-1]!r}."
        )
    return [span for name in names for span in groups.get(name, ())]


def _from_doc(doc: Any, role: Role) -> Document:
    """`doc` may also be a sentence of one."""
    whole, ents = doc.doc, doc.ents  # which spaCy builds anew on each access
    groups = {"ents": ents}
    first, last = (0, len(doc)) if doc is whole else (doc.start, doc.end)
    for name, spans in whole.spans.items():
        groups[name] = [span for span in spans if first <= span.start and span.end <= last]
    entities = _counted_from(getattr(doc, "start_char", 0), _choose_groups(groups, role))
    document = {"text": doc.text, "entities": entities}
    if role.side == "references" and ents and _has_unannotated_tokens(whole):
        document[PARTLY_ANNOTATED] = True
    return document | {CHOSEN: not groups.keys().isdisjoint(role.chosen)}


def _has_unannotated_tokens(doc: Any) -> bool:
    return not doc.has_annotation("ENT_IOB", require_complete=True)


def _counted_from(start: int, spans: list[Any]) -> list[Any]:
    """spaCy counts from the start of the Doc, also in a sentence."""
    if not start:
        return spans
    return [
        {"start_char": s.start_char - start, "end_char": s.end_char - start, "label": s.label_}
        for s in spans
    ]


def _are_span_groups(example: Any) -> bool:
    return isinstance(example, dict) and any(_is_spacy(g, "has_overlap") for g in example.values())


def _from_span_groups(groups: Document, role: Role) -> Document:
    document = _from_spans(_choose_groups(groups, role), role)
    return document | {CHOSEN: not groups.keys().isdisjoint(role.chosen)}


def _from_example(example: Any, role: Role) -> Document:
    return _from_doc(example.predicted if role.side == "predictions" else example.reference, role)


def _is_spans(example: Any) -> bool:
    if _is_spacy(example, "has_overlap"):  # a SpanGroup
        return True
    return isinstance(example, (list, tuple)) and any(
        _is_spacy(e, "start_char") for e in example[:1]
    )


def _from_spans(spans: Any, role: Role) -> Document:
    spans = list(spans)
    if not spans:
        return {"entities": []}
    text, sentence = spans[0].doc.text, role.reference.get("text")
    if isinstance(sentence, str) and sentence != text:
        first, last = min(s.start_char for s in spans), max(s.end_char for s in spans)
        # The reference may be only the part of the Doc that holds these spans.
        start = text.find(sentence, max(last - len(sentence), 0), first + len(sentence))
        if start >= 0:
            return {"text": sentence, "entities": _counted_from(start, spans)}
    return {"text": text, "entities": spans}


def _is_training_pair(example: Any) -> bool:
    if not isinstance(example, (list, tuple)) or len(example) != 2:
        return False
    return isinstance(example[0], str) and isinstance(example[1], Mapping)


def _from_training_pair(pair: Any, role: Role) -> Document:
    document = {"text": pair[0], **pair[1]}
    if looks_like_tags(document.get("entities")):  # BILUO tags, beside the words
        document["tags"] = document.pop("entities")
        document.setdefault("tokens", document.get("words"))
    return _from_json(document, role) if _has_span_groups(document) else document


def _has_span_groups(example: Document) -> bool:
    groups = example.get("spans")
    return (
        isinstance(groups, Mapping)
        and ITEM_NAMES.isdisjoint(groups)
        and all(group is None or isinstance(plain(group), list) for group in groups.values())
    )


def _from_json(example: Document, role: Role) -> Document:
    groups = {name: example.get(name) for name in ("ents", "entities")} | example["spans"]
    document = without(example, "ents", "spans") | {"entities": _choose_groups(groups, role)}
    return document | {CHOSEN: not groups.keys().isdisjoint(role.chosen)}


def _spacy_adapter(name: str, recognises: Callable[[Any], object], convert: Any) -> Adapter:
    return Adapter(name, recognises, convert, takes_dicts=False, takes_choice=True)


SPACY_ADAPTERS = (
    _spacy_adapter("spaCy Example", lambda e: _is_spacy(e, "predicted"), _from_example),
    _spacy_adapter("spaCy Doc", lambda e: _is_spacy(e, "ents", "text"), _from_doc),
    Adapter("spaCy spans", _is_spans, _from_spans, takes_dicts=False),
    Adapter("spaCy span groups", _are_span_groups, _from_span_groups, takes_choice=True),
    Adapter("spaCy training pair", _is_training_pair, _from_training_pair, takes_dicts=False),
    Adapter("spaCy JSON", _has_span_groups, _from_json, frozenset({"spans"}), takes_choice=True),
)
