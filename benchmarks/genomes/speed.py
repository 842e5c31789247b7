"""The time and memory of whole commands."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import lassoband
from benchmarks.genomes import commands
from benchmarks.genomes.commands import Cost, scratch
from benchmarks.genomes.simulated import draw_trait, write_genome
from benchmarks.replicates import Bench
from benchmarks.report import hardware, table
from tests.servers import Service

_HEADS = "CPU seconds", "Peak (GB)"
_SPARSE_FIT = """
import lassoband, numpy, scipy.sparse
rng = numpy.random.default_rng(0)
X = scipy.sparse.random_array((10_000, 100_000), density=0.01, format="csc", rng=rng)
y = X[:, :5] @ numpy.full(5, 2.0) + rng.standard_normal(10_000)
print(*sorted(lassoband.intervals(X, y).signals.index))
"""


def hlc(bench: Bench) -> str:
    with scratch() as folder:
        bed = commands.unpack_example("HLC", folder)
        traits = pd.read_table(
            commands.EXAMPLES / "HLC.simu.pheno.txt.gz", header=None, usecols=[0]
        )
        commands.set_phenotype(bed, traits[0].to_numpy())
        own, kinship = commands.fit(bed), commands.gemma_kinship(bed)
        theirs, tests = commands.gemma_tests(bed)
        ours = lassoband.intervals(lassoband.read_table(bed), "PHENOTYPE", "marginal").table
    gemma = Cost(kinship.seconds + tests.seconds, max(kinship.gigabytes, tests.gigabytes))
    z = (ours["estimate"] / ours["std_error"]).corr(theirs["beta"] / theirs["se"])
    bench.at_most("Time, as a share of GEMMA's", "HLC", own.seconds / gemma.seconds, 0.25)
    bench.at_least("Correlation with GEMMA's statistics", "HLC", z, 0.98)
    rows = [["lassoband", *own.cells()], ["GEMMA's kinship and tests", *gemma.cells()]]
    footer = f"The marginal z statistics correlate with GEMMA's at {z:.3f}. {hardware()}."
    return f"{table(['427 × 358,499', *_HEADS], rows)}\n\n{footer}"


def _fit_simulated(folder: Path, n: int, p: int) -> tuple[Path, Cost, str]:
    """The file, the cost of its fit, and what that found."""
    bed = write_genome(folder / "g", n, p, siblings=2)
    trait = draw_trait(lassoband.read_table(bed), 50 / n, np.random.default_rng(1))
    commands.set_phenotype(bed, trait.y)
    cost = commands.fit(bed)
    sets = [set(own.split("; ")) for own in pd.read_csv(folder / "loci.csv")["columns"]]
    others = [own for own in sets if not own & trait.loci]
    small = sum(bool(own & trait.small_effects) for own in others)
    return bed, cost, f"{len(sets) - len(others)}, {small}, {len(others) - small}"


_FOUND = "Signals with a locus, a small effect, neither"


def bolt(bench: Bench) -> str:
    with scratch() as folder:
        bed, own, found = _fit_simulated(folder, 5000, 200_000)
        with Service(folder / "service", threads=1) as service:
            service.wait_for_workers()
            before = _cpu_seconds(service)
            served = commands.fit(bed, "--url", service.url).seconds
            served += _cpu_seconds(service) - before
        options = "--bfile=g --phenoUseFam --lmmInfOnly --numThreads=1 --statsFile=stats"
        peer = commands.timed(["bolt", *options.split()], folder)
    case = "5,000 × 200,000"
    bench.at_most("Time, as a share of BOLT-LMM's", case, own.seconds / peer.seconds, 0.5)
    bench.at_most("Gigabytes", case, own.gigabytes, 1.5)
    bench.at_most("Time over HTTP, as a multiple of the library's", case, served / own.seconds, 1.3)
    rows = [
        ["lassoband", *own.cells(), found],
        ["Over HTTP: the client and the service together", f"{served:.1f}", "", ""],
        ["BOLT-LMM with `--lmmInfOnly`", *peer.cells(), "It gives none"],
    ]
    return f"{table([case, *_HEADS, _FOUND], rows)}\n\n{hardware()}."


def _cpu_seconds(service: Service) -> float:
    api = psutil.Process(service.process.pid)
    return sum(sum(own.cpu_times()[:4]) for own in [api, *api.children(recursive=True)])


def million(bench: Bench) -> str:
    rows, costs = [], []
    for p in 100_000, 1_000_000:
        with scratch() as folder:
            _, cost, found = _fit_simulated(folder, 10_000, p)
        rows.append([f"10,000 × {p:,}", *cost.cells(), found])
        costs.append(cost)
        print(rows[-1], flush=True)
    case = "10,000 × 1,000,000"
    bench.at_most("Gigabytes", case, costs[1].gigabytes, 6)
    growth = costs[1].seconds / costs[0].seconds
    bench.at_most("Time, as a multiple of that for a tenth of the markers", case, growth, 10)
    return f"{table(['Genotypes', *_HEADS, _FOUND], rows)}\n\n{hardware()}."


def sparse_matrix(bench: Bench) -> str:
    with scratch() as folder:
        cost = commands.timed([sys.executable, "-c", _SPARSE_FIT], folder)
        leads = (folder / "log").read_text().splitlines()[-1].split()
    bench.at_most("Gigabytes", "Sparse, 10,000 × 100,000", cost.gigabytes, 2)
    row = ["10,000 × 100,000, 1% full", *cost.cells(), ", ".join(leads)]
    return f"{table(['Matrix', *_HEADS, 'Signals; x1 to x5 act'], [row])}\n\n{hardware()}."
