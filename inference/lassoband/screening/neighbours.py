"""The columns that stand beside a reported one in its fits, found as the dense path finds them.

An interval is wide where other columns nearly determine its own. Those others need not go with
the response, so a screen has to look for them.
"""

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.predictors import Predictors, Screened
from lassoband.core.run import Run, pieces
from lassoband.screening.columns import READ_CELLS, Columns
from lassoband.screening.null import Null
from lassoband.solvers.column_search import RELATION_GAINS, column_paths

_STAND_IN = 0.5  # the correlation from which a column can share a signal with another
_CLOSE, _CLOSEST = 0.2, 10  # a few weaker ones can matter together
_SEARCHED_CELLS, _POOL_CELLS, _LEAST_REACH = 4e8, 2**25, 50  # in all, at once, and in markers
_AT_ONCE = 32  # columns of a sparse matrix


def find_neighbours(
    some: Indices, usable: Indices, columns: Columns, null: Null, run: Run
) -> Indices:
    """(len(some), steps) the forward path of each through the `usable` columns, padded with −1."""
    forced = null.plain.T[1:] * columns.n**0.5
    found = np.full((len(some), len(RELATION_GAINS)), -1)

    def search(at: Indices, pool: Indices, run: Run) -> None:
        Xt = np.empty((len(forced) + len(pool), columns.n))
        Xt[: len(forced)] = forced
        for part in pieces(len(pool), READ_CELLS / columns.n):
            Xt[len(forced) :][part] = columns.read(pool[part])
            run.report()
        predictors = Predictors(Xt, len(forced), screened=Screened(len(usable) - len(pool), None))
        paths = column_paths(predictors, len(forced) + np.searchsorted(pool, some[at]), run)
        found[at] = np.append(pool, -1)[np.maximum(paths.columns - len(forced), -1)]

    if columns.compact.are_genotypes or len(usable) * columns.n <= _POOL_CELLS:
        regions = _regions(some, usable, columns.n)
        for (at, pool), own in zip(regions, run.parts([1] * len(regions)), strict=True):
            search(at, pool, own)
        return found
    groups = [np.arange(len(some))[at] for at in pieces(len(some), _AT_ONCE)]
    for at, own in zip(groups, run.parts([1] * len(groups)), strict=True):
        search(at, np.union1d(some[at], close_to(some[at], usable, columns, own)), own)
    return found


def _regions(some: Indices, usable: Indices, n: int) -> list[tuple[Indices, Indices]]:
    """Places in `some`, with the markers around them: linked ones lie close together in a file."""
    if len(usable) * n <= _POOL_CELLS:
        return [(np.arange(len(some)), usable)]
    reach = int(max(min(_SEARCHED_CELLS / len(some), _POOL_CELLS / 8) / (2 * n), _LEAST_REACH))
    places = np.searchsorted(usable, some)
    stretches = places // (2 * reach)
    groups = [np.flatnonzero(stretches == own) for own in np.unique(stretches)]
    return [
        (at, usable[max(places[at].min() - reach, 0) : places[at].max() + reach + 1])
        for at in groups
    ]


def close_to(some: Indices, usable: Indices, columns: Columns, run: Run) -> Indices:
    """Each one's closest column of all, then each one's second closest, and so on."""
    if not len(some):
        return some

    def close(others: Indices, products: Floats) -> Floats:
        sizes = np.abs(products) / columns.n
        at, member = np.nonzero(sizes > max(_CLOSE, 4 / columns.n**0.5))
        return np.array([others[at], member, sizes[at, member]])

    found = np.hstack(columns.multiply(usable, columns.read(some), close, run))
    column, member, size = found[:, np.lexsort((-found[2], found[1]))]
    rank = np.arange(len(member)) - np.searchsorted(member, member)
    is_kept = (size >= _STAND_IN) | (rank <= _CLOSEST)
    return column[is_kept][np.argsort(rank[is_kept], kind="stable")].astype(np.int64)
