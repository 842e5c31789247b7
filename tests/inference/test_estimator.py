import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import lassoband
from lassoband import InputError, IntervalClassifier, IntervalRegressor
from tests.sample_tables import study

EXAMPLE = lassoband.example_table()
X, Y = EXAMPLE.drop(columns="y"), EXAMPLE["y"]
STUDY = study(60).reset_index()
TRAITS = STUDY.drop(columns="y")


@pytest.mark.filterwarnings("ignore:The response .*exact linear function")
@parametrize_with_checks(
    [IntervalRegressor(), IntervalRegressor("desparsified"), IntervalClassifier()]
)
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


def test_column_names_are_checked():
    check_dataframe_column_names_consistency("IntervalRegressor", IntervalRegressor())


def test_it_gives_the_intervals_of_the_library():
    model = IntervalRegressor("desparsified", level=0.9, options={"robust": True}).fit(X, Y)
    expected = lassoband.intervals(X, Y, "desparsified", level=0.9, robust=True).table
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(model)).table_, expected)
    assert np.array_equal(model.coef_, expected["estimate"])


@pytest.mark.parametrize("method", ["model_averaged", "desparsified", "adaptive_residual"])
def test_it_predicts_about_as_well_as_the_lasso(method):
    train, test = slice(60), slice(60, None)
    lasso = LassoCV(alphas=np.geomspace(1, 0.03, 10)).fit(X[train], Y[train])
    model = IntervalRegressor(method).fit(X[train], Y[train])
    assert model.score(X[test], Y[test]) > lasso.score(X[test], Y[test]) - 0.15


def test_a_signal_that_is_there_twice_still_predicts():
    twice = X.assign(copy=X["gene_020"])
    assert IntervalRegressor().fit(twice, Y).score(twice, Y) > 0.7


def test_a_pipeline_keeps_the_names():
    model = IntervalRegressor("desparsified", adjust_for=["gene_001"])
    pipeline = make_pipeline(StandardScaler(), model)
    pipeline.set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"intervalregressor__level": [0.9]}, cv=2).fit(X, Y)
    assert search.best_estimator_[-1].table_.loc["gene_020", "lower"] > 0


def test_ids_and_categories_in_few_new_rows():
    model = IntervalRegressor().fit(TRAITS, STUDY["y"])
    dummies = pd.get_dummies(TRAITS.drop(columns="sample"), drop_first=True)
    expected = LinearRegression().fit(dummies, STUDY["y"]).predict(dummies)
    for rows in ([5], [3, 2, 1]):
        np.testing.assert_allclose(model.predict(TRAITS.iloc[rows]), expected[rows])
    means = model.mean_intervals(TRAITS.iloc[[7, 3]])
    assert list(means.index) == [7, 3]
    np.testing.assert_allclose(means["estimate"], expected[[7, 3]])
    assert (means["lower"] < means["estimate"]).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"site": "Oslo"}, "no level 'Oslo'"), ({"age": np.nan}, "NaN"), ({"age": "old"}, "'age'")],
)
def test_a_bad_new_row_is_named(change, cause):
    with pytest.raises(InputError, match=cause):
        IntervalRegressor().fit(TRAITS, STUDY["y"]).predict(TRAITS.assign(**change))


def test_an_exact_fit_has_predictions_but_no_intervals():
    with pytest.warns(UserWarning, match="exact linear function of 'age'"):
        model = IntervalRegressor().fit(TRAITS, 2 * STUDY["age"])
    np.testing.assert_allclose(model.predict(TRAITS), 2 * STUDY["age"])
    with pytest.raises(AttributeError, match="no intervals"):
        _ = model.table_


def test_a_method_without_means_refuses_them():
    with pytest.raises(InputError, match="cannot honour 'new_rows'"):
        IntervalRegressor("desparsified").fit(TRAITS, STUDY["y"]).mean_intervals(TRAITS)


def test_a_constant_column_does_not_spoil_selection_by_coefficients():
    X = np.random.default_rng(0).normal(size=(60, 8))
    X[:, 5] = 1.0
    y = 3 * X[:, 2] + np.random.default_rng(1).normal(size=60)
    selector = SelectFromModel(IntervalRegressor()).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [2]


def test_the_regressor_stays_linear_for_two_values():
    assert (
        IntervalRegressor().fit(TRAITS, STUDY["y"] > STUDY["y"].median()).fit_.result.model
        == "linear"
    )
    with pytest.raises(InputError, match="fits the linear model"):
        IntervalRegressor(options={"model": "poisson"}).fit(X, Y)


@pytest.mark.parametrize("method", ["model_averaged", "desparsified"])
def test_the_classifier_gives_the_library_s_intervals_for_its_second_class(method):
    labels = np.where(Y.median() < Y, "case", "control")
    model = IntervalClassifier(method).fit(X, labels)
    expected = lassoband.intervals(X, labels, method, reference={"y": "case"}).table
    assert model.classes_.tolist() == ["case", "control"]
    pd.testing.assert_frame_equal(model.table_, expected)
    assert np.array_equal(model.coef_, [expected["estimate"]])


def test_the_classifier_predicts_about_as_well_as_a_fit_of_the_true_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2150, 200))
    y, train, test = (
        2 * X[:, 0] - 2 * X[:, 1] > rng.logistic(size=2150),
        slice(150),
        slice(150, None),
    )
    best = LogisticRegression().fit(X[train, :2], y[train]).score(X[test, :2], y[test])
    model = IntervalClassifier().fit(X[train], y[train])
    assert model.score(X[test], y[test]) > best - 0.05
    means = model.mean_intervals(X[:20])
    assert ((means.lower > 0) & (means.lower < means.upper) & (means.upper <= 1)).all()


@pytest.mark.parametrize("classes", [(0, 1), (1, 2), (False, True), ("case", "control")])
def test_a_reference_for_y_turns_the_table_round_and_nothing_else(classes):
    few, labels = X.iloc[:, 15:25], np.array(classes)[(Y.median() < Y).astype(int)]
    plain = IntervalClassifier("desparsified").fit(few, labels)
    for reference, sign in zip(classes, (1, -1), strict=True):
        options = {"reference": {"y": str(reference)}}
        model = IntervalClassifier("desparsified", options=options).fit(few, labels)
        np.testing.assert_allclose(model.table_.estimate, sign * plain.table_.estimate, atol=1e-5)
        np.testing.assert_allclose(model.coef_, plain.coef_, atol=1e-5)
        np.testing.assert_allclose(model.predict_proba(few), plain.predict_proba(few), atol=1e-5)


@pytest.mark.parametrize("estimator", [IntervalRegressor, IntervalClassifier])
@pytest.mark.parametrize("cause", ["dose", "site"])
def test_selection_finds_its_column_behind_ids_categories_and_excluded_columns(estimator, cause):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(150, 3)), columns=["left_out", "dose", "age"])
    frame.insert(0, "sample", [f"s{row}" for row in range(150)])
    frame.insert(2, "site", rng.choice(["Bern", "Cork", "Gent", "Oslo"], 150))
    effect = frame["dose"] if cause == "dose" else 0.5 - (frame["site"] == "Gent")
    y = 3 * effect + rng.logistic(size=150)
    model = estimator(exclude=["left_out"])
    selector = SelectFromModel(model, max_features=1, threshold=-np.inf)
    selector.fit(frame, y > 0 if estimator is IntervalClassifier else y)
    assert selector.get_feature_names_out().tolist() == [cause]
    table = selector.estimator_.table_["estimate"]
    site = max(table.filter(like="site["), key=abs)
    assert np.ravel(selector.estimator_.coef_).tolist() == [0, 0, site, table["dose"], table["age"]]
