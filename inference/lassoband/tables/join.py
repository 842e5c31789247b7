"""Matching rows by their labels."""

from collections import Counter
from dataclasses import replace

import numpy as np

from lassoband.arrays import Indices
from lassoband.tables.table import Table
from lassoband_schemas.errors import InputError, name_some


def join(table: Table, traits: Table) -> Table:
    """The table with the columns of `traits` after its own."""
    if table.labels is None or traits.labels is None:
        raise InputError(
            f"traits: the {'data' if table.labels is None else 'traits'} have no row labels to "
            "join on. Give each table a column of distinct sample ids, named 'id'."
        )
    rows = match_rows(table.labels, traits.labels, "traits")
    if shared := sorted(set(table.names).intersection(traits.names)):
        raise InputError(f"traits: both tables have {name_some(shared)}. Remove or rename one.")
    notes = [f"Traits: {note}" for note in traits.notes]
    notes.append(f"Joined on the row labels: {name_some(traits.names)}.")
    if unused := [traits.labels[row] for row in np.setdiff1d(np.arange(traits.n_rows), rows)]:
        notes.append(f"Rows of the traits that the data lack were set aside: {name_some(unused)}.")
    return replace(
        table,
        names=table.names + traits.names,
        apart=table.apart | {name: traits.column(name)[rows] for name in traits.names},
        flaws=table.flaws | traits.flaws,
        notes=table.notes + notes,
    )


def match_rows(labels: list[str], others: list[str], field: str) -> Indices:
    """Where each of `labels` is among `others`, the row labels of the request's `field`."""
    position = {_key(label): row for row, label in enumerate(others)}
    if len(position) < len(others):
        counts = Counter(map(_key, others))
        repeated = dict.fromkeys(label for label in others if counts[_key(label)] > 1)
        raise InputError(f"{field}: row labels are repeated: {name_some(list(repeated))}.")
    if unmatched := [label for label in labels if _key(label) not in position]:
        wanted = set(map(_key, labels))
        spare = [label for label in others if _key(label) not in wanted]
        raise InputError(
            f"{field}: no row is labelled {name_some(unmatched)}."
            + (f" These labels match no row of the data: {name_some(spare)}." if spare else "")
        )
    return np.array([position[_key(label)] for label in labels])


def _key(label: str) -> str:
    """Spreadsheets and pandas turn the id 007 into 7."""
    return label.lstrip("0") if label.isdecimal() else label
