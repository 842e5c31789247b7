"""From a problem in the user's units to the standardised design, and what it takes to go back."""

from dataclasses import dataclass, field

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.design import Design
from lassoband.core.estimates import ROWS_PER_WALD_COLUMN
from lassoband.core.predictors import standardise
from lassoband.core.problem import Problem
from lassoband.core.run import Run, unwatched
from lassoband.families import family_of
from lassoband.preparation.columns import PreparedColumns, prepare_columns, standardise_with_signs
from lassoband.preparation.identifiability import (
    determine_response,
    obey_relations,
    scattered_relations,
)
from lassoband.solvers.rows_enough import has_rows_enough
from lassoband_schemas.errors import ExactFitError, InputError, name_some
from lassoband_schemas.intervals import Analysis

FEWEST_ROWS = 10
FEWEST_CLUSTERS = 5
_FULL_SEARCH = 5e9  # up to this n·p², search from every column, however few the targets
_STARTS_LIKE_PREPARING = 1500  # a search from so many columns takes as long as the steps before it
_FEW_MEMBERS = 5  # with more, Wald's test after a likelihood fit loses its power
_SETS_NAMED = 3
_ABSORBING = "The absorbed effects determine", "Nothing varies within a stratum in"
_WIDEST_RANGE = 1e50  # squares and products of values within this stay finite


@dataclass(frozen=True)
class Prepared:
    design: Design
    columns: Indices  # the problem's column behind each column of the design
    scale: Floats  # for each column of the design, signed: β in the user's units is β / scale
    y_mean: float  # what was taken off y; 0 outside the linear model
    status: np.ndarray  # for each column of the problem: ok, constant or not_identifiable
    sets: list[list[int]]  # of the problem's columns that determine one another
    copies: dict[int, list[int]]  # identical columns of the problem, by the one in the design
    groups: dict[str, Indices]  # columns of the design; empty if the group cannot be tested
    group_sizes: dict[str, int]  # how many of each group's members are tested
    contrasts: dict[str, int | None]  # the row of `design.contrasts`, or None if not identifiable
    estimable_rows: list[bool]  # whether each row of `design.rows` obeys the columns' relations
    notes: list[str]  # on the columns
    serial_notes: list[str] = field(default_factory=list)
    serial_tuning: dict[str, float] = field(default_factory=dict)


def check(problem: Problem, analysis: Analysis) -> None:
    """Raise the InputError that preparing `problem` would, without the searches among columns."""
    _refuse_unusable_rows(problem)
    Xt, _, scale = standardise_with_signs(problem.X, unwatched())
    _refuse_unusable_columns(problem, scale, Xt, np.arange(len(Xt)))
    _groups_to_test(problem)


def prepare(
    problem: Problem,
    analysis: Analysis,
    run: Run | None = None,
    *,
    search: bool = True,
    alone: bool = False,
) -> Prepared:
    """Without `search`, relations among scattered columns are left for the caller to rule out.

    If each free column is to be fitted `alone`, relations among them do not matter.
    """
    search &= not alone
    run, (n, p) = run or unwatched(), problem.X.shape
    searches_all = n * p * p <= _FULL_SEARCH
    searched = (p if searches_all else len(problem.targets)) * search
    share = _STARTS_LIKE_PREPARING / (_STARTS_LIKE_PREPARING + searched)
    _refuse_unusable_rows(problem)
    prepared = prepare_columns(problem, analysis.seed, run.part(0, 0.85 * share), alone)
    mean, scale = prepared.mean, prepared.scale
    predictors, columns = prepared.predictors, prepared.columns
    Xt = predictors.dense()  # the searches below read from this too
    is_absorbed = _absorbed_columns(problem, prepared)
    _refuse_unusable_columns(problem, scale, Xt, columns)

    tests_groups = any("groups" in method.features for method in analysis.methods)
    groups = _groups_to_test(problem) if tests_groups else {}
    wanted = np.zeros(p, bool)
    for members in (problem.targets, *groups.values()):
        wanted[members] = True
    for weights in problem.contrasts.values():
        wanted |= weights != 0

    starts = np.flatnonzero((wanted | searches_all)[columns] & search)
    scattered = scattered_relations(predictors, starts, run.part(share, 1))
    sets = [*prepared.relations.sets, *(columns[members].tolist() for members in scattered)]
    status = np.where(scale != 0, "ok", "constant").astype(object)
    for related in [*sets, np.flatnonzero(is_absorbed).tolist()]:
        status[related] = "not_identifiable"
    position = np.full(p, -1)
    position[columns] = np.arange(len(columns))

    ok = status == "ok"
    estimable = {name: w for name, w in problem.contrasts.items() if ok[w != 0].all()}
    contrasts = [weights[columns] / scale[columns] for weights in estimable.values()]
    rows = np.reshape([*problem.new_rows.values(), *[np.zeros(p)] * analysis.intercept], (-1, p))
    response, y_mean = family_of(problem.response).centred(problem.response)
    wholes = _groups_as_wholes(problem, groups, prepared, ok)
    left_out = {name: members[~ok[members]] for name, members in groups.items()}
    for name, own in wholes.items():
        tested = [copy for j in own for copy in prepared.relations.copies.get(j, [j])]
        left_out[name] = np.setdiff1d(groups[name], tested)
    design = Design(
        predictors,
        response,
        targets=np.flatnonzero((wanted & ok)[columns]),
        level=analysis.level,
        treatments=position[problem.treatments[(wanted & ok)[problem.treatments]]],
        groups={name: np.sort(position[members]) for name, members in wholes.items()},
        contrasts=np.array(contrasts) if contrasts else None,
        rows=(rows - mean)[:, columns] / scale[columns] if len(rows) else None,
        joint=bool(
            groups
            or contrasts
            or analysis.simultaneous
            or any(method.needs_joint for method in analysis.methods)
        ),
    )
    testable = {name: position[members[ok[members]]] for name, members in groups.items()}
    return Prepared(
        design=design,
        columns=columns,
        scale=(scale if problem.units is None else scale / problem.units)[columns],
        y_mean=y_mean,
        status=status,
        sets=sets,
        copies=prepared.relations.copies,
        groups=testable,
        group_sizes={name: len(groups[name]) - len(left_out[name]) for name in groups},
        contrasts=dict.fromkeys(problem.contrasts) | {name: i for i, name in enumerate(estimable)},
        estimable_rows=obey_relations(problem.X, rows, sets),
        notes=_notes(problem, status == "constant", is_absorbed, sets, left_out)
        + _levels_alone(problem) * alone,
    )


def _refuse_unusable_rows(problem: Problem) -> None:
    n, n_forced = len(problem.X), int(problem.forced.sum())
    if n < FEWEST_ROWS + n_forced:
        lists = "treatments and adjust_for" if len(problem.treatments) else "adjust_for"
        because = f" ({FEWEST_ROWS}, and one for each column in {lists})" if n_forced else ""
        raise InputError(f"There are {n} rows; the minimum is {FEWEST_ROWS + n_forced}{because}.")
    if problem.response.cluster is not None and (count := problem.response.units) < FEWEST_CLUSTERS:
        raise InputError(
            f"cluster: there are {count} clusters; the minimum is {FEWEST_CLUSTERS}. "
            "With so few, put the column in adjust_for instead."
        )
    family_of(problem.response).check(problem.response, problem.response_name)


def _absorbed_columns(problem: Problem, prepared: PreparedColumns) -> Mask:
    """Those that vary, but only as the levels' effects do. Refuses levels that leave too little."""
    is_absorbed, predictors = prepared.scale == 0, prepared.predictors
    if predictors.absorbed is None:
        return np.zeros(len(is_absorbed), bool)
    field = "strata" if problem.response.absorbed is None else "absorb"
    if is_absorbed.all():
        raise InputError(
            f"{field}: the levels determine every predictor: {name_some(problem.names)}."
        )
    if predictors.df + 1 < FEWEST_ROWS:
        raise InputError(
            f"{field}: the levels take {predictors.absorbed.count:,} of the {predictors.n:,} rows' "
            f"degrees of freedom. Beside the forced columns, at least {FEWEST_ROWS} must be left."
        )
    is_absorbed[is_absorbed] = np.ptp(problem.X[:, is_absorbed], axis=0) > 0
    return is_absorbed


def _refuse_unusable_columns(problem: Problem, scale: Floats, Xt: Floats, columns: Indices) -> None:
    """`scale` is that of every column, and `Xt` holds these `columns`, standardised."""
    family = family_of(problem.response)
    (y,), _, y_scale = standardise(family.centred(problem.response)[0].y[:, None])
    scale, forced = np.abs(scale), np.flatnonzero(problem.forced[columns])
    if not scale.any():
        raise InputError(f"Every predictor is constant: {name_some(problem.names)}.")
    spreads = np.append(y_scale, scale)
    spreads[spreads == 0] = 1.0
    if (extreme := np.flatnonzero(np.abs(np.log10(spreads)) > np.log10(_WIDEST_RANGE))).size:
        names = [problem.response_name, *problem.names]
        raise InputError(
            f"The spread of {name_some([names[j] for j in extreme])} is outside "
            f"{1 / _WIDEST_RANGE:.0e} to {_WIDEST_RANGE:.0e}. Change the units."
        )
    if family.is_linear and (culprits := determine_response(Xt, y, forced)):
        raise ExactFitError(
            f"The response {problem.response_name!r} is an exact linear function of "
            f"{name_some([problem.names[j] for j in sorted(columns[culprits])])}, so "
            "there is no noise to measure. Remove them, or list them in exclude."
        )


def _groups_to_test(problem: Problem) -> dict[str, Indices]:
    """The named groups, and each categorical column that is reported."""
    reported = {
        name: dummies
        for name, dummies in problem.factors.items()
        if np.isin(dummies, problem.targets).any()
    }
    for name in reported.keys() & problem.groups.keys():
        if not np.array_equal(reported[name], np.sort(problem.groups[name])):
            raise InputError(
                f"groups.{name}: the test of that category has this name. Use another."
            )
    return reported | problem.groups


def _groups_as_wholes(
    problem: Problem, groups: dict[str, Indices], prepared: PreparedColumns, ok: Mask
) -> dict[str, Indices]:
    """The groups that are also tested without adjusting their members for one another.

    A category needs no such test, nor do forced columns, nor a group whose members least squares
    can tell apart. A member with an identical column outside the group cannot speak for it.
    """
    predictors, copies, wholes = prepared.predictors, prepared.relations.copies, {}
    tall = has_rows_enough(predictors, problem.response)
    for name, members in groups.items():
        is_small = len(members) * ROWS_PER_WALD_COLUMN <= problem.response.units
        is_small &= family_of(problem.response).is_linear or len(members) <= _FEW_MEMBERS
        if name in problem.factors or problem.forced[members].any():
            continue
        if tall and is_small and ok[members].all():
            continue
        inside = set(members.tolist())
        kept = members[~prepared.relations.redundant[members]].tolist()
        if own := [column for column in kept if inside.issuperset(copies.get(column, []))]:
            wholes[name] = np.array(own)
    return wholes


def _levels_alone(problem: Problem) -> list[str]:
    names = [n for n, own in problem.factors.items() if (~problem.forced[own]).sum() > 1]
    note = (
        f"Fitted alone, a level of {name_some(names)} is compared with all other rows. To compare "
        "it with the reference level, list the category in treatments."
    )
    return [note] * bool(names)


def _notes(
    problem: Problem,
    constant: Mask,
    absorbed: Mask,
    sets: list[list[int]],
    left_out: dict[str, Indices],
) -> list[str]:
    def named(columns: Indices | tuple[int, ...]) -> str:
        return name_some([problem.names[j] for j in columns])

    notes = [*problem.blanks.notes] if problem.blanks else []
    if constant.any():
        notes.append(f"Constant, so without a coefficient: {named(np.flatnonzero(constant))}.")
    if absorbed.any():
        cause, names = (
            _ABSORBING[problem.response.absorbed is None],
            named(np.flatnonzero(absorbed)),
        )
        notes.append(f"{cause} {names}, so there is no coefficient there.")
    distinct = sorted({tuple(sorted(members)) for members in sets})
    if distinct:
        shown = "; ".join(map(named, distinct[:_SETS_NAMED]))
        more = len(distinct) - _SETS_NAMED
        advice = (
            f" So are {more:,} more sets. Linked markers are often so, as are columns that are "
            "nearly always zero, such as rare variants. The default method's signals can still "
            "hold them."
        )
        notes.append(
            f"Not identifiable: {shown} are exact linear functions of one another"
            f"{', set by set' * (len(distinct) > 1)}.{advice * (more > 0)} "
            "The other coefficients are still adjusted for them."
        )
    if partial := [(name, group) for name, group in left_out.items() if len(group)]:
        sentences = [
            f"The test of {name!r} leaves out {named(group)}, which cannot be tested."
            for name, group in partial[:_SETS_NAMED]
        ]
        more = len(partial) - _SETS_NAMED
        notes.append(" ".join(sentences) + f" So do {more:,} more tests." * (more > 0))
    return notes
