"""The answer to a request for intervals. All numbers are in the user's units."""

from typing import Any, Literal

from pydantic import Field, PrivateAttr

from lassoband_schemas.base import Answer
from lassoband_schemas.errors import Problem
from lassoband_schemas.options.base import Model
from lassoband_schemas.roles import Roles

Status = Literal[
    "ok", "not_selected", "constant", "not_identifiable", "not_converged", "unbounded", "screened"
]
MARKER_FIELDS = "chromosome", "position", "allele", "other_allele"


def _if_given() -> Any:
    """A field that JSON has only where it has a value."""
    return Field(None, exclude_if=lambda value: value is None)


class Interval(Answer):
    """An estimate with its interval. A field that the method does not define is null."""

    name: str
    estimate: float | None = None
    lower: float | None = None
    upper: float | None = None
    std_error: float | None = None
    p_value: float | None = None
    status: Status = "ok"


class Contrast(Interval):
    """A weighted sum of coefficients. The estimate and its bounds are on the link scale."""

    ratio: float | None = None
    """Outside the linear model, the estimate's exponential: an odds, rate or hazard ratio. A
    ratio or bound above 1e308 is null."""
    ratio_lower: float | None = None
    ratio_upper: float | None = None


class Coefficient(Contrast):
    """The effect of one predictor. The estimate and its bounds are on the link scale."""

    p_adjusted: float | None = None
    inclusion_probability: float | None = None
    mc_error: float | None = None
    """The Monte Carlo standard error of the estimate."""
    selected: bool | None = None
    """Whether the method's own model holds this predictor."""
    signal: str | None = None
    """The lead of the signal that this column belongs to."""
    chromosome: str | None = _if_given()
    """This field and the next three are given only for a marker from a genotype file."""
    position: int | None = _if_given()
    allele: str | None = _if_given()
    """The allele that is counted: the effect is that of one more copy of it."""
    other_allele: str | None = _if_given()
    marginal_p_value: float | None = None
    """Of this column alone, beside `adjust_for` and the treatments: the test of `marginal`."""
    marginal_p_adjusted: float | None = None
    """Benjamini–Hochberg over all columns."""


class Signal(Contrast):
    """A set of correlated columns, at least one of which has an effect. `name` is its lead.

    The interval is for the slope on the lead when it stands for the whole set: the other members
    are left out, and the columns outside the set are adjusted for. The set was chosen from the
    same data, so the estimate of a signal that was only just found tends to be too large. Its
    interval allows for that.
    """

    lead: str
    """The most probable of the columns."""
    columns: list[str]
    """Starting with the most probable. Identical columns stand together."""
    probability: float
    """The posterior probability that at least one of them has an effect."""
    least_correlation: float
    """The smallest absolute correlation between two of them."""
    chromosome: str | None = _if_given()
    """This field and the next three are those of the lead, if it is from a genotype file."""
    position: int | None = _if_given()
    allele: str | None = _if_given()
    other_allele: str | None = _if_given()
    start: int | None = _if_given()
    """The first position of a member on the lead's chromosome."""
    end: int | None = _if_given()


class GroupTest(Answer):
    """A test that every coefficient of a group is zero."""

    name: str
    size: int
    test: Literal["wald", "max_t", "components"] | None = None
    statistic: float | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    """Holm's correction over the request's groups. A category that the request does not name is
    corrected as its coefficients are."""
    status: Status = "ok"


class MethodTiming(Answer):
    wall_seconds: float
    cpu_seconds: float
    stages: dict[str, float] = {}


class Statement(Answer):
    text: str
    reference: dict[str, str] | None = None
    """Where it compares two levels: the entry of a request's `reference` that turns it round."""


class MethodResult(Answer):
    method: str
    label: str
    """The method's name, with its options where a request names a method twice."""
    options: dict[str, Any] = {}
    tuning: dict[str, Any] = {}
    diagnostics: dict[str, Any] = {}
    notes: list[str] = []
    warning: str | None = None
    """Set when the design is like those on which our studies show this method failing."""
    found: list[Statement] = []
    """In sentences: the treatments, then the groups and contrasts, then the signals."""
    signals: list[Signal] | None = None
    """What was found, clearest first. Null for a method that does not look for signals."""
    coefficients: list[Coefficient] = []
    n_unlisted: int = Field(0, exclude_if=lambda count: not count)
    """How many more columns a large X has. The job's `coefficients` and its CSV hold them all."""
    groups: list[GroupTest] = []
    contrasts: list[Contrast] = []
    means: list[Interval] = []
    """On the response's scale: probabilities under `logistic`, expected counts under `poisson`."""
    intercept: Interval | None = None
    """On the link scale."""
    traces: dict[str, list[list[float]]] = {}
    """Thinned draws for plotting: name → chain → values."""
    timing: MethodTiming | None = None
    error: Problem | None = None
    """Why this method failed. The other methods' results still stand."""
    _by_column: Any = PrivateAttr(None)  # a DataFrame of the tests of a large X, stored apart


class Finding(Answer):
    name: str
    selected_by: list[str]
    significant_in: list[str]
    """Methods whose `p_adjusted` is at most 1 − level. One without p-values is never listed."""


class Agreement(Answer):
    """The predictors that any method selected or found significant."""

    predictors: list[Finding] = []
    correlation: list[list[float]] = []
    """Their correlation matrix, in the same order."""


class Timing(Answer):
    queued_seconds: float = 0.0
    wall_seconds: float


class Outcome(Answer):
    """How a column with two values was coded: the response, or the event of a time."""

    column: str
    event: str
    """The level that counts as 1."""
    other: str | None
    count: int
    """The rows with `event`."""
    is_matched: bool = False
    """Whether a Cox fit has strata and only one time. It is then a conditional logistic regression
    of matched sets, and its ratios are odds ratios."""


class Interaction(Answer):
    """A product of a treatment and another column. Each is named as its coefficient is."""

    name: str
    treatment: str
    other: str
    mean: float
    """That of `other`, in its own units."""

    @property
    def average(self) -> str:
        """The name of the contrast that gives the treatment's effect at such means."""
        return f"{self.treatment} on average"


class Imputed(Answer):
    """What `missing: "impute"` did to the predictors."""

    cells: int
    """How many values were filled in."""
    share: float
    """Their share of all the predictors' values."""
    columns: dict[str, int]
    """How many in each column that had any, starting with the most."""
    rows: dict[str, int]
    """The same for the rows, which are named as in `dropped_rows`."""
    set_aside: list[str]
    """The columns that were left out, as more than half of their values are blank."""


class Account(Roles, Answer):
    """What was fitted. The roles are the request's, with columns for its covariates' patterns."""

    data_name: str | None = None
    """The name of the data set or file, where it has one."""
    interactions: list[list[str]] = []
    reference: dict[str, str] = {}
    """The reference level of each category among the predictors."""
    per_sd: bool = False
    """Whether the effects of numeric columns are per standard deviation."""
    imputed: Imputed | None = None
    """Null unless a value was filled in or a column set aside."""
    partial: str | None = None
    """What a result holds of a job that has not finished, and out of how much."""


class IntervalsResult(Account):
    n: int
    p: int
    response: str
    outcome: Outcome | None = None
    named_groups: list[str] = []
    """The request's groups. Any other test in `groups` is that of a category."""
    contrast_terms: dict[str, str] = {}
    """Each contrast of the request, written out."""
    treatment_interactions: list[Interaction] = []
    """A treatment's own coefficient is its effect where each of these `other` columns is 0."""
    model: Model = "linear"
    """As fitted. Results from before this field was added were all linear."""
    level: float
    simultaneous: bool = False
    seed: int
    version: str
    notes: list[str] = []
    dropped_rows: list[str] = []
    """Each row that was left out: its id, or else `line 7` of the file or `row 6`."""
    methods_paragraph: str | None = None
    """How this was fitted, in words for a paper's methods section."""
    results: list[MethodResult]
    comparison: Agreement = Agreement()
    timing: Timing
