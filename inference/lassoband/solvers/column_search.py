"""The search among all pairs of columns, which finds both exact relations and neighbours."""

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.predictors import Predictors
from lassoband.core.run import Run
from lassoband.solvers.forward import ForwardSearch, Paths

MOST_NEIGHBOURS = 4
_HIGHEST_BAR = 0.25  # in a small sample, leaving out a column this close biases an estimate

# If k columns determine a vector, a step of the search gains about 1/k, and at least about 1/k².
# Six steps leave room for four columns and two wrong turns.
RELATION_GAINS = 0.99 / np.array([16, 9, 6, 6, 4, 1])
_USUAL_GAIN = 0.17  # the best of four independent parts of a sum seldom gains less


def forward_search(predictors: Predictors) -> ForwardSearch:
    """The search among the columns, with the forced ones in every model."""
    return ForwardSearch(predictors.dense(), predictors.forced_basis)


def column_paths(predictors: Predictors, columns: Indices, run: Run | None) -> Paths:
    """The forward path of each of these free columns. No column's path is sought twice."""
    p, steps = predictors.p, len(RELATION_GAINS)
    known, is_known = predictors.memo.get(
        "column paths", lambda: (Paths.empty(p, steps), np.zeros(p, bool))
    )
    if len(new := columns[~is_known[columns]]):
        known[new] = forward_search(predictors).paths(new, _least_gains(predictors), run)
        is_known[new] = True
    return known[columns]


def neighbour_bar(predictors: Predictors, design_effect: float = 1.0) -> float:
    """The partial r² that a neighbour must pass: −n·log(1 − r²) = 2 log p + log n."""
    rows = (predictors.df + 1) / design_effect
    evidence = 2 * np.log(predictors.p + predictors.n_screened) + np.log(predictors.n)
    return min(float(-np.expm1(-evidence / rows)), _HIGHEST_BAR)


def neighbours_along(paths: Paths, predictors: Predictors, design_effect: float) -> Indices:
    """(targets, 4) the start of each path, for as long as it passes the bar, padded with −1."""
    passes = paths.gains[:, :MOST_NEIGHBOURS] > neighbour_bar(predictors, design_effect)
    passes[:, int(predictors.df / design_effect) // 3 :] = False  # a tiny sample has no room
    return np.where(np.cumprod(passes, axis=1), paths.columns[:, :MOST_NEIGHBOURS], -1)


def _least_gains(predictors: Predictors) -> Floats:
    """A path goes on while its next column might be a neighbour, or part of a relation."""
    # A column that gains less than the best of p unrelated ones would not be chosen anyway.
    chance = min((2 * np.log(predictors.p) + 6) / predictors.n, _USUAL_GAIN)
    gains = np.maximum(RELATION_GAINS, chance)
    gains[:MOST_NEIGHBOURS] = gains[:MOST_NEIGHBOURS].clip(max=neighbour_bar(predictors))
    return gains
