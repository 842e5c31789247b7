"""Signals: small sets of correlated columns, at least one of which has an effect."""

from itertools import compress

import numpy as np
from numpy.typing import NDArray

from lassoband.averaging.average import Average
from lassoband.averaging.draws import Draws, evenly_spaced
from lassoband.averaging.errors import summarise
from lassoband.averaging.sampler import SupportSampler
from lassoband.averaging.targets import TargetSet
from lassoband.averaging.tuning import TUNING, Tuning
from lassoband.averaging.working import Working
from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.design import Design
from lassoband.core.estimates import Intervals, Signal
from lassoband.core.predictors import Predictors
from lassoband.core.run import Run, unwatched
from lassoband.families import family_of, has_rows_enough
from lassoband.solvers.combinations import fit_coefficients
from lassoband.solvers.sandwich import Errors


def signals_with_effects(
    working: Working, sampler: SupportSampler, errors: Errors, run: Run
) -> tuple[list[Signal], Intervals | None]:
    """Under the Poisson model a signal also needs its likelihood fit's support.

    The linearised counts are so skewed that a few large ones can put a column in every support.
    """
    design = working.original
    if not (signals := find_signals(design.predictors, sampler.supports, working.tuning)):
        return [], None
    effects = signal_effects(working, sampler, signals, errors, run)
    if not family_of(design).has_dispersion:
        return signals, effects
    assert effects.p_value is not None
    is_kept = effects.p_value < (1 - working.tuning.signal_probability) / design.p
    kept = Intervals(*(values[is_kept] for values in vars(effects).values()))
    return list(compress(signals, is_kept)), kept


def note_without_signals(working: Working, sampler: SupportSampler) -> list[str]:
    """Say so if the predictors explain the response although no set of them stands out."""
    background, tuning = working.background, working.tuning
    opening = "No small set of predictors stands out, but together they explain the response: many"
    if background is not None and background.log_odds > tuning.clear_log_odds:
        return [
            f"{opening} small effects account for about {background.share:.0%} of its variance."
        ]
    is_filled = (sampler.supports >= 0).any(axis=1).mean() >= tuning.signal_probability
    is_count = family_of(working.original).has_dispersion  # see `signals_with_effects`
    return [f"{opening} different sets fit it about equally well."] * int(
        is_filled and not is_count
    )


def find_signals(
    predictors: Predictors, supports: Indices, tuning: Tuning = TUNING
) -> list[Signal]:
    """The signals in posterior draws of the support, starting with the clearest."""
    draws, slots = np.nonzero(supports >= 0)
    columns, places = np.unique(supports[draws, slots], return_inverse=True)
    presence = np.zeros((len(columns), len(supports) // 64 + 1), np.uint64)  # a bit for each draw
    np.bitwise_or.at(
        presence, (places, draws // 64), np.uint64(1) << (draws % 64).astype(np.uint64)
    )
    inclusion = np.bincount(places) / len(supports)
    p, Xt = predictors.p, predictors.columns(columns)
    is_free, is_tried, signals = np.ones(len(columns), bool), inclusion < tuning.least_lead, []
    for lead in np.argsort(-inclusion, kind="stable")[: np.count_nonzero(~is_tried)]:
        if is_tried[lead]:
            continue
        members, probability, least = _grow(
            lead, Xt, presence, inclusion, is_free, len(supports), tuning
        )
        is_tried[members] = True
        at_a_time = inclusion[members].sum()
        chance = (inclusion.sum() - at_a_time) / max(p - len(members), 1)
        by_chance = 1 - (1 - chance) ** len(members)
        are_alternatives = (
            _take_turns(at_a_time, least, tuning) and by_chance <= tuning.most_by_chance
        )
        if probability >= tuning.signal_probability and (len(members) == 1 or are_alternatives):
            is_free[members] = False
            members = members[np.argsort(-inclusion[members], kind="stable")]
            signals.append(Signal(columns[members], probability, least))
        else:  # a column much like this lead would grow the same set
            is_tried |= np.abs(Xt @ Xt[lead]) > tuning.same_start * Xt.shape[1]
    return signals


def _take_turns(at_a_time: float, least_correlation: float, tuning: Tuning) -> bool:
    """Whether the members take one another's place. Near twins do, however many are in at once."""
    return at_a_time <= tuning.most_at_a_time or least_correlation >= tuning.near_twins


def _grow(
    lead: int,
    Xt: Floats,
    presence: NDArray[np.uint64],
    inclusion: Floats,
    is_free: Mask,
    draws: int,
    tuning: Tuning,
) -> tuple[Indices, float, float]:
    """From `lead`, keep adding the column that is in most of the supports not yet covered.

    Returns the set as it stood when it was complete or hopeless, its probability and its least
    correlation.
    """
    alone = np.array([lead]), min(float(inclusion[lead]), 1.0), 1.0
    if inclusion[lead] >= tuning.signal_probability:
        return alone
    pool = np.flatnonzero(
        is_free & (np.abs(Xt @ Xt[lead]) >= tuning.least_correlation * Xt.shape[1])
    )
    if inclusion[pool].sum() < tuning.signal_probability:
        return alone
    Xt, presence, newest = Xt[pool], presence[pool], int(np.searchsorted(pool, lead))
    members, weakest, least, covered, at_a_time = [], np.ones(len(pool)), 1.0, 0, 0.0
    while True:
        members.append(newest)
        least, at_a_time = min(least, weakest[newest]), at_a_time + inclusion[pool[newest]]
        covered += int(np.bitwise_count(presence[newest]).sum())
        presence &= ~presence[newest]
        weakest = np.minimum(weakest, np.abs(Xt @ Xt[newest]) / Xt.shape[1])
        gains = (
            (weakest >= tuning.least_correlation) * np.bitwise_count(presence).sum(axis=1) / draws
        )
        probability = covered / draws
        is_hopeless = probability + gains.sum() < tuning.signal_probability or not _take_turns(
            at_a_time, least, tuning
        )
        if probability >= tuning.signal_probability or is_hopeless:
            return pool[members], float(probability), float(least)
        newest = int(gains.argmax())


def signal_effects(
    working: Working, sampler: SupportSampler, signals: list[Signal], errors: Errors, run: Run
) -> Intervals:
    """The coefficient of each lead when it stands for its whole set.

    The set's other members are left out of the fits, and the rest of each support stays in.
    """
    design, leads = working.original, np.array([signal.columns[0] for signal in signals])
    if has_rows_enough(design.predictors, design.response):
        return _from_one_fit(design, leads, signals, sampler.is_probable, errors)
    others, supports = [], sampler.supports
    for signal in signals:
        is_member = np.isin(supports, signal.columns)
        rows = evenly_spaced(np.flatnonzero(is_member.any(axis=1)), working.tuning.effect_draws)
        others.append(np.where(is_member[rows], -1, supports[rows]))
    none = np.empty((0, design.n))
    average = Average(TargetSet(working, leads, np.empty((len(leads), 1, 0), np.int64), 0.0, none))
    average.add(np.arange(len(leads)), Draws.each(np.array(others)), run)
    return summarise(average, errors, run).intervals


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
