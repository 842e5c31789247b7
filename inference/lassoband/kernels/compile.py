"""The decorator that compiles a kernel and caches its machine code."""

import hashlib
import logging
import re
import tempfile
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import overload
from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., Any])

# Reordering sums lets loops vectorise. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_LIBRARY = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from lassoband\.([\w.]+) import (\w*)", re.MULTILINE)


def kernel(function: F) -> F:
    """Compile on first call, without the GIL, and cache the result on disk if that is possible.

    Every kernel is inlined into the kernels that call it. Otherwise each cached caller would hold
    a copy of it under the same symbol, the copies would round differently, and the one that a
    process loaded first would decide its numbers.
    """
    return _compile(function, counts_references=True)


def inner_kernel(function: F) -> F:
    """A kernel that makes no array, and so need not count references to those that it is given.

    The counts are atomic, and in a short kernel that takes records they cost more than its work.
    """
    return _compile(function, counts_references=False)


def _compile(function: F, counts_references: bool) -> F:
    options = {
        "forceinline": True,
        "_nrt": counts_references,
        "fastmath": _FAST_MATH,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
    }
    usual, folder = numba.config.CACHE_DIR, _cache_folder(Path(function.__code__.co_filename))
    compiled = numba.njit(nogil=True, **options)(function)
    if folder is not None:
        numba.config.CACHE_DIR = str(folder)
        try:
            compiled._cache = _Cache(function)  # all that `cache=True` does
        finally:
            numba.config.CACHE_DIR = usual

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return compiled(*arguments)

    # Another kernel gets a version that Python cannot call, which compiles in half the time.
    overload(call, jit_options=options, strict=False)(lambda *arguments: function)
    return cast(F, call)


class _Cache(FunctionCache):
    """numba's cache, but for readying its whole compiler before it loads any machine code.

    That takes a fifth of a small command's time, and the code needs only the memory allocator.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


@cache
def _cache_folder(file: Path) -> Path | None:
    """A folder named after all the source that a file's kernels use, if there can be one.

    numba's own key covers only a kernel's file, so it misses a change to a callee in another.
    """
    if (root := _cache_root()) is None:
        return None
    source = b"".join(each.read_bytes() for each in sorted(sources_of(file)))
    return root / hashlib.sha256(source).hexdigest()[:16]


@cache
def sources_of(file: Path) -> frozenset[Path]:
    """The file, and the library's files that it imports, directly or through others."""
    sources = {file}
    for module, name in _IMPORT.findall(file.read_text("utf-8")):
        path = _LIBRARY.joinpath(*module.split("."))
        sources |= sources_of((path / name if path.is_dir() else path).with_suffix(".py"))
    return frozenset(sources)


@cache
def _cache_root() -> Path | None:
    folder = Path(numba.config.CACHE_DIR or user_cache_path("lassoband"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        logging.getLogger("lassoband").warning(
            "lassoband cannot write to %s, so every process compiles its kernels again. "
            "Set NUMBA_CACHE_DIR to a folder that it can write to.",
            folder,
        )
        return None
    return folder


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
