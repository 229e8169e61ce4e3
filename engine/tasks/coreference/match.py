"""The cluster matcher: one sparse table of the mentions that clusters share gives every score."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, distinct, pack
from ...options import Options
from ...pairing.pairs import Pairs
from ..documents.columns import Batch, Relations, Side
from ..documents.match.labels import Labels
from ..documents.match.spans import SideUnits, Spans, reaches
from ..documents.match.triples import resolve_relations
from .read import CLUSTER


@dataclass
class Clustering:
    """One side's distinct mentions, in order, and their clusters, numbered by first mention."""

    span: Array  # per mention: the first unit of `Spans` with its offsets
    cluster: Array  # per mention
    size: Array  # per cluster
    example: Array  # per cluster
    repeats: int  # how many mentions stood in a second cluster, and were left out of it


@dataclass
class MatchedClusters:
    """Predicted {a, b, c} against gold {a, b} and {c, d} makes `cells` (0, 0) and (0, 1), with
    `shared` [2, 1].
    """

    batch: Batch
    spans: Spans
    predicted: Clustering
    gold: Clustering
    cells: Pairs  # the clusters that share mentions
    shared: Array  # per cell: how many


def match_clusters(batch: Batch, spans: Spans, labels: Labels, options: Options) -> MatchedClusters:
    """Find each side's clusters, and count what they share."""
    ours = _clustering(spans, spans.predicted, batch.predicted, labels, options)
    theirs = _clustering(spans, spans.gold, batch.gold, labels, options)
    gold_cluster = np.full(len(spans), -1)
    gold_cluster[theirs.span] = theirs.cluster
    is_shared = gold_cluster[ours.span] >= 0
    predicted, gold = ours.cluster[is_shared], gold_cluster[ours.span[is_shared]]
    cell, rows = distinct(pack(predicted, gold))
    return MatchedClusters(
        batch, spans, ours, theirs, Pairs(predicted[rows], gold[rows]), np.bincount(cell)
    )


def _clustering(
    spans: Spans, units: SideUnits, side: Side, labels: Labels, options: Options
) -> Clustering:
    entities = units.mentions.entities
    is_kept = ~labels.ignored_entity[entities.label]
    if options.threshold is not None:
        is_kept &= reaches(entities.score, options.threshold)
    listed, label = units.of_entities[is_kept], entities.label[is_kept]

    # A mention that was given in clusters belongs to the first of them. Any other starts alone.
    is_cluster = np.array([name.startswith(CLUSTER) for name in labels.names])
    group = np.where(
        is_cluster[label], pack(spans.example[listed], label) + len(spans), spans.span[listed]
    )
    number, first = distinct(spans.span[listed])
    repeats = np.count_nonzero(group != group[first][number])
    span, group = spans.span[listed[first]], group[first]
    if side.relations:
        span, group = _joined_by_links(
            span, group, _links(spans, units, side.relations, labels, options)
        )

    number, first = distinct(group)
    if not options.singletons:
        is_kept = np.bincount(number)[number] > 1
        span, group = span[is_kept], group[is_kept]
        number, first = distinct(group)
    cluster, first = distinct(first[number])
    return Clustering(span, cluster, np.bincount(cluster), spans.example[span[first]], int(repeats))


def _links(
    spans: Spans, units: SideUnits, relations: Relations, labels: Labels, options: Options
) -> Array:
    """The two spans of each symmetric relation that the options keep."""
    resolved = resolve_relations(spans, units, relations, labels)
    is_kept = labels.symmetric[resolved.label]
    if options.threshold is not None:
        is_kept &= reaches(resolved.score, options.threshold)
    return spans.span[resolved.arguments[is_kept]]


def _joined_by_links(span: Array, group: Array, links: Array) -> tuple[Array, Array]:
    """The mentions, with those that only links name, and the groups that links make of them."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import connected_components

    every = np.union1d(span, links)
    number, first = distinct(group)
    edges = every.searchsorted(
        np.concatenate([links, np.stack([span, span[first][number]], axis=1)])
    )
    graph = csr_matrix((np.ones(len(edges)), (edges[:, 0], edges[:, 1])), (len(every), len(every)))
    return every, connected_components(graph, directed=False)[1].astype(np.int64)
