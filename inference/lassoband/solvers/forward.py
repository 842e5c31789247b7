"""Forward selection of a few columns, for many target vectors at once."""

from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats, Indices, Singles
from lassoband.core.predictors import gram_fits, project_off
from lassoband.core.run import Run
from lassoband.core.tolerances import SPANNED

_BLOCK_CELLS = 2**17  # targets × columns in one block, so that the work stays in cache
_SMALLEST_BLOCK = 64  # fewer targets would starve the matrix product
_MANY_ROWS = 300  # from which reading a row of XᵀX beats computing it
_NORM_FLOOR = 1e-5  # of a mean square; it is above single-precision rounding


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
        self._Xt, self._basis = Xt, basis
        self._single: Singles = Xt.astype(np.float32)
        norms = np.vecdot(Xt, Xt) - np.square(Xt @ basis).sum(axis=1)
        self._floor = np.float32(_NORM_FLOOR * Xt.shape[1])
        self._norms = norms.astype(np.float32) + self._floor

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
        norms = self._norms.copy()
        norms[[] if barred is None else barred] = np.inf
        found = Paths.empty(len(vectors), len(least_gain))
        size = max(_SMALLEST_BLOCK, _BLOCK_CELLS // len(self._Xt))
        blocks = [slice(start, start + size) for start in range(0, len(vectors), size)]
        gram = self._gram() if vectors.ndim == 1 and self._gram_pays(len(vectors)) else None
        (run or Run(np.random.default_rng(0))).map(
            lambda at: self._search(vectors[at], least_gain, norms, gram, found[at]), blocks
        )
        return found

    def _gram_pays(self, targets: int) -> bool:
        p, n = self._Xt.shape
        return n >= _MANY_ROWS and 4 * targets >= p and gram_fits(p, n)

    def _gram(self) -> Singles:
        free = project_off(self._Xt, self._basis).astype(np.float32)
        return free @ free.T

    def _search(
        self,
        vectors: Floats | Indices,
        least_gain: Floats,
        norms: Singles,
        gram: Singles | None,
        found: Paths,
    ) -> None:
        own, is_allowed = vectors if vectors.ndim == 1 else None, np.isfinite(norms)
        start = self._Xt[vectors.astype(int)] if vectors.ndim == 1 else vectors
        residual = project_off(start / np.linalg.norm(start, axis=1, keepdims=True), self._basis)
        unexplained = found.unexplained
        unexplained[:] = np.vecdot(residual, residual)
        live = np.arange(len(vectors))  # the targets still choosing; the arrays below follow it
        directions: list[Floats] = []
        overlaps: list[Singles] = []  # of each direction with every column
        if gram is None:
            products = residual.astype(np.float32) @ self._single.T
        else:
            products = gram[vectors.astype(int)] / np.linalg.norm(
                start, axis=1, keepdims=True
            ).astype(np.float32)
        norms = np.broadcast_to(norms, products.shape)
        for step, least in enumerate(least_gain):
            score = np.square(products)
            with np.errstate(divide="ignore", invalid="ignore"):  # rounding can empty a norm
                score /= norms
            if own is not None:
                score[np.arange(len(live)), own[live]] = -1.0
            best = score.argmax(axis=1)
            direction = project_off(self._Xt[best], self._basis)
            for earlier in directions:
                direction -= earlier * np.vecdot(earlier, direction)[:, None]
            length = np.vecdot(direction, direction)
            direction /= np.sqrt(np.maximum(length, 1e-300))[:, None]
            along = np.vecdot(direction, residual)
            gain = along**2 / np.maximum(unexplained[live], 1e-300)
            go_on = (gain > least) & (length > SPANNED * residual.shape[1]) & is_allowed[best]
            go_on &= unexplained[live] > SPANNED
            if own is not None:
                go_on &= best != own[live]
            live, direction, along = live[go_on], direction[go_on], along[go_on, None]
            residual = residual[go_on] - along * direction
            found.columns[live, step], found.gains[live, step] = best[go_on], gain[go_on]
            unexplained[live] = np.vecdot(residual, residual)
            if not len(live) or step == len(least_gain) - 1:
                return
            if not go_on.all():
                products, norms, best = products[go_on], norms[go_on], best[go_on]
                directions = [earlier[go_on] for earlier in directions]
                overlaps = [earlier[go_on] for earlier in overlaps]
            directions.append(direction)
            if gram is None:
                overlap = direction.astype(np.float32) @ self._single.T
            else:
                overlap = _overlap(gram[best], overlaps, best, length[go_on])
                overlaps.append(overlap)
            products -= overlap * along.astype(np.float32)
            norms = norms - np.square(overlap)


def _overlap(rows: Singles, earlier: list[Singles], best: Indices, length: Floats) -> Singles:
    """The new directions' products with every column, from the `best` columns' rows of XᵀX."""
    for overlap in earlier:
        rows -= overlap * overlap[np.arange(len(best)), best, None]
    rows /= np.sqrt(length[:, None]).astype(np.float32)
    return rows
