"""Finding the header among the first rows of a file."""

import re
from statistics import median_high

Row = tuple[int, list[str]]  # its number in the file, and its cells

_NUMBER = re.compile(r"\s*[-+−]?\d*[.,]?\d+(e[-+]?\d+)?\s*", re.I)
_SAMPLED_CELLS = 200


def extent(cells: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return end


def find_header(head: list[Row]) -> int:
    """The first of these rows that spans the table. Those above it are a title."""
    filled = [len(cells) - cells.count("") for _, cells in head]
    typical = median_high(filled[len(head) // 2 :])
    for at, (_, cells) in enumerate(head[:-1]):
        below = head[at + 1][1]
        is_sparse = filled[at] <= typical / 2
        is_remark = cells[0].startswith("#") and abs(filled[at] - typical) > 1
        is_outdone = (
            abs(filled[at + 1] - typical) < abs(filled[at] - typical)
            and not _has_numbers(below)
            and _has_numbers(head[-1][1])
        )
        if not (is_sparse or is_remark or is_outdone):
            return at
    return 0


def lacks_first_name(header: list[str], body: list[Row]) -> bool:
    """Whether the rows are one cell longer than the header, as R's write.table leaves them."""
    longer = [len(cells) > len(header) and extent(cells) == len(header) + 1 for _, cells in body]
    return sum(longer) > len(longer) / 2


def is_data(header: list[str]) -> bool:
    """Whether a header is rather a row of measurements. Probe numbers and wavelengths are names."""
    cells = [cell for cell in header[:_SAMPLED_CELLS] if cell.strip()]
    if not all(map(_NUMBER.fullmatch, cells)) or all(cell.strip().isdecimal() for cell in cells):
        return False
    values = [float(cell.replace(",", ".").replace("−", "-")) for cell in cells]
    return len(values) < 10 or sorted(values) not in (values, values[::-1])


def _has_numbers(cells: list[str]) -> bool:
    return any(map(_NUMBER.fullmatch, cells[:_SAMPLED_CELLS]))
