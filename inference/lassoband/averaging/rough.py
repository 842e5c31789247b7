"""Stage 1: a quick sparse fit of the least-squares problem, which no few rows can lead.

A column that is nearly always zero explains a wild row very well by chance. So if the noise is
wild, columns are chosen on a response whose residuals are clipped, as in Huber's regression.
"""

from dataclasses import dataclass

import numpy as np

from lassoband.averaging.greedy import Search, best_supports
from lassoband.averaging.tuning import Tuning
from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.predictors import project_off
from lassoband.core.run import Run
from lassoband.solvers.selection import Selection

_CENTRAL_RANGE = 2.563  # between the normal's first and last deciles
_REFITS = 20


@dataclass(frozen=True)
class RoughFit:
    support: Indices  # free columns of the design
    excess: Floats  # (n,) what clipping takes off y; all zero if the noise is tame


def fit_roughly(
    design: Design, largest: int, may_be_wild: bool, tuning: Tuning, run: Run
) -> RoughFit:
    """Clip the residuals and select columns in turn, until the clipping leaves them as they are."""
    q, predictors, support = design.n_forced, design.predictors, np.arange(0)
    candidates = np.concatenate(
        [design.columns(at) for at in predictors.blocks(q)], dtype=np.float32
    )

    def excess_beside(columns: Indices) -> Floats:
        if not may_be_wild:
            return np.zeros(design.n)
        fitted = np.vstack([predictors.ones, design.columns(np.append(np.arange(q), columns))])
        excess = _excess(design.y, np.linalg.qr(fitted.T)[0], tuning)
        return excess - predictors.ones * (excess @ predictors.ones / design.n)

    excess = excess_beside(support)
    for _ in range(tuning.pilot_passes if len(candidates) else 0):
        y, forced = design.y - excess, design.columns(slice(q))
        selection = Selection(candidates, y, forced, exact=lambda some: design.columns(q + some))
        search = Search(design.df, largest, screened=predictors.n_screened)
        equal = np.ones((1, design.n))
        support = q + best_supports(selection, equal, search, tuning, run)[1][0]
        before, excess = excess, excess_beside(support)
        if np.array_equal(before != 0, excess != 0) and np.allclose(before, excess):
            break
    return RoughFit(support, excess)


def _excess(y: Floats, basis: Floats, tuning: Tuning) -> Floats:
    """How far each residual of the robust fit on `basis` lies beyond the clipping point."""
    (wild, most), excess = tuning.wild_row, np.zeros(len(y))
    for _ in range(_REFITS):
        residual = project_off(y - excess, basis) + excess
        low, middle, high = np.quantile(residual, [0.1, 0.5, 0.9])
        residual, spread = residual - middle, (high - low) / _CENTRAL_RANGE
        if not 1e-9 * np.abs(residual).max() < spread < np.abs(residual).max() / wild:
            return excess
        excess = residual - residual.clip(-most * spread, most * spread)
    return excess
