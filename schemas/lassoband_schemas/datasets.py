"""How to read a file, and what was found in it."""

from lassoband_schemas.base import Answer, Request


class ReadOptions(Request):
    """Overrides for reading a file. What is left unset is detected."""

    separator: str | None = None
    """The character between cells, or `tab` or `space`."""
    decimal: str | None = None
    """The decimal mark: `.` or `,`."""
    encoding: str | None = None
    """The text encoding, such as `utf-8` or `cp1252`."""
    sheet: str | None = None
    """The worksheet of an xlsx file."""
    transpose: bool = False
    """The file has variables in rows and samples in columns."""


class Dataset(Answer):
    """A stored table."""

    id: str
    n_rows: int
    n_columns: int
    columns: list[str]
    categorical: dict[str, list[str]] = {}
    """The levels of each text column; the first is the reference."""
    notes: list[str]
    """How the file was read, and what was set aside."""
