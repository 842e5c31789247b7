"""The generated designs whose answers are stored."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit

import lassoband
from lassoband_schemas.options import METHODS

EFFECTS = {"x1": 1.0, "x5": -0.8, "x9": 0.7}
TWIN = "x12"  # where a case has one, it nearly copies x1, so that the two make one signal
REPORTED = ["x1", "x2", "x3", "x5", "x6", "x9", "x11", "x12"]
GROUPS = {"groups": {"active": ["x4", "x5", "x6"], "idle": ["x7", "x11"]}}
CONTRAST = {"contrasts": {"gap": {"x5": 1, "x9": -1}}}
WEIGHTS, CLUSTER, OFFSET = {"weights": "weights"}, {"cluster": "cluster"}, {"offset": "offset"}
TREATED = {"treatments": ["x5"], "adjust_for": ["x3"]}


@dataclass(frozen=True)
class Case:
    model: str
    n: int
    p: int
    request: dict = field(default_factory=dict)
    has_twin: bool = False
    background: float = 0.0  # the variance of a small effect of every column

    def admits(self, method):
        options = METHODS[method]
        features = {name for other in METHODS.values() for name in other.features}
        return self.model in options.models and self.request.keys() & features <= options.features


CASES = {
    "linear wide": Case("linear", 100, 260, CONTRAST),
    "linear tall": Case("linear", 200, 14, {"level": 0.9, "intercept": True} | CONTRAST),
    "linear treated": Case("linear", 90, 110, TREATED),
    "linear background": Case("linear", 150, 160, {"intercept": True}, background=1.0),
    "linear twins": Case("linear", 100, 120, GROUPS, has_twin=True),
    "linear wide weighted": Case("linear", 100, 120, WEIGHTS | OFFSET),
    "linear wide clustered": Case("linear", 120, 260, CLUSTER | GROUPS),
    "linear tall surveyed": Case("linear", 200, 14, WEIGHTS | CLUSTER | GROUPS),
    "linear tall weighted": Case("linear", 200, 14, WEIGHTS | TREATED, has_twin=True),
    "linear tall simultaneous": Case("linear", 200, 14, {"simultaneous": True}),
}
for model, n in {"logistic": 280, "poisson": 120, "cox": 140}.items():
    exposure = OFFSET if model == "poisson" else {}
    CASES |= {
        f"{model} wide": Case(model, n, 260, GROUPS | exposure, has_twin=True),
        f"{model} wide surveyed": Case(model, n, n, WEIGHTS | CLUSTER | TREATED),
        f"{model} tall": Case(model, 400, 14, GROUPS | CONTRAST | exposure),
        f"{model} tall surveyed": Case(model, 400, 14, WEIGHTS | CLUSTER | TREATED),
    }


def table(case):
    """The columns x1, x2, …, of which adjacent ones correlate at 0.5, y, and what else is asked."""
    n, p, rng = case.n, case.p, np.random.default_rng([case.n, case.p])
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = 0.5 * X[:, j - 1] + np.sqrt(0.75) * X[:, j]
    frame = pd.DataFrame(X, columns=[f"x{j + 1}" for j in range(p)])
    if case.has_twin:
        frame[TWIN] = frame["x1"] + 0.03 * rng.standard_normal(n)
    rows = {
        "weights": rng.uniform(0.5, 2, n),
        "cluster": np.arange(n) // 4,
        "offset": rng.uniform(-0.5, 0.5, n),
    }
    link = sum(effect * frame[name].to_numpy() for name, effect in EFFECTS.items())
    link += rng.normal(0, np.sqrt(case.background / p), p) @ X.T
    link += rng.normal(0, 0.3, n)[rows["cluster"]] * ("cluster" in case.request)
    link += rows["offset"] * ("offset" in case.request)
    columns = {name: values for name, values in rows.items() if name in case.request}
    return frame.assign(**columns, **_response(case.model, link, rng))


def _response(model, link, rng):
    if model == "linear":
        return {"y": link + 0.7 * rng.standard_normal(len(link))}
    if model == "logistic":
        return {"y": (rng.random(len(link)) < expit(1.8 * link)).astype(float)}
    if model == "poisson":
        return {"y": rng.poisson(np.exp(1 + 0.6 * link))}
    time, end = rng.exponential(np.exp(-1.2 * link)), rng.exponential(6, len(link))
    return {"y": np.minimum(time, end), "event": (time < end).astype(float)}


def fit(name, method, seed):
    case = CASES[name]
    request = case.request | {"model": case.model, "targets": REPORTED, "seed": seed}
    request |= {"event": "event"} if case.model == "cox" else {}
    return lassoband.intervals(table(case), "y", method, **request).result.results[0]


def cases_of(method):
    return [name for name, case in CASES.items() if case.admits(method)]
