"""The library's calls for intervals."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lassoband.encode import encode_arrays
from lassoband.fitting import Outcome, combine, failed, fit_method
from lassoband.problem import Problem
from lassoband.results import Comparison, Fit
from lassoband.run import Progress, no_progress
from lassoband_schemas.errors import InputError, LassobandError
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.options import DEFAULT_METHOD
from lassoband_schemas.results import Timing

MethodSpec = str | Mapping[str, Any]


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
    analysis = parse_call(method, keywords)
    (fit,) = analyse(encode_arrays(X, y, analysis, traits), analysis, progress).fits.values()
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
    analysis = parse_fields({**fields, "methods": methods})
    return analyse(encode_arrays(X, y, analysis, traits), analysis, progress)


def parse_call(method: MethodSpec, keywords: Mapping[str, Any]) -> Analysis:
    """Split keywords into request fields and the method's options."""
    if "methods" in keywords or not isinstance(method, str | Mapping):
        raise InputError("method takes the name of one method. For several, call compare.")
    fields = {key: value for key, value in keywords.items() if key in Analysis.model_fields}
    options = {key: value for key, value in keywords.items() if key not in fields}
    named = {"name": method} if isinstance(method, str) else method
    return parse_fields({**fields, "methods": [{**named, **options}]})


def parse_fields(fields: Mapping[str, Any]) -> Analysis:
    """Validate request fields as Python users give them. None stands for the default."""
    given = {key: plain(value) for key, value in fields.items() if value is not None}
    for key in ("methods", "targets", "adjust_for", "exclude", "categorical"):
        if isinstance(given.get(key), str):
            given[key] = [given[key]]
    return Analysis.parse(given)


def analyse(problem: Problem, analysis: Analysis, progress: Progress = no_progress) -> Comparison:
    """Run each method. One that fails is reported beside the others; if all fail, it raises."""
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


def plain(value: Any) -> Any:
    """NumPy and pandas values as the lists, dicts and numbers that JSON would hold."""
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, np.ndarray | np.generic | pd.Index | pd.Series):
        return value.tolist()
    if isinstance(value, Mapping):
        return {
            str(key): plain(entry.to_dict() if _is_labelled(entry) else entry)
            for key, entry in value.items()
        }
    if isinstance(value, list | tuple | range):
        return [plain(entry.to_dict() if _is_labelled(entry) else entry) for entry in value]
    return value


def _is_labelled(value: Any) -> bool:
    """A Series of numbers by name, such as a contrast's weights or a new row."""
    return isinstance(value, pd.Series) and not pd.api.types.is_integer_dtype(value.index)
