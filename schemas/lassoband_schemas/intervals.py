"""A request for intervals."""

from typing import Annotated, Any, Self, TypeVar, cast, get_args

from pydantic import (
    Discriminator,
    Field,
    StrictStr,
    Tag,
    create_model,
    field_validator,
    model_validator,
)

from lassoband_schemas.base import Level, Request, Seed, Title
from lassoband_schemas.options import METHODS, Method, label_methods
from lassoband_schemas.options.base import Feature, Model, point_family_to_model
from lassoband_schemas.options.model_averaged import ModelAveraged
from lassoband_schemas.roles import ROLES, ROW_ROLES, Missing, Roles

M = TypeVar("M", bound=type[Request])

# An error for each cell of a large matrix would take gigabytes.
_Values = Annotated[list[float | None], Field(fail_fast=True)]
_Outcomes = Annotated[list[float | StrictStr | None], Field(fail_fast=True)]
_VECTORS = {
    "numbers": _Values,
    "outcomes": _Outcomes,
    "values": _Outcomes,
    "labels": list[StrictStr | int | float | None],
}


def with_vector_fields(data: M) -> M:
    """Give inline data a field for each role that gives a value to each row."""
    fields: dict[str, Any] = {
        name: (
            _VECTORS[str(role.holds)] | None,
            Field(None, description=f"The values of the request's `{name}`, if X lacks them."),
        )
        for name, role in ROW_ROLES.items()
    }
    return cast(M, create_model(data.__name__, __base__=data, __doc__=data.__doc__, **fields))


class StoredData(Request):
    """An uploaded data set."""

    dataset: str
    response: str = "y"
    """The column to explain."""
    traits: str | None = None
    """A second data set, joined on the row labels."""


@with_vector_fields
class InlineData(Request):
    """A small data set inside the request. Null marks a missing value."""

    X: Annotated[list[_Values], Field(fail_fast=True)]
    """The predictors, one list for each row."""
    y: _Outcomes
    """Numbers, or text with two levels."""
    names: list[str] | None = None
    """Names of the columns of X; `x1`, `x2`, … by default."""


def _kind_of_data(data: Any) -> str:
    stored = "dataset" in data if isinstance(data, dict) else isinstance(data, StoredData)
    return "stored" if stored else "inline"


class Terms(Roles, Request):
    """How the columns of a table enter a model, in a fit, a scan or a study."""

    interactions: list[Annotated[list[str], Field(min_length=2, max_length=2)]] = []
    """Pairs of columns or patterns. Each product becomes a column, named like `female:exp1`."""
    reference: dict[str, str] = {}
    """The reference level of a categorical column; by default its first in sorted order. For a
    response or an event column with two levels, the one that is coded 0."""
    missing: Missing = "error"
    """What to do about missing values: refuse them, leave out their rows, or `impute` those of the
    predictors and leave out the rows without a response."""

    @field_validator("cluster", mode="before", check_fields=False)
    @classmethod
    def _one_cluster_by_name(cls, given: Any) -> Any:
        return next(iter(given), None) if isinstance(given, list) and len(given) < 2 else given

    @property
    def two_way_cluster(self) -> bool:
        return isinstance(self.cluster, list)

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        if self.targets == []:
            raise ValueError("targets: name at least 1 column, or leave the field out")
        for field, names in self.given_roles():
            if len(names) > (most := ROLES[field].most or len(names)):
                raise ValueError(f"{field}: name at most {most} columns")
        return self


class Analysis(Terms):
    """What to compute, apart from the data."""

    methods: list[Method] = Field([ModelAveraged()], min_length=1, max_length=32)
    """Names of methods, or objects with a `name` and options."""
    model: Model | None = None
    """How the response depends on the predictors. By default `cox` with `event`, `poisson` with
    `exposure`, `logistic` if the response has two values, and otherwise `linear`."""
    level: Level = 0.95
    seed: Seed = 0
    groups: dict[str, list[str]] = {}
    """Named sets of columns, each tested for having any effect."""
    contrasts: dict[str, dict[str, float]] = {}
    """Named linear combinations of coefficients: name → column → weight."""
    new_rows: list[dict[str, float | str | None] | list[float | str | None]] = []
    """Rows at which to estimate the mean: column → value, or values in column order."""
    intercept: bool = False
    """Also give an interval for the intercept."""
    simultaneous: bool = False
    """Widen the intervals so that all cover at once with probability `level`."""
    per_sd: bool = False
    """Give the effect of each numeric column per standard deviation of that column."""
    title: Title | None = None
    """What a service calls the job; by default its response, size and methods."""

    @property
    def labels(self) -> list[str]:
        return label_methods(self.methods)

    @property
    def vectors(self) -> dict[str, list[Any]]:
        """The values that the inline data of a request hold beside X, by role."""
        given = {field: getattr(getattr(self, "data", None), field, None) for field in ROW_ROLES}
        return {field: values for field, values in given.items() if values is not None}

    @property
    def known_model(self) -> Model | None:
        """The model that is named, or that a role implies. Otherwise the response decides."""
        implied = (role.model for field, role in ROLES.items() if role.model and self._gives(field))
        return self.model or cast(Model | None, next(implied, None))

    def for_genotypes(self) -> Self:
        """With the defaults for a genotype file: imputation, and a background."""
        methods = [
            own.model_copy(update={"background": True})
            if "background" in type(own).model_fields.keys() - own.model_fields_set
            else own
            for own in self.methods
        ]
        missing = self.missing if "missing" in self.model_fields_set else "impute"
        return self.model_copy(update={"methods": methods, "missing": missing})

    def refusal_of(self, model: Model) -> str | None:
        """A sentence on the first role or method that cannot have `model`, if there is one."""
        for field, role in ROLES.items():
            if self._gives(field) and (refusal := role.refusal(field, model)):
                return refusal
        for method, label in zip(self.methods, self.labels, strict=True):
            if model not in method.models:
                able = [name for name, other in METHODS.items() if model in other.models]
                return f"{label} cannot fit the model {model!r}; these can: {', '.join(able)}"
        return None

    def _gives(self, field: str) -> bool:
        return bool(getattr(self, field)) or field in self.vectors

    @model_validator(mode="before")
    @classmethod
    def _point_family_to_model(cls, fields: Any) -> Any:
        point_family_to_model(fields.get("family") if isinstance(fields, dict) else None)
        return fields

    @model_validator(mode="after")
    def _refuse_what_the_model_cannot_honour(self) -> Self:
        model = self.known_model or "linear"
        if refusal := self.refusal_of(model):
            raise ValueError(refusal)
        absorbing = [method for method in self.methods if "absorb" in method.features]
        is_classical = any(getattr(method, "robust", None) is False for method in absorbing)
        if is_classical and self._gives("absorb") and self._gives("weights"):
            raise ValueError("robust: false asks for classical errors, which cannot honour weights")
        if model == "cox" and not self._gives("event"):
            raise ValueError(
                'model "cox" needs event: the column that says which times ended in the event'
            )
        for field in ("new_rows", "intercept"):
            if model == "cox" and self._gives(field):
                raise ValueError(
                    f"{field}: Cox's model has no intercept or mean. To compare the hazards of "
                    "two rows, give their difference in contrasts"
                )
            if self._gives("absorb") and self._gives(field):
                raise ValueError(
                    f"{field}: a mean depends on the absorbed effects, which are not estimated. To "
                    "compare two rows, give their difference in contrasts"
                )
        return self

    @model_validator(mode="after")
    def _refuse_what_instruments_cannot_give(self) -> Self:
        if not self._gives("instruments"):
            return self
        if len(self.treatments) != 1:
            raise ValueError("instruments: name the one column that they move in treatments")
        others = ["groups", "contrasts", "new_rows", "intercept", "simultaneous"]
        for field in filter(self._gives, others + ["targets"] * (self.targets != self.treatments)):
            raise ValueError(
                f"{field}: instruments identify only the treatment's effect, so that is all that "
                "is reported"
            )
        return self

    @model_validator(mode="after")
    def _refuse_what_a_method_cannot_honour(self) -> Self:
        """A role that belongs to one model comes with it. A method must declare most others."""
        roles = [field for field, role in ROW_ROLES.items() if not (role.model or role.suits_all)]
        asked = list(filter(self._gives, [*get_args(Feature), *roles]))
        for method, label in zip(self.methods, self.labels, strict=True):
            for feature in asked:
                if feature not in method.features:
                    able = [name for name, other in METHODS.items() if feature in other.features]
                    raise ValueError(
                        f"{label} cannot honour {feature!r}; these can: {', '.join(able)}"
                    )
        return self

    @model_validator(mode="after")
    def _refuse_a_column_and_its_values(self) -> Self:
        for field in self.vectors:
            if getattr(self, field) is not None:
                raise ValueError(f"give {field} as a column or as data.{field}, not both")
        return self


class IntervalsRequest(Analysis):
    data: Annotated[
        Annotated[StoredData, Tag("stored")] | Annotated[InlineData, Tag("inline")],
        Discriminator(_kind_of_data),
    ]
