"""Pair the leaves of two nodes that are not simply equal."""

from typing import Any

import numpy as np

from ....pairing.assignment import cheapest_pairs
from ..rules.rules import Accepted
from .nodes import Field

# The kind of outcome, the predicted field and the gold field. A side that has none has None.
type LeafPair = tuple[str, Any, Any]


def differences(
    predicted: frozenset[Field], gold: frozenset[Field]
) -> list[tuple[str, list[Field], list[Field]]]:
    """For each path, what only the prediction has and what only gold has."""
    by_path: dict[str, tuple[str, list[Field], list[Field]]] = {}
    for field in predicted - gold:
        by_path.setdefault(field[0], (field[0], [], []))[1].append(field)
    for field in gold - predicted:
        by_path.setdefault(field[0], (field[0], [], []))[2].append(field)
    return list(by_path.values())


def differing_leaves(predicted: frozenset[Field], gold: frozenset[Field]) -> list[LeafPair]:
    """What becomes of the fields that the sides do not share."""
    found: list[LeafPair] = []
    # A path has one value on a side, unless it is that of a list's items.
    ours = {field[0]: field for field in predicted - gold}
    listed: set[str] = set()
    for field in gold - predicted:
        path, key, _ = field
        partner = ours.pop(path, None)
        if path.endswith("[]"):
            listed.add(path)
        elif partner is None:
            found.append(("missed", None, field))
        elif type(key) is Accepted and key.accepts(partner[1]):
            found.append(("correct", partner, field))
        else:
            found.append(("wrong_value", partner, field))
    for path, field in ours.items():
        if path.endswith("[]"):
            listed.add(path)
        else:
            found.append(("spurious", field, None))
    if listed:
        found += _differing_items(predicted, gold, listed)
    return found


def _differing_items(
    predicted: frozenset[Field], gold: frozenset[Field], paths: set[str]
) -> list[LeafPair]:
    """The same for the lists of plain values at these paths."""
    found: list[LeafPair] = []
    for path, ours, theirs in differences(predicted, gold):
        if path not in paths:
            continue
        if ours and theirs:
            right = _accepted_leaves(sorted(ours, key=repr), sorted(theirs, key=repr))
            found += [("correct", *pair) for pair in right.items()]
            ours = sorted(set(ours).difference(right), key=repr)
            theirs = sorted(set(theirs).difference(right.values()), key=repr)
            found += [("wrong_value", *pair) for pair in zip(ours, theirs)]
        found += [("spurious", field, None) for field in ours[len(theirs) :]]
        found += [("missed", None, field) for field in theirs[len(ours) :]]
    return found


def _accepted_leaves(ours: list[Field], theirs: list[Field]) -> dict[Field, Field]:
    """As many items of a predicted list as can each have a gold item that accepts them."""
    accepted: dict[Field, list[int]] = {}
    for gold in theirs:
        if type(key := gold[1]) is Accepted:
            accepted[gold] = [row for row, field in enumerate(ours) if key.accepts(field[1])]
    if not any(accepted.values()):
        return {}
    costs, golds = np.zeros((len(accepted), len(ours))), list(accepted)
    for gold_costs, rows in zip(costs, accepted.values()):
        gold_costs[rows] = -1
    return {ours[row]: golds[gold] for gold, row in cheapest_pairs(costs) if costs[gold, row]}
