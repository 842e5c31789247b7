"""Matching rows by their labels."""

import re
from collections import Counter
from dataclasses import replace
from itertools import takewhile

import numpy as np

from lassoband.core.arrays import Indices
from lassoband.tables.labels import are_positions, is_id_name, is_identifier, take_labels
from lassoband.tables.lookup import Lookup
from lassoband.tables.table import Table, spell_cells
from lassoband_schemas.errors import InputError, name_some

_SEARCHED_COLUMNS, _FEWEST_IDS = 50, 10
_WORD_BREAK = re.compile(r"([ _.:|/-])")


def join(table: Table, traits: Table, missing: str = "error") -> Table:
    """The table with the columns of `traits` after its own. `missing` is the request's."""
    table, traits = with_shared_ids(table, traits)
    key, traits_key = _shared_key(table, traits)
    traits_labels = _labels(traits, traits_key, "traits")
    labels, notes = _labels(table, key, "data"), [f"Traits: {note}" for note in traits.notes]
    if key is None:
        _refuse_doubtful_labels(traits, traits_labels, labels, "traits")
        _refuse_doubtful_labels(table, labels, traits_labels, "data")
    if bare := _without_shared_words(labels, traits_labels):
        notes.append(f"Samples such as {labels[0]!r} were matched with the traits as {bare[0]!r}.")
        labels = bare
    table, rows = keep_matched(table, match_rows(labels, traits_labels, "traits", missing, notes))
    added = {name: traits.column(name)[rows] for name in traits.names if name != traits_key}
    optional = [name for name in table.optional if name not in traits.names] + traits.optional
    if table.compact and table.compact.are_genotypes:
        # Other traits are no candidates for a signal. A trait replaces its namesake in a fam file.
        kept = {name: own for name, own in table.apart.items() if name not in added}
        table = replace(table, names=[n for n in table.names if n not in added], apart=kept)
        optional += list(added)
    for name in [name for name in table.names if name in added]:
        if spell_cells(added.pop(name)) != spell_cells(table.column(name)):
            raise InputError(
                f"traits: both tables have {name!r}, with other values. If it names the samples, "
                "call it 'id' in both; otherwise rename one."
            )
    notes.append(f"Joined on {repr(key) if key else 'the row labels'}: {name_some(list(added))}.")
    return replace(
        table,
        names=[*table.names, *added],
        apart=table.apart | added,
        ids=[*table.ids, *traits.ids, *filter(None, [traits.label_name])],
        optional=optional,
        flaws=table.flaws | {n: f"Traits: {flaw}" for n, flaw in traits.flaws.items()},
        notes=table.notes + notes,
    )


def keep_matched(table: Table, rows: Indices) -> tuple[Table, Indices]:
    """The table and the result of `match_rows`, without the rows that found no match."""
    if lost := [table.row_id(row) for row in np.flatnonzero(rows < 0).tolist()]:
        table = replace(table.take(np.flatnonzero(rows >= 0)), dropped=table.dropped + lost)
    return table, rows[rows >= 0]


def with_shared_ids(table: Table, other: Table) -> tuple[Table, Table]:
    """Where labels are lacking, columns such as `line` that hold the same ids become the labels."""
    if all(t.labels and (t.label_name or not are_positions(t.labels)) for t in (table, other)):
        return table, other
    shared = set(table.names) & set(other.names)
    pairs = [(name, name) for name in shared if len(shared) == 1]
    for pair in [*pairs, tuple(t.label_name or t.names[0] for t in (table, other))]:
        own, others = map(_distinct_ids, (table, other), pair)
        if 2 * len(own & others) > max(min(len(own), len(others)), _FEWEST_IDS):
            return take_labels(table, pair[0]), take_labels(other, pair[1])
    return table, other


def _distinct_ids(table: Table, name: str) -> set[str]:
    ids = set(_labels(table, name, "data"))
    return ids if len(ids) == table.n_rows and not any("." in id for id in ids) else set()


def _shared_key(table: Table, traits: Table) -> tuple[str | None, str | None]:
    """What each table calls the ids that both have: a column, or its labels."""
    own = Lookup({*table.names, *filter(None, [table.label_name])})
    further = [n for n, column in traits.apart.items() if is_identifier(column) and is_id_name(n)]
    for name in filter(None, [traits.label_name, *further]):
        if (key := own.get(name)) is not None:
            return key, name
    return None, None


def _refuse_doubtful_labels(table: Table, labels: list[str], others: list[str], which: str) -> None:
    """Refuse labels that are row numbers, or do not match, if a column has the `others`' ids."""
    wanted, keys = set(map(_key, others)), list(map(_key, labels))
    are_row_numbers = table.label_name is None and all(map(str.isdecimal, labels))
    if not are_row_numbers and 2 * len(wanted.intersection(keys)) > min(len(wanted), len(keys)):
        return
    for name in dict.fromkeys([*table.names[:_SEARCHED_COLUMNS], *table.apart]):
        cells = list(map(_key, spell_cells(table.column(name))))
        is_distinct = 10 * len(set(cells)) >= 9 * len(cells)
        n_matched = len(wanted.intersection(cells))
        if is_distinct and 2 * n_matched > min(len(wanted), len(cells)) and cells != keys:
            how = "row numbers" if are_row_numbers else f"{name_some(labels[:2])} and so on"
            raise InputError(
                f"traits: the {which} are labelled by {how}, but it is their column {name!r} "
                f"that may hold the other table's ids. Read the {which} with labels={name!r}, or "
                "with labels='' if the unnamed first column is right. For a DataFrame, set and "
                "name its index."
            )


def _without_shared_words(labels: list[str], others: list[str]) -> list[str] | None:
    """The labels without what all begin or end with, as in "S1.mzML", if only then they match."""
    words = [_WORD_BREAK.split(label) for label in labels]
    first, cut = (
        len(list(takewhile(lambda alike: len(set(alike)) == 1, zip(*rows, strict=False))))
        for rows in (words, map(reversed, words))
    )
    bare = ["".join(parts[first : len(parts) - cut]) for parts in words]
    if any(map(str.isdecimal, bare)) or not set(labels).isdisjoint(others):
        return None  # numbers could match by chance
    return bare if 2 * len(set(bare) & set(others)) > len(bare) else None


def _labels(table: Table, key: str | None, which: str) -> list[str]:
    if key is not None and key in table.names:
        return spell_cells(table.column(key))
    if table.labels is not None:
        return table.labels
    advice = "Give each table a column of distinct sample ids, named 'id' or chosen with labels."
    for name in filter(is_id_name, table.names):
        counts = Counter(spell_cells(table.column(name)))
        if repeated := [label for label, count in counts.items() if count > 1]:
            advice = f"Column {name!r} repeats {name_some(repeated)}. Give each row its own id."
    raise InputError(f"traits: the {which} have no row labels to join on. {advice}")


def match_rows(
    labels: list[str], others: list[str], field: str, missing: str | None, notes: list[str]
) -> Indices:
    """Where each of `labels` is among `others`, the row labels of the request's `field`.

    One that is not gives −1 if the request's `missing` allows it, and None rules that out.
    """
    key = str if set(labels) <= set(others) else _key
    keys, other_keys = list(map(key, labels)), list(map(key, others))
    position = {key: row for row, key in enumerate(other_keys)}
    if len(position) < len(others):
        counts = Counter(other_keys)
        repeated = [others[row] for key, row in position.items() if counts[key] > 1]
        raise InputError(
            f"{field}: row labels are repeated: {name_some(repeated)}. Keep one row for each "
            "sample, or give each its own id."
        )
    rows = np.array([position.get(key, -1) for key in keys])
    unmatched = name_some(list(dict.fromkeys(labels[row] for row in np.flatnonzero(rows < 0))))
    spare = name_some([others[row] for row in np.setdiff1d(np.arange(len(others)), rows)])
    if unmatched and (missing in (None, "error") or rows.max() < 0):
        raise InputError(
            f"{field}: no row is labelled {unmatched}."
            + f" These labels match no row of the data: {spare}." * bool(spare)
            + " Correct the ids, or add those rows."
            + ' To leave those samples out, set missing: "drop_rows" or "impute".'
            * bool(missing and rows.max() >= 0)
        )
    notes += [f"Dropped, as they have no {field}: {unmatched}."] * bool(unmatched)
    notes += [f"Rows of the {field} that the data lack were set aside: {spare}."] * bool(spare)
    return rows


def _key(label: str) -> str:
    """Spreadsheets and pandas turn the id 007 into 7 or 7.0, and 12.30 into 12.3."""
    whole, _, fraction = label.partition(".")
    if not whole.isdecimal() or not (fraction or "0").isdecimal():
        return label
    return f"{whole.lstrip('0') or 0}.{fraction.rstrip('0')}".removesuffix(".")
