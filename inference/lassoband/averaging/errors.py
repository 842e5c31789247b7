"""Stage 5: standard errors, tails and covariances, from each target's influence vector."""

from dataclasses import dataclass

import numpy as np

from lassoband.averaging.average import Average
from lassoband.averaging.curvature import attenuation, correct_for_curvature
from lassoband.averaging.stopping import not_converged
from lassoband.averaging.working import Working
from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.estimates import Estimates, Intervals, Joint
from lassoband.core.run import Run, pieces
from lassoband.core.tolerances import NO_NOISE
from lassoband.families import family_of
from lassoband.kernels.regression.fits import average_rows
from lassoband.solvers.least_squares import no_noise
from lassoband.solvers.sandwich import (
    Errors,
    choose_variances,
    corrected_residuals,
    reference_df,
    robust_factor,
    spare_rows,
)
from lassoband.solvers.tails import guard_tails

_BLOCK_CELLS, _BLOCK_SIZES = 2**16, (16, 256)  # the larger is for products with the whitener
_SET_COST = 8  # a set of one target takes as long as so many more would
_SANDWICH_SHARE = 0.2  # of the time, where the likelihood is fitted too


@dataclass(frozen=True)
class Summary:
    intervals: Intervals
    mc_error: Floats
    df: Floats


def summarise_all(design: Design, averages: list[Average], errors: Errors, run: Run) -> Estimates:
    """Every target of the design, in order. One that every drawn support spans is NaN."""
    count = len(design.targets)
    factor = np.empty((count, design.response.units)) if design.joint else None
    values, failed = np.empty((7, count)), np.empty(count, bool)
    parts = run.parts([len(average.targets.columns) + _SET_COST for average in averages])
    for average, own in zip(averages, parts, strict=True):
        summary = summarise(average, errors, own, factor)
        places = np.searchsorted(design.targets, average.targets.columns)
        values[:, places] = *vars(summary.intervals).values(), summary.mc_error, summary.df
        failed[places] = not_converged(average)
    is_void = ~np.isfinite(values[:6]).all(axis=0)
    values[:, is_void] = np.nan
    joint = None if factor is None else Joint(factor, values[6])
    return Estimates(
        Intervals(*values[:5]), not_converged=failed | is_void, mc_error=values[5], joint=joint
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

    def measure(some: Indices) -> None:
        ratio[some], shape = _sandwich(average, some, spare[some], errors)
        if factor is not None:
            factor[places[some]] = np.nan_to_num(
                shape * np.sqrt(within[some] * ratio[some])[:, None]
            )

    is_linear = family_of(design).is_linear
    is_curved = not is_linear and not as_score_test
    share = _SANDWICH_SHARE if is_curved else 0.95
    if errors is not Errors.CLASSICAL or factor is not None or is_linear:
        measured = _worth_measuring(average, run)
        step = max(_BLOCK_CELLS / design.n, _BLOCK_SIZES[working.is_whitened])
        run.part(0, share).map(measure, [measured[at] for at in pieces(len(measured), step)])
    estimate, mc_variance = average.estimate(), average.mc_error() ** 2 * (not as_score_test)
    variance = ratio * within + average.between()
    if is_curved:
        exact = correct_for_curvature(average, run.part(share, 0.95))
        gain, doubt = attenuation(working)
        stretch = gain * exact.stretch
        estimate, variance = (
            gain * exact.estimate,
            stretch**2 * variance + doubt * exact.estimate**2,
        )
        mc_variance = stretch**2 * mc_variance + gain**2 * exact.mc_variance
        if factor is not None:
            factor[places] *= np.nan_to_num(stretch)[:, None]

    def rows(some: Indices) -> tuple[Floats, Floats]:
        # Whitening mixes the rows. Done again, it gives each row's own influence and noise.
        influence, residual = map(working.transform.whiten, _rows(average, some))
        own = average.estimate()[some] * average.left()[some]
        return influence, residual + own[:, None] * influence

    df = reference_df(design.response, spare / working.design_effect)
    intervals = Intervals.student(estimate, np.sqrt(variance + mc_variance), df, design.level)
    intervals = guard_tails(intervals, rows, design.n, design.level)
    return Summary(intervals, np.sqrt(mc_variance), df)


def _worth_measuring(average: Average, run: Run) -> Indices:
    """The targets that need a robust error. The first always checks that there is noise."""
    is_needed = ~(average.estimate() ** 2 < run.stopping.robust_from**2 * average.within())
    is_needed[0] = True
    return np.flatnonzero(is_needed)


def _sandwich(
    average: Average, some: Indices, spare: Floats, errors: Errors
) -> tuple[Floats, Floats]:
    """The chosen variance over the classical one, and the factor for a variance of 1."""
    targets, working = average.targets, average.targets.working
    whitened, residual = _rows(average, some)
    y, cluster = working.design.y, working.design.cluster
    if (np.vecdot(residual, residual) < NO_NOISE * (y @ y))[np.isfinite(spare)].any():
        raise no_noise()
    df = targets.residual_df(average.size()[some])
    with np.errstate(divide="ignore", invalid="ignore"):  # NaN marks a target with no usable fit
        # On this scale the classical variance, and the noise's, are 1.
        residual *= np.sqrt(df / np.vecdot(residual, residual))[:, None]
        length = np.sqrt(np.vecdot(whitened, whitened))
        influence = whitened / length[:, None]
    # Clusters stay in the whitened rows. The background takes up much of what the rows of a cluster
    # share, so the noise that it leaves in the original rows understates the error.
    terms = (
        influence * residual if cluster is not None else _terms(working, influence, residual, df)
    )
    chosen = choose_variances(influence, robust_factor(terms, cluster, spare), errors)
    # Averaging over supports shortens an influence vector. The rest of its variance is its own.
    shared = np.minimum(length * np.sqrt(average.left()[some]), 1.0)
    return chosen.variance, chosen.factor * (shared / np.sqrt(chosen.variance).clip(1e-300))[
        :, None
    ]


def _terms(working: Working, influence: Floats, residual: Floats, df: Floats) -> Floats:
    """Influence × residual in the original rows. Under the model their squares sum to about 1."""
    if working.is_whitened:
        both = working.transform.whiten_roughly(np.vstack([influence, residual]))
        influence, residual = np.split(both, 2)
        influence /= np.sqrt(np.vecdot(influence, influence))[:, None]
        residual /= working.transform.row_lengths
    # The other columns are taken to spread their leverage evenly over the rows.
    room = ((df + 1) / residual.shape[1])[:, None] * (1 - influence**2)
    return influence * corrected_residuals(residual, 1 - room, 1.0)


def _rows(average: Average, some: Indices) -> tuple[Floats, Floats]:
    """Influence vectors and residuals in the whitened rows, averaged over sampled supports."""
    targets = average.targets
    data, (sets, own) = targets.regression(
        [average.sample[some, : targets.working.tuning.sandwich_draws], targets.columns[some]]
    )
    influence, residual = np.zeros((2, len(some), len(data.y)))
    average_rows(data, sets, own, influence, residual)
    return influence, residual
