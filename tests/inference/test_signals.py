"""Signals and group tests, where correlated columns hide one another."""

import numpy as np
import pandas as pd
import pytest

import lassoband
from benchmarks.models import draw_response
from benchmarks.replicates import names
from lassoband.averaging.sets import find_signals
from lassoband.core.predictors import Predictors

TWINS = names(np.arange(10, 14))


def with_twins(n, p, seed=0):
    """Columns 11 to 14 are nearly the same."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    X[:, 10:14] = X[:, [10]] + 0.05 * rng.normal(size=(n, 4))
    return X, rng


@pytest.mark.parametrize("model", ["linear", "logistic", "poisson", "cox"])
@pytest.mark.parametrize(("n", "p"), [(200, 150), (400, 20)])
def test_near_twins_make_one_signal_with_their_whole_effect(model, n, p):
    X, rng = with_twins(n, p)
    y, request = X[:, 11] + rng.normal(size=n), {}
    if model != "linear":
        y, request = draw_response(model, X[:, 11], 0, rng)
    fit = lassoband.intervals(X, y, level=0.999, **request)
    (signal,) = fit.signals.itertuples()
    assert "x12" in signal.columns and set(signal.columns) <= set(TWINS)
    assert 0 < signal.lower < 1 < signal.upper
    assert fit.table.p_adjusted[TWINS].min() > 0.05
    assert signal.probability <= fit.table.inclusion_probability[signal.columns].sum() + 1e-9


def test_identical_columns_stand_together_and_share_their_probability():
    X, rng = with_twins(80, 100)
    X[:, 50] = 3 - 2 * X[:, 5]
    fit = lassoband.intervals(X, 2 * X[:, 5] + rng.normal(size=80))
    assert fit.signals["columns"].tolist() == [["x6", "x51"]]
    both = fit.table.loc[["x6", "x51"]]
    assert (both.status == "not_identifiable").all()
    assert both.inclusion_probability.tolist() == [0.5, 0.5]


def test_a_column_that_others_determine_can_still_be_the_signal():
    X, rng = with_twins(200, 30)
    X[:, 25] = X[:, 20] + X[:, 21] - X[:, 22]
    fit = lassoband.intervals(X, X[:, 25] + rng.normal(size=200))
    assert fit.signals["columns"].tolist() == [["x26"]]


def test_columns_that_are_in_the_supports_by_chance_make_no_set():
    rng = np.random.default_rng(0)
    Xt = np.sqrt(0.8) * rng.normal(size=500) + np.sqrt(0.2) * rng.normal(size=(60, 500))
    by_chance = np.where(rng.random((2000, 60)) < 0.1, np.arange(60), -1)
    assert find_signals(Predictors(Xt), by_chance) == []
    (signal,) = find_signals(Predictors(Xt), rng.integers(5, size=(2000, 1)))
    assert sorted(signal.columns) == list(range(5))


def test_two_pairs_that_fit_alike_give_signals_but_unrelated_columns_do_not():
    rng = np.random.default_rng(0)
    shared, a, b = rng.normal(size=(3, 2000))
    pairs = np.array([shared + 1.4 * a, shared - 1.4 * a, shared + 1.4 * b, shared - 1.4 * b])
    Xt = np.vstack([pairs / np.sqrt(2.96), rng.normal(size=(2, 2000))])
    is_first = rng.random((2000, 1)) < 0.7

    def sets(first, second):
        supports = np.where(is_first, first, second)
        return [sorted(each.columns) for each in find_signals(Predictors(Xt), supports)]

    assert sets([0, 1], [2, 3]) == [[0, 2], [1, 3]]
    assert sets([0, 1], [4, 5]) == []
    apart = np.where(rng.random((2000, 2)) < [0.93, 0.5], [0, 2], -1)  # each comes and goes alone
    assert find_signals(Predictors(Xt), apart) == []


def test_many_small_effects_get_a_sentence_and_noise_gets_none():
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(200, 150)), rng.normal(size=200)
    for y, expected in [(X @ rng.choice([-0.1, 0.1], 150) + noise, 1), (noise, 0)]:
        fit = lassoband.intervals(X, y, targets="x1")
        assert fit.signals.empty
        assert sum("together they explain" in note for note in fit.notes) == expected


@pytest.mark.parametrize("method", ["model_averaged", "desparsified"])
def test_a_group_of_near_twins_is_found_and_idle_groups_are_not(method):
    X, rng = with_twins(100, 200)
    idle = {f"idle {at}": names(np.arange(at, at + 4)) for at in range(20, 200, 4)}
    groups = {"twins": TWINS, "all": names(np.arange(200)), **idle}
    found = lassoband.intervals(X, X[:, 11] + rng.normal(size=100), method, groups=groups).groups
    assert found.p_value["twins"] < 1e-8 and found.p_value["all"] < 1e-6
    assert (found.p_value[list(idle)] < 0.05).sum() <= 5


def test_a_group_cannot_claim_the_effect_of_a_twin_outside_it():
    rejected = 0
    for seed in range(10):
        X, rng = with_twins(100, 120, seed)
        y = X[:, 13] + rng.normal(size=100)
        fit = lassoband.intervals(X, y, targets="x1", groups={"g": TWINS[:3]})
        rejected += fit.groups.p_value["g"] < 0.05
    assert rejected <= 2


@pytest.mark.parametrize("p", [10, 200])
def test_the_curvature_of_the_logistic_link_is_no_signal(p):
    rng = np.random.default_rng(p)
    X = rng.normal(size=(600, p))
    X[:, 1] = X[:, 0] ** 2 + 0.3 * X[:, 1]
    y, _ = draw_response("logistic", 2 * X[:, 0] - 3, 0, rng)
    fit = lassoband.intervals(X, y, targets="x1", groups={"idle": ["x2", "x3"]})
    assert fit.signals["columns"].tolist() == [["x1"]]
    assert fit.groups.p_value["idle"] > 0.01


@pytest.mark.parametrize("case", ["clusters", "logistic"])
def test_a_group_of_near_copies_is_found_however_it_is_fitted(case):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=200)
    X = pd.DataFrame(shared[:, None] + 0.05 * rng.normal(size=(200, 120))).add_prefix("g")
    y, request = shared + rng.normal(size=200), {"groups": {"all": "g*"}}
    if case == "clusters":
        fit = lassoband.intervals(X.assign(site=np.arange(200) % 40), y, cluster="site", **request)
    else:
        fit = lassoband.intervals(X.iloc[:, :40], y > 0, **request)
    assert fit.groups.p_value["all"] < 1e-5


def test_a_member_with_a_copy_outside_its_group_is_named():
    X, rng = with_twins(60, 80)
    X[:, 40] = X[:, 0]
    fit = lassoband.intervals(X, rng.normal(size=60), groups={"g": ["x1", "x2", "x3"]})
    assert fit.groups["size"]["g"] == 2
    assert any("The test of 'g' leaves out 'x1'" in note for note in fit.notes)


def test_an_effect_in_a_block_of_near_copies_is_not_taken_for_a_hidden_factor():
    found = 0
    for rng in np.random.default_rng(0).spawn(5):
        X = rng.normal(size=(200, 200))
        X[:, :30] = X[:, [0]] + 0.15 * rng.normal(size=(200, 30))
        sets = lassoband.intervals(X, 0.6 * X[:, 7] + rng.normal(size=200), targets="x1").signals
        found += len(sets) == 1 and set(sets["columns"].iloc[0]) <= set(names(np.arange(30)))
    assert found == 5


@pytest.mark.parametrize("model", ["linear", "logistic", "poisson", "cox"])
def test_a_false_discovery_rate_finds_more_and_keeps_to_it(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 100))
    eta = X[:, :12] @ np.linspace(0.1, 0.3, 12) * {"logistic": 2, "poisson": 0.7}.get(model, 1)
    y, request = eta + rng.normal(size=400), {}
    if model != "linear":
        y, request = draw_response(model, eta, 0, rng)
    sure, more = (lassoband.intervals(X, y, fdr=q, **request).signals for q in (None, 0.2))
    assert set(sure.index) < set(more.index)
    assert sure.probability.min() >= 0.95 and 1 - more.probability.mean() <= 0.2
    assert more.index.isin(names(np.arange(12))).mean() >= 0.65
    holds_zero = (more.lower <= 0) & (more.upper >= 0)
    assert holds_zero.equals(more.probability < 0.95)


def test_the_rate_is_spent_on_disjoint_sets_that_are_as_small_as_it_allows():
    rng = np.random.default_rng(0)
    Xt = rng.normal(size=(20, 400))
    Xt[1:3] = Xt[0] + 0.2 * Xt[1:3]
    block = rng.choice(3, 4000, p=[0.85, 0.1, 0.05])
    supports = np.column_stack([block, np.full(4000, 5), np.where(rng.random(4000) < 0.6, 6, -1)])

    def sets(fdr):
        return {tuple(each.columns) for each in find_signals(Predictors(Xt), supports, fdr)}

    assert sets(0.01) == {(5,), (0, 1, 2)}
    assert sets(0.3) == {(5,), (0,), (6,)}


def test_a_signal_that_was_only_just_found_reaches_further_towards_zero():
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(200, 300)), rng.normal(size=200)
    noise -= X[:, :2] @ np.linalg.lstsq(X[:, :2], noise)[0]
    found = lassoband.intervals(X, X[:, 0] - 0.36 * X[:, 1] + noise, targets="x1").signals
    inward = (found.estimate - found.lower) / (found.upper - found.estimate)
    assert inward["x1"] == pytest.approx(1, abs=0.02)
    assert 1 / inward["x2"] > 1.2 and found.upper["x2"] < 0


@pytest.mark.parametrize("case", ["skewed noise", "few clusters", "wild weights"])
def test_a_few_rows_or_clusters_make_no_signal(case):
    alarms = 0
    for rng in np.random.default_rng(0).spawn(8):
        X, y, request = 1.0 * (rng.random((100, 150)) < 0.03), rng.lognormal(0, 1.5, 100), {}
        if case == "few clusters":
            request["cluster"] = cluster = np.arange(100) // 10
            X[:, :50], y = rng.normal(size=(10, 50))[cluster], rng.normal(size=10)[cluster] + y / 30
        if case == "wild weights":
            y, request["weights"] = np.log(y), rng.lognormal(0, 1.5, 100)
        alarms += len(lassoband.intervals(X, y, mc_tolerance=0.5, **request).signals) > 0
    assert alarms <= 1


def test_a_scan_chooses_each_responses_signals_at_the_rate():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 100))
    y = pd.DataFrame({"y": X[:, :12] @ np.linspace(0.1, 0.3, 12) + rng.normal(size=400)})
    scanned = lassoband.scan(X, y, fdr=0.2).signals
    assert scanned.probability.min() < 0.95
    assert set(scanned.lead) == set(lassoband.intervals(X, y.y, fdr=0.2).signals.lead)
