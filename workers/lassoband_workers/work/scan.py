"""A scan as a job: one unit for each block of responses."""

from collections.abc import Mapping
from functools import cached_property

from lassoband.core.run import Progress
from lassoband.scans.blocks import Block
from lassoband.scans.data import ScanData, response_matrix
from lassoband.scans.pairs import cut_pairs
from lassoband.scans.plan import ScanPlan, make_plan
from lassoband.scans.result import Scan, join_blocks
from lassoband.scans.scanner import Scanner
from lassoband.tables import Table, dump_table, from_arrays, load_table
from lassoband_schemas.errors import Problem
from lassoband_schemas.results import Timing
from lassoband_schemas.scans import InlineScanData, ScanRequest, ScanResult, StoredScanData
from lassoband_workers.store.jobs import Outline
from lassoband_workers.store.queue import SHORT_FITS, SHORT_SECONDS, STUDIES
from lassoband_workers.work.requests import Parts, with_inline_vectors
from lassoband_workers.work.tables import Tables

PAIRS = "pairs/"  # followed by the name of a part of the kept pairs


def outline_scan(request: ScanRequest, tables: Tables) -> tuple[Outline, Parts]:
    """The job and its further parts. The plan is stored, as a later release may cut differently."""
    parts, data = {}, request.data
    if isinstance(data, StoredScanData) and data.traits and data.response_dataset:
        parts["traits"] = dump_table(tables[data.traits])  # a job holds on to only two data sets
    plan = make_plan(*_split(request, parts, tables))
    title = f"Scan of {plan.n_responses:,} responses on {plan.n:,} × {plan.p:,}"
    priority = SHORT_FITS if plan.seconds <= SHORT_SECONDS else STUDIES
    outline = Outline("scan", request.title or title, plan.n_blocks, [], priority)
    return outline, parts | {"plan": plan.model_dump_json().encode()}


class ScanWork:
    """Joining takes no table, so a partial result outlives the data."""

    def __init__(self, parts: Parts, tables: Tables) -> None:
        self._request = ScanRequest.model_validate_json(parts["fields"])
        self._plan = ScanPlan.model_validate_json(parts["plan"])
        self._parts, self._tables = parts, tables

    def run(
        self, position: int, progress: Progress, threads: int
    ) -> tuple[bytes, dict[str, bytes]]:
        """One thread, whatever is free: a scan fills the cores with its blocks."""
        return self._scanner.run(position, progress, threads=1).dump(), {}

    def dump(self, output: bytes) -> bytes:
        return output

    def join(self, outputs: Mapping[int, bytes | Problem], timing: Timing) -> ScanResult:
        return self.scan(outputs, timing).result

    def scan(self, outputs: Mapping[int, bytes | Problem], timing: Timing) -> Scan:
        blocks = (Block.load(output) for output in outputs.values() if isinstance(output, bytes))
        scan = join_blocks(self._plan, self._request, blocks, timing)
        scan.result.data_name = self._tables.name(getattr(self._request.data, "dataset", None))
        return scan

    def final_values(
        self, outputs: Mapping[int, bytes | Problem], timing: Timing
    ) -> dict[str, bytes]:
        """What is stored of a scan that has ended."""
        scan = self.scan(outputs, timing)
        pairs = {PAIRS + name: part for name, part in cut_pairs(scan.pairs).items()}
        return {"result": scan.result.model_dump_json().encode(), **pairs}

    @cached_property
    def _scanner(self) -> Scanner:
        return Scanner(*_split(self._request, self._parts, self._tables), self._plan)


def _split(request: ScanRequest, parts: Parts, tables: Tables) -> tuple[Table, Table, ScanRequest]:
    """The predictors, the responses, and the request with a column named for each vector."""
    data = request.data
    if isinstance(data, InlineScanData):
        table, request = with_inline_vectors(from_arrays(data.X, names=data.names), request)
        given = ScanData(table, response_matrix(data.Y, data.response_names))
        return *given.split(request), request
    responses = None if data.response_dataset is None else tables[data.response_dataset]
    traits = None
    if data.traits is not None:
        traits = load_table(parts["traits"]) if "traits" in parts else tables[data.traits]
    given = ScanData(tables[data.dataset], responses, data.responses, traits)
    request = given.with_defaults(request)
    return *given.split(request), request
