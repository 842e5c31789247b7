"""The screened path beside GEMMA with susieR, and beside the dense path."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtri

import lassoband
from benchmarks.genomes import commands
from benchmarks.genomes.simulated import Trait, as_genotypes, draw_trait, write_genome
from benchmarks.r_peers import call_r
from benchmarks.replicates import Bench, Sample, public_data
from benchmarks.report import table
from lassoband_schemas.limits import limits

_TRAITS = 12
_REACH = 100  # markers on each side of a hit, which is four blocks of linkage


def related(bench: Bench) -> str:
    """1,500 siblings in fives, at 20,000 markers. A signal is right if it holds a planted locus."""
    scores: dict[str, list[dict[str, float]]] = {}
    with commands.scratch() as folder:
        bed = write_genome(folder / "g", 1500, 20_000, siblings=5)
        genotypes = lassoband.read_table(bed)
        null = genotypes.markers.index[genotypes.markers["chromosome"].astype(int) % 2 == 0]
        for done, rng in enumerate(bench.streams("related", _TRAITS)):
            trait = draw_trait(genotypes, 0.02, rng)
            commands.set_phenotype(bed, trait.y)
            if not done:
                commands.gemma_kinship(bed)
            for name, (p_values, sets) in _analyses(bed, genotypes, trait):
                scores.setdefault(name, []).append(_score(p_values.reindex(null), sets, trait))
    ours, cases, peer = totals = [pd.DataFrame(own) for own in scores.values()]
    for name, own in zip(scores, (ours, cases), strict=False):
        bench.at_most("Inflation's distance from 1", name, abs(own.inflation.mean() - 1), 0.05)
    right = (ours.right.sum() + cases.right.sum()) / (ours.signals.sum() + cases.signals.sum())
    bench.at_least("Share of signals that hold a locus", "Both traits", right, 0.93)
    gain = ours.found.sum() - peer.found.sum()
    bench.at_least("Loci found beyond GEMMA and susieR's", "The trait itself", gain, 0)
    rows = [
        [
            name,
            f"{own.inflation.mean():.3f} ± {own.inflation.sem():.3f}",
            f"{own['small'].mean():.4f}",
            *(own[key].sum() for key in ("signals", "right")),
            f"{own.found.sum()} of {10 * len(own)}",
        ]
        for name, own in zip(scores, totals, strict=True)
    ]
    heads = ["Analysis", "Inflation", "Share of p below 0.001", "Signals", "Right", "Loci found"]
    return table(heads, rows)


def _analyses(
    bed: Path, genotypes: lassoband.Genotypes, trait: Trait
) -> Iterator[tuple[str, tuple[pd.Series, list[list[str]]]]]:
    cases = 1.0 * (trait.y > np.quantile(trait.y, 0.95))
    for name, y in {"lassoband": trait.y, "lassoband, with 1 case in 20": cases}.items():
        fit = lassoband.intervals(genotypes, y)
        yield name, (fit.table["marginal_p_value"], fit.signals["columns"].tolist())
    p_values = commands.gemma_tests(bed)[0]["p_wald"]
    yield "GEMMA, then susieR", (p_values, _fine_mapped(genotypes, trait, p_values))


def _fine_mapped(genotypes: lassoband.Genotypes, trait: Trait, p_values: pd.Series) -> list[Any]:
    """susieR's credible sets in the regions around the markers that pass Bonferroni's bar."""
    names = genotypes.markers.index
    hits = np.flatnonzero(p_values.reindex(names) < 0.05 / len(p_values))
    runs = np.split(hits, np.flatnonzero(np.diff(hits) > 2 * _REACH) + 1) if len(hits) else []
    regions = [genotypes.to_frame(names[max(at[0] - _REACH, 0) : at[-1] + _REACH]) for at in runs]
    regions, none = [X.loc[:, X.std() > 0] for X in regions], np.arange(0)
    found = call_r("susie", (Sample(X.to_numpy(), trait.y, none, none, none) for X in regions))
    return [
        X.columns[np.array(members) - 1].tolist()
        for X, own in zip(regions, found, strict=True)
        for members in own["sets"]
    ]


def _score(null: pd.Series, sets: list[list[str]], trait: Trait) -> dict[str, float]:
    return {
        "inflation": chdtri(1, null.median()) / chdtri(1, 0.5),
        "small": (null.dropna() < 0.001).mean(),
        "signals": len(sets),
        "right": sum(not trait.loci.isdisjoint(own) for own in sets),
        "found": len(trait.loci & {name for own in sets for name in own}),
    }


def paths(bench: Bench) -> str:
    """The dense path's second seed shows what Monte Carlo error alone does."""
    mice, rows = public_data("mice").rename(index=str).rename_axis("IID"), []
    with commands.scratch() as folder:
        calls = {
            "`mice`": {
                "X": as_genotypes(mice.drop(columns=["y", "sex"]), 1),
                "y": "y",
                "traits": mice[["y", "sex"]],
                "adjust_for": "sex",
            },
            "`mouse_hs1940`": {
                "X": lassoband.read_table(commands.unpack_example("mouse_hs1940", folder)),
                "y": "PHENOTYPE",
            },
        }
        for name, call in calls.items():
            limits().max_dense_genotypes = 10**7
            screened = lassoband.intervals(**call)
            limits().max_dense_genotypes = 10**8
            targets = screened.table.query("status == 'ok' and chromosome.notna()").index.tolist()
            dense, again = (lassoband.intervals(**call, targets=targets, seed=s) for s in (0, 1))
            for way, fit in {"Screened": screened, "Whole, another seed": again}.items():
                rows.append([name, way, *_differences(fit, dense)])
            unshared = len(_only_in(screened, dense)) + len(_only_in(dense, screened))
            bench.at_most("Signals that only one path has", name, unshared, 0)
    heads = ["Data", "Fit", "Shared signals", "Only here", "Only in the whole fit", "Markers"]
    heads += [
        "Estimates move by, in errors: median, 95%, most",
        "Ratio of errors: least, 5%, 95%, most",
    ]
    return table(heads, rows)


def _only_in(fit: lassoband.Fit, other: lassoband.Fit) -> list[str]:
    """The probabilities of the signals that share no marker with one of the `other` fit's."""
    theirs = {name for own in other.signals["columns"] for name in own}
    own = fit.signals["probability"][fit.signals["columns"].map(theirs.isdisjoint).astype(bool)]
    return [f"{probability:.2f}" for probability in own]


def _differences(fit: lassoband.Fit, dense: lassoband.Fit) -> list[object]:
    own, errors = fit.table, dense.table["std_error"]
    moved = ((own["estimate"] - dense.table["estimate"]) / errors).abs().dropna()
    ratios = (own["std_error"] / errors).dropna()
    here, there = _only_in(fit, dense), _only_in(dense, fit)
    spreads = moved.quantile([0.5, 0.95, 1]), ratios.quantile([0, 0.05, 0.95, 1])
    return [
        len(fit.signals) - len(here),
        *(", ".join(only) or "None" for only in (here, there)),
        len(ratios),
        *(", ".join(f"{value:.2f}" for value in spread) for spread in spreads),
    ]
