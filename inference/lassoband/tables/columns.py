"""What each column of text is: numbers, a category, or numbers with a stray cell."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from lassoband.tables import words
from lassoband.tables.labels import holds_ids, is_identifier, names_rows
from lassoband.tables.table import Table, from_codes, spell_all
from lassoband_schemas.errors import InputError, name_some

MISSING_MARKS = frozenset(
    {"", ".", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "./."}
    | {"[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Unknown]", "[Discrepancy]"}
)

_MERGERS_NAMED = 10
_MOST_SORTED_IDS = 1000  # sorting more takes longer than reading them, and their order is of no use
_MOST_BANDS = 10  # "<30", ">60" and the like are a category if there are no more than this
_SHORTEST_WORD = 3  # A and a may be two alleles


def are_long(numbers: np.ndarray) -> np.ndarray:
    """Which columns reach 2⁵³, from where a float cannot hold every whole number."""
    most, least = np.fmax.reduce(numbers, initial=0), np.fmin.reduce(numbers, initial=0)
    return np.asarray((most >= 2**53) | (least <= -(2**53)))


def category(
    cells: Sequence[object] | np.ndarray,
    marks: Collection[str] = MISSING_MARKS,
    order: Sequence[str] = (),
) -> pd.Categorical:
    """Cells as a category of text, with its levels in this `order`, or else sorted."""
    cells = np.asarray(cells, object)
    if not order and (ids := _many_ids(cells, marks)) is not None:
        return pd.Categorical.from_codes(np.arange(len(ids)), ids)
    codes, found = pd.factorize(cells)
    return _relabel(codes, spell_all(found.tolist()), marks, order)


def _many_ids(cells: np.ndarray, marks: Collection[str]) -> pd.Index | None:
    """The cells as levels, if they are many and each holds its own text."""
    is_text = pd.api.types.infer_dtype(cells, skipna=False) == "string"
    if not is_text or len(set(cells[: _MOST_SORTED_IDS + 1])) <= _MOST_SORTED_IDS:
        return None
    ids = pd.Index(spell_all(cells.tolist()), object)
    return ids if ids.is_unique and not any(mark in ids for mark in marks) else None


def interpret(
    table: Table,
    declared: Collection[str] = (),
    place: Callable[[int], str] | None = None,
    decimal: str | None = None,
) -> Table:
    """Settle the text columns, other than those `declared` to be text.

    `place` says where a row is in its file, and `decimal` is the file's decimal mark.
    """
    if not table.n_rows or not table.names:
        raise InputError(f"The table has no {'columns' if table.n_rows else 'rows of data'}.")
    apart, flaws, merged, declared = dict(table.apart), {}, [], set(declared)
    manners: dict[str, list[str]] = {}
    for name, column in table.apart.items():
        if name in declared or not isinstance(column, pd.Categorical) or names_rows(name, column):
            continue
        cells = words.standard(column.categories.tolist(), decimal)
        if read := words.read_numbers(cells, decimal is not None):
            long = [
                float(cell) for cell in cells if len(cell) > 15 and cell.lstrip("-").isdecimal()
            ]
            if len(set(long)) < len(long):
                continue  # ids that would run together as numbers
            apart[name] = np.array([*read[0], np.nan])[column.codes]
            if read[1]:
                manners.setdefault(read[1], []).append(name)
        elif not holds_ids(name, column) and (row := _stray_row(cells, column.codes)) is not None:
            where = (place or table.row_name)(row)
            flaws[name] = f"Column {name!r} holds numbers, but {where} has {column[row][:60]!r}."
        elif not is_identifier(column) and (twins := _spelled_twice(column)):
            if min(len(level) for levels in twins for level in levels) < _SHORTEST_WORD:
                flaws[name] = (
                    f"Column {name!r} has levels that differ only in case: {name_some(twins[0])}."
                )
            else:
                apart[name] = _merge(column, twins)
                merged += [f"In {name!r}, {name_some(levels)} are one level." for levels in twins]
    more = len(merged) - _MERGERS_NAMED
    notes = [" ".join(merged[:_MERGERS_NAMED]) + f" So are {more:,} more sets." * (more > 0)]
    notes += [f"Read as {manner}: {name_some(names)}." for manner, names in manners.items()]
    notes = list(filter(None, notes))
    return replace(table, apart=apart, flaws=flaws, notes=table.notes + notes)


def refuse_flaws(table: Table) -> None:
    """A file is refused when it is read, while its read options can still be changed."""
    if flawed := [name for name in table.flaws if name not in table.optional]:
        name, *others = flawed
        more = f" See also {name_some(others)}." if others else ""
        raise InputError(
            f"{table.flaws[name]} Correct the cell; or read the file with that value in "
            f"missing_marks, or with {name!r} in text (a category as it stands) or in skip."
            f"{more}"
        )


def _stray_row(cells: list[str], codes: np.ndarray) -> int | None:
    """The first row that is no number, in a column that was evidently meant to hold numbers."""
    plain, numeric = words.look_numeric(cells)
    mostly = max(numeric.mean(), numeric[codes[codes >= 0]].mean()) >= 0.5
    is_measured = sum("." in cell for cell in compress(cells, plain)) > 1  # among many "ND"
    if not (mostly or is_measured) or not (plain.any() or len(cells) > _MOST_BANDS):
        return None
    return int(np.flatnonzero(~plain[codes] & (codes >= 0))[0])


def _spelled_twice(column: pd.Categorical) -> list[list[str]]:
    """Sets of levels that are one word, each with its commonest spelling first."""
    levels = column.categories.tolist()
    counts = np.bincount(column.codes[column.codes >= 0], minlength=len(levels))
    spellings: dict[str, list[str]] = {}
    for at in np.argsort(-counts, kind="stable"):
        spellings.setdefault(words.spelling_key(levels[at]), []).append(levels[at])
    return [twins for twins in spellings.values() if len(twins) > 1]


def _merge(column: pd.Categorical, twins: list[list[str]]) -> pd.Categorical:
    usual = {level: levels[0] for levels in twins for level in levels}
    return _relabel(column.codes, [usual.get(level, level) for level in column.categories], ())


def _relabel(
    codes: np.ndarray, texts: list[str], marks: Collection[str], order: Sequence[str] = ()
) -> pd.Categorical:
    """The category in which each code stands for its text. Texts may repeat."""
    recode, found = pd.factorize(np.array([*order, *texts], object))
    kept = np.flatnonzero(~pd.Index(found, object).isin(marks))
    if not order:
        kept = np.array(sorted(kept, key=lambda at: (found[at].casefold(), found[at])), int)
    position = np.full(len(found), -1)
    position[kept] = np.arange(len(kept))
    return from_codes(np.append(position[recode[len(order) :]], -1)[codes], found[kept])
