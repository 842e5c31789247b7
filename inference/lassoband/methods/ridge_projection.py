"""The bias-corrected ridge estimator of Bühlmann (2013).

With more columns than rows, ridge regression estimates Pβ, where P projects onto the rows of X.
A lasso fit b⁰ stands in for the other coefficients, so the estimate of β_j is
(ridge_j − Σ_{k≠j} P_jk·b⁰_k) / P_jj. What bias is left is at most max_{k≠j} |P_jk| / P_jj times
the lasso's error ‖b⁰ − β‖₁, and the intervals and p-values allow for that.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.estimates import Estimates, Intervals, Joint
from lassoband.core.run import Run, pieces
from lassoband.solvers.every_column import fit_every_column
from lassoband.solvers.lasso.initial import fit_initial
from lassoband.solvers.lasso.solver import response_unit
from lassoband.solvers.noise import Noise
from lassoband.solvers.orthogonal import decompose
from lassoband.solvers.rows_enough import has_rows_enough
from lassoband.solvers.sandwich import Errors
from lassoband.solvers.tails import guard_tails
from lassoband_schemas.options.ridge_projection import RidgeProjection

_RATE = 0.45  # the lasso's error is taken to be (log p / n) to this power: the paper's ½ − ξ
_BLOCK_CELLS = 2**19


@dataclass(frozen=True)
class _Projection:
    """What depends on X alone. Each row belongs to a target j, and has been divided by P_jj."""

    influence: Floats  # (targets, n) the ridge estimate is its product with y
    leak: Floats  # (targets,) the largest |P_jk| of another free column k
    # The ridge penalty takes `shrinking @ axes.T @ β` from the estimate of Pβ.
    shrinking: Floats  # (targets, rank)
    axes: Floats  # (free columns, rank) with P = axes @ axes.T


def fit(design: Design, options: RidgeProjection, run: Run) -> Estimates:
    is_tuned = options.penalty or options.sigma or options.initial == "scaled_lasso"
    if not is_tuned and has_rows_enough(design.predictors, design.response):
        with run.stage("unpenalised", until=1.0):
            whole = fit_every_column(design, Errors.CLASSICAL, run)
        return replace(whole, selected=np.ones(len(design.targets), bool), mc_error=None)

    unit, targets, n = response_unit(design.y), design.targets, design.n
    with run.stage("initial", until=0.5):
        initial = fit_initial(design, options, unit, run)
    with run.stage("projection", until=1.0):
        memo = design.predictors.memo
        projection = memo.get("ridge projection", lambda: _project(design, run), targets)
    start, residual = unit * initial.coefficients[0], unit * initial.residuals[0]
    influence, noise_sd = projection.influence, unit * float(initial.noise_sd[0])
    estimate = start[targets] + influence @ residual
    std_error = noise_sd * np.sqrt(np.vecdot(influence, influence))

    rate = (np.log(max(design.p - design.n_forced, 1)) / n) ** _RATE
    bias = projection.leak * rate * np.sqrt((n - 1) / n)  # for a standard deviation of a column
    if options.bias_bound == "scaled":
        bias *= noise_sd
    else:  # the paper leaves the ridge's shrinkage in, though it grows with the signal
        estimate -= projection.shrinking @ (start[design.n_forced :] @ projection.axes)
    margin = bias - ndtri((1 - design.level) / 2) * std_error
    p_value = np.minimum(2 * ndtr((bias - np.abs(estimate)) / std_error), 1.0)
    intervals = Intervals(estimate, estimate - margin, estimate + margin, std_error, p_value)

    def rows(some: Indices) -> tuple[Floats, Floats]:
        """The influence vectors, and the starting fit's residuals without each target."""
        own = start[targets[some], None] * design.columns(targets[some])
        return influence[some], (residual + own) / unit

    return Estimates(
        guard_tails(intervals, rows, Noise(None), n, design.level),
        selected=(start[targets] != 0) | (targets < design.n_forced),
        joint=Joint(noise_sd * influence, np.full(len(targets), np.inf), n)
        if design.joint
        else None,
        tuning={"penalty": unit * float(initial.penalty[0]), "sigma": noise_sd},
        diagnostics={"initial_support_size": int(initial.batch.sizes[0])},
    )


def _project(design: Design, run: Run) -> _Projection:
    """The forced columns carry no ridge penalty, so the free ones are taken apart from them."""
    n, n_forced, targets = design.n, design.n_forced, design.targets
    axes, lengths, row_axes = decompose(design.predictors.free_columns, run.part(0, 0.4))
    ridge = n / (n - 1)  # hdi's: 1 on columns with a standard deviation of 1
    forced, free = targets[targets < n_forced], targets[targets >= n_forced] - n_forced

    # A forced coefficient is that of least squares on what the free columns' ridge fit leaves.
    alone = np.linalg.pinv(design.columns(slice(n_forced)).T)[forced].astype(float)
    slopes = design.predictors.products(alone)[:, n_forced:]
    own = axes[free]
    loadings = np.vstack([-slopes @ axes, own / np.vecdot(own, own)[:, None]])
    influence = (loadings * lengths / (lengths**2 + ridge)) @ row_axes.T
    influence[: len(forced)] += alone
    forced_leak = np.abs(slopes + loadings[: len(forced)] @ axes.T).max(axis=1, initial=0.0)

    rounded, free_loadings = axes.astype(np.float32), loadings[len(forced) :].astype(np.float32)

    def leak(some: slice) -> Floats:
        entries = free_loadings[some] @ rounded.T
        entries[np.arange(len(entries)), free[some]] = 0
        return np.maximum(entries.max(axis=1), -entries.min(axis=1))

    blocks = pieces(len(free), max(_BLOCK_CELLS // max(len(axes), 1), 64))
    leaks = np.concatenate([forced_leak, *run.part(0.5, 1).map(leak, blocks)])
    return _Projection(influence, leaks, loadings * ridge / (lengths**2 + ridge), axes)
