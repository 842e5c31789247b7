"""The multi sample-splitting of Meinshausen, Meier and Bühlmann (2009).

In each of B splits, a lasso selects columns on some rows and least squares tests them on the rest.
A column that is not selected has p = 1. With p₍k₎ the k-th smallest of a column's B p-values, their
aggregate is (1 − log γ)·min p₍k₎·B/k over k > γB. An interval holds the values that this aggregate
does not reject (Dezeure, Bühlmann, Meier and Meinshausen 2015).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgesdd
from scipy.special import stdtr, stdtrit

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.estimates import Estimates, Intervals
from lassoband.core.run import Run, pieces
from lassoband.core.tolerances import NO_NOISE, SPANNED
from lassoband.solvers.lasso.subsets import SubsetLasso
from lassoband.solvers.least_squares import refuse_exact_fit
from lassoband_schemas.errors import InputError
from lassoband_schemas.options.multi_split import MultiSplit

_LEAST_SHARE = 0.05  # γ: more than this share of the splits must agree
_PRICE = 1 - np.log(_LEAST_SHARE)  # of looking for the best k
_FEWEST_ROWS = 4  # in each part, beyond those that the forced columns take
_SPLITS_PER_TASK, _CELLS_PER_TASK = 25, 2**22


class _Tests(NamedTuple):
    """An entry for each column that a split has tested."""

    column: Indices
    estimate: Floats
    std_error: Floats
    df: Indices
    family: Indices  # how many columns that split has tested


def fit(design: Design, options: MultiSplit, run: Run) -> Estimates:
    splits, targets = options.splits, design.targets
    with run.stage("splits", until=0.95):
        tests = _test_splits(design, options, run)
    counts = np.bincount(tests.column, minlength=design.p)
    refuse_exact_fit(design, counts.astype(float))
    is_treatment = np.isin(tests.column, design.treatments)
    tests.family[is_treatment] = len(design.treatments)

    # How small the k-th p-value must be, as a share of the level, for each k > γB.
    first = int(_LEAST_SHARE * splits)
    shares = np.arange(first + 1, splits + 1) / splits / _PRICE
    bounded = counts[targets] > first
    values = np.tile([[np.nan], [-np.inf], [np.inf], [1.0], [1.0]], len(targets))
    with run.stage("aggregate", until=1.0):
        dfs, which = np.unique(tests.df, return_inverse=True)
        quantiles = -stdtrit(dfs[:, None], (1 - design.level) / 2 * shares)
        for at in np.flatnonzero(bounded):
            own = np.flatnonzero(tests.column == targets[at])
            values[:, at] = _aggregate(tests, own, quantiles[which[own]], shares, first)
            run.report(at / len(targets))

    estimate, lower, upper, p_value, p_adjusted = values
    # Splits that adjust for different columns can disagree so far that every value is rejected.
    notes = _notes(int((~bounded).sum()), int((lower > upper).sum()))
    lower, upper = np.minimum(lower, upper), np.maximum(lower, upper)
    return Estimates(
        Intervals(estimate.clip(lower, upper), lower, upper, p_value=p_value),
        selected=2 * counts[targets] > splits,
        infinite=~bounded,
        p_adjusted=p_adjusted,
        diagnostics={"mean_model_size": len(tests.column) / splits},
        notes=notes,
    )


def _test_splits(design: Design, options: MultiSplit, run: Run) -> _Tests:
    n, forced = design.n, np.arange(design.n_forced)
    selecting = int(options.fraction * n)
    if (smaller := min(selecting, n - selecting)) < (needed := _FEWEST_ROWS + len(forced)):
        raise InputError(
            f"multi_split needs at least {needed} rows in each part of a split, and one has "
            f"{smaller}. Use a fraction near 0.5, fewer columns in adjust_for, or another method."
        )
    most = n - selecting - len(forced) - 2  # leaves one degree of freedom for the noise
    tasks = pieces(options.splits, min(_SPLITS_PER_TASK, _CELLS_PER_TASK // (n * design.p)))

    def test(task: tuple[slice, np.random.Generator]) -> list[_Tests]:
        (some, rng), lasso, found = task, SubsetLasso(design, selecting), []
        for _ in range(some.start, some.stop):
            rows = rng.permutation(n)
            selected = lasso.select(rows[:selecting], most, run.pause)
            found.append(_least_squares(design, np.append(forced, selected), rows[selecting:]))
        return found

    parts = run.map(test, list(zip(tasks, run.rng.spawn(len(tasks)), strict=True)))
    return _Tests(*map(np.concatenate, zip(*(own for part in parts for own in part), strict=True)))


def _least_squares(design: Design, columns: Indices, rows: Indices) -> _Tests:
    """Fit y on these columns and rows. A column that the others span there is not tested."""
    X, y = np.ones((len(columns) + 1, len(rows))), design.y[rows]
    X[1:] = design.columns(columns)[:, rows]
    left, lengths, right, _ = dgesdd(X.T, full_matrices=False, overwrite_a=True)
    rank = np.count_nonzero(lengths**2 > SPANNED * len(rows))
    along, right, df = y @ left[:, :rank], right[:rank, 1:].T, len(rows) - rank
    residual = y - left[:, :rank] @ along
    squares = residual @ residual
    tested = (np.vecdot(right, right) > 1 - SPANNED) & (squares > NO_NOISE * (y @ y))
    loadings, count = right[tested] / lengths[:rank], np.count_nonzero(tested)
    std_error = np.sqrt(squares / df * np.vecdot(loadings, loadings))
    return _Tests(
        columns[tested], loadings @ along, std_error, np.full(count, df), np.full(count, count)
    )


def _aggregate(
    tests: _Tests, own: Indices, quantiles: Floats, shares: Floats, first: int
) -> tuple[float, ...]:
    """One column's estimate, bounds, p-value and adjusted p-value, from its `own` tests.

    A value is rejected if for some k it lies above k of the splits' intervals at the k-th level, or
    below k of them. So splits whose estimates differ in sign add no evidence to one another.
    """
    estimate, std_error, ranks = tests.estimate[own], tests.std_error[own], len(own) - first
    signed = np.array([[-1], [1]]) * estimate
    margins = quantiles[:, :ranks].T * std_error  # (k, splits)
    bounds = np.sort(signed[:, None] + margins).diagonal(first, 1, 2).min(axis=1)
    tails = 2 * stdtr(tests.df[own], signed / std_error)
    both = np.sort([tails, tails * tests.family[own]])[..., first:]
    p_values = (both / shares[:ranks]).min(axis=(1, 2), initial=1.0)
    return float(np.median(estimate)), -bounds[0], bounds[1], *p_values


def _notes(unbounded: int, torn: int) -> list[str]:
    notes = []
    if unbounded:
        notes.append(
            f"multi_split has no bounds for {unbounded:,} of the coefficients, as it tested them "
            f"in at most {_LEAST_SHARE:.0%} of the splits. That is no evidence that they are zero."
        )
    if torn:
        notes.append(
            f"For {torn:,} of the coefficients, the splits of multi_split contradict one another, "
            "and the interval only spans the gap between them. The lasso is missing real effects, "
            "so do not rely on this method here."
        )
    return notes
