"""The library's call for simulation studies."""

import time
from typing import Any

from lassoband.core.run import Progress, default_threads, no_progress
from lassoband.simulation.plan import make_plan
from lassoband.simulation.processes import run_blocks
from lassoband.simulation.request import Spec, parse_study
from lassoband.simulation.study import Study
from lassoband.simulation.summary import summarise
from lassoband_schemas.errors import InputError
from lassoband_schemas.results import Timing


def simulate(
    spec: Spec = None,
    X: Any = None,
    y: Any = None,
    *,
    progress: Progress = no_progress,
    workers: int | None = None,
    **fields: Any,
) -> Study:
    """Measure the coverage, width and power of methods by simulation.

    `spec` is a simulation request as a dict, or the name of a preset; other keywords override its
    fields. With `X`, the study runs on those predictors, with the coefficients in `beta` or else
    those fitted to `y`; `traits`, `targets`, `adjust_for` and `cluster` then apply as in a fit.
    `progress` is called with the fraction done. A long study uses `workers`
    processes, by default one for each core; the numbers do not depend on how many.
    """
    if workers is not None and (not isinstance(workers, int) or workers < 1):
        raise InputError(f"workers must be a positive whole number, not {workers!r}.")
    began = time.perf_counter()
    plan = make_plan(*parse_study(spec, X, y, fields))
    finished = run_blocks(plan, plan.blocks(), workers or default_threads(), progress)
    result = summarise(plan.request, (tally for _, tally in finished), Timing(wall_seconds=0))
    result.timing.wall_seconds = time.perf_counter() - began
    return Study(result)
