"""The default method under the logistic, Poisson and Cox models, beside an oracle and hdm."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.r_peers import call_r
from benchmarks.replicates import (
    Bench,
    Rng,
    Sample,
    adjacent_markers,
    gaussian,
    names,
    padded,
    public_columns,
    run_parts,
    scaled,
    score_intervals,
)
from benchmarks.report import table
from lassoband.core.arrays import Floats

_REPLICATES, _P = 300, 300
_PAGE = "models.md"


@dataclass(frozen=True)
class Case:
    model: str
    n: int
    effects: tuple[float, ...]
    rho: float = 0.0
    covariance: str = "ar1"
    intercept: float = 0.0
    dispersion: float = 0.0
    data: str | None = None  # a public data set whose columns replace drawn ones
    p: int = _P
    scored: int | None = None  # how many of the effects are scored, if not all
    least: float = 0.93
    is_dense: bool = False  # with so many columns, the oracle is no yardstick for the width

    def __str__(self) -> str:
        model = f"Negative binomial, α = {self.dispersion:g}" if self.dispersion else self.model
        effects = ", ".join(f"{effect:g}" for effect in self.effects).replace("-", "−")
        if len(self.effects) > 5:
            counts = pd.Series(self.effects).value_counts(sort=False).items()
            effects = " and ".join(f"{count} × {effect:g}" for effect, count in counts)
        shape = {"ar1": "AR(1)", "compound": "compound"}[self.covariance]
        columns = self.data or (f"{shape} {self.rho:g}" if self.rho else "independent")
        intercept = f", intercept {self.intercept:g}".replace("-", "−") * bool(self.intercept)
        return f"{model[0].upper()}{model[1:]}, n = {self.n}, {columns}: ({effects}){intercept}"

    def draw(self, rng: Rng) -> Sample:
        if self.data:
            X = scaled(rng.permutation(public_columns(self.data), axis=1))
        else:
            X = gaussian(rng, self.n, self.p, self.rho, self.covariance)
        beta, count = padded(self.effects, X.shape[1]), len(self.effects)
        y, request = draw_response(self.model, self.intercept + X @ beta, self.dispersion, rng)
        signals = np.arange(self.scored or count)
        return Sample(X, y, beta, signals, count + np.arange(5), request)


def draw_response(model: str, eta: Floats, dispersion: float, rng: Rng) -> tuple[Floats, Any]:
    """The response and its request. About a third of the times are censored."""
    if model == "logistic":
        return (rng.random(len(eta)) < expit(eta)).astype(float), {"model": model}
    if model == "poisson":
        frailty = rng.gamma(1 / dispersion, dispersion, len(eta)) if dispersion else 1.0
        return rng.poisson(np.exp(eta) * frailty).astype(float), {"model": model}
    times, ends = rng.exponential(np.exp(-eta)), rng.exponential(3.0, len(eta))
    return np.minimum(times, ends), {"event": (times <= ends).astype(float)}


ONES = (1, 1, 1)
CASES = [
    *(Case("logistic", n, ONES, rho) for n in (100, 200) for rho in (0, 0.5, 0.9)),
    Case("logistic", 200, (3, -2.5, 2, -1.5, 1), 0.9),
    Case("logistic", 200, (2, -2, 2), 0.5),
    Case("logistic", 200, (1, -1, 1), 0.5, "compound"),
    Case("logistic", 200, (0.5,) * 10),
    Case("logistic", 400, (1, 0.5, -0.5), 0.5, intercept=-2.7),
    Case("logistic", 200, (2,) + (0.4,) * 8, scored=1, least=0.9),
    Case("poisson", 100, (0.5, 0.4, 0.3), 0.5, intercept=1),
    Case("poisson", 100, (1, -0.8, 0.6, -0.4), 0.9, intercept=1),
    Case("poisson", 150, (0.5, 0.4, 0.3), 0.5, intercept=1, dispersion=0.5),
    Case("poisson", 150, (0.5, -0.5, 0.5), 0.5, "compound", intercept=-0.5, dispersion=1),
    Case("cox", 150, (0.8, -0.6, 0.5)),
    Case("cox", 200, (1, -0.8, 0.6), 0.9),
    Case("cox", 150, (0.8, -0.6, 0.5), 0.5, "compound"),
    Case("cox", 200, (0.4,) * 10),
]
PLANTED = [
    Case("logistic", 38, (1.5, -1.5), data="golub"),
    Case("logistic", 599, (0.8, -0.6, 0.5), data="wheat"),
    Case("cox", 198, (0.8, -0.6, 0.5), data="breast"),
]
BEYOND = [
    Case("logistic", 200, (3,) + (0.3,) * 40, scored=1, least=0.85, is_dense=True),
    Case("logistic", 100, (5, -5, 5), least=0),
    Case("cox", 200, (1.5,) + (0.2,) * 40, scored=1, least=0.85, is_dense=True),
]


def with_oracle(case: Case, rng: Rng) -> pd.Series:
    """The oracle fits the true columns alone."""
    sample, count = case.draw(rng), len(case.effects)
    known = replace(sample, X=sample.X[:, :count], zeros=sample.zeros[:0])
    oracle = score_intervals(known, adjust_for=names(np.arange(count)))
    return pd.concat([score_intervals(sample), oracle.add_prefix("oracle_")])


def _coverage(cases: list[Case], replicates: int, bench: Bench) -> str:
    rows = []
    for case in cases:
        mean, name = bench.mean(str(case), replicates, partial(with_oracle, case)), str(case)
        ratio = mean.width / mean.oracle_width
        if case.least:
            bench.at_least("Coverage of signals", name, mean.signals, case.least)
            bench.at_least("Coverage of zeros", name, mean.zeros, 0.93)
        if case.least and case.covariance == "ar1" and not (case.data or case.is_dense):
            bench.at_most("Width ÷ oracle", name, ratio, 1.35)
        figures = mean.signals, mean.zeros, mean.oracle_signals
        rows.append([name, *(f"{x:.3f}" for x in figures), f"{ratio:.2f}", f"{mean.power:.2f}"])
    headers = ["Design", "Signals", "Zeros", "Oracle", "Width ÷ oracle", "Power"]
    return f"{table(headers, rows)}\n\n{bench.count(replicates)} replicates each."


def false_findings(model: str, data: str, rng: Rng) -> pd.Series:
    X = adjacent_markers(rng, data, 100, 300)
    y = rng.permutation(np.arange(100) < 5).astype(float)
    if model == "poisson":
        y = rng.negative_binomial(0.3, 0.3 / 2.3, 100).astype(float)
    sample = Sample(X, y, np.zeros(X.shape[1]), np.arange(0), np.arange(0), {"model": model})
    methods = ("model_averaged", "desparsified")
    return pd.Series({m: float(sample.fit(m).table.p_adjusted.min() <= 0.05) for m in methods})


def familywise(bench: Bench) -> str:
    responses = {"logistic": "5 cases in 100", "poisson": "Negative binomial, mean 2, size 0.3"}
    rows = []
    for model, response in responses.items():
        for data in ("wheat", "mice"):
            case = f"{response}, {data}"
            errors = bench.mean(case, _REPLICATES, partial(false_findings, model, data))
            found = [
                bench.at_most(f"Family-wise error of `{m}`", case, e, 0.06)
                for m, e in errors.items()
            ]
            rows.append([response, data, *found])
    headers = ["Response", "Markers", "`model_averaged`", "`desparsified`"]
    return f"{table(headers, rows)}\n\n{bench.count(_REPLICATES)} replicates each."


def peers(bench: Bench) -> str:
    rows = []
    for case in (CASES[4], CASES[7]):
        cells = [str(case)]
        for method in ("model_averaged", "desparsified"):
            work = partial(lambda m, c, rng: score_intervals(c.draw(rng), m), method, case)
            mean = bench.mean(str(case), 100, work)
            cells.append(f"{mean.signals:.2f} / {mean.width:.2f}")
        streams = bench.streams(str(case), 100)
        samples = (replace(case.draw(rng), zeros=np.arange(0)) for rng in streams)
        bounds = [each["bounds"] for each in call_r("hdm_logistic", samples)]
        lower, upper = np.array(bounds).transpose(2, 0, 1)
        covered = (lower <= case.effects) & (upper >= case.effects)
        cells.append(f"{covered.mean():.2f} / {np.mean(upper - lower):.2f}")
        rows.append(cells)
    return (
        f"{table(['Design', 'Default', 'De-sparsified', 'hdm'], rows)}\n\nCoverage of the "
        f"signals / their width, over {bench.count(100)} replicates."
    )


PARTS = {
    "models-drawn": partial(_coverage, CASES, _REPLICATES),
    "models-planted": partial(_coverage, PLANTED, 100),
    "models-beyond": partial(_coverage, BEYOND, _REPLICATES),
    "models-familywise": familywise,
    "models-peers": peers,
}

if __name__ == "__main__":
    run_parts(__doc__, {name: (_PAGE, part) for name, part in PARTS.items()})
