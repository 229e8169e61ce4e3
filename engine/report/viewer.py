"""The document viewer: each example's text, with gold and predicted items marked."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..analysis.tables import Analysis
from ..inputs.containers import pandas_rows
from .markup import Html, element, join

PAGE_SIZE = 5
_OPEN_ROWS = 10
_MAX_ROWS = 500
_MAX_TEXT = 6000
_MAX_NESTING = 12
_PANES = ("gold", "predicted")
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
    spans = sorted({span for row in rows for side in _PANES for span in _row_spans(row, side)})
    return {span: number for number, span in enumerate(spans, 1)}


def _panes(source: Any, rows: list[OutcomeRow], numbers: dict[tuple[int, int], int]) -> Html | None:
    if source is None:
        return None
    pieces = source if isinstance(source, str) else [f"{token} " for token in source]
    focus = next((spans[0][0] for r in rows for s in _PANES if (spans := _row_spans(r, s))), 0)
    start = max(0, min(focus - _MAX_TEXT // 4, len(pieces) - _MAX_TEXT))
    window = range(start, min(len(pieces), start + _MAX_TEXT))
    if not numbers:
        return element("p", _marked_text(pieces, window, []), class_="sl-text")
    numbered = any(row["task"] == "relation" for row in rows)
    panes = []
    for side in _PANES:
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
        if text is None and not label:
            return element("td")
        spans = " to ".join(str(numbers[span]) for span in _row_spans(row, side) if span in numbers)
        named = label and element("span", label, spans and element("b", spans), class_="sl-label")
        return element("td", named, element("span", (text or "")[:500], class_="sl-quote"))

    if not rows:
        return None
    body: list[Html] = []
    for row in rows:
        state = row["state"]
        sign = f"{_SIGNS[state]} {row['kind'].replace('_', ' ')}"
        tag = element("span", sign, class_=f"sl-tag sl-{state}", title=row["meaning"])
        body.append(element("tr", element("td", tag), *(cell(row, side) for side in _PANES)))
    names = (" or ".join(sorted({row["task"] for row in rows})).capitalize(), "Gold", "Predicted")
    header = element("thead", element("tr", *(element("th", name) for name in names)))

    def table(lines: list[Html]) -> Html:
        return element("table", header, element("tbody", *lines), class_="sl-items")

    rest = body[_OPEN_ROWS:]
    more = element("details", element("summary", f"{len(rest)} more"), table(rest))
    return join([table(body[:_OPEN_ROWS]), more if rest else None])
