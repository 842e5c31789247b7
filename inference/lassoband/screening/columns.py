"""The compact columns, standardised whenever they are read. A blank counts as its column's mean."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.compact import Compact, Moments
from lassoband.core.problem import Unscreened
from lassoband.core.run import Run, pieces
from lassoband_schemas.errors import InputError

T = TypeVar("T")

_COUNTED_CELLS, _MULTIPLIED_CELLS, READ_CELLS = 2**21, 2**25, 2**21  # in one block


@dataclass(frozen=True)
class Columns:
    compact: Compact
    moments: Moments
    scale: Floats  # 0 for a constant column
    is_tested: Mask  # it varies, and is neither excluded nor a covariate
    is_usable: Mask  # it is tested, and has values enough for the others to be imputed

    @property
    def n(self) -> int:
        return self.compact.matrix.shape[1]

    def read(self, some: Indices) -> Floats:
        """(k, n) for columns that vary."""
        block = self.compact.matrix.read(some)
        block -= self.moments.mean[some, None]
        block *= 1 / self.scale[some, None]
        block[np.isnan(block)] = 0.0
        return block

    def multiply(
        self, some: Indices, vectors: Floats, keep: Callable[[Indices, Floats], T], run: Run
    ) -> list[T]:
        """What `keep` makes of each block's columns and their products with `vectors` (m, n)."""
        matrix = self.compact.matrix

        def work(at: slice) -> T:
            own = some[at]
            products = matrix.products(own, vectors.T, self.moments.mean[own])
            return keep(own, products / self.scale[own, None])

        return run.map(work, pieces(len(some), _MULTIPLIED_CELLS / matrix.cost))


def survey(source: Unscreened, run: Run) -> Columns:
    matrix, n = source.compact.matrix, source.compact.matrix.shape[1]
    blocks = run.map(matrix.moments, pieces(source.compact.p, _COUNTED_CELLS / matrix.cost))
    moments = Moments(*np.concatenate(blocks, axis=1))
    is_tested = (moments.squares > 0) & source.is_free
    if not (is_usable := is_tested & (2 * moments.known >= n)).any():
        raise InputError("Every predictor is constant, or is missing in more than half the rows.")
    return Columns(source.compact, moments, np.sqrt(moments.squares / n), is_tested, is_usable)
