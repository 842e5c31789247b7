"""The de-sparsified lasso of van de Geer, Bühlmann, Ritov and Dezeure (2014).

With b⁰ a lasso fit, r its residual, and z_j the residual of the lasso of x_j on the other columns,
the estimate is b_j = b⁰_j + z_jᵀr / z_jᵀx_j.
"""

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.estimates import Estimates, Intervals, Joint
from lassoband.core.run import Run
from lassoband.methods.desparsified import bootstrap
from lassoband.methods.desparsified.initial import fit_initial
from lassoband.methods.desparsified.nodewise import choose_penalty, influence_vectors
from lassoband.methods.desparsified.variance import Variance
from lassoband.solvers.lasso.solver import response_unit
from lassoband.solvers.tails import guard_tails
from lassoband_schemas.options.desparsified import Desparsified


def fit(design: Design, options: Desparsified, run: Run) -> Estimates:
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
    df = _degrees_of_freedom(design, options)
    estimate = unit * (initial.coefficients[0, targets] + influence @ initial.residuals[0])
    std_error = unit * variance.standard_errors(initial)[0]
    if options.bootstrap:
        with run.stage("bootstrap", until=1.0):
            resampled = bootstrap.t_statistics(design, options, initial, variance, run)
            intervals = bootstrap.intervals(estimate, std_error, resampled, design.level)
    else:
        resampled = None
        intervals = Intervals.student(estimate, std_error, df, design.level)

    def rows(some: Indices) -> tuple[Floats, Floats]:
        """The influence vectors, and the starting fit's residuals without each target."""
        own = initial.coefficients[0, targets[some], None] * design.Xt[targets[some]]
        return influence[some], initial.residuals[0] + own

    intervals = guard_tails(intervals, rows, design.n, design.level)
    joint = None
    if design.joint:
        factor = variance.factor(initial)
        factor *= unit
        joint = Joint(factor, np.full(len(targets), df), resampled)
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
        notes.append("Every predictor is in adjust_for: this is least squares, with no penalty.")
    return notes
