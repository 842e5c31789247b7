"""Text that stands for numbers, and words that are typed in several ways."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from lassoband.core.arrays import Mask

_PLAIN = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.I | re.ASCII)
_GROUPED = re.compile(r"[-+]?(0|[1-9]\d{0,2}(([, '’])\d{3}(\3\d{3})*)?)(\.\d+)?", re.ASCII)
_ONE_COMMA = re.compile(r"[-+]?\d+(,\d{3})?|[-+]?\d+\.\d+")  # says nothing of what a comma marks
_DATE = re.compile(
    r"(\d{4}([-./])\d\d?\2\d\d?|\d\d?([-./])\d\d?\3(\d\d){1,2}"
    r"|\d\d?[- ][^\W\d]{3,9}\.?[- ](\d\d){1,2})([ T]\d\d?:.*)?"
)
_DRESSED = re.compile(  # such as <0.1, 12%, $1,200, (3.5), 4.2mg, 12 mg, 1.2 ± 0.1 and #DIV/0!
    r"[-+<>≤≥=~'($€£ ]*(\d*[.,]\d[\d.,]*(e[-+]?\d+)?([^\d_].*)?|\d+([-)%*$€£]*|\s.*))"
    r"|#[A-Z/0]+[!?]?",
    re.I,
)
_GENOTYPE = re.compile(r"(([a-z])/?\2 ?)+", re.I)  # AA, Aa and aa are three things
_SWAP_MARKS = str.maketrans(",.", ".,")
_TRUTH = {"true": 1.0, "false": 0.0}


def standard(levels: Sequence[str], decimal: str | None) -> list[str]:
    """The cells with ASCII digits, signs and spaces, and a point as the decimal mark."""
    cells = [unicodedata.normalize("NFKC", level).replace("−", "-") for level in levels]
    return [cell.translate(_SWAP_MARKS) for cell in cells] if decimal == "," else cells


def read_numbers(cells: list[str], knows_decimal: bool) -> tuple[list[float], str | None] | None:
    """The values of `standard` cells, and how they were written if not plainly. None for text."""
    if all(map(_PLAIN.fullmatch, cells)):
        return list(map(float, cells)), None
    if all(cell.lower() in _TRUTH for cell in cells):
        return [_TRUTH[cell.lower()] for cell in cells], None
    if all(cell.endswith("%") and _GROUPED.fullmatch(cell[:-1].strip()) for cell in cells):
        if any("," in cell for cell in cells):
            return None
        shares = [Decimal(re.sub(r"[ '’%]", "", cell)) / 100 for cell in cells]
        return list(map(float, shares)), "percentages, so that 50% is 0.5"
    if all(map(_GROUPED.fullmatch, cells)):
        # Beside 0.5, the cell 1,234 may be a slip of the hand for 1.234.
        is_whole = knows_decimal and not any("." in cell for cell in cells)
        if is_whole or not all(map(_ONE_COMMA.fullmatch, cells)):
            values = [float(re.sub(r"[, '’]", "", cell)) for cell in cells]
            return values, "numbers with thousands separators"
    return None


def look_numeric(cells: list[str]) -> tuple[Mask, Mask]:
    """Which `standard` cells are plain numbers, and which are numbers with or without more."""
    plain = np.array([bool(_PLAIN.fullmatch(cell)) for cell in cells], bool)
    dressed = [bool(_DRESSED.fullmatch(cell[:60])) and not is_date(cell) for cell in cells]
    return plain, plain | dressed


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell.replace(",", ".")))


def spelling_key(level: str) -> str:
    """The same for Male, male and "male."."""
    if _GENOTYPE.fullmatch(level):
        return level
    return " ".join(unicodedata.normalize("NFKC", level).casefold().split()).rstrip(".") or level
