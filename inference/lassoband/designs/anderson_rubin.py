"""The values of a ratio that the test of Anderson and Rubin (1949) does not reject.

If the effect of the treatment d is b, then the instrument has no slope in y − b·d. That slope is
linear in b and its variance is quadratic, so the fits of d and of two such responses give both.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtr, stdtrit

# The second response lies this far from the first, in the ratio of their slope's error to that of
# d's. A nearer or a farther one would tell too little of the covariance.
_NEAREST, _FARTHEST = 0.5, 2.0
# If the errors of two slopes are more correlated than this, the variance of their difference is
# lost in that of the fits. The responses are then moved to where it is least.
_ENTANGLED, _MOST_MOVES, _MOST_CORRELATION = 0.9, 5, 0.99


class Slope(NamedTuple):
    """The instrument's coefficient in one fit."""

    estimate: float
    std_error: float
    df: float


@dataclass(frozen=True)
class Ratio:
    anchor: float  # the b of `reduced`
    reduced: Slope  # in y − b·d
    first: Slope  # in d
    correlation: float  # of their errors

    @classmethod
    def find(cls, first: Slope, slope_at: Callable[[float], Slope]) -> Self:
        """`slope_at(b)` fits y − b·d. The first b is 0, and the last lies near the estimate."""
        anchor = 0.0
        for move in range(_MOST_MOVES + 1):
            reduced = slope_at(anchor)
            unit, wanted = reduced.std_error / first.std_error, reduced.estimate / first.estimate
            step = np.copysign(np.clip(abs(wanted) / unit, _NEAREST, _FARTHEST), wanted)
            other = slope_at(anchor + step * unit)
            correlation = (1 + step**2 - (other.std_error / reduced.std_error) ** 2) / (2 * step)
            if abs(correlation) < _ENTANGLED or move == _MOST_MOVES:
                break
            anchor += np.clip(correlation, -1, 1) * unit
        if abs(wanted) > abs(step * unit) / 2:
            correlation = (correlation - step) * reduced.std_error / other.std_error
            anchor, reduced = anchor + step * unit, other
        bounded = np.clip(correlation, -_MOST_CORRELATION, _MOST_CORRELATION)
        return cls(float(anchor), reduced, first, float(bounded))

    @property
    def estimate(self) -> float:
        return self.anchor + self.reduced.estimate / self.first.estimate

    @property
    def std_error(self) -> float:
        """That of two-stage least squares, which means little if the instrument is weak."""
        return self._error_at(self.estimate) / abs(self.first.estimate)

    def p_value(self, b: float) -> float:
        slope = (self.estimate - b) * self.first.estimate
        return float(2 * stdtr(self._df, -abs(slope) / self._error_at(b)))

    def bounds(self, level: float) -> tuple[float, float]:
        """If the lower is above the upper, the test rejects only the values between them."""
        (slope, error, _), (first, first_error, _) = self.reduced, self.first
        critical = stdtrit(self._df, (1 - level) / 2) ** 2
        square = first**2 - critical * first_error**2
        cross = slope * first - critical * self.correlation * error * first_error
        discriminant = cross**2 - square * (slope**2 - critical * error**2)
        if discriminant <= 0 or square == 0:
            return -np.inf, np.inf
        lower, upper = self.anchor + (cross + np.array([-1, 1]) * np.sqrt(discriminant)) / square
        return float(lower), float(upper)

    @property
    def _df(self) -> float:
        return min(self.reduced.df, self.first.df)

    def _error_at(self, b: float) -> float:
        own, moved = self.reduced.std_error, (b - self.anchor) * self.first.std_error
        return float(np.sqrt(own**2 - 2 * self.correlation * own * moved + moved**2))
