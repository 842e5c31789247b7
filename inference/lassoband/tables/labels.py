"""Columns that name or number the rows, and so are no predictors."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from lassoband.tables.table import Column, Table, from_codes, spell_cells, take_columns

_INDEX = r"|Unnamed: 0(\.\d+)?|__index_level_\d+__|\.\.\.1"  # as pandas, Arrow and readr call it
_ID = (
    r"(?i:#?id|[efip]id|usubjid|index|level_0|row[ _.]?names?|barcode|#|no\.|nr\.?|n°|.+[ _.-]id"
    r"|#? ?(id[ _.-])?(sample|specimen|subj(ect)?|patient|participant|proband|individual|donor"
    r"|animal|mouse|row|obs|record|id(?=[ _.-]))[ _.-]?(ids?|no\.?|nr\.?|number|names?|code|#)?)"
    r"|No|ids|[A-Z]?[a-z]+I[Dd]"
)
_FRACTION = re.compile(r"[-+]?\d*[.,]0*[1-9]\d*")
# An "index" or an "obs" may be a measurement. Under these names even fractions are ids.
_SURE_ID = re.compile(
    r"(?i:#?id|[efip]id|.+[ _.-]id|#? ?(sample|specimen|subject|patient|participant|donor|mouse)"
    r"[ _.-]?(id|name|no\.?|number|code)?)|.*[a-z]I[Dd]"
)
_PADDED_ID = re.compile(r"[1-9]\d+\.000\d{3,}")  # a study's number, a point and a sample's
_SAMPLED_LEVELS = 1000
_INDEX_NAME = re.compile(_INDEX)
_ID_NAME = re.compile(f"{_INDEX}|{_ID}")


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def are_padded_ids(cells: list[str]) -> bool:
    """Whether the cells are distinct ids such as 20417.000000130, whatever their column's name."""
    return all(map(_PADDED_ID.fullmatch, cells)) and 2 < len(cells) == len(set(cells))


def is_identifier(column: Column) -> bool:
    """Whether a column is text with another value in every row."""
    return (
        isinstance(column, pd.Categorical)
        and 2 < len(column) <= len(column.categories) + 1
        and np.bincount(column.codes.astype(int) + 1).max() == 1
    )


def holds_ids(name: str, column: Column) -> bool:
    """Whether a column is called an id, and is not made of fractions."""
    if not is_id_name(name):
        return False
    if _SURE_ID.fullmatch(name) and is_identifier(column):
        return True
    if isinstance(column, pd.Categorical):
        levels = column.categories[:_SAMPLED_LEVELS].tolist()
        return 2 * sum(map(bool, map(_FRACTION.fullmatch, levels))) < len(levels)
    is_distinct = bool(_SURE_ID.fullmatch(name)) and len(np.unique(column)) == len(column)
    return is_distinct or bool((column == np.round(column)).all())


def names_rows(name: str, column: Column) -> bool:
    """Whether a column is an index, or holds another id in every row."""
    if _INDEX_NAME.fullmatch(name):
        return True
    if not holds_ids(name, column):
        return False
    return is_identifier(column) or 2 < len(column) == len(pd.unique(column))


def take_labels(table: Table, given: str | None = None) -> Table:
    """Make one column the labels, by default the likeliest, and drop row numbers.

    Further ids stay, as text, for joins.
    """
    ids = [n for n in filter(_ID_NAME.fullmatch, table.names) if names_rows(n, table.column(n))]
    indexes = list(filter(_INDEX_NAME.fullmatch, ids)) + ["X"] * _has_row_names_of_r(table)
    ids = [name for name in ids if name not in indexes] + indexes
    texts = [n for n, c in table.apart.items() if n not in table.flaws and is_identifier(c)]
    # Text says more than a row number, and a column that is called an id more than other text.
    telling = [name for name in ids if not _counts_rows(table.column(name))]
    ranked = [given] if given in table.names else []
    if not (ranked := ranked + telling + [name for name in texts if name not in ids] + ids):
        return table
    is_open = table.labels is None or (
        bool(telling) and table.label_name is None and are_positions(table.labels)
    )
    chosen = ranked[0] if is_open or given in table.names else None
    taken = dict.fromkeys(name for name in ranked if name == chosen or name in indexes)
    rows = np.arange(table.n_rows)
    further = {n: from_codes(rows, spell_cells(table.column(n))) for n in ids if n not in taken}
    notes = [
        (f"Column {name!r}" if name else "The first column, which has no name,")
        + (" labels" if name == chosen else " also identifies")
        + " the rows, and is not a predictor."
        for name in taken
    ]
    labels, label_name = table.labels, table.label_name
    if chosen is not None:
        labels = spell_cells(table.column(chosen))
        label_name = None if chosen in indexes and given is None else chosen or "row"
    kept = [at for name, at in table.positions.items() if name not in taken and name not in further]
    return replace(
        table,
        names=[name for name in table.names if name not in taken],
        numbers=take_columns(table.numbers, kept),
        apart={name: column for name, column in table.apart.items() if name not in taken} | further,
        labels=labels,
        label_name=label_name,
        ids=[*table.ids, *taken],
        notes=[*table.notes, *notes],
    )


def _has_row_names_of_r(table: Table) -> bool:
    """R's read.csv calls an unnamed first column X, and write.csv may add another before it."""
    if table.names[:2] == ["", "X"]:
        return names_rows("id", table.column("X"))
    is_first = table.names[0] == "X" and not {"Y", "y"} >= set(table.names[1:])
    return is_first and np.array_equal(table.column("X"), np.arange(table.n_rows) + 1)


def are_positions(labels: list[str]) -> bool:
    return any(labels == list(map(str, range(first, first + len(labels)))) for first in (0, 1))


def _counts_rows(column: Column) -> bool:
    """Whether it holds whole numbers with no more digits than the number of rows."""
    digits = len(str(len(column)))
    return all(cell.isdecimal() and len(cell) <= digits for cell in spell_cells(column))
