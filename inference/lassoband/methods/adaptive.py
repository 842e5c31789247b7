"""The adaptive lasso with a residual or perturbation bootstrap (Das, Gregory and Lahiri 2019)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.sparse import csr_array, vstack

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.design import Design
from lassoband.core.estimates import Estimates, Intervals
from lassoband.core.run import Run
from lassoband.solvers.lasso.batch import Batch, Pause
from lassoband.solvers.lasso.cross_validation import response_penalty
from lassoband.solvers.lasso.folds import Folds
from lassoband.solvers.lasso.solver import Solver, response_unit
from lassoband.solvers.least_squares import refuse_exact_fit
from lassoband_schemas.options.adaptive import Adaptive

_CELLS = 2**20  # draws that are held densely at a time


@dataclass(frozen=True)
class TwoStages:
    """A lasso, then a lasso with penalty factors 1/|b_j| on the columns that the first kept."""

    solver: Solver
    penalty: float
    adaptive_penalty: float  # inf if the observed first stage kept no column to penalise

    def fit(self, responses: Floats, start: Batch, pause: Pause | None) -> csr_array:
        """(B, p) the second stage's coefficients."""
        first = self.solver.batch(responses, start).solve(self.penalty, pause)
        kept, penalty_factors = _adaptive_factors(self.solver, first)
        second = first.reweighted(kept, penalty_factors).solve(self.adaptive_penalty, pause)
        rows, columns, values = second.entries()
        shape = (len(penalty_factors), len(self.solver.penalty_factors))
        return csr_array((values, (rows, kept[columns])), shape=shape)


def fit(design: Design, options: Adaptive, run: Run) -> Estimates:
    unit, targets = response_unit(design.y), design.targets
    y = design.y / unit
    with run.stage("tuning", until=0.4):
        stages, beta = _tune(design, y, options, run)
        refuse_exact_fit(design, beta)
    with run.stage("bootstrap", until=0.95):
        draws, intercepts = _bootstrap(design, y, stages, beta, options, run)

    def summarise(estimate: Floats, draws: csr_array, shifts: Floats | None = None) -> Intervals:
        low, high, spread = _quantiles_and_spread(draws, shifts, design.level)
        # Where almost every resample gives zero, the quantiles alone would claim a width of zero.
        dropped = (low == 0) & (high == 0)
        low[dropped], high[dropped] = np.sort([0 * estimate, 2 * estimate], axis=0)[:, dropped]
        if options.interval == "basic":
            low, high = 2 * estimate - high, 2 * estimate - low
        return Intervals(unit * estimate, unit * low, unit * high, unit * spread)

    def combinations(multipliers: Floats | None, shifts: Floats | None = None) -> Intervals | None:
        if multipliers is None:
            return None
        return summarise(multipliers @ beta, draws @ csr_array(multipliers.T), shifts)

    with run.stage("intervals", until=1.0):
        coefficients = summarise(beta[targets], draws[:, targets])
        contrasts, means = combinations(design.contrasts), combinations(design.rows, intercepts)

    selected = (beta != 0) | (np.arange(design.p) < design.n_forced)
    tuning = {
        "penalty": unit * stages.penalty,
        "adaptive_penalty": unit * unit * stages.adaptive_penalty,
    }
    return Estimates(
        coefficients,
        selected=selected[targets],
        not_selected=~selected[targets],
        contrasts=contrasts,
        means=means,
        tuning={name: value if 0 < value < np.inf else None for name, value in tuning.items()}
        | {"cv_rule": _cv_rule(design, options)},
        diagnostics={"support_size": int(selected.sum())},
        notes=_notes(design, options, selected, draws, coefficients),
    )


def resample_noise(method: str, residual: Floats, count: int, rng: np.random.Generator) -> Floats:
    """(count, n) the residuals drawn with replacement, or each times a random multiplier."""
    shape = (count, len(residual))
    if method == "adaptive_residual":
        return rng.choice(residual, shape)
    # U ~ Beta(½, 3/2) is a uniform times an arcsine variable, which is quicker to draw.
    beta_draws = rng.random(shape) * np.cos(np.pi * rng.random(shape, np.float32)) ** 2
    return 4 * (beta_draws - 0.25) * residual


def _tune(design: Design, y: Floats, options: Adaptive, run: Run) -> tuple[TwoStages, Floats]:
    """Cross-validate each stage's penalty on the same folds. Returns them and the fit, β̂."""
    solver, folds = Solver.of(design), Folds.split(design, y, run.rng)
    penalty, adaptive_penalty = 0.0, np.inf
    first = solver.batch(y)
    if largest := first.largest_penalty():
        penalty = response_penalty(
            folds, solver.penalty_factors, largest, _cv_rule(design, options), run
        )
    kept, (penalty_factors,) = _adaptive_factors(solver, first.solve(penalty, run.pause))
    if largest := first.reweighted(kept, penalty_factors).largest_penalty():
        folds = folds.take(kept)
        adaptive_penalty = response_penalty(
            folds, penalty_factors, largest, _cv_rule(design, options), run
        )
    stages = TwoStages(solver, penalty, adaptive_penalty)
    return stages, stages.fit(y, first, run.pause).toarray()[0]


def _cv_rule(design: Design, options: Adaptive) -> Literal["1se", "min"]:
    """The shrinkage of the one-standard-error rule falls only as n^(−1/4): too slowly for n > p."""
    return options.cv_rule or ("min" if design.n > design.p else "1se")


def _adaptive_factors(solver: Solver, first: Batch) -> tuple[Indices, Floats]:
    """The columns that any first stage kept, and each one's (B, kept) penalty factors."""
    rows, columns, values = first.entries()
    kept = np.union1d(columns, np.flatnonzero(solver.penalty_factors == 0))
    penalty_factors = np.full((len(first.sizes), len(kept)), np.inf)
    with np.errstate(divide="ignore"):
        penalty_factors[rows, np.searchsorted(kept, columns)] = 1 / np.abs(values)
    penalty_factors[:, solver.penalty_factors[kept] == 0] = 0.0
    return kept, penalty_factors


def _bootstrap(
    design: Design, y: Floats, stages: TwoStages, beta: Floats, options: Adaptive, run: Run
) -> tuple[csr_array, Floats]:
    """Refits to y* = Xβ̂ + e*: (resamples, p) sparse coefficients, and (resamples,) intercepts."""
    fitted = design.predictors.combination(beta)
    residual = y - fitted
    start = stages.solver.batch(fitted).solve(stages.penalty, run.pause)

    def refit(block: slice, rng: np.random.Generator) -> tuple[csr_array, Floats]:
        noise = resample_noise(options.name, residual, block.stop - block.start, rng)
        return stages.fit(fitted + noise, start, run.pause), noise.mean(axis=1)

    refits = stages.solver.map_resamples(refit, options.resamples, run)
    draws, intercepts = zip(*refits, strict=True)
    return vstack(draws, format="csr"), np.concatenate(intercepts)


def _quantiles_and_spread(draws: csr_array, shifts: Floats | None, level: float) -> Floats:
    """(3, k) both tail quantiles and the standard deviation of each column of draws + shifts."""
    by_column = draws.T.tocsr()
    summary, tail = np.zeros((3, draws.shape[1])), (1 - level) / 2
    varying = np.flatnonzero(np.diff(by_column.indptr) + (shifts is not None))
    width = max(_CELLS // draws.shape[0], 1)
    for first in range(0, len(varying), width):
        block = varying[first : first + width]
        dense = by_column[block].toarray() + (0.0 if shifts is None else shifts)
        summary[:2, block] = np.quantile(dense, [tail, 1 - tail], axis=1)
        summary[2, block] = dense.std(axis=1, ddof=1)
    return summary


def _notes(
    design: Design, options: Adaptive, selected: Mask, draws: csr_array, found: Intervals
) -> list[str]:
    """Say which intervals do not mean what they seem to."""
    notes = []
    rarely_kept = np.bincount(draws.indices, minlength=design.p) < options.resamples / 2
    if count := np.count_nonzero((selected & rarely_kept)[design.targets]):
        notes.append(
            f"{options.name}: most resamples dropped {count} of the selected predictors, whose "
            "intervals are unreliable. Check them with model_averaged."
        )
    if count := np.count_nonzero((found.estimate < found.lower) | (found.estimate > found.upper)):
        notes.append(
            f"{options.name}: the penalty shrinks {count} of the estimates by so much that they "
            "lie outside their own intervals."
        )
    if design.contrasts is not None and design.contrasts[:, ~selected].any():
        notes.append(
            f"{options.name}: a contrast involves predictors that were not selected, and its "
            "interval takes their coefficients to be zero."
        )
    if design.rows is not None and not selected.all():
        notes.append(
            f"{options.name}: intervals for means and the intercept assume that the predictors "
            "that were not selected have no effect."
        )
    return notes
