"""How far the default method's estimates move with the seed and the order of rows and columns."""

import sys

import numpy as np
import pandas as pd

import lassoband
from benchmarks.report import publish, shared_file, table

MOST_MOVE = 0.25  # in standard errors, for 95% of the estimates


def compare(name: str, data: pd.DataFrame) -> list[list[object]]:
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


def main() -> None:
    rows = []
    for name in ("eyedata", "riboflavin"):
        if (path := shared_file(f"data/{name}.csv")) is None:
            sys.exit(f"data/{name}.csv is not in LASSOBAND_SHARED_DIR.")
        rows += compare(name, pd.read_csv(path))
    headers = ["Data", "Change", "Median", "95th percentile", "Largest", "Within 2 `mc_error`"]
    publish("model-averaged.md", "stability", table(headers, rows))
    if max(row[3] for row in rows) >= MOST_MOVE:
        sys.exit(f"Target missed: 95% of the estimates must move by less than {MOST_MOVE}.")


if __name__ == "__main__":
    main()
