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
from lassoband.averaging.working import Working
from lassoband.core.arrays import Floats, Indices
from lassoband.core.run import Run, pieces
from lassoband.families import family_of
from lassoband.kernels.glm.targets import fit_sets

_BLOCK_COST = 3e8  # rows × squared columns over a block's fits, so that a cancel is seen soon
_MOST_FITS = 1024  # in a block


@dataclass(frozen=True)
class Correction:
    estimate: Floats
    stretch: Floats  # the factor from the linearised standard error to the likelihood's
    mc_variance: Floats  # what the few draws add


def correct_for_curvature(average: Average, run: Run) -> Correction:
    linearised, working = average.estimate(), average.targets.working
    is_notable = linearised**2 > working.tuning.notable_statistic**2 * (
        average.within() + average.between()
    )
    is_notable |= average.targets.bar == ALWAYS
    corrected = np.empty((3, len(linearised)))
    none = average.targets.neighbours[:, :, :0]
    alone = replace(
        average.targets, working=working.unwhitened, neighbours=none, is_few=working.is_whitened
    )

    def correct(block: tuple[Indices, int]) -> None:
        some, draws = block
        corrected[:, some] = _correct(alone, some, average.sample[some, :draws], linearised[some])

    _, most_draws, width = average.sample.shape
    cost = alone.working.design.n * (width + len(alone.forced)) ** 2
    fits = min(_BLOCK_COST / (cost + 1), _MOST_FITS)
    blocks = []
    for is_of_kind, draws in (
        (is_notable, most_draws),
        (~is_notable, working.tuning.few_likelihood_fits),
    ):
        kind = np.flatnonzero(is_of_kind)
        blocks += [(kind[at], draws) for at in pieces(len(kind), fits / draws)]
    run.map(correct, blocks)
    return Correction(*corrected)


def attenuation(working: Working) -> tuple[float, float]:
    """The posterior mean and variance of the factor by which undetected effects shrink the rest."""
    rate, prior_mean = family_of(working.original).attenuation, working.tuning.undetected_variance
    if not rate or working.background is None or working.pilot is None:
        return 1.0, 0.0
    grid, log_likelihood = working.background.evidence
    variances = np.linspace(0, 12 * prior_mean, 100)
    factors = np.sqrt(1 + rate * variances)
    shares = variances / factors**2 * working.pilot.information
    log_posterior = np.interp(shares, grid, log_likelihood) - variances / prior_mean
    posterior = np.exp(log_posterior - log_posterior.max())
    mean = np.average(factors, weights=posterior)
    return float(mean), float(np.average((factors - mean) ** 2, weights=posterior))


def _correct(targets: TargetSet, some: Indices, sets: Indices, overall: Floats) -> Floats:
    """`sets` is (targets, draws, width), and `overall` the linearised average over all draws.

    The sets already hold their neighbours, so `targets` has none.
    """
    linear = targets.fit(Draws.each(sets), some)
    exact, exact_variance = _fit_likelihood(targets, some, sets)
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
    remainder = exact - slope[:, None] * linear.estimate
    return np.array([slope * overall + mean(remainder), np.sqrt(total), spread(remainder) / count])


def _fit_likelihood(targets: TargetSet, some: Indices, sets: Indices) -> Floats:
    """(2, targets, draws) each set's estimate and variance. A set that repeats is fitted once."""
    design, pilot = targets.working.original, targets.working.pilot
    assert pilot is not None
    intercept = design.p + len(targets.extra)
    always = np.append(targets.forced, [intercept] * family_of(design).has_intercept)
    sets = np.sort(sets)
    first = (sets[:, :, None] == sets[:, None]).all(axis=3).argmax(axis=2)  # the earliest equal
    target, draw = np.nonzero(first == np.arange(sets.shape[1]))
    forced = np.tile(always.astype(np.int64), (len(target), 1))
    distinct = np.hstack([sets[target, draw], forced, targets.columns[some[target], None]])
    used, (numbered,) = renumber([distinct])
    others = np.vstack([targets.extra, np.ones(design.n)])
    Xt = np.vstack(
        [design.columns(used[used < design.p]), others[used[used >= design.p] - design.p]]
    )
    start = np.insert(pilot.coefficients, design.p, np.zeros(len(targets.extra)))[used]
    fitted = np.empty((2, len(distinct)))
    fit_sets(pilot.likelihood, Xt, start, numbered, *fitted)
    places = np.empty(first.shape, np.int64)
    places[target, draw] = np.arange(len(target))
    return fitted[:, np.take_along_axis(places, first, axis=1)]
