"""The de-sparsified lasso of van de Geer, Bühlmann, Ritov and Dezeure (2014).

With b⁰ a lasso fit, r its residual, and z_j the residual of the lasso of x_j on the other columns,
the estimate is b_j = b⁰_j + z_jᵀr / z_jᵀx_j. The module `likelihood` extends this to the other
models and to weights.
"""

from dataclasses import replace

import numpy as np

from lassoband.averaging.groups import test_groups_afresh
from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.estimates import Estimates, Intervals, Joint
from lassoband.core.run import Run
from lassoband.families import family_of
from lassoband.methods.desparsified import bootstrap
from lassoband.methods.desparsified.errors import information_of, noise_of
from lassoband.methods.desparsified.likelihood import fit_likelihood
from lassoband.methods.desparsified.nodewise import choose_penalty, influence_vectors
from lassoband.methods.desparsified.variance import Variance
from lassoband.solvers.every_column import fit_every_column
from lassoband.solvers.lasso.initial import fit_initial
from lassoband.solvers.lasso.solver import response_unit
from lassoband.solvers.rows_enough import has_rows_enough
from lassoband.solvers.sandwich import Errors, choose_errors
from lassoband.solvers.tails import guard_tails
from lassoband_schemas.errors import InputError
from lassoband_schemas.options.desparsified import Desparsified


def fit(design: Design, options: Desparsified, run: Run) -> Estimates:
    if not design.response.is_plain:
        _refuse_least_squares_options(design, options)
    estimates = _fit_coefficients(design, options, run)
    if not design.groups:
        return estimates
    # De-sparsified estimates are adjusted for one another, which hides what a group's members
    # share. So groups get the test from model averaging, with its errors.
    with run.stage("groups"):
        errors = choose_errors(design.response, options.robust or None)
        return replace(estimates, groups=test_groups_afresh(design, errors, run))


def _fit_coefficients(design: Design, options: Desparsified, run: Run) -> Estimates:
    if _needs_no_penalty(design, options):
        if not (options.bootstrap or options.sigma):
            with run.stage("unpenalised", until=1.0):
                return _fit_unpenalised(design, options, run)
        predictors = design.predictors  # the lassos below then leave every column unpenalised
        forced = predictors.memo.get("all forced", lambda: replace(predictors, n_forced=design.p))
        return _fit_least_squares(replace(design, predictors=forced), options, run)
    if design.response.is_plain:
        return _fit_least_squares(design, options, run)
    return fit_likelihood(design, options, _errors(design, options), run)


def _refuse_least_squares_options(design: Design, options: Desparsified) -> None:
    """These options resample the residuals or fix their variance, which must then all be alike."""
    given = {
        "bootstrap": options.bootstrap,
        "sigma": options.sigma,
        'initial: "scaled_lasso"': options.initial == "scaled_lasso",
    }
    if refused := [name for name, value in given.items() if value]:
        model = design.response.model
        raise InputError(
            f"{refused[0]} applies only to the linear model without weights, and this one "
            f"{'has weights' if family_of(design).is_linear else f'is {model}'}."
        )


def _needs_no_penalty(design: Design, options: Desparsified) -> bool:
    """With rows enough for every column, a penalty adds bias and removes little variance."""
    if design.p == design.n_forced:  # the lassos give plain least squares by themselves
        return not design.response.is_plain
    is_tuned = options.penalty or options.nodewise_penalty or options.initial == "scaled_lasso"
    return not is_tuned and has_rows_enough(design.predictors, design.response)


def _errors(design: Design, options: Desparsified, fitted: int | None = None) -> Errors:
    """As in the paper, the plain linear model has classical errors unless others are asked for."""
    is_classical = design.response.is_plain and design.cluster is None
    robust = options.robust or (False if is_classical else None)
    return choose_errors(design.response, robust, fitted)


def _fit_unpenalised(design: Design, options: Desparsified, run: Run) -> Estimates:
    whole = fit_every_column(design, _errors(design, options, fitted=design.p), run)
    return replace(
        whole,
        selected=np.ones(len(design.targets), bool),
        mc_error=None,
        tuning={"penalty": None, "nodewise_penalty": None, **whole.tuning},
        diagnostics={"initial_support_size": design.p},
    )


def _fit_least_squares(design: Design, options: Desparsified, run: Run) -> Estimates:
    if options.bootstrap:
        bootstrap.check(design, options)
    unit, targets = response_unit(design.y), design.targets
    share = 0.5 if options.bootstrap else 1.0  # of the progress, before any resampling

    with run.stage("initial", until=0.1 * share):
        initial = fit_initial(design, options, unit, run)
    with run.stage("nodewise_tuning", until=(0.1 + 0.9 * 500 / (500 + len(targets))) * share):
        nodewise_penalty = choose_penalty(design, options, run)
    with run.stage("nodewise", until=share):
        influence = influence_vectors(design, nodewise_penalty, run)

    variance = Variance(influence, options.robust, design.cluster)
    df = np.full(len(targets), _degrees_of_freedom(design, options))
    estimate = unit * (initial.coefficients[0, targets] + influence @ initial.residuals[0])
    std_error = unit * variance.standard_errors(initial)[0]
    residual = initial.residuals[0]
    noise, factor = noise_of(design, residual, None), None
    if design.cluster is not None and not options.bootstrap:
        noise_sd = np.sqrt(residual @ residual / initial.df[0])
        found = information_of(
            design, influence, residual / noise_sd, initial.df[0], noise, _errors(design, options)
        )
        std_error = unit * noise_sd * np.sqrt(found.ratio * np.vecdot(influence, influence))
        df = np.minimum(df, found.df)
        factor = None if found.factor is None else found.factor * std_error[:, None]
    elif design.joint:
        factor = variance.factor(initial)
        factor *= unit
    if options.bootstrap:
        with run.stage("bootstrap", until=1.0):
            resampled = bootstrap.t_statistics(design, options, initial, variance, run)
            intervals = bootstrap.intervals(estimate, std_error, resampled, design.level)
    else:
        resampled = None
        intervals = Intervals.student(estimate, std_error, df, design.level)

    def rows(some: Indices) -> tuple[Floats, Floats]:
        """The influence vectors, and the starting fit's residuals without each target."""
        own = initial.coefficients[0, targets[some], None] * design.columns(targets[some])
        return influence[some], initial.residuals[0] + own

    intervals = guard_tails(intervals, rows, noise, design.n, design.level)
    joint = None if factor is None else Joint(factor, df, design.response.units, resampled)
    penalised = design.p > design.n_forced
    return Estimates(
        intervals,
        selected=initial.coefficients[0, targets] != 0,
        joint=joint,
        tuning={
            "penalty": unit * float(initial.penalty[0]) if penalised else None,
            **({} if initial.lambda0 is None else {"lambda0": initial.lambda0}),
            "nodewise_penalty": nodewise_penalty,
            "sigma": unit * float(initial.noise_sd[0]),
        },
        diagnostics={"initial_support_size": int(initial.batch.sizes[0])},
        notes=_notes(design, options),
    )


def _degrees_of_freedom(design: Design, options: Desparsified) -> float:
    """Infinite, for normal quantiles, except with clusters or where this is least squares."""
    if design.cluster is not None:
        return float(design.cluster.max())
    is_exact = design.p == design.n_forced and not (options.robust or options.sigma)
    return design.df if is_exact else np.inf


def _notes(design: Design, options: Desparsified) -> list[str]:
    notes = bootstrap.notes(design, options) if options.bootstrap else []
    if options.sigma and (options.robust or design.cluster is not None):
        notes.append("Robust and clustered errors come from the residuals, and do not use sigma.")
    if design.p == design.n_forced:
        notes.append("No predictor needs a penalty, so this is least squares on them all.")
    return notes
