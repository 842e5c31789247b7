"""What a block of responses gives, and the bytes in which it is stored."""

import io
from dataclasses import dataclass
from functools import lru_cache
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from pydantic import BaseModel

from lassoband.core.arrays import Floats, Indices
from lassoband.reporting.multiplicity import benjamini_hochberg
from lassoband_schemas.scans import ScannedResponse, ScanSignal

BOUNDS = ("lower", "upper", "std_error", "p_value")
NUMBERS = ("estimate", *BOUNDS, "inclusion_probability", "mc_error")  # of a pair

_BINS = 2048

Columns: TypeAlias = dict[str, np.ndarray | pd.Categorical]


class BlockSummary(BaseModel):
    responses: list[ScannedResponse] = []
    signals: list[ScanSignal] = []
    notes: list[str] = []  # on X, found only once it was prepared
    n_tests: int = 0
    dropped: list[int] = []  # how many p-values that were not kept fell in each bin


@dataclass(frozen=True)
class Block:
    summary: BlockSummary
    pairs: pd.DataFrame

    def dump(self) -> bytes:
        """The summary as one line of JSON, and then the pairs as Parquet."""
        return self.summary.model_dump_json().encode() + b"\n" + dump_pairs(self.pairs)

    @classmethod
    def load(cls, content: bytes) -> Self:
        line, _, rest = content.partition(b"\n")
        return cls(BlockSummary.model_validate_json(line), load_pairs(rest))


def dump_pairs(pairs: pd.DataFrame) -> bytes:
    return pairs.to_parquet(index=False)


def load_pairs(content: bytes) -> pd.DataFrame:
    return pd.read_parquet(io.BytesIO(content))


def compact_columns(pairs: pd.DataFrame) -> Columns:
    """Each column in memory of its own, and text as a category, which holds a name once."""
    return {
        key: column.to_numpy(copy=True) if column.dtype == float else pd.Categorical(column)
        for key, column in pairs.items()
    }


def merge_sorted(blocks: list[Columns]) -> pd.DataFrame:
    """All pairs, smallest p-value first. It empties `blocks` as it goes, to hold each pair once."""
    order, merged = np.concatenate([own["p_value"] for own in blocks]).argsort(kind="stable"), {}
    for key, first in list(blocks[0].items()):
        join = np.concatenate if isinstance(first, np.ndarray) else pd.api.types.union_categoricals
        merged[key] = join([own.pop(key) for own in blocks])[order]
    return pd.DataFrame(merged, copy=False)


def count_dropped(p_values: Floats, keep_below: float) -> Indices:
    """A histogram of the p-values above `keep_below`. It stands in for them in the correction."""
    bins = np.searchsorted(_upper_edges(keep_below), p_values[p_values > keep_below])
    return np.bincount(bins, minlength=_BINS)


def adjust(kept: Floats, dropped: Indices, keep_below: float, n_tests: int) -> Floats:
    """Benjamini–Hochberg for the kept p-values, with each dropped one at the top of its bin."""
    ranks = len(kept) + np.cumsum(dropped)
    least_of_dropped = np.min(_upper_edges(keep_below) * n_tests / np.maximum(ranks, 1))
    return np.minimum(benjamini_hochberg(kept, n_tests), least_of_dropped)


@lru_cache(maxsize=1)
def _upper_edges(keep_below: float) -> Floats:
    return np.geomspace(keep_below, 1, _BINS + 1)[1:]
