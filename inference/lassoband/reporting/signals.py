"""Signals and inclusion probabilities by name. Identical columns stand together in both."""

from typing import Any

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.estimates import Signal
from lassoband.preparation.prepare import Prepared


def describe_signal(signal: Signal, prepared: Prepared, names: list[str]) -> dict[str, Any]:
    kept = prepared.columns[signal.columns].tolist()
    columns = [names[copy] for column in kept for copy in prepared.copies.get(column, [column])]
    return {
        "name": columns[0],
        "lead": columns[0],
        "columns": columns,
        "probability": signal.probability,
        "least_correlation": signal.least_correlation,
    }


def inclusion_by_column(inclusion: Floats, prepared: Prepared) -> Floats:
    """For each column of the problem, or NaN. Identical columns share theirs in equal parts."""
    spread = np.full(len(prepared.status), np.nan)
    spread[prepared.columns] = inclusion
    for kept, copies in prepared.copies.items():
        is_forced = kept in prepared.columns[: prepared.design.n_forced]
        spread[copies] = spread[kept] / (1 if is_forced else len(copies))
    return spread
