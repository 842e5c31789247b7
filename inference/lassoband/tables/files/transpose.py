"""Files with a row for each variable and a column for each sample."""

import re
from collections import Counter
from dataclasses import replace
from itertools import compress

import numpy as np

from lassoband.core.arrays import Indices
from lassoband.tables.checks.annotation import refuse_blocks
from lassoband.tables.files.grid import Grid
from lassoband.tables.table import spell_all, take_columns
from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.errors import InputError, name_some

_ANNOTATION = re.compile(r"chr(om(osome)?)?|start|end|strand|(gene.?)?length|entrez.*", re.I)


def transpose(
    grid: Grid, used: Indices, label: str | None, options: ReadOptions, notes: list[str]
) -> Grid:
    """The grid with a row for each sample. `label` is the column that names the variables."""
    has_text, has_numbers = np.any([grid.is_text, ~np.isnan(grid.numbers)], axis=1)
    first, *others = used.tolist()
    if label is not None:
        first = grid.names.index(label)
    elif others and not grid.names[first] and not has_text[first] and not has_numbers[others[0]]:
        first = others[0]  # the first column only counts the rows
    others = [at for at in others if at != first]
    if grid.layout.first_sample is None:
        is_remark = has_text & ~has_numbers & has_numbers[others].any()
        is_remark |= [bool(_ANNOTATION.fullmatch(name)) for name in grid.names]
    else:
        is_remark = np.arange(len(grid.names)) < grid.layout.first_sample
    if remarks := [grid.names[at] for at in others if is_remark[at]]:
        notes.append(f"Set aside, as they are not samples: {name_some(remarks)}.")
    kept = np.array([at for at in others if not is_remark[at]], int)
    if not (samples := [grid.names[at] for at in kept]):
        raise InputError(f"The file has no samples beside the names in {grid.names[first][:60]!r}.")
    is_worded = grid.is_text.mean(axis=0)[kept] > 0.5
    if 0 < 4 * is_worded.sum() <= len(kept) and not grid.is_text[:, kept[~is_worded]].any():
        raise InputError(
            f"Mostly text, unlike the samples: {name_some(list(compress(samples, is_worded)))}. "
            "List such columns in skip; or, if they are samples, their text in missing_marks."
        )
    numbers = take_columns(grid.numbers, kept).T
    refuse_blocks(samples, numbers, options.real)
    traits = {
        n: [cells[at] if at < len(cells) else "" for at in kept]
        for n, cells in grid.layout.traits.items()
    }
    return replace(
        grid,
        names=_variable_names(grid, first, options),
        numbers=numbers,
        is_text=grid.is_text[:, kept].T,
        spelled=lambda rows, columns: grid.spelled(columns, kept[rows]).T,
        layout=replace(grid.layout, levels={}, value_labels={}, traits=traits),
        samples=samples,
    )


def _variable_names(grid: Grid, column: int, options: ReadOptions) -> list[str]:
    names = spell_all(grid.spelled(np.arange(len(grid.numbers)), [column])[:, 0].tolist())
    advice = "or choose another column of names with labels"
    if "" in names:
        raise InputError(
            f"The variable in {grid.place(names.index(''))} has no name. Name it, {advice}."
        )
    counts = Counter(names)
    if len(counts) < len(names) and not options.number_repeats:
        repeated = [name for name, count in counts.items() if count > 1]
        places = [grid.place(row) for row, name in enumerate(names) if name == repeated[0]]
        raise InputError(
            f"In column {grid.names[column] or column + 1!r}, the names of rows are repeated: "
            f"{name_some(repeated)}, first in {places[0]} and {places[1]}. Read the file with "
            f"number_repeats to keep each, as {repeated[0]!r} and {repeated[0] + ' (2)'!r}; "
            f"{advice}."
        )
    for row in reversed(range(len(names) if len(counts) < len(names) else 0)):
        if (count := counts[names[row]]) > 1:
            counts[names[row]] -= 1
            names[row] += f" ({count})"
    return names
