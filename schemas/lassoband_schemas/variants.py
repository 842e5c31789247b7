"""The methods of a simulation study: lists of option values spelled out, and the oracle."""

from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any, Literal, get_args, get_origin

from lassoband_schemas.errors import InputError
from lassoband_schemas.options import STUDIED_METHODS, label_methods, refuse_foreign_options
from lassoband_schemas.options.base import MethodOptions

_MOST_VARIANTS = 256


class Oracle(MethodOptions):
    """Least squares on the true support and the scored column: the yardstick of a study."""

    usual_cost = 0.001, 0.0

    name: Literal["oracle"] = "oracle"


_MODELS = STUDIED_METHODS | {"oracle": Oracle}


@dataclass(frozen=True)
class Variant:
    label: str
    method: MethodOptions

    def options(self, n: int, p: int) -> MethodOptions:
        """The options for a design of this size."""
        return self.method.for_size(n, p)


def expand_variants(methods: list[Any]) -> list[Variant]:
    expanded: list[MethodOptions] = []
    for method in methods:
        given = {"name": method} if isinstance(method, str) else method
        model = _model(given)
        refuse_foreign_options(given)
        grids = [_option_values(model, option, value) for option, value in given.items()]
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
    return _MODELS[name]


def _option_values(model: type[MethodOptions], option: str, given: Any) -> list[Any]:
    if not isinstance(given, list | tuple):
        return [given]
    if not given:
        raise InputError(f"{option!r} lists no values")
    field = model.model_fields.get(option)
    takes_pair = field and any(get_origin(kind) is tuple for kind in get_args(field.annotation))
    return [given] if takes_pair and isinstance(given[0], int | float) else list(given)
