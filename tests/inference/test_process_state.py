"""What a fit keeps, and what it leaves as it found it."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

import lassoband
from lassoband.core.memo import Memo
from lassoband.kernels.compile import sources_of
from lassoband.kernels.lasso import active_set
from lassoband.solvers.forward import ForwardSearch


def test_overlapping_fits_give_back_the_callers_blas_threads():
    table = lassoband.example_table()
    first_began, second_began, first_ended = (threading.Event() for _ in range(3))

    def first():
        lassoband.intervals(table, "y", progress=lambda _: first_began.set() or second_began.wait())
        first_ended.set()

    def second():
        first_began.wait()
        lassoband.intervals(table, "y", progress=lambda _: second_began.set() or first_ended.wait())

    lassoband.intervals(table, "y")
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(2) as pool:
        for future in [pool.submit(first), pool.submit(second)]:
            future.result()
        assert {own["num_threads"] for own in threadpool_info() if own["user_api"] == "blas"} == {2}


def test_a_kernel_runs_where_no_cache_folder_can_be_made(tmp_path):
    (tmp_path / "file").touch()
    script = (
        "import numpy as np; from lassoband.kernels.vectors import dot;"
        "print(dot(np.ones(3), np.ones(3)))"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache")}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == ["3.0"]
    assert "NUMBA_CACHE_DIR" in done.stderr


def test_kept_work_is_done_again_when_what_it_depends_on_changes():
    memo = Memo()
    assert memo.get("work", lambda: 1, np.arange(3)) == 1
    assert memo.get("work", lambda: 2, np.arange(3)) == 1
    assert memo.get("work", lambda: 3, np.arange(4)) == 3


def test_one_search_among_the_columns_serves_every_method(monkeypatch):
    searched, paths = [], ForwardSearch.paths

    def counting(self, vectors, *arguments):
        searched.extend(vectors.tolist() if vectors.ndim == 1 else [])
        return paths(self, vectors, *arguments)

    monkeypatch.setattr(ForwardSearch, "paths", counting)
    lassoband.compare(lassoband.example_table(), "y", ["desparsified", "model_averaged"])
    assert sorted(searched) == list(range(200))


def test_a_kernels_cache_follows_every_file_that_it_uses_and_no_other():
    used = {file.name for file in sources_of(Path(active_set.__file__))}
    assert {"active_set.py", "factor.py", "vectors.py", "arrays.py", "compile.py"} <= used
    assert "chain.py" not in used
