"""The support sampler against enumeration of all supports."""

from itertools import combinations

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from lassoband.averaging.draws import Round
from lassoband.averaging.walker import Walker, WorkingSets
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


def log_evidence(design, support, sigma, variance=VARIANCE):
    columns = design.predictors.dense()[list(support)]
    covariance = np.eye(design.n) + variance * columns.T @ columns
    rss = design.y @ np.linalg.solve(covariance, design.y)
    misfit = rss / sigma**2 if sigma else design.df * np.log(rss)
    return -0.5 * (np.linalg.slogdet(covariance)[1] + misfit)


@pytest.mark.parametrize(
    ("n", "inclusion", "sigma", "with_gram"),
    [(12, None, None, True), (30, None, None, False), (30, 0.3, 1.1, True)],
)
def test_visits_supports_as_often_as_the_posterior_says(n, inclusion, sigma, with_gram):
    design = small_design(n, 6, seed=n)
    posterior = support_posterior(design, inclusion, sigma)._replace(empty_per_member=n // 20)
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


def exact_posterior(design, posterior):
    """Every support with its probability, the slab variance integrated out on a grid."""
    slabs = np.geomspace(5, 1e13, 121)[1::2]  # the middles of 60 equal steps in the logarithm
    prior = -0.5 * np.log(np.maximum(slabs / 5e4, 1))
    sizes = range(len(posterior.log_prior) - 1)
    supports = [s for k in sizes for s in combinations(range(design.p), k)]
    logs = np.array(
        [
            logsumexp(prior + [log_evidence(design, s, None, g / design.df) for g in slabs])
            + posterior.log_prior[len(s)]
            for s in supports
        ]
    )
    return supports, softmax(logs)


@pytest.mark.parametrize(("set_size", "with_gram"), [(3, False), (5, True), (7, True)])
def test_working_sets_and_weights_give_the_exact_posterior(set_size, with_gram):
    """The chances are unrelated to the posterior, and most sets lack some column that matters."""
    design = small_design(14, 7, seed=3)
    posterior = support_posterior(design, largest=3)._replace(empty_per_member=1)
    if not with_gram:
        posterior = posterior._replace(gram=np.empty((0, 0)))
    supports, exact = exact_posterior(design, posterior)

    sets = WorkingSets(posterior, np.arange(1.0, 8), set_size, barred=np.arange(0))
    walker = Walker(np.arange(0), 1.0, np.random.default_rng(0))
    stretches = [walker.advance(sets, 64) for _ in range(4000)]
    drawn = Round(posterior, stretches, batches=16_000, n_forced=0)
    assert distance(drawn.supports, np.ones(len(drawn.supports)), supports, exact) < 0.05

    given = drawn.given(np.arange(7), np.arange(0))
    for j in range(7):
        others = given.supports[given.picks[j]]
        with_j = np.column_stack([others, np.full(len(others), j)])
        conditional = exact * [j in support for support in supports]
        assert distance(with_j, given.weights[j], supports, conditional) < 0.06


def distance(draws, weights, supports, probabilities):
    """The total variation between weighted draws and the exact probabilities."""
    totals = dict.fromkeys(supports, 0.0)
    for row, weight in zip(draws.tolist(), weights, strict=True):
        if weight > 1e-20:
            totals[tuple(sorted(column for column in row if column >= 0))] += weight
    shares = np.array(list(totals.values())) / weights.sum()
    return np.abs(shares - probabilities / probabilities.sum()).sum() / 2
