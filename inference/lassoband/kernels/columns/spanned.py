"""Gram–Schmidt orthogonalisation that passes over the vectors that earlier ones span."""

import numpy as np

from lassoband.core.arrays import Floats, Mask
from lassoband.core.tolerances import SPANNED
from lassoband.kernels.compile import inner_kernel
from lassoband.kernels.vectors import dot, subtract


@inner_kernel
def orthogonalise(panel: Floats, basis: Floats, rank: int, along: Floats, is_kept: Mask) -> int:
    """Extend the first `rank` rows of `basis` by those of `panel`, and return the new rank.

    The panel is orthogonal to those rows already, and is overwritten. `along` gets each of its
    vectors' coordinates on the new rows.
    """
    first = rank
    for at in range(len(panel)):
        vector = panel[at]
        for k in range(first, rank):
            along[at, k] = dot(basis[k], vector)
            subtract(vector, along[at, k], basis[k])
        left = dot(vector, vector)
        is_kept[at] = left >= SPANNED * len(vector)
        if is_kept[at]:
            along[at, rank] = length = np.sqrt(left)
            for i in range(len(vector)):
                basis[rank, i] = vector[i] / length
            rank += 1
    return rank
