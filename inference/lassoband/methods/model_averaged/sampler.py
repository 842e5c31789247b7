"""Step 2: four chains over supports, run in rounds."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from lassoband.core.arrays import Floats, Indices, Singles
from lassoband.core.run import Run
from lassoband.kernels.supports.averaging import SLAB_HIGH, sample_batches
from lassoband.kernels.supports.chain import add
from lassoband.methods.model_averaged.working import Working
from lassoband.solvers.joint_effects import find_joint_effects
from lassoband.solvers.supports import empty_chain, support_posterior

CHAINS = 4
FIRST_ROUNDS = 2  # every fit runs these, so what is taken from them is the same for any targets
_BATCHES = 16  # of each chain in a round; a batch gives each target one support
_FIRST_STEPS, _MOST_STEPS = 64, 256  # in a batch; it doubles each round after the first ones
_CELLS_PER_CALL = 2e7  # steps × columns in one kernel call, so that a cancel is seen soon
_BARRED_NORM = 1e60  # a column this long would have to earn a Bayes factor of 1e30
_THINNING = 4  # steps between the supports that are kept from the first rounds


@dataclass(frozen=True)
class Draws:
    """Supports for some targets. The draws of each chain stand together, in equal numbers."""

    supports: Indices  # (count, width) columns of the design, padded with −1
    picks: Indices  # (targets, draws) rows of `supports`
    weights: Floats  # (targets, draws)

    @classmethod
    def each(cls, supports: Indices) -> "Draws":
        """`supports` (targets, draws, width) gives each target its own, at equal weight."""
        targets, draws, width = supports.shape
        picks = np.arange(targets * draws).reshape(targets, draws)
        return cls(supports.reshape(targets * draws, width), picks, np.ones(picks.shape))


@dataclass(frozen=True)
class Round:
    steps: Indices  # (steps, width) each step's support, starting with the member it vacated
    picks: NDArray[np.int32]  # (batches, free columns) a step within each batch
    weights: Singles  # (batches, free columns)
    n_forced: int

    def given(self, targets: Indices) -> Draws:
        """Weighted draws of the other members, given that each free target is in the model."""
        free, batches = targets - self.n_forced, len(self.picks)
        picks = self.picks[:, free].T + np.arange(batches) * (len(self.steps) // batches)
        weights = np.ascontiguousarray(self.weights[:, free].T, np.float64)
        return Draws(self.steps[:, 1:], np.ascontiguousarray(picks), weights)


class SupportSampler:
    """`supports` holds draws from the posterior, none of them with a `barred` column."""

    def __init__(self, working: Working, run: Run, barred: Indices | None = None) -> None:
        self._design, self._run = working.tamed, run
        self._posterior = support_posterior(
            self._design, design_effect=working.design_effect, largest=working.largest_support
        )
        if barred is not None:
            self._posterior.norms[barred - self._design.n_forced] = _BARRED_NORM
        self._chains = [empty_chain(self._posterior) for _ in range(CHAINS)]
        self._rngs = run.rng.spawn(CHAINS)
        start, df = find_joint_effects(self._posterior, run), self._posterior.df
        self._slabs = [float(np.clip(start.variance, 100.0 / df, SLAB_HIGH / df))] * CHAINS
        for chain, column in product(self._chains, start.support):
            add(self._posterior, chain, column, self._slabs[0])
        self.cap, self.steps = len(self._chains[0].members), 0
        self._advance(_FIRST_STEPS)  # the warm-up
        size = np.mean([chain.size[0] for chain in self._chains])
        self._posterior = self._posterior._replace(empty_slots=1 + round(size))

        self._moments = np.zeros((2, len(self._posterior.norms)))  # Σw and Σw² over batches
        self._first, slabs = [], []
        for _ in range(FIRST_ROUNDS):
            self._first.append(self._advance(_FIRST_STEPS))
            slabs += self._slabs
        self.slab_variance = float(np.median(slabs))
        self.supports = stack_padded([each.steps[::_THINNING] for each in self._first])
        self._rounds = 0

    def next_round(self) -> Round:
        later, self._rounds = self._rounds - FIRST_ROUNDS, self._rounds + 1
        if later < 0:
            drawn = self._first.pop(0)
        else:
            drawn = self._advance(min(_FIRST_STEPS * 2 ** (later + 1), _MOST_STEPS))
        self._moments[0] += drawn.weights.sum(axis=0, dtype=float)
        self._moments[1] += np.einsum("bj,bj->j", drawn.weights, drawn.weights, dtype=float)
        return drawn

    def effective_draws(self) -> float:
        """The effective number of weighted draws that 95% of the columns have reached."""
        return float(np.quantile(self._moments[0] ** 2 / self._moments[1], 0.05))

    def _advance(self, steps: int) -> Round:
        p, q = len(self._posterior.norms), self._design.n_forced
        supports = np.full((CHAINS, _BATCHES, steps, self.cap + 1), -1, np.int32)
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
        rows = supports.reshape(-1, self.cap + 1)
        rows = rows[:, : 1 + np.count_nonzero(rows.max(axis=0)[1:] >= 0)].astype(np.int64)
        return Round(rows + q * (rows >= 0), picks.reshape(-1, p), weights.reshape(-1, p), q)


def sample_supports(working: Working, run: Run) -> tuple[Working, SupportSampler]:
    """Start the chains, and start them again if what they find changes the background.

    Forward selection can miss a sparse model that the chains find, and take it for a background.
    """
    sampler = SupportSampler(working, run)
    if (chosen := working.background) is None or chosen.is_absent:
        return working, sampler
    inclusion = inclusion_in(sampler.supports, working.original.p)
    probable = np.argsort(-inclusion, kind="stable")[: np.count_nonzero(inclusion > 0.5)]
    if np.isin(probable, chosen.support).all():
        return working, sampler
    again = working.with_background(run, probable)
    assert again.background is not None
    if again.background.score <= chosen.score or again.background.shape == chosen.shape:
        return working, sampler
    return again, SupportSampler(again, run)


def inclusion_in(supports: Indices, p: int) -> Floats:
    """Each column's share of `supports`."""
    return np.bincount(supports[supports >= 0], minlength=p) / len(supports)


def evenly_spaced(draws: Indices, count: int) -> Indices:
    return draws[np.arange(count) * len(draws) // count]


def stack_padded(parts: list[Indices]) -> Indices:
    """Join arrays along their first axis, padding the last with −1."""
    width = max(part.shape[-1] for part in parts)
    return np.concatenate([widened(part, width) for part in parts])


def widened(sets: Indices, width: int) -> Indices:
    """`sets` with its last axis padded with −1 to at least `width`."""
    padding = np.full((*sets.shape[:-1], max(width - sets.shape[-1], 0)), -1)
    return np.concatenate([sets, padding], axis=-1)
