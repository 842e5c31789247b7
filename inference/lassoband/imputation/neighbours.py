"""What a column's blanks are predicted from: leading factors, and the columns most like it.

Z is (p, n), standardised in the rows that each column has, with zeros in its blanks.
"""

from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask, Singles
from lassoband.core.run import Run, pieces
from lassoband.kernels.columns.blanks import shortlist

_MOST_FACTORS, _SIZE_PER_FACTOR = 8, 15  # each takes so many rows, and so many columns
_POWER_STEPS = 4
_FACTOR_T = 2.5  # a column uses a factor from this t statistic on
_SEARCH_COST = 4e10  # products of two cells. Past it, the search takes fewer rows,
_FEWEST_ROWS = 400  # then only the columns nearby,
_NARROWEST = 2000  # but always so many on either side
_BLOCK = 256


@dataclass(frozen=True)
class Factors:
    scores: Floats  # (factors, n) of variance 1
    loadings: Floats  # (p, factors), zero for the factors that a column does not use


@dataclass(frozen=True)
class Neighbours:
    """Starting with the closest."""

    columns: Indices
    fits: Floats  # r², in the rows that both have
    at_hand: Mask  # whether it has values where the column is blank


def find_factors(Z: Floats, blank: Mask, is_odd: Mask) -> Factors:
    """Each half of the columns uses the principal components of the other half.

    A component that a column helped to make would predict it well only where it is known.
    """
    p, n = Z.shape
    count = min(_MOST_FACTORS, min(n, is_odd.sum(), p - is_odd.sum()) // _SIZE_PER_FACTOR)
    scores, loadings = np.empty((2, count, n)), np.zeros((p, 2, count))
    for half, own in enumerate([is_odd, ~is_odd] if count else []):
        scores[half] = _components(Z[own].astype(np.float32), ~blank[own], count)
        known = n - blank[~own].sum(axis=1, keepdims=True)
        found = (Z @ scores[half].T)[~own] / known
        loadings[~own, half] = found * (known * found**2 > _FACTOR_T**2)
    return Factors(scores.reshape(-1, n), loadings.reshape(p, -1))


def _components(Z: Singles, known: Mask, count: int) -> Floats:
    """Each row's expected scores, given the columns that it has."""
    n = Z.shape[1]
    basis = np.random.default_rng(0).standard_normal((n, 2 * count), np.float32)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(Z.T @ (Z @ basis))[0]
    loadings = np.linalg.svd(Z @ basis, full_matrices=False)
    loadings = loadings.U[:, :count] * loadings.S[:count] * n**0.5 / known.sum(axis=1)[:, None]
    weighted = loadings / (1 - np.vecdot(loadings, loadings)).clip(0.1)[:, None]
    pairs = (loadings[:, :, None] * weighted[:, None]).reshape(len(Z), -1).astype(np.float32)
    precisions = (known.T.astype(np.float32) @ pairs).reshape(n, count, count) + np.eye(count)
    scores = np.linalg.solve(precisions, (Z.T @ weighted.astype(np.float32))[..., None])[..., 0]
    return np.linalg.qr(np.column_stack([np.ones(n), scores]))[0][:, 1:].T * n**0.5


def find_neighbours(
    Z: Floats, blank: Mask, factors: Factors, count: int, run: Run
) -> dict[int, Neighbours]:
    """For each column with a blank, those that follow it beyond its factors and beyond chance."""
    (p, n), wanted = Z.shape, np.flatnonzero(blank.any(axis=1))
    size = int(np.clip(_SEARCH_COST / (p * max(len(wanted), 1)), min(_FEWEST_ROWS, n), n))
    rows = np.sort(np.random.default_rng(0).permutation(n)[:size])
    reach = int(max(_SEARCH_COST / (size * max(len(wanted), 1)), _NARROWEST))
    left = np.empty((p, size), np.float32)
    for at in pieces(p, _BLOCK):
        own = Z[at][:, rows] - factors.loadings[at] @ factors.scores[:, rows]
        own *= ~blank[at][:, rows]
        left[at] = own / np.linalg.norm(own, axis=1, keepdims=True).clip(1e-9)
    least = np.sqrt(min(2 * np.log(p + 1) / size, 0.5))

    def search(at: slice) -> list[Neighbours]:
        columns, found = wanted[at], []
        first = max(columns[0] - reach, 0)
        rough = left[columns] @ left[first : columns[-1] + reach].T
        for column, own in zip(columns, rough, strict=True):
            others, fits, at_hand = shortlist(column, own, first, least, count, Z, blank)
            order = np.argsort(-fits, kind="stable")
            found.append(Neighbours(others[order], fits[order], at_hand[order]))
        return found

    blocks = run.map(search, pieces(len(wanted), _BLOCK))
    return dict(zip(wanted.tolist(), (own for block in blocks for own in block), strict=True))
