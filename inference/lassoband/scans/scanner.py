"""Fitting a block of responses. Each is read and fitted as it would be alone."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from lassoband.core.arrays import Floats
from lassoband.core.blas import serial_blas
from lassoband.core.estimates import Estimates
from lassoband.core.failures import failures_explained
from lassoband.core.memo import Memo
from lassoband.core.problem import Problem
from lassoband.core.randomness import generator
from lassoband.core.run import Progress, Run, StoppingRule, share_of
from lassoband.pipeline import estimate_prepared, fit_method, with_blanks_filled
from lassoband.preparation.encode import encode_coded
from lassoband.preparation.prepare import Prepared
from lassoband.preparation.serial import prepare_in_time
from lassoband.reporting.account import locate
from lassoband.reporting.report import ResultBuilder, in_units
from lassoband.reporting.signals import inclusion_by_column
from lassoband.scans.blocks import BOUNDS, NUMBERS, Block, BlockSummary, count_dropped
from lassoband.scans.plan import ScanPlan, split_references
from lassoband.scans.screened import encode_screened, screened_pairs
from lassoband.tables import Table
from lassoband_schemas.errors import LassobandError
from lassoband_schemas.options.marginal import Marginal
from lassoband_schemas.roles import ROW_ROLES
from lassoband_schemas.scans import ScanAnalysis, ScannedResponse, ScanSignal

if TYPE_CHECKING:
    from lassoband.scans.together import Together

# A pair is left rough if its statistic falls short of being kept by this share. `benchmarks.scan`
# counts the pairs that single fits keep and scans do not.
_DOUBTED_SHARE = 0.1
_ROLES_TOGETHER = {"offset", "weights", "cluster"}  # those that the matrix product honours
_LEAST_IGNORED = 0.1  # no smaller p-value goes without its robust error

Columns = dict[str, np.ndarray]


class _Fitted(NamedTuple):
    pairs: Columns  # that are kept
    p_values: Floats  # of all the tests
    signals: list[dict[str, Any]]
    on_columns: list[str]  # notes that hold for every response with these rows
    notes: list[str]


class Scanner:
    """Keeps the work on X from one response to the next, and so from block to block."""

    def __init__(
        self, table: Table, responses: Table, analysis: ScanAnalysis, plan: ScanPlan
    ) -> None:
        self._table, self._responses, self._plan = table, responses, plan
        self._analysis, self._references = split_references(analysis, table, responses)
        self._matrices, self._for_all_rows = Memo(), Memo()
        self._for_some_rows = Memo()  # holds the memo of the latest set of rows

    def run(self, position: int, progress: Progress, threads: int) -> Block:
        size, keep_below = self._plan.block_size, self._analysis.keep_below
        names = self._responses.names[position * size : (position + 1) * size]
        summary, parts = BlockSummary(), [_no_pairs()]
        dropped = count_dropped(np.empty(0), keep_below)
        with serial_blas(), failures_explained():
            run = Run(generator(self._analysis.seed, "together"), progress, threads)
            parts += self._fit_together(names, summary, run)
        fitted = {own.name for own in summary.responses}
        for done, name in enumerate((name for name in names if name not in fitted), len(fitted)):
            share = share_of(progress, done, len(names))
            try:
                with serial_blas(), failures_explained():
                    pairs, p_values = self._fit(name, summary, share, threads)
            except LassobandError as error:
                summary.responses.append(ScannedResponse(name=name, error=error.problem()))
            else:
                parts.append(pairs)
                summary.n_tests += len(p_values)
                dropped += count_dropped(p_values, keep_below)
            share(1.0)
        summary.dropped, order = dropped.tolist(), {name: at for at, name in enumerate(names)}
        summary.responses.sort(key=lambda own: order[own.name])
        columns = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        texts = {key: pd.Series(columns[key], dtype="str") for key in columns.keys() - {*NUMBERS}}
        return Block(summary, pd.DataFrame(columns | texts))

    def _fit_together(self, names: list[str], summary: BlockSummary, run: Run) -> list[Columns]:
        """Add those responses to `summary` that one matrix product can fit, and give their pairs.

        A pair that it leaves out counts in the correction with a p-value of 1.
        """
        if (together := self._together(run.part(0, 0))) is None:
            return []
        responses, rows = self._responses, {}
        for name in names:
            column = responses.column(name)
            is_plain = name not in responses.flaws and name not in self._references
            if is_plain and isinstance(column, np.ndarray):
                column = np.ascontiguousarray(column)
                if (y := together.centred(column)) is not None:
                    rows[name] = y
                    summary.responses.append(together.describe(name, column, y))
        if not rows:
            return []
        parts = together.fit(
            [*rows], np.array([*rows.values()]), run.part(0, len(rows) / len(names))
        )
        design = together.prepared.design
        apart = design.n_forced * bool(self._plan.covariates)
        summary.n_tests += len(rows) * int(np.count_nonzero(design.targets >= apart))
        summary.notes = together.prepared.notes
        return [dict.fromkeys(NUMBERS, np.full(len(own["name"]), np.nan)) | own for own in parts]

    def _together(self, run: Run) -> "Together | None":
        """It cannot serve filled covariates, which need an allowance for each response."""
        analysis, options = self._analysis, self._analysis.method
        is_plain = isinstance(options, Marginal) and not options.background
        roles = {field for field, _ in analysis.given_roles()} & ROW_ROLES.keys()
        if self._table.compact or not is_plain:
            return None
        if analysis.known_model not in (None, "linear") or roles - _ROLES_TOGETHER:
            return None

        def compute() -> "Together | None":
            from lassoband.scans.together import Together  # the API must not load numba

            problem = encode_coded(self._table, None, analysis, self._matrices)[0]
            if (problem.known_shares()[problem.forced] < 1).any():
                return None
            problem = replace(problem, factors={}, memo=self._for_all_rows)
            return Together(with_blanks_filled(problem, run), self._table, analysis, run)

        return self._matrices.get("together", compute)

    def _fit(
        self, name: str, summary: BlockSummary, progress: Progress, threads: int
    ) -> tuple[Columns, Floats]:
        """Add a response to `summary`. Return its kept pairs, and the p-values of all its tests."""
        problem = self._problem(name)
        fit = self._fit_screened if problem.unscreened else self._fit_whole
        found = fit(problem, progress, threads)
        notes = [note for note in problem.notes if note not in self._plan.notes]
        if problem.memo is self._for_all_rows:
            summary.notes = found.on_columns
        else:
            notes += found.on_columns
        signals = [ScanSignal(response=name, **signal) for signal in found.signals]
        if signals and problem.markers is not None:
            locate([], signals, problem.markers)
        summary.signals += signals
        summary.responses.append(
            ScannedResponse(
                name=name, n=len(problem.X), model=problem.response.model, notes=notes + found.notes
            )
        )
        responses = np.full(len(found.pairs["name"]), name, object)
        return {"response": responses, **found.pairs}, found.p_values

    def _fit_whole(self, problem: Problem, progress: Progress, threads: int) -> _Fitted:
        analysis, options = self._analysis, self._analysis.method
        run = Run(
            generator(analysis.seed, options.name), progress, threads, _stopping_rule(analysis)
        )
        problem = with_blanks_filled(problem, run.part(0, 0))
        with run.stage("prepare", until=0.02):
            prepared = prepare_in_time(problem, analysis, options, run)
        run.rng = generator(analysis.seed, options.name)
        estimates = estimate_prepared(problem, prepared, options, run)
        pairs, p_values = _kept_pairs(problem, prepared, estimates, analysis.keep_below)
        if self._plan.covariates:  # they are tested, but apart from the rest
            p_values = p_values[prepared.design.targets >= prepared.design.n_forced]
        signals = ResultBuilder(problem, analysis, 0, prepared, estimates).signals() or []
        notes = prepared.serial_notes + estimates.notes
        return _Fitted(pairs, p_values, signals, prepared.notes, notes)

    def _fit_screened(self, problem: Problem, progress: Progress, threads: int) -> _Fitted:
        """Responses that have the same rows share the counts of the columns, and the kinship."""
        assert problem.unscreened is not None
        analysis = self._analysis.model_copy(update={"methods": [self._analysis.method]})
        problem = replace(problem, unscreened=replace(problem.unscreened, memo=problem.memo))
        result = fit_method(problem, analysis, 0, progress, threads).result
        targets = [problem.names[j] for j in problem.targets] if analysis.targets else None
        pairs, p_values = screened_pairs(
            result, targets, self._plan.covariates, analysis.keep_below
        )
        return _Fitted(pairs, p_values, [*map(vars, result.signals or [])], [], result.notes)

    def _problem(self, name: str) -> Problem:
        """The response in the rows where it has a value, with the work done on those rows."""
        table, column, own = self._table, self._responses.column(name), name
        markers = table.compact.about.index if table.compact else ()
        while own in table.positions or own in table.apart or own in markers:
            own += " (response)"
        flaws = {own: self._responses.flaws[name]} if name in self._responses.flaws else {}
        table = replace(
            table,
            names=[own, *table.names],
            apart={own: column} | table.apart,
            flaws=table.flaws | flaws,
        )
        reference = {own: self._references[name]} if name in self._references else {}
        # The plan has already refused missing values in X, unless the request allows them.
        missing = "impute" if self._analysis.missing == "impute" else "drop_rows"
        changes = {"missing": missing, "reference": self._analysis.reference | reference}
        analysis = self._analysis.model_copy(update=changes)
        if table.compact:
            problem = encode_screened(table, own, analysis)
        else:
            problem, _ = encode_coded(table, own, analysis, self._matrices)
        memo = self._for_all_rows
        if len(problem.X) < self._plan.n:
            memo = self._for_some_rows.get("rows", Memo, problem.rows)
        return replace(problem, factors={}, memo=memo)  # a scan tests no category as a whole


def _stopping_rule(analysis: ScanAnalysis) -> StoppingRule:
    """A robust error only raises a p-value, so it is no use for one that is far from being kept."""
    if not analysis.method.may_stop_early:
        return StoppingRule()
    ignored = min(max(_LEAST_IGNORED, 10 * analysis.keep_below, 1 - analysis.level), 1.0)
    wanted, robust = -ndtri(np.array([analysis.keep_below, ignored]) / 2)
    return StoppingRule(wanted * (1 - _DOUBTED_SHARE), robust)


def _kept_pairs(
    problem: Problem, prepared: Prepared, estimates: Estimates, keep_below: float
) -> tuple[Columns, Floats]:
    """A pair whose chains disagree has no bounds, and counts as a test with a p-value of 1."""
    design = prepared.design
    tested, scale = prepared.columns[design.targets], prepared.scale[design.targets]
    fields = in_units(estimates.coefficients, scale, given=estimates.is_bounded)
    if estimates.mc_error is not None:
        fields["mc_error"] = estimates.mc_error / np.abs(scale)
    pairs = {key: np.full(len(problem.names), np.nan) for key in NUMBERS}
    for key, values in fields.items():
        pairs[key][tested] = np.where(np.isfinite(values), values, np.nan)
    if estimates.inclusion_probability is not None:
        pairs["inclusion_probability"] = inclusion_by_column(
            estimates.inclusion_probability, prepared
        )
    kept = problem.targets
    if keep_below < 1:
        kept = kept[pairs["p_value"][kept] <= keep_below]
    status = prepared.status.copy()
    if estimates.infinite is not None:
        status[tested[estimates.infinite]] = "unbounded"
    if estimates.not_converged is not None:
        status[tested[estimates.not_converged]] = "not_converged"
        status[tested[estimates.is_spanned]] = "not_identifiable"
        for key in BOUNDS:
            pairs[key][tested[estimates.not_converged]] = np.nan
    names = np.array([problem.names[j] for j in kept.tolist()], object)
    columns = {"name": names, **{key: pairs[key][kept] for key in pairs}, "status": status[kept]}
    return columns, np.nan_to_num(pairs["p_value"][tested], nan=1.0)


def _no_pairs() -> Columns:
    keys = ("response", "name", *NUMBERS, "status")
    return {key: np.empty(0, float if key in NUMBERS else object) for key in keys}
