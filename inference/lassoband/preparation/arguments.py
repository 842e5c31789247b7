"""From the arguments that Python users write to a validated request."""

import datetime
from collections.abc import KeysView, Mapping, ValuesView
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from lassoband.core.keywords import MethodSpec
from lassoband.tables.frames import as_pandas, from_frame, is_frame
from lassoband.tables.matrices import with_response, with_vector
from lassoband.tables.table import Table
from lassoband_schemas.errors import InputError
from lassoband_schemas.intervals import ROW_FIELDS, Analysis
from lassoband_schemas.options import METHODS

A = TypeVar("A", bound=Analysis)

_LISTS = ("methods", "treatments", "targets", "adjust_for", "exclude", "categorical")
_OPTIONS = {option for options in METHODS.values() for option in options.model_fields}
_HABITS = {
    "alpha": "give level, such as level=0.95",
    "random_state": "give seed",
    "sample_weight": "give weights",
    "exposure": "give its logarithm as offset",
    "n_jobs": "set LASSOBAND_THREADS",
    "names": "pass a DataFrame with named columns",
    "transpose": "it is an option of read_table",
}


def read_data(X: Any, y: Any, keywords: Mapping[str, Any]) -> tuple[Table, str, dict[str, Any]]:
    """A call's table, the name of its response, and the keywords with names in place of vectors."""
    table, response = with_response(X, y)
    table, named = with_vectors(table, X, keywords)
    return table, response, named


def with_vectors(table: Table, X: Any, keywords: Mapping[str, Any]) -> tuple[Table, dict[str, Any]]:
    """The table with a column for each keyword that is a vector, and the keywords naming those."""
    named = dict(keywords)
    for field in ROW_FIELDS:
        if not isinstance(keywords.get(field), str | int | None):
            table, named[field] = with_vector(table, X, keywords[field], field)
    return table, named


def read_traits(traits: Any) -> Table | None:
    return None if traits is None else from_frame(traits)


def parse_call(method: MethodSpec, keywords: Mapping[str, Any]) -> Analysis:
    return parse_call_as(Analysis, method, keywords)


def parse_fields(fields: Mapping[str, Any]) -> Analysis:
    return parse_fields_as(Analysis, fields)


def parse_call_as(schema: type[A], method: MethodSpec, keywords: Mapping[str, Any]) -> A:
    """Split keywords into request fields and the method's options. None stands for the default."""
    if "methods" in keywords or not isinstance(method, str | Mapping):
        raise InputError("method takes the name of one method. For several, call compare.")
    for habit in _HABITS.keys() & keywords.keys():
        raise InputError(f"There is no keyword {habit}: {_HABITS[habit]}.")
    fields = {key: value for key, value in keywords.items() if key in schema.model_fields}
    unset = {key for key in _OPTIONS & keywords.keys() if keywords[key] is None}
    options = {key: keywords[key] for key in keywords if key not in fields and key not in unset}
    named = {"name": method} if isinstance(method, str) else method
    try:
        return parse_fields_as(schema, {**fields, "methods": [{**named, **options}]})
    except InputError as error:  # the caller wrote no list of methods
        message = str(error).replace("methods[0].", "").replace("methods[0]", "method")
        raise type(error)(message) from None


def parse_fields_as(schema: type[A], fields: Mapping[str, Any]) -> A:
    """Validate request fields. None stands for the default, and one item for a list of one."""
    given = {key: plain(value) for key, value in fields.items() if value is not None}
    given |= {key: _listed(given[key]) for key in _LISTS if key in given}
    if isinstance(given.get("groups"), dict):
        given["groups"] = {name: _listed(group) for name, group in given["groups"].items()}
    if isinstance(given.get("reference"), dict):
        given["reference"] = {name: str(level) for name, level in given["reference"].items()}
    if isinstance(given.get("cluster"), list):
        raise InputError("cluster takes the name of a column. Add the values to X as a column.")
    if "new_rows" in given:
        given["new_rows"] = _rows(fields["new_rows"])
    return schema.parse(given)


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
