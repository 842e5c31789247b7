"""Products of a vector with chosen columns, four columns to a pass."""

from lassoband.core.arrays import Floats, Indices
from lassoband.kernels.compile import kernel


@kernel
def correlate(Xt: Floats, columns: Indices, count: int, vector: Floats, out: Floats) -> None:
    """Set out[k] to the product of `vector` with columns[k], for k < count."""
    last = count - 1
    for k in range(0, count, 4):
        k1, k2, k3 = min(k + 1, last), min(k + 2, last), min(k + 3, last)
        a, b, c, d = columns[k], columns[k1], columns[k2], columns[k3]
        sum_a = sum_b = sum_c = sum_d = 0.0
        for i in range(len(vector)):
            sum_a += Xt[a, i] * vector[i]
            sum_b += Xt[b, i] * vector[i]
            sum_c += Xt[c, i] * vector[i]
            sum_d += Xt[d, i] * vector[i]
        out[k], out[k1], out[k2], out[k3] = sum_a, sum_b, sum_c, sum_d


@kernel
def subtract(Xt: Floats, columns: Indices, count: int, amounts: Floats, vector: Floats) -> None:
    """Take amounts[k] times columns[k] from `vector`, for k < count."""
    whole = count - count % 4
    for k in range(0, whole, 4):
        a, b, c, d = columns[k], columns[k + 1], columns[k + 2], columns[k + 3]
        of_a, of_b, of_c, of_d = amounts[k], amounts[k + 1], amounts[k + 2], amounts[k + 3]
        for i in range(len(vector)):
            vector[i] -= of_a * Xt[a, i] + of_b * Xt[b, i] + of_c * Xt[c, i] + of_d * Xt[d, i]
    for k in range(whole, count):
        a, of_a = columns[k], amounts[k]
        for i in range(len(vector)):
            vector[i] -= of_a * Xt[a, i]


@kernel
def centre(vector: Floats, ones: Floats, training: Floats) -> float:
    """Take out the intercept of the training rows, and set the other rows to zero.

    Returns the sum of squares that those other rows had.
    """
    total = count = 0.0
    for i in range(len(vector)):
        total += training[i] * ones[i] * vector[i]
        count += training[i] * ones[i] * ones[i]
    mean = total / count if count > 0.0 else 0.0
    held_out = 0.0
    for i in range(len(vector)):
        value = vector[i] - mean * ones[i]
        held_out += (1.0 - training[i]) * value * value
        vector[i] = training[i] * value
    return held_out


@kernel
def centre_rows(vectors: Floats, ones: Floats, training: Floats, held_out: Floats) -> None:
    """`centre` each row. One row of `training` may serve them all."""
    for at in range(len(vectors)):
        held_out[at] = centre(vectors[at], ones, training[at % len(training)])
