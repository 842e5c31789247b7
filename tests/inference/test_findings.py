"""Each question has one answer, in the same words in every interface."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

import lassoband
from lassoband.reporting.paragraph import category_of
from lassoband_service.cli.tables import print_intervals, print_scan

INPUTS = Path(__file__).parents[1] / "inputs"


def trial(n=120):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((n, 5)), columns=["age", "a", "b", "c", "junk"])
    table["arm"] = ["drug", "placebo"] * (n // 2)
    hazard = np.exp(0.9 * (table.arm == "placebo") + table.a)
    fate = np.where(np.arange(n) % 5, "dead", "alive")
    return table.assign(days=rng.exponential(1 / hazard), fate=fate)


def test_a_category_has_the_verdict_of_its_coefficients(capsys):
    table = lassoband.read_table(INPUTS / "two-verdicts.csv")
    table["Site"] = list("abc") * 20
    asked = {"adjust_for": ["Sex", "Age", "Site"], "groups": {"pair": ["G5", "G6"]}}
    both = lassoband.compare(table, "y", ["model_averaged"], **asked)
    fit = both["model_averaged"]
    groups, sex = fit.groups, fit.table.loc["Sex[M]"]
    assert sex.p_value < 0.05 < sex.p_adjusted == groups.p_adjusted["Sex"]
    assert groups.p_adjusted["Site"] == min(1, groups.p_value["Site"] * len(fit.table) / 2)
    assert groups.p_adjusted["pair"] == groups.p_value["pair"]
    print_intervals(both, 10)
    assert [line for line in capsys.readouterr().out.splitlines() if line.startswith("Sex ")] == []


def test_what_was_asked_comes_first_and_can_be_turned_round():
    asked = {"event": "fate", "treatments": "arm", "exclude": "junk", "interactions": [["b", "c"]]}
    asked |= {"groups": {"pair": ["b", "c"]}, "contrasts": {"gap": {"a": 1, "b": -0.5}}}
    fit = lassoband.intervals(trial(), "days", **asked)
    treatment, group, contrast, signal = fit.found
    ratio = fit.table.ratio["arm[placebo]"]
    assert treatment.startswith(f"arm, placebo against drug: hazard ratio {ratio:.3g} (95% ")
    assert group.startswith("Any effect of pair: ") and contrast.startswith("Contrast gap: ")
    assert ": a has an effect (probability 1.00). For each unit more: hazard ratio " in signal
    assert repr(fit).splitlines()[1] == treatment
    for fact in ("drug for arm", "dead in fate, which 96 had", "b × c", "excluded junk", "pair"):
        assert fact in fit.methods_paragraph
    assert "gap (a − 0.5 × b)" in fit.methods_paragraph

    turn = fit.result.results[0].found[0].reference
    turned = lassoband.intervals(trial(), "days", reference=turn, **asked)
    assert turned.found[0].startswith("arm, drug against placebo: ")
    assert turned.table.ratio["arm[drug]"] == pytest.approx(1 / ratio, rel=0.02)


def test_names_with_brackets_find_their_category():
    categories = ["dose [mg]", "arm"]
    names = ["dose [mg][5]", "dose [mg]", "arm[a[1]]", "arm[a]:sex[m]", "army[a]"]
    assert [category_of(n, categories) for n in names] == ["dose [mg]", None, "arm", None, None]


def test_copies_show_their_signal_and_no_p_value_is_zero(capsys):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((400, 3)), columns=["a", "b", "c"]).eval("twin = b")
    y = X.a + X.b + 0.001 * rng.standard_normal(400)
    both = lassoband.compare(X, y, ["model_averaged"], groups={"all": ["a", "c"]})
    fit = both["model_averaged"]
    assert 0 < fit.table.p_value["a"] < 1e-290 and fit.groups.p_value["all"] > 0
    assert "< 1e-290" in repr(fit)
    print_intervals(both, 10)
    rows = {line.split()[0]: line for line in capsys.readouterr().out.splitlines() if line}
    assert rows["a"].count("< 1e-290") == rows["all"].count("< 1e-290") == 2
    assert rows["twin"].split() == ["twin", "0.500", "b", "not", "identifiable"]


def test_a_scan_corrects_its_covariates_apart_and_leads_with_signals(capsys):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((80, 5)), columns=["age", "m1", "m2", "m3", "m4"])
    X["twin"] = X.m1 + 0.02 * rng.standard_normal(80)
    Y = pd.DataFrame({f"g{at}": X.age + X.m1 + rng.standard_normal(80) for at in range(3)})
    Y["ill"] = (X.m2 + rng.logistic(size=80) > 0).astype(int)
    scan = lassoband.scan(X, Y, adjust_for="age", keep_below=1)
    for _, family in scan.pairs.groupby(scan.pairs["name"] == "age"):
        assert family.p_adjusted.tolist() == pytest.approx(false_discovery_control(family.p_value))
    markers = scan.pairs.query("name != 'age'")
    assert (scan.result.n_tests, scan.result.covariates) == (20, ["age"])
    assert scan.result.n_discoveries == (markers.p_adjusted <= 0.05).sum() < 3
    assert scan.headline.index("signals in") < scan.headline.index("single predictors")
    assert "age" not in scan.leading().index.get_level_values("name")
    assert {"ratio_lower", "ratio_upper"} <= set(scan.leading())
    print_scan(scan, 20)
    assert "odds ratio" in (printed := capsys.readouterr().out) and "adjusted for age" in printed


def test_a_level_that_looks_like_a_significance_level_is_questioned():
    table = trial()[["a", "b", "age"]]
    fit = lassoband.intervals(table, "age", level=0.05)
    assert any("the level is 0.95" in note for note in fit.notes)
    with pytest.raises(lassoband.InputError, match=r"for 95% give 0\.95"):
        lassoband.intervals(table, "age", level=95)
