"""Rows of cells from an xlsx file."""

import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Iterator

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from lassoband.tables.grid import Source
from lassoband.tables.header import Row
from lassoband.tables.lookup import Lookup
from lassoband.tables.table import spell
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.limits import enforce


def open_sheet(content: bytes, given: str | None) -> Source:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheet = book.get_sheet_by_name(given or book.sheet_names[0])

    def rows() -> Iterator[Row]:
        for number, cells in enumerate(sheet.iter_rows(), start=1):
            yield number, list(map(spell, cells))

    return Source(rows, f"the xlsx sheet {sheet.name!r}")
