"""Fixed effects, which are taken out of every column so that the method never sees them.

The linear model needs no more. Counts are first fitted with the effects by Poisson's likelihood.
The last step of that fit is a least-squares problem with the same estimates and sandwich, and the
method gets that.
"""

from dataclasses import replace

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.design import Design
from lassoband.core.estimates import Estimates
from lassoband.core.predictors import Predictors
from lassoband.core.response import Response
from lassoband.core.run import Run
from lassoband.designs import Method
from lassoband.families import family_of
from lassoband.solvers.fixed_effects import FixedEffects
from lassoband.solvers.orthogonal import decompose
from lassoband.solvers.rows_enough import has_rows_enough
from lassoband.solvers.selection import entry_cost, select_forward
from lassoband_schemas.errors import ConvergenceError, InputError

_PASSES = 3  # of selecting columns and fitting them, if there are too many to fit at once
# A likelihood that needs more than the plain steps has its maximum at infinity, or near it.
_PLAIN_STEPS, _MOST_STEPS = 15, 200
_STILL = 1e-3  # a fit has converged when its columns move no row's log mean by more than this
_LONGEST_STEP, _LEAST_WEIGHT = 3.0, 1e-10  # in a row's log mean; and as a share of the mean weight


def fit_absorbed(design: Design, run: Run, method: Method, alone: bool) -> Estimates:
    """`alone` says that the method fits each column beside only the forced ones."""
    if family_of(design).is_linear:
        with run.stage("absorb", until=0.05):
            within = _linear(design, run)
        return _hand_over(within, method, run)
    with run.stage("absorb", until=0.5):
        within = _poisson(design, alone, run)
    estimates = _hand_over(within, method, run)
    tuning = {name: value for name, value in estimates.tuning.items() if name != "sigma"}
    notes = [note.replace("least squares on", "one Poisson fit of") for note in estimates.notes]
    return replace(estimates, tuning=tuning, notes=notes)


def _hand_over(design: Design, method: Method, run: Run) -> Estimates:
    if not design.y.any():
        raise InputError(
            "absorb: the effects determine the response, so nothing is left to explain."
        )
    with run.stage("method", until=1.0):
        return method(design, run.part(0, 1))


def _linear(design: Design, run: Run) -> Design:
    """Prepared columns have already lost the effects, but as if the weights were equal."""
    response, predictors = design.response, design.predictors
    assert response.absorbed is not None
    effects = FixedEffects(response.absorbed, response.weights)

    def centred(vectors: Floats) -> Floats:
        left = effects.residuals(vectors, run)
        left -= left.mean(axis=1, keepdims=True)
        return left

    def weighted() -> Predictors:
        columns = centred(design.predictors.dense())
        return Predictors(columns, design.n_forced, predictors.seed, absorbed=effects.absorbed)

    if response.weights is not None or predictors.absorbed is None:
        predictors = predictors.memo.get("without effects", weighted, response.weights)
    response = replace(response, y=centred(design.y[None])[0], absorbed=None)
    return replace(design, predictors=predictors, response=response)


def _poisson(design: Design, alone: bool, run: Run) -> Design:
    """With too many columns for one fit, those that forward selection takes stand for them all."""
    is_tall, q = has_rows_enough(design.predictors, design.response), design.n_forced
    columns = np.arange(design.p if is_tall and not alone else q)
    for part in run.parts([1] * (1 if is_tall or alone else _PASSES)):
        fitted = _fit_counts(design.response, design.columns(columns), part.part(0, 0.8))
        linear = _linearised(design, *fitted, part.part(0.8, 1))
        if is_tall or alone:
            break
        Xt, costs = linear.predictors.dense(), entry_cost(design.p - q)
        most = min(linear.df, family_of(design).informative_rows(design.response)) // 6
        costs *= design.n / linear.predictors.n_left
        chosen = np.union1d(np.arange(q), q + select_forward(Xt[q:], linear.y, Xt[:q], costs, most))
        if np.array_equal(chosen, columns):
            break
        columns = chosen
    return linear


def _linearised(design: Design, counts: Floats, log_means: Floats, run: Run) -> Design:
    effects, roots, working = _weigh(design.response, counts, log_means)
    columns, seed = effects.residuals(design.predictors.dense(), run), design.predictors.seed
    columns *= roots
    predictors = Predictors(columns, design.n_forced, seed, roots, effects.absorbed)
    y = effects.residuals(working[None])[0] * roots
    return replace(design, predictors=predictors, response=design.response.plain(y))


def _fit_counts(response: Response, Xt: Floats, run: Run) -> tuple[Floats, Floats]:
    """The counts and their fitted log means, by iteratively reweighted least squares.

    If a column has no finite estimate, each count gets half of its leverage more (Firth 1993).
    """
    counts, offset = response.y, 0.0 if response.offset is None else response.offset
    start = np.log((counts + counts.mean()) / 2)
    log_means, slopes = start, np.zeros(len(Xt))
    given = Xt
    for step in range(_MOST_STEPS):
        effects, roots, working = _weigh(response, counts, log_means)
        Xt, left = effects.residuals(Xt, run.part(0, 0)), effects.residuals(working[None])[0]
        axes, lengths, basis = decompose(Xt * roots)
        along = (left * roots) @ basis
        slopes, before = axes @ (along / lengths), slopes
        move = working - (left - slopes @ Xt) + offset - log_means
        # Rows that the effects alone send to a mean of zero never settle, and count for nothing.
        moved = max(np.abs((slopes - before) @ given).max(), np.sqrt(np.mean((roots * move) ** 2)))
        if step >= _PLAIN_STEPS:
            counts = response.y + np.vecdot(basis, basis) / 2
        log_means = start if step == _PLAIN_STEPS else log_means + move.clip(max=_LONGEST_STEP)
        if moved < _STILL:
            return counts, log_means
        run.report(1 - 0.8**step)
    raise ConvergenceError(
        "The Poisson fit with absorbed effects did not converge. Look for extreme values in the "
        "predictors and the offset."
    )


def _weigh(
    response: Response, counts: Floats, log_means: Floats
) -> tuple[FixedEffects, Floats, Floats]:
    """The effects under the rows' weights, the roots of those, and the working response."""
    assert response.absorbed is not None
    means = np.exp(log_means)
    means = np.maximum(means, _LEAST_WEIGHT * means.mean())
    weights = means if response.weights is None else means * response.weights
    weights = weights / weights.mean()
    working = log_means + counts / means - 1 - (0 if response.offset is None else response.offset)
    return FixedEffects(response.absorbed, weights), np.sqrt(weights), working
