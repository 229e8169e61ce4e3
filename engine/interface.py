"""What `symlink_metric.py` imports from the engine."""

from .analysis.comparison import analyze_systems, compare_systems
from .processes import sum_over_processes
from .report.notebook import DisplayedAnalysis
from .scorer import Scorer
from .store import Store
from .training.decoded_metrics import DecodedMetrics
from .training.tag_metrics import TagMetrics, preprocess_logits_for_metrics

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
