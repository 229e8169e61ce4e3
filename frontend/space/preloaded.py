"""Imported by the process that the workers are copies of, so that none has to do this again."""

import gc
from importlib import import_module

import pandas as pd

from ...engine.report.charts import threshold_charts

for _name in (f"{__package__}.jobs", f"{__package__}.workers", "openpyxl", "pyarrow.parquet"):
    import_module(_name)

# Matplotlib loads its fonts and most of itself for the first chart.
_COLUMNS = [
    "threshold",
    "precision",
    "recall",
    "f1",
    "false_positives",
    "false_negatives",
    "type_errors",
]
threshold_charts(pd.DataFrame(dict.fromkeys(_COLUMNS, [0.5])), "entity")

gc.freeze()  # or each worker's collector would touch, and so copy, all these objects
