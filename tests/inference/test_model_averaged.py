"""The default method against the recipe written out over all supports, and against the truth."""

import subprocess
import sys
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.linalg import sqrtm
from scipy.special import comb, logsumexp

import lassoband
from lassoband.core import predictors
from lassoband.core.predictors import standardise
from tests.public_data import load_data


def correlated(rng, n, p, rho):
    X = rng.normal(size=(n, p))
    for j in range(1, p):
        X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    return X


def off(vectors, columns):
    """What least squares on `columns` and an intercept leaves of `vectors`."""
    columns = np.column_stack([np.ones(len(columns)), columns])
    return vectors - columns @ np.linalg.lstsq(columns, vectors, rcond=None)[0]


def whitened(X, y, forced, size, factor_size):
    """The rows times V^(−½), scaled so that the free columns keep their mean square."""
    free = np.delete(X, forced, axis=1)
    squares = np.corrcoef(free.T) ** 2
    shares = 1 / (squares * (squares > 0.5)).sum(axis=1)
    shares /= shares.sum()
    K = free * shares @ free.T
    V = np.eye(len(y)) + size * K + factor_size * K @ K / np.linalg.eigvalsh(K)[-1]
    root = np.linalg.inv(sqrtm(V))
    root /= np.sqrt(np.mean(np.square(root @ free) @ shares))
    return root @ X, root @ (y - y.mean())


def log_posterior(X, y, forced, support):
    """log π(S | y), with the slab variance integrated over its prior on a fine grid."""
    df, free = len(y) - 1 - len(forced), X.shape[1] - len(forced)
    slabs = np.geomspace(5, 1e9, 200) / df
    columns, rest = off(X[:, support], X[:, forced]), off(y, X[:, forced])
    values, vectors = np.linalg.eigh(columns.T @ columns)
    shrunk = np.square(rest @ columns @ vectors) / (values + 1 / slabs[:, None])
    logs = -0.5 * np.log1p(slabs[:, None] * values).sum(1)
    logs -= 0.5 * df * np.log(rest @ rest - shrunk.sum(1))
    logs -= 0.5 * np.log(np.maximum(1, slabs * df / 5e4))
    return logsumexp(logs) - np.log(comb(free, len(support)))


def gain(X, j, given, k):
    target, other = off(X[:, [j, k]], X[:, given]).T
    return (target @ other) ** 2 / (target @ target) / (other @ other)


def recipe(X, y, forced, j, background):
    """The estimate and standard error of column j, summed over every support."""
    n, p = X.shape
    free, df = [k for k in range(p) if k not in forced], n - 1 - len(forced)
    least = min(0.25, 1 - np.exp(-(2 * np.log(p) + np.log(n)) / (df + 1)))
    base, neighbours = [k for k in forced if k != j], []
    for _ in range(min(4, df // 3)):
        others = [k for k in free if k != j and k not in neighbours]
        best = max(others, key=lambda k: gain(X, j, base + neighbours, k))
        if gain(X, j, base + neighbours, best) <= least:
            break
        neighbours.append(best)
    (X, y), terms, own = whitened(X, y, forced, *background), [], [j]
    for size in range((df + 1) // 3 + 1 - len(own)):
        for support in combinations([k for k in free if k != j], size):
            columns = base + list(support)
            for k in neighbours:
                if k not in columns and gain(X, j, columns, k) > least:
                    columns.append(k)
            fit = sm.OLS(y, sm.add_constant(X[:, [j, *columns]])).fit()
            variance = fit.bse[1] ** 2
            terms.append((log_posterior(X, y, forced, [*support, *own]), fit.params[1], variance))
    logs, estimates, variances = np.array(terms).T
    weights = np.exp(logs - logsumexp(logs))
    mean = weights @ estimates
    return mean, np.sqrt(weights @ (variances + (estimates - mean) ** 2))


@pytest.mark.parametrize("forced", [[], [7]])
def test_equals_the_recipe_summed_over_all_supports(forced):
    rng = np.random.default_rng(4)
    X = standardise(correlated(rng, 13, 8, 0.85))[0].T
    y = 1.5 * X[:, 1] - X[:, 4] + 0.5 * X[:, 7] + 0.6 * rng.normal(size=13)
    adjust_for = [f"x{k + 1}" for k in forced]
    fit = lassoband.intervals(X, y, adjust_for=adjust_for, robust=False, mc_tolerance=0.01)
    table = fit.table
    for j in (1, 2, 5):
        estimate, std_error = recipe(X, y, forced, j, fit.tuning["background"])
        assert table.estimate.iloc[j] == pytest.approx(estimate, abs=0.04 * std_error)
        assert table.std_error.iloc[j] == pytest.approx(std_error, rel=0.03)


@pytest.mark.parametrize("beta", [[5, -4, 3, -2, 1], [0.3, 0.3, 0.3]])
def test_covers_under_strong_correlation(beta):
    design = {"covariance": "ar1", "n": 100, "p": 150, "rho": 0.9}
    study = lassoband.simulate({"design": design, "beta": beta, "replicates": 80}, workers=1)
    (summary,) = study.summary.itertuples()
    assert summary.nonzero_coverage >= 0.9
    assert summary.zero_coverage >= 0.9
    assert summary.nonzero_mean_width < 1.6


def test_a_coefficient_does_not_depend_on_the_other_targets_or_on_threads(monkeypatch):
    table = lassoband.example_table()
    monkeypatch.setenv("LASSOBAND_THREADS", "1")
    everything = lassoband.intervals(table, "y", adjust_for="gene_003").table
    monkeypatch.setenv("LASSOBAND_THREADS", "3")
    names = ["gene_003", "gene_020", "gene_100"]
    some = lassoband.intervals(table, "y", adjust_for="gene_003", targets=names).table
    fields = ["estimate", "lower", "upper", "p_value", "mc_error"]
    np.testing.assert_allclose(some[fields], everything.loc[names, fields], rtol=1e-12)


def test_wide_data_give_the_same_numbers_without_a_stored_gram_matrix(monkeypatch):
    rng = np.random.default_rng(8)
    X = correlated(rng, 110, 700, 0.9)
    y = X[:, 5:700:70] @ rng.choice([-1.0, 1.0], 10) + rng.normal(size=110)
    reports, numbers = [], ["estimate", "std_error", "inclusion_probability"]
    stored = lassoband.intervals(X, y, adjust_for=["x1"], mc_tolerance=0.3).table[numbers]
    monkeypatch.setattr(predictors, "LARGEST_GRAM", 0)
    fit = partial(lassoband.intervals, X, y, adjust_for=["x1"], mc_tolerance=0.3)
    every, few = fit(progress=reports.append).table, fit(targets=["x6", "x7", "x400"]).table
    pd.testing.assert_frame_equal(every[numbers], stored, rtol=1e-5)
    pd.testing.assert_frame_equal(few[numbers], every.loc[few.index, numbers], rtol=1e-8)
    assert 0 <= np.diff(reports).min() <= np.diff(reports).max() < 0.35


def test_estimates_on_eyedata_hardly_move_between_seeds_and_orders():
    X, y = load_data("eyedata")
    first = lassoband.intervals(X, y).table
    second = lassoband.intervals(X.iloc[::-1, ::-1], y.iloc[::-1], seed=1).table.loc[first.index]
    moves = (first.estimate - second.estimate).abs()
    assert (moves / first.std_error).quantile(0.95) < 0.25
    standardised = moves / np.hypot(first.mc_error, second.mc_error)
    assert 0.3 < standardised.median() < 1.1  # 0.67 if mc_error is honest


@pytest.mark.parametrize("size", [1e3, 1e6])
def test_a_huge_signal_leaves_the_small_ones_in_sight(size):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 120))
    y = size * X[:, :7].sum(axis=1) + X[:, 7] + rng.normal(size=60)
    table = lassoband.intervals(X, y, level=0.999).table.iloc[:8]
    truth = np.array([size] * 7 + [1])
    assert ((table.lower < truth) & (truth < table.upper)).all()
    assert table.std_error.max() < 0.25


def test_a_response_without_noise_is_refused_however_many_columns_make_it():
    X = np.random.default_rng(0).normal(size=(80, 120))
    with pytest.raises(lassoband.InputError, match="exact linear function"):
        lassoband.intervals(X, X[:, :10].sum(axis=1))


def test_pure_noise_gives_no_discovery():
    rng = np.random.default_rng(0)
    fit = lassoband.intervals(rng.normal(size=(50, 300)), rng.normal(size=50), intercept=True)
    assert fit.table.p_adjusted.min() > 0.05
    assert not fit.table.selected.any()
    assert fit.intercept.lower < 0 < fit.intercept.upper


def test_finds_signals_that_show_only_together():
    rng = np.random.default_rng(1)
    X = correlated(rng, 100, 600, 0.99)
    y = 10 * (X[:, 300] - X[:, 301]) + rng.normal(size=100)
    for seed in range(3):
        assert lassoband.intervals(X, y, targets=["x301", "x302"], seed=seed).table.selected.all()


def test_repeating_each_row_within_its_cluster_adds_no_information():
    table = lassoband.example_table()[:40]
    once = lassoband.intervals(table, "y", robust=True).table
    repeated = pd.concat([table.assign(sample=np.arange(40))] * 3, ignore_index=True)
    thrice = lassoband.intervals(repeated, "y", robust=True, cluster="sample").table
    assert (thrice.status == "ok").all()
    assert (thrice.std_error / once.std_error).median() == pytest.approx(1, abs=0.1)
    assert ((thrice.estimate - once.estimate).abs() / once.std_error).median() < 0.25


def test_means_allow_for_weak_effects_beside_a_strong_one():
    beta, covered = np.pad([5, 0.35, -0.35], (0, 117)), []
    for rng in np.random.default_rng(0).spawn(30):
        X, new = rng.normal(size=(100, 120)), rng.normal(size=(10, 120))
        y = X @ beta + rng.normal(size=100)
        means = lassoband.intervals(X, y, targets="x1", new_rows=new).means
        covered += [*((means.lower < new @ beta) & (new @ beta < means.upper))]
    assert np.mean(covered) > 0.9


def test_the_numbers_do_not_depend_on_which_method_ran_first():
    script = (
        "import sys, lassoband;"
        "print(lassoband.compare(lassoband.example_table(), 'y', sys.argv[1:])"
        "['model_averaged'].table.upper.tolist())"
    )
    alone, second = (
        subprocess.check_output([sys.executable, "-c", script, *first, "model_averaged"])
        for first in ([], ["bayesian_lasso"])
    )
    assert alone == second
