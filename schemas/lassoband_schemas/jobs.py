"""Jobs, and the other answers that only the service gives."""

from datetime import datetime
from typing import Any, Literal

from lassoband_schemas.base import Answer
from lassoband_schemas.datasets import Dataset
from lassoband_schemas.errors import Problem
from lassoband_schemas.results import IntervalsResult
from lassoband_schemas.simulations import SimulationResult

Kind = Literal["intervals", "simulation"]
State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED: tuple[State, ...] = ("queued", "running")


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
    """Each method of a request for intervals. Empty for a study."""


class JobLinks(Answer):
    """Paths on the same service."""

    self: str
    request: str
    result: str
    plot: str
    draws: str
    cancel: str


class Job(Answer):
    id: str
    kind: Kind
    title: str
    """One line that tells this job from others."""
    state: State
    progress: JobProgress
    created_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None
    error: Problem | None = None
    links: JobLinks
    result: IntervalsResult | SimulationResult | None = None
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
    options: dict[str, dict[str, Any]]
    """The JSON Schema of each option, with its `description` and `default`."""


class MethodList(Answer):
    methods: list[MethodInfo]


class Health(Answer):
    status: Literal["ok"] = "ok"
    version: str
