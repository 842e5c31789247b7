"""The work behind requests whose cost grows with the data. The pool runs it, unless it is small."""

from typing import Any

from pydantic_core import from_json

from lassoband.core.frames import as_entries, whole_table
from lassoband.core.spool import Bytes
from lassoband.reporting import results
from lassoband.reporting.draws import dump_draws
from lassoband.reporting.screened import load_by_column
from lassoband.simulation.study import Study
from lassoband.tables import parse_table
from lassoband.tables.example import example_table
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.intervals import IntervalsRequest
from lassoband_schemas.jobs import (
    CoefficientPage,
    CoefficientsQuery,
    CsvQuery,
    Job,
    JobsQuery,
    PageQuery,
    PictureQuery,
    PlotQuery,
    TableQuery,
    UploadQuery,
)
from lassoband_schemas.results import Coefficient, IntervalsResult
from lassoband_schemas.scans import ScanRequest
from lassoband_schemas.simulations import SimulationRequest, SimulationResult
from lassoband_service import scan_tasks
from lassoband_service.errors import MalformedError
from lassoband_service.pool_process import Content
from lassoband_workers.errors import NotFoundError
from lassoband_workers.manager import JobManager
from lassoband_workers.store import chunks

_FEW_CONTAINERS = 10_000
_BYTES_OF_A_JOB = 5000  # in a listing, with the most methods that a job can have

RequestType = type[IntervalsRequest] | type[SimulationRequest] | type[ScanRequest]


def store_table(
    manager: JobManager,
    owner: str,
    options: UploadQuery,
    key: str | None,
    as_form: bool,
    content: Bytes,
) -> str:
    try:
        table = parse_table(content, options)
    except InputError as error:
        if as_form and content and content.find(b"\n") < 0:
            raise type(error)(f"{error} curl -d drops line breaks: use --data-binary.") from None
        raise
    given = options.model_dump(mode="json", exclude_defaults=True, exclude={"name"})
    return manager.add_dataset(owner, table, key, options.name, given)


def submit(
    manager: JobManager, owner: str, model: RequestType, key: str | None, body: Bytes
) -> Job:
    return manager.submit(owner, model.parse(_json_object(body)), key)


def submit_if_small(manager: JobManager, owner: str, key: str | None, body: bytes) -> Job | None:
    """Submit a request for intervals unless checking it would take much memory or time."""
    if body.count(b"[") + body.count(b"{") > _FEW_CONTAINERS:
        return None
    request = IntervalsRequest.parse(_json_object(body))
    return None if manager.is_large(owner, request) else manager.submit(owner, request, key)


def dataset_json(manager: JobManager, owner: str, dataset_id: str, most_bytes: int | None) -> bytes:
    return manager.dataset(owner, dataset_id, most_bytes).model_dump_json().encode()


def datasets_json(
    manager: JobManager, owner: str, query: PageQuery, most_bytes: int | None
) -> bytes:
    page = manager.datasets(owner, query.cursor, query.limit, most_bytes)
    return page.model_dump_json().encode()


def jobs_json(manager: JobManager, owner: str, query: JobsQuery, most_bytes: int | None) -> bytes:
    chunks.require_within(query.limit * _BYTES_OF_A_JOB, most_bytes)
    page = manager.jobs(owner, query.cursor, query.limit, query.state, query.kind)
    return page.model_dump_json().encode()


def result_json(manager: JobManager, owner: str, job_id: str, most_bytes: int | None) -> bytes:
    return manager.result(owner, job_id, most_bytes=most_bytes)[1]


def job_with_result(manager: JobManager, owner: str, job: Job, most_bytes: int | None) -> bytes:
    """A result can be many megabytes, so it is spliced in as it was stored, and never parsed."""
    head = job.model_dump_json(exclude={"result"}).encode().removesuffix(b"}")
    return b"".join([head, b',"result":', result_json(manager, owner, job.id, most_bytes), b"}"])


def partial_result(manager: JobManager, owner: str, job_id: str) -> bytes:
    return manager.result(owner, job_id, partial=True)[1]


def result_csv(manager: JobManager, owner: str, job_id: str, query: CsvQuery) -> Content:
    if manager.job(owner, job_id).kind == "scan":
        return scan_tasks.result_csv(manager, owner, job_id, query)
    result = _result(manager, owner, job_id, query.partial)
    if isinstance(result, IntervalsResult) and not (query.signals or query.summary):
        return map(str.encode, results.csv_parts(results.tidy(result)))
    return _csv(result, query)


def coefficients(manager: JobManager, owner: str, job_id: str, query: CoefficientsQuery) -> bytes:
    if manager.job(owner, job_id).kind != "intervals":
        raise NotFoundError("This job has no coefficients. Only a fit has them.")
    result = IntervalsResult.model_validate_json(manager.result(owner, job_id, query.partial)[1])
    fitted = {own.label: own for own in result.results if own.error is None}
    if (own := fitted.get(query.method or next(iter(fitted), ""))) is None:
        raise InputError(f"method: choose one that succeeded: {name_some(list(fitted)) or 'none'}.")
    if query.format == "binary":
        if not own.n_unlisted:
            raise NotFoundError("The result itself lists all of this job's coefficients.")
        return manager.by_column(owner, job_id, own.label)
    if own.n_unlisted:
        load_by_column(own, manager.by_column(owner, job_id, own.label))
    table = whole_table(own)
    if query.search:
        table = table[table.index.str.contains(query.search, case=False, regex=False)]
    if query.chromosome is not None:
        table = table[table["chromosome"] == query.chromosome]
    if query.order == "p":
        p_values = table["marginal_p_value"].fillna(table["p_value"])
        table = table.iloc[p_values.to_numpy().argsort(kind="stable")]
    entries = as_entries(table.iloc[query.offset : query.offset + query.limit], Coefficient)
    page = CoefficientPage(total=len(table), offset=query.offset, coefficients=entries)
    return page.model_dump_json().encode()


def draws_csv(manager: JobManager, owner: str, job_id: str, method: str | None) -> bytes:
    return results.to_csv(manager.draws(owner, job_id, method)).encode()


def draws_binary(manager: JobManager, owner: str, job_id: str, method: str | None) -> bytes:
    return dump_draws(manager.draws(owner, job_id, method))


def example_csv(manager: JobManager, owner: str) -> bytes:
    return results.to_csv(example_table()).encode()


def plot(manager: JobManager, owner: str, job_id: str, query: PlotQuery) -> bytes:
    return _picture(_result(manager, owner, job_id, query.partial), query)


def render_given(
    manager: JobManager, owner: str, query: PictureQuery | TableQuery, body: Bytes
) -> bytes:
    """A result may have been edited on its way here, so that its parts no longer fit together."""
    fields = _json_object(body)
    try:
        result = (SimulationResult if "cells" in fields else IntervalsResult).model_validate(fields)
        return _picture(result, query) if isinstance(query, PictureQuery) else _csv(result, query)
    except InputError:
        raise
    except (ArithmeticError, LookupError, TypeError, ValueError):
        raise InputError("The body must be a job's result, as the service gave it.") from None


def _csv(result: IntervalsResult | SimulationResult, query: TableQuery) -> bytes:
    if isinstance(result, SimulationResult):
        if query.signals:
            raise InputError("signals: only a fit has them.")
        table = Study(result).summary if query.summary else Study(result).table
    elif query.summary:
        raise InputError("summary: only a study has one.")
    else:
        table = results.tidy_signals(result) if query.signals else results.tidy(result)
    return results.to_csv(table).encode()


def _picture(result: IntervalsResult | SimulationResult, query: PictureQuery) -> bytes:
    from lassoband import plots  # matplotlib loads only where plots are asked for

    return plots.render(
        plots.figure(result, query.kind, query.top, query.width, query.signal), query.format
    )


def _result(
    manager: JobManager, owner: str, job_id: str, partial: bool
) -> IntervalsResult | SimulationResult:
    kind, text = manager.result(owner, job_id, partial)
    if kind == "scan":
        raise InputError("A scan has no plot. Fit one of its responses alone to see that one's.")
    if kind != "intervals":
        return SimulationResult.model_validate_json(text)
    result = IntervalsResult.model_validate_json(text)
    for own in result.results:
        if own.n_unlisted:
            load_by_column(own, manager.by_column(owner, job_id, own.label))
    return result


def _json_object(body: Bytes) -> dict[str, Any]:
    """NaN is let through, so that validation can name the field that holds it."""
    try:
        fields = from_json(str(body, "utf-8-sig"), allow_inf_nan=True)
    except ValueError as error:
        raise MalformedError(f"The body is not JSON in UTF-8: {error}.") from None
    if not isinstance(fields, dict):
        raise InputError("The body must be a JSON object. /docs has examples.")
    return fields
