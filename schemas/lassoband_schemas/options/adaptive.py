"""Options of the two adaptive-lasso bootstraps."""

from typing import Literal

from pydantic import Field

from lassoband_schemas.options.base import DrawCount, MethodOptions


class Adaptive(MethodOptions):
    features = frozenset({"contrasts", "new_rows", "intercept"})
    module = "adaptive"
    usual_cost = 0.04, 0.4
    warm_up_calls = ({"resamples": 100},)

    resamples: DrawCount = Field(1000, ge=100)
    """Number of bootstrap resamples."""
    cv_rule: Literal["1se", "min"] | None = None
    """The largest penalty within one standard error of the best, or the best (default if n > p)."""
    interval: Literal["basic", "percentile"] = "basic"
    """How the bootstrap quantiles become bounds."""

    @property
    def effort(self) -> float:
        return max(1.0, self.resamples / 1000)

    @property
    def selects(self) -> bool:
        return True


class AdaptiveResidual(Adaptive):
    """The adaptive lasso with a residual bootstrap."""

    use_when = "A few strong, weakly correlated signals, and noise of equal variance."

    name: Literal["adaptive_residual"] = "adaptive_residual"


class AdaptivePerturbation(Adaptive):
    """The adaptive lasso with the perturbation bootstrap of Das, Gregory and Lahiri (2019)."""

    use_when = "A few strong, weakly correlated signals, and noise of unequal variance."

    name: Literal["adaptive_perturbation"] = "adaptive_perturbation"
