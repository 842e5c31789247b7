"""Columns that are held in less than eight bytes a cell: genotypes, or a sparse matrix."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.predictors import Some


class Moments(NamedTuple):
    """A value for each column."""

    mean: Floats  # of its known values
    squares: Floats  # their sum of squares about that mean; exactly 0 if they are all the same
    known: Floats  # how many there are
    carriers: Floats  # how many differ from the usual one


class Matrix(Protocol):
    """Its shape is (columns, rows), as that of a `Storage`. It is only ever read in blocks."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def cost(self) -> float:
        """How many cells' worth of work it takes to pass over one column."""

    def read(self, some: Some) -> Floats:
        """(k, n) these columns in the user's units, with NaN for a missing value."""

    def moments(self, at: slice) -> Moments: ...

    def products(self, at: Some, vectors: Floats, means: Floats) -> Floats:
        """(k, m) of these columns, less their `means`, with `vectors` (n, m). A blank adds 0."""

    def take(self, rows: Indices) -> Self: ...


@dataclass(frozen=True, eq=False)
class Compact:
    matrix: Matrix
    # A row for each column, under its name. Genotypes have the fields in `MARKER_FIELDS`.
    about: pd.DataFrame

    @property
    def p(self) -> int:
        return self.matrix.shape[0]

    @property
    def cells(self) -> int:
        return self.p * self.matrix.shape[1]

    @property
    def are_genotypes(self) -> bool:
        return "chromosome" in self.about

    def take(self, rows: Indices) -> Self:
        return replace(self, matrix=self.matrix.take(rows))

    def mask(self, names: list[str]) -> Mask:
        return np.asarray(self.about.index.isin(names))
