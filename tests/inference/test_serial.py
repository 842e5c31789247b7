"""Serial correlation is allowed for, and sorted rows are not taken for it."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.linalg import toeplitz
from statsmodels.tsa.arima_process import arma_acovf

import lassoband
from benchmarks.calibration.columns import autoregressive, moving_sum
from lassoband.solvers.autoregression import Autoregression, fit_autoregression


def series(seed, n=200, p=60):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({f"x{at + 1}": autoregressive(rng, n, 0.9) for at in range(p)})
    return X, moving_sum(rng, n), rng


def test_innovations_are_white_from_the_first_row():
    noise = Autoregression(np.array([0.8, -0.5]))
    covariance = toeplitz(arma_acovf([1, -1.2, 0.5], [1], 12))
    change = noise.innovations(np.eye(12))
    np.testing.assert_allclose(change @ covariance @ change.T, np.eye(12), atol=1e-10)


def test_burgs_partial_correlations_match_statsmodels():
    values = moving_sum(np.random.default_rng(0), 400)
    found = fit_autoregression(values - values.mean())
    expected = sm.tsa.stattools.pacf_burg(values, found.order)[0][1:]
    np.testing.assert_allclose(found.partials, expected, atol=1e-8)


def test_with_few_columns_the_fit_is_that_of_generalised_least_squares():
    X, _, rng = series(0, n=1500, p=2)
    y = 5 + X.x1 + autoregressive(rng, 1500, 0.7)
    fit = lassoband.intervals(X.assign(still=3.0), y, robust=False, intercept=True)
    oracle = sm.GLSAR(y, sm.add_constant(X), rho=fit.tuning["autoregression_order"]).iterative_fit()
    np.testing.assert_allclose(fit.table.estimate[:2], oracle.params[1:], atol=0.005)
    np.testing.assert_allclose(fit.table.std_error[:2], oracle.bse[1:], rtol=0.03)
    intercept = fit.result.results[0].intercept
    assert intercept.estimate == pytest.approx(oracle.params.iloc[0], abs=0.01)
    assert intercept.std_error == pytest.approx(oracle.bse.iloc[0], rel=0.05)
    assert fit.table.status["still"] == "constant"
    assert "autoregression" in fit.methods_paragraph


@pytest.mark.parametrize("model", ["linear", "logistic"])
def test_drifting_noise_makes_no_signal_and_gets_a_note(model):
    alarms = 0
    for seed in range(5):
        X, noise, _ = series(seed)
        fit = lassoband.intervals(X, noise if model == "linear" else noise > 0)
        assert any("serially correlated" in note for note in fit.notes)
        alarms += len(fit.signals) > 0 or fit.table.p_adjusted.min() < 0.05
    assert alarms <= 1


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%Y/%-m", "%Ym%-m", None])
def test_time_puts_shuffled_rows_back_in_order(spelling):
    X, noise, rng = series(1, p=5)
    table = X.assign(y=X.x2 + noise)
    months = pd.date_range("2001-01-01", periods=len(X), freq="MS")
    dated = table.assign(month=months.strftime(spelling) if spelling else np.arange(len(X)))
    fit = lassoband.intervals(dated.iloc[rng.permutation(len(X))], "y", time="month")
    expected = lassoband.intervals(table, "y")
    np.testing.assert_allclose(fit.table.upper, expected.table.upper, rtol=1e-6)
    assert fit.signals.index.tolist() == ["x2"]


def test_a_vector_of_numbers_orders_the_rows():
    X, noise, rng = series(1, p=5)
    table, order = X.assign(y=X.x2 + noise), rng.permutation(len(X))
    fit = lassoband.intervals(table.iloc[order], "y", time=2000 + order / 4)
    np.testing.assert_allclose(fit.table.upper, lassoband.intervals(table, "y").table.upper, 1e-6)


@pytest.mark.parametrize("key", ["y", "x1", "batch", ["batch", "y"]])
@pytest.mark.parametrize("model", ["linear", "logistic"])
def test_sorted_rows_give_what_shuffled_rows_give(key, model):
    rng = np.random.default_rng(0)
    batch = rng.integers(4, size=300)
    X = rng.normal(size=(300, 12)) + rng.normal(size=(4, 12))[batch]
    y = X[:, 0] + 0.3 * X[:, 0] ** 2 + batch + rng.normal(size=300)
    table = pd.DataFrame(X, columns=[f"x{at + 1}" for at in range(12)])
    table = table.assign(batch=np.array(list("abcd"))[batch], y=y if model == "linear" else y > 2)
    shuffled, ordered = (lassoband.intervals(t, "y") for t in (table, table.sort_values(key)))
    np.testing.assert_allclose(ordered.table.upper, shuffled.table.upper, rtol=1e-5)


@pytest.mark.parametrize(
    ("times", "cluster", "words"),
    [
        (np.arange(40) // 2, None, "repeats '0'.*name the column of those in cluster"),
        (np.arange(40) // 2, np.arange(40) // 4, "within a cluster"),
        ([f"{at % 12 + 1}/{at // 12 + 1}/2020" for at in range(40)], None, "start with the year"),
    ],
)
def test_times_without_one_clear_order_are_refused(times, cluster, words):
    X, noise, _ = series(0, n=40, p=3)
    with pytest.raises(lassoband.InputError, match=words):
        lassoband.intervals(X.assign(day=times), noise, time="day", cluster=cluster)


@pytest.mark.parametrize("method", ["model_averaged", "marginal"])
def test_a_scan_judges_each_response_by_itself(method):
    X, noise, rng = series(0, p=8)
    scan = lassoband.scan(
        X, pd.DataFrame({"drifts": noise, "white": rng.normal(size=len(X))}), method
    )
    noted = [any("serially" in note for note in own.notes) for own in scan.result.responses]
    assert noted == [True, False]


def test_very_uneven_weights_do_not_hide_the_drift():
    X, noise, rng = series(1)
    fit = lassoband.intervals(X, noise, weights=rng.lognormal(0, 2, len(X)), targets="x1")
    assert fit.tuning["serial_correlation"] > 0.6


def test_drifting_noise_whose_size_follows_a_column_is_no_effect_of_it():
    rejected = []
    for seed in range(40):
        X, noise, _ = series(seed, n=300, p=4)
        fit = lassoband.intervals(
            X.assign(y=noise * np.exp(X.x1 / X.x1.std()), t=X.index), "y", time="t"
        )
        rejected.append(fit.table.p_value["x1"] < 0.01)
    assert fit.tuning.keys() >= {"autoregression_order", "time_blocks"}
    assert sum(rejected) <= 2
