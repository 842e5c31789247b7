"""The standardised columns, and the work that depends on them alone."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from lassoband.core.absorbed import Absorbed, Taken
from lassoband.core.arrays import Floats, Indices
from lassoband.core.axes import Axes
from lassoband.core.memo import Memo
from lassoband.core.run import Run, pieces, unwatched

LARGEST_GRAM = 5000  # XᵀX is stored up to this many columns, which take 200 MB
# A block's product with an n × n matrix takes about a tenth of a second. A block of fewer columns
# than the least would starve that product.
_BLOCK_COST, _BLOCK_CELLS, _SMALLEST_BLOCK = 2e9, 2**20, 256

Some = Indices | slice


class Storage(Protocol):
    """What holds the columns. An array of shape (p, n) in C order is one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, some: Any, /) -> Floats: ...


@dataclass(frozen=True)
class OnDemand:
    shape: tuple[int, ...]
    read: Callable[[Some], Floats]

    def __getitem__(self, some: Some) -> Floats:
        return self.read(some)


@dataclass(frozen=True)
class Screened:
    """What is known of the columns that a screen has left out."""

    count: int
    axes: Axes | None  # of all the columns; None if no background is to be sought
    missed: float = 0.0  # the chance that a modest effect among them went unnoticed


@dataclass(frozen=True, eq=False)
class Predictors:
    """The only way to X: centred columns of mean square about 1, none constant and no two equal.

    The first `n_forced` carry no penalty or sparsity prior, and are linearly independent. The
    others are called free; there may be none. Every method and response that uses these columns
    shares what is kept in `memo`.
    """

    _storage: Storage
    n_forced: int = 0
    seed: int = 0  # for the random choices that depend on X alone
    # What the columns are orthogonal to, if the rows have been scaled and it is not all ones.
    intercept: Floats | None = None
    absorbed: Absorbed | None = None  # the fixed effects that the columns have lost
    screened: Screened | None = None
    memo: Memo = field(default_factory=Memo, init=False)

    @property
    def n_screened(self) -> int:
        """How many more columns there were to choose from."""
        return self.screened.count if self.screened else 0

    @property
    def n_ruled_out(self) -> int:
        """How many of those the prior on a support's size takes to be without an effect."""
        return round(self.screened.count * (1 - self.screened.missed)) if self.screened else 0

    @property
    def n(self) -> int:
        return self._storage.shape[1]

    @property
    def n_left(self) -> int:
        """The rows, less the degrees of freedom that absorbed effects take."""
        return self.n - (0 if self.absorbed is None else self.absorbed.count)

    @property
    def p(self) -> int:
        return self._storage.shape[0]

    @property
    def ones(self) -> Floats:
        """(n,) the intercept's column, of mean square 1."""
        return np.ones(self.n) if self.intercept is None else self.intercept

    @property
    def df(self) -> int:
        """Degrees of freedom left by the intercept and the forced columns."""
        return self.n_left - 1 - self.n_forced

    def taken(self, cluster: Indices | None) -> Taken:
        return Taken() if self.absorbed is None else self.absorbed.taken(cluster)

    def columns(self, some: Some | int) -> Floats:
        """(k, n) these columns, as rows. It may be a view, so it is never written to."""
        return self._storage[some]

    def dense(self) -> Floats:
        """(p, n) all the columns, for a solver that needs them at once."""
        return self.columns(slice(None))

    def blocks(self, start: int = 0) -> list[slice]:
        """The columns from `start` on, in runs that are small enough to compute at once."""
        size = max(min(_BLOCK_COST / self.n**2, _BLOCK_CELLS / self.n), _SMALLEST_BLOCK)
        runs = pieces(self.p - start, size) or [slice(0, 0)]
        return [slice(start + at.start, start + at.stop) for at in runs]

    def products(self, vectors: Floats) -> Floats:
        """(p,) or (k, p) the products of every column with one vector, or with each row."""
        return np.concatenate([vectors @ self.columns(at).T for at in self.blocks()], axis=-1)

    def gram_rows(self, some: Some | int) -> Floats:
        """The products of these columns with every column."""
        return self.products(self.columns(some))

    def combination(self, coefficients: Floats) -> Floats:
        """(n,) Xβ, or (k, n) for each row of `coefficients`."""
        return np.sum([coefficients[..., at] @ self.columns(at) for at in self.blocks()], axis=0)

    def transformed(self, change: Callable[[Floats], Floats], intercept: Floats) -> "Predictors":
        """The columns after a linear `change` of the rows, computed whenever they are read."""
        storage = OnDemand((self.p, self.n), lambda some: change(self.columns(some)))
        return replace(self, _storage=storage, intercept=intercept)

    def stored(self, run: Run) -> "Predictors":
        """The same columns, computed once. They share their memory with their `free_columns`."""
        basis = self.forced_basis
        rest, loadings = np.empty((self.p, self.n)), np.empty((self.p, self.n_forced))

        def fill(at: slice) -> None:
            rest[at] = block = self.columns(at)
            if self.n_forced:
                loadings[at] = block @ basis
                rest[at] -= loadings[at] @ basis.T

        run.map(fill, self.blocks())
        whole = OnDemand(rest.shape, lambda some: rest[some] + loadings[some] @ basis.T)
        kept = replace(self, _storage=whole if self.n_forced else rest)
        vars(kept).update(forced_basis=basis, free_columns=rest[self.n_forced :])
        return kept

    @cached_property
    def forced_basis(self) -> Floats:
        """(n, n_forced) orthonormal basis of the forced columns."""
        return np.linalg.qr(self.columns(slice(self.n_forced)).T)[0]

    @cached_property
    def free_columns(self) -> Floats:
        """(p − n_forced, n) the dense block that chains step through.

        It holds the free columns with the forced ones projected out, not rescaled.
        """
        return self.stored(unwatched()).free_columns if self.n_forced else self.dense()

    @cached_property
    def free_gram(self) -> Floats:
        """The products of every pair in `free_columns`, or an empty matrix if they are too many."""
        Xt = self.free_columns
        return Xt @ Xt.T if len(Xt) <= LARGEST_GRAM else np.empty((0, 0))

    def without_forced(self, vectors: Floats) -> Floats:
        """What least squares on the forced columns leaves of one vector, or of each row."""
        return project_off(vectors, self.forced_basis)


def is_tall(n: int, p: int, n_forced: int) -> bool:
    """Whether there are two rows for each free column, so that least squares needs no sparsity."""
    return p - n_forced <= (n - n_forced) // 2


def project_off(vectors: Floats, basis: Floats) -> Floats:
    """What the orthonormal columns of `basis` leave of one vector, or of each row."""
    if not basis.shape[1]:
        return vectors
    fitted = (vectors @ basis) @ basis.T
    return np.subtract(vectors, fitted, out=fitted)


def standardise(X: Floats) -> tuple[Floats, Floats, Floats]:
    """Return Xt (p, n) with each column's mean and scale. A constant column gets scale 0."""
    Xt = np.array(X.T, dtype=np.float64, order="C")
    magnitude = np.maximum(Xt.max(axis=1), -Xt.min(axis=1))
    unit = np.ldexp(1.0, np.frexp(magnitude)[1] - 1)  # a power of two: exact, and no overflow below
    Xt /= unit[:, None]
    mean = Xt.mean(axis=1)
    Xt -= mean[:, None]
    Xt -= Xt.mean(axis=1)[:, None]  # a large offset leaves rounding error in the first mean
    scale = np.sqrt(np.einsum("ji,ji->j", Xt, Xt) / Xt.shape[1])
    scale[scale < 8 * np.finfo(float).eps] = 0.0
    Xt /= np.where(scale > 0, scale, np.inf)[:, None]
    return Xt, mean * unit, scale * unit
