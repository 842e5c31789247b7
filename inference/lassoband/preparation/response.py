"""From the columns of the response, event, offset and weights to a model and its numbers."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.response import Response
from lassoband.preparation.coding import as_category
from lassoband.preparation.model_advice import advise_on_model
from lassoband.preparation.roles import Cast
from lassoband.preparation.two_levels import code_two_levels, means_one
from lassoband.tables.table import Column, Table, spell
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.options.base import Model
from lassoband_schemas.results import Outcome

_WIDEST_OFFSET = 50  # on a log scale, a factor of 5·10²¹ between two rows
_NAMES_THE_CENSORED = re.compile(r"cens|alive|living|surviv(ed|or)", re.I)


def weighted_rows(
    table: Table, weights: str | None, rows: Indices | None
) -> tuple[Indices | None, list[str]]:
    """Those of `rows` whose weight is above zero, and a note on the others. None means all rows."""
    if weights is None:
        return rows, []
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
        return rows, []
    ids = [table.row_id(row) for row in given[values == 0].tolist()]
    note = f"Dropped {len(ids):,} of {table.n_rows:,} rows for a weight of zero: {name_some(ids)}."
    return given[values > 0], [note]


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
        response = Response(
            y,
            model,
            event=self._event(name) if (name := one("event")) else None,
            offset=self._offset(name, model) if (name := one("offset")) else None,
            weights=self._weights(name) if (name := one("weights")) else None,
            cluster=pd.factorize(self._column(name))[0] if (name := one("cluster")) else None,
            outcome=self.outcome,
        )
        return response, self.notes

    def _column(self, name: str) -> Column:
        return self.table.column(name)[self.rows]

    def _model(self, name: str) -> Model:
        if len(pd.unique(self._column(name))) != 2:
            return "linear"
        if refusal := self.analysis.refusal_of("logistic"):
            raise InputError(
                f"The response {name!r} has two values, so its model is logistic. {refusal}. To "
                'keep this method and model the probability itself, set model: "linear".'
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
            return y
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

    def _event(self, name: str) -> Mask:
        column, reference = self._column(name), self.roles.asked.get(name)
        category = as_category(column)
        values = category.categories.tolist()
        if len(values) == 1 and reference is None and means_one(values[0]):
            self.notes.append(f"The model is Cox's. By {name!r}, no time is censored.")
            self.outcome = Outcome(column=name, event=values[0], other=None, count=len(category))
            return np.ones(len(category), bool)
        if len(values) != 2:
            raise InputError(
                f"event: {name!r} must have two values, one for an event and one for a censored "
                f"time, but it has {len(values):,}: {name_some(values)}."
                + " There are no events."
                * (len(values) == 1 and reference is None)
            )
        is_text = isinstance(column, pd.Categorical)
        if not is_text and reference is None:  # 0 and 1, or 1 and 2 as in R's survival
            reference = spell(np.min(column))
        levels = code_two_levels(category, name, reference)
        if levels.is_guess:
            raise InputError(
                f"event: which of {name_some(values)} in {name!r} is the event? Give the other, "
                "which marks a censored time, as the column's reference."
            )
        events = int(levels.is_one.sum())
        self.outcome = Outcome(column=name, event=levels.one, other=levels.zero, count=events)
        note = (
            f"The model is Cox's. Times with {levels.one!r} in {name!r} ended in the event "
            f"({events:,} rows), and those with {levels.zero!r} are censored "
            f"({len(category) - events:,} rows)."
        )
        if name not in self.roles.asked and _NAMES_THE_CENSORED.search(name):
            note += f" If it is the other way round, give {levels.one!r} as the column's reference."
        self.notes.append(note)
        return levels.is_one

    def _offset(self, name: str, model: Model) -> Floats:
        offset = np.array(self._column(name))
        if model != "linear" and offset.max() > offset.min() + _WIDEST_OFFSET:
            raise InputError(
                f"offset: {name!r} runs from {offset.min():g} to {offset.max():g}, but an offset "
                "is on the log scale. For an exposure, such as person-years, give its logarithm."
            )
        return offset

    def _weights(self, name: str) -> Floats | None:
        weights = np.asarray(self._column(name))
        weights = weights / weights.max()  # so that their sum cannot overflow
        return None if weights.min() == 1 else weights / weights.mean()
