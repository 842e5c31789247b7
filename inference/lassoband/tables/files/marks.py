"""Marks of a missing value: the user's, and those that a file states."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from lassoband.tables.checks.codes import as_stored
from lassoband.tables.files.grid import Grid
from lassoband.tables.files.numbers import to_numbers
from lassoband.tables.lookup import Lookup
from lassoband.tables.table import spell
from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.errors import name_some

_NO_ANSWER = re.compile(
    r"(?i)\b(missing|refus(ed|al)|do(n.?t| not) know|dk|no answer|inap(plicable)?|unknown"
    r"|not (applicable|ascertained|answered|asked|available|stated)|niu|prefer not)\b"
)


def blank_marks(grid: Grid, options: ReadOptions, notes: list[str]) -> dict[str, list[str]]:
    """Blank the marked cells of the grid, and return the marks that hold in one column."""
    columns, common = Lookup([*grid.names, *grid.layout.traits]), options.common_marks
    own: dict[str, list[str]] = {}
    for entry, marks in options.column_marks.items():
        own |= {n: own.get(n, []) + marks for n in columns.find_all([entry], "missing_marks")}
    stated = [(n, spell(code)) for n, code in _stated(grid, own, common)]
    if stated := [(name, code) for name, code in stated if code not in options.real]:
        shown = name_some([f"{name}={code}" for name, code in stated])
        notes.append(f"Missing by the file's own codes, unless they are listed in real: {shown}.")
    for name, code in stated:
        own.setdefault(name, []).append(code)
    if common:
        grid.numbers[np.isin(grid.numbers, _values(common, grid.decimal))] = np.nan
    for at, name in enumerate(grid.names):
        if marks := own.get(name, []):
            grid.numbers[np.isin(grid.numbers[:, at], _values(marks, grid.decimal)), at] = np.nan
            rows = np.flatnonzero(grid.is_text[:, at])
            grid.is_text[rows, at] = [c.strip() not in marks for c in grid.spelled(rows, [at]).flat]
    return own


def _values(marks: list[str], decimal: str | None) -> list[float]:
    """Marks such as -999.9 may have a decimal point, whatever the file has."""
    return as_stored(np.ravel([to_numbers(pa.array(marks), m, [""])[0] for m in (decimal, ".")]))


def _stated(grid: Grid, own: dict[str, list[str]], marks: list[str]) -> Iterator[tuple[str, float]]:
    """Columns with a code that PLINK uses for missing, or whose label says so or is a mark."""
    if re.match(r"#?FID IID ", " ".join(grid.names[:3])):
        yield from ((grid.names[at], -9) for at in np.flatnonzero((grid.numbers == -9).any(axis=0)))
        for name, column in zip(grid.names[:6], grid.numbers.T, strict=False):
            if re.fullmatch("SEX|PHENO(TYPE|1)?", name) and {*column[column > -9]} == {0, 1, 2}:
                yield name, 0
    for at, name in enumerate(grid.names):
        for code, label in (labels := grid.layout.value_labels.get(name, {})).items():
            is_code = code in (-7, -8, -9, -99, -999) and -code not in labels  # in any language
            is_code |= not 0 <= code < 7 and bool(_NO_ANSWER.search(label))
            if (is_code or label in marks + own.get(name, [])) and code in grid.numbers[:, at]:
                yield name, code
