"""The sparse model that forward selection finds, under each of several shapes of the noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats, Indices, Singles
from lassoband.core.memo import Memo
from lassoband.core.run import Run, pieces
from lassoband.core.tolerances import RSS_FLOOR
from lassoband.kernels.columns.greedy import Scores, add_columns, best_columns

_PATIENCE = 6.0  # a path ends once its log posterior is this far below its best
# Once the best path has ended, that of a shape with more variance may be given up: if it is this
# far behind, and would need this many steps like its last to catch up.
_FAR_BEHIND, _STEPS_BEHIND = 30.0, 20
_SMALLEST_T_SQUARED = 5.0  # as in the prior on the slab variance
_NORM_FLOOR = 1e-6  # of a candidate's own norm; it keeps out those that are already spanned
_STALE = 1e-3  # once the residual sum of squares falls to this share, products are computed afresh
_HALF_WAY = 4  # steps, for the progress of a path whose length is not known
_BLOCK_CELLS = 2**17


@dataclass(frozen=True)
class Search:
    """A regression in coordinates where the noise is independent under every shape."""

    candidates: Floats | Singles  # (c, n) they only rank the columns, so they may be rounded
    exact: Callable[[Indices], Floats]  # some of the candidates in full precision
    y: Floats
    forced: Floats  # (q, n) in every model
    df: int
    largest: int  # support
    design_effect: float = 1.0
    barred: Indices | None = None  # candidates that may not enter
    start: Indices | None = None  # candidates that every path takes first
    own_share: Floats | None = None  # (shapes,) t, to take t·yyᵀ back out of each shape
    gives_up: bool = False  # whether shapes that cannot win may be left with too low a score
    memo: Memo | None = None  # for what does not depend on y, if the candidates are searched again


def best_supports(search: Search, variances: Floats, run: Run) -> tuple[Floats, list[Indices]]:
    """For each row of `variances` (shapes, n), the best support on its path and its log posterior.

    The prior on supports is the sampler's. The columns pay for their coefficients as they would
    under one slab of just the right width, and each is credited with the odds of its stand-ins.
    """
    candidates, roots = search.candidates, variances**-0.5
    basis, triangle = np.linalg.qr(roots[:, :, None] * search.forced.T)
    basis = basis.transpose(0, 2, 1)  # (shapes, vectors, n), and each step adds a vector
    spread, filled = np.log(variances).sum(axis=1), basis.shape[1]
    log_det = spread + np.log(np.einsum("gkk->gk", triangle) ** 2).sum(1)
    residual = _project(roots * search.y, basis)
    unit = np.linalg.norm(residual, axis=1).clip(1e-150)  # of the residual behind the products
    least_rss = RSS_FLOOR * unit**2

    def with_candidates(vectors: Floats) -> Singles:
        rounded: np.ndarray = vectors.astype(candidates.dtype)
        return np.asarray(rounded @ candidates.T, np.float32)

    def first_norms() -> tuple[Singles, Singles]:
        norms = weighted_squares(candidates, 1 / variances).astype(np.float32, copy=False)
        floors = _NORM_FLOOR * norms
        for vectors in basis.transpose(1, 0, 2):
            run.report()
            norms -= np.square(with_candidates(roots * vectors))
        return norms, floors

    norms, floors = (search.memo or Memo()).get("norms", first_norms, variances, search.forced)
    run.report(1 / (2 + _HALF_WAY))
    scores = Scores(with_candidates(roots * residual / unit[:, None]), norms.copy(), floors)
    scores.norms[:, [] if search.barred is None else search.barred] = np.inf

    def log_likelihood(live: Indices, rss: Floats) -> Floats:
        kept = 1.0 if search.own_share is None else (1 - search.own_share[live] * rss).clip(1e-12)
        misfit = log_det[live] + np.log(kept) + search.df * np.log(rss / kept)
        return -0.5 * misfit / search.design_effect

    live = np.arange(len(variances))  # the shapes still choosing; `residual` and `basis` follow it
    empty = log_likelihood(live, np.vecdot(residual, residual))
    best, sizes, log_prior = empty.copy(), np.zeros(len(live), int), 0.0
    start = np.arange(0) if search.start is None else search.start
    stand_ins, last = np.zeros(len(live)), empty.copy()
    paths = np.zeros((len(live), search.largest), np.int64)
    for size in range(search.largest):
        run.report((size + 2) / (size + 2 + _HALF_WAY))
        chosen = (
            np.full(len(live), start[size]) if size < len(start) else best_columns(scores, live)
        )
        paths[live, size] = chosen
        distinct, repeats = np.unique(chosen, return_inverse=True)
        direction = _project(roots[live] * search.exact(distinct)[repeats], basis[:, :filled])
        direction /= np.linalg.norm(direction, axis=1, keepdims=True).clip(1e-150)
        along = np.vecdot(direction, residual)
        residual = residual - along[:, None] * direction
        rss = np.maximum(np.vecdot(residual, residual), least_rss[live])
        overlaps = with_candidates(roots[live] * direction)
        rate = 0.5 * search.df / search.design_effect * unit[live] ** 2 / rss
        odds = add_columns(scores, live, chosen, overlaps, along / unit[live], rate)
        stand_ins[live] += np.log(odds)
        if (rss < _STALE * unit[live] ** 2).any():
            unit[live] = np.sqrt(rss)
            scores.products[live] = with_candidates(roots[live] * residual / unit[live, None])
        now = log_likelihood(live, rss)
        explained = search.df * np.expm1(2 * (now - empty[live]) / search.df)
        mean_t_squared = (explained / (size + 1)).clip(_SMALLEST_T_SQUARED)
        log_prior -= np.log((len(candidates) - size) / (size + 1))
        score = now + log_prior + stand_ins[live] - (size + 1) * 0.5 * (1 + np.log(mean_t_squared))
        sizes[live[score > best[live]]] = size + 1
        best[live] = np.maximum(best[live], score)

        go_on = (score > best[live] - _PATIENCE) | (size < len(start))
        if search.gives_up and (leader := best.argmax()) not in live:
            reach = np.maximum(_STEPS_BEHIND * (score - last[live]), _FAR_BEHIND)
            go_on &= (best[live] + reach > best[leader]) | (spread[live] < spread[leader])
        last[live] = score
        if not go_on.any():
            break
        if filled == basis.shape[1]:
            basis = np.pad(basis, [(0, 0), (0, 4 + filled // 2), (0, 0)])
        basis[:, filled], filled = direction, filled + 1
        if not go_on.all():
            live, residual, basis = live[go_on], residual[go_on], basis[go_on]
    return best, [path[:size] for path, size in zip(paths, sizes, strict=True)]


def weighted_squares(rows: Floats | Singles, weights: Floats) -> np.ndarray:
    """(weights, rows) each row's sum of squares under each row of `weights`, without a copy."""
    sums, weights = np.empty((len(weights), len(rows)), rows.dtype), weights.astype(rows.dtype)
    for at in pieces(len(rows), _BLOCK_CELLS / rows.shape[1]):
        sums[:, at] = weights @ np.square(rows[at]).T
    return sums


def _project(vectors: Floats, basis: Floats) -> Floats:
    """What each shape's orthonormal basis leaves of that shape's vector."""
    return vectors - (np.vecdot(basis, vectors[:, None])[:, None] @ basis)[:, 0]
