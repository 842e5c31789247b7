"""Step 1: four chains over supports, run in rounds."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from lassoband.core.arrays import Floats, Indices, Singles
from lassoband.core.design import Design
from lassoband.core.run import Run
from lassoband.kernels.supports.averaging import SLAB_HIGH, sample_batches
from lassoband.kernels.supports.chain import add
from lassoband.solvers.joint_effects import find_joint_effects
from lassoband.solvers.supports import empty_chain, support_posterior

CHAINS = 4
_BATCHES = 16  # of each chain in a round; a batch gives each target one support
_FIRST_STEPS, _MOST_STEPS = 64, 256  # in a batch; it doubles each round once chains are checked
_CELLS_PER_CALL = 2e7  # steps × columns in one kernel call, so that a cancel is seen soon


@dataclass(frozen=True)
class Draw:
    """One chain's round. Columns are numbered as in the design."""

    supports: Indices  # (steps, size) padded with −1
    picks: Indices  # (batches, targets) rows of `supports`
    weights: Floats  # (batches, targets)


class Sampler:
    def __init__(self, design: Design, design_effect: float, run: Run) -> None:
        self._design, self._run = design, run
        self._posterior = support_posterior(design, design_effect=design_effect)
        self._chains = [empty_chain(self._posterior) for _ in range(CHAINS)]
        self._rngs = run.rng.spawn(CHAINS)
        start, df = find_joint_effects(self._posterior, run), self._posterior.df
        self._slabs = [float(np.clip(start.variance, 100.0 / df, SLAB_HIGH / df))] * CHAINS
        for chain, column in product(self._chains, start.support):
            add(self._posterior, chain, column, self._slabs[0])
        self._batch_steps = _FIRST_STEPS
        self._kept_slabs: list[float] = []
        self.cap = len(self._chains[0].members)
        self.steps = 0
        self.supports: list[Indices] = []  # plain posterior draws
        self._moments = np.zeros((2, len(self._posterior.norms)))  # Σw and Σw² over batches
        self._advance()  # the warm-up
        size = np.mean([chain.size[0] for chain in self._chains])
        self._posterior = self._posterior._replace(empty_slots=1 + round(size))

    def draw(self, targets: Indices, keep: bool) -> list[Draw]:
        """One round. `keep` also adds its supports to `self.supports`."""
        if not keep:
            self._batch_steps = min(2 * self._batch_steps, _MOST_STEPS)
        q, steps = self._design.n_forced, self._batch_steps
        supports, picks, weights = self._advance()
        for batch in weights.reshape(CHAINS * _BATCHES, -1):
            self._moments[0] += batch
            self._moments[1] += np.square(batch, dtype=float)
        supports = supports[..., : (supports.max(axis=(0, 1, 2)) >= 0).sum()]
        supports = np.where(supports >= 0, supports + q, -1)
        if keep:
            self._kept_slabs += self._slabs
            self.supports += [row[row >= 0] for rows in supports[:, :, steps] for row in rows]

        # A forced target is always in, so it takes each batch's last support at equal weight.
        free, column = targets >= q, np.maximum(targets - q, 0)
        picks = np.where(free, picks[..., column], steps)
        picks = picks + np.arange(_BATCHES)[:, None] * (steps + 1)
        weights = np.where(free, weights[..., column], steps).astype(float)
        supports = supports.reshape(CHAINS, _BATCHES * (steps + 1), -1 if supports.size else 0)
        return [Draw(*parts) for parts in zip(supports, picks, weights, strict=True)]

    def effective_draws(self) -> float:
        """The effective number of weighted draws that 95% of the columns have reached."""
        return float(np.quantile(self._moments[0] ** 2 / self._moments[1], 0.05))

    def sizes(self) -> Indices:
        return np.array([len(support) for support in self.supports])

    def inclusion(self) -> Floats:
        """Each column's share of the kept supports; 1 for a forced column."""
        share = np.bincount(np.concatenate(self.supports), minlength=self._design.p)
        share[: self._design.n_forced] = len(self.supports)
        return share / len(self.supports)

    def slab_variance(self) -> float:
        return float(np.median(self._kept_slabs))

    def _advance(self) -> tuple[Indices, NDArray[np.int32], Singles]:
        steps, p = self._batch_steps, len(self._posterior.norms)
        supports = np.full((CHAINS, _BATCHES, steps + 1, self.cap), -1)
        picks = np.zeros((CHAINS, _BATCHES, p), np.int32)
        weights = np.full(picks.shape, 1e-30, np.float32)  # stays positive if every step underflows

        row_cost = 1 if len(self._posterior.gram) else 1 + self._design.n / 50
        at_once = max(1, int(_CELLS_PER_CALL / (steps * p * row_cost)))
        for start in range(0, _BATCHES, at_once):

            def advance(c: int, part: slice = slice(start, start + at_once)) -> float:
                state = self._posterior, self._chains[c], self._slabs[c], self._rngs[c]
                return sample_batches(*state, supports[c, part], picks[c, part], weights[c, part])

            self._slabs = self._run.map(advance, range(CHAINS))
        self.steps += CHAINS * _BATCHES * steps
        return supports, picks, weights
