"""What every method makes of constant, dependent, rescaled and tiny data."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lassoband
from lassoband_schemas.options import METHODS

BOUNDS = ["estimate", "lower", "upper"]
each_method = pytest.mark.parametrize("method", METHODS)
each_joint_method = pytest.mark.parametrize(
    "method", [name for name in METHODS if name != "marginal"]
)


def sample(n=50, p=70, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, p))).add_prefix("g")
    return X, 2 * X.g0 + rng.normal(size=n)


@each_method
@settings(max_examples=4)
@given(st.sampled_from([(1e6, 0), (-1, 0), (1, 1e9), (-1e-6, 3)]), st.sampled_from(["g0", "g5"]))
def test_other_units_change_only_that_columns_interval(method, units, column):
    X, y = sample()
    X = (X * 1024).round() / 1024  # so that a large offset loses no digits
    before = lassoband.intervals(X, y, method).table[BOUNDS]
    X[column] = X[column] * units[0] + units[1]
    after = lassoband.intervals(X, y, method).table[BOUNDS]
    estimate, *bounds = after.loc[column] * units[0]
    after.loc[column] = [estimate, *sorted(bounds)]
    np.testing.assert_allclose(after, before, atol=1e-5)


@each_joint_method
def test_constant_and_copied_columns_get_a_status_and_leave_the_rest_alone(method):
    X, y = sample()
    clean = lassoband.intervals(X, y, method).table
    fit = lassoband.intervals(X.assign(ones=1.0, copy=3 - 2 * X.g0), y, method)
    odd = fit.table.loc[["ones", "g0", "copy"]]
    assert odd.status.tolist() == ["constant", "not_identifiable", "not_identifiable"]
    assert odd[BOUNDS].isna().all(axis=None)
    assert any("'g0', 'copy'" in note for note in fit.notes)
    np.testing.assert_allclose(fit.table[BOUNDS][1:70], clean[BOUNDS][1:], atol=1e-8)


def unidentified(X, y):
    table = lassoband.intervals(X, y, "adaptive_residual", resamples=100).table
    return set(table.index[table.status == "not_identifiable"])


@given(st.integers(0, 1000), st.integers(2, 4))
def test_a_column_that_a_few_others_determine_is_found(seed, count):
    X, y = sample(60, 200, seed)
    rng = np.random.default_rng(seed)
    parts = rng.choice(X.columns, count, replace=False).tolist()
    X["total"] = X[parts] @ (rng.uniform(0.5, 2, count) * rng.choice([-1, 1], count))
    assert unidentified(X, y) == {"total", *parts}


@pytest.mark.parametrize("parts", [3, 5, 12])
def test_indicators_and_shares_of_a_whole_are_found_among_many_columns(parts):
    X, y = sample(60, 300)
    indicators = pd.get_dummies(np.arange(60) % parts, prefix="batch", dtype=float)
    shares = pd.DataFrame(np.random.default_rng(0).dirichlet(np.ones(parts), 60)).add_prefix("cell")
    wide = pd.concat([X.iloc[:, :100], indicators, X.iloc[:, 100:], shares], axis=1)
    assert unidentified(wide, y) == {*indicators, *shares}


def test_contrasts_and_means_that_the_data_cannot_give_say_so():
    X, y = sample()
    X["copy"] = X.g1
    rows = pd.concat([X.iloc[:1], X.iloc[:1].assign(copy=9.0)])
    fit = lassoband.intervals(X, y, contrasts={"a": {"g1": 1}, "b": {"g0": 1}}, new_rows=rows)
    assert fit.contrasts.status.tolist() == ["not_identifiable", "ok"]
    assert fit.means.status.tolist() == ["ok", "not_identifiable"]
    np.testing.assert_allclose(fit.contrasts.loc["b", BOUNDS].tolist(), fit.table[BOUNDS].loc["g0"])


@each_method
def test_only_a_constant_target(method):
    X, y = sample()
    fit = lassoband.intervals(X.assign(ones=1.0), y, method, targets="ones")
    assert fit.table.status.tolist() == ["constant"]


@each_method
@pytest.mark.parametrize(("n", "p"), [(30, 1), (2000, 5)])
def test_few_columns_come_close_to_least_squares(method, n, p):
    X, y = sample(n, p)
    slope = np.linalg.lstsq(X - X.mean(), y, rcond=None)[0][0]
    (found,) = lassoband.intervals(X, y, method, targets="g0").table.itertuples()
    assert found.lower < slope < found.upper
    rows = n / 2 if method == "multi_split" else n  # it tests on half of them
    assert found.upper - found.lower == pytest.approx(2 * 1.96 / np.sqrt(rows), rel=0.6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X, 0 * y + 4), "constant"),
        (lambda X, y: (X, X.g3 - 2 * X.g40 + 1), "'g3', 'g40'"),
        (lambda X, y: (X[:9], y[:9]), "the minimum is 10"),
        (lambda X, y: (0 * X, y), "Every predictor is constant"),
        (lambda X, y: (X.assign(g7=X.g7 * 1e200), y), "'g7'"),
    ],
)
def test_unusable_data_are_refused_with_the_cause(change, message):
    with pytest.raises(lassoband.InputError, match=message):
        lassoband.intervals(*change(*sample()))


def test_on_wide_data_a_relation_among_selected_columns_is_still_found():
    X, y = sample(80, 2600)
    assert unidentified(X.assign(total=X.g0 + X.g900), y) == {"total", "g0", "g900"}


@each_method
def test_on_tall_data_a_modest_signal_is_hardly_shrunk(method):
    X, y = sample(5000, 5)
    y -= 1.7 * X.g0
    slope = np.linalg.lstsq(X - X.mean(), y, rcond=None)[0][0]
    estimate = lassoband.intervals(X, y, method).table.estimate["g0"]
    assert estimate == pytest.approx(slope, abs=1 / np.sqrt(5000))


@pytest.mark.parametrize(("n", "forced"), [(200, 10), (150, 0)])
def test_a_long_relation_among_fewer_columns_than_rows_is_found(n, forced):
    X, y = sample(n, 103)
    parts = X.columns[12::7].tolist()
    X["total"] = X[parts].sum(axis=1)
    table = lassoband.intervals(X, y, adjust_for=X.columns[:forced]).table
    assert set(table.index[table.status == "not_identifiable"]) == {"total", *parts}


@each_joint_method
def test_a_response_that_many_columns_determine_is_refused(method):
    X, _ = sample(50, 60)
    with pytest.raises(lassoband.InputError, match=r"exact linear function|too little to measure"):
        lassoband.intervals(X, X.iloc[:, :8].sum(axis=1), method)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(3))
def test_sparse_counts_raise_no_warning(seed):
    rng = np.random.default_rng(seed)
    X = rng.poisson(0.03, (40, 300))
    assert len(lassoband.intervals(X, rng.normal(size=40)).table) == 300
