"""The results of every column of a large X, held by column and with no object for each."""

import io
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lassoband.core.estimates import Intervals
from lassoband.core.frames import as_entries
from lassoband.core.problem import Problem
from lassoband.families import family_of
from lassoband.reporting.multiplicity import benjamini_hochberg, holm
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.results import Coefficient, MethodResult

if TYPE_CHECKING:
    from lassoband.screening import Screen

_LISTED = 200  # of the marginal method's columns, beside its targets


def with_screen(result: MethodResult, problem: Problem, screen: "Screen") -> MethodResult:
    """Add the marginal tests to the result of the columns that were fitted."""
    adjusted = _adjusted(screen.p_value, "bh")
    tests = {"marginal_p_value": screen.p_value, "marginal_p_adjusted": adjusted}
    table = _by_column(problem, screen, tests, "screened")
    known = table[list(tests)].reindex([entry.name for entry in result.coefficients])
    for entry, (alone, corrected) in zip(
        result.coefficients, known.to_numpy().tolist(), strict=True
    ):
        if not np.isnan(alone):
            entry.marginal_p_value, entry.marginal_p_adjusted = alone, corrected
    _attach(result, table, screen)
    result.notes.append(
        f"Every column was tested alone. The {len(result.coefficients):,} that could matter were "
        f"then fitted together, beside their neighbours. The other {result.n_unlisted:,} are "
        "screened: they have only that test. To give one an interval, name it in targets."
    )
    return result


def marginal_result(
    problem: Problem, analysis: Analysis, index: int, screen: "Screen"
) -> MethodResult:
    """The result of `marginal`, for which the screen's own tests are all that is needed."""
    options, source = analysis.methods[index], problem.unscreened
    assert source is not None
    units = screen.scale if analysis.per_sd else 1.0
    with np.errstate(invalid="ignore"):
        found = Intervals.student(
            screen.estimate * units, screen.std_error * units, screen.df, analysis.level
        ).with_p_values(screen.p_value, 1 - analysis.level)
    fields = vars(found) | {
        "p_adjusted": _adjusted(screen.p_value, options.model_dump()["correction"])
    }
    if family_of(problem.response).ratio_name:
        logs = {"ratio": found.estimate, "ratio_lower": found.lower, "ratio_upper": found.upper}
        fields |= {name: np.exp(np.where(own < 709, own, np.nan)) for name, own in logs.items()}
    table = _by_column(problem, screen, fields, "ok")
    is_listed = table["p_value"].rank(method="first") <= _LISTED
    is_listed |= table.index.isin(source.compact.about.index[source.named])
    result = MethodResult(
        method=options.name,
        label=analysis.labels[index],
        options=options.model_dump(mode="json", exclude={"name"}),
        tuning={"errors": "classical standard errors"},
        diagnostics={"background_share": screen.diagnostics["kinship_share"]},
        coefficients=as_entries(table[is_listed], Coefficient),
    )
    _attach(result, table, screen)
    return result


def _adjusted(p_values: np.ndarray, correction: str) -> np.ndarray:
    adjusted, is_tested = np.full(len(p_values), np.nan), ~np.isnan(p_values)
    correct = holm if correction == "holm" else benjamini_hochberg
    adjusted[is_tested] = correct(p_values[is_tested], int(is_tested.sum()))
    return adjusted


def _by_column(problem: Problem, screen: "Screen", fields: dict, status: str) -> pd.DataFrame:
    source = problem.unscreened
    assert source is not None
    codes = np.select([screen.scale == 0, np.isnan(screen.p_value)], [1, 2], 0)
    statuses = pd.Categorical.from_codes(codes, [status, "constant", "not_identifiable"])
    table = source.compact.about.assign(status=statuses, **fields)
    return table[source.is_free]


def _attach(result: MethodResult, table: pd.DataFrame, screen: "Screen") -> None:
    result._by_column = table
    result.n_unlisted = int((~table.index.isin([own.name for own in result.coefficients])).sum())
    result.diagnostics |= screen.diagnostics
    result.notes += screen.notes


def dump_by_column(result: MethodResult) -> bytes:
    return result._by_column.to_parquet()


def load_by_column(result: MethodResult, stored: bytes) -> None:
    result._by_column = pd.read_parquet(io.BytesIO(stored))
