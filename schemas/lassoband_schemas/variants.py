"""The methods of a simulation study: lists of option values spelled out, and the oracle."""

from dataclasses import dataclass
from itertools import product
from math import log, prod, sqrt
from typing import Any, Literal

from pydantic import Field

from lassoband_schemas.base import Positive
from lassoband_schemas.errors import InputError
from lassoband_schemas.options import METHODS, label_methods, refuse_foreign_options
from lassoband_schemas.options.base import MethodOptions
from lassoband_schemas.options.desparsified import Desparsified

_MOST_VARIANTS = 256


class Oracle(MethodOptions):
    """Least squares on the true support and the scored column: the yardstick of a study."""

    usual_cost = 0.001, 0.0

    name: Literal["oracle"] = "oracle"


class StudiedDesparsified(Desparsified):
    penalty_factor: Positive | None = Field(None, le=1e6)
    """Set `penalty` to this multiple of √(log p / n) in each cell."""


_MODELS: dict[str, type[MethodOptions]] = METHODS | {
    "oracle": Oracle,
    "desparsified": StudiedDesparsified,
}


@dataclass(frozen=True)
class Variant:
    label: str
    method: MethodOptions

    def options(self, n: int, p: int) -> MethodOptions:
        """The options for a design of this size."""
        factor = getattr(self.method, "penalty_factor", None)
        if factor is None:
            return self.method
        return self.method.model_copy(update={"penalty": factor * sqrt(log(max(p, 2)) / n)})


def expand_variants(methods: list[Any]) -> list[Variant]:
    expanded: list[MethodOptions] = []
    for method in methods:
        given = {"name": method} if isinstance(method, str) else method
        model = _model(given)
        refuse_foreign_options(given)
        grids = [_option_values(option, value) for option, value in given.items()]
        if len(expanded) + prod(map(len, grids)) > _MOST_VARIANTS:
            raise InputError(f"a study takes at most {_MOST_VARIANTS} methods and option values")
        expanded += [model.parse(dict(zip(given, at, strict=True))) for at in product(*grids)]
    return list(map(Variant, label_methods(expanded), expanded))


def _model(given: dict[str, Any]) -> type[MethodOptions]:
    name = given.get("name")
    if not isinstance(name, str) or name not in _MODELS:
        raise InputError(f"{name!r} is not a method; choose from {', '.join(_MODELS)}")
    if "correction" in given or "family" in given:
        raise InputError(
            "a study always scores Holm's correction over the scored coefficients; "
            "remove 'correction' and 'family'"
        )
    if given.get("penalty") is not None and given.get("penalty_factor") is not None:
        raise InputError("give 'penalty' or 'penalty_factor', not both")
    return _MODELS[name]


def _option_values(option: str, given: Any) -> list[Any]:
    if not isinstance(given, list | tuple):
        return [given]
    if not given:
        raise InputError(f"{option!r} lists no values")
    is_pair = option == "penalty_prior" and isinstance(given[0], int | float)
    return [given] if is_pair else list(given)
