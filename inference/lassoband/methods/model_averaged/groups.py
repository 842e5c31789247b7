"""Tests that no column of a group has an effect, which keep their power under correlation.

Under that hypothesis the members are barred from the supports and from the neighbours, so none is
adjusted for the others. The group's leading principal components and each member alone are then
fitted like any target, and their p-values are combined by Simes' rule with weights.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.estimates import GroupResult
from lassoband.core.predictors import Predictors
from lassoband.core.run import Run
from lassoband.methods.model_averaged.average import Average
from lassoband.methods.model_averaged.draws import Draws, evenly_spaced, stack_padded
from lassoband.methods.model_averaged.errors import summarise
from lassoband.methods.model_averaged.sampler import SupportSampler, sample_supports
from lassoband.methods.model_averaged.targets import TargetSet
from lassoband.methods.model_averaged.working import Working, working_design
from lassoband.solvers.column_search import (
    MOST_NEIGHBOURS,
    forward_search,
    neighbour_bar,
    neighbours_along,
)
from lassoband.solvers.sandwich import Errors

_COMPONENT_WEIGHTS = np.array([0.6, 0.1, 0.05])  # the members share the rest
_DRAWS = 64  # supports for each group
_ENOUGH = 128  # draws without the group, from which those are taken
_NOTABLE = 0.1  # the inclusion probability from which a member is barred in a run of its own
_OWN_BACKGROUND = 0.25  # the share of the background, along a group's first component, that is its
_BAR = 0.25  # of the usual bar for a neighbour to enter: a test has no width to save
_VECTORS_AT_ONCE = 512

# A group's vectors, their neighbours and its draws of the support.
Prepared = tuple[Floats, Indices, Indices]


def test_groups(
    working: Working, sampler: SupportSampler, errors: Errors, run: Run
) -> dict[str, GroupResult]:
    """In `sampler` every column is allowed."""
    quiet = run.part(0, 0)  # progress goes by whole groups
    design, null = working.original, _NullDraws(working, sampler, quiet)
    found: dict[str, GroupResult | None] = {}
    waiting: dict[str, Prepared] = {}
    for done, (name, members) in enumerate(design.groups.items(), 1):
        vectors = _test_vectors(design.predictors, members)
        if _needs_own_fit(working, members, vectors):
            found[name] = _test_alone(working, members, vectors, errors, quiet)
        else:
            waiting[name] = vectors, _neighbours(working, vectors, members), null.without(members)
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
    working, sampler = sample_supports(working_design(design, run), run)
    return test_groups(working, sampler, errors, run)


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
        for barred in (members[:0], members[self._inclusion[members] > _NOTABLE], members):
            if (key := tuple(barred.tolist())) not in self._by_barred:
                self._by_barred[key] = SupportSampler(self._working, self._run, barred).supports
            supports = self._by_barred[key]
            rows = np.flatnonzero(~np.isin(supports, members).any(axis=1))
            if len(rows) >= _ENOUGH:
                break
        return supports[evenly_spaced(rows, _DRAWS)]


def _test_vectors(predictors: Predictors, members: Indices) -> Floats:
    """The leading principal components, of mean square 1, and then the members."""
    free = predictors.free_Xt[members - predictors.n_forced]
    loadings, sizes, _ = np.linalg.svd(free, full_matrices=False)
    count = len(_COMPONENT_WEIGHTS)
    components = np.zeros((count, predictors.n))
    kept = np.flatnonzero(sizes[:count] > 1e-4 * sizes[0])
    components[kept] = loadings[:, kept].T @ predictors.Xt[members]
    components[kept] /= components[kept].std(axis=1, keepdims=True)
    components[len(kept) :] = components[0]  # a group of low rank gives its weight to the first
    return np.vstack([components, predictors.Xt[members]])


def _needs_own_fit(working: Working, members: Indices, vectors: Floats) -> bool:
    """Whether the group is every free column, or its effect may have gone into the background."""
    design, linear = working.original, working.linear
    if len(members) == design.p - design.n_forced:
        return True
    if not working.is_whitened:
        return False
    own = np.square(design.predictors.free_Xt @ vectors[0])
    if own[members - design.n_forced].sum() < _OWN_BACKGROUND * own.sum():
        return False
    alone = linear.predictors.without_forced(working.linearise(vectors))
    scores = alone @ linear.free_y / np.linalg.norm(alone, axis=1) / linear.free_y.std()
    return _simes(2 * ndtr(-np.abs(scores))) < 0.05


def _test_alone(
    working: Working, members: Indices, vectors: Floats, errors: Errors, run: Run
) -> GroupResult | None:
    """Fit the background and the supports again, on the columns outside the group."""
    whole = working.original
    predictors = Predictors(np.delete(whole.Xt, members, axis=0), whole.n_forced)
    outside = Design(predictors, whole.response, members[:0], whole.level)
    has_free = outside.p > outside.n_forced
    working = working_design(outside, run)
    neighbours, supports = np.full((len(vectors), MOST_NEIGHBOURS), -1), np.full((_DRAWS, 1), -1)
    if has_free:
        neighbours = _neighbours(working, vectors, members[:0])
        supports = evenly_spaced(SupportSampler(working, run).supports, _DRAWS)
    return next(_test(working, [(vectors, neighbours, supports)], errors, run))


def _neighbours(working: Working, vectors: Floats, barred: Indices) -> Indices:
    """Each vector's own neighbours, and then those of the first component."""
    predictors = working.original.predictors
    gains = np.full(MOST_NEIGHBOURS, neighbour_bar(predictors))
    paths = forward_search(predictors).paths(vectors, gains, None, barred)
    own = neighbours_along(paths, predictors, working.design_effect)
    return np.hstack([own, np.broadcast_to(own[0], own.shape)])


def _test(
    working: Working, groups: list[Prepared], errors: Errors, run: Run
) -> Iterator[GroupResult | None]:
    """Each group's result, or None if the other columns span all of its vectors."""
    vectors, neighbours, supports = map(list, zip(*groups, strict=True))
    design, counts = working.original, [len(each) for each in vectors]
    places = np.arange(sum(counts))
    bar = _BAR * neighbour_bar(design.predictors, working.design_effect) if design.p else 0.0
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
            p_value = _simes(np.nan_to_num(fitted.p_value[own], nan=1.0))
            yield GroupResult("components", float(np.nanmax(statistics[own])), p_value)


def _simes(p_values: Floats) -> float:
    """Combine the components' p-values and then the members' (Benjamini and Hochberg 1997)."""
    members = len(p_values) - len(_COMPONENT_WEIGHTS)
    each = (1 - _COMPONENT_WEIGHTS.sum()) / members
    weights, order = np.append(_COMPONENT_WEIGHTS, np.full(members, each)), np.argsort(p_values)
    return float(np.min(p_values[order] / np.cumsum(weights[order])))
