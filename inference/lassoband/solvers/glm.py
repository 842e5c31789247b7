"""Likelihood fits of a few columns under the logistic, Poisson and Cox models."""

from dataclasses import dataclass

import numpy as np
import scipy

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.design import Design
from lassoband.core.predictors import Predictors
from lassoband.core.response import Response
from lassoband.core.run import Run, unwatched
from lassoband.families import FAMILIES, Family, family_of
from lassoband.kernels.glm.likelihood import Likelihood, score
from lassoband.kernels.glm.newton import Solution, newton
from lassoband.solvers.sandwich import sum_clusters

_TOLERANCE, _MOST_STEPS = 1e-14, 200
_STILL = 1e-6  # a fit that stops short of the tolerance has converged if its last step is so short
_CREEPING_STEPS = 2000
_PLAIN_STEPS = 25  # a likelihood that needs more has its maximum at infinity, or near it
# Firth's penalty is kept for fits in which it moves a coefficient by so many standard errors, as it
# does one that rests on six events.
_WORTH_A_PENALTY = 0.2
_LARGEST_DISPERSION = 1e3
_SLOW_STEP = 1e9  # rows × squared columns, from which a step takes long enough to be reported


@dataclass(frozen=True)
class GlmFit:
    """`coefficients` and `covariance` end with the intercept, except under Cox's model."""

    columns: Floats  # (k, n) what was fitted, with the intercept's ones
    coefficients: Floats
    covariance: Floats  # the inverse of the information
    eta: Floats  # the linear predictor, without the offset
    converged: bool
    is_penalised: bool


def likelihood_of(response: Response, dispersion: float = 0.0) -> Likelihood:
    """The response as the kernels take it. Counts have the variance μ + `dispersion`·μ²."""
    y, n = np.array(response.y, np.float64), len(response.y)
    return Likelihood(
        list(FAMILIES).index(response.model),
        y,
        np.ones(n) if response.weights is None else np.array(response.weights, np.float64),
        np.zeros(n) if response.offset is None else np.array(response.offset, np.float64),
        float(dispersion),
        np.zeros(n, bool) if response.event is None else np.array(response.event, bool),
        *_risk_order(response),
        copies=1.0,
    )


def likelihood_to_fit(design: Design) -> Likelihood:
    """Rows that repeat one another would outweigh the penalty of a fit, so it counts as often."""
    copies = count_copies(design.predictors, design.response)
    return likelihood_of(design.response)._replace(copies=copies)


def count_copies(predictors: Predictors, response: Response) -> float:
    """How often rows repeat one another within clusters: the least design effect of any column."""
    if response.cluster is None or family_of(response).is_linear or not predictors.p:
        return 1.0
    likelihood = likelihood_of(response)
    scores = score_and_weights(likelihood, np.full(predictors.n, null_intercept(likelihood)))[0]
    least = np.inf
    for at in predictors.blocks():
        sums = sum_clusters(terms := predictors.columns(at) * scores, response.cluster)
        least = min(least, (np.vecdot(sums, sums) / np.vecdot(terms, terms).clip(1e-300)).min())
    return max(float(least), 1.0)


def _risk_order(response: Response) -> tuple[Indices, Indices, Indices, Mask, Indices, Indices]:
    """The last fields of a `Likelihood`. A row is at risk after its entry, and up to its time."""
    n = len(response.y) * (response.event is not None)
    stratum = np.zeros(n, np.int64) if response.strata is None else response.strata
    times, ranks = np.unique(response.y[:n], return_inverse=True)
    ends = (stratum + 1) * (len(times) + 1)  # keys rise with the stratum, and fall with the time
    keys = ends - ranks - 1
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    passed = 0 if response.entry is None else np.searchsorted(times, response.entry, side="right")
    gone = np.searchsorted(distinct, ends - passed)  # the first time at which a row is not at risk
    is_fresh = np.bincount(gone, minlength=len(starts) + 1).cumsum()[:-1] == starts
    leaving = np.flatnonzero(~np.append(is_fresh, True)[gone])
    leaving = leaving[np.argsort(gone[leaving], kind="stable")]
    leaves = np.searchsorted(gone[leaving], np.arange(len(starts) + 1))
    return stratum, order, np.append(starts, n), is_fresh, leaving, leaves


def family_behind(likelihood: Likelihood) -> Family:
    """The kernels number the models in the order of `FAMILIES`."""
    return list(FAMILIES.values())[likelihood.model]


def score_and_weights(likelihood: Likelihood, eta: Floats) -> tuple[Floats, Floats]:
    """Each row's score residual and weight at the linear predictor `eta`."""
    residual, curvature = np.empty((2, len(eta)))
    score(likelihood, eta, residual, curvature)
    return residual, curvature


def fit_glm(
    likelihood: Likelihood, Xt: Floats, always_penalised: bool = True, run: Run | None = None
) -> GlmFit:
    """Fit the rows of `Xt` and an intercept, with Firth's penalty.

    Unless `always_penalised`, counts and times get it only where it matters.
    """
    family, run = family_behind(likelihood), run or unwatched()
    columns = np.vstack([Xt, np.ones((int(family.has_intercept), Xt.shape[1]))])
    if not len(columns):
        return GlmFit(columns, np.empty(0), np.empty((0, 0)), np.zeros(Xt.shape[1]), True, False)
    start = np.append(np.zeros(len(Xt)), [null_intercept(likelihood)] * family.has_intercept)
    if not (always_penalised or family.separates):
        plain = start.copy()
        found = _maximise(likelihood, columns, plain, False, _PLAIN_STEPS, run.part(0, 0.7))
        moved, errors = plain.copy(), np.sqrt(np.diag(found.covariance).clip(0))
        newton(likelihood, columns, moved, True, False, _TOLERANCE, 1)
        is_still = np.abs(moved - plain) < _WORTH_A_PENALTY * errors
        if found.length < _TOLERANCE and is_still[: len(Xt)].all():
            return GlmFit(columns, plain, found.covariance, found.eta, True, False)
        run = run.part(0.7, 1)
    found = _maximise(likelihood, columns, start, True, _MOST_STEPS, run)
    if not found.length < _STILL:
        start[:] = np.append(np.zeros(len(Xt)), [null_intercept(likelihood)] * family.has_intercept)
        found = _creep(likelihood, columns, start, run)
    return GlmFit(columns, start, found.covariance, found.eta, found.length < _STILL, True)


def _maximise(
    likelihood: Likelihood, Xt: Floats, coefficients: Floats, penalised: bool, steps: int, run: Run
) -> Solution:
    """Newton's method. Slow steps are taken one at a time, for as long as each is much shorter.

    Otherwise the fit is near separation, where the kernel has to remember its last step.
    """
    length, done = np.inf, 0
    while len(Xt) * Xt.size > _SLOW_STEP and done < steps - 1:
        found, done = (
            newton(likelihood, Xt, coefficients, penalised, False, _TOLERANCE, 1),
            done + 1,
        )
        run.report(1 - 0.8**done)  # most fits take five to ten steps
        if found.length < _TOLERANCE:
            return found
        if found.length > length / 2:
            break
        length = found.length
    return newton(likelihood, Xt, coefficients, penalised, False, _TOLERANCE, steps - done)


def _creep(likelihood: Likelihood, Xt: Floats, coefficients: Floats, run: Run) -> Solution:
    """A penalised fit by shortened steps. Under very unequal weights, whole ones can circle it."""
    share, last = 0.5, np.zeros(Xt.shape[1])
    for _ in range(_CREEPING_STEPS):
        moved = coefficients.copy()
        found = newton(likelihood, Xt, moved, True, False, _TOLERANCE, 1)
        if found.length < _STILL / 100:
            break
        change = (moved - coefficients) @ Xt
        share, last = share / 2 if change @ last < 0 else min(1.2 * share, 1.0), change
        coefficients += share * (moved - coefficients)
        run.pause()
    return found._replace(eta=coefficients @ Xt)


def null_intercept(likelihood: Likelihood) -> float:
    """About the intercept of a model without columns."""
    family = family_behind(likelihood)
    return family.null_intercept(likelihood.y, likelihood.weights, likelihood.offset)


def estimate_dispersion(likelihood: Likelihood, eta: Floats, fitted: int) -> float:
    """The α that brings Pearson's statistic down to its degrees of freedom; 0 except for counts."""
    if not family_behind(likelihood).has_dispersion:
        return 0.0

    def excess(dispersion: float) -> float:
        residual, curvature = score_and_weights(likelihood._replace(dispersion=dispersion), eta)
        return float(np.sum(residual**2 / curvature)) - max(len(eta) - fitted, 1)

    if excess(0.0) <= 0:
        return 0.0
    if excess(_LARGEST_DISPERSION) >= 0:
        return _LARGEST_DISPERSION
    return scipy.optimize.brentq(excess, 0.0, _LARGEST_DISPERSION, xtol=1e-14, rtol=1e-8)
