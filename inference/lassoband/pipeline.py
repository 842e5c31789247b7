"""One method on one problem, and the methods' results put together."""

import time
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lassoband.core.blas import serial_blas
from lassoband.core.estimates import Estimates
from lassoband.core.failures import failures_explained
from lassoband.core.predictors import Screened
from lassoband.core.problem import Problem
from lassoband.core.randomness import generator
from lassoband.core.run import Progress, Run, StoppingRule, default_threads, no_progress, share_of
from lassoband.core.version import __version__
from lassoband.methods import estimate
from lassoband.preparation.estimable import with_relations_broken
from lassoband.preparation.identifiability import scattered_relations
from lassoband.preparation.prepare import Prepared
from lassoband.preparation.serial import prepare_in_time
from lassoband.preparation.sizes import check_sizes
from lassoband.reporting.account import with_account
from lassoband.reporting.agreement import find_agreement
from lassoband.reporting.hazards import check_hazards
from lassoband.reporting.report import ResultBuilder
from lassoband.reporting.results import Comparison
from lassoband.reporting.screened import marginal_result, with_screen
from lassoband_schemas import errors
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.options.base import MethodOptions
from lassoband_schemas.options.marginal import Marginal
from lassoband_schemas.results import Contrast, IntervalsResult, MethodResult, MethodTiming, Timing

_COSTLY_SEARCH = 5e8  # n·p²
_IMPUTING_SHARE, _FITTED_AT, _REPORTING_FROM = 0.25, 0.95, 0.98  # of the progress
_SCREENED_AT = 0.7
_MOST_RELATED_ROWS = (
    5000  # beyond, a dense genotype file has too few markers to earn a kinship its n³
)
_NOTABLE_T = 1.5  # an unreported column with less counts as p = 1 in the marginal correction


@dataclass(frozen=True)
class Outcome:
    result: MethodResult
    draws: pd.DataFrame | None  # chain, draw, the parameters, then coefficients in the user's units


def fit_method(
    problem: Problem,
    analysis: Analysis,
    index: int,
    progress: Progress = no_progress,
    threads: int | None = None,
) -> Outcome:
    """Run `analysis.methods[index]`. Its numbers do not depend on the other methods listed."""
    analysis = analysis if problem.markers is None else analysis.for_genotypes()
    options = analysis.methods[index]
    began, began_cpu = time.perf_counter(), time.process_time()
    run = Run(generator(analysis.seed, options.name), progress, threads or default_threads())
    with serial_blas(), failures_explained():
        outcome = (_screen_and_fit if problem.unscreened else _fit)(problem, analysis, index, run)
    outcome.result.timing = MethodTiming(
        wall_seconds=time.perf_counter() - began,
        cpu_seconds=time.process_time() - began_cpu,
        stages=run.stages,
    )
    return outcome


def _fit(problem: Problem, analysis: Analysis, index: int, run: Run) -> Outcome:
    options, problem = analysis.methods[index], with_blanks_filled(problem, run)
    prepared, estimates = _estimate(problem, analysis, options, run)
    if options.adds_marginal_tests and not (problem.response.instruments or problem.screened):
        with run.stage("marginal", until=_REPORTING_FROM):
            estimates = _with_marginal_tests(problem, prepared, estimates, options, run)
    with run.stage("report", until=1.0):
        builder = ResultBuilder(problem, analysis, index, prepared, estimates)
        result, draws = builder.result(), builder.draws()
        if problem.response.event is not None:
            check_hazards(result, problem, prepared, estimates, options.fits_columns_alone)
    if (second := with_relations_broken(problem, prepared)) is not None:
        found = _contrasts_of(second, analysis, index, run.part(1, 1))
        result.contrasts = [found.get(own.name, own) for own in result.contrasts]
    return Outcome(result, draws)


def _screen_and_fit(problem: Problem, analysis: Analysis, index: int, run: Run) -> Outcome:
    """Test every column of a large X alone, and run the method on those that could matter."""
    from lassoband.screening import screen  # it loads numba

    options, source = analysis.methods[index], problem.unscreened
    assert source is not None
    is_alone = options.fits_columns_alone
    with run.stage("screen", until=_REPORTING_FROM if is_alone else _SCREENED_AT):
        found = screen(problem, getattr(options, "background", True), not is_alone, run)
    if is_alone:
        return Outcome(marginal_result(problem, analysis, index, found), None)
    kept, reported, missed = found.candidates
    narrowed, unreported = source.narrowed(kept), np.setdiff1d(kept, reported)
    count = int(np.count_nonzero(~np.isnan(found.p_value))) - len(kept)
    narrowed = replace(
        narrowed,
        targets=np.flatnonzero(~np.isin(narrowed.names, source.compact.about.index[unreported])),
        screened=Screened(count, found.axes, missed),
    )
    with run.stage("report", until=1.0):
        result = _fit(narrowed, analysis, index, run.part(0, 1)).result
    return Outcome(with_screen(result, problem, found), None)


def _contrasts_of(
    problem: Problem, analysis: Analysis, index: int, run: Run
) -> dict[str, Contrast]:
    analysis = analysis.model_copy(update={"intercept": False, "simultaneous": False})
    prepared, estimates = _estimate(problem, analysis, analysis.methods[index], run)
    result = ResultBuilder(problem, analysis, index, prepared, estimates).result()
    return {own.name: own for own in result.contrasts}


def _estimate(
    problem: Problem, analysis: Analysis, options: MethodOptions, run: Run
) -> tuple[Prepared, Estimates]:
    """Prepare the design and run the method on it.

    On wide data, checking every column for exact relations with others costs more than a method
    that selects a few. Such a method therefore runs first, and only the columns that it kept are
    checked. If one of them is in a relation, it runs again after the full search.
    """
    wide = problem.X.size * len(problem.names) > _COSTLY_SEARCH
    derived = problem.contrasts or analysis.new_rows or analysis.intercept
    search = bool(derived or not (wide and options.selects))
    while True:
        share = _preparing_share(problem, options, search) + _IMPUTING_SHARE * bool(problem.blanks)
        with run.stage("prepare", until=share):
            prepared = prepare_in_time(problem, analysis, options, run, search)
        design, run.rng = prepared.design, generator(analysis.seed, options.name)
        estimates = estimate_prepared(problem, prepared, options, run.part(share, _FITTED_AT))
        bounds = estimates.coefficients
        bounded = design.targets[estimates.is_bounded & ((bounds.lower != 0) | (bounds.upper != 0))]
        if search or not scattered_relations(design.predictors, bounded, run):
            return prepared, estimates
        search = True


def with_blanks_filled(problem: Problem, run: Run) -> Problem:
    """The API imports this module and must not load numba, so imputation is imported late."""
    if problem.blanks is None:
        return problem
    from lassoband.imputation.fill import filled

    with run.stage("impute", until=_IMPUTING_SHARE):
        return filled(problem, run)


def estimate_prepared(
    problem: Problem, prepared: Prepared, options: MethodOptions, run: Run
) -> Estimates:
    """Run a method, with the allowance for any blanks that were filled."""
    if problem.blanks is None:
        return estimate(prepared.design, options, run)
    from lassoband.imputation.allowance import find_allowance

    allowance = find_allowance(
        problem, prepared.design, prepared.columns, prepared.scale, not options.fits_columns_alone
    )
    return allowance.applied(estimate(allowance.design, options, run))


def _with_marginal_tests(
    problem: Problem, prepared: Prepared, estimates: Estimates, options: MethodOptions, run: Run
) -> Estimates:
    """Every column is tested, since the correction counts them all."""
    reported = np.zeros(len(problem.names), bool)
    reported[problem.targets] = True
    for kept, copies in prepared.copies.items():
        reported[kept] = reported[copies].any()
    design = replace(prepared.design, targets=np.arange(prepared.design.p))
    is_related = problem.markers is not None and design.n <= _MOST_RELATED_ROWS
    alone = Marginal(robust=getattr(options, "robust", None), background=is_related)
    own = replace(
        run.part(0, 1),
        stopping=StoppingRule(_NOTABLE_T, always=reported[prepared.columns]),
        stages={},
    )
    try:
        with failures_explained():
            found = estimate_prepared(problem, replace(prepared, design=design), alone, own)
    except errors.ConvergenceError as error:  # the method's own answer still stands
        return replace(estimates, notes=[*estimates.notes, f"There are no marginal tests. {error}"])
    return replace(estimates, marginal_p_value=found.coefficients.p_value)


def _preparing_share(problem: Problem, options: MethodOptions, search: bool) -> float:
    """Roughly how much of a fit's time goes to preparing, which searches for relations."""
    cells, targets = problem.X.size, len(problem.targets)
    seconds = cells * (3e-8 + 2e-11 * targets * search)
    return min(max(seconds / options.seconds(cells, targets), 0.02), 0.6)


def failed(analysis: Analysis, index: int, error: errors.Problem) -> MethodResult:
    """The entry of a method that failed."""
    options = analysis.methods[index]
    return MethodResult(
        method=options.name,
        label=analysis.labels[index],
        options=options.model_dump(mode="json", exclude={"name"}),
        error=error,
    )


def combine(
    problem: Problem, analysis: Analysis, results: list[MethodResult], timing: Timing
) -> IntervalsResult:
    """Join the methods' results. The notes on the data come first, then each method's own."""
    result = IntervalsResult(
        n=len(problem.X),
        p=problem.p,
        response=problem.response_name,
        model=problem.response.model,
        level=analysis.level,
        simultaneous=analysis.simultaneous,
        seed=analysis.seed,
        version=__version__,
        notes=list(dict.fromkeys([*problem.notes, *(note for r in results for note in r.notes)])),
        dropped_rows=problem.dropped_rows,
        results=results,
        comparison=find_agreement(problem, results, analysis.level),
        timing=timing,
    )
    return with_account(result, problem, analysis)


def analyse(problem: Problem, analysis: Analysis, progress: Progress = no_progress) -> Comparison:
    """Run each method. One that fails is reported beside the others; if all fail, it raises."""
    check_sizes(problem, analysis)
    began, count = time.perf_counter(), len(analysis.methods)
    outcomes, failures = [], []
    for index in range(count):
        share = share_of(progress, index, count)
        try:
            outcomes.append(fit_method(problem, analysis, index, share))
        except errors.LassobandError as error:
            failures.append(error)
            outcomes.append(Outcome(failed(analysis, index, error.problem()), None))
    if len(failures) == count:
        raise failures[0]
    results = [outcome.result for outcome in outcomes]
    result = combine(problem, analysis, results, Timing(wall_seconds=time.perf_counter() - began))
    return Comparison(result, {outcome.result.label: outcome.draws for outcome in outcomes})
