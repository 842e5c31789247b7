"""Treatments, and coefficients whose chains did not converge."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

import lassoband
from lassoband import pipeline
from lassoband.methods import estimate
from lassoband.preparation.arguments import parse_fields
from lassoband.preparation.encode import encode_arrays
from lassoband.preparation.prepare import prepare
from lassoband_schemas.intervals import Analysis


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(5)
    frame = pd.DataFrame(rng.standard_normal((60, 40))).add_prefix("w")
    frame["arm"] = rng.choice(["a", "b", "c"], 60)
    frame["dose"] = frame.w0 + rng.standard_normal(60)
    return frame.assign(y=0.4 * frame.dose + frame.w0 + rng.standard_normal(60))


@pytest.mark.parametrize("method", ["model_averaged", "desparsified"])
def test_treatments_are_reported_and_corrected_among_themselves(frame, method):
    table = lassoband.intervals(frame, "y", method, treatments=["dose", "arm"]).table
    assert table.index.tolist() == ["arm[b]", "arm[c]", "dose"]
    assert np.allclose(table.p_adjusted, multipletests(table.p_value, method="holm")[1])


def test_other_targets_are_corrected_over_all_predictors(frame):
    table = lassoband.intervals(frame, "y", treatments="dose", targets=["w0", "dose"]).table
    assert table.p_adjusted["dose"] == table.p_value["dose"]
    assert table.p_adjusted["w0"] == pytest.approx(min(1, 43 * table.p_value["w0"]))


def test_treatments_reach_the_method_as_forced_targets(frame):
    analysis = parse_fields(Analysis, {"treatments": ["do*", "arm[c]"], "adjust_for": "w7"})
    problem = encode_arrays(frame, "y", analysis)
    prepared = prepare(problem, analysis)
    design = prepared.design
    assert [problem.names[j] for j in prepared.columns[design.treatments]] == ["arm[c]", "dose"]
    assert design.n_forced == 3
    assert np.isin(design.treatments, design.targets).all()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"treatments": "dos"}, "treatments: there is no column 'dos'"),
        ({"treatments": "y"}, "treatments: 'y' is not a predictor"),
        ({"treatments": "dose", "exclude": "dose"}, "exclude: 'dose' is also"),
    ],
)
def test_a_treatment_must_be_a_predictor(frame, fields, message):
    with pytest.raises(lassoband.InputError, match=message):
        lassoband.intervals(frame, "y", **fields)


def test_one_coefficient_that_does_not_converge_leaves_the_others(frame, monkeypatch):
    def fail_on_the_first(design, options, run):
        return replace(estimate(design, options, run), not_converged=design.targets == 0)

    monkeypatch.setattr(pipeline, "estimate", fail_on_the_first)
    fit = lassoband.intervals(
        frame,
        "y",
        simultaneous=True,
        groups={"with": ["w0", "w1"], "without": ["w1", "w2"]},
        contrasts={"with": {"w0": 1, "w1": -1}, "without": {"w1": 1, "w2": -1}},
    )
    assert fit.table.status["w0"] == "not_converged"
    assert fit.table.loc["w0", ["lower", "upper", "p_value", "p_adjusted"]].isna().all()
    assert fit.table.drop("w0")[["lower", "upper", "p_adjusted"]].notna().all(axis=None)
    assert fit.contrasts.status[["with", "without"]].tolist() == ["not_converged", "ok"]
    assert np.isnan(fit.contrasts.p_value["with"])
    assert fit.groups.test["with"] == "components"  # that test has fits of its own
    assert any("did not agree on 'w0'" in note for note in fit.notes)


def test_controls_that_clusters_share_do_not_swallow_a_treatment_that_they_share_too():
    """The treatment is smooth in time within each state, and so are 300 idle controls."""
    rng = np.random.default_rng(0)
    state, year = np.arange(480) // 12, np.arange(480) % 12 / 11
    smooth = np.einsum("kij,ik->ij", rng.normal(size=(3, 40, 301))[:, state], np.vander(year, 3))
    smooth[:, 0] += 0.1 * rng.normal(size=480)
    y = 0.3 * smooth[:, 0] + rng.normal(size=480)
    (found,) = lassoband.intervals(smooth, y, treatments="x1", cluster=state).table.itertuples()
    assert found.lower < 0.3 < found.upper
    assert found.std_error < 2 / np.sqrt(480) / smooth[:, 0].std()


def test_the_average_effect_does_not_depend_on_where_the_other_column_has_its_zero():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(300, 200))).add_prefix("control")
    confounding, age = data.iloc[:, :20].sum(axis=1), rng.uniform(-20, 20, 300)
    data = data.assign(dose=0.3 * confounding + rng.normal(size=300))
    y = (0.3 + 0.02 * age) * data.dose + 0.1 * confounding + rng.normal(size=300)
    asked = {"treatments": "dose", "interactions": [["dose", "age"]]}
    centred, raw = (
        lassoband.intervals(data.assign(age=age + mean), y, **asked).contrasts.iloc[0]
        for mean in (0, 40)
    )
    assert raw.lower < 0.3 < raw.upper
    assert abs(raw.estimate - centred.estimate) < centred.std_error / 2
    assert raw.std_error == pytest.approx(centred.std_error, rel=0.25)
