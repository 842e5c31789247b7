"""How far the default method's estimates move with the seed and the order of rows and columns."""

from typing import Any

import numpy as np
import pandas as pd

import lassoband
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

MOST_MOVE = 0.25  # in standard errors, for 95% of the estimates
_TABLES, _SEEDS = 50, 4


def compare(name: str, data: pd.DataFrame) -> list[list[Any]]:
    first = lassoband.intervals(data, "y").table
    others = {
        "Another seed": lassoband.intervals(data, "y", seed=1),
        "Rows shuffled": lassoband.intervals(data.sample(frac=1, random_state=0), "y", seed=2),
        "Columns shuffled": lassoband.intervals(data.sample(frac=1, axis=1, random_state=0), "y"),
    }
    rows = []
    for change, fit in others.items():
        moves = (fit.table.estimate - first.estimate).abs()
        expected = np.hypot(fit.table.mc_error, first.mc_error)
        quantiles = (moves / first.std_error).quantile([0.5, 0.95, 1]).round(2)
        rows.append([name, change, *quantiles, f"{(moves < 2 * expected).mean():.0%}"])
    return rows


def estimates(bench: Bench) -> str:
    rows = [row for name in ("eyedata", "riboflavin") for row in compare(name, public_data(name))]
    for name, change, _, move, *_ in rows:
        bench.at_most("Move of 95% of the estimates", f"{name}, {change}", move, MOST_MOVE)
    headers = ["Data", "Change", "Median", "95th percentile", "Largest", "Within 2 `mc_error`"]
    return table(headers, rows)


def _spread_of_widths(rng: Rng) -> float:
    """With a signal for every five rows, the chains may or may not find the sparse model."""
    X, beta = gaussian(rng, 100, 500), padded([1] * 20, 500)
    sample = Sample(X, X @ beta + rng.normal(size=100), beta, np.arange(20), np.arange(0))
    widths = [score_intervals(sample, seed=seed).width for seed in range(_SEEDS)]
    return max(widths) / min(widths)


def widths(bench: Bench) -> str:
    ratios = np.array(bench.each("widths", _TABLES, _spread_of_widths))
    bench.at_most("Widest mean width over the narrowest", "the worst table", ratios.max(), 1.5)
    return (
        f"Over {_SEEDS} seeds, the widest mean width is {np.median(ratios):.2f} times the "
        f"narrowest on the median table of {len(ratios)}, and {ratios.max():.2f} times on the "
        f"worst. It passes 1.5 on {np.sum(ratios > 1.5)} of them."
    )


if __name__ == "__main__":
    parts = {"stability": estimates, "seed-widths": widths}
    run_parts(__doc__, {name: ("model-averaged.md", part) for name, part in parts.items()})
