"""Options of `desparsified`."""

from math import log, sqrt
from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from lassoband_schemas.base import Positive
from lassoband_schemas.options.base import DrawCost, DrawCount, Fitted, Model
from lassoband_schemas.options.lasso_start import LassoStart

_RESAMPLES = 1000


class Desparsified(LassoStart):
    """The de-sparsified lasso of van de Geer, Bühlmann, Ritov and Dezeure (2014)."""

    use_when = "You use R's hdi::lasso.proj today and want its results."
    features = frozenset({"groups", "contrasts", "cluster", "simultaneous", "offset", "weights"})
    models = get_args(Model)
    usual_cost = 0.02, 0.5
    warm_up_calls = {}, {"initial": "scaled_lasso", "bootstrap": "wild", "resamples": 100}
    cox_warm_up = {"robust": True}
    weaknesses = frozenset({"stand_ins", "correlated_signals"})

    name: Literal["desparsified"] = "desparsified"
    nodewise_penalty: float | None = Field(None, ge=1e-6, le=1e100)
    """Penalty of the nodewise lassos; by default cross-validated."""
    robust: bool = False
    """Use standard errors that allow unequal noise variances."""
    bootstrap: Literal["residual", "wild"] | None = None
    """Take quantiles from a studentised bootstrap in place of the normal distribution."""
    resamples: DrawCount = Field(_RESAMPLES, ge=100)
    """Number of bootstrap resamples."""

    @property
    def can_cluster(self) -> bool:
        return self.bootstrap != "residual"

    def describe(self, fitted: Fitted) -> str:
        text = f"the de-sparsified lasso (van de Geer et al. 2014), starting from {self.start}"
        if not fitted.tuning.get("penalty"):
            text = f"one fit of all the predictors{fitted.likelihood}"
        elif fitted.tuning.get("firth"):
            text += ", or from the profile likelihood under Firth's penalty where events were few"
        if errors := fitted.tuning.get("errors"):
            text += f", with {errors}{fitted.overfitting}"
        elif self.robust:
            text += ", with robust standard errors"
        if self.bootstrap:
            text += (
                f", with quantiles from {self.resamples:,} resamples of the "
                f"{self.bootstrap} bootstrap (Dezeure, Bühlmann and Zhang 2017)"
            )
        return text

    @property
    def needs_residuals(self) -> bool:
        return bool(self.robust or self.bootstrap or not self.sigma)

    @property
    def draw_cost(self) -> DrawCost | None:
        return DrawCost(self.resamples, "resamples", "targets") if self.bootstrap else None

    def seconds(self, cells: int, targets: int, same_columns: bool = False) -> float:
        if same_columns and not self.bootstrap:  # only the starting lasso is left to do
            return 0.005 + 0.1 * cells / 1e6
        return super().seconds(cells, targets)

    @property
    def effort(self) -> float:
        return 5 * max(1.0, self.resamples / _RESAMPLES) if self.bootstrap else 1.0

    @model_validator(mode="after")
    def _refuse_what_would_be_ignored(self) -> Self:
        if self.bootstrap is None and self.resamples != _RESAMPLES:
            raise ValueError('resamples applies only with bootstrap: "residual" or "wild"')
        return self


class StudiedDesparsified(Desparsified):
    penalty_factor: Positive | None = Field(None, le=1e6)
    """Set `penalty` to this multiple of √(log p / n) in each cell."""

    def for_size(self, n: int, p: int) -> Self:
        if self.penalty_factor is None:
            return self
        return self.model_copy(update={"penalty": self.penalty_factor * sqrt(log(max(p, 2)) / n)})

    @model_validator(mode="after")
    def _refuse_two_penalties(self) -> Self:
        if self.penalty is not None and self.penalty_factor is not None:
            raise ValueError("give 'penalty' or 'penalty_factor', not both")
        return self
