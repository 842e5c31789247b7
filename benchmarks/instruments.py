"""Instruments with many controls, beside R's hdm."""

import time
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

import lassoband
from benchmarks.r_peers import call_r
from benchmarks.replicates import (
    Bench,
    Rng,
    Sample,
    gaussian,
    names,
    padded,
    public_data,
    run_parts,
)
from benchmarks.report import table

_REPLICATES, _EFFECT, _N, _P = 300, 0.5, 200, 120
_FASTER = "Times as fast as hdm"
DESIGNS = {  # the instruments' slopes
    "One, strong": [1.0],
    "One, weak": [0.12],
    "100, of which three are strong": padded([0.8] * 3, 100),
    "100, of which ten are modest": padded([0.3] * 10, 100),
}


def instrumented(case: str, rng: Rng) -> Sample:
    """The treatment comes first, then the instruments, and then the controls."""
    slopes, controls = DESIGNS[case], gaussian(rng, _N, _P, 0.5)
    instruments, (own, other) = rng.normal(size=(_N, len(slopes))), rng.normal(size=(2, _N))
    instruments[:, 0] += 0.5 * (controls[:, 0] + controls[:, 5])
    treatment = instruments @ slopes + controls[:, 0] + 0.5 * controls[:, 10] + own
    y = _EFFECT * treatment + controls[:, [0, 5, 15]] @ [1, 0.5, 0.5]
    y += 0.6 * own + 0.8 * other
    X, used = np.column_stack([treatment, instruments, controls]), 1 + np.arange(len(slopes))
    request = {"treatments": "x1", "instruments": names(used)}
    return Sample(X, y, padded([_EFFECT], X.shape[1]), np.arange(1), used, request)


def ours(case: str, rng: Rng) -> dict[str, float]:
    sample, began = instrumented(case, rng), time.process_time()
    row = sample.fit().table.loc["x1"]
    lower, upper = (-np.inf, np.inf) if row.status == "unbounded" else (row.lower, row.upper)
    return {"lower": lower, "upper": upper, "seconds": time.process_time() - began}


def _scores(bounds: pd.DataFrame) -> tuple[float, float, str]:
    """Coverage among the fits that answer, the median width, and both in words."""
    given = bounds.dropna()
    coverage = ((given.lower <= _EFFECT) & (given.upper >= _EFFECT)).mean()
    width, lacking = (given.upper - given.lower).median(), len(bounds) - len(given)
    text = f"{coverage:.3f} / {width:.2f}".replace("inf", "∞")
    return coverage, width, text + f", and no answer in {lacking}" * bool(lacking)


def coverage(bench: Bench) -> str:
    rows = []
    for case in DESIGNS:
        own = pd.DataFrame(bench.each(case, _REPLICATES, partial(ours, case)))
        samples = (instrumented(case, rng) for rng in bench.streams(case, _REPLICATES))
        peer = pd.DataFrame(call_r("hdm_instruments", samples)).replace("NA", np.nan).astype(float)
        margin = 1.96 * peer.std_error
        peer = peer.assign(lower=peer.estimate - margin, upper=peer.estimate + margin)
        (covered, width, text), (its_covered, its_width, its_text) = _scores(own), _scores(peer)
        bench.at_least("Coverage", case, covered * own.lower.notna().mean(), 0.93)
        if "strong" in case and its_covered >= 0.92:
            bench.at_most("Width ÷ hdm's, where that covers", case, width / its_width, 1.25)
        speed = peer.seconds.median() / own.seconds.median()
        bench.at_least(_FASTER, case, speed, 50)
        rows.append([case, text, f"{np.isinf(own.upper).mean():.2f}", its_text, f"{speed:.1f}×"])
    heads = ["Instruments", "Coverage / median width", "Share unbounded", "hdm", "Our speed"]
    return f"{table(heads, rows)}\n\n{bench.count(_REPLICATES)} replicates each."


def _published() -> dict[str, tuple[pd.DataFrame, str, list[str]]]:
    """Each study's table, treatment and instruments."""
    ajr, eminent = public_data("ajr").drop(columns="Neo"), public_data("eminent")
    controls = ajr.columns.drop(["y", "Exprop", "logMort"])
    products = {f"{a} × {b}": ajr[a] * ajr[b] for a, b in combinations(controls, 2)}
    return {
        "pension": (public_data("pension"), "p401", ["e401"]),
        "ajr": (ajr.assign(**products), "Exprop", ["logMort"]),
        "eminent": (eminent, "d", list(eminent.filter(regex="^z"))),
    }


def published(bench: Bench) -> str:
    rows = []
    for name, (data, treatment, instruments) in _published().items():
        call = partial(
            lassoband.intervals, data, "y", treatments=treatment, instruments=instruments
        )
        call()
        began, fit = time.process_time(), call(seed=bench.seed)
        row, seconds = fit.table.iloc[0], time.process_time() - began
        first = [treatment, *instruments]
        X = data[[*first, *data.columns.drop(["y", *first])]].to_numpy(float)
        scored = np.arange(1), np.arange(1, len(first))
        (peer,) = call_r("hdm_instruments", [Sample(X, data.y.to_numpy(float), X[0], *scored)])
        distance = abs(row.estimate - peer["estimate"]) / peer["std_error"]
        bench.at_most("Distance from hdm, in its errors", name, distance, 1)
        bench.at_least(_FASTER, name, peer["seconds"] / seconds, 50)
        shown = "{:,.0f}" if abs(row.estimate) > 100 else "{:.2f}"
        bounds = f"{shown} to {shown}".format(row.lower, row.upper)
        rows.append(
            [
                f"`{name}`",
                shown.format(row.estimate),
                bounds if row.status == "ok" else row.status,
                f"{fit.diagnostics['first_stage_f']:,.1f}",
                f"{shown} ({shown})".format(peer["estimate"], peer["std_error"]),
                f"{peer['seconds'] / seconds:.0f}×",
            ]
        )
    return table(["Data", "Estimate", "Interval", "F", "hdm (standard error)", "Our speed"], rows)


if __name__ == "__main__":
    page = "treatments.md"
    run_parts(__doc__, {"instrumented": (page, coverage), "instrumented-data": (page, published)})
