"""Reading a file of any supported kind."""

import bz2
import gzip
import io
import lzma
import os
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import pandas as pd

from lassoband.tables.columns import refuse_flaws
from lassoband.tables.stored import MAGIC, load_table
from lassoband.tables.table import Table
from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce

_CHUNK = 2**24
_PACKINGS: dict[bytes, tuple[str, Callable[[io.BytesIO], Any]]] = {
    b"\x1f\x8b": ("gzip", gzip.open),
    b"BZh": ("bzip2", bz2.open),
    b"\xfd7zXZ": ("xz", lzma.open),
}


def read_table(path: str | os.PathLike[str] | IO[Any], **options: Any) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx or Parquet file, compressed or not.

    Sample ids become the index, and text columns categories. `attrs["notes"]` says how the file
    was read. The options override that: `separator`, `decimal`, `encoding`, `sheet`, `header`,
    `transpose`, `skip`, `text` and `missing_marks`.
    """
    if isinstance(path, str | os.PathLike):
        content = read_file(path)
    elif not hasattr(path, "read"):
        raise InputError(f"Expected a path or an open file, not {type(path).__name__}.")
    elif isinstance(content := path.read(), str):
        content, options = content.encode(), options | {"encoding": "utf-8"}
    return parse_table(content, ReadOptions.parse(options)).to_frame()


def read_file(path: str | os.PathLike[str]) -> bytes:
    """A file that is past the limit is refused unread."""
    file = Path(path).expanduser()
    try:
        enforce("max_upload_bytes", file.stat().st_size, "bytes in the file")
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from error


def parse_table(content: bytes, options: ReadOptions | None = None) -> Table:
    """The table in a file. Its kind is told from its first bytes."""
    options = options or ReadOptions()
    enforce("max_upload_bytes", len(content), "bytes in the file")
    content, packing = _decompress(content)
    if content[: len(MAGIC)] == MAGIC:
        _refuse_options(options, "a lassoband table", *ReadOptions.model_fields)
        table = load_table(content)
        enforce("max_cells", table.n_rows * (len(table.names) - 1), "cells in the table")
        return table
    table = _parse(bytes(content), options)
    refuse_flaws(table)
    return replace(table, notes=[f"Unpacked from {packing}.", *table.notes]) if packing else table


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
        if options.model_dump(exclude_defaults=True):
            return grid.read_grid(parquet.open_rows(content), options)
        table = parquet.read_parquet(content)
        return replace(table, notes=["Read as Parquet.", *table.notes])
    _refuse_options(options, "a text file", "sheet")
    return grid.read_grid(delimited.open_delimited(content, options), options)


def _decompress(content: bytes) -> tuple[bytes, str | None]:
    """The content, and the name of the compression that was undone, if any."""
    magic = next(filter(bytes(content[:8]).startswith, _PACKINGS), None)
    if magic is None:
        return content, None
    (name, open_stream), unpacked = _PACKINGS[magic], io.BytesIO()
    try:
        with open_stream(io.BytesIO(content)) as stream:
            while chunk := stream.read(_CHUNK):
                unpacked.write(chunk)
                enforce("max_upload_bytes", unpacked.tell(), "or more bytes after decompression")
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"The {name} file is damaged: {error}.") from None
    return unpacked.getvalue(), name


def _refuse_options(options: ReadOptions, kind: str, *unusable: str) -> None:
    for option in options.model_dump(exclude_defaults=True):
        if option in unusable:
            raise InputError(f"{option}: this is {kind}, to which the option does not apply.")
