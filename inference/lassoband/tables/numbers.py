"""Cells of text as numbers, many at a time."""

from collections.abc import Collection

import numpy as np
import polars as pl

from lassoband.arrays import Floats, Mask
from lassoband_schemas.errors import InputError

_FRACTION = r"^\s*[-+−]?\d*{mark}\d+([eE][-+]?\d+)?\s*$"
_THOUSANDS = r"^\s*[-+−]?[1-9]\d{0,2},\d{3}\s*$"
_SAMPLED_CELLS = 20_000


def find_decimal(cells: list[str], separator: str | None) -> str:
    """The decimal mark that most of these cells have."""
    sample = pl.Series(cells[:: len(cells) // _SAMPLED_CELLS + 1], dtype=pl.String)
    if not sample.str.contains(",", literal=True).any():
        return "."
    commas = sample.filter(sample.str.contains(_FRACTION.format(mark=",")))
    if len(commas) <= sample.str.contains(_FRACTION.format(mark=r"\.")).sum():
        return "."
    if separator != ";" and commas.str.contains(_THOUSANDS).all():
        raise InputError(
            f"The comma in {commas[0]!r} could mark decimals or thousands. If it marks decimals, "
            "read the file with decimal=','; if not, save it without thousands separators."
        )
    return ","


def to_numbers(cells: list[str], decimal: str, marks: Collection[str]) -> tuple[Floats, Mask]:
    """Each cell's value or NaN, and whether it is text other than a mark of a missing value."""
    text = pl.Series(cells, dtype=pl.String)
    numbers = _cast(text, decimal)
    is_text = np.zeros(len(cells), bool)
    if numbers.null_count():
        failed = numbers.is_null().arg_true()
        tidied = text.gather(failed).str.strip_chars()
        retried = _cast(tidied.str.replace_all("−", "-", literal=True), decimal)
        is_text[failed.to_numpy()] = (retried.is_null() & ~tidied.is_in(list(marks))).to_numpy()
        numbers = numbers.scatter(failed, retried)
    values = numbers.to_numpy()
    coded = _cast(pl.Series(list(marks), dtype=pl.String), decimal).drop_nulls().drop_nans()
    if len(coded):  # such as -999
        values = np.where(np.isin(values, coded.to_numpy()), np.nan, values)
    return values, is_text


def _cast(text: pl.Series, decimal: str) -> pl.Series:
    if decimal == ",":  # a point may then mark thousands, so it must not pass for a decimal
        text = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    return text.cast(pl.Float64, strict=False)
