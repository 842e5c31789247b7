"""`missing="impute"`: the filled values against known conditional means, and what a result says."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lassoband
from benchmarks.replicates import gaussian
from lassoband.core.run import Run
from lassoband.families import FAMILIES, Scatter
from lassoband.imputation.fill import filled
from lassoband.preparation.encode import encode_arrays
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.options import METHODS


def with_blanks(X, share, seed=1):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def fill(X, y=None, threads=1, **fields):
    rng = np.random.default_rng(0)
    y = rng.normal(size=len(X)) if y is None else y
    problem = encode_arrays(X, y, Analysis(missing="impute", **fields))
    return filled(problem, Run(rng, threads=threads))


def fit(X, y, *method, **fields):
    return lassoband.intervals(X, y, *method, missing="impute", **fields)


@pytest.fixture
def study():
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(gaussian(rng, 80, 5, 0.6), columns=list("abcde"))
    frame["diet"] = np.where(frame.a > 0.5, "fat", np.where(frame.b > 0, "lean", "sugar"))
    frame["y"] = frame.c + rng.normal(size=80)
    frame.index = pd.Index([f"m{row}" for row in range(80)], name="id")
    frame.loc[["m1", "m2", "m3"], "a"] = np.nan
    frame.loc[["m2", "m9"], "diet"] = None
    frame.loc[frame.index[20:], "e"] = np.nan
    frame.loc["m5", "y"] = np.nan
    return frame


@pytest.mark.parametrize(("n", "p"), [(1500, 8), (400, 120)], ids=["one model", "local models"])
def test_blanks_get_their_conditional_means(n, p):
    X = gaussian(np.random.default_rng(0), n, p, 0.8)
    given_, covariance = with_blanks(X, 0.2), 0.8 ** np.abs(np.subtract.outer(*[range(p)] * 2))
    ideal = given_.copy()
    for row, gaps in zip(ideal, np.isnan(given_), strict=True):
        known = np.linalg.solve(covariance[np.ix_(~gaps, ~gaps)], row[~gaps])
        row[gaps] = covariance[np.ix_(gaps, ~gaps)] @ known
    problem, gaps = fill(given_), np.isnan(given_)
    assert np.array_equal(problem.X[~gaps], X[~gaps])
    error = np.mean((ideal - X)[gaps] ** 2)
    assert np.mean((problem.X - ideal)[gaps] ** 2) < 0.1 * error
    assert problem.blanks.variances.mean() == pytest.approx(error, rel=0.12)


@given(st.integers(0, 999), st.sampled_from([(12, 3), (40, 2), (15, 40), (45, 70)]))
def test_the_fill_is_finite_follows_units_and_ignores_the_response(seed, shape):
    rng = np.random.default_rng(seed)
    X = gaussian(rng, *shape, 0.7)
    X[:, 1] = X[:, 1] > 1
    X[:, 1:], units = with_blanks(X[:, 1:], 0.2, seed), rng.lognormal(0, 5, shape[1])
    first, second = fill(X), fill(X * units, rng.normal(size=len(X)), threads=2)
    assert np.isfinite(first.X).all()
    kept = [int(name[1:]) - 1 for name in first.names]
    np.testing.assert_allclose(second.X / units[kept], first.X, atol=1e-3)


def test_copies_stay_copies_and_fill_one_another():
    X = gaussian(np.random.default_rng(0), 60, 40, 0.5)
    X[:, 30] = 32 - 1.8 * X[:, 4]
    given_ = with_blanks(X, 0.2)
    either = ~np.isnan(given_[:, [4, 30]]).all(axis=1)
    np.testing.assert_allclose(fill(given_).X[either][:, [4, 30]], X[either][:, [4, 30]])
    table = fit(given_, X[:, 0] + np.random.default_rng(1).normal(size=60), "desparsified").table
    assert list(table.index[table.status == "not_identifiable"]) == ["x5", "x31"]


def test_a_value_of_the_whole_cluster_comes_from_its_other_rows():
    rng, state = np.random.default_rng(0), np.arange(60) // 6
    X = np.column_stack([rng.normal(size=10)[state], rng.normal(size=(60, 3))])
    frame = pd.DataFrame(with_blanks(X, 0.15)).add_prefix("g").assign(state=state)
    np.testing.assert_allclose(fill(frame, cluster="state").X[:, 0], X[:, 0])


def test_categories_get_probabilities_and_products_follow(study):
    study["dose"] = np.where(np.arange(80) == 9, np.nan, np.arange(80) % 3)
    pairs = [["diet", "c"], ["a", "a"]]
    problem = fill(study, "y", categorical=["dose"], interactions=pairs)
    X = pd.DataFrame(problem.X, study.index.drop("m5"), problem.names)
    chances = X.loc["m9", ["diet[lean]", "diet[sugar]", "dose[1]", "dose[2]"]]
    assert chances.between(0, 1).all() and not chances.isin([0, 1]).all()
    assert X["diet[lean]:c"].equals(X["diet[lean]"] * X["c"])
    assert list(X.index[X["a:a"] > X["a"] ** 2]) == ["m1", "m2", "m3"]  # by the error's variance


def test_the_result_says_what_was_filled_where_and_how(study):
    found = fit(study, "y", adjust_for=["a", "diet"])
    assert found.imputed.model_dump() == {
        "cells": 5,
        "share": 5 / (79 * 5),
        "columns": {"a": 3, "diet": 2},
        "rows": {"m2": 2, "m1": 1, "m3": 1, "m9": 1},
        "set_aside": ["e"],
    }
    assert found.dropped_rows == ["m5"] and "e" not in found.table.index
    assert "Imputed 5 of the predictors' values (1.3%): 3 in 'a', 2 in 'diet'." in found.notes
    assert "We set aside e," in found.methods_paragraph
    assert "imputed 5 of the predictors' values (1.3%) by regression" in found.methods_paragraph


@pytest.mark.parametrize("method", METHODS)
def test_every_method_takes_blanks(method, study):
    study.loc[study.index[::4], "c"] = np.nan
    found = fit(study, "y", method)
    assert found.table.lower["c"] < 1 < found.table.upper["c"]
    assert found.diagnostics["imputation_widening"] >= 1


def test_a_table_without_blanks_is_fitted_as_usual(study):
    whole = study.drop(columns="e").dropna()
    assert fit(whole, "y").imputed is None
    assert fit(whole, "y").table.equals(lassoband.intervals(whole, "y").table)


def test_a_row_without_any_predictor_is_dropped(study):
    study.loc["m7", study.columns.drop("y")] = np.nan
    assert fit(study, "y").dropped_rows == ["m5", "m7"]


def test_refusals_offer_only_what_would_work(study):
    def refusal(frame, **fields):
        with pytest.raises(lassoband.InputError) as caught:
            lassoband.intervals(frame, "y", **fields)
        return str(caught.value)

    assert refusal(study).endswith(
        'Set missing: "impute" to estimate those of the predictors and leave out the rows without '
        "'y', or set missing: \"drop_rows\" to leave out 65 of the 80 rows, or list 'e' in exclude."
    )
    none_whole = study.assign(b=study.b.where(study.e.isna()))
    assert "impute" in refusal(none_whole) and "drop_rows" not in refusal(none_whole)
    logged = study.assign(b=study.b.where(study.index != "m0", -np.inf))
    assert "impute" not in refusal(logged)
    assert "'b' are infinite" in refusal(logged, missing="impute")
    assert "half of the values of 'e'" in refusal(study, missing="impute", adjust_for="e")


@pytest.mark.parametrize("model", FAMILIES)
def test_a_treatment_keeps_its_effect_beside_a_confounder_with_blanks(model):
    """With 20,000 rows a bias of a twentieth shows. The blanks follow the treatment."""
    rng = np.random.default_rng(5)
    X = gaussian(rng, 20_000, 3, 0.4)
    drawn = FAMILIES[model].draw(X @ [0.5, 0.9, 0], rng, Scatter())
    X[rng.random(len(X)) < np.where(X[:, 0] > 0, 0.5, 0.1), 1] = np.nan
    event = {"event": drawn.event} if model == "cox" else {}
    found = fit(X, drawn.y, model=model, treatments="x1", adjust_for=["x2", "x3"], **event)
    row = found.table.loc["x1"]
    assert abs(row.estimate - 0.5) < 2.5 * row.std_error < 0.05
    assert found.diagnostics["imputation_widening"] > 1.005


def test_an_instrumented_treatment_carries_no_confounder_into_the_fill():
    control, z, hidden, noise = np.random.default_rng(0).normal(size=(4, 20_000))
    frame = pd.DataFrame({"z": z + control, "control": with_blanks(control, 0.4)})
    frame["d"] = frame.z + hidden
    frame["y"] = frame.d + 2 * control + 2 * hidden + noise
    frame.loc[3, "d"] = np.nan
    found = fit(frame, "y", treatments="d", instruments="z")
    assert abs(found.table.estimate["d"] - 1) < 0.06 and found.dropped_rows == ["row 4"]


def test_a_standard_deviation_is_that_of_the_known_values(study):
    study.loc[study.index[::3], "c"] = np.nan
    plain, scaled = (fit(study, "y", per_sd=per_sd).table.estimate["c"] for per_sd in (False, True))
    assert scaled / plain == pytest.approx(study.c.drop("m5").std())


def test_blanks_that_depend_on_the_response_or_hide_low_values_are_noted():
    rng = np.random.default_rng(2)
    X = np.exp(gaussian(rng, 400, 4, 0.2))
    y = X[:, 1] + rng.normal(size=400)

    def doubts(blank):
        notes = fit(np.where(blank[:, None] & (np.arange(4) == 0), np.nan, X), y).notes
        return " ".join(note for note in notes if "blanks" in note)

    assert doubts(rng.random(400) < 0.3) == doubts(X[:, 1] > 2) == ""
    assert "in 'x1' depend on the response" in doubts((y > 2) & (rng.random(400) < 0.6))
    assert "in 'x1' depend on the response" in doubts(np.abs(y - np.median(y)) < 0.7)
    assert "in 'x1' seem to stand for low values" in doubts(X[:, 0] < 0.6)


def test_a_scan_fills_as_single_fits_do(study):
    study["z"] = study.b + np.random.default_rng(0).normal(size=80)
    scan = lassoband.scan(study, ["y", "z"], missing="impute", keep_below=1)
    assert scan.imputed.columns == {"a": 3, "diet": 2} and scan.imputed.set_aside == ["e"]
    for name, other in ("y", "z"), ("z", "y"):
        alone = fit(study, name, exclude=other).table
        np.testing.assert_allclose(scan.table.loc[name].lower[alone.index], alone.lower)


def test_an_estimator_predicts_rows_with_blanks(study):
    X, y = study.drop(columns="y").drop("m5"), study.y.dropna()
    model = lassoband.IntervalRegressor(missing="impute").fit(X, y)
    lacking = X.iloc[10:20].assign(c=np.nan)
    assert np.corrcoef(model.predict(lacking), model.predict(X.iloc[10:20]))[0, 1] > 0.4
    assert model.coef_[4] == 0 and np.isfinite(model.predict(X)).all()
