"""The scores of many studies: overall, and for each level and pair of levels, worst first."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from benchmarks.calibration.factors import FACTORS
from benchmarks.report import table
from benchmarks.targets import Targets

_FEWEST = 20  # studies in a level or pair that is shown
_SAMPLING_ERRORS = 2  # standard errors, by which a level or pair may pass its limit


@dataclass(frozen=True)
class Measure:
    score: str
    truth: str  # the studies that it is taken over
    title: str
    limits: tuple[float, ...] = ()  # for all studies, each level, and each pair
    is_error: bool = True  # whether more is worse
    of_default: bool = False  # whether the limits hold only for the default method


MEASURES = [
    Measure("finding", "null", "A Holm finding at 0.05", (0.055, 0.07, 0.10)),
    Measure("tiny", "null", "An adjusted p below 0.0001", (0.001,)),
    Measure("signal", "null", "A signal", (0.03, 0.07, 0.10)),
    Measure("group_finding", "null", "A group with an adjusted p below 0.05"),
    Measure("contrast_miss", "null", "A contrast whose interval misses"),
    Measure("band_miss", "null", "A band that misses"),
    Measure("failed", "null", "A failed fit", (0.0,)),
    Measure("refused", "null", "Refused as bad input"),
    Measure("coverage", "planted", "Coverage of the effects", (0.93, 0.90), False, True),
    Measure("zeros", "planted", "Coverage of the zeros", is_error=False),
    Measure("power", "planted", "Power at 0.05, unadjusted", is_error=False),
    Measure("finding", "planted", "A false Holm finding"),
    Measure("signal", "planted", "A signal that holds no effect"),
    Measure("group_finding", "planted", "A group without an effect, with an adjusted p below 0.05"),
    Measure("contrast_miss", "planted", "A contrast whose interval misses"),
    Measure("band_miss", "planted", "A band that misses"),
    Measure("failed", "planted", "A failed fit"),
    Measure("refused", "planted", "Refused as bad input"),
]
_BY_LEVEL = {
    ("finding", "null"),
    ("signal", "null"),
    ("coverage", "planted"),
    ("power", "planted"),
}


def _scored(rows: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    if measure.score not in rows:
        return rows.iloc[:0].assign(**{measure.score: np.nan})
    return rows[(rows.truth == measure.truth) & rows[measure.score].notna()]


def cells(rows: pd.DataFrame, measure: Measure, order: int) -> pd.DataFrame:
    """The mean and count of each set of `order` levels, worst first."""
    rows = _scored(rows, measure)
    names = [f.name for f in FACTORS if f.name in rows and rows[f.name].nunique() > 1]
    found = []
    for factors in combinations(names, order):
        grouped = rows.groupby(list(factors))[measure.score].agg(["mean", "count"]).reset_index()
        for *levels, mean, count in grouped.itertuples(index=False):
            label = "; ".join(map(": ".join, zip(factors, levels, strict=True)))
            found.append((label, mean, count))
    frame = pd.DataFrame(found, columns=["label", "mean", "count"])
    return frame[frame["count"] >= _FEWEST].sort_values("mean", ascending=not measure.is_error)


def overall(rows: pd.DataFrame) -> str:
    methods, lines = dict(list(rows.groupby("method", sort=False))), []
    for measure in MEASURES:
        values = [_scored(own, measure)[measure.score] for own in methods.values()]
        if any(map(len, values)):
            shown = [f"{each.mean():.4f} of {len(each):,}" if len(each) else "" for each in values]
            lines.append([measure.truth.capitalize(), measure.title, *shown])
    return table(["Studies", "Measure", *(f"`{method}`" for method in methods)], lines)


def worst(rows: pd.DataFrame, top: int) -> str:
    """For each method and main measure, the `top` worst levels beside the worst pairs."""
    parts = []
    for method, own in rows.groupby("method", sort=False):
        for measure in (each for each in MEASURES if (each.score, each.truth) in _BY_LEVEL):
            singles, pairs = (cells(own, measure, order).head(top) for order in (1, 2))
            lines = [
                [text for cell in both for text in (cell[0], f"{cell[1]:.3f} of {cell[2]:,}")]
                for both in zip(singles.to_numpy(), pairs.to_numpy(), strict=False)
            ]
            if lines:
                heading = f"**`{method}`, {measure.truth} studies: {measure.title}**"
                parts += [heading, table(["Level", "Share", "Pair of levels", "Share"], lines)]
    return "\n\n".join(parts)


def check(rows: pd.DataFrame) -> Targets:
    """Hold the whole to its limit, and each level and pair to theirs beyond sampling error."""
    targets = Targets()
    for method, own in rows.groupby("method", sort=False):
        for measure in MEASURES:
            values = _scored(own, measure)[measure.score]
            if not len(values) or (measure.of_default and method != "model_averaged"):
                continue
            sign, bound = (1, "at most") if measure.is_error else (-1, "at least")
            for order, limit in enumerate(measure.limits):
                scope = ("overall", "in each level", "in each pair of levels")[order]
                target = f"`{method}`: {measure.title}, {bound} {limit:g} {scope}"
                if not order:
                    mean = values.mean()
                    targets.record(target, f"{mean:.4f}", sign * (mean - limit) <= 0)
                    continue
                for label, mean, count in cells(own, measure, order).to_numpy():
                    slack = _SAMPLING_ERRORS * np.sqrt(limit * (1 - limit) / count)
                    targets.record(target, f"{label} ({mean:.3f})", sign * (mean - limit) <= slack)
    return targets


def to_replay(rows: pd.DataFrame, top: int) -> str:
    """The studies with an error, and those with the smallest false p-values."""
    lines = []
    if "error" in rows:
        errors = rows.dropna(subset="error")
        for text, same in errors.groupby(
            errors.error.str.replace(r"\d+", "#", regex=True).str[:90]
        ):
            lines.append(f"{len(same)} fits, such as seed {same.seed.iloc[0]}: {text}")
    if "least_p" in rows:
        for row in rows.nsmallest(top, "least_p").itertuples():
            lines.append(f"Seed {row.seed}, {row.method}, {row.truth}: p = {row.least_p:.2g}")
    return "\n".join(lines)
