"""The sampler with selection: many cheap steps among likely columns, and a few among all."""

import numpy as np
from scipy.sparse import csr_array

from lassoband.core.arrays import Floats, Singles
from lassoband.core.run import Run
from lassoband.kernels.bayes.groups import Groups
from lassoband.kernels.bayes.laplace import Prior
from lassoband.kernels.bayes.selection import Moves, sample_selection
from lassoband.kernels.bayes.support import Support
from lassoband.kernels.supports.chain import Posterior, add, pick_slot, rebuild, refill, vacate
from lassoband.methods.bayesian_lasso.sampler import (
    CHAINS,
    ChainSampler,
    Iterations,
    Pause,
    check_finite,
)
from lassoband.solvers.joint_effects import find_joint_effects
from lassoband.solvers.supports import empty_chain

_FIRST_SIZES = (0, 3, 10, 30)  # chains start far apart, so that R-hat can show poor mixing
# Newcomers are drawn from a list that holds each column once, and this many times more on average,
# in proportion to its evidence.
_TICKETS = 5
_ITERATION_SECONDS = 4e-5  # cheaper rounds are joined, since each recorded draw has its own cost
_LONGEST_ROUND = 0.05  # in seconds; a cancel takes effect only between rounds
_SWEEP_SHARE = 0.1  # the share of a long run's time that goes to sweeps over all columns


def selection_samplers(
    posterior: Posterior, y: Floats, prior: Prior, run: Run
) -> list[ChainSampler]:
    groups = find_joint_effects(posterior, y, np.arange(0), run).groups
    starts = zip(_FIRST_SIZES, run.rng.spawn(CHAINS), strict=True)
    return [SelectionSampler(posterior, prior, groups, size, own) for size, own in starts]


class SelectionSampler:
    """Two kinds of move, each of which leaves the posterior unchanged.

    An occasional sweep takes Gibbs steps over all columns, and adds up each one's chance of
    entering as its `evidence`. Between sweeps, cheap steps propose columns by that evidence.
    """

    def __init__(
        self,
        posterior: Posterior,
        prior: Prior,
        groups: Groups,
        size: int,
        rng: np.random.Generator,
    ) -> None:
        self._posterior, self._prior, self._groups, self._rng = posterior, prior, groups, rng
        self._chain, self._tau = empty_chain(posterior), prior.tau or 1.0
        cap = len(self._chain.members)
        self._support = Support(
            np.zeros(1, np.int64), np.zeros(cap + 1, np.int64), np.ones(cap + 1)
        )
        self.evidence = np.zeros(len(posterior.norms))
        self._size = float(min(size, cap))  # the mean over the latest iterations
        self._sizes, self._counted = self._size, 1  # their sum and number since `adapt`
        self._age, self._next_sweep = 0, 1
        self._first_size = min(size, cap)
        self.adapt(self.evidence + 1)

    def advance(self, count: int, pause: Pause) -> Iterations:
        room, parameters = count * len(self._support.members), np.empty((count, 3))
        members, values = np.empty(room, np.int64), np.empty(room)
        done = filled = 0
        while done < count:
            if self._age == 0:
                self._grow(pause)
            elif self._age == self._next_sweep:
                self._sweep(pause)
                self._next_sweep += max(1, min(self._age, self._sweep_interval))
            rows = parameters[done : done + self._next_sweep - self._age]
            state = self._posterior, self._prior, self._moves, self._groups, self._support
            sample_selection(*state, self._tau, self._rng, rows, members[filled:], values[filled:])
            check_finite(rows)
            done, filled = done + len(rows), filled + int(rows[:, 2].sum())
            self._tau, self._age = rows[-1, 1], self._age + len(rows)
        self._size = filled / count
        self._sizes, self._counted = self._sizes + filled, self._counted + count
        ends = np.append(0, parameters[:, 2].astype(np.int64).cumsum())
        entries = values[:filled], members[:filled], ends
        return parameters, csr_array(entries, shape=(count, len(self.evidence)))

    def adapt(self, evidence: Floats) -> None:
        self._size, self._sizes, self._counted = self._sizes / self._counted, 0, 0
        share = evidence / max(evidence.sum(), np.finfo(float).tiny)
        held = 1 + (_TICKETS * len(share) * share).astype(np.int64)
        steps = min(round(2 * self._size) + 8, int(_LONGEST_ROUND / self._step_seconds()) + 8)
        rounds = max(1, round(_ITERATION_SECONDS / self._round_seconds(steps)))
        self._moves = Moves(np.repeat(np.arange(len(held)), held), held / held.sum(), steps, rounds)
        sweep = (2 * self._size + 3) * self._visit_seconds()
        self._sweep_interval = int(sweep / (_SWEEP_SHARE * self.seconds()))
        self._sweep_steps = round(self._size) + 2

    def seconds(self) -> float:
        return self._moves.rounds * self._round_seconds(self._moves.steps)

    def _grow(self, pause: Pause) -> None:
        """Draw the first support: each column by what it adds to those before it."""
        chain, variance = self._chain, 2 / self._tau**2
        for _ in range(self._first_size):
            weights = self._weigh(chain.size[0], variance)
            if not weights.sum() > 0:
                break
            column = self._rng.choice(len(weights), p=weights / weights.sum())
            add(self._posterior, chain, column, variance)
            pause()
        self._take_support()

    def _sweep(self, pause: Pause) -> None:
        """Gibbs steps that each refill one slot from all columns."""
        posterior, chain, support, rng = self._posterior, self._chain, self._support, self._rng
        chain.size[0] = 0
        rebuild(posterior, chain)
        for slot in range(support.size[0]):
            add(posterior, chain, support.members[slot], support.variances[slot])
            pause()
        self._weigh(chain.size[0], 2 / self._tau**2)
        for _ in range(self._sweep_steps):
            slot = pick_slot(posterior, chain, rng.random())
            fresh = rng.exponential(2 / self._tau**2)
            variance = chain.variances[slot] if slot < chain.size[0] else fresh
            self._weigh(slot, variance)
            refill(posterior, chain, slot, variance, rng.random())
            pause()
        self._take_support()

    def _weigh(self, slot: int, variance: float) -> Singles:
        vacate(self._posterior, self._chain, slot, variance)
        check_finite(self._chain.weights)
        self.evidence += self._chain.weights
        return self._chain.weights

    def _take_support(self) -> None:
        self._support.size[0] = self._chain.size[0]
        self._support.members[:-1] = self._chain.members
        self._support.variances[:-1] = self._chain.variances

    def _round_seconds(self, steps: int) -> float:
        return 3e-6 + (steps + self._size / 2) * self._step_seconds()

    def _step_seconds(self) -> float:
        return 1e-7 + self._size * (1e-8 + 4e-10 * self._size + self._product_seconds())

    def _visit_seconds(self) -> float:
        return 1e-5 + len(self.evidence) * (2e-10 * (self._size + 15) + self._product_seconds())

    def _product_seconds(self) -> float:
        return 0.0 if len(self._posterior.gram) else 3e-10 * self._posterior.Xt.shape[1]
