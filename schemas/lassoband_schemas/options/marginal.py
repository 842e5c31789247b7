"""Options of `marginal`."""

from typing import Literal, get_args

from lassoband_schemas.options.base import Fitted, Model, TestingOptions


class Marginal(TestingOptions):
    """Each column alone, beside `adjust_for`: which ones go with the response, for any reason."""

    use_when = (
        "You ask which columns differ with the response, not which are needed given the rest."
    )
    features = frozenset(
        {"cluster", "offset", "weights", "absorb", "strata", "entry", "two_way_cluster"}
    )
    models = get_args(Model)
    usual_cost = 0.005, 0.08
    doubling_targets = 10**9
    fits_columns_alone = True

    name: Literal["marginal"] = "marginal"
    correction: Literal["holm", "bh"] = "holm"
    """How `p_adjusted` corrects for multiplicity: Holm or Benjamini–Hochberg."""
    robust: bool | None = None
    """True for heteroscedasticity-robust errors, false for classical; by default the larger."""
    background: bool = False
    """Allow for relatedness among the rows, by a mixed model with the kinship of all columns."""

    @property
    def can_cluster(self) -> bool:
        return self.robust is not False

    def describe(self, fitted: Fitted) -> str:
        kind = "mixed model" if self.background else "fit"
        text = f"a separate {kind} for each predictor, beside any covariates but no other predictor"
        if self.background:
            text += (
                ", with a random effect whose covariance was the kinship over all predictors and "
                f"which took an estimated {fitted.diagnostics['background_share']:.0%} of the "
                "variance"
            )
        if fitted.model != "linear":
            text += " (with Firth's penalty and profile-likelihood bounds where events were few)"
        return f"{text}, with {fitted.tuning['errors']}"

    def seconds(self, cells: int, targets: int, same_columns: bool = False) -> float:
        if same_columns and not self.background:  # a row of a matrix product
            return 2e-4 + 5e-11 * cells
        return super().seconds(cells, targets)

    @property
    def effort(self) -> float:
        return 4.0 if self.background else 1.0

    @property
    def may_stop_early(self) -> bool:
        return True
