"""Finding columns that other columns determine, whose coefficients no data can tell apart."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import solve_triangular

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.predictors import Predictors, is_tall
from lassoband.core.run import Run
from lassoband.core.tolerances import SPANNED
from lassoband.solvers.column_search import RELATION_GAINS, column_paths
from lassoband.solvers.forward import ForwardSearch

_WINDOW = 48  # adjacent columns that are searched in full
_WINDOWS_AT_ONCE = 64


@dataclass
class Relations:
    redundant: (
        Mask  # (p,) constants, copies, and what the forced columns span: the design drops them
    )
    sets: list[list[int]] = field(default_factory=list)  # each a set of dependent columns
    copies: dict[int, list[int]] = field(default_factory=dict)  # by the one column that is kept


def find_relations(Xt: Floats, usable: Mask, forced: Mask) -> Relations:
    """Search the usable columns, which are standardised with a canonical sign.

    With more columns than rows this finds copies, and relations among adjacent or forced columns.
    `scattered_relations` looks for the others.
    """
    relations = Relations(~usable)
    _drop_copies(Xt, forced, relations)
    kept, basis = _drop_spanned(Xt, np.flatnonzero(forced & ~relations.redundant), relations)
    if len(kept):
        spanned = np.square(Xt @ basis).sum(axis=1) > (1 - SPANNED) * Xt.shape[1]
        for column in np.flatnonzero(spanned & ~forced & ~relations.redundant):
            relations.redundant[column] = True
            relations.sets.append([int(column), *_needed(Xt, Xt[column], kept)])

    free = np.flatnonzero(~forced & ~relations.redundant)
    n, every = Xt.shape[1], np.concatenate([kept, free])
    # A free column that others determine stays in the design, since it may be the one that acts.
    among_free = Relations(relations.redundant.copy(), relations.sets)
    if is_tall(n, len(every), len(kept)):  # least squares needs every relation, however long
        _drop_spanned(Xt, every, among_free)
    elif len(every) < n:
        _drop_short_relations(Xt, every, among_free)
    elif len(free):
        for window in _singular_windows(Xt, free, min(_WINDOW, n // 2, len(free))):
            _drop_short_relations(Xt, window[~among_free.redundant[window]], among_free)
    return relations


def scattered_relations(predictors: Predictors, starts: Indices, run: Run | None) -> list[Indices]:
    """Each of `starts` that a few other predictors determine, with those. Each costs about n·p."""
    Xt, forced = predictors.Xt, np.arange(predictors.n_forced)
    if is_tall(predictors.n, predictors.p, len(forced)):
        return []
    starts = starts[starts >= len(forced)]
    paths, sets = column_paths(predictors, starts, run), []
    for at in np.flatnonzero(paths.unexplained < SPANNED):
        others = np.concatenate([forced, paths.columns[at][paths.columns[at] >= 0]])
        sets.append(np.array([starts[at], *_needed(Xt, Xt[starts[at]], others)]))
    return sets


def determine_response(Xt: Floats, y: Floats, forced: Mask) -> list[int]:
    """The forced columns and the few others that determine y, or none."""
    usable = forced & Xt.any(axis=1)
    kept, basis = _drop_spanned(Xt, np.flatnonzero(usable), Relations(~usable))
    found = ForwardSearch(Xt, basis).paths(y[None], np.zeros(len(RELATION_GAINS)))
    if found.unexplained[0] >= SPANNED:
        return []
    return _needed(Xt, y, np.concatenate([kept, found.columns[0][found.columns[0] >= 0]]))


def obeys_relations(Xt: Floats, row: Floats, sets: list[list[int]]) -> bool:
    """Whether a standardised new row keeps the relations. If not, the data cannot give its mean."""
    for first, *others in sets:
        weights = np.linalg.lstsq(Xt[others].T, Xt[first], rcond=None)[0]
        if abs(row[first] - weights @ row[others]) > 1e-4 * (1 + abs(row[first])):
            return False
    return True


def _drop_copies(Xt: Floats, forced: Mask, relations: Relations) -> None:
    """Keep one of each set of equal columns. Equal columns have equal random projections."""
    n = Xt.shape[1]
    probe = np.random.default_rng(0).standard_normal((n, 4))
    prints = Xt @ (probe / np.linalg.norm(probe, axis=0))
    order = np.flatnonzero(~relations.redundant)
    order = order[np.argsort(prints[order, 0])]
    reach = 6 * np.sqrt(SPANNED)  # six standard deviations of the projected difference
    ends = np.searchsorted(prints[order, 0], prints[order, 0] + reach)
    suspect, open_, lag = np.zeros(len(order), bool), np.arange(len(order)), 1
    while len(open_ := open_[ends[open_] > open_ + lag]):
        gaps = np.abs(prints[order[open_ + lag]] - prints[order[open_]]).max(axis=1)
        suspect[open_[gaps < reach]] = True
        open_, lag = open_[gaps >= reach], lag + 1
    for at in np.flatnonzero(suspect):
        first, near = order[at], order[at : ends[at]]
        if relations.redundant[first]:
            continue
        near = near[np.abs(prints[near] - prints[first]).max(axis=1) < reach]
        near = near[~relations.redundant[near]]
        copies = near[np.square(Xt[near] - Xt[first]).mean(axis=1) < SPANNED]
        if len(copies) > 1:
            ranked = sorted(copies, key=lambda column: (not forced[column], column))
            relations.redundant[ranked[1:]] = True
            relations.sets.append(ranked)
            relations.copies[int(ranked[0])] = ranked


def _singular_windows(Xt: Floats, columns: Indices, width: int) -> Iterator[Indices]:
    """Runs of adjacent columns that may hold a relation, such as indicators or shares of a whole.

    Those are too weakly correlated for forward selection to find them among many columns.
    """
    starts = [*range(0, len(columns) - width, max(1, width // 2)), len(columns) - width]
    windows = columns[np.add.outer(starts, np.arange(width))]
    for first in range(0, len(windows), _WINDOWS_AT_ONCE):
        some = windows[first : first + _WINDOWS_AT_ONCE]
        grams = np.array([(block := Xt[window]) @ block.T for window in some]) / Xt.shape[1]
        factors = np.linalg.cholesky(grams + 0.01 * SPANNED * np.eye(width))
        yield from some[np.einsum("wjj->wj", factors).min(axis=1) ** 2 < 100 * SPANNED]


def _drop_short_relations(Xt: Floats, columns: Indices, relations: Relations) -> None:
    """A relation that needs most of the rank says only that rows repeat, as a subject's do."""
    found = Relations(relations.redundant.copy())
    rank = len(_drop_spanned(Xt, columns, found)[0])
    for members in found.sets:
        if len(members) <= rank // 2 + 1:
            relations.redundant[members[0]] = True
            relations.sets.append(members)


def _drop_spanned(Xt: Floats, columns: Indices, relations: Relations) -> tuple[Indices, Floats]:
    """Drop each column that earlier ones span; return the rest and an orthonormal basis of them."""
    n = Xt.shape[1]
    basis, kept = np.empty((len(columns), n)), np.empty(len(columns), np.int64)
    triangle = np.zeros((len(columns), len(columns)))  # the kept columns are triangle @ basis
    rank = 0
    for column in columns:
        along = basis[:rank] @ Xt[column]
        residual = Xt[column] - along @ basis[:rank]
        if residual @ residual < SPANNED * n:
            weights = solve_triangular(triangle[:rank, :rank], along, trans="T", lower=True)
            relations.redundant[column] = True
            relations.sets.append([column, *_taking_part(kept[:rank], weights)])
        else:
            triangle[rank, : rank + 1] = *along, np.linalg.norm(residual)
            basis[rank], kept[rank] = residual / triangle[rank, rank], column
            rank += 1
    return kept[:rank], basis[:rank].T


def _needed(Xt: Floats, vector: Floats, candidates: Indices) -> list[int]:
    """Those of `candidates` that take part in an exact fit of `vector`."""
    return _taking_part(candidates, np.linalg.lstsq(Xt[candidates].T, vector, rcond=None)[0])


def _taking_part(candidates: Indices, weights: np.ndarray) -> list[int]:
    return list(candidates[np.abs(weights) > 10 * np.sqrt(SPANNED) * np.abs(weights).max()])
