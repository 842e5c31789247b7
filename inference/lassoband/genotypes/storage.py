"""The two ways to hold a large X: two bits for each genotype, or only the cells that are not 0."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from lassoband.core.arrays import Floats, Indices, Singles
from lassoband.core.compact import Moments
from lassoband.core.predictors import Some
from lassoband.core.run import pieces

# PLINK's codes stand for two, an unknown number of, one and no copies of the counted allele.
_COPIES = np.array([2, np.nan, 1, 0])
_CODES = np.array([3, 2, 0, 1], np.uint8)  # for no, one, two and an unknown number of copies
_SHIFTS = np.arange(0, 8, 2, dtype=np.uint8)
_CACHED_CELLS = 2**18


def _by_byte(values: Floats) -> np.ndarray:
    """For each of the 256 bytes, the values of its four codes as one item, to be copied at once."""
    return values.astype(np.float32)[np.arange(256)[:, None] >> _SHIFTS & 3].view("c16").ravel()


_CALLS, _KNOWN, _BLANKS = map(_by_byte, (_COPIES, np.nan_to_num(_COPIES), 1.0 * np.isnan(_COPIES)))


def pack(codes: np.ndarray) -> np.ndarray:
    """Codes from 0 to 3 along the last axis, four to a byte."""
    padded = np.zeros((*codes.shape[:-1], -(-codes.shape[-1] // 4) * 4), np.uint8)
    padded[..., : codes.shape[-1]] = codes
    return (
        padded[..., ::4] | padded[..., 1::4] << 2 | padded[..., 2::4] << 4 | padded[..., 3::4] << 6
    )


def pack_counts(counts: Floats) -> np.ndarray:
    """Copies of the counted allele along the last axis, with NaN for a missing call."""
    return pack(_CODES[np.nan_to_num(counts, nan=3).astype(int)])


@dataclass(frozen=True, eq=False)
class TwoBits:
    """Genotypes as a bed file has them. `packed` may be mapped from disk, and is never copied."""

    packed: np.ndarray  # (markers, bytes)
    rows: Indices  # the samples in use, none of them twice

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.packed), len(self.rows)

    @property
    def cost(self) -> float:
        return 4 * self.packed.shape[1]

    def take(self, rows: Indices) -> Self:
        return replace(self, rows=self.rows[rows])

    def read(self, some: Some) -> Floats:
        packed = self.packed[some]
        calls = np.empty((len(packed), len(self.rows)))
        for at in pieces(len(packed), _CACHED_CELLS / self.cost):
            calls[at] = _unpack(packed[at], _CALLS).take(self.rows, axis=1)
        return calls

    def moments(self, at: slice) -> Moments:
        """From counts of bits, 32 genotypes at a time."""
        packed = self.packed[at]
        words = np.zeros((len(packed), len(self._in_use)), np.uint64)
        words.view(np.uint8)[:, : packed.shape[1]] = packed
        low, high = words & self._in_use, words >> 1 & self._in_use
        lows, highs, none = (np.bitwise_count(own).sum(1, float) for own in (low, high, low & high))
        known, one = len(self.rows) - (lows - none), highs - none
        two = known - one - none
        squares = (none * one + one * two + 4 * none * two) / known.clip(1)
        usual = np.maximum(np.maximum(none, two), one)
        return Moments((one + 2 * two) / known.clip(1), squares, known, known - usual)

    def products(self, at: Some, vectors: Floats, means: Floats) -> Floats:
        spread = np.zeros((int(self.cost), vectors.shape[1]), np.float32)
        spread[self.rows] = vectors
        packed, found = self.packed[at], -np.outer(means, vectors.sum(axis=0))
        for part in pieces(len(packed), max(_CACHED_CELLS / self.cost, 2 * vectors.shape[1])):
            block = packed[part]
            calls = _unpack(block, _KNOWN)
            if (block & ~(block >> 1) & 0x55).any():
                calls += _unpack(block, _BLANKS) * means[part, None].astype(np.float32)
            found[part] += calls @ spread
        return found

    @cached_property
    def _in_use(self) -> np.ndarray:
        """Words with the low bit of each sample in use."""
        codes = np.zeros(-(-self.packed.shape[1] // 8) * 32, np.uint8)
        codes[self.rows] = 1
        return pack(codes).view(np.uint64)


def _unpack(packed: np.ndarray, table: np.ndarray) -> Singles:
    return table.take(packed, mode="wrap").view(np.float32)


@dataclass(frozen=True, eq=False)
class Sparse:
    columns: Any  # a scipy.sparse.csr_array of finite floats, with a row for each column of X

    @property
    def shape(self) -> tuple[int, int]:
        return self.columns.shape

    @property
    def cost(self) -> float:
        return 20 * (1 + self.columns.nnz / self.shape[0])

    def take(self, rows: Indices) -> Self:
        return replace(self, columns=self.columns[:, rows])

    def read(self, some: Some) -> Floats:
        return self.columns[some].toarray()

    def moments(self, at: slice) -> Moments:
        block, n = self.columns[at], self.shape[1]
        filled, mean = np.diff(block.indptr), block.sum(axis=1) / n
        owners = np.repeat(np.arange(len(mean)), filled)
        squares = np.bincount(owners, (block.data - mean[owners]) ** 2, len(mean))
        squares = squares + (n - filled) * mean**2
        squares[squares <= n * (8 * np.finfo(float).eps * mean) ** 2 * n] = 0.0
        return Moments(mean, squares, np.full(len(mean), float(n)), 1.0 * filled)

    def products(self, at: Some, vectors: Floats, means: Floats) -> Floats:
        return self.columns[at] @ vectors - np.outer(means, vectors.sum(axis=0))
