"""Read clusters as a document whose entities have their cluster as their label."""

import re
from collections.abc import Iterable, Mapping, Sized
from typing import Any, NamedTuple

from ...errors import Unreadable, shown
from ...reading.keys import field_cure, with_paths_as_keys
from ...reading.spellings import side_named_in
from ...reading.values import attributes_of, is_gap, is_structured, joined, library_of, plain
from ..documents.read.document import Document
from ..documents.read.items import RowContext
from ..documents.read.plans import check_rivals
from ..documents.read.shapes import SideReader
from ..documents.read.units import TOKENS
from ..documents.tools.layout import BY_LINES, Layout, Row, RowRequest, first_row, side_note

CLUSTER = "\0"  # begins the label of a mention that was given in a cluster
_CLUSTER_FIELD = re.compile(r"(?i).*(cluster|coref|chain).*")
_CLUSTER_CURE = "An example is a list of clusters, each a list of spans such as [start, end]."

_CLUSTERS = Layout("clusters", ())
_E2E_COREF = Layout("e2e-coref", (), unit=TOKENS, has_inclusive_ends=True)
_CONLL_CLUSTERS = Layout(
    "clusters", (), unit=TOKENS, has_inclusive_ends=False, further_notes=(BY_LINES,)
)


class ClusterReader(SideReader):
    """A row without clusters is read as a document, whose symmetric relations make them."""

    def read_into(
        self, document: Document, example: Any, gold: Document | None, context: RowContext
    ) -> None:
        example = plain(example)
        if isinstance(example, (list, tuple, set, frozenset)):
            return self._read_clusters(document, {"": example}, "", gold, context)
        if gold and is_gap(example):
            return super().read_into(document, example, gold, context)
        if (row := attributes_of(example)) is None:
            raise Unreadable(f"cannot read {shown(example)}. {_CLUSTER_CURE}")
        row = with_paths_as_keys(row, self._paths)
        if name := self._clusters_field(row):
            return self._read_clusters(document, row, name, gold, context)
        super().read_into(document, row, gold, context)

    def _clusters_field(self, row: Row) -> str | None:
        if self._chosen:
            return self._chosen[0] if is_clusters(row.get(self._chosen[0])) else None
        if "clusters" in self._keys:
            return name if row.get(name := self._keys["clusters"]) is not None else None
        if self.side == "predictions" and row.get("predicted_clusters") is not None:
            return "predicted_clusters"
        if row.get("conll_clusters") is not None:
            return "conll_clusters"
        for name, value in row.items():
            is_other_side_s = side_named_in(name) not in (None, self.side)
            is_named_so = name != "clusters" and _CLUSTER_FIELD.fullmatch(str(name))
            is_listed = isinstance(plain(value), (list, dict)) or name == "predicted_clusters"
            if is_named_so and is_listed and not is_other_side_s:
                raise Unreadable(
                    f"it has the field {shown(name)}, which is not read. Say which field holds "
                    f"the {self.side}, as in {field_cure(self.side, name)}, or remove it."
                )
        return None if row.get("clusters") is None else "clusters"

    def _read_clusters(
        self, document: Document, row: Row, name: str, gold: Document | None, context: RowContext
    ) -> None:
        layout = (
            _CONLL_CLUSTERS
            if name == "conll_clusters"
            else _E2E_COREF
            if _is_e2e(row)
            else _CLUSTERS
        )
        keys = {"entities": name, "relations": None, "tags": None}
        row = row | {name: _mentions_of(plain(row[name]))}
        if layout is _E2E_COREF:
            keys |= {"tokens": "sentences", "text": None}
            row["sentences"] = joined(map(plain, plain(row.get("sentences")) or ()))
        plan = self._plan_with(row, keys, ())
        if not self._is_settled and "clusters" not in self._keys:
            check_rivals(row, plan, self.side)
        self._read_planned(document, row, plan, layout, context)
        request = RowRequest(self.side, self._chosen, gold, context.holds_both_sides)
        document.notes += (
            *layout.notes,
            *side_note(request, name, name == "predicted_clusters") * bool(name),
        )
        document.unit = document.unit or layout.unit
        pieces = row.get("subtoken_map")
        document.kept = _Counted(layout is _E2E_COREF, None if pieces is None else len(pieces))
        if gold and isinstance(gold.kept, _Counted):
            self._check_same_counting(document, gold, layout)

    def _check_same_counting(self, ours: Document, theirs: Document, layout: Layout) -> None:
        if (
            theirs.kept.is_inclusive
            and layout is _CLUSTERS
            and ours.entities
            and not self.options.inclusive_ends
        ):
            raise Unreadable(
                "its reference has 'sentences', whose clusters include their ends. Say whether "
                'these do too: inclusive_ends="both" if so, and "references" if not.'
            )
        # BERT's coreference models count word pieces, and note each one's word in `subtoken_map`.
        sizes = [side.kept.pieces for side in (ours, theirs) if side.kept.pieces is not None]
        if len(sizes) == 1 and any(
            side.tokens and len(side.tokens) != sizes[0] for side in (ours, theirs)
        ):
            raise Unreadable(
                "one side counts word pieces, as its 'subtoken_map' shows, and the other words. "
                "Turn each [start, end] there into [subtoken_map[start], subtoken_map[end]], and "
                "remove its 'subtoken_map' and 'sentences'."
            )


class _Counted(NamedTuple):
    """How a row's offsets count."""

    is_inclusive: bool
    pieces: int | None  # how many word pieces it has, if it counts those


def _is_e2e(row: Row) -> bool:
    """Whether this is a row of e2e-coref and its successors, whose ends are inclusive."""
    first = first_row(row.get("sentences"))
    return is_structured(first) or row.get("doc_key") is not None


def is_clusters(value: Any) -> bool:
    """Whether this is a list of lists of spans, and not a list of spans."""
    if not isinstance(value := plain(value), list) or not all(isinstance(c, Sized) for c in value):
        return False
    first = plain(next(filter(len, value), [[]]))
    return isinstance(first, (list, tuple)) and is_structured(first[0])


def _mentions_of(clusters: Any) -> list[Any]:
    if not isinstance(clusters, (list, tuple, set, frozenset)):
        raise Unreadable(f"cannot read {shown(clusters)}. {_CLUSTER_CURE}")
    mentions: list[Any] = []
    for number, cluster in enumerate(map(plain, clusters)):
        if not isinstance(cluster, Iterable) or isinstance(cluster, (str, Mapping)):
            raise Unreadable(f"{shown(cluster)} is not a cluster. {_CLUSTER_CURE}")
        label = f"{CLUSTER}{number}"
        mentions += [
            (span[0], span[1], label)
            if type(span) in (list, tuple) and len(span) == 2
            else _labelled(span, label)
            for span in cluster
        ]
    return mentions


def _labelled(span: Any, label: str) -> Any:
    if library_of(span) == "spacy":
        return {
            "start_char": span.start_char,
            "end_char": span.end_char,
            "text": span.text,
            "label": label,
        }
    if isinstance(span := plain(span), (list, tuple)) and len(span) in (2, 3):
        return span[0], span[1], label
    if (fields := attributes_of(span)) is None:
        raise Unreadable(f"{shown(span)} is not a span. {_CLUSTER_CURE}")
    return fields | {"label": label}
