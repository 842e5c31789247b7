"""Step 2: for each target, the few columns that predict it."""

import numpy as np

from lassoband.core.arrays import Indices
from lassoband.core.design import Design
from lassoband.core.run import Run
from lassoband.solvers.column_search import (
    MOST_NEIGHBOURS,
    column_paths,
    neighbour_bar,
    neighbours_along,
)
from lassoband.solvers.forward import ForwardSearch


def find_neighbours(design: Design, design_effect: float, run: Run) -> Indices:
    """(targets, 4) columns, padded with −1."""
    predictors, q = design.predictors, design.n_forced
    gains, paths = np.full(MOST_NEIGHBOURS, neighbour_bar(predictors)), []
    for target in design.targets[design.targets < q]:
        others = np.linalg.qr(np.delete(design.Xt[:q], target, axis=0).T)[0]
        paths.append(ForwardSearch(design.Xt, others).paths(target[None], gains))
    paths.append(column_paths(predictors, design.targets[design.targets >= q], run))
    return np.concatenate([neighbours_along(path, predictors, design_effect) for path in paths])
