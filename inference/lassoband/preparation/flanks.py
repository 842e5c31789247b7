"""Missing calls of the markers that a screen kept, each filled from the markers beside it.

Those that were kept cannot fill one another. They were chosen because they go with the response,
so together they would carry it into the blanks.
"""

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.compact import Compact

_REACH, _MOST_USED = 20, 8  # markers on each side, and those of them that enter the regression
_LEAST_EVIDENCE = 12.0  # n·r², which one of so many unlinked markers seldom reaches
_RIDGE = 1.0  # rows


def fill_from_flanks(counts: Floats, compact: Compact, places: Indices) -> None:
    """`counts` (n, k) holds the markers at these `places`, and is filled in place."""
    for at in np.flatnonzero(np.isnan(counts).any(axis=0)).tolist():
        own, place = counts[:, at], int(places[at])
        is_known, first = ~np.isnan(own), max(place - _REACH, 0)
        mean = own[is_known].sum() / max(is_known.sum(), 1)
        flanks = np.delete(compact.matrix.read(slice(first, place + _REACH + 1)), place - first, 0)
        flanks = _centred(flanks, is_known)
        known, target = flanks[:, is_known], own[is_known] - mean
        explained = (known @ target) ** 2 / np.vecdot(known, known).clip(1e-9)
        used = np.argsort(-explained, kind="stable")[:_MOST_USED]
        used = used[len(target) * explained[used] > _LEAST_EVIDENCE * (target @ target) + 1e-9]
        gram = known[used] @ known[used].T + _RIDGE * np.eye(len(used))
        slopes = np.linalg.solve(gram, known[used] @ target)
        own[~is_known] = (mean + slopes @ flanks[used][:, ~is_known]).clip(0, 2)


def _centred(markers: Floats, rows: np.ndarray) -> Floats:
    """About their means in these rows, with 0 for a blank."""
    given = markers[:, rows]
    means = np.nansum(given, axis=1) / np.isfinite(given).sum(axis=1).clip(1)
    return np.nan_to_num(markers - means[:, None], copy=False)
