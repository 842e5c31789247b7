"""Rough costs of replicates. They size the blocks, and no number in a result depends on them."""

from typing import NamedTuple

from lassoband_schemas.options.base import MethodOptions
from lassoband_schemas.variants import Variant

# Seconds for one default fit: a constant, and an amount for each million cells of X.
_COSTS = {
    "oracle": (0.001, 0.0),
    "desparsified": (0.02, 0.5),
    "model_averaged": (0.03, 1.0),
    "adaptive_residual": (0.04, 0.4),
    "adaptive_perturbation": (0.04, 0.4),
    "bayesian_lasso": (0.15, 1.0),
}
_USUAL_RESAMPLES = 1000
_USUAL_DRAWS = 4000
_USUAL_TOLERANCE = 0.1


class Size(NamedTuple):
    n: int
    p: int
    signals: int
    scored: int


def replicate_seconds(size: Size, fixed: bool, variants: list[Variant]) -> float:
    millions = size.n * size.p / 1e6
    seconds = 0.0 if fixed else 0.03 * millions
    for variant in variants:
        method = variant.method
        constant, slope = _COSTS[method.name]
        fit = constant + slope * millions * (1 + size.scored / 300)
        if method.name == "desparsified" and not getattr(method, "bootstrap", None):
            seconds += 0.005 + 0.1 * millions if fixed else fit  # the nodewise fits are kept
        else:
            seconds += fit * _effort(method)
    return seconds


def _effort(method: MethodOptions) -> float:
    """How many default fits these options amount to."""
    options = vars(method)
    effort = max(
        1.0,
        options.get("resamples", 0) / _USUAL_RESAMPLES,
        (options.get("draws") or 0) / _USUAL_DRAWS,
        (_USUAL_TOLERANCE / options.get("mc_tolerance", _USUAL_TOLERANCE)) ** 2,
    )
    is_dense = options.get("bootstrap") or options.get("selection") is False
    return effort * (5 if is_dense else 1)
