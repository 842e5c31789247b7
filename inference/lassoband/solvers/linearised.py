"""A model near one linear predictor, as a least-squares problem that the linear solvers take."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from lassoband.core.arrays import Floats
from lassoband.core.design import Design
from lassoband.core.predictors import Predictors
from lassoband.core.response import Response
from lassoband.kernels.glm.likelihood import COX, Likelihood
from lassoband.solvers.glm import score_and_weights

_LEAST_WEIGHT = 1e-8  # of the mean weight; it keeps the working response finite


@dataclass(frozen=True)
class Linearised:
    """Rows scaled by √w, with w of mean 1, and the intercept projected out.

    The coefficients keep their units. The columns are orthogonal to √w in place of the ones, and
    their mean squares are only about 1.
    """

    design: Design  # its y is the working response η + u/w, treated as the columns are
    weights: Floats  # w
    noise_variance: float  # of `design.y`, if the model holds: one over the mean weight
    centre: Floats  # (p,) the weighted mean of each original column
    level: float  # the weighted mean of the working response

    def transform(self, vectors: Floats) -> Floats:
        """One vector in the original rows, or each row of several, treated as the columns were."""
        return _scale_rows(vectors, self.weights)


def linearise(design: Design, likelihood: Likelihood, eta: Floats) -> Linearised:
    """`eta` has the intercept in it and no offset. Under the linear model it changes nothing."""
    residual, weights = score_and_weights(likelihood, eta)
    if likelihood.model == COX:
        weights = _chances_of_an_event(likelihood, eta)
    mean_weight = float(weights.mean())
    weights = np.maximum(weights / mean_weight, _LEAST_WEIGHT)
    working = eta + residual / (mean_weight * weights)
    shares = weights / weights.sum()
    linear = replace(
        design,
        predictors=Predictors(
            _scale_rows(design.Xt, weights), design.n_forced, design.predictors.seed
        ),
        response=Response(_scale_rows(working, weights), cluster=design.cluster),
    )
    return Linearised(linear, weights, 1 / mean_weight, design.Xt @ shares, float(working @ shares))


def _scale_rows(vectors: Floats, weights: Floats) -> Floats:
    centred = vectors - (vectors @ weights / weights.sum())[..., None]
    centred *= np.sqrt(weights)
    return centred


def _chances_of_an_event(likelihood: Likelihood, eta: Floats) -> Floats:
    """The variance of each martingale residual, as if all rows were followed equally long.

    A row's own cumulative hazard has the same mean, but it is near 0 for an early event, which
    would make that row's working response wild.
    """
    weights, log_risks = likelihood.weights, eta + likelihood.offset
    events = min(weights @ likelihood.event, weights.sum() - 0.5)

    def chances(log_hazard: float) -> Floats:
        return -weights * np.expm1(-np.exp(np.minimum(log_risks + log_hazard, 5.0)))

    reach = -log_risks.max() - 40, 5 - log_risks.min()
    fitted = scipy.optimize.brentq(lambda log_hazard: chances(log_hazard).sum() - events, *reach)
    return chances(fitted)
