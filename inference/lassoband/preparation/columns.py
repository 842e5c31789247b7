"""The half of preparing that depends on X alone. It is done once for all methods and responses."""

from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.predictors import Predictors, standardise
from lassoband.core.problem import Problem
from lassoband.core.run import Run, pieces
from lassoband.preparation.identifiability import Relations, find_relations

_BLOCK_CELLS, _SMALLEST_BLOCK = 2**16, 16  # a block is standardised while it is in the cache


@dataclass(frozen=True)
class PreparedColumns:
    mean: Floats  # of every column of the problem, also those that the predictors leave out
    scale: Floats  # signed, and 0 for a constant column
    relations: Relations
    predictors: Predictors
    columns: Indices  # the problem's column behind each of the predictors


def prepare_columns(problem: Problem, seed: int, run: Run) -> PreparedColumns:
    """Drop the columns that add nothing, and put the forced ones first."""

    def compute() -> PreparedColumns:
        forced = problem.forced
        Xt, mean, scale = standardise_with_signs(problem.X, run.part(0, 0.4))
        relations = find_relations(Xt, scale != 0, forced, run.part(0.4, 1))
        kept = ~relations.redundant
        columns = np.concatenate([np.flatnonzero(kept & forced), np.flatnonzero(kept & ~forced)])
        _move_to_front(Xt, columns, n_forced := int((kept & forced).sum()))
        predictors = Predictors(Xt[: len(columns)], n_forced, seed)
        return PreparedColumns(mean, scale, relations, predictors, columns)

    return problem.memo.get("columns", compute, problem.forced, seed)


def _move_to_front(Xt: Floats, columns: Indices, n_forced: int) -> None:
    """Make `Xt[columns]` the first rows of `Xt`, with no copy of the free ones, which ascend."""
    forced, places = Xt[columns[:n_forced]], np.arange(n_forced, len(columns))
    shifts = columns[n_forced:] - places  # they only grow, so no row is overwritten before it moves
    for place in [*places[shifts < 0][::-1], *places[shifts > 0]]:
        Xt[place] = Xt[columns[place]]
    Xt[:n_forced] = forced


def standardise_with_signs(X: Floats, run: Run) -> tuple[Floats, Floats, Floats]:
    """As `standardise`, with each column turned to its canonical sign, which its scale holds."""
    n, p = X.shape
    Xt, (mean, scale) = np.empty((p, n)), np.empty((2, p))
    for at in pieces(p, max(_BLOCK_CELLS / n, _SMALLEST_BLOCK)):
        block, mean[at], scale[at] = standardise(X[:, at])
        sign = _canonical_signs(block)
        np.multiply(block, sign[:, None], out=Xt[at])
        scale[at] *= sign
        run.report(at.stop / p)
    return Xt, mean, scale


def _canonical_signs(Xt: Floats) -> Floats:
    """Make each column's first sizeable entry positive, so a negated column is the same column."""
    sizeable = 0.3183  # no value that a small discrete column standardises to
    first = ((Xt > sizeable) | (Xt < -sizeable)).argmax(axis=1)
    return np.where(Xt[np.arange(len(Xt)), first] < 0, -1.0, 1.0)
