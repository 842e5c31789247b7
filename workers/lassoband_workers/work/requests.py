"""A request as it is stored: its fields as JSON, and inline data apart, as a table.

Each unit reads the request again, and numbers in JSON would cost it more than a small fit does.
"""

import json
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import pandas as pd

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
        table, fields = with_inline_vectors(from_arrays(data.X, data.y, data.names), request)
        return {
            "fields": fields.model_dump_json(exclude_unset=True, exclude={"data"}).encode(),
            "table": dump_table(table),
        }
    return {"fields": request.model_dump_json(exclude_unset=True).encode()}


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
