"""Stage 5: standard errors, tails and covariances, from each target's influence vector."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lassoband.averaging.attenuation import find_enlargement
from lassoband.averaging.average import Average
from lassoband.averaging.curvature import correct_for_curvature, follow_likelihood
from lassoband.averaging.stopping import FEWEST_DRAWS, not_converged
from lassoband.averaging.working import Working
from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.estimates import Estimates, Intervals, Joint
from lassoband.core.run import Run, pieces
from lassoband.core.tolerances import NO_NOISE
from lassoband.families import family_of
from lassoband.kernels.regression.fits import average_rows
from lassoband.solvers.information import (
    Information,
    Terms,
    factor_width,
    measure,
    overfitting,
    tell_overfitting,
)
from lassoband.solvers.least_squares import no_noise
from lassoband.solvers.sandwich import Errors, reference_df, spare_rows
from lassoband.solvers.tails import guard_tails, may_be_wild

_BLOCK_CELLS, _BLOCK_SIZES = 2**16, (16, 256)  # the larger is for products with the whitener
_SET_COST = 8  # a set of one target takes as long as so many more would
_SANDWICH_SHARE = 0.2  # of the time, where the likelihood is fitted too


@dataclass(frozen=True)
class Summary:
    intervals: Intervals
    mc_error: Floats
    df: Floats
    unbounded: Mask


def summarise_all(working: Working, averages: list[Average], errors: Errors, run: Run) -> Estimates:
    """Every target of the design, in order. One that every drawn support spans is NaN."""
    design, count = working.original, len(working.original.targets)
    width = factor_width(design.response, errors)
    width += max((len(average.deviations) for average in averages), default=0)
    factor = np.zeros((count, width)) if design.joint else None
    values, (failed, unbounded, spanned) = np.empty((7, count)), np.empty((3, count), bool)
    parts = run.parts([len(average.targets.columns) + _SET_COST for average in averages])
    for average, own in zip(averages, parts, strict=True):
        summary = summarise(average, errors, own, factor)
        places = np.searchsorted(design.targets, average.targets.columns)
        values[:, places] = *vars(summary.intervals).values(), summary.mc_error, summary.df
        failed[places], unbounded[places] = not_converged(average), summary.unbounded
        spanned[places] = np.isnan(average.left())
    # The chains are judged by classical errors. Beside a far larger one, their own does no harm.
    failed &= FEWEST_DRAWS * values[5] ** 2 > values[3] ** 2 - values[5] ** 2
    is_void = ~np.isfinite(values[:6]).all(axis=0)
    values[:, is_void] = np.nan
    intervals, mc_error, widen = Intervals(*values[:5]), values[5], None
    tuning: dict[str, Any] = {} if family_of(design).is_linear else {"firth": True}
    tuning |= tell_overfitting(_overfitting(averages[-1]) if averages else 1.0)
    if enlargement := find_enlargement(working):
        tuning["enlargement"] = gain = enlargement.median
        widen = partial(enlargement.widen, level=design.level)
        intervals, mc_error = widen(intervals.times(gain)), gain * mc_error
        if factor is not None:
            factor *= gain
    units = design.response.units
    return Estimates(
        intervals,
        not_converged=failed | is_void,
        spanned=spanned,
        mc_error=mc_error,
        joint=None if factor is None else Joint(factor, values[6], units, widen=widen),
        unbounded=unbounded,
        tuning=tuning,
    )


def summarise(
    average: Average,
    errors: Errors,
    run: Run,
    factor: Floats | None = None,
    as_score_test: bool = False,
) -> Summary:
    """`factor` has a row for each of the design's targets, and receives those of this set.

    `as_score_test` takes the linearised fits as they are, which is right if there is no effect. It
    also leaves out the Monte Carlo error, which a few reweighed draws cannot measure.
    """
    targets, working = average.targets, average.targets.working
    design, size = working.original, average.size()
    ratio = np.ones(len(size))
    places = np.searchsorted(design.targets, targets.columns)
    spare = spare_rows(targets.residual_df(size), size, working.design_effect)
    within = average.within()

    df = reference_df(design.response, spare / working.design_effect)

    def measure_some(some: Indices) -> None:
        found = _information(average, some, errors, factor is not None)
        ratio[some], df[some] = found.ratio, np.minimum(df[some], found.df)
        if factor is not None and found.factor is not None:
            std_error = np.sqrt(within[some] * ratio[some])
            own = np.nan_to_num(found.factor * std_error[:, None])
            factor[places[some], : own.shape[1]] = own

    is_linear = family_of(design).is_linear
    is_curved = not is_linear and not as_score_test
    share = _SANDWICH_SHARE if is_curved else 0.95
    if errors is not Errors.CLASSICAL or factor is not None or is_linear:
        measured = _worth_measuring(average, run)
        step = max(_BLOCK_CELLS / design.n, _BLOCK_SIZES[working.is_whitened])
        run.part(0, share).map(measure_some, [measured[at] for at in pieces(len(measured), step)])
    estimate, mc_variance = average.estimate(), average.mc_error() ** 2 * (not as_score_test)
    variance = ratio * within + average.between()
    df = np.fmin(df, _draws_df(variance, average.between(), mc_variance))
    if factor is not None and len(deviations := average.deviations):
        (row,) = places
        factor[row] = _of_length(factor[row], ratio * within)
        factor[row, -len(deviations) :] = _of_length(deviations, average.between())
    overfit = _overfitting(average)
    if is_curved:
        exact = correct_for_curvature(average, run.part(share, 0.8))
        # A background can explain overdispersion, but the other models' noise is fixed.
        least = ratio * exact.variance / variance * (not family_of(design).has_dispersion)
        stretch = overfit * np.maximum(exact.stretch, np.sqrt(least))
        estimate, variance = exact.estimate, stretch**2 * variance
        mc_variance = stretch**2 * mc_variance + exact.mc_variance
        if factor is not None:
            factor[places] *= np.nan_to_num(stretch)[:, None]

    def rows(some: Indices) -> tuple[Floats, Floats]:
        # Whitening mixes the rows. Done again, it gives each row's own influence and noise.
        influence, residual = map(working.transform.whiten, _rows(average, some))
        own = average.estimate()[some] * average.left()[some]
        return influence, residual + own[:, None] * influence

    intervals = Intervals.student(estimate, np.sqrt(variance + mc_variance), df, design.level)
    unbounded = np.zeros(len(size), bool)
    if is_curved:
        intervals, unbounded = follow_likelihood(
            average, exact, intervals, ratio, df, run.part(0.8, 0.95)
        )
    if may_be_wild(design.response) or as_score_test:
        intervals = guard_tails(
            intervals, rows, working.noise, design.n, design.level, partial(_room, average)
        )
    return Summary(intervals.reaching_down(overfit), np.sqrt(mc_variance), df, unbounded)


def _draws_df(variance: Floats, between: Floats, mc_variance: Floats) -> Floats:
    """Rubin's (1987) degrees of freedom, for the part of a variance that the draws measure."""
    with np.errstate(divide="ignore", invalid="ignore"):
        draws = np.maximum(between / mc_variance, FEWEST_DRAWS)
        return (draws - 1) * np.square((variance + mc_variance) / (between + mc_variance))


def _room(average: Average, at: int, row: int) -> float:
    """What the other columns of a target's fit leave of one row, in one sampled support."""
    predictors, others = average.targets.working.unwhitened.design.predictors, average.sample[at, 0]
    others = np.append(average.targets.forced, others[others >= 0])
    Xt = predictors.columns(others[others < predictors.p])
    return float(1 - Xt[:, row] @ np.linalg.lstsq(Xt @ Xt.T, Xt[:, row])[0])


def _of_length(vector: Floats, variance: Floats) -> Floats:
    return np.nan_to_num(vector * np.sqrt(variance / max(float(vector @ vector), 1e-300)))


def _overfitting(average: Average) -> Floats:
    working, fitted = average.targets.working, len(average.targets.forced) + average.size()
    return overfitting(working.original.response, fitted * working.design_effect)


def _worth_measuring(average: Average, run: Run) -> Indices:
    """The targets that need a robust error. The first always checks that there is noise."""
    is_needed = ~(average.estimate() ** 2 < run.stopping.robust_from**2 * average.within())
    is_needed[0] = True
    return np.flatnonzero(is_needed)


def _information(average: Average, some: Indices, errors: Errors, joint: bool) -> Information:
    targets, working, size = average.targets, average.targets.working, average.size()[some]
    (influence, residual), y = _rows(average, some), working.design.y
    if (np.vecdot(residual, residual) < NO_NOISE * (y @ y))[np.isfinite(size)].any():
        raise no_noise()
    df, length = targets.residual_df(size), np.sqrt(np.vecdot(influence, influence))
    with np.errstate(divide="ignore", invalid="ignore"):  # NaN marks a target with no usable fit
        residual *= np.sqrt(df / np.vecdot(residual, residual))[:, None]
        whitened = influence = influence / length[:, None]
        # Rows are independent before they are whitened. Clusters stay whitened: the background
        # takes up much of what they share, so the noise that it leaves understates the error.
        if working.is_whitened and working.design.cluster is None:
            both = working.transform.whiten_roughly(np.vstack([influence, residual]))
            influence, residual = np.split(both, 2)
            influence /= np.sqrt(np.vecdot(influence, influence))[:, None]
            residual /= working.transform.row_lengths
        chosen = 0 if working.background is None else len(working.background.support)
        further = np.maximum(size - chosen, 1)
        terms = Terms(influence, influence * residual, df, further=further, correlated=whitened)
        found = measure(terms, working.noise, errors, joint)
    if found.factor is not None:
        # Averaging over supports shortens an influence vector. The rest of its variance is its own.
        found.factor[:] *= np.minimum(length * np.sqrt(average.left()[some]), 1.0)[:, None]
    return found


def _rows(average: Average, some: Indices) -> tuple[Floats, Floats]:
    """Influence vectors and residuals in the whitened rows, averaged over sampled supports."""
    targets = average.targets
    data, (sets, own) = targets.regression(
        [average.sample[some, : targets.working.tuning.sandwich_draws], targets.columns[some]]
    )
    influence, residual = np.zeros((2, len(some), len(data.y)))
    average_rows(data, sets, own, influence, residual)
    return influence, residual
