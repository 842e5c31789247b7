"""`bayesian_lasso` as users meet it: convergence, options, edge cases and resources."""

import tracemalloc
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import lassoband
from lassoband.core import predictors
from lassoband.methods.bayesian_lasso import chains, without_selection
from tests.public_data import load_data

both_samplers = pytest.mark.parametrize("selection", [True, False])
BOUNDS = ["lower", "estimate", "upper"]


def fit(X, y, **keywords):
    return lassoband.intervals(X, y, "bayesian_lasso", **keywords)


def simulate(n, p, signals, rho=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    for j in range(1, p):
        X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    return X, X[:, : len(signals)] @ signals + rng.normal(size=n)


def assert_converged(found):
    diagnostics = found.diagnostics
    assert diagnostics["converged"] and diagnostics["r_hat"] <= 1.05
    assert min(diagnostics["ess_bulk"], diagnostics["ess_tail"]) >= 400


@pytest.mark.parametrize(
    ("name", "selection"), [("eyedata", True), ("eyedata", False), ("riboflavin", True)]
)
def test_converges_on_real_data(name, selection):
    assert_converged(fit(*load_data(name), selection=selection))


def test_finds_alternating_signs_among_correlated_columns():
    signals = [5, -4, 3, -2, 1]
    found = fit(*simulate(100, 1000, signals, rho=0.9))
    assert_converged(found)
    assert found.table.selected[:4].all() and not found.table.selected[10:].any()
    assert (abs(found.table.estimate[:5] - signals) < 3 * found.table.std_error[:5]).all()


@pytest.mark.parametrize("gram", [True, False])
@pytest.mark.parametrize(("signals", "rho"), [([10, -10], 0.99), ([2, -4, 2], 0.9)])
def test_finds_columns_that_matter_only_together(signals, rho, gram, monkeypatch):
    if not gram:
        monkeypatch.setattr(predictors, "LARGEST_GRAM", 0)
    X, y = simulate(100, 1000, signals, rho, seed=1)
    assert fit(np.roll(X, 703, axis=1), y).table.selected[703:][: len(signals)].all()


@pytest.mark.parametrize(("selection", "p"), [(True, 300), (True, 5), (False, 5), (False, 70)])
@pytest.mark.parametrize("signal", [1e3, 1e5])
def test_a_huge_signal_does_not_overflow(selection, p, signal):
    found = fit(*simulate(60, p, [signal, 1.0], rho=0.5), selection=selection)
    assert_converged(found)
    assert found.table.estimate["x1"] == pytest.approx(signal, rel=0.05)
    if selection or p < 60:
        assert 0.7 < found.tuning["sigma"] < 1.4
        assert abs(found.table.estimate["x1"] - signal) < 1


@both_samplers
@pytest.mark.parametrize("adjusted", [3, 4])
def test_adjusted_columns_and_what_follows_from_them_match_least_squares(selection, adjusted):
    """A prior that pins the other column to zero leaves the classical intervals exact."""
    X, y = simulate(20, 4, [0.1, -2, 0], rho=0.6)
    X, y = X * [1, 100, -0.01, 1] + 3, y + 7
    row = [2.0, 50.0, 3.01, 3.0]
    found = fit(
        X,
        y,
        selection=selection,
        tau=1e6,
        draws=8000,
        level=0.9,
        adjust_for=[f"x{j + 1}" for j in range(adjusted)],
        targets=["x1", "x2", "x3"],
        contrasts={"sum": {"x1": 1, "x2": 100}},
        new_rows=[row],
        intercept=True,
    )
    weights = np.vstack([np.eye(5)[[1, 2, 3]], [0, 1, 100, 0, 0], [1, *row], np.eye(5)[0]])
    classical = sm.OLS(y, sm.add_constant(X[:, :adjusted])).fit().t_test(weights[:, : adjusted + 1])
    parts = [found.table, found.contrasts, found.means, pd.DataFrame([vars(found.intercept)])]
    bounds = np.vstack([part[["lower", "upper"]] for part in parts])
    assert (abs(bounds - classical.conf_int(0.1)) < 0.1 * classical.sd[:, None]).all()
    if selection:
        assert (found.table.inclusion_probability == 1).all()


@both_samplers
def test_a_confounder_in_adjust_for_explains_its_proxies_away(selection):
    X, y = simulate(80, 30, [3.0], rho=0.9)
    table = fit(X, y, selection=selection, adjust_for=["x1"], targets=["x1", "x2"]).table
    assert table.lower["x1"] < 3 < table.upper["x1"] < 4
    assert table.lower["x2"] <= 0 <= table.upper["x2"]


@both_samplers
def test_the_table_summarises_the_draws_that_users_get(selection):
    X, y = simulate(30, 300, [2.0, 0.7])
    contrast = {"x1": 1, "x2": -2}
    targets = ["x1", "x2", "x299"]
    found = fit(
        X * 10, y, selection=selection, draws=600, targets=targets, contrasts={"c": contrast}
    )
    draws = found.draws
    assert list(draws) == ["chain", "draw", "sigma", "tau", *targets]
    assert len(draws) == found.diagnostics["draws"] == 600
    levels = [0.025, 0.5, 0.975]
    np.testing.assert_allclose(found.table[BOUNDS], draws[targets].quantile(levels).T)
    expected = (draws.x1 - 2 * draws.x2).quantile(levels)
    np.testing.assert_allclose(found.contrasts[BOUNDS].loc["c"], expected)
    traces = found.result.results[0].traces
    assert traces["x1"][3] == pytest.approx(draws.x1[draws.chain == 4].tolist())


@both_samplers
def test_numbers_do_not_depend_on_threads_or_targets(selection, monkeypatch):
    X, y = simulate(30, 50, [2.0, -1.0], rho=0.5)
    tables = []
    for threads, targets in [("1", None), ("3", None), ("2", ["x2", "x9"])]:
        monkeypatch.setenv("LASSOBAND_THREADS", threads)
        tables.append(fit(X, y, selection=selection, targets=targets).table)
    pd.testing.assert_frame_equal(tables[0], tables[1], check_exact=True)
    pd.testing.assert_frame_equal(tables[0].loc[["x2", "x9"]], tables[2], check_exact=True)
    assert not tables[0].equals(fit(X, y, selection=selection, seed=1).table)


@both_samplers
@pytest.mark.parametrize("unit", [2.0**-120, 2.0**120])
def test_results_follow_the_units_of_the_response(selection, unit):
    X, y = simulate(20, 260, [2.0])
    plain, scaled = (fit(X, y * u, selection=selection, draws=100).table for u in (1, unit))
    np.testing.assert_allclose(scaled[BOUNDS] / unit, plain[BOUNDS], rtol=1e-4, atol=1e-6)


@both_samplers
def test_work_cut_into_the_smallest_calls_gives_the_same_draws(selection, monkeypatch):
    X, y = simulate(12, 600, [3.0])
    whole = fit(X, y, selection=selection, draws=100).table
    for module in chains, without_selection:
        monkeypatch.setattr(module, "CALL_SECONDS", 1e-9)
    pieces = fit(X, y, selection=selection, draws=100).table
    np.testing.assert_allclose(pieces[BOUNDS], whole[BOUNDS], atol=1e-4)


def test_selection_needs_no_gram_matrix(monkeypatch):
    X, y = simulate(30, 40, [1.0, 0.6], rho=0.5)
    usual = fit(X, y, draws=4000).table.inclusion_probability
    monkeypatch.setattr(predictors, "LARGEST_GRAM", 0)
    np.testing.assert_allclose(fit(X, y, draws=4000).table.inclusion_probability, usual, atol=0.05)


@both_samplers
def test_one_predictor(selection):
    X, y = simulate(200, 1, [1.0])
    expected = sm.OLS(y, sm.add_constant(X)).fit().conf_int()[1]
    table = fit(X, y, selection=selection).table
    np.testing.assert_allclose(table[["lower", "upper"]].iloc[0], expected, atol=0.05)


def test_noise_alone_selects_nothing():
    found = fit(*simulate(80, 200, []))
    assert_converged(found)
    assert not found.table.selected.any() and (found.table.estimate == 0).all()


def test_a_support_that_stays_empty():
    found = fit(*simulate(30, 10, []), inclusion=1e-12, intercept=True)
    assert (found.table[[*BOUNDS, "inclusion_probability"]] == 0).all(axis=None)
    assert found.intercept.lower < found.intercept.upper


def test_a_note_says_when_the_largest_support_binds():
    found = fit(*simulate(15, 6, [30, 30, 30, 30, 30, 30]), draws=400)
    assert any("the most that the prior allows" in note for note in found.notes)


def test_too_few_draws_earn_a_note_and_too_small_a_budget_an_error():
    X, y = simulate(60, 400, [1, 1, 1, 1, 1, 1, 1, 1], rho=0.9)
    short = fit(X, y, draws=100)
    assert not short.diagnostics["converged"] and "not converged" in short.notes[0]
    with pytest.raises(lassoband.ConvergenceError, match=r"1,000 iterations.*max_iterations"):
        fit(X, y, max_iterations=1000)
    longer = fit(X, y)
    assert_converged(longer)
    assert longer.diagnostics["iterations"] > 1000


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"selection": False, "inclusion": 0.5}, "inclusion needs selection"),
        ({"tau": 1, "penalty_prior": [1, 1]}, "penalty_prior"),
        ({"draws": 1000, "max_iterations": 5000}, "max_iterations"),
        ({"draws": 10**7}, "LASSOBAND_MAX_DRAWS"),
        ({"sigma": 1e-100}, "sigma in the response's units"),
        ({"simultaneous": True}, "cannot honour"),
    ],
)
def test_options_that_cannot_hold_are_refused(options, named):
    with pytest.raises(ValueError, match=named):
        fit(*simulate(20, 3, [1.0]), **options)


@both_samplers
@pytest.mark.parametrize(
    "options", [{"tau": 1e-100}, {"tau": 1e100}, {"penalty_prior": [1e100, 1e-100]}]
)
def test_absurd_priors_give_finite_numbers_or_an_error_of_ours(selection, options):
    with suppress(lassoband.ConvergenceError, lassoband.InputError):
        table = fit(*simulate(12, 30, [1.0]), selection=selection, draws=100, **options).table
        assert np.isfinite(table[BOUNDS]).all(axis=None)


@both_samplers
def test_progress_rises_to_one_and_can_cancel(selection):
    X, y = simulate(30, 60, [2.0])
    seen = []
    fit(X, y, selection=selection, progress=seen.append)
    assert seen == sorted(seen) and seen[-1] == 1

    def cancel(fraction):
        seen.append(fraction)
        if fraction > 0.1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(X, y, selection=selection, draws=10**6, progress=cancel)
    assert seen[-1] < 0.15


@both_samplers
def test_memory_does_not_grow_as_draws_times_columns(selection, monkeypatch):
    monkeypatch.setenv("LASSOBAND_THREADS", "1")
    p, draws = 1500, 6000
    X, y = simulate(10, p, [5.0])
    fit(X[:, :20], y, selection=selection, draws=100)
    tracemalloc.start()
    fit(X, y, selection=selection, draws=draws, targets=["x1", "x2"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.5 * 8 * draws * p
