"""A study's result as tables: the object that the library and the client return."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import pandas as pd

from lassoband_schemas.simulations import Cell, MethodScore, Score, SimulationResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CELL_FIELDS = ("covariance", "n", "p", "rho", "fixed", "noise", "sigma")
_KEYS = ("cell", *_CELL_FIELDS, "method", "label", "replicates", "failed")
_GROUP_FIELDS = ("coverage", "coverage_se", "min_coverage", "mean_width", "bias")
_RATES = ("power", "type_i_error", "adjusted_power", "familywise_error", "cpu_seconds_per_fit")
_COEFFICIENT_FIELDS = ("name", "beta", *Score.model_fields)
_WORST_FIRST = ("fails", "unclear", "holds")
_GROUPS = ("nonzero", "zero")
_SHOWN = {
    "verdict": "verdict",
    "nonzero_coverage": "coverage",
    "nonzero_coverage_se": "±",
    "nonzero_min_coverage": "worst",
    "nonzero_mean_width": "width",
    "zero_coverage": "zeros covered",
    "power": "power",
}


@dataclass(frozen=True, repr=False, eq=False)
class Study:
    """The scores of a simulation study. `result` is the same answer as the HTTP API gives."""

    result: SimulationResult

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each cell, method and coefficient."""
        return tidy(self.result)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each cell and method, with its `verdict` and `advice`.

        The zero and non-zero coefficients are scored apart.
        """
        groups = [(group, field) for group in _GROUPS for field in _GROUP_FIELDS]
        rows = [
            [
                *_keys(cell, own),
                *(getattr(getattr(own, group), field, None) for group, field in groups),
                *(getattr(own, rate) for rate in _RATES),
                own.verdict,
                own.advice,
            ]
            for cell in self.result.cells
            for own in cell.results
        ]
        numbers = [*map("_".join, groups), *_RATES]
        return _frame(rows, [*numbers, "verdict", "advice"], numbers)

    @property
    def notes(self) -> list[str]:
        return self.result.notes

    @property
    def timing(self) -> dict[str, float]:
        return self.result.timing.model_dump() | {"cpu_seconds": self.result.cpu_seconds}

    def plot(self, kind: str | None = None, top: int = 20) -> "Figure":
        """Coverage and width in each cell, or with `kind="power"` power against type I error."""
        from lassoband import plots  # matplotlib loads only for those who plot

        return plots.figure(self.result, kind=kind, top=top)

    def _shown(self) -> pd.DataFrame:
        shown = self.summary.set_index(["cell", "label"])[list(_SHOWN)].rename(columns=_SHOWN)
        shown["worst"] = [own.worst_coverage for cell in self.result.cells for own in cell.results]
        return shown.rename_axis(["cell", "method"]).dropna(axis="columns", how="all")

    def __repr__(self) -> str:
        table = self._shown().to_string(float_format="{:#.3g}".format, na_rep="")
        return "\n".join([*headline(self.result), table, *main_advice(self.result), *self.notes])

    def _repr_html_(self) -> str:
        table = self._shown().to_html(float_format="{:#.3g}".format, na_rep="")
        title = "<br>".join(map(escape, headline(self.result)))
        lines = [*main_advice(self.result), *self.notes]
        return f"<p><b>{title}</b></p>{table}" + "".join(f"<p>{escape(line)}</p>" for line in lines)


def headline(result: SimulationResult) -> list[str]:
    """The lines above a table of the study's scores."""
    design = "; ".join(filter(None, [result.data_name, result.design]))
    return [
        *[f"Design: {design}"] * bool(design),
        *filter(None, [result.partial]),
        f"{result.level * 100:g}% intervals over {result.replicates:,} replicates"
        f"{' (unfinished)' * (not result.complete)}; "
        "coverage and width are means over the non-zero coefficients",
    ]


def main_advice(result: SimulationResult) -> list[str]:
    """For each method, the advice of the cell where it did worst."""
    worst: dict[str, tuple[tuple[int, float], str]] = {}
    for cell in result.cells:
        where = f"At {cell.label}: " * (len(result.cells) > 1)
        for own in cell.results:
            if own.verdict is not None:
                found = (
                    (_WORST_FIRST.index(own.verdict), own.worst_coverage),
                    f"{where}{own.advice}",
                )
                worst[own.label] = min(worst.get(own.label, found), found)
    return [advice for _, advice in worst.values()]


def tidy(result: SimulationResult) -> pd.DataFrame:
    """A row for each cell, method and coefficient. `cell` and `label` tell the variants apart."""
    rows = []
    for cell in result.cells:
        for own in cell.results:
            keys = _keys(cell, own)
            rows += [
                [*keys, *(getattr(score, field) for field in _COEFFICIENT_FIELDS), own.verdict]
                for score in own.coefficients
            ]
    return _frame(rows, [*_COEFFICIENT_FIELDS, "verdict"], _COEFFICIENT_FIELDS[1:])


def _keys(cell: Cell, own: MethodScore) -> list[Any]:
    about = (getattr(cell, field) for field in _CELL_FIELDS)
    return [cell.label, *about, own.method, own.label, own.replicates, own.failed]


def _frame(rows: list[list[Any]], columns: Sequence[str], numbers: Sequence[str]) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=[*_KEYS, *columns])
    return frame.astype(dict.fromkeys(["rho", "sigma", *numbers], float))
