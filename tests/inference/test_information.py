"""How much the data say about a coefficient: R's errors with many units, and care with few."""

from itertools import islice

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

import lassoband
from benchmarks.calibration.factors import draw, seeds_with
from benchmarks.calibration.scoring import METHODS, score
from lassoband.core.enlargement import Enlargement
from lassoband.core.estimates import Intervals
from tests.public_data import REFERENCE, load_reference, shared_file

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


@both_methods
def test_many_columns_do_not_make_cox_s_model_too_sure(method):
    """With 20 columns for 50 rows, the likelihood ratio alone rejects one true null in six."""
    rejected = []
    for rng in map(np.random.default_rng, range(20)):
        X, times = pd.DataFrame(rng.normal(size=(50, 20))).add_prefix("z"), rng.random(50)
        fit = lassoband.intervals(X, times, method, event=times < 0.7, adjust_for=list(X))
        rejected.append((fit.table.p_value < 0.05).mean())
    assert 0.01 < np.mean(rejected) < 0.07
    assert f"factor of {fit.tuning['overfitting']:.2f}" in fit.methods_paragraph


def test_an_uncertain_factor_widens_bounds_as_draws_of_it_do():
    rng, factors = np.random.default_rng(0), np.linspace(1, 1.7, 8)
    doubt = Enlargement(factors, np.append(0.65, np.full(7, 0.05)))
    draws = 2 * rng.lognormal(0, 0.1, 200_000) * rng.choice(factors, 200_000, p=doubt.chances)
    lower, upper = 2 * np.exp([-0.196, 0.196])
    given = Intervals(*np.array([[2, -2, 1], [lower, -upper, -1], [upper, -lower, 3]]))
    found, expected = doubt.widen(given, 0.95), np.quantile(draws, [0.025, 0.975])
    np.testing.assert_allclose([found.lower[0], found.upper[0]], expected, rtol=0.005)
    np.testing.assert_allclose([found.upper[1], found.lower[1]], -expected, rtol=0.005)
    assert found.lower[2] < 0


def test_undetected_effects_enlarge_a_log_hazard_ratio():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 200))
    for small, (least, most) in {0: (1, 1), 0.1: (1.2, 1.7)}.items():
        times = rng.exponential(np.exp(-1.5 * X[:, 0] - small * X[:, 1:].sum(axis=1)))
        fit = lassoband.intervals(X, times, event=times < np.quantile(times, 0.8), targets="x1")
        assert least <= fit.tuning["enlargement"] <= most
        assert fit.table.lower["x1"] < 1.5 < fit.table.upper["x1"]
        assert f"factor of {fit.tuning['enlargement']:.2f}" in fit.methods_paragraph


def test_random_studies_without_effects_give_few_findings():
    generated = ["normal", "rare", "lognormal", "shares"]
    kept = {"truth": ["null"], "rows": ["50"], "kind": generated, "serial": ["none"]}
    studies = map(draw, islice(seeds_with(kept), 24))
    scores = pd.DataFrame([score(study, method) for study in studies for method in METHODS])
    assert scores.failed.count() > 40
    assert scores.failed.sum() == scores.tiny.sum() == 0
    assert (scores.groupby("method").finding.sum() <= 3).all()


def test_a_treatment_s_neighbours_never_span_it():
    """Enough columns that are constant within clusters can add up to any such treatment."""
    rng, cluster = np.random.default_rng(0), np.arange(200) // 20
    X = np.column_stack([rng.lognormal(size=(10, 100))[cluster], rng.normal(size=(200, 300))])
    fit = lassoband.intervals(X, rng.normal(size=200), cluster=cluster, treatments="x1")
    assert fit.table.status["x1"] == "ok"


@pytest.mark.parametrize("seed", [1001689, 1007417, 1007770])
def test_separation_under_very_unequal_weights_gives_intervals(seed):
    if seed == 1001689:  # this study draws real markers
        shared_file("data/mice.csv.xz")
    scores = score(draw(seed), "model_averaged")
    assert (scores["refused"], scores["failed"]) == (0, 0)


def repeated(model, n, p, forced, seed):
    """A fit of noise, and one of the same rows three times each, clustered."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, p))).add_prefix("x")
    noise = rng.normal(size=n)
    frame["y"] = noise if model == "linear" else noise > 1.2
    thrice = frame.assign(id=frame.index).loc[frame.index.repeat(3)]
    fields = {"adjust_for": list(frame.columns[:forced])}
    return (
        lassoband.intervals(frame, "y", **fields),
        lassoband.intervals(thrice.reset_index(drop=True), "y", cluster="id", **fields),
    )


def test_forced_columns_use_up_the_clusters_of_repeated_rows():
    for seed in range(3):
        once, thrice = repeated("linear", 90, 240, 30, seed)
        effect = thrice.result.results[0].tuning["design_effect"]
        assert (270 - 31) / effect == pytest.approx(90 - 31, abs=1)
        assert thrice.signals.empty and (thrice.table.p_adjusted > 0.01).all()
        assert (thrice.table.std_error / once.table.std_error).median() > 0.95


def test_repeated_rows_do_not_outweigh_the_penalty_near_separation():
    once, thrice = repeated("logistic", 150, 30, 30, 0)
    np.testing.assert_allclose(thrice.table.estimate, once.table.estimate, atol=1e-4)
    assert (thrice.table.std_error >= 0.99 * once.table.std_error).all()


def test_a_column_that_every_support_determines_is_not_identifiable():
    fit = lassoband.intervals((study := draw(2006735)).table, "y", **study.request)
    assert fit.table.status["x186"] == "not_identifiable"
    assert "In every plausible model, the other columns determine 'x186'" in str(fit)


def test_a_marginal_cox_fit_that_runs_off_still_gives_every_test():
    assert score(draw(2003357), "marginal")["failed"] == 0


def test_uneven_weights_are_no_evidence_of_a_background():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X, y, weights = rng.normal(size=(150, 200)), rng.normal(size=150), rng.lognormal(size=150)
        fit = lassoband.intervals(X, y, weights=weights, targets="x1")
        assert not any("together they explain" in note for note in fit.notes)
        assert fit.diagnostics["background_share"] < 0.3


def test_more_covariates_than_events_leave_the_pilot_no_column_to_overfit():
    rng = np.random.default_rng(0)
    X, times = rng.lognormal(0, 1.5, (120, 100)), rng.exponential(size=120)
    covariates = [f"x{at}" for at in range(2, 22)]
    event = times < np.quantile(times, 0.12)
    fit = lassoband.intervals(X, times, event=event, adjust_for=covariates, targets=covariates[:5])
    assert fit.table.p_value.min() > 1e-3
    assert fit.diagnostics["background_share"] < 0.5


@pytest.mark.parametrize(
    ("seed", "method"),
    [
        pytest.param(3004648, "model_averaged", id="blanks in a product of rare columns"),
        pytest.param(3003561, "model_averaged", id="copies that make a table look tall"),
        pytest.param(3006222, "model_averaged", id="a wild row that other columns hide"),
        pytest.param(3003840, "model_averaged", id="chains that hardly move"),
        pytest.param(4002621, "desparsified", id="covariates that together separate few cases"),
        pytest.param(4004762, "desparsified", id="a wild fit on the nodewise path"),
    ],
)
def test_hard_null_studies_give_intervals_and_no_certainty(seed, method):
    scores = score(draw(seed), method)
    assert (scores["failed"], scores["tiny"]) == (0, 0)
