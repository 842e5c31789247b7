"""Plots of results, for the library, the HTTP API, the command line and the page."""

from collections.abc import Callable
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from lassoband.plots.columns import columns
from lassoband.plots.coverage import coverage
from lassoband.plots.forest import forest
from lassoband.plots.genome import manhattan, qq, region
from lassoband.plots.power import power
from lassoband.plots.sheet import Sheet, render
from lassoband.plots.traces import traces
from lassoband_schemas.errors import InputError
from lassoband_schemas.results import IntervalsResult
from lassoband_schemas.simulations import SimulationResult

__all__ = ["figure", "render"]

# The first kind of each is its default.
_KINDS: dict[type, dict[str, Callable[[Sheet, Any, int], None]]] = {
    IntervalsResult: {
        "forest": forest,
        "traces": traces,
        "columns": columns,
        "manhattan": manhattan,
        "qq": qq,
        "region": region,
    },
    SimulationResult: {"coverage": coverage, "power": power},
}
_MOST_TOP = 200
_NARROWEST, _USUAL, _WIDEST = 280, 760, 2400


def figure(
    result: IntervalsResult | SimulationResult,
    kind: str | None = None,
    top: int = 20,
    width: float | None = None,
    signal: str | None = None,
) -> Figure:
    """Plot a result. `top` is the most coefficients shown, and `width` is in CSS pixels.

    `signal` names a column of the signal whose region is drawn.
    """
    kinds = _KINDS[type(result)]
    kind = next(iter(kinds)) if kind is None else kind
    width = _USUAL if width is None else width
    if kind not in kinds:
        raise InputError(f"kind: this result has no plot {kind!r}; choose {' or '.join(kinds)}.")
    if top not in range(1, _MOST_TOP + 1):
        raise InputError(f"top: a plot shows 1 to {_MOST_TOP} coefficients, not {top}.")
    if not _NARROWEST <= width <= _WIDEST:
        raise InputError(f"width: give {_NARROWEST} to {_WIDEST} pixels, not {width:g}.")
    if signal is not None and kind != "region":
        raise InputError("signal: it applies only to the plot of a region.")
    sheet = Sheet(width)
    draw: Callable[..., None] = kinds[kind] if signal is None else partial(region, signal=signal)
    draw(sheet, result, int(top))
    return sheet.finish()
