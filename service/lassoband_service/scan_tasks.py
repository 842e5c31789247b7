"""The work behind the answers about a scan's pairs. The pool runs it."""

from lassoband.reporting.results import to_csv
from lassoband.scans.pairs import csv_file, parquet_file
from lassoband.scans.result import tidy_signals
from lassoband_schemas.errors import InputError
from lassoband_schemas.jobs import CsvQuery
from lassoband_schemas.scans import PairsQuery, ScanColumns, ScanPage, ScanResult
from lassoband_service.pool_process import Content
from lassoband_workers.manager import JobManager


def result_csv(manager: JobManager, owner: str, job_id: str, query: CsvQuery) -> Content:
    if query.summary:
        raise InputError("summary: only a study has one.")
    if not query.signals:
        return pairs(manager, owner, job_id, PairsQuery(format="csv", partial=query.partial))
    result = ScanResult.model_validate_json(manager.result(owner, job_id, query.partial)[1])
    return to_csv(tidy_signals(result)).encode()


def pairs(manager: JobManager, owner: str, job_id: str, query: PairsQuery) -> Content:
    stored = manager.pairs(owner, job_id, query.partial)
    rows = stored.find(query.response, query.name, query.search, query.without)
    if query.format != "json":
        return (csv_file if query.format == "csv" else parquet_file)(stored.batches(rows))
    columns = ScanColumns(**stored.take(rows[query.offset :][: query.limit]).to_pydict())
    return (
        ScanPage(total=len(rows), offset=query.offset, columns=columns).model_dump_json().encode()
    )
