"""Cells of text as numbers, many at a time."""

from collections.abc import Collection
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lassoband.core.arrays import Floats, Mask
from lassoband.tables.files.rows import Text
from lassoband_schemas.errors import InputError

_NUMBER = r"(?i)^[-+−]?((\d+[{mark}]?\d*|[{mark}]\d+)(e[-+−]?\d+)?|inf(inity)?|nan)$"
_FRACTION = r"^\s*[-+−]?\d*[{mark}]\d+([eE][-+]?\d+)?%?\s*$"
_THOUSANDS = r"^\s*[-+−]?[1-9]\d{0,2}[.,]\d{3}\s*$"
_BELOW_THOUSAND = r"^\s*[-+−]?\d{1,3}\s*$"


def find_decimal(rows: list[list[str]], text: Text) -> str | None:
    """The decimal mark of most cells in these rows, or None if none shows it."""
    if "," not in (joined := "".join(map("".join, rows))) and (
        "." not in joined or text.separator == ","
    ):
        return "." if "." in joined else None
    cells, width = pa.array(list(chain(*rows))), len(rows[0])

    def match(pattern: str) -> Mask:
        return np.asarray(pc.match_substring_regex(cells, pattern)).reshape(-1, width)

    commas, points = (match(_FRACTION.format(mark=mark)) for mark in ",.")
    if points.any() and not commas.any() and (text.separator == "," or text.unit == "row"):
        return "."
    unclear = match(_THOUSANDS)
    votes = {".": np.sum(points & ~unclear), ",": np.sum(commas & ~unclear)}
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if not unclear.any():
        return None
    # Every mark has three digits after it. A column of fixed decimals holds no bare 987.
    mark, name = (",", "comma") if commas.sum() > points.sum() else (".", "point")
    is_mixed = (unclear.any(axis=0) & match(_BELOW_THOUSAND).any(axis=0)).any()
    if not is_mixed and (mark == "." or text.separator == ";"):
        return mark
    example = cells[np.flatnonzero(commas if mark == "," else points)[0]].as_py().strip()
    raise InputError(
        f"The {name} in {example!r} could mark decimals or thousands. Read the file with "
        f"decimal='{mark}' for decimals, or decimal='{',.'.replace(mark, '')}' for thousands."
    )


def to_numbers(cells: pa.Array, decimal: str | None, marks: Collection[str]) -> tuple[Floats, Mask]:
    """Each cell's value or NaN, and whether it is text other than a mark of a missing value."""
    # One word fails Arrow's cast, and matching a pattern is slow. So the cells that start with a
    # sign, a point or a digit, which sort between + and :, are cast unchecked.
    is_plain = np.asarray(pc.and_(pc.greater(cells, "+"), pc.less(cells, ":")))
    values, is_text = np.full(len(cells), np.nan), np.zeros(len(cells), bool)
    try:
        plain = cells if is_plain.all() else cells.filter(is_plain)
        values[is_plain] = _with_points(plain, decimal).cast(pa.float64())
    except pa.ArrowInvalid:
        is_plain = np.zeros(len(cells), bool)
    if is_plain.all():
        return values, is_text
    rest = pc.utf8_trim_whitespace(cells.filter(~is_plain) if is_plain.any() else cells)
    is_number = pc.match_substring_regex(rest, _NUMBER.format(mark=decimal or "."))
    tidied = _with_points(pc.replace_substring(rest.filter(is_number), "−", "-"), decimal)
    values[np.flatnonzero(~is_plain)[is_number]] = tidied.cast(pa.float64())
    is_text[~is_plain] = pc.invert(pc.or_(is_number, pc.is_in(rest, pa.array(list(marks)))))
    return values, is_text


def _with_points(cells: pa.Array, decimal: str | None) -> pa.Array:
    if decimal != ",":
        return cells
    # A point may then mark thousands, so it must not pass for a decimal.
    return pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
