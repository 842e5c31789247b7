"""Linear functions of the coefficients of one set of columns, under any model."""

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.run import Run, unwatched
from lassoband.families import family_of
from lassoband.kernels.glm.likelihood import cox_score_terms
from lassoband.solvers.glm import estimate_dispersion, fit_glm, likelihood_of, score_and_weights
from lassoband.solvers.least_squares import Combinations, fit_linear, variances_in_blocks
from lassoband.solvers.linearised import linearise
from lassoband.solvers.sandwich import (
    Errors,
    Variances,
    choose_variances,
    corrected_residuals,
    robust_factor,
)
from lassoband_schemas.errors import ConvergenceError


def fit_combinations(
    design: Design,
    columns: Indices,
    weights: Floats,
    errors: Errors,
    with_mean: bool = False,
    run: Run | None = None,
) -> Combinations:
    """Estimate `weights @ β` from the fit of y on `columns`; `with_mean` adds the intercept.

    Logistic fits are Firth's. Counts and times are fitted by maximum likelihood where it exists.
    """
    if not family_of(design).is_linear:
        return _fit_likelihood(design, columns, weights, errors, with_mean, run or unwatched())
    if design.response.is_plain:
        return fit_linear(design, columns, weights, errors, with_mean, run=run)
    scaled = linearise(design, likelihood_of(design.response), np.zeros(design.n))
    weights = weights - with_mean * scaled.centre(design)[columns]
    fit = fit_linear(scaled.design, columns, weights, errors, with_mean, run=run)
    fit.estimate[:] += with_mean * scaled.level
    return fit


def _fit_likelihood(
    design: Design, columns: Indices, weights: Floats, errors: Errors, with_mean: bool, run: Run
) -> Combinations:
    likelihood, is_cox = likelihood_of(design.response), family_of(design).has_risk_sets
    fit = fit_glm(likelihood, design.columns(columns), always_penalised=False)
    if not fit.converged:
        raise ConvergenceError(
            f"The {design.response.model} fit did not converge. Look for extreme values in the "
            "predictors and the offset, and for columns that others almost determine."
        )
    if not is_cox:
        weights = np.column_stack([weights, np.full(len(weights), float(with_mean))])
    estimate, loadings = weights @ fit.coefficients, weights @ fit.covariance
    residual, curvature = score_and_weights(likelihood, fit.eta)
    df, spread = design.n - len(fit.coefficients), residual
    if design.cluster is None and not is_cox:
        leverage = curvature * np.einsum("ji,ji->i", fit.covariance @ fit.columns, fit.columns)
        spread = corrected_residuals(residual, leverage, curvature)
    # Unless asked for Poisson's own variance, counts get the negative binomial's.
    dispersion = estimate_dispersion(likelihood, fit.eta, len(fit.coefficients))
    row_variance = curvature * (1 + (errors is Errors.LARGER) * dispersion * curvature)
    if is_cox:
        values, vectors = np.linalg.eigh(fit.covariance)
        root = np.pad(vectors * np.sqrt(values.clip(0)), [(0, 0), (0, df)])

    def variances(some: slice) -> Variances:
        influence = loadings[some] @ fit.columns
        if is_cox:
            classical = weights[some] @ root
            terms = np.array([cox_score_terms(likelihood, fit.eta, row) for row in influence])
        else:
            classical, terms = influence * np.sqrt(row_variance), influence * spread
        return choose_variances(classical, robust_factor(terms, design.cluster, df), errors)

    def rows(some: Indices) -> tuple[Floats, Floats]:
        """On the scale of Pearson's residuals."""
        influence = loadings[some] @ fit.columns * np.sqrt(curvature)
        own = estimate[some] / np.vecdot(influence, influence)
        return influence, residual / np.sqrt(curvature.clip(1e-300)) + own[:, None] * influence

    variance, factor = variances_in_blocks(design, len(weights), variances, run.part(0.7, 1))
    noise = float(np.mean(row_variance) / np.mean(curvature) ** 2)
    return Combinations(estimate, variance, factor, np.inf, noise, rows)
