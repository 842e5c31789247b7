"""Options of `model_averaged`."""

from typing import Literal, Self, get_args

from pydantic import Field

from lassoband_schemas.options.base import Feature, Fitted, Model, TestingOptions

_SCAN_TOLERANCE = 0.2  # an error of this many standard errors widens an interval by 2%


class ModelAveraged(TestingOptions):
    """Double selection, averaged over the supports that the data find plausible."""

    use_when = "The default: intervals that keep their coverage under strong correlation."
    features = frozenset(get_args(Feature))
    models = get_args(Model)
    usual_cost = 0.08, 0.2
    doubling_targets = 4000
    adds_marginal_tests = True
    warm_up_calls = ({"intercept": True},)
    cox_warm_up = {"robust": True}

    name: Literal["model_averaged"] = "model_averaged"
    robust: bool | None = None
    """True for heteroscedasticity-robust errors, false for classical; by default the larger."""
    mc_tolerance: float = Field(0.1, ge=0.01, le=0.5)
    """Sample until the typical Monte Carlo error is under this fraction of the standard error."""
    fdr: float | None = Field(None, ge=0.001, le=0.5, title="False discovery rate")
    """Choose signals so that this share of them is expected to be false. Without it, each has a
    probability of at least 0.95."""

    @property
    def can_cluster(self) -> bool:
        return self.robust is not False

    def describe(self, fitted: Fitted) -> str:
        errors = fitted.tuning.get("errors", "standard errors")  # release 0.2 did not record it
        errors += fitted.overfitting
        if "background_share" not in fitted.diagnostics:  # nothing was averaged
            return f"one fit of all the predictors{fitted.likelihood}, with {errors}"
        if share := fitted.diagnostics["background_share"]:
            errors += (
                ", allowing for a background of many small effects that took an estimated "
                f"{share:.0%} of the variance"
            )
        if factor := fitted.tuning.get("enlargement"):
            errors += (
                ". Effects too small to detect shrink log "
                f"{'hazard' if fitted.model == 'cox' else 'odds'} ratios, so these were multiplied "
                f"by an estimated factor of {factor:.2f}, whose uncertainty the intervals include"
            )
        return (
            "model averaging: each coefficient was estimated beside its most correlated "
            f"predictors{fitted.likelihood}, and averaged over sets of further predictors drawn "
            f"from a spike-and-slab posterior, with {errors}"
        )

    def for_scan(self) -> Self:
        if "mc_tolerance" in self.model_fields_set:
            return self
        return self.model_copy(update={"mc_tolerance": _SCAN_TOLERANCE})

    @property
    def may_stop_early(self) -> bool:
        """Targets are judged early by classical errors, which purely robust ones can fall below."""
        return not self.robust

    @property
    def effort(self) -> float:
        return max(1.0, (0.1 / self.mc_tolerance) ** 2)
