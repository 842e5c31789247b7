"""Signs that a request does not ask for the model that its data call for."""

import re

import numpy as np
import pandas as pd
import scipy

from lassoband.core.arrays import Floats
from lassoband.tables.table import Table
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.options.base import Model

_EVENT = re.compile(r"^status$|(?<![a-z])(event|cens(or(ed|ing)?)?|dead|death|died)(?![a-z])", re.I)
_EVENT_BESIDE_A_TIME = re.compile(r"stat|event|relapse|recur|fail|alive|arrest|^delta$|^os$", re.I)
_TIME = re.compile(r"time|day|week|month|year|surv|duration|follow|^(os|pfs|dfs|rfs)$", re.I)
_SMALL_COUNT = 10
_LOGARITHM = re.compile(r"log|(?<![a-z])ln|^l(pop|py|exp|time)", re.I)
_EXPOSURE = re.compile(r"expos|years|months|days|^py(rs?)?$|^pop|at.?risk|follow|^time$", re.I)
_WIDEST_OFFSET = 50  # on a log scale, a factor of 5·10²¹ between two rows
_CLEARLY_BETTER = 16  # a gain in deviance, in units of the dispersion: four standard errors
_TIMES_COMPARED = 16  # a column is in their order by chance once in 10¹³


def advise_on_model(table: Table, name: str, y: Floats, model: Model) -> list[str]:
    """At most one note on the response `name`, whose values in the rows used are `y`."""
    is_whole = bool((y == y.round()).all())
    if model == "poisson" and not is_whole:
        return [
            f"The response {name!r} is not all whole numbers, so this is quasi-Poisson regression. "
            "For a rate, give the count as the response and its denominator as exposure."
        ]
    if model != "linear":
        return []
    if len(pd.unique(y)) == 2:
        return ["The response has two values. The model is linear in it, and not logistic."]
    if y.min() < 0:
        return []
    if event := _event_column(table, name):
        return [
            f"The response {name!r} may be a time, and {event!r} its event. The linear model "
            f'ignores censoring: for survival, set event: "{event}", which fits model "cox".'
        ]
    if is_whole and _varies_like_counts(y):
        return [
            f"The response {name!r} looks like counts. The model is linear in it; for rate "
            'ratios, set model: "poisson".'
        ]
    return []


def refuse_unlogged_offset(name: str, offset: Floats, y: Floats, model: Model) -> None:
    """Refuse an offset whose range, name or counts show it to be an exposure as it stands."""
    is_unlogged = model != "linear" and offset.max() > offset.min() + _WIDEST_OFFSET
    if model == "poisson" and not is_unlogged and offset.min() > 0 and not _LOGARITHM.search(name):
        needed = 0 if _EXPOSURE.search(name) else _CLEARLY_BETTER
        is_unlogged = y.min() >= 0 and y.any() and _gain_from_logarithm(offset, y) > needed
    if is_unlogged:
        raise InputError(
            f"offset: {name!r} runs from {offset.min():g} to {offset.max():g}, like an exposure, "
            "but an offset is on the log scale. For counts, give person-years or the like as "
            "exposure; otherwise give its logarithm, under a name that starts with 'log'."
        )


def _gain_from_logarithm(offset: Floats, y: Floats) -> float:
    """How much better the counts follow the offset's values than their exponentials."""
    as_given, logged = (y.sum() * scipy.special.softmax(o) for o in (offset, np.log(offset)))
    dispersion = max(float(np.mean((y - logged) ** 2 / logged)), 1)
    return float(2 * y @ np.log(logged / as_given)) / dispersion


def refuse_copies_of_time(X: Floats, names: list[str], times: Floats, response: str) -> None:
    """A predictor that is the time in other units orders the events, and Cox's fit runs away."""
    _, rows = np.unique(times, return_index=True)
    if len(rows) < _TIMES_COMPARED:
        return
    steps = np.diff(X[rows[np.linspace(0, len(rows) - 1, _TIMES_COMPARED).astype(int)]], axis=0)
    is_ordered = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
    suspects = np.flatnonzero(is_ordered & (np.count_nonzero(steps, axis=0) > _TIMES_COMPARED / 2))
    order = pd.Series(times).rank()
    if copies := [names[j] for j in suspects if abs(pd.Series(X[:, j]).rank().corr(order)) > 0.99]:
        raise InputError(
            f"{name_some(copies)} puts the rows in the order of the time {response!r}, as the same "
            "time in other units does. List it in exclude."
        )


def only_possible_events(table: Table) -> Table:
    """All that `advise_on_model` reads of a table, for a caller who asks about many responses."""
    names = [n for n in table.names if _EVENT.search(n) or _EVENT_BESIDE_A_TIME.search(n)]
    columns = {name: table.column(name) for name in names}
    return Table(names, np.empty((table.n_rows, 0)), columns)


def _event_column(table: Table, response: str) -> str | None:
    """A column of two values whose name says that it marks the events."""
    is_time = _TIME.search(response)
    for name in table.names:
        if name == response or name[-1:].isdigit():  # most names of genes end in a digit
            continue
        is_named = _EVENT.search(name) or (is_time and _EVENT_BESIDE_A_TIME.search(name))
        if is_named and pd.Series(table.column(name)).nunique() == 2:
            return name
    return None


def _varies_like_counts(y: Floats) -> bool:
    """Ages, scores and ratings are whole numbers too, but stay clear of 0 or vary less."""
    with np.errstate(over="ignore"):
        return bool(y.min() == 0 or (y.min() <= _SMALL_COUNT and y.var() >= y.mean()))
