"""Studies that take the path for a very large X, at a size that is cheap to fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.calibration.study import Study
from benchmarks.genomes.simulated import as_genotypes
from lassoband.core.arrays import Floats
from lassoband_schemas.limits import limits

COLUMNS, _CHROMOSOMES = 1000, 5


def values_for(storage: str, X: Floats) -> Floats:
    """Calls of 0, 1 and 2, or columns that are mostly 0, in the order of the given values."""
    if np.isin(X, (0, 1, 2)).all():
        return X
    low, high = np.quantile(X, [0.6, 0.95], axis=0)
    return 1.0 * (low < X) + (high < X) if storage == "genotypes" else (X - low).clip(0)


@contextmanager
def as_too_large(study: Study) -> Iterator[dict[str, Any]]:
    """The data of the call, under a limit that they just pass."""
    table, before = study.table, limits().max_cells
    if study.levels["screened"] == "sparse":
        data = {"X": sparse.csr_array(table.drop(columns="y").to_numpy()), "y": study.columns["y"]}
    else:
        table.index = pd.Index([f"s{row}" for row in range(study.n)], name="IID")
        traits = table.drop(columns=study.names)
        data = {"X": as_genotypes(table[study.names], _CHROMOSOMES), "y": "y", "traits": traits}
    limits().max_cells = study.n * study.p - 1
    try:
        yield data
    finally:
        limits().max_cells = before
