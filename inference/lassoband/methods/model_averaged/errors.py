"""Step 6: standard errors, tails and covariances, from each target's influence vector."""

from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.estimates import Intervals
from lassoband.core.run import Run
from lassoband.core.tolerances import NO_NOISE
from lassoband.kernels.regression.fits import average_rows
from lassoband.methods.model_averaged.average import Average
from lassoband.methods.model_averaged.curvature import attenuation, correct_for_curvature
from lassoband.methods.model_averaged.working import Working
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

_DRAWS = 8  # of each target's sample; only a ratio of two variances is taken from them
_BLOCK_CELLS = 2**18


@dataclass(frozen=True)
class Summary:
    intervals: Intervals
    mc_error: Floats
    df: Floats
    factor: Floats | None  # if `design.joint`


def summarise(average: Average, errors: Errors, run: Run, as_score_test: bool = False) -> Summary:
    """`as_score_test` takes the linearised fits as they are, which is right if there is no effect.

    It also leaves out the Monte Carlo error, which a few reweighed draws cannot measure.
    """
    targets, working = average.targets, average.targets.working
    design, size = working.original, average.size()
    ratio = np.ones(len(size))
    factor = np.empty((len(size), design.response.units)) if design.joint else None
    spare = spare_rows(targets.residual_df(size), size, working.design_effect)
    within = average.within()

    def measure(some: Indices) -> None:
        ratio[some], shape = _sandwich(average, some, spare[some], errors)
        if factor is not None:
            factor[some] = shape * np.sqrt(within[some] * ratio[some])[:, None]

    if errors is not Errors.CLASSICAL or design.joint or design.response.model == "linear":
        step = max(16, _BLOCK_CELLS // design.n)
        run.map(measure, np.split(np.arange(len(size)), range(step, len(size), step)))
    estimate, mc_variance = average.estimate(), average.mc_error() ** 2 * (not as_score_test)
    variance = ratio * within + average.between()
    if design.response.model != "linear" and not as_score_test:
        exact, (gain, doubt) = correct_for_curvature(average, run), attenuation(working)
        stretch = gain * exact.stretch
        estimate, variance = (
            gain * exact.estimate,
            stretch**2 * variance + doubt * exact.estimate**2,
        )
        mc_variance = stretch**2 * mc_variance + gain**2 * exact.mc_variance
        factor = None if factor is None else factor * stretch[:, None]

    def rows(some: Indices) -> tuple[Floats, Floats]:
        influence, residual = _original_rows(working, *_rows(average, some))
        own = average.estimate()[some] * average.left()[some]
        return influence, residual + own[:, None] * influence

    df = reference_df(design.response, spare / working.design_effect)
    intervals = Intervals.student(estimate, np.sqrt(variance + mc_variance), df, design.level)
    intervals = guard_tails(intervals, rows, design.n, design.level)
    return Summary(intervals, np.sqrt(mc_variance), df, factor)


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
    if working.background is not None and working.is_whitened:
        influence, residual = _original_rows(working, influence, residual)
        influence /= np.linalg.norm(influence, axis=1, keepdims=True)
        residual /= np.linalg.norm(working.background.whitener, axis=1)
    # The other columns are taken to spread their leverage evenly over the rows.
    room = ((df + 1) / residual.shape[1])[:, None] * (1 - influence**2)
    return influence * corrected_residuals(residual, 1 - room, 1.0)


def _rows(average: Average, some: Indices) -> tuple[Floats, Floats]:
    """Influence vectors and residuals in the whitened rows, averaged over sampled supports."""
    targets = average.targets
    data, (sets, own) = targets.regression([average.sample[some, :_DRAWS], targets.columns[some]])
    influence, residual = np.zeros((2, len(some), len(data.y)))
    average_rows(data, sets, own, influence, residual)
    return influence, residual


def _original_rows(working: Working, influence: Floats, residual: Floats) -> tuple[Floats, Floats]:
    """Whitening mixes the rows. Done again, it gives each row's own influence and noise."""
    return working.whiten(influence), working.whiten(residual)
