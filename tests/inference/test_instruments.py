"""Instruments against linearmodels, and against the Anderson–Rubin test done by statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

import lassoband
from lassoband.designs.combining import _stretches, combine_in_sequence
from tests.inference.lasso_cases import design_of, seeded_run
from tests.public_data import REFERENCE, load_reference

PANEL = pd.read_csv(REFERENCE / "panel.csv")
BOUNDS = ["lower", "estimate", "upper"]


def drawn(slopes, n=150, p=3, seed=0):
    """The treatment's effect is 0.5, and a hidden cause moves both it and y."""
    rng = np.random.default_rng(seed)
    X, Z, hidden = rng.normal(size=(n, p)), rng.normal(size=(n, len(slopes))), rng.normal(size=n)
    Z[:, 0] += X[:, 0]
    d = Z @ slopes + X[:, 1] + hidden
    y = 0.5 * d + X[:, 0] + hidden + 0.7 * rng.normal(size=n)
    parts = [pd.DataFrame(X).add_prefix("x"), pd.DataFrame(Z).add_prefix("z")]
    return pd.concat(parts, axis=1).assign(d=d, y=y)


def fit(table, **keywords):
    return lassoband.intervals(table, "y", **{"treatments": "d", "instruments": "z*"} | keywords)


def exact_p(table, effect):
    columns = sm.add_constant(table.drop(columns=["d", "y"]))
    return sm.OLS(table.y - effect * table.d, columns).fit().pvalues["z0"]


@pytest.mark.parametrize("case", load_reference("designs")["instruments"])
def test_matches_linearmodels(case):
    request = case["request"]
    roles = [request[role] for role in ("weights", "cluster") if role in request]
    found = fit(PANEL[["y", "d", "a", "b", *request["instruments"], *roles]], **request)
    assert found.table.estimate["d"] == pytest.approx(case["estimate"], rel=1e-8)
    slack = 1e-8 if request.get("robust") is False else 0.02  # its sandwich is HC1 or CR1
    assert found.table.std_error["d"] == pytest.approx(case["std_error"], rel=slack)
    slopes = [own["estimate"] for own in found.diagnostics["first_stage"].values()]
    assert slopes == pytest.approx(case["first_stage"])


@settings(max_examples=25)
@given(st.integers(0, 999), st.sampled_from([0, 0.15, 1]), st.sampled_from([0, -3, 1e3]))
def test_the_interval_holds_what_the_test_does_not_reject(seed, strength, more):
    table = drawn([strength], seed=seed)
    table["y"] += more * table.d
    found = fit(table, robust=False)
    row, gap = found.table.loc["d"], found.diagnostics.get("rejected_effects", [])
    assert row.p_value == pytest.approx(exact_p(table, 0), rel=1e-3, abs=1e-4)
    assert (row.status == "ok") == (exact_p(table, 1e12) < 0.05)
    for bound in [row.lower, row.upper] if row.status == "ok" else gap:
        assert exact_p(table, bound) == pytest.approx(0.05, abs=1e-4)


def test_a_useless_instrument_gives_null_bounds_and_says_so():
    found = fit(drawn([0.0]))
    (entry,) = found.result.results[0].coefficients
    assert (entry.status, entry.lower, entry.upper) == ("unbounded", None, None)
    assert found.diagnostics["first_stage_f"] < 4 and "too weak" in found.found[1]
    assert "Anderson and Rubin" in found.methods_paragraph
    found.plot()


def test_other_units_change_only_the_units():
    table = drawn([1.0, 0.1, 0.0], p=100)
    before = fit(table).table[BOUNDS].to_numpy()
    after = fit(table.assign(d=3 - 10 * table.d, z0=1e6 * table.z0)).table[BOUNDS].to_numpy()
    np.testing.assert_allclose(after[:, ::-1] * -10, before, rtol=0.01)


@pytest.mark.parametrize(
    ("slopes", "rows"), [([1.0], "all"), ([1.0, 1.0] + [0.0] * 200, "all"), ([0.5] * 20, "earlier")]
)
def test_many_controls_leave_the_effect_near_the_truth(slopes, rows):
    found = fit(drawn(slopes, p=200))
    assert found.diagnostics["instruments_combined"] == f"on {rows} rows"
    lower, _, upper = found.table.loc["d", BOUNDS]
    assert 0.2 < lower < 0.5 < upper < 0.8 and found.diagnostics["first_stage_f"] > 50


def test_a_rows_instrument_knows_nothing_of_its_own_cluster_or_later_ones():
    table, cluster = drawn([0.5] * 20), np.arange(150) // 3
    X, Z = table.filter(like="x").to_numpy(), table.filter(like="z").to_numpy().T
    design = design_of(X, table.d.to_numpy(), cluster=cluster)
    order, ends = _stretches(design, seeded_run().rng)
    assert (cluster[order[ends[:-1]]] != cluster[order[ends[:-1] - 1]]).all()
    changed = design.y.copy()
    changed[order[ends[4] :]] *= -3
    first, second = (
        combine_in_sequence(own, Z, seeded_run())[order] for own in (design, design.with_y(changed))
    )
    assert np.array_equal(first[: ends[5]], second[: ends[5]])
    assert not np.allclose(first[ends[5] :], second[ends[5] :])


def test_instruments_come_as_vectors_matrices_and_categories():
    table = drawn([2.0, 2.0])
    expected, rest = fit(table).table, table.drop(columns=["z0", "z1"])
    for given_as in table[["z0", "z1"]], table[["z0", "z1"]].to_numpy(), [table.z0, table.z1]:
        pd.testing.assert_frame_equal(fit(rest, instruments=given_as).table, expected)
    judge = pd.cut(table.z0 + table.z1, [-9, -1, 1, 9], labels=["mild", "plain", "stern"])
    as_text = fit(rest.assign(judge=judge), instruments="judge")
    as_codes = fit(rest.assign(j=judge.cat.codes), instruments="j", categorical="j")
    assert list(as_text.diagnostics["first_stage"]) == ["judge[plain]", "judge[stern]"]
    pd.testing.assert_frame_equal(as_text.table, as_codes.table)


def test_an_instrument_that_adds_nothing_is_named_and_left_out():
    table = drawn([1.0])
    found = fit(table.assign(z1=table.x0 - table.x2, z2=1.0))
    assert any("'z1', 'z2'" in note for note in found.notes)
    pd.testing.assert_frame_equal(found.table, fit(table).table)


def test_a_scan_gives_each_responses_own_fit():
    table = drawn([1.0]).assign(other=lambda own: own.x2 - own.y)
    request = {"treatments": "d", "instruments": "z0", "keep_below": 1}
    pairs = lassoband.scan(table, ["y", "other"], **request).table
    expected = fit(table, exclude="other").table.loc["d", BOUNDS].to_numpy(float)
    assert sorted(pairs.upper) == pytest.approx([-expected[0], expected[2]], rel=1e-3)


@pytest.mark.parametrize(
    ("change", "keywords", "message"),
    [
        ({}, {"treatments": None}, "name the one column"),
        ({}, {"targets": "x0"}, "only the treatment's effect"),
        ({}, {"model": "poisson"}, "only where effects add up"),
        ({}, {"method": "desparsified"}, "cannot honour 'instruments'; these can: model_averaged"),
        ({}, {"instruments": "d"}, "'d' is not a predictor"),
        ({"d": ["a", "b", "c"] * 50}, {}, "the treatment has 2"),
        ({}, {"interactions": [["d", "x0"]]}, "leave out its interactions"),
        ({"z0": lambda own: 2 * own.x1}, {}, "nothing is left of 'z0'"),
        ({"d": lambda own: own.z0}, {}, "If everyone complied"),
    ],
)
def test_what_instruments_cannot_do_is_refused_with_the_reason(change, keywords, message):
    with pytest.raises(lassoband.InputError, match=message):
        fit(drawn([1.0]).assign(**change), **keywords)


def test_a_study_refuses_them():
    with pytest.raises(lassoband.InputError, match="cannot draw the confounding"):
        lassoband.simulate(X=drawn([1.0]), y="y", treatments="d", instruments="z0")
