"""Notes for a numeric response that another model may suit better."""

import re

import numpy as np
import pandas as pd

from lassoband.core.arrays import Floats
from lassoband.tables.table import Table
from lassoband_schemas.options.base import Model

_EVENT = re.compile(r"^status$|(?<![a-z])(event|cens(or(ed|ing)?)?|dead|death|died)(?![a-z])", re.I)
_EVENT_BESIDE_A_TIME = re.compile(r"stat|event|relapse|recur|fail|alive|arrest|^delta$|^os$", re.I)
_TIME = re.compile(r"time|day|week|month|year|surv|duration|follow|^(os|pfs|dfs|rfs)$", re.I)
_SMALL_COUNT = 10


def advise_on_model(table: Table, name: str, y: Floats, model: Model) -> list[str]:
    """At most one note on the response `name`, whose values in the rows used are `y`."""
    is_whole = bool((y == y.round()).all())
    if model == "poisson" and not is_whole:
        return [
            f"The response {name!r} is not all whole numbers, so this is quasi-Poisson regression. "
            "For a rate, give the count as the response and the log of the exposure as offset."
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
