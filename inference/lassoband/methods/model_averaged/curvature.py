"""Step 5, outside the linear model: from linearised estimates to those of the likelihood.

Each target's sampled draws are fitted both ways. The likelihood fits give the estimate and its
scale. The linearised fits act as a control variate: they carry over what all the other draws, and
the background, say.
"""

from dataclasses import dataclass, replace

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.run import Run, pieces
from lassoband.kernels.glm.targets import fit_sets
from lassoband.methods.model_averaged.average import Average
from lassoband.methods.model_averaged.draws import Draws
from lassoband.methods.model_averaged.targets import ALWAYS, TargetSet, renumber
from lassoband.methods.model_averaged.working import Working

_NOTABLE = 1.5  # standard errors from zero; nearer estimates are nearly linear, and need few fits
_FEW_DRAWS = 3
_BLOCK_COST = 3e8  # rows × squared columns over a block's fits, so that a cancel is seen soon
_MOST_FITS = 1024  # in a block
# Undetected effects of variance s² on the link scale divide each coefficient by √(1 + c·s²).
# For log odds c is (16√3/(15π))² (Zeger, Liang and Albert 1988). For log hazards it is about the
# same, which `benchmarks.models` checks. Log means are not attenuated.
_ATTENUATION = {"logistic": 0.346, "cox": 0.346}
# The variance of those effects has an exponential prior with this mean. It is the least that covers
# a strong effect beside eight undetected ones in `benchmarks.models`.
_PRIOR_MEAN_VARIANCE = 0.55


@dataclass(frozen=True)
class Correction:
    estimate: Floats
    stretch: Floats  # the factor from the linearised standard error to the likelihood's
    mc_variance: Floats  # what the few draws add


def correct_for_curvature(average: Average, run: Run) -> Correction:
    linearised = average.estimate()
    is_notable = linearised**2 > _NOTABLE**2 * (average.within() + average.between())
    is_notable |= average.targets.bar == ALWAYS
    corrected = np.empty((3, len(linearised)))
    alone = replace(average.targets, neighbours=average.targets.neighbours[:, :, :0])

    def correct(block: tuple[Indices, int]) -> None:
        some, draws = block
        corrected[:, some] = _correct(alone, some, average.sample[some, :draws], linearised[some])

    _, most_draws, width = average.sample.shape
    cost = alone.working.design.n * (width + len(alone.forced)) ** 2
    fits = min(_BLOCK_COST / (cost + 1), _MOST_FITS)
    blocks = []
    for is_of_kind, draws in (is_notable, most_draws), (~is_notable, _FEW_DRAWS):
        kind = np.flatnonzero(is_of_kind)
        blocks += [(kind[at], draws) for at in pieces(len(kind), fits / draws)]
    run.map(correct, blocks)
    return Correction(*corrected)


def attenuation(working: Working) -> tuple[float, float]:
    """The posterior mean and variance of the factor by which undetected effects shrink the rest."""
    rate = _ATTENUATION.get(working.original.response.model)
    if rate is None or working.background is None or working.pilot is None:
        return 1.0, 0.0
    grid, log_likelihood = working.background.evidence
    variances = np.linspace(0, 12 * _PRIOR_MEAN_VARIANCE, 100)
    factors = np.sqrt(1 + rate * variances)
    shares = variances / factors**2 * working.pilot.information
    log_posterior = np.interp(shares, grid, log_likelihood) - variances / _PRIOR_MEAN_VARIANCE
    posterior = np.exp(log_posterior - log_posterior.max())
    mean = np.average(factors, weights=posterior)
    return float(mean), float(np.average((factors - mean) ** 2, weights=posterior))


def _correct(targets: TargetSet, some: Indices, sets: Indices, overall: Floats) -> Floats:
    """`sets` is (targets, draws, width), and `overall` the linearised average over all draws.

    The sets already hold their neighbours, so `targets` has none.
    """
    linear = targets.fit(Draws.each(sets), some, whitened=not targets.working.is_whitened)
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
    always = np.append(targets.forced, [intercept] * (design.response.model != "cox"))
    sets = np.sort(sets)
    first = (sets[:, :, None] == sets[:, None]).all(axis=3).argmax(axis=2)  # the earliest equal
    target, draw = np.nonzero(first == np.arange(sets.shape[1]))
    forced = np.tile(always.astype(np.int64), (len(target), 1))
    distinct = np.hstack([sets[target, draw], forced, targets.columns[some[target], None]])
    used, (numbered,) = renumber([distinct])
    others = np.vstack([targets.extra, np.ones(design.n)])
    Xt = np.vstack([design.Xt[used[used < design.p]], others[used[used >= design.p] - design.p]])
    start = np.insert(pilot.coefficients, design.p, np.zeros(len(targets.extra)))[used]
    fitted = np.empty((2, len(distinct)))
    fit_sets(pilot.likelihood, Xt, start, numbered, *fitted)
    places = np.empty(first.shape, np.int64)
    places[target, draw] = np.arange(len(target))
    return fitted[:, np.take_along_axis(places, first, axis=1)]
