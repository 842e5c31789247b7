"""Cells of text as numbers, many at a time."""

from collections.abc import Collection

import numpy as np
import polars as pl

from lassoband.core.arrays import Floats, Mask
from lassoband.tables.source import BETWEEN
from lassoband_schemas.errors import InputError

_FRACTION = r"^\s*[-+−]?\d*[{mark}]\d+([eE][-+]?\d+)?%?\s*$"
_THOUSANDS = r"^\s*[-+−]?[1-9]\d{0,2}[.,]\d{3}\s*$"
_BELOW_THOUSAND = r"^\s*[-+−]?\d{1,3}\s*$"
_SAMPLED_CELLS = 20_000


def split_cells(records: list[str]) -> pl.Series:
    return pl.Series([BETWEEN.join(records)]).str.split(BETWEEN).explode()


def find_decimal(records: list[str], width: int, separator: str | None) -> str | None:
    """The decimal mark of most of these cells, or None if none shows it."""
    records = records[:: len(records) * width // _SAMPLED_CELLS + 1]
    if not any("," in text for text in records):
        if not any("." in text for text in records):
            return None
        if separator in (",", None):
            return "."
    cells = split_cells(records)

    def match(pattern: str) -> Mask:
        return cells.str.contains(pattern).to_numpy().reshape(-1, width)

    commas, points = (match(_FRACTION.format(mark=mark)) for mark in ",.")
    unclear = match(_THOUSANDS)
    votes = {".": np.sum(points & ~unclear), ",": np.sum(commas & ~unclear)}
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if not unclear.any():
        return None
    # Every mark has three digits after it. A column of fixed decimals holds no bare 987.
    mark, name = (",", "comma") if commas.sum() > points.sum() else (".", "point")
    is_mixed = (unclear.any(axis=0) & match(_BELOW_THOUSAND).any(axis=0)).any()
    if not is_mixed and (mark == "." or separator == ";"):
        return mark
    example = cells[int(np.flatnonzero(commas if mark == "," else points)[0])].strip()
    raise InputError(
        f"The {name} in {example!r} could mark decimals or thousands. Read the file with "
        f"decimal='{mark}' for decimals, or decimal='{',.'.replace(mark, '')}' for thousands."
    )


def to_numbers(cells: pl.Series, decimal: str, marks: Collection[str]) -> tuple[Floats, Mask]:
    """Each cell's value or NaN, and whether it is text other than a mark of a missing value."""
    numbers = _cast(cells, decimal)
    is_text = np.zeros(len(cells), bool)
    if numbers.null_count():
        failed = numbers.is_null().arg_true()
        tidied = cells.gather(failed).str.strip_chars()
        retried = _cast(tidied.str.replace_all("−", "-", literal=True), decimal)
        is_text[failed.to_numpy()] = (retried.is_null() & ~tidied.is_in(list(marks))).to_numpy()
        numbers = numbers.scatter(failed, retried)
    values = numbers.to_numpy()
    if coded := [mark for mark in marks if mark[-1:].isdigit()]:  # such as -999
        written = pl.Series(coded)  # an option has a decimal point, whatever the file has
        codes = pl.concat([_cast(written, mark) for mark in (decimal, ".")]).drop_nulls().to_numpy()
        values = np.where(np.isin(values, codes), np.nan, values)
    return values, is_text


def _cast(text: pl.Series, decimal: str) -> pl.Series:
    if decimal == ",":  # a point may then mark thousands, so it must not pass for a decimal
        text = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    return text.cast(pl.Float64, strict=False)
