"""`model_averaged`: double selection, averaged over the supports that the data find plausible."""

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.estimates import Estimates, Intervals, Joint
from lassoband.core.predictors import is_tall
from lassoband.core.run import Run
from lassoband.kernels.regression.variance import CLASSICAL, LARGER, ROBUST
from lassoband.methods.model_averaged.average import Average
from lassoband.methods.model_averaged.neighbours import find_neighbours
from lassoband.methods.model_averaged.sampler import Sampler
from lassoband.solvers.least_squares import (
    estimate_design_effect,
    fit_linear,
    no_noise,
    reference_df,
)
from lassoband_schemas.errors import ConvergenceError, InputError
from lassoband_schemas.options.model_averaged import ModelAveraged

_FIRST_CHECK = 2  # rounds before any target may stop
_PATIENT_ROUNDS = 8  # after these, the tolerance widens as their square
_MOST_ROUNDS = 25 * _PATIENT_ROUNDS
_WORST_MC_ERROR = 0.4  # in standard errors; a target still above it at the end is a failure
_BETWEEN_SHARE = 0.65  # of a variance, the most that usually lies between supports
_MEAN_SUPPORTS = 256


def fit(design: Design, options: ModelAveraged, run: Run) -> Estimates:
    kind = {None: LARGER, True: ROBUST, False: CLASSICAL}[options.robust]
    if design.cluster is not None and kind == CLASSICAL:
        raise InputError("robust: false asks for classical errors, which cannot honour cluster.")
    if is_tall(design.n, design.p, design.n_forced):
        with run.stage("least_squares", until=1.0):
            return _fit_every_column(design, kind if design.cluster is None else ROBUST)

    design_effect = estimate_design_effect(design)
    with run.stage("neighbours", until=0.1):
        neighbours = find_neighbours(design, design_effect, run)
    with run.stage("supports", until=0.15):
        sampler = Sampler(design, design_effect, run)
    average = Average(design, neighbours, kind, design_effect)
    with run.stage("average", until=0.98):
        _sample_until_stable(sampler, average, options.mc_tolerance, run)

    std_error, df = average.std_error(), reference_df(design, average.df())
    _require_noise(design, std_error)
    sizes, mc_error = sampler.sizes(), average.mc_error()
    return Estimates(
        coefficients=Intervals.student(average.estimate(), std_error, df, design.level),
        selected=sampler.inclusion()[design.targets] > 0.5,
        mc_error=mc_error,
        joint=Joint(average.factor(), np.asarray(df)) if design.joint else None,
        means=_means(design, sampler.supports, kind, design_effect),
        tuning={
            "slab_variance": sampler.slab_variance(),
            "largest_support": sampler.cap,
            "design_effect": design_effect,
        },
        diagnostics={
            "steps": sampler.steps,
            "mean_support_size": float(sizes.mean()),
            "share_at_largest_support": float(np.mean(sizes == sampler.cap)),
            "largest_relative_mc_error": float(np.max(mc_error / std_error, initial=0)),
        },
        notes=_notes(design, float(sizes.mean()), sampler.cap),
    )


def _sample_until_stable(sampler: Sampler, average: Average, tolerance: float, run: Run) -> None:
    """Each target stops on its own Monte Carlo error, so no other target affects its numbers.

    That error looks too small until the rare supports of great weight have been met. So until the
    weights have settled, only an error far below the tolerance is believed.
    """
    effort = max(1.0, (0.1 / tolerance) ** 2)
    active = np.arange(len(average.targets))
    for rounds in range(1, round(_MOST_ROUNDS * effort)):
        with run.stage("supports"):
            draws = sampler.draw(average.targets[active], keep=rounds <= _FIRST_CHECK)
        with run.stage("fits"):
            average.add(active, draws, run)
        if rounds < _FIRST_CHECK:
            continue
        settled = sampler.effective_draws() * tolerance**2 / _BETWEEN_SHARE
        spent = rounds / (_PATIENT_ROUNDS * effort)
        allowed = tolerance * (max(1.0, spent**2) if settled >= 1 or spent > 4 else 0.4)
        stable = average.mc_error() <= min(allowed, _WORST_MC_ERROR) * average.std_error()
        active = active[~stable[active]]
        if not len(active):
            return
        run.report(0.8 * min(settled, 1.0) + 0.2 * min(spent / 4, 1.0))
    raise ConvergenceError(
        f"After {sampler.steps:,} steps the chains still disagree on {len(active)} "
        "coefficients: the data fit several different sparse models. Put known predictors "
        "in adjust_for, name rows from the same sample in cluster, or lower mc_tolerance to "
        "sample for longer."
    )


def _fit_every_column(design: Design, kind: int) -> Estimates:
    """With at least two rows for each column, least squares needs no sparsity and costs little."""
    columns = np.arange(design.p)
    weights = (design.targets[:, None] == columns).astype(float)
    full = fit_linear(design, columns, weights, kind)
    std_error = np.sqrt(full.variance)
    _require_noise(design, std_error)
    df = np.full(len(std_error), reference_df(design, full.df))
    return Estimates(
        coefficients=Intervals.student(full.estimate, std_error, df, design.level),
        mc_error=np.zeros(len(std_error)),
        joint=None if full.scores is None else Joint(full.scores, df),
        means=_means(design, [columns[design.n_forced :]], kind),
        tuning={"sigma": full.noise_sd},
        notes=[
            "With at least twice as many rows as predictors, this is least squares on them all."
        ],
    )


def _means(
    design: Design, supports: list[Indices], kind: int, design_effect: float = 1.0
) -> Intervals | None:
    """Least-squares means at `design.rows`, averaged over supports."""
    if design.rows is None:
        return None
    fits = []
    for support in supports[:: max(1, len(supports) // _MEAN_SUPPORTS)]:
        columns = np.concatenate([np.arange(design.n_forced), support])
        rows = design.rows[:, columns]
        fits.append(
            fit_linear(design, columns, rows, kind, with_mean=True, design_effect=design_effect)
        )
    estimates = np.array([fit.estimate for fit in fits])
    variance = np.mean([fit.variance for fit in fits], axis=0) + estimates.var(axis=0)
    if min(map(len, supports)) < design.p - design.n_forced:
        # Supports find an effect once t² passes about 2 log p. Allow for two that fall just short.
        noise = np.mean([fit.noise_sd**2 for fit in fits]) * design_effect
        spread = np.square(design.rows[:, design.n_forced :]).mean(axis=1)
        variance += 3 * np.log(design.p) * noise / design.n * spread
    df = reference_df(design, float(np.mean([fit.df for fit in fits])))
    return Intervals.student(estimates.mean(axis=0), np.sqrt(variance), df, design.level)


def _require_noise(design: Design, std_error: Floats) -> None:
    if np.any(std_error < 1e-11 * np.linalg.norm(design.y) / design.n):
        raise no_noise()


def _notes(design: Design, mean_size: float, cap: int) -> list[str]:
    notes = []
    if mean_size > 0.7 * cap:
        notes.append(
            f"The data ask for about {mean_size:.0f} predictors, near the {cap} that this many "
            "rows allow. With so many signals the intervals may cover less often than stated."
        )
    if design.rows is not None:
        notes.append(
            "Intervals for means and the intercept assume that few predictors have an effect: "
            "they allow for about two effects that are too small to detect, and not for many."
        )
    return notes
