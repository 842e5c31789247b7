"""A study's verdicts, and studies that follow the analysis that was run."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import lassoband
from lassoband.simulation.clusters import estimate_share, with_shared_part
from lassoband.simulation.verdict import judge
from lassoband_schemas.simulations import CoefficientScore, GroupScore, MethodScore


def scored(hits, zeros=0, **fields):
    """A method's scores, from whether each replicate (a row) covered each coefficient.

    The last `zeros` of them are zero. The mean is over all.
    """
    replicates, count = hits.shape
    shares, by_fit = hits.mean(axis=0), hits.mean(axis=1)
    return MethodScore(
        method="m",
        label="m",
        replicates=replicates,
        cpu_seconds_per_fit=0,
        coefficients=[
            CoefficientScore(
                name=f"x{j + 1}", beta=j < count - zeros, coverage=share, rejection_rate=1
            )
            for j, share in enumerate(shares)
        ],
        nonzero=GroupScore(
            count=count,
            coverage=shares.mean(),
            coverage_se=by_fit.std() / np.sqrt(replicates),
            min_coverage=shares.min(),
            rejection_rate=1,
        ),
        **fields,
    )


def verdicts(coverages, replicates, level=0.95, zeros=0):
    draws = np.random.default_rng(0).random((200, replicates, len(coverages)))
    found = pd.Series([judge(scored(own < coverages, zeros), level)[0] for own in draws])
    return found.value_counts(normalize=True).reindex(["holds", "unclear", "fails"], fill_value=0)


@pytest.mark.parametrize("level", [0.8, 0.95, 0.99])
@pytest.mark.parametrize("signals", [1, 3, 15])
def test_an_exact_method_never_fails_and_holds_once_there_are_enough_replicates(level, signals):
    assert verdicts([level] * signals, 20, level).fails <= 0.01
    assert verdicts([level] * signals, 500, level).holds > 0.9


def test_few_replicates_decide_only_a_gross_failure():
    assert verdicts([1.0] * 3, 10).unclear == 1
    assert verdicts([0.15] * 3, 10).fails == 1
    assert verdicts([0.88] * 3, 200).holds < 0.03
    assert verdicts([0.88] * 3, 2000).fails == 1


def test_one_bad_signal_fails_a_method_whose_mean_is_good():
    hits = np.random.default_rng(0).random((200, 20)) < [0.97] * 19 + [0.6]
    assert hits.mean() > 0.94
    verdict, advice = judge(scored(hits), 0.95)
    assert verdict == "fails"
    assert f"'x20', {hits[:, -1].mean():.1%}" in advice


def test_the_worst_zero_is_judged_too_allowing_for_chance():
    assert verdicts([0.95] * 43, 200, zeros=40).holds > 0.9
    assert verdicts([0.97] * 42 + [0.555], 200, zeros=40).fails == 1
    assert verdicts([0.97] * 42 + [0.82], 200, zeros=40).holds < 0.02


def test_a_missed_zero_beside_a_signal_fails_a_method():
    table = lassoband.read_table(Path(__file__).parents[1] / "inputs" / "missed-zero.csv")
    study = lassoband.simulate(X=table, y="y", methods="desparsified", replicates=30, workers=1)
    worst = study.table.loc[study.table.coverage.idxmin()]
    assert (worst.beta, study.summary.verdict[0]) == (0, "fails")
    assert f"the worst zero, {worst['name']!r}" in study.summary.advice[0]


def test_the_bar_for_holding_is_an_exact_binomial_test():
    for covered in range(185, 201):
        is_shown = binomtest(covered, 200, 0.9, alternative="greater").pvalue <= 0.05
        verdict, _ = judge(scored((np.arange(200) < covered)[:, None]), 0.95)
        assert (verdict == "holds") == is_shown


def test_a_study_shows_its_design_verdicts_and_advice():
    spec = {"design": {"n": 50, "p": 60, "rho": 0.9}, "beta": [5, -4, 3, -2, 1], "notes": ["Mine."]}
    spec["design"]["fixed"] = True
    study = lassoband.simulate(spec, methods=["desparsified", "oracle"], replicates=100, workers=1)
    assert study.summary.verdict.tolist() == ["fails", "holds"]
    assert set(study.table.verdict[study.table.method == "oracle"]) == {"holds"}
    for text in (*study.summary.advice, "ρ=0.9, n=50, p=60", "Mine."):
        assert text in repr(study)


def test_the_shared_part_of_the_noise_is_recovered():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(4000), rng.integers(1, 8, 4000))
    noise = with_shared_part(rng.standard_normal(len(cluster)), cluster, 0.3, rng)
    assert noise.var() == pytest.approx(1, abs=0.04)
    assert estimate_share(noise, cluster) == pytest.approx(0.3, abs=0.03)


def test_a_study_keeps_the_fit_s_clusters_traits_and_targets():
    rng, site = np.random.default_rng(0), np.repeat(np.arange(40), 5)
    X = pd.DataFrame(rng.standard_normal((40, 4))[site], columns=list("abcd")).rename("s{}".format)
    noise = 2 * rng.standard_normal(40)[site] + rng.standard_normal(200)
    traits = pd.DataFrame({"y": 3 * X.a + 3 * X.b + noise, "site": site}).iloc[::-1]
    given = {"X": X, "y": "y", "traits": traits, "cluster": "site", "targets": ["a"], "workers": 1}
    study = lassoband.simulate(methods=["model_averaged", "oracle"], replicates=100, **given)
    assert set(study.table.name) == {"a"}
    assert {"a", "b"} <= set(study.result.cells[0].beta)
    # The oracle's errors are classical, so it fails only if the noise really is clustered.
    assert study.summary.nonzero_coverage[0] > study.summary.nonzero_coverage[1] + 0.15
    assert study.summary.verdict[1] == "fails"
    assert "clustered by 'site'" in study.result.design
    with pytest.raises(lassoband.InputError, match="cannot honour 'cluster'"):
        lassoband.simulate(methods=["bayesian_lasso"], **given)


def test_treatments_are_scored_alone_and_keep_their_true_values():
    spec = {"design": {"n": 40, "p": 30}, "beta": {"x2": 3, "x9": -2}, "replicates": 5}
    methods = ["desparsified", "oracle"]
    study = lassoband.simulate(spec, treatments=["x9", "x4"], methods=methods, workers=1)
    assert study.table.name.tolist() == ["x4", "x9"] * 2
    assert study.table.bias.abs().max() < 0.3
    mixed = lassoband.simulate(spec, treatments="x9", report=9, methods=methods, workers=1)
    assert mixed.table.beta.tolist() == [0, 3, 0, 0, 0, 0, 0, 0, -2] * 2
    assert mixed.table.bias.abs().max() < 0.3


def test_a_treatment_keeps_its_fitted_effect_on_your_own_predictors():
    table, given = lassoband.example_table(), {"treatments": "gene_001", "workers": 1}
    study = lassoband.simulate(X=table, y="y", methods="oracle", replicates=2, **given)
    assert study.table.name.tolist() == ["gene_001"]
    assert study.table.beta[0] != 0
