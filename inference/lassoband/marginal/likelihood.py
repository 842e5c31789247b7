"""One column at a time under the logistic, Poisson and Cox models."""

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.design import Design
from lassoband.core.estimates import Intervals
from lassoband.families import family_of, is_crowded
from lassoband.kernels.glm.alone import AloneFits, fit_alone
from lassoband.marginal.linear import LinearNull
from lassoband.solvers.glm import estimate_dispersion, fit_glm, likelihood_to_fit, score_and_weights
from lassoband.solvers.information import Terms, measure, overfitting
from lassoband.solvers.linearised import linearise
from lassoband.solvers.profile import Sets, needs_profile, profile_intervals
from lassoband.solvers.sandwich import Errors
from lassoband.solvers.tails import guard_tails, may_be_wild

# Each fit holds all the forced columns if they are few, or if it is plain and has at most so many
# rows × squared forced columns.
_FEW_FORCED, _WHOLE_FITS = 10, 2e6
_SLACK = 0.6  # a score statistic is at least this share of the likelihood's


class LikelihoodNull:
    """The fit of the forced columns, and the working model of the noise that it gives."""

    def __init__(self, design: Design, errors: Errors) -> None:
        self.design, self.errors, self._family = design, errors, family_of(design)
        self._likelihood = likelihood = likelihood_to_fit(design)
        self._fit = fit = fit_glm(likelihood, design.columns(slice(design.n_forced)), False)
        self._is_estimated = self._family.has_dispersion and errors is not Errors.CLASSICAL
        dispersion = self._is_estimated and estimate_dispersion(
            likelihood, fit.eta, len(fit.columns)
        )
        self._dispersed = likelihood._replace(dispersion=float(dispersion))
        self.working = working = linearise(design, likelihood, fit.eta)
        self._curvature = working.weights / working.noise_variance
        self._pearson = score_and_weights(likelihood, fit.eta)[0] / np.sqrt(self._curvature)
        self.spread = likelihood.weights + dispersion * self._curvature
        self.linear = LinearNull.of(working.design, self.spread, errors)
        noise = self.linear.noise(self._pearson)
        found = noise.variance * float(self._pearson @ self._pearson) / self.linear.df
        self._noise = noise.with_variance(max(found * self._is_estimated, 1.0))
        fitted = (len(fit.columns) + 1) * self._noise.design_effect(self.linear.basis)
        self._overfit = float(overfitting(design.response, fitted))
        self._is_crowded = is_crowded(design.response, design.n_forced + 1)  # so fits are penalised

    def statistics(self) -> Floats:
        """(p,) the size of each free column's score statistic, and how far its test may pass it."""
        working = self.working.design
        found = self.linear.statistics(working.predictors, working.y, self.working.noise_variance)
        return found / (_SLACK * self.linear.slack(self._noise) + 1e-300)

    def intervals(self, places: Indices) -> tuple[Intervals, Mask]:
        """For these free columns, with those that only the penalty bounds."""
        base, start, columns = self._columns(places)
        fits, noise, level = self._fit_each(base, start, columns), self._noise, self.design.level
        curvature, directions = fits.curvatures.clip(1e-300), fits.directions
        if self._family.has_risk_sets:
            curvature = self._curvature
            directions = directions - (directions @ curvature / curvature.sum())[:, None]
        influence = directions * np.sqrt(curvature)
        influence /= np.linalg.norm(influence, axis=1, keepdims=True).clip(1e-300)
        residual, df = fits.residuals / np.sqrt(curvature), self.linear.df - 1
        left = self._dispersion_left(residual)
        variance = fits.variance.clip(1e-300)
        products = fits.terms / np.sqrt(variance * left)[:, None]
        found = measure(Terms(influence, products, df, further=1.0), noise, self.errors)
        ratio = found.ratio * left
        if self.errors is Errors.LARGER:
            ratio = np.maximum(ratio, 1.0)
        ratio *= self._overfit**2
        own_df = found.df.clip(max=df if self._dispersed.dispersion else np.inf)
        if self._is_crowded and self.design.n_forced > _FEW_FORCED:
            # The fit of the forced columns is taken as known, though few events determine it.
            own_df = own_df.clip(max=self._family.informative_rows(self.design.response))
        estimate = fits.coefficients[:, -1]
        intervals = Intervals.student(estimate, np.sqrt(variance * ratio), own_df, level)

        unbounded = np.zeros(len(places), bool)
        events = fits.events if self._dispersed.dispersion else fits.events / ratio.clip(1)
        if len(bent := needs_profile(intervals, events)):
            members = np.tile(np.arange(len(base) + 1), (len(bent), 1))
            members[:, -1] += np.arange(len(bent))
            Xt = np.vstack([base, columns[bent]])
            sets = Sets(self._dispersed, Xt, members, fits.coefficients[bent])
            better, unbounded[bent] = profile_intervals(intervals[bent], own_df[bent], level, sets)
            intervals = intervals.replacing(bent, better)

        def rows(some: Indices) -> tuple[Floats, Floats]:
            own = estimate[some] / np.sqrt(variance[some])
            return influence[some], residual[some] + own[:, None] * influence[some]

        if may_be_wild(self.design.response):
            intervals = guard_tails(intervals, rows, noise, self.design.n, level)
        return intervals.reaching_down(self._overfit), unbounded

    def _columns(self, places: Indices) -> tuple[Floats, Floats, Floats]:
        """What is in every fit, its coefficients at the start, and the columns to fit.

        Many forced columns are replaced by their fitted sum, and taken out of each column.
        """
        fit, n, k = self._fit, self.design.n, self.design.n_forced
        if k <= _FEW_FORCED or (n * k**2 <= _WHOLE_FITS and not self._is_crowded):
            return fit.columns, fit.coefficients, np.array(self.design.columns(places))
        left = self.linear.residual(self.working.design.columns(places))
        base = np.vstack([fit.eta, np.ones((int(self._family.has_intercept), n))])
        return base, np.eye(len(base))[0], left / np.sqrt(self.working.weights)

    def _fit_each(self, base: Floats, start: Floats, columns: Floats) -> AloneFits:
        count = len(columns)
        fits = AloneFits(
            np.tile(np.append(start, 0.0), (count, 1)),
            np.empty(count),
            np.empty(count),
            np.full(count, self._is_crowded),
            *np.empty((4, *columns.shape)),
        )
        fit_alone(self._likelihood, base, columns, self._dispersed.dispersion, fits)
        return fits

    def _dispersion_left(self, residual: Floats) -> Floats:
        """A column that explains counts leaves less than the null fit's overdispersion."""
        if not self._is_estimated:
            return np.ones(len(residual))
        before = np.sum(self._pearson**2 / self.spread) / self.linear.df
        after = np.square(residual) @ (1 / self.spread) / (self.linear.df - 1)
        least = 1 / (self._noise.variance * np.mean(self.spread / self._likelihood.weights))
        return np.clip(after / before, least, 1.0)
