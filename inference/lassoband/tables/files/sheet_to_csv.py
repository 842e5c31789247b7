"""A program that writes one worksheet as tab-separated text, with a cap on its own memory.

It reads a line of JSON and then the workbook. It writes a line of JSON, with the name of the
sheet and those of all sheets, and then the cells. It imports little, so that it starts quickly.
"""

import csv
import io
import json
import sys
from datetime import timedelta

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

_FEWEST_ROWS = 5  # a shorter sheet is taken for a cover, if a longer one follows


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    if sys.platform == "linux":
        import resource

        for kind, most in {resource.RLIMIT_AS: request["memory"], resource.RLIMIT_CORE: 0}.items():
            if not 0 <= resource.getrlimit(kind)[0] < most:
                resource.setrlimit(kind, (most, most))
    book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    sheet, text = _choose_sheet(book, request["sheet"]), io.StringIO()
    print(json.dumps([sheet and sheet.name, book.sheet_names]), file=text)
    if sheet and sheet.start:
        writer, left = csv.writer(text, "excel-tab", lineterminator="\n"), [""] * sheet.start[1]
        for cells in sheet.iter_rows(preserve_errors=True):
            writer.writerow(left + [_spell(cell, request["decimal"]) for cell in cells])
    sys.stdout.buffer.write(text.getvalue().replace("\r", "").replace("\0", "").encode())


def _choose_sheet(book: CalamineWorkbook, given: str | None) -> CalamineSheet | None:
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


def _spell(cell: object, decimal: str) -> object:
    if isinstance(cell, timedelta):
        cell = cell / timedelta(days=1)
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return cell.value if isinstance(cell, CellError) else cell


if __name__ == "__main__":
    main()
