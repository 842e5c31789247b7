"""A scan with `marginal`: linear responses that have every row are fitted by one matrix product.

The product, in single precision, finds the pairs that may be kept. Only those are then fitted.
"""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from lassoband.core.arrays import Floats, Indices
from lassoband.core.problem import Problem
from lassoband.core.randomness import generator
from lassoband.core.run import Run, pieces
from lassoband.core.tolerances import SPANNED
from lassoband.families import FAMILIES
from lassoband.imputation.checks import check_response
from lassoband.marginal.columns import BLOCK_CELLS, errors_of
from lassoband.marginal.linear import LinearNull, in_weighted_rows
from lassoband.preparation.model_advice import advise_on_model, only_possible_events
from lassoband.preparation.prepare import prepare
from lassoband.preparation.row_order import lag_correlation, study_row_order
from lassoband.reporting.report import in_units
from lassoband.tables import Table
from lassoband_schemas.options.marginal import Marginal
from lassoband_schemas.scans import ScanAnalysis, ScannedResponse

_ROUNDING = 1e-4  # of a correlation in single precision, at most
_SCREENED_CELLS = 2**18  # of the product at a time
_MAY_DRIFT = 2  # standard errors of a response's correlation from one row to the next
_USUAL_RANGE = 1e-40, 1e40  # of a response; beyond it, a fit of its own says what is wrong

Columns = dict[str, np.ndarray]


class Together:
    """`problem` has the scan's X, with any blanks filled, and no response."""

    def __init__(self, problem: Problem, table: Table, analysis: ScanAnalysis, run: Run) -> None:
        options = analysis.method
        assert isinstance(options, Marginal)
        stand_in = replace(problem.response, y=generator(0, "stand-in").normal(size=len(problem.X)))
        self.prepared = prepare(replace(problem, response=stand_in), analysis, run, alone=True)
        self._problem, self._analysis, self._events = problem, analysis, only_possible_events(table)
        design = self.prepared.design
        self._held = design.predictors.dense()  # so that no block of it is standardised again
        self._working, self._transform = in_weighted_rows(design)
        errors = errors_of(design, options.robust)
        self._null = LinearNull.of(self._working, design.response.weights, errors)
        self._has_series = design.cluster is None and study_row_order(design.predictors) is not None
        self._names = np.array(problem.names, object)
        blanks = problem.blanks
        self._blanks_by_row = None if blanks is None else blanks.cells.sum(axis=0)[None]

    def centred(self, column: Floats) -> Floats | None:
        """A response as the product takes it, or None if it needs a fit of its own."""
        y = column if self._problem.rows is None else column[self._problem.rows]
        if not np.abs(y).max() < _USUAL_RANGE[1]:  # as when it has a blank
            return None
        lowest, highest = y.min(), y.max()
        is_two_valued = not ((y > lowest) & (y < highest)).any()
        if lowest == highest or (is_two_valued and self._analysis.model is None):
            return None
        y = self._transform(FAMILIES["linear"].centred(replace(self._problem.response, y=y))[0].y)
        left = np.linalg.norm(residual := self._null.residual(y))
        if self._has_series and abs(lag_correlation(residual)) * np.sqrt(len(y)) > _MAY_DRIFT:
            return None
        floor = max(np.sqrt(SPANNED * len(y)) * max(y.std(), abs(highest) * 1e-9), _USUAL_RANGE[0])
        return y if left > floor else None

    def describe(self, name: str, column: Floats, y: Floats) -> ScannedResponse:
        given = column if self._problem.rows is None else column[self._problem.rows]
        notes = advise_on_model(self._events, name, given, "linear")
        if self._blanks_by_row is not None:
            residual, cluster = self._null.residual(y), self._null.cluster
            notes += check_response(self._blanks_by_row, [], residual, cluster, True)
        return ScannedResponse(name=name, n=len(y), model="linear", notes=notes)

    def fit(self, names: list[str], Y: Floats, run: Run) -> list[Columns]:
        """The kept pairs of the responses Y (responses, n), which come from `centred`."""
        null, prepared, keep_below = self._null, self.prepared, self._analysis.keep_below
        is_shared = null.spread is None and null.cluster is None
        noises = [null.noise(y) for y in Y]
        responses, places = self._screen(Y, np.array([*map(null.slack, noises)]), run.part(0, 0.5))
        starts = [0] if is_shared else np.searchsorted(responses, np.arange(len(Y)))
        alike, size = np.split(np.arange(len(places)), starts[1:]), BLOCK_CELLS / Y.shape[1]

        def fit_pairs(some: Indices) -> dict[str, np.ndarray]:
            own, columns = places[some], self._working.columns(places[some])
            found = null.intervals(own, columns, Y[responses[some]], noises[responses[some[0]]])
            return in_units(found, prepared.scale[own])

        blocks = [own[at] for own in alike for at in pieces(len(own), max(size, 8))]
        parts = run.part(0.5, 1).map(fit_pairs, blocks)
        keys = "estimate", "lower", "upper", "std_error", "p_value"
        pairs = {key: np.concatenate([np.empty(0), *(part[key] for part in parts)]) for key in keys}
        pairs["response"] = np.array(names, object)[responses]
        pairs["name"] = self._names[prepared.columns[places]]
        pairs["status"] = np.full(len(places), "ok", object)
        kept = {key: values[pairs["p_value"] <= keep_below] for key, values in pairs.items()}
        return [kept, *(map(self._untested, names) if keep_below == 1 else [])]

    def _untested(self, response: str) -> Columns:
        """The columns that have a status in place of a test."""
        targets, status = self._problem.targets, self.prepared.status
        own = targets[status[targets] != "ok"]
        responses = np.full(len(own), response, object)
        return {"response": responses, "name": self._names[own], "status": status[own]}

    def _screen(self, Y: Floats, slacks: Floats, run: Run) -> tuple[Indices, Indices]:
        """The response and the column of each pair that may be kept, by response."""
        null, design = self._null, self._working
        t = -stdtrit(null.df - 1, self._analysis.keep_below / 2) * slacks
        bars = (t / np.sqrt(null.df - 1 + t**2) - _ROUNDING).astype(np.float32)  # correlations
        residuals = null.residual(Y)
        units = (residuals / np.linalg.norm(residuals, axis=1, keepdims=True)).astype(np.float32)
        inverses, targets = 1 / null.lengths(design.predictors), design.targets
        forced, free = np.split(targets, [np.searchsorted(targets, design.n_forced)])

        def screen(at: slice) -> tuple[Indices, Indices]:
            own = free[at]
            is_run = own[-1] - own[0] == len(own) - 1
            columns = design.columns(slice(own[0], own[-1] + 1) if is_run else own)
            scaled = np.multiply(columns, inverses[own, None], dtype=np.float32)
            correlations = np.abs(product := units @ scaled.T, out=product)
            responses, found = np.divmod(np.flatnonzero(correlations >= bars[:, None]), len(own))
            return responses, own[found]

        found = run.map(screen, pieces(len(free), max(_SCREENED_CELLS / max(Y.shape), 64)))
        found.append((np.repeat(np.arange(len(Y)), len(forced)), np.tile(forced, len(Y))))
        responses, places = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(responses, kind="stable")
        return responses[order], places[order]
