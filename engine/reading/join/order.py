"""Without ids, heed whatever else shows the order: texts, an index, file names and other keys."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

from ...errors import FileError, Place, shown
from ...texts import shared_length, squeezed
from ..findings import Found, Survey
from ..keys import value_at
from ..rows import Rows
from ..values import columns_of, plain
from .ids import INDEX, Ids, JoinRules, KeyColumns

_WORD_OF_NAME = re.compile(r"\d+|[^\W\d_]+")
_TEXTS_AT_ONCE = 4096


def index_ids(
    predicted: Rows, gold: Rows, ours: list[Ids], theirs: list[Ids]
) -> tuple[Ids, Ids] | None:
    """A pandas index is an id, unless it is just 0, 1, 2 and so on and nothing else has ids."""
    own, other = (None if r.index is None else Ids(INDEX, r.index, True) for r in (predicted, gold))
    if own and other:
        is_numbered = [ids.given == list(range(len(ids.given))) for ids in (own, other)]
        if own.texts == other.texts:
            return None if is_numbered[0] else (own, other)
        if _agree_in_a_column(predicted, gold):
            return None
        if any(is_numbered) and set(own.texts) == set(other.texts):
            raise predicted.located(
                "Both sides have the same index in another order, so they could be paired by "
                "index or by position. Call .sort_index() on both for the first, or "
                ".reset_index(drop=True) for the second."
            )
        if not any(is_numbered):
            return own, other
    if own and gold.keys is not None and predicted.keys is None:
        return own, theirs[0]
    if other and predicted.keys is not None and gold.keys is None:
        return ours[0], other
    return None


def _agree_in_a_column(predicted: Rows, gold: Rows) -> bool:
    """Whether a column that tells all rows apart is the same on both sides."""
    if not (predicted.header and gold.header):
        return False
    ours, theirs = columns_of(predicted.values), columns_of(gold.values)
    for name in ours.keys() & theirs.keys():
        cells = list(map(str, theirs[name]))
        if len(set(cells)) == len(cells) and cells == list(map(str, ours[name])):
            return True
    return False


def _texts(rows: Rows, side: str, rules: JoinRules) -> Iterator[list[Any]]:
    """Each row's text or tokens, or None, some rows at a time."""
    keys = rules.options.keys_of(side)
    paths = [path for role in ("text", "tokens") if (path := keys.get(role))]
    for start in range(0, len(rows) if not hasattr(rows.values, "ndim") else 0, _TEXTS_AT_ONCE):
        part = rows.values[start : start + _TEXTS_AT_ONCE]
        fields = rules.fields(part, side) if rules.text_names else None
        if fields and paths:
            yield [value_at(row, paths[0]) for row in fields]
        elif fields and not set().union(*fields).isdisjoint(rules.text_names):
            yield [_text_in(row, rules.text_names) for row in fields]
        else:
            yield [None] * len(part)


def _text_in(row: Mapping[Any, Any], names: tuple[str, ...]) -> Any:
    """Some tools write each token as an object, and have the text as well."""
    for name in names:
        if (text := row.get(name)) is None:
            continue
        text = text if type(text) is list else plain(text)
        if isinstance(text, (list, str, tuple)) and text and isinstance(text[0], str):
            return text
    return None


def differing_texts(predicted: Rows, gold: Rows, rules: JoinRules) -> dict[int, tuple[str, str]]:
    """By position, digests of two texts that differ in more than case and spacing."""
    found, start = {}, 0
    for theirs in _texts(gold, "references", rules):
        if any(theirs):
            part = Rows(predicted.values[start : start + len(theirs)])
            ours = next(_texts(part, "predictions", rules), theirs)
            pairs = enumerate(zip(ours, theirs), start) if ours != theirs else ()
            for position, (own, other) in pairs:
                if (
                    own
                    and other
                    and own != other
                    and (a := _digest_of(own)) != (b := _digest_of(other))
                ):
                    found[position] = a, b
        start += len(theirs)
    return found


def _digest_of(text: Any) -> str:
    letters = "".join(map(str, text)) if isinstance(text, (list, tuple)) else str(text)
    return hashlib.sha256(squeezed(letters).casefold().encode(errors="replace")).hexdigest()[:16]


def order_by_text(
    predicted: Rows, gold: Rows, differing: Mapping[int, tuple[str, str]], rules: JoinRules
) -> list[int] | None:
    """The predictions' positions in the gold's order, if both sides have the same texts."""
    if not differing or Counter(a for a, _ in differing.values()) != Counter(
        b for _, b in differing.values()
    ):
        return None
    ours, theirs = (
        [text and _digest_of(text) for texts in _texts(rows, side, rules) for text in texts]
        for rows, side in ((predicted, "predictions"), (gold, "references"))
    )
    if Counter(ours) != Counter(theirs):
        return None
    positions: dict[Any, list[int]] = defaultdict(list)
    for position, digest in reversed(list(enumerate(ours))):
        positions[digest].append(position)
    return [positions[digest].pop() for digest in theirs]


def refuse_other_lengths(predicted: Rows, gold: Rows, differing: Mapping[int, Any]) -> None:
    if len(predicted) != len(gold):
        shorter = min(predicted, gold, key=len)
        raise shorter.located(
            f"predictions has length {len(predicted)} but references has length {len(gold)}, and "
            "they have no ids to pair them by. Give one prediction per reference, an empty one "
            "where nothing was found." + " The file may be cut off." * bool(shorter.locate),
            min(differing, default=max(len(shorter) - 1, 0)),
        )


def order_by_file_names(predicted: Rows, gold: Rows) -> list[int] | None:
    """The predictions' positions, with their files in the order of the gold's."""
    ours, theirs = (_own_parts(side.files or []) for side in (predicted, gold))
    places = {parts: place for place, parts in enumerate(theirs.values())}
    if ours and len(places) == len(theirs) and sorted(ours.values()) == sorted(places):
        ranks = [places[ours[name]] for name in predicted.files or ()]
        return sorted(range(len(predicted)), key=ranks.__getitem__)
    strangers = [name for name, parts in ours.items() if parts not in places]
    if 0 < len(strangers) < len(ours) == len(theirs):
        raise FileError(
            strangers[0],
            None,
            "its examples have no ids, and the gold has no file of such a name. Give both sides "
            "the same files, or each example an 'id'.",
        )
    for names in (list(ours), list(theirs)):
        _check_one_order(names)
    return None


def _own_parts(files: list[str]) -> dict[str, tuple[str, ...]]:
    """What sets each file's name apart: "doc7_pred" beside "doc12_pred" gives ("7",)."""
    words = {name: _WORD_OF_NAME.findall(PurePath(name).stem) for name in dict.fromkeys(files)}
    start = shared_length(*words.values())
    end = shared_length(*(own[start:][::-1] for own in words.values()))
    return {
        name: tuple(word.lstrip("0") for word in own[start : len(own) - end])
        for name, own in words.items()
    }


def _check_one_order(names: list[str]) -> None:
    """By its letters, "part10" stands before "part2"."""
    padded = [re.sub(r"[0-9]+", lambda number: number[0].zfill(30), name) for name in names]
    for position in range(1, len(names)):
        if padded[position] < padded[position - 1]:
            raise FileError(
                names[position],
                None,
                f"its examples have no ids, and it could stand before or after "
                f"{shown(PurePath(names[position - 1]).name)}. Join the files in their order, or "
                "give each example an 'id'.",
            )


def have_texts(predicted: Rows, gold: Rows, rules: JoinRules) -> bool:
    """Whether every row of both sides has a text."""
    sides = ((gold, "references"), (predicted, "predictions"))
    return all(all(texts) for rows, side in sides for texts in _texts(rows, side, rules))


def note_other_keys(
    marks: tuple[KeyColumns, KeyColumns],
    has_texts: bool,
    rules: JoinRules,
    survey: Survey,
    places: list[Place],
) -> None:
    """Note the pairs that differ in a field that both have, and that tells rows apart."""
    ours, theirs = marks
    for name in ours.keys() & theirs.keys():
        # A text that agrees settles the pair, unless that text has several rows.
        if rules.is_own_id(name) or (has_texts and not rules.is_pair_member(name)):
            continue
        for example, pair in enumerate(
            zip(Ids(name, ours[name]).texts, Ids(name, theirs[name]).texts)
        ):
            if pair[0] != pair[1] and None not in pair:
                for found, key, place in zip(survey.sides(), pair, places):
                    remark = f"{name} {shown(key)}"
                    found.note(
                        Found.OTHER_KEY, f"{name}\0{key}", at=(place, example), remark=remark
                    )


def check_order(survey: Survey) -> None:
    """Systems often rewrite tokens. But a text or key that gold has elsewhere is misplaced."""
    for kind in (Found.OTHER_TEXT, Found.OTHER_KEY):
        ours, theirs = (found.details(kind) for found in survey.sides())
        if misplaced := ours.keys() & theirs.keys():
            own, other = ours[min(misplaced)], theirs[min(misplaced)]
            raise own.error(
                f"{own.place} has the {own.remark} of {other.place}. Put both sides in the same "
                "order, or give each example an 'id'."
                + " If the order is right, pass keys={'id': None} (--keys id=)."
                * (kind is Found.OTHER_KEY)
            )
