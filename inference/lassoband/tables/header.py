"""Finding the names of the columns among the first records of a file."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high

from lassoband.tables.columns import category
from lassoband.tables.labels import is_id_name, names_rows
from lassoband.tables.source import BETWEEN, Record, Source, excerpt
from lassoband.tables.table import default_names
from lassoband_schemas.errors import InputError

_NUMBER = re.compile(r"\s*[-+−]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?\s*", re.I)
_PREAMBLE = ("!", "##")  # as in the series matrices of GEO, and in VCF
_HEAD_ROWS = 200
_HEAD_CELLS = 20_000
_FEWEST_HEAD_ROWS = 7
_SAMPLED_CELLS = 200

_Row = list[str]


@dataclass(frozen=True)
class Header:
    names: list[str]  # up to the last one; empty where a column has none
    start: int  # the number of the first record that may hold data
    notes: list[str]


def read_header(source: Source, given: int | None) -> Header:
    """`given` is the number of the header's record, or 0 if there is none."""
    preamble, head = _read_head(source, given)
    rows = [text.split(BETWEEN) for _, text in head]
    if given == 0:
        return Header(default_names(max(map(_extent, rows))), 0, [])
    numeric = _numeric_columns(rows[max(len(rows) // 2, 1) :])
    at = 0 if given else _find_header(rows, numeric)
    (number, text), place = head[at], source.place(head[at][0])
    names = [name.strip() for name in unicodedata.normalize("NFC", text).split(BETWEEN)]
    notes = []
    if above := preamble + head[:at]:
        notes.append(
            f"The header is {place}; the text above was set aside: {excerpt(above[0][1])}."
        )
    if names[0] == "#" and source.separator == " ":  # numpy.savetxt writes "# y x1 x2"
        del names[0]
    names[0] = names[0].removeprefix("# ")
    if _lacks_first_name(names, rows[at + 1 :]):
        names.insert(0, "")
    elif given is None and numeric and _is_like_data(names, numeric):
        if not _are_numeric_names(names, rows[at + 1 :]):
            raise InputError(
                f"{place.capitalize()} holds numbers where the names of the columns should be. "
                f"Read the file with header=0 if it has none, or with header={number} if these "
                "are the names."
            )
        notes.append(f"The numbers in {place} were taken as names.")
    if not any(names):
        raise InputError(f"{place.capitalize()} names no column.")
    return Header(names[: _extent(names)], number + 1, notes)


def _read_head(source: Source, given: int | None) -> tuple[list[Record], list[Record]]:
    """The first line of a marked preamble, if any, and the records after the preamble."""
    preamble: list[Record] = []
    head: list[Record] = []
    cells = 0
    for record in source.filled(given or 0):
        if given is None and not head and record[1].startswith(_PREAMBLE):
            preamble = preamble or [record]
            continue
        head.append(record)
        count = record[1].strip().count(BETWEEN)
        cells += count
        if len(head) == _HEAD_ROWS or cells > max(_HEAD_CELLS, _FEWEST_HEAD_ROWS * count):
            break
    if not head:
        below = f" from {source.place(given)} on" if given else ""
        raise InputError(f"The file is empty{below}.")
    return preamble, head


def _find_header(rows: list[_Row], numeric: set[int]) -> int:
    """The first row that spans the table. If that is data, a header above it lacks a name."""
    filled = [sum(map(bool, map(str.strip, cells))) for cells in rows]
    half = len(rows) // 2
    typical, widest = median_high(filled[half:]), max(map(len, rows[half:]))
    left = min(next(at for at, cell in enumerate(cells) if cell.strip()) for cells in rows[half:])

    def spans(cells: _Row, count: int) -> bool:
        if count != typical - 1:
            return typical <= count <= widest
        has_empty_corner = _extent(cells) == left + typical and not cells[left].strip()
        return has_empty_corner or len(cells) == count > 2  # the labels have no name

    first = list(map(spans, rows, filled)).index(True)
    if not _is_like_data(rows[first], numeric) or (not numeric and is_id_name(rows[first][0])):
        return first
    above = [at for at in range(first) if 2 * filled[at] + (not rows[at][0]) > typical]
    return max(
        above, key=lambda at: (not _is_like_data(rows[at], numeric), filled[at]), default=first
    )


def _numeric_columns(body: list[_Row]) -> set[int]:
    """Those of the first columns in which most of these rows have a number."""
    body = body[:_FEWEST_HEAD_ROWS]
    votes = [0] * _SAMPLED_CELLS
    for cells in body:
        for at, cell in enumerate(cells[:_SAMPLED_CELLS]):
            votes[at] += bool(_NUMBER.fullmatch(cell))
    return {at for at, count in enumerate(votes) if 2 * count > len(body)}


def _is_like_data(cells: _Row, numeric: set[int]) -> bool:
    """Whether no word stands above a column of numbers."""
    above = (cells[at].strip() for at in numeric if at < len(cells))
    return all(cell in ("", "NA", "NaN") or _NUMBER.fullmatch(cell) for cell in above)


def _are_numeric_names(names: _Row, body: list[_Row]) -> bool:
    """Probe numbers, sample numbers and wavelengths, as opposed to a row of measurements."""
    if names[0][:1].isalpha() and any(cells[0] == names[0] for cells in body):
        return False  # a level of a category
    names = names[: min(_extent(names), _SAMPLED_CELLS)]
    numbers = list(filter(_NUMBER.fullmatch, names))
    values = [float(cell.replace(",", ".").replace("−", "-")) for cell in numbers]
    is_ordered = len({(a < b) - (a > b) for a, b in pairwise(values)}) <= 1
    if not all(map(str.isdecimal, numbers)):
        return not names[0] or is_id_name(names[0]) or (is_ordered and len(values) >= 10)
    below = (cell for cells in body[:3] for cell in cells[:_SAMPLED_CELLS])
    has_fractions = any(_NUMBER.fullmatch(cell) and not cell.strip().isdecimal() for cell in below)
    return is_ordered or has_fractions or not any(map(str.isdigit, names[0]))


def _lacks_first_name(names: _Row, body: list[_Row]) -> bool:
    """Whether each row starts with a label that has no name, as R's write.table leaves them."""
    longer = [cells for cells in body if _extent(cells) == len(names) + 1]
    if 2 * len(longer) <= len(body) or len({cells[0] for cells in longer}) < len(longer):
        return False
    if not is_id_name(names[0]):
        return True
    # The first cells may be these ids, and another name be missing, unless ids follow them too.
    are_row_names = all(cells[0].isdecimal() or cells[0] == cells[1] for cells in longer)
    return are_row_names and names_rows("id", category([cells[1] for cells in longer]))


def _extent(cells: _Row) -> int:
    """The number of cells up to the last that is filled."""
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return end
