"""Files whose columns have types: Parquet, Stata, SPSS, SAS, R and NumPy."""

import io
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lassoband.tables.files.grid import Grid, Layout, enforce_cells, make_grid
from lassoband.tables.frames import as_column, counts_rows, spell_index
from lassoband.tables.labels import is_id_name
from lassoband.tables.lookup import Lookup
from lassoband.tables.table import default_names
from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.limits import enforce, limits

_PARQUET_COLUMNS = 200  # at a time: all of a wide file at once take five times the memory


def read_parquet(content: bytes) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.py_buffer(content))
    schema, metadata = file.schema_arrow, file.metadata
    enforce_cells(metadata.num_rows, len(schema))
    if nested := [field.name for field in schema if pa.types.is_nested(field.type)]:
        raise InputError(f"Column {nested[0]!r} holds lists or records, not single values.")
    unpacked = sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
    enforce("max_upload_bytes", unpacked, "bytes after decompression")
    # pandas writes its index last. Text is read as a dictionary, which holds a repeated cell once.
    index = [
        n for n in (schema.pandas_metadata or {}).get("index_columns", []) if isinstance(n, str)
    ]
    names = list(dict.fromkeys(index + schema.names))
    texts = [
        field.name for field in schema if "string" in str(field.type) or "binary" in str(field.type)
    ]
    file = ParquetFile(pa.py_buffer(content), metadata=metadata, read_dictionary=texts)
    parts = [
        file.read(names[at : at + _PARQUET_COLUMNS], use_threads=False)
        .replace_schema_metadata()
        .to_pandas(use_threads=False)
        for at in range(0, len(names), _PARQUET_COLUMNS)
    ]
    plain = [name for name in texts if not pa.types.is_dictionary(schema.field(name).type)]
    frame = pd.concat(parts, axis=1)
    return frame.assign(**{name: frame[name].astype(object) for name in plain})


def read_statistical(content: bytes, suffix: str) -> pd.DataFrame:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{suffix}")
    _, about = read(io.BytesIO(content), metadataonly=True)
    enforce_cells(about.number_rows or 0, about.number_columns)  # not every format counts its rows
    most = limits().max_cells // max(about.number_columns - 2, 1) + 2
    frame, about = read(io.BytesIO(content), row_limit=min(most, 2**31 - 1))
    labels = about.variable_value_labels
    return frame.assign(**{name: _labelled(frame[name], labels[name]) for name in labels})


def read_r(content: bytes, given: str | None) -> pd.DataFrame:
    """rdata parses the objects and runs no R code. `given` chooses among several tables."""
    import rdata

    def expand_sequence(state: Any) -> Any:  # R stores 1:n as its length and its start
        enforce("max_cells", int(state.value[0]), "values in a sequence")
        return rdata.parser.DEFAULT_ALTREP_MAP[b"compact_realseq"](state)

    def labelled(values: Any, attributes: Any) -> Any:  # haven keeps the labels of Stata and SPSS
        labels = attributes["labels"]
        return _labelled(
            pd.Series(values), dict(zip(labels.values, labels[labels.dims[0]].values, strict=True))
        )

    sequences = dict.fromkeys([b"compact_intseq", b"compact_realseq"], expand_sequence)
    classes: dict[str | bytes, Any] = {
        "Date": lambda days, _: pd.to_datetime(pd.Series(days).astype(float), unit="D").array,
        "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s").array,
        "integer64": lambda bits, _: pd.arrays.IntegerArray(
            whole := bits.view("i8"), whole == -(2**63)
        ),
        "haven_labelled": labelled,
    }
    with warnings.catch_warnings(action="ignore"):  # about classes that it leaves as they are
        found = rdata.read_rds(
            io.BytesIO(content),
            default_encoding="utf8",
            altrep_constructor_dict={**rdata.parser.DEFAULT_ALTREP_MAP, **sequences},
            constructor_dict={**rdata.conversion.DEFAULT_CLASS_MAP, **classes},
        )
    objects = found if isinstance(found, dict) else {"": found}
    tables = {str(name): value for name, value in objects.items() if getattr(value, "ndim", 0) == 2}
    if not tables:
        raise InputError("The R file holds no data frame or matrix. Save one with saveRDS.")
    if given is None and len(tables) > 1:
        raise InputError(
            f"The R file holds the tables {name_some(list(tables))}. Choose one with sheet."
        )
    table = tables[
        next(iter(tables)) if given is None else Lookup(tables, "table").find(given, "sheet")
    ]
    frame = table.to_pandas() if hasattr(table, "coords") else _as_frame(table)
    is_counted = frame.index.equals(pd.RangeIndex(1, len(frame) + 1))
    return frame.reset_index(drop=True) if is_counted else frame


def read_npy(content: bytes) -> pd.DataFrame:
    return _as_frame(np.load(io.BytesIO(content), allow_pickle=False))


def frame_grid(frame: pd.DataFrame, form: str, options: ReadOptions) -> Grid:
    enforce_cells(*frame.shape)
    if frame.empty:
        raise InputError(f"The {form} file has no rows or no columns.")
    names, kinds = spell_index(frame.columns), [dtype.kind for dtype in frame.dtypes]
    is_bare = {*kinds} <= {*"iuf"} and counts_rows(frame.index) and not is_id_name(names[0])
    if is_bare and options.transpose and options.labels is None:
        frame = frame.set_axis(default_names(len(frame)))  # a matrix: no column holds names
    floats = iter(frame.loc[:, np.equal(kinds, "f")].to_numpy(float, na_value=np.nan).T)
    columns = [next(floats) if kind == "f" else frame.iloc[:, at] for at, kind in enumerate(kinds)]
    if not counts_rows(frame.index):
        names, columns = ["", *names], [frame.index.to_series(), *columns]
    arrays, levels, size = [], {}, 0
    for name, column in zip(names, columns, strict=True):
        if column.dtype.kind in "iuf":  # whole numbers stay so, as a long id would lose digits
            arrays.append(pa.array(column))
        elif isinstance(values := as_column(column, name, marks=[""]), np.ndarray):
            arrays.append(pa.array(values))
        else:
            cells = [*values.categories, ""]
            size += int(np.array(list(map(len, cells)))[values.codes].sum())
            enforce("max_upload_bytes", size, "bytes of text after decompression")
            arrays.append(pa.array(cells).take(values.codes.astype(int) % len(cells)))
            if isinstance(column.dtype, pd.CategoricalDtype):
                levels[name] = cells[:-1]
    grid = make_grid(pa.table(arrays, names), names, None, options, form, [])
    return replace(grid, layout=Layout(levels))


def _labelled(column: pd.Series, labels: Mapping[Any, str]) -> Any:
    """A category in the order of its codes, if every value has a label. Otherwise, the values."""
    if not column.dropna().isin(list(labels)).all():
        return column.array
    levels = dict.fromkeys(str(labels[code]) for code in sorted(column.dropna().unique()))
    return pd.Categorical(column.map(labels), list(levels))


def _as_frame(table: Any) -> pd.DataFrame:
    frame = pd.DataFrame(table)
    is_named = not counts_rows(frame.columns)
    return frame if is_named else frame.set_axis(default_names(frame.shape[1]), axis=1)
