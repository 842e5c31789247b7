"""Fixed effects against pyfixest, and against a column for each level."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lassoband
from lassoband.solvers.fixed_effects import FixedEffects
from tests.public_data import REFERENCE, load_reference

PANEL = pd.read_csv(REFERENCE / "panel.csv")
BOTH = ["firm", "year"]


def fit_case(case):
    request = case["request"]
    named = [request.get(role, []) for role in ("absorb", "cluster", "weights", "instruments")]
    columns = [case["response"], "a", "b", *np.hstack(named), *request.get("treatments", [])]
    return lassoband.intervals(PANEL[list(dict.fromkeys(columns))], case["response"], **request)


def wide_panel(model, n=400, p=300, seed=0):
    """Pairs of rows, whose effects are also in every column. Only x0 and x1 act."""
    rng, pair = np.random.default_rng(seed), np.arange(n) // 2
    effect = rng.normal(size=n // 2)[pair]
    X = pd.DataFrame(rng.normal(size=(n, p)) + effect[:, None]).add_prefix("x")
    link = 0.5 * X.x0 - 0.5 * X.x1 + effect
    y = link + rng.normal(size=n) if model == "linear" else rng.poisson(np.exp(1 + link))
    return X.assign(pair=pair, y=y)


@pytest.mark.parametrize("case", load_reference("designs")["absorb"])
def test_matches_pyfixest(case):
    found = fit_case(case)
    assert found.result.n == case["n"] == len(PANEL) - len(found.dropped_rows)
    np.testing.assert_allclose(found.table.estimate, case["estimate"], rtol=1e-5)
    slack = 1e-6 if case["request"].get("robust") is False else 0.05  # its sandwich is HC1 or CR1
    np.testing.assert_allclose(found.table.std_error, case["std_error"], rtol=slack)


@settings(max_examples=30)
@given(st.integers(0, 999), st.lists(st.integers(1, 30), min_size=1, max_size=3), st.booleans())
def test_residuals_and_their_count_are_those_of_indicators(seed, sizes, is_weighted):
    rng = np.random.default_rng(seed)
    levels, vectors = rng.integers(sizes, size=(70, len(sizes))).T, rng.normal(size=(3, 70))
    vectors[1], vectors[2] = 1e6 + levels.sum(axis=0), vectors[2] * 1e-30
    weights = rng.lognormal(0, 1.5 * is_weighted, 70)
    indicators = np.hstack([np.eye(30)[codes] for codes in levels])
    roots, effects = np.sqrt(weights)[:, None], FixedEffects(levels, weights)
    fitted = indicators @ np.linalg.lstsq(indicators * roots, vectors.T * roots)[0]
    found, units = effects.residuals(vectors), np.array([[1], [1], [1e-30]])
    np.testing.assert_allclose(found / units, (vectors - fitted.T) / units, atol=1e-6)
    assert not found[1].any()
    rank = np.linalg.matrix_rank(indicators) - 1
    assert effects.absorbed.count == rank if len(sizes) < 3 else effects.absorbed.count >= rank


@pytest.mark.parametrize("model", ["linear", "poisson"])
def test_with_many_columns_it_finds_what_acts_and_covers_the_rest(model):
    found = lassoband.intervals(wide_panel(model), "y", absorb="pair", model=model)
    table, truth = found.table, np.pad([0.5, -0.5], (0, 298))
    assert sorted(found.signals.lead) == ["x0", "x1"]
    assert np.abs((table.estimate - truth) / table.std_error)[:2].max() < 3
    assert 0.92 < ((table.lower < truth) & (truth < table.upper)).mean() < 0.995


@pytest.mark.parametrize("p", [5, 200])
def test_copies_of_each_row_in_a_cluster_add_nothing(p):
    table = wide_panel("linear", 120, p)
    copied = table.assign(row=table.index).loc[table.index.repeat(3)].reset_index(drop=True)
    once = lassoband.intervals(table, "y", absorb="pair").table
    thrice = lassoband.intervals(copied, "y", absorb="pair", cluster="row").table
    assert 0.95 < np.median(thrice.std_error / once.std_error) < 1.25


@pytest.mark.parametrize("background", [False, True])
def test_a_column_alone_gets_the_fit_of_that_column(background):
    table = wide_panel("linear", p=60).assign(y=lambda own: own.y - 0.5 * (own.x0 - own.x1))
    alone = lassoband.intervals(table, "y", "marginal", absorb="pair", background=background).table
    expected = lassoband.intervals(table[["x2", "pair", "y"]], "y", absorb="pair").table
    bounds, slack = ["lower", "upper"], 0.02 if background else 1e-4
    np.testing.assert_allclose(alone.loc[["x2"], bounds], expected[bounds], atol=slack)


def test_singletons_and_absorbed_columns_are_named():
    table = PANEL[["y", "a", "b", *BOTH]].assign(size=PANEL.firm % 7, age=PANEL.year - PANEL.firm)
    table.loc[:1, BOTH] = [[900, 900], [901, 900]]
    table.loc[2, "firm"] = 901  # alone only once the two before it are gone
    table["age"], table["size"] = table.year - table.firm, table.firm % 7
    found = lassoband.intervals(table, "y", absorb=BOTH)
    assert found.dropped_rows[:3] == ["row 1", "row 2", "row 3"]
    assert found.table.status.tolist() == ["ok", "ok", "not_identifiable", "not_identifiable"]
    notes = " ".join(found.notes)
    assert "alone in their level" in notes and "effects determine 'size', 'age'" in notes


def test_a_column_without_any_count_gets_a_finite_estimate():
    table = PANEL[["count", "a", *BOTH]].assign(rare=(PANEL["count"] == 0) & (PANEL.index % 9 == 0))
    row = lassoband.intervals(table, "count", absorb=BOTH, model="poisson").table.loc["rare"]
    assert -8 < row.estimate < -1 and np.isfinite([row.lower, row.upper]).all()


def test_blanks_are_filled_within_their_levels():
    rng, table = np.random.default_rng(0), PANEL[["firm", "b"]].assign(a=PANEL.a + PANEL.firm / 10)
    table["y"] = table.a + rng.normal(size=len(table))
    table["a"] = table.a.mask(rng.random(len(table)) < 0.15)
    row = lassoband.intervals(table, "y", absorb="firm", missing="impute").table.loc["a"]
    assert 0.85 < row.lower < 1 < row.upper < 1.15


def test_a_scan_of_counts_drops_each_responses_own_levels():
    table = PANEL[["a", "b", "firm"]]
    counts = pd.DataFrame({f"c{k}": PANEL["count"] * (PANEL.firm != k) for k in (1, 2)})
    request = {"absorb": "firm", "model": "poisson"}
    pairs = lassoband.scan(table, counts, keep_below=1, **request).table
    alone = [lassoband.intervals(table, counts[name], **request).table.upper for name in counts]
    assert sorted(pairs.upper) == pytest.approx(sorted(np.concatenate(alone)))


@pytest.mark.parametrize(
    ("change", "keywords", "message"),
    [
        ({"y": PANEL.y > 0}, {}, 'would bias the others. To keep .* model: "linear"'),
        ({"dead": 1}, {"event": "dead"}, "give them as strata"),
        ({}, {"method": "desparsified"}, "cannot honour 'absorb'"),
        ({}, {"intercept": True}, "depends on the absorbed effects"),
        ({"firm": PANEL.index}, {}, "every row is alone"),
        ({"y": PANEL.firm * 0.1}, {}, "determine the response"),
        ({"a": PANEL.firm}, {}, "determine every predictor"),
    ],
)
def test_what_cannot_be_absorbed_is_refused_with_the_reason(change, keywords, message):
    with pytest.raises(lassoband.InputError, match=message):
        lassoband.intervals(
            PANEL[["y", "a", "firm"]].assign(**change), "y", absorb="firm", **keywords
        )
