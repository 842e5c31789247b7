"""The adaptive lasso's bootstraps against a plain loop over scikit-learn."""

import numpy as np
import pytest
from scipy import stats

import lassoband
from lassoband.methods import estimate
from lassoband.methods.adaptive import resample_noise
from lassoband.solvers.lasso.solver import Solver
from lassoband_schemas.options.adaptive import AdaptivePerturbation, AdaptiveResidual
from tests.inference.lasso_cases import correlated, design_of, oracle_lasso, seeded_run


def test_multipliers_have_mean_0_variance_1_and_third_moment_1():
    draws = resample_noise("adaptive_perturbation", np.ones(1000), 1000, seeded_run().rng).ravel()
    np.testing.assert_allclose([np.mean(draws**k) for k in (1, 2, 3)], [0, 1, 1], atol=0.01)
    assert stats.kstest(draws[:50_000] / 4 + 0.25, stats.beta(0.5, 1.5).cdf).pvalue > 0.01


@pytest.mark.parametrize(
    ("options", "n", "p", "n_forced"),
    [
        (AdaptiveResidual(resamples=300), 40, 60, 0),
        (AdaptivePerturbation(resamples=100, cv_rule="min", interval="percentile"), 40, 60, 2),
        (AdaptivePerturbation(resamples=100), 300, 8, 1),
    ],
)
def test_batched_bootstrap_equals_a_plain_loop(options, n, p, n_forced):
    contrasts, rows = np.eye(p)[[2]] - np.eye(p)[[3]], np.random.default_rng(1).normal(size=(2, p))
    X, y = correlated(n, p, (0.01, 0, 2, -1.5, 0, 0.6), rho=0.3)
    design = design_of(X, y, n_forced=n_forced, contrasts=contrasts, rows=rows, level=0.9)
    found = estimate(design, options, seeded_run())
    X, penalised = design.predictors.dense().T, (np.arange(p) >= n_forced).astype(float)

    def two_stages(y):
        first = oracle_lasso(X, y, found.tuning["penalty"], penalised)
        with np.errstate(divide="ignore"):
            weights = penalised / np.abs(first)
        return oracle_lasso(X, y, found.tuning["adaptive_penalty"], weights)

    beta, blocks = two_stages(design.y), Solver.of(design).blocks(options.resamples)
    noise = np.vstack(
        [
            resample_noise(options.name, design.y - X @ beta, block.stop - block.start, rng)
            for block, rng in zip(blocks, seeded_run().rng.spawn(len(blocks)), strict=True)
        ]
    )
    draws = np.array([two_stages(X @ beta + e) for e in noise])
    for ours, weights, shift in [
        (found.coefficients, np.eye(p), 0),
        (found.contrasts, contrasts, 0),
        (found.means, rows, noise.mean(axis=1, keepdims=True)),
    ]:
        centre, bounds = (
            weights @ beta,
            np.quantile(draws @ weights.T + shift, [0.05, 0.95], axis=0),
        )
        bounds = 2 * centre - bounds[::-1] if options.interval == "basic" else bounds
        collapsed = bounds[0] == bounds[1]
        bounds[:, collapsed] = np.sort(np.outer([0, 2], centre[collapsed]), axis=0)
        np.testing.assert_allclose(ours.estimate, centre, atol=1e-7)
        np.testing.assert_allclose([ours.lower, ours.upper], bounds, atol=1e-7)
    assert np.array_equal(found.not_selected, beta == 0)
    assert found.selected[:n_forced].all()


def test_intercept_and_means_are_in_the_users_units():
    X, y = correlated(200, 30, (2, -2), rho=0)
    row = dict.fromkeys((f"x{j}" for j in range(1, 31)), 1.0)
    fit = lassoband.intervals(
        10 * X + 1, y + 7, "adaptive_residual", intercept=True, new_rows=[row], level=0.99
    )
    assert fit.intercept.estimate == pytest.approx(
        y.mean() + 7 - (10 * X + 1).mean(axis=0) @ fit.table.estimate
    )
    mean = fit.means.iloc[0]
    assert mean.lower < 7 < mean.upper
    assert mean.upper - mean.lower == pytest.approx(2 * 2.576 / np.sqrt(200), rel=0.25)


def test_pure_noise_selects_nothing_and_says_so():
    fit = lassoband.intervals(*correlated(60, 100, (), seed=2), "adaptive_residual", intercept=True)
    assert set(fit.table.status) == {"not_selected"}
    assert not fit.table[["estimate", "lower", "upper"]].to_numpy().any()
    assert fit.intercept.lower < fit.intercept.upper
    assert any("selected none" in note for note in fit.notes)


def test_a_selected_predictor_that_resamples_drop_keeps_an_interval_that_reaches_zero():
    stretched = 0
    for seed in range(6):
        X, y = correlated(50, 200, [1] * 12, rho=0.9, seed=seed)
        fit = lassoband.intervals(X, y, "adaptive_residual", resamples=100)
        kept = fit.table[fit.table.status == "ok"]
        assert (kept.lower < kept.upper).all()
        if (kept.lower * kept.upper == 0).any():
            stretched += 1
            assert any("unreliable" in note for note in fit.notes)
    assert stretched


def test_an_estimate_that_is_shrunk_out_of_its_interval_gets_a_note():
    fit = lassoband.intervals(*correlated(5000, 5), "adaptive_residual", cv_rule="1se")
    signals = fit.table[:3]
    assert (signals.estimate < signals.lower).any()
    assert any("outside their own intervals" in note for note in fit.notes)
