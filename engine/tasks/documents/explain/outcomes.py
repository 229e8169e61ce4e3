"""A table row for every pair that the matchers made and for every item that they left over."""

from collections.abc import Iterable, Iterator

import numpy as np

from ....arrays import Array, mask, objects
from ....outcomes import OutcomeRows
from ....pairing.pairs import Match, Pairs
from ..columns import NO_OFFSET, NO_TEXT, NOWHERE, Batch
from ..links.match import link_outcomes
from ..match.batch_matcher import MatchedBatch
from ..match.relation_overlaps import Triples
from ..match.spans import SideUnits, Spans
from .near_misses import ARGUMENT_KINDS, argument_causes, relation_pairs


def explain_batches(
    parts: Iterable[MatchedBatch], labels: list[str], phrases: list[str]
) -> list[OutcomeRows]:
    """Rows for the entities and relations. `labels` and `phrases` give the codes' meanings."""
    names, by_code = objects(labels), objects([*phrases, None])  # NO_TEXT indexes the last
    found = []
    for part in parts:
        spans, entities = part.spans, part.entities
        texts = {
            "predicted": by_code[span_texts(spans, spans.predicted, spans.gold)],
            "gold": by_code[span_texts(spans, spans.gold, spans.predicted)],
        }
        kinds = {kind: pairs for kind, pairs in entities.pairs.items() if kind != "type"}
        groups: list[tuple[str, Match, dict[str, Pairs], Triples | None]]
        groups = [("entity", entities, kinds, None)]
        if triples := part.triples:
            groups.append(("relation", triples.match, relation_pairs(spans, triples), triples))
        for subject, match, pairs, triples in groups:
            for kind, sides in _with_leftovers(match, pairs, triples).items():
                rows: OutcomeRows = {"task": subject, "kind": kind}
                for side, units in sides.items():
                    rows["example"] = match.example[units] + part.batch.first
                    rows[f"{side}_label"] = names[match.label[units]]
                    rows |= describe_units(
                        spans,
                        side,
                        units if triples else match.original(units),
                        texts[side],
                        triples,
                    )
                if "predicted" in sides:
                    rows["score"] = match.score[sides["predicted"]]
                if triples and "gold" in sides:
                    rows["unreachable"] = _unreachable(triples, sides["gold"])
                if triples and kind in ARGUMENT_KINDS:
                    rows["cause"] = argument_causes(spans, triples, pairs[kind], names)
                found.append(rows)
        found += _link_rows(part, texts)
        found += _leak_rows(part, texts["gold"], names)
        found += failed_answer_rows(part.batch)
    return found


def _link_rows(part: MatchedBatch, texts: dict[str, Array]) -> Iterator[OutcomeRows]:
    is_scored = part.links and part.links.table.is_in_gold
    for kind, sides in link_outcomes(part.links) if part.links and is_scored else ():
        rows: OutcomeRows = {"task": "link", "kind": kind}
        for side, (units, ids) in sides.items():
            rows |= describe_units(part.spans, side, units, texts[side], None)
            rows |= {f"{side}_label": "link", f"{side}_text": rows[f"{side}_text"] + " → " + ids}
            rows["example"] = part.spans.example[units] + part.batch.first
        yield rows


def _leak_rows(part: MatchedBatch, texts: Array, names: Array) -> Iterator[OutcomeRows]:
    if coverage := part.coverage:
        entities, leaked = part.entities, coverage.leaked()
        units, sizes = entities.gold[leaked > 0], coverage.by_gold_entity(coverage.size)[leaked > 0]
        causes = [
            f"{own:,.0f} of {size:,.0f} characters" for own, size in zip(leaked[leaked > 0], sizes)
        ]
        yield describe_units(part.spans, "gold", entities.original(units), texts, None) | {
            "task": "coverage",
            "kind": "leaked",
            "example": entities.example[units] + part.batch.first,
            "gold_label": names[entities.label[units]],
            "cause": objects(causes),
        }


def failed_answer_rows(batch: Batch) -> Iterator[OutcomeRows]:
    for example, answer in enumerate(batch.predicted.answers, batch.first):
        if answer and answer.failure:
            yield {
                "example": np.array([example]),
                "task": "answer",
                "kind": "invalid_json",
                "predicted_text": answer.described(),
            }


def span_texts(spans: Spans, own: SideUnits, other: SideUnits) -> Array:
    """One side's text for every unit. A span that only the other side wrote takes that text."""
    text = np.full(len(spans), NO_TEXT)
    for side in (other, own):  # what is written later wins
        for mentions, units in (
            (side.mentions.variants, side.of_variants),
            (side.mentions.in_place, side.of_in_place),
            (side.mentions.entities, side.of_entities),
        ):
            written = mentions.texts()
            given = written != NO_TEXT
            text[spans.span[units[given]]] = written[given]
    return text[spans.span]


def _unreachable(triples: Triples, gold: Array) -> Array:
    """Mark the gold relations with an argument that was never predicted exactly."""
    return ~mask(len(triples.head), triples.reachable)[gold]


def _with_leftovers(
    match: Match, pairs: dict[str, Pairs], triples: Triples | None
) -> dict[str, dict[str, Array]]:
    """For each kind of outcome, the units of each side that it has."""
    spurious, missed = match.unpaired(*pairs.values())
    kinds = {kind: found._asdict() for kind, found in pairs.items()}
    kinds["spurious"] = {"predicted": spurious}
    if triples:
        unreachable = _unreachable(triples, missed)
        kinds["missing_argument"] = {"gold": missed[unreachable]}
        missed = missed[~unreachable]
    return kinds | {"missed": {"gold": missed}}


def describe_units(
    spans: Spans, side: str, units: Array, text: Array, triples: Triples | None
) -> OutcomeRows:
    """One side's columns of offsets and text. `units` are relations if `triples` is given."""
    parts = {"": triples.head[units], "tail_": triples.tail[units]} if triples else {"": units}
    rows: OutcomeRows = {}
    words = []
    for prefix, part in parts.items():
        start, end, found = spans.start[part], spans.end[part], text[part]
        if spans.has_offsets:
            rows[f"{side}_{prefix}start"] = np.where(start < NOWHERE, start, NO_OFFSET)
            rows[f"{side}_{prefix}end"] = np.where(start < NOWHERE, end, NO_OFFSET)
            if spans.fragments is not None:
                rows[f"{side}_{prefix}fragments"] = spans.fragments[part]
            blank = (found == None).nonzero()[0]  # noqa: E711
            found[blank] = [
                f"[{a}:{b}]" for a, b in zip(start[blank].tolist(), end[blank].tolist())
            ]
        words.append(found)
    if triples:
        arrows = objects([" → ", " ↔ "])[triples.symmetric[units].astype(np.int64)]
        words = [words[0] + arrows + words[1]]
    return rows | {f"{side}_text": words[0]}
