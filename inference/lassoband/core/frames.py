"""The entries of a result as a DataFrame, and how tables and plots order and mark them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel


def as_frame(entries: Sequence[BaseModel], model: type[BaseModel]) -> pd.DataFrame:
    """A row for each entry, indexed by its name. A number that is not defined is NaN."""
    columns: dict[str, Any] = {}
    for name, declared in model.model_fields.items():
        values = [getattr(entry, name) for entry in entries]
        columns[name] = np.array(values, float) if declared.annotation == float | None else values
    index = pd.Index(columns.pop("name"), name="name")
    return pd.DataFrame(columns, index=index)


def is_significant(p_adjusted: float | None, level: float) -> bool:
    """The one rule for every method. An interval that leaves out zero is not enough, because
    among many intervals some do so by chance."""
    return p_adjusted is not None and p_adjusted <= 1 - level


def ranked(table: pd.DataFrame) -> pd.DataFrame:
    """Coefficients, starting with those whose estimates lie furthest from zero for their width."""
    strength = (table.estimate.abs() / (table.upper - table.lower)).where(table.status == "ok")
    return table.iloc[np.lexsort((-table.inclusion_probability.fillna(0), -strength.fillna(-1)))]
