"""Newton's method for the coefficients of a few columns."""

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.tolerances import SPANNED
from lassoband.kernels.compile import kernel
from lassoband.kernels.glm.likelihood import COX, LOGISTIC, Likelihood, information, score
from lassoband.kernels.glm.products import quadratic_forms
from lassoband.kernels.vectors import dot, subtract

_LONGEST_STEP = 4.0  # in any row's linear predictor, since a longer one can overshoot for good
# Under Cox's model the penalty is a Cauchy prior, with this scale, on the log hazard ratio between
# a column's two extremes. Its heavy tail leaves a clear effect of a skewed column alone.
_PRIOR_SCALE = 11.0


@kernel
def newton(
    likelihood: Likelihood,
    Xt: Floats,
    coefficients: Floats,
    penalised: bool,
    tolerance: float,
    most_steps: int,
) -> tuple[Floats, bool]:
    """Improve `coefficients` in place. Returns their covariance, and whether they converged.

    They have converged once a step's squared length, in standard errors, is under `tolerance`.
    A `penalised` fit is finite under separation. It has Firth's (1993) adjustment, or for Cox's
    model a weak prior.
    """
    k, n = Xt.shape
    residual, curvature = np.empty(n), np.empty(n)
    eta, ridge, ranges = np.dot(coefficients, Xt), np.zeros(k), np.zeros(k)
    if penalised and likelihood.model == COX:
        for j in range(k):
            lowest = highest = Xt[j, 0]
            for i in range(n):
                lowest, highest = min(lowest, Xt[j, i]), max(highest, Xt[j, i])
            ranges[j] = highest - lowest
    covariance, last_step, damping = np.empty((k, k)), np.zeros(k), 1.0
    gradient, step, change = np.empty(k), np.empty(k), np.empty(n)
    for _ in range(most_steps):
        score(likelihood, eta, residual, curvature)
        precision = information(likelihood, eta, curvature, Xt)
        for j in range(k):
            ridge[j] = 2 * ranges[j] ** 2 / (_PRIOR_SCALE**2 + (coefficients[j] * ranges[j]) ** 2)
            precision[j, j] += ridge[j]
        covariance = inverse(precision)
        if penalised and likelihood.model != COX:
            _adjust_for_bias(likelihood, Xt, covariance, curvature, residual)
        np.dot(Xt, residual, gradient)
        for j in range(k):
            gradient[j] -= ridge[j] * coefficients[j]
        np.dot(covariance, gradient, step)
        length = dot(step, gradient)
        if dot(last_step, gradient) < -0.5 * length * damping:  # the last step went far too far
            damping *= 0.7
        np.dot(step, Xt, change)
        share = damping
        if dot(change, change) > _LONGEST_STEP**2:
            share = min(damping, _LONGEST_STEP / np.abs(change).max())
        for j in range(k):
            last_step[j] = share * step[j]
            coefficients[j] += last_step[j]
        subtract(eta, -share, change)
        if length < tolerance:
            return covariance, True
    return covariance, False


@kernel
def _adjust_for_bias(
    likelihood: Likelihood, Xt: Floats, covariance: Floats, curvature: Floats, residual: Floats
) -> None:
    """Add the score of Jeffreys' prior: h·(½ − μ) for log odds, h/(2 + 2αμ) for a log mean.

    With α = 0 this is Firth's term. Without the αμ it would outweigh an overdispersed zero count.
    """
    spread = quadratic_forms(Xt, covariance)
    for i in range(len(residual)):
        pull = 0.5 * (1 - likelihood.dispersion * curvature[i] / likelihood.weights[i])
        if likelihood.model == LOGISTIC:
            pull -= likelihood.y[i] - residual[i] / likelihood.weights[i]
        residual[i] += curvature[i] * spread[i] * pull


@kernel
def inverse(matrix: Floats) -> Floats:
    """Invert a symmetric matrix by sweeping. A column that earlier ones span gets zeros."""
    k, swept = len(matrix), matrix.copy()
    row = np.empty(k)
    for pivot in range(k):
        size = swept[pivot, pivot]
        scale = 1.0 / size if size > 0.01 * SPANNED * matrix[pivot, pivot] else 0.0
        for b in range(k):
            row[b] = swept[pivot, b]
        for a in range(k):
            factor = row[a] * scale
            for b in range(k):
                swept[a, b] -= factor * row[b]
        for b in range(k):
            swept[pivot, b] = swept[b, pivot] = row[b] * scale
        swept[pivot, pivot] = -scale
    return -swept
