"""R-hat and effective sample size against ArviZ, and the records that thin themselves."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.sparse import csr_array

import lassoband
from lassoband.methods.bayesian_lasso.diagnostics import diagnose
from lassoband.methods.bayesian_lasso.records import Record, SparseRecord

with warnings.catch_warnings(action="ignore", category=FutureWarning):
    import arviz


def by_arviz(chains):
    return [arviz.rhat(chains), arviz.ess(chains, method="bulk"), arviz.ess(chains, method="tail")]


@given(
    seed=st.integers(0, 10**6),
    length=st.integers(100, 600),
    rho=st.sampled_from([-0.5, 0, 0.5, 0.9]),
    apart=st.sampled_from([0, 0.2, 2]),
    zeros=st.booleans(),
)
def test_diagnostics_agree_with_arviz(seed, length, rho, apart, zeros):
    rng = np.random.default_rng(seed)
    chains = lfilter([1], [1, -rho], rng.normal(size=(4, length))) + apart * rng.normal(size=(4, 1))
    if zeros:
        chains[abs(chains) < 1] = 0
    np.testing.assert_allclose(diagnose(chains[None])[:, 0], by_arviz(chains), rtol=1e-6)


def test_reported_diagnostics_are_the_worst_among_the_watched_draws():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 60)) + rng.normal(size=(40, 1))
    found = lassoband.intervals(X, X[:, 0] - X[:, 1] + rng.normal(size=40), "bayesian_lasso")
    watched = ["sigma", *found.table.query("inclusion_probability > 0.1").index]
    r_hat, bulk, tail = np.transpose(
        [by_arviz(found.draws[name].to_numpy().reshape(4, -1)) for name in watched]
    )
    reported = [found.diagnostics[name] for name in ("r_hat", "ess_bulk", "ess_tail")]
    assert reported == pytest.approx([r_hat.max(), bulk.min(), tail.min()], rel=1e-4)


@given(
    kind=st.sampled_from([Record, SparseRecord]),
    capacity=st.integers(4, 30),
    lengths=st.lists(st.integers(5, 90), min_size=1, max_size=5),
)
def test_a_record_holds_evenly_spaced_draws_within_its_capacity(kind, capacity, lengths):
    rng = np.random.default_rng(capacity)
    draws = rng.normal(size=(4, sum(lengths), 3)) * (rng.random((4, sum(lengths), 3)) < 0.5)
    record, end = kind(np.arange(3), capacity), 0
    for length in lengths:
        end += length
        record.plan(end // 5, end)
        for chain in range(4):
            batch = draws[chain, end - length : end]
            record.append(chain, csr_array(batch) if kind is SparseRecord else batch)
    held = [at for at in range(end // 5, end) if at % record.stride == 0]
    assert capacity // 2 <= len(held) <= capacity or record.stride == 1
    np.testing.assert_array_equal(
        record.read(np.array([0, 2])), draws[:, held].T[::2].swapaxes(1, 2)
    )
