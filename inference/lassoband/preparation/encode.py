"""From a table and a request to a problem in numbers."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from lassoband.core.arrays import Floats, Indices
from lassoband.core.memo import Memo
from lassoband.core.problem import Blanks, Problem
from lassoband.preparation.blanks import Kept, keep_for_imputing, with_means
from lassoband.preparation.coding import Coding, as_category, find_level
from lassoband.preparation.compact import encode_for_screening, needs_screening
from lassoband.preparation.interactions import (
    with_average_effects,
    with_interactions,
    with_their_products,
)
from lassoband.preparation.levels import telling_rows
from lassoband.preparation.missing import complete_rows
from lassoband.preparation.model_advice import refuse_copies_of_time
from lassoband.preparation.prepare import FEWEST_ROWS
from lassoband.preparation.response import read_response, weighted_rows
from lassoband.preparation.roles import Cast, assign_roles
from lassoband.tables import Table, from_frame
from lassoband.tables.columns import category
from lassoband.tables.genotypes import expanded
from lassoband.tables.join import join
from lassoband.tables.lookup import Lookup
from lassoband.tables.matrices import with_response
from lassoband.tables.table import refuse_repeats, spell
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.limits import enforce
from lassoband_schemas.roles import ROLES

_CATEGORIES_DESCRIBED = 10
_SEPARATE_NOTES = 3
_FEWEST_TELLING_COLUMNS = 3
_SAMPLED_COLUMNS = 50


def encode_arrays(X: Any, y: Any, analysis: Analysis, traits: Any = None) -> Problem:
    """`y` is a vector, or the name of a column of X or of `traits`."""
    table, response = with_response(X, y)
    return encode(table, response, analysis, None if traits is None else from_frame(traits))


def encode(table: Table, response: str, analysis: Analysis, traits: Table | None = None) -> Problem:
    if table.compact and table.compact.are_genotypes:
        analysis = analysis.for_genotypes()
    table = table if traits is None else join(table, traits, analysis.missing)
    if table.compact and needs_screening(table.compact, analysis):
        return encode_for_screening(
            table, response, analysis, lambda own, asked: encode(own, response, asked)
        )
    problem, coding = encode_coded(table, response, analysis)
    has_contrasts = all("contrasts" in method.features for method in analysis.methods)
    return with_average_effects(problem, coding, has_contrasts)


def encode_coded(
    table: Table, response: str | None, analysis: Analysis, matrices: Memo | None = None
) -> tuple[Problem, Coding]:
    """The problem and the coding of its columns. Without a response, y is zero.

    Calls that differ only in their response may share `matrices`, so that X is copied once.
    """
    table = _with_labels_as_column(expanded(table), analysis)
    roles = assign_roles(table, response, analysis)
    fewest = FEWEST_ROWS + len({*analysis.treatments, *analysis.adjust_for})
    needed = roles.apart
    if "instruments" in roles.by_role:  # the treatment is then a response too
        needed += sorted(Lookup(table.names).matching_any(analysis.treatments))
    rows, dropped_rows, dropped = complete_rows(
        table, needed, roles.predictors, analysis.missing, fewest
    )
    rows, weightless_rows, weightless = weighted_rows(table, roles.one("weights"), rows)
    kept = Kept(rows, roles, [], [])
    if analysis.missing == "impute":
        kept = keep_for_imputing(table, rows, roles, analysis)
    rows, roles = kept.rows, kept.roles
    observed, on_response = read_response(table, rows, roles, analysis)
    rows, idle_rows, idle = telling_rows(table, rows, observed, response is not None)
    if idle_rows:
        observed, on_response = read_response(table, rows, roles, analysis)
    taken, n = (slice(None), table.n_rows) if rows is None else (rows, len(rows))
    categories = {
        name: _with_reference(as_category(table.column(name)[taken]), name, level)
        for name, level in roles.references.items()
    }
    coding = Coding(table, roles.predictors, categories)
    p = len(roles.predictors) + sum(max(len(c.categories) - 2, 0) for c in categories.values())
    enforce("max_cells", n * p, "cells in the design")
    if analysis.interactions:
        coding = with_interactions(coding, analysis.interactions, n)
        p = len(coding.names)
    asked = len(analysis.contrasts) + len(analysis.new_rows)
    enforce("max_cells", asked * p, "cells in the contrasts and new rows")
    if categories or coding.products:
        terms = [name for name in categories if name not in coding.dummies[name]]
        refuse_repeats([*coding.names, *terms, *coding.product_terms])
    treatments, forced = coding.columns(analysis.treatments, "treatments"), np.zeros(p, bool)
    treatments, targets = with_their_products(coding, treatments, analysis.interactions)
    if "instruments" in roles.by_role and len(targets) > 1:
        raise InputError(
            f"instruments: they can serve one column, but the treatment has {len(targets)}: "
            f"{name_some([coding.names[j] for j in targets])}. Compare two levels at a time, and "
            "leave out its interactions."
        )
    forced[treatments] = True
    forced[coding.columns(analysis.adjust_for, "adjust_for")] = True
    if analysis.targets:
        targets = coding.columns(analysis.targets, "targets")

    def matrix() -> tuple[Floats, Blanks | None]:
        X = coding.matrix(rows)
        return with_means(X, coding) if kept.imputed and kept.imputed.cells else (X, None)

    matrices, units = matrices or Memo(), None
    X, blanks = matrices.get("X", matrix, rows)
    if analysis.per_sd:
        units = matrices.get("units", lambda: coding.deviations(X, blanks), rows)
    new_rows = _named_rows(table, analysis)
    new_offsets, on_offsets = _new_offsets(coding, new_rows, roles)
    notes = [*table.notes, *roles.notes, *dropped, *weightless, *kept.notes]
    notes += [*idle, *on_response, *on_offsets]
    problem = Problem(
        X=X,
        response=observed,
        names=coding.names,
        response_name=roles.response or "y",
        forced=forced,
        targets=targets if len(targets) else np.arange(p),
        treatments=treatments,
        groups=_groups(coding, analysis.groups),
        factors=coding.factors,
        reference={name: str(column.categories[0]) for name, column in categories.items()},
        contrasts={
            name: _contrast(coding, name, c, units) for name, c in analysis.contrasts.items()
        },
        new_rows={
            name: coding.row(row, f"new_rows[{at}]")
            for at, (name, row) in enumerate(new_rows.items())
        },
        new_offsets=new_offsets,
        units=units,
        notes=[*notes, *_category_notes(categories)],
        dropped_rows=[
            *table.dropped,
            *dropped_rows,
            *weightless_rows,
            *kept.dropped_rows,
            *idle_rows,
        ],
        rows=rows,
        blanks=blanks,
        imputed=kept.imputed,
        markers=table.markers,
    )
    if observed.model == "cox":
        refuse_copies_of_time(problem.X, problem.names, observed.y, problem.response_name)
    problem.notes.extend(_copied_rows(problem, table, rows))
    return problem, coding


def _with_labels_as_column(table: Table, analysis: Analysis) -> Table:
    """The row labels may name the clusters, as an index of subjects does."""
    name, given = table.label_name, analysis.given_roles()
    is_named = any(ROLES[field].holds == "labels" and name in names for field, names in given)
    if name is None or not is_named or name in table.names:
        return table
    column = {name: category(table.labels or [])}
    return replace(table, names=[*table.names, name], apart=table.apart | column)


def _with_reference(column: pd.Categorical, name: str, given: str | None) -> pd.Categorical:
    if given is None:
        return column
    levels = column.categories.tolist()
    reference = find_level(levels, given, f"reference.{name}")
    return column.reorder_categories(sorted(levels, key=lambda level: level != reference))


def _groups(coding: Coding, given: dict[str, list[str]]) -> dict[str, Indices]:
    groups, total = {}, 0
    for name, members in given.items():
        if not members:
            raise InputError(f"groups.{name}: list at least one column.")
        groups[name] = coding.columns(members, f"groups.{name}")
        total += len(groups[name])  # one name can stand for many columns
        enforce("max_cells", total, "or more columns in all groups together")
    return groups


def _contrast(coding: Coding, name: str, given: dict[str, float], units: Floats | None) -> Floats:
    """The weights are given for the coefficients as they are reported."""
    weights = coding.weights(given, f"contrasts.{name}")
    if not weights.any():
        raise InputError(f"contrasts.{name}: give at least one weight that is not zero.")
    return weights if units is None else weights * units


def _named_rows(table: Table, analysis: Analysis) -> dict[str, Any]:
    """The request's new rows, under their ids if each has its own."""
    given, label = analysis.new_rows, table.label_name
    names = [spell(row[label]) for row in given if isinstance(row, dict) and label in row]
    if len(set(names)) < len(given):
        names = [f"row {at + 1}" for at in range(len(given))]
    return dict(zip(names, given, strict=True))


def _new_offsets(
    coding: Coding, new_rows: dict[str, Any], roles: Cast
) -> tuple[dict[str, float], list[str]]:
    """The offsets that the new rows give, and notes on the rows that give none."""
    found: dict[str, float] = {}
    notes = []
    for field, neutral in (("offset", "offset of 0"), ("exposure", "exposure of 1")):
        if (column := roles.one(field)) is None:
            continue
        without = []
        for at, (name, row) in enumerate(new_rows.items()):
            if (value := coding.amount(row, column, f"new_rows[{at}]")) is None:
                without.append(name)
            elif field == "exposure" and value <= 0:
                raise InputError(f"new_rows[{at}]: the exposure {column!r} must be above 0.")
            else:
                found[name] = found.get(name, 0) + (value if field == "offset" else np.log(value))
        note = f"New rows with no value for {column!r} are at an {neutral}: {name_some(without)}."
        notes += [note] * bool(without)
    return found, notes


def _copied_rows(problem: Problem, table: Table, rows: Indices | None) -> list[str]:
    """A sample that was pasted twice counts twice. Whole numbers and few columns tie by chance."""
    if (
        problem.X.shape[1] < _FEWEST_TELLING_COLUMNS
        or (problem.response.y == problem.response.y.round()).all()
    ):
        return []
    columns = [problem.response.y, *problem.X.T[:_SAMPLED_COLUMNS]]
    if not any(4 * len(pd.unique(column)) > len(column) for column in columns):
        return []  # discrete answers, which many people give alike
    seen, copies = set(), []
    for row in np.flatnonzero(pd.Index(problem.response.y).duplicated(keep=False)).tolist():
        if (key := (problem.response.y[row], hash(problem.X[row].tobytes()))) in seen:
            copies.append(row if rows is None else rows[row])
        seen.add(key)
    if not copies:
        return []
    return [
        f"Rows that copy an earlier one in every value: {len(copies):,}, first "
        f"{table.row_name(copies[0])}. Unless they are separate samples, remove them."
    ]


def _category_notes(categories: dict[str, pd.Categorical]) -> list[str]:
    """A sentence for each of the first categories. More than a few make one note."""
    notes = []
    for name, column in list(categories.items())[:_CATEGORIES_DESCRIBED]:
        if len(levels := column.categories.tolist()) > 1:
            rare = list(compress(levels, np.bincount(column.codes[column.codes >= 0]) == 1))
            notes.append(
                f"{name!r} is a category of {len(levels)} levels, with the reference {levels[0]!r}."
                + (f" Only one row has {name_some(rare)}." if rare else "")
            )
    if (more := len(categories) - _CATEGORIES_DESCRIBED) > 0:
        notes.append(f"{more:,} more columns are categories, each coded against its first level.")
    return [" ".join(notes)] if len(notes) > _SEPARATE_NOTES else notes
