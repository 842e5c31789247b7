"""A job as its owner sees it: state, progress and time left."""

from datetime import UTC, datetime

from lassoband_schemas.jobs import UNFINISHED, Job, JobLinks, JobProgress, MethodProgress
from lassoband_workers.store.jobs import Snapshot
from lassoband_workers.store.owned import Row

_ALMOST = 0.99  # progress reaches 1 only when the job has succeeded
# The time left is estimated only once the work has reached this fraction, or run this long.
_SETTLED_FRACTION, _SETTLED_SECONDS = 0.05, 10


def describe(snapshot: Snapshot) -> Job:
    job = snapshot.job
    return Job(
        id=job.id,
        kind=job.kind,
        title=job.title,
        state=job.state,
        progress=_of_methods(snapshot) if job.labels else _of_study(snapshot),
        created_at=datetime.fromtimestamp(job.created_at, UTC),
        started_at=_moment(job.started_at),
        finished_at=_moment(job.finished_at),
        error=job.error,
        links=JobLinks.of(job.id),
    )


def _of_methods(snapshot: Snapshot) -> JobProgress:
    job, units = snapshot.job, {unit.position: unit for unit in snapshot.units}
    methods = [_method(job, label, units.get(at)) for at, label in enumerate(job.labels)]
    shares = [1.0 if method.state == "failed" else method.fraction for method in methods]
    fraction = sum(shares) / len(shares)
    left = [_time_left(m.wall_seconds or 0, m.fraction) for m in methods if m.state == "running"]
    if any(method.state == "queued" for method in methods):
        left.append(_time_left(job.run_seconds, fraction))
    return _progress(job, fraction, max(filter(None, left), default=None), methods)


def _method(job: Row, label: str, unit: Row | None) -> MethodProgress:
    if unit is None:  # not yet released
        state = "queued" if job.state in UNFINISHED else "cancelled"
        return MethodProgress(label=label, state=state, fraction=0)
    seconds = unit.started_at and (unit.finished_at or unit.now) - unit.started_at
    return MethodProgress(
        label=label, state=unit.state, fraction=unit.fraction, wall_seconds=seconds
    )


def _of_study(snapshot: Snapshot) -> JobProgress:
    job = snapshot.job
    running = sum(unit.fraction for unit in snapshot.units)
    fraction = (job.units_done + running) / job.unit_count
    return _progress(job, fraction, _time_left(job.run_seconds, fraction), [])


def _progress(
    job: Row, fraction: float, left: float | None, methods: list[MethodProgress]
) -> JobProgress:
    if job.state == "succeeded":
        return JobProgress(fraction=1, eta_seconds=0, methods=methods)
    left = left if job.state == "running" else None
    return JobProgress(fraction=min(fraction, _ALMOST), eta_seconds=left, methods=methods)


def _time_left(seconds: float, fraction: float) -> float | None:
    if not (seconds and fraction) or (fraction < _SETTLED_FRACTION and seconds < _SETTLED_SECONDS):
        return None
    return seconds * max(1 - fraction, 0) / fraction


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
