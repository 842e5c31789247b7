"""Least-squares fits of many targets on many supports. Columns and y are centred."""

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.kernels.compile import kernel
from lassoband.kernels.regression.basis import SPANNED, append, extend, project_off
from lassoband.kernels.regression.variance import variance
from lassoband.kernels.vectors import dot

# Rows of the sums that `accumulate_fits` keeps; each term is multiplied by the draw's weight.
WEIGHT, ESTIMATE, SQUARE, VARIANCE, DF = range(5)


@kernel
def accumulate_fits(
    Xt: Floats,
    y: Floats,
    cluster: Indices,
    design_effect: float,
    kind: int,
    least_gain: float,
    forced: Indices,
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
    A neighbour enters if its squared partial correlation with the target exceeds `least_gain`.
    With clusters, each column beyond `forced` uses up `design_effect` rows.
    `sums` is (5, targets). `factor` (targets, rows or clusters) sums the scores, if it has rows.
    Targets that picked the same support share its orthogonal basis.
    """
    n, most = len(y), len(forced) + supports.shape[1] + neighbours.shape[1] + 1
    basis = np.empty((most, n))
    residuals, leverages = np.empty((most + 1, n)), np.empty((most + 1, n))
    scores, own = np.empty(factor.shape[1]), np.empty(n)
    for i in range(n):
        residuals[0, i], leverages[0, i] = y[i], 1.0 / n
    first, following = np.full(len(supports), -1), np.empty(len(targets), np.int64)

    forced_rank = 0
    for column in forced:
        forced_rank = extend(Xt[column], basis, residuals, leverages, forced_rank)
    for draw in range(len(picks)):
        for t in range(len(targets)):  # link the targets of each support into a list
            following[t], first[picks[draw, t]] = first[picks[draw, t]], t
        for pick in picks[draw]:
            t, first[pick] = first[pick], -1
            if t < 0:
                continue
            shared = forced_rank
            for column in supports[pick]:
                if column >= 0:
                    shared = extend(Xt[column], basis, residuals, leverages, shared)
            while t >= 0:
                # `own` is what the other columns leave of the target, and `left` its squared norm.
                rank, left = shared, project_off(Xt[targets[t]], basis, 0, shared, own)
                for column in neighbours[t]:
                    if column < 0 or extend(Xt[column], basis, residuals, leverages, rank) == rank:
                        continue
                    if dot(basis[rank], own) ** 2 > least_gain * left:
                        rank, left = rank + 1, project_off(own, basis, rank, rank + 1, own)
                df, weight = n - 2.0 - rank, weights[draw, t]
                if df > 0 and left >= SPANNED * n:
                    append(own, left, basis, residuals, leverages, rank)
                    estimate = dot(own, residuals[rank]) / left
                    residual, leverage = residuals[rank + 1], leverages[rank + 1]
                    spare = max(df - (design_effect - 1) * (rank + 1 - forced_rank), design_effect)
                    spread = variance(own, residual, leverage, df, cluster, spare, kind, scores)
                    sums[WEIGHT, t] += weight
                    sums[ESTIMATE, t] += weight * estimate
                    sums[SQUARE, t] += weight * estimate * estimate
                    sums[VARIANCE, t] += weight * spread / left**2
                    sums[DF, t] += weight * spare / design_effect
                    if len(factor):
                        for i in range(len(scores)):
                            factor[t, i] += weight / left * scores[i]
                t = following[t]
