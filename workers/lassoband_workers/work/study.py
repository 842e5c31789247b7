"""A simulation study as a job: one unit for each block of replicates."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from lassoband.core.run import Progress
from lassoband.preparation.sizes import check_draws
from lassoband.simulation.plan import Block, Plan, make_plan
from lassoband.simulation.summary import summarise
from lassoband.tables.join import join
from lassoband_schemas.errors import Problem
from lassoband_schemas.results import Timing
from lassoband_schemas.simulations import OwnDesign, SimulationRequest, SimulationResult
from lassoband_workers.store.jobs import Outline
from lassoband_workers.store.queue import STUDIES
from lassoband_workers.work.requests import Parts
from lassoband_workers.work.tables import Tables

if TYPE_CHECKING:
    from lassoband.simulation.runner import Runner


def outline_study(request: SimulationRequest, tables: Tables) -> tuple[Outline, bytes]:
    """The job and its blocks, which are stored because a later release may cut differently."""
    plan = _plan(request, tables)
    for n, p, _, scored in set(map(plan.size, plan.settings)):
        for variant in plan.variants:
            check_draws(variant.method, n, p, scored)
    blocks = plan.blocks()
    outline = Outline("simulation", request.title or plan.title, len(blocks), [], STUDIES)
    return outline, json.dumps(blocks).encode()


class StudyWork:
    def __init__(self, parts: Parts, tables: Tables) -> None:
        self._request = SimulationRequest.model_validate_json(parts["fields"])
        self._blocks, self._tables = json.loads(parts["blocks"]), tables

    def run(
        self, position: int, progress: Progress, threads: int
    ) -> tuple[bytes, dict[str, bytes]]:
        """A block runs on one thread, since the other workers run the study's other blocks."""
        return self._runner.run(Block(*self._blocks[position]), progress, threads=1), {}

    def dump(self, output: bytes) -> bytes:
        return output

    def join(self, outputs: Mapping[int, bytes | Problem], timing: Timing) -> SimulationResult:
        tallies = (output for output in outputs.values() if isinstance(output, bytes))
        result = summarise(self._request, tallies, timing)
        result.data_name = self._tables.name(self._request.dataset)
        return result

    @cached_property
    def _runner(self) -> "Runner":
        from lassoband.simulation.runner import Runner  # the API joins outputs without numba

        return Runner(_plan(self._request, self._tables))


def _plan(request: SimulationRequest, tables: Tables) -> Plan:
    if request.dataset is None:
        return make_plan(request)
    table = tables[request.dataset]
    if isinstance(design := request.design, OwnDesign) and design.traits:
        table = join(table, tables[design.traits], design.missing)
    return make_plan(request, table)
