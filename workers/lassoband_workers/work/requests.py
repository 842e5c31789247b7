"""A request as it is stored: its fields as JSON, and inline data apart, as a table.

Each unit reads the request again, and numbers in JSON would cost it more than a small fit does.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from lassoband.tables import dump_table, from_arrays, load_table
from lassoband.tables.table import default_names
from lassoband_schemas.intervals import InlineData, IntervalsRequest, StoredData
from lassoband_schemas.simulations import SimulationRequest

JobRequest = IntervalsRequest | SimulationRequest
Parts = Mapping[str, bytes]  # "fields", with an inline "table" or a study's "blocks"


def dataset_ids(request: JobRequest) -> list[str]:
    """The stored data sets that a request names."""
    if isinstance(request, SimulationRequest):
        named = [request.dataset, request.traits]
    else:
        data = request.data
        named = [data.dataset, data.traits] if isinstance(data, StoredData) else []
    return [dataset_id for dataset_id in named if dataset_id is not None]


def to_parts(request: JobRequest) -> Parts:
    if isinstance(request, IntervalsRequest) and isinstance(data := request.data, InlineData):
        return {
            "fields": request.model_dump_json(exclude_unset=True, exclude={"data"}).encode(),
            "table": dump_table(from_arrays(data.X, data.y, data.names)),
        }
    return {"fields": request.model_dump_json(exclude_unset=True).encode()}


def to_json(parts: Parts) -> bytes:
    """The request, fit to be sent again."""
    if "table" not in parts:
        return parts["fields"]
    table = load_table(parts["table"])
    y = np.asarray(table.column(str(table.response)))
    data = {"X": _with_nulls(table.numbers), "y": _with_nulls(y)}
    if (names := list(table.positions)) != default_names(len(names)):
        data["names"] = names
    return json.dumps({"data": data} | json.loads(parts["fields"]), separators=(",", ":")).encode()


def _with_nulls(values: np.ndarray) -> list[Any]:
    cells = values.astype(object)
    cells[np.isnan(values)] = None
    return cells.tolist()
