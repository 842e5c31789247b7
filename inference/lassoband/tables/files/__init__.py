"""Reading a file of any supported kind."""

import os
from pathlib import Path
from typing import IO, Any, Unpack

import pandas as pd

from lassoband.core.keywords import ReadKeywords
from lassoband.core.signatures import documented
from lassoband.core.spool import Bytes
from lassoband.genotypes import Genotypes
from lassoband.tables.files.genotypes import read_genotypes
from lassoband.tables.genotypes import expanded
from lassoband.tables.table import Table
from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce


@documented(ReadOptions, path="A path, or an open file. It may be compressed.")
def read_table(
    path: str | os.PathLike[str] | IO[Any], **options: Unpack[ReadKeywords]
) -> pd.DataFrame | Genotypes:
    """Read delimited text, a workbook, or a Parquet, Stata, SPSS, SAS, R, npy, PLINK or VCF file.

    What the options leave unset is detected.

    Returns
    -------
    DataFrame
        Sample ids are its index, and text columns are categories. `attrs["notes"]` says how the
        file was read.
    Genotypes
        For PLINK and VCF files. They stay at two bits each, and a bed file stays on disk.

    Examples
    --------
    >>> import io, lassoband
    >>> lassoband.read_table(io.StringIO("dose;y\\n0,5;1,25\\n1,5;2,75\\n"))["y"].tolist()
    [1.25, 2.75]
    """
    if isinstance(path, str | os.PathLike):
        if genotypes := read_genotypes(Path(path), ReadOptions.parse(options)):
            return genotypes
        content = read_file(path)
    elif not hasattr(path, "read"):
        raise InputError(f"Expected a path or an open file, not {type(path).__name__}.")
    elif isinstance(content := path.read(), str):
        content, options = content.encode(), options | {"encoding": "utf-8"}
    parsed = ReadOptions.parse(options)
    frame = as_given(parse_table(content, parsed))
    if parsed.real and isinstance(frame, pd.DataFrame):
        frame.attrs["real"] = list(parsed.real)
    return frame


def as_given(table: Table) -> pd.DataFrame | Genotypes:
    """A table as users hold it."""
    if table.compact and table.compact.are_genotypes:
        return Genotypes(table.compact, table.to_frame(), table.notes)
    return expanded(table).to_frame()


def read_file(path: str | os.PathLike[str]) -> bytes:
    """A file that is past the limit is refused unread."""
    file = Path(path).expanduser()
    try:
        enforce("max_upload_bytes", file.stat().st_size, "bytes in the file")
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from error


def parse_table(content: Bytes, options: ReadOptions | None = None) -> Table:
    """The table in a file. Its kind is told from its first bytes."""
    from lassoband.tables.files.formats import parse  # only those who read files import the readers

    enforce("max_upload_bytes", len(content), "bytes in the file")
    return parse(content, options or ReadOptions())
