"""The default method beyond single coefficients: bands, contrasts, means, groups and clusters."""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.linalg import toeplitz

import lassoband
from benchmarks.report import publish, table
from lassoband.core.arrays import Floats
from lassoband.core.run import default_threads

N, P, CLUSTERS = 100, 200, 30
NAMES = [f"x{j + 1}" for j in range(P)]
CONTRASTS = {
    "x1 − x2": {"x1": 1, "x2": -1},
    "x1 + x2 + x3": {"x1": 1, "x2": 1, "x3": 1},
    "x3 − x4": {"x3": 1, "x4": -1},
    "mean of 10 zeros": dict.fromkeys(NAMES[20:30], 0.1),
}
GROUPS = {"null 5": NAMES[5:10], "null 50": NAMES[5:55], "signal 5": NAMES[2:7]}

Scores = dict[str, float]


@dataclass(frozen=True)
class Setting:
    label: str
    correlation: Floats
    leading: tuple[float, ...]

    @property
    def beta(self) -> pd.Series:
        return pd.Series(np.pad(self.leading, (0, P - len(self.leading))), NAMES, dtype=float)

    def rows(self, rng: np.random.Generator, count: int) -> pd.DataFrame:
        normal = rng.standard_normal((count, P))
        return pd.DataFrame(normal @ np.linalg.cholesky(self.correlation).T, columns=NAMES)


AR5, AR9 = (toeplitz(rho ** np.arange(P)) for rho in (0.5, 0.9))
SETTINGS = [
    Setting("AR(1) 0.5, β = (1, 1, 1)", AR5, (1, 1, 1)),
    Setting("AR(1) 0.9, β = (5, −4, 3, −2, 1)", AR9, (5, -4, 3, -2, 1)),
    Setting("AR(1) 0.9, β = (0.3, 0.3, 0.3)", AR9, (0.3, 0.3, 0.3)),
    Setting("Compound 0.5, β = (0.5, −0.5, 0.5)", (1 + np.eye(P)) / 2, (0.5, -0.5, 0.5)),
    Setting("Independent, β = (5, 0.35, −0.35)", np.eye(P), (5, 0.35, -0.35)),
]


def covers(intervals: pd.DataFrame, truth: Floats | pd.Series) -> pd.Series:
    return (intervals.lower <= truth) & (truth <= intervals.upper)


def score(name: str, intervals: pd.DataFrame, truth: Floats) -> Scores:
    """Mean coverage and width, and how often a truth that is not zero is told from zero."""
    found = ~covers(intervals, 0 * truth)[truth != 0]
    return {
        f"{name}/coverage": covers(intervals, truth).mean(),
        f"{name}/width": (intervals.upper - intervals.lower).mean(),
        f"{name}/power": found.mean(),
    }


def questions(setting: Setting, rng: np.random.Generator) -> Scores:
    X, new, beta = setting.rows(rng, N), setting.rows(rng, 5), setting.beta
    y = 2 + X @ beta + rng.standard_normal(N)
    asked = {"groups": GROUPS, "contrasts": CONTRASTS, "new_rows": new, "intercept": True}
    fit = lassoband.intervals(X, y, simultaneous=True, seed=int(rng.integers(2**32)), **asked)
    scores = score("band", fit.table, beta.to_numpy())
    scores["band/coverage"] = covers(fit.table, beta).all()
    for name, weights in CONTRASTS.items():
        truth = np.array([beta[list(weights)] @ pd.Series(weights)])
        scores |= score(name, fit.contrasts.loc[[name]], truth)
    scores |= score("means", fit.means, 2 + new.to_numpy() @ beta.to_numpy())
    scores |= score("intercept", pd.DataFrame([vars(fit.intercept)]), np.array([2.0]))
    return scores | (fit.groups.p_value < 0.05).to_dict()


def clustered(setting: Setting, rng: np.random.Generator, spread: int, shared: float) -> Scores:
    """Clusters share this much of each predictor's variance, and half that of the noise."""
    sizes = np.linspace(1, spread, CLUSTERS).cumsum()
    site = np.searchsorted(sizes / sizes[-1], (np.arange(150) + 0.5) / 150)
    common = setting.rows(rng, CLUSTERS).to_numpy()[site]
    X = np.sqrt(1 - shared) * setting.rows(rng, 150) + np.sqrt(shared) * common
    noise = (rng.standard_normal(150) + rng.standard_normal(CLUSTERS)[site]) / np.sqrt(2)
    beta, seed = setting.beta[:10].to_numpy(), int(rng.integers(2**32))
    fit = lassoband.intervals(
        X.assign(site=site), X @ setting.beta + noise, cluster="site", targets=NAMES[:10], seed=seed
    )
    signals, zeros = fit.table[beta != 0], fit.table[beta == 0]
    return score("signals", signals, beta[beta != 0]) | score("zeros", zeros, beta[beta == 0])


def confounded(setting: Setting, rng: np.random.Generator) -> Scores:
    """Age moves the response and the last 100 predictors, which have no effect of their own."""
    X, age, beta = setting.rows(rng, N), rng.standard_normal(N), setting.beta
    X.iloc[:, P // 2 :] += age[:, None]
    y, seed = X @ beta + age + rng.standard_normal(N), int(rng.integers(2**32))
    fit = lassoband.intervals(X.assign(age=age), y, adjust_for="age", seed=seed)
    genes, rejected = fit.table[:P], fit.table.p_adjusted[:P] <= 0.05
    return {
        "familywise": rejected[beta == 0].any(),
        "power": rejected[beta != 0].mean(),
        **score("moved", genes[P // 2 :], np.zeros(P // 2)),
        **score("age", fit.table[P:], np.ones(1)),
    }


def repeat(one: Callable[[np.random.Generator], Scores], run: argparse.Namespace) -> pd.Series:
    rngs = np.random.default_rng(run.seed).spawn(run.replicates)
    with ProcessPoolExecutor(run.workers) as pool:
        return pd.DataFrame(pool.map(one, rngs, chunksize=10), dtype=float).mean()


def triple(means: pd.Series, name: str) -> str:
    power = means[f"{name}/power"]
    shown = f"{means[f'{name}/coverage']:.3f} / {means[f'{name}/width']:.2f}"
    return shown if np.isnan(power) else f"{shown} / {power:.2f}"


def questions_table(run: argparse.Namespace) -> str:
    results = [repeat(partial(questions, setting), run) for setting in SETTINGS]
    intervals = {"Band over all 200": "band", **{name: name for name in CONTRASTS}}
    intervals |= {"Mean at a new row": "means", "Intercept": "intercept"}
    tests = {"Size, group of 5": "null 5", "Size, group of 50": "null 50"}
    tests["Power, group of x3 to x7"] = "signal 5"
    rows = [[label, *(triple(r, name) for r in results)] for label, name in intervals.items()]
    rows += [[label, *(f"{r[name]:.3f}" for r in results)] for label, name in tests.items()]
    return table(["", *(setting.label for setting in SETTINGS)], rows)


def clusters_table(run: argparse.Namespace) -> str:
    rows = []
    for at, spread, shared in [(0, 1, 0.5), (1, 5, 0.5), (2, 1, 0.5), (3, 5, 0.5), (0, 1, 1.0)]:
        means = repeat(partial(clustered, SETTINGS[at], spread=spread, shared=shared), run)
        about = [SETTINGS[at].label, "5" if spread == 1 else "2 to 8", f"{shared:.0%}"]
        rows.append([*about, triple(means, "signals"), triple(means, "zeros")])
    return table(["Design", "Rows in a cluster", "X shared", "Non-zero", "Zero"], rows)


def confounder_table(run: argparse.Namespace) -> str:
    rows = []
    for setting in SETTINGS[:2]:
        means = repeat(partial(confounded, setting), run)
        rates = [f"{means['familywise']:.3f}", f"{means['power']:.2f}"]
        rows.append([setting.label, *rates, triple(means, "moved"), triple(means, "age")])
    return table(["Design", "Family-wise error", "Power", "Predictors it moves", "Itself"], rows)


PARTS = {"questions": questions_table, "clusters": clusters_table, "confounder": confounder_table}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--replicates", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=default_threads())
    run = parser.parse_args()
    for part in run.only:
        text = f"{PARTS[part](run)}\n\n{run.replicates} replicates each."
        publish("model-averaged.md", part, text)


if __name__ == "__main__":
    main()
