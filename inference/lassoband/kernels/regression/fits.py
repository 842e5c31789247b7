"""Least squares for each target beside each of its drawn supports."""

from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.tolerances import SPANNED
from lassoband.kernels.compile import inner_kernel, kernel
from lassoband.kernels.regression.cholesky import (
    Factor,
    Regression,
    factorise,
    new_factor,
    product,
    propose,
    solve_row,
    subtract_fit,
)
from lassoband.kernels.vectors import dot

_CANCELLED = 1e-9  # a residual sum of squares under this share of yᵀy has lost its digits


class Fits(NamedTuple):
    """Each is (targets, draws). Where the other columns span the target, `left` is 0."""

    estimate: Floats
    left: Floats  # the sum of squares that the other columns leave of the target
    rss: Floats
    size: Indices  # how many columns were fitted, the target too
    entered: Mask  # (targets, draws, slots) which neighbours were among them


@kernel
def fit_supports(
    data: Regression,
    supports: Indices,
    picks: Indices,
    order: Indices,
    targets: Indices,
    neighbours: Indices,
    least_gain: float,
    fits: Fits,
) -> None:
    """Regress y on support ∪ neighbours ∪ {target}.

    Draw d gives target t the support `supports[picks[t, d]]`. The draws take turns among the
    lists in `neighbours[t]`. A neighbour enters if its squared partial correlation with the
    target exceeds `least_gain`. Supports and lists are padded with −1. `order[d]` sorts the
    targets by their picks, so that those with the same support share its factor.
    """
    factor = new_factor(supports.shape[1] + neighbours.shape[2] + 1)
    for draw in range(picks.shape[1]):
        last, size = -1, 0
        for t in order[draw]:
            if picks[t, draw] != last:
                last = picks[t, draw]
                size = factorise(data, factor, supports, last)
            _fit(data, factor, size, targets[t], neighbours, least_gain, fits, t, draw)


@inner_kernel
def _fit(
    data: Regression,
    factor: Factor,
    size: int,
    target: int,
    neighbours: Indices,
    least_gain: float,
    fits: Fits,
    t: int,
    draw: int,
) -> None:
    """Add the neighbours and the target to the first `size` members, and fill in `fits`."""
    lower, own = factor.lower, len(factor.members)
    left, variant = solve_row(data, factor, size, target, own), draw % neighbours.shape[1]
    for slot in range(neighbours.shape[2]):
        column = neighbours[t, variant, slot]
        if column >= 0 and propose(data, factor, size, column):
            along = product(data, target, column)
            for a in range(size):
                along -= lower[size, a] * lower[own, a]
            lower[own, size] = along = along * lower[size, size]
            if along * along > least_gain * left:
                fits.entered[t, draw, slot] = True
                size, left = size + 1, left - along * along
    if left > SPANNED * data.Xt.shape[1]:
        score, rss = data.products[target], data.total
        for a in range(size):
            score -= lower[own, a] * factor.solved[a]
            rss -= factor.solved[a] * factor.solved[a]
        fits.estimate[t, draw], fits.left[t, draw] = score / left, left
        fits.rss[t, draw], fits.size[t, draw] = rss - score * score / left, size + 1
        if fits.rss[t, draw] < _CANCELLED * data.total:
            fits.rss[t, draw] = _rss_by_rows(data, factor, size, target, left)


@kernel
def average_rows(
    data: Regression, sets: Indices, targets: Indices, influence: Floats, residual: Floats
) -> None:
    """Each target's influence vector and residuals, averaged over its `sets` of other columns.

    `sets` is (targets, draws, width), padded with −1. The results are added to zeros.
    """
    factor, share = new_factor(sets.shape[2] + 1), 1.0 / sets.shape[1]
    own, rest = np.empty(len(data.y)), np.empty(len(data.y))
    for t, target in enumerate(targets):
        for draw in range(sets.shape[1]):
            size = factorise(data, factor, sets[t], draw)
            left = solve_row(data, factor, size, target, len(factor.members))
            if left > SPANNED * len(own):
                _rows(data, factor, size, target, left, own, rest)
                for i in range(len(own)):
                    influence[t, i] += share / left * own[i]
                    residual[t, i] += share * rest[i]


@kernel
def _rss_by_rows(data: Regression, factor: Factor, size: int, target: int, left: float) -> float:
    own, residual = np.empty(len(data.y)), np.empty(len(data.y))
    _rows(data, factor, size, target, left, own, residual)
    return dot(residual, residual)


@inner_kernel
def _rows(
    data: Regression,
    factor: Factor,
    size: int,
    target: int,
    left: float,
    own: Floats,
    residual: Floats,
) -> None:
    """Set `own` to what the members leave of the target, and `residual` to what all leave of y."""
    for i in range(len(own)):
        own[i], residual[i] = data.Xt[target, i], data.y[i]
    subtract_fit(data, factor, size, factor.lower[-1], own)
    subtract_fit(data, factor, size, factor.solved, residual)
    estimate = dot(own, residual) / left
    for i in range(len(own)):
        residual[i] -= estimate * own[i]
