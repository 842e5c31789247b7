"""The leading coefficients with their intervals, methods side by side."""

import numpy as np
import pandas as pd

from lassoband.core.frames import as_frame, is_significant, ranked
from lassoband.core.rounding import rounded_alike, rounded_ratios
from lassoband.families import FAMILIES
from lassoband.families.naming import headline_of
from lassoband.plots.rows import MOST_MARKS, Bar, Mark, Panel, draw_rows
from lassoband.plots.sheet import Sheet, style
from lassoband_schemas.errors import InputError
from lassoband_schemas.results import Coefficient, IntervalsResult

_ROOM_FOR_NUMBERS = 560


def forest(sheet: Sheet, result: IntervalsResult, top: int) -> None:
    tables = {
        own.label: as_frame(own.coefficients, Coefficient)
        for own in result.results
        if own.error is None
    }
    count = max(map(len, tables.values()), default=0)
    if not count:
        raise InputError("This result has no coefficients to plot.")
    names = _leading(list(tables.values()), min(top, MOST_MARKS // len(tables)))
    marks = [_marks(table.loc[names], result.level) for table in tables.values()]

    shown = f"The leading {len(names)} of {count:,} coefficients. " * (len(names) < count)
    # The most extreme of many intervals miss zero by chance, so the plot says which ones stand.
    has_open = any(isinstance(mark, Bar) and mark.is_open for own in marks for mark in own)
    key = f" Only marks with an adjusted p of at most {1 - result.level:.3g} are filled." * has_open
    sheet.heading(
        headline_of(result),
        f"{shown}n = {result.n:,}, p = {result.p:,}.{key}",
    )
    unadjusted = [has_open and table.p_adjusted.isna().all() for table in tables.values()]
    sheet.legend(
        {
            label + (" (no adjusted p)" if unadjusted[at] else ""): style(at)
            for at, label in enumerate(tables)
        }
    )
    has_numbers = len(tables) == 1 and sheet.width >= _ROOM_FOR_NUMBERS
    ratio = FAMILIES[result.model].ratio_name
    remarks = [_in_numbers(mark, bool(ratio)) for mark in marks[0]] if has_numbers else []
    title = f"{ratio.capitalize()} (log scale)" if ratio else "Coefficient"
    draw_rows(sheet, names, [Panel(title, marks, reference=0.0, as_ratios=bool(ratio))], remarks)


def _leading(tables: list[pd.DataFrame], top: int) -> list[str]:
    """Each method's first choice, then each one's second, and so on, as in the page's table."""
    ranks = []
    for table in map(ranked, tables):
        rank = pd.Series(range(len(table)), index=table.index)
        ranks.append(rank.where(table.status == "ok", len(table)))
    by_method = pd.concat(ranks, axis=1)
    order = np.lexsort((by_method.mean(axis=1), by_method.min(axis=1)))
    return by_method.index[order[:top]].tolist()


def _marks(table: pd.DataFrame, level: float) -> list[Mark]:
    return [
        Bar(row.estimate, row.lower, row.upper, is_open=not is_significant(row.p_adjusted, level))
        if row.status == "ok"
        else row.status.replace("_", " ")
        for row in table.itertuples()
    ]


def _in_numbers(mark: Mark, as_ratios: bool) -> str:
    if not isinstance(mark, Bar):
        return ""
    numbers = rounded_ratios(*mark[:3]) if as_ratios else rounded_alike(*mark[:3])
    return "{}  [{}, {}]".format(*numbers).replace("-", "−")
