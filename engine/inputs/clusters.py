"""Turn clusters into a document whose entities have their cluster as their label."""

import re
from collections.abc import Iterable, Mapping, Sequence, Sized
from functools import cache
from operator import itemgetter, mul
from typing import Any

from ..errors import shown
from ..options import Options
from .adapters.adapter import Unreadable, field_option, has_annotations
from .names import CONTEXT_NAMES, START
from .row_keys import row_keys
from .rows import all_of, joined, library_of, plain
from .unread import OWN_LABELS, is_of_other_side, role_of_field

CLUSTER = "\0"  # begins the label of a mention that was given in a cluster
_CLUSTER_FIELD = re.compile(r"(?i).*(cluster|coref|chain).*")


def clusters_as_document(example: Any, side: str, options: Options, reference: Any = None) -> Any:
    """An example of the coreference task for the reader of documents. Raises `Unreadable`."""
    example = plain(example)
    if isinstance(example, (list, tuple, set, frozenset)):
        example = {"clusters": example}
    if not isinstance(example, Mapping):
        if example is None and side == "predictions":
            return None
        raise Unreadable(f"cannot read {shown(example)}. {_CURE}")
    chosen = getattr(options, field_option(side))
    name = _clusters_field(example, side, chosen)
    if name is None:
        return example  # a document with links, or nothing
    is_jsonlines = _is_jsonlines(example)
    shift = is_jsonlines and not options.has_inclusive_ends(side)
    is_unsaid = not (is_jsonlines or options.inclusive_ends)
    if is_unsaid and _is_jsonlines(reference) and len(example[name]):
        raise Unreadable(
            "its reference has 'sentences', whose clusters include their ends. Say whether these "
            'do too: inclusive_ends="both" if so, and "references" if not.'
        )
    if isinstance(reference, Mapping):
        _check_same_pieces(example, reference)
    document = {key: example.get(key) for key in CONTEXT_NAMES} | row_keys(example)
    if is_jsonlines:
        sentences = plain(example.get("sentences"))
        document["tokens"] = sentences and joined(map(plain, sentences))
        document["text"] = None  # the offsets count tokens
    if document["id"] is None:
        document["id"] = example.get("doc_key")
    mentions = _mentions_of(plain(example[name]), shift)
    return document | ({name: {"entities": mentions}} if name in chosen else {"entities": mentions})


_CURE = "An example is a list of clusters, each a list of spans such as [start, end]."


def _is_jsonlines(example: Any) -> bool:
    """Whether this is a row of e2e-coref and its successors, whose ends are inclusive."""
    if not isinstance(example, Mapping) or example.keys().isdisjoint(("sentences", "doc_key")):
        return False
    if example.get("clusters") is None and has_annotations(example):
        return False
    sentences = plain(example.get("sentences"))
    has_tokens = (
        isinstance(sentences, list) and bool(sentences) and not isinstance(sentences[0], str)
    )
    return has_tokens or example.get("doc_key") is not None


def _check_same_pieces(*sides: Mapping[Any, Any]) -> None:
    """BERT's coreference models count word pieces, and note each one's word in `subtoken_map`."""
    maps = [side["subtoken_map"] for side in sides if side.get("subtoken_map") is not None]
    if len(maps) != 1:
        return
    for side in sides:
        tokens = joined(map(plain, plain(side.get("sentences")) or ())) or plain(side.get("tokens"))
        if tokens and len(tokens) != len(maps[0]):
            raise Unreadable(
                "one side counts word pieces, as its 'subtoken_map' shows, and the other words. "
                "Turn each [start, end] there into [subtoken_map[start], subtoken_map[end]], and "
                "remove its 'subtoken_map' and 'sentences'."
            )


def has_both_sides(example: Any) -> bool:
    return isinstance(example, Mapping) and example.get("predicted_clusters") is not None


def _clusters_field(example: Mapping[Any, Any], side: str, chosen: Sequence[str]) -> str | None:
    if chosen:
        value = plain(example.get(chosen[0]))
        first = (
            next(filter(len, value), [None])
            if isinstance(value, list) and all(isinstance(c, Sized) for c in value)
            else None
        )
        is_clusters = isinstance(first, (list, tuple)) and not isinstance(first[0], (int, str))
        return chosen[0] if is_clusters else None
    if side == "predictions" and has_both_sides(example):
        return "predicted_clusters"
    for name, value in example.items():
        if name != "clusters" and _may_be_clusters(name, value, side):
            raise Unreadable(
                f"it has the field {shown(name)}, which is not read. Say which field holds the "
                f"{side}, as in {field_option(side)}={shown(name)}, or remove it."
            )
    return None if example.get("clusters") is None else "clusters"


def _may_be_clusters(name: object, value: Any, side: str) -> bool:
    if _CLUSTER_FIELD.fullmatch(str(name)):
        return isinstance(plain(value), (list, dict)) and not is_of_other_side(name, side)
    if not OWN_LABELS[side].fullmatch(str(name)) and role_of_field(name, side) != "answer":
        return False
    value = plain(value)
    return isinstance(value, list) and all(isinstance(plain(v), (list, tuple)) for v in value[:1])


def _mentions_of(clusters: Any, shift: int) -> Any:
    if not isinstance(clusters, (list, tuple, set, frozenset)):
        raise Unreadable(f"cannot read {shown(clusters)}. {_CURE}")
    clusters = [cluster if type(cluster) is list else _as_spans(cluster) for cluster in clusters]
    spans = joined(clusters)
    labels = joined(map(mul, map(_cluster_label, range(len(clusters))), map(len, clusters)))
    if set(map(type, spans)) <= {list, tuple} and set(map(len, spans)) <= {2}:
        ends = list(map(itemgetter(1), spans))
        if not shift or all_of(ends, int):
            ends = [end + 1 for end in ends] if shift else ends
            return {"start": list(map(itemgetter(0), spans)), "end": ends, "label": labels}
    return [_mention(span, shift) | {"label": label} for span, label in zip(spans, labels)]


@cache
def _cluster_label(number: int) -> tuple[str]:
    return (f"{CLUSTER}{number}",)


def _as_spans(cluster: Any) -> list[Any]:
    cluster = plain(cluster)
    if not isinstance(cluster, Iterable) or isinstance(cluster, (str, Mapping)):
        raise Unreadable(f"{shown(cluster)} is not a cluster. {_CURE}")
    return list(cluster)


def _mention(span: Any, shift: int) -> dict[str, Any]:
    if library_of(span) == "spacy":
        return {name: getattr(span, name) for name in ("start_char", "end_char", "text")}
    span = plain(span)
    if isinstance(span, (list, tuple)) and len(span) in (2, 3):
        span = {"start": plain(span[0]), "end": plain(span[1])}
    if not isinstance(span, Mapping) or all(span.get(name) is None for name in (*START, "spans")):
        raise Unreadable(f"{shown(span)} is not a span. {_CURE}")
    mention = dict(span)
    if shift and isinstance(mention.get("end"), (int, float)):
        mention["end"] += 1
    return mention
