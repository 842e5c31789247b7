"""Independent random streams from one seed."""

import zlib

import numpy as np


def generator(seed: int, purpose: str) -> np.random.Generator:
    """The random stream that `seed` gives for one purpose, independent of the others."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])
