"""A Gibbs sampler for the shape of the background, together with sparse coefficients.

The rows are the principal axes of X, along which a shape only changes each row's weight. Unlike the
sampler in `chain`, this one keeps the coefficients. It is slower to trade one column for another,
but it needs no Gram matrix, and so it can change the shape after every sweep over the columns.
"""

from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.kernels.compile import inner_kernel, kernel
from lassoband.kernels.supports.walk import slab_log_prior


class Shapes(NamedTuple):
    """The arrays without a type all have the precision of `Xt`."""

    Xt: np.ndarray  # (p, n) starting with the forced columns
    n_forced: int
    order: Indices  # (p,) in which a sweep visits the columns
    weights: Floats  # (shapes, n) of the rows
    norms: np.ndarray  # (shapes, p) the columns' weighted sums of squares
    log_prior: Floats  # (shapes,) with half the log determinant of the weights
    df: float
    largest_support: int
    least_slab: float
    n_screened: int = 0  # further columns, which the prior counts


class State(NamedTuple):
    coefficients: Floats  # (p,)
    residual: Floats  # (n,)
    slab: Floats  # (1,) the variance of a free coefficient that is not zero, over that of the noise
    weighted: np.ndarray  # (n,) the residual times the present weights


@kernel
def sweep(
    shapes: Shapes, state: State, rng: np.random.Generator, drawn: Indices, included: Mask
) -> None:
    """Each sweep fills in its shape in `drawn`, and its support in a row of `included`."""
    chances = np.empty(len(shapes.weights))
    for done in range(len(drawn)):
        size, squares = 0, 0.0
        for j in range(shapes.n_forced, len(state.coefficients)):
            if state.coefficients[j]:
                size, squares = size + 1, squares + state.coefficients[j] ** 2
                included[done, j] = True
        shape, rss = _draw_shape(shapes, state, size, squares, rng.random(), chances)
        drawn[done] = shape
        noise = rss / rng.chisquare(shapes.df + size)
        state.slab[0] = _draw_slab(shapes, state.slab[0], size, squares / noise, rng)
        _draw_coefficients(shapes, state, shape, size, noise, rng)


@inner_kernel
def _draw_shape(
    shapes: Shapes, state: State, size: int, squares: float, uniform: float, chances: Floats
) -> tuple[int, float]:
    """With the noise's variance integrated out. Also returns the penalised rss under that shape."""
    best, total, penalty = -np.inf, 0.0, squares / state.slab[0]
    for shape in range(len(chances)):
        rss = penalty + _weighted_squares(shapes.weights[shape], state.residual)
        chances[shape] = shapes.log_prior[shape] - 0.5 * (shapes.df + size) * np.log(rss)
        best = max(best, chances[shape])
    for shape in range(len(chances)):
        chances[shape] = np.exp(chances[shape] - best)
        total += chances[shape]
    drawn = 0
    for shape in range(len(chances)):
        chances[shape] /= total
        if uniform >= 0:
            drawn, uniform = shape, uniform - chances[shape]
    return drawn, penalty + _weighted_squares(shapes.weights[drawn], state.residual)


@inner_kernel
def _weighted_squares(weights: Floats, values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += weights[i] * values[i] * values[i]
    return total


@kernel
def _draw_slab(
    shapes: Shapes, slab: float, size: int, squares: float, rng: np.random.Generator
) -> float:
    """Metropolis steps on its logarithm. `squares` is Σβ²/σ²."""
    for _ in range(4):
        step = 12.0 / np.sqrt(size + 1.0) * (rng.random() - 0.5)
        proposal, df = slab * np.exp(step), shapes.df
        if proposal < shapes.least_slab:
            continue
        gain = slab_log_prior(proposal * df) - slab_log_prior(slab * df)
        if np.log(rng.random()) < gain - 0.5 * (size * step + squares / proposal - squares / slab):
            slab = proposal
    return slab


@kernel
def _draw_coefficients(
    shapes: Shapes, state: State, shape: int, size: int, noise: float, rng: np.random.Generator
) -> None:
    Xt, weights, norms = shapes.Xt, shapes.weights[shape], shapes.norms[shape]
    beta, residual, weighted = state.coefficients, state.residual, state.weighted
    free, slab = len(Xt) + shapes.n_screened - shapes.n_forced, state.slab[0]
    for i in range(len(residual)):
        weighted[i] = weights[i] * residual[i]
    waiting = rng.standard_exponential()
    for j in shapes.order:
        product = Xt.dtype.type(0)
        for i in range(len(weighted)):
            product += Xt[j, i] * weighted[i]
        old, is_free = beta[j], j >= shapes.n_forced
        precision = norms[j] + is_free / slab
        mean, is_in = (product + norms[j] * old) / precision, True
        if is_free:
            size -= old != 0
            odds = np.exp(min(0.5 * mean * mean * precision / noise, 500.0))
            odds *= (size + 1) / (free - size) / np.sqrt(slab * precision)
            # The column enters if a Poisson process has a point within its hazard. So the many
            # columns that stay out need no random number, and small odds need no logarithm.
            waiting -= np.log1p(odds) if odds > 1e-3 else odds
            is_in = waiting < 0 and size < shapes.largest_support
            if waiting < 0:
                waiting = rng.standard_exponential()
            size += is_in
        beta[j] = mean + np.sqrt(noise / precision) * rng.standard_normal() if is_in else 0.0
        if beta[j] != old:
            change = beta[j] - old
            for i in range(len(residual)):
                residual[i] -= change * Xt[j, i]
                weighted[i] = weights[i] * residual[i]
