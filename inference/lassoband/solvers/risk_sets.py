"""A square root of the information of Cox's model, which no weighting of the rows can give.

That information is a sum of covariances within risk sets. Add the rows one at a time, from the
latest time to the earliest. Row k has the risk r_k, and brings the total to R_k. As in Welford's
running variance, it adds r_k·(1 − r_k/R_k)·d_k² to the sum of squares, where d_k is its distance
from the mean of the rows before it. Summed over the risk sets that hold the row, r_k becomes its
expected number of events. This is exact without ties, and close with them.
"""

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.kernels.glm.likelihood import Likelihood
from lassoband.solvers.glm import score_and_weights

_LEAST_WEIGHT = 1e-8  # of the mean; a column that varies in no risk set then has a finite error
_LOWEST_LOG_RISK = -300.0  # against the highest; it keeps sums of risks above zero
_LOWEST_CHANCE, _CLOSE, _MOST_STEPS = -40.0, 1e-10, 200  # the first is a log risk too


class RiskSets:
    """The risk sets at the linear predictor `eta`, without strata or late entry."""

    def __init__(self, likelihood: Likelihood, eta: Floats) -> None:
        order = np.lexsort((likelihood.event, -likelihood.y))  # censored rows outlast tied events
        log_risks = (eta + likelihood.offset)[order]
        risks = np.exp(np.maximum(log_risks - log_risks.max(), _LOWEST_LOG_RISK))
        self._order, self._risks = order, risks * likelihood.weights[order]
        self._totals = self._risks.cumsum()
        self._martingale, expected = (part[order] for part in score_and_weights(likelihood, eta))
        weights = expected * (1 - self._risks / self._totals)
        self._roots = np.sqrt(np.maximum(weights, _LEAST_WEIGHT * expected.mean()))

    def root(self, vectors: Floats) -> Floats:
        """F, shaped as `vectors` (k, n), such that F·Fᵀ is the information about their slopes."""
        ordered, factor = vectors[:, self._order], np.zeros(vectors.shape)
        means = np.cumsum(ordered * self._risks, axis=1) / self._totals
        factor[:, self._order[1:]] = (ordered[:, 1:] - means[:, :-1]) * self._roots[1:]
        return factor

    def residual(self) -> Floats:
        """The vector whose products with any `root` are the scores of those slopes."""
        scores = self._martingale - self._risks / self._totals * self._martingale.cumsum()
        residual = np.empty(len(scores))
        residual[self._order] = scores / self._roots
        return residual


def chances_of_an_event(likelihood: Likelihood, eta: Floats) -> Floats:
    """The variance of each martingale residual, as if all rows were followed equally long.

    A row's own cumulative hazard has the same mean, but it is near 0 for an early event, which
    would make that row's working response wild.
    """
    weights, stratum, log_risks = likelihood.weights, likelihood.stratum, eta + likelihood.offset
    totals, tops = np.bincount(stratum, weights), np.full(stratum.max() + 1, -np.inf)
    np.maximum.at(tops, stratum, log_risks)
    risks = np.exp(np.maximum(log_risks - tops[stratum], _LOWEST_CHANCE))
    most = totals * (1 - 0.5 / np.bincount(stratum))
    events = np.minimum(np.bincount(stratum, weights * likelihood.event), most)
    # Newton's method finds each stratum's hazard from below, as the chances are concave in it.
    hazards = np.zeros(len(events))
    for _ in range(_MOST_STEPS):
        chances = -weights * np.expm1(-risks * hazards[stratum])
        lacking = events - np.bincount(stratum, chances)
        if (lacking <= _CLOSE * events).all():
            break
        hazards += lacking / np.bincount(stratum, (weights - chances) * risks).clip(1e-300)
    return chances
