"""Matching rows by their labels."""

from collections import Counter
from dataclasses import replace

import numpy as np

from lassoband.core.arrays import Indices
from lassoband.tables.labels import is_id_name, is_identifier
from lassoband.tables.lookup import Lookup
from lassoband.tables.table import Table, spell_cells
from lassoband_schemas.errors import InputError, name_some


def join(table: Table, traits: Table) -> Table:
    """The table with the columns of `traits` after its own."""
    key, traits_key = _shared_key(table, traits)
    traits_labels = _labels(traits, traits_key, "traits")
    rows = match_rows(_labels(table, key, "data"), traits_labels, "traits")
    added = {name: traits.column(name)[rows] for name in traits.names if name != traits_key}
    for name in [name for name in table.names if name in added]:
        if spell_cells(added.pop(name)) != spell_cells(table.column(name)):
            raise InputError(
                f"traits: both tables have {name!r}, with other values. If it names the samples, "
                "call it 'id' in both; otherwise rename one."
            )
    notes = [f"Traits: {note}" for note in traits.notes]
    notes.append(f"Joined on {repr(key) if key else 'the row labels'}: {name_some(list(added))}.")
    if unused := [traits_labels[row] for row in np.setdiff1d(np.arange(traits.n_rows), rows)]:
        notes.append(f"Rows of the traits that the data lack were set aside: {name_some(unused)}.")
    return replace(
        table,
        names=[*table.names, *added],
        apart=table.apart | added,
        ids=[*table.ids, *traits.ids, *filter(None, [traits.label_name])],
        optional=[name for name in table.optional if name not in traits.names] + traits.optional,
        flaws=table.flaws | {n: f"Traits: {flaw}" for n, flaw in traits.flaws.items()},
        notes=table.notes + notes,
    )


def _shared_key(table: Table, traits: Table) -> tuple[str | None, str | None]:
    """What each table calls the ids that both have: a column, or its labels."""
    own = Lookup({*table.names, *filter(None, [table.label_name])})
    further = [n for n, column in traits.apart.items() if is_identifier(column) and is_id_name(n)]
    for name in filter(None, [traits.label_name, *further]):
        if (key := own.get(name)) is not None:
            return key, name
    return None, None


def _labels(table: Table, key: str | None, which: str) -> list[str]:
    if key is not None and key in table.names:
        return spell_cells(table.column(key))
    if table.labels is None:
        raise _unlabelled(table, which)
    return table.labels


def match_rows(labels: list[str], others: list[str], field: str) -> Indices:
    """Where each of `labels` is among `others`, the row labels of the request's `field`."""
    if not set(labels) <= set(others):
        keys, other_keys = list(map(_key, labels)), list(map(_key, others))
    else:
        keys, other_keys = labels, others
    position = {key: row for row, key in enumerate(other_keys)}
    if len(position) < len(others):
        counts = Counter(other_keys)
        repeated = [others[row] for key, row in position.items() if counts[key] > 1]
        raise InputError(f"{field}: row labels are repeated: {name_some(repeated)}.")
    if unmatched := [label for label, key in zip(labels, keys, strict=True) if key not in position]:
        wanted = set(keys)
        spare = [others[row] for key, row in position.items() if key not in wanted]
        raise InputError(
            f"{field}: no row is labelled {name_some(list(dict.fromkeys(unmatched)))}."
            + (f" These labels match no row of the data: {name_some(spare)}." if spare else "")
        )
    return np.array([position[key] for key in keys])


def _key(label: str) -> str:
    """Spreadsheets and pandas turn the id 007 into 7 or 7.0."""
    whole = label.removesuffix(".0")
    return whole.lstrip("0") or "0" if whole.isdecimal() else label


def _unlabelled(table: Table, which: str) -> InputError:
    advice = "Give each table a column of distinct sample ids, named 'id'."
    for name in filter(is_id_name, table.names):
        counts = Counter(spell_cells(table.column(name)))
        if repeated := [label for label, count in counts.items() if count > 1]:
            advice = f"Column {name!r} repeats {name_some(repeated)}."
    return InputError(f"traits: the {which} have no row labels to join on. {advice}")
