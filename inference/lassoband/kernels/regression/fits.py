"""Least-squares coefficients and their variances, one target at a time.

A coefficient is zᵀy for an influence vector z, so every variance here is a function of z and the
residuals. The intercept is implicit: columns and y are centred.
"""

import numpy as np

from lassoband.arrays import Floats, Indices
from lassoband.kernels.compile import kernel

CLASSICAL, ROBUST, LARGER = 0, 1, 2

# Rows of the sums that `accumulate_fits` keeps; each term is multiplied by the draw's weight.
WEIGHT, ESTIMATE, SQUARE, VARIANCE, DF = range(5)

_SPANNED = 1e-11  # a column with less than this share of its squared norm left adds nothing


@kernel
def variance(
    influence: Floats,
    residual: Floats,
    leverage: Floats,
    df: float,
    cluster: Indices,
    kind: int,
    scores: Floats,
) -> float:
    """The variance of influenceᵀy: classical, robust (HC2, or CR1 with clusters) or the larger.

    `scores` (one for each row, or for each cluster) receives terms whose squares sum to that
    variance, and whose products between two estimates sum to their covariance.
    """
    n = len(residual)
    noise, length = _dot(residual, residual) / df, _dot(influence, influence)
    classical = noise * length
    if len(cluster):
        for g in range(len(scores)):
            scores[g] = 0.0
        for i in range(n):
            scores[cluster[i]] += influence[i] * residual[i]
        own = _dot(scores, scores)
        robust = own * len(scores) / (len(scores) - 1) * (n - 1) / df
    else:
        robust, noise_sd = 0.0, np.sqrt(noise)
        for i in range(n):
            room = 1.0 - leverage[i]
            # A row of leverage 1 has no residual to speak for it.
            spread = residual[i] * residual[i] / room if room > 1e-8 else noise
            robust += influence[i] * influence[i] * spread
        if kind == ROBUST:
            own = robust
            for i in range(n):
                room = 1.0 - leverage[i]
                scores[i] = influence[i] * (
                    residual[i] / np.sqrt(room) if room > 1e-8 else noise_sd
                )
        else:
            own = length
            for i in range(n):
                scores[i] = influence[i]
    chosen = (
        classical if kind == CLASSICAL else robust if kind == ROBUST else max(classical, robust)
    )
    stretch = np.sqrt(chosen / own) if own > 0 else 0.0
    for i in range(len(scores)):
        scores[i] *= stretch
    return chosen


@kernel
def accumulate_fits(
    Xt: Floats,
    y: Floats,
    n_forced: int,
    cluster: Indices,
    kind: int,
    supports: Indices,
    picks: Indices,
    weights: Floats,
    targets: Indices,
    neighbours: Indices,
    sums: Floats,
    factor: Floats,
) -> None:
    """Regress y on forced ∪ support ∪ neighbours ∪ {target}, and add up the weighted results.

    Draw d gives target t the support `supports[picks[d, t]]` (padded with −1) and `weights[d, t]`.
    `sums` is (5, targets). `factor` (targets, rows or clusters) sums the scores, unless it has no rows.
    Targets that picked the same support share its orthogonal basis.
    """
    n, most = len(y), n_forced + supports.shape[1] + neighbours.shape[1] + 1
    basis = np.empty((most, n))
    residuals, leverages = np.empty((most + 1, n)), np.empty((most + 1, n))
    scores, influence = np.empty(factor.shape[1]), np.empty(n)
    for i in range(n):
        residuals[0, i], leverages[0, i] = y[i], 1.0 / n
    inside = np.zeros(len(Xt), np.bool_)
    first, following = np.full(len(supports), -1), np.empty(len(targets), np.int64)

    held = 0
    for column in range(n_forced):
        held = _extend(Xt[column], basis, residuals, leverages, held)
    forced_rank = held
    for draw in range(len(picks)):
        for t in range(len(targets)):  # link the targets of each support into a list
            following[t], first[picks[draw, t]] = first[picks[draw, t]], t
        for leader in range(len(targets)):
            support = supports[picks[draw, leader]]
            t, first[picks[draw, leader]] = first[picks[draw, leader]], -1
            if t < 0:
                continue
            shared = forced_rank
            for column in support:
                if column >= 0:
                    inside[column] = True
                    shared = _extend(Xt[column], basis, residuals, leverages, shared)
            while t >= 0:
                rank = shared
                for column in neighbours[t]:
                    if column >= 0 and not inside[column]:
                        rank = _extend(Xt[column], basis, residuals, leverages, rank)
                df = n - 2.0 - rank
                x = Xt[targets[t]]
                if df > 0 and _extend(x, basis, residuals, leverages, rank) > rank:
                    scale = 1.0 / _dot(basis[rank], x)
                    for i in range(n):
                        influence[i] = scale * basis[rank, i]
                    estimate, weight = _dot(influence, residuals[rank]), weights[draw, t]
                    sums[WEIGHT, t] += weight
                    sums[ESTIMATE, t] += weight * estimate
                    sums[SQUARE, t] += weight * estimate * estimate
                    sums[VARIANCE, t] += weight * variance(
                        influence,
                        residuals[rank + 1],
                        leverages[rank + 1],
                        df,
                        cluster,
                        kind,
                        scores,
                    )
                    sums[DF, t] += weight * df
                    if len(factor):
                        for i in range(len(scores)):
                            factor[t, i] += weight * scores[i]
                t = following[t]
            for column in support:
                if column >= 0:
                    inside[column] = False


@kernel
def _extend(x: Floats, basis: Floats, residuals: Floats, leverages: Floats, rank: int) -> int:
    """Add x to an orthonormal basis by Gram–Schmidt, unless it is spanned; return the new rank."""
    n, new = len(x), basis[rank]
    for i in range(n):
        new[i] = x[i]
    whole = rank - rank % 4
    for s in range(0, whole, 4):
        a = b = c = d = 0.0
        for i in range(n):
            a += basis[s, i] * new[i]
            b += basis[s + 1, i] * new[i]
            c += basis[s + 2, i] * new[i]
            d += basis[s + 3, i] * new[i]
        for i in range(n):
            new[i] -= (
                a * basis[s, i] + b * basis[s + 1, i] + c * basis[s + 2, i] + d * basis[s + 3, i]
            )
    for s in range(whole, rank):
        a = 0.0
        for i in range(n):
            a += basis[s, i] * new[i]
        for i in range(n):
            new[i] -= a * basis[s, i]
    square = along = 0.0
    for i in range(n):
        square += new[i] * new[i]
        along += new[i] * residuals[rank, i]
    if square < _SPANNED * n:
        return rank
    scale = 1.0 / np.sqrt(square)
    along *= scale
    for i in range(n):
        unit = new[i] * scale
        new[i] = unit
        residuals[rank + 1, i] = residuals[rank, i] - along * unit
        leverages[rank + 1, i] = leverages[rank, i] + unit * unit
    return rank + 1


@kernel
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
