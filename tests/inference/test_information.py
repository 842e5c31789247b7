"""How much the data say about a coefficient: R's errors with many units, and care with few."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

import lassoband
from tests.public_data import REFERENCE, load_reference

SURVEY = pd.read_csv(REFERENCE / "survey.csv")
DESIGNS = {
    "robust": {"robust": True},
    "cluster": {"cluster": SURVEY.site},
    "weights": {"weights": SURVEY.w},
    "both": {"weights": SURVEY.w, "cluster": SURVEY.site},
}
both_methods = pytest.mark.parametrize("method", ["model_averaged", "desparsified"])


@both_methods
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("model", ["linear", "logistic", "poisson", "cox"])
def test_many_rows_and_clusters_give_the_errors_of_r(model, design, method):
    keywords = DESIGNS[design] | ({"event": SURVEY.event} if model == "cox" else {"model": model})
    table = lassoband.intervals(SURVEY[["a", "b", "c"]], SURVEY[model], method, **keywords).table
    expected = load_reference("survey")[model][design]
    # R's logistic fits lack Firth's penalty.
    np.testing.assert_allclose(table.estimate, expected["estimate"], rtol=0.005)
    np.testing.assert_allclose(table.std_error, expected["std_error"], rtol=0.01)
    np.testing.assert_allclose(table.upper - table.lower, 3.92 * table.std_error, rtol=0.025)


@both_methods
def test_one_treated_cluster_is_compared_with_the_spread_of_the_others(method):
    """With equal clusters, the exact answer is Student's test on their means."""
    rng, cluster = np.random.default_rng(0), np.arange(300) // 10
    y = rng.normal(size=30)[cluster] + rng.normal(size=300)
    row = lassoband.intervals(1.0 * (cluster[:, None] == 0), y, method, cluster=cluster).table
    means = y.reshape(30, 10).mean(axis=1)
    exact = stats.ttest_ind(means[:1], means[1:]).confidence_interval()
    np.testing.assert_allclose(row[["lower", "upper"]].iloc[0], exact, rtol=0.02)


@both_methods
@pytest.mark.parametrize("model", ["linear", "cox"])
def test_weights_and_clusters_that_say_nothing_change_little(model, method):
    rng, is_exposed = np.random.default_rng(1), np.arange(300) < 6
    X, y = np.column_stack([is_exposed, rng.normal(size=(300, 2))]), rng.exponential(size=300)
    event = {"event": (rng.random(300) < 0.2) & ~is_exposed} if model == "cox" else {}
    plain = lassoband.intervals(X, y, method, **event).table.loc["x1"]
    for keywords in {"weights": rng.uniform(0.99, 1.01, 300)}, {"cluster": np.arange(300)}:
        row = lassoband.intervals(X, y, method, **event, **keywords).table.loc["x1"]
        assert row.upper - row.lower == pytest.approx(plain.upper - plain.lower, rel=0.1)
        assert row.p_value == pytest.approx(plain.p_value, rel=0.1)


def penalised_profile(times, X, event, first):
    """The highest log likelihood with Firth's penalty at which X's first column has this slope."""
    model = sm.PHReg(times, X, event, ties="efron")

    def loss(second):
        beta = np.array([first, second])
        return -model.loglike(beta) - np.linalg.slogdet(-model.hessian(beta))[1] / 2

    return -optimize.minimize_scalar(loss, (-0.5, 0.5), tol=1e-3).fun


@pytest.mark.parametrize(("exposed", "events"), [(30, 0), (4, 0), (30, 1), (3, 2)])
def test_sparse_cox_bounds_lie_on_the_profile_likelihood(exposed, events):
    rng = np.random.default_rng(exposed + events)
    X = np.column_stack([np.arange(60) < exposed, rng.normal(size=60)])
    times, event = rng.exponential(size=60), rng.random(60) < 0.5
    event[:exposed] = np.arange(exposed) < events
    fit = lassoband.intervals(X, times, event=event)
    row = fit.table.loc["x1"]
    top, *others = (
        penalised_profile(times, X, event, at) for at in (row.estimate, row.lower, row.upper, 0)
    )
    roots = np.sqrt(2 * (top - np.array(others)))
    np.testing.assert_allclose(roots[:2], 1.96, rtol=0.02)
    assert 0.97 * 2 * stats.norm.sf(roots[2]) < row.p_value
    assert any("on one side at most" in note for note in fit.notes) == (events == 0)
    assert "Firth's penalty" in fit.methods_paragraph


@both_methods
@pytest.mark.parametrize("seed", range(8))
def test_the_response_as_a_column_gives_an_interval_and_a_note(seed, method):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(200, 8)), rng.random(200) < 0.4
    X[:, 0] = y
    fit = lassoband.intervals(X, y, method)
    assert 3 < fit.table.lower["x1"] < fit.table.upper["x1"] < np.inf
    assert any("on one side at most" in note for note in fit.notes)
