"""Storage for draws that thins itself, so memory does not grow with the length of the run."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from lassoband.core.arrays import Floats, Indices
from lassoband.methods.bayesian_lasso.sampler import CHAINS

_CELLS_AT_ONCE = 2**18
_ENTRY = np.dtype([("column", np.int64), ("value", np.float64)])

Block = tuple[Indices, NDArray[Any]]  # the iteration of each entry, and the entries


class Record:
    """Every `stride`-th draw of some quantities. Past `capacity` draws the stride doubles."""

    def __init__(self, columns: Indices, capacity: int) -> None:
        self.columns, self._capacity = columns, capacity
        self.stride, self._start = 1, 0
        self._ends = [0] * CHAINS
        self._blocks: list[list[Block]] = [[] for _ in range(CHAINS)]

    @property
    def length(self) -> int:
        """The draws held of each chain."""
        return len(range(self._first, self._ends[0], self.stride))

    def plan(self, start: int, end: int) -> None:
        """Forget the iterations before `start`, and make room for those up to `end`."""
        self._start = start
        while len(range(self._first, end, self.stride)) > self._capacity:
            self.stride *= 2
        for blocks in self._blocks:
            for at, block in enumerate(blocks):  # in place, so there is no second copy
                blocks[at] = self._wanted(*block)

    def append(self, chain: int, draws: NDArray[np.floating]) -> None:
        self._extend(chain, len(draws), np.arange(len(draws)), draws)

    def read(self, places: Indices) -> Floats:
        """(places, chains, length) the draws of `columns[places]`, for ascending `places`."""
        draws = np.empty((len(places), CHAINS, self.length))
        for chain, blocks in enumerate(self._blocks):
            draws[:, chain] = np.concatenate([rows[:, places] for _, rows in blocks]).T
        return draws

    def parts(self, places: Indices) -> list[Indices]:
        """`places` cut into parts that are small enough to read."""
        width = max(1, _CELLS_AT_ONCE // (CHAINS * max(self.length, 1)))
        return [places[first : first + width] for first in range(0, len(places), width)]

    def inclusion(self) -> Floats:
        """Each quantity's share of draws that are not zero."""
        return np.ones(len(self.columns))

    @property
    def _first(self) -> int:
        return -(-self._start // self.stride) * self.stride

    def _extend(self, chain: int, count: int, offsets: Indices, entries: NDArray[Any]) -> None:
        self._blocks[chain].append(self._wanted(self._ends[chain] + offsets, entries))
        self._ends[chain] += count

    def _wanted(self, iterations: Indices, entries: NDArray[Any]) -> Block:
        keep = (iterations >= self._start) & (iterations % self.stride == 0)
        return (iterations, entries) if keep.all() else (iterations[keep], entries[keep])


class CoarseRecord(Record):
    """Holds single precision, in multiples of `unit` so that any scale fits its range."""

    def __init__(self, columns: Indices, capacity: int, unit: float) -> None:
        super().__init__(columns, capacity)
        self._unit = unit

    def append(self, chain: int, draws: NDArray[np.floating]) -> None:
        super().append(chain, (draws / self._unit).astype(np.float32))

    def read(self, places: Indices) -> Floats:
        return super().read(places) * self._unit


class SparseRecord(Record):
    """Holds only the entries that are not zero."""

    def append(self, chain: int, draws: csr_array) -> None:
        entries = np.empty(draws.nnz, _ENTRY)
        entries["column"], entries["value"] = draws.indices, draws.data
        count = draws.shape[0]
        self._extend(chain, count, np.repeat(np.arange(count), np.diff(draws.indptr)), entries)

    def read(self, places: Indices) -> Floats:
        draws = np.zeros((len(places), CHAINS, self.length))
        rows = np.full(len(self.columns), -1)
        rows[places] = np.arange(len(places))
        for chain, blocks in enumerate(self._blocks):
            for iterations, entries in blocks:
                row = rows[entries["column"]]
                hit = np.flatnonzero(row >= 0)
                at = (iterations[hit] - self._first) // self.stride
                draws[row[hit], chain, at] = entries["value"][hit]
        return draws

    def inclusion(self) -> Floats:
        return self.moment(0)

    def moment(self, power: int) -> Floats:
        """Each quantity's mean of draw ** power, where a zero counts as 0."""
        entries = np.concatenate([block[1] for blocks in self._blocks for block in blocks])
        totals = np.bincount(entries["column"], entries["value"] ** power, len(self.columns))
        return totals / (CHAINS * self.length)
