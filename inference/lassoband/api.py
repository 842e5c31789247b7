"""The library's calls. `Client` inherits them, and has a service do their work."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Unpack

import pandas as pd

from lassoband.core.keywords import (
    AnalysisFields,
    IntervalKeywords,
    MethodSpec,
    ScanKeywords,
    StudyFields,
)
from lassoband.core.run import Progress, default_threads, no_progress, share_of
from lassoband.core.signatures import documented
from lassoband.pipeline import analyse
from lassoband.preparation.arguments import parse_call, parse_fields, with_vectors
from lassoband.preparation.encode import encode
from lassoband.reporting.results import Comparison, Fit
from lassoband.scans.data import ScanData, parse_scan
from lassoband.scans.plan import make_plan as plan_scan
from lassoband.scans.result import Scan, join_blocks
from lassoband.scans.scanner import Scanner
from lassoband.simulation.plan import make_plan as plan_study
from lassoband.simulation.request import Spec, parse_study
from lassoband.simulation.study import Study
from lassoband.simulation.summary import summarise
from lassoband.tables import Table, from_frame
from lassoband.tables.matrices import with_response
from lassoband_schemas.errors import InputError
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.options import DEFAULT_METHOD, METHODS_IN_SCANS
from lassoband_schemas.results import Timing
from lassoband_schemas.scans import ScanAnalysis
from lassoband_schemas.simulations import OwnDesign, SimulationRequest

_IN_SCANS = {
    "Y": "The responses: a DataFrame or a matrix with a column for each, or else names or patterns "
    "of columns of `X` or `traits`. A response with missing values uses its own rows.",
    "method": f"{METHODS_IN_SCANS}; or a dict with its `name` and options.",
    "mc_tolerance": "For model_averaged: the Monte Carlo error of kept pairs, as a fraction of the "
    "standard error. By default 0.2; with 0.1 they are the numbers of single fits.",
    "missing": "What to do about missing or infinite values outside the responses.",
    "treatments": "Columns whose effects are the question. They are always in the model, and are "
    "the default `targets`.",
}


class Calls:
    """Each call reads its arguments, and hands a checked request to a `run_` method."""

    @documented(Analysis)
    def intervals(
        self,
        X: Any,
        y: Any,
        method: MethodSpec = DEFAULT_METHOD,
        *,
        traits: pd.DataFrame | None = None,
        progress: Progress = no_progress,
        **keywords: Unpack[IntervalKeywords],
    ) -> Fit:
        """An interval for each coefficient of the regression of y on X, also when p > n.

        The model is linear, logistic, Poisson or Cox's. The keywords are the request's fields,
        and then the options of the methods that their descriptions name.

        Returns
        -------
        Fit
            Its `table` has a row for each coefficient, and its `notes` say how the data were read.

        Raises
        ------
        InputError
            If the data or the keywords cannot be used as given. The message names the cause.
        ConvergenceError
            If a solver or a chain spends its budget.

        Examples
        --------
        >>> import lassoband
        >>> fit = lassoband.intervals(lassoband.example_table(), "y", adjust_for="gene_001")
        >>> bool(fit.table.loc["gene_020", "lower"] > 0)
        True
        """
        run = self._read(X, y, traits, keywords, partial(parse_call, Analysis, method))
        (fit,) = run(progress).fits.values()
        return fit

    @documented(Analysis)
    def compare(
        self,
        X: Any,
        y: Any,
        methods: Sequence[MethodSpec],
        *,
        traits: pd.DataFrame | None = None,
        progress: Progress = no_progress,
        **fields: Unpack[AnalysisFields],
    ) -> Comparison:
        """The intervals of several methods on the same data, side by side.

        Returns
        -------
        Comparison
            `comparison[label]` is one method's Fit. A method that failed is in its `errors`; the
            call raises only if they all fail.

        Examples
        --------
        >>> import lassoband
        >>> methods = ["model_averaged", {"name": "desparsified", "robust": True}]
        >>> list(lassoband.compare(lassoband.example_table(), "y", methods))
        ['model_averaged', 'desparsified']
        """
        given = {**fields, "methods": methods}
        return self._read(X, y, traits, given, partial(parse_fields, Analysis))(progress)

    @documented(ScanAnalysis, **_IN_SCANS)
    def scan(
        self,
        X: Any,
        Y: Any,
        method: MethodSpec = DEFAULT_METHOD,
        *,
        traits: pd.DataFrame | None = None,
        progress: Progress = no_progress,
        **keywords: Unpack[ScanKeywords],
    ) -> Scan:
        """Fit each column of Y against one X, and keep the pairs with small p-values.

        Returns
        -------
        Scan
            Its `table` is indexed by response and name, and `p_adjusted` there is
            Benjamini–Hochberg over all pairs. A response that failed is in its `errors`.

        Raises
        ------
        InputError
            If X or the keywords cannot be used as given, or if no response can be fitted.

        Examples
        --------
        >>> import lassoband
        >>> found = lassoband.scan(lassoband.example_table(), ["y", "gene_100"])
        >>> ("y", "gene_020") in found.table.index
        True
        """
        return self.run_scan(*parse_scan(X, Y, method, traits, keywords), progress)

    @documented(
        SimulationRequest,
        OwnDesign,
        Analysis,
        workers="How many processes a long study uses on this machine; by default one for each "
        "core. The numbers do not depend on it.",
    )
    def simulate(
        self,
        spec: Spec = None,
        X: Any = None,
        y: Any = None,
        *,
        progress: Progress = no_progress,
        workers: int | None = None,
        **fields: Unpack[StudyFields],
    ) -> Study:
        """Measure the coverage, width and power of methods by simulation.

        With `X`, the study runs on those predictors, with the coefficients in `beta` or else those
        fitted to `y`. The keywords that name columns then apply as in a fit.

        Returns
        -------
        Study
            Its `summary` has a row for each cell and method.

        Examples
        --------
        >>> import lassoband
        >>> design = {"n": 50, "p": 80, "rho": [0, 0.9]}
        >>> study = lassoband.simulate(design=design, beta=[1, 1], methods="oracle", replicates=20)
        >>> len(study.summary)
        2
        """
        return self.run_study(*parse_study(spec, X, y, fields), progress, workers)

    def _read(
        self,
        X: Any,
        y: Any,
        traits: Any,
        keywords: Mapping[str, Any],
        parse: Callable[..., Analysis],
    ) -> Callable[[Progress], Comparison]:
        table, response = with_response(X, y)
        table, named = with_vectors(table, X, keywords)
        return self._pending_fits(table, response, parse(named), _table(traits))

    def _pending_fits(
        self, table: Table, response: str, analysis: Analysis, traits: Table | None
    ) -> Callable[[Progress], Comparison]:
        """What runs the fits. It does not hold the table, which may be as large as X."""
        return partial(analyse, encode(table, response, analysis, traits), analysis)

    def run_scan(self, data: ScanData, analysis: ScanAnalysis, progress: Progress) -> Scan:
        analysis = data.with_defaults(analysis)
        began, (table, responses) = time.perf_counter(), data.split(analysis)
        plan, threads = plan_scan(table, responses, analysis), default_threads()
        scanner, count = Scanner(table, responses, analysis, plan), plan.n_blocks
        blocks = [scanner.run(at, share_of(progress, at, count), threads) for at in range(count)]
        scan = join_blocks(plan, analysis, blocks, Timing(wall_seconds=time.perf_counter() - began))
        as_text = dict.fromkeys(scan.pairs.select_dtypes("category"), "str")
        return Scan(scan.result, scan.pairs.astype(as_text))

    def run_study(
        self,
        request: SimulationRequest,
        table: Table | None,
        progress: Progress,
        workers: int | None,
    ) -> Study:
        from lassoband.simulation.processes import run_blocks  # it loads the compiled kernels

        if workers is not None and (not isinstance(workers, int) or workers < 1):
            raise InputError(f"workers must be a positive whole number, not {workers!r}.")
        began, plan = time.perf_counter(), plan_study(request, table)
        finished = run_blocks(plan, plan.blocks(), workers or default_threads(), progress)
        result = summarise(request, (tally for _, tally in finished), Timing(wall_seconds=0))
        result.timing.wall_seconds = time.perf_counter() - began
        return Study(result)


_HERE = Calls()
intervals, compare, scan, simulate = _HERE.intervals, _HERE.compare, _HERE.scan, _HERE.simulate


def _table(frame: Any) -> Table | None:
    return None if frame is None else from_frame(frame)
