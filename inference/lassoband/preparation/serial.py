"""Noise that drifts from row to row, which any column that also drifts would seem to explain.

Stretches of adjacent rows become clusters. Under the plain linear model the rows are first whitened
by an autoregression. That alone would not do, as noise whose size follows a column still drifts.
"""

from dataclasses import replace

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.memo import Memo
from lassoband.core.predictors import Predictors, project_off
from lassoband.core.problem import Problem
from lassoband.core.response import Response
from lassoband.core.run import Run
from lassoband.preparation.levels import within_levels
from lassoband.preparation.prepare import Prepared, prepare
from lassoband.preparation.row_order import LEAST_INFLATION, lag_correlation, study_row_order
from lassoband.solvers.autoregression import Autoregression, fit_autoregression
from lassoband.solvers.selection import Selection
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.options.base import MethodOptions

_PASSES = 3  # of fitting the autoregression and the columns in turn
_ROWS_PER_COLUMN = 5  # in that fit
_STRICTNESS = 1.5  # a column enters it with so many times the evidence that the extended BIC asks
# A stretch's length in correlation times, and the fewest stretches. Less drifts once whitened.
_BLOCKS, _WHITENED_BLOCKS = (3, 6), (1, 12)


def prepare_in_time(
    problem: Problem, analysis: Analysis, options: MethodOptions, run: Run, search: bool = True
) -> Prepared:
    """`prepare`, and allow for the noise's drift. Without `time`, rows are taken as they came."""
    alone = options.fits_columns_alone
    prepared = prepare(problem, analysis, run, search=search, alone=alone)
    response = problem.response
    predictors, is_timed = prepared.design.predictors, response.order is not None
    if response.cluster is not None:
        note = "The clustered errors allow for any serial correlation within a cluster."
        return replace(prepared, serial_notes=[note] * is_timed)
    # Relatives stand together in a genotype file. That is no drift, and the background has them.
    has_kinship = problem.markers is not None or problem.screened is not None
    if not is_timed and (has_kinship or not _drifts(predictors, response)):
        return prepared

    n = predictors.n
    order = np.arange(n) if response.order is None else response.order
    noise, residual = _fit_noise(predictors, _scores(response), order, np.empty((0, n)))
    tuning = {"serial_correlation": round(float(lag_correlation(residual)), 3)}
    is_simple = not response.instruments and response.absorbed is None and problem.blanks is None
    span, done = noise.correlation_time(n), []
    if is_whitened := response.is_plain and is_simple and noise.order:
        problem, tuning["autoregression_order"] = _whitened(problem, noise, order), noise.order
        done.append(f"the rows were whitened by an autoregression of order {noise.order}")
    if span > LEAST_INFLATION and (options.can_cluster or not is_whitened):
        length, fewest = _WHITENED_BLOCKS if is_whitened else _BLOCKS
        tuning["time_blocks"] = blocks = min(max(round(n / span / length), fewest), n)
        cluster = (np.arange(n) if is_whitened else order.argsort()) * blocks // n
        problem = replace(problem, response=replace(problem.response, cluster=cluster))
        done.append(f"the errors are clustered by {blocks:,} stretches of adjacent rows")
    if not done:
        note = "The noise shows no serial correlation to allow for."
        return replace(prepared, serial_notes=[note] * is_timed)
    note = (
        f"The noise is serially correlated ({tuning['serial_correlation']:.2f} from one row to the "
        f"next), so {', and '.join(done)}."
    )
    if not is_timed:
        note += " This takes the rows to be in time order. If they are not, shuffle them."
    prepared = prepare(problem, analysis, run.part(1, 1), search=search, alone=alone)
    return replace(prepared, serial_notes=[note], serial_tuning=tuning)


def _drifts(predictors: Predictors, response: Response) -> bool:
    if (rows := study_row_order(predictors)) is None or rows.is_sorted_by(response):
        return False
    residual = _fit_noise(predictors, _scores(response), np.arange(predictors.n), rows.sorting)[1]
    return rows.is_misled_by(residual)


def _scores(response: Response) -> Floats:
    """The residuals of a model without columns. Their correlation is what biases the errors.

    They are not weighted, since uneven weights would hide a drift that a background then finds.
    """
    # The API imports this module and must not load numba.
    from lassoband.solvers.glm import likelihood_of, null_intercept, score_and_weights

    likelihood = likelihood_of(replace(response, weights=None))
    scores = score_and_weights(likelihood, np.full(len(response.y), null_intercept(likelihood)))[0]
    return within_levels(scores[:, None], response)[:, 0]


def _fit_noise(
    predictors: Predictors, y: Floats, order: Indices, beside: Floats
) -> tuple[Autoregression, Floats]:
    """The autoregression, and the residuals in time order (after Cochrane and Orcutt 1949).

    Columns are selected only in whitened rows, or those that drift by chance would hide the drift.
    """
    q, n = predictors.n_forced, predictors.n
    forced = np.vstack([np.ones(n), predictors.columns(slice(q)), beside])[:, order]
    y, bar = y[order], _STRICTNESS * (np.log(n) + 2 * np.log(predictors.p))
    residual = project_off(y, np.linalg.qr(forced.T)[0])
    for _ in range(_PASSES):
        noise, chosen = fit_autoregression(residual), list[int]()

        def whiten(vectors: Floats, noise: Autoregression = noise) -> Floats:
            return noise.innovations(vectors.T).T

        free = [whiten(predictors.columns(at)[:, order]) for at in predictors.blocks(q)]
        selection = Selection(np.concatenate(free), whiten(y), whiten(forced))
        while len(chosen) < min((n - len(forced)) // _ROWS_PER_COLUMN, predictors.p - q):
            before, best = selection.rss[0], selection.best()
            selection.add(best)
            if n * np.log(before / selection.rss[0]) < bar:
                break
            chosen.append(q + int(best[0]))
        columns = np.vstack([forced, predictors.columns(np.array(chosen, int))[:, order]])
        residual = y - np.linalg.lstsq(whiten(columns).T, whiten(y))[0] @ columns
        residual -= residual.mean()
    return fit_autoregression(residual), residual


def _whitened(problem: Problem, noise: Autoregression, order: Indices) -> Problem:
    """A reflection then turns the whitened intercept back into ones, so means keep their units."""
    ones = noise.innovations(np.ones(len(order)))
    size = np.sqrt(np.mean(ones**2))
    mirror = ones / size - 1
    mirror *= np.sqrt(2 / max(mirror @ mirror, 1e-300))

    def change(values: Floats) -> Floats:
        first = values[0]  # taken off, so that a constant column stays exactly constant
        white = noise.innovations(values[order] - first) / size
        return white - np.multiply.outer(mirror, mirror @ white) + first

    response = problem.response
    offset = None if response.offset is None else change(response.offset)
    response = replace(response, y=change(response.y), offset=offset, order=None)
    return replace(problem, X=change(problem.X), response=response, memo=Memo())
