"""Signals: the sets that the supports single out, and the effect of each.

The chains take the noise to be normal and alike in every row. The test of a set's effect does not,
so a set is never more probable than that test allows.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, log_ndtr, logit, ndtri

from lassoband.averaging.average import Average
from lassoband.averaging.draws import Draws, evenly_spaced
from lassoband.averaging.errors import summarise
from lassoband.averaging.sampler import SupportSampler
from lassoband.averaging.sets import find_signals, least_probability
from lassoband.averaging.targets import TargetSet
from lassoband.averaging.working import Working
from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.design import Design
from lassoband.core.estimates import Intervals, Signal
from lassoband.core.run import Run, unwatched
from lassoband.families import family_of
from lassoband.solvers.combinations import fit_coefficients
from lassoband.solvers.rows_enough import has_rows_enough
from lassoband.solvers.sandwich import Errors

_SCORES = np.linspace(1, 20, 400)  # normal scores; beyond these nothing is in doubt


def signals_with_effects(
    working: Working, sampler: SupportSampler, fdr: float | None, errors: Errors, run: Run
) -> tuple[list[Signal], Intervals | None]:
    design, tuning = working.original, working.tuning
    if fdr is not None:
        dense = 0.0 if working.background is None else working.background.chance_of_small_effects
        fdr *= float(np.interp(dense, (0, 1), tuning.spent_rate))
    if not (signals := find_signals(design.predictors, sampler.supports, fdr, tuning)):
        return [], None
    effects, widening = signal_effects(working, sampler, signals, errors, run)
    assert effects.p_value is not None
    scores = np.nan_to_num(-ndtri(effects.p_value / 2)).clip(_SCORES[0], _SCORES[-1])
    # The prior odds count only the sets whose tests are clearer, which the chains cannot inflate.
    # A set counts as one column, since its members are tested through their lead.
    ranks = 1 + (-scores).argsort(kind="stable").argsort()
    log_prior = np.log(ranks / (design.p + design.predictors.n_screened - design.n_forced))
    # Doubt about the other columns is in the set's probability already. With clusters it counts
    # again, since a few columns can fit all the clusters' means by chance.
    sharpened = scores * widening if design.cluster is None else scores
    most = expit(log_prior + _log_bayes_factor(sharpened) + tuning.leeway)
    probability = np.minimum([signal.probability for signal in signals], most)

    order = np.argsort(-probability, kind="stable")
    is_kept = probability[order] >= least_probability(fdr, tuning)
    if fdr is not None:
        is_kept &= np.cumsum(1 - probability[order] - fdr) <= 1e-6
    if not len(kept := order[is_kept]):
        return [], None
    needed = logit(min(probability[kept[-1]], tuning.signal_probability)) - log_prior[kept]
    needed -= np.log([len(signals[at].columns) for at in kept])  # in the chains, each member counts
    bars = np.interp(needed, _log_bayes_factor(_SCORES), _SCORES)
    effects = Intervals(*(values[kept] for values in vars(effects).values()))
    reach = _reach_towards_zero(scores[kept], np.minimum(bars, scores[kept]), design.level)
    reach[probability[kept] < min(design.level, tuning.signal_probability)] = np.inf
    signals = [replace(signals[at], probability=float(probability[at])) for at in kept]
    return signals, _stretched(effects, reach)


def _log_bayes_factor(scores: Floats) -> Floats:
    """The largest that any normal prior on the effect gives (Edwards, Lindman and Savage 1963)."""
    return (scores**2 - 1) / 2 - np.log(scores)


def _reach_towards_zero(scores: Floats, bars: Floats, level: float) -> Floats:
    """How many times further than usual an interval must reach, since its score passed a bar.

    The bound is a quantile of the likelihood given that the bar was passed (Yekutieli 2012).
    """
    means, scores, bars = np.linspace(0, _SCORES[-1] + 5, 2000), scores[:, None], bars[:, None]
    passing = np.logaddexp(log_ndtr(means - bars), log_ndtr(-means - bars))
    mass = np.exp(-((scores - means) ** 2) / 2 - passing).cumsum(axis=1)
    bounds = means[(mass > (1 - level) / 2 * mass[:, -1:]).argmax(axis=1)]
    return np.maximum((scores[:, 0] - bounds) / -ndtri((1 - level) / 2), 1.0)


def _stretched(effects: Intervals, reach: Floats) -> Intervals:
    """Move the bound that faces zero away from the estimate, but not across zero."""
    estimate, is_up = effects.estimate, effects.estimate > 0
    lower = np.maximum(estimate - reach * (estimate - effects.lower), np.minimum(effects.lower, 0))
    upper = np.minimum(estimate + reach * (effects.upper - estimate), np.maximum(effects.upper, 0))
    return replace(
        effects,
        lower=np.where(is_up, lower, effects.lower),
        upper=np.where(is_up, effects.upper, upper),
    )


def note_without_signals(working: Working, sampler: SupportSampler) -> list[str]:
    """Say so if the predictors explain the response although no set of them stands out."""
    background, tuning = working.background, working.tuning
    opening = "No small set of predictors stands out, but together they explain the response: many"
    if background is not None and background.evidence > tuning.least_evidence:
        return [
            f"{opening} small effects account for about {background.share:.0%} of its variance."
        ]
    is_filled = (sampler.supports >= 0).any(axis=1).mean() >= tuning.signal_probability
    # A few large counts, wild rows, heavy weights or clusters can fill the supports by chance.
    response = working.original.response
    is_doubtful: bool = family_of(response).has_dispersion or bool(working.rough.excess.any())
    is_doubtful |= response.weights is not None or response.cluster is not None
    return [f"{opening} different sets fit it about equally well."] * int(
        is_filled and not is_doubtful
    )


def signal_effects(
    working: Working, sampler: SupportSampler, signals: list[Signal], errors: Errors, run: Run
) -> tuple[Intervals, Floats | float]:
    """The coefficient of each lead when it stands for its whole set.

    The set's other members are left out of the fits, and so are the lead's near twins that are in
    no set. The rest of each support stays in.

    Also returns the factor by which the variance between supports has widened each interval.
    """
    design, leads = working.original, np.array([signal.columns[0] for signal in signals])
    if has_rows_enough(design.predictors, design.response):
        return _from_one_fit(design, leads, signals, sampler.is_probable, errors), 1.0
    others, supports = [], sampler.supports
    sets = [signal.columns for signal in signals]
    spare = np.setdiff1d(np.flatnonzero(sampler.inclusion), np.concatenate(sets))
    spare = spare[spare >= design.n_forced]
    correlations = np.abs(design.columns(leads) @ design.columns(spare).T) / design.n
    for members, is_twin in zip(sets, correlations >= working.tuning.near_twins, strict=True):
        is_member = np.isin(supports, np.append(members, spare[is_twin]))
        rows = evenly_spaced(np.flatnonzero(is_member.any(axis=1)), working.tuning.effect_draws)
        others.append(np.where(is_member[rows], -1, supports[rows]))
    none = np.empty((0, design.n))
    average = Average(TargetSet(working, leads, np.empty((len(leads), 1, 0), np.int64), 0.0, none))
    average.add(np.arange(len(leads)), Draws.each(np.array(others)), run)
    widening = np.sqrt(1 + average.between() / average.within())
    return summarise(average, errors, run).intervals, np.nan_to_num(widening, nan=1.0)


def _from_one_fit(
    design: Design, leads: Indices, signals: list[Signal], is_probable: Mask, errors: Errors
) -> Intervals:
    """With rows enough, one fit holds every lead and the probable columns outside the sets."""
    is_kept = is_probable.copy()
    is_kept[np.concatenate([signal.columns for signal in signals])] = False
    is_kept[leads] = True
    columns = np.flatnonzero(is_kept)
    places = np.searchsorted(columns, leads)
    return fit_coefficients(design, columns, places, errors, unwatched()).intervals
