"""A worker's latest studies and scans, kept between units so that work on X is done once."""

import time

from lassoband_workers.processes import background
from lassoband_workers.work import Work

_MOST_KEPT = 2
_IDLE_SECONDS = 30  # unused studies are dropped after one or two of these periods


class RecentStudies:
    def __init__(self) -> None:
        self._kept: dict[str, Work] = {}
        background(self._forget_when_idle)

    def take(self, job_id: str) -> Work | None:
        return self._kept.pop(job_id, None)

    def keep(self, job_id: str, work: Work) -> None:
        self._kept = dict([*self._kept.items(), (job_id, work)][-_MOST_KEPT:])

    def _forget_when_idle(self) -> None:
        while True:
            before = self._kept
            time.sleep(_IDLE_SECONDS)
            if self._kept is before:
                self._kept = {}
