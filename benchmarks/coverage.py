"""The default method's coverage, width and power, against the targets it must meet."""

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.report import publish, shared_file, table
from benchmarks.studies import Studies
from benchmarks.targets import Targets

METHODS = ["model_averaged", "oracle"]
ONES, ALTERNATING = [1, 1, 1], [5, -4, 3, -2, 1]
COVARIANCES = {"ar1": "AR(1)", "compound": "Compound"}
MOST_WIDTH = {"ar1": 1.25, "compound": 1.4}
FIGURES = ["Non-zero", "Zero", "Width ÷ oracle", "Power", "Oracle's power"]


def drawn(n: int, p: int, rho: float, beta: Any, covariance: str = "ar1", **more: Any) -> Any:
    return {"design": {"covariance": covariance, "n": n, "p": p, "rho": rho}, "beta": beta, **more}


def spaced(sizes: list[float], gap: int) -> list[float]:
    """Signals with zeros between them."""
    return np.kron(sizes, np.eye(gap)[0]).tolist()


def noisy(distribution: str, rho: float) -> Any:
    return drawn(100, 500, rho, ONES, noise={"distribution": distribution})


BEYOND = {
    "Weak signals (1 to 4 standard errors), independent": drawn(100, 500, 0, [0.1, 0.2, 0.3, 0.4]),
    "The same, AR(1) 0.9, adjacent": drawn(100, 500, 0.9, [0.25, -0.6, 0.9, -0.9]),
    "The same, AR(1) 0.7, apart": drawn(100, 500, 0.7, spaced([0.1, 0.2, 0.3, 0.4], 4)),
    "15 signals of 0.5, independent": drawn(100, 500, 0, [0.5] * 15),
    "15 signals of 1, AR(1) 0.5": drawn(100, 500, 0.5, [1] * 15),
    "15 signals of ±1, AR(1) 0.8, apart": drawn(100, 500, 0.8, spaced([1, -1, 1] * 5, 3)),
    "t noise, AR(1) 0.5": noisy("t", 0.5),
    "t noise, AR(1) 0.9": noisy("t", 0.9),
    "Heteroscedastic noise, AR(1) 0.5": noisy("heteroscedastic", 0.5),
    "Heteroscedastic noise, AR(1) 0.9": noisy("heteroscedastic", 0.9),
    "n = 50, p = 200, AR(1) 0.5": drawn(50, 200, 0.5, ONES),
    "n = 50, p = 200, AR(1) 0.9, alternating": drawn(50, 200, 0.9, ALTERNATING),
    "p = 30, AR(1) 0.9, alternating": drawn(100, 30, 0.9, ALTERNATING),
    "p = 80, AR(1) 0.9, alternating": drawn(100, 80, 0.9, ALTERNATING),
}
HARD = {
    "AR(1) 0.9, alternating": drawn(100, 200, 0.9, ALTERNATING),
    "AR(1) 0.9, three of 0.3": drawn(100, 200, 0.9, [0.3] * 3),
    "Independent, three of 0.5": drawn(100, 200, 0, [0.5] * 3),
    "Compound 0.5, three of 1": drawn(100, 200, 0.5, ONES, "compound"),
}


@dataclass
class Benchmark:
    studies: Studies
    share: float  # of each part's replicates
    seed: int
    targets: Targets = field(default_factory=Targets)

    def run(self, spec: Any, replicates: int, *data: Any, **fields: Any) -> pd.DataFrame:
        """A row for each cell, with the oracle's figures as `oracle_*`."""
        count = max(10, round(self.share * replicates))
        fields = {"methods": METHODS, "replicates": count, "seed": self.seed, **fields}
        study = self.studies.run(spec, *data, **fields)
        ours, oracle = (study.summary[study.summary.method == m].reset_index() for m in METHODS)
        ours = ours.join(oracle.add_prefix("oracle_"))
        ours["worst"] = [
            min(c.coverage for c in cell.results[0].coefficients) for cell in study.result.cells
        ]
        ours["beta"] = [cell.beta for cell in study.result.cells]
        return ours.assign(ratio=ours.nonzero_mean_width / ours.oracle_nonzero_mean_width)

    def at_least(self, least: float, what: str, where: str, value: float) -> str:
        """Record a value against its target, and return it as text."""
        self.targets.record(f"{what} at least {least:g}", where, round(value, 9) >= least)
        return f"{value:.3f}"

    def at_most(self, most: float, what: str, where: str, value: float) -> str:
        self.targets.record(f"{what} at most {most:g}", where, round(value, 9) <= most)
        return f"{value:.3f}"

    def figures(self, where: str, cell: Any, least: float | None = None) -> list[str]:
        """A cell's FIGURES. Both coverages must reach `least`, if it is given."""
        coverages = cell.nonzero_coverage, cell.zero_coverage
        if least is not None:
            self.at_least(least, "Non-zero and zero coverage", where, min(coverages))
        others = cell.ratio, cell.power, cell.oracle_power
        return [*(f"{x:.3f}" for x in coverages), *(f"{x:.2f}" for x in others)]


def grid(benchmark: Benchmark) -> str:
    cells, rows = benchmark.run("coverage_grid", 500), []
    for cell in cells.itertuples():
        signs = "alternating" if min(cell.beta) < 0 else "ones"
        where = f"{COVARIANCES[cell.covariance]} {cell.rho:g}, {signs}, p = {cell.p}"
        width = f"{COVARIANCES[cell.covariance]} width ÷ oracle"
        rows.append(
            [
                where,
                benchmark.at_least(0.92, "Worst of ten", where, cell.worst),
                benchmark.at_least(0.935, "Non-zero coverage", where, cell.nonzero_coverage),
                f"{cell.zero_coverage:.3f}",
                benchmark.at_most(MOST_WIDTH[cell.covariance], width, where, cell.ratio),
                f"{cell.power:.2f}",
                f"{cell.oracle_power:.2f}",
            ]
        )
    minutes = (cells.cpu_seconds_per_fit * cells.replicates).sum() / 60
    return (
        f"{table(['Cell', 'Worst of ten', *FIGURES], rows)}\n\n{cells.replicates[0]} replicates a "
        f"cell; {cells.failed.sum()} failed fits; {minutes:.0f} CPU minutes."
    )


def beyond(benchmark: Benchmark) -> str:
    rows = []
    for where, spec in BEYOND.items():
        cell = benchmark.run(spec, 300).iloc[0]
        rows.append([where, cell.replicates, *benchmark.figures(where, cell, 0.93)])
    return table(["Design", "Replicates", *FIGURES], rows)


def planted(benchmark: Benchmark) -> str:
    """Each of ten draws of five columns gets its own signals, scored with 20 other columns."""
    rows = []
    for name, size, replicates in [("eyedata", 0.5, 20), ("eyedata", 2, 20), ("riboflavin", 2, 10)]:
        if (path := shared_file(f"data/{name}.csv")) is None:
            continue
        X, where = pd.read_csv(path).drop(columns="y"), f"{name}, five signals of ±{size}"
        cells = pd.concat(
            benchmark.run(spec, replicates, X, seed=benchmark.seed + at)
            for at, spec in enumerate(_plantings(X, size, benchmark.seed))
        )
        figures = benchmark.figures(where, cells.mean(numeric_only=True), 0.93)
        rows.append([where, cells.replicates.sum(), *figures])
    return table(["Design", "Replicates", *FIGURES], rows)


def _plantings(X: pd.DataFrame, size: float, seed: int) -> Iterator[Any]:
    for rng in np.random.default_rng(seed).spawn(10):
        names = rng.choice(X.columns, 25, replace=False).tolist()
        beta = size * rng.choice([-1, 1], 5) / X[names[:5]].std()
        yield {"beta": beta.to_dict(), "report": names[5:]}


def levels(benchmark: Benchmark) -> str:
    rows = []
    for level, shortfall in [(0.8, 0.03), (0.99, 0.01)]:
        for where, spec in HARD.items():
            cell = benchmark.run(spec, 500, level=level).iloc[0]
            rows.append([level, where, *benchmark.figures(where, cell, level - shortfall)])
    return f"{table(['Level', 'Design', *FIGURES], rows)}\n\n{cell.replicates} replicates each."


def familywise(benchmark: Benchmark) -> str:
    rows = []
    for where, spec in ({"AR(1) 0.5, no signal": drawn(100, 200, 0.5, [0])} | HARD).items():
        cell = benchmark.run(spec, 500, report=200).iloc[0]
        powers = (cell.adjusted_power, cell.oracle_adjusted_power)
        error = benchmark.at_most(0.06, "Family-wise error", where, cell.familywise_error)
        rows.append([where, error, *("" if pd.isna(x) else f"{x:.2f}" for x in powers)])
    headers = ["Design", "Family-wise error", "Power", "Oracle's power"]
    return f"{table(headers, rows)}\n\n{cell.replicates} replicates each."


def edge(benchmark: Benchmark) -> str:
    rows = []
    equal = product(["compound"], (0, 0.2), (10, 20, 25, 30, 40, 60, 90))
    for covariance, rho, count in [*equal, ("ar1", 0.5, 60), ("ar1", 0.9, 60)]:
        spec = drawn(100, 500, rho, [1] * count, covariance, report=count + 20)
        cell = benchmark.run(spec, 200).iloc[0]
        columns = f"{COVARIANCES[covariance]} {rho:g}" if rho else "Independent"
        where, least = f"{columns}, {count} signals", 0.93 if covariance == "compound" else None
        benchmark.at_most(0, "Failed fits", where, cell.failed)
        rows.append([columns, count, *benchmark.figures(where, cell, least)[:4], cell.failed])
    headers = ["Columns", "Signals", *FIGURES[:4], "Failed fits"]
    return f"{table(headers, rows)}\n\n{cell.replicates} replicates each."


PARTS: dict[str, Callable[[Benchmark], str]] = {
    part.__name__: part for part in (grid, beyond, planted, levels, familywise, edge)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--share", type=float, default=1, help="multiplies the replicates")
    parser.add_argument("--seed", type=int, default=0)
    Studies.add_arguments(parser)
    arguments = parser.parse_args()
    misses = []
    for part in arguments.only:
        benchmark = Benchmark(Studies.of(arguments), arguments.share, arguments.seed)
        publish("model-averaged.md", part, PARTS[part](benchmark))
        benchmark.targets.publish(part)
        misses += benchmark.targets.misses
    if misses:
        sys.exit("Targets missed:\n" + "\n".join(misses))


if __name__ == "__main__":
    main()
