"""`model_averaged`: double selection, averaged over the supports that the data find plausible."""

from dataclasses import replace

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.design import Design
from lassoband.core.estimates import Estimates, Intervals, Joint
from lassoband.core.run import Run
from lassoband.families import has_rows_enough
from lassoband.methods.model_averaged.average import Average
from lassoband.methods.model_averaged.errors import Summary, summarise
from lassoband.methods.model_averaged.groups import test_groups
from lassoband.methods.model_averaged.means import average_means
from lassoband.methods.model_averaged.sampler import SupportSampler, sample_supports
from lassoband.methods.model_averaged.schedule import stage_ends
from lassoband.methods.model_averaged.signals import PROBABILITY, signals_with_effects
from lassoband.methods.model_averaged.stopping import not_converged, sample_until_stable
from lassoband.methods.model_averaged.targets import target_sets
from lassoband.methods.model_averaged.working import Working, working_design
from lassoband.solvers.every_column import fit_every_column
from lassoband.solvers.sandwich import Errors, errors_for
from lassoband_schemas.options.model_averaged import ModelAveraged

_CLEAR_LOG_ODDS = 3.0  # for a background, beyond which it is worth a sentence
_SET_COST = 8  # a set of one target takes as long as so many more would
_CROWDED = 0.7  # the mean support's share of the largest that earns a note


def fit(design: Design, options: ModelAveraged, run: Run) -> Estimates:
    errors = errors_for(design.response, options.robust)
    is_tall = has_rows_enough(design.predictors, design.response)
    ends = stage_ends(design, is_tall)
    if is_tall:
        with run.stage("least_squares", ends["least_squares"]):
            estimates = fit_every_column(design, errors, run)
        if design.p == design.n_forced:
            return replace(estimates, signals=[], inclusion_probability=np.ones(design.p))
    with run.stage("background", ends["background"]):
        working = working_design(design, run)
    with run.stage("supports", ends["supports"]):
        working, sampler = sample_supports(working, run)
    if not is_tall:
        estimates = _average(working, sampler, errors, options.mc_tolerance, ends, run)

    with run.stage("signals", ends["signals"]):
        signals, effects = signals_with_effects(working, sampler, errors, run)
    with run.stage("groups", until=1.0):
        groups = test_groups(working, sampler, errors, run)
    return replace(
        estimates,
        selected=None if is_tall else sampler.is_probable[design.targets],
        inclusion_probability=sampler.inclusion,
        signals=signals,
        signal_effects=effects,
        groups=groups,
        notes=estimates.notes + ([] if signals else _without_signals(working, sampler.supports)),
    )


def _average(
    working: Working,
    sampler: SupportSampler,
    errors: Errors,
    tolerance: float,
    ends: dict[str, float],
    run: Run,
) -> Estimates:
    design = working.original
    with run.stage("neighbours", ends["neighbours"]):
        averages = [Average(targets) for targets in target_sets(working, run)]
    with run.stage("average", ends["average"]):
        sample_until_stable(sampler, averages, tolerance, run)
    factor = np.empty((len(design.targets), design.response.units)) if design.joint else None
    with run.stage("errors", ends["errors"]):
        parts = run.parts([len(average.targets.columns) + _SET_COST for average in averages])
        summaries = [
            summarise(each, errors, own, factor) for each, own in zip(averages, parts, strict=True)
        ]

    intervals, mc_error, df, failed, is_void = _in_order(design, averages, summaries)
    sizes = np.count_nonzero(sampler.supports >= 0, axis=1)
    background = working.background
    assert intervals.std_error is not None
    return Estimates(
        coefficients=intervals,
        not_converged=failed | is_void,
        void=is_void,
        mc_error=mc_error,
        joint=None if factor is None else Joint(factor, df),
        means=None
        if design.rows is None
        else average_means(working, sampler.supports, errors, run),
        tuning={
            "background": list(background.shape if background else (0.0, 0.0)),
            "slab_variance": sampler.slab_variance,
            "largest_support": sampler.cap,
            "design_effect": working.design_effect,
        },
        diagnostics={
            "steps": sampler.steps,
            "background_share": background.share if background else 0.0,
            "mean_support_size": float(sizes.mean()),
            "share_at_largest_support": float(np.mean(sizes == sampler.cap)),
            "largest_relative_mc_error": float(np.max(mc_error / intervals.std_error, initial=0)),
        },
        notes=_notes(design, float(sizes.mean()), sampler.cap),
    )


def _in_order(
    design: Design, averages: list[Average], summaries: list[Summary]
) -> tuple[Intervals, Floats, Floats, Mask, Mask]:
    """By target: intervals, Monte Carlo errors, degrees of freedom, failures, and the void ones."""
    count = len(design.targets)
    values, failed = np.empty((7, count)), np.empty(count, bool)
    for average, summary in zip(averages, summaries, strict=True):
        places = np.searchsorted(design.targets, average.targets.columns)
        values[:, places] = *vars(summary.intervals).values(), summary.mc_error, summary.df
        failed[places] = not_converged(average)
    # A target that every drawn support spans has no numbers at all, so it gets placeholders.
    is_void = ~np.all(np.isfinite(values[:6]), axis=0)
    values[:, is_void] = np.array([0.0, -1, 1, 1, 1, 0, design.n])[:, None]
    return Intervals(*values[:5]), values[5], values[6], failed, is_void


def _without_signals(working: Working, supports: Indices) -> list[str]:
    """Say so if the predictors explain the response although no set of them stands out."""
    background = working.background
    if background is not None and background.log_odds > _CLEAR_LOG_ODDS:
        return [
            "No small set of predictors stands out, but together they explain the response: many "
            f"small effects account for about {background.share:.0%} of its variance."
        ]
    is_count = working.original.response.model == "poisson"  # see `signals_with_effects`
    if not is_count and (supports >= 0).any(axis=1).mean() >= PROBABILITY:
        return [
            "No small set of predictors stands out, but together they explain the response: "
            "many different sets fit it about equally well."
        ]
    return []


def _notes(design: Design, mean_size: float, cap: int) -> list[str]:
    notes = []
    if mean_size > _CROWDED * cap and cap < design.p - design.n_forced:
        notes.append(
            f"The data ask for about {mean_size:.0f} predictors, near the {cap} that this many "
            "rows allow. With so many signals the intervals may cover less often than stated."
        )
    if design.rows is not None:
        notes.append(
            "Intervals for means and the intercept allow for the background, and for about two "
            "further effects that are too small to detect."
        )
    return notes
