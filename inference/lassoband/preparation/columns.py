"""The half of preparing that depends on X alone. It is done once for all methods and responses."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.predictors import Predictors, Some, Storage, standardise
from lassoband.core.problem import Problem
from lassoband.core.run import Run, pieces
from lassoband.preparation.identifiability import Relations, find_relations
from lassoband.preparation.levels import within_levels
from lassoband.solvers.fixed_effects import FixedEffects

_BLOCK_CELLS, _SMALLEST_BLOCK = 2**16, 16  # a block is standardised while it is in the cache
_MOST_KEPT_CELLS = 2**23  # a larger X is standardised whenever it is read


@dataclass(frozen=True)
class PreparedColumns:
    mean: Floats  # of every column of the problem, also those that the predictors leave out
    scale: Floats  # signed, and 0 for a constant column
    relations: Relations
    predictors: Predictors
    columns: Indices  # the problem's column behind each of the predictors


def prepare_columns(problem: Problem, seed: int, run: Run, alone: bool = False) -> PreparedColumns:
    """Drop the columns that add nothing, and put the forced ones first."""

    def compute() -> PreparedColumns:
        forced, levels = problem.forced, problem.response.levels
        X = within_levels(problem.X, problem.response, run.part(0, 0.2))
        absorbed = None if levels is None else FixedEffects(levels).absorbed
        n_left = len(X) - (0 if absorbed is None else absorbed.count)
        Xt, mean, scale = standardise_with_signs(X, run.part(0, 0.4))
        relations = find_relations(Xt, scale != 0, forced, run.part(0.4, 1), alone, n_left)
        kept = ~relations.redundant
        columns = np.concatenate([np.flatnonzero(kept & forced), np.flatnonzero(kept & ~forced)])
        is_small = problem.X.size <= _MOST_KEPT_CELLS
        storage: Storage = Xt[columns] if is_small else _Standardised(X, columns, mean, scale)
        predictors = Predictors(
            storage, int((kept & forced).sum()), seed, absorbed=absorbed, screened=problem.screened
        )
        return PreparedColumns(mean, scale, relations, predictors, columns)

    return problem.memo.get("columns", compute, problem.forced, seed, alone)


class _Standardised:
    """Some columns of X, with no lasting copy. While a solver holds them all, they are reused."""

    def __init__(self, X: Floats, columns: Indices, mean: Floats, scale: Floats) -> None:
        self._X, self._columns, self._mean, self._scale = X, columns, mean, scale
        self._whole: Callable[[], Floats | None] = lambda: None
        self.shape = len(columns), len(X)

    def __getitem__(self, some: Some | int) -> Floats:
        if (whole := self._whole()) is not None:
            return whole[some]
        columns = np.atleast_1d(self._columns[some])
        Xt = np.empty((len(columns), len(self._X)))
        for at in pieces(len(Xt), max(_BLOCK_CELLS / len(self._X), _SMALLEST_BLOCK)):
            own, block = columns[at], Xt[at]
            np.subtract(self._X[:, own].T, self._mean[own, None], out=block)
            block -= block.mean(axis=1, keepdims=True)  # what rounding left of a large mean
            block *= 1 / self._scale[own, None]
        if isinstance(some, slice) and some == slice(None):
            self._whole = weakref.ref(Xt)
        return Xt if np.ndim(self._columns[some]) else Xt[0]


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
