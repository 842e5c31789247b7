"""A request for intervals as a job: one unit for each method."""

from collections.abc import Mapping
from typing import cast

from lassoband.core.run import Progress
from lassoband.pipeline import combine, failed, fit_method
from lassoband.preparation.encode import encode
from lassoband.preparation.prepare import check
from lassoband.preparation.sizes import check_sizes
from lassoband.reporting.draws import dump_draws
from lassoband.reporting.screened import dump_by_column
from lassoband.simulation.cost import Size, replicate_seconds
from lassoband.tables import load_table
from lassoband_schemas.errors import Problem
from lassoband_schemas.intervals import Analysis, IntervalsRequest, StoredData
from lassoband_schemas.results import IntervalsResult, MethodResult, Timing
from lassoband_schemas.variants import Variant
from lassoband_workers.store.jobs import Outline
from lassoband_workers.store.outputs import BY_COLUMN, DRAWS
from lassoband_workers.store.queue import FITS, SHORT_FITS, SHORT_SECONDS
from lassoband_workers.work.requests import Parts
from lassoband_workers.work.tables import Tables


class IntervalsWork:
    def __init__(self, parts: Parts, tables: Tables) -> None:
        self._data_name: str | None = None
        if "table" in parts:
            self._request = Analysis.model_validate_json(parts["fields"])
            table = load_table(parts["table"])
            self._problem = encode(table, str(table.response), self._request)
        else:
            self._request = request = IntervalsRequest.model_validate_json(parts["fields"])
            data = cast(StoredData, request.data)
            traits = None if data.traits is None else tables[data.traits]
            self._problem = encode(tables[data.dataset], data.response, request, traits)
            self._data_name = tables.name(data.dataset)

    def outline(self) -> Outline:
        """The job to store, unless the data cannot be fitted."""
        check_sizes(self._problem, self._request)
        check(self._problem, self._request)
        labels, n, p = self._request.labels, len(self._problem.X), self._problem.p
        title = f"{self._problem.response_name} on {n:,} × {p:,}: {', '.join(labels)}"
        return Outline(
            "intervals", self._request.title or title, len(labels), labels, self._priority()
        )

    def _priority(self) -> int:
        """A fit is short if the estimate of each method's time says so."""
        problem = self._problem
        size = Size(len(problem.X), problem.p, 0, len(problem.targets))
        seconds = (
            replicate_seconds(size, False, [Variant(method.name, method)])
            for method in self._request.methods
        )
        return SHORT_FITS if max(seconds) <= SHORT_SECONDS else FITS

    def run(
        self, position: int, progress: Progress, threads: int
    ) -> tuple[MethodResult, dict[str, bytes]]:
        outcome = fit_method(self._problem, self._request, position, progress, threads)
        if outcome.result.n_unlisted:
            return outcome.result, {f"{BY_COLUMN}{position}": dump_by_column(outcome.result)}
        if outcome.draws is None:
            return outcome.result, {}
        return outcome.result, {f"{DRAWS}{position}": dump_draws(outcome.draws)}

    def dump(self, output: MethodResult) -> bytes:
        return output.model_dump_json().encode()

    def join(
        self, outputs: Mapping[int, MethodResult | bytes | Problem], timing: Timing
    ) -> IntervalsResult:
        results = [self._result(position, output) for position, output in outputs.items()]
        result = combine(self._problem, self._request, results, timing)
        result.data_name = self._data_name
        return result

    def _result(self, position: int, output: MethodResult | bytes | Problem) -> MethodResult:
        if isinstance(output, Problem):
            return failed(self._request, position, output)
        return MethodResult.model_validate_json(output) if isinstance(output, bytes) else output
