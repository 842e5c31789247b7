"""One round of the active-set method of Osborne, Presnell and Turlach (2000), for many lassos.

Each minimises ‖r‖²/2 + threshold·Σ weight_j·|b_j|, with r the residual. At the minimum, the
correlation x_jᵀr equals threshold·weight_j·sign(b_j) on the support, and is no larger in size
elsewhere. A round closes the gaps in those equalities, then admits columns that break the bound.
Single-precision correlations only screen the columns: whatever they leave in doubt is recomputed.
"""

from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats, Indices, Singles
from lassoband.kernels.compile import kernel
from lassoband.kernels.lasso import factor
from lassoband.kernels.lasso.products import centre, correlate, subtract
from lassoband.kernels.vectors import dot

CANDIDATES = 32  # columns outside the support that one round considers
_NEAR = 0.25  # a candidate's correlation is within this share of the threshold of its bound
_CHUNK = 32  # columns that the search for candidates passes over at once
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


class Screen(NamedTuple):
    """Rounded correlations, in an order that puts the lassos that are still moving first."""

    order: Indices  # (B,) the lasso of each row
    residuals: Singles  # (B, n) r, up to date for those that are moving
    correlations: Singles  # (B, p) Xᵀr; NaN marks a column that cannot enter


@kernel
def improve(
    problems: Problems, state: State, screen: Screen, pending: int, penalties: Floats
) -> tuple[int, bool]:
    """Take the first `pending` lassos to their minima over their supports and best candidates.

    Those that had not been optimal already go to the front of `screen`, whose correlations the
    caller must then renew. Returns their count, and whether any has filled its capacity.
    """
    Xt, ones = problems.Xt, problems.ones
    capacity, is_full = state.supports.shape[1], False
    candidates, scores = np.empty(CANDIDATES, np.int64), np.empty(CANDIDATES)
    gaps, step, column = np.empty(capacity), np.empty(capacity), np.empty(len(ones))

    for row in range(pending - 1, -1, -1):
        at, correlations = screen.order[row], screen.correlations[row]
        size, support, values = state.sizes[at], state.supports[at], state.values[at]
        signs, Q, residual = state.signs[at], state.factors[at], state.residuals[at]
        y, training = problems.responses[at], problems.training[at % len(problems.training)]
        weights = problems.weights[at % len(problems.weights)]
        threshold = penalties[at] * problems.n_rows[at]
        tolerance = _tolerance(y, values, size, problems.n_rows[at])

        if problems.excluded[at] >= 0:
            correlations[problems.excluded[at]] = np.nan
        correlate(Xt, support, size, residual, gaps)
        closed = True
        for k in range(size):
            correlations[support[k]] = np.nan
            gaps[k] -= threshold * weights[support[k]] * signs[k]
            closed &= abs(gaps[k]) <= tolerance
        doubt = problems.rounding * np.sqrt(dot(residual, residual)) + tolerance
        count = 0
        if not closed or _any_above(correlations, weights, threshold, -doubt, 0, len(Xt)):
            count = _shortlist(
                Xt, residual, correlations, weights, threshold, doubt, candidates, scores
            )
        if closed and (count == 0 or scores[0] <= tolerance):
            pending -= 1
            screen.order[row], screen.order[pending] = screen.order[pending], at
            settled = screen.correlations[pending]
            if row < pending:
                for j in range(len(settled)):
                    settled[j] = correlations[j]
            continue

        factor.solve(Q, size, gaps, step)
        while True:
            size = _close_gaps(size, support, values, signs, Q, gaps, step)
            for i in range(len(y)):
                residual[i] = y[i]
            subtract(Xt, support, size, values, residual)
            state.held_out[at] = centre(residual, ones, training)

            correlate(Xt, candidates, count, residual, scores)
            best, worst_excess = -1, tolerance
            for k in range(count):
                excess = abs(scores[k]) - threshold * weights[candidates[k]]
                if excess > worst_excess:
                    best, worst_excess = k, excess
            if best < 0 or size == capacity:
                break

            j, sign = candidates[best], np.sign(scores[best])
            count -= 1
            candidates[best] = candidates[count]
            support[size], values[size], signs[size] = j, 0.0, sign if weights[j] > 0.0 else 0.0
            for i in range(len(column)):
                column[i] = Xt[j, i]
            centre(column, ones, training)
            correlate(Xt, support, size + 1, column, gaps)
            factor.append(Q, size, gaps, sign * worst_excess, step)
            for k in range(size):
                gaps[k] = 0.0
            gaps[size] = sign * worst_excess
            size += 1
        state.sizes[at] = size
        is_full |= size == capacity

    for row in range(pending):
        rounded, residual = screen.residuals[row], state.residuals[screen.order[row]]
        for i in range(len(residual)):
            rounded[i] = residual[i]
    return pending, is_full


@kernel
def _close_gaps(
    size: int,
    support: Indices,
    values: Floats,
    signs: Floats,
    Q: Floats,
    gaps: Floats,
    step: Floats,
) -> int:
    """Take the Newton `step`, and another after each coefficient that reaches zero and is dropped.

    Returns the size that is left.
    """
    while True:
        length, leaving = 1.0, -1
        for k in range(size):
            if signs[k] * (values[k] + length * step[k]) < 0.0:
                length, leaving = max(-values[k] / step[k], 0.0), k
        for k in range(size):
            values[k] += length * step[k]
            gaps[k] *= 1.0 - length
        if leaving < 0:
            return size
        factor.remove(Q, size, leaving, step)
        size -= 1
        support[leaving], values[leaving] = support[size], values[size]
        signs[leaving], gaps[leaving] = signs[size], gaps[size]
        factor.solve(Q, size, gaps, step)


@kernel
def _shortlist(
    Xt: Floats,
    residual: Floats,
    correlations: Singles,
    weights: Floats,
    threshold: float,
    doubt: float,
    candidates: Indices,
    scores: Floats,
) -> int:
    """List the columns that are furthest past their bounds, or near them, with their excess."""
    count, floor = 0, -_NEAR * threshold
    for start in range(0, len(Xt), _CHUNK):
        stop = min(start + _CHUNK, len(Xt))
        if not _any_above(correlations, weights, threshold, floor - doubt, start, stop):
            continue
        for j in range(np.uint64(start), np.uint64(stop)):
            excess = abs(correlations[j]) - threshold * weights[j]
            if not excess > floor - doubt:
                continue
            if abs(excess) <= doubt:
                excess = abs(dot(Xt[j], residual)) - threshold * weights[j]
            if excess > floor:
                count = min(count + 1, CANDIDATES)
                k = count - 1
                while k > 0 and scores[k - 1] < excess:
                    candidates[k], scores[k] = candidates[k - 1], scores[k - 1]
                    k -= 1
                candidates[k], scores[k] = j, excess
                if count == CANDIDATES:
                    floor = scores[count - 1]
    return count


@kernel
def _any_above(
    correlations: Singles, weights: Floats, threshold: float, bound: float, start: int, stop: int
) -> bool:
    count = 0
    for j in range(np.uint64(start), np.uint64(stop)):  # unsigned indices vectorise
        count += abs(correlations[j]) - threshold * weights[j] > bound
    return count > 0


@kernel
def _tolerance(y: Floats, values: Floats, size: int, n_rows: float) -> float:
    """A bound well above the rounding error of a correlation, for columns of mean square 1."""
    total = 0.0
    for k in range(size):
        total += abs(values[k])
    return _TOLERANCE * (np.sqrt(n_rows * dot(y, y)) + n_rows * total)
