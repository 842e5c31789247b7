"""Files whose columns have types: Parquet, Stata, SPSS, SAS and NumPy."""

import io
import re
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from lassoband.tables.files.child import in_child, statistical_columns
from lassoband.tables.files.grid import Grid, Layout, enforce_cells, make_grid
from lassoband.tables.frames import as_column, counts_rows, spell_index
from lassoband.tables.labels import is_id_name
from lassoband.tables.lookup import Lookup
from lassoband.tables.table import default_names, refuse_repeats, spell
from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.limits import enforce, limits

T = TypeVar("T")

_PARQUET_COLUMNS = 200  # at a time: all of a wide file at once take five times the memory
_LEAST_MEMORY, _MEMORY_PER_CELL = 2**30, 100  # pyreadstat makes a Python object of each cell
_CARD = 80  # a SAS transport file is made of records of this many bytes
_MEMBER = re.compile(rb"(?=HEADER RECORD\*{7}MEMB)")

# The columns, the labels of their codes, and the columns of lists or records, which are not read.
Typed: TypeAlias = tuple[pd.DataFrame, dict[str, dict[Any, str]], list[str]]


def read_parquet(content: bytes) -> Typed:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.py_buffer(content))
    schema, metadata = file.schema_arrow, file.metadata
    enforce_cells(metadata.num_rows, len(schema))
    refuse_repeats(schema.names)
    unpacked = sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
    enforce("max_upload_bytes", unpacked, "bytes after decompression")
    # Text is read as a dictionary, which holds a repeated cell once.
    types = {field.name: field.type for field in schema if not pa.types.is_nested(field.type)}
    texts = [name for name, kind in types.items() if re.search("string|binary", str(kind))]
    file = ParquetFile(pa.py_buffer(content), metadata=metadata, read_dictionary=texts)
    about = schema.pandas_metadata or {}
    index = about.get("index_columns", [])
    names = list(dict.fromkeys([*(name for name in index if isinstance(name, str)), *types]))
    parts = [
        file.read(names[at : at + _PARQUET_COLUMNS], use_threads=False)
        .replace_schema_metadata()
        .to_pandas(use_threads=False)
        for at in range(0, len(names), _PARQUET_COLUMNS)
    ]
    frame = pd.concat(parts or [pd.DataFrame()], axis=1)
    kinds = {column["field_name"]: column["pandas_type"] for column in about.get("columns", [])}
    dtypes = {name: "category" for name in types if kinds.get(name) == "categorical"}
    dtypes |= {name: "object" for name in texts if not pa.types.is_dictionary(types[name])}
    for name, dtype in dtypes.items():
        frame[name] = frame[name].astype(dtype)
    if len(index) == 1 and isinstance(ends := index[0], dict):  # a range is stored as its ends
        rows = pd.RangeIndex(ends["start"], ends["stop"], ends["step"], name=ends["name"])
        frame.index = rows if len(rows) == len(frame) else frame.index
    elif len(index) == 1 and not index[0].startswith("__index_level_"):
        frame = frame.set_index(index[0])
    return frame, {}, [name for name in schema.names if name not in types]


def read_statistical(content: bytes, options: ReadOptions, suffix: str) -> Typed:
    if suffix == "xport":  # pyreadstat would take a second table for rows of the first
        start, *members = _MEMBER.split(content)
        names = (
            re.split(rb" |SASDATA", member[2 * _CARD + 8 : 3 * _CARD])[0] for member in members
        )
        tables = list(zip((name.decode("latin-1") for name in names), members, strict=True))
        content = start + choose_table(tables, options.sheet)
    most = limits().max_cells
    memory = _LEAST_MEMORY + _MEMORY_PER_CELL * min(most, 1000 * len(content)) + 4 * len(content)
    columns, about = in_child(memory, statistical_columns, content, suffix, options.encoding, most)
    enforce_cells(about.number_rows or 0, about.number_columns)
    if suffix == "xport":  # it does not count its rows, but only blanks may follow the last
        size = about.number_rows * sum(about.variable_storage_width.values())
        rest = content[content.index(b"HEADER RECORD*******OBS") + _CARD + size :]
        if len(content) % _CARD or rest.strip(b" \0"):
            raise ValueError("it is cut short")
    return pd.DataFrame(columns), about.variable_value_labels, []


def read_npy(content: bytes) -> Typed:
    return as_frame(np.load(io.BytesIO(content), allow_pickle=False)), {}, []


def choose_table(tables: list[tuple[str, T]], given: str | None) -> T:
    names = [name for name, _ in tables]
    if given is None and len(tables) > 1:
        raise InputError(f"The file holds the tables {name_some(names)}. Choose one with sheet.")
    return dict(tables)[names[0] if given is None else Lookup(names, "table").find(given, "sheet")]


def frame_grid(typed: Typed, form: str, options: ReadOptions) -> Grid:
    frame, labelled, unread = typed
    enforce_cells(*frame.shape)
    if frame.empty:
        raise InputError(f"The {form} file has no rows, or no columns but lists or records.")
    names, kinds = spell_index(frame.columns), [dtype.kind for dtype in frame.dtypes]
    is_bare = {*kinds} <= {*"iuf"} and counts_rows(frame.index) and not is_id_name(names[0])
    if is_bare and options.transpose and options.labels is None:
        frame = frame.set_axis(default_names(len(frame)))  # a matrix: no column holds names
    floats = iter(frame.loc[:, np.equal(kinds, "f")].to_numpy(float, na_value=np.nan).T)
    columns = [next(floats) if kind == "f" else frame.iloc[:, at] for at, kind in enumerate(kinds)]
    index = None if frame.index.name in (None, *names) else spell(frame.index.name)
    if index or not counts_rows(frame.index):
        index = index or ""
        names, columns = [index, *names], [frame.index.to_series(), *columns]
    arrays, levels, value_labels, size = [], {}, {}, 0
    for name, column in zip(names, columns, strict=True):
        labels = {code: spell(text) or spell(code) for code, text in labelled.get(name, {}).items()}
        if labels and column.dtype.kind in "iuf":  # they apply once the marks of missing are known
            value_labels[name] = {c: text for c, text in labels.items() if not isinstance(c, str)}
        elif labels and column.dropna().isin(list(labels)).all():
            order = dict.fromkeys(labels[code] for code in sorted(column.dropna().unique()))
            column = column.map(labels).astype(pd.CategoricalDtype(list(order)))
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
    notes = [f"Set aside, as they hold lists or records: {name_some(unread)}."] * bool(unread)
    grid = make_grid(pa.table(arrays, names), names, None, options, form, notes)
    return replace(grid, layout=Layout(levels, value_labels=value_labels, index=index))


def as_frame(table: Any) -> pd.DataFrame:
    frame = pd.DataFrame(table)
    is_named = not counts_rows(frame.columns)
    return frame if is_named else frame.set_axis(default_names(frame.shape[1]), axis=1)
