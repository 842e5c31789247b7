"""Who a worker process is."""

import ctypes
from dataclasses import dataclass
from typing import Literal

Role = Literal["first", "other", "spare"]


@dataclass(frozen=True)
class WorkerIdentity:
    """A worker's identity, and what it knows of the others on its node."""

    node: str
    name: str
    workers: int
    role: Role
    compiled: ctypes.c_bool  # shared: whether the kernels are in the cache
