"""One round of the active-set method of Osborne, Presnell and Turlach (2000), for many lassos.

Each minimises ‖r‖²/2 + threshold·Σ weight_j·|b_j|, with r the residual. At the minimum, the
correlation x_jᵀr equals threshold·weight_j·sign(b_j) on the support, and is no larger in size
elsewhere. A round closes the gaps in those equalities, then admits columns that break the bound.
Single-precision correlations only screen the columns: whatever they leave in doubt is recomputed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lassoband.arrays import Floats, Indices, Mask
from lassoband.kernels.compile import kernel
from lassoband.kernels.lasso import cholesky
from lassoband.kernels.lasso.products import centre, correlate, dot, subtract

CANDIDATES = 32  # columns outside the support that one round considers
_NEAR = 0.25  # a candidate's correlation is within this share of the threshold of its bound
_TOLERANCE = 1e-12  # on a correlation, as a share of the terms that it sums


class Problems(NamedTuple):
    """B lassos on one design. An array with one row in place of B serves them all."""

    Xt: Floats  # (p, n)
    ones: Floats  # (n,) the intercept's column
    responses: Floats  # (B, n)
    training: Floats  # (B or 1, n) 1 for a row that is fitted, 0 for one that is held out
    weights: Floats  # (B or 1, p) from 0 for no penalty to inf for a column that is left out
    excluded: Indices  # (B,) one more column to leave out, or −1
    n_rows: Floats  # (B,) how many observations the training rows stand for
    rounding: float  # bounds the error of a screening correlation, for a residual of norm 1


class State(NamedTuple):
    """Where each lasso stands. Of the `capacity` slots, the first `sizes` are in use."""

    sizes: Indices  # (B,)
    supports: Indices  # (B, capacity)
    values: Floats  # (B, capacity)
    signs: Floats  # (B, capacity) ±1, or 0 for a column with no penalty
    factors: Floats  # (B, capacity, capacity)
    residuals: Floats  # (B, n) zero on the held-out rows
    held_out: Floats  # (B,) the sum of squared prediction errors on those


@kernel
def improve(
    problems: Problems,
    state: State,
    pending: Indices,
    penalties: Floats,
    screen: NDArray[np.float32],
) -> Mask:
    """Take each `pending` lasso to its minimum over its support and its best candidates.

    `screen` (B, p) holds Xᵀr, rounded. Returns which of them had not been optimal already.
    """
    Xt, ones = problems.Xt, problems.ones
    capacity = state.supports.shape[1]
    moved = np.empty(len(pending), np.bool_)
    candidates, scores = np.empty(CANDIDATES, np.int64), np.empty(CANDIDATES)
    gaps, step, column = np.empty(capacity), np.empty(capacity), np.empty(len(ones))
    excess = np.empty(len(Xt))

    for slot in range(len(pending)):
        at = pending[slot]
        size, support, values = state.sizes[at], state.supports[at], state.values[at]
        signs, factor, residual = state.signs[at], state.factors[at], state.residuals[at]
        y, training = problems.responses[at], problems.training[at % len(problems.training)]
        weights = problems.weights[at % len(problems.weights)]
        threshold = penalties[at] * problems.n_rows[at]
        tolerance = _tolerance(y, values, size, problems.n_rows[at])

        for j in range(len(Xt)):
            excess[j] = abs(screen[at, j]) - threshold * weights[j]
        if problems.excluded[at] >= 0:
            excess[problems.excluded[at]] = -np.inf
        correlate(Xt, support, size, residual, gaps)
        closed = True
        for k in range(size):
            excess[support[k]] = -np.inf
            gaps[k] -= threshold * weights[support[k]] * signs[k]
            closed &= abs(gaps[k]) <= tolerance
        doubt = problems.rounding * np.sqrt(dot(residual, residual)) + tolerance
        if _count_above(excess, -doubt) > _count_above(excess, doubt):
            for j in range(len(Xt)):
                if abs(excess[j]) <= doubt:
                    excess[j] = abs(dot(Xt[j], residual)) - threshold * weights[j]
        moved[slot] = not closed or _count_above(excess, tolerance) > 0
        if not moved[slot]:
            continue

        count = _shortlist(excess, -_NEAR * threshold, candidates, scores)
        while True:
            size = _close_gaps(size, support, values, signs, factor, gaps, step)
            for i in range(len(y)):
                residual[i] = y[i]
            subtract(Xt, support, size, values, residual)
            state.held_out[at] = centre(residual, ones, training)

            correlate(Xt, candidates, count, residual, scores)
            best, worst_excess = -1, tolerance
            for k in range(count):
                over = abs(scores[k]) - threshold * weights[candidates[k]]
                if over > worst_excess:
                    best, worst_excess = k, over
            if best < 0 or size == capacity:
                break

            j, sign = candidates[best], np.sign(scores[best])
            count -= 1
            candidates[best] = candidates[count]
            support[size], values[size], signs[size] = j, 0.0, sign if weights[j] > 0.0 else 0.0
            for i in range(len(column)):
                column[i] = Xt[j, i]
            centre(column, ones, training)
            correlate(Xt, support, size + 1, column, step)
            cholesky.append(factor, size, step)
            for k in range(size):
                gaps[k] = 0.0
            gaps[size] = sign * worst_excess
            size += 1
        state.sizes[at] = size
    return moved


@kernel
def _close_gaps(
    size: int,
    support: Indices,
    values: Floats,
    signs: Floats,
    factor: Floats,
    gaps: Floats,
    step: Floats,
) -> int:
    """Take Newton steps, dropping each coefficient that reaches zero. Returns the size left."""
    while True:
        for k in range(size):
            step[k] = gaps[k]
        cholesky.solve_lower(factor, size, step)
        cholesky.solve_upper(factor, size, step)
        length, leaving = 1.0, -1
        for k in range(size):
            if signs[k] * (values[k] + length * step[k]) < 0.0:
                length, leaving = max(-values[k] / step[k], 0.0), k
        for k in range(size):
            values[k] += length * step[k]
            gaps[k] *= 1.0 - length
        if leaving < 0:
            return size
        cholesky.remove(factor, size, leaving)
        size -= 1
        for k in range(leaving, size):
            support[k], values[k] = support[k + 1], values[k + 1]
            signs[k], gaps[k] = signs[k + 1], gaps[k + 1]


@kernel
def _shortlist(excess: Floats, floor: float, candidates: Indices, scores: Floats) -> int:
    """Put the columns of largest `excess` above `floor` in `candidates`. Returns their count."""
    count = 0
    for j in range(len(excess)):
        if excess[j] > floor:
            count = min(count + 1, CANDIDATES)
            k = count - 1
            while k > 0 and scores[k - 1] < excess[j]:
                candidates[k], scores[k] = candidates[k - 1], scores[k - 1]
                k -= 1
            candidates[k], scores[k] = j, excess[j]
            if count == CANDIDATES:
                floor = scores[count - 1]
    return count


@kernel
def _count_above(excess: Floats, bound: float) -> int:
    count = 0
    for j in range(len(excess)):
        count += not excess[j] <= bound  # NaN counts too
    return count


@kernel
def _tolerance(y: Floats, values: Floats, size: int, n_rows: float) -> float:
    """A bound well above the rounding error of a correlation, for columns of mean square 1."""
    total = 0.0
    for k in range(size):
        total += abs(values[k])
    return _TOLERANCE * (np.sqrt(n_rows * dot(y, y)) + n_rows * total)
