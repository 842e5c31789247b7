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
    solve_columns,
    solve_row,
    substitute,
    subtract_fit,
    take_member,
)
from lassoband.kernels.vectors import dot

_AT_ONCE = 256  # targets and neighbours that are solved together
_CANCELLED = 1e-9  # a residual sum of squares under this share of yᵀy has lost its digits


class Fits(NamedTuple):
    """Each is (targets, draws). Where the other columns span the target, `left` is 0."""

    estimate: Floats
    left: Floats  # the sum of squares that the other columns leave of the target
    rss: Floats
    size: Indices  # how many columns were fitted, the target too
    entered: Mask  # (targets, draws, slots) which neighbours were among them


class _Work(NamedTuple):
    targets: Indices
    neighbours: Indices
    among: Floats  # from `_products_among`
    listed: Indices  # some targets that share a support, each followed by its neighbours
    solved: Floats  # L⁻¹Xᵀx for each of those, as a column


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
    listed = np.empty(_AT_ONCE + neighbours.shape[2] + 1, np.int64)
    among = _products_among(data, targets, neighbours)
    work = _Work(targets, neighbours, among, listed, np.empty((supports.shape[1], len(listed))))
    for draw in range(picks.shape[1]):
        _fit_draw(data, factor, supports, picks, order[draw], work, least_gain, fits, draw)


@inner_kernel
def _fit_draw(
    data: Regression,
    factor: Factor,
    supports: Indices,
    picks: Indices,
    ranked: Indices,
    work: _Work,
    least_gain: float,
    fits: Fits,
    draw: int,
) -> None:
    variant, start, last, size = draw % work.neighbours.shape[1], 0, -1, 0
    while start < len(ranked):
        if picks[ranked[start], draw] != last:
            last = picks[ranked[start], draw]
            size = factorise(data, factor, supports, last)
        stop, count = start, 0
        while stop < len(ranked) and picks[ranked[stop], draw] == last and count < _AT_ONCE:
            work.listed[count], count = work.targets[ranked[stop]], count + 1
            for column in work.neighbours[ranked[stop], variant]:
                work.listed[count], count = column, count + (column >= 0)
            stop += 1
        solve_columns(data, factor, size, work.listed[:count], work.solved)
        at = 0
        for t in ranked[start:stop]:
            at = _fit(data, factor, size, work, at, variant, least_gain, fits, t, draw)
        start = stop


@kernel
def _products_among(data: Regression, targets: Indices, neighbours: Indices) -> Floats:
    """For each list, each neighbour's products with the earlier ones and then with the target."""
    count, variants, slots = neighbours.shape
    among = np.empty((count, variants, slots, slots))
    for t in range(count):
        for variant in range(variants):
            listed = neighbours[t, variant]
            for a in range(slots):
                for b in range(a + 1):
                    if listed[a] >= 0 and listed[b] >= 0:
                        other = listed[b] if b < a else targets[t]
                        among[t, variant, a, b] = product(data, listed[a], other)
    return among


@inner_kernel
def _fit(
    data: Regression,
    factor: Factor,
    drawn: int,
    work: _Work,
    at: int,
    variant: int,
    least_gain: float,
    fits: Fits,
    t: int,
    draw: int,
) -> int:
    """Add the neighbours and the target to the first `drawn` members, and fill in `fits`.

    The target and its neighbours stand in `work.solved` from column `at`. Returns where they end.
    """
    lower, own, size, solved = factor.lower, len(factor.members), drawn, work.solved
    target, neighbours, among = work.targets[t], work.neighbours[t, variant], work.among[t, variant]
    left = data.norms[target] - _copy_solved(solved, at, drawn, lower, own)
    for slot in range(len(neighbours)):
        column = neighbours[slot]
        if column < 0:
            continue
        at, entry = at + 1, drawn
        rest = data.norms[column] - _copy_solved(solved, at, drawn, lower, size)
        for earlier in range(slot):
            if fits.entered[t, draw, earlier]:
                lower[size, entry], entry = among[slot, earlier], entry + 1
        rest -= substitute(factor, drawn, size, size)
        if rest > SPANNED * data.Xt.shape[1]:
            along = among[slot, slot]
            for a in range(size):
                along -= lower[size, a] * lower[own, a]
            if along * along > least_gain * left * rest:
                take_member(data, factor, size, column, rest)
                lower[own, size] = along = along * lower[size, size]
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
    return at + 1


@inner_kernel
def _copy_solved(solved: Floats, column: int, size: int, lower: Floats, row: int) -> float:
    """Returns the sum of squares of what it copies."""
    squares = 0.0
    for a in range(size):
        lower[row, a] = entry = solved[a, column]
        squares += entry * entry
    return squares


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
