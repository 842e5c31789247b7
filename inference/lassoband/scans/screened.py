"""Scans on an X that is too large to hold as numbers. Each response gets a screen of its own."""

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.compact import Compact
from lassoband.core.frames import whole_table
from lassoband.core.problem import Problem
from lassoband.preparation.compact import encode_for_screening, needs_screening
from lassoband.preparation.encode import encode_coded
from lassoband.scans.blocks import NUMBERS
from lassoband.tables import Table
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.limits import limits
from lassoband_schemas.options.marginal import Marginal
from lassoband_schemas.results import MethodResult


def is_screened(compact: Compact, analysis: Analysis) -> bool:
    """As in a single fit, unless one matrix product can serve all the responses."""
    method = analysis.methods[0]
    if isinstance(method, Marginal) and not method.background:
        return compact.cells > limits().max_cells and needs_screening(compact, analysis)
    return needs_screening(compact, analysis)


def encode_screened(table: Table, response: str | None, analysis: Analysis) -> Problem:
    return encode_for_screening(
        table, response, analysis, lambda own, asked: encode_coded(own, response, asked)[0]
    )


def screened_pairs(
    result: MethodResult, targets: list[str] | None, covariates: list[str], keep_below: float
) -> tuple[dict[str, np.ndarray], Floats]:
    """The kept pairs, and the p-values of all tests. A screened column counts with one of 1."""
    table = whole_table(result)
    table = table if targets is None else table[table.index.isin(targets)]
    is_tested = ~table["status"].isin(["constant", "not_identifiable"])
    p_values = table["p_value"][is_tested & ~table.index.isin(covariates)].fillna(1.0)
    kept = table if keep_below == 1 else table[table["p_value"] <= keep_below]
    pairs = {"name": kept.index.to_numpy(object)}
    pairs |= {key: kept[key].to_numpy(float) for key in NUMBERS}
    return pairs | {"status": kept["status"].to_numpy(object)}, p_values.to_numpy()
