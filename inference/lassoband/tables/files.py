"""Reading a file of any supported kind."""

import gzip
import io
import os
import zlib
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import pandas as pd

from lassoband.tables.stored import MAGIC, load_table
from lassoband.tables.table import Table
from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce

_CHUNK = 2**24


def read_table(path: str | os.PathLike[str] | IO[Any], **options: Any) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx or Parquet file, gzipped or not.

    Sample ids become the index, and text columns categories. `attrs["notes"]` says how the file
    was read. The options override that: `separator`, `decimal`, `encoding`, `sheet`, `header`,
    `transpose`, `text` and `missing_marks`.
    """
    if isinstance(path, str | os.PathLike):
        file = Path(path).expanduser()
        try:
            enforce("max_upload_bytes", file.stat().st_size, "bytes in the file")
            content = file.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from error
    elif isinstance(content := path.read(), str):
        content, options = content.encode(), options | {"encoding": "utf-8"}
    return parse_table(content, ReadOptions.parse(options)).to_frame()


def parse_table(content: bytes, options: ReadOptions | None = None) -> Table:
    """The table in a file. Its kind is told from its first bytes."""
    options = options or ReadOptions()
    if content[:2] == b"\x1f\x8b":
        content = _decompress(content)
    if content[: len(MAGIC)] == MAGIC:
        _refuse_options(options, "a lassoband table", *ReadOptions.model_fields)
        table = load_table(content)
        enforce("max_cells", table.n_rows * (len(table.names) - 1), "cells in the table")
        return table
    table = _parse(bytes(content), options)
    if table.flaws:
        name, flaw = next(iter(table.flaws.items()))
        more = f" {len(table.flaws) - 1} more columns have such cells." * (len(table.flaws) > 1)
        raise InputError(
            f"{flaw}{more} Correct the cell; or read the file with that value in missing_marks; "
            f"or, if {name!r} is a category, with its name in text."
        )
    return table


def _parse(content: bytes, options: ReadOptions) -> Table:
    # Only those who read files pay for importing polars and calamine.
    from lassoband.tables import delimited, grid, parquet, workbook

    if content.startswith(b"PK\x03\x04"):
        _refuse_options(options, "an xlsx file", "separator", "encoding")
        return grid.read_grid(workbook.open_sheet(content, options.sheet), options)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("This is an xls or a password-protected file. Save it as xlsx or CSV.")
    if content.startswith(b"PAR1"):
        _refuse_options(options, "a Parquet file", "separator", "encoding", "sheet", "header")
        if options != ReadOptions():
            return grid.read_grid(parquet.open_rows(content), options)
        table = parquet.read_parquet(content)
        return replace(table, notes=["Read as Parquet.", *table.notes])
    _refuse_options(options, "a text file", "sheet")
    return grid.read_grid(delimited.open_delimited(content, options), options)


def _decompress(content: bytes) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(content)) as stream:
            while chunk := stream.read(_CHUNK):
                unpacked.write(chunk)
                enforce("max_upload_bytes", unpacked.tell(), "or more bytes after decompression")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"The gzip file is damaged: {error}.") from None
    return unpacked.getvalue()


def _refuse_options(options: ReadOptions, kind: str, *unusable: str) -> None:
    for option in options.model_dump(exclude_defaults=True):
        if option in unusable:
            raise InputError(f"{option}: this is {kind}, to which the option does not apply.")
