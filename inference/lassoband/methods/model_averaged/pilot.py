"""A rough sparse fit, near which a model that is not plainly linear is linearised."""

from dataclasses import dataclass, replace

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.design import Design
from lassoband.core.predictors import project_off
from lassoband.core.run import Run
from lassoband.families import FAMILIES
from lassoband.kernels.glm.likelihood import Likelihood
from lassoband.solvers.glm import (
    GlmFit,
    estimate_dispersion,
    fit_glm,
    likelihood_of,
    score_and_weights,
)
from lassoband.solvers.greedy import Search, best_supports
from lassoband.solvers.linearised import Linearised, linearise

_PASSES = 3
_NEAR_SEPARATION = 0.25  # a fit's mean weight, as a share of that of no fit
# Columns that are in a likelihood fit by chance inflate its other coefficients and their errors.
# With five rows for each column, logistic intervals at n = 100 were a quarter wider than they are.
_ROWS_PER_COLUMN, _SMALLEST_CAP = {"logistic": 14, "poisson": 6, "cox": 6}, 3
_LARGEST_SUPPORT = 500


@dataclass(frozen=True)
class Pilot:
    linearised: Linearised
    likelihood: Likelihood  # with the dispersion that the pilot leaves
    coefficients: Floats  # (p + 1,) ending with the intercept
    information: float  # the mean weight of a row at the pilot


def largest_support(design: Design) -> int:
    """The most free columns that a support may hold."""
    room = (design.df + 1) // 3
    if design.response.model != "linear":
        rows = FAMILIES[design.response.model].informative_rows(design.response)
        room = min(room, max(rows // _ROWS_PER_COLUMN[design.response.model], _SMALLEST_CAP))
    return min(max(room, 1), design.p - design.n_forced, _LARGEST_SUPPORT)


def find_pilot(design: Design, run: Run) -> Pilot:
    """Select columns on the linearised design and fit them, until the selection repeats."""
    likelihood, q = likelihood_of(design.response), design.n_forced
    if design.response.model == "linear":
        linearised = linearise(design, likelihood, np.zeros(design.n))
        return Pilot(linearised, likelihood, np.zeros(design.p + 1), 1.0)

    columns = np.arange(q)
    likelihood, fit = _fit(likelihood, design.Xt[columns])
    linearised = _linearise_at(design, likelihood, fit)
    for done in range(_PASSES):
        Xt, y = linearised.design.Xt, linearised.design.y
        search = Search(Xt[q:], Xt[q:].__getitem__, y, Xt[:q], design.df, largest_support(design))
        part = run.part(done / _PASSES, (done + 1) / _PASSES)
        (support,) = best_supports(search, np.ones((1, design.n)), part)[1]
        if np.array_equal(chosen := np.union1d(np.arange(q), q + support), columns):
            break
        columns = chosen
        likelihood, fit = _fit(likelihood, design.Xt[columns])
        linearised = _linearise_at(design, likelihood, fit)
    coefficients = np.zeros(design.p + 1)
    coefficients[np.append(columns, -1)[: len(fit.coefficients)]] = fit.coefficients
    information = float(score_and_weights(likelihood, fit.eta)[1].mean())
    return Pilot(linearised, likelihood, coefficients, information)


def _linearise_at(design: Design, likelihood: Likelihood, fit: GlmFit) -> Linearised:
    """Linearise at `fit`, unless the model is logistic.

    Near separation, a quadratic at a logistic fit hides the evidence for that fit's own columns
    (Hauck and Donner 1977). So cases and controls are linearised without any column.

    What the link's curvature adds to the fitted probabilities is then taken out of the response,
    or it would look like an effect of squares and products. A fit that all but separates the
    classes would leave no noise, and is not used for that.
    """
    if design.response.model != "logistic":
        return linearise(design, likelihood, fit.eta)
    eta = fit_glm(likelihood, design.Xt[:0]).eta
    flat = linearise(design, likelihood, eta)
    residual, weights = score_and_weights(likelihood, eta)
    left, information = score_and_weights(likelihood, fit.eta)
    if len(fit.columns) == 1 or information.mean() < _NEAR_SEPARATION * weights.mean():
        return flat
    basis = np.linalg.qr(flat.transform(fit.eta)[:, None])[0]
    curved = project_off(flat.transform((residual - left) / weights), basis)
    return replace(flat, design=flat.design.with_y(flat.design.y - curved))


def _fit(likelihood: Likelihood, Xt: Floats) -> tuple[Likelihood, GlmFit]:
    """Fit the columns, and under overdispersion fit them again with the variance that it gives."""
    fit = fit_glm(likelihood, Xt)
    for _ in range(2):
        dispersion = estimate_dispersion(likelihood, fit.eta, len(fit.coefficients))
        if dispersion == likelihood.dispersion:
            break
        likelihood = likelihood._replace(dispersion=dispersion)
        fit = fit_glm(likelihood, Xt)
    return likelihood, fit
