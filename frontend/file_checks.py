"""Refuse files that would be scored without complaint and yet wrongly."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import Any

from ..engine.errors import shown
from ..engine.inputs.names import ANNOTATION_FIELDS
from .entries import Entry

_SAMPLE = 2000


def check_annotated(gold: Sequence[Entry], records: bool) -> None:
    def is_annotated(example: Any) -> bool:
        if records or not isinstance(example, (dict, list)):
            return bool(example)
        if isinstance(example, list):
            return any(item != "O" for item in example)
        values = [example.get(name) for names in ANNOTATION_FIELDS.values() for name in names]
        return any(is_annotated(value) if type(value) is list else value for value in values)

    if not any(is_annotated(entry.example) for entry in gold):
        cure = "" if records else " To score JSON records, choose records (--records)."
        raise gold[0].error(
            "the gold has no annotations at all. It may be an unlabelled release, or the files "
            f"may be swapped.{cure}"
        )


def check_exclusive_ends(pairs: Iterable[tuple[Entry, Entry]]) -> None:
    """Each entry comes with its reference, for the text that a prediction may lack."""
    for _, of_one_file in groupby(pairs, key=lambda pair: pair[0].file):
        found = list(islice(_verdicts(of_one_file), _SAMPLE))
        inclusive = [(entry, entity) for entry, entity, ends, _ in found if ends == "inclusive"]
        # Lengths alone can agree by chance, where offsets count tokens.
        is_proven = any(has_source for *_, has_source in found) or len(inclusive) == len(found) >= 3
        if is_proven and len(inclusive) > len(found) / 2:
            entry, entity = inclusive[0]
            raise entry.error(
                f"this file's ends are inclusive: {shown(entity['text'])} is given as "
                f"{entity['start']} to {entity['end']}. Ends must be exclusive, so add 1 to each."
            )


def source_of(example: Any) -> str | list[str] | None:
    if isinstance(example, dict):
        if isinstance(text := example.get("text"), str) and "tags" not in example:
            return text
        if isinstance(tokens := example.get("tokens"), list):
            return list(map(str, tokens))
    return None


def _verdicts(
    pairs: Iterable[tuple[Entry, Entry]],
) -> Iterator[tuple[Entry, dict[str, Any], str, bool]]:
    for entry, reference in pairs:
        source = source_of(entry.example) or source_of(reference.example)
        for entity in _entities(entry.example):
            start, end, text = (entity.get(name) for name in ("start", "end", "text"))
            if type(start) is int and type(end) is int and isinstance(text, str):
                if source:
                    slices = [source[start:stop] for stop in (end, end + 1)]
                    fits = [text == (s if isinstance(s, str) else " ".join(s)) for s in slices]
                else:
                    fits = [len(text) == stop - start for stop in (end, end + 1)]
                ends = "exclusive" if fits[0] else "inclusive" if fits[1] else "neither"
                yield entry, entity, ends, bool(source)


def _entities(example: Any) -> list[dict[str, Any]]:
    if isinstance(example, dict):
        example = next(filter(None, map(example.get, ANNOTATION_FIELDS["entities"])), None)
        example = list(example.values()) if isinstance(example, dict) else example
    return [item for item in example if isinstance(item, dict)] if type(example) is list else []
