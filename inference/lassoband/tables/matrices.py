"""Tables from an X and a y as Python users hold them: arrays, lists, sparse matrices or frames."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lassoband.core.arrays import Indices
from lassoband.genotypes import Genotypes, from_sparse
from lassoband.tables.checks.codes import flag_missing_codes
from lassoband.tables.columns import are_long, interpret
from lassoband.tables.frames import (
    NUMERIC_KINDS,
    as_column,
    as_pandas,
    attribute,
    counts_rows,
    from_frame,
    is_frame,
    spell_index,
)
from lassoband.tables.join import match_rows
from lassoband.tables.table import Table, default_names, spell, spell_cells
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce, limits
from lassoband_schemas.roles import ROLES


def from_arrays(X: Any, y: Any = None, names: Sequence[str] | None = None) -> Table:
    """X as a table, with `y` as its response: a vector, or the name of one of its columns."""
    table = _from_matrix(X, names)
    if y is None:
        return table
    if isinstance(y, str | int | np.integer):
        return replace(table, response=str(y))
    series, notes = in_row_order(table, X, y, "y")
    name = (series.name is not None and spell(series.name)) or "y"
    if name in table.names and series.name is not None:
        notes.append(f"X also has a column {name!r}. If y was made from it, leave it out.")
    while name in table.names:
        name += " (response)"
    return replace(_add_column(table, series, name, notes, is_frame(y)), response=name)


def with_vector(table: Table, X: Any, values: Any, field: str) -> tuple[Table, str]:
    """The table of X with a column for the values of a field, such as `weights`, and its name.

    If X has them already, under their own name or the field's, that column is the one. A copy
    would leave it among the predictors.
    """
    are_labels = ROLES[field].holds == "labels"  # "01" and "1" are then two, and not one number
    values = np.array(values, object) if are_labels and isinstance(values, list) else values
    series, notes = in_row_order(table, X, values, field)
    name = (series.name is not None and spell(series.name)) or field
    cells = spell_cells(as_column(series, name))
    for own in (name, field):
        if own in table.names and own != table.response and spell_cells(table.column(own)) == cells:
            notes.append(f"The column {own!r} of X is the {field}, and so no predictor.")
            return replace(table, notes=table.notes + notes), own
    while name in table.names:
        name += f" ({field})"
    series = series.astype("category") if are_labels else series
    return _add_column(table, series, name, notes, False), name


def with_response(X: Any, y: Any) -> tuple[Table, str]:
    """The table and the name of its response, for the calls that need one."""
    table = from_arrays(X, y)
    if table.response is None:
        raise InputError("y must be a vector or the name of a column, not None.")
    return table, table.response


def _from_matrix(X: Any, names: Sequence[str] | None) -> Table:
    if isinstance(X, str | os.PathLike):
        raise InputError("X must be a DataFrame or a matrix. Read a file with read_table first.")
    if is_frame(X) or isinstance(X, Genotypes):
        return from_frame(X)
    if _has_names(X):
        try:
            frame = pd.DataFrame(X)
        except ValueError as error:
            raise InputError(f"X must hold columns of one length: {error}.") from None
        return from_frame(frame)
    if hasattr(X, "toarray"):
        if X.ndim == 2 and X.shape[0] * X.shape[1] > limits().max_cells:
            enforce("max_compact_columns", X.shape[1], "columns in a sparse X")
            enforce("max_cells", max(X.shape[0], X.nnz), "rows or filled cells in a sparse X")
            compact = from_sparse(X, default_names(X.shape[1]))
            return Table([], np.empty((X.shape[0], 0)), compact=compact)
        enforce("max_cells", int(np.prod(X.shape, dtype=object)), "cells in X")
        X = X.toarray()
    matrix = _as_array(X, "X")
    if matrix.ndim == 1:
        matrix = matrix[:, None]
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(
            "X must be a DataFrame or a matrix with a row for each sample; "
            f"this {type(X).__name__} has the shape {matrix.shape}."
        )
    enforce("max_cells", matrix.size, "cells in X")
    names = default_names(matrix.shape[1]) if names is None else list(names)
    if len(names) != matrix.shape[1]:
        raise InputError(f"names: X has {matrix.shape[1]} columns, but {len(names)} are named.")
    if matrix.dtype.kind not in NUMERIC_KINDS:
        return from_frame(pd.DataFrame(matrix, columns=names).infer_objects())
    return Table(names, matrix.astype(np.float64, copy=False))


def _has_names(X: Any) -> bool:
    """A dict of columns, a list of dicts, or a structured array."""
    if isinstance(X, np.ndarray):
        return X.dtype.names is not None
    return isinstance(X[0] if isinstance(X, list) and X else X, Mapping)


def _as_array(values: Any, field: str) -> np.ndarray:
    if isinstance(values, np.ma.MaskedArray):
        return np.ma.filled(values.astype(float), np.nan)
    if not isinstance(values, list | tuple):
        return np.asarray(values)
    sizes = [len(row) if isinstance(row, list | tuple | np.ndarray) else 1 for row in values]
    for at, size in enumerate(sizes):
        if size != sizes[0]:
            raise InputError(f"{field}: row {at + 1} has {size} values, but row 1 has {sizes[0]}.")
    try:
        numbers = np.array(values, float)
        return np.array(values, object) if numbers.ndim == 1 and are_long(numbers) else numbers
    except (TypeError, ValueError, OverflowError):
        return np.array(values, object)


def in_row_order(table: Table, X: Any, values: Any, field: str) -> tuple[pd.Series, list[str]]:
    """A value for each row of X. Where both have an index, it matches them, with a note."""
    series, X = _as_series(values, field), X.samples if isinstance(X, Genotypes) else X
    if len(series) != table.n_rows:
        turn = " X needs a row for each sample: transpose it." * (len(series) == len(table.names))
        raise InputError(f"X has {table.n_rows} rows, but {field} has {len(series)} values.{turn}")
    are_indexed = all(isinstance(part, pd.DataFrame | pd.Series) for part in (X, values))
    if not are_indexed or X.index.equals(series.index):
        return series, []
    rows = _align(table, X.index, series.index, field)
    manner = "in order" if rows is None else "by their index"
    note = f"X and {field} have different indexes; their rows were matched {manner}."
    return series if rows is None else series.iloc[rows], [note]


def _add_column(table: Table, series: pd.Series, name: str, notes: list[str], check: bool) -> Table:
    """The series is read as a table of its own. `check` looks for codes for missing in it."""
    alone = Table([name], table.numbers[:, :0], {name: as_column(series, name)}, table.labels)
    alone = interpret(alone, [name] * isinstance(series.dtype, pd.CategoricalDtype), table.row_name)
    alone = flag_missing_codes(alone, attribute(series, "real")) if check else alone
    return replace(
        table,
        names=[name, *table.names],
        apart=alone.apart | table.apart,
        flaws=table.flaws | alone.flaws,
        notes=table.notes + notes + alone.notes,
    )


def _as_series(given: Any, field: str) -> pd.Series:
    if isinstance(given, pd.Series):
        return given
    if is_frame(given) and given.shape[1] == 1:
        return as_pandas(given).iloc[:, 0]
    values = _as_array(given, field)
    if values.ndim != 1 and values.shape[1:] != (1,):
        raise InputError(
            f"{field} must be one column, or the name of one; "
            f"this {type(given).__name__} has the shape {values.shape}."
        )
    return pd.Series(values.ravel(), copy=False)


def _align(table: Table, index: pd.Index, y_index: pd.Index, field: str) -> Indices | None:
    """The row of the vector for each row of X, or None if either has no labels to go by."""
    labels, y_labels = spell_index(index), spell_index(y_index)
    if labels == y_labels:
        return None
    if set(labels) != set(y_labels):
        if table.labels is None or counts_rows(y_index):
            return None
        if counts_rows(index) and y_index.dtype.kind in "iu" and y_index.name is None:
            return None
        labels = table.labels
    return match_rows(labels, y_labels, field, None, [])
