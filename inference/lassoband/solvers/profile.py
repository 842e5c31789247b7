"""Bounds and p-values from the likelihood itself, for estimates that rest on few events.

Wald's interval takes the log likelihood for a parabola. With few events it is steep on one side and
flat on the other, and Wald's p-value can be wrong by many orders of magnitude, either way. Here the
bounds come from the profile of Firth's penalised likelihood (Heinze and Schemper 2001).

The profile gives only the shape. The estimate and its variance are the caller's, so they may allow
for clusters, weights or other sets of columns. The likelihood ratio is divided by that variance
over the likelihood's own, as by Rao and Scott (1984).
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
_NEAR_THE_TOP = 0.5  # standard errors, within which the fits' rounding would hide the profile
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
    """The estimates for which a parabola will not do. `events` are from `resting_events`."""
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
    least = profile.std_error * (profile.top.events < FEW_EVENTS)
    std_error = np.maximum(wald.std_error, least)
    margin = (wald.upper - estimate) * std_error / wald.std_error

    centre = (estimate - profile.estimate) / profile.std_error
    far = np.flatnonzero(np.abs(centre) > _NEAR_THE_TOP)
    centre[far] = profile.at(far, estimate[far])[0]
    (lower, is_open_below), (upper, is_open_above) = (
        profile.bound(estimate, centre, side * margin) for side in (-1, 1)
    )
    # The penalty is like half an event more. It may count against a finding, but never for one.
    root, fall = profile.at(np.arange(len(estimate)), np.zeros(len(estimate)))
    from_penalty = (np.abs(root) - np.sqrt(2 * fall.clip(0))).clip(0)
    t = (np.abs(root - centre) - from_penalty).clip(0) * profile.std_error / std_error
    found, p_value = Intervals(estimate, lower, upper, std_error), 2 * stdtr(df, -t)
    return found.with_p_values(p_value, 1 - level), is_open_below | is_open_above


class _Profile:
    def __init__(self, sets: Sets) -> None:
        self.top = sets.fit(_TOLERANCE**2)
        self.estimate = self.top.coefficients[:, -1]
        self.std_error = np.sqrt(self.top.covariances[:, -1].clip(1e-300))
        self._slopes = self.top.covariances / self.std_error[:, None] ** 2
        self._sets = replace(sets, start=self.top.coefficients)
        self._peak = self._sets.fit(np.inf, holds_target=True)

    def at(self, some: Indices, values: Floats) -> tuple[Floats, Floats]:
        """The signed root of the penalised likelihood ratio, and the log likelihood's own fall."""
        sets, distance = self._sets[some], values - self.estimate[some]
        start = sets.start + distance[:, None] * self._slopes[some]
        held = replace(sets, start=start).fit(_TOLERANCE, holds_target=True)
        fall = self._peak.log_likelihood[some] - held.log_likelihood
        penalised = fall + self._peak.penalty[some] - held.penalty
        return np.sign(distance) * np.sqrt(2 * penalised.clip(0)), fall

    def bound(self, estimate: Floats, centre: Floats, margin: Floats) -> tuple[Floats, Mask]:
        """Where the root has moved from `centre` as far as a parabola's would over `margin`.

        Also whether the likelihood without the penalty has yet to fall there.
        """
        count, goal = len(estimate), margin / self.std_error
        active, is_open = np.arange(count), np.zeros(count, bool)
        # The secant method, on the logarithms of the distance and of the root's move.
        now, before, last_gap = np.zeros(count), np.full(count, np.nan), np.zeros(count)
        for _ in range(_MOST_TRIES):
            root, fall = self.at(active, (estimate + margin * np.exp(now))[active])
            is_open[active] = fall < _LEVEL
            gap = np.log(((root - centre[active]) / goal[active]).clip(0.05))
            with np.errstate(divide="ignore", invalid="ignore"):
                power = np.nan_to_num((gap - last_gap[active]) / (now - before)[active], nan=1.0)
            before[active], last_gap[active] = now[active], gap
            step = (gap / power.clip(0.3, 10)).clip(-1, 1)
            now[active] = np.minimum(now[active] - step, np.log(_LONGEST))
            active = active[(np.abs(gap) > _CLOSE) & (now != before)[active]]
            if not len(active):
                break
        return estimate + margin * np.exp(now), is_open
