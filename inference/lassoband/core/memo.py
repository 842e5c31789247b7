"""Work that is done once and kept."""

import hashlib
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


class Memo:
    """Keeps the latest result under each name, with the values that it was computed from."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[Hashable, Any]] = {}

    def get(self, name: str, compute: Callable[[], T], *depends_on: Any) -> T:
        """Call `compute`, unless its result is already kept for the same `depends_on`."""
        key = tuple(map(_fingerprint, depends_on))
        if (kept := self._kept.get(name)) is None or kept[0] != key:
            kept = self._kept[name] = key, compute()
        return kept[1]


def _fingerprint(value: Any) -> Hashable:
    if isinstance(value, np.ndarray):
        return value.shape, hashlib.sha256(value.tobytes()).digest()
    return value
