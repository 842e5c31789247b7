"""The entries of a result as a DataFrame, and how tables and plots order and mark them."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from pydantic import BaseModel

from lassoband_schemas.results import Coefficient, MethodResult, Signal

M = TypeVar("M", bound=BaseModel)

_PLACES = "position", "start", "end"  # on a chromosome


def as_frame(entries: Sequence[BaseModel], model: type[BaseModel]) -> pd.DataFrame:
    """A row for each entry, indexed by its name. A number that is not defined is NaN."""
    columns: dict[str, Any] = {}
    for name, declared in model.model_fields.items():
        values = [getattr(entry, name) for entry in entries]
        columns[name] = np.array(values, float) if declared.annotation == float | None else values
        if name in _PLACES:
            columns[name] = pd.array(values, "Int64")
    index = pd.Index(columns.pop("name"), name="name")
    return pd.DataFrame(columns, index=index)


def as_entries(table: pd.DataFrame, model: type[M]) -> list[M]:
    """The reverse of `as_frame`."""
    rows = table.astype(object).where(table.notna(), None).reset_index().to_dict("records")
    return list(map(model.model_validate, rows))


def whole_table(own: MethodResult) -> pd.DataFrame:
    """A method's coefficients, with any that it holds by column. Those of X keep their order."""
    listed = as_frame(own.coefficients, Coefficient)
    if (others := own._by_column) is None:
        return listed
    table = pd.concat([listed, others[~others.index.isin(listed.index)]])
    table = table.astype({"status": "str"})
    return table.iloc[np.argsort(others.index.get_indexer(table.index), kind="stable")]


def is_significant(p_adjusted: float | None, level: float) -> bool:
    """The one rule for every method. An interval that leaves out zero is not enough, because
    among many intervals some do so by chance."""
    return p_adjusted is not None and p_adjusted <= 1 - level


def ranked(table: pd.DataFrame) -> pd.DataFrame:
    """Coefficients, starting with those whose estimates lie furthest from zero for their width."""
    strength = (table.estimate.abs() / (table.upper - table.lower)).where(table.status == "ok")
    return table.iloc[np.lexsort((-table.inclusion_probability.fillna(0), -strength.fillna(-1)))]


def leading_first(table: pd.DataFrame, signals: Sequence[Signal], level: float) -> pd.DataFrame:
    """The signals' leads, what else is significant, the signals' other members, and the rest.

    Correlated columns hide one another, so a signal's own rows may be among the weakest. Its
    members take turns with those of other signals, so that one large set cannot fill a table.
    Without signals, the columns that go with the response when taken alone have their place.
    """
    turns = {name: at for signal in signals for at, name in enumerate(signal.columns)}
    table = ranked(table)
    turn = np.array([turns.get(name, np.inf) for name in table.index])
    if not signals:
        turn[(table.marginal_p_adjusted <= 1 - level).to_numpy()] = 1
    turn[(turn > 0) & (table.p_adjusted <= 1 - level).to_numpy()] = 0.5
    alone = np.where((turn == 1) & (not signals), table.marginal_p_value, 0)
    return table.iloc[np.lexsort((alone, turn))]
