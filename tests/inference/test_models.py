"""With few columns, both methods against R's brglm2 and survival, and against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import lassoband
from tests.public_data import REFERENCE, load_reference

TABLE = pd.read_csv(REFERENCE / "models.csv")
TABLE["count"] = np.random.default_rng(0).negative_binomial(2, expit(-0.5 * TABLE.a - TABLE.base))
COLUMNS = ["a", "b", "c"]
EXOG = sm.add_constant(TABLE[COLUMNS])
WEIGHTS = TABLE.w / TABLE.w.mean()
BY_SITE = {"cov_type": "cluster", "cov_kwds": {"groups": TABLE.site}}

pytestmark = pytest.mark.parametrize("method", ["model_averaged", "desparsified"])


def fit(method, response, **keywords):
    named = [keywords[key] for key in ("event", "offset", "weights", "cluster") if key in keywords]
    return lassoband.intervals(TABLE[[response, *COLUMNS, *named]], response, method, **keywords)


def assert_above_the_sandwich(found, sandwich, most=1.25):
    """A plain sandwich is too small on 160 rows or 20 clusters. `test_information` has more."""
    assert (found / np.asarray(sandwich)).between(1, most).all()


@pytest.mark.parametrize(
    ("case", "response", "keywords"),
    [
        ("logistic", "case", {}),
        ("logistic_offset", "case", {"offset": "base"}),
        ("logistic_separated", "separated", {}),
        ("cox", "time", {"event": "event"}),
        ("cox_offset", "time", {"event": "event", "offset": "base"}),
        ("cox_robust", "time", {"event": "event", "robust": True}),
        ("cox_weights", "time", {"event": "event", "offset": "base", "weights": "w"}),
        ("cox_cluster", "time", {"event": "event", "weights": "w", "cluster": "site"}),
    ],
)
def test_firth_and_cox_fits_match_r(method, case, response, keywords):
    table, expected = fit(method, response, **keywords).table, load_reference("models")[case]
    np.testing.assert_allclose(table.estimate, expected["estimate"], rtol=1e-5)
    if keywords.keys() & {"robust", "weights"}:
        assert_above_the_sandwich(table.std_error, expected["std_error"])
    else:
        np.testing.assert_allclose(table.std_error, expected["std_error"], rtol=1e-5)
    np.testing.assert_allclose(table.ratio_upper, np.exp(table.upper))


def test_weighted_and_clustered_logistic_fits_have_sandwich_errors(method):
    """brglm2 has no sandwich. Maximum likelihood differs from Firth's fit by a few percent."""
    weighted = fit(method, "case", weights="w").table
    expected = load_reference("models")["logistic_weights"]["estimate"]
    np.testing.assert_allclose(weighted.estimate, expected, rtol=1e-5)
    model = sm.GLM(TABLE.case, EXOG, sm.families.Binomial(), var_weights=WEIGHTS)
    assert_above_the_sandwich(weighted.std_error, model.fit(cov_type="HC0").bse[1:])
    clustered = sm.GLM(TABLE.case, EXOG, sm.families.Binomial()).fit(**BY_SITE)
    found = fit(method, "case", cluster="site").table
    np.testing.assert_allclose(found.std_error, clustered.bse[1:], rtol=0.2)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
def test_poisson_fits_match_statsmodels(method):
    family, keywords = sm.families.Poisson(), {"model": "poisson", "offset": "base"}
    model = sm.GLM(TABLE["count"], EXOG, family, TABLE.base, var_weights=WEIGHTS)
    expected = model.fit(**BY_SITE)
    table = fit(method, "count", weights="w", cluster="site", **keywords).table
    np.testing.assert_allclose(table.estimate, expected.params[1:], rtol=1e-6)
    assert_above_the_sandwich(table.std_error, expected.bse[1:], 1.5)

    # By default the errors allow for overdispersion, which Poisson's own do not.
    plain = sm.GLM(TABLE["count"], EXOG, family, TABLE.base)
    errors = fit(method, "count", **keywords).table.std_error
    assert (errors > 1.1 * plain.fit().bse[1:]).all()
    assert (errors / plain.fit(cov_type="HC0").bse[1:]).between(1, 1.4).all()


@pytest.mark.parametrize("clustered", [False, True])
def test_weighted_least_squares_matches_statsmodels(method, clustered):
    model = sm.WLS(TABLE.time - TABLE.base, EXOG, weights=TABLE.w)
    expected = model.fit(**BY_SITE) if clustered else model.fit(cov_type="HC2")
    keywords = {"cluster": "site"} if clustered else {}
    table = fit(method, "time", weights="w", offset="base", **keywords).table
    np.testing.assert_allclose(table.estimate, expected.params[1:], rtol=1e-8)
    assert_above_the_sandwich(table.std_error, expected.bse[1:])


def test_contrasts_and_groups_use_the_covariance(method):
    expected = sm.PHReg(TABLE.time, TABLE[COLUMNS], TABLE.event, ties="efron").fit()
    asked = {"contrasts": {"gap": {"a": 1, "c": -1}}, "groups": {"pair": ["b", "c"]}}
    found = fit(method, "time", event="event", **asked)
    gap = expected.t_test([1, 0, -1]).conf_int()
    np.testing.assert_allclose(found.contrasts[["ratio_lower", "ratio_upper"]], np.exp(gap), 1e-4)
    pair = expected.wald_test(np.eye(3)[1:], scalar=True).pvalue
    assert found.groups.p_value["pair"] == pytest.approx(pair, rel=1e-3)


def test_wide_separated_classes_give_finite_intervals(method):
    X = np.random.default_rng(3).standard_normal((40, 60))
    y = X[:, 0] > 0
    for keywords in ({}, {"adjust_for": "x1"}):
        table = lassoband.intervals(X, y, method, **keywords).table
        assert np.isfinite(table[["lower", "upper"]]).all(axis=None)
        assert table.estimate["x1"] > 0


@pytest.mark.parametrize("effect", [1, 1000], ids=["plain", "separated"])
def test_a_tall_fit_reports_each_step_and_keeps_its_numbers(method, effect, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 5))
    y, quick, slow = effect * X[:, 0] + rng.logistic(size=300) > 0, [], []
    expected = lassoband.intervals(X, y, method, progress=quick.append).table
    monkeypatch.setattr("lassoband.solvers.glm._SLOW_STEP", 0)
    found = lassoband.intervals(X, y, method, progress=slow.append).table
    assert found.upper.tolist() == pytest.approx(expected.upper.tolist(), rel=1e-4)
    assert len(set(slow)) >= len(set(quick)) + 2 and slow == sorted(slow)
