"""Jobs, and the other answers and queries that only the service has."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field

from lassoband_schemas.base import Answer, Request, Title
from lassoband_schemas.datasets import Dataset, ReadOptions
from lassoband_schemas.errors import Problem
from lassoband_schemas.results import Coefficient, IntervalsResult
from lassoband_schemas.scans import ScanResult
from lassoband_schemas.simulations import SimulationResult

Kind = Literal["intervals", "simulation", "scan"]
State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED: tuple[State, ...] = ("queued", "running")
_PARTS_OF_A_JOB = ("request", "result", "plot", "draws", "pairs", "cancel")


class MethodProgress(Answer):
    label: str
    state: State
    fraction: float
    wall_seconds: float | None = None
    """How long the method has run, or ran."""


class JobProgress(Answer):
    fraction: float
    eta_seconds: float | None = None
    """The time left, once there is enough progress to tell."""
    methods: list[MethodProgress] = []
    """Each method of a request for intervals. Empty for a study or a scan."""


class JobLinks(Answer):
    """Paths on the same service."""

    self: str
    request: str
    result: str
    plot: str
    draws: str
    pairs: str | None = None
    cancel: str

    @classmethod
    def of(cls, job_id: str) -> Self:
        path = f"/v1/jobs/{job_id}"
        return cls(self=path, **{name: f"{path}/{name}" for name in _PARTS_OF_A_JOB})


class Job(Answer):
    id: str
    kind: Kind
    title: str
    """The request's `title`, or else one line that tells this job from others."""
    state: State
    progress: JobProgress
    created_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None
    error: Problem | None = None
    links: JobLinks
    result: IntervalsResult | SimulationResult | ScanResult | None = None
    """Given only under `Prefer: wait`, once the job has succeeded."""

    @property
    def finished(self) -> bool:
        return self.state not in UNFINISHED


class JobPage(Answer):
    jobs: list[Job]
    """Newest first."""
    next_cursor: str | None = None
    """Pass it as `cursor` for the next page. Null on the last one."""


class DatasetPage(Answer):
    datasets: list[Dataset]
    """Newest first."""
    next_cursor: str | None = None
    """Pass it as `cursor` for the next page. Null on the last one."""


class MethodInfo(Answer):
    name: str
    description: str
    use_when: str
    default: bool
    features: list[str]
    """The request fields that the method honours, beyond those that all do."""
    models: list[str] = ["linear"]
    """The response models that it fits."""
    has_p_values: bool = False
    """Whether it tests each coefficient, as a scan needs."""
    options: dict[str, dict[str, Any]]
    """The JSON Schema of each option, with its `description` and `default`."""


class MethodList(Answer):
    methods: list[MethodInfo]


class Health(Answer):
    status: Literal["ok"] = "ok"
    version: str


class UploadQuery(ReadOptions):
    name: Title | None = None
    """What to call the data set; by default the name of the multipart file."""


class PageQuery(Request):
    cursor: str | None = Field(None, pattern="^[0-9a-f]{32}$")
    """The `next_cursor` of the page before."""
    limit: int = Field(50, ge=1, le=1000)


class JobsQuery(PageQuery):
    state: State | None = None
    kind: Kind | None = None


class _OutcomeQuery(Request):
    partial: bool = False
    """Give what has finished of a job that is running, failed or cancelled."""


class TableQuery(Request):
    summary: bool = False
    """In a study's CSV, a row for each cell and method in place of one for each coefficient."""
    signals: bool = False
    """In the CSV of a fit or a scan, a row for each signal in place of one for each coefficient."""


class CsvQuery(_OutcomeQuery, TableQuery):
    pass


class ResultQuery(CsvQuery):
    format: Literal["json", "csv"] = "json"


class PictureQuery(Request):
    kind: str | None = None
    """`forest` (the default), `traces`, `columns`, `manhattan`, `qq` or `region`; for a study
    `coverage` or `power`."""
    format: Literal["svg", "png", "pdf"] = "svg"
    top: int = 20
    """The most coefficients to show."""
    width: float | None = None
    """In CSS pixels."""
    signal: str | None = None
    """For `region`, a column of the signal to draw; by default the clearest."""


class PlotQuery(_OutcomeQuery, PictureQuery):
    pass


class CoefficientsQuery(_OutcomeQuery):
    method: str | None = None
    """The method's label; by default the first that succeeded."""
    search: str | None = Field(None, max_length=200)
    """Only the columns with this text in their name, in any case."""
    chromosome: str | None = None
    """Only the markers on this chromosome."""
    order: Literal["p", "columns"] = "p"
    """`p` starts with the smallest marginal p-value, or p-value if the method has no others."""
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(100, ge=1, le=10_000)
    format: Literal["json", "binary"] = "json"
    """`binary` is what `lassoband.Client` reads: the tests of a large X, whole."""


class CoefficientPage(Answer):
    total: int
    """How many match the query."""
    offset: int
    coefficients: list[Coefficient]


class DrawsQuery(Request):
    method: str | None = None
    """The method's label. It may be left out if only one method has draws."""
    format: Literal["csv", "binary"] = "csv"
    """`binary` is what `lassoband.Client` reads."""
