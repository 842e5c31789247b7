"""Options of `bayesian_lasso`."""

from typing import Literal

from pydantic import Field

from lassoband_schemas.base import Positive
from lassoband_schemas.options.base import DrawCount, MethodOptions


class BayesianLasso(MethodOptions):
    """Posterior intervals under a Laplace prior, with or without a point mass at zero."""

    use_when = "You want posterior intervals and inclusion probabilities."
    features = frozenset({"contrasts", "new_rows", "intercept"})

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
