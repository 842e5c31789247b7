"""Draws that follow from those of the free columns: forced columns, contrasts and means."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.sparse import csr_array

from lassoband.core.arrays import Floats
from lassoband.core.design import Design
from lassoband.methods.bayesian_lasso.sampler import CHAINS


class Derived:
    """Under a flat prior the forced coefficients, given the rest, are those of least squares.

    With forced columns QR, that is R⁻¹(Qᵀ(y − Xβ) + σz); the intercept less ȳ is σz/√n.
    """

    def __init__(self, design: Design, rng: np.random.Generator) -> None:
        self._design = design
        self._forced_rngs, self._mean_rngs = rng.spawn(CHAINS), rng.spawn(CHAINS)
        q, basis = design.n_forced, design.predictors.forced_basis
        loadings = design.predictors.products(basis.T).T
        self._inverse = solve_triangular(loadings[:q].T, np.eye(q)).T
        self._loadings, self._projection = loadings[q:], design.y @ basis

    def draw(self, chain: int, sigma: Floats, beta: Floats | csr_array) -> list[Floats]:
        """Draws in rows of the forced coefficients, the contrasts and the means."""
        design, q = self._design, self._design.n_forced
        noise = sigma[:, None] * self._forced_rngs[chain].standard_normal((len(sigma), q))
        forced = (self._projection - beta @ self._loadings + noise) @ self._inverse

        def combine(combinations: Floats | None) -> Floats:
            if combinations is None:
                return np.empty((len(sigma), 0))
            return forced @ combinations[:, :q].T + beta @ combinations[:, q:].T

        intercept = sigma * self._mean_rngs[chain].standard_normal(len(sigma)) / np.sqrt(design.n)
        return [forced, combine(design.contrasts), combine(design.rows) + intercept[:, None]]
