"""Least squares on one set of columns: any linear functions of its coefficients at once."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr, solve_triangular
from scipy.sparse import csr_array

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.estimates import Intervals
from lassoband.core.predictors import project_off
from lassoband.core.tolerances import NO_NOISE, SPANNED
from lassoband.kernels.regression.variance import CLASSICAL, variance
from lassoband_schemas.errors import ExactFitError

_AT_ONCE = 16  # influence vectors, so that on tall data they take little memory


@dataclass(frozen=True)
class LinearFit:
    estimate: Floats
    variance: Floats
    scores: Floats | None  # (estimates, rows or clusters) if `design.joint`; see `Joint.factor`
    df: float
    noise_sd: float


def cluster_codes(design: Design) -> Indices:
    """The clusters as the kernels take them: empty if there are none."""
    return np.empty(0, np.int64) if design.cluster is None else design.cluster


def score_count(design: Design) -> int:
    return design.n if design.cluster is None else int(design.cluster.max()) + 1


def reference_df(design: Design, residual_df: Floats | float) -> Floats | float:
    """Degrees of freedom for t quantiles: with clusters, at most one fewer than their number."""
    return np.minimum(residual_df, score_count(design) - 1)


def estimate_design_effect(design: Design) -> float:
    """How many rows tell as much about a typical column as one independent row would."""
    if design.cluster is None:
        return 1.0
    Xt, y = design.predictors.free_Xt, design.free_y
    by_cluster = csr_array((y, (design.cluster, np.arange(design.n))))
    blocks = np.array_split(Xt, 1 + Xt.size // 2**20)
    together = sum(np.square(by_cluster @ block.T).sum() for block in blocks)
    apart = np.einsum("ji,ji->i", Xt, Xt) @ np.square(y)
    return float(np.clip(together / apart, 1.0, max(1.0, design.df / (score_count(design) - 1))))


def refuse_exact_fit(design: Design, coefficients: Floats) -> None:
    """Raise if the columns with the largest coefficients, at most half the rows, determine y."""
    columns = np.flatnonzero(coefficients[design.n_forced :])
    order = np.argsort(-np.abs(coefficients[design.n_forced :][columns]))
    basis = np.linalg.qr(design.predictors.free_Xt[columns[order[: design.df // 2]]].T)[0]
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
    kind: int,
    with_mean: bool = False,
    design_effect: float = 1.0,
) -> LinearFit:
    """Estimate `weights @ β` from the regression of y on `columns`; `with_mean` adds μ − ȳ.

    A column that the others span gets no coefficient.
    """
    n = design.n
    copy = design.Xt[columns].T
    basis, triangle, order = qr(copy, overwrite_a=True, mode="economic", pivoting=True)
    rank = int((np.abs(np.diag(triangle)) > np.sqrt(SPANNED * n) / 10).sum())
    basis = basis[:, :rank]
    loadings = solve_triangular(triangle[:rank, :rank], weights[:, order[:rank]].T, trans="T").T
    residual = design.y - basis @ (design.y @ basis)
    leverage = 1 / n + np.einsum("ik,ik->i", basis, basis)
    df, cluster = float(n - 1 - rank), cluster_codes(design)
    spare = max(df - (design_effect - 1) * (rank - design.n_forced), design_effect)
    estimate, variances = np.empty((2, len(weights)))
    scores = np.empty((len(weights) if design.joint else 1, score_count(design)))
    for start in range(0, len(weights), _AT_ONCE):
        influences = loadings[start : start + _AT_ONCE] @ basis.T
        influences += with_mean / n
        for at, z in enumerate(influences, start):
            out = scores[at if design.joint else 0]
            estimate[at] = z @ design.y
            variances[at] = variance(z, residual, leverage, df, cluster, spare, kind, out)
    noise_sd = float(np.sqrt(residual @ residual / df))
    kept = scores if design.joint else None
    return LinearFit(estimate, variances, kept, spare / design_effect, noise_sd)


def oracle(design: Design, support: Indices) -> Intervals:
    """Classical intervals from least squares on the forced columns, `support` and each target."""
    Xt, targets = design.Xt, design.targets
    known = np.union1d(np.arange(design.n_forced), support).astype(np.int64)
    inside = np.isin(targets, known)
    estimate, variances = np.empty((2, len(targets)))
    weights = (targets[inside, None] == known).astype(float)
    fit = fit_linear(design, known, weights, CLASSICAL)
    estimate[inside], variances[inside] = fit.estimate, fit.variance

    basis = np.linalg.qr(Xt[known].T)[0]
    others = Xt[targets[~inside]]
    others -= (others @ basis) @ basis.T
    norms = np.einsum("ji,ji->j", others, others)
    estimate[~inside] = slopes = others @ design.y / norms
    variances[~inside] = (fit.noise_sd**2 * fit.df / norms - slopes**2) / (fit.df - 1)
    return Intervals.student(
        estimate, np.sqrt(variances), np.where(inside, fit.df, fit.df - 1), design.level
    )
