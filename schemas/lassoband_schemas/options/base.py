"""What the options of all methods have in common."""

from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator

from lassoband_schemas.base import Request
from lassoband_schemas.limits import enforce

Feature = Literal["groups", "contrasts", "new_rows", "intercept", "cluster", "simultaneous"]


def _within_draw_limit(count: int) -> int:
    enforce("max_draws", count, "draws or resamples")
    return count


DrawCount = Annotated[int, AfterValidator(_within_draw_limit)]


class MethodOptions(Request):
    """A method's name and options. The class docstring describes the method to users."""

    name: str

    use_when: ClassVar[str]
    features: ClassVar[frozenset[Feature]]  # the request fields that the method honours

    @property
    def selects(self) -> bool:
        """Whether the method sets most coefficients, and their bounds, to exactly zero."""
        return False


class TestingOptions(MethodOptions):
    """Options of the methods that give p-values."""

    correction: Literal["holm", "bh", "max_t"] = "holm"
    """How `p_adjusted` corrects for multiplicity: Holm, Benjamini–Hochberg or max-T."""
    family: Literal["all", "targets"] = "all"
    """Correct over all predictors, or only over `targets` that were chosen before seeing y."""
