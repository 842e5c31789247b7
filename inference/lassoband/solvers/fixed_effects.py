"""Least squares on one or more sets of fixed effects, without a column for any level.

The set with the most levels is taken out exactly, by its means. What that leaves of the other sets
is a small sparse system, which conjugate gradients solve.
"""

from functools import cached_property

import numpy as np
import scipy
from scipy.sparse import csr_array

from lassoband.core.absorbed import Absorbed
from lassoband.core.arrays import Floats, Indices
from lassoband.core.run import Run, pieces, unwatched
from lassoband.core.tolerances import SPANNED
from lassoband_schemas.errors import ConvergenceError

_TOLERANCE, _MOST_STEPS = 1e-10, 20_000  # the first is a share of a vector's length
_BLOCK_CELLS = 2**21


class FixedEffects:
    """`levels` (sets, n) has each row's level in each set, as any whole numbers."""

    def __init__(self, levels: Indices, weights: Floats | None = None) -> None:
        codes = [np.unique(own, return_inverse=True)[1] for own in levels]
        self._codes = np.array(sorted(codes, key=np.max, reverse=True))
        self._weights = np.ones(levels.shape[1]) if weights is None else weights
        self._indicators = [_indicators(own) for own in self._codes]

    def residuals(self, vectors: Floats, run: Run | None = None) -> Floats:
        """What the effects leave of each row of `vectors`. One that they determine is all zeros."""
        found, run = np.empty(vectors.shape), run or unwatched()
        for at in pieces(len(vectors), _BLOCK_CELLS / vectors.shape[1]):
            block = np.subtract(vectors[at].T, vectors[at, 0], order="C")
            block -= self._weights @ block / self._weights.sum()
            squares = np.einsum("i,ij,ij->j", self._weights, block, block)
            block -= (self._means @ block)[self._codes[0]]
            if len(self._codes) > 1:
                self._take_out_others(block, np.sqrt(squares).clip(1e-300), run)
            is_left = np.einsum("i,ij,ij->j", self._weights, block, block) > SPANNED * squares
            np.multiply(block.T, is_left[:, None], out=found[at])
            run.report(at.stop / len(vectors))
        return found

    @cached_property
    def absorbed(self) -> Absorbed:
        """With up to two sets the count is exact. With more it may be high, which is safe."""
        sets, weights = self._indicators, self._weights
        count = sets[0].shape[0] - 1
        for at, own in enumerate(sets[1:], 1):
            count += own.shape[0] - max(_components(own, earlier) for earlier in sets[:at])
        left = np.prod([1 - weights / np.bincount(own, weights)[own] for own in self._codes], 0)
        room = left * max(len(left) - count, 0) / max(left.sum(), 1e-300)
        return Absorbed(self._codes, count, (1 - room).clip(0))

    @cached_property
    def _means(self) -> csr_array:
        """Its product with a vector is the mean in each level of the first set."""
        return self._indicators[0] * (self._weights / self._totals[self._codes[0]])

    @cached_property
    def _totals(self) -> Floats:
        return self._indicators[0] @ self._weights

    @cached_property
    def _others(self) -> tuple[csr_array, csr_array, csr_array, csr_array]:
        """The other sets' indicators D, scaled to length 1; DW; DWDᵀ; and D's means by level."""
        stacked = scipy.sparse.vstack(self._indicators[1:], format="csr")
        scaled = (stacked * (stacked @ self._weights)[:, None] ** -0.5).tocsr()
        weighted = (scaled * self._weights).tocsr()
        return scaled.T.tocsr(), weighted, weighted @ scaled.T, (self._means @ scaled.T).tocsr()

    def _take_out_others(self, block: Floats, lengths: Floats, run: Run) -> None:
        """The vectors are solved for as one long one, since they share their matrix."""
        indicators, weighted, gram, means = self._others
        sums = weighted @ block / lengths

        def product(flat: Floats) -> Floats:
            effects = flat.reshape(sums.shape)
            return (gram @ effects - means.T @ (self._totals[:, None] * (means @ effects))).ravel()

        operator = scipy.sparse.linalg.LinearOperator((sums.size,) * 2, product, dtype=float)
        flat, failed = scipy.sparse.linalg.cg(
            operator,
            sums.ravel(),
            rtol=0,
            atol=_TOLERANCE,
            maxiter=_MOST_STEPS,
            callback=lambda _: run.pause(),
        )
        if failed:
            raise ConvergenceError(
                "absorb: the sets of effects are so thinly linked that they could not be told "
                "apart. Leave one of them out."
            )
        effects = flat.reshape(sums.shape) * lengths
        block -= indicators @ effects
        block += (means @ effects)[self._codes[0]]


def _indicators(codes: Indices) -> csr_array:
    """(levels, n)"""
    return csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def _components(first: csr_array, second: csr_array) -> int:
    """Groups of levels that share no row with the rest. In each, one effect is redundant."""
    links = first @ second.T
    graph = scipy.sparse.block_array([[None, links], [links.T, None]])
    return scipy.sparse.csgraph.connected_components(graph, directed=False)[0]
