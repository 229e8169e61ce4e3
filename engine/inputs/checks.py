"""Refuse what only a side as a whole shows to be wrong."""

from ..errors import InputError
from ..options import Options, flag_of
from .adapters.adapter import field_option
from .order import check_order
from .probes import PROOF, Sign
from .survey import SideSurvey, Survey
from .units import unit_option


def check_kinds(survey: Survey, options: Options) -> None:
    """Refuse kinds of input that cannot be scored together. More examples would not mend it."""
    located = survey.predicted.first_with_offsets or survey.gold.first_with_offsets
    for name, side in survey.sides().items():
        if side.first_blank and side.has_tags:
            raise InputError(
                f"{side.first_blank}: this example has 0 tags, but the other side has some. "
                "Give one tag for each token on both sides.",
                name,
            )
        if options.match == "text":
            continue
        if side.first_without_offsets and located:
            raise InputError(
                f"{side.first_without_offsets} has a mention without offsets, or a relation "
                f"that points at no entity, but {located} has offsets. Give offsets "
                'throughout, or pass match="text" to compare by surface text. A relation between '
                'listed entities is {"head": 0, "tail": 1, "label": ...}, and not a tuple.',
                name,
            )
        if side.first_unaligned:
            raise InputError(side.first_unaligned, name)
    if survey.gold.first_bare_tag and survey.gold.first_prefixed_tag:
        raise InputError(
            f"{survey.gold.first_bare_tag} has no prefix, unlike the gold's other tags, such as "
            f"{survey.gold.first_prefixed_tag}. If it marks a special token, a word's later piece "
            "or a gap, put -100 in its place, which skips the position on both sides. If it is "
            "an entity, give it a prefix.",
            "references",
        )
    check_order(survey)


def check_conventions(survey: Survey, options: Options) -> None:
    """Refuse what holds for a whole side. It takes all processes' examples to tell."""
    for name, side in reversed(survey.sides().items()):
        _check_fields(name, side, options)
        other = survey.gold if side is survey.predicted else survey.predicted
        check_ends(name, side, options)
        is_common = 3 * side.units_belied > side.units_assumed
        is_more_than_a_slip = side.units_belied > 1 or side.units_assumed == 1
        if is_common and is_more_than_a_slip and side.first_assumed_unit:
            raise InputError(
                f"{side.first_belied_unit}, and so it is in {side.units_belied} of "
                f"{side.units_assumed} examples. Say what this side's offsets count: "
                f'{unit_option(name)}="characters" or "tokens".',
                name,
            )
        _check_places(name, side, other, options)
    sides = survey.sides().values()
    is_tagging = options.label_names or any(
        s.has_marked_tags or s.has_tokens or s.class_names for s in sides
    )
    if not is_tagging and (bare := survey.gold.first_bare_tag or survey.predicted.first_bare_tag):
        raise InputError(
            f"{bare} may be a tag or a mention, as no string here is O or has a prefix such as "
            'B-. If they are tags, list them in label_names or give the "tokens". Write a '
            'mention as {"text": ..., "label": ...}.'
        )


def check_chosen_field(name: str, side: SideSurvey, options: Options) -> None:
    """Refuse a side in which no example has the field that the user named."""
    option = field_option(name)
    if (chosen := getattr(options, option)) and not side.has_chosen_field:
        raise InputError(
            f"No example of the {name} has the field {chosen[0]!r}. Correct {option}.", name
        )


def _check_fields(name: str, side: SideSurvey, options: Options) -> None:
    check_chosen_field(name, side, options)
    option = field_option(name)
    if len(side.fields_read) > 1:
        first, second = sorted(side.fields_read)[:2]
        raise InputError(
            f"Some of the {name} have {second!r}, and others only {first!r}. Say which to score, "
            f"as in {option}={second!r} ({flag_of(option)}).",
            name,
        )
    if side.first_stray_field and not (side.has_entities or side.has_relations or side.has_tags):
        raise InputError(
            f"{side.first_stray_field}, and no example there has 'entities', 'relations' or "
            f"'tags'. If that field holds them, name it with {option}= "
            f"({flag_of(option)}). If each example is a JSON record to be compared "
            'field by field, use evaluate.load(path, "records") or --records.',
            name,
        )
    if side.first_foreign_item and not side.has_sound_items:
        raise InputError(side.first_foreign_item, name)


def _is_shown(sign: Sign, side: SideSurvey) -> bool:
    """Whether a sign holds for a side. Encodings can show only where a text is not ASCII."""
    examples = side.signs.get(sign.name, 0)
    is_common = 2 * examples > side.spans_probed or (sign is Sign.ENCODED and examples > 1)
    return is_common and side.evidence[sign.name] >= PROOF


def _check_places(name: str, side: SideSurvey, other: SideSurvey, options: Options) -> None:
    """A convention that both sides share changes no score, and a stated unit is taken on trust."""
    causes = {
        Sign.ENCODED: "count UTF-16 units or bytes, not characters as Python does",
        Sign.MISPLACED: "do not fit the text. They may count from 1 or count another unit, the "
        "example may need its own 'text', or the sides may stand in different orders",
    }
    for sign, cause in causes.items():
        is_excused = _is_shown(sign, other) or getattr(options, unit_option(name)) or options.match
        if _is_shown(sign, side) and not is_excused:
            raise InputError(
                f"{side.first_signs[sign.name]}. This side's offsets {cause}. Correct that, or say "
                f'what they count with {unit_option(name)}="characters" or "tokens".',
                name,
            )


def check_ends(name: str, side: SideSurvey, options: Options) -> None:
    """Refuse a side most of whose entities show the other convention of ends."""
    if not _is_shown(Sign.ENDS, side):
        return
    first = side.first_signs[Sign.ENDS.name]
    if options.has_inclusive_ends(name):
        problem = f"the ends are exclusive: {first}. Take them out of inclusive_ends."
    else:
        problem = (
            f"the ends are inclusive: {first}. Add 1 to each, or pass "
            f'inclusive_ends="{name}" (--inclusive-ends {name}).'
        )
    raise InputError(f"In the {name}, {problem}", name)
