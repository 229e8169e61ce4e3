# Generated from engine/ by `python tools/join_engine.py`. Do not edit.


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

Array = NDArray[Any]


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
    return int(column.max(initial=0)).bit_length()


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


# ---- engine/report/markup.py ----
"""Build HTML in which any plain string stays text."""

import html
import re
from collections.abc import Iterable
from typing import Any

# `$` and braces are written as entities so that no template engine around a page acts on them.
_HTML_ENTITIES = str.maketrans({"$": "&#36;", "{": "&#123;", "}": "&#125;", "`": "&#96;"})
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Html(str):
    """Markup that is already safe."""


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal or reorder a page."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def join(parts: Iterable[Any]) -> Html:
    return Html("".join(_escaped(part) for part in parts if part is not None))


def element(tag: str, *children: Any, **attributes: Any) -> Html:
    """`class_` and `aria_label` stand for `class` and `aria-label`."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{_escaped(value)}"'
        for name, value in attributes.items()
        if value is not None
    )
    return Html(f"<{tag}{written}>{join(children)}</{tag}>")


def _escaped(part: Any) -> str:
    if isinstance(part, Html):
        return part
    return html.escape(printable(str(part))).translate(_HTML_ENTITIES)


# ---- engine/report/style.py ----
"""The report's style sheet. It takes the colours of the page around it."""

STYLE = """
.sl { --line: #8884; --wash: #8881; --right: #129a74; --near: #c98a00; --false: #dc4c3e;
  --absent: #3b82d6; font: 15px/1.5 system-ui, sans-serif; text-align: left; }
.sl h3 { font-size: 16px; font-weight: 600; margin: 24px 0 6px; }
.sl h4 { font-size: 14px; font-weight: 600; margin: 0 0 8px; overflow-wrap: anywhere; }
.sl h5 { font-size: 11px; letter-spacing: .06em; text-transform: uppercase; opacity: .75;
  margin: 0; }
.sl .sl-note { font-size: 13px; opacity: .8; margin: 6px 0; overflow-wrap: anywhere; }
.sl .sl-scroll { overflow-x: auto; }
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
.sl .sl-label { font-size: 10.5px; font-weight: 600; opacity: .85; margin-left: 4px;
  white-space: nowrap; }
.sl .sl-label b { background: #8883; border-radius: 8px; padding: 0 5px; margin-left: 4px; }
.sl .sl-items .sl-label { display: block; margin: 0; font-size: 11.5px; white-space: normal; }
.sl .sl-items td { vertical-align: top; }
.sl .sl-items { table-layout: fixed; }
.sl .sl-items th:first-child { width: 24%; }
.sl .sl-items .sl-tag { display: inline-block; white-space: normal; }
.sl .sl-quote { overflow-wrap: anywhere; white-space: pre-wrap; }
@media (max-width: 600px) {
  .sl th, .sl td { padding: 5px 4px; font-size: 12.5px; }
  .sl .sl-document { padding: 8px; }
  .sl .sl-items th:first-child { width: 28%; }
}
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
)


def schemes_of(*subjects: str) -> tuple[Scheme, ...]:
    """The subjects' schemes, in the order of the subjects."""
    return tuple(scheme for name in subjects for scheme in SCHEMES if scheme.subject == name)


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


# ---- engine/matching/pairing.py ----
"""One-to-one pairings of predicted with gold items: by equal keys, or the most that overlap."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


MAX_OVERLAPS = 10_000_000


class TooCrowded(Exception):
    """More than MAX_OVERLAPS pairs overlap."""


class Pairs(NamedTuple):
    """The nth predicted unit is paired with the nth gold unit."""

    predicted: Array
    gold: Array

    def where(self, keep: Array) -> "Pairs":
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


def refuse_crowding(pairs: int) -> None:
    if pairs > MAX_OVERLAPS:
        raise TooCrowded


def most_pairs(candidates: Pairs) -> Pairs:
    """Choose as many candidates as possible while using no unit twice on its side.

    Of (0, 7), (0, 8) and (1, 7), it keeps (0, 8) and (1, 7).
    """
    uses = [np.bincount(units)[units] for units in candidates]
    contested = uses[0] + uses[1] > 2
    if not contested.any():
        return candidates
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import maximum_bipartite_matching

    # The solver's time grows with the size of its graph, so it sees only the contested units.
    rivals = candidates.where(contested)
    (rows, ours), (columns, theirs) = map(distinct, rivals)
    graph = csr_matrix((np.ones(len(rows), bool), (rows, columns)), (len(ours), len(theirs)))
    partner = maximum_bipartite_matching(graph, perm_type="column")
    paired = partner >= 0
    chosen = rivals.predicted[ours[paired]], rivals.gold[theirs[partner[paired]]]
    return Pairs(*map(np.concatenate, zip(candidates.where(~contested), chosen)))


# ---- engine/outcomes.py ----
"""How a task explains its scores: rows for what was paired and for what was left over."""

from typing import Any, Literal, NamedTuple


# Columns of one length, or single values that hold for all rows. One that is left out is empty.
Rows = dict[str, Any]

OUTCOME_TEXTS = ["task", "kind", "gold_label", "gold_text", "predicted_label", "predicted_text"]
OUTCOME_OFFSETS = [
    f"{side}_{name}"
    for side in ("gold", "predicted")
    for name in ("start", "end", "tail_start", "tail_end")
]
OUTCOME_COLUMNS = ["example", "id", *OUTCOME_TEXTS, "score", *OUTCOME_OFFSETS]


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


# ---- engine/report/charts.py ----
"""The report's charts, drawn by Matplotlib as SVG that takes the page's text colour."""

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
    threshold = rows["threshold"].iloc[best]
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
                f"best F1 at {threshold:.3g}",
                (threshold, 1.02),
                xycoords=("data", "axes fraction"),
                ha="center",
                color=_INK,
                fontsize=9,
            )
            top = axes.get_ylim()[1] if name == "errors" else 103
            axes.set_ylim(-top / 40, top)  # so that a line at 0 stays clear of the axis
            axes.yaxis.get_major_locator().set_params(integer=True, nbins=6)
            axes.set_xlabel("Confidence threshold", color=_INK)
            axes.set_ylabel(f"{subject.capitalize()} {name}", color=_INK)
            axes.grid(axis="y", color=_INK, alpha=0.12)
            legend = {"frameon": False, "labelcolor": _INK, "fontsize": 9, "columnspacing": 1}
            axes.figure.legend(loc="outside lower center", ncols=3, **legend)
            charts.append(_svg(axes, f"{subject.capitalize()} {name} by confidence threshold"))
    return charts


def bar_chart(values: dict[str, float], description: str) -> Html:
    with _DRAWING:
        axes = _axes(4.6, 1.5)
        bars = axes.barh(list(values), list(values.values()), 0.6, color=[_BLUE, _ORANGE, _GREEN])
        axes.bar_label(bars, fmt="%.2f", padding=4, color=_INK)
        axes.set_xlim(0, 100)
        axes.invert_yaxis()
        return _svg(axes, description)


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


# ---- engine/inputs/items.py ----
"""Read one field at a time from many entities or relations, however they are laid out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from operator import contains, countOf, itemgetter
from types import NoneType
from typing import Any


Column = list[Any]
Reader = Callable[[str], Column | None]
Locate = Callable[[int, str], InputError]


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


@dataclass
class Items:
    """The items of a run of examples, end to end."""

    counts: Array  # per example
    size: int
    read: Reader
    error: Locate  # names an item's place, given its row
    keys: Column | None = field(default=None)  # the ids, where items came keyed by id

    def field(self, *names: str) -> Column | None:
        return first_present(self.read, names) if self.size else None


class _Partial(list[Any]):
    """A column of a field that some rows lack. Knowing this saves a search of the others."""


def first_present(read: Reader, names: Sequence[str]) -> Column | None:
    """Read a field that goes by several names. None means that no row has it."""
    values = None
    for name in names:
        found = read(name)
        values = fill_gaps(values, found)
        if type(found) is list:
            break
    return values


def all_of(values: Sequence[Any], kind: type) -> bool:
    return not values or (
        type(values[0]) is kind and countOf(map(type, values), kind) == len(values)
    )


def has_gaps(values: Column) -> bool:
    return NoneType in map(type, values)


def fill_gaps(values: Column | None, others: Column | None) -> Column | None:
    if values is None or others is None:
        return others if values is None else values
    return [other if value is None else value for value, other in zip(values, others)]


def dict_reader(rows: Sequence[dict[str, Any]]) -> Reader:
    # A dict finds the very string that it holds faster than an equal one.
    keys = {key: key for key in rows[0]} if rows else {}

    def read(name: str) -> Column | None:
        if name in keys:
            try:
                return list(map(itemgetter(keys[name]), rows))
            except KeyError:
                pass
        elif not any(map(contains, rows, repeat(name))):
            return None
        return _Partial([row.get(name) for row in rows])

    return read


def column_reader(structs: Structs) -> Reader:
    def read(name: str) -> Column | None:
        values = structs.columns.get(name)
        return None if values is None else _marked(list(values))

    return read


def _marked(values: Column) -> Column:
    return _Partial(values) if has_gaps(values) else values


def row_reader(rows: Column, layout: Layout, error: Locate) -> Reader:
    """Read from dicts, tuples or a mixture of them."""
    if all_of(rows, dict):
        return dict_reader(rows)
    are_tuples = all_of(rows, tuple) or all_of(rows, list)
    if are_tuples and countOf(map(len, rows), len(layout.positions)) == len(rows):
        getters = {name: itemgetter(index) for index, name in enumerate(layout.positions)}
        return lambda name: list(map(getters[name], rows)) if name in getters else None
    return dict_reader([_as_dict(row, item, layout, error) for row, item in enumerate(rows)])


def _as_dict(row: int, item: Any, layout: Layout, error: Locate) -> dict[str, Any]:
    item = plain(item)
    if isinstance(item, Mapping):
        return dict(item)
    if isinstance(item, (tuple, list)):
        named: dict[str, Any] = dict(zip(getattr(item, "_fields", ()), item))
        if len(item) == len(layout.positions):
            return dict(zip(layout.positions, item)) | named
        if named:
            return named
    raise error(row, f"cannot read {shown(item)}. {layout.cure}")


def plain(value: Any) -> Any:
    """Turn a NumPy, torch or Arrow value into Python's own types."""
    if hasattr(value, "to_pylist"):
        return value.to_pylist()
    if hasattr(value, "as_py"):
        return value.as_py()
    return value.tolist() if hasattr(value, "tolist") else value


def locator(counts: Array, place: Place, noun: str, keys: Column | None = None) -> Locate:
    def error(row: int, problem: str) -> InputError:
        ends = counts.cumsum()
        example = int(ends.searchsorted(row, "right"))
        index = row - ends[example] + counts[example]
        name = index if keys is None or keys[row] is None else shown(keys[row])
        return place.error(example, problem, f"{noun} {name}")

    return error


def gather_items(groups: Column | Groups, layout: Layout, place: Place) -> Items:
    """Join each example's items: a list, a mapping from id to item, or a dict of lists."""
    if isinstance(groups, Groups):
        error = locator(groups.counts, place, layout.noun)
        return Items(groups.counts, len(groups.items), column_reader(groups.items), error)
    keys = None
    if not all_of(groups, list):
        groups = [
            _checked_group(example, group, layout, place) for example, group in enumerate(groups)
        ]
        by_column = list(map(_is_columns, groups))
        if any(by_column):
            if all(columns or not group for columns, group in zip(by_column, groups)):
                return _gather_columns([group or {} for group in groups], layout, place)
            groups = [
                _transposed(group, example, layout, place) if columns else group
                for example, (columns, group) in enumerate(zip(by_column, groups))
            ]
        if dict in map(type, groups):
            # `datasets` pads keyed items with None so that all examples have the same keys.
            groups = [_without_gaps(group) for group in groups]
            keys = [*chain.from_iterable(g if type(g) is dict else [None] * len(g) for g in groups)]
            groups = [group.values() if type(group) is dict else group for group in groups]
    counts = integers(list(map(len, groups)))
    rows = joined(groups)
    error = locator(counts, place, layout.noun, keys)
    return Items(counts, len(rows), row_reader(rows, layout, error), error, keys)


def joined(groups: Sequence[Any]) -> Column:
    rows: Column = []
    for group in groups:
        rows += group
    return rows


def _checked_group(example: int, group: Any, layout: Layout, place: Place) -> Any:
    if type(group) in (dict, list):
        return group
    group = plain(group)
    if isinstance(group, Mapping):
        return dict(group)
    if group is None or isinstance(group, (list, tuple, set, frozenset)):
        return list(group or ())
    raise place.error(example, f"expected a list, not {shown(group)}.", f"{layout.noun} field")


def _is_columns(group: Any) -> bool:
    if type(group) is dict:
        for value in group.values():
            if value is not None:
                return type(value) is not dict and not isinstance(value, Mapping)
    return False


def _without_gaps(group: Any) -> Any:
    if type(group) is dict and not all(group.values()):
        return {key: item for key, item in group.items() if item is not None}
    return group


def _gather_columns(groups: list[dict[str, Any]], layout: Layout, place: Place) -> Items:
    sizes = [_column_length(group, example, layout, place) for example, group in enumerate(groups)]
    column = dict_reader(groups)

    def read(name: str) -> Column | None:
        parts = column(name)
        if parts is None:
            return None
        if not all_of(parts, list):
            parts = [[None] * n if part is None else plain(part) for part, n in zip(parts, sizes)]
        return _marked(joined(parts))

    counts = integers(sizes)
    return Items(counts, sum(sizes), read, locator(counts, place, layout.noun))


def _column_length(group: dict[str, Any], example: int, layout: Layout, place: Place) -> int:
    lengths = {
        len(value) if hasattr(value, "__len__") and not isinstance(value, str) else -1
        for value in group.values()
        if value is not None
    }
    if len(lengths) > 1 or -1 in lengths:
        problem = f"expected a list, or a dict of equally long lists, not {shown(group)}."
        raise place.error(example, problem, f"{layout.noun} field")
    return max(lengths, default=0)


def _transposed(group: dict[str, Any], example: int, layout: Layout, place: Place) -> Column:
    size = _column_length(group, example, layout, place)
    present = {name: values for name, values in group.items() if values is not None}
    return [{name: values[row] for name, values in present.items()} for row in range(size)]


# ---- engine/inputs/json_values.py ----
"""Turn records and generated text into plain JSON values, and check them against a schema."""

import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn


MAX_DEPTH = 100
_FENCE = re.compile(r"(```+|~~~+)[ \t]*(?:[A-Za-z][\w+-]*)?")


@dataclass(frozen=True)
class Unparsed:
    """A prediction that is not JSON."""

    reason: str
    text: str | None


class _NotJson(ValueError):
    """What a model can get wrong."""


def read_record(record: Any, example: int, place: Place) -> Any:
    """Return a private copy as JSON. A model's failure is a value; a user's is an error."""
    is_reference = place.side == "references"
    try:
        if record is None:
            raise _NotJson("there is no record")
        value = _clean(_parse_json(record) if isinstance(record, (str, bytes)) else record, 0)
    except _NotJson as failure:
        if is_reference:
            problem = f"this is not valid JSON: {failure}. Correct the reference."
            raise place.error(example, problem) from None
        return Unparsed(str(failure), record if isinstance(record, str) else None)
    except TypeError as problem:
        raise place.error(example, str(problem)) from None
    if is_reference and not isinstance(value, (dict, list)):
        raise place.error(example, f"a record must be a JSON object, not {shown(value)}.")
    return value


def _parse_json(text: str | bytes) -> Any:
    if isinstance(text, str):
        text = text.strip()
        if (fence := _FENCE.match(text)) and text.endswith(fence[1], fence.end()):
            text = text[fence.end() : -len(fence[1])]
    try:
        return json.loads(text)
    except ValueError as error:
        raise _NotJson(str(error)) from None
    except RecursionError:
        raise _NotJson(f"it is nested more than {MAX_DEPTH} deep") from None


def _clean(value: Any, depth: int) -> Any:
    kind = type(value)
    if kind is dict or kind is list:
        if depth >= MAX_DEPTH:
            raise _NotJson(f"it is nested more than {MAX_DEPTH} deep")
        depth += 1
        if kind is list:
            return [item if type(item) is str else _clean(item, depth) for item in value]
        return {
            key if type(key) is str else _key(key): (
                item if type(item) is str else _clean(item, depth)
            )
            for key, item in value.items()
        }
    if kind is float:
        if not math.isfinite(value):
            raise _NotJson(f"it holds {value}, which JSON does not have; use null")
        return int(value) if value.is_integer() else value
    if value is None or kind in (str, int, bool):
        return value
    return _clean(_built_in(value), depth)


def _key(key: Any) -> str:
    if isinstance(key := plain(key), str):
        return str.__str__(key)
    if type(key) is int:
        return str(key)
    raise TypeError(f"the key {shown(key)} is not JSON. Use strings as keys.")


def _built_in(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    value = plain(value)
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


def schema_checker(schema: Any) -> Callable[[Any], str | None]:
    """Return a function that says why a value breaks the schema, or None if it does not."""
    try:
        import jsonschema_rs
    except ImportError:
        raise ImportError("schema= needs jsonschema-rs: pip install jsonschema-rs") from None

    def refuse(uri: str) -> NoReturn:
        raise ValueError(f"{uri} is not fetched; copy what it holds into the schema's $defs")

    try:
        validator = jsonschema_rs.validator_for(schema, validate_formats=True, retriever=refuse)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise ValueError(f"The schema cannot be used: {_first_line(error)}") from None

    def check(value: Any) -> str | None:
        try:
            validator.validate(value)
        except ValueError as error:  # also a lone surrogate, which the validator cannot take
            path = "".join(f"/{part}" for part in getattr(error, "instance_path", ()))
            return f"{path or '/'}: {_first_line(error)}"
        return None

    return check


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:300]


# ---- engine/option_checks.py ----
"""Check the value of an option. Each function takes its name and value, and returns it clean."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any


Check = Callable[[str, Any], Any]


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
        raise ValueError(f'{name} must list the tags by id, such as ["O", "B-PER", "I-PER"].')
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
    if hasattr(value, "model_json_schema"):
        value = value.model_json_schema()
    if not isinstance(value, (dict, bool)):
        raise ValueError(f"{name} must be a JSON Schema as a dict, or a Pydantic model class.")
    schema_checker(value)  # a bad schema is refused before any training
    return value


# ---- engine/options.py ----
"""Every option, declared once. The command line's flags and the Space's form are made from it."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from enum import Enum, auto
from functools import partial
from typing import Any


VERSION = "0.2.0"


class Form(Enum):
    """How people type an option's value where they cannot pass a Python object."""

    FLAG = auto()
    LIST = auto()  # apart by commas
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
    schema: Any = _option(
        None, Form.JSON, checked_schema, "JSON Schema", "a JSON Schema that records should satisfy"
    )
    ordered_lists: bool = _flag("Ordered lists", "pair the items of a record's lists by position")
    normalize: Callable[[str], str] | None = _option(
        None,
        Form.FUNCTION,
        checked_function,
        "Normalize text",
        "lower the case; compact also drops spaces and _",
    )
    per_label: bool = _flag("Per label", "add scores for each label")
    percent: bool = _flag("Percent", "give --json scores from 0 to 100; tables always are")

    def updated(self, given: Mapping[str, object]) -> "Options":
        """Return these options with the given ones on top. None restores an option's default."""
        values = {
            name: getattr(Options, name) if value is None else DECLARATIONS[name].check(name, value)
            for name, value in given.items()
        }
        return replace(self, **values)

    def normalized(self, text: str) -> str:
        """Apply `normalize`, if there is one."""
        result = self.normalize(text) if self.normalize else text
        if not isinstance(result, str):
            raise ValueError(f"normalize must return a string, but gave {result!r} for {text!r}.")
        return result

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


DECLARATIONS: dict[str, Declaration] = {
    option.name: option.metadata["declaration"] for option in fields(Options)
}


def _described_object(value: object) -> str:
    if not callable(value):
        return str(value)
    described = getattr(value, "__qualname__", type(value).__name__)
    if code := getattr(value, "__code__", None):
        # Every lambda has the same name, so a digest of its code tells them apart.
        constants = [item for item in code.co_consts if isinstance(item, (str, int))]
        described += "#" + _digest(repr((code.co_code, code.co_names, constants)))
    return described


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


# ---- engine/inputs/survey.py ----
"""What reading found out about each side as a whole, and the checks that need all of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter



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


# ---- engine/matching/fields.py ----
"""The field matcher: compare two JSON values leaf by leaf, pairing the rows of their lists."""

import json
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np


MAX_ROW_PAIRS = 50_000_000
MAX_NESTED_PAIRS = 250_000
# One more correct field outweighs any number of fields that merely line up.
_CORRECT_WEIGHT = 2**26
# Python has True == 1, which JSON does not.
_BOOLEANS = {True: b"true", False: b"false"}
_POSITION = "\0"  # marks an index inside a path; a key that holds it is quoted

# A path, a value, and which repeat it is: with repeats numbered, a multiset is a plain set.
Field = tuple[str, Any, int]


class Node(NamedTuple):
    """A record or an item of a list. Nested objects are flattened into its fields."""

    fields: frozenset[Field]
    children: frozenset[Field]  # their values are the rows of this row's lists


EMPTY_NODE = Node(frozenset(), frozenset())


class Outcome:
    __slots__ = ("correct", "missed", "spurious", "wrong_value")

    def __init__(self) -> None:
        self.correct: list[Field] = []
        self.wrong_value: list[tuple[str, Any, Any]] = []  # path, predicted, gold
        self.spurious: list[Field] = []
        self.missed: list[Field] = []

    def extend(self, other: "Outcome") -> None:
        self.correct += other.correct
        self.wrong_value += other.wrong_value
        self.spurious += other.spurious
        self.missed += other.missed

    def by_kind(self) -> dict[str, list[Any]]:
        return {kind: getattr(self, kind) for kind in self.__slots__}

    def shown_values(self) -> dict[str, dict[str, Array]]:
        """For each kind and each side that it has, the values as JSON text."""

        def texts(values: Iterable[Any]) -> Array:
            return objects(list(map(shown_value, values)))

        right = texts(value for _, value, _ in self.correct)
        return {
            "correct": {"predicted": right, "gold": right},
            "wrong_value": {
                "predicted": texts(ours for _, ours, _ in self.wrong_value),
                "gold": texts(theirs for _, _, theirs in self.wrong_value),
            },
            "spurious": {"predicted": texts(value for _, value, _ in self.spurious)},
            "missed": {"gold": texts(value for _, value, _ in self.missed)},
        }


class TooManyRows(Exception):
    pass


def path_label(path: str) -> str:
    """The name of a field's line: `menu[].price` for every row of the menu."""
    return re.sub(_POSITION + r"\d+", "", path).removeprefix(".") or "(root)"


def shown_value(value: Any) -> str:
    return value.decode() if type(value) is bytes else json.dumps(value, ensure_ascii=False)


@lru_cache(maxsize=2**14)
def _child_path(path: str, key: str) -> str:
    if key and key.isprintable() and not re.search(r'[.\[\]"()]', key):
        return f"{path}.{key}"
    return f"{path}[{json.dumps(key, ensure_ascii=False)}]"


def flatten(value: Any, options: Options, path: str = "") -> Node:
    fields: list[Field] = []
    children: list[Field] = []
    _collect(value, path, fields, children, options)
    return Node(frozenset(fields), frozenset(children))


def _collect(
    value: Any, path: str, fields: list[Field], children: list[Field], options: Options
) -> None:
    if type(value) is dict:
        for key, item in value.items():
            _collect(item, _child_path(path, key), fields, children, options)
    elif type(value) is not list:
        if value is not None:
            fields.append((path, _leaf(value, options), 0))
    elif options.ordered_lists:
        for position, item in enumerate(value):
            _collect(item, f"{path}[{_POSITION}{position}]", fields, children, options)
    else:
        path += "[]"
        repeats: dict[Any, int] = {}
        for item in value:
            is_row = type(item) in (dict, list)
            item = flatten(item, options, path) if is_row else _leaf(item, options)
            if item is not None and item != EMPTY_NODE:
                repeats[item] = repeat = repeats.get(item, -1) + 1
                (children if is_row else fields).append((path, item, repeat))


def _leaf(value: Any, options: Options) -> Any:
    if type(value) is str:
        return options.normalized(value) if options.normalize else value
    return _BOOLEANS[value] if type(value) is bool else value


class Comparison:
    """Compares one prediction with its reference."""

    def __init__(self) -> None:
        self._lists: dict[tuple[frozenset[Field], frozenset[Field]], Outcome] = {}
        self._nested_pairs = 0

    def compare(self, predicted: Node, gold: Node, outcome: Outcome) -> None:
        outcome.correct += predicted.fields & gold.fields
        for path, ours, theirs in _differences(predicted.fields, gold.fields):
            if len(ours) > 1 or len(theirs) > 1:
                ours, theirs = sorted(ours, key=repr), sorted(theirs, key=repr)
            outcome.wrong_value += [(path, *values) for values in zip(ours, theirs)]
            outcome.spurious += [(path, value, 0) for value in ours[len(theirs) :]]
            outcome.missed += [(path, value, 0) for value in theirs[len(ours) :]]
        if predicted.children or gold.children:
            outcome.extend(self._compare_lists(predicted.children, gold.children))

    def _compare_lists(self, predicted: frozenset[Field], gold: frozenset[Field]) -> Outcome:
        if (predicted, gold) in self._lists:
            return self._lists[predicted, gold]
        outcome = self._lists[predicted, gold] = Outcome()
        # No pairing gains by splitting two identical rows, so only the rest need the solver.
        for _, row, _ in predicted & gold:
            _all_fields(row, outcome.correct)
        for path, ours, theirs in _differences(predicted, gold):
            rows: Sequence[int] = range(min(len(ours), len(theirs)))
            partners = rows
            if len(ours) * len(theirs) > 1:
                from scipy.optimize import linear_sum_assignment

                self._check_size(path, ours, theirs)
                # Sorted, so that ties fall the same way in whatever order the rows came.
                ours, theirs = sorted(ours, key=_canonical), sorted(theirs, key=_canonical)
                best = linear_sum_assignment(self._costs(ours, theirs))
                rows, partners = best[0].tolist(), best[1].tolist()
            for row, partner in zip(rows, partners):
                self.compare(ours[row], theirs[partner], outcome)
            for row in set(range(len(ours))).difference(rows):
                _all_fields(ours[row], outcome.spurious)
            for row in set(range(len(theirs))).difference(partners):
                _all_fields(theirs[row], outcome.missed)
        return outcome

    def _check_size(self, path: str, ours: list[Node], theirs: list[Node]) -> None:
        nested = [sum(1 for row in rows if row.children) for rows in (ours, theirs)]
        self._nested_pairs += nested[0] * nested[1]
        if len(ours) * len(theirs) > MAX_ROW_PAIRS:
            limit = f"{MAX_ROW_PAIRS:,} pairs of differing rows in a list"
        elif self._nested_pairs > MAX_NESTED_PAIRS:
            limit = f"{MAX_NESTED_PAIRS:,} pairs of differing rows that hold rows of their own"
        else:
            return
        raise TooManyRows(
            f"{len(ours):,} predicted and {len(theirs):,} gold rows differ in {path_label(path)}, "
            f"which passes the limit of {limit}. Split the record, or pass ordered_lists=True."
        )

    def _costs(self, ours: list[Node], theirs: list[Node]) -> Array:
        """For every two rows, minus their correct fields, and then minus those that line up."""
        costs = _shared_members([row.fields for row in ours], [row.fields for row in theirs])
        costs *= -_CORRECT_WEIGHT
        costs -= _shared_members(list(map(_slots, ours)), list(map(_slots, theirs)))
        nested = [(column, row) for column, row in enumerate(theirs) if row.children]
        for index, row in enumerate(ours):
            for column, other in nested if row.children else ():
                lists = self._compare_lists(row.children, other.children)
                costs[index, column] -= len(lists.correct) * (_CORRECT_WEIGHT + 1) + len(
                    lists.wrong_value
                )
        return costs


def _differences(
    predicted: frozenset[Field], gold: frozenset[Field]
) -> list[tuple[str, list[Any], list[Any]]]:
    """For each path, the values that only the prediction has and those that only gold has."""
    by_path: dict[str, tuple[str, list[Any], list[Any]]] = {}
    for path, value, _ in predicted - gold:
        by_path.setdefault(path, (path, [], []))[1].append(value)
    for path, value, _ in gold - predicted:
        by_path.setdefault(path, (path, [], []))[2].append(value)
    return list(by_path.values())


def _all_fields(row: Node, found: list[Field]) -> None:
    found += row.fields
    for _, child, _ in row.children:
        _all_fields(child, found)


def _canonical(row: Node) -> tuple[list[str], list[Any]]:
    children = sorted(_canonical(child) for _, child, _ in row.children) if row.children else []
    return sorted(map(repr, row.fields)), children


def _slots(row: Node) -> Iterable[Any]:
    """The places that a row fills, whatever their values."""
    paths = {field[0] for field in row.fields}
    if len(paths) == len(row.fields):
        return paths
    counts = Counter(field[0] for field in row.fields)
    return [*paths, *((path, nth) for path in paths for nth in range(1, counts[path]))]


def _shared_members(ours: Sequence[Iterable[Any]], theirs: Sequence[Iterable[Any]]) -> Array:
    """Count the members that every two sets share, visiting only those that they do share."""
    holders: dict[Any, array[int]] = defaultdict(lambda: array("q"))
    for column, members in enumerate(theirs):
        for member in members:
            holders[member].append(column)
    shared = np.empty((len(ours), len(theirs)))
    for row, members in enumerate(ours):
        columns = b"".join([holders[member] for member in members if member in holders])
        shared[row] = np.bincount(np.frombuffer(columns, np.int64), minlength=len(theirs))
    return shared


# ---- engine/counts.py ----
"""What the matchers counted, by label. Counts add up over batches and over processes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np



class Tally(NamedTuple):
    """The items that add to one count, a row for each."""

    example: Array  # the example's position among all that were added
    label: Array  # an index into the labels
    weight: Array | None = None  # the item's credit, which may be a fraction; 1 if not given

    @staticmethod
    def per_example(weight: Array, first: int = 0) -> "Tally":
        """A count that has no labels stands under the first label."""
        return Tally(np.arange(first, first + len(weight)), np.zeros(len(weight), np.int64), weight)


Tallies = dict[str, Tally]  # by the name of the count, such as "entity_correct"


@dataclass
class Counts:
    """All that the scores are made from."""

    labels: list[str]
    totals: dict[str, Array]  # floats; the last axis is the label, one before it a resample
    survey: Survey  # which kinds of input were met, and so which scores apply

    def __getitem__(self, name: str) -> Array:
        """A count by label. One that nothing added to is zero."""
        if name in self.totals:
            return self.totals[name]
        return np.zeros(next(iter(self.totals.values()), np.zeros(len(self.labels))).shape)

    def overall(self, name: str) -> Array:
        """A count over all labels."""
        return self[name].sum(axis=-1)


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


# ---- engine/inputs/columns.py ----
"""The one columnar form that every shape of document is read into."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np


UNTYPED = 0  # the entity label code of an argument that has no label
NO_OFFSET = -1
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
    score: Array  # infinite where none was given, so that no threshold drops it
    text: Array | None  # the code of a phrase, or NO_TEXT; None when it was not needed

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
    tags: Tags | None
    sources: list[Any]  # per example: its text or tokens where they are still needed, else None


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
                if name != "score" and column.max() < 2**30:
                    setattr(table, name, column.astype(np.int32))

    def cut(self, start: int, stop: int) -> "Batch":
        predicted, gold = (
            Side(
                **{name: _cut(getattr(side, name), start, stop) for name in _TABLES},
                sources=side.sources[start:stop],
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

    def sizes(self) -> dict[str, int]:
        return {name: len(known) for name, known in vars(self).items()}

    def cut(self, sizes: dict[str, int]) -> "Vocabularies":
        """These vocabularies as they were when they had those sizes."""
        return _vocabularies({name: list(getattr(self, name))[:n] for name, n in sizes.items()})

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies are built anew, so that each counts its own strings."""
        return _vocabularies, ({name: list(known) for name, known in vars(self).items()},)


def _vocabularies(known: dict[str, list[str]]) -> Vocabularies:
    return Vocabularies(**{name: vocabulary(*strings) for name, strings in known.items()})


ItemTable = TypeVar("ItemTable", Mentions, Relations, Tags)
_TABLES = ("entities", "relations", "in_place", "tags")


def merge_batches(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    sizes = list(map(len, batches))
    predicted, gold = (
        Side(
            **{name: _stack([getattr(side, name) for side in sides], sizes) for name in _TABLES},
            sources=[source for side in sides for source in side.sources],
        )
        for sides in ([batch.predicted for batch in batches], [batch.gold for batch in batches])
    )
    ids = [key for batch in batches for key in batch.ids]
    survey = merge_surveys([batch.survey for batch in batches])
    return Batch(batches[0].first, ids, predicted, gold, survey)


def no_mentions(examples: int) -> Mentions:
    none = np.zeros(0, np.int64)
    return Mentions(np.zeros(examples, np.int64), none, none, none, np.zeros(0), None)


def no_relations(examples: int) -> Relations:
    none = np.zeros(0, np.int64)
    return Relations(np.zeros(examples, np.int64), none.reshape(0, 2), none, np.zeros(0))


def row_columns(table: Mentions | Relations | Tags) -> dict[str, Array]:
    """By name, the columns that have a value for each item."""
    return {k: column for k, column in vars(table).items() if k != "counts" and column is not None}


def take_rows(table: ItemTable, rows: Array | slice, counts: Array) -> ItemTable:
    """Some of the rows, with how many of them each example has."""
    taken = {name: column[rows] for name, column in row_columns(table).items()}
    return replace(table, counts=counts, **taken)


def interleave(first: Mentions, second: Mentions) -> Mentions:
    """Join two tables of the same examples. In each example, the first one's rows come first."""
    order = sort_order(np.concatenate([owners(first.counts), owners(second.counts)]))
    counts = first.counts + second.counts
    return take_rows(_end_to_end([first, second], counts), order, counts)


def _stack(tables: Sequence[ItemTable | None], sizes: Sequence[int]) -> ItemTable | None:
    present = [table for table in tables if table]
    if not present:
        return None
    counts = [t.counts if t else np.zeros(size, np.int64) for t, size in zip(tables, sizes)]
    return _end_to_end(present, np.concatenate(counts))


def _end_to_end(tables: Sequence[ItemTable], counts: Array) -> ItemTable:
    columns = {}
    for name in vars(tables[0]).keys() - {"counts"}:
        parts = list(map(attrgetter(name), tables))
        if name == "text" and any(part is not None for part in parts):
            parts = [table.texts() for table in tables if isinstance(table, Mentions)]
        columns[name] = None if parts[0] is None else np.concatenate(parts)
    return replace(tables[0], counts=counts, **columns)


def _cut(table: ItemTable | None, start: int, stop: int) -> ItemTable | None:
    if table is None:
        return None
    rows = slice(table.counts[:start].sum(), table.counts[:stop].sum())
    return take_rows(table, rows, table.counts[start:stop])


# ---- engine/processes.py ----
"""Sum counts over processes, through the cache files and locks of `evaluate`.

Those are private to it, so the project caps its version at the newest that was tested.
"""

import json
import time
from dataclasses import asdict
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
            {"counts": [json.dumps([counts.labels, totals, asdict(counts.survey)])]}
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


def _decoded_counts(labels: list[str], totals: dict[str, Any], sides: dict[str, Any]) -> Counts:
    survey = Survey(**{name: SideSurvey(**found) for name, found in sides.items()})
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
Scores = dict[str, Array]
Result = dict[str, float | int]  # what `compute` returns
# Gives a count by its name: `counts.overall`, or `counts.__getitem__` for each label.
Counted = Callable[[str], Array]


def ratio(part: Array, whole: Array) -> Array:
    """Divide, with 0 where the whole is 0."""
    return part / np.where(whole > 0, whole, np.inf)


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
        credit = np.add.reduce(
            [weight * counted(f"{scheme.subject}_{kind}") for kind, weight in scheme.credit.items()]
        )
        predicted, gold = counted(f"{scheme.subject}_predicted"), counted(f"{scheme.subject}_gold")
        for name, value in precision_recall_f1(credit, predicted, gold).items():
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


# ---- engine/tasks/label_review.py ----
"""Find labels that cannot match, which would otherwise lower a score in silence."""

import re
import unicodedata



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


# ---- engine/inputs/mentions.py ----
"""Check entities and read them into columns."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np


START = ("start", "start_char", "start_offset")
END = ("end", "end_char", "end_offset")
ENTITY_LABEL = ("label", "type", "entity_group")
MAX_OFFSET = 2**62 - 1


@dataclass
class Reading:
    """What the readers of one side need besides the items."""

    place: Place
    vocabularies: Vocabularies
    scores: bool  # reading only what will be used saves a third of the time
    texts: bool
    sources: Sequence[Any]  # per example: its text, its tokens or None

    @property
    def predicted(self) -> bool:
        return self.place.side == "predictions"


def read_mentions(items: Items, reading: Reading, need_labels: bool = True) -> Mentions:
    start, end = _offsets(items, START), _offsets(items, END)
    unplaced = _check_spans(items, start, end)
    labels = items.field(*ENTITY_LABEL)
    if not need_labels:
        labels = fill_gaps(labels, [""] * items.size) if labels else None
    label = (
        read_labels(items, labels, reading.vocabularies.entity)
        if labels or need_labels
        else np.zeros(items.size, np.int64)
    )
    mentions = Mentions(items.counts, start, end, label, read_scores(items, reading), None)
    if unplaced or reading.texts:
        mentions.text = _texts(items, mentions, reading)
    return mentions


def _offsets(items: Items, names: tuple[str, ...]) -> Array:
    values = items.field(*names)
    if values is None:
        return filled(items.size, NO_OFFSET)
    try:
        offsets = integers(values)
    except (struct.error, TypeError):
        return integers([_offset(items, row, names[0], value) for row, value in enumerate(values)])
    # Subtracting 2 wraps round, so one comparison finds negatives, booleans and huge numbers.
    for row in ((offsets - 2).view(np.uint64) > MAX_OFFSET - 2).nonzero()[0].tolist():
        if type(values[row]) is not int or not 0 <= values[row] <= 1:
            _offset(items, row, names[0], values[row])
    return offsets


def _offset(items: Items, row: int, name: str, value: Any) -> int:
    if value is None:
        return NO_OFFSET
    value = plain(value)
    if type(value) not in (int, float) or value % 1 != 0:
        raise items.error(row, f"{name} is {shown(value)}. Offsets must be whole numbers.")
    if not 0 <= value <= MAX_OFFSET:
        problem = "negative" if value < 0 else "too large"
        raise items.error(row, f"{name} is {problem} ({value}). Offsets count from 0.")
    return int(value)


def _check_spans(items: Items, start: Array, end: Array) -> bool:
    """Refuse broken spans, and say whether any mention has no offsets at all."""
    suspect = (end <= start) | (start == NO_OFFSET)
    if not np.count_nonzero(suspect):
        return False
    broken = np.flatnonzero(suspect & ((start != NO_OFFSET) | (end != NO_OFFSET)))
    if not len(broken):
        return True
    row = broken[0]
    if NO_OFFSET in (start[row], end[row]):
        missing = "start" if start[row] == NO_OFFSET else "end"
        raise items.error(row, f"{missing!r} is missing. Give both 'start' and 'end'.")
    raise items.error(
        row,
        f"end ({end[row]}) must be greater than start ({start[row]}). "
        "Ends are exclusive: add 1 to an inclusive end.",
    )


def read_labels(items: Items, labels: Column | None, vocabulary: dict[str, int]) -> Array:
    codes, names = encode_unchecked(labels or [None])
    if not all_of(names, str):
        for code, name in enumerate(names := list(map(plain, names))):
            if name is None:
                problem = "'label' is missing. Give every item a label."
                if items.field("entity"):
                    problem += " A transformers pipeline needs aggregation_strategy= to give one."
            elif type(name) is bool or not isinstance(name, (str, int)):
                problem = f"the label is {shown(name)}. A label must be a string or an integer."
            else:
                # str() of a string enum is its qualified name, not its value.
                names[code] = str.__str__(name) if isinstance(name, str) else str(int(name))
                continue
            raise items.error(int((codes == code).argmax()), problem)
    return look_up(names, vocabulary)[codes]


def read_scores(items: Items, reading: Reading) -> Array:
    values = items.field("score") if reading.scores and reading.predicted else None
    if values is None:
        return filled(items.size, np.inf)
    if not set(map(type, values)) <= {float, int, np.float32, np.float64}:
        values = [np.inf if value is None else plain(value) for value in values]
        numbers = [value if isinstance(value, Real) else np.nan for value in values]
    else:
        numbers = values
    scores = np.array(numbers, np.float64)
    if np.isnan(scores).any():
        row = int(np.isnan(scores).argmax())
        raise items.error(row, f"the score is {shown(values[row])}. Give a number, or no score.")
    return scores


def _texts(items: Items, mentions: Mentions, reading: Reading) -> Array | None:
    """A mention's text is its own, else its slice of the document, else a pipeline's `word`."""
    phrases = reading.vocabularies.phrase
    texts = items.field("text")
    if texts and type(texts[0]) is str:
        with suppress(TypeError):  # unless some are missing, or are numbers
            return _stripped_codes(texts, phrases)
    if any(reading.sources):
        texts = fill_gaps(texts, surfaces(mentions, reading.sources))
    if texts is None or has_gaps(texts):
        texts = fill_gaps(texts, items.field("word"))
    text = phrase_codes(texts, phrases) if texts else None
    unplaced = (mentions.start == NO_OFFSET).nonzero()[0]
    nameless = unplaced if text is None else unplaced[text[unplaced] == NO_TEXT]
    if len(nameless):
        problem = "'start' and 'end' are missing. Give offsets, or 'text' to match by text."
        raise items.error(nameless[0], problem)
    return text


def phrase_codes(texts: Column, phrases: dict[str, int]) -> Array:
    """Generated text often has a year or an amount as a number, so any value is read as text."""
    given = [text if type(text) is str else str(plain(text)) for text in texts if text is not None]
    codes = filled(len(texts), NO_TEXT)
    codes[np.array([text is not None for text in texts], bool)] = _stripped_codes(given, phrases)
    return codes


def _stripped_codes(strings: Column, phrases: dict[str, int]) -> Array:
    return look_up(list(map(str.strip, strings)), phrases)


def surfaces(mentions: Mentions, sources: Sequence[Any]) -> Column:
    """Slice each mention from its example's text or tokens."""
    texts: Column = []
    source_of = objects(sources)[owners(mentions.counts)].tolist()
    for source, start, end in zip(source_of, mentions.start.tolist(), mentions.end.tolist()):
        if source is None or start == NO_OFFSET or end > len(source):
            texts.append(None)
        elif type(source) is str:
            texts.append(source[start:end])
        else:
            texts.append(" ".join(map(str, source[start:end])))
    return texts


# ---- engine/inputs/tags.py ----
"""Check tags and read them into columns, without the positions that the reference pads."""

from typing import Any

import numpy as np


PADDING = -100
_PADDING_CODE = np.iinfo(np.int32).min
_MAX_TAG_ID = np.iinfo(np.int32).max


def read_tags(groups: Any, place: Place, vocabulary: dict[str, int]) -> Tags:
    if isinstance(groups, np.ndarray):
        counts = np.full(len(groups), groups.shape[1])
        ids = groups.ravel()
        code = ids.astype(np.int32)
        if ids.min(initial=0) < 0 or ids.max(initial=0) > _MAX_TAG_ID:
            padding = ids == PADDING
            bad = ((code < 0) | (code != ids)) ^ padding
            if bad.any():
                row = int(bad.argmax())
                raise locator(counts, place, "tag")(row, _not_a_tag(ids[row].item()))
            code[padding] = _PADDING_CODE
        return Tags(counts, code)

    if not all_of(groups, list):
        groups = [[] if group is None else plain(group) for group in groups]
        for example, group in enumerate(groups):
            if not isinstance(group, (list, tuple)):
                raise place.error(example, f"expected a list of tags, not {shown(group)}.")
    counts = integers(list(map(len, groups)))
    tags = joined(groups)
    codes, names = encode_unchecked(tags)
    table = [_tag_code(plain(name), vocabulary) for name in names]
    if None in table:
        row = int((codes == table.index(None)).argmax())
        raise locator(counts, place, "tag")(row, _not_a_tag(tags[row]))
    return Tags(counts, np.array(table, np.int32)[codes])


def _tag_code(tag: Any, vocabulary: dict[str, int]) -> int | None:
    if isinstance(tag, str):
        return ~vocabulary[tag]
    if type(tag) in (int, float) and tag % 1 == 0:
        return _PADDING_CODE if tag == PADDING else int(tag) if 0 <= tag <= _MAX_TAG_ID else None
    return None


def _not_a_tag(value: Any) -> str:
    cure = " Take the argmax of logits." if isinstance(plain(value), float) else ""
    return f"{shown(value)} is not a tag. Give a string, a class id, or {PADDING} to skip.{cure}"


def drop_padding(predicted: Side, gold: Side, place: Place) -> None:
    """The sides have equally many tags in each example where both have any."""
    ours, theirs = predicted.tags, gold.tags
    if theirs and not (kept := theirs.code != _PADDING_CODE).all():
        rows = kept.nonzero()[0]
        counts = np.diff(rows.searchsorted(theirs.counts.cumsum()), prepend=0)
        for side in (predicted, gold):
            if any(side.sources):
                _drop_tokens(side.sources, np.split(kept, theirs.counts.cumsum()[:-1]))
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


# ---- engine/matching/chunking.py ----
"""Turn tags into spans, by rules that seqeval supplies once for each pair of prefixes."""

import re
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np


_PREFIXES = "OBIES"
_OUTSIDE = 0
_SAME_AS = {"L": "E", "U": "S", "M": "I"}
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
            from seqeval.metrics.sequence_labeling import end_of_chunk, start_of_chunk

            start = start_of_chunk(before, prefix, first, second)
            end = end_of_chunk(before, prefix, first, second)
            inside = prefix != "O" and not start and not end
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
        parsed = [_split_tag(tag, options.suffix) for tag in self._tags]
        self.labels = sorted({label for prefix, label in parsed if prefix != "O"})
        self._parsed = parsed

    def check(self, tags: Tags, place: Place) -> None:
        """Refuse ids without a name, and tags that the scheme does not have."""
        options = self._options
        error = locator(tags.counts, place, "tag")
        if tags.code.max(initial=-1) >= self._ids:
            row = int((tags.code >= self._ids).argmax())
            problem = f"but label_names has only {self._ids} tags. Pass the model's full list."
            if not self._ids:
                problem = 'and integer tags need label_names, such as ["O", "B-PER", "I-PER"].'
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
        return encode(self._tags)[0].astype(np.int32)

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


# ---- engine/matching/labels.py ----
"""Settle what each label means under the options: its name, and whether it is ignored."""

from collections.abc import Iterable

import numpy as np


# The Symlink paper spells these two labels differently from its data.
_SPELLINGS = {"Coref-Symbol": "Corefer-Symbol", "Coref-Description": "Corefer-Description"}


class Labels:
    """All labels in order of name, so that no tie is broken by the order of the input."""

    def __init__(
        self, vocabularies: Vocabularies, from_tags: Iterable[str], options: Options
    ) -> None:
        def relation_name(label: str) -> str:
            label = label.strip()
            return options.normalized(_SPELLINGS.get(label, label))

        relation_names = list(map(relation_name, vocabularies.relation))
        self.names = sorted({*vocabularies.entity, *from_tags, *relation_names})
        self.codes = {name: code for code, name in enumerate(self.names)}
        # Indexed by the codes that the readers gave:
        self.of_entity = integers([self.codes[name] for name in vocabularies.entity])
        self.of_relation = integers([self.codes[name] for name in relation_names])
        # Indexed by the codes here:
        self.ignored_entity = self._mask(options.ignore_labels)
        self.ignored_relation = self._mask(map(relation_name, options.ignore_labels))
        self.symmetric = self._mask(map(relation_name, options.symmetric))

    def _mask(self, names: Iterable[str]) -> np.ndarray:
        marked = np.zeros(len(self.names), bool)
        marked[[self.codes[name] for name in names if name in self.codes]] = True
        return marked


# ---- engine/matching/spans.py ----
"""The span matcher: number every distinct mention of a batch, and pair the entities."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np



class SideMentions(NamedTuple):
    """All that one side mentions."""

    entities: Mentions
    in_place: Mentions  # arguments that relations write out, and that are not entities


class SideUnits(NamedTuple):
    """One side's mentions, with the unit of `Spans` that each row is."""

    mentions: SideMentions
    of_entities: Array
    of_in_place: Array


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

    def __len__(self) -> int:
        return len(self.label)

    @cached_property
    def reach(self) -> Array:
        """The first unit that starts at or after each unit's end, or in a later example."""
        axis = pack(np.tile(self.example, 2), np.concatenate([self.start, self.end]))
        return axis[: len(self)].searchsorted(axis[len(self) :])


def number_spans(predicted: SideMentions, gold: SideMentions, has_offsets: bool) -> Spans:
    """Find the distinct mentions of a batch."""
    tables = [*predicted, *gold]
    example = np.concatenate([owners(table.counts) for table in tables])
    start, end, label = (
        np.concatenate([getattr(table, name) for table in tables])
        for name in ("start", "end", "label")
    )
    offsets = pack(example, start, end - start)
    unit, rows = distinct(pack(offsets, label))
    span = np.maximum.accumulate(np.arange(len(rows)) * run_starts(offsets[rows]))
    of_rows = np.split(unit, np.cumsum([len(table.label) for table in tables])[:-1])
    ours, theirs = SideUnits(predicted, *of_rows[:2]), SideUnits(gold, *of_rows[2:])
    return Spans(
        example[rows], start[rows], end[rows], label[rows], span, ours, theirs, has_offsets
    )


def best_scores(size: int, units: Array, scores: Array) -> Array:
    """A repeated prediction counts once, with its highest score."""
    best = np.full(size, -np.inf)
    np.maximum.at(best, units, scores)
    return best


def keep_units(
    example: Array, label: Array, units: tuple[Array, Array], scores: Array, threshold: float | None
) -> Match:
    """Start a match from each side's rows, with the units that both sides have as correct."""
    score = best_scores(len(label), units[0], scores)
    predicted, gold = mask(len(label), units[0]), mask(len(label), units[1])
    if threshold is not None:
        predicted &= score >= threshold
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
    pairs = match.pairs
    pairs["wrong_type"] = pair_equal(*match.unpaired(pairs["correct"]), spans.span)
    if not spans.has_offsets:
        return match

    size = len(spans)
    overlaps = overlapping(spans.reach, mask(size, match.predicted), mask(size, match.gold))
    # Giving up one pair of identical spans frees at most two half credits, so they go first.
    left = [mask(size, side) for side in match.unpaired(*pairs.values())]
    free = overlaps.where(left[0][overlaps.predicted] & left[1][overlaps.gold])
    pairs["wrong_boundary"] = most_pairs(free)
    same_label = spans.label[overlaps.predicted] == spans.label[overlaps.gold]
    pairs["type"] = most_pairs(overlaps.where(same_label))
    return match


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
    for name in OUTCOME_TEXTS:
        table[name] = pd.Series(column(name, None, object)[order], dtype=object)
    for name in OUTCOME_OFFSETS:
        offsets = column(name, -1, np.int64)[order]
        table[name] = pd.arrays.IntegerArray(offsets, offsets < 0)
    return pd.DataFrame({name: table[name] for name in OUTCOME_COLUMNS}, copy=False)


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


# ---- engine/tasks/document_scores.py ----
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
    has_tags = [side.has_tags for side in counts.survey.sides().values()]
    if any(has_tags):  # under seqeval's names too
        for name in ("precision", "recall", "f1"):
            scores[f"overall_{name}"] = scores[f"entity_strict_{name}"]
    if all(has_tags):
        right, tokens = counts.overall("tokens_correct"), counts.overall("tokens")
        scores["overall_accuracy"] = ratio(right, tokens)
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
    counts.survey.check(options)
    counts.survey.check_fields()
    for subject in _subjects_met(counts.survey):
        review_labels(counts, subject)


def _subjects_met(survey: Survey) -> list[str]:
    sides = survey.sides().values()
    relations = any(side.has_relations for side in sides)
    entities = any(side.has_entities or side.has_tags for side in sides) or not relations
    return ["entity"] * entities + ["relation"] * relations


def _usable_schemes(subject: str, counts: Counts, options: Options) -> list[Scheme]:
    has_offsets = not counts.survey.is_by_text(options)
    return [scheme for scheme in schemes_of(subject) if has_offsets or not scheme.needs_offsets]


# ---- engine/inputs/relations.py ----
"""Check relations and read them into columns, finding the entity that each argument names."""

from collections.abc import Hashable, Mapping
from itertools import repeat
from typing import Any

import numpy as np


POINTERS = (("head", "arg0"), ("tail", "arg1"))
PHRASES = (("subject", "sub"), ("object", "obj"))
RELATION_LABEL = ("label", "type", "predicate", "relation", "rel")
_SCALARS = (int, str, float, np.generic)
_ROLES = ("head", "tail")


def read_relations(
    items: Items, entity_items: Items | None, entities: Mentions | None, reading: Reading
) -> tuple[Relations, Mentions | None]:
    """Return the relations, and those of their arguments that are written in place."""
    pointers = _both_arguments(items, POINTERS)  # head and tail alternate in argument columns
    ids = _ids(entity_items) if pointers and entity_items else None
    if pointers and entity_items and entities:
        targets = _find(pointers, items.counts, ids, entity_items, entities)
    else:
        targets = filled(2 * items.size, IN_PLACE)

    in_place = None
    rows = (targets == IN_PLACE).nonzero()[0]
    labels = items.field(*RELATION_LABEL)
    if len(rows):
        example = owners(2 * items.counts)[rows]
        named = np.zeros(len(items.counts), bool)
        if entities:  # where entities have ids or offsets, a string is an id and never a phrase
            has_id = [name is not None for name in ids] if ids else False
            named[owners(entities.counts)[(entities.start != NO_OFFSET) | has_id]] = True
        in_place = _read_in_place(items, pointers, rows, example, named, reading)
        if reading.predicted and labels and not pointers and not all(labels):
            labels = fill_gaps(labels, [""] * items.size)  # an empty predicate is a wrong answer
    label = read_labels(items, labels, reading.vocabularies.relation)
    scores = read_scores(items, reading)
    return Relations(items.counts, targets.reshape(-1, 2), label, scores), in_place


def _both_arguments(items: Items, names: tuple[tuple[str, ...], ...]) -> Column | None:
    heads, tails = items.field(*names[0]), items.field(*names[1])
    if heads is None and tails is None:
        return None
    arguments: Column = [None] * (2 * items.size)
    if heads:
        arguments[0::2] = heads
    if tails:
        arguments[1::2] = tails
    return arguments


def _ids(entities: Items) -> Column | None:
    keys = entities.keys
    return keys if keys and not has_gaps(keys) else fill_gaps(keys, entities.field("id"))


def _find(
    pointers: Column, counts: Array, ids: Column | None, items: Items, entities: Mentions
) -> Array:
    """Return the index in its example of the entity that each pointer names, or IN_PLACE."""
    given = ids + pointers if ids else pointers
    try:
        codes, names = encode(given)
    except TypeError:  # spans in place, or ids that are lists
        codes, names = encode([None if type(name) is dict else _hashable(name) for name in given])
    wanted = codes[len(given) - len(pointers) :]
    counts = 2 * counts

    def by_index() -> Array:
        index = integers(list(map(_index, names)))[wanted]
        return np.where(index < entities.counts.repeat(counts), index, IN_PLACE)

    if not ids:
        return by_index()
    # An entity's key is its example and its id.
    examples = np.arange(len(counts)) * len(names)
    keys = examples.repeat(entities.counts) + codes[: len(ids)]
    rows = keys.argsort(kind="stable")
    unnamed = next((code for code, name in enumerate(names) if name is None), None)
    if unnamed is not None:
        rows = rows[codes[rows] != unnamed]
        if not len(rows):
            return by_index()
    keys, wanted_keys = keys[rows], examples.repeat(counts) + wanted
    if np.count_nonzero(keys[1:] == keys[:-1]):
        rows = _settle_repeated_ids(keys, rows, ids, items, entities)
    found = keys.searchsorted(wanted_keys)
    targets = rows.take(found, mode="clip") - first_rows(entities.counts).repeat(counts)
    targets[keys.take(found, mode="clip") != wanted_keys] = IN_PLACE
    if unnamed is None:
        return targets
    has_ids = mask(len(counts), owners(entities.counts)[rows])
    return np.where(has_ids.repeat(counts), targets, by_index())


def _hashable(value: Any) -> Any:
    if type(value) is not list and type(value) is not tuple:
        value = plain(value)
    if isinstance(value, (list, tuple)):
        return tuple(value) if all(map(isinstance, value, repeat(_SCALARS))) else repr(list(value))
    return value if isinstance(value, Hashable) else None


def _index(name: Any) -> int:
    if type(name) not in (int, str, tuple):
        name = plain(name)
    is_index = type(name) in (int, float) and 0 <= name <= MAX_OFFSET and name % 1 == 0
    return int(name) if is_index else IN_PLACE


def _settle_repeated_ids(
    keys: Array, rows: Array, ids: Column, items: Items, entities: Mentions
) -> Array:
    """Only exact repeats may share an id, which then names the one with the highest score."""
    repeats = (keys[1:] == keys[:-1]).nonzero()[0]
    first, second = rows[repeats], rows[repeats + 1]
    text = entities.texts()
    differ = (entities.start[first] == NO_OFFSET) & (text[first] != text[second])
    for column in (entities.start, entities.end, entities.label):
        differ |= column[first] != column[second]
    if differ.any():
        row = int(second[differ.argmax()])
        problem = f"the id {shown(ids[row])} also names another entity. Give each its own id."
        raise items.error(row, problem)
    return rows[np.lexsort([-entities.score[rows], keys])]


def _written(
    items: Items,
    pointers: Column | None,
    phrases: Column | None,
    rows: Array,
    named: Array,
    reading: Reading,
) -> Column:
    """Return the arguments that name no entity as spans, with a phrase as a span's text."""
    blank = [None] * (2 * items.size)
    pointers, phrases = pointers or blank, phrases or blank
    written = []
    for row, has_names in zip(rows.tolist(), named.tolist()):
        value = pointers[row]
        if type(value) is dict or (type(value) is str and not has_names and items.keys is None):
            pass
        elif value is None:
            is_text = isinstance(pointers[row ^ 1], str) and not has_names
            value = _phrase(items, row, phrases, is_text, reading)
        elif isinstance(value := plain(value), (list, tuple)) and len(value) in (2, 3):
            value = value if len(value) == 3 else (*value, "")
        elif not isinstance(value, Mapping) and (type(value) is not str or has_names or items.keys):
            raise items.error(
                row // 2,
                f"the {_ROLES[row % 2]} {shown(value)} points at no entity. Use an entity's id "
                "if the entities have ids, otherwise its index, or write the span in place.",
            )
        written.append({"text": value} if type(value) is str else value)
    return written


def _phrase(items: Items, row: int, phrases: Column, is_text: bool, reading: Reading) -> str:
    value = plain(phrases[row])
    if value is None:
        if reading.predicted and (is_text or phrases[row ^ 1] is not None):
            return ""  # an empty argument is a wrong answer
        raise items.error(row // 2, f"the {_ROLES[row % 2]} is missing. {RELATION.cure}")
    if isinstance(value, Mapping) or (isinstance(value, (list, tuple)) and not reading.predicted):
        problem = f"{shown(value)} is not text. Write spans under 'head' and 'tail'."
        raise items.error(row // 2, problem)
    return str(value)


def _read_in_place(
    items: Items,
    pointers: Column | None,
    rows: Array,
    example: Array,
    named: Array,
    reading: Reading,
) -> Mentions:
    def error(row: int, problem: str) -> InputError:
        return items.error(rows[row] // 2, f"in the {_ROLES[rows[row] % 2]}, {problem}")

    phrases = _both_arguments(items, PHRASES)
    given = pointers or phrases
    may_be_text = pointers is None or (phrases is None and items.keys is None and not named.any())
    if given and may_be_text and len(given) == len(rows) and all_of(given, str):
        read = {"text": given}.get
    else:
        written = _written(items, pointers, phrases, rows, named[example], reading)
        read = row_reader(written, ENTITY, error)
    counts = np.bincount(example, minlength=len(items.counts))
    return read_mentions(Items(counts, len(rows), read, error), reading, need_labels=False)


# ---- engine/matching/triples.py ----
"""The triple matcher: pair relations by their label and their two arguments."""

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


def match_relations(
    spans: Spans,
    our_relations: Relations,
    their_relations: Relations,
    entities: Match,
    labels: Labels,
    threshold: float | None,
) -> Triples:
    """Pair the predicted relations with the gold ones in every way that a scheme needs."""
    identity = _identities(spans, len(our_relations.counts))
    sides = [
        _resolve(spans, spans.predicted, our_relations, labels),
        _resolve(spans, spans.gold, their_relations, labels),
    ]
    arguments, label, scores = (np.concatenate(columns) for columns in zip(*sides))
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
    pairs["wrong_argument_type"] = pair_equal(*match.unpaired(pairs["correct"]), boundary)
    found = mask(len(spans), identity[entities.predicted])
    found[head[predicted]] = found[tail[predicted]] = True
    reachable = gold[found[head[gold]] & found[tail[gold]]]
    triples = Triples(match, head, tail, labels.symmetric[label], reachable)
    if spans.has_offsets:
        pairs["overlap"] = most_pairs(_overlaps(spans, triples))
    return triples


def _identities(spans: Spans, examples: int) -> Array:
    """What an argument is compared by: its unit, or only its text beside a bare phrase."""
    units = np.arange(len(spans))
    if spans.has_offsets:
        return units
    has_phrases = mask(examples, spans.example[spans.label == UNTYPED])
    return np.where(has_phrases[spans.example], spans.span, units)


class _Resolved(NamedTuple):
    arguments: Array  # (head, tail) as units of the spans
    label: Array
    score: Array  # the lowest of the relation's and its arguments'


def _resolve(spans: Spans, side: SideUnits, relations: Relations, labels: Labels) -> _Resolved:
    """One side's relations, without the ignored ones."""
    listed, written = side.of_entities, side.of_in_place
    entities, written_scores = side.mentions.entities, side.mentions.in_place.score
    if len(written) and len(listed):
        # A span written in place is the listed entity, and takes its label if it has none.
        is_listed = mask(len(spans), listed)
        units = is_listed.nonzero()[0]
        units = units[run_starts(spans.span[units])]
        labelled = np.arange(len(spans))
        labelled[spans.span[units]] = units
        written = np.where(spans.label[written] == UNTYPED, labelled[written], written)
        best = np.where(is_listed, best_scores(len(spans), listed, entities.score), np.inf)
        written_scores = np.minimum(written_scores, best[written])

    rows = relations.arguments + first_rows(entities.counts)[owners(relations.counts), None]
    rows[relations.arguments == IN_PLACE] = len(listed) + np.arange(len(written))
    arguments = np.concatenate([listed, written])[rows]
    argument_scores = np.concatenate([entities.score, written_scores])[rows]
    label = labels.of_relation[relations.label]
    scores = np.minimum(relations.score, np.minimum(*argument_scores.T))
    if labels.ignored_entity.any() or labels.ignored_relation.any():
        dropped = labels.ignored_entity[spans.label[arguments]].any(axis=1)
        keep = ~(dropped | labels.ignored_relation[label])
        return _Resolved(arguments[keep], label[keep], scores[keep])
    return _Resolved(arguments, label, scores)


def _overlaps(spans: Spans, triples: Triples) -> Pairs:
    """List the pairs with one label whose heads overlap and whose tails overlap.

    First heads are joined: a predicted relation is listed once for each gold head that its own
    overlaps. Then, within each gold head and label, tails are joined as plain intervals.
    """
    match, reach = triples.match, spans.reach
    both_ways = match.gold[triples.symmetric[match.gold]]
    gold = np.concatenate([match.gold, both_ways])
    gold_head = np.concatenate([triples.head[match.gold], triples.tail[both_ways]])
    gold_tail = np.concatenate([triples.tail[match.gold], triples.head[both_ways]])

    # Heads are joined as entities, not as relations, so a hub with many relations stays cheap.
    counts = np.bincount(triples.head[match.predicted], minlength=len(spans))
    heads = overlapping(reach, counts > 0, mask(len(spans), gold_head))
    first, counts = first_rows(counts)[heads.predicted], counts[heads.predicted]
    refuse_crowding(counts.sum())
    predicted = match.predicted[ranges(first, counts)]  # relations are sorted by head

    # Each gold head and label gets its own stretch of one axis, on which the tails are joined.
    units = np.concatenate([predicted, gold])
    head = np.concatenate([heads.gold.repeat(counts), gold_head])
    tail = np.concatenate([triples.tail[predicted], gold_tail])
    start = pack(head, match.label[units], np.full(len(head), len(spans))) - len(spans) + tail
    order = sort_order(start)
    start, tail, units, is_gold = start[order], tail[order], units[order], order >= len(predicted)
    rows = overlapping(start.searchsorted(start + reach[tail] - tail), ~is_gold, is_gold)
    return Pairs(units[rows.predicted], units[rows.gold])


# ---- engine/inputs/shapes.py ----
"""Recognise the shape of each example, and find its entities, relations or tags."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from types import NoneType
from typing import Any

import numpy as np


FIELDS = {
    "entities": ("entities", "entity", "ents"),
    "relations": ("relations", "relation", "triples"),
    "tags": ("tags", "ner_tags"),
}
_PLAIN_FIELDS = {"id", "text", "tokens", "sents", *chain.from_iterable(FIELDS.values())}


@dataclass
class Shapes:
    """One side's examples, split into their fields."""

    read: Reader
    groups: dict[str, Any]  # by the keys of FIELDS: each example's items
    examples: Any


def split_examples(examples: Any, place: Place) -> Shapes:
    if isinstance(examples, np.ndarray):
        return _bare("tags", examples)
    if isinstance(examples, Groups):
        return _bare(_field_of(examples.items.columns) if len(examples.items) else None, examples)
    if isinstance(examples, Structs):
        documents, read, read_items = examples, column_reader(examples), examples.columns.get
    else:
        kinds = set(map(type, examples))
        if not kinds <= {dict, list, tuple}:
            examples = [_checked_example(n, example, place) for n, example in enumerate(examples)]
            kinds = set(map(type, examples))
        if dict not in kinds:
            first = next(filter(None, examples), None)
            return _bare(first and _field_of(first[0]), examples)
        documents = examples if kinds == {dict} else list(map(_as_document, examples))
        read = read_items = dict_reader(documents)

    groups = {name: _groups(read_items, aliases) for name, aliases in FIELDS.items()}
    if groups["tags"] and (groups["entities"] or groups["relations"]):
        groups["tags"] = _without_keywords(groups, read("tokens"))
    groups = {name: found for name, found in groups.items() if found}
    if not groups:
        if columns := next(filter(_is_dict_of_lists, documents), None):
            return _bare(_field_of(columns), list(examples))
    elif "entities" not in groups and all(map(_is_list_of_relations, documents)):
        return _bare("relations", list(examples))
    return Shapes(read, groups, examples)


def _bare(field: str | None, examples: Any) -> Shapes:
    """Examples that are lists of one kind of item, with no document around them."""
    return Shapes({}.get, {field: examples} if field else {}, examples)


def _groups(read: Callable[[str], Any], aliases: Sequence[str]) -> Any:
    """Each example's items, or None if no example has the field."""
    values = None
    for alias in aliases:
        found = read(alias)
        if values is None and isinstance(found, Groups):
            return found
        values = fill_gaps(values, found and list(found))
        if values and not has_gaps(values):
            return values
    return None if values is None or all_of(values, NoneType) else values


def _without_keywords(groups: dict[str, Any], tokens: Column | None) -> Column | None:
    """Beside entities, or beside relations and no tokens, "tags" are a document's keywords."""
    blank = repeat(None)
    fields = (groups["entities"] or blank, groups["relations"] or blank, tokens or blank)
    kept = [
        tags if entities is None and (relations is None or words is not None) else None
        for tags, entities, relations, words in zip(groups["tags"], *fields)
    ]
    return None if all_of(kept, NoneType) else kept


def _checked_example(position: int, example: Any, place: Place) -> Any:
    example = plain(example)
    if isinstance(example, Mapping):
        return dict(example)
    if isinstance(example, (list, tuple, set, frozenset)):
        return list(example)
    cure = "An example is a document (a dict), or a list of spans, triples or tags; [] if empty."
    if isinstance(example, str):
        cure += ' To score generated JSON, use evaluate.load(path, "records") or --records.'
    raise place.error(position, f"cannot read {shown(example)}. {cure}")


def _as_document(example: Any) -> dict[str, Any]:
    if type(example) is dict:
        return example
    return {_field_of(example[0]): example} if example else {}


def _field_of(item: Any) -> str:
    """Say what a bare list holds, from its first item."""
    item = plain(item)
    if hasattr(item, "_asdict"):
        item = item._asdict() if "start" in item._fields else item
    if isinstance(item, Mapping):
        is_relation = any(name in item for name in (*POINTERS[0], *PHRASES[0]))
        return "relations" if is_relation and "start" not in item else "entities"
    if isinstance(item, (list, tuple)):
        words = [part for part in item[:2] if isinstance(part, str) and not part.isdigit()]
        return "relations" if words else "entities"
    return "tags"


def _is_dict_of_lists(document: dict[str, Any]) -> bool:
    """Whether this is a bare list of spans or triples as `datasets` can give it."""
    names = (*START, *ENTITY_LABEL, *POINTERS[0], *PHRASES[0])
    return any(isinstance(plain(document.get(name)), list) for name in names)


def _is_list_of_relations(document: dict[str, Any]) -> bool:
    """Triples by columns may call their predicates "relation", as Symlink calls its relations."""
    return "relation" in document and any(n in document for n in (*POINTERS[0], *PHRASES[0]))


def stray_field(examples: Column, place: Place) -> str | None:
    """Find what looks like annotations, or a record, in documents that have no known field."""
    for position, example in enumerate(examples):
        if type(example) is dict and not example.keys() <= _PLAIN_FIELDS:
            is_document = not example.keys().isdisjoint(("id", "text", "tokens"))
            for name in example.keys() - _PLAIN_FIELDS:
                value = example[name]
                parts = (
                    value.values() if type(value) is dict else value if type(value) is list else ()
                )
                if place.side == "references":
                    is_stray = bool(parts) or not is_document
                else:  # a prediction may well be empty and still carry its metadata
                    is_stray = any(isinstance(part, (dict, list, tuple)) for part in parts)
                if is_stray:
                    return f"{place.name(position)} has the field {shown(name)}"
    return None


# ---- engine/matching/batch_matcher.py ----
"""Apply the options to a batch, and run the matchers on it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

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
        self, vocabularies: Vocabularies, grammar: Grammar, options: Options, by_text: bool
    ) -> None:
        self._options = options
        self._by_text = by_text
        self._phrases = vocabularies.phrase
        self._normal_forms = vocabulary()
        self._normal_codes = np.zeros(0, np.int64)
        self._grammar = grammar
        self.labels = Labels(vocabularies, grammar.labels, options)

    def check(self, batch: Batch) -> None:
        """Refuse tags that the options cannot read."""
        for side, place in batch.sides():
            if side.tags:
                self._grammar.check_convention()
                self._grammar.check(side.tags, place)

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
        predicted, gold = (self._mentions(side, place) for side, place in batch.sides())
        spans = number_spans(predicted, gold, has_offsets=not self._by_text)
        entities = match_entities(spans, self.labels.ignored_entity, threshold)
        triples = None
        if batch.predicted.relations or batch.gold.relations:
            ours, theirs = (s.relations or no_relations(len(batch)) for s, _ in batch.sides())
            triples = match_relations(spans, ours, theirs, entities, self.labels, threshold)
        right_tags = None
        if gold_tags := batch.gold.tags:
            right_tags = self._grammar.count_equal(batch.predicted.tags, gold_tags)
        return MatchedBatch(batch, spans, entities, triples, right_tags)

    def _mentions(self, side: Side, place: Place) -> SideMentions:
        entities = self._entities(side)
        in_place = self._relabelled(side.in_place, len(side.sources))
        if self._by_text:
            return SideMentions(self._by_phrase(entities, place), self._by_phrase(in_place, place))
        return SideMentions(entities, in_place)

    def _entities(self, side: Side) -> Mentions:
        listed = self._relabelled(side.entities, len(side.sources))
        if not side.tags:
            return listed
        tagged = self._grammar.spans(side.tags, self.labels.codes)
        if any(side.sources):
            tagged.text = phrase_codes(surfaces(tagged, side.sources), self._phrases)
        # Listed entities stay first in their example, where relations expect them.
        return interleave(listed, tagged) if side.entities else tagged

    def _relabelled(self, mentions: Mentions | None, examples: int) -> Mentions:
        if mentions:
            return replace(mentions, label=self.labels.of_entity[mentions.label])
        return no_mentions(examples)

    def _by_phrase(self, mentions: Mentions, place: Place) -> Mentions:
        """Give each distinct text a span of its own, so that the same matchers serve."""
        codes = mentions.texts()
        if codes.min(initial=0) == NO_TEXT:
            raise place.error(
                owners(mentions.counts)[codes.argmin()],
                "match=\"text\" needs the text of every mention. Give each entity its 'text', "
                "or the document either its 'text' or its 'tokens', whichever offsets count.",
            )
        if self._options.normalize:
            codes = self._normalized()[codes]
        return replace(mentions, start=codes, end=codes + 1)

    def _normalized(self) -> Array:
        """The code of each phrase's normal form. A phrase is normalized once, when it is new."""
        new = [*islice(reversed(self._phrases), len(self._phrases) - len(self._normal_codes))]
        if new:
            forms = [self._options.normalized(phrase) for phrase in reversed(new)]
            self._normal_codes = np.append(self._normal_codes, look_up(forms, self._normal_forms))
        return self._normal_codes


# ---- engine/inputs/batches.py ----
"""Read a run of examples from both sides into a batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np



@dataclass(frozen=True)
class Wanted:
    """What to keep besides spans and labels."""

    scores: bool = False
    texts: bool = False
    sources: bool = False
    display_only: bool = False  # texts are shown and not scored, so they may be a guess


def read_batch(
    pair: tuple[Any, Any],
    keys: list[Any] | None,
    first: int,
    earlier: int,
    vocabularies: Vocabularies,
    wanted: Wanted,
) -> Batch:
    """Check and read a run of examples. `earlier` is how many examples earlier calls added."""
    ids = keys or [None] * len(pair[0])
    names = ("predictions", "references")
    shapes = [
        split_examples(side, Place(name, first, ids, earlier)) for side, name in zip(pair, names)
    ]
    own_ids = [side.read("id") for side in shapes]
    ids = keys or fill_gaps(own_ids[1], own_ids[0]) or ids
    places = [Place(name, first, ids, earlier) for name in names]
    _check_ids(own_ids[0], own_ids[1], places[0])

    sources = [_sources(side, wanted) if wanted.texts else None for side in shapes]
    sides, findings = [], []
    for side, place, own, other in zip(shapes, places, sources, sources[::-1]):
        source = fill_gaps(own, other) or [None] * len(ids)
        reading = Reading(place, vocabularies, wanted.scores, wanted.texts, source)
        sides.append(_read_side(side, reading, wanted))
        findings.append(_survey_side(sides[-1], side, place))
    if sides[0].tags or sides[1].tags:
        _check_tag_counts(sides, shapes, places, findings)
        drop_padding(sides[0], sides[1], places[0])
    return Batch(first, ids, sides[0], sides[1], Survey(*findings))


def _check_ids(predicted: Column | None, gold: Column | None, place: Place) -> None:
    if predicted and gold and list(map(plain, predicted)) != list(map(plain, gold)):
        for example, (ours, theirs) in enumerate(zip(map(plain, predicted), map(plain, gold))):
            if ours is not None and theirs is not None and ours != theirs:
                raise place.error(
                    example,
                    f"the prediction has id {shown(ours)} but the reference has id "
                    f"{shown(theirs)}. Put both sides in the same order, or pass two mappings "
                    "from id to example.",
                )


def _sources(shapes: Shapes, wanted: Wanted) -> Column | None:
    """What each example's offsets index: its text, or its tokens if it has tags or no text."""
    tokens, texts = shapes.read("tokens"), shapes.read("text")
    if texts:
        texts = [str(text) if isinstance(text, str) else None for text in texts]
    if tokens:
        tokens = [
            list(words) if isinstance(words, list) and words and type(words[0]) is str else None
            for words in map(plain, tokens)
        ]
    if texts and "tags" in shapes.groups:
        texts = [text if tags is None else None for text, tags in zip(texts, shapes.groups["tags"])]
    if texts and tokens and not wanted.display_only:  # offsets could count either
        return [None if text and words else text or words for text, words in zip(texts, tokens)]
    return fill_gaps(texts, tokens)


def _read_side(shapes: Shapes, reading: Reading, wanted: Wanted) -> Side:
    place, groups = reading.place, shapes.groups
    entity_items = entities = relations = in_place = tags = None
    if "entities" in groups:
        entity_items = gather_items(groups["entities"], ENTITY, place)
        entities = read_mentions(entity_items, reading) if entity_items.size else None
    if "relations" in groups and (items := gather_items(groups["relations"], RELATION, place)).size:
        relations, in_place = read_relations(items, entity_items, entities, reading)
    if "tags" in groups:
        tags = read_tags(groups["tags"], place, reading.vocabularies.tag)
    keep_sources = wanted.sources or tags is not None
    sources = list(reading.sources) if keep_sources else [None] * len(reading.sources)
    return Side(entities, relations, in_place, tags, sources)


def _survey_side(side: Side, shapes: Shapes, place: Place) -> SideSurvey:
    groups = shapes.groups
    found = SideSurvey("entities" in groups, "relations" in groups, "tags" in groups)
    if not groups:
        found.first_stray_field = stray_field(shapes.examples, place) or ""
    for mentions in filter(None, (side.in_place, side.entities)):
        is_text = mentions.start == NO_OFFSET
        first_text, first_located = is_text.argmax(), is_text.argmin()
        if is_text[first_text]:
            found.first_without_offsets = place.name(owner(mentions.counts, first_text))
        if not is_text[first_located]:
            found.first_with_offsets = place.name(owner(mentions.counts, first_located))
    if side.tags and not found.first_with_offsets:
        found.first_with_offsets = place.name((side.tags.counts > 0).argmax())
    return found


def _check_tag_counts(
    sides: Sequence[Side],
    shapes: Sequence[Shapes],
    places: Sequence[Place],
    findings: Sequence[SideSurvey],
) -> None:
    ours, theirs = (s.tags.counts if s.tags else np.zeros(len(s.sources), np.int64) for s in sides)
    differing = (ours != theirs).nonzero()[0].tolist()
    given = [list(side.examples) for side in shapes] if differing else []
    for example in differing:
        short = int(theirs[example] < ours[example])
        tags, place = shapes[short].groups.get("tags"), places[short]
        has_tags = tags is not None and tags[example] is not None
        # [] is a fine list of spans. It is wrong only if its side turns out to hold tags.
        is_blank = not isinstance(given[short][example], dict) and not len(given[short][example])
        if has_tags:
            raise place.error(
                example,
                f"the prediction has {ours[example]} tags but the reference has {theirs[example]}. "
                "Give one tag for each token on both sides.",
            )
        if is_blank and not findings[short].first_blank:
            findings[short].first_blank = place.name(example)


# ---- engine/inputs/containers.py ----
"""Line up predictions with references, whatever container holds them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np


ANNOTATIONS = (*FIELDS["entities"], *FIELDS["relations"])


@dataclass
class Aligned:
    """Both sides, equally long and in the same order."""

    predictions: Any
    references: Any
    ids: list[Any] | None = None  # the keys, when two mappings were paired


def align(
    predictions: Any, references: Any, examples_of: Callable[[Any], Any], no_answer: object
) -> Aligned:
    """Pair two mappings by id, and anything else by position."""
    for side, examples in (("predictions", predictions), ("references", references)):
        if not isinstance(examples, (Sized, Iterable)) or isinstance(examples, (str, bytes, set)):
            raise InputError(
                f"{side} must be a list with one item per example, not {shown(examples)}.", side
            )
    predictions, references = examples_of(predictions), examples_of(references)
    if isinstance(predictions, Mapping) and isinstance(references, Mapping):
        return _by_id(predictions, references, no_answer)
    if isinstance(predictions, Mapping) or isinstance(references, Mapping):
        raise InputError(
            "One side is a mapping from id to example and the other is not. "
            "Pass two mappings to pair by id, or two lists to pair by position."
        )
    if len(predictions) != len(references):
        raise InputError(
            f"predictions has length {len(predictions)} but references has length "
            f"{len(references)}. Give one prediction per reference, an empty one where nothing "
            "was found."
        )
    return Aligned(predictions, references)


def _by_id(predictions: Mapping[Any, Any], references: Mapping[Any, Any], empty: object) -> Aligned:
    if unknown := [key for key in predictions if key not in references]:
        raise InputError(
            f"predictions has {len(unknown)} id(s) that references lacks, such as "
            f"{shown(unknown[0])}. Check that both come from the same split.",
            "predictions",
        )
    if missing := len(references) - len(predictions):
        notify(
            f"{missing} of {len(references)} references have no prediction. They count as empty."
        )
    answers = [predictions.get(key, empty) for key in references]
    return Aligned(answers, list(references.values()), list(references))


def reusable(examples: Any) -> Any:
    """The examples, in a container that can be read more than once."""
    return list(examples) if isinstance(examples, Iterator) else examples


def example_list(examples: Any) -> list[Any] | Mapping[Any, Any]:
    """The examples of any container as Python's own objects. A mapping by id stays one."""
    if isinstance(examples, (list, Mapping)):
        return examples
    if _library(examples) == "pandas":
        return pandas_rows(examples)
    if _library(examples) in ("pyarrow", "torch", "numpy"):
        return plain(examples)
    return list(examples)


def document_container(examples: Any) -> Any:
    """Like `example_list`, but what can be read by columns stays a NumPy or an Arrow array."""
    if isinstance(examples, Mapping):
        if any(map(examples.__contains__, ANNOTATIONS)):
            raise InputError(
                "One side looks like a single example. Pass a list with one item per example, "
                "or a mapping from id to example."
            )
        return examples
    library = _library(examples)
    if library == "datasets":
        dataset = getattr(examples, "source", examples)
        # A transform or an extension type is decoded only when Python objects are asked for.
        if getattr(dataset, "format", {}).get("type", "custom") != "custom":
            table = dataset.with_format("arrow")
            column = table[:] if dataset is examples else table[examples.column_name]
            if "extension" not in str(getattr(column, "schema", None) or column.type):
                return document_container(column)
    elif library == "pyarrow":
        return examples.to_struct_array() if hasattr(examples, "schema") else examples
    elif library == "torch":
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


def pandas_rows(table: Any) -> list[Any]:
    """A frame's rows as dicts, or a series' values, with None for what is missing."""
    table = table.astype(object).where(table.notna(), None)
    return table.to_dict("records") if table.ndim == 2 else table.tolist()


def chunk(examples: Any, start: int, stop: int) -> Any:
    """Cut a piece from what `document_container` returned."""
    piece = examples[start:stop]
    return piece if isinstance(piece, (list, np.ndarray)) else from_arrow(piece)


def _library(value: object) -> str:
    return type(value).__module__.partition(".")[0]


# ---- engine/matching/explanations.py ----
"""A table row for every pair that the matchers made and for every item that they left over."""

from collections.abc import Iterable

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
            "predicted": by_code[_span_texts(spans, spans.predicted, spans.gold)],
            "gold": by_code[_span_texts(spans, spans.gold, spans.predicted)],
        }
        kinds = {kind: pairs for kind, pairs in entities.pairs.items() if kind != "type"}
        groups: list[tuple[str, Match, dict[str, Pairs], Triples | None]]
        groups = [("entity", entities, kinds, None)]
        if triples := part.triples:
            groups.append(("relation", triples.match, _relation_pairs(triples), triples))
        for subject, match, pairs, triples in groups:
            for kind, sides in _with_leftovers(match, pairs, triples).items():
                rows: Rows = {"task": subject, "kind": kind}
                for side, units in sides.items():
                    rows["example"] = match.example[units] + part.batch.first
                    rows[f"{side}_label"] = names[match.label[units]]
                    rows |= _describe(spans, side, units, texts[side], triples)
                if "predicted" in sides:
                    rows["score"] = match.score[sides["predicted"]]
                found.append(rows)
    return found


def _span_texts(spans: Spans, own: SideUnits, other: SideUnits) -> Array:
    """One side's text for every unit. A span that only the other side wrote takes that text."""
    text = np.full(len(spans), NO_TEXT)
    for side in (other, own):  # what is written later wins
        for mentions, units in (
            (side.mentions.in_place, side.of_in_place),
            (side.mentions.entities, side.of_entities),
        ):
            written = mentions.texts()
            given = written != NO_TEXT
            text[spans.span[units[given]]] = written[given]
    return text[spans.span]


def _relation_pairs(triples: Triples) -> dict[str, Pairs]:
    match, head, tail = triples.match, triples.head, triples.tail
    correct = match.pairs["correct"]
    both_ways = pack(np.concatenate([head, tail]), np.concatenate([tail, head]))
    forward, backward = np.split(both_ways, 2)
    either_way = np.minimum(forward, backward)

    # Directed relations have the fewest possible partners, so they choose first.
    steps = [correct]
    for ours, theirs in ((False, False), (True, False), (False, True), (True, True)):
        predicted, gold = match.unpaired(*steps)
        predicted = predicted[triples.symmetric[predicted] == ours]
        gold = gold[triples.symmetric[gold] == theirs]
        steps.append(pair_equal(predicted, gold, either_way if ours or theirs else forward))
    wrong_label = Pairs(*map(np.concatenate, zip(*steps[1:])))

    labelled = np.split(pack(both_ways, np.tile(match.label, 2)), 2)
    reversed_ = pair_equal(*match.unpaired(*steps), labelled[1], labelled[0])
    return {"correct": correct, "wrong_label": wrong_label, "reversed": reversed_}


def _with_leftovers(
    match: Match, pairs: dict[str, Pairs], triples: Triples | None
) -> dict[str, dict[str, Array]]:
    """For each kind of outcome, the units of each side that it has."""
    spurious, missed = match.unpaired(*pairs.values())
    kinds = {kind: found._asdict() for kind, found in pairs.items()}
    kinds["spurious"] = {"predicted": spurious}
    if triples:
        reachable = mask(len(match.label), triples.reachable)[missed]
        kinds["missing_argument"] = {"gold": missed[~reachable]}
        missed = missed[reachable]
    return kinds | {"missed": {"gold": missed}}


def _describe(spans: Spans, side: str, units: Array, text: Array, triples: Triples | None) -> Rows:
    parts = {"": triples.head[units], "tail_": triples.tail[units]} if triples else {"": units}
    rows: Rows = {}
    words = []
    for prefix, part in parts.items():
        start, end, found = spans.start[part], spans.end[part], text[part]
        if spans.has_offsets:
            rows[f"{side}_{prefix}start"], rows[f"{side}_{prefix}end"] = start, end
            blank = (found == None).nonzero()[0]  # noqa: E711
            found[blank] = [
                f"[{a}:{b}]" for a, b in zip(start[blank].tolist(), end[blank].tolist())
            ]
        words.append(found)
    if triples:
        arrows = objects([" → ", " ↔ "])[triples.symmetric[units].astype(np.int64)]
        words = [words[0] + arrows + words[1]]
    return rows | {f"{side}_text": words[0]}


# ---- engine/matching/sweeps.py ----
"""What every confidence threshold would do, from one sweep over the predictions."""

import numpy as np


_FORWARD, _BACKWARD, _EITHER = range(3)


def sweep_batch(part: MatchedBatch) -> list[Sweep]:
    """The sweep of the entities, and that of the relations if there are any."""
    spans = part.spans
    sweeps = [_sweep("entity", part.entities, spans.span, np.full(len(spans), _FORWARD))]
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
    hit = mask(size, match.gold)[units]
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


# ---- engine/tasks/task.py ----
"""What every configuration provides: read, match, count and explain, and its formulas."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, ClassVar, Generic, Protocol, TypeVar



class Purpose(Enum):
    """Why examples are read, which decides how much of them is kept."""

    SCORE = auto()  # under the options that are given now
    STORE = auto()  # until `compute`, which may set other options
    ANALYZE = auto()  # to be shown as well


class Run(Protocol):
    """Consecutive examples of both sides, checked and in a task's own form."""

    first: int  # the position of the first one among all that were added
    ids: list[Any]  # one for each example; None where it has none


RunT = TypeVar("RunT", bound=Run)
PartT = TypeVar("PartT")


@dataclass
class Matching(Generic[PartT]):
    """The pairings of all examples."""

    labels: list[str]  # parts and tallies name a label by its index here; never empty
    parts: Iterable[PartT]  # may be made as they are used, so that few are held at once
    survey: Survey = field(default_factory=Survey)


class Task(ABC, Generic[RunT, PartT]):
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
    no_answer: ClassVar[object] = None  # stands for a prediction that is missing

    def __init__(self, purpose: Purpose) -> None:
        self.purpose = purpose
        self.runs: list[RunT] = []

    @staticmethod
    def examples(examples: Any) -> Any:
        """One side's examples, in a form that has a length and that `read` takes."""
        return example_list(examples)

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

    def copy(self) -> "Task[RunT, PartT]":
        """A twin that can be added to without changing this one."""
        twin = copy(self)
        twin.runs = [*self.runs]
        return twin

    def add(self, predictions: Any, references: Any, options: Options) -> Aligned:
        """Add every example, or raise and add none."""
        aligned = align(predictions, references, self.examples, self.no_answer)
        self.runs += self.read(aligned, options)
        return aligned

    def counts(self, options: Options) -> Counts:
        matching = self.match(options)
        return add_up(matching.labels, map(self.count, matching.parts), matching.survey)


AnyTask = Task[Any, Any]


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
    task: type[AnyTask], scores: Result, intervals: "pd.DataFrame | None" = None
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
    tables = [
        Table("Scores (%)", ["Scheme", "Precision", "Recall", "F1", *bounds], schemes, 1, counts),
        Table("Summary (%)", ["Score", "Value", *bounds], others),
    ]
    return tables[::-1] if task.headline[0] in task.score_titles else tables


# ---- engine/tasks/documents.py ----
"""The default task: entities and relations, from documents, spans, tags or triples."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from operator import attrgetter
from typing import Any


_FIRST_EXAMPLES = 512
# Later runs of examples are sized to hold about this many items, which reads fastest.
_READ_ITEMS = 32_000
# Large enough that the fixed cost of each array operation does not show.
_MATCH_EXAMPLES = 4096

_ENTITY_FEATURE = {"start": "int64", "end": "int64", "label": "string", "score": "float64"}
_RELATION_FEATURE = {"head": "int64", "tail": "int64", "label": "string", "score": "float64"}


class DocumentTask(Task[Batch, MatchedBatch]):
    config = "default"
    title = "entities, relations and tags"
    option_names = (
        *("symmetric", "ignore_labels", "threshold", "match", "scheme", "suffix", "label_names"),
        *("normalize", "per_label", "percent"),
    )
    features = (
        {"entities": [_ENTITY_FEATURE], "relations": [_RELATION_FEATURE]},
        [_ENTITY_FEATURE],
        ["string"],
    )
    subjects = {"relation": "Relations", "entity": "Entities"}
    schemes = schemes_of(*subjects)
    score_titles = {
        "relation_macro_f1": "Relations, macro F1",
        "entity_macro_f1": "Entities, macro F1",
        "relation_recall_ceiling": "Relation recall ceiling",
        "overall_accuracy": "Token accuracy",
    }
    headline = (
        *("relation_f1", "relation_overlap_f1", "entity_strict_f1", "entity_partial_f1"),
        *("entity_type_f1", "overall_accuracy", "relation_macro_f1"),
    )
    kinds = {
        "correct": CORRECT,
        "wrong_type": Kind("same span, other label", "near"),
        "wrong_boundary": Kind("overlaps a gold span", "near"),
        "wrong_label": Kind("same arguments, other label", "near"),
        "reversed": Kind("head and tail swapped", "near"),
        "spurious": SPURIOUS,
        "missing_argument": Kind("an argument was never predicted exactly", "absent"),
        "missed": MISSED,
    }
    no_answer = {}

    examples = staticmethod(document_container)
    score = staticmethod(document_scores)
    score_labels = staticmethod(document_label_scores)
    review = staticmethod(review_documents)

    def __init__(self, purpose: Purpose) -> None:
        super().__init__(purpose)
        self._vocabularies = Vocabularies()
        self._merged = 0  # how many of the first runs are large enough to be matched
        self._last_grammar: tuple[object, Grammar] | None = None

    def copy(self) -> "DocumentTask":
        twin = copy(self)
        twin.runs, twin._vocabularies = [*self.runs], copy(self._vocabularies)
        return twin

    def read(self, aligned: Aligned, options: Options) -> list[Batch]:
        self._merge_small_runs(leave_rest=True)
        sizes = self._vocabularies.sizes()
        try:
            return list(self._read_in_steps(aligned, options))
        except BaseException:
            self._vocabularies = self._vocabularies.cut(sizes)
            raise

    def _read_in_steps(self, aligned: Aligned, options: Options) -> Iterator[Batch]:
        is_final = self.purpose is Purpose.SCORE
        wanted = Wanted(
            scores=options.threshold is not None or not is_final,
            texts=options.match == "text" or not is_final,
            sources=self.purpose is Purpose.ANALYZE,
            display_only=self.purpose is Purpose.ANALYZE and not options.match,
        )
        start, step, held = 0, _FIRST_EXAMPLES, self.size
        while start < len(aligned.references):
            stop = start + step
            pair = (chunk(aligned.predictions, start, stop), chunk(aligned.references, start, stop))
            keys = aligned.ids and aligned.ids[start:stop]
            batch = read_batch(pair, keys, held + start, held, self._vocabularies, wanted)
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

    def match(self, options: Options) -> Matching[MatchedBatch]:
        self._merge_small_runs(leave_rest=False)
        survey = merge_surveys([batch.survey for batch in self.runs])
        survey.check(options)
        grammar = self._grammar(options)
        matcher = BatchMatcher(self._vocabularies, grammar, options, survey.is_by_text(options))
        for batch in self.runs:
            matcher.check(batch)
        parts = (part for batch in self.runs for part in matcher.match(batch))
        return Matching(matcher.labels.names, parts, survey)

    def count(self, part: MatchedBatch) -> Tallies:
        first = part.batch.first
        tallies = _unit_tallies("entity", part.entities, first)
        if triples := part.triples:
            tallies |= _unit_tallies("relation", triples.match, first, reachable=triples.reachable)
        if part.right_tags is not None and (gold := part.batch.gold.tags):
            tallies["tokens"] = Tally.per_example(gold.counts, first)
            tallies["tokens_correct"] = Tally.per_example(part.right_tags, first)
        return tallies

    def explain(self, matching: Matching[MatchedBatch]) -> list[Rows]:
        return explain_batches(matching.parts, matching.labels, list(self._vocabularies.phrase))

    def sweeps(self, matching: Matching[MatchedBatch], options: Options) -> list[Sweep]:
        if options.threshold is not None:
            matching = self.match(replace(options, threshold=None))
        return [sweep for part in matching.parts for sweep in sweep_batch(part)]

    def sources(self) -> list[Any]:
        return [source for batch in self.runs for source in batch.gold.sources]

    def reference_rows(self, aligned: Aligned) -> Iterable[Any]:
        return chunk(aligned.references, 0, self.size)


def _unit_tallies(subject: str, match: Match, first: int, **others: Array) -> Tallies:
    units = {"predicted": match.predicted, "gold": match.gold, **others}
    units |= {kind: pairs.predicted for kind, pairs in match.pairs.items()}
    example = match.example + first
    return {f"{subject}_{name}": Tally(example[u], match.label[u]) for name, u in units.items()}


# ---- engine/tasks/records.py ----
"""The records task: JSON values, compared field by field."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np



@dataclass
class RecordRun:
    first: int
    ids: list[Any]
    predicted: list[Any]  # JSON values, or Unparsed
    gold: list[Any]


class Failure(NamedTuple):
    """A prediction that is not JSON, or that breaks the schema."""

    example: int
    kind: str
    reason: str


@dataclass
class MatchedRecords:
    fields: Outcome  # of all examples, end to end
    located: Tallies  # for each kind in `fields`: the example and the path of each of its rows
    failures: list[Failure]


class RecordTask(Task[RecordRun, MatchedRecords]):
    config = "records"
    title = "JSON records"
    option_names = ("schema", "ordered_lists", "normalize", "per_label", "percent")
    features = ("string",)
    subjects = {"field": "Fields"}
    schemes = schemes_of(*subjects)
    score_titles = {
        "field_accuracy": "Field accuracy",
        "document_accuracy": "Document accuracy",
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

    def read(self, aligned: Aligned, options: Options) -> list[RecordRun]:
        ids = aligned.ids or [None] * len(aligned.references)

        def read_side(side: str, records: list[Any]) -> list[Any]:
            place = Place(side, self.size, ids, self.size)
            return [read_record(record, n, place) for n, record in enumerate(records)]

        predicted = read_side("predictions", aligned.predictions)
        return [RecordRun(self.size, ids, predicted, read_side("references", aligned.references))]

    def match(self, options: Options) -> Matching[MatchedRecords]:
        check = None if options.schema is None else schema_checker(options.schema)
        fields, failures, ends = Outcome(), [], []
        by_kind = fields.by_kind()
        pairs = (pair for run in self.runs for pair in zip(run.predicted, run.gold))
        for example, (predicted, gold) in enumerate(pairs):
            if isinstance(predicted, Unparsed):
                quoted = "" if predicted.text is None else f", in: {predicted.text[:300]}"
                failures.append(Failure(example, "invalid_json", predicted.reason + quoted))
                predicted = None
            elif check and (reason := check(predicted)):
                failures.append(Failure(example, "invalid_schema", reason))
            try:
                Comparison().compare(flatten(predicted, options), flatten(gold, options), fields)
            except TooManyRows as problem:
                raise Place("predictions", 0, self.ids()).error(example, str(problem)) from None
            ends += map(len, by_kind.values())
        sizes = np.diff(integers(ends).reshape(-1, len(by_kind)), axis=0, prepend=0)
        labels, located = _locate_fields(by_kind, sizes)
        return Matching(labels, [MatchedRecords(fields, located, failures)])

    def count(self, part: MatchedRecords) -> Tallies:
        tallies = {f"field_{kind}": tally for kind, tally in part.located.items()}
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
        for kind, texts in part.fields.shown_values().items():
            example, label, _ = part.located[kind]
            # Fields come out of sets, whose order differs from run to run.
            order = np.lexsort([*texts.values(), label, example])
            rows.append({"example": example[order], "kind": kind})
            for side, text in texts.items():
                rows[-1][f"{side}_label"] = objects(matching.labels)[label[order]]
                rows[-1][f"{side}_text"] = text[order]
        return [found | {"task": "field"} for found in rows]

    @staticmethod
    def score(counts: Counts, options: Options) -> Scores:
        records = counts.overall("records")
        scores = {"json_validity": ratio(counts.overall("parsed"), records)}
        if options.schema is not None:
            scores["schema_validity"] = ratio(counts.overall("valid"), records)
        scores |= _field_scores(counts.overall)
        return scores | {"document_accuracy": ratio(counts.overall("perfect"), records)}

    @staticmethod
    def score_labels(counts: Counts, options: Options) -> dict[str, Scores]:
        support = as_items(counts["field_gold"])
        return {"field": _field_scores(counts.__getitem__) | {"field_support": support}}

    def reference_rows(self, aligned: Aligned) -> Iterable[Any]:
        return (record for run in self.runs for record in run.gold)


def _field_scores(counted: Counted) -> Scores:
    populated = counted("field_predicted") + counted("field_missed")
    accuracy = ratio(counted("field_correct"), populated)
    return {"field_accuracy": accuracy} | scheme_scores(schemes_of("field"), counted)


def _locate_fields(by_kind: dict[str, list[Any]], sizes: Array) -> tuple[list[str], Tallies]:
    """`sizes` has a row for each example, and a column for each kind."""
    codes, paths = encode(
        [path for found in by_kind.values() for path in map(itemgetter(0), found)]
    )
    names = list(map(path_label, paths))
    labels = sorted({"", *names})
    order = {label: code for code, label in enumerate(labels)}
    codes = integers([order[name] for name in names])[codes]
    label_codes = np.split(codes, sizes.sum(axis=0).cumsum()[:-1])
    located = zip(by_kind, sizes.T, label_codes)
    return labels, {kind: Tally(owners(size), label) for kind, size, label in located}


# ---- engine/report/comparisons.py ----
"""A comparison of systems as a table of text."""

import pandas as pd



def comparison_table(comparison: pd.DataFrame, task: type[AnyTask]) -> Table:
    """Systems side by side, with the later ones tested against the first."""
    systems = list(dict.fromkeys(comparison["system"]))
    cells = {(row["system"], row["score"]): row for _, row in comparison.iterrows()}
    header = ["Score", str(systems[0])]
    for system in systems[1:]:
        header += [str(system), "Difference", "p"]
    rows = []
    for key, name in titles_of(task).items():
        if (systems[0], key) in cells:
            rows.append([name])
            for system in systems:
                cell = cells[system, key]
                rows[-1].append(f"{figure(cell['value'])} ({interval(cell)})")
                if system != systems[0]:
                    gap, p = cell["difference"], cell["p_value"]
                    rows[-1] += [f"{gap:+.2f}", f"{max(p, 0.001):.3f}" + "*" * int(p < 0.05)]
    note = (
        "Percent, with 95% bootstrap intervals. p is from a paired randomization test against the "
        "first system, Holm-corrected over systems; * marks p below 0.05."
    )
    return Table("Comparison", header, rows, 1, note)


# ---- engine/tasks/table.py ----
"""The configurations. A new task is a module beside this one, and an entry here."""


TASKS: dict[str, type[AnyTask]] = {task.config: task for task in (DocumentTask, RecordTask)}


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
    def of(config: str | None, given: Mapping[str, object]) -> "Scorer":
        """The scorer of a configuration, by its name."""
        if (task := TASKS.get(config or "default")) is None:
            known = ", ".join(f'"{name}" for {other.title}' for name, other in TASKS.items())
            raise ValueError(f"Unknown configuration {config!r}. There are {known}.")
        return Scorer(task, Options()).updated(given)

    def updated(self, given: Mapping[str, object]) -> "Scorer":
        """The same task, with these options on top."""
        for name in given:
            if name not in self.task.option_names:
                raise ValueError(self._unknown(name))
        return Scorer(self.task, self.options.updated(given)) if given else self

    @property
    def signature(self) -> str:
        """One line with the version and every option that affects the scores."""
        parts = [f"symlink_metric:{VERSION}", f"config:{self.task.config}"]
        for name in DECLARATIONS:
            if name in self.task.option_names and name != "per_label":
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
        message = f"Unknown option {name!r}. The options are {', '.join(self.task.option_names)}."
        for config, other in TASKS.items():
            if name in other.option_names and config != "default":
                cure = f'evaluate.load(path, "{config}") or --{config}'
                message += f" To score {other.title}, use {cure}."
        if name == "mode":
            message += " scheme= alone turns on seqeval's strict mode."
        return message


# ---- engine/analysis/resampling.py ----
"""Intervals and significance, by reweighting each example's counts. Nothing is matched again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse


_BLOCK_CELLS = 2_000_000  # bounds the memory that one block of resamples takes
MAX_RESAMPLES = 1_000_000


@dataclass
class Ledger:
    """Counts per example: a row for each count and label, and a column for each example."""

    names: list[str]  # of the counts
    labels: list[str]
    survey: Survey
    matrix: Any  # sparse; the row of a count and a label is count * len(labels) + label

    def scores(self, sums: Array, scorer: Scorer) -> dict[str, Array]:
        """Score each column of `sums`, which holds weighted sums of the examples' columns."""
        by_name = sums.T.reshape(sums.shape[1], len(self.names), len(self.labels))
        totals = {name: by_name[:, index] for index, name in enumerate(self.names)}
        return scorer.scores(Counts(self.labels, totals, self.survey))

    def blocks(self, total: int, width: int) -> Iterator[range]:
        step = max(1, _BLOCK_CELLS // max(width, self.matrix.shape[0], 1))
        return (range(start, min(start + step, total)) for start in range(0, total, step))

    def widened(self, names: list[str], labels: list[str]) -> "Ledger":
        """The same counts, on the rows of a ledger that has these names and labels."""
        codes = {label: code for code, label in enumerate(labels)}
        label_rows = integers([codes[label] for label in self.labels])
        rows = np.concatenate([names.index(name) * len(labels) + label_rows for name in self.names])
        cells = self.matrix.tocoo()
        shape = (len(names) * len(labels), cells.shape[1])
        matrix = sparse.csc_matrix((cells.data, (rows[cells.row], cells.col)), shape)
        return Ledger(names, labels, self.survey, matrix)


def build_ledger(counts: Counts, tallies: Iterable[Tallies], examples: int) -> Ledger:
    """The ledger of the tallies that the counts were added up from."""
    names = [name for name, values in counts.totals.items() if values.any()] or ["nothing"]
    width = len(counts.labels)
    cells = [(np.zeros(0, np.int64),) * 3]
    for batch in tallies:
        for name, (example, label, weight) in batch.items():
            if name in names:
                weight = np.ones(len(label), np.int64) if weight is None else weight
                cells.append((weight, names.index(name) * width + label, example))
    weight, row, column = map(np.concatenate, zip(*cells))
    matrix = sparse.csc_matrix((weight, (row, column)), (len(names) * width, examples), float)
    return Ledger(names, counts.labels, counts.survey, matrix)


def check_resamples(resamples: Any) -> None:
    if not isinstance(resamples, Integral) or not 1 <= int(resamples) <= MAX_RESAMPLES:
        raise ValueError(f"resamples must be from 1 to {MAX_RESAMPLES:,}, not {resamples!r}.")


def bootstrap(
    ledger: Ledger, keys: Sequence[str], scorer: Scorer, resamples: int, seed: int
) -> Array:
    """Each key's scores on resamples of the examples, with a row per key."""
    generator, examples = np.random.default_rng(seed), ledger.matrix.shape[1]
    found = []
    for block in ledger.blocks(resamples, examples):
        weights = np.empty((len(block), examples))
        for row in weights if examples else ():
            row[:] = np.bincount(generator.integers(examples, size=examples), minlength=examples)
        scores = ledger.scores(ledger.matrix @ weights.T, scorer)
        found.append([scores[key] for key in keys])
    return np.concatenate(found, axis=1)


def randomization_p_values(
    first: Ledger, second: Ledger, keys: Sequence[str], scorer: Scorer, resamples: int, seed: int
) -> Array:
    """Two-sided p-values from swapping the systems' outputs on random examples.

    When there are no more ways to swap than `resamples`, all are tried and the values are exact.
    """
    names, labels = sorted({*first.names, *second.names}), sorted({*first.labels, *second.labels})
    first, second = first.widened(names, labels), second.widened(names, labels)
    change = second.matrix - first.matrix
    change = change[:, change.getnnz(axis=0) > 0]
    differing = change.shape[1]
    sums = [np.asarray(ledger.matrix.sum(axis=1)) for ledger in (first, second)]

    def gaps(swaps: Array) -> Array:
        moved = change @ swaps.astype(float)
        ours, theirs = (
            first.scores(sums[0] + moved, scorer),
            second.scores(sums[1] - moved, scorer),
        )
        return np.abs([ours[key] - theirs[key] for key in keys])

    observed = gaps(np.zeros((differing, 1))) - 1e-10  # so that ties count despite rounding
    exact = differing < int(resamples).bit_length()
    trials = 2**differing if exact else resamples
    generator, as_large = np.random.default_rng(seed), np.zeros(len(keys))
    for block in first.blocks(trials, differing):
        if exact:
            swaps = (np.array(block) >> np.arange(differing)[:, None]) & 1
        else:
            swaps = generator.integers(2, size=(differing, len(block)), dtype=bool)
        as_large += (gaps(swaps) >= observed).sum(axis=1)
    return as_large / trials if exact else (as_large + 1) / (trials + 1)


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


# ---- engine/store.py ----
"""The examples that `add` and `add_batch` keep for `compute`."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


# It is not an attribute, so that a metric can be copied and pickled.
_STORING = threading.RLock()


class Store:
    def __init__(self) -> None:
        self._examples: AnyTask | None = None

    def __len__(self) -> int:
        return self._examples.size if self._examples else 0

    def add(self, predictions: Any, references: Any, scorer: Scorer) -> None:
        """Keep all of the examples or, if one is refused, none."""
        with _STORING:
            examples = self._examples or scorer.task(Purpose.STORE)
            examples.add(predictions, references, scorer.options)
            self._examples = examples

    def clear(self) -> None:
        self._examples = None

    @contextmanager
    def taken(self) -> Iterator[AnyTask | None]:
        """Hand out a copy of what is kept. It is forgotten unless the block fails."""
        with _STORING:
            examples, self._examples = self._examples, None
        try:
            yield examples and examples.copy()
        except BaseException:
            self._examples = examples or self._examples
            raise


# ---- engine/trainer.py ----
"""`compute_metrics` for a `transformers.Trainer`. Neither torch nor transformers is imported."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np


# Tags wait until there are this many, and then only their counts are kept.
_HELD_TOKENS = 500_000


def preprocess_logits_for_metrics(logits: Any, labels: Any = None) -> Any:
    """Reduce token logits to class ids, so that the Trainer does not keep the logits."""
    while isinstance(logits, (tuple, list)):
        logits = logits[0]
    return logits.argmax(-1)


class TagMetrics:
    """Scores token classification, whole or batch by batch."""

    def __init__(self, scorer: Scorer) -> None:
        options = scorer.options
        if options.label_names is None:
            raise ValueError(
                "for_trainer needs label_names for token classification, "
                "or decode= and references= for any other model."
            )
        self._scorer, self._options = scorer, options
        grammar = Grammar([], options)
        grammar.check_convention()
        self._labels = [label for label in grammar.labels if label not in options.ignore_labels]
        self._start()

    def _start(self) -> None:
        self._waiting = self._scorer.task(Purpose.SCORE)
        self._tokens = 0
        self._counts: list[Counts] = []

    def __call__(self, eval_pred: Any, compute_result: bool = True) -> dict[str, float | int]:
        try:
            predictions, labels = eval_pred[0], eval_pred[1]
            # With eval_do_concat_batches=False, both are lists with an item per batch.
            in_batches = isinstance(labels, list) and all(map(_is_batch, labels))
            for batch in zip(predictions, labels, strict=True) if in_batches else [eval_pred]:
                self._add(batch[0], batch[1])
            if not compute_result:
                return {}
            self._count()
            scores = self._scorer.result(self._counts[0], always=self._labels)
        except BaseException:
            self._start()
            raise
        self._start()
        return scores

    def _add(self, outputs: Any, labels: Any) -> None:
        while isinstance(labels, tuple):
            labels = labels[0]
        if labels is None:
            raise ValueError("The evaluation set has no labels. Give it a 'labels' column.")
        gold = _to_numpy(labels)
        self._waiting.add(self._class_ids(outputs, gold.shape), gold, self._options)
        self._tokens += gold.size
        if self._tokens > _HELD_TOKENS:
            self._count()

    def _class_ids(self, outputs: Any, shape: tuple[int, ...]) -> Array:
        """Find the logits or ids among a model's outputs."""
        classes = len(self._options.label_names or ())
        is_several = isinstance(outputs, (tuple, list)) and any(
            len(getattr(output, "shape", ())) > 1 for output in outputs
        )
        candidates: list[Any] = [*outputs] if is_several else [outputs]
        candidates = [o for o in candidates if hasattr(o, "shape")] or [np.asarray(outputs)]
        for output in candidates:
            if tuple(output.shape) == (*shape, classes):
                return _to_numpy(output.argmax(-1))
            if tuple(output.shape) == shape:
                return _to_numpy(output)
        raise ValueError(
            f"The model's outputs have shapes {[tuple(o.shape) for o in candidates]}, but labels "
            f"of shape {shape} and {classes} label_names call for ids of that shape or logits of "
            f"shape {(*shape, classes)}. Check label_names, or pass decode= and references=."
        )

    def _count(self) -> None:
        self._counts = [combine([*self._counts, self._waiting.counts(self._options)])]
        self._waiting = self._scorer.task(Purpose.SCORE)
        self._tokens = 0


class DecodedMetrics:
    """Scores what `decode` makes of a model's outputs against the whole gold."""

    def __init__(
        self, decode: Callable[[Any], Any] | None, references: Any, scorer: Scorer
    ) -> None:
        if not callable(decode) or references is None:
            raise ValueError(
                "for_trainer needs both decode=, a function from an EvalPrediction to examples, "
                "and references=, the gold examples."
            )
        references = scorer.task.examples(references)
        # Bad gold should stop the run now, not after its first epoch.
        blank = scorer.task.no_answer
        is_keyed = isinstance(references, Mapping)
        blanks = dict.fromkeys(references, blank) if is_keyed else [blank] * len(references)
        scorer.task(Purpose.SCORE).add(blanks, references, scorer.options)
        self._decode, self._references, self._scorer = decode, references, scorer
        self._decoded: list[Any] = []

    def __call__(self, eval_pred: Any, compute_result: bool = True) -> dict[str, float | int]:
        parts, self._decoded = self._decoded, []
        parts.append(self._decode(eval_pred))
        if not compute_result:
            self._decoded = parts
            return {}
        return self._scorer.compute(_joined(parts), self._references)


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


def _is_batch(labels: Any) -> bool:
    return np.ndim(labels[0] if isinstance(labels, tuple) else labels) == 2


def _to_numpy(values: Any) -> Array:
    return values.detach().cpu().numpy() if hasattr(values, "detach") else np.asarray(values)


# ---- engine/analysis/tables.py ----
"""Why a score is what it is: tables that come from the pairing that gave it."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse


NOTHING = "(none)"


class Analysis:
    """Scores, and the tables that explain them. Each is a frame, made when first asked for."""

    def __init__(self, predictions: Any, references: Any, scorer: Scorer) -> None:
        self.scorer = scorer
        self._examples = examples = scorer.task(Purpose.ANALYZE)
        self._aligned = examples.add(predictions, references, scorer.options)
        matching = examples.match(scorer.options)
        self._matching = replace(matching, parts=list(matching.parts))
        self._tallies = list(map(examples.count, self._matching.parts))
        self._counts = add_up(matching.labels, self._tallies, matching.survey)
        self.ids = examples.ids()
        self.scores = scorer.result(self._counts)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Analysis of {len(self)} examples: {self.signature}>"

    @property
    def signature(self) -> str:
        """One line with the version and every option that affects the scores."""
        return self.scorer.signature

    def as_percent(self) -> "Analysis":
        """The same analysis with `percent=True`, as reports show it. Nothing is matched again."""
        if self.scorer.options.percent:
            return self
        twin = copy(self)
        twin.scorer = self.scorer.updated({"percent": True})
        twin.scores = twin.scorer.flat_scores(self._counts)
        for table_of_rates in ("by_label", "thresholds"):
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

    def by_group(self, key: str) -> pd.DataFrame:
        """The scores for each value of a reference's field, such as `topic`."""
        values = self.field(key)
        if all(value is None for value in values):
            raise ValueError(f"No reference has a field {key!r} to group by.")
        if any(isinstance(value, (dict, list)) for value in values):
            raise ValueError(f"Cannot group by {key!r}: its values must be strings or numbers.")
        codes, groups = encode([NOTHING if value is None else value for value in values])
        members = sparse.csc_matrix((np.ones(len(codes)), (np.arange(len(codes)), codes)))
        sums = (self.ledger.matrix @ members).tocsc()
        parts = [
            self.ledger.scores(sums[:, block].toarray(), self.scorer)
            for block in self.ledger.blocks(len(groups), 1)
        ]
        table = pd.concat(map(pd.DataFrame, parts), ignore_index=True)
        table.insert(0, "examples", np.bincount(codes))
        table.index = pd.Index(groups, name=key)
        return table.iloc[sorted(range(len(groups)), key=lambda row: _sortable(groups[row]))]

    def field(self, key: str) -> list[Any]:
        """Each reference's value for a field, or None."""
        references = self._examples.reference_rows(self._aligned)
        return [plain(r.get(key)) if isinstance(r, Mapping) else None for r in references]

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """How often each gold label was paired with each predicted label, or with nothing."""
        rows: pd.DataFrame = self.outcomes.loc[:, ["task", "gold_label", "predicted_label"]]
        rows = rows.set_axis(["task", "gold", "predicted"], axis=1)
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
        draws = bootstrap(self.ledger, keys, self.scorer, resamples, seed)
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
"""Several systems on one gold, each tested against the first."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd



def analyze_systems(predictions: Any, references: Any, scorer: Scorer) -> dict[Any, Analysis]:
    """An analysis for each system in a mapping from its name to its examples."""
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
    systems: Mapping[Any, Analysis],
    resamples: int = 1000,
    seed: int = 0,
    progress: Callable[[str], None] = lambda step: None,
) -> pd.DataFrame:
    """A row per system and score, with each system tested against the first."""
    baseline, *others = systems.values()
    keys = [key for key in baseline.rates() if all(key in other.scores for other in others)]
    tables, tests = [], []
    for name, system in systems.items():
        progress(f"Resampling {name}")
        table = system.intervals(resamples, seed).loc[keys].reset_index()
        table.insert(0, "system", name)
        table["difference"] = table["value"] - np.array([baseline.scores[key] for key in keys])
        if tables:
            ledgers = (baseline.ledger, system.ledger)
            tests.append(randomization_p_values(*ledgers, keys, system.scorer, resamples, seed))
        tables.append(table)
    p_values = [np.nan, *holm(np.array(tests).reshape(-1, len(keys)))]
    return pd.concat([t.assign(p_value=p) for t, p in zip(tables, p_values)], ignore_index=True)


# ---- engine/report/text_tables.py ----
"""The parts of an analysis in percent as tables of text."""

from collections import Counter
from collections.abc import Mapping

import pandas as pd


MAX_TABLE_ROWS = 60
MAX_CONFUSION_LABELS = 12


def error_table(analysis: Analysis) -> Table:
    counts = Counter(zip(analysis.errors["task"], analysis.errors["kind"]))
    rows = [
        [title, name.replace("_", " "), kind.meaning, f"{counts[subject, name]:,}"]
        for subject, title in analysis.scorer.task.subjects.items()
        for name, kind in analysis.scorer.task.kinds.items()
        if counts[subject, name]
    ]
    return Table("Errors", ["Task", "Kind", "Meaning", "Count"], rows, 3, "" if rows else "None.")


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


def label_tables(analysis: Analysis) -> list[Table]:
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
            ]
            for _, row in labels.head(MAX_TABLE_ROWS).iterrows()
        ]
        first = analysis.scorer.task.label_title
        header = [first, *map(str.capitalize, rates), "Right", "Predicted", "Gold"]
        tables.append(
            Table(f"{title} by {first.lower()} (%)", header, rows, 1, _cut_note(len(labels)))
        )
    return tables


def group_table(analysis: Analysis, key: str) -> Table:
    groups = analysis.by_group(key).sort_values("examples", ascending=False, kind="stable")
    task = analysis.scorer.task
    keys = headline_keys(task, analysis.scores)
    rows = [
        [str(name), f"{int(row['examples']):,}", *(figure(row[k]) for k in keys)]
        for name, row in groups.head(MAX_TABLE_ROWS).iterrows()
    ]
    header = [key, "Examples", *(titles_of(task)[k] for k in keys)]
    return Table(f"By {key} (%)", header, rows, 1, _cut_note(len(groups)))


def confusion_tables(analysis: Analysis) -> list[Table]:
    tables = []
    for subject, title in analysis.scorer.task.subjects.items():
        cells = analysis.confusion.loc[analysis.confusion["task"] == subject]
        counts = dict(zip(zip(cells["gold"], cells["predicted"]), cells["count"]))
        used: Counter[str] = Counter()
        for labels, count in counts.items():
            used.update({label: count for label in labels if label != NOTHING})
        if analysis.scorer.task.confuses_labels and used:
            shown = [*sorted(label for label, _ in used.most_common(MAX_CONFUSION_LABELS)), NOTHING]
            rows = [
                [gold, *(f"{counts[gold, p]:,}" if (gold, p) in counts else "·" for p in shown)]
                for gold in shown
            ]
            note = f"{NOTHING} means that the item was paired with nothing. "
            note += _cut_note(len(used), MAX_CONFUSION_LABELS)
            header = ["Gold ↓  Predicted →", *shown]
            tables.append(Table(f"{title}: confusion", header, rows, 1, note))
    return tables


def threshold_rows(analysis: Analysis) -> dict[str, pd.DataFrame]:
    table = analysis.thresholds
    found = {name: table.loc[table["task"] == name] for name in analysis.scorer.task.subjects}
    return {name: rows.reset_index(drop=True) for name, rows in found.items() if len(rows)}


def threshold_table(task: type[AnyTask], by_subject: Mapping[str, pd.DataFrame]) -> Table:
    counts = ["false_positives", "false_negatives", "type_errors"]
    rows = []
    for subject, table in by_subject.items():
        for name, index in (("keep all", 0), ("best F1", table["f1"].idxmax())):
            row = table.loc[index]
            rates = [figure(row[rate]) for rate in ("precision", "recall", "f1")]
            numbers = [f"{row[count]:,}" for count in counts]
            rows.append(
                [f"{task.subjects[subject]}, {name}", str(row["threshold"]), *rates, *numbers]
            )
    header = ["", "Threshold", "Precision", "Recall", "F1"]
    header += [count.replace("_", " ").capitalize() for count in counts]
    note = "Choose a threshold on development data, not on the data that you report."
    return Table("Confidence thresholds", header, rows, 1, note)


def _cut_note(rows: int, limit: int = MAX_TABLE_ROWS) -> str:
    return f"The {limit} most frequent of {rows:,} are shown." if rows > limit else ""


# ---- engine/report/viewer.py ----
"""The document viewer: each example's text, with gold and predicted items marked."""

from collections.abc import Sequence
from typing import Any

import numpy as np


PAGE_SIZE = 5
_OPEN_ROWS = 10
_MAX_ROWS = 500
_MAX_TEXT = 6000
_MAX_NESTING = 12
_SIDES = ("gold", "predicted")
# Every state has a sign and a border of its own, so that none depends on colour.
_SIGNS = {"right": "✓", "near": "≈", "false": "+", "absent": "−"}

OutcomeRow = dict[str, Any]


class Viewer:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        errors = analysis.errors
        self.kinds = [
            kind for kind in analysis.scorer.task.kinds if kind in set(errors["kind"].unique())
        ]
        self.labels = sorted({*errors["gold_label"].dropna(), *errors["predicted_label"].dropna()})

    def ranked(self, kind: str | None = None, label: str | None = None) -> list[int]:
        """The examples with the most such errors first. With no filter, perfect ones follow."""
        errors = self._analysis.errors
        if kind is not None:
            errors = errors.loc[errors["kind"] == kind]
        if label is not None:
            errors = errors.loc[
                (errors["gold_label"] == label) | (errors["predicted_label"] == label)
            ]
        counts = np.bincount(errors["example"], minlength=len(self._analysis))
        order = np.argsort(-counts, kind="stable")
        return order[
            : None if kind is None and label is None else np.count_nonzero(counts)
        ].tolist()

    def show(
        self, examples: Sequence[int], kind: str | None = None, label: str | None = None
    ) -> Html:
        if not examples:
            return element("p", "No example has such an error.", class_="sl-note")
        legend = [
            element("span", f"{_SIGNS[state]} {meaning}", class_=f"sl-tag sl-{state}")
            for state, meaning in zip(_SIGNS, ("right", "partly right", "spurious", "missed"))
        ]
        documents = [self._document(example, kind, label) for example in examples]
        return join([element("p", *legend, class_="sl-legend"), *documents])

    def _document(self, example: int, kind: str | None, label: str | None) -> Html:
        analysis = self._analysis
        first, last = analysis.outcomes["example"].to_numpy().searchsorted([example, example + 1])
        table = analysis.outcomes.iloc[first:last]
        wrong = table["kind"] != "correct"
        sought = wrong & (True if kind is None else table["kind"] == kind)
        if label is not None:
            sought &= (table["gold_label"] == label) | (table["predicted_label"] == label)
        order = np.lexsort([~wrong.to_numpy(), ~sought.to_numpy()])[:_MAX_ROWS]
        rows: list[OutcomeRow] = pandas_rows(table.iloc[order])
        for row in rows:
            row |= analysis.scorer.task.kinds[row["kind"]]._asdict()

        name, errors = analysis.ids[example], int(wrong.sum())
        heading = element(
            "h4",
            f"Example {example}" if name is None else name,
            element("span", f"{errors:,} error{'s' * (errors != 1)}", class_="sl-count"),
        )
        numbers = _number_spans(rows)
        text = _panes(analysis.sources[example], rows, numbers)
        # Entities that the text already shows need a row only if a filter asks for them.
        is_marked = bool(numbers) and analysis.sources[example] is not None
        is_filtered = kind is not None or label is not None
        listed = [
            row
            for row, is_sought in zip(rows, sought.to_numpy()[order])
            if row["task"] != "entity" or not is_marked or (is_filtered and is_sought)
        ]
        cut = None
        if last - first > _MAX_ROWS:
            cut = element(
                "p", f"{_MAX_ROWS} of {last - first:,} items are shown.", class_="sl-note"
            )
        items = _item_table(listed, numbers if is_marked else {})
        return element("article", heading, text, items, cut, class_="sl-document")


def _row_spans(row: OutcomeRow, side: str) -> list[tuple[int, int]]:
    ends = [(row[f"{side}_{part}start"], row[f"{side}_{part}end"]) for part in ("", "tail_")]
    return [span for span in ends if span[0] is not None]


def _number_spans(rows: list[OutcomeRow]) -> dict[tuple[int, int], int]:
    """One number for each span, the same on both sides, by which relations refer to it."""
    spans = sorted({span for row in rows for side in _SIDES for span in _row_spans(row, side)})
    return {span: number for number, span in enumerate(spans, 1)}


def _panes(source: Any, rows: list[OutcomeRow], numbers: dict[tuple[int, int], int]) -> Html | None:
    if source is None:
        return None
    pieces = source if isinstance(source, str) else [f"{token} " for token in source]
    focus = next((spans[0][0] for r in rows for s in _SIDES if (spans := _row_spans(r, s))), 0)
    start = max(0, min(focus - _MAX_TEXT // 4, len(pieces) - _MAX_TEXT))
    window = range(start, min(len(pieces), start + _MAX_TEXT))
    if not numbers:
        return element("p", _marked_text(pieces, window, []), class_="sl-text")
    numbered = any(row["task"] == "relation" for row in rows)
    panes = []
    for side in _SIDES:
        marks = [
            (*span, row["state"], row[f"{side}_label"], numbers[span] if numbered else None)
            for row in rows
            if row["task"] == "entity"
            for span in _row_spans(row, side)
        ]
        listed = {mark[:2] for mark in marks}
        arguments = {span for row in rows for span in _row_spans(row, side)} - listed
        marks += [(*span, "plain", "", numbers[span]) for span in arguments]
        text = element("p", _marked_text(pieces, window, marks), class_="sl-text")
        panes.append(element("div", element("h5", side.capitalize()), text))
    return element("div", *panes, class_="sl-panes")


def _marked_text(pieces: Sequence[str], window: range, marks: list[tuple[Any, ...]]) -> Html:
    """Nest the marks. Where two cross, the later one is split at the end of the earlier."""
    waiting = [
        (max(start, window.start), min(end, window.stop), *rest)
        for start, end, *rest in marks
        if start < window.stop and end > window.start
    ]

    def render(start: int, stop: int, depth: int) -> list[Any]:
        parts: list[Any] = []
        while waiting:
            mark = min(waiting, key=lambda m: (m[0], -m[1]))
            if mark[0] >= stop:
                break
            waiting.remove(mark)
            first, last, state, label, number = mark
            tag = element(
                "span",
                f"{_SIGNS.get(state, '')} {label}".strip(),
                number and element("b", number),
                class_="sl-label",
            )
            if last > stop:
                waiting.append((stop, *mark[1:]))
                last, tag = stop, None
            if depth == _MAX_NESTING:
                continue
            inside = render(first, last, depth + 1)
            parts.append("".join(pieces[start:first]))
            parts.append(element("mark", *inside, tag, class_=f"sl-{state}"))
            start = last
        return [*parts, "".join(pieces[start:stop])]

    before, after = "… " * (window.start > 0), " …" * (window.stop < len(pieces))
    return join([before, *render(window.start, window.stop, 0), after])


def _item_table(rows: list[OutcomeRow], numbers: dict[tuple[int, int], int]) -> Html | None:
    def cell(row: OutcomeRow, side: str) -> Html:
        text, label = row[f"{side}_text"], row[f"{side}_label"]
        if text is None:
            return element("td")
        spans = " to ".join(str(numbers[span]) for span in _row_spans(row, side) if span in numbers)
        named = label and element("span", label, spans and element("b", spans), class_="sl-label")
        return element("td", named, element("span", text[:500], class_="sl-quote"))

    if not rows:
        return None
    body: list[Html] = []
    for row in rows:
        state = row["state"]
        sign = f"{_SIGNS[state]} {row['kind'].replace('_', ' ')}"
        tag = element("span", sign, class_=f"sl-tag sl-{state}", title=row["meaning"])
        body.append(element("tr", element("td", tag), *(cell(row, side) for side in _SIDES)))
    names = (" or ".join(sorted({row["task"] for row in rows})).capitalize(), "Gold", "Predicted")
    header = element("thead", element("tr", *(element("th", name) for name in names)))

    def table(lines: list[Html]) -> Html:
        return element("table", header, element("tbody", *lines), class_="sl-items")

    rest = body[_OPEN_ROWS:]
    more = element("details", element("summary", f"{len(rest)} more"), table(rest))
    return join([table(body[:_OPEN_ROWS]), more if rest else None])


# ---- engine/report/page.py ----
"""The report of an analysis, and its rendering as HTML."""

from functools import cached_property
from importlib.util import find_spec
from typing import Any


WORST_DOCUMENTS = 20

_PAGE_STYLE = (
    ":root { color-scheme: light dark } body { max-width: 1000px; margin: auto; padding: 16px }"
)
_NOTHING_REMOTE = "default-src 'none'; style-src 'unsafe-inline'"


class Report:
    """`tables` is the whole report as text. The other methods give its parts as HTML."""

    def __init__(self, analysis: Analysis, group_by: str | None = None) -> None:
        self.analysis = analysis = analysis.as_percent()
        task = analysis.scorer.task
        self._intervals = analysis.intervals()
        self._scores = score_tables(task, analysis.scores, self._intervals)
        self._errors = error_table(analysis)
        self._compounding = compounding(analysis)
        self._breakdown = label_tables(analysis)
        if not group_by and any(isinstance(topic, str) for topic in analysis.field("topic")):
            group_by = "topic"
        if group_by:
            self._breakdown.append(group_table(analysis, group_by))
        self._breakdown += confusion_tables(analysis)
        self._thresholds = threshold_rows(analysis)
        self._best = threshold_table(task, self._thresholds)

    def tables(self) -> list[Table]:
        compounding = [compounding_table(self._compounding)] if self._compounding else []
        best = [self._best] if self._thresholds else []
        return [*self._scores, *compounding, self._errors, *self._breakdown, *best]

    @cached_property
    def viewer(self) -> Viewer:
        return Viewer(self.analysis)

    @cached_property
    def headline(self) -> Html:
        task, cards = self.analysis.scorer.task, []
        for key in headline_keys(task, self.analysis.scores):
            row = self._intervals.loc[key]
            value = element("strong", figure(row["value"]))
            bounds = element("small", f"95%: {interval(row)}")
            cards.append(element("div", titles_of(task)[key], value, bounds, class_="sl-card"))
        size = f"{len(self.analysis):,} examples. Percent, with bootstrap intervals."
        return join([element("div", *cards, class_="sl-cards"), note(size)])

    @cached_property
    def scores(self) -> Html:
        parts: list[Any] = list(map(table_html, self._scores))
        if self._compounding:
            table = compounding_table(self._compounding)
            if _can_draw():
                chart = bar_chart(self._compounding, table.title)
                parts += [element("h3", table.title), chart, note(table.note)]
            else:
                parts.append(table_html(table))
        return join([*parts, table_html(self._errors), note(self.analysis.signature)])

    @cached_property
    def breakdown(self) -> Html:
        return join(map(table_html, self._breakdown))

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
        return join([self.headline, self.scores, self.breakdown, thresholds, *documents])


def _can_draw() -> bool:
    return find_spec("matplotlib") is not None  # evaluate.load installs nothing


def note(text: str) -> Html:
    return element("p", text, class_="sl-note") if text else Html()


def table_html(table: Table, lead: Html | None = None) -> Html:
    def row(tag: str, cells: list[str]) -> Html:
        kinds = [None if n < table.text_columns else "sl-number" for n in range(len(cells))]
        return element("tr", *(element(tag, c, class_=kind) for c, kind in zip(cells, kinds)))

    head = element("thead", row("th", table.header))
    body = element("tbody", *(row("td", cells) for cells in table.rows))
    grid = element("div", element("table", head, body), class_="sl-scroll") if table.rows else None
    return join([element("h3", table.title), lead, grid, note(table.note)])


def section(content: Html) -> Html:
    # The last two classes keep a notebook from typesetting the users' LaTeX.
    return element("div", content, class_="sl tex2jax_ignore mathjax_ignore")


def styled(content: Html) -> Html:
    return join([element("style", Html(STYLE)), section(content)])


def page(content: Html) -> str:
    title = "Extraction report"
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_NOTHING_REMOTE}">'
        f"<title>{title}</title><style>{_PAGE_STYLE}</style></head>"
        f"<body>{styled(join([element('h1', title), content]))}</body></html>\n"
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
    "Scorer",
    "Store",
    "TagMetrics",
    "analyze_systems",
    "compare_systems",
    "preprocess_logits_for_metrics",
    "sum_over_processes",
]
