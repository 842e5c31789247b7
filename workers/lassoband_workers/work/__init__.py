"""What each kind of job computes: how it is cut into units, and how their outputs are joined."""

from collections.abc import Mapping
from typing import Any, Protocol

from lassoband.run import Progress
from lassoband_schemas.base import Answer
from lassoband_schemas.errors import Problem
from lassoband_schemas.intervals import IntervalsRequest, StoredData
from lassoband_schemas.results import Timing
from lassoband_schemas.simulations import SimulationRequest
from lassoband_workers.store import chunks
from lassoband_workers.store.database import Database
from lassoband_workers.store.jobs import Outline
from lassoband_workers.store.owned import Row
from lassoband_workers.work.intervals import IntervalsWork
from lassoband_workers.work.study import BLOCKS, StudyWork, outline_study
from lassoband_workers.work.tables import Tables

JobRequest = IntervalsRequest | SimulationRequest


class Work(Protocol):
    def run(self, position: int, progress: Progress, threads: int) -> tuple[Any, dict[str, bytes]]:
        """Compute one unit. Return its output, and any values to keep beside the result."""

    def dump(self, output: Any) -> bytes:
        """An output as it is stored until the job ends."""

    def join(self, outputs: Mapping[int, Any | bytes | Problem], timing: Timing) -> Answer:
        """The result of these units, from their outputs, dumped outputs or errors."""


def dataset_ids(request: JobRequest) -> list[str]:
    """The stored data sets that a request names."""
    if isinstance(request, SimulationRequest):
        named = [request.dataset]
    else:
        data = request.data
        named = [data.dataset, data.traits] if isinstance(data, StoredData) else []
    return [dataset_id for dataset_id in named if dataset_id is not None]


def outline_job(request: JobRequest, tables: Tables) -> tuple[Outline, dict[str, bytes]]:
    """Refuse what cannot be computed. Return the job to store, and any values that it needs."""
    if isinstance(request, SimulationRequest):
        return outline_study(request, tables)
    return IntervalsWork(request, tables).outline(), {}


def load_work(database: Database, job: Row, tables: Tables) -> Work:
    with database.read() as connection:
        request = chunks.get(connection, job.id, "request")
        if job.kind == "simulation":
            blocks = chunks.get(connection, job.id, BLOCKS)
            return StudyWork(SimulationRequest.model_validate_json(request), blocks, tables)
    return IntervalsWork(IntervalsRequest.model_validate_json(request), tables)
