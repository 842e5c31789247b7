"""The part that each column of a table plays in a request."""

import re
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from lassoband.tables.labels import is_id_name, is_identifier
from lassoband.tables.lookup import Lookup
from lassoband.tables.table import Column, Table, spell_cells
from lassoband.tables.words import is_date
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.roles import ROW_ROLES

_GROUPING = re.compile(r"(batch|plate|site|cent(er|re)|cage|litter|lane|group)[ _.]?(no\.?)?", re.I)
_DATE_NAME = re.compile(r"(?<![a-z])dat(e|um)(?![a-z])", re.I)
_EXCEL_DAYS = 30_000, 60_000  # since 1900
_FEW_LEVELS = 5


@dataclass(frozen=True)
class Cast:
    response: str | None
    by_role: dict[str, list[str]]  # the columns of each role that gives a value to each row
    predictors: list[str]
    references: dict[str, str | None]  # for each categorical predictor: the level asked for, if any
    asked: dict[str, str]  # every reference level that was asked for, also of an outcome
    notes: list[str]
    declared: set[str]  # the columns in `categorical`

    @property
    def apart(self) -> list[str]:
        """The response, and the columns that give a value to each row."""
        return [*filter(None, chain([self.response], *self.by_role.values()))]

    def one(self, field: str) -> str | None:
        """The column of a role that takes only one."""
        return self.by_role[field][0] if field in self.by_role else None


def assign_roles(table: Table, response: str | None, analysis: Analysis) -> Cast:
    find, notes = _Finder(table), []
    if response is not None:
        given, response = response, find(response, "response")
        _refuse_flaw(table, response)
        notes += [f"The response is the column {response!r}."] * (response != given)
    # Patterns and products in these lists are found later, among the columns of the design.
    forced = [
        find(name, field)
        for field in ("treatments", "adjust_for")
        for name in getattr(analysis, field)
        if find.is_plain(name)
    ]
    by_role = {
        field: _row_columns(table, find, response, field, names, {response, *forced})
        for field, names in analysis.given_roles()
        if field in ROW_ROLES
    }
    held = [(ROW_ROLES[field].holds, name) for field in by_role for name in by_role[field]]
    labels = {name for holds, name in held if holds == "labels"}
    no_predictors = {response, *(name for holds, name in held if holds != "labels")}
    unwanted = [name for name in analysis.exclude if not find.is_label(name)]
    exclude = find.all(unwanted, "exclude", spared={*no_predictors, *forced})
    if clash := [name for name in [response, *forced] if name in exclude]:
        raise InputError(
            f"exclude: {name_some(clash)} is also the response, a treatment or in adjust_for."
        )
    notes += [f"Excluded: {name_some(list(exclude))}."] * bool(exclude)
    declared = find.all(analysis.categorical, "categorical", spared=no_predictors)
    if response in declared:
        raise InputError(
            f"categorical: {response!r} is the response, and this list is for predictors. A "
            "response with two values is fitted as logistic without it."
        )

    unused = {*no_predictors, *exclude} | (labels - set(forced))
    if table.optional:
        named = {*labels, *declared, *columns_asked_for(table, analysis)}
        if table.markers is not None:  # beside genotypes, a pattern such as PC* finds traits
            named |= Lookup(table.optional).matching_any(analysis.adjust_for)
        unused.update(name for name in table.optional if name not in named)
    text = [n for n, c in table.apart.items() if isinstance(c, pd.Categorical) and n not in unused]
    ids = _check_text(table, [name for name in text if name not in declared], set(forced))
    notes += [f"Set aside, as each row has its own text: {name_some(ids)}."] * bool(ids)
    unused.update(ids)
    predictors = [name for name in table.names if name not in unused]
    if not predictors:
        raise InputError("No column is left to be a predictor.")
    references: dict[str, str | None] = {n: None for n in [*text, *declared] if n not in unused}
    numeric = [name for name in predictors if name not in references]
    for name in numeric if table.flaws else []:
        _refuse_flaw(table, name)
    notes += _check_codes(table, numeric, set(forced))
    asked: dict[str, str] = {}
    for given, level in analysis.reference.items():
        asked[name := find(given, "reference")] = level
        if name in references:
            references[name] = level
        elif name != response and ("outcomes", name) not in held:
            raise InputError(
                f"reference: {name!r} is not a categorical predictor. If its numbers stand for "
                "categories, list it in categorical."
            )
    return Cast(response, by_role, predictors, references, asked, notes, set(declared))


def _row_columns(
    table: Table,
    find: "_Finder",
    response: str | None,
    field: str,
    given: list[str],
    spared: set[str | None],
) -> list[str]:
    """The columns of a role that gives a value to each row."""
    holds = ROW_ROLES[field].holds
    names = (
        [*find.all(given, field, spared)] if holds == "values" else [find(n, field) for n in given]
    )
    for name in names:
        if name == response:
            raise InputError(f"{field}: {name!r} is the response.")
        if holds != "labels":
            _refuse_flaw(table, name)
        if holds == "numbers" and isinstance(text := table.column(name), pd.Categorical):
            raise InputError(
                f"{field}: {name!r} must hold numbers, but it has {name_some(text.categories)}."
            )
    return names


def columns_asked_for(table: Table, analysis: Analysis) -> set[str]:
    """The columns that a request asks by name to be in the model."""
    entries = chain(
        analysis.targets or [],
        analysis.adjust_for,
        analysis.treatments,
        analysis.reference,
        *analysis.groups.values(),
        *analysis.contrasts.values(),
        *analysis.interactions,
    )
    return set(filter(None, map(_Finder(table).behind, entries)))


class _Finder:
    """Finds a column, or says why a name that the user saw in the file is none."""

    def __init__(self, table: Table) -> None:
        self._table, self._columns = table, Lookup(table.names)

    def __call__(self, given: str, field: str) -> str:
        if (found := self._columns.get(given)) is not None:
            return found
        if self.is_label(given):
            raise InputError(
                f"{field}: {given!r} labels the rows. If it is a variable, give it a name that "
                "does not suggest an id, or make it a column in place of the index."
            )
        if not given.isdecimal() and Lookup(self._table.labels or []).get(given) is not None:
            raise InputError(
                f"{field}: {given!r} labels a row, not a column. If the variables are in rows, "
                "read the file with transpose."
            )
        return self._columns.find(given, field)

    def all(self, given: list[str], field: str, spared: set[str | None]) -> dict[str, None]:
        """The columns of these names and patterns. No pattern takes a column that is `spared`."""
        patterns = list(filter(self._columns.is_pattern, given))
        named = [self(name, field) for name in given if not self._columns.is_pattern(name)]
        matched = [name for name in self._columns.find_all(patterns, field) if name not in spared]
        return dict.fromkeys(named + matched)

    def behind(self, given: str) -> str | None:
        """The column that an entry names, itself or as a dummy such as `sex[male]`."""
        return self._columns.get(given) or self._columns.get(given.partition("[")[0])

    def is_plain(self, given: str) -> bool:
        """Whether an entry is meant for one column of the table, no pattern, product or dummy."""
        if self._columns.is_pattern(given):
            return False
        return not {":", "["} & set(given) or self._columns.get(given) is not None

    def is_label(self, given: str) -> bool:
        return self._columns.get(given) is None and self._table.names_labels(given)


def _refuse_flaw(table: Table, name: str) -> None:
    if name in table.flaws:
        is_text = isinstance(table.column(name), pd.Categorical)
        raise InputError(table.flaws[name] + " Correct the cell." * is_text)


def _check_text(table: Table, names: list[str], adjust_for: set[str]) -> list[str]:
    """Refuse text that is not evidently a category, and return the columns of ids."""
    ids = []
    for name in names:
        column = table.apart[name]
        if name in table.flaws:
            raise InputError(
                f"{table.flaws[name]} Correct the cell, or list the column in exclude, or in "
                "categorical if it is a category as it stands."
            )
        if is_identifier(column) and name not in adjust_for:
            ids.append(name)
        elif name not in adjust_for and _holds_dates(column):
            raise _unclear_dates(name)
        else:
            is_id = is_id_name(name) and name not in adjust_for
            _refuse_many_levels(name, column, table.n_rows / (10 if is_id else 2))
    return ids


def _check_codes(table: Table, numeric: list[str], adjust_for: set[str]) -> list[str]:
    """Numbers that stand for subjects are refused, and those that may stand for groups noted."""
    codes, notes = [], []
    for name in numeric:
        if name[-1:].isdigit():  # most names of genes, and every default name
            continue
        if _DATE_NAME.search(name) and name not in adjust_for:
            first, last = _EXCEL_DAYS
            if ((table.column(name) > first) & (table.column(name) < last)).all():
                raise _unclear_dates(name)
        if (is_id := is_id_name(name)) or _GROUPING.fullmatch(name):
            column = table.column(name)
            values = np.unique(column[np.isfinite(column)])
            if len(values) > 2 and (values == values.round()).all():
                codes.append(name)
                if is_id:
                    _refuse_many_levels(name, column, table.n_rows / 10)
    for name in numeric[:1]:
        if name not in adjust_for and (np.diff(table.column(name)) == 1).all():
            notes.append(
                f"{name!r} counts the rows, yet is a predictor. If it is an id, exclude it."
            )
    note = f"Used as amounts: {name_some(codes)}. If they are codes, list them in categorical."
    return notes + [note] * bool(codes)


def _holds_dates(column: Column) -> bool:
    levels = column.categories.tolist() if isinstance(column, pd.Categorical) else []
    return len(levels) > 1 and all(map(is_date, levels))


def _unclear_dates(name: str) -> InputError:
    return InputError(
        f"Column {name!r} holds dates. List it in categorical if they are batches, or in exclude; "
        "for a trend, replace it with the days since the start."
    )


def _refuse_many_levels(name: str, column: Column, most: float) -> None:
    if isinstance(column, pd.Categorical) and len(column.categories) <= _FEW_LEVELS:
        return
    counts = pd.Series(spell_cells(column)).value_counts(sort=False).drop("", errors="ignore")
    if len(counts) <= max(most, _FEW_LEVELS):
        return
    repeated = counts.index[counts > 1].tolist()
    but = f", but repeats {name_some(repeated)}" if repeated else ""
    but = but or ", but some are missing" * (len(counts) < len(column))
    raise InputError(
        f"Column {name!r} has {len(counts):,} different values in {len(column):,} rows, like ids "
        f"or dates{but}. Correct them or make them amounts; or list the column in exclude, in "
        "cluster if it names repeated subjects, or in categorical."
    )
