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
from collections.abc import Sequence
from dataclasses import dataclass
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


@dataclass
class Place:
    """One side of a run of examples."""

    side: str
    first: int  # the position of the run's first example among all that were added
    ids: Sequence[Any]
    earlier: int = 0  # how many examples earlier calls added

    def name(self, example: SupportsInt) -> str:
        example = int(example)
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
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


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
from itertools import groupby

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


# ---- engine/inputs/names.py ----
"""The one form of a document: its fields, those of its items, and the other names they go by."""

import re

ANNOTATION_FIELDS = {
    "entities": ("entities", "entity", "ents"),
    "relations": ("relations", "relation", "triples", "rels", "triple_list"),
    "tags": ("tags", "ner_tags"),
}
MEANINGS = {name: meaning for meaning, names in ANNOTATION_FIELDS.items() for name in names}
ANNOTATION_NAMES = frozenset(MEANINGS)
CONTEXT_NAMES = frozenset(("id", "text", "tokens"))

# Where an item has several names of one field, the first counts.
START = ("start_char", "start", "start_offset")
END = ("end_char", "end", "end_offset")
ENTITY_LABEL = ("label", "type", "entity_group")
MENTION_TEXT = ("text", "word", "name")
CONFIDENCE = ("score", "confidence", "probability")

# A pointer names an entity or is written in place. A phrase is always text.
HEAD_POINTER, TAIL_POINTER = ("head", "arg0"), ("tail", "arg1")
HEAD_PHRASE, TAIL_PHRASE = ("subject", "sub"), ("object", "obj")
ARGUMENT_NAMES = (*HEAD_POINTER, *TAIL_POINTER, *HEAD_PHRASE, *TAIL_PHRASE)
RELATION_LABEL = ("label", "type", "predicate", "relation", "rel")

ITEM_NAMES = frozenset(
    (
        "source",
        "target",
        "spans",
        *START,
        *END,
        *ENTITY_LABEL,
        *MENTION_TEXT,
        *CONFIDENCE,
        *ARGUMENT_NAMES,
        *RELATION_LABEL,
    )
)

# O, or a tag with a prefix or a suffix. Bare labels cannot be told from other words.
TAG = re.compile(r"O|[BIESLUM](?:[-_].+)?|.+-[BIESLU]")


# ---- engine/inputs/adapters/utf16.py ----
"""Offsets from a browser, which counts a character past U+FFFF, such as an emoji, as two."""

import re
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

_DOUBLE = re.compile("[\U00010000-\U0010ffff]")


def utf16_to_characters(text: Any) -> Callable[[Any], Any] | None:
    """What turns this text's UTF-16 offsets into Python's, or None if the two agree.

    In "😀 Ann", the emoji takes the units 0 and 1, so the name starts at unit 3 and character 2.
    """
    if not isinstance(text, str) or text.isascii() or not _DOUBLE.search(text):
        return None
    doubles = [found.start() + earlier for earlier, found in enumerate(_DOUBLE.finditer(text))]

    def converted(offset: Any) -> Any:
        if not isinstance(offset, (int, float)):
            return offset  # which the reader of entities refuses, with its place
        return offset - bisect_left(doubles, offset - 1)

    return converted


# ---- engine/inputs/row_keys.py ----
"""The fields of a row that tell it from other rows, without being its id."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

# Offsets may count within a sentence, so all of these that a table has make up the id.
DOCUMENT_ID = re.compile(
    r"(?i)(doc(ument)?|example|sent(ence)?|para(graph)?|file|text|record|sample|note)"
    r"[ _-]?(id|key|#|no|idx|index)|doc(ument)?|file(name)?"
)
PANDAS_INDEX = re.compile(r"__index_level_\d+__")  # what Arrow calls an index without a name
# These may as well number the rows of one file, so they never pair the sides.
_OTHER_KEY = re.compile(
    r"(?i)(_|g?u?u|q|pmc?|(row|question|item|instance|custom|pair|article)[ _-]?)id|idx|index"
)
# In relation classification, one sentence has a row for each pair of its entities.
_PAIR_MEMBER = re.compile(
    r"(?i)(head|tail|subj(ect)?|obj(ect)?|e[12]|entity_?[12]|h|t)(_(start|end|text))?"
)


@lru_cache(maxsize=4096)
def is_row_key(name: object) -> bool:
    return any(pattern.fullmatch(str(name)) for pattern in (DOCUMENT_ID, PANDAS_INDEX, _OTHER_KEY))


def is_pair_member(name: object) -> bool:
    return bool(_PAIR_MEMBER.fullmatch(str(name)))


def is_label_row_key(name: object) -> bool:
    return is_row_key(name) or is_pair_member(name)


def row_keys(row: Mapping[Any, Any]) -> dict[Any, Any]:
    """The fields to keep when a row is turned into a document."""
    return {name: row[name] for name in filter(is_row_key, row) if np.isscalar(row[name])}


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
.sl .sl-scroll td:first-child { overflow-wrap: anywhere; min-width: 6.5em; }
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
/* The text stays in sight while the rows that light it scroll by. */
@media (min-width: 720px) and (min-height: 560px) {
  [data-sl-script] .sl .sl-pinned { position: sticky; top: 0; z-index: 1; padding: 4px 0;
    background: var(--paper); border-bottom: 1px solid var(--line); }
  [data-sl-script] .sl .sl-pinned .sl-text { max-height: 240px; overflow-y: auto; padding: 2px; }
  [data-sl-script] .sl tr[data-lights] { scroll-margin-top: 290px; }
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
    return re.sub(POSITION_MARK + r"\d+", "", path).removeprefix(".") or "(root)"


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
"""Read an amount such as "$1,250.00", or refuse it.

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
# After a number these may be a multiple, a fraction or a side of the ledger, and not a currency.
_NOT_CURRENCIES = {"k", "m", "b", "t", "l", "g", "mn", "bn", "mm", "cr", "dr", "c", "p", "¢"}
_NO_DECIMAL_COMMA = {"$", "US$", "USD", "£", "GBP", "¥", "₹"}


class UnfitValue(ValueError):
    """A value is not what its rule reads. The message completes a sentence about the value."""


class Ambiguous(UnfitValue):
    """A value has two readings, and its rule does not say which holds."""


def read_amount(value: object, decimal_separator: str | None) -> Decimal:
    """A JSON number, or a text that is one number with at most a sign and a currency."""
    if type(value) in (int, float):
        return Decimal(repr(value))
    if not isinstance(value, str) or len(value) > MAX_VALUE_LENGTH:
        raise UnfitValue("is not a number")
    text = " ".join(value.translate(_PLAIN_SIGNS).split())
    if decimal_separator != "," and _SCIENTIFIC.fullmatch(text):
        return Decimal(text)
    if not (parts := _AMOUNT.fullmatch(text)):
        raise UnfitValue("is not one number")
    before, digits, after = parts.groups()
    is_negative, currency = _sign_and_currency(before, after)
    separators = decimal_separator or ".,"
    readings = {
        s: _number(digits, s) for s in separators if _DIGITS_BY_SEPARATOR[s].fullmatch(digits)
    }
    if len(readings) > 1 and "," in digits and currency in _NO_DECIMAL_COMMA:
        del readings[","]
    if not readings:
        raise UnfitValue("has a separator out of place")
    amount, *others = set(readings.values())
    if others:
        raise Ambiguous('has two readings unless the rule has a "decimal_separator"')
    return amount.copy_negate() if is_negative else amount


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
        spellings = (name, name.removesuffix("."), name.upper())
        is_currency = any(Price.fromstring(None, text).currency == text for text in spellings)
        if not is_currency or suffix.lower().removesuffix(".") in _NOT_CURRENCIES:
            raise UnfitValue("has more than a currency beside its number")
    return signs not in ("#", "+#"), prefix or suffix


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


# ---- engine/inputs/arrow.py ----
"""Read Arrow arrays by columns. Making a dict of each item would take longer than the scoring."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any



@dataclass
class Structs:
    """Dicts, held as one column for each key."""

    columns: dict[str, Any]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.columns, row)) for row in zip(*self.columns.values()))


@dataclass
class Groups:
    """Lists of dicts, held as the lists' lengths and all the dicts end to end."""

    counts: Array
    items: Structs

    def __len__(self) -> int:
        return len(self.counts)

    def __iter__(self) -> Iterator[list[Any]]:
        return iter(_split(list(self.items), self.counts))


def from_arrow(array: Any) -> list[Any] | Structs | Groups:
    from pyarrow import types

    array = array.combine_chunks() if hasattr(array, "chunks") else array
    kind = array.type
    if types.is_string(kind) or (types.is_primitive(kind) and not array.null_count):
        return array.to_numpy(zero_copy_only=False).tolist()
    if types.is_struct(kind) and kind.num_fields:
        values = Structs({f.name: from_arrow(column) for f, column in zip(kind, array.flatten())})
    elif types.is_list(kind) or types.is_large_list(kind):
        counts = array.value_lengths().fill_null(0).to_numpy().astype("int64")
        items = from_arrow(array.flatten())
        values = Groups(counts, items) if isinstance(items, Structs) else _split([*items], counts)
    else:
        return array.to_pylist()
    if array.null_count:
        return [v if valid else None for v, valid in zip(values, array.is_valid().to_pylist())]
    return values


def _split(items: Sequence[Any], counts: Array) -> list[Any]:
    return [items[start:stop] for start, stop in pairwise([0, *counts.cumsum().tolist()])]


# ---- engine/outcomes.py ----
"""How a task explains its scores: rows for what was paired and for what was left over."""

from typing import Any, Literal, NamedTuple


# Columns of one length, or single values that hold for all rows. One that is left out is empty.
type Rows = dict[str, Any]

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


class Sweep(NamedTuple):
    """What admitting each prediction of a run of examples adds, from the most confident down."""

    subject: str
    score: Array
    hits: Array
    type_errors: Array
    gold: int  # how many gold items the run has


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


# ---- engine/reading/repeated_keys.py ----
"""Keep both values of a key that stands twice in a JSON object, where `json` drops the first."""

import json
from collections import Counter
from typing import Any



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


def find_repeating(value: Any) -> RepeatingObject | None:
    """An object at any depth in which a key repeats, if there is one."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, RepeatingObject):
            return value
        if isinstance(value, dict):
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value
    return None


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
        "decimal_separator": (lambda value: value in (".", ","), '"." or ","'),
    },
    "date": {"day_first": (lambda value: type(value) is bool, "true or false")},
    "text": {"similarity": (lambda value: _is_size(value) and value <= 1, "from 0 to 1")},
    "ignore": {},
}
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
    kind = settings.pop("as", None)
    if not isinstance(kind, str) or kind not in _RULE_SETTINGS:
        raise ValueError(
            f'{name} must be "number", "date", "text", "ignore", a dict with one of those under '
            f'"as", or a function of (predicted, gold), not {shown(rule)}.'
        )
    checked: dict[str, Any] = {"as": kind}
    for setting, value in settings.items():
        if setting not in _RULE_SETTINGS[kind]:
            known = ", ".join(_RULE_SETTINGS[kind]) or "none"
            raise ValueError(f"{name} has the unknown setting {setting!r}. {kind} takes {known}.")
        is_fit, wanted = _RULE_SETTINGS[kind][setting]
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

import datetime
import json
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn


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
_ASSERTING_KEYWORDS = (
    *("type", "enum", "const", "not", "oneOf", "contains", "format", "pattern", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("maxLength", "maxItems", "maxProperties", "$ref", "$dynamicRef", "$recursiveRef"),
)


class ModelSchema(dict[str, Any]):
    """The JSON Schema of a Pydantic class, whose times and patterns mean what they do there."""

    def __init__(self, model: Any) -> None:
        from pydantic.json_schema import GenerateJsonSchema

        class WithOwnFormats(GenerateJsonSchema):
            def datetime_schema(self, schema: Any) -> Any:
                return _with_own_format(super().datetime_schema(schema), schema)

            def time_schema(self, schema: Any) -> Any:
                return _with_own_format(super().time_schema(schema), schema)

            def timedelta_schema(self, schema: Any) -> Any:
                return _with_own_format(super().timedelta_schema(schema), schema)

        super().__init__(model.model_json_schema(schema_generator=WithOwnFormats))
        self.model: type = model if isinstance(model, type) else type(model)


def _with_own_format(json_schema: dict[str, Any], core_schema: Any) -> dict[str, Any]:
    """JSON Schema's formats demand a time zone, and have no negative or fractional duration."""
    zone = core_schema.get("tz_constraint")
    if "format" not in json_schema or zone not in (None, "naive"):
        return json_schema
    naive = "naive " if zone and core_schema["type"] == "datetime" else ""
    return json_schema | {"format": naive + core_schema["type"]}


def _pydantic_formats() -> dict[str, Callable[[str], bool]]:
    from pydantic import NaiveDatetime, TypeAdapter

    def parses(adapter: Any, text: str) -> bool:
        try:
            adapter.validate_json(json.dumps(text), strict=True)
        except ValueError:
            return False
        return True

    kinds = {
        "datetime": datetime.datetime,
        "naive datetime": NaiveDatetime,
        "time": datetime.time,
        "timedelta": datetime.timedelta,
    }
    return {name: partial(parses, TypeAdapter(kind)) for name, kind in kinds.items()}


def read_schema(given: Any) -> Any:
    """The schema that an option's value stands for. A bad one is refused, before any training."""
    schema = _without_wrappers(given)
    if hasattr(schema, "model_json_schema"):
        schema = ModelSchema(schema)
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
    try:
        import jsonschema_rs
    except ImportError:
        raise ImportError("schema= needs jsonschema-rs: pip install jsonschema-rs") from None

    def refuse(uri: str) -> NoReturn:
        raise ValueError(f"{uri} is not fetched; copy what it holds into the schema's $defs")

    dialect: dict[str, Any] = {}
    if isinstance(schema, ModelSchema):
        # In JSON Schema's own syntax, \w and \b know only ASCII.
        patterns = jsonschema_rs.FancyRegexOptions(syntax="engine")
        dialect = {"formats": _pydantic_formats(), "pattern_options": patterns}
    try:
        validator = jsonschema_rs.validator_for(
            _canonical_schema(schema), validate_formats=True, retriever=refuse, **dialect
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise ValueError(f"The schema cannot be used: {_first_line(error)}") from None

    def check(value: Any, given_as: type) -> str | None:
        # Pydantic has checked it. What it writes (aliases, computed fields) is not what it reads.
        if isinstance(schema, ModelSchema) and issubclass(given_as, schema.model):
            return None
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


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:300]


# ---- engine/report/differences.py ----
"""Show where two values differ, however long they are."""

import re
from difflib import SequenceMatcher
from os.path import commonprefix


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
    opening = commonprefix([first, second])
    first, second = first[len(opening) :], second[len(opening) :]
    ending = commonprefix([first[::-1], second[::-1]])[::-1]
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


# ---- engine/tasks/records/rules/dates.py ----
"""Read the day that a text names, or refuse it.

dateutil fills in what a text lacks and picks an order for day and month. So it is asked in several
ways, and only an answer that stays the same is taken.
"""

import datetime
import re


_FILLERS = datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 28)
_DAY_AND_MONTH = re.compile(r"(?<![\d:])(\d\d?)[-./ ]+(\d\d?)[-./ ]+\d{4}")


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


# ---- engine/inputs/rows.py ----
"""Read one field at a time from many rows. A field that is None counts as missing."""

from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass
from itertools import repeat
from operator import countOf, is_not, itemgetter
from types import NoneType
from typing import Any

import numpy as np


Column = list[Any]
_OWN_TYPES = frozenset((list, dict, tuple, str, int, float, NoneType))


@dataclass(eq=False)
class Fields:
    """Rows, however they are held, as columns."""

    names: Set[Any]  # of the fields that any row has
    column: Callable[[Any], Column]  # by one of the names; None where a row lacks it
    dicts: Sequence[dict[Any, Any]] | None = None  # the rows, if they are dicts

    def cells(self, name: str) -> Callable[[int], Any]:
        """A function from a row to its value, for when only a few are wanted."""
        dicts = self.dicts
        return self.column(name).__getitem__ if dicts is None else lambda row: dicts[row].get(name)

    def get(self, *names: str) -> Column | None:
        """Read a field that goes by several names. None means that no row has it."""
        values = None
        for name in names:
            if name in self.names:
                found = self.column(name)
                values = found if values is None else fill_gaps(values, found)
        return values


NO_FIELDS = Fields(frozenset(), list)


def dict_fields(rows: Sequence[dict[Any, Any]]) -> Fields:
    """The fields of dicts."""
    names = set().union(*rows)
    # A dict finds the very string that it holds faster than an equal one.
    own_keys = dict(zip(names, names))

    def column(name: Any) -> Column:
        try:
            return list(map(itemgetter(own_keys[name]), rows))
        except KeyError:
            return [row.get(name) for row in rows]

    return Fields(names, column, rows)


def struct_fields(structs: Structs) -> Fields:
    """The fields of Arrow's structs."""
    return Fields(structs.columns.keys(), lambda name: list(structs.columns[name]))


def all_of(values: Sequence[Any], kind: type) -> bool:
    return not values or (
        type(values[0]) is kind and countOf(map(type, values), kind) == len(values)
    )


def is_gap(value: Any) -> bool:
    """Whether this is None, or what pandas puts in its place."""
    return (
        value is None
        or type(value).__name__ == "NAType"
        or (type(value) is float and value != value)
    )


def has_gaps(values: Column) -> bool:
    return NoneType in map(type, values)


def fill_gaps(values: Column | None, others: Column | None) -> Column | None:
    """The values, with the others where a value is None."""
    if values is None or others is None:
        return others if values is None else values
    return [other if value is None else value for value, other in zip(values, others)]


def joined(groups: Iterable[Any]) -> Column:
    rows: Column = []
    for group in groups:
        rows += group
    return rows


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


def are_given(values: Column) -> Array:
    """Mark the values that are not None."""
    return np.fromiter(map(is_not, values, repeat(None)), bool, len(values))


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
    row: str | None  # of a record's list
    is_sought: bool  # whether it is an error that a filter asks for

    def rank(self) -> int:
        """Lower for what is to be seen first: errors, and of those the ones with a partner."""
        return 0 if self.is_sought else {"near": 1, "false": 2, "absent": 2, "right": 3}[self.state]

    def stretches(self) -> list[Stretch]:
        return [stretch for side in self.sides for mention in side.mentions for stretch in mention]


def shown_item(
    row: dict[str, Any], kind: Kind, passage: Passage | None, is_sought: bool
) -> ShownItem:
    gold, predicted = (
        ShownSide(side, row[f"{side}_label"], row[f"{side}_text"], _located(row, side, passage))
        for side in ("gold", "predicted")
    )
    sides, cause, place = (gold, predicted), row["cause"], row["row"]
    return ShownItem(row["task"], row["kind"], *kind, sides, cause, place, is_sought)


def _located(row: dict[str, Any], side: str, passage: Passage | None) -> list[list[Stretch]]:
    mentions = []
    for part in (side, f"{side}_tail"):
        if passage is not None and row[f"{part}_start"] is not None:
            extent = (row[f"{part}_start"], row[f"{part}_end"])
            found = [passage.locate(*piece) for piece in row.get(f"{part}_fragments") or [extent]]
            if None not in found:
                mentions.append(found)
    return mentions


# ---- engine/inputs/adapters/vertex_sets.py ----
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
            raise InputError(f"entity {len(names)} of 'vertexSet' needs mentions with a 'name'.")
        names.append(list(dict.fromkeys(own)))
    return VertexSet(names)


def object_rows(group: Any, what: str) -> list[Mapping[Any, Any]]:
    """A list of dicts, also from the dict of lists that `datasets` makes."""
    group = plain(group)
    if isinstance(group, Mapping) and all(type(plain(v)) is list for v in group.values()):
        return [dict(zip(group, cells)) for cells in zip(*group.values())]
    if not isinstance(group, (list, tuple)) or not all(isinstance(r, Mapping) for r in group):
        raise InputError(f"{what} is {shown(group)}. DocRED has a list of objects there.")
    return list(group)


def index_triple(row: Mapping[Any, Any]) -> tuple[int, int, Any]:
    head, tail, relation = (
        next((plain(row[name]) for name in names if row.get(name) is not None), None)
        for names in (_HEAD_INDEX, _TAIL_INDEX, _RELATION_ID)
    )
    if type(head) is not int or type(tail) is not int or type(relation) not in (str, int):
        raise InputError(
            f"cannot read the relation {shown(row)}. Give the indexes of its entities as integers "
            "in 'h_idx' and 't_idx' (or 'h' and 't'), and its label in 'r'."
        )
    return head, tail, relation


def gold_index_triples(
    example: Mapping[Any, Any], entities: VertexSet
) -> list[tuple[int, int, Any]]:
    if example.get("labels") is None:
        raise InputError("it has no 'labels', like DocRED's test release. Use annotated documents.")
    triples = list(map(index_triple, object_rows(example["labels"], "'labels'")))
    for index in (index for triple in triples for index in triple[:2]):
        if not 0 <= index < len(entities.names):
            problem = f"a relation names entity {index}, but 'vertexSet' has {len(entities.names)}."
            raise InputError(f"{problem} Indexes count from 0.")
    return triples


def facts_of(example: Mapping[Any, Any]) -> Iterator[tuple[str, str, str]]:
    """A document's relations, once for each name of the head and each name of the tail."""
    entities = vertex_set(example)
    for head, tail, relation in gold_index_triples(example, entities):
        yield from product(entities.names[head], entities.names[tail], [str(relation)])


# ---- engine/inputs/items.py ----
"""Join the entities or the relations of many examples, however each example lays them out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from operator import countOf, itemgetter
from typing import Any, NamedTuple, SupportsInt



@dataclass(frozen=True)
class Layout:
    noun: str
    positions: tuple[str, ...]  # the names of a tuple's parts
    cure: str


ENTITY = Layout(
    "entity", ("start", "end", "label"), 'Write {"start", "end", "label"} or (start, end, label).'
)
RELATION = Layout(
    "relation",
    ("subject", "predicate", "object"),
    'Write {"head", "tail", "label"} or (subject, predicate, object).',
)


class Fault(NamedTuple):
    """What is wrong with an item."""

    problem: str
    is_in_offsets: bool = False


@dataclass
class Items:
    """The items of a run of examples, end to end."""

    counts: Array  # per example
    rows: Column | None  # as they were given, unless they came as columns
    fields: Fields = NO_FIELDS
    keys: Column | None = None  # the ids, where items came keyed by id
    # By row. Reading goes on past a fault, since a model's mistake is only a wrong answer.
    faults: dict[int, Fault] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return int(self.counts.sum()) if self.rows is None else len(self.rows)

    def reject(self, row: SupportsInt, problem: str, is_in_offsets: bool = False) -> None:
        self.faults.setdefault(int(row), Fault(problem, is_in_offsets))

    def as_given(self, rows: Iterable[int]) -> Column:
        """Some of the items, for showing them."""
        if self.rows is not None:
            return [self.rows[row] for row in rows]
        columns = {name: self.fields.column(name) for name in self.fields.names}
        return [{k: v[row] for k, v in columns.items() if v[row] is not None} for row in rows]


def item_error(
    counts: Array, place: Place, noun: str, row: int, problem: str, keys: Column | None = None
) -> InputError:
    """An error that names an item's example, and its place or id there."""
    example = owner(counts, row)
    name = row - counts[:example].sum() if keys is None or keys[row] is None else shown(keys[row])
    return place.error(example, problem, f"{noun} {name}")


def row_items(counts: Array, rows: Column, layout: Layout, keys: Column | None = None) -> Items:
    """Items that are dicts, tuples or a mixture of them."""
    items = Items(counts, rows, keys=keys)
    if all_of(rows, dict):
        items.fields = dict_fields(rows)
    elif (all_of(rows, tuple) or all_of(rows, list)) and countOf(
        map(len, rows), len(layout.positions)
    ) == len(rows):
        getters = {name: itemgetter(index) for index, name in enumerate(layout.positions)}
        items.fields = Fields(getters.keys(), lambda name: list(map(getters[name], rows)))
    else:
        items.fields = dict_fields(
            [_as_dict(item, row, items, layout) for row, item in enumerate(rows)]
        )
    return items


def _as_dict(item: Any, row: int, items: Items, layout: Layout) -> dict[str, Any]:
    item = item.model_dump(by_alias=True) if hasattr(item, "model_dump") else plain(item)
    if isinstance(item, Mapping):
        return dict(item)
    if isinstance(item, (tuple, list)):
        named: dict[str, Any] = dict(zip(getattr(item, "_fields", ()), item))
        if len(item) == len(layout.positions):
            return dict(zip(layout.positions, item)) | named
        if named:
            return named
        if layout is ENTITY and len(item) == 2 and not isinstance(item[0], (int, float)):
            return {"text": item[0], "label": item[1]}
    if library_of(item) == "spacy" and hasattr(item, "start_char"):
        return {name: getattr(item, name) for name in ("start_char", "end_char", "text")} | {
            "label": getattr(item, "label_")  # noqa: B009
        }
    has_offsets = isinstance(item, (tuple, list)) and any(type(part) is int for part in item[:1])
    items.reject(row, f"cannot read {shown(item)}. {layout.cure}", has_offsets)
    return {}


def gather_items(groups: Column | Groups, layout: Layout, place: Place) -> Items:
    """Join each example's items: a list, a mapping from id to item, or a dict of lists."""
    if isinstance(groups, Groups):
        return Items(groups.counts, None, struct_fields(groups.items))
    if all_of(groups, list):
        return row_items(integers(list(map(len, groups))), joined(groups), layout)
    if not all_of(groups, dict):
        groups = [_checked_group(n, group, layout, place) for n, group in enumerate(groups)]
    elif all_of(rows := joined(map(dict.values, groups)), dict):
        return Items(integers(list(map(len, groups))), rows, dict_fields(rows), joined(groups))
    if all(_is_columns(group) or not group for group in groups):
        return _column_items([group or {} for group in groups], layout, place)
    keyed = [_keyed_rows(group, n, layout, place) for n, group in enumerate(groups)]
    keys, rows = (joined(parts) for parts in zip(*keyed))
    return row_items(integers([len(keys) for keys, _ in keyed]), rows, layout, keys)


def _checked_group(example: int, group: Any, layout: Layout, place: Place) -> Any:
    if type(group) in (dict, list):
        return group
    group = plain(group)
    if isinstance(group, Mapping):
        return dict(group)
    if group is None or (isinstance(group, Iterable) and not isinstance(group, (str, bytes))):
        return list(group or ())
    problem = f"expected a list, not {shown(group)}."
    if isinstance(group, str) and place.side == "predictions":
        problem += " To score a model's text, name its field with prediction_field."
    raise place.error(example, problem, f"{layout.noun} field")


def _keyed_rows(group: Any, example: int, layout: Layout, place: Place) -> tuple[Column, Column]:
    """An example's ids, which are None unless it is keyed by id, and its items."""
    if _is_columns(group):
        size = _column_length(group, example, layout, place)
        present = {name: values for name, values in group.items() if values is not None}
        group = [{name: values[row] for name, values in present.items()} for row in range(size)]
    elif layout is ENTITY and is_mentions_by_label(group):
        group = mentions_by_label(group)
    if type(group) is list:
        return [None] * len(group), group
    # `datasets` pads keyed items with None so that all examples have the same keys.
    keys = [key for key, item in group.items() if item is not None]
    return keys, [group[key] for key in keys]


def is_mentions_by_label(group: Any) -> bool:
    """Whether this is like {"PER": ["Ann", "Bo"], "LOC": []}."""
    if type(group) is not dict:
        return False
    lists = [plain(texts) for texts in group.values() if texts is not None]
    return all(type(texts) is list and all_of(texts[:1], str) for texts in lists)


def mentions_by_label(group: dict[Any, Any]) -> Column:
    return [
        {"text": text, "label": label}
        for label, texts in group.items()
        for text in plain(texts) or ()
    ]


def _is_columns(group: Any) -> bool:
    """A label such as `name` may be called like a field, but columns have the label as one."""
    if type(group) is not dict or ITEM_NAMES.isdisjoint(group):
        return False
    given = [name for name, value in group.items() if value is not None]
    if not given or isinstance(group[given[0]], Mapping):
        return False
    return len(ITEM_NAMES.intersection(given)) > 1


def _column_items(groups: list[dict[str, Any]], layout: Layout, place: Place) -> Items:
    sizes = [_column_length(group, example, layout, place) for example, group in enumerate(groups)]
    by_example = dict_fields(groups)

    def column(name: str) -> Column:
        parts = by_example.column(name)
        if not all_of(parts, list):
            parts = [[None] * n if part is None else plain(part) for part, n in zip(parts, sizes)]
        return joined(parts)

    return Items(integers(sizes), None, Fields(by_example.names, column))


def _column_length(group: dict[str, Any], example: int, layout: Layout, place: Place) -> int:
    lengths = {
        len(value) if type(value) is list or _is_column(value) else -1
        for value in group.values()
        if value is not None
    }
    if len(lengths) > 1 or -1 in lengths:
        problem = f"expected a list, or a dict of equally long lists, not {shown(group)}."
        raise place.error(example, problem, f"{layout.noun} field")
    return max(lengths, default=0)


def _is_column(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str)


# ---- engine/reading/envelopes.py ----
"""Take what a model wrote out of chat messages, tool calls and the responses of APIs.

A record may look like an envelope. So each function takes `gold_keys`, and keeps what has them.
"""

from collections.abc import Container, Mapping
from typing import Any, TypeGuard

import numpy as np


_API_LIBRARIES = ("openai", "anthropic", "litellm", "langchain_core")
_SPEAKERS = ("assistant", "model", "user", "system", "developer", "tool")
_MESSAGE_KEYS = ("content", "tool_calls")
_ARGUMENT_KEYS = ("arguments", "parameters", "input", "args")
_CALL_KEYS = frozenset((*_ARGUMENT_KEYS, "name", "id", "call_id", "type", "status"))
_CALL_TYPES = ("tool_use", "function_call", "tool_call", "function", "custom", "custom_tool_call")
_TEXT_TYPES = ("text", "output_text")
_OTHER_BLOCK_TYPES = ("thinking", "redacted_thinking", "reasoning", "refusal")
# A dict with none of these keys is no envelope.
ENVELOPE_KEYS = frozenset(
    (
        *("role", "choices", "message", "generated_text", "output"),
        *("tool_calls", "function", "custom", *_ARGUMENT_KEYS),
    )
)


def unwrapped(output: Any, gold_keys: Container[Any] = ()) -> Any:
    """What stands inside all envelopes. Of several messages or calls, only the last counts."""
    for _ in range(8):  # a response, its list of outputs, a message, its calls, and some to spare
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
        output = _dumped(output)
        if _word(output, "type") in (*_TEXT_TYPES, *_OTHER_BLOCK_TYPES):
            return _inside_content([output])
        if _is_message(output):
            return _inside_message(output)
    return _inside_dict(output, gold_keys)


def _inside_list(output: list[Any], gold_keys: Container[Any]) -> Any:
    last = output[-1] if output else None
    if not _is_api_object(last) and _inside_dict(last, gold_keys) is last:
        return output
    parts = list(map(_dumped, output))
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

    def has(key: str) -> bool:
        return output.get(key) is not None and key not in gold_keys

    if _is_message(output):
        # A gold with a role alone, as a person has, does not make every message a record.
        is_record = "role" in gold_keys and any(key in gold_keys for key in _MESSAGE_KEYS)
        return output if is_record else _inside_message(output)
    if has("choices") and isinstance(output["choices"], list) and output["choices"]:
        choice = output["choices"][0]
        if _is_dict(choice) and _is_dict(choice.get("message")):
            return _inside_message(choice["message"])
        if _is_dict(choice) and "finish_reason" in choice:
            return choice.get("text")
    if "choices" not in gold_keys and all(key in output for key in ("choices", "created", "model")):
        return None  # a response without any choice
    if has("message") and _is_message(output["message"]):
        return _inside_message(output["message"])
    if has("output") and _word(output, "object") == "response":
        return _inside_response(output["output"])
    if has("generated_text"):
        return output["generated_text"]
    arguments = call_arguments(output, gold_keys)
    return output if arguments is None else arguments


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
    blocks = list(map(_dumped, content))
    if not all(_word(block, "type") for block in blocks):
        return content
    if calls := [block for block in blocks if block["type"] in _CALL_TYPES]:
        return calls[-1]
    return "".join(_word(block, "text") or "" for block in blocks if block["type"] in _TEXT_TYPES)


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


def _dumped(value: Any) -> Any:
    # A parsed response holds the user's own class, of which its serializer would warn.
    return value.model_dump(warnings=False) if _is_api_object(value) else value


def _is_dict(value: object) -> TypeGuard[Mapping[Any, Any]]:
    return isinstance(value, Mapping)


def _word(value: Any, key: str) -> str | None:
    """The string under a key, if the value is a dict that has one."""
    found = value.get(key) if _is_dict(value) else None
    return found if isinstance(found, str) else None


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
    quotes = [text and shortened(text) for text in (gold, predicted)]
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
    if item.subject == "relation" and len(parts := _LINK_ARROW.split(quote)) == 3:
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
    is_lit = any(item.subject in ("relation", "cluster") or item.stretches() for item in listed)
    panes = [
        element("div", element("h5", title), text(_side_marks(placed, side, is_lit)))
        for side, title in enumerate(("Gold", "Predicted"))
    ]
    both = element("div", *panes, class_="sl-panes sl-pinned" if is_lit else "sl-panes")
    return join([both, cut]), listed


def _needs_row(item: ShownItem, shown: Stretch) -> bool:
    """An entity that the text shows needs one only if a filter asks for it."""
    stretches = item.stretches()
    if item.subject == "relation" or item.is_sought or not stretches:
        return True
    is_outside = any(start < shown[0] or end > shown[1] for start, end in stretches)
    return is_outside and item.state != "right"


def _side_marks(items: list[ShownItem], position: int, is_lit: bool) -> list[Mark]:
    """`position` is that of the side in `ShownItem.sides`."""
    marks: list[Mark] = []
    marked = set()
    # Relations come last, as an argument gets a mark of its own only if it is no entity.
    for item in sorted(items, key=lambda item: item.subject == "relation"):
        side = item.sides[position]
        for mention in side.mentions:
            key = side.mention_key(mention)
            if item.subject != "relation":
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
            except InputError as problem:
                raise ValueError(f"{name}, item {position}: {problem}") from None
    return tuple(sorted(facts))


# ---- engine/inputs/looks.py ----
"""Tell from its content what a list holds: entities, relations, tags or none of them."""

from collections.abc import Mapping, Sequence
from itertools import islice
from operator import itemgetter
from types import NoneType
from typing import Any


_NUMBERS = {int, float}


def common_field(firsts: Column) -> str | None:
    """The field of the lists that begin with these items, if it is plain and the same for all."""
    kinds = set(map(type, firsts))
    if kinds <= {str, *_NUMBERS}:
        return "tags"
    if kinds == {dict}:
        return field_of_dicts(dict_fields(firsts))
    if kinds <= {tuple, list} and set(map(len, firsts)) == {3}:
        seconds = list(map(itemgetter(1), firsts))
        if all_of(seconds, str) and not any(map(str.isdigit, set(seconds))):
            return "relations"
        if {*map(type, seconds), *map(type, map(itemgetter(0), firsts))} <= _NUMBERS:
            return "entities"
    return None


def field_of_dicts(fields: Fields) -> str | None:
    """The field of items, unless they differ, or may be messages or broken."""
    arguments, starts = fields.get(*ARGUMENT_NAMES, "target"), fields.get(*START, "spans")
    if starts and not has_gaps(starts):
        return "entities"
    if arguments is None or all_of(arguments, NoneType):
        texts = fields.get(*MENTION_TEXT)
        is_plain = texts and not has_gaps(texts) and ENVELOPE_KEYS.isdisjoint(fields.names)
        return "entities" if is_plain else None
    if not has_gaps(arguments) and all_of(starts or (), NoneType):
        return "relations"
    return None


def field_of(items: Sequence[Any], wanted: str | None = None) -> str:
    """The field of one list, by the first of its items that shows it, or else as `wanted`."""
    parts = [
        item
        for item in map(_plain_item, items)
        if not isinstance(item, (str, int, float, NoneType))
    ]
    if not parts:
        return "relations" if wanted == "relations" and not looks_like_tags(items) else "tags"
    for item in parts:
        if found := common_field([item]):
            return found
    first = parts[0]
    if not isinstance(first, list) or len(first) < 3:
        return wanted or "entities"
    if all_of(first[1:3], int):
        return "entities"  # with the label first, which is refused
    has_words = any(isinstance(part, str) and not part.isdigit() for part in first[:2])
    return "relations" if has_words or first[:2] == [None, None] else "entities"


def _plain_item(item: Any) -> Any:
    item = item.model_dump(by_alias=True) if hasattr(item, "model_dump") else plain(item)
    if "start" in getattr(item, "_fields", ()):
        return item._asdict()
    if isinstance(item, (tuple, list)):
        return list(map(plain, item))
    if isinstance(item, str):
        return str(item)
    return dict(item) if isinstance(item, Mapping) else item


def looks_like_tags(value: Any) -> bool:
    """Whether this is a list of tags with prefixes, or of O."""
    if not isinstance(value, (list, tuple)) or not value or not isinstance(value[0], str):
        return False
    is_tagged = all(isinstance(tag, str) and TAG.fullmatch(tag) for tag in value)
    return is_tagged and any(tag == "O" or len(tag) > 1 for tag in value)


def annotation_field(value: Any, depth: int = 3) -> str | None:
    """The field that a value under an unknown name would be, if it looks like annotations."""
    value = plain(value)
    if looks_like_tags(value) or (
        type(value) is list and all_of(value, str) and 2 * value.count("O") >= len(value) > 0
    ):
        return "tags"
    if isinstance(value, Mapping):
        if any(isinstance(plain(value.get(name)), list) for name in ("start", "head", "subject")):
            return _item_field(value)
        parts = (part for part in value.values() if part is not None)
    elif isinstance(value, (list, tuple, set, frozenset)) and value:
        parts = iter(value)
    else:
        return None
    for part in islice(parts, 1 if isinstance(value, (set, frozenset)) else 20):
        if not isinstance(value, Mapping) and isinstance(part, (str, int, float)):
            return None
        if found := _item_field(part) or (depth and annotation_field(part, depth - 1)):
            return found
    return None


def _item_field(item: Any) -> str | None:
    item = _plain_item(item)
    if isinstance(item, dict):
        names = {name for name, value in item.items() if value is not None}
        if (
            len(names.intersection(ARGUMENT_NAMES)) > 1
            or names >= {"source", "target"}
            and not names.isdisjoint(RELATION_LABEL)
        ):
            return "relations"
        is_mention = not names.isdisjoint((*START, "spans", *MENTION_TEXT))
        return "entities" if is_mention and not names.isdisjoint(ENTITY_LABEL) else None
    if isinstance(item, list) and len(item) >= 3:
        kinds = list(map(type, item[:5]))
        if kinds[:3] == [int, int, str]:
            return "entities"
        if kinds in ([str, str, str], [int, int, int, int, str]):
            return "relations"
    return None


# ---- engine/reading/answers.py ----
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
_CLOSING_TAG = re.compile(r"</(?:answer|tool_call)>$")


class Answer(NamedTuple):
    """What there is to score of a model's output."""

    value: Any  # None if there is nothing
    failure: str = ""  # why the output is not just JSON; there may be a value all the same
    text: str | None = None  # as the model wrote it, if it wrote text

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
    """The last complete top-level value, and what is wrong unless it stands alone."""
    value, failure = _load(text)
    if not failure:
        return value, ""
    pieces = _top_level_pieces(text)
    value, failure = _load(_without_fence("".join(piece for piece, _ in pieces)))
    if not failure:
        return value, ""
    for piece, is_bracketed in reversed(pieces):
        if is_bracketed and not (loaded := _load(piece))[1]:
            return loaded[0], "there is other text around the JSON"
    return None, failure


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
        (), Form.LIST, checked_labels, "Ignored labels", "drop these from both sides"
    )
    label_map: tuple[tuple[str, str | None], ...] = _option(
        (), Form.PAIRS, checked_label_map, "Renamed labels", "as in person=PER; misc= drops one"
    )
    negative_labels: tuple[str, ...] = _option(
        ("NA", "Other", "no_relation"),
        Form.LIST,
        checked_labels,
        "Negative labels",
        "those that mean no relation, and earn no credit",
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
    inclusive_ends: str | None = _choice(
        "Inclusive ends", "whose spans include their end", "predictions", "references", "both"
    )
    prediction_offsets: str | None = _choice(
        "Prediction offsets", "what the predictions' offsets count", "characters", "tokens"
    )
    reference_offsets: str | None = _choice(
        "Reference offsets", "what the gold's offsets count", "characters", "tokens"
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
    ordered_lists: bool = _flag("Ordered lists", "pair the items of a record's lists by position")
    graded: bool = _flag("Graded", "add ANLS*, which gives credit for values that are nearly right")
    normalize: Callable[[str], str] | None = _option(
        None,
        Form.FUNCTION,
        checked_function,
        "Normalize text",
        "lower the case; compact also drops spaces and _",
    )
    per_label: bool = _flag("Per label", "add scores for each label")
    percent: bool = _flag("Percent", "give --json scores from 0 to 100; tables always are")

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
READING_OPTIONS = (
    *("prediction_field", "reference_field", "inclusive_ends"),
    *("prediction_offsets", "reference_offsets", "extract", "only_shared"),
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


# ---- engine/inputs/adapters/adapter.py ----
"""What turns one shape of example into the one form of a document."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any


Document = dict[Any, Any]  # with the fields of `names`, and whatever else the example had
CHOSEN = "\0chosen"  # a document's key that says whether one of `Role.chosen` was found
GENERATED = "\0generated"  # its key for the `Answer`, if it is what a model wrote
UNANSWERED = "\0unanswered"  # true if it was rejected, cancelled or never annotated
GAP = "\0gap"  # true if there is no answer, as pandas says with NaN
READ_FROM = "\0read from"  # the field that was read, where a row may hold either side
SYMMETRIC = "\0symmetric"  # the relation labels that its format declares to have no direction
UNSCORED = "\0unscored"  # the kinds of annotation that it had, and that no score covers
FROM_TAGS = "\0from tags"  # true if its entities were read from layers of tags
OUTSIDE = "\0outside"  # true if a table's chosen column of labels has an O
PARTLY_ANNOTATED = "\0partly"  # true if it says that some tokens were not annotated
MARKS = frozenset(
    (PARTLY_ANNOTATED, GENERATED, UNANSWERED, READ_FROM, SYMMETRIC, UNSCORED, FROM_TAGS, OUTSIDE)
)


@cache
def field_option(side: str) -> str:
    """The option that names the field of a side's annotations."""
    return f"{side.removesuffix('s')}_field"


class Unreadable(ValueError):
    """What is wrong with an example, and the cure. The reader adds the place."""


@dataclass
class Role:
    """How an example is being read. One role serves a run of examples."""

    side: str  # "predictions" or "references"
    chosen: tuple[str, ...]  # the fields that the user said hold this side's annotations
    options: Options
    # For predictions: what gives all references in the one form, and which one is this example's.
    references: Callable[[], Sequence[Document]] | None = None
    position: int = 0

    @property
    def reference(self) -> Document:
        return self.references()[self.position] if self.references else {}

    @property
    def option(self) -> str:
        """The name of the option that gave `chosen`."""
        return field_option(self.side)

    @cached_property
    def shift(self) -> int:
        """What to add to an inclusive end. If the user said it is one, the reader adds the 1."""
        return 0 if self.options.has_inclusive_ends(self.side) else 1

    def wanted(self) -> str | None:
        """The field that the reference has items in, unless it has them in both or in neither."""
        has = {name for name in ANNOTATION_FIELDS if _has_items(self.reference.get(name))}
        if "relations" in has:
            return None if has != {"relations"} else "relations"
        return "entities" if has else None


def _has_items(group: Any) -> bool:
    return group is not None and len(group) > 0


@dataclass(frozen=True)
class Adapter:
    """`convert` keeps the fields that it does not use, so that they are accounted for."""

    name: str
    recognises: Callable[[Any], object]
    convert: Callable[[Any, Role], Document]
    # A dict is offered if it has one of these keys, or has no annotations under a known name.
    keys: frozenset[str] = frozenset()
    takes_dicts: bool = True  # if not, it is offered everything else
    takes_choice: bool = False  # whether it applies `Role.chosen` itself


@dataclass(frozen=True)
class Tool(Adapter):
    """The rows of one tool. Fields that the user chose are looked up in what `convert` returns,
    so it leaves those under their own names."""

    hints: frozenset[str] = frozenset()  # each of its rows has one of these keys, or of `keys`
    gold_fields: tuple[str, ...] = ()  # where a row can hold both sides
    predicted_fields: tuple[str, ...] = ()
    # Where it writes a row for each annotation: who made one, and the key that names its task.
    annotator: Callable[[Document], str | None] | None = None
    task_key: str = ""


def by_annotator(found: Document, annotator: str | None, row: Document, role: Role) -> Document:
    """A row's annotations, under its annotator's name if the user chose by that."""
    if annotator in role.chosen:
        return {annotator: found}
    if annotator and role.chosen and not {*found, *row}.intersection(role.chosen):
        return {UNANSWERED: True}  # the chosen annotator did not make this row
    return found


def listed_rows(group: Any, key: str, is_required: bool = False) -> list[Any]:
    """A list's items, also from the dict of lists that `datasets` makes, which has `key`."""
    if type(group) is list:
        return group
    group = plain(group)
    if isinstance(group, (list, tuple)):
        return list(group)
    if isinstance(group, dict) and isinstance(plain(group.get(key)), list):
        columns = {name: plain(cells) for name, cells in group.items()}
        if all(isinstance(cells, list) for cells in columns.values()):
            return [dict(zip(columns, cells)) for cells in zip(*columns.values())]
    if is_required and group is not None:
        raise Unreadable(f"expected a list, not {shown(group)}.")
    return []


def without(example: Mapping[Any, Any], *names: str) -> Document:
    return {name: value for name, value in example.items() if name not in names}


def has_annotations(example: Mapping[Any, Any]) -> bool:
    """Whether annotations stand under a known name, even if there are none in the list."""
    return any(example[name] is not None for name in ANNOTATION_NAMES.intersection(example))


# ---- engine/inputs/survey.py ----
"""What was found out about each side as a whole. `checks` draws the conclusions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Any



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


# ---- engine/tasks/renaming.py ----
"""`label_map`, which is applied before all else."""

from collections.abc import Callable


DROPPED = "(dropped)"  # what a label that is mapped to None is called until it is left out


def renamer(options: Options) -> Callable[[str], str]:
    """A function from a label as it was given to the label that is scored."""
    names = {old: DROPPED if new is None else canonical(new) for old, new in options.label_map}

    def rename(label: str) -> str:
        label = canonical(label)
        return names.get(label, label)

    return rename


# ---- engine/inputs/adapters/casrel.py ----
"""CasRel's triples, and its result files, which hold both sides."""


CASREL_TRIPLES = "triple_list"  # a name of `relations`, so such rows need no converting
_OF_GOLD, _OF_MODEL = "triple_list_gold", "triple_list_pred"


def _is_casrel(row: Document) -> bool:
    return any(row.get(name) is not None for name in (CASREL_TRIPLES, _OF_GOLD, _OF_MODEL))


def _from_casrel(row: Document, role: Role) -> Document:
    if role.chosen or (row.get(_OF_GOLD) is None and row.get(_OF_MODEL) is None):
        return row
    own = _OF_GOLD if role.side == "references" else _OF_MODEL
    name = CASREL_TRIPLES if row.get(own) is None else own
    if row.get(name) is None:
        raise Unreadable(f"it has only the other side's triples. Give it {own!r}; [] if none.")
    # `new` and `lack` are the differences between the two sides.
    document = without(row, CASREL_TRIPLES, _OF_GOLD, _OF_MODEL, "new", "lack")
    if name == _OF_MODEL:
        return document | {"triples": row[name], READ_FROM: name}
    return document | {CASREL_TRIPLES: row[name]}


CASREL = Tool(
    "CasRel",
    _is_casrel,
    _from_casrel,
    frozenset((_OF_GOLD, _OF_MODEL)),
    hints=frozenset({CASREL_TRIPLES}),
    gold_fields=(CASREL_TRIPLES, _OF_GOLD),
    predicted_fields=(_OF_MODEL,),
)


# ---- engine/inputs/adapters/doccano.py ----
"""doccano's two exports of spans. Other spans under `label` count characters, and are not these."""

from itertools import repeat
from operator import contains, itemgetter
from typing import Any


_OWN_KEYS = frozenset(("Comments", "annotation_approver"))


def may_be_doccano(examples: Any, fields: Fields) -> bool:
    """An export with relations may have only the usual keys, so its entities must show it."""
    if "relations" not in fields.names or "entities" not in fields.names:
        return False
    groups = examples.columns["entities"] if type(examples) is Structs else None
    if type(groups) is Groups:
        return "start_offset" in groups.items.columns
    groups = fields.column("entities")
    if not all_of(groups, list):
        groups = [listed_rows(group, "start_offset") for group in groups]
    firsts = map(itemgetter(0), filter(None, groups))
    try:
        return any(map(contains, firsts, repeat("start_offset")))
    except TypeError, ValueError:  # an item of another kind, so each row must be looked at
        return True


def _has_doccano_entities(group: Any) -> bool:
    first = next(iter(listed_rows(group, "start_offset")), None)
    return type(first) is dict and None not in (first.get("start_offset"), first.get("id"))


def _is_doccano(row: Document) -> bool:
    if row.get("Comments") is not None or "annotation_approver" in row:
        return _span_field(row) is not None
    if row.get("relations") is not None:
        return _has_doccano_entities(row.get("entities"))
    # Version 1.5 calls the text `data`.
    return type(row.get("data")) is str and "id" in row and _span_field(row) == "label"


def _span_field(row: Document) -> str | None:
    """A project that classifies whole texts has strings there, and so none."""
    for name in ("entities", "label", "labels", "annotations"):
        if (spans := row.get(name)) is not None:
            if type(spans) is not list:
                spans = plain(spans)
            if isinstance(spans, (list, tuple)):
                if not spans or not isinstance(spans[0], (str, int)):
                    return name
            elif isinstance(spans, dict) and "start_offset" in spans:
                return name
    return None


def _from_doccano(row: Document, role: Role) -> Document:
    document, name = row.copy(), _span_field(row)
    document.pop("Comments", None)
    if "data" in row and row.get("text") is None:
        document["text"] = document.pop("data")
    spans = document.pop(name)
    if name == "annotations":  # the oldest exports, which hold all users' spans together
        users = {span.get("user") for span in listed_rows(spans, "user") if type(span) is dict}
        if len(users) > 1:
            raise Unreadable("its spans are by several users. Keep those of one.")
    if moved := utf16_to_characters(document.get("text") or role.reference.get("text")):
        spans = [_doccano_span(plain(span), moved) for span in listed_rows(spans, "start_offset")]
    document[name if role.chosen else "entities"] = spans
    if row.get("relations") is not None:
        relations = listed_rows(row["relations"], "from_id", True)
        document["relations"] = list(map(_doccano_relation, relations))
    return document


def _doccano_span(span: Any, moved: Any) -> Any:
    if isinstance(span, dict):
        return span | {name: moved(span.get(name)) for name in ("start_offset", "end_offset")}
    return [*map(moved, span[:2]), *span[2:]] if isinstance(span, (list, tuple)) else span


def _doccano_relation(relation: Any) -> Any:
    if not isinstance(relation, dict) or relation.get("from_id") is None:
        return relation
    return relation | {"head": relation["from_id"], "tail": relation.get("to_id")}


DOCCANO = Tool(
    "doccano", _is_doccano, _from_doccano, _OWN_KEYS, hints=frozenset(("data", "relations"))
)


# ---- engine/inputs/adapters/dygie.py ----
"""DyGIE++ and PURE documents, whose token offsets run through the document and end inclusively."""

from typing import Any


DYGIE_GOLD = {"ner": "entities", "relations": "relations"}
DYGIE_PREDICTED = {"predicted_ner": "entities", "predicted_relations": "relations"}
_OFFSETS = {"entities": 2, "relations": 4}


def is_dygie(example: Any) -> bool:
    """Whether an example shows that its file is in this format."""
    if not isinstance(example, dict) or "entities" in example:
        return False
    if "sentences" in example and (_is_nested(example["sentences"]) or "ner" in example):
        return True
    for field in example.keys() & {*DYGIE_GOLD, *DYGIE_PREDICTED}:
        if _is_nested(sentences := example[field]):
            items = [item for sentence in sentences for item in sentence]
            if all(isinstance(item, list) and len(item) > 2 for item in items) and (
                not items or type(items[0][0]) is int
            ):
                return True
    return False


def _is_nested(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and type(value[0]) is list


def _is_dygie_row(row: Document) -> bool:
    """Other documents may have `sentences` too, so a row must have annotations by sentence."""
    groups = (row[name] for name in (*DYGIE_GOLD, *DYGIE_PREDICTED) if name in row)
    is_by_sentence = (
        _is_nested(group) and all(type(item) is list for item in group[0]) for group in groups
    )
    return any(is_by_sentence) and is_dygie(row)


def _from_dygie(row: Document, role: Role) -> Document:
    usual = DYGIE_GOLD if role.side == "references" else DYGIE_PREDICTED
    if role.side == "predictions" and not role.chosen and row.keys().isdisjoint(usual):
        raise Unreadable(
            "it has no 'predicted_ner' or 'predicted_relations'. Give it one, which may be []. If "
            'the predictions stand under the names of gold, pass prediction_field=["ner", '
            '"relations"].'
        )
    document = dygie_document(row, role.chosen or tuple(usual), role)
    return {"id": row.get("doc_key")} | document


def dygie_document(example: Document, fields: tuple[str, ...], role: Role) -> Document:
    """The items of these fields, which keep their names if the user chose them."""
    used = {
        *DYGIE_GOLD,
        *DYGIE_PREDICTED,
        *fields,
        "sentences",
        "text",
    }  # offsets count tokens, not text
    document = {
        name: value
        for name, value in example.items()
        if name not in used and not (_is_nested(value) and not any(value))
    }
    sentences = _by_sentence(example, "sentences") if "sentences" in example else []
    if sentences:
        document["tokens"] = [token for sentence in sentences for token in sentence]
    for field in fields:
        if example.get(field) is not None:
            groups = _by_sentence(example, field)
            meaning = (DYGIE_GOLD | DYGIE_PREDICTED).get(field) or _meaning_of(groups)
            if meaning == "entities":
                _check_inside(groups, sentences, field)
            offsets = _OFFSETS[meaning]
            items = [
                _dygie_item(item, field, offsets, role.shift) for group in groups for item in group
            ]
            document[field if role.chosen else meaning] = items
    return document


def _meaning_of(groups: list[list[Any]]) -> str:
    first = next((group[0] for group in groups if group), None)
    has_four_offsets = isinstance(first, list) and len(first) > 4 and type(first[2]) is int
    return "relations" if has_four_offsets else "entities"


def _check_inside(groups: list[list[Any]], sentences: list[list[Any]], field: str) -> None:
    first = 0
    for items, sentence in zip(groups, sentences):
        stop = first + len(sentence)
        for item in items:
            if _is_dygie_item(item, 2) and not first <= item[0] <= item[1] < stop:
                raise Unreadable(
                    f"{shown(item)} in {field!r} lies outside its sentence, tokens {first} to "
                    f"{stop - 1}. Offsets run through the document, and ends are inclusive."
                )
        first = stop


def _by_sentence(example: dict[str, Any], field: str) -> list[list[Any]]:
    value = example[field]
    if not isinstance(value, list) or not set(map(type, value)) <= {list}:
        raise Unreadable(f"{field!r} must hold a list for each sentence, not {shown(value)}.")
    return value


def _is_dygie_item(item: Any, offsets: int) -> bool:
    if type(item) is not list or len(item) <= offsets:
        return False
    return (
        type(item[0]) is type(item[1]) is type(item[offsets - 2]) is type(item[offsets - 1]) is int
    )


def _dygie_item(item: Any, field: str, offsets: int, shift: int) -> dict[str, Any]:
    if not _is_dygie_item(item, offsets):
        raise Unreadable(f"{shown(item)} in {field!r} is not {offsets} offsets and then a label.")
    converted: dict[str, Any] = {"start": item[0], "end": item[1] + shift}
    if offsets == 4:
        converted = {"head": converted, "tail": {"start": item[2], "end": item[3] + shift}}
    converted["label"] = item[offsets]
    if len(item) > offsets + 1:
        converted["score"] = item[-1]  # DyGIE++ writes a logit and then a probability
    return converted


DYGIE_ROWS = Tool("DyGIE++", _is_dygie_row, _from_dygie, frozenset(("ner", *DYGIE_PREDICTED)))


# ---- engine/inputs/adapters/gliner.py ----
"""GLiNER's training rows, whose offsets count tokens and end inclusively."""

from typing import Any



def _is_gliner(row: Document) -> bool:
    return row.get("tokenized_text") is not None and row.get("ner") is not None


def _from_gliner(row: Document, role: Role) -> Document:
    document = row.copy()
    tokens = document["tokens"] = document.pop("tokenized_text")
    shift = role.shift
    spans = listed_rows(document.pop("ner"), "start", True)
    try:
        entities: list[Any] = [(start, end + shift, label) for start, end, label in spans]
    except TypeError, ValueError:
        raise Unreadable(
            f"GLiNER's 'ner' is a list of [first token, last token, label], not {shown(spans)}."
        ) from None
    if row.get("text") is not None:  # only the spans' own words can then show what they count
        entities = [_with_words(span, tokens, role) for span in entities]
    name = "ner" if role.chosen or row.get("entities") is not None else "entities"
    document[name] = entities
    if row.get("relations") is not None:
        document["relations"] = list(
            map(_gliner_relation, listed_rows(row["relations"], "head", True))
        )
    return document


def _with_words(span: tuple[Any, Any, Any], tokens: list[Any], role: Role) -> Any:
    start, end, label = span
    if type(start) is not int or type(end) is not int:
        return span
    words = " ".join(map(str, tokens[start : end + 1 - role.shift]))
    return {"start": start, "end": end, "label": label, "text": words}


def _gliner_relation(relation: Any) -> Any:
    """[head, tail, label], where the arguments are positions in `ner`."""
    relation = plain(relation)
    if isinstance(relation, (list, tuple)) and list(map(type, relation)) == [int, int, str]:
        return dict(zip(("head", "tail", "label"), relation))
    return relation


GLINER = Tool("GLiNER", _is_gliner, _from_gliner, frozenset({"tokenized_text"}))


# ---- engine/inputs/adapters/label_studio_results.py ----
"""The `result` of one Label Studio annotation or prediction, as entities and relations."""

from collections import defaultdict
from typing import Any


_UNLABELLED = ["(unlabelled)"]


def read_results(results: list[Any], text: str | None) -> Document:
    """A region is an entity for each of its labels, and likewise a relation."""
    entities: list[Document] = []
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
    settle_utf16(entities, text)
    document: Document = {"entities": entities}
    if links:
        document["relations"] = [r for link in links for r in _linked(link, regions, entities)]
    if others:
        document[UNSCORED] = others
    return document


def region_entities(value: Document) -> list[Document]:
    """The entities of one highlighted stretch of text."""
    start, end, text, score = value["start"], value["end"], value.get("text"), value.get("score")
    labels = value.get("labels") or _UNLABELLED
    return [
        {"start": start, "end": end, "label": label, "text": text, "score": score}
        for label in ([labels] if isinstance(labels, str) else labels)
    ]


def settle_utf16(entities: list[Document], text: str | None) -> None:
    """Older versions counted UTF-16 units. The spans' own text shows whether these do."""
    if not text or not (moved := utf16_to_characters(text)):
        return
    spans = [e for e in entities if type(e["start"]) is type(e["end"]) is int]
    as_given = sum(text[e["start"] : e["end"]] == e["text"] for e in spans)
    if sum(text[moved(e["start"]) : moved(e["end"])] == e["text"] for e in spans) > as_given:
        for entity in spans:
            entity["start"], entity["end"] = moved(entity["start"]), moved(entity["end"])


def _linked(link: Document, regions: dict[Any, list[int]], entities: list[Document]) -> list[Any]:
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


def _argument(region: Any, regions: dict[Any, list[int]], entities: list[Document]) -> Any:
    if region not in regions:
        raise Unreadable(
            f"a relation names the region {shown(region)}, which is no labelled span of this "
            "annotation. Delete the relation."
        )
    first, *others = regions[region]
    if not others:
        return first
    return {"start": entities[first]["start"], "end": entities[first]["end"]}


# ---- engine/inputs/adapters/langextract.py ----
"""LangExtract's annotated documents, as it returns them and as it saves them."""

from typing import Any



def _fields_of(value: Any) -> Any:
    if value is None or type(value) is dict:
        return value
    return vars(value) if library_of(value) == "langextract" else value


def _is_langextract(row: Document) -> bool:
    if row.get("extractions") is None or has_annotations(row):
        return False
    found = list(map(_fields_of, listed_rows(row["extractions"], "extraction_class")[:1]))
    if not found:
        return type(row["extractions"]) is not dict
    return isinstance(found[0], dict) and "extraction_class" in found[0]


def _from_langextract(row: Document, role: Role) -> Document:
    document = dict(row)
    extractions = listed_rows(document.pop("extractions"), "extraction_class")
    name = "extractions" if role.chosen else "entities"
    document[name] = list(map(_extraction, extractions))
    if role.side == "predictions" and (not role.chosen or name in role.chosen):
        document[GENERATED] = Answer(None)  # so one that is not in the text is a wrong answer
    return document


def _extraction(given: Any) -> Any:
    extraction = _fields_of(given)
    if not isinstance(extraction, dict):
        return extraction
    interval = _fields_of(extraction.get("char_interval")) or {}
    if not isinstance(interval, dict):
        return extraction
    return {
        "start": interval.get("start_pos"),
        "end": interval.get("end_pos"),
        "label": extraction.get("extraction_class"),
        "text": extraction.get("extraction_text"),
    }


def _from_annotated_document(annotated: Any, role: Role) -> Document:
    row = {"text": annotated.text, "extractions": annotated.extractions or []}
    return _from_langextract(row, role)


LANGEXTRACT = Tool(
    "LangExtract", _is_langextract, _from_langextract, hints=frozenset({"extractions"})
)
LANGEXTRACT_OBJECT = Adapter(
    "LangExtract",
    lambda example: library_of(example) == "langextract" and hasattr(example, "extractions"),
    _from_annotated_document,
    takes_dicts=False,
)


# ---- engine/inputs/adapters/prodigy.py ----
"""Prodigy's tasks. Their offsets count characters, and only an accepted one is an answer."""

from typing import Any


_HASHES = frozenset(("_input_hash", "_task_hash"))
_DECISIONS = ("accept", "reject", "ignore")


def _is_prodigy(row: Document) -> bool:
    if row.get("_input_hash") is not None or row.get("_task_hash") is not None:
        return True
    is_decided = type(row.get("answer")) is str and row["answer"] in _DECISIONS
    if row.get("spans") is None:
        return is_decided and "tokens" in row and not has_annotations(row)
    relations = listed_rows(row.get("relations"), "head_span")
    return is_decided or any(map(_is_between_spans, relations[:1]))


def _is_between_spans(relation: Any) -> bool:
    return isinstance(relation, dict) and relation.get("head_span") is not None


def _prodigy_annotator(row: Document) -> str | None:
    return row.get("_annotator_id") or row.get("_session_id")


def _is_accepted(item: Any) -> bool:
    """One without an answer is a model's. A span has its own once binary tasks are merged."""
    return not isinstance(item, dict) or item.get("answer") not in ("reject", "ignore")


def _from_prodigy(row: Document, role: Role) -> Document:
    # `versions` are what a reviewer was shown. Tokens are objects, which no offset counts.
    document = without(row, "spans", "relations", "versions", "answer")
    if not all_of(listed_rows(row.get("tokens"), "text")[:1], str):
        del document["tokens"]
    if not _is_accepted(row):
        return {name: row.get(name) for name in ("id", "text")} | {UNANSWERED: True}
    found: Document = {}
    if row.get("spans") is not None or not has_annotations(row):
        is_taken = "spans" in role.chosen or row.get("entities") is not None
        spans = listed_rows(row.get("spans"), "start", True)
        found["spans" if is_taken else "entities"] = list(filter(_is_accepted, spans))
    if row.get("relations") is not None:
        relations = listed_rows(row["relations"], "head_span", True)
        found["relations"] = list(map(_prodigy_relation, relations))
    return document | by_annotator(found, _prodigy_annotator(row), row, role)


def _prodigy_relation(relation: Any) -> Any:
    """`head` and `child` are tokens. The spans beside them are the arguments."""
    if not _is_between_spans(relation):
        return relation
    return relation | {"head": relation["head_span"], "tail": relation.get("child_span")}


PRODIGY = Tool(
    "Prodigy",
    _is_prodigy,
    _from_prodigy,
    _HASHES | {"spans"},
    hints=frozenset({"answer"}),
    annotator=_prodigy_annotator,
    task_key="_input_hash",
)


# ---- engine/inputs/adapters/spacy_objects.py ----
"""spaCy's objects, recognised without importing it. All their offsets count characters."""

from collections.abc import Callable, Mapping
from typing import Any



def _is_spacy(example: object, *attributes: str) -> bool:
    return library_of(example) == "spacy" and all(hasattr(example, name) for name in attributes)


def docs_of(examples: Any) -> Any:
    """The Docs of a DocBin. Any other container is returned as it is."""
    if not _is_spacy(examples, "get_docs"):
        return examples
    from spacy.vocab import Vocab

    return list(examples.get_docs(Vocab()))


def _choose_groups(groups: Mapping[str, Any], role: Role) -> list[Any]:
    """The spans of the chosen groups, or of the only one that has any. `ents` is a group too."""
    groups = {name: spans for name, spans in groups.items() if spans is not None}
    names = role.chosen or [name for name, spans in groups.items() if len(spans)]
    if not role.chosen and len(names) > 1:
        raise Unreadable(
            f"it has spans in {' and '.join(map(repr, names))}. Choose with "
            f"{role.option}={names[-1]!r}."
        )
    return [span for name in names for span in groups.get(name, ())]


def _from_doc(doc: Any, role: Role) -> Document:
    """`doc` may also be a sentence of one."""
    whole, ents = doc.doc, doc.ents  # which spaCy builds anew on each access
    groups = {"ents": ents}
    first, last = (0, len(doc)) if doc is whole else (doc.start, doc.end)
    for name, spans in whole.spans.items():
        groups[name] = [span for span in spans if first <= span.start and span.end <= last]
    entities = _counted_from(getattr(doc, "start_char", 0), _choose_groups(groups, role))
    document = {"text": doc.text, "entities": entities}
    if role.side == "references" and ents and _has_unannotated_tokens(whole):
        document[PARTLY_ANNOTATED] = True
    return document | {CHOSEN: not groups.keys().isdisjoint(role.chosen)}


def _has_unannotated_tokens(doc: Any) -> bool:
    return not doc.has_annotation("ENT_IOB", require_complete=True)


def _counted_from(start: int, spans: list[Any]) -> list[Any]:
    """spaCy counts from the start of the Doc, also in a sentence."""
    if not start:
        return spans
    return [
        {"start_char": s.start_char - start, "end_char": s.end_char - start, "label": s.label_}
        for s in spans
    ]


def _are_span_groups(example: Any) -> bool:
    return isinstance(example, dict) and any(_is_spacy(g, "has_overlap") for g in example.values())


def _from_span_groups(groups: Document, role: Role) -> Document:
    document = _from_spans(_choose_groups(groups, role), role)
    return document | {CHOSEN: not groups.keys().isdisjoint(role.chosen)}


def _from_example(example: Any, role: Role) -> Document:
    return _from_doc(example.predicted if role.side == "predictions" else example.reference, role)


def _is_spans(example: Any) -> bool:
    if _is_spacy(example, "has_overlap"):  # a SpanGroup
        return True
    return isinstance(example, (list, tuple)) and any(
        _is_spacy(e, "start_char") for e in example[:1]
    )


def _from_spans(spans: Any, role: Role) -> Document:
    spans = list(spans)
    if not spans:
        return {"entities": []}
    text, sentence = spans[0].doc.text, role.reference.get("text")
    if isinstance(sentence, str) and sentence != text:
        first, last = min(s.start_char for s in spans), max(s.end_char for s in spans)
        # The reference may be only the part of the Doc that holds these spans.
        start = text.find(sentence, max(last - len(sentence), 0), first + len(sentence))
        if start >= 0:
            return {"text": sentence, "entities": _counted_from(start, spans)}
    return {"text": text, "entities": spans}


def _is_training_pair(example: Any) -> bool:
    if not isinstance(example, (list, tuple)) or len(example) != 2:
        return False
    return isinstance(example[0], str) and isinstance(example[1], Mapping)


def _from_training_pair(pair: Any, role: Role) -> Document:
    document = {"text": pair[0], **pair[1]}
    if looks_like_tags(document.get("entities")):  # BILUO tags, beside the words
        document["tags"] = document.pop("entities")
        document.setdefault("tokens", document.get("words"))
    return _from_json(document, role) if _has_span_groups(document) else document


def _has_span_groups(example: Document) -> bool:
    groups = example.get("spans")
    return (
        isinstance(groups, Mapping)
        and ITEM_NAMES.isdisjoint(groups)
        and all(group is None or isinstance(plain(group), list) for group in groups.values())
    )


def _from_json(example: Document, role: Role) -> Document:
    groups = {name: example.get(name) for name in ("ents", "entities")} | example["spans"]
    document = without(example, "ents", "spans") | {"entities": _choose_groups(groups, role)}
    return document | {CHOSEN: not groups.keys().isdisjoint(role.chosen)}


def _spacy_adapter(name: str, recognises: Callable[[Any], object], convert: Any) -> Adapter:
    return Adapter(name, recognises, convert, takes_dicts=False, takes_choice=True)


SPACY_ADAPTERS = (
    _spacy_adapter("spaCy Example", lambda e: _is_spacy(e, "predicted"), _from_example),
    _spacy_adapter("spaCy Doc", lambda e: _is_spacy(e, "ents", "text"), _from_doc),
    Adapter("spaCy spans", _is_spans, _from_spans, takes_dicts=False),
    Adapter("spaCy span groups", _are_span_groups, _from_span_groups, takes_choice=True),
    Adapter("spaCy training pair", _is_training_pair, _from_training_pair, takes_dicts=False),
    Adapter("spaCy JSON", _has_span_groups, _from_json, frozenset({"spans"}), takes_choice=True),
)


# ---- engine/counts.py ----
"""What the matchers counted, by label. Counts add up over batches and over processes."""

from collections.abc import Iterable, Sequence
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


# ---- engine/tasks/documents/columns.py ----
"""The one columnar form that every shape of document is read into."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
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

    def items(self) -> int:
        return sum(len(table.label) for table in self._item_tables())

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


def label_codes(*known: str) -> dict[str, int]:
    """A dict that gives each new key the next code, also after its last keys were taken back."""
    codes: defaultdict[str, int] = defaultdict(None, zip(known, range(len(known))))
    codes.default_factory = codes.__len__
    return codes


def string_codes(values: Sequence[Any], known: dict[str, int]) -> Array | None:
    """The values' codes, or None if some are not strings. Only new values need a look for that."""
    size = len(known)
    with suppress(TypeError):
        codes = look_up(values, known)
        if size == len(known) or all_of([*islice(reversed(known), len(known) - size)], str):
            return codes
    while len(known) > size:
        known.popitem()
    return None


@dataclass(eq=False)
class Vocabularies:
    """The codes of the strings that were read. They only grow."""

    entity: dict[str, int] = field(default_factory=lambda: label_codes(""))
    relation: dict[str, int] = field(default_factory=label_codes)
    tag: dict[str, int] = field(default_factory=label_codes)
    phrase: dict[str, int] = field(default_factory=vocabulary)

    def sizes(self) -> dict[str, int]:
        return {name: len(known) for name, known in vars(self).items()}

    def cut(self, sizes: dict[str, int]) -> Vocabularies:
        """These vocabularies as they were when they had those sizes."""
        return _vocabularies({name: list(getattr(self, name))[:n] for name, n in sizes.items()})

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies are built anew, so that each counts its own strings."""
        return _vocabularies, ({name: list(known) for name, known in vars(self).items()},)


def _vocabularies(known: dict[str, list[str]]) -> Vocabularies:
    labels = {name: label_codes(*known[name]) for name in known.keys() - {"phrase"}}
    return Vocabularies(**labels, phrase=vocabulary(*known["phrase"]))


_TABLES = ("entities", "relations", "in_place", "variants", "tags")
_PER_EXAMPLE = ("sources", "bounds", "answers", "is_given", "lists_relations")
_WHERE_MISSING = {"text": NO_TEXT, "fragments": None}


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


# ---- engine/inputs/unread.py ----
"""Account for the fields that are not read. One that could change a score is refused by name."""

import re
from collections.abc import Callable, Container, Iterable, Mapping
from functools import lru_cache
from types import NoneType
from typing import Any, Literal


_METADATA = re.compile(r"(?i)sents|sentences|words|(pos|upos|xpos|chunk|dep|lemma|morph)(s|_.*)?")
_OTHER_TASKS = re.compile(r"(?i)(.*_)?(events?|event_mentions|clusters|coref(erences?)?)(_.*)?")
SIDE_NAMES = {
    "predictions": re.compile(
        r"(?i)(.*_)?(preds?|predicted|predictions?|guess|hypothes[ie]s)(_.*)?"
    ),
    "references": re.compile(r"(?i)(.*_)?(gold|true|truth|references?|expected)(_.*)?"),
}
# A side's name alone, where `pred_score` or `gold_mentions` would be something else.
OWN_LABELS = {
    side: re.compile(rf"(?i)(?!is_)(.*_)?({words})(_(type|tag|class))?")
    for side, words in (
        ("predictions", "preds?|predicted|predictions?"),
        ("references", "gold|true|truth"),
    )
}
_ANSWERS = re.compile(r"(?i)(.*_)?(output|response|completion|answer|generated_text|generation)s?")
_JSON_IN_TEXT = re.compile(r'\[\s*[\[\]{]|\{\s*"')
_ITEM_WORDS = re.compile(r"(?i)(.*_)?(entities|relations|triples|triplets|mentions|links|edges)")
_OFFSET_NAMES = re.compile(r"(?i)(.*_)?(start|end|begin|span|offset|interval|position|range)(_.*)?")
_ARGUMENT_LABELS = re.compile(r"(?i)(head|tail|sub|obj|subj|subject|object)_(type|label)")
_UNREAD_IN_ITEMS = {
    "entity": ("fragments", "offsets", "locations", "children", "nested", "entities", "mentions"),
    "relation": ("arg2", "arg3", "args", "arguments"),
}
_SCALARS_AND_NONE = {str, int, float, bool, NoneType}


@lru_cache(maxsize=4096)
def role_of_field(
    name: object, side: str
) -> Literal["passes", "other task", "own", "items", "answer", "unknown"]:
    """What a field's name alone says of it."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", str(name))
    if name.startswith("\0"):  # a key of the adapters' own
        return "passes"
    if _OTHER_TASKS.fullmatch(name):
        return "other task"
    if SIDE_NAMES[side].fullmatch(name):
        return "own"
    if _METADATA.fullmatch(name) or any(other.fullmatch(name) for other in SIDE_NAMES.values()):
        return "passes"
    if _ITEM_WORDS.fullmatch(name):
        return "items"
    return "answer" if _ANSWERS.fullmatch(name) else "unknown"


@lru_cache(maxsize=256)
def _unread_fields(names: frozenset[object], side: str) -> list[tuple[object, str]]:
    roles = {
        name: role_of_field(name, side)
        for name in sorted(names - ANNOTATION_NAMES - CONTEXT_NAMES, key=str)
    }
    return [(name, role) for name, role in roles.items() if role != "passes"]


def account_for_fields(
    fields: Fields, is_annotated: Callable[[int], bool], place: Place, found: SideSurvey
) -> None:
    """Refuse unread annotations, and note in `found` what only the whole side can settle."""
    if not MARKS.isdisjoint(fields.names):
        _note_marks(fields, found)
    if CASREL_TRIPLES in fields.names and any(fields.column(CASREL_TRIPLES)):
        found.fields_read[CASREL_TRIPLES] = True  # beside rows with predictions, these are gold
    for name, role in _unread_fields(frozenset(fields.names), place.side):
        values = fields.column(name)
        if role in ("unknown", "items") and _SCALARS_AND_NONE.issuperset(map(type, values)):
            continue
        for example, value in enumerate(map(plain, values)):
            if value is None:
                continue
            if role == "other task":
                if value:
                    found.other_tasks[str(name)] = True
            elif _could_change_scores(role, value, is_annotated(example), place.side):
                raise unread_error(name, example, place)


def _note_marks(fields: Fields, found: SideSurvey) -> None:
    found.unanswered = sum(map(bool, fields.get(UNANSWERED) or ()))
    found.has_outside_cells = any(fields.get(OUTSIDE) or ())
    found.partly_annotated = sum(map(bool, fields.get(PARTLY_ANNOTATED) or ()))
    found.has_layers = any(fields.get(FROM_TAGS) or ())
    found.fields_read = dict.fromkeys(filter(None, fields.get(READ_FROM) or ()), True)
    for mark, names in ((SYMMETRIC, found.symmetric), (UNSCORED, found.other_tasks)):
        names |= dict.fromkeys(joined(filter(None, fields.get(mark) or ())), True)


def _could_change_scores(role: str, value: Any, is_annotated: bool, side: str) -> bool:
    if role in ("own", "answer") and side == "predictions" and _is_raw_answer(value):
        return True  # the annotations beside it may be parsed from it, or be a copy of the gold
    if role == "own" and isinstance(value, (list, tuple, Mapping)):
        return True  # even an empty list: beside a copy of the gold, it means nothing was found
    if role == "own" and isinstance(value, str) and value.lstrip().startswith(("[", "{", "`")):
        return True
    if role == "answer" and isinstance(value, (list, tuple)):
        return True
    if role == "items" and isinstance(value, (list, tuple)):
        return any(isinstance(item, (list, tuple, Mapping)) for item in value[:1])
    if role in ("own", "answer") and not is_annotated:
        return isinstance(value, (str, list, tuple, Mapping))
    return annotation_field(value) is not None


def _is_raw_answer(value: Any) -> bool:
    """Whether this is a message, a tool call or an API's response, or text with JSON in it."""
    if isinstance(value, str):
        return bool(_JSON_IN_TEXT.search(value))
    return unwrapped(value) is not value


def unread_error(name: object, example: int, place: Place) -> InputError:
    option = field_option(place.side)
    return place.error(
        example,
        f"it has the field {shown(name)}, which looks like annotations and is not read. Say which "
        f"fields hold the {place.side}, as in {option}={shown(name)} "
        f"({flag_of(option)}), or remove it.",
    )


def account_for_unchosen(
    example: Mapping[Any, Any], chosen: Container[str], options: Options, side: str
) -> str | None:
    """Beside chosen fields, find annotations of a kind that none of them gave."""
    named = (*options.prediction_field, *options.reference_field)
    for name, value in example.items():
        if name not in named and role_of_field(name, side) == "own":
            kind = annotation_field(value)
            if kind == "relations" and kind not in chosen:
                return name
            if kind == "entities" and "entities" not in chosen and "tags" not in chosen:
                return name
    return None


def account_for_item_fields(items: Items, noun: str, side: str, found: SideSurvey) -> None:
    """Reject the items that have a field which would make them other items."""
    fields = items.fields
    for name, concern in _item_concerns(frozenset(fields.names), noun, side):
        if concern == "uncompared":
            found.uncompared_fields[name] = True
            continue
        starts = fields.get("start", "start_char", "spans") or [None] * items.size
        has_offsets = fill_gaps(starts, fields.get("start_offset")) or []
        for row, value in enumerate(map(plain, fields.column(name))):
            matters = {
                "always": value != [],
                "label": type(value) is str,
                "offsets": has_offsets[row] is None and not isinstance(value, str),
                "second start": concern == "second start" and starts[row] not in (None, value),
                "direction": isinstance(value, str)
                and value.lower() not in ("right", "forward", ""),
            }
            if value is not None and matters[concern]:
                problem = f"its field {name!r} is not read. Rename or remove it."
                if concern == "offsets" or name in ("fragments", "offsets", "locations"):
                    problem += " Offsets are 'start' and 'end', or 'spans': [[start, end], ...]."
                elif concern == "label":
                    problem += f" If it is a table's column of labels, pass {field_option(side)}."
                items.reject(row, problem, True)


@lru_cache(maxsize=256)
def _item_concerns(names: frozenset[Any], noun: str, side: str) -> list[tuple[str, str]]:
    """The fields that are not read and may matter, each with when it does."""
    concerns = [("start_offset", "second start")] if names >= {"start", "start_offset"} else []
    for name in sorted(name for name in names - ITEM_NAMES if isinstance(name, str)):
        if name in _UNREAD_IN_ITEMS[noun] or (
            role_of_field(name, side) == "own" and "label" in name
        ):
            concerns.append((name, "always"))
        elif OWN_LABELS[side].fullmatch(name):
            concerns.append((name, "label"))
        elif noun == "entity" and _OFFSET_NAMES.fullmatch(name):
            concerns.append((name, "offsets"))
        elif noun == "relation" and name == "direction":
            concerns.append((name, "direction"))
        elif _ARGUMENT_LABELS.fullmatch(name):
            concerns.append((name, "uncompared"))
    return concerns


def stray_field(examples: Iterable[Any], place: Place) -> str:
    """Find what may be annotations, or a record, in documents that have no known field."""
    for position, example in enumerate(examples):
        if type(example) is dict:
            given = {name: plain(value) for name, value in example.items() if value is not None}
            is_record = place.side == "references" and CONTEXT_NAMES.isdisjoint(given)
            for name, value in given.items():
                is_known = name in CONTEXT_NAMES or role_of_field(name, place.side) in (
                    "passes",
                    "other task",
                )
                parts = value.values() if isinstance(value, dict) else [value]
                has_parts = any(isinstance(part, (dict, list)) and part for part in parts)
                has_parts |= place.side == "references" and isinstance(value, dict) and bool(value)
                if not is_known and (has_parts or is_record):
                    return f"{place.name(position)} has the field {shown(name)}"
    return ""


def is_named_for_a_side(name: object) -> bool:
    """Whether a name such as `predicted` or `gold_tags` says whose annotations it holds."""
    return any(pattern.fullmatch(str(name)) for pattern in SIDE_NAMES.values())


def is_of_other_side(name: object, side: str) -> bool:
    return is_named_for_a_side(name) and not SIDE_NAMES[side].fullmatch(str(name))


# ---- engine/inputs/adapters/label_studio.py ----
"""Label Studio's tasks: the full export, which has both sides, and JSON-MIN."""

from typing import Any


_TASK = "\0task"  # a reference's key for the task that it was read from
_BY_PEOPLE = ("annotations", "completions")  # the second is the name before version 1.0
_ANSWER_LISTS = (*_BY_PEOPLE, "predictions")
_BESIDE_ANSWERS = ("data", "drafts", "annotations_results", "predictions_results")


def _is_task(row: Document) -> bool:
    if has_annotations(row):
        return False
    is_listed = any(isinstance(plain(row.get(name)), list) for name in _ANSWER_LISTS)
    answers = [a for name in _ANSWER_LISTS for a in listed_rows(row.get(name), "result")[:1]]
    if any(isinstance(answer, dict) and "result" in answer for answer in answers):
        return True
    return is_listed and isinstance(row.get("data"), dict) and all_of(answers, int)


def _from_task(task: Document, role: Role) -> Document:
    try:
        return _read_task(task, role)
    except (KeyError, TypeError, AttributeError) as error:
        raise Unreadable(
            f"this is not laid out as a Label Studio task ({type(error).__name__}: {error}). "
            "Export the project again as JSON."
        ) from None


def _read_task(task: Document, role: Role) -> Document:
    text = _task_text(task.get("data") or {}) or role.reference.get("text")
    document = without(task, *_ANSWER_LISTS, *_BESIDE_ANSWERS) | {"text": text, _TASK: task}
    if role.chosen and all(document.get(name) is not None for name in role.chosen):
        return document  # the user's own fields
    if len(role.chosen) > 1:
        raise Unreadable(f"a side is one annotation of a task. Give {role.option} one name.")
    given = (a for name in _BY_PEOPLE for a in listed_rows(task.get(name), "result"))
    annotations = [a for a in given if not (a.get("was_cancelled") or a.get("skipped"))]
    predictions = listed_rows(task.get("predictions"), "result")
    name = role.chosen[0] if role.chosen else _usual_list(task, annotations, predictions, role)
    if name in _ANSWER_LISTS:
        answers = predictions if name == "predictions" else annotations
    else:
        answers = [a for a in (*annotations, *predictions) if name in _answer_names(a)]
    if not answers:
        # A model may have found nothing, but people say so with an empty annotation.
        document[UNANSWERED] = role.side == "references" or name != "predictions" or None
        return document | ({name: []} if role.chosen and name in _ANSWER_LISTS else {})
    part = read_results(listed_rows(_only(answers, role)["result"], "value", True), text)
    if role.chosen:
        return document | {name: part}
    return document | part | {READ_FROM: name}


def _usual_list(task: Document, annotations: list[Any], predictions: list[Any], role: Role) -> str:
    if role.side == "references":
        return "annotations"
    # An export may give only the predictions' ids.
    if not any(isinstance(prediction, dict) for prediction in predictions):
        return "annotations" if any(name in task for name in _BY_PEOPLE) else "predictions"
    if not annotations or _is_same_task(task, role.reference.get(_TASK) or {}):
        return "predictions"
    raise Unreadable(
        "this task has annotations and predictions. Say which to score, with "
        'prediction_field="annotations" or "predictions" (--prediction-field).'
    )


def _is_same_task(task: Document, other: Document) -> bool:
    ours, theirs = (listed_rows(row.get("annotations"), "result") for row in (task, other))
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


def _only(answers: list[Any], role: Role) -> Document:
    if not all(isinstance(answer, dict) for answer in answers):
        raise Unreadable("it has only the ids of its predictions. Export them in full.")
    marked = [answer for answer in answers if answer.get("ground_truth")]
    if len(answers) > 1 and len(marked) == 1 and role.side == "references":
        return marked[0]
    if len(answers) == 1:
        return answers[0]
    names = list(dict.fromkeys(name for a in answers for name in _answer_names(a)[:1]))
    problem = f"this task has {len(answers)} annotations or predictions to choose from"
    if len(names) < 2:
        raise Unreadable(
            f"{problem}, and no annotator or model tells them apart. Keep one, or choose a list "
            f'with {role.option}="annotations" or "predictions".'
        )
    raise Unreadable(
        f"{problem}, by {' and '.join(map(shown, names))}. Say whose are the {role.side}, as in "
        f"{role.option}={shown(names[0])} ({flag_of(role.option)})."
    )


def _task_text(data: Document) -> str | None:
    """A project may call its text anything. An export does not say what, so it is the longest."""
    if isinstance(data.get("text"), str):
        return data["text"]
    return max((value for value in data.values() if isinstance(value, str)), key=len, default=None)


def _region_fields(row: Document) -> list[str]:
    """JSON-MIN has the regions under the name of the project's <Labels> tag."""
    found = []
    for name, value in row.items():
        if not isinstance(value, (str, int, float)):
            first = next(iter(listed_rows(value, "labels")), None)
            if isinstance(first, dict) and "start" in first and first.get("labels") is not None:
                found.append(name)
    return found


def _is_minimal(row: Document) -> bool:
    if "annotation_id" in row and "annotator" in row and "lead_time" in row:
        return not has_annotations(row) or bool(_region_fields(row))
    return bool(_region_fields(row))


def _minimal_annotator(row: Document) -> str | None:
    return next(iter(_answer_names({"completed_by": row.get("annotator")})), None)


def _from_minimal(row: Document, role: Role) -> Document:
    names = _region_fields(row)
    document = without(row, *names)
    for name, value in () if names else row.items():
        if isinstance(value, str) and value.startswith("[{") and '"labels"' in value:
            raise Unreadable(f"its regions in {name!r} are JSON text. Parse it with json.loads.")
    text = _task_text(without(row, "annotator", "created_at", "updated_at"))
    document["text"] = text
    try:
        found = {
            name: [e for value in listed_rows(row[name], "labels") for e in region_entities(value)]
            for name in names
        }
    except KeyError, TypeError, AttributeError:
        raise Unreadable("each of its regions needs 'start', 'end' and 'labels'.") from None
    for entities in found.values():
        settle_utf16(entities, text)
    is_blank = "annotation_id" in row and row["annotation_id"] in (None, "") and not names
    if is_blank or row.get("was_cancelled"):
        return document | {UNANSWERED: True}
    if not found.keys() & role.chosen:
        found = {"entities": [entity for entities in found.values() for entity in entities]}
    return document | by_annotator(found, _minimal_annotator(row), row, role)


LABEL_STUDIO = Tool(
    "Label Studio",
    _is_task,
    _from_task,
    gold_fields=_BY_PEOPLE,
    predicted_fields=("predictions",),
    hints=frozenset(_ANSWER_LISTS),
)
LABEL_STUDIO_MIN = Tool(
    "Label Studio JSON-MIN",
    _is_minimal,
    _from_minimal,
    frozenset({"annotation_id"}),
    annotator=_minimal_annotator,
    task_key="id",
    hints=frozenset({"annotation_id", "label"}),
)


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
            {"counts": [json.dumps([counts.labels, totals, counts.survey], default=vars)]}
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


def _decoded_counts(labels: list[str], totals: dict[str, Any], found: dict[str, Any]) -> Counts:
    survey = Survey(labels_met=found["labels_met"])
    vars(survey.predicted).update(found["predicted"])
    vars(survey.gold).update(found["gold"])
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


def as_items(count: Array) -> Array:
    """Mark a count of whole items as one, so that it is never scaled to percent."""
    return count.astype(np.int64)


def in_percent(scores: Scores, options: Options) -> Scores:
    """The one place where `percent` is applied. All scores pass it on their way out."""
    if not options.percent:
        return scores
    return {key: value * 100 if value.dtype.kind == "f" else value for key, value in scores.items()}


# ---- engine/inputs/fragments.py ----
"""Discontinuous entities: {"spans": [[0, 4], [9, 12]], "label": ...}."""

from collections.abc import Mapping
from typing import Any

import numpy as np


Fragments = tuple[tuple[int, int], ...]  # distinct and in order


def read_fragments(
    items: Items, start: Array, end: Array, inclusive_ends: bool
) -> tuple[Array, Array, Array | None]:
    """Return starts and ends that enclose the fragments, and each row's if it has several."""
    starts, ends, found = start.copy(), end.copy(), np.full(len(start), None)
    for row, given in enumerate(items.fields.column("spans")):
        if given is None:
            continue
        pieces = _pieces(plain(given), inclusive_ends)
        if not pieces:
            problem = f"'spans' is {shown(given)}. Give [start, end] for each, with end > start."
            items.reject(row, problem, is_in_offsets=True)
            continue
        starts[row], ends[row] = pieces[0][0], max(stop for _, stop in pieces)
        if start[row] not in (NO_OFFSET, starts[row]) or end[row] not in (NO_OFFSET, ends[row]):
            problem = "'start' and 'end' are not the ends of its 'spans'. Remove one or the other."
            items.reject(row, problem, is_in_offsets=True)
        elif len(pieces) > 1:
            found[row] = pieces
    return starts, ends, found if any(found) else None


def _pieces(given: Any, inclusive_ends: bool) -> Fragments | None:
    if isinstance(given, Mapping):  # as `datasets` can hold a list of dicts
        starts, ends = plain(given.get("start")), plain(given.get("end"))
        is_columns = type(starts) is list and type(ends) is list and len(starts) == len(ends)
        given = list(zip(starts, ends)) if is_columns else None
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
        if not 0 <= start < end + inclusive_ends <= MAX_OFFSET:
            return None
        pieces.add((int(start), int(end) + inclusive_ends))
    return tuple(sorted(pieces))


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


# ---- engine/inputs/reading.py ----
"""What the readers of items share."""

from dataclasses import dataclass



@dataclass
class Reading:
    """What the readers of one side need besides the items."""

    place: Place
    vocabularies: Vocabularies
    texts: bool  # whether mentions with offsets need their text too
    inclusive_ends: bool
    counts_tokens: bool  # whether the user said so, which picks `start` over `start_char`
    answers: Column | None  # per example: an `Answer` if it is what a model wrote

    @property
    def predicted(self) -> bool:
        return self.place.side == "predictions"

    def generated_rows(self, items: Items) -> Array:
        """Mark the items that a model wrote as text."""
        return are_given(self.answers or [None] * len(items.counts)).repeat(items.counts)


# ---- engine/inputs/tagged_tokens.py ----
"""Refuse tokens that are paired with their tags. They have the shape of mentions or triples."""

from collections.abc import Iterable, Mapping
from typing import Any



def refuse_tagged_tokens(references: Iterable[Any], known: Vocabularies, place: Place) -> None:
    """As mentions, `("flew", "O")` would be an entity, and `("Lee", "I-PER")` one of its own."""
    if "O" not in known.entity and "O" not in known.phrase:
        return
    for position, example in enumerate(map(plain, references)):
        if not isinstance(example, (list, tuple)):
            continue
        tags = list(map(_possible_tag, example))
        if "O" in tags and looks_like_tags(tags) and any(t[:2] in ("B-", "I-") for t in tags):
            raise place.error(
                position,
                f"these are tokens with their tags, such as {shown(example[0])}. On both sides, "
                'give each example as a list of tags, or as {"tokens": [...], "tags": [...]}.',
            )


def _possible_tag(item: Any) -> Any:
    """The label or the last part of an item that has no offsets."""
    item = plain(item)
    if isinstance(item, Mapping) and all(item.get(name) is None for name in START):
        return next((item[name] for name in ENTITY_LABEL if name in item), None)
    if isinstance(item, (list, tuple)) and item and isinstance(item[0], str):
        return item[-1]
    return None


# ---- engine/inputs/tags.py ----
"""Check tags and read them into columns, without the positions that the reference pads."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np


PADDING = -100
_PADDING_CODE = np.iinfo(np.int32).min
_MAX_TAG_ID = np.iinfo(np.int32).max


def read_tags(groups: Any, place: Place, vocabulary: dict[str, int]) -> Tags:
    """Read each example's list of tags, or the rows of an array of class ids."""
    if isinstance(groups, np.ndarray):
        counts = np.full(len(groups), groups.shape[1])
        ids = groups.ravel()
        code = ids.astype(np.int32)
        if ids.min(initial=0) < 0 or ids.max(initial=0) > _MAX_TAG_ID:
            padding = ids == PADDING
            bad = ((code < 0) | (code != ids)) ^ padding
            if bad.any():
                row = int(bad.argmax())
                raise item_error(counts, place, "tag", row, _not_a_tag(ids[row].item()))
            code[padding] = _PADDING_CODE
        return Tags(counts, code)

    if not isinstance(groups, list) or not all_of(groups, list):
        groups = [[] if group is None else plain(group) for group in groups]
        for example, group in enumerate(groups):
            if not isinstance(group, (list, tuple)):
                raise place.error(example, f"expected a list of tags, not {shown(group)}.")
    counts = integers(list(map(len, groups)))
    tags = joined(groups)
    if all_of(tags[:1], str) and (codes := string_codes(tags, vocabulary)) is not None:
        return Tags(counts, ~codes.astype(np.int32))
    codes, names = encode_unchecked(tags)
    table = [_tag_code(plain(name), vocabulary) for name in names]
    if None in table:
        row = int((codes == table.index(None)).argmax())
        raise item_error(counts, place, "tag", row, _not_a_tag(tags[row]))
    return Tags(counts, np.array(table, np.int32)[codes])


def _tag_code(tag: Any, vocabulary: dict[str, int]) -> int | None:
    if isinstance(tag, str):
        return ~vocabulary[str.__str__(tag)]
    if type(tag) in (int, float) and tag % 1 == 0:
        return _PADDING_CODE if tag == PADDING else int(tag) if 0 <= tag <= _MAX_TAG_ID else None
    return None


def _not_a_tag(value: Any) -> str:
    cure = " Take the argmax of logits." if isinstance(plain(value), float) else ""
    return f"{shown(value)} is not a tag. Give a string, a class id, or {PADDING} to skip.{cure}"


def with_class_names(tags: Tags, names: Sequence[str], vocabulary: dict[str, int]) -> Tags:
    """Replace class ids by the strings that their dataset says they stand for."""
    is_named = (tags.code >= 0) & (tags.code < len(names))
    codes = ~look_up(names, vocabulary).astype(np.int32)
    return Tags(tags.counts, np.where(is_named, codes.take(tags.code, mode="clip"), tags.code))


def drop_padding(
    ours: Tags | None, theirs: Tags | None, tokens: Sequence[Column | None], place: Place
) -> None:
    """The sides have equally many tags in each example where both have any."""
    if theirs and not (kept := theirs.code != _PADDING_CODE).all():
        rows = kept.nonzero()[0]
        counts = np.diff(rows.searchsorted(theirs.counts.cumsum()), prepend=0)
        for words in filter(None, tokens):
            _drop_tokens(words, np.split(kept, theirs.counts.cumsum()[:-1]))
        if ours:
            shared, our_rows = ours.counts == theirs.counts, rows
            if not shared.all():
                keep = np.ones(len(ours.code), bool)
                keep[shared.repeat(ours.counts)] = kept[shared.repeat(theirs.counts)]
                our_rows = keep.nonzero()[0]
            ours.counts, ours.code = np.where(shared, counts, ours.counts), ours.code[our_rows]
        theirs.counts, theirs.code = counts, theirs.code[rows]
    if ours and (padded := ours.code == _PADDING_CODE).any():
        raise place.error(
            owners(ours.counts)[padded.argmax()],
            f"a tag is {PADDING} where the reference's is not. Only references mark padding.",
        )


def _drop_tokens(sources: list[Any], kept: list[Array]) -> None:
    for example, (tokens, keep) in enumerate(zip(sources, kept)):
        # Words beside the tags of their pieces already line up with the tags that remain.
        if isinstance(tokens, list) and len(tokens) == len(keep):
            sources[example] = [token for token, stays in zip(tokens, keep) if stays]


def tag_class_names(
    class_names: Mapping[str, Mapping[str, list[str]]], options: Options
) -> dict[str, list[str]]:
    """By side, the names that a dataset gives its tags, unless `label_names` respells them."""
    found = {}
    for side, columns in class_names.items():
        chosen = getattr(options, field_option(side)) or ("", *ANNOTATION_FIELDS["tags"], "labels")
        names = next((columns[column] for column in chosen if column in columns), None)
        if names and not _is_respelled(names, options.label_names):
            found[side] = names
    return found


def _is_respelled(names: Sequence[str], label_names: Sequence[str] | None) -> bool:
    """A model that numbers the same names differently does not respell them."""
    if label_names is None or len(label_names) != len(names):
        return False
    return all(name == other or name not in label_names for name, other in zip(names, label_names))


def with_names_of_datasets(options: Options, survey: Survey) -> Options:
    """Without `label_names`, class ids mean what they do in the dataset on the other side."""
    lists = {names for side in survey.sides().values() for names in side.class_names}
    if options.label_names or len(lists) != 1:
        return options
    return replace(options, label_names=tuple(json.loads(lists.pop())))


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
        self.given = [label for prefix, label in split if prefix != "O"]  # before `label_map`
        self.labels = sorted({label for prefix, label in self._parsed if prefix != "O"})

    def survey(self, tags: Tags, place: Place, found: SideSurvey) -> None:
        """Note whether the tags that a side uses have prefixes."""
        if found.first_prefixed_tag and all(prefix for prefix, _ in self._parsed):
            return  # there is nothing more to find
        lowest = int(tags.code.min(initial=0))
        dropped, bare = (DROPPED, *self._options.ignore_labels), []
        for code in (np.bincount(tags.code - lowest).nonzero()[0] + lowest).tolist():
            tag, (prefix, label) = self._tags[code], self._parsed[code]
            if prefix is None and label not in dropped:
                bare.append(code)
            elif prefix is not None and len(tag) > 1:
                found.first_prefixed_tag = found.first_prefixed_tag or repr(tag)
            found.has_marked_tags |= tag in ("O", "B") or bool(found.first_prefixed_tag)
        marks = [code for code in bare if _MARK.fullmatch(self._tags[code])]
        if marks and found.has_marked_tags:  # beside O, they are no labels even without prefixes
            bare, found.first_prefixed_tag = marks, found.first_prefixed_tag or "'O'"
        if bare and not found.first_bare_tag:
            row = np.isin(tags.code, bare).argmax()
            found.first_bare_tag = (
                f"{place.name(owner(tags.counts, row))}: {self._tags[tags.code[row]]!r}"
            )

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
                "Pass the scheme that the tags follow, or none.",
            )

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
        same[1:-1] = label[1:] == label[:-1]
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


# ---- engine/inputs/adapters/general.py ----
"""Shapes that belong to no one tool."""


_VAGUE_NAMES = ("spans", "labels", "label")


def _is_list(example: Document, *names: str) -> bool:
    return any(isinstance(plain(example.get(name)), list) for name in names)


def _is_items_by_columns(example: Document) -> bool:
    if _is_list(example, "entities", "relations"):
        return False
    is_mentions = _is_list(example, *MENTION_TEXT) and _is_list(example, *ENTITY_LABEL)
    if is_mentions and not looks_like_tags(plain(example.get("label"))):
        return True
    return _is_list(example, *START, *HEAD_PHRASE) or (
        _is_list(example, *HEAD_POINTER) and _is_list(example, *TAIL_POINTER)
    )


def _from_columns(example: Document, role: Role) -> Document:
    if not any(map(plain, example.values())):
        return {}
    is_relations = _is_list(example, *ARGUMENT_NAMES) and not _is_list(example, *START)
    return {"relations" if is_relations else "entities": example}


def _vague_fields(example: Document) -> dict[str, str]:
    """What `spans`, `labels` and `label` hold. They may as well be a topic or a model's input."""
    found = {}
    is_labelled = any(example.get(name) is not None for name in ("entities", "tags", "ner_tags"))
    for name in _VAGUE_NAMES:
        value = plain(example.get(name))
        if annotation_field(value) == "entities":
            found[name] = "entities"
        elif isinstance(value, list) and not is_labelled and not found:
            if not value:
                found[name] = "tags" if plain(example.get("tokens")) == [] else "entities"
            elif name != "spans" and (looks_like_tags(value) or _is_list(example, "tokens")):
                found[name] = "tags"
    return found


def _from_vague_fields(example: Document, role: Role) -> Document:
    document = dict(example)
    for name, meaning in _vague_fields(example).items():
        if document.get(meaning) is None:  # otherwise it stays unread, and is refused as that
            document[meaning] = document.pop(name)
        elif plain(document[meaning]) == plain(document[name]):
            del document[name]
    return document


def _is_by_label(example: Document) -> bool:
    given = {name: value for name, value in example.items() if value is not None}
    if not given or has_annotations(given) or not CONTEXT_NAMES.isdisjoint(given):
        return False
    if any(is_named_for_a_side(name) or looks_like_tags(plain(v)) for name, v in given.items()):
        return False
    return is_mentions_by_label(given)


def _is_one_item(example: Document) -> bool:
    is_item = any(example.get(name) is not None for name in (*START, *HEAD_PHRASE))
    return (
        is_item
        and annotation_field([example]) is not None
        and not has_annotations(without(example, "relation"))
    )


def _refuse_one_item(example: Document, role: Role) -> Document:
    raise Unreadable(
        "this is one entity or relation, not an example. Put each example's items in a list, or "
        "pass a frame that has a row for each item and an 'id' column."
    )


ITEMS_BY_COLUMNS = Adapter(
    "a dict of lists", _is_items_by_columns, _from_columns, frozenset((*START, *ARGUMENT_NAMES))
)
ONE_ITEM = Adapter("a lone item", _is_one_item, _refuse_one_item, frozenset(HEAD_PHRASE))
VAGUE_FIELDS = Adapter(
    "spans or labels", _vague_fields, _from_vague_fields, frozenset(_VAGUE_NAMES)
)
MENTIONS_BY_LABEL = Adapter(
    "mentions by label",
    _is_by_label,
    lambda example, role: {"entities": mentions_by_label(example)},
)


# ---- engine/inputs/clusters.py ----
"""Turn clusters into a document whose entities have their cluster as their label."""

import re
from collections.abc import Iterable, Mapping, Sequence, Sized
from functools import cache
from operator import itemgetter, mul
from typing import Any


CLUSTER = "\0"  # begins the label of a mention that was given in a cluster
_CLUSTER_FIELD = re.compile(r"(?i).*(cluster|coref|chain).*")


def clusters_as_document(example: Any, side: str, options: Options, reference: Any = None) -> Any:
    """An example of the coreference task for the reader of documents. Raises `Unreadable`."""
    example = plain(example)
    if isinstance(example, (list, tuple, set, frozenset)):
        example = {"clusters": example}
    if not isinstance(example, Mapping):
        if example is None and side == "predictions":
            return None
        raise Unreadable(f"cannot read {shown(example)}. {_CURE}")
    chosen = getattr(options, field_option(side))
    name = _clusters_field(example, side, chosen)
    if name is None:
        return example  # a document with links, or nothing
    is_jsonlines = _is_jsonlines(example)
    shift = is_jsonlines and not options.has_inclusive_ends(side)
    is_unsaid = not (is_jsonlines or options.inclusive_ends)
    if is_unsaid and _is_jsonlines(reference) and len(example[name]):
        raise Unreadable(
            "its reference has 'sentences', whose clusters include their ends. Say whether these "
            'do too: inclusive_ends="both" if so, and "references" if not.'
        )
    if isinstance(reference, Mapping):
        _check_same_pieces(example, reference)
    document = {key: example.get(key) for key in CONTEXT_NAMES} | row_keys(example)
    if is_jsonlines:
        sentences = plain(example.get("sentences"))
        document["tokens"] = sentences and joined(map(plain, sentences))
        document["text"] = None  # the offsets count tokens
    if document["id"] is None:
        document["id"] = example.get("doc_key")
    mentions = _mentions_of(plain(example[name]), shift)
    return document | ({name: {"entities": mentions}} if name in chosen else {"entities": mentions})


_CURE = "An example is a list of clusters, each a list of spans such as [start, end]."


def _is_jsonlines(example: Any) -> bool:
    """Whether this is a row of e2e-coref and its successors, whose ends are inclusive."""
    if not isinstance(example, Mapping) or example.keys().isdisjoint(("sentences", "doc_key")):
        return False
    if example.get("clusters") is None and has_annotations(example):
        return False
    sentences = plain(example.get("sentences"))
    has_tokens = (
        isinstance(sentences, list) and bool(sentences) and not isinstance(sentences[0], str)
    )
    return has_tokens or example.get("doc_key") is not None


def _check_same_pieces(*sides: Mapping[Any, Any]) -> None:
    """BERT's coreference models count word pieces, and note each one's word in `subtoken_map`."""
    maps = [side["subtoken_map"] for side in sides if side.get("subtoken_map") is not None]
    if len(maps) != 1:
        return
    for side in sides:
        tokens = joined(map(plain, plain(side.get("sentences")) or ())) or plain(side.get("tokens"))
        if tokens and len(tokens) != len(maps[0]):
            raise Unreadable(
                "one side counts word pieces, as its 'subtoken_map' shows, and the other words. "
                "Turn each [start, end] there into [subtoken_map[start], subtoken_map[end]], and "
                "remove its 'subtoken_map' and 'sentences'."
            )


def has_both_sides(example: Any) -> bool:
    return isinstance(example, Mapping) and example.get("predicted_clusters") is not None


def _clusters_field(example: Mapping[Any, Any], side: str, chosen: Sequence[str]) -> str | None:
    if chosen:
        value = plain(example.get(chosen[0]))
        first = (
            next(filter(len, value), [None])
            if isinstance(value, list) and all(isinstance(c, Sized) for c in value)
            else None
        )
        is_clusters = isinstance(first, (list, tuple)) and not isinstance(first[0], (int, str))
        return chosen[0] if is_clusters else None
    if side == "predictions" and has_both_sides(example):
        return "predicted_clusters"
    for name, value in example.items():
        if name != "clusters" and _may_be_clusters(name, value, side):
            raise Unreadable(
                f"it has the field {shown(name)}, which is not read. Say which field holds the "
                f"{side}, as in {field_option(side)}={shown(name)}, or remove it."
            )
    return None if example.get("clusters") is None else "clusters"


def _may_be_clusters(name: object, value: Any, side: str) -> bool:
    if _CLUSTER_FIELD.fullmatch(str(name)):
        return isinstance(plain(value), (list, dict)) and not is_of_other_side(name, side)
    if not OWN_LABELS[side].fullmatch(str(name)) and role_of_field(name, side) != "answer":
        return False
    value = plain(value)
    return isinstance(value, list) and all(isinstance(plain(v), (list, tuple)) for v in value[:1])


def _mentions_of(clusters: Any, shift: int) -> Any:
    if not isinstance(clusters, (list, tuple, set, frozenset)):
        raise Unreadable(f"cannot read {shown(clusters)}. {_CURE}")
    clusters = [cluster if type(cluster) is list else _as_spans(cluster) for cluster in clusters]
    spans = joined(clusters)
    labels = joined(map(mul, map(_cluster_label, range(len(clusters))), map(len, clusters)))
    if set(map(type, spans)) <= {list, tuple} and set(map(len, spans)) <= {2}:
        ends = list(map(itemgetter(1), spans))
        if not shift or all_of(ends, int):
            ends = [end + 1 for end in ends] if shift else ends
            return {"start": list(map(itemgetter(0), spans)), "end": ends, "label": labels}
    return [_mention(span, shift) | {"label": label} for span, label in zip(spans, labels)]


@cache
def _cluster_label(number: int) -> tuple[str]:
    return (f"{CLUSTER}{number}",)


def _as_spans(cluster: Any) -> list[Any]:
    cluster = plain(cluster)
    if not isinstance(cluster, Iterable) or isinstance(cluster, (str, Mapping)):
        raise Unreadable(f"{shown(cluster)} is not a cluster. {_CURE}")
    return list(cluster)


def _mention(span: Any, shift: int) -> dict[str, Any]:
    if library_of(span) == "spacy":
        return {name: getattr(span, name) for name in ("start_char", "end_char", "text")}
    span = plain(span)
    if isinstance(span, (list, tuple)) and len(span) in (2, 3):
        span = {"start": plain(span[0]), "end": plain(span[1])}
    if not isinstance(span, Mapping) or all(span.get(name) is None for name in (*START, "spans")):
        raise Unreadable(f"{shown(span)} is not a span. {_CURE}")
    mention = dict(span)
    if shift and isinstance(mention.get("end"), (int, float)):
        mention["end"] += 1
    return mention


# ---- engine/inputs/item_tables.py ----
"""Tables that have a row for each entity, triple or token, and a column that names its document."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, groupby
from typing import Any


_TELLING_NAMES = ITEM_NAMES - {"text"}  # a row in which all are empty is a document without items
_PART_OF_DOCUMENT = re.compile(
    r"(sent|sentence|para|paragraph|chunk|page|segment|section|passage|line|turn)"
    r"([ _-]?(id|#|no|num|number|idx|index))?"
)
_TOKEN_COLUMNS = ("token", "word", "tokens", "words")
_TAG_COLUMNS = ("tag", "ner_tag", "ner", "tags", "ner_tags", "label")


class DocumentsById(dict[str, Any]):
    """Documents by id. One without items has no row, so an id that it lacks is an empty one."""


def item_table_field(first_row: Mapping[Any, Any], chosen: Sequence[str] = ()) -> str | None:
    """The field that a table's rows are the items of, or None if each row is a whole example."""
    names = {str(name).strip().lower(): plain(value) for name, value in first_row.items()}
    described = ITEM_NAMES | ANNOTATION_NAMES | {*_TOKEN_COLUMNS, *map(str.lower, chosen)}
    if any(isinstance(names[name], (list, tuple, dict)) for name in described & names.keys()):
        return None
    if any(re.search(r"[\[{]", str(names.get(name.lower()))) for name in chosen):
        return None  # a model's answer, beside the offsets of its passage

    def has(*aliases: str) -> bool:
        return not names.keys().isdisjoint(aliases)

    is_labelled = has(*map(str.lower, chosen))
    if has(*HEAD_POINTER, *HEAD_PHRASE) and has(*TAIL_POINTER, *TAIL_PHRASE):
        return "relations"
    if has(*START) and has(*END):
        return "entities"
    if has(*_TOKEN_COLUMNS) and (
        has(*_TAG_COLUMNS[:-1]) or (has("token") and (is_labelled or has("label")))
    ):
        return "tags"
    return "entities" if has(*MENTION_TEXT) and has(*ENTITY_LABEL) else None


def item_table(
    rows: Sequence[Mapping[Any, Any]], meaning: str, chosen: Sequence[str] = ()
) -> DocumentsById:
    """Group rows by their document. A chosen column holds the labels. Raises `Unreadable`."""
    columns = columns_of(rows)
    for name in columns.keys() & {*HEAD_PHRASE, *TAIL_PHRASE, *MENTION_TEXT, "head", "tail"}:
        _check_not_widened(name, columns[name])
    return item_table_of_columns(columns, meaning, chosen)


def columns_of(rows: Sequence[Mapping[Any, Any]]) -> dict[Any, list[Any]]:
    """The rows as columns, in the order in which their names first occur."""
    names = dict.fromkeys(chain.from_iterable(rows))
    return {name: [row.get(name) for row in rows] for name in names}


def _check_not_widened(name: Any, cells: list[Any]) -> None:
    """One gap makes pandas hold 1969 as 1969.0, which would not equal the text "1969"."""
    given = [cell for cell in cells if cell is not None]
    if 0 < len(given) < len(cells) and all_of(given, float) and all(map(float.is_integer, given)):
        raise Unreadable(
            f"its column {name!r} has gaps, so {given[0]} may once have been {int(given[0])}. "
            "Build or read it with dtype=str."
        )


def item_table_of_columns(
    columns: Mapping[Any, list[Any]], meaning: str, chosen: Sequence[str] = ()
) -> DocumentsById:
    """`item_table` for a table that is held by columns."""
    columns = {str(name).strip().lower(): cells for name, cells in columns.items()}
    column = chosen[0].lower() if chosen else None
    keys = id_columns(columns)
    if not any(columns.values()):
        return DocumentsById()
    if not keys:
        raise Unreadable(
            "it has a row for each item, but no column says which document a row belongs to. "
            "Call that column 'id' or 'doc_id'."
        )
    if column and column not in columns:
        raise Unreadable(f"it has no column {chosen[0]!r}, only {', '.join(columns)}.")
    ids = document_ids(columns)
    if None in ids:
        number = ids.index(None) + 1
        raise Unreadable(f"row {number} of its data has no {keys[0]!r}. Give each row one.")
    kept = without(columns, *keys)
    groups: dict[Any, list[dict[str, Any]]] = defaultdict(list)
    for key, cells in zip(ids, zip(*kept.values())):
        groups[key].append(dict(zip(kept, cells)))
    if meaning == "tags" and keys == ["id"]:
        _check_not_token_numbers(ids)
    if meaning == "tags":
        documents = {key: _tagged(group, column) for key, group in groups.items()}
    else:
        for name in filter(_PART_OF_DOCUMENT.fullmatch, kept):
            _check_offsets_run_through(groups, name)
        has_text = meaning == "entities" and _is_document_text(groups.values())
        documents = {
            key: _listed(group, meaning, column, has_text) for key, group in groups.items()
        }
    for document in documents.values() if chosen else ():
        document[chosen[0]] = document.pop(meaning)  # where the reader will look for them
    return DocumentsById(documents)


def id_columns(names: Iterable[Any]) -> list[Any]:
    """The columns that together say which document a row belongs to."""
    lowered = {name: str(name).strip().lower() for name in names}
    found = [name for name, text in lowered.items() if DOCUMENT_ID.fullmatch(text)]
    return found or [name for name, text in lowered.items() if text == "id"]


def document_ids(columns: Mapping[Any, list[Any]]) -> list[str | None]:
    """The id of each row's document, or None where its id columns are empty."""
    parts = list(zip(*(columns[name] for name in id_columns(columns))))
    blank = (None,) * len(id_columns(columns))
    try:
        texts = {key: "/".join(map(id_text, key)) for key in set(parts) - {blank}}
    except TypeError:  # a list or an object is no id
        return [None] * len(parts)
    return list(map(texts.get, parts))


def document_ids_of_rows(rows: Sequence[Mapping[Any, Any]]) -> list[str | None] | None:
    """`document_ids` by the first row's id columns, or None if it has none."""
    if not (names := id_columns(rows[0])):
        return None
    return document_ids({name: [row.get(name) for row in rows] for name in names})


def _check_not_token_numbers(ids: list[str | None]) -> None:
    """A sentence's tokens stand together, and some sentence has more than one."""
    runs = len(list(groupby(ids)))
    if runs == len(ids) > 3:
        raise Unreadable(
            "its column 'id' changes in every row, so it numbers the tokens. Add a column "
            "'sentence_id', or rename 'id' to that if it does name the sentence."
        )


def _check_offsets_run_through(groups: Mapping[Any, list[dict[str, Any]]], part: str) -> None:
    """Spans of two sentences cannot start at one place, unless offsets count anew in each."""
    for key, rows in groups.items():
        fields, part_at = dict_fields(rows), {}
        for name, start in zip(fields.column(part), fields.get(*START) or ()):
            is_known = name is not None and isinstance(start, (int, float))
            if is_known and part_at.setdefault(start, id_text(name)) != id_text(name):
                raise Unreadable(
                    f"in the document {key!r}, offsets seem to count anew for each {part!r}. "
                    "If they do, rename that column to 'sentence_id' on both sides. If not, "
                    "remove it."
                )


def id_text(key: Any) -> str:
    """An id as text, since a table may hold 7 as "7" or as 7.0."""
    if type(key) is str:
        return key
    key = plain(key)
    return str(int(key)) if isinstance(key, float) and key.is_integer() else str(key)


def _tagged(rows: list[dict[str, Any]], column: str | None) -> Document:
    fields = dict_fields(rows)
    others = () if column else fields.names - {*_TOKEN_COLUMNS, *_TAG_COLUMNS}
    # The reader knows which side this is, and so whether it may leave these unread.
    document = {
        name: fields.column(name)
        for name in others
        if is_named_for_a_side(name) or looks_like_tags(fields.column(name))
    }
    tags = fields.get(column) if column else fields.get(*_TAG_COLUMNS)
    tokens = list(map(str, fields.get(*_TOKEN_COLUMNS) or ()))
    return document | {"tokens": tokens, "tags": tags}


def _listed(
    rows: list[dict[str, Any]], meaning: str, column: str | None, has_text: bool
) -> Document:
    document = {"text": rows[0]["text"]} if has_text else {}
    items = []
    telling = (rows[0].keys() | {"label"} if column else rows[0].keys()) & _TELLING_NAMES
    for row in rows:
        item = without(row, "text") if has_text else row
        if column:
            if item.get(column) is None:
                continue  # only the other side has this item
            own = {name: value for name, value in item.items() if not is_named_for_a_side(name)}
            item = own | {"label": item[column]}
        for name in telling:
            if item.get(name) is not None:
                items.append(item)
                break
    if column and any(item["label"] == "O" for item in items):
        document[OUTSIDE] = True
    return document | {meaning: items}


def _is_document_text(groups: Iterable[list[dict[str, Any]]]) -> bool:
    """Whether `text` is the document's: the same in all its rows, though their spans differ."""
    has_several = False
    for rows in groups:
        fields = dict_fields(rows)
        texts, ends = fields.get("text"), fields.get(*END)
        if not texts or not ends or len(set(texts)) > 1 or not isinstance(texts[0], str):
            return False
        known = {end for end in ends if isinstance(end, (int, float))}
        if max(known, default=0) > len(texts[0]):
            return False
        has_several |= len(known) > 1
    return has_several


# ---- engine/inputs/label_rows.py ----
"""Find the field of a row that holds its one label, and account for the other fields."""

from collections.abc import Mapping, Sequence
from typing import Any


LABEL_FIELDS = ("label", "labels", "relation", "relation_type", "relation_label")
_LOGIT_FIELDS = ("logits", "probabilities", "probs")
_OTHER_ANNOTATIONS = ("relations", "triples", "rels")


def may_hold_label(name: object, side: str) -> bool:
    """Whether a field's name alone says that it may hold this side's label."""
    is_output = side == "predictions" and name in _LOGIT_FIELDS
    return name in LABEL_FIELDS or is_output or role_of_field(name, side) == "own"


def label_field(row: Mapping[Any, Any], chosen: Sequence[str], side: str) -> str | None:
    """The one field that holds the label, or None if the row has none."""
    option = field_option(side)
    if len(chosen) > 1:
        raise Unreadable(f"an example has one label, so {option} must name one field.")
    if chosen:
        return chosen[0] if row.get(chosen[0]) is not None else None
    given = {name: plain(value) for name, value in row.items() if value is not None}
    names = [name for name in given if may_hold_label(name, side) and not _is_rate(given[name])]
    # Beside a model's answer, `label` may be a copy of the gold.
    answers = [
        name for name in given if side == "predictions" and role_of_field(name, side) == "answer"
    ]
    # So it may beside a prediction that is empty, or that happens to agree with it.
    unread = answers + [
        n for n in row if names and n not in given and role_of_field(n, side) == "own"
    ]
    if unread := unread + names[1:]:
        likeliest = next((name for name in names if name not in LABEL_FIELDS), unread[0])
        raise Unreadable(
            f"its label may be in {' or '.join(map(shown, [*names[:1], *unread]))}. Say which "
            f"field holds it, as in {option}={shown(likeliest)} ({flag_of(option)})."
        )
    return next(iter(names), None)


def _is_rate(value: Any) -> bool:
    return isinstance(value, float) and value % 1 != 0


def note_row(
    row: Mapping[Any, Any], field: str | None, place: Place, example: int, found: SideSurvey
) -> None:
    """Note what only the whole side can settle."""
    found.has_chosen_field |= field is not None
    for name in row.keys() - CONTEXT_NAMES - {field}:
        is_other = name in _OTHER_ANNOTATIONS or role_of_field(name, place.side) == "other task"
        if is_other and plain(row[name]):
            found.other_tasks[str(name)] = True
    if field is None and row and not found.first_stray_field:
        found.first_stray_field = f"{place.name(example)} has the fields {shown(list(row))}"


# ---- engine/analysis/frames.py ----
"""Make pandas frames of what a task explains."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


_THRESHOLD_COLUMNS = [
    *("task", "threshold", "true_positives", "false_positives", "false_negatives", "type_errors"),
    *("precision", "recall", "f1"),
]


def outcome_frame(parts: list[Rows], ids: Array) -> pd.DataFrame:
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
    table: Rows = {"example": example[order], "score": np.where(score == np.inf, np.nan, score)}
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
    return pd.DataFrame(columns | in_percent(precision_recall_f1(hits, predicted, gold), options))


# ---- engine/inputs/offsets.py ----
"""Check where entities start and end."""

import struct
from typing import Any

import numpy as np


_TWO, _LARGEST = np.array(2, np.uint64), np.array(MAX_OFFSET - 2, np.uint64)


def read_offsets(items: Items, reading: Reading) -> tuple[Array, Array, Array | None, Array]:
    """The starts, the exclusive ends, any fragments, and the rows that have no offsets."""
    order = -1 if reading.counts_tokens else 1
    start, end = _offsets(items, START[::order], "start"), _offsets(items, END[::order], "end")
    if reading.inclusive_ends:
        end = end + (end != NO_OFFSET)
    fragments = None
    if "spans" in items.fields.names:
        start, end, fragments = read_fragments(items, start, end, reading.inclusive_ends)
    unplaced = _unplaced_rows(items, start, end, reading)
    if items.faults and reading.answers:
        start, end, unplaced = _without_broken_offsets(items, start, end, reading)
    return start, end, fragments, unplaced


def _offsets(items: Items, names: tuple[str, ...], name: str) -> Array:
    values = items.fields.get(*names)
    if values is None:
        return filled(items.size, NO_OFFSET)
    try:
        offsets = integers(values)
    except struct.error, TypeError:
        return integers([_offset(items, row, name, value) for row, value in enumerate(values)])
    # Subtracting 2 wraps round, so one comparison finds negatives, booleans and huge numbers.
    for row in (offsets.view(np.uint64) - _TWO > _LARGEST).nonzero()[0].tolist():
        if type(values[row]) is not int or not 0 <= values[row] <= 1:
            _offset(items, row, name, values[row])
    return offsets


def _offset(items: Items, row: int, name: str, value: Any) -> int:
    if value is None:
        return NO_OFFSET
    value = plain(value)
    if type(value) not in (int, float) or value % 1 != 0:
        problem = f"{name} is {shown(value)}. Offsets must be whole numbers."
    elif not 0 <= value <= MAX_OFFSET:
        problem = f"{name} is {'negative' if value < 0 else 'too large'}. Offsets count from 0."
    else:
        return int(value)
    items.reject(row, problem, is_in_offsets=True)
    return NO_OFFSET


def _unplaced_rows(items: Items, start: Array, end: Array, reading: Reading) -> Array:
    """Reject broken spans, and return the rows that have no offsets at all."""
    suspect = ((end <= start) | (start == NO_OFFSET)).nonzero()[0]
    if not len(suspect):
        return suspect
    is_broken = (start[suspect] != NO_OFFSET) | (end[suspect] != NO_OFFSET)
    for row in suspect[is_broken].tolist():
        if NO_OFFSET in (start[row], end[row]):
            missing = "start" if start[row] == NO_OFFSET else "end"
            problem = f"{missing!r} is missing. Give both 'start' and 'end'."
        elif reading.inclusive_ends:
            problem = f"end ({end[row] - 1}) lies before start ({start[row]})."
        else:
            problem = (
                f"end ({end[row]}) must be greater than start ({start[row]}). Ends are exclusive: "
                f'add 1 to an inclusive end, or pass inclusive_ends="{reading.place.side}".'
            )
        items.reject(row, problem, is_in_offsets=True)
    return suspect[~is_broken]


def _without_broken_offsets(
    items: Items, start: Array, end: Array, reading: Reading
) -> tuple[Array, Array, Array]:
    """Language models count badly. A mention that one wrote may still be right by its text."""
    texts, is_generated = items.fields.get(*MENTION_TEXT), reading.generated_rows(items)
    rows = [
        row
        for row, fault in items.faults.items()
        if fault.is_in_offsets and is_generated[row] and texts and texts[row] is not None
    ]
    for row in rows:
        del items.faults[row]
    start, end = start.copy(), end.copy()
    start[rows] = end[rows] = NO_OFFSET
    return start, end, (start == NO_OFFSET).nonzero()[0]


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


# ---- engine/inputs/containers.py ----
"""Take the examples out of whatever container holds them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np



def reusable(examples: Any) -> Any:
    """The examples, in a container that can be read more than once."""
    return list(examples) if isinstance(examples, Iterator) else examples


def example_list(examples: Any) -> list[Any] | Mapping[Any, Any]:
    """The examples of any container as Python's own objects. A mapping by id stays one."""
    if isinstance(examples, (list, Mapping)):
        return examples
    examples = as_arrow(examples)
    if library_of(examples) == "pandas":
        return pandas_rows(examples)
    if library_of(examples) in ("pyarrow", "torch", "numpy"):
        return plain(examples)
    return list(examples)


def as_arrow(examples: Any) -> Any:
    """A dataset or its column as it is stored. A format such as "numpy" would change values."""
    dataset = getattr(examples, "source", examples)
    # A transform or an extension type is decoded only when Python objects are asked for.
    if (
        library_of(dataset) != "datasets"
        or getattr(dataset, "format", {}).get("type", "custom") == "custom"
    ):
        return examples
    table = dataset.with_format("arrow")
    stored = table[:] if dataset is examples else table[examples.column_name]
    if "extension" not in str(getattr(stored, "schema", None) or stored.type):
        return stored
    table = dataset.with_format(None)
    return table if dataset is examples else table[examples.column_name]


def document_container(examples: Any, side: str, chosen: Sequence[str]) -> Any:
    """Like `example_list`, but what can be read by columns stays a NumPy or an Arrow array."""
    if isinstance(examples, Mapping):
        is_one = not isinstance(examples, DocumentsById) and has_annotations(examples)
        if is_one:
            raise InputError(
                f"{side} looks like a single example. Pass a list with one item per example, "
                "or a mapping from id to example. If these are a dataset's columns, as in "
                "dataset[:10], pass dataset.select(range(10)).",
                side,
            )
        return examples
    examples = as_arrow(docs_of(examples))
    library = library_of(examples)
    is_table = hasattr(examples, "columns") and library in ("pandas", "pyarrow")
    if is_table and (documents := _documents_of_table(examples, side, chosen)) is not None:
        return documents
    if library == "pyarrow":
        return examples.to_struct_array() if is_table else examples
    if library == "torch":
        examples = examples.detach().cpu().numpy()
    if isinstance(examples, np.ndarray):
        if examples.ndim == 3 and examples.dtype.kind == "f":
            raise InputError(
                f"An array of shape {examples.shape} looks like logits. Pass logits.argmax(-1) "
                "with label_names, or use for_trainer."
            )
        if examples.ndim == 2 and examples.dtype.kind in "iu":
            return examples
    return example_list(examples)


def _documents_of_table(table: Any, side: str, chosen: Sequence[str]) -> DocumentsById | None:
    names = getattr(table, "column_names", table.columns)
    first = next(iter(example_list(table[:1])), dict.fromkeys(names))
    if not (meaning := item_table_field(first, chosen)):
        return None
    if library_of(table) == "pandas" and table.index.names[0] not in (None, *names):
        table = table.reset_index()
    try:
        return item_table(list(example_list(table)), meaning, chosen)
    except Unreadable as problem:
        raise InputError(f"{side} is a table, and {problem}", side) from None


def pandas_rows(table: Any) -> list[Any]:
    """A frame's rows as dicts, or a series' values, with None for what is missing."""
    table = table.astype(object).where(table.notna(), None)
    return table.to_dict("records") if table.ndim == 2 else table.tolist()


def chunk(examples: Any, start: int, stop: int) -> Any:
    """Cut a piece from what `document_container` returned."""
    piece = examples[start:stop]
    return piece if isinstance(piece, (list, np.ndarray)) else from_arrow(piece)


# ---- engine/inputs/mentions.py ----
"""Check entities and read them into columns."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np


MALFORMED = "(malformed)"  # the label of a predicted item that could not be read


@dataclass
class Listed:
    """Mentions, with the items that they were read from."""

    items: Items
    mentions: Mentions
    variants: Listed | None = None  # the further alternatives of those that have some


def read_mentions(items: Items, reading: Reading, need_labels: bool = True) -> Mentions:
    """An item with a fault becomes a mention that nothing can match."""
    start, end, fragments, unplaced = read_offsets(items, reading)
    labels = items.fields.get(*ENTITY_LABEL)
    if labels or need_labels:
        labels = labels if need_labels else fill_gaps(labels, [""] * len(start))
        label = read_labels(items, labels, reading.vocabularies.entity)
    else:
        label = np.zeros(len(start), np.int64)
    mentions = Mentions(
        items.counts, start, end, label, read_scores(items, reading), None, fragments
    )
    if len(unplaced) or reading.texts:
        mentions.text = _own_texts(items, unplaced, reading.vocabularies.phrase)
    if items.faults and reading.predicted:  # faults in gold are refused, or turn out to be choices
        mentions = _with_faults_unmatched(mentions, items, reading.vocabularies)
    return mentions


def read_labels(items: Items, labels: Column | None, vocabulary: dict[str, int]) -> Array:
    """The code of each item's label."""
    labels = labels or [None] * items.size
    if (codes := string_codes(labels, vocabulary)) is not None:
        return codes
    return look_up([_label(label, row, items) for row, label in enumerate(labels)], vocabulary)


def _label(label: Any, row: int, items: Items) -> str:
    label = label if type(label) in (str, int) else plain(label)
    if isinstance(label, str):
        return str.__str__(label)  # str() of a string enum is its qualified name
    if isinstance(label, int) and not isinstance(label, bool):
        return str(int(label))
    items.reject(row, _label_problem(label, items))
    return MALFORMED


def _label_problem(label: object, items: Items) -> str:
    if label is not None:
        return f"the label is {shown(label)}. A label must be a string or an integer."
    problem = "'label' is missing. Give every item a label."
    if "entity" in items.fields.names:
        problem += " A transformers pipeline needs aggregation_strategy= to give one."
    return problem


def read_scores(items: Items, reading: Reading) -> Array:
    """Each prediction's confidence: infinite if it has none, and NaN if it is not a number."""
    values = items.fields.get(*CONFIDENCE) if reading.predicted else None
    if values is None:
        return filled(items.size, np.inf)
    if not set(map(type, values)) <= {float, np.float32, np.float64}:
        values = list(map(_confidence, values))
    scores = np.array(values, np.float64)
    return (
        np.where(reading.generated_rows(items), known_scores(scores), scores)
        if reading.answers
        else scores
    )


def _confidence(value: Any) -> float:
    if type(value) is np.float16:
        return float(str(value))  # so that 0.9, which is held as 0.8999, reaches a threshold of 0.9
    try:
        return np.inf if value is None else float(plain(value) + 0)
    except TypeError, OverflowError:
        return np.nan


def _own_texts(items: Items, unplaced: Array, phrases: dict[str, int]) -> Array | None:
    """Beside offsets only `text` is trusted: a pipeline's `word` has been through a tokenizer."""
    texts = items.fields.get("text")
    if texts and type(texts[0]) is str:
        with suppress(TypeError):  # unless some are missing, or are numbers
            return _stripped_codes(texts, phrases)
    if len(unplaced):
        named = items.fields.get(*MENTION_TEXT) or [None] * items.size
        texts = [*texts] if texts else [None] * items.size
        for row in unplaced.tolist():
            texts[row] = named[row]
            if isinstance(plain(texts[row]), (list, tuple, set, frozenset, Mapping)):
                items.reject(row, f"{shown(texts[row])} is not text.")
            elif texts[row] is None:
                problem = "'start' and 'end' are missing. Give offsets, or 'text' to match by text."
                items.reject(row, problem)
    return phrase_codes(texts, phrases) if texts else None


def _with_faults_unmatched(mentions: Mentions, items: Items, known: Vocabularies) -> Mentions:
    rows = list(items.faults)
    start, end, label, text = map(
        np.array, (mentions.start, mentions.end, mentions.label, mentions.texts())
    )
    start[rows] = end[rows] = NO_OFFSET
    label[rows] = known.entity[MALFORMED]
    text[rows] = look_up([f"⚠ {shown(item)}" for item in items.as_given(rows)], known.phrase)
    if mentions.fragments is not None:
        mentions.fragments[rows] = None
    return replace(mentions, start=start, end=end, label=label, text=text)


def add_surfaces(listed: Listed, sources: Sequence[Any], phrases: dict[str, int]) -> None:
    """A mention without its own text gets its slice of the document, else a pipeline's `word`."""
    mentions = listed.mentions
    if mentions.text is not None and not np.count_nonzero(mentions.text == NO_TEXT):
        return
    texts = surfaces(mentions, sources) if any(sources) else None
    if texts := fill_gaps(texts, listed.items.fields.get("word")):
        own = mentions.texts()
        mentions.text = np.where(own == NO_TEXT, phrase_codes(texts, phrases), own)


def phrase_codes(texts: Column, phrases: dict[str, int]) -> Array:
    """Generated text often has a year or an amount as a number, so any value is read as text."""
    given = [text if type(text) is str else _as_phrase(text) for text in texts if text is not None]
    codes = filled(len(texts), NO_TEXT)
    codes[are_given(texts)] = _stripped_codes(given, phrases)
    return codes


def _as_phrase(value: Any) -> str:
    """Beside offsets, a list holds the text of each fragment."""
    value = plain(value)
    return " ".join(map(str, value)) if isinstance(value, (list, tuple)) else str(value)


def _stripped_codes(strings: Column, phrases: dict[str, int]) -> Array:
    return look_up(list(map(str.strip, strings)), phrases)


def surfaces(mentions: Mentions, sources: Sequence[Any]) -> Column:
    """Slice each mention from its example's text or tokens."""
    source_of = objects(sources)[owners(mentions.counts)].tolist()
    texts = list(map(surface, source_of, mentions.start.tolist(), mentions.end.tolist()))
    for row, pieces in enumerate(() if mentions.fragments is None else mentions.fragments):
        if pieces and texts[row] is not None:
            texts[row] = " ".join(surface(source_of[row], *piece) or "" for piece in pieces)
    return texts


def surface(source: str | list[str] | None, start: int, end: int) -> str | None:
    if source is None or start == NO_OFFSET or end > len(source):
        return None
    return source[start:end] if isinstance(source, str) else " ".join(map(str, source[start:end]))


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


# ---- engine/inputs/alignment.py ----
"""Set each prediction beside its reference: by id, by index or by position."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sized
from dataclasses import dataclass, field
from typing import Any



@dataclass
class Aligned:
    """Both sides, equally long and in the same order."""

    predictions: Any
    references: Any
    ids: list[Any] | None = None  # the keys, when the sides were paired by id
    # By side: for each `ClassLabel` column of a dataset its names, under "" for a lone column.
    class_names: dict[str, dict[str, list[str]]] = field(default_factory=dict)


def align(
    predictions: Any,
    references: Any,
    examples_of: Callable[[Any, str], Any],
    no_answer: object,
    only_shared: bool,
) -> Aligned:
    """Pair by id where both sides have ids, and otherwise by position."""
    if type(predictions) is list and type(references) is list and not only_shared:
        return _by_position(predictions, references)
    given = {"predictions": predictions, "references": references}
    for side, examples in given.items():
        if not isinstance(examples, (Sized, Iterable)) or isinstance(examples, (str, bytes, set)):
            raise InputError(
                f"{side} must be a list with one item per example, not {shown(examples)}.", side
            )
    sides = {side: examples_of(examples, side) for side, examples in given.items()}
    has_table = any(isinstance(examples, DocumentsById) for examples in sides.values())
    has_mapping = any(isinstance(examples, Mapping) for examples in sides.values())
    if only_shared:
        aligned = _only_shared(sides, given, has_table)
    elif has_mapping or _have_index_ids(given):
        keyed = [_keyed(sides[side], given[side], side, has_table) for side in given]
        aligned = _by_id(keyed[0], keyed[1], no_answer)
    else:
        aligned = _by_position(*sides.values())
    aligned.class_names = {side: _class_names(examples) for side, examples in given.items()}
    return aligned


def _only_shared(sides: Mapping[str, Any], given: Mapping[str, Any], has_table: bool) -> Aligned:
    keyed = []
    for side, examples in sides.items():
        if not isinstance(examples, Mapping):
            examples = list(chunk(examples, 0, len(examples)))
            keys = [plain(e.get("id")) if isinstance(e, Mapping) else None for e in examples]
            if has_gaps(keys):
                keys = list(given[side].index) if library_of(given[side]) == "pandas" else []
                if keys == list(range(len(keys))):
                    raise InputError(
                        f"only_shared needs ids, and the {side} have none. Pass a mapping from id "
                        "to example, or give each example an 'id'.",
                        side,
                    )
            examples = _by_key(keys, examples, side)
        keyed.append(_keyed(examples, examples, side, has_table))
    keys = shared_ids(*keyed, has_table=has_table)
    return Aligned([keyed[0][key] for key in keys], [keyed[1][key] for key in keys], keys)


def shared_ids(predicted: Collection[Any], gold: Collection[Any], has_table: bool) -> list[Any]:
    """The ids that both sides have, in the gold's order. The user is told how many they are."""
    ours = set(predicted)
    keys = [key for key in gold if key in ours]
    if not keys:
        raise InputError("The sides share no id, so only_shared leaves nothing to score.")
    notify(f"The sides share {len(keys)} id(s), and only those are scored.")
    if len(keys) < max(len(predicted), len(gold)):
        notify(
            f"only_shared leaves out {len(gold) - len(keys)} of {len(gold)} references and "
            f"{len(predicted) - len(keys)} of {len(predicted)} predictions."
            + " A table has no row for a document without items, so that is left out."
            * has_table
        )
    return keys


def _by_position(predictions: Any, references: Any) -> Aligned:
    if len(predictions) != len(references):
        raise InputError(
            f"predictions has length {len(predictions)} but references has length "
            f"{len(references)}. Give one prediction per reference, an empty one where nothing "
            "was found."
        )
    return Aligned(predictions, references)


def _have_index_ids(given: Mapping[str, Any]) -> bool:
    """Whether two pandas objects have indexes that are ids. 0, 1, 2 and so on is no id."""
    if any(library_of(examples) != "pandas" for examples in given.values()):
        return False
    ours, theirs = (list(examples.index) for examples in given.values())
    is_numbered = [index == list(range(len(index))) for index in (ours, theirs)]
    if ours == theirs:
        return not is_numbered[0] and len(set(ours)) == len(ours)
    if any(is_numbered) and set(ours) == set(theirs):
        raise InputError(
            "Both sides have the same index in another order, so they could be paired by index or "
            "by position. Call .sort_index() on both for the first, or .reset_index(drop=True) "
            "for the second."
        )
    return not any(is_numbered)


def _keyed(examples: Any, given: Any, side: str, has_table: bool) -> Mapping[Any, Any]:
    """One side as a mapping by id. Beside a table of items, ids compare as text."""
    if isinstance(examples, DocumentsById):
        return examples
    if isinstance(examples, Mapping):
        keys, examples = list(examples), list(examples.values())
    else:
        examples = list(chunk(examples, 0, len(examples)))
        keys = _own_ids(examples) if has_table else [None] * len(examples)
        if has_gaps(keys) and library_of(given) == "pandas":
            keys = list(given.index)
    if has_gaps(keys) and not isinstance(given, Mapping):
        raise InputError(
            f"One side has its examples by id, but the {side} have none. "
            "Pass two mappings to pair by id, or two lists to pair by position."
        )
    return _by_key(list(map(id_text, keys)) if has_table else keys, examples, side)


def _own_ids(examples: list[Any]) -> list[Any]:
    """Each row's `id`, or else what a table of items would take for one, such as `doc_id`."""
    rows = [example if isinstance(example, Mapping) else {} for example in examples]
    keys = [row.get("id") for row in rows]
    return (document_ids_of_rows(rows) or keys) if has_gaps(keys) else keys


def _by_key(keys: list[Any], examples: list[Any], side: str) -> dict[Any, Any]:
    keyed = dict(zip(keys, examples))
    if len(keyed) < len(keys):
        raise InputError(f"Two of the {side} have the same id or index. Give each its own.", side)
    return keyed


def _by_id(predictions: Mapping[Any, Any], references: Mapping[Any, Any], empty: object) -> Aligned:
    unknown = [key for key in predictions if key not in references]
    if unknown and not isinstance(references, DocumentsById):
        cure = "Check that both come from the same split."
        if alike := [key for key in references if str(key) == str(unknown[0])]:
            cure = f"They have {shown(alike[0])}: give the ids the same type on both sides."
        raise InputError(
            f"predictions has {len(unknown)} id(s) that references lacks, such as "
            f"{shown(unknown[0])}. {cure}",
            "predictions",
        )
    if unknown and references and len(unknown) == len(predictions):
        notify(
            f"The sides share no id: one has {shown(unknown[0])} and the other "
            f"{shown(next(iter(references)))}. Check that both come from the same split."
        )
    keys = [*references, *unknown]
    if (missing := len(keys) - len(predictions)) and not isinstance(predictions, DocumentsById):
        notify(f"{missing} of {len(keys)} references have no prediction. They count as empty.")
    answers = [predictions.get(key, empty) for key in keys]
    return Aligned(answers, [references.get(key, {}) for key in keys], keys)


def _class_names(examples: Any) -> dict[str, list[str]]:
    if library_of(examples) != "datasets":
        return {}
    features = getattr(examples, "features", None)
    found = {}
    for column, feature in (features if isinstance(features, Mapping) else {"": features}).items():
        item = feature[0] if isinstance(feature, list) else getattr(feature, "feature", feature)
        if names := getattr(item, "names", None):
            found[column] = list(names)
    return found


# ---- engine/inputs/record_containers.py ----
"""Take records out of their container, with every value as it was meant."""

import re
from collections.abc import Mapping
from typing import Any


_COLUMN_NAME = re.compile(r"[^\W\d][^\d./]+")


def record_container(examples: Any, side: str, has_chosen_field: bool) -> Any:
    """Like `example_list`, but a float32 is the number that it prints as, and no column is lost."""
    examples = as_arrow(examples)
    _check_columns(examples, side, has_chosen_field)
    if library_of(examples) == "pandas":
        widened = _widened_series if examples.ndim == 1 else _widened_frame
        examples = widened(examples, side)
    elif library_of(examples) == "pyarrow":
        examples = widened_arrow(examples)
        if "map<" in str(getattr(examples, "schema", None) or examples.type):
            return examples.to_pylist(maps_as_pydicts="strict")
    return example_list(examples)


def _check_columns(examples: Any, side: str, has_chosen_field: bool) -> None:
    names = list(getattr(examples, "column_names", getattr(examples, "columns", ())))
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{side} has two columns named {shown(repeated)}. Rename one.", side)
    if not has_chosen_field and (
        index := next(filter(PANDAS_INDEX.fullmatch, map(str, names)), "")
    ):
        raise InputError(
            f"{side} has a frame's index in the column {index!r}, which would be scored as a "
            "field. Pass the frame itself, or convert it with preserve_index=False.",
            side,
        )
    if isinstance(examples, Mapping) and side == "references" and _are_columns(examples):
        raise InputError(
            f"{side} looks like a table's columns, as in dataset[:10], and may as well be records "
            "by id. Pass dataset.select(range(10)), or a list with one item per record.",
            side,
        )


def _are_columns(examples: Mapping[Any, Any]) -> bool:
    """Whether these are equally long lists of values, under words that are unlike ids."""
    if not any(type(key) is str and _COLUMN_NAME.fullmatch(key) for key in examples):
        return False
    columns = list(map(plain, examples.values()))
    if not all_of(columns, list) or len(set(map(len, columns))) != 1 or len(columns[0]) < 2:
        return False
    return any(not isinstance(column[0], (dict, list)) for column in columns)


def _widened_frame(frame: Any, side: str) -> Any:
    frame = frame.copy(deep=False)
    for name in frame.columns:
        frame[name] = _widened_series(frame[name], side)
    return frame


def _widened_series(series: Any, side: str) -> Any:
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


def widened_arrow(values: Any) -> Any:
    """A table or a column in which each float32, at any depth, is the number that it prints as."""
    import pyarrow as pa

    def retyped(kind: Any, new: Any) -> Any:
        if pa.types.is_struct(kind):
            return pa.struct([part.with_type(retyped(part.type, new)) for part in kind])
        if pa.types.is_map(kind):
            item = retyped(kind.item_type, new)
            return kind if item == kind.item_type else pa.map_(kind.key_type, item)
        is_list = isinstance(kind, (pa.ListType, pa.LargeListType, pa.FixedSizeListType))
        if is_list and (item := retyped(kind.value_type, new)) != kind.value_type:
            return pa.large_list(item)
        return new if kind == pa.float32() else kind

    def widened(column: Any) -> Any:
        as_text = retyped(column.type, pa.string())
        if as_text == column.type:
            return column
        return column.cast(as_text).cast(retyped(column.type, pa.float64()))

    if hasattr(values, "columns"):
        return pa.table(list(map(widened, values.columns)), names=values.column_names)
    return widened(values)


# ---- engine/inputs/choices.py ----
"""Gold that accepts any one of several mentions: {"$one_of": [...]}, or in Python a set."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np


ONE_OF = "$one_of"


def choices_in(value: Any) -> list[Any] | None:
    """The alternatives that a value stands for, or None if it stands for itself."""
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    if isinstance(value, Mapping) and isinstance(plain(value.get(ONE_OF)), (list, tuple)):
        return list(plain(value[ONE_OF]))
    return None


def split_choices(items: Items) -> tuple[Items, Items, Array] | None:
    """Each mention's first alternative, all further ones, and the row that each of those is of."""
    firsts, others, rows = [], [], []
    given = items.as_given(range(items.size))
    for row, item in enumerate(given):
        first, *rest = _alternatives(item) or [item]
        firsts.append(first)
        others += rest
        rows += [row] * len(rest)
    if not others and firsts == given:
        return None
    counts = np.bincount(owners(items.counts)[rows], minlength=len(items.counts))
    return (
        row_items(items.counts, firsts, ENTITY, items.keys),
        row_items(counts, others, ENTITY),
        integers(rows),
    )


def _alternatives(item: Any) -> list[Any] | None:
    if isinstance(item, (tuple, list)) and len(item) == 2:
        item = {"text": item[0], "label": item[1]}
    shared = without(item, ONE_OF) if isinstance(item, Mapping) else {}
    found = choices_in(item)
    for name in MENTION_TEXT if found is None else ():
        if texts := choices_in(shared.get(name)):
            return [shared | {name: text} for text in texts]
    return found and [_completed(choice, shared) for choice in found]


def _completed(choice: Any, shared: Document) -> Any:
    """An alternative, with the fields that stand beside the list of them."""
    if isinstance(choice, str):
        return shared | {"text": choice}
    if isinstance(choice, (tuple, list)) and len(choice) in (2, 3):
        return shared | dict(
            zip(("text", "label") if isinstance(choice[0], str) else ENTITY.positions, choice)
        )
    if isinstance(choice, Mapping):
        return shared | {name: value for name, value in choice.items() if value is not None}
    return choice


def read_listed(items: Items, reading: Reading, need_labels: bool = True) -> Listed:
    """Read mentions, with the alternatives of those in gold that have some."""
    earlier_faults = dict(items.faults)
    mentions = read_mentions(items, reading, need_labels)
    # A mention with alternatives cannot be read as a plain one, so only then is there a search.
    if reading.predicted or not items.faults or not (split := split_choices(items)):
        return Listed(items, mentions)
    firsts, others, rows = split
    firsts.faults |= {row: fault for row, fault in earlier_faults.items() if fault.is_in_offsets}
    listed = Listed(firsts, read_mentions(firsts, reading, need_labels))
    if not others.size:
        return listed
    variants = read_mentions(others, reading, need_labels)
    variants.variant_of = rows - first_rows(items.counts).repeat(others.counts)
    for row, fault in others.faults.items():
        firsts.reject(rows[row], f"in {ONE_OF}, {fault.problem}")
    return replace(listed, variants=Listed(others, variants))


# ---- engine/inputs/pointers.py ----
"""Find the entity that each argument of a relation names, by its id or by its index."""

import struct
from collections.abc import Hashable
from contextlib import suppress
from itertools import count, repeat
from typing import Any

import numpy as np


_SCALARS = (int, str, float, np.generic)


def entity_ids(entities: Items) -> Column | None:
    keys = entities.keys
    return keys if keys and not has_gaps(keys) else fill_gaps(keys, entities.fields.get("id"))


def find_entities(pointers: Column, counts: Array, ids: Column | None, entities: Listed) -> Array:
    """The index in its example of the entity that each pointer names, or IN_PLACE.

    `pointers` has two for each relation, and `counts` says how many relations each example has.
    """
    if ids:
        pointers = _ids_as_indexes(pointers, counts, ids, entities)
    try:
        index = integers(pointers)
    except struct.error, TypeError:
        index = integers(list(map(_as_index, pointers)))
    is_listed = index.view(np.uint64) < entities.mentions.counts.repeat(2 * counts).view(np.uint64)
    return np.where(is_listed, index, IN_PLACE)  # unsigned, a negative index is too large too


def _as_index(pointer: Any) -> int:
    pointer = plain(pointer)
    is_index = type(pointer) in (int, float) and 0 <= pointer <= MAX_OFFSET and pointer % 1 == 0
    return int(pointer) if is_index else IN_PLACE


def _ids_as_indexes(pointers: Column, counts: Array, ids: Column, entities: Listed) -> Column:
    if type(pointers[0]) in (str, int) and type(ids[0]) in (str, int):
        with suppress(TypeError):  # unless a later one is a list, or a span written in place
            return _look_up_ids(pointers, counts, ids, entities)
    return _look_up_ids(_hashable_names(pointers), counts, _hashable_names(ids), entities)


def _look_up_ids(pointers: Column, counts: Array, ids: Column, entities: Listed) -> Column:
    """In an example whose entities have no ids, the pointers are indexes already."""
    indexes: Column = []
    in_place, first_entity, first_pointer = repeat(IN_PLACE), 0, 0
    for relations, size in zip(counts.tolist(), entities.mentions.counts.tolist()):
        if relations:
            index = dict(zip(ids[first_entity : first_entity + size], count()))
            if len(index) < size or None in index:
                index = _settled_ids(range(first_entity, first_entity + size), ids, entities)
            own = pointers[first_pointer : first_pointer + 2 * relations]
            indexes += map(index.get, own, in_place) if index else own
            first_pointer += 2 * relations
        first_entity += size
    return indexes


def _hashable_names(names: Column) -> Column:
    return [None if type(name) is dict else _hashable(name) for name in names]


def _hashable(value: Any) -> Any:
    if type(value) is not list and type(value) is not tuple:
        value = plain(value)
    if isinstance(value, (list, tuple)):
        return tuple(value) if all(map(isinstance, value, repeat(_SCALARS))) else repr(list(value))
    return value if isinstance(value, Hashable) else None


def _settled_ids(rows: range, ids: Column, entities: Listed) -> dict[Any, int]:
    """Only exact repeats may share an id, which then names the one with the highest score."""
    mentions, best = entities.mentions, {}

    def identity(row: int) -> tuple[Any, ...]:
        is_text = mentions.start[row] == NO_OFFSET and mentions.text is not None
        columns = (mentions.start, mentions.end, mentions.label, mentions.fragments, mentions.text)
        return tuple(column[row] for column in columns[: 5 if is_text else 4] if column is not None)

    for row in rows:
        if ids[row] is None:
            continue
        earlier = best.setdefault(ids[row], row)
        if earlier != row and identity(earlier) != identity(row):
            problem = f"the id {shown(ids[row])} also names another entity. Give each its own id."
            entities.items.reject(row, problem)
        elif earlier != row and mentions.score[row] > mentions.score[earlier]:
            best[ids[row]] = row
    return {name: row - rows.start for name, row in best.items()}


# ---- engine/inputs/units.py ----
"""Settle whether one example's offsets count characters or tokens, and align the two."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from types import NoneType
from typing import Any, NamedTuple

import numpy as np


CHARACTERS, TOKENS = "characters", "tokens"
_TOKENIZER_MARKS = re.compile(r"##|[\s▁\u0300-\u036f]")


@cache
def unit_option(side: str) -> str:
    """The option that says what a side's offsets count."""
    return f"{side.removesuffix('s')}_offsets"


class Offsets(NamedTuple):
    start: int
    end: int
    word: Any  # its own text, or None
    names_characters: bool  # it came from a pipeline, or has `start_char`
    has_both_units: bool  # it has another `start` beside its `start_char`


@dataclass
class ExampleSide:
    """One side of one example. The last four fields are settled here."""

    spans: list[Offsets]
    tags: int | None  # how many, if the side is tags
    text: str | None
    tokens: list[str] | None
    stated: str | None  # the unit that an option gives
    unit: str | None = None
    is_assumed: bool = False
    belied_by: str = ""  # why the spans do not look like the unit that one would assume
    is_recognised: bool = False  # they lie past the tokens, and exactly on them in the text


@dataclass
class CommonText:
    text: str | None  # what character offsets index
    tokens: list[str] | None
    bounds: Array | None = None  # each token's (start, end) in the text, if the units differ
    problem: str = ""  # why they cannot be aligned


def settle_units(ours: ExampleSide, theirs: ExampleSide) -> CommonText:
    """Find each side's unit: what is stated or shown, else what its document or the other has."""
    sides = (ours, theirs)
    text, tokens = theirs.text or ours.text, theirs.tokens or ours.tokens
    for side in sides:
        side.unit = _shown_unit(side, side.text or text, side.tokens or tokens)
        side.is_assumed = side.unit is None and bool(side.spans)
        if side.is_assumed and (side.text is None) != (side.tokens is None):
            side.unit = CHARACTERS if side.text else TOKENS
    for side, other in (sides, sides[::-1]):
        if other.is_assumed and not other.unit and any(s.has_both_units for s in side.spans):
            problem = "the spans have 'start' and 'start_char', and the other side could be either"
            return CommonText(text, tokens, problem=problem)
    for side, other in (sides, sides[::-1]):
        if side.is_assumed and side.unit is None:
            side.unit = other.unit
    _weigh_assumptions(ours, theirs, text, tokens)

    by_unit = {side.unit: side for side in sides}
    if CHARACTERS not in by_unit or TOKENS not in by_unit:
        return CommonText(text, tokens)
    of_characters, of_tokens = by_unit[CHARACTERS], by_unit[TOKENS]
    return _common_text(
        of_characters, of_tokens.tags, of_characters.text or text, of_tokens.tokens or tokens
    )


def _shown_unit(side: ExampleSide, text: str | None, tokens: list[str] | None) -> str | None:
    if side.tags is not None:
        return TOKENS
    if not side.spans:
        return None
    if side.stated:
        return side.stated
    if any(span.names_characters for span in side.spans):
        return CHARACTERS
    worded = [span for span in side.spans if span.word is not None]
    if not worded or not tokens:
        return None
    as_tokens = sum(_says(span, tokens) for span in worded)
    sources = [text] if text else _joinings(tokens)
    as_characters = max(sum(_says(span, source) for span in worded) for source in sources)
    if as_tokens == as_characters:
        return None
    return TOKENS if as_tokens > as_characters else CHARACTERS


def _says(span: Offsets, source: str | list[str]) -> bool:
    return stands_at(str(span.word), source, span.start, span.end)


def stands_at(word: str, source: str | list[str], start: int, end: int) -> bool:
    """Whether a word stands at these offsets, but for what a tokenizer changes."""
    found = surface(source, start, end)
    return found is not None and (found == word or _untokenized(found) == _untokenized(word))


def _untokenized(word: str) -> str:
    return _TOKENIZER_MARKS.sub("", unicodedata.normalize("NFD", word.replace("Ġ", ""))).casefold()


def _joinings(tokens: list[str]) -> list[str]:
    return [gap.join(map(str, tokens)) for gap in (" ", "")]


def _weigh_assumptions(
    ours: ExampleSide, theirs: ExampleSide, text: str | None, tokens: list[str] | None
) -> None:
    size = len(tokens) if tokens else theirs.tags or ours.tags
    is_past = [bool(size) and any(s.end > size for s in side.spans) for side in (ours, theirs)]
    are_alike = ours.is_assumed and theirs.is_assumed and ours.unit == theirs.unit
    if are_alike and not ours.unit and text and tokens:
        if is_past[0] != is_past[1]:
            _weigh_unknown_units(*((ours, theirs) if is_past[0] else (theirs, ours)), text, tokens)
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


def _weigh_unknown_units(
    past: ExampleSide, within: ExampleSide, text: str, tokens: list[str]
) -> None:
    """Nothing says what either side counts, and only one has spans past the last token."""
    on_words = _lie_on_tokens(past.spans, text, tokens)
    if on_words and all(on_words) and not any(_lie_on_tokens(within.spans, text, tokens)):
        within.belied_by = (
            "every span cuts a word of the text, as if it counted tokens, while the other side's "
            "count characters"
        )


def _lie_on_tokens(spans: list[Offsets], text: str | None, tokens: list[str] | None) -> list[bool]:
    bounds = _token_bounds(text, tokens) if text and tokens else None
    if bounds is None:
        return []
    starts, ends = map(set, bounds.T.tolist())
    return [span.start in starts and span.end in ends for span in spans]


def _common_text(
    side: ExampleSide, tags: int | None, text: str | None, tokens: list[str] | None
) -> CommonText:
    if not tokens or tags not in (None, len(tokens)):
        return CommonText(
            text, tokens, problem="the other side needs its 'tokens', one for each tag"
        )
    if text is None:
        worded = [span for span in side.spans if "[UNK]" not in str(span.word)]
        confirmed = (
            source
            for source in _joinings(tokens)
            if all(_says(s, source) or (s.word is None and side.stated) for s in worded)
        )
        if (text := next(confirmed, None)) is None:
            problem = "the spans' own words do not fit the tokens joined by spaces"
            return CommonText(None, tokens, problem=f"{problem}, so the example needs its 'text'")
    if (bounds := _token_bounds(text, tokens)) is None:
        return CommonText(text, tokens, problem="the 'tokens' do not spell the 'text'")
    return CommonText(text, tokens, bounds)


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

        entity_names = list(map(rename, vocabularies.entity))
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
            given = (*vocabularies.entity, *map(str.strip, vocabularies.relation), *grammar.given)
            self.met |= dict.fromkeys(dict(options.label_map).keys() & map(canonical, given), True)

    def make_symmetric(self, given: Iterable[str]) -> None:
        """Ignore the direction of these relations too, which are named as the input has them."""
        for label in filter(self._relation_codes.__contains__, given):
            self.symmetric[self.of_relation[self._relation_codes[label]]] = True

    def _mask(self, names: Iterable[str]) -> np.ndarray:
        marked = np.zeros(len(self.names), bool)
        marked[[self.codes[name] for name in names if name in self.codes]] = True
        return marked


# ---- engine/tasks/documents/notices.py ----
"""Say what was given and yet had no part in the scores."""

from collections.abc import Iterator



def unscored_notices(survey: Survey, options: Options) -> Iterator[str]:
    """Annotations of other tasks, examples without an answer, and pairs whose texts differ."""
    for name in sorted({*survey.predicted.other_tasks, *survey.gold.other_tasks}):
        yield f"The field {name!r} holds another task's annotations, which are not scored here."
    for name in sorted({*survey.predicted.uncompared_fields, *survey.gold.uncompared_fields}):
        yield f'{name!r} is not compared. For that, write the argument as {{"text", "label"}}.'
    if count := survey.gold.unanswered:
        yield (
            f"{count} reference(s) were rejected, cancelled or never annotated. They are left "
            "out, with their predictions."
        )
    if count := survey.predicted.unanswered:
        fate = "are left out, with their references" if options.only_shared else "count as empty"
        yield f"{count} prediction(s) were rejected, cancelled or never annotated. They {fate}."
    if count := survey.gold.partly_annotated:
        yield (
            f"{count} reference(s) have tokens that spaCy marks as not annotated. Predictions "
            "there count as false, whereas spaCy's own scorer leaves them out."
        )
    differing = len(survey.predicted.differing_texts)
    if 2 * differing > survey.predicted.texts_compared:
        yield f"The text of {differing} predictions differs from gold's. They pair by position."
    elif where := survey.predicted.first_other_text:
        yield f"{where} has another text than its reference, so their offsets may not agree."


def offset_notices(counts: Counts) -> Iterator[str]:
    """Without any text, this is the only sign of a convention that differs."""
    exact = counts.overall("entity_correct") + counts.overall("entity_wrong_type")
    near, survey = counts.overall("entity_wrong_boundary"), counts.survey
    is_unchecked = survey.predicted.has_listed_offsets and not survey.predicted.spans_probed
    if is_unchecked and not exact and near >= max(5, counts.overall("entity_predicted") / 2):
        yield (
            "Most predicted spans overlap a gold one, but none is the same. If one side's ends are "
            "inclusive, pass inclusive_ends."
        )


def answer_notices(counts: Counts, options: Options) -> Iterator[str]:
    """Generated output can never be refused, so what would refuse other input is a warning."""
    survey = counts.survey
    where = survey.predicted.first_generated_without_offsets
    if where and survey.gold.first_with_offsets and not survey.is_by_text(options):
        yield (
            f"{where} has a mention without offsets, which is wrong against gold with offsets. "
            'Pass match="text" to compare by surface text.'
        )
    has_items = counts.overall("entity_predicted") + counts.overall("relation_predicted")
    if (in_python := survey.predicted.answers_in_python) > has_items:
        yield PYTHON_NOTICE.format(in_python)
    elif counts.overall("unparsed") == counts.overall("examples") > 0 and not has_items:
        yield "No prediction is plain JSON. If the model writes another notation, convert it first."
    if MALFORMED in counts.labels and not survey.predicted.has_sound_items:
        yield f"No predicted item can be read. {RELATION.cure} A mention is (text, label)."


def idle_option_notices(survey: Survey, options: Options) -> Iterator[str]:
    """Options that can have had no effect."""
    named = {
        "ignore_labels": options.ignore_labels,
        "symmetric": [label for label in options.symmetric if label not in Options.symmetric],
        "label_map": dict(options.label_map),
    }
    for option, labels in named.items():
        if unknown := [label for label in labels if label not in survey.labels_met]:
            yield f"{option} names {', '.join(map(repr, unknown))}, which neither side has."
    ours, theirs = survey.predicted, survey.gold
    has_tags = survey.has_any_tags()
    has_text = survey.is_by_text(options) or ours.has_relations or theirs.has_relations
    has_inclusive_ends = any(
        (side.has_listed_offsets or side.has_generated) and options.has_inclusive_ends(name)
        for name, side in survey.sides().items()
    )
    needs = {
        "threshold": (ours.has_scores, "no prediction has a 'score'"),
        "seen_facts": (ours.has_relations or theirs.has_relations, "there are no relations"),
        "scheme": (has_tags, "there are no tags"),
        "suffix": (has_tags, "there are no tags"),
        "label_names": (has_tags, "there are no tags"),
        "normalize": (has_text, 'entities are compared by their offsets, unless match="text"'),
        "inclusive_ends": (has_inclusive_ends, "that side lists no spans with offsets"),
        "prediction_offsets": (ours.has_listed_offsets, "that side lists no spans with offsets"),
        "reference_offsets": (theirs.has_listed_offsets, "that side lists no spans with offsets"),
    }
    for option, (is_met, reason) in needs.items():
        if not is_met and options.is_in_effect(option):
            yield f"{option} had no effect: {reason}."


# ---- engine/tasks/label_review.py ----
"""Find labels that cannot match, which would otherwise lower a score in silence."""

import re
import unicodedata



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


# ---- engine/tasks/task.py ----
"""What every configuration provides: read, match, count and explain, and its formulas."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import Any, ClassVar, Protocol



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
    reads_generated_text: ClassVar[bool] = True  # which a reward needs
    no_answer: ClassVar[object] = None  # stands for a prediction that is missing
    class_id_axes: ClassVar[int] = 2  # of a Trainer's gold: 2 for each token, 1 for each example

    def __init__(self, purpose: Purpose) -> None:
        self.purpose = purpose
        self.runs: list[RunT] = []
        self._read_with: Options | None = None

    @staticmethod
    def examples(examples: Any, side: str, options: Options) -> Any:
        """One side's examples, in a form that has a length and that `read` takes."""
        return example_list(examples)

    @staticmethod
    def named_labels(options: Options) -> list[str]:
        """The labels that `label_names` can give. A Trainer logs them even if they go unused."""
        return []

    @abstractmethod
    def read(self, aligned: Aligned, options: Options) -> list[RunT]:
        """Check examples, which follow the `size` that are held, and copy what is needed."""

    @abstractmethod
    def match(self, options: Options) -> Matching[PartT]:
        """Make the checks that need all examples or the final options, and then pair the items."""

    @abstractmethod
    def count(self, part: PartT) -> Tallies:
        """Credit by example and label. Resampling and several processes rest on it adding up."""

    @abstractmethod
    def explain(self, matching: Matching[PartT]) -> list[Rows]:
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

    def sweeps(self, matching: Matching[PartT], options: Options) -> list[Sweep]:
        """What a confidence threshold would do, if predictions have confidences."""
        return []

    def sources(self) -> list[Any]:
        """Each example's text or tokens, or None, for the viewer."""
        return [None] * self.size

    def reference_rows(self, aligned: Aligned) -> Iterable[Any]:
        """The references, as mappings where they have fields to group by."""
        return aligned.references

    @property
    def size(self) -> int:
        return self.runs[-1].first + len(self.runs[-1].ids) if self.runs else 0

    def ids(self) -> list[Any]:
        return [key for run in self.runs for key in run.ids]

    def copy(self) -> Task[RunT, PartT]:
        """A twin that can be added to without changing this one."""
        twin = copy(self)
        twin.runs = [*self.runs]
        return twin

    def add(self, predictions: Any, references: Any, options: Options) -> Aligned:
        """Add every example, or raise and add none."""
        self._check_reading_options(options)
        examples_of = partial(self.examples, options=options)
        aligned = align(predictions, references, examples_of, self.no_answer, options.only_shared)
        runs, self._read_with = self.read(aligned, options), options
        self.runs += runs  # one step, which an interrupt cannot split
        return aligned

    def counts(self, options: Options) -> Counts:
        self._check_reading_options(options)
        matching = self.match(options)
        return add_up(matching.labels, map(self.count, matching.parts), matching.survey)

    def _check_reading_options(self, options: Options) -> None:
        for name in READING_OPTIONS if self.runs and options is not self._read_with else ():
            if getattr(options, name) != getattr(self._read_with, name):
                raise ValueError(
                    f"{name} decides how examples are read, and some were added without it. Give "
                    "it to evaluate.load, or give the examples to compute."
                )


type AnyTask = Task[Any, Any]


# ---- engine/inputs/adapters/docred.py ----
"""DocRED: relations between entities that have several mentions, and its rows of results.

An argument in gold accepts each name of its entity, and also a key such as "Paris (#3)". A result's
index becomes that key, so it matches no other entity that is called Paris too.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any



def _from_docred(example: Document, role: Role) -> Document:
    try:
        return _docred_document(example, role)
    except InputError as problem:  # so that the reader adds the place
        raise Unreadable(str(problem)) from None


def _docred_document(example: Document, role: Role) -> Document:
    document = without(example, "vertexSet", "labels")
    if document.get("id") is None:
        document["id"] = example.get("title")
    if role.side == "predictions":
        own = vertex_set(example) if is_docred(example) else None
        rows = () if example.get("labels") is None else object_rows(example["labels"], "'labels'")
        return document | {"relations": _predicted_relations(rows, role, own)}
    if not is_docred(example):
        raise Unreadable("it has no 'vertexSet'. Give DocRED's documents as the references.")
    entities = vertex_set(example)
    choices = [{ONE_OF: [entities.key(n), *names]} for n, names in enumerate(entities.names)]
    document["relations"] = [
        {"head": choices[head], "tail": choices[tail], "label": relation}
        for head, tail, relation in gold_index_triples(example, entities)
    ]
    if document.get("text") is None and (sentences := plain(example.get("sents"))):
        document["text"] = " ".join(str(token) for tokens in sentences for token in tokens)
    return document | {"vertexSet": entities}


def _predicted_relations(
    rows: Iterable[Mapping[Any, Any]], role: Role, own: VertexSet | None
) -> list[Document]:
    """Indexes are the gold's, unless the prediction has other entities. Those go by their name."""
    gold = role.reference.get("vertexSet")
    if not isinstance(gold, VertexSet):
        if role.wanted() and not own:
            raise Unreadable("it names entities by index, but its reference has no 'vertexSet'.")
        gold = VertexSet([])  # a title that gold lacks

    def argument(index: int) -> str:
        if not own:
            return gold.key(index)
        if not 0 <= index < len(own.names):
            return f"(#{index})"
        is_shared = own.names[index : index + 1] == gold.names[index : index + 1]
        return gold.key(index) if is_shared else own.names[index][0]

    relations, title = [], role.reference.get("title")
    for row in rows:
        if title is not None and row.get("title") not in (None, title):
            raise Unreadable(
                f"it has a result for {shown(row['title'])}, but its reference is {shown(title)}. "
                "Put both sides in the same order, or give all results as one flat list."
            )
        head, tail, label = index_triple(row)
        scores = {name: row[name] for name in CONFIDENCE if name in row}
        relations.append({"head": argument(head), "tail": argument(tail), "label": label} | scores)
    return relations


def results_by_title(rows: Iterable[Any], titles: Collection[Any]) -> dict[str, Document]:
    """Group a flat list of results into a prediction for each title that has some."""
    documents: dict[str, Document] = {}
    for number, row in enumerate(rows):
        if not isinstance(row, Mapping) or not isinstance(row.get("title"), str):
            raise Unreadable(f"result {number} is {shown(row)}. Give each result its 'title'.")
        documents.setdefault(row["title"], {"labels": []})["labels"].append(row)
    unknown = [title for title in documents if title not in titles]
    if unknown and len(unknown) == len(documents):
        raise Unreadable(
            f"no result has a title of the gold's: the first has {shown(unknown[0])}. Check that "
            "both come from the same split."
        )
    if unknown:
        notify(
            f"{len(unknown)} title(s) of the results are not in the gold, such as "
            f"{shown(unknown[0])}. Their relations count as false."
        )
    return documents


def _has_indexes(rows: Any) -> bool:
    first = rows[0] if isinstance(rows, (list, tuple)) and rows else None
    return is_result_row(first) or (isinstance(first, Mapping) and {"h", "t", "r"} <= first.keys())


def _from_result_rows(rows: Any, role: Role) -> Document:
    return _from_docred({"labels": rows}, role)


DOCRED_ADAPTERS = (
    Adapter(
        "DocRED",
        lambda example: is_docred(example) or _has_indexes(plain(example.get("labels"))),
        _from_docred,
        frozenset(("vertexSet", "labels")),
    ),
    Adapter("DocRED results", _has_indexes, _from_result_rows, takes_dicts=False),
)


# ---- engine/tasks/records/json_values.py ----
"""Turn records and generated text into plain JSON values."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np


MAX_DEPTH = 100


class Unparsed(Answer):
    """A prediction that is not just JSON. If prose surrounds it, it has a value all the same."""


class NotJson(ValueError):
    """What a model can get wrong."""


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


def _clean(value: Any, depth: int) -> Any:
    kind = type(value)
    if depth >= MAX_DEPTH and kind in (dict, list, RepeatingObject):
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
    if kind is RepeatingObject:
        return merged_keys([(key, _clean(item, depth + 1)) for key, item in value.pairs])
    return _clean(_built_in(value), depth)


def _key(key: Any) -> str:
    if isinstance(key := plain(key), str):
        return canonical(str.__str__(key))
    if type(key) is int:
        return str(key)
    raise TypeError(f"the key {shown(key)} is not JSON. Use strings as keys.")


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


# ---- engine/inputs/relations.py ----
"""Check relations and read them into columns, finding the entity that each argument names."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np


_ROLES = ("head", "tail")


def read_relations(
    items: Items, entities: Listed | None, reading: Reading
) -> tuple[Relations, Listed | None]:
    """Return the relations, and those of their arguments that are written in place."""
    pointers = _pointers(items)
    ids = entity_ids(entities.items) if pointers and entities else None
    if pointers and entities:
        targets = find_entities(pointers, items.counts, ids, entities)
    else:
        targets = filled(2 * items.size, IN_PLACE)

    in_place = None
    rows = (targets == IN_PLACE).nonzero()[0]
    if len(rows):
        in_place = _read_in_place(items, pointers, rows, _has_names(items, entities, ids), reading)
    known = reading.vocabularies.relation
    label = read_labels(items, items.fields.get(*RELATION_LABEL), known)
    if items.faults:
        label = label.copy()
        label[list(items.faults)] = known[MALFORMED]
    scores = read_scores(items, reading)
    return Relations(items.counts, targets.reshape(-1, 2), label, scores), in_place


def _pointers(items: Items) -> Column | None:
    """Beside a `subject`, a `source` says where a triple was found, and is no argument."""
    pointers = _both_arguments(items, HEAD_POINTER, TAIL_POINTER)
    if "target" not in items.fields.names:
        return pointers
    ends = _both_arguments(items, ["source"], ["target"]) or []
    phrases = _both_arguments(items, HEAD_PHRASE, TAIL_PHRASE) or repeat(None)
    return fill_gaps(
        pointers, [end if phrase is None else None for end, phrase in zip(ends, phrases)]
    )


def _both_arguments(items: Items, head: Sequence[str], tail: Sequence[str]) -> Column | None:
    """A column in which heads and tails alternate."""
    heads, tails = items.fields.get(*head), items.fields.get(*tail)
    if heads is None and tails is None:
        return None
    arguments: Column = [None] * (2 * items.size)
    if heads:
        arguments[0::2] = heads
    if tails:
        arguments[1::2] = tails
    return arguments


def _has_names(items: Items, entities: Listed | None, ids: Column | None) -> Array:
    """Mark the examples in which a string is an entity's id, and never a phrase."""
    marked = np.zeros(len(items.counts), bool)
    if entities:
        is_named = entities.mentions.start != NO_OFFSET
        if ids:
            is_named |= [name is not None for name in ids]
        marked[owners(entities.mentions.counts)[is_named]] = True
    if items.keys:
        marked[owners(items.counts)[[key is not None for key in items.keys]]] = True
    return marked


def _read_in_place(
    items: Items, pointers: Column | None, rows: Array, has_names: Array, reading: Reading
) -> Listed:
    """Read the arguments that name no entity as mentions. `rows` are theirs in `pointers`."""
    example = owners(2 * items.counts)[rows]
    counts = np.bincount(example, minlength=len(items.counts))
    phrases = _both_arguments(items, HEAD_PHRASE, TAIL_PHRASE)
    given = pointers or phrases
    may_be_text = pointers is None or (phrases is None and not has_names.any())
    if given and may_be_text and len(given) == len(rows) and all_of(given, str):
        arguments = Items(counts, given, Fields({"text"}, lambda name: given))
    else:
        blank = [None] * (2 * items.size)
        written = [
            _written(items, row, pointers or blank, phrases or blank, is_named, reading)
            for row, is_named in zip(rows.tolist(), has_names[example].tolist())
        ]
        arguments = row_items(counts, [*written], ENTITY)
        arguments.rows = written
        # A relation that cannot be read stands in for its own arguments, to be shown.
        faulty = (
            np.isin(rows // 2, list(items.faults)).nonzero()[0].tolist() if items.faults else []
        )
        for n, relation in zip(faulty, items.as_given((rows[faulty] // 2).tolist())):
            arguments.faults[n], written[n] = items.faults[int(rows[n]) // 2], relation
    listed = read_listed(arguments, reading, need_labels=False)
    for n, (problem, is_in_offsets) in listed.items.faults.items():
        items.reject(rows[n] // 2, f"in the {_ROLES[rows[n] % 2]}, {problem}", is_in_offsets)
    return listed


def _written(
    items: Items, row: int, pointers: Column, phrases: Column, has_names: bool, reading: Reading
) -> Any:
    """An argument that names no entity as a span, with a phrase as a span's text."""
    value = pointers[row]
    if type(value) is dict:
        return value
    if value is None:
        is_text = isinstance(pointers[row ^ 1], str) and not has_names
        if choices_in(phrases[row]) is not None:
            return {"text": phrases[row]}
        return {"text": _phrase(items, row, phrases, is_text, reading)}
    value = plain(value)
    if isinstance(value, (list, tuple)) and len(value) in (2, 3):
        return value if len(value) == 3 else (*value, "")
    if isinstance(value, (Mapping, set, frozenset)):
        return value
    is_number = type(value) in (int, float) and isinstance(pointers[row ^ 1], str)  # such as a year
    if not (isinstance(value, str) or is_number) or has_names:
        items.reject(
            row // 2,
            f"the {_ROLES[row % 2]} {shown(value)} points at no entity. Use an entity's id "
            "if the entities have ids, otherwise its index, or write the span in place.",
        )
    return {"text": value}


def _phrase(items: Items, row: int, phrases: Column, is_text: bool, reading: Reading) -> str:
    value = plain(phrases[row])
    if value is None:
        # One empty argument makes a wrong answer, and a well-formed one.
        if not (reading.predicted and (is_text or phrases[row ^ 1] is not None)):
            items.reject(row // 2, f"the {_ROLES[row % 2]} is missing. {RELATION.cure}")
        return ""
    if isinstance(value, (Mapping, list, tuple)):
        items.reject(row // 2, f"{shown(value)} is not text. Write spans under 'head' and 'tail'.")
    return str(value)


# ---- engine/inputs/probes.py ----
"""Look in each example's text for signs that a side's offsets follow another convention."""

from enum import Enum, auto
from typing import Any


PROOF = 6  # the weight of evidence that it takes to refuse a side


class Sign(Enum):
    ENDS = auto()  # the spans would fit if they ended one further, or one sooner
    ENCODED = auto()  # their words would fit if they counted UTF-16 units or bytes
    MISPLACED = auto()  # their words stand elsewhere, or they seem to count the text's words


def probe_offsets(listed: Listed, sources: Column, reading: Reading, found: SideSurvey) -> None:
    """Count the examples by their signs. Only if the last entity has one are all looked at."""
    fields, mentions = listed.items.fields, listed.mentions
    name = next((name for name in ("text", "word") if name in fields.names), None)
    if name is None and not any(sources):
        return
    word_at = fields.cells(name) if name else lambda row: None
    start_at, end_at = mentions.start.item, mentions.end.item
    shift = -1 if reading.inclusive_ends else 1

    def sign_at(row: int, source: Any) -> Sign | None:
        is_split = mentions.fragments is not None and mentions.fragments[row]
        if is_split or (start := start_at(row)) == NO_OFFSET:
            return None
        if type(word := word_at(row)) is str:
            return _sign_of_word(word, source, start, end_at(row), shift)
        return _sign_of_cut(source, start, end_at(row), shift)

    stop = 0
    for example, (count, source) in enumerate(zip(mentions.counts.tolist(), sources)):
        stop += count
        if not count or (reading.answers and reading.answers[example]):
            continue
        word, last = word_at(stop - 1), stop - 1
        if source is None and word is None:
            continue
        found.spans_probed += 1
        if source and word == source[start_at(last) : end_at(last)]:
            continue
        if not (sign := sign_at(last, source)):
            continue
        alike = sum(sign_at(row, source) is sign for row in range(stop - count, stop))
        if 2 * alike > count or sign is Sign.ENCODED:
            # A word that its text belies is proof. Lengths and cuts can agree by chance.
            weight = PROOF if source and word else alike * (3 if source else 2)
            span = f"{start_at(last)} to {end_at(last) - reading.inclusive_ends}"
            said = (
                shown(word) + " is given as"
                if word
                else f"{shown(surface(source, start_at(last), end_at(last)))} is cut from a word at"
            )
            found.signs[sign.name] = found.signs.get(sign.name, 0) + 1
            found.evidence[sign.name] = found.evidence.get(sign.name, 0) + weight
            found.first_signs.setdefault(
                sign.name, f"{said} {span} in {reading.place.name(example)}"
            )


def _sign_of_word(word: str, source: Any, start: int, end: int, shift: int) -> Sign | None:
    if source is None:
        return Sign.ENDS if len(word) == end + shift - start else None
    if word == surface(source, start, end + shift) != surface(source, start, end):
        return Sign.ENDS
    if stands_at(word, source, start, end) or "[UNK]" in word:
        return None
    if isinstance(source, str) and not source.isascii():
        for encoding, width in (("utf-16-le", 2), ("utf-8", 1)):
            units = source[:end].encode(encoding, "replace")[start * width : end * width]
            if units == word.encode(encoding, "replace"):
                return Sign.ENCODED
    return Sign.MISPLACED


def _sign_of_cut(source: Any, start: int, end: int, shift: int) -> Sign | None:
    """Without its own words, a span shows something only by cutting a word of the text."""
    if not isinstance(source, str):
        return None
    if not (_cuts(source, start) or _cuts(source, end) or source[start:end].isspace()):
        return None
    if shift > 0 and _cuts(source, end) and not _cuts(source, start) and not _cuts(source, end + 1):
        return Sign.ENDS
    return Sign.MISPLACED if end <= source.count(" ") + 1 and " " in source else None


def _cuts(text: str, offset: int) -> bool:
    around = text[max(offset - 1, 0) : offset + 1]
    return len(around) == 2 and around.isalpha() and around.isascii()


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


# ---- engine/tasks/documents/match/inspection.py ----
"""The last look at the input before it is matched, now that the options are final."""

from collections.abc import Iterator

import numpy as np



def inspect_batch(
    batch: Batch, grammar: Grammar, labels: Labels, options: Options, survey: Survey
) -> None:
    """Refuse what the options cannot read, and note the kinds of the items that they keep."""
    for (side, place), found in zip(batch.sides(), survey.sides().values()):
        if side.tags:
            grammar.check_convention()
            grammar.check(side.tags, place)
            grammar.survey(side.tags, place, found)
            if not found.first_with_offsets and len(side.tags.code):
                found.first_with_offsets = place.name((side.tags.counts > 0).argmax())
        if place.side == "predictions":
            _check_scores(side, place, options, found)
        for mentions, is_kept in _kept_mentions(side, labels, options.threshold):
            is_located = mentions.start != NO_OFFSET
            if found.has_generated:  # which is scored as the gold is, whatever it holds
                is_generated = are_given(side.answers).repeat(mentions.counts)
                unplaced = is_kept & is_generated & ~is_located
                if unplaced[row := unplaced.argmax()] and not found.first_generated_without_offsets:
                    found.first_generated_without_offsets = place.name(owner(mentions.counts, row))
                is_kept &= ~is_generated
            located, unplaced = is_kept & is_located, is_kept & ~is_located
            if located[row := located.argmax()]:
                found.has_listed_offsets = True
                found.first_with_offsets = found.first_with_offsets or place.name(
                    owner(mentions.counts, row)
                )
            if unplaced[row := unplaced.argmax()] and not found.first_without_offsets:
                found.first_without_offsets = place.name(owner(mentions.counts, row))


def _check_scores(side: Side, place: Place, options: Options, found: SideSurvey) -> None:
    for noun, table in (
        ("entity", side.entities),
        ("relation", side.relations),
        ("argument", side.in_place),
    ):
        if table and table.score.min() != np.inf:
            found.has_scores = True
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
    malformed = labels.codes.get(MALFORMED, -1)

    def is_kept(label: Array, ignored: Array, score: Array) -> Array:
        kept = ~ignored[label] & (label != malformed)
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
    arguments, label, scores, has_phrase, item = (
        np.concatenate(columns) for columns in zip(*sides)
    )
    identity = np.arange(len(spans))
    if not spans.has_offsets:
        # Beside a bare phrase, which has no label, arguments are compared by their text alone.
        if threshold is not None:
            has_phrase &= reaches(scores, threshold)
        examples = mask(len(our_relations.counts), spans.example[arguments[has_phrase, 0]])
        identity = np.where(examples[spans.example], spans.span, identity)
    head, tail = identity[arguments[:, 0]], identity[arguments[:, 1]]
    flip = labels.symmetric[label] & (head > tail)
    head, tail = np.where(flip, tail, head), np.where(flip, head, tail)

    unit, rows = distinct(pack(head, tail, label))
    head, tail, label = head[rows], tail[rows], label[rows]
    ours = len(sides[0].label)
    units = (unit[:ours], unit[ours:])
    match = keep_units(spans.example[head], label, units, scores[:ours], threshold)
    predicted, gold, pairs = match.predicted, match.gold, match.pairs

    boundary = pack(spans.span[head], spans.span[tail], label)
    found = mask(len(spans), identity[entities.predicted])
    found[head[predicted]] = found[tail[predicted]] = True
    reachable = gold[found[head[gold]] & found[tail[gold]]]
    triples = Triples(match, head, tail, labels.symmetric[label], reachable)
    if len(spans.gold.of_variants):
        return _match_relation_choices(spans, triples, Choices(item[ours:], unit[ours:]), boundary)
    pairs["wrong_argument_type"] = pair_equal(*match.unpaired(pairs["correct"]), boundary)
    if spans.has_offsets:
        pairs["overlap"] = most_pairs(overlapping_relations(spans, triples))
    return triples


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
    has_phrase: Array  # whether an argument was written without a label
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
    resolved = ResolvedRelations(
        arguments, label, scores, is_bare[rows[:, 0]] | is_bare[rows[:, 1]], item
    )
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


# ---- engine/report/score_tables.py ----
"""Scores as tables of text. Everything in a report is given in percent already."""

from dataclasses import dataclass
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


def score_tables(
    task: type[AnyTask], scores: Result, intervals: pd.DataFrame | None = None
) -> list[Table]:
    """The schemes and the other scores, with the table that holds the primary score first."""

    def with_interval(key: str) -> list[str]:
        bounds = [] if intervals is None else [interval(intervals.loc[key])]
        return [figure(scores[key]), *bounds]

    bounds = [] if intervals is None else ["95% interval"]
    schemes = [
        [
            scheme.title,
            *(figure(scores[f"{scheme.key}_{part}"]) for part in ("precision", "recall")),
            *with_interval(f"{scheme.key}_f1"),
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
    tables = [
        Table("Scores (%)", ["Scheme", "Precision", "Recall", "F1", *bounds], schemes, 1, counts),
        Table("Summary (%)", ["Score", "Value", *bounds], others),
    ]
    return tables[::-1] if task.headline[0] in task.score_titles else tables


# ---- engine/inputs/docred_results.py ----
"""Set DocRED's flat list of results beside its documents, by their titles."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any



def with_results_grouped(predictions: Any, references: Any, only_shared: bool) -> tuple[Any, Any]:
    """Both sides with an item for each document. Any other input is returned as it is."""
    predictions = reusable(predictions)
    if isinstance(predictions, (list, tuple)):
        is_flat = not predictions or is_result_row(predictions[0])
        if (
            not is_flat
            and isinstance(references, (list, tuple))
            and any(map(is_docred, references[:1]))
        ):
            _check_titles(predictions, references)
    else:
        is_flat = "h_idx" in getattr(
            predictions, "column_names", getattr(predictions, "columns", ())
        )
    if not is_flat or not isinstance(references := reusable(references), Sized):
        return predictions, references
    gold = example_list(references)
    documents = list(gold.values() if isinstance(gold, Mapping) else gold)
    if not len(predictions) and not any(map(is_docred, documents)):
        return predictions, references
    by_title = {}
    for position, document in enumerate(documents):
        title = document.get("title") if is_docred(document) else None
        if not isinstance(title, str) or title in by_title:
            raise InputError(
                f"references, example {position}: results pair with DocRED's documents by title, "
                f"so each needs a 'vertexSet' and a 'title' of its own. This is {shown(document)}.",
                "references",
                position,
            )
        by_title[title] = document
    try:
        results = results_by_title(example_list(predictions), by_title)
    except Unreadable as problem:
        raise InputError(f"In the predictions, {problem}", "predictions") from None
    if only_shared:
        return results, by_title
    titles = [*(by_title | results)]
    return {t: results.get(t, {}) for t in titles}, {t: by_title.get(t, {}) for t in titles}


def _check_titles(predictions: Sequence[Any], references: Sequence[Any]) -> None:
    """Predictions that pair by position may still say which document they are for."""
    for position, pair in enumerate(zip(predictions, references)):
        ours, theirs = (side.get("title") if isinstance(side, Mapping) else None for side in pair)
        if ours is not None and theirs is not None and ours != theirs:
            raise InputError(
                f"predictions, example {position}: it has the title {shown(ours)}, but its "
                f"reference has {shown(theirs)}. Put both sides in the same order, or give each "
                "prediction its title as its 'id' in a file or as its key in a mapping.",
                "predictions",
                position,
            )


# ---- engine/inputs/adapters/generated.py ----
"""Entities and triples in what a model returned. Whatever it wrote, this is never an error."""

from collections.abc import Iterator
from typing import Any


_MAX_ITEM_DEPTH = 20


def is_model_output(example: Any) -> bool:
    """Whether this is text, a Pydantic instance, or a message or call around an answer."""
    if isinstance(example, (str, bytes)) or hasattr(example, "model_dump"):
        return True
    return example is not None and unwrapped(example) is not example


def _from_output(output: Any, role: Role) -> Document:
    if role.side == "references":
        if hasattr(output, "model_dump"):
            return output.model_dump(mode="json", by_alias=True)
        raise Unreadable(
            f"cannot read {shown(output)}. A reference is a document (a dict), or a list of spans, "
            "triples or tags, so even one sentence's tags stand in a list of their own. To score "
            'JSON records, use evaluate.load(path, "records") or --records, and for one label an '
            'example, "labels" or --labels.'
        )
    answer = read_answer(output, role.options.extract)
    value = answer.value
    if hasattr(value, "model_dump"):
        value = value.model_dump(mode="json", by_alias=True)
    try:
        value = _shallow(value, _MAX_ITEM_DEPTH)
    except NotJson as failure:
        value, answer = None, answer._replace(failure=str(failure))
    document: Document = {GENERATED: answer._replace(value=None)}
    for meaning, item in _answer_items(value, role.wanted()):
        document.setdefault(meaning, []).append(item)
    return document


def _shallow(value: Any, depth: int) -> Any:
    """Cut off nesting that no item has, and that would overflow Python's stack when shown."""
    if not isinstance(value, (dict, list)):
        return value
    if not depth:
        return None
    if isinstance(value, list):
        return [_shallow(part, depth - 1) for part in value]
    if isinstance(value, RepeatingObject):
        return merged_keys((key, _shallow(part, depth - 1)) for key, part in value.pairs)
    return {key: _shallow(part, depth - 1) for key, part in value.items()}


def _answer_items(value: Any, wanted: str | None) -> Iterator[tuple[str, Any]]:
    """Each item with its field. Where the answer does not name the field, the gold does."""
    if isinstance(value, dict) and not _is_lone_item(value):
        is_document = has_annotations(value)
        value = value if is_document else _numbers_as_text(value)
        is_by_label = not is_document and is_mentions_by_label(value)
        for name, group in [("entities", value)] if is_by_label else value.items():
            named = None if MEANINGS.get(name) == "tags" else MEANINGS.get(name)
            if name == "nodes" and isinstance(group, list):
                named, group = "entities", list(map(_node_as_mention, group))
            is_group = isinstance(group, (list, dict))
            if named or (annotation_field(group) if is_document else is_group):
                for item in _group_items(group, named):
                    yield named or wanted or _field_of_answer(item), _number_as_mention(item)
        if not is_document and not any(isinstance(group, (list, dict)) for group in value.values()):
            # An object that holds no list at all is an item that went wrong.
            yield from [(wanted or "entities", value)] if any(value.values()) else ()
    elif value is not None:
        for item in value if isinstance(value, list) else [value]:
            yield wanted or _field_of_answer(item), _number_as_mention(item)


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
    if type(item) is list and list(map(type, item)) in ([int, str], [float, str]):
        return [str(item[0]), item[1]]
    return item


def _node_as_mention(node: Any) -> Any:
    """A graph's node is called by its id, unless it has a text or a name."""
    if isinstance(node, dict) and node.get("name") is None:
        return node | {"name": node.get("id")}
    return node


def _field_of_answer(item: Any) -> str:
    return "relations" if field_of([item]) == "relations" else "entities"


def _is_lone_item(value: dict[str, Any]) -> bool:
    return annotation_field([value], depth=0) is not None and not any(
        isinstance(value.get(name), (list, dict)) for name in ANNOTATION_NAMES
    )


def _group_items(group: Any, named: str | None) -> list[Any]:
    if isinstance(group, list):
        return group
    if not isinstance(group, dict) or _is_lone_item(group):
        return [] if group is None else [group]
    if named != "relations" and is_mentions_by_label(by_label := _numbers_as_text(group)):
        return mentions_by_label(by_label)
    if all(isinstance(item, dict) for item in group.values()):
        return [{"id": key} | item for key, item in group.items()]
    if named is None and has_annotations(group):
        return [item for _, item in _answer_items(group, None)]
    return [group]


GENERATED_ADAPTERS = (
    Adapter("generated text", is_model_output, _from_output, takes_dicts=False),
    Adapter("a message or a tool call", is_model_output, _from_output),
)


# ---- engine/tasks/records/rules/rules.py ----
"""The rules by which two leaves agree, and which of them holds at a path."""

import fnmatch
import json
import re
from collections.abc import Callable
from decimal import MAX_PREC, Context, Decimal
from functools import lru_cache
from typing import Any, NamedTuple


# Python has True == 1, which JSON does not.
_BOOLEANS = {True: b"true", False: b"false"}
_LEAST_LARGE_INTEGER = 2**61 - 1
_KEPT_VERDICTS = 2**12  # two values are compared to pair their rows, and again to score them
_UNROUNDED = Context(prec=MAX_PREC)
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
        """What a value is compared as. None drops it. It may raise `UnfitValue`."""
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


class NumberRule(Rule):
    def __init__(self, settings: dict[str, Any]) -> None:
        self.decimal_separator = settings.get("decimal_separator")
        # In decimals, so that 1.01 is within 0.01 of 1.
        self.tolerance = Decimal(repr(settings.get("tolerance", 0)))
        self.relative_tolerance = Decimal(repr(settings.get("relative_tolerance", 0)))
        self.is_loose = bool(self.tolerance or self.relative_tolerance)
        self.agrees = lru_cache(_KEPT_VERDICTS)(self.agrees)

    def key(self, value: Any) -> str:
        """The amount as text, because decimals can be made to collide as integers can."""
        return str(_UNROUNDED.normalize(read_amount(value, self.decimal_separator)) or 0)

    def agrees(self, predicted: str, gold: str) -> bool:
        gap = _UNROUNDED.subtract(Decimal(predicted), Decimal(gold)).copy_abs()
        if gap <= self.tolerance:
            return True
        return gap <= _UNROUNDED.multiply(self.relative_tolerance, Decimal(gold).copy_abs())


class DateRule(Rule):
    def __init__(self, day_first: bool | None) -> None:
        self.day_first = day_first
        self.days: dict[str, Any] = {}  # dateutil is slow, and dates repeat

    def key(self, value: Any) -> Any:
        value = as_whole(value) if type(value) is float else value
        if (text := repr(value)) not in self.days:
            self.days[text] = read_date(value, self.day_first)
        return self.days[text]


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
        self.agrees = lru_cache(_KEPT_VERDICTS)(self.agrees)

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

    def rule_at(self, label: str) -> Rule:
        patterns = [pattern for pattern, regex in self._regexes.items() if regex.match(label)]
        self.met |= dict.fromkeys(patterns, True)
        return self._rules[patterns[0]] if patterns else self.exact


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
    if spec["as"] == "number":
        return NumberRule(spec)
    if spec["as"] == "date":
        return DateRule(spec.get("day_first"))
    if "similarity" in spec:
        return SimilarTextRule(options, spec["similarity"])
    return TextRule(options) if spec["as"] == "text" else IgnoreRule(options)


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
        best = np.lexsort((-_shares(credit, length), pair))[first_rows(counts)]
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
        return MatchedBatch(batch, spans, entities, triples, right_tags)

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
        return replace(mentions, label=label, score=score)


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


# ---- engine/inputs/adapters/table.py ----
"""The adapters. The first one that recognises an example converts it."""

from functools import lru_cache
from typing import Any


TOOLS = (LABEL_STUDIO, DOCCANO, LABEL_STUDIO_MIN, PRODIGY, GLINER, CASREL, LANGEXTRACT, DYGIE_ROWS)
ADAPTERS = (
    *SPACY_ADAPTERS,
    LANGEXTRACT_OBJECT,
    *DOCRED_ADAPTERS,
    *GENERATED_ADAPTERS,
    ITEMS_BY_COLUMNS,
    ONE_ITEM,
    VAGUE_FIELDS,
    MENTIONS_BY_LABEL,
)
ADAPTER_KEYS = frozenset(key for adapter in (*TOOLS, *ADAPTERS) for key in adapter.keys)


@lru_cache(maxsize=256)
def _tools_for(names: tuple[object, ...]) -> list[Tool]:
    return [tool for tool in TOOLS if not (tool.keys | tool.hints).isdisjoint(names)]


def tool_of(example: Any) -> Tool | None:
    """The tool whose row this is."""
    for tool in _tools_for(tuple(example)) if type(example) is dict else ():
        if tool.recognises(example):
            return tool
    return None


def adapter_for(example: Any) -> Adapter | None:
    """The adapter of one example. It sees nothing of the examples beside it."""
    if type(example) is dict:
        is_unknown = not has_annotations(example)
        offered = (
            adapter
            for adapter in ADAPTERS
            if adapter.takes_dicts and (is_unknown or not adapter.keys.isdisjoint(example))
        )
    else:
        offered = (adapter for adapter in ADAPTERS if not adapter.takes_dicts)
    return next((adapter for adapter in offered if adapter.recognises(example)), None)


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


# ---- engine/tasks/documents/explain/outcomes.py ----
"""A table row for every pair that the matchers made and for every item that they left over."""

from collections.abc import Iterable, Iterator

import numpy as np



def explain_batches(
    parts: Iterable[MatchedBatch], labels: list[str], phrases: list[str]
) -> list[Rows]:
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
                rows: Rows = {"task": subject, "kind": kind}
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
        found += _failed_answers(part.batch)
    return found


def _failed_answers(batch: Batch) -> Iterator[Rows]:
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
) -> Rows:
    """One side's columns of offsets and text. `units` are relations if `triples` is given."""
    parts = {"": triples.head[units], "tail_": triples.tail[units]} if triples else {"": units}
    rows: Rows = {}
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


# ---- engine/inputs/documents.py ----
"""Bring one example, whatever its shape, into the one form of a document."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any



def as_document(example: Any, role: Role, options: Options) -> Document:
    """The example as a document. If a chosen field was found, it has the key CHOSEN."""
    if type(example) not in (dict, list, str):
        example = plain(example)
        example = dict(example) if isinstance(example, Mapping) else example
    if tool := tool_of(example):
        document = tool.convert(example, role)
        return _from_chosen_fields(document, role, options) if role.chosen else document
    adapter = adapter_for(example)
    if role.chosen and type(example) is dict and not (adapter and adapter.takes_choice):
        return _from_chosen_fields(example, role, options)
    if adapter:
        return adapter.convert(example, role)
    if type(example) is dict:
        return example
    if is_gap(example) and role.side == "predictions":
        return {GAP: True}
    if isinstance(example, (list, tuple, set, frozenset)):
        items = list(example)
        return {field_of(items, role.wanted()): items} if items else {}
    raise Unreadable(
        f"cannot read {shown(example)}. An example is a document (a dict), or a list of spans, "
        "triples or tags; [] if empty."
    )


def _from_chosen_fields(example: Document, role: Role, options: Options) -> Document:
    """Annotations under the usual names are then the other side's, and are left out."""
    document = {name: example[name] for name in (CONTEXT_NAMES | MARKS).intersection(example)}
    document |= row_keys(example)
    for name in role.chosen:
        if is_gap(example.get(name)):
            continue
        part = _chosen_part(name, example, role, options)
        if twice := ANNOTATION_NAMES.intersection(part, document):
            raise Unreadable(f"two of the chosen fields hold {min(twice)}. Choose one of them.")
        document |= {key: value for key, value in part.items() if value is not None}
        document[CHOSEN] = True
    if example and CHOSEN not in document:  # {} is how a table of items leaves a document empty
        document[GAP] = True
    if unread := account_for_unchosen(example, document, options, role.side):
        raise Unreadable(
            f"its field {shown(unread)} is not read. Name it too, as in "
            f"{field_option(role.side)}={[*role.chosen, unread]}, or remove it."
        )
    return document


def _chosen_part(name: str, example: Document, role: Role, options: Options) -> Document:
    value = plain(example[name])
    if name in MEANINGS:
        may_be_answer = role.side == "predictions" and MEANINGS[name] != "tags"
        if not (may_be_answer and is_model_output(value)):
            return {MEANINGS[name]: value}
    if isinstance(value, Mapping) and not has_annotations(value):
        first = next(filter(None, value.values()), None)
        if isinstance(first, Mapping) and (meaning := annotation_field([first])):
            return {meaning: value}  # items by id
    return as_document(value, replace(role, chosen=()), options)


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

    def __init__(self, reference: Node) -> None:
        self._reference = reference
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

    def __init__(self, options: Options, rules: RuleBook, is_gold: bool) -> None:
        self.is_ordered, self.is_gold = options.ordered_lists, is_gold
        self.root = Spot("", rules)
        self.first_ambiguous = ""  # a predicted value that is wrong for having two readings
        # Where this rule holds, a string is its own key.
        self._verbatim = None if options.normalize else rules.exact

    def flatten(self, value: Any) -> Draft:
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
        if (key := self._key(text, spot, draft)) is None:
            return None
        spot.text_fields[text] = field = spot.path, key, 0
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
        if len(keys) == 1 and not (self.is_gold and spot.rule.is_loose):
            return keys[0]
        draft.is_loose = True
        return Accepted(keys, spot.rule)

    def _read(self, value: Any, spot: Spot) -> Any:
        try:
            return spot.rule.key(value)
        except UnfitValue as reason:
            problem = f"{shown(value)} in {path_label(spot.path)} {reason}"
            if self.is_gold:
                raise BadGold(f"{problem}. Correct the value, or its rule in fields.") from None
            if isinstance(reason, Ambiguous):
                self.first_ambiguous = self.first_ambiguous or problem
            return Unread(repr(value))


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


# ---- engine/tasks/coreference/explain.py ----
"""A row for each mention, and for each cluster that was split or merged."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np


_MAX_NAMED_MENTIONS = 8


def explain_clusters(part: MatchedClusters, phrases: Array) -> Iterator[Rows]:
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
        rows: Rows = {
            "example": spans.example[units] + part.batch.first,
            "task": "mention",
            "kind": kind,
        }
        for side in present:
            rows[f"{side}_label"] = names[side][cluster_of[side][units]]
            rows |= describe_units(spans, side, units, texts[side], None)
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


def _cluster_names(clustering: Clustering) -> Array:
    """C1, C2 and so on in each example."""
    first = clustering.example.searchsorted(clustering.example)
    return objects([f"C{number}" for number in (np.arange(len(first)) - first + 1).tolist()])


def _in_braces(words: list[str]) -> str:
    more = len(words) - _MAX_NAMED_MENTIONS
    return "{" + "; ".join(words[:_MAX_NAMED_MENTIONS]) + f"; {more} more" * (more > 0) + "}"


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


# ---- engine/inputs/shapes.py ----
"""Split one side's examples into the fields of the one form.

Examples that all have that form already, or are all lists of one kind of item, are taken as they
are. Any others are converted one by one, so none is read by the shape of its neighbours.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, repeat
from operator import itemgetter
from types import NoneType
from typing import Any

import numpy as np



@dataclass
class Shapes:
    """One side's examples. Each column has a value for each example, or is None if none has."""

    examples: Any  # as they were given
    groups: dict[str, Any]  # by the keys of ANNOTATION_FIELDS: a column of items, or Groups
    ids: Column | None = None
    texts: Column | None = None
    tokens: Column | None = None
    answers: Column | None = None  # an `Answer` where the example is what a model wrote
    documents: Any = None  # in the one form, unless they are bare lists
    document_ids: Column | None = None  # which several examples may share
    unanswered: Column | None = None  # true where it was rejected, cancelled or never annotated
    fields: Fields = NO_FIELDS  # of `documents`

    def without_unanswered(self, others: Any) -> Column:
        """The other side's examples, emptied where this side has no answer."""
        return [{} if is_out else other for other, is_out in zip(others, self.unanswered or ())]

    def in_one_form(self) -> Iterable[Document]:
        """Each example as a document that has its annotations under their main names."""
        documents = repeat({}) if self.documents is None else self.documents
        for _, document, *groups in zip(
            range(len(self.examples)), documents, *self.groups.values()
        ):
            yield document | dict(zip(self.groups, groups))


def split_examples(
    examples: Any, place: Place, options: Options, found: SideSurvey, gold: Shapes | None = None
) -> Shapes:
    """Find each example's annotations, and account for the fields that are left."""
    chosen = getattr(options, field_option(place.side))
    if gold and gold.unanswered:  # with no gold, a prediction is neither right nor wrong
        examples = gold.without_unanswered(examples)
    if isinstance(examples, np.ndarray):
        return Shapes(examples, {"tags": examples})
    documents = examples
    if isinstance(examples, Groups):
        if not len(examples.items):
            return Shapes(examples, {})
        if name := field_of_dicts(struct_fields(examples.items)):
            return Shapes(examples, {name: examples})
        fields = None
    elif isinstance(examples, Structs):
        fields = struct_fields(examples)
    else:
        kinds = set(map(type, examples))
        if kinds <= {list, tuple} and (bare := _bare_lists(examples, gold)) is not None:
            return Shapes(examples, bare)
        fields = dict_fields(examples) if kinds == {dict} else None
    if fields is None or chosen or _may_need_adapters(fields) or may_be_doccano(examples, fields):
        documents = _converted(examples, chosen, place, options, gold)
        fields = dict_fields(documents)
        found.has_chosen_field = any(fields.get(CHOSEN) or ())

    tokens = _token_lists(fields.get("tokens", "words"))
    groups = _annotation_groups(documents, fields, tokens, place)

    def is_annotated(example: int) -> bool:
        return any(type(group) is Groups or group[example] is not None for group in groups.values())

    # A field that was chosen for the other side holds that side's annotations.
    if theirs := {*options.prediction_field, *options.reference_field}:
        fields = replace(fields, names=fields.names - (theirs - _FORM_NAMES))
    account_for_fields(fields, is_annotated, place, found)
    if not groups and not chosen:
        found.first_stray_field = stray_field(documents, place)
    return Shapes(
        examples,
        groups,
        fields.get("id"),
        _strings(fields.get("text")),
        tokens,
        fields.get(GENERATED),
        documents,
        fields.get("doc_id", "doc_key"),
        fields.get(UNANSWERED),
        fields,
    )


def _bare_lists(examples: Column, gold: Shapes | None) -> dict[str, Any] | None:
    firsts = list(map(itemgetter(0), filter(None, examples)))
    if not firsts:
        return {}
    name = common_field(firsts)
    if name == "tags":
        if gold and "relations" in gold.groups:
            return None  # a model may put a stray word among its triples
        may_be_items = gold and "tags" not in gold.groups
        last = map(itemgetter(-1), filter(None, examples))
        if {dict, list, tuple} & set(map(type, chain(*examples) if may_be_items else last)):
            return None  # so it may among its mentions; or this is a text with its annotations
    return {name: examples} if name else None


def _may_need_adapters(fields: Fields) -> bool:
    if not ADAPTER_KEYS.isdisjoint(fields.names):
        return True
    if fields.names <= _FORM_NAMES:
        return False
    return all(has_gaps(fields.column(name)) for name in ANNOTATION_NAMES & fields.names)


_FORM_NAMES = ANNOTATION_NAMES | CONTEXT_NAMES


def _converted(
    examples: Any, chosen: tuple[str, ...], place: Place, options: Options, gold: Shapes | None
) -> list[Document]:
    documents: list[Document] = []
    references = cache(lambda: list(gold.in_one_form())) if gold else None
    role = Role(place.side, chosen, options, references)
    try:
        for position, example in enumerate(examples):
            role.position = position
            documents.append(as_document(example, role, options))
    except Unreadable as problem:
        raise place.error(len(documents), str(problem)) from None
    return documents


def _annotation_groups(
    documents: Any, fields: Fields, tokens: Column | None, place: Place
) -> dict[str, Any]:
    columns = {
        name: documents.columns[name] if isinstance(documents, Structs) else fields.column(name)
        for name in ANNOTATION_NAMES & fields.names
    }
    if "tags" in columns and len(columns) > 1:
        columns["tags"] = _without_keywords(columns, tokens)
    groups = {}
    for name in [name for name in MEANINGS if name in columns]:
        meaning, values = MEANINGS[name], columns[name]
        values = values if type(values) in (list, Groups) else list(values)
        if meaning in groups:
            values = _either(list(groups[meaning]), list(values), name, place)
        if type(values) is Groups or not all_of(values, NoneType):
            groups[meaning] = values
    if "tags" in groups and "entities" in groups:
        groups["tags"] = _without_doubles(groups["tags"], groups["entities"], place)
    return groups


def _without_keywords(columns: dict[str, Any], tokens: Column | None) -> Column:
    """Beside other annotations, `tags` without prefixes or tokens are a document's keywords."""
    others = {name: list(values) for name, values in columns.items() if name != "tags"}
    kept = []
    for example, tags in enumerate(map(plain, columns["tags"])):
        beside = {name for name, values in others.items() if values[example] is not None}
        words = tokens[example] if tokens else None
        fits_tokens = (
            words is not None and isinstance(tags, (list, tuple)) and len(tags) == len(words)
        )
        has_entities = not beside.isdisjoint(ANNOTATION_FIELDS["entities"])
        is_tags = not beside or looks_like_tags(tags) or (fits_tokens and not has_entities)
        kept.append(tags if is_tags else None)
    return kept


def _either(values: Column, others: Column, name: str, place: Place) -> Column:
    """Join two names of one field. An example may use both only to say the same."""
    for example, (value, other) in enumerate(zip(values, others)):
        if value is not None and other is not None and plain(value) != plain(other):
            raise unread_error(name, example, place)
    return fill_gaps(values, others) or []


def _without_doubles(tags: Column, entities: Column | Groups, place: Place) -> Column:
    for example, (own, listed) in enumerate(zip(tags, entities)):
        if own is not None and listed is not None:
            raise place.error(
                example,
                "it has both entities and tags. Say which to score, as in "
                f'{field_option(place.side)}="entities".',
            )
    return tags


def _strings(texts: Column | None) -> Column | None:
    if texts is None or all_of(texts, str):
        return texts
    return [str(text) if isinstance(text, str) else None for text in texts]


def _token_lists(tokens: Column | None) -> Column | None:
    """Tokens count only as lists of strings. They are copied, as callers may reuse theirs."""
    if tokens is None:
        return None
    lists = [
        list(words)
        if isinstance(words, (list, tuple)) and words and type(words[0]) is str
        else None
        for words in (tokens if all_of(tokens, list) else map(plain, tokens))
    ]
    return lists if any(lists) else None


# ---- engine/tasks/records/explain.py ----
"""List what became of each field of a record, with its row and the values as they were written."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple



class FieldLine(NamedTuple):
    """One field. Lines sort by row, and within a row by label."""

    order: tuple[tuple[str, bool, int], ...]  # by list: its name, if gold lacks the row, where
    label: str
    kind: str
    predicted: str  # as JSON; empty if the side lacks the field
    gold: str

    def row(self) -> str:
        """Such as `items[2]`, by its place in gold, or `items[+2]` if only predicted."""
        steps = (f"{name}[{'+' * is_extra}{position}]" for name, is_extra, position in self.order)
        return "".join(steps).removeprefix(".")


def field_lines(predicted: Draft, gold: Draft) -> list[FieldLine]:
    comparison = Comparison(gold.node)
    comparison.compare(predicted.node, gold.node, Outcome())  # it remembers how it paired
    return sorted(_lines_within(comparison, predicted, gold, "", ()))


def line_columns(lines: list[FieldLine]) -> Rows:
    """The lines as `explain` gives them. What a line lacks is None."""
    columns = {
        "kind": [line.kind for line in lines],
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
    return "" if field is None else json.dumps(draft.values[field], ensure_ascii=False)


# ---- engine/inputs/order.py ----
"""Look in the examples' texts and keys for signs that the sides stand in different orders."""

import hashlib
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any



def compare_rows(
    shapes: Sequence[Shapes], is_key: Callable[[Any], bool], places: Sequence[Place], survey: Survey
) -> None:
    """Note what differs between examples that were paired by position."""
    _compare_texts(shapes, places, survey)
    if not _have_ids(shapes):
        compare_keys([side.fields for side in shapes], is_key, places, survey)


def _have_ids(shapes: Sequence[Shapes]) -> bool:
    return all(side.ids and not has_gaps(side.ids) for side in shapes)


def _compare_texts(shapes: Sequence[Shapes], places: Sequence[Place], survey: Survey) -> None:
    """Note the pairs without ids whose texts differ in more than case and spacing."""
    ours, theirs = (fill_gaps(side.texts, side.tokens) for side in shapes)
    if ours is None or theirs is None:
        return
    survey.predicted.texts_compared = len(ours)
    if _have_ids(shapes) or ours == theirs:
        return
    ids = [side.ids or repeat(None) for side in shapes]
    for example, (our_id, their_id, *texts) in enumerate(zip(*ids, ours, theirs)):
        if (our_id is None or their_id is None) and all(texts) and texts[0] != texts[1]:
            digests = list(map(_text_digest, texts))
            if digests[0] != digests[1]:
                for side, digest, place in zip(survey.sides().values(), digests, places):
                    side.differing_texts.setdefault(digest, place.name(example))


def compare_keys(
    sides: Sequence[Fields], is_key: Callable[[Any], bool], places: Sequence[Place], survey: Survey
) -> None:
    """Note the pairs that differ in a field that both have, and that tells rows apart."""
    ours, theirs = sides
    shared = ours.names & theirs.names
    for name in filter(is_key, shared):
        # An id or a text that agrees settles the pair, unless that text has several rows.
        proofs = shared & ({"id"} if is_pair_member(name) else {"id", "text", "tokens", "sentence"})
        cells = [(ours.cells(proof), theirs.cells(proof)) for proof in proofs]
        for example, pair in enumerate(zip(ours.column(name), theirs.column(name))):
            if pair[0] is None or pair[1] is None:
                continue
            keys = list(map(id_text, pair))
            if keys[0] != keys[1] and not any(_agree(a(example), b(example)) for a, b in cells):
                for side, key, place in zip(survey.sides().values(), keys, places):
                    note = f"{name} {shown(key)}\0{_short_hash(key)}"  # as `shown` may shorten it
                    side.differing_keys.setdefault(note, place.name(example))


def _agree(ours: Any, theirs: Any) -> bool:
    return ours is not None and theirs is not None and id_text(ours) == id_text(theirs)


def check_order(survey: Survey) -> None:
    """Systems often rewrite tokens. But a text that stands elsewhere in gold is out of place."""
    ours, theirs = survey.predicted.differing_texts, survey.gold.differing_texts
    if misplaced := ours.keys() & theirs.keys():
        digest = min(misplaced)
        raise InputError(
            f"{ours[digest]} has the text of {theirs[digest]}. Put both sides in the same order, "
            "or pass two mappings from id to example.",
            "predictions",
        )
    ours, theirs = survey.predicted.differing_keys, survey.gold.differing_keys
    if misplaced := ours.keys() & theirs.keys():
        note = min(misplaced)
        key = note.partition("\0")[0]
        raise InputError(
            f"{ours[note]} has the {key} of {theirs[note]}. Put both sides in the same order, or "
            "pair them by id: in Python as two mappings, and in files by a field 'id'. If the "
            "order is right, remove that field.",
            "predictions",
        )


def _text_digest(text: str | list[Any]) -> str:
    letters = squeezed(text if isinstance(text, str) else "".join(map(str, text))).casefold()
    return _short_hash(letters)


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


# ---- engine/inputs/single_labels.py ----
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
    texts: Column | None = None  # per example, if some are rows
    class_names: Sequence[str] | None = None  # of a `ClassLabel` column

    def error(self, code: int, problem: str) -> ValueError:
        """An error at the first example that has a value."""
        return self.place.error((self.codes == code).argmax(), problem)


def label_container(examples: Any) -> Any:
    """Like `example_list`, but a matrix of logits stays an array."""
    if library_of(examples) == "torch" and getattr(examples, "ndim", None) == 2:
        examples = examples.detach().cpu().double().numpy()
    if isinstance(examples, np.ndarray) and examples.ndim == 2 and examples.dtype.kind in "fiu":
        return examples
    return example_list(examples)


def read_label_column(
    examples: Any, place: Place, chosen: Sequence[str], found: SideSurvey
) -> tuple[LabelColumn, Shapes]:
    """The labels, and what their rows have beside them, for checking the sides' order.

    Each distinct value is read once, so a million labels cost little more than their hashes.
    """
    column, shapes, labels = LabelColumn(place), Shapes(examples, {}), []
    codes = np.zeros(len(examples), np.int64)
    try:
        if isinstance(examples, np.ndarray):
            examples = _best_classes(examples, column, 0)
        codes, distinct = encode_unchecked(examples)
        for value in distinct:
            labels.append(_label_of(value, column, len(labels), chosen, found))
    except Unreadable as problem:
        raise place.error((codes == len(labels)).argmax(), str(problem)) from None
    if rows := {code: row for code, row in enumerate(distinct) if isinstance(row, Mapping)}:
        given = [rows.get(code, {}) for code in codes.tolist()]
        texts = (row.get("text") or row.get("sentence") for row in given)
        column.texts = [text if isinstance(text, str) else None for text in texts]
        shapes.texts = column.texts
        shapes.ids = [row.get("id") for row in given]
        shapes.fields = dict_fields(given)
    merged, column.values = encode(labels)
    column.codes = codes if len(column.values) == len(labels) else merged[codes]
    if place.side == "references" and None in column.values:
        raise column.error(
            column.values.index(None),
            "it has no label. Give every reference one, such as 'no_relation'. If pandas read "
            "the label NA as a gap, pass it keep_default_na=False.",
        )
    return column, shapes


def _label_of(
    value: Any, column: LabelColumn, example: int, chosen: Sequence[str], found: SideSurvey
) -> GivenLabel:
    """Rows and lists cannot be hashed, so for those `example` is their true position."""
    value = value.model_dump(mode="json") if hasattr(value, "model_dump") else plain(value)
    if column.place.side == "predictions" and isinstance(value, (dict, list)):
        value = unwrapped(value)
    if isinstance(value, Mapping):
        name = label_field(value, chosen, column.place.side)
        note_row(value, name, column.place, example, found)
        if name is None:
            return None
        column.fields.add(name)
        return _label_of(value[name], column, example, (), found)
    if isinstance(value, (list, tuple)):
        return _label_of(_best_of(value, column, example), column, example, (), found)
    if isinstance(value, str):
        return canonical(_REASONING_END.split(value)[-1].strip()) or None
    if value is None or (isinstance(value, float) and value != value):
        return None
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


# ---- engine/inputs/sources.py ----
"""Give each side of a batch what its offsets index, with both sides' offsets in one unit."""

from dataclasses import dataclass, field
from itertools import repeat


_NAMES_OF_UNITS = ("text", "word", "start_char", "entity_group")  # an item's fields that show one


@dataclass
class SideInput:
    """One side of a batch while it is being read."""

    shapes: Shapes
    reading: Reading
    found: SideSurvey
    entities: Listed | None = None
    in_place: Listed | None = None
    relation_items: Items | None = None
    relations: Relations | None = None
    tags: Tags | None = None
    sources: Column = field(default_factory=list)  # per example: its text, its tokens or None
    bounds: Column = field(default_factory=list)  # per example: where its tokens stand, or None

    def listed(self) -> list[Listed]:
        found = []
        for listed in (self.entities, self.in_place):
            while listed:
                found.append(listed)
                listed = listed.variants
        return found


def settle_sources(ours: SideInput, theirs: SideInput, options: Options, may_guess: bool) -> None:
    """`may_guess` says that the sources are only shown, so an unknown unit may be characters."""
    sides, size = (ours, theirs), len(ours.reading.place.ids)
    for side, other in (sides, sides[::-1]):
        texts = fill_gaps(side.shapes.texts, other.shapes.texts)
        tokens = fill_gaps(side.shapes.tokens, other.shapes.tokens)
        if side.tags:
            has_tags = (side.tags.counts > 0).tolist()
            texts = texts and [None if tagged else text for text, tagged in zip(texts, has_tags)]
        side.sources, side.bounds = [*(fill_gaps(texts, tokens) or [None] * size)], [None] * size
    names = {
        name for side in sides for listed in side.listed() for name in listed.items.fields.names
    }
    may_differ = ours.tags or theirs.tags or ours.shapes.tokens or theirs.shapes.tokens
    if names.isdisjoint(_NAMES_OF_UNITS) and all(map(_has_only_tokens, sides)):
        may_differ = False
    may_differ = may_differ or options.prediction_offsets or options.reference_offsets
    if not names.isdisjoint((*START, "spans")) and (may_differ or {"start", "start_char"} <= names):
        views = [_example_sides(side, options) for side in sides]
        for example, pair in enumerate(zip(*views)):
            if pair[0].spans or pair[1].spans:
                common = settle_units(*pair)
                for side, view in zip(sides, pair):
                    _adopt(side, view, common, example, may_guess)
        for side in sides:
            for listed in side.listed():
                listed.mentions = in_characters(listed.mentions, side.bounds)
    if "word" in names:
        for side in sides:
            for listed in side.listed():
                _trim_pipeline_spans(listed, side.sources)


def _has_only_tokens(side: SideInput) -> bool:
    shapes = side.shapes
    return not side.tags and all(shapes.tokens or [None]) and not any(shapes.texts or ())


def _example_sides(side: SideInput, options: Options) -> list[ExampleSide]:
    size, nothing = len(side.sources), repeat(None)
    spans: list[list[Offsets]] = [[] for _ in range(size)]
    for listed in side.listed():
        fields, mentions = listed.items.fields, listed.mentions
        words = fields.get("text", "word") or nothing
        named = fields.get("start_char", "entity_group") or nothing
        rows = zip(owners(mentions.counts).tolist(), mentions.start.tolist(), mentions.end.tolist())
        for (example, start, end), word, name, other in zip(
            rows, words, named, fields.get("end") or nothing
        ):
            if start != NO_OFFSET:
                has_both = name is not None and other not in (
                    None,
                    end - side.reading.inclusive_ends,
                )
                spans[example].append(Offsets(start, end, word, name is not None, has_both))
    tags = [count or None for count in side.tags.counts.tolist()] if side.tags else nothing
    stated = repeat(getattr(options, unit_option(side.reading.place.side)))
    texts, tokens = side.shapes.texts or nothing, side.shapes.tokens or nothing
    return list(map(ExampleSide, spans, tags, texts, tokens, stated))


def _adopt(
    side: SideInput, view: ExampleSide, common: CommonText, example: int, may_guess: bool
) -> None:
    text, tokens = view.text or common.text, view.tokens or common.tokens
    if common.bounds is not None:
        side.sources[example] = common.text
        side.bounds[example] = common.bounds if view.unit == TOKENS else None
    elif view.unit:
        side.sources[example] = tokens if view.unit == TOKENS else text
    elif view.spans and text and tokens and not may_guess:
        side.sources[example] = None

    if side.shapes.answers and side.shapes.answers[example]:
        return  # what a model wrote says nothing of the user's conventions
    found, place = side.found, side.reading.place
    if common.problem and view.unit == CHARACTERS and not found.first_unaligned:
        found.first_unaligned = (
            f"{place.name(example)}: these offsets count characters, and cannot be set beside the "
            f"other side's: {common.problem}. Or say what they count, with "
            f'{unit_option(place.side)}="characters" or "tokens".'
        )
    if view.is_assumed:
        found.units_assumed += 1
        found.units_belied += bool(view.belied_by)
        if view.belied_by and not found.first_belied_unit:
            found.first_belied_unit = f"{place.name(example)}: {view.belied_by}"
        if not view.is_recognised and not found.first_assumed_unit:
            found.first_assumed_unit = place.name(example)


def _trim_pipeline_spans(listed: Listed, sources: Column) -> None:
    """Some tokenizers count the space before a word as part of it."""
    words, mentions = listed.items.fields.get("word"), listed.mentions
    if words is None:
        return
    starts, ends = mentions.start.tolist(), mentions.end.tolist()
    for row, (word, example) in enumerate(zip(words, owners(mentions.counts).tolist())):
        if type(word) is not str or starts[row] == NO_OFFSET:
            continue
        if isinstance(sources[example], str):
            word = sources[example][starts[row] : ends[row]]
        if len(word) == ends[row] - starts[row] and word.strip():
            starts[row] += len(word) - len(word.lstrip())
            ends[row] -= len(word) - len(word.rstrip())
    mentions.start, mentions.end = integers(starts), integers(ends)


# ---- engine/tasks/records/match/record_matcher.py ----
"""Compare records one after another under one set of options, and gather what is counted."""

from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np



class RecordMatcher:
    def __init__(self, options: Options) -> None:
        self.rules = RuleBook(options)
        self.predicted = Flattener(options, self.rules, is_gold=False)
        self.gold = Flattener(options, self.rules, is_gold=True)
        self._outcome = Outcome()  # of all records, end to end
        # After each record: how many fields of each kind so far, and right and gold rows.
        self._totals = [(0,) * (len(FIELD_KINDS) + 2)]
        self._predicted_rows: list[int] = []

    def add(self, predicted: Any, gold: Any) -> None:
        ours, theirs = self.predicted.flatten(predicted).node, self.gold.flatten(gold).node
        Comparison(theirs).compare(ours, theirs, self._outcome)
        self._totals.append(self._outcome.totals())
        self._predicted_rows.append(ours.row_count)

    def lines(self, predicted: Any, gold: Any) -> list[FieldLine]:
        """What became of each field of a record."""
        return field_lines(self.predicted.flatten(predicted), self.gold.flatten(gold))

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


# ---- engine/inputs/checks.py ----
"""Refuse what only a side as a whole shows to be wrong."""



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


# ---- engine/inputs/record_rows.py ----
"""Take each record out of its row, and check what stands beside it there."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any



def check_rows_hold_one_side(
    predicted_rows: list[Any], gold: list[Any], place: Place, options: Options
) -> None:
    """Where only one side's field is named, the other's whole row is its record.

    If that row holds both sides, the named field would be scored as a part of the record.
    """
    ours, theirs = options.prediction_field, options.reference_field
    if bool(ours) == bool(theirs):
        return
    name, side = (ours[0], "references") if ours else (theirs[0], "predictions")
    for example, row in enumerate(gold if ours else predicted_rows):
        if not isinstance(row, Mapping) or name not in row:
            continue
        inner = scored_value(read_predicted_record(row[name], gold[example]))
        # A model may write any key, so in a prediction it takes a copy of the gold and more.
        if isinstance(inner, dict) if ours else len(row) > 1 and inner == gold[example]:
            option = field_option(side)
            raise replace(place, side=side).error(
                example,
                f"it has the key {shown(name)}, which was named for the other side. Name this "
                f"side's key too, with {option}= ({flag_of(option)}). If the whole row is the "
                "record, give the other side's key another name.",
            )


def compare_outer_keys(
    predicted_rows: list[Any], gold_rows: list[Any], place: Place, survey: Survey
) -> None:
    """Look for another order in what stands beside the records, such as their ids."""
    sides = [
        dict_fields([row if type(row) is dict else {} for row in rows])
        for rows in (predicted_rows, gold_rows)
    ]
    places = [replace(place, side=side) for side in survey.sides()]
    compare_keys(sides, lambda name: name == "id" or is_row_key(name), places, survey)


def read_records(
    rows: list[Any], place: Place, options: Options, gold: list[Any] | None = None
) -> tuple[list[Any], list[type], SideSurvey]:
    """One side's records, the classes they were given as, and whether a chosen field was found.

    Predictions come with their `gold`, whose keys tell a record from an envelope around one.
    """
    survey = SideSurvey()
    option = field_option(place.side)
    if names := getattr(options, option):
        if len(names) > 1:
            raise ValueError(f"{option} must name the one key or column that holds the record.")
        rows = [_chosen_value(row, names[0], n, place, survey) for n, row in enumerate(rows)]
    records = []
    for example, row in enumerate(rows):
        try:
            if gold is None:
                records.append(read_gold_record(row))
            else:
                records.append(read_predicted_record(row, gold[example], options.extract))
        except TypeError as problem:
            raise place.error(example, str(problem)) from None
    if gold is not None:
        survey.answers_in_python = sum(type(r) is Unparsed and r.is_python() for r in records)
    return records, list(map(type, rows)), survey


def _chosen_value(row: Any, name: str, example: int, place: Place, survey: SideSurvey) -> Any:
    fields = row_of_fields(row)
    if keys := [key for key in fields if canonical(str(key)) == canonical(name)]:
        survey.has_chosen_field = True
        values = [fields[key] for key in keys if fields[key] is not None]
        if len(values) > 1:
            raise place.error(example, f"two keys are spellings of {name!r}. Remove one.")
        return values[0] if values else None
    problem = f"{field_option(place.side)} names {name!r}, but the keys are {shown(list(fields))}."
    if place.side == "references":
        raise place.error(example, problem)
    if row is not None and not survey.first_stray_field:
        survey.first_stray_field = f"{place.name(example)}: {problem}"
    return None


# ---- engine/tasks/records/review.py ----
"""Refuse, or warn of, what shows only once all records are together."""

from collections.abc import Iterator



def review_records(counts: Counts, options: Options) -> None:
    """One prediction without the chosen field is a model's mistake. If all lack it, it is not."""
    predicted = counts.survey.predicted
    if predicted.first_stray_field and not predicted.has_chosen_field:
        raise InputError(f"{predicted.first_stray_field} No prediction has it.", "predictions")
    check_order(counts.survey)
    for notice in _record_notices(counts, options):
        notify(notice)


def _record_notices(counts: Counts, options: Options) -> Iterator[str]:
    ours, theirs = map(counts.labels_in, ("field_predicted", "field_gold"))
    if ours and theirs and set(ours).isdisjoint(theirs):
        yield (
            f"The sides have no field in common: predictions have {shown(ours)} and references "
            f"{shown(theirs)}. If a key or column holds the record, name it with "
            "prediction_field or reference_field."
        )
    if (in_python := counts.survey.predicted.answers_in_python) > counts.overall("parsed"):
        yield PYTHON_NOTICE.format(in_python)
    if idle := [path for path in options.fields or () if path not in counts.survey.labels_met]:
        yield (
            f"In fields, {shown(idle)} matched no field on either side. Write a path as per_label "
            f"prints it; references have {shown(theirs)}."
        )
    if ambiguous := counts.survey.predicted.first_ambiguous_value:
        yield f"The predicted {ambiguous}. Such values count as wrong."
    if options.ordered_lists and not any("[]" in path for path in ours + theirs):
        yield "ordered_lists had no effect: no record has a list."
    if options.normalize and not any(side.has_strings for side in counts.survey.sides().values()):
        yield "normalize had no effect: no value is a string, and it does not apply to keys."


# ---- engine/inputs/faults.py ----
"""Decide whose fault a broken item is. A model's is a wrong answer, and a user's is an error."""

from collections.abc import Iterator, Mapping

import numpy as np



def refuse_faults(ours: SideInput, theirs: SideInput) -> None:
    """Broken gold is refused. So is a broken prediction in a ready-made example with offsets.

    Offsets come from the user's code, whereas mentions and triples are what a model wrote.
    """
    for items, noun in _items_of(theirs):
        if items.faults:
            raise _fault_error(items, noun, min(items.faults), theirs)
    for items, noun in _items_of(ours):
        ours.found.has_sound_items |= len(items.faults) < items.size
        if not items.faults:
            continue
        has_offsets = (_examples_with_offsets(ours) | _examples_with_offsets(theirs)).repeat(
            items.counts
        )
        is_generated = ours.reading.generated_rows(items)
        rows = [row for row in sorted(items.faults) if not is_generated[row]]
        for row in rows:
            if items.faults[row].is_in_offsets or has_offsets[row]:
                raise _fault_error(items, noun, row, ours)
        _note_foreign_item(items, noun, rows, ours)


def _items_of(side: SideInput) -> Iterator[tuple[Items, str]]:
    if side.entities:
        yield side.entities.items, ENTITY.noun
    if side.relation_items:
        yield side.relation_items, RELATION.noun


def _fault_error(items: Items, noun: str, row: int, side: SideInput) -> InputError:
    problem = items.faults[row].problem
    return item_error(items.counts, side.reading.place, noun, row, problem, items.keys)


def _examples_with_offsets(side: SideInput) -> Array:
    size = len(side.reading.place.ids)
    found = side.tags.counts > 0 if side.tags else np.zeros(size, bool)
    for items in (listed.items for listed in side.listed()):
        starts = items.fields.get(*START, "spans") or ()
        rows = [row for row, start in enumerate(starts) if start is not None]
        found[owners(items.counts)[rows]] = True
    return found


def _note_foreign_item(items: Items, noun: str, rows: list[int], side: SideInput) -> None:
    """If no prediction can be read, and they have fields of other names, the names are at fault."""
    for row, item in zip(rows, items.as_given(rows)):
        if isinstance(item, Mapping) and not side.found.first_foreign_item:
            unknown = [k for k, v in item.items() if v is not None and k not in (*ITEM_NAMES, "id")]
            if unknown:
                error = _fault_error(items, noun, row, side)
                side.found.first_foreign_item = (
                    f"{error} Its field {shown(unknown[0])} is not read."
                )


# ---- engine/inputs/respacing.py ----
"""Move a prediction's offsets into the gold's text, where the two texts differ in spacing."""

import numpy as np


_SPACE_BYTES = b" \t\r\n"


def respace(ours: SideInput, theirs: SideInput) -> None:
    """Text that was made of tokens has "York ." where the original has "York."."""
    own_texts, gold_texts = ours.shapes.texts, theirs.shapes.texts
    if not own_texts or not gold_texts:
        return
    shifted = [
        example
        for example, (own, gold) in enumerate(zip(own_texts, gold_texts))
        if own != gold and own and gold and _may_be_shifted(own, gold)
    ]
    if not shifted:
        return
    bounds: list[Array | None] = [None] * len(own_texts)
    has_offsets = _have_offsets(ours)
    for example in shifted:
        if not has_offsets[example] or not _count_characters(example, ours, theirs):
            continue
        own, gold = own_texts[example], gold_texts[example]
        if _unspaced(own) == _unspaced(gold):
            bounds[example], ours.sources[example] = _character_bounds(own, gold), gold
        elif not ours.found.first_other_text:
            ours.found.first_other_text = ours.reading.place.name(example)
    for listed in ours.listed():
        listed.mentions = in_characters(listed.mentions, bounds)


def _may_be_shifted(own: str, gold: str) -> bool:
    """Not if one was cut for the model, or if only some characters stand in for others."""
    if len(own) != len(gold):
        return not own.startswith(gold) and not gold.startswith(own)
    return own.replace("\n", " ") != gold.replace("\n", " ") and _unspaced(own) == _unspaced(gold)


def _unspaced(text: str) -> bytes:
    """Bytes drop characters several times faster than strings do."""
    return text.encode(errors="surrogatepass").translate(None, _SPACE_BYTES)


def _have_offsets(side: SideInput) -> Array:
    found = np.zeros(len(side.sources), bool)
    for listed in side.listed():
        found[owners(listed.mentions.counts)[listed.mentions.start != NO_OFFSET]] = True
    return found


def _count_characters(example: int, *sides: SideInput) -> bool:
    """Whether both sides' offsets index their own texts, and have not been aligned yet."""
    return all(
        side.bounds[example] is None
        and isinstance(side.sources[example], str)
        and not (side.shapes.tokens and side.shapes.tokens[example])
        for side in sides
    )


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
    """Mark the characters that are no spacing."""
    code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    return np.logical_and.reduce([code_points != space for space in _SPACE_BYTES])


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
    has_tags = [side.has_tags for side in counts.survey.sides().values()]
    if any(has_tags):  # under seqeval's names too
        for name in ("precision", "recall", "f1"):
            scores[f"overall_{name}"] = scores[f"entity_strict_{name}"]
    if all(has_tags):
        right, tokens = counts.overall("tokens_correct"), counts.overall("tokens")
        scores["overall_accuracy"] = ratio(right, tokens)
    has_generated = counts.survey.predicted.has_generated
    if has_generated:
        examples = counts.overall("examples")
        scores["json_validity"] = ratio(
            examples - counts.overall("unparsed") - counts.overall("unanswered"), examples
        )
    if has_generated or counts.survey.is_by_text(options) or MALFORMED in counts.labels:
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
    return found


def review_documents(counts: Counts, options: Options) -> None:
    check_kinds(counts.survey, options)
    check_conventions(counts.survey, options)
    refuse_outside_labels(counts, options)
    for subject in _subjects_met(counts.survey):
        review_labels(counts, subject)
    for notice in (
        *unscored_notices(counts.survey, options),
        *offset_notices(counts),
        *answer_notices(counts, options),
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
    sides = survey.sides().values()
    relations = any(side.has_relations for side in sides)
    entities = any(side.has_entities or side.has_tags for side in sides)
    if not entities and not relations:
        relations = survey.predicted.has_generated_relations
        entities = not relations
    return ["entity"] * entities + ["relation"] * relations


def _usable_schemes(subject: str, counts: Counts, options: Options) -> list[Scheme]:
    has_offsets = not counts.survey.is_by_text(options)
    return [scheme for scheme in schemes_of(subject) if has_offsets or not scheme.needs_offsets]


# ---- engine/tasks/labels/review.py ----
"""Refuse, or warn of, what shows only once all labels are together."""

import re
from collections.abc import Iterator


_SOUNDS_NEGATIVE = re.compile(
    r"(?i)(no|not|non)[-_ ]?rel(at(ion|ed))?|unrelated|others?|none|null|n/?a|o|neg(ative)?|false"
)


def review_classification(counts: Counts, options: Options) -> None:
    """A negative label that is taken for a relation raises every score, so it is looked for."""
    check_kinds(counts.survey, options)
    for side, found in counts.survey.sides().items():
        check_chosen_field(side, found, options)
        option = field_option(side)
        if found.first_stray_field and not found.has_relations:
            raise InputError(
                f"{found.first_stray_field}, and no example there has a 'label'. Name the field "
                f"that holds it with {option}= ({flag_of(option)}).",
                side,
            )
    ours, theirs = map(counts.labels_in, ("relation_predicted", "relation_gold"))
    has_ids = any(map(str.isdigit, theirs)) and not counts.overall("negative_gold")
    has_only_ids = ours and all(map(str.isdigit, ours)) and not any(map(str.isdigit, theirs))
    is_named = options.label_names or options.negative_labels != Options.negative_labels
    if (has_ids or has_only_ids) and not is_named:
        raise InputError(
            "The labels are class ids, so it is not known which one means no relation. Pass "
            "label_names (--label-names), or negative_labels=[0], or negative_labels=[] if "
            "there is none."
        )
    review_labels(counts, "relation")
    for notice in (
        *unscored_notices(counts.survey, options),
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
    for option, labels in named.items():
        if unknown := [name for name in labels if canonical(name) not in counts.survey.labels_met]:
            yield f"{option} names {', '.join(map(repr, unknown))}, which neither side has."


# ---- engine/tasks/records/task.py ----
"""The records task: JSON values, compared field by field."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np



@dataclass
class RecordRun:
    first: int
    ids: list[Any]
    predicted: list[Any]  # JSON values, or Unparsed
    gold: list[Any]
    survey: Survey
    classes: list[type]  # that the predictions were given as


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
    grades: Tallies  # each example's ANLS*, if it was asked for


class RecordTask(Task[RecordRun, MatchedRecords]):
    config = "records"
    title = "JSON records"
    option_names = (
        *("schema", "ordered_lists", "prediction_field", "reference_field", "extract"),
        *("graded", "fields", "only_shared", "normalize", "per_label", "percent"),
    )
    features = ("string",)
    subjects = {"field": "Fields"}
    schemes = schemes_of("field", "row")
    score_titles = {
        "field_accuracy": "Field accuracy",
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

    @staticmethod
    def examples(examples: Any, side: str, options: Options) -> Any:
        return record_container(examples, side, bool(getattr(options, field_option(side))))

    @staticmethod
    def failed_answers(counts: Counts) -> Array:
        return counts.overall("records") - counts.overall("parsed")

    @staticmethod
    def is_scored_by_name(label: str) -> bool:
        return False

    def read(self, aligned: Aligned, options: Options) -> list[RecordRun]:
        ids = aligned.ids or [None] * len(aligned.references)
        place = Place("references", self.size, ids, self.size)
        gold, _, theirs = read_records(aligned.references, place, options)
        place = Place("predictions", self.size, ids, self.size)
        predicted, classes, ours = read_records(aligned.predictions, place, options, gold)
        check_rows_hold_one_side(aligned.predictions, gold, place, options)
        survey = Survey(ours, theirs)
        if options.prediction_field and not aligned.ids:  # or its keys would be a model's own
            compare_outer_keys(aligned.predictions, aligned.references, place, survey)
        return [RecordRun(self.size, ids, predicted, gold, survey, classes)]

    def match(self, options: Options) -> Matching[MatchedRecords]:
        check = None if options.schema is None else schema_checker(options.schema)
        matcher, failures = RecordMatcher(options), []
        pairs = (pair for run in self.runs for pair in zip(run.predicted, run.gold, run.classes))
        for example, (predicted, gold, given_as) in enumerate(pairs):
            if isinstance(predicted, Unparsed):
                failures.append(Failure(example, "invalid_json", predicted.described()))
                predicted = predicted.value
            elif check and (reason := check(predicted, given_as)):
                failures.append(Failure(example, "invalid_schema", reason))
            try:
                matcher.add(predicted, gold)
            except TooManyRows as problem:
                raise Place("predictions", 0, self.ids()).error(example, str(problem)) from None
            except BadGold as problem:
                raise Place("references", 0, self.ids()).error(example, str(problem)) from None
        labels, located = matcher.located_fields()
        survey = merge_surveys([run.survey for run in self.runs])
        survey.labels_met |= matcher.rules.met
        survey.predicted.first_ambiguous_value = matcher.predicted.first_ambiguous
        survey.predicted.has_rows, survey.gold.has_rows = matcher.has_rows()
        survey.predicted.has_strings = any(_has_strings(run.predicted) for run in self.runs)
        survey.gold.has_strings = any(_has_strings(run.gold) for run in self.runs)
        grades = self._grades() if options.graded else {}
        return Matching(labels, [MatchedRecords(matcher, located, failures, grades)], survey)

    def _grades(self) -> Tallies:
        pairs = (pair for run in self.runs for pair in zip(run.gold, run.predicted))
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
        return tallies | {name: Tally.per_example(weight) for name, weight in per_record.items()}

    def explain(self, matching: Matching[MatchedRecords]) -> list[Rows]:
        (part,) = matching.parts
        rows: list[Rows] = [
            {"example": np.array([example]), "kind": kind, "predicted_text": reason}
            for example, kind, reason in part.failures
        ]
        examples, lines = [], []
        pairs = (pair for run in self.runs for pair in zip(run.predicted, run.gold))
        for example, (predicted, gold) in enumerate(pairs):
            lines += part.matcher.lines(scored_value(predicted), gold)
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
        if options.graded:
            scores["anls_star"] = ratio(counts.overall("anls_star"), records)
        if counts.survey.predicted.has_rows or counts.survey.gold.has_rows:
            scores |= scheme_scores(schemes_of("row"), counts.overall)
        return scores | {"document_accuracy": ratio(counts.overall("perfect"), records)}

    @staticmethod
    def score_labels(counts: Counts, options: Options) -> dict[str, Scores]:
        support = as_items(counts["field_gold"])
        return {"field": _field_scores(counts.__getitem__) | {"field_support": support}}

    def reference_rows(self, aligned: Aligned) -> Iterable[Any]:
        records = (record for run in self.runs for record in run.gold)
        for row, record in zip(aligned.references, records):
            own = record if isinstance(record, dict) else {}
            # With reference_field, a row has other fields beside its record.
            is_wrapped = self.runs[0].survey.gold.has_chosen_field
            yield {**own, **row_of_fields(row)} if is_wrapped else own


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


# ---- engine/inputs/batches.py ----
"""Read a run of examples from both sides into a batch."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from operator import is_not
from typing import Any

import numpy as np


_SIDES = ("predictions", "references")


@dataclass
class Wanted:
    """What to keep besides spans, labels and scores."""

    texts: bool  # of the mentions
    sources: bool  # the examples' text or tokens


@dataclass
class RawBatch:
    """A run of examples as they were given."""

    predictions: Any
    references: Any
    keys: list[Any] | None  # the ids, where mappings were paired
    first: int  # the position of the first example among all that were added
    earlier: int  # how many examples earlier calls added
    class_names: Mapping[str, Sequence[str]]  # by side, what `datasets` says that tag ids mean


def read_batch(
    raw: RawBatch, vocabularies: Vocabularies, wanted: Wanted, options: Options
) -> Batch:
    """Check a run of examples, and read them into columns."""
    survey = Survey()
    ids = raw.keys or [None] * len(raw.references)
    places = [Place(side, raw.first, ids, raw.earlier) for side in _SIDES]
    gold = split_examples(raw.references, places[1], options, survey.gold)
    shapes = [split_examples(raw.predictions, places[0], options, survey.predicted, gold), gold]
    if options.only_shared and shapes[0].unanswered:
        references = shapes[0].without_unanswered(raw.references)
        shapes[1] = split_examples(references, places[1], options, survey.gold)
    if shapes[0].answers:
        wanted = replace(wanted, texts=True)  # the gold will say whether offsets or texts count
    if not raw.keys:
        ids = places[0].ids = places[1].ids = fill_gaps(shapes[1].ids, shapes[0].ids) or ids
        compare_rows(shapes, is_row_key, places, survey)
    check_same_ids(shapes[0].ids, shapes[1].ids, places[0])
    check_same_ids(shapes[0].document_ids, shapes[1].document_ids, places[0])

    ours, theirs = sides = [
        SideInput(split, _reading(split, place, vocabularies, wanted, options), found)
        for split, place, found in zip(shapes, places, survey.sides().values())
    ]
    for side in sides:
        _read_items(side, raw.class_names.get(side.reading.place.side))
    refuse_faults(ours, theirs)
    refuse_tagged_tokens(gold.examples, vocabularies, places[1])
    if ours.tags or theirs.tags:
        _check_tag_counts(ours, theirs)
        drop_padding(ours.tags, theirs.tags, [split.tokens for split in shapes], places[0])
    settle_sources(ours, theirs, options, may_guess=wanted.sources and not options.match)
    if options.match != "text":
        respace(ours, theirs)
    return Batch(raw.first, ids, _finished(ours, wanted), _finished(theirs, wanted), survey)


def _reading(
    shapes: Shapes, place: Place, vocabularies: Vocabularies, wanted: Wanted, options: Options
) -> Reading:
    counts_tokens = getattr(options, unit_option(place.side)) == TOKENS
    inclusive_ends = options.has_inclusive_ends(place.side)
    return Reading(place, vocabularies, wanted.texts, inclusive_ends, counts_tokens, shapes.answers)


def check_same_ids(predicted: Column | None, gold: Column | None, place: Place) -> None:
    if (
        predicted
        and gold
        and not (all_of(gold, str) and all_of(predicted, str) and predicted == gold)
    ):
        for example, (ours, theirs) in enumerate(zip(map(plain, predicted), map(plain, gold))):
            if ours is not None and theirs is not None and _differ(ours, theirs):
                raise place.error(
                    example,
                    f"the prediction has id {shown(ours)} but the reference has id "
                    f"{shown(theirs)}. Put both sides in the same order, or pass two mappings "
                    "from id to example.",
                )


def _differ(ours: object, theirs: object) -> bool:
    return ours != theirs and id_text(ours) != id_text(theirs)  # a CSV file has 7 as "7"


def _read_items(side: SideInput, class_names: Sequence[str] | None) -> None:
    groups, reading, found = side.shapes.groups, side.reading, side.found
    _note_fields(side.shapes, found)
    if (
        "entities" in groups
        and (items := gather_items(groups["entities"], ENTITY, reading.place)).size
    ):
        account_for_item_fields(items, ENTITY.noun, reading.place.side, found)
        side.entities = read_listed(items, reading)
        if "O" in reading.vocabularies.entity:
            found.has_outside_groups = "O" in (items.fields.get("entity_group") or ())
    if (
        "relations" in groups
        and (items := gather_items(groups["relations"], RELATION, reading.place)).size
    ):
        account_for_item_fields(items, RELATION.noun, reading.place.side, found)
        side.relation_items = items
        side.relations, side.in_place = read_relations(items, side.entities, reading)
    if "tags" in groups:
        side.tags = read_tags(groups["tags"], reading.place, reading.vocabularies.tag)
        found.has_tags, found.has_tokens = True, any(side.shapes.tokens or ())
        if class_names:
            side.tags = with_class_names(side.tags, class_names, reading.vocabularies.tag)
            found.class_names[json.dumps(class_names)] = True


def _note_fields(shapes: Shapes, found: SideSurvey) -> None:
    """What a model happens to write does not decide which scores there are."""
    given = shapes.groups
    if answers := shapes.answers:
        found.has_generated, found.has_generated_relations = True, "relations" in given
        found.answers_in_python = sum(answer.is_python() for answer in answers if answer)
        given = [
            name
            for name, groups in given.items()
            if (are_given(groups) & ~are_given(answers)).any()
        ]
    found.has_entities, found.has_relations = "entities" in given, "relations" in given


def _finished(side: SideInput, wanted: Wanted) -> Side:
    if side.entities:
        probe_offsets(side.entities, side.sources, side.reading, side.found)
    for listed in side.listed() if wanted.texts else ():
        add_surfaces(listed, side.sources, side.reading.vocabularies.phrase)
    sources = side.sources
    if not wanted.texts:
        sources = [None] * len(sources)
    elif any(sources) and not wanted.sources:  # tokens, and what tags are sliced from, are kept
        sources = [
            s if type(s) is list or b is not None else None for s, b in zip(sources, side.bounds)
        ]
    entities, in_place = (
        side.entities and side.entities.mentions,
        side.in_place and side.in_place.mentions,
    )
    answers = side.shapes.answers or [None] * len(sources)
    is_given = _given_marks(side.shapes.examples, len(sources))
    if gaps := side.shapes.fields.get(GAP):
        is_given = [given and not is_gap for given, is_gap in zip(is_given, gaps)]
    return Side(
        entities,
        side.relations,
        in_place,
        _variants(side),
        side.tags,
        sources,
        side.bounds,
        answers,
        is_given,
        _given_marks(side.shapes.groups.get("relations", [None] * len(sources)), len(sources)),
    )


def _given_marks(column: Any, size: int) -> list[bool]:
    """Mark the values that are not None. Only a list can hold None."""
    return list(map(is_not, column, repeat(None))) if isinstance(column, list) else [True] * size


def _variants(side: SideInput) -> Mentions | None:
    ours = side.entities and side.entities.variants and side.entities.variants.mentions
    theirs = side.in_place and side.in_place.variants and side.in_place.variants.mentions
    if theirs and theirs.variant_of is not None:
        theirs.variant_of = ~theirs.variant_of
    return interleave(ours, theirs) if ours and theirs else ours or theirs


def _check_tag_counts(ours: SideInput, theirs: SideInput) -> None:
    size = len(ours.reading.place.ids)
    predicted, gold = (
        s.tags.counts if s.tags else np.zeros(size, np.int64) for s in (ours, theirs)
    )
    differing = (predicted != gold).nonzero()[0].tolist()
    given = {id(side): list(side.shapes.examples) for side in (ours, theirs) if differing}
    for example in differing:
        short = theirs if gold[example] < predicted[example] else ours
        tags, place = short.shapes.groups.get("tags"), short.reading.place
        if tags is not None and tags[example] is not None and len(tags[example]):
            raise place.error(
                example,
                f"the prediction has {predicted[example]} tags but the reference has "
                f"{gold[example]}. Give one tag for each token on both sides.",
            )
        # [] is a fine list of spans. It is wrong only if its side turns out to hold tags.
        whole = plain(given[id(short)][example])
        is_blank = isinstance(whole, (list, tuple)) and not whole
        if not short.found.first_blank and (
            is_blank or (tags is not None and tags[example] is not None)
        ):
            short.found.first_blank = place.name(example)


# ---- engine/tasks/documents/mention_task.py ----
"""What the tasks on spans share: reading examples into batches, and checking those."""

from bisect import bisect_left
from collections.abc import Iterator
from copy import copy
from operator import attrgetter
from typing import Any


_FIRST_EXAMPLES = 512
# Later runs of examples are sized to hold about this many items, which reads fastest.
_READ_ITEMS = 32_000
# Large enough that the fixed cost of each array operation does not show.
_MATCH_EXAMPLES = 4096


class MentionTask[PartT](Task[Batch, PartT]):
    no_answer = {}

    def __init__(self, purpose: Purpose) -> None:
        super().__init__(purpose)
        self._vocabularies = Vocabularies()
        self._merged = 0  # how many of the first runs are large enough to be matched
        self._last_grammar: tuple[object, Grammar] | None = None

    def copy(self) -> MentionTask[PartT]:
        twin = copy(self)
        twin.runs, twin._vocabularies = [*self.runs], copy(self._vocabularies)
        return twin

    def add(self, predictions: Any, references: Any, options: Options) -> Aligned:
        held, sizes = self.size, self._vocabularies.sizes()
        try:
            return super().add(predictions, references, options)
        except BaseException:
            if self.size == held:  # an interrupt may also come once the examples are in
                self._vocabularies = self._vocabularies.cut(sizes)
            raise

    def read(self, aligned: Aligned, options: Options) -> list[Batch]:
        self._merge_small_runs(leave_rest=True)
        return list(self._read_in_steps(aligned, options))

    def _read_in_steps(self, aligned: Aligned, options: Options) -> Iterator[Batch]:
        needs_texts = options.match == "text" or options.seen_facts is not None
        wanted = Wanted(
            texts=needs_texts or self.purpose is not Purpose.SCORE,
            sources=self.purpose is Purpose.ANALYZE,
        )
        names = tag_class_names(aligned.class_names, options)
        start, step, held = 0, _FIRST_EXAMPLES, self.size
        while start < len(aligned.references):
            stop = start + step
            pair = (chunk(aligned.predictions, start, stop), chunk(aligned.references, start, stop))
            raw = RawBatch(
                *pair, aligned.ids and aligned.ids[start:stop], held + start, held, names
            )
            batch = read_batch(raw, self._vocabularies, wanted, options)
            self._check_tags_early(batch, options)
            yield batch
            start = stop
            if start < len(aligned.references):
                step = min(max(_READ_ITEMS * step // (batch.items() + 1), 1), _MATCH_EXAMPLES)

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

    def _merge_small_runs(self, leave_rest: bool) -> None:
        while self._merged < len(self.runs):
            start = self._merged
            enough = self.runs[start].first + _MATCH_EXAMPLES
            if leave_rest and self.size < enough:
                return
            stop = bisect_left(self.runs, enough, start, key=attrgetter("first"))
            batch = merge_batches(self.runs[start:stop])
            if leave_rest:
                batch.shrink()
            self.runs[start:stop] = [batch]
            self._merged += 1

    def inspected(self, options: Options) -> tuple[BatchMatcher, Survey]:
        """Make the last checks, and return a matcher for `runs` under these options."""
        self._merge_small_runs(leave_rest=False)
        survey = merge_surveys([batch.survey for batch in self.runs])
        options = with_names_of_datasets(options, survey)
        grammar = self._grammar(options)
        labels = Labels(self._vocabularies, grammar, options)
        labels.make_symmetric([*survey.predicted.symmetric, *survey.gold.symmetric])
        survey.labels_met = labels.met
        for batch in self.runs:
            inspect_batch(batch, grammar, labels, options, survey)
        check_kinds(survey, options)
        matcher = BatchMatcher(
            self._vocabularies, grammar, labels, options, survey.is_by_text(options)
        )
        return matcher, survey

    def sources(self) -> list[Any]:
        return [source for batch in self.runs for source in batch.gold.sources]

    def phrases(self) -> list[str]:
        """The mentions' texts by code. Matching adds those of tags."""
        return list(self._vocabularies.phrase)


# ---- engine/tasks/labels/task.py ----
"""The labels task: relation classification, with one label for each example."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


_DIRECTION = re.compile(r"\s*\(e(1, ?e2|2, ?e1)\)$")
_NO_LABEL = ""  # what a missing or a dropped label is called. It sorts first, so its code is 0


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
        """Giving no label is the same as giving the negative one."""
        is_right = self.predicted == self.gold
        for side, other in ((self.predicted, self.gold), (self.gold, self.predicted)):
            blank = (side == 0).nonzero()[0]
            is_right[blank] = ~self.is_positive[other[blank]]
        return is_right


class LabelTask(Task[LabelRun, MatchedLabels]):
    config = "labels"
    title = "relation labels, one for each example"
    option_names = (
        *("negative_labels", "label_names", "label_map", "prediction_field", "reference_field"),
        *("only_shared", "per_label", "percent"),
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

    @staticmethod
    def examples(examples: Any, side: str, options: Options) -> Any:
        return label_container(examples)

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

    def read(self, aligned: Aligned, options: Options) -> list[LabelRun]:
        size, survey = len(aligned.references), Survey()
        ids = aligned.ids or [None] * size
        columns, shapes = [], []
        for side, found in survey.sides().items():
            examples, place = getattr(aligned, side), Place(side, self.size, ids, self.size)
            chosen = getattr(options, field_option(side))
            column, rows = read_label_column(examples, place, chosen, found)
            by_field = aligned.class_names.get(side, {})
            column.class_names = by_field.get(min(column.fields, default=""))
            found.has_relations = any(value is not None for value in column.values)
            shapes.append(rows)
            columns.append(column)
        ours, theirs = columns
        check_same_ids(shapes[0].ids, shapes[1].ids, ours.place)
        if not aligned.ids:
            ids = ours.place.ids = theirs.place.ids = fill_gaps(shapes[1].ids, shapes[0].ids) or ids
            compare_rows(shapes, is_label_row_key, [ours.place, theirs.place], survey)
        for column in columns:  # so that a bad class id is refused at the call
            named_values(column, _names_for(column, options, theirs.class_names))
        return [LabelRun(self.size, ids, ours, theirs, survey)]

    def match(self, options: Options) -> Matching[MatchedLabels]:
        survey = merge_surveys([run.survey for run in self.runs])
        check_kinds(survey, options)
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
        survey.gold.has_directed_labels = any(map(_DIRECTION.search, in_gold))
        named = {*map(canonical, options.negative_labels)} & {*renamed.values()}
        survey.labels_met = dict.fromkeys(
            named | dict(options.label_map).keys() & joined(given), True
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
        return tallies

    def explain(self, matching: Matching[MatchedLabels]) -> list[Rows]:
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
        scores = _relation_scores(total) | {"relation_macro_f1": macro_f1("relation", counts)}
        if counts.survey.gold.has_directed_labels:
            scores["semeval_f1"] = _semeval_f1(counts)
        right = total("relation_correct") + total("negative_correct")
        return scores | {"accuracy": ratio(right, total("relation_gold") + total("negative_gold"))}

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


# ---- engine/tasks/coreference/task.py ----
"""The coreference task: clusters of spans, or documents whose symmetric links make clusters."""

from collections.abc import Mapping
from itertools import repeat
from typing import Any

import numpy as np


_CONLL_PARTS = ("muc_f1", "bcubed_f1", "ceafe_f1")


class CoreferenceTask(MentionTask[MatchedClusters]):
    config = "coreference"
    title = "coreference clusters"
    option_names = (
        *("singletons", "symmetric", "ignore_labels", "label_map", "threshold"),
        *(name for name in READING_OPTIONS if name != "extract"),
        "percent",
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
    reads_generated_text = False

    @staticmethod
    def examples(examples: Any, side: str, options: Options) -> Any:
        if isinstance(examples, Mapping) and "clusters" in examples:
            raise InputError(f"{side} looks like a single example. Put it in a list.", side)
        return example_list(examples)

    def read(self, aligned: Aligned, options: Options) -> list[Batch]:
        ids = aligned.ids or [None] * len(aligned.references)
        sides: dict[str, list[Any]] = {"predictions": [], "references": []}
        for side, documents in sides.items():
            golds = aligned.references if side == "predictions" else repeat(None)
            try:
                for example, gold in zip(getattr(aligned, side), golds):
                    documents.append(clusters_as_document(example, side, options, gold))
            except Unreadable as problem:
                raise Place(side, self.size, ids, self.size).error(
                    len(documents), str(problem)
                ) from None
        batches = super().read(
            Aligned(sides["predictions"], sides["references"], aligned.ids), options
        )
        if batches and not options.prediction_field:
            _note_own_predictions(
                aligned, batches[0], Place("predictions", self.size, ids, self.size)
            )
        return batches

    def match(self, options: Options) -> Matching[MatchedClusters]:
        matcher, survey = self.inspected(options)
        if survey.is_by_text(options):
            where = survey.gold.first_without_offsets or survey.predicted.first_without_offsets
            raise InputError(f"{where} has a mention without offsets. Coreference needs them.")
        parts = (match_clusters(b, matcher.spans(b), matcher.labels, options) for b in self.runs)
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

    def explain(self, matching: Matching[MatchedClusters]) -> list[Rows]:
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
        if survey.predicted.has_both_sides and (where := survey.predicted.first_with_gold_only):
            raise InputError(
                f"{where} has 'clusters' but no 'predicted_clusters', unlike other predictions. "
                "Give it an empty list there if nothing was found.",
                "predictions",
            )
        for notice in (*unscored_notices(survey, options), *idle_option_notices(survey, options)):
            notify(notice)
        if survey.gold.has_relations and not counts.overall("muc_gold"):
            notify("No gold relation joins two mentions. Name the labels that do in symmetric=.")


def _note_own_predictions(aligned: Aligned, batch: Batch, place: Place) -> None:
    """Among rows that hold both sides, one that lacks its predictions would be its own gold."""
    found = batch.survey.predicted
    for position, example in enumerate(aligned.predictions):
        if has_both_sides(example):
            found.has_both_sides = True
        elif (
            not found.first_with_gold_only
            and isinstance(example, Mapping)
            and "clusters" in example
        ):
            found.first_with_gold_only = place.name(position)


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


# ---- engine/tasks/documents/task.py ----
"""The default task: entities and relations, from documents, spans, tags or triples."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np


_ENTITY_FEATURE = {"start": "int64", "end": "int64", "label": "string", "score": "float64"}
_RELATION_FEATURE = {"head": "int64", "tail": "int64", "label": "string", "score": "float64"}


class DocumentTask(MentionTask[MatchedBatch]):
    config = "default"
    title = "entities, relations and tags"
    option_names = (
        *("symmetric", "ignore_labels", "threshold", "match", "scheme", "suffix", "label_names"),
        *("label_map", *READING_OPTIONS, "normalize", "per_label", "percent"),
        "seen_facts",
    )
    features = (
        {"entities": [_ENTITY_FEATURE], "relations": [_RELATION_FEATURE]},
        [_ENTITY_FEATURE],
        ["string"],
    )
    subjects = {"relation": "Relations", "entity": "Entities"}
    schemes = schemes_of(*subjects)
    score_titles = {
        "relation_ign_f1": "Relations, Ign F1",
        "relation_macro_f1": "Relations, macro F1",
        "entity_macro_f1": "Entities, macro F1",
        "relation_recall_ceiling": "Relation recall ceiling",
        "overall_accuracy": "Token accuracy",
        "json_validity": "JSON validity",
    }
    headline = (
        *(
            "relation_f1",
            "relation_ign_f1",
            "relation_overlap_f1",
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
        "invalid_json": Kind("the prediction is not just JSON", "false"),
    }

    score = staticmethod(document_scores)
    score_labels = staticmethod(document_label_scores)
    review = staticmethod(review_documents)

    _seen_facts: SeenFacts | None = None  # as of the last `match`

    @staticmethod
    def examples(examples: Any, side: str, options: Options) -> Any:
        return document_container(examples, side, getattr(options, field_option(side)))

    @staticmethod
    def failed_answers(counts: Counts) -> Array:
        return counts.overall("unparsed") + counts.overall("unanswered")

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

    def add(self, predictions: Any, references: Any, options: Options) -> Aligned:
        sides = with_results_grouped(predictions, references, options.only_shared)
        return super().add(*sides, options)

    def match(self, options: Options) -> Matching[MatchedBatch]:
        matcher, survey = self.inspected(options)
        self._seen_facts = None
        if options.seen_facts is not None:
            phrases = list(self._vocabularies.phrase)
            self._seen_facts = SeenFacts(options, matcher.labels.names, phrases)
        parts = (part for batch in self.runs for part in matcher.match(batch))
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
        if part.batch.survey.predicted.has_generated:
            has_failed = [bool(a and a.failure) for a in part.batch.predicted.answers]
            tallies["unparsed"] = Tally.per_example(np.array(has_failed, float), first)
        if not all(is_given := part.batch.predicted.is_given):
            tallies["unanswered"] = Tally.per_example(1.0 - np.array(is_given), first)
        tallies["examples"] = Tally.per_example(np.ones(len(part.batch)), first)
        return tallies

    def explain(self, matching: Matching[MatchedBatch]) -> list[Rows]:
        return explain_batches(matching.parts, matching.labels, self.phrases())

    def sweeps(self, matching: Matching[MatchedBatch], options: Options) -> list[Sweep]:
        if options.threshold is not None:
            matching = self.match(replace(options, threshold=None))
        return [sweep for part in matching.parts for sweep in sweep_batch(part)]

    def reference_rows(self, aligned: Aligned) -> Iterable[Any]:
        return chunk(aligned.references, 0, self.size)


def _unit_tallies(subject: str, match: Match, first: int, **others: Array) -> Tallies:
    units = {"predicted": match.predicted, "gold": match.gold, **others}
    units |= {kind: pairs.predicted for kind, pairs in match.pairs.items()}
    example = match.example + first
    tallies = {f"{subject}_{name}": Tally(example[u], match.label[u]) for name, u in units.items()}
    for key, (found, credit) in match.regained.items():
        tallies[f"{key}_regained"] = Tally(example[found], match.label[found], credit)
    return tallies


# ---- engine/tasks/table.py ----
"""The configurations. A new task is a module beside this one, and an entry here."""


TASKS: dict[str, type[AnyTask]] = {
    task.config: task for task in (DocumentTask, RecordTask, LabelTask, CoreferenceTask)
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

    def scores(self, counts: Counts) -> Scores:
        """The overall scores, for each resample or group if the counts have such an axis."""
        return in_percent(self.task.score(counts, self.options), self.options)

    def label_scores(self, counts: Counts) -> dict[str, Scores]:
        """By subject, the scores of each label."""
        found = self.task.score_labels(counts, self.options)
        return {subject: in_percent(scores, self.options) for subject, scores in found.items()}

    def result(self, counts: Counts, always: Iterable[str] = ()) -> Result:
        """Review the counts, and return their flat dict of scores."""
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

from collections.abc import Callable, Iterable, Iterator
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

    def scores(self, sums: Array, scorer: Scorer) -> dict[str, Array]:
        return scorer.scores(self.counts(sums))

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
        predictions, references = reusable(predictions), reusable(references)
        with self._changing:
            examples = self._examples or scorer.task(Purpose.STORE)
            examples.add(predictions, references, scorer.options)
            self._examples = examples
            if newer := self._newer:
                newer.add(predictions, references, scorer.options)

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
    options = replace(scorer.options, prediction_field=())
    gold, blank = scorer.task.examples(references, "references", options), scorer.task.no_answer
    blanks = dict.fromkeys(gold, blank) if isinstance(gold, Mapping) else [blank] * len(gold)
    check_conventions(Scorer(scorer.task, options).count(blanks, references).survey, options)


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


def tally_examples(predictions: Any, references: Any, scorer: Scorer) -> Tallied:
    """Count as `compute` does, and keep what each example added."""
    examples = scorer.task(Purpose.SCORE)
    examples.add(predictions, references, scorer.options)
    matching = examples.match(scorer.options)
    tallies = list(map(examples.count, matching.parts))
    counts = add_up(matching.labels, tallies, matching.survey)
    return Tallied(examples.ids(), counts, build_ledger(counts, tallies, examples.size))


def score_each_example(predictions: Any, references: Any, scorer: Scorer) -> pd.DataFrame:
    """The frame of `metric.per_example`."""
    ids, counts, ledger = tally_examples(predictions, references, scorer)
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
    scores = scorer.task.score(counts, scorer.options)
    is_right = scorer.task.is_right_and_empty(counts)
    subjects = tuple(f"{subject}_" for subject in scorer.task.subjects)
    for key, values in scores.items():
        is_of_items = key.startswith(subjects) or key.endswith(("_precision", "_recall", "_f1"))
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
            scores = ledger.scores(ledger.matrix @ by_example, scorer)
            found[:, block.start : block.stop] = [scores[key] for key in keys]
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
        one = ours.scores(our_sums + moved, scorer)
        other = theirs.scores(their_sums - moved, scorer)
        return np.abs([one[key] - other[key] for key in keys])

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


# ---- engine/training/rewards.py ----
"""A reward function for TRL: each completion's score against its own gold."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import count
from typing import Any
from weakref import WeakSet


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
        answers, golds = list(example_list(completions)), self._gold(columns[self.column])
        if len(answers) != len(golds):
            raise ValueError(f"completions has length {len(answers)}, and the gold {len(golds)}.")
        rows = [row for row, gold in enumerate(golds) if not is_gap(gold)]
        rewards = (
            self._scores({row: answers[row] for row in rows}, {row: golds[row] for row in rows})
            if rows
            else []
        )
        return list(map(dict(zip(rows, rewards)).get, range(len(golds))))

    def _scores(self, completions: dict[int, Any], golds: dict[int, Any]) -> list[float]:
        """Only the first batch gives warnings."""
        with collect_notices() as notices:
            _, counts, ledger = self._tallied(completions, golds)
            self._scorer.task.review(counts, self._scorer.options)
            if (subject := self._subject()) and not counts.overall(f"{subject}_gold"):
                notify(f"The reward is {self.key}, but the first batch's gold has no {subject}.")
        # Which scores there are may not depend on what else the batch holds.
        gold = copy(counts.survey.gold)
        gold.has_entities = gold.has_relations = True
        ledger = replace(ledger, survey=replace(counts.survey, gold=gold))
        rewards = for_each_example(ledger, self._scorer, self._rewards)["reward"]
        has_warned, self._has_warned = self._has_warned, True
        for notice in () if has_warned else notices:
            notify(notice)
        return rewards.astype(float).tolist()

    def _gold(self, column: Any) -> Any:
        """A dataset often holds its gold as JSON text, which not every task reads by itself."""
        examples = list(example_list(column))
        if "string" in self._scorer.task.features:
            return examples
        for position, example in enumerate(examples):
            if isinstance(example, str):
                answer = read_answer(example, extract=False)
                place = Place("references", position, [None])
                if answer.failure or answer.value is None:
                    problem = f"the gold is text, but no JSON list or object: {shown(example)}."
                    raise place.error(0, problem)
                if repeating := find_repeating(answer.value):
                    raise place.error(0, repeating.problem())
                examples[position] = answer.value
        return examples

    def _tallied(self, completions: dict[int, Any], golds: dict[int, Any]) -> Tallied:
        """A completion that is None, or past a limit of the matchers, counts as no text."""
        given = map(plain, completions.values())
        answers = ["" if is_gap(completion) else completion or "" for completion in given]
        while True:
            try:
                return tally_examples(dict(zip(golds, answers)), golds, self._scorer)
            except InputError as error:
                position = error.position
                if error.side != "predictions" or position is None or answers[position] == "":
                    raise
                answers[position] = ""

    def _subject(self) -> str | None:
        """What the key counts, if it belongs to a scheme."""
        for scheme in self._scorer.task.schemes:
            if self.key in [f"{scheme.key}_{name}" for name in ("precision", "recall", "f1")]:
                return scheme.subject
        return None

    def _rewards(self, counts: Counts) -> Scores:
        return {"reward": self._chosen(lone_scores(counts, self._scorer), counts)}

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
            self._aligned = examples.add(predictions, references, scorer.options)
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

    @property
    def paired_ids(self) -> list[Any] | None:
        """The ids that paired the two sides, or None if their positions did."""
        return self._aligned.ids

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
        references = self._examples.reference_rows(self._aligned)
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


# ---- engine/analysis/comparison.py ----
"""Several systems on one gold, each tested against the first. A system has one run or several."""

from collections.abc import Callable, Mapping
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
) -> SystemComparison:
    """Test each system against the first. Keys such as `("bert", 1)` are runs of one system."""
    check_resamples(resamples)
    first, *later = analyses.values()
    scorer = first.scorer
    if scorer.options.only_shared and any(_scored(other) != _scored(first) for other in later):
        raise ValueError(
            "With only_shared, the systems have different examples, so they cannot be compared. "
            "Keep in the references only the ids that all systems have."
        )
    keys = [key for key in first.rates() if all(key in other.scores for other in later)]
    if not keys:
        raise ValueError("The systems have no score in common. Check that they do the same task.")
    ledger_of, runs_of = _ledgers_in_step(analyses), _runs_by_system(analyses)
    ledgers = [[ledger_of[run] for run in runs] for runs in runs_of.values()]

    summaries: list[RunSummary] = []
    tests: list[SwapTest] = []
    for (name, runs), own in zip(runs_of.items(), ledgers):
        progress(f"Resampling {name}")
        values = np.array([[analyses[run].scores[key] for key in keys] for run in runs])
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
    return SystemComparison(scorer, keys, systems, resamples, names_runs)


def _scored(analysis: Analysis) -> tuple[list[Any], list[float]]:
    """The ids, and the numbers of gold items, which fall if an unanswered example is left out."""
    scores, subjects = analysis.scores, analysis.scorer.task.subjects
    gold = [scores.get(f"{name}_tp", 0) + scores.get(f"{name}_fn", 0) for name in subjects]
    return analysis.ids, gold


def _runs_by_system(analyses: Mapping[Any, Analysis]) -> dict[Any, list[Any]]:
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

from collections import Counter


MAX_TABLE_ROWS = 60
MAX_CONFUSION_LABELS = 12
TOP_CONFUSIONS = 10


def subject_titles(task: type[AnyTask]) -> dict[str, str]:
    """The title of each value that the column `task` of `errors` can have."""
    return {**task.subjects, "answer": "Answers"}


def error_table(analysis: Analysis) -> Table:
    counts = Counter(zip(analysis.errors["task"], analysis.errors["kind"]))
    rows = [
        [title, name.replace("_", " "), kind.meaning, f"{counts[subject, name]:,}"]
        for subject, title in subject_titles(analysis.scorer.task).items()
        for name, kind in analysis.scorer.task.kinds.items()
        if counts[subject, name]
    ]
    header = ["Task", "Kind", "Meaning", "Count"]
    return Table("Errors", header, rows, 3, "" if rows else "None.", is_sortable=True)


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
        rows = [
            [
                row["label"],
                *(figure(row[rate]) for rate in rates),
                *(f"{row[count]:,}" for count in ("correct", "predicted", "support")),
                *(f"{row[count] - row['correct']:,}" for count in ("predicted", "support")),
            ]
            for row in pandas_rows(labels.head(limit))
        ]
        first = analysis.scorer.task.label_title
        header = [first, *map(str.capitalize, rates), "Right", "Predicted", "Gold"]
        header += ["False", "Missed"]
        name, note = f"{title} by {first.lower()} (%)", _cut_note(len(labels), limit)
        tables.append(Table(name, header, rows, 1, note, is_sortable=True))
    return tables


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


def confusion_tables(analysis: Analysis) -> list[Table]:
    """For each subject, the labels that are most often taken for each other, and the matrix."""
    task, tables = analysis.scorer.task, []
    for subject, title in task.subjects.items() if task.confuses_labels else ():
        cells = analysis.confusion.loc[analysis.confusion["task"] == subject]
        counts = Counter(dict(zip(zip(cells["gold"], cells["predicted"]), cells["count"])))
        tables += [_top_confusions(title, counts), _confusion_matrix(title, counts)]
    return [table for table in tables if table.rows]


def _top_confusions(title: str, counts: Counter[tuple[str, str]]) -> Table:
    support: Counter[str] = Counter()
    for (gold, _), count in counts.items():
        support[gold] += count
    rows = [
        [gold, predicted, f"{count:,}", figure(100 * count / support[gold])]
        for (gold, predicted), count in counts.most_common()
        if gold != predicted and NOTHING not in (gold, predicted)
    ]
    header = ["Gold", "Taken for", "Count", "% of gold"]
    name, note = f"{title}: top confusions", _cut_note(len(rows), TOP_CONFUSIONS)
    return Table(name, header, rows[:TOP_CONFUSIONS], 2, note, is_sortable=True)


def _confusion_matrix(title: str, counts: Counter[tuple[str, str]]) -> Table:
    used: Counter[str] = Counter()
    for labels, count in counts.items():
        used.update({label: count for label in labels if label != NOTHING})
    shown = [*sorted(label for label, _ in used.most_common(MAX_CONFUSION_LABELS)), NOTHING]
    rows = [
        [gold, *(f"{counts[gold, p]:,}" if (gold, p) in counts else "·" for p in shown)]
        for gold in shown
    ]
    note = (
        f"The diagonal is what was right. {NOTHING} means paired with nothing, or with a near miss "
        f"of the same label. {_cut_note(len(used), MAX_CONFUSION_LABELS)}"
    )
    header = ["Gold ↓  Predicted →", *shown]
    return Table(f"{title}: confusion", header, rows if used else [], 1, note)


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

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd


PAGE_SIZE = 5
_MAX_ITEMS = 500


class Viewer:
    """`kinds`, `labels` and `subjects` (name to title) are what the errors can be filtered by."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        errors, task = analysis.errors, analysis.scorer.task
        kinds, subjects = set(errors["kind"].unique()), set(errors["task"].unique())
        self.kinds = [kind for kind in task.kinds if kind in kinds]
        self.subjects = {k: title for k, title in subject_titles(task).items() if k in subjects}
        named = errors.loc[~errors["task"].isin(CLUSTER_SUBJECTS)]
        self.labels = sorted({*named["gold_label"].dropna(), *named["predicted_label"].dropna()})

    def ranked(
        self,
        kind: str | None = None,
        label: str | None = None,
        subject: str | None = None,
        find: str | None = None,
    ) -> list[int]:
        """The examples with the most such errors first. With no such filter, perfect ones follow.

        `find` keeps those whose id holds it, in any case. One whose id it is comes first.
        """
        errors = self._analysis.errors
        examples = errors["example"].to_numpy()[_sought(errors, kind, label, subject)]
        counts = np.bincount(examples, minlength=len(self._analysis))
        order = np.argsort(-counts, kind="stable").tolist()
        if (kind, label, subject) != (None, None, None):
            order = order[: np.count_nonzero(counts)]
        if part := (find or "").strip().casefold():
            names = {example: self._name(example).casefold() for example in order}
            order = [example for example in order if part in names[example]]
            order.sort(key=lambda example: names[example] != part)
        return order

    def show(
        self,
        examples: Sequence[int],
        kind: str | None = None,
        label: str | None = None,
        subject: str | None = None,
    ) -> Html:
        """These examples under a legend. In each, the errors that the filters ask for lead."""
        if not examples:
            return note("No example matches.")
        legend = [
            element("span", f"{SIGNS[state]} {meaning}", class_=f"sl-tag sl-{state}")
            for state, meaning in zip(SIGNS, ("right", "partly right", "spurious", "missed"))
        ]
        outcomes, filters = self._analysis.outcomes, (kind, label, subject)
        owners = outcomes["example"].to_numpy()
        bounds = [owners.searchsorted([example, example + 1]) for example in examples]
        kept = [first + _first_items(outcomes.iloc[first:last], *filters) for first, last in bounds]
        table = outcomes.iloc[np.concatenate(kept)]  # pandas is slow to give a few rows at a time
        is_sought = _sought(table, *filters) & (filters != (None, None, None))
        rows = zip(pandas_rows(table), is_sought.tolist())
        documents = [
            self._document(example, islice(rows, len(positions)), outcomes["kind"].iloc[first:last])
            for example, positions, (first, last) in zip(examples, kept, bounds)
        ]
        return join([element("p", *legend, class_="sl-legend"), *documents])

    def _name(self, example: int) -> str:
        name = self._analysis.ids[example]
        return f"Example {example}" if name is None else str(name)

    def _document(
        self, example: int, rows: Iterable[tuple[dict[str, Any], bool]], all_kinds: pd.Series
    ) -> Html:
        """Each of `rows` comes with whether it passes a filter that is set."""
        source, kinds = self._analysis.sources[example], self._analysis.scorer.task.kinds
        passage = None if source is None else Passage(source)
        items = [
            shown_item(row, kinds[row["kind"]], passage, passes and row["kind"] != "correct")
            for row, passes in rows
        ]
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


def _first_items(rows: pd.DataFrame, *filters: str | None) -> Array:
    """The positions of the rows to show. If there are too many, right ones are dropped first."""
    is_wrong = rows["kind"].to_numpy() != "correct"
    is_sought = is_wrong & _sought(rows, *filters)
    return np.sort(np.lexsort([~is_wrong, ~is_sought])[:_MAX_ITEMS])


def _sought(
    rows: pd.DataFrame,
    kind: str | None = None,
    label: str | None = None,
    subject: str | None = None,
) -> Array:
    """Mark the rows that pass the filters."""
    passes = np.ones(len(rows), bool)
    if kind is not None:
        passes &= rows["kind"].to_numpy() == kind
    if subject is not None:
        passes &= rows["task"].to_numpy() == subject
    if label is not None:
        passes &= (rows[["gold_label", "predicted_label"]].to_numpy() == label).any(axis=1)
    return passes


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
        ("scores (%)", ("precision", "recall", "f1")),
    )
    charts = []
    for name, columns in panels:
        with _DRAWING:
            axes = _axes(4.6, 3.1)
            for column, colour, line in zip(columns, (_ORANGE, _BLUE, _GREEN), ("--", ":", "-")):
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
            axes.figure.legend(loc="outside lower center", ncols=3, **legend)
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

from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from importlib.util import find_spec
from typing import Any


WORST_DOCUMENTS = 20
_MAX_SORTED_LABELS = 500  # a page lists more than a terminal, so that sorting finds the worst
_TALL_TABLE_ROWS = 20

_PAGE_STYLE = (
    ":root { color-scheme: light dark } body { max-width: 1000px; margin: auto; padding: 16px }"
)
_SCRIPT_HASH = b64encode(sha256(SCRIPT.encode()).digest()).decode()
_PAGE_POLICY = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{_SCRIPT_HASH}'"


class Report:
    """`tables` is the whole report as text. The other methods give its parts as HTML.

    `inputs` says what was scored, as in `{"Gold": "gold.json", "Predictions": "run.json"}`.
    """

    def __init__(
        self,
        analysis: Analysis,
        group_by: str | None = None,
        inputs: Mapping[str, str] | None = None,
    ) -> None:
        self._inputs = inputs or {}
        self.analysis = analysis = analysis.as_percent()
        task = analysis.scorer.task
        self._intervals = analysis.intervals()
        self._scores = score_tables(task, analysis.scores, self._intervals)
        self._errors = error_table(analysis)
        self._compounding = compounding(analysis)
        if not group_by and any(isinstance(topic, str) for topic in analysis.field("topic")):
            group_by = "topic"
        self._breakdown = [group_table(analysis, group_by)] if group_by else []
        self._breakdown += confusion_tables(analysis)
        self._thresholds = threshold_rows(analysis)
        self._best = threshold_table(task, self._thresholds)

    def tables(self) -> list[Table]:
        compounding = [compounding_table(self._compounding)] if self._compounding else []
        best = [self._best] if self._thresholds else []
        breakdown = [*label_tables(self.analysis), *self._breakdown]
        return [*self._scores, *compounding, self._errors, *breakdown, *best]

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
        return join([*parts, table_html(self._errors), note(self.analysis.signature)])

    @cached_property
    def breakdown(self) -> Html:
        labels = label_tables(self.analysis, _MAX_SORTED_LABELS)
        return join(map(table_html, [*labels, *self._breakdown]))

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

    header = table.header
    if table.is_sortable and len(table.rows) > 1:
        header = [element("button", name, type="button", class_="sl-sort") for name in header]
    head = element("thead", row("th", header))
    body = element("tbody", *(row("td", cells) for cells in table.rows))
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

from collections.abc import Mapping
from typing import Any


SIGNIFICANCE_LEVEL = 0.05
_NO_DIFFERENCE = 1e-9  # in points; less is rounding


def comparison_html(systems: Mapping[Any, Analysis]) -> Html:
    """Compare analyses, by name or by name and run, and give the answer above the table."""
    shown = {key: analysis.as_percent() for key, analysis in systems.items()}
    return compared_html(compare_systems(shown))


def compared_html(comparison: SystemComparison) -> Html:
    """The same, of a comparison that has been made."""
    answers = [element("p", element("b", text), class_="sl-quote") for text in verdicts(comparison)]
    return join([*answers, table_html(comparison_table(comparison))])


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
            direction = "better" if gap > 0 else "worse"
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
    others = [score for score in map(comparison.keys.index, headline) if score != primary]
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
    titles = titles_of(task)
    primary = headline_keys(task, dict.fromkeys(keys, 0.0))[:1]
    return {keys.index(key): titles[key] for key in [*primary, *titles] if key in keys}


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
