"""Stage 3: four chains over supports, run in rounds."""

import numpy as np

from lassoband.averaging.draws import Round, Stretch, evenly_spaced, stack_padded
from lassoband.averaging.walker import Walker, WorkingSets
from lassoband.averaging.working import Working
from lassoband.core.arrays import Indices
from lassoband.core.run import Run, pieces
from lassoband.kernels.supports.walk import SLAB_HIGH
from lassoband.solvers.joint_effects import find_joint_effects
from lassoband.solvers.supports import support_posterior

CHAINS = 4
FIRST_ROUNDS = 2  # every fit runs these, so what is taken from them is the same for any targets
_LOOKS_PER_SLOT, _FEW_BATCHES = 24, 4  # in a few draws; the batches are those of each chain
_PROBABLE = 0.5


class SupportSampler:
    """`supports` holds draws from the posterior, none of them with a `barred` column.

    `inclusion` is each column's share of them, and 1 for a forced column.
    """

    def __init__(self, working: Working, run: Run, barred: Indices | None = None) -> None:
        self._design, self.tuning = working.tamed, working.tuning
        self._posterior = support_posterior(
            self._design, design_effect=working.design_effect, largest=working.largest_support
        )._replace(empty_per_member=1)
        self._barred = np.arange(0) if barred is None else barred - self._design.n_forced
        p, df = len(self._posterior.norms), self._posterior.df
        self.cap, self.steps = len(self._posterior.log_prior) - 2, 0
        *rngs, own = run.rng.spawn(CHAINS + 1)
        searching, warming, *rounds = run.parts([4, 3, *[1] * FIRST_ROUNDS])
        start = find_joint_effects(self._posterior, self._design.free_y, self._barred, searching)
        slab = float(np.clip(start.variance, 100.0 / df, SLAB_HIGH / df))
        firsts = [start.support] * CHAINS if len(start.support) else self._swept(working)
        self._walkers = [Walker(own, slab, rng) for own, rng in zip(firsts, rngs, strict=True)]
        self._surveyed = np.full(p, 1 / p)  # each column's share of the members, as surveys see it
        self._warm_up(warming)

        self._probes = np.sort(own.choice(p, min(p, self.tuning.probes), replace=False))
        self._moments = np.zeros((2, len(self._probes)))  # Σw and Σw² over batches
        self._first, slabs = [], []
        for done in range(FIRST_ROUNDS):
            self._first.append(self._advance(*self.tuning.rounds[done], rounds[done]))
            slabs += [walker.slab for walker in self._walkers]
        self.slab_variance = float(np.median(slabs))
        self.supports = stack_padded([each.supports for each in self._first])
        counts = np.bincount(self.supports[self.supports >= 0], minlength=self._design.p)
        self.inclusion = counts / len(self.supports)
        self.inclusion[: self._design.n_forced] = 1.0
        self.is_probable = self.inclusion > _PROBABLE
        self._rounds = 0

    def next_round(self, run: Run) -> Round:
        done, self._rounds = self._rounds, self._rounds + 1
        if done < FIRST_ROUNDS:
            return self._first.pop(0)
        return self._advance(*self.tuning.rounds[: done + 1][-1], run)

    def few_draws(self) -> Round | None:
        """A few of the first looks, or None if the supports have too many slots for that."""
        whole, slots = self._first[-1], 2 * self._size() + 1
        stride = min(int(len(whole.supports) / (_LOOKS_PER_SLOT * slots)), 4)
        return whole.thinned(stride, CHAINS * _FEW_BATCHES) if stride > 1 else None

    def effective_draws(self, latest: Round) -> float:
        """Count in a round. Returns the effective draws that 95% of the columns have reached."""
        weights = latest.weigh(self._probes)[1].astype(float)
        self._moments += weights.sum(axis=0), np.square(weights).sum(axis=0)
        return float(np.quantile(self._moments[0] ** 2 / self._moments[1], 0.05))

    def _swept(self, working: Working) -> list[Indices]:
        """A start for each chain, from the supports that were drawn with the background."""
        if working.background is None:
            return [np.arange(0)] * CHAINS
        drawn = evenly_spaced(working.background.supports[::-1], CHAINS)[:, self._design.n_forced :]
        return [np.setdiff1d(np.flatnonzero(own), self._barred)[: self.cap] for own in drawn]

    def _warm_up(self, run: Run) -> None:
        """Let the supports and the working sets find each other. Early surveys soon fade."""
        quiet, tuning, done = run.part(0, 0), self.tuning, 0
        self._walk(self._working_sets(is_warm_up=True), 1, 0, quiet)
        needed = shortest = tuning.warm_up_range[0]
        while done < needed:
            steps = tuning.survey_steps[done >= shortest]
            self._survey(0.5 * (done > 0), quiet)
            self._walk(self._working_sets(is_warm_up=True), 1, steps, quiet)
            wanted = round(tuning.warm_up_per_squared_size * self._size() ** 2)
            done, needed = done + steps, int(np.clip(wanted, *tuning.warm_up_range))
            run.report(done / (done + shortest))

    def _advance(self, count: int, steps: int, run: Run) -> Round:
        self._survey(0.8, run.part(0, 0))
        stretches = self._walk(self._working_sets(is_warm_up=False), count, steps, run)
        return Round(
            self._posterior, stretches, CHAINS * self.tuning.batches, self._design.n_forced
        )

    def _walk(self, sets: WorkingSets, count: int, steps: int, run: Run) -> list[Stretch]:
        """Take each chain through `count` working sets."""

        def advance(walker: Walker) -> list[Stretch]:
            stretches = []
            for _ in range(count):
                stretches.append(walker.advance(sets, steps))
                run.pause()
            return stretches

        self.steps += CHAINS * count * steps
        return [each for own in run.map(advance, self._walkers) for each in own]

    def _size(self) -> float:
        return float(np.mean([len(walker.members) for walker in self._walkers]))

    def _working_sets(self, is_warm_up: bool) -> WorkingSets:
        tuning, members, size = self.tuning, 1 + round(self._size()), len(self._surveyed)
        if size > tuning.few_columns:
            chance, most = tuning.likely
            size = tuning.set_size + min(int(np.sum(members * self._surveyed > chance)), most)
            size += min(tuning.set_per_member[is_warm_up] * members, tuning.most_for_members)
        return WorkingSets(self._posterior, self._surveyed, size, self._barred)

    def _survey(self, memory: float, run: Run) -> None:
        """Weigh every column for every slot of the chains. The earlier surveys weigh `memory`."""
        if len(self._surveyed) <= self.tuning.few_columns:
            return
        looks = Round(self._posterior, [walker.survey() for walker in self._walkers], 1, 0)
        columns = np.arange(len(self._surveyed))
        blocks = pieces(len(columns), 4 * looks.at_once)
        weights = np.concatenate(run.map(lambda part: looks.weigh(columns[part])[1][0], blocks))
        weights[self._barred] = 0.0
        shares = weights.astype(float) / weights.sum(dtype=float)
        self._surveyed = memory * self._surveyed + (1 - memory) * shares
