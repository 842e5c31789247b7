"""A scan beside a loop of single fits, and on two workers: `python -m benchmarks.scan`."""

import argparse
import os
import time

import numpy as np
import pandas as pd

import lassoband
from benchmarks import report
from benchmarks.scaling import LEAST_SPEED_UP, deploy, modes
from benchmarks.targets import Targets

N, P, CORRELATION = 200, 2000, 0.5
EVERY, EFFECTS, EFFECT_SIZE = 4, 3, 0.5  # every fourth response has three effects
KEEP_BELOW, RATE = 0.001, 0.05
LEAST_GAIN = 6.0
CLEARLY_KEPT = KEEP_BELOW / 10


def draw(responses: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame, set[tuple[str, str]]]:
    """X with AR(1) columns, Y, and the pairs that have an effect."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((N, P))
    for j in range(1, P):
        X[:, j] = CORRELATION * X[:, j - 1] + np.sqrt(1 - CORRELATION**2) * X[:, j]
    Y, true = rng.standard_normal((N, responses)), set()
    for k in range(0, responses, EVERY):
        columns = rng.choice(P, EFFECTS, replace=False)
        Y[:, k] += X[:, columns] @ rng.choice([-EFFECT_SIZE, EFFECT_SIZE], EFFECTS)
        true |= {(f"g{k}", f"m{j}") for j in columns}
    return pd.DataFrame(X).add_prefix("m"), pd.DataFrame(Y).add_prefix("g"), true


def beside_single_fits(
    X: pd.DataFrame, Y: pd.DataFrame, targets: Targets
) -> tuple[lassoband.Scan, list[list[str]]]:
    """The single fits take another seed, so that they share no Monte Carlo error with the scan."""
    lassoband.intervals(X.iloc[:50, :100], Y.iloc[:50, 0])  # loads the kernels
    began = time.process_time()
    scan = lassoband.scan(X, Y, keep_below=KEEP_BELOW)
    between = time.process_time()
    fits = {name: lassoband.intervals(X, Y[name], seed=1).table for name in Y}
    scanning, looping = between - began, time.process_time() - between

    single, kept = pd.concat(fits), scan.table.query("status == 'ok'")
    same = single.loc[kept.index]
    gaps = (kept.estimate - same.estimate).abs()
    # Where every support gives one estimate, the Monte Carlo errors are too small to be measured.
    allowed = np.maximum(3 * np.hypot(kept.mc_error, same.mc_error), 0.05 * same.std_error)
    agreeing, in_errors = (gaps <= allowed).mean(), gaps / same.std_error
    clear = single.index[single.p_value <= CLEARLY_KEPT]
    found = clear.isin(kept.index).sum()
    case = f"{Y.shape[1]:,} responses"
    targets.record("6 times as fast as a loop of fits", case, looping >= LEAST_GAIN * scanning)
    targets.record("95% of kept pairs within 3 Monte Carlo errors", case, agreeing >= 0.95)
    targets.record(
        "Keeps 98% of what single fits put under 0.0001", case, found >= 0.98 * len(clear)
    )
    return scan, [
        ["CPU time of the scan", f"{scanning:.1f} s"],
        [
            "CPU time of a loop of fits",
            f"{looping:.1f} s, or {looping / scanning:.1f} times as long",
        ],
        ["Kept pairs within 3 Monte Carlo errors of the fits", f"{agreeing:.1%} of {len(kept):,}"],
        [
            "Their distance from the fits, in standard errors",
            f"median {in_errors.median():.2f}, largest {in_errors.max():.2f}",
        ],
        ["Pairs that the fits put under 0.0001, and the scan keeps", f"{found} of {len(clear)}"],
    ]


def discoveries(
    scan: lassoband.Scan, true: set[tuple[str, str]], targets: Targets
) -> list[list[str]]:
    found = set(scan.table.index[scan.table.p_adjusted <= RATE])
    false = len(found - true)
    # One scan gives one share of false discoveries, which scatters about the rate.
    most = RATE * len(found) + 2 * np.sqrt(RATE * (1 - RATE) * len(found))
    target = "False discoveries at most 0.05, within two standard errors"
    targets.record(target, f"{false} of {len(found)}", false <= most)
    return [
        ["False discoveries at a rate of 0.05", f"{false} of {len(found)}"],
        ["True pairs discovered", f"{len(found & true)} of {len(true)}"],
    ]


def on_workers(
    X: pd.DataFrame, Y: pd.DataFrame, expected: lassoband.Scan, targets: Targets
) -> list[list[str]]:
    mode, seconds = modes()[-1], []
    for workers in (1, 2):
        with deploy(mode, workers) as api, lassoband.Client(api.url) as client:
            began = time.perf_counter()
            scan = client.scan(X, Y, keep_below=KEEP_BELOW)
            seconds.append(time.perf_counter() - began)
        pd.testing.assert_frame_equal(scan.table, expected.table)
    alone, together = seconds
    targets.record("1.8 times as fast on two workers", mode, alone >= LEAST_SPEED_UP * together)
    times = f"{alone:.1f} s and {together:.1f} s, or {alone / together:.2f} times as fast"
    return [[f"One worker and two ({mode})", times]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--responses", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-workers", action="store_true", help="They need two idle cores.")
    args = parser.parse_args()
    os.environ["LASSOBAND_THREADS"] = "1"
    (X, Y, true), targets = draw(args.responses, args.seed), Targets()
    scan, rows = beside_single_fits(X, Y, targets)
    rows += discoveries(scan, true, targets)
    if not args.no_workers:
        rows += on_workers(X, Y, scan, targets)
    table = report.table([f"{args.responses:,} responses on {N} × {P:,}", "Result"], rows)
    command = f"python -m benchmarks.scan --responses {args.responses}"
    command += " --no-workers" * args.no_workers
    report.publish("performance.md", "scan", f"{table}\n\n`{command}`; {report.hardware()}.")
    targets.publish("scan")
    if targets.misses:
        raise SystemExit(f"Missed: {'; '.join(targets.misses)}")


if __name__ == "__main__":
    main()
