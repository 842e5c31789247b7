"""A stationary autoregression for the noise, and the change of rows that undoes it."""

from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats

_HIGHEST_ORDER, _ROWS_PER_LAG = 40, 10
_MOST_PERSISTENT = 0.995  # a partial correlation nearer to 1 would leave the intercept no row


@dataclass(frozen=True)
class Autoregression:
    partials: Floats  # the partial autocorrelation at each lag

    @property
    def order(self) -> int:
        return len(self.partials)

    def innovations(self, series: Floats) -> Floats:
        """What the earlier rows of `series` (n, …) leave of each row, scaled to equal variances.

        The first rows have fewer earlier ones, and take the shorter predictors of Durbin's
        recursion. So no row is lost.
        """
        left = np.array(series, float)
        variances = np.cumprod(np.append(1, 1 - self.partials**2))
        for row, weights in enumerate(self._predictors[:-1]):
            left[row] -= weights @ series[:row][::-1]
            left[row] *= np.sqrt(variances[-1] / variances[row])
        for lag, weight in enumerate(self._predictors[-1], 1):
            left[self.order :] -= weight * series[self.order - lag : -lag]
        return left

    def correlation_time(self, n: int) -> float:
        """How many of n rows tell as much about a mean as one independent row would.

        A long autoregression of centred values can understate this, so its first lag is a floor.
        """
        information = np.square(self.innovations(np.ones(n))).sum() / np.prod(1 - self.partials**2)
        first = self.partials[:1].sum()
        return float(max(n / information, (1 + first) / (1 - first)))

    @property
    def _predictors(self) -> list[Floats]:
        """The weights of the best predictor from no earlier row, from one, and so on."""
        found = [np.empty(0)]
        for partial in self.partials:
            found.append(np.append(found[-1] - partial * found[-1][::-1], partial))
        return found


def fit_autoregression(residual: Floats) -> Autoregression:
    """By Burg's method, at the order with the least AIC."""
    n, forward, backward, partials = len(residual), residual[1:], residual[:-1], []
    for _ in range(min(n // _ROWS_PER_LAG, _HIGHEST_ORDER)):
        partial = 2 * forward @ backward / (forward @ forward + backward @ backward + 1e-300)
        partials.append(partial := np.clip(partial, -_MOST_PERSISTENT, _MOST_PERSISTENT))
        forward, backward = (forward - partial * backward)[1:], (backward - partial * forward)[:-1]
    gains = np.cumsum(np.append(0, -n * np.log1p(-np.square(partials)) - 2))
    return Autoregression(np.array(partials[: gains.argmax()]))
