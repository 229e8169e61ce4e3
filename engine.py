# Generated from engine/ by `python tools/join_engine.py`. Do not edit.


# ---- engine/arrays.py ----
"""Array operations that the readers and matchers share."""

import struct
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import count
from operator import itemgetter
from typing import Any, SupportsInt

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def integers(values: Sequence[int]) -> Array:
    # struct converts Python integers four times as fast as np.array does.
    return np.frombuffer(_packer(len(values))(*values), np.int64)


@lru_cache(maxsize=512)
def _packer(size: int) -> Callable[..., bytes]:
    return struct.Struct(f"{size}q").pack


def objects(values: Sequence[Any]) -> Array:
    return np.fromiter(values, object, len(values))


def filled(size: int, value: float) -> Array:
    """np.full, with less overhead: `add` reads one example at a time."""
    values = np.empty(size, type(value))
    values.fill(value)
    return values


def vocabulary(*known: Any) -> dict[Any, int]:
    """A dict that gives each new key the next code when it is looked up."""
    return defaultdict(count(len(known)).__next__, zip(known, count()))


def encode(values: Sequence[Any]) -> tuple[Array, list[Any]]:
    """Return a code for each value, and the distinct values that the codes index."""
    codes = vocabulary()
    return look_up(values, codes), list(codes)


def encode_unchecked(values: list[Any]) -> tuple[Array, list[Any]]:
    """`encode`, but if a value is unhashable, each stands alone for the caller to refuse."""
    try:
        return encode(values)
    except TypeError:
        return np.arange(len(values)), values


def look_up(values: Sequence[Any], codes: dict[Any, int]) -> Array:
    # itemgetter returns a tuple only when it has several keys.
    return integers(itemgetter(*values)(codes) if len(values) > 1 else [codes[v] for v in values])


def owners(counts: Array) -> Array:
    """Expand group sizes into the group of each row: [2, 0, 1] gives [0, 0, 2]."""
    return np.arange(len(counts)).repeat(counts)


def owner(counts: Array, row: SupportsInt) -> int:
    """The group of one row."""
    return 0 if len(counts) == 1 else int(counts.cumsum().searchsorted(int(row), "right"))


def first_rows(counts: Array) -> Array:
    """Where each group begins: [2, 0, 1] gives [0, 2, 2]."""
    return counts.cumsum() - counts


def ranges(starts: Array, counts: Array) -> Array:
    """Join ranges by their starts and lengths: [5, 1] and [2, 3] give [5, 6, 1, 2, 3]."""
    return np.arange(counts.sum()) + (starts - first_rows(counts)).repeat(counts)


def mask(size: int, rows: Array) -> Array:
    """Mark the rows: 3 and [2] give [False, False, True]."""
    marked = np.zeros(size, bool)
    marked[rows] = True
    return marked


def run_starts(values: Array) -> Array:
    """Mark each value that differs from the one before it: [7, 7, 9] gives [True, False, True]."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def pack(key: Array, *columns: Array) -> Array:
    """Fold non-negative columns into one integer key that sorts as their tuples would.

    [1, 1, 2] and [0, 3, 1] give [4, 7, 9]: the second column takes the two lowest bits. If the
    bits run out, values are first replaced by their ranks.
    """
    for column in columns:
        width = _bits(column)
        if _bits(key) + width > 62:
            key = np.unique(key, return_inverse=True)[1]
            if _bits(key) + width > 62:
                column = np.unique(column, return_inverse=True)[1]
                width = _bits(column)
        key = (key << width) | column
    return key


def sort_order(key: Array) -> Array:
    """A stable argsort. Sorting keys with their row in the low bits is several times faster."""
    rows = np.arange(len(key))
    return np.sort(pack(key, rows)) & ((1 << _bits(rows)) - 1)


def distinct(key: Array) -> tuple[Array, Array]:
    """Number the distinct keys in order. Return each row's number and each number's first row.

    [9, 4, 9] gives the numbers [1, 0, 1] and the rows [1, 0].
    """
    order = sort_order(key)
    starts = run_starts(key[order])
    numbers = np.empty(len(key), np.int64)
    numbers[order] = starts.cumsum() - 1
    return numbers, order.compress(starts)


def _bits(column: Array) -> int:
    return int(column[column.argmax()]).bit_length() if len(column) else 0  # quicker than max()


# ---- engine/errors.py ----
"""Errors that say where in the input a problem is."""

import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, SupportsInt

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 120
_SHORT.maxdict = 8
_SHORT.maxlevel = 3
shown = _SHORT.repr


class InputError(ValueError):
    """Bad input. Front ends turn `side` and `position` into a file and a line."""

    def __init__(self, message: str, side: str | None = None, position: int | None = None) -> None:
        super().__init__(message)
        self.side = side
        self.position = position


class FileError(ValueError):
    """A problem with a file. `place` is a line's number, or words such as "row 3".

    `choices` has, by the name of a setting that would cure it, the values that the file offers.
    """

    def __init__(
        self,
        name: str,
        place: int | str | None,
        problem: str,
        choices: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.choices = choices or {}
        place = f"line {place}" if isinstance(place, int) else place
        super().__init__(f"{name}, {place}: {problem}" if place else f"{name}: {problem}")


class Unreadable(ValueError):
    """What is wrong with an example or its item, and the cure. The caller adds the place."""

    def __init__(self, problem: str, item: str = "", side: str | None = None) -> None:
        super().__init__(problem)
        self.item, self.side = item, side


@dataclass
class Place:
    """One side of a run of examples."""

    side: str
    first: int  # the position of the run's first example among all that were added
    ids: Sequence[Any]
    earlier: int = 0  # how many examples earlier calls added
    _names: dict[int, str] = field(default_factory=dict, init=False, repr=False, compare=False)

    def name(self, example: SupportsInt) -> str:
        """Kept, since many findings name the same example."""
        if (example := int(example)) not in self._names:
            self._names[example] = self._name(example)
        return self._names[example]

    def _name(self, example: int) -> str:
        position = self.first + example
        notes = [f"{position - self.earlier} in this batch"] if self.earlier else []
        if self.ids[example] is not None:
            notes.append(f"id {shown(self.ids[example])}")
        return f"{self.side}, example {position}" + (f" ({', '.join(notes)})" if notes else "")

    def error(self, example: SupportsInt, problem: str, item: str = "") -> InputError:
        where = self.name(example) + (f", {item}" if item else "")
        return InputError(f"{where}: {problem}", self.side, self.first + int(example))


def number_of(count: int, noun: str) -> str:
    """Such as "1 example" and "1,200 examples"."""
    plural = f"{noun[:-1]}ies" if noun.endswith("ty") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


# ---- engine/notices.py ----
"""Warnings for users. A front end collects its own, as Python's filters are shared by threads."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_COLLECTED: ContextVar[list[str] | None] = ContextVar("notices", default=None)


def notify(message: str) -> None:
    collected = _COLLECTED.get()
    if collected is None:
        warnings.warn(message, stacklevel=2)
    elif message not in collected:
        collected.append(message)


@contextmanager
def collect_notices() -> Iterator[list[str]]:
    collected: list[str] = []
    token = _COLLECTED.set(collected)
    try:
        yield collected
    finally:
        _COLLECTED.reset(token)


@contextmanager
def record_notices() -> Iterator[list[str]]:
    """List the notices of a block, which are still passed on."""
    recorded: list[str] = []
    try:
        with collect_notices() as recorded:
            yield recorded
    finally:
        for message in recorded:
            notify(message)


# ---- engine/texts.py ----
"""Forms of a text that differences which do not count are gone from."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby, takewhile

_MAYBE_ACCENTS = re.compile(r"[^\w\x00-\x7f]{100,}")


def canonical(text: str) -> str:
    """One spelling for all that Unicode calls canonically equivalent.

    Half a surrogate pair, which a cut-off generation can leave and Arrow refuses, is spelled out.
    """
    if text.isascii():
        return text
    text = _MAYBE_ACCENTS.sub(_with_accents_in_order, text)
    return unicodedata.normalize("NFC", text).encode(errors="backslashreplace").decode()


def _with_accents_in_order(run: re.Match[str]) -> str:
    """The order that normalizing gives, which takes it quadratic time on a long pile of accents."""
    characters = "".join(unicodedata.normalize("NFD", character) for character in run[0])
    groups = groupby(characters, lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(group, key=unicodedata.combining)) for _, group in groups)


def squeezed(text: str) -> str:
    """Without any whitespace, which tokens do not keep."""
    return "".join(canonical(text).split())


def shared_length(*sequences: Sequence[object]) -> int:
    """How many characters or words at the start are the same in all."""
    same = takewhile(lambda column: len(set(column)) == 1, zip(*sequences))
    return sum(1 for _ in same)


# ---- engine/schemes.py ----
"""The table of schemes: the ways to give credit, each with a precision, a recall and an F1."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Scheme:
    key: str  # its scores are `<key>_precision`, `<key>_recall` and `<key>_f1`
    title: str
    subject: str  # what is counted, such as "entity": the counts are `<subject>_<kind>`
    credit: Mapping[str, float]  # for each kind of pair that the matcher makes
    needs_offsets: bool = False
    uses_labels: bool = True  # if not, it has no lines for each label
    recall_kind: str | None = None  # where recall has a credit of its own
    parts: tuple[str, ...] = ()  # if it compares sets of keys: what a key is made of
    label_part: str = ""  # the one of those that is the label


def key_scheme(key: str, title: str, parts: tuple[str, ...], label_part: str = "") -> Scheme:
    """A scheme that compares sets of keys within each example. See `pairing/key_sets.py`."""
    return Scheme(
        key,
        title,
        key,
        {"correct": 1},
        uses_labels=bool(label_part),
        parts=parts,
        label_part=label_part,
    )


# The first scheme of each subject is its strict one.
SCHEMES = (
    Scheme("entity_strict", "Entities, strict", "entity", {"correct": 1}),
    Scheme(
        "entity_exact",
        "Entities, exact",
        "entity",
        {"correct": 1, "wrong_type": 1},
        uses_labels=False,
    ),
    Scheme(
        "entity_partial",
        "Entities, partial",
        "entity",
        {"correct": 1, "wrong_type": 1, "wrong_boundary": 0.5},
        needs_offsets=True,
        uses_labels=False,
    ),
    Scheme("entity_type", "Entities, type", "entity", {"type": 1}, needs_offsets=True),
    Scheme("relation", "Relations, strict", "relation", {"correct": 1}),
    Scheme(
        "relation_boundary",
        "Relations, boundaries",
        "relation",
        {"correct": 1, "wrong_argument_type": 1},
    ),
    Scheme(
        "relation_overlap", "Relations, overlap", "relation", {"overlap": 1}, needs_offsets=True
    ),
    Scheme("character", "Characters", "character", {"correct": 1}, uses_labels=False),
    Scheme("field", "Fields", "field", {"correct": 1}),
    Scheme("row", "Rows", "row", {"correct": 1}, uses_labels=False),
    Scheme("mention", "Mentions", "mention", {"correct": 1}),
    Scheme("muc", "MUC", "muc", {"correct": 1}),
    Scheme("bcubed", "B-cubed", "bcubed", {"correct": 1}, recall_kind="found"),
    Scheme("ceafm", "CEAF-m", "ceafm", {"correct": 1}),
    Scheme("ceafe", "CEAF-e", "ceafe", {"correct": 1}),
    Scheme("blanc", "BLANC", "blanc", {}),  # a mean of two, which its task works out
    Scheme("lea", "LEA", "lea", {"correct": 1}, recall_kind="found"),
)


def schemes_of(*subjects: str) -> tuple[Scheme, ...]:
    """The subjects' schemes, in the order of the subjects."""
    return tuple(scheme for name in subjects for scheme in SCHEMES if scheme.subject == name)


# ---- engine/reading/answers/batches.py ----
"""The lines of providers' batch files, and requests that failed."""

from collections.abc import Callable, Container, Mapping
from typing import Any, NamedTuple

_ANTHROPIC_OUTCOMES = ("succeeded", "errored", "expired", "canceled")
_BESIDE_AN_ERROR = frozenset(("error", "type", "id", "custom_id", "key", "request_id", "response"))


class FailedRequest(NamedTuple):
    """Stands where the provider sent no answer."""

    reason: str


class BatchLine(NamedTuple):
    provider: str
    fits: Callable[[Mapping[Any, Any]], object]
    response: Callable[[Mapping[Any, Any]], Any]  # or a `FailedRequest`


def _failure(error: Any, fallback: object = "error") -> FailedRequest:
    """The error's code, since messages differ from request to request."""
    while isinstance(error, Mapping) and isinstance(error.get("error"), Mapping):
        error = error["error"]
    if isinstance(error, Mapping):
        error = next(filter(None, map(error.get, ("status", "code", "type", "message"))), None)
    return FailedRequest(str(error or fallback)[:100])


def _has_status_code(response: Any) -> bool:
    return isinstance(response, Mapping) and "status_code" in response and "body" in response


def _http_body(response: Mapping[Any, Any]) -> Any:
    code, body = response["status_code"], response["body"]
    if isinstance(code, (int, float)) and code >= 400:
        return _failure(isinstance(body, Mapping) and body.get("error"), f"status {code}")
    return body


def _is_anthropic_line(row: Mapping[Any, Any]) -> bool:
    result = row.get("result")
    is_result = isinstance(result, Mapping) and result.get("type") in _ANTHROPIC_OUTCOMES
    return is_result and "custom_id" in row


def _anthropic_message(row: Mapping[Any, Any]) -> Any:
    result = row["result"]
    if result["type"] == "succeeded":
        return result.get("message")
    return _failure(result.get("error"), result["type"])


def is_gemini_response(value: Any) -> bool:
    """A prompt that was blocked has no candidates."""
    if not isinstance(value, Mapping):
        return False
    candidates = value.get("candidates")
    if isinstance(candidates, list) and candidates and isinstance(candidates[0], Mapping):
        first = candidates[0]
        has_parts = isinstance(first.get("content"), Mapping) and "parts" in first["content"]
        return has_parts or "finishReason" in first or "finish_reason" in first
    return bool(value.get("promptFeedback") or value.get("prompt_feedback"))


def _is_error_alone(row: Mapping[Any, Any]) -> bool:
    given = (name for name, value in row.items() if value is not None)
    return bool(row.get("error")) and not row.get("response") and _BESIDE_AN_ERROR.issuperset(given)


BATCH_LINES = (
    BatchLine(
        "OpenAI",
        lambda row: _has_status_code(row.get("response")),
        lambda row: _http_body(row["response"]),
    ),
    BatchLine("OpenAI, its field `response`", _has_status_code, _http_body),
    BatchLine("Anthropic", _is_anthropic_line, _anthropic_message),
    BatchLine(
        "Gemini", lambda row: is_gemini_response(row.get("response")), lambda row: row["response"]
    ),
    BatchLine(
        "Gemini on Vertex, failed",
        lambda row: (
            isinstance(row.get("request"), Mapping)
            and row.get("status")
            and not row.get("response")
        ),
        lambda row: _failure(row["status"]),
    ),
    BatchLine("any, failed", _is_error_alone, lambda row: _failure(row["error"])),
)
BATCH_KEYS = frozenset(("response", "status_code", "result", "request", "error"))


def batch_line_of(row: Any, gold_keys: Container[Any] = ()) -> BatchLine | None:
    """Which provider's line this is. A record may have such keys too, and then its gold has."""
    if not isinstance(row, Mapping) or BATCH_KEYS.isdisjoint(row):
        return None
    if any(key in gold_keys for key in BATCH_KEYS if row.get(key) is not None):
        return None
    for line in BATCH_LINES:
        if line.fits(row):
            return line
    return None


# ---- engine/reading/spellings.py ----
"""The names that each role goes by. Of several in a row, the first that is not None counts."""

import re
from functools import lru_cache

USUAL_KEYS: dict[str, tuple[str, ...]] = {
    "examples": (),
    "id": ("id",),
    "text": ("text",),
    "tokens": ("tokens", "words"),
    "tags": ("tags", "ner_tags"),
    "entities": ("entities", "entity", "ents"),
    "relations": ("relations", "relation", "triples", "rels", "triple_list"),
    "clusters": ("clusters",),
    "events": ("events", "event_mentions"),
    "event.trigger": ("trigger",),
    "event.label": ("label", "event_type", "type"),
    "event.arguments": ("arguments", "args"),
    "argument.role": ("role",),
    "argument.entity": ("entity_id", "entity"),
    "entity.link": ("link", "kb_id", "concept_id", "cui", "wikidata_id"),
    "entity.id": ("id",),
    "entity.start": ("start_char", "start", "start_offset"),
    "entity.end": ("end_char", "end", "end_offset"),
    "entity.length": (),
    "entity.label": ("label", "type", "entity_group", "entity_type"),
    "entity.text": ("text", "word", "name"),
    "entity.score": ("score", "confidence", "probability"),
    "relation.head": ("head", "arg0", "subject", "sub", "source", "from_id"),
    "relation.tail": ("tail", "arg1", "object", "obj", "target", "to_id"),
    "relation.label": ("label", "type", "predicate", "relation", "rel"),
    "relation.score": ("score", "confidence", "probability"),
}
ANNOTATION_ROLES = ("entities", "relations", "tags")
ROLE_OF_ANNOTATIONS = {name: role for role in ANNOTATION_ROLES for name in USUAL_KEYS[role]}
ITEM_NAMES = frozenset(
    (
        "spans",
        *(
            name
            for role, names in USUAL_KEYS.items()
            if role.startswith(("entity.", "relation."))
            for name in names
        ),
    )
) - {"id", *USUAL_KEYS["entity.link"]}
# These may as well hold a topic or a model's input, so their content says what they are.
VAGUE_NAMES = ("spans", "labels", "label")
ONE_OF = "$one_of"  # in gold: any one of these
LABEL_NAMES = ("label", "labels", "relation", "relation_type", "relation_label")

# O, or a tag with a prefix or a suffix. Bare labels cannot be told from other words.
TAG = re.compile(r"O|[BIESLUM](?:[-_].+)?|.+-[BIESLU]")
# What other data sets write for O.
OUTSIDE_TAG = re.compile(r"(?i)o|0|_|others?|out(side)?|none|null")

# Offsets may count within a sentence, so all of these that a row has make up its id.
DOCUMENT_ID = re.compile(
    r"(?i)(doc(ument)?|example|sent(ence)?|para(graph)?|file|text|record|sample|note)"
    r"[ _-]?(id|key|#|no|idx|index)|doc(ument)?|file([ _]?name)?"
)
OTHER_IDS = ("custom_id", "wnd_id", "_input_hash")
FILE_NAME = re.compile(r"(?i)file([ _]?name)?")
PANDAS_INDEX = re.compile(r"__index_level_\d+__")  # what Arrow calls an index without a name
# These may as well number the rows of one file, so they never pair the sides.
_ROW_NUMBER = re.compile(
    r"(?i)(_|g?u?u|q|pmc?|(row|question|item|instance|custom|pair|article)[ _-]?)id|idx|index"
)

# A field that is named for a side, such as `gold_tags` or `y_pred`.
SIDE_NAMES = {
    "predictions": re.compile(
        r"(?i)(.*_)?(preds?|predicted|predictions?|guess|hypothes[ie]s)(_.*)?"
    ),
    "references": re.compile(r"(?i)(.*_)?(gold|true|truth|references?|expected)(_.*)?"),
}
ANSWER_NAME = re.compile(
    r"(?i)(.*_)?(output|response|completion|answer|generated_text|generation)s?"
)
_ANNOTATION_WORDS = "|".join((*ROLE_OF_ANNOTATIONS, *VAGUE_NAMES, "ner", "clusters", "events"))
# Beside one of these, whatever it holds, a prediction's usual fields may be a copy of the gold.
ANSWER_KEYS = frozenset(
    ("output", "response", "completion", "prediction", "predictions", "predicted", "pred")
)
PREDICTION_NAME = re.compile(rf"{'|'.join(sorted(ANSWER_KEYS))}|pred(icted)?_({_ANNOTATION_WORDS})")
OTHER_TASK_NAME = re.compile(r"(?i)(.*_)?(events?|event_mentions|clusters|coref(erences?)?)(_.*)?")


def side_named_in(name: object) -> str | None:
    """The side whose annotations a name such as `predicted` or `goldTags` says that it holds."""
    words = snake_case(name)
    return next((side for side, pattern in SIDE_NAMES.items() if pattern.fullmatch(words)), None)


def snake_case(name: object) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", str(name))


@lru_cache(maxsize=4096)
def is_row_key(name: object) -> bool:
    """Whether a field may tell rows apart, and so show their order."""
    patterns = (DOCUMENT_ID, PANDAS_INDEX, _ROW_NUMBER)
    return name in ("id", *OTHER_IDS) or any(pattern.fullmatch(str(name)) for pattern in patterns)


# ---- engine/report/markup.py ----
"""Build HTML in which any plain string stays text."""

import html
import re
from collections.abc import Iterable
from string.templatelib import Template
from typing import Any

# `$` and braces are written as entities so that no template engine around a page acts on them.
_HTML_ENTITIES = {sign: html.escape(sign) for sign in "&<>\"'"}
_HTML_ENTITIES |= {sign: f"&#{ord(sign)};" for sign in "${}`"}
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NOT_PLAIN = re.compile(f"[{''.join(_HTML_ENTITIES)}]|{_CONTROL.pattern}")


class Html(str):
    """Markup that is already safe."""


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal or reorder a page."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def join(parts: Iterable[Any]) -> Html:
    return Html("".join(map(_escaped, parts)))


def filled_in(template: Template) -> Html:
    """Markup as it is written, in which each value that is filled in stays text."""
    return join(Html(part) if isinstance(part, str) else part.value for part in template)


def element(tag: str, *children: Any, **attributes: Any) -> Html:
    """`class_` and `aria_label` stand for `class` and `aria-label`. None is left out."""
    written = ""
    for name, value in attributes.items():
        if value is not None:
            written += f' {name.rstrip("_").replace("_", "-")}="{_escaped(value)}"'
    return Html(f"<{tag}{written}>{''.join(map(_escaped, children))}</{tag}>")


def note(text: str) -> Html:
    return filled_in(t'<p class="sl-note">{text}</p>') if text else Html()


def _escaped(part: Any) -> str:
    if isinstance(part, Html):
        return part
    return "" if part is None else _NOT_PLAIN.sub(_spelled_out, str(part))


def _spelled_out(found: re.Match[str]) -> str:
    return _HTML_ENTITIES.get(found[0]) or printable(found[0])


# ---- engine/report/filters.py ----
"""Which rows of `outcomes` a reader asks for."""

from typing import NamedTuple


class Filter(NamedTuple):
    """What is None lets all pass. Only errors do, but for a cell on the matrix's diagonal."""

    kind: str | None = None
    label: str | None = None  # on either side
    subject: str | None = None
    gold: str | None = None  # with `predicted`, a cell of the confusion matrix
    predicted: str | None = None

    @property
    def is_set(self) -> bool:
        return self != Filter()


# ---- engine/report/style.py ----
"""The report's style sheet, which takes the colours of the page around it, and its script."""

STYLE = """
.sl { --line: #8884; --wash: #8881; --right: #129a74; --near: #c98a00; --false: #dc4c3e;
  --absent: #3b82d6; --paper: var(--body-background-fill, var(--jp-layout-color0, Canvas));
  font: 15px/1.5 system-ui, sans-serif; text-align: left; }
.sl h3 { font-size: 16px; font-weight: 600; margin: 24px 0 6px; }
.sl h4 { font-size: 14px; font-weight: 600; margin: 0 0 8px; overflow-wrap: anywhere; }
.sl h5 { font-size: 11px; letter-spacing: .06em; text-transform: uppercase; opacity: .75;
  margin: 0; }
.sl .sl-note { font-size: 13px; opacity: .8; margin: 6px 0; overflow-wrap: anywhere; }
.sl .sl-problem, .sl .sl-notice { border-left: 4px solid var(--near); background: var(--wash);
  padding: 8px 12px; margin: 0 0 8px; border-radius: 4px; overflow-wrap: anywhere; }
.sl .sl-problem { border-color: var(--false); }
.sl .sl-inputs { display: flex; flex-wrap: wrap; gap: 0 20px; font-size: 14px; margin: 0 0 10px;
  overflow-wrap: anywhere; }
/* An animation that follows the scrolling runs only where there is something to scroll to. */
.sl .sl-scroll { overflow-x: auto; animation: sl-overflows linear both;
  animation-timeline: scroll(self inline); }
@keyframes sl-overflows { from, to { --cue: block; --pin: sticky; --cover: var(--paper); } }
.sl .sl-scroll::before { content: "Scroll sideways for more columns →"; display: var(--cue, none);
  position: sticky; left: 0; font-size: 12px; text-align: right; color: var(--absent); }
.sl .sl-scroll tr > :first-child { position: var(--pin, static); left: 0;
  background: var(--cover, none); }
.sl .sl-scroll td:not(.sl-number) { overflow-wrap: anywhere; min-width: 6.5em; }
[data-sl-script] .sl .sl-tall { max-height: 560px; }
[data-sl-script] .sl .sl-tall thead { position: sticky; top: 0; z-index: 1;
  background: var(--paper); }
.sl .sl-sort { all: unset; }
[data-sl-script] .sl .sl-sort { cursor: pointer; }
[data-sl-script] .sl .sl-sort::after { content: "\\a0↕"; opacity: .5; }
[data-sl-script] .sl [aria-sort=ascending] .sl-sort::after { content: "\\a0↑"; opacity: 1; }
[data-sl-script] .sl [aria-sort=descending] .sl-sort::after { content: "\\a0↓"; opacity: 1; }
.sl .sl-sort:focus-visible, .sl tr:focus-visible { outline: 2px solid var(--absent);
  outline-offset: -1px; }
.sl summary { cursor: pointer; font-size: 13px; padding: 6px 10px; }
.sl table { border-collapse: collapse; width: 100%; margin: 0; border: 0; font-size: 14px; }
.sl tr { border: 0; }
.sl th, .sl td { padding: 5px 10px; border: 0; border-bottom: 1px solid var(--line);
  text-align: left; }
.sl th { font-size: 12px; font-weight: 600; vertical-align: bottom; }
.sl .sl-upright .sl-number { writing-mode: sideways-lr; text-align: left; vertical-align: middle;
  padding: 6px 2px; height: 150px; overflow-wrap: anywhere; line-height: 1.1; }
.sl .sl-upright + tbody td { padding: 2px 5px; font-size: 12px; text-align: center; }
.sl .sl-upright + tbody td:first-child { text-align: left; min-width: 13em; }
.sl a[data-filter]:not([href]) { color: inherit; text-decoration: none; }
.sl .sl-number { text-align: right; font-variant-numeric: tabular-nums; }
.sl td.sl-number { white-space: nowrap; }
.sl .sl-cards { display: grid; gap: 10px;
  grid-template-columns: repeat(auto-fit, minmax(140px, 1fr)); }
.sl .sl-card { border: 1px solid var(--line); border-radius: 10px; padding: 10px 14px;
  background: var(--wash); font-size: 13px; }
.sl .sl-card:first-child { border-color: var(--absent); box-shadow: inset 0 3px var(--absent); }
.sl .sl-card strong { display: block; font-size: 30px; line-height: 1.25; font-weight: 650; }
.sl .sl-card small { font-size: 12px; opacity: .8; }
.sl .sl-charts, .sl .sl-panes { display: grid; gap: 8px 20px; margin: 8px 0;
  grid-template-columns: repeat(auto-fit, minmax(min(290px, 100%), 1fr)); }
.sl .sl-chart svg { width: 100%; max-width: 520px; height: auto; }
.sl .sl-bars { display: grid; grid-template-columns: auto 1fr auto; gap: 6px 10px; max-width: 560px;
  align-items: center; font-size: 13px; }
.sl .sl-bars div { background: var(--wash); }
.sl .sl-bars i { display: block; height: 16px; print-color-adjust: exact; }
.sl .sl-document { border: 1px solid var(--line); border-radius: 10px; padding: 12px 14px;
  margin: 12px 0; }
.sl .sl-count { font-weight: 400; opacity: .8; margin-left: 10px; white-space: nowrap; }
.sl .sl-text { overflow-wrap: anywhere; line-height: 2.1; font-size: 14px;
  margin: 0; }
.sl mark, .sl .sl-tag { color: inherit; border: 1.5px solid var(--tone, #888); border-radius: 4px;
  padding: 1px 3px; background: color-mix(in srgb, var(--tone, #888) 14%, transparent); }
.sl mark:has(mark) { padding: 4px 3px; }
.sl .sl-tag { font-size: 12px; white-space: nowrap; padding: 1px 6px; }
.sl .sl-legend { display: flex; align-items: center; flex-wrap: wrap; gap: 6px; margin: 8px 0; }
.sl .sl-right { --tone: var(--right); }
.sl .sl-near { --tone: var(--near); border-style: double; border-width: 3px; }
.sl .sl-false { --tone: var(--false); border-style: dashed; }
.sl .sl-absent { --tone: var(--absent); border-style: dotted; border-width: 2px; }
.sl .sl-label { font: 600 9.5px/1.5 system-ui, sans-serif; letter-spacing: .03em; color: #fff;
  background: color-mix(in srgb, var(--tone, #888) 70%, #000); border-radius: 8px; padding: 1px 5px;
  margin-left: 5px; vertical-align: 1px; white-space: nowrap; user-select: none; }
.sl .sl-plain { --tone: #888; }
.sl mark.sl-lit { background: #ffd84d; color: #111; outline: 2px solid #b88700; }
.sl .sl-items { table-layout: fixed; }
.sl .sl-items td { vertical-align: top; overflow-wrap: anywhere; }
.sl .sl-items thead th:first-child { width: 22%; }
.sl .sl-items .sl-tag { display: inline-block; white-space: normal; overflow-wrap: normal; }
.sl .sl-row { border-left: 3px solid var(--line); }
.sl .sl-row th { background: var(--wash); font-size: 13px; overflow-wrap: anywhere; }
.sl .sl-verdict { font-weight: 400; margin-left: 10px; }
.sl .sl-name, .sl .sl-cause { display: block; font-size: 11.5px; opacity: .85; }
.sl .sl-name { font-weight: 600; }
.sl .sl-quote { overflow-wrap: anywhere; white-space: pre-wrap; }
.sl .sl-arrow { background: #666; color: #fff; border-radius: 8px; padding: 0 6px;
  font-size: 12px; }
.sl .sl-differs { background: color-mix(in srgb, var(--near) 35%, transparent); font-weight: 600;
  text-decoration: underline; }
.sl .sl-sentence { display: block; font-size: 12.5px; line-height: 1.8; margin-top: 3px;
  padding-left: 8px; border-left: 2px solid var(--line); }
.sl .sl-sentence mark { border-width: 0 0 2px; border-style: solid; border-radius: 2px;
  background: color-mix(in srgb, var(--tone) 28%, transparent); padding: 1px 2px; }
[data-sl-script] .sl tr[data-lights]:is(:hover, :focus) { background: var(--wash); }
/* The text stays in sight while the rows that light it scroll by. Gradio puts its container in
   front of each selector within @media, so these cannot begin with the page's root. */
@media (min-width: 720px) and (min-height: 560px) {
  .sl .sl-pinned:is([data-sl-script] *) { position: sticky; top: 0; z-index: 1; padding: 4px 0;
    background: var(--paper); border-bottom: 1px solid var(--line); }
  .sl .sl-pinned .sl-text:is([data-sl-script] *) { max-height: 240px; overflow-y: auto;
    padding: 2px; }
  .sl tr[data-lights]:is([data-sl-script] *) { scroll-margin-top: 290px; }
}
@media (max-width: 600px) {
  .sl th, .sl td { padding: 5px 4px; font-size: 12.5px; }
  .sl .sl-document { padding: 8px; }
  .sl .sl-items thead th:first-child { width: 27%; }
  /* Sentences need the width, so their kind goes above them. */
  .sl .sl-items:has(.sl-sentence) tr { display: grid; grid-template-columns: 1fr 1fr; }
  .sl .sl-items:has(.sl-sentence) tr > :first-child { grid-column: span 2; width: auto; border: 0; }
}
@media print {
  .sl .sl-tall, .sl .sl-text { max-height: none !important; }
}
"""

# Its listeners are on the document, so they serve HTML that is inserted later too. The report reads
# well without it: `data-sl-script` turns on the styles that promise something.
SCRIPT = """
(() => {
  if (document.documentElement.hasAttribute("data-sl-script")) return;
  document.documentElement.setAttribute("data-sl-script", "");

  function sortBy(heading) {
    const table = heading.closest("table"), body = table.tBodies[0];
    const isNumber = heading.classList.contains("sl-number");
    const wasAscending = heading.getAttribute("aria-sort") === "ascending";
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", wasAscending ? "descending" : "ascending");
    const text = (row) => row.cells[heading.cellIndex].textContent;
    const number = (row) => Number(text(row).replaceAll(",", ""));
    const compare = (a, b) =>
      isNumber ? number(a) - number(b) : text(a).localeCompare(text(b), "en", { numeric: true });
    body.append(...[...body.rows].sort((a, b) => (wasAscending ? compare(b, a) : compare(a, b))));
  }

  // Scrolls the pane alone. scrollIntoView would move the page from under the pointer.
  function reveal(pane, marks) {
    const frame = pane.getBoundingClientRect();
    const top = marks[0].getBoundingClientRect().top - frame.top;
    const bottom = marks.at(-1).getBoundingClientRect().bottom - frame.top;
    if (top < 0 || bottom > frame.height)
      pane.scrollTop += top - Math.max(8, (frame.height - (bottom - top)) / 2);
  }

  let source = null;
  function light(target) {
    const lighting = (element) => element?.closest?.(".sl [data-lights]") ?? null;
    const next = lighting(target) ?? lighting(document.activeElement);
    if (next === source) return;
    source = next;
    for (const mark of document.querySelectorAll(".sl-lit")) mark.classList.remove("sl-lit");
    if (!source) return;
    const keys = new Set(source.dataset.lights.split(" "));
    for (const pane of source.closest(".sl-document").querySelectorAll(".sl-text")) {
      const marks = [...pane.querySelectorAll("[data-keys]")].filter((mark) =>
        mark.dataset.keys.split(" ").some((key) => keys.has(key)));
      for (const mark of marks) mark.classList.add("sl-lit");
      if (marks.length && !pane.contains(source)) reveal(pane, marks);
    }
  }

  document.addEventListener("click", (event) => {
    const button = event.target.closest?.(".sl .sl-sort");
    if (button) sortBy(button.closest("th"));
  });
  // Not mouseover, which also fires when the keyboard scrolls the page under a resting pointer.
  document.addEventListener("mousemove", (event) => light(event.target));
  document.addEventListener("focusin", (event) => light(event.target));
  document.addEventListener("focusout", (event) => light(event.relatedTarget));
})();
"""


# ---- engine/tasks/documents/read/document.py ----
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


# ---- engine/tasks/records/match/nodes.py ----
"""A JSON value as the field matcher takes it: sets of leaves by path, and the rows of lists."""

import re
from typing import Any, NamedTuple

POSITION_MARK = "\0"  # marks an index inside a path; a key that holds it is quoted

# A path, a key, and which repeat it is: with repeats numbered, a multiset is a plain set.
type Field = tuple[str, Any, int]


class Node(NamedTuple):
    """A record or an item of a list. Nested objects are flattened into its fields."""

    fields: frozenset[Field]
    children: frozenset[Field]  # in place of a key, each has the node of an item of a list
    choices: tuple[tuple[Node, ...], ...] = ()  # in gold: of each, one node is part of this one
    is_row: bool = False  # an object in a list
    is_loose: bool = False  # gold that has choices or `Accepted` keys, at any depth
    row_count: int = 0  # how many rows it is and holds, apart from those in choices


EMPTY_NODE = Node(frozenset(), frozenset())


def path_label(path: str) -> str:
    """The name of a field's line: `menu[].price` for every row of the menu."""
    if POSITION_MARK in path:
        path = re.sub(POSITION_MARK + r"\d+", "", path)
    return path.removeprefix(".") or "(root)"


def all_fields(row: Node) -> list[Field]:
    """The fields of a row and of the rows within it, at any depth and in every alternative."""
    found = list(row.fields)
    for _, child, _ in row.children:
        found += all_fields(child)
    for choice in row.choices:
        for alternative in choice:
            found += all_fields(alternative)
    return found


def fewest_fields(row: Node) -> int:
    """How many fields a row has with the smallest of its alternatives."""
    if not (row.children or row.choices):
        return len(row.fields)
    inner = sum(fewest_fields(child) for _, child, _ in row.children)
    return len(row.fields) + inner + sum(min(map(fewest_fields, choice)) for choice in row.choices)


def count_parts(node: Node) -> int:
    """How many rows, inner lists and alternatives a node holds, at any depth."""
    parts = [child for _, child, _ in node.children]
    parts += [alternative for choice in node.choices for alternative in choice]
    return len(parts) + sum(map(count_parts, parts))


def sorting_key(row: Node) -> tuple[list[str], list[Any], list[Any]]:
    """The same for equal rows, in whatever order their keys and items came."""
    children = sorted(sorting_key(child) for _, child, _ in row.children) if row.children else []
    choices = [list(map(sorting_key, choice)) for choice in row.choices] if row.choices else []
    return sorted(map(repr, row.fields)), children, choices


# ---- engine/tasks/records/rules/amounts.py ----
"""Read an amount such as "$1,250.00".

price-parser knows the currencies and converts the digits. Left to itself it takes the first number
of any text, drops the sign and guesses the separator, so the shape of the whole is checked here.
"""

import re
from decimal import Decimal
from functools import lru_cache

MAX_VALUE_LENGTH = 100  # of an amount or a date

_AMOUNT = re.compile(r"(\D*?)((?:(?<![^\W\d])[.,])?\d(?:[\d.,' ]*\d)?)(\D*)")
_SCIENTIFIC = re.compile(r"[+-]?\d+(\.\d+)?[eE][+-]?\d{1,3}")
# The whole part is plain, in groups of three, or in the Indian groups of two and a last of three.
_DIGITS_BY_SEPARATOR = {
    decimal: re.compile(
        rf"(\d*|[1-9]\d?\d?([{group}' ])\d\d\d(\2\d\d\d)*|[1-9]\d?([{group}]\d\d)+[{group}]\d\d\d)"
        rf"([{decimal}]\d+)?"
    )
    for decimal, group in (".,", ",.")
}
_PLAIN_SIGNS = str.maketrans("−–’", "--'")
# After a number these may be a unit, a multiple, a fraction or a side of the ledger.
_NOT_CURRENCIES = {
    "km",
    "kgs",
    "k",
    "m",
    "b",
    "t",
    "l",
    "g",
    "mn",
    "bn",
    "mm",
    "cr",
    "dr",
    "c",
    "p",
    "¢",
}
# In lower case these are units or words, and in capitals the codes of currencies.
_UNITS = {"kgs", "cup", "all", "pen", "top", "try", "mop", "gel", "bob", "sos", "mad", "lbs"}


class UnfitValue(ValueError):
    """A value is not what its rule reads. The message completes a sentence about the value."""


class Ambiguous(UnfitValue):
    """A value has two readings, and its rule does not say which holds."""


def read_amounts(value: object, decimal_separator: str | None) -> tuple[list[Decimal], str]:
    """The readings of a number with at most a sign and a currency, and that currency.

    Only a text such as "1.250" has two, if no separator is given: 1.25 and then 1250.
    """
    if type(value) in (int, float):
        return [Decimal(repr(value))], ""
    if not isinstance(value, str) or len(value) > MAX_VALUE_LENGTH:
        raise UnfitValue("is not a number")
    text = " ".join(value.translate(_PLAIN_SIGNS).split())
    if decimal_separator != "," and _SCIENTIFIC.fullmatch(text):
        return [Decimal(text)], ""
    if not (parts := _AMOUNT.fullmatch(text)):
        raise UnfitValue("is not one number")
    before, digits, after = parts.groups()
    is_negative, currency = _sign_and_currency(before, after)
    separators = decimal_separator if decimal_separator in (".", ",") else ".,"
    fitting = [mark for mark in separators if _DIGITS_BY_SEPARATOR[mark].fullmatch(digits)]
    amounts = sorted({_number(digits, mark) for mark in fitting})
    if not amounts:
        raise UnfitValue("has a separator out of place")
    if decimal_separator == "none" or "," in digits:  # the mark groups thousands if it can
        amounts = amounts[-1:]
    return [amount.copy_negate() if is_negative else amount for amount in amounts], currency


def _number(digits: str, decimal_separator: str) -> Decimal:
    from price_parser.parser import parse_number

    amount = parse_number(digits.replace("'", ""), decimal_separator)
    if amount is None:
        raise UnfitValue("is not a number")
    return amount


@lru_cache(maxsize=2**10)
def _sign_and_currency(before: str, after: str) -> tuple[bool, str]:
    """Whether the text around the digits makes them negative, and the currency that it names."""
    from price_parser import Price

    after = re.sub(r"^[.,]-+", "", after)  # "12,-" is twelve and no cents
    signs = "".join(re.findall(r"[-+()#]", f"{before}#{after}"))
    if signs not in ("#", "+#", "-#", "#-", "(#)"):
        raise UnfitValue("has no clear sign")
    prefix, suffix = (text.strip("-+() ") for text in (before, after))
    for name in filter(None, (prefix, suffix)):
        may_be_code = name == prefix or (len(name) == 3 and name not in _UNITS)
        spellings = (name, name.removesuffix("."), name.upper() if may_be_code else name)
        is_currency = any(Price.fromstring(None, text).currency == text for text in spellings)
        if not is_currency or suffix.lower().removesuffix(".") in _NOT_CURRENCIES:
            raise UnfitValue("has more than a currency beside its number")
    return signs not in ("#", "+#"), prefix or suffix


# ---- engine/tasks/records/rules/currencies.py ----
"""Whether two ways of naming a currency can mean the same one."""

from collections import defaultdict
from functools import cache

# Signs that price-parser reads, but that its table of currencies lacks.
_FURTHER_SIGNS = {
    "₽": "RUB",
    "р": "RUB",
    "₺": "TRY",
    "₾": "GEL",
    "₼": "AZN",
    "₸": "KZT",
    "֏": "AMD",
    "грн": "UAH",
}


def may_be_one_currency(ours: str, theirs: str) -> bool:
    """A symbol agrees with any ISO code that uses it, and no currency with any."""
    if not ours or not theirs or ours == theirs:
        return True
    own, other = (_codes_by_name().get(name, {name}) for name in map(_folded, (ours, theirs)))
    return not own.isdisjoint(other)


def _folded(name: str) -> str:
    return name.casefold().removesuffix(".")


@cache
def _codes_by_name() -> dict[str, set[str]]:
    from price_parser._currencies import CURRENCIES

    codes: dict[str, set[str]] = defaultdict(set)
    for code, known in CURRENCIES.items():
        names = [code, known["s"], known["sn"], *known.get("sn2", ())]
        names += [known[form].split()[-1] for form in ("n", "np")]  # as in "dollars"
        if not (sign := known["s"][-1]).isalpha() and sign != ".":
            names += [sign, code[:2] + sign, code[0] + sign]  # as in $, US$ and A$
        for name in names:
            codes[_folded(name)].add(code)
    return dict(codes) | {sign: {code} for sign, code in _FURTHER_SIGNS.items()}


# ---- engine/training/evaluation.py ----
"""Find out which evaluation a Trainer is running.

A Trainer hands `compute_metrics` bare arrays. It does not say which dataset they come from, which
inputs it took for labels, or that an evaluation has begun. Its calls in progress hold all of that,
so it is read from the call stack, and users need not register a callback.
"""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

MAIN_SPLIT = "eval"  # the Trainer's own name for an `eval_dataset` that is not a dict


@dataclass(frozen=True)
class Evaluation:
    """A call of a Trainer's `evaluate` or `predict`, on one dataset."""

    split: str  # the dataset's key in a dict of several, or else the `metric_key_prefix`
    dataset: Any  # as the user gave it
    own_datasets: Mapping[str, Any]  # the Trainer's `eval_dataset`, by split
    label_inputs: list[str]  # the model's inputs that make up `label_ids`, in their order
    is_starting: bool  # whether no earlier batch belongs to it
    is_reordered: bool  # whether outputs come in another order than the dataset's


def running_evaluation() -> Evaluation | None:
    """The evaluation that led to this call, or None if no Trainer did."""
    calls = list(_trainer_calls())
    if not calls:
        return None
    trainer = calls[0][1]["self"]
    own = trainer.eval_dataset
    if not isinstance(own, dict):
        own = {} if own is None else {MAIN_SPLIT: own}
    split, dataset = _split_and_dataset(calls, own)
    settings = trainer.args
    loader = calls[0][1].get("dataloader")
    is_kept = any(loader is kept for kept in getattr(trainer, "_eval_dataloaders", {}).values())
    if is_kept and not _loads(loader, dataset):
        raise ValueError(
            f"The Trainer was asked for {split!r}, but evaluated an earlier dataset: with "
            "dataloader_persistent_workers=True it reuses its first loader. Give it all sets as a "
            "dict in its eval_dataset, or turn that setting off."
        )
    return Evaluation(
        split,
        dataset,
        own,
        list(trainer.label_names),
        is_starting=not settings.batch_eval_metrics or _batch_number(*calls[0]) == 0,
        is_reordered=getattr(settings, "group_by_length", False)
        or getattr(settings, "train_sampling_strategy", None) == "group_by_length",
    )


type TrainerCall = tuple[str, Mapping[str, Any]]  # a method's name, and its variables


def _trainer_calls() -> Iterator[TrainerCall]:
    """The calls in progress, from the innermost outwards."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_code.co_name in ("evaluation_loop", "evaluate", "predict"):
            variables = frame.f_locals
            if all(
                hasattr(variables.get("self"), name) for name in ("label_names", "eval_dataset")
            ):
                yield frame.f_code.co_name, variables


def _split_and_dataset(calls: list[TrainerCall], own: Mapping[str, Any]) -> tuple[str, Any]:
    (method, variables), *outer = [call for call in calls if call[0] != "evaluation_loop"] or calls
    split = variables.get("metric_key_prefix", MAIN_SPLIT)
    if method == "evaluation_loop":
        return split, getattr(variables.get("dataloader"), "dataset", None)
    if method == "predict":
        return split, variables.get("test_dataset", variables.get("predict_dataset"))
    dataset = variables.get("eval_dataset")
    if dataset is None or isinstance(dataset, str):
        return (dataset or split), own.get(dataset or MAIN_SPLIT)
    # Given a dict, `evaluate` calls itself on each dataset, and adds the key to the prefix.
    for _, caller in outer:
        if isinstance(caller.get("eval_dataset"), dict) and "metric_key_prefix" in caller:
            return split.removeprefix(f"{caller['metric_key_prefix']}_"), dataset
    return split, dataset


def _loads(loader: Any, dataset: Any) -> bool:
    """Whether a loader gives this dataset's rows. It leaves out columns that the model lacks."""
    loaded = loader.dataset
    if dataset is loaded or dataset is getattr(loaded, "dataset", None):  # a process's shard of it
        return True
    if not all(hasattr(rows, "cache_files") for rows in (loaded, dataset)):  # not Arrow datasets
        return False
    if not set(loaded.column_names) <= set(dataset.column_names):
        return False
    asked = dataset.select_columns(loaded.column_names)
    return asked.with_format("arrow")[:].equals(loaded.with_format("arrow")[:])


def _batch_number(method: str, variables: Mapping[str, Any]) -> int:
    if "step" not in variables:
        raise ValueError(
            f"This Trainer's {method} does not count its batches in `step`, so one evaluation's "
            "batches cannot be told from another's. Turn batch_eval_metrics off."
        )
    return variables["step"]


# ---- engine/analysis/runs.py ----
"""How far a mean over several runs may lie from the truth, by the luck of examples and of seeds.

Drawing three runs from three understates what a fourth might do. So the error that runs cause is
drawn from Student's t, which allows for how few they are, and added to that of the examples.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit



@dataclass
class RunSummary:
    """A system's scores over its runs. Each array has a row for each score."""

    runs: int
    mean: Array
    sd: Array  # between the runs; NaN for one run
    draws: Array  # the mean over the runs, on each resample of the examples
    jitter: Array  # the part of `sd` squared that is only runs erring on different examples

    @staticmethod
    def of(values: Array, draws: Array) -> RunSummary:
        """From scores by run and key, and from bootstrap scores by run, key and resample."""
        runs = len(values)
        sd = jitter = np.full(values.shape[1], np.nan)
        if runs > 1:
            sd = values.std(axis=0, ddof=1)
            jitter = (draws - values[:, :, None]).var(axis=0, ddof=1).mean(axis=1)
        return RunSummary(runs, values.mean(axis=0), sd, draws.mean(axis=0), jitter)

    def interval(self, seed: int) -> Array:
        """The low and the high end of the 95% interval. That of one run covers only examples."""
        draws = self.draws
        if self.runs > 1:
            errors = draws - self.mean[:, None]
            draws = self.mean[:, None] + _with_run_errors(errors, [(self, 1 / self.runs)], seed)
        return np.quantile(draws, [0.025, 0.975], axis=1)


def p_values_over_runs(first: RunSummary, second: RunSummary, seed: int) -> Array:
    """How often examples and seeds alone move the difference of the means as far as it is from 0.

    One side must have several runs. A single run is taken to vary as much as the other side's do.
    """
    shares = [(side, 1 / side.runs) for side in (first, second) if side.runs > 1]
    if len(shares) == 1:
        shares = [(side, share + 1) for side, share in shares]
    difference = (second.mean - first.mean)[:, None]
    errors = _with_run_errors(second.draws - first.draws - difference, shares, seed)
    as_large = (np.abs(errors) >= np.abs(difference)).sum(axis=1)
    return (as_large + 1) / (errors.shape[1] + 1)


def _with_run_errors(errors: Array, shares: list[tuple[RunSummary, float]], seed: int) -> Array:
    """Add to the errors from resampled examples a share of each system's variance between runs.

    Both hold the jitter, so it is first taken out of the examples' part. If that has variance 5,
    and four runs (a share of 1/4) have variance 12 with jitter 8, the errors shrink to variance
    5 - 8/4 = 3, and each gains sqrt(12/4) times a draw from t with 3 degrees of freedom.
    """
    variance = errors.var(axis=1)
    remaining = (variance - sum(side.jitter * share for side, share in shares)).clip(min=0)
    errors = errors * np.sqrt(remaining / np.where(variance > 0, variance, 1))[:, None]
    generator, resamples = np.random.default_rng([seed, 1]), errors.shape[1]
    for side, share in shares:
        # Evenly spaced quantiles in random order fill t's long tails more steadily than draws do.
        student = stdtrit(side.runs - 1, (generator.permutation(resamples) + 0.5) / resamples)
        errors += np.outer(side.sd * np.sqrt(share), student)
    return errors


# ---- engine/outcomes.py ----
"""How a task explains its scores: rows for what was paired and for what was left over."""

from typing import Any, Literal, NamedTuple


# Columns of one length, or single values that hold for all rows. One that is left out is empty.
type OutcomeRows = dict[str, Any]

OUTCOME_TEXTS = ["task", "kind", "gold_label", "gold_text", "predicted_label", "predicted_text"]
OUTCOME_OFFSETS = [
    f"{side}_{name}"
    for side in ("gold", "predicted")
    for name in ("start", "end", "tail_start", "tail_end")
]
# These are columns only if some span is discontinuous.
OUTCOME_FRAGMENTS = [
    f"{side}_{part}fragments" for side in ("gold", "predicted") for part in ("", "tail_")
]
OUTCOME_COLUMNS = ["example", "id", *OUTCOME_TEXTS, "score", *OUTCOME_OFFSETS, "row"]
OUTCOME_COLUMNS += ["cause", "unreachable"]


class Kind(NamedTuple):
    """A kind of outcome, as a report shows it."""

    meaning: str
    state: Literal["right", "near", "false", "absent"]


CORRECT = Kind("right", "right")
SPURIOUS = Kind("predicted, and not in gold", "false")
MISSED = Kind("in gold, and not predicted", "absent")


class Advice(NamedTuple):
    """An option under which most errors of one label would vanish."""

    label: str
    errors: int
    share: float  # of those errors
    setting: str  # to paste


class Sweep(NamedTuple):
    """What admitting each prediction of a run of examples adds, from the most confident down."""

    subject: str
    score: Array
    hits: Array
    type_errors: Array
    gold: int  # how many gold items the run has
    # With `coverage`: for each example that has gold, the highest threshold without a leak.
    safe_thresholds: Array | None = None


# ---- engine/pairing/assignment.py ----
"""Pair the rows of a cost matrix with its columns, one to one, at the lowest total cost."""

from collections.abc import Callable
from functools import cache

import numpy as np


# SciPy's solver pairs one row at a time. With many ties that takes cubic time, during which it is
# deaf to Ctrl-C, so it gets only matrices whose shorter side is at most this long.
_MAX_SCIPY_ROWS = 400


def cheapest_pairs(costs: Array) -> list[tuple[int, int]]:
    """As many (row, column) pairs as the shorter side has. The costs are whole numbers."""
    rows, columns = _solve_assignment(costs)
    return list(zip(rows.tolist(), columns.tolist()))


def cheapest_total(costs: Array) -> float:
    """The sum of the costs of `cheapest_pairs`."""
    return sum(costs[_solve_assignment(costs)].tolist())


@cache
def scipy_solver() -> Callable[[Array], tuple[Array, Array]]:
    from scipy.optimize import linear_sum_assignment  # slow to import, and often not needed

    return linear_sum_assignment


def _solve_assignment(costs: Array) -> tuple[Array, Array]:
    if min(costs.shape) <= _MAX_SCIPY_ROWS:
        return scipy_solver()(costs)
    if costs.shape[0] > costs.shape[1]:
        columns, rows = Hungarian(np.ascontiguousarray(costs.T)).solve()
        return rows, columns
    return Hungarian(costs).solve()


class Hungarian:
    """The Hungarian method for no more rows than columns. It settles all ties in one round.

    Each row has a budget and each column a toll. A row can afford a column if cost plus toll
    equals its budget; it is never less. Rows are paired with columns that they can afford. When
    that is stuck, the budgets of the competing rows and the tolls of their columns rise alike.

    With the costs [[0, 5], [0, 2]], both budgets start at 0 and both rows want column 0. Budgets
    and that toll rise by 2. Now row 1 can afford column 1, and row 0 keeps column 0.

    A set of columns is an integer with a bit for each, so ties take no time or memory to list.
    """

    def __init__(self, costs: Array) -> None:
        self.costs = costs
        self.budgets, self.tolls = costs.min(axis=1), np.zeros(costs.shape[1])
        self.affordable = [self._affordable(row) for row in range(len(costs))]
        self.row_of: dict[int, int] = {}  # by column
        self.every_column = (1 << costs.shape[1]) - 1
        self.free = self.every_column
        self.unvisited = self.every_column

    def solve(self) -> tuple[Array, Array]:
        """The rows, and the column of each."""
        waiting = list(range(len(self.costs)))
        while waiting:
            self.unvisited = self.every_column
            stuck = [row for row in waiting if not self._place(row)]
            if len(stuck) == len(waiting):
                self._raise_budgets(stuck)
            waiting = stuck
        return np.array(list(self.row_of.values())), np.array(list(self.row_of))

    def _affordable(self, row: int) -> int:
        marked = self.costs[row] + self.tolls == self.budgets[row]
        return int.from_bytes(np.packbits(marked, bitorder="little").tobytes(), "little")

    def _place(self, row: int) -> bool:
        """Find a chain of rows that each take the next one's column, and the last a free one."""
        rows, columns = [row], []
        while rows:
            affordable = self.affordable[rows[-1]]
            if free := affordable & self.free:
                columns.append(free.bit_length() - 1)
                self.free ^= 1 << columns[-1]
                self.row_of.update(zip(columns, rows))
                return True
            if taken := affordable & self.unvisited:
                columns.append(taken.bit_length() - 1)
                self.unvisited ^= 1 << columns[-1]
                rows.append(self.row_of[columns[-1]])
            else:
                rows.pop()
                del columns[-1:]
        return False

    def _raise_budgets(self, stuck: list[int]) -> None:
        """Raise them just until one of the competing rows can afford another column."""
        contested = [column for column in self.row_of if not self.unvisited >> column & 1]
        competing = stuck + [self.row_of[column] for column in contested]
        shortfalls = np.full(len(self.tolls), np.inf)
        for row in competing:
            np.minimum(shortfalls, self.costs[row] - self.budgets[row], out=shortfalls)
        shortfalls[contested] = np.inf
        rise = (shortfalls + self.tolls).min()
        self.budgets[competing] += rise
        self.tolls[contested] += rise
        self.affordable = [columns & self.unvisited for columns in self.affordable]
        for row in competing:
            self.affordable[row] = self._affordable(row)


# ---- engine/pairing/pairs.py ----
"""One-to-one pairings of predicted with gold items: by equal keys, or the most that overlap."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple, SupportsInt

import numpy as np


MAX_OVERLAPS = 10_000_000
_FEW_CANDIDATES = 400


class TooCrowded(Exception):
    """More than MAX_OVERLAPS pairs overlap."""


class Pairs(NamedTuple):
    """The nth predicted unit is paired with the nth gold unit."""

    predicted: Array
    gold: Array

    def where(self, keep: Array) -> Pairs:
        rows = keep.nonzero()[0]  # several times faster than masking twice
        return Pairs(self.predicted[rows], self.gold[rows])


@dataclass
class Match:
    """The distinct entities or relations of both sides, called units, and their pairings."""

    example: Array  # per unit
    label: Array  # per unit: an index into the labels
    score: Array  # per unit: the highest confidence that it was predicted with
    predicted: Array  # the units that are predicted
    gold: Array
    pairs: dict[str, Pairs]  # by the kinds that `SCHEMES` gives credit for
    # Where gold has alternatives: for each unit, the one that it is shown as.
    origin: Array | None = None
    # And by scheme, units with what its own best pairing earns beyond `pairs`.
    regained: dict[str, tuple[Array, Array]] = field(default_factory=dict)
    # And a row for each unit that a gold one accepts: the gold unit, and the accepted one.
    accepted: tuple[Array, Array] | None = None

    def original(self, units: Array) -> Array:
        return units if self.origin is None else self.origin[units]

    def unpaired(self, *pairings: Pairs) -> Pairs:
        """The predicted and the gold units that none of the pairings has used."""
        left = []
        for side, units in enumerate((self.predicted, self.gold)):
            used = mask(len(self.label), np.concatenate([pairs[side] for pairs in pairings]))
            left.append(units.compress(~used[units]))
        return Pairs(*left)


def pair_equal(predicted: Array, gold: Array, key: Array, gold_key: Array | None = None) -> Pairs:
    """Pair the nth predicted unit that has a key with the nth gold unit that has it.

    With the keys [5, 5, 8, 5], predicted [0, 1] and gold [2, 3] give the one pair (0, 3).
    """
    gold_key = key if gold_key is None else gold_key
    predicted, gold = predicted[sort_order(key[predicted])], gold[sort_order(gold_key[gold])]
    ours, theirs = key[predicted], np.append(gold_key[gold], -1)
    rows = np.arange(len(ours))
    nth = rows - np.maximum.accumulate(rows * run_starts(ours))
    partner = np.minimum(theirs[:-1].searchsorted(ours) + nth, len(gold))
    found = theirs[partner] == ours
    return Pairs(predicted.compress(found), gold[partner.compress(found)])


def overlapping(reach: Array, predicted: Array, gold: Array) -> Pairs:
    """List the predicted and gold intervals that overlap, in time linear in the pairs.

    The intervals are sorted by start, and `reach` is the first one that starts at or after each
    one's end. So an interval overlaps itself and those after it up to its reach. `predicted` and
    `gold` mark each side's intervals.

    For (0, 4), (2, 3) and (5, 6), reach is [2, 2, 3]. If the first is predicted and the others
    are gold, the one pair is (0, 1).
    """
    ours, theirs = predicted.nonzero()[0], gold.nonzero()[0]
    ours_before, theirs_before = (np.append(0, side.cumsum()) for side in (predicted, gold))
    gold_from, our_from = theirs_before[ours], ours_before[theirs + 1]
    gold_count = theirs_before[reach[ours]] - gold_from
    our_count = ours_before[reach[theirs]] - our_from
    refuse_crowding(gold_count.sum() + our_count.sum())
    return Pairs(
        np.concatenate([ours.repeat(gold_count), ours[ranges(our_from, our_count)]]),
        np.concatenate([theirs[ranges(gold_from, gold_count)], theirs.repeat(our_count)]),
    )


def refuse_crowding(pairs: SupportsInt) -> None:
    if int(pairs) > MAX_OVERLAPS:
        raise TooCrowded


def most_pairs(candidates: Pairs) -> Pairs:
    """Choose as many candidates as possible while using no unit twice on its side.

    Of (0, 7), (0, 8) and (1, 7), it keeps (0, 8) and (1, 7).
    """
    is_only_choice = [np.bincount(units)[units] == 1 for units in candidates]
    if (is_only_choice[0] & is_only_choice[1]).all():
        return candidates
    # Nothing is lost by giving a unit its only partner. That settles nearly all real contests.
    size = max(candidates.predicted.max(), candidates.gold.max()) + 1
    partner = np.where(is_only_choice[0], candidates.gold, candidates.predicted + size)
    forced = (is_only_choice[0] | is_only_choice[1]).nonzero()[0]
    rows = forced[distinct(partner[forced])[1]]
    settled = Pairs(candidates.predicted[rows], candidates.gold[rows])
    is_taken = [mask(size, taken)[units] for taken, units in zip(settled, candidates)]
    rivals = candidates.where(~(is_taken[0] | is_taken[1]))
    if not len(rivals.gold):
        return settled
    # What is left may have only choices again. That is worth a look while it keeps halving.
    is_halving = _FEW_CANDIDATES < len(rivals.gold) < len(candidates.gold) / 2
    rest = most_pairs(rivals) if is_halving else _solved(rivals)
    return Pairs(*map(np.concatenate, zip(settled, rest)))


def _solved(candidates: Pairs) -> Pairs:
    """For a few candidates, importing SciPy and setting up a flow take far longer than a search."""
    if len(candidates.gold) > _FEW_CANDIDATES:
        return _pairs_by_flow(candidates)
    choices, partner = defaultdict(list), {}
    for ours, theirs in sorted(zip(candidates.predicted.tolist(), candidates.gold.tolist())):
        choices[ours].append(theirs)

    def finds_partner(ours: int, tried: set[int]) -> bool:
        """Take a gold unit that is free, or whose partner can find another."""
        for theirs in choices[ours]:
            if theirs not in tried:
                tried.add(theirs)
                if theirs not in partner or finds_partner(partner[theirs], tried):
                    partner[theirs] = ours
                    return True
        return False

    for ours in choices:
        finds_partner(ours, set())
    return Pairs(integers(list(partner.values())), integers(list(partner)))


def _pairs_by_flow(candidates: Pairs) -> Pairs:
    """SciPy's maximum_bipartite_matching can take minutes on nested spans, and its flow cannot."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import maximum_flow

    # The nodes are the predicted units, the gold units, the source and the sink, in that order.
    is_used = [np.bincount(units) > 0 for units in candidates]
    ours, theirs = (used.nonzero()[0] for used in is_used)
    source, sink = len(ours) + len(theirs), len(ours) + len(theirs) + 1
    our_node = (is_used[0].cumsum() - 1).astype(np.int32)
    their_node = (is_used[1].cumsum() - 1 + len(ours)).astype(np.int32)
    tails = [our_node[candidates.predicted], np.full(len(ours), source), their_node[theirs]]
    heads = [their_node[candidates.gold], our_node[ours], np.full(len(theirs), sink)]
    edges = (np.concatenate(tails, dtype=np.int32), np.concatenate(heads, dtype=np.int32))
    graph = csr_matrix((np.ones(len(edges[0]), np.int32), edges), (sink + 1, sink + 1))
    flow = maximum_flow(graph, source, sink).flow
    # Of the edges that leave a predicted unit, only that to its partner carries a flow.
    carrying = (flow.data[: flow.indptr[len(ours)]] > 0).nonzero()[0]
    paired = flow.indptr.searchsorted(carrying, "right") - 1
    return Pairs(ours[paired], theirs[flow.indices[carrying] - len(ours)])


# ---- engine/reading/values.py ----
"""Look at a user's values, whichever library they come from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from itertools import chain, repeat
from operator import countOf, is_not
from types import NoneType
from typing import Any

import numpy as np


_OWN_TYPES = frozenset((list, dict, tuple, str, int, float, bool, NoneType))


def plain(value: Any) -> Any:
    """Turn a NumPy, torch or Arrow value into Python's own types."""
    if type(value) in _OWN_TYPES:
        return value
    if hasattr(value, "to_pylist"):
        return value.to_pylist()
    if hasattr(value, "as_py"):
        return value.as_py()
    return value.tolist() if hasattr(value, "tolist") else value


def library_of(value: object) -> str:
    """The package that defines a value's type. This recognises it without an import."""
    return type(value).__module__.partition(".")[0]


def is_gap(value: Any) -> bool:
    """Whether this is None, or what pandas puts in its place."""
    if value is None or type(value).__name__ == "NAType":
        return True
    return type(value) is float and value != value


def id_text(key: Any) -> str:
    """An id as text, since a table may hold 7 as "7" or as 7.0."""
    if type(key) is str:
        return key
    key = plain(key)
    return str(int(key)) if isinstance(key, float) and key.is_integer() else str(key)


def attributes_of(value: Any) -> dict[Any, Any] | None:
    """A mapping's items or an object's fields, or None if the value is neither."""
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(by_alias=True, warnings=False)
    if hasattr(value, "_asdict"):
        return value._asdict()
    if is_dataclass(value):
        return {part.name: getattr(value, part.name) for part in fields(value)}
    if isinstance(value, (str, bytes, int, float, Iterable, NoneType)):
        return None
    names = chain(
        getattr(value, "__dict__", ()), getattr(value, "__slots__", ()), vars(type(value))
    )
    found = {name: getattr(value, name, None) for name in names if not name.startswith("_")}
    return {name: part for name, part in found.items() if not callable(part)} or None


def rows_of_columns(group: Any) -> list[dict[Any, Any]] | None:
    """The rows of a dict of equally long lists, as `datasets` makes, or None if it is not one."""
    if not isinstance(group, Mapping):
        return None
    columns = group
    if not all_of(list(group.values()), list):
        columns = {name: plain(cells) for name, cells in group.items() if cells is not None}
        if not all(isinstance(cells, (list, tuple)) for cells in columns.values()):
            return None
    if len(set(map(len, columns.values()))) > 1:
        return None
    return list(map(dict, map(zip, repeat(tuple(columns)), zip(*columns.values()))))


def columns_of(rows: Sequence[Mapping[Any, Any]]) -> dict[Any, list[Any]]:
    """The rows as columns, in the order in which their names first occur."""
    names = dict.fromkeys(chain.from_iterable(rows))
    return {name: [row.get(name) for row in rows] for name in names}


def first_given(row: Mapping[Any, Any], names: Iterable[Any]) -> Any:
    """Of several names for one thing, the value of the first that is not None."""
    for name in names:
        if (value := row.get(name)) is not None:
            return value
    return None


def without(row: Mapping[Any, Any], *names: Any) -> dict[Any, Any]:
    return {name: value for name, value in row.items() if name not in names}


def all_of(values: Sequence[Any], kind: type) -> bool:
    return not values or (
        type(values[0]) is kind and countOf(map(type, values), kind) == len(values)
    )


def joined(groups: Iterable[Any]) -> list[Any]:
    rows: list[Any] = []
    for group in groups:
        rows += group
    return rows


def are_given(values: Sequence[Any]) -> Array:
    """Mark the values that are not None."""
    return np.fromiter(map(is_not, values, repeat(None)), bool, len(values))


def is_structured(value: Any) -> bool:
    """Whether a value has parts, as an item does and a tag does not."""
    return not isinstance(plain(value), (str, int, float, NoneType))


# ---- engine/reading/findings.py ----
"""What reading found on each side. Findings add up, so it does not matter how a side was split."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field
from enum import StrEnum, auto
from typing import Any



class Found(StrEnum):
    """The kinds of finding that every task has. A task adds kinds of its own."""

    CONTAINER = auto()  # by its description: how many examples it gave
    NOUN = auto()  # what an example is called there
    DECODED = auto()  # the side came from files
    SHARED_FILE = auto()  # which hold the other side too
    PAIRED_BY = auto()
    OTHER_TEXT = auto()  # by a digest of a text that its partner does not share
    OTHER_KEY = auto()  # likewise, by the name and the value of a field such as `pmid`
    REORDERED = auto()  # by a field that is not read: the examples whose order it belies
    SHAPE = auto()  # of the examples
    READ = auto()  # by field
    UNREAD = auto()
    ANNOTATIONS_IN = auto()  # the fields that were scored
    OTHER_TASK = auto()  # by the field that holds such annotations
    ANSWER = auto()  # an example that is what a model wrote
    REQUEST = auto()  # a line of a batch, by why it failed; "" if it did not
    PYTHON_SPELLING = auto()  # answers that are not JSON for that reason
    AS_GIVEN = auto()  # no prediction may stop the run, as in a reward
    NAMED_LABEL = auto()  # a label or path that an option names, and that some side has


@dataclass(frozen=True)
class Finding:
    """How often something was found, and where first."""

    count: int
    side: str
    position: int | None
    place: str  # such as "references, example 3"
    remark: str  # what was seen there

    def error(self, message: str) -> InputError:
        return InputError(message, self.side, self.position)


@dataclass
class Findings:
    """One side's findings, by their kind and then by a detail, such as a field's name."""

    side: str
    by_kind: dict[str, dict[str, Finding]] = field(default_factory=dict)

    def note(
        self,
        kind: str,
        detail: str = "",
        count: int = 1,
        at: tuple[Place, int] | None = None,
        remark: str = "",
    ) -> None:
        """`at` is a run of examples, and the one in it that shows this."""
        position, place = (at[0].first + at[1], at[0].name(at[1])) if at else (None, self.side)
        self._add(kind, detail, Finding(count, self.side, position, place, remark))

    def note_all(self, kind: str, details: Iterable[str]) -> None:
        for detail in details:
            self.note(kind, detail)

    def _add(self, kind: str, detail: str, later: Finding) -> None:
        known = self.by_kind.setdefault(kind, {})
        if first := known.get(detail):
            total = first.count + later.count
            later = Finding(total, self.side, first.position, first.place, first.remark)
        known[detail] = later

    def __contains__(self, kind: str) -> bool:
        return kind in self.by_kind

    def details(self, kind: str) -> dict[str, Finding]:
        return self.by_kind.get(kind, {})

    def count(self, kind: str) -> int:
        return sum(finding.count for finding in self.details(kind).values())

    def first(self, kind: str) -> Finding | None:
        return next(iter(self.details(kind).values()), None)

    def extend(self, later: Findings) -> None:
        for kind, details in later.by_kind.items():
            for detail, finding in details.items():
                self._add(kind, detail, finding)


@dataclass
class Survey:
    """The findings of both sides."""

    predicted: Findings = field(default_factory=lambda: Findings("predictions"))
    gold: Findings = field(default_factory=lambda: Findings("references"))

    def sides(self) -> tuple[Findings, Findings]:
        return self.predicted, self.gold

    def __contains__(self, kind: str) -> bool:
        """Whether either side has such a finding."""
        return kind in self.predicted or kind in self.gold

    def as_rows(self) -> list[Any]:
        """For sending to another process as JSON."""
        return [
            (kind, detail, *astuple(finding))
            for found in self.sides()
            for kind, details in found.by_kind.items()
            for detail, finding in details.items()
        ]

    @staticmethod
    def of_rows(rows: list[Any]) -> Survey:
        survey = Survey()
        by_side = {found.side: found.by_kind for found in survey.sides()}
        for kind, detail, *parts in rows:
            finding = Finding(*parts)
            by_side[finding.side].setdefault(kind, {})[detail] = finding
        return survey


def merge_surveys(surveys: Sequence[Survey]) -> Survey:
    """A new survey of several runs of examples, which are given in order."""
    merged = Survey()
    for survey in surveys:
        merged.predicted.extend(survey.predicted)
        merged.gold.extend(survey.gold)
    return merged


# ---- engine/reading/rows.py ----
"""One side's examples, and what their container says about them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any


type Locator = Callable[[int], tuple[str, int | str | None]]

NAME_OF_FILE = "the file's name"  # what `Rows.key_name` is if the keys are such names


class Cells(dict[str, Any]):
    """A row of CSV or Excel. Each cell is text or None, so 12 and "12" look alike."""

    is_untyped = True


class BrokenLine(str):
    """Stands for a line of a model's answers that is no JSON. It is empty, and has no id."""

    is_broken_line = True


class LazyRows(Sequence[Any]):
    """Rows that are decoded when they are asked for, so that a large file is never held parsed."""

    def __init__(self, size: int, row_at: Callable[[int], Any]) -> None:
        self._size, self._row_at = size, row_at

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: Any) -> Any:
        positions = range(self._size)[index]
        if isinstance(positions, range):
            return list(map(self._row_at, positions))
        return self._row_at(positions)

    def __iter__(self) -> Iterator[Any]:
        return map(self._row_at, range(self._size))


@dataclass
class Rows:
    """`keys`, `index` and `files` have a value for each row."""

    values: Any  # a list, `LazyRows`, or a NumPy matrix of class ids or logits
    description: str = "a list"  # such as "CoNLL, column 3 of 4"
    noun: str = "example"  # what one of them is called
    keys: list[Any] | None = None  # the ids that the container gives
    key_name: str = "the mapping's key"
    index: list[Any] | None = None  # of pandas
    index_names: list[Any] | None = None  # of its levels, if they have any
    header: list[Any] | None = None  # the columns, if this is a table
    class_names: Mapping[str, list[str]] | None = None  # by column; "" for a lone column
    omits_empty: bool = False  # a table of items has no row for a document without any
    may_have_unknown_ids: bool = False  # predictions that gold lacks are false, and no error
    id_field: str | None = None  # a field that is an id in this format alone

    # Only of files:
    locate: Locator | None = None  # a row's file and line. Only errors call it, so it may be slow
    files: list[str] | None = None  # each row's file, if there are several
    column: str | None = None  # of a table: the one that --column named
    blank_rows: tuple[Any, int] = (None, 0)  # an empty row, and how many of them end the file
    holds_both_sides: bool = False
    notices: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    def located(self, problem: str, position: int | None = None) -> ValueError:
        """An error, with the file and the line in front if there are any."""
        if not self.locate:
            return InputError(problem)
        if position is None or position >= len(self):
            return FileError(self.locate(0)[0], None, problem)
        return FileError(*self.locate(position), problem)

    def take(self, positions: Sequence[int | None], filler: Any = None) -> Rows:
        """Some of the rows, in this order. None stands for a row that is missing."""
        values, locate = self.values, self.locate

        def taken(column: Any, missing: Any = None) -> Any:
            return column and [missing if n is None else column[n] for n in positions]

        def row_at(position: int) -> Any:
            return filler if (n := positions[position]) is None else values[n]

        def locate_taken(position: int) -> tuple[str, int | str | None]:
            assert locate
            n = positions[position] if positions else None
            return (locate(0)[0], None) if n is None else locate(n)

        size = len(positions)
        return replace(
            self,
            values=LazyRows(size, row_at) if is_lazy(values) else list(map(row_at, range(size))),
            keys=taken(self.keys),
            index=taken(self.index),
            files=taken(self.files, ""),
            locate=locate and locate_taken,
        )


def is_lazy(values: object) -> bool:
    return type(values).__name__ == LazyRows.__name__


def is_untyped(row: object) -> bool:
    return hasattr(row, "is_untyped")


def grouped_rows(
    items: Rows, documents: Mapping[Any, Any], firsts: list[int], key_name: str
) -> Rows:
    """The documents that rows of items make up. `firsts` has the first row of each."""
    return replace(
        items.take(firsts),
        values=list(documents.values()),
        keys=list(documents),
        key_name=key_name,
        noun="document",
        index=None,
        header=None,
        files=None,
        omits_empty=True,
    )


# ---- engine/tasks/records/rules/field_rules.py ----
"""Check the option `fields`, and give each rule one spelling."""

import math
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Any


# {"as": "number", "tolerance": 0.01}, or a function of the predicted and the gold value.
RuleSpec = dict[str, Any] | Callable[[Any, Any], object]


def _is_size(value: Any) -> bool:
    return isinstance(value, (int, float)) and type(value) is not bool and 0 <= value < math.inf


# For each rule, its settings: a test of the value, and what passes it.
_RULE_SETTINGS: dict[str, dict[str, tuple[Callable[[Any], bool], str]]] = {
    "number": {
        "tolerance": (_is_size, "a number from 0 up"),
        "relative_tolerance": (_is_size, "a number from 0 up"),
        "decimal_separator": (lambda value: value in (".", ",", "none"), '".", "," or "none"'),
    },
    "date": {"day_first": (lambda value: type(value) is bool, "true or false")},
    "text": {"similarity": (lambda value: _is_size(value) and value <= 1, "from 0 to 1")},
    "exact": {},
    "ignore": {},
}
_WEIGHT = {"weight": (_is_size, "a number from 0 up")}
# The rules and settings that need a library: its module, and its name for pip.
_RULE_LIBRARIES = {
    "number": ("price_parser", "price-parser"),
    "date": ("dateutil", "python-dateutil"),
    "similarity": ("rapidfuzz", "rapidfuzz"),
}


def checked_fields(name: str, value: object) -> dict[str, RuleSpec] | None:
    """The rules by their paths. Rules that mean the same come out equal."""
    if not isinstance(value, Mapping) or not all(isinstance(path, str) for path in value):
        raise ValueError(
            f'{name} must be a dict such as {{"total": "number"}}, not {shown(value)}.'
        )
    rules = {canonical(path): _checked_rule(f"{name}[{path!r}]", value[path]) for path in value}
    return rules or None


def _checked_rule(name: str, rule: Any) -> RuleSpec:
    if callable(rule):
        return rule
    settings = dict(rule) if isinstance(rule, Mapping) else {"as": rule}
    kind = settings.pop("as", "exact" if "weight" in settings else None)
    if not isinstance(kind, str) or kind not in _RULE_SETTINGS:
        raise ValueError(
            f'{name} must be "number", "date", "text", "exact", "ignore", a dict with one of '
            f'those under "as", or a function of (predicted, gold), not {shown(rule)}.'
        )
    checked: dict[str, Any] = {"as": kind}
    allowed = {} if kind == "ignore" else _RULE_SETTINGS[kind] | _WEIGHT
    for setting, value in settings.items():
        if setting not in allowed:
            known = ", ".join(allowed) or "none"
            raise ValueError(f"{name} has the unknown setting {setting!r}. {kind} takes {known}.")
        is_fit, wanted = allowed[setting]
        if value is not None and not is_fit(value):
            raise ValueError(f"{name}: {setting} must be {wanted}, not {shown(value)}.")
        if value is not None:
            checked[setting] = float(value) if _is_size(value) else value
    for need in _RULE_LIBRARIES.keys() & {kind, *checked}:
        module, package = _RULE_LIBRARIES[need]
        if find_spec(module) is None:
            raise ImportError(f"{name} needs {package}: pip install {package}")
    return checked


# ---- engine/tasks/records/schemas.py ----
"""Take a JSON Schema out of an API's wrapper or a Pydantic class, and check records against it."""

import json
from collections.abc import Callable
from typing import Any, NoReturn, cast


_WRAPPER_KEYS = (
    *("schema", "parameters", "input_schema", "inputSchema", "json_schema"),
    *("function", "format", "response_format"),
)
_WRAPPER_TYPES = ("function", "json_schema", "custom")
# Keywords that are as strict as the schemas in them: one, a list, or one for each name.
_SUBSCHEMA_KEYWORDS = (
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "allOf", "anyOf"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames", "then", "else"),
)
_NAMED_SUBSCHEMA_KEYWORDS = ("properties", "patternProperties", "dependentSchemas")
_LOWER_BOUND_KEYWORDS = (
    *("required", "dependentRequired", "dependencies", "uniqueItems"),
    *("minLength", "minItems", "minProperties"),
)
_KEYWORDS_AGAINST_NULL = ("type", "enum", "const", "not", "$ref", "allOf", "anyOf", "oneOf")
_ASSERTING_KEYWORDS = (
    *("type", "enum", "const", "not", "oneOf", "contains", "format", "pattern", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("maxLength", "maxItems", "maxProperties", "$ref", "$dynamicRef", "$recursiveRef"),
)


class ModelSchema(dict[str, Any]):
    """A Pydantic class. Its JSON Schema only tells it from others in a signature."""

    def __init__(self, model: Any) -> None:
        super().__init__(model.model_json_schema())
        self.model: Any = model if isinstance(model, type) else type(model)

    def check(self, value: Any, given_as: type) -> str | None:
        # Pydantic has checked an instance. What it writes (aliases, computed fields) may not read.
        if issubclass(given_as, self.model):
            return None
        try:
            self.model.model_validate_json(json.dumps(value))
        except Exception as error:  # a validator may raise anything on an odd value
            if not hasattr(error, "errors"):
                return f"/: {_first_line(error)}"
            first = cast(Any, error).errors()[0]
            return f"/{'/'.join(map(str, first['loc']))}: {first['msg'][:300]}"
        return None


def read_schema(given: Any) -> Any:
    """The schema that an option's value stands for. A bad one is refused, before any training."""
    schema = _without_wrappers(given)
    if hasattr(schema, "model_json_schema"):
        return ModelSchema(schema)
    if not isinstance(schema, (dict, bool)):
        raise ValueError("schema must be a JSON Schema as a dict, or a Pydantic model class.")
    schema_checker(schema)
    if not _constrains(schema):
        raise ValueError(
            f"The schema cannot be used: {shown(schema)} constrains nothing, so every record would "
            'be valid. Write it as {"type": "object", "properties": {...}, "required": [...]}.'
        )
    return schema


def _without_wrappers(schema: Any) -> Any:
    """OpenAI's response formats and tools, and Anthropic's and MCP's tools, hold a schema."""
    if not isinstance(schema, dict):
        return schema
    inner = {
        key: schema[key]
        for key in _WRAPPER_KEYS
        if isinstance(schema.get(key), dict) or hasattr(schema.get(key), "model_json_schema")
    }
    rest = {key: value for key, value in schema.items() if key not in inner}
    if rest.get("type") in _WRAPPER_TYPES:
        del rest["type"]
    if len(inner) != 1 or _constrains(rest):
        return schema
    return _without_wrappers(*inner.values())


def _constrains(schema: Any) -> bool:
    """Whether a keyword can reject something. JSON Schema ignores the keys it does not know."""
    if isinstance(schema, (list, tuple)):
        return any(map(_constrains, schema))
    if not isinstance(schema, dict):
        return schema is False
    named = (schema.get(keyword) for keyword in _NAMED_SUBSCHEMA_KEYWORDS)
    return (
        any(keyword in schema for keyword in _ASSERTING_KEYWORDS)
        or any(map(schema.get, _LOWER_BOUND_KEYWORDS))
        or _constrains([schema.get(keyword) for keyword in _SUBSCHEMA_KEYWORDS])
        or _constrains([list(parts.values()) for parts in named if isinstance(parts, dict)])
    )


def schema_checker(schema: Any) -> Callable[[Any, type], str | None]:
    """Return a function that says why a record breaks the schema, or None if it does not.

    It takes the record as JSON, and the class of the object that it was given as.
    """
    if isinstance(schema, ModelSchema):
        return schema.check
    try:
        import jsonschema_rs
    except ImportError:
        raise ImportError("schema= needs jsonschema-rs: pip install jsonschema-rs") from None

    def refuse(uri: str) -> NoReturn:
        raise ValueError(f"{uri} is not fetched; copy what it holds into the schema's $defs")

    try:
        validator = jsonschema_rs.validator_for(
            _with_nulls(_canonical_schema(schema)), validate_formats=True, retriever=refuse
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise ValueError(f"The schema cannot be used: {_first_line(error)}") from None

    def check(value: Any, given_as: type) -> str | None:
        try:
            validator.validate(value)
        except ValueError as error:
            path = "".join(f"/{part}" for part in getattr(error, "instance_path", ()))
            return f"{path or '/'}: {_first_line(error)}"
        return None

    return check


def _canonical_schema(part: Any) -> Any:
    """A schema whose texts are spelled as those of records are."""
    if isinstance(part, dict):
        return {_canonical_schema(key): _canonical_schema(item) for key, item in part.items()}
    if isinstance(part, (list, tuple)):
        return list(map(_canonical_schema, part))
    return canonical(part) if isinstance(part, str) else part


def _with_nulls(part: Any) -> Any:
    """Spell OpenAPI's `nullable`, which JSON Schema would ignore, as a choice of null."""
    if isinstance(part, list):
        return list(map(_with_nulls, part))
    if not isinstance(part, dict):
        return part
    own = {}
    for key, item in part.items():
        if key in (*_NAMED_SUBSCHEMA_KEYWORDS, "$defs", "definitions") and isinstance(item, dict):
            own[key] = {name: _with_nulls(schema) for name, schema in item.items()}
        else:
            own[key] = item if key in ("const", "enum") else _with_nulls(item)
    if own.get("nullable") is not True:
        return own
    # The other keywords let null pass as they are, and a `$ref` may point into them.
    strict = {key: own.pop(key) for key in _KEYWORDS_AGAINST_NULL if key in own}
    return own | {"anyOf": [{"type": "null"}, strict]}


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:300]


# ---- engine/tasks/records/match/value_table.py ----
"""Many JSON values as one table, with a row for each of them and for everything inside them."""

from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import numpy as np


JSON_LEAF, JSON_NULL, JSON_OBJECT, JSON_LIST, JSON_CHOICE = range(5)
_JSON_KINDS = {type(None): JSON_NULL, dict: JSON_OBJECT, list: JSON_LIST}


@dataclass
class ValueTable:
    """The given values come first, then their children, then those children's, and so on.

    [{"a": [7, 8]}, "x"] has the rows: the object, "x", the list (with the key "a"), 7 and 8.
    """

    value: Array
    kind: Array
    key: list[str | None]  # under which the value stands in an object
    parent: Array  # its row, or -1 for the given values
    first_child: Array  # a row's children follow one another
    child_count: Array
    leaf_count: Array  # nulls included; for a choice, that of its largest alternative
    root: Array  # which of the given values it is in


def value_table(roots: list[Any], has_choices: bool) -> ValueTable:
    """With `has_choices`, the children of a {"$one_of": [...]} are its alternatives."""
    values: list[Any] = []
    keys: list[str | None] = [None] * len(roots)
    kinds, counts, level = [], [], roots
    while level:
        kind = np.fromiter(map(_JSON_KINDS.get, map(type, level), repeat(JSON_LEAF)), np.int8)
        rows = np.flatnonzero(kind >= JSON_OBJECT)
        children: list[Any] = []
        for row in rows.tolist():
            value = level[row]
            if type(value) is dict and not (ONE_OF in value and has_choices and _is_choice(value)):
                keys += value
                children.append(value.values())
                continue
            if type(value) is dict:
                kind[row], value = JSON_CHOICE, value[ONE_OF]
            keys += [None] * len(value)
            children.append(value)
        count = np.zeros(len(level), np.int64)
        count[rows] = list(map(len, children))
        values += level
        kinds.append(kind)
        counts.append(count)
        level = list(chain.from_iterable(children))

    kind, count = np.concatenate(kinds), np.concatenate(counts)
    parent = np.append(np.full(len(roots), -1), np.arange(len(values)).repeat(count))
    first_child = len(roots) + count.cumsum() - count
    ends = integers(list(map(len, kinds))).cumsum()
    inner_levels = list(map(np.arange, ends[:-1], ends[1:]))
    root, leaf_count = np.arange(len(values)), (kind < JSON_OBJECT).astype(np.int64)
    for rows in inner_levels:
        root[rows] = root[parent[rows]]
    for rows in reversed(inner_levels):
        is_alternative = kind[parent[rows]] == JSON_CHOICE
        for gather, some in ((np.maximum, rows[is_alternative]), (np.add, rows[~is_alternative])):
            gather.at(leaf_count, parent[some], leaf_count[some])
    return ValueTable(objects(values), kind, keys, parent, first_child, count, leaf_count, root)


def _is_choice(value: dict[str, Any]) -> bool:
    return type(value[ONE_OF]) is list and bool(value[ONE_OF])


# ---- engine/report/differences.py ----
"""Show where two values differ, however long they are."""

import re
from difflib import SequenceMatcher


MAX_QUOTED = 500
_KEPT_AROUND = 40  # characters of what is the same, beside a difference
_WORD_OR_SIGN = re.compile(r"\w+|\W")


def shortened(text: str, limit: int = MAX_QUOTED) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]} … {text[-limit // 2 :]}"


def marked_differences(first: str, second: str) -> tuple[Html, Html]:
    """Both texts, with what the other lacks set apart. Long stretches that agree are cut."""
    shown: tuple[list[str], list[str]] = ([], [])
    for pieces in _aligned_pieces(first, second):
        for parts, piece in zip(shown, pieces):
            if pieces[0] == pieces[1]:
                parts.append(shortened(piece, 2 * _KEPT_AROUND))
            elif piece:
                parts.append(element("b", shortened(piece), class_="sl-differs"))
    return join(shown[0]), join(shown[1])


def _aligned_pieces(first: str, second: str) -> list[tuple[str, str]]:
    """The texts "12 Elm St" and "12 Oak St" give three pairs, with ("Elm", "Oak") between."""
    opening = first[: shared_length(first, second)]
    first, second = first[len(opening) :], second[len(opening) :]
    ending = first[len(first) - shared_length(first[::-1], second[::-1]) :]
    first, second = first.removesuffix(ending), second.removesuffix(ending)
    middle = [(first, second)]
    # Aligning takes quadratic time. Past this, all between the outermost differences is marked.
    if max(len(first), len(second)) <= 4 * MAX_QUOTED:
        ours, theirs = _WORD_OR_SIGN.findall(first), _WORD_OR_SIGN.findall(second)
        steps = SequenceMatcher(str.isspace, ours, theirs).get_opcodes()
        middle = [("".join(ours[a:b]), "".join(theirs[c:d])) for _, a, b, c, d in steps]
    return [(opening, opening), *middle, (ending, ending)]


# ---- engine/report/passages.py ----
"""An example's text, and parts of it with marks."""

import re
from collections.abc import Sequence
from heapq import heapify, heappop, heappush
from itertools import accumulate
from typing import NamedTuple


_MAX_NESTING = 12
_CONTEXT = 45  # characters on either side of a mark in an excerpt
_MAX_MARKED = 240  # an excerpt leaves out the middle of a longer mark
_SENTENCE_END = re.compile(r"[.!?]\s+(?=[A-Z])|[。！？]|\n\n")

type Stretch = tuple[int, int]  # a start and an end


class Mark(NamedTuple):
    """A stretch of characters to set apart."""

    start: int
    end: int
    state: str  # of a `Kind`, or "plain"
    tag: str = ""  # shown at its end
    keys: str | None = None  # the names by which it is lit, with spaces between them
    lights: str | None = None  # the name of the marks that pointing at this one lights


class Passage:
    """A text, or tokens joined by spaces."""

    def __init__(self, source: str | Sequence[str]) -> None:
        self._token_starts = None
        if not isinstance(source, str):
            tokens = list(map(str, source))
            self._token_starts = [0, *accumulate(len(token) + 1 for token in tokens)]
            source = " ".join(tokens)
        self.text = source

    def locate(self, start: int, end: int) -> Stretch | None:
        """Where an item's offsets are in `text`, or None if they point past it."""
        starts = self._token_starts
        if starts is None:
            return (start, end) if end <= len(self.text) else None
        return (starts[start], starts[end] - 1) if end < len(starts) else None

    def marked(self, shown: Stretch, marks: Sequence[Mark]) -> Html:
        """Nest the marks. Where two cross, the later one is split at the end of the earlier."""
        waiting = [
            (max(mark.start, shown[0]), -min(mark.end, shown[1]), number)
            for number, mark in enumerate(marks)
            if mark.start < shown[1] and mark.end > shown[0]
        ]
        heapify(waiting)  # the first to start, and of those the longest

        def render(start: int, stop: int, depth: int) -> list[str]:
            parts: list[str] = []
            while waiting and waiting[0][0] < stop:
                first, negated_end, number = heappop(waiting)
                if depth == _MAX_NESTING:
                    continue
                mark, last = marks[number], min(-negated_end, stop)
                tag = element("span", mark.tag, class_="sl-label") if mark.tag else None
                if last < -negated_end:
                    heappush(waiting, (stop, negated_end, number))
                    tag = None
                inside = render(first, last, depth + 1)
                names = {"data_keys": mark.keys, "data_lights": mark.lights}
                parts.append(self.text[start:first])
                parts.append(element("mark", *inside, tag, class_=f"sl-{mark.state}", **names))
                start = last
            return [*parts, self.text[start:stop]]

        return join(render(*shown, 0))

    def excerpt(self, marks: Sequence[Mark]) -> Html:
        """The marks in their sentence. An ellipsis stands for what is far from all of them."""
        stretches: list[Stretch] = []
        for mark in marks:
            start, end = self._context(mark.start, mark.end)
            if mark.end - mark.start > _MAX_MARKED:
                stretches += [(start, mark.start + _CONTEXT), (mark.end - _CONTEXT, end)]
            else:
                stretches.append((start, end))
        merged: list[Stretch] = []
        for start, end in sorted(stretches):
            if merged and start <= merged[-1][1] + _CONTEXT // 2:
                start, earlier_end = merged.pop()
                end = max(end, earlier_end)
            merged.append((start, end))
        parts = [part for shown in merged for part in (" … ", self.marked(shown, marks))]
        before = "… " if merged[0][0] > 0 else None
        after = " …" if merged[-1][1] < len(self.text) else None
        return join([before, *parts[1:], after])

    def _context(self, start: int, end: int) -> Stretch:
        """Widen a stretch to its sentence, or to the whole words within reach."""
        text = self.text
        first, last = max(0, start - _CONTEXT), min(len(text), end + _CONTEXT)
        if earlier := list(_SENTENCE_END.finditer(text, first, start + 1)):
            first = min(earlier[-1].end(), start)
        elif first > 0 and (space := text.find(" ", first, start)) >= 0:
            first = space + 1
        if later := _SENTENCE_END.search(text, end, last):
            last = later.start() + 1
        elif last < len(text) and (space := text.rfind(" ", end, last)) >= 0:
            last = space
        return first, last


# ---- engine/tasks/documents/read/recounting.py ----
"""Turn offsets that count something else into those of a text's characters."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

import numpy as np


ENCODINGS = {"utf-16": ("utf-16-le", 2), "bytes": ("utf-8", 1)}  # with the bytes of one unit
_SPACE_BYTES = b" \t\r\n"


def decoding(text: str, unit: str) -> Callable[[int], int] | None:
    """What turns offsets in UTF-16 units or bytes into Python's, or None if the two agree.

    In "😀 Ann", the emoji takes the units 0 and 1, so the name starts at unit 3 and character 2.
    """
    encoding, width = ENCODINGS[unit]
    size = 0 if text.isascii() else len(text.encode(encoding, "surrogatepass")) // width
    if size in (0, len(text)):
        return None
    ends = list(accumulate(len(sign.encode(encoding, "surrogatepass")) // width for sign in text))
    return lambda offset: bisect_right(ends, offset) + max(offset - size, 0)


def fitting(document: Document, text: str, moved: Callable[[int], int] | None) -> int:
    """How many entities have their own text at their offsets, once those are moved."""
    moved, found = moved or int, 0
    for start, end, _, _, own, pieces in document.entities:
        if start is not None:
            slices = (text[moved(first) : moved(last)] for first, last in pieces or [(start, end)])
            found += " ".join(slices).rstrip() == own
    return found


def without_edge_spaces(mention: Mention, source: str | list[str] | None) -> Mention:
    """Some tokenizers count the space before a word as part of it, and all rewrite its spelling."""
    start, end, label, score, word, pieces = mention
    if type(word) is not str or pieces:
        return mention
    text = surface(source, start, end) if isinstance(source, str) else word
    if text and len(text) == end - start and text.strip():
        start, end = start + len(text) - len(text.lstrip()), end - len(text) + len(text.rstrip())
    return start, end, label, score, word, pieces


def respace(ours: Document, theirs: Document) -> None:
    """Text that was made of tokens has "York ." where the original has "York."."""
    own, gold = ours.text, theirs.text
    if not own or not gold or not _may_be_shifted(own, gold):
        return
    if _unspaced(own) == _unspaced(gold):
        ours.bounds, ours.source = _character_bounds(own, gold), gold
    else:
        ours.notes.append(noted(Seen.UNLIKE_TEXT))


def _may_be_shifted(own: str, gold: str) -> bool:
    """Not if one was cut for the model, or if only some characters stand in for others."""
    if len(own) != len(gold):
        return not own.startswith(gold) and not gold.startswith(own)
    return own.replace("\n", " ") != gold.replace("\n", " ") and _unspaced(own) == _unspaced(gold)


def _unspaced(text: str) -> bytes:
    """Bytes drop characters several times faster than strings do."""
    return text.removeprefix("\ufeff").encode(errors="surrogatepass").translate(None, _SPACE_BYTES)


def _character_bounds(own: str, gold: str) -> Array:
    """For each character of `own`, where a span that starts or ends with it does so in `gold`.

    From "a b" to "ab" they are (0, 1), (1, 1) and (1, 2).
    """
    letters = np.flatnonzero(_are_letters(gold))
    starts, ends = np.append(letters, len(gold)), np.append(0, letters + 1)
    is_letter = _are_letters(own)
    passed = is_letter.cumsum()  # how many letters there are up to each character, with its own
    return np.column_stack((starts[passed - is_letter], ends[passed]))


def _are_letters(text: str) -> Array:
    """Mark the characters that are no spacing, nor a byte-order mark."""
    code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    is_letter = np.logical_and.reduce([code_points != space for space in _SPACE_BYTES])
    is_letter[0] &= text[0] != "\ufeff"
    return is_letter


# ---- engine/tasks/documents/read/units.py ----
"""Settle whether one example's offsets count characters or tokens, and align the two."""

import re
import unicodedata
from dataclasses import dataclass


CHARACTERS, TOKENS = "characters", "tokens"
_TOKENIZER_MARKS = re.compile(r"##|[\s▁\u0300-\u036f]")
_ASSUMED, _UNPROVED = noted(Seen.UNIT_ASSUMED), noted(Seen.UNIT_UNPROVED)


@dataclass
class _Counting:
    """What one side's offsets count."""

    document: Document
    spans: list[Mention]
    unit: str | None = None
    is_assumed: bool = False
    belied_by: str = ""  # why the spans do not look like the unit that one would assume
    is_recognised: bool = False  # they lie past the tokens, and exactly on them in the text


def settle_units(predicted: Document, gold: Document) -> str | None:
    """Give each side the source that it indexes. If they differ, return the text to align them in.

    A side's unit is what is stated or shown, else what its document or the other side has.
    """
    text, tokens = gold.text or predicted.text, gold.tokens or predicted.tokens
    if predicted.unit == gold.unit == TOKENS:
        predicted.source, gold.source = predicted.tokens or tokens, tokens
        return None
    ours, theirs = sides = [_Counting(d, list(d.spans())) for d in (predicted, gold)]
    for side in sides:
        own = side.document
        side.unit = _shown_unit(side, own.text or text, own.tokens or tokens)
        side.is_assumed = side.unit is None and bool(side.spans)
        if side.is_assumed and (own.text is None) != (own.tokens is None):
            side.unit = CHARACTERS if own.text else TOKENS
    for side, other in (sides, sides[::-1]):
        if side.is_assumed and side.unit is None:
            side.unit = other.unit
    _weigh_assumptions(ours, theirs, text, tokens)

    for side in sides:
        own = side.document
        if side.unit:
            own.source = own.tokens or tokens if side.unit == TOKENS else own.text or text
        own.is_source_guessed = bool(not side.unit and side.spans and text and tokens)
        if side.is_assumed and not own.answer:  # a model says nothing of the user's conventions
            own.notes += [_ASSUMED] if side.is_recognised else [_ASSUMED, _UNPROVED]
            if side.belied_by:
                own.notes.append(noted(Seen.UNIT_BELIED, remark=side.belied_by))
    if {ours.unit, theirs.unit} != {CHARACTERS, TOKENS}:
        return None
    return _aligned(*(sides if ours.unit == CHARACTERS else sides[::-1]))


def _shown_unit(side: _Counting, text: str | None, tokens: list[str] | None) -> str | None:
    if side.document.tags:
        return TOKENS
    if not side.spans:
        return None
    if side.document.unit:
        return side.document.unit
    worded = [span for span in side.spans if span[4] is not None]
    if not worded or not tokens:
        return None
    sources = [text] if text else _joinings(tokens)
    for shift in (0, 1):  # with 1, ends that are inclusive show their unit, and are then refused
        as_tokens, *as_characters = (
            sum(_says(span, source, shift) for span in worded) for source in (tokens, *sources)
        )
        if as_tokens != max(as_characters):
            return TOKENS if as_tokens > max(as_characters) else CHARACTERS
        if as_tokens:
            break
    return None


def _says(span: Mention, source: str | list[str], shift: int = 0) -> bool:
    start, end, _, _, word, _ = span
    return stands_at(str(word), source, start, end + shift)


def stands_at(word: str, source: str | list[str], start: int, end: int) -> bool:
    """Whether a word stands at these offsets, but for what a tokenizer changes."""
    found = surface(source, start, end)
    return found is not None and (found == word or _untokenized(found) == _untokenized(word))


def _untokenized(word: str) -> str:
    return _TOKENIZER_MARKS.sub("", unicodedata.normalize("NFD", word.replace("Ġ", ""))).casefold()


def _joinings(tokens: list[str]) -> list[str]:
    return [gap.join(map(str, tokens)) for gap in (" ", "")]


def _weigh_assumptions(
    ours: _Counting, theirs: _Counting, text: str | None, tokens: list[str] | None
) -> None:
    size = len(tokens or theirs.document.tags or ours.document.tags or ())
    is_past = [bool(size) and any(s[1] > size for s in side.spans) for side in (ours, theirs)]
    are_alike = ours.is_assumed and theirs.is_assumed and ours.unit == theirs.unit
    if are_alike and not ours.unit and text and tokens:
        past, within = (ours, theirs) if is_past[0] else (theirs, ours)
        on_words = _lie_on_tokens(past.spans, text, tokens) if is_past[0] != is_past[1] else []
        if on_words and all(on_words) and not any(_lie_on_tokens(within.spans, text, tokens)):
            within.belied_by = (
                "every span cuts a word of the text, as if it counted tokens, while the other "
                "side's count characters"
            )
        return
    if not size or not (ours.unit and theirs.unit) or (are_alike and is_past[0] == is_past[1]):
        ours.is_assumed = theirs.is_assumed = False  # whatever they count, it changes no score
        return
    for side, other, lies_past in ((ours, theirs, is_past[0]), (theirs, ours, is_past[1])):
        if not side.is_assumed or lies_past != (side.unit == TOKENS):
            continue
        on_tokens = _lie_on_tokens(side.spans, text, tokens)
        if side.unit == TOKENS:
            side.belied_by = f"a span ends past the {size} tokens, as if it counted characters"
            if on_tokens and all(on_tokens) and not other.is_assumed:
                side.unit, side.is_recognised = CHARACTERS, True
        elif on_tokens and not any(on_tokens):
            side.belied_by = "every span cuts a word of the text, as if it counted tokens"


def _lie_on_tokens(spans: list[Mention], text: str | None, tokens: list[str] | None) -> list[bool]:
    bounds = _token_bounds(text, tokens) if text and tokens else None
    if bounds is None:
        return []
    starts, ends = map(set, bounds.T.tolist())
    return [span[0] in starts and span[1] in ends for span in spans]


def _aligned(of_characters: _Counting, of_tokens: _Counting) -> str | None:
    """Find the text that the one side indexes, and where the other side's tokens stand in it."""
    own, other = of_characters.document, of_tokens.document
    text, tokens, problem = own.text or other.text, other.tokens or own.tokens, ""
    if not tokens or len(other.tags or tokens) != len(tokens):
        problem = "the other side needs its 'tokens', one for each tag"
    elif text is None and (text := _joined_text(of_characters, tokens)) is None:
        problem = "the spans' words do not fit the joined tokens, so the example needs its 'text'"
    elif (bounds := _token_bounds(text, tokens)) is None:
        problem = "the 'tokens' do not spell the 'text'"
    else:
        own.source, other.bounds = text, bounds
        return text
    if not own.answer:
        own.notes.append(noted(Seen.UNALIGNED, remark=problem))
    return None


def _joined_text(side: _Counting, tokens: list[str]) -> str | None:
    """The tokens joined by spaces or by nothing, if the spans' own words or the user confirm it."""
    spans = [span for span in side.spans if "[UNK]" not in str(span[4])]
    for text in _joinings(tokens):
        if all(_says(span, text) or (span[4] is None and side.document.unit) for span in spans):
            return text
    return None


def _token_bounds(text: str, tokens: list[str]) -> Array | None:
    """Where each token stands. Only whitespace may lie between them."""
    bounds, end = [], 0
    for token in map(str, tokens):
        start = text.find(token, end)
        for form in (
            () if token.isascii() else ("NFC", "NFD")
        ):  # the text may spell accents otherwise
            if start < 0 or text[end:start].strip():
                token = unicodedata.normalize(form, token)
                start = text.find(token, end)
        if start < 0 or text[end:start].strip():
            return None
        end = start + len(token)
        bounds += (start, end)
    return integers(bounds).reshape(-1, 2)


# ---- engine/tasks/records/rules/dates.py ----
"""Read the day that a text names, or refuse it.

dateutil fills in what a text lacks and picks an order for day and month. So it is asked in several
ways, and only an answer that stays the same is taken.
"""

import datetime
import re


_FILLERS = datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 28)
_BEFORE_SHORT_YEAR = re.compile(
    r"(\D*\d\d?(?:st|nd|rd|th)?[-./ ]+(?:\d\d?|[A-Za-z]+)[-./, ]+|[A-Za-z., ]+\d\d?\w*[-./, ]+)"
    r"'?(?=\d\d(?![\d:]))"
)
_DAY_AND_MONTH = re.compile(r"(?<![\d:])(\d\d?)[-./ ]+(\d\d?)[-./ ]+\d{4}")


def with_full_year(value: object) -> str | None:
    """Turn "03/04/26" into "03/04/2026". A value without a year of two digits gives None."""
    if type(value) is not str or len(value) > MAX_VALUE_LENGTH or re.search(r"\d{4}", value):
        return None
    found = _BEFORE_SHORT_YEAR.match(value)
    return found and f"{found[1]}20{value[found.end() :]}"


def read_date(value: object, day_first: bool | None) -> datetime.date:
    """The day of a text that has a day, a month and a year of four digits. A time is dropped."""
    if type(value) not in (str, int) or len(text := str(value)) > MAX_VALUE_LENGTH:
        raise UnfitValue("is not a date")
    day, refilled = (_parsed_day(text, filler, bool(day_first)) for filler in _FILLERS)
    year = f"{day.year:04}"
    if day != refilled or year not in text:
        raise UnfitValue("lacks a day, a month or a year of four digits")
    if re.search(rf"(?<![\d:]){year}([-./ ]+\d\d?[-./ ]+\d|\d{{4}})", text):
        return _parsed_day(text, _FILLERS[0], False)  # after the year, the month comes first
    if day_first is None:
        if day != _parsed_day(text, _FILLERS[0], True):
            raise Ambiguous('has two readings unless the rule has "day_first"')
    elif (numbers := _DAY_AND_MONTH.search(text)) and int(
        numbers[1 if day_first else 2]
    ) != day.day:
        raise UnfitValue('is not in the order that "day_first" says')
    return day


def _parsed_day(text: str, filler: datetime.datetime, day_first: bool) -> datetime.date:
    from dateutil.parser import parse

    try:
        return parse(text, default=filler, dayfirst=day_first, ignoretz=True).date()
    except ValueError, ArithmeticError, TypeError:
        raise UnfitValue("is not a date") from None


# ---- engine/training/splits.py ----
"""Decide which gold an evaluation is to meet. Equal sizes prove nothing, so datasets are known."""

from collections.abc import Collection
from typing import Any


_SPLITS_CURE = (
    'Give each split its gold, as in for_trainer(references_by_split={"eval": ..., "test": ...}). '
    "A split's name is its key in a dict of evaluation sets, or else its metric_key_prefix."
)


class Splits:
    """Each gold belongs to one dataset: the Trainer's of that name, or else the first it meets."""

    def __init__(self, names: Collection[str] | None) -> None:
        self._names = names  # None for a single gold, which has no name
        self._met: dict[str, Any] = {}

    def name_of(self, evaluation: Evaluation | None) -> str:
        """The name of the gold for this evaluation. A single gold is MAIN_SPLIT."""
        names = self._names or [MAIN_SPLIT]
        if evaluation is None:
            if len(names) > 1:
                raise ValueError(
                    "Only a Trainer's evaluate or predict shows which split is meant. Elsewhere, "
                    "call for_trainer once for each split, with references=."
                )
            return next(iter(names))
        split, own = evaluation.split, evaluation.own_datasets
        if self._names is None:
            if len(own) > 1:
                raise ValueError(
                    f"The Trainer has the evaluation sets {', '.join(own)}, but references= is "
                    f"the gold of one. {_SPLITS_CURE}"
                )
            split, own = MAIN_SPLIT, dict(zip(names, own.values()))
        known = {**own, **self._met}
        # A dataset that is known keeps its name, as in predict(dev) under the prefix "test".
        likeliest_first = sorted(known, key=lambda name: name != split)
        same = (name for name in likeliest_first if _is_same(known[name], evaluation.dataset))
        name = next(same, None)
        if name is None and split in known:
            raise ValueError(
                f"The dataset that is evaluated as {evaluation.split!r} is not the one that the "
                f"gold of {split!r} belongs to. {_SPLITS_CURE}"
            )
        name = name or split
        if name not in names:
            raise ValueError(
                f"There is no gold for the split {name!r}, only for {', '.join(names)}. "
                f"{_SPLITS_CURE}"
            )
        self._met[name] = evaluation.dataset
        return name


def _is_same(dataset: Any, other: Any) -> bool:
    """Whether these are one dataset, or copies of one."""
    if dataset is other:
        return True
    from datasets.fingerprint import Hasher

    try:
        return Hasher.hash(dataset) == Hasher.hash(other)
    except Exception:  # hashing pickles, which a dataset with an open file or a lock forbids
        return False


# ---- engine/tasks/records/match/row_costs.py ----
"""What it costs to pair each predicted row with each gold row. The better a pair, the lower."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np


# One more correct field outweighs any number of fields that merely line up.
_CORRECT_WEIGHT = 2**26
_STRIP_CELLS = 2_000_000  # bounds the memory that the costs of inner rows take
# A mark is common if more gold rows than this have it, and over a sixteenth of them.
_COMMON_HOLDERS = 64
_ROWS_AT_ONCE = 16  # few NumPy calls for a short list, and little memory for a long one


class InnerLists(NamedTuple):
    """The lists that one side's rows hold at one path."""

    lists: list[list[Node]]  # each distinct one once; a row without one has an empty one
    codes: Array  # for each outer row, the index of its list

    def rows(self) -> list[Node]:
        return [row for rows in self.lists for row in rows]


def pair_cost(correct: int, lined_up: int) -> int:
    """The cost of two rows. The fields that line up include the correct ones."""
    return -correct * _CORRECT_WEIGHT - lined_up


def pair_counts(costs: Array) -> tuple[Array, Array]:
    """The numbers of correct and of lined-up fields that costs were made of."""
    return np.divmod(-costs, _CORRECT_WEIGHT)


def hopeful_costs(ours: list[Node], theirs: list[Node]) -> Array:
    """The costs if inner rows could trade their fields freely. None is above the true cost."""
    return field_costs(list(map(all_fields, ours)), list(map(all_fields, theirs)))


def exact_costs(ours: list[Node], theirs: list[Node]) -> Array:
    """The costs with the rows of every two inner lists paired at their best."""
    costs = field_costs([row.fields for row in ours], [row.fields for row in theirs])
    for our_lists, their_lists in _inner_lists(ours, theirs):
        list_costs = _list_costs(our_lists, their_lists)
        for row, code in enumerate(our_lists.codes):
            costs[row] += list_costs[code, their_lists.codes]
    return costs


def exact_work(ours: list[Node], theirs: list[Node]) -> tuple[int, int]:
    """How many pairs of inner rows, and of inner lists, `exact_costs` would compare."""
    row_pairs = list_pairs = 0
    for our_lists, their_lists in _inner_lists(ours, theirs):
        our_rows, their_rows = our_lists.rows(), their_lists.rows()
        deeper_rows, deeper_lists = exact_work(our_rows, their_rows)
        row_pairs += len(our_rows) * len(their_rows) + deeper_rows
        list_pairs += len(our_lists.lists) * len(their_lists.lists) + deeper_lists
    return row_pairs, list_pairs


def _inner_lists(ours: list[Node], theirs: list[Node]) -> Iterator[tuple[InnerLists, InnerLists]]:
    """Both sides' lists, for each path at which both have some."""
    our_paths, their_paths = _children_by_path(ours), _children_by_path(theirs)
    for path in our_paths.keys() & their_paths.keys():
        yield (
            _distinct_lists(our_paths[path], len(ours)),
            _distinct_lists(their_paths[path], len(theirs)),
        )


def _children_by_path(rows: list[Node]) -> dict[str, dict[int, list[Field]]]:
    found: dict[str, dict[int, list[Field]]] = defaultdict(lambda: defaultdict(list))
    for index, row in enumerate(rows):
        for child in row.children:
            found[child[0]][index].append(child)
    return found


def _distinct_lists(children: dict[int, list[Field]], size: int) -> InnerLists:
    codes, lists = encode([frozenset(children.get(index, ())) for index in range(size)])
    return InnerLists([[row for _, row, _ in items] for items in lists], codes)


def _list_costs(ours: InnerLists, theirs: InnerLists) -> Array:
    """For every two lists, the cost of the best pairing of their rows."""
    their_rows, their_slices = theirs.rows(), _list_slices(theirs.lists)
    step = max(1, _STRIP_CELLS // (len(their_rows) * max(map(len, ours.lists))))
    found = []
    for first in range(0, len(ours.lists), step):
        lists = ours.lists[first : first + step]
        costs = exact_costs([row for rows in lists for row in rows], their_rows)
        for rows in _list_slices(lists):
            found.append([cheapest_total(costs[rows, columns]) for columns in their_slices])
    return np.array(found)


def _list_slices(lists: list[list[Node]]) -> list[slice]:
    return [slice(*ends) for ends in pairwise([0, *accumulate(map(len, lists))])]


type Marks = tuple[Collection[Hashable], Collection[Hashable]]


def _marks(fields: Collection[Field]) -> Marks:
    """A row's values, and the places that it fills. Repeats are numbered, so each is distinct."""
    paths = {field[0] for field in fields}
    if len(paths) == len(fields):
        return fields, paths
    repeats: dict[Any, int] = {}
    values: list[Hashable] = []
    places: list[Hashable] = []
    for path, value, _ in fields:
        repeats[path, value] = nth = repeats.get((path, value), -1) + 1
        values.append((path, value, nth))
        repeats[path] = nth = repeats.get(path, -1) + 1
        places.append((path, nth) if nth else path)
    return values, places


def field_costs(ours: Sequence[Collection[Field]], theirs: Sequence[Collection[Field]]) -> Array:
    """The cost of every two sets of fields, from the marks that they share.

    {a: 1, b: 2} and {a: 1, b: 3} share one value and two places, so they cost pair_cost(1, 2).
    A rare mark is counted by visiting its holders, and the common ones by one matrix product.
    """
    our_marks = list(map(_marks, ours))
    holders: dict[Hashable, array[int]] = defaultdict(array("q").__copy__)
    for column, (values, places) in enumerate(map(_marks, theirs)):
        for mark in (*values, *places):
            holders[mark].append(column)
    costs = np.zeros((len(ours), len(theirs)))
    if len(theirs) > _COMMON_HOLDERS:
        _take_common_marks(our_marks, holders, costs)
    for first in range(0, len(ours), _ROWS_AT_ONCE):
        strip = slice(first, first + _ROWS_AT_ONCE)
        _add_rare_marks(our_marks[strip], holders, costs[strip])
    return costs


def _take_common_marks(ours: list[Marks], holders: dict[Hashable, Any], costs: Array) -> None:
    """Write the costs of the common marks, and remove those marks from `holders`."""
    many = max(_COMMON_HOLDERS, costs.shape[1] // 16)
    common = [mark for mark, columns in holders.items() if len(columns) > many]
    codes = {mark: code for code, mark in enumerate(common)}
    held, worth = np.zeros((len(common), costs.shape[1])), np.zeros((len(ours), len(common)))
    for mark, code in codes.items():
        held[code, holders.pop(mark)] = 1
    for row, kinds in enumerate(ours):
        for marks, cost in zip(kinds, (pair_cost(1, 0), pair_cost(0, 1))):
            worth[row, [codes[mark] for mark in marks if mark in codes]] = cost
    np.matmul(worth, held, out=costs)


def _add_rare_marks(ours: list[Marks], holders: dict[Hashable, Any], costs: Array) -> None:
    """List each row's holders of its values, then of its places, and count them all at once."""
    found = [b"".join(filter(None, map(holders.get, marks))) for kinds in ours for marks in kinds]
    width = costs.shape[1]
    starts = np.arange(0, len(found) * width, width).repeat([len(run) // 8 for run in found])
    cells = starts + np.frombuffer(b"".join(found), np.int64)
    shared = np.bincount(cells, minlength=len(found) * width).reshape(-1, width)
    costs -= shared[::2] * _CORRECT_WEIGHT + shared[1::2]


# ---- engine/pairing/weighted.py ----
"""The one-to-one pairing with the highest total weight."""

import numpy as np


MAX_RIVAL_CELLS = 50_000_000


def heaviest_pairs(candidates: Pairs, weights: Array) -> tuple[Pairs, Array]:
    """The pairs with the highest total weight, and their weights.

    Of (0, 7), (0, 8) and (1, 7) with the weights [3, 1, 1], it keeps (0, 7). Only candidates that
    are in real doubt go to the solver, each group of rivals on its own.
    """
    rows = (weights > 0).nonzero()[0]
    rows = rows[(-weights[rows]).argsort(kind="stable")]
    chosen = [rows[:0]]
    while len(rows):
        ours, theirs = candidates.predicted[rows], candidates.gold[rows]
        # A pair that outweighs the best other pair of each of its units together is always safe.
        is_safe = weights[rows] >= _next_best(ours, weights[rows]) + _next_best(
            theirs, weights[rows]
        )
        chosen.append(rows[is_safe])
        is_taken = [mask(units.max() + 1, units[is_safe])[units] for units in (ours, theirs)]
        before, rows = len(rows), rows[~(is_taken[0] | is_taken[1])]
        if len(rows) > 0.9 * before:
            break
    for rivals in _groups_of_rivals(candidates.predicted[rows], candidates.gold[rows]):
        own = rows[rivals]
        chosen.append(own[_assign(candidates.predicted[own], candidates.gold[own], weights[own])])
    rows = np.concatenate(chosen)
    return Pairs(candidates.predicted[rows], candidates.gold[rows]), weights[rows]


def _next_best(units: Array, weights: Array) -> Array:
    """For each unit's first pair, the weight of its second or 0. For later pairs, infinity.

    The pairs are sorted from the heaviest. [4, 4, 5] and [3, 2, 1] give [2, inf, 0].
    """
    order = sort_order(units)
    is_first = run_starts(units[order])
    following = np.append(np.where(is_first[1:], 0, weights[order][1:]), 0)
    found = np.empty(len(units))
    found[order] = np.where(is_first, following, np.inf)
    return found


def _groups_of_rivals(ours: Array, theirs: Array) -> list[Array]:
    """Split the rows of pairs so that no two groups share a unit."""
    if not len(ours):
        return []
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import connected_components

    nodes = ours.max() + theirs.max() + 2
    graph = csr_matrix((np.ones(len(ours)), (ours, theirs + ours.max() + 1)), (nodes, nodes))
    group = connected_components(graph, directed=False)[1][ours].astype(np.int64)
    order = sort_order(group)
    return np.split(order, run_starts(group[order]).nonzero()[0][1:])


def _assign(ours: Array, theirs: Array, weights: Array) -> Array:
    """The rows of the heaviest pairing among rivals, which are sorted from the heaviest."""
    (ours, rows), (theirs, columns) = distinct(ours), distinct(theirs)
    if len(rows) * len(columns) > MAX_RIVAL_CELLS:
        raise InputError(
            f"{len(rows):,} predicted and {len(columns):,} gold items of one example contend with "
            f"each other, which passes the limit of {MAX_RIVAL_CELLS:,} pairs. Split the document."
        )
    first = distinct(pack(ours, theirs))[1]  # a repeated pair keeps its highest weight
    costs = np.zeros((len(rows), len(columns)))
    costs[ours[first], theirs[first]] = -weights[first]
    paired, partners = scipy_solver()(costs)
    partner = np.full(len(rows), -1)
    partner[paired] = partners
    return first[partner[ours[first]] == theirs[first]]


# ---- engine/reading/answers/envelopes.py ----
"""Take what a model wrote out of chat messages, tool calls and the responses of APIs.

A record may look like an envelope. So each function takes `gold_keys`, and keeps what has them.
"""

from collections.abc import Callable, Container, Mapping
from typing import Any, NamedTuple, TypeGuard

import numpy as np


_API_LIBRARIES = ("openai", "anthropic", "google", "ollama", "litellm", "langchain_core")
_SPEAKERS = ("assistant", "model", "user", "system", "developer", "tool")
_MESSAGE_KEYS = ("content", "tool_calls")
_ARGUMENT_KEYS = ("arguments", "parameters", "input", "args")
_CALL_KEYS = frozenset((*_ARGUMENT_KEYS, "name", "id", "call_id", "type", "status"))
_CALL_TYPES = ("tool_use", "function_call", "tool_call", "function", "custom", "custom_tool_call")
_TEXT_TYPES = ("text", "output_text")
_OTHER_BLOCK_TYPES = ("thinking", "redacted_thinking", "reasoning", "refusal")


def unwrapped(output: Any, gold_keys: Container[Any] = ()) -> Any:
    """What stands inside all envelopes. Of several messages or calls, only the last counts."""
    if type(output) is str:
        return output
    for _ in range(8):  # a batch's line, a response, a message, its calls, and some to spare
        if (inner := _inside(output, gold_keys)) is output:
            break
        output = inner
    return output


def _inside(output: Any, gold_keys: Container[Any]) -> Any:
    if isinstance(output, np.ndarray) and output.dtype == object and output.ndim == 1:
        messages = list(output)  # as pandas holds a list
        inner = _inside(messages, gold_keys)
        return output if inner is messages else inner
    if isinstance(output, list):
        return _inside_list(output, gold_keys)
    if _is_api_object(output):
        output = dumped(output)
        if _word(output, "type") in (*_TEXT_TYPES, *_OTHER_BLOCK_TYPES):
            return _inside_content([output])
        if _is_message(output):
            return _inside_message(output)
    return _inside_dict(output, gold_keys)


def _inside_list(output: list[Any], gold_keys: Container[Any]) -> Any:
    last = output[-1] if output else None
    if not _is_api_object(last) and _inside_dict(last, gold_keys) is last:
        return output
    parts = list(map(dumped, output))
    replies = [part for part in parts if _word(part, "role") in (None, "assistant", "model")]
    if messages := [part for part in replies if _is_message(part)]:
        is_call_last = _word(replies[-1], "type") in _CALL_TYPES
        return replies[-1] if is_call_last else messages[-1]
    if _is_api_object(last):
        return _inside_content(replies)
    return replies[-1] if replies else None


def _inside_dict(output: Any, gold_keys: Container[Any]) -> Any:
    if not _is_dict(output) or ENVELOPE_KEYS.isdisjoint(output):
        return output
    if line := batch_line_of(output, gold_keys):
        return line.response(output)
    if _is_message(output):
        # A gold with a role alone, as a person has, does not make every message a record.
        is_record = "role" in gold_keys and any(key in gold_keys for key in _MESSAGE_KEYS)
        return output if is_record else _inside_message(output)
    for key, fits, inside in _ENVELOPES:
        if key in output and key not in gold_keys and fits(output):
            return inside(output)
    arguments = call_arguments(output, gold_keys)
    return output if arguments is None else arguments


def _first_choice(response: Mapping[Any, Any]) -> Mapping[Any, Any]:
    choices = response["choices"]
    return choices[0] if isinstance(choices, list) and choices and _is_dict(choices[0]) else {}


def _is_completion(response: Mapping[Any, Any]) -> bool:
    choice = _first_choice(response)
    is_marked = "created" in response and "model" in response  # it may have no choice at all
    return is_marked or _is_dict(choice.get("message")) or "finish_reason" in choice


def _inside_completion(response: Mapping[Any, Any]) -> Any:
    choice = _first_choice(response)
    message = choice.get("message")
    return _inside_message(message) if _is_dict(message) else choice.get("text")


def _inside_candidates(response: Mapping[Any, Any]) -> Any:
    candidates = response.get("candidates")
    content = (
        candidates[0].get("content")
        if isinstance(candidates, list) and candidates and _is_dict(candidates[0])
        else None
    )
    return _inside_parts(content) if _is_dict(content) else None


def _inside_parts(content: Mapping[Any, Any]) -> Any:
    """Gemini's text comes in parts, of which some are thoughts or calls."""
    parts = content.get("parts")
    parts = list(filter(_is_dict, parts)) if isinstance(parts, (list, np.ndarray)) else []
    calls = (part.get("functionCall") or part.get("function_call") for part in reversed(parts))
    if call := next(filter(_is_dict, calls), None):
        return call.get("args") or {}
    return "".join(_word(part, "text") or "" for part in parts if not part.get("thought"))


class _Envelope(NamedTuple):
    key: str  # which it has. If the gold has it too, this is a record
    fits: Callable[[Mapping[Any, Any]], object]
    inside: Callable[[Mapping[Any, Any]], Any]


_ENVELOPES = (
    # OpenAI's chat completions and Responses:
    _Envelope("choices", _is_completion, _inside_completion),
    _Envelope(
        "output",
        lambda r: _word(r, "object") == "response",
        lambda r: _inside_response(r["output"]),
    ),
    # Gemini:
    _Envelope("candidates", is_gemini_response, _inside_candidates),
    _Envelope("promptFeedback", is_gemini_response, _inside_candidates),
    _Envelope("parts", lambda r: _word(r, "role") == "model", _inside_parts),
    # Ollama's chat and generate:
    _Envelope(
        "message", lambda r: _is_message(r["message"]), lambda r: _inside_message(r["message"])
    ),
    _Envelope("response", lambda r: "done" in r and "model" in r, lambda r: r["response"]),
    # A transformers pipeline:
    _Envelope(
        "generated_text", lambda r: r["generated_text"] is not None, lambda r: r["generated_text"]
    ),
)
# A dict with none of these keys is no envelope.
ENVELOPE_KEYS = BATCH_KEYS | {
    *(envelope.key for envelope in _ENVELOPES),
    *("role", "tool_calls", "function", "custom", *_ARGUMENT_KEYS),
}


def _inside_response(items: Any) -> Any:
    """OpenAI's Responses API lists reasoning, searches, messages and calls. It may be cut off."""
    for item in reversed(items) if isinstance(items, list) else ():
        if _is_message(item):
            return _inside_message(item)
        if _word(item, "type") in _CALL_TYPES:
            return item
    return None


def _inside_message(message: Mapping[Any, Any]) -> Any:
    calls = message.get("tool_calls")
    if isinstance(calls, (list, np.ndarray)) and len(calls):
        return calls[-1]
    if _is_dict(message.get("function_call")):
        return message["function_call"]
    return _inside_content(message.get("content"))


def _inside_content(content: Any) -> Any:
    """A message's text. It may come in blocks, of which some are reasoning or calls."""
    if not isinstance(content, (list, np.ndarray)):
        return content
    blocks = list(map(dumped, content))
    if not all(_word(block, "type") for block in blocks):
        return content
    if calls := [block for block in blocks if block["type"] in _CALL_TYPES]:
        return calls[-1]
    text = ""
    for block in blocks:
        if block["type"].endswith("_tool_result"):  # what came before announced a server's tool
            text = ""
        elif block["type"] in _TEXT_TYPES:
            text += _word(block, "text") or ""
    return text


def call_arguments(value: Any, gold_keys: Container[Any]) -> Any:
    """The arguments, if this is a tool call, and otherwise None."""
    is_marked = _word(value, "type") in _CALL_TYPES
    for key in ("function", "custom"):
        if _is_dict(value) and _is_dict(value.get(key)) and key not in gold_keys:
            value = value[key]
    if _word(value, "name") is None:
        return None
    if not is_marked and any(value[key] is not None for key in value.keys() - _CALL_KEYS):
        return None
    for key in _ARGUMENT_KEYS:
        arguments = None if key in gold_keys else value.get(key)
        if _is_dict(arguments):
            return arguments
        # {"name": "Ann", "input": "hello"} is a record with a field too many.
        if isinstance(arguments, str) and (is_marked or arguments.lstrip().startswith(("{", "["))):
            return arguments
    return None


def _is_message(value: Any) -> bool:
    if _word(value, "role") in _SPEAKERS:
        return any(key in value for key in _MESSAGE_KEYS)
    return _word(value, "type") == "ai" and "tool_calls" in value  # LangChain's


def _is_api_object(value: Any) -> bool:
    return library_of(value) in _API_LIBRARIES and hasattr(value, "model_dump")


def dumped(value: Any) -> Any:
    # A parsed response holds the user's own class, of which its serializer would warn.
    return value.model_dump(warnings=False) if _is_api_object(value) else value


def _is_dict(value: object) -> TypeGuard[Mapping[Any, Any]]:
    return isinstance(value, Mapping)


def _word(value: Any, key: str) -> str | None:
    """The string under a key, if the value is a dict that has one."""
    found = value.get(key) if _is_dict(value) else None
    return found if isinstance(found, str) else None


def is_response(row: Mapping[Any, Any]) -> bool:
    """Whether a row is a provider's response or a batch's line, whose `id` is the provider's."""
    return row.get("custom_id") is not None or _inside_dict(row, ()) is not row


# ---- engine/reading/answers/repeated_keys.py ----
"""Keep both values of a key that stands twice in a JSON object, where `json` drops the first."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeGuard



class RepeatingObject(dict[str, Any]):
    """A JSON object in which a key repeats. `pairs` has all that was written."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs

    def problem(self) -> str:
        """The message for a user who wrote it."""
        key = Counter(key for key, _ in self.pairs).most_common(1)[0][0]
        return f"the key {shown(key)} stands twice in one object. Remove one."


class PairKeepingDecoder(json.JSONDecoder):
    """Gives a `RepeatingObject` where a key repeats."""

    has_repeats = False  # in anything that it has decoded, so that the rest need no search

    def __init__(self) -> None:
        super().__init__(object_pairs_hook=self._as_object)

    def _as_object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) == len(pairs):
            return found
        self.has_repeats = True
        return RepeatingObject(pairs)


def has_repeated_keys(value: object) -> TypeGuard[RepeatingObject]:
    return type(value).__name__ == RepeatingObject.__name__


def find_repeating(value: Any) -> RepeatingObject | None:
    """An object at any depth in which a key repeats, if there is one."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if has_repeated_keys(value):
            return value
        if isinstance(value, dict):
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value
    return None


class NotJson(ValueError):
    """What a model can get wrong."""


def merged_keys(pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    """An object with clean keys. Values of one key must agree, but for nulls, which tables add."""
    merged: dict[str, Any] = {}
    for key, item in pairs:
        key = _key(key)
        if merged.get(key) is None:
            merged[key] = item
        elif item is not None and _json_text(item) != _json_text(merged[key]):
            raise NotJson(f"an object has two values for the key {shown(key)}")
    return merged


def _json_text(value: Any) -> str:
    """The same for values that are equal as JSON, where 1 is 1.0 but not true."""
    respelled = json.loads(json.dumps(value), parse_float=lambda text: as_whole(float(text)))
    return json.dumps(respelled, sort_keys=True)


def as_whole(number: float) -> int | float:
    """One spelling for 1 and 1.0. Records keep both, because ANLS* tells them apart."""
    return int(number) if number.is_integer() else number


def _key(key: Any) -> str:
    if isinstance(key := plain(key), str):
        return canonical(str.__str__(key))
    if type(key) is int:
        return str(key)
    raise TypeError(f"the key {shown(key)} is not JSON. Use strings as keys.")


# ---- engine/reading/arrow.py ----
"""Arrow's tables and arrays, and the datasets that are stored in them, as Python's own values."""

from collections.abc import Mapping
from typing import Any



def stored_arrow(examples: Any) -> Any:
    """A dataset or its column as it is stored. A format such as "numpy" would change values."""
    dataset = getattr(examples, "source", examples)
    # A transform or an extension type is decoded only when Python objects are asked for.
    form = getattr(dataset, "format", {}).get("type", "custom")
    if library_of(dataset) != "datasets" or form == "custom":
        return examples
    table = dataset.with_format("arrow")
    stored = table[:] if dataset is examples else table[examples.column_name]
    if "extension" not in str(getattr(stored, "schema", None) or stored.type):
        return stored
    table = dataset.with_format(None)
    return table if dataset is examples else table[examples.column_name]


def class_names_of(examples: Any) -> dict[str, list[str]]:
    """The names of each `ClassLabel` column of a dataset, under "" for a lone column."""
    features = getattr(examples, "features", None)
    found = {}
    for column, feature in (features if isinstance(features, Mapping) else {"": features}).items():
        item = feature[0] if isinstance(feature, list) else getattr(feature, "feature", feature)
        if names := getattr(item, "names", None):
            found[column] = list(names)
    return found


def arrow_rows(values: Any) -> list[Any]:
    """A table's rows or an array's values. A float32 is what it prints as, and NaN is None."""
    import pyarrow as pa

    if hasattr(values, "columns"):
        names, columns = values.column_names, map(arrow_rows, values.columns)
        return [dict(zip(names, cells)) for cells in zip(*columns)]
    as_text = _retyped(values.type, pa.string())
    if as_text != values.type:
        values = values.cast(as_text).cast(_retyped(values.type, pa.float64()))
    has_maps = "map<" in str(values.type)
    found = values.to_pylist(maps_as_pydicts="strict") if has_maps else values.to_pylist()
    return _without_nan(found) if "double" in str(values.type) else found


def _retyped(kind: Any, new: Any) -> Any:
    """An Arrow type with another in the place of each float32."""
    import pyarrow as pa

    if pa.types.is_struct(kind):
        return pa.struct([part.with_type(_retyped(part.type, new)) for part in kind])
    if pa.types.is_map(kind):
        item = _retyped(kind.item_type, new)
        return kind if item == kind.item_type else pa.map_(kind.key_type, item)
    is_list = isinstance(kind, (pa.ListType, pa.LargeListType, pa.FixedSizeListType))
    if is_list and (item := _retyped(kind.value_type, new)) != kind.value_type:
        return pa.large_list(item)
    return new if kind == pa.float32() else kind


def _without_nan(value: Any) -> Any:
    """NaN is how pandas marks a gap."""
    if type(value) is list:
        return list(map(_without_nan, value))
    if type(value) is dict:
        return {key: _without_nan(part) for key, part in value.items()}
    return None if value != value else value


# ---- engine/tasks/documents/links/linked_labels.py ----
"""An entity's ids ride on its label until the labels are settled, so they need no column."""

from typing import Any


UNLABELLED = "(unlabelled)"
CONCEPT = "(concept)"  # the label of a relation's argument that is an id, and no mention
_LINK_MARK, _ID_MARK = "\x1f", "\x1e"
_NO_IDS = ("", "NIL")


def linked_label(label: Any, link: Any) -> str:
    """Raises a `TypeError` if the link is no id, nor several."""
    if type(link) is not str:
        link = _ID_MARK.join(map(_as_id, _listed_ids(plain(link))))
    return (UNLABELLED if label is None else label) + _LINK_MARK + link


def _listed_ids(link: Any) -> list[Any]:
    if isinstance(link, (list, tuple, set, frozenset)):
        return [key for key in map(plain, link) if not is_gap(key)]
    return [] if is_gap(link) else [link]


def _as_id(key: Any) -> str:
    if isinstance(key, float) and key.is_integer():  # as pandas holds numbers beside gaps
        key = int(key)
    if not isinstance(key, (str, int)):
        raise TypeError(f"{shown(key)} is no id. Give a link as a string, a list of them, or None.")
    return str(key)


def split_label(name: str) -> tuple[str, tuple[str, ...] | None]:
    """The label, and its distinct ids in order. None if the entity had no field for a link."""
    label, mark, link = name.partition(_LINK_MARK)
    if not mark:
        return label, None
    return label, tuple(
        sorted({key for key in map(str.strip, link.split(_ID_MARK)) if key not in _NO_IDS})
    )


# ---- engine/tasks/documents/match/gaps.py ----
"""Discontinuous spans. They are matched by what encloses them, and then told apart here."""

import numpy as np



def fragment_codes(fragments: Array) -> Array:
    """0 for a mention in one piece, else a number for its fragments that keeps their order."""
    known = sorted(set(fragments.tolist()) - {None})
    return look_up(fragments.tolist(), vocabulary(None, *known))


def truly_overlap(fragments: Array, start: Array, end: Array, ours: Array, theirs: Array) -> Array:
    """Mark the pairs of units that have overlapping fragments, among those whose extents overlap.

    (0, 2) + (8, 9) overlaps (1, 3), but not (4, 5), which lies in its gap.
    """
    is_split = are_given(fragments.tolist())
    doubtful = (is_split[ours] | is_split[theirs]).nonzero()[0]
    pieces = [own or (whole,) for own, whole in zip(fragments, zip(start.tolist(), end.tolist()))]
    sizes = integers(list(map(len, pieces)))
    starts, ends = integers(joined(joined(pieces))).reshape(-1, 2).T
    ours, theirs, verdict = ours[doubtful], theirs[doubtful], np.ones(len(ours), bool)
    refuse_crowding((sizes[ours] * sizes[theirs]).sum())

    # Each pair stands once for every two fragments of its units.
    pair = owners(sizes[ours])
    our_piece = ranges(first_rows(sizes)[ours], sizes[ours]).repeat(sizes[theirs[pair]])
    their_piece = ranges(first_rows(sizes)[theirs[pair]], sizes[theirs[pair]])
    meets = (starts[our_piece] < ends[their_piece]) & (starts[their_piece] < ends[our_piece])
    verdict[doubtful] = mask(len(doubtful), pair.repeat(sizes[theirs[pair]])[meets])
    return verdict


# ---- engine/tasks/documents/tools/vertex_sets.py ----
"""Check the parts of a DocRED document: its entities, and its relations between their indexes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeGuard


# As the gold files, the result files and the dataset on the Hub call them.
_HEAD_INDEX, _TAIL_INDEX = ("h", "h_idx", "head"), ("t", "t_idx", "tail")
_RELATION_ID = ("r", "relation_id")


@dataclass
class VertexSet:
    """A document's entities, kept in the reference for its prediction to look up."""

    names: list[list[str]]  # of each entity's mentions, without repeats
    title: Any = None

    def key(self, index: int) -> str:
        """An index that gold lacks gets a key too, which nothing matches."""
        name = self.names[index][0] if 0 <= index < len(self.names) else ""
        return f"{name} (#{index})"


def is_docred(example: Any) -> TypeGuard[Mapping[Any, Any]]:
    return isinstance(example, Mapping) and example.get("vertexSet") is not None


def is_result_row(row: Any) -> bool:
    return isinstance(row, Mapping) and "h_idx" in row


def vertex_set(example: Mapping[Any, Any]) -> VertexSet:
    entities, names = plain(example["vertexSet"]), []
    for entity in entities if isinstance(entities, (list, tuple)) else [None]:
        own = [mention.get("name") for mention in object_rows(entity, f"entity {len(names)}")]
        if not own or not all(isinstance(name, str) for name in own):
            raise Unreadable(f"entity {len(names)} of 'vertexSet' needs mentions with a 'name'.")
        names.append(list(dict.fromkeys(own)))
    return VertexSet(names, example.get("title"))


def object_rows(group: Any, what: str) -> list[Any]:
    """A list of dicts, also from the dict of lists that `datasets` makes."""
    group = plain(group)
    if (rows := rows_of_columns(group)) is not None:
        return rows
    if not isinstance(group, (list, tuple)) or not all(isinstance(r, Mapping) for r in group):
        raise Unreadable(f"{what} is {shown(group)}. DocRED has a list of objects there.")
    return list(group)


def index_triple(row: Mapping[Any, Any]) -> tuple[int, int, Any]:
    head, tail, relation = (
        next((plain(row[name]) for name in names if row.get(name) is not None), None)
        for names in (_HEAD_INDEX, _TAIL_INDEX, _RELATION_ID)
    )
    if type(head) is not int or type(tail) is not int or type(relation) not in (str, int):
        raise Unreadable(
            f"cannot read the relation {shown(row)}. Give the indexes of its entities as integers "
            "in 'h_idx' and 't_idx' (or 'h' and 't'), and its label in 'r'."
        )
    return head, tail, relation


def gold_index_triples(
    example: Mapping[Any, Any], entities: VertexSet
) -> list[tuple[int, int, Any]]:
    if example.get("labels") is None:
        raise Unreadable("it has no 'labels', like DocRED's test release. Use annotated documents.")
    triples = list(map(index_triple, object_rows(example["labels"], "'labels'")))
    for index in (index for triple in triples for index in triple[:2]):
        if not 0 <= index < len(entities.names):
            problem = f"a relation names entity {index}, but 'vertexSet' has {len(entities.names)}."
            raise Unreadable(f"{problem} Indexes count from 0.")
    return triples


def facts_of(example: Mapping[Any, Any]) -> Iterator[tuple[str, str, str]]:
    """A document's relations, once for each name of the head and each name of the tail."""
    entities = vertex_set(example)
    for head, tail, relation in gold_index_triples(example, entities):
        yield from product(entities.names[head], entities.names[tail], [str(relation)])


# ---- engine/counts.py ----
"""What the matchers counted, by label. Counts add up over batches and over processes."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np



class Tally(NamedTuple):
    """The items that add to one count, a row for each."""

    example: Array  # the example's position among all that were added
    label: Array  # an index into the labels
    weight: Array | None = None  # the item's credit, which may be a fraction; 1 if not given

    @staticmethod
    def per_example(weight: Array, first: int = 0) -> Tally:
        """A count that has no labels stands under the first label."""
        return Tally(np.arange(first, first + len(weight)), np.zeros(len(weight), np.int64), weight)


type Tallies = dict[str, Tally]  # by the name of the count, such as "entity_correct"


@dataclass
class Counts:
    """All that the scores are made from."""

    labels: list[str]
    totals: dict[str, Array]  # floats; the last axis is the label, one before it a resample
    survey: Survey  # which kinds of input were met, and so which scores apply
    # What names the file and the line in an error about these examples.
    locating: Callable[[], AbstractContextManager[None]] = nullcontext
    _sums: dict[str, Array] = field(default_factory=dict, repr=False)

    def __getitem__(self, name: str) -> Array:
        """A count by label. One that nothing added to is zero."""
        if name in self.totals:
            return self.totals[name]
        return np.zeros(next(iter(self.totals.values()), np.zeros(len(self.labels))).shape)

    def labels_in(self, name: str) -> list[str]:
        """The labels under which a count is not zero."""
        return [self.labels[code] for code in self[name].nonzero()[0].tolist()]

    def overall(self, name: str) -> Array:
        """A count over all labels."""
        if name not in self._sums:
            self._sums[name] = np.add.reduce(self[name], axis=-1)
        return self._sums[name]


def add_up(labels: list[str], parts: Iterable[Tallies], survey: Survey) -> Counts:
    """Sum tallies over their examples."""
    totals: dict[str, Array] = {}
    for tallies in parts:
        for name, tally in tallies.items():
            totals[name] = totals.get(name, 0.0) + np.bincount(
                tally.label, tally.weight, len(labels)
            )
    return Counts(labels, totals, survey)


def combine(parts: Sequence[Counts]) -> Counts:
    """Sum counts that may have different labels."""
    if len(parts) == 1:
        return parts[0]
    labels = sorted({label for part in parts for label in part.labels})
    codes = {label: code for code, label in enumerate(labels)}
    combined = Counts(labels, {}, merge_surveys([part.survey for part in parts]))
    for part in parts:
        columns = integers([codes[label] for label in part.labels])
        for name, values in part.totals.items():
            combined.totals.setdefault(name, np.zeros(len(labels)))[columns] += values
    return combined


# ---- engine/reading/summary.py ----
"""Say what was read, and what was not."""

from collections.abc import Mapping
from dataclasses import dataclass


_MAX_LISTED_FIELDS = 20


@dataclass(frozen=True)
class SideReading:
    """What one side was read as."""

    shape: str  # such as "JSON Lines, doccano"
    read: list[str]  # fields; those of items as in "entity.start"
    unread: list[str]
    counts: dict[str, int]  # of the examples, and of the items that were scored

    @staticmethod
    def of(found: Findings, items: Mapping[str, int]) -> SideReading:
        shapes = [
            "; ".join(filter(None, found.details(kind))) for kind in (Found.CONTAINER, Found.SHAPE)
        ]
        read = sorted(found.details(Found.READ), key=lambda name: ("." in name, name))
        unread = sorted(found.details(Found.UNREAD).keys() - set(read))
        noun = next(iter(found.details(Found.NOUN)), "example")
        counts = {noun: found.count(Found.CONTAINER), **items}
        return SideReading(", ".join(filter(None, shapes)), read, unread, counts)

    def __str__(self) -> str:
        counts = ", ".join(number_of(size, noun) for noun, size in self.counts.items())
        fields = {"Read": self.read, "Not read": self.unread}
        listed = [f"{title}: {_listed(names)}" for title, names in fields.items() if names]
        return ". ".join([f"{self.shape}: {counts}", *listed])


@dataclass(frozen=True)
class Reading:
    """What `analysis.reading` holds."""

    task: str
    references: SideReading
    predictions: SideReading
    paired_by: str  # the name of an id, "text" or "position"

    def lines(self) -> dict[str, str]:
        return {
            "Gold": str(self.references),
            "Predictions": str(self.predictions),
            "Paired by": self.paired_by,
            "Task": self.task,
        }

    def __str__(self) -> str:
        return "\n".join(f"{title}: {line}" for title, line in self.lines().items())


def _listed(names: list[str]) -> str:
    more = len(names) - _MAX_LISTED_FIELDS
    return ", ".join(name[:60] for name in names[:_MAX_LISTED_FIELDS]) + f" and {more:,} more" * (
        more > 0
    )


# ---- engine/tasks/documents/columns.py ----
"""The one columnar form that every shape of document is read into."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

import numpy as np


UNTYPED = 0  # the entity label code of an argument that has no label
NO_OFFSET = -1
MAX_OFFSET = 2**62 - 1
NOWHERE = 2**62  # among spans, a mention without offsets starts here or later
NO_TEXT = -1
IN_PLACE = -1


@dataclass
class Mentions:
    """Entities, or arguments written in place, of a run of examples, end to end.

    Two examples with [(0, 3, "PER"), (9, 13, "LOC")] and [(4, 7, "PER")] are
    counts [2, 1], start [0, 9, 4], end [3, 13, 7] and label [1, 2, 1].
    """

    counts: Array  # per example; every other column is per mention
    start: Array  # NO_OFFSET for a mention that is only text
    end: Array  # exclusive
    label: Array  # a code in `Vocabularies.entity`
    score: Array  # infinite where none was given, so no threshold drops it; NaN if not a number
    text: Array | None  # the code of a phrase, or NO_TEXT; None when it was not needed
    # The (start, end) pairs of a discontinuous mention, else None. `start` and `end` enclose them.
    fragments: Array | None = None
    # Only among `Side.variants`: an entity's index in its example, or ~ that of one in place.
    variant_of: Array | None = None
    link: Array | None = None  # a code in `LinkTable`. Only once the labels are settled

    def texts(self) -> Array:
        return np.full(len(self.label), NO_TEXT) if self.text is None else self.text


@dataclass
class Relations:
    counts: Array  # per example; every other column is per relation
    arguments: Array  # (head, tail): an entity's index in its example, or IN_PLACE
    label: Array  # a code in `Vocabularies.relation`
    score: Array


@dataclass
class Tags:
    counts: Array  # per example
    code: Array  # per token: a class id, or the complement (~) of a string's code


@dataclass
class Side:
    """The predictions or the gold of a batch. A table is None if no example has such items."""

    entities: Mentions | None
    relations: Relations | None
    in_place: Mentions | None  # one row per IN_PLACE argument, in their order
    variants: Mentions | None  # what gold accepts besides the mentions above
    tags: Tags | None
    sources: list[Any]  # per example: its text or tokens where they are still needed, else None
    bounds: list[
        Any
    ]  # per example: where its tokens stand in its text, if tags must be moved there
    answers: list[Any]  # per example: an `Answer` if it is what a model wrote, else None
    is_given: list[bool]  # per example: whether it, or its chosen field, is anything but None
    lists_relations: list[bool]  # per example: whether it has that field, even if it is empty


@dataclass
class Batch:
    """A run of examples, read and checked."""

    first: int  # the position of the first example among all that were added
    ids: list[Any]  # None for an example that has none
    predicted: Side
    gold: Side
    survey: Survey

    def __len__(self) -> int:
        return len(self.ids)

    def sides(self) -> list[tuple[Side, Place]]:
        return [
            (self.predicted, Place("predictions", self.first, self.ids)),
            (self.gold, Place("references", self.first, self.ids)),
        ]

    def _item_tables(self) -> list[Mentions | Relations]:
        sides = (self.predicted, self.gold)
        return [t for side in sides for t in (side.entities, side.relations, side.in_place) if t]

    def shrink(self) -> None:
        """Halve the memory of a batch that has to wait for `compute`."""
        for table in self._item_tables():
            if (table.score == np.inf).all():
                table.score = np.broadcast_to(np.inf, len(table.score))
            for name, column in row_columns(table).items():
                if column.dtype == np.int64 and column.max() < 2**30:
                    setattr(table, name, column.astype(np.int32))

    def cut(self, start: int, stop: int) -> Batch:
        predicted, gold = (
            Side(
                **{name: _cut(getattr(side, name), start, stop) for name in _TABLES},
                **{name: getattr(side, name)[start:stop] for name in _PER_EXAMPLE},
            )
            for side in (self.predicted, self.gold)
        )
        return Batch(self.first + start, self.ids[start:stop], predicted, gold, self.survey)


@dataclass(eq=False)
class Vocabularies:
    """The codes of the strings that were read. They only grow."""

    entity: dict[str, int] = field(default_factory=lambda: vocabulary(""))
    relation: dict[str, int] = field(default_factory=vocabulary)
    tag: dict[str, int] = field(default_factory=vocabulary)
    phrase: dict[str, int] = field(default_factory=vocabulary)

    def sizes(self) -> tuple[int, ...]:
        return len(self.entity), len(self.relation), len(self.tag), len(self.phrase)

    def cut(self, sizes: tuple[int, ...]) -> Vocabularies:
        """These vocabularies as they were when they had those sizes."""
        return _vocabularies(
            {name: list(known)[:n] for (name, known), n in zip(vars(self).items(), sizes)}
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies are built anew, so that each counts its own strings."""
        return _vocabularies, ({name: list(known) for name, known in vars(self).items()},)


def _vocabularies(known: dict[str, list[str]]) -> Vocabularies:
    return Vocabularies(**{name: vocabulary(*strings) for name, strings in known.items()})


_TABLES = ("entities", "relations", "in_place", "variants", "tags")
_PER_EXAMPLE = ("sources", "bounds", "answers", "is_given", "lists_relations")
_WHERE_MISSING = {"text": NO_TEXT, "fragments": None, "link": 0}


def merge_batches(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    sizes = list(map(len, batches))
    predicted = _merged_side([batch.predicted for batch in batches], sizes)
    gold = _merged_side([batch.gold for batch in batches], sizes)
    ids = [key for batch in batches for key in batch.ids]
    survey = merge_surveys([batch.survey for batch in batches])
    return Batch(batches[0].first, ids, predicted, gold, survey)


def _merged_side(sides: Sequence[Side], sizes: Sequence[int]) -> Side:
    parts: dict[str, Any] = {name: joined(map(attrgetter(name), sides)) for name in _PER_EXAMPLE}
    parts |= {name: _stack(list(map(attrgetter(name), sides)), sizes) for name in _TABLES}
    return Side(**parts)


def known_scores(scores: Array) -> Array:
    """A score that is not a number counts as none."""
    return np.fmin(scores, np.inf)


def no_mentions(examples: int) -> Mentions:
    none = np.zeros(0, np.int64)
    return Mentions(np.zeros(examples, np.int64), none, none, none, np.zeros(0), None)


def no_relations(examples: int) -> Relations:
    none = np.zeros(0, np.int64)
    return Relations(np.zeros(examples, np.int64), none.reshape(0, 2), none, np.zeros(0))


def row_columns(table: Mentions | Relations | Tags) -> dict[str, Array]:
    """By name, the columns that have a value for each item."""
    return {k: column for k, column in vars(table).items() if k != "counts" and column is not None}


def take_rows[ItemTable: (Mentions, Relations, Tags)](
    table: ItemTable, rows: Array | slice, counts: Array
) -> ItemTable:
    """Some of the rows, with how many of them each example has."""
    taken = {name: column[rows] for name, column in row_columns(table).items()}
    return replace(table, counts=counts, **taken)


def interleave(first: Mentions, second: Mentions) -> Mentions:
    """Join two tables of the same examples. In each example, the first one's rows come first."""
    order = sort_order(np.concatenate([owners(first.counts), owners(second.counts)]))
    counts = first.counts + second.counts
    return take_rows(_end_to_end([first, second], counts), order, counts)


def _stack[ItemTable: (Mentions, Relations, Tags)](
    tables: Sequence[ItemTable | None], sizes: Sequence[int]
) -> ItemTable | None:
    present = [table for table in tables if table]
    if not present:
        return None
    counts = [t.counts if t else np.zeros(size, np.int64) for t, size in zip(tables, sizes)]
    return _end_to_end(present, np.concatenate(counts))


def _end_to_end[ItemTable: (Mentions, Relations, Tags)](
    tables: Sequence[ItemTable], counts: Array
) -> ItemTable:
    columns = {}
    for name in vars(tables[0]).keys() - {"counts"}:
        parts = list(map(attrgetter(name), tables))
        if name in _WHERE_MISSING and any(part is not None for part in parts):
            sizes = (table.counts.sum() for table in tables)
            parts = [
                np.full(n, _WHERE_MISSING[name]) if p is None else p for p, n in zip(parts, sizes)
            ]
        columns[name] = None if parts[0] is None else np.concatenate(parts)
    return replace(tables[0], counts=counts, **columns)


def _cut[ItemTable: (Mentions, Relations, Tags)](
    table: ItemTable | None, start: int, stop: int
) -> ItemTable | None:
    if table is None:
        return None
    rows = slice(table.counts[:start].sum(), table.counts[:stop].sum())
    return take_rows(table, rows, table.counts[start:stop])


def item_error(counts: Array, place: Place, noun: str, row: int, problem: str) -> InputError:
    """An error that names an item's example, and its place there."""
    example = owner(counts, row)
    return place.error(example, problem, f"{noun} {row - counts[:example].sum()}")


# ---- engine/tasks/documents/read/probes.py ----
"""Look in an example's text for signs that its offsets follow another convention."""

from enum import StrEnum, auto
from typing import Any


PROOF = 6  # the weight of evidence that it takes to refuse a side
PROBED = noted(Seen.PROBED)


class Sign(StrEnum):
    ENDS = auto()  # the spans would fit if they ended one further, or one sooner
    UTF_16 = "utf-16"  # their words would fit if they counted such units
    BYTES = auto()
    MISPLACED = auto()  # their words stand elsewhere, or they seem to count the text's words


def probe_offsets(document: Document, is_inclusive: bool) -> None:
    """Only if the last entity shows a sign are the others looked at."""
    last, source = document.entities[-1], document.source  # pyright: ignore[reportGeneralTypeIssues]
    start, end, _, _, word, _ = last
    if start is None or (source is None and word is None):
        return
    document.notes.append(PROBED)
    shift, sign = -1 if is_inclusive else 1, shown_sign(last, source, is_inclusive)
    if not sign or (document.answer and sign is Sign.MISPLACED):  # language models count badly
        return
    alike = sum(_sign_of(mention, source, shift) is sign for mention in document.entities)
    if 2 * alike > len(document.entities) or sign in ENCODINGS:
        # A word that its text belies is proof. Lengths and cuts can agree by chance.
        weight = PROOF if source and word else alike * (3 if source else 2)
        said = (
            f"{shown(word)} is given as"
            if word
            else f"{shown(surface(source, start, end))} is cut from a word at"
        )
        document.notes.append(noted(Seen.SIGN, sign, f"{said} {start} to {end - is_inclusive}"))
        document.notes.append(noted(Seen.EVIDENCE, sign, weight=weight))


def shown_sign(mention: Mention, source: Any, is_inclusive: bool) -> Sign | None:
    if source and mention[4] == source[mention[0] : mention[1]]:
        return None
    return _sign_of(mention, source, -1 if is_inclusive else 1)


def _sign_of(mention: Mention, source: Any, shift: int) -> Sign | None:
    start, end, _, _, word, pieces = mention
    if start is None or pieces:
        return None
    if type(word) is not str:
        return _sign_of_cut(source, start, end, shift)
    if source is None:
        return Sign.ENDS if len(word) == end + shift - start else None
    if word == surface(source, start, end + shift) != surface(source, start, end):
        return Sign.ENDS
    if stands_at(word, source, start, end) or "[UNK]" in word:
        return None
    if isinstance(source, str) and not source.isascii():
        for unit, (encoding, width) in ENCODINGS.items():
            units = source[:end].encode(encoding, "replace")[start * width : end * width]
            if units == word.encode(encoding, "replace"):
                return Sign(unit)
    return Sign.MISPLACED


def _sign_of_cut(source: Any, start: int, end: int, shift: int) -> Sign | None:
    """Without its own words, a span shows something only by cutting a word of the text."""
    if not isinstance(source, str):
        return None
    if not (cuts_word(source, start) or cuts_word(source, end) or source[start:end].isspace()):
        return None
    is_short = (
        cuts_word(source, end) and not cuts_word(source, start) and not cuts_word(source, end + 1)
    )
    if shift > 0 and is_short:
        return Sign.ENDS
    return Sign.MISPLACED if end <= source.count(" ") + 1 and " " in source else None


def cuts_word(text: str, offset: int) -> bool:
    around = text[max(offset - 1, 0) : offset + 1]
    return len(around) == 2 and around.isalpha() and around.isascii()


# ---- engine/tasks/documents/match/alternatives.py ----
"""Pair predictions with gold items of which each accepts one of several units.

Equal units no longer pair off by themselves, so each scheme gets its own best pairing.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np



class Choices(NamedTuple):
    """A row for each unit that a gold item accepts."""

    item: Array  # any number that is the same for the rows of one item
    unit: Array


def match_choices(
    subject: str,
    match: Match,
    choices: Choices,
    candidates: Pairs,
    kinds: Mapping[str, Array],
    preferred: Array | None = None,
) -> Match:
    """Give each distinct gold item a unit of its own, after all others, and pair those.

    `candidates` are the predicted and the accepted units that overlap, and `kinds` marks for each
    kind of pair those that would make one. An item is shown as the unit that was right, else as
    one of the `preferred`, else as its first.
    """
    item, unit = _distinct_items(choices)
    size, items = len(match.label), item.max(initial=-1) + 1
    # Each candidate stands for one with each item that accepts its unit.
    order, accepting = sort_order(unit), np.bincount(unit, minlength=size)
    copies = accepting[candidates.gold]
    refuse_crowding(copies.sum())
    gold = item[order][ranges(first_rows(accepting)[candidates.gold], copies)] + size
    candidates = Pairs(candidates.predicted.repeat(copies), gold)
    kinds = {kind: marked.repeat(copies) for kind, marked in kinds.items()}

    # The more confident prediction wins a contest, so every threshold keeps a best pairing.
    rank = np.unique(match.score, return_inverse=True)[1][candidates.predicted] + 1
    correct = heaviest_pairs(candidates, rank * kinds["correct"])[0]
    origin = np.append(np.arange(size), unit[run_starts(item)])
    if preferred is not None:
        is_preferred = mask(size, preferred)[unit]
        origin[size + item[is_preferred]] = unit[is_preferred]
    origin[correct.gold] = correct.predicted
    chosen = Match(
        match.example[origin],
        match.label[origin],
        match.score[origin],
        match.predicted,
        np.arange(size, size + items),
        {"correct": correct},
        origin,
        accepted=(size + item, unit),
    )
    for scheme in schemes_of(subject):
        if scheme.credit.keys() <= kinds.keys():
            _pair_for(scheme, chosen, candidates, kinds)
    return chosen


def _distinct_items(choices: Choices) -> tuple[Array, Array]:
    """Number the distinct sets of units in their order, so the input's order does not matter."""
    accepted = defaultdict(set)
    for item, unit in zip(choices.item.tolist(), choices.unit.tolist()):
        accepted[item].add(unit)
    items = sorted({tuple(sorted(units)) for units in accepted.values()})
    return owners(integers(list(map(len, items)))), integers(joined(items))


def _pair_for(scheme: Scheme, match: Match, candidates: Pairs, kinds: Mapping[str, Array]) -> None:
    """Pair kind after kind, as errors are explained. Then add what the best pairing earns more."""
    made: list[Pairs] = []
    for kind in scheme.credit:
        if kind not in match.pairs:
            is_free = kinds[kind].copy()
            for pairs in made:
                for used, units in zip(pairs, candidates):
                    is_free &= ~mask(len(match.label), used)[units]
            match.pairs[kind] = most_pairs(candidates.where(is_free))
        made.append(match.pairs[kind])
    if len(made) > 1:
        credit = np.add.reduce([weight * kinds[kind] for kind, weight in scheme.credit.items()])
        best, earned = heaviest_pairs(candidates, credit)
        given = [np.full(len(p.gold), -weight) for p, weight in zip(made, scheme.credit.values())]
        units = np.concatenate([pairs.predicted for pairs in (best, *made)])
        match.regained[scheme.key] = (units, np.concatenate([earned, *given]))


# ---- engine/reading/answers/text.py ----
"""Find the answer in what a model returned: text, chat messages, a tool call or an API's response.

Nothing here raises, and each character of a text is looked at a fixed number of times.
"""

import re
from collections.abc import Container
from typing import Any, NamedTuple


PYTHON_NOTICE = (
    "{} prediction(s) are text in Python's spelling, which is not JSON and earns nothing. If "
    "pandas wrote them to a CSV file, read them back with ast.literal_eval."
)
REASONING_TAGS = "think|thinking|reasoning|thought"
# What begins like JSON, or like a broken attempt at it. Other brackets belong to prose.
_OPENING = re.compile(
    rf"<(?P<reasoning>{REASONING_TAGS})>|(?P<late></(?:{REASONING_TAGS})>)"
    r"""|\{(?=\s*(?:["'{}]|\w+\s*:|//|$))|\[(?=\s*(?:["'\[\]{(\d-]|true|false|null|$))"""
)
_STRING_OR_BRACKET = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|[\[\]{}]', re.DOTALL)
_BEFORE_ANSWER = re.compile(
    r"(?:<(?:answer|tool_call)>\s*)?(?:(```+|~~~+)[ \t]*(?:[A-Za-z][\w+-]*)?)?"
)
# How Python begins a list or a dict that JSON would spell otherwise.
PYTHON_SPELLING = re.compile(r"[\[{]{1,3}(?:'|\()")
_ANSWER_MARK = re.compile(r"</?answer>|```+|~~~+")
_CLOSING_TAG = re.compile(r"</(?:answer|tool_call)>$")


class Answer(NamedTuple):
    """What there is to score of a model's output."""

    value: Any  # None if there is nothing
    failure: str = ""  # why the output is not just JSON; there may be a value all the same
    text: str | None = None  # as the model wrote it, if it wrote text
    is_failed_request: bool = False

    def is_python(self) -> bool:
        """Whether it failed for its spelling, as when pandas wrote it to a CSV file."""
        return bool(self.failure and self.text and PYTHON_SPELLING.match(self.text))

    def described(self) -> str:
        """The failure, with the start of the text."""
        return self.failure + ("" if self.text is None else f", in: {self.text[:300]}")


def read_answer(output: Any, extract: bool, gold_keys: Container[Any] = ()) -> Answer:
    """Take off envelopes and parse text. A key that the gold has too marks no envelope."""
    output = unwrapped(output, gold_keys)
    if output is None:
        return Answer(None, "there is no answer")
    if isinstance(output, FailedRequest):
        return Answer(None, f"the request failed ({output.reason})")
    if isinstance(output, bytes):
        output = output.decode(errors="replace")
    if not isinstance(output, str):
        return Answer(output)
    value, failure = parse_answer_text(output)
    if (arguments := call_arguments(value, gold_keys)) is not None:
        value, broken = _load(arguments) if isinstance(arguments, str) else (arguments, "")
        failure = failure or broken
    return Answer(value if extract or not failure else None, failure, output)


_JSON_DECODER = PairKeepingDecoder()


def _load(text: str) -> tuple[Any, str]:
    try:
        return _JSON_DECODER.decode(text), ""
    except ValueError as error:
        return None, str(error)
    except RecursionError:
        return None, "it is nested too deeply"


def parse_answer_text(text: str) -> tuple[Any, str]:
    """The value that is the answer, and what is wrong unless it stands alone."""
    value, failure = _load(text)
    if not failure:
        return value, ""
    pieces = _top_level_pieces(text)
    value, failure = _load(_without_fence("".join(piece for piece, _ in pieces)))
    if not failure:
        return value, ""
    for candidate in _candidates(pieces):
        if not (loaded := _load(candidate))[1]:
            return loaded[0], "there is other text around the JSON"
    return None, failure


def _candidates(pieces: list[tuple[str, bool]]) -> list[str]:
    """The bracketed values, the likeliest answer first: in tags, in a fence, or else the last."""
    ranked, is_tagged, is_fenced = [], False, False
    for position, (piece, is_bracketed) in enumerate(pieces):
        if is_bracketed:
            ranked.append((is_tagged, is_fenced, position, piece))
            continue
        for mark in _ANSWER_MARK.findall(piece):
            if mark.startswith("<"):
                is_tagged = mark == "<answer>"
            else:
                is_fenced = not is_fenced
    ranked.sort(reverse=True)
    has_tagged = bool(ranked) and ranked[0][0]
    return [piece for is_own, _, _, piece in ranked if is_own or not has_tagged]


def _without_fence(text: str) -> str:
    text = text.strip()
    opening = _BEFORE_ANSWER.match(text)
    assert opening  # every part of the pattern is optional
    body = text[opening.end() :]
    if opening[0].startswith("<"):
        body = _CLOSING_TAG.sub("", body).rstrip()
    if not opening[1]:
        return body
    return body.removesuffix(opening[1]) if body.endswith(opening[1]) else text


def _top_level_pieces(text: str) -> list[tuple[str, bool]]:
    """Split into prose and bracketed values, and leave out the reasoning.

    'So <think>[1]</think>{"a": [2]}.' gives 'So ', '', the object, and '.'.
    """
    pieces: list[tuple[str, bool]] = []
    position = 0
    while found := _OPENING.search(text, position):
        pieces.append((text[position : found.start()], False))
        if found["late"]:  # the chat template opened the block
            pieces, position = [], found.end()
        elif tag := found["reasoning"]:
            end = text.find(f"</{tag}>", found.end())
            position = len(text) if end < 0 else end + len(f"</{tag}>")
        else:
            position = _end_of_value(text, found.start())
            pieces.append((text[found.start() : position], True))
    return [*pieces, (text[position:], False)]


def _end_of_value(text: str, start: int) -> int:
    """Where the bracket at `start` is closed. If it never is, the value runs to the end."""
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if not depth:
            return token.end()
    return len(text)


# ---- engine/reading/cells.py ----
"""Lists and objects in the cells of CSV and Excel."""

import ast
import re
from typing import Any


# NumPy leaves out the commas, and spells an inner list as a call.
NUMPY_PRINTING = re.compile(r"\}\s+\{'|\b(?:array|list)\(\[")
_NUMPY_SCALAR = re.compile(r"\bnp\.(?:(?:float|u?int)\d+|str_)\(('[^']*'|[^()']*)\)")
_CELL_DECODER = PairKeepingDecoder()


def json_in_cell(cell: str) -> Any:
    """The list or object that a cell spells as JSON, or None."""
    try:
        return _CELL_DECODER.decode(cell) if cell.lstrip().startswith(("[", "{")) else None
    except ValueError, RecursionError:
        return None


def python_in_cell(cell: str) -> Any:
    """The list or dict that a cell spells as Python does, and so as pandas writes it, or None."""
    if not cell.lstrip().startswith(("[", "{")):
        return None
    spelt = _NUMPY_SCALAR.sub(r"\1", cell.strip())
    try:
        value = ast.literal_eval(spelt)
    except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
        return None
    # NumPy prints ['a' 'b'], which Python reads as ['ab'].
    is_joined = "'" in cell and repr(value).replace(" ", "") != spelt.replace(" ", "")
    return None if is_joined else value


def parse_structure(cell: str) -> Any:
    """The list or object in a cell, in either spelling. Any other cell is returned as it is."""
    value = json_in_cell(cell)
    value = python_in_cell(cell) if value is None else value
    return cell if value is None else value


# ---- engine/option_checks.py ----
"""Check the value of an option. Each function takes its name and value, and returns it clean."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from types import NoneType
from typing import Any


type Check = Callable[[str, Any], Any]


def checked_labels(name: str, value: object) -> tuple[str, ...]:
    labels = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    if not all(isinstance(item, (str, Integral)) and not isinstance(item, bool) for item in labels):
        raise ValueError(f'{name} must be a list of labels, such as ["Direct"], not {value!r}.')
    return tuple(sorted(set(map(str, labels))))


def checked_label_names(name: str, value: object) -> tuple[str, ...]:
    names = value
    if isinstance(value, Mapping):  # id2label, whose keys are strings once saved as JSON
        names = [value.get(index, value.get(str(index))) for index in range(len(value))]
    elif isinstance(value, Iterable) and not isinstance(value, (str, set, frozenset)):
        names = list(value)
    if not isinstance(names, list) or not names or not all(isinstance(n, str) for n in names):
        raise ValueError(f'{name} must list the labels by id, such as ["O", "B-PER", "I-PER"].')
    return tuple(map(str, names))


def checked_number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def checked_beta(name: str, value: object) -> float:
    if not 0 < (beta := checked_number(name, value)) <= 1000:
        raise ValueError(f"{name} must be above 0 and at most 1,000, such as 2, not {value!r}.")
    return beta


def checked_flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def checked_choice(choices: Sequence[str], name: str, value: object) -> object:
    value = getattr(value, "__name__", value)  # seqeval's users pass its scheme classes
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
    return value


def checked_function(name: str, value: object) -> object:
    if not callable(value):
        raise ValueError(f"{name} must be a function such as str.lower, not {value!r}.")
    return value


def checked_schema(name: str, value: Any) -> object:
    return read_schema(value)


def checked_label_map(name: str, value: object) -> tuple[tuple[str, str | None], ...]:
    if not isinstance(value, Mapping) or not all(
        isinstance(label, (str, Integral, NoneType)) for pair in value.items() for label in pair
    ):
        raise ValueError(f'{name} must be a dict such as {{"person": "PER"}}, not {value!r}.')
    renamed = {canonical(str(old)): new if new is None else str(new) for old, new in value.items()}
    return tuple(sorted(renamed.items()))


def checked_facts(name: str, value: object) -> tuple[tuple[str, str, str], ...]:
    cure = "Give DocRED's training documents, or a list of [head, tail, relation]."
    if not isinstance(value, Iterable) or isinstance(value, (str, bytes, Mapping)):
        raise ValueError(f"{name} cannot be {shown(value)}. {cure}")
    facts = set()
    for position, item in enumerate(map(plain, value)):
        is_triple = isinstance(item, (list, tuple)) and len(item) == 3
        if is_triple and isinstance(item[0], str) and isinstance(item[1], str):
            facts.add((item[0], item[1], str(item[2])))
        elif not is_docred(item):
            raise ValueError(f"{name}, item {position}: cannot read {shown(item)}. {cure}")
        else:
            try:
                facts.update(facts_of(item))
            except Unreadable as problem:
                raise ValueError(f"{name}, item {position}: {problem}") from None
    return tuple(sorted(facts))


# ---- engine/pairing/key_sets.py ----
"""The matcher of scores that compare sets of keys within each example."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np



@dataclass
class KeyedItems:
    """Both sides' items of one kind, end to end. A scheme's key is some of their `parts`."""

    example: Array
    is_gold: Array
    parts: Mapping[str, Array]  # whole numbers from 0

    def key(self, names: Iterable[str]) -> Array:
        return pack(self.example, *(self.parts[name] for name in names))

    def where(self, is_kept: Array) -> KeyedItems:
        rows = is_kept.nonzero()[0]
        parts = {name: part[rows] for name, part in self.parts.items()}
        return KeyedItems(self.example[rows], self.is_gold[rows], parts)


def key_set_tallies(scheme: Scheme, items: KeyedItems, first: int) -> Tallies:
    """Count each side's distinct keys, and those that both have. `first` numbers the examples."""
    unit, rows = distinct(items.key(scheme.parts))
    has = {
        "predicted": mask(len(rows), unit[~items.is_gold]),
        "gold": mask(len(rows), unit[items.is_gold]),
    }
    has["correct"] = has["predicted"] & has["gold"]
    example = items.example[rows] + first
    label = (
        items.parts[scheme.label_part][rows]
        if scheme.uses_labels
        else np.zeros(len(rows), np.int64)
    )
    return {
        f"{scheme.subject}_{name}": Tally(example[own], label[own]) for name, own in has.items()
    }


def pair_by_keys(
    items: KeyedItems, kinds: Mapping[str, Iterable[str]]
) -> tuple[dict[str, Pairs], Pairs]:
    """Pair rows by one key after another. Return the pairs of each kind, and the rows left over.

    The first key also says which rows of one side are repeats, which count once.
    """
    keys = {kind: items.key(names) for kind, names in kinds.items()}
    whole = next(iter(keys.values()))
    rows = distinct(pack(whole, items.is_gold.astype(np.int64)))[1]
    left, found = Pairs(rows[~items.is_gold[rows]], rows[items.is_gold[rows]]), {}
    for kind, key in keys.items():
        found[kind] = pairs = pair_equal(*left, key)
        is_used = mask(len(whole), np.concatenate(pairs))
        left = Pairs(*(own[~is_used[own]] for own in left))
    return found, left


# ---- engine/processes.py ----
"""Sum counts over processes, through the cache files and locks of `evaluate`.

Those are private to it, so the project caps its version at the newest that was tested.
"""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np



def sum_over_processes(metric: Any, counts: Counts) -> Counts | None:
    """Return the counts of all processes on process 0, and None on the others."""
    import datasets

    totals = {name: values.tolist() for name, values in counts.totals.items()}
    metric.selected_feature_format = datasets.Features({"counts": datasets.Value("large_string")})
    try:
        metric._init_writer(timeout=metric.timeout)
        own_file = Path(metric.cache_file_name)
        metric.writer.write_batch(
            {"counts": [json.dumps([counts.labels, totals, counts.survey.as_rows()])]}
        )
        metric._finalize()
        shards = [json.loads(row["counts"]) for row in metric.data or ()]
    finally:
        files = metric.file_paths or []
        for lock in (*(metric.filelocks or ()), metric.filelock, metric.rendez_vous_lock):
            if lock is not None:
                lock.release(force=True)
        metric.data = metric.writer = metric.selected_feature_format = metric.cache_file_name = None
        metric.file_paths = metric.filelocks = metric.filelock = metric.rendez_vous_lock = None

    if metric.process_id > 0:
        _wait_until_read(own_file, metric.timeout)
        return None
    meeting = own_file.with_name(f"{metric.experiment_id}-{metric.num_process}-rdv.lock")
    for path in (meeting, *(f"{file}.lock" for file in files), *files):
        Path(path).unlink(missing_ok=True)
    return combine([_decoded_counts(*shard) for shard in shards])


def _decoded_counts(labels: list[str], totals: dict[str, Any], found: list[Any]) -> Counts:
    survey = Survey.of_rows(found)
    return Counts(labels, {name: np.array(row, float) for name, row in totals.items()}, survey)


def _wait_until_read(file: Path, timeout: float) -> None:
    """A process that ran ahead would overwrite its file with its next evaluation's counts."""
    deadline = time.monotonic() + timeout
    while file.exists():
        if time.monotonic() > deadline:
            raise ValueError(
                f"Process 0 did not read {file} within {timeout} seconds. Every process must "
                "call compute; pass a longer timeout= to load if one of them is slow."
            )
        time.sleep(0.005)


# ---- engine/tasks/documents/slices.py ----
"""The texts of many mentions at once, and their offsets in another unit."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from types import NoneType
from typing import Any

import numpy as np



def phrase_codes(texts: list[Any], phrases: dict[str, int]) -> Array:
    """Generated text often has a year or an amount as a number, so any value is read as text."""
    if all_of(texts, str):
        return look_up(list(map(str.strip, texts)), phrases)
    codes = filled(len(texts), NO_TEXT)
    codes[are_given(texts)] = phrase_codes([_as_phrase(t) for t in texts if t is not None], phrases)
    return codes


def _as_phrase(value: Any) -> str:
    """Beside offsets, a list holds the text of each fragment."""
    value = plain(value)
    if isinstance(value, str):
        return str.__str__(value)
    return " ".join(map(str, value)) if isinstance(value, (list, tuple)) else str(value)


def surfaces(mentions: Mentions, sources: Sequence[Any]) -> list[Any]:
    """Slice each mention from its example's text or tokens."""
    source_of = objects(sources)[owners(mentions.counts)].tolist()
    texts = list(map(surface, source_of, mentions.start.tolist(), mentions.end.tolist()))
    for row, pieces in enumerate(() if mentions.fragments is None else mentions.fragments):
        if pieces and texts[row] is not None:
            texts[row] = " ".join(surface(source_of[row], *piece) or "" for piece in pieces)
    return texts


def in_characters(mentions: Mentions, bounds: Sequence[Array | None]) -> Mentions:
    """Turn token offsets into character offsets, in the examples that have bounds.

    With the bounds [(0, 3), (4, 8)], the tokens (1, 2) become (4, 8). What lies past the last
    token stays past it, so it can overlap a span but never be the same.
    """
    if all_of(bounds, NoneType):
        return mentions
    known = [found for found in bounds if found is not None]
    if mentions.fragments is not None:
        mentions = replace(mentions, fragments=_fragments_in_characters(mentions, bounds))
    sizes = integers([0 if found is None else len(found) for found in bounds])
    example = owners(mentions.counts)
    rows = ((sizes[example] > 0) & (mentions.start != NO_OFFSET)).nonzero()[0]
    first, size = first_rows(sizes)[example[rows]], sizes[example[rows]]
    starts, ends = np.concatenate(known).T
    beyond = ends[first + size - 1] + 1 - size

    def moved(offsets: Array, token: Array, edges: Array) -> Array:
        offsets = offsets.astype(np.int64)
        inside = edges[first + np.minimum(token, size - 1)]
        offsets[rows] = np.where(token < size, inside, beyond + offsets[rows])
        return offsets

    start = moved(mentions.start, mentions.start[rows], starts)
    return replace(mentions, start=start, end=moved(mentions.end, mentions.end[rows] - 1, ends))


def _fragments_in_characters(mentions: Mentions, bounds: Sequence[Array | None]) -> Array:
    pieces, rows, sizes = one_row_each(mentions)
    pieces = in_characters(pieces, bounds)
    moved = zip(pieces.start.tolist(), pieces.end.tolist())
    fragments = np.full(len(mentions.start), None)
    fragments[rows] = objects([tuple(islice(moved, size)) for size in sizes.tolist()])
    return fragments


def one_row_each(mentions: Mentions) -> tuple[Mentions, Array, Array]:
    """The fragments as mentions of their own, the rows that they are of, and how many each has."""
    assert mentions.fragments is not None
    rows = are_given(mentions.fragments.tolist()).nonzero()[0]
    sizes = integers(list(map(len, mentions.fragments[rows])))
    start, end = integers(joined(joined(mentions.fragments[rows]))).reshape(-1, 2).T
    counts = np.bincount(
        owners(mentions.counts)[rows].repeat(sizes), minlength=len(mentions.counts)
    )
    return Mentions(counts, start, end, start, start, None), rows, sizes


# ---- engine/tasks/documents/match/spans.py ----
"""The span matcher: number every distinct mention of a batch, and pair the entities."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np



class SideMentions(NamedTuple):
    """All that one side mentions."""

    entities: Mentions
    in_place: Mentions  # arguments that relations write out, and that are not entities
    variants: Mentions  # what gold accepts in the place of one of those


class SideUnits(NamedTuple):
    """One side's mentions, with the unit of `Spans` that each row is."""

    mentions: SideMentions
    of_entities: Array
    of_in_place: Array
    of_variants: Array

    def variant_owners(self) -> Array:
        """For each variant, the row that it may replace among entities and then arguments."""
        entities, in_place, variants = self.mentions
        example, index = owners(variants.counts), variants.variant_of
        assert index is not None
        of_argument = len(entities.label) + first_rows(in_place.counts)[example] + ~index
        return np.where(index >= 0, first_rows(entities.counts)[example] + index, of_argument)


@dataclass
class Spans:
    """The distinct mentions of both sides, called units, sorted by example, start, end and label.

    Predicted [(0, 3, PER), (5, 9, ORG)] and gold [(0, 3, PER), (5, 9, LOC)] make three units:
    (0, 3, PER), (5, 9, LOC) and (5, 9, ORG). `span` is [0, 1, 1], `predicted.of_entities` is
    [0, 2] and `gold.of_entities` is [0, 1].
    """

    example: Array
    start: Array
    end: Array
    label: Array
    span: Array  # the first unit with the same offsets
    predicted: SideUnits
    gold: SideUnits
    has_offsets: bool  # if not, each distinct text was given a span of its own
    fragments: Array | None  # per unit, as in `Mentions`; None if no span is discontinuous

    def __len__(self) -> int:
        return len(self.label)

    @cached_property
    def reach(self) -> Array:
        """The first unit that starts at or after each unit's end, or in a later example."""
        axis = pack(np.tile(self.example, 2), np.concatenate([self.start, self.end]))
        return axis[: len(self)].searchsorted(axis[len(self) :])

    def overlaps(self, predicted: Array, gold: Array) -> Pairs:
        """The pairs of these predicted and these gold units that overlap."""
        pairs = overlapping(self.reach, mask(len(self), predicted), mask(len(self), gold))
        return pairs if self.fragments is None else pairs.where(self.meet(*pairs))

    def meet(self, ours: Array, theirs: Array) -> Array:
        """Of pairs of units whose extents overlap, mark those that do so outside any gap."""
        assert self.fragments is not None
        return truly_overlap(self.fragments, self.start, self.end, ours, theirs)


def number_spans(predicted: SideMentions, gold: SideMentions, has_offsets: bool) -> Spans:
    """Find the distinct mentions of a batch."""
    tables = [*predicted, *gold]
    example = np.concatenate([owners(table.counts) for table in tables])
    start, end, label = (
        np.concatenate([getattr(table, name) for table in tables])
        for name in ("start", "end", "label")
    )
    offsets = pack(example, start, end - start)
    fragments = None
    if any(table.fragments is not None for table in tables):
        parts = [
            np.full(len(t.label), None) if t.fragments is None else t.fragments for t in tables
        ]
        fragments = np.concatenate(parts)
        offsets = pack(offsets, fragment_codes(fragments))
    unit, rows = distinct(pack(offsets, label))
    span = np.maximum.accumulate(np.arange(len(rows)) * run_starts(offsets[rows]))
    of_rows = np.split(unit, np.cumsum([len(table.label) for table in tables])[:-1])
    ours, theirs = SideUnits(predicted, *of_rows[:3]), SideUnits(gold, *of_rows[3:])
    fragments = None if fragments is None else fragments[rows]
    return Spans(
        example[rows],
        start[rows],
        end[rows],
        label[rows],
        span,
        ours,
        theirs,
        has_offsets,
        fragments,
    )


def best_scores(size: int, units: Array, scores: Array) -> Array:
    """A repeated prediction counts once, with its highest score."""
    best = np.full(size, -np.inf)
    np.maximum.at(best, units, scores)
    return best


def reaches(scores: Array, threshold: float) -> Array:
    """A model's float32 0.9 lies just below the 0.9 that users type, and is meant to reach it."""
    as_float32 = float(np.float32(threshold)) if abs(threshold) < 1e38 else threshold
    return (scores >= threshold) | (scores == as_float32)


def keep_units(
    example: Array, label: Array, units: tuple[Array, Array], scores: Array, threshold: float | None
) -> Match:
    """Start a match from each side's rows, with the units that both sides have as correct."""
    score = best_scores(len(label), units[0], scores)
    predicted, gold = mask(len(label), units[0]), mask(len(label), units[1])
    if threshold is not None:
        predicted &= reaches(score, threshold)
    correct = (predicted & gold).nonzero()[0]
    pairs = {"correct": Pairs(correct, correct)}
    return Match(example, label, score, predicted.nonzero()[0], gold.nonzero()[0], pairs)


def match_entities(spans: Spans, ignored: Array, threshold: float | None) -> Match:
    """Pair the entities in every way that a scheme needs. `ignored` marks labels."""
    predicted, gold = spans.predicted.of_entities, spans.gold.of_entities
    scores = spans.predicted.mentions.entities.score
    ours, theirs = ~ignored[spans.label[predicted]], ~ignored[spans.label[gold]]
    units = (predicted[ours], gold[theirs])
    match = keep_units(spans.example, spans.label, units, scores[ours], threshold)
    if len(spans.gold.of_variants):
        return _match_entity_choices(spans, match, ignored)
    pairs = match.pairs
    pairs["wrong_type"] = pair_equal(*match.unpaired(pairs["correct"]), spans.span)
    if not spans.has_offsets:
        return match

    size = len(spans)
    overlaps = spans.overlaps(match.predicted, match.gold)
    # Giving up one pair of identical spans frees at most two half credits, so they go first.
    left = [mask(size, side) for side in match.unpaired(*pairs.values())]
    free = overlaps.where(left[0][overlaps.predicted] & left[1][overlaps.gold])
    pairs["wrong_boundary"] = most_pairs(free)
    same_label = spans.label[overlaps.predicted] == spans.label[overlaps.gold]
    pairs["type"] = most_pairs(overlaps.where(same_label))
    return match


def _match_entity_choices(spans: Spans, match: Match, ignored: Array) -> Match:
    listed = spans.gold.of_entities
    item = np.append(np.arange(len(listed)), spans.gold.variant_owners())
    unit = np.append(listed, spans.gold.of_variants)
    is_kept = (item < len(listed)) & ~ignored[spans.label[unit]]
    choices = Choices(item[is_kept], unit[is_kept])
    ours, theirs = overlaps = spans.overlaps(match.predicted, choices.unit)
    is_same_span = spans.span[ours] == spans.span[theirs]
    kinds = {"correct": ours == theirs, "wrong_type": is_same_span & (ours != theirs)}
    if spans.has_offsets:
        kinds |= {"wrong_boundary": ~is_same_span, "type": spans.label[ours] == spans.label[theirs]}
    return match_choices("entity", match, choices, overlaps, kinds)


# ---- engine/tasks/documents/tools/layout.py ----
"""What a tool or a benchmark does differently from the usual form of a document."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any


type Row = dict[Any, Any]

NOTES = ("notes",)  # a key that no user's row has, for the findings of whatever made a row
UNANSWERED = noted(Seen.UNANSWERED)
BY_LINES = Note(())  # marks an example whose offsets count the lines of a file


@dataclass
class RowRequest:
    """How a row is being read."""

    side: str
    chosen: tuple[str, ...]  # the fields that the user said hold this side's annotations
    gold: Document | None  # the reference, if this is its prediction
    shares_file: bool  # whether one file holds both sides


@dataclass
class Rewritten:
    """A tool's row with its items in the usual form. It keeps the fields that were not used."""

    row: Row
    keys: dict[str, str | None] = field(default_factory=dict)  # where its roles now stand
    notes: list[Note] = field(default_factory=list)
    is_choice_made: bool = False  # whether `RowRequest.chosen` has been applied
    is_unanswered: bool = False  # whether it was rejected, cancelled or never annotated
    answer: Answer | None = None  # if its items are what a model wrote
    kept: Any = None  # of a reference: what its prediction may look up


@dataclass(frozen=True, eq=False)
class Layout:
    name: str
    marks: tuple[tuple[str, ...], ...]  # a row has all keys of one of these
    keys: Mapping[str, str | None] = field(default_factory=dict)  # as in `keys=`
    unit: str | None = None  # of its offsets
    has_inclusive_ends: bool | None = None  # None leaves it to the option
    fits: Callable[[Row], object] | None = None  # by default, if no mark is None
    rewrite: Callable[[Row, RowRequest], Rewritten] | None = None
    # Corrects the offsets that were read. It gets the reference, and the unit that the user stated.
    settle: Callable[[Document, Document | None, str | None], None] | None = None
    # Where a tool writes a row for each annotation: who made one, and the key that names its task.
    annotator: Callable[[Row], str | None] | None = None
    task_key: str = ""
    further_notes: tuple[Note, ...] = ()

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        return (noted(Found.SHAPE, self.name), *self.further_notes) if self.name else ()

    def may_fit(self, names: Collection[Any]) -> bool:
        return any(all(name in names for name in mark) for mark in self.marks)


PLAIN = Layout("", ())


def layout_of(row: Row, layouts: tuple[Layout, ...]) -> Layout:
    """The first of the layouts that a row's keys allow, and that its own content fits."""
    for layout in layouts:
        if (
            layout.fits(row)
            if layout.fits
            else layout.may_fit([k for k in row if row[k] is not None])
        ):
            return layout
    return PLAIN


def listed_rows(group: Any, is_required: bool = False) -> list[Any]:
    """A list's items, also from the dict of lists that `datasets` makes."""
    if type(group) is list:
        return group
    if isinstance(group := plain(group), (list, tuple)):
        return list(group)
    if (rows := rows_of_columns(group)) is None and is_required and group is not None:
        raise Unreadable(f"expected a list, not {shown(group)}.")
    return rows or []


def first_row(group: Any) -> Any:
    rows = group if type(group) is list else listed_rows(group)
    return rows[0] if rows else None


def side_note(request: RowRequest, name: str, is_for_predictions: bool) -> list[Note]:
    """Among rows that hold both sides, one that lacks its predictions would be its own gold."""
    if request.side == "references" or request.chosen:
        return []
    return [noted(Seen.OWN_FIELD if is_for_predictions else Seen.GOLD_FIELD, name)]


def by_annotator(rewritten: Rewritten, annotator: str | None, request: RowRequest) -> Rewritten:
    """Apply the user's choice, if it is of an annotator."""
    if annotator in request.chosen:
        rewritten.is_choice_made = True
    elif annotator and request.chosen and rewritten.row.keys().isdisjoint(request.chosen):
        rewritten.is_unanswered = True  # the chosen annotator did not make this row
    return rewritten


# ---- engine/tasks/records/json_values.py ----
"""Turn records and generated text into plain JSON values."""

import datetime
import math
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from decimal import Decimal
from typing import Any

import numpy as np


MAX_DEPTH = 100


class Unparsed(Answer):
    """A prediction that is not just JSON. If prose surrounds it, it has a value all the same."""


def read_gold_record(record: Any) -> Any:
    """Return a private copy as JSON, in which a set is a `$one_of`. Raise if it is no record."""
    try:
        if record is None:
            raise NotJson("there is no record")
        value = _clean(_parse_json(record) if isinstance(record, (str, bytes)) else record, 0)
    except NotJson as failure:
        raise TypeError(f"this is not valid JSON: {failure}. Correct the reference.") from None
    if not isinstance(value, (dict, list)):
        raise TypeError(f"a record must be a JSON object, not {shown(value)}.")
    return value


def read_predicted_record(output: Any, gold: Any = None, extract: bool = True) -> Any:
    """Return a private copy as JSON, or `Unparsed`. Only what no model can write is an error."""
    answer = read_answer(output, extract, _gold_keys(gold))
    try:
        value = _clean(answer.value, 0)
    except NotJson as failure:
        return Unparsed(None, str(failure), answer.text)
    return Unparsed(value, answer.failure, answer.text) if answer.failure else value


def scored_value(predicted: Any) -> Any:
    """What there is to score of a predicted record, which may be `Unparsed`."""
    return predicted.value if isinstance(predicted, Unparsed) else predicted


def _gold_keys(gold: Any) -> set[str]:
    """The keys of a record, of its rows if it is a list, or of its alternatives."""
    if isinstance(gold, dict):
        return {*gold, *_gold_keys(gold.get(ONE_OF))}
    return set().union(*map(_gold_keys, gold)) if isinstance(gold, list) else set()


def row_of_fields(row: Any) -> Mapping[Any, Any]:
    """An example's keys or columns, if it has any, with their values still unread."""
    try:
        if isinstance(row, (str, bytes)):
            row = _clean(_parse_json(row), 0)
        elif not isinstance(row, Mapping):
            row = _built_in(row)
    except NotJson, TypeError:
        return {}
    return row if isinstance(row, Mapping) else {}


def _parse_json(text: str | bytes) -> Any:
    """Text that is JSON, with no prose around it."""
    try:
        value, failure = parse_answer_text(text if isinstance(text, str) else text.decode())
    except UnicodeDecodeError as error:
        raise NotJson(str(error)) from None
    if failure:
        raise NotJson(failure)
    return value


def _clean(value: Any, depth: int) -> Any:
    kind = type(value)
    if depth >= MAX_DEPTH and isinstance(value, (dict, list)):
        raise NotJson(f"it is nested more than {MAX_DEPTH} deep")
    if kind is dict:
        # ASCII text, which most keys and values are, is clean as it is.
        cleaned, has_clean_keys = value.copy(), True
        for key, item in value.items():
            if type(item) is not str or not item.isascii():
                cleaned[key] = _clean(item, depth + 1)
            if type(key) is not str or not key.isascii():
                has_clean_keys = False
        return cleaned if has_clean_keys else merged_keys(cleaned.items())
    if kind is list:
        return [_clean(item, depth + 1) for item in value]
    if kind is str:
        return canonical(value)
    if kind is float:
        if not math.isfinite(value):
            raise NotJson(f"it holds {value}, which JSON does not have; use null")
        return value
    if value is None or kind in (int, bool):
        return value
    if has_repeated_keys(value):
        return merged_keys([(key, _clean(item, depth + 1)) for key, item in value.pairs])
    return _clean(_built_in(value), depth)


def _built_in(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return _model_as_json(value)
    if isinstance(value, (set, frozenset)):
        return {ONE_OF: sorted(value, key=repr)}
    if isinstance(value, (np.ndarray, np.floating)) and value.dtype.kind == "f":
        # NumPy has only NaN for null. Through text, a float32 is the number that it prints as.
        return np.where(np.isnan(value), np.array(None), value.astype(str).astype(float)).tolist()
    value = plain(value)
    if isinstance(value, Decimal):
        return _decimal_as_number(value)
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat().removesuffix("T00:00:00")
    if is_dataclass(value):
        return attributes_of(value)
    if value is None or type(value) is bool:
        return value
    for kinds, convert in (
        (Mapping, dict),
        ((list, tuple), list),
        (str, str.__str__),
        (int, int),
        (float, float),
    ):
        if isinstance(value, kinds):
            return convert(value)  # pyright: ignore
    raise TypeError(f"{shown(value)} is not a JSON value. Convert it to a string or a number.")


def _model_as_json(model: Any) -> Any:
    written = model.model_dump(mode="json", by_alias=True)
    try:
        held = model.model_dump(by_alias=True, warnings=False)
    except TypeError:  # it has a set of models, which Pydantic can only write as JSON
        return written
    return _with_decimals(written, held)


def _with_decimals(written: Any, held: Any) -> Any:
    """Pydantic writes a Decimal as a string. Put back those that the model holds."""
    if isinstance(held, Decimal):
        return held if written == str(held) else written
    if isinstance(held, (set, frozenset)) and isinstance(written, list):
        decimals = {str(item): item for item in held if isinstance(item, Decimal)}
        return [decimals.get(str(item), item) for item in written]
    if isinstance(written, dict) and isinstance(held, dict) and len(written) == len(held):
        return dict(zip(written, map(_with_decimals, written.values(), held.values())))
    if isinstance(written, list) and isinstance(held, Sequence) and len(written) == len(held):
        return list(map(_with_decimals, written, held))
    return written


def _decimal_as_number(value: Decimal) -> int | float:
    """What its text would be as JSON: 12 is an integer, and 12.0 is a float."""
    number = math.nan if value.is_nan() else float(value)
    return int(value) if math.isfinite(number) and value.as_tuple().exponent == 0 else number


# ---- engine/reading/keys.py ----
"""`keys=`: where a role stands in a user's own layout."""

from collections.abc import Iterable, Mapping
from typing import Any


type Keys = Mapping[str, str | None]  # by role: a path, or None if a side has no such role

_NOWHERE = object()


def checked_keys(name: str, value: object) -> tuple[tuple[str, str | None], ...]:
    if not isinstance(value, Mapping):
        raise ValueError(
            f'{name} must be a dict such as {{"text": "doc.body"}}, not {shown(value)}.'
        )
    for role, path in value.items():
        if role not in USUAL_KEYS:
            raise ValueError(
                f"{name} has no role {shown(role)}. There are {', '.join(USUAL_KEYS)}."
            )
        if path is not None and (type(path) not in (str, int) or path == ""):
            raise ValueError(f"{name}: {role} must be a key, a path or None, not {shown(path)}.")
    return tuple(
        sorted((role, None if path is None else str(path)) for role, path in value.items())
    )


def names_of_role(role: str, keys: Keys) -> tuple[str, ...]:
    """The keys to look under: the one that was named, or else the usual ones."""
    if role not in keys:
        return USUAL_KEYS[role]
    path = keys[role]
    return () if path is None else (path,)


def value_at(value: Any, path: str, default: Any = None) -> Any:
    """Follow a path such as "runs.0.out". A key that has a dot itself wins over the path."""
    if (found := _member(value, path)) is not _NOWHERE:
        return found
    for cut in reversed([place for place, sign in enumerate(path) if sign == "."]):
        if (outer := _member(value, path[:cut])) is not _NOWHERE:
            return value_at(outer, path[cut + 1 :], default)
    return default


def _member(value: Any, key: str) -> Any:
    value = json_in_cell(value) if isinstance(value, str) else plain(value)
    if isinstance(value, Mapping):
        return value.get(key, value.get(int(key), _NOWHERE) if key.isdecimal() else _NOWHERE)
    if isinstance(value, (list, tuple)) and key.isdecimal():
        return value[int(key)] if int(key) < len(value) else _NOWHERE
    return (attributes_of(value) or {}).get(key, _NOWHERE)


def with_paths_as_keys(row: Mapping[Any, Any], paths: Iterable[str]) -> dict[Any, Any]:
    """{"doc": {"body": "Hi"}} and "doc.body" give {"doc.body": "Hi"}, so that all keys are flat."""
    found = {path: value_at(row, path, _NOWHERE) for path in paths if path not in row}
    found = {path: value for path, value in found.items() if value is not _NOWHERE}
    entered = {path.partition(".")[0] for path in found}.difference(paths)
    return {key: value for key, value in row.items() if key not in entered} | found


def field_option(side: str) -> str:
    """The option that names the field of a side's annotations."""
    return f"{side.removesuffix('s')}_field"


def keys_option(side: str) -> str:
    return f"{side.removesuffix('s')}_keys"


def field_cure(side: str, name: object) -> str:
    """The words for choosing a field, in Python and on the command line."""
    option = field_option(side)
    return f"{option}={shown(name)} (--{option.replace('_', '-')} {name})"


def keys_cure(side: str | None, keys: Mapping[str, object]) -> str:
    """The same for keys. A role whose key the user has to fill in is given as "..."."""
    option = keys_option(side) if side else "keys"
    typed = ",".join(f"{role}={'' if path is None else path}" for role, path in keys.items())
    return f"{option}={dict(keys)!r} (--{option.replace('_', '-')} {typed})"


# ---- engine/tasks/documents/coverage/match.py ----
"""Cut each example at the ends of all spans, and see which side has each of the stretches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


_LAST_SPACE = 0x3000  # no later character is whitespace
_IS_SPACE = np.array([chr(code).isspace() for code in range(_LAST_SPACE + 2)])


@dataclass
class _Pieces:
    """One side's spans, with each fragment as a piece of its own."""

    unit: Array  # of the `Match`
    start: Array  # a cut
    end: Array


@dataclass
class Coverage:
    """With gold (0, 4) and predicted (2, 6), the cuts are 0, 2, 4 and 6. A stretch follows each."""

    entities: Match
    example: Array  # by cut
    size: Array  # how many characters the stretch has
    predicted: _Pieces
    gold: _Pieces

    def __post_init__(self) -> None:
        self.is_predicted, self.is_gold = (
            self._depth(side) > 0 for side in (self.predicted, self.gold)
        )

    def _depth(self, pieces: _Pieces) -> Array:
        opened, closed = (
            np.bincount(own, minlength=len(self.size)) for own in (pieces.start, pieces.end)
        )
        return (opened - closed).cumsum()

    def by_gold_entity(self, sizes: Array) -> Array:
        """Add up a number of each stretch over each gold entity."""
        before = np.append(0, sizes.cumsum())
        own = before[self.gold.end] - before[self.gold.start]
        return np.bincount(self.gold.unit, own, len(self.entities.label))[self.entities.gold]

    def leaked(self) -> Array:
        """For each gold entity, how many of its characters no prediction covers."""
        return self.by_gold_entity(self.size * ~self.is_predicted)

    def safe_thresholds(self) -> Array:
        """For each example that has gold, the highest threshold at which nothing of it leaks."""
        pieces, best = self.predicted, np.full(len(self.size), -np.inf)
        lengths = pieces.end - pieces.start
        np.maximum.at(
            best, ranges(pieces.start, lengths), self.entities.score[pieces.unit].repeat(lengths)
        )
        examples = np.unique(self.entities.example[self.entities.gold])
        safe, matters = np.full(len(examples), np.inf), self.is_gold & (self.size > 0)
        np.minimum.at(safe, examples.searchsorted(self.example[matters]), best[matters])
        return safe


def match_coverage(spans: Spans, entities: Match, sources: Sequence[Any]) -> Coverage:
    """`sources` has each example's text or tokens, or None."""
    sides = [_offsets(spans, entities, units) for units in (entities.predicted, entities.gold)]
    example = np.concatenate([entities.example[unit] for unit, _, _ in sides for _ in "se"])
    offset = np.concatenate([column for _, *columns in sides for column in columns])
    cut, rows = distinct(pack(example, offset))
    ends = np.split(cut, np.cumsum([len(unit) for unit, _, _ in sides for _ in "se"])[:-1])
    before = _characters_before(example[rows], offset[rows], sources)
    size = np.diff(before, append=0)  # that after an example's last cut lies in no span
    ours, theirs = _Pieces(sides[0][0], *ends[:2]), _Pieces(sides[1][0], *ends[2:])
    is_inner = np.append(example[rows][1:] == example[rows][:-1], False)[: len(rows)]
    return Coverage(entities, example[rows], size * is_inner, ours, theirs)


def _offsets(spans: Spans, entities: Match, units: Array) -> tuple[Array, Array, Array]:
    """The unit, the start and the end of each piece. A mention without offsets has none."""
    units = units[spans.start[entities.original(units)] < NOWHERE]
    own = entities.original(units)
    if spans.fragments is None:
        return units, spans.start[own], spans.end[own]
    whole = zip(spans.start[own].tolist(), spans.end[own].tolist())
    pieces = [fragments or [extent] for fragments, extent in zip(spans.fragments[own], whole)]
    starts, ends = integers(joined(joined(pieces))).reshape(-1, 2).T
    return units.repeat(integers(list(map(len, pieces)))), starts, ends


def _characters_before(example: Array, offset: Array, sources: Sequence[Any]) -> Array:
    """For each offset, how many characters that are not whitespace its example has before it.

    Only differences within an example count. Where the text is not known, each position is one.
    """
    texts = [source if type(source) is str else "" for source in sources]
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    spaces = _IS_SPACE.take(codes, mode="clip").nonzero()[0]
    lengths = integers(list(map(len, texts)))
    before = offset - spaces.searchsorted(
        first_rows(lengths)[example] + np.minimum(offset, lengths[example])
    )
    if list not in map(type, sources):
        return before
    tokens = [source if type(source) is list else [] for source in sources]
    further = integers(
        [0, *(len("".join(str(token).split())) - 1 for token in joined(tokens))]
    ).cumsum()
    lengths = integers(list(map(len, tokens)))
    return before + further[first_rows(lengths)[example] + np.minimum(offset, lengths[example])]


def coverage_tallies(coverage: Coverage, first: int, examples: int) -> Tallies:
    entities, is_covered = coverage.entities, coverage.leaked() == 0
    tallies = {}
    for name, is_counted in (
        ("predicted", coverage.is_predicted),
        ("gold", coverage.is_gold),
        ("correct", coverage.is_predicted & coverage.is_gold),
    ):
        sizes = np.bincount(coverage.example, coverage.size * is_counted, examples)
        tallies[f"character_{name}"] = Tally.per_example(sizes, first)
    example, label = entities.example[entities.gold], entities.label[entities.gold]
    tallies["entity_covered"] = Tally(example[is_covered] + first, label[is_covered])
    for name, own in (("examples_with_gold", example), ("examples_leaking", example[~is_covered])):
        tallies[name] = Tally.per_example(mask(examples, own).astype(float), first)
    return tallies


# ---- engine/tasks/documents/links/match.py ----
"""Count and explain a batch's links, as sets of keys."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np


LINK, LINK_OR_NIL, CONCEPTS = LINK_SCHEMES = (
    key_scheme("link", "Links", ("span", "ids")),
    key_scheme("link_or_nil", "Links or NIL", ("span", "ids")),
    key_scheme("concept", "Concepts", ("id", "label"), "label"),
)


class LinkTable:
    """The distinct sets of ids. The first is the empty one, which is NIL."""

    def __init__(self, links: list[tuple[str, ...] | None]) -> None:
        """`links` has the ids of each label that was read."""
        codes, self.sets = encode([(), *(own or () for own in links)])
        self.of_entity = codes[1:]
        self.sizes = integers(list(map(len, self.sets)))
        self.members = encode(joined(self.sets))[0]  # the sets' ids, end to end
        self.is_in_gold = False  # whether some gold entity has an id
        self.unlabelled: int | None = None  # the label that all get, if the gold has none


@dataclass
class MatchedLinks:
    table: LinkTable
    mentions: KeyedItems


def match_links(
    spans: Spans, table: LinkTable, ignored: Array, threshold: float | None
) -> MatchedLinks:
    sides = [side.mentions.entities for side in (spans.predicted, spans.gold)]
    unit = np.concatenate([spans.predicted.of_entities, spans.gold.of_entities])
    ids = np.concatenate(
        [np.zeros(len(own.label), np.int64) if own.link is None else own.link for own in sides]
    )
    is_kept = ~ignored[label := spans.label[unit]]
    if threshold is not None:
        is_kept &= reaches(np.concatenate([own.score for own in sides]), threshold)
    if table.unlabelled is not None:
        label = np.full(len(unit), table.unlabelled)
    is_gold = np.arange(len(unit)) >= len(sides[0].label)
    parts = {"span": spans.span[unit], "ids": ids, "label": label}
    return MatchedLinks(table, KeyedItems(spans.example[unit], is_gold, parts).where(is_kept))


def link_tallies(links: MatchedLinks, first: int) -> Tallies:
    mentions, table = links.mentions, links.table
    ids = mentions.parts["ids"]
    sizes = table.sizes[ids]
    parts = {
        "id": table.members[ranges(first_rows(table.sizes)[ids], sizes)],
        "label": mentions.parts["label"].repeat(sizes),
    }
    concepts = KeyedItems(mentions.example.repeat(sizes), mentions.is_gold.repeat(sizes), parts)
    return (
        key_set_tallies(LINK, mentions.where(ids > 0), first)
        | key_set_tallies(LINK_OR_NIL, mentions, first)
        | key_set_tallies(CONCEPTS, concepts, first)
    )


def link_outcomes(links: MatchedLinks) -> Iterator[tuple[str, dict[str, tuple[Array, Array]]]]:
    """By kind and side: the units of the mentions, and their ids as text."""
    mentions, ids = links.mentions, links.mentions.parts["ids"]
    paired, left = pair_by_keys(mentions, {"correct": ("span", "ids"), "other": ("span",)})
    other = paired["other"]
    has_nil = (ids[other.predicted] == 0) | (ids[other.gold] == 0)
    kinds = {
        "correct": paired["correct"]._asdict(),
        "wrong_id": other.where(~has_nil)._asdict(),
        "wrong_nil": other.where(has_nil)._asdict(),
        "missed_mention": {"gold": left.gold},
    }
    names = objects([" | ".join(own) or "NIL" for own in links.table.sets])
    for kind, sides in kinds.items():
        yield (
            kind,
            {
                side: (mentions.parts["span"][rows], names[ids[rows]])
                for side, rows in sides.items()
            },
        )


# ---- engine/tasks/documents/match/relation_overlaps.py ----
"""Find the relations whose arguments overlap."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np



@dataclass
class Triples:
    """The distinct relations of both sides, sorted by head, tail and label."""

    match: Match
    head: Array  # per unit of the match: a unit of the spans
    tail: Array  # where the label is symmetric, it is never before the head
    symmetric: Array  # per unit of the match
    reachable: Array  # the gold units whose arguments were both predicted


class _Links(NamedTuple):
    """Relations with their arguments, which are units of the spans."""

    unit: Array
    head: Array
    tail: Array

    def at(self, rows: Array) -> _Links:
        return _Links(self.unit[rows], self.head[rows], self.tail[rows])


def overlapping_relations(spans: Spans, triples: Triples) -> Pairs:
    """List the pairs with one label whose heads overlap and whose tails overlap.

    First heads are joined as entities, so that a hub with many relations stays cheap. Then, for
    every two heads that overlap, the relations of one are set beside those of the other.
    """
    match = triples.match
    every = _Links(np.arange(len(match.label)), triples.head, triples.tail)
    ours, theirs = every.at(match.predicted), every.at(match.gold)
    turned = theirs.at(triples.symmetric[match.gold].nonzero()[0])
    theirs = _Links(*map(np.concatenate, zip(theirs, (turned.unit, turned.tail, turned.head))))

    our_sizes, their_sizes = (np.bincount(s.head, minlength=len(spans)) for s in (ours, theirs))
    heads = spans.overlaps(ours.head, theirs.head)
    # A head's relations are copied for each head that it overlaps, so a large hub is not the one.
    is_hub = our_sizes[heads.predicted] > 8 * their_sizes[heads.gold]
    pairs = Pairs(*_join_tails(ours, theirs, *heads.where(~is_hub), spans, match.label))
    if not is_hub.any():
        return pairs
    hubs, theirs = heads.where(is_hub), theirs.at(sort_order(theirs.head))
    gold, predicted = _join_tails(theirs, ours, hubs.gold, hubs.predicted, spans, match.label)
    return Pairs(np.append(pairs.predicted, predicted), np.append(pairs.gold, gold))


def _join_tails(
    guests: _Links, hosts: _Links, guest_head: Array, host_head: Array, spans: Spans, label: Array
) -> tuple[Array, Array]:
    """The guests and hosts whose tails overlap, among those whose heads are listed as a pair.

    `guests` are sorted by head. Each host's head and label gets its own stretch of one axis, on
    which its tails and those of its guests are plain intervals.
    """
    sizes = np.bincount(guests.head, minlength=len(spans))
    copies = sizes[guest_head]
    refuse_crowding(copies.sum())
    guests = guests.at(ranges(first_rows(sizes)[guest_head], copies))
    units = np.concatenate([guests.unit, hosts.unit])
    head = np.concatenate([host_head.repeat(copies), hosts.head])
    tail = np.concatenate([guests.tail, hosts.tail])
    start = pack(head, label[units], np.full(len(head), len(spans))) - len(spans) + tail
    order = sort_order(start)
    start, tail, units, is_host = start[order], tail[order], units[order], order >= len(guests.unit)
    rows = overlapping(start.searchsorted(start + spans.reach[tail] - tail), ~is_host, is_host)
    if spans.fragments is not None:
        rows = rows.where(spans.meet(tail[rows.predicted], tail[rows.gold]))
    return units[rows.predicted], units[rows.gold]


# ---- engine/tasks/documents/tools/benchmarks.py ----
"""Benchmarks whose rows need a little more than other keys."""

from itertools import groupby
from typing import Any



def from_casrel(row: Row, request: RowRequest) -> Rewritten:
    """Its result files hold both sides. `new` and `lack` are the differences between them."""
    own = "triple_list_gold" if request.side == "references" else "triple_list_pred"
    name = "triple_list" if row.get(own) is None else own
    if request.chosen:
        return Rewritten(row)
    if row.get(name) is None:
        raise Unreadable(f"it has only the other side's triples. Give it {own!r}; [] if none.")
    return Rewritten(
        without(row, "new", "lack"), {"relations": name}, side_note(request, name, name == own)
    )


def _is_w2ner(row: Row) -> bool:
    first = first_row(row["ner"])
    is_indexed = first is None or (isinstance(first, dict) and "index" in first)
    return is_indexed and row["ner"] is not None and isinstance(plain(row["sentence"]), list)


def _from_w2ner(row: Row, request: RowRequest) -> Rewritten:
    return Rewritten(row | {"ner": list(map(_with_fragments, listed_rows(row["ner"], True)))})


def _with_fragments(entity: Any) -> Any:
    """`index` lists each token: [3, 4, 7] are the fragments (3, 5) and (7, 8)."""
    tokens = plain(entity.get("index")) if isinstance(entity, dict) else None
    if not isinstance(tokens, list) or not all_of(tokens, int):
        raise Unreadable(f"{shown(entity)} in 'ner' needs its tokens' positions in 'index'.")
    runs = groupby(enumerate(sorted(set(tokens))), lambda pair: pair[1] - pair[0])
    pieces = [[token for _, token in run] for _, run in runs]
    return without(entity, "index") | {"spans": [(piece[0], piece[-1] + 1) for piece in pieces]}


W2NER = Layout(
    "W2NER",
    (("sentence", "ner"),),
    {"tokens": "sentence", "entities": "ner"},
    TOKENS,
    has_inclusive_ends=False,
    fits=_is_w2ner,
    rewrite=_from_w2ner,
)


def _is_cluener(row: Row) -> bool:
    by_label = row["label"]
    if type(by_label) is not dict:
        return False
    by_text = [own for own in by_label.values() if own is not None]
    return all_of(by_text, dict) and all(
        spans is None or (isinstance(plain(spans), list) and all(map(is_structured, spans)))
        for own in by_text
        for spans in own.values()
    )


def _from_cluener(row: Row, request: RowRequest) -> Rewritten:
    """{label: {text: [[start, end]]}}"""
    entities = [
        dict(zip(("start", "end"), plain(span))) | {"label": label, "text": text}
        for label, by_text in row["label"].items()
        for text, spans in (by_text or {}).items()
        for span in plain(spans) or ()
    ]
    return Rewritten(row | {"label": entities})


CLUENER = Layout(
    "CLUENER",
    (("label",),),
    {"entities": "label"},
    CHARACTERS,
    has_inclusive_ends=True,
    fits=_is_cluener,
    rewrite=_from_cluener,
)


def _refuse_funsd(row: Row, request: RowRequest) -> Rewritten:
    raise Unreadable(
        "this is a FUNSD form, whose entities are boxes on a page. Boxes are not scored, and two "
        "of them may have the same text, so matching by text would give a wrong score. Give each "
        "entity a 'start' and an 'end' in the page's words."
    )


FUNSD = Layout(
    "FUNSD",
    (("form",),),
    fits=lambda row: isinstance(first := first_row(row["form"]), dict) and "box" in first,
    rewrite=_refuse_funsd,
)


# ---- engine/tasks/documents/tools/brat.py ----
"""A document of brat, as the decoder of its files writes it."""

from collections.abc import Iterator



def _from_brat(row: Row, request: RowRequest) -> Rewritten:
    """Two roles stand in the order in which the gold has them."""
    lines = row["brat"]
    orders = request.gold.kept if request.gold and isinstance(request.gold.kept, set) else ()
    relations = [
        {"head": tail, "tail": head, "label": label}
        if roles not in orders and roles[::-1] in orders
        else {"head": head, "tail": tail, "label": label}
        for head, tail, label, roles in lines["relations"]
    ]
    items = {"entities": lines["entities"]} | ({"relations": relations} if relations else {})
    notes = [noted(Seen.SYMMETRIC, label) for label in lines["symmetric"]]
    notes += [noted(Found.OTHER_TASK, kind) for kind in lines["unscored"]]
    kept = {roles for *_, roles in lines["relations"]}
    return Rewritten(without(row, "brat") | items, notes=notes, kept=kept)


def _settle_brat(document: Document, gold: Document | None, stated_unit: str | None) -> None:
    """Line ends may have changed since the spans were made. Their text shows what they count."""
    text = document.text or (gold and gold.text)
    if stated_unit or not text or fitting(document, text, None) == len(document.entities):
        return
    readings = (
        (form, moved) for form in _forms_of(text) for moved in (None, decoding(form, "utf-16"))
    )
    document.text, moved = max(readings, key=lambda reading: fitting(document, *reading))
    if moved:
        document.move_spans(moved)


def _forms_of(text: str) -> Iterator[str]:
    for whole in dict.fromkeys((text, text.removeprefix("\ufeff"))):
        short = whole.replace("\r\n", "\n")
        yield from dict.fromkeys((whole, short, short.replace("\n", "\r\n")))


BRAT_ROWS = Layout(
    "",
    (("brat",),),
    unit=CHARACTERS,
    fits=lambda row: isinstance(row["brat"], dict) and "unscored" in row["brat"],
    rewrite=_from_brat,
    settle=_settle_brat,
)


# ---- engine/tasks/documents/tools/doccano.py ----
"""doccano's two exports of spans. Other spans under `label` count characters, and are not these."""

from collections.abc import Callable


_DOCCANO_SPANS = ("entities", "label", "labels", "annotations")


def _is_doccano(row: Row) -> bool:
    if row.get("Comments") is not None or "annotation_approver" in row:
        return _span_field(row) is not None
    if row.get("relations") is not None:
        first = first_row(row.get("entities"))
        return (
            type(first) is dict
            and first.get("start_offset") is not None
            and first.get("id") is not None
        )
    # Version 1.5 calls the text `data`.
    return type(row.get("data")) is str and "id" in row and _span_field(row) == "label"


def _span_field(row: Row) -> str | None:
    """A project that classifies whole texts has strings there, and so none."""
    for name in _DOCCANO_SPANS:
        if is_structured(row.get(name)) and not isinstance(first_row(row[name]), (str, int)):
            return name
    return None


def _from_doccano(row: Row, request: RowRequest) -> Rewritten:
    name = _span_field(row)
    if name == "annotations":  # the oldest exports, which hold all users' spans together
        users = {span.get("user") for span in listed_rows(row[name]) if type(span) is dict}
        if len(users) > 1:
            raise Unreadable("its spans are by several users. Keep those of one.")
    text = "data" if row.get("text") is None else "text"
    return Rewritten(without(row, "Comments"), {"entities": name, "text": text})


def _settle_doccano(document: Document, gold: Document | None, stated_unit: str | None) -> None:
    """Spans that were drawn in it count UTF-16 units, and imported ones stay as they came."""
    text = document.text or (gold and gold.text)
    if stated_unit or not text or not (moved := decoding(text, "utf-16")):
        return
    if _whole_words(document, text, moved) >= _whole_words(document, text, int):
        document.move_spans(moved)


def _whole_words(document: Document, text: str, moved: Callable[[int], int]) -> int:
    """How many spans lie in the text without cutting a word or having a space at an edge."""
    found = 0
    for span in document.spans():
        start, end = moved(span[0]), moved(span[1])
        words = surface(text, start, end)
        is_cut = cuts_word(text, start) or cuts_word(text, end)
        found += bool(words) and words == words.strip() and not is_cut
    return found


DOCCANO = Layout(
    "doccano",
    (("Comments",), ("annotation_approver",), ("entities", "relations"), ("data", "label")),
    unit=CHARACTERS,
    fits=_is_doccano,
    rewrite=_from_doccano,
    settle=_settle_doccano,
)


# ---- engine/tasks/documents/tools/docred.py ----
"""DocRED: relations between entities that have several mentions, and its rows of results.

An argument in gold accepts each name of its entity, and also a key such as "Paris (#3)". A result's
index becomes that key, so it matches no other entity that is called Paris too.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any



def _from_docred(row: Row, request: RowRequest) -> Rewritten:
    rewritten = Rewritten(without(row, "vertexSet"), {"relations": "labels"})
    if request.side == "predictions":
        own = vertex_set(row) if is_docred(row) else None
        results = () if row.get("labels") is None else object_rows(row["labels"], "'labels'")
        rewritten.row["labels"] = _predicted_relations(results, request.gold, own)
        return rewritten
    if not is_docred(row):
        raise Unreadable("it has no 'vertexSet'. Give DocRED's documents as the references.")
    entities = rewritten.kept = vertex_set(row)
    choices = [{ONE_OF: [entities.key(n), *names]} for n, names in enumerate(entities.names)]
    rewritten.row["labels"] = [
        {"head": choices[head], "tail": choices[tail], "label": relation}
        for head, tail, relation in gold_index_triples(row, entities)
    ]
    if row.get("text") is None and (sentences := plain(row.get("sents"))):
        rewritten.row["text"] = " ".join(str(token) for tokens in sentences for token in tokens)
    return rewritten


def _predicted_relations(
    rows: Iterable[Mapping[Any, Any]], reference: Document | None, own: VertexSet | None
) -> list[Row]:
    """Indexes are the gold's, unless the prediction has other entities. Those go by their name."""
    gold = reference and reference.kept
    if not isinstance(gold, VertexSet):
        if reference and (reference.entities or reference.relations) and not own:
            raise Unreadable("it names entities by index, but its reference has no 'vertexSet'.")
        gold = VertexSet([])  # a title that gold lacks

    def argument(index: int) -> str:
        if not own:
            return gold.key(index)
        if not 0 <= index < len(own.names):
            return f"(#{index})"
        is_shared = own.names[index : index + 1] == gold.names[index : index + 1]
        return gold.key(index) if is_shared else own.names[index][0]

    relations, title = [], gold.title
    for row in rows:
        if title is not None and row.get("title") not in (None, title):
            raise Unreadable(
                f"it has a result for {shown(row['title'])}, but its reference is {shown(title)}. "
                "Put both sides in the same order, or give all results as one flat list."
            )
        head, tail, label = index_triple(row)
        scores = {name: row[name] for name in USUAL_KEYS["relation.score"] if name in row}
        relations.append({"head": argument(head), "tail": argument(tail), "label": label} | scores)
    return relations


def results_by_title(results: Rows) -> Rows:
    """Group a flat list of results into a prediction for each title that has some."""
    documents: dict[str, Row] = {}
    firsts = []
    for number, row in enumerate(results.values):
        if not isinstance(row, Mapping) or not isinstance(row.get("title"), str):
            problem = f"result {number} is {shown(row)}. Give each result its 'title'."
            raise results.located(f"In the predictions, {problem}", number)
        if row["title"] not in documents:
            firsts.append(number)
        documents.setdefault(row["title"], {"labels": []})["labels"].append(row)
    return replace(grouped_rows(results, documents, firsts, "title"), may_have_unknown_ids=True)


def has_indexes(rows: Any) -> bool:
    first = rows[0] if isinstance(rows := plain(rows), (list, tuple)) and rows else None
    return is_result_row(first) or (isinstance(first, Mapping) and {"h", "t", "r"} <= first.keys())


DOCRED = Layout(
    "DocRED",
    (("vertexSet",), ("labels",)),
    fits=lambda row: is_docred(row) or has_indexes(row.get("labels")),
    rewrite=_from_docred,
)


# ---- engine/tasks/documents/tools/dygie.py ----
"""DyGIE++, PURE and CrossRE, whose offsets count tokens and end inclusively."""

from typing import Any


_DYGIE_GOLD = {"ner": "entities", "relations": "relations"}
_DYGIE_PREDICTED = {"predicted_ner": "entities", "predicted_relations": "relations"}
_DYGIE_FIELDS = _DYGIE_GOLD | _DYGIE_PREDICTED
_OFFSETS_IN = {"entities": 2, "relations": 4}


def _is_by_sentence(value: Any) -> bool:
    value = plain(value)
    return isinstance(value, list) and bool(value) and isinstance(plain(value[0]), list)


def _is_dygie(row: Row) -> bool:
    """Other documents may have `sentences` too, so a row must have annotations by sentence."""
    if row.get("entities") is not None:
        return False
    if (
        _is_by_sentence(row.get("sentences"))
        and first_given(row, ("ner", *_DYGIE_PREDICTED)) is not None
    ):
        return True
    groups = [plain(row[name]) for name in _DYGIE_FIELDS if _is_by_sentence(row.get(name))]
    return any(all(isinstance(plain(item), list) for item in group[0]) for group in groups)


def _from_dygie(row: Row, request: RowRequest) -> Rewritten:
    has_predictions = request.side == "predictions" and not row.keys().isdisjoint(_DYGIE_PREDICTED)
    names = request.chosen or tuple(_DYGIE_PREDICTED if has_predictions else _DYGIE_GOLD)
    rewritten = Rewritten(without(row, "text"), {"entities": None, "relations": None})
    sentences = _sentence_groups(row, "sentences") if row.get("sentences") is not None else []
    rewritten.row["sentences"] = joined(sentences)
    for name in filter(row.__contains__, names):
        groups = _sentence_groups(row, name) if row[name] is not None else []
        own = _DYGIE_FIELDS.get(name) or _role_by_offsets(groups)
        if own == "entities":
            _check_inside(groups, sentences, name)
        rewritten.row[name] = [_positional_item(item, name, own, True) for item in joined(groups)]
        rewritten.keys[own] = name
    # What the other side has is no sign that this side's annotations stand elsewhere.
    rewritten.row |= {name: "" for name in _DYGIE_FIELDS.keys() & row.keys() - set(names)}
    rewritten.notes = side_note(request, names[0], has_predictions)
    rewritten.is_choice_made = not row.keys().isdisjoint(request.chosen)
    return rewritten


def _sentence_groups(row: Row, name: str) -> list[list[Any]]:
    groups = plain(row[name])
    if not isinstance(groups, list) or not all_of(groups := list(map(plain, groups)), list):
        raise Unreadable(f"{name!r} must hold a list for each sentence, not {shown(row[name])}.")
    return groups


def _role_by_offsets(groups: list[list[Any]]) -> str:
    first = next((group[0] for group in groups if group), None)
    return "relations" if _has_offsets(first, 4) else "entities"


def _check_inside(groups: list[list[Any]], sentences: list[list[Any]], name: str) -> None:
    first = 0
    for items, sentence in zip(groups, sentences):
        stop = first + len(sentence)
        for item in items:
            if _has_offsets(item, 2) and not first <= item[0] <= item[1] < stop:
                raise Unreadable(
                    f"{shown(item)} in {name!r} lies outside its sentence, tokens {first} to "
                    f"{stop - 1}. Offsets run through the document, and ends are inclusive."
                )
        first = stop


def _has_offsets(item: Any, offsets: int) -> bool:
    item = plain(item)
    return isinstance(item, (list, tuple)) and len(item) > offsets and all_of(item[:offsets], int)


def _positional_item(item: Any, name: str, own: str, ends_in_score: bool) -> Row:
    offsets = _OFFSETS_IN[own]
    if not _has_offsets(item := plain(item), offsets):
        raise Unreadable(f"{shown(item)} in {name!r} is not {offsets} offsets and then a label.")
    converted: Row = {"start": item[0], "end": item[1]}
    if own == "relations":
        converted = {"head": converted, "tail": {"start": item[2], "end": item[3]}}
    converted["label"] = item[offsets]
    if ends_in_score and len(item) > offsets + 1:
        converted["score"] = item[-1]  # DyGIE++ writes a logit and then a probability
    return converted


DYGIE = Layout(
    "DyGIE++",
    (
        ("ner",),
        ("predicted_ner",),
        ("predicted_relations",),
        ("relations", "sentences"),
        ("relations", "doc_key"),
    ),
    {"tokens": "sentences"},
    TOKENS,
    has_inclusive_ends=True,
    fits=_is_dygie,
    rewrite=_from_dygie,
)


def _from_crossre(row: Row, request: RowRequest) -> Rewritten:
    """A relation's cells after its label are notes."""
    items = {
        name: [_positional_item(item, name, own, False) for item in listed_rows(row[name], True)]
        for name, own in _DYGIE_GOLD.items()
    }
    return Rewritten(row | items)


CROSSRE = Layout(
    "CrossRE",
    (("doc_key", "sentence", "ner", "relations"),),
    {"tokens": "sentence", "entities": "ner", "relations": "relations"},
    TOKENS,
    has_inclusive_ends=True,
    rewrite=_from_crossre,
)


# ---- engine/tasks/documents/tools/gliner.py ----
"""GLiNER's training rows, and what GLiNER2 returns."""

from typing import Any



def _from_gliner(row: Row, request: RowRequest) -> Rewritten:
    """A relation is [head, tail, label], where the arguments are positions in `ner`."""

    def relation(item: Any) -> Any:
        item = plain(item)
        is_linked = isinstance(item, (list, tuple)) and list(map(type, item)) == [int, int, str]
        return dict(zip(("head", "tail", "label"), item)) if is_linked else item

    if row.get("relations") is None:
        return Rewritten(row)
    return Rewritten(row | {"relations": list(map(relation, listed_rows(row["relations"], True)))})


GLINER = Layout(
    "GLiNER",
    (("tokenized_text", "ner"),),
    {"tokens": "tokenized_text", "entities": "ner"},
    TOKENS,
    has_inclusive_ends=True,
    rewrite=_from_gliner,
)


def _is_gliner2(row: Row) -> bool:
    """Lists of bare texts by label need no layout."""
    if type(row.get("relation_extraction")) is dict:
        return True
    if type(by_label := row.get("entities")) is not dict or "label" in by_label:
        return False
    first = next(filter(None, map(plain, by_label.values())), None)
    return type(first) is list and type(first[0]) is dict and "text" in first[0]


def _from_gliner2(row: Row, request: RowRequest) -> Rewritten:
    """Items stand under their labels, as texts or with a `confidence`, a `start` and an `end`."""
    rewritten = Rewritten(dict(row))
    if type(by_label := row.get("entities")) is dict:
        rewritten.row["entities"] = [
            (item if type(item) is dict else {"text": item}) | {"label": label}
            for label, items in by_label.items()
            for item in listed_rows(items, True)
        ]
    if type(by_label := row.get("relation_extraction")) is dict:
        rewritten.keys["relations"] = "relation_extraction"
        rewritten.row["relation_extraction"] = [
            _gliner2_relation(item, label)
            for label, items in by_label.items()
            for item in listed_rows(items, True)
        ]
    return rewritten


def _gliner2_relation(item: Any, label: str) -> Any:
    if type(item) is dict:
        return item | {"label": label}
    is_pair = isinstance(item := plain(item), (list, tuple)) and len(item) == 2
    return (item[0], label, item[1]) if is_pair else item


GLINER2 = Layout(
    "GLiNER2",
    (("relation_extraction",), ("entities",)),
    unit=CHARACTERS,
    fits=_is_gliner2,
    rewrite=_from_gliner2,
)


# ---- engine/tasks/documents/tools/label_studio_results.py ----
"""The `result` of one Label Studio annotation or prediction, as entities and relations."""

import re
from collections import defaultdict
from typing import Any


_UNLABELLED = [UNLABELLED]


def read_results(results: list[Any], notes: list[Note]) -> Row:
    """A region is an entity for each of its labels, and likewise a relation."""
    entities: list[Row] = []
    regions: dict[Any, list[int]] = defaultdict(list)  # by id: the positions of its entities
    links, targets, others = [], set(), []
    for result in results:
        kind = result.get("type")
        if kind == "labels":
            value = result["value"]
            targets.add(result.get("to_name"))
            for entity in region_entities(value):
                if result.get("score") is not None:
                    entity["score"] = result["score"]
                regions[result.get("id")].append(len(entities))
                entities.append(entity)
        elif kind == "relation":
            links.append(result)
        elif kind is None or kind.endswith("labels"):
            raise Unreadable(
                f"it has a result of the type {shown(kind)}. Only spans of plain text are read, "
                "which have the type 'labels'."
            )
        else:
            others.append(kind)
    if len(targets - {None}) > 1:
        names = " and ".join(sorted(map(repr, targets - {None})))
        raise Unreadable(f"its spans lie in several texts, {names}. Make a task of each.")
    document: Row = {"entities": entities}
    if links:
        document["relations"] = [r for link in links for r in _linked(link, regions, entities)]
    notes += [noted(Found.OTHER_TASK, kind) for kind in others]
    return document


def region_entities(value: Row) -> list[Row]:
    """The entities of one highlighted stretch of text."""
    start, end, text, score = value["start"], value["end"], value.get("text"), value.get("score")
    labels = value.get("labels") or _UNLABELLED
    return [
        {"start": start, "end": end, "label": label, "text": text, "score": score}
        for label in ([labels] if isinstance(labels, str) else labels)
    ]


def settle_regions(document: Document, gold: Document | None, stated_unit: str | None) -> None:
    """Older versions counted UTF-16 units. The spans' own text shows whether these do."""
    text = document.text or (gold and gold.text)
    if any("\\n" in own for *_, own, _ in document.entities if isinstance(own, str)):
        document.change_spans(lambda mention: _with_line_ends(mention, text))
    if stated_unit or not text or not (moved := decoding(text, "utf-16")):
        return
    if fitting(document, text, moved) > fitting(document, text, None):
        document.move_spans(moved)


def _with_line_ends(mention: Mention, text: str | None) -> Mention:
    """The editor writes each line end in a span's text as a backslash and an n."""
    start, end, label, score, own, pieces = mention
    if isinstance(own, str) and len(own) > end - start:  # so no LaTeX command such as \nu is meant
        found = surface(text, start, end)
        is_same = found and re.sub(r"[\n\r]", r"\\n", found) == own
        own = found if is_same else own.replace("\\n", "\n")
    return start, end, label, score, own, pieces


def _linked(link: Row, regions: dict[Any, list[int]], entities: list[Row]) -> list[Any]:
    first, second = (_argument(link[end], regions, entities) for end in ("from_id", "to_id"))
    ways = {
        "right": [(first, second)],
        "left": [(second, first)],
        "bi": [(first, second), (second, first)],
    }
    if (direction := link.get("direction") or "right") not in ways:
        raise Unreadable(f"a relation's direction is {shown(direction)}, not right, left or bi.")
    return [
        {"head": head, "tail": tail, "label": label, "score": link.get("score")}
        for head, tail in ways[direction]
        for label in link.get("labels") or _UNLABELLED
    ]


def _argument(region: Any, regions: dict[Any, list[int]], entities: list[Row]) -> Any:
    if region not in regions:
        raise Unreadable(
            f"a relation names the region {shown(region)}, which is no labelled span of this "
            "annotation. Delete the relation."
        )
    first, *others = regions[region]
    if not others:
        return first
    return {"start": entities[first]["start"], "end": entities[first]["end"]}


# ---- engine/tasks/records/match/anls.py ----
"""ANLS* (Peer et al. 2024, arXiv:2402.03848): partial credit for values that are nearly right.

Comparing two values gives a credit and a length, and a record's score is their ratio. Against gold
{"a": "Hello", "b": ["x", "y"]}, the prediction {"a": "hallo", "b": ["y"], "c": 1} has the credit
0.8 + 1 + 0 and the length 1 + 2 + 1, so it scores 0.45.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np


MAX_GRADED_PAIRS = 10_000_000
_GRADED_AT_ONCE = 200_000  # pairs; this bounds the memory
_LEAST_SIMILARITY = 0.5

type Grades = tuple[Array, Array]  # each pair's credit, and the length that it is out of


def anls_stars(pairs: Iterable[tuple[Any, Any]], place: Place) -> Array:
    """The score of each (gold, predicted) pair of records, from 0 to 1."""
    pairs = list(pairs)
    if not pairs:
        return np.zeros(0)
    gold = value_table([record for record, _ in pairs], has_choices=True)
    _check_grading_limit(gold, place)
    answers = [scored_value(answer) for _, answer in pairs]
    # The null after the last answer stands for every key that a prediction lacks.
    predicted = value_table([*answers, None], has_choices=False)
    rows = np.arange(len(pairs))
    grades = _Grader(gold, predicted, absent=len(pairs)).grade(rows, rows)
    return _shares(*grades) * (predicted.kind[rows] != JSON_NULL)


def _check_grading_limit(gold: ValueTable, place: Place) -> None:
    """The limit looks at the gold alone, so that nothing a model writes can stop a run."""
    for example in np.flatnonzero(np.bincount(gold.root) ** 2 > MAX_GRADED_PAIRS).tolist():
        if (work := _pairs_within([gold.value[example]])) > MAX_GRADED_PAIRS:
            raise place.error(
                example,
                f"ANLS* compares each item of a list with every other, here {work:,} pairs of "
                f"values. The limit is {MAX_GRADED_PAIRS:,}. Split the record, or omit graded.",
            )


def _pairs_within(values: list[Any]) -> int:
    """The comparisons that these values of one path need, if the prediction has as many."""
    by_step: dict[str | None, list[Any]] = defaultdict(list)
    for value in values:
        if type(value) is dict:
            for key, item in value.items():
                by_step[key].append(item)
        elif type(value) is list:
            by_step[None] += value
    return len(values) ** 2 + sum(map(_pairs_within, by_step.values()))


def _shares(credit: Array, length: Array) -> Array:
    return np.where(length > 0, credit / np.maximum(length, 1), 1)


def _compared_texts(table: ValueTable) -> Array:
    """Each leaf as text, without case and with single spaces."""
    texts, is_leaf = np.full(len(table.kind), "", object), table.kind == JSON_LEAF
    leaves = table.value[is_leaf].tolist()
    texts[is_leaf] = objects([" ".join(str(leaf).lower().split()) for leaf in leaves])
    return texts


def _places(counts: Array) -> tuple[Array, Array]:
    """Each item's group, and its place in it: [2, 1] gives [0, 0, 1] and [0, 1, 0]."""
    group = owners(counts)
    return group, np.arange(len(group)) - first_rows(counts)[group]


class _Grader:
    """Its methods grade many pairs at once. `golds[n]` and `answers[n]` are the rows of one."""

    def __init__(self, gold: ValueTable, predicted: ValueTable, absent: int) -> None:
        self._gold, self._predicted, self._absent = gold, predicted, absent
        self._gold_texts, self._predicted_texts = map(_compared_texts, (gold, predicted))
        codes, keys = encode(gold.key + predicted.key)
        self._gold_keys, self._key_count = codes[: len(gold.key)], len(keys)
        # One number for each parent and key, in order, to look predicted children up by.
        addresses = predicted.parent * len(keys) + codes[len(gold.key) :]
        self._addressed = addresses.argsort(kind="stable")
        self._addresses = addresses[self._addressed]
        # A key that only the prediction has costs its leaves, and at least 1.
        self._extra_length = np.maximum(predicted.leaf_count, 1)
        self._all_extra = np.bincount(predicted.parent + 1, self._extra_length, len(addresses) + 1)[
            1:
        ]

    def grade(self, golds: Array, answers: Array) -> Grades:
        gold, predicted = self._gold, self._predicted
        kind, predicted_kind = gold.kind[golds], predicted.kind[answers]
        inner_pairs = gold.child_count[golds] * np.maximum(predicted.child_count[answers], 1)
        if len(golds) > 1 and len(golds) + inner_pairs.sum() > _GRADED_AT_ONCE:
            halves = map(self.grade, np.array_split(golds, 2), np.array_split(answers, 2))
            credits, lengths = zip(*halves)
            return np.concatenate(credits), np.concatenate(lengths)
        # Values of different kinds earn nothing, out of the size of the larger.
        credit = np.zeros(len(golds))
        length = np.maximum(gold.leaf_count[golds], predicted.leaf_count[answers]).astype(float)
        is_alike = kind == predicted_kind
        graders: list[tuple[Array, Callable[[Array, Array], Grades]]] = [
            (kind == JSON_NULL, self._nulls),
            (kind == JSON_CHOICE, self._choices),
            (is_alike & (kind == JSON_LEAF), self._leaves),
            (is_alike & (kind == JSON_OBJECT), self._objects),
            (is_alike & (kind == JSON_LIST), self._lists),
        ]
        for applies, grader in graders:
            if applies.any():
                credit[applies], length[applies] = grader(golds[applies], answers[applies])
        return credit, length

    def _nulls(self, golds: Array, answers: Array) -> Grades:
        is_blank = [value in (None, "", [], {}) for value in self._predicted.value[answers]]
        return np.array(is_blank), self._extra_length[answers]

    def _leaves(self, golds: Array, answers: Array) -> Grades:
        from rapidfuzz import distance, process

        texts = self._gold_texts[golds].tolist(), self._predicted_texts[answers].tolist()
        scorer = distance.Levenshtein.normalized_similarity
        similarity = process.cpdist(*texts, scorer=scorer, dtype=np.float64)
        return similarity * (similarity >= _LEAST_SIMILARITY), np.ones(len(golds))

    def _choices(self, golds: Array, answers: Array) -> Grades:
        counts = self._gold.child_count[golds]
        pair, place = _places(counts)
        credit, length = self.grade(self._gold.first_child[golds][pair] + place, answers[pair])
        best = np.lexsort((length, -_shares(credit, length), pair))[first_rows(counts)]
        return credit[best], length[best]

    def _objects(self, golds: Array, answers: Array) -> Grades:
        pair, place = _places(self._gold.child_count[golds])
        children = self._gold.first_child[golds][pair] + place
        wanted = answers[pair] * self._key_count + self._gold_keys[children]
        found = self._addresses.searchsorted(wanted).clip(max=len(self._addresses) - 1)
        is_found = self._addresses[found] == wanted
        partners = np.where(is_found, self._addressed[found], self._absent)
        credit, length = self.grade(children, partners)
        # All predicted keys are charged as extra, and those that the gold has are refunded.
        length -= is_found * self._extra_length[partners]
        return (
            np.bincount(pair, credit, len(golds)),
            np.bincount(pair, length, len(golds)) + self._all_extra[answers],
        )

    def _lists(self, golds: Array, answers: Array) -> Grades:
        """Pair the items for the highest sum of their scores. One left over adds its leaves."""
        gold, predicted = self._gold, self._predicted
        heights, widths = gold.child_count[golds], predicted.child_count[answers]
        pair, cell = _places(heights * widths)
        items = gold.first_child[golds][pair] + cell // widths[pair]
        partners = predicted.first_child[answers][pair] + cell % widths[pair]
        credit, length = self.grade(items, partners)
        shares = _shares(credit, length)
        saved = gold.leaf_count[items] + predicted.leaf_count[partners] - length
        # Ties go to wholly right pairs, then the shortest length, then the most credit. So the
        # order of the items has no effect.
        taken = _best_cells(
            shares + 1e-7 * (shares == 1) + 1e-10 * saved + 1e-13 * credit, heights, widths
        )
        unpaired_length = gold.leaf_count[golds] + predicted.leaf_count[answers]
        return (
            np.bincount(pair, credit * taken, len(golds)),
            unpaired_length - np.bincount(pair, saved * taken, len(golds)),
        )


def _best_cells(worth: Array, heights: Array, widths: Array) -> Array:
    """Mark the best one-to-one pairing in each of the matrices that `worth` holds end to end."""
    sizes = heights * widths
    taken = (sizes == 1).repeat(sizes)
    matrices = np.column_stack([first_rows(sizes), heights, widths])[sizes > 1]
    for start, height, width in matrices.tolist():
        cells = slice(start, start + height * width)
        best = scipy_solver()(-worth[cells].reshape(height, width))
        taken[cells].reshape(height, width)[best] = True
    return taken


# ---- engine/options.py ----
"""Every option, declared once. The command line's flags and the Space's form are made from it."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from enum import Enum, auto
from functools import partial
from importlib.util import find_spec
from numbers import Number
from types import CodeType
from typing import Any


VERSION = "0.2.0"
OFFSET_UNITS = ("characters", "tokens", "utf-16", "bytes")
_LIBRARIES = {"scheme": "seqeval", "graded": "rapidfuzz"}  # evaluate.load installs nothing


class Form(Enum):
    """How people type an option's value where they cannot pass a Python object."""

    FLAG = auto()
    LIST = auto()  # apart by commas
    PAIRS = auto()  # old=new, apart by commas
    NUMBER = auto()
    CHOICE = auto()
    FUNCTION = auto()  # by its name
    JSON = auto()  # a file on the command line, and text in the Space


@dataclass(frozen=True)
class Declaration:
    """All that is said of an option, besides its name, type and default."""

    form: Form
    check: Check
    title: str  # its label in the Space
    help: str
    choices: tuple[str, ...] = ()


def _option(default: object, *declared: Any) -> Any:
    return field(default=default, metadata={"declaration": Declaration(*declared)})


def _flag(title: str, help: str, default: bool = False) -> Any:
    return _option(default, Form.FLAG, checked_flag, title, help)


def _keys(title: str, help: str) -> Any:
    return _option((), Form.PAIRS, checked_keys, title, help)


def _choice(title: str, help: str, *choices: str) -> Any:
    return _option(None, Form.CHOICE, partial(checked_choice, choices), title, help, choices)


@dataclass(frozen=True)
class Options:
    """The checked values of all options. Each task names those that it takes."""

    symmetric: tuple[str, ...] = _option(
        ("Corefer-Description", "Corefer-Symbol"),
        Form.LIST,
        checked_labels,
        "Symmetric relations",
        "relations whose direction is ignored; none if left empty",
    )
    ignore_labels: tuple[str, ...] = _option(
        (), Form.LIST, checked_labels, "Ignored labels", "drop these labels from both sides"
    )
    label_map: tuple[tuple[str, str | None], ...] = _option(
        (),
        Form.PAIRS,
        checked_label_map,
        "Renamed labels",
        "rename labels, as in person=PER; misc= drops one",
    )
    negative_labels: tuple[str, ...] = _option(
        ("NA", "Other", "no_relation"),
        Form.LIST,
        checked_labels,
        "Negative labels",
        "the labels that mean no relation, and earn no credit",
    )
    seen_facts: tuple[tuple[str, str, str], ...] | None = _option(
        None,
        Form.JSON,
        checked_facts,
        "Seen facts",
        "for Ign F1: DocRED's training documents, or a list of [head, tail, relation]",
    )
    threshold: float | None = _option(
        None,
        Form.NUMBER,
        checked_number,
        "Confidence threshold",
        "drop predictions with a lower score",
    )
    match: str | None = _choice("Match by", "compare mentions by text, not by offsets", "text")
    scheme: str | None = _choice(
        "Tag scheme", "read tags strictly", "IOB1", "IOB2", "IOE1", "IOE2", "IOBES", "BILOU"
    )
    suffix: bool = _flag("Suffix tags", "tags look like PER-B")
    label_names: tuple[str, ...] | None = _option(
        None, Form.LIST, checked_label_names, "Label names", "the names that class ids stand for"
    )
    prediction_field: tuple[str, ...] = _option(
        (), Form.LIST, checked_labels, "Prediction field", "the key or column of the predictions"
    )
    reference_field: tuple[str, ...] = _option(
        (), Form.LIST, checked_labels, "Reference field", "the key or column of the gold"
    )
    keys: tuple[tuple[str, str | None], ...] = _keys(
        "Keys", "where a role stands, as in entity.label=category"
    )
    prediction_keys: tuple[tuple[str, str | None], ...] = _keys(
        "Prediction keys", "keys for the predictions alone"
    )
    reference_keys: tuple[tuple[str, str | None], ...] = _keys(
        "Reference keys", "keys for the gold alone"
    )
    inclusive_ends: str | None = _choice(
        "Inclusive ends", "whose spans include their end", "predictions", "references", "both"
    )
    prediction_offsets: str | None = _choice(
        "Prediction offsets", "what the predictions' offsets count", *OFFSET_UNITS
    )
    reference_offsets: str | None = _choice(
        "Reference offsets", "what the gold's offsets count", *OFFSET_UNITS
    )
    only_shared: bool = _flag(
        "Only shared ids", "score only the ids that both sides have, as for two annotators"
    )
    extract: bool = _flag(
        "Extract JSON from prose", "score the last JSON value if other text surrounds it", True
    )
    singletons: bool = _flag("Singletons", "score mentions that corefer with no other", True)
    schema: Any = _option(
        None, Form.JSON, checked_schema, "JSON Schema", "a JSON Schema that records should satisfy"
    )
    fields: dict[str, RuleSpec] | None = _option(
        None, Form.JSON, checked_fields, "Field rules", 'how values compare: {"total": "number"}'
    )
    null_values: tuple[str, ...] = _option(
        (), Form.LIST, checked_labels, "Null values", "texts that mean not populated, such as N/A"
    )
    single_as_list: bool = _flag("Single as list", "take an object for a list of one object")
    ordered_lists: bool = _flag("Ordered lists", "pair the items of a record's lists by position")
    graded: bool = _flag("Graded", "add ANLS*, which gives credit for values that are nearly right")
    normalize: Callable[[str], str] | None = _option(
        None,
        Form.FUNCTION,
        checked_function,
        "Normalize text",
        "change texts before they are compared; compact is lower without spaces and _",
    )
    coverage: bool = _flag("Coverage", "add what a redaction hides and leaks, whatever the labels")
    beta: float | None = _option(
        None, Form.NUMBER, checked_beta, "F-beta", "add F-beta scores; 2 weighs recall higher"
    )
    per_label: bool = _flag("Per label", "add scores for each label")
    percent: bool = _flag("Percent", "give scores from 0 to 100, as tables always do")

    def updated(self, given: Mapping[str, object]) -> Options:
        """Return these options with the given ones on top. None restores an option's default."""
        values = {
            name: getattr(Options, name) if value is None else DECLARATIONS[name].check(name, value)
            for name, value in given.items()
        }
        for name, library in _LIBRARIES.items():
            if values.get(name) and find_spec(library) is None:
                raise ImportError(f"{name}= needs {library}: pip install {library}")
        return replace(self, **values)

    def keys_of(self, side: str) -> Keys:
        own = self.prediction_keys if side == "predictions" else self.reference_keys
        return dict(self.keys + own)

    def fields_of(self, side: str) -> tuple[str, ...]:
        """The fields that the user said hold a side's annotations."""
        return self.prediction_field if side == "predictions" else self.reference_field

    def unit_of(self, side: str) -> str | None:
        return self.prediction_offsets if side == "predictions" else self.reference_offsets

    def for_reading(self) -> Options:
        """Only the options that decide how a pair of examples is read."""
        return Options(**{name: getattr(self, name) for name in (*READING_OPTIONS, "match")})

    def has_inclusive_ends(self, side: str) -> bool:
        return self.inclusive_ends in (side, "both")

    def normalized(self, text: str) -> str:
        """The canonical form of a text, after `normalize` if there is one."""
        text = canonical(text)
        result = self.normalize(text) if self.normalize else text
        if not isinstance(result, str):
            raise ValueError(f"normalize must return a string, but gave {result!r} for {text!r}.")
        return result

    def is_in_effect(self, name: str) -> bool:
        """Whether an option was changed, or has a default that does something."""
        default = getattr(Options, name)
        return (bool(default) and default is not True) or getattr(self, name) != default

    def described(self, name: str) -> str:
        """An option's value as a signature shows it. What may be long is a digest."""
        value, form = getattr(self, name), DECLARATIONS[name].form
        if value is None or value == ():
            return "none"
        if form is Form.JSON or name == "label_names":
            return _digest(json.dumps(value, sort_keys=True, default=_described_object))
        if form is Form.FUNCTION:
            return _described_object(value)
        if isinstance(value, tuple):
            return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return str(value)


# These decide how examples are read, so `compute` cannot change them for examples that were added.
FIELD_OPTIONS = ("prediction_field", "reference_field", "keys", "prediction_keys", "reference_keys")
READING_OPTIONS = (
    *FIELD_OPTIONS,
    *("inclusive_ends", "prediction_offsets", "reference_offsets", "extract", "only_shared"),
)
DECLARATIONS: dict[str, Declaration] = {
    option.name: option.metadata["declaration"] for option in fields(Options)
}


def flag_of(option: str) -> str:
    """An option's name on the command line."""
    return "--" + option.replace("_", "-")


def _described_object(value: object) -> str:
    if not callable(value):
        return str(value)
    described = getattr(value, "__qualname__", type(value).__name__)
    if isinstance(value, partial) or hasattr(value, "__code__"):
        # Every lambda has the same name, so a digest of its code tells them apart.
        described += "#" + _digest(repr(_fingerprint(value)))
    return described


def _fingerprint(value: Any, depth: int = 0) -> object:
    """A function's code and constants, without what differs between two runs of a program."""
    if value is None or isinstance(value, (str, bytes, Number, re.Pattern)):
        return value
    if depth > 8:  # a function may refer to itself
        return None
    if isinstance(value, frozenset):
        return sorted(repr(_fingerprint(item, depth + 1)) for item in value)
    if isinstance(value, tuple):
        parts = value
    elif isinstance(value, partial):
        parts = (value.func, value.args, *sorted(value.keywords.items()))
    elif isinstance(value, CodeType):
        parts = (value.co_code, value.co_names, value.co_consts)
    elif hasattr(value, "__code__"):
        enclosed = tuple(cell.cell_contents for cell in value.__closure__ or ())
        defaults = (value.__defaults__, *sorted((value.__kwdefaults__ or {}).items()))
        parts = (value.__code__, defaults, enclosed)
    else:
        return getattr(value, "__qualname__", type(value).__name__)
    return [_fingerprint(part, depth + 1) for part in parts]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


# ---- engine/reading/containers.py ----
"""Take the rows out of whatever container holds them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np


# Tools that write an object around their examples: its keys, and the one that holds them.
_WRAPPERS = {frozenset(("classes", "annotations")): "annotations"}  # NER Annotator


def reusable(examples: Any) -> Any:
    """The examples, in a container that can be read more than once."""
    return list(examples) if isinstance(examples, Iterator) else examples


def rows_of(given: Any, side: str, keys: Keys) -> Rows:
    """`given` is what the user passed as one side."""
    if type(given) is list and "examples" not in keys:
        return Rows(given)
    if (decoded := _decoded_rows(given)) is not None:
        return decoded
    examples = inner_examples(given, side, keys)
    if isinstance(examples, Mapping):
        return Rows(list(examples.values()), "a mapping", keys=list(examples))
    if hasattr(examples, "get_docs"):
        from spacy.vocab import Vocab

        return Rows(list(examples.get_docs(Vocab())), "spaCy DocBin", "document")
    is_listed = isinstance(examples, Iterable) or hasattr(examples, "__getitem__")
    if not is_listed or isinstance(examples, (str, bytes, set)):
        problem = f"{side} must be a list with one item per example, not {shown(examples)}."
        raise InputError(problem, side)
    return _library_rows(examples, side)


def inner_examples(whole: Any, side: str, keys: Keys) -> Any:
    """The examples, if an object stands around them. Anything else is returned as it is."""
    if not isinstance(whole, Mapping):
        return whole
    if not (path := keys.get("examples")):
        wrapper = _WRAPPERS.get(frozenset(whole)) if len(whole) < 10 else None
        return whole[wrapper] if wrapper else whole
    if not isinstance(examples := plain(value_at(whole, path)), (list, tuple, Mapping)):
        raise InputError(
            f"The {side} have no examples at {path!r}; their keys are {shown(list(whole))}. Name "
            f"the path of each side that has one, as in {keys_cure(side, {'examples': '...'})}.",
            side,
        )
    return examples


def _decoded_rows(given: Any) -> Rows | None:
    """The rows of files. Once a user has changed what `read_files` returned, it is a plain list."""
    if isinstance(given, Rows):
        return given
    if (decoded := getattr(given, "decoded_rows", None)) is None:
        return None
    is_mapping = isinstance(given, Mapping)
    values = list(given.values() if is_mapping else given)
    is_same = len(values) == len(decoded) and all(a is b for a, b in zip(values, decoded.values))
    if not is_same or (is_mapping and list(given) != decoded.keys):
        return None
    return Rows(**vars(decoded))  # of this copy of the engine


def _library_rows(examples: Any, side: str) -> Rows:
    library = library_of(examples)
    if library == "datasets":
        stored = stored_arrow(examples)
        rows = _library_rows(list(stored) if library_of(stored) == "datasets" else stored, side)
        return replace(rows, description="a dataset", class_names=class_names_of(examples))
    names = list(getattr(examples, "column_names", getattr(examples, "columns", ())))
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{side} has two columns named {shown(repeated)}. Rename one.", side)
    header = names if hasattr(examples, "columns") else None
    if library == "pyarrow":
        return Rows(arrow_rows(examples), "Arrow", header=header)
    if library == "pandas" and hasattr(examples, "iloc"):
        return _pandas_side(examples, side, header)
    if library == "torch" and hasattr(examples, "detach"):
        tensor = examples.detach().cpu()
        examples = (tensor.double() if tensor.is_floating_point() else tensor).numpy()
    if not isinstance(examples, np.ndarray):
        return Rows(list(examples))
    if examples.ndim == 3 and examples.dtype.kind == "f":
        raise InputError(
            f"An array of shape {examples.shape} looks like logits. Pass logits.argmax(-1) "
            "with label_names, or use for_trainer."
        )
    is_matrix = examples.ndim == 2 and examples.dtype.kind in "fiu"
    return Rows(examples if is_matrix else examples.tolist(), "an array")


def _pandas_side(table: Any, side: str, header: list[Any] | None) -> Rows:
    if header is None:
        return Rows(pandas_rows(_widened(table, side)), "a series", index=list(table.index))
    table = table.copy(deep=False)
    for name in header:
        table[name] = _widened(table[name], side)
    rows = Rows(pandas_rows(table), "a frame", index=list(table.index), header=header)
    if table.index.names[0] not in (None, *header):
        rows.index_names = list(table.index.names)
    return rows


def _widened(series: Any, side: str) -> Any:
    """A float32 is the number that it prints as."""
    # One gap turns a column of integers into floats, which are exact only below 2**53.
    if series.dtype == "float64" and series.hasnans and series.abs().between(2**53, 2**64).any():
        raise InputError(
            f"{side} has gaps in the column {shown(series.name)}, so pandas holds it as floats, "
            'which lose the last digits of its large integers. Build it with dtype="Int64".',
            side,
        )
    if str(series.dtype).lower() != "float32":
        return series
    return series.astype("float32").astype(str).astype(float)


def pandas_rows(table: Any) -> list[Any]:
    """A frame's rows as dicts, or a series' values, with None for what is missing."""
    table = table.astype(object).where(table.notna(), None)
    return table.to_dict("records") if table.ndim == 2 else table.tolist()


# ---- engine/tasks/documents/read/groups.py ----
"""A list of items: how it is laid out, and what it holds."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


_ARGUMENT_NAMES = frozenset((*USUAL_KEYS["relation.head"], *USUAL_KEYS["relation.tail"])) - {
    "source"
}
_WORD_NAMES = ("word", "token", "text")
WORD_TAG = re.compile(r"O|[BIESLU]-.+")
_PLACE_NAMES = frozenset((*USUAL_KEYS["entity.start"], "spans"))


def listed_items(group: Any, noun: str) -> tuple[list[Any], list[Any] | None]:
    """The items of a list, a mapping from id to item or a dict of lists, and the mapping's ids."""
    if type(group) is list:
        return group, None
    if type(group) is not dict and not isinstance(group := plain(group), Mapping):
        if isinstance(group, Iterable) and not isinstance(group, (str, bytes)):
            return list(group), None
        problem = f"expected a list, not {shown(group)}."
        if isinstance(group, str):
            problem += " To score a model's text, name its field with prediction_field."
        if isinstance(group, str) and noun == "relation":
            problem += ' For one label an example, use evaluate.load(path, "labels") or --labels.'
        raise Unreadable(problem, f"{noun} field")
    items = list(group.values())
    if all_of(items, dict):
        return items, list(group)
    if is_items_by_columns(group):
        if (rows := rows_of_columns(group)) is None:
            problem = f"expected a list, or a dict of equally long lists, not {shown(group)}."
            raise Unreadable(problem, f"{noun} field")
        return rows, None
    if noun == "entity" and is_mentions_by_label(group):
        return mentions_by_label(group), None
    # `datasets` pads keyed items with None so that all examples have the same keys.
    ids = [key for key, item in group.items() if item is not None]
    return [group[key] for key in ids], ids


def holds_items(value: Any) -> bool:
    """Whether this is a list of objects or of lists."""
    if type(value) is str or type(value := plain(value)) not in (list, tuple) or not value:
        return False
    return type(value[0]) is not str and is_structured(value[0])


def is_items_by_columns(group: Mapping[Any, Any]) -> bool:
    """A label such as `name` may be called like a field, but columns have the label as one."""
    given = [name for name, value in group.items() if value is not None]
    if not given or isinstance(group[given[0]], Mapping):
        return False
    return len(ITEM_NAMES.intersection(given)) > 1


def is_mentions_by_label(group: Mapping[Any, Any]) -> bool:
    """Whether this is like {"PER": ["Ann", "Bo"], "LOC": []}."""
    lists = [plain(texts) for texts in group.values() if texts is not None]
    return all(type(texts) is list and all_of(texts[:1], str) for texts in lists)


def mentions_by_label(group: Mapping[Any, Any]) -> list[Any]:
    return [
        {"text": text, "label": label}
        for label, texts in group.items()
        for text in plain(texts) or ()
    ]


def looks_like_tags(value: Any) -> bool:
    """Whether this is a list of tags with prefixes, or of O."""
    if not isinstance(value, (list, tuple)) or not value or not isinstance(value[0], str):
        return False
    is_tagged = all(isinstance(tag, str) and TAG.fullmatch(tag) for tag in value)
    return is_tagged and any(tag == "O" or len(tag) > 1 for tag in value)


def tagged_words(items: list[Any]) -> tuple[list[str], list[str]] | None:
    """The words and the tags of items such as ("Ann", "B-PER"), which look like mentions."""
    words, tags = [], []
    for item in items:
        if type(item) is dict and len(item) == 2:
            item = first_given(item, _WORD_NAMES), first_given(item, ("label", "tag"))
        if type(item) not in (tuple, list) or len(item) < 2:
            return None
        word, tag = item[0], item[-1]
        if type(word) is not str or type(tag) is not str or not WORD_TAG.fullmatch(tag):
            return None
        words.append(word)
        tags.append(tag)
    return (words, tags) if items else None


def role_of_list(items: Sequence[Any], keys: Keys, wanted: str | None) -> str:
    """What a bare list holds, by the first item that shows it. `wanted` is what its gold has."""
    has_parts = False
    for item in items:
        if type(item) not in (tuple, list, dict):
            item = plain(item)
            if item is None or isinstance(item, (str, int, float)):
                continue
        has_parts = True
        if role := role_of_item(item, keys):
            return role
    if not has_parts:
        return "relations" if wanted == "relations" and not looks_like_tags(items) else "tags"
    return wanted or "entities"


def role_of_item(item: Any, keys: Keys) -> str | None:
    """Whether an item is one of "entities" or of "relations", if it shows that."""
    if keys and (role := _role_by_keys(item, keys)):
        return role
    if type(item) is not tuple and type(item) is not list:
        if library_of(item) == "spacy":
            return "entities"
        if (named := attributes_of(item)) is not None:
            given = {name for name, value in named.items() if value is not None}
            if not given.isdisjoint(_PLACE_NAMES):
                return "entities"
            if not given.isdisjoint(_ARGUMENT_NAMES):
                return "relations"
            if not given.isdisjoint(USUAL_KEYS["entity.text"]):
                return "entities"
        if not isinstance(item, (tuple, list)):
            return None
    if len(item) < 3:
        return None
    first, second = plain(item[0]), plain(item[1])
    if isinstance(second, str):
        is_number = second.isdigit() and not (isinstance(first, str) and not first.isdigit())
        return "entities" if is_number else "relations"
    if isinstance(second, (int, float)) and (
        not isinstance(first, str) or isinstance(plain(item[2]), int)
    ):
        return "entities"  # perhaps with the label first, which is refused
    is_worded = isinstance(first, str) and not first.isdigit()
    return "relations" if is_worded or first is second is None else "entities"


def _role_by_keys(item: Any, keys: Keys) -> str | None:
    for role, named in (
        ("entities", "entity.start"),
        ("relations", "relation.head"),
        ("entities", "entity.text"),
    ):
        if (path := keys.get(named)) and value_at(item, path) is not None:
            return role
    return None


def has_annotations(example: Mapping[Any, Any]) -> bool:
    """Whether annotations stand under a usual name, even if there are none in the list."""
    return first_given(example, ROLE_OF_ANNOTATIONS) is not None


# ---- engine/tasks/documents/read/item_plans.py ----
"""From the keys of an entity or a relation: where each of its roles stands."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any


ABSENT = object()  # the key of a role that an item lacks
_MAX_ITEM_PLANS = 1000

_ITEM_ROLES = {
    "entity": ("start", "end", "label", "score", "text", "id", "length", "link"),
    "relation": ("head", "tail", "label", "score"),
}
_FURTHER_PARTS = {
    "entity": ("fragments", "offsets", "locations", "children", "nested", "entities", "mentions"),
    "relation": ("arg2", "arg3", "args", "arguments"),
}
_OFFSET_NAME = re.compile(r"(?i)(.*_)?(start|end|begin|span|offset|interval|position|range)(_.*)?")
_ARGUMENT_PART = re.compile(
    r"(?i)(head|tail|sub|obj|subj|subject|object)_(.*_)?(type|label|span|start|end|offsets?|pos)"
)
_SECOND_LABEL = {
    side: re.compile(rf"(?i)(?!is_)(.*_)?({words})(_(type|tag|class|label))?")
    for side, words in (
        ("predictions", "preds?|predicted|predictions?"),
        ("references", "gold|true|truth"),
    )
}


class Fault(Exception):
    """What is wrong with an item. A model's is a wrong answer, and a user's is an error."""

    def __init__(self, problem: str, is_users: bool = False) -> None:
        super().__init__(problem)
        self.is_users = is_users  # offsets and the names of keys come from the user's code


@dataclass(frozen=True, eq=False)
class ItemPlan:
    key_of: Mapping[str, Any]  # by role; ABSENT if the item lacks it
    keys: tuple[Any, ...]  # the same, in the order of the roles
    unread: tuple[str, ...]
    doubtful: tuple[str, ...]  # those of them that, with some values, would make it another item
    is_plain: bool  # whether one key for each role is all that there is to it
    note: Note


class ItemPlans(dict[frozenset[Any], ItemPlan]):
    """The plans of one side's entities or relations, each made when its keys are first met."""

    def __init__(self, noun: str, side: str, keys: Keys, unit: str | None) -> None:
        super().__init__()
        self.noun, self.side = noun, side
        self.names = {role: names_of_role(f"{noun}.{role}", keys) for role in _ITEM_ROLES[noun]}
        named = [path for role, path in keys.items() if path and role.startswith(f"{noun}.")]
        self.paths = [path for path in named if "." in path]
        self.positions = [path for path in named if path.partition(".")[0].isdecimal()]
        for role, own in self.names.items():
            if own and own[0] in self.positions:  # which say nothing of items that are dicts
                self.names[role] = own + USUAL_KEYS[f"{noun}.{role}"]
            elif f"{noun}.{role}" not in keys:
                self.names[role] = tuple(name for name in own if name not in named)
        self._is_unit_stated = unit is not None
        if unit == "tokens" and noun == "entity":  # `start` then wins over `start_char`
            self.names |= {role: self.names[role][::-1] for role in ("start", "end")}

    def __missing__(self, names: frozenset[Any]) -> ItemPlan:
        if len(self) > _MAX_ITEM_PLANS:
            self.clear()
        given = {role: [name for name in own if name in names] for role, own in self.names.items()}
        if given.get("start"):  # beside offsets, a `name` may be anything
            given["text"] = [name for name in given["text"] if name != "name"]
        key_of = {role: own[0] if own else ABSENT for role, own in given.items()}
        read = {*key_of.values(), "spans", ONE_OF} & names
        unread = tuple(sorted(name for name in names - read if isinstance(name, str)))
        doubtful = tuple(name for name in unread if self._is_doubtful(name, key_of))
        is_plain = not (doubtful or self.paths or given.get("length") or {"spans", ONE_OF} & names)
        found = [(Found.READ, f"{self.noun}.{name}") for name in read]
        found += [(Found.UNREAD, f"{self.noun}.{name}") for name in unread]
        found += [(Seen.UNCOMPARED, name) for name in unread if _ARGUMENT_PART.fullmatch(name)]
        self[names] = plan = ItemPlan(
            key_of,
            tuple(key_of.values()),
            unread,
            doubtful,
            is_plain and all(len(own) < 2 for own in given.values()),
            Note(tuple(found)),
        )
        return plan

    def _is_doubtful(self, name: str, key_of: Mapping[str, Any]) -> bool:
        if name in _FURTHER_PARTS[self.noun] or _SECOND_LABEL[self.side].fullmatch(
            snake_case(name)
        ):
            return True
        if self.noun == "relation":
            return name == "direction"
        if key_of["start"] is ABSENT:
            return bool(_OFFSET_NAME.fullmatch(snake_case(name)))
        return name in self.names["start"] and not self._is_unit_stated

    def values_of(
        self, item: Mapping[Any, Any], notes: list[Note]
    ) -> tuple[dict[str, Any], ItemPlan]:
        """One item's value for each role. A key that is None counts as missing."""
        item = with_paths_as_keys(item, self.paths) if self.paths else item
        plan = self[frozenset(name for name, value in item.items() if not is_gap(value))]
        notes.append(plan.note)
        values = {role: item.get(key) for role, key in plan.key_of.items()}
        for name in plan.doubtful:
            self._check_doubtful(name, plain(item[name]), item, values)
        return values, plan

    def _check_doubtful(
        self, name: str, value: Any, item: Mapping[Any, Any], values: Mapping[str, Any]
    ) -> None:
        problem = f"its field {name!r} is not read."
        if name in _FURTHER_PARTS[self.noun]:
            is_harmless, cure = value == [], "Rename or remove it."
            if self.noun == "entity":
                cure += " Offsets are 'start' and 'end', or 'spans': [[start, end], ...]."
        elif name == "direction":
            is_harmless = not isinstance(value, str) or value.lower() in ("right", "forward", "")
            cure = "Put the arguments in their order, and remove it."
        elif name in self.names.get("start", ()):
            is_harmless = value == plain(values["start"])
            problem = (
                f"it has several starts that differ: {shown(_present(item, self.names['start']))}."
            )
            cure = f'Say which count, with {unit_option(self.side)}="characters" or "tokens".'
        elif _SECOND_LABEL[self.side].fullmatch(snake_case(name)):
            is_harmless = not isinstance(value, str) and "label" not in name
            cure = (
                f"If it is the label, pass {keys_cure(self.side, {f'{self.noun}.label': name})}, "
                f"or for a table {field_option(self.side)}. Otherwise remove it."
            )
        else:
            is_harmless = isinstance(value, str) or item.get("spans") is not None
            offsets = {"entity.start": "...", "entity.end": "..."}
            cure = f"Name its offsets, as in {keys_cure(self.side, offsets)}."
        if not is_harmless:
            raise Fault(f"{problem} {cure}", is_users=True)

    def lacking(self, roles: Iterable[str], plan: ItemPlan, problem: str) -> Fault:
        """An item lacks these roles. If it has keys that are not read, they stand under those."""
        if not plan.unread:
            return Fault(problem)
        cure = keys_cure(self.side, {f"{self.noun}.{role}": "..." for role in roles})
        unread = ", ".join(map(shown, plan.unread[:10]))
        return Fault(f"{problem} Its keys {unread} are not read. Name them with {cure}.", True)


def _present(item: Mapping[Any, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: item[name] for name in names if item.get(name) is not None}


def unit_option(side: str) -> str:
    """The option that says what a side's offsets count."""
    return f"{side.removesuffix('s')}_offsets"


# ---- engine/tasks/documents/explain/near_misses.py ----
"""Pair the wrong relations with the gold ones that they nearly are, and say what differs."""

from dataclasses import replace

import numpy as np


ARGUMENT_KINDS = ("wrong_argument_type", "wrong_argument_boundary")


def relation_pairs(spans: Spans, triples: Triples) -> dict[str, Pairs]:
    """The pairs of each kind of outcome. A kind chooses among what the earlier ones left."""
    match, head, tail = triples.match, triples.head, triples.tail
    both_ways = pack(np.concatenate([head, tail]), np.concatenate([tail, head]))
    pairs = {"correct": match.pairs["correct"]}
    pairs["wrong_label"] = _with_other_label(triples, *np.split(both_ways, 2))

    forward, backward = np.split(pack(both_ways, np.tile(match.label, 2)), 2)
    pairs["reversed"] = pair_equal(*match.unpaired(*pairs.values()), backward, forward)

    # The schemes' own pairs are offered too, as they know of the alternatives that gold accepts.
    known = _still_free(match, match.pairs["wrong_argument_type"], pairs)
    same_spans = pack(spans.span[head], spans.span[tail], match.label)
    others = pair_equal(*match.unpaired(*pairs.values(), known), same_spans)
    pairs["wrong_argument_type"] = _together(known, others)

    if spans.has_offsets:
        predicted, gold = match.unpaired(*pairs.values())
        left = replace(triples, match=replace(match, predicted=predicted, gold=gold))
        known = _still_free(match, match.pairs["overlap"], pairs)
        candidates = _together(known, overlapping_relations(spans, left))
        pairs["wrong_argument_boundary"] = most_pairs(candidates)
    return pairs


def argument_causes(spans: Spans, triples: Triples, pairs: Pairs, names: Array) -> Array:
    """Such as "head boundary; tail ORG for LOC". Head and tail are the prediction's."""
    ours = (triples.head[pairs.predicted], triples.tail[pairs.predicted])
    head, tail = triples.head[pairs.gold], triples.tail[pairs.gold]

    def overlap(first: Array, second: Array) -> Array:
        return (spans.start[first] < spans.end[second]) & (spans.start[second] < spans.end[first])

    is_in_order = overlap(ours[0], head) & overlap(ours[1], tail)
    is_turned = triples.symmetric[pairs.gold] & ~is_in_order
    theirs = (np.where(is_turned, tail, head), np.where(is_turned, head, tail))
    names, faults = np.where(names == "", "unlabelled", names), []
    for role, predicted, gold in zip(("head", "tail"), ours, theirs):
        given, right = names[spans.label[predicted]], names[spans.label[gold]]
        faults.append(np.where(spans.span[predicted] != spans.span[gold], f"{role} boundary", ""))
        faults.append(np.where(given != right, f"{role} " + given + " for " + right, ""))
    return objects(["; ".join(filter(None, found)) for found in zip(*faults)])


def _with_other_label(triples: Triples, forward: Array, backward: Array) -> Pairs:
    """`forward` and `backward` number each relation's arguments, in order and swapped."""
    either_way = np.minimum(forward, backward)
    # Directed relations have the fewest possible partners, so they choose first.
    steps = [triples.match.pairs["correct"]]
    for ours, theirs in ((False, False), (True, False), (False, True), (True, True)):
        predicted, gold = triples.match.unpaired(*steps)
        predicted = predicted[triples.symmetric[predicted] == ours]
        gold = gold[triples.symmetric[gold] == theirs]
        steps.append(pair_equal(predicted, gold, either_way if ours or theirs else forward))
    return _together(*steps[1:])


def _still_free(match: Match, offered: Pairs, made: dict[str, Pairs]) -> Pairs:
    ours, theirs = (mask(len(match.label), units) for units in match.unpaired(*made.values()))
    return offered.where(ours[offered.predicted] & theirs[offered.gold])


def _together(*pairings: Pairs) -> Pairs:
    return Pairs(*map(np.concatenate, zip(*pairings)))


# ---- engine/tasks/events/layouts.py ----
"""The layouts in which benchmarks and tools keep events."""

from typing import Any


ENTITY_LISTS = ("entity_mentions", *USUAL_KEYS["entities"])

_TEXTEE = Layout("TextEE or OneIE", (), unit=TOKENS)
_DYGIE_EVENTS = Layout(
    "DyGIE++", (), {"tokens": "sentences", "text": None}, TOKENS, has_inclusive_ends=True
)
_BRAT_EVENTS = Layout("", (), {"events": "events"}, CHARACTERS)


def event_layout(row: Row, name: str | None) -> tuple[Layout, Row]:
    """The layout of a row whose events stand under `name`, and the row in the usual form."""
    if name == "event_mentions":
        return _TEXTEE, row
    if "brat" in row and BRAT_ROWS.fits and BRAT_ROWS.fits(row):
        lines = row["brat"]
        return _BRAT_EVENTS, {
            "text": row["text"],
            "entities": lines["entities"],
            "events": lines["events"],
        }
    if name and isinstance(plain(first_row(row[name])), list):  # a list for each sentence
        events = joined(map(listed_rows, listed_rows(row[name])))
        sentences = joined(map(plain, listed_rows(row.get("sentences"))))
        return _DYGIE_EVENTS, row | {name: list(map(_dygie_event, events)), "sentences": sentences}
    return PLAIN, row


def _dygie_event(event: Any) -> Row:
    """A trigger such as [4, "Attack"], and then arguments such as [0, 1, "Target"]."""
    if not (parts := list(map(listed_rows, listed_rows(event)))):
        raise Unreadable(f"{shown(event)} is not a trigger followed by its arguments.")
    trigger, *arguments = parts
    if len(trigger) > 1 and isinstance(trigger[1], str):
        trigger = [trigger[0], *trigger]
    span = _dygie_span(trigger, "label")
    return {
        "trigger": span,
        "label": span["label"],
        "arguments": [_dygie_span(own, "role") for own in arguments],
    }


def _dygie_span(item: list[Any], role: str) -> Row:
    """A prediction ends with a logit and a probability."""
    if len(item) < 3 or not all_of(item[:2], int):
        raise Unreadable(f"{shown(item)} is not the offsets of tokens and then a {role}.")
    span = {"start": item[0], "end": item[1], role: item[2]}
    return span | {"score": item[-1]} if len(item) > 3 else span


# ---- engine/reading/join/ids.py ----
"""Find the columns of ids that could pair the two sides, and choose one of each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import PurePath
from typing import Any


type KeyColumns = dict[
    Any, list[Any]
]  # by the name of a field that may tell rows apart: its values

INDEX = "the index"
_IDS_AT_ONCE = 4096
_WITHOUT_FIELDS = frozenset((list, tuple, str, int, float, type(None)))
_EXTENSION = re.compile(r"\.\w{1,5}$")


class JoinRules:
    """What the join needs to know of a task. These are the rules of most."""

    no_answer: Any = None  # stands for a prediction that is missing
    text_names: tuple[str, ...] = ("text",)

    def __init__(self, options: Options) -> None:
        self.options = options

    def fields(self, rows: Sequence[Any], side: str) -> Sequence[Mapping[Any, Any]] | None:
        """The top-level fields of each row, or None if no row has any."""
        kinds = set(map(type, rows))
        if kinds <= _WITHOUT_FIELDS:
            return None
        return rows if kinds == {dict} else [self.fields_of(row) for row in rows]

    def fields_of(self, row: Any) -> Mapping[Any, Any]:
        if library_of(row) == "spacy":
            return {"text": getattr(row, "text", None)}
        return attributes_of(row) or {}

    def is_own_id(self, name: Any) -> bool:
        """Whether a field pairs the sides of this task, if both have it."""
        return False

    def is_pair_member(self, name: Any) -> bool:
        """Whether a field tells apart the rows that share a text."""
        return False

    def may_show_order(self, name: Any) -> bool:
        """Whether a field holds no answer, so that a right pair agrees in it."""
        chosen = (*self.options.prediction_field, *self.options.reference_field)
        return name not in (*chosen, *LABEL_NAMES, *ROLE_OF_ANNOTATIONS)

    def may_miswrite_ids(self, predicted: Rows) -> bool:
        """Whether the predictions' ids are part of what a model wrote."""
        return False

    def is_blank(self, prediction: Any) -> bool:
        """Whether a prediction scores the same against any reference."""
        return False

    def is_unanswered(self, reference: Any) -> bool:
        """Whether a reference was rejected, so that predictions may leave it out."""
        return False

    def is_one_annotator_s(self, row: Any) -> bool:
        """Whether a row is of a tool that may write a file for each annotator."""
        return False


@dataclass
class Ids:
    """One way to tell a side's rows apart."""

    name: str
    given: list[Any]  # None where a row has none
    is_firm: bool = False  # if the other side's are firm too, the two must pair

    @cached_property
    def texts(self) -> list[Any]:
        if all_of(self.given, str):
            return self.given
        if all_of(self.given, int):
            return list(map(str, self.given))
        return [None if is_gap(key) else id_text(key) for key in self.given]

    def tells_apart(self) -> bool:
        distinct = set(self.texts)
        return len(distinct) == len(self.texts) and None not in distinct


def marks_of(rows: Rows, side: str, rules: JoinRules, id_field: str | None) -> KeyColumns:
    """One pass over a side, for the fields that may pair it or show its order."""
    marks: KeyColumns = {}
    keys = rules.options.keys_of(side)
    for start in range(0, len(rows) if not hasattr(rows.values, "ndim") else 0, _IDS_AT_ONCE):
        if not (fields := rules.fields(rows.values[start : start + _IDS_AT_ONCE], side)):
            continue
        names = set().union(*fields)
        found = {
            name: [row.get(name) for row in fields]
            for name in sorted(names, key=str)
            if is_row_key(name)
            or name == id_field
            or rules.is_own_id(name)
            or rules.is_pair_member(name)
        }
        if path := keys.get("id"):
            found[path] = [value_at(row, path) for row in fields]
        elif "id" in names and not names.isdisjoint(
            ("role", "choices", "object", "custom_id", "response")
        ):
            found["id"] = [None if is_response(row) else row.get("id") for row in fields]
        if "key" in names and not path and any(map(batch_line_of, fields)):
            found["key"] = [row.get("key") for row in fields]
        for name, values in found.items():
            marks.setdefault(name, [None] * len(rows))[start : start + len(values)] = values
    return {name: values for name, values in marks.items() if any(v is not None for v in values)}


def possible_ids(
    rows: Rows, marks: KeyColumns, side: str, rules: JoinRules, id_field: str | None
) -> Iterator[Ids]:
    """A side's columns of ids, the surest first."""
    keys = rules.options.keys_of(side)
    if rows.keys is not None:
        # The names of two single files say whose they are, and not which document they hold.
        yield Ids(rows.key_name, rows.keys, rows.key_name != NAME_OF_FILE or len(rows) > 1)
    if "id" in keys:
        if (path := keys["id"]) in marks:
            yield Ids(path or "", marks[path], True)
        return
    if id_field in marks:
        yield Ids(id_field or "", marks[id_field], True)
    lowered = {str(name).strip().lower(): values for name, values in marks.items()}
    for name in ("custom_id", "key"):  # of a batch, in which a broken line has none
        if name in marks and side == "predictions" and _has_batch_line(rows, marks[name]):
            yield Ids(name, marks[name], True)
    if "id" in lowered:
        yield Ids("id", lowered["id"], True)
    yield from filter(Ids.tells_apart, _usual_ids(rows, marks, lowered, rules))


def _has_batch_line(rows: Rows, ids: list[Any]) -> bool:
    first = next(n for n, key in enumerate(ids) if key is not None)
    return bool(batch_line_of(dumped(rows.values[first])))


def _usual_ids(
    rows: Rows, marks: KeyColumns, lowered: KeyColumns, rules: JoinRules
) -> Iterator[Ids]:
    parts = list(filter(DOCUMENT_ID.fullmatch, lowered))
    if len(parts) > 1:
        yield Ids("/".join(sorted(parts)), joint_ids([lowered[name] for name in sorted(parts)]))
    for name in (*parts, *filter(lowered.__contains__, OTHER_IDS)):
        yield Ids(name, lowered[name], name in ("doc_id", "doc_key", "custom_id"))
    for name in filter(FILE_NAME.fullmatch, parts):
        yield Ids(
            f"{name} without its extension", [_EXTENSION.sub("", str(n)) for n in lowered[name]]
        )
    for name in marks:
        if not is_row_key(name) and not rules.is_pair_member(name):
            yield Ids(str(name), marks[name])
    if rows.files and rows.keys is None:
        yield Ids(NAME_OF_FILE, [PurePath(name).stem for name in rows.files])


def joint_ids(columns: list[list[Any]]) -> list[str | None]:
    """One id from several columns, as in "doc7/2", or None where all are empty."""
    if len(columns) == 1:
        return Ids("", columns[0]).texts
    rows = zip(*(Ids("", column).texts for column in columns))
    return ["/".join(map(str, row)) if any(row) else None for row in rows]


def chosen_ids(ours: list[Ids], theirs: list[Ids], rules: JoinRules) -> tuple[Ids, Ids] | None:
    """The first two that share an id, those of one name first. Or else two firm ones."""
    pairs = sorted(product(ours, theirs), key=lambda pair: pair[0].name != pair[1].name)
    for predicted, gold in pairs:
        is_own = rules.is_own_id(predicted.name) and rules.is_own_id(gold.name)
        if is_own and predicted.name != gold.name and not (predicted.is_firm or gold.is_firm):
            continue  # such as an invoice_id and a customer_id
        if predicted.texts == gold.texts or (set(predicted.texts) & set(gold.texts)) - {None}:
            return predicted, gold
    return next((pair for pair in pairs if pair[0].is_firm and pair[1].is_firm), None)


# ---- engine/scores.py ----
"""The formulas that tasks share: from counts to named scores."""

from collections.abc import Callable, Iterable

import numpy as np


# Float arrays are rates, from 0 to 1 until `in_percent`. Integer arrays are numbers of items.
type Scores = dict[str, Array]
type Result = dict[str, float | int]  # what `compute` returns
# Gives a count by its name: `counts.overall`, or `counts.__getitem__` for each label.
type Counted = Callable[[str], Array]


def ratio(part: Array, whole: Array) -> Array:
    """Divide, with 0 where the whole is 0."""
    return part / np.where(whole, whole, np.inf)


def precision_recall_f1(credit: Array, predicted: Array, gold: Array) -> Scores:
    return {
        "precision": ratio(credit, predicted),
        "recall": ratio(credit, gold),
        "f1": ratio(2 * credit, predicted + gold),
    }


def scheme_scores(schemes: Iterable[Scheme], counted: Counted) -> Scores:
    """Each scheme's precision, recall and F1."""
    scores = {}
    for scheme in schemes:
        credit = counted(f"{scheme.key}_regained")
        for kind, weight in scheme.credit.items():
            credit = credit + weight * counted(f"{scheme.subject}_{kind}")
        predicted, gold = counted(f"{scheme.subject}_predicted"), counted(f"{scheme.subject}_gold")
        rates = precision_recall_f1(credit, predicted, gold)
        if scheme.recall_kind:
            precision, recall = (
                rates["precision"],
                ratio(counted(f"{scheme.subject}_{scheme.recall_kind}"), gold),
            )
            rates |= {"recall": recall, "f1": ratio(2 * precision * recall, precision + recall)}
        for name, value in rates.items():
            scores[f"{scheme.key}_{name}"] = value
    return scores


def with_fbeta(scores: Scores, beta: float | None) -> Scores:
    """Put an F-beta after each F1 that has a precision and a recall."""
    if beta is None:
        return scores
    found = {}
    for key, value in scores.items():
        found[key], scheme = value, key.removesuffix("_f1")
        if f"{scheme}_precision" in scores and f"{scheme}_recall" in scores and scheme != key:
            precision, recall = scores[f"{scheme}_precision"], scores[f"{scheme}_recall"]
            found[f"{scheme}_fbeta"] = ratio(
                (1 + beta**2) * precision * recall, beta**2 * precision + recall
            )
    return found


def strict_counts(subject: str, counted: Counted) -> Scores:
    """The numbers of right, false and missed items."""
    correct = as_items(counted(f"{subject}_correct"))
    return {
        f"{subject}_tp": correct,
        f"{subject}_fp": as_items(counted(f"{subject}_predicted")) - correct,
        f"{subject}_fn": as_items(counted(f"{subject}_gold")) - correct,
    }


def macro_f1(subject: str, counts: Counts) -> Array:
    """The mean strict F1 over the labels on either side."""
    used = counts[f"{subject}_predicted"] + counts[f"{subject}_gold"]
    f1 = ratio(2 * counts[f"{subject}_correct"], used)
    return ratio(f1.sum(axis=-1), (used > 0).sum(axis=-1))


def used_labels(counts: Counts, subject: str) -> Array:
    """The codes of the labels that either side has."""
    return (counts[f"{subject}_predicted"] + counts[f"{subject}_gold"]).nonzero()[0]


def is_better_lower(key: str) -> bool:
    """Whether a score, or a label's, counts faults."""
    name = key.partition("/")[0]
    return name.endswith(("_fp", "_fn")) or name in (
        "leak_rate",
        "malformed_items",
        "failed_requests",
    )


def as_items(count: Array) -> Array:
    """Mark a count of whole items as one, so that it is never scaled to percent."""
    return count.astype(np.int64)


def in_percent(scores: Scores, options: Options) -> Scores:
    """The one place where `percent` is applied. All scores pass it on their way out."""
    if not options.percent:
        return scores
    return {key: value * 100 if value.dtype.kind == "f" else value for key, value in scores.items()}


# ---- engine/tasks/documents/read/tags.py ----
"""Check tags, and drop the positions that the reference pads."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np


PADDING = -100
_MAX_TAG_ID = 2**31 - 1
_BLANK_EXAMPLE = noted(Seen.BLANK)


@dataclass
class TagsInCell:
    """A cell that spells tags in JSON. Against gold without offsets, it is a model's text."""

    text: str
    tags: Any

    def against(self, gold: Document | None) -> Any:
        is_worded = gold and (gold.entities or gold.relations) and not gold.has_spans
        return self.text if is_worded else self.tags


def checked_tags(group: Any, class_names: Sequence[str] | None) -> list[Any]:
    """A copy, in which each tag is a string, a class id or PADDING."""
    group = plain(group)
    if not isinstance(group, (list, tuple)):
        raise Unreadable(f"expected a list of tags, not {shown(group)}.")
    tags = list(group)
    if all_of(tags, str):
        return tags
    if (
        not all_of(tags, int)
        or max(tags) > _MAX_TAG_ID
        or any(t < 0 for t in set(tags) - {PADDING})
    ):
        tags = [_checked_tag(tag, row) for row, tag in enumerate(tags)]
    if class_names:
        name_of: dict[Any, Any] = dict(enumerate(class_names))
        return list(map(name_of.get, tags, tags))
    return tags


def _checked_tag(given: Any, row: int) -> str | int:
    if isinstance(tag := plain(given), str):
        return str.__str__(tag)
    if type(tag) in (int, float) and tag % 1 == 0 and (tag == PADDING or 0 <= tag <= _MAX_TAG_ID):
        return int(tag)
    cure = " Take the argmax of logits." if isinstance(tag, float) else ""
    problem = f"{shown(given)} is not a tag. Give a string, a class id, or {PADDING} to skip.{cure}"
    raise Unreadable(problem, f"tag {row}")


def settle_tags(ours: Document, theirs: Document, blank_sides: tuple[bool, bool]) -> None:
    """`blank_sides` says which were given as [], which is a fine list of spans too."""
    predicted, gold = ours.tags or [], theirs.tags or []
    if predicted and gold and len(predicted) != len(gold):
        raise Unreadable(
            f"the prediction has {len(predicted)} tags but the reference has {len(gold)}. Give one "
            "tag for each token on both sides.",
            side="references" if len(gold) < len(predicted) else "predictions",
        )
    for document, other, is_blank in (
        (ours, gold, blank_sides[0]),
        (theirs, predicted, blank_sides[1]),
    ):
        if other and not document.tags and (is_blank or document.tags is not None):
            document.notes.append(_BLANK_EXAMPLE)  # which is wrong if its side has tags elsewhere
    if PADDING in gold:
        is_kept = [tag != PADDING for tag in gold]
        for document in (ours, theirs):
            document.tags = document.tags and list(compress(document.tags, is_kept))
            # Words beside the tags of their pieces already line up with the tags that remain.
            if document.tokens and len(document.tokens) == len(is_kept):
                document.tokens = list(compress(document.tokens, is_kept))
    if ours.tags and PADDING in ours.tags:
        problem = f"a tag is {PADDING} where the reference's is not. Only references mark padding."
        raise Unreadable(problem, side="predictions")


def coded_tags(groups: Sequence[list[Any]], vocabulary: dict[str, int]) -> Tags:
    """The tags of many examples, which have been checked, as columns."""
    counts, tags = integers(list(map(len, groups))), joined(groups)
    codes, distinct = encode(tags)
    table = [~vocabulary[tag] if type(tag) is str else tag for tag in distinct]
    return Tags(counts, np.array(table, np.int32)[codes])


def bare_tag_columns(
    predictions: Any, references: Any, vocabulary: dict[str, int]
) -> tuple[Tags, Tags] | None:
    """Both sides at once if they are matrices of class ids, or lists of as many strings.

    Anything else, and anything wrong, gives None and is then read example by example.
    """
    if isinstance(predictions, np.ndarray) and isinstance(references, np.ndarray):
        return _id_columns(predictions, references)
    sides = (predictions, references)
    if not all(type(side) is list and all_of(side, list) for side in sides):
        return None
    if not all(all_of(next(filter(None, side), [None])[:1], str) for side in sides):
        return None
    if (counts := list(map(len, references))) != list(map(len, predictions)):
        return None
    try:
        encoded = [encode(joined(side)) for side in sides]
    except TypeError:  # a list among the strings
        return None
    if not all(all_of(distinct, str) for _, distinct in encoded):
        return None
    ours, theirs = (
        Tags(integers(counts), ~look_up(distinct, vocabulary).astype(np.int32)[codes])
        for codes, distinct in encoded
    )
    return ours, theirs


def _id_columns(predictions: Array, references: Array) -> tuple[Tags, Tags] | None:
    if (
        predictions.shape != references.shape
        or "f" in predictions.dtype.kind + references.dtype.kind
    ):
        return None
    is_kept = references != PADDING
    counts, kept = is_kept.sum(axis=1), [side[is_kept] for side in (predictions, references)]
    if any(ids.min(initial=0) < 0 or ids.max(initial=0) > _MAX_TAG_ID for ids in kept):
        return None
    return Tags(counts, kept[0].astype(np.int32)), Tags(counts, kept[1].astype(np.int32))


def tag_class_names(rows: Rows, side: str, options: Options) -> list[str] | None:
    """The names that a dataset gives its tags, unless `label_names` respells them."""
    if not rows.class_names:
        return None
    usual = ("", *names_of_role("tags", options.keys_of(side)), *VAGUE_NAMES)
    names = first_given(rows.class_names, options.fields_of(side) or usual)
    given = options.label_names
    if names and given and len(given) == len(names):
        # A model that numbers the same names differently does not respell them.
        is_respelled = all(name == other or name not in given for name, other in zip(names, given))
        return None if is_respelled else names
    return names


def with_names_of_datasets(options: Options, survey: Survey) -> Options:
    """Without `label_names`, class ids mean what they do in the dataset on the other side."""
    lists = {names for found in survey.sides() for names in found.details(Seen.CLASS_NAMES)}
    if options.label_names or len(lists) != 1:
        return options
    return replace(options, label_names=tuple(json.loads(lists.pop())))


# ---- engine/tasks/records/reshaping.py ----
"""The options that change a record before its fields are compared."""

from collections.abc import Container, Iterator
from typing import Any


type KeyPath = tuple[str, ...]  # the keys that lead to a value, whatever lists lie between


def reshaped(predicted: Any, gold: Any, options: Options) -> tuple[Any, Any]:
    if options.null_values:
        predicted, gold = (_without_nulls(side, options.null_values) for side in (predicted, gold))
    if options.single_as_list and (paths := single_against_list(predicted, gold)):
        predicted, gold = (_with_lists(side, (), paths) for side in (predicted, gold))
    return predicted, gold


def _without_nulls(value: Any, texts: Container[str]) -> Any:
    if type(value) is dict:
        return {key: _without_nulls(item, texts) for key, item in value.items()}
    if type(value) is list:
        return [_without_nulls(item, texts) for item in value]
    return None if type(value) is str and value.strip() in texts else value


def single_against_list(predicted: Any, gold: Any) -> set[KeyPath]:
    """The paths at which one side has an object, and the other objects in a list."""
    ours, theirs = (set(_objects(side, (), False)) for side in (predicted, gold))
    return {path for path, is_listed in ours if (path, not is_listed) in theirs}


def _objects(value: Any, path: KeyPath, is_listed: bool) -> Iterator[tuple[KeyPath, bool]]:
    if type(value) is list:
        for item in value:
            yield from _objects(item, path, True)
    elif choices := _choices_of(value):
        for choice in choices:
            yield from _objects(choice, path, is_listed)
    elif type(value) is dict and value:
        yield path, is_listed
        for key, item in value.items():
            if type(item) is not str:
                yield from _objects(item, (*path, key), False)


def _with_lists(value: Any, path: KeyPath, paths: set[KeyPath], is_listed: bool = False) -> Any:
    if type(value) is list:
        return [_with_lists(item, path, paths, True) for item in value]
    if choices := _choices_of(value):
        return value | {ONE_OF: [_with_lists(own, path, paths, is_listed) for own in choices]}
    if type(value) is not dict:
        return value
    inner = {key: _with_lists(item, (*path, key), paths) for key, item in value.items()}
    return [inner] if path in paths and not is_listed else inner


def _choices_of(value: Any) -> list[Any] | None:
    return value[ONE_OF] if type(value) is dict and type(value.get(ONE_OF)) is list else None


# ---- engine/tasks/records/rules/rules.py ----
"""The rules by which two leaves agree."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple


# Python has True == 1, which JSON does not.
_BOOLEANS = {True: b"true", False: b"false"}
_LEAST_LARGE_INTEGER = 2**61 - 1
KEPT_VERDICTS = 2**12  # two values are compared to pair their rows, and again to score them
# What a function raises when it is given a value of a kind that it does not expect.
_VALUE_FAULTS = (TypeError, ValueError, AttributeError, ArithmeticError, LookupError)


class BadGold(Exception):
    """A reference cannot be scored. The caller adds which example it is."""


class LargeInteger(int):
    """Python hashes an integer by its remainder, so a text can hold thousands that collide."""

    def __hash__(self) -> int:
        return hash(hex(self))


class Rule:
    """Exact comparison. Other rules change the key that a value has, or when two keys agree."""

    is_loose = False  # whether keys that differ can agree

    def __init__(self, options: Options) -> None:
        self.options = options

    def key(self, value: Any) -> Any:
        """What a value is compared as. None drops it."""
        if type(value) is str:
            return self.options.normalized(value) if self.options.normalize else value
        if type(value) is float:
            value = as_whole(value)
        if type(value) is int and abs(value) >= _LEAST_LARGE_INTEGER:
            return LargeInteger(value)
        return _BOOLEANS[value] if type(value) is bool else value

    def agrees(self, predicted: Any, gold: Any) -> bool:
        return predicted == gold


class Unread(NamedTuple):
    """The key of a predicted value that its rule cannot read. It agrees with nothing."""

    text: str


class Accepted(NamedTuple):
    """The key of a gold leaf that several values are right for. No predicted key equals it."""

    keys: tuple[Any, ...]
    rule: Rule

    def accepts(self, predicted: Any) -> bool:
        if type(predicted) is not Unread:
            for key in self.keys:
                if self.rule.agrees(predicted, key):
                    return True
        return False

    def __repr__(self) -> str:
        return repr(self.keys)  # rows are sorted by it, so it must not hold an address


class IgnoreRule(Rule):
    def key(self, value: Any) -> None:
        return None


class TextRule(Rule):
    def key(self, value: Any) -> str:
        return "".join(self._words(value))

    def _words(self, value: Any) -> list[str]:
        key = super().key(value)
        text = key.decode() if type(key) is bytes else str(key)
        return canonical(text.casefold()).split()


class SimilarTextRule(TextRule):
    is_loose = True

    def __init__(self, options: Options, similarity: float) -> None:
        from rapidfuzz.distance import Levenshtein

        super().__init__(options)
        self.similarity, self.distance = similarity, Levenshtein.distance
        self.agrees = lru_cache(KEPT_VERDICTS)(self.agrees)

    def key(self, value: Any) -> str:
        return " ".join(self._words(value))

    def agrees(self, predicted: str, gold: str) -> bool:
        if predicted.replace(" ", "") == gold.replace(" ", ""):
            return True
        longest = max(len(predicted), len(gold))
        # The cutoff only saves time. It is generous, so that rounding never decides.
        cutoff = int((1 - self.similarity) * longest) + 1
        edits = self.distance(predicted, gold, score_cutoff=cutoff)
        return (longest - edits) / longest >= self.similarity


class FunctionRule(Rule):
    is_loose = True

    def __init__(self, function: Callable[[Any, Any], object], pattern: str) -> None:
        super().__init__(Options())  # the function sees values that are not normalized
        self.function, self.pattern = function, pattern
        self.verdicts: dict[tuple[Any, Any], bool] = {}  # it may be slow, or change its mind

    def agrees(self, predicted: Any, gold: Any) -> bool:
        if predicted == gold:
            return True
        if (predicted, gold) not in self.verdicts:
            self.verdicts[predicted, gold] = self._verdict(_value_of(predicted), _value_of(gold))
        return self.verdicts[predicted, gold]

    def _verdict(self, predicted: Any, gold: Any) -> bool:
        try:
            return bool(self.function(predicted, gold))
        except _VALUE_FAULTS:
            pass
        # The prediction is to blame only if the function can take gold in its place.
        try:
            self.function(gold, gold)
        except _VALUE_FAULTS as fault:
            raise BadGold(
                f"the function for {self.pattern} fails on the gold value {shown(gold)}, with "
                f"{fault!r}. Correct the value or the function."
            ) from fault
        return False


def _value_of(key: Any) -> Any:
    """The plain value that an exact key stands for."""
    if type(key) is bytes:
        return json.loads(key)
    return int(key) if type(key) is LargeInteger else key


# ---- engine/tasks/renaming.py ----
"""`label_map`, which is applied before all else."""

from collections.abc import Callable


MALFORMED = "(malformed)"  # the label of a predicted item that could not be read
DROPPED = "(dropped)"  # what a label that is mapped to None is called until it is left out


def renamer(options: Options) -> Callable[[str], str]:
    """A function from a label as it was given to the label that is scored."""
    names = {old: DROPPED if new is None else canonical(new) for old, new in options.label_map}

    def rename(label: str) -> str:
        label = canonical(label)
        return names.get(label, label)

    return rename


# ---- engine/tasks/documents/read/generated.py ----
"""Entities and triples in what a model returned. Whatever it wrote, this is never an error."""

import re
from collections.abc import Iterator
from typing import Any


_MAX_ITEM_DEPTH = 20
_REBEL_MARK = re.compile(r"(<triplet>|<subj>|<obj>)")
_REBEL_TEXT = re.compile(r"(?:\s|</?s>|<pad>|tp_XX)*+<triplet>")
_SPECIAL_TOKEN = re.compile(r"</?s>|<pad>")


def is_model_output(example: Any) -> bool:
    """Whether this is text, a Pydantic instance, or a message or call around an answer."""
    if isinstance(example, (str, bytes)) or hasattr(example, "model_dump"):
        return True
    return example is not None and unwrapped(example) is not example


def rebel_triples(text: Any) -> list[Any] | None:
    """REBEL writes `<triplet> head <subj> tail <obj> label`, where the last two may repeat."""
    if not isinstance(text, str) or not _REBEL_TEXT.match(text):
        return None
    _, *pieces = _REBEL_MARK.split(_SPECIAL_TOKEN.sub("", text))
    triples: list[list[str]] = []
    head = ""
    for mark, words in zip(pieces[::2], map(str.strip, pieces[1::2])):
        if mark == "<triplet>":
            triples.append([head := words])
        elif mark == "<subj>" and len(triples[-1]) == 1:
            triples[-1].append(words)
        elif mark == "<subj>":
            triples.append([head, words])
        elif len(triples[-1]) == 2:
            triples[-1].insert(1, words)
        else:
            triples.append([words])  # a label without its tail, which is malformed
    return triples


def parsed_answer(output: Any, extract: bool) -> tuple[Answer, Any]:
    """The answer without its value, and that value as plain JSON."""
    answer = read_answer(output, extract)
    value = answer.value
    if hasattr(value, "model_dump"):
        value = value.model_dump(mode="json", by_alias=True)
    try:
        return answer._replace(value=None), _shallow(value, _MAX_ITEM_DEPTH)
    except NotJson as failure:
        return answer._replace(value=None, failure=str(failure)), None


def answer_items(
    output: Any, extract: bool, keys: Keys, wanted: str | None
) -> tuple[Answer, dict[str, list[Any]]]:
    """The answer without its value, and the items in that by their role."""
    output = unwrapped(output)
    if (triples := rebel_triples(output)) is not None:
        return Answer(None, "", output), {"relations": triples}
    answer, value = parsed_answer(output, extract)
    if isinstance(value, dict) and keys:
        named = {
            role: value_at(value, path) for role in ANNOTATION_ROLES if (path := keys.get(role))
        }
        value = value | {role: group for role, group in named.items() if group is not None}
    found: dict[str, list[Any]] = {}
    for role, item in _items_of_value(value, keys, wanted):
        found.setdefault(role, []).append(item)
    return answer, found


def _shallow(value: Any, depth: int) -> Any:
    """Cut off nesting that no item has, and that would overflow Python's stack when shown."""
    if not isinstance(value, (dict, list)):
        return value
    if not depth:
        return None
    if isinstance(value, list):
        return [part if type(part) is str else _shallow(part, depth - 1) for part in value]
    if isinstance(value, RepeatingObject):
        return merged_keys((key, _shallow(part, depth - 1)) for key, part in value.pairs)
    return {key: _shallow(part, depth - 1) for key, part in value.items()}


def _items_of_value(value: Any, keys: Keys, wanted: str | None) -> Iterator[tuple[str, Any]]:
    """Each item with its role. Where the answer does not name the role, the gold does."""

    def with_roles(items: list[Any], role: str | None) -> Iterator[tuple[str, Any]]:
        for item in items:
            yield role or role_of_item(item, keys) or "entities", _number_as_mention(item)

    if not isinstance(value, dict) or _is_lone_item(value):
        yield from with_roles(
            value if isinstance(value, list) else [value] * (value is not None), wanted
        )
        return
    is_document = has_annotations(without(value, *USUAL_KEYS["tags"]))
    if not is_document and is_mentions_by_label(by_label := _numbers_as_text(value)):
        yield from with_roles(mentions_by_label(by_label), "entities")
        return
    groups = {name: group for name, group in value.items() if isinstance(group, (list, dict))}
    for name, group in value.items():
        role = ROLE_OF_ANNOTATIONS.get(name)
        if name == "nodes" and isinstance(group, list):
            role, group = "entities", list(map(_node_as_mention, group))
        if role in ("entities", "relations"):
            yield from with_roles(_group_items(group, role, keys), role)
        elif name in groups and (not is_document or _holds_items(group)):
            yield from with_roles(_group_items(group, None, keys), wanted)
    if not is_document and not groups and any(value.values()):
        yield wanted or "entities", value  # an object with no list at all is an item gone wrong


def _holds_items(group: Any) -> bool:
    """Whether a list beside an answer's usual ones holds entities or relations too."""
    parts = group.values() if isinstance(group, dict) else group
    return any(_is_whole_item(part) for part in parts)


def _is_whole_item(item: Any) -> bool:
    if isinstance(item, list):
        return list(map(type, item)) in ([int, int, str], [str, str, str])
    if not isinstance(item, dict) or not (role := role_of_item(item, {})):
        return False
    needed = ("entity.label",) if role == "entities" else ("relation.head", "relation.tail")
    return all(first_given(item, USUAL_KEYS[part]) is not None for part in needed)


def _is_lone_item(value: dict[str, Any]) -> bool:
    has_lists = any(isinstance(value.get(name), (list, dict)) for name in ROLE_OF_ANNOTATIONS)
    return _is_whole_item(value) and not has_lists


def _numbers_as_text(by_label: dict[str, Any]) -> dict[str, Any]:
    """A model often writes a year as a number, as in {"DATE": [1970]}."""
    return {
        label: [str(t) if type(t) in (int, float) else t for t in texts]
        if type(texts) is list
        else texts
        for label, texts in by_label.items()
    }


def _number_as_mention(item: Any) -> Any:
    """[1970, "DATE"] is a mention. In a span, the second part is a number too."""
    if (
        type(item) is list
        and len(item) == 2
        and type(item[0]) in (int, float)
        and type(item[1]) is str
    ):
        return [str(item[0]), item[1]]
    return item


def _node_as_mention(node: Any) -> Any:
    """A graph's node is called by its id, unless it has a text or a name."""
    if isinstance(node, dict) and node.get("name") is None:
        return node | {"name": node.get("id")}
    return node


def _group_items(group: Any, role: str | None, keys: Keys) -> list[Any]:
    if isinstance(group, list):
        return group
    if not isinstance(group, dict) or _is_lone_item(group):
        return [] if group is None else [group]
    if role != "relations" and is_mentions_by_label(by_label := _numbers_as_text(group)):
        return mentions_by_label(by_label)
    if all(isinstance(item, dict) for item in group.values()):
        return [{"id": key} | item for key, item in group.items()]
    if role is None and has_annotations(group):
        return [item for _, item in _items_of_value(group, keys, None)]
    return [group]


# ---- engine/tasks/documents/tools/label_studio.py ----
"""Label Studio's tasks: the full export, which has both sides, and JSON-MIN."""

import re
from typing import Any


_URL = re.compile(r"(https?|s3|gs|azure-blob)://\S+|/data/\S+")
_BY_PEOPLE = ("annotations", "completions")  # the second is the name before version 1.0
_ANSWER_LISTS = (*_BY_PEOPLE, "predictions")
_BESIDE_ANSWERS = ("data", "drafts", "annotations_results", "predictions_results")


def _is_task(row: Row) -> bool:
    if has_annotations(row):
        return False
    is_listed = any(isinstance(plain(row.get(name)), list) for name in _ANSWER_LISTS)
    answers = [a for name in _ANSWER_LISTS for a in listed_rows(row.get(name))[:1]]
    if any(isinstance(answer, dict) and "result" in answer for answer in answers):
        return True
    return is_listed and isinstance(row.get("data"), dict) and all_of(answers, int)


def _from_task(task: Row, request: RowRequest) -> Rewritten:
    try:
        return _read_task(task, request)
    except (KeyError, TypeError, AttributeError) as error:
        raise Unreadable(
            f"this is not laid out as a Label Studio task ({type(error).__name__}: {error}). "
            "Export the project again as JSON."
        ) from None


def _read_task(task: Row, request: RowRequest) -> Rewritten:
    row = without(task, *_ANSWER_LISTS, *_BESIDE_ANSWERS) | {
        "text": _task_text(task.get("data") or {})
    }
    rewritten = Rewritten(row, kept=task)
    if request.chosen and all(row.get(name) is not None for name in request.chosen):
        return rewritten  # the user's own fields
    if len(request.chosen) > 1:
        raise Unreadable(
            f"a side is one annotation of a task. Give {field_option(request.side)} one name."
        )
    given = (a for name in _BY_PEOPLE for a in listed_rows(task.get(name)))
    annotations = [a for a in given if not (a.get("was_cancelled") or a.get("skipped"))]
    predictions = listed_rows(task.get("predictions"))
    name = (
        request.chosen[0]
        if request.chosen
        else _usual_list(task, annotations, predictions, request)
    )
    if name in _ANSWER_LISTS:
        answers = predictions if name == "predictions" else annotations
    else:
        answers = [a for a in (*annotations, *predictions) if name in _answer_names(a)]
    rewritten.is_choice_made = bool(answers) or name in _ANSWER_LISTS
    if not answers:
        # A model may have found nothing, but people say so with an empty annotation.
        rewritten.is_unanswered = request.side == "references" or name != "predictions"
        return rewritten
    results = listed_rows(_only(answers, request)["result"], True)
    for own, items in read_results(results, rewritten.notes).items():
        rewritten.keys[own] = key = name if own == "entities" else f"{name} (relations)"
        row[key] = items
    rewritten.notes += side_note(request, name, name == "predictions")
    return rewritten


def _usual_list(
    task: Row, annotations: list[Any], predictions: list[Any], request: RowRequest
) -> str:
    if request.side == "references":
        return "annotations"
    if request.shares_file:
        return "predictions"
    # An export may give only the predictions' ids.
    if not any(isinstance(prediction, dict) for prediction in predictions):
        return "annotations" if any(name in task for name in _BY_PEOPLE) else "predictions"
    reference = request.gold and request.gold.kept
    if not annotations or (isinstance(reference, dict) and _is_same_task(task, reference)):
        return "predictions"
    raise Unreadable(
        "this task has annotations and predictions. Say which to score, with "
        'prediction_field="annotations" or "predictions" (--prediction-field).'
    )


def _is_same_task(task: Row, other: Row) -> bool:
    ours, theirs = (listed_rows(row.get("annotations")) for row in (task, other))
    try:
        return task is other or ours == theirs
    except ValueError:  # a frame may hold arrays, which do not compare as a whole
        return repr(ours) == repr(theirs)


def _answer_names(answer: Any) -> list[str]:
    """What a user may call an annotation or a prediction."""
    if not isinstance(answer, dict):
        return []
    author = answer.get("completed_by")
    names = [author.get("email"), author.get("id")] if isinstance(author, dict) else [author]
    names.append(answer.get("model_version"))
    return [str(name) for name in names if name not in (None, "")]


def _only(answers: list[Any], request: RowRequest) -> Row:
    if not all(isinstance(answer, dict) for answer in answers):
        raise Unreadable("it has only the ids of its predictions. Export them in full.")
    marked = [answer for answer in answers if answer.get("ground_truth")]
    if len(answers) > 1 and len(marked) == 1 and request.side == "references":
        return marked[0]
    if len(answers) == 1:
        return answers[0]
    names = list(dict.fromkeys(name for a in answers for name in _answer_names(a)[:1]))
    problem = f"this task has {len(answers)} annotations or predictions to choose from"
    if len(names) < 2:
        raise Unreadable(
            f"{problem}, and no annotator or model tells them apart. Keep one, or choose a list "
            f'with {field_option(request.side)}="annotations" or "predictions".'
        )
    raise Unreadable(
        f"{problem}, by {' and '.join(map(shown, names))}. Say whose are the {request.side}, as in "
        f"{field_cure(request.side, names[0])}."
    )


def _task_text(data: Row) -> str | None:
    """A project may call its text anything. An export does not say what, so it is the longest."""
    texts = [value for value in data.values() if isinstance(value, str)]
    text = data["text"] if isinstance(data.get("text"), str) else max(texts, key=len, default="")
    return None if _URL.fullmatch(text) else text or None  # the editor fetched what stands there


def _region_fields(row: Row) -> list[str]:
    """JSON-MIN has the regions under the name of the project's <Labels> tag."""
    found = []
    for name, value in row.items():
        if not isinstance(value, (str, int, float)):
            first = next(iter(listed_rows(value)), None)
            if isinstance(first, dict) and "start" in first and first.get("labels") is not None:
                found.append(name)
    return found


def _is_minimal(row: Row) -> bool:
    if "annotation_id" in row and "annotator" in row and "lead_time" in row:
        return not has_annotations(row) or bool(_region_fields(row))
    return bool(_region_fields(row))


def _minimal_annotator(row: Row) -> str | None:
    return next(iter(_answer_names({"completed_by": row.get("annotator")})), None)


def _from_minimal(row: Row, request: RowRequest) -> Rewritten:
    names = _region_fields(row)
    for name, value in () if names else row.items():
        if isinstance(value, str) and value.startswith("[{") and '"labels"' in value:
            raise Unreadable(f"its regions in {name!r} are JSON text. Parse it with json.loads.")
    text = _task_text(without(row, "annotator", "created_at", "updated_at"))
    chosen = [name for name in names if name in request.chosen]
    try:
        regions = [region for name in chosen or names for region in listed_rows(row[name])]
        entities = joined(map(region_entities, regions))
    except KeyError, TypeError, AttributeError:
        raise Unreadable("each of its regions needs 'start', 'end' and 'labels'.") from None
    key = " and ".join(chosen or names) or "label"
    rewritten = Rewritten(without(row, *names) | {"text": text, key: entities}, {"entities": key})
    is_blank = "annotation_id" in row and row["annotation_id"] in (None, "") and not names
    rewritten.is_unanswered = bool(is_blank or row.get("was_cancelled"))
    rewritten.is_choice_made = bool(chosen)
    return rewritten if chosen else by_annotator(rewritten, _minimal_annotator(row), request)


LABEL_STUDIO = Layout(
    "Label Studio",
    tuple((name,) for name in _ANSWER_LISTS),
    unit=CHARACTERS,
    fits=_is_task,
    rewrite=_from_task,
    settle=settle_regions,
)
LABEL_STUDIO_MIN = Layout(
    "Label Studio JSON-MIN",
    (("annotation_id",), ("label",)),
    unit=CHARACTERS,
    fits=_is_minimal,
    rewrite=_from_minimal,
    settle=settle_regions,
    annotator=_minimal_annotator,
    task_key="id",
)


# ---- engine/tasks/documents/tools/langextract.py ----
"""LangExtract's annotated documents, as it returns them and as it saves them."""

from typing import Any



def _is_langextract(row: Row) -> bool:
    if row["extractions"] is None or has_annotations(row):
        return False
    if (first := first_row(row["extractions"])) is None:
        return (
            isinstance(plain(row["extractions"]), list) or "extraction_class" in row["extractions"]
        )
    return "extraction_class" in (attributes_of(first) or ())


def _from_langextract(row: Row, request: RowRequest) -> Rewritten:
    rewritten = Rewritten(
        row | {"extractions": list(map(_extraction, listed_rows(row["extractions"])))}
    )
    if request.side == "predictions" and request.chosen in ((), ("extractions",)):
        rewritten.answer = Answer(None)  # so one that is not in the text is a wrong answer
        rewritten.notes.append(noted(Found.ANSWER))
    return rewritten


def _extraction(given: Any) -> Any:
    if (extraction := attributes_of(given)) is None:
        return given
    interval = attributes_of(extraction.get("char_interval")) or {}
    return {
        "start": interval.get("start_pos"),
        "end": interval.get("end_pos"),
        "label": extraction.get("extraction_class"),
        "text": extraction.get("extraction_text"),
    }


LANGEXTRACT = Layout(
    "LangExtract",
    (("extractions",),),
    {"entities": "extractions"},
    fits=_is_langextract,
    rewrite=_from_langextract,
)


# ---- engine/tasks/documents/tools/prodigy.py ----
"""Prodigy's tasks. Their offsets count characters, and only an accepted one is an answer."""

from typing import Any


_DECISIONS = ("accept", "reject", "ignore")


def _is_prodigy(row: Row) -> bool:
    if row.get("_input_hash") is not None or row.get("_task_hash") is not None:
        return True
    is_decided = type(row.get("answer")) is str and row["answer"] in _DECISIONS
    if row.get("spans") is None:
        return is_decided and "tokens" in row and not has_annotations(row)
    return is_decided or _is_between_spans(first_row(row.get("relations")))


def _is_between_spans(relation: Any) -> bool:
    return isinstance(relation, dict) and relation.get("head_span") is not None


def _prodigy_annotator(row: Row) -> str | None:
    return row.get("_annotator_id") or row.get("_session_id")


def _is_accepted(item: Any) -> bool:
    """One without an answer is a model's. A span has its own once binary tasks are merged."""
    return not isinstance(item, dict) or item.get("answer") not in ("reject", "ignore")


def _from_prodigy(row: Row, request: RowRequest) -> Rewritten:
    # `versions` are what a reviewer was shown.
    rewritten = Rewritten(without(row, "versions", "answer"), is_unanswered=not _is_accepted(row))
    if row.get("spans") is not None or not has_annotations(row):
        rewritten.row["spans"] = list(filter(_is_accepted, listed_rows(row.get("spans"), True)))
        rewritten.keys["entities"] = "spans"
    if row.get("relations") is not None:
        rewritten.row["relations"] = list(
            map(_prodigy_relation, listed_rows(row["relations"], True))
        )
        rewritten.keys["relations"] = "relations"
    return by_annotator(rewritten, _prodigy_annotator(row), request)


def _prodigy_relation(relation: Any) -> Any:
    """`head` and `child` are tokens. The spans beside them are the arguments."""
    if not _is_between_spans(relation):
        return relation
    arguments = {"head": relation["head_span"], "tail": relation.get("child_span")}
    return without(relation, "head_span", "child_span") | arguments


PRODIGY = Layout(
    "Prodigy",
    (("_input_hash",), ("_task_hash",), ("answer",), ("spans", "relations")),
    unit=CHARACTERS,
    fits=_is_prodigy,
    rewrite=_from_prodigy,
    annotator=_prodigy_annotator,
    task_key="_input_hash",
)


# ---- engine/tasks/documents/tools/spacy_objects.py ----
"""spaCy's objects as the rows that its `to_json` writes. They are recognised without an import."""

from collections.abc import Iterable, Mapping
from typing import Any



def row_of_object(example: Any, side: str, gold: Document | None) -> Row | None:
    """The row of a library's object or of a training pair, or None if this is neither."""
    library = library_of(example)
    if library == "langextract" and hasattr(example, "extractions"):
        return {"text": example.text, "extractions": example.extractions or []}
    if library != "spacy":
        return (
            _row_of_sequence(example, gold)
            if isinstance(example, (list, tuple)) and example
            else None
        )
    if hasattr(example, "predicted"):
        example = example.predicted if side == "predictions" else example.reference
    if isinstance(example, Mapping):
        spans = joined(example.values())
        text, start = _text_around(spans, gold)
        return {
            "text": text,
            "spans": {name: _counted_from(start, own) for name, own in example.items()},
        }
    if hasattr(example, "has_overlap"):  # a SpanGroup
        return _row_of_spans(list(example), gold)
    return _row_of_doc(example, side) if hasattr(example, "ents") else None


def _row_of_sequence(example: Any, gold: Document | None) -> Row | None:
    if library_of(example[0]) == "spacy" and hasattr(example[0], "start_char"):
        return _row_of_spans(list(example), gold)
    if len(example) != 2 or not isinstance(example[0], str) or not isinstance(example[1], Mapping):
        return None
    row = {"text": example[0], **example[1]}
    if looks_like_tags(row.get("entities")):  # BILUO tags, beside the words
        row["tags"] = row.pop("entities")
    return row


def _row_of_doc(doc: Any, side: str) -> Row:
    """`doc` may also be a sentence of one."""
    whole, ents = doc.doc, doc.ents  # which spaCy builds anew on each access
    first, last = (0, len(doc)) if doc is whole else (doc.start, doc.end)
    start = getattr(doc, "start_char", 0)
    groups = {
        name: _counted_from(
            start, (span for span in spans if first <= span.start and span.end <= last)
        )
        for name, spans in whole.spans.items()
    }
    row: Row = {"text": doc.text, "ents": _counted_from(start, ents), "spans": groups}
    if side == "references" and ents and not whole.has_annotation("ENT_IOB", require_complete=True):
        row[NOTES] = [noted(Seen.PARTLY_ANNOTATED)]
    return row


def _row_of_spans(spans: list[Any], gold: Document | None) -> Row:
    text, start = _text_around(spans, gold)
    return {"text": text, "entities": _counted_from(start, spans)}


def _text_around(spans: list[Any], gold: Document | None) -> tuple[str | None, int]:
    """The reference may be only the part of the Doc that holds these spans."""
    if not spans:
        return None, 0
    text, sentence = spans[0].doc.text, gold and gold.text
    if sentence and sentence != text:
        first, last = min(s.start_char for s in spans), max(s.end_char for s in spans)
        start = text.find(sentence, max(last - len(sentence), 0), first + len(sentence))
        if start >= 0:
            return sentence, start
    return text, 0


def _counted_from(start: int, spans: Iterable[Any]) -> list[Row]:
    """spaCy counts from the start of the Doc, also in a sentence."""
    return [
        {"start_char": s.start_char - start, "end_char": s.end_char - start, "label": s.label_}
        for s in spans
    ]


def _has_span_groups(row: Row) -> bool:
    groups = row["spans"]
    return (
        isinstance(groups, Mapping)
        and ITEM_NAMES.isdisjoint(groups)
        and all(group is None or isinstance(plain(group), list) for group in groups.values())
    )


def _from_span_groups(row: Row, request: RowRequest) -> Rewritten:
    """The chosen groups, or the only one that has any spans. `ents` is a group too."""
    groups = {name: row.get(name) for name in ("ents", "entities")} | row["spans"]
    groups = {name: plain(spans) for name, spans in groups.items() if spans is not None}
    names = [
        name
        for name in request.chosen or groups
        if name in groups and (request.chosen or groups[name])
    ]
    if not request.chosen and len(names) > 1:
        raise Unreadable(
            f"it has spans in {' and '.join(map(repr, names))}. Choose with "
            f"{field_cure(request.side, names[-1])}."
        )
    if request.chosen and not names:
        return Rewritten(without(row, "spans"))
    name, spans = " and ".join(names) or "ents", joined(map(groups.__getitem__, names))
    return Rewritten(
        without(row, "ents", "entities", "spans") | {name: spans},
        {"entities": name},
        is_choice_made=True,
    )


SPACY_GROUPS = Layout(
    "spaCy", (("spans",),), unit=CHARACTERS, fits=_has_span_groups, rewrite=_from_span_groups
)


# ---- engine/tasks/documents/match/text_spans.py ----
"""Give each distinct text a span of its own, so that the matchers of spans serve for text too."""

import unicodedata
from dataclasses import replace
from itertools import islice

import numpy as np



class TextSpans:
    def __init__(self, phrases: dict[str, int], options: Options) -> None:
        self._phrases, self._options = phrases, options
        self._forms = vocabulary()
        self._codes = {False: np.zeros(0, np.int64), True: np.zeros(0, np.int64)}

    def place(
        self, predicted: SideMentions, gold: SideMentions, batch: Batch
    ) -> tuple[SideMentions, SideMentions]:
        """Both sides' mentions, each at the span of its text's normal form."""
        from_tokens = _sliced_from_tokens(predicted, batch.predicted) | _sliced_from_tokens(
            gold, batch.gold
        )
        ours, theirs = (
            SideMentions(*(self._placed(mentions, from_tokens, given, place) for mentions in side))
            for side, (given, place) in zip((predicted, gold), batch.sides())
        )
        return ours, theirs

    def _placed(self, mentions: Mentions, from_tokens: Array, side: Side, place: Place) -> Mentions:
        texts = mentions.texts()
        if texts.min(initial=0) == NO_TEXT:
            is_generated = are_given(side.answers).repeat(mentions.counts)
            rows = (is_generated & (texts == NO_TEXT)).nonzero()[0]
            offsets = zip(mentions.start[rows].tolist(), mentions.end[rows].tolist())
            texts = texts.copy()
            texts[rows] = look_up([f"⚠ [{start}:{end}]" for start, end in offsets], self._phrases)
            mentions = replace(mentions, text=texts)
        if texts.min(initial=0) == NO_TEXT:
            raise place.error(
                owner(mentions.counts, texts.argmin()),
                "match=\"text\" needs the text of every mention. Give each entity its 'text', or "
                f"the document its 'text' or 'tokens'. If it has both, say which the offsets count "
                f"with {unit_option(place.side)}=.",
            )
        codes = self._normal_codes(spaceless=False)[texts]
        if from_tokens.any():  # tokens do not say where the spaces were
            spaceless = self._normal_codes(spaceless=True)[texts]
            codes = np.where(from_tokens.repeat(mentions.counts), spaceless, codes)
        return replace(mentions, start=codes, end=codes + 1, fragments=None)

    def _normal_codes(self, spaceless: bool) -> Array:
        """The code of each phrase's normal form. A phrase is normalized once, when it is new."""
        codes = self._codes[spaceless]
        if len(codes) < len(self._phrases):
            new = [*islice(reversed(self._phrases), len(self._phrases) - len(codes))][::-1]
            if self._options.normalize:
                new = list(map(self._options.normalized, new))
            if spaceless or self._options.normalize:
                found = look_up(list(map(squeezed, new)) if spaceless else new, self._forms)
            else:  # nearly every phrase is its own form
                found = np.arange(len(codes), len(self._phrases))
                is_canonical = unicodedata.is_normalized("NFC", " ".join(new))
                for row in range(0 if is_canonical else len(new)):
                    found[row] = self._phrases[canonical(new[row])]
            codes = self._codes[spaceless] = np.append(codes, found)
        return codes


def _sliced_from_tokens(mentions: SideMentions, side: Side) -> Array:
    """Mark the examples in which this side has spans of tokens."""
    found = np.zeros(len(side.sources), bool)
    if list in map(type, side.sources):
        for table in mentions:
            found[owners(table.counts)[table.start != NO_OFFSET]] = True
        found &= [type(source) is list for source in side.sources]
    return found


# ---- engine/tasks/documents/read/as_written.py ----
"""Take items whose values need no converting or mending, as is usual, a column at a time.

Each function takes the items of one example or of many. It never refuses: it returns None for
anything else, and the items are then read one by one.
"""

from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from operator import getitem
from types import NoneType
from typing import Any

import numpy as np


PHRASE_NAMES = ("subject", "sub", "object", "obj")  # which are text, and never name an entity
_USUAL_OFFSET = 10**9  # Python compares small integers faster. Larger ones are read one by one
_NO_NAMES: frozenset[Any] = frozenset()

type ItemColumns = list[list[Any]]  # a list for each part of a `Mention` or a `Relation`
type RowsById = Mapping[Any, int]


def values_under(items: list[Any], key: Any) -> list[Any]:
    if key is ABSENT:
        return [None] * len(items)
    try:
        return [item[key] for item in items]
    except KeyError:
        return [item.get(key) for item in items]


def _parts(
    items: list[Any], plans: ItemPlans, size: int
) -> tuple[ItemColumns, ItemPlan | None] | None:
    """The first `size` roles of dicts that have one key for each, or the parts of triples."""
    if type(items[0]) is dict:
        try:
            plan = plans[_NO_NAMES.union(*items)]
            columns = [values_under(items, key) for key in plan.keys[:size]]
        except AttributeError, TypeError:  # an item of another kind
            return None
        return (columns, plan) if plan.is_plain else None
    if plans.positions or not (all_of(items, tuple) or all_of(items, list)):
        return None
    if set(map(len, items)) != {3}:
        return None
    flat = joined(items)
    absent = [[None] * len(items) for _ in range(size - 3)]
    return [flat[0::3], flat[1::3], flat[2::3], *absent], None


def mention_columns(
    items: list[Any], plans: ItemPlans, is_inclusive: bool, needs_label: bool = True
) -> tuple[ItemColumns, ItemPlan | None] | None:
    """All of the mentions have offsets, or all have only a text."""
    if (found := _parts(items, plans, 5)) is None:
        return None
    (starts, ends, labels, scores, texts), plan = found
    if plan and (link := plan.key_of["link"]) is not ABSENT:
        try:
            labels = [linked_label(label, item[link]) for label, item in zip(labels, items)]
        except KeyError, TypeError:
            return None
    if not needs_label and all_of(labels, NoneType):
        labels = [""] * len(labels)
    if starts[0] is None:
        for start, end, label, text in zip(starts, ends, labels, texts):
            if not (start is end is None and type(label) is type(text) is str):
                return None
        return [starts, ends, labels, scores, texts, [None] * len(items)], plan
    if type(starts[0]) is np.int64 and all_of(starts, np.int64) and all_of(ends, np.int64):
        starts, ends = list(map(int, starts)), list(map(int, ends))
    if is_inclusive:
        ends = [end + 1 if type(end) is int else end for end in ends]
    for start, end, label in zip(starts, ends, labels):
        if type(start) is not int or type(end) is not int or type(label) is not str:
            return None
        if start < 0 or end <= start or end > _USUAL_OFFSET:
            return None
    return [starts, ends, labels, scores, texts, [None] * len(items)], plan


def relation_columns(
    items: list[Any], plans: ItemPlans
) -> tuple[ItemColumns, ItemPlan | None, bool] | None:
    """The arguments are yet to be checked. The last value says that they can only be phrases."""
    if (found := _parts(items, plans, 4)) is None:
        return None
    columns, plan = found
    if plan is None:
        columns[1], columns[2] = columns[2], columns[1]  # a triple has its label in the middle
        are_phrases = True
    elif (are_phrases := plan.keys[0] in PHRASE_NAMES) != (plan.keys[1] in PHRASE_NAMES):
        return None
    return (columns, plan, are_phrases) if all_of(columns[2], str) else None


def entity_rows(
    arguments: list[Any], counts: Sequence[int], targets: Sequence[RowsById] | Sequence[int]
) -> list[int] | None:
    """The entity that each argument names, where `counts` says how many each example has.

    `targets` has each example's rows by id or, where arguments are indexes, its number of entities.
    """
    own: Any = (
        repeat(targets[0])
        if len(counts) == 1
        else chain.from_iterable(map(repeat, targets, counts))
    )
    if type(targets[0]) is int:
        for argument, size in zip(arguments, own):
            if type(argument) is not int or argument < 0 or argument >= size:
                return None
        return arguments
    try:
        return list(map(getitem, own, arguments))
    except KeyError, TypeError:
        return None


def says_more(plan: ItemPlan | None) -> bool:
    """Whether the names of a mention's keys say what its offsets count, or who wrote its text."""
    return plan is not None and (counts_characters(plan) or has_pipeline_words(plan))


def counts_characters(plan: ItemPlan) -> bool:
    return plan.keys[0] == "start_char" or plan.keys[2] == "entity_group"


def has_pipeline_words(plan: ItemPlan) -> bool:
    return plan.keys[4] == "word"


# ---- engine/tasks/documents/read/plans.py ----
"""From the keys of a row and the options: where each role stands, and what is left unread."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


# Lists of objects or of lists that hold no annotations.
_CONTEXT_LISTS = ("messages", "prompt", "offset_mapping", "tokens", "sents", "sentences")
_ROW_ROLES = (*ANNOTATION_ROLES, "text", "tokens")


@dataclass(frozen=True, eq=False)
class RowPlan:
    keys: tuple[Any, ...]  # of the entities, relations, tags, text and tokens; ABSENT if lacking
    note: Note
    layouts: tuple[Layout, ...]  # that a row with these keys may be of
    is_plain: bool  # whether the keys say all, so that no value needs a look
    is_open: bool  # whether a name leaves its role to `roles_by_content`
    listed: tuple[tuple[str, Note], ...]  # unread keys, with the note for a list of items there
    other_tasks: tuple[str, ...]
    # Unread keys that show that the usual ones are a copy of the other side's:
    rivals: tuple[str, ...]  # whatever they hold
    rival_lists: tuple[str, ...]  # if they hold a list or a dict


def row_plan(
    names: tuple[Any, ...],
    side: str,
    keys: Keys,
    chosen: tuple[str, ...],
    others_fields: tuple[str, ...],
    layouts: tuple[Layout, ...],
) -> RowPlan:
    """`chosen` fields replace the usual ones. `others_fields` are chosen for either side."""
    given = {role: [n for n in names_of_role(role, keys) if n in names] for role in _ROW_ROLES}
    named = {path: role for role, path in keys.items() if role in _ROW_ROLES}
    for role, own in given.items():
        is_left = chosen and role in ANNOTATION_ROLES and role not in keys
        own[:] = [] if is_left else [name for name in own if named.get(name, role) == role]
    annotations = [given[role][0] for role in ANNOTATION_ROLES if given[role]]
    annotations += [name for name in chosen if name in names]
    ids = [name for name in names if name == keys.get("id", "id")]
    read = [*annotations, *ids, *(given[role][0] for role in ("text", "tokens") if given[role])]
    unread = [name for name in names if isinstance(name, str) and name not in read]

    other_tasks = tuple(name for name in unread if OTHER_TASK_NAME.fullmatch(snake_case(name)))
    suspects = [
        name for name in unread if name not in (*other_tasks, *others_fields, *_CONTEXT_LISTS)
    ]
    is_predicted = side == "predictions"
    rival_lists = [
        name
        for name in suspects
        if side_named_in(name) == side or (is_predicted and ANSWER_NAME.fullmatch(snake_case(name)))
    ]
    listed = [name for name in suspects if side_named_in(name) in (None, side)]
    listed.sort(key=ROLE_OF_ANNOTATIONS.__contains__)  # a usual name is then the other side's
    kinds = [Seen.UNREAD_LIST] if annotations else [Seen.UNREAD_LIST, Seen.UNREAD_ALONE]
    rivals = [name for name in rival_lists if is_predicted and PREDICTION_NAME.fullmatch(name)]

    found = [(Found.READ, name) for name in read] + [(Found.UNREAD, name) for name in unread]
    found += [(Found.ANNOTATIONS_IN, name) for name in annotations]
    found += [(Seen.UNREAD_BESIDE, name) for name in unread if annotations]
    is_plain = (
        bool(annotations)
        and not (chosen or other_tasks or rival_lists)
        and not (given["tags"] and len(annotations) > 1)
        and all(len(own) < 2 for own in given.values())
        and all(isinstance(name, str) and name not in VAGUE_NAMES for name in names)
    )
    return RowPlan(
        tuple(own[0] if own else ABSENT for own in given.values()),
        Note(((Found.SHAPE, ""), *found) if names else ()),
        tuple(layout for layout in layouts if layout.may_fit(names)),
        is_plain,
        bool(given["tags"]) or any(name in VAGUE_NAMES for name in unread),
        tuple((name, Note(tuple((kind, name) for kind in kinds))) for name in listed),
        other_tasks,
        tuple(rivals),
        tuple(rival_lists),
    )


def check_rivals(row: Mapping[Any, Any], plan: RowPlan, side: str) -> None:
    """Refuse a row that has an unread field which is named for this very side."""
    holding = (n for n in plan.rival_lists if isinstance(plain(row[n]), (list, tuple, Mapping)))
    for name in (*plan.rivals, *holding):
        usual = [key for key in plan.keys[:3] if key is not ABSENT]
        other = f" If it is no copy, name {' and '.join(map(repr, usual))} there." if usual else ""
        raise Unreadable(
            f"it has the field {name!r}, which is not read, so what is read may be a copy of the "
            f"other side. Say which field holds the {side}, as in {field_cure(side, name)}.{other}"
        )


def roles_by_content(row: Mapping[Any, Any], plan: RowPlan, side: str) -> dict[str, str | None]:
    """What names leave open: `spans`, `labels` and `label`, and keywords called `tags`."""
    entities, relations, tags, _, tokens = (plain(row.get(key)) for key in plan.keys)
    if tags is not None and (entities is not None or relations is not None):
        fits_tokens = (
            isinstance(tags, list) and isinstance(tokens, list) and len(tags) == len(tokens)
        )
        is_keywords = plan.keys[2] == "tags" and not (fits_tokens and entities is None)
        if is_keywords and not looks_like_tags(tags):
            return {"tags": None}
        if entities is not None:
            raise Unreadable(
                "it has both entities and tags. Say which to score, as in "
                f"{field_cure(side, plan.keys[0])}."
            )
    if entities is not None or tags is not None:
        return {}
    for name in VAGUE_NAMES:
        value = None if name in plan.keys else plain(row.get(name))
        if isinstance(value, Mapping):
            if is_items_by_columns(value) or any(map(is_structured, value.values())):
                return {"entities": name}
        elif isinstance(value, (list, tuple)):
            if any(map(is_structured, value)) or (not value and tokens != []):
                return {"entities": name}
            if name != "spans" and (looks_like_tags(value) or isinstance(tokens, list)):
                return {"tags": name}
    return {}


# ---- engine/reading/join/order.py ----
"""Without ids, heed whatever else shows the order: texts, an index, file names and other keys."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any


_WORD_OF_NAME = re.compile(r"\d+|[^\W\d_]+")
_TEXTS_AT_ONCE = 4096


def index_ids(
    predicted: Rows, gold: Rows, ours: list[Ids], theirs: list[Ids]
) -> tuple[Ids, Ids] | None:
    """A pandas index is an id, unless it is just 0, 1, 2 and so on and nothing else has ids."""
    own, other = (None if r.index is None else Ids(INDEX, r.index, True) for r in (predicted, gold))
    if own and other:
        is_numbered = [ids.given == list(range(len(ids.given))) for ids in (own, other)]
        if own.texts == other.texts:
            return None if is_numbered[0] else (own, other)
        if _agree_in_a_column(predicted, gold):
            return None
        if any(is_numbered) and set(own.texts) == set(other.texts):
            raise predicted.located(
                "Both sides have the same index in another order, so they could be paired by "
                "index or by position. Call .sort_index() on both for the first, or "
                ".reset_index(drop=True) for the second."
            )
        if not any(is_numbered):
            return own, other
    if own and gold.keys is not None and predicted.keys is None:
        return own, theirs[0]
    if other and predicted.keys is not None and gold.keys is None:
        return ours[0], other
    return None


def _agree_in_a_column(predicted: Rows, gold: Rows) -> bool:
    """Whether a column that tells all rows apart is the same on both sides."""
    if not (predicted.header and gold.header):
        return False
    ours, theirs = columns_of(predicted.values), columns_of(gold.values)
    for name in ours.keys() & theirs.keys():
        cells = list(map(str, theirs[name]))
        if len(set(cells)) == len(cells) and cells == list(map(str, ours[name])):
            return True
    return False


def _texts(rows: Rows, side: str, rules: JoinRules) -> Iterator[list[Any]]:
    """Each row's text or tokens, or None, some rows at a time."""
    keys = rules.options.keys_of(side)
    paths = [path for role in ("text", "tokens") if (path := keys.get(role))]
    for start in range(0, len(rows) if not hasattr(rows.values, "ndim") else 0, _TEXTS_AT_ONCE):
        part = rows.values[start : start + _TEXTS_AT_ONCE]
        fields = rules.fields(part, side) if rules.text_names else None
        if fields and paths:
            yield [value_at(row, paths[0]) for row in fields]
        elif fields and not set().union(*fields).isdisjoint(rules.text_names):
            yield [_text_in(row, rules.text_names) for row in fields]
        else:
            yield [None] * len(part)


def _text_in(row: Mapping[Any, Any], names: tuple[str, ...]) -> Any:
    """Some tools write each token as an object, and have the text as well."""
    for name in names:
        if (text := row.get(name)) is None:
            continue
        text = text if type(text) is list else plain(text)
        if isinstance(text, (list, str, tuple)) and text and isinstance(text[0], str):
            return text
    return None


def differing_texts(predicted: Rows, gold: Rows, rules: JoinRules) -> dict[int, tuple[str, str]]:
    """By position, digests of two texts that differ in more than case and spacing."""
    found, start = {}, 0
    for theirs in _texts(gold, "references", rules):
        if any(theirs):
            part = Rows(predicted.values[start : start + len(theirs)])
            ours = next(_texts(part, "predictions", rules), theirs)
            pairs = enumerate(zip(ours, theirs), start) if ours != theirs else ()
            for position, (own, other) in pairs:
                if (
                    own
                    and other
                    and own != other
                    and (a := _digest_of(own)) != (b := _digest_of(other))
                ):
                    found[position] = a, b
        start += len(theirs)
    return found


def _digest_of(text: Any) -> str:
    letters = "".join(map(str, text)) if isinstance(text, (list, tuple)) else str(text)
    return hashlib.sha256(squeezed(letters).casefold().encode(errors="replace")).hexdigest()[:16]


def order_by_text(
    predicted: Rows, gold: Rows, differing: Mapping[int, tuple[str, str]], rules: JoinRules
) -> list[int] | None:
    """The predictions' positions in the gold's order, if both sides have the same texts."""
    if not differing or Counter(a for a, _ in differing.values()) != Counter(
        b for _, b in differing.values()
    ):
        return None
    ours, theirs = (
        [text and _digest_of(text) for texts in _texts(rows, side, rules) for text in texts]
        for rows, side in ((predicted, "predictions"), (gold, "references"))
    )
    if Counter(ours) != Counter(theirs):
        return None
    positions: dict[Any, list[int]] = defaultdict(list)
    for position, digest in reversed(list(enumerate(ours))):
        positions[digest].append(position)
    return [positions[digest].pop() for digest in theirs]


def refuse_other_lengths(predicted: Rows, gold: Rows, differing: Mapping[int, Any]) -> None:
    if len(predicted) != len(gold):
        shorter = min(predicted, gold, key=len)
        raise shorter.located(
            f"predictions has length {len(predicted)} but references has length {len(gold)}, and "
            "they have no ids to pair them by. Give one prediction per reference, an empty one "
            "where nothing was found." + " The file may be cut off." * bool(shorter.locate),
            min(differing, default=max(len(shorter) - 1, 0)),
        )


def order_by_file_names(predicted: Rows, gold: Rows) -> list[int] | None:
    """The predictions' positions, with their files in the order of the gold's."""
    ours, theirs = (_own_parts(side.files or []) for side in (predicted, gold))
    places = {parts: place for place, parts in enumerate(theirs.values())}
    if ours and len(places) == len(theirs) and sorted(ours.values()) == sorted(places):
        ranks = [places[ours[name]] for name in predicted.files or ()]
        return sorted(range(len(predicted)), key=ranks.__getitem__)
    strangers = [name for name, parts in ours.items() if parts not in places]
    if 0 < len(strangers) < len(ours) == len(theirs):
        raise FileError(
            strangers[0],
            None,
            "its examples have no ids, and the gold has no file of such a name. Give both sides "
            "the same files, or each example an 'id'.",
        )
    for names in (list(ours), list(theirs)):
        _check_one_order(names)
    return None


def _own_parts(files: list[str]) -> dict[str, tuple[str, ...]]:
    """What sets each file's name apart: "doc7_pred" beside "doc12_pred" gives ("7",)."""
    words = {name: _WORD_OF_NAME.findall(PurePath(name).stem) for name in dict.fromkeys(files)}
    start = shared_length(*words.values())
    end = shared_length(*(own[start:][::-1] for own in words.values()))
    return {
        name: tuple(word.lstrip("0") for word in own[start : len(own) - end])
        for name, own in words.items()
    }


def _check_one_order(names: list[str]) -> None:
    """By its letters, "part10" stands before "part2"."""
    padded = [re.sub(r"[0-9]+", lambda number: number[0].zfill(30), name) for name in names]
    for position in range(1, len(names)):
        if padded[position] < padded[position - 1]:
            raise FileError(
                names[position],
                None,
                f"its examples have no ids, and it could stand before or after "
                f"{shown(PurePath(names[position - 1]).name)}. Join the files in their order, or "
                "give each example an 'id'.",
            )


def have_texts(predicted: Rows, gold: Rows, rules: JoinRules) -> bool:
    """Whether every row of both sides has a text."""
    sides = ((gold, "references"), (predicted, "predictions"))
    return all(all(texts) for rows, side in sides for texts in _texts(rows, side, rules))


def note_other_keys(
    marks: tuple[KeyColumns, KeyColumns],
    has_texts: bool,
    rules: JoinRules,
    survey: Survey,
    places: list[Place],
) -> None:
    """Note the pairs that differ in a field that both have, and that tells rows apart."""
    ours, theirs = marks
    for name in ours.keys() & theirs.keys():
        # A text that agrees settles the pair, unless that text has several rows.
        if rules.is_own_id(name) or (has_texts and not rules.is_pair_member(name)):
            continue
        for example, pair in enumerate(
            zip(Ids(name, ours[name]).texts, Ids(name, theirs[name]).texts)
        ):
            if pair[0] != pair[1] and None not in pair:
                for found, key, place in zip(survey.sides(), pair, places):
                    remark = f"{name} {shown(key)}"
                    found.note(
                        Found.OTHER_KEY, f"{name}\0{key}", at=(place, example), remark=remark
                    )


def check_order(survey: Survey) -> None:
    """Systems often rewrite tokens. But a text or key that gold has elsewhere is misplaced."""
    for kind in (Found.OTHER_TEXT, Found.OTHER_KEY):
        ours, theirs = (found.details(kind) for found in survey.sides())
        if misplaced := ours.keys() & theirs.keys():
            own, other = ours[min(misplaced)], theirs[min(misplaced)]
            raise own.error(
                f"{own.place} has the {own.remark} of {other.place}. Put both sides in the same "
                "order, or give each example an 'id'."
                + " If the order is right, pass keys={'id': None} (--keys id=)."
                * (kind is Found.OTHER_KEY)
            )


# ---- engine/reading/join/repeats.py ----
"""Rows that lack an id, or share one."""

from collections import Counter



def without_replaced_rows(
    rows: Rows, marks: KeyColumns, ids: list[Ids], rules: JoinRules
) -> Rows | None:
    """The rows that count, or None if all do."""
    if marks and rows.header and len(rows) and is_untyped(rows.values[0]):
        # In a sheet whose rows have ids, an empty row only spaces them out.
        filled = [n for n, row in enumerate(rows.values) if any(row.values())]
        if len(filled) < len(rows):
            return rows.take(filled)
    if not rows.files or not ids or not ids[0].is_firm or ids[0].tells_apart():
        return None
    return _with_later_files_winning(rows, rows.files, ids[0], rules)


def _with_later_files_winning(
    rows: Rows, files: list[str], ids: Ids, rules: JoinRules
) -> Rows | None:
    last: dict[str, int] = {}
    replaced: dict[int, tuple[str, str]] = {}
    for position, key in enumerate(ids.texts):
        earlier = last.get(key)
        last[key] = position
        if key is None or earlier is None or files[earlier] == files[position]:
            continue
        row = rows.values[position]
        if rules.is_one_annotator_s(row) and row != rows.values[earlier]:
            raise rows.located(
                f"the id {shown(key)} stands in {files[earlier]} too, as when a tool writes a "
                "file for each annotator. Give the one file that should count. To measure "
                "agreement, give one as each side, with --only-shared.",
                position,
            )
        replaced[earlier] = files[earlier], files[position]
    for (earlier, later), size in Counter(replaced.values()).items():
        notify(f"{size} id(s) stand in both {earlier} and {later}. The later file's are used.")
    return rows.take([n for n in range(len(rows)) if n not in replaced]) if replaced else None


def refuse_gaps_and_repeats(rows: Rows, ids: Ids, side: str) -> None:
    """For sides that do not stand in the same order, and so need their ids to be paired."""
    if ids.tells_apart():
        return
    first: dict[str, int] = {}
    for position, key in enumerate(ids.texts):
        where = f"{side}, example {position}"
        if key is None:
            problem = "this example has no id, though others do. Give every one an id."
            raise rows.located(f"{where}: {problem}", position)
        if (earlier := first.setdefault(key, position)) != position:
            place = rows.locate(earlier)[1] if rows.locate else f"example {earlier}"
            raise rows.located(
                f"{where}: the id {shown(key)} is repeated from "
                f"{'line ' * isinstance(place, int)}{place}. Remove one of the two, give each its "
                "own id, or put both sides in the same order.",
                position,
            )


# ---- engine/reading/join/unread_order.py ----
"""Notice rows that pair by position, though a field that is not read shows another order."""

from collections.abc import Mapping, Sequence
from typing import Any


_SAMPLE = 32


def note_reordered_fields(
    predicted: Rows, gold: Rows, rules: JoinRules, survey: Survey, place: Place
) -> None:
    """Note each field whose values all differ, and that both sides have in different orders."""
    if hasattr(predicted.values, "ndim") or hasattr(gold.values, "ndim") or len(gold) < 2:
        return
    step = max(1, len(gold) // _SAMPLE)
    if not (theirs := rules.fields(gold.values[::step], "references")):
        return
    names = [name for name, value in theirs[0].items() if type(value) in (str, int)]
    if not (names := list(filter(rules.may_show_order, names))):
        return
    ours = rules.fields(predicted.values[::step], "predictions") or [{}]
    for name in filter(ours[0].__contains__, names):
        if _values(ours, name) != _values(theirs, name):
            own, other = (
                _column(predicted, "predictions", name, rules),
                _column(gold, "references", name, rules),
            )
            if len(set(other)) == len(other) and set(own) == set(other):
                example = next(n for n, pair in enumerate(zip(own, other)) if pair[0] != pair[1])
                survey.predicted.note(Found.REORDERED, str(name), len(gold), (place, example))


def _values(rows: Sequence[Mapping[Any, Any]], name: Any) -> list[str]:
    return [str(row.get(name)) for row in rows]


def _column(rows: Rows, side: str, name: Any, rules: JoinRules) -> list[int]:
    """Hashes, since the values may be long texts."""
    return [hash(str((rules.fields([row], side) or [{}])[0].get(name))) for row in rows.values]


def check_reordered_fields(survey: Survey) -> None:
    """In a small batch, a field that the model predicts may be in another order by chance."""
    for name, finding in survey.predicted.details(Found.REORDERED).items():
        if finding.count > max(2, survey.gold.count(Found.CONTAINER) / 2):
            raise finding.error(
                f"By their field {shown(name)}, the sides stand in different orders, as at "
                f"{finding.place}. To pair by that field, pass {keys_cure(None, {'id': name})}. "
                f"To pair by position, {keys_cure(None, {'id': None})}."
            )


# ---- engine/tasks/documents/rows/item_tables.py ----
"""Tables that have a row for each entity, triple or token, and a column that names its document."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby, pairwise
from typing import Any


TOKEN_COLUMNS = ("token", "word", "tokens", "words")
TAG_COLUMNS = ("tag", "ner_tag", "ner", "tags", "ner_tags", "label")
_PART_OF_DOCUMENT = re.compile(
    r"(sent|sentence|para|paragraph|chunk|page|segment|section|passage|line|turn)"
    r"([ _-]?(id|#|no|num|number|idx|index))?"
)
_ITEM_NOUNS = {"entities": "entity", "relations": "relation", "tags": "token"}

type TableColumns = dict[str, list[Any]]


def role_of_columns(names: Iterable[Any], keys: Keys, chosen: Sequence[str] = ()) -> str | None:
    """The role that rows with these columns would be the items of, or None if of none."""
    lowered = {str(name).strip().lower() for name in names}

    def has(*own: str) -> bool:
        return not lowered.isdisjoint(map(str.lower, own))

    def has_roles(*roles: str) -> bool:
        return all(
            has(*(n for n in names_of_role(role, keys) if n != "source" or has("target")))
            for role in roles
        )

    if has_roles("relation.head", "relation.tail"):
        return "relations"
    if has_roles("entity.start", "entity.end") or has_roles("entity.start", "entity.length"):
        return "entities"
    if keys.get("tags") and has_roles("tags", "tokens"):
        return "tags"
    if has(*TOKEN_COLUMNS) and (has(*TAG_COLUMNS[:-1]) or (has("token") and has("label", *chosen))):
        return "tags"
    return "entities" if has_roles("entity.text", "entity.label") else None


def id_columns(names: Iterable[Any], keys: Keys) -> list[Any]:
    """The columns that together say which document a row belongs to."""
    lowered = {name: str(name).strip().lower() for name in names}
    if path := keys.get("id"):
        return [name for name, text in lowered.items() if text == path.lower()]
    found = [name for name, text in lowered.items() if DOCUMENT_ID.fullmatch(text)]
    return sorted(found, key=lowered.__getitem__) or [
        name for name in lowered if lowered[name] == "id"
    ]


def is_item_row(row: Any, keys: Keys, chosen: Sequence[str]) -> bool:
    """Whether a dict outside a table is an item. There, a plain `id` is the item's own."""
    if type(row) is not dict or not _are_item_keys(tuple(row), tuple(keys.items()), tuple(chosen)):
        return False
    return not _holds_examples_in({name: [cell] for name, cell in row.items()}, keys, chosen)


@lru_cache(maxsize=256)
def _are_item_keys(names: tuple[Any, ...], named: tuple[Any, ...], chosen: tuple[str, ...]) -> bool:
    keys = dict(named)
    if id_columns(names, keys) in ([], ["id"]) and not keys.get("id"):
        return False
    role = role_of_columns(names, keys, chosen)
    is_placed = not set(names).isdisjoint(names_of_role("entity.start", keys))
    is_text_with_class = "text" in names and "label" in names and not keys.get("entity.text")
    return role in ("relations", "tags") or bool(role and (is_placed or not is_text_with_class))


def _holds_examples_in(columns: Mapping[Any, list[Any]], keys: Keys, chosen: Sequence[str]) -> bool:
    """Whether some row has a list or a model's answer where an item would have a single value."""
    chosen = [name.lower() for name in chosen]
    described = {*ITEM_NAMES, *ROLE_OF_ANNOTATIONS, *TOKEN_COLUMNS, *TAG_COLUMNS, *chosen}
    described |= {path.lower() for role in ANNOTATION_ROLES if (path := keys.get(role))}
    for name, cells in columns.items():
        if (name := str(name).lower()) in described:
            samples = dict(zip(map(type, cells), cells)).values()  # one cell of each type
            if any(map(is_structured, samples)):
                return True
            if name in chosen and any(
                re.search(r"[\[{]", cell) for cell in set(cells) if type(cell) is str
            ):
                return True
    return False


def documents_of_table(rows: Rows, side: str, options: Options) -> Rows | None:
    """The documents that a table's rows make up, or None if each row is a whole example."""
    keys, fields = options.keys_of(side), options.fields_of(side)
    chosen = [rows.column] if rows.column else fields
    if rows.header is None and not (len(rows) and is_item_row(rows.values[0], keys, chosen)):
        return None
    if not (role := role_of_columns(rows.header or rows.values[0], keys, chosen)):
        return None
    if not all_of(values := list(rows.values), dict):
        return None
    columns = columns_of(values) or {name: [] for name in rows.header or ()}
    if _holds_examples_in(columns, keys, chosen):
        return None
    if rows.index_names and rows.index:
        levels = zip(*rows.index) if len(rows.index_names) > 1 else [rows.index]
        columns |= dict(zip(rows.index_names, map(list, levels)))
    named = {path.lower(): path for path in keys.values() if path}
    columns = {
        named.get(lowered := str(name).strip().lower(), lowered): cells
        for name, cells in columns.items()
    }
    try:
        return _grouped(rows, columns, role, keys, chosen, fields[0] if fields else None)
    except Unreadable as problem:
        raise rows.located(f"The {side} are a table, and {problem}") from None


def _grouped(
    rows: Rows,
    columns: TableColumns,
    role: str,
    keys: Keys,
    chosen: Sequence[str],
    field: str | None,
) -> Rows:
    id_names, column = id_columns(columns, keys), chosen[0].lower() if chosen else None
    if len(chosen) > 1:
        raise Unreadable("a table of items has one column of labels. Choose only one.")
    if len(rows) and not id_names:
        raise Unreadable(
            "it has a row for each item, but no column says which document a row belongs to. "
            "Call that column 'doc_id', or name it with keys={'id': '...'} (--keys id=...). "
            "If each row is an example with one label, pass --labels."
        )
    if column and column not in columns:
        raise Unreadable(f"it has no column {chosen[0]!r}, only {', '.join(columns)}.")
    for name in columns.keys() & {
        *USUAL_KEYS["entity.text"],
        *USUAL_KEYS["relation.head"],
        *USUAL_KEYS["relation.tail"],
    }:
        _check_not_widened(name, columns[name])
    ids = joint_ids([columns.pop(name) for name in id_names]) if id_names else []
    groups: dict[Any, list[Row]] = {}
    firsts = []
    for number, (key, cells) in enumerate(zip(ids, zip(*columns.values()))):
        if key is None:
            if any(cell is not None for cell in cells):
                raise Unreadable(
                    f"row {number + 1} of its data has no {id_names[0]!r}. Give each row one."
                )
            continue
        if key not in groups:
            groups[key] = []
            firsts.append(number)
        groups[key].append(dict(zip(columns, cells)))
    name = field or keys.get(role) or role  # where the reader will look for the items
    if role == "tags":
        _check_not_token_numbers(ids, id_names)
        documents = {key: _tagged(group, column, keys, name) for key, group in groups.items()}
    else:
        for part in columns:
            if _PART_OF_DOCUMENT.fullmatch(part) or DOCUMENT_ID.fullmatch(part):
                _check_offsets_run_through(groups, part, keys)
        text = _document_text_column(groups.values(), keys) if role == "entities" else None
        documents = {
            key: _itemised(group, column, text, keys, name) for key, group in groups.items()
        }
    description = f"{rows.description}, a row for each {_ITEM_NOUNS[role]}"
    description += f", column {chosen[0]}" if chosen else ""
    return replace(
        grouped_rows(rows, documents, firsts, "/".join(id_names)), description=description
    )


def _check_not_widened(name: Any, cells: list[Any]) -> None:
    """One gap makes pandas hold 1969 as 1969.0, which would not equal the text "1969"."""
    given = [cell for cell in cells if cell is not None]
    if 0 < len(given) < len(cells) and all_of(given, float) and all(map(float.is_integer, given)):
        raise Unreadable(
            f"its column {name!r} has gaps, so {given[0]} may once have been {int(given[0])}. "
            "Build or read it with dtype=str."
        )


def _check_not_token_numbers(ids: list[str | None], id_names: list[str]) -> None:
    """A sentence's tokens stand together, and some sentence has more than one."""
    if id_names == ["id"] and len(list(groupby(ids))) == len(ids) > 3:
        raise Unreadable(
            "its column 'id' changes in every row, so it numbers the tokens. Add a column "
            "'sentence_id', or rename 'id' to that if it does name the sentence."
        )


def _check_offsets_run_through(groups: Mapping[Any, list[Row]], part: str, keys: Keys) -> None:
    """The spans of two sentences cannot lie among each other, unless offsets count anew in each."""
    start_names, end_names = (names_of_role(f"entity.{role}", keys) for role in ("start", "end"))
    for key, rows in groups.items():
        offsets: dict[str, list[Any]] = defaultdict(list)
        for row in rows:
            start, end = first_given(row, start_names), first_given(row, end_names)
            if row[part] is not None and isinstance(start, (int, float)):
                last = end - 1 if isinstance(end, (int, float)) else start
                offsets[id_text(row[part])] += start, max(start, last)
        stretches = sorted((min(own), max(own)) for own in offsets.values())
        if any(later[0] <= earlier[1] for earlier, later in pairwise(stretches)):
            raise Unreadable(
                f"in the document {key!r}, offsets seem to count anew for each {part!r}. If they "
                "do, call the two columns 'doc_id' and 'sentence_id' on both sides, and name no "
                "id. If not, remove that column."
            )


def _tagged(rows: list[Row], column: str | None, keys: Keys, name: str) -> Row:
    tag_names = [column or keys.get("tags")] if column or keys.get("tags") else TAG_COLUMNS
    token_names = [keys["tokens"]] if keys.get("tokens") else TOKEN_COLUMNS
    # The reader knows which side this is, and so whether it may leave the other columns unread.
    document = without(columns_of(rows), *TOKEN_COLUMNS, *TAG_COLUMNS, *tag_names, "text")
    if column:
        document = {other: cells for other, cells in document.items() if not side_named_in(other)}
    tokens = [str(first_given(row, token_names)) for row in rows]
    return document | {
        keys.get("tokens") or "tokens": tokens,
        name: [first_given(row, tag_names) for row in rows],
    }


def _itemised(rows: list[Row], column: str | None, text: str | None, keys: Keys, name: str) -> Row:
    document: Row = {text: rows[0][text]} if text else {}
    if text:
        rows = [without(row, text) for row in rows]
    if column:  # a row without a label there is an item of the other side only
        label = keys.get("entity.label") or keys.get("relation.label") or "label"
        own = [other for other in rows[0] if other != column and not side_named_in(other)]
        rows = [
            {other: row[other] for other in own} | {label: row[column]}
            for row in rows
            if row[column] is not None
        ]
        if any(row[label] == "O" for row in rows):
            document[NOTES] = [noted(Seen.OUTSIDE_CELL)]
    else:  # a row in which only the text is filled in is a document without items
        telling = [
            other
            for other in rows[0]
            if other != "text" and (other in ITEM_NAMES or other in keys.values())
        ]
        rows = [row for row in rows if first_given(row, telling) is not None]
    return document | {name: rows}


def _document_text_column(groups: Iterable[list[Row]], keys: Keys) -> str | None:
    """`text` is the document's if it is the same in all its rows, though their spans differ."""
    if "text" in keys:
        return keys["text"]
    has_several = False
    for rows in groups:
        text = rows[0].get("text")
        if not isinstance(text, str) or any(row["text"] != text for row in rows):
            return None
        ends = {first_given(row, names_of_role("entity.end", keys)) for row in rows}
        ends = {end for end in ends if isinstance(end, (int, float))}
        if max(ends, default=0) > len(text):
            return None
        has_several |= len(ends) > 1
    return "text" if has_several else None


# ---- engine/tasks/labels/rows.py ----
"""Find the field of a row that holds its one label, and account for the other fields."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any


_LOGIT_FIELDS = ("logits", "probabilities", "probs")
_OTHER_ANNOTATIONS = ("relations", "triples", "rels")
_SENTENCE_NAMES = ("text", "sentence")
# One sentence has a row for each pair of its entities.
_PAIR_MEMBER = re.compile(
    r"(?i)(head|tail|subj(ect)?|obj(ect)?|e[12]|entity_?[12]|h|t)(_(start|end|text))?"
)


class LabelJoin(JoinRules):
    text_names = _SENTENCE_NAMES

    def is_pair_member(self, name: Any) -> bool:
        return bool(_PAIR_MEMBER.fullmatch(str(name)))


def may_hold_label(name: object, side: str) -> bool:
    """Whether a field's name alone says that it may hold this side's label."""
    is_output = side == "predictions" and name in _LOGIT_FIELDS
    return name in LABEL_NAMES or is_output or side_named_in(name) == side


@dataclass
class _LabelPlan:
    candidates: list[str]  # the fields that may hold the label
    answers: list[str]  # beside a model's answer, `label` may be a copy of the gold
    other_tasks: list[str]


class LabelRows:
    """Reads the rows of one side of one call."""

    def __init__(self, place: Place, options: Options, found: Findings) -> None:
        self._place, self._found, self._chosen = place, found, options.fields_of(place.side)
        self._text_names = (
            [path] if (path := options.keys_of(place.side).get("text")) else _SENTENCE_NAMES
        )
        self._paths = [path for path in (*self._chosen, *self._text_names) if "." in path]
        self._plans: dict[tuple[Any, ...], _LabelPlan] = {}
        self._first_with: dict[tuple[Any, ...], int] = {}  # by the fields of a row
        self._read: set[str] = set()
        self.texts: dict[int, str] = {}  # by example

    def label_in(self, row: Mapping[Any, Any], example: int, is_inner: bool) -> Any:
        """`is_inner` says that the row is itself the value of a field."""
        side, chosen = self._place.side, () if is_inner else self._chosen
        if len(chosen) > 1:
            raise Unreadable(
                f"an example has one label, so {field_option(side)} must name one field."
            )
        row = with_paths_as_keys(row, self._paths) if self._paths else row
        plan = self._plans.get(names := tuple(row)) or self._plans.setdefault(
            names, _label_plan(names, side)
        )
        if chosen:
            name = chosen[0] if chosen[0] in row else None
        else:
            name = self._only_candidate(row, plan)
        if not is_inner:
            self._first_with.setdefault(names, example)
            self._read.update([name] if name else [])
            if isinstance(text := first_given(row, self._text_names), str):
                self.texts[example] = text
            self._found.note_all(Found.OTHER_TASK, (n for n in plan.other_tasks if plain(row[n])))
        return row.get(name)

    def _only_candidate(self, row: Mapping[Any, Any], plan: _LabelPlan) -> str | None:
        names = [name for name in plan.candidates if not _is_rate(row[name])]
        given = [name for name in names if row[name] is not None]
        # A field that is named for this side counts even if it is empty, or agrees with `label`.
        rivals = [n for n in names if given and n not in given and n not in LABEL_NAMES]
        rivals += [n for n in plan.answers if row[n] is not None or PREDICTION_NAME.fullmatch(n)]
        if rivals := rivals + given[1:]:
            likeliest = next((name for name in given if name not in LABEL_NAMES), rivals[0])
            raise Unreadable(
                f"its label may be in {' or '.join(map(shown, [*given[:1], *rivals]))}. Say which "
                f"field holds it, as in {field_cure(self._place.side, likeliest)}."
            )
        return next(iter(given or names), None)

    def note_findings(self, examples: int) -> set[str]:
        """Return the fields that held labels."""
        found = self._found
        found.note(Found.SHAPE, "" if self._first_with else "labels", examples)
        found.note_all(Found.ANNOTATIONS_IN, self._read if self._first_with else [""])
        for names, example in self._first_with.items():
            for name in map(str, names):
                is_read = name in self._read or name in ("id", *self._text_names)
                found.note(Found.READ if is_read else Found.UNREAD, name, at=(self._place, example))
        return self._read


def _label_plan(names: tuple[Any, ...], side: str) -> _LabelPlan:
    is_predicted = side == "predictions"
    return _LabelPlan(
        [name for name in names if may_hold_label(name, side)],
        [name for name in names if is_predicted and ANSWER_NAME.fullmatch(snake_case(name))],
        [n for n in names if n in _OTHER_ANNOTATIONS or OTHER_TASK_NAME.fullmatch(snake_case(n))],
    )


def _is_rate(value: Any) -> bool:
    return isinstance(value := plain(value), float) and value % 1 != 0


def label_rows(rows: Rows, side: str, options: Options) -> Rows:
    """People capitalise a sheet's header."""
    if not len(rows) or not is_untyped(rows.values[0]):
        return rows
    named = (*options.prediction_field, *options.reference_field, *options.keys_of(side).values())
    names: dict[Any, Any] = {
        name: name if name in named else name.lower() for name in rows.header or ()
    }
    return replace(
        rows,
        values=[Cells({names[name]: cell for name, cell in row.items()}) for row in rows.values],
    )


# ---- engine/analysis/frames.py ----
"""Make pandas frames of what a task explains."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


_THRESHOLD_COLUMNS = [
    *("task", "threshold", "true_positives", "false_positives", "false_negatives", "type_errors"),
    *("precision", "recall", "f1"),
]


def outcome_frame(parts: list[OutcomeRows], ids: Array) -> pd.DataFrame:
    """All rows in one frame, in the order of their examples."""
    ends = np.cumsum([0, *(len(part["example"]) for part in parts)])

    def column(name: str, empty: object, dtype: type) -> Array:
        values = np.full(ends[-1], empty, dtype)
        for part, start, end in zip(parts, ends, ends[1:]):
            if name in part:
                values[start:end] = part[name]
        return values

    example = column("example", 0, np.int64)
    order = example.argsort(kind="stable")
    score = column("score", np.nan, float)[order]
    table: OutcomeRows = {
        "example": example[order],
        "score": np.where(score == np.inf, np.nan, score),
    }
    table["id"] = pd.Series(ids[example[order]], dtype=object)
    split = (
        OUTCOME_FRAGMENTS
        if any(name in part for part in parts for name in OUTCOME_FRAGMENTS)
        else []
    )
    for name in (*OUTCOME_TEXTS, "row", "cause", *split):
        table[name] = pd.Series(column(name, None, object)[order], dtype=object)
    table["unreachable"] = column("unreachable", False, bool)[order]
    for name in OUTCOME_OFFSETS:
        offsets = column(name, -1, np.int64)[order]
        table[name] = pd.arrays.IntegerArray(offsets, offsets < 0)
    return pd.DataFrame({name: table[name] for name in (*OUTCOME_COLUMNS, *split)}, copy=False)


def threshold_frame(sweeps: Sequence[Sweep], options: Options) -> pd.DataFrame:
    """The strict scores of each subject at each confidence that one of its predictions has."""
    subjects = dict.fromkeys(sweep.subject for sweep in sweeps)
    frames = [_swept([s for s in sweeps if s.subject == name], options) for name in subjects]
    return (
        pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=_THRESHOLD_COLUMNS)
    )


def _swept(sweeps: Sequence[Sweep], options: Options) -> pd.DataFrame:
    score = np.concatenate([sweep.score for sweep in sweeps])
    order = score.argsort()
    score = score[order]
    rows = (run_starts(score) & np.isfinite(score)).nonzero()[0]

    def from_here_up(added: list[Array]) -> Array:
        return np.concatenate(added)[order][::-1].cumsum()[::-1][rows]

    hits = from_here_up([sweep.hits for sweep in sweeps])
    type_errors = from_here_up([sweep.type_errors for sweep in sweeps])
    predicted, gold = len(score) - rows, np.full(len(rows), sum(sweep.gold for sweep in sweeps))
    columns = {
        "task": sweeps[0].subject,
        "threshold": score[rows],
        "true_positives": hits,
        "false_positives": predicted - hits - type_errors,
        "false_negatives": gold - hits - type_errors,
        "type_errors": type_errors,
    }
    rates = precision_recall_f1(hits, predicted, gold)
    if parts := [own for sweep in sweeps if (own := sweep.safe_thresholds) is not None]:
        safe = np.sort(np.concatenate(parts))
        rates["leak_rate"] = safe.searchsorted(score[rows]) / max(len(safe), 1)
    return pd.DataFrame(columns | in_percent(rates, options))


# ---- engine/reading/answers/requests.py ----
"""Count the requests of a run that failed, and say why."""

from collections.abc import Container, Iterator
from typing import Any


FAILED_REQUESTS = "failed_requests"  # the name of the count, and of the score
_MAX_REASONS = 5


def request_outcome(output: Any, gold_keys: Container[Any] = ()) -> str | None:
    """Why a request failed, "" if it did not, or None if the output does not say."""
    if type(output) is str or not (line := batch_line_of(output := dumped(output), gold_keys)):
        return None
    response = line.response(output)
    return response.reason if isinstance(response, FailedRequest) else ""


def request_scores(counts: Counts) -> Scores:
    if Found.REQUEST not in counts.survey:
        return {}
    return {FAILED_REQUESTS: as_items(counts.overall(FAILED_REQUESTS))}


def request_notices(survey: Survey) -> Iterator[str]:
    outcomes = survey.predicted.details(Found.REQUEST)
    failures = sorted((-found.count, reason) for reason, found in outcomes.items() if reason)
    if failures:
        reasons = ", ".join(f"{reason} ({-count:,})" for count, reason in failures[:_MAX_REASONS])
        failed = number_of(-sum(count for count, _ in failures), "request")
        yield f"{failed} failed, which counts as no answer: {reasons}."


# ---- engine/training/gold_labels.py ----
"""Find the gold tags among the inputs that a Trainer took for labels.

It takes every argument of the model's `forward` that has "label" in its name, such as `label_mask`.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np


_LABELS_NAME = re.compile(r"labels?(_ids)?$")


def gold_labels(label_ids: Any, names: Sequence[str] | None, axes: int) -> Array:
    """The one array of tags. `names` are the Trainer's for the arrays, if a Trainer is calling."""
    if label_ids is None:
        raise ValueError("The evaluation set has no labels. Give it a 'labels' column.")
    arrays = label_ids if isinstance(label_ids, tuple) else (label_ids,)
    if names is None or len(names) != len(arrays):
        names = [f"label_ids[{position}]" for position in range(len(arrays))]
    inputs = dict(zip(names, map(as_numpy, arrays)))
    masks = [name for name in names if "mask" in name and not _LABELS_NAME.search(name)]
    candidates = [name for name in names if name not in masks]
    if len(candidates) > 1:
        candidates = [name for name in candidates if inputs[name].ndim == axes]
    if len(candidates) > 1:
        candidates = list(filter(_LABELS_NAME.search, candidates))
    if len(candidates) != 1:
        raise ValueError(
            f"The labels are given as {', '.join(names)}, and it is not clear that one of them "
            'holds the gold tags. Name the input that does: TrainingArguments(label_names=["..."]).'
        )
    name = candidates[0]
    gold = inputs[name]
    for mask in masks:
        if inputs[mask].shape == gold.shape and (gold[inputs[mask] == 0] != PADDING).any():
            raise ValueError(
                f"{mask} is 0 where {name} has a tag, so that position may or may not count. Put "
                f"{PADDING} in {name} to skip it, or score every tag with "
                f'TrainingArguments(label_names=["{name}"]).'
            )
    return gold


def as_numpy(values: Any) -> Array:
    return values.detach().cpu().numpy() if hasattr(values, "detach") else np.asarray(values)


# ---- engine/tasks/records/match/leaf_pairs.py ----
"""Pair the leaves of two nodes that are not simply equal."""

from typing import Any

import numpy as np


# The kind of outcome, the predicted field and the gold field. A side that has none has None.
type LeafPair = tuple[str, Any, Any]


def differences(
    predicted: frozenset[Field], gold: frozenset[Field]
) -> list[tuple[str, list[Field], list[Field]]]:
    """For each path, what only the prediction has and what only gold has."""
    by_path: dict[str, tuple[str, list[Field], list[Field]]] = {}
    for field in predicted - gold:
        by_path.setdefault(field[0], (field[0], [], []))[1].append(field)
    for field in gold - predicted:
        by_path.setdefault(field[0], (field[0], [], []))[2].append(field)
    return list(by_path.values())


def differing_leaves(predicted: frozenset[Field], gold: frozenset[Field]) -> list[LeafPair]:
    """What becomes of the fields that the sides do not share."""
    found: list[LeafPair] = []
    # A path has one value on a side, unless it is that of a list's items.
    ours = {field[0]: field for field in predicted - gold}
    listed: set[str] = set()
    for field in gold - predicted:
        path, key, _ = field
        partner = ours.pop(path, None)
        if path.endswith("[]"):
            listed.add(path)
        elif partner is None:
            found.append(("missed", None, field))
        elif type(key) is Accepted and key.accepts(partner[1]):
            found.append(("correct", partner, field))
        else:
            found.append(("wrong_value", partner, field))
    for path, field in ours.items():
        if path.endswith("[]"):
            listed.add(path)
        else:
            found.append(("spurious", field, None))
    if listed:
        found += _differing_items(predicted, gold, listed)
    return found


def _differing_items(
    predicted: frozenset[Field], gold: frozenset[Field], paths: set[str]
) -> list[LeafPair]:
    """The same for the lists of plain values at these paths."""
    found: list[LeafPair] = []
    for path, ours, theirs in differences(predicted, gold):
        if path not in paths:
            continue
        if ours and theirs:
            right = _accepted_leaves(sorted(ours, key=repr), sorted(theirs, key=repr))
            found += [("correct", *pair) for pair in right.items()]
            ours = sorted(set(ours).difference(right), key=repr)
            theirs = sorted(set(theirs).difference(right.values()), key=repr)
            found += [("wrong_value", *pair) for pair in zip(ours, theirs)]
        found += [("spurious", field, None) for field in ours[len(theirs) :]]
        found += [("missed", None, field) for field in theirs[len(ours) :]]
    return found


def _accepted_leaves(ours: list[Field], theirs: list[Field]) -> dict[Field, Field]:
    """As many items of a predicted list as can each have a gold item that accepts them."""
    accepted: dict[Field, list[int]] = {}
    for gold in theirs:
        if type(key := gold[1]) is Accepted:
            accepted[gold] = [row for row, field in enumerate(ours) if key.accepts(field[1])]
    if not any(accepted.values()):
        return {}
    costs, golds = np.zeros((len(accepted), len(ours))), list(accepted)
    for gold_costs, rows in zip(costs, accepted.values()):
        gold_costs[rows] = -1
    return {ours[row]: golds[gold] for gold, row in cheapest_pairs(costs) if costs[gold, row]}


# ---- engine/tasks/records/match/loose_costs.py ----
"""The costs of pairing rows whose gold has tolerances or alternatives."""

from typing import Any

import numpy as np



class LooseCosts:
    """Ranks pairings by four aims. One step in an aim outweighs everything in those after it.

    The aims are the most right fields, the fewest gold fields (alternatives differ in size), the
    most fields that line up, and the most rows that are wholly right.
    """

    def __init__(self, ours: list[Node], theirs: list[Node]) -> None:
        self.ours, self.theirs = ours, theirs
        self.our_fields = list(map(all_fields, ours))
        self.their_fields = list(map(all_fields, theirs))
        self.fewest = list(map(fewest_fields, theirs))
        most = sum(map(len, self.their_fields))
        self.lined_up_weight = min(len(ours), len(theirs)) + 1
        self.size_weight = self.lined_up_weight * (most + 1)
        self.correct_weight = self.size_weight * (most - sum(self.fewest) + 1)

    def cost(self, row: int, column: int, correct: int, lined_up: int, gold: int) -> int:
        """The cost of two rows that were compared. A gold row that stays alone is smallest."""
        is_whole = correct == gold == len(self.our_fields[row])
        return self._weighted(correct, gold - self.fewest[column], lined_up, is_whole)

    def hopeful(self) -> Array:
        """The costs if gold had all its alternatives for free. None is above the true cost."""
        correct, lined_up = pair_counts(field_costs(self.our_fields, self.their_fields))
        correct += self._accepting_fields()
        np.minimum(correct, lined_up, out=correct)
        sizes = np.array(list(map(len, self.our_fields)))[:, None]
        may_be_whole = (correct >= sizes) & (sizes >= self.fewest)
        return self._weighted(correct, 0, lined_up, may_be_whole)

    def _weighted(self, correct: Any, extra_gold: int, lined_up: Any, is_whole: Any) -> Any:
        gain = correct * self.correct_weight + lined_up * self.lined_up_weight + is_whole
        return extra_gold * self.size_weight - gain

    def _accepting_fields(self) -> Array:
        """For every two rows, how many gold fields accept some value of the predicted row."""
        holders: dict[str, dict[Any, list[int]]] = {}
        for row, fields in enumerate(self.our_fields):
            for path, key, _ in fields:
                holders.setdefault(path, {}).setdefault(key, []).append(row)
        counts = np.zeros((len(self.theirs), len(self.ours)))
        accepted_rows: dict[Field, set[int]] = {}
        for column, fields in enumerate(self.their_fields):
            rows: list[int] = []
            for field in fields:
                path, key, _ = field
                if type(key) is not Accepted or path not in holders:
                    continue
                if (found := accepted_rows.get(field)) is None:
                    found = accepted_rows[field] = set()
                    for value, held in holders[path].items():
                        if key.accepts(value):
                            found.update(held)
                rows += found
            if rows:
                counts[column] = np.bincount(rows, minlength=len(self.ours))
        return counts.T


# ---- engine/tasks/records/rules/readings.py ----
"""The rules that read a value before they compare it: amounts and dates.

Most values have one plain reading, which is their key. Where a record has doubts, as two currencies
or gold that reads in two ways, it is compared again with each whole `Reading` as the key.
"""

from collections.abc import Collection
from decimal import MAX_PREC, Context, Decimal
from functools import lru_cache
from typing import Any, NamedTuple


UNSURE = "unsure"  # marks gold that has no reading, or two
_SHORT_YEAR = "short year"
_UNROUNDED = Context(prec=MAX_PREC)
TWO_READINGS = (
    'has two readings. Give its rule a "decimal_separator": "." or ",", or "none" if amounts '
    "have no decimals"
)


class ValueReading(NamedTuple):
    values: tuple[Any, ...]  # none if the rule cannot read it
    mark: str  # its currency, or that its year is short
    text: str  # what it is compared as then
    doubt: str = ""  # why it has no reading, if a setting would give it one


def needs_care(ours: Collection[str], theirs: Collection[str]) -> bool:
    """Whether, given the marks of a record's two sides, plain keys could give a wrong verdict."""
    if UNSURE in theirs or _SHORT_YEAR in theirs or _SHORT_YEAR in ours:
        return True
    return not all(may_be_one_currency(own, other) for own in set(ours) for other in set(theirs))


class ReadingRule(Rule):
    def __init__(self) -> None:
        self._as_text = TextRule(Options()).key
        self.reading = lru_cache(KEPT_VERDICTS, typed=True)(self.reading)

    def reading(self, value: Any, is_gold: bool) -> ValueReading:
        try:
            return ValueReading(*self._read(value, is_gold), self._as_text(value))
        except UnfitValue as reason:
            doubt = str(reason) if isinstance(reason, Ambiguous) else ""
            return ValueReading((), "", self._as_text(value), doubt)

    def agrees(self, predicted: Any, gold: Any) -> bool:
        if type(gold) is not ValueReading:
            return self._are_near(predicted, gold)
        if len(gold.values) != 1 and predicted.text == gold.text:
            return True
        return bool(predicted.values and gold.values) and self._readings_agree(predicted, gold)

    def _read(self, value: Any, is_gold: bool) -> tuple[tuple[Any, ...], str]:
        raise NotImplementedError

    def _are_near(self, predicted: Any, gold: Any) -> bool:
        return predicted == gold

    def _readings_agree(self, predicted: ValueReading, gold: ValueReading) -> bool:
        raise NotImplementedError


class NumberRule(ReadingRule):
    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__()
        self.decimal_separator = settings.get("decimal_separator")
        # In decimals, so that 1.01 is within 0.01 of 1.
        self.tolerance = Decimal(repr(settings.get("tolerance", 0)))
        self.relative_tolerance = Decimal(repr(settings.get("relative_tolerance", 0)))
        self.is_loose = bool(self.tolerance or self.relative_tolerance)
        self.agrees = lru_cache(KEPT_VERDICTS)(self.agrees)

    def _read(self, value: Any, is_gold: bool) -> tuple[tuple[Any, ...], str]:
        """The amounts as text, because decimals can be made to collide as integers can."""
        amounts, currency = read_amounts(value, self.decimal_separator)
        texts = [str(_UNROUNDED.normalize(amount) or 0) for amount in amounts]
        return tuple(texts if is_gold else texts[:1]), currency

    def _are_near(self, predicted: str, gold: str) -> bool:
        if not self.is_loose:
            return predicted == gold
        gap = _UNROUNDED.subtract(Decimal(predicted), Decimal(gold)).copy_abs()
        if gap <= self.tolerance:
            return True
        return gap <= _UNROUNDED.multiply(self.relative_tolerance, Decimal(gold).copy_abs())

    def _readings_agree(self, predicted: ValueReading, gold: ValueReading) -> bool:
        if not may_be_one_currency(predicted.mark, gold.mark):
            return False
        verdicts = {self._are_near(predicted.values[0], amount) for amount in gold.values}
        if len(verdicts) > 1:
            raise BadGold(f"{shown(gold.text)}, against {shown(predicted.text)}, {TWO_READINGS}.")
        return verdicts.pop()


class DateRule(ReadingRule):
    def __init__(self, day_first: bool | None) -> None:
        super().__init__()
        self.day_first = day_first

    def _read(self, value: Any, is_gold: bool) -> tuple[tuple[Any, ...], str]:
        value = as_whole(value) if type(value) is float else value
        if self.day_first is not None and (full := with_full_year(value)):
            return (read_date(full, self.day_first),), _SHORT_YEAR
        return (read_date(value, self.day_first),), ""

    def _readings_agree(self, predicted: ValueReading, gold: ValueReading) -> bool:
        (own,), (other,) = predicted.values, gold.values
        if not (predicted.mark or gold.mark):
            return own == other
        return (own.year % 100, own.month, own.day) == (other.year % 100, other.month, other.day)


# ---- engine/tasks/documents/match/chunking.py ----
"""Turn tags into spans by rules for each pair of prefixes. seqeval has the strict ones."""

import re
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np


_PREFIXES = "OBIES"
_OUTSIDE = 0
_SAME_AS = {"L": "E", "U": "S", "M": "I"}
_MARK = re.compile(r"\[\w+\]|</?\w+>|-")  # such as [CLS] and <pad>
_PREFIXED = re.compile(r"(?P<prefix>[BIESLUM])(?:[-_](?P<label>.*))?", re.DOTALL)
_SUFFIXED = re.compile(r"(?:(?P<label>.*)[-_])?(?P<prefix>[BIESLUM])", re.DOTALL)


@lru_cache(maxsize=4096)
def _split_tag(tag: str, suffix: bool) -> tuple[str | None, str]:
    """Split a tag into its prefix, None if it has none, and its label."""
    if tag == "O":
        return "O", "_"
    if found := (_SUFFIXED if suffix else _PREFIXED).fullmatch(tag):
        return _SAME_AS.get(found["prefix"], found["prefix"]), found["label"] or "_"
    return None, tag


class _ChunkingRules(NamedTuple):
    """Each table is indexed by the previous prefix, the prefix, and whether their labels agree."""

    opens: Array  # whether a tag opens an entity
    continues: Array
    closes: Array  # whether it may follow an entity that is complete
    allowed: str  # the prefixes that the scheme has


@cache
def _chunking_rules(scheme: str | None) -> _ChunkingRules:
    opens, continues, closes = np.zeros((3, len(_PREFIXES), len(_PREFIXES), 2), bool)
    numbered = list(enumerate(_PREFIXES))
    allowed = set(_PREFIXES if scheme is None else "O")
    for (i, before), (j, prefix), same in product(numbered, numbered, (0, 1)):
        first = "_" if before == "O" else "a"
        second = "_" if prefix == "O" else "a" if same else "b"
        if scheme is None:
            # As conlleval has it. seqeval's own rule would cost an import of scikit-learn.
            inside = before in "BI" and prefix in "IE" and bool(same)
            start, end = prefix != "O" and not inside, before != "O" and not inside
        else:
            import seqeval.scheme

            spelling = {"E": "L", "S": "U"} if scheme == "BILOU" else {}
            previous, token = (
                getattr(seqeval.scheme, scheme)(f"{spelling.get(letter, letter)}-{label}")
                for letter, label in ((before, first), (prefix, second))
            )
            if token.prefix in token.allowed_prefix:
                allowed.add(prefix)
            start, inside, end = (
                rule(previous) for rule in (token.is_start, token.is_inside, token.is_end)
            )
        opens[i, j, same], continues[i, j, same], closes[i, j, same] = start, inside, end
    return _ChunkingRules(opens, continues, closes, "".join(allowed))


class Grammar:
    """The prefix and label of every known tag: the class ids first, then the strings."""

    def __init__(self, strings: Sequence[str], options: Options) -> None:
        self._options = options
        self._ids = len(options.label_names or ())
        # Reversed, so that the negative code of a string indexes it from the end.
        self._tags = [*(options.label_names or ()), *reversed(strings)]
        split = [_split_tag(tag, options.suffix) for tag in self._tags]
        rename = renamer(options)
        self._parsed = [(prefix, rename(label)) for prefix, label in split]
        self._written_labels = encode([canonical(label) for _, label in split])[0]
        self.given = [label for prefix, label in split if prefix != "O"]  # before `label_map`
        self.labels = sorted({label for prefix, label in self._parsed if prefix != "O"})

    def survey(self, tags: Tags, place: Place, found: Findings) -> None:
        """Note whether the tags that a side uses have prefixes."""
        if Seen.PREFIXED_TAG in found and all(prefix for prefix, _ in self._parsed):
            return  # there is nothing more to find
        lowest, options = int(tags.code.min(initial=0)), self._options
        used = (np.bincount(tags.code - lowest).nonzero()[0] + lowest).tolist()

        def note(kind: Seen, code: int) -> None:
            if kind not in found:
                example = owner(tags.counts, (tags.code == code).argmax())
                found.note(kind, at=(place, example), remark=self._tags[code])

        bare = []
        for code in used:
            tag, (prefix, label) = self._tags[code], self._parsed[code]
            if prefix is None and label not in (DROPPED, *options.ignore_labels):
                bare.append(code)
            elif prefix is not None and len(tag) > 1:
                note(Seen.PREFIXED_TAG, code)
            if (
                tag in ("O", "B")
                or prefix
                and len(tag) > 1
                or prefix is None
                and OUTSIDE_TAG.fullmatch(tag)
            ):
                note(Seen.MARKED_TAG, code)
            if tag == "O":
                note(Seen.O_TAG, code)
            elif (
                code in bare[-1:]
                and OUTSIDE_TAG.fullmatch(tag)
                and tag not in dict(options.label_map)
            ):
                note(Seen.OUTSIDE_TAG, code)
        marks = [code for code in bare if _MARK.fullmatch(self._tags[code])]
        if marks and Seen.MARKED_TAG in found:  # beside O, they are no labels even without prefixes
            bare = marks
            found.note(Seen.PREFIXED_TAG, remark="O")
        if bare:
            note(Seen.BARE_TAG, int(tags.code[np.isin(tags.code, bare).argmax()]))

    def check(self, tags: Tags, place: Place) -> None:
        """Refuse ids without a name, and tags that the scheme does not have."""
        options = self._options
        error = partial(item_error, tags.counts, place, "tag")
        if tags.code.max(initial=-1) >= self._ids:
            row = int((tags.code >= self._ids).argmax())
            problem = f"but label_names has only {self._ids} tags. Pass the model's full list."
            if not self._ids:
                problem = (
                    'and integer tags need label_names, such as ["O", "B-PER", "I-PER"]. If these '
                    "are a span's offsets, put each example's spans in a list of their own."
                )
            raise error(row, f"the tag is {tags.code[row]}, {problem}")
        if options.scheme and (found := self._foreign.take(tags.code)).any():
            row = int(found.argmax())
            raise error(
                row,
                f"{self._tags[tags.code[row]]!r} is not a tag of {options.scheme}. "
                f"{self._scheme_cure()}",
            )

    def _scheme_cure(self) -> str:
        prefixes = {prefix or "?" for prefix, _ in self._parsed}
        fitting = [
            f'scheme="{scheme}"'
            for scheme in DECLARATIONS["scheme"].choices
            if all(prefix in _chunking_rules(scheme).allowed for prefix in prefixes)
        ]
        if not fitting:
            return "No scheme has all these tags, so leave out the scheme."
        return f"Pass the scheme that the tags follow: {' or '.join(fitting)}, or none."

    @cached_property
    def _foreign(self) -> Array:
        allowed = _chunking_rules(self._options.scheme).allowed
        return np.array([(prefix or "?") not in allowed for prefix, _ in self._parsed], bool)

    def check_convention(self) -> None:
        """Refuse prefixes that would all be mistaken for whole labels."""
        suffix = self._options.suffix
        tags = [tag for tag in self._tags if tag.upper() != "O"]
        if not tags or any(_split_tag(tag, suffix)[0] for tag in tags):
            return
        if all(_split_tag(tag, not suffix)[0] for tag in tags):
            raise InputError(f"Tags such as {tags[0]!r} need suffix={not suffix}.")
        if all(_split_tag(tag.upper(), suffix)[0] for tag in tags):
            raise InputError(f"Tags such as {tags[0]!r} need capitals for B, I and O.")

    @cached_property
    def _identities(self) -> Array:
        """By tag code: a number that is the same for a string and for the id that names it."""
        letter = -1 if self._options.suffix else 0
        meanings = [
            ("O", "_") if label == DROPPED else (prefix and tag[letter], label)
            for tag, (prefix, label) in zip(self._tags, self._parsed)
        ]
        return encode(meanings)[0].astype(np.int32)

    def count_equal(self, predicted: Tags | None, gold: Tags) -> Array:
        """For each example, how many tokens have the same tag on both sides."""
        if not predicted:
            return np.zeros(len(gold.counts))
        ours, theirs = map(self._identities.take, (predicted.code, gold.code))
        counts = np.minimum(predicted.counts, gold.counts)  # 0 unless both sides have tags
        if (predicted.counts != gold.counts).any():
            ours = ours[(counts > 0).repeat(predicted.counts)]
            theirs = theirs[(counts > 0).repeat(gold.counts)]
        wrong_so_far = (ours != theirs).nonzero()[0].searchsorted(counts.cumsum())
        return counts - np.diff(wrong_so_far, prepend=0)

    def spans(self, tags: Tags, label_codes: dict[str, int]) -> Mentions:
        """The entities that tags mark, as spans of token positions.

        In [O, B-A, I-A, B-A] the tagged tokens are [1, 2, 3]. Runs begin at the first and the
        third of them, which gives the spans (1, 3) and (3, 4).
        """
        opens, continues, closes, _ = _chunking_rules(self._options.scheme)
        prefixes = np.array([_PREFIXES.index(p or "I") for p, _ in self._parsed], np.int8)
        labels = np.array([label_codes.get(label, -1) for _, label in self._parsed], np.int64)

        # Only tagged tokens matter: what lies between them, or between examples, acts as O.
        token = (prefixes != _OUTSIDE).take(tags.code).nonzero()[0]
        prefix, label = prefixes[tags.code[token]], labels[tags.code[token]]
        firsts = first_rows(tags.counts)
        adjacent = np.zeros(len(token) + 1, bool)
        adjacent[1:-1] = (np.diff(token) == 1) & ~mask(len(tags.code) + 1, firsts)[token[1:]]
        same = np.zeros(len(token) + 1, np.int8)
        written = self._written_labels[tags.code[token]]  # tags are cut before they are renamed
        same[1:-1] = written[1:] == written[:-1]
        before, after = np.roll(prefix, 1) * adjacent[:-1], np.roll(prefix, -1) * adjacent[1:]

        # An entity runs from the first opening tag in a run of continuing tags to the run's end.
        begins_run = ~continues[before, prefix, same[:-1]]
        run = begins_run.cumsum() - 1
        run_ends = np.append(begins_run.nonzero()[0][1:], len(token)) - 1
        first = opens[before, prefix, same[:-1]].nonzero()[0]
        first = first[run_starts(run[first])]
        last = run_ends[run[first]]
        complete = closes[prefix[last], after[last], same[last + 1]]
        first, last = first[complete], last[complete]

        counts = np.diff(token[first].searchsorted(firsts), append=len(first))
        shift = firsts.repeat(counts)
        start, end = token[first] - shift, token[last] + 1 - shift
        return Mentions(counts, start, end, label[first], np.full(len(first), np.inf), None)


# ---- engine/tasks/documents/read/mentions.py ----
"""Check one mention, in whichever way it was written."""

from collections.abc import Mapping
from typing import Any

import numpy as np


ENTITY_CURE = 'Write {"start", "end", "label"} or (start, end, label).'


def mention_fields(item: Any, plans: ItemPlans, needs_label: bool) -> Mapping[Any, Any]:
    """An entity as a dict, whether it is one, a tuple or another object."""
    if type(item) is dict:
        return item
    if library_of(item) == "spacy" and hasattr(item, "start_char"):
        offsets = {"start_char": item.start_char, "end_char": item.end_char}
        link = {"link": item.kb_id_} if item.kb_id_ else {}
        return offsets | {"text": item.text, "label": item.label_} | link
    item = plain(item)
    named = attributes_of(item)
    if not isinstance(item, (tuple, list)):
        if named is None:
            raise Fault(f"cannot read {shown(item)}. {ENTITY_CURE}")
        return named
    if plans.positions:
        return {str(position): part for position, part in enumerate(item)}
    is_placed = bool(item) and isinstance(plain(item[0]), (int, float))
    if named and (len(item) != 3 or "start" in named):
        return named
    if len(item) == 3 or (len(item) == 2 and not needs_label):
        return dict(zip(("start", "end", "label"), item))
    if len(item) == 2 and not is_placed:
        return {"text": item[0], "label": item[1]}
    if len(item) == 4 and is_placed and isinstance(item[2], str):
        last = plain(item[3])
        if isinstance(last, (str, float)):
            return dict(
                zip(("start", "end", "label", "text" if isinstance(last, str) else "score"), item)
            )
    positions = {"entity.start": "...", "entity.end": "...", "entity.label": "..."}
    cure = f" Or give each part's position, from 0, with {keys_cure(plans.side, positions)}."
    raise Fault(f"cannot read {shown(item)}. {ENTITY_CURE}{cure * is_placed}", is_placed)


def checked_offsets(
    values: Mapping[str, Any], fragments: Any, is_inclusive: bool, side: str
) -> tuple[int | None, int | None, Fragments | None]:
    """A start, an exclusive end and any fragments, or three times None."""
    start, end = _offset("start", values["start"]), _offset("end", values["end"])
    if end is not None:
        end += is_inclusive
    elif start is not None and (length := _offset("length", values["length"])) is not None:
        end = start + length
    if fragments is not None:
        if not (pieces := _pieces(plain(fragments), is_inclusive)):
            problem = (
                f"'spans' is {shown(fragments)}. Give [start, end] for each, with end > start."
            )
            raise Fault(problem, True)
        first, last = pieces[0][0], max(stop for _, stop in pieces)
        if start not in (None, first) or end not in (None, last):
            raise Fault(
                "'start' and 'end' are not the ends of its 'spans'. Remove one or the other.", True
            )
        return first, last, pieces if len(pieces) > 1 else None
    if start is None or end is None:
        if start is not end:
            missing = "start" if start is None else "end"
            cure = keys_cure(side, {f"entity.{missing}": "..."})
            raise Fault(
                f"{missing!r} is missing. Give 'start' and 'end', or name its key with {cure}.",
                True,
            )
    elif end <= start and is_inclusive:
        raise Fault(f"end ({end - 1}) lies before start ({start}).", True)
    elif end <= start:
        raise Fault(
            f"end ({end}) must be greater than start ({start}). Ends are exclusive: add 1 to an "
            f'inclusive end, or pass inclusive_ends="{side}".',
            True,
        )
    return start, end, None


def _offset(name: str, value: Any) -> int | None:
    if (value := plain(value)) is None:
        return None
    if type(value) not in (int, float) or value % 1 != 0:
        raise Fault(f"{name} is {shown(value)}. Offsets must be whole numbers.", True)
    if not 0 <= value <= MAX_OFFSET:
        problem = f"{name} is {'negative' if value < 0 else 'too large'}. Offsets count from 0."
        raise Fault(problem, True)
    return int(value)


def _pieces(given: Any, is_inclusive: bool) -> Fragments | None:
    if isinstance(given, Mapping):
        given = rows_of_columns(given)
    if not isinstance(given, (list, tuple, set, frozenset)):
        return None
    pieces = set()
    for piece in map(plain, given):
        piece = (piece.get("start"), piece.get("end")) if isinstance(piece, Mapping) else piece
        if not isinstance(piece, (list, tuple)) or len(piece) != 2:
            return None
        start, end = map(plain, piece)
        if any(type(offset) not in (int, float) or offset % 1 != 0 for offset in (start, end)):
            return None
        if not 0 <= start < end + is_inclusive <= MAX_OFFSET:
            return None
        pieces.add((int(start), int(end) + is_inclusive))
    return tuple(sorted(pieces))


def checked_label(label: Any, plans: ItemPlans, plan: ItemPlan) -> str:
    label = plain(label)
    if isinstance(label, str):
        return str.__str__(label)  # str() of a string enum is its qualified name
    if isinstance(label, int) and not isinstance(label, bool):
        return str(int(label))
    if label is not None:
        raise Fault(f"the label is {shown(label)}. A label must be a string or an integer.")
    problem = "'label' is missing. Give every item a label."
    if "entity" in plan.unread:
        problem += " A transformers pipeline needs aggregation_strategy= to give one."
    raise plans.lacking(["label"], plan, problem)


def malformed_mention(item: Any) -> Mention:
    """What stands for a predicted item that cannot be read. Nothing can match it."""
    return None, None, MALFORMED, None, f"⚠ {shown(item)}", None


def choices_in(value: Any) -> list[Any] | None:
    """The alternatives that a value stands for, or None if it stands for itself."""
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    if isinstance(value, Mapping) and isinstance(plain(value.get(ONE_OF)), (list, tuple)):
        return list(plain(value[ONE_OF]))
    return None


def alternatives_of(item: Any) -> list[Any] | None:
    """The mentions that a gold item accepts any one of, or None if it is only one."""
    if isinstance(item, (tuple, list)) and len(item) == 2:
        item = {"text": item[0], "label": item[1]}
    found = choices_in(item)
    if found is None and isinstance(item, Mapping):
        for name in USUAL_KEYS["entity.text"]:
            if texts := choices_in(item.get(name)):
                return [{**item, name: text} for text in texts]
    shared = without(item, ONE_OF) if found and isinstance(item, Mapping) else {}
    return found and [_completed(choice, shared) for choice in found]


def _completed(choice: Any, shared: dict[Any, Any]) -> Any:
    """An alternative, with the fields that stand beside the list of them."""
    if isinstance(choice, str):
        return shared | {"text": choice}
    if isinstance(choice, (tuple, list)) and len(choice) in (2, 3):
        names = ("text", "label") if isinstance(choice[0], str) else ("start", "end", "label")
        return shared | dict(zip(names, choice))
    if isinstance(choice, Mapping):
        return shared | {name: value for name, value in choice.items() if value is not None}
    return choice


def as_confidence(value: Any) -> float:
    if type(value) is np.float16:
        return float(str(value))  # so that 0.9, which is held as 0.8999, reaches a threshold of 0.9
    try:
        return np.inf if value is None else float(plain(value) + 0)
    except TypeError, OverflowError:
        return np.nan


# ---- engine/tasks/label_review.py ----
"""Find labels that cannot match, which would otherwise lower a score in silence."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping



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


# ---- engine/tasks/documents/tools/table.py ----
"""The layouts. The first that fits a row reads it."""

from functools import lru_cache


LAYOUTS = (
    # What the decoders of files write:
    Layout(
        "layers of tags",
        (("layered_entities",),),
        {"entities": "layered_entities"},
        TOKENS,
        has_inclusive_ends=False,
        further_notes=(noted(Seen.LAYERS), BY_LINES),
    ),
    BRAT_ROWS,
    # Annotation tools and libraries:
    LABEL_STUDIO,
    DOCCANO,
    LABEL_STUDIO_MIN,
    PRODIGY,
    LANGEXTRACT,
    SPACY_GROUPS,
    # Benchmarks and models:
    GLINER,
    GLINER2,
    Layout(
        "CasRel",
        (("triple_list_gold",), ("triple_list_pred",)),
        rewrite=from_casrel,
    ),
    Layout(
        "NYT",
        (("relationMentions",),),
        {
            "text": "sentText",
            "relations": "relationMentions",
            "relation.head": "em1Text",
            "relation.tail": "em2Text",
        },
    ),
    Layout(
        "SciER",
        (("sentence", "ner", "rel"),),
        {"text": "sentence", "entities": "ner", "relations": "rel"},
    ),
    Layout(
        "Presidio",
        (("full_text", "spans"),),
        {
            "text": "full_text",
            "entities": "spans",
            "entity.start": "start_position",
            "entity.end": "end_position",
            "entity.text": "entity_value",
        },
        CHARACTERS,
    ),
    CROSSRE,
    DYGIE,
    W2NER,
    CLUENER,
    DOCRED,
    FUNSD,
)


def layout_of_row(row: object) -> Layout:
    """For code that has no plan of the row."""
    if not isinstance(row, dict):
        return PLAIN
    return layout_of(row, _layouts_for(tuple(row)))


@lru_cache(maxsize=256)
def _layouts_for(names: tuple[object, ...]) -> tuple[Layout, ...]:
    return tuple(layout for layout in LAYOUTS if layout.may_fit(names))


# ---- engine/tasks/documents/gather/side_lists.py ----
"""One side of several examples in Python's lists, which cost little to make and to join."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, count, repeat
from operator import attrgetter, itemgetter
from typing import Any


_BLANK = Document([])
_PARTS_OF_EXAMPLE = (
    *("tags", "source", "bounds", "variants", "answer"),
    *("is_given", "lists_relations", "has_words", "is_source_guessed"),
)


@dataclass(slots=True)
class ItemLists:
    counts: list[int]  # by example
    columns: ItemColumns  # empty if there are no items


@dataclass(slots=True)
class SideLists:
    entities: ItemLists
    relations: ItemLists
    notes: list[tuple[Note, int, int]] = field(default_factory=list)  # how often, and where first
    parts: dict[str, list[Any]] = field(default_factory=dict)  # of `Document`, by example

    def __len__(self) -> int:
        return len(self.entities.counts)

    def part(self, name: str) -> list[Any]:
        return self.parts.get(name) or [getattr(_BLANK, name)] * len(self)


def item_lists(groups: Sequence[Sequence[tuple[Any, ...]]]) -> ItemLists:
    """From each example's mentions or relations."""
    items = joined(groups)
    columns = [list(map(itemgetter(n), items)) for n in range(len(items[0]))] if items else []
    return ItemLists(list(map(len, groups)), columns)


def lists_of_documents(
    documents: Sequence[Document], files: Sequence[str] | None = None
) -> SideLists:
    """`files` has each example's file, if they come from several."""

    def column(name: str) -> list[Any]:
        return list(map(attrgetter(name), documents))

    by_example = column("notes")
    notes = joined(by_example)
    examples = list(chain.from_iterable(map(repeat, count(), map(len, by_example))))
    first_example = dict(zip(reversed(notes), reversed(examples)))
    counted = [(note, size, first_example[note]) for note, size in Counter(notes).items()]
    for note, example in zip(notes, examples) if files else ():
        if files and (note is PROBED or note.found == ((Seen.SIGN, Sign.ENDS),)):
            kind = Seen.PROBED_IN_FILE if note is PROBED else Seen.ENDS_IN_FILE
            counted.append((noted(kind, files[example], note.remark), 1, example))
    parts = {name: column(name) for name in _PARTS_OF_EXAMPLE}
    return SideLists(
        item_lists(column("entities")), item_lists(column("relations")), counted, parts
    )


def joined_lists(runs: Sequence[SideLists]) -> SideLists:
    if len(runs) == 1:
        return runs[0]
    notes: dict[Note, tuple[Note, int, int]] = {}
    start = 0
    for run in runs:
        for note, size, example in run.notes:
            _, earlier, first = notes.get(note) or (note, 0, start + example)
            notes[note] = note, earlier + size, first
        start += len(run)
    names = {name for run in runs for name in run.parts}
    return SideLists(
        _joined_items([run.entities for run in runs]),
        _joined_items([run.relations for run in runs]),
        list(notes.values()),
        {name: joined(run.part(name) for run in runs) for name in names},
    )


def _joined_items(runs: list[ItemLists]) -> ItemLists:
    columns = zip(*(run.columns for run in runs if run.columns))
    return ItemLists(joined(run.counts for run in runs), list(map(joined, columns)))


# ---- engine/reading/join/sides.py ----
"""The one place where the two sides meet: by id, by text or by position."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from typing import Any


_SAME_SPLIT = "Check that both come from the same split."


@dataclass
class Joined:
    """Both sides, equally long and in the same order."""

    predicted: Rows
    gold: Rows
    ids: list[Any]  # None for an example that has none
    is_by_id: bool = False
    survey: Survey | None = None  # None if the pairs were taken as given

    def __len__(self) -> int:
        return len(self.ids)


@dataclass
class _Side:
    name: str
    rows: Rows
    marks: KeyColumns
    ids: list[Ids]


def pair_as_given(prediction: Any, reference: Any) -> Joined:
    """One pair that the user has made."""
    ours = prediction.get("id") if type(prediction) is dict else None
    theirs = reference.get("id") if type(reference) is dict else None
    if ours is not None and theirs is not None and id_text(ours) != id_text(theirs):
        notify("add was given a pair whose ids differ, and scores it so. add_batch pairs by id.")
    return Joined(Rows([prediction]), Rows([reference]), [ours if theirs is None else theirs])


def join_sides(predicted: Rows, gold: Rows, rules: JoinRules, first: int) -> Joined:
    """`first` is how many examples were added before these."""
    for notice in (*gold.notices, *predicted.notices):
        notify(notice)
    if gold.id_field and not len(predicted):  # a list of results, of which there are none
        predicted = replace(predicted, keys=[], key_name=gold.id_field, omits_empty=True)
    theirs = _side("references", gold, rules, gold.id_field)
    may_have_ids = theirs.marks or theirs.ids or gold.index or predicted.keys is not None
    ours = _Side("predictions", predicted, {}, [])
    if may_have_ids or not rules.may_miswrite_ids(predicted):  # which would mean parsing them all
        ours = _side("predictions", predicted, rules, gold.id_field)
    survey = Survey()
    if (ids := _ids_that_pair(ours, theirs, rules)) and (rows := _settled(ours, *ids, rules)):
        joined = _by_id(rows[0], theirs.rows, rows[1], ids[1], rules)
        paired_by = (
            ids[1].name if ids[0].name == ids[1].name else f"{ids[0].name} and {ids[1].name}"
        )
    else:
        joined, paired_by = _by_position(ours, theirs, rules, survey, first)
    survey.gold.note(Found.PAIRED_BY, paired_by)
    for found, side, own in zip(survey.sides(), (ours, theirs), ids or ()):
        found.note_all(Found.READ, side.marks.keys() & {own.name})
    for found, side in zip(survey.sides(), (ours, theirs)):
        found.note(Found.CONTAINER, side.rows.description, len(side.rows))
        found.note(Found.NOUN, side.rows.noun)
        if side.rows.locate:
            found.note(Found.DECODED)
        if side.rows.holds_both_sides:
            found.note(Found.SHARED_FILE)
    joined.survey = survey
    return joined


def _side(name: str, rows: Rows, rules: JoinRules, id_field: str | None) -> _Side:
    marks = marks_of(rows, name, rules, id_field)
    ids = list(possible_ids(rows, marks, name, rules, id_field))
    path = rules.options.keys_of(name).get("id")
    is_named_for_it = "id" in dict(getattr(rules.options, f"{name.removesuffix('s')}_keys"))
    if path and not ids and len(rows) and (is_named_for_it or name == "references"):
        raise rows.located(f"No example of the {name} has the id {path!r}. Correct the keys.")
    if (kept := without_replaced_rows(rows, marks, ids, rules)) is not None:
        return _side(name, kept, rules, id_field)
    return _Side(name, rows, marks, ids)


def _ids_that_pair(ours: _Side, theirs: _Side, rules: JoinRules) -> tuple[Ids, Ids] | None:
    if not len(ours.rows) and ours.rows.keys is not None and theirs.ids:
        return ours.ids[0], theirs.ids[0]
    found = chosen_ids(ours.ids, theirs.ids, rules)
    found = found or index_ids(ours.rows, theirs.rows, ours.ids, theirs.ids)
    if not found and rules.options.only_shared:
        side = ours if theirs.ids else theirs
        raise side.rows.located(
            f"only_shared needs ids that both sides have, and the {side.name} have none. Give "
            "each example an 'id', or pass a mapping from id to example."
        )
    return found


def _settled(side: _Side, ours: Ids, theirs: Ids, rules: JoinRules) -> tuple[Rows, Ids] | None:
    """An id of the gold's for each prediction whose own may be miswritten. None is by position."""
    predicted, own, known = side.rows, ours.texts, theirs.texts
    is_written = ours.given is not predicted.keys and ours.name != NAME_OF_FILE
    if not is_written or rules.options.only_shared or not rules.may_miswrite_ids(predicted):
        return predicted, ours
    if own == known or not theirs.tells_apart():
        return predicted, ours
    counts, in_gold = Counter(own), set(known)
    fitting = {n: key for n, key in enumerate(own) if key in in_gold and counts[key] == 1}
    left = [n for n in range(len(own)) if n not in fitting]
    misplaced = [n for n, key in fitting.items() if n >= len(known) or known[n] != key]
    is_same_length = len(own) == len(known)
    if not fitting or len(own) > len(known) or (is_same_length and not misplaced):
        return None
    # An answer with no fields scores the same against any record. So does the last one left.
    answered = [n for n in left if not rules.is_blank(predicted.values[n])]
    is_shuffled = 2 * len(misplaced) > len(fitting)
    is_decided = not answered or (is_same_length and len(left) == 1 and is_shuffled)
    if not is_decided or (is_same_length and not ours.is_firm and not is_shuffled):
        position = (answered or misplaced)[0]
        raise predicted.located(
            f"predictions, example {position}: by their field {ours.name!r}, the records are not "
            "in the gold's order, but a model may have got that field wrong. To pair them by "
            "position, pass keys={'id': None} (--keys id=). Otherwise put each inside "
            '{"id": ..., "record": ...} with the id of its gold.',
            position,
        )
    taken = set(fitting.values())
    free = (key for key in known if key not in taken)
    keys = [fitting[n] if n in fitting else next(free) for n in range(len(own))]
    return predicted, replace(ours, given=keys)


def _by_id(predicted: Rows, gold: Rows, ours: Ids, theirs: Ids, rules: JoinRules) -> Joined:
    shown_ids = theirs.texts if gold.locate else theirs.given
    if not rules.options.only_shared and _agree_by_position(ours.texts, theirs.texts):
        ids = [own if key is None else key for key, own in zip(shown_ids, ours.given)]
        return Joined(predicted, gold, ids, is_by_id=None not in theirs.texts)
    if None in ours.texts:  # the reference of a broken line is left without a prediction
        kept = [
            n
            for n, key in enumerate(ours.texts)
            if key is not None or not hasattr(predicted.values[n], "is_broken_line")
        ]
        predicted, ours = predicted.take(kept), replace(ours, given=[ours.given[n] for n in kept])
    refuse_gaps_and_repeats(gold, theirs, "references")
    refuse_gaps_and_repeats(predicted, ours, "predictions")
    our_rows, their_rows = ({key: n for n, key in enumerate(i.texts)} for i in (ours, theirs))
    if rules.options.only_shared:
        keys = _shared(our_rows, their_rows, predicted.omits_empty or gold.omits_empty)
    else:
        unknown = [n for key, n in our_rows.items() if key not in their_rows]
        _check_unknown(unknown, predicted, gold, ours, theirs)
        keys = [*their_rows, *(ours.texts[n] for n in unknown)]
        if (missing := len(keys) - len(our_rows)) and not predicted.omits_empty:
            notify(f"{missing} of {len(keys)} references have no prediction. They count as empty.")
    return Joined(
        predicted.take(list(map(our_rows.get, keys)), rules.no_answer),
        gold.take(list(map(their_rows.get, keys)), {}),
        [shown_ids[their_rows[key]] if key in their_rows else key for key in keys],
        is_by_id=True,
    )


def _agree_by_position(ours: list[Any], theirs: list[Any]) -> bool:
    if len(ours) != len(theirs):
        return False
    return ours == theirs or all(a == b or None in (a, b) for a, b in zip(ours, theirs))


def _shared(ours: dict[str, int], theirs: dict[str, int], has_table: bool) -> list[str]:
    """The ids that both sides have, in the gold's order. The user is told how many they are."""
    keys = [key for key in theirs if key in ours]
    if not keys:
        raise InputError("The sides share no id, so only_shared leaves nothing to score.")
    notify(f"The sides share {len(keys)} id(s), and only those are scored.")
    if len(keys) < max(len(ours), len(theirs)):
        notify(
            f"only_shared leaves out {len(theirs) - len(keys)} of {len(theirs)} references and "
            f"{len(ours) - len(keys)} of {len(ours)} predictions."
            + " A table has no row for a document without items, so that is left out."
            * has_table
        )
    return keys


def _check_unknown(unknown: list[int], predicted: Rows, gold: Rows, ours: Ids, theirs: Ids) -> None:
    """Refuse the predictions at these positions, unless the gold has no row for what is empty."""
    if not unknown:
        return
    key = shown(ours.texts[unknown[0]])
    if len(unknown) == len(predicted) and len(gold):
        problem = (
            f"The sides share no id: the predictions have {key} and the references "
            f"{shown(theirs.texts[0])}. {_SAME_SPLIT}"
        )
        if not (predicted.omits_empty and gold.omits_empty):
            cure = "To pair by position, pass keys={'id': None} (--keys id=)."
            has_cure = len(predicted) == len(gold) and None in (predicted.keys, gold.keys)
            raise predicted.located(problem + f" {cure}" * has_cure, 0)
        notify(problem)  # a model may find its only items in documents that have none
    elif predicted.may_have_unknown_ids:
        notify(
            f"{len(unknown)} {ours.name}(s) of the results are not in the gold, such as {key}. "
            "Their relations count as false."
        )
    elif not gold.omits_empty:
        raise predicted.located(
            f"predictions has {len(unknown)} id(s) that references lacks, such as {key}. "
            f"{_SAME_SPLIT}",
            unknown[0],
        )


def _by_position(
    ours: _Side, theirs: _Side, rules: JoinRules, survey: Survey, first: int
) -> tuple[Joined, str]:
    predicted, gold = ours.rows, theirs.rows
    for table, other in ((ours, theirs), (theirs, ours)):
        if table.rows.omits_empty and not len(predicted) == len(gold) == 1:
            raise other.rows.located(
                f"The {table.name} have a row for each item, so their documents can be paired "
                f"only by id, but the {other.name} have none of those ids. Give each example an "
                "'id', or pass a mapping from id to example.",
                0,
            )
    if len(predicted) < len(gold):
        predicted, gold = _equally_long(predicted, gold, rules)
    # With keys={"id": None}, the user has said that no key shows the order.
    is_free = rules.options.keys_of("predictions").get("id", "") is not None
    differing = differing_texts(predicted, gold, rules)
    refuse_other_lengths(predicted, gold, differing)
    has_texts = cache(lambda: have_texts(predicted, gold, rules))
    order, paired_by = order_by_text(predicted, gold, differing, rules), "text"
    if order is None and is_free and (predicted.files or gold.files) and not has_texts():
        order, paired_by = order_by_file_names(predicted, gold), NAME_OF_FILE
    if order is None:
        paired_by = "position"
    else:
        predicted, differing = predicted.take(order), {}
    if predicted is not ours.rows or gold is not theirs.rows:
        ours, theirs = (
            _side(ours.name, predicted, rules, None),
            _side(theirs.name, gold, rules, None),
        )
    own = next((ids for ids in (*theirs.ids, *ours.ids) if ids.is_firm), None)
    ids = [None] * len(gold) if own is None else list(own.texts if gold.locate else own.given)

    places = [Place(side.name, first, ids, first) for side in (ours, theirs)]
    for example, digests in differing.items():
        for found, digest, place in zip(survey.sides(), digests, places):
            found.note(Found.OTHER_TEXT, digest, at=(place, example), remark="text")
    if is_free and ours.marks.keys() & theirs.marks.keys():
        note_other_keys((ours.marks, theirs.marks), has_texts(), rules, survey, places)
    if is_free and paired_by == "position":
        note_reordered_fields(predicted, gold, rules, survey, places[0])
    return Joined(predicted, gold, ids), paired_by


def _equally_long(predicted: Rows, gold: Rows, rules: JoinRules) -> tuple[Rows, Rows]:
    """Empty rows at the end of a file count, and a system may skip what was rejected."""
    blank, blanks = predicted.blank_rows
    if (missing := len(gold) - len(predicted)) <= blanks:
        return predicted.take([*range(len(predicted)), *[None] * missing], blank), gold
    answered = [n for n, row in enumerate(gold.values) if not rules.is_unanswered(row)]
    if len(answered) != len(predicted):
        return predicted, gold
    notify(f"{missing} reference(s) were rejected or cancelled. They are left out.")
    return predicted, gold.take(answered)


# ---- engine/tasks/documents/rows/cell_values.py ----
"""What the cells of CSV and Excel hold, which are all text. Each is read by itself."""

import re
from collections.abc import Callable, Container
from dataclasses import replace
from functools import cache
from typing import Any


_WHOLE_NUMBER = re.compile(r"(-?\d{1,18})(?:[.,]0+)?")
_WORDED_ROLES = ("id", "text", "entity.text", "relation.head", "relation.tail")
_USUAL_COLUMNS = frozenset(
    (*joined(USUAL_KEYS.values()), *VAGUE_NAMES, *TOKEN_COLUMNS, *TAG_COLUMNS)
)


def with_typed_cells(rows: Rows, side: str, options: Options) -> Rows:
    """Numbers, lists and objects in the place of the text that spells them."""
    keys, chosen = options.keys_of(side), options.fields_of(side)
    named = {*options.prediction_field, *options.reference_field, *keys.values(), rows.column}
    names = {name: _usual_spelling(name, named) for name in rows.header or ()}
    columns = {names.get(name, name): cells for name, cells in columns_of(rows.values).items()}

    def names_of(*roles: str) -> list[str]:
        return joined(names_of_role(role, keys) for role in roles)

    worded = (*names_of(*_WORDED_ROLES), "token", "sentence")
    tagged = [
        name
        for name, cells in columns.items()
        if name not in worded
        and any(" " in c and looks_like_tags(c.split()) for c in set(cells) if c)
    ]
    for name, cells in columns.items():
        read: Callable[[str], Any] = _cell_value
        if name in tagged or (tagged and name in names_of("tokens")):
            read = _words_in_cell
        elif name in chosen and side == "predictions":
            read = _answer_in_cell
        elif name in worded:
            continue
        elif name in names_of("entity.start", "entity.end", "entity.length"):
            read = cache(_offset_in_cell)
        elif name in names_of("entity.score", "relation.score"):
            read = _score_in_cell
        try:
            columns[name] = [cell and read(cell) for cell in cells]
        except Unreadable as problem:
            raise rows.located(
                f"{shown(problem.item)} in the column {name!r} {problem}", cells.index(problem.item)
            ) from None
    values = [dict(zip(columns, cells)) for cells in zip(*columns.values())]
    return replace(rows, values=values, header=list(names.values()))


def _usual_spelling(name: str, named: Container[Any]) -> str:
    """People capitalise a header."""
    return name.lower() if name not in named and name.lower() in _USUAL_COLUMNS else name


def _cell_value(cell: str) -> Any:
    """A cell in which a key repeats stays text, so that neither of its values is dropped."""
    if (cell := cell.strip())[:1] not in ("[", "{"):
        return cell or None
    value = parse_structure(cell)
    return cell if find_repeating(value) else value


def _words_in_cell(cell: str) -> Any:
    value = _cell_value(cell)
    return value.split() if isinstance(value, str) else value


def _answer_in_cell(cell: str) -> Any:
    """JSON and prose are a model's text. Tags and Python's spelling are a program's."""
    if (value := json_in_cell(cell)) is None:
        if (
            (value := python_in_cell(cell)) is None
            and cell[:1] in "[{"
            and NUMPY_PRINTING.search(cell)
        ):
            problem = "is an array as NumPy prints it, which cannot be read back."
            raise Unreadable(f"{problem} Save the table as Parquet or JSON Lines.", cell)
        return cell.strip() if value is None else value
    tags = first_given(value, USUAL_KEYS["tags"]) if isinstance(value, dict) else value
    if not value:
        return value
    is_tagged = looks_like_tags(tags) or (isinstance(tags, list) and tags and all_of(tags, int))
    return TagsInCell(cell, value) if is_tagged else cell


def _offset_in_cell(cell: str) -> Any:
    """A comma in an offset could be a decimal one or group thousands, and is refused."""
    whole = _WHOLE_NUMBER.fullmatch(cell.strip())
    return _number_in_cell(cell, whole[1] if whole and not cell.endswith("000") else cell, int)


def _score_in_cell(cell: str) -> Any:
    return _number_in_cell(cell, cell.replace(",", "."), float)


def _number_in_cell(cell: str, digits: str, kind: type) -> Any:
    try:
        return kind(digits)
    except ValueError:
        if not isinstance(value := _cell_value(cell), str):
            return value
    cure = "Write it in digits, with no unit and no separator of thousands."
    raise Unreadable(f"is not a plain number. {cure}", cell)


# ---- engine/reading/checks.py ----
"""The checks on findings that hold for every task."""

from collections.abc import Iterator



def check_reading(survey: Survey, options: Options) -> None:
    """Refuse sides in another order, a named field that is nowhere, and gold against itself."""
    check_order(survey)
    check_reordered_fields(survey)
    for found in reversed(survey.sides()):
        _check_chosen_field(found, options)
    ours, theirs = (
        {*options.fields_of(found.side)} or found.details(Found.ANNOTATIONS_IN).keys()
        for found in survey.sides()
    )
    if Found.SHARED_FILE in survey and (ours & theirs or not ours):
        raise InputError(
            "this file holds only one side. Give a predictions file too, or name the field or "
            "annotator of each side with --reference-field and --prediction-field.",
            "references",
        )


def _check_chosen_field(found: Findings, options: Options) -> None:
    """One prediction without the chosen field is a model's mistake. If all lack it, it is not."""
    chosen = options.fields_of(found.side)
    if Found.SHAPE not in found or Found.AS_GIVEN in found:
        return
    if chosen and found.details(Found.READ).keys().isdisjoint(chosen):
        raise InputError(
            f"No example of the {found.side} has the field {chosen[0]!r}. {fields_met(found)} "
            f"Correct {field_option(found.side)}.",
            found.side,
        )


def check_named_keys(survey: Survey, options: Options, roles: tuple[str, ...]) -> None:
    """Refuse a path that is nowhere. One that is named for both sides must be on either."""
    for option, sides in (
        (keys_option("predictions"), [survey.predicted]),
        (keys_option("references"), [survey.gold]),
        ("keys", [survey.gold, survey.predicted]),
    ):
        for role, path in getattr(options, option):
            if role not in roles or path is None or all(Found.AS_GIVEN in f for f in sides):
                continue
            prefix = role.removesuffix(role.rpartition(".")[2])  # "entity." or ""
            read = [name for found in sides for name in found.details(Found.READ)]
            met = [*read, *(name for found in sides for name in found.details(Found.UNREAD))]
            if prefix + path not in read and any(name.startswith(prefix) for name in met):
                problem = f"{option} names {path!r} for {role}, but nothing has that."
                raise InputError(f"{problem} {fields_met(sides[0])}", sides[0].side)


def fields_met(found: Findings) -> str:
    names = [*found.details(Found.READ), *found.details(Found.UNREAD)]
    return f"The {found.side} have {', '.join(map(shown, names[:20])) or 'no fields'}."


def reading_notices(survey: Survey) -> Iterator[str]:
    yield from request_notices(survey)
    for name in sorted(
        {name for found in survey.sides() for name in found.details(Found.OTHER_TASK)}
    ):
        yield f"The field {name!r} holds another task's annotations, which are not scored here."
    differing = survey.predicted.count(Found.OTHER_TEXT)
    if 2 * differing > survey.gold.count(Found.CONTAINER):
        yield f"The text of {differing} predictions differs from gold's. They pair by position."


def python_notices(survey: Survey, readable: float) -> Iterator[str]:
    """`readable` is how much else the predictions gave."""
    if (in_python := survey.predicted.count(Found.PYTHON_SPELLING)) > readable:
        yield PYTHON_NOTICE.format(in_python)


# ---- engine/tasks/documents/answers.py ----
"""What the tasks on spans count of a model's answers as wholes."""

import numpy as np



def answer_tallies(batch: Batch) -> Tallies:
    answers = batch.predicted.answers
    weights = {"examples": np.ones(len(batch))}
    if Found.ANSWER in batch.survey:
        weights["unparsed"] = np.array([bool(a and a.failure) for a in answers], float)
    if Found.REQUEST in batch.survey:
        weights[FAILED_REQUESTS] = np.array(
            [bool(a and a.is_failed_request) for a in answers], float
        )
    if not all(is_given := batch.predicted.is_given):
        weights["unanswered"] = 1.0 - np.array(is_given)
    return {name: Tally.per_example(weight, batch.first) for name, weight in weights.items()}


def failed_answers(counts: Counts) -> Array:
    return counts.overall("unparsed") + counts.overall("unanswered")


def answer_scores(counts: Counts) -> Scores:
    if Found.ANSWER not in counts.survey:
        return {}
    examples = counts.overall("examples")
    return {"json_validity": ratio(examples - failed_answers(counts), examples)} | request_scores(
        counts
    )


# ---- engine/tasks/labels/read.py ----
"""Read one label for each example: a name, a class id, logits, or a row that holds one of these."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np


WRITTEN_ID = re.compile(r"(?:LABEL_)?([0-9]{1,9})")  # as a file or a pipeline writes a class id
_REASONING_END = re.compile(rf"</(?:{REASONING_TAGS})>")
GivenLabel = str | int | None  # a name, a class id, or no answer


@dataclass
class LabelColumn:
    """One side's labels. ["a", 2, "a"] has the codes [0, 1, 0] and the values ["a", 2]."""

    place: Place
    codes: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    values: list[GivenLabel] = field(default_factory=list)
    widths: dict[int, int] = field(default_factory=dict)  # of logits, each with its first example
    fields: set[str] = field(default_factory=set)  # that held the labels of rows
    requests: dict[int, str] = field(default_factory=dict)  # by example: see `request_outcome`
    texts: list[Any] | None = None  # per example, if some are rows
    class_names: Sequence[str] | None = None  # of a `ClassLabel` column

    def error(self, code: int, problem: str) -> ValueError:
        """An error at the first example that has a value."""
        return self.place.error((self.codes == code).argmax(), problem)


def read_label_column(
    examples: Any, place: Place, options: Options, found: Findings
) -> LabelColumn:
    """Each distinct value is read once, so a million labels cost little more than their hashes."""
    column, labels = LabelColumn(place), []
    rows = LabelRows(place, options, found)
    codes = np.zeros(len(examples), np.int64)
    try:
        if isinstance(examples, np.ndarray):
            examples = _best_classes(examples, column, 0)
        codes, distinct = encode_unchecked(examples)
        for value in distinct:
            labels.append(_label_of(value, column, len(labels), rows))
    except Unreadable as problem:
        raise place.error((codes == len(labels)).argmax(), str(problem)) from None
    column.fields = rows.note_findings(len(examples))
    found.note_all(Found.REQUEST, column.requests.values())
    if rows.texts:
        column.texts = list(map(rows.texts.get, codes.tolist()))
    merged, column.values = encode(labels)
    column.codes = codes if len(column.values) == len(labels) else merged[codes]
    if place.side == "references" and None in column.values:
        raise column.error(
            column.values.index(None),
            "it has no label. Give every reference one, such as 'no_relation'. If pandas read "
            "the label NA as a gap, pass it keep_default_na=False.",
        )
    return column


def _label_of(
    value: Any, column: LabelColumn, example: int, rows: LabelRows, is_inner: bool = False
) -> GivenLabel:
    """Rows and lists cannot be hashed, so for those `example` is their true position."""
    value = value.model_dump(mode="json") if hasattr(value, "model_dump") else plain(value)
    if column.place.side == "predictions" and isinstance(value, (dict, list)):
        if (outcome := request_outcome(value)) is not None:
            column.requests[example] = outcome
        value = unwrapped(value)
    if is_gap(value) or isinstance(value, FailedRequest):
        return None
    if not isinstance(value, (list, tuple, str)) and (row := attributes_of(value)) is not None:
        return _label_of(rows.label_in(row, example, is_inner), column, example, rows, True)
    if isinstance(value, (list, tuple)):
        return _label_of(_best_of(value, column, example), column, example, rows, True)
    if (
        isinstance(value, str)
        and value.startswith("[")
        and (listed := json_in_cell(value))
        and is_inner
    ):
        return _label_of(listed, column, example, rows, True)  # logits in a table's cell
    if isinstance(value, str):
        return canonical(_REASONING_END.split(value)[-1].strip()) or None
    if isinstance(value, (int, float)) and value % 1 == 0:
        return int(value)
    raise Unreadable(
        f"cannot read {shown(value)}. A label is a name, a class id, or a logit for each class."
    )


def _best_of(values: Sequence[Any], column: LabelColumn, example: int) -> Any:
    """The winner among logits, or among a pipeline's labels with their scores."""
    values = list(map(plain, values))
    if values and all(isinstance(value, (int, float)) for value in values):
        return _best_classes(np.array([values], float), column, example)[0]
    is_ranking = all(
        isinstance(value, Mapping) and "label" in value and type(value.get("score")) in (int, float)
        for value in values
    )
    if is_ranking and column.place.side == "predictions":
        return max(values, key=lambda value: value["score"], default={}).get("label")
    raise Unreadable(
        f"cannot read {shown(values)}, as this task takes one label for each example. Score tags, "
        "or several relations for each example, with the default task."
    )


def _best_classes(logits: Array, column: LabelColumn, example: int) -> list[int | None]:
    """The class of each row. A model that gave NaN has given no answer."""
    if column.place.side == "references":
        raise Unreadable("it is a list of numbers. Give a reference as one name or one class id.")
    if logits.shape[1] < 2:
        raise Unreadable(
            "a list of one number may be a class id or a logit. Give the id alone, or a logit for "
            "each class."
        )
    column.widths.setdefault(logits.shape[1], example)
    classes = logits.argmax(axis=1).astype(object)
    classes[np.isnan(logits).any(axis=1)] = None
    return classes.tolist()


def named_values(column: LabelColumn, names: Sequence[str] | None) -> list[str | None]:
    """The name of each of the column's values. Without `names`, an id is its own name."""
    for width, example in column.widths.items():
        if names and width != len(names):
            problem = f"it has {width} logits, but there are {len(names)} label names."
            raise column.place.error(example, f"{problem} Give label_names one for each class.")
    is_gold, named = column.place.side == "references", []
    for code, value in enumerate(column.values):
        if isinstance(value, str) and (written := WRITTEN_ID.fullmatch(value)):
            is_known = not names or is_gold or int(written[1]) < len(names)
            value = int(written[1]) if is_known and value not in (names or ()) else value
        if isinstance(value, int):
            if value < 0:
                cure = "Leave out unlabelled examples, and give None where there is no answer."
                raise column.error(code, f"the class id {value} is negative. {cure}")
            if names and value >= len(names):
                problem = f"the class id is {value}, but there are {len(names)} label names."
                raise column.error(code, f"{problem} Give label_names one for each class.")
            value = canonical(names[value].strip()) if names else str(value)
        named.append(value)
    return named


# ---- engine/tasks/records/match/fields.py ----
"""The field matcher: compare two JSON values leaf by leaf, pairing the rows of their lists."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np


MAX_ROW_PAIRS = 50_000_000
MAX_LIST_PAIRS = 250_000
# Against gold with no more rows than this, nothing that a model writes reaches those limits.
_SMALL_GOLD_ROWS = 500
# Trying other partners one by one pays only for a few rounds, and this many fields in a record.
_MAX_ROUNDS = 6
_MAX_RETRIED_FIELDS = 30_000

FIELD_KINDS = ("correct", "wrong_value", "spurious", "missed")


class Outcome:
    """The fields of each kind, and how many rows gold has and how many are wholly right."""

    __slots__ = (*FIELD_KINDS, "gold_rows", "right_rows")

    def __init__(self) -> None:
        self.correct: list[Field] = []
        self.wrong_value: list[Field] = []
        self.spurious: list[Field] = []
        self.missed: list[Field] = []
        self.gold_rows = self.right_rows = 0

    def extend(self, other: Outcome) -> None:
        self.correct += other.correct
        self.wrong_value += other.wrong_value
        self.spurious += other.spurious
        self.missed += other.missed
        self.gold_rows += other.gold_rows
        self.right_rows += other.right_rows

    def totals(self) -> tuple[int, ...]:
        """How many fields of each kind there are, and then how many right and gold rows."""
        fields = len(self.correct), len(self.wrong_value), len(self.spurious), len(self.missed)
        return (*fields, self.right_rows, self.gold_rows)

    def has_errors(self) -> bool:
        return bool(self.wrong_value or self.spurious or self.missed)

    def sizes(self) -> tuple[int, int, int]:
        """How many fields are right, how many line up (those too), and how many gold has."""
        lined_up = len(self.correct) + len(self.wrong_value)
        return len(self.correct), lined_up, lined_up + len(self.missed)


class PairedLists(NamedTuple):
    outcome: Outcome
    pairs: list[tuple[Any, Any]]  # of the children that differ; None for a missing partner


class TooManyRows(Exception):
    pass


class Comparison:
    """Compares one prediction with its reference."""

    def __init__(self, reference: Node, weight: Callable[[str], float] | None = None) -> None:
        """`weight` gives that of a path, if some fields have one."""
        self._reference, self._weight = reference, weight
        self._lists: dict[tuple[frozenset[Field], frozenset[Field]], PairedLists] = {}
        self._picks: dict[tuple[Node, tuple[Node, ...]], Node] = {}
        self._retried_fields = self._inner_row_pairs = self._list_pairs = 0

    def compare(self, predicted: Node, gold: Node, outcome: Outcome) -> None:
        """Add what becomes of each field and row to `outcome`."""
        if gold.choices:
            gold, _ = self.settled(predicted, gold)
        outcome.correct += predicted.fields & gold.fields
        is_right = True
        if predicted.fields != gold.fields:
            for kind, ours, theirs in differing_leaves(predicted.fields, gold.fields):
                if kind == "correct":
                    outcome.correct.append(ours)
                else:
                    getattr(outcome, kind).append(ours or theirs)
                    is_right = False
        if predicted.children or gold.children:
            inner = self.paired_lists(predicted.children, gold.children).outcome
            outcome.extend(inner)
            is_right = is_right and not inner.has_errors()
        if gold.is_row:
            outcome.gold_rows += 1
            outcome.right_rows += is_right

    @cached_property
    def _has_limits(self) -> bool:
        return count_parts(self._reference) > _SMALL_GOLD_ROWS

    def settled(self, predicted: Node, gold: Node) -> tuple[Node, list[Node]]:
        """Gold with the best alternative of each choice in place, and those alternatives.

        Choices stand at different paths, so each can be made without regard to the others.
        """
        picks = [self._pick(predicted, choice) for choice in gold.choices]
        parts = [gold, *(self.settled(predicted, pick)[0] for pick in picks)]
        fields = frozenset(field for part in parts for field in part.fields)
        children = frozenset(child for part in parts for child in part.children)
        is_row = any(part.is_row for part in parts) and bool(fields or children)
        row_count = is_row + sum(child.row_count for _, child, _ in children)
        return Node(fields, children, (), is_row, gold.is_loose, row_count), picks

    def _pick(self, predicted: Node, choice: tuple[Node, ...]) -> Node:
        def merit(alternative: Node) -> tuple[int, ...]:
            outcome = self._outcome(predicted, alternative)
            correct, lined_up, gold = outcome.sizes()
            return correct, -gold, lined_up, outcome.right_rows, -outcome.gold_rows

        if (predicted, choice) not in self._picks:
            self._picks[predicted, choice] = max(choice, key=merit)
        return self._picks[predicted, choice]

    def _outcome(self, predicted: Node, gold: Node) -> Outcome:
        outcome = Outcome()
        self.compare(predicted, gold, outcome)
        return outcome

    def paired_lists(self, predicted: frozenset[Field], gold: frozenset[Field]) -> PairedLists:
        """The best pairing of two nodes' children."""
        if (predicted, gold) in self._lists:
            return self._lists[predicted, gold]
        outcome, pairs = paired = self._lists[predicted, gold] = PairedLists(Outcome(), [])
        # No pairing gains by splitting two identical rows, so only the rest need the solver. That
        # could fail for a loose gold row, but such a row never equals a predicted one.
        for _, row, _ in predicted & gold:
            outcome.correct += all_fields(row) if row.children else row.fields
            outcome.right_rows += row.row_count
        outcome.gold_rows = outcome.right_rows
        for path, ours, theirs in sorted(differences(predicted, gold)):
            pairs += self._paired_rows(path, ours, theirs)
        for ours, theirs in pairs:
            if theirs is None:
                outcome.spurious += all_fields(ours[1])
            else:
                self.compare(ours[1] if ours else EMPTY_NODE, theirs[1], outcome)
        return paired

    def _paired_rows(self, path: str, ours: list[Field], theirs: list[Field]) -> list[Any]:
        if len(ours) == len(theirs) == 1:
            return [(ours[0], theirs[0])]
        if not ours or not theirs:
            return [(row, None) for row in ours] + [(None, row) for row in theirs]
        # Sorted, so that ties fall the same way in whatever order the rows came.
        for side in (ours, theirs):
            side.sort(key=lambda child: (sorting_key(child[1]), child[2]))
        partners = dict(self._best_pairs(path, [c[1] for c in ours], [c[1] for c in theirs]))
        taken = set(partners.values())
        return [
            *((ours[row], theirs[partner]) for row, partner in partners.items()),
            *((child, None) for row, child in enumerate(ours) if row not in partners),
            *((None, child) for row, child in enumerate(theirs) if row not in taken),
        ]

    def _best_pairs(self, path: str, ours: list[Node], theirs: list[Node]) -> list[tuple[int, int]]:
        if len(ours) * len(theirs) > MAX_ROW_PAIRS and self._has_limits:
            raise _too_many(path, ours, theirs, f"{MAX_ROW_PAIRS:,} pairs of differing rows")
        if (weight := self._weight) and len(
            {weight(f[0]) for row in theirs for f in all_fields(row)}
        ) > 1:
            return self._best_weighted_pairs(path, ours, theirs, weight)
        if any(row.is_loose for row in theirs):
            return self._best_loose_pairs(path, ours, theirs)

        def true_cost(row: int, column: int) -> int:
            return pair_cost(*self._outcome(ours[row], theirs[column]).sizes()[:2])

        if pairs := self._proved_pairs(ours, theirs, hopeful_costs(ours, theirs), true_cost):
            return pairs
        self._spend(path, ours, theirs, *exact_work(ours, theirs))
        return cheapest_pairs(exact_costs(ours, theirs))

    def _best_loose_pairs(
        self, path: str, ours: list[Node], theirs: list[Node]
    ) -> list[tuple[int, int]]:
        costs = LooseCosts(ours, theirs)

        def true_cost(row: int, column: int) -> int:
            return costs.cost(row, column, *self._outcome(ours[row], theirs[column]).sizes())

        if pairs := self._proved_pairs(ours, theirs, costs.hopeful(), true_cost):
            return pairs
        self._spend(path, ours, theirs, 0, len(ours) * len(theirs))
        table = [[true_cost(a, b) for b in range(len(theirs))] for a in range(len(ours))]
        return cheapest_pairs(np.array(table, float))

    def _best_weighted_pairs(
        self, path: str, ours: list[Node], theirs: list[Node], weight: Callable[[str], float]
    ) -> list[tuple[int, int]]:
        """All weights together are worth less than one step of cost, so they only settle ties."""
        self._spend(path, ours, theirs, 0, len(ours) * len(theirs))
        costs, table = LooseCosts(ours, theirs), np.zeros((len(ours), len(theirs)))
        whole = 1 + sum(weight(field[0]) for row in theirs for field in all_fields(row))
        for row, column in np.ndindex(table.shape):
            outcome = self._outcome(ours[row], theirs[column])
            right = sum(weight(field[0]) for field in outcome.correct)
            table[row, column] = costs.cost(row, column, *outcome.sizes()) - right / whole
        rows, columns = scipy_solver()(table)
        return list(zip(rows.tolist(), columns.tolist()))

    def _proved_pairs(
        self,
        ours: list[Node],
        theirs: list[Node],
        costs: Array,
        true_cost: Callable[[int, int], int],
    ) -> list[tuple[int, int]] | None:
        """The best pairing, if hopeful costs can prove it without comparing every two rows.

        No hopeful cost is above the true one. So a pairing that is cheapest under them, and whose
        own costs are true, is the cheapest of all. Plain rows without inner rows need one round.
        """
        checked: set[tuple[int, int]] = set()
        for _ in range(_MAX_ROUNDS):
            pairs = cheapest_pairs(costs)
            doubtful = [(a, b) for a, b in pairs if _may_cost_more(ours[a], theirs[b])]
            unchecked = [pair for pair in doubtful if pair not in checked]
            if checked and unchecked:
                self._retried_fields += sum(
                    len(all_fields(ours[a])) + len(all_fields(theirs[b])) for a, b in unchecked
                )
                if self._retried_fields > _MAX_RETRIED_FIELDS:
                    return None
            true_costs = {pair: true_cost(*pair) for pair in unchecked}
            if all(costs[pair] == cost for pair, cost in true_costs.items()):
                return pairs
            for pair, cost in true_costs.items():
                costs[pair] = cost
            checked.update(unchecked)
        return None

    def _spend(
        self, path: str, ours: list[Node], theirs: list[Node], row_pairs: int, list_pairs: int
    ) -> None:
        """Count work towards the record's limits, before it is done."""
        self._inner_row_pairs += row_pairs
        self._list_pairs += list_pairs
        is_past = self._inner_row_pairs > MAX_ROW_PAIRS or self._list_pairs > MAX_LIST_PAIRS
        if is_past and self._has_limits:
            limit = (
                f"{MAX_LIST_PAIRS:,} pairs of inner lists, or {MAX_ROW_PAIRS:,} pairs of their "
                "rows, for rows that have no clear partner"
            )
            raise _too_many(path, ours, theirs, limit)


def _may_cost_more(predicted: Node, gold: Node) -> bool:
    """Whether the true cost of two rows can be above the hopeful one."""
    if gold.choices or (predicted.children and gold.children):
        return True
    # Two items of a plain list may both hope for the same predicted value.
    return gold.is_loose and any(path.endswith("[]") for path, _, _ in gold.fields)


def _too_many(path: str, ours: list[Node], theirs: list[Node], limit: str) -> TooManyRows:
    return TooManyRows(
        f"{len(ours):,} predicted and {len(theirs):,} gold rows differ in {path_label(path)}, "
        f"which passes the limit of {limit}. Split the record, or pass ordered_lists=True."
    )


# ---- engine/tasks/records/rules/rule_book.py ----
"""Which rule holds at a path, and what the field weighs."""

import fnmatch
import re



class RuleBook:
    """The rules of the option `fields`."""

    def __init__(self, options: Options) -> None:
        specs = options.fields or {}
        self.exact = Rule(options)
        self.met: dict[str, bool] = {}  # the patterns that some path has matched
        self._rules = {
            pattern: _rule_of(pattern, specs[pattern], options)
            for pattern in sorted(specs, key=_precedence)
        }
        self._regexes = {
            pattern: _path_regex(pattern, self._rules[pattern]) for pattern in self._rules
        }

        self._weights = {
            p: s["weight"] for p, s in specs.items() if isinstance(s, dict) and "weight" in s
        }
        self.has_weights = bool(self._weights)

    def rule_at(self, label: str) -> Rule:
        patterns = self._patterns_at(label)
        self.met |= dict.fromkeys(patterns, True)
        return self._rules[patterns[0]] if patterns else self.exact

    def weight_at(self, label: str) -> float:
        patterns = self._patterns_at(label)
        return self._weights.get(patterns[0], 1.0) if patterns else 1.0

    def _patterns_at(self, label: str) -> list[str]:
        return [pattern for pattern, regex in self._regexes.items() if regex.match(label)]


def _precedence(pattern: str) -> tuple[bool, int, str]:
    return "*" in pattern, -len(pattern.replace("*", "")), pattern


def _path_regex(pattern: str, rule: Rule) -> re.Pattern[str]:
    """Only * is special. What is ignored takes all that is inside it along."""
    escaped = re.sub(r"[\[?]", r"[\g<0>]", pattern)
    regex = fnmatch.translate(escaped)
    if isinstance(rule, IgnoreRule):
        regex += "|" + fnmatch.translate(escaped + "[.[]*")
    return re.compile(regex)


def _rule_of(pattern: str, spec: RuleSpec, options: Options) -> Rule:
    if not isinstance(spec, dict):
        return FunctionRule(spec, pattern)
    if spec["as"] == "exact":
        return Rule(options)
    if spec["as"] == "number":
        return NumberRule(spec)
    if spec["as"] == "date":
        return DateRule(spec.get("day_first"))
    if "similarity" in spec:
        return SimilarTextRule(options, spec["similarity"])
    return TextRule(options) if spec["as"] == "text" else IgnoreRule(options)


# ---- engine/tasks/documents/match/labels.py ----
"""Settle what each label means under the options: its name, and whether it is ignored."""

from collections.abc import Iterable

import numpy as np


# The Symlink paper spells these two labels differently from its data.
_SPELLINGS = {"Coref-Symbol": "Corefer-Symbol", "Coref-Description": "Corefer-Description"}


class Labels:
    """All labels in order of name, so that no tie is broken by the order of the input."""

    def __init__(self, vocabularies: Vocabularies, grammar: Grammar, options: Options) -> None:
        rename = renamer(options)

        def relation_name(label: str) -> str:
            if label in (DROPPED, MALFORMED):
                return label
            return options.normalized(_SPELLINGS.get(label.strip(), label.strip()))

        split = list(map(split_label, vocabularies.entity))
        given_entities, links = [label for label, _ in split], [ids for _, ids in split]
        self.links = LinkTable(links) if links.count(None) < len(links) else None
        renamed = {label: rename(label) for label in set(given_entities)}
        entity_names = [renamed[label] for label in given_entities]
        relation_names = [relation_name(rename(label.strip())) for label in vocabularies.relation]
        self.names = sorted({*entity_names, *grammar.labels, *relation_names})
        self.codes = {name: code for code, name in enumerate(self.names)}
        # Indexed by the codes that the readers gave:
        self.of_entity = look_up(entity_names, self.codes)
        self.of_relation = look_up(relation_names, self.codes)
        self._relation_codes = vocabularies.relation
        # Indexed by the codes here:
        ignored = [DROPPED, *map(canonical, options.ignore_labels)]
        self.ignored_entity = self._mask(ignored)
        self.ignored_relation = self._mask(map(relation_name, ignored))
        self.symmetric = self._mask(map(relation_name, options.symmetric))

        # The labels that options name and that the input has:
        self.met = {
            label: True
            for label in (*options.ignore_labels, *options.symmetric)
            if canonical(label) in self.codes or relation_name(label) in self.codes
        }
        if options.label_map:
            given = (*renamed, *map(str.strip, vocabularies.relation), *grammar.given)
            self.met |= dict.fromkeys(dict(options.label_map).keys() & map(canonical, given), True)

    def make_symmetric(self, given: Iterable[str]) -> None:
        """Ignore the direction of these relations too, which are named as the input has them."""
        for label in filter(self._relation_codes.__contains__, given):
            self.symmetric[self.of_relation[self._relation_codes[label]]] = True

    def _mask(self, names: Iterable[str]) -> np.ndarray:
        marked = np.zeros(len(self.names), bool)
        marked[[self.codes[name] for name in names if name in self.codes]] = True
        return marked


# ---- engine/tasks/documents/read/entities.py ----
"""Read one example's entities."""

from collections.abc import Mapping
from typing import Any



class EntityReader:
    """One side's entities, under the keys and conventions of one layout."""

    def __init__(self, side: str, keys: Keys, unit: str | None, is_inclusive: bool) -> None:
        self.side, self.is_inclusive = side, is_inclusive
        self.plans = ItemPlans("entity", side, keys, unit)
        self._keyless_plans = ItemPlans("entity", side, {}, unit)

    def read(self, group: Any, document: Document) -> list[Any] | None:
        """Give the document its entities. Return their ids, or None if none has one."""
        items, ids = listed_items(group, "entity")
        if not items:
            return None
        if not (found := mention_columns(items, self.plans, self.is_inclusive)):
            return self._read_each(items, ids, document)
        columns, plan = found
        document.entities = list(zip(*columns))
        document.has_spans |= columns[0][0] is not None
        if plan:
            self._heed(plan, items, document)
            if ids is None and (key := plan.key_of["id"]) is not ABSENT:
                return values_under(items, key)
        return ids

    def _heed(self, plan: ItemPlan, items: list[Any], document: Document) -> None:
        """What the names of the keys say."""
        document.notes.append(plan.note)
        if has_pipeline_words(plan):
            document.has_words = True
        if counts_characters(plan):
            document.unit = document.unit or "characters"
            if any(item.get("entity_group") == "O" for item in items):
                document.notes.append(noted(Seen.OUTSIDE_GROUP))

    def _read_each(
        self, items: list[Any], ids: list[Any] | None, document: Document
    ) -> list[Any] | None:
        mentions, own_ids = [], []
        for row, item in enumerate(items):
            try:
                (mention, *others), key = self.mentions(item, document, needs_label=True)
            except Fault as fault:
                blame(
                    fault, f"entity {row if ids is None else shown(ids[row])}", self.side, document
                )
                mention, others = malformed_mention(item), []
                key = item.get("id") if type(item) is dict else None
            mentions.append(mention)
            own_ids.append(key)
            if others:
                document.variants = document.variants or []
                document.variants += [(row, other) for other in others]
        document.entities = mentions
        return ids or (own_ids if any(key is not None for key in own_ids) else None)

    def mentions(
        self, item: Any, document: Document, needs_label: bool
    ) -> tuple[list[Mention], Any]:
        """An item as a mention or, in gold, as its alternatives. And its id."""
        choices = alternatives_of(item) if self.side == "references" else None
        if not choices:
            mention, key = self._mention(item, document, needs_label)
            return [mention], key
        try:
            found = [self._mention(choice, document, needs_label) for choice in choices]
        except Fault as fault:
            raise Fault(f"in {ONE_OF}, {fault}") from None
        return [mention for mention, _ in found], found[0][1]

    def _mention(self, item: Any, document: Document, needs_label: bool) -> tuple[Mention, Any]:
        fields = mention_fields(item, self.plans, needs_label)
        is_keyless = isinstance(plain(item), (tuple, list)) or library_of(item) == "spacy"
        plans = self._keyless_plans if is_keyless and not self.plans.positions else self.plans
        values, plan = plans.values_of(fields, document.notes)
        text = values["text"]
        try:
            start, end, pieces = checked_offsets(
                values, fields.get("spans"), self.is_inclusive, self.side
            )
        except Fault:
            # Language models count badly. A mention that one wrote may still be right by its text.
            text = first_given(fields, self.plans.names["text"])
            if not document.answer or text is None:
                raise
            start = end = pieces = None
        if start is not None:
            document.has_spans = True
            self._heed(plan, [fields], document)
        elif text is None:
            problem = "'start' and 'end' are missing. Give offsets, or 'text' to match by text."
            roles = ["start", "end", *["label"] * (needs_label and values["label"] is None)]
            raise self.plans.lacking(roles, plan, problem)
        elif isinstance(plain(text), (list, tuple, set, frozenset, Mapping)):
            raise Fault(f"{shown(text)} is not text.")
        label, is_linked = values["label"], any(name in fields for name in plans.names["link"])
        if label is not None or (needs_label and not is_linked):
            label = checked_label(label, self.plans, plan)
        try:
            label = (
                linked_label(label, values["link"]) if is_linked or values["link"] else label or ""
            )
        except TypeError as problem:
            raise Fault(str(problem), True) from None
        return (start, end, label, values["score"], plain(text), pieces), values["id"]


def blame(fault: Fault, item: str, side: str, document: Document) -> None:
    """Broken gold is refused. So is a broken prediction, unless a model may have written it."""
    if side == "references" or (fault.is_users and not document.answer):
        raise Unreadable(str(fault), item)
    if not document.answer and not document.fault:
        document.fault = Unreadable(str(fault), item, side)


# ---- engine/tasks/documents/gather/packing.py ----
"""Pack Python's lists into the columns that are matched."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from types import NoneType
from typing import Any

import numpy as np



@dataclass(frozen=True)
class Wanted:
    """What to keep besides spans, labels and scores."""

    texts: bool  # of the mentions
    sources: bool  # the examples' text or tokens, to be shown
    may_guess: bool  # whether a source that is only shown may be taken for the text


def _packed_side(lists: SideLists, known: Vocabularies, wanted: Wanted, is_predicted: bool) -> Side:
    sources, bounds, tags = map(lists.part, ("source", "bounds", "tags"))
    if not (wanted.texts or wanted.sources):
        sources = [None] * len(lists)
    elif not wanted.may_guess and any(are_guessed := lists.part("is_source_guessed")):
        sources = [None if guessed else own for own, guessed in zip(sources, are_guessed)]

    def mentions(items: ItemLists) -> Mentions | None:
        if not items.columns:
            return None
        table = in_characters(_packed_mentions(items, known, wanted.texts, is_predicted), bounds)
        if wanted.texts and any(sources):
            _add_surfaces(table, sources, lists.part("has_words"), known.phrase)
        return table

    given = lists.part("variants")
    variants: list[Any] = [list(own or ()) for own in given] if any(given) else []
    relations, in_place = _packed_relations(lists.relations, variants, known, is_predicted)
    has_tags = tags.count(None) < len(tags)
    side = Side(
        mentions(lists.entities),
        relations,
        mentions(in_place) if isinstance(in_place, ItemLists) else in_place,
        mentions(item_lists([[mention for _, mention in own] for own in variants])),
        coded_tags([own or [] for own in tags], known.tag) if has_tags else None,
        sources,
        bounds,
        *map(lists.part, ("answer", "is_given", "lists_relations")),
    )
    if side.variants:
        side.variants.variant_of = integers([row for row, _ in joined(variants)])
    for table in (side.entities, side.relations, side.in_place) if any(side.answers) else ():
        if table:  # a model's score that is no number counts as none
            is_written = are_given(side.answers).repeat(table.counts)
            table.score = np.where(is_written, known_scores(table.score), table.score)
    if not wanted.sources and any(sources):
        # Tokens, and what tags are sliced from, are still needed.
        side.sources = [
            s if type(s) is list or b is not None else None for s, b in zip(sources, bounds)
        ]
    return side


def _packed_mentions(
    items: ItemLists, known: Vocabularies, wants_texts: bool, is_predicted: bool
) -> Mentions:
    starts, ends, labels, scores, texts, fragments = items.columns
    try:
        start, end = integers(starts), integers(ends)
    except struct.error:  # some have only a text
        start, end = (
            integers([NO_OFFSET if n is None else n for n in own]) for own in (starts, ends)
        )
        wants_texts = True
    return Mentions(
        integers(items.counts),
        start,
        end,
        look_up(labels, known.entity),
        _packed_scores(scores, is_predicted),
        phrase_codes(texts, known.phrase) if wants_texts else None,
        objects(fragments) if any(fragments) else None,
    )


def _packed_relations(
    items: ItemLists, variants: list[Any], known: Vocabularies, is_predicted: bool
) -> tuple[Relations | None, Mentions | ItemLists | None]:
    """The relations, and the arguments written in place. Their alternatives join `variants`."""
    if not items.columns:
        return None, None
    heads, tails, labels, scores = items.columns
    counts, arguments = integers(items.counts), heads + tails
    arguments[0::2], arguments[1::2] = heads, tails
    in_place: Mentions | ItemLists | None = None
    if all_of(arguments, int):
        targets = integers(arguments)
    elif all_of(arguments, str):
        targets, nowhere = filled(len(arguments), IN_PLACE), filled(len(arguments), NO_OFFSET)
        no_label, no_score = filled(len(arguments), UNTYPED), filled(len(arguments), np.inf)
        in_place = Mentions(
            2 * counts, nowhere, nowhere, no_label, no_score, phrase_codes(arguments, known.phrase)
        )
    else:
        targets = integers([own if type(own) is int else IN_PLACE for own in arguments])
        variants += [] if variants else [[] for _ in items.counts]
        edges = pairwise(accumulate(items.counts, initial=0))
        by_example = (arguments[2 * start : 2 * stop] for start, stop in edges)
        in_place = item_lists(list(map(_written_in_place, by_example, variants)))
    label, score = look_up(labels, known.relation), _packed_scores(scores, is_predicted)
    return Relations(counts, targets.reshape(-1, 2), label, score), in_place


def _written_in_place(
    arguments: list[Argument], variants: list[tuple[int, Mention]]
) -> list[Mention]:
    """One example's arguments that name no entity. Their alternatives are added to `variants`."""
    found: list[Mention] = []
    for argument in arguments:
        if isinstance(argument, tuple):
            found.append(argument)
        elif isinstance(argument, str):
            found.append((None, None, "", None, argument, None))
        elif isinstance(argument, list):
            variants += [(~len(found), other) for other in argument[1:]]
            found.append(argument[0])
    return found


def _packed_scores(values: list[Any], is_predicted: bool) -> Array:
    """Each prediction's confidence: infinite if it has none, and NaN if it is not a number."""
    if not is_predicted or all_of(values, NoneType):
        return filled(len(values), np.inf)
    is_plain = set(map(type, values)) <= {float, np.float32, np.float64}
    return np.array(values if is_plain else list(map(as_confidence, values)), np.float64)


def _add_surfaces(
    mentions: Mentions, sources: Sequence[Any], has_words: list[bool], phrases: dict[str, int]
) -> None:
    """A mention without its own text gets its slice of the document. So does a pipeline's."""
    own = mentions.texts()
    is_wanting = (own == NO_TEXT) | np.repeat(has_words, mentions.counts)
    if is_wanting.any():
        sliced = phrase_codes(surfaces(mentions, sources), phrases)
        mentions.text = np.where(is_wanting & (sliced != NO_TEXT), sliced, own)


def packed_batch(
    both: Sequence[SideLists], place: Place, known: Vocabularies, wanted: Wanted
) -> Batch:
    """`both` are the predictions and the references."""
    survey, sides = Survey(), []
    if any(both[0].part("answer")):
        wanted = replace(wanted, texts=True)  # the gold will say whether offsets or texts count
    for lists, found in zip(both, survey.sides()):
        own = replace(place, side=found.side)
        for note, size, example in lists.notes:
            for kind, detail in note.found:
                found.note(kind, detail, size * note.weight, (own, example), note.remark)
        sides.append(_packed_side(lists, known, wanted, found is survey.predicted))
    return Batch(place.first, list(place.ids), sides[0], sides[1], survey)


def batch_of_tags(predicted: Tags, gold: Tags, place: Place) -> Batch:
    survey, size = Survey(), len(gold.counts)
    for found in survey.sides():
        for kind, detail in (
            (Seen.TAGS, ""),
            (Found.SHAPE, "lists of tags"),
            (Found.ANNOTATIONS_IN, ""),
        ):
            found.note(kind, detail, size)
    nothing, given, listing = [None] * size, [True] * size, [False] * size
    ours, theirs = (
        Side(None, None, None, None, tags, [*nothing], [*nothing], [*nothing], [*given], [*listing])
        for tags in (predicted, gold)
    )
    return Batch(place.first, list(place.ids), ours, theirs, survey)


# ---- engine/tasks/task.py ----
"""What every configuration provides: read, match, count and explain, and its formulas."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, ClassVar, Protocol, Self



class Purpose(Enum):
    """Why examples are read, which decides how much of them is kept."""

    SCORE = auto()  # under the options that are given now
    STORE = auto()  # until `compute`, which may set other options
    ANALYZE = auto()  # to be shown as well


class Run(Protocol):
    """Consecutive examples of both sides, checked and in a task's own form."""

    first: int  # the position of the first one among all that were added
    ids: list[Any]  # one for each example; None where it has none


@dataclass
class Matching[PartT]:
    """The pairings of all examples."""

    labels: list[str]  # parts and tallies name a label by its index here; never empty
    parts: Iterable[PartT]  # may be made as they are used, so that few are held at once
    survey: Survey = field(default_factory=Survey)


class Task[RunT: Run, PartT](ABC):
    """The class is a configuration. An instance holds the examples that were added to it."""

    config: ClassVar[str]  # its name for `evaluate.load`
    title: ClassVar[str]  # what it scores, in a few words
    option_names: ClassVar[tuple[str, ...]]
    features: ClassVar[tuple[Any, ...]]  # an example's main shapes, with the names of Arrow types
    subjects: ClassVar[Mapping[str, str]]  # what it counts, with titles; the primary one first
    schemes: ClassVar[tuple[Scheme, ...]]
    score_titles: ClassVar[Mapping[str, str]]  # of the scores that belong to no scheme
    headline: ClassVar[tuple[str, ...]]  # the scores to show first; the primary one leads
    kinds: ClassVar[Mapping[str, Kind]]  # of the rows that `explain` gives
    label_title: ClassVar[str] = "Label"
    confuses_labels: ClassVar[bool] = True  # whether items of different labels can be paired
    linking_subjects: ClassVar[tuple[str, ...]] = ()  # whose items are shown as rows, not marks
    further_subjects: ClassVar[Mapping[str, str]] = {}  # of rows of errors that no scheme counts
    listed_kinds: ClassVar[Mapping[str, str]] = {}  # of errors that a report lists, with titles
    unnamed_subjects: ClassVar[tuple[str, ...]] = ()  # whose labels are no classes
    known_by_label: ClassVar[tuple[str, ...]] = ()  # subjects whose gold text varies with the run
    reads_generated_text: ClassVar[bool] = True  # which a reward needs
    # With these findings it gives every score, whatever kinds of item the examples have.
    findings_of_all_scores: ClassVar[tuple[str, ...]] = ()
    join_rules: ClassVar[type[JoinRules]] = JoinRules
    takes_repeated_keys: ClassVar[bool] = False  # whether it judges a JSON key that stands twice
    class_id_axes: ClassVar[int] = 2  # of a Trainer's gold: 2 for each token, 1 for each example

    def __init__(self, purpose: Purpose) -> None:
        self.purpose = purpose
        self.runs: list[RunT] = []
        self._read_with: Options | None = None
        self._join_surveys: list[Survey] = []
        self._from_files: list[tuple[int, Joined]] = []  # each with the position of its first

    @staticmethod
    def rows(rows: Rows, side: str, options: Options) -> Rows:
        """One side with a row for each example, however its container laid them out."""
        return rows

    @staticmethod
    @abstractmethod
    def holds_examples(value: list[Any] | Mapping[Any, Any], options: Options) -> bool | str:
        """Whether a file's only JSON value is several examples, or else words for both readings."""

    @staticmethod
    def fits(gold: Rows, options: Options) -> bool:
        """Whether the command line and the Space may take this task if none is named."""
        return False

    @staticmethod
    def named_labels(options: Options) -> list[str]:
        """The labels that `label_names` can give. A Trainer logs them even if they go unused."""
        return []

    @abstractmethod
    def read(self, sides: Joined, options: Options) -> list[RunT]:
        """Check examples, which follow the `size` that are held, and copy what is needed."""

    @abstractmethod
    def match(self, options: Options) -> Matching[PartT]:
        """Make the checks that need all examples or the final options, and then pair the items."""

    @abstractmethod
    def count(self, part: PartT) -> Tallies:
        """Credit by example and label. Resampling and several processes rest on it adding up."""

    @abstractmethod
    def explain(self, matching: Matching[PartT]) -> list[OutcomeRows]:
        """A row for each pair and for each item that was left over."""

    @staticmethod
    @abstractmethod
    def score(counts: Counts, options: Options) -> Scores:
        """The overall scores. The counts may have a first axis, of resamples or of groups."""

    @staticmethod
    @abstractmethod
    def score_labels(counts: Counts, options: Options) -> dict[str, Scores]:
        """For each subject that the input has, the scores of each label."""

    @staticmethod
    def review(counts: Counts, options: Options) -> None:
        """Refuse, or warn of, what shows only once all processes' examples are together."""
        return None

    @staticmethod
    def failed_answers(counts: Counts) -> Array:
        """How many predictions were None, or did not parse."""
        return counts.overall("unanswered")

    @classmethod
    def is_right_and_empty(cls, counts: Counts) -> Array:
        """Mark the examples whose gold has no items, and whose answer says so and nothing else."""
        faults = cls.failed_answers(counts)
        for subject in cls.subjects:
            items = counts.overall(f"{subject}_predicted") + counts.overall(f"{subject}_gold")
            faults = faults + items
        return faults == 0

    @classmethod
    def primary_score(cls, scores: Scores, counts: Counts) -> Array:
        """Of each example's scores, the one that its gold asks for."""
        return scores[cls.headline[0]]

    @staticmethod
    def is_scored_by_name(label: str) -> bool:
        """Whether `score` may single this label out. Saying no speeds up `per_example`."""
        return True

    @staticmethod
    def advice(errors: Iterable[Any], options: Options) -> Iterable[Advice]:
        """What would mend most errors of a label, given the rows of `errors`."""
        return ()

    def sweeps(self, matching: Matching[PartT], options: Options) -> list[Sweep]:
        """What a confidence threshold would do, if predictions have confidences."""
        return []

    def sources(self) -> list[Any]:
        """Each example's text or tokens, or None, for the viewer."""
        return [None] * self.size

    def reference_rows(self, sides: Joined) -> Iterable[Any]:
        """The references, as mappings where they have fields to group by."""
        return sides.gold.values

    @property
    def size(self) -> int:
        return self.runs[-1].first + len(self.runs[-1].ids) if self.runs else 0

    def ids(self) -> list[Any]:
        return [key for run in self.runs for key in run.ids]

    def copy(self) -> Self:
        """A twin that can be added to without changing this one."""
        twin = copy(self)
        twin.runs, twin._join_surveys = [*self.runs], [*self._join_surveys]
        return twin

    def add(self, predictions: Any, references: Any, options: Options) -> Joined:
        """Join the sides, and add every example, or raise and add none."""
        self._check_reading_options(options)
        gold = self.rows(
            rows_of(references, "references", options.keys_of("references")), "references", options
        )
        predicted = self.rows(
            rows_of(predictions, "predictions", options.keys_of("predictions")),
            "predictions",
            options,
        )
        sides = join_sides(predicted, gold, self.join_rules(options), self.size)
        self.add_joined(sides, options)
        return sides

    def add_joined(self, sides: Joined, options: Options) -> None:
        """The same for sides that have been joined, or that are taken as they were given."""
        self._check_reading_options(options)
        first = self.size
        try:
            runs, self._read_with = self.read(sides, options), options
        except InputError as error:
            raise _in_files(error, [(first, sides)]) from None
        self.runs += runs  # one step, which an interrupt cannot split
        if sides.survey:
            self._join_surveys.append(sides.survey)
            if sides.gold.locate or sides.predicted.locate:
                self._from_files = [*self._from_files, (first, sides)]

    def survey_of(self, surveys: Iterable[Survey]) -> Survey:
        """The findings of the joins, and then these."""
        return merge_surveys([*self._join_surveys, *surveys])

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Put the file and the line in front of an error about examples that came from files."""
        try:
            yield
        except InputError as error:
            raise _in_files(error, self._from_files) from None

    def counts(self, options: Options) -> Counts:
        self._check_reading_options(options)
        with self.locating():
            matching = self.match(options)
            counts = add_up(matching.labels, map(self.count, matching.parts), matching.survey)
        counts.locating = self.locating
        return counts

    def _check_reading_options(self, options: Options) -> None:
        is_other = self.runs and options is not self._read_with
        for name in (*READING_OPTIONS, "coverage") if is_other else ():  # which keeps the texts
            if getattr(options, name) != getattr(self._read_with, name):
                raise ValueError(
                    f"{name} decides how examples are read, and some were added without it. Give "
                    "it to evaluate.load, or give the examples to compute."
                )


def _in_files(error: InputError, joins: list[tuple[int, Joined]]) -> ValueError:
    for first, sides in reversed(joins):
        rows = sides.predicted if error.side == "predictions" else sides.gold
        position = None if error.position is None else error.position - first
        if rows.locate and (position is None or 0 <= position < len(rows)):
            return rows.located(str(error), position)
    return error


type AnyTask = Task[Any, Any]


# ---- engine/tasks/documents/checks.py ----
"""Refuse what only a side as a whole shows to be wrong."""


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


# ---- engine/tasks/labels/review.py ----
"""Refuse, or warn of, what shows only once all labels are together."""

import re
from collections.abc import Iterator


_SOUNDS_NEGATIVE = re.compile(
    r"(?i)(no|not|non)[-_ ]?rel(at(ion|ed))?|unrelated|others?|none|null|n/?a|o|neg(ative)?|false"
)


def review_classification(counts: Counts, options: Options) -> None:
    """A negative label that is taken for a relation raises every score, so it is looked for."""
    check_reading(counts.survey, options)
    check_named_keys(counts.survey, options, ("text",))
    for found in counts.survey.sides():
        is_unread = Found.ANNOTATIONS_IN not in found and Found.AS_GIVEN not in found
        if is_unread and (stray := found.first(Found.UNREAD)):
            raise stray.error(
                f"No example of the {found.side} has a 'label'. {fields_met(found)} Name the field "
                f"that holds it, as in {field_cure(found.side, '...')}."
            )
    ours, theirs = map(counts.labels_in, ("relation_predicted", "relation_gold"))
    has_ids = any(map(str.isdigit, theirs)) and not counts.overall("negative_gold")
    has_only_ids = ours and all(map(str.isdigit, ours)) and not any(map(str.isdigit, theirs))
    has_only_ids = has_only_ids and Found.AS_GIVEN not in counts.survey
    is_named = options.label_names or options.negative_labels != Options.negative_labels
    if (has_ids or has_only_ids) and not is_named:
        raise InputError(
            "The labels are class ids, so it is not known which one means no relation. Pass "
            "label_names (--label-names), or negative_labels=[0], or negative_labels=[] if "
            "there is none."
        )
    review_labels(counts, "relation")
    for notice in (
        *reading_notices(counts.survey),
        *_classification_notices(counts, options),
    ):
        notify(notice)


def _classification_notices(counts: Counts, options: Options) -> Iterator[str]:
    is_default = options.negative_labels == Options.negative_labels
    for code in used_labels(counts, "relation") if is_default else ():
        if _SOUNDS_NEGATIVE.fullmatch(label := counts.labels[code]):
            yield (
                f"The label {label!r} is scored as a relation. If it means that there is none, "
                "name it in negative_labels, or rename it with label_map."
            )
    named = {
        "negative_labels": [n for n in options.negative_labels if n not in Options.negative_labels],
        "label_map": dict(options.label_map),
    }
    yield from idle_label_notices(counts.survey, named)


# ---- engine/tasks/records/cell_types.py ----
"""Give the cells of a CSV or Excel record the types that the other side's record has."""

import json
import re
from functools import cache
from types import NoneType
from typing import Any


_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+][0-9]{1,2})?")
_LOCAL_NUMBER = re.compile(r"[-+(]?[$€£]? ?\d[\d.,'\s]*[%$€£)]?")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_TRUTHS = {"true": True, "false": False}


class CellTyper:
    def __init__(self, options: Options) -> None:
        self._rules = RuleBook(options)
        self._rule_at = cache(self._rules.rule_at)

    def typed_pair(self, output: Any, given: Any, predicted: Any, gold: Any) -> tuple[Any, Any]:
        """`output` and `given` are the rows that `predicted` and `gold` were read from as text."""
        partners = [
            record if isinstance(record, dict) and not is_untyped(row) else {}
            for row, record in ((output, scored_value(predicted)), (given, gold))
        ]
        if is_untyped(output):
            output = _respelled(output, gold)
        elif is_untyped(given):
            given = _respelled(given, partners[0])
        if is_untyped(given):
            try:
                gold = read_gold_record(self._typed(given, partners[0], "references"))
            except TypeError as problem:
                raise Unreadable(str(problem), side="references") from None
        if is_untyped(output):
            predicted = read_predicted_record(self._typed(output, partners[1], "predictions"), gold)
        return predicted, gold

    def _typed(self, cells: dict[str, Any], partner: dict[str, Any], side: str) -> dict[str, Any]:
        """A cell stays text where the partner has text."""
        record: dict[str, Any] = {}
        for name, cell in cells.items():
            cell = (cell.strip() or None) if type(cell) is str else cell
            target, model, key = _nested(record, partner, name)
            model, rule = _likeliest(model, cell), self._rule_at(name)
            target[key] = value = (
                cell if _counts_thousands(cell, rule) else _typed_cell(cell, model)
            )
            if type(model) in (int, float) and rule is self._rules.exact and _may_be_number(value):
                raise Unreadable(
                    f"{shown(cell)} in the column {name!r} may or may not mean the other side's "
                    f"number, {model}. Write numbers plainly, as in 1250.5.",
                    side=side,
                )
        return record


def _respelled(cells: Cells, partner: Any) -> Cells:
    """A header that differs from the other side's key only in case is that key."""
    keys = (
        {key.casefold(): key for key in partner if key not in cells}
        if isinstance(partner, dict)
        else {}
    )
    return Cells(
        (keys.pop(name.casefold(), name) if keys and name not in partner else name, cell)
        for name, cell in cells.items()
    )


def _nested(record: dict[str, Any], partner: Any, name: str) -> tuple[dict[str, Any], Any, str]:
    """Where a column's value goes, the partner's value there, and its key.

    The column "address.city" is a nested field if the partner has an object "address".
    """
    while name not in partner:
        outer, dot, inner = name.partition(".")
        if not dot or not isinstance(partner.get(outer), dict):
            break
        if not isinstance(record.get(outer), dict):
            record[outer] = {}
        record, partner, name = record[outer], partner[outer], inner
    return record, partner.get(name), name


def _likeliest(model: Any, cell: Any) -> Any:
    """Of gold's alternatives, the text that the cell spells, or else the first that is no text."""
    if not isinstance(model, dict) or not isinstance(choices := model.get(ONE_OF), list):
        return model
    if cell in choices:
        return cell
    return next((choice for choice in choices if not isinstance(choice, (str, NoneType))), "")


def _counts_thousands(cell: Any, rule: Rule) -> bool:
    """Whether this is like 1.250, whose point it is for the field's rule to read."""
    # An Excel cell that holds a number is of a subclass.
    return (
        isinstance(rule, NumberRule)
        and type(cell) is str
        and bool(_THOUSANDS.fullmatch(cell.strip()))
    )


def _may_be_number(value: Any) -> bool:
    """Digits that were left as text, such as 007, are a code."""
    text = value.strip() if isinstance(value, str) else ""
    return bool(_LOCAL_NUMBER.fullmatch(text)) and not text.isdecimal()


def _typed_cell(cell: Any, model: Any) -> Any:
    if not isinstance(cell, str) or isinstance(model, str):
        return cell
    text = cell.strip()
    if _JSON_NUMBER.fullmatch(text):
        return json.loads(text)
    if text.startswith(("[", "{")):
        return parse_structure(text)
    return _TRUTHS.get(text.lower(), cell)


# ---- engine/tasks/records/match/spots.py ----
"""The paths of a record, each spelled out once and with the rule that holds there."""

import hashlib
import json
import re
from functools import cached_property


# Every path begins with the one above it, so a huge key would be copied for all that it holds.
_MAX_STEM = 1_000
_KEPT_AT_EACH_END = 300


class Spot:
    """A path, and those below it that were met."""

    def __init__(self, path: str, rules: RuleBook, inherited: Rule | None = None) -> None:
        self.path, self.rules = path, rules
        self.inherited = inherited  # the rule that drops it, if a shortened path may hide that
        self.below: dict[str | int | None, Spot] = {}
        self.text_fields: dict[str, Field] = {}  # what each string here became, as they repeat

    def step_to(self, step: str | int | None) -> Spot:
        """The spot below this one: by a key, a position, or None for any item of a list."""
        if step in self.below:
            return self.below[step]
        if not isinstance(step, str):
            tail = "[]" if step is None else f"[{POSITION_MARK}{step}]"
        elif step and step.isprintable() and not re.search(r'[.\[\]"()]', step):
            tail = f".{step}"
        else:
            tail = f"[{json.dumps(step, ensure_ascii=False)}]"
        inherited = self.inherited
        if self._stem is not self.path and isinstance(self.rule, IgnoreRule):
            inherited = self.rule
        self.below[step] = Spot(self._stem + tail, self.rules, inherited)
        return self.below[step]

    @cached_property
    def rule(self) -> Rule:
        return self.inherited or self.rules.rule_at(path_label(self.path))

    @cached_property
    def _stem(self) -> str:
        """How the paths below begin. A digest and the positions keep shortened ones apart."""
        if len(self.path) <= _MAX_STEM or len(label := path_label(self.path)) <= _MAX_STEM:
            return self.path
        digest = hashlib.sha256(label.encode()).hexdigest()[:32]
        positions = "".join(re.findall(POSITION_MARK + r"\d+", self.path))
        return f"{label[:_KEPT_AT_EACH_END]}({digest}{positions}){label[-_KEPT_AT_EACH_END:]}"


# ---- engine/tasks/documents/match/inspection.py ----
"""The last look at the input before it is matched, now that the options are final."""

from collections.abc import Iterator

import numpy as np



def inspect_batch(
    batch: Batch, grammar: Grammar, labels: Labels, options: Options, survey: Survey
) -> None:
    """Refuse what the options cannot read, and note the kinds of the items that they keep."""
    for (side, place), found in zip(batch.sides(), survey.sides()):
        if side.tags:
            grammar.check_convention()
            grammar.check(side.tags, place)
            grammar.survey(side.tags, place, found)
            if len(side.tags.code):
                found.note(Seen.WITH_OFFSETS, at=(place, int((side.tags.counts > 0).argmax())))
        if place.side == "predictions":
            _check_scores(side, place, options, found)
        elif labels.links and side.entities:
            if labels.links.of_entity[side.entities.label].any():
                found.note(Seen.LINKS)
                labels.links.is_in_gold = True
            unlabelled = labels.codes.get(UNLABELLED)
            if (labels.of_entity[side.entities.label] == unlabelled).any():
                labels.links.unlabelled = unlabelled
        for mentions, is_kept in _kept_mentions(side, labels, options.threshold):
            is_located = mentions.start != NO_OFFSET
            marks = {}
            if Found.ANSWER in found:  # which is scored as the gold is, whatever it holds
                is_written = are_given(side.answers).repeat(mentions.counts)
                marks[Seen.ANSWER_WITHOUT_OFFSETS] = is_kept & is_written & ~is_located
                is_kept &= ~is_written
            marks[Seen.WITH_OFFSETS] = marks[Seen.LISTED_OFFSETS] = is_kept & is_located
            marks[Seen.WITHOUT_OFFSETS] = is_kept & ~is_located
            for kind, marked in marks.items():
                if kind not in found and marked[row := marked.argmax()]:
                    found.note(kind, at=(place, owner(mentions.counts, row)))


def _check_scores(side: Side, place: Place, options: Options, found: Findings) -> None:
    for noun, table in (
        ("entity", side.entities),
        ("relation", side.relations),
        ("argument", side.in_place),
    ):
        if table and table.score.min() != np.inf:
            found.note(Seen.SCORES)
            is_unreadable = np.isnan(table.score)
            if options.threshold is not None and is_unreadable.any():
                problem = (
                    "the score is not a number, so no threshold applies. Give a number, or none."
                )
                raise item_error(table.counts, place, noun, int(is_unreadable.argmax()), problem)


def _kept_mentions(
    side: Side, labels: Labels, threshold: float | None
) -> Iterator[tuple[Mentions, Array]]:
    """The side's tables of mentions, each with a mark on the sound ones that no option drops."""
    malformed, concept = (labels.codes.get(name, -1) for name in (MALFORMED, CONCEPT))

    def is_kept(label: Array, ignored: Array, score: Array) -> Array:
        kept = ~ignored[label] & (label != malformed) & (label != concept)
        return kept if threshold is None else kept & reaches(score, threshold)

    if entities := side.entities:
        label = labels.of_entity[entities.label]
        yield entities, is_kept(label, labels.ignored_entity, entities.score)
    if variants := side.variants:
        yield (
            variants,
            is_kept(labels.of_entity[variants.label], labels.ignored_entity, variants.score),
        )
    if (arguments := side.in_place) and (relations := side.relations):
        label = labels.of_relation[relations.label]
        has_relation = is_kept(label, labels.ignored_relation, relations.score).repeat(2)
        own = is_kept(labels.of_entity[arguments.label], labels.ignored_entity, arguments.score)
        yield arguments, own & has_relation[relations.arguments.ravel() == IN_PLACE]


# ---- engine/tasks/documents/match/triples.py ----
"""The triple matcher: pair relations by their label and their two arguments."""

from typing import NamedTuple

import numpy as np



def match_relations(
    spans: Spans,
    our_relations: Relations,
    their_relations: Relations,
    entities: Match,
    labels: Labels,
    threshold: float | None,
) -> Triples:
    """Pair the predicted relations with the gold ones in every way that a scheme needs."""
    sides = [
        resolve_relations(spans, spans.predicted, our_relations, labels),
        resolve_relations(spans, spans.gold, their_relations, labels),
    ]
    arguments, label, scores, is_bare, item = (np.concatenate(columns) for columns in zip(*sides))
    if not spans.has_offsets and is_bare.any():
        is_kept = True if threshold is None else reaches(scores, threshold)[:, None]
        arguments, is_bare = _without_uncompared_labels(
            spans, arguments, label, is_bare & is_kept, labels
        )
    else:
        is_bare = np.zeros_like(is_bare)
    head, tail = arguments.T
    flip = labels.symmetric[label] & (head > tail)
    head, tail = np.where(flip, tail, head), np.where(flip, head, tail)

    unit, rows = distinct(pack(head, tail, label))
    head, tail, label = head[rows], tail[rows], label[rows]
    ours = len(sides[0].label)
    units = (unit[:ours], unit[ours:])
    match = keep_units(spans.example[head], label, units, scores[:ours], threshold)
    predicted, gold, pairs = match.predicted, match.gold, match.pairs

    boundary = pack(spans.span[head], spans.span[tail], label)
    found = mask(len(spans), np.concatenate([entities.predicted, head[predicted], tail[predicted]]))
    if is_bare.any():  # an argument without a label reaches, or is reached by, any label
        found[arguments[is_bare]] |= mask(len(spans), spans.span[found])[arguments[is_bare]]
    reachable = gold[found[head[gold]] & found[tail[gold]]]
    triples = Triples(match, head, tail, labels.symmetric[label], reachable)
    if len(spans.gold.of_variants):
        return _match_relation_choices(spans, triples, Choices(item[ours:], unit[ours:]), boundary)
    pairs["wrong_argument_type"] = pair_equal(*match.unpaired(pairs["correct"]), boundary)
    if spans.has_offsets:
        pairs["overlap"] = most_pairs(overlapping_relations(spans, triples))
    return triples


def _without_uncompared_labels(
    spans: Spans, arguments: Array, label: Array, is_bare: Array, labels: Labels
) -> tuple[Array, Array]:
    """An argument's label is compared only where both sides give it one.

    So among the relations that have the same texts and the same label, an argument that one of
    them writes bare stands for its text alone in all. Those arguments are marked.
    """
    if is_bare.all():
        return spans.span[arguments], is_bare
    texts = spans.span[arguments]
    flip = (labels.symmetric[label] & (texts[:, 0] > texts[:, 1]))[:, None]
    arguments, texts, is_bare = (np.where(flip, c[:, ::-1], c) for c in (arguments, texts, is_bare))
    group, firsts = distinct(pack(texts[:, 0], texts[:, 1], label))
    is_bare = np.column_stack([mask(len(firsts), group[own])[group] for own in is_bare.T])
    return np.where(is_bare, texts, arguments), is_bare


def _match_relation_choices(
    spans: Spans, triples: Triples, choices: Choices, boundary: Array
) -> Triples:
    ours, theirs = overlaps = overlapping_relations(spans, triples)
    kinds = {
        "correct": ours == theirs,
        "wrong_argument_type": (boundary[ours] == boundary[theirs]) & (ours != theirs),
    }
    if spans.has_offsets:
        kinds["overlap"] = np.ones(len(ours), bool)
    match = match_choices("relation", triples.match, choices, overlaps, kinds, triples.reachable)
    origin = match.original(np.arange(len(match.label)))
    reachable = match.gold[mask(len(origin), triples.reachable)[origin[match.gold]]]
    return Triples(
        match, triples.head[origin], triples.tail[origin], triples.symmetric[origin], reachable
    )


class ResolvedRelations(NamedTuple):
    arguments: Array  # (head, tail) as units of the spans
    label: Array
    score: Array  # the lowest of the relation's and its arguments'
    is_bare: Array  # (head, tail): whether it was written without a label
    item: Array  # the relation's row; it stands once for each choice of its arguments


def resolve_relations(
    spans: Spans, side: SideUnits, relations: Relations, labels: Labels
) -> ResolvedRelations:
    """One side's relations, without the ignored ones."""
    listed, written = side.of_entities, np.append(side.of_in_place, side.of_variants)
    entities, in_place, variants = side.mentions
    written_scores = np.append(in_place.score, variants.score)
    is_bare = spans.label[np.concatenate([listed, written])] == UNTYPED
    if len(written) and len(listed):
        # A span written in place is the listed entity, and takes its label if it has none.
        # Of several, that is the one which options would drop last, and then the first by name.
        is_listed, best = mask(len(spans), listed), best_scores(len(spans), listed, entities.score)
        units = is_listed.nonzero()[0]
        if not run_starts(spans.span[units]).all():
            is_ignored = labels.ignored_entity[spans.label[units]]
            units = units[np.lexsort([-best[units], is_ignored, spans.span[units]])]
            units = units[run_starts(spans.span[units])]
        labelled = np.arange(len(spans))
        labelled[spans.span[units]] = units
        written = np.where(spans.label[written] == UNTYPED, labelled[written], written)
        written_scores = np.minimum(written_scores, np.where(is_listed, best, np.inf)[written])

    rows = relations.arguments + first_rows(entities.counts)[owners(relations.counts), None]
    rows[relations.arguments == IN_PLACE] = len(listed) + np.arange(len(in_place.label))
    item = np.arange(len(rows))
    if len(side.of_variants):
        rows, item = _every_choice(rows, side)
    arguments = np.concatenate([listed, written])[rows]
    argument_scores = np.concatenate([entities.score, written_scores])[rows]
    label = labels.of_relation[relations.label[item]]
    scores = np.minimum(known_scores(relations.score[item]), np.minimum(*argument_scores.T))
    resolved = ResolvedRelations(arguments, label, scores, is_bare[rows], item)
    if labels.ignored_entity.any() or labels.ignored_relation.any():
        dropped = labels.ignored_entity[spans.label[arguments]].any(axis=1)
        keep = ~(dropped | labels.ignored_relation[label])
        return ResolvedRelations(*(column[keep] for column in resolved))
    return resolved


def _every_choice(rows: Array, side: SideUnits) -> tuple[Array, Array]:
    """A relation's arguments once for each choice of them, and which relation each is of."""
    mentions = len(side.of_entities) + len(side.of_in_place)
    owner_of = np.append(np.arange(mentions), side.variant_owners())
    by_owner, sizes = sort_order(owner_of), np.bincount(owner_of)
    refuse_crowding((sizes[rows[:, 0]] * sizes[rows[:, 1]]).sum())
    item = np.arange(len(rows))
    for role in (0, 1):
        copies, first = sizes[rows[:, role]], first_rows(sizes)[rows[:, role]]
        rows, item = rows.repeat(copies, axis=0), item.repeat(copies)
        rows[:, role] = by_owner[ranges(first, copies)]
    return rows, item


# ---- engine/tasks/events/match.py ----
"""Turn a batch's events and arguments into the parts that the schemes make their keys of."""

from dataclasses import dataclass

import numpy as np



@dataclass
class MatchedEvents:
    batch: Batch
    spans: Spans
    # Beside the parts of keys, each has `score`, and the units of `spans` that show it.
    events: KeyedItems
    arguments: KeyedItems


def match_events(batch: Batch, spans: Spans, labels: Labels, options: Options) -> MatchedEvents:
    sides = (spans.predicted, spans.gold)
    relations = [
        side.relations or no_relations(len(batch)) for side in (batch.predicted, batch.gold)
    ]
    unit = np.concatenate([side.of_entities for side in sides])
    score = np.concatenate([side.mentions.entities.score for side in sides])
    is_gold = np.arange(len(unit)) >= len(spans.predicted.of_entities)
    parts = {"trigger": spans.span[unit], "label": spans.label[unit], "score": score}
    events = KeyedItems(spans.example[unit], is_gold, parts)

    # Each argument's event, as a row of `events`.
    event = np.concatenate(
        [
            first_rows(side.mentions.entities.counts)[owners(own.counts)]
            + own.arguments[:, 0]
            + offset
            for side, own, offset in zip(sides, relations, (0, len(spans.predicted.of_entities)))
        ]
    )
    own_parts = {
        "argument": spans.span[np.concatenate([side.of_in_place for side in sides])],
        "role": labels.of_relation[np.concatenate([own.label for own in relations])],
        "score": np.minimum(
            score[event], known_scores(np.concatenate([own.score for own in relations]))
        ),
        "event": event,
    }
    inherited = {name: parts[name][event] for name in ("trigger", "label")}
    arguments = KeyedItems(events.example[event], is_gold[event], inherited | own_parts)

    is_kept = ~labels.ignored_entity[parts["label"]]
    is_argument_kept = is_kept[event] & ~labels.ignored_relation[own_parts["role"]]
    if options.threshold is not None:
        is_kept &= reaches(score, options.threshold)
        is_argument_kept &= reaches(own_parts["score"], options.threshold)
    arguments = arguments.where(is_argument_kept)
    parts["arguments"] = _argument_sets(arguments, len(unit))
    return MatchedEvents(batch, spans, events.where(is_kept), arguments)


def _argument_sets(arguments: KeyedItems, events: int) -> Array:
    """A number for each event, which those with the same arguments in the same roles share.

    Each distinct argument draws 60 random bits, and an event adds up those of its own.
    """
    code = distinct(pack(arguments.parts["argument"], arguments.parts["role"]))[0]
    once = distinct(pack(arguments.parts["event"], code))[1]
    drawn = np.random.default_rng(0).integers(2**60, size=len(code))
    sums = np.zeros(events, np.int64)
    np.add.at(sums, arguments.parts["event"][once], drawn[code[once]])
    return sums & (2**60 - 1)


# ---- engine/tasks/documents/read/relations.py ----
"""Read one example's relations, and find the entity that each argument names."""

from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any


RELATION_CURE = 'Write {"head", "tail", "label"} or (subject, predicate, object).'
_TRIPLE = ("subject", "predicate", "object")


class RelationReader:
    """One side's relations, under the keys of one layout."""

    def __init__(self, entities: EntityReader, keys: Keys) -> None:
        self.side, self._entities = entities.side, entities
        self.plans = ItemPlans("relation", self.side, keys, None)
        self._keyless_plans = ItemPlans("relation", self.side, {}, None)

    def read(self, group: Any, entity_ids: list[Any] | None, document: Document) -> None:
        items, ids = listed_items(group, "relation")
        if not items:
            return
        rows = self._rows_by_id(entity_ids, document) if entity_ids else None
        # In such an example a string is an entity's id, and never a phrase.
        has_names = bool(rows) or ids is not None or document.has_spans
        targets: list[Any] = [rows or len(document.entities)]
        if columns := self.as_written(items, [len(items)], targets, has_names, document.notes):
            relations = list(zip(*columns))
            document.has_spans |= type(columns[0][0]) is tuple
        else:
            relations = []
            for row, item in enumerate(items):
                try:
                    relations.append(self._relation(item, rows, has_names, document))
                except Fault as fault:
                    name = row if ids is None else shown(ids[row])
                    blame(fault, f"relation {name}", self.side, document)
                    broken = malformed_mention(item)
                    relations.append((broken, broken, MALFORMED, None))
        document.relations = relations

    def as_written(
        self,
        items: list[Any],
        counts: list[int],
        targets: list[Any],
        has_names: bool,
        notes: list[Note],
    ) -> ItemColumns | None:
        """The relations of one example or many, if none needs mending. See `entity_rows`."""
        if not (found := relation_columns(items, self.plans)):
            return None
        columns, plan, are_phrases = found
        for role in (0, 1):
            arguments = columns[role]
            if are_phrases or (type(columns[0][0]) is str and not has_names):
                checked = arguments if all_of(arguments, str) else None
            elif type(columns[1][0]) is dict:
                checked = self._placed_as_written(arguments, notes)
            else:
                checked = entity_rows(arguments, counts, targets)
            if checked is None:
                return None
            columns[role] = checked
        notes += [plan.note] if plan else []
        return columns

    def _placed_as_written(self, arguments: list[Any], notes: list[Note]) -> list[Mention] | None:
        plans, is_inclusive = self._entities.plans, self._entities.is_inclusive
        found = mention_columns(arguments, plans, is_inclusive, needs_label=False)
        if not found or not found[1] or says_more(found[1]) or found[0][0][0] is None:
            return None
        notes.append(found[1].note)
        return list(zip(*found[0]))

    def _rows_by_id(self, ids: list[Any], document: Document) -> RowsById:
        """Only exact repeats may share an id, which then names the one with the highest score."""
        try:
            rows = dict(zip(ids, count()))
            if len(rows) == len(ids) and None not in rows:
                return rows
        except TypeError:
            pass
        rows, entities = {}, list(document.entities)
        for row, key in enumerate(map(_hashable, ids)):
            if key is None or (earlier := rows.setdefault(key, row)) == row:
                continue
            if _identity(entities[earlier]) != _identity(entities[row]):
                fault = Fault(
                    f"the id {shown(key)} also names another entity. Give each its own id."
                )
                blame(fault, f"entity {row}", self.side, document)
                entities[row] = malformed_mention(entities[row])
            elif as_confidence(entities[row][3]) > as_confidence(entities[earlier][3]):
                rows[key] = row
        document.entities = entities
        return rows

    def _relation(
        self, item: Any, rows: RowsById | None, has_names: bool, document: Document
    ) -> Relation:
        is_keyless = isinstance(plain(item), (tuple, list)) and not self.plans.positions
        plans = self._keyless_plans if is_keyless else self.plans
        values, plan = plans.values_of(self._fields(item), document.notes)
        ends = {role: plain(values[role]) for role in ("head", "tail")}
        if missing := [role for role, value in ends.items() if value is None]:
            # One empty argument makes a wrong answer, and a well-formed one.
            other = "tail" if missing == ["head"] else "head"
            is_text = plan.key_of[other] in PHRASE_NAMES or (
                isinstance(ends[other], str) and not has_names
            )
            if self.side == "references" or not is_text or (plan.unread and not document.answer):
                missing += ["label"] * (values["label"] is None)
                raise self.plans.lacking(
                    missing, plan, f"the {missing[0]} is missing. {RELATION_CURE}"
                )
        arguments = []
        for role, value in ends.items():
            try:
                if value is None or plan.key_of[role] in PHRASE_NAMES:
                    arguments.append(self._phrase(value, document, role, plan.key_of[role]))
                    continue
                argument = self._named_or_placed(value, rows, document)
            except Fault as fault:
                raise Fault(f"in the {role}, {fault}", fault.is_users) from None
            is_worded = any(isinstance(end, str) for end in ends.values())  # beside it, 1970 is too
            if argument is None and _are_listed_texts(ends.values(), document):
                argument = value
            if argument is None and (
                has_names or not is_worded or not isinstance(value, (str, int, float))
            ):
                raise Fault(
                    f"the {role} {shown(value)} points at no entity. Use an entity's id if the "
                    "entities have ids, otherwise its index, or write the span in place."
                )
            arguments.append(str(value) if argument is None else argument)
        label = checked_label(values["label"], self.plans, plan)
        return arguments[0], arguments[1], label, values["score"]

    def _fields(self, item: Any) -> Mapping[Any, Any]:
        item = plain(item)
        named = item if type(item) is dict else attributes_of(item)
        if isinstance(item, (tuple, list)):
            if self.plans.positions:
                return {str(position): part for position, part in enumerate(item)}
            if len(item) == 3 and not (named and role_of_item(named, {})):
                return dict(zip(_TRIPLE, item))
        if named is None:
            raise Fault(f"cannot read {shown(item)}. {RELATION_CURE}")
        return named

    def _phrase(self, value: Any, document: Document, role: str, key: Any) -> Argument:
        if choices_in(value) is not None:
            return self._in_place({"text": value}, document)
        if isinstance(value, Mapping) and value:
            cure = keys_cure(self.side, {f"relation.{role}": f"{key}.{next(iter(value))}"})
            raise Fault(f"{shown(value)} is not text. Name the path of its text, as in {cure}.")
        if isinstance(value, (Mapping, list, tuple)):
            raise Fault(f"{shown(value)} is not text. Write spans under 'head' and 'tail'.")
        return "" if value is None else str(value)

    def _named_or_placed(
        self, value: Any, rows: RowsById | None, document: Document
    ) -> Argument | None:
        if rows and (key := _hashable(value)) in rows:
            return rows[key]
        if type(value) in (int, float):
            is_index = not rows and value % 1 == 0 and 0 <= value < len(document.entities)
            return int(value) if is_index else None
        if isinstance(value, (str, bool)) or (
            isinstance(value, (list, tuple)) and len(value) not in (2, 3)
        ):
            return None
        return self._in_place(value, document)

    def _in_place(self, item: Any, document: Document) -> Argument:
        mentions, _ = self._entities.mentions(item, document, needs_label=False)
        return mentions if len(mentions) > 1 else mentions[0]


def _are_listed_texts(arguments: Iterable[Any], document: Document) -> bool:
    texts = [mention[4] for mention in document.entities]
    return all(isinstance(argument, str) and argument in texts for argument in arguments)


def _identity(mention: Mention) -> tuple[Any, ...]:
    start, end, label, _, text, pieces = mention
    return start, end, label, pieces, str(text).strip() if start is None else None


def _hashable(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, (list, tuple)):
        return tuple(map(_hashable, value))
    return value if isinstance(value, (str, int, float)) or type(value).__hash__ else None


# ---- engine/tasks/events/items.py ----
"""Read one example's events, and find the span of each trigger and argument."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any


_EVENT_ROLES = (
    "event.trigger",
    "event.label",
    "event.arguments",
    "argument.role",
    "argument.entity",
)


class EventItems:
    """One side's events, under the conventions of one layout."""

    def __init__(self, spans: EntityReader, keys: Keys) -> None:
        self._spans, self._side = spans, spans.side
        self._names = {role: names_of_role(role, keys) for role in _EVENT_ROLES}
        self._paths = {path for role in _EVENT_ROLES if (path := keys.get(role)) and "." in path}

    def read(self, events: list[Any], entities: Any, document: Document) -> None:
        """`entities` are those that an argument's id may name."""
        places: list[tuple[int, int | None]] = []  # of each span: its event, and which argument
        spans, labels, scores = [], [], []
        named = _EntitiesById(entities)
        for number, event in enumerate(events):
            try:
                trigger, label, score, arguments = self._parts(event, named, document)
            except Fault as fault:
                self._blame(fault, (number, None), document)
                trigger, label, score, arguments = _Broken(event), MALFORMED, None, []
            places.append((number, None))
            spans.append(trigger)
            labels.append(label)
            scores.append(score)
            for position, argument in enumerate(arguments):
                try:
                    span, role = self._argument(argument, named)
                except Fault as fault:
                    self._blame(fault, (number, position), document)
                    span, role = _Broken(argument), MALFORMED
                places.append((number, position))
                spans.append(span)
                labels.append(role)
                scores.append(None)
        triggers, relations = [], []
        mentions = self._mentions(spans, places, document) if spans else ()
        for (number, position), mention, label, score in zip(places, mentions, labels, scores):
            start, end, own_label, own_score, text, pieces = mention
            if position is not None:
                relations.append((number, mention, label, own_score))
                continue
            label = MALFORMED if own_label == MALFORMED else label
            triggers.append(
                (start, end, label, own_score if score is None else score, text, pieces)
            )
        document.entities, document.relations = triggers, relations

    def _parts(
        self, event: Any, named: _EntitiesById, document: Document
    ) -> tuple[Any, str, Any, list[Any]]:
        if (fields := event if type(event) is dict else attributes_of(event)) is None:
            raise Fault(f'cannot read {shown(event)}. Write {{"trigger", "label", "arguments"}}.')
        document.notes.append(_event_note(tuple(fields), tuple(self._names.values())))
        trigger = self._needed(fields, "event.trigger")
        label = _as_label(self._needed(fields, "event.label"))
        arguments = self._value(fields, "event.arguments")
        if type(arguments) is not list:
            arguments = _listed_arguments(arguments)
        if type(trigger) is not dict:
            trigger = named.get(trigger) or _as_span(trigger)
        return trigger, label, first_given(fields, USUAL_KEYS["entity.score"]), arguments

    def _argument(self, argument: Any, named: _EntitiesById) -> tuple[Any, str]:
        if type(argument) is not dict:
            argument = plain(argument)
            if isinstance(argument, (list, tuple)) and len(argument) in (2, 3):
                *span, role = argument
                return _as_span(span if len(span) == 2 else span[0]), _as_label(role)
            if (fields := attributes_of(argument)) is None:
                raise Fault(f"cannot read {shown(argument)}. Write a span with a 'role'.")
            argument = fields
        role = _as_label(self._needed(argument, "argument.role"))
        if (
            argument.get("start") is not None
            or (entity := self._value(argument, "argument.entity")) is None
        ):
            return argument, role
        span = entity if isinstance(entity, (dict, list, tuple)) else named.get(entity)
        if span is None and named.is_empty() and "entity_id" not in argument:
            span = _as_span(entity)  # as a model writes it
        if span is None:
            raise Fault(
                f"{shown(entity)} names no entity. List the entity with that 'id', or write "
                "the span in place."
            )
        return span, role

    def _value(self, fields: Mapping[Any, Any], role: str) -> Any:
        for name in self._names[role]:
            value = value_at(fields, name) if name in self._paths else fields.get(name)
            if value is not None:
                return value
        return None

    def _needed(self, fields: Mapping[Any, Any], role: str) -> Any:
        if (value := self._value(fields, role)) is None:
            cure = keys_cure(self._side, {role: "..."})
            raise Fault(
                f"its {role.partition('.')[2]} is missing. It has {shown(list(fields))}. "
                f"Name the key with {cure}.",
                True,
            )
        return value

    def _mentions(
        self, spans: list[Any], places: list[tuple[int, int | None]], document: Document
    ) -> Iterable[Mention]:
        reader = self._spans
        found = mention_columns(spans, reader.plans, reader.is_inclusive, needs_label=False)
        if found and not says_more(found[1]):
            document.has_spans |= found[0][0][0] is not None
            return zip(*found[0])
        mentions, notes = [], len(document.notes)
        for span, place in zip(spans, places):
            try:
                if isinstance(span, _Broken):
                    mentions.append(malformed_mention(span.item))
                else:
                    mentions.append(reader.mentions(span, document, needs_label=False)[0][0])
            except Fault as fault:
                self._blame(fault, place, document)
                mentions.append(malformed_mention(span))
        del document.notes[notes:]  # which would list an argument's keys as an entity's
        return mentions

    def _blame(self, fault: Fault, place: tuple[int, int | None], document: Document) -> None:
        """What is merely wrong in a prediction is a false positive."""
        if self._side == "references" or fault.is_users:
            argument = "" if place[1] is None else f", argument {place[1]}"
            blame(fault, f"event {place[0]}{argument}", self._side, document)


class _Broken:
    """Stands for a predicted span that could not be found."""

    def __init__(self, item: Any) -> None:
        self.item = item


class _EntitiesById:
    """Made only when an id is looked up, since most arguments have their own offsets."""

    def __init__(self, entities: Any) -> None:
        self._entities, self._by_id = plain(entities), None

    def is_empty(self) -> bool:
        return not self._entities

    def get(self, key: Any) -> Any:
        if not isinstance(key, (str, int)) or not isinstance(self._entities, (list, tuple, dict)):
            return None
        if self._by_id is None:
            items, ids = listed_items(self._entities, "entity")
            ids = ids or [value_at(item, "id") for item in items]
            self._by_id = {
                own: item for own, item in zip(ids, items) if isinstance(own, (str, int))
            }
        return self._by_id.get(key)


def _listed_arguments(arguments: Any) -> list[Any]:
    """A model often writes them by role, as in {"Target": ["Rome"]}."""
    arguments = plain(arguments)
    if (
        isinstance(arguments, Mapping)
        and "role" not in arguments
        and not is_items_by_columns(arguments)
    ):
        by_role = (
            (role, own if isinstance(own, list) else [own]) for role, own in arguments.items()
        )
        return [(span, role) for role, spans in by_role for span in spans if span is not None]
    if isinstance(arguments, Mapping):
        return rows_of_columns(arguments) or [arguments]
    if arguments is not None and not isinstance(arguments, (list, tuple)):
        raise Fault(f"its arguments are {shown(arguments)}. Give a list.")
    return list(arguments or ())


def _as_span(value: Any) -> Any:
    """A text stands for its span."""
    return {"text": str(value)} if isinstance(value, (str, int, float)) else value


def _as_label(value: Any) -> str:
    if type(value) is str:
        return value
    if not isinstance(value := plain(value), (str, int)):
        raise Fault(f"{shown(value)} is no label or role. Give a string.")
    return str.__str__(value) if isinstance(value, str) else str(value)


@lru_cache(maxsize=256)
def _event_note(names: tuple[Any, ...], known: tuple[tuple[str, ...], ...]) -> Note:
    read = {*USUAL_KEYS["entity.score"], *(path.partition(".")[0] for own in known for path in own)}
    return Note(
        tuple((Found.READ if name in read else Found.UNREAD, f"event.{name}") for name in names)
    )


# ---- engine/report/score_tables.py ----
"""Scores as tables of text. Everything in a report is given in percent already."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any


if TYPE_CHECKING:  # plain scores are printed without importing pandas
    import pandas as pd


@dataclass
class Table:
    """What the terminal, the page and the Space all show."""

    title: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # the columns after these hold numbers
    note: str = ""
    is_sortable: bool = False  # whether a page lets the reader order the rows
    leads: dict[tuple[int, int], Filter] = field(default_factory=dict)  # by row and column
    is_matrix: bool = False


def figure(value: Any) -> str:
    return f"{value:.2f}"


def interval(row: Any) -> str:
    return f"{figure(row['low'])} – {figure(row['high'])}"


def headline_keys(task: type[AnyTask], scores: Result) -> list[str]:
    """The scores to show first, from the primary one on."""
    return [key for key in task.headline if key in scores][:4]


def titles_of(task: type[AnyTask]) -> dict[str, str]:
    """The title of each score that tables show, with the primary one first."""
    titles = {f"{scheme.key}_f1": f"{scheme.title} F1" for scheme in task.schemes}
    titles |= task.score_titles
    return {task.headline[0]: titles[task.headline[0]]} | titles


def score_title(task: type[AnyTask], key: str) -> str:
    """Such as "Relations, strict recall (Count)" for "relation_recall/Count"."""
    name, _, label = key.partition("/")
    titles = titles_of(task) | {
        f"{scheme.key}_{ending}": f"{scheme.title} {word}"
        for scheme in task.schemes
        for ending, word in (("precision", "precision"), ("recall", "recall"), ("fbeta", "F-beta"))
    }
    return titles.get(name, name) + (f" ({label})" if label else "")


def score_tables(
    task: type[AnyTask], scores: Result, intervals: pd.DataFrame | None = None
) -> list[Table]:
    """The schemes and the other scores, with the table that holds the primary score first."""

    def with_interval(key: str) -> list[str]:
        bounds = [] if intervals is None else [interval(intervals.loc[key])]
        return [figure(scores[key]), *bounds]

    bounds = [] if intervals is None else ["95% interval"]
    beta = ["F-beta"] * any(f"{scheme.key}_fbeta" in scores for scheme in task.schemes)
    schemes = [
        [
            scheme.title,
            *(figure(scores[f"{scheme.key}_{part}"]) for part in ("precision", "recall")),
            *with_interval(f"{scheme.key}_f1"),
            *(figure(scores[f"{scheme.key}_fbeta"]) for _ in beta),
        ]
        for scheme in task.schemes
        if f"{scheme.key}_f1" in scores
    ]
    others = [
        [name, *with_interval(key)] for key, name in task.score_titles.items() if key in scores
    ]
    counts = "".join(
        f"{title}: {scores[f'{subject}_tp']:,} right, {scores[f'{subject}_fp']:,} false, "
        f"{scores[f'{subject}_fn']:,} missed. "
        for subject, title in task.subjects.items()
        if f"{subject}_tp" in scores
    )
    if malformed := scores.get("malformed_items"):
        counts += f"Malformed, and counted as false: {malformed:,}."
    if failed := scores.get("failed_requests"):
        counts += f" Failed requests: {failed:,}."
    tables = [
        Table(
            "Scores (%)",
            ["Scheme", "Precision", "Recall", "F1", *bounds, *beta],
            schemes,
            1,
            counts,
        ),
        Table("Summary (%)", ["Score", "Value", *bounds], others),
    ]
    tables = [table for table in tables if table.rows]
    return tables[::-1] if task.headline[0] in task.score_titles else tables


# ---- engine/report/shown_items.py ----
"""A row of `outcomes` in the form that the viewer works with."""

from typing import Any, NamedTuple


# Every state has a sign and a border of its own, so that none depends on colour. No sign is an
# operator, which would read as part of a formula.
SIGNS = {"right": "✓", "near": "◐", "false": "✕", "absent": "○"}
# Their labels name a cluster, and mean something only within one side of one example.
CLUSTER_SUBJECTS = ("mention", "cluster")


class ShownSide(NamedTuple):
    """What gold, or the prediction, says of an item."""

    name: str  # "gold" or "predicted"
    label: str | None
    text: str | None
    # Where it is in the passage: a relation has two mentions, and a mention may have fragments.
    mentions: list[list[Stretch]]

    def mention_key(self, mention: list[Stretch]) -> str:
        """The name by which a row lights a mention in this side's text."""
        return self.name[0] + "".join(f"-{start}-{end}" for start, end in mention)

    def cluster_key(self) -> str:
        return f"{self.name[0]}-{self.label}"


class ShownItem(NamedTuple):
    """A pair, or an item that was left over."""

    subject: str
    kind: str
    meaning: str
    state: str
    sides: tuple[ShownSide, ShownSide]  # gold first
    cause: str | None  # how a relation's arguments differ
    row: str | None  # of a record's list, or an event
    is_linking: bool  # whether it joins mentions, or says more of one, and so has a row and no mark
    is_sought: bool  # whether it is an item that a filter asks for

    def rank(self) -> int:
        """Lower for what is to be seen first: errors, and of those the ones with a partner."""
        if self.is_sought or self.subject == "cluster":  # one of these explains many mentions
            return 0 if self.is_sought else 1
        return {"near": 2, "false": 3, "absent": 3, "right": 4}[self.state]

    def stretches(self) -> list[Stretch]:
        return [stretch for side in self.sides for mention in side.mentions for stretch in mention]


def shown_item(
    row: dict[str, Any], task: type[AnyTask], passage: Passage | None, is_sought: bool
) -> ShownItem:
    gold, predicted = (
        ShownSide(side, row[f"{side}_label"], row[f"{side}_text"], _located(row, side, passage))
        for side in ("gold", "predicted")
    )
    sides, cause, place = (gold, predicted), row["cause"], row["row"]
    name, is_linking = row["kind"], row["task"] in task.linking_subjects
    kind = task.kinds[name]
    if name == "correct" and cause:  # right in itself, but the cause of an error elsewhere
        name, kind, cause = cause, Kind(cause, "near"), None
    return ShownItem(row["task"], name, *kind, sides, cause, place, is_linking, is_sought)


def _located(row: dict[str, Any], side: str, passage: Passage | None) -> list[list[Stretch]]:
    mentions = []
    for part in (side, f"{side}_tail"):
        if passage is not None and row[f"{part}_start"] is not None:
            extent = (row[f"{part}_start"], row[f"{part}_end"])
            found = [passage.locate(*piece) for piece in row.get(f"{part}_fragments") or [extent]]
            if None not in found:
                mentions.append(found)
    return mentions


# ---- engine/tasks/labels/task.py ----
"""The labels task: relation classification, with one label for each example."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


_DIRECTION = re.compile(r"\s*\(e(1, ?e2|2, ?e1)\)$")
_DIRECTED_LABELS = "directed labels"  # a finding: gold has such as Cause-Effect(e1,e2)
_NO_LABEL = ""  # what a missing or a dropped label is called. It sorts first, so its code is 0

# A row with one of these is an entity or a token, though it has a label too.
_OF_ITEMS = frozenset((*USUAL_KEYS["entity.start"], "token", "word"))


@dataclass
class LabelRun:
    first: int
    ids: list[Any]
    predicted: LabelColumn
    gold: LabelColumn
    survey: Survey


@dataclass
class MatchedLabels:
    predicted: Array  # per example: an index into the labels
    gold: Array
    is_positive: Array  # per label: whether it names a relation

    def is_right(self) -> Array:
        """The negative labels are one class, and giving no label is giving that."""
        are_negative = ~(self.is_positive[self.predicted] | self.is_positive[self.gold])
        return (self.predicted == self.gold) | are_negative


class LabelTask(Task[LabelRun, MatchedLabels]):
    config = "labels"
    title = "relation labels, one for each example"
    option_names = (
        *("negative_labels", "label_names", "label_map", *FIELD_OPTIONS),
        *("only_shared", "beta", "per_label", "percent"),
    )
    features = ("string", "int64")
    subjects = {"relation": "Relations"}
    schemes = schemes_of("relation")[:1]
    score_titles = {
        "semeval_f1": "SemEval-2010 F1",
        "relation_macro_f1": "Relations, macro F1",
        "accuracy": "Accuracy",
    }
    headline = ("relation_f1", *score_titles)
    kinds = {
        "correct": CORRECT,
        "reversed": Kind("the right relation in the other direction", "near"),
        "wrong_label": Kind("another label", "near"),
        "spurious": Kind("a relation where gold has none", "false"),
        "missed": Kind("no relation where gold has one", "absent"),
    }
    class_id_axes = 1

    review = staticmethod(review_classification)

    join_rules = LabelJoin
    rows = staticmethod(label_rows)

    @staticmethod
    def holds_examples(value: list[Any] | Mapping[Any, Any], options: Options) -> bool | str:
        own = (*LABEL_NAMES, "id", *options.prediction_field, *options.reference_field)
        return isinstance(value, list) or value.keys().isdisjoint(own)

    @staticmethod
    def fits(gold: Rows, options: Options) -> bool:
        """A name on each line or in each row. Text with spaces may as well be anything else."""
        names = options.reference_field or LABEL_NAMES
        rows = label_rows(gold, "references", options).values
        if any("." in role for role in options.keys_of("references")):  # which only items have
            return False
        if any(isinstance(row, dict) and not _OF_ITEMS.isdisjoint(row) for row in rows[:1]):
            return False
        labels = (first_given(row, names) if isinstance(row, dict) else row for row in rows)
        return all(isinstance(label, str) and len(label.split()) == 1 for label in labels)

    @staticmethod
    def named_labels(options: Options) -> list[str]:
        names = list(map(renamer(options), map(str.strip, options.label_names or ())))
        is_default = options.negative_labels == Options.negative_labels
        if names and is_default and all(map(WRITTEN_ID.fullmatch, names)):
            raise ValueError(
                f"label_names such as {names[0]!r} do not show which class means no relation. "
                f"Give the classes' real names, or negative_labels={names[:1]}, or [] for none."
            )
        return sorted({*names} - {DROPPED, *_negative_labels(options)})

    def read(self, sides: Joined, options: Options) -> list[LabelRun]:
        survey, ids, columns = Survey(), sides.ids, []
        for rows, found in zip((sides.predicted, sides.gold), survey.sides()):
            examples = list(rows.values) if is_lazy(rows.values) else rows.values
            column = read_label_column(
                examples, Place(found.side, self.size, ids, self.size), options, found
            )
            column.class_names = (rows.class_names or {}).get(min(column.fields, default=""))
            columns.append(column)
        ours, theirs = columns
        for column in columns:  # so that a bad class id is refused at the call
            named_values(column, _names_for(column, options, theirs.class_names))
        return [LabelRun(self.size, ids, ours, theirs, survey)]

    def match(self, options: Options) -> Matching[MatchedLabels]:
        survey = self.survey_of([run.survey for run in self.runs])
        columns = [run.gold for run in self.runs] + [run.predicted for run in self.runs]
        borrowed = next((column.class_names for column in columns if column.class_names), None)
        given = [named_values(column, _names_for(column, options, borrowed)) for column in columns]
        rename = renamer(options)
        renamed = {name: rename(name) for name in set(joined(given)) - {None}}
        renamed = {name: new for name, new in renamed.items() if new != DROPPED}
        labels = sorted({_NO_LABEL, *renamed.values(), *self.named_labels(options)})
        code_of = {label: code for code, label in enumerate(labels)}
        codes = [
            look_up([renamed.get(name, _NO_LABEL) for name in names], code_of)[column.codes]
            for column, names in zip(columns, given)
        ]
        gold, predicted = np.split(np.concatenate([np.zeros(0, np.int64), *codes]), 2)
        is_positive = ~np.isin(objects(labels), objects([_NO_LABEL, *_negative_labels(options)]))

        in_gold = {renamed.get(name, _NO_LABEL) for name in joined(given[: len(self.runs)])}
        if any(map(_DIRECTION.search, in_gold)):
            survey.gold.note(_DIRECTED_LABELS)
        named = {*map(canonical, options.negative_labels)} & {*renamed.values()}
        survey.gold.note_all(
            Found.NAMED_LABEL, named | dict(options.label_map).keys() & joined(given)
        )
        return Matching(labels, [MatchedLabels(predicted, gold, is_positive)], survey)

    def count(self, part: MatchedLabels) -> Tallies:
        is_right, is_relation = part.is_right(), part.is_positive[part.gold]
        counted = {
            "relation_predicted": (part.is_positive[part.predicted], part.predicted),
            "relation_gold": (is_relation, part.gold),
            "relation_correct": (is_relation & is_right, part.gold),
            "negative_gold": (~is_relation, part.gold),
            "negative_correct": (~is_relation & is_right, part.gold),
        }
        tallies = {}
        for name, (is_counted, label) in counted.items():
            examples = is_counted.nonzero()[0]
            tallies[name] = Tally(examples, label[examples])
        blank = [np.zeros(0, np.int64)]
        for run in self.runs:
            if None in (column := run.predicted).values:
                blank.append(run.first + (column.codes == column.values.index(None)).nonzero()[0])
        failed = [
            run.first + n for run in self.runs for n, why in run.predicted.requests.items() if why
        ]
        for name, examples in (
            ("unanswered", np.concatenate(blank)),
            (FAILED_REQUESTS, integers(failed)),
        ):
            tallies[name] = Tally(examples, np.zeros(len(examples), np.int64))
        return tallies

    def explain(self, matching: Matching[MatchedLabels]) -> list[OutcomeRows]:
        (part,) = matching.parts
        ours, theirs = part.is_positive[part.predicted], part.is_positive[part.gold]
        relation = _undirected(matching.labels)
        is_directed = np.array([bool(_DIRECTION.search(label)) for label in matching.labels])
        is_reversed = relation[part.predicted] == relation[part.gold]
        kinds = {  # the first that applies
            "correct": part.is_right(),
            "spurious": ours & ~theirs,
            "missed": theirs & ~ours,
            "reversed": is_reversed & is_directed[part.predicted] & is_directed[part.gold],
        }
        names = objects([label or None for label in matching.labels])
        rows = {
            "example": np.arange(self.size),
            "task": "relation",
            "kind": np.select(list(kinds.values()), list(kinds), "wrong_label"),
            "gold_label": names[part.gold],
            "predicted_label": names[part.predicted],
        }
        return [rows]

    @staticmethod
    def score(counts: Counts, options: Options) -> Scores:
        total = counts.overall
        scores = _relation_scores(total) | {"relation_macro_f1": _macro_f1(counts, options)}
        if _DIRECTED_LABELS in counts.survey:
            scores["semeval_f1"] = _semeval_f1(counts)
        right = total("relation_correct") + total("negative_correct")
        scores["accuracy"] = ratio(right, total("relation_gold") + total("negative_gold"))
        return scores | request_scores(counts)

    @staticmethod
    def score_labels(counts: Counts, options: Options) -> dict[str, Scores]:
        support = as_items(counts["relation_gold"])
        return {"relation": _relation_scores(counts.__getitem__) | {"relation_support": support}}

    def sources(self) -> list[Any]:
        return joined(run.gold.texts or [None] * len(run.ids) for run in self.runs)


def _negative_labels(options: Options) -> list[str]:
    return list(map(canonical, options.negative_labels))


def _names_for(
    column: LabelColumn, options: Options, borrowed: Sequence[str] | None
) -> Sequence[str] | None:
    """A `ClassLabel` column knows its own order, unless `label_names` renames all its classes."""
    own, given = column.class_names, options.label_names
    if own and not (given and set(own).isdisjoint(given)):
        return own
    return given or borrowed


def _relation_scores(counted: Counted) -> Scores:
    return scheme_scores(LabelTask.schemes, counted) | strict_counts("relation", counted)


def _macro_f1(counts: Counts, options: Options) -> Array:
    """A stray text that a model wrote is no class."""
    listed = set(LabelTask.named_labels(options))
    is_listed = np.array([label in listed for label in counts.labels])
    predicted, gold = counts["relation_predicted"], counts["relation_gold"]
    f1 = ratio(2 * counts["relation_correct"], predicted + gold)
    return ratio(f1.sum(axis=-1), (gold + predicted * is_listed > 0).sum(axis=-1))


def _undirected(labels: list[str]) -> Array:
    """A number for each label, which both directions of a relation share."""
    return encode([_DIRECTION.sub("", label) for label in labels])[0]


def _semeval_f1(counts: Counts) -> Array:
    """The mean F1 over gold's undirected relations. A wrong direction is false and missed."""
    relation = _undirected(counts.labels)
    order = relation.argsort()
    firsts = relation[order].searchsorted(np.arange(relation.max() + 1))
    correct, predicted, gold = (
        np.add.reduceat(counts[f"relation_{name}"][..., order], firsts, axis=-1)
        for name in ("correct", "predicted", "gold")
    )
    return ratio(ratio(2 * correct, predicted + gold).sum(axis=-1), (gold > 0).sum(axis=-1))


# ---- engine/tasks/records/read.py ----
"""Take each record out of its row."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from typing import Any


_RECORD_IDS = ("id", "doc_id", "custom_id", "filename", "file_name")
_OWN_ID = re.compile(r"(?i:(.*[_ ])?id)|.*[a-z]I[dD]")  # such as invoice_id
_WRAPPER_FIELDS = {"id", "record", "text", "prompt", "input", "meta", "metadata"}
_COLUMN_NAME = re.compile(r"[^\W\d][^\d./]+")


class InRecords(StrEnum):
    """The kinds of finding of this task."""

    ANSWER_KEY = auto()  # by a key such as `response`, which may be a wrapper's
    ROWS = auto()  # objects in lists
    STRINGS = auto()  # among the values
    SINGLE_AGAINST_LIST = auto()  # by path
    UNREAD_GOLD = auto()  # values that their rules cannot read
    GOLD_BREAKS_SCHEMA = auto()
    AMBIGUOUS_VALUE = auto()  # one that its rule could read in two ways


@dataclass
class RecordPair:
    predicted: Any  # a JSON value, or `Unparsed`
    gold: Any
    as_written: Any  # the prediction with its id, for the schema
    given_as: type  # the class of the prediction
    whole_gold: Any  # with its id
    is_failed_request: bool


class RecordJoin(JoinRules):
    """Without a chosen field, a row's fields are the record's own, and a model wrote them."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.text_names = ("text",) if options.prediction_field else ()

    def fields(self, rows: Sequence[Any], side: str) -> Sequence[Mapping[Any, Any]]:
        if self.options.fields_of(side) or side == "references":
            return [row if type(row) is dict else row_of_fields(row) for row in rows]
        return list(map(_answer_fields, rows))

    def is_own_id(self, name: Any) -> bool:
        return (
            not self.options.prediction_field
            and not is_row_key(name)
            and bool(_OWN_ID.fullmatch(str(name)))
        )

    def may_show_order(self, name: Any) -> bool:
        return bool(self.options.prediction_field) and super().may_show_order(name)

    def may_miswrite_ids(self, predicted: Rows) -> bool:
        has_outer_ids = (
            _is_wrapped(row) or _is_line_with_id(dumped(row)) for row in predicted.values
        )
        return not self.options.prediction_field and not any(has_outer_ids)

    def is_blank(self, prediction: Any) -> bool:
        return not _answer_fields(prediction)


def _answer_fields(row: Any) -> Mapping[Any, Any]:
    if isinstance(row, dict) and ENVELOPE_KEYS.isdisjoint(row):
        return row
    if _is_line_with_id(line := dumped(row)):
        return line
    try:
        record = scored_value(read_predicted_record(row))
    except TypeError:  # which reading will report, with its place
        return {}
    return record if isinstance(record, dict) else {}


def _is_line_with_id(row: Any) -> bool:
    has_id = isinstance(row, dict) and ("custom_id" in row or "key" in row)
    return has_id and bool(batch_line_of(row))


def _is_wrapped(row: Any) -> bool:
    return isinstance(row, dict) and "record" in row and "id" in row


def record_rows(rows: Rows, side: str, options: Options) -> Rows:
    """Refuse containers whose records could not be told from something else."""
    index = [name for name in rows.header or () if PANDAS_INDEX.fullmatch(str(name))]
    if index and not options.fields_of(side):
        raise InputError(
            f"{side} has a frame's index in the column {index[0]!r}, which would be scored as a "
            "field. Pass the frame itself, or convert it with preserve_index=False.",
            side,
        )
    if (
        side == "references"
        and rows.keys
        and not rows.locate
        and _are_columns(rows.keys, rows.values)
    ):
        raise InputError(
            f"{side} looks like a table's columns, as in dataset[:10], and may as well be records "
            "by id. Pass dataset.select(range(10)), or a list with one item per record.",
            side,
        )
    if rows.column:
        raise rows.located(
            "each row is a record, so --column does not apply. Use --reference-field."
        )
    headers = [name for name in rows.header or () if str(name).lower() in _RECORD_IDS]
    ids = {name: name.lower() for name in headers if name.lower() not in (rows.header or ())}
    if ids and is_untyped(rows.values[0]) and "id" not in options.keys_of(side):  # as in ID
        rows = replace(
            rows,
            values=[Cells((ids.get(k, k), cell) for k, cell in row.items()) for row in rows.values],
        )
    return replace(rows, noun="record", values=plain(rows.values))


def _are_columns(keys: list[Any], values: list[Any]) -> bool:
    """Whether these are equally long lists of values, under words that are unlike ids."""
    if not any(type(key) is str and _COLUMN_NAME.fullmatch(key) for key in keys):
        return False
    columns = list(map(plain, values))
    if not all_of(columns, list) or len(set(map(len, columns))) != 1 or len(columns[0]) < 2:
        return False
    return any(not isinstance(column[0], (dict, list)) for column in columns)


class RecordReader:
    """Reads the pairs of one call."""

    def __init__(self, options: Options) -> None:
        self._options, self.survey = options, Survey()
        self._cells = CellTyper(options)
        self._chosen = {side: options.fields_of(side) for side in ("predictions", "references")}
        for side, names in self._chosen.items():
            if len(names) > 1:
                raise ValueError(
                    f"{field_option(side)} must name the one key or column that holds the record."
                )
        named = [keys["id"] for side in self._chosen if "id" in (keys := options.keys_of(side))]
        self._ids = [] if None in named else [*_RECORD_IDS, *named]
        self._outcomes: Counter[str] = Counter()
        self._keys_met: dict[tuple[str, tuple[Any, ...]], None] = {}

    def read(self, prediction: Any, reference: Any) -> RecordPair:
        output, given = (
            self._inside(prediction, "predictions"),
            self._inside(reference, "references"),
        )
        try:
            gold = read_gold_record(given)
        except TypeError as problem:
            raise Unreadable(str(problem), side="references") from None
        try:
            predicted = read_predicted_record(output, gold, self._options.extract)
        except TypeError as problem:
            raise Unreadable(str(problem)) from None
        if is_untyped(given) or is_untyped(output):
            predicted, gold = self._cells.typed_pair(output, given, predicted, gold)
        value = scored_value(predicted)
        if value is not predicted and predicted.is_python():
            self._refuse_python_in_cell(prediction, predicted.text)
            self.survey.predicted.note(Found.PYTHON_SPELLING)
        self._check_holds_one_side(prediction, gold)
        self._note_wrappers(value, gold)
        outcome = request_outcome(output, gold if isinstance(gold, dict) else ())
        if outcome is not None:
            self._outcomes[outcome] += 1
        as_written, whole_gold = predicted, gold
        if isinstance(value, dict) or isinstance(gold, dict):
            value, gold = self._without_ids(value, gold)
            predicted = (
                predicted._replace(value=value) if isinstance(predicted, Unparsed) else value
            )
        return RecordPair(predicted, gold, as_written, type(output), whole_gold, bool(outcome))

    def _inside(self, row: Any, side: str) -> Any:
        """The record in a row: its chosen field, its `record`, or else the whole of it."""
        if chosen := self._chosen[side]:
            fields = row if isinstance(row, Mapping) else row_of_fields(row)
            return self._chosen_value(row, fields, chosen[0], side)
        if not _is_wrapped(row):
            return row
        if others := sorted(map(str, row.keys() - _WRAPPER_FIELDS)):
            raise Unreadable(
                f"'record' may hold the record, or be one of its fields beside {shown(others[0])}. "
                f"For the first, pass {field_cure(side, 'record')}. For the second, put the whole "
                'row inside {"id": ..., "record": ...}.',
                side=side,
            )
        return self._chosen_value(row, row, "record", side)

    def _chosen_value(self, row: Any, fields: Mapping[Any, Any], name: str, side: str) -> Any:
        if has_repeated_keys(row):  # in a record that may be a model's mistake, but not around it
            raise Unreadable(row.problem(), side=side)
        fields = with_paths_as_keys(fields, [name]) if "." in name else fields
        keys = (
            [name]
            if name in fields and name.isascii()
            else [k for k in fields if canonical(str(k)) == canonical(name)]
        )
        if row is not None:
            self._keys_met[side, tuple(name if key in keys else key for key in fields)] = None
        if not keys and side == "references":
            raise Unreadable(
                f"reference_field names {name!r}, but the keys are {shown(list(fields))}.",
                side=side,
            )
        values = [fields[key] for key in keys if fields[key] is not None]
        if len(values) > 1:
            raise Unreadable(f"two keys are spellings of {name!r}. Remove one.", side=side)
        return values[0] if values else None

    def _refuse_python_in_cell(self, row: Any, text: str) -> None:
        if is_untyped(row) and python_in_cell(text) is not None:
            raise Unreadable(
                "its cell has Python's spelling. pandas may have saved a parsed record so, or a "
                "model may have failed to write JSON. Save the table as JSON Lines or Parquet, "
                "which keep the two apart."
            )

    def _check_holds_one_side(self, prediction: Any, gold: Any) -> None:
        """Where only one side's field is named, the other's whole row is its record.

        If that row holds both sides, the named field would be scored as a part of the record.
        """
        ours, theirs = self._chosen.values()
        if bool(ours) == bool(theirs):
            return
        name, side, row = (
            (ours[0], "references", gold) if ours else (theirs[0], "predictions", prediction)
        )
        if not isinstance(row, Mapping) or name not in row:
            return
        inner = scored_value(read_predicted_record(row[name], gold))
        # A model may write any key, so in a prediction it takes a copy of the gold and more.
        if isinstance(inner, dict) if ours else len(row) > 1 and inner == gold:
            raise Unreadable(
                f"it has the key {shown(name)}, which was named for the other side. Name this "
                f"side's key too, as in {field_cure(side, '...')}. If the whole row is the "
                "record, give the other side's key another name.",
                side=side,
            )

    def _note_wrappers(self, value: Any, gold: Any) -> None:
        for found, record in zip(self.survey.sides(), (value, gold)):
            if isinstance(record, dict) and not ANSWER_KEYS.isdisjoint(record):
                found.note_all(InRecords.ANSWER_KEY, ANSWER_KEYS.intersection(record))

    def _without_ids(self, value: Any, gold: Any) -> tuple[Any, Any]:
        """An id earns nothing, and is a wrong field only where both sides have it and differ."""
        ours, theirs = (record if isinstance(record, dict) else {} for record in (value, gold))
        idle = [
            name
            for name in self._ids
            if (name in ours or name in theirs)
            and not (is_structured(ours.get(name)) or is_structured(theirs.get(name)))
            and (
                None in (ours.get(name), theirs.get(name))
                or id_text(ours[name]) == id_text(theirs[name])
            )
        ]
        if not idle:
            return value, gold
        return without(ours, *idle) if ours else value, without(theirs, *idle) if theirs else gold

    def finished_survey(self, size: int) -> Survey:
        for outcome, count in self._outcomes.items():
            self.survey.predicted.note(Found.REQUEST, outcome, count)
        for found in self.survey.sides():
            chosen = self._chosen[found.side]
            rows = [names for side, names in self._keys_met if side == found.side]
            if rows or not chosen:
                found.note(Found.SHAPE, "", size)
            if not rows and not chosen:
                found.note(Found.READ, "every field")
            found.note(Found.ANNOTATIONS_IN, chosen[0] if chosen else "")
            for name in dict.fromkeys(map(str, joined(rows))):
                found.note(
                    Found.READ if name in ("id", *(chosen or ["record"])) else Found.UNREAD, name
                )
        return self.survey


# ---- engine/tasks/records/match/flattening.py ----
"""Make nodes of JSON values, with the key that its rule gives each leaf."""

from typing import Any


_NO_CHILDREN: frozenset[Field] = frozenset()


class Draft:
    """A node, with how and where its parts were written, which nodes leave out to be equal."""

    __slots__ = ("choices", "inner_rows", "is_loose", "node", "rows", "values")
    node: Node

    def __init__(self) -> None:
        self.values: dict[Field, Any] = {}  # each field as it was written
        self.rows: dict[Field, tuple[int, Draft]] = {}  # each child's position in its list
        self.choices: dict[str, dict[Node, Draft]] = {}  # by path
        self.is_loose = False
        self.inner_rows = 0


class Flattener:
    """Flattens the records of one side. Only in gold does `$one_of` have a meaning."""

    def __init__(
        self, options: Options, rules: RuleBook, is_gold: bool, is_careful: bool = False
    ) -> None:
        """`is_careful` makes each whole reading of an amount or a date its key."""
        self.is_ordered, self.is_gold, self._is_careful = options.ordered_lists, is_gold, is_careful
        self.marks: list[str] = []  # of the readings in the last record
        self.unread_gold: list[str] = []  # the gold values that their rules cannot read
        self.root = Spot("", rules)
        self.first_ambiguous = ""  # a value that has two readings
        # Where this rule holds, a string is its own key.
        self._verbatim = None if options.normalize else rules.exact

    def flatten(self, value: Any) -> Draft:
        self.marks = []
        return self._draft(value, self.root, False)

    def _draft(self, value: Any, spot: Spot, is_item: bool) -> Draft:
        draft = Draft()
        self._collect(value, spot, draft, is_item)
        fields = frozenset(draft.values)
        children = frozenset(draft.rows) if draft.rows else _NO_CHILDREN
        choices = _sorted_choices(draft) if draft.choices else ()
        if not (fields or children or choices):
            draft.node = EMPTY_NODE
            return draft
        is_row = is_item and type(value) is dict and spot.path not in draft.choices
        parts = fields, children, choices, is_row, draft.is_loose, draft.inner_rows + is_row
        draft.node = tuple.__new__(Node, parts)  # Node(*parts), in half the time
        return draft

    def _collect(self, value: Any, spot: Spot, draft: Draft, is_item: bool = False) -> None:
        if type(value) is dict and not (self.is_gold and value.get(ONE_OF) is not None):
            for name, item in value.items():
                inner = spot.below.get(name) or spot.step_to(name)
                if type(item) is list:
                    self._collect_items(item, inner, draft)
                elif type(item) is not str:
                    self._collect(item, inner, draft)
                elif inner.rule is self._verbatim:
                    draft.values[inner.path, item, 0] = item
                elif field := inner.text_fields.get(item) or self._text_field(item, inner, draft):
                    draft.values[field] = item
                    if type(field[1]) is Accepted:
                        draft.is_loose = True
        elif type(value) is list:
            self._collect_items(value, spot, draft)
        elif type(value) is not dict or self._is_plain_choice(value, spot):
            if (key := self._key(value, spot, draft)) is not None:
                draft.values[spot.path, key, 0] = value
        else:
            drafts = [self._draft(other, spot, is_item) for other in _listed_choices(value, spot)]
            if any(other.node is not EMPTY_NODE for other in drafts):
                draft.choices[spot.path] = {other.node: other for other in drafts}
                draft.is_loose = True

    def _collect_items(self, items: list[Any], outer: Spot, draft: Draft) -> None:
        repeats: dict[Any, int] = {}
        for position, item in enumerate(items):
            step = position if self.is_ordered else None
            spot = outer.below.get(step) or outer.step_to(step)
            if type(item) is dict:
                is_leaf = ONE_OF in item and self._is_plain_choice(item, spot)
            else:
                is_leaf = type(item) is not list
            if is_leaf:
                if (key := self._key(item, spot, draft)) is not None:
                    repeats[spot.path, key] = repeat = repeats.get((spot.path, key), -1) + 1
                    draft.values[spot.path, key, repeat] = item
                continue
            row = self._draft(item, spot, True)
            if spot.path in row.choices:
                _refuse_plain_choices(item, spot)
            if (node := row.node) is EMPTY_NODE:
                continue
            placed = position, row
            if draft.rows.setdefault((spot.path, node, 0), placed) is not placed:
                repeats[node] = repeat = repeats.get(node, 0) + 1
                draft.rows[spot.path, node, repeat] = placed
            draft.is_loose |= row.is_loose
            draft.inner_rows += node.row_count

    def _text_field(self, text: str, spot: Spot, draft: Draft) -> Field | None:
        marks = len(self.marks)
        if (key := self._key(text, spot, draft)) is None:
            return None
        field = spot.path, key, 0
        if len(self.marks) == marks:  # a mark must be made again each time
            spot.text_fields[text] = field
        return field

    def _is_plain_choice(self, value: Any, spot: Spot) -> bool:
        """Whether an object is a choice of plain values, and so a leaf."""
        if not self.is_gold or value.get(ONE_OF) is None:
            return False
        return all(map(_is_plain, _listed_choices(value, spot)))

    def _key(self, value: Any, spot: Spot, draft: Draft) -> Any:
        if value is None:
            return None
        if type(value) is dict:
            keys = {self._read(other, spot) for other in _listed_choices(value, spot)}
            keys = tuple(sorted(keys, key=repr))
        else:
            keys = (self._read(value, spot),)
        is_loose = spot.rule.is_loose or type(keys[0]) is ValueReading
        if len(keys) == 1 and not (self.is_gold and is_loose):
            return keys[0]
        draft.is_loose = True
        return Accepted(keys, spot.rule)

    def _read(self, value: Any, spot: Spot) -> Any:
        if not isinstance(spot.rule, ReadingRule):
            return spot.rule.key(value)
        reading = spot.rule.reading(value, self.is_gold)
        if reading.mark:
            self.marks.append(reading.mark)
        if len(reading.values) != 1:
            self._note_unsure(f"{shown(value)} in {path_label(spot.path)}", reading)
        if self._is_careful:
            return reading
        return reading.values[0] if reading.values else Unread(repr(value))

    def _note_unsure(self, where: str, reading: ValueReading) -> None:
        if self.is_gold and reading.doubt:
            raise BadGold(f"{where} {reading.doubt}. Correct the value, or its rule in fields.")
        if doubt := reading.doubt or (reading.values and TWO_READINGS):
            self.first_ambiguous = self.first_ambiguous or f"{where} {doubt}"
        if self.is_gold:
            self.marks.append(UNSURE)
            self.unread_gold += [] if reading.values else [where]


def _sorted_choices(draft: Draft) -> tuple[tuple[Node, ...], ...]:
    paths = sorted(draft.choices)
    return tuple(tuple(sorted(draft.choices[path], key=sorting_key)) for path in paths)


def _is_plain(value: Any) -> bool:
    return value is not None and type(value) not in (dict, list)


def _listed_choices(value: Any, spot: Spot) -> list[Any]:
    """The alternatives of a `$one_of`, and of those directly within it."""
    if type(value) is not dict or (listed := value.get(ONE_OF)) is None:
        return [value]
    # A table gives every object every key, so nulls may stand beside it.
    if type(listed) is not list or not listed or sum(v is not None for v in value.values()) > 1:
        raise BadGold(
            f"{ONE_OF} in {path_label(spot.path)} must be the only key of its object, and list at "
            f"least one value. It is {shown(value)}."
        )
    return [choice for other in listed for choice in _listed_choices(other, spot)]


def _refuse_plain_choices(item: Any, spot: Spot) -> None:
    """The plain values and the rows of a list are paired apart, so an item cannot be either."""
    if any(map(_is_plain, _listed_choices(item, spot))):
        raise BadGold(
            f"{ONE_OF} in {path_label(spot.path)} mixes plain values with null, objects or lists, "
            f"which an item of a list cannot. Put {ONE_OF} around the whole list."
        )


# ---- engine/tasks/documents/match/batch_matcher.py ----
"""Apply the options to a batch, and run the matchers on it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np



@dataclass
class MatchedBatch:
    batch: Batch
    spans: Spans
    entities: Match
    triples: Triples | None  # None if neither side has a relation
    right_tags: Array | None  # per example; None if the gold has no tags
    links: MatchedLinks | None  # None if no entity has a field for one
    coverage: Coverage | None


class BatchMatcher:
    def __init__(
        self,
        vocabularies: Vocabularies,
        grammar: Grammar,
        labels: Labels,
        options: Options,
        by_text: bool,
    ) -> None:
        self._phrases = vocabularies.phrase
        self._grammar, self.labels, self._options = grammar, labels, options
        self._text_spans = TextSpans(vocabularies.phrase, options) if by_text else None

    def match(self, batch: Batch) -> Iterator[MatchedBatch]:
        """Match a batch, in parts if it has too many overlaps to hold at once."""
        try:
            matched = self._match_whole(batch)
        except TooCrowded:
            if len(batch) == 1:
                raise Place("predictions", batch.first, batch.ids).error(
                    0,
                    f"more than {MAX_OVERLAPS:,} pairs of a predicted and a gold item overlap. "
                    "Check the offsets, drop unlikely predictions with threshold=, or split "
                    "the document.",
                ) from None
        else:
            yield matched
            return
        yield from self.match(batch.cut(0, len(batch) // 2))
        yield from self.match(batch.cut(len(batch) // 2, len(batch)))

    def _match_whole(self, batch: Batch) -> MatchedBatch:
        threshold = self._options.threshold
        spans = self.spans(batch)
        entities = match_entities(spans, self.labels.ignored_entity, threshold)
        triples = None
        if batch.predicted.relations or batch.gold.relations:
            ours, theirs = (s.relations or no_relations(len(batch)) for s, _ in batch.sides())
            triples = match_relations(spans, ours, theirs, entities, self.labels, threshold)
        right_tags = None
        if gold_tags := batch.gold.tags:
            right_tags = self._grammar.count_equal(batch.predicted.tags, gold_tags)
        links = coverage = None
        if table := self.labels.links:
            links = match_links(spans, table, self.labels.ignored_entity, threshold)
        if self._options.coverage and spans.has_offsets:
            coverage = match_coverage(spans, entities, batch.gold.sources)
        return MatchedBatch(batch, spans, entities, triples, right_tags, links, coverage)

    def spans(self, batch: Batch) -> Spans:
        """The distinct mentions of both sides."""
        predicted, gold = self._mentions(batch.predicted), self._mentions(batch.gold)
        if self._text_spans:
            predicted, gold = self._text_spans.place(predicted, gold, batch)
        else:
            predicted, gold = _out_of_reach(predicted), _out_of_reach(gold)
        return number_spans(predicted, gold, has_offsets=not self._text_spans)

    def _mentions(self, side: Side) -> SideMentions:
        entities = self._relabelled(side.entities, len(side.sources))
        if side.tags:
            tagged = in_characters(self._grammar.spans(side.tags, self.labels.codes), side.bounds)
            if any(side.sources):
                tagged.text = phrase_codes(surfaces(tagged, side.sources), self._phrases)
            # Listed entities stay first in their example, where relations expect them.
            entities = interleave(entities, tagged) if side.entities else tagged
        in_place, variants = (
            self._relabelled(m, len(side.sources)) for m in (side.in_place, side.variants)
        )
        return SideMentions(entities, in_place, variants)

    def _relabelled(self, mentions: Mentions | None, examples: int) -> Mentions:
        if not mentions:
            return no_mentions(examples)
        label, score = self.labels.of_entity[mentions.label], known_scores(mentions.score)
        link = self.labels.links.of_entity[mentions.label] if self.labels.links else None
        return replace(mentions, label=label, score=score, link=link)


def _out_of_reach(side: SideMentions) -> SideMentions:
    """Give a mention that has no offsets a span of its own, far past all that have."""

    def moved(mentions: Mentions) -> Mentions:
        if mentions.start.min(initial=0) != NO_OFFSET:
            return mentions
        is_unplaced, far = mentions.start == NO_OFFSET, NOWHERE + mentions.texts().astype(np.int64)
        start, end = (
            np.where(is_unplaced, far, mentions.start),
            np.where(is_unplaced, far + 1, mentions.end),
        )
        return replace(mentions, start=start, end=end)

    return SideMentions(*map(moved, side))


# ---- engine/tasks/documents/notices.py ----
"""Say what was given and yet had no part in the scores."""

from collections.abc import Iterable, Iterator

import numpy as np



def unscored_notices(survey: Survey, options: Options) -> Iterator[str]:
    """Annotations of other tasks, examples without an answer, and pairs whose texts differ."""
    yield from reading_notices(survey)
    for name in sorted(
        {name for found in survey.sides() for name in found.details(Seen.UNCOMPARED)}
    ):
        yield (
            f"{name!r} is not compared. For that, write the argument as a mention such as "
            '{"text", "label"}, or name the key of its span as the role relation.head or '
            "relation.tail in keys."
        )
    if size := survey.gold.count(Seen.UNANSWERED):
        yield (
            f"{size} reference(s) were rejected, cancelled or never annotated. They are left "
            "out, with their predictions."
        )
    if size := survey.predicted.count(Seen.UNANSWERED):
        fate = "are left out, with their references" if options.only_shared else "count as empty"
        yield f"{size} prediction(s) were rejected, cancelled or never annotated. They {fate}."
    if size := survey.gold.count(Seen.PARTLY_ANNOTATED):
        yield (
            f"{size} reference(s) have tokens that spaCy marks as not annotated. Predictions "
            "there count as false, whereas spaCy's own scorer leaves them out."
        )
    if other := survey.predicted.first(Seen.UNLIKE_TEXT):
        yield f"{other.place} has another text than its reference, so their offsets may not agree."


def offset_notices(counts: Counts) -> Iterator[str]:
    """Without any text, this is the only sign of a convention that differs."""
    exact = counts.overall("entity_correct") + counts.overall("entity_wrong_type")
    near, found = counts.overall("entity_wrong_boundary"), counts.survey.predicted
    is_unchecked = Seen.LISTED_OFFSETS in found and Seen.PROBED not in found
    if is_unchecked and not exact and near >= max(5, counts.overall("entity_predicted") / 2):
        yield (
            "Most predicted spans overlap a gold one, but none is the same. If one side's ends are "
            "inclusive, pass inclusive_ends."
        )


def answer_notices(counts: Counts, options: Options, subjects: Iterable[str]) -> Iterator[str]:
    """What would refuse other input is a warning for generated output."""
    survey = counts.survey
    unplaced = survey.predicted.first(Seen.ANSWER_WITHOUT_OFFSETS)
    if unplaced and Seen.WITH_OFFSETS in survey.gold and not is_by_text(survey, options):
        yield (
            f"{unplaced.place} has a mention without offsets, which is wrong against gold with "
            'offsets. Pass match="text" to compare by surface text.'
        )
    predicted = np.sum([counts[f"{subject}_predicted"] for subject in subjects], axis=0)
    if in_python := list(python_notices(survey, predicted.sum())):
        yield from in_python
    elif counts.overall("unparsed") == counts.overall("examples") > 0 and not predicted.any():
        yield "No prediction is plain JSON. If the model writes another notation, convert it first."
    if (
        MALFORMED in counts.labels
        and 0 < predicted[counts.labels.index(MALFORMED)] == predicted.sum()
    ):
        forms = f" {RELATION_CURE} A mention is (text, label)." if "relation" in subjects else ""
        yield f"No predicted item can be read.{forms}"


def idle_option_notices(survey: Survey, options: Options) -> Iterator[str]:
    """Options that can have had no effect."""
    named = {
        "ignore_labels": options.ignore_labels,
        "symmetric": [label for label in options.symmetric if label not in Options.symmetric],
        "label_map": dict(options.label_map),
    }
    yield from idle_label_notices(survey, named)
    ours, theirs = survey.sides()
    has_tags, has_relations = has_any_tags(survey), Seen.RELATIONS in survey
    has_inclusive_ends = any(
        (Seen.LISTED_OFFSETS in found or Found.ANSWER in found)
        and options.has_inclusive_ends(found.side)
        for found in survey.sides()
    )
    no_spans = "that side lists no spans with offsets"
    needs = {
        "threshold": (Seen.SCORES in ours, "no prediction has a 'score'"),
        "seen_facts": (has_relations, "there are no relations"),
        "scheme": (has_tags, "there are no tags"),
        "suffix": (has_tags, "there are no tags"),
        "label_names": (has_tags, "there are no tags"),
        "normalize": (
            has_relations or is_by_text(survey, options),
            'entities are compared by their offsets, unless match="text"',
        ),
        "inclusive_ends": (has_inclusive_ends, no_spans),
        "prediction_offsets": (Seen.LISTED_OFFSETS in ours or Found.ANSWER in ours, no_spans),
        "reference_offsets": (Seen.LISTED_OFFSETS in theirs, no_spans),
    }
    for option, (is_met, reason) in needs.items():
        if not is_met and options.is_in_effect(option):
            yield f"{option} had no effect: {reason}."


# ---- engine/tasks/documents/read/items.py ----
"""Read the items of one example: from its fields, a bare list, or a model's answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


HAS_ROLE = {
    "entities": noted(Seen.ENTITIES),
    "relations": noted(Seen.RELATIONS),
    "tags": noted(Seen.TAGS),
}
_TAGGED_WORDS = noted(Seen.TAGGED_WORDS)
_REQUEST_ANSWERED = noted(Found.REQUEST)
HAS_TOKENS = noted(Seen.TOKENS)
AS_LIST = {
    role: Note(((Found.SHAPE, f"lists of {role}"), (Found.ANNOTATIONS_IN, "")))
    for role in ANNOTATION_ROLES
}
_AS_ANSWER = Note(
    ((Found.SHAPE, "a model's answers"), (Found.ANNOTATIONS_IN, ""), (Found.ANSWER, ""))
)


@dataclass(frozen=True)
class RowContext:
    """What the container says of all its rows."""

    class_names: Sequence[str] | None = None
    holds_both_sides: bool = False


class ItemsReader:
    def __init__(self, side: str, options: Options) -> None:
        self.side, self.options = side, options
        self._keys, self._unit = options.keys_of(side), options.unit_of(side)
        self._item_readers: dict[Layout, tuple[EntityReader, RelationReader]] = {}

    def _read_items(
        self,
        document: Document,
        entities: Any,
        relations: Any,
        tags: Any,
        layout: Layout,
        context: RowContext,
    ) -> None:
        readers = self.readers_for(layout)
        ids, notes, is_own = None, document.notes, document.answer is None
        if entities is not None:
            ids = readers[0].read(
                self._parsed(entities) if type(entities) is str else entities, document
            )
            if is_own:  # what a model happens to write does not decide which scores there are
                notes.append(HAS_ROLE["entities"])
        if relations is not None:
            readers[1].read(
                self._parsed(relations) if type(relations) is str else relations, ids, document
            )
            notes.append(HAS_ROLE["relations"] if is_own else noted(Seen.ANSWERED_RELATIONS))
            document.lists_relations = True
        if tags is not None:
            document.tags = checked_tags(tags, context.class_names)
            notes += (HAS_ROLE["tags"], HAS_TOKENS) if document.tokens else (HAS_ROLE["tags"],)

    def readers_for(self, layout: Layout) -> tuple[EntityReader, RelationReader]:
        if readers := self._item_readers.get(layout):
            return readers
        keys, is_inclusive = {**layout.keys, **self._keys}, layout.has_inclusive_ends
        if is_inclusive is None:
            is_inclusive = self.options.has_inclusive_ends(self.side)
        entities = EntityReader(self.side, keys, self._unit, is_inclusive)
        readers = self._item_readers[layout] = entities, RelationReader(entities, keys)
        return readers

    def _parsed(self, text: str) -> Any:
        """Gold may be JSON text. In a prediction, only a chosen field is a model's."""
        if self.side == "predictions":
            return text
        answer = read_answer(text, extract=False)
        if repeating := find_repeating(answer.value):
            raise Unreadable(repeating.problem())
        value = rebel_triples(text) or answer.value
        return value if isinstance(value, (list, dict)) else text

    def _read_list(
        self,
        document: Document,
        items: list[Any],
        gold: Document | None,
        context: RowContext,
        role: str | None = None,
    ) -> None:
        if not items and not role:
            return
        role = (
            role
            or role_of_item(items[0], self._keys)
            or role_of_list(items, self._keys, wanted_by(gold))
        )
        if role != "tags" and (tagged := tagged_words(items)):
            (document.tokens, items), role = tagged, "tags"
            document.notes.append(_TAGGED_WORDS)
        document.notes.append(AS_LIST[role])
        entities, relations, tags = (items if role == own else None for own in ANNOTATION_ROLES)
        self._read_items(document, entities, relations, tags, PLAIN, context)

    def _read_answer(
        self, document: Document, output: Any, gold: Document, context: RowContext
    ) -> None:
        answer, items = answer_items(output, self.options.extract, self._keys, wanted_by(gold))
        self._note_answer(document, answer, output)
        self._read_items(
            document, items.get("entities"), items.get("relations"), None, PLAIN, context
        )

    def _note_answer(self, document: Document, answer: Answer, output: Any) -> None:
        document.answer = answer
        document.notes.append(_AS_ANSWER)
        if (outcome := request_outcome(output)) is not None:
            document.notes.append(noted(Found.REQUEST, outcome) if outcome else _REQUEST_ANSWERED)
            document.answer = answer._replace(is_failed_request=bool(outcome))
        if answer.is_python():
            document.notes.append(noted(Found.PYTHON_SPELLING))


def wanted_by(gold: Document | None) -> str | None:
    """The role that a reference has items in, unless it has them in both or in neither."""
    if gold is None:
        return None
    has_entities = bool(gold.entities or gold.tags)
    if gold.relations:
        return None if has_entities else "relations"
    return "entities" if has_entities else None


# ---- engine/report/change_tables.py ----
"""What changed between two runs, as a sentence and tables of text."""

from collections import Counter

import pandas as pd


_WORST_LABELS = 5
_MAX_LISTED_CHANGES = 200
_MAX_CHANGED_TEXT = 200
_CHANGE_ORDER = ("broken", "fixed", "changed")


def change_sentence(changes: pd.DataFrame, before: object, after: object) -> str:
    counts = Counter(changes["change"])
    return (
        f"From {before} to {after}: {counts['fixed']:,} fixed, {counts['broken']:,} broken, and "
        f"{counts['changed']:,} wrong in another way."
    )


def loss_tables(changes: pd.DataFrame, task: type[AnyTask]) -> list[Table]:
    """The labels that have more items broken than fixed."""
    named = changes.loc[changes["label"].notna() & ~changes["task"].isin(task.unnamed_subjects)]
    counts = Counter(zip(named["label"], named["change"]))
    losses = Counter(
        {label: counts[label, "broken"] - counts[label, "fixed"] for label, _ in sorted(counts)}
    )
    rows = [
        [label, f"{counts[label, 'broken']:,}", f"{counts[label, 'fixed']:,}"]
        for label, loss in losses.most_common(_WORST_LABELS)
        if loss > 0
    ]
    return [Table("Lost most", [task.label_title, "Broken", "Fixed"], rows)] if rows else []


def change_table(changes: pd.DataFrame, task: type[AnyTask]) -> Table:
    """The items themselves, with what broke first."""
    order = changes["change"].map(_CHANGE_ORDER.index).argsort(kind="stable")
    listed = changes.iloc[order[:_MAX_LISTED_CHANGES]]
    rows = [
        [
            str(cell)[:_MAX_CHANGED_TEXT] if cell is not None else "–"
            for cell in (change, example if key is None else key, *texts)
        ]
        for change, example, key, *texts in listed.loc[
            :, ["change", "example", "id", "label", "gold_text", "before_text", "after_text"]
        ].itertuples(index=False)
    ]
    header = ["Change", "Example", task.label_title, "Gold", "Before", "After"]
    is_cut = len(changes) > len(rows)
    note = f"The first {len(rows)} of {len(changes):,} are shown." if is_cut else ""
    return Table("What changed", header, rows, len(header), note, is_sortable=True)


# ---- engine/report/paper.py ----
"""Write a table as Markdown or LaTeX, in which users' text stays text."""

import re


_LATEX = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        **{sign: "{" + sign + "}" for sign in "[]*"},  # after \\, these would be its arguments
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",  # after ! or ?, it would turn them upside down
        "−": "$-$",
        "±": r"$\pm$",
    }
)


def to_markdown(table: Table) -> str:
    def row(cells: list[str]) -> str:
        return "| " + " | ".join(map(escaped, cells)) + " |"

    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|$&~!]", r"\\\g<0>", one_line(text))

    aligns = ["---" if n < table.text_columns else "---:" for n in range(len(table.header))]
    lines = [row(table.header), row(aligns), *map(row, table.rows), "", escaped(table.note)]
    return "\n".join(lines) + "\n"


def to_latex(table: Table) -> str:
    """A `tabular` for booktabs, below a comment that can serve as its caption."""

    def text(cell: str) -> str:
        # Two hyphens would be set as a dash, so an empty group keeps them apart.
        return re.sub("-(?=-)", "-{}", one_line(cell).translate(_LATEX)).replace("–", "--")

    def heading(cell: str) -> str:
        """Two lines, as in "Relations," above "strict F1", so that the table fits a page."""
        upper, comma, lower = cell.partition(", ")
        return rf"\shortstack[r]{{{text(upper)},\\{text(lower)}}}" if comma else text(cell)

    def row(cells: list[str]) -> str:
        names = map(text, cells[: table.text_columns])
        numbers = (text(cell.replace("-", "−")) for cell in cells[table.text_columns :])
        return " & ".join([*names, *numbers]) + r" \\"

    aligns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    lines = [
        r"% Needs \usepackage{booktabs}.",
        f"% {text(table.note)}",
        r"\begingroup\small\setlength{\tabcolsep}{4pt}",
        rf"\begin{{tabular}}{{{aligns}}}",
        *(r"\toprule", " & ".join(map(heading, table.header)) + r" \\", r"\midrule"),
        *map(row, table.rows),
        *(r"\bottomrule", r"\end{tabular}", r"\endgroup"),
    ]
    return "\n".join(lines) + "\n"


PAPER_FORMATS = {"markdown": to_markdown, "latex": to_latex}


# ---- engine/report/item_listing.py ----
"""The table under an example's text: each item's gold side beside its predicted side."""

import re
from collections import defaultdict
from typing import NamedTuple


_OPEN_ITEMS = 10
_LINK_ARROW = re.compile(" ([→↔]) ")


class _ItemGroup(NamedTuple):
    """Items that are shown together: the fields of a record's row, or else a single item."""

    items: list[ShownItem]
    rank: int
    row: str | None = None


def item_tables(items: list[ShownItem], passage: Passage | None) -> Html | None:
    """The errors first. What follows the first few items is folded away."""
    if not items:
        return None
    subjects = " or ".join(sorted({item.subject for item in items})).capitalize()
    header = element("tr", *(element("th", name) for name in (subjects, "Gold", "Predicted")))

    def table(groups: list[_ItemGroup]) -> Html:
        bodies = (_group_html(group, passage) for group in groups)
        return element("table", element("thead", header), *bodies, class_="sl-items")

    opened, folded, size = [], [], 0
    for group in sorted(_item_groups(items), key=lambda group: group.rank):
        (opened if size < _OPEN_ITEMS else folded).append(group)
        size += len(group.items)
    if not folded:
        return table(opened)
    rest = [item for group in folded for item in group.items]
    wrong = sum(item.state != "right" for item in rest)
    summary = element("summary", f"{len(rest)} more: {wrong} wrong, {len(rest) - wrong} right")
    return join([table(opened), element("details", summary, table(folded))])


def _item_groups(items: list[ShownItem]) -> list[_ItemGroup]:
    by_row = defaultdict(list)
    for item in items:
        by_row[item.row].append(item)
    alone = [_ItemGroup([item], item.rank()) for item in by_row.pop(None, [])]
    rows = [_ItemGroup(own, min(map(ShownItem.rank, own)), row) for row, own in by_row.items()]
    return alone + rows


def _group_html(group: _ItemGroup, passage: Passage | None) -> Html:
    lines = [_item_html(item, passage) for item in group.items]
    if group.row is None:
        return element("tbody", *lines)
    wrong = sum(item.state != "right" for item in group.items)
    verdict = f"{wrong} of {len(lines)} wrong" if wrong else "right"
    kinds = {item.kind for item in group.items}
    if kinds in ({"spurious"}, {"missed"}):
        verdict = f"all {kinds.pop()}"
    title = (group.row, element("span", verdict, class_="sl-verdict"))
    heading = element("tr", element("th", *title, colspan=3, scope="rowgroup"))
    return element("tbody", heading, *lines, class_="sl-row")


def _item_html(item: ShownItem, passage: Passage | None) -> Html:
    sign = f"{SIGNS[item.state]} {item.kind.replace('_', ' ')}"
    tag = element("span", sign, class_=f"sl-tag sl-{item.state}", title=item.meaning)
    cause = item.cause and element("span", item.cause, class_="sl-cause")
    gold, predicted = (side.text for side in item.sides)
    quotes = [gold, predicted]
    if item.subject != "cluster":  # whose text is a list of parts, and is short for each
        quotes = [text and shortened(text) for text in quotes]
    if gold and predicted and item.kind == "wrong_value":
        quotes = marked_differences(gold, predicted)
    cells = [_side_cell(item, side, quote, passage) for side, quote in zip(item.sides, quotes)]
    keys = [side.mention_key(mention) for side in item.sides for mention in side.mentions]
    if item.subject in CLUSTER_SUBJECTS and not keys and passage is not None:
        keys = [side.cluster_key() for side in item.sides if side.label]
    lights = {"data_lights": " ".join(keys), "tabindex": 0} if keys else {}
    return element("tr", element("td", tag, cause), *cells, **lights)


def _side_cell(
    item: ShownItem, side: ShownSide, quote: str | None, passage: Passage | None
) -> Html:
    if quote is None:  # the label is all that there is to say
        return element("td", side.label)
    label = side.label and element("span", side.label, class_="sl-name")
    if item.is_linking and len(parts := _LINK_ARROW.split(quote)) == 3:
        head, arrow, tail = parts  # a bare arrow would read as part of a formula
        quote = join([head, " ", element("span", arrow, class_="sl-arrow"), " ", tail])
    sentence = None
    if passage is not None and side.mentions and item.state != "right":
        marks = [Mark(*fragment, item.state) for mention in side.mentions for fragment in mention]
        sentence = element("span", passage.excerpt(marks), class_="sl-sentence")
    return element("td", label, element("span", quote, class_="sl-quote"), sentence)


# ---- engine/report/panes.py ----
"""An example's text twice, side by side: with gold's marks, and with the prediction's."""


_MAX_TEXT = 8000


def text_panes(passage: Passage, items: list[ShownItem]) -> tuple[Html, list[ShownItem]]:
    """The marked text, and the items that still need a row of their own."""
    placed = [item for item in items if item.stretches()]
    size = len(passage.text)
    focus = min(placed, key=ShownItem.rank).stretches()[0][0] if placed else 0
    start = max(0, min(focus - _MAX_TEXT // 4, size - _MAX_TEXT))
    shown = (start, min(size, start + _MAX_TEXT))

    def text(marks: list[Mark]) -> Html:
        before, after = "… " * (shown[0] > 0), " …" * (shown[1] < size)
        return element("p", before, passage.marked(shown, marks), after, class_="sl-text")

    cut = None
    if size > _MAX_TEXT:
        cut = note(
            f"Characters {shown[0]:,} to {shown[1]:,} of {size:,} are shown. "
            "Errors elsewhere are listed below."
        )
    if not placed:
        return join([text([]), cut]), items
    listed = [item for item in items if _needs_row(item, shown)]
    is_lit = any(
        item.is_linking or item.subject == "cluster" or item.stretches() for item in listed
    )
    panes = [
        element("div", element("h5", title), text(_side_marks(placed, side, is_lit)))
        for side, title in enumerate(("Gold", "Predicted"))
    ]
    both = element("div", *panes, class_="sl-panes sl-pinned" if is_lit else "sl-panes")
    return join([both, cut]), listed


def _needs_row(item: ShownItem, shown: Stretch) -> bool:
    """An entity that the text shows needs one only if a filter asks for it."""
    stretches = item.stretches()
    if item.is_linking or item.row or item.is_sought or not stretches:
        return True
    is_outside = any(start < shown[0] or end > shown[1] for start, end in stretches)
    return is_outside and item.state != "right"


def _side_marks(items: list[ShownItem], position: int, is_lit: bool) -> list[Mark]:
    """`position` is that of the side in `ShownItem.sides`."""
    marks: list[Mark] = []
    marked = set()
    # Relations come last, as an argument gets a mark of its own only if it is no entity.
    for item in sorted(items, key=lambda item: item.is_linking):
        side = item.sides[position]
        for mention in side.mentions:
            key = side.mention_key(mention)
            if not item.is_linking:
                marks += _mention_marks(item, side, mention, key if is_lit else None)
            elif key not in marked:
                marks += [Mark(*fragment, "plain", keys=key) for fragment in mention]
            marked.add(key)
    return marks


def _mention_marks(
    item: ShownItem, side: ShownSide, mention: list[Stretch], keys: str | None
) -> list[Mark]:
    tag, lights = f"{SIGNS[item.state]} {side.label}", None
    if item.subject == "mention":
        clusters = [either.cluster_key() for either in item.sides if either.label]
        keys, lights = " ".join([side.mention_key(mention), *clusters]), side.cluster_key()
    if len(mention) == 1:
        return [Mark(*mention[0], item.state, tag, keys, lights)]
    whole = side.mention_key(mention)
    return [
        Mark(*fragment, item.state, f"{tag} {n} of {len(mention)}", keys or whole, lights or whole)
        for n, fragment in enumerate(mention, 1)
    ]


# ---- engine/tasks/records/review.py ----
"""Refuse, or warn of, what shows only once all records are together."""

from collections.abc import Iterator



def review_records(counts: Counts, options: Options) -> None:
    survey = counts.survey
    check_reading(survey, options)
    if Found.AS_GIVEN in survey and (ambiguous := survey.gold.first(InRecords.AMBIGUOUS_VALUE)):
        # Otherwise it would depend on the completion whether the run stops.
        raise InputError(f"In the references, {ambiguous.remark}.", "references")
    is_unsettled = not options.prediction_field and Found.AS_GIVEN not in survey
    for name, found in (
        survey.predicted.details(InRecords.ANSWER_KEY).items() if is_unsettled else ()
    ):
        is_always_there = found.count == counts.overall("parsed") or found.count == counts.overall(
            "records"
        )
        if is_always_there and name not in survey.gold.details(InRecords.ANSWER_KEY):
            raise found.error(
                f"Every prediction has the key {name!r}, and no gold record does. If the record "
                f"stands there, pass {field_cure('predictions', name)}. If it is a field of the "
                'record, put each inside {"id": ..., "record": ...} and pass '
                f"{field_cure('predictions', 'record')}."
            )
    for notice in _record_notices(counts, options):
        notify(notice)


def _record_notices(counts: Counts, options: Options) -> Iterator[str]:
    ours, theirs = map(counts.labels_in, ("field_predicted", "field_gold"))
    is_explained = InRecords.SINGLE_AGAINST_LIST in counts.survey.gold  # by a notice below
    if ours and theirs and set(ours).isdisjoint(theirs) and not is_explained:
        yield (
            f"The sides have no field in common: predictions have {shown(ours)} and references "
            f"{shown(theirs)}. If a key or column holds the record, name it with "
            "prediction_field or reference_field."
        )
    yield from request_notices(counts.survey)
    yield from python_notices(counts.survey, float(counts.overall("parsed")))
    if idle := [
        path
        for path in options.fields or ()
        if path not in counts.survey.gold.details(Found.NAMED_LABEL)
    ]:
        yield (
            f"In fields, {shown(idle)} matched no field on either side. Write a path as per_label "
            f"prints it; references have {shown(theirs)}."
        )
    if ambiguous := counts.survey.predicted.first(InRecords.AMBIGUOUS_VALUE):
        yield f"The predicted {ambiguous.remark}. Such values count as wrong."
    gold = counts.survey.gold
    if unread := gold.first(InRecords.UNREAD_GOLD):
        yield (
            f"Their rules cannot read {number_of(unread.count, 'gold value')}, such as "
            f"{unread.remark}. Those are compared as text."
        )
    if paths := [path or "(root)" for path in gold.details(InRecords.SINGLE_AGAINST_LIST)]:
        yield (
            f"At {shown(paths)}, one side has an object where the other has a list, so none of "
            "those fields can match. If they should, pass single_as_list=True (--single-as-list)."
        )
    if broken := gold.first(InRecords.GOLD_BREAKS_SCHEMA):
        yield (
            f"The schema rejects {number_of(broken.count, 'gold record')}, so a right answer may "
            f"be invalid. The first is {broken.place}, at {broken.remark}"
        )
    if options.ordered_lists and not any("[]" in path for path in ours + theirs):
        yield "ordered_lists had no effect: no record has a list."
    if options.normalize and InRecords.STRINGS not in counts.survey:
        yield "normalize had no effect: no value is a string, and it does not apply to keys."


# ---- engine/tasks/records/explain.py ----
"""List what became of each field of a record, with its row and the values as they were written."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple


_ENCODER = json.JSONEncoder(ensure_ascii=False)


class FieldLine(NamedTuple):
    """One field. Lines sort by row, and within a row by label."""

    order: tuple[tuple[str, bool, int], ...]  # by list: its name, if gold lacks the row, where
    label: str
    kind: str
    predicted: str  # as JSON; empty if the side lacks the field
    gold: str
    cause: str | None = None

    def row(self) -> str:
        """Such as `items[2]`, by its place in gold, or `items[+2]` if only predicted."""
        steps = (f"{name}[{'+' * is_extra}{position}]" for name, is_extra, position in self.order)
        return "".join(steps).removeprefix(".")


def field_lines(comparison: Comparison, predicted: Draft, gold: Draft) -> list[FieldLine]:
    comparison.compare(predicted.node, gold.node, Outcome())  # it remembers how it paired
    return sorted(_lines_within(comparison, predicted, gold, "", ()))


def with_causes(lines: list[FieldLine], paths: set[KeyPath]) -> list[FieldLine]:
    """Point out the fields that lie below an object where the other side has a list."""
    stems = tuple("".join(f"{key}." for key in path) for path in paths)
    return [
        line._replace(cause="an object against a list; see single_as_list")
        if line.kind in ("spurious", "missed") and line.label.replace("[]", "").startswith(stems)
        else line
        for line in lines
    ]


def line_columns(lines: list[FieldLine]) -> OutcomeRows:
    """The lines as `explain` gives them. What a line lacks is None."""
    columns = {
        "kind": [line.kind for line in lines],
        "cause": [line.cause for line in lines],
        "row": [line.row() or None for line in lines],
        "predicted_label": [line.label if line.predicted else None for line in lines],
        "predicted_text": [line.predicted or None for line in lines],
        "gold_label": [line.label if line.gold else None for line in lines],
        "gold_text": [line.gold or None for line in lines],
    }
    return {name: objects(values) for name, values in columns.items()}


def _lines_within(
    comparison: Comparison, predicted: Draft, gold: Draft, path: str, order: tuple[Any, ...]
) -> Iterator[FieldLine]:
    ours, gold = predicted.node, _settled_draft(comparison, predicted.node, gold)
    theirs = gold.node
    shared = [("correct", field, field) for field in ours.fields & theirs.fields]
    for kind, our_field, their_field in shared + differing_leaves(ours.fields, theirs.fields):
        texts = _as_json(predicted, our_field), _as_json(gold, their_field)
        yield FieldLine(order, path_label((our_field or their_field)[0]), kind, *texts)
    pairs = [(child, child) for child in ours.children & theirs.children]
    if ours.children != theirs.children:
        pairs += comparison.paired_lists(ours.children, theirs.children).pairs
    for our_child, their_child in pairs:
        our_position, our_row = predicted.rows.get(our_child) or (0, _blank_draft())
        position, their_row = gold.rows.get(their_child) or (our_position, _blank_draft())
        inner_path = (our_child or their_child)[0]
        step = inner_path[len(path) : inner_path.rindex("[")], their_child is None, position
        yield from _lines_within(comparison, our_row, their_row, inner_path, (*order, step))


def _settled_draft(comparison: Comparison, predicted: Node, gold: Draft) -> Draft:
    """Gold with the alternatives that the comparison picked."""
    if not gold.choices:
        return gold
    settled = Draft()
    settled.node, picks = comparison.settled(predicted, gold.node)
    settled.values, settled.rows = dict(gold.values), dict(gold.rows)
    for path, pick in zip(sorted(gold.choices), picks):
        part = _settled_draft(comparison, predicted, gold.choices[path][pick])
        settled.values |= part.values
        settled.rows |= part.rows
    return settled


def _blank_draft() -> Draft:
    draft = Draft()
    draft.node = EMPTY_NODE
    return draft


def _as_json(draft: Draft, field: Field | None) -> str:
    return "" if field is None else _ENCODER.encode(draft.values[field])


# ---- engine/tasks/documents/explain/outcomes.py ----
"""A table row for every pair that the matchers made and for every item that they left over."""

from collections.abc import Iterable, Iterator

import numpy as np



def explain_batches(
    parts: Iterable[MatchedBatch], labels: list[str], phrases: list[str]
) -> list[OutcomeRows]:
    """Rows for the entities and relations. `labels` and `phrases` give the codes' meanings."""
    names, by_code = objects(labels), objects([*phrases, None])  # NO_TEXT indexes the last
    found = []
    for part in parts:
        spans, entities = part.spans, part.entities
        texts = {
            "predicted": by_code[span_texts(spans, spans.predicted, spans.gold)],
            "gold": by_code[span_texts(spans, spans.gold, spans.predicted)],
        }
        kinds = {kind: pairs for kind, pairs in entities.pairs.items() if kind != "type"}
        groups: list[tuple[str, Match, dict[str, Pairs], Triples | None]]
        groups = [("entity", entities, kinds, None)]
        if triples := part.triples:
            groups.append(("relation", triples.match, relation_pairs(spans, triples), triples))
        for subject, match, pairs, triples in groups:
            for kind, sides in _with_leftovers(match, pairs, triples).items():
                rows: OutcomeRows = {"task": subject, "kind": kind}
                for side, units in sides.items():
                    rows["example"] = match.example[units] + part.batch.first
                    rows[f"{side}_label"] = names[match.label[units]]
                    rows |= describe_units(
                        spans,
                        side,
                        units if triples else match.original(units),
                        texts[side],
                        triples,
                    )
                if "predicted" in sides:
                    rows["score"] = match.score[sides["predicted"]]
                if triples and "gold" in sides:
                    rows["unreachable"] = _unreachable(triples, sides["gold"])
                if triples and kind in ARGUMENT_KINDS:
                    rows["cause"] = argument_causes(spans, triples, pairs[kind], names)
                found.append(rows)
        found += _link_rows(part, texts)
        found += _leak_rows(part, texts["gold"], names)
        found += failed_answer_rows(part.batch)
    return found


def _link_rows(part: MatchedBatch, texts: dict[str, Array]) -> Iterator[OutcomeRows]:
    is_scored = part.links and part.links.table.is_in_gold
    for kind, sides in link_outcomes(part.links) if part.links and is_scored else ():
        rows: OutcomeRows = {"task": "link", "kind": kind}
        for side, (units, ids) in sides.items():
            rows |= describe_units(part.spans, side, units, texts[side], None)
            rows |= {f"{side}_label": "link", f"{side}_text": rows[f"{side}_text"] + " → " + ids}
            rows["example"] = part.spans.example[units] + part.batch.first
        yield rows


def _leak_rows(part: MatchedBatch, texts: Array, names: Array) -> Iterator[OutcomeRows]:
    if coverage := part.coverage:
        entities, leaked = part.entities, coverage.leaked()
        units, sizes = entities.gold[leaked > 0], coverage.by_gold_entity(coverage.size)[leaked > 0]
        causes = [
            f"{own:,.0f} of {size:,.0f} characters" for own, size in zip(leaked[leaked > 0], sizes)
        ]
        yield describe_units(part.spans, "gold", entities.original(units), texts, None) | {
            "task": "coverage",
            "kind": "leaked",
            "example": entities.example[units] + part.batch.first,
            "gold_label": names[entities.label[units]],
            "cause": objects(causes),
        }


def failed_answer_rows(batch: Batch) -> Iterator[OutcomeRows]:
    for example, answer in enumerate(batch.predicted.answers, batch.first):
        if answer and answer.failure:
            yield {
                "example": np.array([example]),
                "task": "answer",
                "kind": "invalid_json",
                "predicted_text": answer.described(),
            }


def span_texts(spans: Spans, own: SideUnits, other: SideUnits) -> Array:
    """One side's text for every unit. A span that only the other side wrote takes that text."""
    text = np.full(len(spans), NO_TEXT)
    for side in (other, own):  # what is written later wins
        for mentions, units in (
            (side.mentions.variants, side.of_variants),
            (side.mentions.in_place, side.of_in_place),
            (side.mentions.entities, side.of_entities),
        ):
            written = mentions.texts()
            given = written != NO_TEXT
            text[spans.span[units[given]]] = written[given]
    return text[spans.span]


def _unreachable(triples: Triples, gold: Array) -> Array:
    """Mark the gold relations with an argument that was never predicted exactly."""
    return ~mask(len(triples.head), triples.reachable)[gold]


def _with_leftovers(
    match: Match, pairs: dict[str, Pairs], triples: Triples | None
) -> dict[str, dict[str, Array]]:
    """For each kind of outcome, the units of each side that it has."""
    spurious, missed = match.unpaired(*pairs.values())
    kinds = {kind: found._asdict() for kind, found in pairs.items()}
    kinds["spurious"] = {"predicted": spurious}
    if triples:
        unreachable = _unreachable(triples, missed)
        kinds["missing_argument"] = {"gold": missed[unreachable]}
        missed = missed[~unreachable]
    return kinds | {"missed": {"gold": missed}}


def describe_units(
    spans: Spans, side: str, units: Array, text: Array, triples: Triples | None
) -> OutcomeRows:
    """One side's columns of offsets and text. `units` are relations if `triples` is given."""
    parts = {"": triples.head[units], "tail_": triples.tail[units]} if triples else {"": units}
    rows: OutcomeRows = {}
    words = []
    for prefix, part in parts.items():
        start, end, found = spans.start[part], spans.end[part], text[part]
        if spans.has_offsets:
            rows[f"{side}_{prefix}start"] = np.where(start < NOWHERE, start, NO_OFFSET)
            rows[f"{side}_{prefix}end"] = np.where(start < NOWHERE, end, NO_OFFSET)
            if spans.fragments is not None:
                rows[f"{side}_{prefix}fragments"] = spans.fragments[part]
            blank = (found == None).nonzero()[0]  # noqa: E711
            found[blank] = [
                f"[{a}:{b}]" for a, b in zip(start[blank].tolist(), end[blank].tolist())
            ]
        words.append(found)
    if triples:
        arrows = objects([" → ", " ↔ "])[triples.symmetric[units].astype(np.int64)]
        words = [words[0] + arrows + words[1]]
    return rows | {f"{side}_text": words[0]}


# ---- engine/tasks/documents/explain/sweeps.py ----
"""What every confidence threshold would do, from one sweep over the predictions."""

import numpy as np


_FORWARD, _BACKWARD, _EITHER = range(3)


def sweep_batch(part: MatchedBatch) -> list[Sweep]:
    """The sweep of the entities, and that of the relations if there are any."""
    spans = part.spans
    span = spans.span[part.entities.original(np.arange(len(part.entities.label)))]
    sweeps = [_sweep("entity", part.entities, span, np.full(len(span), _FORWARD))]
    if part.coverage:
        sweeps[0] = sweeps[0]._replace(safe_thresholds=part.coverage.safe_thresholds())
    if triples := part.triples:
        head, tail = triples.head, triples.tail
        arguments = distinct(pack(np.minimum(head, tail), np.maximum(head, tail)))[0]
        way = np.where(triples.symmetric, _EITHER, np.where(head > tail, _BACKWARD, _FORWARD))
        sweeps.append(_sweep("relation", triples.match, arguments, way))
    return sweeps


def _sweep(subject: str, match: Match, group: Array, way: Array) -> Sweep:
    """For each prediction: its score, and what admitting it adds to hits and to type errors.

    A type error pairs a wrong prediction with a gold item of its group (the same span, or the
    same two arguments) that is still open, and that does not point the other way.

    If gold has one span as LOC, and it is predicted as ORG (0.9) and LOC (0.6), then hits are
    [0, 1] and type errors [1, -1]: the right answer takes the gold item from the wrong one.
    """
    size = len(match.label)
    units = match.predicted[np.lexsort([-match.score[match.predicted], group[match.predicted]])]
    hit = mask(size, match.pairs["correct"].predicted)[units]
    starts = run_starts(group[units])
    first = np.maximum.accumulate(np.arange(len(units)) * starts)

    def so_far(marked: Array) -> Array:
        running = marked.cumsum()
        return running - (running - marked)[first]

    wrong, still_open = [], []
    for direction in (_FORWARD, _BACKWARD, _EITHER):
        gold = np.bincount(group[match.gold[way[match.gold] == direction]], minlength=size)
        wrong.append(so_far(~hit & (way[units] == direction)))
        still_open.append(gold[group[units]] - so_far(hit & (way[units] == direction)))
    directed = sum(np.minimum(wrong[d], still_open[d]) for d in (_FORWARD, _BACKWARD))
    limits = [sum(wrong), sum(still_open), directed + wrong[_EITHER] + still_open[_EITHER]]
    type_errors = np.minimum.reduce(limits)
    added = type_errors - np.roll(type_errors, 1) * ~starts
    return Sweep(subject, match.score[units], hit, added, len(match.gold))


# ---- engine/tasks/documents/match/short_spans.py ----
"""Without any text to go by, inclusive ends still show in how the spans pair."""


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


# ---- engine/tasks/documents/read/shapes.py ----
"""Read one side of one example, whatever its shape."""

from collections.abc import Mapping
from typing import Any


_MAX_ROW_PLANS = 1000


class SideReader(ItemsReader):
    """Reads the examples of one side. It keeps only plans, so no example depends on another."""

    def __init__(self, side: str, options: Options, is_inside_field: bool = False) -> None:
        super().__init__(side, options)
        self._chosen = () if is_inside_field else options.fields_of(side)
        named = (path for role, path in self._keys.items() if path and "." not in role)
        self._paths = [path for path in (*named, *self._chosen) if "." in path]
        self._is_settled = bool(self._chosen) or any(map(self._keys.get, ANNOTATION_ROLES))
        # Whether no option makes a row mean something else than its own keys say:
        self.is_as_usual = not (
            self._chosen or self._paths or self._unit or any("." in role for role in self._keys)
        )
        self._plans: dict[Any, RowPlan] = {}
        self._inner = type(self)(side, options, True) if self._chosen else self

    def read(self, example: Any, gold: Document | None, context: RowContext) -> Document:
        """`gold` is the reference, if this is its prediction."""
        document = Document([], unit=self._unit)
        self.read_into(document, example, gold, context)
        return document

    def read_into(
        self, document: Document, example: Any, gold: Document | None, context: RowContext
    ) -> None:
        if type(example) is dict:
            self._read_row(document, example, gold, context)
        elif type(example) is list and example and type(example[0]) in (tuple, list):
            self._read_list(document, example, gold, context)
        else:
            self._read_other(document, example, gold, context)

    def _read_row(
        self, document: Document, row: dict[Any, Any], gold: Document | None, context: RowContext
    ) -> None:
        if self._paths:
            row = with_paths_as_keys(row, self._paths)
        plan = self.plan_of(tuple(row))
        layout = layout_of(row, plan.layouts) if plan.layouts else PLAIN
        if layout is PLAIN and plan.is_plain:
            self._read_planned(document, row, plan, PLAIN, context)
        elif layout is not PLAIN or not self._read_without_fields(
            document, row, plan, gold, context
        ):
            self._read_by_values(document, row, layout, gold, context)

    def plan_of(self, names: tuple[Any, ...]) -> RowPlan:
        return self._plans.get(names) or self._new_plan(names, names, {}, self._chosen)

    def _new_plan(
        self, key: Any, names: tuple[Any, ...], keys: Keys, chosen: tuple[str, ...]
    ) -> RowPlan:
        if len(self._plans) > _MAX_ROW_PLANS:
            self._plans.clear()
        others = (*self.options.prediction_field, *self.options.reference_field)
        plan = row_plan(names, self.side, {**keys, **self._keys}, chosen, others, LAYOUTS)
        self._plans[key] = plan
        return plan

    def _plan_with(self, row: Mapping[Any, Any], keys: Keys, chosen: tuple[str, ...]) -> RowPlan:
        key = (tuple(row), tuple(keys.items()), chosen)
        return self._plans.get(key) or self._new_plan(key, key[0], keys, chosen)

    def _read_planned(
        self,
        document: Document,
        row: Mapping[Any, Any],
        plan: RowPlan,
        layout: Layout,
        context: RowContext,
    ) -> None:
        entities, relations, tags, text, tokens = map(row.get, plan.keys)
        document.notes.append(plan.note)
        if isinstance(text, str):
            document.text = str(text)
        if tokens is not None and type(tokens := plain(tokens)) in (list, tuple):
            document.tokens = list(tokens) if tokens and type(tokens[0]) is str else None
        if plan.listed and document.is_given and (relations is None or entities is tags is None):
            document.notes += [note for name, note in plan.listed if holds_items(row[name])]
        self._read_items(document, entities, relations, tags, layout, context)

    def _read_without_fields(
        self,
        document: Document,
        row: dict[Any, Any],
        plan: RowPlan,
        gold: Document | None,
        context: RowContext,
    ) -> bool:
        """Read a dict that is no document, if this is one: a message, or items in another form."""
        if self._chosen or has_annotations(without(row, "relation")):
            return False
        given = {name: plain(value) for name, value in row.items() if value is not None}
        if gold and not has_annotations(row) and is_model_output(row):
            self._read_answer(document, row, gold, context)
        elif (role := role_of_item(given, self._keys)) and _is_one_item(given, role):
            raise Unreadable(
                "this is one entity or relation, not an example. Put each example's items in a "
                "list, or give each item the 'doc_id' of its document."
            )
        elif role and (items := _items_of_columns(given)) is not None:
            if items:
                self._read_list(document, items, gold, context)
        elif given and not plan.rival_lists and _is_by_label(given, plan):
            self._read_list(document, mentions_by_label(given), gold, context, "entities")
        else:
            return False
        return True

    def _read_by_values(
        self,
        document: Document,
        row: dict[Any, Any],
        layout: Layout,
        gold: Document | None,
        context: RowContext,
    ) -> None:
        """Read a row of a tool, or one whose keys alone leave something open."""
        chosen, keys = self._chosen, dict(layout.keys)
        document.notes += (*row.get(NOTES, ()), *layout.notes)
        if layout.rewrite:
            rewritten = layout.rewrite(
                row, RowRequest(self.side, chosen, gold, context.holds_both_sides)
            )
            row, keys = rewritten.row, keys | rewritten.keys
            document.notes += rewritten.notes
            document.answer, document.kept = rewritten.answer, rewritten.kept
            if rewritten.is_choice_made:
                document.notes += [noted(Found.READ, name) for name in chosen]
                chosen = ()
            if rewritten.is_unanswered:
                document.notes += (
                    UNANSWERED,
                    noted(Found.ANNOTATIONS_IN, f"unanswered {self.side}"),
                )
                document.text = text if isinstance(text := row.get("text"), str) else None
                return
        if chosen and not set(chosen) <= set(
            keys.values()
        ):  # the layout's annotations are not read
            keys = {role: name for role, name in keys.items() if role not in ANNOTATION_ROLES}
            layout = PLAIN
        elif chosen:
            keys = dict.fromkeys(ANNOTATION_ROLES) | {
                role: name
                for role, name in keys.items()
                if role not in ANNOTATION_ROLES or name in chosen
            }
            chosen = ()
        plan = self._plan_with(row, keys, chosen)
        if plan.rival_lists and not self._is_settled:
            check_rivals(row, plan, self.side)
        if any(value is None for value in row.values()):  # of several names, the first given counts
            document.notes += [
                noted(Found.ANNOTATIONS_IN, key) for key in plan.keys[:3] if key is not ABSENT
            ]
            row = {
                name: value for name, value in row.items() if value is not None or name in chosen
            }
            plan = self._plan_with(row, keys, chosen)
        if plan.is_open and not chosen and (roles := roles_by_content(row, plan, self.side)):
            plan = self._plan_with(row, keys | roles, chosen)
        document.notes += [
            noted(Found.OTHER_TASK, name) for name in plan.other_tasks if _holds_anything(row[name])
        ]
        document.unit = document.unit or layout.unit
        if chosen:
            self._read_chosen(document, row, plan, gold, context)
        else:
            self._read_planned(document, row, plan, layout, context)
        if layout.settle:
            layout.settle(document, gold, self._unit)

    def _read_chosen(
        self,
        document: Document,
        row: dict[Any, Any],
        plan: RowPlan,
        gold: Document | None,
        context: RowContext,
    ) -> None:
        """Annotations under the usual names are then the other side's, and are left out."""
        fields = {name: plain(row[name]) for name in self._chosen if not is_gap(row.get(name))}
        document.is_given = bool(fields) or not row  # {} is how a table leaves a document empty
        parts = {role: row[key] for role, key in zip(ANNOTATION_ROLES, plan.keys) if key in row}
        for name, value in fields.items():
            value = value.against(gold) if isinstance(value, TagsInCell) else value
            if not (role := self._role_of_chosen(name, value, gold)):
                if len(fields) > 1 or parts:
                    raise Unreadable(f"the field {name!r} holds a whole example. Choose it alone.")
                self._read_planned(document, row, plan, PLAIN, context)
                self._inner.read_into(document, value, gold, context)
                return
            if role in parts:
                raise Unreadable(f"two of the chosen fields hold {role}. Choose one of them.")
            parts[role] = value
        self._read_planned(document, without(row, *plan.keys[:3]), plan, PLAIN, context)
        entities, relations, tags = map(parts.get, ANNOTATION_ROLES)
        self._read_items(document, entities, relations, tags, PLAIN, context)

    def _role_of_chosen(self, name: str, value: Any, gold: Document | None) -> str | None:
        """The role of a chosen field, or None if it holds a document or a model's answer."""
        role = ROLE_OF_ANNOTATIONS.get(name)
        if gold and role != "tags" and is_model_output(value):
            return None
        if role or isinstance(value, str):
            return role
        if isinstance(value, Mapping) and not has_annotations(value):  # perhaps items by id
            first = next(filter(None, value.values()), None)
            return role_of_item(first, self._keys) if isinstance(first, Mapping) else None
        if isinstance(value, (list, tuple)) and len(self._chosen) > 1:
            return role_of_list(value, self._keys, None) if value else f"nothing in {name}"
        return None

    def _read_other(
        self, document: Document, example: Any, gold: Document | None, context: RowContext
    ) -> None:
        if (row := row_of_object(example, self.side, gold)) is not None:
            return self._read_row(document, row, gold, context)
        example = plain(example)
        if gold and is_gap(example):
            document.is_given = False
        elif gold and not isinstance(example, Mapping) and is_model_output(example):
            self._read_answer(document, example, gold, context)
        elif has_indexes(example):  # DocRED's results for one title
            self._read_row(document, {"labels": example}, gold, context)
        elif isinstance(example, (list, tuple, set, frozenset)):
            self._read_list(document, list(example), gold, context)
        elif isinstance(example, str) and (value := self._parsed(example)) is not example:
            self.read_into(document, value, gold, context)
        elif dump := getattr(example, "model_dump", None):
            self._read_row(document, dump(mode="json", by_alias=True), gold, context)
        elif (row := attributes_of(example)) is not None:
            self._read_row(document, row, gold, context)
        else:
            raise Unreadable(
                f"cannot read {shown(example)}. An example is a document (a dict), or a list of "
                "spans, triples or tags, so even one sentence's tags stand in a list of their own; "
                '[] if empty. To score JSON records, use evaluate.load(path, "records") or '
                '--records, and for one label an example, "labels" or --labels.'
            )


def _is_one_item(given: Mapping[Any, Any], role: str) -> bool:
    names = USUAL_KEYS["entity.start" if role == "entities" else "relation.tail"]
    is_labelled = first_given(given, (*USUAL_KEYS["entity.label"], *USUAL_KEYS["relation.label"]))
    return isinstance(first_given(given, names), (str, int, float)) and isinstance(
        is_labelled, (str, int)
    )


def _items_of_columns(given: Mapping[Any, Any]) -> list[Any] | None:
    """The items of a dict of lists, unless those are a sentence's words and tags."""
    if not is_items_by_columns(given) or looks_like_tags(given.get("label")):
        return None
    if not all(isinstance(given[name], (list, tuple)) for name in ITEM_NAMES.intersection(given)):
        return None
    return listed_items(given, "entity")[0]


def _is_by_label(given: Mapping[Any, Any], plan: RowPlan) -> bool:
    has_roles = any(key is not ABSENT for key in plan.keys) or "id" in given
    if (
        has_roles
        or not given.keys().isdisjoint(VAGUE_NAMES)
        or any(map(looks_like_tags, given.values()))
    ):
        return False
    return is_mentions_by_label(given) and not any(map(side_named_in, given))


def _holds_anything(value: Any) -> bool:
    """DyGIE writes an empty list for each sentence."""
    value = plain(value)
    return any(map(plain, value)) if isinstance(value, list) else bool(value)


# ---- engine/tasks/records/match/record_matcher.py ----
"""Compare records one after another under one set of options, and gather what is counted."""

from functools import cache
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np



class RecordMatcher:
    def __init__(self, options: Options) -> None:
        self.rules = RuleBook(options)
        self.predicted = Flattener(options, self.rules, is_gold=False)
        self.gold = Flattener(options, self.rules, is_gold=True)
        self._options = options
        self._careful = [Flattener(options, self.rules, is_gold, True) for is_gold in (False, True)]
        self._weight = cache(lambda path: self.rules.weight_at(path_label(path)))
        self._outcome = Outcome()  # of all records, end to end
        # After each record: how many fields of each kind so far, and right and gold rows.
        self._totals = [(0,) * (len(FIELD_KINDS) + 2)]
        self._predicted_rows: list[int] = []

    def add(self, predicted: Any, gold: Any) -> None:
        drafts = self._drafts(predicted, gold)
        ours, theirs = drafts[0].node, drafts[1].node
        self._comparison(theirs).compare(ours, theirs, self._outcome)
        self._totals.append(self._outcome.totals())
        self._predicted_rows.append(ours.row_count)

    def lines(self, predicted: Any, gold: Any) -> list[FieldLine]:
        """What became of each field of a record."""
        ours, theirs = self._drafts(predicted, gold)
        return field_lines(self._comparison(theirs.node), ours, theirs)

    def last_has_strays(self) -> bool:
        """Whether the last record has both a field that gold lacks, and one that it missed."""
        before, after = self._totals[-2:]
        return before[2] < after[2] and before[3] < after[3]

    def _drafts(self, predicted: Any, gold: Any) -> tuple[Draft, Draft]:
        predicted, gold = reshaped(predicted, gold, self._options)
        drafts = self.predicted.flatten(predicted), self.gold.flatten(gold)
        if (self.predicted.marks or self.gold.marks) and needs_care(
            self.predicted.marks, self.gold.marks
        ):
            return self._careful[0].flatten(predicted), self._careful[1].flatten(gold)
        return drafts

    def _comparison(self, gold: Node) -> Comparison:
        return Comparison(gold, self._weight if self.rules.has_weights else None)

    def located_fields(self) -> tuple[list[str], Tallies]:
        """The labels, and for each kind the example and the label of each of its fields."""
        sizes = np.diff(self._totals, axis=0)[:, : len(FIELD_KINDS)]
        fields = chain.from_iterable(getattr(self._outcome, kind) for kind in FIELD_KINDS)
        codes, paths = encode(list(map(itemgetter(0), fields)))
        names = list(map(path_label, paths))
        labels = sorted({"", *names})
        order = {label: code for code, label in enumerate(labels)}
        codes = integers([order[name] for name in names])[codes]
        label_codes = np.split(codes, sizes.sum(axis=0).cumsum()[:-1])
        located = zip(FIELD_KINDS, sizes.T, label_codes)
        return labels, {kind: Tally(owners(size), label) for kind, size, label in located}

    def has_rows(self) -> tuple[bool, bool]:
        """Whether some prediction has a row, and whether some reference has."""
        return any(self._predicted_rows), self._outcome.gold_rows > 0

    def row_tallies(self) -> Tallies:
        right, gold = np.diff([totals[-2:] for totals in self._totals], axis=0).T
        rows = {"row_correct": right, "row_predicted": self._predicted_rows, "row_gold": gold}
        return {name: Tally.per_example(np.array(row, float)) for name, row in rows.items()}


# ---- engine/tasks/documents/match/seen_facts.py ----
"""Find the right relations that the training data already held, for DocRED's Ign F1."""

from functools import cache

import numpy as np



class SeenFacts:
    """The option `seen_facts`, spelled as the gold's texts and labels are once options apply."""

    def __init__(self, options: Options, labels: list[str], phrases: list[str]) -> None:
        self._labels, self._phrases = labels, phrases
        self._form = form = cache(lambda text: options.normalized(text.strip()))
        rename = renamer(options)
        self._facts = {
            (form(head), form(tail), form(rename(label.strip())))
            for head, tail, label in options.seen_facts or ()
        }

    def among_correct(self, part: MatchedBatch, triples: Triples) -> Array:
        """The gold units that were found, and that are a fact under any names which they accept."""
        match = triples.match
        correct = match.pairs["correct"].gold
        owner, accepted = match.accepted or (correct, correct)
        is_found = mask(len(match.label), correct)[owner]
        owner, accepted = owner[is_found], accepted[is_found]
        texts = span_texts(part.spans, part.spans.gold, part.spans.predicted)
        heads, tails = texts[triples.head[accepted]], texts[triples.tail[accepted]]
        if len(blank := accepted[(heads == NO_TEXT) | (tails == NO_TEXT)]):
            raise Place("references", part.batch.first, part.batch.ids).error(
                match.example[blank[0]],
                "seen_facts needs the text of every argument. Give each entity its 'text', or "
                "the document its 'text' or 'tokens'.",
            )
        columns = (heads, tails, match.label[accepted], triples.symmetric[accepted])
        is_seen = list(map(self._is_fact, *(column.tolist() for column in columns)))
        return np.unique(owner[np.array(is_seen, bool)])

    def _is_fact(self, head: int, tail: int, label: int, is_symmetric: bool) -> bool:
        first, second = self._form(self._phrases[head]), self._form(self._phrases[tail])
        name = self._labels[label]
        return (first, second, name) in self._facts or (
            is_symmetric and (second, first, name) in self._facts
        )


# ---- engine/tasks/events/explain.py ----
"""A row for each trigger and each argument, grouped by the event's trigger."""

from collections.abc import Iterator


# What two items of each kind share. The first that applies pairs them.
_TRIGGER_KINDS = {"correct": ("trigger", "label"), "wrong_event_label": ("trigger",)}
_ARGUMENT_KINDS = {
    "correct": ("trigger", "label", "argument", "role"),
    "wrong_trigger": ("label", "argument", "role"),
    "wrong_role": ("trigger", "label", "argument"),
    "wrong_event_label": ("trigger", "argument", "role"),
}


def explain_events(part: MatchedEvents, labels: Array, phrases: Array) -> Iterator[OutcomeRows]:
    """`labels` and `phrases` give the codes' meanings."""
    spans = part.spans
    texts = {
        "predicted": phrases[span_texts(spans, spans.predicted, spans.gold)],
        "gold": phrases[span_texts(spans, spans.gold, spans.predicted)],
    }

    def described(items: KeyedItems, side: str, rows: Array) -> OutcomeRows:
        found = describe_units(spans, side, items.parts["trigger"][rows], texts[side], None)
        trigger, starts = found[f"{side}_text"], found.get(f"{side}_start")
        places = (
            [""] * len(rows) if starts is None else [f" at {n}" * (n >= 0) for n in starts.tolist()]
        )
        found["row"] = objects([f"“{text}”{place}" for text, place in zip(trigger, places)])
        found["example"] = items.example[rows] + part.batch.first
        found[f"{side}_label"] = label = labels[items.parts["label"][rows]]
        if "role" in items.parts:
            tail = describe_units(spans, side, items.parts["argument"][rows], texts[side], None)
            found[f"{side}_text"] = label + " " + trigger + " → " + tail.pop(f"{side}_text")
            found |= {name.replace("_", "_tail_", 1): column for name, column in tail.items()}
            found[f"{side}_label"] = labels[items.parts["role"][rows]]
        return found | ({"score": items.parts["score"][rows]} if side == "predicted" else {})

    for subject, items, kinds in (
        ("trigger", part.events, _TRIGGER_KINDS),
        ("argument", part.arguments, _ARGUMENT_KINDS),
    ):
        paired, left = pair_by_keys(items, kinds)
        groups = {kind: pairs._asdict() for kind, pairs in paired.items()}
        groups |= {"spurious": {"predicted": left.predicted}, "missed": {"gold": left.gold}}
        for kind, sides in groups.items():
            rows: OutcomeRows = {"task": subject, "kind": kind}
            for side, own in sides.items():  # the gold comes last, and so names the row
                rows |= described(items, side, own)
            yield rows
    yield from failed_answer_rows(part.batch)


# ---- engine/tasks/documents/score.py ----
"""The default task's scores. Which of them are given depends on the kinds of input."""



def document_scores(counts: Counts, options: Options) -> Scores:
    scores = {}
    for subject in _subjects_met(counts.survey):
        scores |= scheme_scores(_usable_schemes(subject, counts, options), counts.overall)
        scores |= strict_counts(subject, counts.overall)
        scores[f"{subject}_macro_f1"] = macro_f1(subject, counts)
    if "relation_f1" in scores:
        reachable, gold = counts.overall("relation_reachable"), counts.overall("relation_gold")
        scores["relation_recall_ceiling"] = ratio(reachable, gold)
        if options.seen_facts is not None:
            scores["relation_ign_f1"] = _ign_f1(counts, scores["relation_recall"])
    if Seen.LINKS in counts.survey:
        for scheme in LINK_SCHEMES:
            scores |= scheme_scores([scheme], counts.overall) | strict_counts(
                scheme.key, counts.overall
            )
    if options.coverage:
        scores |= scheme_scores(schemes_of("character"), counts.overall) | strict_counts(
            "character", counts.overall
        )
        scores["covered_recall"] = _covered_recall(counts.overall)
        scores["leak_rate"] = ratio(
            counts.overall("examples_leaking"), counts.overall("examples_with_gold")
        )
    has_tags = [Seen.TAGS in found for found in counts.survey.sides()]
    if any(has_tags):  # under seqeval's names too
        for name in ("precision", "recall", "f1"):
            scores[f"overall_{name}"] = scores[f"entity_strict_{name}"]
    if all(has_tags):
        right, tokens = counts.overall("tokens_correct"), counts.overall("tokens")
        scores["overall_accuracy"] = ratio(right, tokens)
    has_generated = Found.ANSWER in counts.survey
    scores |= answer_scores(counts)
    if has_generated or is_by_text(counts.survey, options) or MALFORMED in counts.labels:
        predicted = counts["entity_predicted"] + counts["relation_predicted"]
        is_malformed = [label == MALFORMED for label in counts.labels]
        scores["malformed_items"] = as_items(predicted[..., is_malformed].sum(axis=-1))
    return scores


def document_label_scores(counts: Counts, options: Options) -> dict[str, Scores]:
    found = {}
    for subject in _subjects_met(counts.survey):
        schemes = [s for s in _usable_schemes(subject, counts, options) if s.uses_labels]
        found[subject] = {
            **scheme_scores(schemes, counts.__getitem__),
            **strict_counts(subject, counts.__getitem__),
            f"{subject}_support": as_items(counts[f"{subject}_gold"]),
        }
    if options.coverage and "entity" in found:
        found["entity"]["covered_recall"] = _covered_recall(counts.__getitem__)
    if Seen.LINKS in counts.survey:
        found["concept"] = scheme_scores([CONCEPTS], counts.__getitem__) | strict_counts(
            "concept", counts.__getitem__
        )
    return found


def _covered_recall(counted: Counted) -> Array:
    return ratio(counted("entity_covered"), counted("entity_gold"))


def review_documents(counts: Counts, options: Options) -> None:
    check_kinds(counts.survey, options)
    check_conventions(counts.survey, options)
    has_gold = counts.overall("entity_gold") + counts.overall("relation_gold")
    if Found.DECODED in counts.survey.gold and not (
        has_gold or options.ignore_labels or options.label_map
    ):
        raise InputError(
            "the gold has no annotations at all. It may be an unlabelled release, or the files "
            "may be swapped. If it holds clusters, pass --coreference.",
            "references",
            0,
        )
    refuse_outside_labels(counts, options)
    check_short_spans(counts, options)
    if options.coverage and is_by_text(counts.survey, options):
        raise InputError("coverage needs offsets on both sides. Give them, and leave out match.")
    for subject in _subjects_met(counts.survey):
        if not (options.coverage and subject == "entity"):  # which ignores labels
            review_labels(counts, subject)
    if (
        Seen.LINKS in counts.survey
        and counts.overall("link_or_nil_predicted")
        and not counts.overall("link_predicted")
    ):
        cure = keys_cure("predictions", {"entity.link": "..."})
        notify(
            f"The gold has links, and no prediction has one. If they have another key, pass {cure}."
        )
    for notice in (
        *unscored_notices(counts.survey, options),
        *offset_notices(counts),
        *answer_notices(counts, options, ("entity", "relation")),
        *idle_option_notices(counts.survey, options),
    ):
        notify(notice)


def _ign_f1(counts: Counts, recall: Array) -> Array:
    """As DocRED's script has it, facts of the training data leave precision but stay in recall."""
    seen = counts.overall("relation_seen")
    correct, predicted = counts.overall("relation_correct"), counts.overall("relation_predicted")
    precision = ratio(correct - seen, predicted - seen)
    return ratio(2 * precision * recall, precision + recall)


def _subjects_met(survey: Survey) -> list[str]:
    relations, entities = Seen.RELATIONS in survey, Seen.ENTITIES in survey or Seen.TAGS in survey
    if not entities and not relations:
        relations = Seen.ANSWERED_RELATIONS in survey
        entities = not relations
    return ["entity"] * entities + ["relation"] * relations


def _usable_schemes(subject: str, counts: Counts, options: Options) -> list[Scheme]:
    has_offsets = not is_by_text(counts.survey, options)
    return [scheme for scheme in schemes_of(subject) if has_offsets or not scheme.needs_offsets]


# ---- engine/tasks/coreference/read.py ----
"""Read clusters as a document whose entities have their cluster as their label."""

import re
from collections.abc import Iterable, Mapping, Sized
from typing import Any, NamedTuple


CLUSTER = "\0"  # begins the label of a mention that was given in a cluster
_CLUSTER_FIELD = re.compile(r"(?i).*(cluster|coref|chain).*")
_CLUSTER_CURE = "An example is a list of clusters, each a list of spans such as [start, end]."

_CLUSTERS = Layout("clusters", ())
_E2E_COREF = Layout("e2e-coref", (), unit=TOKENS, has_inclusive_ends=True)
_CONLL_CLUSTERS = Layout(
    "clusters", (), unit=TOKENS, has_inclusive_ends=False, further_notes=(BY_LINES,)
)


class ClusterReader(SideReader):
    """A row without clusters is read as a document, whose symmetric relations make them."""

    def read_into(
        self, document: Document, example: Any, gold: Document | None, context: RowContext
    ) -> None:
        example = plain(example)
        if isinstance(example, (list, tuple, set, frozenset)):
            return self._read_clusters(document, {"": example}, "", gold, context)
        if gold and is_gap(example):
            return super().read_into(document, example, gold, context)
        if (row := attributes_of(example)) is None:
            raise Unreadable(f"cannot read {shown(example)}. {_CLUSTER_CURE}")
        row = with_paths_as_keys(row, self._paths)
        if name := self._clusters_field(row):
            return self._read_clusters(document, row, name, gold, context)
        super().read_into(document, row, gold, context)

    def _clusters_field(self, row: Row) -> str | None:
        if self._chosen:
            return self._chosen[0] if is_clusters(row.get(self._chosen[0])) else None
        if "clusters" in self._keys:
            return name if row.get(name := self._keys["clusters"]) is not None else None
        if self.side == "predictions" and row.get("predicted_clusters") is not None:
            return "predicted_clusters"
        if row.get("conll_clusters") is not None:
            return "conll_clusters"
        for name, value in row.items():
            is_other_side_s = side_named_in(name) not in (None, self.side)
            is_named_so = name != "clusters" and _CLUSTER_FIELD.fullmatch(str(name))
            is_listed = isinstance(plain(value), (list, dict)) or name == "predicted_clusters"
            if is_named_so and is_listed and not is_other_side_s:
                raise Unreadable(
                    f"it has the field {shown(name)}, which is not read. Say which field holds "
                    f"the {self.side}, as in {field_cure(self.side, name)}, or remove it."
                )
        return None if row.get("clusters") is None else "clusters"

    def _read_clusters(
        self, document: Document, row: Row, name: str, gold: Document | None, context: RowContext
    ) -> None:
        layout = (
            _CONLL_CLUSTERS
            if name == "conll_clusters"
            else _E2E_COREF
            if _is_e2e(row)
            else _CLUSTERS
        )
        keys = {"entities": name, "relations": None, "tags": None}
        row = row | {name: _mentions_of(plain(row[name]))}
        if layout is _E2E_COREF:
            keys |= {"tokens": "sentences", "text": None}
            row["sentences"] = joined(map(plain, plain(row.get("sentences")) or ()))
        plan = self._plan_with(row, keys, ())
        if not self._is_settled and "clusters" not in self._keys:
            check_rivals(row, plan, self.side)
        self._read_planned(document, row, plan, layout, context)
        request = RowRequest(self.side, self._chosen, gold, context.holds_both_sides)
        document.notes += (
            *layout.notes,
            *side_note(request, name, name == "predicted_clusters") * bool(name),
        )
        document.unit = document.unit or layout.unit
        pieces = row.get("subtoken_map")
        document.kept = _Counted(layout is _E2E_COREF, None if pieces is None else len(pieces))
        if gold and isinstance(gold.kept, _Counted):
            self._check_same_counting(document, gold, layout)

    def _check_same_counting(self, ours: Document, theirs: Document, layout: Layout) -> None:
        if (
            theirs.kept.is_inclusive
            and layout is _CLUSTERS
            and ours.entities
            and not self.options.inclusive_ends
        ):
            raise Unreadable(
                "its reference has 'sentences', whose clusters include their ends. Say whether "
                'these do too: inclusive_ends="both" if so, and "references" if not.'
            )
        # BERT's coreference models count word pieces, and note each one's word in `subtoken_map`.
        sizes = [side.kept.pieces for side in (ours, theirs) if side.kept.pieces is not None]
        if len(sizes) == 1 and any(
            side.tokens and len(side.tokens) != sizes[0] for side in (ours, theirs)
        ):
            raise Unreadable(
                "one side counts word pieces, as its 'subtoken_map' shows, and the other words. "
                "Turn each [start, end] there into [subtoken_map[start], subtoken_map[end]], and "
                "remove its 'subtoken_map' and 'sentences'."
            )


class _Counted(NamedTuple):
    """How a row's offsets count."""

    is_inclusive: bool
    pieces: int | None  # how many word pieces it has, if it counts those


def _is_e2e(row: Row) -> bool:
    """Whether this is a row of e2e-coref and its successors, whose ends are inclusive."""
    first = first_row(row.get("sentences"))
    return is_structured(first) or row.get("doc_key") is not None


def is_clusters(value: Any) -> bool:
    """Whether this is a list of lists of spans, and not a list of spans."""
    if not isinstance(value := plain(value), list) or not all(isinstance(c, Sized) for c in value):
        return False
    first = plain(next(filter(len, value), [[]]))
    return isinstance(first, (list, tuple)) and is_structured(first[0])


def _mentions_of(clusters: Any) -> list[Any]:
    if not isinstance(clusters, (list, tuple, set, frozenset)):
        raise Unreadable(f"cannot read {shown(clusters)}. {_CLUSTER_CURE}")
    mentions: list[Any] = []
    for number, cluster in enumerate(map(plain, clusters)):
        if not isinstance(cluster, Iterable) or isinstance(cluster, (str, Mapping)):
            raise Unreadable(f"{shown(cluster)} is not a cluster. {_CLUSTER_CURE}")
        label = f"{CLUSTER}{number}"
        mentions += [
            (span[0], span[1], label)
            if type(span) in (list, tuple) and len(span) == 2
            else _labelled(span, label)
            for span in cluster
        ]
    return mentions


def _labelled(span: Any, label: str) -> Any:
    if library_of(span) == "spacy":
        return {
            "start_char": span.start_char,
            "end_char": span.end_char,
            "text": span.text,
            "label": label,
        }
    if isinstance(span := plain(span), (list, tuple)) and len(span) in (2, 3):
        return span[0], span[1], label
    if (fields := attributes_of(span)) is None:
        raise Unreadable(f"{shown(span)} is not a span. {_CLUSTER_CURE}")
    return fields | {"label": label}


# ---- engine/tasks/documents/gather/uniform.py ----
"""Gather a run of examples that share one plan and need no mending, without a `Document` for each.

The plans and the checks of items are those of `read`, applied to the whole run. Nothing is refused
here. A run with anything unusual in it gives None, and is read example by example.
"""

from itertools import accumulate, count, pairwise
from typing import Any



class _Unusual(Exception):
    """The run must be read example by example."""


def uniform_lists(
    sides: tuple[Any, Any],
    readers: tuple[SideReader, SideReader],
    contexts: tuple[RowContext, RowContext],
) -> tuple[SideLists, SideLists] | None:
    """`sides` are the predictions and the references."""
    try:
        theirs = _Run(sides[1], readers[1], contexts[1])
        ours = _Run(sides[0], readers[0], contexts[0])
    except _Unusual, Unreadable:
        return None
    if ours.tags or theirs.tags:
        return (ours.lists, theirs.lists) if _settle_tags(ours, theirs) else None
    if ours.tokens or theirs.tokens:  # so offsets may count either
        return None
    for run, other in ((ours, theirs), (theirs, ours)):
        if run.texts or other.texts:
            run.lists.parts["source"] = _first_given(run.texts, other.texts)
    for run in (ours, theirs):
        run.probe()
    if ours.texts and theirs.texts and ours.has_spans and not readers[0].options.match:
        _respace(ours, theirs)
    return ours.lists, theirs.lists


class _Run:
    """One side of the run."""

    def __init__(self, rows: Any, reader: SideReader, context: RowContext) -> None:
        if type(reader) is not SideReader or not reader.is_as_usual or type(rows) is not list:
            raise _Unusual
        self._reader, self._size = reader, len(rows)
        self._entity_reader, self._relation_reader = reader.readers_for(PLAIN)
        self.lists = SideLists(ItemLists([0] * len(rows), []), ItemLists([0] * len(rows), []))
        self.texts = self.tokens = self.tags = None
        self.has_spans = False
        if all_of(rows, dict):
            self._read_rows(rows, context)
        elif all_of(rows, list):
            self._read_lists(rows, context)
        else:
            raise _Unusual

    def _note(self, note: Note, example: int = 0, size: int | None = None) -> None:
        self.lists.notes.append((note, self._size if size is None else size, example))

    def _read_rows(self, rows: list[dict[Any, Any]], context: RowContext) -> None:
        names = tuple(rows[0])
        plan = self._reader.plan_of(names)
        if not plan.is_plain or list(map(tuple, rows)).count(names) < len(rows):
            raise _Unusual
        if any(not layout.fits or any(map(layout.fits, rows)) for layout in plan.layouts):
            raise _Unusual
        entities, relations, tags, texts, tokens = (
            None if key is ABSENT else values_under(rows, key) for key in plan.keys
        )
        if (texts and not all_of(texts, str)) or (tokens and not all_of(tokens, list)):
            raise _Unusual
        self.texts, self.tokens = texts, tokens
        self._note(plan.note)
        for name, note in plan.listed if not relations or not (entities or tags) else ():
            if any(holding := [holds_items(row[name]) for row in rows]):
                self._note(note, holding.index(True), sum(holding))
        ids = self._read_entities(entities) if entities else None
        if relations:
            self._read_relations(relations, ids)
            self.lists.parts["lists_relations"] = [True] * len(rows)
        if tags:
            self._read_tags(tags, context)

    def _read_lists(self, groups: list[list[Any]], context: RowContext) -> None:
        """A list's role shows in its first item."""
        firsts = [group[0] for group in groups if group]
        if not firsts:
            return
        role = role_of_item(firsts[0], {})
        if role == "entities":
            self._read_entities(groups)
            if not self.has_spans:  # these may be words with their tags
                raise _Unusual
        elif role == "relations" and type(firsts[0]) is not dict:
            self._read_relations(groups, None)
            _, _, labels, _ = self.lists.relations.columns
            are_tagged = any(map(WORD_TAG.fullmatch, {first[2] for first in firsts}))
            if are_tagged or any(map(str.isdigit, set(labels))):  # or offsets that are text
                raise _Unusual
            self.lists.parts["lists_relations"] = list(map(bool, groups))
        elif (
            len(firsts) == len(groups)
            and all_of(firsts, type(firsts[0]))
            and type(firsts[0]) in (str, int)
        ):
            self._read_tags(groups, context)
        else:
            raise _Unusual
        self._note(AS_LIST[role or "tags"], size=len(firsts))

    def _read_entities(self, groups: list[Any]) -> list[Any] | None:
        """Return each example's ids, if the entities have any."""
        self._note(HAS_ROLE["entities"])
        counts, items, are_keyed = _flattened(groups)
        if not items:
            return None
        reader = self._entity_reader
        if not (found := mention_columns(items, reader.plans, reader.is_inclusive)) or says_more(
            found[1]
        ):
            raise _Unusual
        columns, plan = found
        self.lists.entities, self.has_spans = ItemLists(counts, columns), columns[0][0] is not None
        if plan:
            self._note(plan.note, counts.index(next(filter(None, counts))))
        if are_keyed or not plan or plan.key_of["id"] is ABSENT:
            return groups if are_keyed else None
        ids = values_under(items, plan.key_of["id"])
        if None in ids:
            raise _Unusual
        return [ids[start:stop] for start, stop in pairwise(accumulate(counts, initial=0))]

    def _read_relations(self, groups: list[Any], entity_ids: list[Any] | None) -> None:
        self._note(HAS_ROLE["relations"])
        counts, items, are_keyed = _flattened(groups)
        if not items:
            return
        reader, targets = self._relation_reader, self.lists.entities.counts
        if entity_ids:
            try:
                targets = [dict(zip(ids, count())) for ids in entity_ids]
            except TypeError:
                raise _Unusual from None
            if list(map(len, targets)) != self.lists.entities.counts:  # an id repeats
                raise _Unusual
        has_names = bool(entity_ids or are_keyed or self.has_spans)
        notes: list[Note] = []
        if not (columns := reader.as_written(items, counts, targets, has_names, notes)):
            raise _Unusual
        if type(columns[0][0]) is tuple and not self.has_spans:  # only the arguments have offsets
            raise _Unusual
        self.lists.relations = ItemLists(counts, columns)
        for note in notes:
            self._note(note, counts.index(next(filter(None, counts))))

    def _read_tags(self, groups: list[Any], context: RowContext) -> None:
        if all_of(groups, list) and all_of(joined(groups), str):
            self.tags = list(map(list, groups))
        else:
            self.tags = [checked_tags(group, context.class_names) for group in groups]
            if PADDING in set(joined(self.tags)):
                raise _Unusual
        self.lists.parts["tags"] = self.tags
        self._note(HAS_ROLE["tags"])
        if self.tokens:
            if not all(self.tokens) or not all_of([tokens[0] for tokens in self.tokens], str):
                raise _Unusual
            self._note(HAS_TOKENS)

    def has_offsets(self, example: int) -> bool:
        relations = self.lists.relations
        is_placed = relations.counts[example] and type(relations.columns[0][0]) is tuple
        return bool(self.lists.entities.counts[example] or is_placed)

    def probe(self) -> None:
        """Only an example whose last entity shows a sign gets a closer look."""
        entities, sources = self.lists.entities, self.lists.parts.get("source")
        if not self.has_spans:
            return
        starts, ends, _, _, words, _ = entities.columns
        if not sources and words.count(None) == len(words):
            return
        probed, is_inclusive = 0, self._entity_reader.is_inclusive
        stops = accumulate(entities.counts)
        for example, size, stop, source in zip(
            count(), entities.counts, stops, self.lists.part("source")
        ):
            if not size or (source is None and words[stop - 1] is None):
                continue
            probed += 1
            last = stop - 1
            if shown_sign(
                (starts[last], ends[last], "", None, words[last], None), source, is_inclusive
            ):
                own = list(zip(*(column[stop - size : stop] for column in entities.columns)))
                probe_offsets(document := Document([], own, source=source), is_inclusive)
                self.lists.notes += [(n, 1, example) for n in document.notes if n is not PROBED]
        if probed:
            self._note(PROBED, size=probed)


def _flattened(groups: list[Any]) -> tuple[list[int], list[Any], bool]:
    """How many items each example has, all items, and whether they stand in mappings by id."""
    if all_of(groups, list):
        return list(map(len, groups)), joined(groups), False
    if all_of(groups, dict) and all_of(items := joined(map(dict.values, groups)), dict):
        return list(map(len, groups)), items, True
    if all_of(groups, dict) and all(is_items_by_columns(group) for group in groups if group):
        return _flattened(list(map(rows_of_columns, groups)))
    raise _Unusual


def _first_given(ours: list[Any] | None, theirs: list[Any] | None) -> list[Any]:
    if ours and theirs:
        return [own or other or None for own, other in zip(ours, theirs)]
    return [own or None for own in ours or theirs or ()]


def _settle_tags(ours: _Run, theirs: _Run) -> bool:
    """Whether both sides have a tag for each token."""
    if not (ours.tags and theirs.tags) or list(map(len, ours.tags)) != list(map(len, theirs.tags)):
        return False
    for run, other in ((ours, theirs), (theirs, ours)):
        if not all(run.tags or ()):
            return False
        if tokens := run.tokens or other.tokens:
            run.lists.parts["source"] = list(map(list, tokens))
    return True


def _respace(ours: _Run, theirs: _Run) -> None:
    bounds = ours.lists.parts["bounds"] = ours.lists.part("bounds")
    for example, own, gold in zip(count(), ours.texts or (), theirs.texts or ()):
        if own != gold and ours.has_offsets(example):
            document = Document([], text=own, source=own or gold)
            respace(document, Document([], text=gold))
            ours.lists.notes += [(note, 1, example) for note in document.notes]
            if document.bounds is not None:
                bounds[example] = document.bounds
                ours.lists.parts["source"][example] = document.source


# ---- engine/tasks/documents/read/pairs.py ----
"""Read a prediction and its reference, and bring their offsets into one unit."""

from functools import lru_cache, partial
from typing import Any



class PairReader:
    def __init__(self, side_reader: type[SideReader], options: Options) -> None:
        self._ours, self._theirs = (
            side_reader("predictions", options),
            side_reader("references", options),
        )
        self._options = options
        self._is_inclusive = tuple(map(options.has_inclusive_ends, ("predictions", "references")))

    def __reduce__(self) -> tuple[Any, ...]:
        """Plans are not copied or pickled, but made again."""
        return pair_reader, (type(self._ours), self._options)

    def side_readers(self) -> tuple[SideReader, SideReader]:
        return self._ours, self._theirs

    def read(
        self, prediction: Any, reference: Any, contexts: tuple[RowContext, RowContext]
    ) -> tuple[Document, Document]:
        """Raises `Unreadable`, which says whose the fault is."""
        try:
            theirs = self._theirs.read(reference, None, contexts[1])
        except Unreadable as problem:
            problem.side = "references"
            raise
        if UNANSWERED in theirs.notes:  # with no gold, a prediction is neither right nor wrong
            return Document([]), theirs
        ours = self._ours.read(prediction, theirs, contexts[0])
        if self._options.only_shared and UNANSWERED in ours.notes:
            return ours, Document([])
        if ours.tags is not None or theirs.tags is not None:
            settle_tags(ours, theirs, (_is_empty_list(prediction), _is_empty_list(reference)))
        if ours.fault and (ours.has_spans or theirs.has_spans or theirs.tags):
            raise ours.fault
        text, tokens = theirs.text or ours.text, theirs.tokens or ours.tokens
        if text or tokens:
            for document in (ours, theirs):
                own_text = None if document.tags else document.text or text
                document.source = own_text or document.tokens or tokens
        if ours.has_spans or theirs.has_spans:
            self._settle_offsets(ours, theirs, may_differ=bool(tokens or ours.tags or theirs.tags))
        return ours, theirs

    def _settle_offsets(self, ours: Document, theirs: Document, may_differ: bool) -> None:
        common_text = None
        if may_differ or ours.unit or theirs.unit:
            for document in (ours, theirs):
                if document.unit in ENCODINGS:
                    _decode_offsets(document, "predictions" if document is ours else "references")
            _check_token_counts(ours, theirs)
            if (
                may_differ
                and not _have_only_tokens(ours, theirs)
                or TOKENS in (ours.unit, theirs.unit)
            ):
                common_text = settle_units(ours, theirs)
        for document, is_inclusive in zip((ours, theirs), self._is_inclusive):
            if document.has_words:
                document.change_spans(partial(without_edge_spaces, source=document.source))
            if document.entities:
                probe_offsets(document, is_inclusive)
        if common_text:
            ours.source = theirs.source = common_text
        elif (
            ours.text != theirs.text
            and ours.has_spans
            and not may_differ
            and not self._options.match
        ):
            respace(ours, theirs)


@lru_cache(maxsize=16)
def pair_reader(side_reader: type[SideReader], options: Options) -> PairReader:
    """Kept between calls, so that a small one need not make its plans again."""
    return PairReader(side_reader, options)


def _is_empty_list(example: Any) -> bool:
    return isinstance(example := plain(example), (list, tuple)) and not example


def _have_only_tokens(*documents: Document) -> bool:
    """Whether nothing in these could count characters."""
    for document in documents:
        if document.tags or document.text or not document.tokens or document.unit == CHARACTERS:
            return False
    return all(span[4] is None for document in documents for span in document.spans())


def _decode_offsets(document: Document, side: str) -> None:
    unit, document.unit = document.unit or "", CHARACTERS
    if not isinstance(document.source, str):
        if document.has_spans:
            raise Unreadable(
                f"offsets in {unit} need the example's 'text'. Give it one.", side=side
            )
    elif moved := decoding(document.source, unit):
        document.move_spans(moved)


def _check_token_counts(ours: Document, theirs: Document) -> None:
    """Where offsets are line numbers, one line too few would move all later mentions."""
    if (
        ours.tokens
        and theirs.tokens
        and len(ours.tokens) != len(theirs.tokens)
        and BY_LINES in ours.notes
    ):
        raise Unreadable(
            f"it has {len(ours.tokens):,} tokens, but the gold's has {len(theirs.tokens):,}. Give "
            "each token a line on both sides."
        )


# ---- engine/tasks/documents/rows/examples.py ----
"""Bring a side to one row for each document, and tell the join what it needs to know of those."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any



def document_rows(rows: Rows, side: str, options: Options) -> Rows:
    if (
        rows.keys is not None
        and not rows.locate
        and not {*ROLE_OF_ANNOTATIONS, "clusters"}.isdisjoint(rows.keys)
    ):
        raise InputError(
            f"{side} looks like a single example. Pass a list with one item per example, or a "
            "mapping from id to example. If these are a dataset's columns, as in dataset[:10], "
            "pass dataset.select(range(10)).",
            side,
        )
    first = rows.values[0] if len(rows) else None
    if not isinstance(first, dict) and rows.header is None:
        return rows
    if is_untyped(first):
        rows = with_typed_cells(rows, side, options)
    if is_result_row(first):
        if side == "references":
            raise rows.located("these are results. Give DocRED's documents first, as the gold.", 0)
        return results_by_title(rows)
    if is_docred(first):
        return replace(rows, id_field="title", noun="document")
    if (documents := documents_of_table(rows, side, options)) is not None:
        return documents
    if rows.column:
        raise rows.located(
            "each row is a whole example, so --column does not apply. Name its column with "
            "--reference-field or --prediction-field."
        )
    layout = layout_of_row(first)
    rows = replace(rows, noun="document") if layout.name and rows.noun == "example" else rows
    return _of_one_annotator(rows, layout, side, options) if layout.annotator else rows


def _of_one_annotator(rows: Rows, layout: Layout, side: str, options: Options) -> Rows:
    """For tools that write a row for each annotation, so that a task may have several."""
    assert layout.annotator
    values, chosen = (
        [row if isinstance(row, dict) else {} for row in rows.values],
        options.fields_of(side),
    )
    annotators = list(map(layout.annotator, values))
    if own := [row for row, annotator in enumerate(annotators) if annotator in chosen]:
        return replace(rows.take(own), description=f"{rows.description}, by {' and '.join(chosen)}")
    first: dict[str, int] = {}
    for row, value in enumerate(values):
        earlier = (
            first.setdefault(str(value[layout.task_key]), row) if layout.task_key in value else row
        )
        if annotators[earlier] != annotators[row] and not (
            rows.files and rows.files[earlier] != rows.files[row]
        ):
            raise rows.located(
                f"{side}, example {row}: this task was annotated by "
                f"{shown(annotators[earlier])} and by "
                f"{shown(annotators[row])}. Say whose are the {side}, as in "
                f"{field_cure(side, annotators[earlier])}.",
                row,
            )
    return rows


class DocumentJoin(JoinRules):
    no_answer = {}
    text_names = ("tokens", "text", "words", "tokenized_text", "sentence", "sentText")

    def is_unanswered(self, reference: Any) -> bool:
        if not (rewrite := layout_of_row(reference).rewrite):
            return False
        try:
            return rewrite(reference, RowRequest("references", (), None, False)).is_unanswered
        except Unreadable:  # which reading will report, with its place
            return False

    def is_one_annotator_s(self, row: Any) -> bool:
        return layout_of_row(row) in (LABEL_STUDIO, LABEL_STUDIO_MIN, DOCCANO, PRODIGY)


def holds_documents(value: list[Any] | Mapping[Any, Any], options: Options) -> bool | str:
    """Whether a file's only value is a collection of examples, or else its two readings."""
    keys = {**options.keys_of("predictions"), **options.keys_of("references")}
    chosen = (*options.prediction_field, *options.reference_field)
    named = [path.partition(".")[0] for role in ANNOTATION_ROLES if (path := keys.get(role))]
    own_names = {
        *ROLE_OF_ANNOTATIONS,
        "tokens",
        "sentences",
        "clusters",
        "predicted_clusters",
        *named,
    }
    own_names |= {name.partition(".")[0] for name in chosen}
    if isinstance(value, Mapping):
        is_document = (
            not value.keys().isdisjoint((*own_names, *VAGUE_NAMES)) or layout_of_row(value).name
        )
        return not is_document and all(map(is_structured, value.values()))
    first = value[0]
    if isinstance(first, dict):
        is_example = not first.keys().isdisjoint(
            own_names - {"relation", "entity"}
        ) or is_structured(first.get("label"))
        is_item = role_of_item(first, keys) and role_of_columns(first, keys) in (
            "entities",
            "relations",
        )
        return bool(is_example or not is_item or is_item_row(first, keys, chosen))
    if not isinstance(first, list):
        return first is None or (
            isinstance(first, str)
            and not looks_like_tags(value)
            and not all(map(str.isalnum, map(str, value)))
        )
    if not all(isinstance(item, list) and len(item) == 3 for item in value) or not isinstance(
        first[2], str
    ):
        return True
    if not isinstance(first[0], str):
        return False
    return all(map(looks_like_tags, value)) or "the triples of one example or several lists of tags"


def has_own_annotations(gold: Rows, options: Options) -> bool:
    """Whether some reference has entities, relations or tags."""
    reader = SideReader("references", options)
    try:
        rows = document_rows(gold, "references", options)
    except ValueError:  # a table of items with a fault, which scoring will name
        return True
    for row in rows.values:
        try:
            document = reader.read(row, None, RowContext())
        except Unreadable:  # scoring will say what is wrong, if no other task fits
            continue
        if document.entities or document.relations or document.tags:
            return True
    return False


# ---- engine/tasks/events/read.py ----
"""Read events as a document: each trigger is an entity, and each argument a relation from it."""

from collections.abc import Mapping
from typing import Any


_AS_EVENTS = noted(Found.SHAPE, "lists of events"), noted(Found.ANNOTATIONS_IN)
_EVENTS_CURE = 'An example is {"events": [{"trigger": ..., "label": ..., "arguments": [...]}]}.'


class EventReader(SideReader):
    def __init__(self, side: str, options: Options, is_inside_field: bool = False) -> None:
        super().__init__(side, options, is_inside_field)
        self._names = self._chosen or names_of_role("events", self._keys)
        if side == "predictions" and not (self._chosen or "events" in self._keys):
            self._names = ("predicted_events", *self._names)
        self._event_items: dict[Layout, EventItems] = {}

    def read_into(
        self, document: Document, example: Any, gold: Document | None, context: RowContext
    ) -> None:
        example = plain(example)
        if gold and is_gap(example):
            document.is_given = False
        elif type(example) is dict and not example.keys().isdisjoint(self._names):
            self._read_event_row(document, example, gold, context)
        elif gold and is_model_output(example):
            self._read_answer(document, example, gold, context)
        elif isinstance(example, str) and (value := self._parsed(example)) is not example:
            self.read_into(document, value, gold, context)
        elif isinstance(example, (list, tuple)):
            document.notes += _AS_EVENTS if example else ()
            self._items_of(PLAIN).read(list(example), _entities_of({}, gold), document)
        elif (row := attributes_of(example)) is not None:
            self._read_event_row(document, row, gold, context)
        else:
            raise Unreadable(f"cannot read {shown(example)}. {_EVENTS_CURE}")

    def _read_event_row(
        self, document: Document, row: Row, gold: Document | None, context: RowContext
    ) -> None:
        row = with_paths_as_keys(row, self._paths) if self._paths else row
        name = next((name for name in self._names if name in row), None)
        layout, row = event_layout(row, name)
        name = name or layout.keys.get("events")
        keys = {**layout.keys, "entities": name, "relations": None, "tags": None}
        plan = self._plan_with(row, keys, ())
        if plan.rival_lists and not self._is_settled and "events" not in self._keys:
            check_rivals(row, plan, self.side)
        group = plain(row.get(name))
        document.is_given = not (name and is_gap(group))
        self._read_planned(document, row | {name: None}, plan, layout, context)
        document.notes += layout.notes
        document.unit = document.unit or layout.unit
        if name is None or is_gap(group):
            return
        if name in ("events", "predicted_events"):
            request = RowRequest(self.side, self._chosen, gold, context.holds_both_sides)
            document.notes += side_note(request, name, name == "predicted_events")
        is_example = isinstance(group, Mapping) and not group.keys().isdisjoint(
            names_of_role("events", {})
        )
        if self._chosen and (is_example or isinstance(group, str) or is_model_output(group)):
            return self._inner.read_into(document, group, gold, context)
        if isinstance(group, str) and gold is None:
            group = self._parsed(group)
        document.kept = entities = _entities_of(row, gold)
        self._items_of(layout).read(listed_items(group, "event")[0], entities, document)

    def _read_answer(
        self, document: Document, output: Any, gold: Document, context: RowContext
    ) -> None:
        answer, value = parsed_answer(output, self.options.extract)
        self._note_answer(document, answer, output)
        row = value if isinstance(value, dict) else {}
        if not row.keys().isdisjoint(names := names_of_role("events", self._keys)):
            value = first_given(row, names)
        events = value if isinstance(value, list) else [value] * bool(value)
        self._items_of(PLAIN).read(events, _entities_of(row, gold), document)

    def _items_of(self, layout: Layout) -> EventItems:
        if layout not in self._event_items:
            self._event_items[layout] = EventItems(self.readers_for(layout)[0], self._keys)
        return self._event_items[layout]


def _entities_of(row: Row, gold: Document | None) -> Any:
    """What an argument's id may name: the example's own entities, or else its gold's."""
    own = first_given(row, ENTITY_LISTS)
    return gold.kept if own is None and gold else own


# ---- engine/tasks/records/advice.py ----
"""Find the fields whose errors would mostly vanish under a rule."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any


# The plainest first, which wins a tie.
_CANDIDATES: tuple[Any, ...] = (
    "text",
    "number",
    *({"as": "number", "decimal_separator": mark} for mark in (".", ",", "none")),
    "date",
    *({"as": "date", "day_first": is_first} for is_first in (True, False)),
)
_MAX_TRIED_ERRORS = 100  # of each field


def rule_advice(errors: Iterable[Any], options: Options) -> Iterator[Advice]:
    """`errors` are the rows of the frame of that name."""
    book, by_label = RuleBook(options), defaultdict(list)
    for error in errors:
        if error.task == "field" and (label := error.gold_label or error.predicted_label):
            by_label[label].append(error)
    for label, own in sorted(by_label.items(), key=lambda entry: -len(entry[1])):
        wrong = [error for error in own if error.kind == "wrong_value"]
        if 2 * len(wrong) <= len(own) or book.rule_at(label) is not book.exact:
            continue
        tried = wrong[:: len(wrong) // _MAX_TRIED_ERRORS + 1]
        pairs = [(json.loads(e.predicted_text), json.loads(e.gold_text)) for e in tried]
        mended = [_mended(pairs, rule) for rule in _CANDIDATES]
        share = max(mended) / len(tried) * len(wrong) / len(own)
        if share > 0.5:
            rule = {label: _CANDIDATES[mended.index(max(mended))]}
            yield Advice(label, len(own), share, json.dumps(rule, ensure_ascii=False))


def _mended(pairs: list[tuple[Any, Any]], rule: Any) -> int:
    """How many of the pairs of values a rule makes right. One that would be refused mends none."""
    try:
        matcher = RecordMatcher(Options().updated({"fields": {"value": rule}}))
        for predicted, gold in pairs:
            matcher.add({"value": predicted}, {"value": gold})
    except BadGold, ImportError:
        return 0
    return len(matcher.located_fields()[1]["correct"].example)


# ---- engine/tasks/coreference/match.py ----
"""The cluster matcher: one sparse table of the mentions that clusters share gives every score."""

from dataclasses import dataclass

import numpy as np



@dataclass
class Clustering:
    """One side's distinct mentions, in order, and their clusters, numbered by first mention."""

    span: Array  # per mention: the first unit of `Spans` with its offsets
    cluster: Array  # per mention
    size: Array  # per cluster
    example: Array  # per cluster
    repeats: int  # how many mentions stood in a second cluster, and were left out of it


@dataclass
class MatchedClusters:
    """Predicted {a, b, c} against gold {a, b} and {c, d} makes `cells` (0, 0) and (0, 1), with
    `shared` [2, 1].
    """

    batch: Batch
    spans: Spans
    predicted: Clustering
    gold: Clustering
    cells: Pairs  # the clusters that share mentions
    shared: Array  # per cell: how many


def match_clusters(batch: Batch, spans: Spans, labels: Labels, options: Options) -> MatchedClusters:
    """Find each side's clusters, and count what they share."""
    ours = _clustering(spans, spans.predicted, batch.predicted, labels, options)
    theirs = _clustering(spans, spans.gold, batch.gold, labels, options)
    gold_cluster = np.full(len(spans), -1)
    gold_cluster[theirs.span] = theirs.cluster
    is_shared = gold_cluster[ours.span] >= 0
    predicted, gold = ours.cluster[is_shared], gold_cluster[ours.span[is_shared]]
    cell, rows = distinct(pack(predicted, gold))
    return MatchedClusters(
        batch, spans, ours, theirs, Pairs(predicted[rows], gold[rows]), np.bincount(cell)
    )


def _clustering(
    spans: Spans, units: SideUnits, side: Side, labels: Labels, options: Options
) -> Clustering:
    entities = units.mentions.entities
    is_kept = ~labels.ignored_entity[entities.label]
    if options.threshold is not None:
        is_kept &= reaches(entities.score, options.threshold)
    listed, label = units.of_entities[is_kept], entities.label[is_kept]

    # A mention that was given in clusters belongs to the first of them. Any other starts alone.
    is_cluster = np.array([name.startswith(CLUSTER) for name in labels.names])
    group = np.where(
        is_cluster[label], pack(spans.example[listed], label) + len(spans), spans.span[listed]
    )
    number, first = distinct(spans.span[listed])
    repeats = np.count_nonzero(group != group[first][number])
    span, group = spans.span[listed[first]], group[first]
    if side.relations:
        span, group = _joined_by_links(
            span, group, _links(spans, units, side.relations, labels, options)
        )

    number, first = distinct(group)
    if not options.singletons:
        is_kept = np.bincount(number)[number] > 1
        span, group = span[is_kept], group[is_kept]
        number, first = distinct(group)
    cluster, first = distinct(first[number])
    return Clustering(span, cluster, np.bincount(cluster), spans.example[span[first]], int(repeats))


def _links(
    spans: Spans, units: SideUnits, relations: Relations, labels: Labels, options: Options
) -> Array:
    """The two spans of each symmetric relation that the options keep."""
    resolved = resolve_relations(spans, units, relations, labels)
    is_kept = labels.symmetric[resolved.label]
    if options.threshold is not None:
        is_kept &= reaches(resolved.score, options.threshold)
    return spans.span[resolved.arguments[is_kept]]


def _joined_by_links(span: Array, group: Array, links: Array) -> tuple[Array, Array]:
    """The mentions, with those that only links name, and the groups that links make of them."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import connected_components

    every = np.union1d(span, links)
    number, first = distinct(group)
    edges = every.searchsorted(
        np.concatenate([links, np.stack([span, span[first][number]], axis=1)])
    )
    graph = csr_matrix((np.ones(len(edges)), (edges[:, 0], edges[:, 1])), (len(every), len(every)))
    return every, connected_components(graph, directed=False)[1].astype(np.int64)


# ---- engine/tasks/documents/mention_task.py ----
"""What the tasks on spans share: reading examples into batches, and checking those."""

import json
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from typing import Any, ClassVar, Self, cast


# Documents are packed while they are still in the processor's cache.
_READ_EXAMPLES = 512
# Large enough that the fixed cost of each array operation does not show.
_MATCH_EXAMPLES = 4096
_FEW_EXAMPLES = 32  # so few wait for more before they are packed
_NO_CONTEXT = (RowContext(), RowContext())


@dataclass(slots=True)
class Unpacked:
    """A few examples that were read, and wait for more to be packed with."""

    first: int
    ids: list[Any]
    pairs: list[tuple[Document, Document]]  # if they were read one by one
    lists: tuple[SideLists, SideLists] | None = None  # if they were read together


class MentionTask[PartT](Task[Batch | Unpacked, PartT]):
    side_reader: ClassVar[type[SideReader]] = SideReader
    join_rules = DocumentJoin
    rows = staticmethod(document_rows)
    holds_examples = staticmethod(holds_documents)

    def __init__(self, purpose: Purpose) -> None:
        super().__init__(purpose)
        self._vocabularies = Vocabularies()
        self._reader: PairReader | None = None
        self._packed = 0  # how many of the first runs are batches
        self._merged = 0  # and how many of those are large enough to be matched
        self._last_grammar: tuple[object, Grammar] | None = None

    def copy(self) -> Self:
        twin = super().copy()
        twin._vocabularies = copy(self._vocabularies)
        return twin

    def add_joined(self, sides: Joined, options: Options) -> None:
        held = self.size
        if self._packed < len(self.runs) and held - self.runs[self._packed].first >= _READ_EXAMPLES:
            self._pack_and_merge(options, leave_rest=True)
        sizes = self._vocabularies.sizes()
        try:
            super().add_joined(sides, options)
        except BaseException:
            if self.size == held:  # an interrupt may also come once the examples are in
                self._vocabularies = self._vocabularies.cut(sizes)
            raise

    def read(self, sides: Joined, options: Options) -> list[Batch | Unpacked]:
        if not self.runs or not self._reader:
            self._reader = pair_reader(self.side_reader, options.for_reading())
        held, contexts = self.size, _NO_CONTEXT
        if sides.survey:
            contexts = (
                _context(sides.predicted, "predictions", options),
                _context(sides.gold, "references", options),
            )
        is_checked_now = options.label_names or options.scheme or contexts != _NO_CONTEXT
        if len(sides) < _FEW_EXAMPLES and not (is_checked_now or sides.gold.locate):
            place = Place("predictions", held, sides.ids, held)
            values = sides.predicted.values, sides.gold.values
            if len(sides) > 1 and (
                lists := uniform_lists(values, self._reader.side_readers(), contexts)
            ):
                return [Unpacked(held, sides.ids, [], lists)]
            pairs = self._read_pairs(*values, contexts, place)
            return [Unpacked(held, sides.ids, pairs)] if pairs else []
        return list(self._batches(sides, contexts, options))

    def _batches(
        self, sides: Joined, contexts: tuple[RowContext, RowContext], options: Options
    ) -> Iterator[Batch]:
        held, start, step = self.size, 0, _MATCH_EXAMPLES
        has_named_fields = (
            any(map(options.is_in_effect, FIELD_OPTIONS)) or self.side_reader is not SideReader
        )
        while start < len(sides):
            rows = slice(start, start + step)
            predictions, references = sides.predicted.values[rows], sides.gold.values[rows]
            place = Place("predictions", held + start, sides.ids[rows], held)
            tags = (
                None
                if has_named_fields
                else bare_tag_columns(predictions, references, self._vocabularies.tag)
            )
            if tags and contexts == _NO_CONTEXT:
                batch = batch_of_tags(*tags, place)
            else:
                step, rows = _READ_EXAMPLES, slice(start, start + _READ_EXAMPLES)
                place.ids = sides.ids[rows]
                files = [side.files and side.files[rows] for side in (sides.predicted, sides.gold)]
                lists = self._read_lists(
                    (predictions[:step], references[:step]), contexts, place, files
                )
                batch = packed_batch(lists, place, self._vocabularies, self._wanted(options))
            for found, context in zip(batch.survey.sides(), contexts):
                if context.class_names and Seen.TAGS in found:
                    found.note(Seen.CLASS_NAMES, json.dumps(context.class_names))
            self._check_tags_early(batch, options)
            if held + start >= _MATCH_EXAMPLES:
                batch.shrink()
            yield batch
            start += len(batch)

    def _read_lists(
        self,
        values: tuple[Any, Any],
        contexts: tuple[RowContext, RowContext],
        place: Place,
        files: list[Any],
    ) -> Sequence[SideLists]:
        """`files` has, for each side that comes from several, each example's file."""
        assert self._reader
        if not any(files) and (
            lists := uniform_lists(values, self._reader.side_readers(), contexts)
        ):
            return lists
        return list(
            map(lists_of_documents, zip(*self._read_pairs(*values, contexts, place)), files)
        )

    def _read_pairs(
        self,
        predictions: Sequence[Any],
        references: Sequence[Any],
        contexts: tuple[RowContext, RowContext],
        place: Place,
    ) -> list[tuple[Document, Document]]:
        assert self._reader
        pairs, read = [], self._reader.read
        try:
            for prediction, reference in zip(predictions, references):
                pairs.append(read(prediction, reference, contexts))
        except Unreadable as problem:
            place = replace(place, side=problem.side or "predictions")
            raise place.error(len(pairs), str(problem), problem.item) from None
        return pairs

    def _wanted(self, options: Options) -> Wanted:
        needs_texts = options.match == "text" or options.seen_facts is not None
        is_shown = self.purpose is Purpose.ANALYZE
        return Wanted(
            needs_texts or self.purpose is not Purpose.SCORE,
            is_shown or options.coverage,
            is_shown and not options.match,
        )

    def _check_tags_early(self, batch: Batch, options: Options) -> None:
        """As far as the options that are known at the call allow."""
        for side, place in batch.sides() if options.label_names or options.scheme else ():
            if side.tags and (options.label_names or side.tags.code.max(initial=-1) < 0):
                self._grammar(options).check(side.tags, place)

    def _grammar(self, options: Options) -> Grammar:
        """Kept between calls: with many labels it costs far more to make than to apply."""
        key = (options, self._vocabularies, len(self._vocabularies.tag))
        if self._last_grammar is None or self._last_grammar[0] != key:
            self._last_grammar = (key, Grammar(list(self._vocabularies.tag), options))
        return self._last_grammar[1]

    def _pack_and_merge(self, options: Options, leave_rest: bool) -> None:
        """Each step replaces runs at once, so an interrupt leaves them whole."""
        batches: list[Any] = []
        for kind, group in groupby(self.runs[self._packed :], type):
            runs: list[Any] = list(group)
            if kind is Unpacked:
                place = Place("predictions", runs[0].first, joined(run.ids for run in runs))
                runs = [
                    packed_batch(
                        _lists_of_runs(runs), place, self._vocabularies, self._wanted(options)
                    )
                ]
            batches += runs
        self.runs[self._packed :] = batches
        while self._merged < len(self.runs):
            start = self._packed = self._merged
            enough = self.runs[start].first + _MATCH_EXAMPLES
            if leave_rest and self.size < enough:
                break
            stop = bisect_left(self.runs, enough, start, key=attrgetter("first"))
            batch = merge_batches(self.batches()[start:stop])
            if leave_rest:
                batch.shrink()
            self.runs[start:stop] = [batch]
            self._merged += 1
        self._packed = len(self.runs)

    def batches(self) -> list[Batch]:
        """The runs, once `inspected` has packed them."""
        return cast(list[Batch], self.runs)

    def inspected(self, options: Options) -> tuple[BatchMatcher, Survey]:
        """Make the last checks, and return a matcher for `batches` under these options."""
        self._pack_and_merge(options, leave_rest=False)
        survey = self.survey_of([batch.survey for batch in self.batches()])
        options = with_names_of_datasets(options, survey)
        grammar = self._grammar(options)
        labels = Labels(self._vocabularies, grammar, options)
        labels.make_symmetric(
            name for found in survey.sides() for name in found.details(Seen.SYMMETRIC)
        )
        survey.gold.note_all(Found.NAMED_LABEL, labels.met)
        for batch in self.batches():
            inspect_batch(batch, grammar, labels, options, survey)
        check_kinds(survey, options)
        matcher = BatchMatcher(
            self._vocabularies, grammar, labels, options, is_by_text(survey, options)
        )
        return matcher, survey

    def sources(self) -> list[Any]:
        return [source for batch in self.batches() for source in batch.gold.sources]

    def phrases(self) -> list[str]:
        """The mentions' texts by code. Matching adds those of tags."""
        return list(self._vocabularies.phrase)


def _context(rows: Rows, side: str, options: Options) -> RowContext:
    return RowContext(tag_class_names(rows, side, options), rows.holds_both_sides)


def _lists_of_runs(runs: list[Unpacked]) -> list[SideLists]:
    both: list[Sequence[SideLists]] = []
    for are_pairs, group in groupby(runs, lambda run: run.lists is None):
        if are_pairs:
            both.append(list(map(lists_of_documents, zip(*joined(run.pairs for run in group)))))
        else:
            both += [run.lists for run in group if run.lists]
    return list(map(joined_lists, zip(*both)))


# ---- engine/tasks/records/task.py ----
"""The records task: JSON values, compared field by field."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np



@dataclass
class RecordRun:
    first: int
    ids: list[Any]
    pairs: list[RecordPair]
    survey: Survey


class Failure(NamedTuple):
    """A prediction that is not JSON, or that breaks the schema."""

    example: int
    kind: str
    reason: str


@dataclass
class MatchedRecords:
    matcher: RecordMatcher
    located: Tallies  # for each kind of field: the example and the path of each
    failures: list[Failure]
    grades: Tallies  # each example's ANLS*, and the fields' weights, if they were asked for
    mismatches: dict[int, set[KeyPath]]  # by example: where an object stands against a list


class RecordTask(Task[RecordRun, MatchedRecords]):
    config = "records"
    title = "JSON records"
    option_names = (
        *("schema", "ordered_lists", *FIELD_OPTIONS, "extract"),
        *(
            "graded",
            "fields",
            "null_values",
            "single_as_list",
            "only_shared",
            "normalize",
            "beta",
            "per_label",
            "percent",
        ),
    )
    features = ("string",)
    subjects = {"field": "Fields"}
    schemes = schemes_of("field", "row")
    score_titles = {
        "field_accuracy": "Field accuracy",
        "weighted_field_accuracy": "Weighted field accuracy",
        "document_accuracy": "Document accuracy",
        "anls_star": "ANLS*",
        "json_validity": "JSON validity",
        "schema_validity": "Schema validity",
    }
    headline = tuple(score_titles)
    kinds = {
        "correct": CORRECT,
        "wrong_value": Kind("populated on both sides, with different values", "near"),
        "spurious": SPURIOUS,
        "missed": MISSED,
        "invalid_json": Kind("the prediction does not parse", "false"),
        "invalid_schema": Kind("the prediction breaks the schema", "false"),
    }
    label_title = "Path"
    confuses_labels = False

    review = staticmethod(review_records)
    advice = staticmethod(rule_advice)

    join_rules = RecordJoin
    rows = staticmethod(record_rows)
    takes_repeated_keys = True

    @staticmethod
    def holds_examples(value: list[Any] | Mapping[Any, Any], options: Options) -> bool | str:
        if isinstance(value, list):
            return True
        chosen = (*options.prediction_field, *options.reference_field)
        if not value or any(name.partition(".")[0] in value for name in chosen):
            return False
        return (
            all(isinstance(member, dict) for member in value.values())
            and "one record or records by id"
        )

    @staticmethod
    def failed_answers(counts: Counts) -> Array:
        return counts.overall("records") - counts.overall("parsed")

    @staticmethod
    def is_scored_by_name(label: str) -> bool:
        return False

    def read(self, sides: Joined, options: Options) -> list[RecordRun]:
        reader, pairs = RecordReader(options), []
        try:
            for prediction, reference in zip(sides.predicted.values, sides.gold.values):
                pairs.append(reader.read(prediction, reference))
        except Unreadable as problem:
            place = Place(problem.side or "predictions", self.size, sides.ids, self.size)
            raise place.error(len(pairs), str(problem)) from None
        return [RecordRun(self.size, sides.ids, pairs, reader.finished_survey(len(pairs)))]

    def _pairs(self) -> list[RecordPair]:
        return joined(run.pairs for run in self.runs)

    def match(self, options: Options) -> Matching[MatchedRecords]:
        check = None if options.schema is None else schema_checker(options.schema)
        matcher, failures = RecordMatcher(options), []
        pairs, survey = self._pairs(), self.survey_of([run.survey for run in self.runs])
        place, mismatches = Place("references", 0, self.ids()), {}
        for example, pair in enumerate(pairs):
            predicted, gold = pair.predicted, pair.gold
            if isinstance(predicted, Unparsed):
                failures.append(Failure(example, "invalid_json", predicted.described()))
                predicted = predicted.value
            elif check and (reason := check(pair.as_written, pair.given_as)):
                failures.append(Failure(example, "invalid_schema", reason))
            try:
                matcher.add(predicted, gold)
            except TooManyRows as problem:
                raise Place("predictions", 0, self.ids()).error(example, str(problem)) from None
            except BadGold as problem:
                raise place.error(example, str(problem)) from None
            if matcher.last_has_strays() and not options.single_as_list:
                mismatches[example] = paths = single_against_list(predicted, gold)
                survey.gold.note_all(InRecords.SINGLE_AGAINST_LIST, map(".".join, paths))
            if check and (reason := check(pair.whole_gold, dict)) and ONE_OF not in repr(gold):
                survey.gold.note(InRecords.GOLD_BREAKS_SCHEMA, at=(place, example), remark=reason)
        labels, located = matcher.located_fields()
        survey.gold.note_all(Found.NAMED_LABEL, matcher.rules.met)
        for found, flattener in zip(survey.sides(), (matcher.predicted, matcher.gold)):
            if flattener.first_ambiguous:
                found.note(InRecords.AMBIGUOUS_VALUE, remark=flattener.first_ambiguous)
        if unread := matcher.gold.unread_gold:
            survey.gold.note(InRecords.UNREAD_GOLD, count=len(unread), remark=unread[0])
        if any(matcher.has_rows()):
            survey.gold.note(InRecords.ROWS)
        if any(_has_strings([pair.predicted, pair.gold]) for pair in pairs):
            survey.gold.note(InRecords.STRINGS)
        grades = self._grades() if options.graded else {}
        if matcher.rules.has_weights:
            weights = np.array(list(map(matcher.rules.weight_at, labels)))
            grades |= {
                f"weighted_{kind}": own._replace(weight=weights[own.label])
                for kind, own in located.items()
            }
        return Matching(
            labels, [MatchedRecords(matcher, located, failures, grades, mismatches)], survey
        )

    def _grades(self) -> Tallies:
        pairs = ((pair.gold, pair.predicted) for pair in self._pairs())
        scores = anls_stars(pairs, Place("references", 0, self.ids()))
        return {"anls_star": Tally.per_example(scores)}

    def count(self, part: MatchedRecords) -> Tallies:
        tallies = {f"field_{kind}": tally for kind, tally in part.located.items()}
        tallies |= part.grades | part.matcher.row_tallies()
        for side, alone in (("predicted", "spurious"), ("gold", "missed")):
            parts = [part.located[kind] for kind in ("correct", "wrong_value", alone)]
            tallies[f"field_{side}"] = Tally(
                np.concatenate([tally.example for tally in parts]),
                np.concatenate([tally.label for tally in parts]),
            )
        every, parsed, valid = np.ones((3, self.size))
        parsed[[f.example for f in part.failures if f.kind == "invalid_json"]] = 0
        valid[[failure.example for failure in part.failures]] = 0
        perfect = valid.copy()
        for kind in ("wrong_value", "spurious", "missed"):
            perfect[part.located[kind].example] = 0
        per_record = {"records": every, "parsed": parsed, "valid": valid, "perfect": perfect}
        per_record[FAILED_REQUESTS] = np.array([p.is_failed_request for p in self._pairs()], float)
        return tallies | {name: Tally.per_example(weight) for name, weight in per_record.items()}

    def explain(self, matching: Matching[MatchedRecords]) -> list[OutcomeRows]:
        (part,) = matching.parts
        rows: list[OutcomeRows] = [
            {"example": np.array([example]), "kind": kind, "predicted_text": reason}
            for example, kind, reason in part.failures
        ]
        examples, lines = [], []
        for example, pair in enumerate(self._pairs()):
            own = part.matcher.lines(scored_value(pair.predicted), pair.gold)
            lines += with_causes(own, paths) if (paths := part.mismatches.get(example)) else own
            examples += [example] * (len(lines) - len(examples))
        rows.append({"example": integers(examples)} | line_columns(lines))
        return [found | {"task": "field"} for found in rows]

    @staticmethod
    def score(counts: Counts, options: Options) -> Scores:
        records = counts.overall("records")
        scores = {"json_validity": ratio(counts.overall("parsed"), records)}
        if options.schema is not None:
            scores["schema_validity"] = ratio(counts.overall("valid"), records)
        scores |= _field_scores(counts.overall)
        if any(
            isinstance(rule, dict) and "weight" in rule for rule in (options.fields or {}).values()
        ):
            weights = [counts.overall(f"weighted_{kind}") for kind in FIELD_KINDS]
            scores["weighted_field_accuracy"] = ratio(weights[0], np.sum(weights, axis=0))
        if options.graded:
            scores["anls_star"] = ratio(counts.overall("anls_star"), records)
        if InRecords.ROWS in counts.survey:
            scores |= scheme_scores(schemes_of("row"), counts.overall)
        scores["document_accuracy"] = ratio(counts.overall("perfect"), records)
        return scores | request_scores(counts)

    @staticmethod
    def score_labels(counts: Counts, options: Options) -> dict[str, Scores]:
        support = as_items(counts["field_gold"])
        return {"field": _field_scores(counts.__getitem__) | {"field_support": support}}

    def reference_rows(self, sides: Joined) -> Iterable[Any]:
        """A row may have other fields beside its record."""
        for row, pair in zip(sides.gold.values, self._pairs()):
            own = pair.gold if isinstance(pair.gold, dict) else {}
            yield (
                {**row_of_fields(row), **own} if is_untyped(row) else {**own, **row_of_fields(row)}
            )


def _has_strings(value: Any) -> bool:
    if isinstance(value, Unparsed):
        return _has_strings(value.value)
    if isinstance(value, (dict, list)):
        return any(map(_has_strings, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str)


def _field_scores(counted: Counted) -> Scores:
    populated = counted("field_predicted") + counted("field_missed")
    accuracy = ratio(counted("field_correct"), populated)
    return {"field_accuracy": accuracy} | scheme_scores(schemes_of("field"), counted)


# ---- engine/tasks/coreference/credit.py ----
"""The credit of each coreference score, as the CoNLL reference scorer and coval define it."""

from collections.abc import Callable

import numpy as np



def cluster_credits(part: MatchedClusters) -> dict[str, Array]:
    """By the name of each count, its value for each example."""
    (ours, theirs), shared = part.cells, part.shared
    predicted, gold = part.predicted.size, part.gold.size

    def of_cells(values: Array, cells: Array = theirs) -> Array:
        return np.bincount(part.gold.example[cells], values, len(part.batch))

    def of_sides(name: str, value: Callable[[Array], Array]) -> dict[str, Array]:
        """A whole, from the sizes of each side's clusters."""
        sides = {"predicted": part.predicted, "gold": part.gold}
        return {
            f"{name}_{k}": np.bincount(s.example, value(s.size), len(part.batch))
            for k, s in sides.items()
        }

    def best_total(similarity: Array) -> Array:
        pairs, weights = heaviest_pairs(part.cells, similarity)
        return of_cells(weights, pairs.gold)

    credits = of_sides("mention", lambda size: size)
    for name in ("bcubed", "ceafm", "lea"):
        credits |= {f"{name}_{side}": credits[f"mention_{side}"] for side in ("predicted", "gold")}
    credits |= of_sides("muc", lambda size: size - 1) | of_sides("ceafe", np.ones_like)
    credits |= of_sides("coreferent", _links_among)
    are_singletons = (predicted[ours] == 1) & (gold[theirs] == 1)  # each links to itself, in LEA
    credits |= {
        "mention_correct": of_cells(shared),
        "muc_correct": of_cells(shared - 1),
        "bcubed_correct": of_cells(shared**2 / predicted[ours]),
        "bcubed_found": of_cells(shared**2 / gold[theirs]),
        "ceafm_correct": best_total(shared),
        "ceafe_correct": best_total(2 * shared / (predicted[ours] + gold[theirs])),
        "lea_correct": of_cells(_share_of_links(shared, predicted[ours]) + are_singletons),
        "lea_found": of_cells(_share_of_links(shared, gold[theirs]) + are_singletons),
        "coreferent_correct": of_cells(_links_among(shared)),
    }
    # BLANC also counts the pairs of mentions that lie apart. Of the pairs of shared mentions, those
    # are all that neither side links, and the ones that both link have been taken away twice.
    linked = [
        np.bincount(
            side.example,
            _links_among(np.bincount(cluster, shared, len(side.size))),
            len(part.batch),
        )
        for side, cluster in ((part.predicted, ours), (part.gold, theirs))
    ]
    for name in ("predicted", "gold"):
        credits[f"apart_{name}"] = (
            _links_among(credits[f"mention_{name}"]) - credits[f"coreferent_{name}"]
        )
    pairs = _links_among(credits["mention_correct"])
    return credits | {
        "apart_correct": pairs - linked[0] - linked[1] + credits["coreferent_correct"]
    }


def _links_among(mentions: Array) -> Array:
    return mentions * (mentions - 1) / 2


def _share_of_links(shared: Array, size: Array) -> Array:
    """A cluster's size, times the share of its links that lie among the shared mentions."""
    return shared * (shared - 1) / np.maximum(size - 1, 1)


# ---- engine/tasks/coreference/explain.py ----
"""A row for each mention, and for each cluster that was split or merged."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np


_MAX_NAMED_MENTIONS = 8
MISPLACED = "wrong cluster"


def explain_clusters(part: MatchedClusters, phrases: Array) -> Iterator[OutcomeRows]:
    """`phrases` gives the text of each code, with None last."""
    spans, sides = part.spans, {"predicted": part.predicted, "gold": part.gold}
    texts = {
        "predicted": phrases[span_texts(spans, spans.predicted, spans.gold)],
        "gold": phrases[span_texts(spans, spans.gold, spans.predicted)],
    }
    names = {side: _cluster_names(clustering) for side, clustering in sides.items()}
    cluster_of = {side: np.full(len(spans), -1) for side in sides}
    for side, clustering in sides.items():
        cluster_of[side][clustering.span] = clustering.cluster
    has = {side: clusters >= 0 for side, clusters in cluster_of.items()}
    for kind, is_of_kind, present in (
        ("correct", has["predicted"] & has["gold"], sides),
        ("spurious", has["predicted"] & ~has["gold"], ["predicted"]),
        ("missed", ~has["predicted"] & has["gold"], ["gold"]),
    ):
        units = is_of_kind.nonzero()[0]
        rows: OutcomeRows = {
            "example": spans.example[units] + part.batch.first,
            "task": "mention",
            "kind": kind,
        }
        for side in present:
            rows[f"{side}_label"] = names[side][cluster_of[side][units]]
            rows |= describe_units(spans, side, units, texts[side], None)
        if kind == "correct":
            clusters = (cluster_of[side][units] for side in ("predicted", "gold"))
            rows["cause"] = np.where(_is_misplaced(part, *clusters), MISPLACED, objects([None]))
        yield rows

    shared = (has["predicted"] & has["gold"]).nonzero()[0]
    for kind, whole, parts in (("split", "gold", "predicted"), ("merged", "predicted", "gold")):
        is_torn = np.bincount(getattr(part.cells, whole), minlength=len(sides[whole].size)) > 1
        units = shared[is_torn[cluster_of[whole][shared]]]
        words = describe_units(spans, whole, units, texts[whole], None)[f"{whole}_text"]
        pieces: dict[int, dict[str, list[str]]] = {
            int(c): defaultdict(list) for c in is_torn.nonzero()[0]
        }
        for cluster, piece, word in zip(
            cluster_of[whole][units].tolist(), names[parts][cluster_of[parts][units]], words
        ):
            pieces[cluster][piece].append(word)
        yield {
            "example": sides[whole].example[is_torn] + part.batch.first,
            "task": "cluster",
            "kind": kind,
            f"{whole}_label": names[whole][is_torn],
            f"{whole}_text": objects([_in_braces(joined(p.values())) for p in pieces.values()]),
            f"{parts}_text": objects(
                [" ".join(f"{k} {_in_braces(v)}" for k, v in p.items()) for p in pieces.values()]
            ),
        }


def _is_misplaced(part: MatchedClusters, predicted: Array, gold: Array) -> Array:
    """Mark the mentions whose two clusters do not share most with each other."""
    largest_first = np.argsort(-part.shared, kind="stable")
    ours, theirs = part.cells.predicted[largest_first], part.cells.gold[largest_first]

    def partner(clusters: Array, own: Array, other: Array) -> Array:
        names, first_cell = np.unique(own, return_index=True)
        return other[first_cell][names.searchsorted(clusters)]

    return (partner(predicted, ours, theirs) != gold) | (partner(gold, theirs, ours) != predicted)


def _cluster_names(clustering: Clustering) -> Array:
    """C1, C2 and so on in each example."""
    first = clustering.example.searchsorted(clustering.example)
    return objects([f"C{number}" for number in (np.arange(len(first)) - first + 1).tolist()])


def _in_braces(words: list[str]) -> str:
    more = len(words) - _MAX_NAMED_MENTIONS
    return "{" + "; ".join(words[:_MAX_NAMED_MENTIONS]) + f"; {more} more" * (more > 0) + "}"


# ---- engine/tasks/documents/task.py ----
"""The default task: entities and relations, from documents, spans, tags or triples."""

from dataclasses import replace

import numpy as np


_ENTITY_FEATURE = {"start": "int64", "end": "int64", "label": "string", "score": "float64"}
_RELATION_FEATURE = {"head": "int64", "tail": "int64", "label": "string", "score": "float64"}


class DocumentTask(MentionTask[MatchedBatch]):
    config = "default"
    title = "entities, relations and tags"
    option_names = (
        *("symmetric", "ignore_labels", "threshold", "match", "scheme", "suffix", "label_names"),
        *("label_map", *READING_OPTIONS, "normalize", "beta", "per_label", "percent"),
        *("seen_facts", "coverage"),
    )
    features = (
        {"entities": [_ENTITY_FEATURE], "relations": [_RELATION_FEATURE]},
        [_ENTITY_FEATURE],
        ["string"],
    )
    subjects = {
        "relation": "Relations",
        "entity": "Entities",
        "link": "Links",
        "concept": "Concepts",
    }
    schemes = (*schemes_of("relation", "entity"), *LINK_SCHEMES, *schemes_of("character"))
    score_titles = {
        "relation_ign_f1": "Relations, Ign F1",
        "relation_macro_f1": "Relations, macro F1",
        "entity_macro_f1": "Entities, macro F1",
        "relation_recall_ceiling": "Relation recall ceiling",
        "covered_recall": "Entities wholly covered",
        "leak_rate": "Examples that leak",
        "overall_accuracy": "Token accuracy",
        "json_validity": "JSON validity",
    }
    headline = (
        *(
            "relation_f1",
            "relation_ign_f1",
            "relation_overlap_f1",
            *("covered_recall", "leak_rate", "character_f1", "link_f1", "concept_f1"),
            "entity_strict_f1",
            "entity_partial_f1",
        ),
        *("entity_type_f1", "overall_accuracy", "relation_macro_f1"),
    )
    kinds = {
        "correct": CORRECT,
        "wrong_type": Kind("same span, other label", "near"),
        "wrong_boundary": Kind("overlaps a gold span", "near"),
        "wrong_label": Kind("same arguments, other label", "near"),
        "reversed": Kind("head and tail swapped", "near"),
        "wrong_argument_type": Kind("same label and spans, an argument of another label", "near"),
        "wrong_argument_boundary": Kind("same label, arguments that only overlap gold's", "near"),
        "spurious": SPURIOUS,
        "missing_argument": Kind("an argument was never predicted exactly", "absent"),
        "missed": MISSED,
        "wrong_id": Kind("the right mention, linked to another id", "near"),
        "wrong_nil": Kind("the right mention, which only one side links", "near"),
        "missed_mention": Kind("the mention was not predicted exactly", "absent"),
        "leaked": Kind("the predictions do not cover all of it", "absent"),
        "invalid_json": Kind("the prediction is not just JSON", "false"),
    }

    linking_subjects = ("relation", "link", "coverage")
    unnamed_subjects = ("link",)
    further_subjects = {"coverage": "Coverage"}
    listed_kinds = {"leaked": "What would have leaked"}
    findings_of_all_scores = (Seen.ENTITIES, Seen.RELATIONS)

    score = staticmethod(document_scores)
    score_labels = staticmethod(document_label_scores)
    failed_answers = staticmethod(failed_answers)
    review = staticmethod(review_documents)

    _seen_facts: SeenFacts | None = None  # as of the last `match`

    @staticmethod
    def fits(gold: Rows, options: Options) -> bool:
        return has_own_annotations(gold, options)

    @classmethod
    def primary_score(cls, scores: Scores, counts: Counts) -> Array:
        """That of relations if the gold has some, or says that the predicted ones do not exist."""
        denied = counts.overall("relations_listed") * counts.overall("relation_predicted")
        has_relations = counts.overall("relation_gold") + denied > 0
        return np.where(has_relations, scores["relation_f1"], scores["entity_strict_f1"])

    @staticmethod
    def is_scored_by_name(label: str) -> bool:
        return label == MALFORMED

    @staticmethod
    def named_labels(options: Options) -> list[str]:
        grammar = Grammar([], options)
        grammar.check_convention()
        return sorted({*grammar.labels} - {DROPPED, *options.ignore_labels})

    def match(self, options: Options) -> Matching[MatchedBatch]:
        matcher, survey = self.inspected(options)
        self._seen_facts = None
        if options.seen_facts is not None:
            phrases = list(self._vocabularies.phrase)
            self._seen_facts = SeenFacts(options, matcher.labels.names, phrases)
        parts = (
            note_short_spans(part, survey)
            for batch in self.batches()
            for part in matcher.match(batch)
        )
        return Matching(matcher.labels.names, parts, survey)

    def count(self, part: MatchedBatch) -> Tallies:
        first = part.batch.first
        tallies = _unit_tallies("entity", part.entities, first)
        if triples := part.triples:
            others = {"reachable": triples.reachable}
            if self._seen_facts:
                others["seen"] = self._seen_facts.among_correct(part, triples)
            tallies |= _unit_tallies("relation", triples.match, first, **others)
            is_listed = np.array(part.batch.gold.lists_relations, float)
            tallies["relations_listed"] = Tally.per_example(is_listed, first)
        if part.right_tags is not None and (gold := part.batch.gold.tags):
            tallies["tokens"] = Tally.per_example(gold.counts, first)
            tallies["tokens_correct"] = Tally.per_example(part.right_tags, first)
        if part.links:
            tallies |= link_tallies(part.links, first)
        if part.coverage:
            tallies |= coverage_tallies(part.coverage, first, len(part.batch))
        return tallies | answer_tallies(part.batch)

    def explain(self, matching: Matching[MatchedBatch]) -> list[OutcomeRows]:
        return explain_batches(matching.parts, matching.labels, self.phrases())

    def sweeps(self, matching: Matching[MatchedBatch], options: Options) -> list[Sweep]:
        if options.threshold is not None:
            matching = self.match(replace(options, threshold=None))
        return [sweep for part in matching.parts for sweep in sweep_batch(part)]


def _unit_tallies(subject: str, match: Match, first: int, **others: Array) -> Tallies:
    units = {"predicted": match.predicted, "gold": match.gold, **others}
    units |= {kind: pairs.predicted for kind, pairs in match.pairs.items()}
    example = match.example + first
    tallies = {f"{subject}_{name}": Tally(example[u], match.label[u]) for name, u in units.items()}
    for key, (found, credit) in match.regained.items():
        tallies[f"{key}_regained"] = Tally(example[found], match.label[found], credit)
    return tallies


# ---- engine/tasks/events/task.py ----
"""The events task, with TextEE's six scores and one for whole events."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np


_TRIGGER = key_scheme("trigger", "Triggers (TC)", ("trigger", "label"), "label")
_ARGUMENT = key_scheme("argument", "Arguments (AC)", ("label", "argument", "role"), "role")
_EVENT_SCHEMES = (
    key_scheme("trigger_identification", "Triggers, identified (TI)", ("trigger",)),
    _TRIGGER,
    key_scheme(
        "argument_identification", "Arguments, identified (AI)", ("label", "argument"), "label"
    ),
    _ARGUMENT,
    key_scheme(
        "attached_argument_identification",
        "Attached arguments, identified (AI+)",
        ("trigger", "label", "argument"),
        "label",
    ),
    key_scheme(
        "attached_argument",
        "Attached arguments (AC+)",
        ("trigger", "label", "argument", "role"),
        "role",
    ),
    key_scheme("event", "Whole events", ("trigger", "label", "arguments"), "label"),
)


class EventTask(MentionTask[MatchedEvents]):
    config = "events"
    title = "events and their arguments"
    option_names = (
        *("ignore_labels", "label_map", "threshold", "match", "normalize"),
        *READING_OPTIONS,
        "beta",
        "per_label",
        "percent",
    )
    features = ("string",)
    subjects = {"argument": "Arguments", "trigger": "Triggers"}
    schemes = _EVENT_SCHEMES
    score_titles = {"json_validity": "JSON validity"}
    headline = ("argument_f1", "trigger_f1", "attached_argument_f1", "event_f1")
    kinds = {
        "correct": CORRECT,
        "wrong_event_label": Kind("the right trigger, in an event of another label", "near"),
        "wrong_role": Kind("the right span and event, in another role", "near"),
        "wrong_trigger": Kind("right, but on another trigger with the same label", "near"),
        "spurious": SPURIOUS,
        "missed": MISSED,
        "invalid_json": Kind("the prediction is not just JSON", "false"),
    }
    linking_subjects = ("argument",)

    side_reader = EventReader
    failed_answers = staticmethod(failed_answers)

    @staticmethod
    def holds_examples(value: list[Any] | Mapping[Any, Any], options: Options) -> bool | str:
        if isinstance(value, Mapping):
            return value.keys().isdisjoint(_event_names(options)) and holds_documents(
                value, options
            )
        return not (isinstance(value[0], dict) and "trigger" in value[0])

    @staticmethod
    def fits(gold: Rows, options: Options) -> bool:
        names = _event_names(options)
        groups = (plain(first_given(row, names)) for row in gold.values if isinstance(row, dict))
        return any(isinstance(group, (list, str)) and any(group) for group in groups)

    @staticmethod
    def is_scored_by_name(label: str) -> bool:
        return False

    @classmethod
    def primary_score(cls, scores: Scores, counts: Counts) -> Array:
        return np.where(
            counts.overall("argument_gold"), scores["argument_f1"], scores["trigger_f1"]
        )

    def match(self, options: Options) -> Matching[MatchedEvents]:
        matcher, survey = self.inspected(options)
        parts = (match_events(b, matcher.spans(b), matcher.labels, options) for b in self.batches())
        return Matching(matcher.labels.names, parts, survey)

    def count(self, part: MatchedEvents) -> Tallies:
        tallies = answer_tallies(part.batch)
        for scheme in self.schemes:
            tallies |= key_set_tallies(scheme, _items_of(scheme, part), part.batch.first)
        return tallies

    def explain(self, matching: Matching[MatchedEvents]) -> list[OutcomeRows]:
        labels, phrases = objects(matching.labels), objects([*self.phrases(), None])
        return [rows for part in matching.parts for rows in explain_events(part, labels, phrases)]

    def sweeps(self, matching: Matching[MatchedEvents], options: Options) -> list[Sweep]:
        if options.threshold is not None:
            matching = self.match(replace(options, threshold=None))
        return [
            _swept_keys(scheme, part) for part in matching.parts for scheme in (_ARGUMENT, _TRIGGER)
        ]

    @staticmethod
    def score(counts: Counts, options: Options) -> Scores:
        scores = {}
        for scheme in _EVENT_SCHEMES:
            scores |= scheme_scores([scheme], counts.overall) | strict_counts(
                scheme.key, counts.overall
            )
        return scores | answer_scores(counts)

    @staticmethod
    def score_labels(counts: Counts, options: Options) -> dict[str, Scores]:
        """The lines of arguments are by role, and those of triggers by the event's label."""
        return {
            scheme.subject: scheme_scores([scheme], counts.__getitem__)
            | strict_counts(scheme.key, counts.__getitem__)
            | {f"{scheme.key}_support": as_items(counts[f"{scheme.key}_gold"])}
            for scheme in (_TRIGGER, _ARGUMENT)
        }

    @staticmethod
    def review(counts: Counts, options: Options) -> None:
        survey = counts.survey
        check_kinds(survey, options)
        check_conventions(survey, options)
        for subject in EventTask.subjects:
            review_labels(counts, subject)
        for notice in (
            *unscored_notices(survey, options),
            *answer_notices(counts, options, EventTask.subjects),
            *idle_option_notices(survey, options),
        ):
            notify(notice)


def _event_names(options: Options) -> tuple[str, ...]:
    return (*options.reference_field, *names_of_role("events", options.keys_of("references")))


def _items_of(scheme: Scheme, part: MatchedEvents) -> KeyedItems:
    return part.arguments if "argument" in scheme.parts else part.events


def _swept_keys(scheme: Scheme, part: MatchedEvents) -> Sweep:
    items = _items_of(scheme, part)
    unit, rows = distinct(items.key(scheme.parts))
    score = best_scores(len(rows), unit[~items.is_gold], items.parts["score"][~items.is_gold])
    is_predicted, is_gold = (mask(len(rows), unit[own]) for own in (~items.is_gold, items.is_gold))
    hits = is_gold[is_predicted]
    return Sweep(
        scheme.subject, score[is_predicted], hits, np.zeros(len(hits), int), int(is_gold.sum())
    )


# ---- engine/tasks/coreference/task.py ----
"""The coreference task: clusters of spans, or documents whose symmetric links make clusters."""

from collections.abc import Mapping
from typing import Any

import numpy as np


_CONLL_PARTS = ("muc_f1", "bcubed_f1", "ceafe_f1")


class CoreferenceTask(MentionTask[MatchedClusters]):
    config = "coreference"
    title = "coreference clusters"
    option_names = (
        *("singletons", "symmetric", "ignore_labels", "label_map", "threshold"),
        *(name for name in READING_OPTIONS if name != "extract"),
        *("beta", "percent"),
    )
    features = ([[["int64"]]],)
    subjects = {"cluster": "Clusters", "mention": "Mentions"}
    schemes = schemes_of("muc", "bcubed", "ceafm", "ceafe", "blanc", "lea", "mention")
    score_titles = {"conll_f1": "CoNLL F1"}
    headline = ("conll_f1", *_CONLL_PARTS)
    kinds = {
        "correct": CORRECT,
        "split": Kind("a gold cluster lies in several predicted ones", "near"),
        "merged": Kind("a predicted cluster joins several gold ones", "near"),
        "spurious": SPURIOUS,
        "missed": MISSED,
    }
    confuses_labels = False
    unnamed_subjects = ("mention", "cluster")
    known_by_label = ("cluster",)
    reads_generated_text = False

    side_reader = ClusterReader

    @staticmethod
    def holds_examples(value: list[Any] | Mapping[Any, Any], options: Options) -> bool | str:
        if isinstance(value, Mapping):
            return holds_documents(value, options)
        first = next(filter(None, value), None)  # of one example, that is a cluster of spans
        return not (
            type(first) is list and type(first[0]) is list and all_of(first[0][:1] or [None], int)
        )

    @staticmethod
    def fits(gold: Rows, options: Options) -> bool:
        names = (
            *options.reference_field,
            *names_of_role("clusters", options.keys_of("references")),
            "conll_clusters",
        )
        rows = document_rows(gold, "references", options).values
        groups = (first_given(row, names) if isinstance(row, dict) else row for row in rows)
        return any(group and is_clusters(group) for group in groups)

    def match(self, options: Options) -> Matching[MatchedClusters]:
        matcher, survey = self.inspected(options)
        if unplaced := survey.gold.first(Seen.WITHOUT_OFFSETS) or survey.predicted.first(
            Seen.WITHOUT_OFFSETS
        ):
            raise unplaced.error(
                f"{unplaced.place} has a mention without offsets. Coreference needs them."
            )
        parts = (
            match_clusters(b, matcher.spans(b), matcher.labels, options) for b in self.batches()
        )
        return Matching(["mentions"], parts, survey)

    def count(self, part: MatchedClusters) -> Tallies:
        if part.gold.repeats:
            notify("Some gold mentions stand in several clusters. Each counts in the first.")
        credits = cluster_credits(part) | {
            "unanswered": 1.0 - np.array(part.batch.predicted.is_given)
        }
        return {
            name: Tally.per_example(values, part.batch.first) for name, values in credits.items()
        }

    def explain(self, matching: Matching[MatchedClusters]) -> list[OutcomeRows]:
        phrases = objects([*self.phrases(), None])
        return [rows for part in matching.parts for rows in explain_clusters(part, phrases)]

    @staticmethod
    def score(counts: Counts, options: Options) -> Scores:
        scores = scheme_scores(CoreferenceTask.schemes, counts.overall) | _blanc(counts.overall)
        conll_f1 = np.add.reduce([scores[key] for key in _CONLL_PARTS]) / len(_CONLL_PARTS)
        return {"conll_f1": conll_f1} | scores | strict_counts("mention", counts.overall)

    @staticmethod
    def score_labels(counts: Counts, options: Options) -> dict[str, Scores]:
        return {"mention": scheme_scores(schemes_of("mention"), counts.__getitem__)}

    @staticmethod
    def review(counts: Counts, options: Options) -> None:
        survey = counts.survey
        check_kinds(survey, options)
        check_conventions(survey, options)
        for notice in (*unscored_notices(survey, options), *idle_option_notices(survey, options)):
            notify(notice)
        if Seen.RELATIONS in survey.gold and not counts.overall("muc_gold"):
            notify("No gold relation joins two mentions. Name the labels that do in symmetric=.")


def _blanc(counted: Counted) -> Scores:
    """The mean over links and non-links, or one of them alone if the gold has none of the other."""
    kinds = ("coreferent", "apart")
    has = [counted(f"{kind}_gold") > 0 for kind in kinds]
    scores = [
        precision_recall_f1(
            *(counted(f"{kind}_{name}") for name in ("correct", "predicted", "gold"))
        )
        for kind in kinds
    ]
    return {
        f"blanc_{name}": ratio(
            scores[0][name] * has[0] + scores[1][name] * has[1], 1 * has[0] + has[1]
        )
        for name in scores[0]
    }


# ---- engine/tasks/table.py ----
"""The configurations. A new task is a module beside this one, and an entry here."""


TASKS: dict[str, type[AnyTask]] = {
    task.config: task for task in (DocumentTask, RecordTask, LabelTask, CoreferenceTask, EventTask)
}


# ---- engine/scorer.py ----
"""A task with its options. The metric, the command line and the Space all score through it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any



@dataclass(frozen=True)
class Scorer:
    task: type[AnyTask]
    options: Options

    @staticmethod
    def of(config: str | None, given: Mapping[str, object]) -> Scorer:
        """The scorer of a configuration, by its name."""
        if (task := TASKS.get(config or "default")) is None:
            known = ", ".join(f'"{name}" for {other.title}' for name, other in TASKS.items())
            raise ValueError(f"Unknown configuration {config!r}. There are {known}.")
        return Scorer(task, Options()).updated(given)

    def updated(self, given: Mapping[str, object]) -> Scorer:
        """The same task, with these options on top."""
        for name in given:
            if name not in self.task.option_names:
                raise ValueError(self._unknown(name))
        return Scorer(self.task, self.options.updated(given)) if given else self

    @property
    def signature(self) -> str:
        """One line with the version and every option in effect that changes the scores."""
        parts = [f"symlink_metric:{VERSION}", f"config:{self.task.config}"]
        for name in DECLARATIONS:
            if (
                name != "per_label"
                and name in self.task.option_names
                and self.options.is_in_effect(name)
            ):
                parts.append(f"{name}:{self.options.described(name)}")
        return "|".join(parts)

    def compute(self, predictions: Any, references: Any) -> Result:
        """Read, match, count and score."""
        return self.result(self.count(predictions, references))

    def count(self, predictions: Any, references: Any, stored: AnyTask | None = None) -> Counts:
        """Count the stored examples, and those that are given unless both sides are None."""
        examples = stored or self.task(Purpose.SCORE)
        if predictions is not None or references is not None:
            examples.add(predictions, references, self.options)
        return examples.counts(self.options)

    def reading(self, counts: Counts) -> Reading:
        """What was read, with the numbers of the items that were scored."""
        subjects = [
            name for name in reversed(list(self.task.subjects)) if f"{name}_gold" in counts.totals
        ]
        ours, theirs = (
            SideReading.of(
                found,
                {
                    name: int(counts.overall(f"{name}_{own}"))
                    for name in subjects
                    if counts.overall(f"{name}_gold") + counts.overall(f"{name}_predicted")
                },
            )
            for found, own in zip(counts.survey.sides(), ("predicted", "gold"))
        )
        paired_by = ", ".join(counts.survey.gold.details(Found.PAIRED_BY))
        return Reading(self.task.title, theirs, ours, paired_by)

    def scores(self, counts: Counts) -> Scores:
        """The overall scores, for each resample or group if the counts have such an axis."""
        return in_percent(self.rates(counts), self.options)

    def rates(self, counts: Counts) -> Scores:
        """The same from 0 to 1, whatever `percent` says."""
        return with_fbeta(self.task.score(counts, self.options), self.options.beta)

    def label_scores(self, counts: Counts) -> dict[str, Scores]:
        """By subject, the scores of each label."""
        found = self.task.score_labels(counts, self.options)
        return {
            subject: in_percent(with_fbeta(scores, self.options.beta), self.options)
            for subject, scores in found.items()
        }

    def result(self, counts: Counts, always: Iterable[str] = ()) -> Result:
        """Review the counts, and return their flat dict of scores."""
        with counts.locating():
            self.task.review(counts, self.options)
        return self.flat_scores(counts, always)

    def flat_scores(self, counts: Counts, always: Iterable[str] = ()) -> Result:
        """`always` lists labels that get lines even if neither side uses them."""
        result = {key: value.item() for key, value in self.scores(counts).items()}
        if self.options.per_label:
            for subject, scores in self.label_scores(counts).items():
                codes = {*used_labels(counts, subject).tolist(), *map(counts.labels.index, always)}
                lines = {key: values.tolist() for key, values in scores.items()}
                for code in sorted(codes):
                    result |= {f"{k}/{counts.labels[code]}": v[code] for k, v in lines.items()}
        return result

    def _unknown(self, name: str) -> str:
        known = ", ".join(self.task.option_names)
        message = f'Unknown option {name!r}. The options of "{self.task.config}" are {known}.'
        for config, other in TASKS.items():
            if name in other.option_names and name not in TASKS["default"].option_names:
                cure = f'evaluate.load(path, "{config}") or --{config}'
                message += f" To score {other.title}, use {cure}."
        if name == "mode":
            message += " scheme= alone turns on seqeval's strict mode."
        return message


# ---- engine/analysis/ledger.py ----
"""The counts of each example, from which any weighting or grouping of examples is scored."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse


_BLOCK_CELLS = 2_000_000  # bounds the memory that one dense block takes
_FEWEST_COLUMNS = 64  # with many labels, so that each column pays for few besides its own


@dataclass
class Ledger:
    """Counts per example: a row for each label and count, and a column for each example."""

    names: list[str]  # of the counts
    labels: list[str]
    survey: Survey
    matrix: Any  # sparse, by columns; the row of a label and a count is label * len(names) + count

    def counts(self, sums: Array) -> Counts:
        """The counts in each column of `sums`, which holds weighted sums of examples' columns."""
        cells = sums.T.reshape(sums.shape[1], len(self.labels), len(self.names))
        totals = {name: cells[:, :, index] for index, name in enumerate(self.names)}
        return Counts(self.labels, totals, self.survey)

    def scores(self, sums: Array, scorer: Scorer, keys: Sequence[str]) -> Array:
        """By key and column of `sums`. A key may be a label's, as in "relation_f1/Count"."""
        counts = self.counts(sums)
        found = scorer.scores(counts)
        if of_labels := [key for key in keys if "/" in key]:
            by_label = ChainMap(*scorer.label_scores(counts).values())
            codes = {label: code for code, label in enumerate(self.labels)}
            for key in of_labels:
                name, _, label = key.partition("/")
                found[key] = by_label[name][:, codes[label]]
        return np.array([found[key] for key in keys])

    def blocks(self, total: int, width: int) -> Iterator[range]:
        step = max(1, _BLOCK_CELLS // max(width, self.matrix.shape[0], 1))
        return (range(start, min(start + step, total)) for start in range(0, total, step))

    def column_counts(self) -> Iterator[Counts]:
        """The counts of each column, some columns at a time."""
        rows, columns = self.matrix.shape
        step = max(_FEWEST_COLUMNS, _BLOCK_CELLS // 8 // rows)
        for first in range(0, columns, step):
            part = self._narrowed(self.matrix[:, first : first + step])
            for block in part.blocks(part.matrix.shape[1], 1):
                yield part.counts(part.matrix[:, block.start : block.stop].toarray(order="C"))

    def group_scores(self, groups: Array, scorer: Scorer) -> Iterator[dict[str, Array]]:
        """Score the groups, some at a time. `groups` has each example's, numbered from 0."""
        members = sparse.csc_matrix((np.ones(len(groups)), (np.arange(len(groups)), groups)))
        grouped = replace(self, matrix=(self.matrix @ members).tocsc())
        return map(scorer.scores, grouped.column_counts())

    def packed(self, keeps_name: Callable[[str], bool]) -> Ledger:
        """Number the labels afresh in each column, so that there are as few as one column has.

        Columns with the labels (2, 7) and (5, 7, 9) get (0, 1) and (0, 1, 2). They can no longer
        be added up. Labels that keep their names come before these, each on rows of its own.
        """
        is_named = np.array(list(map(keeps_name, self.labels)))
        starts, sizes = self.matrix.indptr[:-1], np.diff(self.matrix.indptr)
        label = self.matrix.indices // len(self.names)  # ascends within each column
        is_new = run_starts(label)
        is_new[starts[sizes > 0]] = True
        seen = np.append(0, (is_new & ~is_named[label]).cumsum())
        rank = seen[1:] - seen[starts].repeat(sizes)  # from 1
        named = [name for name, is_kept in zip(self.labels, is_named) if is_kept]
        codes = np.where(is_named[label], is_named.cumsum()[label], len(named) + rank) - 1
        labels = named + [""] * int(rank.max(initial=1))
        return self._relabelled(self.matrix, codes, labels)

    def _narrowed(self, columns: Any) -> Ledger:
        """A ledger of these columns. If they use few of the labels, it has those and the first."""
        if len(self.labels) <= _FEWEST_COLUMNS:
            return replace(self, matrix=columns)
        labels = columns.indices // len(self.names)
        used = np.union1d([0], labels)
        return self._relabelled(columns, used.searchsorted(labels), [self.labels[n] for n in used])

    def _relabelled(self, columns: Any, codes: Array, labels: list[str]) -> Ledger:
        """`codes` has the new label of each cell that is stored."""
        rows = codes * len(self.names) + columns.indices % len(self.names)
        shape = (len(labels) * len(self.names), columns.shape[1])
        matrix = sparse.csc_matrix((columns.data, rows, columns.indptr), shape)
        return Ledger(self.names, labels, self.survey, matrix)

    def widened(self, names: list[str], labels: list[str]) -> Ledger:
        """The same counts, on the rows of a ledger that has these names and labels."""
        codes = {label: code for code, label in enumerate(labels)}
        first_rows = integers([codes[label] * len(names) for label in self.labels])
        rows = np.add.outer(first_rows, [names.index(name) for name in self.names]).ravel()
        cells = self.matrix.tocoo()
        shape = (len(names) * len(labels), cells.shape[1])
        matrix = sparse.csc_matrix((cells.data, (rows[cells.row], cells.col)), shape)
        return Ledger(names, labels, self.survey, matrix)


def build_ledger(counts: Counts, tallies: Iterable[Tallies], examples: int) -> Ledger:
    """The ledger of the tallies that the counts were added up from."""
    names = [name for name, values in counts.totals.items() if values.any()] or ["nothing"]
    cells: list[tuple[Array, ...]] = [(np.zeros(0, np.int64),) * 3]
    for batch in tallies:
        for name, (example, label, weight) in batch.items():
            if name in names:
                weight = np.ones(len(label)) if weight is None else weight
                row = label.astype(np.int64) * len(names) + names.index(name)
                cells.append((weight, row, example))
    weight, row, column = map(np.concatenate, zip(*cells))
    shape = (len(names) * len(counts.labels), examples)
    matrix = sparse.csc_matrix((weight, (row, column)), shape, float)
    return Ledger(names, counts.labels, counts.survey, matrix)


# ---- engine/store.py ----
"""The examples that `add` and `add_batch` keep for `compute`."""

from collections.abc import Callable
from threading import RLock
from typing import Any



class Store:
    """Examples stay until they have been scored. Threads may add more while that goes on."""

    def __init__(self, examples: AnyTask | None = None) -> None:
        self._examples = examples
        # During a `compute`, what is added goes here too. If it succeeds, only these are left.
        self._newer: AnyTask | None = None
        self._changing, self._scoring = RLock(), RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Locks cannot be copied or pickled, so a copy makes its own."""
        return Store, (self._examples,)

    def __len__(self) -> int:
        return self._examples.size if self._examples else 0

    def add(self, predictions: Any, references: Any, scorer: Scorer) -> None:
        """Keep all of the examples or, if one is refused, none."""
        with self._changing:
            examples = self._examples or scorer.task(Purpose.STORE)
            self._added(examples, examples.add(predictions, references, scorer.options), scorer)

    def add_pair(self, prediction: Any, reference: Any, scorer: Scorer) -> None:
        """Keep one pair, as it is given."""
        sides = pair_as_given(prediction, reference)
        with self._changing:
            examples = self._examples or scorer.task(Purpose.STORE)
            examples.add_joined(sides, scorer.options)
            self._added(examples, sides, scorer)

    def _added(self, examples: AnyTask, sides: Joined, scorer: Scorer) -> None:
        self._examples = examples
        if newer := self._newer:
            newer.add_joined(sides, scorer.options)

    def clear(self) -> None:
        with self._changing:
            self._examples = self._newer = None

    def spend[ScoredT](self, score: Callable[[AnyTask | None], ScoredT]) -> ScoredT:
        """Call `score` on a copy of what is kept, and forget that only if the call returns."""
        if not self._examples:
            return score(None)
        spent = None
        try:
            with self._scoring:
                try:
                    result = score(self._start_scoring())
                    with self._changing:
                        if newer := self._newer:  # else the store was cleared meanwhile
                            spent, self._newer = self._examples, None
                            self._examples = newer if newer.size else None
                finally:
                    self._newer = None
            return result
        except BaseException:
            # An interrupt may come after the examples are forgotten, and take the result with it.
            with self._changing:
                self._examples = self._examples or spent
            raise

    def _start_scoring(self) -> AnyTask | None:
        with self._changing:
            if not self._examples:
                return None
            self._newer = type(self._examples)(Purpose.STORE)
            return self._examples.copy()


# ---- engine/training/decoded_metrics.py ----
"""Score any model, through a function that turns its outputs into examples."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any


type Decode = Callable[[Any], Any]  # from an EvalPrediction to examples


class DecodedMetrics:
    """Scores what `decode` makes of a model's outputs against the whole gold of their split."""

    def __init__(
        self,
        decode: Decode | Mapping[str, Decode] | None,
        references: Any,
        references_by_split: Mapping[str, Any] | None,
        scorer: Scorer,
    ) -> None:
        if decode is None or (references is None) == (references_by_split is None):
            raise ValueError(
                "for_trainer needs both decode=, a function from an EvalPrediction to examples, "
                "and the gold examples, as either references= or references_by_split=."
            )
        golds = {MAIN_SPLIT: references} if references_by_split is None else references_by_split
        if not isinstance(golds, Mapping) or not golds:
            raise ValueError("references_by_split must map the name of each split to its gold.")
        decoders = decode if isinstance(decode, Mapping) else dict.fromkeys(golds, decode)
        if decoders.keys() != golds.keys() or not all(map(callable, decoders.values())):
            raise ValueError(
                "decode must be a function, or a mapping with a function for each name in "
                "references_by_split."
            )
        self._decoders, self._scorer = decoders, scorer
        self._golds = {split: reusable(gold) for split, gold in golds.items()}
        for split, gold in self._golds.items():
            try:
                _check_gold(gold, scorer)
            except InputError as error:
                if references_by_split is not None:
                    raise InputError(f"In the split {split!r}: {error}", "references") from None
                if isinstance(gold, Mapping) and any(map(_SPLIT_NAMES.__contains__, gold)):
                    hint = "If the keys name splits and not examples, pass references_by_split=."
                    raise InputError(f"{error} {hint}", "references") from None
                raise
        self._splits = Splits(None if references_by_split is None else list(golds))
        self.reset()

    def reset(self) -> None:
        """Forget the batches of an unfinished evaluation. A Trainer never needs this."""
        self._decoded: list[Any] = []
        self._split = MAIN_SPLIT

    def attach(self, trainer: Any) -> None:
        """Become a Trainer's `compute_metrics`, also for datasets that have no labels.

        A Trainer calls that only if it has labels, so each example without any gets one of -100.
        """
        step = trainer.prediction_step

        def step_with_labels(*arguments: Any, **settings: Any) -> tuple[Any, Any, Any]:
            loss, outputs, labels = step(*arguments, **settings)
            if labels is None and outputs is not None:
                first = outputs
                while isinstance(first, (tuple, list)):
                    first = first[0]
                labels = first.new_full((len(first), 1), PADDING).long()
            return loss, outputs, labels

        trainer.compute_metrics, trainer.prediction_step = self, step_with_labels

    def __call__(self, eval_pred: Any, compute_result: bool = True) -> dict[str, float | int]:
        evaluation = running_evaluation()
        if evaluation and evaluation.is_starting:
            self.reset()
        parts, self._decoded = self._decoded, []
        if not parts:
            self._split = self._splits.name_of(evaluation)
        parts.append(self._decoders[self._split](eval_pred))
        if evaluation and evaluation.is_reordered and not isinstance(parts[-1], Mapping):
            raise ValueError(
                "With group_by_length the Trainer shuffles the evaluation set, so outputs cannot "
                "be paired with gold by position. Turn it off, or let decode return a mapping "
                "from id to example."
            )
        if not compute_result:
            self._decoded = parts
            return {}
        return self._scorer.compute(_joined(parts), self._golds[self._split])


_SPLIT_NAMES = ("train", "eval", "dev", "valid", "validation", "test")


def _check_gold(references: Any, scorer: Scorer) -> None:
    """Bad gold should stop the run now, not after its first epoch. So it meets empty answers."""
    task, options = scorer.task, replace(scorer.options, prediction_field=(), prediction_keys=())
    gold = task.rows(
        rows_of(references, "references", options.keys_of("references")), "references", options
    )
    examples, blanks = task(Purpose.SCORE), Rows([task.join_rules.no_answer] * len(gold))
    ids = gold.keys or [None] * len(gold)
    examples.add_joined(Joined(blanks, gold, ids, survey=Survey()), options)
    counts = examples.counts(options)
    counts.survey.predicted.note(Found.AS_GIVEN)
    with collect_notices():  # which would be about the empty answers
        task.review(counts, options)


def _joined(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if not isinstance(parts[0], Mapping):
        return [example for part in parts for example in part]
    examples = {key: example for part in parts for key, example in part.items()}
    if len(examples) < sum(map(len, parts)):
        raise ValueError(
            "decode returned the same id in two batches. Return each example once, or leave "
            "batch_eval_metrics off so that decode sees all outputs together."
        )
    return examples


# ---- engine/training/tag_metrics.py ----
"""Score the classification of tokens, or of whole examples, from its logits or class ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np


# Tags wait until there are this many, and then only their counts are kept.
_HELD_TOKENS = 500_000


def preprocess_logits_for_metrics(logits: Any, labels: Any = None) -> Any:
    """Reduce logits to class ids, so that the Trainer does not keep the logits."""
    while isinstance(logits, (tuple, list)):
        logits = logits[0]
    return logits.argmax(-1)


class TagMetrics:
    """Scores tags or relation labels, whole or batch by batch."""

    def __init__(self, scorer: Scorer) -> None:
        options = scorer.options
        if options.label_names is None:
            raise ValueError(
                "for_trainer needs label_names for a classifier of tokens or relations, "
                "or decode= and references= for any other model."
            )
        self._scorer, self._options = scorer, options
        self._labels, self._axes = scorer.task.named_labels(options), scorer.task.class_id_axes
        self.reset()

    def reset(self) -> None:
        """Forget the batches of an unfinished evaluation. A Trainer never needs this."""
        self._waiting = self._scorer.task(Purpose.SCORE)
        self._tokens = 0
        self._counts: list[Counts] = []

    def __call__(self, eval_pred: Any, compute_result: bool = True) -> dict[str, float | int]:
        evaluation = running_evaluation()
        if evaluation and evaluation.is_starting:
            self.reset()
        label_inputs = evaluation.label_inputs if evaluation else None
        try:
            predictions, labels = eval_pred[0], eval_pred[1]
            # With eval_do_concat_batches=False, both are lists with an item per batch.
            in_batches = isinstance(labels, list) and all(map(self._is_batch, labels))
            for batch in zip(predictions, labels, strict=True) if in_batches else [eval_pred]:
                self._add(batch[0], batch[1], label_inputs)
            if not compute_result:
                return {}
            self._count()
            scores = self._scorer.result(self._counts[0], always=self._labels)
        except BaseException:
            self.reset()
            raise
        self.reset()
        return scores

    def _add(self, outputs: Any, labels: Any, label_inputs: Sequence[str] | None) -> None:
        gold = gold_labels(labels, label_inputs, self._axes)
        if self._axes == 1 and gold.shape[1:] == (1,):
            gold = gold[:, 0]
        predicted = self._class_ids(outputs, gold)
        if self._axes == gold.ndim == 1:  # the loss skips these examples too
            predicted, gold = predicted[gold != PADDING], gold[gold != PADDING]
        elif gold.ndim == 1:
            raise ValueError(
                "The labels are one for each example, not one for each token. For relation "
                'classification, use evaluate.load(path, "labels").'
            )
        self._waiting.add(predicted, gold, self._options)
        self._tokens += gold.size
        if self._tokens > _HELD_TOKENS:
            self._count()

    def _class_ids(self, outputs: Any, gold: Array) -> Array:
        """Find the logits or ids among a model's outputs."""
        shape, classes = gold.shape, len(self._options.label_names or ())
        is_several = isinstance(outputs, (tuple, list)) and any(
            len(getattr(output, "shape", ())) > 1 for output in outputs
        )
        candidates: list[Any] = [*outputs] if is_several else [outputs]
        candidates = [o for o in candidates if hasattr(o, "shape")] or [np.asarray(outputs)]
        for position, output in enumerate(candidates):
            if tuple(output.shape) == (*shape, classes):
                ids = as_numpy(output.argmax(-1))
                _check_not_decoded(ids, candidates[position + 1 :], gold, classes)
                return ids
            if tuple(output.shape) == shape:
                return as_numpy(output)
        raise ValueError(
            f"The model's outputs have shapes {[tuple(o.shape) for o in candidates]}, but labels "
            f"of shape {shape} and {classes} label_names call for ids of that shape or logits of "
            f"shape {(*shape, classes)}. Check label_names, or pass decode= and references=."
        )

    def _count(self) -> None:
        self._counts = [combine([*self._counts, self._waiting.counts(self._options)])]
        self._waiting = self._scorer.task(Purpose.SCORE)
        self._tokens = 0

    def _is_batch(self, labels: Any) -> bool:
        arrays = labels if isinstance(labels, tuple) else (labels,)
        return any(np.ndim(array) >= self._axes for array in arrays)


def _check_not_decoded(ids: Array, others: list[Any], gold: Array, classes: int) -> None:
    """A model with a CRF returns its logits, and a best path that is not their argmax."""
    for output in (as_numpy(other) for other in others if tuple(other.shape) == gold.shape):
        scored = output[gold != PADDING]
        # A mask has only 0 and 1.
        is_ids = output.dtype.kind in "iu" and 1 < scored.max(initial=0) < classes
        if is_ids and not np.array_equal(scored, ids[gold != PADDING]):
            raise ValueError(
                "The model returns logits, and class ids that differ from their argmax. Choose "
                "with the Trainer's preprocess_logits_for_metrics, as in lambda outputs, labels: "
                "outputs[1]."
            )


# ---- engine/analysis/example_scores.py ----
"""Score each example as if it stood alone."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd



class Tallied(NamedTuple):
    """Examples that were matched and counted, and not yet reviewed."""

    ids: list[Any]
    counts: Counts  # of all of them
    ledger: Ledger


def tally_examples(examples: AnyTask, scorer: Scorer) -> Tallied:
    """Count as `compute` does, and keep what each example added."""
    matching = examples.match(scorer.options)
    tallies = list(map(examples.count, matching.parts))
    counts = add_up(matching.labels, tallies, matching.survey)
    return Tallied(examples.ids(), counts, build_ledger(counts, tallies, examples.size))


def score_each_example(predictions: Any, references: Any, scorer: Scorer) -> pd.DataFrame:
    """The frame of `metric.per_example`."""
    examples = scorer.task(Purpose.SCORE)
    examples.add(predictions, references, scorer.options)
    with examples.locating():
        ids, counts, ledger = tally_examples(examples, scorer)
        scorer.task.review(counts, scorer.options)
    return example_frame(ledger, ids, scorer)


def example_frame(ledger: Ledger, ids: list[Any], scorer: Scorer) -> pd.DataFrame:
    """A row of scores for each example, under its id or else its position."""
    columns = for_each_example(ledger, scorer, lambda counts: lone_scores(counts, scorer))
    index = pd.RangeIndex(len(ids), name="example")
    if any(key is not None for key in ids):
        index = pd.Index(objects(ids), dtype=object, name="id")
    return pd.DataFrame(columns, index, copy=False)


def for_each_example(ledger: Ledger, scorer: Scorer, score: Callable[[Counts], Scores]) -> Scores:
    """Call `score` on some examples' counts at a time, and join what it returns."""
    packed = ledger.packed(scorer.task.is_scored_by_name)
    parts = list(map(score, packed.column_counts()))
    parts = parts or [score(packed.counts(packed.matrix.toarray()))]  # no rows, but the columns
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def lone_scores(counts: Counts, scorer: Scorer) -> Scores:
    """The scores of single examples. Those of items are 0 / 0 for a right empty answer, and so 1.

    Scores of the answer as a whole, such as `schema_validity`, keep their values.
    """
    scores = scorer.rates(counts)
    is_right = scorer.task.is_right_and_empty(counts)
    subjects = tuple(f"{subject}_" for subject in scorer.task.subjects)
    for key, values in scores.items():
        is_of_items = key.removeprefix("weighted_").startswith(subjects) or key.endswith(
            ("_precision", "_recall", "_f1", "_fbeta")
        )
        if is_of_items and values.dtype.kind == "f":
            scores[key] = np.where(is_right, 1.0, values)
    return in_percent(scores, scorer.options)


# ---- engine/analysis/resampling.py ----
"""Intervals and significance, by reweighting each example's counts. Nothing is matched again."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np


MAX_RESAMPLES = 1_000_000
# Whatever `resamples` is, this many swaps are all tried, unless many labels make them cost more
# than this many counts.
_CHEAP_SWAPS, _CHEAP_CELLS = 8192, 4_000_000
_TIE = 1e-10  # differences this close are equal but for rounding


@dataclass
class SwapTest:
    """The result of a paired randomization test, with a value for each score."""

    p_values: Array
    lowest: Array  # the p-value of the largest difference that any swap gave
    is_exact: bool  # whether every swap was tried


def check_resamples(resamples: Any) -> None:
    if not isinstance(resamples, Integral) or not 1 <= int(resamples) <= MAX_RESAMPLES:
        raise ValueError(f"resamples must be from 1 to {MAX_RESAMPLES:,}, not {resamples!r}.")


def bootstrap(
    ledgers: Sequence[Ledger], keys: Sequence[str], scorer: Scorer, resamples: int, seed: int
) -> Array:
    """Scores by ledger, key and resample. One seed draws the same examples for every ledger."""
    generator, examples = np.random.default_rng(seed), ledgers[0].matrix.shape[1]
    largest = max(ledgers, key=lambda ledger: ledger.matrix.shape[0])
    draws = np.empty((len(ledgers), len(keys), resamples))
    for block in largest.blocks(resamples, examples):
        weights = np.empty((len(block), examples))
        for row in weights if examples else ():
            row[:] = np.bincount(generator.integers(examples, size=examples), minlength=examples)
        by_example = np.ascontiguousarray(weights.T)
        for found, ledger in zip(draws, ledgers):
            sums = ledger.matrix @ by_example
            found[:, block.start : block.stop] = ledger.scores(sums, scorer, keys)
    return draws


def swap_test(
    first: Sequence[Ledger],
    second: Sequence[Ledger],
    keys: Sequence[str],
    scorer: Scorer,
    resamples: int,
    seed: int,
) -> SwapTest:
    """A two-sided test that swaps two systems' outputs on examples. Each is a list of runs."""
    names = sorted({name for run in [*first, *second] for name in run.names})
    labels = sorted({label for run in [*first, *second] for label in run.labels})
    # Each side counts as often as the other has runs: both weigh alike, and counts stay whole.
    ours = _pooled(first, names, labels, len(second))
    theirs = _pooled(second, names, labels, len(first))
    change = theirs.matrix - ours.matrix
    change = change[:, change.getnnz(axis=0) > 0]
    differing = change.shape[1]
    our_sums, their_sums = (np.asarray(side.matrix.sum(axis=1)) for side in (ours, theirs))

    def gaps_after(swaps: Array) -> Array:
        moved = change @ swaps.astype(float)
        one = ours.scores(our_sums + moved, scorer, keys)
        other = theirs.scores(their_sums - moved, scorer, keys)
        return np.abs(one - other)

    # Swapping all examples only exchanges the systems, so the last one need never be swapped.
    ways = 2 ** max(differing - 1, 0)
    is_exact = ways <= max(int(resamples), min(_CHEAP_SWAPS, _CHEAP_CELLS // change.shape[0]))
    generator = np.random.default_rng(seed)
    found = [gaps_after(np.zeros((differing, 1)))]  # what was observed counts as one of the swaps
    for block in ours.blocks(ways - 1 if is_exact else resamples, differing):
        if is_exact:  # the bits of 1, 2, 3 and so on say which examples to swap
            swaps = ((np.array(block) + 1) >> np.arange(differing)[:, None]) & 1
        else:
            swaps = generator.integers(2, size=(differing, len(block)), dtype=bool)
        found.append(gaps_after(swaps))
    gaps = np.concatenate(found, axis=1)

    def share_reaching(gap: Array) -> Array:
        return (gaps >= gap[:, None] - _TIE).mean(axis=1)

    return SwapTest(share_reaching(gaps[:, 0]), share_reaching(gaps.max(axis=1)), is_exact)


def _pooled(runs: Sequence[Ledger], names: list[str], labels: list[str], weight: int) -> Ledger:
    matrix = sum(run.widened(names, labels).matrix for run in runs)
    return Ledger(names, labels, runs[0].survey, matrix * weight)


def holm(p_values: Array) -> Array:
    """Correct each column for the number of its rows.

    [0.01, 0.03, 0.02] is scaled by rank to [0.03, 0.03, 0.04], and then no value may lie below
    that of a smaller p-value, which gives [0.03, 0.04, 0.04].
    """
    order = p_values.argsort(axis=0)
    scaled = np.take_along_axis(p_values, order, 0) * np.arange(len(p_values), 0, -1)[:, None]
    corrected = np.empty_like(p_values)
    np.put_along_axis(corrected, order, np.maximum.accumulate(scaled, axis=0).clip(max=1), 0)
    return corrected


# ---- engine/analysis/one_example.py ----
"""Score one example, and say in a few lines what was wrong with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


_MAX_FEEDBACK_LINES = 10
_MAX_FEEDBACK_TEXT = 200


@dataclass(frozen=True)
class ExampleScore:
    """What `metric.score_one` returns."""

    value: float  # what `reward` gives by default
    scores: Result  # its row of `per_example`
    feedback: str


def score_one_example(prediction: Any, reference: Any, scorer: Scorer) -> ExampleScore:
    """A prediction that cannot be read is no answer. If that fails too, the gold is to blame."""
    with collect_notices():
        try:
            counts, lines = _counted(prediction, reference, scorer)
        except InputError as error:
            counts, _ = _counted(None, reference, scorer)
            lines = [f"The answer cannot be read: {error}"]
    scores = {key: value.item() for key, value in lone_scores(counts, scorer).items()}
    for kind in scorer.task.findings_of_all_scores:
        counts.survey.gold.note(kind)
    value = scorer.task.primary_score(lone_scores(counts, scorer), counts)
    if (more := len(lines) - _MAX_FEEDBACK_LINES) > 0:
        lines[_MAX_FEEDBACK_LINES:] = [f"And {more:,} more."]
    is_blank = not lines and scorer.task.failed_answers(counts)
    feedback = "There is no answer." if is_blank else "\n".join(lines) or "No errors."
    return ExampleScore(float(value), scores, feedback)


def _counted(prediction: Any, reference: Any, scorer: Scorer) -> tuple[Counts, list[str]]:
    examples = scorer.task(Purpose.ANALYZE)
    examples.add_joined(Joined(Rows([prediction]), Rows([reference]), [None]), scorer.options)
    matching = examples.match(scorer.options)
    matching.parts = list(matching.parts)
    counts = add_up(matching.labels, map(examples.count, matching.parts), matching.survey)
    counts.survey.predicted.note(Found.AS_GIVEN)
    scorer.task.review(counts, scorer.options)
    return counts, [line for rows in examples.explain(matching) for line in _error_lines(rows)]


def _error_lines(rows: OutcomeRows) -> Iterator[str]:
    """Such as 'Wrong value: expected city "Oslo", got city "Rome".'"""

    def cell(name: str, row: int) -> Any:
        column = rows.get(name)
        return column if column is None or isinstance(column, str) else column[row]

    for row in range(len(rows["example"])):
        if (kind := cell("kind", row)) == "correct":
            continue
        sides = []
        for side, word in (("gold", "expected"), ("predicted", "got")):
            parts = (cell(f"{side}_{name}", row) for name in ("label", "text"))
            if said := " ".join(" ".join(filter(None, parts)).split()):
                sides.append(f"{word} {said[:_MAX_FEEDBACK_TEXT]}")
        notes = [note for name in ("row", "cause") if (note := cell(name, row))]
        where = f" ({'; '.join(notes)})" if notes else ""
        yield f"{kind.replace('_', ' ').capitalize()}{where}: {', '.join(sides)}"


# ---- engine/training/rewards.py ----
"""A reward function for TRL: each completion's score against its own gold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any
from weakref import WeakSet

import numpy as np


_REWARDS_IN_USE: WeakSet[Reward] = WeakSet()


class Reward:
    """What `metric.reward` returns. It is a class so that it can be pickled."""

    def __init__(self, key: str | None, column: str, name: str | None, scorer: Scorer) -> None:
        if not isinstance(key, (str, type(None))) or not isinstance(column, str):
            raise ValueError(
                'reward takes the name of a score and of a column, as in reward("json_validity", '
                'column="gold"). Call it, and give the function that it returns to the trainer.'
            )
        if not scorer.task.reads_generated_text:
            raise ValueError(
                f"There is no reward for {scorer.task.title}, as they are not read from generated "
                "text. Parse the completions in a function of your own, and call per_example."
            )
        self.key, self.column = key, column
        # A completion is the prediction itself, and no row that holds one.
        self._scorer = Scorer(scorer.task, replace(scorer.options, prediction_field=()))
        self._has_warned = False
        self.__name__ = name or self._free_name()
        _REWARDS_IN_USE.add(self)

    def _free_name(self) -> str:
        """TRL logs a reward under its name, and would average two that share one."""
        name = self.key or "extraction_score"
        if self.column != "references":
            name += f"_{self.column}"
        signature = self._scorer.signature
        taken = {
            other.__name__ for other in _REWARDS_IN_USE if other._scorer.signature != signature
        }
        numbered = (name if number == 1 else f"{name}_{number}" for number in count(1))
        return next(free for free in numbered if free not in taken)

    def __call__(self, completions: Sequence[Any], **columns: Any) -> list[float | None]:
        """A score for each completion, or None where it has no gold."""
        if self.column not in columns:
            lists = [name for name, values in columns.items() if isinstance(values, list)]
            raise ValueError(
                f"The reward needs the gold in a column {self.column!r}, but was given "
                f"{shown(lists)}. Name yours with reward(column=...), and leave the trainer's "
                "remove_unused_columns off."
            )
        if isinstance(completions, (str, Mapping)) or isinstance(
            columns[self.column], (str, Mapping)
        ):
            raise ValueError("completions and their gold must be lists, with an item for each.")
        answers, golds = (
            list(rows_of(completions, "predictions", {}).values),
            rows_of(columns[self.column], "references", {}),
        )
        if len(answers) != len(golds):
            raise ValueError(f"completions has length {len(answers)}, and the gold {len(golds)}.")
        rows = [row for row, gold in enumerate(golds.values) if not is_gap(gold)]
        rewards = (
            self._scores([answers[row] for row in rows], golds.take(rows), rows) if rows else []
        )
        return list(map(dict(zip(rows, rewards)).get, range(len(golds))))

    def _scores(self, completions: list[Any], golds: Rows, rows: list[int]) -> list[float]:
        """A completion that cannot be read, or is past a matcher's limit, counts as no text."""
        answers = ["" if is_gap(answer) else answer or "" for answer in map(plain, completions)]
        try:
            return self._batch_scores(answers, golds, rows)
        except InputError:
            # This raises in turn if the gold is to blame.
            of_blanks = self._batch_scores([""] * len(answers), golds, rows)
        if len(answers) == 1:
            return of_blanks
        alone = (self._scores([a], golds.take([n]), [rows[n]]) for n, a in enumerate(answers))
        return joined(alone)

    def _batch_scores(self, answers: list[Any], golds: Rows, rows: list[int]) -> list[float]:
        """Only the first batch gives warnings."""
        with collect_notices() as notices:
            examples = self._scorer.task(Purpose.SCORE)
            examples.add_joined(Joined(Rows(answers), golds, rows), self._scorer.options)
            _, counts, ledger = tally_examples(examples, self._scorer)
            counts.survey.predicted.note(Found.AS_GIVEN)
            self._scorer.task.review(counts, self._scorer.options)
            if (subject := self._subject()) and not counts.overall(f"{subject}_gold"):
                notify(f"The reward is {self.key}, but the first batch's gold has no {subject}.")
        # Which scores there are may not depend on what else the batch holds.
        for kind in self._scorer.task.findings_of_all_scores:
            ledger.survey.gold.note(kind)
        rewards = for_each_example(ledger, self._scorer, self._rewards)["reward"]
        has_warned, self._has_warned = self._has_warned, True
        for notice in () if has_warned else notices:
            notify(notice)
        return rewards.astype(float).tolist()

    def _subject(self) -> str | None:
        """What the key counts, if it belongs to a scheme."""
        for scheme in self._scorer.task.schemes:
            if self.key in [
                f"{scheme.key}_{name}" for name in ("precision", "recall", "f1", "fbeta")
            ]:
                return scheme.subject
        return None

    def _rewards(self, counts: Counts) -> Scores:
        reward = self._chosen(lone_scores(counts, self._scorer), counts)
        if reward.dtype.kind == "f":  # `accuracy` takes no answer for the negative label
            reward = np.where(counts.overall("unanswered"), 0.0, reward)
        return {"reward": reward}

    def _chosen(self, scores: Scores, counts: Counts) -> Array:
        task = self._scorer.task
        if self.key is None:
            return task.primary_score(scores, counts)
        if self.key in scores:
            return scores[self.key]
        if (subject := self._subject()) and not counts.overall(f"{subject}_gold").any():
            # Such as row_f1, in a batch that happens to have no rows.
            is_right = task.is_right_and_empty(counts).astype(float)
            return in_percent({self.key: is_right}, self._scorer.options)[self.key]
        raise ValueError(
            f"There is no score {self.key!r} to reward. With this gold and these options there "
            f"are {', '.join(scores)}."
        )


# ---- engine/analysis/tables.py ----
"""Why a score is what it is: tables that come from the pairing that gave it."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd


NOTHING = "(none)"


class Analysis:
    """Scores, and the tables that explain them. Each is a frame, made when first asked for."""

    def __init__(self, predictions: Any, references: Any, scorer: Scorer) -> None:
        self.scorer = scorer
        self._examples = examples = scorer.task(Purpose.ANALYZE)
        with record_notices() as self.notices:
            self._sides = examples.add(predictions, references, scorer.options)
            with examples.locating():
                matching = examples.match(scorer.options)
                self._matching = replace(matching, parts=list(matching.parts))
                self._tallies = list(map(examples.count, self._matching.parts))
                self._counts = add_up(matching.labels, self._tallies, matching.survey)
                self.scores = scorer.result(self._counts)
        self.ids = examples.ids()

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Analysis of {number_of(len(self), 'example')}: {self.signature}>"

    @property
    def signature(self) -> str:
        """One line with the version and every option that affects the scores."""
        return self.scorer.signature

    @cached_property
    def reading(self) -> Reading:
        """Each side's shape, fields read and not read, and counts; and what paired them."""
        return self.scorer.reading(self._counts)

    @property
    def paired_ids(self) -> list[Any] | None:
        """The ids that paired the two sides, or None if their positions did."""
        return self.ids if self._sides.is_by_id else None

    def as_percent(self) -> Analysis:
        """The same analysis with `percent=True`, as reports show it. Nothing is matched again."""
        if self.scorer.options.percent:
            return self
        twin = copy(self)
        twin.scorer = self.scorer.updated({"percent": True})
        twin.scores = twin.scorer.flat_scores(self._counts)
        for table_of_rates in ("by_label", "per_example", "thresholds"):
            vars(twin).pop(table_of_rates, None)
        return twin

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """The rows of `errors`, and a row of kind `correct` for each right answer."""
        return outcome_frame(self._examples.explain(self._matching), objects(self.ids))

    @cached_property
    def errors(self) -> pd.DataFrame:
        """A row for each error, with its kind and both sides' label, text and offsets."""
        return self.outcomes.loc[self.outcomes["kind"] != "correct"].reset_index(drop=True)

    @cached_property
    def sources(self) -> list[Any]:
        """Each example's text or tokens, or None."""
        return self._examples.sources()

    @cached_property
    def by_label(self) -> pd.DataFrame:
        """The strict scores of each label, or of each field's path."""
        counts, tables = self._counts, []
        for subject, scores in self.scorer.label_scores(counts).items():
            strict = next(s.key for s in self.scorer.task.schemes if s.subject == subject)
            columns = {"label": objects(counts.labels)}
            for name in ("precision", "recall", "f1", "accuracy"):
                if f"{strict}_{name}" in scores:
                    columns[name] = scores[f"{strict}_{name}"]
            columns["correct"] = as_items(counts[f"{subject}_correct"])
            columns["predicted"] = as_items(counts[f"{subject}_predicted"])
            columns["support"] = as_items(counts[f"{subject}_gold"])
            used = used_labels(counts, subject)
            tables.append(
                pd.DataFrame({"task": subject} | {k: v[used] for k, v in columns.items()})
            )
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def per_example(self) -> pd.DataFrame:
        """A row of scores for each example. A right empty answer scores 1."""
        return example_frame(self.ledger, self.ids, self.scorer)

    def by_group(self, key: str) -> pd.DataFrame:
        """The scores for each value of a reference's field, such as `topic`."""
        values = self.field(key)
        if all(value is None for value in values):
            raise ValueError(f"No reference has a field {key!r} to group by.")
        if any(isinstance(value, (dict, list)) for value in values):
            raise ValueError(f"Cannot group by {key!r}: its values must be strings or numbers.")
        codes, groups = encode([NOTHING if value is None else value for value in values])
        parts = self.ledger.group_scores(codes, self.scorer)
        table = pd.concat(map(pd.DataFrame, parts), ignore_index=True)
        table.insert(0, "examples", np.bincount(codes))
        table.index = pd.Index(groups, name=key)
        return table.iloc[sorted(range(len(groups)), key=lambda row: _sortable(groups[row]))]

    def field(self, key: str) -> list[Any]:
        """Each reference's value for a field, or None."""
        references = self._examples.reference_rows(self._sides)
        rows = (row if isinstance(row, Mapping) else {} for row in references)
        values = (plain(row.get(key, row.get(canonical(key)))) for row in rows)
        return [canonical(value) if isinstance(value, str) else value for value in values]

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """How often each gold label was paired with each predicted label, or with nothing.

        Only right answers are on the diagonal: a near miss with gold's label counts as unpaired.
        """
        rows: pd.DataFrame = self.outcomes.loc[:, ["task", "gold_label", "predicted_label"]]
        rows = rows.set_axis(["task", "gold", "predicted"], axis=1)
        is_near = (rows["gold"] == rows["predicted"]) & (self.outcomes["kind"] != "correct")
        near = rows.loc[is_near]
        rows = pd.concat([rows.loc[~is_near], near.assign(gold=None), near.assign(predicted=None)])
        rows = rows.dropna(subset=["gold", "predicted"], how="all").fillna(NOTHING)
        return rows.value_counts().sort_index().rename("count").reset_index()

    @cached_property
    def thresholds(self) -> pd.DataFrame:
        """The strict scores at each confidence that a prediction has. `threshold=` is set aside."""
        options = self.scorer.options
        return threshold_frame(self._examples.sweeps(self._matching, options), options)

    def intervals(self, resamples: int = 1000, seed: int = 0, level: float = 0.95) -> pd.DataFrame:
        """Percentile bootstrap intervals over examples, indexed by score."""
        check_resamples(resamples)
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
        keys = self.rates()
        (draws,) = bootstrap([self.ledger], keys, self.scorer, resamples, seed)
        low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=1)
        columns = {"value": [self.scores[key] for key in keys], "low": low, "high": high}
        return pd.DataFrame(columns, pd.Index(keys, name="score"))

    def scores_under(self, **options: bool) -> Result:
        """The scores with `per_label` or `percent` set otherwise. Nothing is matched again."""
        return self.scorer.updated(options).flat_scores(self._counts)

    def rates(self) -> list[str]:
        """The keys of the overall scores that are not numbers of items."""
        return [k for k, value in self.scores.items() if type(value) is float and "/" not in k]

    @cached_property
    def ledger(self) -> Ledger:
        """The counts of each example."""
        return build_ledger(self._counts, self._tallies, len(self))


def _sortable(group: Any) -> tuple[bool, Any]:
    is_number = isinstance(group, (int, float))
    return not is_number, group if is_number else str(group)


# ---- engine/analysis/changes.py ----
"""What became of each item between two runs on the same gold."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd


_OFFSET_NAMES = ("start", "end", "tail_start", "tail_end")


def changes_between(before: Analysis, after: Analysis) -> pd.DataFrame:
    """A row for each gold item, or prediction paired with none, that is not as it was.

    An item that has no row in a run, such as a false prediction that went, was right there.
    """
    runs, task = (before, after), before.scorer.task
    if before.scorer.options.only_shared and before.ids != after.ids:
        raise ValueError(
            "With only_shared, the runs have different examples, so they cannot be compared. "
            "Keep in the references only the ids that both runs have."
        )
    rows = pd.concat([run.outcomes for run in runs], ignore_index=True)
    is_after = np.arange(len(rows)) >= len(before.outcomes)
    is_wrong = (rows["kind"] != "correct").to_numpy()
    examples = rows["example"].to_numpy()
    if before.ids != after.ids:  # a table of items has no row for an empty document
        examples = encode(list(map(id_text, rows["id"])))[0]
    kept = np.isin(examples, examples[is_wrong])
    rows, is_after, is_wrong = rows.loc[kept], is_after[kept], is_wrong[kept]
    item = _item_codes(rows, examples[kept], is_after, is_wrong, task)

    # For each item, its row in each run, or -1.
    row_of = np.full((2, item.max(initial=-1) + 1), -1)
    row_of[is_after.astype(int), item] = np.arange(len(rows))
    row_of = row_of[:, np.append(is_wrong, False)[row_of].any(axis=0)]
    return _change_frame(rows, row_of[:, _differ(rows, row_of, task)], task)


def _cells(rows: pd.DataFrame, row_of: Array, name: str) -> Array:
    """A column by run and item, with None where a run has no row."""
    return np.append(rows[name].to_numpy(object), objects([None]))[row_of]


def _predicted_labels(rows: pd.DataFrame, row_of: Array, task: type[AnyTask]) -> Array:
    labels = _cells(rows, row_of, "predicted_label")
    if task.unnamed_subjects:
        labels[np.isin(_cells(rows, row_of, "task"), task.unnamed_subjects)] = None
    return labels


def _differ(rows: pd.DataFrame, row_of: Array, task: type[AnyTask]) -> Array:
    """Mark the items whose kind of error or prediction is not the same in both runs."""
    compared = [_cells(rows, row_of, name) for name in ("kind", "predicted_text")]
    compared.append(_predicted_labels(rows, row_of, task))
    for name in _OFFSET_NAMES:
        compared.append(rows[f"predicted_{name}"].to_numpy(int, na_value=-1)[row_of])
    return np.logical_or.reduce([before != after for before, after in compared])


def _change_frame(rows: pd.DataFrame, row_of: Array, task: type[AnyTask]) -> pd.DataFrame:
    cells = partial(_cells, rows, row_of)
    kinds, gold_labels, labels = (
        cells("kind"),
        cells("gold_label"),
        _predicted_labels(rows, row_of, task),
    )
    was_wrong, is_wrong = (row_of >= 0) & (kinds != "correct")
    said = _said(cells("predicted_text"), labels, gold_labels)
    table = {
        **{name: _first_of(*cells(name)) for name in ("example", "id", "task")},
        "label": _first_of(*gold_labels, *labels),
        "change": np.where(was_wrong, np.where(is_wrong, "changed", "fixed"), "broken"),
        "gold_text": _first_of(*cells("gold_text"), *gold_labels),
        **dict(zip(("before_text", "after_text"), said)),
        **dict(zip(("before_kind", "after_kind"), kinds)),
    }
    frame = pd.DataFrame(table, dtype=object).astype({"example": int})
    return frame.sort_values("example", kind="stable", ignore_index=True)


def _item_codes(
    rows: pd.DataFrame, examples: Array, is_after: Array, is_wrong: Array, task: type[AnyTask]
) -> Array:
    """A number for each row, which the same item has in both runs."""
    is_gold = rows["gold_label"].notna().to_numpy()

    def own(name: str, **conversion: Any) -> Array:
        gold, ours = (
            rows[f"{side}_{name}"].to_numpy(**conversion) for side in ("gold", "predicted")
        )
        return np.where(is_gold, gold, ours)

    keys = {name: own(name, dtype=int, na_value=-1) for name in _OFFSET_NAMES}
    label, is_grouped = own("label"), rows["task"].isin(task.known_by_label).to_numpy()
    # A span's text may come from either side, and a failed answer's is only its reason.
    has_own_text = (keys["start"] < 0) & pd.notna(label) & ~(is_grouped & is_gold)
    keys |= {"example": examples, "task": rows["task"].to_numpy(), "is_gold": is_gold}
    keys["label"] = np.where(rows["task"].isin(task.unnamed_subjects) & ~is_gold, "", label)
    keys["text"] = np.where(has_own_text, own("text"), "")
    keys["row"] = np.where(is_gold, rows["row"].to_numpy(), "")
    codes = pd.DataFrame({name: pd.factorize(column)[0] for name, column in keys.items()})
    item = codes.groupby(list(codes), sort=False).ngroup().to_numpy()
    # Of equal items, such as a value that stands twice in a list, the right ones pair first.
    order = is_wrong.argsort(kind="stable")
    repeat = np.empty(len(item), int)
    repeat[order] = pd.Series(order).groupby((2 * item + is_after)[order]).cumcount()
    return pd.factorize(item * (repeat.max(initial=0) + 1) + repeat)[0]


def _said(texts: Array, labels: Array, gold_labels: Array) -> Array:
    """A prediction's text, with its label where that is not the gold's."""
    said = _first_of(texts, labels)
    is_other = pd.notna(texts) & pd.notna(labels) & pd.notna(gold_labels) & (labels != gold_labels)
    said[is_other] = texts[is_other] + " (" + labels[is_other] + ")"
    return said


def _first_of(*columns: Array) -> Array:
    """In each place, the first value that is not None."""
    found = columns[0].copy()
    for column in columns[1:]:
        found = np.where(pd.isna(found), column, found)
    return found


# ---- engine/analysis/comparison.py ----
"""Several systems on one gold, each tested against the first. A system has one run or several."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse



@dataclass
class ComparedSystem:
    """One system's results. Each array has a value for each of the comparison's `keys`."""

    name: Any
    summary: RunSummary
    low: Array
    high: Array
    difference: Array  # from the first system
    p_value: Array  # Holm-corrected; NaN for the first system
    lowest_p: Array  # what `p_value` would be at best, on the examples where the two differ
    is_exact: bool  # whether every swap of those examples was tried


@dataclass
class SystemComparison:
    """What the frame, the tables and the sentences of a comparison are made from."""

    scorer: Scorer
    keys: list[str]  # the scores that all runs have
    systems: list[ComparedSystem]
    resamples: int
    names_runs: bool  # whether any system was given as (name, run)
    are_keys_chosen: bool  # by the user, who put the primary one first

    def frame(self) -> pd.DataFrame:
        """A row for each system and score."""
        tables = []
        for system in self.systems:
            columns = {"system": system.name, "score": self.keys, "value": system.summary.mean}
            if self.names_runs:
                columns |= {"sd": system.summary.sd, "runs": system.summary.runs}
            columns |= {"low": system.low, "high": system.high}
            columns |= {"difference": system.difference, "p_value": system.p_value}
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True)


def analyze_systems(predictions: Any, references: Any, scorer: Scorer) -> dict[Any, Analysis]:
    """An analysis for each entry of a mapping from a name, or a name and a run, to examples."""
    if not isinstance(predictions, Mapping) or not predictions:
        raise ValueError('predictions must map each system\'s name to its examples: {"a": [...]}.')
    references = reusable(references)
    systems = {}
    for name, examples in predictions.items():
        try:
            systems[name] = Analysis(examples, references, scorer)
        except InputError as error:
            raise InputError(f"System {name!r}: {error}", error.side, error.position) from None
    return systems


def compare_systems(
    analyses: Mapping[Any, Analysis],
    resamples: int = 1000,
    seed: int = 0,
    progress: Callable[[str], None] = lambda step: None,
    chosen: Sequence[str] = (),
) -> SystemComparison:
    """Test each system against the first. Keys such as `("bert", 1)` are runs of one system.

    `chosen` has the scores to compare. Without it, those are all rates that every system has.
    """
    check_resamples(resamples)
    first, *later = analyses.values()
    scorer = first.scorer
    if scorer.options.only_shared and any(_scored(other) != _scored(first) for other in later):
        raise ValueError(
            "With only_shared, the systems have different examples, so they cannot be compared. "
            "Keep in the references only the ids that all systems have."
        )
    scores = {run: analysis.scores for run, analysis in analyses.items()}
    if any("/" in key for key in chosen):
        scores = {run: own.scores_under(per_label=True) for run, own in analyses.items()}
    keys = _compared_keys(list(scores.values()), chosen)
    ledger_of, runs_of = _ledgers_in_step(analyses), runs_by_system(analyses)
    ledgers = [[ledger_of[run] for run in runs] for runs in runs_of.values()]

    summaries: list[RunSummary] = []
    tests: list[SwapTest] = []
    for (name, runs), own in zip(runs_of.items(), ledgers):
        progress(f"Resampling {name}")
        values = np.array([[scores[run][key] for key in keys] for run in runs])
        summary = RunSummary.of(values, bootstrap(own, keys, scorer, resamples, seed))
        if summaries:
            test = swap_test(ledgers[0], own, keys, scorer, resamples, seed)
            if max(summary.runs, summaries[0].runs) > 1:
                # The swaps stay as a floor, since a bootstrap of few examples is too sure.
                over_runs = p_values_over_runs(summaries[0], summary, seed)
                test.p_values = np.maximum(test.p_values, over_runs)
            tests.append(test)
        summaries.append(summary)

    untested = np.full(len(keys), np.nan)
    results = [SwapTest(untested, untested, True), *_corrected(tests)]
    perfect = 100 if scorer.options.percent else 1
    systems = []
    for name, summary, test in zip(runs_of, summaries, results):
        low, high = summary.interval(seed).clip(0, perfect)
        difference = summary.mean - summaries[0].mean
        tested = (test.p_values, test.lowest, test.is_exact)
        systems.append(ComparedSystem(name, summary, low, high, difference, *tested))
    names_runs = any(isinstance(key, tuple) for key in analyses)
    return SystemComparison(scorer, keys, systems, resamples, names_runs, bool(chosen))


def _compared_keys(scores: Sequence[Result], chosen: Sequence[str]) -> list[str]:
    rates = [key for key, value in scores[0].items() if type(value) is float]
    shared = [key for key in rates if all(key in own for own in scores)]
    if not shared:
        raise ValueError("The systems have no score in common. Check that they do the same task.")
    if unknown := [key for key in chosen if key not in shared]:
        overall = ", ".join(key for key in shared if "/" not in key)
        raise ValueError(
            f"{unknown[0]!r} is no rate that all systems have. Choose from {overall}, or a "
            "label's score as per_label prints it."
        )
    return list(dict.fromkeys(chosen)) or shared


def _scored(analysis: Analysis) -> tuple[list[Any], list[float]]:
    """The ids, and the numbers of gold items, which fall if an unanswered example is left out."""
    scores, subjects = analysis.scores, analysis.scorer.task.subjects
    gold = [scores.get(f"{name}_tp", 0) + scores.get(f"{name}_fn", 0) for name in subjects]
    return analysis.ids, gold


def runs_by_system(analyses: Mapping[Any, Analysis]) -> dict[Any, list[Any]]:
    runs: dict[Any, list[Any]] = {}
    for key in analyses:
        name = key
        if isinstance(key, tuple):
            if len(key) != 2 or isinstance(key[0], tuple):
                raise ValueError(f'A run\'s key is (name, seed), such as ("bert", 1), not {key!r}.')
            name = key[0]
            if name in analyses:
                raise ValueError(f"{name!r} is given alone and as {key!r}. Give each run a seed.")
        runs.setdefault(name, []).append(key)
    return runs


def _ledgers_in_step(analyses: Mapping[Any, Analysis]) -> dict[Any, Ledger]:
    """Ledgers in which a column stands for the same example.

    A gold table of items has no row for an empty document. Such a document follows the gold's own
    in the systems that found something there, and is empty in the others.
    """
    by_id = [ids for analysis in analyses.values() if (ids := analysis.paired_ids) is not None]
    if len(set(map(len, analyses.values()))) == 1 and all(ids == by_id[0] for ids in by_id):
        return {key: analysis.ledger for key, analysis in analyses.items()}
    every_id = dict.fromkeys(id_text(key) for ids in by_id for key in ids)
    column_of = {key: column for column, key in enumerate(every_id)}
    ledgers = {}
    for key, analysis in analyses.items():
        own = columns = np.arange(len(analysis))
        if analysis.paired_ids is not None:
            columns = [column_of[id_text(key)] for key in analysis.paired_ids]
        moves = sparse.csc_matrix((np.ones(len(own)), (own, columns)), (len(own), len(column_of)))
        ledgers[key] = replace(analysis.ledger, matrix=(analysis.ledger.matrix @ moves).tocsc())
    return ledgers


def _corrected(tests: list[SwapTest]) -> list[SwapTest]:
    """Holm's correction, also of each test's lowest p-value with the others as they are."""
    p_values = np.array([test.p_values for test in tests])
    corrected = []
    for row, test in enumerate(tests):
        at_best = p_values.copy()
        at_best[row] = test.lowest
        corrected.append(SwapTest(holm(p_values)[row], holm(at_best)[row], test.is_exact))
    return corrected


# ---- engine/report/text_tables.py ----
"""The parts of an analysis in percent as tables of text."""

from collections import Counter, defaultdict
from itertools import islice
from typing import Any


MAX_TABLE_ROWS = 60
MAX_CONFUSION_LABELS = 12
TOP_CONFUSIONS = 10
_LISTED_TEXTS = 5


def subject_titles(task: type[AnyTask]) -> dict[str, str]:
    """The title of each value that the column `task` of `errors` can have."""
    return {**task.subjects, **task.further_subjects, "answer": "Answers"}


def error_table(analysis: Analysis) -> Table:
    counts = Counter(zip(analysis.errors["task"], analysis.errors["kind"]))
    rows, leads = [], {}
    for subject, title in subject_titles(analysis.scorer.task).items():
        for name, kind in analysis.scorer.task.kinds.items():
            if count := counts[subject, name]:
                leads[len(rows), 1] = Filter(name, subject=subject)
                rows.append([title, name.replace("_", " "), kind.meaning, f"{count:,}"])
    header = ["Task", "Kind", "Meaning", "Count"]
    return Table("Errors", header, rows, 3, "" if rows else "None.", True, leads)


def listed_kind_tables(analysis: Analysis) -> list[Table]:
    """The errors of the kinds that the task singles out, with the worst label first."""
    tables = []
    for kind, title in analysis.scorer.task.listed_kinds.items():
        errors = analysis.errors.loc[analysis.errors["kind"] == kind]
        texts: dict[str, list[str]] = defaultdict(list)
        for label, text in zip(errors["gold_label"], errors["gold_text"]):
            texts[label].append(text)
        rows = [
            [
                label,
                "; ".join(text[:80] for text in islice(dict.fromkeys(own), _LISTED_TEXTS)),
                f"{len(own):,}",
            ]
            for label, own in sorted(texts.items(), key=lambda entry: -len(entry[1]))
        ]
        header = [analysis.scorer.task.label_title, "Such as", "Count"]
        shown = rows[:MAX_TABLE_ROWS]
        leads = {(n, 0): Filter(kind, row[0]) for n, row in enumerate(shown)}
        if rows:
            tables.append(Table(title, header, shown, 2, _cut_note(len(rows)), leads=leads))
    return tables


def advice_tables(analysis: Analysis) -> list[Table]:
    task, options = analysis.scorer.task, analysis.scorer.options
    rows = [
        [advice.label, advice.setting, f"{advice.errors:,}", f"{advice.share:.0%}"]
        for advice in islice(task.advice(analysis.errors.itertuples(), options), MAX_TABLE_ROWS)
    ]
    header = [task.label_title, "Rule", "Errors", "Would vanish"]
    note = "These values differ mostly in their form. If that should not count, add the rule."
    leads = {(n, 0): Filter(label=row[0]) for n, row in enumerate(rows)}
    return [Table("Rules that would help", header, rows, 2, note, leads=leads)] if rows else []


def compounding(analysis: Analysis) -> dict[str, float]:
    """Entity F1, the recall that those entities allow and the recall reached, in percent."""
    names = {
        "entity_strict_f1": "Entity F1",
        "relation_recall_ceiling": "Relation recall ceiling",
        "relation_recall": "Relation recall",
    }
    if not names.keys() <= analysis.scores.keys():
        return {}
    return {name: analysis.scores[key] for key, name in names.items()}


def compounding_table(values: dict[str, float]) -> Table:
    return Table(
        "How entity errors compound (%)",
        list(values),
        [[figure(value) for value in values.values()]],
        0,
        "A relation needs both of its entities. The ceiling is the recall that a perfect relation "
        "classifier would reach on these predicted entities.",
    )


def label_tables(analysis: Analysis, limit: int = MAX_TABLE_ROWS) -> list[Table]:
    tables = []
    for subject, title in analysis.scorer.task.subjects.items():
        labels = analysis.by_label.loc[analysis.by_label["task"] == subject]
        if labels.empty:
            continue
        labels = labels.sort_values(["support", "predicted"], ascending=False, kind="stable")
        rates = [rate for rate in ("accuracy", "precision", "recall", "f1") if rate in labels]
        shown = list(pandas_rows(labels.head(limit)))
        rows = [
            [
                row["label"],
                *(figure(row[rate]) for rate in rates),
                *(f"{row[count]:,}" for count in ("correct", "predicted", "support")),
                *(f"{row[count] - row['correct']:,}" for count in ("predicted", "support")),
            ]
            for row in shown
        ]
        first = analysis.scorer.task.label_title
        header = [first, *map(str.capitalize, rates), "Right", "Predicted", "Gold"]
        header += ["False", "Missed"]
        name, note = f"{title} by {first.lower()} (%)", _cut_note(len(labels), limit)
        leads = {(n, 0): _label_filter(analysis, subject, row) for n, row in enumerate(shown)}
        has_items = subject in analysis.outcomes["task"].unique()  # concepts are only counted
        tables.append(Table(name, header, rows, 1, note, True, leads if has_items else {}))
    return tables


def _label_filter(analysis: Analysis, subject: str, row: dict[str, Any]) -> Filter:
    """A label's errors, or if it has none, the examples in which it is right."""
    label = row["label"]
    if subject in analysis.scorer.task.unnamed_subjects:
        return Filter(subject=subject)
    if row["correct"] == row["predicted"] == row["support"]:
        return Filter(subject=subject, gold=label, predicted=label)
    return Filter(label=label, subject=subject)


def group_table(analysis: Analysis, key: str) -> Table:
    groups = analysis.by_group(key).sort_values("examples", ascending=False, kind="stable")
    task = analysis.scorer.task
    keys = headline_keys(task, analysis.scores)
    rows = [
        [str(name), f"{int(row['examples']):,}", *(figure(row[k]) for k in keys)]
        for name, row in groups.head(MAX_TABLE_ROWS).to_dict("index").items()
    ]
    header = [key, "Examples", *(titles_of(task)[k] for k in keys)]
    return Table(f"By {key} (%)", header, rows, 1, _cut_note(len(groups)), is_sortable=True)


def confusion_tables(
    analysis: Analysis, pairs: int = TOP_CONFUSIONS, labels: int = MAX_CONFUSION_LABELS
) -> list[Table]:
    """For each subject, the labels that are most often taken for each other, and the matrix."""
    task, tables = analysis.scorer.task, []
    for subject, title in task.subjects.items() if task.confuses_labels else ():
        if subject in task.unnamed_subjects:
            continue
        cells = analysis.confusion.loc[analysis.confusion["task"] == subject]
        counts = Counter(dict(zip(zip(cells["gold"], cells["predicted"]), cells["count"])))
        tables += [
            _top_confusions(subject, title, counts, pairs),
            _confusion_matrix(subject, title, counts, labels),
        ]
    return [table for table in tables if table.rows]


def _top_confusions(
    subject: str, title: str, counts: Counter[tuple[str, str]], limit: int
) -> Table:
    support: Counter[str] = Counter()
    for (gold, _), count in counts.items():
        support[gold] += count
    pairs = [pair for pair, _ in counts.most_common() if pair[0] != pair[1] and NOTHING not in pair]
    rows, leads = [], {}
    for gold, predicted in pairs[:limit]:
        count = counts[gold, predicted]
        leads[len(rows), 1] = Filter(subject=subject, gold=gold, predicted=predicted)
        rows.append([gold, predicted, f"{count:,}", figure(100 * count / support[gold])])
    header = ["Gold", "Taken for", "Count", "% of gold"]
    name, note = f"{title}: top confusions", _cut_note(len(pairs), limit)
    return Table(name, header, rows, 2, note, True, leads)


def _confusion_matrix(
    subject: str, title: str, counts: Counter[tuple[str, str]], limit: int
) -> Table:
    used: Counter[str] = Counter()
    for labels, count in counts.items():
        used.update({label: count for label in labels if label != NOTHING})
    shown = [*sorted(label for label, _ in used.most_common(limit)), NOTHING]
    rows = [
        [gold, *(f"{counts[gold, p]:,}" if (gold, p) in counts else "·" for p in shown)]
        for gold in shown
    ]
    note = (
        f"The diagonal is what was right. {NOTHING} means paired with nothing, or with a near miss "
        f"of the same label. {_cut_note(len(used), limit)}"
    )
    header = ["Gold ↓  Predicted →", *shown]
    leads = {
        (row, column): Filter(subject=subject, gold=gold, predicted=predicted)
        for row, gold in enumerate(shown)
        for column, predicted in enumerate(shown, 1)
        if (gold, predicted) in counts
    }
    name, rows = f"{title}: confusion", rows if used else []
    return Table(name, header, rows, 1, note, leads=leads, is_matrix=True)


def _cut_note(rows: int, limit: int = MAX_TABLE_ROWS) -> str:
    return f"The {limit} most frequent of {rows:,} are shown." if rows > limit else ""


# ---- engine/report/thresholds.py ----
"""The thresholds that a report offers, written so that typing one in gives its row."""

from collections.abc import Mapping
from decimal import ROUND_FLOOR, ROUND_HALF_EVEN, Context

import numpy as np
import pandas as pd


_DIGITS_OF_A_FLOAT = 17


def threshold_rows(analysis: Analysis) -> dict[str, pd.DataFrame]:
    table = analysis.thresholds
    found = {name: table.loc[table["task"] == name] for name in analysis.scorer.task.subjects}
    return {name: rows.reset_index(drop=True) for name, rows in found.items() if len(rows)}


def has_leak_rate(rows: pd.DataFrame) -> bool:
    return "leak_rate" in rows and not rows["leak_rate"].hasnans


def shortest_threshold(rows: pd.DataFrame, row: int) -> str:
    """The number with the fewest digits that keeps the same predictions as this row does.

    Among the confidences 0.7312 and 0.7389, the second row is 0.738: 0.73 would keep both, and
    0.74 neither.
    """
    confidences = rows["threshold"].to_numpy(float)
    exact = float(confidences[row])
    kept = reaches(confidences, exact)
    rounded = (
        float(Context(digits, rounding).create_decimal_from_float(exact))
        for digits in range(1, _DIGITS_OF_A_FLOAT + 1)
        for rounding in (ROUND_HALF_EVEN, ROUND_FLOOR)
    )
    shortest = next(t for t in rounded if np.array_equal(reaches(confidences, t), kept))
    return repr(shortest).removesuffix(".0")


def threshold_table(task: type[AnyTask], by_subject: Mapping[str, pd.DataFrame]) -> Table:
    counts = ["false_positives", "false_negatives", "type_errors"]
    rows = []
    for subject, table in by_subject.items():
        for name, index in (("keep all", 0), ("best F1", int(table["f1"].to_numpy().argmax()))):
            row = table.loc[index]
            rates = [figure(row[rate]) for rate in ("precision", "recall", "f1")]
            numbers = [f"{row[count]:,}" for count in counts]
            title = f"{task.subjects[subject]}, {name}"
            rows.append([title, shortest_threshold(table, index), *rates, *numbers])
    header = ["", "Threshold", "Precision", "Recall", "F1"]
    header += [count.replace("_", " ").capitalize() for count in counts]
    note = "Choose a threshold on development data, not on the data that you report."
    return Table("Confidence thresholds", header, rows, 1, note)


# ---- engine/report/viewer.py ----
"""The document viewer: choose examples, and show each with its text and its items."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd


PAGE_SIZE = 5
_MAX_ITEMS = 500
_MAX_OFFERED_LABELS = 500
_ANY_ERROR = Filter()


class Viewer:
    """`kinds`, `labels` and `subjects` (name to title) are what the errors can be filtered by.

    It holds only what it shows, and not the analysis, so that it can be pickled.
    """

    def __init__(self, analysis: Analysis) -> None:
        errors, task = analysis.errors, analysis.scorer.task
        self._task, self._outcomes = task, analysis.outcomes
        self._ids, self._sources = analysis.ids, analysis.sources
        kinds, subjects = set(errors["kind"].unique()), set(errors["task"].unique())
        self.kinds = [kind for kind in task.kinds if kind in kinds]
        self.subjects = {k: title for k, title in subject_titles(task).items() if k in subjects}
        named = errors.loc[~errors["task"].isin(task.unnamed_subjects)]
        used = Counter([*named["gold_label"].dropna(), *named["predicted_label"].dropna()])
        self.labels = sorted(label for label, _ in used.most_common(_MAX_OFFERED_LABELS))

    def ranked(self, asked: Filter = _ANY_ERROR, find: str | None = None) -> list[int]:
        """The examples with the most such errors first. With no filter, perfect ones follow.

        `find` keeps those whose id holds it, in any case. One whose id it is comes first.
        """
        examples = self._outcomes["example"].to_numpy()[_passing(self._outcomes, asked)]
        counts = np.bincount(examples, minlength=len(self._ids))
        order = np.argsort(-counts, kind="stable").tolist()
        if asked.is_set:
            order = order[: np.count_nonzero(counts)]
        if part := (find or "").strip().casefold():
            names = {example: self._name(example).casefold() for example in order}
            order = [example for example in order if part in names[example]]
            order.sort(key=lambda example: names[example] != part)
        return order

    def show(self, examples: Sequence[int], asked: Filter = _ANY_ERROR) -> Html:
        """These examples under a legend. In each, the errors that the filters ask for lead."""
        if not examples:
            return note("No example matches.")
        legend = [
            element("span", f"{SIGNS[state]} {meaning}", class_=f"sl-tag sl-{state}")
            for state, meaning in zip(SIGNS, ("right", "partly right", "spurious", "missed"))
        ]
        outcomes = self._outcomes
        owners = outcomes["example"].to_numpy()
        bounds = [owners.searchsorted([example, example + 1]) for example in examples]
        kept = [first + _first_items(outcomes.iloc[first:last], asked) for first, last in bounds]
        table = outcomes.iloc[np.concatenate(kept)]  # pandas is slow to give a few rows at a time
        is_sought = _passing(table, asked) & asked.is_set
        rows = zip(pandas_rows(table), is_sought.tolist())
        documents = [
            self._document(example, islice(rows, len(positions)), outcomes["kind"].iloc[first:last])
            for example, positions, (first, last) in zip(examples, kept, bounds)
        ]
        return join([element("p", *legend, class_="sl-legend"), *documents])

    def _name(self, example: int) -> str:
        name = self._ids[example]
        return f"Example {example}" if name is None else str(name)

    def _document(
        self, example: int, rows: Iterable[tuple[dict[str, Any], bool]], all_kinds: pd.Series
    ) -> Html:
        """Each of `rows` comes with whether it passes a filter that is set."""
        source, task = self._sources[example], self._task
        passage = None if source is None else Passage(source)
        items = [shown_item(row, task, passage, passes) for row, passes in rows]
        text = None
        if passage is not None:
            text, items = text_panes(passage, items)
        errors = number_of(int((all_kinds.to_numpy() != "correct").sum()), "error")
        heading = element("h4", self._name(example), element("span", errors, class_="sl-count"))
        cut = None
        if len(all_kinds) > _MAX_ITEMS:
            cut = note(f"{_MAX_ITEMS} of {len(all_kinds):,} items are shown, the errors first.")
        listing = item_tables(items, passage)
        return element("article", heading, text, listing, cut, class_="sl-document")


def _first_items(rows: pd.DataFrame, asked: Filter) -> Array:
    """The positions of the rows to show. If there are too many, right ones are dropped first."""
    is_right = (rows["kind"].to_numpy() == "correct") & rows["cause"].isna().to_numpy()
    is_cluster = rows["task"].to_numpy() == "cluster"
    is_sought = _passing(rows, asked) & asked.is_set
    return np.sort(np.lexsort([is_right, ~is_cluster, ~is_sought])[:_MAX_ITEMS])


def _passing(rows: pd.DataFrame, asked: Filter) -> Array:
    kinds = rows["kind"].to_numpy()
    gold, predicted = (rows[f"{side}_label"].to_numpy() for side in ("gold", "predicted"))
    is_right = kinds == "correct"
    passes = _in_cell(asked, gold, predicted, is_right) if asked.gold else ~is_right
    if asked.kind is not None:
        passes &= kinds == asked.kind
    if asked.subject is not None:
        passes &= rows["task"].to_numpy() == asked.subject
    if asked.label is not None:
        passes &= (gold == asked.label) | (predicted == asked.label)
    return passes


def _in_cell(asked: Filter, gold: Array, predicted: Array, is_right: Array) -> Array:
    """As in `Analysis.confusion`, a near miss with gold's label is paired with nothing."""
    is_near = (gold == predicted) & ~is_right
    if asked.predicted == NOTHING:
        return (gold == asked.gold) & (pd.isna(predicted) | is_near)
    if asked.gold == NOTHING:
        return (predicted == asked.predicted) & (pd.isna(gold) | is_near)
    return np.asarray((gold == asked.gold) & (predicted == asked.predicted) & ~is_near)


# ---- engine/report/charts.py ----
"""The report's charts. Matplotlib draws the lines, as SVG that takes the page's text colour."""

import io
import re
import threading
from typing import Any

import numpy as np
import pandas as pd


_INK = "#010203"  # stands in for the page's text colour
_BLUE, _ORANGE, _GREEN = "#2f80d0", "#d9730d", "#129a74"
_PURPLE = "#b05fd0"
_MAX_POINTS = 300
_DRAWING = threading.Lock()  # Matplotlib's caches are not safe across threads


def threshold_charts(rows: pd.DataFrame, subject: str) -> list[Html]:
    """Error counts, and precision and recall, across thresholds, with the best F1 marked."""
    best = int(rows["f1"].to_numpy().argmax())
    sample = np.linspace(0, len(rows) - 1, min(len(rows), _MAX_POINTS)).round().astype(int)
    shown = rows.iloc[np.union1d(sample, [best])]
    threshold, written = rows["threshold"].iloc[best], shortest_threshold(rows, best)
    panels = (
        ("errors", ("false_positives", "false_negatives", "type_errors")),
        ("scores (%)", ("precision", "recall", "f1", *["leak_rate"] * has_leak_rate(rows))),
    )
    charts = []
    for name, columns in panels:
        with _DRAWING:
            axes = _axes(4.6, 3.1)
            for column, colour, line in zip(
                columns, (_ORANGE, _BLUE, _GREEN, _PURPLE), ("--", ":", "-", "-.")
            ):
                # A threshold between two confidences keeps what the higher one keeps.
                axes.plot(
                    shown["threshold"],
                    shown[column],
                    line,
                    color=colour,
                    linewidth=2,
                    drawstyle="steps-pre",
                    marker="o" if len(shown) == 1 else None,
                    label=column.replace("_", " ").capitalize(),
                )
            axes.axvline(threshold, color=_INK, linewidth=1, alpha=0.7)
            axes.annotate(
                f"best F1 at {written}",
                (threshold, 1.02),
                xycoords=("data", "axes fraction"),
                ha="center",
                color=_INK,
                fontsize=9,
            )
            top = axes.get_ylim()[1] if name == "errors" else 103
            axes.set_ylim(-top / 40, top)  # so that a line at 0 stays clear of the axis
            axes.yaxis.get_major_locator().set_params(integer=True, nbins=6)
            axes.ticklabel_format(axis="x", useOffset=False)  # confidences may all be near 1
            axes.xaxis.get_major_locator().set_params(nbins=5)
            axes.set_xlabel("Confidence threshold", color=_INK)
            axes.set_ylabel(f"{subject.capitalize()} {name}", color=_INK)
            axes.grid(axis="y", color=_INK, alpha=0.12)
            legend = {"frameon": False, "labelcolor": _INK, "fontsize": 9, "columnspacing": 1}
            axes.figure.legend(loc="outside lower center", ncols=len(columns), **legend)
            charts.append(_svg(axes, f"{subject.capitalize()} {name} by confidence threshold"))
    return charts


def bar_chart(percentages: dict[str, float], description: str) -> Html:
    """Plain HTML, which spares most reports the import of Matplotlib."""
    cells = []
    for (name, value), colour in zip(percentages.items(), (_BLUE, _ORANGE, _GREEN)):
        bar = element("i", style=f"width: {value:.2f}%; background: {colour}")
        cells += [element("span", name), element("div", bar), element("span", figure(value))]
    return element("div", *cells, class_="sl-bars", role="group", aria_label=description)


def _axes(width: float, height: float) -> Any:
    from matplotlib.figure import Figure

    axes = Figure((width, height), layout="constrained").add_subplot()
    axes.tick_params(colors=_INK, labelsize=9)
    for side, spine in axes.spines.items():
        spine.set(visible=side in ("left", "bottom"), color=_INK, alpha=0.4)
    return axes


def _svg(axes: Any, description: str) -> Html:
    drawn = io.StringIO()
    metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    axes.figure.savefig(drawn, format="svg", transparent=True, metadata=metadata)
    svg = drawn.getvalue()
    # Matplotlib's style sheet selects `*`, and so would reach the whole page.
    svg = re.sub(r"<style.*?</style>", "", svg[svg.index("<svg") :], flags=re.DOTALL)
    chart = Html(svg.replace(_INK, "currentColor"))
    return element("div", chart, class_="sl-chart", role="img", aria_label=description)


# ---- engine/report/page.py ----
"""The report of an analysis, and its rendering as HTML."""

import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from importlib.util import find_spec
from typing import Any


WORST_DOCUMENTS = 20
_MAX_SORTED_LABELS = 500  # a page lists more than a terminal, so that sorting finds the worst
_MAX_MATRIX_LABELS = 60
_TALL_TABLE_ROWS = 20
_WIDE_MATRIX_COLUMNS = 8  # with more, the headings stand upright

_PAGE_STYLE = (
    ":root { color-scheme: light dark } body { max-width: 1000px; margin: auto; padding: 16px }"
)
_SCRIPT_HASH = b64encode(sha256(SCRIPT.encode()).digest()).decode()
_PAGE_POLICY = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{_SCRIPT_HASH}'"


class Report:
    """`tables` is the whole report as text. The other methods give its parts as HTML.

    `inputs` says what was scored, as in `{"Gold": "gold.json"}`. By default that is what was read.
    """

    def __init__(
        self,
        analysis: Analysis,
        group_by: str | None = None,
        inputs: Mapping[str, str] | None = None,
    ) -> None:
        self._inputs = inputs or analysis.reading.lines()
        self.analysis = analysis = analysis.as_percent()
        task = analysis.scorer.task
        self._intervals = analysis.intervals()
        self._scores = score_tables(task, analysis.scores, self._intervals)
        self._errors = [
            *listed_kind_tables(analysis),
            error_table(analysis),
            *advice_tables(analysis),
        ]
        self._compounding = compounding(analysis)
        if not group_by and any(isinstance(topic, str) for topic in analysis.field("topic")):
            group_by = "topic"
        self._groups = [group_table(analysis, group_by)] if group_by else []
        self._thresholds = threshold_rows(analysis)
        self._best = threshold_table(task, self._thresholds)

    def tables(self) -> list[Table]:
        compounding = [compounding_table(self._compounding)] if self._compounding else []
        best = [self._best] if self._thresholds else []
        breakdown = [*label_tables(self.analysis), *self._groups, *confusion_tables(self.analysis)]
        return [*self._scores, *compounding, *self._errors, *breakdown, *best]

    @cached_property
    def viewer(self) -> Viewer:
        return Viewer(self.analysis)

    @cached_property
    def headline(self) -> Html:
        task, cards = self.analysis.scorer.task, []
        for key in headline_keys(task, self.analysis.scores):
            row = self._intervals.loc[key]
            value = t"<strong>{figure(row['value'])}</strong><small>95%: {interval(row)}</small>"
            cards.append(
                filled_in(t'<div class="sl-card">{titles_of(task)[key]}' + value + t"</div>")
            )
        size = f"{number_of(len(self.analysis), 'example')}. Percent, with bootstrap intervals."
        return join([element("div", *cards, class_="sl-cards"), note(size)])

    @cached_property
    def scores(self) -> Html:
        parts: list[Any] = list(map(table_html, self._scores))
        if self._compounding:
            table = compounding_table(self._compounding)
            chart = bar_chart(self._compounding, table.title)
            parts += [element("h3", table.title), chart, note(table.note)]
        return join([*parts, *map(table_html, self._errors), note(self.analysis.signature)])

    @cached_property
    def breakdown(self) -> Html:
        labels = label_tables(self.analysis, _MAX_SORTED_LABELS)
        confusions = confusion_tables(self.analysis, _MAX_SORTED_LABELS, _MAX_MATRIX_LABELS)
        return join(map(table_html, [*labels, *self._groups, *confusions]))

    @cached_property
    def thresholds(self) -> Html:
        if not self._thresholds:
            return note("These predictions have no 'score', so there is no threshold to choose.")
        charts: list[Html] = []
        for subject, rows in self._thresholds.items() if _can_draw() else ():
            charts += threshold_charts(rows, subject)
        drawn = element("div", *charts, class_="sl-charts")
        missing = note("Install Matplotlib to see the charts: pip install matplotlib")
        return table_html(self._best, drawn if charts else missing)

    def whole(self) -> Html:
        worst = self.viewer.ranked()[:WORST_DOCUMENTS]
        documents = [element("h3", "Examples with the most errors"), self.viewer.show(worst)]
        thresholds = self.thresholds if self._thresholds else None
        notices = [element("p", text, class_="sl-notice") for text in self.analysis.notices]
        names = [filled_in(t"<span><b>{k}</b>: {v}</span>") for k, v in self._inputs.items()]
        inputs = element("p", *names, class_="sl-inputs") if names else None
        opening = [inputs, self.headline, *notices]
        return join([*opening, self.scores, self.breakdown, thresholds, *documents])


def _can_draw() -> bool:
    return find_spec("matplotlib") is not None  # evaluate.load installs nothing


def table_html(table: Table, lead: Html | None = None) -> Html:
    def row(tag: str, cells: Sequence[str]) -> Html:
        kinds = [None if n < table.text_columns else "sl-number" for n in range(len(cells))]
        return element("tr", *(element(tag, c, class_=kind) for c, kind in zip(cells, kinds)))

    def linked(number: int, column: int, cell: str) -> str:
        """Without an address, this is plain text. The Space, which has all examples, adds one."""
        if (asked := table.leads.get((number, column))) is None:
            return cell
        named = {name: value for name, value in asked._asdict().items() if value is not None}
        return element("a", cell, data_filter=json.dumps(named))

    header = table.header
    if table.is_sortable and len(table.rows) > 1:
        header = [element("button", name, type="button", class_="sl-sort") for name in header]
    rows = [[linked(n, *cell) for cell in enumerate(cells)] for n, cells in enumerate(table.rows)]
    is_upright = table.is_matrix and len(header) > _WIDE_MATRIX_COLUMNS
    head = element("thead", row("th", header), class_="sl-upright" if is_upright else None)
    body = element("tbody", *(row("td", cells) for cells in rows))
    classes = "sl-scroll sl-tall" if len(table.rows) > _TALL_TABLE_ROWS else "sl-scroll"
    grid = element("div", element("table", head, body), class_=classes) if table.rows else None
    return join([element("h3", table.title), lead, grid, note(table.note)])


def section(content: Html) -> Html:
    # The last two classes keep a notebook from typesetting the users' LaTeX.
    return element("div", content, class_="sl tex2jax_ignore mathjax_ignore")


def styled(content: Html) -> Html:
    return join([element("style", Html(STYLE)), section(content)])


def page(content: Html) -> str:
    title = "Extraction report"
    body = styled(filled_in(t"<h1>{title}</h1>{content}"))
    return filled_in(
        t'<!doctype html><html lang="en"><head><meta charset="utf-8">'
        t'<meta name="viewport" content="width=device-width, initial-scale=1">'
        t'<meta http-equiv="Content-Security-Policy" content="{Html(_PAGE_POLICY)}">'
        t"<title>{title}</title><style>{Html(_PAGE_STYLE)}</style><script>{Html(SCRIPT)}</script>"
        t"</head><body>{body}</body></html>\n"
    )


# ---- engine/report/comparisons.py ----
"""A comparison of systems in percent, as sentences and tables of text."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd


SIGNIFICANCE_LEVEL = 0.05
_NO_DIFFERENCE = 1e-9  # in points; less is rounding


def changes_by_system(runs: Mapping[Any, Analysis]) -> dict[Any, pd.DataFrame]:
    """What each later system changed. Of several runs, the first stands for its system."""
    first, *later = ((name, runs[keys[0]]) for name, keys in runs_by_system(runs).items())
    return {name: changes_between(first[1], analysis) for name, analysis in later}


def compared_html(comparison: SystemComparison, changes: Mapping[Any, pd.DataFrame]) -> Html:
    """The verdict, the table behind it, and what each later system changed."""
    parts, task = (
        [verdict_html(comparison), table_html(comparison_table(comparison))],
        comparison.scorer.task,
    )
    for name, own in changes.items():
        sentence = change_sentence(own, comparison.systems[0].name, name)
        lead = element("p", sentence, class_="sl-quote")
        parts += [
            table_html(change_table(own, task), lead),
            *map(table_html, loss_tables(own, task)),
        ]
    return join(parts)


def comparison_report(comparison: Html, reports: Iterable[tuple[str, Report]]) -> Html:
    """The comparison, and then each system's whole report under its name."""
    own = (join([element("h2", name), report.whole()]) for name, report in reports)
    return join([comparison, *own])


def verdict_html(comparison: SystemComparison) -> Html:
    return join(
        element("p", element("b", text), class_="sl-quote") for text in verdicts(comparison)
    )


def verdicts(comparison: SystemComparison) -> list[str]:
    """For each system after the first: how far it is from that, and whether it could be chance."""
    first, *later = comparison.systems
    primary, title = next(iter(_shown_scores(comparison).items()))
    sentences = []
    for system in later:
        names = [_name_with_runs(comparison, side) for side in (system, first)]
        ours, theirs = (figure(side.summary.mean[primary]) for side in (system, first))
        gap = system.difference[primary]
        if abs(gap) < _NO_DIFFERENCE:
            size = f"{names[0]} and {names[1]} both score {ours}"
        else:
            direction = (
                "better" if (gap > 0) != is_better_lower(comparison.keys[primary]) else "worse"
            )
            points = figure(abs(gap)) if abs(gap) >= 0.005 else "less than 0.01"
            size = f"{names[0]} is {points} points {direction} than {names[1]}"
            size += f", {ours} against {theirs}"
        sentences.append(f"{title}: {size}. {_chance(comparison, system, primary)}")
    return sentences


def _chance(comparison: SystemComparison, system: ComparedSystem, primary: int) -> str:
    first, *later = comparison.systems
    p_value, p_text = system.p_value[primary], _p_text(system.p_value[primary])
    p = f"p < {p_text[1:]}" if p_text.startswith("<") else f"p = {p_text}"
    if abs(system.difference[primary]) < _NO_DIFFERENCE:
        return f"There is no difference to test ({p})."
    if p_value < SIGNIFICANCE_LEVEL:
        finding = f"That is unlikely to be chance ({p})."
    elif system.lowest_p[primary] < SIGNIFICANCE_LEVEL:
        finding = f"That could be chance ({p})."
    elif not system.is_exact and len(later) / (comparison.resamples + 1) >= SIGNIFICANCE_LEVEL:
        return f"There are too few resamples for any result to be significant ({p})."
    else:
        return (
            "The sample is too small to tell: they differ on too few examples for any result to "
            f"be significant ({p})."
        )
    fewer, more = sorted((first, system), key=lambda side: side.summary.runs)
    if fewer.summary.runs == 1 < more.summary.runs:
        return f"{finding} The test takes {fewer.name} to vary between runs as {more.name} does."
    if more.summary.runs == 1 and comparison.names_runs:
        return f"{finding} With one run each, another seed could change this."
    if fewer.summary.runs == 2 and p_value >= SIGNIFICANCE_LEVEL:
        return f"{finding} Two runs can show only a very large difference."
    return finding


def comparison_table(comparison: SystemComparison) -> Table:
    """A row for each score, with the systems side by side."""
    first, *later = comparison.systems
    header = ["Score", _name_with_runs(comparison, first)]
    for system in later:
        header += [_name_with_runs(comparison, system), "Difference", "p"]
    rows = []
    for score, title in _shown_scores(comparison).items():
        cells = [title]
        for system in comparison.systems:
            cells.append(f"{_mean_text(system, score)} ({_interval_text(system, score)})")
            if system is not first:
                cells += _test_cells(system, score, is_primary=not rows)
        rows.append(cells)
    return Table("Comparison", header, rows, 1, _method_note(comparison))


def paper_table(comparison: SystemComparison) -> Table:
    """A row for each system: the primary score with its test, and the next headline scores."""
    task, titles = comparison.scorer.task, _shown_scores(comparison)
    headline = headline_keys(task, dict.fromkeys(comparison.keys, 0.0))[:3]  # what a page holds
    primary = next(iter(titles))
    columns = titles if comparison.are_keys_chosen else map(comparison.keys.index, headline)
    others = [score for score in columns if score != primary]
    header = ["System", "Runs", titles[primary], "95% interval", "Difference", "p"]
    header += [titles[score] for score in others]
    rows = []
    for system in comparison.systems:
        cells = [str(system.name), str(system.summary.runs)]
        cells += [_mean_text(system, primary), _interval_text(system, primary)]
        cells += _test_cells(system, primary, is_primary=True) if rows else ["", ""]
        rows.append(cells + [_mean_text(system, score) for score in others])
    if not comparison.names_runs:
        for cells in (header, *rows):
            del cells[1]
    note = " ".join([_method_note(comparison), *verdicts(comparison)])
    return Table("Comparison", header, rows, 1, note)


def _shown_scores(comparison: SystemComparison) -> dict[int, str]:
    """The titles of the scores by their place in `keys`, with the primary one first."""
    task, keys = comparison.scorer.task, comparison.keys
    shown = keys
    if not comparison.are_keys_chosen:
        overall = [*headline_keys(task, dict.fromkeys(keys, 0.0))[:1], *titles_of(task)]
        with_labels = {key.partition("/")[0] for key in keys if "/" in key}
        stem = next((f"{key}/" for key in overall if key in with_labels), "/")
        shown = [key for key in overall if key in keys] + [k for k in keys if k.startswith(stem)]
    places = {key: place for place, key in enumerate(keys)}
    return {places[key]: score_title(task, key) for key in shown}


def _name_with_runs(comparison: SystemComparison, system: ComparedSystem) -> str:
    if not comparison.names_runs:
        return str(system.name)
    return f"{system.name} ({number_of(system.summary.runs, 'run')})"


def _mean_text(system: ComparedSystem, score: int) -> str:
    mean = figure(system.summary.mean[score])
    return mean if system.summary.runs == 1 else f"{mean} ± {figure(system.summary.sd[score])}"


def _interval_text(system: ComparedSystem, score: int) -> str:
    return interval({"low": system.low[score], "high": system.high[score]})


def _test_cells(system: ComparedSystem, score: int, is_primary: bool) -> list[str]:
    """Only the primary score is marked: a star elsewhere would read as a win for the worse side."""
    p_value = system.p_value[score]
    mark = "*" if is_primary and p_value < SIGNIFICANCE_LEVEL else ""
    return [f"{system.difference[score]:+.2f}".replace("-0.00", "+0.00"), _p_text(p_value) + mark]


def _p_text(p_value: float) -> str:
    """Three decimals, unless rounding would reach 0 or cross the level of significance."""
    if p_value < 0.001:
        return "<0.001"
    if p_value < SIGNIFICANCE_LEVEL <= float(f"{p_value:.3f}"):
        return f"<{SIGNIFICANCE_LEVEL}"
    return f"{p_value:.3f}"


def _method_note(comparison: SystemComparison) -> str:
    if any(system.summary.runs > 1 for system in comparison.systems):
        method = (
            "Percent: mean ± standard deviation over runs. The 95% intervals and p allow for both "
            "examples and runs; a single run's interval covers only examples. p is against"
        )
    else:
        method = "Percent, with 95% bootstrap intervals. p is from a paired randomization test with"
    corrected = ", Holm-corrected over systems" if len(comparison.systems) > 2 else ""
    title = next(iter(_shown_scores(comparison).values()))
    return (
        f"{method} the first system{corrected}. * marks p below {SIGNIFICANCE_LEVEL}, for better "
        f"or worse, on the primary score only ({title})."
    )


# ---- engine/report/notebook.py ----
"""The analysis that users get, which can also show itself."""



class DisplayedAnalysis(Analysis):
    """The result of `metric.analyze`. In a notebook it displays as the report."""

    def to_html(self, group_by: str | None = None) -> str:
        """The whole report as one page that loads nothing from the network."""
        return page(Report(self, group_by).whole())

    def _repr_html_(self) -> str:
        return styled(Report(self).whole())


# ---- engine/interface.py ----
"""What `symlink_metric.py` imports from the engine."""


__all__ = [
    "DecodedMetrics",
    "DisplayedAnalysis",
    "ExampleScore",
    "changes_between",
    "score_one_example",
    "PAPER_FORMATS",
    "paper_table",
    "Reward",
    "Scorer",
    "Store",
    "TagMetrics",
    "analyze_systems",
    "compare_systems",
    "preprocess_logits_for_metrics",
    "score_each_example",
    "sum_over_processes",
]
