"""The lassos of each target on the other columns. They depend on X alone, so they are kept."""

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.design import Design
from lassoband.core.randomness import generator
from lassoband.core.run import Run
from lassoband.solvers.lasso.cross_validation import nodewise_penalty
from lassoband.solvers.lasso.solver import Solver
from lassoband_schemas.options.desparsified import Desparsified


def choose_penalty(design: Design, options: Desparsified, run: Run) -> float | None:
    """The nodewise penalty, or None if no nodewise lasso has a column to penalise."""
    if design.p in (1, design.n_forced):
        return None
    if options.nodewise_penalty:
        return options.nodewise_penalty
    key = "nodewise penalty" if design.cluster is None else "nodewise penalty by cluster"
    rng = generator(design.predictors.seed, key)
    return design.predictors.memo.get(
        key, lambda: nodewise_penalty(design, rng, run), design.cluster
    )


def influence_vectors(design: Design, penalty: float | None, run: Run) -> Floats:
    """(targets, n) z_j / z_jᵀx_j, where z_j is the residual of the nodewise lasso of x_j."""

    def compute() -> Floats:
        solver = Solver.of(design)
        influence = np.empty((len(design.targets), design.n))

        def fill(block: slice) -> None:
            columns = design.targets[block]
            batch = solver.nodewise(columns).solve(penalty or 0.0, run.pause)
            x = design.columns(columns)
            z = solver.residuals(batch, x)
            np.divide(z, np.vecdot(z, x)[:, None], out=influence[block])

        run.map(fill, solver.blocks(len(influence)))
        return influence

    return design.predictors.memo.get("nodewise influence", compute, penalty, design.targets)
