"""The evidence along the columns in their order, as for markers or wavelengths."""

import numpy as np
from matplotlib.axes import Axes

from lassoband.core.arrays import Floats
from lassoband.plots.sheet import MUTED, SMALL, Sheet, as_text, points, printable, shorten, style
from lassoband_schemas.errors import InputError
from lassoband_schemas.results import IntervalsResult, MethodResult

_MOST_PANELS = 8
_MOST_NAMED = 14  # signals in a legend
_LEAST_P = 1e-300
_GREY = "#9aa5b1"


def columns(sheet: Sheet, result: IntervalsResult, top: int) -> None:
    """A panel for each method: inclusion probabilities, or else −log₁₀ p. Signals are coloured."""
    panels = [(own, *found) for own in result.results if (found := _evidence(own))]
    if not panels:
        raise InputError("kind: no method in this result has p-values or inclusion probabilities.")
    sheet.heading(
        f"Evidence along the columns for {result.response}",
        "The reported columns, in the table's order. The members of a signal share a colour.",
    )
    for own, title, heights in panels[:_MOST_PANELS]:
        if signals := own.signals or []:
            named = enumerate(signals[:_MOST_NAMED])
            sheet.legend({f"{s.lead} (set of {len(s.columns):,})": style(at) for at, s in named})
        for axes in sheet.facets([f"{own.label}: {title}"], sheet.room, 200):
            _draw(axes, own, heights, sheet.room)


def _evidence(own: MethodResult) -> tuple[str, Floats] | None:
    inclusion = np.array([entry.inclusion_probability for entry in own.coefficients], float)
    if np.isfinite(inclusion).any():
        return "inclusion probability", inclusion
    p_values = np.array([entry.p_value for entry in own.coefficients], float)
    if np.isfinite(p_values).any():
        return "−log₁₀ p, not adjusted", -np.log10(p_values.clip(_LEAST_P))
    return None


def _draw(axes: Axes, own: MethodResult, heights: Floats, room: float) -> None:
    names = [entry.name for entry in own.coefficients]
    place = {name: at for at, name in enumerate(names)}
    # Very many points go into SVG and PDF as one image, which keeps the file small.
    axes.plot(heights, ".", ms=3, color=_GREY, rasterized=len(heights) > 5000)
    for at, signal in enumerate(own.signals or []):
        members = [place[name] for name in signal.columns if name in place]
        axes.plot(members, heights[members], ls="none", ms=4.6, **style(at))
    tallest = max(float(np.nanmax(heights)), 1.0)
    axes.set_ylim(-0.04 * tallest, 1.06 * tallest)
    count = max(int(room // 130), 1)
    ticks = np.unique(((np.arange(count) + 0.5) * len(names) / count).astype(int))
    labels = [printable(shorten(names[at], 100, SMALL)) for at in ticks]
    axes.set_xticks(ticks, labels, **as_text(" ".join(labels)), fontsize=points(SMALL), color=MUTED)
