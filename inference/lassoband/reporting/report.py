"""From a method's estimates to its result: named, corrected and in the user's units."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.estimates import Estimates, Intervals
from lassoband.core.problem import Problem
from lassoband.core.rounding import LEAST_P
from lassoband.families import FAMILIES, Family
from lassoband.preparation.prepare import Prepared
from lassoband.reporting.first_stage import first_stage_diagnostics
from lassoband.reporting.marginal import marginal_by_column
from lassoband.reporting.multiplicity import (
    JointInference,
    benjamini_hochberg,
    combine_group_tests,
    holm,
)
from lassoband.reporting.signals import describe_signal, inclusion_by_column
from lassoband_schemas.errors import ConvergenceError, name_some
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.options.base import TestingOptions
from lassoband_schemas.results import GroupTest, MethodResult, Status

_TRACE_LENGTH = 250
_TRACED_COEFFICIENTS = 4
_RATIOS = {"ratio": "estimate", "ratio_lower": "lower", "ratio_upper": "upper"}
_WITHOUT_BOUNDS = {"estimate", "ratio", "mc_error", "selected"}

Fields = dict[str, np.ndarray]  # for each field of a result, its value in every entry


@dataclass(frozen=True)
class ResultBuilder:
    """Builds the result of `analysis.methods[index]` from its estimates."""

    problem: Problem
    analysis: Analysis
    index: int
    prepared: Prepared
    estimates: Estimates

    def result(self) -> MethodResult:
        options, estimates = self.analysis.methods[self.index], self.estimates
        means, coefficients = self._means(), self._coefficients()
        notes = [*self.prepared.notes, *self.prepared.serial_notes, *estimates.notes]
        notes += self._convergence_notes() + self._separation_notes()
        if estimates.not_selected is not None and estimates.not_selected[self._reported].all():
            notes.append(f"{options.name} selected none of the reported predictors.")
        return MethodResult.model_validate(
            {
                "method": options.name,
                "label": self.analysis.labels[self.index],
                "options": options.model_dump(mode="json", exclude={"name"}),
                "tuning": estimates.tuning | self.prepared.serial_tuning,
                "diagnostics": estimates.diagnostics | self._first_stage(),
                "notes": notes,
                "signals": self.signals(),
                "coefficients": coefficients,
                "groups": self._groups(coefficients) if "groups" in options.features else [],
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

    @property
    def _family(self) -> Family:
        return FAMILIES[self.problem.response.model]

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
        estimates, intervals = self.estimates, self.estimates.coefficients
        reliable = self._reported[self.estimates.is_given[self._reported]]
        if self.analysis.simultaneous and len(reliable):
            intervals = self._joint.band(reliable)
        scale = self.prepared.scale[self.prepared.design.targets]
        fields = self._with_ratios(in_units(intervals, scale, given=estimates.is_bounded))
        if estimates.mc_error is not None:
            fields["mc_error"] = estimates.mc_error / np.abs(scale)
        if estimates.selected is not None:
            fields["selected"] = estimates.selected
        if estimates.not_selected is not None:
            fields["status"] = np.where(estimates.not_selected, "not_selected", "ok")
        if estimates.infinite is not None:
            fields |= {name: _or_none(fields[name]) for name in _RATIOS.values()}
            fields["status"] = np.where(estimates.infinite, "unbounded", "ok")
        if estimates.p_adjusted is not None:
            fields["p_adjusted"] = estimates.p_adjusted
        elif "p_value" in fields:
            fields["p_adjusted"] = self._adjust(fields["p_value"], reliable)
        records = _records({name: values[self._reported] for name, values in fields.items()})
        is_spanned = estimates.is_spanned[self._reported]
        for at in np.flatnonzero(~estimates.is_given[self._reported]):
            kept = {name: value for name, value in records[at].items() if name in _WITHOUT_BOUNDS}
            lost = "not_identifiable" if is_spanned[at] else "not_converged"
            records[at] = ({} if np.isnan(kept["estimate"]) else kept) | {"status": lost}
        computed = dict(zip(self._columns[self._reported].tolist(), records, strict=True))
        names, status = self.problem.names, self.prepared.status
        entries = [
            {"name": names[j], "status": status[j], **computed.get(j, {})}
            for j in self.problem.targets.tolist()
        ]
        if estimates.inclusion_probability is not None:
            inclusion = inclusion_by_column(estimates.inclusion_probability, self.prepared)
            for entry, own in zip(entries, _or_none(inclusion[self.problem.targets]), strict=True):
                entry["inclusion_probability"] = own
        if estimates.marginal_p_value is not None:
            tests = marginal_by_column(estimates.marginal_p_value, self.prepared)
            reported = {name: _or_none(own[self.problem.targets]) for name, own in tests.items()}
            for entry, own in zip(entries, _records(reported), strict=True):
                entry |= own
        return entries

    def signals(self) -> list[dict[str, Any]] | None:
        """A p-value would ignore that the data chose the set, so none is given."""
        signals, effects = self.estimates.signals, self.estimates.signal_effects
        if signals is None or effects is None:
            return None if signals is None else []
        scale = self.prepared.scale[[signal.columns[0] for signal in signals]]
        fields = self._with_ratios(in_units(replace(effects, p_value=None), scale))
        return [
            describe_signal(signal, self.prepared, self.problem.names) | effect
            for signal, effect in zip(signals, _records(fields), strict=True)
        ]

    def _adjust(self, p_values: Floats, reliable: Indices) -> Floats:
        """Correct the `reliable` p-values. The treatments are a family of their own."""
        options = self.analysis.methods[self.index]
        assert isinstance(options, TestingOptions)
        is_treatment = np.isin(self._columns[reliable], self.problem.treatments)
        families = [
            (reliable[is_treatment == own], self._family_size(own)) for own in (True, False)
        ]
        adjusted = np.ones(len(p_values))
        correct = holm if options.correction == "holm" else benjamini_hochberg
        for members, size in families:
            if len(members) and options.correction == "max_t":
                adjusted[members] = self._joint.max_t(members, size)
            elif len(members):
                adjusted[members] = correct(p_values[members], size)
        return adjusted

    def _family_size(self, of_treatments: bool) -> int:
        """How many tests a coefficient's p-value is corrected for."""
        status, treatments = self.prepared.status, self.problem.treatments
        if of_treatments:
            return int((status[treatments] == "ok").sum())
        if self.analysis.methods[self.index].adjusts_over_all:
            return int((status != "constant").sum()) + self.prepared.design.predictors.n_screened
        return int((~np.isin(self._columns[self._reported], treatments)).sum())

    def _groups(self, coefficients: list[dict[str, Any]]) -> list[GroupTest]:
        groups = []
        for name, columns in self.prepared.groups.items():
            members = np.searchsorted(self.prepared.design.targets, columns)
            is_reliable, whole = (
                self.estimates.is_given[members].all(),
                self.estimates.groups.get(name),
            )
            apart = self._joint.test_group(members) if len(members) and is_reliable else None
            size = len(members) if whole is None else self.prepared.group_sizes[name]
            if found := combine_group_tests(whole, apart):
                groups.append(GroupTest(name=name, size=size, **vars(found)))
            else:
                status: Status = "not_identifiable" if is_reliable else "not_converged"
                groups.append(GroupTest(name=name, size=size, status=status))
        tested = [group for group in groups if group.p_value is not None]
        for group in tested:
            group.p_value = max(group.p_value or 0, LEAST_P)
        named = [group for group in tested if group.name in self.problem.groups]
        family = sum(group.size > 0 and group.name in self.problem.groups for group in groups)
        adjusted = holm(np.array([group.p_value for group in named]), family)
        for group, p_adjusted in zip(named, adjusted.tolist(), strict=True):
            group.p_adjusted = p_adjusted
        by_column = dict(zip(self.problem.targets.tolist(), coefficients, strict=True))
        for group in tested:
            if group.name not in self.problem.groups:
                self._adjust_category(group, by_column)
        return groups

    def _adjust_category(self, test: GroupTest, coefficients: dict[int, dict[str, Any]]) -> None:
        """A test that nobody asked for takes its coefficients' share of their family's errors."""
        columns = self.problem.factors[test.name]
        own = [coefficients.get(j, {}) for j in columns.tolist() if self.prepared.status[j] == "ok"]
        if len(own) == 1 and "p_adjusted" in own[0]:
            test.p_value, test.p_adjusted = own[0]["p_value"], own[0]["p_adjusted"]
        else:
            family = self._family_size(bool(np.isin(columns, self.problem.treatments).all()))
            test.p_adjusted = min((test.p_value or 0) * max(family / test.size, 1), 1)

    def _contrasts(self) -> list[dict[str, Any]]:
        design, records = self.prepared.design, []
        if design.contrasts is not None:
            intervals, on_targets = self.estimates.contrasts, design.contrasts[:, design.targets]
            if intervals is None:
                intervals = self._joint.contrasts(on_targets)
            failed = (on_targets != 0) @ ~self.estimates.is_given
            records = _records(self._with_ratios(in_units(intervals, given=~failed)))
            for row in np.flatnonzero(failed):
                records[row] = {"status": "not_converged"}
        return [
            {"name": name, **({"status": "not_identifiable"} if row is None else records[row])}
            for name, row in self.prepared.contrasts.items()
        ]

    def _first_stage(self) -> dict[str, Any]:
        if (stage := self.estimates.first_stage) is None:
            return {}
        return first_stage_diagnostics(stage, self.prepared.scale[self.prepared.design.targets[0]])

    def _convergence_notes(self) -> list[str]:
        spanned = self.estimates.is_spanned
        causes = {
            "The chains did not agree on {}": ~self.estimates.is_given & ~spanned,
            "In every plausible model, the other columns determine {}": spanned,
        }
        return [
            cause.format(name_some([self.problem.names[j] for j in self._columns[is_lost]]))
            + ", so no interval or p-value is given there. The other coefficients are not affected."
            for cause, is_lost in causes.items()
            if is_lost.any()
        ]

    def _separation_notes(self) -> list[str]:
        if self.estimates.unbounded is None:
            return []
        open_ended = self._reported[self.estimates.unbounded[self._reported]]
        if not (names := [self.problem.names[j] for j in self._columns[open_ended]]):
            return []
        return [
            f"The data bound {name_some(names)} on one side at most, as when a group has no event "
            "or predictors separate the outcomes. The estimate and the other bound come from "
            "Firth's penalty, so the true effect may be far larger."
        ]

    def _with_ratios(self, fields: Fields) -> Fields:
        if self._family.ratio_name is None:
            return fields
        with np.errstate(over="ignore"):
            return fields | {ratio: _or_none(np.exp(fields[log])) for ratio, log in _RATIOS.items()}

    def _means(self) -> list[dict[str, Any]]:
        """The new rows, then the intercept. A test against zero would mean little here."""
        if self.estimates.means is None:
            return []
        problem, count = self.problem, len(self.problem.new_rows)
        offsets = [problem.new_offsets.get(name, 0.0) for name in problem.new_rows]
        shift = self.prepared.y_mean + np.array(offsets + [0.0] * self.analysis.intercept)
        linked = in_units(self.estimates.means, shift=shift)
        linked.pop("p_value", None)
        records = _records(self._on_response_scale(linked))[:count] + _records(linked)[count:]
        return [
            {"name": name, **(record if estimable else {"status": "not_identifiable"})}
            for name, record, estimable in zip(
                [*problem.new_rows, "intercept"],
                records,
                self.prepared.estimable_rows,
                strict=False,
            )
        ]

    def _on_response_scale(self, linked: Fields) -> Fields:
        """Bounds go through the inverse link, and the standard error through its slope."""
        fields = {name: self._family.inverse_link(linked[name]) for name in _RATIOS.values()}
        if "std_error" in linked:
            slope = self._family.inverse_link_slope(linked["estimate"])
            fields["std_error"] = slope * linked["std_error"]
        return {name: _or_none(values) for name, values in fields.items()}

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


def in_units(
    intervals: Intervals,
    scale: Floats | float = 1.0,
    shift: Floats | float = 0.0,
    given: Mask | slice = slice(None),
) -> Fields:
    """Undo the standardising. Adding the shift, even of 0, also turns −0 into 0.

    Only the intervals that are `given` to the user must be finite.
    """
    lower, upper = intervals.lower / scale + shift, intervals.upper / scale + shift
    fields = {
        "estimate": intervals.estimate / scale + shift,
        "lower": np.minimum(lower, upper),
        "upper": np.maximum(lower, upper),
    }
    if intervals.std_error is not None:
        fields["std_error"] = intervals.std_error / np.abs(scale)
    if intervals.p_value is not None:
        fields["p_value"] = np.maximum(intervals.p_value, LEAST_P)
    if not all(np.isfinite(values[given]).all() for values in fields.values()):
        raise ConvergenceError(
            "Some intervals are not finite. Check the data for extreme values, and for columns "
            "that others almost determine."
        )
    return fields


def _or_none(values: Floats) -> np.ndarray:
    """JSON has no infinity, so an exponential that overflowed is null in every interface."""
    plain = values.astype(object)
    plain[~np.isfinite(values)] = None
    return plain


def _records(fields: Fields) -> list[dict[str, Any]]:
    rows = zip(*(values.tolist() for values in fields.values()), strict=True)
    return [dict(zip(fields, row, strict=True)) for row in rows]
