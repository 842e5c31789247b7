"""Stage 5: the factor by which effects too small to detect shrink log odds and log hazards.

They do so even where they are uncorrelated with a column. If their variance on the link scale is
s², the factor is f = √(1 + c·s²), where c depends on the model. Such effects show in the data as a
covariance between the residuals of rows that are alike, which is in proportion to s²/f².
"""

import numpy as np

from lassoband.averaging.working import Working
from lassoband.core.arrays import Floats
from lassoband.core.enlargement import Enlargement
from lassoband.families import family_of
from lassoband.solvers.glm import score_and_weights
from lassoband.solvers.sandwich import sum_clusters

_STEPS = 28  # between no shrinkage and the most


def find_enlargement(working: Working) -> Enlargement | None:
    """The posterior of f. Its prior is 1, or else uniform up to `most_enlargement`."""
    family, pilot = family_of(working.original), working.pilot
    if pilot is None or working.background is None or not family.undetected_odds:
        return None
    factors = np.linspace(1, working.tuning.most_enlargement, 1 + _STEPS)
    variances = (1 - factors**-2) / family.attenuation(pilot.information)
    log_likelihood = _log_likelihood(working, variances)
    chances = np.exp(log_likelihood - log_likelihood.max())
    chances[1:] *= family.undetected_odds / _STEPS
    return Enlargement(factors, chances / chances.sum())


def _log_likelihood(working: Working, variances: Floats) -> Floats:
    """Of each of these values of s²/f², from the pilot's residuals along K's eigenvectors.

    Only pairs of rows in different clusters count, so uneven or shared noise is no evidence.
    """
    design, pilot, noise = working.original, working.pilot, working.unwhitened.noise
    assert pilot is not None and working.background is not None
    spectrum, linear = working.background.spectrum, pilot.linearised
    values, vectors = spectrum.values / spectrum.values.mean(), spectrum.vectors
    fitted = np.flatnonzero(pilot.coefficients[:-1])
    eta = pilot.coefficients[fitted] @ design.columns(fitted) + pilot.coefficients[-1]
    residual = score_and_weights(pilot.likelihood, eta)[0] / np.sqrt(linear.weights)
    basis = np.linalg.qr(np.vstack([np.sqrt(linear.weights), linear.design.columns(fitted)]).T)[0]
    residual -= basis @ (residual @ basis)
    left = 1 - np.square(basis.T @ vectors).sum(axis=0)  # of each eigenvector, by the fit

    squares, shared = np.square(vectors), 1.0
    if noise.cluster is not None:
        sums = np.square(sum_clusters(vectors.T, noise.cluster)).sum(axis=1)
        shared = (noise.row_variance + noise.cluster_variance * sums) / noise.variance
    unexplained = shared * (np.square(residual) @ squares) / left.mean()
    diagonal = squares @ values if spectrum.axes is None else spectrum.axes.diagonal(values)
    values = values[-len(left) :]  # a screen may know only the leading eigenvectors
    between_rows = pilot.information**2 * left * (values - shared * (diagonal @ squares))
    is_seen = (left > 0.01) & (unexplained > 1e-6 * unexplained.mean())
    ratios = (1 + np.outer(variances, (between_rows / unexplained)[is_seen])).clip(0.2)
    seen = (np.square(residual @ vectors) / unexplained)[is_seen] / left[is_seen]
    return -0.5 * (np.log(ratios) + seen / ratios).sum(axis=1)
