"""What every method on the lasso kernel must do, whatever the table's shape or units."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

import lassoband
from lassoband.solvers.lasso.solver import Solver
from tests.inference.lasso_cases import correlated, design_of, seeded_run

BOUNDS = ["lower", "estimate", "upper"]

each_method = pytest.mark.parametrize(
    "method",
    [
        {"name": "desparsified"},
        {"name": "desparsified", "initial": "scaled_lasso", "robust": True, "bootstrap": "wild"},
        {"name": "adaptive_residual"},
        {"name": "adaptive_perturbation"},
        {"name": "ridge_projection"},
    ],
    ids=["desparsified", "bootstrapped", "adaptive_residual", "adaptive_perturbation", "ridge"],
)


def bounds(X, y, method, **keywords):
    return lassoband.intervals(X, y, method, **keywords).table[BOUNDS].to_numpy(copy=True)


@each_method
@settings(max_examples=5)
@given(st.integers(0, 4), st.sampled_from([-1, 1e-6, -3.7, 1e8]), st.sampled_from([0, 1e3]))
def test_rescaling_shifting_or_negating_a_column_changes_only_its_interval(method, j, by, shift):
    X, y = correlated(40, 50)
    expected = bounds(X, y, method)
    X[:, j] = by * (X[:, j] + shift)
    found = bounds(X, y, method)
    found[j] = (found[j] * by)[:: int(np.sign(by))]
    np.testing.assert_allclose(found, expected, atol=1e-6)


@each_method
@pytest.mark.parametrize("by", [1e-40, 1e40])
def test_intervals_follow_the_units_of_the_response(method, by):
    X, y = correlated(40, 50)
    np.testing.assert_allclose(bounds(X, by * (y + 9), method) / by, bounds(X, y, method), 0, 1e-6)


@each_method
def test_targets_get_the_intervals_of_the_full_fit(method):
    X, y = correlated(40, 50)
    found = bounds(X, y, method, targets=["x2", "x30"])
    np.testing.assert_allclose(found, bounds(X, y, method)[[1, 29]], atol=1e-6)


@each_method
def test_numbers_do_not_depend_on_the_thread_count(method, monkeypatch):
    X, y = correlated(40, 600)
    found = []
    for threads in "1", "3":
        monkeypatch.setenv("LASSOBAND_THREADS", threads)
        found.append(bounds(X, y, method))
    assert np.array_equal(*found)


@each_method
@pytest.mark.parametrize("threads", ["1", "2"])
def test_progress_is_steady_and_can_cancel_in_any_stage(method, threads, monkeypatch):
    monkeypatch.setenv("LASSOBAND_THREADS", threads)
    X, y = correlated(40, 300)
    seen = []
    lassoband.intervals(X, y, method, progress=seen.append)
    assert seen == sorted(seen) and seen[-1] == 1 and len(set(seen)) > 10
    for limit in 0.03, 0.3, 0.8:

        def cancel(fraction, limit=limit):
            if fraction > limit:
                raise InterruptedError(fraction)

        with pytest.raises(InterruptedError) as stopped:
            lassoband.intervals(X, y, method, progress=cancel)
        assert stopped.value.args[0] < 1


@each_method
@pytest.mark.parametrize(("n", "p"), [(10, 1), (10, 300), (60, 2), (60, 29), (60, 59)])
def test_small_shapes_find_a_strong_signal(method, n, p):
    lower, estimate, upper = bounds(*correlated(n, p, [30], rho=0), method)[0]
    assert 20 < lower < upper < 40
    assert estimate == pytest.approx(30, rel=0.15)


@each_method
def test_a_signal_ten_thousand_times_the_noise_is_measured_to_the_noise(method):
    lower, _, upper = bounds(*correlated(60, 100, [1e4, 2], rho=0), method)[0]
    assert 1e4 - 2 < lower < upper < 1e4 + 2


@each_method
def test_a_confounder_in_adjust_for_is_never_shrunk(method):
    X, y = correlated(80, 100, (0, 0, 0, 2), rho=0)
    frame = pd.DataFrame(X + X[:, :1]).add_prefix("x")
    table = lassoband.intervals(frame, y + 0.05 * frame.x0, method, adjust_for=["x0", "x50"]).table
    assert table.selected[["x0", "x50"]].all()
    assert (table.upper - table.lower)[["x0", "x50"]].min() > 0.1


@each_method
def test_nearly_dependent_columns_in_adjust_for_are_refused(method):
    X, y = correlated(400, 3)
    # Each column stands well apart from the earlier ones, yet together they are all but singular.
    steps = np.eye(28) - np.triu(np.ones((28, 28)), 1)
    close = np.random.default_rng(5).normal(size=(400, 28)) @ steps
    with pytest.raises(lassoband.InputError, match="so close to linearly dependent"):
        bounds(np.c_[close, X], y, method, adjust_for=[f"x{j}" for j in range(1, 29)])


def test_a_cancel_stops_the_lassos_that_threads_are_solving():
    def cancel(fraction):
        raise InterruptedError

    def endless(_):
        while True:
            solver.batch(design.y).solve(0.01, run.pause)

    design, run = design_of(*correlated(40, 50)), seeded_run(progress=cancel, threads=2)
    solver = Solver.of(design)
    with pytest.raises(InterruptedError):
        run.map(endless, range(4))


@pytest.mark.parametrize(("method", "slack"), [("desparsified", 0.5), ("adaptive_residual", 1)])
def test_a_hundred_thousand_rows_agree_with_least_squares(method, slack):
    X, y = correlated(100_000, 50)
    options = {} if method == "desparsified" else {"resamples": 100}
    lower, _, upper = bounds(X, y, method, **options)[:3].T
    expected = sm.OLS(y, sm.add_constant(X[:, :4])).fit()
    slopes, errors = expected.params[1:4], expected.bse[1:4]
    np.testing.assert_allclose((lower + upper - 2 * slopes) / 2 / errors, 0, atol=slack)
    np.testing.assert_allclose((upper - lower) / 3.92, errors, rtol=0.25)
