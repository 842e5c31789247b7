"""Priors on τ² for `bayesian_lasso` with selection, compared on the same simulated data."""

import argparse

import numpy as np

from benchmarks.report import publish, table
from lassoband.core.arrays import Floats
from lassoband.core.design import Design
from lassoband.core.predictors import Predictors, standardise
from lassoband.core.response import Response
from lassoband.core.run import Run
from lassoband.methods import estimate
from lassoband.simulation.cells import Shape
from lassoband.simulation.draw import draw_design
from lassoband_schemas.options.bayesian_lasso import BayesianLasso

N, P = 100, 200
PRIORS = [(1.0, 1.0), (1.0, 0.1), (1.0, 0.01), (2.0, 0.1 / N)]
SETTINGS: dict[str, tuple[str, float, list[float]]] = {
    "No signal": ("ar1", 0.5, []),
    "3 × 1": ("ar1", 0.5, [1] * 3),
    "3 × 1, compound 0.9": ("compound", 0.9, [1] * 3),
    "(5, −4, 3, −2, 1), AR(1) 0.9": ("ar1", 0.9, [5, -4, 3, -2, 1]),
    "5 × 0.3": ("ar1", 0.0, [0.3] * 5),
    "15 × 0.5": ("ar1", 0.0, [0.5] * 15),
}


def score(X: Floats, y: Floats, beta: Floats, prior: tuple[float, float], seed: int) -> list[float]:
    Xt, _, scale = standardise(X)
    design = Design(Predictors(Xt), Response(y - y.mean()), np.arange(P))
    options = BayesianLasso(penalty_prior=prior, draws=1000)
    found = estimate(design, options, Run(np.random.default_rng(seed)))
    lower, upper = found.coefficients.lower / scale, found.coefficients.upper / scale
    signal, count = beta != 0, np.count_nonzero(beta) or np.nan
    miss = np.maximum(lower - beta, 0) + np.maximum(beta - upper, 0)
    return [
        np.sum(miss[signal] == 0) / count,
        np.sum((upper - lower)[signal]) / count,
        np.sum(found.selected[signal]) / count,
        np.sum(found.selected[~signal]),
        np.sum((found.inclusion_probability - signal) ** 2),
        np.sum(upper - lower + 2 / 0.05 * miss),
    ]


def main(replicates: int) -> None:
    rows = []
    for name, (covariance, rho, signals) in SETTINGS.items():
        beta = np.pad(np.array(signals, float), (0, P - len(signals)))
        scores = []
        for seed in range(replicates):
            rng = np.random.default_rng([seed, len(rows)])
            X = draw_design(Shape(covariance, N, P, rho, fixed=False), rng)
            y = X @ beta + rng.standard_normal(N)
            scores.append([score(X, y, beta, prior, seed) for prior in PRIORS])
        for (shape, rate), means in zip(PRIORS, np.mean(scores, axis=0), strict=True):
            figures = ["" if np.isnan(mean) else f"{mean:.2f}" for mean in means]
            rows.append([name, f"[{shape:g}, {rate:g}]", *figures])
            name = ""
    headers = ["Signals", "Prior", "Coverage", "Width", "Found", "False", "Brier", "Interval score"]
    method = f"n = {N}, p = {P}, σ = 1; {replicates} replicates of 1,000 draws."
    publish("bayesian-lasso.md", "prior", f"{table(headers, rows)}\n\n{method}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=50)
    main(parser.parse_args().replicates)
