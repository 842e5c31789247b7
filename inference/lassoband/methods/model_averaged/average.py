"""Steps 3 and 4: least squares on each drawn support, and the weighted average over them."""

from itertools import pairwise

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.run import Run
from lassoband.kernels.regression.fits import (
    DF,
    ESTIMATE,
    SQUARE,
    VARIANCE,
    WEIGHT,
    accumulate_fits,
)
from lassoband.methods.model_averaged.sampler import CHAINS, Draw
from lassoband.solvers.column_search import neighbour_bar
from lassoband.solvers.least_squares import cluster_codes, score_count

_CELLS_PER_BLOCK = 2**17  # targets × rows in one kernel call


class Average:
    """Running weighted sums for each target. A target that has stopped gets no more terms."""

    def __init__(
        self, design: Design, neighbours: Indices, kind: int, design_effect: float
    ) -> None:
        self._design, self._neighbours = design, neighbours
        self._settings = (
            cluster_codes(design),
            design_effect,
            kind,
            neighbour_bar(design.predictors, design_effect),
        )
        self.targets = design.targets
        count = len(self.targets)
        self._by_chain = np.zeros((CHAINS, 5, count))
        # Over the stretches of one chain in one round: Σw², Σw·wb and Σ(wb)².
        self._stretches = np.zeros((3, count))
        self._factor = np.zeros((count if design.joint else 0, score_count(design)))

    def add(self, active: Indices, draws: list[Draw], run: Run) -> None:
        """Fit the supports that one round drew for the `active` targets."""
        design = self._design
        fixed = design.Xt, design.y, *self._settings

        def fit_block(part: slice) -> None:
            at = active[part]
            forced = np.flatnonzero(np.arange(design.n_forced) != self.targets[at[0]])
            sums = np.zeros((CHAINS, 5, len(at)))
            factor = np.zeros((len(at) if design.joint else 0, self._factor.shape[1]))
            for draw, out in zip(draws, sums, strict=True):
                drawn = draw.supports, draw.picks[:, part].copy(), draw.weights[:, part].copy()
                chosen = self.targets[at], self._neighbours[at]
                accumulate_fits(*fixed, forced, *drawn, *chosen, out, factor)
            w, wb = sums[:, WEIGHT], sums[:, ESTIMATE]
            self._stretches[:, at] += np.array([w * w, w * wb, wb * wb]).sum(axis=1)
            self._by_chain[:, :, at] += sums
            if design.joint:
                self._factor[at] += factor

        # A forced target is a block by itself, since it must leave the forced columns.
        alone = int((self.targets[active] < design.n_forced).sum())
        starts = [*range(alone), *range(alone, len(active), max(16, _CELLS_PER_BLOCK // design.n))]
        run.map(fit_block, [slice(*ends) for ends in pairwise([*starts, len(active)])])

    def estimate(self) -> Floats:
        return self._mean(ESTIMATE)

    def df(self) -> Floats:
        return self._mean(DF)

    def std_error(self) -> Floats:
        """Variance within supports, between them, and of the Monte Carlo average itself."""
        between = np.maximum(self._mean(SQUARE) - self.estimate() ** 2, 0.0)
        return np.sqrt(self._mean(VARIANCE) + between + self.mc_error() ** 2)

    def mc_error(self) -> Floats:
        """From the spread between chains or between their rounds, whichever is larger."""
        b, (ww, wb, bb) = self.estimate(), self._stretches
        w = self._by_chain[:, WEIGHT]
        total = np.maximum(w.sum(axis=0), 1e-150)
        chains = np.square(self._by_chain[:, ESTIMATE] - b * w).sum(axis=0)
        stretches = bb - 2 * b * wb + b * b * ww
        # Each has as many independent parts as its weights allow; one that holds them all has none.
        chains /= np.maximum(1 - np.square(w).sum(axis=0) / total**2, 1e-6)
        stretches /= np.maximum(1 - ww / total**2, 1e-6)
        return np.sqrt(np.maximum(chains, stretches)) / total

    def factor(self) -> Floats:
        """The averaged scores."""
        return self._factor / self._by_chain[:, WEIGHT].sum(axis=0)[:, None]

    def _mean(self, row: int) -> Floats:
        with np.errstate(invalid="ignore"):  # NaN until some support leaves room for the target
            return self._by_chain[:, row].sum(axis=0) / self._by_chain[:, WEIGHT].sum(axis=0)
