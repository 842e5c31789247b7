"""The default method under hidden factors, wild rows and confounding, against the known truth."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
import statsmodels.api as sm

import lassoband
from benchmarks.structure import hidden_batches
from benchmarks.treatments import confounded
from lassoband.averaging import errors as summaries
from lassoband.averaging import stopping
from lassoband.averaging.tuning import Tuning
from lassoband.methods import model_averaged
from tests.inference.lasso_cases import correlated


def test_hidden_factors_go_into_the_background_and_leave_the_supports_small():
    errors = []
    for rng in np.random.default_rng(0).spawn(6):
        sample = hidden_batches(120, 200, rng)
        fit = sample.fit()
        assert fit.diagnostics["background_share"] > 0.05
        assert fit.diagnostics["mean_support_size"] < 8
        errors += [*((fit.table.estimate - sample.beta) / fit.table.std_error)]
    assert 0.7 < np.std(errors) < 1.08


def test_sparse_data_get_no_background():
    assert lassoband.intervals(*correlated(100, 200)).diagnostics["background_share"] == 0


@pytest.mark.parametrize("method", ["model_averaged", "desparsified"])
@pytest.mark.parametrize("p", [20, 150])
def test_one_wild_row_makes_no_discovery_anywhere(method, p):
    rng = np.random.default_rng(p)
    X, y = (rng.random((100, p)) < 0.4).astype(float), rng.normal(size=100)
    X[:, 0], y[7] = np.arange(100) == 7, 30.0
    asked = {"groups": {"g": ["x1", "x2"]}, "contrasts": {"c": {"x1": 1, "x2": -1}}}
    fit = lassoband.intervals(X, y, method, simultaneous=True, **asked)
    wild = fit.table.loc["x1"]
    assert wild.p_value > 1e-3  # the wild row is this one once in a hundred times
    assert wild.lower < 0 < wild.upper
    assert min(fit.groups.p_value["g"], fit.contrasts.p_value["c"]) > 1e-3


@pytest.mark.parametrize("level", [0.95, 0.999])
def test_intervals_hold_zero_just_if_their_p_values_say_so(level):
    rng = np.random.default_rng(1)
    X = (rng.random((80, 200)) < 0.05).astype(float)
    table = lassoband.intervals(X, rng.lognormal(0, 2, 80), level=level).table.dropna(
        subset="lower"
    )
    assert ((table.lower < 0) & (table.upper > 0)).equals(table.p_value > 1 - level)


@pytest.mark.parametrize("request_", [{"treatments": "x1"}, {"targets": "x1"}])
def test_many_modest_confounders_leave_no_bias(request_):
    streams = np.random.default_rng(0).spawn(8)
    samples = [confounded(200, 150, 20, 0.3, 0.12, False, rng) for rng in streams]
    estimates = [sample.fit(**request_).table.estimate["x1"] for sample in samples]
    assert np.mean(estimates) == pytest.approx(0.3, abs=0.1)  # a simple regression gives 0.56


def test_chains_that_are_cut_short_cost_only_their_own_coefficients(monkeypatch):
    hasty = partial(model_averaged.fit, tuning=Tuning(last_step=0))
    monkeypatch.setattr(model_averaged, "fit", hasty)
    for module in (stopping, summaries):
        monkeypatch.setattr(module, "FEWEST_DRAWS", 400)
    table = lassoband.intervals(lassoband.example_table(), "y").table
    assert set(table.status) == {"ok", "not_converged"}
    assert table.lower.isna().equals(table.status == "not_converged")


def test_sampling_weights_give_the_weighted_population_slope():
    """Two strata have the slopes 0 and 2, and the second is sampled four times as densely."""
    rng = np.random.default_rng(0)
    X, is_dense = rng.normal(size=(300, 200)), np.arange(300) >= 60
    y = 2 * X[:, 0] * is_dense + rng.normal(size=300)
    (found,) = lassoband.intervals(X, y, weights=4 - 3 * is_dense, targets="x1").table.itertuples()
    assert found.lower < 1 < found.upper < 1.6


@pytest.mark.parametrize("p", [3, 150])
def test_a_hazard_ratio_on_a_skewed_column_is_not_shrunk(p):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, p))
    X[:, 0] = np.exp(1.5 * X[:, 0])
    times, event = rng.exponential(np.exp(X[:, 0].clip(max=300))), np.ones(400)
    times = times.argsort().argsort() + 1.0
    (found,) = lassoband.intervals(X, times, event=event, targets="x1").table.itertuples()
    expected = sm.PHReg(times, X[:, :1].clip(max=300), event).fit().params[0]
    assert found.estimate == pytest.approx(expected, rel=0.08)


def test_a_rare_outcome_in_many_rows_needs_no_matrix_of_all_their_pairs():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(4000, 30)), np.arange(4000) < 40
    X[:40, 0] += 1.5
    lassoband.intervals(X[:200], y[:200], treatments="x1")  # so that loading kernels is not counted
    tracemalloc.start()
    fit = lassoband.intervals(X, y, treatments="x1", intercept=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.table.lower["x1"] < 1.5 < fit.table.upper["x1"]
    assert peak < 0.5 * 8 * len(y) ** 2


def test_a_randomised_treatment_among_very_many_columns_keeps_a_short_interval():
    rng = np.random.default_rng(0)
    for _ in range(3):
        X = rng.normal(size=(60, 1500))
        table = lassoband.intervals(X, rng.normal(size=60), treatments="x1", mc_tolerance=0.5).table
        assert table.std_error["x1"] < 2 / np.sqrt(60)


def test_overdispersed_counts_on_rare_markers_make_no_discovery():
    discoveries = 0
    for rng in np.random.default_rng(0).spawn(6):
        X, y = (
            rng.random((100, 150)) < rng.uniform(0.01, 0.2, 150),
            rng.negative_binomial(0.3, 0.13, 100),
        )
        fit = lassoband.intervals(X.astype(float), y, model="poisson")
        table = fit.table
        assert table.estimate.abs().max() < 12
        discoveries += table.p_adjusted.min() < 0.05 or len(fit.signals) > 0
    assert discoveries <= 1
