"""Finding columns that other columns determine, whose coefficients no data can tell apart."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.design import Design
from lassoband.core.run import Run
from lassoband.solvers.forward import Selection, select_forward

EXACT = 1e-10  # 1 − R² below this is an exact relation
_WINDOW = 48  # adjacent columns that are searched in full
_WINDOWS_AT_ONCE = 64

# If k columns determine a vector, a step of the search gains about 1/k, and at least about 1/k².
# Six steps leave room for four columns and two wrong turns.
_PLAUSIBLE_GAIN = 0.99 / np.array([16, 9, 6, 6, 4, 1])
_USUAL_GAIN = 0.17  # the best of four independent parts of a sum seldom gains less


@dataclass
class Relations:
    redundant: Mask  # (p,) columns that the design can drop and still span the same models
    sets: list[list[int]] = field(default_factory=list)  # each a set of dependent columns


def find_relations(
    Xt: Floats, usable: Mask, forced: Mask, starts: Indices, run: Run | None
) -> Relations:
    """Search the usable columns, which are standardised with a canonical sign.

    Relations among scattered columns are sought from `starts` only, at a cost of n·p for each.
    """
    relations = Relations(~usable)
    _drop_copies(Xt, forced, relations)
    kept, basis = _drop_spanned(Xt, np.flatnonzero(forced & ~relations.redundant), relations)
    if len(kept):
        spanned = np.square(Xt @ basis).sum(axis=1) > (1 - EXACT) * Xt.shape[1]
        for column in np.flatnonzero(spanned & ~forced & ~relations.redundant):
            relations.redundant[column] = True
            relations.sets.append([int(column), *_needed(Xt, Xt[column], kept)])

    free = np.flatnonzero(~forced & ~relations.redundant)
    n = Xt.shape[1]
    if len(free) + len(kept) <= n // 2:  # few enough to find every relation, however long
        _drop_spanned(Xt, np.concatenate([kept, free]), relations)
    elif len(free):
        for window in _singular_windows(Xt, free, min(_WINDOW, n // 2, len(free))):
            _drop_short_relations(Xt, window[~relations.redundant[window]], relations)
        starts = np.intersect1d(free[~relations.redundant[free]], starts)
        Xt_without = Xt if not relations.redundant.any() else Xt * ~relations.redundant[:, None]
        found = _search(Xt_without, starts, basis, run)
        for at in np.flatnonzero(found.unexplained < EXACT):
            others = np.concatenate([kept, found.columns[at][found.columns[at] >= 0]])
            relations.sets.append([starts[at], *_needed(Xt, Xt[starts[at]], others)])
    return relations


def any_determined(design: Design, columns: Indices, run: Run) -> bool:
    """Whether a few other columns of the design determine any of these."""
    found = _search(design.Xt, columns[columns >= design.n_forced], design.forced_basis, run)
    return bool((found.unexplained < EXACT).any())


def determine_response(Xt: Floats, y: Floats, forced: Mask) -> list[int]:
    """The forced columns and the few others that determine y, or none."""
    usable = forced & Xt.any(axis=1)
    kept, basis = _drop_spanned(Xt, np.flatnonzero(usable), Relations(~usable))
    found = select_forward(Xt, y[None], np.zeros(len(_PLAUSIBLE_GAIN)), basis)
    if found.unexplained[0] >= EXACT:
        return []
    return _needed(Xt, y, np.concatenate([kept, found.columns[0][found.columns[0] >= 0]]))


def obeys_relations(Xt: Floats, row: Floats, relations: Relations) -> bool:
    """Whether a standardised new row keeps the relations. If not, the data cannot give its mean."""
    for first, *others in relations.sets:
        weights = np.linalg.lstsq(Xt[others].T, Xt[first], rcond=None)[0]
        if abs(row[first] - weights @ row[others]) > 1e-4 * (1 + abs(row[first])):
            return False
    return True


def _search(Xt: Floats, starts: Indices, basis: Floats, run: Run | None) -> Selection:
    # A column that gains less than the best of p unrelated ones would not be chosen anyway.
    chance = min((2 * np.log(len(Xt)) + 6) / Xt.shape[1], _USUAL_GAIN)
    return select_forward(Xt, starts, np.maximum(_PLAUSIBLE_GAIN, chance), basis, run)


def _drop_copies(Xt: Floats, forced: Mask, relations: Relations) -> None:
    """Keep one of each set of equal columns. Equal columns have equal random projections."""
    n = Xt.shape[1]
    probe = np.random.default_rng(0).standard_normal((n, 4))
    prints = Xt @ (probe / np.linalg.norm(probe, axis=0))
    order = np.flatnonzero(~relations.redundant)
    order = order[np.argsort(prints[order, 0])]
    reach = 6 * np.sqrt(EXACT)  # six standard deviations of the projected difference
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
        copies = near[np.square(Xt[near] - Xt[first]).mean(axis=1) < EXACT]
        if len(copies) > 1:
            ranked = sorted(copies, key=lambda column: (not forced[column], column))
            relations.redundant[ranked[1:]] = True
            relations.sets.append(ranked)


def _singular_windows(Xt: Floats, columns: Indices, width: int) -> Iterator[Indices]:
    """Runs of adjacent columns that may hold a relation, such as indicators or shares of a whole.

    Those are too weakly correlated for forward selection to find them among many columns.
    """
    starts = [*range(0, len(columns) - width, max(1, width // 2)), len(columns) - width]
    windows = columns[np.add.outer(starts, np.arange(width))]
    for first in range(0, len(windows), _WINDOWS_AT_ONCE):
        some = windows[first : first + _WINDOWS_AT_ONCE]
        grams = np.array([(block := Xt[window]) @ block.T for window in some]) / Xt.shape[1]
        factors = np.linalg.cholesky(grams + 0.01 * EXACT * np.eye(width))
        yield from some[np.einsum("wjj->wj", factors).min(axis=1) ** 2 < 100 * EXACT]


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
    rank = 0
    for column in columns:
        residual = Xt[column] - (basis[:rank] @ Xt[column]) @ basis[:rank]
        if residual @ residual < EXACT * n:
            relations.redundant[column] = True
            relations.sets.append([column, *_needed(Xt, Xt[column], kept[:rank])])
        else:
            basis[rank], kept[rank] = residual / np.linalg.norm(residual), column
            rank += 1
    return kept[:rank], basis[:rank].T


def _needed(Xt: Floats, vector: Floats, candidates: Indices) -> list[int]:
    """Those of `candidates` that take part in an exact fit of `vector`."""
    weights = np.abs(np.linalg.lstsq(Xt[candidates].T, vector, rcond=None)[0])
    return list(candidates[weights > 10 * np.sqrt(EXACT) * weights.max()])
