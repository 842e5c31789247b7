"""The path for an X that is too large to hold as numbers. See docs/methods/screening.md.

1. `columns` counts the values of every column, and `null` fits the covariates.
2. `kinship` finds the background from a thinned set of columns, or `leading` its main axes.
3. `tests` tests every column alone, with its own chromosome left out of that background.
4. `candidates` picks the columns that could matter, and `neighbours` those that stand beside them.

The default method then runs on those, with the kinship of all and the prior odds of all.
"""

from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.axes import Axes
from lassoband.core.memo import Memo
from lassoband.core.problem import Problem
from lassoband.core.run import Run
from lassoband.screening.candidates import Candidates, choose_candidates
from lassoband.screening.columns import survey
from lassoband.screening.kinship import find_kinship
from lassoband.screening.leading import find_leading_kinship
from lassoband.screening.null import fit_null
from lassoband.screening.tests import test_columns

_MOST_SPARSE_ROWS, _MOST_RELATED_ROWS = 3000, 500_000  # for the whole of K, and for any of it


@dataclass(frozen=True)
class Screen:
    """The arrays have a value for each compact column, which is NaN if it has no test."""

    estimate: Floats  # in the user's units
    std_error: Floats
    p_value: Floats
    df: int
    scale: Floats  # 0 for a constant column
    candidates: Candidates
    axes: Axes | None
    diagnostics: dict[str, float]
    notes: list[str]


def screen(problem: Problem, has_background: bool, chooses: bool, run: Run) -> Screen:
    source = problem.unscreened
    assert source is not None
    n, compact, memo = len(problem.X), source.compact, source.memo or Memo()
    notes = []
    if has_background and n > _MOST_RELATED_ROWS:
        has_background = False
        notes.append(f"With more than {_MOST_RELATED_ROWS:,} rows, no background is allowed for.")
    is_whole = compact.are_genotypes or n <= _MOST_SPARSE_ROWS
    # In seconds, roughly: a pass over X, and the background's share of the work.
    passing = 1e-9 * compact.p * compact.matrix.cost
    relating = has_background * is_whole * (n / 2000) ** 3
    counting, finding, testing, choosing = run.parts(
        [passing, 1 + 1.5 * relating, 1 + 2 * passing + relating / 2, 1 + 4 * passing * chooses]
    )
    columns, null = memo.get("survey", lambda: survey(source, counting)), fit_null(problem)
    find = find_kinship if is_whole else find_leading_kinship
    kinship = memo.get("kinship", lambda: find(columns, finding)) if has_background else None
    size = null.background_size(kinship.axes) if kinship else 0.0
    tests = test_columns(columns, null, kinship, size, testing)
    axes = kinship.axes if kinship else None
    diagnostics = {
        "kinship_columns": len(kinship.members) if kinship else 0,
        "kinship_share": size / (1 + size),
        "parts_left_out": tests.parts_left_out,
        "genomic_inflation": tests.inflation,
    }
    del kinship, memo
    candidates = Candidates(np.arange(0), np.arange(0))
    if chooses:
        candidates = choose_candidates(columns, null, axes, tests, source.named, choosing)
    with np.errstate(invalid="ignore", divide="ignore"):
        estimate, std_error = np.array([tests.estimate, tests.std_error]) / columns.scale
    return Screen(
        estimate,
        std_error,
        tests.p_value,
        null.df - 1,
        columns.scale,
        candidates,
        axes,
        diagnostics,
        notes,
    )
