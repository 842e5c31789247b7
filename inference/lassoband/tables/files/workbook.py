"""The grid of an xlsx, xlsb, xls or ods file."""

import re
from zipfile import ZipFile

from lassoband.tables.files.child import in_child, sheet_text
from lassoband.tables.files.delimited import read_delimited
from lassoband.tables.files.grid import Grid
from lassoband.tables.files.rows import find_rows
from lassoband.tables.lookup import Lookup
from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.errors import InputError, LimitError, name_some
from lassoband_schemas.limits import enforce, limits

_LEAST_MEMORY = 2**28
_MEMORY_PER_BYTE = 30  # a number takes 6 bytes of an xls file, and about 100 while it is read
_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d{1,9})"')


def read_sheet(content: bytes, archive: ZipFile | None, kind: str, options: ReadOptions) -> Grid:
    """A few bytes of a workbook can ask for gigabytes, so a process with a cap reads it."""
    given, decimal = options.sheet, options.decimal or "."
    size = sum(part.file_size for part in archive.infolist()) if archive else len(content)
    memory = _LEAST_MEMORY + min(_MEMORY_PER_BYTE * size, 4 * limits().max_upload_bytes)
    try:
        chosen, names, text = in_child(memory, sheet_text, content, given, decimal)
    except MemoryError:
        raise LimitError(
            f"The {kind} file needs more than the {memory // 2**20:,} MB of memory that its size "
            "allows. Its cells repeat a long text, or stray cells lie far from the table"
            f"{_reach(archive)}. Delete them, or save the table as CSV."
        ) from None
    except ValueError as why:
        raise InputError(f"This is a damaged {kind} or a password-protected file: {why}.") from None
    if chosen is None and given is None:
        raise InputError(f"The {kind} file has no visible worksheet. Name one with sheet.")
    if chosen is None:
        found = {"sheet": Lookup(names, "sheet").find(given or "", "sheet")}
        return read_sheet(content, archive, kind, options.model_copy(update=found))
    enforce("max_upload_bytes", len(text), "bytes of text in the sheet")
    grid = read_delimited(find_rows(text, "\t", f"the {kind} sheet {chosen!r}", "row"), options)
    if others := [name for name in names if name != chosen and given is None]:
        grid.notes.insert(0, f"Other sheets were not read: {name_some(others)}.")
    if grid.decimal == "," != decimal:  # so the true numbers must be written with commas too
        return read_sheet(content, archive, kind, options.model_copy(update={"decimal": ","}))
    return grid


def _reach(archive: ZipFile | None) -> str:
    """How far the longest sheet of an xlsx file says that it extends."""
    parts = [archive.open(name).read(2000) for name in archive.namelist()[:100]] if archive else []
    extents = [
        (int(row), column.decode()) for part in parts for column, row in _EXTENT.findall(part)
    ]
    return ": they reach to column {1} and row {0:,}".format(*max(extents)) if extents else ""
