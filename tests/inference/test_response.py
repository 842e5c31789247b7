"""How the response, its event, offset and weights are read, and which model they get."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import lassoband
from lassoband import InputError, pipeline
from lassoband.core.estimates import Estimates, Intervals, Joint
from lassoband.families import FAMILIES, Scatter
from lassoband.preparation.arguments import parse_fields, with_vectors
from lassoband.preparation.encode import encode
from lassoband.preparation.prepare import prepare
from lassoband.tables.matrices import with_response
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.results import IntervalsResult

N = 40
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.standard_normal((N, 3)), columns=["a", "b", "c"])
NUMBERS, TIMES = RNG.standard_normal(N), RNG.exponential(size=N)
COUNTS = RNG.poisson(2, N)
ONES = np.arange(N) % 4 == 0


def problem_of(frame, y, **keywords):
    table, response = with_response(frame, y)
    table, fields = with_vectors(table, frame, keywords)
    return encode(table, response, parse_fields(Analysis, fields))


def prepared_of(frame, y, **keywords):
    return prepare(problem_of(frame, y, **keywords), Analysis())


@pytest.mark.parametrize(
    ("zero", "one"),
    [
        (0, 1),
        (1, 2),
        (-1, 1),
        (False, True),
        ("control", "case"),
        ("No", "Yes"),
        ("healthy", "AML"),
        ("sham", "cancer"),
        ("non-responder", "Responder"),
        ("not cured", "cured"),
        ("0:LIVING", "1:DECEASED"),
        ("ALL", "AML"),
    ],
)
def test_two_values_are_logistic_and_coded_as_a_reader_expects(zero, one):
    y = [one if flag else zero for flag in ONES]
    problem = problem_of(X, y)
    assert problem.response.model == "logistic"
    assert np.array_equal(problem.response.y, ONES)
    assert any("logistic" in note and "(10 rows)" in note for note in problem.notes)
    assert np.array_equal(problem_of(X, y, reference={"y": one}).response.y, ~ONES)


def test_the_values_are_counted_in_the_rows_that_are_used():
    y = np.where(ONES, "case", "control").astype(object)
    y[:2] = "unknown", None
    problem = problem_of(X, y, weights=np.arange(N), missing="drop_rows")
    assert (problem.response.model, len(problem.response.y)) == ("logistic", N - 2)
    assert any("weight of zero" in note for note in problem.notes)


def test_the_linear_model_keeps_two_numbers_and_codes_two_words():
    assert np.array_equal(problem_of(X, 3 + 2 * ONES, model="linear").response.y, 3 + 2 * ONES)
    assert np.array_equal(
        problem_of(X, np.where(ONES, "yes", "no"), model="linear").response.y, ONES
    )


@pytest.mark.parametrize(
    "event", [ONES, ONES + 1, np.where(ONES, "dead", "alive"), np.where(ONES, "AMI", "censored")]
)
def test_an_event_makes_the_model_cox_and_is_no_predictor(event):
    frame = X.assign(status=event)
    for table, given in [(frame, "status"), (frame, frame.status), (X, event)]:
        problem = problem_of(table, TIMES, event=given)
        assert (problem.response.model, problem.names) == ("cox", ["a", "b", "c"])
        assert np.array_equal(problem.response.event, ONES)
    flipped = problem_of(frame, TIMES, event="status", reference={"status": event[0]})
    assert np.array_equal(flipped.response.event, ~ONES)


def test_vectors_are_matched_by_their_index():
    frame = X.set_axis([f"s{at}" for at in range(N)])
    weights = pd.Series(TIMES, frame.index).iloc[::-1]
    assert np.allclose(
        problem_of(frame, NUMBERS, weights=weights).response.weights, TIMES / TIMES.mean()
    )


def test_methods_get_a_centred_linear_response_and_any_other_raw():
    linear = prepared_of(X, NUMBERS, offset=TIMES, weights=np.full(N, 7))
    assert np.allclose(linear.design.y + linear.y_mean, NUMBERS - TIMES)
    assert linear.design.response.is_plain
    assert linear.design.response.offset is None
    counts = prepared_of(X, COUNTS, model="poisson", offset=TIMES, weights=1e307 * TIMES)
    assert np.array_equal(counts.design.y, COUNTS)
    assert counts.y_mean == 0
    assert np.array_equal(counts.design.response.offset, TIMES)
    assert np.allclose(counts.design.response.weights, TIMES / TIMES.mean())


def test_separation_is_no_exact_fit():
    assert prepared_of(X.assign(copy=ONES), ONES).design.p == 4


def test_a_linear_offset_is_subtracted_and_returns_in_the_means():
    frame = X.assign(base=TIMES)
    shifted = lassoband.intervals(X, NUMBERS - TIMES, new_rows=X.head(2))
    fit = lassoband.intervals(frame, NUMBERS, offset="base", new_rows=frame.head(2))
    pd.testing.assert_frame_equal(fit.table, shifted.table)
    assert np.allclose(fit.means.upper, shifted.means.upper + TIMES[:2])
    without = lassoband.intervals(frame, NUMBERS, offset="base", new_rows=X.head(2))
    assert any("offset of 0" in note for note in without.notes)


@pytest.mark.parametrize(
    ("y", "keywords", "message"),
    [
        (RNG.choice(["a", "b", "c"], N), {}, "text with 3 levels: 'a', 'b', 'c'"),
        (COUNTS, {"model": "logistic"}, "needs a response with two values"),
        (COUNTS - 1, {"model": "poisson"}, "negative in"),
        (np.arange(N) < 2, {}, "Too few events"),
        (np.arange(N) < 2, {"model": "poisson"}, "Too few events"),
        (TIMES, {"event": np.arange(N) < 4}, "Too few events: 4 of the 40"),
        (TIMES, {"event": np.zeros(N)}, "no events"),
        (TIMES, {"event": np.arange(N) % 3}, "must have two values"),
        (TIMES, {"event": np.where(ONES, "A", "B")}, "which of 'A', 'B'"),
        (NUMBERS, {"event": ONES}, "takes times"),
        (TIMES, {"model": "cox"}, "needs event"),
        (TIMES, {"model": "linear", "event": ONES}, "applies only to"),
        (TIMES, {"event": ONES, "intercept": True}, "no intercept"),
        (TIMES, {"event": ONES, "new_rows": X.head(1)}, "no intercept or mean"),
        (TIMES, {"event": ONES[1:]}, "event has 39 values"),
        (TIMES, {"event": "y"}, "is the response"),
        (TIMES, {"offset": "a", "targets": "a"}, "not a predictor"),
        (TIMES, {"reference": {"y": 1}}, "holds amounts"),
        (TIMES, {"weights": NUMBERS}, "negative in row"),
        (TIMES, {"weights": np.zeros(N)}, "zero in every row"),
        (TIMES, {"weights": np.where(ONES, "u", "v")}, "must hold numbers"),
        (TIMES, {"weights": np.where(ONES, np.nan, 1)}, "missing"),
        (COUNTS, {"model": "poisson", "offset": 1000 * TIMES}, "give its logarithm"),
        (ONES, {"family": "binomial"}, 'set model: "logistic"'),
        (ONES, {"family": "binomial", "method": "bayesian_lasso"}, 'set model: "logistic"'),
        (ONES, {"method": "bayesian_lasso"}, 'two values.*can: model_averaged, desp.*"linear"'),
        (COUNTS, {"method": "adaptive_residual", "model": "poisson"}, "can: model_averaged, desp"),
        (TIMES, {"method": "bayesian_lasso", "weights": TIMES}, "cannot honour 'weights'"),
    ],
)
def test_a_refusal_names_its_cause(y, keywords, message):
    with pytest.raises(InputError, match=message):
        lassoband.intervals(X, y, **keywords)


@pytest.mark.parametrize(
    ("frame", "y", "advice"),
    [
        (X, COUNTS, "poisson"),
        (X.assign(event=ONES), TIMES, "cox"),
        (X.assign(vital_status=ONES), pd.Series(COUNTS, name="days"), "cox"),
        (X.assign(smoking_status=ONES), pd.Series(TIMES, name="bmi"), None),
        (X, 40 + COUNTS, None),
        (X, 1 + np.arange(N) % 5, None),
    ],
)
def test_a_linear_fit_names_the_better_model(frame, y, advice):
    notes = " ".join(problem_of(frame, y).notes)
    assert [model for model in ("poisson", "cox") if model in notes] == [advice] * bool(advice)


@pytest.mark.parametrize(("model", "mean"), [("logistic", expit), ("poisson", np.exp)])
def test_link_scale_estimates_become_ratios_and_means(monkeypatch, model, mean):
    def constant_answers(design, options, run):
        def student(*estimate):
            return Intervals.student(np.array(estimate), np.full(len(estimate), 0.1), np.inf, 0.95)

        joint = Joint(0.1 * np.eye(3), np.full(3, np.inf), 3)
        return Estimates(student(0.5, -0.5, 1e4), joint=joint, means=student(0.3, -1.0))

    monkeypatch.setattr(pipeline, "estimate", constant_answers)
    frame, contrasts = X.assign(base=TIMES), {"sum": {"a": 1, "b": 1}}
    asked = {"new_rows": frame.head(1), "intercept": True, "contrasts": contrasts}
    fit = lassoband.intervals(frame, ONES, model=model, offset="base", **asked)
    assert fit.result.model == model
    for table in (fit.table.head(2), fit.contrasts):
        ratios = table[["ratio", "ratio_lower", "ratio_upper"]]
        assert np.allclose(ratios, np.exp(table[["estimate", "lower", "upper"]]))
    bounds = fit.means[["estimate", "lower", "upper"]].to_numpy()
    assert np.allclose(bounds, mean(0.3 + TIMES[0] + np.array([0, -0.196, 0.196])), rtol=1e-4)
    assert fit.intercept.estimate == -1
    assert IntervalsResult.model_validate_json(fit.result.model_dump_json()) == fit.result


def test_drawn_responses_have_the_stated_means_and_scatter():
    rng, predictor = np.random.default_rng(1), np.full(40_000, 0.7)
    scatter = Scatter(noise_sd=2, dispersion=0.5, censoring=0.4)
    rate, chance = np.exp(0.7), expit(0.7)
    moments = {
        "linear": (0.7, 4),
        "logistic": (chance, chance * (1 - chance)),
        "poisson": (rate, rate + 0.5 * rate**2),
    }
    for model, expected in moments.items():
        y = FAMILIES[model].draw(predictor, rng, scatter).y
        assert (y.mean(), y.var()) == pytest.approx(expected, rel=0.05)
    predictor[::2] = 0
    survival = FAMILIES["cox"].draw(predictor, rng, scatter)
    assert survival.event.mean() == pytest.approx(0.6, abs=0.01)
    first = survival.event & (survival.y < 4000)  # while both arms are nearly whole
    assert first[1::2].sum() / first[::2].sum() == pytest.approx(rate, rel=0.15)
