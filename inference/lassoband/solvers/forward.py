"""Forward selection of a few columns, for many target vectors at once."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from lassoband.core.arrays import Floats, Indices, Singles
from lassoband.core.predictors import LARGEST_GRAM, project_off
from lassoband.core.run import Run, pieces, unwatched
from lassoband.kernels.columns.forward import Candidates, KnownRows, Walks, walk

_BLOCK_CELLS = 2**22  # targets × columns in one block, whose rows of XᵀX are kept while it runs
_BLOCK_SIZES = (64, 512)  # fewer targets would starve the matrix product
_CACHED_CELLS = 2**17
_TILE = 600  # columns; a power of two would make a transposed copy miss the cache
_FEW_TARGETS = 48  # for these, a copy of X in single precision would not pay
_NORM_FLOOR = 1e-5  # of a mean square; it is above single-precision rounding
_ROWS_LIKE_A_WALK = 200  # with so many rows, XᵀX takes about as long as the paths through it


@dataclass(frozen=True)
class Paths:
    """For each target vector, the columns that were chosen, in order."""

    columns: Indices  # (targets, steps) padded with −1
    gains: Floats  # (targets, steps) each one's squared partial correlation, padded with 0
    unexplained: Floats  # (targets,) residual sum of squares over the vector's own

    @classmethod
    def empty(cls, targets: int, steps: int) -> "Paths":
        return cls(np.full((targets, steps), -1), np.zeros((targets, steps)), np.ones(targets))

    def __getitem__(self, rows: Indices | slice) -> "Paths":
        return Paths(self.columns[rows], self.gains[rows], self.unexplained[rows])

    def __setitem__(self, rows: Indices, other: "Paths") -> None:
        self.columns[rows], self.gains[rows] = other.columns, other.gains
        self.unexplained[rows] = other.unexplained


class ForwardSearch:
    """Adds, step by step, the row of `Xt` that explains most of what is left of a vector.

    The orthonormal `basis` (n, q) is in every model. Candidates are ranked in single precision,
    and residuals and gains are computed in double.
    """

    def __init__(self, Xt: Floats, basis: Floats) -> None:
        self._Xt, self._basis, loadings = Xt, basis, Xt @ basis
        norms = np.vecdot(Xt, Xt) - np.vecdot(loadings, loadings) + _NORM_FLOOR * Xt.shape[1]
        self._candidates = Candidates(Xt, basis.T.copy(), loadings, norms.astype(np.float32))

    def paths(
        self,
        vectors: Floats | Indices,
        least_gain: Floats,
        run: Run | None = None,
        barred: Indices | None = None,
    ) -> Paths:
        """Step s is taken only while its squared partial correlation exceeds `least_gain[s]`.

        `vectors` is (targets, n), or the indices of rows of `Xt`, which then cannot choose
        themselves. No vector chooses one of the `barred` rows.
        """
        (p, n), run = self._Xt.shape, run or unwatched()
        candidates = self._candidates._replace(norms=self._candidates.norms.copy())
        candidates.norms[[] if barred is None else barred] = np.inf
        found = Paths.empty(len(vectors), len(least_gain))
        Xt: Floats | Singles = self._Xt if len(vectors) < _FEW_TARGETS else self._single(run)
        gram = None
        if vectors.ndim == 1 and len(vectors) >= max(p / 4, _FEW_TARGETS) and p <= LARGEST_GRAM:
            share = n / (n + _ROWS_LIKE_A_WALK)
            gram, run = _gram(Xt, run.part(0, share)), run.part(share, 1)

        def search(at: slice) -> None:
            walks = self._walks(vectors[at], found[at])
            if gram is None:
                self._walk_without_gram(candidates, Xt, walks, least_gain, run)
            else:
                known, every = KnownRows(gram, np.arange(p)), np.arange(len(walks.own))
                walk(candidates, known, walks._replace(places=walks.own), every, least_gain)

        run.map(search, pieces(len(vectors), np.clip(_BLOCK_CELLS / p, *_BLOCK_SIZES)))
        return found

    def _single(self, run: Run) -> Singles:
        """The columns with the basis projected out."""
        single = np.empty(self._Xt.shape, np.float32)
        for at in pieces(len(single), _CACHED_CELLS / self._Xt.shape[1]):
            single[at] = project_off(self._Xt[at], self._basis)
            run.report()
        return single

    def _walks(self, vectors: Floats | Indices, found: Paths) -> Walks:
        if vectors.ndim == 1:
            own = vectors.astype(np.int64)
            starts = self._Xt[own]
        else:
            own = np.full(len(vectors), -1)
            starts = np.divide(vectors, np.linalg.norm(vectors, axis=1, keepdims=True), order="C")
        free, totals = project_off(starts, self._basis), np.vecdot(starts, starts)
        return Walks(free, totals, np.arange(len(own)), own, *vars(found).values())

    def _walk_without_gram(
        self,
        candidates: Candidates,
        Xt: Floats | Singles,
        walks: Walks,
        least_gain: Floats,
        run: Run,
    ) -> None:
        """Compute rows of XᵀX as the paths ask for them. Linked columns ask for each other's."""
        count, p = len(walks.own), len(Xt)
        known = KnownRows(np.empty((count * len(least_gain), p), np.float32), np.full(p, -1))
        is_column = walks.own >= 0
        known.places[walks.own[is_column]] = walks.places[is_column]
        waiting, vectors, filled = np.arange(count), walks.starts, 0
        while len(waiting):
            run.pause()
            np.matmul(vectors.astype(Xt.dtype), Xt.T, out=known.rows[filled:][: len(vectors)])
            filled += len(vectors)
            needed = walk(candidates, known, walks, waiting, least_gain)
            waiting, new = waiting[needed >= 0], np.unique(needed[needed >= 0])
            known.places[new] = filled + np.arange(len(new))
            vectors = project_off(self._Xt[new], self._basis)


def _gram(Xt: Floats | Singles, run: Run) -> Singles:
    """XᵀX, in square tiles. Those above the diagonal are copied from below."""
    gram = np.empty((len(Xt), len(Xt)), np.float32)

    def fill(tile: tuple[slice, slice]) -> None:
        rows, columns = tile
        gram[rows, columns] = products = Xt[rows] @ Xt[columns].T
        gram[columns, rows] = products.T

    run.map(fill, list(combinations_with_replacement(pieces(len(Xt), _TILE), 2)))
    return gram
