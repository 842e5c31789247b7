"""The columns that could matter: those that a sparse model would take, or would nearly take."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from lassoband.core.arrays import Floats, Indices
from lassoband.core.axes import Axes
from lassoband.core.predictors import project_off
from lassoband.core.run import Run
from lassoband.screening.columns import Columns
from lassoband.screening.neighbours import close_to, find_neighbours
from lassoband.screening.null import Null, restricted_size
from lassoband.screening.tests import Tests
from lassoband.solvers.selection import entry_cost, select_forward
from lassoband_schemas.limits import limits

_LEADING = 300  # columns that are taken from each ranking
_MOST_CANDIDATES, _MOST_MEMBERS, _ROWS_PER_MEMBER, _MOST_ROUNDS = 2000, 200, 6, 6
_LENIENCY = 4.0  # in deviance: a column that nearly earns its place needs its stand-ins too
_MODEST = 25.0  # the mean t² of effects that are near enough to chance for the prior to matter


class Candidates(NamedTuple):
    kept: Indices  # the columns that are fitted
    reported: Indices  # those whose neighbours are kept too, so that they can have intervals
    missed: float = 0.0  # as in `Screened`


def choose_candidates(
    columns: Columns, null: Null, axes: Axes | None, tests: Tests, named: Indices, run: Run
) -> Candidates:
    """Select among the leading columns and rank all against the residual, until none enters."""
    usable = np.flatnonzero(columns.is_usable & ~np.isnan(tests.p_value))
    most = min(_MOST_CANDIDATES, limits().max_cells // (2 * columns.n))
    count = min(_LEADING, most // 4)
    alone = leading = usable[np.argsort(tests.p_value[usable], kind="stable")[:count]]
    members, cost = np.arange(0), entry_cost(len(usable)) - _LENIENCY
    room = min(_MOST_MEMBERS, null.df // _ROWS_PER_MEMBER, count)

    def rotate(vectors: Floats, back: bool = False) -> Floats:
        return axes.rotate(vectors, back) if axes else vectors

    def inverse_roots(fitted: Floats) -> Floats:
        if axes is None:
            return np.ones(columns.n)
        return (1 + restricted_size(axes, fitted) * axes.values) ** -0.5

    fitted = rotate(np.vstack([null.residual, null.basis.T]))  # y, and then the model's columns
    roots = inverse_roots(fitted)
    for done in range(_MOST_ROUNDS):
        pool, whitened = rotate(null.roots * columns.read(leading)), fitted * roots
        chosen = select_forward(pool * roots, whitened[0], whitened[1:], cost, room - len(members))
        if done and not len(chosen):
            break
        members, fitted = np.append(members, leading[chosen]), np.vstack([fitted, pool[chosen]])
        whitened = fitted * (roots := inverse_roots(fitted))
        residual = project_off(whitened[0], np.linalg.qr(whitened[1:].T)[0])
        vector = null.roots * rotate(roots * residual[None], back=True)
        part = run.part(0.6 * (1 - 0.5**done), 0.6 * (1 - 0.5 ** (done + 1)))
        scores = np.concatenate(columns.multiply(usable, vector, lambda _, own: own[:, 0], part))
        leading = usable[np.argsort(-(scores**2) / tests.information[usable])[:count]]
    missed = _chance_of_missing(len(leading) / len(usable))
    asked = named[np.isin(named, usable)]
    close = close_to(members, usable, columns, run.part(0.6, 0.8))
    ranked = _first_of_each(np.concatenate([asked, members, close, alone, leading]))
    ranked = ranked[: len(asked) + most]
    paths = np.column_stack(
        [ranked, find_neighbours(ranked, usable, columns, null, run.part(0.8, 1))]
    )
    # Columns are reported in their rank for as long as there is room for their neighbours.
    needed, first = np.unique(paths, return_index=True)
    turns = np.sort(first[needed >= 0]) // paths.shape[1]
    count = max(turns[most] if len(turns) > most else len(ranked), len(asked) + len(members))
    kept = np.union1d(ranked, paths[:count])
    return Candidates(kept[kept >= 0], np.union1d(ranked[:count], named), missed)


def _chance_of_missing(share: float) -> float:
    """That a modest effect is not in the leading `share`. It is the others' mean Bayes factor.

    A prior that took all the others to be without effect would find effects rarer than they are.
    """
    bar = -ndtri(share / 2)
    return float((2 * ndtr(bar / np.sqrt(1 + _MODEST)) - 1) / max(1 - share, 1e-9))


def _first_of_each(columns: Indices) -> Indices:
    return columns[np.sort(np.unique(columns, return_index=True)[1])]
