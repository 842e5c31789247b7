"""Newton's method for the coefficients of a few columns."""

from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.tolerances import SPANNED
from lassoband.kernels.compile import kernel
from lassoband.kernels.glm.likelihood import COX, Likelihood, firth_terms, information, score
from lassoband.kernels.vectors import dot, subtract

_LONGEST_STEP = 4.0  # in any row's linear predictor, since a longer one can overshoot for good
_PLAIN_STEPS = 2  # most fits need hardly more
_MEMORY = 8  # of the later steps, which show the curvature of the penalty
# Firth's terms are costly and change slowly. They are kept until some row's linear predictor has
# moved by this times the root of the tolerance.
_FIRTH_STAYS = 5.0
# A column may vary in no risk set, and so have no information at all under Cox's model. A normal
# prior with this standard deviation, on the log hazard ratio between its extremes, bounds it.
_PRIOR_SD = 300.0
# Many columns can put few events in their very order, and Firth's penalty then hardly holds the
# fit. Each column for an event beyond this many adds 1 to the prior precision of a standard effect.
_COLUMNS_FOR_AN_EVENT = 0.5


class Solution(NamedTuple):
    """All but `eta` were measured before the last step."""

    eta: Floats
    curvature: Floats  # each row's weight
    covariance: Floats  # the inverse of the information
    penalty: float  # half the log determinant of the information (Firth's), and any log prior
    length: float  # of the last step: its square, in standard errors


@kernel
def newton(
    likelihood: Likelihood,
    Xt: Floats,
    coefficients: Floats,
    penalised: bool,
    holds_last: bool,
    tolerance: float,
    most_steps: int,
) -> Solution:
    """Improve `coefficients` in place, until a step's `length` is under `tolerance`.

    A `penalised` fit has Firth's penalty, and is finite under separation. `holds_last` keeps the
    last coefficient as it is, which gives a point of its profile.
    """
    k, n = Xt.shape
    residual, curvature, change = np.empty(n), np.empty(n), np.empty(n)
    eta = np.dot(coefficients, Xt)
    ridge = _cox_ridge(likelihood, Xt) if penalised and likelihood.model == COX else np.zeros(k)
    covariance, log_determinant, length = np.empty((k, k)), 0.0, np.inf
    gradient, step, last_step = np.zeros(k), np.empty(k), np.zeros(k)
    steps, falls, known = np.empty((_MEMORY + 1, k)), np.empty((_MEMORY + 1, k)), 0
    firth, moved = np.zeros(n), 0.0
    for done in range(most_steps):
        score(likelihood, eta, residual, curvature)
        precision = information(likelihood, eta, curvature, Xt)
        latest = known % (_MEMORY + 1)
        for j in range(k):
            precision[j, j] += ridge[j]
            steps[latest, j], falls[latest, j] = last_step[j], gradient[j]
        covariance, log_determinant = _inverse(precision)
        if penalised and (done == 0 or moved > _FIRTH_STAYS * np.sqrt(tolerance)):
            firth, moved = firth_terms(likelihood, eta, curvature, Xt, covariance, residual), 0.0
        subtract(residual, -likelihood.copies, firth)
        np.dot(Xt, residual, gradient)
        for j in range(k):
            gradient[j] -= ridge[j] * coefficients[j]
            falls[latest, j] -= gradient[j]
        known += penalised and done >= _PLAIN_STEPS and dot(last_step, falls[latest]) > 0
        _next_step(covariance, holds_last, gradient, steps, falls, known, step)
        length = dot(step, gradient)
        np.dot(step, Xt, change)
        longest = 0.0
        for i in range(n):
            longest = max(longest, abs(change[i]))
        share = _LONGEST_STEP / max(longest, _LONGEST_STEP)
        moved += longest
        for j in range(k):
            last_step[j] = share * step[j]
            coefficients[j] += last_step[j]
        subtract(eta, -share, change)
        if length < tolerance:
            break
    log_determinant *= likelihood.copies
    for j in range(k):
        log_determinant -= ridge[j] * coefficients[j] ** 2
    return Solution(eta, curvature, covariance, 0.5 * log_determinant, length)


@kernel
def _next_step(
    covariance: Floats,
    holds_last: bool,
    gradient: Floats,
    steps: Floats,
    falls: Floats,
    known: int,
    step: Floats,
) -> None:
    """Newton's step, corrected by the latest of the `known` steps as in limited-memory BFGS.

    The information leaves out the penalty's own curvature, which near separation is most of it.
    The `falls` of the gradient over earlier `steps` show that curvature.
    """
    left, along, first = gradient.copy(), np.empty(len(steps)), max(known - _MEMORY, 0)
    for turn in range(known - 1, first - 1, -1):
        at = turn % len(steps)
        along[at] = dot(steps[at], left) / dot(steps[at], falls[at])
        subtract(left, along[at], falls[at])
    for j in range(len(step)):
        step[j] = dot(covariance[j], left)
    if holds_last and covariance[-1, -1] > 0:
        subtract(step, step[-1] / covariance[-1, -1], covariance[-1])
    for turn in range(first, known):
        at = turn % len(steps)
        subtract(step, dot(falls[at], step) / dot(steps[at], falls[at]) - along[at], steps[at])


@kernel
def _cox_ridge(likelihood: Likelihood, Xt: Floats) -> Floats:
    """The prior precision of each coefficient."""
    (k, n), ridge = Xt.shape, np.empty(len(Xt))
    crowding = max(k * likelihood.copies / likelihood.event.sum() - _COLUMNS_FOR_AN_EVENT, 0.0)
    for j in range(k):
        lowest = highest = Xt[j, 0]
        for i in range(n):
            lowest, highest = min(lowest, Xt[j, i]), max(highest, Xt[j, i])
        ridge[j] = ((highest - lowest) / _PRIOR_SD) ** 2
        if crowding > 0:
            ridge[j] += crowding * Xt[j].var()
        ridge[j] *= likelihood.copies
    return ridge


@kernel
def _inverse(matrix: Floats) -> tuple[Floats, float]:
    """Invert by sweeping, and give the log determinant. A spanned column gets zeros."""
    k, swept = len(matrix), matrix.copy()
    row, log_determinant = np.empty(k), 0.0
    for pivot in range(k):
        size = swept[pivot, pivot]
        scale = 1.0 / size if size > 0.01 * SPANNED * matrix[pivot, pivot] else 0.0
        log_determinant += np.log(max(size, 0.01 * SPANNED * matrix[pivot, pivot], 1e-300))
        for b in range(k):
            row[b] = swept[pivot, b]
        for a in range(k):
            factor = row[a] * scale
            for b in range(k):
                swept[a, b] -= factor * row[b]
        for b in range(k):
            swept[pivot, b] = swept[b, pivot] = row[b] * scale
        swept[pivot, pivot] = -scale
    return -swept, log_determinant
