"""Missing and infinite values."""

from itertools import compress

import numpy as np
import pandas as pd

from lassoband.arrays import Indices, Mask
from lassoband.tables.table import Column, Table
from lassoband_schemas.errors import InputError, name_some

_CELLS_NAMED = 3


def complete_rows(table: Table, used: list[str], drop: bool) -> tuple[Indices | None, list[str]]:
    """The rows with a finite value in each column used, or None for all rows; and notes."""
    with np.errstate(all="ignore"):
        is_suspect = ~np.isfinite(table.numbers.sum(axis=0))
    suspects = {name for name, column in table.apart.items() if _gaps(column).any()}
    if is_suspect.any():
        suspects.update(compress(table.positions, is_suspect))
    names = [name for name in used if name in suspects] if suspects else []
    gaps = np.array([_gaps(table.column(name)) for name in names], bool)  # (names, rows)
    if not gaps.any():
        return None, []
    if empty := [names[at] for at in np.flatnonzero(gaps.all(axis=1))]:
        raise InputError(
            f"Every value of {name_some(empty)} is missing or infinite. Fill them in, or list "
            "such columns in exclude."
        )
    lost = np.flatnonzero(gaps.any(axis=0))
    if not drop:
        cells = [(row, at) for row in lost[:_CELLS_NAMED] for at in np.flatnonzero(gaps[:, row])]
        first = [f"{names[at]!r} in {table.row_name(row)}" for row, at in cells[:_CELLS_NAMED]]
        more = f" and {gaps.sum() - len(first):,} more" if gaps.sum() > len(first) else ""
        counts = gaps.sum(axis=1)
        is_sparse = 2 * counts.max() > table.n_rows
        instead = f", or list {names[counts.argmax()]!r} in exclude" if is_sparse else ""
        raise InputError(
            f"Values are missing (NaN) or infinite: {', '.join(first)}{more}. Fill them in, or "
            f'set missing: "drop_rows" to leave out {len(lost):,} of the {table.n_rows:,} rows'
            f"{instead}."
        )
    worst = name_some([names[at] for at in np.argsort(-gaps.sum(axis=1), kind="stable")])
    if len(lost) == table.n_rows:
        raise InputError(f"Every row has a missing value. Fill in or exclude {worst}.")
    rows = [table.labels[row] if table.labels else row + 1 for row in lost]
    note = (
        f"Dropped {len(lost):,} of {table.n_rows:,} rows for missing or infinite values "
        f"in {worst}: {name_some(rows)}."
    )
    return np.flatnonzero(~gaps.any(axis=0)), [note]


def _gaps(column: Column) -> Mask:
    return column.codes < 0 if isinstance(column, pd.Categorical) else ~np.isfinite(column)
