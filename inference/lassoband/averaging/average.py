"""Stage 4: the weighted average of each target's fits over the drawn supports."""

import numpy as np

from lassoband.averaging.draws import Draws, Round, widened
from lassoband.averaging.sampler import CHAINS
from lassoband.averaging.targets import ALWAYS, TargetSet
from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.run import Run
from lassoband.kernels.regression.fits import Fits

# The rows of the sums. Each term is multiplied by its draw's weight.
_WEIGHT, _ESTIMATE, _SQUARE, _VARIANCE, _INFLATION, _SIZE = range(6)
_BLOCK_CELLS = 2**17  # targets × draws in one kernel call
_GOLDEN = (np.sqrt(5) - 1) / 2  # its multiples spread evenly over the unit interval


class Average:
    """Running weighted sums for each target of a set. A target that has stopped gets no more.

    `sample` holds a few draws for each target, chosen in proportion to weight. They serve the
    steps that are too costly to take on every draw. Each lists the other columns of its fit.
    """

    def __init__(self, targets: TargetSet) -> None:
        self.targets, count = targets, len(targets.columns)
        self.sample = np.full((count, 64 if targets.bar == ALWAYS else 16, 0), -1)
        self._by_chain = np.zeros((6, count, CHAINS))
        # Over the stretches of one chain in one round: Σw², Σw·wb and Σ(wb)².
        self._stretches = np.zeros((3, count))
        self._origin = np.zeros(count)  # estimates are summed as distances from an early one
        self._rounds = 0
        # For a forced target, how far each fit of the first round lies from their mean. All forced
        # targets get the same supports, so these show how their estimates move together.
        self.deviations = np.zeros(0)

    def add(self, active: Indices, draws: Draws | Round, run: Run, reweigh: bool = False) -> None:
        """Fit the supports that one round drew for the `active` targets.

        `reweigh` is for draws from a posterior without the targets. It weighs each by the target's
        Bayes factor, which gives the posterior with that target in the model.
        """
        width = draws.supports.shape[1] + self.targets.neighbours.shape[2]
        if width > self.sample.shape[2]:
            self.sample = widened(self.sample, width)

        def fit_block(part: slice) -> None:
            some, targets = active[part], self.targets
            if isinstance(draws, Round):
                own = draws.given(targets.columns[some], targets.neighbours[some])
            else:
                own = draws[part]
            fits = targets.fit(own, some)
            weights = np.where((fits.left > 0) & (self._df(fits) > 0), own.weights, 0.0)
            if reweigh:
                weights *= self._bayes_factors(fits, weights > 0)
            self._add_sums(some, fits, weights)
            self._renew_sample(some, own, fits, weights)

        size = (
            draws.at_once if isinstance(draws, Round) else 1 + _BLOCK_CELLS // draws.picks.shape[1]
        )
        run.map(fit_block, [slice(start, start + size) for start in range(0, len(active), size)])
        self._rounds += 1

    def forget(self, some: Indices) -> None:
        """Start again with `some` targets. The others must get no more draws."""
        self._by_chain[:, some], self._stretches[:, some], self._rounds = 0.0, 0.0, 0

    def estimate(self) -> Floats:
        return self._origin + self._mean(_ESTIMATE)

    def within(self) -> Floats:
        """The mean classical variance of one support's estimate."""
        return self._mean(_VARIANCE)

    def between(self) -> Floats:
        return np.maximum(self._mean(_SQUARE) - self._mean(_ESTIMATE) ** 2, 0.0)

    def left(self) -> Floats:
        """The harmonic mean of the sum of squares that the other columns leave of the target."""
        return 1 / self._mean(_INFLATION)

    def size(self) -> Floats:
        """The mean number of columns in a fit, beside the forced ones."""
        return self._mean(_SIZE)

    def relative_mc_error(self) -> Floats:
        mc_error = self.mc_error()
        return mc_error / np.sqrt(self.within() + self.between() + mc_error**2)

    def mc_error(self) -> Floats:
        """From the spread between chains or between their rounds, whichever is larger."""
        b, (ww, wb, bb) = self._mean(_ESTIMATE), self._stretches
        w = self._by_chain[_WEIGHT]
        total = np.maximum(w.sum(axis=1), 1e-150)
        chains = np.square(self._by_chain[_ESTIMATE] - b[:, None] * w).sum(axis=1)
        stretches = bb - 2 * b * wb + b * b * ww
        # Each has as many independent parts as its weights allow; one that holds them all has none.
        chains /= np.maximum(1 - np.square(w).sum(axis=1) / total**2, 1e-6)
        stretches /= np.maximum(1 - ww / total**2, 1e-6)
        return np.sqrt(np.maximum(chains, stretches)) / total

    def _df(self, fits: Fits) -> Floats:
        return self.targets.residual_df(fits.size)

    def _bayes_factors(self, fits: Fits, usable: Mask) -> Floats:
        """Under a flat prior on the coefficient, and relative to each target's largest."""
        with np.errstate(divide="ignore", invalid="ignore"):
            gain = np.log1p(fits.estimate**2 * fits.left / fits.rss)
            rows = self._df(fits) / self.targets.working.design_effect
            logs = np.where(usable, 0.5 * (rows * gain - np.log(fits.left)), -1e300)
        return np.exp(logs - logs.max(axis=1, keepdims=True))

    def _add_sums(self, some: Indices, fits: Fits, weights: Floats) -> None:
        if not self._rounds:
            self._origin[some] = fits.estimate[np.arange(len(some)), weights.argmax(axis=1)]
        inflation = 1 / np.where(weights > 0, fits.left, np.inf)
        variance = fits.rss / self._df(fits).clip(1) * inflation
        distance = fits.estimate - self._origin[some, None]
        if not self._rounds and self.targets.is_forced and (is_fitted := weights[0] > 0).any():
            self.deviations = np.where(is_fitted, distance[0] - distance[0, is_fitted].mean(), 0.0)
        terms = np.ones(weights.shape), distance, distance**2, variance, inflation, fits.size
        by_chain = len(some), CHAINS, -1
        sums = np.array([np.vecdot(weights.reshape(by_chain), t.reshape(by_chain)) for t in terms])
        w, wb = sums[_WEIGHT], sums[_ESTIMATE]
        self._stretches[:, some] += np.array([w * w, w * wb, wb * wb]).sum(axis=2)
        self._by_chain[:, some] += sums

    def _renew_sample(self, some: Indices, draws: Draws, fits: Fits, weights: Floats) -> None:
        """Replace each sampled draw with the probability that is this round's share of weight."""
        count, cumulative = self.sample.shape[1], weights.cumsum(axis=1)
        turns = np.arange(count) + count * self._rounds
        total = self._by_chain[_WEIGHT, some].sum(axis=1)
        rows, slots = np.nonzero(total[:, None] * (turns * np.sqrt(2) % 1) < cumulative[:, -1:])
        # With the row's number added to each row's shares, one search serves them all.
        shares = cumulative / cumulative[:, -1:].clip(1e-300) + np.arange(len(some))[:, None]
        positions = rows + (turns[slots] + 1) * _GOLDEN % 1
        chosen = np.searchsorted(shares.ravel(), positions) - rows * shares.shape[1]
        neighbours = self.targets.neighbours
        beside = neighbours[some[rows], chosen % neighbours.shape[1]]
        beside = np.where(fits.entered[rows, chosen], beside, -1)
        sets = np.hstack([draws.supports[draws.picks[rows, chosen]], beside])
        self.sample[some[rows], slots] = widened(sets, self.sample.shape[2])

    def _mean(self, row: int) -> Floats:
        with np.errstate(invalid="ignore"):  # NaN until some support leaves room for the target
            return self._by_chain[row].sum(axis=1) / self._by_chain[_WEIGHT].sum(axis=1)
