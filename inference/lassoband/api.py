"""The library's calls for intervals."""

import time
from collections.abc import Sequence
from typing import Any, Unpack

import pandas as pd

from lassoband.core.keywords import AnalysisFields, IntervalKeywords, MethodSpec
from lassoband.core.problem import Problem
from lassoband.core.run import Progress, no_progress
from lassoband.core.signatures import documented
from lassoband.pipeline import Outcome, combine, failed, fit_method
from lassoband.preparation.arguments import (
    parse_call,
    parse_fields,
    read_data,
    read_traits,
)
from lassoband.preparation.encode import encode
from lassoband.preparation.sizes import check_sizes
from lassoband.reporting.results import Comparison, Fit
from lassoband_schemas.errors import InputError, LassobandError
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.options import DEFAULT_METHOD
from lassoband_schemas.results import Timing


@documented(Analysis)
def intervals(
    X: Any,
    y: Any,
    method: MethodSpec = DEFAULT_METHOD,
    *,
    traits: pd.DataFrame | None = None,
    progress: Progress = no_progress,
    **keywords: Unpack[IntervalKeywords],
) -> Fit:
    """An interval for each coefficient of the regression of y on X, also when p > n.

    The model is linear, logistic, Poisson or Cox's. The keywords up to `simultaneous` are request
    fields, and the rest are options of the methods that their descriptions name.

    Returns
    -------
    Fit
        Its `table` has a row for each coefficient, and its `notes` say how the data were read.

    Raises
    ------
    InputError
        If the data or the keywords cannot be used as given. The message names the cause.
    ConvergenceError
        If a solver or a chain spends its budget.

    Examples
    --------
    >>> import lassoband
    >>> fit = lassoband.intervals(lassoband.example_table(), "y", adjust_for="gene_001")
    >>> bool(fit.table.loc["gene_020", "lower"] > 0)
    True
    """
    table, response, named = read_data(X, y, keywords)
    analysis = parse_call(method, named)
    problem = encode(table, response, analysis, read_traits(traits))
    (fit,) = analyse(problem, analysis, progress).fits.values()
    return fit


@documented(Analysis)
def compare(
    X: Any,
    y: Any,
    methods: Sequence[MethodSpec],
    *,
    traits: pd.DataFrame | None = None,
    progress: Progress = no_progress,
    **fields: Unpack[AnalysisFields],
) -> Comparison:
    """The intervals of several methods on the same data, side by side.

    Returns
    -------
    Comparison
        `comparison[label]` is one method's Fit. A method that failed is in its `errors`; the call
        raises only if they all fail.

    Examples
    --------
    >>> import lassoband
    >>> methods = ["model_averaged", {"name": "desparsified", "robust": True}]
    >>> list(lassoband.compare(lassoband.example_table(), "y", methods))
    ['model_averaged', 'desparsified']
    """
    table, response, named = read_data(X, y, fields)
    analysis = parse_fields({**named, "methods": methods})
    return analyse(encode(table, response, analysis, read_traits(traits)), analysis, progress)


def analyse(problem: Problem, analysis: Analysis, progress: Progress = no_progress) -> Comparison:
    """Run each method. One that fails is reported beside the others; if all fail, it raises."""
    if not callable(progress):
        raise InputError("progress takes a function of the fraction done, such as print.")
    check_sizes(problem, analysis)
    began, count = time.perf_counter(), len(analysis.methods)
    outcomes, errors = [], []
    for index in range(count):

        def share(fraction: float, done: int = index) -> None:
            progress((done + fraction) / count)

        try:
            outcomes.append(fit_method(problem, analysis, index, share))
        except LassobandError as error:
            errors.append(error)
            outcomes.append(Outcome(failed(analysis, index, error.problem()), None))
    if len(errors) == count:
        raise errors[0]
    results = [outcome.result for outcome in outcomes]
    result = combine(problem, analysis, results, Timing(wall_seconds=time.perf_counter() - began))
    return Comparison(result, {outcome.result.label: outcome.draws for outcome in outcomes})
