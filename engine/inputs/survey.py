"""What was found out about each side as a whole. `checks` draws the conclusions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Any

from ..options import Options


def _notes[NoteT](kind: type[NoteT]) -> cached_property[dict[str, NoteT]]:
    """A dict of findings, which is made only if it is used."""
    return cached_property(lambda survey: {})


class SideSurvey:
    """One side's findings. A `first_` names the first example that showed the thing, or is empty.

    Over several runs of examples, numbers add up and of the rest the first finding stays, also
    within dicts. So no conclusion depends on how the examples were split. An instance holds only
    what was found, because `add` makes two for each example.
    """

    has_entities: bool = False  # some example has the field, even if it is empty
    has_relations: bool = False
    has_tags: bool = False
    has_layers: bool = False  # of tags, which a file's reader has turned into entities
    has_generated: bool = False  # text or messages, whose fields are not counted above
    has_generated_relations: bool = False
    answers_in_python: int = 0  # which are not JSON
    has_tokens: bool = False
    has_chosen_field: bool = False
    has_strings: bool = False  # among the values of records
    has_rows: bool = False  # objects in the lists of records
    first_ambiguous_value: str = ""  # of a record: one that its rule could read in two ways
    has_both_sides: bool = False  # some row holds predicted clusters beside the gold's
    first_with_gold_only: str = ""
    has_directed_labels: bool = False  # such as Cause-Effect(e1,e2), in the labels task
    has_outside_groups: bool = False  # a pipeline's spans of the text between entities
    has_outside_cells: bool = False  # an O in a table's chosen column of labels
    has_sound_items: bool = False
    first_blank: str = ""  # an example that is [] against tags
    first_stray_field: str = ""  # what may be annotations, under a name that is not read
    first_foreign_item: str = ""  # an item that lacks a field and has one that is not known
    uncompared_fields = _notes(bool)  # of items
    other_tasks = _notes(bool)  # the fields that hold them
    unanswered: int = 0  # examples that were rejected, cancelled or never annotated
    partly_annotated: int = 0  # examples
    fields_read = _notes(bool)  # in rows that may hold either side
    symmetric = _notes(bool)  # labels, as the format declares
    class_names = _notes(bool)  # of `datasets`, each list as JSON

    # The unit of offsets, where it was only assumed:
    units_assumed: int = 0  # examples
    units_belied: int = 0  # those of them whose spans look like the other unit
    first_belied_unit: str = ""
    first_assumed_unit: str = ""
    first_unaligned: str = ""  # characters that could not be set beside the other side's tokens

    # Examples whose text could show the convention of their offsets, and by `Sign` what it showed:
    spans_probed: int = 0
    signs = _notes(int)  # in how many examples
    evidence = _notes(int)  # with what weight
    first_signs = _notes(str)

    # Pairs without ids whose texts differ, by a digest of this side's:
    texts_compared: int = 0
    differing_texts = _notes(str)
    differing_keys = _notes(str)  # likewise, by the name and the value of a field such as `pmid`

    first_other_text: str = ""  # in which offsets cannot be set beside the other side's

    # What is left once the options have dropped items:
    first_without_offsets: str = ""  # a mention that is only text
    first_with_offsets: str = ""
    first_generated_without_offsets: str = ""
    has_listed_offsets: bool = False  # other than from tags
    has_scores: bool = False
    has_marked_tags: bool = False  # an O, or a prefix
    first_prefixed_tag: str = ""
    first_bare_tag: str = ""


@dataclass
class Survey:
    predicted: SideSurvey = field(default_factory=SideSurvey)
    gold: SideSurvey = field(default_factory=SideSurvey)
    labels_met: dict[str, bool] = field(default_factory=dict)  # those that options name

    def sides(self) -> dict[str, SideSurvey]:
        return {"predictions": self.predicted, "references": self.gold}

    def has_any_tags(self) -> bool:
        """Whether a side was given as tags, even if a file's reader has made entities of them."""
        return any(side.has_tags or side.has_layers for side in self.sides().values())

    def is_by_text(self, options: Options) -> bool:
        """Whether mentions are compared by their text, and not by their offsets."""
        sides = self.sides().values()
        return options.match == "text" or any(side.first_without_offsets for side in sides)


def merge_surveys(surveys: Sequence[Survey]) -> Survey:
    """A new survey of several runs of examples, which are given in order."""
    return Survey(
        _merge_findings([survey.predicted for survey in surveys]),
        _merge_findings([survey.gold for survey in surveys]),
        {label: True for survey in surveys for label in survey.labels_met},
    )


def _merge_findings(sides: Sequence[SideSurvey]) -> SideSurvey:
    merged = SideSurvey()
    for side in reversed(sides):
        _put_before(vars(side), vars(merged))
    return merged


def _put_before(earlier: dict[str, Any], later: dict[str, Any]) -> None:
    for name, found in filter(itemgetter(1), earlier.items()):
        if type(found) is int:
            later[name] = later.get(name, 0) + found
        elif type(found) is dict:
            _put_before(found, later.setdefault(name, {}))
        else:
            later[name] = found
