"""From the arguments that Python users write to a validated request."""

import datetime
from collections.abc import KeysView, Mapping, ValuesView
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from lassoband.core.keywords import MethodSpec
from lassoband.preparation.events import refuse_inherited_name
from lassoband.preparation.prepare import FEWEST_ROWS
from lassoband.tables.frames import as_pandas, is_frame
from lassoband.tables.matrices import with_vector
from lassoband.tables.table import Table
from lassoband_schemas.errors import InputError
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.options import METHODS
from lassoband_schemas.roles import ROLES, ROW_ROLES

A = TypeVar("A", bound=Analysis)

_LISTS = ["methods", *(field for field, role in ROLES.items() if role.most is None)]
_OPTIONS = {option for options in METHODS.values() for option in options.model_fields}
_HABITS = {
    "alpha": "give level, such as level=0.95",
    "random_state": "give seed",
    "sample_weight": "give weights",
    "n_jobs": "set LASSOBAND_THREADS",
    "names": "pass a DataFrame with named columns",
    "transpose": "it is an option of read_table",
}


def with_vectors(table: Table, X: Any, keywords: Mapping[str, Any]) -> tuple[Table, dict[str, Any]]:
    """The table with columns for the keywords that are vectors, and the keywords naming those.

    A role that takes several columns may have them as a DataFrame, or in a list.
    """
    named = dict(keywords)
    for field, role in ROW_ROLES.items():
        given = keywords.get(field)
        if role.most != 1 and isinstance(given, pd.DataFrame):
            given = [column for _, column in given.items()]
        elif role.most != 1 and isinstance(given, np.ndarray) and given.ndim == 2:
            given = [pd.Series(own, name=f"{field} {at}") for at, own in enumerate(given.T, 1)]
        are_several = (
            role.most != 1
            and isinstance(given, list | tuple)
            and (
                len(given) < min(table.n_rows, FEWEST_ROWS)
                if role.most
                else len(given) != table.n_rows
            )
        )
        columns = list(given or []) if are_several else [given]
        for at, column in enumerate(columns):
            if not is_name(column):
                known = {*table.names, *(keywords.get("reference") or {})}
                table, name = with_vector(table, X, column, field)
                if role.holds == "outcomes" and name not in known:
                    refuse_inherited_name(name, table.column(name))
                columns[at] = name
                named[field] = columns if are_several else columns[0]
    return table, named


def is_name(given: Any) -> bool:
    """Whether the value of a role names a column, or none, and is no vector."""
    return isinstance(given, str | int | None)


def parse_call(schema: type[A], method: MethodSpec, keywords: Mapping[str, Any]) -> A:
    """Split keywords into request fields and the method's options. None stands for the default."""
    if "methods" in keywords or not isinstance(method, str | Mapping):
        raise InputError("method takes the name of one method. For several, call compare.")
    for habit in _HABITS.keys() & keywords.keys() - schema.model_fields.keys():
        raise InputError(f"There is no keyword {habit}: {_HABITS[habit]}.")
    fields = {key: value for key, value in keywords.items() if key in schema.model_fields}
    unset = {key for key in _OPTIONS & keywords.keys() if keywords[key] is None}
    options = {key: keywords[key] for key in keywords if key not in fields and key not in unset}
    named = {"name": method} if isinstance(method, str) else method
    try:
        return parse_fields(schema, {**fields, "methods": [{**named, **options}]})
    except InputError as error:  # the caller wrote no list of methods
        message = str(error).replace("methods[0].", "").replace("methods[0]", "method")
        raise type(error)(message) from None


def parse_fields(schema: type[A], fields: Mapping[str, Any]) -> A:
    return schema.parse(as_request(fields))


def as_request(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields as JSON has them. None stands for the default, and one item for a list of one."""
    given = {key: plain(value) for key, value in fields.items() if value is not None}
    given |= {key: _listed(given[key]) for key in _LISTS if key in given}
    if isinstance(given.get("groups"), dict):
        given["groups"] = {name: _listed(group) for name, group in given["groups"].items()}
    if isinstance(given.get("reference"), dict):
        given["reference"] = {name: str(level) for name, level in given["reference"].items()}
    if "new_rows" in given:
        given["new_rows"] = _rows(fields["new_rows"])
    return given


def plain(value: Any) -> Any:
    """NumPy and pandas values as the lists, dicts, numbers and text that JSON would hold."""
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, np.ndarray | np.generic | pd.Index | pd.Series):
        return value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _entry(entry) for key, entry in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple | range | KeysView | ValuesView):
        return [_entry(entry) for entry in value]
    return str(value) if isinstance(value, datetime.date) else value


def _entry(value: Any) -> Any:
    """A Series of numbers by name, such as a contrast's weights or a new row, keeps its names."""
    labelled = isinstance(value, pd.Series) and not pd.api.types.is_integer_dtype(value.index)
    return plain(value.to_dict() if labelled else value)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _rows(value: Any) -> Any:
    """A table of rows, under their ids if its index has a name; or one row."""
    if is_frame(value) and not isinstance(value, pd.Series):
        frame = as_pandas(value)
        named = frame.index.name is not None and frame.index.name not in frame.columns
        frame = frame.reset_index() if named else frame
        return plain(frame.astype(object).where(frame.notna(), None))
    rows = _entry(value)
    several = isinstance(rows, list) and all(isinstance(row, list | dict) for row in rows)
    return rows if several else [rows]
