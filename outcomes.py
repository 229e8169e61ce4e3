"""A table row for every pair that the matchers made and for every item that they left over."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from .arrays import Array, mask, objects, pack
from .columns import NO_TEXT
from .judging import Judgement
from .pairing import Match, Pairs, pair_equal
from .record_collection import KINDS, Verdicts
from .record_fields import shown_value
from .triples import Triples

_SIDES = ("predicted", "gold")
_OFFSETS = [
    f"{side}_{name}"
    for side in ("gold", "predicted")
    for name in ("start", "end", "tail_start", "tail_end")
]
_TEXTS = ["task", "kind", "gold_label", "gold_text", "predicted_label", "predicted_text"]
COLUMNS = ["example", "id", *_TEXTS, "score", *_OFFSETS]

Rows = dict[str, Any]  # columns of one length; one that is left out is empty


def document_outcomes(
    judgements: Iterable[Judgement],
    labels: list[str],
    phrases: list[str],
    by_text: bool,
    ids: Array,
) -> pd.DataFrame:
    names, by_code = objects(labels), objects([*phrases, None])  # NO_TEXT indexes the last
    parts = []
    for judgement in judgements:
        texts = [by_code[codes] for codes in _texts(judgement)]
        entities = judgement.entities
        kinds = {k: v for k, v in entities.pairs.items() if k != "type"}
        groups: list[tuple[str, Match, dict[str, Pairs], Triples | None]]
        groups = [("entity", entities, kinds, None)]
        if triples := judgement.triples:
            groups.append(("relation", triples.match, _relation_pairs(triples), triples))
        for task, match, pairs, triples in groups:
            for kind, units in _with_leftovers(match, pairs, triples).items():
                some = next(side for side in units if side is not None)
                rows: Rows = {"example": match.example[some] + judgement.batch.first}
                rows |= {"task": task, "kind": kind}
                for side, found, text in zip(_SIDES, units, texts):
                    if found is not None:
                        rows[f"{side}_label"] = names[match.label[found]]
                        rows |= _describe(judgement, side, found, text, triples, by_text)
                if units[0] is not None:
                    rows["score"] = match.score[units[0]]
                parts.append(rows)
    return _frame(parts, ids)


def _texts(judgement: Judgement) -> list[Array]:
    """Each side's text for every span. A span that only the other side wrote takes that text."""
    spans, texts = judgement.spans, []
    for order in ((3, 1, 2, 0), (2, 0, 3, 1)):
        text = np.full(len(spans), NO_TEXT)
        for table in order:
            written = judgement.tables[table].texts()
            given = written != NO_TEXT
            text[spans.span[spans.of_rows[table][given]]] = written[given]
        texts.append(text[spans.span])
    return texts


def _relation_pairs(triples: Triples) -> dict[str, Pairs]:
    match, head, tail = triples.match, triples.head, triples.tail
    correct = match.pairs["correct"]
    both_ways = pack(np.concatenate([head, tail]), np.concatenate([tail, head]))
    forward, backward = np.split(both_ways, 2)
    either_way = np.minimum(forward, backward)

    # Directed relations have the fewest possible partners, so they choose first.
    steps = [correct]
    for ours, theirs in ((False, False), (True, False), (False, True), (True, True)):
        predicted, gold = match.unpaired(*steps)
        predicted = predicted[triples.symmetric[predicted] == ours]
        gold = gold[triples.symmetric[gold] == theirs]
        steps.append(pair_equal(predicted, gold, either_way if ours or theirs else forward))
    wrong_label = Pairs(*map(np.concatenate, zip(*steps[1:])))

    labelled = np.split(pack(both_ways, np.tile(match.label, 2)), 2)
    reversed_ = pair_equal(*match.unpaired(*steps), labelled[1], labelled[0])
    return {"correct": correct, "wrong_label": wrong_label, "reversed": reversed_}


def _with_leftovers(
    match: Match, pairs: dict[str, Pairs], triples: Triples | None
) -> dict[str, tuple[Array | None, Array | None]]:
    spurious, missed = match.unpaired(*pairs.values())
    kinds: dict[str, tuple[Array | None, Array | None]] = {**pairs, "spurious": (spurious, None)}
    if triples:
        reachable = mask(len(match.label), triples.reachable)[missed]
        kinds["missing_argument"] = (None, missed[~reachable])
        missed = missed[reachable]
    return kinds | {"missed": (None, missed)}


def _describe(
    judgement: Judgement,
    side: str,
    units: Array,
    text: Array,
    triples: Triples | None,
    by_text: bool,
) -> Rows:
    spans = judgement.spans
    parts = {"": triples.head[units], "tail_": triples.tail[units]} if triples else {"": units}
    rows: Rows = {}
    words = []
    for prefix, part in parts.items():
        start, end, found = spans.start[part], spans.end[part], text[part]
        if not by_text:
            rows[f"{side}_{prefix}start"], rows[f"{side}_{prefix}end"] = start, end
            blank = (found == None).nonzero()[0]  # noqa: E711
            found[blank] = [
                f"[{a}:{b}]" for a, b in zip(start[blank].tolist(), end[blank].tolist())
            ]
        words.append(found)
    if triples:
        arrows = objects([" → ", " ↔ "])[triples.symmetric[units].astype(np.int64)]
        words = [words[0] + arrows + words[1]]
    return rows | {f"{side}_text": words[0]}


def record_outcomes(verdicts: Verdicts, ids: Array) -> pd.DataFrame:
    names = objects(verdicts.labels)
    # Where each kind of field holds its predicted and its gold value:
    values = {"correct": (1, 1), "wrong_value": (1, 2), "spurious": (1, 0), "missed": (0, 1)}
    parts = [
        {"example": np.array([example]), "task": "field", "kind": kind, "predicted_text": reason}
        for example, kind, reason in verdicts.failures
    ]
    for kind in KINDS:
        tally, fields = verdicts.tallies[f"field_{kind}"], getattr(verdicts.fields, kind)
        rows: Rows = {"task": "field", "kind": kind}
        texts = {
            i: objects([shown_value(field[i]) for field in fields]) for i in {*values[kind]} if i
        }
        # Fields come out of sets, whose order differs from run to run.
        order = np.lexsort([*texts.values(), tally.label, tally.example])
        for side, index in zip(_SIDES, values[kind]):
            if index:
                rows[f"{side}_label"] = names[tally.label[order]]
                rows[f"{side}_text"] = texts[index][order]
        parts.append(rows | {"example": tally.example[order]})
    return _frame(parts, ids)


def _frame(parts: list[Rows], ids: Array) -> pd.DataFrame:
    ends = np.cumsum([0, *(len(part["example"]) for part in parts)])

    def column(name: str, empty: Any, dtype: type) -> Array:
        values = np.full(ends[-1], empty, dtype)
        for part, start, end in zip(parts, ends, ends[1:]):
            if name in part:
                values[start:end] = part[name]
        return values

    example = column("example", 0, np.int64)
    order = example.argsort(kind="stable")
    score = column("score", np.nan, float)[order]
    table: Rows = {"example": example[order], "score": np.where(score == np.inf, np.nan, score)}
    table["id"] = pd.Series(ids[example[order]], dtype=object)
    table |= {name: pd.Series(column(name, None, object)[order], dtype=object) for name in _TEXTS}
    for name in _OFFSETS:
        offsets = column(name, -1, np.int64)[order]
        table[name] = pd.arrays.IntegerArray(offsets, offsets < 0)
    return pd.DataFrame({name: table[name] for name in COLUMNS}, copy=False)
