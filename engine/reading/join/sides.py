"""The one place where the two sides meet: by id, by text or by position."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from ...errors import InputError, Place, shown
from ...notices import notify
from ..findings import Found, Survey
from ..rows import NAME_OF_FILE, Rows
from ..values import id_text
from .ids import Ids, JoinRules, KeyColumns, chosen_ids, marks_of, possible_ids
from .order import (
    differing_texts,
    have_texts,
    index_ids,
    note_other_keys,
    order_by_file_names,
    order_by_text,
    refuse_other_lengths,
)
from .repeats import refuse_gaps_and_repeats, without_replaced_rows
from .unread_order import note_reordered_fields

_SAME_SPLIT = "Check that both come from the same split."


@dataclass
class Joined:
    """Both sides, equally long and in the same order."""

    predicted: Rows
    gold: Rows
    ids: list[Any]  # None for an example that has none
    is_by_id: bool = False
    survey: Survey | None = None  # None if the pairs were taken as given

    def __len__(self) -> int:
        return len(self.ids)


@dataclass
class _Side:
    name: str
    rows: Rows
    marks: KeyColumns
    ids: list[Ids]


def pair_as_given(prediction: Any, reference: Any) -> Joined:
    """One pair that the user has made."""
    ours = prediction.get("id") if type(prediction) is dict else None
    theirs = reference.get("id") if type(reference) is dict else None
    if ours is not None and theirs is not None and id_text(ours) != id_text(theirs):
        notify("add was given a pair whose ids differ, and scores it so. add_batch pairs by id.")
    return Joined(Rows([prediction]), Rows([reference]), [ours if theirs is None else theirs])


def join_sides(predicted: Rows, gold: Rows, rules: JoinRules, first: int) -> Joined:
    """`first` is how many examples were added before these."""
    for notice in (*gold.notices, *predicted.notices):
        notify(notice)
    if gold.id_field and not len(predicted):  # a list of results, of which there are none
        predicted = replace(predicted, keys=[], key_name=gold.id_field, omits_empty=True)
    theirs = _side("references", gold, rules, gold.id_field)
    may_have_ids = theirs.marks or theirs.ids or gold.index or predicted.keys is not None
    ours = _Side("predictions", predicted, {}, [])
    if may_have_ids or not rules.may_miswrite_ids(predicted):  # which would mean parsing them all
        ours = _side("predictions", predicted, rules, gold.id_field)
    survey = Survey()
    if (ids := _ids_that_pair(ours, theirs, rules)) and (rows := _settled(ours, *ids, rules)):
        joined = _by_id(rows[0], theirs.rows, rows[1], ids[1], rules)
        paired_by = (
            ids[1].name if ids[0].name == ids[1].name else f"{ids[0].name} and {ids[1].name}"
        )
    else:
        joined, paired_by = _by_position(ours, theirs, rules, survey, first)
    survey.gold.note(Found.PAIRED_BY, paired_by)
    for found, side, own in zip(survey.sides(), (ours, theirs), ids or ()):
        found.note_all(Found.READ, side.marks.keys() & {own.name})
    for found, side in zip(survey.sides(), (ours, theirs)):
        found.note(Found.CONTAINER, side.rows.description, len(side.rows))
        found.note(Found.NOUN, side.rows.noun)
        if side.rows.locate:
            found.note(Found.DECODED)
        if side.rows.holds_both_sides:
            found.note(Found.SHARED_FILE)
    joined.survey = survey
    return joined


def _side(name: str, rows: Rows, rules: JoinRules, id_field: str | None) -> _Side:
    marks = marks_of(rows, name, rules, id_field)
    ids = list(possible_ids(rows, marks, name, rules, id_field))
    path = rules.options.keys_of(name).get("id")
    is_named_for_it = "id" in dict(getattr(rules.options, f"{name.removesuffix('s')}_keys"))
    if path and not ids and len(rows) and (is_named_for_it or name == "references"):
        raise rows.located(f"No example of the {name} has the id {path!r}. Correct the keys.")
    if (kept := without_replaced_rows(rows, marks, ids, rules)) is not None:
        return _side(name, kept, rules, id_field)
    return _Side(name, rows, marks, ids)


def _ids_that_pair(ours: _Side, theirs: _Side, rules: JoinRules) -> tuple[Ids, Ids] | None:
    if not len(ours.rows) and ours.rows.keys is not None and theirs.ids:
        return ours.ids[0], theirs.ids[0]
    found = chosen_ids(ours.ids, theirs.ids, rules)
    found = found or index_ids(ours.rows, theirs.rows, ours.ids, theirs.ids)
    if not found and rules.options.only_shared:
        side = ours if theirs.ids else theirs
        raise side.rows.located(
            f"only_shared needs ids that both sides have, and the {side.name} have none. Give "
            "each example an 'id', or pass a mapping from id to example."
        )
    return found


def _settled(side: _Side, ours: Ids, theirs: Ids, rules: JoinRules) -> tuple[Rows, Ids] | None:
    """An id of the gold's for each prediction whose own may be miswritten. None is by position."""
    predicted, own, known = side.rows, ours.texts, theirs.texts
    is_written = ours.given is not predicted.keys and ours.name != NAME_OF_FILE
    if not is_written or rules.options.only_shared or not rules.may_miswrite_ids(predicted):
        return predicted, ours
    if own == known or not theirs.tells_apart():
        return predicted, ours
    counts, in_gold = Counter(own), set(known)
    fitting = {n: key for n, key in enumerate(own) if key in in_gold and counts[key] == 1}
    left = [n for n in range(len(own)) if n not in fitting]
    misplaced = [n for n, key in fitting.items() if n >= len(known) or known[n] != key]
    is_same_length = len(own) == len(known)
    if not fitting or len(own) > len(known) or (is_same_length and not misplaced):
        return None
    # An answer with no fields scores the same against any record. So does the last one left.
    answered = [n for n in left if not rules.is_blank(predicted.values[n])]
    is_shuffled = 2 * len(misplaced) > len(fitting)
    is_decided = not answered or (is_same_length and len(left) == 1 and is_shuffled)
    if not is_decided or (is_same_length and not ours.is_firm and not is_shuffled):
        position = (answered or misplaced)[0]
        raise predicted.located(
            f"predictions, example {position}: by their field {ours.name!r}, the records are not "
            "in the gold's order, but a model may have got that field wrong. To pair them by "
            "position, pass keys={'id': None} (--keys id=). Otherwise put each inside "
            '{"id": ..., "record": ...} with the id of its gold.',
            position,
        )
    taken = set(fitting.values())
    free = (key for key in known if key not in taken)
    keys = [fitting[n] if n in fitting else next(free) for n in range(len(own))]
    return predicted, replace(ours, given=keys)


def _by_id(predicted: Rows, gold: Rows, ours: Ids, theirs: Ids, rules: JoinRules) -> Joined:
    shown_ids = theirs.texts if gold.locate else theirs.given
    if not rules.options.only_shared and _agree_by_position(ours.texts, theirs.texts):
        ids = [own if key is None else key for key, own in zip(shown_ids, ours.given)]
        return Joined(predicted, gold, ids, is_by_id=None not in theirs.texts)
    if None in ours.texts:  # the reference of a broken line is left without a prediction
        kept = [
            n
            for n, key in enumerate(ours.texts)
            if key is not None or not hasattr(predicted.values[n], "is_broken_line")
        ]
        predicted, ours = predicted.take(kept), replace(ours, given=[ours.given[n] for n in kept])
    refuse_gaps_and_repeats(gold, theirs, "references")
    refuse_gaps_and_repeats(predicted, ours, "predictions")
    our_rows, their_rows = ({key: n for n, key in enumerate(i.texts)} for i in (ours, theirs))
    if rules.options.only_shared:
        keys = _shared(our_rows, their_rows, predicted.omits_empty or gold.omits_empty)
    else:
        unknown = [n for key, n in our_rows.items() if key not in their_rows]
        _check_unknown(unknown, predicted, gold, ours, theirs)
        keys = [*their_rows, *(ours.texts[n] for n in unknown)]
        if (missing := len(keys) - len(our_rows)) and not predicted.omits_empty:
            notify(f"{missing} of {len(keys)} references have no prediction. They count as empty.")
    return Joined(
        predicted.take(list(map(our_rows.get, keys)), rules.no_answer),
        gold.take(list(map(their_rows.get, keys)), {}),
        [shown_ids[their_rows[key]] if key in their_rows else key for key in keys],
        is_by_id=True,
    )


def _agree_by_position(ours: list[Any], theirs: list[Any]) -> bool:
    if len(ours) != len(theirs):
        return False
    return ours == theirs or all(a == b or None in (a, b) for a, b in zip(ours, theirs))


def _shared(ours: dict[str, int], theirs: dict[str, int], has_table: bool) -> list[str]:
    """The ids that both sides have, in the gold's order. The user is told how many they are."""
    keys = [key for key in theirs if key in ours]
    if not keys:
        raise InputError("The sides share no id, so only_shared leaves nothing to score.")
    notify(f"The sides share {len(keys)} id(s), and only those are scored.")
    if len(keys) < max(len(ours), len(theirs)):
        notify(
            f"only_shared leaves out {len(theirs) - len(keys)} of {len(theirs)} references and "
            f"{len(ours) - len(keys)} of {len(ours)} predictions."
            + " A table has no row for a document without items, so that is left out."
            * has_table
        )
    return keys


def _check_unknown(unknown: list[int], predicted: Rows, gold: Rows, ours: Ids, theirs: Ids) -> None:
    """Refuse the predictions at these positions, unless the gold has no row for what is empty."""
    if not unknown:
        return
    key = shown(ours.texts[unknown[0]])
    if len(unknown) == len(predicted) and len(gold):
        problem = (
            f"The sides share no id: the predictions have {key} and the references "
            f"{shown(theirs.texts[0])}. {_SAME_SPLIT}"
        )
        if not (predicted.omits_empty and gold.omits_empty):
            cure = "To pair by position, pass keys={'id': None} (--keys id=)."
            has_cure = len(predicted) == len(gold) and None in (predicted.keys, gold.keys)
            raise predicted.located(problem + f" {cure}" * has_cure, 0)
        notify(problem)  # a model may find its only items in documents that have none
    elif predicted.may_have_unknown_ids:
        notify(
            f"{len(unknown)} {ours.name}(s) of the results are not in the gold, such as {key}. "
            "Their relations count as false."
        )
    elif not gold.omits_empty:
        raise predicted.located(
            f"predictions has {len(unknown)} id(s) that references lacks, such as {key}. "
            f"{_SAME_SPLIT}",
            unknown[0],
        )


def _by_position(
    ours: _Side, theirs: _Side, rules: JoinRules, survey: Survey, first: int
) -> tuple[Joined, str]:
    predicted, gold = ours.rows, theirs.rows
    for table, other in ((ours, theirs), (theirs, ours)):
        if table.rows.omits_empty and not len(predicted) == len(gold) == 1:
            raise other.rows.located(
                f"The {table.name} have a row for each item, so their documents can be paired "
                f"only by id, but the {other.name} have none of those ids. Give each example an "
                "'id', or pass a mapping from id to example.",
                0,
            )
    if len(predicted) < len(gold):
        predicted, gold = _equally_long(predicted, gold, rules)
    # With keys={"id": None}, the user has said that no key shows the order.
    is_free = rules.options.keys_of("predictions").get("id", "") is not None
    differing = differing_texts(predicted, gold, rules)
    refuse_other_lengths(predicted, gold, differing)
    has_texts = cache(lambda: have_texts(predicted, gold, rules))
    order, paired_by = order_by_text(predicted, gold, differing, rules), "text"
    if order is None and is_free and (predicted.files or gold.files) and not has_texts():
        order, paired_by = order_by_file_names(predicted, gold), NAME_OF_FILE
    if order is None:
        paired_by = "position"
    else:
        predicted, differing = predicted.take(order), {}
    if predicted is not ours.rows or gold is not theirs.rows:
        ours, theirs = (
            _side(ours.name, predicted, rules, None),
            _side(theirs.name, gold, rules, None),
        )
    own = next((ids for ids in (*theirs.ids, *ours.ids) if ids.is_firm), None)
    ids = [None] * len(gold) if own is None else list(own.texts if gold.locate else own.given)

    places = [Place(side.name, first, ids, first) for side in (ours, theirs)]
    for example, digests in differing.items():
        for found, digest, place in zip(survey.sides(), digests, places):
            found.note(Found.OTHER_TEXT, digest, at=(place, example), remark="text")
    if is_free and ours.marks.keys() & theirs.marks.keys():
        note_other_keys((ours.marks, theirs.marks), has_texts(), rules, survey, places)
    if is_free and paired_by == "position":
        note_reordered_fields(predicted, gold, rules, survey, places[0])
    return Joined(predicted, gold, ids), paired_by


def _equally_long(predicted: Rows, gold: Rows, rules: JoinRules) -> tuple[Rows, Rows]:
    """Empty rows at the end of a file count, and a system may skip what was rejected."""
    blank, blanks = predicted.blank_rows
    if (missing := len(gold) - len(predicted)) <= blanks:
        return predicted.take([*range(len(predicted)), *[None] * missing], blank), gold
    answered = [n for n, row in enumerate(gold.values) if not rules.is_unanswered(row)]
    if len(answered) != len(predicted):
        return predicted, gold
    notify(f"{missing} reference(s) were rejected or cancelled. They are left out.")
    return predicted, gold.take(answered)
