"""Missing and infinite values."""

from itertools import compress

import numpy as np
import pandas as pd

from lassoband.core.arrays import Indices, Mask
from lassoband.tables.table import Column, Table
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.roles import Missing

_CELLS_NAMED = 3
_COLUMNS_NAMED = 5


def complete_rows(
    table: Table, needed: list[str], predictors: list[str], missing: Missing, fewest: int
) -> tuple[Indices | None, list[str], list[str]]:
    """The rows with a finite value in each column used, the ids of the others, and notes.

    The rows are None if all are complete. Dropping must leave at least `fewest`. Under `impute`
    only the `needed` columns count, which are the response and the others that are no predictors.
    """
    names, gaps = find_gaps(table, [*dict.fromkeys(needed + predictors * (missing != "impute"))])
    if not names:
        return None, [], []
    counts, lost = gaps.sum(axis=1), np.flatnonzero(gaps.any(axis=0))
    if empty := list(compress(names, counts == table.n_rows)):
        advice = ' Or set missing: "impute", which sets them aside.' * set(empty).isdisjoint(needed)
        raise InputError(
            f"Every value of {name_some(empty)} is missing or infinite. Fill them in, or list "
            f"such columns in exclude.{advice}"
        )
    order = np.argsort(-counts, kind="stable")
    worst = [names[at] for at in order]
    if missing == "error":
        raise InputError(
            f"{describe_gaps(table, names, gaps)} {_cures(table, names, gaps, needed, fewest)}"
        )
    instead = 'Set missing: "impute", or' if set(names) - set(needed) else "Fill in or"
    if len(lost) == table.n_rows:
        raise InputError(f"Every row has a missing value. {instead} exclude {name_some(worst)}.")
    if (left := table.n_rows - len(lost)) < fewest <= table.n_rows:
        costs = ", ".join(f"{names[at]!r} ({counts[at]:,})" for at in order[:_COLUMNS_NAMED])
        raise InputError(
            f"Dropping the rows with missing values leaves {left} of {table.n_rows:,}; the minimum "
            f"is {fewest}. These columns cost the most rows: {costs}. {instead} exclude them."
        )
    rows = [table.row_id(row) for row in lost.tolist()]
    note = (
        f"Dropped {len(lost):,} of {table.n_rows:,} rows for missing or infinite values "
        f"in {name_some(worst)}: {name_some(rows)}."
    )
    return np.flatnonzero(~gaps.any(axis=0)), rows, [note]


def _cures(table: Table, names: list[str], gaps: Mask, needed: list[str], fewest: int) -> str:
    """Only those that would work."""
    is_needed, n = np.isin(names, needed), table.n_rows
    lost, unusable = (np.count_nonzero(own.any(axis=0)) for own in (gaps, gaps[is_needed]))
    enough = fewest if fewest <= n else 1  # otherwise the table is too short anyway
    deeds = ["estimate those of the predictors"] * (not is_needed.all())
    if unusable:
        deeds.append(f"leave out the rows without {name_some([*compress(names, is_needed)])}")
    cures = []
    if n - unusable >= enough and not infinite_among(table, [*compress(names, ~is_needed)]):
        cures.append(f'set missing: "impute" to {" and ".join(deeds)}')
    if n - lost >= enough:
        cures.append(f'set missing: "drop_rows" to leave out {lost:,} of the {n:,} rows')
    counts = gaps.sum(axis=1) * ~is_needed
    if 2 * counts.max() > n:
        cures.append(f"list {names[counts.argmax()]!r} in exclude")
    text = ", or ".join(cures) or "correct them"
    return f"{text[0].upper()}{text[1:]}."


def find_gaps(table: Table, used: list[str]) -> tuple[list[str], Mask]:
    """Those of these columns that lack a finite value somewhere, and where: (columns, rows)."""
    with np.errstate(all="ignore"):
        is_suspect = ~np.isfinite(table.numbers.sum(axis=0))
    found = {name: own for name, column in table.apart.items() if (own := _gaps(column)).any()}
    if is_suspect.any():
        gaps = ~np.isfinite(table.numbers).T[is_suspect]
        suspects = zip(compress(table.positions, is_suspect), gaps, gaps.any(axis=1), strict=True)
        found |= {name: own for name, own, has_gap in suspects if has_gap}  # a sum may overflow
    names = [name for name in used if name in found] if found else []
    return names, np.array([found[name] for name in names], bool).reshape(-1, table.n_rows)


def infinite_among(
    table: Table, names: list[str], rows: Indices | slice = slice(None)
) -> list[str]:
    """Those of these columns that have an infinite value in these rows."""
    found = set(compress(table.positions, np.isinf(table.numbers)[rows].sum(axis=0)))
    numbers = {name: own for name, own in table.apart.items() if isinstance(own, np.ndarray)}
    found.update(name for name, column in numbers.items() if np.isinf(column[rows]).any())
    return [name for name in names if name in found]


def describe_gaps(table: Table, names: list[str], gaps: Mask) -> str:
    rows = np.flatnonzero(gaps.any(axis=0))[:_CELLS_NAMED]
    cells = [(row, at) for row in rows for at in np.flatnonzero(gaps[:, row])[:_CELLS_NAMED]]
    first = [f"{names[at]!r} in {table.row_name(row)}" for row, at in cells[:_CELLS_NAMED]]
    more = f" and {gaps.sum() - len(first):,} more" if gaps.sum() > len(first) else ""
    return f"Values are missing (NaN) or infinite: {', '.join(first)}{more}."


def _gaps(column: Column) -> Mask:
    return column.codes < 0 if isinstance(column, pd.Categorical) else ~np.isfinite(column)
