"""Numbers as people read them, in plots and on the command line."""

from math import exp, floor, log10

_MOST_DECIMALS, _LARGEST_PLAIN = 6, 1e7
LEAST_P = 1e-300  # smaller p-values are lost to rounding, and are given as this


def rounded_alike(estimate: float, lower: float, upper: float) -> list[str]:
    """An estimate and its bounds, to the same decimal: the one that resolves the interval."""
    values = (estimate, lower, upper)
    largest = max(map(abs, values))
    if not largest:
        return ["0"] * 3
    last = floor(log10((upper - lower) / 3 if upper > lower else largest)) - 1
    if -last > _MOST_DECIMALS or largest >= _LARGEST_PLAIN:
        digits = min(max(floor(log10(largest)) - last, 1), 15)
        return [f"{value + 0.0:.{digits}e}" for value in values]
    return [f"{value + 0.0:.{max(-last, 0)}f}" for value in values]


def rounded_ratios(estimate: float, lower: float, upper: float) -> list[str]:
    """The exponentials of an estimate and its bounds, with the digits that tell them apart."""
    digits = max(3, 2 - floor(log10(max(upper - lower, 1e-13)))) if upper > lower else 3
    return [
        f"{exp(value):#.{digits}g}".removesuffix(".") if value < 709 else "∞"
        for value in (estimate, lower, upper)
    ]


def rounded_bounds(
    estimate: float, lower: float | None, upper: float | None, as_ratios: bool
) -> list[str]:
    """An estimate and its bounds, of which a missing one is infinite."""
    ends = (estimate if bound is None else bound for bound in (lower, upper))
    middle, low, high = (rounded_ratios if as_ratios else rounded_alike)(estimate, *ends)
    least = "0" if as_ratios else "-∞"
    return [middle, least if lower is None else low, "∞" if upper is None else high]


def rounded_p(p_value: float) -> str:
    """A p-value near `LEAST_P`, or one that was corrected from it, is only a bound."""
    return "< 1e-290" if p_value < 1e10 * LEAST_P else f"{p_value:#.3g}"
