"""One instrument from many, with weights that were learned on other rows than those they serve.

A first stage that is fitted on all rows takes in some of the treatment's own noise, and with it the
confounding. So the rows are put in a random order, and each stretch gets its weights from the rows
before it. A row's instrument then knows nothing of that row's noise, nor of any later row's, and
the test's terms add up as a martingale's do. Weights from all the other folds would make each pair
of rows depend on one another, which can double the variance when the instruments are weak.
"""

from itertools import pairwise

import numpy as np
from scipy.linalg import orth
from scipy.special import softmax

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.predictors import project_off
from lassoband.core.run import Run
from lassoband.core.tolerances import RSS_FLOOR, SPANNED
from lassoband.solvers.orthogonal import decompose
from lassoband.solvers.selection import entry_cost, select_forward

_STRETCHES = 10  # after the first, which gets no instrument. Each is longer than the last
_FEWEST_UNITS = 5  # fewer levels are so large that their means hardly tie the rows
_FIRST_ROWS, _FIRST_SHARES = 30, (0.02, 1 / 3)
# The variance that the small effects of all instruments may add to the treatment, over its noise's.
_BACKGROUNDS = np.geomspace(0.003, 10, 15)


def combine_in_sequence(first_stage: Design, instruments: Floats, run: Run) -> Floats:
    """`first_stage` has the treatment as y, and the controls as its columns."""
    (columns, treatment), combined = _weighted(first_stage, instruments), np.zeros(first_stage.n)
    order, ends = _stretches(first_stage, run.rng)
    columns, treatment = columns[:, order], treatment[order]
    free, n_forced = first_stage.predictors.free_columns, first_stage.n_forced
    for start, end in pairwise(ends):
        # The controls are all in the fit once there are two rows for each.
        kept = 1 + max(count for count in (0, n_forced, first_stage.p) if 2 * count <= start)
        slopes = _learn(columns[:, :start], treatment[:start], kept, len(instruments))
        # What the controls predict of it would only be noise, since its weight varies by stretch.
        own = slopes @ instruments
        if len(free):
            chosen = select_forward(free, own, free[:0], entry_cost(len(free)), len(own) // 3)
            own = project_off(own, np.linalg.qr(free[chosen].T)[0])
        combined[order[start:end]] = own[order[start:end]]
        run.report(end / first_stage.n)
    return combined


def select_on_all_rows(first_stage: Design, instruments: Floats) -> Indices:
    """The instruments that forward selection takes, beside any controls that it takes."""
    columns, treatment = _weighted(first_stage, instruments)
    chosen = _select(columns, treatment, 1 + first_stage.n_forced, len(instruments))[1]
    controls = first_stage.p - first_stage.n_forced
    return np.sort(chosen[chosen >= controls] - controls)


def _weighted(design: Design, instruments: Floats) -> tuple[Floats, Floats]:
    """The intercept, the controls and the instruments; and the treatment."""
    roots = np.ones(design.n) if design.response.weights is None else design.response.weights**0.5
    columns = np.vstack([np.ones(design.n), design.predictors.dense(), instruments])
    return columns * roots, design.y * roots


def _stretches(design: Design, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """The rows in a random order, and where each stretch ends. None splits a cluster.

    Without clusters, none splits a level of the finest absorbed set, whose mean ties its rows.
    """
    n, absorbed = design.n, design.predictors.absorbed
    units = np.arange(n) if absorbed is None else absorbed.levels[0]
    units = units if design.cluster is None else design.cluster
    units = units if units.max() >= _FEWEST_UNITS - 1 else np.arange(n)
    ranks = rng.permutation(units.max() + 1)[units]
    totals = np.bincount(ranks).cumsum()
    wanted = np.geomspace(n * np.clip(_FIRST_ROWS / n, *_FIRST_SHARES), n, _STRETCHES + 1)
    places = np.searchsorted(totals, wanted[:-1]).clip(max=len(totals) - 2)
    return np.argsort(ranks, kind="stable"), np.unique(np.append(totals[places], n))


def _select(columns: Floats, y: Floats, kept: int, count: int) -> tuple[Floats, Indices]:
    """A basis of the first `kept` columns, and those chosen of the rest, which end with `count`
    instruments."""
    basis, controls = orth(columns[:kept].T, np.sqrt(SPANNED)), len(columns) - kept - count
    costs = np.repeat([entry_cost(controls), entry_cost(count)], [controls, count])
    return basis, select_forward(columns[kept:], y, basis.T, costs, (len(y) - basis.shape[1]) // 3)


def _learn(columns: Floats, y: Floats, kept: int, count: int) -> Floats:
    """The slopes of the last `count` columns, beside the first `kept` and any others that matter.

    Those with clear effects get least squares, and the rest a ridge fit.
    """
    (basis, chosen), candidates = _select(columns, y, kept, count), columns[kept:]
    controls = len(candidates) - count
    picked = project_off(candidates[chosen], basis)
    basis = np.column_stack([basis, np.linalg.qr(picked.T)[0]])
    instruments, slopes = candidates[controls:], np.zeros(len(candidates))
    rest, df = project_off(instruments, basis), len(y) - basis.shape[1]
    slopes[controls:] = _ridge(rest, project_off(y, basis), df)
    slopes[chosen] += np.linalg.lstsq(picked.T, y - slopes[controls:] @ instruments)[0]
    return slopes[controls:]


def _ridge(columns: Floats, y: Floats, df: int) -> Floats:
    """The posterior mean under a normal prior, averaged over its possible variances."""
    axes, lengths, row_axes = decompose(columns)
    along, variances = y @ row_axes, _BACKGROUNDS[:, None] / len(columns)
    spreads = 1 + variances * lengths**2
    rss = np.maximum(y @ y - (1 - 1 / spreads) @ along**2, RSS_FLOOR * len(y))
    posterior = softmax(-0.5 * (np.log(spreads).sum(axis=1) + df * np.log(rss)))
    return axes @ (posterior @ (variances * lengths / spreads) * along)
