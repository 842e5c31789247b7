"""Studies under the logistic, Poisson and Cox models, and with a background."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import lassoband
from lassoband.core.run import Run
from lassoband.families import FAMILIES, Scatter
from lassoband.simulation.clusters import draw_together, estimate_share
from lassoband.simulation.plan import make_plan
from lassoband.simulation.planting import Planter
from lassoband.simulation.request import parse_study

MODELS = ["logistic", "poisson", "cox"]


def scene_of(X, y, **fields):
    plan = make_plan(*parse_study(None, X, y, fields))
    planter = Planter(plan.own, plan.settings, plan.request)
    return planter.scene(plan.settings[0], Run(np.random.default_rng(0)))


def columns(n, p):
    return pd.DataFrame(np.random.default_rng(0).normal(1, 2, (n, p))).add_prefix("g")


@pytest.mark.parametrize("model", MODELS)
def test_the_oracle_recovers_what_a_model_draws(model):
    spec = {"design": {"n": 200, "p": 3}, "beta": [0.7, -0.4], "methods": ["oracle"]}
    study = lassoband.simulate(spec, model=model, replicates=100, workers=1)
    assert study.table.bias.abs().max() < 0.05
    assert study.table.coverage.mean() == pytest.approx(0.95, abs=0.035)
    assert (study.result.model, study.result.cells[0].sigma) == (model, None)
    assert f"{model} model" in repr(study)


def test_a_draw_with_too_few_events_is_a_failed_fit():
    spec = {"design": {"n": 20, "p": 3}, "beta": [1], "methods": ["oracle"], "replicates": 5}
    study = lassoband.simulate(spec, model="logistic", baseline=-9, workers=1)
    assert study.summary.failed.tolist() == [5]
    assert "Too few events" in study.notes[0]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"model": "cox", "noise": {"sigma": 2}}, "noise.sigma"),
        ({"noise": {"dispersion": 1}}, "noise.dispersion"),
        ({"model": "cox", "baseline": 1}, "baseline"),
        ({"model": "logistic", "methods": ["adaptive_residual"]}, "cannot fit"),
    ],
)
def test_what_does_not_apply_to_a_model_is_refused(fields, cause):
    with pytest.raises(lassoband.InputError, match=cause):
        lassoband.simulate({"design": {"n": 20, "p": 3}, "beta": [1]} | fields)


def test_a_fitted_study_of_counts_keeps_their_effects_offset_and_dispersion():
    X, rng = columns(1500, 20), np.random.default_rng(1)
    exposure = rng.normal(0, 0.5, 1500)
    y = rng.poisson(np.exp(0.5 + 0.2 * X.g3 - 0.15 * X.g7 + exposure) * rng.gamma(2, 0.5, 1500))
    scene = scene_of(X.assign(t=exposure), y, model="poisson", offset="t")
    columns_kept = sm.add_constant(X[["g3", "g7"]])
    expected = sm.GLM(y, columns_kept, sm.families.Poisson(), offset=exposure).fit()
    assert scene.facts.planted == pytest.approx(expected.params.drop("const").to_dict(), abs=1e-6)
    np.testing.assert_allclose(np.exp(scene.signal + exposure), expected.mu, rtol=1e-5)
    assert scene.scatter.dispersion == pytest.approx(0.5, abs=0.1)


def test_a_fitted_study_of_times_keeps_their_censoring():
    X, rng = columns(400, 20), np.random.default_rng(1)
    drawn = FAMILIES["cox"].draw(0.5 * X.g2.to_numpy(), rng, Scatter(censoring=0.6))
    scene = scene_of(X, drawn.y, event=drawn.event)
    expected = sm.PHReg(drawn.y, X[["g2"]], drawn.event).fit().params[0]
    assert scene.facts.planted == pytest.approx({"g2": expected}, abs=1e-6)
    assert scene.draw("normal", rng).response.event.mean() == pytest.approx(0.4, abs=0.08)


@pytest.mark.parametrize("model", MODELS)
def test_clustered_outcomes_are_alike_and_keep_their_own_distribution(model):
    rng, cluster, link = np.random.default_rng(0), np.arange(8000) // 4, np.tile([-1.0, 1.0], 4000)

    def draw(linear_predictor):
        return FAMILIES[model].draw(linear_predictor, rng, Scatter())

    def by_link(response):
        y = response.y / response.y.mean()
        return [y[::2].mean(), y[1::2].mean(), response.event.mean() if model == "cox" else 0]

    together = draw_together(draw, link, cluster, 0.6, rng)
    assert by_link(together) == pytest.approx(by_link(draw(link)), abs=0.06)
    residual = together.y - np.tile([together.y[::2].mean(), together.y[1::2].mean()], 4000)
    assert 0.25 < estimate_share(residual, cluster) < 0.65


def test_a_background_is_planted_only_where_the_fit_found_one():
    X, rng = columns(150, 200), np.random.default_rng(1)
    sparse = X.g0 + rng.standard_normal(150)
    assert scene_of(X, sparse).background == 0
    y = sparse + X @ rng.normal(0, 0.07, 200)  # a variance of about 4
    scene = scene_of(X, y)
    assert 2 < scene.background < 6
    assert scene.facts.planted["g0"] == pytest.approx(1, abs=0.3)
    variances = [scene.draw("normal", rng).y.var() for _ in range(50)]
    assert np.mean(variances) == pytest.approx(y.var(), rel=0.25)


def test_a_background_has_the_share_that_was_asked_for():
    scene = scene_of(columns(50, 80), None, beta=[1], noise={"background": 0.5})
    rng = np.random.default_rng(1)
    variances = [scene.draw("normal", rng).y.var() for _ in range(300)]
    assert np.mean(variances) == pytest.approx(2 * (scene.signal.var() + 1), rel=0.05)
