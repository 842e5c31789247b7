"""Coverage, widths and time under `missing="impute"`."""

import time
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

import lassoband
from benchmarks.replicates import (
    Bench,
    Rng,
    adjacent_markers,
    gaussian,
    names,
    public_columns,
    public_data,
    run_parts,
    scaled,
)
from benchmarks.report import hardware, table
from lassoband.core.arrays import Floats
from lassoband.families import FAMILIES, Scatter
from lassoband.warm_up import warm_up
from lassoband_schemas.options.base import Model

_REPLICATES, _WITH_COMPLETE = 100, 30  # the complete data are fitted only in some
_FEWEST_FOUND = 100  # fewer signals cannot tell 0.93 from 0.97, so they count only in the pools
_SIGNALS, _SHARES = 4, (0.1, 0.3)
_EFFECTS: dict[Model, float] = {"linear": 1.0, "logistic": 0.8, "poisson": 0.4, "cox": 0.6}
DESIGNS: dict[str, Callable[[Rng], Floats]] = {
    "AR(1) 0.9": lambda rng: gaussian(rng, 200, 250, 0.9),
    "AR(1) 0.5": lambda rng: gaussian(rng, 200, 250, 0.5),
    "Mouse markers": lambda rng: adjacent_markers(rng, "mice", 250, 250),
    "eyedata": lambda rng: public_columns("eyedata"),
}


def _draw(design: str, model: Model, rng: Rng) -> tuple[Floats, pd.Series, dict[str, Floats]]:
    """X, the true effects of the signals and then of their neighbours, and the response."""
    X = scaled(DESIGNS[design](rng))
    closeness = np.abs(X.T @ X) / len(X)
    is_copy = closeness > 1 - 1e-9
    single = np.flatnonzero(is_copy.sum(axis=1) == 1)  # no data can tell a copy's effect
    signals = rng.choice(single, _SIGNALS, replace=False)
    others = np.setdiff1d(single, signals)
    neighbours = np.unique(others[closeness[np.ix_(signals, others)].argmax(axis=1)])
    beta = _EFFECTS[model] * rng.choice([-1, 1], _SIGNALS)
    response = FAMILIES[model].draw(X[:, signals] @ beta, rng, Scatter())
    truth = pd.Series([*beta, *0 * neighbours], names(np.append(signals, neighbours)))
    return X, truth, {"y": response.y} | ({"event": response.event} if model == "cox" else {})


def _with_blanks(X: Floats, share: float, rng: Rng) -> Floats:
    return np.where(rng.random(X.shape) < share, np.nan, X)


def replicate(design: str, model: Model, rng: Rng, with_complete: bool = True) -> pd.DataFrame:
    """Counts for each share of blanks. A column that cannot be told from others is not scored."""
    (X, truth, response), rows = _draw(design, model, rng), {}
    for share in (0.0,) * with_complete + _SHARES:
        fit = lassoband.intervals(
            _with_blanks(X, share, rng),
            model=model,
            targets=list(truth.index),
            missing="impute",
            **response,
        )
        found = fit.table.loc[truth.index]
        is_scored, is_signal = found.status != "not_identifiable", truth != 0
        covered, widths = (found.lower <= truth) & (truth <= found.upper), found.upper - found.lower
        if not share:
            complete = widths
        ratios = (widths / complete)[is_signal].dropna() if with_complete else pd.Series()
        sets = fit.signals["columns"]
        rows[share] = {
            "signals": (is_scored & is_signal).sum(),
            "signals covered": (covered & is_signal).sum(),
            "neighbours": (is_scored & ~is_signal).sum(),
            "neighbours covered": (covered & ~is_signal).sum(),
            "found": len(sets),
            "found right": sum(truth.reindex(own, fill_value=0).any() for own in sets),
            "widths": len(ratios),
            "log ratio": np.log(ratios.astype(float)).sum(),
            "fits": 1,
            "alarms": any("blanks" in note for note in fit.notes),
        }
    return pd.DataFrame(rows).T.astype(float)


def coverage(bench: Bench) -> str:
    rows, everything = [], {}
    for design, model in product(DESIGNS, FAMILIES):
        case, work = f"{design}, {model}", partial(replicate, design, model)
        counts = bench.each(case, _WITH_COMPLETE, work)
        others = partial(work, with_complete=False)
        counts += bench.each(f"{case}, further", _REPLICATES - _WITH_COMPLETE, others)
        totals = everything[design, model] = pd.concat(counts).groupby(level=0).sum()
        rows.append([design, model])
        for share in _SHARES:
            own, named = totals.loc[share], f"{case}, {share:.0%}"
            shares = [
                bench.at_least(
                    f"Coverage of {kind}", named, own[f"{kind} covered"] / own[kind], 0.92
                )
                for kind in ("signals", "neighbours")
            ]
            if own["found"] >= _FEWEST_FOUND:
                bench.at_least("Signals right", named, own["found right"] / own["found"], 0.93)
            ratio = np.exp(own["log ratio"] / own["widths"])
            if share == _SHARES[0]:
                bench.at_most("Width ratio with 10% blank", case, ratio, 1.35)
            rows[-1] += [
                " / ".join(shares),
                f"{own['found right']:.0f} of {own['found']:.0f}",
                f"{ratio:.2f}",
            ]
    pooled = pd.concat(everything, names=["design", "model", "share"]).drop(0.0, level="share")
    for by in "design", "model":
        for (name, share), own in pooled.groupby([by, "share"]).sum().iterrows():
            right = own["found right"] / own["found"]
            bench.at_least(f"Signals right, by {by},", f"{name}, {share:.0%}", right, 0.93)
    alarms = pooled["alarms"].sum() / pooled["fits"].sum()
    kinds = "coverage", "signals right", "width"
    headers = ["Design", "Model", *(f"{share:.0%}: {kind}" for share in _SHARES for kind in kinds)]
    return (
        f"{table(headers, rows)}\n\n{bench.count(_REPLICATES)} replicates each, of which "
        f"{bench.count(_WITH_COMPLETE)} give the widths; from `python -m benchmarks.blanks`. "
        f"A note doubted these random blanks in {alarms:.1%} of the fits."
    )


def real_data(bench: Bench) -> str:
    fit = lassoband.intervals(public_data("listeria"), "y", missing="impute")
    leads = list(fit.signals["lead"])
    bench.targets.record(
        "`listeria` gives chromosome 5", f"{leads}", any(lead.startswith("D5M") for lead in leads)
    )
    warm_up()
    mice, seconds = public_data("mice"), []
    markers = mice.columns.drop(["y", "sex"])
    for share in 0.0, 0.05:
        X = _with_blanks(mice[markers].to_numpy(float), share, bench.streams("mice", 1)[0])
        frame = pd.DataFrame(X, columns=markers).assign(y=mice["y"], sex=mice["sex"])
        began = time.process_time()
        lassoband.intervals(frame, "y", adjust_for="sex", missing="impute")
        seconds.append(time.process_time() - began)
    bench.at_most("Time with 5% blank, over that without,", "`mice`", seconds[1] / seconds[0], 2)
    return (
        f"With 5% of its genotypes blank, `mice` (1,594 × 10,346) takes {seconds[1]:.1f} CPU "
        f"seconds, and {seconds[0]:.1f} without blanks. Measured by `python -m benchmarks.blanks "
        f"--only blanks-real` on a {hardware()}."
    )


if __name__ == "__main__":
    page = "missing-values.md"
    run_parts(__doc__, {"blanks": (page, coverage), "blanks-real": (page, real_data)})
