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
from lassoband.solvers.information import Terms, factor_width, measure
from lassoband.solvers.noise import Noise, noise_in, row_room
from lassoband.solvers.orthogonal import orthogonal_basis
from lassoband.solvers.sandwich import Errors, spare_rows
from lassoband.solvers.tails import Rows
from lassoband_schemas.errors import ExactFitError

_BLOCK_CELLS = 2**17  # of influence vectors at a time, so that on tall data they take little memory


@dataclass(frozen=True)
class Combinations:
    """Estimates of linear functions of one fit's coefficients."""

    estimate: Floats
    variance: Floats
    factor: Floats | None  # if `design.joint`; see `Joint.factor`
    df: Floats  # of each variance
    noise_variance: float  # of a row of mean weight, on the scale of the linear predictor
    noise: Noise
    rows: Rows
    room: Floats  # from `row_room`
    overfit: float = 1.0  # see `overfitting`; the variances already have its square


@dataclass(frozen=True)
class Projection:
    """A fit as a projection: each estimate's influence vector is its `loadings` times `basis`."""

    loadings: Floats  # (estimates, k)
    basis: Floats  # (n, k) orthonormal
    residual: Floats  # over the classical standard deviation of the noise
    room: Floats  # from `row_room`
    noise: Noise
    df: float  # of the residuals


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
    spread: Floats | None = None,
) -> Combinations:
    """Estimate `weights @ β` from the regression of y on `columns`; `with_mean` adds μ − ȳ.

    A column that the others span gets no coefficient. Whitening has multiplied the
    intercept's column by `gain`. `spread` is that of `Noise`.
    """
    n, run = design.n, run or unwatched()
    basis, triangle, kept = orthogonal_basis(design.predictors, columns, run.part(0, 0.6))
    loadings, rank = solve_triangular(triangle, weights[:, kept].T, trans="T").T, len(kept)
    along = design.y @ basis
    estimate, residual, df = (
        loadings @ along,
        design.y - basis @ along,
        design.predictors.n_left - 1.0 - rank,
    )
    classical = float(residual @ residual / df)
    ones, whole = design.predictors.ones / np.sqrt(n), loadings
    noise, room, full = Noise(None), row_room(basis, None) - ones**2, basis
    if with_mean or spread is not None or design.cluster is not None:  # or else spare the copy
        full = np.column_stack([basis, ones])
        whole = np.column_stack([loadings, np.full(len(weights), with_mean / gain / np.sqrt(n))])
        noise, room = noise_in(design, full, residual, spread), row_room(full, spread)
    scaled = residual / np.sqrt(classical or 1.0)
    fit = Projection(whole * np.sqrt(classical), full, scaled, room, noise, df)
    variance, factor, own_df = measure_projection(design, fit, errors, run.part(0.6, 1))

    def rows(some: Indices) -> tuple[Floats, Floats]:
        influence = loadings[some] @ basis.T
        own = estimate[some] / np.vecdot(influence, influence)
        return influence, residual + own[:, None] * influence

    most = spare_rows(df, rank - design.n_forced, design_effect) / design_effect
    own_df = own_df.clip(max=most)
    return Combinations(estimate, variance, factor, own_df, classical, noise, rows, room)


def measure_projection(
    design: Design,
    fit: Projection,
    errors: Errors,
    run: Run,
    scores: Callable[[slice], Floats] | None = None,
) -> tuple[Floats, Floats | None, Floats]:
    """The estimates' variances, their factor if `design.joint`, and their degrees of freedom.

    `scores` gives each row's term in some estimates, if that is not its influence × its residual.
    """
    variance, count = np.vecdot(fit.loadings, fit.loadings), len(fit.loadings)
    df, lengths = np.empty(count), np.sqrt(variance).clip(1e-300)[:, None]
    factor = np.empty((count, factor_width(design.response, errors))) if design.joint else None
    absorbed = design.predictors.absorbed
    room = fit.room if absorbed is None else absorbed.lessen(fit.room)
    for some in pieces(count, max(4, count // 24, _BLOCK_CELLS // design.n)):
        influence = (fit.loadings[some] / lengths[some]) @ fit.basis.T
        products = influence * fit.residual if scores is None else scores(some) / lengths[some]
        with np.errstate(invalid="ignore"):  # a function of dropped columns has no influence
            found = measure(
                Terms(influence, products, fit.df, room), fit.noise, errors, design.joint
            )
        variance[some] *= np.nan_to_num(found.ratio)
        df[some] = np.nan_to_num(found.df, nan=fit.df, posinf=np.inf)
        if factor is not None:
            factor[some] = found.factor * np.sqrt(variance[some, None])
        run.report(some.stop / count)
    return variance, factor, df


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
    df = design.n - 1.0 - len(known)
    variances[~inside] = (fit.noise_variance * df / norms - slopes**2) / (df - 1)
    return Intervals.student(
        estimate, np.sqrt(variances), np.where(inside, df, df - 1), design.level
    )
