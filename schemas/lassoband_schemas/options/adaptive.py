"""Options of the two adaptive-lasso bootstraps."""

from typing import ClassVar, Literal

from pydantic import Field

from lassoband_schemas.options.base import DrawCost, DrawCount, Fitted, MethodOptions


class Adaptive(MethodOptions):
    features = frozenset({"contrasts", "new_rows", "intercept"})
    module = "adaptive"
    usual_cost = 0.04, 0.4
    warm_up_calls = ({"resamples": 100},)
    weaknesses = frozenset({"stand_ins", "opposed_signals"})
    bootstrap_name: ClassVar[str]

    resamples: DrawCount = Field(1000, ge=100)
    """Number of bootstrap resamples."""
    cv_rule: Literal["1se", "min"] | None = None
    """The largest penalty within one standard error of the best, or the best (default if n > p)."""
    interval: Literal["basic", "percentile"] = "basic"
    """How the bootstrap quantiles become bounds."""

    def describe(self, fitted: Fitted) -> str:
        return (
            f"the cross-validated adaptive lasso (Zou 2006), as {self.interval} intervals "
            f"of {self.resamples:,} resamples of the {self.bootstrap_name}"
        )

    @property
    def draw_cost(self) -> DrawCost:
        return DrawCost(self.resamples, "resamples", "model")

    @property
    def effort(self) -> float:
        return max(1.0, self.resamples / 1000)

    @property
    def selects(self) -> bool:
        return True


class AdaptiveResidual(Adaptive):
    """The adaptive lasso with a residual bootstrap."""

    use_when = "A few strong, weakly correlated signals, and noise of equal variance."
    bootstrap_name = "residual bootstrap"

    name: Literal["adaptive_residual"] = "adaptive_residual"


class AdaptivePerturbation(Adaptive):
    """The adaptive lasso with the perturbation bootstrap of Das, Gregory and Lahiri (2019)."""

    use_when = "A few strong, weakly correlated signals, and noise of unequal variance."
    bootstrap_name = "perturbation bootstrap (Das, Gregory and Lahiri 2019)"

    name: Literal["adaptive_perturbation"] = "adaptive_perturbation"
