"""The library's call for simulation studies."""

import time
from typing import Any, Unpack

from lassoband.core.keywords import StudyFields
from lassoband.core.run import Progress, default_threads, no_progress
from lassoband.core.signatures import documented
from lassoband.simulation.plan import make_plan
from lassoband.simulation.processes import run_blocks
from lassoband.simulation.request import Spec, parse_study
from lassoband.simulation.study import Study
from lassoband.simulation.summary import summarise
from lassoband_schemas.errors import InputError
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.results import Timing
from lassoband_schemas.simulations import OwnDesign, SimulationRequest


@documented(
    SimulationRequest,
    OwnDesign,
    Analysis,
    workers="How many processes a long study uses; by default one for each core. The numbers do "
    "not depend on it.",
)
def simulate(
    spec: Spec = None,
    X: Any = None,
    y: Any = None,
    *,
    progress: Progress = no_progress,
    workers: int | None = None,
    **fields: Unpack[StudyFields],
) -> Study:
    """Measure the coverage, width and power of methods by simulation.

    With `X`, the study runs on those predictors, with the coefficients in `beta` or else those
    fitted to `y`. The keywords that name columns then apply as in a fit.

    Returns
    -------
    Study
        Its `summary` has a row for each cell and method.

    Examples
    --------
    >>> import lassoband
    >>> design = {"n": 50, "p": 80, "rho": [0, 0.9]}
    >>> study = lassoband.simulate(design=design, beta=[1, 1], methods="oracle", replicates=20)
    >>> len(study.summary)
    2
    """
    if workers is not None and (not isinstance(workers, int) or workers < 1):
        raise InputError(f"workers must be a positive whole number, not {workers!r}.")
    began = time.perf_counter()
    plan = make_plan(*parse_study(spec, X, y, fields))
    finished = run_blocks(plan, plan.blocks(), workers or default_threads(), progress)
    result = summarise(plan.request, (tally for _, tally in finished), Timing(wall_seconds=0))
    result.timing.wall_seconds = time.perf_counter() - began
    return Study(result)
