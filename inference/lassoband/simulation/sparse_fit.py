"""A sparse fit to a data set's response, which a study then takes for the truth."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.predictors import is_tall
from lassoband.core.run import Run
from lassoband.families import family_of
from lassoband.methods import estimate
from lassoband.solvers.glm import estimate_dispersion, fit_glm, likelihood_of, score_and_weights
from lassoband.solvers.lasso.initial import fit_initial
from lassoband.solvers.lasso.solver import response_unit
from lassoband.solvers.selection import Selection
from lassoband_schemas.options.lasso_start import LassoStart
from lassoband_schemas.options.model_averaged import ModelAveraged

_ROWS_PER_COLUMN = 10
_LARGEST_BACKGROUND = 0.95  # of what the kept columns leave, so that there is still some noise
_CLEAR_BACKGROUND = 0.97  # its posterior probability, of which the prior alone gives 0.9
_LEAST_WEIGHT = 1e-8  # of the mean


class SparseFit(NamedTuple):
    """On the scale of the design."""

    kept: Indices  # the forced columns, and those that were chosen
    coefficients: Floats  # theirs
    residual: Floats  # (n,) of about equal variance
    chosen_by: str
    sigma: float = 1.0
    intercept: float = 0.0
    dispersion: float = 0.0
    background: float = 0.0  # the variance that many small effects add to y


def sparse_fit(design: Design, run: Run) -> SparseFit:
    fit = (_by_scaled_lasso if design.response.is_plain else _by_forward_selection)(design, run)
    if not family_of(design).is_linear or is_tall(design.n, design.p, design.n_forced):
        return fit
    return _beside_background(design, fit, run)


def _beside_background(design: Design, fit: SparseFit, run: Run) -> SparseFit:
    """Where the default method finds a clear background, much of `fit` only stands in for it.

    Then the columns that stay are those which that method selects, or else its strongest.
    """
    targets = fit.kept if len(fit.kept) else np.zeros(1, np.int64)
    found = estimate(replace(design, targets=targets), ModelAveraged(), run)
    share = found.diagnostics["background_share"]
    if not share or found.diagnostics["background_probability"] < _CLEAR_BACKGROUND:
        return fit
    intervals = found.coefficients
    assert found.selected is not None
    stays = found.selected | (targets < design.n_forced)
    stays[np.argmax(np.abs(intervals.estimate) / (intervals.upper - intervals.lower))] = True
    kept, coefficients = targets[stays], intervals.estimate[stays]
    residual = design.y - coefficients @ design.columns(kept)
    background = min(share * design.y.var(), _LARGEST_BACKGROUND * residual.var())
    sigma = float(np.sqrt(residual.var() - background))
    return SparseFit(
        kept, coefficients, residual, "Model averaging", sigma, background=float(background)
    )


def _by_scaled_lasso(design: Design, run: Run) -> SparseFit:
    options = LassoStart(name="planting", initial="scaled_lasso")
    initial = fit_initial(design, options, response_unit(design.y), run)
    kept = np.union1d(np.arange(design.n_forced), np.flatnonzero(initial.coefficients[0]))
    coefficients = np.linalg.lstsq(design.columns(kept).T, design.y)[0].astype(float)
    residual = design.y - coefficients @ design.columns(kept)
    sigma = np.sqrt(residual @ residual / (design.n - 1 - len(kept)))
    return SparseFit(kept, coefficients, residual, "The scaled lasso", float(sigma))


def _by_forward_selection(design: Design, run: Run) -> SparseFit:
    """Add the column with the largest score statistic, for as long as that passes 2 log p.

    The first is added whatever its statistic, so that the study has a signal to cover.
    """
    response, Xt, kept = design.response, design.predictors.dense(), list(range(design.n_forced))
    likelihood = likelihood_of(response)
    most = max(family_of(response).informative_rows(response) // _ROWS_PER_COLUMN, 1)
    while True:
        run.report()
        fit = fit_glm(likelihood, Xt[kept], always_penalised=False)
        score, weights = score_and_weights(likelihood, fit.eta)
        weights, fitted = (
            weights.clip(_LEAST_WEIGHT * weights.mean()),
            [*Xt[kept], np.ones(design.n)],
        )
        selection = Selection(Xt, score / weights, np.array(fitted), weights[None])
        statistics = selection.falls()[0] * selection.rss * weights.sum() / (score @ score)
        bar = 2 * np.log(design.p) if len(kept) > design.n_forced else 0.0
        if len(kept) - design.n_forced == most or statistics.max() <= bar:
            break
        kept.append(int(statistics.argmax()))
    residual = score / np.sqrt(weights)
    return SparseFit(
        np.array(kept, np.int64),
        fit.coefficients[: len(kept)],
        residual,
        "Forward selection",
        sigma=float(np.sqrt(residual @ residual / (design.n - len(fit.coefficients)))),
        intercept=float(fit.coefficients[len(kept) :].sum()),  # Cox's model has none
        dispersion=estimate_dispersion(likelihood, fit.eta, len(fit.coefficients)),
    )
