"""Forward selection of a few columns, for many target vectors at once."""

from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.run import Run

_BLOCK_CELLS = 2**17  # targets × columns in one block, so that the work stays in cache
_SMALLEST_BLOCK = 64  # fewer targets would starve the matrix product


@dataclass(frozen=True)
class Selection:
    columns: Indices  # (targets, steps) in the order chosen, padded with −1
    unexplained: Floats  # (targets,) residual sum of squares over the vector's own


def select_forward(
    Xt: Floats,
    vectors: Floats | Indices,
    least_gain: Floats,
    basis: Floats | None = None,
    run: Run | None = None,
) -> Selection:
    """For each vector, add the row of `Xt` that explains most of what is left of it.

    `vectors` is (targets, n), or the indices of rows of `Xt`, which then cannot choose themselves.
    Step s is taken only while its squared partial correlation exceeds `least_gain[s]`.
    The orthonormal `basis` (n, q) is in every model. Candidates are ranked in single precision;
    residuals and gains are computed in double.
    """
    basis = np.empty((Xt.shape[1], 0)) if basis is None else basis
    norms = np.einsum("ji,ji->j", Xt, Xt) - np.square(Xt @ basis).sum(axis=1)
    # The floor sits above single-precision rounding and keeps columns already spanned out.
    search = _Search(Xt, Xt.astype(np.float32), (norms + 1e-5 * Xt.shape[1]).astype(np.float32))
    size = max(_SMALLEST_BLOCK, _BLOCK_CELLS // len(Xt))
    columns, unexplained = np.full((len(vectors), len(least_gain)), -1), np.ones(len(vectors))

    def select(block: slice) -> None:
        search.run(vectors[block], least_gain, basis, columns[block], unexplained[block])

    blocks = [slice(start, start + size) for start in range(0, len(vectors), size)]
    (run or Run(np.random.default_rng(0))).map(select, blocks)
    return Selection(columns, unexplained)


@dataclass(frozen=True)
class _Search:
    Xt: Floats
    single: np.ndarray  # Xt in single precision
    norms: np.ndarray  # (p,) squared norms off the basis

    def run(
        self,
        vectors: Floats | Indices,
        least_gain: Floats,
        basis: Floats,
        columns: Indices,
        unexplained: Floats,
    ) -> None:
        own = vectors if vectors.ndim == 1 else None
        start = self.Xt[vectors.astype(int)] if vectors.ndim == 1 else vectors
        residual = start / np.linalg.norm(start, axis=1, keepdims=True)
        residual -= (residual @ basis) @ basis.T
        unexplained[:] = _squares(residual)
        live = np.arange(len(vectors))  # the targets still choosing; arrays below follow it
        directions: list[Floats] = []
        products = residual.astype(np.float32) @ self.single.T
        norms = np.broadcast_to(self.norms, products.shape)
        for step, least in enumerate(least_gain):
            score = np.square(products)
            score /= norms
            if own is not None:
                score[np.arange(len(live)), own[live]] = -1.0
            best = score.argmax(axis=1)
            direction = self.Xt[best] - (self.Xt[best] @ basis) @ basis.T
            for earlier in directions:
                direction -= earlier * np.einsum("ti,ti->t", earlier, direction)[:, None]
            length = _squares(direction)
            direction /= np.sqrt(np.maximum(length, 1e-300))[:, None]
            along = np.einsum("ti,ti->t", direction, residual)
            go_on = (along**2 > least * unexplained[live]) & (length > 1e-12)
            go_on &= unexplained[live] > 1e-12
            if own is not None:
                go_on &= best != own[live]
            live, direction, along = live[go_on], direction[go_on], along[go_on, None]
            residual = residual[go_on] - along * direction
            columns[live, step], unexplained[live] = best[go_on], _squares(residual)
            if not len(live) or step == len(least_gain) - 1:
                return
            if not go_on.all():
                products, norms = products[go_on], norms[go_on]
            directions = [*(earlier[go_on] for earlier in directions), direction]
            overlap = direction.astype(np.float32) @ self.single.T
            products -= overlap * along.astype(np.float32)
            norms = np.subtract(norms, np.square(overlap, out=overlap), out=overlap)


def _squares(rows: Floats) -> Floats:
    return np.einsum("ti,ti->t", rows, rows)
