"""Under `missing="impute"`: which rows and columns stay, and which cells are to be filled."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.problem import Blanks
from lassoband.preparation.coding import Coding
from lassoband.preparation.missing import find_gaps, infinite_among
from lassoband.preparation.roles import Cast, columns_asked_for
from lassoband.tables import Table
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.results import Imputed

_COLUMNS_NAMED = 3


@dataclass(frozen=True)
class Kept:
    rows: Indices | None  # None is all
    roles: Cast
    dropped_rows: list[str]
    notes: list[str]
    imputed: Imputed | None = None


def keep_for_imputing(table: Table, rows: Indices | None, roles: Cast, analysis: Analysis) -> Kept:
    """Of `rows`, drop those without any predictor. Then set aside the mostly blank columns."""
    names, gaps = find_gaps(table, roles.predictors)
    given = np.arange(table.n_rows) if rows is None else rows
    if not (gaps := gaps[:, given]).any():
        return Kept(rows, roles, [], [])
    if infinite := infinite_among(table, names, given):
        raise InputError(
            f"Values of {name_some(infinite)} are infinite, as the logarithm of 0 is. They are no "
            'blanks, and cannot be imputed. Correct them, or set missing: "drop_rows".'
        )
    is_empty = gaps.sum(axis=0) == len(roles.predictors)
    if is_empty.all():
        raise InputError(f"Every value of {name_some(names)} is missing, so no predictor is left.")
    dropped, notes = [table.row_id(row) for row in given[is_empty].tolist()], []
    if dropped:
        rows, gaps = (given := given[~is_empty]), gaps[:, ~is_empty]
        notes.append(
            f"Dropped {len(dropped):,} of {table.n_rows:,} rows in which every predictor is blank: "
            f"{name_some(dropped)}."
        )
    is_sparse = 2 * gaps.sum(axis=1) > len(given)
    if aside := list(compress(names, is_sparse)):
        roles = _without(table, roles, aside, analysis)
        notes.append(
            f"Set aside, as more than half of their values are blank: {name_some(aside)}. The "
            "other coefficients are not adjusted for them."
        )
    names, gaps = list(compress(names, ~is_sparse)), gaps[~is_sparse]
    imputed = _describe(table, given, names, gaps, len(roles.predictors), aside)
    notes += [_note(imputed)] if imputed.cells else []
    return Kept(rows, roles, dropped, notes, imputed if imputed.cells or aside else None)


def _without(table: Table, roles: Cast, aside: list[str], analysis: Analysis) -> Cast:
    gone = set(aside)
    if asked := sorted(gone & columns_asked_for(table, analysis)):
        raise InputError(
            f"More than half of the values of {name_some(asked)} are blank, which is too many to "
            "impute. Take such columns out of the request, or keep only the rows that have them."
        )
    if not (predictors := [name for name in roles.predictors if name not in gone]):
        raise InputError(
            f"More than half of the values of every predictor are blank: {name_some(aside)}."
        )
    references = {name: level for name, level in roles.references.items() if name not in gone}
    return replace(roles, predictors=predictors, references=references)


def _describe(
    table: Table, rows: Indices, names: list[str], gaps: Mask, p: int, aside: list[str]
) -> Imputed:
    def most_first(labels: list[str], counts: Indices) -> dict[str, int]:
        totals = pd.Series(counts, labels).groupby(level=0, sort=False).sum()  # ids may repeat
        return totals[totals > 0].sort_values(ascending=False, kind="stable").to_dict()

    cells, touched = int(gaps.sum()), gaps.any(axis=0)
    ids = [table.row_id(row) for row in rows[touched].tolist()]
    return Imputed(
        cells=cells,
        share=cells / (len(rows) * p),
        columns=most_first(names, gaps.sum(axis=1)),
        rows=most_first(ids, gaps.sum(axis=0)[touched]),
        set_aside=aside,
    )


def _note(imputed: Imputed) -> str:
    first = [*imputed.columns.items()][:_COLUMNS_NAMED]
    counts = ", ".join(f"{count:,} in {name!r}" for name, count in first)
    more = len(imputed.columns) - len(first)
    return (
        f"Imputed {imputed.cells:,} of the predictors' values ({100 * imputed.share:.2g}%): "
        + counts
        + f", and the rest in {more:,} more column{'s' * (more > 1)}" * (more > 0)
        + "."
    )


def with_means(X: Floats, coding: Coding) -> tuple[Floats, Blanks]:
    """A copy of the coding's matrix with each column's mean in its blanks, and where they are."""
    Xt = np.array(X.T, order="C")
    cells = np.isnan(Xt)
    for column, gaps in zip(Xt, cells, strict=True):
        if gaps.any():
            known = column[~gaps]
            column[gaps] = np.sum(known / len(known))
    widths = [len(coding.dummies.get(name, [name])) for name in coding.predictors]
    sources = np.repeat(np.arange(len(widths)), widths)
    return Xt.T, Blanks(cells[: len(sources)], sources, coding.products)
