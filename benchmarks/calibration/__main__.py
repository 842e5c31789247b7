"""Error, coverage and power over studies that are drawn at random.

  python -m benchmarks.calibration --null 5000 --planted 2000 --first 1000000 --publish
  python -m benchmarks.calibration --null 300 --planted 0 --keep model=cox clusters=eight,many
  python -m benchmarks.calibration --replay 1234

To split a run by hand, give each process `--part 0 2` or `--part 1 2` and its own `--save` file,
and then pass the files to `--load`.
"""

import argparse
import os
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed, parallel_config

from benchmarks.calibration import report
from benchmarks.calibration.factors import FACTORS, draw, seeds_with
from benchmarks.calibration.scoring import METHODS, fit, score
from benchmarks.report import publish


def _parse() -> argparse.Namespace:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    add = parser.add_argument
    add("--null", type=int, default=500, help="studies without any effect")
    add("--planted", type=int, default=500, help="studies with effects")
    add("--first", type=int, default=0, help="the seed to start from")
    add("--keep", nargs="+", default=[], metavar="FACTOR=LEVELS", help="skip the other studies")
    add("--methods", nargs="+", default=METHODS, choices=METHODS)
    add("--workers", type=int, default=1, help="processes")
    add("--part", type=int, nargs=2, default=(0, 1), metavar=("INDEX", "OF"))
    add("--save", type=Path, help="a CSV file for the scores of each study")
    add("--load", type=Path, nargs="+", help="report on saved scores, and fit nothing")
    add("--top", type=int, default=8, help="how many of the worst levels and pairs to show")
    add("--replay", type=int, metavar="SEED", help="show one study and its fits")
    add("--publish", action="store_true", help="rewrite the figures in the docs")
    return parser.parse_args()


def _score_seed(seed: int, methods: list[str]) -> list[dict[str, Any]]:
    study = draw(seed)
    return [score(study, method) for method in methods]


def _run(arguments: argparse.Namespace, kept: dict[str, list[str]]) -> pd.DataFrame:
    seeds, (index, parts) = [], arguments.part
    for truth in "null", "planted":
        matching = seeds_with(kept | {"truth": [truth]}, arguments.first)
        seeds += islice(matching, getattr(arguments, truth))
    jobs = (delayed(_score_seed)(seed, arguments.methods) for seed in seeds[index::parts])
    with parallel_config("loky", inner_max_num_threads=1):
        return pd.DataFrame([row for rows in Parallel(arguments.workers)(jobs) for row in rows])


def _load(paths: list[Path], kept: dict[str, list[str]]) -> pd.DataFrame:
    options = {"dtype": {factor.name: str for factor in FACTORS}, "keep_default_na": False}
    rows = pd.concat([pd.read_csv(p, na_values="", **options) for p in paths], ignore_index=True)
    for name, levels in kept.items():
        rows = rows[rows[name].isin(levels)]
    return rows


def _replay(seed: int, methods: list[str]) -> None:
    study = draw(seed)
    print(study.levels, f"Effects: {study.effects}", f"Call: {study.request}", sep="\n")
    for method in methods:
        print("", fit(study, method), sep="\n")


def main() -> None:
    arguments = _parse()
    os.environ["LASSOBAND_THREADS"] = "1"
    if arguments.replay is not None:
        _replay(arguments.replay, arguments.methods)
        return
    kept = {name: text.split(",") for name, text in (each.split("=") for each in arguments.keep)}
    rows = _load(arguments.load, kept) if arguments.load else _run(arguments, kept)
    rows = rows[rows.method.isin(arguments.methods)]
    if arguments.save:
        rows.to_csv(arguments.save, index=False)
    seeds = f"Seeds {rows.seed.min():,} to {rows.seed.max():,}"
    footer = f"{seeds}; {rows.seconds.sum() / 60:.1f} CPU minutes of fits."
    blocks = {
        "overall": f"{report.overall(rows)}\n\n{footer}",
        "worst": report.worst(rows, arguments.top),
    }
    targets = report.check(rows)
    if arguments.publish:
        for block, text in blocks.items():
            publish("calibration.md", block, text)
        targets.publish("calibration")
    else:
        print(*blocks.values(), sep="\n\n")
    print("", report.to_replay(rows, arguments.top), sep="\n")
    if targets.misses:
        shown = "\n".join(targets.misses[: arguments.top])
        raise SystemExit(f"{len(targets.misses)} targets missed, among them:\n{shown}")


if __name__ == "__main__":
    main()
