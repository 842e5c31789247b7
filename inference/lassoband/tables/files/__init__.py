"""Reading a file of any supported kind."""

import os
from pathlib import Path
from typing import IO, Any, Unpack

import pandas as pd

from lassoband.core.keywords import ReadKeywords
from lassoband.core.signatures import documented
from lassoband.tables.table import Table
from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce


@documented(ReadOptions, path="A path, or an open file. It may be compressed.")
def read_table(
    path: str | os.PathLike[str] | IO[Any], **options: Unpack[ReadKeywords]
) -> pd.DataFrame:
    """Read delimited text, a workbook, or a Parquet, Stata, SPSS, SAS, R or npy file.

    What the options leave unset is detected.

    Returns
    -------
    DataFrame
        Sample ids are its index, and text columns are categories. `attrs["notes"]` says how the
        file was read.

    Examples
    --------
    >>> import io, lassoband
    >>> lassoband.read_table(io.StringIO("dose;y\\n0,5;1,25\\n1,5;2,75\\n"))["y"].tolist()
    [1.25, 2.75]
    """
    if isinstance(path, str | os.PathLike):
        content = read_file(path)
    elif not hasattr(path, "read"):
        raise InputError(f"Expected a path or an open file, not {type(path).__name__}.")
    elif isinstance(content := path.read(), str):
        content, options = content.encode(), options | {"encoding": "utf-8"}
    parsed = ReadOptions.parse(options)
    frame = parse_table(content, parsed).to_frame()
    if parsed.real:
        frame.attrs["real"] = list(parsed.real)
    return frame


def read_file(path: str | os.PathLike[str]) -> bytes:
    """A file that is past the limit is refused unread."""
    file = Path(path).expanduser()
    try:
        enforce("max_upload_bytes", file.stat().st_size, "bytes in the file")
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from error


def parse_table(content: bytes, options: ReadOptions | None = None) -> Table:
    """The table in a file. Its kind is told from its first bytes."""
    from lassoband.tables.files.formats import parse  # only those who read files import the readers

    enforce("max_upload_bytes", len(content), "bytes in the file")
    return parse(content, options or ReadOptions())
