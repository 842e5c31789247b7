"""Warnings for a method that runs on a design like those on which our studies show it failing.

docs/evidence/comparison.md has the studies. They have more columns than rows, and correlations
of 0, 0.5 and 0.9; the thresholds here lie between those.
"""

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.frames import as_frame, ranked
from lassoband.core.predictors import is_tall, standardise
from lassoband.core.problem import Problem
from lassoband_schemas.options import DEFAULT_METHOD, METHODS
from lassoband_schemas.options.base import Weakness
from lassoband_schemas.results import Coefficient, MethodResult

_STRONG, _MODERATE = 0.75, 0.4
_MOST_EXAMINED = 10
_CELLS_PER_BLOCK = 2**20


def caution(problem: Problem, result: MethodResult) -> str | None:
    """Why this result's intervals may not cover, if the design gives a reason."""
    n, p = problem.X.shape
    weaknesses = METHODS[result.method].weaknesses
    if not weaknesses or is_tall(n, p, int(problem.forced.sum())):
        return None
    if not (leading := _leading(problem, result)):
        return None
    columns = list(leading)
    correlations = _correlations(problem, columns)
    found = _stand_in(problem, columns, correlations) if "stand_ins" in weaknesses else None
    found = found or _rivals(problem, leading, correlations[:, columns], weaknesses)
    if found is None:
        return None
    first, second, correlation = found
    return (
        f"{result.label} may not cover here: {problem.names[first]!r} and "
        f"{problem.names[second]!r} have a correlation of {correlation:.2f}, and in our studies of "
        "such designs its intervals missed true signals far too often. "
        f"Check its coverage on these predictors, or use {DEFAULT_METHOD}."
    )


def _leading(problem: Problem, result: MethodResult) -> dict[int, float]:
    """The likeliest signals, as column → estimate: those selected, or else those ranked first."""
    entries = dict(zip(problem.targets.tolist(), result.coefficients, strict=False))
    entries = {j: own for j, own in entries.items() if own.estimate is not None}
    entries = {j: own for j, own in entries.items() if own.selected} or entries
    column_of = {own.name: j for j, own in entries.items()}
    table = ranked(as_frame(list(entries.values()), Coefficient)).head(_MOST_EXAMINED)
    return {column_of[str(name)]: estimate for name, estimate in table.estimate.items()}


def _correlations(problem: Problem, columns: list[int]) -> Floats:
    """(columns, p), with zero for a column and itself. Blocks keep a large X from being copied."""
    X = problem.X
    chosen, step = standardise(X[:, columns])[0], max(_CELLS_PER_BLOCK // len(X), 1)
    blocks = (standardise(X[:, start : start + step])[0] for start in range(0, X.shape[1], step))
    correlations = np.hstack([chosen @ block.T for block in blocks]) / len(X)
    correlations[range(len(columns)), columns] = 0
    roots = np.sqrt(problem.known_shares())  # means in the blanks weaken them by these
    return (correlations / np.outer(roots[columns], roots)).clip(-1, 1).round(10)


def _stand_in(
    problem: Problem, columns: list[int], correlations: Floats
) -> tuple[int, int, float] | None:
    """A leading column, and a penalised one that is close enough to take its place."""
    return _closest(problem, columns, range(len(problem.names)), correlations, _STRONG)


def _rivals(
    problem: Problem,
    leading: dict[int, float],
    correlations: Floats,
    weaknesses: frozenset[Weakness],
) -> tuple[int, int, float] | None:
    """Two leading columns whose shrinkage biases each other's estimates."""
    if not weaknesses & {"correlated_signals", "opposed_signals"}:
        return None
    signs = np.sign(list(leading.values()))
    effects = np.outer(signs, signs) * correlations
    counts = effects != 0 if "correlated_signals" in weaknesses else effects < 0
    return _closest(problem, list(leading), list(leading), correlations * counts, _MODERATE)


def _closest(
    problem: Problem, rows: list[int], others: range | list[int], correlations: Floats, least: float
) -> tuple[int, int, float] | None:
    """The most correlated pair, if it passes `least` and what so many pairs reach by chance."""
    sizes = np.abs(correlations) * ~problem.forced[others]
    chance = np.tanh(np.sqrt((2 * np.log(sizes.size) + 4) / (len(problem.X) - 3)))
    row, column = np.unravel_index(sizes.argmax(), sizes.shape)
    if sizes[row, column] < max(least, chance):
        return None
    return rows[row], others[column], float(correlations[row, column])
