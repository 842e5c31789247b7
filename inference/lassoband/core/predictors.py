"""The standardised columns, and the work that depends on them alone."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.memo import Memo

# XᵀX is stored up to this many columns, which take 200 MB. Searches among all pairs go further with
# many rows: they take it in single precision while it has at most `_GRAM_PER_X` times X's cells.
_LARGEST_GRAM, _GRAM_PER_X = 5000, 8


@dataclass(frozen=True, eq=False)
class Predictors:
    """Centred columns of mean square 1, none constant and no two equal.

    The first `n_forced` carry no penalty or sparsity prior, and are linearly independent. The
    others are called free; there may be none. Every method and response that uses these columns
    shares what is kept in `memo`.
    """

    Xt: Floats  # (p, n), C order: row j is column j of X
    n_forced: int = 0
    seed: int = 0  # for the random choices that depend on X alone
    # What the columns are orthogonal to, if the rows have been scaled and it is not all ones.
    intercept: Floats | None = None
    memo: Memo = field(default_factory=Memo, init=False)

    @property
    def n(self) -> int:
        return self.Xt.shape[1]

    @property
    def p(self) -> int:
        return self.Xt.shape[0]

    @property
    def ones(self) -> Floats:
        """(n,) the intercept's column, of mean square 1."""
        return np.ones(self.n) if self.intercept is None else self.intercept

    @property
    def df(self) -> int:
        """Degrees of freedom left by the intercept and the forced columns."""
        return self.n - 1 - self.n_forced

    @cached_property
    def forced_basis(self) -> Floats:
        """(n, n_forced) orthonormal basis of the forced columns."""
        return np.linalg.qr(self.Xt[: self.n_forced].T)[0]

    @cached_property
    def free_Xt(self) -> Floats:
        """(p − n_forced, n) the free columns with the forced ones projected out, not rescaled."""
        return self.without_forced(self.Xt[self.n_forced :])

    @cached_property
    def free_gram(self) -> Floats:
        """The products of every pair in `free_Xt`, or an empty matrix if they are too many."""
        Xt = self.free_Xt
        return Xt @ Xt.T if len(Xt) <= _LARGEST_GRAM else np.empty((0, 0))

    def without_forced(self, vectors: Floats) -> Floats:
        """What least squares on the forced columns leaves of one vector, or of each row."""
        return project_off(vectors, self.forced_basis)


def gram_fits(p: int, n: int) -> bool:
    """Whether the products of all pairs of p columns are worth their cost."""
    return p <= max(_LARGEST_GRAM, _GRAM_PER_X * n)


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
