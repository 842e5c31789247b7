"""Tables from DataFrames."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lassoband.genotypes import Genotypes
from lassoband.tables.checks.codes import flag_missing_codes
from lassoband.tables.columns import MISSING_MARKS, are_long, category, interpret
from lassoband.tables.genotypes import from_genotypes
from lassoband.tables.labels import take_labels
from lassoband.tables.table import Column, Table, from_codes, refuse_repeats, spell
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce

NUMERIC_KINDS = "biuf"


def is_frame(value: Any) -> bool:
    """Whether it has named columns: a pandas, polars or Arrow table, or a pandas Series."""
    is_foreign = hasattr(value, "columns") and hasattr(value, "to_pandas")
    return is_foreign or isinstance(value, pd.DataFrame | pd.Series)


def as_pandas(frame: Any) -> pd.DataFrame:
    if not is_frame(frame):
        raise InputError(f"Expected a DataFrame, as read_table gives, not {type(frame).__name__}.")
    if isinstance(frame, pd.Series):
        return frame.to_frame("x1" if frame.name is None else frame.name)
    if type(frame).__module__.startswith("polars"):
        import polars as pl

        frame = frame.cast({pl.Decimal: pl.Float64, pl.Categorical: pl.String})
    return frame if isinstance(frame, pd.DataFrame) else frame.to_pandas()


def from_frame(frame: Any) -> Table:
    """A DataFrame as a table. A matrix of float64 is not copied."""
    if isinstance(frame, Genotypes):
        return from_genotypes(frame)
    frame = as_pandas(frame)
    table = take_labels(read_columns(frame))
    if table.labels is None and not counts_rows(frame.index):
        table = replace(table, labels=spell_index(frame.index))
    return flag_missing_codes(table, attribute(frame, "real"))


def attribute(frame: pd.DataFrame | pd.Series, key: str) -> list[str]:
    """What `read_table` or the user has listed in `attrs`, such as the values that are `real`."""
    return list(map(str, np.ravel(np.array(frame.attrs.get(key, []), object))))


def read_columns(frame: pd.DataFrame) -> Table:
    """Every column of the frame, also those that only identify its rows."""
    enforce("max_cells", len(frame) * (frame.shape[1] - 2), "or more cells in the table")
    names = spell_index(frame.columns)
    refuse_repeats(names)
    dtypes = frame.dtypes.tolist()
    is_number = np.array([dtype.kind in NUMERIC_KINDS for dtype in dtypes], bool)
    if (is_whole := np.array([dtype.kind in "iu" for dtype in dtypes], bool)).any():
        is_number[is_whole] = ~are_long(frame.iloc[:, is_whole].to_numpy(na_value=0))
    others = np.flatnonzero(~is_number)
    numeric = frame.iloc[:, is_number] if len(others) else frame
    notes, optional = attribute(frame, "notes"), attribute(frame, "optional")
    notes += [f"Column {names[at]!r} counts days." for at in others if dtypes[at].kind == "m"]
    if frame.attrs:  # pandas would copy them for each column
        frame = frame.copy(deep=False)
        frame.attrs = {}
    # A bare integer index only counts the rows, so a column of ids takes its place.
    is_labelled = frame.index.dtype.kind not in "iu" or frame.index.name is not None
    table = Table(
        names=names,
        numbers=numeric.to_numpy(np.float64, na_value=np.nan),
        apart={names[at]: as_column(frame.iloc[:, at], names[at]) for at in others},
        labels=spell_index(frame.index) if is_labelled else None,
        label_name=None if frame.index.name is None else spell(frame.index.name),
        notes=notes,
        optional=optional,
    )
    declared = {names[at] for at in others if isinstance(dtypes[at], pd.CategoricalDtype)}
    return interpret(table, declared)


def as_column(column: pd.Series, name: str, marks: Collection[str] = MISSING_MARKS) -> Column:
    """Numbers as they are, and anything else as text that is yet to be interpreted."""
    kind = column.dtype.kind
    if kind in NUMERIC_KINDS and not (kind in "iu" and are_long(column.to_numpy(na_value=0))):
        return column.to_numpy(np.float64, na_value=np.nan)
    if kind == "c":
        raise InputError(f"Column {name!r} holds complex numbers.")
    if kind == "m":
        return (column / pd.Timedelta(days=1)).to_numpy(np.float64, na_value=np.nan)
    if isinstance(column.dtype, pd.CategoricalDtype):  # its order names the reference level
        texts = list(map(spell, column.array.categories))
        recode, levels = pd.factorize(np.array(texts, object))
        codes = np.append(recode, -1)[column.array.codes]
        return from_codes(codes, levels)
    if kind == "M":
        column = column.astype(str).where(column.notna())
    cells = column.to_numpy(object)
    is_numeric = pd.api.types.infer_dtype(cells) in ("floating", "integer", "mixed-integer-float")
    if is_numeric and not are_long(values := np.where(pd.isna(cells), np.nan, cells).astype(float)):
        return values
    try:
        return category(cells, marks)
    except TypeError:
        raise InputError(f"Column {name!r} has cells that are neither numbers nor text.") from None


def counts_rows(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def spell_index(index: pd.Index) -> list[str]:
    if isinstance(index, pd.MultiIndex):
        return ["_".join(map(spell, parts)).strip("_") for parts in index]
    return list(map(spell, index.tolist()))
