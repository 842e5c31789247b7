"""The grids that requests span, the studies on a user's own X, and what is refused."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import hadamard

import lassoband
from lassoband.simulation.labels import label_cells
from lassoband.simulation.plan import make_plan
from lassoband.simulation.request import parse_study

SPEC = {"design": {"n": 20, "p": 30}, "beta": [1], "methods": ["oracle"], "replicates": 2}
WILD = {"name": "desparsified", "bootstrap": "wild", "resamples": 10**6}


def plan_of(spec=SPEC, X=None, y=None, **fields):
    return make_plan(*parse_study(spec, X, y, fields))


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((50, 60))).add_prefix("g")
    frame["g7"] *= -20
    frame["g40"] = frame.g3 + 0.7 * frame.g40
    frame["batch"] = list("ab" * 25)
    frame["y"] = 3 * frame.g3 - 0.2 * frame.g7 + 9 * (frame.batch == "b") + rng.normal(0, 0.5, 50)
    return frame


def test_presets_span_their_grids():
    coverage, power = plan_of("coverage_grid"), plan_of("power_grid")
    assert (len(coverage.settings), len(coverage.variants)) == (24, 4)
    assert (len(power.settings), len(power.variants)) == (12, 5)
    assert len({setting.design_key for setting in power.settings}) == 2
    assert power.variants[4].options(100, 500).penalty == 4 * np.sqrt(np.log(500) / 100)
    assert len(plan_of("coverage_grid", design={"p": 200}).settings) == 8


def test_lists_span_a_grid_whose_labels_say_what_differs():
    design = {"covariance": ["independent", "ar1"], "n": 20, "p": 30, "rho": np.array([0.3, 0.6])}
    plan = plan_of(design=design, noise={"distribution": ["normal", "t"]})
    assert label_cells(plan.settings)[:3] == [
        "independent, normal noise",
        "independent, t noise",
        "ar1, ρ=0.3, normal noise",
    ]
    assert len(plan.settings) == 6
    at_the_limit = plan_of(design=design | {"n": [20, 20]}, replicates=10**6 // 3)
    assert len(at_the_limit.settings) == 3
    alike = plan_of(beta=[[*range(1, 9), last] for last in (1, 2)])
    assert len(set(label_cells(alike.settings))) == 2


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"design": {"n": 20, "p": 30, "rho": 1}}, "rho"),
        ({"design": {"n": 20, "p": 30, "rho": -0.5, "covariance": "compound"}}, "rho above"),
        ({"design": {"n": 5, "p": 30}}, "10"),
        ({"design": {"n": 20, "p": 200}, "report": 200, "methods": [WILD]}, "resamples × report"),
        ({"design": {"n": 10**5, "p": 10**5}}, "LASSOBAND_MAX_CELLS"),
        ({"design": {"n": list(range(10, 2000)), "p": list(range(1, 2000))}}, "at most 10,000"),
        ({"design": {"n": 10, "p": 10**7}, "report": 10**7}, "rows in the result"),
        ({"design": {"dataset": "abc"}}, "pass X"),
        ({"beta": [1] * 31}, "31 coefficients"),
        ({"beta": [1] * 18}, "oracle needs at least 21 rows"),
        ({"beta": {"x31": 1}}, "x1 to x30"),
        ({"beta": "fitted"}, "needs a data set"),
        ({"report": ["age"]}, "report: there is no column 'age'"),
        ({"replicates": 10**6 + 1}, "LASSOBAND_MAX_FITS"),
        ({"methods": ["lasso"]}, "'lasso' is not a method"),
        ({"replicate": 5}, "unknown field"),
        ({"y": [1.0]}, "y needs an X"),
        ({"X": np.eye(20)}, "X is the design"),
        ({"spec": np.eye(20)}, r"simulate\(X=X"),
    ],
)
def test_an_impossible_study_is_refused_by_its_plan(fields, message):
    with pytest.raises(lassoband.InputError, match=message):
        plan_of(**fields)


def test_fitted_coefficients_are_least_squares_on_a_sparse_support(frame):
    study = lassoband.simulate(X=frame, y="y", adjust_for="batch", method="oracle", replicates=30)
    (cell,) = study.result.cells
    assert {"g3", "g7"} <= cell.beta.keys() and len(cell.beta) < 10
    columns = np.column_stack([frame[list(cell.beta)], frame.batch == "b", np.ones(50)])
    coefficients, (squares,), *_ = np.linalg.lstsq(columns, frame.y)
    np.testing.assert_allclose(list(cell.beta.values()), coefficients[:-2])
    assert cell.sigma == pytest.approx(np.sqrt(squares / (50 - columns.shape[1])))
    assert cell.results[0].nonzero.coverage > 0.85


def test_planted_coefficients_are_scored_with_their_closest_rivals(frame):
    beta = {"G3": 2, "batch[b]": -4}
    study = lassoband.simulate(
        X=frame, beta=beta, adjust_for=["batch"], methods=["oracle"], replicates=30
    )
    table = study.table.set_index("name")
    assert table.beta[table.rejection_rate == 1].to_dict() == {"g3": 2, "batch[b]": -4}
    assert table.beta["g40"] == 0 and "y" not in table.index
    assert table.coverage.min() > 0.75


def test_a_response_that_nothing_explains_gives_a_null_study():
    orthogonal = hadamard(32)[:, 1:]
    study = lassoband.simulate(
        None, orthogonal[:, 1:], orthogonal[:, 0], method="oracle", replicates=2
    )
    assert study.result.cells[0].beta == {}
    assert "kept no predictor" in study.notes[-1]


def test_columns_without_a_coefficient_are_not_scored(frame):
    frame["g1"], frame["g2"] = 1.0, frame.g0
    study = lassoband.simulate(X=frame, beta={"g9": 1}, report=4, method="oracle", replicates=2)
    assert study.table.name.tolist() == ["g3", "g9"]
    with pytest.raises(lassoband.InputError, match="other columns determine 'g2'"):
        lassoband.simulate(X=frame, beta={"g2": 1}, replicates=2)
    with pytest.raises(lassoband.InputError, match="constant column"):
        plan_of(None, frame, beta={"g1": 1})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "name the response"),
        ({"beta": {"g300": 1}}, "nearest names"),
        ({"beta": {"batch": 1}}, "is a category"),
        ({"beta": [1] * 99}, "99 coefficients"),
        ({"beta": [1], "report": ["nothing"]}, "report"),
    ],
)
def test_a_study_on_a_table_names_what_is_wrong(frame, fields, message):
    with pytest.raises(lassoband.InputError, match=message):
        plan_of(None, frame.drop(columns="y"), **fields)


def test_names_stay_text_in_a_notebook(frame):
    frame = frame.rename(columns={"g0": "<script>"})
    study = lassoband.simulate(X=frame, beta={"<script>": 1}, method="oracle", replicates=2)
    assert "&lt;script&gt;" in study._repr_html_() and "<script>" not in study._repr_html_()
