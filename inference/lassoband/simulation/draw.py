"""Random designs and noise."""

import numpy as np
from scipy.linalg.lapack import dtbtrs

from lassoband.core.arrays import Floats
from lassoband.simulation.cells import Shape
from lassoband_schemas.simulations import Distribution


def draw_design(shape: Shape, rng: np.random.Generator) -> Floats:
    """(n, p) rows from N(0, Σ), in O(np)."""
    X, rho = rng.standard_normal((shape.n, shape.p)), shape.rho
    if rho == 0:
        return X
    if shape.covariance == "compound":
        # Σ has the eigenvalue 1 + (p − 1)ρ along the vector of ones, and 1 − ρ across it.
        across, along = np.sqrt([1 - rho, 1 + (shape.p - 1) * rho])
        shared = (along - across) * X.mean(axis=1, keepdims=True)
        X *= across
        X += shared
        return X
    # x_j − ρ·x_(j−1) = √(1 − ρ²)·z_j is a bidiagonal system.
    X[:, 1:] *= np.sqrt(1 - rho**2)
    bands = np.repeat([[1.0], [-rho]], shape.p, axis=1)
    return dtbtrs(bands, X.T, uplo="L", diag="U", overwrite_b=True)[0].T


def draw_noise(distribution: Distribution, driver: Floats, rng: np.random.Generator) -> Floats:
    """Noise of variance 1. Heteroscedastic noise follows `driver`, a standardised column."""
    if distribution == "t":
        return rng.standard_t(3, len(driver)) / np.sqrt(3)
    noise = rng.standard_normal(len(driver))
    return noise if distribution == "normal" else noise * np.sqrt(1 + 3 * driver**2) / 2
