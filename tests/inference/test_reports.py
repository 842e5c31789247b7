"""Signals, interactions and units in tables, sentences, plots and summaries."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import lassoband
from lassoband import plots
from lassoband.core.rounding import rounded_alike
from lassoband.reporting.results import tidy

INPUTS = Path(__file__).parents[1] / "inputs"


def plotted(fit):
    return list(ElementTree.fromstring(plots.render(fit.plot(), "svg")).itertext())


def tall(n=200):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"dose": rng.normal(5, 2, n), "age": rng.normal(40, 9, n)})
    table["arm"], table["site"] = ["<i>a", "b"] * (n // 2), rng.choice(list("pqr"), n)
    y = table.dose * (1 + 0.02 * table.age) + (table.arm == "b") + rng.standard_normal(n)
    return table.assign(y=y)


def test_a_signal_leads_with_one_interval_and_its_rows_are_explained():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((50, 40))).add_prefix("g")
    X["twin"] = X.g7 + 0.03 * rng.standard_normal(50)
    fit = lassoband.intervals(X, X.g7 + X.twin + rng.standard_normal(50), groups={"g": ["g1"]})
    (signal,) = fit.signals.itertuples()
    assert fit.table.signal.dropna().to_dict() == {"g7": signal.lead, "twin": signal.lead}
    assert list(fit.leading(2).index) == signal.columns
    estimate, lower, upper = rounded_alike(signal.estimate, signal.lower, signal.upper)
    for text in (repr(fit), fit._repr_html_(), fit.methods_paragraph, fit.summary().as_html()):
        assert f"{estimate} (95% interval {lower} to {upper})" in text
    assert {f"{signal.lead} (signal of 2)", f"{estimate}  [{lower}, {upper}]"} <= {*plotted(fit)}
    assert signal.columns[1] not in plotted(fit)
    assert fit.found[-1].startswith("For g7 and twin the table's interval holds zero, because")
    columns = list(tidy(fit.result))
    assert columns[columns.index("selected") + 1] == "size"
    assert columns.index("signal") > columns.index("statistic")


def test_without_signals_the_columns_that_count_alone_lead():
    rng = np.random.default_rng(0)
    factor = rng.standard_normal(60)
    X = pd.DataFrame(rng.standard_normal((60, 90))).add_prefix("g")
    X.iloc[:, 40:] += 0.8 * factor[:, None]
    fit = lassoband.intervals(X, factor + rng.standard_normal(60))
    assert fit.signals.empty
    assert list(fit.leading(5).index) == list(fit.table.marginal_p_value.nsmallest(5).index)
    assert "adjusted p, alone" in repr(fit)


def test_a_treatment_is_reported_with_its_interactions():
    table = lassoband.read_table(INPUTS / "training.dta")
    fit = lassoband.intervals(
        table, "lwage", treatments="training", interactions=[["training", "age"]]
    )
    main, slope = fit.table.estimate[["training[Treated]", "training[Treated]:age"]]
    average = fit.contrasts.estimate["training[Treated] on average"]
    assert average == pytest.approx(main + slope * table.age.mean())
    assert average == pytest.approx(0.62, abs=0.05) and main < -1
    assert fit.found[0].startswith("training, Treated against Untreated, on average over age: ")
    assert "only where age is 0 (its mean is 41.3)" in fit.found[1]
    assert fit.found[2].startswith("Its interaction with age, for each unit more: ")
    assert {"training[Treated] on average", "training[Treated] where age is 0"} <= {*plotted(fit)}


def test_the_average_effect_is_the_slope_of_a_centred_least_squares_fit():
    table, pairs = tall(), [["dose", "age"], ["dose", "dose"], ["site", "dose"]]
    fit = lassoband.intervals(table, "y", treatments="dose", interactions=pairs, robust=False)
    centred = pd.get_dummies(table.drop(columns="y"), drop_first=True).astype(float)
    centred -= centred.mean()
    products = centred[["age", "dose", "site_q", "site_r"]].mul(centred.dose, axis=0)
    X = np.column_stack([centred, products, np.ones(len(table))])
    beta, (squares,), *_ = np.linalg.lstsq(X, table.y)
    error = np.sqrt(squares / (len(X) - X.shape[1]) * np.linalg.inv(X.T @ X)[0, 0])
    (average,) = fit.contrasts.itertuples()
    assert (average.estimate, average.std_error) == pytest.approx((beta[0], error), rel=1e-3)
    assert "and site is p:" in fit.found[1]
    assert any(line.startswith("Any effect of site:dose") for line in fit.found)

    # The products of a pattern are reported, but are not forced into every model.
    many = lassoband.intervals(table, "y", treatments="dose", interactions=[["dose", "a*"]])
    assert many.result.treatments == ["dose"]
    assert list(many.table.index) == ["dose", "dose:age", "dose:arm[b]"]


def test_effects_per_standard_deviation_are_those_of_scaled_columns():
    table = tall().eval("ill = y > 9.5")
    scaled = table.assign(dose=table.dose / table.dose.std(), age=table.age / table.age.std())
    asked = {"interactions": [["dose", "age"]], "treatments": "dose", "targets": "*"}
    asked |= {"contrasts": {"gap": {"dose": 1, "age": -1}}}
    for response, other in (("y", "ill"), ("ill", "y")):
        fit = lassoband.intervals(table, response, per_sd=True, exclude=other, **asked)
        expected = lassoband.intervals(scaled, response, exclude=other, **asked)
        for part in ("table", "contrasts", "signals"):
            given, wanted = (getattr(one, part).filter(regex="upper") for one in (fit, expected))
            pd.testing.assert_frame_equal(given, wanted, rtol=1e-5)
    assert "for each standard deviation more" in fit.found[0]
    assert "per standard deviation" in fit.methods_paragraph
    plain, per_sd = (lassoband.scan(table, ["y"], keep_below=1, per_sd=s) for s in (False, True))
    ratios = (per_sd.table.estimate / plain.table.estimate)["y"]
    assert ratios[["age", "arm[b]"]].tolist() == pytest.approx([table.age.std(), 1])
    with pytest.raises(lassoband.InputError, match="per_sd"):
        lassoband.IntervalRegressor(options={"per_sd": True}).fit(table[["age"]], table.y)


def test_a_summary_reads_like_that_of_statsmodels():
    fit = lassoband.intervals(tall(), "y", level=0.9, reference={"arm": "b"})
    summary = fit.summary()
    assert re.search(r"Dep\. Variable: +y +No\. Observations: +200\n", str(summary))
    heads, _, first = str(summary).partition("\ncoefficient")[2].splitlines()[:3]
    assert heads.split()[:8] == ["coef", "std", "err", "P>|t|", "P", "adj", "[0.05", "0.95]"]
    name, coef, error, *_, lower, upper = first.replace("< ", "<").split()[:7]
    row = fit.table.loc[name]
    expected = [row.estimate, row.std_error, row.lower, row.upper]
    assert [*map(float, (coef, error, lower, upper))] == pytest.approx(expected, rel=0.005)
    for html in (summary._repr_html_(), fit._repr_html_()):
        cells = ElementTree.fromstring(f"<div>{html}</div>").iter("td")
        assert "arm[<i>a]" in [cell.text for cell in cells]
    assert "The leading 2 of 5" in str(fit.summary(top=2))
