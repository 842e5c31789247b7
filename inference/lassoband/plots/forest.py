"""The leading coefficients with their intervals, methods side by side."""

import numpy as np
import pandas as pd

from lassoband.core.frames import as_frame, is_significant, leading_first
from lassoband.core.rounding import rounded_alike, rounded_ratios
from lassoband.families.naming import headline_of, ratio_name
from lassoband.plots.rows import MOST_MARKS, Bar, Mark, Panel, draw_rows
from lassoband.plots.sheet import Sheet, style
from lassoband_schemas.errors import InputError
from lassoband_schemas.results import Coefficient, Contrast, IntervalsResult, MethodResult

_ROOM_FOR_NUMBERS = 560
_MOST_REACH = 5  # times that of the findings, which wider intervals would shrink to dots
_SHOWN = ("estimate", "lower", "upper", "status")


def forest(sheet: Sheet, result: IntervalsResult, top: int) -> None:
    fitted = [own for own in result.results if own.error is None]
    count = max((len(own.coefficients) for own in fitted), default=0)
    if not count:
        raise InputError("This result has no coefficients to plot.")
    tables = {own.label: _findings_first(result, own) for own in fitted}
    names = _leading(list(tables.values()), min(top, MOST_MARKS // len(tables)))
    marks = [_marks(table.loc[names], result.level) for table in tables.values()]

    shown = f"The leading {len(names)} of {count:,} coefficients. " * (len(names) < count)
    # The most extreme of many intervals miss zero by chance, so the plot says which ones stand.
    has_open = any(isinstance(mark, Bar) and mark.is_open for own in marks for mark in own)
    has_signals = any(table.is_signal.any() for table in tables.values())
    filled = "signals and " * has_signals + "marks with an adjusted p of at most"
    key = " A signal has its own interval." * has_signals
    key += f" Only {filled} {1 - result.level:.3g} are filled." * has_open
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
    ratio = ratio_name(result)
    remarks = [_in_numbers(mark, bool(ratio)) for mark in marks[0]] if has_numbers else []
    title = f"{ratio.capitalize()}" if ratio else "Coefficient"
    title += " per standard deviation" * result.per_sd + " (log scale)" * bool(ratio)
    filled_bars = [one for own in marks for one in own if isinstance(one, Bar) and not one.is_open]
    reach = max((max(-bar.lower, bar.upper) for bar in filled_bars), default=np.inf)
    within = _MOST_REACH * reach if has_signals else np.inf
    panel = Panel(title, marks, reference=0.0, as_ratios=bool(ratio), within=within)
    draw_rows(sheet, _labels(result, names), [panel], remarks)


def _findings_first(result: IntervalsResult, own: MethodResult) -> pd.DataFrame:
    """A method's rows, with one for each signal and one for each treatment's average effect.

    A signal takes the row of its lead, with its own interval. Its other members go last.
    """
    table = as_frame(own.coefficients, Coefficient).assign(is_signal=False)
    table = leading_first(table, own.signals or [], result.level)
    members: list[str] = []
    for signal in own.signals or []:
        if signal.lead in table.index:
            shown = {field: getattr(signal, field) for field in _SHOWN} | {"is_signal": True}
            table.loc[signal.lead, list(shown)] = list(shown.values())
            members += [name for name in signal.columns[1:] if name in table.index]
    table.loc[members, "status"] = "in a signal"
    table = pd.concat([table.drop(members), table.loc[members]])
    averages = {entry.average for entry in result.treatment_interactions}
    if entries := [entry for entry in own.contrasts if entry.name in averages]:
        first = as_frame(entries, Contrast).assign(is_signal=False)
        table = pd.concat([first.assign(p_adjusted=first.p_value), table])
    return table


def _leading(tables: list[pd.DataFrame], top: int) -> list[str]:
    """Each method's first choice, then each one's second, and so on, as in the page's table."""
    ranks = []
    for table in tables:
        rank = pd.Series(range(len(table)), index=table.index)
        ranks.append(rank.where(table.status == "ok", len(table)))
    by_method = pd.concat(ranks, axis=1)
    order = np.lexsort((by_method.mean(axis=1), by_method.min(axis=1)))
    return by_method.index[order[:top]].tolist()


def _labels(result: IntervalsResult, names: list[str]) -> list[str]:
    """The names, with what a row stands for where that is more than its column's effect."""
    remarks = {
        signal.lead: f" (signal of {len(signal.columns):,})"
        for own in result.results
        for signal in own.signals or []
        if len(signal.columns) > 1
    }
    for entry in result.treatment_interactions:
        where = "its products are" if entry.treatment in remarks else f"{entry.other} is"
        remarks[entry.treatment] = f" where {where} 0"
    return [name + remarks.get(name, "") for name in names]


def _marks(table: pd.DataFrame, level: float) -> list[Mark]:
    return [
        Bar(
            row.estimate,
            row.lower,
            row.upper,
            is_open=not (row.is_signal or is_significant(row.p_adjusted, level)),
        )
        if row.status == "ok"
        else row.status.replace("_", " ")
        for row in table.itertuples()
    ]


def _in_numbers(mark: Mark, as_ratios: bool) -> str:
    if not isinstance(mark, Bar):
        return ""
    numbers = rounded_ratios(*mark[:3]) if as_ratios else rounded_alike(*mark[:3])
    return "{}  [{}, {}]".format(*numbers).replace("-", "−")
