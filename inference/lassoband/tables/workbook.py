"""Records from an xlsx file."""

import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import reduce

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from lassoband.tables.lookup import Lookup
from lassoband.tables.source import BETWEEN, Record, Source
from lassoband.tables.table import spell
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.limits import enforce

_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,9})"[^>]*+(?<!/)>')
_CHUNK = 2**22
_MOST_EMPTY_CELLS = 10**7
_FEWEST_ROWS = 5  # a shorter sheet is taken for a cover, if a longer one follows


def open_sheet(content: bytes, given: str | None) -> Source:
    try:
        _check_size(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet = _choose_sheet(book, given)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"The xlsx file is damaged: {error}.") from None
    left = BETWEEN * (sheet.start[1] if sheet.start else 0)

    def records(write: Callable[[object], str]) -> Iterator[Record]:
        if sheet.start is None:
            return
        rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
        for number, cells in enumerate(rows, start=1):
            yield number, left + BETWEEN.join(map(write, cells))

    others = [name for name in book.sheet_names if name != sheet.name]
    notes = (f"Other sheets were not read: {name_some(others)}.",) if others and not given else ()
    form = f"the xlsx sheet {sheet.name!r}"
    with_commas = Source(lambda: records(_spell_with_comma), form)
    return Source(lambda: records(_spell), form, notes=notes, with_commas=with_commas)


def _choose_sheet(book: CalamineWorkbook, given: str | None) -> CalamineSheet:
    def load(name: str) -> CalamineSheet:
        return book.get_sheet_by_name(name, load_merged_cells=False)

    if given is not None:
        return load(Lookup(book.sheet_names, "sheet").find(given, "sheet"))
    short = []
    for entry in book.sheets_metadata:
        if entry.typ == SheetTypeEnum.WorkSheet and entry.visible == SheetVisibleEnum.Visible:
            sheet = load(entry.name)
            if sheet.height >= _FEWEST_ROWS and sheet.width > 1:
                return sheet
            short.append(sheet)
    if not short:
        raise InputError("The xlsx file has no visible worksheet. Name one with sheet.")
    return max(short, key=lambda sheet: sheet.height * sheet.width)


def _spell(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    return spell(cell / datetime.timedelta(days=1) if type(cell) is datetime.timedelta else cell)


def _spell_with_comma(cell: object) -> str:
    return _spell(cell).replace(".", ",") if isinstance(cell, float) else _spell(cell)


def _check_size(content: bytes) -> None:
    """Calamine unpacks whatever it is given, and allocates the rectangle around the cells."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = archive.infolist()
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                "This is a zip archive or an ods file, not xlsx. Unpack it, or save it as xlsx or "
                f"CSV. It holds {name_some(archive.namelist())}."
            )
        unpacked = sum(part.file_size for part in parts)
        enforce("max_upload_bytes", unpacked, "bytes after decompression")
        for part in parts:
            if part.filename.startswith("xl/worksheets/"):
                _check_extent(archive, part)


def _check_extent(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> None:
    count, height, columns, rest = 0, 0, {b"A"}, b""
    with archive.open(part) as stream:
        while chunk := stream.read(_CHUNK):
            whole, _, rest = (rest[-_CHUNK:] + chunk).rpartition(b"<")
            if cells := _FILLED_CELL.findall(whole):
                count += len(cells)
                columns.update(column for column, _ in cells)
                height = max(height, *map(int, {row for _, row in cells}))
    last = max(columns, key=lambda letters: (len(letters), letters))
    width = reduce(lambda total, letter: 26 * total + letter - ord("A") + 1, last, 0)
    if height * width > _MOST_EMPTY_CELLS + 10 * count:
        raise InputError(
            f"A sheet has {count:,} cells that reach to column {last.decode()} and row {height:,}. "
            "Delete the stray cells far from the table."
        )
    enforce("max_cells", (height - 1) * (width - 2), "cells in a sheet")
