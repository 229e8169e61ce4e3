"""Find labels that cannot match, which would otherwise lower a score in silence."""

import re
import unicodedata

from ..counts import Counts
from ..errors import InputError
from ..notices import notify


def review_labels(counts: Counts, subject: str) -> None:
    def fold(label: str) -> str:
        return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", label)).casefold()

    predicted, gold = (
        {counts.labels[code] for code in counts[f"{subject}_{side}"].nonzero()[0].tolist()}
        for side in ("predicted", "gold")
    )
    if not (strangers := sorted(predicted - gold)):
        return
    folded = {fold(label): label for label in sorted(gold)}
    if alike := [label for label in strangers if fold(label) in folded]:
        notify(
            f"{len(alike)} predicted {subject} label(s) differ from a gold one only in case, "
            f"spacing or Unicode form, such as {alike[0]!r} and {folded[fold(alike[0])]!r}. "
            "They count as wrong."
        )
    elif {(all(map(str.isdigit, s)), any(map(str.isdigit, s))) for s in (predicted, gold)} == {
        (True, True),
        (False, False),
    }:
        raise InputError(
            f"One side's {subject} labels are all numbers and the other's are all names, such as "
            f"{strangers[0]!r} and {min(gold)!r}. Turn the class ids into their names."
        )
