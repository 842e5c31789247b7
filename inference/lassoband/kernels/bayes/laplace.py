"""The Gibbs steps that both samplers of the Bayesian lasso share.

The Laplace prior is a scale mixture: β_j ~ N(0, v_j σ²) with v_j exponential at rate τ²/2.
"""

from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.kernels.compile import kernel

# A Gamma draw of tiny shape underflows to 0, and 1/τ² must stay finite.
_LEAST_TAU = 1e-100


class Prior(NamedTuple):
    shape: float  # of the Gamma prior on τ²
    rate: float
    tau: float  # a fixed value, or 0 to sample it
    sigma: float  # likewise


@kernel
def misfit(prior: Prior, rss: float, df: int) -> float:
    """The part of −2 log evidence that depends on the sum of squares."""
    return rss / (prior.sigma * prior.sigma) if prior.sigma > 0 else df * np.log(rss)


@kernel
def draw_sigma(prior: Prior, rss: float, df: int, rng: np.random.Generator) -> float:
    """σ given the variances, with β integrated out. `rss` is yᵀ(I + X diag(v) Xᵀ)⁻¹y."""
    if prior.sigma > 0:
        return prior.sigma
    return np.sqrt(0.5 * rss / rng.standard_gamma(0.5 * df))


@kernel
def draw_scales(
    prior: Prior, beta: Floats, sigma: float, variances: Floats, rng: np.random.Generator
) -> float:
    """Return τ given β and σ, and draw the leading `variances` given all three."""
    total = 0.0
    for j in range(len(beta)):
        total += abs(beta[j])
    tau = prior.tau
    if tau == 0:
        tau = _draw_tau(2 * prior.shape + len(beta), total / sigma, prior.rate, rng)
    for j in range(len(beta)):
        # 1/v is inverse Gaussian: Michael, Schucany and Haas's method, free of cancellation.
        centre = abs(beta[j]) / (sigma * tau)
        spread = 0.5 * (rng.standard_normal() / tau) ** 2
        larger = centre + spread + np.sqrt(spread) * np.sqrt(spread + 2 * centre)
        keep = rng.random() * (larger + centre) <= larger
        variances[j] = larger if keep else centre * (centre / larger)
    return tau


@kernel
def _draw_tau(shape: float, linear: float, quadratic: float, rng: np.random.Generator) -> float:
    """From the density ∝ τ^(shape − 1) exp(−linear·τ − quadratic·τ²), by rejection from a Gamma."""
    rate = 0.5 * (linear + np.hypot(linear, np.sqrt(8 * quadratic * shape)))
    while True:
        gamma = rng.standard_gamma(shape)
        if not quadratic * ((gamma - shape) / rate) ** 2 > -np.log(rng.random()):  # NaN ends it too
            return max(gamma / rate, _LEAST_TAU)
