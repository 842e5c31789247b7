"""An uncertain factor by which all the estimates of a fit are too small."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from lassoband.core.arrays import Floats
from lassoband.core.estimates import Intervals

_DISTANCES = np.geomspace(0.01, 10, 25)  # from an estimate to a bound, on the log scale
_HALVINGS = 16


@dataclass(frozen=True)
class Enlargement:
    factors: Floats  # ascending
    chances: Floats

    @property
    def median(self) -> float:
        return float(np.interp(0.5, self.chances.cumsum(), self.factors))

    def widen(self, intervals: Intervals, level: float) -> Intervals:
        """Add the doubt about the factor to intervals that already have its median.

        The two errors add on the log scale. So no bound changes its sign, and p-values stay.
        """
        logs, quantile = np.log(self.factors / self.median), ndtri((1 + level) / 2)
        sides = np.array([-1.0, 1.0])[:, None, None]  # towards zero, and away from it
        low, high = (np.full((2, len(_DISTANCES), 1), logs[at]) for at in (0, -1))
        for _ in range(_HALVINGS):
            shift = (low + high) / 2
            below = ndtr(quantile * (sides + (shift - logs) / _DISTANCES[:, None])) @ self.chances
            is_short = below[..., None] < 0.5 + sides * level / 2
            low, high = np.where(is_short, shift, low), np.where(is_short, high, shift)

        def moved(bound: Floats) -> Floats:
            with np.errstate(divide="ignore", invalid="ignore"):
                own = np.nan_to_num(np.log(bound / intervals.estimate), nan=-np.inf)
            near, far = (np.interp(np.abs(own), _DISTANCES, each) for each in shift[..., 0])
            # A bound stays on its own side of the estimate.
            return bound * np.exp(np.where(own > 0, far.clip(-own / 2), near.clip(max=-own / 2)))

        return replace(intervals, lower=moved(intervals.lower), upper=moved(intervals.upper))
