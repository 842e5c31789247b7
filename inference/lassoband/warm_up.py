"""Compile every kernel ahead of use, or load it from the cache: `python -m lassoband.warm_up`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lassoband.api import intervals

# The default method comes first. Between them these calls reach every kernel.
_CALLS: list[dict[str, Any]] = [
    {"method": "model_averaged", "intercept": True},
    {"method": "desparsified"},
    {"method": "desparsified", "initial": "scaled_lasso", "bootstrap": "wild", "resamples": 100},
    {"method": "adaptive_residual", "resamples": 100},
    {"method": "bayesian_lasso", "draws": 100},
    {"method": "bayesian_lasso", "draws": 100, "selection": False},
]


def warm_up_steps() -> Iterator[str]:
    """Run one tiny fit at a time, yielding its method, so a caller can do other work between."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((20, 24))
    y = 3 * X[:, 0] + rng.standard_normal(20)
    for call in _CALLS:
        intervals(X, y, **call)
        yield call["method"]


def warm_up() -> None:
    for _ in warm_up_steps():
        pass


if __name__ == "__main__":
    warm_up()
