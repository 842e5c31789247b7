"""The half of preparing that depends on X alone. It is done once for all methods and responses."""

from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.predictors import Predictors, standardise
from lassoband.core.problem import Problem
from lassoband.preparation.identifiability import Relations, find_relations


@dataclass(frozen=True)
class Standardised:
    """Every column of a problem, also those that the predictors leave out."""

    Xt: Floats  # (p, n); a constant column is all zeros
    mean: Floats
    scale: Floats  # signed, and 0 for a constant column


@dataclass(frozen=True)
class PreparedColumns:
    standardised: Standardised
    relations: Relations
    predictors: Predictors
    columns: Indices  # the problem's column behind each of the predictors


def standardised_columns(problem: Problem) -> Standardised:
    def compute() -> Standardised:
        Xt, mean, scale = standardise(problem.X)
        sign = _canonical_signs(Xt)
        Xt *= sign[:, None]
        return Standardised(Xt, mean, scale * sign)

    return problem.memo.get("standardised", compute)


def prepare_columns(problem: Problem, seed: int) -> PreparedColumns:
    """Drop the columns that add nothing, and put the forced ones first."""

    def compute() -> PreparedColumns:
        standardised, forced = standardised_columns(problem), problem.forced
        Xt = standardised.Xt
        relations = find_relations(Xt, standardised.scale != 0, forced)
        kept = ~relations.redundant
        columns = np.concatenate([np.flatnonzero(kept & forced), np.flatnonzero(kept & ~forced)])
        is_whole = np.array_equal(columns, np.arange(len(Xt)))
        predictors = Predictors(Xt if is_whole else Xt[columns], int((kept & forced).sum()), seed)
        return PreparedColumns(standardised, relations, predictors, columns)

    return problem.memo.get("columns", compute, problem.forced, seed)


def _canonical_signs(Xt: Floats) -> Floats:
    """Make each column's first sizeable entry positive, so a negated column is the same column."""
    sizeable = 0.3183  # no value that a small discrete column standardises to
    first = ((Xt > sizeable) | (Xt < -sizeable)).argmax(axis=1)
    return np.where(Xt[np.arange(len(Xt)), first] < 0, -1.0, 1.0)
