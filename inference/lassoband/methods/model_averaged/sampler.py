"""Step 2: four chains over supports, run in rounds."""

import numpy as np

from lassoband.core.arrays import Indices
from lassoband.core.run import Run, pieces
from lassoband.kernels.supports.walk import SLAB_HIGH
from lassoband.methods.model_averaged.draws import Round, Stretch, stack_padded
from lassoband.methods.model_averaged.walker import Walker, WorkingSets
from lassoband.methods.model_averaged.working import Working
from lassoband.solvers.joint_effects import find_joint_effects
from lassoband.solvers.supports import support_posterior

CHAINS = 4
FIRST_ROUNDS = 2  # every fit runs these, so what is taken from them is the same for any targets
_BATCHES = 16  # of each chain in a round; a batch gives each target one support
# For each round, a chain's working sets and the steps within each of them. The last plan repeats.
_ROUNDS = (4, 512), (4, 512), (4, 1024), (8, 1024)
# A chain warms up for at least so many steps, and for longer if its supports are large: it may then
# need long to trade many stand-ins for fewer true columns.
_SHORTEST_WARM_UP, _LONGEST_WARM_UP, _WARM_UP_PER_SQUARED_SIZE = 1024, 16_384, 30
_EARLY_STEPS, _LATE_STEPS = 128, 512  # between its surveys, within the shortest warm-up and after
# A working set has this many columns, some more for each member, and one more for each that is
# likely to enter, up to a limit. In the warm-up a wide choice finds the true columns sooner.
_SET_SIZE, _LIKELY, _MOST_LIKELY = 96, 0.01, 128
_PER_MEMBER, _PER_MEMBER_IN_WARM_UP, _MOST_FOR_MEMBERS = 2, 16, 1000
_LOOKS_PER_SLOT, _GLANCE_BATCHES = 24, 4  # in a glance; the batches are those of each chain
_FEW_COLUMNS = 250  # these all make one working set
_PROBES = 256  # random columns, whose weights tell how far all the columns have come
_BARRED_NORM = 1e60  # a column this long would have to earn a Bayes factor of 1e30
_PROBABLE = 0.5


class SupportSampler:
    """`supports` holds draws from the posterior, none of them with a `barred` column.

    `inclusion` is each column's share of them, and 1 for a forced column.
    """

    def __init__(self, working: Working, run: Run, barred: Indices | None = None) -> None:
        self._design = working.tamed
        self._posterior = support_posterior(
            self._design, design_effect=working.design_effect, largest=working.largest_support
        )._replace(empty_per_member=1)
        if barred is not None:
            self._posterior.norms[barred - self._design.n_forced] = _BARRED_NORM
        p, df = len(self._posterior.norms), self._posterior.df
        self.cap, self.steps = len(self._posterior.log_prior) - 2, 0
        *rngs, own = run.rng.spawn(CHAINS + 1)
        searching, warming, *rounds = run.parts([4, 3, *[1] * FIRST_ROUNDS])
        start = find_joint_effects(self._posterior, searching)
        slab = float(np.clip(start.variance, 100.0 / df, SLAB_HIGH / df))
        self._walkers = [Walker(start.support, slab, rng) for rng in rngs]
        self._surveyed = np.full(p, 1 / p)  # each column's share of the members, as surveys see it
        self._warm_up(warming)

        self._probes = np.sort(own.choice(p, min(p, _PROBES), replace=False))
        self._moments = np.zeros((2, len(self._probes)))  # Σw and Σw² over batches
        self._first, slabs = [], []
        for done in range(FIRST_ROUNDS):
            self._first.append(self._advance(*_ROUNDS[done], rounds[done]))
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
        return self._advance(*_ROUNDS[min(done, len(_ROUNDS) - 1)], run)

    def glance(self) -> Round | None:
        """A few of the first looks, or None if the supports have too many slots for that."""
        whole, slots = self._first[-1], 2 * self._size() + 1
        stride = min(int(len(whole.supports) / (_LOOKS_PER_SLOT * slots)), 4)
        return whole.thinned(stride, CHAINS * _GLANCE_BATCHES) if stride > 1 else None

    def effective_draws(self, latest: Round) -> float:
        """Count in a round. Returns the effective draws that 95% of the columns have reached."""
        weights = latest.weigh(self._probes)[1].astype(float)
        self._moments += weights.sum(axis=0), np.square(weights).sum(axis=0)
        return float(np.quantile(self._moments[0] ** 2 / self._moments[1], 0.05))

    def _warm_up(self, run: Run) -> None:
        """Let the supports and the working sets find each other. Early surveys soon fade."""
        quiet = run.part(0, 0)
        self._walk(self._working_sets(_PER_MEMBER_IN_WARM_UP), 1, 0, quiet)
        done, needed = 0, _SHORTEST_WARM_UP
        while done < needed:
            steps = _EARLY_STEPS if done < _SHORTEST_WARM_UP else _LATE_STEPS
            self._survey(0.5 * (done > 0), quiet)
            self._walk(self._working_sets(_PER_MEMBER_IN_WARM_UP), 1, steps, quiet)
            wanted = min(round(_WARM_UP_PER_SQUARED_SIZE * self._size() ** 2), _LONGEST_WARM_UP)
            done, needed = done + steps, max(wanted, _SHORTEST_WARM_UP)
            run.report(done / (done + _SHORTEST_WARM_UP))

    def _advance(self, count: int, steps: int, run: Run) -> Round:
        self._survey(0.8, run.part(0, 0))
        stretches = self._walk(self._working_sets(_PER_MEMBER), count, steps, run)
        return Round(self._posterior, stretches, CHAINS * _BATCHES, self._design.n_forced)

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

    def _working_sets(self, per_member: int) -> WorkingSets:
        members, p = 1 + round(self._size()), len(self._surveyed)
        likely = min(int(np.count_nonzero(members * self._surveyed > _LIKELY)), _MOST_LIKELY)
        size = _SET_SIZE + likely + min(per_member * members, _MOST_FOR_MEMBERS)
        return WorkingSets(self._posterior, self._surveyed, size if p > _FEW_COLUMNS else p)

    def _survey(self, memory: float, run: Run) -> None:
        """Weigh every column for every slot of the chains. The earlier surveys weigh `memory`."""
        if len(self._surveyed) <= _FEW_COLUMNS:
            return
        looks = Round(self._posterior, [walker.survey() for walker in self._walkers], 1, 0)
        columns = np.arange(len(self._surveyed))
        blocks = pieces(len(columns), 4 * looks.at_once)
        weights = np.concatenate(run.map(lambda part: looks.weigh(columns[part])[1][0], blocks))
        shares = weights.astype(float) / weights.sum(dtype=float)
        self._surveyed = memory * self._surveyed + (1 - memory) * shares


def sample_supports(working: Working, run: Run) -> tuple[Working, SupportSampler]:
    """Start the chains, and start them again if what they find changes the background.

    Forward selection can miss a sparse model that the chains find, and take it for a background.
    """
    chosen = working.background
    sampler = SupportSampler(working, run.part(0, 0.9))
    if chosen is None or chosen.is_absent:
        return working, sampler
    probable = np.argsort(-sampler.inclusion, kind="stable")[: sampler.is_probable.sum()]
    probable = probable[probable >= working.original.n_forced]
    if np.isin(probable, chosen.support).all():
        return working, sampler
    again = working.with_background(run.part(0.9, 0.95), probable)
    assert again.background is not None
    if again.background.score <= chosen.score or again.background.shape == chosen.shape:
        return working, sampler
    return again, SupportSampler(again, run.part(0.95, 1))
