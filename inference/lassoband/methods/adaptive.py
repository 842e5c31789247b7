"""The adaptive lasso with a residual or perturbation bootstrap (Das, Gregory and Lahiri 2019)."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from lassoband.arrays import Floats, Indices
from lassoband.design import Design
from lassoband.estimates import Estimates, Intervals
from lassoband.lasso.batch import Batch, Pause
from lassoband.lasso.cross_validation import response_penalty
from lassoband.lasso.folds import Folds
from lassoband.lasso.solver import Solver, pause_in_map, response_unit
from lassoband.run import Run
from lassoband_schemas.options.adaptive import Adaptive

_CELLS = 2**20  # draws that are held densely at a time


@dataclass(frozen=True)
class TwoStages:
    """A lasso, then a lasso with weights 1/|b_j| on the columns that the first one kept."""

    solver: Solver
    penalty: float
    adaptive_penalty: float  # inf if the observed first stage kept no column to penalise

    def fit(
        self, responses: Floats, start: Batch | None = None, pause: Pause | None = None
    ) -> csr_array:
        """(B, p) the second stage's coefficients."""
        first = self.solver.batch(responses, start=start).solve(self.penalty, pause)
        kept, weights = _adaptive_weights(self.solver, first)
        second = first.reweighted(kept, weights).solve(self.adaptive_penalty, pause)
        rows, columns, values = second.entries()
        shape = (len(weights), len(self.solver.weights))
        return csr_array((values, (rows, kept[columns])), shape=shape)


def fit(design: Design, options: Adaptive, run: Run) -> Estimates:
    unit = response_unit(design.y)
    y = design.y / unit
    with run.stage("tuning", until=0.3):
        stages, beta = _tune(design, y, options, run)
    with run.stage("bootstrap", until=0.95):
        draws, intercepts = _bootstrap(design, y, stages, beta, options, run)

    def summarise(estimate: Floats, draws: csr_array, offsets: Floats | None = None) -> Intervals:
        low, high, spread = _quantiles_and_spread(draws, offsets, design.level)
        if options.interval == "basic":
            low, high = 2 * estimate - high, 2 * estimate - low
        return Intervals(unit * estimate, unit * low, unit * high, unit * spread)

    def combinations(weights: Floats | None, offsets: Floats | None = None) -> Intervals | None:
        if weights is None:
            return None
        return summarise(weights @ beta, draws @ csr_array(weights.T), offsets)

    with run.stage("intervals", until=1.0):
        coefficients = summarise(beta[design.targets], draws[:, design.targets])
        contrasts, means = combinations(design.contrasts), combinations(design.rows, intercepts)

    selected = (beta[design.targets] != 0) | (design.targets < design.n_forced)
    count = int(np.count_nonzero(beta[design.n_forced :]))
    tuning = {"penalty": unit * stages.penalty, "adaptive_penalty": stages.adaptive_penalty}
    tuning["adaptive_penalty"] *= unit * unit
    return Estimates(
        coefficients,
        selected=selected,
        not_selected=~selected,
        contrasts=contrasts,
        means=means,
        tuning={name: value if 0 < value < np.inf else None for name, value in tuning.items()},
        diagnostics={"support_size": count + design.n_forced},
        notes=[] if count or design.p == design.n_forced else ["No predictor was selected."],
    )


def perturbations(rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
    """4(U − ¼) with U ~ Beta(½, 3/2): mean 0, variance 1 and third moment 1."""
    # A uniform times an arcsine variable has that law, and is quicker to draw.
    arcsine = np.cos(np.pi * rng.random(shape, np.float32)) ** 2
    return 4 * rng.random(shape) * arcsine - 1


def _tune(design: Design, y: Floats, options: Adaptive, run: Run) -> tuple[TwoStages, Floats]:
    """Cross-validate each stage's penalty on the same folds. Returns them and the fit, β̂."""
    solver, folds = Solver.of(design), Folds.split(design, y, run.rng)
    penalty, adaptive_penalty = 0.0, np.inf
    first = solver.batch(y)
    if largest := first.largest_penalty():
        penalty = response_penalty(folds, solver.weights, largest, options.cv_rule, run)
    kept, (weights,) = _adaptive_weights(solver, first.solve(penalty, run.report))
    if largest := first.reweighted(kept, weights).largest_penalty():
        folds = folds.take(kept)
        adaptive_penalty = response_penalty(folds, weights, largest, options.cv_rule, run)
    stages = TwoStages(solver, penalty, adaptive_penalty)
    return stages, stages.fit(y, first, run.report).toarray()[0]


def _adaptive_weights(solver: Solver, first: Batch) -> tuple[Indices, Floats]:
    """The columns that any first stage kept, and each one's (B, kept) weights for them."""
    rows, columns, values = first.entries()
    kept = np.union1d(columns, np.flatnonzero(solver.weights == 0))
    weights = np.full((len(first.sizes), len(kept)), np.inf)
    with np.errstate(divide="ignore"):
        weights[rows, np.searchsorted(kept, columns)] = 1 / np.abs(values)
    weights[:, solver.weights[kept] == 0] = 0.0
    return kept, weights


def _bootstrap(
    design: Design, y: Floats, stages: TwoStages, beta: Floats, options: Adaptive, run: Run
) -> tuple[csr_array, Floats]:
    """Refits to y* = Xβ̂ + e*: (resamples, p) sparse coefficients, and (resamples,) intercepts."""
    fitted = beta @ design.Xt
    residual = y - fitted
    start = stages.solver.batch(fitted).solve(stages.penalty, run.report)

    def refit(item: tuple[slice, np.random.Generator]) -> tuple[csr_array, Floats]:
        block, rng = item
        shape = (block.stop - block.start, design.n)
        if options.name == "adaptive_residual":
            noise = rng.choice(residual, shape)
        else:
            noise = residual * perturbations(rng, shape)
        return stages.fit(fitted + noise, start, pause_in_map(run)), noise.mean(axis=1)

    blocks = stages.solver.blocks(options.resamples)
    refits = run.map(refit, list(zip(blocks, run.rng.spawn(len(blocks)), strict=True)))
    draws, intercepts = zip(*refits, strict=True)
    return vstack(draws, format="csr"), np.concatenate(intercepts)


def _quantiles_and_spread(draws: csr_array, offsets: Floats | None, level: float) -> Floats:
    """(3, k) both tail quantiles and the standard deviation of each column of draws + offsets."""
    by_column = draws.T.tocsr()
    summary, tail = np.zeros((3, draws.shape[1])), (1 - level) / 2
    varying = np.flatnonzero(np.diff(by_column.indptr) + (offsets is not None))
    width = max(_CELLS // draws.shape[0], 1)
    for first in range(0, len(varying), width):
        block = varying[first : first + width]
        dense = by_column[block].toarray() + (0.0 if offsets is None else offsets)
        summary[:2, block] = np.quantile(dense, [tail, 1 - tail], axis=1)
        summary[2, block] = dense.std(axis=1, ddof=1)
    return summary
