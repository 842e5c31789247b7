"""Stage 4: how long the chains run. Each target stops on its own, unaffected by the others."""

import numpy as np

from lassoband.averaging.average import Average
from lassoband.averaging.draws import Draws, Round, evenly_spaced
from lassoband.averaging.sampler import FIRST_ROUNDS, SupportSampler
from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.run import Run

_USUAL_TOLERANCE = 0.1
FEWEST_DRAWS = 2  # independent ones, from which a variance can be taken


def sample_until_stable(
    sampler: SupportSampler, averages: list[Average], tolerance: float, run: Run
) -> None:
    patience = sampler.tuning.patient_steps * max(1.0, (_USUAL_TOLERANCE / tolerance) ** 2)
    active = {average: _worth_sampling(average, sampler, run) for average in averages}
    rounds, settled, done = 0, 0.0, 0.0
    while active := {average: some for average, some in active.items() if len(some)}:
        rounds += 1
        # No one knows the last round, so each takes a share of the progress that is left.
        likely_rounds = rounds + (1.5 / max(settled, 0.2) if settled else 2.0)
        before, done = done, done + (1 - done) / likely_rounds
        own = run.part(before, done)
        with own.stage("sample", until=0.3):
            drawn = sampler.next_round(own)
            if settled < 1:
                settled = (
                    sampler.effective_draws(drawn) * tolerance**2 / sampler.tuning.between_share
                )
        for average, some in active.items():
            with own.stage("average", until=1.0 if len(some) > 1 else None):
                _add_round(average, some, drawn, own)
            if rounds >= FIRST_ROUNDS:
                spent = sampler.steps / patience
                active[average] = _going_on(average, some, spent, tolerance, settled, run)
        own.report(1.0)


def _add_round(average: Average, some: Indices, drawn: Round, run: Run) -> None:
    if average.targets.is_forced:
        supports = evenly_spaced(drawn.supports, average.targets.working.tuning.forced_draws)
        average.add(some, Draws.each(supports[None]), run)
    else:
        average.add(some, drawn, run)


def _worth_sampling(average: Average, sampler: SupportSampler, run: Run) -> Indices:
    """All of a set's targets. Those that are clearly unwanted end with a few draws instead."""
    targets, every = average.targets, np.arange(len(average.targets.columns))
    if not run.stopping.wanted_from or len(every) == 1 or (few := sampler.few_draws()) is None:
        return every
    average.add(every, few, run)
    is_open = ~_is_unwanted(
        average, run, sampler.tuning.doubted_spreads * np.sqrt(average.between())
    )
    some = every[is_open | (sampler.inclusion[targets.columns] > sampler.tuning.notable_inclusion)]
    average.forget(some)
    return some


def not_converged(average: Average) -> Mask:
    """Where the draws are too few even to measure how far the supports disagree."""
    return ~(FEWEST_DRAWS * average.mc_error() ** 2 <= average.within() + average.between())


def _going_on(
    average: Average, some: Indices, spent: float, tolerance: float, settled: float, run: Run
) -> Indices:
    """Those of `some` that need another round, once `spent` times the patient steps have run."""
    targets, tuning = average.targets, average.targets.working.tuning
    if targets.columns[0] in targets.working.design.treatments:
        share, times = tuning.treatment_care
        tolerance, spent = tolerance * share, spent / times
    if spent >= tuning.last_step:
        return some[:0]
    trust = 1.0 if targets.is_forced else float(np.clip(np.sqrt(settled), tuning.least_trust, 1.0))
    allowed = tolerance * trust * max(1.0, spent**4)
    some = some[~_is_unwanted(average, run)[some]]
    return some[~(average.relative_mc_error()[some] <= min(allowed, tuning.worst_mc_error))]


def _is_unwanted(average: Average, run: Run, doubt: Floats | float = 0.0) -> Mask:
    """The targets that are clearly below what the caller's stopping rule wants."""
    doubt += average.targets.working.tuning.doubted_errors * average.mc_error()
    return np.abs(average.estimate()) + doubt < run.stopping.wanted_from * np.sqrt(average.within())
