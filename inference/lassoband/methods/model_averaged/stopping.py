"""How long the chains run. Each target stops on its own, so no other affects its numbers."""

import numpy as np
from scipy.special import ndtri

from lassoband.core.arrays import Indices, Mask
from lassoband.core.run import Run
from lassoband.methods.model_averaged.average import Average
from lassoband.methods.model_averaged.draws import Draws, evenly_spaced
from lassoband.methods.model_averaged.sampler import FIRST_ROUNDS, SupportSampler

_USUAL_TOLERANCE = 0.1
_PATIENT_STEPS = 150_000  # at the usual tolerance; after these it widens as their square
_LAST_STEP = 7  # times the patient steps
# A Monte Carlo error of 0.4 standard errors adds 8% to a width. Above it, a target has failed.
_WORST_MC_ERROR = 0.4
# A treatment is held to this share of the tolerance, and gets this many times the steps, so that
# ten seeds agree within 0.1 standard errors.
_TREATMENT_TOLERANCE, _TREATMENT_PATIENCE = 0.2, 6
_PLAIN_DRAWS = 256  # in a round, for a forced target
# The error looks too small until the rare supports of great weight have been met. The weights
# have settled once the effective draws would meet the tolerance with 65% of the variance between
# supports. Until then an error must meet a share of the tolerance: the root of how far they have
# settled, but at least 0.4. With these, `benchmarks.stability` finds `mc_error` honest.
_BETWEEN_SHARE, _LEAST_TRUST = 0.65, 0.4
# In a scan, a target stops once its statistic falls short of being kept by this many Monte Carlo
# errors and this share. `benchmarks.scan` counts the pairs that single fits keep and scans do not.
_DOUBTED_ERRORS, _DOUBTED_SHARE = 3.0, 0.1


def sample_until_stable(
    sampler: SupportSampler, averages: list[Average], tolerance: float, run: Run
) -> None:
    patience = _PATIENT_STEPS * max(1.0, (_USUAL_TOLERANCE / tolerance) ** 2)
    active = {average: np.arange(len(average.targets.columns)) for average in averages}
    rounds, settled = 0, 0.0
    while active:
        rounds += 1
        with run.stage("supports"):
            drawn = sampler.next_round(run)
            if settled < 1:
                settled = sampler.effective_draws(drawn) * tolerance**2 / _BETWEEN_SHARE
        spent = sampler.steps / patience
        for average, some in active.items():
            targets = average.targets
            with run.stage("fits"):
                if targets.is_forced:
                    average.add(
                        some, Draws.each(evenly_spaced(drawn.supports, _PLAIN_DRAWS)[None]), run
                    )
                else:
                    average.add(some, drawn, run)
            if rounds >= FIRST_ROUNDS:
                active[average] = _going_on(average, some, spent, tolerance, settled)
        active = {average: some for average, some in active.items() if len(some)}
        run.report(0.8 * min(settled, 1.0) + 0.2 * min(spent / 4, 1.0))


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
    allowed = tolerance * trust * max(1.0, spent**2)
    some = some[~_will_not_be_kept(average)[some]]
    return some[~(average.relative_mc_error()[some] <= min(allowed, _WORST_MC_ERROR))]


def _will_not_be_kept(average: Average) -> Mask:
    """The targets whose p-values are clearly above `keep_below`. In a single fit there are none."""
    needed = -ndtri(average.targets.working.original.keep_below / 2) * (1 - _DOUBTED_SHARE)
    largest = np.abs(average.estimate()) + _DOUBTED_ERRORS * average.mc_error()
    return largest < needed * np.sqrt(average.within())
