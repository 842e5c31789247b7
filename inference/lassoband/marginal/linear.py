"""Least squares of one column at a time, for any number of responses."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.estimates import Intervals
from lassoband.core.predictors import Predictors, project_off
from lassoband.core.tolerances import RSS_FLOOR, SPANNED
from lassoband.solvers.information import Terms, measure
from lassoband.solvers.noise import Noise, noise_in, row_room
from lassoband.solvers.sandwich import Errors
from lassoband.solvers.tails import guard_tails
from lassoband.solvers.transform import Transform

_LEAST_SANDWICH = 0.5  # of the working model's variance; a screen allows for a sandwich so small


def in_weighted_rows(design: Design) -> tuple[Design, Transform]:
    """A linear design as ordinary least squares takes it, and what does the same to another y."""
    transform = Transform(design.response.weights)
    return design if transform.weights is None else transform.of(
        design, transform(design.y)
    ), transform


@dataclass(frozen=True, eq=False)
class LinearNull:
    """What the fits of all responses share. The rows are already scaled by any weights."""

    base: Floats  # (forced + 1, n) the forced columns, and then the intercept's
    spread: Floats | None  # as in `Noise`
    errors: Errors
    design: Design  # for its clusters, absorbed effects and level

    @classmethod
    def of(cls, design: Design, spread: Floats | None, errors: Errors) -> Self:
        base = np.vstack([design.columns(slice(design.n_forced)), design.predictors.ones])
        return cls(base, spread, errors, design)

    @property
    def cluster(self) -> Indices | None:
        return self.design.cluster

    @property
    def df(self) -> int:
        return self.design.predictors.n_left - len(self.base)

    def residual(self, y: Floats) -> Floats:
        return project_off(y, self.basis)

    def noise(self, y: Floats) -> Noise:
        return noise_in(self.design, self.basis, self.residual(y), self.spread)

    def lengths(self, predictors: Predictors) -> Floats:
        """(p,) of what the forced columns leave of each column. Their own are infinite."""

        def compute() -> Floats:
            blocks = (predictors.columns(at) for at in predictors.blocks())
            lengths = np.concatenate([np.linalg.norm(self.residual(own), axis=1) for own in blocks])
            return np.where(np.arange(predictors.p) < predictors.n_forced, np.inf, lengths)

        return predictors.memo.get("lengths beside the forced", compute).clip(SPANNED)

    def statistics(
        self, predictors: Predictors, y: Floats, most_variance: float = np.inf
    ) -> Floats:
        """(p,) the size of each free column's classical t statistic."""
        residual = self.residual(y)
        along = np.abs(predictors.products(residual)) / self.lengths(predictors)
        left = (residual @ residual - along**2).clip(RSS_FLOOR * (residual @ residual))
        return along / np.sqrt(np.minimum(left / (self.df - 1), most_variance))

    def slack(self, noise: Noise) -> float:
        """A statistic is about the classical one over this, at most."""
        if self.errors is not Errors.ROBUST:
            return 1.0
        lightest = 1.0 if self.spread is None else self.spread.min()
        return float(np.sqrt(_LEAST_SANDWICH * min(noise.row_variance * lightest, 1)))

    def intervals(self, places: Indices, columns: Floats, y: Floats, noise: Noise) -> Intervals:
        """For `columns` (m, n), which have these `places` in the design. y is (n,) or (m, n)."""
        is_free = places >= len(self.base) - 1
        influence = self.residual(columns)
        influence[~is_free] = self._of_forced[places[~is_free]]
        lengths = np.sqrt(np.vecdot(influence, influence)).clip(SPANNED)
        influence /= lengths[:, None]
        along, null_residual = np.vecdot(influence, y), self.residual(y)
        residual = null_residual - (is_free * along)[:, None] * influence
        df, least = self.df - 1.0 * is_free, RSS_FLOOR * np.vecdot(y, y)
        noise_sd = np.sqrt(np.maximum(np.vecdot(residual, residual), least) / df)
        products = influence * residual
        products /= noise_sd[:, None]
        terms = Terms(
            influence, products, df, self._room(influence, is_free), is_free.astype(float)
        )
        found = measure(terms, noise, self.errors)
        std_error = noise_sd * np.sqrt(found.ratio) / lengths
        intervals = Intervals.student(
            along / lengths, std_error, np.minimum(found.df, df), self.design.level
        )

        def rows(some: Indices) -> tuple[Floats, Floats]:
            return (own := influence[some]), residual[some] + along[some, None] * own

        n, level = columns.shape[1], self.design.level
        return guard_tails(intervals, rows, noise, n, level, lambda _, row: self._null_room[row])

    def _room(self, influence: Floats, is_free: np.ndarray) -> Floats:
        """`row_room` of each fit, from that of the null fit."""
        taken = np.square(influence)
        if self.spread is not None:
            spread_out = influence * self.spread
            returned = 2 * (spread_out @ self.basis) @ self.basis.T
            returned += np.vecdot(spread_out, influence)[:, None] * influence
            taken = 2 * taken - influence * returned / self.spread
        taken[~is_free] = 0.0
        return np.subtract(self._null_room, taken, out=taken)

    @cached_property
    def basis(self) -> Floats:
        return np.linalg.qr(self.base.T)[0]

    @cached_property
    def _null_room(self) -> Floats:
        room, absorbed = row_room(self.basis, self.spread), self.design.predictors.absorbed
        return room if absorbed is None else absorbed.lessen(room)

    @cached_property
    def _of_forced(self) -> Floats:
        """What the others leave of each forced column."""
        duals = np.linalg.solve(self.basis.T @ self.base.T, self.basis.T)
        return duals / np.vecdot(duals, duals)[:, None]
