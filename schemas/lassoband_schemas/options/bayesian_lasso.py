"""Options of `bayesian_lasso`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from lassoband_schemas.base import Positive
from lassoband_schemas.options.base import DrawCost, DrawCount, Fitted, MethodOptions

_DRAWS_UNTIL_CONVERGED = 8000  # the most that are kept when `draws` is not set


class BayesianLasso(MethodOptions):
    """Posterior intervals under a Laplace prior, with or without a point mass at zero."""

    use_when = "You want posterior intervals and inclusion probabilities."
    features = frozenset({"contrasts", "new_rows", "intercept"})
    usual_cost = 0.15, 1.0
    warm_up_calls = {"draws": 100}, {"draws": 100, "selection": False}
    interval_kind = "credible"
    weaknesses = frozenset({"stand_ins"})
    has_chains = True

    name: Literal["bayesian_lasso"] = "bayesian_lasso"
    selection: bool = True
    """Give each coefficient a prior point mass at zero."""
    inclusion: float | None = Field(None, gt=0, lt=1)
    """Each predictor's prior inclusion probability; by default the model size is uniform."""
    tau: Positive | None = None
    """Fix the Laplace rate instead of sampling it."""
    sigma: Positive | None = None
    """Fix the noise standard deviation instead of sampling it."""
    penalty_prior: tuple[Positive, Positive] | None = None
    """Shape and rate of the Gamma prior on tau²."""
    draws: DrawCount | None = Field(None, ge=100)
    """Draws to keep, over all chains; by default sampling goes on until it converges."""
    max_iterations: DrawCount | None = Field(None, ge=1000)
    """The budget for converging, over all chains; by default 400,000."""

    def describe(self, fitted: Fitted) -> str:
        selection = " with a point mass at zero" * self.selection
        return (
            f"the Bayesian lasso (Park and Casella 2008){selection}, as equal-tailed intervals of "
            f"{fitted.diagnostics['draws']:,} posterior draws"
        )

    @property
    def draw_cost(self) -> DrawCost:
        keeps: Literal["model"] | None = "model" if self.selection else None
        return DrawCost(self.draws or _DRAWS_UNTIL_CONVERGED, "draws", keeps)

    @property
    def effort(self) -> float:
        return max(1.0, (self.draws or 0) / 4000) * (1 if self.selection else 5)

    @property
    def selects(self) -> bool:
        return self.selection

    @model_validator(mode="after")
    def _refuse_idle_options(self) -> Self:
        if self.inclusion is not None and not self.selection:
            raise ValueError("inclusion needs selection: true; remove one of them")
        if self.tau is not None and self.penalty_prior is not None:
            raise ValueError("tau fixes what penalty_prior is a prior for; remove one of them")
        if self.draws is not None and self.max_iterations is not None:
            raise ValueError(
                "draws fixes the length that max_iterations limits; remove one of them"
            )
        return self
