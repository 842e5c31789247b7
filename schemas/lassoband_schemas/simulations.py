"""A request for a simulation study, and its answer."""

from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from lassoband_schemas.base import Answer, Level, Positive, Request, Seed, Title
from lassoband_schemas.errors import InputError
from lassoband_schemas.intervals import Analysis, Terms
from lassoband_schemas.options import DEFAULT_METHOD
from lassoband_schemas.options.base import Model
from lassoband_schemas.presets import Preset, apply_preset
from lassoband_schemas.results import Timing
from lassoband_schemas.variants import Variant, expand_variants

T = TypeVar("T")

FEWEST_ROWS = 10

Covariance = Literal["ar1", "compound", "independent"]
Distribution = Literal["normal", "t", "heteroscedastic"]
Verdict = Literal["holds", "fails", "unclear"]
Rows = Annotated[int, Field(ge=FEWEST_ROWS, lt=2**63)]
Count = Annotated[int, Field(ge=1, lt=2**63)]
Correlation = Annotated[float, Field(gt=-1, lt=1)]
Effect = Annotated[float, Field(ge=-1e100, le=1e100)]
Beta = list[Effect] | dict[str, Effect] | Literal["fitted"]

# One value, or a list of values that spans a grid.
Grid = Annotated[
    Annotated[T, Tag("value")] | Annotated[list[T], Field(min_length=1), Tag("values")],
    Discriminator(lambda given: "values" if isinstance(given, list | tuple) else "value"),
]


def values(grid: T | list[T]) -> list[T]:
    """The values that a grid spans."""
    return grid if isinstance(grid, list) else [grid]


def _kind_of_beta(given: Any) -> str:
    if isinstance(given, str | dict):
        return "fitted" if isinstance(given, str) else "named"
    nested = isinstance(given, list | tuple) and any(
        isinstance(item, list | tuple | dict) or item == "fitted" for item in given
    )
    return "several" if nested else "leading"


Betas = Annotated[
    Annotated[list[Effect], Tag("leading")]
    | Annotated[dict[str, Effect], Tag("named")]
    | Annotated[Literal["fitted"], Tag("fitted")]
    | Annotated[list[Beta], Tag("several")],
    Discriminator(_kind_of_beta),
]


def beta_values(betas: Any) -> list[Beta]:
    """The coefficient vectors that a `beta` field holds."""
    return betas if _kind_of_beta(betas) == "several" else [betas]


class DrawnDesign(Request):
    """Rows drawn from a normal distribution with unit variances."""

    covariance: Grid[Covariance] = "ar1"
    """`ar1` is rho^|i−j|; `compound` is rho off the diagonal."""
    n: Grid[Rows]
    p: Grid[Count]
    rho: Grid[Correlation] = 0.0
    fixed: bool = False
    """Draw X once, and only the noise in each replicate."""
    beta: Betas | None = None
    """Coefficients for this design alone, in place of the study's."""


_NOT_IN_STUDIES = {
    "instruments": "a study keeps the treatment fixed, so it cannot draw the confounding that "
    "instruments are for",
    "entry": "a study draws every time from 0, so it cannot honour late entry",
    "absorb": "a study does not draw fixed effects. Give a few levels in adjust_for instead",
}


class OwnDesign(Terms):
    """The predictors of an uploaded data set, held fixed with their offsets and weights.

    `targets` says which coefficients are scored. The rows of a `cluster` share part of their noise.
    """

    dataset: str
    response: str | None = None
    """The column that is not a predictor; by default `y`, if there is one."""
    traits: str | None = None
    """A second data set, joined on the row labels."""


def _kind_of_design(given: Any) -> str:
    if isinstance(given, list | tuple):
        return "several"
    own = "dataset" in given if isinstance(given, dict) else isinstance(given, OwnDesign)
    return "own" if own else "drawn"


class Noise(Request):
    distribution: Grid[Distribution] = "normal"
    """`t` has 3 degrees of freedom; `heteroscedastic` has a spread ∝ √(1 + 3x₁²)."""
    sigma: Grid[Positive] | None = None
    """The standard deviation; by default 1, or that of the fit where `beta` is `fitted`."""
    cluster_share: float | None = Field(None, ge=0, lt=1)
    """With `design.cluster`, the share of the variance that the rows of a cluster have in common;
    by default 0.5, or that of the fit where `beta` is `fitted`."""
    background: float | None = Field(None, ge=0, le=0.99)
    """Under `linear`, the share of the response's variance that comes from small random effects of
    the columns that are not scored; by default 0, or what the default method finds in the data."""
    dispersion: float | None = Field(None, ge=0, le=1000)
    """Under `poisson`, α in the variance μ + αμ²; by default 0, or that of the fit."""
    censoring: float | None = Field(None, ge=0, le=0.99)
    """Under `cox`, the share of times that are censored; by default 0.3, or that of the data."""


class SimulationRequest(Request):
    preset: Preset | None = None
    """A ready-made study. Other fields override it."""
    design: Annotated[
        Annotated[DrawnDesign, Tag("drawn")]
        | Annotated[OwnDesign, Tag("own")]
        | Annotated[list[DrawnDesign], Field(min_length=1), Tag("several")],
        Discriminator(_kind_of_design),
    ]
    """The predictors: `n`, `p`, `rho` and `covariance` to draw them, or a list of such, or a data
    set. A list of values spans a grid."""
    beta: Betas | None = None
    """The leading coefficients, padded with zeros; or name → value; or a list of either.

    On a data set, `fitted` (the default there) takes them from a sparse fit to its response.
    """
    model: Model | None = None
    """How the response is drawn and fitted; by default `linear`, or on a data set as in a fit."""
    baseline: float | None = Field(None, ge=-50, le=50)
    """Under `logistic` and `poisson`, the linear predictor at the columns' means; by default 0,
    or that of the data."""
    noise: Noise = Noise()
    """The noise's `distribution` and `sigma`."""
    treatments: list[str] = []
    """Columns that the methods treat as a fit's `treatments`. By default only they are scored."""
    methods: list[str | dict[str, Any]] = Field([DEFAULT_METHOD], min_length=1)
    """Names of methods or `oracle`, or objects with a `name` and options. Lists span a grid."""
    replicates: Count = 500
    """How many responses are drawn in each cell."""
    report: (
        Annotated[
            Annotated[Count, Tag("count")]
            | Annotated[list[str], Field(min_length=1), Tag("names")],
            Discriminator(lambda given: "names" if isinstance(given, list | tuple) else "count"),
        ]
        | None
    ) = None
    """How many leading coefficients are scored, or their names; by default all of `beta` and
    some zeros. On a data set the planted coefficients are always scored."""
    level: Level = 0.95
    seed: Seed = 0
    title: Title | None = None
    """What a service calls the job; by default its cells, replicates and methods."""
    notes: list[Annotated[str, Field(max_length=1000)]] = Field([], max_length=20)
    """Remarks to put at the head of the result's notes."""

    @property
    def dataset(self) -> str | None:
        """The id of the stored data set that the study needs."""
        return self.design.dataset if isinstance(self.design, OwnDesign) else None

    @property
    def traits(self) -> str | None:
        """The id of the stored data set that is joined to it."""
        return self.design.traits if isinstance(self.design, OwnDesign) else None

    @property
    def variants(self) -> list[Variant]:
        """Each method at each combination of its listed option values."""
        return expand_variants(self.methods)

    @property
    def method_names(self) -> list[str]:
        """The methods that a single fit could name too, so without the oracle."""
        return sorted({variant.method.name for variant in self.variants} - {"oracle"})

    def check_model(self, model: Model) -> None:
        """Refuse what does not apply under `model`, which a data set may be the one to decide."""
        noise = self.noise
        belongs_to = {
            "noise.distribution": (noise.distribution != "normal", ["linear"]),
            "noise.sigma": (noise.sigma is not None, ["linear"]),
            "noise.background": (noise.background is not None, ["linear"]),
            "noise.dispersion": (noise.dispersion is not None, ["poisson"]),
            "noise.censoring": (noise.censoring is not None, ["cox"]),
            "baseline": (self.baseline is not None, ["logistic", "poisson"]),
        }
        for field, (is_given, models) in belongs_to.items():
            if is_given and model not in models:
                able = " or ".join(models)
                raise InputError(f"{field}: this applies to the {able} model, and not to {model}.")
        methods = self.method_names
        if refusal := methods and Analysis.parse({"methods": methods}).refusal_of(model):
            raise InputError(refusal)

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, fields: Any) -> Any:
        return apply_preset(fields) if isinstance(fields, dict) else fields

    @field_validator("methods")
    @classmethod
    def _check_methods(cls, methods: list[Any]) -> list[Any]:
        expand_variants(methods)
        return methods

    @model_validator(mode="after")
    def _check_own_design(self) -> Self:
        own = self.design if isinstance(self.design, OwnDesign) else OwnDesign(dataset="")
        if own.treatments and self.treatments not in ([], own.treatments):
            raise ValueError("treatments: design.treatments names others; remove one")
        if own.treatments:
            self.treatments = own.treatments
        if own.targets and self.report is not None:
            raise ValueError("report: design.targets already says what is scored; remove one")
        for field, reason in _NOT_IN_STUDIES.items():
            if getattr(own, field):
                raise ValueError(f"design.{field}: {reason}")
        if own.cluster is None and self.noise.cluster_share is not None:
            raise ValueError("noise.cluster_share: this needs design.cluster")
        return self

    @model_validator(mode="after")
    def _check_drawn_designs(self) -> Self:
        if isinstance(self.design, OwnDesign):
            return self
        designs = values(self.design)
        if self.beta is not None and all(design.beta is not None for design in designs):
            raise ValueError("beta: every design has its own, so remove one or the other")
        for design in designs:
            _check_rho(design)
            if design.beta is not None:
                _check_beta(design.beta, min(values(design.p)))
        if sharing := [min(values(design.p)) for design in designs if design.beta is None]:
            _check_beta(self.beta, min(sharing))
        return self


def _check_rho(design: DrawnDesign) -> None:
    covariances: list[Covariance] = values(design.covariance)
    rhos, p = values(design.rho), max(values(design.p))
    if set(covariances) == {"independent"} and any(rhos):
        raise ValueError("design.rho: independent columns have rho 0; use 'ar1' or 'compound'")
    if "compound" in covariances and min(rhos) * (p - 1) <= -1:
        raise ValueError(f"design.rho: compound with p={p} needs rho above {-1 / (p - 1):.3g}")


def _check_beta(betas: Any, p: int) -> None:
    if betas is None:
        raise ValueError("beta: give the leading coefficients, such as [1, 1, 1]")
    for beta in beta_values(betas):
        if beta == "fitted":
            raise ValueError("beta: 'fitted' needs a data set as the design")
        if len(beta) > p:
            raise ValueError(f"beta: {len(beta)} coefficients do not fit a design with p={p}")


class Score(Answer):
    """How the intervals did over the replicates. A failed fit neither covers nor rejects."""

    coverage: float
    coverage_se: float | None = None
    """The Monte Carlo standard error of `coverage`."""
    mean_width: float | None = None
    bias: float | None = None
    rejection_rate: float
    """How often the interval left out zero."""


class CoefficientScore(Score):
    name: str
    beta: float


class GroupScore(Score):
    """Means over the scored coefficients that are zero, or over those that are not."""

    count: int
    min_coverage: float
    """The coverage of the worst one."""


class MethodScore(Answer):
    """One method in one cell."""

    method: str
    label: str
    """The method's name, with its options where a study has it more than once."""
    options: dict[str, Any] = {}
    replicates: int
    """The replicates finished, failed fits included."""
    failed: int = 0
    failure: str | None = None
    """Why the first failed fit failed."""
    verdict: Verdict | None = None
    """Whether the intervals kept their level, on average and for the worst coefficient. `unclear`
    means that there were too few replicates to tell. Null in results stored by release 0.1."""
    advice: str | None = None
    """The verdict as a sentence, with the figure behind it."""
    nonzero: GroupScore | None = None
    zero: GroupScore | None = None
    power: float | None = None
    type_i_error: float | None = None
    adjusted_power: float | None = None
    """The share of non-zero coefficients found after Holm's correction over the scored ones."""
    familywise_error: float | None = None
    """How often that correction rejected any zero one. Both need a method with p-values."""
    cpu_seconds_per_fit: float
    coefficients: list[CoefficientScore]

    @property
    def worst_coverage(self) -> float:
        return min((own.coverage for own in self.coefficients), default=1.0)


class Cell(Answer):
    """One point of the grid."""

    label: str
    """What sets this cell apart from the others."""
    n: int
    p: int
    covariance: Covariance | None = None
    """Null for a data set's own X, as is `rho`."""
    rho: float | None = None
    fixed: bool = False
    beta: list[float] | dict[str, float]
    noise: Distribution | None = "normal"
    """Null outside the linear model, as is `sigma`."""
    sigma: float | None
    results: list[MethodScore]


class SimulationResult(Answer):
    """While a study runs, it holds the cells and methods that have a finished replicate."""

    preset: Preset | None = None
    model: Model = "linear"
    """Coefficients, widths and biases are on its link scale."""
    design: str | None = None
    """What all the cells have in common, in words."""
    data_name: str | None = None
    """The name of the data set or file whose predictors were used, where it has one."""
    replicates: int
    level: float
    seed: int
    version: str
    complete: bool = True
    partial: str | None = None
    """What a result that is not complete holds, and out of how much."""
    notes: list[str] = []
    cells: list[Cell]
    cpu_seconds: float = 0.0
    """Summed over all fits."""
    timing: Timing
