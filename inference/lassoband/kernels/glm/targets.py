"""Likelihood fits of many targets, each beside a set of other columns."""

from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.kernels.compile import kernel
from lassoband.kernels.glm.likelihood import COX, Likelihood, log_likelihood
from lassoband.kernels.glm.newton import newton
from lassoband.kernels.vectors import dot

_MOST_STEPS = 40


class SetFits(NamedTuple):
    """A row for each set, whose last column is its target."""

    coefficients: Floats  # (sets, width) where each fit starts, and then where it ends
    covariances: Floats  # (sets, width) of each coefficient with the target's
    events: Floats  # how many events the target rests on: see `resting_events`
    log_likelihood: Floats
    penalty: Floats


@kernel
def fit_sets(
    likelihood: Likelihood,
    Xt: Floats,
    sets: Indices,
    offsets: Floats,
    holds_target: bool,
    tolerance: float,
    fits: SetFits,
) -> None:
    """Fit each row of `sets`, padded with −1, under Firth's penalty.

    `offsets` has a row for each set, or no rows. The likelihood is given only if `holds_target`.
    """
    for at in range(len(sets)):
        slots = np.flatnonzero(sets[at] >= 0)
        coefficients, columns = np.empty(len(slots)), np.empty((len(slots), Xt.shape[1]))
        for place, slot in enumerate(slots):
            coefficients[place] = fits.coefficients[at, slot]
            for i in range(Xt.shape[1]):
                columns[place, i] = Xt[sets[at, slot], i]
        for i in range(offsets.shape[1] if len(offsets) else 0):
            likelihood.offset[i] = offsets[at, i]
        fit = newton(likelihood, columns, coefficients, True, holds_target, tolerance, _MOST_STEPS)
        for place, slot in enumerate(slots):
            fits.coefficients[at, slot] = coefficients[place]
            fits.covariances[at, slot] = fit.covariance[-1, place]
        if holds_target:
            fits.log_likelihood[at] = log_likelihood(likelihood, fit.eta)
            fits.penalty[at] = fit.penalty
        else:
            direction = np.dot(fit.covariance[-1], columns)
            fits.events[at] = resting_events(likelihood, fit.curvature, direction)


@kernel
def resting_events(likelihood: Likelihood, curvature: Floats, direction: Floats) -> float:
    """On how many events an estimate rests, if it moves the linear predictor in this `direction`.

    For the indicator of a small group this is the group's number of events. Over one standard
    error, the rows that carry the estimate move by one over its root.
    """
    centre = dot(curvature, direction) / curvature.sum() if likelihood.model == COX else 0.0
    second = fourth = 0.0
    for i in range(len(direction)):
        square = (direction[i] - centre) ** 2
        second, fourth = second + curvature[i] * square, fourth + curvature[i] * square * square
    return second * second / fourth if fourth > 0 else 0.0
