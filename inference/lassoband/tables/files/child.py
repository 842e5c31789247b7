"""The readers that run in a process of their own, since a file can crash them or fill the memory.

The process runs this file as a program. It imports little, so that it starts quickly.
"""

import csv
import io
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Callable
from datetime import timedelta
from typing import Any

_FEWEST_ROWS = 5  # a shorter sheet is taken for a cover, if a longer one follows
# Display formats of Stata, SAS and SPSS. pyreadstat knows only the commonest spellings.
_DAYS = re.compile(
    r"%-?t?d.*|((NL)?DATE|(DDMMYY|MMDDYY|YYMMDD)[BCDNPS]?|(WORD|WEEK)DAT[EX]|MONYY|[AEJS]DATE)[\d.]*"
)
_MOMENTS = re.compile(r"%-?t[cC].*|(DATETIME|DATEAMPM|NLDATM)[\d.]*")


def in_child(memory: int, reader: Callable[..., Any], *arguments: Any) -> Any:
    """What a reader returns, from below or elsewhere. On Linux it may take `memory` bytes."""
    named = reader.__name__ if reader.__module__ == __name__ else reader
    done = subprocess.run(
        [sys.executable, "-P", __file__],
        input=pickle.dumps((memory, named, arguments)),
        capture_output=True,
        check=False,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # each thread would reserve memory
    )
    if re.search(rb"MemoryError|memory allocation of", done.stderr):
        raise MemoryError
    if done.returncode:
        last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ValueError(last.partition(": ")[2] if done.returncode > 0 else "its reader crashed")
    return pickle.loads(done.stdout)


def statistical_columns(
    content: bytes, suffix: str, encoding: str | None, most_cells: int
) -> tuple[dict[str, Any], Any]:
    """The columns of a Stata, SPSS or SAS file, unless it has too many cells, and its metadata."""
    import numpy as np
    import pyreadstat

    def read(**options: Any) -> Any:
        reader = getattr(pyreadstat, f"read_{suffix}")
        return reader(io.BytesIO(content), encoding=encoding, output_format="dict", **options)

    try:
        columns, about = read(metadataonly=True)
        most = most_cells // max(about.number_columns - 2, 1) + 2  # not every file counts its rows
        if (about.number_rows or 0) > most:
            return {}, about
        formats = set(filter(None, about.original_variable_types.values()))
        columns, about = read(
            row_limit=min(most, 2**31 - 1),
            extra_date_formats=list(filter(_DAYS.fullmatch, formats)),
            extra_datetime_formats=list(filter(_MOMENTS.fullmatch, formats)),
        )
    except UnicodeDecodeError:  # transport files and old Stata files do not state their encoding
        if encoding:
            raise
        return statistical_columns(content, suffix, "WINDOWS-1252", most_cells)
    for name, cells in columns.items():
        is_number = isinstance(next((cell for cell in cells if cell is not None), 0), int | float)
        columns[name] = np.array(cells, float if is_number else object)
    return columns, about


def sheet_text(content: bytes, given: str | None, decimal: str) -> tuple[str, list[str], bytes]:
    """The name of a worksheet, the names of all, and its cells as tab-separated text."""
    from python_calamine import CalamineWorkbook, CellError

    def spell(cell: object) -> object:
        if isinstance(cell, timedelta):
            cell = cell / timedelta(days=1)
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", decimal)
        return cell.value if isinstance(cell, CellError) else cell

    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheet, text = _choose_sheet(book, given), io.StringIO()
    if sheet and sheet.start:
        writer, left = csv.writer(text, "excel-tab", lineterminator="\n"), [""] * sheet.start[1]
        writer.writerows([*left, *map(spell, row)] for row in sheet.iter_rows(preserve_errors=True))
    cells = text.getvalue().replace("\r", "").replace("\0", "").encode()
    return sheet and sheet.name, book.sheet_names, cells


def _choose_sheet(book: Any, given: str | None) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    if given is not None:
        return book.get_sheet_by_name(given) if given in book.sheet_names else None
    short = []
    for entry in book.sheets_metadata:
        if entry.typ == SheetTypeEnum.WorkSheet and entry.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(entry.name)
            if sheet.height >= _FEWEST_ROWS and sheet.width > 1:
                return sheet
            short.append(sheet)
    return max(short, key=lambda sheet: sheet.height * sheet.width, default=None)


if __name__ == "__main__":
    memory, reader, arguments = pickle.load(sys.stdin.buffer)
    if sys.platform == "linux":
        import resource

        for kind, most in {resource.RLIMIT_AS: memory, resource.RLIMIT_CORE: 0}.items():
            if not 0 <= resource.getrlimit(kind)[0] < most:
                resource.setrlimit(kind, (most, most))
    pickle.dump(globals().get(reader, reader)(*arguments), sys.stdout.buffer)
