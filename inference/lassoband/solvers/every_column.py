"""The fit of all columns at once, which needs no sparsity when there are rows enough."""

import numpy as np

from lassoband.core.design import Design
from lassoband.core.estimates import Estimates, Intervals, Joint
from lassoband.core.run import Run
from lassoband.core.tolerances import NO_NOISE
from lassoband.families import family_of
from lassoband.solvers.combinations import fit_combinations
from lassoband.solvers.least_squares import no_noise
from lassoband.solvers.sandwich import Errors, reference_df
from lassoband.solvers.tails import guard_tails
from lassoband_schemas.errors import InputError


def fit_every_column(design: Design, errors: Errors, run: Run) -> Estimates:
    response, columns, level = design.response, np.arange(design.p), design.level
    is_linear = family_of(design).is_linear
    weights = (design.targets[:, None] == columns).astype(float)
    fit = fit_combinations(design, columns, weights, errors, run=run)
    if is_linear and fit.noise_variance * fit.df < NO_NOISE * (design.y @ design.y):
        raise no_noise()
    if not fit.variance.all():  # the fit had to drop a column that it should estimate
        raise InputError(
            "Some predictors are so close to linearly dependent that rounding would decide the "
            "fit. Remove some, or replace raw powers with orthogonal polynomials."
        )
    df = np.full(len(weights), reference_df(response, fit.df))
    intervals = Intervals.student(fit.estimate, np.sqrt(fit.variance), df, level)
    means = None
    if design.rows is not None:
        at_rows = fit_combinations(design, columns, design.rows, errors, with_mean=True)
        means_df = reference_df(response, fit.df)
        means = Intervals.student(at_rows.estimate, np.sqrt(at_rows.variance), means_df, level)
    note = "With at least twice as many rows as predictors, this is least squares on them all."
    if not is_linear:
        note = f"With so few predictors for the rows, this is one {response.model} fit of them all."
    noise = {"sigma": float(np.sqrt(fit.noise_variance))} if is_linear else {}
    return Estimates(
        coefficients=guard_tails(intervals, fit.rows, design.n, level),
        mc_error=np.zeros(len(weights)),
        joint=None if fit.factor is None else Joint(fit.factor, df),
        means=means,
        tuning={"errors": errors.value, **noise},
        notes=[note],
    )
