"""Our scores and the published ones, cell by cell."""

from pathlib import Path

import pandas as pd

from lassoband.simulation.study import Study

CELL = ["covariance", "pattern", "rho", "p"]


def beside_published(study: Study) -> pd.DataFrame:
    """A study of one method: its summary by cell, with the published means over the signals."""
    ours = study.summary.copy()
    ours["pattern"] = [
        "ones" if cell.beta == [1, 1, 1] else "alternating" for cell in study.result.cells
    ]
    figures = pd.read_csv(Path(__file__).with_name("figures.csv"))
    signals = figures[(figures.beta != 0) & (figures.method == ours.method[0])]
    theirs = signals.groupby(CELL)[["coverage", "width"]].mean().add_prefix("published_")
    ours = ours.rename(columns={"nonzero_coverage": "coverage", "nonzero_mean_width": "width"})
    return ours.join(theirs, on=CELL).sort_values(CELL, ascending=[True, False, True, True])


def agrees(cells: pd.DataFrame, coverage: float, width: float) -> pd.Series:
    """Whether each cell is within this difference in coverage, and this share in width."""
    close = (cells.coverage - cells.published_coverage).abs() <= coverage
    return close & ((cells.width / cells.published_width - 1).abs() <= width)
