"""Contrasts that the data can give, although they cannot give the coefficients in them.

Shares of a whole are such columns: adding one number to all their coefficients changes no fit, but
it changes no difference between two of them either. Fixing one coefficient of each relation at zero
makes the others identifiable, and leaves those contrasts as they are.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import qr, solve_triangular

from lassoband.core.memo import Memo
from lassoband.core.predictors import standardise
from lassoband.core.problem import Problem
from lassoband.core.tolerances import SPANNED
from lassoband.preparation.levels import within_levels
from lassoband.preparation.prepare import FEWEST_ROWS, Prepared

_UNMOVED = 1e-4  # the share of a contrast's weights that a relation may move


def with_relations_broken(problem: Problem, prepared: Prepared) -> Problem | None:
    """A problem for the estimable contrasts that `prepared` could not take, if there are any.

    The other members of a relation become forced, since each coefficient is then a difference from
    the fixed one, and such differences are not sparse.
    """
    lost = {name: w for name, w in problem.contrasts.items() if prepared.contrasts[name] is None}
    is_asked = np.any([weights != 0 for weights in lost.values()], axis=0)
    touched = [members for members in prepared.sets if lost and is_asked[members].any()]
    if not touched:
        return None
    members = np.unique(np.concatenate(touched))
    Xt, _, scale = standardise(within_levels(problem.X[:, members], problem.response))
    triangle, order = qr(Xt.T, mode="r", pivoting=True)
    rank = np.count_nonzero(np.diag(triangle) ** 2 > SPANNED * Xt.shape[1])
    kept, fixed = members[order[:rank]], members[order[rank:]]
    made_of = solve_triangular(triangle[:rank, :rank], triangle[:rank, rank:])
    is_known, contrasts = prepared.status == "ok", {}
    is_known[members] = True
    for name, weights in lost.items():
        own = (weights[members] / scale)[order]
        moved = np.abs(own[:rank] @ made_of - own[rank:]).max(initial=0.0)
        if is_known[weights != 0].all() and moved <= _UNMOVED * np.abs(own).max():
            contrasts[name] = np.where(np.isin(np.arange(len(weights)), fixed), 0.0, weights)
    forced = problem.forced.copy()
    forced[kept], forced[fixed] = True, False
    if not contrasts or prepared.design.predictors.n_left < FEWEST_ROWS + forced.sum():
        return None
    X = np.array(problem.X)
    X[:, fixed] = 0.0
    return replace(
        problem,
        X=X,
        forced=forced,
        targets=kept[:1],
        treatments=np.setdiff1d(problem.treatments, fixed),
        groups={},
        factors={},
        contrasts=contrasts,
        new_rows={},
        memo=Memo(),
    )
