"""Products of a few columns. For so few, BLAS spends most of its time on copying them."""

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.kernels.compile import kernel

_FEW = 40  # columns, beyond which BLAS is quicker


@kernel
def weighted_products(Xt: Floats, weights: Floats) -> Floats:
    """XᵀWX. Three columns meet three others at a time, which keeps the sums in registers."""
    k, n = Xt.shape
    if k > _FEW:
        return np.dot(Xt * weights, Xt.T)
    total = np.empty((k, k))
    for a in range(0, k, 3):
        a1, a2 = min(a + 1, k - 1), min(a + 2, k - 1)  # past the end, the last column repeats
        for b in range(0, a + 1, 3):
            b1, b2 = min(b + 1, k - 1), min(b + 2, k - 1)
            s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = 0.0
            for i in range(n):
                u0, u1, u2 = weights[i] * Xt[a, i], weights[i] * Xt[a1, i], weights[i] * Xt[a2, i]
                v0, v1, v2 = Xt[b, i], Xt[b1, i], Xt[b2, i]
                s00, s01, s02 = s00 + u0 * v0, s01 + u0 * v1, s02 + u0 * v2
                s10, s11, s12 = s10 + u1 * v0, s11 + u1 * v1, s12 + u1 * v2
                s20, s21, s22 = s20 + u2 * v0, s21 + u2 * v1, s22 + u2 * v2
            total[a, b], total[a, b1], total[a, b2] = s00, s01, s02
            total[a1, b], total[a1, b1], total[a1, b2] = s10, s11, s12
            total[a2, b], total[a2, b1], total[a2, b2] = s20, s21, s22
    for a in range(k):
        for b in range(a):
            total[b, a] = total[a, b]
    return total


@kernel
def quadratic_forms(Xt: Floats, matrix: Floats) -> Floats:
    """xᵀMx for each row x of X, where M is symmetric."""
    k, n = Xt.shape
    if k > _FEW:
        return (np.dot(matrix, Xt) * Xt).sum(axis=0)
    forms = np.zeros(n)
    for a in range(k):
        for b in range(0, a + 1, 4):
            b1, b2, b3 = min(b + 1, a), min(b + 2, a), min(b + 3, a)
            # An entry counts twice below the diagonal, once on it, and not at all beyond.
            m0, m1 = matrix[a, b] * (1 + np.sign(a - b)), matrix[a, b1] * (1 + np.sign(a - b - 1))
            m2 = matrix[a, b2] * (1 + np.sign(a - b - 2))
            m3 = matrix[a, b3] * (1 + np.sign(a - b - 3))
            for i in range(n):
                forms[i] += Xt[a, i] * (
                    m0 * Xt[b, i] + m1 * Xt[b1, i] + m2 * Xt[b2, i] + m3 * Xt[b3, i]
                )
    return forms
