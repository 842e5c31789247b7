"""From a file's grid to a table: which columns are read, and what each of them is."""

import re
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from lassoband.core.arrays import Indices
from lassoband.tables.checks.annotation import refuse_odd_samples
from lassoband.tables.checks.codes import refuse_missing_codes
from lassoband.tables.checks.summaries import count_samples, counter_totals
from lassoband.tables.columns import MISSING_MARKS, are_long, category, interpret, refuse_flaws
from lassoband.tables.files.grid import Grid
from lassoband.tables.files.marks import blank_marks
from lassoband.tables.files.transpose import transpose
from lassoband.tables.labels import are_padded_ids, is_id_name, take_labels
from lassoband.tables.lookup import Lookup
from lassoband.tables.table import Table, refuse_repeats, take_columns
from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.errors import InputError, name_some

_GENE_AS_DATE = re.compile(r"\d\d?[-. ]+(Mar|Mrz|Sep|Oct|Dec)|\d{4}-(03|09|10|12)-[01]\d")
_JUDGED_EARLY = 20


def arrange(grid: Grid, options: ReadOptions) -> Table:
    manner = ", with decimal commas" * (grid.decimal == ",") + ", transposed" * options.transpose
    notes = [f"Read as {grid.form}{manner}.", *grid.notes]
    index = None if grid.layout.index in ("", *options.skip) else grid.layout.index
    label = index if options.labels is None else Lookup(grid.names).get(options.labels)
    used = _used_columns(grid, options, label, notes)
    if options.transpose:
        grid = transpose(grid, used, label, options, notes)
        used = np.arange(len(grid.names))
    else:
        _refuse_second_header(grid)
        notes += ["The file's traits are read only with transpose."] * bool(grid.layout.traits)
        grid = replace(grid, layout=replace(grid.layout, traits={}))
    if options.labels is not None and label is None:  # with transpose, a variable may hold the ids
        label = Lookup([*grid.names, *grid.layout.traits]).find(options.labels, "labels")
    elif options.transpose:
        label = None
    elif label is None and _has_padded_ids(grid, used[0]):
        label = grid.names[used[0]]
    genes = grid.numbers if options.transpose else None
    if totals := counter_totals([grid.names[at] for at in used], genes, options.real):
        notes.append(f"Set aside, as they are a counter's totals: {name_some(totals)}.")
        used = used[[grid.names[at] not in totals for at in used]]
        if not len(used):
            raise InputError(f"The file has only a counter's totals: {name_some(totals)}.")
    table = _to_table(grid, used, label, options, notes)
    if not table.names:
        raise InputError(
            f"The file has no variables, only the labels {grid.names[0][:60]!r}. If each row is "
            "one cell, or stands in quotes as a whole, split it into columns."
        )
    if not table.labels and grid.lines is not None:
        table = replace(table, lines=grid.lines[: table.n_rows].tolist())
    refuse_flaws(table)
    refuse_missing_codes(table, options.real)
    return table


def _used_columns(grid: Grid, options: ReadOptions, label: str | None, notes: list[str]) -> Indices:
    """The wanted columns that have a name or a value. Only row labels may lack a name."""
    unnamed = np.flatnonzero([not name for name in grid.names])
    is_filled = (grid.is_text[:, unnamed] | ~np.isnan(grid.numbers[:, unnamed])).any(axis=0)
    used = np.setdiff1d(np.arange(len(grid.names)), unnamed[~is_filled]).tolist()
    if skipped := dict.fromkeys(Lookup(grid.names).find_all(options.skip, "skip")):
        notes.append(f"Skipped: {name_some(list(skipped))}.")
        used = [at for at in used if grid.names[at] not in skipped]
    if options.keep and used:
        kept = {*Lookup(grid.names).find_all(options.keep, "keep"), label}
        if label is None:  # the ids come along, and with transpose the names of the variables
            first = grid.spelled(range(len(grid.numbers)), used[:1])[:, 0].tolist()
            is_own = grid.is_text[:, used[0]].all() and len(set(first)) == len(first)
            is_id = is_id_name(grid.names[used[0]]) or are_padded_ids(first)
            if options.transpose or is_own or is_id:
                kept.add(grid.names[used[0]])
        used = [at for at in used if grid.names[at] in kept]
        notes.append(f"Kept {len(used):,} of the file's {len(grid.names):,} columns.")
    if label is not None and label not in (grid.names[at] for at in used):
        raise InputError(f"labels: column {label!r} is empty or skipped.")
    if not used:
        raise InputError("skip: no column is left.")
    for at in np.intersect1d(unnamed, used):
        is_label = options.transpose or "" in (label, grid.layout.index)
        is_label = is_label or bool(grid.is_text[:, at].any()) or _has_padded_ids(grid, at)
        is_measured = (np.modf(grid.numbers[:, at])[0] > 0).any()
        if at != used[0] or (is_measured and not is_label):
            raise InputError(
                f"Column {at + 1} has values but no name, or the header lacks a name. "
                "Name every column."
            )
    return np.array(used)


def _has_padded_ids(grid: Grid, at: int) -> bool:
    return are_padded_ids(grid.spelled(range(min(len(grid.numbers), 1000)), [at])[:, 0].tolist())


def _to_table(
    grid: Grid, used: Indices, label: str | None, options: ReadOptions, notes: list[str]
) -> Table:
    """`label` is the column for the row labels, if that is settled."""
    names, layout, samples = [grid.names[at] for at in used], grid.layout, grid.samples
    refuse_repeats(names)
    own_marks = blank_marks(grid, options, notes)
    declared = Lookup([*names, *layout.traits]).find_all(options.text, "text")
    labelled = {  # a column whose values all have labels is a category, in the order of its codes
        name: category(codes.map(labels), [""], [labels[c] for c in np.unique(codes.dropna())])
        for name, at in zip(names, used, strict=True)
        if (labels := layout.value_labels.get(name))
        and (codes := pd.Series(grid.numbers[:, at])).dropna().isin(list(labels)).all()
    }
    settled = {*declared, *layout.levels, *labelled, *([] if label is None else [label])}
    # Ids are labels, not amounts: 007 stays 007, and a long one keeps all its digits.
    is_text = (grid.is_text.any(axis=0) | are_long(grid.numbers))[used]
    is_text |= [n in settled or is_id_name(n) for n in names]
    cells = grid.spelled(np.arange(len(grid.numbers)), used[is_text]).T
    texts = dict(zip(compress(names, is_text), cells, strict=True)) | layout.traits
    numbers = take_columns(grid.numbers, used[~is_text])

    captions = samples or (cells[0].tolist() if len(cells) else [""] * len(numbers))
    real = ["*"] if not samples and next(iter(texts), None) in settled - {label} else options.real
    n = count_samples(captions, numbers, cells[not samples :], grid.place, real, bool(samples))
    if summaries := [captions[row].strip() for row in range(n, len(captions))]:
        named = f": {name_some(summaries)}" * any(summaries)
        notes.append(f"The summary in {grid.place(n)} was set aside{named}.")
    if samples and layout.first_sample is None:
        refuse_odd_samples(samples[:n], numbers[:n], options.real)

    table = Table([], numbers[:n], labels=samples and samples[:n], optional=list(layout.traits))
    apart: dict[str, pd.Categorical] = {}
    for name, column in texts.items():
        if len(apart) == _JUDGED_EARLY:  # a mark such as "n.d." may spoil thousands of columns
            first = replace(table, names=list(apart), apart=apart)
            refuse_flaws(interpret(first, settled, grid.place, grid.decimal))
        is_verbatim = name in declared or name == label or layout.levels.get(name)
        marks = {"", *options.common_marks, *own_marks.get(name, []), *layout.marks}
        marks |= set() if is_verbatim else MISSING_MARKS
        order = layout.levels.get(name, [])
        apart[name] = labelled[name][:n] if name in labelled else category(column[:n], marks, order)
    if with_na := [name for name in declared if "NA" in apart[name].categories]:
        notes.append(f"'NA' is a level of {name_some(with_na)}; missing_marks makes it missing.")
    if table.optional:
        notes.append(f"Traits, each used only if a request names it: {name_some(table.optional)}.")
    dates = [name for name in names if name[:1].isdigit() and _GENE_AS_DATE.fullmatch(name)]
    if 0 < len(dates) < len(names) / 4:
        notes.append(f"Excel may have made these names of genes such as SEPT2: {name_some(dates)}.")
    table = replace(table, names=names + table.optional, apart=apart, notes=notes)
    return take_labels(interpret(table, settled, grid.place, grid.decimal), label)


def _refuse_second_header(grid: Grid) -> None:
    """A first row of words above columns of numbers holds units, or the real names."""
    if grid.lines is None or len(grid.lines) < 3 or not np.isnan(grid.numbers[0]).all():
        return
    below = ~np.isnan(grid.numbers[1:]).all(axis=0) & ~grid.is_text[1:].any(axis=0)
    if np.sum(grid.is_text[0] & below) > max(1, below.sum() / 2):
        raise InputError(
            f"{grid.place(0).capitalize()} holds words, such as units, above columns of numbers. "
            f"Delete it; or, if it has the names, read the file with header={grid.lines[0]}."
        )
