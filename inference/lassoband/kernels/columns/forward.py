"""Forward selection for one vector after another, from rows of XᵀX in single precision."""

from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats, Indices, Singles
from lassoband.core.tolerances import SPANNED
from lassoband.kernels.compile import inner_kernel, kernel
from lassoband.kernels.vectors import dot, subtract

_CHUNK = 512  # columns whose best score is kept, so that the best of all is quickly found again
# Single precision cannot order scores this close, so the first few are compared in double. Of
# those that are equal there too, the first column wins.
_CLOSE, _MOST_RIVALS, _EQUAL = 1e-4, 8, 1e-9


class Candidates(NamedTuple):
    Xt: Floats  # (p, n)
    basis: Floats  # (q, n) orthonormal vectors that are in every model
    loadings: Floats  # (p, q) each column's products with them
    norms: Singles  # (p,) the sum of squares that they leave, or infinity for a barred column


class KnownRows(NamedTuple):
    """Products of some columns with all, once the basis is projected out."""

    rows: Singles  # (known, p)
    places: Indices  # (p,) where each column's row is, or −1


class Walks(NamedTuple):
    """The vectors to explain, and what is found for each."""

    starts: Floats  # (vectors, n) with the basis projected out
    totals: Floats  # their sums of squares before that
    places: Indices  # where each one's products with the columns are among the known rows
    own: Indices  # the column that each may not choose, or −1
    columns: Indices  # (vectors, steps) the columns chosen
    gains: Floats  # (vectors, steps)
    unexplained: Floats


class _Path(NamedTuple):
    residual: Floats
    directions: Floats  # (steps, n) orthonormal
    overlaps: Singles  # (steps, p) of each direction with every column
    products: Singles  # (p,) of the residual with every column
    norms: Singles  # (p,) what the directions leave of every column
    tops: np.ndarray  # the best score in each chunk, as the integer with the same bits


@kernel
def walk(
    candidates: Candidates, known: KnownRows, walks: Walks, some: Indices, least_gain: Floats
) -> Indices:
    """Follow the paths of `some` vectors from their start.

    Returns for each the column whose row it needs in order to go on, or −1 if it has ended.
    """
    (p, n), steps = candidates.Xt.shape, len(least_gain)
    path = _Path(
        np.empty(n),
        np.empty((steps, n)),
        np.empty((steps, p), np.float32),
        np.empty(p, np.float32),
        np.empty(p, np.float32),
        np.empty(-(-p // _CHUNK), np.int32),
    )
    needed = np.empty(len(some), np.int64)
    for at in range(len(some)):
        needed[at] = _walk_one(candidates, known, walks, some[at], least_gain, path)
    return needed


@inner_kernel
def _walk_one(
    candidates: Candidates, known: KnownRows, walks: Walks, t: int, least_gain: Floats, path: _Path
) -> int:
    residual, first = path.residual, known.rows[walks.places[t]]
    for i in range(len(residual)):
        residual[i] = walks.starts[t, i]
    for j in range(len(first)):
        path.products[j], path.norms[j] = first[j], candidates.norms[j]
    if walks.own[t] >= 0:
        path.norms[walks.own[t]] = np.inf
    left = dot(residual, residual)
    walks.unexplained[t] = left / walks.totals[t]
    for step in range(len(least_gain)):
        best = _best_column(candidates, path, step)
        if best < 0:
            break
        length = _set_direction(candidates, path, step, best)
        direction = path.directions[step]
        along = dot(direction, residual)
        gain = along * along / left
        is_new = length > SPANNED * len(residual) and walks.unexplained[t] > SPANNED
        if not (is_new and gain > least_gain[step]):
            break
        subtract(residual, along, direction)
        left = dot(residual, residual)
        walks.columns[t, step], walks.gains[t, step] = best, gain
        walks.unexplained[t] = left / walks.totals[t]
        if step + 1 == len(least_gain) or walks.unexplained[t] <= SPANNED:
            break
        if known.places[best] < 0:
            return best
        _take_step(path, step, best, known.rows[known.places[best]], length, along)
    return -1


@inner_kernel
def _best_column(candidates: Candidates, path: _Path, step: int) -> int:
    """The column that explains most of the residual, or −1 if none explains any."""
    top = np.int32(0)
    for chunk in range(len(path.tops)):
        part = slice(chunk * _CHUNK, (chunk + 1) * _CHUNK)
        path.tops[chunk] = _top_score(path.products[part], path.norms[part])
        top = max(top, path.tops[chunk])
    close = np.float32(np.int32(top).view(np.float32) * (1 - _CLOSE))
    best, most, rivals = -1, -1.0, 0
    for chunk in range(len(path.tops) if top else 0):
        if np.int32(path.tops[chunk]).view(np.float32) < close:
            continue
        for j in range(chunk * _CHUNK, min((chunk + 1) * _CHUNK, len(path.norms))):
            if path.products[j] * path.products[j] / path.norms[j] >= close:
                rivals += 1
                if rivals == 1:
                    best = j
                elif rivals <= _MOST_RIVALS:
                    if most < 0:
                        most = _explained(candidates, path, step, best)
                    explained = _explained(candidates, path, step, j)
                    if explained > most * (1 + _EQUAL):
                        best, most = j, explained
    return best


@inner_kernel
def _top_score(products: Singles, norms: Singles) -> np.int32:
    """Positive floats are in the order of their bits, and a maximum of integers vectorises."""
    top = np.int32(0)
    for j in range(len(products)):
        top = max(top, np.float32(products[j] * products[j] / norms[j]).view(np.int32))
    return top


@inner_kernel
def _explained(candidates: Candidates, path: _Path, step: int, column: int) -> float:
    if _set_direction(candidates, path, step, column) <= SPANNED * len(path.residual):
        return 0.0
    return dot(path.directions[step], path.residual) ** 2


@inner_kernel
def _set_direction(candidates: Candidates, path: _Path, step: int, column: int) -> float:
    """Make this step's direction what the model leaves of a column. Returns its sum of squares."""
    direction = path.directions[step]
    for i in range(len(direction)):
        direction[i] = candidates.Xt[column, i]
    for k in range(len(candidates.basis)):
        subtract(direction, candidates.loadings[column, k], candidates.basis[k])
    for k in range(step):
        subtract(direction, dot(path.directions[k], direction), path.directions[k])
    length = dot(direction, direction)
    scale = 1 / np.sqrt(max(length, 1e-300))
    for i in range(len(direction)):
        direction[i] *= scale
    return length


@inner_kernel
def _take_step(
    path: _Path, step: int, column: int, row: Singles, length: float, along: float
) -> None:
    """Take the new direction out of every column's product and norm, given `column`'s row."""
    overlap, products, norms = path.overlaps[step], path.products, path.norms
    scale, size = np.float32(1 / np.sqrt(length)), np.float32(along)
    for j in range(len(row)):
        overlap[j] = scale * row[j]
    for k in range(step):
        subtract(overlap, scale * path.overlaps[k, column], path.overlaps[k])
    for j in range(len(row)):
        products[j] -= size * overlap[j]
        norms[j] -= overlap[j] * overlap[j]
