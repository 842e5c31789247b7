"""`marginal` against statsmodels and a dense mixed model, in the default's table and in scans."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize_scalar
from statsmodels.stats.multitest import multipletests

import lassoband
from benchmarks.replicates import gaussian
from lassoband.families import FAMILIES, Scatter

NUMBERS = ["estimate", "lower", "upper", "std_error", "p_value"]


def study(model="linear", n=600, p=5, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        gaussian(rng, n, p + 1, 0.5), columns=["age", *(f"g{j}" for j in range(p))]
    )
    drawn = FAMILIES[model].draw(0.4 * (frame.age + frame.g2).to_numpy(), rng, Scatter())
    frame = frame.assign(y=drawn.y, w=rng.lognormal(0, 0.4, n), site=np.arange(n) // 4)
    return frame.assign(event=drawn.event) if model == "cox" else frame


def fit(frame, method="marginal", **fields):
    event = {"event": "event"} if "event" in frame else {}
    unused = [name for name in ("w", "site") if name in frame and name not in fields.values()]
    fields = {"adjust_for": "age"} | event | fields
    return lassoband.intervals(frame.drop(columns=unused), "y", method, **fields)


def peer(frame, model, column):
    X = frame[[column, "age"]]
    if model == "cox":
        return sm.PHReg(frame.y, X, frame.event, ties="efron").fit()
    kind = {"linear": sm.OLS, "logistic": sm.Logit, "poisson": sm.Poisson}[model]
    return kind(frame.y, X.assign(one=1.0)).fit(disp=0)


@pytest.mark.parametrize("model", FAMILIES)
def test_classical_fits_are_those_of_statsmodels(model):
    frame = study(model, n=1500)
    table = fit(frame, model=model, robust=False).table.drop("age")
    for column, row in table.iterrows():
        found = peer(frame, model, column)
        expected = [np.asarray(part)[0] for part in (found.params, found.bse, found.pvalues)]
        np.testing.assert_allclose([row.estimate, row.std_error], expected[:2], rtol=1e-4)
        assert np.log(row.p_value) == pytest.approx(np.log(expected[2]), rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("model", FAMILIES)
@pytest.mark.parametrize("roles", [{}, {"weights": "w"}, {"cluster": "site", "offset": "g0"}])
def test_each_column_gets_what_a_table_of_it_alone_would(model, roles):
    frame, fields = study(model), {"model": model, "robust": True, **roles}
    table = fit(frame, **fields).table
    for column in "g2", "g4":
        others = [name for name in table.index if name not in ("age", column)]
        alone = fit(frame, "model_averaged", exclude=others, **fields).table.loc[column]
        bounds = (table.loc[column, NUMBERS[:3]] - alone[NUMBERS[:3]]) / alone.std_error
        assert bounds.abs().max() < (1e-4 if model == "linear" else 0.2)


def test_covariates_are_fitted_without_any_other_column():
    frame = study()
    row = fit(frame, robust=True).table.loc["age"]
    found = sm.OLS(frame.y, frame[["age"]].assign(one=1.0)).fit(cov_type="HC2")
    assert [row.estimate, row.std_error] == pytest.approx([found.params.age, found.bse.age])


def test_many_covariates_are_summed_up_with_little_loss():
    frame = study("logistic", n=2500, p=33)
    covariates = ["age", *(f"g{j}" for j in range(3, 33))]
    row = fit(frame, adjust_for=covariates, targets="g2").table.loc["g2"]
    found = sm.Logit(frame.y, frame[["g2", *covariates]].assign(one=1.0)).fit(disp=0)
    assert [row.estimate, row.std_error] == pytest.approx([found.params.g2, found.bse.g2], rel=0.02)


def test_copies_are_tested_but_not_what_the_covariates_determine():
    frame = study().assign(twin=lambda own: 3 - 2 * own.g2, months=lambda own: 12 * own.age)
    table = fit(frame).table
    assert table.estimate["twin"] == pytest.approx(-table.estimate["g2"] / 2)
    assert table.status["months"] == "not_identifiable"
    beside = fit(frame, "model_averaged").table
    assert beside.status["twin"] == "not_identifiable"
    np.testing.assert_allclose(beside.marginal_p_value, table.p_value, rtol=1e-6)


def test_a_few_rows_events_or_clusters_give_no_finding():
    frame = study(n=120)
    frame["rare"], frame["one_site"] = frame.index == 7, frame.site == 3
    frame.loc[7, "y"] = 25.0
    assert fit(frame).table.p_value["rare"] > 1e-3
    shared = 2 * np.random.default_rng(1).normal(size=30)[frame.site]
    table = fit(frame.assign(y=frame.g0 + shared + 3.0 * frame.one_site), cluster="site").table
    assert table.p_value["one_site"] > 0.01
    times = study("cox", n=120).assign(arm=lambda own: ~own.event & (own.index < 60))
    found = fit(times)
    assert 1e-12 < found.table.p_value["arm"] < 1e-3
    assert "The data bound 'arm' on one side at most" in " ".join(found.notes)


def families(model="linear", n=150, p=200):
    """Markers that differ between ten families, as the response does for other reasons."""
    rng, family = np.random.default_rng(0), np.arange(n) % 10
    X = rng.binomial(2, rng.uniform(0.1, 0.9, (10, p))[family]).astype(float)
    frame = pd.DataFrame(X).add_prefix("g").assign(age=rng.normal(size=n))
    eta = 1.2 * rng.normal(size=10)[family] + 0.8 * (X[:, 0] - 1)
    drawn = FAMILIES[model].draw(eta, rng, Scatter())
    return frame.assign(y=drawn.y, **({"event": drawn.event} if model == "cox" else {}))


def test_the_background_is_a_mixed_model_with_each_columns_own_variance():
    frame = families()
    markers = frame.filter(regex="^g")
    scaled = ((markers - markers.mean()) / markers.std(ddof=0)).to_numpy()
    kinship = scaled @ scaled.T / scaled.shape[1]
    table = fit(frame, background=True, robust=False).table
    for column in "g0", "g1":
        X = frame[[column, "age"]].assign(one=1.0)

        def gls(share, X=X):
            return sm.GLS(frame.y, X, share * kinship + (1 - share) * np.eye(150)).fit()

        def restricted(share):
            found = gls(share)
            return np.linalg.slogdet(found.model.wexog.T @ found.model.wexog)[1] / 2 - (
                found.llf + 1.5 * np.log(found.ssr)
            )

        found = gls(minimize_scalar(restricted, bounds=(0, 0.99), options={"xatol": 1e-3}).x)
        assert table.std_error[column] == pytest.approx(found.bse[column], rel=0.005)
        assert abs(table.estimate[column] - found.params[column]) < 0.02 * found.bse[column]


@pytest.mark.parametrize("model", FAMILIES)
def test_the_background_removes_findings_that_are_only_kinship(model):
    frame = families(model, n=250)
    plain, mixed = (fit(frame, model=model, background=on) for on in (False, True))
    share = [(own.table.p_value.drop(["g0", "age"]) < 0.05).mean() for own in (plain, mixed)]
    assert share[0] > 0.2 and share[1] < 0.08
    assert mixed.table.p_value["g0"] < 0.05 and "kinship" in mixed.methods_paragraph


@pytest.mark.parametrize("model", ["linear", "logistic"])
def test_the_default_gives_these_tests_corrected_over_all_columns(model):
    frame = study(model, n=200, p=30)
    table, own = fit(frame, "model_averaged").table, fit(frame).table
    np.testing.assert_allclose(table.marginal_p_value, own.p_value)
    adjusted = multipletests(own.p_value, method="fdr_bh")[1]
    np.testing.assert_allclose(table.marginal_p_adjusted, adjusted)
    one = fit(frame, "model_averaged", targets="g2").table
    assert one.marginal_p_adjusted["g2"] == pytest.approx(table.marginal_p_adjusted["g2"])


def test_the_summary_counts_columns_that_are_associated_but_not_needed():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=60)
    X = rng.normal(size=(60, 150)) + hidden[:, None] * (np.arange(150) < 100)
    found = lassoband.intervals(X, hidden + rng.normal(size=60))
    count = (found.table.marginal_p_adjusted <= 0.05).sum()
    assert count > 50
    assert found.found[-1].startswith(f"Taken one at a time, {count} columns are associated with y")
    assert "one at a time" not in " ".join(fit(study(), "model_averaged").found)


@pytest.mark.parametrize(
    "fields",
    [
        {"keep_below": 1},
        {"keep_below": 0.05, "weights": "w", "offset": "g8"},
        {"keep_below": 0.05, "cluster": "site", "targets": ["g1", "g2", "g7"]},
        {"keep_below": 0.05, "background": True},
        {"keep_below": 0.2, "missing": "impute"},
    ],
    ids=lambda fields: "-".join(fields),
)
def test_a_scan_keeps_the_pairs_of_single_fits(fields):
    frame, rng = study(n=80, p=20).assign(same=1.0), np.random.default_rng(1)
    frame.loc[:5, "g3"] = np.nan if "missing" in fields else 0.0
    Y = pd.DataFrame(rng.standard_t(3, (80, 3)) + frame[["g1", "g2", "g4"]].to_numpy())
    Y = Y.add_prefix("r").assign(case=lambda own: 1.0 * (own.r0 > 0), gap=Y[1].drop(3), flat=np.nan)
    X = frame.drop(columns=["y", *({"w", "site"} - {*map(str, fields.values())})])
    scan = lassoband.scan(X, Y, "marginal", adjust_for="age", **fields)
    assert [own.name for own in scan.result.responses] == list(Y) and [*scan.errors] == ["flat"]
    single, tests = {"missing": "drop_rows"} | fields, 0
    keep_below = single.pop("keep_below")
    for name in Y.columns.drop("flat"):
        table = lassoband.intervals(X, Y[name], "marginal", adjust_for="age", **single).table
        tests += table.p_value.drop("age", errors="ignore").count()
        kept = table[(table.p_value <= keep_below) | (keep_below == 1)].sort_index()
        pairs = scan.pairs[scan.pairs.response == name].set_index("name").sort_index()
        assert list(pairs.status.items()) == list(kept.status.items())
        np.testing.assert_allclose(pairs[NUMBERS], kept[NUMBERS], rtol=1e-5)
    assert scan.result.n_tests == tests
