"""Simulation-based calibration of `bayesian_lasso` (Talts et al. 2018).

Parameters are drawn from the prior, and data from them. If the sampler is right, each true value's
rank among its posterior draws is uniform. σ and the unpenalised coefficients have improper priors,
but those are invariant to scale and location, so the ranks are uniform at any fixed value of them.
"""

import argparse
from typing import NamedTuple

import numpy as np
from scipy.stats import chisquare

from benchmarks.report import publish, table
from lassoband.core.arrays import Floats
from lassoband.core.design import Design
from lassoband.core.predictors import Predictors, standardise
from lassoband.core.response import Response
from lassoband.core.run import Run
from lassoband.methods import estimate
from lassoband_schemas.options.bayesian_lasso import BayesianLasso

QUANTITIES = ("σ", "τ", "β₁", "Σ abs(β)", "Adjusted", "Misfit")
PRIOR, SIGMA, ADJUSTED, BINS = (3.0, 1.0), 2.0, 1.5, 10


class Case(NamedTuple):
    selection: bool
    n: int
    p: int  # beside one column in adjust_for


CASES = [Case(True, 24, 40), Case(True, 30, 6), Case(False, 15, 30), Case(False, 30, 6)]


def ranks(case: Case, seed: int) -> Floats:
    """The rank of each quantity in one replicate, spread evenly over (0, 1) if all is well."""
    rng, (selection, n, p) = np.random.default_rng([seed, *case]), case
    Xt = standardise(rng.standard_normal((n, 1 + p)) + rng.standard_normal((n, 1)))[0]
    tau = np.sqrt(rng.gamma(PRIOR[0], 1 / PRIOR[1]))
    free = rng.laplace(scale=SIGMA / tau, size=p)
    if selection:
        free *= rng.permutation(p) < rng.integers(min(p, (n - 1) // 3) + 1)
    beta = np.append(ADJUSTED, free)
    y = beta @ Xt + SIGMA * rng.standard_normal(n)
    design = Design(Predictors(Xt, 1), Response(y - y.mean()), np.arange(1 + p))
    options = BayesianLasso(selection=selection, penalty_prior=PRIOR, draws=100)
    draws = estimate(design, options, Run(rng)).draws
    assert draws is not None

    def quantities(sigma: Floats, tau: Floats, beta: Floats) -> Floats:
        misfit = ((design.y - beta @ Xt) ** 2).sum(axis=1) / sigma**2
        return np.array([sigma, tau, beta[:, 1], abs(beta[:, 1:]).sum(axis=1), beta[:, 0], misfit])

    thin = np.s_[:, ::8]  # ranks are uniform only among independent draws
    sigmas, taus = (draws.parameters[name][thin].ravel() for name in ("sigma", "tau"))
    drawn = quantities(sigmas, taus, draws.coefficients[thin].reshape(-1, 1 + p))
    true = quantities(np.array([SIGMA]), np.array([tau]), beta[None])
    below, tied = (drawn < true).sum(axis=1), (drawn == true).sum(axis=1)
    return (below + rng.random(len(true)) * (tied + 1)) / (len(sigmas) + 1)


def uniformity(case: Case, replicates: int) -> Floats:
    """Each quantity's χ² p-value for uniform ranks."""
    bins = (np.array([ranks(case, seed) for seed in range(replicates)]) * BINS).astype(int)
    return chisquare([np.bincount(column, minlength=BINS) for column in bins.T], axis=1).pvalue


def main(replicates: int) -> None:
    rows = [
        [str(case.selection).lower(), case.n, case.p]
        + [f"{p_value:.2g}" for p_value in uniformity(case, replicates)]
        for case in CASES
    ]
    method = f"χ² p-values for uniform ranks in {BINS} bins, over {replicates:,} replicates."
    text = f"{table(['`selection`', 'n', 'p', *QUANTITIES], rows)}\n\n{method}"
    publish("bayesian-lasso.md", "calibration", text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Simulation-based calibration of bayesian_lasso.")
    parser.add_argument("--replicates", type=int, default=1000)
    main(parser.parse_args().replicates)
