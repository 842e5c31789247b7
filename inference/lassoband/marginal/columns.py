"""The test of each column alone, under any model."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.design import Design
from lassoband.core.estimates import Intervals
from lassoband.core.run import Run, pieces, unwatched
from lassoband.families import family_of
from lassoband.marginal.likelihood import LikelihoodNull
from lassoband.marginal.linear import LinearNull, in_weighted_rows
from lassoband.marginal.related import RelatedNull
from lassoband.solvers.combinations import fit_coefficients
from lassoband.solvers.sandwich import Errors, choose_errors

BLOCK_CELLS = 2**16  # of columns that are fitted at once, so that their rows stay in the cache
_ROTATED_CELLS = 2**19  # a product with K's eigenvectors needs more
_CLEAR = 1.0  # standard errors, from which the ratio of two estimates means something


@dataclass(frozen=True)
class Alone:
    """(p,) for every column of the design. One that was not fitted has a p-value of 1."""

    intervals: Intervals
    unbounded: Mask  # as in `Estimates`
    errors: Errors
    background_share: float | None = None


def errors_of(design: Design, robust: bool | None) -> Errors:
    """Clusters can make a column's variance smaller too, as in a paired design."""
    fitted = None if design.cluster is None else design.n_forced + 1
    return choose_errors(design.response, robust, fitted)


def fit_each_alone(
    design: Design, bars: Floats, robust: bool | None, background: bool, run: Run
) -> Alone:
    """Fit each column whose t statistic may reach its entry in `bars`, which may be 0 or inf."""
    errors, p = errors_of(design, robust), design.p
    values, unbounded = np.tile([[0.0], [-2.0], [2.0], [1.0], [1.0]], p), np.zeros(p, bool)

    def wanted(statistics: Callable[[], Floats]) -> Indices:
        is_open = (bars > 0) & np.isfinite(bars)
        is_open[: design.n_forced] = False
        is_wanted = np.isfinite(bars) & ~is_open
        return np.flatnonzero(is_wanted | (statistics() >= bars) if is_open.any() else is_wanted)

    def store(places: Indices, intervals: Intervals) -> None:
        values[:, places] = list(vars(intervals).values())

    def in_blocks(places: Indices, cells: int = BLOCK_CELLS) -> list[Indices]:
        return [places[at] for at in pieces(len(places), max(cells / design.n, 8))]

    likelihood = None if family_of(design).is_linear else LikelihoodNull(design, errors)
    if likelihood is None:
        working = in_weighted_rows(design)[0]
        linear = LinearNull.of(working, design.response.weights, errors)
    else:
        working, linear = likelihood.working.design, likelihood.linear

    if background:
        if errors is Errors.CLASSICAL and robust is None:  # whitening mixes uneven rows
            linear = replace(linear, errors=(errors := Errors.LARGER))
        related = RelatedNull(working, linear, run.part(0, 0.5))
        places = wanted(related.statistics)
        blocks = run.part(0.5, 0.6).map(related.choose, in_blocks(places, _ROTATED_CELLS))
        chosen = np.concatenate([np.empty(0, np.int64), *blocks])

        def fit_related(some: Indices) -> None:
            found = related.intervals(some, chosen[np.searchsorted(places, some[0])])
            store(some, found if likelihood is None else _beyond_one_step(found, some, likelihood))

        alike = (places[chosen == own] for own in np.unique(chosen))
        blocks = [some for own in alike for some in in_blocks(own, _ROTATED_CELLS)]
        run.part(0.6, 1).map(fit_related, blocks)
        return Alone(Intervals(*values), unbounded, errors, related.share)

    if likelihood is None:
        noise, y = linear.noise(working.y), working.y
        places = wanted(lambda: linear.statistics(working.predictors, y) / linear.slack(noise))
        run.map(
            lambda some: store(some, linear.intervals(some, working.columns(some), y, noise)),
            in_blocks(places),
        )
        return Alone(Intervals(*values), unbounded, errors)

    def fit_free(some: Indices) -> None:
        found, unbounded[some] = likelihood.intervals(some)
        store(some, found)

    places = wanted(likelihood.statistics)
    if len(forced := places[places < design.n_forced]):
        plain = replace(design, joint=False)
        null = fit_coefficients(plain, np.arange(design.n_forced), forced, errors, unwatched())
        store(forced, null.intervals)
        unbounded[forced] = null.unbounded
    run.map(fit_free, in_blocks(places[len(forced) :]))
    return Alone(Intervals(*values), unbounded, errors)


def _beyond_one_step(found: Intervals, places: Indices, null: LikelihoodNull) -> Intervals:
    """The mixed model takes one step from the null fit, which misjudges a large effect's size.

    For independent rows both that step and the whole fit are known. Their ratios correct it.
    """
    free, working = np.flatnonzero(places >= null.design.n_forced), null.working.design
    if not len(free):
        return found
    whole, own = null.intervals(places[free])[0], found[free]
    linear = replace(null.linear, errors=Errors.LARGER)
    columns = working.columns(places[free])
    step = linear.intervals(places[free], columns, working.y, linear.noise(working.y))
    assert whole.std_error is not None and step.std_error is not None
    assert own.std_error is not None and own.p_value is not None
    is_clear = np.abs(step.estimate) > _CLEAR * step.std_error
    is_clear &= whole.estimate * step.estimate > 0
    estimate = own.estimate * np.divide(
        whole.estimate, step.estimate, out=np.ones(len(free)), where=is_clear
    )
    ratio = own.std_error / step.std_error
    corrected = Intervals(
        estimate,
        estimate + ratio * (whole.lower - whole.estimate),
        estimate + ratio * (whole.upper - whole.estimate),
        ratio * whole.std_error,
    )
    return found.replacing(free, corrected.with_p_values(own.p_value, 1 - null.design.level))
