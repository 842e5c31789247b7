"""From rows of cells, whatever file held them, to a table."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from lassoband.arrays import Floats, Indices, Mask
from lassoband.tables.columns import MISSING_MARKS, category, interpret, without_columns
from lassoband.tables.header import Row, extent, find_header, is_data, lacks_first_name
from lassoband.tables.lookup import Lookup
from lassoband.tables.numbers import find_decimal, to_numbers
from lassoband.tables.table import Table, default_names, refuse_repeats
from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.limits import enforce

_HEAD_ROWS = 41
_BATCH_CELLS = 100_000
_SUMMARY = re.compile(r"(grand )?totals?:?|sum|mean|average|median", re.I)


@dataclass(frozen=True)
class Source:
    rows: Callable[[], Iterator[Row]]  # each call starts again from the top
    form: str  # what kind of file it is, for the notes
    unit: str = "row"
    separator: str | None = None

    def filled_rows(self, start: int = 0) -> Iterator[Row]:
        return (row for row in self.rows() if row[0] >= start and any(map(str.strip, row[1])))


@dataclass(frozen=True)
class _Body:
    """The cells below the header. Text is costly to keep, so most of it is read again at need."""

    source: Source
    header: list[str]
    lines: list[int]
    numbers: Floats
    is_text: Mask
    kept: dict[int, list[str]]  # the text of some columns
    decimal: str

    def columns(self, wanted: list[int]) -> list[list[str]]:
        found = self.kept
        if rest := [at for at in wanted if at not in found]:
            rows = (_fit(cells, len(self.header)) for _, cells in self._rows())
            picked = zip(*([cells[at] for at in rest] for cells in rows), strict=True)
            found = found | dict(zip(rest, map(list, picked), strict=True))
        return [found[at] for at in wanted]

    def rows(self, wanted: list[int]) -> list[list[str]]:
        lines = {self.lines[at] for at in wanted}
        found = (cells for line, cells in self._rows() if line in lines)
        return [_fit(cells, len(self.header)) for cells in islice(found, len(wanted))]

    def place(self, row: int) -> str:
        return f"{self.source.unit} {self.lines[row]}"

    def _rows(self) -> Iterator[Row]:
        return self.source.filled_rows(self.lines[0])


def read_grid(source: Source, options: ReadOptions) -> Table:
    marks = MISSING_MARKS.union(options.missing_marks)
    header, start, notes = _read_header(source, options)
    body = _read_body(source, header, start, options, marks)
    decimal = " and decimal commas" if body.decimal == "," else ""
    turned = ", transposed" if options.transpose else ""
    notes = [f"Read as {source.form}{decimal}{turned}.", *notes]
    arrange = _variables_in_rows if options.transpose else _variables_in_columns
    table, declared, place = arrange(body, options.text, marks)
    return interpret(replace(table, notes=notes + table.notes), declared, place)


def _read_header(source: Source, options: ReadOptions) -> tuple[list[str], int, list[str]]:
    """The names, the line on which the data may start, and notes."""
    head: list[Row] = []
    for row in islice(source.filled_rows(options.header or 0), _HEAD_ROWS):
        head.append(row)
        if len(head) > 10 and len(head) * len(row[1]) > _BATCH_CELLS:
            break
    if not head:
        below = f" from {source.unit} {options.header} on" if options.header else ""
        raise InputError(f"The file is empty{below}.")
    if options.header == 0:
        return default_names(max(extent(cells) for _, cells in head)), 0, []
    at = 0 if options.header else find_header(head)
    line, cells = head[at]
    header = [cell.strip() for cell in cells]
    if options.header is None and is_data(header):
        raise InputError(
            f"{source.unit.capitalize()} {line} holds numbers where the names of the columns "
            f"should be. Read the file with header=0 if it has none, or with header={line} if "
            "these are the names."
        )
    if header[0] == "#" and source.separator == " ":  # numpy.savetxt writes "# y x1 x2"
        del header[0]
    header[0] = header[0].removeprefix("# ")
    if lacks_first_name(header, head[at + 1 :]):
        header.insert(0, "")
    title = " ".join(filter(None, head[0][1]))[:60]
    notes = [f"The header is {source.unit} {line}; the text above it was set aside: {title!r}."]
    return header, line + 1, notes if at else []


def _read_body(
    source: Source, header: list[str], start: int, options: ReadOptions, marks: frozenset[str]
) -> _Body:
    width, named = len(header), extent(header)
    rows, decimal = source.filled_rows(start), options.decimal
    lines: list[int] = []
    kept: dict[int, list[str]] = {}
    # These grow in place, where joining batches would need twice the memory.
    numbers, is_text = bytearray(), bytearray()
    while batch := list(islice(rows, _BATCH_CELLS // width + 1)):
        for line, cells in batch:
            if len(cells) < named or (len(cells) > width and extent(cells) > width):
                raise InputError(
                    f"{source.unit.capitalize()} {line}, which starts with {cells[0][:30]!r}, has "
                    f"{len(cells)} cells, but the header has {named}. The file was read as "
                    f"{source.form}."
                )
        flat = list(chain.from_iterable(_fit(cells, width) for _, cells in batch))
        decimal = decimal or find_decimal(flat, source.separator)
        values, texts = to_numbers(flat, decimal, marks)
        if not lines:
            kept = {at: [] for at in [0, *np.flatnonzero(texts.reshape(-1, width).any(axis=0))]}
        for at, column in kept.items():
            column += flat[at::width]
        lines += [line for line, _ in batch]
        enforce("max_cells", (len(lines) - 1) * (width - 2), "or more cells in the file")
        numbers += values.data
        is_text += texts.data
    if decimal is None or not lines:
        raise InputError("The file has a header but no rows of data.")
    matrix = np.frombuffer(numbers).reshape(-1, width)
    mask = np.frombuffer(is_text, bool).reshape(-1, width)
    return _Body(source, header, lines, matrix, mask, kept, decimal)


_Arranged = tuple[Table, list[str], Callable[[int], str]]


def _variables_in_columns(body: _Body, text: list[str], marks: frozenset[str]) -> _Arranged:
    used = _used_columns(body)
    names = [body.header[at] for at in used]
    refuse_repeats(names)
    declared = Lookup(names).find_all(text, "text")
    is_text = body.is_text.any(axis=0)
    is_text[used[np.isin(np.array(names, object), declared)]] = True
    worded = used[is_text[used]].tolist()
    cells = body.columns(worded)
    n, notes = len(body.lines), []
    while n > 1 and worded[:1] == [used[0]] and _is_summary(cells[0], n - 1):
        n -= 1
        notes.append(f"The summary in {body.place(n)}, {cells[0][n].strip()!r}, was set aside.")
    apart = {
        body.header[at]: category(_with_points(column[:n], body.numbers[:n, at], body), marks)
        for at, column in zip(worded, cells, strict=True)
    }
    dropped = np.setdiff1d(np.arange(len(body.header)), used[~is_text[used]])
    numbers = without_columns(body.numbers[:n], dropped)
    return Table(names, numbers, apart, notes=notes), declared, body.place


def _variables_in_rows(body: _Body, text: list[str], marks: frozenset[str]) -> _Arranged:
    first, *others = _used_columns(body).tolist()
    names = [cell.strip() for cell in body.columns([first])[0]]
    if "" in names:
        raise InputError(f"The variable in {body.place(names.index(''))} has no name.")
    refuse_repeats(names)
    has_numbers = ~np.isnan(body.numbers).all(axis=0)
    is_remark = body.is_text.any(axis=0) & ~has_numbers & has_numbers[others].any()
    samples = [at for at in others if not is_remark[at]]
    remarks = [body.header[at] for at in others if is_remark[at]]
    notes = [f"Set aside, as they hold no numbers: {name_some(remarks)}."] if remarks else []
    declared = Lookup(names).find_all(text, "text")
    is_text = body.is_text[:, samples].any(axis=1) | np.isin(np.array(names, object), declared)
    worded = np.flatnonzero(is_text).tolist()
    apart = {
        names[row]: category(
            _with_points([cells[at] for at in samples], body.numbers[row, samples], body), marks
        )
        for row, cells in zip(worded, body.rows(worded), strict=True)
    }
    numbers = without_columns(body.numbers, np.setdiff1d(np.arange(len(body.header)), samples))
    labels = [body.header[at] for at in samples]
    table = Table(names, without_columns(numbers.T, worded), apart, labels, notes=notes)
    return table, declared, lambda row: f"sample {labels[row]!r}"


def _used_columns(body: _Body) -> Indices:
    """The columns that have a name or a value. Only the first may lack a name: it holds labels."""
    is_named = np.array(list(map(bool, body.header)))
    is_used = is_named.copy()
    is_used[~is_named] = (body.is_text[:, ~is_named] | ~np.isnan(body.numbers[:, ~is_named])).any(0)
    used = np.flatnonzero(is_used)
    for at in np.flatnonzero(is_used & ~is_named):
        values = body.numbers[:, at]
        if at != used[0] or (not body.is_text[:, at].any() and (values != values.round()).any()):
            raise InputError(
                f"Column {at + 1} has values but no name, or the header lacks a name. "
                "Name every column."
            )
    if not len(used):
        raise InputError("The file has no columns.")
    return used


def _with_points(cells: list[str], values: Floats, body: _Body) -> list[str]:
    """Under decimal commas, swap the marks in numbers, so that a cell with a point stands out."""
    if body.decimal == ".":
        return cells
    return [
        cell.replace(",", ".") if value == value else _mark_point(cell)
        for cell, value in zip(cells, values.tolist(), strict=True)
    ]


def _mark_point(cell: str) -> str:
    return f"{cell} (point)" if re.fullmatch(r"\s*[-+]?\d*\.\d*([eE][-+]?\d+)?\s*", cell) else cell


def _is_summary(cells: list[str], row: int) -> bool:
    return bool(_SUMMARY.fullmatch(cells[row].strip())) and cells.count(cells[row]) == 1


def _fit(cells: list[str], width: int) -> list[str]:
    return cells if len(cells) == width else cells[:width] + [""] * (width - len(cells))
