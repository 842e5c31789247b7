"""How long the chains run. Each target stops on its own, so no other affects its numbers."""

import numpy as np
from scipy.special import ndtri

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.run import Run
from lassoband.methods.model_averaged.average import Average
from lassoband.methods.model_averaged.draws import Draws, Round, evenly_spaced
from lassoband.methods.model_averaged.sampler import FIRST_ROUNDS, SupportSampler

_USUAL_TOLERANCE = 0.1
_PATIENT_STEPS = 250_000  # at the usual tolerance; after these it widens as their fourth power
_LAST_STEP = 4  # times the patient steps
# A Monte Carlo error of 0.4 standard errors adds 8% to a width. Above it, a target has failed.
_WORST_MC_ERROR = 0.4
# A treatment is held to this share of the tolerance, and gets this many times the steps, so that
# ten seeds agree within 0.1 standard errors.
_TREATMENT_TOLERANCE, _TREATMENT_PATIENCE = 0.2, 3
_PLAIN_DRAWS = 256  # in a round, for a forced target
# The error looks too small until the rare supports of great weight have been met. The weights
# have settled once the effective draws would meet the tolerance with 65% of the variance between
# supports. Until then an error must meet a share of the tolerance: the root of how far they have
# settled, but at least 0.4. With these, `benchmarks.stability` finds `mc_error` honest.
_BETWEEN_SHARE, _LEAST_TRUST = 0.65, 0.4
# In a scan, a target stops once its statistic falls short of being kept by this many Monte Carlo
# errors and this share. `benchmarks.scan` counts the pairs that single fits keep and scans do not.
_DOUBTED_ERRORS, _DOUBTED_SHARE = 3.0, 0.1
# After a mere glance it must also fall short by so many standard deviations between supports, and
# be in fewer than this share of them.
_DOUBTED_SPREADS, _NOTABLE_INCLUSION = 2.0, 0.005


def sample_until_stable(
    sampler: SupportSampler, averages: list[Average], tolerance: float, run: Run
) -> None:
    patience = _PATIENT_STEPS * max(1.0, (_USUAL_TOLERANCE / tolerance) ** 2)
    with run.stage("fits"):
        active = {average: _worth_sampling(average, sampler, run) for average in averages}
    rounds, settled, done = 0, 0.0, 0.0
    while active := {average: some for average, some in active.items() if len(some)}:
        rounds += 1
        # No one knows the last round, so each takes a share of the progress that is left.
        likely_rounds = rounds + (1.5 / max(settled, 0.2) if settled else 2.0)
        before, done = done, done + (1 - done) / likely_rounds
        own = run.part(before, done)
        with own.stage("supports", until=0.3):
            drawn = sampler.next_round(own)
            if settled < 1:
                settled = sampler.effective_draws(drawn) * tolerance**2 / _BETWEEN_SHARE
        for average, some in active.items():
            with own.stage("fits", until=1.0 if len(some) > 1 else None):
                _add_round(average, some, drawn, own)
            if rounds >= FIRST_ROUNDS:
                spent = sampler.steps / patience
                active[average] = _going_on(average, some, spent, tolerance, settled)
        own.report(1.0)


def _add_round(average: Average, some: Indices, drawn: Round, run: Run) -> None:
    if average.targets.is_forced:
        average.add(some, Draws.each(evenly_spaced(drawn.supports, _PLAIN_DRAWS)[None]), run)
    else:
        average.add(some, drawn, run)


def _worth_sampling(average: Average, sampler: SupportSampler, run: Run) -> Indices:
    """All of a set's targets. In a scan, those far from being kept end with a few draws instead."""
    targets, every = average.targets, np.arange(len(average.targets.columns))
    is_scan = targets.working.original.keep_below < 1
    if not is_scan or len(every) == 1 or (glance := sampler.glance()) is None:
        return every
    average.add(every, glance, run)
    is_open = ~_will_not_be_kept(average, _DOUBTED_SPREADS * np.sqrt(average.between()))
    some = every[is_open | (sampler.inclusion[targets.columns] > _NOTABLE_INCLUSION)]
    average.forget(some)
    return some


def not_converged(average: Average) -> Mask:
    return ~(average.relative_mc_error() <= _WORST_MC_ERROR)


def _going_on(
    average: Average, some: Indices, spent: float, tolerance: float, settled: float
) -> Indices:
    """Those of `some` that need another round, once `spent` times the patient steps have run."""
    targets = average.targets
    if targets.columns[0] in targets.working.design.treatments:
        tolerance, spent = tolerance * _TREATMENT_TOLERANCE, spent / _TREATMENT_PATIENCE
    if spent >= _LAST_STEP:
        return some[:0]
    trust = 1.0 if targets.is_forced else float(np.clip(np.sqrt(settled), _LEAST_TRUST, 1.0))
    allowed = tolerance * trust * max(1.0, spent**4)
    some = some[~_will_not_be_kept(average)[some]]
    return some[~(average.relative_mc_error()[some] <= min(allowed, _WORST_MC_ERROR))]


def _will_not_be_kept(average: Average, doubt: Floats | float = 0.0) -> Mask:
    """The targets whose p-values are clearly above `keep_below`. In a single fit there are none."""
    needed = -ndtri(average.targets.working.original.keep_below / 2) * (1 - _DOUBTED_SHARE)
    largest = np.abs(average.estimate()) + _DOUBTED_ERRORS * average.mc_error() + doubt
    return largest < needed * np.sqrt(average.within())
