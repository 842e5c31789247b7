"""What some formats state about their own layout: GCT, GEO, R/qtl, and lines of types."""

import re
from dataclasses import replace
from itertools import count, groupby, takewhile

from lassoband.tables.files.grid import Layout, enforce_cells
from lassoband.tables.files.header import GCT_VERSIONS, Header
from lassoband.tables.table import refuse_repeats

_CATEGORY = "categorical|category|factor|fct|nominal|discrete"
_TYPE = re.compile(
    rf"{_CATEGORY}|numeric(al)?|number|continuous|double|dbl|float\d*|int(eger|\d*)|str(ing)?|text"
    r"|object|character|chr|bool(ean)?|logical|binary|ordinal|date|id"
)
_SNPTEST_TYPES = re.compile(r"0( 0)*( [dcpb])+")
_GCT_MISSING = ("-666", "-666.0")
_CHROMOSOME = re.compile(r"(chr)?(\d\d?[A-Z]?|[IVX]+|Y|un)", re.I)
_MOST_GENOTYPES = 8


def follow_layout(header: Header) -> Header:
    """The header with what the file states, and without the rows below it that are no data."""
    start = header.above[0][1][0].strip() if header.above else ""
    if start in GCT_VERSIONS and len(header.above) == 2:
        return _gct(header)
    if start.startswith("!"):
        return _series_matrix(header)
    return _cross(header) or _types(header) if len(header.below) > 1 else header


def _gct(header: Header) -> Header:
    """Line 2 counts the genes and samples, and from version 1.3 the annotations of each."""
    counts = [int(cell) for cell in header.above[1][1] if re.fullmatch(r"\d{1,9} *", cell)]
    if len(counts) not in (2, 4):
        return header
    n_samples, n_annotations, n_traits = [*counts, 1, 0][1:4]
    rows = [cells for _, cells in header.below[:n_traits]]
    refuse_repeats([row[0].strip() for row in rows])
    traits = {row[0].strip(): [cell * (cell not in _GCT_MISSING) for cell in row] for row in rows}
    # A file that was edited by hand no longer has the columns that it states.
    first_sample = 1 + n_annotations if len(header.names) == 1 + n_annotations + n_samples else None
    return replace(header, below=header.below[n_traits:], layout=Layout({}, first_sample, traits))


def _series_matrix(header: Header) -> Header:
    """Each cell reads "age: 45", since a trait need not be in the same line for every sample.

    A name that comes again, as in a second channel, is numbered: "age (2)".
    """
    traits: dict[str, list[str]] = {}
    channels: dict[str, str] = {}
    for _, (channel, *cells) in header.above:
        if channel.startswith("!Sample_characteristics") and len(cells) + 1 == len(header.names):
            for at, (word, colon, value) in enumerate((cell.partition(":") for cell in cells), 1):
                for number in count(1) if colon and word.strip() else []:
                    name = word.strip() + f" ({number})" * (number > 1)
                    if name not in traits:
                        enforce_cells(len(traits), len(cells))
                        traits[name], channels[name] = [""] * len(header.names), channel
                    if channels[name] == channel and not traits[name][at]:
                        traits[name][at] = value
                        break
    return replace(header, layout=Layout(traits=traits))


def _cross(header: Header) -> Header | None:
    """R/qtl leaves the phenotypes blank in a row of chromosomes, and in one of positions."""
    rows = [[cell.strip() for cell in cells] for _, cells in header.below]
    first = len(list(takewhile(lambda cell: not cell, rows[0])))
    chromosomes = rows[0][first:]
    if not first or len(chromosomes) < 2 or not all(map(_CHROMOSOME.fullmatch, chromosomes)):
        return None
    n_map = 1 + (not any(rows[1][:first]) and all(c[:1].isdigit() for c in rows[1][first:]))
    calls = {cell for row in rows[n_map:] for cell in row[first:]}
    mapped = {cell for row in rows[:n_map] for cell in row[first:]}
    is_grouped = len(list(groupby(chromosomes))) == len(set(chromosomes))
    if not is_grouped or not 0 < len(calls) <= _MOST_GENOTYPES or mapped <= calls:
        return None
    notes = [*header.notes, "As in R/qtl, the map below the names was set aside, and - is missing."]
    return replace(header, below=header.below[n_map:], layout=Layout(marks=("-",)), notes=notes)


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
