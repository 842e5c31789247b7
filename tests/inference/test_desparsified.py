"""The de-sparsified lasso against R's hdi and scalreg, statsmodels and its own formulas."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import lassoband
from lassoband.methods import estimate
from lassoband.methods.desparsified import nodewise
from lassoband_schemas.options.desparsified import Desparsified
from tests.inference.lasso_cases import correlated, design_of, oracle_lasso, seeded_run
from tests.public_data import load_data, load_reference

FIXED = {"penalty": 0.2, "nodewise_penalty": 0.15}


def fit(X, y, **keywords):
    return lassoband.intervals(X, y, "desparsified", **keywords)


def by_hand(design, weights=None):
    """b⁰ and the (p, n) vectors z_j / z_jᵀx_j, at the FIXED penalties."""
    X, weights = design.predictors.dense().T, np.ones(design.p) if weights is None else weights
    influence = []
    for j in range(design.p):
        without = np.where(np.arange(design.p) == j, np.inf, weights)
        z = X[:, j] - X @ oracle_lasso(X, X[:, j], FIXED["nodewise_penalty"], without)
        influence.append(z / (z @ X[:, j]))
    return oracle_lasso(X, design.y, FIXED["penalty"], weights), np.array(influence)


@pytest.mark.parametrize("errors", ["classical", "robust"])
@pytest.mark.parametrize("name", ["linear", "eyedata"])
def test_matches_hdi_at_fixed_penalties(name, errors):
    reference = load_reference(f"desparsified_{name}_fixed")
    table = fit(*load_data(name), **reference["options"], robust=errors == "robust").table
    assert list(table.index) == reference["names"]
    for field, expected in reference[errors].items():
        ours = table["p_adjusted" if field == "p_holm" else field]
        np.testing.assert_allclose(ours, expected, atol=1e-3 if field[:2] == "p_" else 1e-5)


@pytest.mark.parametrize(("name", "step"), [("linear", 1), ("eyedata", 1), ("riboflavin", 8)])
def test_default_tuning_is_close_to_hdi(name, step):
    X, y = load_data(name)
    table = fit(X, y, targets=X.columns[::step]).table
    for run in load_reference(f"desparsified_{name}_default")["runs"]:
        estimates, errors = np.array([run["estimate"], run["std_error"]])[:, ::step]
        assert np.median(np.abs(table.estimate - estimates) / errors) < 0.3
        assert np.median(table.std_error / errors) == pytest.approx(1, abs=0.15)


def test_scaled_lasso_matches_scalreg_on_a_generated_design():
    reference = load_reference("scaled_lasso_linear")
    sigmas = {case["lambda0"]: case["sigma"] for case in reference["results"]} | reference["rules"]
    given = {"initial": "scaled_lasso", "nodewise_penalty": 1, "targets": ["x1"]}
    for lambda0, sigma in sigmas.items():
        tuning = fit(*load_data("linear"), lambda0=lambda0, **given).tuning
        # scalreg solves the quantile rule's equation to three decimals only.
        assert tuning["sigma"] == pytest.approx(sigma, abs=1e-3 if lambda0 == "quantile" else 1e-6)


def test_scaled_lasso_matches_scalreg_on_public_data():
    data = {name: load_data(name) for name in ("eyedata", "riboflavin")}
    for case in load_reference("scaled_lasso")["results"]:
        X, y = data[case["data"]]
        given = {"initial": "scaled_lasso", "nodewise_penalty": 1, "targets": X.columns[:1]}
        by_number = fit(X, y, lambda0=case["lambda0"], **given).tuning
        by_rule = fit(X, y, lambda0=case["rule"], **given).tuning
        assert by_number["sigma"] == pytest.approx(case["sigma"], abs=1e-6)
        assert by_rule["lambda0"] == pytest.approx(case["lambda0"], abs=1e-4)


@pytest.mark.parametrize(("n", "p"), [(40, 50), (120, 15)])
def test_follows_the_formulas_with_unpenalised_columns(n, p):
    design = design_of(*correlated(n, p, (0.01, 1, 1)), n_forced=2)
    start, influence = by_hand(design, (np.arange(p) >= 2).astype(float))
    residual = design.y - start @ design.predictors.dense()
    sigma = np.sqrt(residual @ residual / (n - np.count_nonzero(start) - 1))
    found = estimate(design, Desparsified(**FIXED), seeded_run())
    assert found.selected[0]
    np.testing.assert_allclose(found.coefficients.estimate, start + influence @ residual, atol=1e-7)
    np.testing.assert_allclose(
        found.coefficients.std_error, sigma * np.linalg.norm(influence, axis=1), rtol=1e-6
    )


@pytest.mark.parametrize("errors", ["classical", "robust", "clustered"])
def test_is_least_squares_when_everything_is_adjusted_for(errors):
    X, y = correlated(400, 5)
    names, sites = list("abcde"), np.arange(400) % 25
    frame = pd.DataFrame(X * [1, 10, 0.1, -3, 2] + 5, columns=names)
    y = y + np.sin(sites) * X[:, 0]
    ours, theirs = {
        "classical": ({}, {}),
        "robust": ({"robust": True}, {"cov_type": "HC0"}),
        "clustered": (
            {"cluster": "site"},
            {"cov_type": "cluster", "cov_kwds": {"groups": sites}, "use_t": True},
        ),
    }[errors]
    expected = sm.OLS(y, sm.add_constant(frame)).fit(**theirs)
    found = fit(
        frame.assign(site=sites) if errors == "clustered" else frame,
        y,
        adjust_for=names,
        contrasts={"gap": {"a": 1, "b": -2}},
        groups={"idle": ["d", "e"]},
        **ours,
    )
    np.testing.assert_allclose(found.table.estimate, expected.params[1:], rtol=1e-7)
    if errors == "clustered":  # with 25 clusters, the working model counts too
        assert (found.table.std_error / expected.bse[1:]).between(0.98, 1.25).all()
        return
    np.testing.assert_allclose(found.table[["lower", "upper"]], expected.conf_int()[1:], rtol=1e-7)
    np.testing.assert_allclose(found.table.p_value, expected.pvalues[1:], rtol=1e-5)
    gap = expected.t_test("a - 2*b = 0").conf_int()
    np.testing.assert_allclose(found.contrasts[["lower", "upper"]], gap, rtol=1e-7)
    idle = expected.wald_test("d = 0, e = 0", scalar=True).pvalue
    assert found.groups.p_value["idle"] == pytest.approx(idle, rel=1e-6)


@pytest.mark.parametrize("robust", [False, True])
def test_contrasts_bands_and_max_t_use_the_covariance_of_the_estimates(robust):
    design = design_of(*correlated(50, 60, rho=0.8))
    X, y = design.predictors.dense().T, design.y
    start, influence = by_hand(design)
    residual = y - X @ start
    scores = influence * residual
    scores -= scores.mean(axis=1, keepdims=True)
    if not robust:
        scores = influence * np.sqrt(residual @ residual / (49 - np.count_nonzero(start)))
    errors = np.linalg.norm(scores, axis=1)
    normals = np.random.default_rng(5).standard_normal((50, 40_000))
    maxima = np.abs(scores @ normals / errors[:, None]).max(axis=0)

    contrast = fit(X, y, **FIXED, robust=robust, contrasts={"c": {"x1": 1, "x2": -1}}).contrasts
    assert contrast.std_error["c"] == pytest.approx(np.linalg.norm(scores[0] - scores[1]))
    table = fit(X, y, **FIXED, robust=robust, simultaneous=True, correction="max_t").table
    critical = (table.upper - table.estimate) / errors
    np.testing.assert_allclose(critical, np.quantile(maxima, 0.95), rtol=0.02)
    beyond = (maxima >= np.abs(table.estimate.to_numpy() / errors)[:, None]).mean(axis=1)
    np.testing.assert_allclose(table.p_adjusted, beyond, atol=0.025)


def test_a_group_with_signals_is_found_and_an_idle_one_is_not():
    groups = {"signals": [f"x{j}" for j in range(1, 41)], "idle": [f"x{j}" for j in range(60, 99)]}
    p_values = fit(*correlated(80, 120), groups=groups).groups.p_value
    assert p_values["signals"] < 1e-4 < 0.05 < p_values["idle"]


@pytest.mark.parametrize(
    ("kind", "errors"), [("residual", "classical"), ("wild", "robust"), ("wild", "clustered")]
)
def test_bootstrap_equals_a_plain_loop(kind, errors):
    n, cluster = 36, np.arange(36) % 12 if errors == "clustered" else None
    design = design_of(*correlated(n, 40), joint=True, cluster=cluster)
    X, (start, influence) = design.predictors.dense().T, by_hand(design)

    def debias(y):
        beta = oracle_lasso(X, y, FIXED["penalty"])
        residual = y - y.mean() - X @ beta
        df, scores = n - np.count_nonzero(beta) - 1, influence * residual
        scores -= scores.mean(axis=1, keepdims=True)
        if errors == "classical":
            scores = influence * np.sqrt(residual @ residual / df)
        elif errors == "clustered":
            scores = scores.reshape(40, 3, 12).sum(axis=1) * np.sqrt(12 / 11 * (n - 1) / df)
        return beta + influence @ residual, np.linalg.norm(scores, axis=1)

    (rng,), residual = seeded_run().rng.spawn(1), design.y - X @ start
    if kind == "residual":
        noise = rng.choice(residual, (100, n))
    else:
        noise = (
            residual
            * rng.standard_normal((100, n if cluster is None else 12))[
                :, slice(None) if cluster is None else cluster
            ]
        )
    t = np.array([(b - start) / se for b, se in map(debias, X @ start + noise)])
    b, se = debias(design.y)

    options = Desparsified(**FIXED, robust=errors == "robust", bootstrap=kind, resamples=100)
    found = estimate(design, options, seeded_run())
    np.testing.assert_allclose(found.joint.resampled, t, atol=1e-4)
    bounds = b - np.quantile(t, [0.975, 0.025], axis=0) * se
    np.testing.assert_allclose(
        [found.coefficients.lower, found.coefficients.upper], bounds, 0, 1e-5
    )
    smaller_tail = np.minimum((t > b / se).sum(axis=0), (t <= b / se).sum(axis=0))
    np.testing.assert_allclose(found.coefficients.p_value, (2 * smaller_tail + 1) / 101)


def test_intervals_cover_on_an_easy_design():
    beta, hits = np.r_[1, 1, 1, np.zeros(7)], []
    design = design_of(*correlated(100, 150, rho=0), targets=np.arange(10))
    for seed in range(100):
        y = beta @ design.predictors.dense()[:10] + np.random.default_rng(seed + 1).standard_normal(
            100
        )
        options = Desparsified(penalty=0.2)
        found = estimate(design.with_y(y - y.mean()), options, seeded_run()).coefficients
        hits.append((found.lower <= beta) & (beta <= found.upper))
    assert np.mean(hits, axis=0)[:3].mean() > 0.88
    assert 0.93 < np.mean(hits, axis=0)[3:].mean() < 0.98


def test_work_on_a_fixed_design_is_done_once_and_changes_no_number(monkeypatch):
    X, y = correlated(50, 80)
    other = np.roll(y - y.mean(), 1)
    fresh = estimate(design_of(X, other), Desparsified(), seeded_run(1))
    design = design_of(X, y)
    estimate(design, Desparsified(), seeded_run())
    monkeypatch.delattr(nodewise, "nodewise_penalty")
    monkeypatch.delattr(nodewise.Solver, "nodewise")
    reused = estimate(design.with_y(other), Desparsified(), seeded_run(1))
    np.testing.assert_allclose(reused.coefficients.lower, fresh.coefficients.lower, atol=1e-12)


def test_one_predictor_gives_the_least_squares_slope():
    X, y = correlated(50, 1, [2])
    expected, found = stats.linregress(X[:, 0], y), fit(X, y).table.iloc[0]
    assert found.estimate == pytest.approx(expected.slope)
    assert found.std_error == pytest.approx(expected.stderr, rel=0.15)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"penalty": 1e-7}, "no estimate of the noise"),
        ({"initial": "scaled_lasso", "lambda0": 1e-3}, "larger lambda0"),
        ({"initial": "scaled_lasso", "penalty": 0.1}, "give lambda0"),
        ({"lambda0": 0.2}, "only with initial"),
        ({"resamples": 500}, "only with bootstrap"),
        ({"bootstrap": "residual", "cluster": "site"}, "wild"),
    ],
)
def test_refuses_what_it_cannot_honour(options, cause):
    X, y = correlated(30, 60)
    frame = pd.DataFrame(X).add_prefix("x").assign(site=np.arange(30) % 10)
    with pytest.raises(lassoband.InputError, match=cause):
        fit(frame, y, **options)
