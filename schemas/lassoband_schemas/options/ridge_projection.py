"""Options of `ridge_projection`."""

from typing import Literal

from lassoband_schemas.options.base import Fitted
from lassoband_schemas.options.lasso_start import LassoStart


class RidgeProjection(LassoStart):
    """The bias-corrected ridge estimator of Bühlmann (2013)."""

    use_when = "You use R's hdi::ridge.proj today, or want cautious p-values quickly."
    features = frozenset()
    usual_cost = 0.01, 0.15
    doubling_targets = 4000
    weaknesses = frozenset({"stand_ins"})

    name: Literal["ridge_projection"] = "ridge_projection"
    bias_bound: Literal["scaled", "published"] = "scaled"
    """The allowance for bias. `scaled` is in units of the noise, and undoes the ridge's shrinkage.
    `published` is hdi's, which assumes noise of about 1 in the response's units."""

    def describe(self, fitted: Fitted) -> str:
        if "penalty" not in fitted.tuning:
            return "least squares on all the predictors"
        scaled = ", with its bound on the bias scaled to the noise" * (self.bias_bound == "scaled")
        return f"the ridge projection (Bühlmann 2013), starting from {self.start}{scaled}"

    def seconds(self, cells: int, targets: int, same_columns: bool = False) -> float:
        return super().seconds(cells, 0 if same_columns else targets)
