"""The tests of each column alone: along the genome, against chance, and around one signal."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import betaincinv, chdtri

from lassoband.core.arrays import Floats
from lassoband.core.frames import whole_table
from lassoband.plots.sheet import (
    BAND,
    MUTED,
    SMALL,
    Sheet,
    as_text,
    measure,
    points,
    printable,
    style,
)
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.results import IntervalsResult, MethodResult

_GREYS = "#9aa5b1", "#c5ccd4"
_HEIGHT, _MOST_NAMED = 260, 14
_GRID = 2000, 600  # of points that fall on one spot of this grid, one is drawn
_MARGIN_COLUMNS = 100  # on each side of a region's members
_HEIGHTS = "−log₁₀ p of each column alone"


def manhattan(sheet: Sheet, result: IntervalsResult, top: int) -> None:
    own, table = _tested(result)
    bar = -np.log10((1 - result.level) / len(table))
    sheet.heading(
        f"Manhattan plot for {result.response}",
        f"{len(table):,} tests. The line is Bonferroni's bar for {1 - result.level:.3g}."
        + " The members of a signal share a colour." * bool(own.signals),
    )
    codes, names = pd.factorize(table["chromosome"])
    spans = table["position"].groupby(codes).agg(["min", "max"]).to_numpy(float)
    lengths = spans[:, 1] - spans[:, 0]
    lengths += (gap := max(0.006 * lengths.sum(), 1))
    starts = lengths.cumsum() - lengths
    table["x"] = table["position"].to_numpy(float) + (starts - spans[:, 0])[codes]
    if signals := own.signals or []:
        sheet.legend({s.lead: style(at) for at, s in enumerate(signals[:_MOST_NAMED])})
    for axes in sheet.facets([f"{own.label}: {_HEIGHTS}"], sheet.room, _HEIGHT):
        for parity, colour in enumerate(_GREYS):
            x, heights = table.loc[codes % 2 == parity, ["x", "height"]].to_numpy().T
            _dots(axes, x, heights, colour)
        _mark_signals(axes, own, table, "height")
        axes.axhline(bar, color=MUTED, linewidth=0.8)
        axes.set(xlim=(-gap, lengths.sum()), ylim=(0, 1.06 * max(table["height"].max(), bar)))
        axes.grid(False, axis="x")
        if names.any():
            _name_chromosomes(axes, list(names), starts + (lengths - gap) / 2, sheet.room)
        _label(axes, "Chromosome" if names.any() else "Column")


def qq(sheet: Sheet, result: IntervalsResult, top: int) -> None:
    own, table = _tested(result)
    heights, count = np.sort(table["height"].to_numpy())[::-1], len(table)
    inflation = chdtri(1, 10 ** -np.median(heights)) / chdtri(1, 0.5)
    sheet.heading(
        f"QQ plot for {result.response}",
        f"{count:,} tests, with a genomic inflation of {inflation:.2f}. Independent tests of no "
        "effect would lie in the band 95% of the time.",
    )
    expected = -np.log10((np.arange(count) + 0.5) / count)
    ranks = np.unique(np.geomspace(1, count, 200).astype(int))
    band = [-np.log10(betaincinv(ranks, count + 1 - ranks, tail)) for tail in (0.025, 0.975)]
    for axes in sheet.facets([f"{own.label}: {_HEIGHTS}"], sheet.room, _HEIGHT + 60):
        axes.fill_between(expected[ranks - 1], *band, facecolor=BAND, edgecolor=_GREYS[1], lw=0.5)
        axes.plot([0, expected[0]], [0, expected[0]], color=MUTED, linewidth=0.8)
        _dots(axes, expected, heights, style(0)["color"])
        _label(axes, "Expected by chance")


def region(sheet: Sheet, result: IntervalsResult, top: int, signal: str | None = None) -> None:
    """Around the signal that holds the column `signal`, or else the clearest."""
    own, table = _tested(result)
    signals = own.signals or []
    if (chosen := next((s for s in signals if signal in (None, *s.columns)), None)) is None:
        leads = f"The signals are {name_some([s.lead for s in signals])}." if signals else ""
        raise InputError(f"signal: this result has no such signal to draw. {leads}".strip())
    if chosen.lead not in table.index:
        raise InputError(f"signal: {chosen.lead!r} is not among the reported columns of X.")
    chromosome = table.loc[chosen.lead, "chromosome"]
    table = table[table["chromosome"] == chromosome].sort_values("position", kind="stable")
    first, last = np.flatnonzero(table.index.isin(chosen.columns))[[0, -1]]
    table = table.iloc[max(first - _MARGIN_COLUMNS, 0) : last + _MARGIN_COLUMNS + 1]
    table = table.assign(x=table["position"].to_numpy(float) / (1e6 if chromosome else 1))
    sheet.heading(
        f"The region of {chosen.lead} for {result.response}",
        f"Its signal holds {len(chosen.columns):,} of these columns, and has a probability of "
        f"{chosen.probability:.2f}. The members of a signal share a colour.",
    )
    shown = {s.lead: style(at) for at, s in enumerate(signals) if table.index.isin(s.columns).any()}
    sheet.legend(shown)
    panels = {
        "height": _HEIGHTS,
        "inclusion_probability": "Inclusion probability, given the others",
    }
    table["inclusion_probability"] = table["inclusion_probability"].fillna(0)
    for field, axes in zip(
        panels, sheet.facets(list(panels.values()), sheet.room, 160), strict=True
    ):
        _dots(axes, table["x"].to_numpy(), table[field].to_numpy(), _GREYS[0], 4)
        _mark_signals(axes, own, table, field)
        _label(axes, f"Megabases on chromosome {chromosome}" if chromosome else "Column")


def _tested(result: IntervalsResult) -> tuple[MethodResult, pd.DataFrame]:
    """The first method with marginal tests, and its tested columns with their places."""
    for own in result.results:
        if own.n_unlisted and own._by_column is None:
            raise InputError("kind: this plot needs all the columns. Ask the job for its plot.")
        table = whole_table(own)
        p_values = table["p_value" if own.method == "marginal" else "marginal_p_value"]
        table = table[["chromosome", "position", "inclusion_probability"]]
        if table["chromosome"].isna().all():
            table = table.assign(chromosome="", position=np.arange(len(table)) + 1)
        table = table.assign(height=-np.log10(p_values)).dropna(subset=["height", "chromosome"])
        if len(table):
            # A marker without a position is drawn at that of its neighbour in the file.
            groups = table["position"].astype(float).groupby(table["chromosome"], observed=True)
            places = groups.ffill().fillna(groups.bfill()).fillna(groups.cumcount())
            return own, table.assign(position=places)
    raise InputError("kind: no method in this result tests each column alone.")


def _dots(axes: Axes, x: Floats, y: Floats, colour: str, size: float = 3) -> None:
    if len(x):
        spots = [
            (own - own.min()) / (np.ptp(own) or 1) * count // 1
            for own, count in zip((x, y), _GRID, strict=True)
        ]
        kept = np.unique(spots[0] * (_GRID[1] + 1) + spots[1], return_index=True)[1]
        axes.plot(x[kept], y[kept], ".", ms=size, color=colour, rasterized=len(kept) > 2000)


def _mark_signals(axes: Axes, own: MethodResult, table: pd.DataFrame, field: str) -> None:
    for at, signal in enumerate(own.signals or []):
        members = table.reindex(signal.columns)
        axes.plot(members["x"], members[field], ls="none", ms=4.6, **style(at))


def _name_chromosomes(axes: Axes, names: list[str], middles: Floats, room: float) -> None:
    """As many as have room."""
    ticks, reached, pixels = {}, -np.inf, (room - 60) / np.ptp(axes.get_xlim())
    for name, middle in zip(names, middles.tolist(), strict=True):
        if middle * pixels > reached:
            half = measure(name, SMALL) / 2 + 2
            if middle * pixels - half > reached:
                ticks[middle], reached = printable(name), middle * pixels + half
    look = as_text(" ".join(ticks.values()))
    axes.set_xticks(list(ticks), list(ticks.values()), **look, fontsize=points(SMALL))


def _label(axes: Axes, text: str) -> None:
    axes.set_xlabel(
        printable(text), fontsize=points(SMALL), color=MUTED, labelpad=2, **as_text(text)
    )
