"""The fit of the covariates alone, as a least-squares problem."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth
from scipy.optimize import minimize_scalar

from lassoband.core.arrays import Floats
from lassoband.core.axes import Axes
from lassoband.core.predictors import project_off, standardise
from lassoband.core.problem import Problem
from lassoband.core.tolerances import NO_NOISE
from lassoband.families import family_of
from lassoband.solvers.glm import fit_glm, likelihood_of, score_and_weights
from lassoband.solvers.least_squares import no_noise

_SIZES = 0.003, 100.0  # of a background, in units of the noise's variance


@dataclass(frozen=True)
class Null:
    """Outside the linear model, each row is scaled by the root of its weight in that fit."""

    roots: Floats  # (n,) of mean square 1
    plain: Floats  # (n, q) an orthonormal basis of the intercept and the covariates
    basis: Floats  # the same in the scaled rows
    residual: Floats  # of mean square 1
    unit: float  # of the residual, on the scale of the coefficients
    known_variance: float | None  # of the residual, if the model sets it

    @property
    def df(self) -> int:
        return len(self.basis) - self.basis.shape[1]

    def background_size(self, axes: Axes) -> float:
        return restricted_size(axes, axes.rotate(np.vstack([self.residual, self.basis.T])))


def fit_null(problem: Problem) -> Null:
    y, n = problem.response.y, len(problem.X)
    covariates = orth(standardise(problem.X[:, problem.forced])[0].T, rcond=1e-9)
    plain = np.column_stack([np.full(n, n**-0.5), covariates])
    roots, working, variance = np.ones(n), y - y.mean(), None
    if not family_of(problem.response).is_linear:
        likelihood = likelihood_of(problem.response)
        eta = fit_glm(likelihood, np.ascontiguousarray(covariates.T) * n**0.5).eta
        score, weights = score_and_weights(likelihood, eta)
        roots = np.sqrt(weights / weights.mean())
        working, variance = score / (roots * weights.mean()), 1 / float(weights.mean())
    basis = np.linalg.qr(plain * roots[:, None])[0]
    residual = project_off(working, basis)
    if residual @ residual <= NO_NOISE * (working @ working):
        raise no_noise()
    unit = float(np.sqrt(np.mean(residual**2)))
    return Null(roots, plain, basis, residual / unit, unit, variance and variance / unit**2)


def restricted_size(axes: Axes, rotated: Floats) -> float:
    """The h in V = I + h·K that REML gives. `rotated` holds y, and then the fixed columns."""
    df = rotated.shape[1] - len(rotated) + 1

    def deviance(size: float) -> float:
        variances = 1 + size * axes.values
        triangle = np.linalg.qr((rotated[::-1] / np.sqrt(variances)).T, mode="r")
        logs = np.log(np.diag(triangle) ** 2 + 1e-300)
        return float(np.log(variances).sum() + logs[:-1].sum() + df * logs[-1])

    found = minimize_scalar(
        lambda log: deviance(np.exp(log)), bounds=np.log(_SIZES), options={"xatol": 0.01}
    )
    return float(np.exp(found.x)) if found.fun < deviance(0.0) else 0.0
