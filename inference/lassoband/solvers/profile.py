"""Bounds and p-values from the likelihood itself, for estimates that rest on few events.

Wald's interval takes the log likelihood for a parabola. With few events it is steep on one side and
flat on the other, and Wald's p-value can be wrong by many orders of magnitude, either way. Here the
bounds come from the profile of Firth's penalised likelihood (Heinze and Schemper 2001).

The profile gives only the shape. It is moved to the caller's estimate and stretched to the caller's
standard error, which may allow for clusters, weights or other sets of columns.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import stdtr

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.estimates import Intervals
from lassoband.kernels.glm.likelihood import Likelihood
from lassoband.kernels.glm.targets import SetFits, fit_sets
from lassoband.solvers.glm import family_behind

FEW_EVENTS = 3.0  # with fewer, the likelihood is no parabola even near its top
_NOTABLE, _FAR = 1.5, 4.0  # standard errors from zero, between which a p-value's digits matter
_EVENTS_FOR_WALD = 4.0  # for each unit of t²; Wald's t is then within about 8% of the likelihood's
_TOLERANCE = 1e-5  # of each fit; see `newton`
_WHOLE_EVENTS = 2.0, 4.0  # between so many events, the allowance for their being whole fades out
_CLOSE, _MOST_TRIES = 0.015, 8  # in the search for a bound, which then takes one more step
_LONGEST = 10.0  # of a bound's distance, over Wald's
_LEVEL = 0.1  # a fall in the log likelihood that counts as none


@dataclass(frozen=True)
class Sets:
    """A likelihood fit for each of some targets. The target is the last column of its set."""

    likelihood: Likelihood
    Xt: Floats
    members: Indices  # (sets, width) rows of `Xt`, padded with −1
    start: Floats  # (sets, width) coefficients
    # (sets, n) a fixed part of each fit's linear predictor, or no rows if there is none.
    fixed: Floats = field(default_factory=lambda: np.empty((0, 0)))

    def fit(self, tolerance: float, holds_target: bool = False) -> SetFits:
        likelihood, offsets = self.likelihood, self.fixed
        if len(offsets):  # the kernel writes each into the likelihood
            offsets = offsets + likelihood.offset
            likelihood = likelihood._replace(offset=likelihood.offset.copy())
        scalars = np.zeros((3, len(self.members)))
        fits = SetFits(self.start.copy(), np.zeros(self.start.shape), *scalars)
        fit_sets(likelihood, self.Xt, self.members, offsets, holds_target, tolerance, fits)
        return fits

    def __getitem__(self, some: Indices) -> "Sets":
        fixed = self.fixed[some] if len(self.fixed) else self.fixed
        return replace(self, members=self.members[some], start=self.start[some], fixed=fixed)


def along_directions(
    likelihood: Likelihood, fixed: Floats, directions: Floats, start: Floats
) -> Sets:
    """Fits of one direction each, and of the intercept. They serve where whole fits cost too much.

    A direction is a target's column, less what the other columns would take up of it.
    """
    (count, n), intercept = directions.shape, family_behind(likelihood).has_intercept
    members = np.column_stack([np.full(count, count if intercept else -1), np.arange(count)])
    starts = np.column_stack([np.zeros(count), start])
    return Sets(likelihood, np.vstack([directions, np.ones(n)]), members, starts, fixed)


def needs_profile(wald: Intervals, events: Floats) -> Indices:
    """The estimates for which a parabola will not do.

    `events` are from `resting_events`, over the factor by which weights and clusters raise the
    estimate's variance.
    """
    assert wald.std_error is not None
    t = np.abs(wald.estimate / wald.std_error)
    is_bent = (t > _NOTABLE) & (events < _EVENTS_FOR_WALD * np.minimum(t, _FAR) ** 2)
    return np.flatnonzero(np.isfinite(t) & (is_bent | (events < FEW_EVENTS)))


def profile_intervals(
    wald: Intervals, df: Floats, level: float, sets: Sets
) -> tuple[Intervals, Mask]:
    """The likelihood's version of `wald`, and the estimates that only the penalty bounds."""
    assert wald.std_error is not None
    profile, estimate = _Profile(sets), wald.estimate
    # Light weights make a few events look like less than one, but no surer than whole ones.
    std_error = np.maximum(wald.std_error, profile.std_error * (profile.events < FEW_EVENTS))
    quantile = (wald.upper - estimate) / wald.std_error
    (below, is_open_below), (above, is_open_above) = (
        profile.bound(side * quantile) for side in (-1, 1)
    )
    found = Intervals(
        estimate, estimate + below * std_error, estimate + above * std_error, std_error
    )
    events = profile.events * np.minimum(profile.std_error / std_error, 1) ** 2
    p_value = 2 * stdtr(df, -profile.statistic(estimate / std_error, events))
    return found.with_p_values(p_value, 1 - level), is_open_below | is_open_above


class _Profile:
    """Distances are from the top of the penalised likelihood, in its own standard errors."""

    def __init__(self, sets: Sets) -> None:
        top = sets.fit(_TOLERANCE**2)
        self.std_error, self.events = np.sqrt(top.covariances[:, -1].clip(1e-300)), top.events
        self._slopes = top.covariances / self.std_error[:, None]
        self._sets = replace(sets, start=top.coefficients)
        self._peak = self._sets.fit(np.inf, holds_target=True)

    def statistic(self, wald: Floats, events: Floats) -> Floats:
        """What the likelihood makes of Wald's statistic. It is not followed beyond zero."""
        own = np.sign(wald) * self._sets.start[:, -1] / self.std_error
        distance = np.minimum(np.abs(wald), own.clip(0))
        root, fall, _ = self._at(np.arange(len(wald)), -np.sign(wald) * distance, self._slopes)
        # The penalty is like half an event more. It may count against a finding, but never for one.
        plain = np.sqrt(2 * fall.clip(1e-12))
        # Events are whole. For very few, the saddlepoint tail of a count allows for that.
        size = np.sqrt(events.clip(0.5))
        lattice = np.log(plain / (-size * np.expm1(-distance.clip(1e-6) / size))).clip(0)
        plain -= np.interp(events, _WHOLE_EVENTS, (1, 0)) * lattice / plain.clip(1)
        return np.minimum(root, plain).clip(0) + np.abs(wald) - distance

    def bound(self, quantile: Floats) -> tuple[Floats, Mask]:
        """The distance at which the signed root of the likelihood ratio reaches `quantile`.

        Also whether the likelihood without the penalty has yet to fall there.
        """
        count = len(quantile)
        active, is_open = np.arange(count), np.zeros(count, bool)
        # The secant method, on the logarithms of the distance and of the root.
        now, before, last_gap = np.zeros(count), np.full(count, np.nan), np.zeros(count)
        slopes = self._slopes.copy()
        for _ in range(_MOST_TRIES):
            distance = (quantile * np.exp(now))[active]
            root, fall, slopes[active] = self._at(active, distance, slopes[active])
            is_open[active] = fall < _LEVEL
            gap = np.log((root / np.abs(quantile[active])).clip(0.05))
            with np.errstate(divide="ignore", invalid="ignore"):
                power = np.nan_to_num((gap - last_gap[active]) / (now - before)[active], nan=1.0)
            before[active], last_gap[active] = now[active], gap
            step = (gap / power.clip(0.3, 10)).clip(-1, 1)
            now[active] = np.minimum(now[active] - step, np.log(_LONGEST))
            active = active[(np.abs(gap) > _CLOSE) & (now != before)[active]]
            if not len(active):
                break
        return quantile * np.exp(now), is_open

    def _at(self, some: Indices, distance: Floats, slopes: Floats) -> tuple[Floats, Floats, Floats]:
        """The root of the penalised likelihood ratio, and the log likelihood's own fall.

        The fits start along `slopes`. Those that lead to where they ended are returned too.
        """
        sets = self._sets[some]
        start = sets.start + distance[:, None] * slopes
        held = replace(sets, start=start).fit(_TOLERANCE, holds_target=True)
        fall = self._peak.log_likelihood[some] - held.log_likelihood
        penalised = fall + self._peak.penalty[some] - held.penalty
        with np.errstate(divide="ignore", invalid="ignore"):
            slopes = (held.coefficients - sets.start) / distance[:, None]
        return np.sqrt(2 * penalised.clip(0)), fall, slopes
