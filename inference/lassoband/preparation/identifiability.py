"""Finding columns that other columns determine, whose coefficients no data can tell apart.

The API imports this module and must not load numba, so kernels are imported where they are used.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import orth, solve_triangular

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.predictors import Predictors, is_tall, project_off, standardise
from lassoband.core.run import Run, pieces
from lassoband.core.tolerances import SPANNED
from lassoband.solvers.selection import Selection

_RESPONSE_STEPS = 6  # room for four columns and two wrong turns
_WINDOW = 48  # adjacent columns that are searched in full
_WINDOWS_AT_ONCE = 64
_PANEL = 48  # columns that one matrix product takes the earlier ones out of
_PANEL_CELLS = 2**18  # on very tall data a panel is narrower, so that it is no copy of X


@dataclass
class Relations:
    redundant: (
        Mask  # (p,) constants, copies, and what the forced columns span: the design drops them
    )
    sets: list[list[int]] = field(default_factory=list)  # each a set of dependent columns
    copies: dict[int, list[int]] = field(default_factory=dict)  # by the one column that is kept


def find_relations(
    Xt: Floats, usable: Mask, forced: Mask, run: Run, alone: bool = False, n_left: int | None = None
) -> Relations:
    """Search the usable columns, which are standardised with a canonical sign.

    With more columns than rows this finds copies, and relations among adjacent or forced columns.
    `scattered_relations` looks for the others. If each free column is fitted `alone`, only the
    forced ones can stand in its way. `n_left` is that of `Predictors`.
    """
    relations = Relations(~usable)
    if not alone:
        _drop_copies(Xt, forced, relations)
    run.report(0.15)
    listed = np.flatnonzero(forced & ~relations.redundant)
    kept, basis = _drop_spanned(Xt, listed, relations, run.part(0.15, 0.2))
    if len(kept):
        spanned = np.square(Xt @ basis).sum(axis=1) > (1 - SPANNED) * Xt.shape[1]
        for column in np.flatnonzero(spanned & ~forced & ~relations.redundant):
            relations.redundant[column] = True
            relations.sets.append([int(column), *_needed(Xt, Xt[column], kept)])
    if alone:
        return relations

    free = np.flatnonzero(~forced & ~relations.redundant)
    n, every = n_left or Xt.shape[1], np.concatenate([kept, free])
    # A free column that others determine stays in the design, since it may be the one that acts.
    among_free = Relations(relations.redundant.copy(), relations.sets)
    run = run.part(0.2, 1)
    if is_tall(n, len(every), len(kept)):  # least squares needs every relation, however long
        _drop_spanned(Xt, every, among_free, run)
    elif len(every) < n:
        _drop_short_relations(Xt, every, among_free, run)
    elif len(free):
        for window in _singular_windows(Xt, free, min(_WINDOW, n // 2, len(free)), run):
            window = window[~among_free.redundant[window]]
            _drop_short_relations(Xt, window, among_free, run.part(0, 0))
    return relations


def scattered_relations(predictors: Predictors, starts: Indices, run: Run | None) -> list[Indices]:
    """Each of `starts` that a few other predictors determine, with those. Each costs about n·p."""
    from lassoband.solvers.column_search import column_paths

    Xt, forced = predictors.dense(), np.arange(predictors.n_forced)
    if is_tall(predictors.n_left, predictors.p, len(forced)):
        return []
    starts = starts[starts >= len(forced)]
    paths, sets = column_paths(predictors, starts, run), []
    for at in np.flatnonzero(paths.unexplained < SPANNED):
        others = np.concatenate([forced, paths.columns[at][paths.columns[at] >= 0]])
        sets.append(np.array([starts[at], *_needed(Xt, Xt[starts[at]], others)]))
    return sets


def determine_response(Xt: Floats, y: Floats, forced: Indices) -> list[int]:
    """The `forced` rows of Xt and the few others that determine y, or none."""
    selection, chosen = Selection(Xt, y, orth(Xt[forced].T, np.sqrt(SPANNED)).T), forced.tolist()
    selection.bar(forced)
    for _ in range(_RESPONSE_STEPS):
        if selection.rss[0] >= SPANNED * (y @ y) and selection.falls().max() > SPANNED:
            selection.add(best := selection.best())
            chosen.append(best[0])
    if selection.rss[0] >= SPANNED * (y @ y):
        return []
    # Beside one huge effect, modest ones may take the rest under the limit. That is no relation.
    needed = _needed(Xt, y, np.array(chosen))
    residual = project_off(y, orth(Xt[needed].T))
    return needed if residual @ residual < SPANNED * (y @ y) else []


def obey_relations(X: Floats, rows: Floats, sets: list[list[int]]) -> list[bool]:
    """Whether each new row keeps the relations of X. If not, the data cannot give its mean."""
    obeys = np.ones(len(rows), bool)
    for members in sets if len(rows) else []:
        Xt, mean, scale = standardise(X[:, members])
        values = (rows[:, members] - mean) / scale
        weights = np.linalg.lstsq(Xt[1:].T, Xt[0], rcond=None)[0]
        obeys &= np.abs(values[:, 0] - values[:, 1:] @ weights) <= 1e-4 * (1 + np.abs(values[:, 0]))
    return obeys.tolist()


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


def _singular_windows(Xt: Floats, columns: Indices, width: int, run: Run) -> Iterator[Indices]:
    """Runs of adjacent columns that may hold a relation, such as indicators or shares of a whole.

    Those are too weakly correlated for forward selection to find them among many columns.
    """
    starts = [*range(0, len(columns) - width, max(1, width // 2)), len(columns) - width]
    windows = columns[np.add.outer(starts, np.arange(width))]
    for at in pieces(len(windows), _WINDOWS_AT_ONCE):
        run.report(at.start / len(windows))
        some = windows[at]
        grams = np.array([(block := Xt[window]) @ block.T for window in some]) / Xt.shape[1]
        factors = np.linalg.cholesky(grams + 0.01 * SPANNED * np.eye(width))
        yield from some[np.einsum("wjj->wj", factors).min(axis=1) ** 2 < 100 * SPANNED]


def _drop_short_relations(Xt: Floats, columns: Indices, relations: Relations, run: Run) -> None:
    """A relation that needs most of the rank says only that rows repeat, as a subject's do."""
    found = Relations(relations.redundant.copy())
    rank = len(_drop_spanned(Xt, columns, found, run)[0])
    for members in found.sets:
        if len(members) <= rank // 2 + 1:
            relations.redundant[members[0]] = True
            relations.sets.append(members)


def _drop_spanned(
    Xt: Floats, columns: Indices, relations: Relations, run: Run
) -> tuple[Indices, Floats]:
    """Drop each column that earlier ones span; return the rest and an orthonormal basis of them."""
    from lassoband.kernels.columns.spanned import orthogonalise

    count, rank = len(columns), 0
    basis, is_kept = np.empty((count, Xt.shape[1])), np.empty(count, bool)
    along = np.zeros((count, count))  # the columns are along @ basis
    for at in pieces(count, min(_PANEL, max(_PANEL_CELLS / Xt.shape[1], count / 12))):
        panel = Xt[columns[at]]
        if rank:
            along[at, :rank] = panel @ basis[:rank].T
            panel -= along[at, :rank] @ basis[:rank]
        rank = orthogonalise(panel, basis, rank, along[at], is_kept[at])
        run.report((at.stop / count) ** 2)
    kept, dropped = columns[is_kept], columns[~is_kept]
    if len(dropped):
        triangle = along[is_kept, :rank]
        weights = solve_triangular(triangle, along[~is_kept, :rank].T, trans="T", lower=True)
        relations.redundant[dropped] = True
        for column, own in zip(dropped, weights.T, strict=True):
            relations.sets.append([column, *_taking_part(kept, own)])
    return kept, basis[:rank].T


def _needed(Xt: Floats, vector: Floats, candidates: Indices) -> list[int]:
    """Those of `candidates` that take part in an exact fit of `vector`."""
    return _taking_part(candidates, np.linalg.lstsq(Xt[candidates].T, vector, rcond=None)[0])


def _taking_part(candidates: Indices, weights: np.ndarray) -> list[int]:
    return list(candidates[np.abs(weights) > 10 * np.sqrt(SPANNED) * np.abs(weights).max()])
