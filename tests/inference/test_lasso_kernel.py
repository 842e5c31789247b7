"""The lasso solver against its optimality conditions and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Lasso

from lassoband.solvers.lasso import batch as batch_module
from lassoband.solvers.lasso.cross_validation import nodewise_penalty, response_penalty
from lassoband.solvers.lasso.folds import Folds, assign_folds
from lassoband.solvers.lasso.scaled import solve_scaled
from lassoband.solvers.lasso.solver import Solver
from lassoband_schemas.errors import ConvergenceError
from tests.inference.lasso_cases import correlated, design_of, oracle_lasso, seeded_run

KINDS = ["plain", "tied", "nearly collinear", "sums", "binary", "one factor"]


@st.composite
def designs(draw, kinds=KINDS):
    n, p = draw(st.integers(10, 70)), draw(st.integers(1, 90))
    seed, kind = draw(st.integers(0, 2**31)), draw(st.sampled_from(kinds))
    X, _ = correlated(n, p, (), draw(st.sampled_from([0, 0.5, 0.99])), seed)
    rng, third = np.random.default_rng(seed + 1), p // 3
    first, second, last = X[:, :third], X[:, third : 2 * third], X[:, p - third :]
    if kind == "tied":
        last[:] = first * rng.choice([-1, 1], third)
    elif kind == "nearly collinear":
        last[:] = first + 10.0 ** -draw(st.integers(2, 9)) * last
    elif kind == "sums":
        last[:] = first + second
    elif kind == "binary":
        X = (X > 0.8).astype(float)
        X[:2] = [[0], [1]]
    elif kind == "one factor":
        X += 100 * rng.standard_normal((n, 1))
    y = X[:, :4] @ rng.normal(0, 2, min(p, 4)) + rng.standard_normal(n)
    y = y.round() if kind == "binary" else y
    return design_of(X, y, n_forced=min(draw(st.sampled_from([0, 0, 1])), p - 1))


shares = st.sampled_from([1.1, 0.7, 0.2, 0.03, 1e-3, 1e-5])  # of the largest penalty


def assert_optimal(X, y, beta, penalty, weights):
    residual = y - X @ beta
    gradient = X.T @ (residual - residual.mean()) / len(y)
    slack, on = 1e-9 * (y.std() + np.abs(beta).sum()), beta != 0
    assert np.all(np.abs(gradient) <= penalty * weights + slack)
    np.testing.assert_allclose(gradient[on], penalty * weights[on] * np.sign(beta[on]), 0, slack)


@settings(max_examples=200)
@given(designs(), st.lists(shares, min_size=1, max_size=3))
def test_solutions_are_optimal_from_any_start(design, path):
    solver = Solver.of(design)
    batch = solver.batch(design.y)
    largest = batch.largest_penalty()
    for share in path:
        beta = batch.solve(share * largest).coefficients()[0]
        assert_optimal(
            design.predictors.dense().T, design.y, beta, share * largest, solver.penalty_factors
        )
        assert beta[design.n_forced :].any() == (share < 1) or largest < 1e-9
        residual = solver.residuals(batch, design.y[None])[0]
        np.testing.assert_allclose(residual, design.y - beta @ design.predictors.dense(), atol=1e-7)


@settings(max_examples=60)
@given(designs(["plain"]), shares)
def test_coefficients_match_lars(design, share):
    solver = Solver.of(design)
    batch = solver.batch(design.y)
    penalty = max(share, 1e-3) * batch.largest_penalty()
    expected = oracle_lasso(design.predictors.dense().T, design.y, penalty, solver.penalty_factors)
    np.testing.assert_allclose(batch.solve(penalty).coefficients()[0], expected, atol=1e-6)


@pytest.mark.filterwarnings("ignore:Objective did not converge")
@settings(max_examples=60)
@given(designs(), st.sampled_from([0.7, 0.2, 0.05]))
def test_fit_matches_coordinate_descent_where_coefficients_are_not_unique(design, share):
    X, y = design.predictors.dense().T, design.y
    batch = Solver.of(design_of(X, y)).batch(y)
    penalty = share * batch.largest_penalty()
    ours = batch.solve(penalty).coefficients()[0]
    theirs = Lasso(penalty, tol=1e-12, max_iter=5000).fit(X, y)

    def objective(beta):
        return np.mean((y - X @ beta) ** 2) / 2 + penalty * np.abs(beta).sum()

    assert objective(ours) <= objective(theirs.coef_) * (1 + 1e-10)
    # The objective is strongly convex in the fit, so the oracle's duality gap bounds the distance.
    assert np.mean((X @ (ours - theirs.coef_)) ** 2) <= 2 * abs(theirs.dual_gap_) + 1e-10


@settings(max_examples=60)
@given(designs(), st.sampled_from([0.5, 0.05, 1e-3]))
def test_nodewise_lassos_are_optimal_without_their_own_column(design, penalty):
    solver = Solver.of(design)
    for j, beta in enumerate(solver.nodewise(design.targets).solve(penalty).coefficients()):
        weights = np.where(design.targets == j, np.inf, solver.penalty_factors)
        assert_optimal(
            design.predictors.dense().T, design.predictors.dense()[j], beta, penalty, weights
        )


def test_a_support_of_hundreds_is_optimal():
    design = design_of(*correlated(300, 320))
    beta = Solver.of(design).batch(design.y).solve(1e-3).coefficients()[0]
    assert np.count_nonzero(beta) > 200
    assert_optimal(design.predictors.dense().T, design.y, beta, 1e-3, np.ones(320))


@pytest.mark.parametrize(("n", "p"), [(40, 60), (90, 20), (500, 8)])
def test_held_out_errors_match_a_fit_to_each_fold(n, p):
    design = design_of(*correlated(n, p), n_forced=1)
    X, y, weights = design.predictors.dense().T, design.y, Solver.of(design).penalty_factors
    folds = Folds.split(design, y, np.random.default_rng(1))
    batch = folds.batch(np.tile(folds.y, (10, 1)), weights, np.arange(10)).solve(0.1)
    fold_of_row = assign_folds(design, np.random.default_rng(1))
    for fold in range(10):
        held = fold_of_row == fold
        residual = y - X @ oracle_lasso(X[~held], y[~held], 0.1, weights)
        errors = residual[held] - residual[~held].mean()
        assert batch.held_out[fold] == pytest.approx(errors @ errors, rel=1e-7)


@pytest.mark.parametrize("rule", ["min", "1se"])
def test_cross_validated_penalty_matches_a_search_with_scikit_learn(rule):
    design = design_of(*correlated(300, 40, seed=3))
    X, y, solver = design.predictors.dense().T, design.y, Solver.of(design)
    folds, largest = Folds.split(design, y, seeded_run().rng), solver.batch(y).largest_penalty()
    grid = np.geomspace(0.4, 0.02, 40)
    errors = np.array(
        [
            [np.mean((y - Lasso(a).fit(X[~held], y[~held]).predict(X))[held] ** 2) for a in grid]
            for held in folds.held
        ]
    )
    means, best = errors.mean(axis=0), errors.mean(axis=0).argmin()
    allowance = errors[:, best].std(ddof=1) / np.sqrt(10) if rule == "1se" else 0
    expected = grid[means <= means[best] + allowance].max()
    found = response_penalty(folds, solver.penalty_factors, largest, rule, seeded_run())
    assert found == pytest.approx(expected, rel=0.1)


def test_nodewise_penalty_falls_as_columns_predict_each_other_better():
    def penalty(rho):
        run = seeded_run()
        return nodewise_penalty(design_of(*correlated(80, 120, rho=rho)), run.rng, run)

    assert penalty(0.0) > 1.5 * penalty(0.5) > 2 * penalty(0.95)


def test_folds_keep_clusters_whole():
    cluster = np.arange(90) % 30
    folds = assign_folds(design_of(*correlated(90, 20), cluster=cluster), seeded_run().rng)
    assert np.array_equal(folds, folds[cluster])
    assert np.bincount(folds).tolist() == [9] * 10


@given(designs(["plain", "tied", "one factor"]), st.sampled_from([0.4, 0.8]))
def test_scaled_lasso_is_a_fixed_point(design, lambda0):
    solver = Solver.of(design)
    batch = solver.batch(design.y)
    (sigma,) = solve_scaled(solver, batch, design.y, lambda0 * np.sqrt(40 / design.n))
    beta = batch.coefficients()[0]
    residual = design.y - beta @ design.predictors.dense()
    assert sigma**2 == pytest.approx(residual @ residual / (design.n - design.n_forced))
    penalty = lambda0 * np.sqrt(40 / design.n) * sigma
    assert_optimal(design.predictors.dense().T, design.y, beta, penalty, solver.penalty_factors)


def test_a_lasso_that_does_not_converge_is_an_error(monkeypatch):
    design = design_of(*correlated(60, 200))
    monkeypatch.setattr(batch_module, "_most_rounds", lambda columns: 1)
    with pytest.raises(ConvergenceError, match="did not converge"):
        Solver.of(design).batch(design.y).solve(0.01)


def test_cross_validation_looks_past_a_first_minimum_for_signals_that_cancel():
    X, y = correlated(100, 150, (5, -4, 3, -2, 1), rho=0.9, seed=1)
    design = design_of(X, y)
    solver, folds = Solver.of(design), Folds.split(design, design.y, seeded_run().rng)
    grid = solver.batch(design.y).largest_penalty() * 0.87 ** np.arange(35)
    batch = folds.response_batch(solver.penalty_factors, len(folds.sizes))
    errors = np.array([batch.solve(penalty).held_out.sum() for penalty in grid])
    since_a_minimum = errors > np.minimum.accumulate(errors)
    assert since_a_minimum[: errors.argmin()].sum() >= 4
    found = response_penalty(folds, solver.penalty_factors, grid[0], "min", seeded_run())
    assert found == pytest.approx(grid[errors.argmin()], rel=0.1)
