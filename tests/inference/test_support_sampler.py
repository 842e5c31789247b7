"""The support sampler against enumeration of all supports."""

from itertools import combinations

import numpy as np
import pytest

from lassoband.core.design import Design
from lassoband.core.predictors import Predictors, standardise
from lassoband.core.response import Response
from lassoband.kernels.supports.chain import pick_slot, rebuild, refill, vacate
from lassoband.solvers.supports import empty_chain, support_posterior

VARIANCE = 0.7


def small_design(n, p, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    y = X[:, 0] - 0.6 * X[:, 1] + 0.5 * X[:, 2] + rng.normal(size=n)
    return Design(Predictors(standardise(X)[0]), Response(y - y.mean()), np.arange(p))


def log_evidence(design, support, sigma):
    columns = design.Xt[list(support)]
    covariance = np.eye(design.n) + VARIANCE * columns.T @ columns
    rss = design.y @ np.linalg.solve(covariance, design.y)
    misfit = rss / sigma**2 if sigma else design.df * np.log(rss)
    return -0.5 * (np.linalg.slogdet(covariance)[1] + misfit)


@pytest.mark.parametrize(
    ("n", "inclusion", "sigma", "with_gram"),
    [(12, None, None, True), (30, None, None, False), (30, 0.3, 1.1, True)],
)
def test_visits_supports_as_often_as_the_posterior_says(n, inclusion, sigma, with_gram):
    design = small_design(n, 6, seed=n)
    posterior = support_posterior(design, inclusion, sigma)._replace(empty_slots=n // 10)
    if not with_gram:
        posterior = posterior._replace(gram=np.empty((0, 0)))
    chain = empty_chain(posterior)
    supports = [s for k in range(len(chain.members) + 1) for s in combinations(range(6), k)]
    logs = np.array(
        [log_evidence(design, s, sigma) + posterior.log_prior[len(s)] for s in supports]
    )
    exact = np.exp(logs - logs.max()) / np.exp(logs - logs.max()).sum()

    rng, visits, steps = np.random.default_rng(0), dict.fromkeys(supports, 0), 30_000
    for _ in range(steps):
        slot = pick_slot(posterior, chain, rng.random())
        vacate(posterior, chain, slot, VARIANCE)
        refill(posterior, chain, slot, VARIANCE, rng.random())
        visits[tuple(sorted(chain.members[: chain.size[0]]))] += 1
    assert np.abs(np.array(list(visits.values())) / steps - exact).sum() / 2 < 0.04

    drifted = chain.norms.copy(), chain.products.copy()
    evidence = rebuild(posterior, chain)
    np.testing.assert_allclose(drifted, (chain.norms, chain.products), atol=1e-7)
    assert evidence == pytest.approx(log_evidence(design, chain.members[: chain.size[0]], sigma))
