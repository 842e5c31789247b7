"""The sparse model that forward selection finds, under each of several shapes of the noise."""

from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.run import Run
from lassoband.core.tolerances import RSS_FLOOR

_PATIENCE = 6.0  # a path ends once its log posterior is this far below its best
_SMALLEST_T_SQUARED = 5.0  # as in the prior on the slab variance
_STAND_IN = 0.5  # the squared partial correlation from which a column can take another's place
_NORM_FLOOR = 1e-8  # of a candidate's own norm; it keeps out those that are already spanned


@dataclass(frozen=True)
class Search:
    """A regression in coordinates where the noise is independent under every shape."""

    candidates: Floats  # (c, n)
    y: Floats
    forced: Floats  # (q, n) in every model
    df: int
    largest: int  # support
    design_effect: float = 1.0
    barred: Indices | None = None  # candidates that may not enter
    start: Indices | None = None  # candidates that every path takes first
    own_share: Floats | None = None  # (shapes,) t, to take t·yyᵀ back out of each shape


def best_supports(search: Search, variances: Floats, run: Run) -> tuple[Floats, list[Indices]]:
    """For each row of `variances` (shapes, n), the best support on its path and its log posterior.

    The prior on supports is the sampler's. The columns pay for their coefficients as they would
    under one slab of just the right width, and each is credited with the odds of its stand-ins.
    """
    candidates, roots = search.candidates, variances**-0.5
    basis, triangle = np.linalg.qr(roots[:, :, None] * search.forced.T)
    basis = basis.transpose(0, 2, 1)  # (shapes, vectors, n), and each step adds a vector
    log_det = np.log(variances).sum(axis=1) + np.log(np.einsum("gkk->gk", triangle) ** 2).sum(1)
    residual = _project(roots * search.y, basis)
    norms = weighted_squares(candidates, 1 / variances)
    floor = _NORM_FLOOR * norms
    for vectors in basis.transpose(1, 0, 2):
        norms -= np.square((roots * vectors) @ candidates.T)
    norms[:, [] if search.barred is None else search.barred] = np.inf
    products, least_rss = (roots * residual) @ candidates.T, RSS_FLOOR * np.vecdot(*[residual] * 2)

    def log_likelihood(live: Indices, rss: Floats) -> Floats:
        kept = 1.0 if search.own_share is None else (1 - search.own_share[live] * rss).clip(1e-12)
        misfit = log_det[live] + np.log(kept) + search.df * np.log(rss / kept)
        return -0.5 * misfit / search.design_effect

    live = np.arange(len(variances))  # the shapes still choosing; the larger arrays follow it
    empty = log_likelihood(live, np.vecdot(residual, residual))
    best, sizes, log_prior = empty.copy(), np.zeros(len(live), int), 0.0
    start = np.arange(0) if search.start is None else search.start
    stand_ins = np.zeros(len(live))
    paths = np.zeros((len(live), search.largest), np.int64)
    for size in range(search.largest):
        run.report()
        rows = np.arange(len(live))
        falls = np.square(products) / np.maximum(norms, floor)
        chosen = falls.argmax(axis=1)
        if size < len(start):
            chosen[:] = start[size]
        paths[live, size] = chosen
        direction = _project(roots[live] * candidates[chosen], basis)
        direction /= np.linalg.norm(direction, axis=1, keepdims=True).clip(1e-150)
        along = np.vecdot(direction, residual)[:, None]
        residual = residual - along * direction
        rss = np.maximum(np.vecdot(residual, residual), least_rss[live])
        overlap = (roots[live] * direction) @ candidates.T
        rate = 0.5 * search.df / search.design_effect / rss[:, None]
        odds = np.exp(np.clip(rate * (falls - along**2), -30, 0))
        stand_ins[live] += np.log(np.vecdot(odds, overlap**2 > _STAND_IN * norms).clip(1))
        products -= along * overlap
        norms -= np.square(overlap)
        now = log_likelihood(live, rss)
        explained = search.df * np.expm1(2 * (now - empty[live]) / search.df)
        mean_t_squared = (explained / (size + 1)).clip(_SMALLEST_T_SQUARED)
        log_prior -= np.log((len(candidates) - size) / (size + 1))
        score = now + log_prior + stand_ins[live] - (size + 1) * 0.5 * (1 + np.log(mean_t_squared))
        sizes[live[score > best[live]]] = size + 1
        best[live] = np.maximum(best[live], score)

        norms[rows, chosen] = np.inf
        go_on = (score > best[live] - _PATIENCE) | (size < len(start))
        if not go_on.any():
            break
        basis = np.concatenate([basis, direction[:, None]], axis=1)
        if not go_on.all():
            live, residual, basis = live[go_on], residual[go_on], basis[go_on]
            products, norms, floor = products[go_on], norms[go_on], floor[go_on]
    return best, [path[:size] for path, size in zip(paths, sizes, strict=True)]


def weighted_squares(rows: Floats, weights: Floats) -> Floats:
    """(weights, rows) each row's sum of squares under each row of `weights`, without a copy."""
    blocks = np.array_split(rows, 1 + rows.size // 2**20)
    return np.hstack([weights @ np.square(block).T for block in blocks])


def _project(vectors: Floats, basis: Floats) -> Floats:
    """What each shape's orthonormal basis leaves of that shape's vector."""
    return vectors - (np.vecdot(basis, vectors[:, None])[:, None] @ basis)[:, 0]
