"""What each column is: numbers, a category, the row labels, or numbers with a stray cell."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from lassoband.arrays import Floats
from lassoband.tables.table import Column, Table, spell
from lassoband_schemas.errors import InputError

MISSING_MARKS = frozenset(
    {"", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"}
)

_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.I | re.ASCII)
_DRESSED_NUMBER = re.compile(  # such as <0.1, 12%, $1,200, (3.5), 4.2 mg and #DIV/0!
    r"[-+−<>≤≥=~'($€£\s]*[.,]?\d[\d.,'’\s]*(e[-+]?\d+)?([-)%*$€£]*|\s[^\W\d][\w/]*)|#[A-Z/0]+[!?]?",
    re.I,
)
_INDEX_NAME = re.compile(r"|Unnamed: 0(\.\d+)?|__index_level_\d+__|\.\.\.1")
_ID_NAME = re.compile(
    r"index|row[ _.]?names?|ids?|(sample|subject|patient|participant|row|obs|record|animal)"
    r"([ _.-]?(ids?|no\.?|number|name))?",
    re.I,
)
_MOST_BANDS = 10  # "<30", ">60" and the like are a category if there are no more than this


def category(cells: Sequence[object], marks: Collection[str] = MISSING_MARKS) -> pd.Categorical:
    """Cells as a category of text, with its levels in sorted order."""
    codes, found = pd.factorize(np.asarray(cells, object))
    spelled = [spell(value) for value in found]
    levels = sorted(set(spelled).difference(marks))
    position = {level: at for at, level in enumerate(levels)}
    recode = np.array([*(position.get(text, -1) for text in spelled), -1])
    return pd.Categorical.from_codes(recode[codes], pd.Index(levels, object), validate=False)


def is_identifier(column: Column) -> bool:
    """Whether a column is text with another value in every row."""
    return isinstance(column, pd.Categorical) and 2 < len(column) == len(np.unique(column.codes))


def interpret(
    table: Table, declared: Collection[str] = (), place: Callable[[int], str] | None = None
) -> Table:
    """Settle the text columns, other than those `declared` to be text, and take the row labels.

    `place` says where a row is in its file.
    """
    if not table.n_rows or not table.names:
        raise InputError(f"The table has no {'columns' if table.n_rows else 'rows of data'}.")
    apart, strays = dict(table.apart), {}
    for name, column in table.apart.items():
        if (
            name in declared
            or not isinstance(column, pd.Categorical)
            or _INDEX_NAME.fullmatch(name)
        ):
            continue
        if (numbers := _as_numbers(column)) is not None:
            apart[name] = numbers
        elif not _ID_NAME.fullmatch(name) and (row := _stray_row(column)) is not None:
            strays[name] = row
    table = _take_labels(replace(table, apart=apart), strays)
    flaws = {
        name: f"Column {name!r} holds numbers, but {(place or table.row_name)(row)} has "
        f"{str(apart[name][row])[:60]!r}."
        for name, row in strays.items()
    }
    return replace(table, flaws=flaws) if flaws else table


def _as_numbers(column: pd.Categorical) -> Floats | None:
    """The column as numbers, if it holds only numbers or only true and false."""
    levels = column.categories.tolist()
    if all(map(_NUMBER.fullmatch, levels)):
        values = [float(level) for level in levels]
    elif all(level.lower() in ("true", "false") for level in levels):
        values = [float(level.lower() == "true") for level in levels]
    else:
        return None
    return np.array([*values, np.nan])[column.codes]


def _stray_row(column: pd.Categorical) -> int | None:
    """The first row that is no number, in a column that was evidently meant to hold numbers."""
    levels, codes = column.categories.tolist(), column.codes
    plain = np.array([bool(_NUMBER.fullmatch(level)) for level in levels])
    numeric = plain | [bool(_DRESSED_NUMBER.fullmatch(level)) for level in levels]
    mostly = max(numeric.mean(), numeric[codes[codes >= 0]].mean()) >= 0.5
    if not mostly or not (plain.any() or len(levels) > _MOST_BANDS):
        return None
    return int(np.flatnonzero(~plain[codes] & (codes >= 0))[0])


def _take_labels(table: Table, flawed: Collection[str]) -> Table:
    """Move the columns that only number or name the rows out of the table."""
    indexes = list(filter(_INDEX_NAME.fullmatch, table.names))
    ids = [name for name in filter(_ID_NAME.fullmatch, table.names) if _is_id(table.column(name))]
    texts = [name for name, c in table.apart.items() if name not in flawed and is_identifier(c)]
    # Text says more than a row number, and a column that is called an id more than other text.
    ranked = [name for name in ids + indexes if name in texts] + ids + texts + indexes
    if not ranked:
        return table
    chosen = ranked[0] if table.labels is None else None
    taken = dict.fromkeys(name for name in ranked if name == chosen or name not in texts)
    notes = [
        f"{f'Column {name!r}' if name else 'The first column, which has no name,'} "
        f"{'labels the rows' if name == chosen else 'numbers the rows'}, and is not a predictor."
        for name in taken
    ]
    labels, label_name = table.labels, table.label_name
    if chosen is not None:
        labels = ["" if pd.isna(cell) else spell(cell) for cell in table.column(chosen)]
        label_name = None if _INDEX_NAME.fullmatch(chosen) else chosen
    dropped = [table.positions[name] for name in taken if name not in table.apart]
    return Table(
        names=[name for name in table.names if name not in taken],
        numbers=without_columns(table.numbers, dropped),
        apart={name: column for name, column in table.apart.items() if name not in taken},
        labels=labels,
        label_name=label_name,
        notes=[*table.notes, *notes],
    )


def without_columns(numbers: Floats, dropped: Sequence[int] | np.ndarray) -> Floats:
    """The other columns: a view, if they are next to one another."""
    kept = np.delete(np.arange(numbers.shape[1]), np.asarray(dropped, int))
    if len(kept) and kept[-1] - kept[0] == len(kept) - 1:
        return numbers[:, kept[0] : kept[-1] + 1]
    return numbers.take(kept, axis=1)


def _is_id(column: Column) -> bool:
    if isinstance(column, pd.Categorical):
        return is_identifier(column)
    return bool((column == np.round(column)).all()) and 2 < len(np.unique(column)) == len(column)
