"""The standardised design that every method takes."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from lassoband.core.arrays import Floats, Indices

T = TypeVar("T")


def generator(seed: int, purpose: str) -> np.random.Generator:
    """The random stream that `seed` gives for one purpose, independent of the others."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


@dataclass(frozen=True)
class Memo:
    """Results that depend on X alone. Designs that differ only in y share one."""

    seed: int = 0
    _values: dict[str, Any] = field(default_factory=dict)

    def get(self, key: str, compute: Callable[[np.random.Generator], T]) -> T:
        """Compute once. The generator depends on the key and not on which fit asks first."""
        if key not in self._values:
            self._values[key] = compute(generator(self.seed, key))
        return self._values[key]


@dataclass(frozen=True)
class Design:
    """Centred y, and centred columns of mean square 1, none constant and no two equal.

    The first `n_forced` columns carry no penalty or sparsity prior, and are linearly independent.
    There may be no others. `dataclasses.replace(design, y=...)` keeps the work done on X.
    """

    Xt: Floats  # (p, n), C order: row j is column j of X
    y: Floats  # (n,) in the response's units
    targets: Indices  # the columns to estimate, ascending; may be empty
    n_forced: int = 0
    level: float = 0.95
    cluster: Indices | None = None  # (n,) codes 0, 1, …
    contrasts: Floats | None = None  # (k, p) weights c; estimate c·β. Its columns are targets
    rows: Floats | None = None  # (m, p) standardised rows x; estimate (μ − ȳ) + x·β
    joint: bool = False  # whether the joint distribution of the estimates is wanted
    memo: Memo = field(default_factory=Memo)

    @property
    def n(self) -> int:
        return self.Xt.shape[1]

    @property
    def p(self) -> int:
        return self.Xt.shape[0]

    @property
    def df(self) -> int:
        """Degrees of freedom left by the intercept and the forced columns."""
        return self.n - 1 - self.n_forced

    @property
    def forced_basis(self) -> Floats:
        """(n, n_forced) orthonormal basis of the forced columns."""
        return self.memo.get("basis", lambda _: np.linalg.qr(self.Xt[: self.n_forced].T)[0])

    @property
    def free_Xt(self) -> Floats:
        """(p − n_forced, n) the other columns with the forced ones projected out, not rescaled."""
        return self.memo.get("free", lambda _: self._project(self.Xt[self.n_forced :]))

    @cached_property
    def free_y(self) -> Floats:
        """y with the forced columns projected out."""
        return self._project(self.y)

    def _project(self, vectors: Floats) -> Floats:
        if not self.n_forced:
            return vectors
        fitted = (vectors @ self.forced_basis) @ self.forced_basis.T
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
