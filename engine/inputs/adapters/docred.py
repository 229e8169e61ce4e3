"""DocRED: relations between entities that have several mentions, and its rows of results.

An argument in gold accepts each name of its entity, and also a key such as "Paris (#3)". A result's
index becomes that key, so it matches no other entity that is called Paris too.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ...errors import InputError, shown
from ...notices import notify
from ..choices import ONE_OF
from ..names import CONFIDENCE
from ..rows import plain
from .adapter import Adapter, Document, Role, Unreadable, without
from .vertex_sets import (
    VertexSet,
    gold_index_triples,
    index_triple,
    is_docred,
    is_result_row,
    object_rows,
    vertex_set,
)


def _from_docred(example: Document, role: Role) -> Document:
    try:
        return _docred_document(example, role)
    except InputError as problem:  # so that the reader adds the place
        raise Unreadable(str(problem)) from None


def _docred_document(example: Document, role: Role) -> Document:
    document = without(example, "vertexSet", "labels")
    if document.get("id") is None:
        document["id"] = example.get("title")
    if role.side == "predictions":
        own = vertex_set(example) if is_docred(example) else None
        rows = () if example.get("labels") is None else object_rows(example["labels"], "'labels'")
        return document | {"relations": _predicted_relations(rows, role, own)}
    if not is_docred(example):
        raise Unreadable("it has no 'vertexSet'. Give DocRED's documents as the references.")
    entities = vertex_set(example)
    choices = [{ONE_OF: [entities.key(n), *names]} for n, names in enumerate(entities.names)]
    document["relations"] = [
        {"head": choices[head], "tail": choices[tail], "label": relation}
        for head, tail, relation in gold_index_triples(example, entities)
    ]
    if document.get("text") is None and (sentences := plain(example.get("sents"))):
        document["text"] = " ".join(str(token) for tokens in sentences for token in tokens)
    return document | {"vertexSet": entities}


def _predicted_relations(
    rows: Iterable[Mapping[Any, Any]], role: Role, own: VertexSet | None
) -> list[Document]:
    """Indexes are the gold's, unless the prediction has other entities. Those go by their name."""
    gold = role.reference.get("vertexSet")
    if not isinstance(gold, VertexSet):
        if role.wanted() and not own:
            raise Unreadable("it names entities by index, but its reference has no 'vertexSet'.")
        gold = VertexSet([])  # a title that gold lacks

    def argument(index: int) -> str:
        if not own:
            return gold.key(index)
        if not 0 <= index < len(own.names):
            return f"(#{index})"
        is_shared = own.names[index : index + 1] == gold.names[index : index + 1]
        return gold.key(index) if is_shared else own.names[index][0]

    relations, title = [], role.reference.get("title")
    for row in rows:
        if title is not None and row.get("title") not in (None, title):
            raise Unreadable(
                f"it has a result for {shown(row['title'])}, but its reference is {shown(title)}. "
                "Put both sides in the same order, or give all results as one flat list."
            )
        head, tail, label = index_triple(row)
        scores = {name: row[name] for name in CONFIDENCE if name in row}
        relations.append({"head": argument(head), "tail": argument(tail), "label": label} | scores)
    return relations


def results_by_title(rows: Iterable[Any], titles: Collection[Any]) -> dict[str, Document]:
    """Group a flat list of results into a prediction for each title that has some."""
    documents: dict[str, Document] = {}
    for number, row in enumerate(rows):
        if not isinstance(row, Mapping) or not isinstance(row.get("title"), str):
            raise Unreadable(f"result {number} is {shown(row)}. Give each result its 'title'.")
        documents.setdefault(row["title"], {"labels": []})["labels"].append(row)
    unknown = [title for title in documents if title not in titles]
    if unknown and len(unknown) == len(documents):
        raise Unreadable(
            f"no result has a title of the gold's: the first has {shown(unknown[0])}. Check that "
            "both come from the same split."
        )
    if unknown:
        notify(
            f"{len(unknown)} title(s) of the results are not in the gold, such as "
            f"{shown(unknown[0])}. Their relations count as false."
        )
    return documents


def _has_indexes(rows: Any) -> bool:
    first = rows[0] if isinstance(rows, (list, tuple)) and rows else None
    return is_result_row(first) or (isinstance(first, Mapping) and {"h", "t", "r"} <= first.keys())


def _from_result_rows(rows: Any, role: Role) -> Document:
    return _from_docred({"labels": rows}, role)


DOCRED_ADAPTERS = (
    Adapter(
        "DocRED",
        lambda example: is_docred(example) or _has_indexes(plain(example.get("labels"))),
        _from_docred,
        frozenset(("vertexSet", "labels")),
    ),
    Adapter("DocRED results", _has_indexes, _from_result_rows, takes_dicts=False),
)
