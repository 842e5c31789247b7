"""The true coefficients of a cell, and which of them are scored."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.simulation.cells import Setting
from lassoband_schemas.errors import InputError
from lassoband_schemas.simulations import SimulationRequest

_FEWEST_SCORED = 10
_SCORED_ZEROS = 5


@dataclass(frozen=True)
class Truth:
    """Columns count as in the user's table, and coefficients are in its units."""

    support: Indices  # the columns whose coefficients are not zero, ascending
    effects: Floats  # their coefficients
    scored: Indices  # ascending
    treatments: Indices  # ascending

    @property
    def scored_beta(self) -> Floats:
        beta = np.zeros(len(self.scored))
        beta[np.isin(self.scored, self.support)] = self.effects[np.isin(self.support, self.scored)]
        return beta


def drawn_truth(setting: Setting, request: SimulationRequest) -> Truth:
    """By default the treatments are scored. Without any, the first ten columns are, and each
    given one with the five after it."""
    assert setting.shape is not None and setting.beta != "fitted"
    p, beta, report = setting.shape.p, setting.beta, request.report
    treatments = np.unique(_drawn_columns(request.treatments, p, "treatments"))
    if isinstance(beta, dict):
        given, effects = _drawn_columns(beta, p, "beta"), np.array(list(beta.values()))
    else:
        given, effects = np.arange(len(beta)), np.array(beta)
    if isinstance(report, list):
        scored = np.sort(_drawn_columns(dict.fromkeys(report), p, "report"))
    elif report is not None:
        scored = np.arange(min(report, p))
    elif len(treatments):
        scored = treatments
    else:
        following = np.add.outer(given, np.arange(_SCORED_ZEROS + 1))
        scored = np.union1d(np.arange(_FEWEST_SCORED), following)
    order = np.argsort(given)
    order = order[effects[order] != 0]
    return Truth(given[order], effects[order], scored[scored < p], treatments)


def drawn_names(columns: Indices) -> list[str]:
    return [f"x{column + 1}" for column in columns.tolist()]


def _drawn_columns(names: Iterable[str], p: int, field: str) -> Indices:
    columns = []
    for name in names:
        if not re.fullmatch("x[1-9][0-9]{0,17}", name) or int(name[1:]) > p:
            raise InputError(f"{field}: there is no column {name!r}; the design has x1 to x{p}.")
        columns.append(int(name[1:]) - 1)
    return np.array(columns, np.int64)
