"""How many true effects the signals find at a false discovery rate, beside susieR and knockpy."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import lassoband
from benchmarks.r_peers import call_r
from benchmarks.replicates import (
    Bench,
    Rng,
    Sample,
    Scenario,
    adjacent_markers,
    gaussian,
    public_columns,
    public_data,
    run_parts,
)
from benchmarks.report import shared_file, table
from benchmarks.signals import planted
from lassoband.core.arrays import Floats

_REPLICATES, _RATE = 200, 0.1
_DRUGS = 7
_SCORED: dict[tuple[str, float | None], pd.Series] = {}


def _normal(n: int, p: int, rho: float) -> Callable[[Rng], Floats]:
    return partial(gaussian, n=n, p=p, rho=rho)


def _spaced_markers(n: int, step: int, rng: Rng) -> Floats:
    return adjacent_markers(rng, "mice", n, 8000)[:, ::step]


def _public(name: str, p: int | None, rng: Rng) -> Floats:
    X = public_columns(name)
    return X if p is None else X[:, rng.choice(X.shape[1], p, replace=False)]


def _uneven(rng: Rng) -> Sample:
    sample = planted(partial(_spaced_markers, 600, 8), 20, 1, rng)
    beta = sample.beta * rng.uniform(0.1, 0.3, len(sample.beta))
    y = sample.X @ beta + rng.normal(size=len(sample.X))
    return Sample(sample.X, y, beta, sample.signals, sample.zeros)


def near_copies(rng: Rng) -> Sample:
    X = gaussian(rng, 200, 200)
    X[:, :30] = X[:, [0]] + 0.2 * rng.normal(size=(200, 30))
    return planted(lambda _: X, 1, 0.6, rng, at=[rng.integers(30)])


_EYE = partial(_public, "eyedata", None)
SPARSE: dict[str, Scenario] = {
    "200 × 500 independent, 20 × ±0.3": partial(planted, _normal(200, 500, 0), 20, 0.3),
    "300 × 500, AR(1) 0.5, 30 × ±0.25": partial(planted, _normal(300, 500, 0.5), 30, 0.25),
    "300 × 500, AR(1) 0.9, 10 × ±0.35": partial(planted, _normal(300, 500, 0.9), 10, 0.35),
    "400 mice, 450 adjacent markers, 6 × ±0.35": partial(
        planted, partial(adjacent_markers, name="mice", n=400, p=450), 6, 0.35
    ),
    "600 mice, 1,000 spaced markers, 20 × ±(0.1 to 0.3)": _uneven,
    "eyedata, 5 × ±0.6": partial(planted, _EYE, 5, 0.6),
    "1,000 genes of riboflavin, 3 × ±1": partial(
        planted, partial(_public, "riboflavin", 1000), 3, 1.0
    ),
    "wheat, 10 × ±0.25": partial(planted, partial(_public, "wheat", None), 10, 0.25),
    "200 × 200, one of 30 near copies, ±0.6": near_copies,
    "Logistic, 400 × 300, AR(1) 0.5, 8 × ±0.6": partial(
        planted, _normal(400, 300, 0.5), 8, 0.6, model="logistic"
    ),
    "Poisson, 200 × 300, AR(1) 0.8, 6 × ±0.25": partial(
        planted, _normal(200, 300, 0.8), 6, 0.25, model="poisson"
    ),
    "Cox, 300 × 300, AR(1) 0.5, 8 × ±0.35": partial(
        planted, _normal(300, 300, 0.5), 8, 0.35, model="cox"
    ),
}
WITH_BACKGROUND: dict[str, Scenario] = {
    "300 × 500, AR(1) 0.5, 3 × ±0.4, background of 1": partial(
        planted, _normal(300, 500, 0.5), 3, 0.4, polygenic=1
    ),
    "400 mice, 500 spaced markers, 3 × ±0.4, background of 0.5": partial(
        planted, partial(_spaced_markers, 400, 16), 3, 0.4, polygenic=0.5
    ),
    "eyedata, 2 × ±0.8, background of 1": partial(planted, _EYE, 2, 0.8, polygenic=1),
}


def score_sets(sets: list[list[int]], sample: Sample) -> pd.Series:
    """A set is false if it holds no planted effect, even though the background gives it one."""
    truth = set(sample.signals.tolist())
    found = len(truth.intersection(column for own in sets for column in own)) / max(len(truth), 1)
    return pd.Series({"found": found, "sets": len(sets), "false": sum(map(truth.isdisjoint, sets))})


def _true_slope(members: list[int], sample: Sample) -> float:
    """Of the set's effect on its lead, beside the planted columns outside the set."""
    beside = sample.X[:, [members[0], *np.setdiff1d(sample.signals, members)]]
    return float(np.linalg.lstsq(beside, sample.X[:, members] @ sample.beta[members])[0][0])


def score_signals(sample: Sample, fdr: float | None) -> pd.Series:
    """Signals need no interval for any column, so only one is asked for."""
    signals = sample.fit(targets="x1", mc_tolerance=0.5, fdr=fdr).signals
    sets = [[int(name[1:]) - 1 for name in own] for own in signals["columns"]]
    truth = np.array([_true_slope(own, sample) for own in sets])
    covered = ((signals.lower <= truth) & (truth <= signals.upper)).sum()
    return pd.concat([score_sets(sets, sample), pd.Series({"covered": covered})])


def _one(draw: Scenario, fdr: float | None, rng: Rng) -> pd.Series:
    return score_signals(draw(rng), fdr)


def _ours(case: str, fdr: float | None, bench: Bench) -> pd.Series:
    """The parts of one run share their fits."""
    if (case, fdr) not in _SCORED:
        work = partial(_one, (SPARSE | WITH_BACKGROUND)[case], fdr)
        _SCORED[case, fdr] = bench.mean(case, _REPLICATES, work)
    return _SCORED[case, fdr]


def _shown(mean: pd.Series) -> str:
    return f"{mean.found:.2f} / {mean.false / max(mean.sets, 1e-9):.2f}"


def _part(fdr: float | None, bench: Bench) -> str:
    rows, found, total = [], [], pd.Series({"covered": 0.0, "sets": 0.0})
    for case in SPARSE | WITH_BACKGROUND:
        mean = _ours(case, fdr, bench)
        most = 0.07 if fdr is None else 0.12 if case in SPARSE else 0.2
        bench.at_most("Share of signals that are false", case, mean.false / mean.sets, most)
        found += [mean.found] * (case in SPARSE)
        total += mean[total.index]
        rows.append([case, _shown(mean), f"{mean.covered / mean.sets:.2f}"])
    if fdr is not None:
        bench.at_least("Mean share found", "sparse designs", np.mean(found), 0.62)
    covered = bench.at_least("Coverage", "all signals", total.covered / total.sets, 0.92)
    return (
        f"{table(['Design', 'Found / false', 'Coverage'], rows)}\n\n"
        f"{bench.count(_REPLICATES)} replicates each. Without a background, {np.mean(found):.2f} "
        f"of the effects are found on average. Over all the signals, coverage is {covered}."
    )


def _knockoffs(draw: Scenario, rng: Rng) -> pd.Series:
    from knockpy import KnockoffFilter  # it is not installed with lassoband

    sample, knockoffs = draw(rng), KnockoffFilter(ksampler="gaussian", fstat="lasso")
    is_chosen = knockoffs.forward(
        sample.X, sample.y, fdr=_RATE, knockoff_kwargs={"method": "equicorrelated"}
    )
    return score_sets([[column] for column in np.flatnonzero(is_chosen)], sample)


def peers(bench: Bench) -> str:
    """On the same replicates of the linear designs. susieR may take ten effects too many."""
    rows = []
    for case, draw in SPARSE.items():
        samples = [draw(rng) for rng in bench.streams(case, _REPLICATES)]
        if samples[0].request:
            continue
        susie = pd.DataFrame(
            score_sets([[column - 1 for column in own] for own in each["sets"]], sample)
            for each, sample in zip(call_r("susie_many", samples), samples, strict=True)
        ).mean()
        others, ours = [susie], _ours(case, _RATE, bench)
        if len(samples[0].signals) >= 1 / _RATE:  # knockoffs cannot report fewer findings
            others.append(bench.mean(case, _REPLICATES, partial(_knockoffs, draw)))
        best = max((own.found for own in others if own.false <= 0.12 * own.sets), default=0)
        bench.at_most("Lead of a peer that keeps its error", case, best - ours.found, 0.03)
        rows.append([case, *map(_shown, (ours, *others)), ""][:4])
    headers = ["Design", "`fdr=0.1`", "susieR", "Knockoffs at 0.1"]
    return f"{table(headers, rows)}\n\n{bench.count(_REPLICATES)} replicates each."


def real(bench: Bench) -> str:
    hiv, path = public_data("hiv"), shared_file("data/hiv_selected.txt")
    listed, holds = set(path.read_text().split()), []
    for drug in hiv.columns[:_DRUGS]:
        X = hiv[hiv[drug].notna()].iloc[:, _DRUGS:]
        X = X.loc[:, X.sum() >= 3]
        X = X.loc[:, ~X.T.duplicated(keep=False)]
        signals = lassoband.intervals(X, np.log(hiv[drug].dropna()), fdr=_RATE).signals
        holds += [not listed.isdisjoint(own) for own in signals["columns"]]
    bench.at_least("Signals with a listed mutation", "hiv", sum(holds), 140)
    bench.at_most("Share with none", "hiv", 1 - np.mean(holds), 0.35)
    listeria = public_data("listeria").dropna(subset="y")
    leads = lassoband.intervals(listeria.fillna(listeria.mean()), "y").signals.index
    bench.at_least("Signals on chromosome 5", "listeria", leads.str.startswith("D5M").sum(), 1)
    return (
        f"Over the seven drugs of `hiv` (Rhee et al. 2006), at `fdr={_RATE}`, {sum(holds)} signals "
        f"hold a mutation that HIVdb lists as selected by treatment, and {len(holds) - sum(holds)} "
        "hold none. On `listeria` (Boyartchuk et al. 2001), with means in its blanks, the signals "
        f"are led by {' and '.join(f'`{lead}`' for lead in leads)}."
    )


if __name__ == "__main__":
    parts = {
        "at-a-rate": partial(_part, _RATE),
        "by-default": partial(_part, None),
        "rate-peers": peers,
        "known-effects": real,
    }
    run_parts(__doc__, {name: ("signals.md", part) for name, part in parts.items()})
