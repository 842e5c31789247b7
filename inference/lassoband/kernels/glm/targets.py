"""Likelihood fits of many targets, each beside a few sets of other columns."""

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.kernels.compile import kernel
from lassoband.kernels.glm.likelihood import Likelihood
from lassoband.kernels.glm.newton import newton

# The step that passes this test is still taken, which leaves about 0.01 standard errors.
_TOLERANCE, _MOST_STEPS = 0.02, 40


@kernel
def fit_sets(
    likelihood: Likelihood,
    Xt: Floats,
    start: Floats,
    sets: Indices,
    estimates: Floats,
    variances: Floats,
) -> None:
    """Fit each row of `sets`, padded with −1, and give the last column's estimate and variance.

    `start` has a starting coefficient for each row of `Xt`.
    """
    for at in range(len(sets)):
        members = sets[at][sets[at] >= 0]
        coefficients, columns = start[members], np.empty((len(members), Xt.shape[1]))
        for slot, member in enumerate(members):
            for i in range(Xt.shape[1]):
                columns[slot, i] = Xt[member, i]
        covariance, _ = newton(likelihood, columns, coefficients, True, _TOLERANCE, _MOST_STEPS)
        estimates[at], variances[at] = coefficients[-1], covariance[-1, -1]
