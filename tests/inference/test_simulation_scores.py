"""A study's data and scores, against theory and against fits made one by one."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import lassoband
from lassoband.core.estimates import Estimates, Intervals
from lassoband.simulation import runner
from lassoband.simulation.cells import Shape
from lassoband.simulation.draw import draw_design, draw_noise

SMALL = {"design": {"n": 30, "p": 40, "rho": 0.5}, "beta": [2, -1], "methods": ["oracle"]}


def simulate(spec=SMALL, *data, **fields):
    return lassoband.simulate(spec, *data, workers=1, **fields)


@pytest.mark.parametrize(
    ("covariance", "rho"), [("ar1", 0.9), ("ar1", -0.5), ("compound", 0.7), ("compound", -0.19)]
)
def test_drawn_rows_have_the_stated_covariance(covariance, rho):
    X = draw_design(Shape(covariance, 100_000, 6, rho, False), np.random.default_rng(0))
    lags = np.abs(np.subtract.outer(range(6), range(6)))
    expected = rho ** (lags if covariance == "ar1" else np.minimum(lags, 1))
    np.testing.assert_allclose(X.T @ X / len(X), expected, atol=0.015)


def test_noise_follows_its_distribution():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(20_000)
    spread = np.sqrt((1 + 3 * x**2) / 4)
    assert stats.kstest(draw_noise("normal", x, rng), "norm").pvalue > 0.001
    assert stats.kstest(draw_noise("heteroscedastic", x, rng) / spread, "norm").pvalue > 0.001
    assert stats.kstest(draw_noise("t", x, rng), stats.t(3, scale=3**-0.5).cdf).pvalue > 0.001


def test_oracle_on_a_fixed_design_matches_exact_theory():
    """Coverage, width and power of least squares are known, here for columns in awkward units."""
    rng = np.random.default_rng(1)
    units = np.array([100.0, -0.01, 1.0, 5.0])
    X = (rng.standard_normal((20, 4)) + rng.standard_normal((20, 1)) + 7) * units
    beta, sigma, count = np.array([1.0, -0.8]) / units[:2], 2.0, 1500
    spec = {"beta": beta, "noise": {"sigma": sigma}, "methods": ["oracle"], "level": 0.9}
    table = simulate(spec, X, replicates=count).table

    centred, df = X[:, :2] - X[:, :2].mean(axis=0), 17
    sd, critical = (
        sigma * np.sqrt(np.diag(np.linalg.inv(centred.T @ centred))),
        stats.t.isf(0.05, df),
    )
    power = stats.ncf.sf(critical**2, 1, df, (beta / sd) ** 2)
    width = 2 * critical * sd * stats.chi.mean(df) / np.sqrt(df)
    assert table.name.tolist() == ["x1", "x2", "x3", "x4"]
    np.testing.assert_allclose(table.coverage, 0.9, atol=0.025)
    np.testing.assert_allclose(table.mean_width[:2], width, rtol=0.015)
    np.testing.assert_allclose(table.rejection_rate, [*power, 0.1, 0.1], atol=0.04)
    assert (table.bias[:2].abs() < 3.5 * sd / np.sqrt(count)).all()


def test_oracle_covers_on_redrawn_designs_and_holm_holds_its_error():
    (own,) = simulate(replicates=600, report=40, level=0.8).result.cells[0].results
    assert own.nonzero.coverage == pytest.approx(0.8, abs=3.5 * own.nonzero.coverage_se)
    assert own.zero.coverage == pytest.approx(0.8, abs=3.5 * own.zero.coverage_se)
    assert 0.1 < own.familywise_error < 0.24
    assert own.adjusted_power < own.power


def test_scores_are_those_of_the_fits(monkeypatch):
    """A scripted method, whose every fifth fit fails, scored here one fit at a time."""
    X = np.random.default_rng(2).standard_normal((15, 5))
    X = np.abs(X) * np.where(np.arange(15) == 0, 9, 1)[:, None]  # no column changes its sign
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    beta, fits = np.array([1.0, 0.5, 0, 0, 0]), []

    def scripted(design, options, run):
        if len(fits) % 5 == 4:
            fits.append(None)
            raise lassoband.ConvergenceError(f"Fit {len(fits)} stalled.")
        estimate = beta + 0.4 * (run.rng.standard_normal(5) + run.rng.standard_normal())
        fits.append(Intervals.student(estimate, run.rng.uniform(0.2, 0.5, 5), np.inf, 0.95))
        return Estimates(fits[-1])

    monkeypatch.setattr(runner, "estimate", scripted)
    study = simulate({"beta": beta, "methods": ["desparsified"], "replicates": 50}, X)
    (own,) = study.result.cells[0].results

    done = [fit for fit in fits if fit]
    covered = np.array([(f.lower <= beta) & (beta <= f.upper) if f else [0] * 5 for f in fits])
    expected = {
        "coverage": covered.mean(axis=0),
        "coverage_se": covered.std(axis=0) / np.sqrt(50),
        "mean_width": np.mean([fit.upper - fit.lower for fit in done], axis=0),
        "bias": np.mean([fit.estimate - beta for fit in done], axis=0),
        "rejection_rate": np.sum([fit.lower * fit.upper > 0 for fit in done], axis=0) / 50,
    }
    pd.testing.assert_frame_equal(study.table[list(expected)], pd.DataFrame(expected))
    assert own.zero.coverage_se == pytest.approx(covered[:, 2:].mean(axis=1).std() / np.sqrt(50))
    assert own.nonzero.min_coverage == covered[:, :2].mean(axis=0).min()
    assert own.power == pytest.approx(expected["rejection_rate"][:2].mean())
    assert own.type_i_error == pytest.approx(expected["rejection_rate"][2:].mean())

    def found(p_values):
        passed = np.cumprod(np.sort(p_values) <= 0.05 / np.arange(5, 0, -1)).sum()
        return stats.rankdata(p_values) <= passed

    findings = np.array([found(fit.p_value) for fit in done])
    assert own.familywise_error == findings[:, 2:].any(axis=1).sum() / 50 > 0
    assert own.adjusted_power == findings[:, :2].sum() / 100
    assert (own.failed, own.failure) == (10, "Fit 5 stalled.")
    assert "failed in 10 of 50 fits" in study.notes[-1]


def test_a_method_that_always_fails_leaves_the_others_and_valid_json():
    hopeless = {"name": "desparsified", "penalty": 1e-9}
    study = simulate(methods=[hopeless, "oracle"], replicates=2)
    failing, oracle = study.result.cells[0].results
    assert (failing.failed, failing.nonzero.coverage, failing.nonzero.mean_width) == (2, 0, None)
    assert oracle.failed == 0
    assert type(study.result).model_validate_json(study.result.model_dump_json()) == study.result
    assert "count as misses" in repr(study)


def test_an_interval_of_no_width_at_zero_covers_a_zero():
    method = {"name": "adaptive_residual", "resamples": 100}
    (own,) = simulate(beta=[9], methods=[method], replicates=3).result.cells[0].results
    assert {(1, 0)} <= {(score.coverage, score.mean_width) for score in own.coefficients}
    assert own.familywise_error is None


def test_only_the_scored_coefficients_are_computed(monkeypatch):
    seen, real = [], runner.estimate

    def watched(design, options, run):
        seen.append(design.targets.tolist())
        return real(design, options, run)

    monkeypatch.setattr(runner, "estimate", watched)
    table = simulate(methods="desparsified", report=["x30", "x2"], replicates=2).table
    assert seen == [[1, 29]] * 2
    assert table[["name", "beta"]].to_numpy().tolist() == [["x2", -1], ["x30", 0]]


def test_named_coefficients_are_scored_with_the_zeros_after_them():
    table = simulate(beta={"x38": 3, "x20": -2}, replicates=20).table.set_index("name")
    assert table.index.tolist() == [f"x{j}" for j in [*range(1, 11), *range(20, 26), 38, 39, 40]]
    assert table.beta[table.rejection_rate == 1].to_dict() == {"x20": -2, "x38": 3}


def test_a_study_without_signals_has_no_power():
    summary = simulate(beta=[], replicates=5).summary
    assert summary.power.isna().all() and summary.zero_coverage[0] > 0.7
