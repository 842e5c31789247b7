"""A search for columns that explain y together but not alone, such as a difference of near twins.

Steps that move one column at a time can miss them in every chain, and R-hat would not tell. The
search only suggests moves and starts, so its rough scores do not enter the posterior.
"""

from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.predictors import LARGEST_GRAM
from lassoband.core.run import Run, pieces
from lassoband.kernels.bayes.groups import Groups
from lassoband.kernels.supports.chain import Posterior
from lassoband.kernels.supports.pairs import match_columns
from lassoband.solvers.selection import Selection

_LARGEST_GROUP, _PAIRS, _PASSES = 3, 4, 5
_LEAST_GAIN = -4.0  # in log posterior odds
# With many columns for each row, partners are sought only among the next ones.
_BLOCK, _PRODUCT_CELLS, _COLUMNS_PER_ROW = 256, 5e9, 8


@dataclass(frozen=True)
class JointEffects:
    groups: Groups  # every group that might belong in the model
    support: Indices  # the selected columns if a group is among them, and otherwise none
    variance: float  # their mean β²/σ²


def find_joint_effects(posterior: Posterior, y: Floats, barred: Indices, run: Run) -> JointEffects:
    """Select columns greedily, then try the most promising pairs, each also with a third column."""
    Xt, cap, found, taken = posterior.Xt, len(posterior.log_prior) - 2, {}, False
    selection, members = Selection(Xt, y, Xt[:0]), list[int]()
    selection.bar(barred)

    def gain(count: int, rss: float) -> float:
        """The log odds by BIC for `count` more members, if they leave this rss."""
        misfit = posterior.df * np.log(selection.rss[0] / rss) - count * np.log(posterior.df)
        return 0.5 * misfit + np.diff(posterior.log_prior[[len(members), len(members) + count]])[0]

    def mean_square(group: list[int], rss: float, of_last: int = 0) -> float:
        beta = np.linalg.lstsq(Xt[members + group].T, y)[0][-of_last:]
        return float(np.mean(beta**2) * posterior.df / rss)

    for done in range(_PASSES):
        own = run.part(1 - 0.3**done, 1 - 0.3 ** (done + 1))  # one pass is usually enough
        while len(members) < cap - 1:
            (trial := selection.branch([0])).add(one := selection.best())
            if not gain(1, trial.rss[0]) > 0:
                break
            selection, members = trial, [*members, int(one[0])]
            own.report(0.2 * len(members) / (len(members) + 5))
        pairs, best, best_gain = [], (selection, list[int]()), 0.0
        if len(members) < cap - 1:
            out = np.append(barred, members).astype(int)
            pairs = _best_pairs(posterior, selection.products()[0], out, own.part(0.2, 0.7))
        for tried, pair in enumerate(pairs, 1):
            trial, group = selection.branch([0]), [pair[0]]
            trial.add(np.array(group))
            while len(group) < min(_LARGEST_GROUP, cap - len(members)):
                group = [*group, pair[1] if len(group) == 1 else int(trial.best()[0])]
                trial.add(np.array(group[-1:]))
                if (odds := gain(len(group), trial.rss[0])) > _LEAST_GAIN:
                    found[tuple(sorted(group))] = mean_square(group, trial.rss[0], len(group))
                if odds > best_gain:
                    best, best_gain = (trial.branch([0]), group), odds
            own.report(0.7 + 0.3 * tried / len(pairs))
        if not best[1]:
            break
        selection, members, taken = best[0], members + best[1], True
    columns = np.array([[*group, -1][:_LARGEST_GROUP] for group in found], np.int64)
    groups = Groups(columns.reshape(-1, _LARGEST_GROUP), np.array(list(found.values()), float))
    if not taken:
        return JointEffects(groups, np.empty(0, np.int64), 0.0)
    return JointEffects(groups, np.array(members), mean_square([], selection.rss[0]))


def _best_pairs(
    posterior: Posterior, products: Floats, left_out: Indices, run: Run
) -> list[tuple[int, int]]:
    """The pairs whose joint fit to the residual most exceeds the sum of their separate fits."""
    (p, n), unit = posterior.Xt.shape, 1 / np.sqrt(posterior.norms.clip(1e-6))
    unit[left_out] = 0.0
    fits = products * unit
    single = posterior.Xt[: 0 if len(posterior.gram) else p].astype(np.float32)
    is_narrow = p <= max(LARGEST_GRAM, _COLUMNS_PER_ROW * n)
    reach = p if is_narrow else max(2 * _BLOCK, int(_PRODUCT_CELLS / (n * p)))
    excess, partners = np.empty(p), np.empty(p, np.int64)
    for rows in pieces(p, _BLOCK):
        others = slice(rows.start, rows.start + reach)
        if len(posterior.gram):
            cross = posterior.gram[rows]
        else:
            cross = (single[rows] @ single[others].T).astype(float)
        first = rows.start if len(posterior.gram) else 0
        match_columns(cross, first, unit[others], fits[others], excess[rows], partners[rows])
        partners[rows] += rows.start
        run.report(rows.stop / p)
    leading = np.argsort(-excess, kind="stable")[:_PAIRS].tolist()
    return [(j, int(partners[j])) for j in leading if excess[j] > 0]
