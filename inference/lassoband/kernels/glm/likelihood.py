"""Each model's log likelihood, score and information at a linear predictor η."""

from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.kernels.compile import inner_kernel, kernel
from lassoband.kernels.glm.products import quadratic_forms, weighted_products

LINEAR, LOGISTIC, POISSON, COX = range(4)
_LARGEST_LOG_ODDS = 30.0  # beyond it a probability rounds to 0 or 1
_LARGEST_EXPONENT = 300.0
_LEAST_OF_ITS_SET = 1e-6  # a risk set holds more than this share of its event's own risk


class Likelihood(NamedTuple):
    model: int
    y: Floats
    weights: Floats  # sampling weights
    offset: Floats
    dispersion: float  # α in a count's variance, μ + αμ²
    event: Mask  # for Cox's model, as are the rest
    stratum: Indices  # codes 0, 1, …
    order: Indices  # the rows of one stratum after another, from the latest time to the earliest
    starts: Indices  # where each distinct time of a stratum starts in `order`, and then its length
    # In that order, rows join the risk set at their times. They leave it at their entry, or all at
    # once where a time is fresh, as the first of a stratum is.
    is_fresh: Mask  # for each time
    leaving: Indices  # the rows that leave before a time that is not fresh
    leaves: Indices  # where those of each time start in `leaving`, and then its length
    copies: float  # so many rows tell as much as one, and the penalty counts as often


@kernel
def log_likelihood(likelihood: Likelihood, eta: Floats) -> float:
    """Up to a constant, for the logistic, Poisson and Cox models."""
    y, weights, offset, total = likelihood.y, likelihood.weights, likelihood.offset, 0.0
    if likelihood.model == COX:
        risks, shares, at = _risks(likelihood, eta), _event_weights(likelihood), 0
        sizes = _sizes(likelihood, risks)
        for row in likelihood.order:
            if likelihood.event[row]:
                total += weights[row] * np.log(risks[row]) - shares[at] * np.log(sizes[at])
                at += 1
        return total
    # Both are negative binomial in form: a case or control has the dispersion 1 and one trial.
    alpha = 1.0 if likelihood.model == LOGISTIC else likelihood.dispersion
    for i in range(len(y)):
        link = min(eta[i] + offset[i], _LARGEST_EXPONENT)
        cumulant = np.exp(link)
        if alpha > 0:
            trials = 1.0 if likelihood.model == LOGISTIC else y[i] + 1 / alpha
            cumulant = trials * np.log1p(alpha * cumulant)
        total += weights[i] * (y[i] * link - cumulant)
    return total


@kernel
def score(likelihood: Likelihood, eta: Floats, residual: Floats, curvature: Floats) -> None:
    """Set the score residuals u and weights w: the score is Xᵀu and the information XᵀWX.

    For Cox's model u is the martingale residual, and `information` subtracts a term.
    """
    y, weights, offset = likelihood.y, likelihood.weights, likelihood.offset
    if likelihood.model == COX:
        curvature[:] = _expected_events(likelihood, _risks(likelihood, eta), np.empty(0))
        for i in range(len(y)):
            residual[i] = weights[i] * likelihood.event[i] - curvature[i]
    elif likelihood.model == LOGISTIC:
        for i in range(len(y)):
            log_odds = min(max(eta[i] + offset[i], -_LARGEST_LOG_ODDS), _LARGEST_LOG_ODDS)
            mean = 1.0 / (1.0 + np.exp(-log_odds))
            residual[i], curvature[i] = weights[i] * (y[i] - mean), weights[i] * mean * (1 - mean)
    elif likelihood.model == POISSON:
        for i in range(len(y)):
            mean = np.exp(min(max(eta[i] + offset[i], -_LARGEST_EXPONENT), _LARGEST_EXPONENT))
            weight = weights[i] / (1.0 + likelihood.dispersion * mean)
            residual[i], curvature[i] = weight * (y[i] - mean), weight * mean
    else:
        for i in range(len(y)):
            residual[i], curvature[i] = weights[i] * (y[i] - eta[i] - offset[i]), weights[i]


@kernel
def information(likelihood: Likelihood, eta: Floats, curvature: Floats, Xt: Floats) -> Floats:
    """The information for the coefficients of the rows of `Xt`, given the weights from `score`."""
    total = weighted_products(Xt, curvature)
    if likelihood.model == COX:
        means, _ = _column_means(likelihood, _risks(likelihood, eta), Xt)
        total -= weighted_products(means, _event_weights(likelihood))
    return total


@kernel
def firth_terms(
    likelihood: Likelihood,
    eta: Floats,
    curvature: Floats,
    Xt: Floats,
    covariance: Floats,
    residual: Floats,
) -> Floats:
    """What Firth's (1993) penalty, ½ log det of the information, adds to the score residuals.

    With the leverage h they are h·(½ − μ) for log odds, and h/(2 + 2αμ) for a log mean.
    """
    spread, terms = quadratic_forms(Xt, covariance), np.zeros(len(eta))
    if likelihood.model == COX:
        _add_cox_firth_terms(likelihood, eta, curvature, Xt, covariance, spread, terms)
        return terms
    for i in range(len(residual)):
        pull = 0.5 * (1 - likelihood.dispersion * curvature[i] / likelihood.weights[i])
        if likelihood.model == LOGISTIC:
            pull -= likelihood.y[i] - residual[i] / likelihood.weights[i]
        terms[i] = curvature[i] * spread[i] * pull
    return terms


@kernel
def _add_cox_firth_terms(
    likelihood: Likelihood,
    eta: Floats,
    curvature: Floats,
    Xt: Floats,
    covariance: Floats,
    spread: Floats,
    residual: Floats,
) -> None:
    """In each risk set, a row gets its chance of the event times half of d − the mean of d.

    Here d is the row's squared distance from the set's mean m: xᵀCx − 2xᵀCm + mᵀCm.
    """
    (k, n), risks = Xt.shape, _risks(likelihood, eta)
    means, sizes = _column_means(likelihood, risks, Xt)
    pulled, steps = np.dot(covariance, means), _event_weights(likelihood)
    hazard, own = np.empty(n), np.empty(len(steps))
    for i in range(n):
        residual[i] += 0.5 * curvature[i] * spread[i]
        hazard[i] = risks[i] * spread[i]
    constant = np.empty(len(steps))
    _risk_set_sums(likelihood, hazard, constant)
    for at in range(len(steps)):
        steps[at] /= sizes[at]
        constant[at] *= -0.5 * steps[at] / sizes[at]
    for j in range(k):
        for at in range(len(steps)):
            own[at] = steps[at] * pulled[j, at]
            constant[at] += own[at] * means[j, at]
        _accumulate(likelihood, own, hazard)
        for i in range(n):
            residual[i] -= risks[i] * Xt[j, i] * hazard[i]
    _accumulate(likelihood, constant, hazard)
    for i in range(n):
        residual[i] += risks[i] * hazard[i]


@kernel
def cox_score_terms(likelihood: Likelihood, eta: Floats, x: Floats) -> Floats:
    """Each row's part of the score for column x, measured against the means of the risk sets."""
    return timed_score_terms(likelihood, eta, x, np.ones(len(x)))


@kernel
def timed_information(likelihood: Likelihood, eta: Floats, Xt: Floats, g: Floats) -> Floats:
    """Cox's information, with each event's part multiplied by its row's `g`."""
    risks, factors = _risks(likelihood, eta), _by_event(likelihood, g)
    total = weighted_products(Xt, _expected_events(likelihood, risks, factors))
    means, _ = _column_means(likelihood, risks, Xt)
    return total - weighted_products(means, _event_weights(likelihood) * factors)


@kernel
def timed_score_terms(likelihood: Likelihood, eta: Floats, x: Floats, g: Floats) -> Floats:
    """`cox_score_terms` for x times a function of time, which `g` gives at each row's time."""
    risks, factors = _risks(likelihood, eta), _by_event(likelihood, g)
    means = np.empty(len(factors))
    _risk_set_sums(likelihood, risks * x, means)
    means /= _sizes(likelihood, risks)
    terms = _expected_events(likelihood, risks, means * factors)
    terms -= x * _expected_events(likelihood, risks, factors)
    at = 0
    for time in range(len(likelihood.starts) - 1):
        rows = likelihood.order[likelihood.starts[time] : likelihood.starts[time + 1]]
        tied = _count_events(likelihood, rows)
        mean = means[at : at + tied].sum() / max(tied, 1)
        for row in rows:
            if likelihood.event[row]:
                terms[row] += likelihood.weights[row] * g[row] * (x[row] - mean)
        at += tied
    return terms


# Efron's method gives each of d tied events its own risk set. In the one numbered l, from 0, the
# tied events count for 1 − l/d. Arrays with a value for each event follow `Likelihood.order`.


@kernel
def _risks(likelihood: Likelihood, eta: Floats) -> Floats:
    risks, top = np.empty(len(eta)), -np.inf
    for i in range(len(eta)):
        top = max(top, eta[i] + likelihood.offset[i])
    for i in range(len(eta)):
        exponent = max(eta[i] + likelihood.offset[i] - top, -_LARGEST_EXPONENT)
        risks[i] = likelihood.weights[i] * np.exp(exponent)
    return risks


@kernel
def _by_event(likelihood: Likelihood, values: Floats) -> Floats:
    found, at = np.empty(likelihood.event.sum()), 0
    for row in likelihood.order:
        if likelihood.event[row]:
            found[at], at = values[row], at + 1
    return found


@kernel
def _sizes(likelihood: Likelihood, risks: Floats) -> Floats:
    """Each risk set's sum of risks. A huge risk that has left must not take the others with it."""
    sizes, at = np.empty(likelihood.event.sum()), 0
    _risk_set_sums(likelihood, risks, sizes)
    for row in likelihood.order if len(likelihood.leaving) else likelihood.leaving:
        if likelihood.event[row]:
            sizes[at], at = max(sizes[at], _LEAST_OF_ITS_SET * risks[row]), at + 1
    return sizes


@inner_kernel
def _count_events(likelihood: Likelihood, rows: Indices) -> int:
    count = 0
    for row in rows:
        count += likelihood.event[row]
    return count


@inner_kernel
def _risk_set_sums(likelihood: Likelihood, values: Floats, out: Floats) -> None:
    """For each event, the sum of `values` over its risk set."""
    order, starts, event = likelihood.order, likelihood.starts, likelihood.event
    total, at = 0.0, 0
    for time in range(len(starts) - 1):
        total = 0.0 if likelihood.is_fresh[time] else total
        for place in range(likelihood.leaves[time], likelihood.leaves[time + 1]):
            total -= values[likelihood.leaving[place]]
        tied, of_tied = 0, 0.0
        for place in range(starts[time], starts[time + 1]):
            total += values[order[place]]
            if event[order[place]]:
                tied, of_tied = tied + 1, of_tied + values[order[place]]
        for turn in range(tied):
            out[at + turn] = total - turn / tied * of_tied
        at += tied


@kernel
def _column_means(likelihood: Likelihood, risks: Floats, Xt: Floats) -> tuple[Floats, Floats]:
    """(columns, events) each column's mean in each risk set, and the sets' sums of risks."""
    order, starts, event = likelihood.order, likelihood.starts, likelihood.event
    sizes = _sizes(likelihood, risks)
    sums, totals, at = np.empty((len(Xt), len(sizes))), np.zeros(len(Xt)), 0
    for time in range(len(starts) - 1):
        for j in range(len(Xt) if likelihood.is_fresh[time] else 0):
            totals[j] = 0.0
        for place in range(likelihood.leaves[time], likelihood.leaves[time + 1]):
            row = likelihood.leaving[place]
            for j in range(len(Xt)):
                totals[j] -= risks[row] * Xt[j, row]
        tied = 0
        for place in range(starts[time], starts[time + 1]):
            row = order[place]
            tied += event[row]
            for j in range(len(Xt)):
                totals[j] += risks[row] * Xt[j, row]
        for j in range(len(Xt) if tied else 0):
            sums[j, at] = totals[j]
        for j in range(len(Xt) if tied > 1 else 0):
            of_tied = 0.0
            for place in range(starts[time], starts[time + 1]):
                if event[order[place]]:
                    of_tied += risks[order[place]] * Xt[j, order[place]]
            for turn in range(1, tied):
                sums[j, at + turn] = totals[j] - turn / tied * of_tied
        at += tied
    for j in range(len(Xt)):
        for at in range(len(sizes)):
            sums[j, at] /= sizes[at]
    return sums, sizes


@kernel
def _event_weights(likelihood: Likelihood) -> Floats:
    """For each event, the mean sampling weight of the events at its time."""
    order, starts, event = likelihood.order, likelihood.starts, likelihood.event
    shares, at = np.empty(event.sum()), 0
    for time in range(len(starts) - 1):
        tied, total = 0, 0.0
        for place in range(starts[time], starts[time + 1]):
            if event[order[place]]:
                tied, total = tied + 1, total + likelihood.weights[order[place]]
        for turn in range(tied):
            shares[at + turn] = total / tied
        at += tied
    return shares


@kernel
def _expected_events(likelihood: Likelihood, risks: Floats, factors: Floats) -> Floats:
    """Each row's risk times the baseline hazard up to its time.

    If there are `factors`, each event's step in that hazard is multiplied by its own.
    """
    steps, sizes = _event_weights(likelihood), _sizes(likelihood, risks)
    for at in range(len(steps)):
        steps[at] *= (factors[at] if len(factors) else 1.0) / sizes[at]
    expected = np.empty(len(risks))
    _accumulate(likelihood, steps, expected)
    for i in range(len(risks)):
        expected[i] *= risks[i]
    return expected


@inner_kernel
def _accumulate(likelihood: Likelihood, steps: Floats, out: Floats) -> None:
    """For each row, the sum of the `steps` of the events in whose risk sets it is."""
    order, starts, event = likelihood.order, likelihood.starts, likelihood.event
    hazard, at = 0.0, len(steps)
    for i in range(len(out)):
        out[i] = 0.0
    for time in range(len(starts) - 2, -1, -1):
        tied, missed = 0, 0.0
        for place in range(starts[time], starts[time + 1]):
            tied += event[order[place]]
        at -= tied
        for turn in range(tied):
            hazard += steps[at + turn]
            missed += steps[at + turn] * turn / tied
        for place in range(starts[time], starts[time + 1]):
            row = order[place]
            out[row] += hazard - missed * event[row]
        for place in range(likelihood.leaves[time], likelihood.leaves[time + 1]):
            out[likelihood.leaving[place]] -= hazard
        hazard = 0.0 if likelihood.is_fresh[time] else hazard
