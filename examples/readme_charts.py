"""Redraw the README's charts from the example data."""

from pathlib import Path

from symlink_metric.engine.report.charts import threshold_charts
from symlink_metric.engine.report.thresholds import threshold_rows
from symlink_metric.frontend import read_files

from symlink_metric import SymlinkMetric

root = Path(__file__).parent.parent
folder = root / "examples" / "data" / "symlink"
analysis = SymlinkMetric(percent=True).analyze(
    **read_files(folder / "gold.json", folder / "predictions.json")
)
charts = threshold_charts(threshold_rows(analysis)["relation"], "relation")
for name, chart in zip(("errors", "scores"), charts):
    svg = chart[chart.index("<svg") : chart.rindex("</div>")]
    # An image cannot take the page's text colour, so it brings its own background.
    svg = svg.replace("<svg ", '<svg style="background: white" ', 1)
    (root / "docs" / f"threshold-{name}.svg").write_text(svg, "utf-8")
