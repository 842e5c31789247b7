"""Medians, equal-tailed intervals and posterior standard deviations, from the records."""

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.estimates import Intervals
from lassoband.core.run import Run
from lassoband.methods.bayesian_lasso.chains import Chains
from lassoband.methods.bayesian_lasso.diagnostics import sorted_quantiles
from lassoband.methods.bayesian_lasso.records import Record, SparseRecord


def summarise_targets(chains: Chains, ess: Floats, run: Run) -> tuple[Intervals, Floats]:
    """The targets' intervals, and their medians' Monte Carlo errors given each column's `ess`."""
    design = chains.design
    table = np.zeros((5, design.p))
    for record in chains.coefficients:
        places = np.flatnonzero(np.isin(record.columns, design.targets))
        table[:, record.columns] = _summarise(
            record, places, ess[record.columns], design.level, run
        )
    *intervals, mc_error = table[:, design.targets]
    return Intervals(*intervals), mc_error


def summarise_all(record: Record, level: float, run: Run) -> Intervals | None:
    count = len(record.columns)
    table = _summarise(record, np.arange(count), np.full(count, np.nan), level, run)
    return Intervals(*table[:4]) if count else None


def read_columns(chains: Chains, columns: Indices) -> Floats:
    """(chains, draws, columns) for ascending columns that are held in full."""
    records = chains.forced, chains.free
    parts = [record.read(np.flatnonzero(np.isin(record.columns, columns))) for record in records]
    return np.concatenate(parts).transpose(1, 2, 0)


def _summarise(record: Record, places: Indices, ess: Floats, level: float, run: Run) -> Floats:
    """(5, columns) median, bounds, standard deviation and Monte Carlo error, filled at `places`."""
    table, tail = np.zeros((5, len(record.columns))), (1 - level) / 2
    if isinstance(record, SparseRecord):
        # A column that is in too seldom to reach either tail has all its quantiles at zero.
        table[3] = np.sqrt(np.maximum(record.moment(2) - record.moment(1) ** 2, 0))
        places = places[record.inclusion()[places] > tail / 2]

    def fill(part: Indices) -> None:
        ordered = np.sort(record.read(part).reshape(len(part), -1))
        table[:3, part] = sorted_quantiles(ordered, np.array([0.5, tail, 1 - tail]))
        table[3, part] = ordered.std(axis=1)
        # The share of draws below the true median has a standard error of ½/√ESS.
        shift = 0.5 / np.sqrt(np.nan_to_num(ess[part], nan=np.inf).clip(1))
        below, above = sorted_quantiles(ordered, 0.5 + np.array([-shift, shift]))
        table[4, part] = (above - below) / 2

    run.map(fill, record.parts(places))
    return table
