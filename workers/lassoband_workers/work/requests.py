"""A request as it is stored: its fields as JSON, and inline data apart, as a table.

Each unit reads the request again, and numbers in JSON would cost it more than a small fit does.
"""

import json
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pydantic_core

from lassoband.preparation.arguments import as_request, with_vectors
from lassoband.tables import dump_table, from_arrays, load_table
from lassoband.tables.table import Column, Table, default_names
from lassoband_schemas.intervals import Analysis, InlineData, IntervalsRequest, StoredData
from lassoband_schemas.roles import ROW_ROLES
from lassoband_schemas.scans import ScanRequest, StoredScanData
from lassoband_schemas.simulations import SimulationRequest

A = TypeVar("A", bound=Analysis)
JobRequest = IntervalsRequest | SimulationRequest | ScanRequest
Parts = Mapping[str, bytes]  # "fields", with an inline "table" or what its kind of job adds

# A stored idempotency key goes with a hash of the request's bytes, so the order of its fields is
# part of the storage format. Any other field follows these, by its name.
_FIT_ORDER = (
    "methods model event offset weights level seed treatments targets adjust_for exclude "
    "categorical interactions reference missing groups contrasts new_rows intercept cluster "
    "simultaneous title keep_below data"
)
_DESIGN_ORDER = (
    "dataset response traits event offset weights targets adjust_for interactions exclude "
    "categorical reference missing cluster"
)


def dataset_ids(request: JobRequest) -> list[str]:
    """The stored data sets that a request names."""
    if isinstance(request, SimulationRequest):
        named = [request.dataset, request.traits]
    elif isinstance(request.data, StoredScanData):
        named = [request.data.dataset, request.data.response_dataset, request.data.traits]
    else:
        data = request.data
        named = [data.dataset, data.traits] if isinstance(data, StoredData) else []
    return [dataset_id for dataset_id in named if dataset_id is not None]


def with_inline_vectors(table: Table, request: A) -> tuple[Table, A]:
    """The table with a column for each vector of the inline data, and the request naming those."""
    table, named = with_vectors(table, None, request.vectors)
    return table, request.model_copy(update=as_request(named))


def to_parts(request: JobRequest) -> Parts:
    if isinstance(request, IntervalsRequest) and isinstance(data := request.data, InlineData):
        table, named = with_inline_vectors(from_arrays(data.X, data.y, data.names), request)
        return {"fields": _dump(named, exclude={"data"}), "table": dump_table(table)}
    return {"fields": _dump(request)}


def _dump(request: JobRequest, exclude: set[str] | None = None) -> bytes:
    fields = request.model_dump(mode="json", exclude_unset=True, exclude=exclude)
    if not isinstance(request, SimulationRequest):
        fields = _in_order(fields, _FIT_ORDER)
    elif request.dataset is not None:
        fields["design"] = _in_order(fields["design"], _DESIGN_ORDER)
    return pydantic_core.to_json(fields)


def _in_order(fields: dict[str, Any], first: str) -> dict[str, Any]:
    return {key: fields[key] for key in [*first.split(), *sorted(fields)] if key in fields}


def to_json(parts: Parts) -> bytes:
    """The request, fit to be sent again."""
    if "table" not in parts:
        return parts["fields"]
    table, fields = load_table(parts["table"]), json.loads(parts["fields"])
    data = {"X": _with_nulls(table.numbers), "y": _with_nulls(table.column(str(table.response)))}
    for field, columns in Analysis.model_construct(**fields).given_roles():
        if field in ROW_ROLES and columns[0] in table.apart:  # its values came beside X
            data[field] = _with_nulls(table.column(columns[0]))
            del fields[field]
    if (names := list(table.positions)) != default_names(len(names)):
        data["names"] = names
    return json.dumps({"data": data} | fields, separators=(",", ":")).encode()


def _with_nulls(values: Column) -> list[Any]:
    cells = np.array(values, object)
    cells[pd.isna(values)] = None
    return cells.tolist()
