"""Holding BLAS to one thread while fits run."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module

from threadpoolctl import ThreadpoolController

# The limit belongs to the whole process, so the first fit in sets it and the last one out lifts it.
_lock, _limit, _holders = threading.Lock(), ExitStack(), 0


@contextmanager
def serial_blas() -> Iterator[None]:
    """Leave threads to us: with one BLAS thread, sums keep their order on any number of cores."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


@cache
def _controller() -> ThreadpoolController:
    import_module("scipy.linalg")  # numba calls SciPy's own copy of BLAS
    return ThreadpoolController()
