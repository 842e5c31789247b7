"""The studentised bootstrap of Dezeure, Bühlmann and Zhang (2017), as in hdi's boot.lasso.proj."""

import math

import numpy as np

from lassoband.core.arrays import Floats, Singles
from lassoband.core.design import Design
from lassoband.core.estimates import Intervals
from lassoband.core.run import Run
from lassoband.methods.desparsified.variance import Variance
from lassoband.solvers.lasso.initial import Initial
from lassoband.solvers.lasso.solver import Solver
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce
from lassoband_schemas.options.desparsified import Desparsified

_CELLS = 2**20  # t statistics that are sorted at a time


def check(design: Design, options: Desparsified) -> None:
    if options.bootstrap == "residual" and design.cluster is not None:
        raise InputError(
            "The residual bootstrap cannot honour 'cluster'; use bootstrap: \"wild\", which can."
        )
    count = options.resamples * len(design.targets)
    enforce("max_cells", count, "bootstrap statistics (resamples × targets)")


def t_statistics(
    design: Design, options: Desparsified, initial: Initial, variance: Variance, run: Run
) -> Singles:
    """(resamples, targets) (b*_j − b⁰_j) / se*_j, from responses y* = Xb⁰ + r*."""
    solver, truth = Solver.of(design), initial.coefficients[0]
    fitted, residual = design.predictors.combination(truth), initial.residuals[0]
    statistics = np.empty((options.resamples, len(design.targets)), np.float32)

    def fill(block: slice, rng: np.random.Generator) -> None:
        count = block.stop - block.start
        if options.bootstrap == "residual":
            noise = rng.choice(residual, (count, design.n))
        elif design.cluster is None:
            noise = residual * rng.standard_normal((count, design.n))
        else:
            multipliers = rng.standard_normal((count, design.cluster.max() + 1))
            noise = residual * multipliers[:, design.cluster]
        refits = initial.refit(solver, fitted + noise, run.pause)
        errors = (refits.coefficients - truth)[:, design.targets]
        errors += refits.residuals @ variance.influence.T
        statistics[block] = errors / variance.standard_errors(refits)

    solver.map_resamples(fill, options.resamples, run)
    return statistics


def intervals(estimate: Floats, std_error: Floats, statistics: Singles, level: float) -> Intervals:
    """Bootstrap-t bounds, and two-sided p-values from the smaller tail."""
    resamples, tail = len(statistics), (1 - level) / 2
    quantiles, width = np.empty((2, len(estimate))), max(_CELLS // resamples, 1)
    for first in range(0, len(estimate), width):
        block = slice(first, first + width)
        ordered = np.sort(statistics[:, block].T)  # sorting is vectorised, and selecting is not
        quantiles[:, block] = np.quantile(ordered, [tail, 1 - tail], axis=1)
    above = np.count_nonzero(statistics > estimate / std_error, axis=0)
    p_value = (2 * np.minimum(above, resamples - above) + 1) / (resamples + 1)
    upper, lower = estimate - quantiles * std_error
    return Intervals(estimate, lower, upper, std_error, p_value)


def notes(design: Design, options: Desparsified) -> list[str]:
    """Say so when the least attainable p-value cannot survive the correction."""
    family = design.p if options.family == "all" else len(design.targets)
    needed = math.ceil(family / (1 - design.level) - 1e-6)
    if options.correction == "max_t" or options.resamples + 1 >= needed:
        return []
    return [
        f"With {options.resamples:,} resamples no p-value is below 1/{options.resamples + 1:,}, "
        f"too coarse for one of {family:,} predictors to be significant after the correction. "
        f'Use correction: "max_t", or at least {needed:,} resamples.'
    ]
