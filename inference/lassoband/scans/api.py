"""The library's call for scans."""

import time
from typing import Any, Unpack

import pandas as pd

from lassoband.core.keywords import MethodSpec, ScanKeywords
from lassoband.core.run import Progress, default_threads, no_progress
from lassoband.core.signatures import documented
from lassoband.scans.data import ARGUMENTS, ScanData, parse_scan
from lassoband.scans.plan import make_plan
from lassoband.scans.result import Scan, join_blocks
from lassoband.scans.scanner import Scanner
from lassoband_schemas.errors import InputError
from lassoband_schemas.options import DEFAULT_METHOD
from lassoband_schemas.results import Timing
from lassoband_schemas.scans import ScanAnalysis


@documented(ScanAnalysis, **ARGUMENTS)
def scan(
    X: Any,
    Y: Any,
    method: MethodSpec = DEFAULT_METHOD,
    *,
    traits: pd.DataFrame | None = None,
    progress: Progress = no_progress,
    **keywords: Unpack[ScanKeywords],
) -> Scan:
    """Fit each column of Y against one X, and keep the pairs with small p-values.

    Returns
    -------
    Scan
        Its `table` is indexed by response and name, and `p_adjusted` there is Benjamini–Hochberg
        over all pairs. A response that failed is in its `errors`.

    Raises
    ------
    InputError
        If X or the keywords cannot be used as given, or if no response can be fitted.

    Examples
    --------
    >>> import lassoband
    >>> found = lassoband.scan(lassoband.example_table(), ["y", "gene_100"])
    >>> ("y", "gene_020") in found.table.index
    True
    """
    return run_scan(*parse_scan(X, Y, method, traits, keywords), progress)


def run_scan(data: ScanData, analysis: ScanAnalysis, progress: Progress = no_progress) -> Scan:
    if not callable(progress):
        raise InputError("progress takes a function of the fraction done, such as print.")
    began, (table, responses) = time.perf_counter(), data.split(analysis)
    plan, threads = make_plan(table, responses, analysis), default_threads()
    scanner, blocks = Scanner(table, responses, analysis, plan), []
    for position in range(plan.n_blocks):

        def share(fraction: float, done: int = position) -> None:
            progress((done + fraction) / plan.n_blocks)

        blocks.append(scanner.run(position, share, threads))
    return join_blocks(plan, analysis, blocks, Timing(wall_seconds=time.perf_counter() - began))
