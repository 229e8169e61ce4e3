"""The analysis that users get, which can also show itself."""

from ..analysis.tables import Analysis
from .page import Report, page, styled


class DisplayedAnalysis(Analysis):
    """The result of `metric.analyze`. In a notebook it displays as the report."""

    def to_html(self, group_by: str | None = None) -> str:
        """The whole report as one page that loads nothing from the network."""
        return page(Report(self, group_by).whole())

    def _repr_html_(self) -> str:
        return styled(Report(self).whole())
