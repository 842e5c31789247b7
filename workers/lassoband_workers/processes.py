"""Child processes, which run at a lower priority than the API and end with their parent."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

import pyarrow as pa

from lassoband_workers import logs
from lassoband_workers.settings import Settings

_NICENESS = 5
_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def spawn(
    main: Callable[..., None], settings: Settings, *args: Any
) -> tuple[BaseProcess, Connection]:
    """Start `main(pipe, settings, *args)` in a new interpreter. Return it and the pipe's end."""
    os.environ.update(dict.fromkeys(_BLAS_THREADS, "1"))  # a fit runs threads of its own
    os.environ.setdefault("MALLOC_ARENA_MAX", "1")  # glibc cannot trim the heaps of threads
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_enter, args=(main, theirs, settings, *args), daemon=True)
    process.start()
    theirs.close()
    return process, ours


def exit_with_parent(last_act: Callable[[], object] = lambda: None) -> None:
    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        with suppress(Exception):
            last_act()
        os._exit(0)

    background(watch)


def yield_to_api() -> None:
    """Lower this process's priority. Do it once started up, since a request may wait for that."""
    if hasattr(os, "nice"):
        os.nice(_NICENESS)


def release_memory() -> None:
    """Hand freed memory back to the system. Arrow and glibc would keep the largest work's peak."""
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def background(work: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def _enter(main: Callable[..., None], pipe: Connection, settings: Settings, *args: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent, which stops us
    logs.configure(settings)
    try:
        main(pipe, settings, *args)
    except Exception as error:
        logs.explain(error)
        os._exit(1)
