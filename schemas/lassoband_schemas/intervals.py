"""A request for intervals."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Discriminator, Field, StrictStr, Tag, model_validator

from lassoband_schemas.base import Level, Request, Seed, Title
from lassoband_schemas.options import METHODS, Method, label_methods
from lassoband_schemas.options.base import Feature, Model, point_family_to_model
from lassoband_schemas.options.model_averaged import ModelAveraged

# An error for each cell of a large matrix would take gigabytes.
_Values = Annotated[list[float | None], Field(fail_fast=True)]
_Outcomes = Annotated[list[float | StrictStr | None], Field(fail_fast=True)]

# The fields that name a column of values for each row, which is never a predictor.
ROW_FIELDS = ("event", "offset", "weights")


class StoredData(Request):
    """An uploaded data set."""

    dataset: str
    response: str = "y"
    """The column to explain."""
    traits: str | None = None
    """A second data set, joined on the row labels."""


class InlineData(Request):
    """A small data set inside the request. Null marks a missing value."""

    X: Annotated[list[_Values], Field(fail_fast=True)]
    """The predictors, one list for each row."""
    y: _Outcomes
    """Numbers, or text with two levels."""
    names: list[str] | None = None
    """Names of the columns of X; `x1`, `x2`, … by default."""
    event: _Outcomes | None = None
    """The values of the request's `event`, if it is no column of X."""
    offset: _Values | None = None
    """The values of the request's `offset`, if it is no column of X."""
    weights: _Values | None = None
    """The values of the request's `weights`, if they are no column of X."""


def _kind_of_data(data: Any) -> str:
    stored = "dataset" in data if isinstance(data, dict) else isinstance(data, StoredData)
    return "stored" if stored else "inline"


class Analysis(Request):
    """What to compute, apart from the data."""

    methods: list[Method] = Field([ModelAveraged()], min_length=1, max_length=32)
    """Names of methods, or objects with a `name` and options."""
    model: Model | None = None
    """How the response depends on the predictors. By default `cox` if `event` is given, `logistic`
    if the response has two values, and otherwise `linear`."""
    event: str | None = None
    """For `cox`: the column that says whether the time in the response ended in the event."""
    offset: str | None = None
    """A column that is added to the linear predictor, such as the log of an exposure."""
    weights: str | None = None
    """A column of sampling weights. Rescaling them changes nothing."""
    level: Level = 0.95
    seed: Seed = 0
    treatments: list[str] = []
    """Columns whose effects are the question, chosen before seeing the response. They are always
    in the model, and their `p_adjusted` corrects over them alone."""
    targets: list[str] | None = Field(None, min_length=1)
    """Report only these coefficients; by default the treatments, or else all. Every predictor is
    still adjusted for."""
    adjust_for: list[str] = []
    """Columns that are always in the model, with no penalty."""
    exclude: list[str] = []
    """Columns to leave out."""
    categorical: list[str] = []
    """Numeric columns to treat as categories, such as a batch number."""
    interactions: list[Annotated[list[str], Field(min_length=2, max_length=2)]] = []
    """Pairs of columns or patterns. Each product becomes a column, named like `female:exp1`."""
    reference: dict[str, str] = {}
    """The reference level of a categorical column; by default its first in sorted order. For a
    response or an event column with two levels, the one that is coded 0."""
    missing: Literal["error", "drop_rows"] = "error"
    """What to do about missing or infinite values."""
    groups: dict[str, list[str]] = {}
    """Named sets of columns, each tested for having any effect."""
    contrasts: dict[str, dict[str, float]] = {}
    """Named linear combinations of coefficients: name → column → weight."""
    new_rows: list[dict[str, float | str | None] | list[float | str | None]] = []
    """Rows at which to estimate the mean: column → value, or values in column order."""
    intercept: bool = False
    """Also give an interval for the intercept."""
    cluster: str | None = None
    """A column whose values group rows with correlated noise."""
    simultaneous: bool = False
    """Widen the intervals so that all cover at once with probability `level`."""
    title: Title | None = None
    """What a service calls the job; by default its response, size and methods."""

    @property
    def labels(self) -> list[str]:
        return label_methods(self.methods)

    def refusal_of(self, model: Model) -> str | None:
        """A sentence on the first method that cannot fit `model`, if there is one."""
        for method, label in zip(self.methods, self.labels, strict=True):
            if model not in method.models:
                able = [name for name, other in METHODS.items() if model in other.models]
                return f"{label} cannot fit the model {model!r}; these can: {', '.join(able)}"
        return None

    def _gives(self, field: str) -> bool:
        return bool(getattr(self, field))

    @model_validator(mode="before")
    @classmethod
    def _point_family_to_model(cls, fields: Any) -> Any:
        point_family_to_model(fields.get("family") if isinstance(fields, dict) else None)
        return fields

    @model_validator(mode="after")
    def _refuse_what_the_model_cannot_honour(self) -> Self:
        has_event = self._gives("event")
        model = self.model or ("cox" if has_event else "linear")
        if has_event and model != "cox":
            raise ValueError(f'event applies only to model "cox", and the model is "{model}"')
        if model == "cox" and not has_event:
            raise ValueError(
                'model "cox" needs event: the column that says which times ended in the event'
            )
        for field in ("new_rows", "intercept"):
            if model == "cox" and self._gives(field):
                raise ValueError(
                    f"{field}: Cox's model has no intercept or mean. To compare the hazards of "
                    "two rows, give their difference in contrasts"
                )
        if refusal := self.refusal_of(model):
            raise ValueError(refusal)
        return self

    @model_validator(mode="after")
    def _refuse_what_a_method_cannot_honour(self) -> Self:
        for method, label in zip(self.methods, self.labels, strict=True):
            for feature in get_args(Feature):
                if self._gives(feature) and feature not in method.features:
                    able = [name for name, other in METHODS.items() if feature in other.features]
                    raise ValueError(
                        f"{label} cannot honour {feature!r}; these can: {', '.join(able)}"
                    )
        return self


class IntervalsRequest(Analysis):
    data: Annotated[
        Annotated[StoredData, Tag("stored")] | Annotated[InlineData, Tag("inline")],
        Discriminator(_kind_of_data),
    ]

    @property
    def vectors(self) -> dict[str, list[Any]]:
        """The events, offsets and weights that the inline data hold, by field."""
        given = {field: getattr(self.data, field, None) for field in ROW_FIELDS}
        return {field: values for field, values in given.items() if values is not None}

    def _gives(self, field: str) -> bool:
        return field in self.vectors or super()._gives(field)

    @model_validator(mode="after")
    def _refuse_a_column_and_its_values(self) -> Self:
        for field in self.vectors:
            if getattr(self, field) is not None:
                raise ValueError(f"give {field} as a column or as data.{field}, not both")
        return self
