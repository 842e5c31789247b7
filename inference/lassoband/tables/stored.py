"""The format in which tables are stored and sent.

`MAGIC`, the header's length in 8 bytes, the header as JSON padded to a multiple of 8 bytes, the
matrix, then each other column. All values are little-endian float64; a category is held as its
codes, with −1 for a missing one.

Version 2 is for a matrix whose columns mostly hold small whole numbers, such as genotypes. It has
one signed byte a cell, padded likewise, and is followed by its `wide` columns, which do not fit.

Any compact columns come last, in the format of `genotypes.stored`.
"""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, ValidationError

from lassoband.core.arrays import Floats, Mask
from lassoband.core.spool import Bytes
from lassoband.genotypes.stored import dump_compact, load_compact
from lassoband.tables.table import Column, Table, from_codes
from lassoband_schemas.errors import InputError, LimitError, describe_errors
from lassoband_schemas.limits import enforce

MAGIC = b"\x89lassoband table"
_START = len(MAGIC) + 8
_COLUMNS_AT_ONCE = 64


class _Header(BaseModel):
    version: Literal[1, 2] = 1
    n_rows: PositiveInt
    order: Literal["C", "F"]
    names: list[str]
    levels: dict[str, list[str] | None]  # for each column apart; None if it holds numbers
    labels: list[str] | None
    label_name: str | None
    ids: list[str]
    flaws: dict[str, str]
    response: str | None
    notes: list[str]
    lines: list[int] | None = None
    optional: list[str] = []
    wide: list[NonNegativeInt] = []
    compact_bytes: NonNegativeInt = Field(0, exclude_if=lambda size: not size)


_COPIED = _Header.model_fields.keys() - {"version", "n_rows", "order", "levels", "wide"}
_COPIED -= {"compact_bytes"}


def dump_table(table: Table) -> bytes:
    return b"".join(table_parts(table))


def table_parts(table: Table) -> list[bytes | memoryview]:
    """The same in parts, so that genotypes can go from their file to their place with no copy."""
    order: Literal["C", "F"] = "F" if table.numbers.flags.f_contiguous else "C"
    levels: dict[str, list[str] | None] = {}
    arrays = []
    for name, column in table.apart.items():
        levels[name] = column.categories.tolist() if isinstance(column, pd.Categorical) else None
        arrays.append(column.codes if isinstance(column, pd.Categorical) else column)
    copied = {key: getattr(table, key) for key in _COPIED}
    header = _Header(n_rows=table.n_rows, order=order, levels=levels, **copied)
    matrix = []
    if narrowed := _narrow(table.numbers):
        narrow, is_wide = narrowed
        header.version, header.wide = 2, np.flatnonzero(is_wide).tolist()
        matrix = [narrow.tobytes(order), bytes(-narrow.size % 8)]
        arrays.insert(0, table.numbers[:, is_wide].ravel("F"))
    else:
        arrays.insert(0, table.numbers.ravel(order))
    compact = dump_compact(table.compact) if table.compact else []
    header.compact_bytes = sum(map(len, compact))
    text = header.model_dump_json().encode()
    text += b" " * (-len(text) % 8)
    values = [np.ascontiguousarray(array, "<f8").data for array in arrays]
    return [b"".join([MAGIC, len(text).to_bytes(8, "little"), text, *matrix, *values]), *compact]


def _narrow(numbers: Floats) -> tuple[np.ndarray, Mask] | None:
    """The matrix in bytes and the columns that this spoils, unless those are half of all."""
    narrow, is_wide = np.empty_like(numbers, np.int8), np.zeros(numbers.shape[1], bool)
    with np.errstate(invalid="ignore"):
        if 2 * np.sum(numbers[0] == numbers[0].astype(np.int8)) <= len(is_wide):
            return None  # the first row rules out most tables of measurements
        for start in range(0, len(is_wide), _COLUMNS_AT_ONCE):
            part = slice(start, start + _COLUMNS_AT_ONCE)
            narrow[:, part] = numbers[:, part]
            is_wide[part] = (narrow[:, part] != numbers[:, part]).any(axis=0)
    narrow[:, is_wide] = 0
    return (narrow, is_wide) if 2 * is_wide.sum() < len(is_wide) else None


def load_table(content: Bytes, *, is_upload: bool = False) -> Table:
    """The table. In version 1 its numbers are a view of `content`.

    An upload is held to the limit on cells before its bytes are widened.
    """
    try:
        with np.errstate(invalid="raise"):
            return _load(content, is_upload)
    except LimitError:
        raise
    except (ValueError, FloatingPointError) as error:
        cause = describe_errors(error.errors()) if isinstance(error, ValidationError) else error
        raise InputError(f"The file is not a whole lassoband table: {cause}") from None


def _load(content: Bytes, is_upload: bool) -> Table:
    end = _START + int.from_bytes(content[len(MAGIC) : _START], "little")
    header = _Header.model_validate_json(bytes(content[_START:end]))
    n, width = header.n_rows, len(header.names) - len(header.levels)
    cells = n * width
    size = 8 * cells if header.version == 1 else cells + -cells % 8
    n_after = len(header.wide) + len(header.levels)
    last = end + size + 8 * n * n_after
    if len(content) != last + header.compact_bytes or not (header.names or header.compact_bytes):
        raise ValueError("its length does not match its header")
    lengths = {len(rows) for rows in (header.labels, header.lines) if rows is not None}
    is_stray = header.wide and (header.version == 1 or max(header.wide) >= width)
    if header.levels.keys() - set(header.names) or lengths - {n} or is_stray:
        raise ValueError("its header contradicts itself")
    if is_upload:
        enforce("max_cells", n * (len(header.names) - 1), "cells in the table")
    apart: dict[str, Column] = {}
    after = np.frombuffer(content, "<f8", n * n_after, end + size).reshape(-1, n)
    wide, rest = np.split(after, [len(header.wide)])
    for (name, levels), column in zip(header.levels.items(), rest, strict=True):
        apart[name] = column if levels is None else from_codes(column.astype(int), levels)
    values = np.frombuffer(content, "<f8" if header.version == 1 else np.int8, cells, end)
    numbers = values.astype(float, copy=False).reshape((n, width), order=header.order)
    if header.wide:
        numbers[:, header.wide] = wide.T
    copied = {key: getattr(header, key) for key in _COPIED}
    if header.compact_bytes:
        copied["compact"] = load_compact(memoryview(content)[last:], n, is_upload)
    return Table(numbers=numbers, apart=apart, **copied)
