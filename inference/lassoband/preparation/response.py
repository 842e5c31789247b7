"""From the columns of the response, event and other roles to a model and its numbers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.response import Response
from lassoband.preparation.coding import as_category
from lassoband.preparation.events import read_event, tie_times
from lassoband.preparation.model_advice import advise_on_model, refuse_unlogged_offset
from lassoband.preparation.roles import Cast
from lassoband.preparation.time_order import order_in_time
from lassoband.preparation.two_levels import code_two_levels
from lassoband.tables.table import Column, Table
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.limits import enforce
from lassoband_schemas.options.base import Model
from lassoband_schemas.results import Outcome


def weighted_rows(
    table: Table, weights: str | None, rows: Indices | None
) -> tuple[Indices | None, list[str], list[str]]:
    """Those of `rows` whose weight is above zero, the others' ids and a note. None is all rows."""
    if weights is None:
        return rows, [], []
    given = np.arange(table.n_rows) if rows is None else rows
    values = np.asarray(table.column(weights))[given]
    if (negative := given[values < 0]).size:
        raise InputError(
            f"weights: {weights!r} is negative in {table.row_name(negative[0])}. "
            "Weights must be 0 or more."
        )
    if not values.any():
        raise InputError(f"weights: {weights!r} is zero in every row.")
    if values.all():
        return rows, [], []
    ids = [table.row_id(row) for row in given[values == 0].tolist()]
    note = f"Dropped {len(ids):,} of {table.n_rows:,} rows for a weight of zero: {name_some(ids)}."
    return given[values > 0], ids, [note]


def read_response(
    table: Table, rows: Indices | None, roles: Cast, analysis: Analysis
) -> tuple[Response, list[str]]:
    """The response in these rows, and notes on how it was read. Without a response, y is zero."""
    return _ResponseReader(table, slice(None) if rows is None else rows, roles, analysis, []).read()


@dataclass
class _ResponseReader:
    table: Table
    rows: Indices | slice
    roles: Cast
    analysis: Analysis
    notes: list[str]
    outcome: Outcome | None = None  # set by whichever column has two values

    def read(self) -> tuple[Response, list[str]]:
        if (name := self.roles.response) is None:
            model, y = self.analysis.model or "linear", np.zeros(self.table.n_rows)[self.rows]
        else:
            model = self.analysis.known_model or self._model(name)
            y = self._y(name, model)
        one = self.roles.one
        clusterings = self._levels("cluster")
        cluster, crossed = [*([] if clusterings is None else clusterings), None, None][:2]
        y, entry = self._entry(y, name) if (name := one("entry")) else (y, None)
        order = order_in_time(self._column(name), name, cluster) if (name := one("time")) else None
        response = Response(
            y,
            model,
            event=self._event(name, y) if (name := one("event")) else None,
            offset=self._offset(y, model),
            weights=self._weights(name) if (name := one("weights")) else None,
            absorbed=self._levels("absorb"),
            instruments=self._instruments(),
            cluster=cluster,
            crossed=crossed,
            strata=self._strata(),
            entry=entry,
            order=order,
            outcome=self.outcome,
        )
        return response, self.notes

    def _column(self, name: str) -> Column:
        return self.table.column(name)[self.rows]

    def _levels(self, field: str) -> Indices | None:
        codes = [pd.factorize(self._column(name))[0] for name in self.roles.by_role.get(field, [])]
        return np.array(codes) if codes else None

    def _strata(self) -> Indices | None:
        """Several columns give a stratum for each combination of their levels."""
        levels = self._levels("strata")
        return None if levels is None else np.unique(levels, axis=1, return_inverse=True)[1].ravel()

    def _entry(self, y: Floats, name: str) -> tuple[Floats, Floats]:
        """The times and the entries, with those that differ only by rounding made equal."""
        entry = np.asarray(self._column(name))
        if self.roles.response is None:
            return y, entry
        y, entry = np.split(tie_times(np.append(y, entry)), 2)
        if (late := np.arange(self.table.n_rows)[self.rows][entry >= y]).size:
            raise InputError(
                f"entry: a row is at risk after its entry and up to its time, but {name!r} is not "
                f"before {self.roles.response!r} in {len(late):,} of the rows, first in "
                f"{self.table.row_name(late[0])}. The response must be the time of exit, on the "
                "same scale, and not the length of follow-up."
            )
        return y, entry

    def _instruments(self) -> dict[str, Floats]:
        """A category, such as the judge of a case, gives an indicator for each level but one."""
        found: dict[str, Floats] = {}
        for name in self.roles.by_role.get("instruments", []):
            column = self._column(name)
            if isinstance(column, np.ndarray) and name not in self.roles.declared:
                found[name] = column
                continue
            levels = as_category(column)
            count = len(found) + len(levels.categories)
            coded = list(enumerate(levels.categories))
            enforce("max_cells", count * len(column), "cells in the instruments")
            for code, level in coded[1:] or coded:
                found[f"{name}[{level}]"] = 1.0 * (levels.codes == code)
        return found

    def _model(self, name: str) -> Model:
        if len(pd.unique(self._column(name))) != 2:
            return "linear"
        if refusal := self.analysis.refusal_of("logistic"):
            raise InputError(
                f"The response {name!r} has two values, so its model is logistic. {refusal}. To "
                'keep this request and model the probability itself, set model: "linear".'
            )
        return "logistic"

    def _y(self, name: str, model: Model) -> Floats:
        column, reference = self._column(name), self.roles.asked.get(name)
        is_text, count = isinstance(column, pd.Categorical), len(pd.unique(column))
        if count == 1 and (is_text or model == "logistic"):
            raise InputError(f"The response {name!r} is constant: nothing to explain.")
        if not (is_text or model == "logistic" or reference is not None):
            y = np.array(column)
            self.notes.extend(advise_on_model(self.table, name, y, model))
            return tie_times(y) if model == "cox" else y
        if count == 2 and model != "cox":
            return self._two_valued(name, model)
        values = name_some(as_category(column).categories)
        if is_text:
            needed = "hold times" if model == "cox" else "be a number or have two levels"
            advice = " To compare two of them, keep only their rows, or merge levels."
            raise InputError(
                f"The response {name!r} must {needed}, but it holds text with {count:,} levels: "
                f"{values}.{advice * (model != 'cox')}"
            )
        if model == "logistic":
            raise InputError(
                f"The logistic model needs a response with two values, but {name!r} has "
                f"{count:,}: {values}."
            )
        raise InputError(
            f"reference: the response {name!r} holds amounts. Only one with two levels has a "
            "reference."
        )

    def _two_valued(self, name: str, model: Model) -> Floats:
        reference = self.roles.asked.get(name)
        levels = code_two_levels(as_category(self._column(name)), name, reference)
        ones = int(levels.is_one.sum())
        self.outcome = Outcome(column=name, event=levels.one, other=levels.zero, count=ones)
        one = f"{levels.one!r} ({ones:,} rows)"
        zero = f"{levels.zero!r} ({len(levels.is_one) - ones:,} rows)"
        if model == "logistic":
            note = f"The model is logistic, for the odds that {name!r} is {one} and not {zero}."
        else:
            note = f"In the response {name!r}, {one} is coded 1, and {zero} is coded 0."
        if levels.is_guess:
            note += f" To turn this round, give {levels.one!r} as its reference."
        self.notes.append(note)
        return levels.is_one.astype(float)

    def _event(self, name: str, times: Floats) -> Mask:
        is_event, self.outcome, note = read_event(
            self._column(name), name, self.roles.asked.get(name)
        )
        if self.roles.by_role.get("strata") and not (np.ptp(times) or self.roles.one("entry")):
            self.outcome.is_matched = True
            note = (
                "Every row has the same time, so this is a conditional logistic regression. The "
                f"cases have {self.outcome.event!r} in {name!r} ({self.outcome.count:,} rows)."
            )
        self.notes.append(note)
        return is_event

    def _offset(self, y: Floats, model: Model) -> Floats | None:
        """The offset, plus the logarithm of the exposure."""
        offset = None
        if name := self.roles.one("offset"):
            offset = np.array(self._column(name))
            refuse_unlogged_offset(name, offset, y, model)
        if name := self.roles.one("exposure"):
            exposure = np.asarray(self._column(name))
            if (rows := np.arange(self.table.n_rows)[self.rows][exposure <= 0]).size:
                raise InputError(
                    f"exposure: {name!r} must be above 0, but is not in "
                    f"{self.table.row_name(rows[0])}. Remove such rows; or, if the column is a "
                    "logarithm already, give it as offset."
                )
            offset = np.log(exposure) + (0 if offset is None else offset)
        return offset

    def _weights(self, name: str) -> Floats | None:
        weights = np.asarray(self._column(name))
        weights = weights / weights.max()  # so that their sum cannot overflow
        return None if weights.min() == 1 else weights / weights.mean()
