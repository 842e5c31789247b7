"""Scans, against single fits and against statsmodels' correction."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from statsmodels.stats.multitest import multipletests

import lassoband
from lassoband import InputError
from lassoband_schemas.errors import LimitError

NUMBERS = ["estimate", "lower", "upper", "std_error", "p_value", "inclusion_probability"]


@pytest.fixture(scope="module")
def data():
    rng, ids = np.random.default_rng(5), pd.Index([f"s{i}" for i in range(70)], name="id")
    X = pd.DataFrame(rng.standard_normal((70, 80)), ids, [f"m{j}" for j in range(80)])
    Y = pd.DataFrame(rng.standard_normal((70, 3)), ids, ["g0", "g1", "g2"])
    Y["g0"] += 1.2 * X["m3"]
    Y["g1"] -= 1.2 * X["m7"]
    return X, Y


def assert_same(scan, response, fit):
    rows = scan.table.loc[response]
    assert len(rows)
    assert_frame_equal(rows[NUMBERS], fit.table.loc[rows.index, NUMBERS], check_index_type=False)


def test_each_response_is_its_single_fit_and_a_failure_stops_no_other(data):
    X, Y = data
    Y = Y.assign(flat=1.0, ill=np.where(Y["g0"] > 0, "yes", "no"), m3=X["m3"], empty=np.nan)
    Y.iloc[:6, 1] = np.nan
    fractions = []
    scan = lassoband.scan(X, Y[::-1], keep_below=0.05, mc_tolerance=0.1, progress=fractions.append)
    for name in ("g0", "g1", "ill"):
        fit = lassoband.intervals(X, Y[name], missing="drop_rows")
        assert_same(scan, name, fit)
        assert set(scan.table.loc[name].index) == set(fit.table.query("p_value <= 0.05").index)
        assert [*scan.signals.query("response == @name").lead] == [*fit.signals.lead]
    assert scan.responses.n.tolist() == [70, 64, 70, 70]
    assert scan.table.ratio.loc["g0"].isna().all()
    assert scan.table.ratio["ill", "m3"] == pytest.approx(np.exp(scan.table.estimate["ill", "m3"]))
    assert list(scan.errors) == ["flat", "m3", "empty"]
    assert "exact linear function" in scan.errors["m3"]
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_the_correction_counts_the_pairs_that_were_not_kept(data):
    X, Y = data
    every = lassoband.scan(X.assign(flat=2.0), Y, "desparsified", keep_below=1).table
    assert len(every) == 3 * 81
    assert set(every.status.xs("flat", level="name")) == {"constant"}
    tested = every.dropna(subset="p_value")
    assert tested.p_adjusted.to_numpy() == pytest.approx(
        multipletests(tested.p_value, method="fdr_bh")[1]
    )
    some = lassoband.scan(X, Y, "desparsified", keep_below=0.3).table
    assert some.index.equals(tested.index[tested.p_value <= 0.3])
    ratio = some.p_adjusted / tested.p_adjusted[some.index]
    assert ratio.between(1 - 1e-9, 1.004).all()


def test_covariates_and_events_may_stand_beside_the_responses(data):
    X, Y = data
    times = np.exp(Y[["g0"]]).assign(died=np.arange(70) % 4 > 0, age=Y["g2"])
    keywords = {"event": "died", "adjust_for": "age", "keep_below": 1, "mc_tolerance": 0.1}
    apart = lassoband.scan(X.iloc[:, :9], times, **keywords)
    within = lassoband.scan(X.iloc[:, :9].join(times), "g*", **keywords)
    fit = lassoband.intervals(X.iloc[:, :9].join(times), "g0", event="died", adjust_for="age")
    assert apart.responses.model.to_dict() == {"g0": "cox"}
    assert_same(apart, "g0", fit)
    assert_same(within, "g0", fit)


def test_rows_follow_an_index_of_numbers_and_arrays_get_names(data):
    X, Y = (part.reset_index(drop=True).iloc[:, :5] for part in data)
    shuffled = lassoband.scan(X, Y.sample(frac=1, random_state=0))
    plain = lassoband.scan(X.to_numpy(), Y.to_numpy())
    assert plain.table.index[0] == ("y1", "x4")
    assert shuffled.table.estimate.tolist() == pytest.approx(plain.table.estimate.tolist())


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"method": "bayesian_lasso"}, "gives p-values"),
        ({"intercept": True}, "only coefficients"),
        ({"correction": "holm"}, "always uses Benjamini"),
        ({"keep_below": 0}, "keep_below"),
        ({"model": "logistic"}, "No response could be fitted. For 'g0'"),
        ({"Y": np.ones((3, 70))}, "transpose"),
        ({"Y": "gene*"}, "no column matches"),
    ],
)
def test_refusals(data, keywords, message):
    with pytest.raises(InputError, match=message):
        lassoband.scan(**{"X": data[0], "Y": data[1]} | keywords)


def test_too_many_kept_pairs_are_refused_before_any_fit():
    rng = np.random.default_rng(0)
    with pytest.raises(LimitError, match="Lower keep_below"):
        lassoband.scan(rng.random((12, 3000)), rng.random((12, 2000)), keep_below=1)
