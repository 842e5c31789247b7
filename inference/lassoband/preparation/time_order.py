"""The order of the rows in time, from the column that `time` names."""

import numpy as np
import pandas as pd

from lassoband.core.arrays import Floats, Indices
from lassoband.tables.table import Column, spell_cells
from lassoband_schemas.errors import InputError, name_some

# Text that starts with the year: 2024-03-31, 2024/3, 2024Q1, 2024m3 or 2024-03-31 12:30:00.
_YEAR_FIRST = r"\d{4}(\D{1,2}\d{1,2}){0,5}(\.\d+)?(Z|\+00:00)?"


def order_in_time(column: Column, name: str, cluster: Indices | None) -> Indices:
    """The rows from the earliest to the latest, one cluster after another."""
    keys = pd.DataFrame(column if isinstance(column, np.ndarray) else _parts(column, name))
    if cluster is not None:
        keys.insert(0, "cluster", cluster)
    if (repeated := keys.duplicated().to_numpy()).any():
        values = name_some(list(dict.fromkeys(spell_cells(column[repeated]))))
        raise InputError(
            f"time: {name!r} repeats {values}"
            + (
                ". If the rows belong to several series, name the column of those in cluster."
                if cluster is None
                else " within a cluster. Each cluster needs one row for each time."
            )
        )
    return np.lexsort(keys.to_numpy(float).T[::-1])


def _parts(column: pd.Categorical, name: str) -> Floats:
    """The numbers in each date, from the year down. Labels that are numbers count as such."""
    levels = pd.Series(column.categories, dtype="str").str.strip()
    if (numbers := pd.to_numeric(levels, errors="coerce")).notna().all():  # a vector or row labels
        return numbers.to_numpy(float)[column.codes, None]
    if len(unclear := levels[~levels.str.fullmatch(_YEAR_FIRST)]):
        raise InputError(
            f"time: the order of {name_some(unclear.tolist())} in {name!r} is not clear. Give "
            "numbers, or dates that start with the year, such as 2024-03-31 or 2024Q1."
        )
    parts = pd.DataFrame(levels.str.findall(r"(?<=:)\d+\.\d+|\d+").tolist())
    return parts.astype(float).fillna(0).to_numpy()[column.codes]
