"""Run `coverage_grid` beside the published study, and update docs/evidence/comparison.md.

Finished replicates are saved. To run one method anew: `--fresh desparsified`.
"""

import argparse
from dataclasses import replace

import pandas as pd

from benchmarks.published.comparison import agrees, beside_published
from benchmarks.report import hardware, publish, table
from benchmarks.studies import Studies
from benchmarks.targets import Targets

_PAGE = "comparison.md"
_PUBLISHED_REPLICATES = 500
_REPLICATES = {
    "desparsified": 200,
    "adaptive_residual": 200,
    "adaptive_perturbation": 500,  # several of its cells lie at the edge of the criterion
    "bayesian_lasso": 100,
}
# The difference in coverage and the share in width within which this many cells must lie.
_CRITERIA = {
    "desparsified": (0.07, 0.15, 21),
    "adaptive_residual": (0.10, 0.25, 18),
    "adaptive_perturbation": (0.10, 0.25, 18),
}
_UNPUBLISHED = {"ridge_projection": 100, "multi_split": 100}  # the study did not run these
_DESIGNS = {"ar1": "AR(1)", "compound": "Compound"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.published", description=__doc__)
    parser.add_argument("methods", nargs="*", help="those that --fresh applies to; by default all")
    parser.add_argument("--replicates", type=int, help="for every method, in place of its own")
    parser.add_argument("--unpublished", action="store_true", help="only hdi's other methods")
    Studies.add_arguments(parser)
    arguments = parser.parse_args()
    if unknown := set(arguments.methods) - set(every := _REPLICATES | _UNPUBLISHED):
        parser.error(f"{unknown.pop()!r} is not one of {', '.join(every)}")

    studies, results = Studies.of(arguments), {}
    for method, replicates in (_UNPUBLISHED if arguments.unpublished else every).items():
        fresh = studies.fresh and method in (arguments.methods or every)
        study = replace(studies, fresh=fresh).run(
            "coverage_grid", methods=[method], replicates=arguments.replicates or replicates
        )
        cells = results[method] = beside_published(study)
        if method in _CRITERIA:
            cells["agrees"] = agrees(cells, *_CRITERIA[method][:2])

    unpublished = {method: results.pop(method) for method in _UNPUBLISHED}
    publish(_PAGE, "unpublished", f"{_overview(unpublished)}\n\n{_power(unpublished)}")
    if arguments.unpublished:
        return
    publish(_PAGE, "overview", _overview(results))
    publish(_PAGE, "coverage", _by_cell(results, "coverage"))
    publish(_PAGE, "width", _by_cell(results, "width"))
    publish(_PAGE, "agreement", _agreement(results))
    publish(_PAGE, "time", _time(results))
    targets = Targets()
    for method, (*_, needed) in _CRITERIA.items():
        met = results[method].agrees.sum() >= needed
        targets.record(f"At least {needed} of the 24 cells agree", f"`{method}`", met)
    targets.publish("agreement")
    if targets.misses:
        raise SystemExit("Targets missed:\n" + "\n".join(targets.misses))


def _overview(results: dict[str, pd.DataFrame]) -> str:
    heads = ["Method", "Cells where signals reach 0.92", "Signals, mean", "Worst signal"]
    return table(
        [*heads, "Zeros, mean", "Zeros, worst cell", "Failed fits"],
        [
            [
                f"`{method}`",
                f"{(cells.coverage >= 0.92).sum()} of {len(cells)}",
                f"{cells.coverage.mean():.2f}",
                f"{cells.nonzero_min_coverage.min():.2f}",
                f"{cells.zero_coverage.mean():.2f}",
                f"{cells.zero_coverage.min():.2f}",
                f"{cells.failed.sum()} of {cells.replicates.sum():,}",
            ]
            for method, cells in results.items()
        ],
    )


def _power(results: dict[str, pd.DataFrame]) -> str:
    """An unbounded interval covers, so coverage alone would flatter a method that gives many."""
    rows = [
        [
            f"`{method}`",
            f"{cells.power.mean():.2f}",
            f"{cells.width.isna().sum()} of {len(cells)}",
            f"{cells.width.median():.2f}",
        ]
        for method, cells in results.items()
    ]
    heads = ["Method", "Power", "Cells where a signal was ever unbounded", "Median width in others"]
    return table(heads, rows)


def _by_cell(results: dict[str, pd.DataFrame], score: str) -> str:
    """Ours with the published figure in brackets. A dagger marks a cell that does not agree."""
    rows = []
    for same_cell in zip(*(cells.itertuples() for cells in results.values()), strict=True):
        cell = same_cell[0]
        figures = [
            f"{getattr(own, score):.2f} ({getattr(own, f'published_{score}'):.2f})"
            + " †" * (not getattr(own, "agrees", True))
            for own in same_cell
        ]
        rows.append([_DESIGNS[cell.covariance], cell.pattern, f"{cell.rho:g}", cell.p, *figures])
    return table(["Design", "β", "ρ", "p", *(f"`{method}`" for method in results)], rows)


def _agreement(results: dict[str, pd.DataFrame]) -> str:
    rows = []
    for method, (coverage, width, _) in _CRITERIA.items():
        cells = results[method]
        rows.append(
            [
                f"`{method}`",
                f"{coverage:.2f} in coverage, {width:.0%} in width",
                f"{cells.agrees.sum()} of {len(cells)}",
                f"{(cells.coverage - cells.published_coverage).mean():+.3f}",
                f"{(cells.width / cells.published_width).median():.2f}",
            ]
        )
    heads = ["Method", "Within", "Cells that agree"]
    return table([*heads, "Mean difference in coverage", "Median ratio of widths"], rows)


def _time(results: dict[str, pd.DataFrame]) -> str:
    rows, run, whole = [], 0.0, 0.0
    for method, cells in results.items():
        minutes, replicates = cells.cpu_seconds_per_fit.sum() / 60, cells.replicates.iloc[0]
        run, whole = run + minutes * replicates, whole + minutes * _PUBLISHED_REPLICATES
        per_fit = [f"{s:.3f}" for s in cells.groupby("p").cpu_seconds_per_fit.mean()]
        totals = [f"{minutes * count:.1f}" for count in (replicates, _PUBLISHED_REPLICATES)]
        rows.append([f"`{method}`", *per_fit, replicates, *totals])
    rows.append(["All four", "", "", "", "", f"{run:.1f}", f"{whole:.1f}"])
    heads = ["Method", "Seconds a fit, p=200", "p=500", "p=1000", "Replicates", "CPU minutes"]
    text = table([*heads, f"Scaled to {_PUBLISHED_REPLICATES} replicates"], rows)
    return f"{text}\n\nOne thread of a {hardware()}."


if __name__ == "__main__":
    main()
