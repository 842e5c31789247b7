"""Options of `multi_split`."""

from typing import Literal

from pydantic import Field

from lassoband_schemas.options.base import DrawCost, Fitted, MethodOptions


class MultiSplit(MethodOptions):
    """The multi sample-splitting of Meinshausen, Meier and Bühlmann (2009)."""

    use_when = "You use R's hdi::multi.split today, or want few false findings and can spare power."
    features = frozenset()
    usual_cost = 0.02, 0.4
    doubling_targets = 10**6
    warm_up_calls = ({"splits": 20},)
    weaknesses = frozenset({"stand_ins"})
    has_p_values = True

    name: Literal["multi_split"] = "multi_split"
    splits: int = Field(100, ge=20, le=1000)
    """Number of random splits of the rows."""
    fraction: float = Field(0.5, ge=0.1, le=0.9)
    """The share of the rows that selects predictors. The others test them."""

    def describe(self, fitted: Fitted) -> str:
        return (
            f"{self.splits:,} random splits of the observations (Meinshausen, Meier and Bühlmann "
            f"2009): in each, a cross-validated lasso selected predictors on {self.fraction:.0%} "
            "of them, and least squares tested those on the rest"
        )

    @property
    def adjusted_by(self) -> str:
        return "Bonferroni's method within each split"

    @property
    def draw_cost(self) -> DrawCost:
        return DrawCost(self.splits, "splits", "model")

    @property
    def effort(self) -> float:
        return self.splits / 100

    @property
    def selects(self) -> bool:
        return True
