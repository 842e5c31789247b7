"""The Bayesian lasso without selection: all coefficients drawn at once, given their variances.

With A = X diag(√v), the evidence and the draw both come from the Cholesky factor of I + K. K is
the smaller of AᵀA and AAᵀ, the second as in Bhattacharya, Chakraborty and Mallick (2016).
"""

from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.tolerances import RSS_FLOOR
from lassoband.kernels.bayes.blas import add_cross_product, cholesky, solve_backward, solve_forward
from lassoband.kernels.bayes.laplace import Prior, draw_scales, draw_sigma, misfit
from lassoband.kernels.compile import kernel

_ROWS_AT_ONCE = 128  # of Aᵀ: they stay in the cache, and X is never copied whole
_LEADER_STEPS, _LEADER_JUMP = 6, 1.5


class Regression(NamedTuple):
    Xt: Floats  # (p, n)
    y: Floats  # (n,)
    gram: Floats  # (p, p) if p ≤ n, else (0, 0)
    products: Floats  # (p,) Xᵀy
    total: float  # yᵀy
    df: int


class Moves(NamedTuple):
    """The Metropolis steps of one iteration, all with β and σ integrated out."""

    steps: int  # in log τ, at fixed vτ²
    jump: float  # their typical length
    leaders: Indices  # columns whose variances also move, one at a time; none if p ≤ n


@kernel
def sample_block(
    data: Regression,
    prior: Prior,
    moves: Moves,
    tau: float,
    scales: Floats,
    product: Floats,
    formed: int,
    rng: np.random.Generator,
    parameters: Floats,
    coefficients: Floats,
) -> int:
    """One iteration for each row of `parameters` (σ, τ) and `coefficients`.

    The state is τ and `scales` = τ√v. `product` is τ²K, with the first `formed` columns of X in
    it so far. Returns how many steps in τ were accepted.
    """
    order, accepted = len(product), 0
    factor, trial = np.empty((order, order)), np.empty((order, order))
    solved, trial_solved = np.empty(order), np.empty(order)
    for iteration in range(len(parameters)):
        form_product(data, scales, 0 if iteration else formed, len(scales), product)
        density, rss = _factorise(data, prior, scales, product, tau, factor, solved)
        if len(moves.leaders):
            _move_leaders(data, prior, moves.leaders, tau, factor, solved, rng, scales, product)
            density, rss = _factorise(data, prior, scales, product, tau, factor, solved)
        direction = moves.jump if rng.random() < 0.5 else -moves.jump
        for _ in range(moves.steps):
            # Turning back only after a rejection covers ground faster than a random walk.
            proposal = tau * np.exp(direction * (0.5 + rng.random()))
            proposed, trial_rss = _factorise(
                data, prior, scales, product, proposal, trial, trial_solved
            )
            if rng.standard_exponential() > density - proposed:
                tau, density, rss, accepted = proposal, proposed, trial_rss, accepted + 1
                factor, trial, solved, trial_solved = trial, factor, trial_solved, solved
            else:
                direction = -direction
        sigma, beta = draw_sigma(prior, rss, data.df, rng), coefficients[iteration]
        for j in range(len(scales)):
            scales[j] /= tau
        _draw_coefficients(data, scales, factor, solved, sigma, rng, beta)
        tau = draw_scales(prior, beta, sigma, scales, rng)
        for j in range(len(scales)):
            scales[j] = np.sqrt(scales[j]) * tau
        parameters[iteration, 0], parameters[iteration, 1] = sigma, tau
    return accepted


@kernel
def form_product(data: Regression, scales: Floats, start: int, end: int, product: Floats) -> None:
    """Add the columns from `start` to `end` to K for A = X diag(scales), which column 0 resets."""
    p, n = data.Xt.shape
    if p <= n:
        for a in range(start, end):
            for b in range(p):
                product[a, b] = scales[a] * data.gram[a, b] * scales[b]
        return
    if start == 0:
        product.fill(0.0)
    rows = np.empty((_ROWS_AT_ONCE, n))
    for first in range(start, end, _ROWS_AT_ONCE):
        count = min(_ROWS_AT_ONCE, end - first)
        for j in range(count):
            source, row, scale = data.Xt[first + j], rows[j], scales[first + j]
            for i in range(n):
                row[i] = scale * source[i]
        add_cross_product(rows[:count], product)


@kernel
def _move_leaders(
    data: Regression,
    prior: Prior,
    leaders: Indices,
    tau: float,
    factor: Floats,
    solved: Floats,
    rng: np.random.Generator,
    scales: Floats,
    product: Floats,
) -> None:
    """Update the leaders' `scales`, and `product` with them.

    A large coefficient and its variance hold each other in place, so Gibbs steps move them slowly.
    `inner` has the cross products of the leaders and then y, in the metric (I + K)⁻¹.
    """
    count, n = len(leaders), len(solved)
    whitened, inner = np.empty((count + 1, n)), np.empty((count + 1, count + 1))
    for a in range(count + 1):
        for i in range(n):
            whitened[a, i] = data.Xt[leaders[a], i] / tau if a < count else solved[i]
        if a < count:
            solve_forward(factor, whitened[a])
        for b in range(a + 1):
            total = 0.0
            for i in range(n):
                total += whitened[a, i] * whitened[b, i]
            inner[a, b] = total
    for a in range(count):
        norm, fit, rss = inner[a, a], inner[count, a] ** 2, inner[count, count]
        # vτ² is exponential with mean 2; the walk is in its logarithm.
        old = new = scales[leaders[a]] ** 2
        density = np.log(old) - 0.5 * (old + misfit(prior, rss, data.df))
        for _ in range(_LEADER_STEPS):
            proposal = new * np.exp(_LEADER_JUMP * rng.standard_normal())
            growth = 1.0 + (proposal - old) * norm
            lack = misfit(prior, rss - (proposal - old) * fit / growth, data.df)
            proposed = np.log(proposal / np.sqrt(growth)) - 0.5 * (proposal + lack)
            if rng.standard_exponential() > density - proposed:
                new, density = proposal, proposed
        pivot = (new - old) / (1.0 + (new - old) * norm)
        for b in range(a + 1, count + 1):
            for c in range(a + 1, b + 1):
                inner[b, c] -= pivot * inner[b, a] * inner[c, a]
        scales[leaders[a]], column = np.sqrt(new), data.Xt[leaders[a]]
        for b in range(n):
            scaled = (new - old) * column[b]
            for c in range(n):
                product[b, c] += scaled * column[c]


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
    rss = max(data.total - squares, RSS_FLOOR * data.total) if tall else squares
    return density - 0.5 * misfit(prior, rss, data.df), rss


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
