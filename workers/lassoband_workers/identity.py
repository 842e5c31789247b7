"""Who a worker process is, and what it shares with its supervisor."""

import ctypes
import multiprocessing
import secrets
from dataclasses import dataclass, field
from typing import Literal

# A node has a first worker and others. Its standby is a spare that is kept when idle.
Role = Literal["first", "other", "standby", "spare"]


def _shared_time() -> ctypes.c_double:
    """A reading of `time.monotonic` that both processes see, or 0."""
    return multiprocessing.RawValue(ctypes.c_double)


@dataclass(frozen=True)
class WorkerIdentity:
    node: str
    workers: int  # how many the node has, without its spares
    role: Role
    compiled: ctypes.c_bool  # shared by the node: whether the kernels are in the cache
    busy_since: ctypes.c_double = field(default_factory=_shared_time)  # 0 between units
    needed_at: ctypes.c_double = field(default_factory=_shared_time)  # of a spare, most recently
    token: str = field(default_factory=lambda: secrets.token_hex(4))

    @property
    def name(self) -> str:
        return f"{self.spares or self.node}-{self.token}"

    @property
    def spares(self) -> str | None:
        """For a spare, how the names of all its node's spares begin."""
        return f"{self.node}-spare" if self.role in ("standby", "spare") else None
