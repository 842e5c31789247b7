"""Tables as users bring them: files, arrays and DataFrames."""

from lassoband.tables.files import parse_table, read_table
from lassoband.tables.frames import from_frame
from lassoband.tables.matrices import from_arrays
from lassoband.tables.stored import dump_table, load_table
from lassoband.tables.table import Table

__all__ = [
    "Table",
    "dump_table",
    "from_arrays",
    "from_frame",
    "load_table",
    "parse_table",
    "read_table",
]
