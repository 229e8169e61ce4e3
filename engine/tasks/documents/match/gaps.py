"""Discontinuous spans. They are matched by what encloses them, and then told apart here."""

import numpy as np

from ....arrays import Array, first_rows, integers, look_up, mask, owners, ranges, vocabulary
from ....pairing.pairs import refuse_crowding
from ....reading.values import are_given, joined


def fragment_codes(fragments: Array) -> Array:
    """0 for a mention in one piece, else a number for its fragments that keeps their order."""
    known = sorted(set(fragments.tolist()) - {None})
    return look_up(fragments.tolist(), vocabulary(None, *known))


def truly_overlap(fragments: Array, start: Array, end: Array, ours: Array, theirs: Array) -> Array:
    """Mark the pairs of units that have overlapping fragments, among those whose extents overlap.

    (0, 2) + (8, 9) overlaps (1, 3), but not (4, 5), which lies in its gap.
    """
    is_split = are_given(fragments.tolist())
    doubtful = (is_split[ours] | is_split[theirs]).nonzero()[0]
    pieces = [own or (whole,) for own, whole in zip(fragments, zip(start.tolist(), end.tolist()))]
    sizes = integers(list(map(len, pieces)))
    starts, ends = integers(joined(joined(pieces))).reshape(-1, 2).T
    ours, theirs, verdict = ours[doubtful], theirs[doubtful], np.ones(len(ours), bool)
    refuse_crowding((sizes[ours] * sizes[theirs]).sum())

    # Each pair stands once for every two fragments of its units.
    pair = owners(sizes[ours])
    our_piece = ranges(first_rows(sizes)[ours], sizes[ours]).repeat(sizes[theirs[pair]])
    their_piece = ranges(first_rows(sizes)[theirs[pair]], sizes[theirs[pair]])
    meets = (starts[our_piece] < ends[their_piece]) & (starts[their_piece] < ends[our_piece])
    verdict[doubtful] = mask(len(doubtful), pair.repeat(sizes[theirs[pair]])[meets])
    return verdict
