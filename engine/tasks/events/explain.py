"""A row for each trigger and each argument, grouped by the event's trigger."""

from collections.abc import Iterator

from ...arrays import Array, objects
from ...outcomes import OutcomeRows
from ...pairing.key_sets import KeyedItems, pair_by_keys
from ..documents.explain.outcomes import describe_units, failed_answer_rows, span_texts
from .match import MatchedEvents

# What two items of each kind share. The first that applies pairs them.
_TRIGGER_KINDS = {"correct": ("trigger", "label"), "wrong_event_label": ("trigger",)}
_ARGUMENT_KINDS = {
    "correct": ("trigger", "label", "argument", "role"),
    "wrong_trigger": ("label", "argument", "role"),
    "wrong_role": ("trigger", "label", "argument"),
    "wrong_event_label": ("trigger", "argument", "role"),
}


def explain_events(part: MatchedEvents, labels: Array, phrases: Array) -> Iterator[OutcomeRows]:
    """`labels` and `phrases` give the codes' meanings."""
    spans = part.spans
    texts = {
        "predicted": phrases[span_texts(spans, spans.predicted, spans.gold)],
        "gold": phrases[span_texts(spans, spans.gold, spans.predicted)],
    }

    def described(items: KeyedItems, side: str, rows: Array) -> OutcomeRows:
        found = describe_units(spans, side, items.parts["trigger"][rows], texts[side], None)
        trigger, starts = found[f"{side}_text"], found.get(f"{side}_start")
        places = (
            [""] * len(rows) if starts is None else [f" at {n}" * (n >= 0) for n in starts.tolist()]
        )
        found["row"] = objects([f"“{text}”{place}" for text, place in zip(trigger, places)])
        found["example"] = items.example[rows] + part.batch.first
        found[f"{side}_label"] = label = labels[items.parts["label"][rows]]
        if "role" in items.parts:
            tail = describe_units(spans, side, items.parts["argument"][rows], texts[side], None)
            found[f"{side}_text"] = label + " " + trigger + " → " + tail.pop(f"{side}_text")
            found |= {name.replace("_", "_tail_", 1): column for name, column in tail.items()}
            found[f"{side}_label"] = labels[items.parts["role"][rows]]
        return found | ({"score": items.parts["score"][rows]} if side == "predicted" else {})

    for subject, items, kinds in (
        ("trigger", part.events, _TRIGGER_KINDS),
        ("argument", part.arguments, _ARGUMENT_KINDS),
    ):
        paired, left = pair_by_keys(items, kinds)
        groups = {kind: pairs._asdict() for kind, pairs in paired.items()}
        groups |= {"spurious": {"predicted": left.predicted}, "missed": {"gold": left.gold}}
        for kind, sides in groups.items():
            rows: OutcomeRows = {"task": subject, "kind": kind}
            for side, own in sides.items():  # the gold comes last, and so names the row
                rows |= described(items, side, own)
            yield rows
    yield from failed_answer_rows(part.batch)
