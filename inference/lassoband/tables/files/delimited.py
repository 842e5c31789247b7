"""The grid of a text file or a worksheet."""

import csv
import io
import re
from array import array
from dataclasses import replace
from itertools import dropwhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lassoband.core.arrays import Indices
from lassoband.tables.columns import MISSING_MARKS
from lassoband.tables.files.grid import Grid, make_grid
from lassoband.tables.files.header import Header, extent, read_header
from lassoband.tables.files.layouts import follow_layout
from lassoband.tables.files.numbers import find_decimal
from lassoband.tables.files.text import NO_SEPARATOR, Row, Text, enforce_idle, excerpt
from lassoband.tables.labels import is_id_name
from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce, limits

_PROSE = re.compile(r"[#!*†`(\x1a]|\S+ .*[^\W\d]", re.S)
_MOST_INFERRED = 200  # in a wider file, finding each column's type costs more than it saves
_SAMPLED_ROWS = 200


def read_delimited(text: Text, options: ReadOptions) -> Grid:
    if len(text.content) > max(limits().max_cells, 2**20):  # a rough count, before any is read
        marks, ends = text.content.count(text.separator.encode()), text.content.count(b"\n")
        marks -= 2 * text.content.count(b"  ") if text.separator == " " else 0
        enforce("max_cells", max(marks - ends, ends) * 9 // 10, "or more cells in the file")
    header = follow_layout(read_header(text, options.header))
    if not header.below:
        raise InputError(f"The file has a header but no rows of data. It was read as {text.form}.")
    width, first = len(header.names), header.below[0][0]
    if width > 2**16:  # Arrow takes 3 kB for a column, however short
        enforce("max_cells", 50 * width, "cells, at 50 or more for each column,")
    sample = [cells[:width] for _, cells in header.below if len(cells) >= width]
    decimal = options.decimal or find_decimal(sample, text)
    notes = [*text.notes, *header.notes]
    table = _read_regular(text, header, decimal, options, notes)
    lines = first + np.arange(len(table or []))
    if table is None:
        body, lines = _make_regular(text, first, width, notes)
        try:
            table = _read_cells(body, slice(None), ",", header, decimal, options)
        except pa.ArrowInvalid:
            raise InputError(f"A row is megabytes long. It was read as {text.form}.") from None
    grid = make_grid(table, header.names, decimal, options, text.form, notes)
    if decimal is None and grid.is_text.any():  # the first cell with a comma may come late
        rows = np.flatnonzero(grid.is_text[:, ~grid.is_text.all(axis=0)].any(axis=1))
        if find_decimal(grid.spelled(rows[:_SAMPLED_ROWS], range(width)).tolist(), text) == ",":
            return read_delimited(text, options.model_copy(update={"decimal": ","}))
    if text.separator == NO_SEPARATOR and grid.is_text.any():
        raise InputError(
            f"No separator was found in {header.names[0][:60]!r}. If the file is a table, give "
            "its separator."
        )
    return replace(grid, lines=lines, unit=text.unit, layout=header.layout)


def _read_regular(
    text: Text, header: Header, decimal: str | None, options: ReadOptions, notes: list[str]
) -> pa.Table | None:
    """The cells below the header, if each line is one full row up to the footnotes, as is usual."""
    (first, cells), content, mark = header.below[0], text.content, text.separator
    is_padded = (b'"' in content and f'{mark} "'.encode() in content) or (
        mark == " " and b"  " in content
    )
    if is_padded or not mark.isascii() or len(cells) != len(header.names) or text.unit == "row":
        return None
    start, end = 0, content.find(b"\n", content.rfind(mark.encode())) % (len(content) + 1)
    if content.count(b'"', content.rfind(b"\n", 0, end) + 1, end) % 2:  # the last cell goes on
        return None
    for _ in range(first - 1):
        start = content.index(b"\n", start) + 1
    try:
        table = _read_cells(content, slice(start, end), mark, header, decimal, options)
    except pa.ArrowInvalid:
        return None
    if len(table) != content.count(b"\n", start, end) + 1 or _has_bare_rows(table):
        return None
    for count, (number, row) in enumerate(replace(text, content=content[end + 1 :]).rows(), 1):
        enforce_idle(count, "footnote")
        if count == 1 and not _is_footnote(row, is_apart=number > 1):
            return None
        notes += [_footnote(text, first + len(table) + number - 1, row)] * (count == 1)
    return table


def _is_footnote(cells: list[str], is_apart: bool) -> bool:
    is_lone = sum(map(bool, cells)) == 1
    return is_lone and (is_apart or bool(_PROSE.match("".join(cells).strip())))


def _footnote(text: Text, number: int, cells: list[str]) -> str:
    return f"The text from {text.unit} {number} on was set aside: {excerpt(cells)}."


def _has_bare_rows(table: pa.Table) -> bool:
    """Whether a row has fewer than two of its first cells, as blank rows and footnotes do."""
    counts = np.zeros(len(table), int)
    for column in table.select(range(min(table.num_columns, 20))).columns:
        is_text = column.type == pa.string()
        counts += np.asarray(
            pc.not_equal(pc.utf8_trim_whitespace(column), "") if is_text else column.is_valid()
        )
        if counts.min() > 1:
            return False
    return True


def _make_regular(text: Text, first: int, width: int, notes: list[str]) -> tuple[bytes, Indices]:
    """The rows from `first` on as plain CSV, without blank rows and footnotes; and their lines."""
    body, lines = io.TextIOWrapper(io.BytesIO(), "utf-8", newline=""), array("q")
    writer = csv.writer(body)
    held: list[Row] = []  # lone cells, which are footnotes if they end the file
    for number, cells in dropwhile(lambda row: row[0] < first, text.rows()):
        if width > 1 and _is_footnote(cells, bool(held or (lines and number > lines[-1] + 1))):
            held.append((number, cells))
            enforce_idle(len(held), "footnote")
            continue
        for line, row in (*held, (number, cells)):
            if len(row) < width or extent(row) > width:
                count = len(row) if len(row) < width else extent(row)
                raise InputError(
                    f"{text.unit.title()} {line}, which starts with {excerpt(row)}, is too "
                    f"{'short' if count < width else 'long'}: it has {count:,} cell"
                    f"{'s' * (count > 1)}, but the header has {width:,}. "
                    f"The file was read as {text.form}."
                )
            writer.writerow(row[:width])
            lines.append(line)
        held = []
    if not lines:
        raise InputError(f"The file has a header but no rows of data. It was read as {text.form}.")
    notes += [_footnote(text, *row) for row in held[:1]]
    return body.detach().getvalue(), np.array(lines)


def _read_cells(
    content: bytes,
    part: slice,
    separator: str,
    header: Header,
    decimal: str | None,
    options: ReadOptions,
) -> pa.Table:
    """Columns stay text unless they begin with numbers and their spelling cannot matter."""
    width = len(header.names)
    is_inferred = width <= _MOST_INFERRED and not options.text and options.labels is None
    inferred = {
        at
        for at in header.numeric
        if is_inferred and 0 < at < width and not is_id_name(header.names[at])
    }
    inferred -= {at for at in inferred if header.names[at] in header.layout.levels}
    keys = list(map(str, range(width)))
    return pyarrow.csv.read_csv(
        pa.py_buffer(content)[part],
        pyarrow.csv.ReadOptions(
            column_names=keys, use_threads=False, block_size=min(2**20 + 2000 * width, 2**30)
        ),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in content),
        pyarrow.csv.ConvertOptions(
            column_types={key: pa.string() for at, key in enumerate(keys) if at not in inferred},
            null_values=list(MISSING_MARKS) if inferred else [],
            true_values=[],
            false_values=[],
            decimal_point=decimal or ".",
            check_utf8=False,
        ),
    )
