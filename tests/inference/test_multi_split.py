"""Multi sample-splitting against R's hdi, scikit-learn and its own definition."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Lasso

import lassoband
from lassoband.kernels.lasso import descent
from lassoband.solvers.lasso.subsets import SubsetLasso
from tests.inference.lasso_cases import correlated, design_of
from tests.public_data import load_data, load_reference


def fit(X, y, **keywords):
    return lassoband.intervals(X, y, "multi_split", **keywords)


def test_matches_hdi_within_the_randomness_of_the_splits():
    runs = load_reference("multi_split_linear")["runs"]
    X, y = load_data("linear")
    fits = [fit(X, y + 1.5 * (X.x10 - X.x40), seed=seed) for seed in range(len(runs))]

    def agree(ours, theirs):
        """The means over the seeds differ by at most four of their standard errors."""
        error = np.sqrt((np.var(ours, 0, ddof=1) + np.var(theirs, 0, ddof=1)) / len(runs))
        return (np.abs(np.mean(ours, 0) - np.mean(theirs, 0)) <= 4 * error).all()

    theirs = {
        key: pd.DataFrame([run[key] for run in runs]).replace("NA", np.nan).to_numpy(float)
        for key in runs[0]
    }
    sizes = [own.diagnostics["mean_model_size"] for own in fits]
    assert agree(sizes, theirs["share_selected"].sum(axis=1))
    often = theirs["share_selected"].min(axis=0) > 0.2
    assert often.sum() >= 2
    for field in "lower", "upper":
        assert agree([own.table[field][often] for own in fits], theirs[field][:, often])
    p_values = [own.table.p_adjusted for own in fits]
    assert agree(np.log(p_values)[:, often], np.log(theirs["p_adjusted"][:, often]))
    assert np.array_equal(np.median(p_values, 0) < 0.05, np.median(theirs["p_adjusted"], 0) < 0.05)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([5, 43, 150]), st.sampled_from([0, 0.8]))
def test_a_split_selects_the_support_of_the_lasso_at_its_penalty(seed, p, rho):
    design, rows = design_of(*correlated(80, p, (2, -2, 1), rho, seed)), np.arange(0, 80, 2)
    lasso = SubsetLasso(design, len(rows))
    selected = set(lasso.select(rows, 38, lambda: None).tolist())
    X, y = design.columns(slice(None)).T[rows], design.y[rows]
    penalty = float(lasso._fits.penalties[0, descent.WHOLE])
    exact = Lasso(penalty, tol=1e-9, max_iter=10**5).fit(X / X.std(axis=0), y / y.std())
    slopes = np.abs((X / X.std(axis=0)).T @ (y / y.std() - exact.predict(X / X.std(axis=0)))) / 40
    assert not selected or set(np.flatnonzero(np.abs(exact.coef_) > 0.03)) <= selected
    assert selected <= set(np.flatnonzero(slopes > 0.95 * penalty))


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_an_interval_excludes_zero_just_if_its_p_value_says_so(level):
    table = fit(*correlated(80, 40, (1, 0.5, 0.4, 0.3), rho=0), level=level).table
    table = table[table.status == "ok"]
    assert ((table.lower > 0) | (table.upper < 0)).tolist() == (table.p_value < 1 - level).tolist()
    assert (table.p_adjusted >= table.p_value).all()


def test_a_column_that_is_seldom_selected_is_unbounded_and_a_forced_one_never():
    found = fit(*correlated(60, 200), adjust_for=["x100"])
    unbounded = found.table[found.table.status == "unbounded"]
    assert len(unbounded) > 150 and (unbounded.p_value == 1).all()
    assert unbounded[["lower", "upper"]].isna().all(axis=None)
    assert found.table.status[["x1", "x100"]].tolist() == ["ok", "ok"]
    assert any("no bounds" in note for note in found.notes)


def test_numbers_do_not_depend_on_the_thread_count(monkeypatch):
    expected = fit(*correlated(40, 100)).table
    monkeypatch.setenv("LASSOBAND_THREADS", "3")
    pd.testing.assert_frame_equal(fit(*correlated(40, 100)).table, expected)


def test_a_part_with_too_few_rows_is_refused():
    with pytest.raises(lassoband.InputError, match="at least 4 rows in each part"):
        fit(*correlated(20, 30), fraction=0.1)


def test_a_scan_keeps_what_is_bounded_and_names_what_is_not():
    X, y = correlated(60, 80)
    pairs = lassoband.scan(X, np.c_[y, -y], "multi_split", keep_below=1).table
    assert set(pairs.status) == {"ok", "unbounded"}
    assert pairs.lower.isna().equals(pairs.status == "unbounded")
