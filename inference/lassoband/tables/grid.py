"""From a file's records to a table, with its variables in columns or in rows."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from lassoband.core.arrays import Indices, Mask
from lassoband.tables.body import Body, read_body
from lassoband.tables.columns import MISSING_MARKS, category, interpret, refuse_flaws
from lassoband.tables.header import read_header
from lassoband.tables.labels import is_id_name, take_labels
from lassoband.tables.lookup import Lookup
from lassoband.tables.margins import count_samples, find_subtotal
from lassoband.tables.source import Source
from lassoband.tables.table import Column, Table, refuse_repeats, spell, take_columns
from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.errors import InputError, name_some

_ANNOTATION = re.compile(r"chr(om(osome)?)?|start|end|strand|(gene.?)?length|entrez.*", re.I)
_GENE_AS_DATE = re.compile(r"\d\d?[-. ]+(Mar|Mrz|Sep|Oct|Dec)|\d{4}-(03|09|10|12)-[01]\d")
_JUDGED_EARLY = 20

_Arranged = tuple[Table, list[str], Callable[[int], str]]  # with declared text and rows' places


def read_grid(source: Source, options: ReadOptions) -> Table:
    marks = MISSING_MARKS.union(options.missing_marks)
    header = read_header(source, options.header)
    body = read_body(source, header, options.decimal, marks)
    if body.decimal == "," and source.with_commas:
        body = read_body(source.with_commas, header, ",", marks)
    if source.separator == "" and body.is_text.any():
        raise InputError(
            f"No separator was found in {body.names[0][:60]!r}. If the file is a table, give its "
            "separator."
        )
    skipped = Lookup(body.names).find_all(options.skip, "skip")
    arrange = _variables_in_rows if options.transpose else _variables_in_columns
    table, declared, place = arrange(body, _used_columns(body, skipped), options.text, marks)
    manner = ", with decimal commas" * (body.decimal == ",") + ", transposed" * options.transpose
    notes = [f"Read as {source.form}{manner}.", *source.notes, *body.notes]
    notes += [f"Skipped: {name_some(skipped)}."] * bool(skipped)
    notes += table.notes + _dates_among(table.names)
    table = take_labels(interpret(replace(table, notes=notes), declared, place, body.decimal))
    if not table.names:
        raise InputError(
            f"The file has no variables, only the labels {body.names[0][:60]!r}. If each row is "
            "one cell, or stands in quotes as a whole, split it into columns."
        )
    return table


def _variables_in_columns(
    body: Body, used: Indices, text: list[str], marks: Collection[str]
) -> _Arranged:
    names = [body.names[at] for at in used]
    _refuse_second_header(body)
    refuse_repeats(names)
    declared = Lookup(names).find_all(text, "text")
    is_text = body.has_text[used] | _is_among(names, declared)
    # Ids are labels, not amounts: 007 stays 007, and a long one keeps all its digits.
    ids = [at for at in body.kept if is_id_name(body.names[at])]
    is_text |= np.isin(used, ids)
    worded = used[is_text].tolist()
    cells = body.columns(worded)
    numbers = take_columns(body.numbers, used[~is_text])
    labels = cells[0] if cells else [""] * len(numbers)
    n = count_samples(labels, numbers)
    if (row := find_subtotal(labels[:n])) is not None and body.names[worded[0]] not in declared:
        raise InputError(
            f"{body.place(row).capitalize()} is called {labels[row].strip()!r}, like a summary of "
            "other rows. Delete it; or, if it is a sample, rename it."
        )
    notes = [
        f"The summary in {body.place(row)} was set aside"
        + (f": {labels[row].strip()!r}." if labels[row].strip() else ".")
        for row in range(n, len(labels))
    ]
    texts = {body.names[at]: column[:n] for at, column in zip(worded, cells, strict=True)}
    apart = _categories(texts, marks, declared, body.place, body.decimal)
    return Table(names, numbers[:n], apart, notes=notes), declared, body.place


def _variables_in_rows(
    body: Body, used: Indices, text: list[str], marks: Collection[str]
) -> _Arranged:
    has_text, has_numbers = body.has_text, np.asarray(~np.isnan(body.numbers).all(axis=0))
    first, *others = used.tolist()
    if others and not body.names[first] and not has_text[first] and not has_numbers[others[0]]:
        first, *others = others  # the first column only counts the rows
    names = list(map(spell, body.columns([first])[0]))
    if "" in names:
        raise InputError(f"The variable in {body.place(names.index(''))} has no name.")
    refuse_repeats(names)
    is_remark = has_text & ~has_numbers & has_numbers[others].any()
    is_remark |= [bool(_ANNOTATION.fullmatch(name)) for name in body.names]
    samples = [at for at in others if not is_remark[at]]
    numbers = take_columns(body.numbers, samples).T
    samples = samples[: count_samples([body.names[at] for at in samples], numbers)]
    remarks = [body.names[at] for at in sorted(set(others).difference(samples))]
    notes = [f"Set aside, as they are not samples: {name_some(remarks)}."] * bool(remarks)
    declared = Lookup(names).find_all(text, "text")
    is_text = body.is_text[:, samples].any(axis=1) | _is_among(names, declared)
    worded = np.flatnonzero(is_text).tolist()
    texts = {
        names[row]: [cells[at] for at in samples]
        for row, cells in zip(worded, body.rows(worded), strict=True)
    }
    numbers = take_columns(numbers[: len(samples)], np.flatnonzero(~is_text))
    labels = [body.names[at] for at in samples]
    if (row := find_subtotal(labels)) is not None:
        raise InputError(
            f"Column {labels[row]!r} is named like a summary of other samples. List it in skip; "
            "or, if it is a sample, rename it."
        )

    def place(row: int) -> str:
        return f"sample {labels[row]!r}"

    apart = _categories(texts, marks, declared, place, body.decimal)
    return Table(names, numbers, apart, labels, notes=notes), declared, place


def _categories(
    texts: dict[str, list[str]],
    marks: Collection[str],
    declared: list[str],
    place: Callable[[int], str],
    decimal: str | None,
) -> dict[str, Column]:
    """A mark such as "n.d." may spoil thousands of columns, so the first few are judged early."""
    apart: dict[str, Column] = {}
    for name, cells in texts.items():
        if len(apart) == _JUDGED_EARLY:
            first = Table(list(apart), np.empty((len(cells), 0)), apart)
            refuse_flaws(interpret(first, declared, place, decimal))
        apart[name] = category(cells, marks)
    return apart


def _used_columns(body: Body, skipped: list[str]) -> Indices:
    """The columns that have a name or a value. Only the first may lack a name: it holds labels."""
    unnamed = np.flatnonzero([not name for name in body.names])
    is_filled = (body.is_text[:, unnamed] | ~np.isnan(body.numbers[:, unnamed])).any(axis=0)
    used = np.setdiff1d(np.flatnonzero(~_is_among(body.names, skipped)), unnamed[~is_filled])
    if not len(used):
        raise InputError("skip: no column is left.")
    for at in unnamed[is_filled]:
        values = body.numbers[:, at]
        if at != used[0] or (not body.is_text[:, at].any() and (values > np.floor(values)).any()):
            raise InputError(
                f"Column {at + 1} has values but no name, or the header lacks a name. "
                "Name every column."
            )
    return used


def _refuse_second_header(body: Body) -> None:
    """A first row of words above columns of numbers holds units, or the real names."""
    if len(body.lines) < 3 or not np.isnan(body.numbers[0]).all():
        return
    below = ~np.isnan(body.numbers[1:]).all(axis=0) & ~body.is_text[1:].any(axis=0)
    if np.sum(body.is_text[0] & below) > max(1, below.sum() / 2):
        raise InputError(
            f"{body.place(0).capitalize()} holds words, such as units, above columns of numbers. "
            f"Delete it; or, if it has the names, read the file with header={body.lines[0]}."
        )


def _dates_among(names: list[str]) -> list[str]:
    dates = [name for name in names if name[:1].isdigit() and _GENE_AS_DATE.fullmatch(name)]
    if not 0 < len(dates) < len(names) / 4:
        return []
    return [f"Excel may have made these names of genes such as SEPT2: {name_some(dates)}."]


def _is_among(names: list[str], chosen: list[str]) -> Mask:
    wanted = set(chosen)
    return np.array([name in wanted for name in names], bool)
