"""A study's power against its type I error, a panel for each cell."""

from itertools import groupby
from typing import Any

from lassoband.plots.coverage import describe_study, study_methods
from lassoband.plots.sheet import MUTED, SMALL, Sheet, points, style
from lassoband_schemas.errors import InputError
from lassoband_schemas.simulations import Cell, MethodScore, SimulationResult

_MOST_PANELS = 36
_OPEN: dict[str, Any] = {"mfc": "none", "mew": 1.4}  # outlines, so that ties stay visible


def power(sheet: Sheet, result: SimulationResult, top: int) -> None:
    """A line joins the variants of one method, in the order of their option values."""
    styles = {method: style(at) | _OPEN for at, method in enumerate(study_methods(result))}
    scored = [cell for cell in result.cells if _scored(cell)]
    if not scored:
        raise InputError(
            "kind: power against type I error needs both zero and non-zero coefficients "
            "among those that the study reports."
        )
    cells, nominal = scored[:_MOST_PANELS], 1 - result.level
    shown = f" The first {len(cells)} of {len(scored):,} cells." * (len(cells) < len(scored))
    sheet.heading(
        "Power against type I error",
        f"{describe_study(result)}{shown} The dark line is the nominal {nominal:.3g}; "
        "the best methods are high and not right of it.",
    )
    sheet.legend(styles)
    errors = [own.type_i_error or 0.0 for cell in cells for own in _scored(cell)]
    widest = max(2 * nominal, 1.08 * max(errors))
    facets = sheet.facets([cell.label for cell in cells], 220, 130 if len(cells) > 1 else 260)
    for cell, axes in zip(cells, facets, strict=True):
        axes.set(xlim=(-0.03 * widest, widest), ylim=(-0.04, 1.04))
        axes.set_xlabel("Type I error", fontsize=points(SMALL), color=MUTED, labelpad=2)
        axes.set_ylabel("Power", fontsize=points(SMALL), color=MUTED, labelpad=4)
        axes.axvline(nominal, color=MUTED, linewidth=0.9)
        for _, variants in groupby(_scored(cell), lambda own: own.method):
            path = {own.label: (own.type_i_error or 0.0, own.power or 0.0) for own in variants}
            axes.plot(*zip(*path.values(), strict=True), color=MUTED, linewidth=0.6, alpha=0.6)
            for label, place in path.items():
                axes.plot(*place, ms=6, **styles[label])


def _scored(cell: Cell) -> list[MethodScore]:
    return [own for own in cell.results if None not in (own.power, own.type_i_error)]
