"""The passes over all columns in a forward selection under several shapes of the noise."""

from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats, Indices, Singles
from lassoband.kernels.compile import inner_kernel, kernel

_STAND_IN = np.float32(0.5)  # the squared partial correlation from which a column can stand in
_CHUNK = 256  # columns that are screened at once for stand-ins, which are rare


class Scores(NamedTuple):
    """Each is (shapes, columns)."""

    products: Singles  # with the residual
    norms: Singles  # the sum of squares that the model leaves, or infinity for a barred column
    floors: Singles  # under which a norm is rounding error


@kernel
def best_columns(scores: Scores, live: Indices) -> Indices:
    """For each `live` shape, the first column of those that explain most."""
    chosen, falls = np.zeros(len(live), np.int64), np.empty(scores.norms.shape[1], np.int32)
    for at, shape in enumerate(live):
        products, norms, floors = scores.products[shape], scores.norms[shape], scores.floors[shape]
        top = np.int32(0)
        # Positive floats are in the order of their bits, and a maximum of integers vectorises.
        for j in range(len(falls)):
            falls[j] = np.float32(_fall(products[j], norms[j], floors[j])).view(np.int32)
            top = max(top, falls[j])
        for j in range(len(falls)):
            if falls[j] == top:
                chosen[at] = j
                break
    return chosen


@kernel
def add_columns(
    scores: Scores, live: Indices, chosen: Indices, overlaps: Singles, along: Floats, rate: Floats
) -> Floats:
    """Take each live shape's new direction out of its scores, given its overlap with every column.

    The residual had the length `along` in that direction. Returns the summed odds of the columns
    that could take the `chosen` one's place, whose log odds are `rate` for each unit of fall.
    """
    odds = np.ones(len(live))
    for at, shape in enumerate(live):
        products, norms, floors = scores.products[shape], scores.norms[shape], scores.floors[shape]
        overlap, size, column = overlaps[at], np.float32(along[at]), chosen[at]
        fall = _fall(products[column], norms[column], floors[column])
        norms[column] = np.inf
        for start in range(0, len(overlap), _CHUNK):
            part = slice(start, start + _CHUNK)
            if _count_stand_ins(overlap[part], norms[part], floors[part]):
                for j in range(start, min(start + _CHUNK, len(overlap))):
                    if _stands_in(overlap[j], norms[j], floors[j]):
                        short = _fall(products[j], norms[j], floors[j]) - fall
                        odds[at] += np.exp(min(rate[at] * short, 0.0))
        for j in range(len(overlap)):
            products[j] -= size * overlap[j]
            norms[j] -= overlap[j] * overlap[j]
    return odds


@inner_kernel
def _count_stand_ins(overlap: Singles, norms: Singles, floors: Singles) -> int:
    count = 0
    for j in range(len(overlap)):
        count += int(_stands_in(overlap[j], norms[j], floors[j]))
    return count


@inner_kernel
def _stands_in(overlap: np.float32, norm: np.float32, floor: np.float32) -> np.bool_:
    return overlap * overlap > _STAND_IN * (norm if norm > floor else floor)


@inner_kernel
def _fall(product: np.float32, norm: np.float32, floor: np.float32) -> np.float32:
    """By how much a column would lower the residual sum of squares."""
    return product * product / (norm if norm > floor else floor)
