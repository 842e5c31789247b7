"""Compile every kernel ahead of use, or load it from the cache: `python -m lassoband.warm_up`."""

from collections.abc import Iterator

import numpy as np
from numba.core import event

from lassoband.api import intervals
from lassoband_schemas.options import DEFAULT_METHOD, METHODS


def warm_up_steps(*, sparing: bool = False) -> Iterator[str]:
    """Run one tiny fit at a time, yielding its method, so a caller can do other work between.

    A `sparing` caller whose linear fits found their kernels in the cache stops after those. The
    other models take 30 MB more, and load from the cache in a moment when they are first needed.
    """
    rng = np.random.default_rng(0)
    X = rng.standard_normal((20, 300))  # wide enough for the default's working sets
    y = 3 * X[:, 0] + rng.standard_normal(20)
    with event.install_recorder("numba:compile") as compiling:
        for name, method in METHODS.items():  # the default method comes first
            for options in method.warm_up_calls:
                intervals(X, y, name, **options)
                yield name
    intervals(np.where(X > 2, np.nan, X), y, missing="impute")
    yield DEFAULT_METHOD
    if sparing and not compiling.buffer:
        return
    for name, method in METHODS.items():
        if "cox" in method.models:  # the other models use only kernels that this one does
            for columns in (X, X[:, :2]):
                intervals(columns, np.exp(-y), name, event=np.ones(len(y)), **method.cox_warm_up)
                yield name


def warm_up() -> None:
    for _ in warm_up_steps():
        pass


if __name__ == "__main__":
    warm_up()
