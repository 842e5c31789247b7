"""What a result's intervals and ratios are called."""

from lassoband.families import FAMILIES
from lassoband_schemas.results import IntervalsResult


def is_matched(result: IntervalsResult) -> bool:
    return result.outcome is not None and result.outcome.is_matched


def ratio_name(result: IntervalsResult) -> str | None:
    """What the exponential of a coefficient is called, unless the model is linear."""
    return FAMILIES["logistic" if is_matched(result) else result.model].ratio_name


def headline_of(result: IntervalsResult) -> str:
    """Such as "95% intervals for y", or "Odds ratios and 95% intervals for y"."""
    ratio = ratio_name(result)
    return (
        f"{f'{ratio.capitalize()}s and ' if ratio else ''}{result.level * 100:g}% "
        f"{'simultaneous ' * result.simultaneous}intervals for {result.response}"
    )
