"""The Bayesian lasso with selection, on the support sampler."""

import numpy as np

from lassoband.arrays import Floats, Indices
from lassoband.kernels.compile import kernel
from lassoband.kernels.laplace import Prior, draw_scales, draw_sigma
from lassoband.kernels.supports.chain import Chain, Posterior, rebuild, refill, vacate


@kernel
def sample_selection(
    posterior: Posterior,
    chain: Chain,
    prior: Prior,
    tau: float,
    steps: int,
    empty_slots: int,
    rng: np.random.Generator,
    parameters: Floats,
    members: Indices,
    values: Floats,
) -> None:
    """One iteration for each row of `parameters`, which receives σ, τ and the support's size.

    `members` and `values` receive the supports and their coefficients, one after another. A step
    picks among the members and `empty_slots` empty ones; `posterior.log_prior` must allow for that.
    """
    factor, at = np.empty(chain.inverse.shape), 0
    for iteration in range(len(parameters)):
        for _ in range(steps):
            size = chain.size[0]
            slot = min(int(rng.random() * (size + empty_slots)), size)
            fresh = -2.0 * np.log1p(-rng.random()) / (tau * tau)
            variance = chain.variances[slot] if slot < size else fresh
            vacate(posterior, chain, slot, variance)
            refill(posterior, chain, slot, variance, rng.random())
        size = chain.size[0]
        beta = values[at : at + size]
        sigma = _draw_coefficients(posterior, chain, prior, rng, factor, beta)
        tau = draw_scales(prior, beta, sigma, chain.variances, rng)
        rebuild(posterior, chain)
        for slot in range(size):
            members[at + slot] = chain.members[slot]
        at += size
        parameters[iteration, 0], parameters[iteration, 1] = sigma, tau
        parameters[iteration, 2] = size


@kernel
def _draw_coefficients(
    posterior: Posterior,
    chain: Chain,
    prior: Prior,
    rng: np.random.Generator,
    factor: Floats,
    beta: Floats,
) -> float:
    """Draw σ and then `beta`, through a fresh Cholesky factor L of G_SS + diag(1/v)."""
    members, rss = chain.members, posterior.total
    for a in range(len(beta)):
        solved = posterior.products[members[a]]
        for b in range(a + 1):
            entry = chain.rows[a, members[b]]
            for c in range(b):
                entry -= factor[a, c] * factor[b, c]
            if b < a:
                factor[a, b] = entry / factor[b, b]
                solved -= factor[a, b] * beta[b]
            else:
                factor[a, a] = np.sqrt(max(entry, 0.0) + 1.0 / chain.variances[a])
        beta[a] = solved / factor[a, a]
        rss -= beta[a] * beta[a]
    sigma = draw_sigma(prior, max(rss, 1e-15 * posterior.total), posterior.df, rng)
    for a in range(len(beta) - 1, -1, -1):  # β = L⁻ᵀ(L⁻¹X_Sᵀy + σz)
        beta[a] = solved = (beta[a] + sigma * rng.standard_normal()) / factor[a, a]
        for b in range(a):
            beta[b] -= factor[a, b] * solved
    return sigma
