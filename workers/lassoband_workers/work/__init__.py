"""What each kind of job computes: how it is cut into units, and how their outputs are joined."""

from collections.abc import Mapping
from typing import Any, Protocol

from lassoband.core.run import Progress
from lassoband_schemas.errors import Problem
from lassoband_schemas.results import IntervalsResult, Timing
from lassoband_schemas.scans import ScanRequest, ScanResult
from lassoband_schemas.simulations import SimulationRequest, SimulationResult
from lassoband_workers.store import jobs
from lassoband_workers.store.database import Database
from lassoband_workers.store.jobs import Outline
from lassoband_workers.store.owned import Row
from lassoband_workers.work.intervals import IntervalsWork
from lassoband_workers.work.requests import JobRequest, Parts
from lassoband_workers.work.scan import ScanWork, outline_scan
from lassoband_workers.work.study import StudyWork, outline_study
from lassoband_workers.work.tables import Tables

Result = IntervalsResult | ScanResult | SimulationResult


class Work(Protocol):
    def run(self, position: int, progress: Progress, threads: int) -> tuple[Any, dict[str, bytes]]:
        """Compute one unit. Return its output, and any values to keep beside the result."""

    def dump(self, output: Any) -> bytes:
        """An output as it is stored until the job ends."""

    def join(self, outputs: Mapping[int, Any | bytes | Problem], timing: Timing) -> Result:
        """The result of these units, from their outputs, dumped outputs or errors."""


def outline_job(request: JobRequest, parts: Parts, tables: Tables) -> tuple[Outline, Parts]:
    """Refuse what cannot be computed. Return the job to store, and all parts of its request."""
    if isinstance(request, SimulationRequest):
        outline, blocks = outline_study(request, tables)
        return outline, {**parts, "blocks": blocks}
    if isinstance(request, ScanRequest):
        outline, further = outline_scan(request, tables)
        return outline, {**parts, **further}
    return IntervalsWork(parts, tables).outline(), parts


def load_work(database: Database, job: Row, tables: Tables) -> Work:
    parts = jobs.request(database, job.id)
    if job.kind == "scan":
        return ScanWork(parts, tables)
    return StudyWork(parts, tables) if job.kind == "simulation" else IntervalsWork(parts, tables)


def final_values(work: Work, outputs: Mapping[int, Any], timing: Timing) -> dict[str, bytes]:
    """What is stored of a job that has ended: its result, and beside a scan's its pairs."""
    if isinstance(work, ScanWork):
        return work.final_values(outputs, timing)
    return {"result": work.join(outputs, timing).model_dump_json().encode()}
