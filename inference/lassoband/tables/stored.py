"""The format in which tables are stored and sent.

`MAGIC`, the header's length in 8 bytes, the header as JSON padded to a multiple of 8 bytes, the
matrix, then each other column. All values are little-endian float64; a category is held as its
codes, with −1 for a missing one.
"""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, PositiveInt, ValidationError

from lassoband.tables.table import Column, Table, from_codes
from lassoband_schemas.errors import InputError, describe_errors

MAGIC = b"\x89lassoband table"
_START = len(MAGIC) + 8


class _Header(BaseModel):
    version: Literal[1] = 1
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


_COPIED = _Header.model_fields.keys() - {"version", "n_rows", "order", "levels"}


def dump_table(table: Table) -> bytes:
    order: Literal["C", "F"] = "F" if table.numbers.flags.f_contiguous else "C"
    levels: dict[str, list[str] | None] = {}
    arrays = [table.numbers.ravel(order)]
    for name, column in table.apart.items():
        levels[name] = column.categories.tolist() if isinstance(column, pd.Categorical) else None
        arrays.append(column.codes if isinstance(column, pd.Categorical) else column)
    copied = {key: getattr(table, key) for key in _COPIED}
    header = _Header(n_rows=table.n_rows, order=order, levels=levels, **copied)
    text = header.model_dump_json().encode()
    text += b" " * (-len(text) % 8)
    values = [np.ascontiguousarray(array, "<f8").data for array in arrays]
    return b"".join([MAGIC, len(text).to_bytes(8, "little"), text, *values])


def load_table(content: bytes) -> Table:
    """The table, whose numbers are a view of `content`."""
    try:
        with np.errstate(invalid="raise"):
            return _load(content)
    except (ValueError, FloatingPointError) as error:
        cause = describe_errors(error.errors()) if isinstance(error, ValidationError) else error
        raise InputError(f"The file is not a whole lassoband table: {cause}") from None


def _load(content: bytes) -> Table:
    end = _START + int.from_bytes(content[len(MAGIC) : _START], "little")
    header = _Header.model_validate_json(bytes(content[_START:end]))
    n, width = header.n_rows, len(header.names) - len(header.levels)
    if len(content) != end + 8 * n * len(header.names) or not header.names:
        raise ValueError("its length does not match its header")
    lengths = {len(rows) for rows in (header.labels, header.lines) if rows is not None}
    if header.levels.keys() - set(header.names) or lengths - {n}:
        raise ValueError("its header contradicts itself")
    values = np.frombuffer(content, "<f8", offset=end)
    apart: dict[str, Column] = {}
    rest = values[n * width :].reshape(-1, n)
    for (name, levels), column in zip(header.levels.items(), rest, strict=True):
        apart[name] = column if levels is None else from_codes(column.astype(int), levels)
    numbers = values[: n * width].reshape((n, width), order=header.order)
    return Table(numbers=numbers, apart=apart, **{key: getattr(header, key) for key in _COPIED})
