"""The library's calls for intervals."""

import time
from collections.abc import Sequence
from typing import Any

import pandas as pd

from lassoband.core.problem import Problem
from lassoband.core.run import Progress, no_progress
from lassoband.pipeline import Outcome, combine, failed, fit_method
from lassoband.preparation.arguments import (
    MethodSpec,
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


def intervals(
    X: Any,
    y: Any,
    method: MethodSpec = DEFAULT_METHOD,
    *,
    traits: pd.DataFrame | None = None,
    progress: Progress = no_progress,
    **keywords: Any,
) -> Fit:
    """Intervals for the coefficients of the linear regression of y on X.

    `X` is an array or a DataFrame, and `y` a vector or the name of a column. `traits` is a second
    table to join on the row labels. `progress` is called with the fraction done. Other keywords
    are request fields (`level`, `seed`, `targets`, `adjust_for`, …) or options of the method.
    """
    table, response, keywords = read_data(X, y, keywords)
    analysis = parse_call(method, keywords)
    problem = encode(table, response, analysis, read_traits(traits))
    (fit,) = analyse(problem, analysis, progress).fits.values()
    return fit


def compare(
    X: Any,
    y: Any,
    methods: Sequence[MethodSpec],
    *,
    traits: pd.DataFrame | None = None,
    progress: Progress = no_progress,
    **fields: Any,
) -> Comparison:
    """Like `intervals`, for several methods: names, or dicts with a `name` and options."""
    table, response, fields = read_data(X, y, fields)
    analysis = parse_fields({**fields, "methods": methods})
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
