"""Several systems on one gold, each tested against the first."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..inputs.containers import reusable
from ..scorer import Scorer
from .resampling import holm, randomization_p_values
from .tables import Analysis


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
    if baseline.scorer.options.only_shared and any(other.ids != baseline.ids for other in others):
        raise ValueError(
            "With only_shared, the systems have different examples, so they cannot be compared. "
            "Keep in the references only the ids that all systems have."
        )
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
