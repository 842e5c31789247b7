"""What each guard of the default method buys: the same replicates with it, and without it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.discoveries import SPARSE, WITH_BACKGROUND, near_copies, score_signals
from benchmarks.replicates import Bench, Rng, Sample, Scenario, run_parts, score_intervals
from benchmarks.report import table
from benchmarks.structure import hidden_batches, one_block, populations
from benchmarks.treatments import confounded
from lassoband.averaging.tuning import TUNING
from lassoband.methods import model_averaged

_REPLICATES = 100
_NONE = np.arange(0)


def _skewed_noise(count: int, rng: Rng) -> Sample:
    X, beta = 1.0 * (rng.random((120, 200)) < 0.03), np.zeros(200)
    X[:, :count], beta[:count] = rng.normal(size=(120, count)), 1.5
    return Sample(X, X @ beta + rng.lognormal(0, 1.5, 120), beta, np.arange(count), _NONE)


def _few_clusters(rng: Rng) -> Sample:
    cluster = np.arange(100) // 10
    X = np.hstack([rng.normal(size=(10, 50))[cluster], rng.normal(size=(100, 100))])
    y = rng.normal(size=10)[cluster] + 0.3 * rng.normal(size=100)
    return Sample(X, y, np.zeros(150), _NONE, _NONE, {"cluster": cluster})


def _signals(fdr: float | None, score: str, sample: Sample) -> float:
    return float(score_signals(sample, fdr)[score])


def _intervals(score: str, sample: Sample) -> float:
    return float(score_intervals(sample)[score])


_MEASURES: dict[str, Callable[[Sample], float]] = {
    "Effects found": partial(_signals, None, "found"),
    "False signals in a fit": partial(_signals, None, "false"),
    "False signals in a fit, at `fdr=0.1`": partial(_signals, 0.1, "false"),
    "Coverage": partial(_intervals, "signals"),
    "Width": partial(_intervals, "width"),
}
_FOUND, _FALSE, _FALSE_AT_A_RATE, _COVERAGE, _WIDTH = _MEASURES
_, _POLYGENIC, _CORRELATED = WITH_BACKGROUND.values()
_MANY, _ODDS = list(SPARSE.values())[1], TUNING.background_odds[0]
# The change of `Tuning` that switches each guard off, a design that needs it, and what to measure.
GUARDS: dict[str, tuple[dict[str, Any], Scenario, str]] = {
    "Clipped residuals": ({"wild_row": (np.inf, np.inf)}, partial(_skewed_noise, 3), _FALSE),
    "The same, in what it costs": (
        {"wild_row": (np.inf, np.inf)},
        partial(_skewed_noise, 3),
        _FOUND,
    ),
    "A signal's own test": ({"leeway": np.inf}, _few_clusters, _FALSE),
    "Near copies count once": ({"near_copy": 1.1}, near_copies, _FOUND),
    "The background": ({"background_odds": (1e-300, 1e-300)}, populations, _FALSE),
    "Its odds, against a quarter": (
        {"background_odds": (_ODDS / 4, 1.0)},
        _CORRELATED,
        _FALSE,
    ),
    "Its odds, against four times": ({"background_odds": (4 * _ODDS, 1.0)}, _MANY, _FOUND),
    "Its term for factors": (
        {"background_odds": (_ODDS, 1e-300)},
        partial(hidden_batches, 100, 500),
        _WIDTH,
    ),
    "That term, in one block": (
        {"background_odds": (_ODDS, 1e-300)},
        one_block,
        _COVERAGE,
    ),
    "Its least slab": ({"least_slab": 5.0}, _POLYGENIC, _FALSE_AT_A_RATE),
    "The rate's margin": ({"spent_rate": (1.0, 1.0)}, _POLYGENIC, _FALSE_AT_A_RATE),
    "Care for unnamed treatments": (
        {"unnamed": (32, 0)},
        partial(confounded, 200, 300, 10, 0.8, 0.12, False),
        _COVERAGE,
    ),
}


def _with_and_without(guard: str, rng: Rng) -> pd.Series:
    changes, draw, measure = GUARDS[guard]
    sample, without = draw(rng), partial(model_averaged.fit, tuning=replace(TUNING, **changes))
    on = _MEASURES[measure](sample)
    with patch.object(model_averaged, "fit", without):
        return pd.Series({"on": on, "off": _MEASURES[measure](sample)})


def guards(bench: Bench) -> str:
    rows = []
    for guard, (_, _, measure) in GUARDS.items():
        mean = bench.mean(guard, _REPLICATES, partial(_with_and_without, guard))
        rows.append([guard, measure, f"{mean.on:.2f}", f"{mean.off:.2f}"])
    headers = ["Guard", "Measure", "With it", "Without"]
    return f"{table(headers, rows)}\n\n{bench.count(_REPLICATES)} replicates each."


if __name__ == "__main__":
    run_parts(__doc__, {"guards": ("signals.md", guards)})
