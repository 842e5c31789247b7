"""Tables of products between columns, for the kernels that would otherwise take each one alone."""

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.run import pieces
from lassoband.kernels.regression.cholesky import Table

_BLOCK_CELLS = 2**19  # of the columns that are gathered at a time


def whole_table(gram: Floats, p: int) -> Table:
    """A stored Gram matrix of p columns. If it is empty, the table holds nothing."""
    places = np.arange(p) if len(gram) else np.full(p, -1)
    return Table(gram, places, places)


class Rows:
    """Some columns of `Xt`, ready to be multiplied by others. `gram` is as in `whole_table`."""

    def __init__(self, Xt: Floats, gram: Floats, rows: Indices) -> None:
        self._Xt, self._rows = Xt, rows
        self._whole = whole_table(gram, len(Xt)) if len(gram) else None
        self._vectors = Xt[rows[:0] if len(gram) else rows]

    def against(self, columns: Indices) -> Table:
        """A table that holds these rows against `columns`, which ascend without repeats."""
        if self._whole is not None:
            return self._whole
        is_run = len(columns) and columns[-1] - columns[0] == len(columns) - 1
        values = np.empty((len(self._rows), len(columns)))
        for at in pieces(len(columns), _BLOCK_CELLS / self._Xt.shape[1]):
            some = columns[at]
            others = self._Xt[slice(some[0], some[-1] + 1) if is_run else some]
            np.matmul(self._vectors, others.T, out=values[:, at])
        return Table(values, self._places(self._rows), self._places(columns))

    def _places(self, columns: Indices) -> Indices:
        places = np.full(len(self._Xt), -1)
        places[columns] = np.arange(len(columns))
        return places


def by_frequency(sets: Indices) -> tuple[Indices, Indices]:
    """The columns in `sets`, which are padded with −1, from the commonest on, and their counts."""
    counts = np.bincount(sets[sets >= 0])
    columns = np.flatnonzero(counts)
    columns = columns[np.argsort(-counts[columns], kind="stable")]
    return columns, counts[columns]
