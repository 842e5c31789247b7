"""The leading coefficients with their intervals, methods side by side."""

import numpy as np
import pandas as pd

from lassoband.plots.rows import MOST_MARKS, Mark, Panel, draw_rows
from lassoband.plots.sheet import Sheet, number, style
from lassoband.results import Comparison, Fit
from lassoband_schemas.errors import InputError
from lassoband_schemas.results import IntervalsResult

_ROOM_FOR_NUMBERS = 560


def forest(sheet: Sheet, result: IntervalsResult, top: int) -> None:
    fits = list(Comparison(result).fits.values())
    if not any(len(fit.table) for fit in fits):
        raise InputError("This result has no coefficients to plot.")
    names = _leading(fits, min(top, MOST_MARKS // len(fits)))
    marks = [_marks(fit.table.loc[names]) for fit in fits]

    count = len(fits[0].table)
    shown = f"The leading {len(names)} of {count:,} coefficients. " * (len(names) < count)
    kind = "simultaneous intervals" if result.simultaneous else "intervals"
    sheet.heading(
        f"{result.level * 100:g}% {kind} for {result.response}",
        f"{shown}n = {result.n:,}, p = {result.p:,}.",
    )
    sheet.legend({fit.method: style(at) for at, fit in enumerate(fits)})
    has_numbers = len(fits) == 1 and sheet.width >= _ROOM_FOR_NUMBERS
    remarks = [_in_numbers(mark) for mark in marks[0]] if has_numbers else []
    draw_rows(sheet, names, [Panel("Coefficient", marks, reference=0.0)], remarks)


def _leading(fits: list[Fit], top: int) -> list[str]:
    """Each method's first choice, then each one's second, and so on."""
    ranks = []
    for fit in fits:
        table = fit.leading(len(fit.table))
        rank = pd.Series(range(len(table)), index=table.index)
        ranks.append(rank.where(table.status == "ok", len(table)))
    by_method = pd.concat(ranks, axis=1)
    order = np.lexsort((by_method.mean(axis=1), by_method.min(axis=1)))
    return by_method.index[order[:top]].tolist()


def _marks(table: pd.DataFrame) -> list[Mark]:
    return [
        (row.estimate, row.lower, row.upper) if row.status == "ok" else row.status.replace("_", " ")
        for row in table.itertuples()
    ]


def _in_numbers(mark: Mark) -> str:
    return "{}  [{}, {}]".format(*map(number, mark)) if isinstance(mark, tuple) else ""
