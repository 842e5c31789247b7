"""Tables from what Python users hold: arrays, lists, sparse matrices and DataFrames."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lassoband.tables.columns import category, interpret
from lassoband.tables.join import match_rows
from lassoband.tables.table import Column, Table, default_names, refuse_repeats, spell
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce

_NUMERIC_KINDS = "biuf"


def from_arrays(X: Any, y: Any = None, names: Sequence[str] | None = None) -> Table:
    """X as a table, with `y` as its response: a vector, or the name of one of its columns."""
    table = _from_matrix(X, names)
    if y is None:
        return table
    if isinstance(y, str | int):
        return replace(table, response=str(y))
    return _with_response(table, y, X.index if isinstance(X, pd.DataFrame | pd.Series) else None)


def from_frame(frame: Any) -> Table:
    """A pandas or polars DataFrame as a table. A matrix of float64 is not copied."""
    if _is_polars(frame):
        frame = _from_polars(frame)
    if isinstance(frame, pd.Series):
        frame = frame.to_frame("x1" if frame.name is None else frame.name)
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Expected a DataFrame, not {type(frame).__name__}.")
    enforce("max_cells", len(frame) * (frame.shape[1] - 1), "cells in the table")
    names = _spell_all(frame.columns)
    refuse_repeats(names)
    dtypes = frame.dtypes.tolist()
    is_number = np.array([dtype.kind in _NUMERIC_KINDS for dtype in dtypes], bool)
    declared = [at for at, dtype in enumerate(dtypes) if isinstance(dtype, pd.CategoricalDtype)]
    is_number[declared] = False
    numeric = frame if is_number.all() else frame.iloc[:, is_number]
    # A bare integer index only counts the rows, so a column of ids takes its place.
    is_labelled = frame.index.dtype.kind not in "iu" or frame.index.name is not None
    notes = frame.attrs.get("notes")
    table = Table(
        names=names,
        numbers=numeric.to_numpy(np.float64, na_value=np.nan),
        apart={names[at]: _text(frame.iloc[:, at], names[at]) for at in np.flatnonzero(~is_number)},
        labels=_spell_all(frame.index) if is_labelled else None,
        label_name=None if frame.index.name is None else spell(frame.index.name),
        notes=[str(note) for note in notes] if isinstance(notes, list) else [],
    )
    table = interpret(table, {names[at] for at in declared})
    if table.labels is None and not _counts_rows(frame.index):
        return replace(table, labels=_spell_all(frame.index))
    return table


def _from_matrix(X: Any, names: Sequence[str] | None) -> Table:
    if isinstance(X, pd.DataFrame | pd.Series) or _is_polars(X):
        return from_frame(X)
    if isinstance(X, Mapping):
        try:
            frame = pd.DataFrame(X)
        except ValueError as error:
            raise InputError(f"X must hold columns of one length: {error}.") from None
        return from_frame(frame)
    if hasattr(X, "toarray"):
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
    if matrix.dtype.kind not in _NUMERIC_KINDS:
        return from_frame(pd.DataFrame(matrix, columns=names).infer_objects())
    return Table(names, matrix.astype(np.float64, copy=False))


def _as_array(values: Any, field: str) -> np.ndarray:
    if isinstance(values, np.ma.MaskedArray):
        return values.astype(float).filled(np.nan)
    if not isinstance(values, list | tuple):
        return np.asarray(values)
    if values and isinstance(values[0], list | tuple | np.ndarray):
        for at, row in enumerate(values):
            if (size := len(row) if hasattr(row, "__len__") else 1) != len(values[0]):
                raise InputError(
                    f"{field}: row {at + 1} has {size} values, but row 1 has {len(values[0])}."
                )
    try:
        return np.array(values, float)
    except (TypeError, ValueError):
        return np.array(values, object)


def _with_response(table: Table, y: Any, index: pd.Index | None) -> Table:
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    notes = []
    if not isinstance(y, pd.Series):
        values = _as_array(y, "y")
        if values.ndim != 1 and values.shape[1:] != (1,):
            raise InputError(f"y must be one column, but it has the shape {values.shape}.")
        y, index = pd.Series(values.ravel(), copy=False), None
    if len(y) != table.n_rows:
        raise InputError(f"X has {table.n_rows} rows, but y has {len(y)} values.")
    if index is not None and (rows := _align(table, index, y.index)) is not None:
        y = y.iloc[rows]
        notes.append("The response was put in the order of X by its index.")
    name = (y.name is not None and spell(y.name)) or "y"
    while name in table.names:
        name += " (response)"
    if y.dtype.kind in _NUMERIC_KINDS:
        column, flaws = y.to_numpy(np.float64, na_value=np.nan), {}
    else:
        column, flaws = _interpret_response(_text(y, name), name)
    return replace(
        table,
        names=[name, *table.names],
        apart={name: column} | table.apart,
        flaws=table.flaws | flaws,
        response=name,
        notes=table.notes + notes,
    )


def _interpret_response(cells: pd.Categorical, name: str) -> tuple[Column, dict[str, str]]:
    n = len(cells)
    alone = interpret(Table([name], np.empty((n, 0)), {name: cells}, labels=[""] * n), (), _row)
    return alone.apart.get(name, cells), alone.flaws


def _row(row: int) -> str:
    return f"row {row + 1}"


def _align(table: Table, index: pd.Index, y_index: pd.Index) -> np.ndarray | None:
    """The row of y for each row of X, or None if they are to be taken in order."""
    if index.equals(y_index):
        return None
    labels, y_labels = _spell_all(index), _spell_all(y_index)
    if set(labels) != set(y_labels):
        if table.labels is None or _counts_rows(y_index):
            return None
        labels = table.labels
    rows = match_rows(labels, y_labels, "y")
    return None if (rows == np.arange(len(rows))).all() else rows


def _counts_rows(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def _text(column: pd.Series, name: str) -> pd.Categorical:
    if column.dtype.kind == "c":
        raise InputError(f"Column {name!r} holds complex numbers.")
    if isinstance(column.dtype, pd.CategoricalDtype):  # its order names the reference level
        cells = category(column.to_numpy(object), marks=())
        return cells.set_categories(list(dict.fromkeys(map(spell, column.cat.categories))))
    if column.dtype.kind in "mM":
        column = column.astype(str).where(column.notna())
    try:
        return category(column.to_numpy(object))
    except TypeError:
        raise InputError(
            f"Column {name!r} holds cells that are neither numbers nor text."
        ) from None


def _spell_all(index: pd.Index) -> list[str]:
    if isinstance(index, pd.MultiIndex):
        return ["_".join(map(spell, parts)).strip("_") for parts in index]
    return list(map(spell, index.tolist()))


def _is_polars(value: Any) -> bool:
    return type(value).__module__.startswith("polars.dataframe")


def _from_polars(frame: Any) -> pd.DataFrame:
    """polars' own `to_pandas` needs pyarrow."""
    import polars as pl

    numeric = frame.select(pl.selectors.numeric() | pl.selectors.boolean())
    numbers = numeric.cast(pl.Float64).to_numpy().reshape(frame.height, numeric.width)
    converted = pd.DataFrame(numbers, columns=numeric.columns, copy=False)
    if numeric.width == frame.width:
        return converted
    others = frame.drop(numeric.columns).to_dict(as_series=False)
    return pd.concat([converted, pd.DataFrame(others, dtype=object)], axis=1)[frame.columns]
