"""Find labels that cannot match, which would otherwise lower a score in silence."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping

from ..counts import Counts
from ..errors import InputError
from ..notices import notify
from ..reading.findings import Found, Survey
from ..texts import canonical
from .renaming import MALFORMED


def review_labels(counts: Counts, subject: str) -> None:
    """Warn of labels that look alike or of none in common, and refuse numbers against names."""

    def fold(label: str) -> str:
        return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", label)).casefold()

    predicted, gold = (
        set(counts.labels_in(f"{subject}_{side}")) - {MALFORMED} for side in ("predicted", "gold")
    )
    if not (strangers := sorted(predicted - gold)):
        return
    folded = {fold(label): label for label in sorted(gold)}
    if alike := [label for label in strangers if fold(label) in folded]:
        notify(
            f"{len(alike)} predicted {subject} label(s) differ from a gold one only in case, "
            f"spacing or Unicode form, such as {alike[0]!r} and {folded[fold(alike[0])]!r}. "
            "They count as wrong. To join them, rename one with label_map."
        )
    elif (
        Found.ANSWER not in counts.survey
        and Found.AS_GIVEN not in counts.survey
        and {(all(map(str.isdigit, s)), any(map(str.isdigit, s))) for s in (predicted, gold)}
        == {
            (True, True),
            (False, False),
        }
    ):
        raise InputError(
            f"One side's {subject} labels are all numbers and the other's are all names, such as "
            f"{strangers[0]!r} and {min(gold)!r}. Turn the class ids into their names, or map them "
            "with label_map."
        )
    elif tags := [s for s in strangers if s[:2] in ("B-", "I-") and s[2:] in gold]:
        notify(
            f"The predicted {subject} label {tags[0]!r} is a token's tag, and counts as wrong. "
            "Give each example as a list of tags, or join each entity's tokens into one span."
        )
    elif gold and predicted.isdisjoint(gold):
        notify(
            f"The sides have no {subject} label in common: one has {strangers[0]!r} and the other "
            f"{min(gold)!r}. If they mean the same, pass "
            f"label_map={{{strangers[0]!r}: {min(gold)!r}}}."
        )


def idle_label_notices(survey: Survey, named: Mapping[str, Iterable[str]]) -> Iterator[str]:
    """`named` has, by option, the labels that it names."""
    met = survey.gold.details(Found.NAMED_LABEL)
    for option, labels in named.items():
        if unknown := [name for name in labels if name not in met and canonical(name) not in met]:
            yield f"{option} names {', '.join(map(repr, unknown))}, which neither side has."
