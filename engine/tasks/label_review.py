"""Find labels that cannot match, which would otherwise lower a score in silence."""

import re
import unicodedata

from ..counts import Counts
from ..errors import InputError
from ..inputs.mentions import MALFORMED
from ..notices import notify
from ..options import Options


def refuse_outside_labels(counts: Counts, options: Options) -> None:
    """Refuse an O that may mean no entity, and would be scored as an entity's label."""
    renamed = [old for old, new in options.label_map if new == "O"]
    if renamed and counts.survey.has_any_tags() and "O" not in options.ignore_labels:
        raise InputError(
            f"label_map would make entities with the label 'O' out of {renamed[0]!r}. To drop a "
            f"label, map it to None (--label-map {renamed[0]}=)."
        )
    is_settled = "O" in options.ignore_labels or "O" in dict(options.label_map)
    for name, side in counts.survey.sides().items():
        if side.has_outside_cells and not is_settled:
            raise InputError(
                f"The {name} have 'O' in their column of labels. If it means none, pass "
                'ignore_labels=["O"] (--ignore-labels O). Otherwise rename it with label_map.',
                name,
            )
    # A pipeline with `ignore_labels=[]` also returns the text between entities.
    if counts.survey.predicted.has_outside_groups and not is_settled:
        raise InputError(
            "The predictions have spans whose entity_group is 'O', the text between entities. "
            'Drop them with ignore_labels=["O"] (--ignore-labels O).',
            "predictions",
        )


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
    elif not counts.survey.predicted.has_generated and {
        (all(map(str.isdigit, s)), any(map(str.isdigit, s))) for s in (predicted, gold)
    } == {
        (True, True),
        (False, False),
    }:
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
