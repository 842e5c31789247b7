"""The lasso of a likelihood: the minimiser of deviance/(2n) + λ·Σ s_j·|b_j|.

s_j is column j's standard deviation under the sampling weights. Each Newton step is a least-squares
lasso of the linearised model, so this serves every model with the one kernel.
"""

from dataclasses import dataclass, replace

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.predictors import Predictors
from lassoband.families import family_of
from lassoband.solvers.glm import likelihood_of, null_intercept, score_and_weights
from lassoband.solvers.lasso.batch import Batch, Pause
from lassoband.solvers.lasso.columns import Columns
from lassoband.solvers.lasso.solver import response_unit
from lassoband.solvers.linearised import linearise
from lassoband.solvers.risk_sets import RiskSets
from lassoband.solvers.sandwich import sum_clusters
from lassoband_schemas.errors import ConvergenceError

_RATIO = 0.85  # between one penalty of the path and the next
_PAST_MINIMUM = 0.4  # the path ends at this share of the best penalty so far
_FULLEST = 0.6  # or when the support is this share of the informative rows
# A fit is done when a step changes the linear predictor by less than this, as a root mean square.
# The fits along the path only guide the choice of a penalty, so they may be rough.
_EXACT, _ROUGH = 1e-5, 0.1
_MOST_STEPS = 300
_LEAST_WEIGHT = 1e-8  # of the mean; a row that is censored before any event has none
_LONGEST_STEP = 3.0  # in any row's linear predictor, plus a quarter of the predictor's range
_NEARLY_IN = 0.8  # a step considers the columns whose score is this share of their penalty
# A forced column that separates the outcomes has no finite estimate. A Laplace prior with this
# rate gives it one, and moves any other by a small part of a standard error.
_FORCED_RATE = 0.5
# Many forced columns can separate few events together, and a step from such a fit is far too sure.
# So the rate per standard deviation is at least this many times the columns per informative row.
_CROWDED_RATE = 5.0


@dataclass(frozen=True)
class PenalisedFit:
    penalty: float
    coefficients: Floats  # (p,)
    eta: Floats  # (n,) the linear predictor, with the intercept and without the offset


class LikelihoodLasso:
    """Penalised fits of one design, each started from the one before."""

    def __init__(self, design: Design, pause: Pause) -> None:
        self._design, self._pause = design, pause
        self._likelihood = likelihood_of(design.response)
        self._family = family_of(design)
        self._Xt = Xt = design.predictors.dense()
        shares = self._likelihood.weights / design.n
        squares = np.einsum("ji,ji,i->j", Xt, Xt, shares)
        self._spreads = np.sqrt(np.maximum(squares - np.square(Xt @ shares), 1e-12))
        crowding = design.n_forced / self._family.informative_rows(design.response)
        crowded = _CROWDED_RATE * crowding * self._spreads[: design.n_forced]
        self._forced_rates = 0.0 if self._family.is_linear else np.maximum(_FORCED_RATE, crowded)

    def fit(self, penalty: float | None) -> PenalisedFit:
        """Fit at `penalty`, or at the one with the least approximate leave-one-out deviance."""
        fit = self._forced_alone()
        if penalty is None:
            fit = self._best_on_path(fit)
            penalty = fit.penalty
        while fit.penalty * _RATIO**4 > penalty:
            fit = self._solve(fit, fit.penalty * _RATIO**4, _ROUGH)
        return self._solve(fit, penalty, _EXACT)

    def _forced_alone(self) -> PenalisedFit:
        """The fit without free columns, at the least penalty that admits none."""
        design, free = self._design, slice(self._design.n_forced, None)
        eta = np.full(design.n, null_intercept(self._likelihood))
        fit = self._solve(PenalisedFit(np.inf, np.zeros(design.p), eta), 1e100, _EXACT)
        scores = (np.abs(self._Xt @ self._residual(fit.eta)) / self._spreads)[free]
        return replace(fit, penalty=float(scores.max()) / design.n)

    def _best_on_path(self, fit: PenalisedFit) -> PenalisedFit:
        """The range of penalties is glmnet's."""
        design = self._design
        lowest = fit.penalty * (1e-2 if design.n < design.p else 1e-4)
        fullest = design.n_forced + _FULLEST * self._family.informative_rows(design.response)
        best, least = fit, np.inf
        while np.count_nonzero(fit.coefficients) <= fullest:
            if (deviance := self._held_out_deviance(fit)) < least:
                best, least = fit, deviance
            if fit.penalty <= max(lowest, _PAST_MINIMUM * best.penalty):
                break
            fit = self._solve(fit, _RATIO * fit.penalty, _ROUGH)
        return best

    def _solve(self, start: PenalisedFit, penalty: float, tolerance: float) -> PenalisedFit:
        design, coefficients, eta = self._design, start.coefficients.copy(), start.eta
        thresholds = design.n * penalty * self._spreads
        thresholds[: design.n_forced] = self._forced_rates
        tolerance *= float(design.y.std()) if self._family.is_linear else 1.0
        for _ in range(_MOST_STEPS):
            residual, curvature = score_and_weights(self._likelihood, eta)
            is_near = np.abs(self._Xt @ residual) >= _NEARLY_IN * thresholds
            columns = np.flatnonzero(is_near | (coefficients != 0))
            old = coefficients[columns]
            proposed, change = self._newton_step(columns, old, eta, thresholds[columns])
            is_done = np.sqrt(np.average(change**2, weights=curvature)) < tolerance
            added_penalty = thresholds[columns] @ (np.abs(proposed) - np.abs(old))
            share = (
                1.0 if self._family.is_linear else self._share(eta, residual, change, added_penalty)
            )
            if is_done and np.abs(change).max() < _LONGEST_STEP:
                share = 1.0  # a whole step keeps the lasso's exact zeros
            coefficients[columns], eta = old + share * (proposed - old), eta + share * change
            if is_done:
                return PenalisedFit(penalty, coefficients, eta)
        raise ConvergenceError(
            f"The {design.response.model} lasso did not converge. Use a larger penalty, and look "
            "for extreme values in the predictors and the offset."
        )

    def _newton_step(
        self, columns: Indices, old: Floats, eta: Floats, thresholds: Floats
    ) -> tuple[Floats, Floats]:
        """The columns' coefficients in the lasso that is linearised at `eta`, and eta's change."""
        Xt = self._design.columns(columns)
        if self._family.has_risk_sets:
            risk_sets = RiskSets(self._likelihood, eta)
            root = risk_sets.root(Xt)
            new = _least_squares_lasso(
                root, old @ root + risk_sets.residual(), thresholds, self._pause
            )
            return new, (new - old) @ Xt
        design = replace(self._design, predictors=Predictors(Xt))
        local = linearise(design, self._likelihood, eta)
        thresholds = thresholds * local.noise_variance
        new = _least_squares_lasso(local.transform(Xt), local.design.y, thresholds, self._pause)
        return new, local.level + new @ Xt - new @ local.centre(design) - eta

    def _share(self, eta: Floats, residual: Floats, change: Floats, added_penalty: float) -> float:
        """How much of a step to take: all, unless the objective is rising again at its end."""
        longest = _LONGEST_STEP + float(np.ptp(eta)) / 4
        share = longest / max(float(np.abs(change).max()), longest)
        first_slope = added_penalty - residual @ change
        last_slope = added_penalty - self._residual(eta + share * change) @ change
        if first_slope < 0 < last_slope:
            share *= float(first_slope / (first_slope - last_slope))
        return share

    def _held_out_deviance(self, fit: PenalisedFit) -> float:
        """Predict each row, or each cluster, from one Newton step that leaves it out.

        For rows this is the approximation of Rahnama Rad and Maleki (2020). A cluster's leverage
        is taken in the direction of its own residuals.
        """
        design, support = self._design, np.flatnonzero(fit.coefficients)
        residual, curvature = score_and_weights(self._likelihood, fit.eta)
        roots = np.sqrt(np.maximum(curvature, _LEAST_WEIGHT * curvature.mean()))
        basis = np.linalg.qr(np.vstack([design.columns(support) * roots, roots]).T)[0].T
        residual /= roots
        if (cluster := design.cluster) is None:
            leverage = np.einsum("ji,ji->i", basis, basis)
            pull = leverage * residual
        else:
            scores = sum_clusters(basis * residual, cluster)
            pull = np.einsum("ji,ji->i", basis, scores[:, cluster])
            sizes = np.einsum("jg,jg->g", scores, scores).clip(1e-300)
            leverage = (np.bincount(cluster, pull**2) / sizes)[cluster]
        # A row that a forced column fits alone has no prediction at any penalty.
        held_out = fit.eta - pull / (roots * np.maximum(1 - leverage, 0.02))
        return self._family.deviance(design.response, held_out)

    def _residual(self, eta: Floats) -> Floats:
        return score_and_weights(self._likelihood, eta)[0]


def _least_squares_lasso(Xt: Floats, y: Floats, thresholds: Floats, pause: Pause) -> Floats:
    """The coefficients at which no column's product with the residual is above its threshold."""
    n = len(y)
    if not len(Xt):
        return np.empty(0)
    scale, unit = np.sqrt(np.vecdot(Xt, Xt) / n), response_unit(y)
    columns = Columns.of(Xt / scale[:, None], np.zeros(n), n)  # the intercept is already out
    penalty_factors = thresholds / (n * unit * scale)
    batch = Batch(columns, y / unit, penalty_factors).solve(1.0, pause)
    return batch.coefficients()[0] * unit / scale
