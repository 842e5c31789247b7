"""The work behind the answers about a scan's pairs. The pool runs it."""

from lassoband.reporting.results import to_csv
from lassoband.scans.blocks import dump_pairs
from lassoband.scans.result import page_of, tidy_signals
from lassoband_schemas.errors import InputError
from lassoband_schemas.jobs import CsvQuery
from lassoband_schemas.scans import PairsQuery, ScanResult
from lassoband_workers.manager import JobManager

_CSV_ROWS_AT_ONCE = 50_000


def result_csv(manager: JobManager, owner: str, job_id: str, query: CsvQuery) -> bytes:
    if query.summary:
        raise InputError("summary: only a study has one.")
    if not query.signals:
        return pairs(manager, owner, job_id, PairsQuery(format="csv", partial=query.partial))
    result = ScanResult.model_validate_json(manager.result(owner, job_id, query.partial)[1])
    return to_csv(tidy_signals(result)).encode()


def pairs(manager: JobManager, owner: str, job_id: str, query: PairsQuery) -> bytes:
    found = manager.pairs(owner, job_id, query.partial)
    for column in ("response", "name"):
        if (wanted := getattr(query, column)) is not None:
            found = found[found[column] == wanted]
    if query.search:
        in_response, in_name = (
            found[column].str.contains(query.search, case=False, regex=False)
            for column in ("response", "name")
        )
        found = found[in_response | in_name]
    if query.format == "json":
        return page_of(found, query.offset, query.limit).model_dump_json().encode()
    if query.format == "parquet":
        return dump_pairs(found)
    header = to_csv(found[:0])
    parts = (
        to_csv(found[start : start + _CSV_ROWS_AT_ONCE]).removeprefix(header).encode()
        for start in range(0, len(found), _CSV_ROWS_AT_ONCE)
    )
    return b"".join([header.encode(), *parts])
