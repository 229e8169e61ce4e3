"""The triple matcher: pair relations by their label and their two arguments."""

from typing import NamedTuple

import numpy as np

from ....arrays import (
    Array,
    distinct,
    first_rows,
    mask,
    owners,
    pack,
    ranges,
    run_starts,
    sort_order,
)
from ....pairing.pairs import Match, most_pairs, pair_equal, refuse_crowding
from ..columns import IN_PLACE, UNTYPED, Relations, known_scores
from .alternatives import Choices, match_choices
from .labels import Labels
from .relation_overlaps import Triples, overlapping_relations
from .spans import SideUnits, Spans, best_scores, keep_units, reaches


def match_relations(
    spans: Spans,
    our_relations: Relations,
    their_relations: Relations,
    entities: Match,
    labels: Labels,
    threshold: float | None,
) -> Triples:
    """Pair the predicted relations with the gold ones in every way that a scheme needs."""
    sides = [
        resolve_relations(spans, spans.predicted, our_relations, labels),
        resolve_relations(spans, spans.gold, their_relations, labels),
    ]
    arguments, label, scores, is_bare, item = (np.concatenate(columns) for columns in zip(*sides))
    if not spans.has_offsets and is_bare.any():
        is_kept = True if threshold is None else reaches(scores, threshold)[:, None]
        arguments, is_bare = _without_uncompared_labels(
            spans, arguments, label, is_bare & is_kept, labels
        )
    else:
        is_bare = np.zeros_like(is_bare)
    head, tail = arguments.T
    flip = labels.symmetric[label] & (head > tail)
    head, tail = np.where(flip, tail, head), np.where(flip, head, tail)

    unit, rows = distinct(pack(head, tail, label))
    head, tail, label = head[rows], tail[rows], label[rows]
    ours = len(sides[0].label)
    units = (unit[:ours], unit[ours:])
    match = keep_units(spans.example[head], label, units, scores[:ours], threshold)
    predicted, gold, pairs = match.predicted, match.gold, match.pairs

    boundary = pack(spans.span[head], spans.span[tail], label)
    found = mask(len(spans), np.concatenate([entities.predicted, head[predicted], tail[predicted]]))
    if is_bare.any():  # an argument without a label reaches, or is reached by, any label
        found[arguments[is_bare]] |= mask(len(spans), spans.span[found])[arguments[is_bare]]
    reachable = gold[found[head[gold]] & found[tail[gold]]]
    triples = Triples(match, head, tail, labels.symmetric[label], reachable)
    if len(spans.gold.of_variants):
        return _match_relation_choices(spans, triples, Choices(item[ours:], unit[ours:]), boundary)
    pairs["wrong_argument_type"] = pair_equal(*match.unpaired(pairs["correct"]), boundary)
    if spans.has_offsets:
        pairs["overlap"] = most_pairs(overlapping_relations(spans, triples))
    return triples


def _without_uncompared_labels(
    spans: Spans, arguments: Array, label: Array, is_bare: Array, labels: Labels
) -> tuple[Array, Array]:
    """An argument's label is compared only where both sides give it one.

    So among the relations that have the same texts and the same label, an argument that one of
    them writes bare stands for its text alone in all. Those arguments are marked.
    """
    if is_bare.all():
        return spans.span[arguments], is_bare
    texts = spans.span[arguments]
    flip = (labels.symmetric[label] & (texts[:, 0] > texts[:, 1]))[:, None]
    arguments, texts, is_bare = (np.where(flip, c[:, ::-1], c) for c in (arguments, texts, is_bare))
    group, firsts = distinct(pack(texts[:, 0], texts[:, 1], label))
    is_bare = np.column_stack([mask(len(firsts), group[own])[group] for own in is_bare.T])
    return np.where(is_bare, texts, arguments), is_bare


def _match_relation_choices(
    spans: Spans, triples: Triples, choices: Choices, boundary: Array
) -> Triples:
    ours, theirs = overlaps = overlapping_relations(spans, triples)
    kinds = {
        "correct": ours == theirs,
        "wrong_argument_type": (boundary[ours] == boundary[theirs]) & (ours != theirs),
    }
    if spans.has_offsets:
        kinds["overlap"] = np.ones(len(ours), bool)
    match = match_choices("relation", triples.match, choices, overlaps, kinds, triples.reachable)
    origin = match.original(np.arange(len(match.label)))
    reachable = match.gold[mask(len(origin), triples.reachable)[origin[match.gold]]]
    return Triples(
        match, triples.head[origin], triples.tail[origin], triples.symmetric[origin], reachable
    )


class ResolvedRelations(NamedTuple):
    arguments: Array  # (head, tail) as units of the spans
    label: Array
    score: Array  # the lowest of the relation's and its arguments'
    is_bare: Array  # (head, tail): whether it was written without a label
    item: Array  # the relation's row; it stands once for each choice of its arguments


def resolve_relations(
    spans: Spans, side: SideUnits, relations: Relations, labels: Labels
) -> ResolvedRelations:
    """One side's relations, without the ignored ones."""
    listed, written = side.of_entities, np.append(side.of_in_place, side.of_variants)
    entities, in_place, variants = side.mentions
    written_scores = np.append(in_place.score, variants.score)
    is_bare = spans.label[np.concatenate([listed, written])] == UNTYPED
    if len(written) and len(listed):
        # A span written in place is the listed entity, and takes its label if it has none.
        # Of several, that is the one which options would drop last, and then the first by name.
        is_listed, best = mask(len(spans), listed), best_scores(len(spans), listed, entities.score)
        units = is_listed.nonzero()[0]
        if not run_starts(spans.span[units]).all():
            is_ignored = labels.ignored_entity[spans.label[units]]
            units = units[np.lexsort([-best[units], is_ignored, spans.span[units]])]
            units = units[run_starts(spans.span[units])]
        labelled = np.arange(len(spans))
        labelled[spans.span[units]] = units
        written = np.where(spans.label[written] == UNTYPED, labelled[written], written)
        written_scores = np.minimum(written_scores, np.where(is_listed, best, np.inf)[written])

    rows = relations.arguments + first_rows(entities.counts)[owners(relations.counts), None]
    rows[relations.arguments == IN_PLACE] = len(listed) + np.arange(len(in_place.label))
    item = np.arange(len(rows))
    if len(side.of_variants):
        rows, item = _every_choice(rows, side)
    arguments = np.concatenate([listed, written])[rows]
    argument_scores = np.concatenate([entities.score, written_scores])[rows]
    label = labels.of_relation[relations.label[item]]
    scores = np.minimum(known_scores(relations.score[item]), np.minimum(*argument_scores.T))
    resolved = ResolvedRelations(arguments, label, scores, is_bare[rows], item)
    if labels.ignored_entity.any() or labels.ignored_relation.any():
        dropped = labels.ignored_entity[spans.label[arguments]].any(axis=1)
        keep = ~(dropped | labels.ignored_relation[label])
        return ResolvedRelations(*(column[keep] for column in resolved))
    return resolved


def _every_choice(rows: Array, side: SideUnits) -> tuple[Array, Array]:
    """A relation's arguments once for each choice of them, and which relation each is of."""
    mentions = len(side.of_entities) + len(side.of_in_place)
    owner_of = np.append(np.arange(mentions), side.variant_owners())
    by_owner, sizes = sort_order(owner_of), np.bincount(owner_of)
    refuse_crowding((sizes[rows[:, 0]] * sizes[rows[:, 1]]).sum())
    item = np.arange(len(rows))
    for role in (0, 1):
        copies, first = sizes[rows[:, role]], first_rows(sizes)[rows[:, role]]
        rows, item = rows.repeat(copies, axis=0), item.repeat(copies)
        rows[:, role] = by_owner[ranges(first, copies)]
    return rows, item
