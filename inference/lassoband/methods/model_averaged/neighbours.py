"""Step 2: for each target, the few columns that predict it."""

import numpy as np

from lassoband.arrays import Indices
from lassoband.design import Design
from lassoband.forward import MOST_CHOSEN, select_forward
from lassoband.run import Run


def find_neighbours(design: Design, run: Run) -> Indices:
    """(targets, 4) columns, padded with −1, each with −n·log(1 − partial r²) > 2 log p + log n."""
    n, q, Xt = design.n, design.n_forced, design.Xt
    least_gain = np.full(MOST_CHOSEN, -np.expm1(-(2 * np.log(design.p) + np.log(n)) / (n - q)))
    least_gain[design.df // 3 :] = 1.0  # a tiny sample has no room for four
    found = []
    for target in design.targets[design.targets < q]:
        others = np.linalg.qr(np.delete(Xt[:q], target, axis=0).T)[0]
        found.append(select_forward(Xt, target[None], least_gain, others).columns)
    free = design.targets[design.targets >= q]
    found.append(select_forward(Xt, free, least_gain, design.forced_basis, run).columns)
    return np.concatenate(found)
