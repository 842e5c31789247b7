"""The methods that a request can name, each with its options model."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from lassoband_schemas.options.adaptive import AdaptivePerturbation, AdaptiveResidual
from lassoband_schemas.options.base import MethodOptions, point_family_to_model
from lassoband_schemas.options.bayesian_lasso import BayesianLasso
from lassoband_schemas.options.desparsified import Desparsified, StudiedDesparsified
from lassoband_schemas.options.marginal import Marginal
from lassoband_schemas.options.model_averaged import ModelAveraged
from lassoband_schemas.options.multi_split import MultiSplit
from lassoband_schemas.options.ridge_projection import RidgeProjection

AnyMethod = (
    ModelAveraged
    | Desparsified
    | BayesianLasso
    | AdaptiveResidual
    | AdaptivePerturbation
    | RidgeProjection
    | MultiSplit
    | Marginal
)
METHODS: dict[str, type[MethodOptions]] = {
    model.model_fields["name"].default: model for model in AnyMethod.__args__
}
STUDIED_METHODS = METHODS | {"desparsified": StudiedDesparsified}  # with a study's further options
DEFAULT_METHOD = "model_averaged"
# In words, for messages and help.
METHODS_WITH_CHAINS = " or ".join(name for name, model in METHODS.items() if model.has_chains)
METHODS_IN_SCANS = " or ".join(name for name, model in METHODS.items() if model.has_p_values)


def as_fitted(name: str, options: dict[str, Any]) -> MethodOptions:
    """The options that a result records. They are not checked again, as limits may have changed."""
    return METHODS[name].model_construct(**options)


def refuse_foreign_options(given: dict[str, Any]) -> None:
    """Point a misplaced option to the methods that have it."""
    point_family_to_model(given.get("family"))
    if model := METHODS.get(given["name"]):
        for option in given:
            owners = [name for name, other in METHODS.items() if option in other.model_fields]
            if owners and option not in model.model_fields:
                raise ValueError(
                    f"{given['name']} has no option {option!r}; these do: {', '.join(owners)}"
                )


def _expand_method(given: Any) -> Any:
    """Turn a bare name into an object, and check the name."""
    given = {"name": given} if isinstance(given, str) else given
    if isinstance(given, dict) and "name" in given:
        if str(given["name"]) not in METHODS:
            raise ValueError(f"there is no method {given['name']!r}; use {', '.join(METHODS)}")
        refuse_foreign_options(given)
    return given


Method = Annotated[
    AnyMethod,
    Field(discriminator="name"),
    BeforeValidator(_expand_method, json_schema_input_type=str | AnyMethod),
]


def label_methods(methods: list[Any]) -> list[str]:
    """A distinct label for each method: its name, with the options set if the name repeats."""
    names = [method.name for method in methods]
    labels: list[str] = []
    for method in methods:
        label = method.name
        given = method.model_dump(exclude_defaults=True, exclude={"name"})
        if given and names.count(label) > 1:
            label += f"({', '.join(f'{key}={value}' for key, value in given.items())})"
        if label in labels:
            raise ValueError(f"the method {label} is listed twice")
        labels.append(label)
    return labels
