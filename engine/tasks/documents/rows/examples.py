"""Bring a side to one row for each document, and tell the join what it needs to know of those."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ....errors import InputError, Unreadable, shown
from ....options import Options
from ....reading.join.ids import JoinRules
from ....reading.keys import field_cure
from ....reading.rows import Rows, is_untyped
from ....reading.spellings import ANNOTATION_ROLES, ROLE_OF_ANNOTATIONS, VAGUE_NAMES
from ....reading.values import is_structured
from ..read.groups import looks_like_tags, role_of_item
from ..read.items import RowContext
from ..read.shapes import SideReader
from ..tools.doccano import DOCCANO
from ..tools.docred import results_by_title
from ..tools.label_studio import LABEL_STUDIO, LABEL_STUDIO_MIN
from ..tools.layout import Layout, RowRequest
from ..tools.prodigy import PRODIGY
from ..tools.table import layout_of_row
from ..tools.vertex_sets import is_docred, is_result_row
from .cell_values import with_typed_cells
from .item_tables import documents_of_table, is_item_row, role_of_columns


def document_rows(rows: Rows, side: str, options: Options) -> Rows:
    if (
        rows.keys is not None
        and not rows.locate
        and not {*ROLE_OF_ANNOTATIONS, "clusters"}.isdisjoint(rows.keys)
    ):
        raise InputError(
            f"{side} looks like a single example. Pass a list with one item per example, or a "
            "mapping from id to example. If these are a dataset's columns, as in dataset[:10], "
            "pass dataset.select(range(10)).",
            side,
        )
    first = rows.values[0] if len(rows) else None
    if not isinstance(first, dict) and rows.header is None:
        return rows
    if is_untyped(first):
        rows = with_typed_cells(rows, side, options)
    if is_result_row(first):
        if side == "references":
            raise rows.located("these are results. Give DocRED's documents first, as the gold.", 0)
        return results_by_title(rows)
    if is_docred(first):
        return replace(rows, id_field="title", noun="document")
    if (documents := documents_of_table(rows, side, options)) is not None:
        return documents
    if rows.column:
        raise rows.located(
            "each row is a whole example, so --column does not apply. Name its column with "
            "--reference-field or --prediction-field."
        )
    layout = layout_of_row(first)
    rows = replace(rows, noun="document") if layout.name and rows.noun == "example" else rows
    return _of_one_annotator(rows, layout, side, options) if layout.annotator else rows


def _of_one_annotator(rows: Rows, layout: Layout, side: str, options: Options) -> Rows:
    """For tools that write a row for each annotation, so that a task may have several."""
    assert layout.annotator
    values, chosen = (
        [row if isinstance(row, dict) else {} for row in rows.values],
        options.fields_of(side),
    )
    annotators = list(map(layout.annotator, values))
    if own := [row for row, annotator in enumerate(annotators) if annotator in chosen]:
        return replace(rows.take(own), description=f"{rows.description}, by {' and '.join(chosen)}")
    first: dict[str, int] = {}
    for row, value in enumerate(values):
        earlier = (
            first.setdefault(str(value[layout.task_key]), row) if layout.task_key in value else row
        )
        if annotators[earlier] != annotators[row] and not (
            rows.files and rows.files[earlier] != rows.files[row]
        ):
            raise rows.located(
                f"{side}, example {row}: this task was annotated by "
                f"{shown(annotators[earlier])} and by "
                f"{shown(annotators[row])}. Say whose are the {side}, as in "
                f"{field_cure(side, annotators[earlier])}.",
                row,
            )
    return rows


class DocumentJoin(JoinRules):
    no_answer = {}
    text_names = ("tokens", "text", "words", "tokenized_text", "sentence", "sentText")

    def is_unanswered(self, reference: Any) -> bool:
        if not (rewrite := layout_of_row(reference).rewrite):
            return False
        try:
            return rewrite(reference, RowRequest("references", (), None, False)).is_unanswered
        except Unreadable:  # which reading will report, with its place
            return False

    def is_one_annotator_s(self, row: Any) -> bool:
        return layout_of_row(row) in (LABEL_STUDIO, LABEL_STUDIO_MIN, DOCCANO, PRODIGY)


def holds_documents(value: list[Any] | Mapping[Any, Any], options: Options) -> bool | str:
    """Whether a file's only value is a collection of examples, or else its two readings."""
    keys = {**options.keys_of("predictions"), **options.keys_of("references")}
    chosen = (*options.prediction_field, *options.reference_field)
    named = [path.partition(".")[0] for role in ANNOTATION_ROLES if (path := keys.get(role))]
    own_names = {
        *ROLE_OF_ANNOTATIONS,
        "tokens",
        "sentences",
        "clusters",
        "predicted_clusters",
        *named,
    }
    own_names |= {name.partition(".")[0] for name in chosen}
    if isinstance(value, Mapping):
        is_document = (
            not value.keys().isdisjoint((*own_names, *VAGUE_NAMES)) or layout_of_row(value).name
        )
        return not is_document and all(map(is_structured, value.values()))
    first = value[0]
    if isinstance(first, dict):
        is_example = not first.keys().isdisjoint(
            own_names - {"relation", "entity"}
        ) or is_structured(first.get("label"))
        is_item = role_of_item(first, keys) and role_of_columns(first, keys) in (
            "entities",
            "relations",
        )
        return bool(is_example or not is_item or is_item_row(first, keys, chosen))
    if not isinstance(first, list):
        return first is None or (
            isinstance(first, str)
            and not looks_like_tags(value)
            and not all(map(str.isalnum, map(str, value)))
        )
    if not all(isinstance(item, list) and len(item) == 3 for item in value) or not isinstance(
        first[2], str
    ):
        return True
    if not isinstance(first[0], str):
        return False
    return all(map(looks_like_tags, value)) or "the triples of one example or several lists of tags"


def has_own_annotations(gold: Rows, options: Options) -> bool:
    """Whether some reference has entities, relations or tags."""
    reader = SideReader("references", options)
    try:
        rows = document_rows(gold, "references", options)
    except ValueError:  # a table of items with a fault, which scoring will name
        return True
    for row in rows.values:
        try:
            document = reader.read(row, None, RowContext())
        except Unreadable:  # scoring will say what is wrong, if no other task fits
            continue
        if document.entities or document.relations or document.tags:
            return True
    return False
