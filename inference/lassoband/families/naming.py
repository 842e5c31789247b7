"""What titles call a result's intervals."""

from lassoband.families import FAMILIES
from lassoband_schemas.results import IntervalsResult


def headline_of(result: IntervalsResult) -> str:
    """Such as "95% intervals for y", or "Odds ratios and 95% intervals for y"."""
    ratio = FAMILIES[result.model].ratio_name
    return (
        f"{f'{ratio.capitalize()}s and ' if ratio else ''}{result.level * 100:g}% "
        f"{'simultaneous ' * result.simultaneous}intervals for {result.response}"
    )
