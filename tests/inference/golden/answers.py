"""Stored answers, and the check of new ones against them.

On another processor, rounding sends a Markov chain down another path, just as another seed does.
So a method with chains is averaged over several seeds, and each stored number has a slack that
was measured between seeds. Every other method must repeat its intervals under one seed.
"""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.special import ndtri

from tests.inference.golden.cases import cases_of, fit

FOLDER = Path(__file__).parent
SAMPLERS = {"model_averaged", "bayesian_lasso", "multi_split"}  # the last one's lassos are rough
# A check takes the seeds that bring the error of its common width down to this, within limits.
_COMMON_ERROR, _FEWEST_SEEDS, _MOST_SEEDS = 0.0045, 4, 30
_PILOT_SEEDS = range(1000, 1020)
_ERRORS = 4.5  # standard errors of slack, for the difference between the two means over seeds
# Further slack, as a share of the interval's width: for a number that chains move, and for others.
_MOVING, _EXACT = 0.015, 1e-4
_COMMON_WIDTH = 0.025  # how far the widths of one part may move together
_SHARE_FOUND = 0.6  # how far the share of seeds that find a signal may move
_GROUP_Z = 0.15  # of the statistic, or of 1 if that is more. Every method tests groups with chains


def answer(case, method, seeds):
    """For each part of the result and each name in it, a row of numbers for each seed.

    An interval's numbers are its width, its estimate and its middle. A signal's name is its set.
    """
    parts = {part: defaultdict(list) for part in ("coefficients", "signals", "groups")}
    for result in (fit(case, method, seed) for seed in (seeds if method in SAMPLERS else [0])):
        for own in [*result.coefficients, *result.contrasts, *filter(None, [result.intercept])]:
            if own.status != "unbounded":
                parts["coefficients"][own.name].append(_numbers(own))
        for signal in result.signals or []:
            parts["signals"][" ".join(sorted(signal.columns))].append(_numbers(signal))
        for group in result.groups:
            parts["groups"][group.name].append([-ndtri(max(group.p_value, 1e-300) / 2)])
    return {
        part: {name: np.array(rows) for name, rows in own.items()} for part, own in parts.items()
    }


def _numbers(interval):
    lower, upper = interval.lower, interval.upper
    return [upper - lower, interval.estimate, (lower + upper) / 2]


def differences(found, stored):
    """A sentence for each way in which an answer departs from the stored one."""
    seeds, faults = _count(found), []
    for part, own in found.items():
        ratios, weights = [], []
        for name in sorted(own.keys() | stored[part].keys()):
            share, expected, slack = stored[part].get(name, (0, None, None))
            if abs((now := len(own.get(name, [])) / seeds) - share) > _SHARE_FOUND:
                faults.append(f"{part}, {name}: in {now:.0%} of the fits, and was in {share:.0%}")
            elif share == 1:
                mean = own[name].mean(axis=0)
                if not (np.abs(mean - expected) <= slack).all():
                    faults.append(f"{part}, {name}: {mean} is not within {slack} of {expected}")
                if part != "groups" and expected[0] > 0:
                    ratios.append(mean[0] / expected[0])
                    weights.append((expected[0] / slack[0]) ** 2)
        if ratios and abs((ratio := np.average(ratios, weights=weights)) - 1) > _COMMON_WIDTH:
            faults.append(f"{part}: the widths are {ratio:.3f} times the stored ones")
    return faults


def stored(method):
    """By case, part and name: the share of seeds that have it, its numbers, and their slack.

    Each case also has `seeds`, the number that a check needs.
    """
    return json.loads((FOLDER / f"{method}.json").read_text())


def store(method):
    lines = []
    for case in cases_of(method):
        parts = answer(case, method, _PILOT_SEEDS)
        needed = _seeds_needed(parts) if method in SAMPLERS else 1
        if 2 * needed > len(_PILOT_SEEDS):
            parts = answer(case, method, range(1000, 1000 + 2 * needed))
        summary = {"seeds": needed} | _summary(parts, needed)
        lines.append(f"{json.dumps(case)}:{json.dumps(summary, separators=(',', ':'))}")
    (FOLDER / f"{method}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _count(parts):
    return len(next(iter(parts["coefficients"].values())))


def _seeds_needed(parts):
    spreads = [0.0]
    for own in (parts["coefficients"], parts["signals"]):
        widths = [rows[:, 0] for rows in own.values() if len(rows) == _count(parts)]
        if ratios := [width / width.mean() for width in widths if width.all()]:
            weights = (_MOVING + 2 * np.std(ratios, axis=1)) ** -2  # about as in `differences`
            spreads.append(np.average(ratios, axis=0, weights=weights).std())
    return int(np.clip(np.ceil((max(spreads) / _COMMON_ERROR) ** 2), _FEWEST_SEEDS, _MOST_SEEDS))


def _summary(parts, checked_seeds):
    seeds = _count(parts)
    usual_width = np.mean([rows[:, 0].mean() for rows in parts["coefficients"].values()])
    summary = {part: {} for part in parts}
    for part, own in parts.items():
        for name, rows in own.items():
            mean, spread = rows.mean(axis=0), rows.std(axis=0)
            if part == "groups":
                least = _GROUP_Z * max(mean[0], 1)
            else:
                width = max(mean[0], usual_width / 2)  # a method that selects gives widths of zero
                least = width * (_MOVING if spread.max() > _EXACT * width else _EXACT)
            slack = least + _ERRORS * spread * np.sqrt(1 / checked_seeds + 1 / seeds)
            share = round(len(rows) / seeds, 2)
            summary[part][name] = share, mean.round(6).tolist(), [float(f"{s:.2g}") for s in slack]
    return summary
