"""The variance of a least-squares estimate zᵀy, from its influence vector z and the residuals."""

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.kernels.compile import kernel
from lassoband.kernels.vectors import dot

CLASSICAL, ROBUST, LARGER = 0, 1, 2


@kernel
def variance(
    influence: Floats,
    residual: Floats,
    leverage: Floats,
    df: float,
    cluster: Indices,
    cluster_df: float,
    kind: int,
    scores: Floats,
) -> float:
    """The variance of influenceᵀy: classical, robust (HC2, or CR1 with clusters) or the larger.

    `scores` (one for each row, or for each cluster) receives terms whose squares sum to that
    variance, and whose products between two estimates sum to their covariance. CR1 divides by
    `cluster_df`, which is less than `df` where each fitted column uses up several rows.
    """
    n = len(residual)
    noise, length = dot(residual, residual) / df, dot(influence, influence)
    classical = noise * length
    if len(cluster):
        for g in range(len(scores)):
            scores[g] = 0.0
        for i in range(n):
            scores[cluster[i]] += influence[i] * residual[i]
        own = dot(scores, scores)
        robust = own * len(scores) / (len(scores) - 1) * (n - 1) / cluster_df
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
