"""Forward selection for one response. The API uses it too, so it has no compiled kernel."""

import copy
from collections.abc import Callable
from typing import Self

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask, Singles
from lassoband.core.memo import Memo
from lassoband.core.run import pieces
from lassoband.core.tolerances import RSS_FLOOR, SPANNED

_ROUNDED_FLOOR = 1e-6  # of a candidate's own norm; in single precision, less is rounding error
_STALE = 1e-3  # once the residual sum of squares falls to this share, products are computed afresh
_BLOCK_CELLS = 2**17


class Selection:
    """Least squares of y on the `forced` vectors (q, n), and on the candidates that were added.

    It follows one path for each row of `weights` (paths, n), which weighs the observations. The
    `candidates` (c, n) only rank the columns, so they may be rounded if `exact` gives some of them
    in full. `memo` keeps what does not depend on y.
    """

    def __init__(
        self,
        candidates: Floats | Singles,
        y: Floats,
        forced: Floats,
        weights: Floats | None = None,
        exact: Callable[[Indices], Floats] | None = None,
        memo: Memo | None = None,
    ) -> None:
        weights = np.ones((1, len(y))) if weights is None else weights
        self._candidates = candidates
        self._exact = exact or (lambda some: np.asarray(candidates[some], np.float64))
        self._roots = roots = np.sqrt(weights)
        basis, triangle = np.linalg.qr(roots[:, :, None] * forced.T)
        self._basis = basis.transpose(0, 2, 1)  # (paths, vectors, n), and each step adds a vector
        self._filled = self._basis.shape[1]
        self.log_det = np.log(np.einsum("gkk->gk", triangle) ** 2).sum(axis=1)  # of the forced
        self.residual = self._project(roots * y)
        self.rss = np.vecdot(self.residual, self.residual)
        self._least_rss = RSS_FLOOR * self.rss

        def first_norms() -> tuple[np.ndarray, np.ndarray]:
            norms = weighted_squares(candidates, weights)
            floors = norms * (SPANNED if candidates.dtype == np.float64 else _ROUNDED_FLOOR)
            floors += np.finfo(floors.dtype).tiny  # a candidate may be all zeros
            for at in pieces(self._filled, 64 / len(roots)):
                norms -= np.square(self._with_all(roots[:, None] * self._basis[:, at])).sum(axis=1)
            return norms, floors

        norms, self._floors = (memo or Memo()).get("norms", first_norms, weights, forced)
        self._norms = np.maximum(norms, self._floors)
        self._refresh()

    def falls(self) -> np.ndarray:
        """(paths, c) by how much each candidate would lower the rss, in multiples of `unit`²."""
        return np.square(self._products) / self._norms

    def best(self) -> Indices:
        """For each path, the first candidate of those that explain most."""
        return self.falls().argmax(axis=1)

    def products(self) -> Floats:
        """(paths, c) of the candidates with the residual."""
        return self._products * self.unit[:, None]

    def bar(self, some: Indices | Mask) -> None:
        """Keep these candidates out of every path."""
        self._norms[:, some] = np.inf

    def add(self, chosen: Indices) -> np.ndarray:
        """Add one candidate to each path. Returns every other's squared partial correlation."""
        distinct, repeats = np.unique(chosen, return_inverse=True)
        direction = self._project(self._roots * self._exact(distinct)[repeats])
        direction /= np.linalg.norm(direction, axis=1, keepdims=True).clip(1e-150)
        along = np.vecdot(direction, self.residual)
        self.residual = self.residual - along[:, None] * direction
        self.rss = np.maximum(np.vecdot(self.residual, self.residual), self._least_rss)
        if self._filled == self._basis.shape[1]:
            room = np.empty((len(chosen), 4 + self._filled // 2, direction.shape[1]))
            self._basis = np.concatenate([self._basis, room], axis=1)
        self._basis[:, self._filled], self._filled = direction, self._filled + 1

        overlaps = self._with_all(self._roots * direction)
        self._products -= (along / self.unit).astype(overlaps.dtype)[:, None] * overlaps
        self._norms[np.arange(len(chosen)), chosen] = np.inf
        shares = np.square(overlaps, out=overlaps) / self._norms
        np.maximum(self._norms - overlaps, self._floors, out=self._norms)
        if (self.rss < _STALE * self.unit**2).any():
            self._refresh()
        return shares

    def branch(self, paths: list[int] | Mask) -> Self:
        """A copy with only these paths, which goes on by itself."""
        other = copy.copy(self)
        for name, values in vars(self).items():
            if isinstance(values, np.ndarray) and values is not self._candidates:
                setattr(other, name, values[paths])
        return other

    def _refresh(self) -> None:
        """Products are those of a residual of length 1, which single precision can always hold."""
        self.unit = np.sqrt(self.rss).clip(1e-150)
        self._products = self._with_all(self._roots * self.residual / self.unit[:, None])

    def _with_all(self, vectors: Floats) -> np.ndarray:
        rows: np.ndarray = vectors.reshape(-1, vectors.shape[-1]).astype(self._candidates.dtype)
        return (rows @ self._candidates.T).reshape(*vectors.shape[:-1], -1)

    def _project(self, vectors: Floats) -> Floats:
        """What each path's orthonormal basis leaves of that path's vector."""
        basis = self._basis[:, : self._filled]
        return vectors - (np.vecdot(basis, vectors[:, None])[:, None] @ basis)[:, 0]


def entry_cost(candidates: int) -> float:
    """A gain in deviance that the best of so many useless candidates seldom reaches."""
    return 2 * np.log(max(candidates, 1)) + 2


def select_forward(
    candidates: Floats, y: Floats, forced: Floats, costs: Floats | float, most: int
) -> Indices:
    """Add up to `most` candidates, for as long as one gains more deviance than it costs."""
    selection, chosen = Selection(candidates, y, forced), np.empty(0, np.int64)
    while len(chosen) < min(most, len(candidates)):
        with np.errstate(divide="ignore", invalid="ignore"):  # a candidate may be all zeros
            shares = np.nan_to_num(selection.falls()[0] * selection.unit**2 / selection.rss)
        df = len(y) - len(forced) - len(chosen) - 1
        gains = -df * np.log1p(-shares.clip(max=1 - RSS_FLOOR)) - costs
        if gains.max() <= 0:
            break
        chosen = np.append(chosen, gains.argmax())
        selection.add(chosen[-1:])
    return chosen


def weighted_squares(rows: Floats | Singles, weights: Floats) -> np.ndarray:
    """(weights, rows) each row's sum of squares under each row of `weights`, without a copy."""
    sums, weights = np.empty((len(weights), len(rows)), rows.dtype), weights.astype(rows.dtype)
    for at in pieces(len(rows), _BLOCK_CELLS / rows.shape[1]):
        sums[:, at] = weights @ np.square(rows[at]).T
    return sums
