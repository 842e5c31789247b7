"""`marginal` beside GEMMA, and its time. The comparison needs Debian's `gemma`."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import lassoband
from benchmarks.replicates import Bench, public_data, run_parts
from benchmarks.report import hardware, table
from lassoband.core.blas import serial_blas
from lassoband.core.run import pieces
from lassoband.warm_up import warm_up

_RESPONSES, _ROWS, _COLUMNS = 20_000, 500, 50_000


def _run_gemma(markers: pd.DataFrame, y: pd.Series, covariates: pd.DataFrame) -> pd.DataFrame:
    """Wald's tests from GEMMA's mixed model, with its own standardised kinship."""
    with tempfile.TemporaryDirectory() as name:
        folder, plain = Path(name), {"header": False, "index": False, "sep": " "}
        genotypes = markers.T.reset_index()
        genotypes.insert(1, "minor", "A")
        genotypes.insert(2, "major", "C")
        genotypes.to_csv(folder / "g", **plain)
        y.to_csv(folder / "y", **plain)
        covariates.assign(one=1).to_csv(folder / "c", **plain)
        common = ["gemma", "-g", "g", "-p", "y", "-maf", "0", "-outdir", "."]
        for step in ["-gk", "2"], ["-k", "result.sXX.txt", "-c", "c", "-lmm", "1"]:
            subprocess.run([*common, *step], cwd=folder, check=True, capture_output=True)
        return pd.read_csv(folder / "result.assoc.txt", sep="\t", index_col="rs")


def beside_gemma(bench: Bench) -> str:
    rows = []
    for name in "wheat", "mice":
        data = public_data(name)
        covariates = data.filter(["sex"]).rank(method="dense")
        markers = data.drop(columns=["y", "sex"], errors="ignore")
        theirs = _run_gemma(markers, data["y"], covariates)
        options = {"adjust_for": list(data.filter(["sex"])), "background": True, "robust": False}
        ours = lassoband.intervals(data, "y", "marginal", **options).table.loc[theirs.index]
        gaps = {
            "Estimates, in standard errors,": (ours.estimate - theirs.beta) / theirs.se,
            "Standard errors, as a share,": ours.std_error / theirs.se - 1,
            "log₁₀ p, as a share of 1 + its size,": np.log10(ours.p_value / theirs.p_wald)
            / (1 - np.log10(theirs.p_wald)),
        }
        largest = [
            bench.at_most(f"{what} differ from GEMMA's by", name, gap.abs().max(), 0.05)
            for what, gap in gaps.items()
        ]
        least = f"{ours.p_value.min():.1e} / {theirs.p_wald.min():.1e}"
        rows.append([f"`{name}`, {len(data):,} × {len(theirs):,}", *largest, least])
    headers = ["Data", "Estimate, in errors", "Error", "log p", "Smallest p, ours / GEMMA's"]
    return table(headers, rows)


def speed(bench: Bench) -> str:
    warm_up()
    rng = bench.streams("scan", 1)[0]
    X = rng.binomial(2, rng.uniform(0.05, 0.5, _COLUMNS), (_ROWS, _COLUMNS)).astype(float)
    Y = rng.normal(size=(_ROWS, bench.count(_RESPONSES)))
    Y += 0.5 * X[:, : Y.shape[1]]
    with serial_blas():
        began, product = time.process_time(), np.empty((1000, _COLUMNS))
        for at in pieces(Y.shape[1], len(product)):
            np.matmul(Y[:, at].T, X, out=product[: at.stop - at.start])
        bare = time.process_time() - began
    began = time.process_time()
    scan = lassoband.scan(X, Y, "marginal")
    seconds = time.process_time() - began
    bench.at_most("A scan's time over that of its bare product", "500 × 50,000", seconds / bare, 3)

    shares = []
    for name, fields in ("singh", {}), ("riboflavin", {}), ("nki70", {"event": "event"}):
        timing = lassoband.intervals(public_data(name), "y", **fields).timing
        shares.append(f"{timing['stages']['marginal'] / timing['wall_seconds']:.0%} on `{name}`")
    return (
        f"A scan of {Y.shape[1]:,} responses on {_ROWS} × {_COLUMNS:,} genotypes takes "
        f"{seconds:.0f} CPU seconds and keeps {len(scan.pairs):,} pairs. Its bare matrix product, "
        f"in double precision, takes {bare:.0f}. Of the default method's time, the marginal tests "
        f"take {', '.join(shares)}. Measured by `python -m benchmarks.marginal --only "
        f"marginal-speed` on a {hardware()}."
    )


if __name__ == "__main__":
    page = "genomes.md"
    run_parts(__doc__, {"gemma": (page, beside_gemma), "marginal-speed": (page, speed)})
