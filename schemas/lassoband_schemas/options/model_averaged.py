"""Options of `model_averaged`."""

from typing import Literal, get_args

from pydantic import Field

from lassoband_schemas.options.base import Feature, Model, TestingOptions


class ModelAveraged(TestingOptions):
    """Double selection, averaged over the supports that the data find plausible."""

    use_when = "The default: intervals that keep their coverage under strong correlation."
    features = frozenset(get_args(Feature))
    models = get_args(Model)
    usual_cost = 0.08, 0.2
    doubling_targets = 4000
    warm_up_calls = ({"intercept": True},)

    name: Literal["model_averaged"] = "model_averaged"
    robust: bool | None = None
    """True for heteroscedasticity-robust errors, false for classical; by default the larger."""
    mc_tolerance: float = Field(0.1, ge=0.01, le=0.5)
    """Sample until the typical Monte Carlo error is under this fraction of the standard error."""

    @property
    def effort(self) -> float:
        return max(1.0, (0.1 / self.mc_tolerance) ** 2)
