"""Finding the names of the columns among the first rows of a file."""

import re
import unicodedata
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest
from statistics import median_high

from lassoband.tables.columns import MISSING_MARKS, category
from lassoband.tables.files.grid import Layout
from lassoband.tables.files.rows import Row, Text, enforce_idle, excerpt
from lassoband.tables.labels import are_padded_ids, is_id_name, names_rows
from lassoband.tables.table import default_names
from lassoband_schemas.errors import InputError

GCT_VERSIONS = ("#1.2", "#1.3")

_NUMBER = re.compile(r"\s*[-+−]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?\s*", re.I)
_PREAMBLE = ("!", "##")  # as in the series matrices of GEO, and in VCF
_HEAD_ROWS = 200
_HEAD_CELLS = 5_000
_FEWEST_HEAD_ROWS = 7
_SAMPLED_CELLS = 200
_PREAMBLE_ROWS = 1000

_Row = list[str]


@dataclass(frozen=True)
class Header:
    names: list[str]  # up to the last one; empty where a column has none
    above: list[Row]
    below: list[Row]  # the first few rows
    numeric: set[int]  # those of the first columns that begin with numbers
    notes: list[str]
    layout: Layout = field(default_factory=Layout)


def read_header(text: Text, given: int | None) -> Header:
    """`given` is the line of the header, or 0 if there is none."""
    preamble, head = _read_head(text, given)
    rows = [cells for _, cells in head]
    half = max(len(rows) // 2, 1)  # the first rows may be titles
    numeric = _numeric_columns(rows[half:]) or _numeric_columns(rows[1:half] * (len(rows[0]) == 1))
    if given == 0:
        return Header(default_names(max(map(extent, rows))), [], head, numeric, [])
    is_gct = given is None and rows[0][0].strip() in GCT_VERSIONS and len(rows) > 2
    at = 0 if given else 2 if is_gct else _below_comments(rows, numeric)
    at = _find_header(rows, numeric) if at is None else at
    number, notes = head[at][0], []
    place, above = f"{text.unit} {number}", preamble + head[:at]
    names = [unicodedata.normalize("NFC", name).strip() for name in rows[at]]
    if above and not given:
        notes.append(
            f"The header is {place}; the text above was set aside: {excerpt(above[0][1])}."
        )
    if names[0] == "#" and text.separator == " ":  # numpy.savetxt writes "# y x1 x2"
        del names[0]
    names[0] = names[0].removeprefix("# ")
    if _lacks_first_name(names, rows[at + 1 :]):
        names.insert(0, "")
    elif given is None and not is_gct and numeric and _is_like_data(names, numeric):
        if not _are_numeric_names(names, rows[at + 1 :]):
            raise InputError(
                f"{place.capitalize()} holds numbers where the names of the columns should be. "
                f"Read the file with header=0 if it has none, or with header={number} if these "
                "are the names."
            )
        notes.append(f"The numbers in {place} were taken as names.")
    if not any(names):
        raise InputError(f"{place.capitalize()} names no column.")
    is_from_r = text.rows[text.numbers.searchsorted(number)].as_py().startswith('""')
    layout = Layout(index="" if is_from_r else None)  # its row names may look like 1962.25
    return Header(names[: extent(names)], above, head[at + 1 :], numeric, notes, layout)


def _read_head(text: Text, given: int | None) -> tuple[list[Row], list[Row]]:
    """The rows that cannot be the header, and then a few more."""
    preamble: list[Row] = []
    head: list[Row] = []
    n_cells = 0
    for count, (number, cells) in enumerate(text.cells(), start=1):
        if not head and (number < given if given is not None else cells[0].startswith(_PREAMBLE)):
            enforce_idle(count, "line above the header")
            preamble += [(number, cells)] * (len(preamble) < _PREAMBLE_ROWS)
            continue
        head.append((number, cells))
        n_cells += len(cells)
        is_gct = head[0][1][0].strip() == "#1.3"  # its rows of traits are read from the head
        is_long = n_cells > max(_HEAD_CELLS, _FEWEST_HEAD_ROWS * len(cells))
        if len(head) == _HEAD_ROWS * (1 + 4 * is_gct) or (is_long and not is_gct):
            break
    if not head:
        raise InputError(f"The file is empty{f' from {text.unit} {given} on' if given else ''}.")
    return preamble, head


def _below_comments(rows: list[_Row], numeric: set[int]) -> int | None:
    """The row after lines that start with #, if it has names. Otherwise one of those lines has."""
    at = next((at for at, cells in enumerate(rows[:-1]) if not cells[0].startswith("#")), 0)
    names = [cell.strip() for cell in rows[at]]
    if not at or len(names) != len(rows[-1]) or not all(names):
        return None
    are_words = not any(_is_like_data(names, {column}) for column in numeric)
    is_own = len(set(names)) == len(names) and (is_id_name(names[0]) or len(numeric) > 1)
    return at if are_words and is_own else None


def _find_header(rows: list[_Row], numeric: set[int]) -> int:
    """The first row that spans the table. If that is data, a header above it lacks a name."""
    filled = [sum(map(bool, map(str.strip, cells))) for cells in rows]
    half = len(rows) // 2
    typical, widest = median_high(filled[half:]), max(map(len, rows[half:]))
    left = min(next(at for at, cell in enumerate(cells) if cell.strip()) for cells in rows[half:])

    def spans(cells: _Row, count: int) -> bool:
        if count != typical - 1:
            return typical <= count <= widest
        has_empty_corner = extent(cells) == left + typical and not cells[left].strip()
        return has_empty_corner or len(cells) == count > 2  # the labels have no name

    first = list(map(spans, rows, filled)).index(True)
    if not _is_like_data(rows[first], numeric) or (not numeric and is_id_name(rows[first][0])):
        return first
    above = [at for at in range(first) if 2 * filled[at] + (not rows[at][0]) > typical]
    return max(
        above, key=lambda at: (not _is_like_data(rows[at], numeric), filled[at]), default=first
    )


def _numeric_columns(body: list[_Row]) -> set[int]:
    """Those of the first columns in which most of the first cells that are filled are numbers."""
    columns = zip_longest(*(cells[:_SAMPLED_CELLS] for cells in body), fillvalue="")
    filled = ([cell for cell in column if cell not in MISSING_MARKS] for column in columns)
    votes = ([bool(_NUMBER.fullmatch(c)) for c in cells[:_FEWEST_HEAD_ROWS]] for cells in filled)
    return {at for at, are_numbers in enumerate(votes) if 2 * sum(are_numbers) > len(are_numbers)}


def _is_like_data(cells: _Row, numeric: set[int]) -> bool:
    """Whether no word stands above a column of numbers."""
    above = (cells[at].strip() for at in numeric if at < len(cells))
    return all(cell in ("", "NA", "NaN") or _NUMBER.fullmatch(cell) for cell in above)


def _are_numeric_names(names: _Row, body: list[_Row]) -> bool:
    """Probe numbers, sample numbers and wavelengths, as opposed to a row of measurements."""
    if len(names) == 1 or (names[0][:1].isalpha() and any(row[0] == names[0] for row in body)):
        return False  # a lone number, or a level of a category
    names = names[: min(extent(names), _SAMPLED_CELLS)]
    numbers = list(filter(_NUMBER.fullmatch, names))
    values = [float(cell.replace(",", ".").replace("−", "-")) for cell in numbers]
    is_ordered = len({(a < b) - (a > b) for a, b in pairwise(values)}) <= 1
    if not all(map(str.isdecimal, numbers)):
        are_ids = not names[0] or is_id_name(names[0]) or are_padded_ids(numbers)
        return are_ids or (is_ordered and len(values) >= 10)
    below = (cell for cells in body[:3] for cell in cells[:_SAMPLED_CELLS])
    has_fractions = any(_NUMBER.fullmatch(cell) and not cell.strip().isdecimal() for cell in below)
    return is_ordered or has_fractions or not any(map(str.isdigit, names[0]))


def _lacks_first_name(names: _Row, body: list[_Row]) -> bool:
    """Whether each row starts with a label that has no name, as R's write.table leaves them."""
    longer = [cells for cells in body if extent(cells) == len(names) + 1]
    if 2 * len(longer) <= len(body) or len({cells[0] for cells in longer}) < len(longer):
        return False
    if not is_id_name(names[0]):
        return True
    # The first cells may be these ids, and another name be missing, unless ids follow them too.
    are_row_names = all(cells[0].isdecimal() or cells[0] == cells[1] for cells in longer)
    return are_row_names and names_rows("obs", category([cells[1] for cells in longer]))


def extent(cells: _Row) -> int:
    """The number of cells up to the last that is filled."""
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return end
