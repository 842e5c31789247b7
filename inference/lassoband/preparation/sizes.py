"""Limits on products of a request's sizes, which can be huge although each factor is allowed."""

from lassoband.core.problem import Problem
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.limits import enforce
from lassoband_schemas.options.base import MethodOptions

_NUMBERS_IN_A_ROW = 10  # of a result, roughly


def check_sizes(problem: Problem, analysis: Analysis) -> None:
    """Refuse an analysis whose working arrays, or whose result, would be past the limit."""
    n, p = len(problem.X), len(problem.names)
    combinations = len(problem.contrasts) + len(problem.new_rows)
    enforce("max_cells", n * combinations, "weights (rows × contrasts and new rows)")
    for method in analysis.methods:
        check_draws(method, n, p, len(problem.targets), combinations, int(problem.forced.sum()))
    rows = len(problem.targets) + len(problem.groups) + combinations
    enforce(
        "max_cells",
        _NUMBERS_IN_A_ROW * rows * len(analysis.methods),
        f"numbers in the result ({_NUMBERS_IN_A_ROW} × methods × reported rows)",
    )


def check_draws(
    method: MethodOptions, n: int, p: int, targets: int, combinations: int = 0, forced: int = 0
) -> None:
    """Refuse a method that would hold too many numbers for all its draws or resamples together."""
    if (cost := method.draw_cost) is None:
        return
    widths = {"contrasts and new rows": combinations, "columns in adjust_for": forced}
    if cost.keeps == "targets":
        widths["targets"] = targets
    elif cost.keeps == "model":  # only the coefficients that are not zero are kept
        widths["the largest possible model"] = min(n // 2, p)
    for what, width in widths.items():
        enforce(
            "max_cells", cost.number * width, f"values for {method.name} ({cost.unit} × {what})"
        )
