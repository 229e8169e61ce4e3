"""A comparison of systems as a table of text."""

import pandas as pd

from ..tasks.task import AnyTask
from .score_tables import Table, figure, interval, titles_of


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
