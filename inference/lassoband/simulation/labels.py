"""Short names for cells, and for the design that they share."""

from collections import Counter
from itertools import groupby

from lassoband.simulation.cells import Setting
from lassoband_schemas.errors import name_some
from lassoband_schemas.options.base import Model
from lassoband_schemas.roles import ROLES
from lassoband_schemas.simulations import Beta, OwnDesign, SimulationRequest

_MOST_SHOWN = 6


def label_cells(settings: list[Setting], model: Model = "linear") -> list[str]:
    """What sets each cell apart from the others; for a single cell, its design and β."""
    described = [_describe(setting, model) for setting in settings]
    shown = [key for key in described[0] if len({parts[key] for parts in described}) > 1]
    shown = shown or [key for key in described[0] if key not in ("noise", "sigma", "fixed")]
    labels = [", ".join(filter(None, (parts[key] for key in shown))) for parts in described]
    counts = Counter(labels)
    return [label + f" (cell {at})" * (counts[label] > 1) for at, label in enumerate(labels, 1)]


def describe_design(request: SimulationRequest, settings: list[Setting], model: Model) -> str:
    """What all the cells have in common."""
    first, *others = (_describe(setting, model) for setting in settings)
    shared = [text for key, text in first.items() if all(text == parts[key] for parts in others)]
    own = request.design if isinstance(request.design, OwnDesign) else None
    if own is not None:
        roles = [(ROLES[field].phrase, names) for field, names in own.given_roles()]
        told = [phrase.format(name_some(names)) for phrase, names in roles if phrase]
        shared = ["your predictors", *told, *shared]
    shared += [f"background {request.noise.background or 0:.0%}"] * bool(request.noise.background)
    if request.treatments and not (own and own.treatments):
        shared.append(f"treatments {name_some(request.treatments)}")
    return ", ".join(filter(None, shared))


def _describe(setting: Setting, model: Model) -> dict[str, str]:
    parts = {}
    if (shape := setting.shape) is not None:
        parts = {
            "covariance": shape.covariance,
            "rho": "" if shape.covariance == "independent" else f"ρ={shape.rho:.12g}",
            "n": f"n={shape.n}",
            "p": f"p={shape.p}",
            "fixed": "fixed X" if shape.fixed else "redrawn X",
        }
    parts["beta"] = _describe_beta(setting.beta)
    if model != "linear":
        return parts | {"model": f"{model} model"}
    return parts | {
        "noise": f"{setting.noise} noise",
        "sigma": "fitted σ" if setting.sigma is None else f"σ={setting.sigma:.12g}",
    }


def _describe_beta(beta: Beta) -> str:
    if isinstance(beta, str):
        return "fitted β"
    if isinstance(beta, dict):
        terms = [f"{name}: {effect:.12g}" for name, effect in beta.items()]
    else:
        terms = []
        for effect, run in groupby(beta):
            count = len(list(run))
            terms += [f"{count} × {effect:.12g}"] if count > 3 else [f"{effect:.12g}"] * count
    if len(terms) > _MOST_SHOWN:
        terms[_MOST_SHOWN - 1 :] = [f"… {len(beta)} in all"]
    return f"β=({', '.join(terms)})" if terms else "β=0"
