"""Each blank's expected value, given the other predictors of its row."""

from dataclasses import dataclass, replace

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.blas import serial_blas
from lassoband.core.memo import Memo
from lassoband.core.predictors import standardise
from lassoband.core.problem import Blanks, Problem
from lassoband.core.response import Response
from lassoband.core.run import Run, pieces
from lassoband.imputation.checks import check_detection_limit
from lassoband.imputation.known import fill_from_clusters, merge_copies
from lassoband.imputation.neighbours import Factors, Neighbours, find_factors, find_neighbours
from lassoband.kernels.columns.blanks import fit_normal
from lassoband.solvers.fixed_effects import FixedEffects

_ROWS_PER_PREDICTOR = 10
_WIDEST_JOINT = 200  # up to so many columns share one model, if they have rows enough
_MODEL_COST = 2e9  # cells × squared neighbours, which sets their number within these bounds:
_NEIGHBOURS = 10, 48
_SHORTLISTED = 3  # for each neighbour, since some will prove to be copies of others
_SWEEPS, _LEVEL_SWEEPS = 2, 12
_BLOCK_CELLS = 2**16


def filled(problem: Problem, run: Run) -> Problem:
    """The problem with expected values in its blanks, in place of the columns' means."""
    if (blanks := problem.blanks) is None or blanks.variances is not None:
        return problem

    def compute() -> tuple[Floats, Blanks, Memo]:
        if problem.response.instruments:
            X, variances = _fill_from_instruments(problem, blanks, run)
        else:
            X, variances = _fill_within(problem.X, blanks, problem.forced, problem.response, run)
        notes = check_detection_limit(X, blanks, problem.names)
        return X, replace(blanks, variances=variances, notes=notes), Memo()

    X, known, memo = problem.memo.get("filled", compute, problem.forced)
    return replace(problem, X=X, blanks=known, memo=memo)


def _fill_from_instruments(problem: Problem, blanks: Blanks, run: Run) -> tuple[Floats, Floats]:
    """They take the place of the treatment, which would carry its confounders into the fill."""
    instruments, treatment = list(problem.response.instruments.values()), problem.treatments
    count, X = len(instruments), np.column_stack([*instruments, problem.X])
    X[:, count + treatment] = 0.0
    shifted = Blanks(
        np.pad(blanks.cells, [(count, 0), (0, 0)]),
        np.pad(blanks.sources, (count, 0)),
        [(left + count, right + count) for left, right in blanks.products],
    )
    forced = np.pad(problem.forced, (count, 0), constant_values=True)
    X, variances = _fill_within(X, shifted, forced, problem.response, run)
    X[:, count + treatment] = problem.X[:, treatment]
    return X[:, count:], variances[count:]


def _fill_within(
    X: Floats, blanks: Blanks, forced: Mask, response: Response, run: Run
) -> tuple[Floats, Floats]:
    """With `absorb` or `strata`, only differences within levels count, so those are filled."""
    if response.levels is None:
        return fill(X, blanks, forced, response.cluster, run)
    effects, main = FixedEffects(response.levels), len(blanks.cells)
    X, gaps = np.array(X), np.flatnonzero(blanks.cells.any(axis=1))
    for _ in range(_LEVEL_SWEEPS):  # which take each blank to its levels' effects
        X[:, gaps] -= (effects.residuals(X[:, gaps].T) * blanks.cells[gaps]).T
    within, alone = effects.residuals(X[:, :main].T).T, replace(blanks, products=[])
    found, variances = fill(within, alone, forced[:main], response.cluster, run)
    X[:, :main] += found - within
    for j, (left, right) in enumerate(blanks.products, main):
        X[:, j] = X[:, left] * X[:, right] + (left == right) * variances[left] * blanks.cells[left]
    return X, variances


@serial_blas()
def fill(
    X: Floats, blanks: Blanks, forced: Mask, cluster: Indices | None, run: Run
) -> tuple[Floats, Floats]:
    """A filled copy of X, whose blanks hold its means, and the mean variance of each column's."""
    main, n = len(blanks.cells), len(X)
    counts, blank = blanks.cells.sum(axis=1), blanks.cells.copy()
    Z, mean, scale = standardise(X[:, :main])
    shares = np.sqrt(1 - counts / n)
    Z *= shares[:, None]
    Z[blank], scale = 0.0, scale / shares
    blank[scale == 0] = False
    if cluster is not None:
        fill_from_clusters(Z, blank, cluster)
    variances = _fill_standardised(Z, blank, blanks.sources % 2 == 1, forced[:main], run)
    variances *= scale**2 / counts.clip(1)

    Xt = np.concatenate([Z, np.empty((len(blanks.products), n))]) if blanks.products else Z
    for at in pieces(main, _BLOCK_CELLS / n):
        given = X[:, at].T
        values = mean[at, None] + scale[at, None] * Z[at]
        Xt[at] = np.where(blanks.cells[at], values, given)
    for j, (left, right) in enumerate(blanks.products, main):
        Xt[j] = Xt[left] * Xt[right] + (left == right) * variances[left] * blanks.cells[left]
    return Xt.T, variances


def _fill_standardised(Z: Floats, blank: Mask, is_odd: Mask, forced: Mask, run: Run) -> Floats:
    """Fill Z in place. Returns each column's sum of its blanks' variances."""
    p, n = Z.shape
    is_joint = p <= min(n / _ROWS_PER_PREDICTOR + 1, _WIDEST_JOINT)
    width = int(np.clip(np.sqrt(_MODEL_COST / (n * blank.any(axis=1).sum() + 1)), *_NEIGHBOURS))
    factors = find_factors(Z, blank, is_odd & (not is_joint))
    neighbours = find_neighbours(Z, blank, factors, _SHORTLISTED * width, run.part(0, 0.4))
    leaders, copies = merge_copies(Z, blank, neighbours)
    is_leader, variances = leaders == np.arange(p), np.zeros(p)
    lowest, highest = _bound(Z, Z.min(axis=1), -np.inf), _bound(Z, Z.max(axis=1), np.inf)
    if is_joint:
        rows, gaps = Z[is_leader].T.copy(), blank[is_leader].T.copy()
        variances[is_leader] = fit_normal(rows, gaps, rows.shape[1])[2]
        Z[is_leader] = rows.T
    else:
        followed = np.flatnonzero(forced)[np.argsort(-np.abs(Z @ Z[forced].T), kind="stable")]
        local = _LocalModels(Z, blank, factors, leaders, followed, width)
        wanted = {j: near for j, near in neighbours.items() if is_leader[j] and blank[j].any()}
        variances[list(wanted)] = local.fill(wanted, run.part(0.4, 1))
    np.clip(Z, lowest, highest, out=Z)
    for copy in reversed(copies):  # a leader may have joined another since
        Z[copy.column] = copy.level + copy.slope * Z[copy.leader]
        variances[copy.column] = copy.slope**2 * variances[copy.leader]
    return variances


def _bound(Z: Floats, extremes: Floats, otherwise: float) -> Floats:
    """An extreme that repeats, as 0 does in counts and genotypes, is one that no value can pass."""
    is_repeated = np.count_nonzero(extremes[:, None] == Z, axis=1) > 1
    return np.where(is_repeated, extremes, otherwise)[:, None]


@dataclass(frozen=True)
class _Regression:
    """Of one column on its neighbours and factors, in the rows where it is blank."""

    column: int
    rows: Indices
    others: Indices
    slopes: Floats
    rest: Floats  # the intercept and the factors' part
    expected: Floats  # given those of the others that each row has
    variance: float  # summed over the rows


@dataclass(frozen=True)
class _LocalModels:
    """A normal model for each column with its own few predictors, where all would be too many."""

    Z: Floats
    blank: Mask
    factors: Factors
    leaders: Indices
    forced: Indices  # (p, forced) for each column, starting with the one that it follows most
    width: int

    def fill(self, neighbours: dict[int, Neighbours], run: Run) -> list[float]:
        Z, items = self.Z, list(neighbours.items())
        blocks = run.map(
            lambda at: [self._regress(*item) for item in items[at]],
            pieces(len(items), _BLOCK_CELLS / Z.shape[1]),
        )
        regressions = [own for block in blocks for own in block]
        for own in regressions:
            Z[own.column, own.rows] = own.expected
        # Where two close columns are both blank, their separate models disagree by more than the
        # columns ever do. Predicting each from the other's filled value brings them together.
        for own in regressions * _SWEEPS:
            Z[own.column, own.rows] = own.rest + own.slopes @ Z[own.others[:, None], own.rows]
        return [own.variance for own in regressions]

    def _regress(self, column: int, near: Neighbours) -> _Regression:
        rows, others = np.flatnonzero(self.blank[column]), self._predictors(column, near)
        loadings = np.abs(self.factors.loadings[column])
        used = np.argsort(-loadings)[: min(np.count_nonzero(loadings), self.width // 3)]
        scores = self.factors.scores[used]
        members = np.append(column, others)
        values = np.concatenate([self.Z[members], scores]).T.copy()
        gaps = np.zeros(values.shape, bool)
        gaps[:, : len(members)] = self.blank[members].T
        mean, precision, variances = fit_normal(values, gaps, 1)
        slopes, count = -precision[0, 1:] / precision[0, 0], len(others)
        rest = mean[0] - slopes @ mean[1:] + slopes[count:] @ scores[:, rows]
        return _Regression(
            column, rows, others, slopes[:count], rest, values[rows, 0], variances[0]
        )

    def _predictors(self, column: int, near: Neighbours) -> Indices:
        """The closest columns, with room kept for those that have values where this has none.

        The forced columns that it follows most come first, even if only by chance: one that was
        left out would be confounded by what the fill misses of this column.
        """
        known = int(np.count_nonzero(~self.blank[column]))
        width = min(self.width, max(known // _ROWS_PER_PREDICTOR, 2))
        ranked = [near.columns[: width // 2], near.columns[near.at_hand], near.columns]

        def first(columns: Indices, count: int) -> list[int]:
            distinct = dict.fromkeys(self.leaders[columns].tolist())
            return [other for other in distinct if other != column][:count]

        chosen = first(self.forced[column], width // 4 + 1) + first(np.concatenate(ranked), width)
        return np.array(list(dict.fromkeys(chosen)), np.int64)
