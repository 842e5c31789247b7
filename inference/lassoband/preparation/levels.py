"""Rows that tell nothing once each level of `absorb` or `strata` has an effect of its own."""

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.response import Response
from lassoband.core.run import Run
from lassoband.solvers.fixed_effects import FixedEffects
from lassoband.tables.table import Table
from lassoband_schemas.errors import InputError, name_some


def telling_rows(
    table: Table, rows: Indices | None, response: Response, has_y: bool
) -> tuple[Indices | None, list[str], list[str]]:
    """Those of `rows` that can tell something, the others' ids, and notes. None is all rows.

    A row that is alone in its level is fitted exactly, and so are the rows of a level without a
    count or an event. Dropping some may leave others alone in another set.
    """
    if (levels := response.levels) is None:
        return rows, [], []
    is_count = response.model == "poisson" and has_y
    happened = response.y != 0 if is_count else response.event
    kept, alone = np.ones(len(response.y), bool), np.zeros(len(response.y), bool)
    while True:
        single = kept & _in_a_level_with_fewer(levels, kept, 2)
        empty = single if happened is None else _in_a_level_with_fewer(levels, kept & happened, 1)
        if not (lost := single | (kept & empty)).any():
            break
        kept, alone = kept & ~lost, alone | single
    field, level = ("strata", "stratum") if response.absorbed is None else ("absorb", "level")
    nothing = "count above 0" if is_count else "event"
    if not kept.any():
        raise InputError(
            f"{field}: every row is alone in its {level}"
            + f", or in one with no {nothing}" * (happened is not None)
            + ", so there is nothing to compare."
        )
    given, dropped, notes = np.arange(table.n_rows) if rows is None else rows, [], []
    reasons = {f"are alone in their {level}": alone, f"are in a {level} with no {nothing}": ~alone}
    for reason, is_so in reasons.items():
        if ids := [table.row_id(row) for row in given[~kept & is_so].tolist()]:
            dropped += ids
            notes.append(
                f"Dropped {len(ids):,} of {table.n_rows:,} rows that {reason}, and so tell "
                f"nothing: {name_some(ids)}."
            )
    return rows if kept.all() else given[kept], dropped, notes


def within_levels(X: Floats, response: Response, run: Run | None = None) -> Floats:
    """What the levels' effects leave of the columns of X, with equal weights."""
    levels = response.levels
    return X if levels is None else FixedEffects(levels).residuals(X.T, run).T


def _in_a_level_with_fewer(levels: Indices, counted: Mask, least: int) -> Mask:
    return np.any([np.bincount(codes, counted)[codes] < least for codes in levels], axis=0)
