"""The rows of a text, with their numbers in the file."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lassoband.core.arrays import Indices
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce

_IDLE_LINE_CELLS = 100  # what a line without data counts as: a million are allowed by default
_FREE_IDLE_LINES = 2**16
_PIECE = 2**19

Row = tuple[int, list[str]]  # its number in the file, and its cells


@dataclass(frozen=True)
class Text:
    rows: pa.LargeStringArray  # those that are not blank, with their line ends
    numbers: Indices
    has_breaks: bool  # whether a quoted cell may go on in the next line
    separator: str
    form: str  # what kind of file this is, for notes and errors
    unit: str  # "line", or "row" in a worksheet

    def cells(self, start: int = 0) -> Iterator[Row]:
        """The rows from this position on, split one at a time. That is too slow for all of them."""
        for row, number in zip(self.rows[start:], self.numbers[start:], strict=True):
            yield int(number), next(_split([row.as_py()], self.separator, number))[1]


def find_rows(content: bytes, separator: str, form: str, unit: str = "line") -> Text:
    """`content` is UTF-8 with \\n between its lines. It is copied only to drop rows."""
    if len(content) > 2**26:  # the lines' offsets alone could take gigabytes
        enforce("max_cells", content.count(b"\n") - 1, "or more cells in the file")
    offsets = np.append(0, _find_all(content, b"\n") + 1)
    offsets = np.append(offsets[offsets < len(content)], len(content))
    enforce_idle(np.count_nonzero(np.diff(offsets) == 1), "blank line")
    numbers = np.arange(1, len(offsets))
    if has_breaks := bool((_find_all(content, b'"').searchsorted(offsets) % 2).any()):
        lines = map(bytes.decode, io.BytesIO(content))
        starts = np.fromiter((number for number, _ in _split(lines, separator)), int)
        offsets = np.append(offsets[starts - 1], len(content))
        numbers = starts if unit == "line" else numbers[: len(starts)]
    rows = pa.LargeStringArray.from_buffers(len(numbers), *map(pa.py_buffer, (offsets, content)))

    blank = rf'^([\s\pZ\pC\x{ord(separator):02x}]|"[\s\pZ\pC]*")*$'
    is_filled = ~np.asarray(pc.match_substring_regex(rows, blank))
    enforce_idle(np.count_nonzero(~is_filled), "blank line")
    n_filled = np.count_nonzero(is_filled)
    rows = rows[:n_filled] if is_filled[:n_filled].all() else rows.filter(is_filled)
    return Text(rows, numbers[is_filled], has_breaks, separator, form, unit)


def _find_all(content: bytes, mark: bytes) -> Indices:
    """Where a character stands. Searching in pieces keeps them in the processor's cache."""
    codes = np.frombuffer(content if mark in content else b"", np.uint8)
    starts = range(0, len(codes) + 1, _PIECE)
    return np.concatenate(
        [at + np.flatnonzero(codes[at : at + _PIECE] == mark[0]) for at in starts]
    )


def _split(lines: Iterable[str], separator: str, first: int = 1) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = first
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"Line {number} cannot be split into cells ({error}). Check its quotes, and that "
            f"the separator is {separator!r}."
        ) from None


def enforce_idle(count: int | np.integer, kind: str) -> None:
    """Lines without data count towards the limit on cells, once there are many."""
    if count > _FREE_IDLE_LINES:
        what = f"or more cells, at {_IDLE_LINE_CELLS} for each {kind},"
        enforce("max_cells", int(count) * _IDLE_LINE_CELLS, what)


def excerpt(cells: list[str]) -> str:
    """The start of a row, quoted."""
    return repr(" ".join(" ".join(cells).strip()[:60].split()))
