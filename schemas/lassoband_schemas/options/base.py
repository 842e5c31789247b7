"""What the options of all methods have in common."""

from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, get_args

from pydantic import AfterValidator

from lassoband_schemas.base import Request
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce

Model = Literal["linear", "logistic", "poisson", "cox"]
Feature = Literal[
    "groups",
    "contrasts",
    "new_rows",
    "intercept",
    "cluster",
    "simultaneous",
    "offset",
    "weights",
    "instruments",
    "absorb",
    "strata",
    "entry",
    "two_way_cluster",
]
# What in a design can make a method's intervals miss: a column that is close enough to a signal to
# take its place, two correlated signals, or two whose correlation works against their effects.
Weakness = Literal["stand_ins", "correlated_signals", "opposed_signals"]

_CORRECTIONS = {
    "holm": "Holm's method",
    "bh": "the Benjamini–Hochberg method",
    "max_t": "the max-T method",
}
_MODEL_OF_FAMILY: dict[str, Model] = {model: model for model in get_args(Model)} | {
    "gaussian": "linear",
    "binomial": "logistic",
    "quasibinomial": "logistic",
    "quasipoisson": "poisson",
}


def point_family_to_model(family: object) -> None:
    """R's glm and glmnet call the response model `family`, which has another meaning here."""
    if model := _MODEL_OF_FAMILY.get(str(family).lower()):
        raise InputError(f'family does not choose the response model: set model: "{model}" instead')


def _within_draw_limit(count: int) -> int:
    enforce("max_draws", count, "draws or resamples")
    return count


DrawCount = Annotated[int, AfterValidator(_within_draw_limit)]


class DrawCost(NamedTuple):
    """How many draws or resamples a method holds, and which coefficients it keeps of each."""

    number: int
    unit: str
    keeps: Literal["targets", "model"] | None = None


class Fitted(NamedTuple):
    """What a method may need to know of a finished fit, to describe it."""

    model: Model
    tuning: dict[str, Any]
    diagnostics: dict[str, Any]
    has_clusters_or_weights: bool

    @property
    def likelihood(self) -> str:
        """What to add to a description of fits by likelihood. Release 0.2 did not record it."""
        if "firth" not in self.tuning:
            return " under Firth's penalty" * (self.model == "logistic")
        penalty = " under Firth's penalty" * self.tuning["firth"]
        if penalty and self.model == "cox":
            penalty += ", and a ridge penalty if there were under two events for each column"
        return f"{penalty} (with profile-likelihood bounds where events were few)"

    @property
    def overfitting(self) -> str:
        """What to add to a description of the errors."""
        if (factor := self.tuning.get("overfitting", 1)) < 1.005:
            return ""
        return f", and standard errors raised by a factor of {factor:.2f} for the number of columns"


class MethodOptions(Request):
    """A method's name and options. The class docstring describes the method to users."""

    name: str

    use_when: ClassVar[str]
    features: ClassVar[frozenset[Feature]]  # the request fields that the method honours
    models: ClassVar[tuple[Model, ...]] = ("linear",)  # the response models that it fits
    module: ClassVar[str | None] = None  # in `lassoband.methods`, unless it has the method's name
    # Seconds for a fit with default options: a constant, and an amount for each million cells.
    usual_cost: ClassVar[tuple[float, float]]
    doubling_targets: ClassVar[int] = 300  # so many targets double the amount for each cell
    # The options of small fits that between them call every kernel that the method uses.
    warm_up_calls: ClassVar[tuple[dict[str, Any], ...]] = ({},)
    cox_warm_up: ClassVar[dict[str, Any]] = {}  # the same for Cox's model, if the method fits it
    interval_kind: ClassVar[Literal["confidence", "credible"]] = "confidence"
    weaknesses: ClassVar[frozenset[Weakness]] = frozenset()  # a result warns of these
    has_p_values: ClassVar[bool] = False  # one for each coefficient, as a scan needs
    fits_columns_alone: ClassVar[bool] = False  # then no free column is adjusted for another
    adds_marginal_tests: ClassVar[bool] = False  # whether its table has those of `marginal` too
    has_chains: ClassVar[bool] = False  # whether it gives posterior draws and their traces

    @property
    def can_cluster(self) -> bool:
        """Whether these options leave room for clustered errors."""
        return "cluster" in self.features

    def describe(self, fitted: Fitted) -> str:
        """Where the intervals came from, to end a sentence in a paper's methods section."""
        return f"the method {self.name}"

    def seconds(self, cells: int, targets: int, same_columns: bool = False) -> float:
        """The rough cost of one fit. It sizes units of work, and no result depends on it.

        `same_columns` says that an earlier fit has already done the work on X.
        """
        constant, slope = self.usual_cost
        return self.effort * (
            constant + slope * cells / 1e6 * (1 + targets / self.doubling_targets)
        )

    @property
    def effort(self) -> float:
        """How many fits with default options these options amount to."""
        return 1.0

    @property
    def selects(self) -> bool:
        """Whether the method sets most coefficients, and their bounds, to exactly zero."""
        return False

    @property
    def draw_cost(self) -> DrawCost | None:
        return None

    @property
    def adjusted_by(self) -> str | None:
        """What corrects `p_adjusted` for multiplicity, in words. None if there are no p-values."""
        return None

    @property
    def adjusts_over_all(self) -> bool:
        """Whether that correction counts every predictor, and not only the reported ones."""
        return True

    @property
    def needs_joint(self) -> bool:
        """Whether these options call for the joint distribution of the estimates."""
        return False

    @property
    def may_stop_early(self) -> bool:
        """Whether a scan may have only rough estimates of the pairs that it will not keep."""
        return False

    def for_scan(self) -> Self:
        """These options with the defaults that a scan takes."""
        return self

    def for_size(self, n: int, p: int) -> Self:
        """These options in a study's cell of n rows and p columns."""
        return self


class TestingOptions(MethodOptions):
    """Options of the methods that leave the correction of their p-values to the user's choice."""

    has_p_values = True

    correction: Literal["holm", "bh", "max_t"] = "holm"
    """How `p_adjusted` corrects for multiplicity: Holm, Benjamini–Hochberg or max-T."""
    family: Literal["all", "targets"] = "all"
    """Correct over all predictors, or only over `targets` that were chosen before seeing y."""

    @property
    def adjusted_by(self) -> str:
        return _CORRECTIONS[self.correction]

    @property
    def adjusts_over_all(self) -> bool:
        return self.family == "all"

    @property
    def needs_joint(self) -> bool:
        return self.correction == "max_t"
