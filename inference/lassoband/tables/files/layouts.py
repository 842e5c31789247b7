"""What some formats state about their own layout: GCT, GEO's series matrix, and lines of types."""

import re
from dataclasses import replace

from lassoband.tables.files.grid import Layout, enforce_cells
from lassoband.tables.files.header import GCT_VERSIONS, Header

_CATEGORY = "categorical|category|factor|fct|nominal|discrete"
_TYPE = re.compile(
    rf"{_CATEGORY}|numeric(al)?|number|continuous|double|dbl|float\d*|int(eger|\d*)|str(ing)?|text"
    r"|object|character|chr|bool(ean)?|logical|binary|ordinal|date|id"
)
_SNPTEST_TYPES = re.compile(r"0( 0)*( [dcpb])+")
_GCT_MISSING = ("-666", "-666.0")


def follow_layout(header: Header) -> Header:
    """The header with what the file states, and without the rows below it that are no data."""
    start = header.above[0][1][0].strip() if header.above else ""
    if start in GCT_VERSIONS and len(header.above) == 2:
        return _gct(header)
    if start.startswith("!"):
        return _series_matrix(header)
    return _types(header) if len(header.below) > 1 else header


def _gct(header: Header) -> Header:
    """Line 2 counts the genes and samples, and from version 1.3 the annotations of each."""
    counts = [int(cell) for cell in header.above[1][1] if re.fullmatch(r"\d{1,9} *", cell)]
    if len(counts) not in (2, 4):
        return header
    n_samples, n_annotations, n_traits = [*counts, 1, 0][1:4]
    rows = [cells for _, cells in header.below[:n_traits]]
    traits = {row[0].strip(): [cell * (cell not in _GCT_MISSING) for cell in row] for row in rows}
    # A file that was edited by hand no longer has the columns that it states.
    first_sample = 1 + n_annotations if len(header.names) == 1 + n_annotations + n_samples else None
    return replace(header, below=header.below[n_traits:], layout=Layout({}, first_sample, traits))


def _series_matrix(header: Header) -> Header:
    """Each cell reads "age: 45", since a trait need not be in the same line for every sample."""
    traits: dict[str, list[str]] = {}
    for _, row in header.above:
        if row[0].startswith("!Sample_characteristics") and len(row) == len(header.names):
            for at, (name, colon, value) in enumerate(cell.partition(":") for cell in row):
                if colon and (name := name.strip()):
                    if name not in traits:
                        enforce_cells(len(traits), len(row))
                        traits[name] = [""] * len(row)
                    traits[name][at] = value
    return replace(header, layout=Layout(traits=traits))


def _types(header: Header) -> Header:
    """A first row of words such as "numeric" that no further row repeats, as QIIME writes it."""
    (number, cells), *rest = header.below
    types = [cell.strip(" <>").lower() for cell in cells[:1000]]
    are_types = len(types) > 2 and all(map(_TYPE.fullmatch, types[1:]))
    is_apart = are_types and not any(_TYPE.fullmatch(cell.lower()) for cell in rest[0][1][1:])
    if not (
        is_apart
        or types[0] == "#q2:types"
        or (_SNPTEST_TYPES.fullmatch(" ".join(types)) and header.numeric)
    ):
        return header
    pairs = zip(header.names, types, strict=False)
    layout = Layout({name: [] for name, kind in pairs if re.fullmatch(f"{_CATEGORY}|d", kind)})
    note = f"Line {number} gives the types of the columns."
    return replace(header, below=rest, layout=layout, notes=[*header.notes, note])
