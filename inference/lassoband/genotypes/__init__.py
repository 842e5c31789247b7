"""Genotype files and large sparse matrices, read into `Compact` columns and never made dense."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lassoband.core.compact import Compact
from lassoband.genotypes.storage import Sparse
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce


@dataclass(frozen=True, eq=False, repr=False)
class Genotypes:
    """What `read_table` gives for a PLINK or VCF file. Pass it as X.

    Each marker counts the copies of its `allele`, from 0 to 2.
    """

    compact: Compact
    samples: pd.DataFrame
    """A row for each sample, under its id, with the columns of a fam file."""
    notes: list[str]
    """How the files were read."""

    @property
    def markers(self) -> pd.DataFrame:
        """A row for each marker: `chromosome`, `position`, `allele` and `other_allele`."""
        return self.compact.about

    @property
    def shape(self) -> tuple[int, int]:
        """Samples and markers."""
        return len(self.samples), self.compact.p

    def to_frame(self, markers: Any = None) -> pd.DataFrame:
        """The counts of these markers, or of all, with NaN for a missing call."""
        names = self.markers.index if markers is None else pd.Index(np.atleast_1d(markers))
        if ((places := self.markers.index.get_indexer(names)) < 0).any():
            raise InputError(f"There is no marker {str(names[places < 0][0])!r}.")
        enforce("max_cells", len(self.samples) * len(names), "cells in the table")
        counts = self.compact.matrix.read(places).T
        return pd.DataFrame(counts, self.samples.index, names.rename(None), copy=False)

    def __repr__(self) -> str:
        return "\n".join(
            ["Genotypes of {:,} samples at {:,} markers".format(*self.shape), *self.notes]
        )


def from_sparse(X: Any, names: list[str]) -> Compact:
    """A scipy.sparse matrix with a row for each sample."""
    from scipy.sparse import csr_array

    if X.dtype.kind not in "biuf":
        raise InputError(f"X must hold real numbers, not {X.dtype}.")
    columns = csr_array(X.T, dtype=np.float64, copy=True)
    columns.sum_duplicates()
    columns.eliminate_zeros()
    if len(flawed := np.flatnonzero(~np.isfinite(columns.data))):
        name = names[int(np.searchsorted(columns.indptr, flawed[0], "right")) - 1]
        raise InputError(
            f"Values are missing (NaN) or infinite, first {name!r} in row "
            f"{columns.indices[flawed[0]] + 1}. A sparse X this large must be complete."
        )
    return Compact(Sparse(columns), pd.DataFrame(index=pd.Index(names, name="name")))
