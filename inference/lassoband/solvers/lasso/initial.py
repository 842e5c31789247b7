"""The lasso fit that bias-corrected estimates start from, and the noise that it leaves."""

from dataclasses import dataclass, replace

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.design import Design
from lassoband.core.run import Run
from lassoband.solvers.lasso.batch import Batch, Pause
from lassoband.solvers.lasso.cross_validation import response_penalty
from lassoband.solvers.lasso.folds import Folds
from lassoband.solvers.lasso.scaled import penalty_level, solve_scaled
from lassoband.solvers.lasso.solver import Solver
from lassoband.solvers.least_squares import refuse_exact_fit
from lassoband_schemas.errors import InputError
from lassoband_schemas.options.lasso_start import LassoStart


@dataclass(frozen=True)
class Initial:
    """Fits to B responses: the observed one, or resamples."""

    batch: Batch
    penalty: Floats  # (B,)
    lambda0: float | None  # for the scaled lasso
    coefficients: Floats  # (B, p)
    residuals: Floats  # (B, n)
    df: Floats  # (B,) n − s − 1 with s forced or selected columns, and at least 1
    noise_sd: Floats  # (B,)

    def refit(self, solver: Solver, responses: Floats, pause: Pause | None) -> "Initial":
        """The same fit to other responses: at the same λ, or for the scaled lasso the same λ₀."""
        batch = solver.batch(responses, start=self.batch)
        return _solve(solver, batch, responses, self.penalty[0], self.lambda0, pause)


def fit_initial(design: Design, options: LassoStart, unit: float, run: Run) -> Initial:
    """Fit the response, measured in multiples of `unit`."""
    solver, y = Solver.of(design), design.y / unit
    batch, penalised = solver.batch(y), design.p - design.n_forced
    penalty, lambda0 = 0.0, None
    if penalised and options.initial == "scaled_lasso":
        lambda0 = penalty_level(options.lambda0, design.n, penalised)
    elif options.penalty:
        penalty = options.penalty / unit
    elif penalised:
        folds = Folds.split(design, y, run.rng)
        largest = batch.largest_penalty()
        penalty = response_penalty(folds, solver.penalty_factors, largest, "1se", run)
        while batch.solve(penalty, run.pause).sizes[0] >= design.n - 1 and penalty < largest:
            penalty *= 1.05  # a fit through every point would leave no estimate of the noise

    initial = _solve(solver, batch, y, penalty, lambda0, run.pause)
    if not options.sigma:
        refuse_exact_fit(design, initial.coefficients[0])
    if batch.sizes[0] >= design.n - 1 and (options.needs_residuals or design.cluster is not None):
        raise InputError(
            f"The starting lasso keeps {batch.sizes[0]} predictors for {design.n} rows, which "
            f"leaves no estimate of the noise. Use a larger {'lambda0' if lambda0 else 'penalty'}."
        )
    if options.sigma:
        return replace(initial, noise_sd=np.array([options.sigma / unit]))
    return initial


def _solve(
    solver: Solver,
    batch: Batch,
    responses: Floats,
    penalty: float,
    lambda0: float | None,
    pause: Pause | None,
) -> Initial:
    if lambda0 is None:
        batch.solve(penalty, pause)
    else:
        noise_sd = solve_scaled(solver, batch, responses, lambda0, pause)
    residuals = solver.residuals(batch, responses)
    coefficients = batch.coefficients()
    sizes = np.count_nonzero((coefficients != 0) | (solver.penalty_factors == 0), axis=1)
    df = np.maximum(residuals.shape[1] - sizes - 1.0, 1.0)
    if lambda0 is None:
        noise_sd = np.sqrt(np.vecdot(residuals, residuals) / df)
    penalties = np.full(len(df), penalty) if lambda0 is None else lambda0 * noise_sd
    return Initial(batch, penalties, lambda0, coefficients, residuals, df, noise_sd)
