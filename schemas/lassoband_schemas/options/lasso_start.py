"""Options of the lasso from which a method starts, to correct its bias."""

from typing import Literal, Self

from pydantic import model_validator

from lassoband_schemas.base import Positive
from lassoband_schemas.options.base import TestingOptions


class LassoStart(TestingOptions):
    initial: Literal["cv", "scaled_lasso"] = "cv"
    """The starting fit: the cross-validated lasso or the scaled lasso."""
    penalty: Positive | None = None
    """Penalty of the starting lasso; by default cross-validated."""
    lambda0: Literal["quantile", "universal"] | Positive = "quantile"
    """Penalty level of the scaled lasso: a rule or a number."""
    sigma: Positive | None = None
    """The noise standard deviation, if known."""

    @property
    def start(self) -> str:
        """The starting fit, in words."""
        if self.initial == "scaled_lasso":
            return "the scaled lasso (Sun and Zhang 2012)"
        if self.penalty:
            return f"a lasso with the penalty {self.penalty:g}"
        return "a cross-validated lasso"

    @property
    def needs_residuals(self) -> bool:
        """Whether the errors come from the residuals of the starting fit."""
        return not self.sigma

    @model_validator(mode="after")
    def _refuse_options_of_the_other_start(self) -> Self:
        if self.initial == "scaled_lasso" and self.penalty is not None:
            raise ValueError('penalty does not apply to initial: "scaled_lasso"; give lambda0')
        if self.initial == "cv" and self.lambda0 != "quantile":
            raise ValueError('lambda0 applies only with initial: "scaled_lasso"')
        return self
