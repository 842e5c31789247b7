"""Likelihood fits of one column at a time, each beside the same others."""

from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats, Mask
from lassoband.kernels.compile import kernel
from lassoband.kernels.glm.likelihood import COX, Likelihood, cox_score_terms, score
from lassoband.kernels.glm.newton import newton
from lassoband.kernels.glm.targets import resting_events

_TOLERANCE, _PLAIN_STEPS, _MOST_STEPS = 1e-8, 8, 60
_FEWEST_PLAIN_EVENTS = 6.0  # with fewer, Firth's penalty moves an estimate by a fifth of its error


class AloneFits(NamedTuple):
    """A row for each column."""

    coefficients: Floats  # (columns, k + 1) where each fit starts, and then ends; its own is last
    variance: Floats  # of its own, from the information
    events: Floats  # see `resting_events`
    is_penalised: Mask  # set beforehand for a fit that is not to be tried without the penalty
    directions: Floats  # (columns, n) how an error in the estimate moves the linear predictor
    terms: Floats  # (columns, n) each row's part of that error
    residuals: Floats  # (columns, n) of the score
    curvatures: Floats  # (columns, n)


@kernel
def fit_alone(
    likelihood: Likelihood, base: Floats, Xt: Floats, dispersion: float, fits: AloneFits
) -> None:
    """Fit each row of `Xt` beside the k rows of `base`. `dispersion` only discounts the events."""
    k, n = base.shape
    columns, discounted = np.empty((k + 1, n)), np.empty(n)
    for j in range(k):
        for i in range(n):
            columns[j, i] = base[j, i]
    for at in range(len(Xt)):
        for i in range(n):
            columns[k, i] = Xt[at, i]
        residual, curvature, direction = (
            fits.residuals[at],
            fits.curvatures[at],
            fits.directions[at],
        )
        while True:
            penalised, found = fits.is_penalised[at], fits.coefficients[at].copy()
            steps = _MOST_STEPS if penalised else _PLAIN_STEPS
            fit = newton(likelihood, columns, found, penalised, False, _TOLERANCE, steps)
            if penalised and not fit.covariance[k, k] > 0:  # it ran off; one step is a score test
                found = fits.coefficients[at].copy()
                fit = newton(likelihood, columns, found, True, False, _TOLERANCE, 1)
            np.dot(fit.covariance[k], columns, direction)
            events = resting_events(likelihood, fit.curvature, direction)
            if penalised or (fit.length < _TOLERANCE and events >= _FEWEST_PLAIN_EVENTS):
                break
            fits.is_penalised[at] = True
        score(likelihood, fit.eta, residual, curvature)
        if likelihood.model == COX:
            terms = cox_score_terms(likelihood, fit.eta, direction)
        else:
            terms = direction * residual
        for i in range(n):
            fits.terms[at, i] = terms[i]
            discounted[i] = curvature[i] / (1 + dispersion * curvature[i] / likelihood.weights[i])
        for j in range(k + 1):
            fits.coefficients[at, j] = found[j]
        fits.variance[at] = fit.covariance[k, k]
        fits.events[at] = resting_events(likelihood, discounted, direction)
