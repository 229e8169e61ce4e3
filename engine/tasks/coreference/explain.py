"""A row for each mention, and for each cluster that was split or merged."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ...arrays import Array, objects
from ...outcomes import OutcomeRows
from ...reading.values import joined
from ..documents.explain.outcomes import describe_units, span_texts
from .match import Clustering, MatchedClusters

_MAX_NAMED_MENTIONS = 8
MISPLACED = "wrong cluster"


def explain_clusters(part: MatchedClusters, phrases: Array) -> Iterator[OutcomeRows]:
    """`phrases` gives the text of each code, with None last."""
    spans, sides = part.spans, {"predicted": part.predicted, "gold": part.gold}
    texts = {
        "predicted": phrases[span_texts(spans, spans.predicted, spans.gold)],
        "gold": phrases[span_texts(spans, spans.gold, spans.predicted)],
    }
    names = {side: _cluster_names(clustering) for side, clustering in sides.items()}
    cluster_of = {side: np.full(len(spans), -1) for side in sides}
    for side, clustering in sides.items():
        cluster_of[side][clustering.span] = clustering.cluster
    has = {side: clusters >= 0 for side, clusters in cluster_of.items()}
    for kind, is_of_kind, present in (
        ("correct", has["predicted"] & has["gold"], sides),
        ("spurious", has["predicted"] & ~has["gold"], ["predicted"]),
        ("missed", ~has["predicted"] & has["gold"], ["gold"]),
    ):
        units = is_of_kind.nonzero()[0]
        rows: OutcomeRows = {
            "example": spans.example[units] + part.batch.first,
            "task": "mention",
            "kind": kind,
        }
        for side in present:
            rows[f"{side}_label"] = names[side][cluster_of[side][units]]
            rows |= describe_units(spans, side, units, texts[side], None)
        if kind == "correct":
            clusters = (cluster_of[side][units] for side in ("predicted", "gold"))
            rows["cause"] = np.where(_is_misplaced(part, *clusters), MISPLACED, objects([None]))
        yield rows

    shared = (has["predicted"] & has["gold"]).nonzero()[0]
    for kind, whole, parts in (("split", "gold", "predicted"), ("merged", "predicted", "gold")):
        is_torn = np.bincount(getattr(part.cells, whole), minlength=len(sides[whole].size)) > 1
        units = shared[is_torn[cluster_of[whole][shared]]]
        words = describe_units(spans, whole, units, texts[whole], None)[f"{whole}_text"]
        pieces: dict[int, dict[str, list[str]]] = {
            int(c): defaultdict(list) for c in is_torn.nonzero()[0]
        }
        for cluster, piece, word in zip(
            cluster_of[whole][units].tolist(), names[parts][cluster_of[parts][units]], words
        ):
            pieces[cluster][piece].append(word)
        yield {
            "example": sides[whole].example[is_torn] + part.batch.first,
            "task": "cluster",
            "kind": kind,
            f"{whole}_label": names[whole][is_torn],
            f"{whole}_text": objects([_in_braces(joined(p.values())) for p in pieces.values()]),
            f"{parts}_text": objects(
                [" ".join(f"{k} {_in_braces(v)}" for k, v in p.items()) for p in pieces.values()]
            ),
        }


def _is_misplaced(part: MatchedClusters, predicted: Array, gold: Array) -> Array:
    """Mark the mentions whose two clusters do not share most with each other."""
    largest_first = np.argsort(-part.shared, kind="stable")
    ours, theirs = part.cells.predicted[largest_first], part.cells.gold[largest_first]

    def partner(clusters: Array, own: Array, other: Array) -> Array:
        names, first_cell = np.unique(own, return_index=True)
        return other[first_cell][names.searchsorted(clusters)]

    return (partner(predicted, ours, theirs) != gold) | (partner(gold, theirs, ours) != predicted)


def _cluster_names(clustering: Clustering) -> Array:
    """C1, C2 and so on in each example."""
    first = clustering.example.searchsorted(clustering.example)
    return objects([f"C{number}" for number in (np.arange(len(first)) - first + 1).tolist()])


def _in_braces(words: list[str]) -> str:
    more = len(words) - _MAX_NAMED_MENTIONS
    return "{" + "; ".join(words[:_MAX_NAMED_MENTIONS]) + f"; {more} more" * (more > 0) + "}"
