"""`model_averaged`: double selection, averaged over the supports that the data find plausible."""

from dataclasses import replace

import numpy as np

from lassoband.averaging.average import Average
from lassoband.averaging.errors import summarise_all
from lassoband.averaging.groups import test_groups
from lassoband.averaging.means import average_means
from lassoband.averaging.sampler import SupportSampler
from lassoband.averaging.signals import note_without_signals, signals_with_effects
from lassoband.averaging.stopping import sample_until_stable
from lassoband.averaging.targets import target_sets
from lassoband.averaging.tuning import TUNING, Tuning
from lassoband.averaging.working import Working, linearise, whiten
from lassoband.core.design import Design
from lassoband.core.estimates import Estimates
from lassoband.core.run import Run
from lassoband.solvers.every_column import fit_every_column
from lassoband.solvers.rows_enough import has_rows_enough
from lassoband.solvers.sandwich import Errors, choose_errors
from lassoband_schemas.options.model_averaged import ModelAveraged

_CROWDED = 0.7  # the mean support's share of the largest that earns a note


def fit(design: Design, options: ModelAveraged, run: Run, tuning: Tuning = TUNING) -> Estimates:
    errors = choose_errors(design.response, options.robust)
    # With rows enough, one fit gives the intervals, and the supports give only signals and groups.
    if is_tall := has_rows_enough(design.predictors, design.response):
        with run.stage("every_column", until=0.6):
            whole = choose_errors(design.response, options.robust, fitted=design.p)
            estimates = fit_every_column(design, whole, run)
        if design.p == design.n_forced:
            return replace(estimates, signals=[], inclusion_probability=np.ones(design.p))

    with run.stage("linearise", until=0.65 if is_tall else 0.03):
        working = linearise(design, tuning, run)
    with run.stage("whiten", until=0.75 if is_tall else 0.25):
        working = whiten(working, run)
    with run.stage("sample", until=0.95 if is_tall else 0.45):
        sampler = SupportSampler(working, run)
    if not is_tall:
        with run.stage("average", until=0.8):
            averages = [Average(targets) for targets in target_sets(working, run.part(0, 0.1))]
            sample_until_stable(sampler, averages, options.mc_tolerance, run.part(0.1, 1))
        with run.stage("errors", until=0.95):
            estimates = _report(working, sampler, averages, errors, run)
    if not design.seeks_signals and not design.groups:
        return estimates
    with run.stage("signals", until=0.97):
        signals, effects = signals_with_effects(working, sampler, options.fdr, errors, run)
    with run.stage("groups", until=1.0):
        groups = test_groups(working, sampler, errors, run)
    return replace(
        estimates,
        selected=None if is_tall else sampler.is_probable[design.targets],
        inclusion_probability=sampler.inclusion,
        signals=signals,
        signal_effects=effects,
        groups=groups,
        notes=estimates.notes + ([] if signals else note_without_signals(working, sampler)),
    )


def _report(
    working: Working, sampler: SupportSampler, averages: list[Average], errors: Errors, run: Run
) -> Estimates:
    design, background = working.original, working.background
    estimates, sizes = summarise_all(working, averages, errors, run), (sampler.supports >= 0).sum(1)
    assert estimates.mc_error is not None and estimates.coefficients.std_error is not None
    relative_errors = np.nan_to_num(estimates.mc_error / estimates.coefficients.std_error)
    means, notes = None, []
    if sizes.mean() > _CROWDED * sampler.cap and sampler.cap < design.p - design.n_forced:
        notes.append(
            f"The data ask for about {sizes.mean():.0f} predictors, near the {sampler.cap} that "
            "this many rows allow. With so many signals the intervals may cover less often than "
            "stated."
        )
    if design.rows is not None:
        means = average_means(working, sampler.supports, errors, run)
        notes.append(
            "Intervals for means and the intercept allow for the background, and for about two "
            "further effects that are too small to detect."
        )
    return replace(
        estimates,
        means=means,
        tuning={
            "errors": errors.value,
            "background": list(background.shape if background else (0.0, 0.0)),
            "slab_variance": sampler.slab_variance,
            "largest_support": sampler.cap,
            "design_effect": working.design_effect,
            **estimates.tuning,
        },
        diagnostics={
            "steps": sampler.steps,
            "background_share": background.share if background else 0.0,
            "background_probability": 1 - float(background.posterior[0]) if background else 0.0,
            "mean_support_size": float(sizes.mean()),
            "share_at_largest_support": float(np.mean(sizes == sampler.cap)),
            "largest_relative_mc_error": float(relative_errors.max(initial=0)),
        },
        notes=notes,
    )
