"""What a scan will fit, checked before any work starts, and cut into blocks of responses."""

import math

import numpy as np
from pydantic import BaseModel

from lassoband.preparation.encode import encode_coded
from lassoband.preparation.sizes import check_sizes
from lassoband.reporting.account import account_of
from lassoband.scans.screened import encode_screened
from lassoband.tables import Table
from lassoband.tables.lookup import Lookup
from lassoband_schemas.base import doubts_about
from lassoband_schemas.errors import LimitError
from lassoband_schemas.limits import enforce
from lassoband_schemas.results import Account
from lassoband_schemas.scans import ScanAnalysis

_BLOCK_SECONDS = 10  # if each of its responses costs as much as the scan's dearest
_FEWEST_BLOCKS = 64  # so that a small scan also spreads evenly, and no worker long runs alone
_SHORTEST_BLOCK_SECONDS = 0.2  # or handing a block out would cost as much as fitting it
_LARGEST_BLOCK = 100


class ScanPlan(BaseModel):
    """All that joining the blocks needs to know of the data."""

    n: int
    p: int
    n_responses: int
    block_size: int
    seconds: float = 0.0  # the rough cost of the whole scan, which sets its place in the queue
    notes: list[str]
    account: Account = Account()
    covariates: list[str] = []  # whose tests are a family of their own
    dropped_rows: list[str] = []

    @property
    def n_blocks(self) -> int:
        return math.ceil(self.n_responses / self.block_size)


def make_plan(table: Table, responses: Table, analysis: ScanAnalysis) -> ScanPlan:
    """Raise for a fault in X or in the request, and for a scan that is past a limit."""
    count = len(responses.names)
    enforce("max_fits", count, "responses")
    shared, _ = split_references(analysis, table, responses)
    problem = (
        encode_screened(table, None, shared)
        if table.compact
        else encode_coded(table, None, shared)[0]
    )
    check_sizes(problem, analysis)
    n, p = len(problem.X), problem.p
    targets = p if table.compact and not analysis.targets else len(problem.targets)
    by_chance = round(count * targets * analysis.keep_below)
    try:
        enforce("max_scan_pairs", by_chance, "kept pairs (responses × targets × keep_below)")
    except LimitError as error:
        raise LimitError(f"{error} Lower keep_below, or name fewer targets.") from None
    alone, sharing = (
        _screen_seconds(n, p, same_columns)
        if table.compact
        else analysis.method.seconds(n * p, targets, same_columns)
        for same_columns in (False, True)
    )
    n_alone = _count_unshared(responses, analysis)
    seconds = alone if n_alone else sharing
    size = min(_BLOCK_SECONDS / seconds, count / _FEWEST_BLOCKS, _LARGEST_BLOCK)
    size = min(max(size, _SHORTEST_BLOCK_SECONDS / seconds), count)
    covariates = np.setdiff1d(np.flatnonzero(problem.forced), problem.treatments)
    return ScanPlan(
        n=n,
        p=p,
        n_responses=count,
        block_size=math.ceil(size),
        seconds=count * sharing + min(n_alone + 1, count) * (alone - sharing),
        notes=problem.notes + doubts_about(analysis.level),
        account=account_of(problem, analysis),
        covariates=[]
        if analysis.targets or analysis.treatments
        else [problem.names[j] for j in covariates],
        dropped_rows=problem.dropped_rows,
    )


def _screen_seconds(n: int, p: int, has_kinship: bool) -> float:
    return 0.5 + 1e-8 * n * p + (n / 2000) ** 3 * (0.5 if has_kinship else 2)


def _count_unshared(responses: Table, analysis: ScanAnalysis) -> int:
    """How many responses may need the work on X anew, for their own rows or their own model."""
    if analysis.model not in (None, "linear") or analysis.event or analysis.exposure:
        return len(responses.names)
    count = 0
    for y in map(responses.column, responses.names):
        is_plain = isinstance(y, np.ndarray) and np.isfinite(y).all()
        count += not is_plain or (analysis.model is None and len(np.unique(y)) == 2)
    return count


def split_references(
    analysis: ScanAnalysis, table: Table, responses: Table
) -> tuple[ScanAnalysis, dict[str, str]]:
    """The request without the reference levels of responses, and those levels by response."""
    in_table, in_responses = Lookup(table.names), Lookup(responses.names)
    shared, own = {}, {}
    for entry, level in analysis.reference.items():
        if (response := in_responses.get(entry)) is not None:
            own[response] = level
        if response is None or in_table.get(entry) is not None:
            shared[entry] = level
    return analysis.model_copy(update={"reference": shared}), own
