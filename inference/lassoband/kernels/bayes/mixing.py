"""Ranks, R-hat and effective sample size, for many quantities at once.

Chains come as (quantities, chains, draws), already split in halves.
"""

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.kernels.compile import kernel

_LONGEST_LAG = 10_000  # bounds the work on chains that are stuck; a million draws then count as 50


@kernel
def score_ranks(draws: Floats, order: Indices, scores: Floats, out: Floats) -> None:
    """out = scores[2·rank] in each row, with ranks from 0, and ties sharing their mean rank."""
    count = draws.shape[1]
    for row in range(len(draws)):
        values, places, first = draws[row], order[row], 0
        for last in range(count):
            if last + 1 == count or values[places[last + 1]] != values[places[last]]:
                for at in range(first, last + 1):
                    out[row, places[at]] = scores[first + last]
                first = last + 1


@kernel
def measure_mixing(chains: Floats, r_hat: Floats, ess: Floats) -> None:
    """Fill in both for each quantity, centring `chains` in place. A constant mixes perfectly."""
    _, count, length = chains.shape
    for row in range(len(chains)):
        centred = chains[row]
        between = _centre(centred)
        within = _autocovariance(centred, 0) * length / (length - 1)
        pooled = within * (length - 1) / length + between
        if pooled < 1e-20:
            r_hat[row], ess[row] = 1.0, count * length
        else:
            r_hat[row] = np.sqrt(pooled / max(within, 1e-20))
            time = _autocorrelation_time(centred, within, pooled)
            ess[row] = count * length / max(time, 1 / np.log10(count * length))


@kernel
def _centre(chains: Floats) -> float:
    """Subtract each chain's mean, and return the variance of those means."""
    count, length = chains.shape
    total = squares = 0.0
    for chain in range(count):
        values, mean = chains[chain], 0.0
        for at in range(length):
            mean += values[at]
        mean /= length
        for at in range(length):
            values[at] -= mean
        total += mean
        squares += mean * mean
    return (squares - total * total / count) / (count - 1)


@kernel
def _autocorrelation_time(centred: Floats, within: float, pooled: float) -> float:
    """Geyer's estimate: sum autocorrelations in pairs, made monotone, while they are positive."""
    time, pair, lag = -1.0, np.inf, 0
    while True:
        even = 1 - (within - _autocovariance(centred, lag)) / pooled if lag else 1.0
        odd = 1 - (within - _autocovariance(centred, lag + 1)) / pooled
        if not even + odd > 0 or lag >= min(centred.shape[1] - 4, _LONGEST_LAG):
            return time + max(even, 0.0)
        pair = min(pair, even + odd)
        time += 2 * pair
        lag += 2


@kernel
def _autocovariance(centred: Floats, lag: int) -> float:
    total = 0.0
    for chain in range(len(centred)):
        early, late = centred[chain], centred[chain, lag:]
        for at in range(len(late)):
            total += early[at] * late[at]
    return total / centred.size
