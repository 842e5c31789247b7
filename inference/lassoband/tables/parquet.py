"""Parquet files."""

import io
from collections.abc import Iterator

import polars as pl

from lassoband.tables.frames import from_frame
from lassoband.tables.source import BETWEEN, Record, Source
from lassoband.tables.table import Table, spell
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce


def read_parquet(content: bytes) -> Table:
    return from_frame(_load(content))


def open_rows(content: bytes) -> Source:
    """The file as rows of text, with the row labels first, for the read options to work on."""
    frame = _load(content)
    text = [name for name, dtype in frame.schema.items() if not dtype.is_numeric()]
    if len(text) == 1:  # pandas writes its index last
        frame = frame.select(text + [name for name in frame.columns if name != text[0]])

    def records() -> Iterator[Record]:
        yield 0, BETWEEN.join(frame.columns)
        for number, cells in enumerate(frame.iter_rows(), start=1):
            yield number, BETWEEN.join("" if cell is None else spell(cell) for cell in cells)

    return Source(records, "Parquet")


def _load(content: bytes) -> pl.DataFrame:
    try:
        scan = pl.scan_parquet(io.BytesIO(content))
        schema = scan.collect_schema()
        if nested := [name for name, dtype in schema.items() if dtype.is_nested()]:
            raise InputError(f"Column {nested[0]!r} holds lists or records, not single values.")
        height = scan.select(pl.len()).collect().item()
        enforce("max_cells", height * max(len(schema) - 2, 1), "cells in the file")
        frame = scan.collect()
        texts = frame.select(pl.selectors.string(include_categorical=True).cast(pl.String))
        size = sum(column.str.len_bytes().cast(pl.Int64).sum() for column in texts)
        enforce("max_upload_bytes", int(size), "bytes of text after decompression")
        return frame
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"The Parquet file is damaged: {str(error).splitlines()[0]}") from None
