"""Requests for jobs, and the numbers that the library gives for them."""

import json

import numpy as np

import lassoband
from tests.servers import wait_until

_CLOCK_READINGS = ("timing", "cpu_seconds", "cpu_seconds_per_fit")

# Runs for minutes, so it is still running whenever a test looks.
ENDLESS = {"name": "bayesian_lasso", "selection": False, "draws": 10**6}


def fit_request(*methods, n=30, p=12, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    y = 2 * X[:, 0] - X[:, 1] + rng.standard_normal(n)
    data = {"X": X.tolist(), "y": y.tolist()}
    return {"data": data, "methods": list(methods or ["desparsified"]), "seed": seed}


def endless_request():
    return fit_request(ENDLESS, n=150, p=200) | {"targets": ["x1"]}


def study_request(replicates=8, n=30, p=(12, 40), methods=("desparsified", "oracle")):
    design = {"n": n, "p": list(p), "rho": 0.5}
    return {"design": design, "beta": [2, -1], "methods": list(methods), "replicates": replicates}


def scan_request(responses=6, n=30, p=12, seed=0):
    """Every third response has a blank, and so rows of its own."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    Y = (X[:, np.arange(responses) % p] + rng.standard_normal((n, responses))).tolist()
    for at in range(0, responses, 3):
        Y[at % n][at] = None
    return {"data": {"X": X.tolist(), "Y": Y}, "keep_below": 0.2, "seed": seed}


def numbers(result):
    """A result's JSON, parsed, without what the clock measured."""
    return json.loads(
        result, object_hook=lambda part: {k: v for k, v in part.items() if k not in _CLOCK_READINGS}
    )


def undisturbed(request):
    """The numbers of a request, from the library."""
    if "design" in request:
        return numbers(lassoband.simulate(request, workers=1).result.model_dump_json())
    fields = {key: value for key, value in request.items() if key != "data"}
    X, y, Y = map(request["data"].get, "XyY")
    if Y is not None:
        X = np.array(X, float) if isinstance(X, list) else X
        return numbers(lassoband.scan(X, np.array(Y, float), **fields).result.model_dump_json())
    fields = {"methods": ["model_averaged"]} | fields
    return numbers(lassoband.compare(X, y, **fields).result.model_dump_json())


def path_of(request):
    if "design" in request:
        return "/v1/simulations"
    return (
        "/v1/scans"
        if {"Y", "responses", "response_dataset"} & request["data"].keys()
        else "/v1/intervals"
    )


def post(service, request):
    """Submit a job to a running service, and return its id."""
    return service.client.post(path_of(request), json=request).raise_for_status().json()["id"]


def look(service, job, wait=0):
    """The job as it is now, or once it has ended within `wait` seconds."""
    headers = {"Prefer": f"wait={wait}"} if wait else {}
    return service.client.get(f"/v1/jobs/{job}", headers=headers).raise_for_status().json()


def outcome(service, job):
    """The numbers of a job, once it has succeeded."""
    ended = look(service, job, wait=240)
    assert ended["state"] == "succeeded", ended
    return numbers(json.dumps(ended["result"]))


def wait_for_progress(service, job, beyond=0):
    """The fraction that the job has reached, once it is past `beyond`."""
    wait_until(lambda: look(service, job)["progress"]["fraction"] > beyond, pause=0.02)
    return look(service, job)["progress"]["fraction"]
