"""The default method under hidden batches, many small effects, and wild noise."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import lassoband
from benchmarks.replicates import (
    Bench,
    Rng,
    Sample,
    Scenario,
    adjacent_markers,
    gaussian,
    padded,
    public_data,
    run_parts,
    scaled,
    score_intervals,
)
from benchmarks.report import table
from lassoband.core.arrays import Floats

_REPLICATES = 200


def _with_signals(rng: Rng, X: Floats, small: Floats, hidden: Floats | float = 0.0) -> Sample:
    """Three effects of 1 come first. Ten other columns are scored as zeros."""
    beta = small + padded([1, 1, 1], X.shape[1])
    y = X @ beta + hidden + rng.normal(size=len(X))
    return Sample(X, y, beta, np.arange(3), np.linspace(3, X.shape[1] - 1, 10).astype(int))


def hidden_batches(n: int, p: int, rng: Rng) -> Sample:
    factors = rng.normal(size=(n, 3))
    X = gaussian(rng, n, p) + factors @ rng.normal(0, 0.5, (3, p))
    return _with_signals(rng, X, np.zeros(p), factors @ rng.normal(0, 1.5, 3))


def small_effects(rng: Rng) -> Sample:
    small = padded([0] * 3 + [0.05] * 200, 500)
    return _with_signals(rng, gaussian(rng, 100, 500, 0.3, "compound"), small)


def populations(rng: Rng) -> Sample:
    """Balding–Nichols genotypes with F_ST = 0.1, and a background as large as the noise."""
    common = rng.uniform(0.1, 0.9, 800)
    frequencies = rng.beta(9 * common, 9 * (1 - common), (4, 800)).clip(0.02, 0.98)
    X = scaled(rng.binomial(2, frequencies[np.arange(300) % 4]).astype(float))
    return _with_signals(rng, X, rng.normal(0, 800**-0.5, 800))


def one_block(rng: Rng) -> Sample:
    """The signals and the scored zeros lie in the block too."""
    X = np.hstack([gaussian(rng, 100, 50, 0.4, "compound") for _ in range(10)])
    sample = _with_signals(rng, X, padded([0] * 5 + [0.1] * 45, 500))
    return Sample(X, sample.y, sample.beta, sample.signals, np.arange(3, 13))


STRUCTURES: dict[str, Scenario] = {
    "Three hidden factors, n = 100, p = 500": partial(hidden_batches, 100, 500),
    "Three hidden factors, n = 300, p = 500": partial(hidden_batches, 300, 500),
    "Three hidden factors, n = 500, p = 500": partial(hidden_batches, 500, 500),
    "200 effects of 0.05, compound 0.3, n = 100, p = 500": small_effects,
    "Polygenic trait in four populations, n = 300, p = 800": populations,
    "45 effects of 0.1 in a block of 50 at ρ = 0.4, n = 100, p = 500": one_block,
}


def background(bench: Bench) -> str:
    rows = []
    for case, draw in STRUCTURES.items():
        mean = bench.mean(case, _REPLICATES, lambda rng, draw=draw: score_intervals(draw(rng)))
        covered = [bench.at_least("Coverage", case, mean[k], 0.93) for k in ("signals", "zeros")]
        bench.at_most("Share of failed fits", case, mean.failed, 0)
        rows.append([case, *covered, f"{mean.width:.2f}", f"{mean.seconds:.2f}"])
    headers = ["Design", "Signals", "Others", "Width", "CPU seconds"]
    return f"{table(headers, rows)}\n\n{bench.count(_REPLICATES)} replicates each."


NOISES = {
    "Normal": lambda rng: rng.normal(size=100),
    "Lognormal, σ = 1": lambda rng: rng.lognormal(0, 1, 100),
    "Lognormal, σ = 1.5": lambda rng: rng.lognormal(0, 1.5, 100),
    "Student's t, 3 degrees of freedom": lambda rng: rng.standard_t(3, 100),
    "Normal, with two values of 8 and −12 added": lambda rng: (
        rng.normal(size=100) + padded([8, -12], 100)
    ),
}


def false_findings(data: str, noise: str, rng: Rng) -> pd.Series:
    """Whether each method has a Holm discovery in pure noise."""
    X, none = adjacent_markers(rng, data, 100, 300), np.empty(0, int)
    sample = Sample(X, NOISES[noise](rng), np.zeros(X.shape[1]), none, none)
    methods = ("model_averaged", "desparsified")
    return pd.Series({m: float(sample.fit(m).table.p_adjusted.min() <= 0.05) for m in methods})


def true_findings(data: str, rng: Rng) -> pd.Series:
    """The share of three effects of 0.6 that are Holm discoveries, under normal noise."""
    X = scaled(adjacent_markers(rng, data, 100, 300))
    signals, beta = rng.choice(X.shape[1], 3, replace=False), np.zeros(X.shape[1])
    beta[signals] = 0.6
    sample = Sample(X, X @ beta + rng.normal(size=100), beta, signals, signals[:0])
    return pd.Series({"power": (sample.fit().table.p_adjusted.iloc[signals] <= 0.05).mean()})


def tails(bench: Bench) -> str:
    rows, sets = [], ("wheat", "mice")
    for noise in NOISES:
        rows.append([noise])
        for data in sets:
            case = f"{noise}, {data}"
            errors = bench.mean(case, _REPLICATES, partial(false_findings, data, noise))
            for method, error in errors.items():
                rows[-1].append(
                    bench.at_most(f"Family-wise error of `{method}`", case, error, 0.07)
                )
    headers = [f"{data}: {method}" for data in sets for method in ("default", "de-sparsified")]
    powers = [bench.mean(data, _REPLICATES, partial(true_findings, data)).power for data in sets]
    return (
        f"{table(['Noise', *headers], rows)}\n\n{bench.count(_REPLICATES)} replicates each. Under "
        f"normal noise, the default finds {powers[0]:.3f} of three effects of 0.6 planted in "
        f"wheat, and {powers[1]:.3f} in mice."
    )


_REQUESTS: dict[str, dict[str, Any]] = {
    "diabetes": {},
    "eyedata": {},
    "riboflavin": {},
    "golub": {},
    "breast": {"event": "event"},
    "wheat": {},
    "gasoline": {},
    "growth": {},
}


def public(bench: Bench) -> str:
    """Every coefficient of each public data set but mice, under five seeds."""
    rows = []
    for name, request in _REQUESTS.items():
        data, seeds = public_data(name), range(bench.seed, bench.seed + 5)
        fits = [lassoband.intervals(data, "y", seed=seed, **request) for seed in seeds]
        failed = max((fit.table.status == "not_converged").sum() for fit in fits)
        bench.at_least("Seeds that give a result", name, len(fits), 5)
        share = fits[0].diagnostics.get("background_share")
        seconds = np.median([fit.timing["cpu_seconds"] for fit in fits])
        found = [len(fit.signals) for fit in fits]
        signals = f"{min(found)} to {max(found)}" if min(found) < max(found) else found[0]
        shown = "" if share is None else f"{share:.2f}"
        rows.append([name, fits[0].result.model, shown, signals, failed, f"{seconds:.2f}"])
    headers = ["Data", "Model", "`background_share`", "Signals", "Not converged", "CPU seconds"]
    return table(headers, rows)


if __name__ == "__main__":
    parts = {"background": background, "tails": tails, "public": public}
    run_parts(__doc__, {name: ("model-averaged.md", part) for name, part in parts.items()})
