"""The report's charts. Matplotlib draws the lines, as SVG that takes the page's text colour."""

import io
import re
import threading
from typing import Any

import numpy as np
import pandas as pd

from .markup import Html, element
from .score_tables import figure
from .thresholds import has_leak_rate, shortest_threshold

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
