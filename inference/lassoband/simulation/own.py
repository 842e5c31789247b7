"""A data set's predictors as the design of a study: the names in the request, resolved."""

from dataclasses import dataclass, replace

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.problem import Problem
from lassoband.core.randomness import generator
from lassoband.families import FAMILIES, Scatter
from lassoband.preparation.coding import Coding
from lassoband.preparation.encode import encode_coded
from lassoband.preparation.prepare import check
from lassoband.simulation.cells import Setting
from lassoband.tables import Table
from lassoband.tables.genotypes import expanded
from lassoband.tables.lookup import Lookup
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.simulations import Beta, OwnDesign, SimulationRequest


@dataclass(frozen=True)
class OwnData:
    problem: Problem  # its y is a stand-in where the study needs nothing of it
    analysis: Analysis
    coding: Coding
    reported: Indices | None  # the columns that `report` or `targets` asks for
    scores_planted: bool  # whether the planted columns are scored too

    def planted(self, beta: Beta) -> Floats:
        """(p,) the coefficients that the user chose."""
        assert beta != "fitted"
        if isinstance(beta, dict):
            return self.coding.weights(beta, "beta")
        p = len(self.problem.names)
        if len(beta) > p:
            raise InputError(f"beta: {len(beta)} coefficients do not fit a design with p={p}.")
        return np.pad(np.array(beta, float), (0, p - len(beta)))


def read_own(request: SimulationRequest, table: Table, settings: list[Setting]) -> OwnData:
    design, table = request.design, expanded(table)
    assert isinstance(design, OwnDesign)
    fields = design.model_dump(exclude={"dataset", "response", "traits"})
    fields |= {"treatments": request.treatments, "model": request.model}
    analysis = Analysis.parse(fields | {"level": request.level, "seed": request.seed})
    if methods := request.method_names:
        Analysis.parse(fields | {"methods": methods})  # refuses what a method cannot honour
    response = design.response or table.response or Lookup(table.names).get("y")
    is_fitted = any(setting.beta == "fitted" for setting in settings)
    if is_fitted and response is None:
        raise InputError(
            "beta: to fit the coefficients, name the response. Or plant your own, such as "
            f'{{"{table.names[0]}": 1}}.'
        )
    problem, coding = encode_coded(table, response, analysis)
    if not is_fitted and (response is None or problem.response.model == "linear"):
        rng, family = generator(0, "stand-in"), FAMILIES[problem.response.model]
        y = family.draw(np.zeros(len(problem.X)), rng, Scatter()).y
        problem = replace(problem, response=replace(problem.response, y=y))
    check(problem, analysis)

    reported = None
    only_targets = bool(design.targets or (request.treatments and request.report is None))
    if only_targets:
        reported = problem.targets
    elif isinstance(request.report, list):
        reported = coding.columns(request.report, "report")
    elif request.report:
        reported = np.arange(min(request.report, len(problem.names)))
    own = OwnData(problem, analysis, coding, reported, not only_targets)
    for setting in settings:
        if setting.beta != "fitted":
            _refuse_constant(problem, np.flatnonzero(own.planted(setting.beta)))
    return own


def _refuse_constant(problem: Problem, support: Indices) -> None:
    if (constant := support[np.ptp(problem.X[:, support], axis=0) == 0]).size:
        names = name_some([problem.names[column] for column in constant])
        raise InputError(f"beta: a constant column can have no effect: {names}.")
