"""DocRED: relations between entities that have several mentions, and its rows of results.

An argument in gold accepts each name of its entity, and also a key such as "Paris (#3)". A result's
index becomes that key, so it matches no other entity that is called Paris too.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ....errors import Unreadable, shown
from ....reading.rows import Rows, grouped_rows
from ....reading.spellings import ONE_OF, USUAL_KEYS
from ....reading.values import plain, without
from ..read.document import Document
from .layout import Layout, Rewritten, Row, RowRequest
from .vertex_sets import (
    VertexSet,
    gold_index_triples,
    index_triple,
    is_docred,
    is_result_row,
    object_rows,
    vertex_set,
)


def _from_docred(row: Row, request: RowRequest) -> Rewritten:
    rewritten = Rewritten(without(row, "vertexSet"), {"relations": "labels"})
    if request.side == "predictions":
        own = vertex_set(row) if is_docred(row) else None
        results = () if row.get("labels") is None else object_rows(row["labels"], "'labels'")
        rewritten.row["labels"] = _predicted_relations(results, request.gold, own)
        return rewritten
    if not is_docred(row):
        raise Unreadable("it has no 'vertexSet'. Give DocRED's documents as the references.")
    entities = rewritten.kept = vertex_set(row)
    choices = [{ONE_OF: [entities.key(n), *names]} for n, names in enumerate(entities.names)]
    rewritten.row["labels"] = [
        {"head": choices[head], "tail": choices[tail], "label": relation}
        for head, tail, relation in gold_index_triples(row, entities)
    ]
    if row.get("text") is None and (sentences := plain(row.get("sents"))):
        rewritten.row["text"] = " ".join(str(token) for tokens in sentences for token in tokens)
    return rewritten


def _predicted_relations(
    rows: Iterable[Mapping[Any, Any]], reference: Document | None, own: VertexSet | None
) -> list[Row]:
    """Indexes are the gold's, unless the prediction has other entities. Those go by their name."""
    gold = reference and reference.kept
    if not isinstance(gold, VertexSet):
        if reference and (reference.entities or reference.relations) and not own:
            raise Unreadable("it names entities by index, but its reference has no 'vertexSet'.")
        gold = VertexSet([])  # a title that gold lacks

    def argument(index: int) -> str:
        if not own:
            return gold.key(index)
        if not 0 <= index < len(own.names):
            return f"(#{index})"
        is_shared = own.names[index : index + 1] == gold.names[index : index + 1]
        return gold.key(index) if is_shared else own.names[index][0]

    relations, title = [], gold.title
    for row in rows:
        if title is not None and row.get("title") not in (None, title):
            raise Unreadable(
                f"it has a result for {shown(row['title'])}, but its reference is {shown(title)}. "
                "Put both sides in the same order, or give all results as one flat list."
            )
        head, tail, label = index_triple(row)
        scores = {name: row[name] for name in USUAL_KEYS["relation.score"] if name in row}
        relations.append({"head": argument(head), "tail": argument(tail), "label": label} | scores)
    return relations


def results_by_title(results: Rows) -> Rows:
    """Group a flat list of results into a prediction for each title that has some."""
    documents: dict[str, Row] = {}
    firsts = []
    for number, row in enumerate(results.values):
        if not isinstance(row, Mapping) or not isinstance(row.get("title"), str):
            problem = f"result {number} is {shown(row)}. Give each result its 'title'."
            raise results.located(f"In the predictions, {problem}", number)
        if row["title"] not in documents:
            firsts.append(number)
        documents.setdefault(row["title"], {"labels": []})["labels"].append(row)
    return replace(grouped_rows(results, documents, firsts, "title"), may_have_unknown_ids=True)


def has_indexes(rows: Any) -> bool:
    first = rows[0] if isinstance(rows := plain(rows), (list, tuple)) and rows else None
    return is_result_row(first) or (isinstance(first, Mapping) and {"h", "t", "r"} <= first.keys())


DOCRED = Layout(
    "DocRED",
    (("vertexSet",), ("labels",)),
    fits=lambda row: is_docred(row) or has_indexes(row.get("labels")),
    rewrite=_from_docred,
)
