"""Whole genomes beside GEMMA and BOLT-LMM, on one thread. Each study prints its figures."""

import argparse
import gzip
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from scipy import sparse
from scipy.special import chdtri

import lassoband
from benchmarks.genomes.simulated import write_genome
from lassoband_schemas.limits import limits
from tests.servers import Service

_EXAMPLES = Path("/usr/share/doc/gemma/example")  # from Debian's gemma-doc
_LOCI, _POLYGENES = 10, 1000


def timed(name: str, command: str, folder: Path) -> None:
    with (folder / "log").open("w") as log:
        child = subprocess.Popen(command.split(), cwd=folder, stdout=log, stderr=log)
        _, status, used = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError((folder / "log").read_text()[-2000:])
    print(f"{name}: {used.ru_utime + used.ru_stime:.1f} CPU s, {used.ru_maxrss / 2**20:.2f} GB")


def fit_command(stem: str, more: str = "") -> str:
    return f"{sys.executable} -m lassoband_service.cli fit {stem}.bed -r PHENOTYPE {more}"


def unpack_example(stem: str, folder: Path) -> Path:
    for suffix in ("bed", "bim", "fam"):
        packed = (_EXAMPLES / f"{stem}.{suffix}.gz").read_bytes()
        (folder / f"{stem}.{suffix}").write_bytes(gzip.decompress(packed))
    return folder / f"{stem}.bed"


def set_phenotype(bed: Path, y: np.ndarray) -> None:
    fam = pd.read_csv(bed.with_suffix(".fam"), sep=r"\s+", header=None).iloc[:, :5]
    fam.assign(y=y).to_csv(
        bed.with_suffix(".fam"), sep="\t", header=False, index=False, na_rep="NA"
    )


def trait(
    genotypes: lassoband.Genotypes, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, set[str]]:
    """Ten loci with this share of the variance each, and 0.4 of background, on odd chromosomes."""
    odd = genotypes.markers.index[genotypes.markers["chromosome"].astype(int) % 2 == 1]
    X = genotypes.to_frame(rng.choice(odd, _POLYGENES + 100, replace=False))
    X = X.loc[:, X.std() > 0.3]
    Z = ((X - X.mean()) / X.std()).to_numpy()
    background = Z[:, _LOCI:] @ rng.standard_normal(Z.shape[1] - _LOCI)
    y = (
        Z[:, :_LOCI] @ rng.choice([-1, 1], _LOCI) * share**0.5
        + background / background.std() * 0.4**0.5
    )
    return y + rng.normal(0, np.sqrt(0.6 - _LOCI * share), len(y)), set(X.columns[:_LOCI])


def hlc(folder: Path) -> None:
    bed = unpack_example("HLC", folder)
    y = pd.read_csv(_EXAMPLES / "HLC.simu.pheno.txt.gz", sep="\t", header=None, usecols=[0])[0]
    set_phenotype(bed, y.to_numpy())
    timed("lassoband", fit_command("HLC", "--signals loci.csv"), folder)
    timed("GEMMA's kinship", "gemma -bfile HLC -gk 2 -o k", folder)
    timed("GEMMA's tests", "gemma -bfile HLC -k output/k.sXX.txt -lmm 1 -o t", folder)
    theirs = pd.read_csv(folder / "output/t.assoc.txt", sep="\t", index_col="rs")
    ours = lassoband.intervals(lassoband.read_table(bed), "PHENOTYPE", "marginal").table
    z = (ours["estimate"] / ours["std_error"]).corr(theirs["beta"] / theirs["se"])
    logs = np.log(ours["p_value"]).corr(np.log(theirs["p_wald"]))
    print(f"Correlation of z: {z:.4f}; of log p: {logs:.4f}")


def size(folder: Path, n: int, p: int) -> None:
    bed = write_genome(folder / "g", n, p, siblings=2)
    y, planted = trait(lassoband.read_table(bed), 50 / n, np.random.default_rng(1))
    set_phenotype(bed, y)
    timed(f"lassoband, {n:,} × {p:,}", fit_command("g", "--signals loci.csv"), folder)
    sets = pd.read_csv(folder / "loci.csv")["columns"].str.split("; ")
    print(f"{sum(bool(planted & set(own)) for own in sets)} of {len(sets)} signals hold a locus")


def cpu_seconds(service: Service) -> float:
    api = psutil.Process(service.process.pid)
    return sum(sum(own.cpu_times()[:4]) for own in [api, *api.children(recursive=True)])


def bolt(folder: Path) -> None:
    size(folder, 5000, 200_000)
    with Service(folder / "service") as service:
        service.wait_for_workers()
        before = cpu_seconds(service)
        timed("Its client", fit_command("g", f"--url {service.url}"), folder)
        print(f"The service: {cpu_seconds(service) - before:.1f} CPU s")
    options = "--bfile=g --phenoUseFam --lmmInfOnly --numThreads=1 --statsFile=stats"
    timed("BOLT-LMM", f"bolt {options}", folder)


def million(folder: Path) -> None:
    size(folder, 10_000, 1_000_000)


def related(folder: Path, replicates: int = 6) -> None:
    """1,500 siblings in fives. A signal is right if it holds a planted locus."""
    bed = write_genome(folder / "g", 1500, 20_000, siblings=5)
    genotypes, rows = lassoband.read_table(bed), []
    is_null = genotypes.markers["chromosome"].astype(int) % 2 == 0
    for seed in range(replicates):
        y, planted = trait(genotypes, 0.02, np.random.default_rng([2, seed]))
        for model, response in {"linear": y, "logistic": 1.0 * (y > np.quantile(y, 0.95))}.items():
            fit = lassoband.intervals(genotypes, response)
            null = fit.table["marginal_p_value"][is_null].dropna()
            sets = [set(own) for own in fit.signals["columns"]]
            rows.append(
                {
                    "model": model,
                    "inflation": chdtri(1, null.median()) / chdtri(1, 0.5),
                    "below 0.001": (null < 0.001).mean(),
                    "signals": len(sets),
                    "right": sum(bool(planted & own) for own in sets),
                    "on null chromosomes": int(is_null[fit.signals.index].sum()),
                }
            )
    print(pd.DataFrame(rows).groupby("model").agg(["mean", "sem"]).T)


def paths(folder: Path) -> None:
    """The screened path and the dense one, on GEMMA's mice."""
    genotypes, fits = lassoband.read_table(unpack_example("mouse_hs1940", folder)), []
    for most in (10**7, 10**8):
        limits().max_dense_genotypes, began = most, time.process_time()
        fits.append(lassoband.intervals(genotypes, "PHENOTYPE"))
        signals = fits[-1].signals.assign(columns=lambda own: own["columns"].map(len))
        print(f"{time.process_time() - began:.1f} CPU s", signals.iloc[:, 1:7], sep="\n")
    screened, dense = (fit.table for fit in fits)
    moved = ((screened["estimate"] - dense["estimate"]) / dense["std_error"]).abs().dropna()
    widths = (screened["std_error"] / dense["std_error"]).dropna()
    print(pd.DataFrame({"moved, in errors": moved, "ratio of errors": widths}).describe())


def sparse_fit(_: Path) -> None:
    rng = np.random.default_rng(0)
    X = sparse.random_array((10_000, 100_000), density=0.01, format="csc", rng=rng)
    y = X[:, :5] @ np.full(5, 2.0) + rng.standard_normal(10_000)
    print(lassoband.intervals(X, y).signals.index.tolist(), file=sys.stderr)


def sparse_memory(folder: Path) -> None:
    os.environ["PYTHONPATH"] = os.pathsep.join([str(Path.cwd()), os.environ.get("PYTHONPATH", "")])
    timed("Sparse", f"{sys.executable} -m benchmarks.genomes sparse_fit", folder)
    print((folder / "log").read_text())


if __name__ == "__main__":
    studies = {
        s.__name__: s for s in (hlc, bolt, million, related, paths, sparse_fit, sparse_memory)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    os.environ.update(LASSOBAND_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    with tempfile.TemporaryDirectory() as scratch:
        studies[parser.parse_args().study](Path(scratch))
