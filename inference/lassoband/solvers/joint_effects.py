"""A search for columns that explain y together but not alone, such as a difference of near twins.

Steps that move one column at a time can miss them in every chain, and R-hat would not tell. The
search only suggests moves and starts, so its rough scores do not enter the posterior.
"""

from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Indices
from lassoband.core.predictors import gram_fits
from lassoband.core.run import Run, pieces
from lassoband.core.tolerances import RSS_FLOOR
from lassoband.kernels.bayes.groups import Groups
from lassoband.kernels.supports.chain import Chain, Posterior, add, rebuild
from lassoband.kernels.supports.pairs import match_columns
from lassoband.solvers.supports import empty_chain

_LARGEST_GROUP, _PAIRS, _PASSES = 3, 4, 5
_LEAST_GAIN = -4.0  # in log posterior odds
_FLAT = 1e6  # a prior variance that makes the chain's fit a least-squares one
_BLOCK, _PRODUCT_CELLS = 256, 5e9  # on very wide data, partners are sought among the next columns


@dataclass(frozen=True)
class JointEffects:
    groups: Groups  # every group that might belong in the model
    support: Indices  # the selected columns if a group is among them, and otherwise none
    variance: float  # their mean β²/σ²


def find_joint_effects(posterior: Posterior, run: Run) -> JointEffects:
    """Select columns greedily, then try the most promising pairs, each also with a third column."""
    chain, found = empty_chain(posterior), {}
    room, taken = len(chain.members) - 1, False
    for done in range(_PASSES):
        own = run.part(1 - 0.3**done, 1 - 0.3 ** (done + 1))  # one pass is usually enough
        while (
            chain.size[0] < room and _gain_of_one(posterior, chain, one := _best_column(chain)) > 0
        ):
            add(posterior, chain, one, _FLAT)
            own.report(0.2 * chain.size[0] / (chain.size[0] + 5))
        best, best_gain = [], 0.0
        pairs = _best_pairs(posterior, chain, own.part(0.2, 0.7)) if chain.size[0] < room else []
        for tried, pair in enumerate(pairs, 1):
            group = list(pair)
            while len(group) <= min(_LARGEST_GROUP, len(chain.members) - chain.size[0]):
                gain, variance, following = _try(posterior, chain, group)
                if gain > _LEAST_GAIN:
                    found[tuple(sorted(group))] = variance
                if gain > best_gain:
                    best, best_gain = group, gain
                group = [*group, following]
                own.report()
            own.report(0.7 + 0.3 * tried / len(pairs))
        if not best:
            break
        taken = True
        for column in best:
            add(posterior, chain, column, _FLAT)
    columns = np.full((len(found), _LARGEST_GROUP), -1)
    for row, members in zip(columns, found, strict=True):
        row[: len(members)] = members
    groups = Groups(columns, np.array(list(found.values()), float))
    if not taken:
        return JointEffects(groups, np.empty(0, np.int64), 0.0)
    return JointEffects(groups, chain.members[: chain.size[0]], _mean_square(posterior, chain, 0))


def _try(posterior: Posterior, chain: Chain, group: list[int]) -> tuple[float, float, int]:
    """The group's log odds by BIC, its mean β²/σ², and the best column to follow it."""
    size, floor = chain.size[0], RSS_FLOOR * posterior.total
    before = max(chain.rss[0], floor)
    for column in group:
        add(posterior, chain, column, _FLAT)
    end, rss, following = chain.size[0], max(chain.rss[0], floor), _best_column(chain)
    variance = _mean_square(posterior, chain, size)
    gain = _gain(posterior, size, end, before / rss)
    chain.size[0] = size
    rebuild(posterior, chain)
    return gain, variance, following


def _gain_of_one(posterior: Posterior, chain: Chain, column: int) -> float:
    fall = chain.products[column] ** 2 / (max(chain.norms[column], 0) + 1 / _FLAT)
    before, after = np.maximum([chain.rss[0], chain.rss[0] - fall], RSS_FLOOR * posterior.total)
    return _gain(posterior, chain.size[0], chain.size[0] + 1, before / after)


def _gain(posterior: Posterior, size: int, end: int, shrinkage: float) -> float:
    """The log odds by BIC for growing from `size` to `end`, if that divides the rss so much."""
    misfit = posterior.df * np.log(shrinkage) - (end - size) * np.log(posterior.df)
    return 0.5 * misfit + posterior.log_prior[end] - posterior.log_prior[size]


def _mean_square(posterior: Posterior, chain: Chain, first: int) -> float:
    """The mean β²/σ² of the members from slot `first` on."""
    end, rss = chain.size[0], max(chain.rss[0], RSS_FLOOR * posterior.total)
    beta = chain.inverse[first:end, :end] @ posterior.products[chain.members[:end]]
    return float(np.mean(beta**2) * posterior.df / rss)


def _best_column(chain: Chain) -> int:
    falls = chain.products**2 / (chain.norms.clip(0) + 1 / _FLAT)
    falls[chain.members[: chain.size[0]]] = -1
    return int(falls.argmax())


def _best_pairs(posterior: Posterior, chain: Chain, run: Run) -> list[tuple[int, int]]:
    """The pairs whose joint fit to the residual most exceeds the sum of their separate fits."""
    (p, n), unit = posterior.Xt.shape, 1 / np.sqrt(posterior.norms + 1 / _FLAT)
    fits, free = chain.products * unit, np.ones(p, bool)
    free[chain.members[: chain.size[0]]] = False
    unit *= free
    reach = p if gram_fits(p, n) else max(2 * _BLOCK, int(_PRODUCT_CELLS / (n * p)))
    excess, partners = np.empty(p), np.empty(p, np.int64)
    for rows in pieces(p, _BLOCK):
        others = slice(rows.start, rows.start + reach)
        if len(posterior.gram):
            cross = posterior.gram[rows]
        else:
            later = posterior.Xt[others].astype(np.float32)
            cross = (later[:_BLOCK] @ later.T).astype(float)
        first = rows.start if len(posterior.gram) else 0
        match_columns(cross, first, unit[others], fits[others], excess[rows], partners[rows])
        partners[rows] += rows.start
        run.report(rows.stop / p)
    leading = np.argsort(-excess, kind="stable")[:_PAIRS].tolist()
    return [(j, int(partners[j])) for j in leading if excess[j] > 0]
