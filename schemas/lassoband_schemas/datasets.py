"""How to read a file, and what was found in it."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

from pydantic import Field, field_validator

from lassoband_schemas.base import Answer, Request

SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}

_COLUMN_MARK = re.compile(r"([^=]*[^=<>~])=(.+)", re.S)  # and not a mark such as <=0.1


class ReadOptions(Request):
    """Overrides for reading a file. What is left unset is detected."""

    separator: str | None = None
    """The character between cells, or `comma`, `tab`, `semicolon`, `space` or `pipe`."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    encoding: str | None = Field(None, pattern=r"^[\w .-]{1,40}$")
    """The text encoding, such as `utf-8` or `cp1252`."""
    sheet: str | None = None
    """The worksheet of a workbook, by default the first with a table; or an R or SAS table."""
    header: int | None = Field(None, ge=0)
    """The line that holds the names, counted from 1; 0 if there is none."""
    transpose: bool = False
    """The file has variables in rows and samples in columns."""
    keep: list[str] = []
    """Read only these columns, by name or pattern, and the ids. With transpose, the samples."""
    skip: list[str] = []
    """Columns of the file to leave unread, such as remarks or the lengths of genes."""
    labels: str | None = None
    """The column that holds the row ids. With transpose, the one that names the variables."""
    text: list[str] = []
    """Columns to read as categories, as they stand, although they hold numbers or `NA`."""
    missing_marks: list[str] = []
    """Further marks of a missing value, such as `n.d.` or `-999`; or `bmi=-9` for one column."""
    real: list[str] = []
    """Values such as `-9`, and samples, that are data although they look like something else."""
    number_repeats: bool = False
    """With transpose, keep rows that share a name, as `TP53` and `TP53 (2)`."""

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        if given == "\\t":
            return "tab"
        if given is None or given in SEPARATORS or (len(given) == 1 and given not in '"\r\n\0'):
            return given
        raise ValueError(f"give one character, or one of {', '.join(SEPARATORS)}")

    @field_validator("keep", "skip", "text", "missing_marks", "real", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return [given] if isinstance(given, str | int | float) else given

    @field_validator("missing_marks", mode="before")
    @classmethod
    def _marks_by_column(cls, given: Any) -> Any:
        """A mapping is held as `column=mark`, which a query and a command can carry too."""
        if not isinstance(given, Mapping):
            return given
        return [
            f"{re.sub('=|[<>~]$', '*', str(column))}={mark}"
            for column, marks in given.items()
            for mark in (marks if isinstance(marks, list | tuple | set) else [marks])
        ]

    @property
    def common_marks(self) -> list[str]:
        """The marks of a missing value that hold in every column."""
        return [mark for mark in self.missing_marks if not _COLUMN_MARK.fullmatch(mark)]

    @property
    def column_marks(self) -> dict[str, list[str]]:
        """The other marks, under the name or pattern of their columns."""
        marks: dict[str, list[str]] = {}
        for entry in filter(None, map(_COLUMN_MARK.fullmatch, self.missing_marks)):
            marks.setdefault(entry[1].strip(), []).append(entry[2].strip())
        return marks


class Dataset(Answer):
    """A stored table."""

    id: str
    name: str | None = None
    """The name that the upload gave, or else its file's."""
    created_at: datetime | None = None
    n_rows: int
    n_columns: int
    columns: list[str]
    n_unlisted: int = 0
    """How many more there are than `columns` lists: the markers, or those of a sparse matrix."""
    categorical: dict[str, list[str]] = {}
    """The levels of each text column; the first is the reference."""
    read_options: dict[str, Any] = {}
    """The options that the upload gave."""
    notes: list[str]
    """How the file was read, and what was set aside."""
