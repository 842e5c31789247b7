"""Compile every kernel ahead of use, or load it from the cache: `python -m lassoband.warm_up`."""

from collections.abc import Iterator

import numpy as np

from lassoband.api import intervals
from lassoband_schemas.options import METHODS


def warm_up_steps() -> Iterator[str]:
    """Run one tiny fit at a time, yielding its method, so a caller can do other work between."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((20, 300))  # wide enough for the default's working sets
    y = 3 * X[:, 0] + rng.standard_normal(20)
    for name, method in METHODS.items():  # the default method comes first
        for options in method.warm_up_calls:
            intervals(X, y, name, **options)
            yield name
    for name, method in METHODS.items():
        if "cox" in method.models:  # the other models use only kernels that this one does
            for columns in (X, X[:, :2]):
                intervals(columns, np.exp(-y), name, event=np.ones(len(y)), robust=True)
                yield name


def warm_up() -> None:
    for _ in warm_up_steps():
        pass


if __name__ == "__main__":
    warm_up()
