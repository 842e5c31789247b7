"""A table of numbers and categories, whatever it was read from."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from lassoband.core.arrays import Floats, Indices
from lassoband.core.compact import Compact
from lassoband.tables.lookup import Lookup
from lassoband_schemas.datasets import Dataset
from lassoband_schemas.errors import InputError, name_some

Column: TypeAlias = Floats | pd.Categorical


@dataclass(frozen=True, eq=False)
class Table:
    """Numeric columns share one matrix, so that a wide table needs no loop over its columns.

    A missing number is NaN. The arrays may be the user's own, and are never written to.
    """

    names: list[str]
    numbers: Floats  # (rows, columns) the columns that are not in `apart`, in their order
    apart: dict[str, Column] = field(default_factory=dict)  # categories, and columns added later
    labels: list[str] | None = None  # of the rows
    label_name: str | None = None
    ids: list[str] = field(default_factory=list)  # columns taken out, as they name the rows
    flaws: dict[str, str] = field(default_factory=dict)  # text column → what is wrong with it
    response: str | None = None  # the column that was passed as y
    notes: list[str] = field(default_factory=list)
    lines: list[int] | None = None  # of the rows in their file, if they have no labels
    optional: list[str] = field(default_factory=list)  # columns used only if a request names them
    dropped: list[str] = field(default_factory=list)  # labels of rows that a join left out
    compact: Compact | None = None  # further columns, which are not in `names`
    markers: pd.DataFrame | None = None  # about those of `names` that were compact genotypes

    def __post_init__(self) -> None:
        refuse_repeats(self.names)

    @property
    def n_rows(self) -> int:
        return len(self.numbers)

    @cached_property
    def positions(self) -> dict[str, int]:
        """Where each column of `numbers` is."""
        names = [n for n in self.names if n not in self.apart] if self.apart else self.names
        return dict(zip(names, range(len(names)), strict=True))

    def column(self, name: str) -> Column:
        return self.apart[name] if name in self.apart else self.numbers[:, self.positions[name]]

    def take(self, rows: Indices) -> "Table":
        apart = {name: column[rows] for name, column in self.apart.items()}
        labels = self.labels and [self.labels[row] for row in rows]
        lines = self.lines and [self.lines[row] for row in rows]
        taken = replace(self, numbers=self.numbers[rows], apart=apart, labels=labels, lines=lines)
        return replace(taken, compact=self.compact.take(rows)) if self.compact else taken

    def names_labels(self, name: str) -> bool:
        """Whether this was the name of a column or an index that labels the rows."""
        return Lookup([*self.ids, *filter(None, [self.label_name])]).get(name) is not None

    def row_name(self, row: int) -> str:
        return f"row {row + 1} ({self.labels[row]!r})" if self.labels else self.row_id(row)

    def row_id(self, row: int) -> str:
        """The row's label, or else its line in the file, or else its position."""
        if self.labels and self.labels[row]:
            return self.labels[row]
        return f"line {self.lines[row]}" if self.lines else f"row {row + 1}"

    def describe(self, id: str) -> Dataset:
        unlisted = self.compact.p if self.compact else 0
        return Dataset(
            id=id,
            n_rows=self.n_rows,
            n_columns=len(self.names) + unlisted,
            n_unlisted=unlisted,
            columns=self.names,
            categorical={
                name: column.categories.tolist()
                for name, column in self.apart.items()
                if isinstance(column, pd.Categorical)
            },
            notes=self.notes,
        )

    def to_frame(self) -> pd.DataFrame:
        """The table with its row labels as the index, and its notes in `attrs`."""
        numbers = np.require(self.numbers, requirements="W")
        frame = pd.DataFrame(numbers, columns=list(self.positions), copy=False)
        if self.apart:
            frame = pd.concat([frame, pd.DataFrame(self.apart)], axis=1)[self.names]
        if self.labels is not None:
            frame.index = pd.Index(self.labels, name=self.label_name)
        frame.attrs["notes"] = list(self.notes)
        if self.optional:
            frame.attrs["optional"] = list(self.optional)
        return frame


def refuse_repeats(names: list[str]) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(
            f"Column names are repeated: {name_some(repeated)}. Give each column its own name."
        )


def from_codes(codes: np.ndarray, levels: Sequence[str]) -> pd.Categorical:
    """The category whose cells are these levels, or missing where the code is −1."""
    return pd.Categorical.from_codes(codes, pd.Index(levels, object))


def take_columns(numbers: Floats, kept: Sequence[int] | Indices) -> Floats:
    """These columns, given in ascending order: a view, if they are next to one another."""
    if len(kept) and kept[-1] - kept[0] == len(kept) - 1:
        return numbers[:, kept[0] : kept[-1] + 1]
    if numbers.strides[0] < numbers.strides[1]:  # `take` would first transpose the whole matrix
        return numbers[:, np.asarray(kept, int)]
    return numbers.take(np.asarray(kept, int), axis=1)


def default_names(count: int) -> list[str]:
    return [f"x{j}" for j in range(1, count + 1)]


def spell(value: object) -> str:
    """A cell as text, the same whether a whole number came as 3 or as 3.0."""
    if isinstance(value, float | np.floating):
        return repr(float(value)).removesuffix(".0")
    return unicodedata.normalize("NFC", str(value).replace("\u200b", "").strip())


def spell_all(values: list[Any]) -> list[str]:
    """Like `spell` for each value, and quick where all are plain text."""
    if set(map(type, values)) == {str} and all(map(str.isascii, values)):
        return list(map(str.strip, values))
    return list(map(spell, values))


def spell_cells(column: Column) -> list[str]:
    """Each cell as text, which is empty where the value is missing."""
    if isinstance(column, pd.Categorical):
        return np.append(column.categories.to_numpy(object), "")[column.codes].tolist()
    return ["" if cell != cell else spell(cell) for cell in column.tolist()]
