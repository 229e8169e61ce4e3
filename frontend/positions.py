"""Before examples without ids or texts pair by position, heed what else shows their order."""

import re
from os.path import commonprefix
from pathlib import PurePath

from ..engine.errors import shown
from ..engine.inputs.rows import all_of, dict_fields
from .examples import Examples
from .storage import FileError

_WORD = re.compile(r"\d+|[^\W\d_]+")


def in_order_of_places(gold: Examples, predicted: Examples) -> Examples:
    """The predictions, with their files in the gold's order. The sides are equally long."""
    _check_indexes(gold, predicted)
    ours, theirs = (_own_parts(side) for side in (predicted, gold))
    places = {parts: place for place, parts in enumerate(theirs.values())}
    if ours and len(places) == len(theirs) and sorted(ours.values()) == sorted(places):
        ranks = [places[ours[name]] for name in predicted.files]
        return predicted.take(sorted(range(len(predicted)), key=ranks.__getitem__))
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
    return predicted


def _check_indexes(gold: Examples, predicted: Examples) -> None:
    ours, theirs = predicted.index, gold.index
    if ours is None or theirs is None or ours == theirs or set(ours) != set(theirs):
        return
    if not _agree_in_a_column(gold, predicted):
        raise FileError(
            predicted.name,
            None,
            f"pandas saved the same index as in {gold.name}, but in another order, so the rows "
            "could be paired by index or by position. Save both after .sort_index() for the "
            "first, or with index=False for the second.",
        )


def _agree_in_a_column(gold: Examples, predicted: Examples) -> bool:
    """Whether a column that tells all rows apart is the same on both sides."""
    if not all_of([*gold.values, *predicted.values], dict):
        return False
    ours, theirs = dict_fields(predicted.values), dict_fields(gold.values)
    for name in ours.names & theirs.names:
        cells = list(map(str, theirs.column(name)))
        if len(set(cells)) == len(cells) and cells == list(map(str, ours.column(name))):
            return True
    return False


def _own_parts(side: Examples) -> dict[str, tuple[str, ...]]:
    """What sets each file's name apart: "doc7_pred" beside "doc12_pred" gives ("7",)."""
    words = {name: _WORD.findall(PurePath(name).stem) for name in dict.fromkeys(side.files)}
    start = len(commonprefix(list(words.values())))
    end = len(commonprefix([own[start:][::-1] for own in words.values()]))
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
