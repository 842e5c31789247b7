"""Least squares on one set of columns: any linear functions of its coefficients at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.estimates import Intervals
from lassoband.core.predictors import project_off
from lassoband.core.run import Run, pieces, unwatched
from lassoband.core.tolerances import NO_NOISE
from lassoband.solvers.orthogonal import orthogonal_basis
from lassoband.solvers.sandwich import (
    Errors,
    Variances,
    choose_variances,
    corrected_residuals,
    robust_factor,
    spare_rows,
)
from lassoband.solvers.tails import Rows
from lassoband_schemas.errors import ExactFitError

_BLOCK_CELLS = 2**17  # of influence vectors at a time, so that on tall data they take little memory


@dataclass(frozen=True)
class Combinations:
    """Estimates of linear functions of one fit's coefficients."""

    estimate: Floats
    variance: Floats
    factor: Floats | None  # (estimates, rows or clusters) if `design.joint`; see `Joint.factor`
    df: float
    noise_variance: float  # of a row of mean weight, on the scale of the linear predictor
    rows: Rows


def refuse_exact_fit(design: Design, coefficients: Floats) -> None:
    """Raise if the columns with the largest coefficients, at most half the rows, determine y."""
    columns = np.flatnonzero(coefficients[design.n_forced :])
    order = np.argsort(-np.abs(coefficients[design.n_forced :][columns]))
    basis = np.linalg.qr(design.predictors.free_columns[columns[order[: design.df // 2]]].T)[0]
    residual = project_off(design.free_y, basis)
    if residual @ residual < NO_NOISE * (design.y @ design.y):
        raise no_noise()


def no_noise() -> ExactFitError:
    return ExactFitError(
        "The response is an exact linear function of the predictors, so there is no noise to "
        "measure. Exclude the columns that it was computed from."
    )


def fit_linear(
    design: Design,
    columns: Indices,
    weights: Floats,
    errors: Errors,
    with_mean: bool = False,
    design_effect: float = 1.0,
    gain: float = 1.0,
    run: Run | None = None,
) -> Combinations:
    """Estimate `weights @ β` from the regression of y on `columns`; `with_mean` adds μ − ȳ.

    A column that the others span gets no coefficient. Whitening has multiplied the
    intercept's column by `gain`.
    """
    n, run = design.n, run or unwatched()
    intercept = design.predictors.ones / (n * gain)  # the influence vector of μ
    basis, triangle, kept = orthogonal_basis(design.predictors, columns, run.part(0, 0.6))
    loadings, rank = solve_triangular(triangle, weights[:, kept].T, trans="T").T, len(kept)
    along = design.y @ basis
    estimate, residual, df = loadings @ along, design.y - basis @ along, n - 1.0 - rank
    noise = float(residual @ residual / df)
    spare = float(spare_rows(df, rank - design.n_forced, design_effect))
    if design.cluster is None:
        leverage = intercept**2 / (intercept @ intercept) + np.vecdot(basis, basis)
        spread = corrected_residuals(residual, leverage, noise)

    def variances(some: slice) -> Variances:
        influence = loadings[some] @ basis.T + with_mean * intercept
        terms = influence * (spread if design.cluster is None else residual)
        robust = robust_factor(terms, design.cluster, spare)
        return choose_variances(np.sqrt(noise) * influence, robust, errors)

    def rows(some: Indices) -> tuple[Floats, Floats]:
        influence = loadings[some] @ basis.T
        own = estimate[some] / np.vecdot(influence, influence)
        return influence, residual + own[:, None] * influence

    variance, factor = variances_in_blocks(design, len(weights), variances, run.part(0.6, 1))
    return Combinations(estimate, variance, factor, spare / design_effect, noise, rows)


def variances_in_blocks(
    design: Design, count: int, variances: Callable[[slice], Variances], run: Run
) -> tuple[Floats, Floats | None]:
    """The variances of `count` estimates, and their factor if `design.joint`."""
    variance, size = np.empty(count), max(4, count // 12, _BLOCK_CELLS // design.n)
    factor = np.empty((count, design.response.units)) if design.joint else None
    for some in pieces(count, size):
        block = variances(some)
        variance[some] = block.variance
        if factor is not None:
            factor[some] = block.factor
        run.report(some.stop / count)
    return variance, factor


def oracle(design: Design, support: Indices) -> Intervals:
    """Classical intervals from least squares on the forced columns, `support` and each target."""
    targets = design.targets
    known = np.union1d(np.arange(design.n_forced), support).astype(np.int64)
    inside = np.isin(targets, known)
    estimate, variances = np.empty((2, len(targets)))
    weights = (targets[inside, None] == known).astype(float)
    fit = fit_linear(design, known, weights, Errors.CLASSICAL)
    estimate[inside], variances[inside] = fit.estimate, fit.variance

    basis = np.linalg.qr(design.columns(known).T)[0]
    others = project_off(design.columns(targets[~inside]), basis)
    norms = np.einsum("ji,ji->j", others, others)
    estimate[~inside] = slopes = others @ design.y / norms
    variances[~inside] = (fit.noise_variance * fit.df / norms - slopes**2) / (fit.df - 1)
    return Intervals.student(
        estimate, np.sqrt(variances), np.where(inside, fit.df, fit.df - 1), design.level
    )
