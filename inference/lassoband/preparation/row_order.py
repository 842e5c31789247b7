"""Whether rows that came without `time` look like a time series, or were only sorted.

Sorting by the response, by a column or by batch also makes neighbouring rows alike. It must change
nothing, so whatever the sorting explains is left out of the evidence.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from lassoband.core.arrays import Floats, Mask
from lassoband.core.predictors import Predictors, project_off
from lassoband.core.randomness import generator
from lassoband.core.response import Response

_BY_CHANCE = 1e-3  # how often shuffled columns, or sorted rows, may pass for a time series
_IN_A_SERIES = 0.03  # and how often independent noise may, once the columns are clearly series
LEAST_INFLATION = 1.4  # of a variance; a smaller one is not worth a change
_ROWS_PER_STEP = 20  # a column that changes less often marks batches
_ROWS_PER_FACTOR = 20  # hidden batches are looked for in a principal component for so many rows
_COMMON = 20  # a drift that the sorting does not explain counts if one column in so many has it
_LASTING = 0.85  # a column as persistent as a trend or a policy counts whatever explains it
_SORTED = 0.1  # a sorted response goes the other way in at most this share of its changes


@dataclass(frozen=True)
class RowOrder:
    """What the columns say of the rows' order."""

    sorting: Floats  # (k, n) what the rows may have been sorted by
    is_edge: Mask  # (n − 1,) whether a batch ends after the row
    correlations: tuple[float, float]  # the columns' least and greatest from one row to the next
    has_series: bool  # whether some column drifts by more than `sorting` explains

    def is_sorted_by(self, response: Response) -> bool:
        """Over all rows, or within each batch."""
        for values in [response.y] + ([] if response.event is None else [1.0 * response.event]):
            changes = np.diff(values)
            for own in changes, changes[~self.is_edge]:
                ups, downs = np.sum(own > 0), np.sum(own < 0)
                if ups + downs and min(ups, downs) <= _SORTED * (ups + downs):
                    return True
        return False

    def is_misled_by(self, residual: Floats) -> bool:
        """Whether the noise clearly drifts, and so much that some column's error is too small."""
        own, chance = lag_correlation(residual), _IN_A_SERIES if self.has_series else _BY_CHANCE
        shared = max(own * each for each in self.correlations)
        is_clear = abs(own) * np.sqrt(len(residual)) > -ndtri(chance / 2)
        return bool(is_clear and 1 + shared > LEAST_INFLATION * (1 - shared))


def lag_correlation(series: Floats) -> Floats:
    """Of one centred vector, or of each row, with itself one place on."""
    return np.vecdot(series[..., 1:], series[..., :-1]) / np.vecdot(series, series).clip(1e-300)


def study_row_order(predictors: Predictors) -> RowOrder | None:
    """None if no column drifts: drifting noise then misleads no estimate."""

    def compute() -> RowOrder | None:
        n, p = predictors.n, predictors.p
        bar = min(-ndtri(_BY_CHANCE / 2 / p) / np.sqrt(n), 0.6)
        own = np.concatenate(
            [lag_correlation(predictors.columns(at)) for at in predictors.blocks()]
        )
        if not len(drifting := np.flatnonzero(np.abs(own) > bar)):
            return None
        drifting = drifting[np.argsort(-np.abs(own[drifting]))[: max(n, p // _COMMON * 2)]]
        columns, is_lasting = predictors.columns(drifting), np.abs(own[drifting]) > _LASTING
        changes = np.diff(columns)
        is_step = is_lasting & (np.count_nonzero(changes, axis=1) <= max(n // _ROWS_PER_STEP, 2))
        is_sorted = ~is_step & ((changes >= 0).all(axis=1) | (changes <= 0).all(axis=1))
        keys = np.vstack([columns[is_sorted][:1], columns[is_sorted][:1] ** 2, columns[is_step]])
        factors = _leading_components(predictors, min(n // _ROWS_PER_FACTOR, p // 10))
        sorting = _basis(np.vstack([keys[: n // 5], factors]))
        rest = lag_correlation(project_off(columns[~is_step & ~is_sorted], sorting))
        common = rest[np.argsort(-np.abs(rest))][p // _COMMON :][:1]
        counted = np.concatenate(
            [[0], common, own[drifting][is_lasting], own[: predictors.n_forced]]
        )
        return RowOrder(
            _basis(predictors.without_forced(sorting.T)).T,
            changes[is_step].any(axis=0),
            (counted.min(), counted.max()),
            bool((np.abs(common) > bar / 2).any()),
        )

    return predictors.memo.get("row order", compute)


def _leading_components(predictors: Predictors, count: int) -> Floats:
    """(count, n) roughly, by a few steps of subspace iteration. Each has length 1."""
    vectors = generator(0, "components").normal(size=(count, predictors.n))
    for _ in range(3 * (count > 0)):
        vectors = np.linalg.qr(predictors.combination(predictors.products(vectors)).T)[0].T
    return vectors


def _basis(vectors: Floats) -> Floats:
    """(n, rank) orthonormal columns that span the centred `vectors`."""
    axes, sizes, _ = np.linalg.svd(vectors.T - vectors.mean(axis=1), full_matrices=False)
    return axes[:, sizes > 1e-6]
