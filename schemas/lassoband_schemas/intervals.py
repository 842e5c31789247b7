"""A request for intervals."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Discriminator, FailFast, Field, Tag, model_validator

from lassoband_schemas.base import Level, Request, Seed, Title
from lassoband_schemas.options import METHODS, Method, label_methods
from lassoband_schemas.options.base import Feature
from lassoband_schemas.options.model_averaged import ModelAveraged

# An error for each cell of a large matrix would take gigabytes.
_Values = Annotated[list[float | None], FailFast()]


class StoredData(Request):
    """An uploaded data set."""

    dataset: str
    response: str = "y"
    """The column to explain."""
    traits: str | None = None
    """A second data set, joined on the row labels."""


class InlineData(Request):
    """A small data set inside the request. Null marks a missing value."""

    X: Annotated[list[_Values], FailFast()]
    """The predictors, one list for each row."""
    y: _Values
    names: list[str] | None = None
    """Names of the columns of X; `x1`, `x2`, … by default."""


def _kind_of_data(data: Any) -> str:
    stored = "dataset" in data if isinstance(data, dict) else isinstance(data, StoredData)
    return "stored" if stored else "inline"


class Analysis(Request):
    """What to compute, apart from the data."""

    methods: list[Method] = Field([ModelAveraged()], min_length=1, max_length=32)
    """Names of methods, or objects with a `name` and options."""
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
    """The reference level of a categorical column; by default its first in sorted order."""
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

    @model_validator(mode="after")
    def _refuse_what_a_method_cannot_honour(self) -> Self:
        for method, label in zip(self.methods, self.labels, strict=True):
            for feature in get_args(Feature):
                if getattr(self, feature) and feature not in method.features:
                    able = [name for name, model in METHODS.items() if feature in model.features]
                    raise ValueError(
                        f"{label} cannot honour {feature!r}; these can: {', '.join(able)}"
                    )
        return self


class IntervalsRequest(Analysis):
    data: Annotated[
        Annotated[StoredData, Tag("stored")] | Annotated[InlineData, Tag("inline")],
        Discriminator(_kind_of_data),
    ]
