"""Without any text to go by, inclusive ends still show in how the spans pair."""

from ....counts import Counts
from ....errors import InputError
from ....options import Options
from ....reading.findings import Found, Survey
from ..read.document import Seen
from ..read.item_plans import unit_option
from .batch_matcher import MatchedBatch

_ENOUGH_SPANS = 5


def note_short_spans(part: MatchedBatch, survey: Survey) -> MatchedBatch:
    """One exact pair in the whole run clears both sides, so a part that has one is skipped."""
    pairs, spans = part.entities.pairs, part.spans
    if "wrong_boundary" in pairs and not len(pairs["correct"].predicted):
        ours, theirs = pairs["wrong_boundary"]
        excess = (spans.end[ours] - spans.end[theirs])[spans.start[ours] == spans.start[theirs]]
        for found, shift in zip(survey.sides(), (-1, 1)):
            found.note(Seen.SHORT_BY_ONE, count=int((excess == shift).sum()))
    return part


def check_short_spans(counts: Counts, options: Options) -> None:
    """A stated unit is taken on trust."""
    if counts.overall("entity_correct"):
        return
    for found in counts.survey.sides():
        side, short = found.side, found.count(Seen.SHORT_BY_ONE)
        is_common = short >= _ENOUGH_SPANS and 2 * short > counts.overall("entity_wrong_boundary")
        is_listed = Seen.LISTED_OFFSETS in found and Found.AS_GIVEN not in counts.survey
        if is_common and is_listed and not options.unit_of(side) and not options.inclusive_ends:
            raise InputError(
                f"No span is right, and {short:,} of the {side} end one short of their partners. "
                f'If their ends are inclusive, pass inclusive_ends="{side}" (--inclusive-ends '
                f'{side}). If not, pass {unit_option(side)}="characters" or "tokens".',
                side,
            )
