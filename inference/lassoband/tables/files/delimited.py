"""The grid of a text file or a worksheet."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lassoband.tables.columns import MISSING_MARKS, are_long
from lassoband.tables.files.grid import Grid, enforce_cells, make_grid
from lassoband.tables.files.header import Header, extent, read_header
from lassoband.tables.files.layouts import follow_layout
from lassoband.tables.files.numbers import find_decimal
from lassoband.tables.files.rows import Text, excerpt
from lassoband.tables.files.text import NO_SEPARATOR
from lassoband.tables.labels import is_id_name
from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce

_PROSE = re.compile(r"[#!*†`(\x1a]|\S+ .*[^\W\d]", re.S)
_MOST_CONVERTED = 200  # in a wider file it is quicker to convert many columns at once, later
_SAMPLED_ROWS = 200
_BLOCK_BYTES = 2**18  # small enough for the processor's cache
_MOST_FOOTNOTES = 10_000


def read_delimited(text: Text, options: ReadOptions) -> Grid:
    header = follow_layout(read_header(text, options.header))
    given = [*options.common_marks, *header.layout.marks]
    options = options.model_copy(update={"missing_marks": given})
    body, footnotes = _find_body(text, header)
    # A separator at the end of each row makes a column with no name and no values.
    first_row, n_named = header.below[0][1], len(header.names)
    names = header.names + [""] * (len(first_row) - n_named) * (extent(first_row) <= n_named)
    enforce_cells(len(body.rows) - 1, len(names))
    if len(names) > 2**16:  # Arrow takes 3 kB for a column, however short
        enforce("max_cells", 50 * len(names), "cells, at 50 or more for each column,")
    sample = [cells[:n_named] for _, cells in header.below if len(cells) >= n_named]
    decimal = options.decimal or find_decimal(sample, text)
    numeric = _plain_columns(header, options)
    marks = list(MISSING_MARKS.union(given)) if numeric else []
    table = _read_cells(body, len(names), n_named, numeric, decimal or ".", marks)
    grid = make_grid(table, names, decimal, options, text.form, header.notes + footnotes)
    if are_long(grid.numbers[:, list(numeric)]).any():  # they may be ids, so keep the digits
        table = _read_cells(body, len(names), n_named, set(), ".", [])
        grid = make_grid(table, names, decimal, options, text.form, grid.notes)
    if decimal is None and grid.is_text.any():  # the first cell with a comma may come late
        rows = np.flatnonzero(grid.is_text[:, ~grid.is_text.all(axis=0)].any(axis=1))
        if find_decimal(grid.spelled(rows[:_SAMPLED_ROWS], range(n_named)).tolist(), text) == ",":
            return read_delimited(text, options.model_copy(update={"decimal": ","}))
    if text.separator == NO_SEPARATOR and grid.is_text.any():
        raise InputError(
            f"No separator was found in {names[0][:60]!r}. If the file is a table, give its "
            "separator."
        )
    return replace(grid, lines=body.numbers, unit=text.unit, layout=header.layout)


def _find_body(text: Text, header: Header) -> tuple[Text, list[str]]:
    """The rows of data, and a note on any footnotes.

    These are lone cells at the end, from the first that is prose or follows a blank line.
    """
    end, notes = len(text.rows), []
    start = int(text.numbers.searchsorted(header.below[0][0])) if header.below else end
    for at in reversed(range(start, end)[-_MOST_FOOTNOTES:]):
        number, cells = next(text.cells(at))
        if len(header.names) == 1 or sum(map(bool, map(str.strip, cells))) > 1:
            break
        is_apart = at > start and number > text.numbers[at - 1] + 1
        if is_apart or _PROSE.match("".join(cells).strip()):
            end = at
            notes = [f"The text from {text.unit} {number} on was set aside: {excerpt(cells)}."]
    if start == end:
        raise InputError(f"The file has a header but no rows of data. It was read as {text.form}.")
    rows, numbers = text.rows[start:end], text.numbers[start:end]
    if len(header.names) == 1 and not text.has_breaks and len(set(np.diff(numbers))) > 1:
        lines = np.arange(numbers[0], numbers[-1] + 1)  # here a blank line is a missing value
        places = pa.array(numbers.searchsorted(lines), mask=~np.isin(lines, numbers))
        rows, numbers = rows.take(places).fill_null("NA\n"), lines
    return replace(text, rows=rows, numbers=numbers), notes


def _plain_columns(header: Header, options: ReadOptions) -> set[int]:
    """The columns that Arrow may convert: they begin with numbers whose spelling cannot matter."""
    if len(header.names) > _MOST_CONVERTED or options.text or options.labels is not None:
        return set()
    return {
        at
        for at, name in enumerate(header.names)
        if at and at in header.numeric and not is_id_name(name) and name not in header.layout.levels
    }


def _read_cells(
    body: Text, width: int, n_named: int, numeric: set[int], decimal: str, marks: list[str]
) -> pa.Table:
    """Each row must have the `n_named` cells of the header. Empty cells may follow them."""
    uneven: dict[int, str | None] = {}  # position → the row with `width` cells, if it can have them

    def even_out(row: pyarrow.csv.InvalidRow) -> str:
        surplus = row.actual_columns - width
        kept, *cut = row.text.rsplit(body.separator, max(surplus, 0))
        fits = row.actual_columns >= n_named and not "".join(cut).strip(' "')
        uneven[row.number - 1] = kept + body.separator * -surplus + "\n" if fits else None
        return "skip" if fits else "error"

    _, buffer, content = body.rows.buffers()
    offsets = np.frombuffer(buffer, np.int64)[body.rows.offset :][: len(body.rows) + 1]
    block_size = max(_BLOCK_BYTES + 2000 * width, 2 * int(np.diff(offsets).max()))
    types = {str(at): pa.float64() if at in numeric else pa.string() for at in range(width)}
    try:
        table = pyarrow.csv.read_csv(
            content[offsets[0] : offsets[-1]],
            pyarrow.csv.ReadOptions(
                column_names=list(types), use_threads=False, block_size=min(block_size, 2**30)
            ),
            pyarrow.csv.ParseOptions(
                delimiter=body.separator,
                newlines_in_values=body.has_breaks,
                invalid_row_handler=even_out,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types, null_values=marks, decimal_point=decimal, check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        if None in uneven.values():
            raise _wrong_length(body, max(uneven), n_named) from None
        if numeric:  # one of these columns has a word further down
            return _read_cells(body, width, n_named, set(), decimal, [])
        table = None
    if table is None or len(table) + len(uneven) != len(body.rows):
        raise InputError(f"A quote is not closed. The file was read as {body.form}.")
    if not uneven:
        return table
    is_uneven = np.isin(np.arange(len(body.rows)), list(uneven))
    rows = pc.replace_with_mask(body.rows, is_uneven, pa.array(uneven.values(), body.rows.type))
    return _read_cells(replace(body, rows=rows), width, width, numeric, decimal, marks)


def _wrong_length(body: Text, at: int, width: int) -> InputError:
    number, cells = next(body.cells(at))
    count, fault = (len(cells), "short") if len(cells) < width else (extent(cells), "long")
    return InputError(
        f"{body.unit.title()} {number}, which starts with {excerpt(cells)}, is too {fault}: it has "
        f"{count:,} cell{'s' * (count > 1)}, but the header has {width:,}. The file was read as "
        f"{body.form}."
    )
