"""Tests that no column of a group has an effect, which keep their power under correlation.

Under that hypothesis the members are barred from the supports and from the neighbours, so none is
adjusted for the others. The group's leading principal components and each member alone are then
fitted like any target, and their p-values are combined by Simes' rule with weights.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from lassoband.averaging.average import Average
from lassoband.averaging.draws import Draws, evenly_spaced, stack_padded
from lassoband.averaging.errors import summarise
from lassoband.averaging.sampler import SupportSampler
from lassoband.averaging.targets import TargetSet
from lassoband.averaging.tuning import TUNING, Tuning
from lassoband.averaging.working import Working, linearise, whiten
from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.estimates import GroupResult
from lassoband.core.predictors import Predictors
from lassoband.core.run import Run
from lassoband.solvers.column_search import (
    MOST_NEIGHBOURS,
    forward_search,
    neighbour_bar,
    neighbours_along,
)
from lassoband.solvers.forward import ForwardSearch
from lassoband.solvers.sandwich import Errors

_VECTORS_AT_ONCE = 512

# A group's vectors, their neighbours and its draws of the support.
_Ready = tuple[Floats, Indices, Indices]


def test_groups(
    working: Working, sampler: SupportSampler, errors: Errors, run: Run
) -> dict[str, GroupResult]:
    """In `sampler` every column is allowed."""
    if not working.original.groups:
        return {}
    search = forward_search(working.original.predictors)
    quiet = run.part(0, 0)  # progress goes by whole groups
    design, null = working.original, _NullDraws(working, sampler, quiet)
    found: dict[str, GroupResult | None] = {}
    waiting: dict[str, _Ready] = {}
    for done, (name, members) in enumerate(design.groups.items(), 1):
        vectors = _test_vectors(design.predictors, members, working.tuning)
        if _needs_own_fit(working, members, vectors):
            found[name] = _test_alone(working, members, vectors, errors, quiet)
        else:
            waiting[name] = (
                vectors,
                _neighbours(working, search, vectors, members),
                null.without(members),
            )
        is_last = done == len(design.groups)
        if waiting and (
            is_last or sum(len(each[0]) for each in waiting.values()) > _VECTORS_AT_ONCE
        ):
            found |= zip(
                waiting, _test(working, list(waiting.values()), errors, quiet), strict=True
            )
            waiting = {}
        run.report(done / len(design.groups))
    return {name: result for name, result in found.items() if result}


def test_groups_afresh(design: Design, errors: Errors, run: Run) -> dict[str, GroupResult]:
    """The same tests for a method that has drawn no supports of its own."""
    if not design.groups:
        return {}
    working = whiten(linearise(design, TUNING, run), run)
    return test_groups(working, SupportSampler(working, run), errors, run)


class _NullDraws:
    """Draws that hold no member of a group are draws from the posterior under its hypothesis.

    Where they are too few, new chains run with the group's notable members barred. Groups with the
    same notable members share those.
    """

    def __init__(self, working: Working, sampler: SupportSampler, run: Run) -> None:
        self._working, self._run = working, run
        self._inclusion = sampler.inclusion
        self._by_barred: dict[tuple[int, ...], Indices] = {(): sampler.supports}

    def without(self, members: Indices) -> Indices:
        tuning = self._working.tuning
        notable = members[self._inclusion[members] > tuning.notable_member]
        for barred in (members[:0], notable, members):
            if (key := tuple(barred.tolist())) not in self._by_barred:
                self._by_barred[key] = SupportSampler(self._working, self._run, barred).supports
            supports = self._by_barred[key]
            rows = np.flatnonzero(~np.isin(supports, members).any(axis=1))
            if len(rows) >= 2 * tuning.group_draws:
                break
        return supports[evenly_spaced(rows, tuning.group_draws)]


def _test_vectors(predictors: Predictors, members: Indices, tuning: Tuning) -> Floats:
    """The leading principal components, of mean square 1, and then the members."""
    own = predictors.columns(members)
    loadings, sizes, _ = np.linalg.svd(predictors.without_forced(own), full_matrices=False)
    count = len(tuning.component_weights)
    components = np.zeros((count, predictors.n))
    kept = np.flatnonzero(sizes[:count] > 1e-4 * sizes[0])
    components[kept] = loadings[:, kept].T @ own
    components[kept] /= components[kept].std(axis=1, keepdims=True)
    components[len(kept) :] = components[0]  # a group of low rank gives its weight to the first
    return np.vstack([components, own])


def _needs_own_fit(working: Working, members: Indices, vectors: Floats) -> bool:
    """Whether the group is every free column, or its effect may have gone into the background."""
    design, linear = working.original, working.unwhitened.design
    if len(members) == design.p - design.n_forced:
        return True
    if not working.is_whitened:
        return False
    own = np.square(design.predictors.products(design.predictors.without_forced(vectors[0])))
    if own[members].sum() < working.tuning.own_background * own.sum():
        return False
    alone = linear.predictors.without_forced(working.transform.scale(vectors))
    scores = alone @ linear.free_y / np.linalg.norm(alone, axis=1) / linear.free_y.std()
    return _simes(2 * ndtr(-np.abs(scores)), working.tuning) < 0.05


def _test_alone(
    working: Working, members: Indices, vectors: Floats, errors: Errors, run: Run
) -> GroupResult | None:
    """Fit the background and the supports again, on the columns outside the group."""
    whole = working.original
    predictors = Predictors(
        whole.columns(np.setdiff1d(np.arange(whole.p), members)), whole.n_forced
    )
    outside = Design(predictors, whole.response, members[:0], whole.level)
    has_free = outside.p > outside.n_forced
    working, draws = (
        whiten(linearise(outside, working.tuning, run), run),
        working.tuning.group_draws,
    )
    neighbours, supports = np.full((len(vectors), MOST_NEIGHBOURS), -1), np.full((draws, 1), -1)
    if has_free:
        neighbours = _neighbours(working, forward_search(predictors), vectors, members[:0])
        supports = evenly_spaced(SupportSampler(working, run).supports, draws)
    return next(_test(working, [(vectors, neighbours, supports)], errors, run))


def _neighbours(
    working: Working, search: ForwardSearch, vectors: Floats, barred: Indices
) -> Indices:
    """Each vector's own neighbours, and then those of the first component."""
    predictors = working.original.predictors
    gains = np.full(MOST_NEIGHBOURS, neighbour_bar(predictors))
    paths = search.paths(vectors, gains, None, barred)
    own = neighbours_along(paths, predictors, working.design_effect)
    return np.hstack([own, np.broadcast_to(own[0], own.shape)])


def _test(
    working: Working, groups: list[_Ready], errors: Errors, run: Run
) -> Iterator[GroupResult | None]:
    """Each group's result, or None if the other columns span all of its vectors."""
    vectors, neighbours, supports = map(list, zip(*groups, strict=True))
    design, counts = working.original, [len(each) for each in vectors]
    places = np.arange(sum(counts))
    bar = neighbour_bar(design.predictors, working.design_effect) if design.p else 0.0
    bar *= working.tuning.group_bar
    targets = TargetSet(
        working, design.p + places, np.vstack(neighbours)[:, None], bar, np.vstack(vectors)
    )
    draws = Draws.each(stack_padded([each[None] for each in supports]))
    picks = np.repeat(draws.picks, counts, axis=0)
    average = Average(targets)
    average.add(
        places, replace(draws, picks=picks, weights=np.ones(picks.shape)), run, reweigh=True
    )
    fitted = summarise(average, errors, run, as_score_test=True).intervals
    assert fitted.p_value is not None and fitted.std_error is not None
    statistics = np.abs(fitted.estimate / fitted.std_error)
    for own in np.split(places, np.cumsum(counts)[:-1]):
        if np.isnan(statistics[own]).all():
            yield None
        else:
            p_value = _simes(np.nan_to_num(fitted.p_value[own], nan=1.0), working.tuning)
            yield GroupResult("components", float(np.nanmax(statistics[own])), p_value)


def _simes(p_values: Floats, tuning: Tuning) -> float:
    """Combine the components' p-values and then the members' (Benjamini and Hochberg 1997)."""
    members = len(p_values) - len(tuning.component_weights)
    each = (1 - sum(tuning.component_weights)) / members
    weights, order = np.append(tuning.component_weights, [each] * members), np.argsort(p_values)
    return float(np.min(p_values[order] / np.cumsum(weights[order])))
