"""Stage 4: the targets in sets, each with the columns that stand beside them in every fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lassoband.averaging.confounding import find_confounding, unusually_predictable
from lassoband.averaging.draws import Draws
from lassoband.averaging.working import Working
from lassoband.core.arrays import Floats, Indices
from lassoband.core.predictors import project_off
from lassoband.core.run import Run
from lassoband.kernels.regression.cholesky import Regression, Table
from lassoband.kernels.regression.fits import Fits, fit_supports
from lassoband.solvers.column_search import column_paths, neighbour_bar, neighbours_along
from lassoband.solvers.gram_tables import Rows, by_frequency, whole_table

ALWAYS = -1.0  # the bar for neighbours that enter every fit
_NO_GRAM = np.empty((0, 0))
_OFTEN = 0.05  # a column in this share of some sets gets its products with the others tabled


@dataclass(frozen=True)
class TargetSet:
    """Targets that have the same forced columns. Column p + c stands for `extra[c]`."""

    working: Working
    columns: Indices
    neighbours: Indices  # (targets, variants, slots) padded with −1
    bar: float  # the squared partial correlation that a neighbour needs to enter a fit
    extra: Floats  # (c, n) further centred vectors, in the original rows
    is_few: bool = False  # whether the fits read so few columns that no copy of all would pay

    @cached_property
    def forced(self) -> Indices:
        return np.setdiff1d(np.arange(self.working.design.n_forced), self.columns)

    @property
    def is_forced(self) -> bool:
        return len(self.forced) < self.working.design.n_forced

    def residual_df(self, size: Floats | Indices) -> Floats:
        """The degrees of freedom left by fits of `size` columns beside the forced ones."""
        return (
            self.working.design.predictors.n_left
            - 1.0
            - len(self.forced)
            - np.asarray(size, np.float64)
        )

    def fit(self, draws: Draws, some: Indices) -> Fits:
        """Least squares for `some` of the targets, on each of their drawn supports."""
        supports, picks, neighbours = draws.supports, draws.picks, self.neighbours[some]
        if picks.size < len(supports):
            supports, picks = supports[picks.ravel()], np.arange(picks.size).reshape(picks.shape)
        data, (supports, targets, neighbours) = self.regression(
            [supports, self.columns[some], neighbours], draws.table
        )
        estimate, left, rss = np.zeros((3, *picks.shape))
        fits = Fits(
            estimate,
            left,
            rss,
            np.zeros(picks.shape, np.int64),
            np.zeros((*picks.shape, neighbours.shape[2]), bool),
        )
        order = np.argsort(np.ascontiguousarray(picks.T))
        fit_supports(data, supports, picks, order, targets, neighbours, self.bar, fits)
        return fits

    def regression(
        self, columns: list[Indices], table: Table | None = None
    ) -> tuple[Regression, list[Indices]]:
        """A regression that holds all of `columns`, and those arrays in its own numbering.

        The first array lists sets along its last axis. `table` is one for the free columns.
        """
        design = self.working.design
        if not len(self.extra) and not self.is_few:
            numbered = [np.maximum(each - design.n_forced, -1, order="C") for each in columns]
            if table is None:
                return _with_table(self._every_column, numbered), numbered
            return self._every_column._replace(table=table), numbered
        used, numbered = renumber(columns)
        extra = self.working.transform(self.extra[used[used >= design.p] - design.p])
        basis = design.predictors.forced_basis
        if self.is_forced:
            basis = design.predictors.memo.get(
                "basis without a target",
                lambda: np.linalg.qr(design.columns(self.forced).T)[0],
                self.forced,
            )
        Xt = project_off(np.vstack([design.columns(used[used < design.p]), extra]), basis)
        data = _regression(Xt, _NO_GRAM, project_off(design.y, basis))
        return _with_table(data, numbered), numbered

    @cached_property
    def _every_column(self) -> Regression:
        design = self.working.design
        return _regression(
            design.predictors.free_columns, design.predictors.free_gram, design.free_y
        )


def target_sets(working: Working, run: Run) -> list[TargetSet]:
    """A set for each target that is treated as a treatment, and then one for all the others."""
    design, effect = working.original, working.design_effect
    predictors, targets = design.predictors, design.targets
    is_treated = targets < design.n_forced
    is_treated |= np.isin(
        targets, unusually_predictable(predictors, working.tuning, run.part(0, 0.3))
    )
    sets = []
    treated = targets[is_treated].tolist()
    for column, own in zip(treated, run.part(0.3, 0.9).parts([1] * len(treated)), strict=True):
        found = find_confounding(design, column, working.largest_support, working.tuning, own)
        neighbours = found.neighbours[None]
        sets.append(TargetSet(working, np.array([column]), neighbours, ALWAYS, found.covariates))
    if len(others := targets[~is_treated]):
        neighbours = neighbours_along(
            column_paths(predictors, others, run.part(0.9, 1)), predictors, effect
        )
        bar, none = neighbour_bar(predictors, effect), np.empty((0, design.n))
        sets.append(TargetSet(working, others, neighbours[:, None], bar, none))
    return sets


def renumber(columns: list[Indices]) -> tuple[Indices, list[Indices]]:
    """The columns that these arrays name, and each array as places among those. −1 stays."""
    used = np.unique(np.concatenate([[-1], *(each.ravel() for each in columns)]))
    return used[1:], [np.searchsorted(used, each) - 1 for each in columns]


def _regression(Xt: Floats, gram: Floats, y: Floats) -> Regression:
    return Regression(Xt, whole_table(gram, len(Xt)), np.vecdot(Xt, Xt), y, Xt @ y, float(y @ y))


def _with_table(data: Regression, columns: list[Indices]) -> Regression:
    """Without a Gram matrix, table the products of the sets' common members with all `columns`."""
    sets = columns[0]
    if len(data.table.values) or not sets.size:
        return data
    members, counts = by_frequency(sets)
    common = members[counts >= max(_OFTEN * sets.size / sets.shape[-1], 4)]
    if len(common) < 8:  # the few products of a small set cost less than the table
        return data
    return data._replace(table=Rows(data.Xt, _NO_GRAM, common).against(renumber(columns)[0]))
