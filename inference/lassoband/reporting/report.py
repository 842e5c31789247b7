"""From a method's estimates to its result: named, corrected and in the user's units."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lassoband.core.arrays import Floats, Indices
from lassoband.core.estimates import Estimates, Intervals
from lassoband.core.problem import Problem
from lassoband.preparation.prepare import Prepared
from lassoband.reporting.multiplicity import JointInference, benjamini_hochberg, holm
from lassoband_schemas.errors import ConvergenceError
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.options.base import TestingOptions
from lassoband_schemas.results import GroupTest, MethodResult

_TRACE_LENGTH = 250
_TRACED_COEFFICIENTS = 4

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Report:
    problem: Problem
    analysis: Analysis
    index: int
    prepared: Prepared
    estimates: Estimates

    def result(self) -> MethodResult:
        options, estimates = self.analysis.methods[self.index], self.estimates
        means = self._means()
        notes = [*self.prepared.notes, *estimates.notes]
        if estimates.not_selected is not None and estimates.not_selected[self._reported].all():
            notes.append(f"{options.name} selected none of the reported predictors.")
        return MethodResult.model_validate(
            {
                "method": options.name,
                "label": self.analysis.labels[self.index],
                "options": options.model_dump(mode="json", exclude={"name"}),
                "tuning": estimates.tuning,
                "diagnostics": estimates.diagnostics,
                "notes": notes,
                "coefficients": self._coefficients(),
                "groups": self._groups() if "groups" in options.features else [],
                "contrasts": self._contrasts(),
                "means": means[: len(self.problem.new_rows)],
                "intercept": means[-1] if self.analysis.intercept else None,
                "traces": self._traces(),
            }
        )

    def draws(self) -> pd.DataFrame | None:
        if (draws := self.estimates.draws) is None:
            return None
        chains, length, _ = draws.coefficients.shape
        counters = np.indices((chains, length)).reshape(2, -1) + 1
        front = {"chain": counters[0], "draw": counters[1]}
        front |= {name: values.ravel() for name, values in draws.parameters.items()}
        names, values = self._drawn
        frame = pd.DataFrame(values.reshape(chains * length, len(names)), columns=names)
        return pd.concat([pd.DataFrame(front), frame], axis=1)

    @cached_property
    def _columns(self) -> Indices:
        """The problem's column behind each estimate."""
        return self.prepared.columns[self.prepared.design.targets]

    @cached_property
    def _reported(self) -> Indices:
        """The estimates that the user asked for. The others serve groups and contrasts."""
        return np.flatnonzero(np.isin(self._columns, self.problem.targets))

    @cached_property
    def _joint(self) -> JointInference:
        assert self.estimates.joint is not None
        intervals, joint = self.estimates.coefficients, self.estimates.joint
        return JointInference(intervals, joint, self.analysis.level, self.analysis.seed)

    def _coefficients(self) -> list[dict[str, Any]]:
        estimates, reported, design = self.estimates, self._reported, self.prepared.design
        intervals = estimates.coefficients
        if self.analysis.simultaneous and len(reported):
            intervals = self._joint.band(reported)
        scale = self.prepared.scale[design.targets]
        fields = _in_units(intervals, scale)
        if estimates.mc_error is not None:
            fields["mc_error"] = estimates.mc_error / np.abs(scale)
        if estimates.inclusion_probability is not None:
            fields["inclusion_probability"] = estimates.inclusion_probability
        if estimates.selected is not None:
            fields["selected"] = estimates.selected
        if estimates.not_selected is not None:
            fields["status"] = np.where(estimates.not_selected, "not_selected", "ok")
        fields = {name: values[reported] for name, values in fields.items()}
        if "p_value" in fields and len(reported):
            fields["p_adjusted"] = self._adjust(fields["p_value"])
        computed = dict(zip(self._columns[reported].tolist(), _records(fields), strict=True))
        names, status = self.problem.names, self.prepared.status
        return [
            {"name": names[j], "status": status[j], **computed.get(j, {})}
            for j in self.problem.targets.tolist()
        ]

    def _adjust(self, p_values: Floats) -> Floats:
        options = self.analysis.methods[self.index]
        assert isinstance(options, TestingOptions)
        everything = int((self.prepared.status != "constant").sum())
        family = everything if options.family == "all" else len(p_values)
        if options.correction == "max_t":
            return self._joint.max_t(self._reported, family)
        return (holm if options.correction == "holm" else benjamini_hochberg)(p_values, family)

    def _groups(self) -> list[GroupTest]:
        groups = []
        for name, columns in self.prepared.groups.items():
            if len(columns):
                found = self._joint.test_group(
                    np.searchsorted(self.prepared.design.targets, columns)
                )
                groups.append(GroupTest(name=name, size=len(columns), **vars(found)))
            else:
                groups.append(GroupTest(name=name, size=0, status="not_identifiable"))
        tested = [group for group in groups if group.size]
        adjusted = holm(np.array([group.p_value for group in tested]), len(tested))
        for group, p_adjusted in zip(tested, adjusted.tolist(), strict=True):
            group.p_adjusted = p_adjusted
        return groups

    def _contrasts(self) -> list[dict[str, Any]]:
        design, records = self.prepared.design, []
        if design.contrasts is not None:
            intervals = self.estimates.contrasts
            if intervals is None:
                intervals = self._joint.contrasts(design.contrasts[:, design.targets])
            records = _records(_in_units(intervals))
        return [
            {"name": name, **({"status": "not_identifiable"} if row is None else records[row])}
            for name, row in self.prepared.contrasts.items()
        ]

    def _means(self) -> list[dict[str, Any]]:
        """The new rows, then the intercept. A p-value would test against ȳ, so none is given."""
        if self.estimates.means is None:
            return []
        fields = _in_units(self.estimates.means, offset=self.prepared.y_mean)
        fields.pop("p_value", None)
        names = [*self.problem.new_rows, "intercept"]
        return [
            {"name": name, **(record if estimable else {"status": "not_identifiable"})}
            for name, record, estimable in zip(
                names, _records(fields), self.prepared.estimable_rows, strict=False
            )
        ]

    @cached_property
    def _drawn(self) -> tuple[list[str], Floats]:
        """Names and draws (chains, draws, names) of the coefficients whose draws were kept."""
        draws = self.estimates.draws
        assert draws is not None
        kept = np.isin(draws.columns, self.prepared.design.targets[self._reported])
        columns = draws.columns[kept]
        names = [self.problem.names[j] for j in self.prepared.columns[columns]]
        taken = {"chain", "draw", *draws.parameters}
        names = [f"{name} (coefficient)" if name in taken else name for name in names]
        return names, draws.coefficients[..., kept] / self.prepared.scale[columns] + 0.0

    def _traces(self) -> dict[str, list[list[float]]]:
        if (draws := self.estimates.draws) is None:
            return {}
        names, values = self._drawn
        thin = slice(None, None, -(-values.shape[1] // _TRACE_LENGTH))
        values = values[:, thin]
        strength = np.abs(values.mean(axis=(0, 1))) / (values.std(axis=(0, 1)) + 1e-300)
        traces = {name: chains[:, thin] for name, chains in draws.parameters.items()}
        for at in np.argsort(-strength, kind="stable")[:_TRACED_COEFFICIENTS]:
            traces[names[at]] = values[..., at]
        return {name: chains.tolist() for name, chains in traces.items()}


def _in_units(intervals: Intervals, scale: Floats | float = 1.0, offset: float = 0.0) -> Columns:
    """Adding the offset also turns −0 into 0."""
    lower, upper = intervals.lower / scale + offset, intervals.upper / scale + offset
    fields = {
        "estimate": intervals.estimate / scale + offset,
        "lower": np.minimum(lower, upper),
        "upper": np.maximum(lower, upper),
    }
    if intervals.std_error is not None:
        fields["std_error"] = intervals.std_error / np.abs(scale)
    if intervals.p_value is not None:
        fields["p_value"] = intervals.p_value
    if not all(np.isfinite(values).all() for values in fields.values()):
        raise ConvergenceError(
            "Some intervals are not finite. Check the data for extreme values, and for columns "
            "that others almost determine."
        )
    return fields


def _records(fields: Columns) -> list[dict[str, Any]]:
    rows = zip(*(values.tolist() for values in fields.values()), strict=True)
    return [dict(zip(fields, row, strict=True)) for row in rows]
