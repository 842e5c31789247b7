"""The sparse model that forward selection finds, under each of several shapes of the noise."""

from dataclasses import dataclass

import numpy as np

from lassoband.averaging.tuning import Tuning
from lassoband.core.arrays import Floats, Indices
from lassoband.core.run import Run
from lassoband.solvers.selection import Selection

_HALF_WAY = 4  # steps, for the progress of a path whose length is not known


@dataclass(frozen=True)
class Search:
    """How the paths of a selection are scored, and how far they go."""

    df: int
    largest: int  # support
    design_effect: float = 1.0
    own_share: Floats | None = None  # (shapes,) t, to take t·yyᵀ back out of each shape
    screened: int = 0  # further columns, which the prior counts


def best_supports(
    selection: Selection, variances: Floats, search: Search, tuning: Tuning, run: Run
) -> tuple[Floats, list[Indices]]:
    """For each row of `variances` (shapes, n), the best support on its path and its log posterior.

    The selection's weights are one over these. The prior on supports is the sampler's. The columns
    pay for their coefficients as they would under one slab of just the right width, and each is
    credited with the odds of its stand-ins.
    """
    log_det = np.log(variances).sum(axis=1) + selection.log_det
    live = np.arange(len(variances))  # the shapes that go on

    def log_likelihood(rss: Floats) -> Floats:
        kept = 1.0 if search.own_share is None else (1 - search.own_share[live] * rss).clip(1e-12)
        misfit = log_det[live] + np.log(kept) + search.df * np.log(rss / kept)
        return -0.5 * misfit / search.design_effect

    empty = log_likelihood(selection.rss)
    best, sizes, log_prior = empty.copy(), np.zeros(len(live), int), 0.0
    stand_ins = np.zeros(len(live))
    paths = np.zeros((len(live), search.largest), np.int64)
    for size in range(search.largest):
        run.report((size + 2) / (size + 2 + _HALF_WAY))
        falls, unit = selection.falls(), selection.unit
        paths[live, size] = chosen = falls.argmax(axis=1)
        close = np.flatnonzero(selection.add(chosen) > tuning.stand_in_share)
        shape, other = np.divmod(close, falls.shape[1])
        rate = 0.5 * search.df / search.design_effect * unit**2 / selection.rss
        odds = np.exp(
            (rate[shape] * (falls[shape, other] - falls[shape, chosen[shape]])).clip(max=0)
        )
        stand_ins[live] += np.log1p(np.bincount(shape, odds, len(live)))

        now = log_likelihood(selection.rss)
        explained = search.df * np.expm1(2 * (now - empty[live]) / search.df)
        mean_t_squared = (explained / (size + 1)).clip(tuning.smallest_t_squared)
        log_prior -= np.log((falls.shape[1] + search.screened - size) / (size + 1))
        score = now + log_prior + stand_ins[live] - (size + 1) * 0.5 * (1 + np.log(mean_t_squared))
        sizes[live[score > best[live]]] = size + 1
        best[live] = np.maximum(best[live], score)

        go_on = score > best[live] - tuning.path_patience
        if not go_on.any():
            break
        if not go_on.all():
            live, selection = live[go_on], selection.branch(go_on)
    return best, [path[:size] for path, size in zip(paths, sizes, strict=True)]
