"""Variances under weights, clusters and the other models, from the shared mechanism."""

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.design import Design
from lassoband.core.predictors import project_off
from lassoband.solvers.information import Information, Terms, measure
from lassoband.solvers.noise import Noise, fit_noise
from lassoband.solvers.sandwich import Errors


def noise_of(design: Design, residual: Floats, spread: Floats | None) -> Noise:
    """The lasso shrinks its columns, so only the forced ones count as fitted."""
    predictors = design.predictors
    basis = np.column_stack([predictors.ones / np.sqrt(design.n), predictors.forced_basis])
    return fit_noise(basis, project_off(residual, basis), spread, design.cluster)


def information_of(
    design: Design, influence: Floats, residual: Floats, df: float, noise: Noise, errors: Errors
) -> Information:
    """`residual` is the lasso's, over the classical standard deviation of the noise."""
    influence = influence / np.sqrt(np.vecdot(influence, influence))[:, None]
    # What a target's correction takes out of the residuals is its effect, and no noise.
    products = influence * (residual - (influence @ residual)[:, None] * influence)
    return measure(Terms(influence, products, df, further=1.0), noise, errors, design.joint)
