"""The chains of the sampled parameters and leading coefficients."""

from lassoband.plots.sheet import Sheet, style
from lassoband_schemas.errors import InputError
from lassoband_schemas.options import METHODS_WITH_CHAINS
from lassoband_schemas.results import IntervalsResult

_MOST_PANELS = 24


def traces(sheet: Sheet, result: IntervalsResult, top: int) -> None:
    sampled = [own for own in result.results if own.traces]
    if not sampled:
        raise InputError(f"kind: no method in this result has chains; {METHODS_WITH_CHAINS} does.")
    panels = {
        name if len(sampled) == 1 else f"{own.label}: {name}": chains
        for own in sampled
        for name, chains in own.traces.items()
    }
    titles = list(panels)[: min(top, _MOST_PANELS)]
    sheet.heading(
        f"Traces of {', '.join(own.label for own in sampled)}",
        "Thinned draws in order. Chains that have mixed overlap and show no trend.",
    )
    most_chains = max(map(len, panels.values()))
    sheet.legend({f"chain {at + 1}": style(at) | {"marker": "s"} for at in range(most_chains)})
    for title, axes in zip(titles, sheet.facets(titles, 300, 96), strict=True):
        for at, chain in enumerate(panels[title]):
            axes.plot(chain, color=style(at)["color"], linewidth=0.6, alpha=0.8)
        axes.margins(x=0)
