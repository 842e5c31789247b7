"""The linear predictor at new rows, averaged over supports."""

import numpy as np

from lassoband.averaging.draws import evenly_spaced
from lassoband.averaging.working import Working
from lassoband.core.arrays import Floats, Indices
from lassoband.core.estimates import Intervals
from lassoband.core.run import Run
from lassoband.families import family_of
from lassoband.solvers.combinations import fit_combinations
from lassoband.solvers.least_squares import Combinations, fit_linear
from lassoband.solvers.sandwich import Errors


def average_means(working: Working, supports: Indices, errors: Errors, run: Run) -> Intervals:
    design, background = working.original, working.background
    assert design.rows is not None
    q, is_linear = design.n_forced, family_of(design).is_linear
    rows = design.rows - (0 if working.pilot is None else working.pilot.linearised.centre(design))
    covariance, unknown = np.zeros((len(rows), design.n)), np.zeros(len(rows))
    if background is not None:
        covariance, unknown = background.at_new_rows(rows)
    drawn = np.sort(evenly_spaced(supports, working.tuning.supports_for_means))
    distinct, counts = np.unique(drawn, axis=0, return_counts=True)
    fits = []
    for support in distinct:
        run.report()
        columns = np.concatenate([np.arange(q), support[support >= 0]])
        if is_linear:
            fits.append(_with_background(working, columns, rows, covariance, errors))
        else:
            fits.append(fit_combinations(design, columns, design.rows[:, columns], errors, True))

    def mean(values: list[Floats] | list[float] | Floats) -> Floats:
        return np.average(values, axis=0, weights=counts)

    estimates = np.array([fit.estimate for fit in fits])
    estimate, noise = mean(estimates), mean([fit.noise_variance for fit in fits])
    variance = mean([fit.variance for fit in fits]) + mean(np.square(estimates - estimate))
    variance += noise * (unknown - is_linear * np.vecdot(covariance, covariance)).clip(0)
    # Supports find an effect once t² passes about 2 log p. Allow for two that fall just short.
    spread = np.square(design.rows[:, q:]).mean(axis=1)
    variance += 3 * np.log(design.p) * noise * working.design_effect / design.n * spread
    df = mean([fit.df for fit in fits])
    return Intervals.student(estimate, np.sqrt(variance), df, design.level)


def _with_background(
    working: Working, columns: Indices, rows: Floats, covariance: Floats, errors: Errors
) -> Combinations:
    """Least squares on the whitened rows, plus the best prediction of the background."""
    design = working.design
    weights = rows[:, columns] - covariance @ design.columns(columns).T
    gain = 1.0 if working.background is None else working.background.gain
    fit = fit_linear(
        design, columns, weights, errors, True, working.design_effect, gain, spread=working.spread
    )
    level = 0.0 if working.pilot is None else working.pilot.linearised.level
    fit.estimate[:] += covariance @ design.y + level
    return fit
