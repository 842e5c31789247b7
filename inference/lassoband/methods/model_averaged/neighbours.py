"""Step 2: for each target, the few columns that predict it."""

import numpy as np

from lassoband.core.arrays import Indices
from lassoband.core.design import Design
from lassoband.core.run import Run
from lassoband.solvers.forward import select_forward

_MOST_NEIGHBOURS = 4
_HIGHEST_BAR = 0.25  # in a small sample, leaving out a column this close biases the estimate


def least_gain(design: Design, design_effect: float) -> float:
    """The partial r² that a neighbour must pass: −n·log(1 − r²) = 2 log p + log n."""
    n = (design.df + 1) / design_effect
    return min(float(-np.expm1(-(2 * np.log(design.p) + np.log(design.n)) / n)), _HIGHEST_BAR)


def find_neighbours(design: Design, design_effect: float, run: Run) -> Indices:
    """(targets, 4) columns, padded with −1."""
    q, Xt = design.n_forced, design.Xt
    gains = np.full(_MOST_NEIGHBOURS, least_gain(design, design_effect))
    gains[int(design.df / design_effect) // 3 :] = 1.0  # a tiny sample has no room for four
    found = []
    for target in design.targets[design.targets < q]:
        others = np.linalg.qr(np.delete(Xt[:q], target, axis=0).T)[0]
        found.append(select_forward(Xt, target[None], gains, others).columns)
    free = design.targets[design.targets >= q]
    found.append(select_forward(Xt, free, gains, design.forced_basis, run).columns)
    return np.concatenate(found)
