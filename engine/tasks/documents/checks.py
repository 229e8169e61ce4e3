"""Refuse what only a side as a whole shows to be wrong."""

from ...counts import Counts
from ...errors import InputError
from ...options import Options
from ...reading.checks import check_named_keys, check_reading, fields_met
from ...reading.findings import Finding, Findings, Found, Survey
from ...reading.join.order import check_order
from ...reading.keys import field_cure, keys_cure
from ...reading.spellings import ANNOTATION_ROLES, ROLE_OF_ANNOTATIONS, USUAL_KEYS, is_row_key
from .read.document import Seen
from .read.item_plans import unit_option
from .read.probes import PROOF, Sign
from .read.recounting import ENCODINGS

_PLACED_ROLES = tuple(role for role in USUAL_KEYS if role not in ("examples", "id"))


def is_by_text(survey: Survey, options: Options) -> bool:
    """Whether mentions are compared by their text, and not by their offsets."""
    return options.match == "text" or Seen.WITHOUT_OFFSETS in survey


def has_any_tags(survey: Survey) -> bool:
    """Whether a side was given as tags, even if a file's decoder has made entities of them."""
    return Seen.TAGS in survey or Seen.LAYERS in survey


def check_kinds(survey: Survey, options: Options) -> None:
    """Refuse kinds of input that cannot be scored together. More examples would not mend it."""
    check_order(survey)
    located = survey.predicted.first(Seen.WITH_OFFSETS) or survey.gold.first(Seen.WITH_OFFSETS)
    for found in survey.sides():
        if (blank := found.first(Seen.BLANK)) and Seen.TAGS in found:
            raise blank.error(
                f"{blank.place}: this example has 0 tags, but the other side has some. "
                "Give one tag for each token on both sides."
            )
        if (tagged := found.first(Seen.TAGGED_WORDS)) and (
            Seen.ENTITIES in found or Seen.RELATIONS in found
        ):
            raise tagged.error(
                f"{tagged.place} looks like words with their tags, unlike other {found.side}. If "
                'these are mentions or triples, put each list inside {"entities": ...} or '
                '{"relations": ...}. If all are words, give each O or a tag with a prefix.'
            )
        if options.match == "text":
            continue
        if (unplaced := found.first(Seen.WITHOUT_OFFSETS)) and located:
            raise unplaced.error(
                f"{unplaced.place} has a mention without offsets, or a relation that points at no "
                f"entity, but {located.place} has offsets. Give offsets throughout, or pass "
                'match="text" to compare by surface text. A relation between listed entities is '
                '{"head": 0, "tail": 1, "label": ...}, and not a tuple.'
            )
        if unaligned := found.first(Seen.UNALIGNED):
            raise unaligned.error(
                f"{unaligned.place}: these offsets count characters, and cannot be set beside the "
                f"other side's: {unaligned.remark}. Or say what they count, with "
                f'{unit_option(found.side)}="characters" or "tokens".'
            )
    _check_bare_tags(survey, options)


def _check_bare_tags(survey: Survey, options: Options) -> None:
    gold = survey.gold
    for found in reversed(survey.sides()):
        is_gold_s_label = Seen.O_TAG in gold and Seen.OUTSIDE_TAG in gold
        is_doubtful = not (
            Seen.O_TAG in found or is_gold_s_label or "O" in (options.label_names or ())
        )
        if is_doubtful and (outside := found.first(Seen.OUTSIDE_TAG)):
            tag = outside.remark
            raise outside.error(
                f"{outside.place}: no tag is O, so {tag!r} may mean no entity. If it does, pass "
                f"ignore_labels=[{tag!r}] (--ignore-labels {tag}). If it is a label, say so with "
                f"label_map={{{tag!r}: {tag!r}}} (--label-map {tag}={tag})."
            )
    if (bare := gold.first(Seen.BARE_TAG)) and (prefixed := gold.first(Seen.PREFIXED_TAG)):
        raise bare.error(
            f"{bare.place}: {bare.remark!r} has no prefix, unlike the gold's other tags, such as "
            f"{prefixed.remark!r}. If it marks a special token, a word's later piece or a gap, put "
            "-100 in its place, which skips the position on both sides. If it is an entity, give "
            "it a prefix."
        )


def check_conventions(survey: Survey, options: Options) -> None:
    """Refuse what holds for a whole side. It takes all processes' examples to tell."""
    check_reading(survey, options)
    for found, other in (survey.sides()[::-1], survey.sides()):
        if Found.AS_GIVEN not in found:
            _check_fields(found, other, options)
            _check_ends(found, options)
            _check_assumed_unit(found)
            _check_places(found, other, options)
    check_named_keys(survey, options, _PLACED_ROLES)
    is_tagging = options.label_names or any(
        kind in survey for kind in (Seen.MARKED_TAG, Seen.TOKENS, Seen.CLASS_NAMES)
    )
    if not is_tagging and (
        bare := survey.gold.first(Seen.BARE_TAG) or survey.predicted.first(Seen.BARE_TAG)
    ):
        raise bare.error(
            f"{bare.place}: {bare.remark!r} may be a tag or a mention, as no string here is O or "
            "has a prefix such as B-. If they are tags, list them in label_names or give the "
            '"tokens". Write a mention as {"text": ..., "label": ...}.'
        )


def _check_fields(found: Findings, other: Findings, options: Options) -> None:
    """Refuse annotations that stand, or probably stand, where nothing reads them."""
    side, keys = found.side, options.keys_of(found.side)
    usual = {
        n: at for n, at in found.details(Found.ANNOTATIONS_IN).items() if n in ROLE_OF_ANNOTATIONS
    }
    if (own := found.details(Seen.OWN_FIELD)) and (
        others := found.details(Seen.GOLD_FIELD) or usual
    ):
        name, (gold_name, lacking) = next(iter(own)), next(iter(others.items()))
        raise lacking.error(
            f"{lacking.place} has only {gold_name!r}, though other predictions have {name!r}. Give "
            f"it an empty list there if nothing was found, or say which to score, as in "
            f"{field_cure(side, name)}."
        )
    alone = found.details(Seen.UNREAD_ALONE)
    strays = {
        name: at for name, at in alone.items() if name not in found.details(Seen.UNREAD_BESIDE)
    }
    if Found.ANNOTATIONS_IN not in found:
        check_named_keys(
            Survey(*((found, other) if side == "predictions" else (other, found))),
            options,
            ANNOTATION_ROLES,
        )
        unread = found.details(Found.UNREAD)
        strays = strays or {name: unread[name] for name in unread if not is_row_key(name)}
    for name, stray in strays.items():
        raise stray.error(
            f"{stray.place} has the field {name!r}, and no annotations under a name that is read, "
            f"such as 'entities', 'relations' or 'tags'. {fields_met(found)} If that field holds "
            f"them, pass {field_cure(side, name)}. If each example is a JSON record to be compared "
            'field by field, use evaluate.load(path, "records") or --records.'
        )
    for role, kinds in (("entities", (Seen.ENTITIES, Seen.TAGS)), ("relations", (Seen.RELATIONS,))):
        is_lacking = not any(kind in found for kind in (*kinds, Found.ANSWER)) and role not in keys
        for name, unread in found.details(Seen.UNREAD_LIST).items():
            if is_lacking and any(kind in other for kind in kinds):
                raise unread.error(
                    f"The {other.side} have {role} and the {side} none, but {unread.place} has a "
                    f"list in {name!r}, which is not read. If those are its {role}, pass "
                    f"{keys_cure(side, {role: name})}. If it has none, "
                    f"{keys_cure(side, {role: None})}."
                )


def _check_assumed_unit(found: Findings) -> None:
    assumed, belied = found.count(Seen.UNIT_ASSUMED), found.first(Seen.UNIT_BELIED)
    if not belied or Seen.UNIT_UNPROVED not in found:
        return
    if 3 * belied.count > assumed and (belied.count > 1 or assumed == 1):
        raise belied.error(
            f"{belied.place}: {belied.remark}, and so it is in {belied.count} of {assumed} "
            f"examples. Say what this side's offsets count: "
            f'{unit_option(found.side)}="characters" or "tokens".'
        )


def _shown_sign(sign: str, found: Findings) -> Finding | None:
    """A sign, if it holds for a side. Encodings can show only where a text is not ASCII."""
    if not (finding := found.details(Seen.SIGN).get(sign)):
        return None
    is_common = 2 * finding.count > found.count(Seen.PROBED) or (
        sign in ENCODINGS and finding.count > 1
    )
    return finding if is_common and found.details(Seen.EVIDENCE)[sign].count >= PROOF else None


def _check_places(found: Findings, other: Findings, options: Options) -> None:
    """A convention that both sides share changes no score, and a stated unit is taken on trust."""
    option = unit_option(found.side)
    causes = {
        Sign.UTF_16: f'count UTF-16 units, not characters as Python does. Pass {option}="utf-16".',
        Sign.BYTES: f'count bytes, not characters as Python does. Pass {option}="bytes".',
        Sign.MISPLACED: "do not fit the text. They may count from 1 or count another unit, the "
        "example may need its own 'text', or the sides may stand in different orders. Correct "
        f'that, or say what they count with {option}="characters" or "tokens".',
    }
    for sign, cause in causes.items():
        is_excused = _shown_sign(sign, other) or options.unit_of(found.side) or options.match
        if (finding := _shown_sign(sign, found)) and not is_excused:
            raise finding.error(f"{finding.remark} in {finding.place}. This side's offsets {cause}")


def _check_ends(found: Findings, options: Options) -> None:
    """Refuse a side, or one file of a folder, most of whose entities show the other ends."""
    side, is_inclusive = found.side, options.has_inclusive_ends(found.side)
    probed, odd = found.details(Seen.PROBED_IN_FILE), found.details(Seen.ENDS_IN_FILE)
    odd = {name: at for name, at in odd.items() if 2 * at.count > probed[name].count}
    if (
        odd
        and len(odd) < len(probed)
        and found.details(Seen.EVIDENCE)[Sign.ENDS].count >= PROOF * len(odd)
    ):
        first = next(iter(odd.values()))
        raise first.error(
            f"this file's ends are {'exclusive' if is_inclusive else 'inclusive'}, unlike those of "
            f"the files beside it: {first.remark}. Give all files the same convention."
        )
    if not (first := _shown_sign(Sign.ENDS, found)):
        return
    evidence = f"{first.remark} in {first.place}"
    if is_inclusive:
        problem = f"the ends are exclusive: {evidence}. Take them out of inclusive_ends."
    else:
        sides = "both" if options.inclusive_ends else side
        problem = (
            f"the ends are inclusive: {evidence}. Add 1 to each, or pass "
            f'inclusive_ends="{sides}" (--inclusive-ends {sides}).'
        )
    raise first.error(f"In the {side}, {problem}")


def refuse_outside_labels(counts: Counts, options: Options) -> None:
    """Refuse an O that may mean no entity, and would be scored as an entity's label."""
    renamed = [old for old, new in options.label_map if new == "O"]
    if renamed and has_any_tags(counts.survey) and "O" not in options.ignore_labels:
        raise InputError(
            f"label_map would make entities with the label 'O' out of {renamed[0]!r}. To drop a "
            f"label, map it to None (--label-map {renamed[0]}=)."
        )
    is_settled = "O" in options.ignore_labels or "O" in dict(options.label_map)
    for found in counts.survey.sides():
        if Seen.OUTSIDE_CELL in found and not is_settled:
            raise InputError(
                f"The {found.side} have 'O' in their column of labels. If it means none, pass "
                'ignore_labels=["O"] (--ignore-labels O). Otherwise rename it with label_map.',
                found.side,
            )
    # A pipeline with `ignore_labels=[]` also returns the text between entities.
    if Seen.OUTSIDE_GROUP in counts.survey.predicted and not is_settled:
        raise InputError(
            "The predictions have spans whose entity_group is 'O', the text between entities. "
            'Drop them with ignore_labels=["O"] (--ignore-labels O).',
            "predictions",
        )
