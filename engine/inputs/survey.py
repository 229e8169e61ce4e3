"""What reading found out about each side as a whole, and the checks that need all of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from ..errors import InputError
from ..options import Options


@dataclass
class SideSurvey:
    """One side's findings. A text names the first example that showed the thing, or is empty."""

    has_entities: bool = False  # some example has the field, even if it is empty
    has_relations: bool = False
    has_tags: bool = False
    first_without_offsets: str = ""  # a mention that is only text
    first_with_offsets: str = ""
    first_blank: str = ""  # an example that is [] against tags
    first_stray_field: str = ""  # what looks like annotations under a name that is not read


@dataclass
class Survey:
    predicted: SideSurvey = field(default_factory=SideSurvey)
    gold: SideSurvey = field(default_factory=SideSurvey)

    def sides(self) -> dict[str, SideSurvey]:
        return {"predictions": self.predicted, "references": self.gold}

    def is_by_text(self, options: Options) -> bool:
        """Whether mentions are compared by their text, and not by their offsets."""
        sides = self.sides().values()
        return options.match == "text" or any(side.first_without_offsets for side in sides)

    def check(self, options: Options) -> None:
        """Refuse kinds of input that cannot be scored together."""
        located = self.predicted.first_with_offsets or self.gold.first_with_offsets
        for name, side in self.sides().items():
            if side.first_blank and side.has_tags:
                raise InputError(
                    f"{side.first_blank}: this example has 0 tags, but the other side has some. "
                    "Give one tag for each token on both sides.",
                    name,
                )
            if side.first_without_offsets and located and options.match != "text":
                raise InputError(
                    f"{side.first_without_offsets} has a mention without offsets, or a relation "
                    f"that points at no entity, but {located} has offsets. Give offsets "
                    'throughout, or pass match="text" to compare by surface text.',
                    name,
                )

    def check_fields(self) -> None:
        """Annotations under a name that is not read would otherwise score as a silent zero."""
        for name, side in reversed(self.sides().items()):
            is_read = side.has_entities or side.has_relations or side.has_tags
            if side.first_stray_field and not is_read:
                raise InputError(
                    f"{side.first_stray_field}, and no example there has 'entities', 'relations' "
                    "or 'tags'. Rename the field, or score JSON records with "
                    'evaluate.load(path, "records") or --records.',
                    name,
                )


def merge_surveys(surveys: Sequence[Survey]) -> Survey:
    """The survey of several runs of examples, which are given in order."""
    if len(surveys) == 1:
        return surveys[0]
    return Survey(
        _merge_findings([survey.predicted for survey in surveys]),
        _merge_findings([survey.gold for survey in surveys]),
    )


def _merge_findings(sides: Sequence[SideSurvey]) -> SideSurvey:
    merged = SideSurvey()
    for name, nothing in vars(merged).items():
        setattr(merged, name, next(filter(None, map(attrgetter(name), sides)), nothing))
    return merged
