"""Before examples without ids or texts pair by position, heed what else shows their order."""

import re
from os.path import commonprefix
from pathlib import PurePath

from ..engine.errors import InputError, shown
from ..engine.inputs.alignment import pair_by_index
from .examples import Examples
from .storage import FileError

_WORD = re.compile(r"\d+|[^\W\d_]+")


def in_order_of_places(gold: Examples, predicted: Examples) -> Examples:
    """The predictions, sorted by the index that pandas saved. The sides are equally long."""
    _check_file_names(gold, predicted)
    if gold.index is None or predicted.index is None:
        return predicted
    try:
        is_by_index = pair_by_index(list(predicted.index), list(gold.index))
    except InputError as error:
        raise FileError(predicted.name, None, f"pandas saved these tables. {error}") from None
    positions = {key: position for position, key in enumerate(predicted.index)}
    if not is_by_index or gold.index == predicted.index:
        return predicted
    if len(positions) < len(predicted) or positions.keys() != set(gold.index):
        raise FileError(
            predicted.name,
            None,
            f"the index that pandas saved here is not that of {gold.name}. Give each row an 'id', "
            "or save both with index=False to pair them by position.",
        )
    return predicted.take([positions[key] for key in gold.index])


def _check_file_names(gold: Examples, predicted: Examples) -> None:
    """Refuse folders such as a, b, c and b, c, d. Names with nothing in common show nothing."""
    if len(gold.files) != len(predicted.files):
        return
    ours, theirs = _own_parts(predicted.files), _own_parts(gold.files)
    if ours != theirs and not set(ours).isdisjoint(theirs):
        position = next(n for n, (our, their) in enumerate(zip(ours, theirs)) if our != their)
        raise FileError(
            predicted.files[position],
            None,
            f"its examples have no ids, so it would be set beside {shown(gold.files[position])}. "
            "Give both sides the same files, or each example an 'id'.",
        )


def _own_parts(files: tuple[str, ...]) -> list[tuple[str, ...]]:
    """What sets each name apart: "doc7_pred" beside "doc12_pred" gives ("7",)."""
    names = [_WORD.findall(PurePath(name).stem) for name in files]
    start = len(commonprefix(names))
    end = len(commonprefix([name[start:][::-1] for name in names]))
    return [tuple(word.lstrip("0") for word in name[start : len(name) - end]) for name in names]
