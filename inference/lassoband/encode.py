"""From a table and a request to a problem in numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lassoband.arrays import Floats, Indices
from lassoband.problem import Problem
from lassoband.tables import Table, from_arrays, from_frame
from lassoband.tables.coding import Coding, as_category, find_level
from lassoband.tables.columns import is_identifier
from lassoband.tables.join import join
from lassoband.tables.lookup import Lookup
from lassoband.tables.missing import complete_rows
from lassoband.tables.table import refuse_repeats
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.limits import enforce

_MOST_CATEGORY_NOTES = 20


@dataclass(frozen=True)
class _Roles:
    """The part that each column of the table plays."""

    response: str | None
    cluster: str | None
    predictors: list[str]
    adjust_for: list[str]
    references: dict[str, str | None]  # for each category: the level asked for, if any
    notes: list[str]


def encode_arrays(X: Any, y: Any, analysis: Analysis, traits: Any = None) -> Problem:
    """`y` is a vector, or the name of a column of X or of `traits`."""
    table = from_arrays(X, y)
    if table.response is None:
        raise InputError("y must be a vector or the name of a column, not None.")
    return encode(table, table.response, analysis, None if traits is None else from_frame(traits))


def encode(table: Table, response: str, analysis: Analysis, traits: Table | None = None) -> Problem:
    return encode_coded(table if traits is None else join(table, traits), response, analysis)[0]


def encode_coded(table: Table, response: str | None, analysis: Analysis) -> tuple[Problem, Coding]:
    """The problem and the coding of its columns. Without a response, y is zero."""
    roles = _assign_roles(table, response, analysis)
    used = [*filter(None, [roles.response, roles.cluster]), *roles.predictors]
    rows, dropped = complete_rows(table, used, analysis.missing == "drop_rows")
    taken, n = (slice(None), table.n_rows) if rows is None else (rows, len(rows))
    categories = {
        name: _with_reference(as_category(table.column(name)[taken]), name, level)
        for name, level in roles.references.items()
    }
    coding = Coding(table, roles.predictors, categories)
    p = len(roles.predictors) + sum(max(len(c.categories) - 2, 0) for c in categories.values())
    enforce("max_cells", n * p, "cells in the design")
    asked = len(analysis.contrasts) + len(analysis.new_rows)
    enforce("max_cells", asked * p, "cells in the contrasts and new rows")
    if categories:
        refuse_repeats(
            [*coding.names, *(name for name in categories if name not in coding.dummies[name])]
        )
    forced = np.zeros(p, bool)
    forced[coding.columns(roles.adjust_for, "adjust_for")] = True
    problem = Problem(
        X=coding.matrix(rows),
        y=np.zeros(n) if roles.response is None else np.array(table.column(roles.response)[taken]),
        names=coding.names,
        response=roles.response or "y",
        forced=forced,
        targets=coding.columns(analysis.targets, "targets") if analysis.targets else np.arange(p),
        groups={name: _group(coding, name, group) for name, group in analysis.groups.items()},
        factors=coding.factors,
        contrasts={name: _contrast(coding, name, c) for name, c in analysis.contrasts.items()},
        new_rows={
            f"row {at + 1}": coding.row(row, f"new_rows[{at}]")
            for at, row in enumerate(analysis.new_rows)
        },
        cluster=pd.factorize(table.column(roles.cluster)[taken])[0] if roles.cluster else None,
        notes=[*table.notes, *roles.notes, *dropped, *_category_notes(categories)],
    )
    return problem, coding


def _assign_roles(table: Table, response: str | None, analysis: Analysis) -> _Roles:
    lookup = Lookup(table.names)

    def find(given: str, field: str) -> str:
        if given == table.label_name and lookup.get(given) is None:
            raise InputError(f"{field}: {given!r} has another value in every row, and labels them.")
        return lookup.find(given, field)

    notes = []
    if response is not None:
        given, response = response, find(response, "response")
        _check_response(table, response)
        notes += [f"The response is the column {response!r}."] * (response != given)
    cluster = None if analysis.cluster is None else find(analysis.cluster, "cluster")
    if cluster is not None and cluster == response:
        raise InputError(f"cluster: {cluster!r} is the response.")
    adjust_for = [find(name, "adjust_for") for name in analysis.adjust_for]
    exclude = lookup.find_all((n for n in analysis.exclude if n != table.label_name), "exclude")
    if clash := [name for name in exclude if name == response or name in adjust_for]:
        raise InputError(f"exclude: {name_some(clash)} is also the response or in adjust_for.")
    notes += [f"Excluded: {name_some(exclude)}."] * bool(exclude)
    declared = dict.fromkeys(find(name, "categorical") for name in analysis.categorical)
    if response in declared:
        raise InputError(f"categorical: {response!r} is the response, which must be a number.")

    unused = {response, *exclude} | ({cluster} - set(adjust_for))
    text = [n for n, c in table.apart.items() if isinstance(c, pd.Categorical) and n not in unused]
    ids = _check_text(table, [name for name in text if name not in declared])
    notes += [f"Set aside, as each row has its own text: {name_some(ids)}."] * bool(ids)
    unused.update(ids)
    predictors = [name for name in table.names if name not in unused]
    if not predictors:
        raise InputError("No column is left to be a predictor.")
    references: dict[str, str | None] = {n: None for n in [*text, *declared] if n not in unused}
    for given, level in analysis.reference.items():
        if (name := find(given, "reference")) not in references:
            raise InputError(
                f"reference: {name!r} is not a categorical predictor. If its numbers stand for "
                "categories, list it in categorical."
            )
        references[name] = level
    return _Roles(response, cluster, predictors, adjust_for, references, notes)


def _check_response(table: Table, name: str) -> None:
    if name in table.flaws:
        raise InputError(f"{table.flaws[name]} Correct the cell.")
    if isinstance(column := table.column(name), pd.Categorical):
        raise InputError(
            f"The response {name!r} must be a number, but it holds text or categories: "
            f"{name_some(column.categories)}."
        )


def _check_text(table: Table, names: list[str]) -> list[str]:
    """Refuse text that is not evidently a category, and return the columns of ids."""
    ids = []
    for name in names:
        column = pd.Categorical(table.apart[name])
        advice = "list the column in exclude, or in categorical if it is a category."
        if name in table.flaws:
            raise InputError(f"{table.flaws[name]} Correct the cell, or {advice}")
        if is_identifier(column):
            ids.append(name)
        elif (count := len(np.unique(column.codes))) > max(table.n_rows / 2, 5):
            repeated = column[pd.Index(column.codes).duplicated() & (column.codes >= 0)].unique()
            raise InputError(
                f"Column {name!r} has {count} different texts in {table.n_rows} rows, like ids or "
                f"dates, but some are {f'repeated ({name_some(repeated)})' if len(repeated) else 'missing'}. "
                f"Correct them, or {advice}"
            )
    return ids


def _with_reference(column: pd.Categorical, name: str, given: str | None) -> pd.Categorical:
    if given is None:
        return column
    levels = column.categories.tolist()
    reference = find_level(levels, given, f"reference.{name}")
    return column.reorder_categories(sorted(levels, key=lambda level: level != reference))


def _group(coding: Coding, name: str, members: list[str]) -> Indices:
    if not members:
        raise InputError(f"groups.{name}: list at least one column.")
    return coding.columns(members, f"groups.{name}")


def _contrast(coding: Coding, name: str, given: dict[str, float]) -> Floats:
    weights = coding.weights(given, f"contrasts.{name}")
    if not weights.any():
        raise InputError(f"contrasts.{name}: give at least one weight that is not zero.")
    return weights


def _category_notes(categories: dict[str, pd.Categorical]) -> list[str]:
    notes = []
    for name, column in list(categories.items())[:_MOST_CATEGORY_NOTES]:
        levels = column.categories.tolist()
        note = f"{name!r} is a category of {len(levels)} levels, with the reference {levels[0]!r}."
        if len({level.casefold() for level in levels}) < len(levels):
            note += f" Some levels differ only in case: {name_some(sorted(levels, key=str.lower))}."
        notes.append(note)
    if (more := len(categories) - _MOST_CATEGORY_NOTES) > 0:
        notes.append(f"{more:,} more columns are categories, each coded against its first level.")
    return notes
