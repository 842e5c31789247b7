"""Tables that hold genotypes, and the way from their compact columns to ordinary ones."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lassoband.core.arrays import Indices
from lassoband.genotypes import Genotypes
from lassoband.tables.table import Table
from lassoband_schemas.limits import enforce


def from_genotypes(genotypes: Genotypes) -> Table:
    """The samples' own columns are used only if a request names them."""
    samples = genotypes.samples
    apart = {
        name: own.array if isinstance(own.dtype, pd.CategoricalDtype) else own.to_numpy(float)
        for name, own in samples.items()
    }
    return Table(
        names=list(apart),
        numbers=np.empty((len(samples), 0)),
        apart=apart,
        labels=samples.index.tolist(),
        label_name=samples.index.name,
        notes=list(genotypes.notes),
        optional=list(apart),
        compact=genotypes.compact,
    )


def expanded(table: Table, some: Indices | None = None) -> Table:
    """The table with these of its compact columns, or with all, as numbers like any others."""
    if (compact := table.compact) is None:
        return table
    some = np.arange(compact.p) if some is None else some
    enforce("max_cells", table.n_rows * len(some), "cells that this request needs as numbers")
    about, apart = compact.about.iloc[some], {name: table.column(name) for name in table.names}
    return replace(
        table,
        names=[*about.index.tolist(), *table.names],
        numbers=compact.matrix.read(some).T,
        apart=apart,
        compact=None,
        markers=about if compact.are_genotypes else None,
    )
