"""The kinds of column. Each function draws an (n, p) matrix."""

import numpy as np
from scipy.signal import lfilter

from benchmarks.replicates import Rng, gaussian, public_columns
from lassoband.core.arrays import Floats


def normal(rng: Rng, n: int, p: int) -> Floats:
    return gaussian(rng, n, p, rng.choice([0.0, 0.5, 0.9]))


def markers(rng: Rng, n: int, p: int) -> Floats:
    """Adjacent markers of mice or wheat."""
    X = public_columns(rng.choice(["mice", "wheat"]))
    start = rng.integers(X.shape[1] - p)
    return X[rng.choice(len(X), n, replace=False), start : start + p]


def genes(rng: Rng, n: int, p: int) -> Floats:
    """Genes of riboflavin. Further sets of its 71 rows are taken from other genes."""
    X = public_columns("riboflavin")
    X = X - X.mean(axis=0)
    sets = [X[:, rng.choice(X.shape[1], p, replace=False)] for _ in range(1 + n // len(X))]
    return np.vstack(sets)[rng.permutation(n)]


def rare(rng: Rng, n: int, p: int) -> Floats:
    """0 and 1, with one to six carriers."""
    return 1.0 * (rng.random((n, p)).argsort(axis=0) < rng.integers(1, 7, p))


def lognormal(rng: Rng, n: int, p: int) -> Floats:
    return np.exp(gaussian(rng, n, p, 0.3))


def shares(rng: Rng, n: int, p: int) -> Floats:
    """Shares of a whole, with many zeros. One part of the whole is left out."""
    amounts = rng.lognormal(rng.normal(size=p), 1.5, (n, p))
    amounts *= rng.random((n, p)) < rng.uniform(0.1, 0.7, p)
    return amounts / (amounts.sum(axis=1, keepdims=True) + rng.lognormal(1, 1, (n, 1)))


def autoregressive(rng: Rng, n: int, rho: float) -> Floats:
    """A stationary series of standard normal values."""
    shocks = rng.normal(size=n)
    shocks[1:] *= np.sqrt(1 - rho**2)
    return lfilter([1], [1, -rho], shocks)


def moving_sum(rng: Rng, n: int, months: int = 12) -> Floats:
    return np.convolve(rng.normal(size=n + months - 1), np.full(months, months**-0.5), "valid")
