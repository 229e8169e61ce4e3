"""Refuse what only a side as a whole shows to be wrong."""

from ..errors import InputError
from ..options import Options
from .survey import SideSurvey, Survey
from .units import unit_option
from .unread import field_option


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
                'throughout, or pass match="text" to compare by surface text.',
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
    _check_order(survey)


def check_conventions(survey: Survey, options: Options) -> None:
    """Refuse what holds for a whole side. It takes all processes' examples to tell."""
    for name, side in reversed(survey.sides().items()):
        _check_fields(name, side, options)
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


def _check_fields(name: str, side: SideSurvey, options: Options) -> None:
    option = field_option(name)
    if (chosen := getattr(options, option)) and not side.has_chosen_field:
        raise InputError(
            f"No example of the {name} has the field {chosen[0]!r}. Correct {option}.", name
        )
    if side.first_stray_field and not (side.has_entities or side.has_relations or side.has_tags):
        raise InputError(
            f"{side.first_stray_field}, and no example there has 'entities', 'relations' or "
            f"'tags'. If that field holds them, name it with {option}= "
            f"(--{option.replace('_', '-')}). If each example is a JSON record to be compared "
            'field by field, use evaluate.load(path, "records") or --records.',
            name,
        )
    if side.first_foreign_item and not side.has_sound_items:
        raise InputError(side.first_foreign_item, name)


def check_ends(name: str, side: SideSurvey, options: Options) -> None:
    """Refuse a side most of whose entities' texts show the other convention of ends."""
    # Lengths alone can agree by chance, where offsets count tokens.
    is_proven = side.ends_off_in_text or side.ends_off == side.ends_probed >= 3
    if not is_proven or 2 * side.ends_off <= side.ends_probed:
        return
    if options.has_inclusive_ends(name):
        problem = f"the ends are exclusive: {side.first_end_off}. Take them out of inclusive_ends."
    else:
        problem = (
            f"the ends are inclusive: {side.first_end_off}. Add 1 to each, or pass "
            f'inclusive_ends="{name}" (--inclusive-ends {name}).'
        )
    raise InputError(f"In the {name}, {problem}", name)


def _check_order(survey: Survey) -> None:
    """Systems often rewrite tokens. But a text that stands elsewhere in gold is out of place."""
    ours, theirs = survey.predicted.differing_texts, survey.gold.differing_texts
    if misplaced := ours.keys() & theirs.keys():
        digest = min(misplaced)
        raise InputError(
            f"{ours[digest]} has the text of {theirs[digest]}. Put both sides in the same order, "
            "or pass two mappings from id to example.",
            "predictions",
        )
