"""DocRED's documents, and its flat list of results."""

from dataclasses import replace

from ...engine.inputs.adapters.adapter import Unreadable
from ...engine.inputs.adapters.docred import results_by_title
from ...engine.inputs.adapters.vertex_sets import is_docred, is_result_row
from ..examples import Examples
from ..settings import GOLD
from .format import Format, Request, Source
from .json_files import is_json, json_examples
from .keys import with_ids


def _recognises(source: Source) -> bool:
    if not ('"vertexSet"' in source.text or '"h_idx"' in source.text) or not is_json(source):
        return False
    first = source.parsed(json_examples).values[0]
    return is_docred(first) or is_result_row(first)


def _read(source: Source, request: Request) -> Examples:
    rows = source.parsed(json_examples)
    source.check_sides_differ()
    if not is_result_row(rows.values[0]):
        rows = with_ids(rows, source.settings, request.side)
        titles = [row.get("title") if is_docred(row) else None for row in rows.values]
        ids = [key or title for key, title in zip(rows.ids or (), titles)]
        return replace(rows, ids=ids, description="DocRED", noun="document")
    if request.side == GOLD or not request.gold:
        raise source.error(1, "these are results. Give DocRED's documents first, as the gold.")
    gold = request.gold
    if gold.ids is None or not all(map(is_docred, gold.values)):
        raise source.error(1, f"these are DocRED's results, but {gold.name} has no such documents.")
    id_of = {document.get("title"): key for key, document in zip(gold.ids, gold.values)}
    if len(id_of) < len(gold):
        raise source.error(1, f"results pair by title, but two in {gold.name} are the same.")
    try:
        documents = results_by_title(rows.values, id_of)
    except Unreadable as problem:
        raise source.error(None, str(problem)) from None
    predictions = list(documents.values())
    return Examples(
        predictions,
        [id_of.get(title, title) for title in documents],
        lambda position: rows.locate(rows.values.index(predictions[position]["labels"][0])),
        "DocRED results",
        "document",
        omits_empty=True,
        may_have_unknown_ids=True,
    )


DOCRED = Format("docred", ("default",), _recognises, _read)
