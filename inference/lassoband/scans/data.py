"""The two tables of a scan: the responses, and all that they are fitted against."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from lassoband.core.keywords import MethodSpec
from lassoband.preparation.arguments import A, parse_call, plain, with_vectors
from lassoband.scans.screened import is_screened
from lassoband.tables import Table, from_arrays
from lassoband.tables.frames import is_frame
from lassoband.tables.genotypes import expanded
from lassoband.tables.join import join, keep_matched, match_rows, with_shared_ids
from lassoband.tables.lookup import Lookup
from lassoband.tables.matrices import in_row_order
from lassoband.tables.table import default_names, take_columns
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.roles import ROW_ROLES
from lassoband_schemas.scans import ScanAnalysis


@dataclass(frozen=True)
class ScanData:
    """A scan's tables as they were given."""

    table: Table
    response_table: Table | None = None
    responses: list[str] | None = None  # names or patterns, in `response_table` if there is one
    traits: Table | None = None

    def with_defaults(self, analysis: A) -> A:
        """Genotypes have defaults of their own."""
        compact = self.table.compact
        return analysis.for_genotypes() if compact and compact.are_genotypes else analysis

    def split(self, analysis: Analysis) -> tuple[Table, Table]:
        """The table without any response, and the responses in the order of its rows.

        The table keeps compact columns only if they are to be screened.
        """
        table = (
            self.table if self.traits is None else join(self.table, self.traits, analysis.missing)
        )
        if table.compact and not is_screened(table.compact, analysis):
            table = expanded(table)
        if self.response_table is None:
            if not self.responses:
                raise InputError("responses: name the columns to explain, or give a table of them.")
            responses = self._chosen(table, _with_roles(table, analysis))
            return _subset(table, set(table.names) - set(responses.names)), responses
        table, source = with_shared_ids(table, self.response_table)
        table, source, notes = _aligned(table, source, analysis.missing)
        covariates = _with_roles(source, analysis) - set(table.names)
        moved = {name: source.column(name) for name in source.names if name in covariates}
        notes += [f"From the table of responses, yet no responses: {name_some([*moved])}."] * bool(
            moved
        )
        table = replace(
            table,
            names=[*table.names, *moved],
            apart=table.apart | moved,
            flaws=table.flaws | {name: source.flaws[name] for name in moved.keys() & source.flaws},
            notes=table.notes + notes,
        )
        return table, self._chosen(source, _with_roles(source, analysis))

    def _chosen(self, source: Table, spared: set[str]) -> Table:
        """The responses. A pattern takes no column that the request gives another part."""
        lookup = Lookup(source.names)
        if self.responses is None:
            names = set(source.names) - spared - set(source.optional)
        else:
            named = [entry for entry in self.responses if not lookup.is_pattern(entry)]
            if clash := sorted(spared.intersection(lookup.find_all(named, "responses"))):
                raise InputError(f"responses: {name_some(clash)} also has another part to play.")
            names = set(lookup.find_all(self.responses, "responses")) - spared
        if not names:
            raise InputError("No column is left to be a response.")
        return replace(_subset(source, names), compact=None)


def parse_scan(
    X: Any, Y: Any, method: MethodSpec, traits: Any, keywords: Mapping[str, Any]
) -> tuple[ScanData, ScanAnalysis]:
    """The tables and the validated request of a call in Python."""
    table, named = with_vectors(from_arrays(X), X, keywords)
    analysis = parse_call(ScanAnalysis, method, named)
    joined = None if traits is None else from_arrays(traits)
    if names := _as_names(Y):
        return ScanData(table, None, names, joined), analysis
    responses = response_matrix(Y.to_frame() if isinstance(Y, pd.Series) else Y)
    table, responses = with_shared_ids(table, responses)
    are_frames = isinstance(X, pd.DataFrame) and isinstance(Y, pd.DataFrame | pd.Series)
    if are_frames and not (table.labels and responses.labels):  # they may have an index of numbers
        order, notes = in_row_order(table, X, pd.Series(range(len(Y)), Y.index), "Y")
        responses = replace(responses.take(order.to_numpy()), notes=responses.notes + notes)
    return ScanData(table, responses, None, joined), analysis


def response_matrix(Y: Any, names: Sequence[str] | None = None) -> Table:
    """Y as a table. Columns that have no names are called y1, y2, …"""
    try:
        table = from_arrays(Y, names=names)
    except InputError as error:
        raise type(error)(str(error).replace("X", "Y", 1)) from None
    if names or is_frame(Y) or table.names != default_names(len(table.names)):
        return table
    renamed = {name: f"y{name[1:]}" for name in table.names}
    return replace(
        table,
        names=list(renamed.values()),
        apart={renamed[name]: column for name, column in table.apart.items()},
        flaws={renamed[name]: flaw for name, flaw in table.flaws.items()},
    )


def _as_names(Y: Any) -> list[str] | None:
    if isinstance(Y, str):
        return [Y]
    are_names = isinstance(Y, list | tuple | pd.Index) and all(isinstance(y, str) for y in Y)
    return plain(Y) if are_names else None


def _with_roles(table: Table, analysis: Analysis) -> set[str]:
    """The columns that the request names as covariates, or for a value of each row."""
    roles = [*ROW_ROLES, "adjust_for", "treatments"]
    entries = [name for field, names in analysis.given_roles() if field in roles for name in names]
    return Lookup(table.names).matching_any(entries)


def _aligned(table: Table, responses: Table, missing: str) -> tuple[Table, Table, list[str]]:
    notes = [f"Responses: {note}" for note in responses.notes]
    if table.labels and responses.labels:
        if table.labels == responses.labels:
            return table, responses, notes
        notes.append("The rows of the responses were matched with the predictors by their labels.")
        rows = match_rows(table.labels, responses.labels, "responses", missing, notes)
        table, rows = keep_matched(table, rows)
        return table, responses.take(rows), notes
    if responses.n_rows != table.n_rows:
        turn = " They need a row for each sample: transpose them."
        raise InputError(
            f"The predictors have {table.n_rows:,} rows, but the responses have "
            f"{responses.n_rows:,}.{turn * (len(responses.names) == table.n_rows)}"
        )
    if table.labels or responses.labels:
        notes.append("Only one table has row labels, so the responses were taken in row order.")
    return table, responses, notes


def _subset(table: Table, names: set[str]) -> Table:
    kept = [at for name, at in table.positions.items() if name in names]
    return replace(
        table,
        names=[name for name in table.names if name in names],
        numbers=take_columns(table.numbers, kept),
        apart={name: column for name, column in table.apart.items() if name in names},
    )
