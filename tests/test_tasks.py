"""A new task needs only its own class and an entry in the table."""

import numpy as np
import pytest
from symlink_metric.engine.counts import Tally, combine
from symlink_metric.engine.tasks.records.task import RecordTask
from symlink_metric.engine.tasks.table import TASKS

from symlink_metric import SymlinkMetric


class Generous(RecordTask):
    config = "generous"

    def count(self, part):
        credit = Tally.per_example(np.full(self.size, 0.9))
        return super().count(part) | {"perfect": credit}


def test_fractional_credit_reaches_scores_groups_and_intervals(monkeypatch):
    monkeypatch.setitem(TASKS, "generous", Generous)
    metric = SymlinkMetric("generous")
    data = dict.fromkeys(("predictions", "references"), [{"topic": "a"}, {"topic": "b"}])
    analysis = metric.analyze(**data)
    counts = metric._scorer.count(*data.values())
    found = [
        metric.compute(**data)["document_accuracy"],
        metric._scorer.result(combine([counts, counts]))["document_accuracy"],
        *analysis.by_group("topic")["document_accuracy"],
        *analysis.intervals().loc["document_accuracy"],
    ]
    assert found == pytest.approx([0.9] * 7)
    assert "90.00" in analysis.to_html()
