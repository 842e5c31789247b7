"""The cells of a file of any format, as a matrix of numbers and the text that is left."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.tables.columns import MISSING_MARKS
from lassoband.tables.files.numbers import to_numbers
from lassoband.tables.table import spell
from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.limits import enforce

_BATCH_CELLS = 100_000

Places = Sequence[int] | Indices


@dataclass(frozen=True)
class Layout:
    """What a file states about its columns."""

    levels: dict[str, list[str]] = field(default_factory=dict)  # of categories; [] if in no order
    first_sample: int | None = None  # the columns before it are annotation
    traits: dict[str, list[str]] = field(default_factory=dict)  # each has a cell for each column
    value_labels: dict[str, dict[float, str]] = field(default_factory=dict)  # of numeric codes
    index: str | None = None  # the column that labels the rows; empty if it has no name
    marks: tuple[str, ...] = ()  # of a missing value


@dataclass(frozen=True)
class Grid:
    names: list[str]  # empty where a column has none
    numbers: Floats  # NaN where a cell is text or missing
    is_text: Mask
    spelled: Callable[[Places, Places], np.ndarray]  # these rows and columns as they were written
    decimal: str | None
    form: str  # what kind of file it is
    notes: list[str]
    layout: Layout = field(default_factory=Layout)
    lines: Indices | None = None  # of the rows, in a text file or a worksheet
    unit: str = "row"
    samples: list[str] | None = None  # the names of the rows, once the grid is transposed

    def place(self, row: int) -> str:
        if self.samples:
            return f"sample {self.samples[row]!r}"
        return f"{self.unit} {row + 1 if self.lines is None else self.lines[row]}"


def make_grid(
    table: pa.Table,
    names: list[str],
    decimal: str | None,
    options: ReadOptions,
    form: str,
    notes: list[str],
) -> Grid:
    """From an Arrow table whose columns hold numbers or text."""
    n, columns = len(table), table.columns
    enforce_cells(n - 1, len(names))
    numbers, is_text = np.empty((len(names), n)), np.zeros((len(names), n), bool)
    worded, text = [], pa.string()
    for at, column in enumerate(columns):
        if column.type == text:
            worded.append(at)
        else:
            numbers[at] = column
    marks = MISSING_MARKS.union(options.common_marks)
    step = _BATCH_CELLS // n + 1
    for batch in (worded[at : at + step] for at in range(0, len(worded), step)):
        cells = pa.concat_arrays([part for at in batch for part in columns[at].chunks])
        numbers[batch], is_text[batch] = (
            part.reshape(-1, n) for part in to_numbers(cells, decimal, marks)
        )

    def spelled(rows: Places, wanted: Places) -> np.ndarray:
        cells, taken = np.empty((len(rows), len(wanted)), object), pa.array(np.asarray(rows, int))
        for place, at in enumerate(wanted if len(rows) else []):
            column = columns[at].take(taken)
            is_plain = column.type == text
            cells[:, place] = (
                column if is_plain else [_spell(cell, decimal) for cell in column.to_pylist()]
            )
        return cells

    return Grid(names, numbers.T, is_text.T, spelled, decimal, form, notes)


def enforce_cells(height: int, width: int) -> None:
    """The response and the ids are no part of a design, so two columns are free."""
    enforce("max_cells", height * max(width - 2, 1), "cells in the file")


def _spell(number: float | None, decimal: str | None) -> str:
    return "" if number is None or number != number else spell(number).replace(".", decimal or ".")
