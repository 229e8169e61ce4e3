"""What `symlink_metric.py` imports from the engine."""

from .analysis.changes import changes_between
from .analysis.comparison import analyze_systems, compare_systems
from .analysis.example_scores import score_each_example
from .analysis.one_example import ExampleScore, score_one_example
from .processes import sum_over_processes
from .report.comparisons import paper_table
from .report.notebook import DisplayedAnalysis
from .report.paper import PAPER_FORMATS
from .scorer import Scorer
from .store import Store
from .training.decoded_metrics import DecodedMetrics
from .training.rewards import Reward
from .training.tag_metrics import TagMetrics, preprocess_logits_for_metrics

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
