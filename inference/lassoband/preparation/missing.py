"""Missing and infinite values."""

from itertools import compress

import numpy as np
import pandas as pd

from lassoband.core.arrays import Indices, Mask
from lassoband.tables.table import Column, Table
from lassoband_schemas.errors import InputError, name_some

_CELLS_NAMED = 3
_COLUMNS_NAMED = 5


def complete_rows(
    table: Table, used: list[str], drop: bool, fewest: int
) -> tuple[Indices | None, list[str], list[str]]:
    """The rows with a finite value in each column used, the ids of the others, and notes.

    The rows are None if all are complete. Dropping must leave at least `fewest`.
    """
    names, gaps = find_gaps(table, used)
    if not names:
        return None, [], []
    counts, lost = gaps.sum(axis=1), np.flatnonzero(gaps.any(axis=0))
    if empty := list(compress(names, counts == table.n_rows)):
        raise InputError(
            f"Every value of {name_some(empty)} is missing or infinite. Fill them in, or list "
            "such columns in exclude."
        )
    order = np.argsort(-counts, kind="stable")
    worst = [names[at] for at in order]
    if not drop:
        instead = f", or list {worst[0]!r} in exclude" * int(2 * counts.max() > table.n_rows)
        raise InputError(
            f'{describe_gaps(table, names, gaps)} Fill them in, or set missing: "drop_rows" to '
            f"leave out {len(lost):,} of the {table.n_rows:,} rows{instead}."
        )
    if len(lost) == table.n_rows:
        raise InputError(f"Every row has a missing value. Fill in or exclude {name_some(worst)}.")
    if (left := table.n_rows - len(lost)) < fewest <= table.n_rows:
        costs = ", ".join(f"{names[at]!r} ({counts[at]:,})" for at in order[:_COLUMNS_NAMED])
        raise InputError(
            f"Dropping the rows with missing values leaves {left} of {table.n_rows:,}; the minimum "
            f"is {fewest}. These columns cost the most rows: {costs}. Fill them in, or list them "
            "in exclude."
        )
    rows = [table.row_id(row) for row in lost.tolist()]
    note = (
        f"Dropped {len(lost):,} of {table.n_rows:,} rows for missing or infinite values "
        f"in {name_some(worst)}: {name_some(rows)}."
    )
    return np.flatnonzero(~gaps.any(axis=0)), rows, [note]


def find_gaps(table: Table, used: list[str]) -> tuple[list[str], Mask]:
    """Those of these columns that lack a finite value somewhere, and where: (columns, rows)."""
    with np.errstate(all="ignore"):
        is_suspect = ~np.isfinite(table.numbers.sum(axis=0))
    suspects = {name for name, column in table.apart.items() if _gaps(column).any()}
    if is_suspect.any():
        suspects.update(compress(table.positions, is_suspect))
    names = [name for name in used if name in suspects] if suspects else []
    gaps = np.array([_gaps(table.column(name)) for name in names], bool).reshape(-1, table.n_rows)
    has_gap = gaps.sum(axis=1) > 0  # a sum may also overflow
    return list(compress(names, has_gap)), gaps[has_gap]


def describe_gaps(table: Table, names: list[str], gaps: Mask) -> str:
    rows = np.flatnonzero(gaps.any(axis=0))[:_CELLS_NAMED]
    cells = [(row, at) for row in rows for at in np.flatnonzero(gaps[:, row])[:_CELLS_NAMED]]
    first = [f"{names[at]!r} in {table.row_name(row)}" for row, at in cells[:_CELLS_NAMED]]
    more = f" and {gaps.sum() - len(first):,} more" if gaps.sum() > len(first) else ""
    return f"Values are missing (NaN) or infinite: {', '.join(first)}{more}."


def _gaps(column: Column) -> Mask:
    return column.codes < 0 if isinstance(column, pd.Categorical) else ~np.isfinite(column)
