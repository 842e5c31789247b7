"""Signals beside susieR's credible sets on the same replicates, and the tests of groups."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import lassoband
from benchmarks.models import draw_response
from benchmarks.r_peers import call_r
from benchmarks.replicates import (
    Bench,
    Rng,
    Sample,
    Scenario,
    adjacent_markers,
    gaussian,
    names,
    public_columns,
    public_data,
    run_parts,
    scaled,
)
from benchmarks.report import table
from lassoband.core.arrays import Floats

_REPLICATES, _GROUP_REPLICATES = 100, 300
_METHODS = ("model_averaged", "desparsified")
_CHROMOSOME_1, _KNOWN_MARKER = 875, "rs13476237_A"


def planted(
    columns: Callable[[Rng], Floats],
    count: int,
    size: float,
    rng: Rng,
    at: Any = None,
    polygenic: float = 0.0,
    model: str = "linear",
) -> Sample:
    """`count` effects of ±`size`, and a background with the variance `polygenic`."""
    X = scaled(columns(rng))
    p = X.shape[1]
    signals = rng.choice(p, count, replace=False) if at is None else np.array(at)
    beta = rng.normal(0, np.sqrt(polygenic / p), p)
    beta[signals] += size * rng.choice([-1, 1], count)
    y, request = X @ beta + rng.normal(size=len(X)), {}
    if model != "linear":
        y, request = draw_response(model, X @ beta, 0, rng)
    return Sample(X, y, beta, signals, signals[:0], request)


def _mice(rng: Rng) -> Floats:
    return adjacent_markers(rng, "mice", 400, 450)


def _public(name: str, rng: Rng) -> Floats:
    return public_columns(name)


def _ar1(n: int, rng: Rng) -> Floats:
    return gaussian(rng, n, 400, 0.9)


DESIGNS: dict[str, Scenario] = {
    "400 mice, 450 adjacent markers: 3 × ±0.3": partial(planted, _mice, 3, 0.3),
    "The same: 6 × ±0.35": partial(planted, _mice, 6, 0.35),
    "The same: 3 × ±0.4, and a polygenic background of variance 0.3": partial(
        planted, _mice, 3, 0.4, polygenic=0.3
    ),
    "The same, logistic: 3 × ±0.8": partial(planted, _mice, 3, 0.8, model="logistic"),
    "n = 150, p = 400, AR(1) 0.9: ±0.9 at 50, 53, 56 and 200": partial(
        planted, partial(_ar1, 150), 4, 0.9, at=[49, 52, 55, 199]
    ),
    "n = 300, p = 400, AR(1) 0.9, logistic: 3 × ±1": partial(
        planted, partial(_ar1, 300), 3, 1.0, model="logistic"
    ),
    "eyedata: 4 × ±0.8": partial(planted, partial(_public, "eyedata"), 4, 0.8),
    "riboflavin: 3 × ±1": partial(planted, partial(_public, "riboflavin"), 3, 1.0),
}
NULLS: dict[str, Scenario] = {
    "400 mice": partial(planted, _mice, 0, 0),
    "400 mice, logistic": partial(planted, _mice, 0, 0, model="logistic"),
    "eyedata": partial(planted, partial(_public, "eyedata"), 0, 0),
}


def our_sets(draw: Scenario, rng: Rng) -> tuple[list[set[int]], set[int]]:
    """The sets that the default finds, and the true columns. They need only one target."""
    sample = draw(rng)
    signals = sample.fit(targets="x1", mc_tolerance=0.5).result.results[0].signals or []
    return [{int(name[1:]) - 1 for name in s.columns} for s in signals], set(
        sample.signals.tolist()
    )


def score_sets(runs: list[tuple[list[set[int]], set[int]]]) -> tuple[float, float, float]:
    """The share of sets that hold a true column, the share of those found, and the median size."""
    right = [bool(own & truth) for sets, truth in runs for own in sets]
    found = [len(truth & set().union(*sets)) / len(truth) for sets, truth in runs]
    return np.mean(right), np.mean(found), np.median([len(own) for sets, _ in runs for own in sets])


def sets(bench: Bench) -> str:
    rows, comparable = [], []
    for case, draw in DESIGNS.items():
        runs = bench.each(case, _REPLICATES, partial(our_sets, draw))
        found = call_r("susie", map(draw, bench.streams(case, _REPLICATES)))
        theirs = [[{column - 1 for column in own} for own in each["sets"]] for each in found]
        ours, peer = (
            score_sets(runs),
            score_sets(list(zip(theirs, [t for _, t in runs], strict=True))),
        )
        bench.at_least("Share of sets that hold a signal", case, ours[0], 0.93)
        comparable += [np.subtract(ours, peer)] * bool(peer[0] >= 0.9)
        pairs = zip(ours, peer, (".3f", ".2f", "g"), strict=True)
        rows.append([case, *(f"{a:{shape}}, {b:{shape}}" for a, b, shape in pairs)])
    where = f"{len(comparable)} designs where susieR's sets are right 0.9 of the time"
    bench.at_least("Mean gain on susieR in signals found", where, np.mean(comparable, axis=0)[1], 0)
    bench.at_most("Mean excess in median size", where, np.mean(comparable, axis=0)[2], 1)
    alarms = []
    for case, draw in NULLS.items():
        share = np.mean([bool(own) for own, _ in bench.each(case, 200, partial(our_sets, draw))])
        alarms.append(
            f"{bench.at_most('Runs with a set but no signal', case, share, 0.05)} ({case})"
        )
    headers = ["Design", "Sets that hold a signal", "Signals found", "Median size"]
    return (
        f"{table(headers, rows)}\n\nEach entry is ours, then susieR's, over "
        f"{bench.count(_REPLICATES)} replicates. With no signal at all, the share of "
        f"{bench.count(200)} runs that report a set is {', '.join(alarms)}."
    )


def _block(rng: Rng) -> Floats:
    return np.hstack([gaussian(rng, 100, 20, 0.9, "compound") for _ in range(15)])


def _chain(rng: Rng) -> Floats:
    return gaussian(rng, 100, 300, 0.95)


# The group is columns 101 to 120. Effects are by column, counted from 1.
GROUPS: dict[str, tuple[Callable[[Rng], Floats], dict[int, float]]] = {
    "0.5 inside a block at ρ = 0.9": (_block, {110: 0.5}),
    "0.6 inside, AR(1) 0.95": (_chain, {110: 0.6}),
    "None inside; 1 in each of two other blocks": (_block, {10: 1, 210: 1}),
    "None inside; 0.6 in the next column, AR(1) 0.95": (_chain, {121: 0.6}),
    "None inside; 0.15 in four columns nearby, AR(1) 0.95": (
        _chain,
        dict.fromkeys([96, 99, 122, 125], 0.15),
    ),
}


def rejections(case: str, rng: Rng) -> pd.Series:
    columns, effects = GROUPS[case]
    X, group = columns(rng), names(np.arange(100, 120))
    y = X[:, np.array(list(effects)) - 1] @ list(effects.values()) + rng.normal(size=len(X))
    fits = lassoband.compare(X, y, _METHODS, targets="x1", groups={"group": group})
    return pd.Series({method: fits[method].groups.p_value.iloc[0] <= 0.05 for method in _METHODS})


def groups(bench: Bench) -> str:
    rows = []
    for case in GROUPS:
        rates = bench.mean(case, _GROUP_REPLICATES, partial(rejections, case))
        check = partial(bench.at_least, "Power", least=0.85)
        if case.startswith("None"):
            check = partial(bench.at_most, "Size", most=0.06)
        rows.append([case, *(check(f"{case}, {method}", rate) for method, rate in rates.items())])
    headers = ["Effects", *(f"`{method}`" for method in _METHODS)]
    return f"{table(headers, rows)}\n\n{bench.count(_GROUP_REPLICATES)} replicates each."


def real(bench: Bench) -> str:
    sentences = []
    for name, most in [("gasoline", 1e-10), ("golub", 1e-3)]:
        data = public_data(name)
        fit = lassoband.intervals(data, "y", groups={"all": list(data.columns.drop("y"))})
        bench.at_most("p of all columns as one group", name, p := fit.groups.p_value["all"], most)
        sentences.append(f"All the columns of {name}, as one group, have p = {p:.0e}.")
    mice = public_data("mice")
    markers = mice.drop(columns=["y", "sex"]).iloc[:, :_CHROMOSOME_1]
    fit = lassoband.intervals(pd.concat([markers, mice.sex], axis=1), mice.y, adjust_for="sex")
    signals = fit.result.results[0].signals or []
    linkage = [markers[s.columns].corrwith(markers[_KNOWN_MARKER]).abs().max() for s in signals]
    bench.at_least("Correlation of a signal with the known marker", "mice", max(linkage), 0.9)
    nearest = signals[np.argmax(linkage)]
    sentences.append(
        f"Chromosome 1 of mice has {len(signals)} signals. One holds {len(nearest.columns)} "
        f"markers, of which the best is correlated {max(linkage):.2f} with `{_KNOWN_MARKER}`, "
        "which is known to have a large effect."
    )
    for name in ("eyedata", "gasoline", "riboflavin", "wheat"):
        stages = lassoband.intervals(public_data(name), "y").timing["stages"]
        share = stages["signals"] / (sum(stages.values()) - stages["signals"])
        bench.at_most("Time that signals add", name, share, 0.15)
    return " ".join(sentences)


if __name__ == "__main__":
    parts = {"sets": sets, "groups": groups, "real-signals": real}
    run_parts(__doc__, {name: ("signals.md", part) for name, part in parts.items()})
