"""Rank-normalised split R-hat, and bulk and tail effective sample size (Vehtari et al. 2021)."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from lassoband.core.arrays import Floats
from lassoband.kernels.bayes.mixing import measure_mixing, score_ranks


def diagnose(draws: Floats) -> Floats:
    """(3, quantities) R-hat, bulk ESS and tail ESS of `draws` (quantities, chains, draws)."""
    count, chains, length = draws.shape
    half = length // 2
    split = np.concatenate([draws[..., :half], draws[..., -half:]], axis=2).reshape(count, -1)
    ordered = np.sort(draws.reshape(count, -1))
    low, high = sorted_quantiles(ordered, np.array([0.05, 0.95]))[..., None]
    median = sorted_quantiles(np.sort(split) if length % 2 else ordered, np.array([0.5])).T

    def mixing(values: Floats) -> tuple[Floats, Floats]:
        r_hat, ess = np.empty((2, count))
        measure_mixing(values.reshape(count, 2 * chains, half), r_hat, ess)
        return r_hat, ess

    r_hat, bulk = mixing(_normal_scores(split))
    folded_r_hat, _ = mixing(_normal_scores(np.abs(split - median)))
    tails = [mixing((split <= bound).astype(float))[1] for bound in (low, high)]
    return np.array([np.maximum(r_hat, folded_r_hat), bulk, np.minimum(*tails)])


def sorted_quantiles(ordered: Floats, levels: Floats) -> Floats:
    """(levels, rows) the usual interpolated quantiles of sorted rows. Levels may vary by row."""
    places = levels.reshape(len(levels), -1) * (ordered.shape[1] - 1)
    rows, below = np.arange(len(ordered)), np.minimum(places.astype(int), ordered.shape[1] - 2)
    lower, upper = ordered[rows, below], ordered[rows, below + 1]
    return lower + (places - below) * (upper - lower)


def _normal_scores(draws: Floats) -> Floats:
    scores = np.empty(draws.shape)
    score_ranks(draws, np.argsort(draws), _score_table(draws.shape[1]), scores)
    return scores


@lru_cache(maxsize=2)
def _score_table(count: int) -> Floats:
    """Blom's normal score for the ranks 1, 1½, 2, … count."""
    return ndtri((np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))
