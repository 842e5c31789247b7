"""Signals: small sets of correlated columns, at least one of which has an effect."""

from itertools import compress

import numpy as np
from numpy.typing import NDArray

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.design import Design
from lassoband.core.estimates import Intervals, Signal
from lassoband.core.run import Run
from lassoband.families import has_rows_enough
from lassoband.methods.model_averaged.average import Average
from lassoband.methods.model_averaged.draws import Draws, evenly_spaced
from lassoband.methods.model_averaged.errors import summarise
from lassoband.methods.model_averaged.sampler import SupportSampler
from lassoband.methods.model_averaged.targets import TargetSet
from lassoband.methods.model_averaged.working import Working
from lassoband.solvers.combinations import fit_combinations
from lassoband.solvers.sandwich import Errors, reference_df

PROBABILITY = 0.95
_LEAST_CORRELATION = 0.5
_LEAST_LEAD = 0.01  # a column in fewer of the supports starts no set
# Members that take one another's place are in a support one at a time. Columns that are there by
# chance need about three at a time to reach 95%.
_MOST_AT_A_TIME, _NEAR_TWINS = 1.5, 0.9
_SAME_START = 0.95  # a correlation
_MOST_BY_CHANCE = 0.5  # the probability that a set of the same size would have by chance
_EFFECT_DRAWS = 32


def signals_with_effects(
    working: Working, sampler: SupportSampler, errors: Errors, run: Run
) -> tuple[list[Signal], Intervals | None]:
    """Under the Poisson model a signal also needs its likelihood fit's support.

    The linearised counts are so skewed that a few large ones can put a column in every support.
    """
    design = working.original
    if not (signals := find_signals(design.Xt, sampler.supports)):
        return [], None
    effects = signal_effects(working, sampler, signals, errors, run)
    if design.response.model != "poisson":
        return signals, effects
    assert effects.p_value is not None
    is_kept = effects.p_value < (1 - PROBABILITY) / design.p
    kept = Intervals(*(values[is_kept] for values in vars(effects).values()))
    return list(compress(signals, is_kept)), kept


def find_signals(Xt: Floats, supports: Indices) -> list[Signal]:
    """The signals in posterior draws of the support, starting with the clearest."""
    draws, slots = np.nonzero(supports >= 0)
    columns, places = np.unique(supports[draws, slots], return_inverse=True)
    presence = np.zeros((len(columns), len(supports) // 64 + 1), np.uint64)  # a bit for each draw
    np.bitwise_or.at(
        presence, (places, draws // 64), np.uint64(1) << (draws % 64).astype(np.uint64)
    )
    inclusion = np.bincount(places) / len(supports)
    p, Xt = len(Xt), Xt[columns]
    is_free, is_tried, signals = np.ones(len(columns), bool), inclusion < _LEAST_LEAD, []
    for lead in np.argsort(-inclusion, kind="stable")[: np.count_nonzero(~is_tried)]:
        if is_tried[lead]:
            continue
        members, probability, least = _grow(lead, Xt, presence, inclusion, is_free, len(supports))
        is_tried[members] = True
        at_a_time = inclusion[members].sum()
        chance = (inclusion.sum() - at_a_time) / max(p - len(members), 1)
        by_chance = 1 - (1 - chance) ** len(members)
        are_alternatives = _take_turns(at_a_time, least) and by_chance <= _MOST_BY_CHANCE
        if probability >= PROBABILITY and (len(members) == 1 or are_alternatives):
            is_free[members] = False
            members = members[np.argsort(-inclusion[members], kind="stable")]
            signals.append(Signal(columns[members], probability, least))
        else:  # a column much like this lead would grow the same set
            is_tried |= np.abs(Xt @ Xt[lead]) > _SAME_START * Xt.shape[1]
    return signals


def _take_turns(at_a_time: float, least_correlation: float) -> bool:
    """Whether the members take one another's place. Near twins do, however many are in at once."""
    return at_a_time <= _MOST_AT_A_TIME or least_correlation >= _NEAR_TWINS


def _grow(
    lead: int,
    Xt: Floats,
    presence: NDArray[np.uint64],
    inclusion: Floats,
    is_free: Mask,
    draws: int,
) -> tuple[Indices, float, float]:
    """From `lead`, keep adding the column that is in most of the supports not yet covered.

    Returns the set as it stood when it was complete or hopeless, its probability and its least
    correlation.
    """
    alone = np.array([lead]), min(float(inclusion[lead]), 1.0), 1.0
    if inclusion[lead] >= PROBABILITY:
        return alone
    pool = np.flatnonzero(is_free & (np.abs(Xt @ Xt[lead]) >= _LEAST_CORRELATION * Xt.shape[1]))
    if inclusion[pool].sum() < PROBABILITY:
        return alone
    Xt, presence, newest = Xt[pool], presence[pool], int(np.searchsorted(pool, lead))
    members, weakest, least, covered, at_a_time = [], np.ones(len(pool)), 1.0, 0, 0.0
    while True:
        members.append(newest)
        least, at_a_time = min(least, weakest[newest]), at_a_time + inclusion[pool[newest]]
        covered += int(np.bitwise_count(presence[newest]).sum())
        presence &= ~presence[newest]
        weakest = np.minimum(weakest, np.abs(Xt @ Xt[newest]) / Xt.shape[1])
        gains = (weakest >= _LEAST_CORRELATION) * np.bitwise_count(presence).sum(axis=1) / draws
        probability = covered / draws
        is_hopeless = probability + gains.sum() < PROBABILITY or not _take_turns(at_a_time, least)
        if probability >= PROBABILITY or is_hopeless:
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
        rows = evenly_spaced(np.flatnonzero(is_member.any(axis=1)), _EFFECT_DRAWS)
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
    fit = fit_combinations(design, columns, (leads[:, None] == columns).astype(float), errors)
    df = reference_df(design.response, fit.df)
    return Intervals.student(fit.estimate, np.sqrt(fit.variance), df, design.level)
