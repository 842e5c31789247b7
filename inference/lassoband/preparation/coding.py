"""The predictors of a table as the columns of a matrix, with categories dummy-coded."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from lassoband.core.arrays import Floats, Indices
from lassoband.core.problem import Blanks
from lassoband.preparation.missing import describe_gaps, find_gaps, infinite_among
from lassoband.tables.lookup import Lookup
from lassoband.tables.table import Column, Table, from_codes, spell
from lassoband.tables.words import read_numbers, standard
from lassoband_schemas.errors import InputError, name_some

_Cell = float | str | None
_COLUMNS_AT_ONCE = 256


def as_category(column: Column) -> pd.Categorical:
    """The column with only the levels that occur; numbers become levels in ascending order."""
    if isinstance(column, pd.Categorical):
        is_used = np.bincount(column.codes[column.codes >= 0], minlength=len(column.categories)) > 0
        return column if is_used.all() else column.remove_unused_categories()
    codes, values = pd.factorize(column + 0.0, sort=True)
    return from_codes(codes, [spell(value) for value in values])


def find_level(levels: Sequence[str], given: str | float, field: str) -> str:
    text = spell(given)
    if text not in levels:
        truth = {"1": "True", "0": "False"}  # a request turns true into 1
        is_truth = {level.title() for level in levels} <= set(truth.values())
        text = truth.get(text, text) if is_truth else text.removesuffix(".0")
        if {*levels} <= truth.keys():  # and a table turns a column of truth values into numbers
            text = {word: digit for digit, word in truth.items()}.get(text.title(), text)
    return Lookup(levels, "level").find(text, field)


@dataclass(frozen=True)
class Coding:
    table: Table
    predictors: list[str]
    categories: dict[str, pd.Categorical]  # of the rows in use; the first level is the reference
    products: list[tuple[int, int]] = field(default_factory=list)  # each one's two columns
    product_terms: dict[str, list[str]] = field(default_factory=dict)  # sex:age → sex[male]:age

    @cached_property
    def dummies(self) -> dict[str, list[str]]:
        """Each category's columns. One with a single level stays, as a constant column."""
        return {
            name: [f"{name}[{level}]" for level in column.categories[1:]] or [name]
            for name, column in self.categories.items()
        }

    @cached_property
    def names(self) -> list[str]:
        """The columns of the matrix: those of the predictors, and then their products."""
        main = self._main_names
        return main + [f"{main[left]}:{main[right]}" for left, right in self.products]

    @property
    def factors(self) -> dict[str, Indices]:
        """The columns of each category, and of each interaction that has several."""
        names = [name for name, column in self.categories.items() if len(column.categories) > 1]
        names += [name for name, parts in self.product_terms.items() if len(parts) > 1]
        return {name: self.columns([name], name) for name in names}

    def matrix(self, rows: Indices | None) -> Floats:
        """These rows, or all. Where the table already holds the matrix, it is not copied."""
        table, taken = self.table, slice(None) if rows is None else rows
        is_plain = not self.categories and not self.products
        if is_plain and table.apart.keys().isdisjoint(self.predictors):
            first, last = (table.positions[self.predictors[at]] for at in (0, -1))
            if last - first == len(self.predictors) - 1:
                return table.numbers[taken, first : last + 1]
        X = np.zeros((table.n_rows if rows is None else len(rows), len(self.names)), order="F")
        source = np.array([table.positions.get(name, -1) for name in self._main_names])
        for name, column in self.categories.items():
            start = self._position[self.dummies[name][0]]
            source[start : start + len(self.dummies[name])] = -1
            coded = np.flatnonzero(column.codes > 0)
            X[coded, start - 1 + column.codes[coded].astype(int)] = 1.0
            X[column.codes < 0, start : start + len(self.dummies[name])] = np.nan
        for name in table.apart.keys() & self._position.keys() - self.categories.keys():
            X[:, self._position[name]] = table.apart[name][taken]
        plain = np.flatnonzero(source >= 0)
        breaks = np.flatnonzero((np.diff(plain) != 1) | (np.diff(source[plain]) != 1)) + 1
        for run in np.split(plain, breaks) if len(plain) else []:
            X[:, run[0] : run[-1] + 1] = table.numbers[taken, source[run[0]] : source[run[-1]] + 1]
        return self._fill_products(X)

    def apply(self, table: Table, keeps_blanks: bool = False) -> Floats:
        """The matrix of another table, whose columns are these predictors with no new level."""
        for name, column in table.apart.items():
            if name not in self.categories and isinstance(column, pd.Categorical):
                raise InputError(table.flaws.get(name, f"Column {name!r} must hold numbers."))
        names, gaps = find_gaps(table, self.predictors)
        if names and (not keeps_blanks or infinite_among(table, names)):
            raise InputError(describe_gaps(table, names, gaps))
        categories = {}
        for name, known in self.categories.items():
            levels, column = known.categories.tolist(), as_category(table.column(name))
            recode = [levels.index(find_level(levels, given, name)) for given in column.categories]
            categories[name] = from_codes(np.array([*recode, -1])[column.codes], levels)
        return Coding(table, self.predictors, categories, self.products).matrix(None)

    def columns(self, given: Iterable[str], field: str) -> Indices:
        """The columns of these names and patterns, ascending. A category stands for its dummies."""
        lookup = self._lookup
        entries = [name if lookup.is_pattern(name) else self._find(name, field) for name in given]
        names = lookup.find_all(entries, field)
        found = [self._position[part] for name in names for part in self._terms.get(name, [name])]
        return np.unique(np.array(found, np.int64))

    def is_pattern(self, given: str) -> bool:
        return self._lookup.is_pattern(given)

    def deviations(self, X: Floats, blanks: Blanks | None) -> Floats:
        """Each column's standard deviation, but 1 for an indicator or a constant.

        A product has the product of its columns', as if they had been scaled first.
        """
        starts = range(0, X.shape[1], _COLUMNS_AT_ONCE)
        sd = np.concatenate([X[:, at : at + _COLUMNS_AT_ONCE].std(axis=0, ddof=1) for at in starts])
        if blanks is not None:  # the means in them count for nothing
            known = np.maximum(len(X) - blanks.cells.sum(axis=1), 2)
            sd[: len(known)] *= np.sqrt((len(X) - 1) / (known - 1))
        sd[sd == 0] = 1.0
        sd[self.columns(self.categories, "categorical")] = 1.0
        return self._fill_products(sd)

    def weights(self, given: Mapping[str, float], field: str) -> Floats:
        weights = np.zeros(len(self.names))
        for name, weight in given.items():
            if (found := self._find(name, field)) not in self._position:
                raise InputError(
                    f"{field}: {found!r} is a category; name its columns, "
                    f"{name_some(self._terms[found])}."
                )
            weights[self._position[found]] += weight
        return weights

    def row(self, given: Mapping[str, _Cell] | Sequence[_Cell], field: str) -> Floats:
        """A new row, from a value for each predictor by name or in order."""
        if isinstance(given, Mapping):
            values = self._by_predictor(given, field)
        elif len(given) == len(self.predictors):
            values = dict(zip(self.predictors, given, strict=True))
        else:
            raise InputError(f"{field}: {len(given)} values for {len(self.predictors)} predictors.")
        row = np.zeros(len(self.names))
        for name, value in values.items():
            if value is None:
                raise InputError(f"{field}: no value is given for {name!r}.")
            if name in self.categories:
                levels = self.categories[name].categories.tolist()
                if at := levels.index(find_level(levels, value, f"{field}.{name}")):
                    row[self._position[self.dummies[name][at - 1]]] = 1.0
            else:
                is_number = isinstance(value, float)  # the request has refused NaN
                row[self._position[name]] = (
                    value if is_number else _number(value, f"{field}.{name}")
                )
        return self._fill_products(row)

    def amount(
        self, row: Mapping[str, _Cell] | Sequence[_Cell], column: str, field: str
    ) -> float | None:
        """A new row's number in a column that is no predictor, if the row gives one."""
        for name, value in row.items() if isinstance(row, Mapping) else ():
            if value is not None and self._table_lookup.get(name) == column:
                return value if isinstance(value, float) else _number(value, f"{field}.{name}")
        return None

    def _fill_products(self, X: Floats) -> Floats:
        """Compute the last columns of a matrix, or the last values of a row, from the others."""
        for at, (left, right) in enumerate(self.products, len(self._main_names)):
            try:
                with np.errstate(over="raise"):
                    X[..., at] = X[..., left] * X[..., right]
            except FloatingPointError:
                raise InputError(f"{self.names[at]!r} overflows. Change the units.") from None
        return X

    def _by_predictor(self, given: Mapping[str, _Cell], field: str) -> dict[str, _Cell]:
        """A row taken from the table also has its response, its id and the excluded columns."""
        lookup = self._table_lookup
        found = {
            lookup.find(name, field): value
            for name, value in given.items()
            if lookup.get(name) is not None or not self.table.names_labels(name)
        }
        if absent := [name for name in self.predictors if name not in found]:
            raise InputError(f"{field}: no value is given for {name_some(absent)}.")
        return {name: found[name] for name in self.predictors}

    def _find(self, given: str, field: str) -> str:
        if given in self._position or given in self._terms:
            return given
        if given in self.table.names or self.table.names_labels(given):
            raise InputError(
                f"{field}: {given!r} is not a predictor: it is the response, a label or "
                "excluded, or it has another role."
            )
        for name, column in self.categories.items():
            if given == f"{name}[{column.categories[0]}]":
                raise InputError(
                    f"{field}: {given!r} is the reference level, which has no coefficient. "
                    f"Each of {name_some(self.dummies[name])} is a difference from it."
                )
        return self._lookup.find(given, field)

    @cached_property
    def _main_names(self) -> list[str]:
        if not self.categories:
            return self.predictors
        return [part for name in self.predictors for part in self.dummies.get(name, [name])]

    @cached_property
    def _terms(self) -> dict[str, list[str]]:
        """The names that stand for several columns."""
        return self.dummies | self.product_terms

    @cached_property
    def _position(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self._position | self._terms)

    @cached_property
    def _table_lookup(self) -> Lookup:
        return Lookup(self.table.names)


def _number(value: float | str, field: str) -> float:
    read = read_numbers(standard([spell(value)], None), knows_decimal=False)
    if read is None or not np.isfinite(read[0][0]):
        raise InputError(f"{field}: {value!r} is not a finite number.")
    return read[0][0]
