"""A study, checked and cut into blocks of replicates. Nothing here needs the compiled kernels."""

from dataclasses import dataclass
from functools import cached_property
from math import log2
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lassoband.simulation.cells import Setting, count_settings, list_settings
from lassoband.simulation.cost import Size, replicate_seconds
from lassoband.simulation.labels import label_cells
from lassoband.simulation.truth import drawn_truth
from lassoband_schemas.errors import InputError, LimitError
from lassoband_schemas.limits import enforce
from lassoband_schemas.simulations import FEWEST_ROWS, SimulationRequest
from lassoband_schemas.variants import Variant

if TYPE_CHECKING:
    from lassoband.simulation.own import OwnData
    from lassoband.tables import Table

_MOST_CELLS = 10_000
_USUALLY_SCORED = 30  # on a data set, where the count is not known before the fit
_BLOCK_SECONDS = 2.0
_FEWEST_BLOCKS = 8  # so that a short study still has progress, and work for each worker
_MOST_BLOCKS = 20_000


class Block(NamedTuple):
    """The replicates from `start` up to `stop` of one cell, for every method."""

    cell: int
    start: int
    stop: int


@dataclass(frozen=True)
class Plan:
    request: SimulationRequest
    settings: list[Setting]
    variants: list[Variant]
    own: "OwnData | None"

    @property
    def title(self) -> str:
        methods = ", ".join(dict.fromkeys(variant.method.name for variant in self.variants))
        count = len(self.settings)
        model = self.request.model or "linear"
        cells = f"{count:,} designs" if count > 1 else label_cells(self.settings, model)[0]
        if self.own is not None:
            cells = "a table of {:,} × {:,}".format(*self.own.problem.X.shape)
        replicates = f"{self.request.replicates:,} replicates"
        return f"Coverage on {self.request.preset or cells}, {replicates}: {methods}"

    def blocks(self, size: int | None = None) -> list[Block]:
        """Blocks of `size` replicates, or by default of a second or two.

        Cells take turns, so partial results span the grid. Those on one fixed X stay together,
        so that the work on that X is done once.
        """
        replicates, blocks = self.request.replicates, []
        turns: dict[int | None, int] = {}
        for cell, setting in enumerate(self.settings):
            step = size or self._block_size(cell)
            turn = turns.setdefault(setting.design_key if setting.fixed else None, cell)
            blocks += [
                (turn, start, Block(cell, start, min(start + step, replicates)))
                for start in range(0, replicates, step)
            ]
        return [block for *_, block in sorted(blocks)]

    def _block_size(self, cell: int) -> int:
        """A power of two, which keeps a tally smallest."""
        total = len(self.settings) * self.request.replicates
        size = min(_BLOCK_SECONDS / self._seconds[cell], total / _FEWEST_BLOCKS)
        return 2 ** int(log2(max(size, 2 * total / _MOST_BLOCKS, 1)))

    @cached_property
    def _seconds(self) -> list[float]:
        """For one replicate of each cell."""
        return [
            replicate_seconds(self.size(setting), setting.fixed, self.variants)
            for setting in self.settings
        ]

    def size(self, setting: Setting) -> Size:
        if setting.shape is not None:
            truth = drawn_truth(setting, self.request)
            signals = len(np.union1d(truth.support, truth.treatments))
            return Size(setting.shape.n, setting.shape.p, signals, len(truth.scored))
        assert self.own is not None
        problem, reported = self.own.problem, self.own.reported
        in_model = problem.forced
        if setting.beta != "fitted":
            in_model = in_model | (self.own.planted(setting.beta) != 0)
        signals = int(np.count_nonzero(in_model))
        scored = signals + (_USUALLY_SCORED if reported is None else len(reported))
        return Size(len(problem.X), len(problem.names), signals, scored)


def make_plan(request: SimulationRequest, table: "Table | None" = None) -> Plan:
    """Refuse a study that cannot be run. `table` is the data set that its design names, if any."""
    variants = request.variants
    if (cells := count_settings(request)) > _MOST_CELLS:
        raise LimitError(f"The grid has {cells:,} cells; a study takes at most {_MOST_CELLS:,}.")
    fits = cells * len(variants) * request.replicates
    enforce("max_fits", fits, "fits in the study (cells × methods × replicates)")
    settings, own = list_settings(request), None
    if request.dataset is not None:
        from lassoband.simulation.own import read_own  # a drawn design needs no pandas

        if table is None:
            raise InputError("design.dataset names a data set of a service. Here, pass X instead.")
        own = read_own(request, table, settings)
    request.check_model(own.problem.response.model if own else request.model or "linear")
    for setting in settings:
        if setting.shape is not None:
            enforce("max_cells", setting.shape.n * setting.shape.p, "cells in the design")
            if setting.shape.n < (fewest := FEWEST_ROWS + len(set(request.treatments))):
                raise InputError(f"treatments: so many need at least {fewest} rows in every cell.")
    plan = Plan(request, settings, variants, own)
    _check_sizes(plan)
    return plan


def _check_sizes(plan: Plan) -> None:
    has_oracle = any(variant.method.name == "oracle" for variant in plan.variants)
    costs = (variant.method.draw_cost for variant in plan.variants)
    resamples = max((cost.number for cost in costs if cost and cost.keeps == "targets"), default=0)
    scores = effects = 0
    for setting in plan.settings:
        n, _, signals, scored = plan.size(setting)
        scores += scored * len(plan.variants)
        effects += len(setting.beta)
        enforce("max_fits", scores, "or more rows in the result (cells × methods × report)")
        enforce("max_fits", effects, "or more true coefficients in the result (cells × beta)")
        enforce("max_cells", resamples * scored, "bootstrap statistics (resamples × report)")
        if has_oracle and signals > n - 3:
            raise InputError(
                f"methods: oracle needs at least {signals + 3} rows for {signals} coefficients "
                f"that are not zero, and a cell has n={n}."
            )
