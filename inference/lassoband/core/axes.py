"""The kinship of many rows by its principal axes, along which no n × n product is ever formed."""

from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats, Singles


@dataclass(frozen=True, eq=False)
class Axes:
    """The kinship of the rows, as U·diag(λ)·Uᵀ."""

    values: Floats  # λ, ascending, of mean 1
    vectors: Singles  # U

    def rotate(self, rows: Floats, back: bool = False) -> Floats:
        return (rows.astype(np.float32) @ (self.vectors.T if back else self.vectors)).astype(float)

    def diagonal(self, factors: Floats) -> Floats:
        """That of U·diag(factors)·Uᵀ."""
        single = factors.astype(np.float32)
        return np.einsum("ik,ik,k->i", self.vectors, self.vectors, single).astype(float)


@dataclass(frozen=True, eq=False)
class LeadingAxes(Axes):
    """`vectors` holds only the last few axes. The first is the intercept's, and the rest share a λ.

    Those others can be any orthonormal basis, so Householder's reflections supply them.
    """

    reflections: tuple[Floats, Floats]  # of `vectors` and then the intercept, as LAPACK has them

    @classmethod
    def of(cls, values: Floats, vectors: Floats) -> "LeadingAxes":
        """From the largest λ, ascending, and their centred axes (n, k)."""
        from scipy.linalg import qr

        n, k = vectors.shape
        rest = np.full(n - k - 1, max(n - values.sum(), 0) / (n - k - 1))
        reflections, _ = qr(np.column_stack([vectors, np.ones(n)]), mode="raw")
        every = np.concatenate([[0], rest, values.clip(rest[0])])
        return cls(every, vectors.astype(np.float32), reflections)

    def rotate(self, rows: Floats, back: bool = False) -> Floats:
        from scipy.linalg.lapack import dormqr

        k, block = self.vectors.shape[1], np.atleast_2d(rows)
        block = np.roll(block, k, axis=1) if back else block
        room = 64 * (len(block) + 65)
        turned = dormqr("L", "N" if back else "T", *self.reflections, block.T, room)[0].T
        return (turned if back else np.roll(turned, -k, axis=1)).reshape(rows.shape)

    def diagonal(self, factors: Floats) -> Floats:
        leading, shared = factors[-self.vectors.shape[1] :], factors[1]
        return shared + (factors[0] - shared) / len(factors) + super().diagonal(leading - shared)


@dataclass(frozen=True, eq=False)
class AlongAxes:
    """The symmetric matrix U·diag(factors)·Uᵀ, for the right side of `@`."""

    axes: Axes
    factors: Floats
    __array_ufunc__ = None  # so that NumPy leaves the product to this class

    def __rmatmul__(self, rows: Floats) -> Floats:
        return self.axes.rotate(self.axes.rotate(rows) * self.factors, back=True)
