"""The score test of Grambsch and Therneau (1994) that a hazard ratio stays the same over time.

It asks whether a column times g(t) would improve the fit. As in R's `cox.zph`, g is the share of
rows that have had the event before t, by Kaplan and Meier's estimate.
"""

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.response import Response
from lassoband.kernels.glm.likelihood import timed_information, timed_score_terms
from lassoband.solvers.glm import fit_glm, likelihood_of
from lassoband.solvers.sandwich import sum_clusters

_NO_INFORMATION = 1e-8  # as a share of what the column times g has by itself


def trends_over_time(response: Response, Xt: Floats, tested: Indices) -> Floats:
    """A normal statistic for each `tested` row of `Xt`, in the fit of them all.

    It is positive if the hazard ratio grows, and NaN if the times cannot tell. With weights or
    clusters, the variance is the larger of the model's and the sandwich's.
    """
    likelihood, g, ones = likelihood_of(response), _share_with_event(response), np.ones(Xt.shape[1])
    fit, statistics = fit_glm(likelihood, Xt, always_penalised=False), np.full(len(tested), np.nan)
    if not fit.converged:
        return statistics
    crossed = timed_information(likelihood, fit.eta, fit.columns, g)[tested]
    own = np.diag(timed_information(likelihood, fit.eta, fit.columns[tested], g**2))
    slopes = crossed @ fit.covariance
    variances = own - np.vecdot(slopes, crossed)
    for at in np.flatnonzero(variances > _NO_INFORMATION * own + 1e-300):
        terms = timed_score_terms(likelihood, fit.eta, fit.columns[tested[at]], g)
        terms -= timed_score_terms(likelihood, fit.eta, slopes[at] @ fit.columns, ones)
        sums = [sum_clusters(terms[None], cluster)[0] for cluster in response.clusterings]
        sums += [terms] * (response.weights is not None)
        statistics[at] = terms.sum() / np.sqrt(max([variances[at], *(s @ s for s in sums)]))
    return statistics


def _share_with_event(response: Response) -> Floats:
    """(n,) just before each row's time."""
    times, place = np.unique(response.y, return_inverse=True)
    at_risk = np.bincount(place)[::-1].cumsum()[::-1]
    if response.entry is not None:
        at_risk -= len(place) - np.searchsorted(np.sort(response.entry), times)
    surviving = np.cumprod(1 - np.bincount(place, response.event) / at_risk)
    return 1 - np.append(1.0, surviving[:-1])[place]
