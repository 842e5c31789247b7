"""Designs in which a few rows, events or clusters carry a coefficient, or the noise drifts."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import lassoband
from benchmarks.calibration.columns import moving_sum
from benchmarks.calibration.scoring import ALPHA, METHODS
from benchmarks.replicates import Bench, Rng, names, public_columns, run_parts, scaled
from benchmarks.report import table
from lassoband.core.arrays import Floats

_REPLICATES, _MONTHLY_REPLICATES, _MONTHLY_EFFECT = 400, 200, 0.2
_SAMPLING_ERRORS = 2

Case = Callable[[Rng, str], bool]  # whether one replicate goes wrong under a method


def _fit(X: Floats, y: Floats, method: str, cluster: Any = None, **fields: Any) -> "lassoband.Fit":
    frame = pd.DataFrame(X, columns=[f"x{at + 1}" for at in range(X.shape[1])])
    if cluster is not None:
        frame, fields = frame.assign(cluster=cluster), fields | {"cluster": "cluster"}
    return lassoband.intervals(frame, y, method, **fields)


def _misses(fit: "lassoband.Fit", truth: float = 0.0) -> bool:
    return not fit.table.lower["x1"] <= truth <= fit.table.upper["x1"]


def _finds(fit: "lassoband.Fit") -> bool:
    return bool((fit.table.p_adjusted <= ALPHA).any())


def _times(rng: Rng, eta: Floats, followed: float) -> tuple[Floats, Floats]:
    death, end = rng.exponential(np.exp(-eta)), rng.uniform(0, followed, len(eta))
    return np.minimum(death, end), death <= end


def treated_clusters(treated: int, rng: Rng, method: str) -> bool:
    cluster = np.arange(300) // 10
    X = np.column_stack([cluster < treated, rng.normal(size=300)])
    y = X[:, 1] + rng.normal(size=30)[cluster] + rng.normal(size=300)
    return _misses(_fit(X, y, method, cluster))


def rare_carriers(rng: Rng, method: str) -> bool:
    X = 1.0 * (rng.random((150, 15)).argsort(axis=0) < rng.integers(1, 5, 15))
    time, event = _times(rng, np.zeros(150), 3)
    return _finds(_fit(X, time, method, event=event))


def six_exposed(field: str, rng: Rng, method: str) -> bool:
    """One time in six ends in an event, so the exposed rows often have none."""
    X = np.column_stack([np.arange(300) < 6, rng.normal(size=(300, 3))])
    time, event = _times(rng, np.zeros(300), 0.4)
    values = {"weights": rng.uniform(0.99, 1.01, 300), "cluster": np.arange(300)}
    return _misses(_fit(X, time, method, event=event, **{field: values[field]}))


def protected_arm(p: int, rng: Rng, method: str) -> bool:
    """Its hazard ratio is 0.02, so the arm often has no event."""
    X = np.column_stack([np.arange(200) < 100, rng.normal(size=(200, p - 1))])
    time, event = _times(rng, np.log(0.02) * X[:, 0], 0.8)
    return _misses(_fit(X, time, method, event=event, treatments="x1"), np.log(0.02))


def many_covariates(rng: Rng, method: str) -> bool:
    X = rng.normal(size=(200, 45))
    time, _ = _times(rng, 0.5 * X[:, 0], np.finfo(float).max)
    end, covariates = np.sort(time)[24], [f"x{at}" for at in range(6, 46)]
    fit = _fit(
        X, np.minimum(time, end), method, event=time <= end, adjust_for=covariates, targets="x1"
    )
    return _misses(fit, 0.5)


def three_rows(rng: Rng, method: str) -> bool:
    X = np.column_stack([np.arange(80) < 3, rng.normal(size=(80, 3))])
    return _misses(_fit(X, rng.normal(size=80), method, weights=1 + 0.001 * (np.arange(80) == 79)))


def tripled_rows(rng: Rng, method: str) -> bool:
    rows, (time, event) = np.arange(360) // 3, _times(rng, np.zeros(120), 3)
    return _finds(
        _fit(rng.normal(size=(120, 200))[rows], time[rows], method, rows, event=event[rows])
    )


def monthly(size: float, rng: Rng, method: str) -> dict[str, float]:
    """Two effects of this size, in standard deviations of the columns and of the noise."""
    X = scaled(public_columns("fred_md"))
    columns = rng.choice(X.shape[1], 2 * (size > 0), replace=False)
    fit = _fit(X, size * X[:, columns].sum(axis=1) + moving_sum(rng, len(X)), method)
    truth = set(names(columns))
    sets = [set(own) for own in fit.signals["columns"]] if method == METHODS[0] else []
    return {
        "finding": _finds(fit),
        "sets": len(sets),
        "any": bool(sets),
        "false": sum(map(truth.isdisjoint, sets)),
        "found": len(truth & set().union(*sets)) / 2,
    }


CASES: dict[str, tuple[Case, str]] = {
    "One treated cluster of 30": (partial(treated_clusters, 1), "A miss"),
    "Two treated clusters of 30": (partial(treated_clusters, 2), "A miss"),
    "Cox, 15 columns with one to four carriers": (rare_carriers, "A Holm finding"),
    "Cox, six exposed rows, weights of 0.99 to 1.01": (partial(six_exposed, "weights"), "A miss"),
    "Cox, six exposed rows, a cluster for each row": (partial(six_exposed, "cluster"), "A miss"),
    "Cox, an arm with hardly an event, 5 columns": (partial(protected_arm, 5), "A miss"),
    "Cox, an arm with hardly an event, 300 columns": (partial(protected_arm, 300), "A miss"),
    "Cox, 25 events, 40 columns in `adjust_for`": (many_covariates, "A miss"),
    "Linear, an indicator in 3 of 80 rows, one weight of 1.001": (three_rows, "A miss"),
    "Cox, 120 × 200, each row three times and clustered": (tripled_rows, "A Holm finding"),
}


def _most(count: int) -> float:
    return round(ALPHA + _SAMPLING_ERRORS * np.sqrt(ALPHA * (1 - ALPHA) / count), 3)


def few_rows(bench: Bench) -> str:
    count, rows = bench.count(_REPLICATES), []
    most = _most(count)
    for case, (goes_wrong, what) in CASES.items():
        rows.append([case, what])
        for method in METHODS:
            share = np.mean(bench.each(case, _REPLICATES, partial(goes_wrong, method=method)))
            rows[-1].append(bench.at_most(f"Errors of `{method}`", case, share, most))
    headers = ["Design", "Error", *(f"`{method}`" for method in METHODS)]
    return f"{table(headers, rows)}\n\nEach should be at most {ALPHA}; {count} replicates each."


def drift(bench: Bench) -> str:
    count = bench.count(_MONTHLY_REPLICATES)

    def mean(size: float, method: str) -> pd.Series:
        work = partial(monthly, size, method=method)
        return pd.DataFrame(bench.each(f"{size}", _MONTHLY_REPLICATES, work)).mean()

    nulls, rows = {method: mean(0, method) for method in METHODS}, []
    errors = {f"A Holm finding, `{method}`": own["finding"] for method, own in nulls.items()}
    for what, share in (errors | {"A signal": nulls[METHODS[0]]["any"]}).items():
        rows.append(["None", what, bench.at_most("Errors", what, share, _most(count))])
    planted, case = mean(_MONTHLY_EFFECT, METHODS[0]), f"Two of {_MONTHLY_EFFECT}"
    false = planted["false"] / max(planted["sets"], 1e-9)
    rows.append([case, "Found by a signal", bench.at_least("Found", case, planted["found"], 0.5)])
    rows.append([case, "Signals that are false", bench.at_most("False", case, false, 0.07)])
    return f"{table(['Effects', 'Measure', 'Share'], rows)}\n\n{count} replicates each."


if __name__ == "__main__":
    parts = {"few-rows": few_rows, "drift": drift}
    run_parts(__doc__, {name: ("calibration.md", part) for name, part in parts.items()})
