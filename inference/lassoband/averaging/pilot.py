"""Stage 1: a rough sparse fit, near which a model that is not plainly linear is linearised."""

from dataclasses import dataclass, replace

import numpy as np

from lassoband.averaging.greedy import Search, best_supports
from lassoband.averaging.tuning import Tuning
from lassoband.core.arrays import Floats
from lassoband.core.design import Design
from lassoband.core.predictors import project_off
from lassoband.core.run import Run
from lassoband.families import family_of
from lassoband.kernels.glm.likelihood import Likelihood
from lassoband.solvers.glm import (
    GlmFit,
    estimate_dispersion,
    fit_glm,
    likelihood_to_fit,
    score_and_weights,
)
from lassoband.solvers.linearised import Linearised, linearise
from lassoband.solvers.sandwich import design_effect_of
from lassoband.solvers.selection import Selection


@dataclass(frozen=True)
class Pilot:
    linearised: Linearised
    likelihood: Likelihood  # with the dispersion that the pilot leaves
    coefficients: Floats  # (p + 1,) ending with the intercept
    information: float  # the mean weight of a row at the pilot


def largest_support(design: Design, tuning: Tuning) -> int:
    """The most free columns that a support may hold."""
    room = np.clip(_room(design), *tuning.support_range)
    return min(int(room), max((design.df + 1) // 3, 1), design.p - design.n_forced)


def _room(design: Design) -> int:
    """For how many free columns the informative rows suffice, after one for each forced column."""
    family = family_of(design)
    rows = family.informative_rows(design.response) - design.n_forced
    return max(int(rows // family.rows_per_member), 0)


def find_pilot(design: Design, tuning: Tuning, run: Run) -> Pilot:
    """Select columns on the linearised design and fit them, until the selection repeats."""
    likelihood, q = likelihood_to_fit(design), design.n_forced
    if family_of(design).is_linear:
        linearised = linearise(design, likelihood, np.zeros(design.n))
        return Pilot(linearised, likelihood, np.zeros(design.p + 1), 1.0)

    columns = np.arange(q)
    likelihood, fit = _fit(likelihood, design.columns(columns))
    linearised = _linearise_at(design, likelihood, fit, tuning)
    effect, largest = design_effect_of(linearised.design, design), largest_support(design, tuning)
    search = Search(
        design.df, min(largest, _room(design)), effect, screened=design.predictors.n_screened
    )
    equal = np.ones((1, design.n))
    for part in run.parts([1] * tuning.pilot_passes):
        Xt = linearised.design.predictors.dense()
        selection = Selection(Xt[q:], linearised.design.y, Xt[:q])
        (support,) = best_supports(selection, equal, search, tuning, part)[1]
        if np.array_equal(chosen := np.union1d(np.arange(q), q + support), columns):
            break
        columns = chosen
        likelihood, fit = _fit(likelihood, design.columns(columns))
        linearised = _linearise_at(design, likelihood, fit, tuning)
    coefficients = np.zeros(design.p + 1)
    coefficients[np.append(columns, -1)[: len(fit.coefficients)]] = fit.coefficients
    information = float(score_and_weights(likelihood, fit.eta)[1].mean())
    return Pilot(linearised, likelihood, coefficients, information)


def _linearise_at(
    design: Design, likelihood: Likelihood, fit: GlmFit, tuning: Tuning
) -> Linearised:
    """Linearise at `fit`, unless the model is logistic.

    Near separation, a quadratic at a logistic fit hides the evidence for that fit's own columns
    (Hauck and Donner 1977). So cases and controls are linearised without any column.

    What the link's curvature adds to the fitted probabilities is then taken out of the response,
    or it would look like an effect of squares and products. A fit that all but separates the
    classes would leave no noise, and is not used for that.
    """
    if not family_of(design).separates:
        return linearise(design, likelihood, fit.eta)
    eta = fit_glm(likelihood, fit.columns[:0]).eta
    flat = linearise(design, likelihood, eta)
    residual, weights = score_and_weights(likelihood, eta)
    left, information = score_and_weights(likelihood, fit.eta)
    if len(fit.columns) == 1 or information.mean() < tuning.near_separation * weights.mean():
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
