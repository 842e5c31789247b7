"""The decorator that compiles a kernel and caches its machine code."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., Any])

# Reordering sums lets loops vectorise. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: F) -> F:
    """Compile on first call, without the GIL, and cache the result on disk."""
    usual = numba.config.CACHE_DIR
    root = Path(usual) if usual else user_cache_path("lassoband")
    numba.config.CACHE_DIR = str(root / _source_key(Path(function.__code__.co_filename).parent))
    try:
        compiler = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
        return cast(F, compiler(function))
    finally:
        numba.config.CACHE_DIR = usual


@cache
def _source_key(folder: Path) -> str:
    """A digest of all that a kernel may call. numba alone misses changes to a callee's file."""
    files = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


class _Announcer(event.Listener):
    """Says, once, why the first fit after an install is slow."""

    announced = False

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("lassoband.")
        if ours and not self.announced:
            self.announced = True
            logging.getLogger("lassoband").warning(
                "lassoband is compiling its kernels. This happens once after an install."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
