"""The fit of all columns at once, which needs no sparsity when there are rows enough."""

import numpy as np

from lassoband.core.design import Design
from lassoband.core.estimates import Estimates, Intervals, Joint
from lassoband.core.run import Run
from lassoband.core.tolerances import NO_NOISE
from lassoband.families import family_of
from lassoband.solvers.combinations import fit_coefficients, fit_combinations
from lassoband.solvers.information import tell_overfitting
from lassoband.solvers.least_squares import no_noise
from lassoband.solvers.sandwich import Errors
from lassoband_schemas.errors import InputError


def fit_every_column(design: Design, errors: Errors, run: Run) -> Estimates:
    response, columns, level = design.response, np.arange(design.p), design.level
    is_linear = family_of(design).is_linear
    found = fit_coefficients(design, columns, design.targets, errors, run)
    fit, df = found.fit, design.predictors.n_left - 1 - design.p
    if is_linear and fit.noise_variance * df < NO_NOISE * (design.y @ design.y):
        raise no_noise()
    if not fit.variance.all():  # the fit had to drop a column that it should estimate
        raise InputError(
            "Some predictors are so close to linearly dependent that rounding would decide the "
            "fit. Remove some, or replace raw powers with orthogonal polynomials."
        )
    means = None
    if design.rows is not None:
        at_rows = fit_combinations(design, columns, design.rows, errors, with_mean=True)
        means = Intervals.student(at_rows.estimate, np.sqrt(at_rows.variance), at_rows.df, level)
    note = "With at least twice as many rows as predictors, this is least squares on them all."
    tuning: dict[str, object] = {"sigma": float(np.sqrt(fit.noise_variance))}
    if not is_linear:
        note = f"With so few predictors for the rows, this is one {response.model} fit of them all"
        note += ", with Firth's penalty." if found.is_penalised else "."
        tuning = {"firth": found.is_penalised, **tell_overfitting(fit.overfit)}
    return Estimates(
        coefficients=found.intervals,
        unbounded=found.unbounded,
        mc_error=np.zeros(len(design.targets)),
        joint=None if fit.factor is None else Joint(fit.factor, fit.df, response.units),
        means=means,
        tuning={"errors": errors.value, **tuning},
        notes=[note],
    )
