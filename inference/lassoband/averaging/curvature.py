"""Stage 5, outside the linear model: from linearised estimates to those of the likelihood.

Each target's sampled draws are fitted both ways. The likelihood fits give the estimate and its
scale. The linearised fits act as a control variate: they carry over what all the other draws, and
the background, say.
"""

from dataclasses import dataclass, replace

import numpy as np

from lassoband.averaging.average import Average
from lassoband.averaging.draws import Draws
from lassoband.averaging.targets import ALWAYS, TargetSet, renumber
from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.estimates import Intervals
from lassoband.core.run import Run, pieces
from lassoband.families import family_of
from lassoband.solvers.profile import FEW_EVENTS, Sets, needs_profile, profile_intervals

_BLOCK_COST = 3e8  # rows × squared columns over a block's fits, so that a cancel is seen soon
_MOST_FITS = 1024  # in a block
_TOLERANCE = 0.02  # the step that passes this is still taken, which leaves 0.01 standard errors
_FITS_IN_A_PROFILE = 16


@dataclass(frozen=True)
class Correction:
    estimate: Floats
    stretch: Floats  # the factor from the linearised standard error to the likelihood's
    variance: Floats  # the likelihood's own, in one support
    mc_variance: Floats  # what the few draws add
    events: Floats  # that the estimate rests on
    typical: Floats  # the place in the target's sample of the draw whose estimate is nearest


def correct_for_curvature(average: Average, run: Run) -> Correction:
    linearised, working = average.estimate(), average.targets.working
    is_notable = linearised**2 > working.tuning.notable_statistic**2 * (
        average.within() + average.between()
    )
    is_notable |= average.targets.bar == ALWAYS
    corrected = np.empty((6, len(linearised)))
    none = average.targets.neighbours[:, :, :0]
    alone = replace(
        average.targets, working=working.unwhitened, neighbours=none, is_few=working.is_whitened
    )

    def correct(block: tuple[Indices, int]) -> None:
        some, draws = block
        corrected[:, some] = _correct(alone, some, average.sample[some, :draws], linearised[some])

    most_draws, fits = average.sample.shape[1], _fits_in_a_block(average)
    blocks = []
    for is_of_kind, draws in (
        (is_notable, most_draws),
        (~is_notable, working.tuning.few_likelihood_fits),
    ):
        kind = np.flatnonzero(is_of_kind)
        blocks += [(kind[at], draws) for at in pieces(len(kind), fits / draws)]
    run.map(correct, blocks)
    return Correction(*corrected)


def follow_likelihood(
    average: Average, exact: Correction, wald: Intervals, ratio: Floats, df: Floats, run: Run
) -> tuple[Intervals, Mask]:
    """Give the intervals the shape of a typical draw's likelihood. See `Information.ratio`."""
    targets, bent = average.targets, needs_profile(wald, exact.events / ratio.clip(1))
    blocks = [bent[at] for at in pieces(len(bent), _fits_in_a_block(average) / _FITS_IN_A_PROFILE)]
    level, unbounded = targets.working.original.level, np.zeros(len(df), bool)

    def profile(some: Indices) -> Intervals:
        sets = _sets(targets, some, average.sample[some, exact.typical[some].astype(int)])
        found, unbounded[some] = profile_intervals(wald[some], df[some], level, sets)
        return found

    for some, found in zip(blocks, run.map(profile, blocks), strict=True):
        wald = wald.replacing(some, found)
    return wald, unbounded


def _fits_in_a_block(average: Average) -> float:
    width = average.sample.shape[2] + len(average.targets.forced)
    return min(_BLOCK_COST / (average.targets.working.design.n * width**2 + 1), _MOST_FITS)


def _correct(targets: TargetSet, some: Indices, sets: Indices, overall: Floats) -> Floats:
    """`sets` is (targets, draws, width), and `overall` the linearised average over all draws.

    The sets already hold their neighbours, so `targets` has none.
    """
    linear = targets.fit(Draws.each(sets), some)
    exact, exact_variance, events = _fit_likelihood(targets, some, sets)
    usable = (linear.left > 0) & (exact_variance > 0)
    count = usable.sum(axis=1).clip(1)

    def mean(values: Floats) -> Floats:
        return np.where(usable, values, 0.0).sum(axis=1) / count

    def spread(values: Floats) -> Floats:
        return mean(np.square(values - mean(values)[:, None]))

    with np.errstate(divide="ignore", invalid="ignore"):  # NaN marks a target with no usable fit
        within = mean(linear.rss / targets.residual_df(linear.size) / linear.left)
        slope = np.sqrt(mean(exact_variance) / within)
        total = (mean(exact_variance) + spread(exact)) / (within + spread(linear.estimate))
    # An estimate that rests on an event or two is too far from linear for the control to help.
    slope *= np.clip((mean(events) - 1) / (FEW_EVENTS - 1), 0, 1)
    remainder = exact - slope[:, None] * linear.estimate
    estimate = slope * overall + mean(remainder)
    typical = np.where(usable, np.abs(exact - estimate[:, None]), np.inf).argmin(axis=1)
    variances = mean(exact_variance), spread(remainder) / count
    return np.array([estimate, np.sqrt(total), *variances, mean(events), typical])


def _fit_likelihood(targets: TargetSet, some: Indices, sets: Indices) -> Floats:
    """(3, targets, draws) each set's estimate, variance and events. No set is fitted twice."""
    sets = np.sort(sets)
    first = (sets[:, :, None] == sets[:, None]).all(axis=3).argmax(axis=2)  # the earliest equal
    target, draw = np.nonzero(first == np.arange(sets.shape[1]))
    fits = _sets(targets, some[target], sets[target, draw]).fit(_TOLERANCE)
    fitted = np.array([fits.coefficients[:, -1], fits.covariances[:, -1], fits.events])
    places = np.empty(first.shape, np.int64)
    places[target, draw] = np.arange(len(target))
    return fitted[:, np.take_along_axis(places, first, axis=1)]


def _sets(targets: TargetSet, some: Indices, others: Indices) -> Sets:
    """For each of `some` targets, its row of `others` with the forced columns and the intercept."""
    design, pilot = targets.working.original, targets.working.pilot
    assert pilot is not None
    intercept = design.p + len(targets.extra)
    always = np.append(targets.forced, [intercept] * family_of(design).has_intercept)
    forced = np.tile(always.astype(np.int64), (len(some), 1))
    used, (members,) = renumber([np.hstack([others, forced, targets.columns[some, None]])])
    beyond = np.vstack([targets.extra, np.ones(design.n)])
    Xt = np.vstack(
        [design.columns(used[used < design.p]), beyond[used[used >= design.p] - design.p]]
    )
    start = np.insert(pilot.coefficients, design.p, np.zeros(len(targets.extra)))[used]
    return Sets(pilot.likelihood, Xt, members, start[members])
