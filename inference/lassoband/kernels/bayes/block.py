"""The Bayesian lasso without selection: all coefficients drawn at once, given their variances.

With A = X diag(√v), the evidence and the draw both come from the Cholesky factor of I + K. K is
the smaller of AᵀA and AAᵀ, the second as in Bhattacharya, Chakraborty and Mallick (2016).
"""

from typing import NamedTuple

import numpy as np

from lassoband.arrays import Floats
from lassoband.kernels.bayes.blas import add_cross_product, cholesky, solve_backward, solve_forward
from lassoband.kernels.compile import kernel
from lassoband.kernels.laplace import Prior, draw_scales, draw_sigma

_ROWS_AT_ONCE = 128  # of Aᵀ: they stay in the cache, and X is never copied whole


class Regression(NamedTuple):
    Xt: Floats  # (p, n)
    y: Floats  # (n,)
    gram: Floats  # (p, p) if p ≤ n, else (0, 0)
    products: Floats  # (p,) Xᵀy
    total: float  # yᵀy
    df: int


@kernel
def sample_block(
    data: Regression,
    prior: Prior,
    tau: float,
    variances: Floats,
    jump: float,
    moves: int,
    rng: np.random.Generator,
    parameters: Floats,
    coefficients: Floats,
) -> int:
    """One iteration for each row of `parameters` (σ, τ) and `coefficients`.

    Each starts with `moves` Metropolis steps of about `jump` in log τ, at fixed vτ² and with β and
    σ integrated out. Returns how many were accepted.
    """
    order, accepted = min(data.Xt.shape), 0
    product, factor, trial = (
        np.empty((order, order)),
        np.empty((order, order)),
        np.empty((order, order)),
    )
    solved, trial_solved = np.empty(order), np.empty(order)
    scales = np.empty(len(variances))
    for iteration in range(len(parameters)):
        for j in range(len(scales)):
            scales[j] = np.sqrt(variances[j]) * tau
        _form_product(data, scales, product)
        density, rss = _factorise(data, prior, scales, product, tau, factor, solved)
        direction = jump if rng.random() < 0.5 else -jump
        for _ in range(moves):
            # Turning back only after a rejection covers ground faster than a random walk.
            proposal = tau * np.exp(direction * (0.5 + rng.random()))
            proposed, trial_rss = _factorise(
                data, prior, scales, product, proposal, trial, trial_solved
            )
            if np.log(rng.random()) < proposed - density:
                tau, density, rss, accepted = proposal, proposed, trial_rss, accepted + 1
                factor, trial, solved, trial_solved = trial, factor, trial_solved, solved
            else:
                direction = -direction
        sigma, beta = draw_sigma(prior, rss, data.df, rng), coefficients[iteration]
        for j in range(len(scales)):
            scales[j] /= tau
        _draw_coefficients(data, scales, factor, solved, sigma, rng, beta)
        tau = draw_scales(prior, beta, sigma, variances, rng)
        parameters[iteration, 0], parameters[iteration, 1] = sigma, tau
    return accepted


@kernel
def _form_product(data: Regression, scales: Floats, product: Floats) -> None:
    """K for A = X diag(scales)."""
    p, n = data.Xt.shape
    if p <= n:
        for a in range(p):
            for b in range(p):
                product[a, b] = scales[a] * data.gram[a, b] * scales[b]
        return
    product.fill(0.0)
    rows = np.empty((_ROWS_AT_ONCE, n))
    for first in range(0, p, _ROWS_AT_ONCE):
        count = min(_ROWS_AT_ONCE, p - first)
        for j in range(count):
            source, row, scale = data.Xt[first + j], rows[j], scales[first + j]
            for i in range(n):
                row[i] = scale * source[i]
        add_cross_product(rows[:count], product)


@kernel
def _factorise(
    data: Regression,
    prior: Prior,
    scales: Floats,
    product: Floats,
    tau: float,
    factor: Floats,
    solved: Floats,
) -> tuple[float, float]:
    """Return log p(log τ | vτ², y) and the sum of squares; NaN for both if rounding defeats it.

    `factor` receives the Cholesky factor of I + K/τ², and `solved` L⁻¹Aᵀy or L⁻¹y.
    """
    tall, shrink = len(scales) <= len(data.y), 1.0 / (tau * tau)
    for a in range(len(factor)):
        source, row = product[a], factor[a]
        for b in range(len(row)):
            row[b] = shrink * source[b]
        row[a] += 1.0
        solved[a] = scales[a] * data.products[a] / tau if tall else data.y[a]
    if not cholesky(factor):
        return np.nan, np.nan
    solve_forward(factor, solved)
    density, squares = 2 * prior.shape * np.log(tau) - prior.rate * tau * tau, 0.0
    for a in range(len(factor)):
        density -= np.log(factor[a, a])
        squares += solved[a] * solved[a]
    rss = max(data.total - squares, 1e-15 * data.total) if tall else squares
    misfit = rss / (prior.sigma * prior.sigma) if prior.sigma > 0 else data.df * np.log(rss)
    return density - 0.5 * misfit, rss


@kernel
def _draw_coefficients(
    data: Regression,
    scales: Floats,
    factor: Floats,
    solved: Floats,
    sigma: float,
    rng: np.random.Generator,
    beta: Floats,
) -> None:
    """β ~ N(M Xᵀy, σ²M) with M = (XᵀX + diag(1/v))⁻¹, where `scales` is √v."""
    Xt, (p, n) = data.Xt, data.Xt.shape
    if p <= n:
        for j in range(p):
            beta[j] = solved[j] + sigma * rng.standard_normal()
        solve_backward(factor, beta)
        for j in range(p):
            beta[j] *= scales[j]
        return
    # Draw β and a response from the prior, then correct β for that response's distance from y.
    for i in range(n):
        solved[i] = data.y[i] - sigma * rng.standard_normal()
    for j in range(p):
        beta[j] = drawn = sigma * scales[j] * rng.standard_normal()
        for i in range(n):
            solved[i] -= drawn * Xt[j, i]
    solve_forward(factor, solved)
    solve_backward(factor, solved)
    for j in range(p):
        total = 0.0
        for i in range(n):
            total += Xt[j, i] * solved[i]
        beta[j] += scales[j] * scales[j] * total
