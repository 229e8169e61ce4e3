"""One side of one example: its parts as they were given, and its items once they are checked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

type Fragments = tuple[tuple[int, int], ...]  # distinct and in order
# A start, an exclusive end, a label, a score, a text and fragments. All but the label may be None.
# These are plain tuples, as millions are made.
type Mention = tuple[Any, Any, str, Any, Any, Fragments | None]
# An entity's index, a phrase, a mention written in place, or in gold a list of alternatives.
type Argument = int | str | Mention | list[Mention]
type Relation = tuple[Argument, Argument, str, Any]  # a head, a tail, a label and a score


class Seen(StrEnum):
    """The kinds of finding of the tasks on spans."""

    ENTITIES = auto()  # some example has the field, even if it is empty
    RELATIONS = auto()
    TAGS = auto()
    LAYERS = auto()  # of tags, which a file's decoder has turned into entities
    TOKENS = auto()  # beside tags
    TAGGED_WORDS = auto()  # a list of words, each with its tag
    CLASS_NAMES = auto()  # of `datasets`, each list as JSON
    ANSWERED_RELATIONS = auto()
    UNREAD_LIST = auto()  # by field: one of objects or lists, in a row that lacks some annotations
    UNREAD_ALONE = auto()  # likewise, in a row that lacks all
    UNREAD_BESIDE = auto()  # by field: one that stands beside annotations
    OWN_FIELD = auto()  # by field: of predictions, in a row that may hold either side
    GOLD_FIELD = auto()  # likewise, where a prediction was read under the gold's name
    UNANSWERED = auto()  # rejected, cancelled or never annotated
    PARTLY_ANNOTATED = auto()
    SYMMETRIC = auto()  # by label, as the format declares
    UNCOMPARED = auto()  # by a field of items
    OUTSIDE_CELL = auto()  # an O in a table's chosen column of labels
    OUTSIDE_GROUP = auto()  # a pipeline's span of the text between entities
    BLANK = auto()  # an example that is [] against tags

    UNIT_ASSUMED = auto()
    UNIT_UNPROVED = auto()  # it was assumed, and the spans do not lie exactly on the tokens
    UNIT_BELIED = auto()  # the spans look like the other unit
    UNALIGNED = auto()  # characters that could not be set beside the other side's tokens
    UNLIKE_TEXT = auto()  # in which offsets cannot be set beside the other side's
    PROBED = auto()  # the example's text could show the convention of its offsets
    SIGN = auto()  # by `Sign`: what it showed
    EVIDENCE = auto()  # and with what weight
    PROBED_IN_FILE = auto()  # by file
    ENDS_IN_FILE = auto()

    # What is left once the options have dropped items:
    SHORT_BY_ONE = auto()  # spans that end just before their partners, where none is exact
    LINKS = auto()  # some gold entity has an id
    WITH_OFFSETS = auto()
    WITHOUT_OFFSETS = auto()
    ANSWER_WITHOUT_OFFSETS = auto()
    LISTED_OFFSETS = auto()  # other than from tags
    SCORES = auto()
    MARKED_TAG = auto()  # an O, or a prefix
    PREFIXED_TAG = auto()
    BARE_TAG = auto()
    O_TAG = auto()
    OUTSIDE_TAG = auto()  # another tag that may mean the same


@dataclass(frozen=True, eq=False)
class Note:
    """Findings that one example adds. Most notes are made once, for all examples that have them."""

    found: tuple[tuple[str, str], ...]  # each kind with its detail
    remark: str = ""
    weight: int = 1


def noted(kind: str, detail: str = "", remark: str = "", weight: int = 1) -> Note:
    return Note(((kind, detail),), remark, weight)


@dataclass(slots=True)
class Document:
    """An example as it was read. The caller may change its own objects afterwards."""

    notes: list[Note]
    entities: list[Mention] | tuple[()] = ()
    relations: list[Relation] | tuple[()] = ()
    tags: list[Any] | None = None
    text: str | None = None
    tokens: list[str] | None = None
    variants: list[tuple[int, Mention]] | None = None  # further alternatives, by their entity
    answer: Any = None  # an `Answer` if it is what a model wrote
    is_given: bool = True  # whether it, or its chosen field, is anything but None
    lists_relations: bool = False  # whether it has that field, even if it is empty
    has_spans: bool = False  # whether any mention has offsets
    has_words: bool = False  # the mentions' texts have been through a pipeline's tokenizer
    unit: str | None = None  # of the offsets, if an option, the format or a key says it
    kept: Any = None  # of a reference: what its layout lets the prediction look up
    fault: Exception | None = None  # of a predicted item. It is an error if the pair has offsets

    # What offsets index once both sides count the same unit:
    source: str | list[str] | None = None
    bounds: Any = None  # if they have yet to be moved there: where each unit starts and ends
    is_source_guessed: bool = False

    def spans(self) -> Iterator[Mention]:
        """All mentions that have offsets."""
        found = [*self.entities, *(mention for _, mention in self.variants or ())]
        for relation in self.relations:
            for argument in relation[:2]:
                if isinstance(argument, (tuple, list)):
                    found += [argument] if isinstance(argument, tuple) else argument
        return (mention for mention in found if mention[0] is not None)

    def change_spans(self, change: Callable[[Mention], Mention]) -> None:
        """Replace each mention that has offsets."""

        def changed(part: Any) -> Any:
            if isinstance(part, list):
                return list(map(changed, part))
            return change(part) if isinstance(part, tuple) and part[0] is not None else part

        self.entities = list(map(changed, self.entities))
        self.variants = self.variants and [(row, changed(m)) for row, m in self.variants]
        self.relations = [(changed(h), changed(t), label, s) for h, t, label, s in self.relations]

    def move_spans(self, moved: Callable[[int], int]) -> None:
        """Replace each offset."""

        def change(mention: Mention) -> Mention:
            start, end, label, score, text, pieces = mention
            pieces = pieces and tuple((moved(first), moved(last)) for first, last in pieces)
            return moved(start), max(moved(end), moved(start) + 1), label, score, text, pieces

        self.change_spans(change)


def surface(source: str | list[str] | None, start: int, end: int) -> str | None:
    """What stands at these offsets of a text or of tokens."""
    if source is None or start < 0 or end > len(source):
        return None
    return source[start:end] if isinstance(source, str) else " ".join(map(str, source[start:end]))
