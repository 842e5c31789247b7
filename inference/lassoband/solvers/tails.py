"""Tail probabilities that hold when an estimate rests on a few rows.

Student's t assumes that an estimate aᵀy is a sum of many small terms. If the influence vector a
lies on a few rows and one of them is wild, it gives p-values far below any honest one. Let e be the
residuals of the fit without the target. Where they are clearly not normal and a few rows give much
of aᵀe, it is also referred to the distribution of aᵀe*, with each e* drawn from e. That
distribution comes from a saddlepoint approximation, in the r* form of Barndorff-Nielsen (1986).
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, ndtri

from lassoband.core.arrays import Floats, Indices
from lassoband.core.estimates import Intervals
from lassoband.core.response import Response
from lassoband.families import family_of
from lassoband.solvers.noise import Noise
from lassoband.solvers.sandwich import sum_clusters

_SCREEN = 0.01  # a larger p-value lies where the shape of the noise hardly matters
_CLEARLY_NOT_NORMAL = 13.0  # Jarque–Bera's statistic, which normal noise passes under 1% of times
_FEW_ROWS, _THEIR_SHARE = 3, 1 / 3  # an estimate rests on a few rows if they give this much of it
_ALLOWANCE = 1.25  # times the normal tail: resampling from tame residuals stays under this
_INSIDE = 0.98  # of the statistic; this keeps it short of the largest value that resampling gives
_MOSTLY = 0.6  # a share of the statistic from which the few rows' part is tested alone
_LEAST_ROOM = 0.1
_HALVINGS, _TILTS = 14, (0.02, 200.0)
_BLOCK_CELLS = 2**19

# Gives, for some of the estimates, their influence vectors and the residuals without them.
Rows = Callable[[Indices], tuple[Floats, Floats]]
# Gives, for one estimate and one row, the share of that row's noise that stays in its residual.
Room = Callable[[int, int], float]


def may_be_wild(response: Response) -> bool:
    """Whether the noise can have tails that its likelihood does not know of."""
    is_sampled = response.weights is not None or response.cluster is not None
    return is_sampled or family_of(response).has_wild_rows


def _whole(estimate: int, row: int) -> float:
    return 1.0


def guard_tails(
    intervals: Intervals, rows: Rows, noise: Noise, n: int, level: float, room: Room = _whole
) -> Intervals:
    """Raise the p-values that wild rows or clusters make too small, and widen their intervals."""
    assert intervals.p_value is not None
    p_value, score = intervals.p_value.copy(), -ndtri(intervals.p_value / 2)
    screened = np.flatnonzero(p_value < _SCREEN)
    for block in np.array_split(screened, 1 + len(screened) * max(n, 1000) // _BLOCK_CELLS):
        if len(block):
            own = rows(block)
            units = _units(*own, noise) + [_units(*own, other)[-1] for other in noise.crossed[:1]]
            tails = [_excess_tail(*units[0], score[block], block, room)]
            tails += [_excess_tail(*each, score[block], block, _whole) for each in units[1:]]
            p_value[block] += np.max(tails, axis=0)
    if np.array_equal(p_value, intervals.p_value, equal_nan=True):
        return intervals
    return intervals.with_p_values(np.minimum(p_value, 1.0), 1 - level)


def _units(influence: Floats, residual: Floats, noise: Noise) -> list[tuple[Floats, Floats]]:
    """Influences and residuals of equal variance: those of the rows, and of any clusters."""
    if noise.spread is not None:
        influence, residual = influence * np.sqrt(noise.spread), residual / np.sqrt(noise.spread)
    if noise.cluster is None:
        return [(influence, residual)]
    sums = sum_clusters(influence, noise.cluster)
    variances = noise.row_variance * sum_clusters(influence**2, noise.cluster)
    sizes = np.copysign(np.sqrt(variances + noise.cluster_variance * sums**2 + 1e-300), sums)
    terms = sum_clusters(influence * residual, noise.cluster)
    return [(influence, residual), (sizes, terms / sizes)]


def _excess_tail(
    influence: Floats, residual: Floats, score: Floats, places: Indices, room: Room
) -> Floats:
    """How far the resampled two-sided tail beyond each `score` exceeds the normal one."""
    influence, residual, n = _standardised(influence), _standardised(residual), residual.shape[1]
    is_wild = is_clearly_not_normal(residual)
    terms = influence * residual
    terms *= np.sign(terms.sum(axis=1, keepdims=True))
    total = terms.sum(axis=1)
    leading = np.partition(terms, -_FEW_ROWS, axis=1)[:, -_FEW_ROWS:].sum(axis=1)
    is_wild &= leading > _THEIR_SHARE * total
    # Fitting spreads part of a wild row over the other residuals, in step with the influence
    # vector. Resampling cannot reproduce that part, so it is left out of the statistic.
    observed = np.where(leading > _MOSTLY * total, np.minimum(leading, total), total) / np.sqrt(n)
    excess = np.zeros(len(score))
    if is_wild.any():
        # The other columns hide part of the leading row's noise. It is resampled at its full size.
        for at in np.flatnonzero(is_wild):
            row = int(terms[at].argmax())
            residual[at, row] /= max(room(places[at], row), _LEAST_ROOM)
        influence, residual = influence[is_wild] / np.sqrt(n), residual[is_wild]
        observed = observed[is_wild] / residual.std(axis=1)
        score, residual = np.minimum(score[is_wild], _INSIDE * observed), _standardised(residual)
        tail = resampled_tail(influence, residual, score) + resampled_tail(
            -influence, residual, score
        )
        excess[is_wild] = (tail - _ALLOWANCE * 2 * ndtr(-score)).clip(0)
    return excess


def is_clearly_not_normal(residual: Floats) -> np.ndarray:
    """For one standardised residual, or for each row of several."""
    squares, n = residual**2, residual.shape[-1]
    skewness, kurtosis = np.vecdot(squares, residual) / n, np.vecdot(squares, squares) / n - 3
    return n * (skewness**2 / 6 + kurtosis.clip(0) ** 2 / 24) > _CLEARLY_NOT_NORMAL


def resampled_tail(influence: Floats, residual: Floats, bound: Floats) -> Floats:
    """For each row of the arguments, P(Σ a_i e*_i ≥ bound). The sum has mean 0 and variance 1."""
    (a, counts), (e, _) = _binned(influence), _binned(residual)
    terms, shares = a[:, :, None] * e[:, None, :], counts / counts.sum()
    largest = terms.max(axis=2)
    terms -= largest[:, :, None]
    low, high = (np.full(len(bound), np.log(tilt)) for tilt in _TILTS)
    for _ in range(_HALVINGS):  # find the tilt under which the sum's mean is the bound
        tilt = np.exp((low + high) / 2)
        tilted = np.exp(tilt[:, None, None] * terms)
        total = tilted @ shares
        means = (tilted * terms) @ shares / total
        is_short = (means + largest) @ counts < bound
        low, high = np.where(is_short, np.log(tilt), low), np.where(is_short, high, np.log(tilt))
    cumulant = (np.log(total) + tilt[:, None] * largest) @ counts
    variance = ((tilted * terms**2) @ shares / total - means**2) @ counts
    root = np.sqrt(np.maximum(2 * (tilt * bound - cumulant), 1e-12))
    corrected = root + np.log(tilt * np.sqrt(np.maximum(variance, 1e-300)) / root) / root
    return np.minimum(ndtr(-corrected), np.exp(-(root**2) / 2))  # never above Chernoff's bound


def _standardised(rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=1, keepdims=True)
    return centred / np.maximum(centred.std(axis=1, keepdims=True), 1e-300)


def _binned(rows: Floats) -> tuple[Floats, Floats]:
    """Each row as the means of a few bins, with their counts. The extremes stand alone."""
    n = rows.shape[1]
    inward = np.unique(np.geomspace(1, n / 2, 2 * int(np.log2(n)) + 2).astype(int))
    edges = np.unique(np.concatenate([[0], inward, n - inward]))
    counts = np.diff(edges, append=n).astype(float)
    means = np.add.reduceat(np.sort(rows, axis=1), edges, axis=1) / counts
    kept = np.maximum(np.square(means) @ counts, 1e-300)
    return means * np.sqrt(np.vecdot(rows, rows) / kept)[:, None], counts
