"""Labelled rows with a mark for each method, in one or more panels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from lassoband.plots.sheet import (
    MARGIN,
    MUTED,
    RULE,
    SMALL,
    Sheet,
    measure,
    number,
    points,
    shorten,
    style,
)

MOST_MARKS = 1000  # in one panel: past that a plot is too tall to read
_PITCH, _PADDING, _LABEL_LINE, _GAP = 11, 10, 16, 26
_LEAST_PANEL = 130
_TICK_ROOM = 48
_LARGEST_LOG = 690


class Bar(NamedTuple):
    value: float
    lower: float
    upper: float
    is_open: bool = False  # the point is drawn as an outline


Mark = Bar | str | None  # words stand in the place of a bar


@dataclass(frozen=True)
class Panel:
    title: str
    marks: list[list[Mark]]  # method → row
    reference: float  # a line is drawn here, and the axis always reaches it
    reach: tuple[float, ...] = ()  # further values that the axis reaches
    as_ratios: bool = False  # the values are logarithms, and the axis shows their exponentials
    within: float = np.inf  # a bar that goes further from the reference ends in an arrow


def draw_rows(
    sheet: Sheet, labels: Sequence[str], panels: Sequence[Panel], remarks: Sequence[str] = ()
) -> None:
    """Labels stand left of their rows, or above them if long. Panels stack on a narrow sheet."""
    if len(panels) > 1 and 0.65 * sheet.room < len(panels) * (_LEAST_PANEL + _GAP):
        for panel in panels:
            draw_rows(sheet, labels, [panel])
        return
    widest = max(map(measure, labels))
    is_above = widest > 0.35 * sheet.room
    left = MARGIN + (8 if is_above else widest + _GAP)
    right = MARGIN + max((measure(remark, SMALL) + _GAP for remark in remarks), default=8)
    width = (sheet.width - left - right + _GAP) / len(panels) - _GAP
    head = _LABEL_LINE * is_above
    pitch = head + _PADDING + _PITCH * len(panels[0].marks)
    height = pitch * len(labels)
    top = sheet.y + (22 if len(labels) < 12 else 38)

    middles = np.arange(len(labels)) * pitch + (head + pitch) / 2
    for row, label in enumerate(labels):
        if row % 2 == 0:
            sheet.band(top + row * pitch, pitch)
        y = row * pitch + 11 if is_above else middles[row]
        sheet.text(MARGIN, top + y, shorten(label, sheet.room))
    for middle, remark in zip(middles, remarks, strict=False):
        sheet.text(sheet.width - MARGIN, top + middle, remark, SMALL, color=MUTED, ha="right")
    for at, panel in enumerate(panels):
        x = left + at * (width + _GAP)
        sheet.text(x + width / 2, sheet.y + 9, panel.title, SMALL, weight="bold", ha="center")
        axes = sheet.axes(x, top, width, height)
        axes.set(ylim=(height, 0), yticks=[])
        axes.tick_params(labeltop=len(labels) >= 12)
        _draw_marks(axes, panel, middles)
        if panel.as_ratios:
            _label_as_ratios(axes, width)
        _draw_guides(axes, panel.reference, middles, pitch - head)
    sheet.y = top + height + 26


def _draw_marks(axes: Axes, panel: Panel, middles: np.ndarray) -> None:
    bounds = [panel.reference, *panel.reach]
    words = []
    for at, marks in enumerate(panel.marks):
        look = style(at)
        heights = middles + (at - (len(panel.marks) - 1) / 2) * _PITCH
        placed = list(zip(heights, marks, strict=True))
        words += [(y, mark, look["color"]) for y, mark in placed if isinstance(mark, str)]
        bars = np.array([(y, *mark) for y, mark in placed if isinstance(mark, Bar)])
        ys, *whole, is_open = bars.reshape(-1, 5).T
        ends = panel.reference - panel.within, panel.reference + panel.within
        values, lowers, uppers = np.clip(whole, *ends)
        for end, arrow, is_cut in zip(
            ends, "<>", (whole[1] < lowers, whole[2] > uppers), strict=True
        ):
            if is_cut.any():
                axes.plot(np.full(is_cut.sum(), end), ys[is_cut], arrow, ms=4, color=look["color"])
        axes.hlines(ys, lowers, uppers, color=look["color"], linewidth=1.5, capstyle="round")
        for kept, face in ((is_open == 0, look["color"]), (is_open == 1, "white")):
            kept &= values == whole[0]
            axes.plot(values[kept], ys[kept], ls="none", ms=4.6, mfc=face, clip_on=False, **look)
        bounds += [*values, *lowers, *uppers]
    low, high = min(bounds), max(bounds)
    margin = 0.04 * (high - low) or 1.0
    axes.set_xlim(low - margin, high + margin)
    side = 1 if high - panel.reference >= panel.reference - low else -1
    for y, text, colour in words:
        axes.annotate(
            text,
            (panel.reference, y),
            (4 * side, 0),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center_baseline",
            fontsize=points(9.5),
            color=colour,
        )


def _label_as_ratios(axes: Axes, width: float) -> None:
    """Ticks at round ratios: the finest set of them that leaves its labels room."""
    low, high = np.clip(axes.get_xlim(), -_LARGEST_LOG, _LARGEST_LOG)
    if high - low < np.log(5):
        ratios = MaxNLocator(max(int(width // 90), 2)).tick_values(np.exp(low), np.exp(high))
        ticks = np.log(np.array([ratio for ratio in ratios if ratio > 0]))
    else:
        decade = width * np.log(10) / (high - low)  # in pixels
        stride = int(np.ceil(_TICK_ROOM / decade))
        powers = np.arange(-(300 // stride), 300 // stride + 1) * stride
        steps = [1, 2, 5] if decade > 3.3 * _TICK_ROOM else [1]
        ticks = np.add.outer(powers * np.log(10), np.log(steps)).ravel()
    ticks = ticks[(low <= ticks) & (ticks <= high)]
    axes.set_xticks(ticks, [number(np.exp(tick), 6) for tick in ticks])


def _draw_guides(axes: Axes, reference: float, middles: np.ndarray, height: float) -> None:
    """Grid and reference lines, in pieces so that none strikes through a label."""
    low, high = axes.get_xlim()
    ticks = [tick for tick in axes.get_xticks() if low <= tick <= high]
    pieces = (middles[:, None] + [-height / 2, height / 2, np.nan]).ravel()
    for x, colour, weight in [*((tick, RULE, 0.5) for tick in ticks), (reference, MUTED, 0.9)]:
        axes.plot(np.full_like(pieces, x), pieces, color=colour, linewidth=weight, zorder=1)
