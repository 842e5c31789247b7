"""A model near one linear predictor, as a least-squares problem that the linear solvers take."""

from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.design import Design
from lassoband.families import family_of
from lassoband.kernels.glm.likelihood import Likelihood
from lassoband.solvers.glm import score_and_weights
from lassoband.solvers.risk_sets import chances_of_an_event
from lassoband.solvers.transform import Transform

_LEAST_WEIGHT = 1e-8  # of the mean weight; it keeps the working response finite


@dataclass(frozen=True)
class Linearised:
    """Rows scaled by √w, with w of mean 1, and the intercept projected out."""

    design: Design  # its y is the working response η + u/w, treated as the columns are
    transform: Transform
    weights: Floats  # w
    noise_variance: float  # of `design.y`, if the model holds: one over the mean weight
    level: float  # the weighted mean of the working response

    def centre(self, original: Design) -> Floats:
        """(p,) the weighted mean of each original column."""
        return original.predictors.products(self.weights / self.weights.sum())


def linearise(design: Design, likelihood: Likelihood, eta: Floats) -> Linearised:
    """`eta` has the intercept in it and no offset. Under the linear model it changes nothing."""
    residual, weights = score_and_weights(likelihood, eta)
    if family_of(design).has_risk_sets:
        weights = chances_of_an_event(likelihood, eta)
    mean_weight = float(weights.mean())
    weights = np.maximum(weights / mean_weight, _LEAST_WEIGHT)
    working, transform = eta + residual / (mean_weight * weights), Transform(weights)
    linear, level = transform.of(design, transform(working)), np.average(working, weights=weights)
    return Linearised(linear, transform, weights, 1 / mean_weight, float(level))
