"""The columns that could matter: those that a sparse model would take, or would nearly take."""

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.predictors import Axes, project_off
from lassoband.core.run import Run
from lassoband.screening.columns import Columns
from lassoband.screening.null import Null, restricted_size
from lassoband.screening.tests import Tests
from lassoband.solvers.selection import entry_cost, select_forward
from lassoband_schemas.limits import limits

_LEADING = 300  # columns that are taken from each ranking
_MOST_CANDIDATES, _MOST_MEMBERS, _ROWS_PER_MEMBER, _MOST_ROUNDS = 2000, 200, 6, 6
_LENIENCY = 4.0  # in deviance: a column that nearly earns its place needs its stand-ins too
_STAND_IN = 0.5  # the correlation from which a column can share a signal with another
_NEIGHBOUR, _NEIGHBOURS = 0.3, 10  # a few weaker ones also stand beside it in its fits


def choose_candidates(
    columns: Columns, null: Null, axes: Axes | None, tests: Tests, named: Indices, run: Run
) -> Indices:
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
        part = run.part(0.7 * (1 - 0.5**done), 0.7 * (1 - 0.5 ** (done + 1)))
        scores = np.concatenate(columns.multiply(usable, vector, lambda _, own: own[:, 0], part))
        leading = usable[np.argsort(-(scores**2) / tests.information[usable])[:count]]
    asked = named[columns.is_usable[named]][:_MOST_MEMBERS]
    close = _close_to(np.union1d(members, asked), usable, columns, run.part(0.7, 1))
    ranked = np.concatenate([members, alone, leading, close])
    return np.sort(ranked[np.sort(np.unique(ranked, return_index=True)[1])][:most])


def _close_to(members: Indices, usable: Indices, columns: Columns, run: Run) -> Indices:
    """Each member's closest column, then each one's second closest, and so on."""
    if not len(members):
        return members

    def close(some: Indices, products: Floats) -> Floats:
        sizes = np.abs(products) / columns.n
        at, member = np.nonzero(sizes > max(_NEIGHBOUR, 4 / columns.n**0.5))
        return np.array([some[at], member, sizes[at, member]])

    found = np.hstack(columns.multiply(usable, columns.read(members), close, run))
    column, member, size = found[:, np.lexsort((-found[2], found[1]))]
    rank = np.arange(len(member)) - np.searchsorted(member, member)
    is_kept = (size >= _STAND_IN) | (rank <= _NEIGHBOURS)
    return column[is_kept][np.argsort(rank[is_kept], kind="stable")].astype(np.int64)
