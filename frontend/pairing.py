"""Set predictions beside the gold: by id, by their text, or by position."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..engine.errors import number_of, shown
from ..engine.inputs.adapters.adapter import UNANSWERED, Role, Unreadable
from ..engine.inputs.adapters.table import tool_of
from ..engine.inputs.alignment import shared_ids
from ..engine.inputs.item_tables import document_ids_of_rows
from ..engine.notices import notify
from ..engine.options import Options
from ..engine.texts import squeezed
from .examples import Examples
from .positions import in_order_of_places
from .settings import GOLD


def pair_sides(gold: Examples, predicted: Examples) -> tuple[Examples, Examples]:
    """Afterwards both sides have ids, or neither has and they are in the same order."""
    if gold.ids is None or predicted.ids is None:
        gold, predicted = _with_document_ids(gold, predicted)
    if predicted.may_have_unknown_ids:
        return replace(gold, omits_empty=True), predicted
    if gold.ids is not None and predicted.ids is not None:
        check_ids(gold, predicted)
        return gold, predicted
    for side, other in ((gold, predicted), (predicted, gold)):
        if side.omits_empty and not len(gold) == len(predicted) == 1:
            raise other.error(
                0,
                f"these examples have no ids, but {side.name} has a row for each item, so its "
                "documents can be paired only by id. Give each example an 'id'.",
            )
    if len(predicted) < len(gold):
        gold = _without_unanswered(gold, len(predicted))
    check_lengths(gold, predicted)
    return replace(gold, ids=None), replace(_in_gold_order(gold, predicted), ids=None)


def only_shared(gold: Examples, predicted: Examples) -> tuple[Examples, Examples]:
    """The examples whose ids both sides have."""
    if gold.ids is None or predicted.ids is None:
        gold, predicted = _with_document_ids(gold, predicted)
    if gold.ids is None or predicted.ids is None:
        side = gold if gold.ids is None else predicted
        problem = "--only-shared needs ids that both sides have. Give each example an 'id'."
        raise side.error(0, problem)
    keys = set(shared_ids(predicted.ids, gold.ids, gold.omits_empty or predicted.omits_empty))
    gold, predicted = (
        side.take([position for position, key in enumerate(side.ids or ()) if key in keys])
        for side in (gold, predicted)
    )
    return gold, predicted


def _without_unanswered(gold: Examples, size: int) -> Examples:
    """A system may have been run only on the tasks that were accepted."""
    role, answered = Role(GOLD, (), Options()), []
    for position, row in enumerate(gold.values):
        with suppress(Unreadable):
            if (tool := tool_of(row)) and tool.convert(row, role).get(UNANSWERED):
                continue
        answered.append(position)
    if len(answered) != size:
        return gold
    notify(f"{len(gold) - size} reference(s) were rejected or cancelled. They are left out.")
    return gold.take(answered)


def check_ids(gold: Examples, predicted: Examples) -> None:
    ours, theirs = gold.ids or [], predicted.ids or []
    known = set(ours)
    unknown = [position for position, key in enumerate(theirs) if key not in known]
    if not unknown:
        return
    key, cure = shown(theirs[unknown[0]]), "Check that both come from the same split."
    if len(unknown) == len(theirs):
        problem = f"the files share no id: this one has {key} and {gold.name} has {shown(ours[0])}."
        error = predicted.error(0, f"{problem} {cure}")
        if not (gold.omits_empty and predicted.omits_empty):
            raise error
        notify(str(error))  # a model may find its only items in documents that have none
    if not gold.omits_empty:
        problem = f"the id {key} is not in the gold ({len(unknown)} such in all)."
        raise predicted.error(unknown[0], f"{problem} {cure}")


def check_lengths(gold: Examples, predicted: Examples) -> None:
    if len(gold) != len(predicted):
        shorter, longer = sorted((gold, predicted), key=len)
        pairs = enumerate(zip(map(_source_of, shorter.values), map(_source_of, longer.values)))
        raise shorter.error(
            next((n for n, (ours, theirs) in pairs if ours != theirs), len(shorter) - 1),
            f"this side has {number_of(len(shorter), 'example')} but {longer.name} has "
            f"{len(longer)}, and they have no ids to pair them by. One is missing from here on, "
            "or the file is cut off.",
        )


def _with_document_ids(gold: Examples, predicted: Examples) -> tuple[Examples, Examples]:
    """Fields such as `doc_id` pair the sides if they tell all examples apart."""
    if gold.ids is None and predicted.ids is None:
        ours, theirs = map(_input_hashes, (gold, predicted))
        if ours and theirs and not set(ours).isdisjoint(theirs):
            return replace(gold, ids=ours), replace(predicted, ids=theirs)
    found = []
    for side in (gold, predicted):
        ids = side.ids
        if ids is None and set(map(type, side.values)) == {dict}:
            ids = document_ids_of_rows(side.values)
        if ids is None or None in ids or len(set(ids)) < len(ids):
            return gold, predicted
        found.append(ids)
    has_table = gold.omits_empty or predicted.omits_empty
    if set(found[0]).isdisjoint(found[1]) and not has_table:
        return gold, predicted
    return replace(gold, ids=found[0]), replace(predicted, ids=found[1])


def _input_hashes(side: Examples) -> list[str] | None:
    """Prodigy names a text by its hash."""
    if not all(type(row) is dict and "_input_hash" in row for row in side.values):
        return None
    hashes = [str(row["_input_hash"]) for row in side.values]
    return hashes if len(set(hashes)) == len(hashes) else None


def _source_of(example: Any) -> str | list[Any] | None:
    if not isinstance(example, dict):
        return getattr(example, "text", None)  # of a spaCy Doc
    if isinstance(text := example.get("text"), str) and "tags" not in example:
        return text
    tokens = example.get("tokens") or example.get("tokenized_text")
    return tokens if isinstance(tokens, list) else None


def _in_gold_order(gold: Examples, predicted: Examples) -> Examples:
    """Sort by text if both sides have the same texts. The metric refuses other disorder."""
    sources = [list(map(_source_of, side.values)) for side in (gold, predicted)]
    if not all(map(all, sources)):
        return in_order_of_places(gold, predicted)
    if sources[0] == sources[1]:
        return predicted
    ours, theirs = (
        [squeezed("".join(map(str, source or ""))).casefold() for source in side]
        for side in sources
    )
    if Counter(ours) != Counter(theirs):
        return predicted
    positions: dict[str, list[int]] = defaultdict(list)
    for position, text in reversed(list(enumerate(theirs))):
        positions[text].append(position)
    return predicted.take([positions[text].pop() for text in ours])
