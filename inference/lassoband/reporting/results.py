"""Results as tables: the objects that the library and the client return."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import pandas as pd
from pydantic import BaseModel

from lassoband.core.frames import as_frame, leading_first, whole_table
from lassoband.core.rounding import rounded_p
from lassoband.families.naming import headline_of
from lassoband.reporting.findings import findings
from lassoband.reporting.paragraph import describe_fit, methods_paragraph
from lassoband.reporting.printed import as_html, as_lines, as_paragraphs, tables_of
from lassoband.reporting.summary import Summary, summarise
from lassoband_schemas.results import (
    MARKER_FIELDS,
    Coefficient,
    Contrast,
    Finding,
    GroupTest,
    Imputed,
    Interval,
    IntervalsResult,
    MethodResult,
    Signal,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN, _CSV_ROWS = 10, 50_000
AS_TEXT: dict[str, Any] = {
    "float_format": "{:.4g}".format,
    "formatters": dict.fromkeys(["p_value", "p_adjusted"], rounded_p),
    "na_rep": "",
}


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """One method's intervals. `result` is the same answer as the HTTP API gives."""

    result: IntervalsResult
    index: int = 0
    draws: pd.DataFrame | None = None

    @property
    def _own(self) -> MethodResult:
        return self.result.results[self.index]

    @property
    def method(self) -> str:
        return self._own.label

    @cached_property
    def table(self) -> pd.DataFrame:
        """The coefficients, indexed by name. A field that the method does not define is NaN."""
        return _for_model(whole_table(self._own), self.result)

    @property
    def signals(self) -> pd.DataFrame:
        """Sets of correlated columns of which at least one has an effect, the clearest first.

        Each row has `columns`, `lead`, `probability` and `least_correlation`, and an interval for
        the lead when it stands for its set. It is empty for a method that does not look for them.
        """
        signals = _for_model(as_frame(self._own.signals or [], Signal), self.result)
        described = ["lead", "columns", "probability", "least_correlation"]
        return signals[[*described, *signals.columns.drop([*described, "p_value", "status"])]]

    @property
    def groups(self) -> pd.DataFrame:
        return as_frame(self._own.groups, GroupTest)

    @property
    def contrasts(self) -> pd.DataFrame:
        return _for_model(as_frame(self._own.contrasts, Contrast), self.result)

    @property
    def means(self) -> pd.DataFrame:
        return as_frame(self._own.means, Interval)

    @property
    def intercept(self) -> Interval | None:
        return self._own.intercept

    @property
    def tuning(self) -> dict[str, Any]:
        return self._own.tuning

    @property
    def diagnostics(self) -> dict[str, Any]:
        return self._own.diagnostics

    @property
    def timing(self) -> dict[str, Any]:
        return self._own.timing.model_dump() if self._own.timing else {}

    @property
    def notes(self) -> list[str]:
        """The notes on the data, and this method's own."""
        others = {note for own in self.result.results for note in own.notes} - {*self._own.notes}
        return [note for note in self.result.notes if note not in others]

    @property
    def dropped_rows(self) -> list[str]:
        """Each row that was left out for a missing value, by its id or its place."""
        return self.result.dropped_rows

    @property
    def imputed(self) -> Imputed | None:
        """What `missing="impute"` filled in and where, and the columns that it set aside."""
        return self.result.imputed

    @property
    def warning(self) -> str | None:
        """Set when the design is like those on which our studies show this method failing."""
        return self._own.warning

    @property
    def found(self) -> list[str]:
        """In sentences: the treatments, then the groups and contrasts, then the signals."""
        return [statement.text for statement in findings(self.result, self._own)]

    @property
    def methods_paragraph(self) -> str:
        """How this was fitted, in words for a paper's methods section."""
        return methods_paragraph(self.result, [self._own])

    def leading(self, top: int = _SHOWN) -> pd.DataFrame:
        """Rows of `table`: the signals' columns and what else is significant, and then those
        whose estimates lie furthest from zero for their width."""
        listed = _for_model(as_frame(self._own.coefficients, Coefficient), self.result)
        return leading_first(listed, self._own.signals or [], self.result.level).head(top)

    def summary(self, top: int = 20) -> Summary:
        """The fit laid out as in statsmodels. Up to `top` coefficients stand in the columns'
        order; of more, it shows the leading ones."""
        shown = self.table if len(self.table) <= top else self.leading(top)
        notes = [*self._cautions(top), *self.notes]
        return summarise(self.result, self._own, shown.index, self.found, notes)

    def plot(self, kind: str | None = None, top: int = 20, signal: str | None = None) -> "Figure":
        """A forest plot of the leading coefficients; or the chains with `kind="traces"`, or the
        evidence along the columns with `kind="columns"`. `"manhattan"` and `"qq"` show the tests of
        each column alone, and `"region"` the markers around the `signal` with this column."""
        return _plot(self.result.model_copy(update={"results": [self._own]}), kind, top, signal)

    def _title(self) -> str:
        result = self.result
        return f"{self.method}: {headline_of(result)}, n = {result.n}, p = {result.p}"

    def __repr__(self) -> str:
        tables = tables_of(self.result, self._own, self.leading().index)
        text = "\n\n".join("\n".join(as_lines(rows)) for rows in tables)
        return "\n".join([self._title(), *self.found, "", text, "", *self._footer()])

    def _repr_html_(self) -> str:
        tables = "".join(map(as_html, tables_of(self.result, self._own, self.leading().index)))
        found, footer = as_paragraphs(self.found), as_paragraphs(self._footer())
        return f"<p><b>{escape(self._title())}</b></p>{found}{tables}{footer}"

    def _footer(self) -> list[str]:
        return [*self._cautions(_SHOWN), describe_fit(self.result, self._own), *self.notes]

    def _cautions(self, top: int) -> list[str]:
        count = len(self._own.coefficients) + self._own.n_unlisted
        more = f"The leading {top} of {count:,} coefficients; all are in .table."
        warning = self.warning and f"Warning: {self.warning}"
        return [line for line in (self.result.partial, warning, count > top and more) if line]


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Several methods' intervals on the same data. `comparison[label]` is one method's Fit."""

    result: IntervalsResult
    draws: Mapping[str, pd.DataFrame | None] = field(default_factory=dict)

    @cached_property
    def fits(self) -> dict[str, Fit]:
        """The methods that succeeded, by label."""
        return {
            own.label: Fit(self.result, index, self.draws.get(own.label))
            for index, own in enumerate(self.result.results)
            if own.error is None
        }

    @property
    def errors(self) -> dict[str, str]:
        """Why the other methods failed, by label."""
        return {own.label: own.error.detail for own in self.result.results if own.error}

    @property
    def table(self) -> pd.DataFrame:
        """The coefficients, indexed by method and name."""
        return pd.concat({label: fit.table for label, fit in self.fits.items()}, names=["method"])

    @property
    def findings(self) -> pd.DataFrame:
        """Which methods selected each predictor, and in which its adjusted p is significant."""
        return as_frame(self.result.comparison.predictors, Finding)

    @property
    def correlation(self) -> pd.DataFrame:
        """The correlation matrix of the predictors in `findings`."""
        names = self.findings.index
        return pd.DataFrame(self.result.comparison.correlation, index=names, columns=names)

    @property
    def notes(self) -> list[str]:
        return self.result.notes

    @property
    def dropped_rows(self) -> list[str]:
        return self.result.dropped_rows

    @property
    def imputed(self) -> Imputed | None:
        return self.result.imputed

    @property
    def methods_paragraph(self) -> str:
        """How these were fitted, in words for a paper's methods section."""
        return methods_paragraph(self.result, self.result.results)

    def plot(self, kind: str | None = None, top: int = 20) -> "Figure":
        """A forest plot with the methods side by side."""
        return _plot(self.result, kind, top)

    def __getitem__(self, label: str) -> Fit:
        return self.fits[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self.fits)

    def _failures(self) -> list[str]:
        return [f"{label} failed: {detail}" for label, detail in self.errors.items()]

    def __repr__(self) -> str:
        return "\n\n".join([*map(repr, self.fits.values()), *self._failures()])

    def _repr_html_(self) -> str:
        fits = "".join(fit._repr_html_() for fit in self.fits.values())
        return fits + as_paragraphs(self._failures())


def tidy(result: IntervalsResult) -> pd.DataFrame:
    """One row for each method and each coefficient, group, contrast, mean or intercept."""
    rows: list[dict[str, Any]] = []
    for own in result.results:
        parts: dict[str, Sequence[BaseModel]] = {
            "coefficient": own.coefficients if own._by_column is None else [],
            "group": own.groups,
            "contrast": own.contrasts,
            "mean": own.means,
            "intercept": [own.intercept] if own.intercept else [],
        }
        for kind, entries in parts.items():
            rows += [{"method": own.label, "kind": kind, **vars(entry)} for entry in entries]
    tests = GroupTest.model_fields if any(own.groups for own in result.results) else {}
    fields = list(Coefficient.model_fields)
    cut = fields.index("selected") + 1  # later fields follow the tests', so that no column moves
    columns = list(dict.fromkeys(["method", "kind", *fields[:cut], *tests, *fields[cut:]]))
    table = pd.DataFrame(rows, columns=columns).astype({"position": "Int64"})
    if wholes := [own for own in result.results if own._by_column is not None]:
        blocks = [whole_table(own).reset_index().assign(method=own.label) for own in wholes]
        whole = pd.concat(blocks).assign(kind="coefficient").reindex(columns=columns)
        table = pd.concat([whole, *[table] * bool(rows)], ignore_index=True)
    return _for_model(table, result)


def tidy_signals(result: IntervalsResult) -> pd.DataFrame:
    """One row for each method and signal. `columns` has the members between semicolons."""
    fits = Comparison(result).fits or {"": Fit(result)}
    table = pd.concat({label: fit.signals for label, fit in fits.items()}, names=["method"])
    table["columns"] = table["columns"].map("; ".join)
    return table.reset_index().drop(columns="name")


def _for_model(table: pd.DataFrame, result: IntervalsResult) -> pd.DataFrame:
    """The linear model has no ratios, so its tables have no columns for them. Likewise, only
    genotypes have places and alleles."""
    if not any(entry.chromosome for own in result.results for entry in own.coefficients):
        table = table.drop(columns=[*MARKER_FIELDS, "start", "end"], errors="ignore")
    ratios = Contrast.model_fields.keys() - Interval.model_fields.keys()
    return table.drop(columns=list(ratios)) if result.model == "linear" else table


def to_csv(frame: pd.DataFrame) -> str:
    """CSV, without the index, in which text that a spreadsheet would run starts with a quote."""
    safe = frame.rename(columns=_as_text)
    for at, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(at, frame.iloc[:, at].astype(object).map(_as_text))
    return safe.to_csv(index=False, lineterminator="\r\n")


def csv_parts(frame: pd.DataFrame) -> Iterator[str]:
    """`to_csv` a few rows at a time, for a table whose heads have no line break."""
    yield to_csv(frame[:_CSV_ROWS])
    for start in range(_CSV_ROWS, len(frame), _CSV_ROWS):
        yield to_csv(frame[start : start + _CSV_ROWS]).partition("\r\n")[2]


def as_csv_cell(text: str) -> str:
    """One cell of text, as `to_csv` writes it."""
    line = io.StringIO()
    csv.writer(line).writerow([_as_text(text)])
    return line.getvalue().removesuffix("\r\n")


def _as_text(value: Any) -> Any:
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def _plot(
    result: IntervalsResult, kind: str | None, top: int, signal: str | None = None
) -> "Figure":
    from lassoband import plots  # matplotlib loads only for those who plot

    return plots.figure(result, kind=kind, top=top, signal=signal)
