"""Linear functions of the coefficients of one set of columns, under any model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.design import Design
from lassoband.core.estimates import Intervals
from lassoband.core.run import Run, pieces, unwatched
from lassoband.families import family_of
from lassoband.kernels.glm.likelihood import Likelihood, cox_score_terms
from lassoband.kernels.glm.targets import resting_events
from lassoband.solvers.glm import (
    GlmFit,
    estimate_dispersion,
    family_behind,
    fit_glm,
    likelihood_of,
    likelihood_to_fit,
    score_and_weights,
)
from lassoband.solvers.information import overfitting
from lassoband.solvers.least_squares import Combinations, Projection, fit_linear, measure_projection
from lassoband.solvers.linearised import linearise
from lassoband.solvers.noise import noise_in, row_room
from lassoband.solvers.profile import Sets, along_directions, needs_profile, profile_intervals
from lassoband.solvers.risk_sets import chances_of_an_event
from lassoband.solvers.sandwich import Errors
from lassoband.solvers.tails import guard_tails, may_be_wild
from lassoband_schemas.errors import ConvergenceError

_WHOLE_PROFILES = 3e7  # rows × cubed columns, up to which a profile fits every column again
_BLOCK_CELLS = 2**17
_DIRECTIONS_AT_ONCE = 32  # each product reads every column, so one at a time is slow


@dataclass(frozen=True)
class Coefficients:
    intervals: Intervals
    fit: Combinations
    unbounded: Mask  # as in `Estimates`
    is_penalised: bool


def fit_coefficients(
    design: Design, columns: Indices, places: Indices, errors: Errors, run: Run
) -> Coefficients:
    """Intervals for the coefficients at these `places` in `columns`, from the fit on them all."""
    weights, whole = (places[:, None] == np.arange(len(columns))).astype(float), None
    if family_of(design).is_linear:
        fit = fit_combinations(design, columns, weights, errors, run=run)
    else:
        whole = _LikelihoodFit.of(design, columns, errors, run.part(0, 0.7))
        fit = whole.combinations(weights, False, run.part(0.7, 0.85))
    with np.errstate(divide="ignore", invalid="ignore"):  # a dropped column has no variance
        intervals = Intervals.student(fit.estimate, np.sqrt(fit.variance), fit.df, design.level)
    unbounded = np.zeros(len(places), bool)
    if whole is not None:
        bent = needs_profile(intervals, whole.events(places, fit.variance, run.part(0.85, 0.9)))
        for at in pieces(len(bent), max(1, _BLOCK_CELLS // design.n)):
            some = bent[at]
            found, unbounded[some] = profile_intervals(
                intervals[some], fit.df[some], design.level, whole.sets(places[some])
            )
            intervals = intervals.replacing(some, found)
            run.report(0.9 + 0.1 * at.stop / len(bent))
    if may_be_wild(design.response):

        def room(at: int, row: int) -> float:
            influence = fit.rows(np.array([at]))[0][0]
            return float(fit.room[row] + influence[row] ** 2 / (influence @ influence))

        intervals = guard_tails(intervals, fit.rows, fit.noise, design.n, design.level, room)
    intervals = intervals.reaching_down(fit.overfit)
    return Coefficients(intervals, fit, unbounded, whole is not None and whole.fit.is_penalised)


def fit_combinations(
    design: Design,
    columns: Indices,
    weights: Floats,
    errors: Errors,
    with_mean: bool = False,
    run: Run | None = None,
) -> Combinations:
    """Estimate `weights @ β` from the fit of y on `columns`; `with_mean` adds the intercept."""
    if not family_of(design).is_linear:
        run = run or unwatched()
        whole = _LikelihoodFit.of(design, columns, errors, run.part(0, 0.7))
        return whole.combinations(weights, with_mean, run.part(0.7, 1))
    if design.response.is_plain:
        return fit_linear(design, columns, weights, errors, with_mean, run=run)
    scaled = linearise(design, likelihood_of(design.response), np.zeros(design.n))
    weights = weights - with_mean * scaled.centre(design)[columns]
    spread = design.response.weights
    fit = fit_linear(scaled.design, columns, weights, errors, with_mean, run=run, spread=spread)
    fit.estimate[:] += with_mean * scaled.level
    return fit


@dataclass(frozen=True)
class _LikelihoodFit:
    design: Design
    errors: Errors
    likelihood: Likelihood
    fit: GlmFit
    dispersion: float  # unless asked for Poisson's own variance, counts get the negative binomial's

    @classmethod
    def of(cls, design: Design, columns: Indices, errors: Errors, run: Run) -> Self:
        likelihood = likelihood_to_fit(design)
        fit = fit_glm(likelihood, design.columns(columns), always_penalised=False, run=run)
        if not fit.converged:
            raise ConvergenceError(
                f"The {design.response.model} fit did not converge. Look for extreme values in the "
                "predictors and the offset, and for columns that others almost determine."
            )
        dispersion = estimate_dispersion(likelihood, fit.eta, len(fit.coefficients))
        return cls(design, errors, likelihood, fit, dispersion * (errors is not Errors.CLASSICAL))

    def combinations(self, weights: Floats, with_mean: bool, run: Run) -> Combinations:
        design, fit, family = self.design, self.fit, family_of(self.design)
        if family.has_intercept:
            weights = np.column_stack([weights, np.full(len(weights), float(with_mean))])
        residual, curvature = score_and_weights(self.likelihood, fit.eta)
        if family.has_risk_sets:
            curvature = chances_of_an_event(self.likelihood, fit.eta)
        residual /= np.sqrt(curvature.clip(1e-300))  # Pearson's
        spread = self.likelihood.weights + self.dispersion * curvature
        (root, basis), df = (
            self._basis(curvature),
            max(design.predictors.n_left - len(fit.coefficients), 1),
        )
        run.report(0.2)
        noise = noise_in(design, basis, residual, spread)
        run.report(0.4)
        is_estimated = family.has_dispersion and self.errors is not Errors.CLASSICAL
        found = noise.variance * float(residual @ residual) / df
        noise = noise.with_variance(max(found * is_estimated, 1.0))
        estimate, loadings = weights @ fit.coefficients, weights @ root

        def cox_scores(some: slice) -> Floats:
            directions = weights[some] @ fit.covariance @ fit.columns
            return np.array([cox_score_terms(self.likelihood, fit.eta, row) for row in directions])

        def rows(some: Indices) -> tuple[Floats, Floats]:
            influence = loadings[some] @ basis.T
            own = estimate[some] / np.vecdot(influence, influence)
            return influence, residual + own[:, None] * influence

        projection = Projection(loadings, basis, residual, row_room(basis, spread), noise, df)
        scores = cox_scores if family.has_risk_sets else None
        rest = run.part(0.5, 1)
        variance, factor, own_df = measure_projection(design, projection, self.errors, rest, scores)
        fitted = len(fit.coefficients) * noise.design_effect(basis)
        overfit = float(overfitting(design.response, fitted))
        variance *= overfit**2
        if factor is not None:
            factor *= overfit
        own_df = own_df.clip(max=df if self.dispersion else np.inf)
        of_a_row = np.mean(curvature * (1 + self.dispersion * curvature)) / np.mean(curvature) ** 2
        return Combinations(
            estimate,
            variance,
            factor,
            own_df,
            float(of_a_row),
            noise,
            rows,
            projection.room,
            overfit,
        )

    def _basis(self, curvature: Floats) -> tuple[Floats, Floats]:
        """A root R of the covariance, and an orthonormal Q such that R·Qᵀ is the influence.

        No weighting of the rows gives Cox's information exactly, so there Q is the nearest one.
        """
        columns, (values, vectors) = self.fit.columns, np.linalg.eigh(self.fit.covariance)
        is_kept = values > 1e-15 * values.max(initial=0)
        root = vectors[:, is_kept] * np.sqrt(values[is_kept])
        if not family_behind(self.likelihood).has_risk_sets:
            return root, (root.T @ columns * np.sqrt(curvature)).T
        centred = columns - (columns @ curvature / curvature.sum())[:, None]
        left, _, right = np.linalg.svd(root.T @ centred * np.sqrt(curvature), full_matrices=False)
        return root, (left @ right).T

    def events(self, places: Indices, variance: Floats, run: Run) -> Floats:
        fit, curvature = self.fit, score_and_weights(self._dispersed, self.fit.eta)[1]
        events = np.empty(len(places))
        for some in pieces(len(places), _DIRECTIONS_AT_ONCE):
            directions = fit.covariance[places[some]] @ fit.columns
            events[some] = [resting_events(self.likelihood, curvature, each) for each in directions]
            run.report(some.stop / len(places))
        if self.dispersion:  # the curvature already allows for it
            return events
        return events * np.minimum(np.diag(fit.covariance)[places] / variance.clip(1e-300), 1)

    def sets(self, places: Indices) -> Sets:
        fit, (k, n) = self.fit, self.fit.columns.shape
        if n * k**3 <= _WHOLE_PROFILES:
            members = (places[:, None] + 1 + np.arange(k)) % k  # each ends with its target
            return Sets(self._dispersed, fit.columns, members, fit.coefficients[members])
        directions = fit.covariance[places] @ fit.columns / np.diag(fit.covariance)[places, None]
        start = fit.coefficients[places]
        return along_directions(
            self._dispersed, fit.eta - start[:, None] * directions, directions, start
        )

    @property
    def _dispersed(self) -> Likelihood:
        return self.likelihood._replace(dispersion=self.dispersion)
