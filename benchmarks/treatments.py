"""A treatment with many confounders, beside R's hdm."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import lassoband
from benchmarks.r_peers import call_r
from benchmarks.replicates import (
    Bench,
    Rng,
    Sample,
    gaussian,
    padded,
    public_data,
    run_parts,
    score_intervals,
)
from benchmarks.report import table

_REPLICATES, _EFFECT = 200, 0.3
# n, p, the number of confounders k, their effect g on the treatment and c on y, and whether the
# treatment is cut into 0 and 1. Then the widest interval allowed: 3.5 times that of version 0.1.0.
DESIGNS = {
    (200, 300, 20, 0.3, 0.12, False): 3.5 * 0.20,
    (400, 300, 20, 0.3, 0.08, False): 3.5 * 0.14,
    (300, 400, 60, 0.15, 0.05, False): 3.5 * 0.16,
    (200, 300, 10, 0.8, 0.12, False): 3.5 * 0.15,
    (200, 300, 5, 0.5, 0.15, False): 3.5 * 0.28,
    (400, 300, 20, 0.3, 0.08, True): 3.5 * 0.45,
    (100, 200, 10, 0.4, 0.15, False): None,
    (200, 300, 20, 0.15, 0.15, False): None,
    (200, 300, 0, 0.0, 0.0, False): None,
}


def confounded(n: int, p: int, k: int, g: float, c: float, binary: bool, rng: Rng) -> Sample:
    controls = gaussian(rng, n, p)
    total = controls[:, :k].sum(axis=1)
    treatment = g * total + rng.normal(size=n)
    X = np.column_stack([treatment > 0 if binary else treatment, controls])
    beta = padded([_EFFECT] + [c] * k, p + 1)
    return Sample(X, X @ beta + rng.normal(size=n), beta, np.arange(1), np.arange(0))


def named_and_not(design: tuple[int, int, int, float, float, bool], rng: Rng) -> pd.Series:
    sample = confounded(*design, rng)
    named = score_intervals(replace(sample, request={"treatments": "x1"}))
    return pd.concat([named, score_intervals(sample).add_prefix("unnamed_")])


def confounders(bench: Bench) -> str:
    rows = []
    for design, widest in DESIGNS.items():
        case = ", ".join(f"{value:g}" for value in design[:5]) + ", as 0 or 1" * design[5]
        mean = bench.mean(case, _REPLICATES, partial(named_and_not, design))
        if widest:
            bench.at_least("Coverage of a named treatment", case, mean.signals, 0.9)
            bench.at_most("Width ÷ that of version 0.1.0", case, 3.5 * mean.width / widest, 3.5)
        if mean.signals >= 0.9:
            bench.at_least("Coverage of an unnamed one", case, mean.unnamed_signals, 0.8)
        samples = (confounded(*design, rng) for rng in bench.streams(case, _REPLICATES))
        lower, upper = np.array([found["bounds"] for found in call_r("hdm", samples)]).T
        figures = [
            (mean.signals, mean.width),
            (mean.unnamed_signals, mean.unnamed_width),
            (np.mean((lower <= _EFFECT) & (upper >= _EFFECT)), np.mean(upper - lower)),
        ]
        rows.append([case, *(f"{covered:.3f} / {width:.2f}" for covered, width in figures)])
    headers = ["n, p, k, g, c", "In `treatments`", "Not named", "hdm"]
    return f"{table(headers, rows)}\n\n{bench.count(_REPLICATES)} replicates each."


def growth(bench: Bench) -> str:
    """hdm's double selection gives −0.050, with a standard error of 0.016."""
    data = public_data("growth")
    seeds = range(bench.seed, bench.seed + 10)
    fits = pd.concat(
        lassoband.intervals(data, "y", treatments="gdpsh465", seed=s).table for s in seeds
    )
    mean, spread = fits.mean(numeric_only=True), np.ptp(fits.estimate) / fits.std_error.mean()
    bench.at_most(
        "Distance from hdm, in its errors", "growth", abs(mean.estimate + 0.05) / 0.016, 1
    )
    bench.at_most("Range over ten seeds, in errors", "growth", spread, 0.1)
    return (
        f"Over ten seeds the estimate is {mean.estimate:.3f}, with the interval {mean.lower:.3f} "
        f"to {mean.upper:.3f}. The ten estimates span {spread:.2f} standard errors, and p runs "
        f"from {fits.p_value.min():.3f} to {fits.p_value.max():.3f}."
    )


def abortion(bench: Bench) -> str:
    """Double selection gives −0.170, with a standard error of 0.128."""
    data = public_data("abortion")
    (found,) = lassoband.intervals(data, "y", treatments="dd", cluster="state").table.itertuples()
    distance, width = abs(found.estimate + 0.17) / 0.128, found.upper - found.lower
    bench.at_most("Distance from double selection, in its errors", "abortion", distance, 1)
    bench.at_most("Width ÷ that of double selection", "abortion", width / (3.92 * 0.128), 1.5)
    return f"Ours is {found.estimate:.3f}, with a standard error of {found.std_error:.3f}."


if __name__ == "__main__":
    parts = {"confounders": confounders, "growth": growth, "abortion": abortion}
    run_parts(__doc__, {name: ("treatments.md", part) for name, part in parts.items()})
