"""The main kernels beside what the machine can do."""

import time
from collections.abc import Callable

import numpy as np

from benchmarks.report import table
from benchmarks.speed.cases import Case, drawn, figure, median_seconds
from benchmarks.targets import Targets
from lassoband.core.design import Design
from lassoband.core.predictors import Predictors, standardise
from lassoband.core.response import Response
from lassoband.core.run import Run
from lassoband.methods import estimate
from lassoband.solvers.lasso.columns import Columns
from lassoband.solvers.lasso.solver import Solver
from lassoband_schemas.options.bayesian_lasso import BayesianLasso


def against_machine(quick: bool, targets: Targets) -> str:
    shrink = 10 if quick else 1
    single, double = _multiply_rate(np.float32), _multiply_rate(np.float64)
    cells = np.ones(50_000_000 // shrink)
    bandwidth = _rate(cells.nbytes, lambda: cells @ cells)
    measured = [
        ("Nodewise lassos, {}: their matrix products", _nodewise, (200, 10_000), single),
        ("Cross-validation, {}: one pass over X for ten folds", _pass, (500, 100_000), bandwidth),
        ("Bayesian block draws, {}: n²p + n³/3 operations each", _blocks, (200, 2000), double),
    ]
    limits = {
        single: ("single-precision matrix product", "GFLOP/s"),
        double: ("double-precision matrix product", "GFLOP/s"),
        bandwidth: ("reading from memory", "GB/s"),
    }
    rows = []
    for work, measure, (n, p), limit in measured:
        case, (name, unit) = drawn(n, p // shrink), limits[limit]
        rate = measure(case)
        rates = [f"{figure(rate)} {unit}", f"{figure(limit)} {unit}, {name}"]
        rows.append([work.format(case.label), *rates, f"{rate / limit:.0%}"])
    return table(["Kernel, and what is counted", "Rate", "The machine, one thread", "Share"], rows)


def _rate(amount: float, call: Callable[[], object]) -> float:
    """Billions a second."""
    return amount / median_seconds(lambda _: call()) / 1e9


def _multiply_rate(dtype: type) -> float:
    square = np.ones((1000, 1000), dtype)
    return _rate(2 * 1000**3, lambda: square @ square)


def _design(case: Case) -> Design:
    return Design(
        Predictors(standardise(case.X)[0]), Response(case.y - case.y.mean()), np.arange(1)
    )


def _nodewise(case: Case) -> float:
    screened = []

    class Counted(Columns):
        def screen(self, residuals: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
            screened.append(len(residuals))
            return super().screen(residuals, out)

    Xt, n = _design(case).predictors.dense(), len(case.y)
    solver = Solver(Xt, np.ones(n), np.ones(len(Xt)), Counted.of(Xt, np.ones(n), n), None)
    began = time.process_time()
    for block in solver.blocks(len(Xt) // 5):
        solver.nodewise(np.arange(len(Xt))[block]).solve(0.18)
    return 2 * Xt.size * sum(screened) / (time.process_time() - began) / 1e9


def _pass(case: Case) -> float:
    columns, residuals = Solver.of(_design(case)).columns, np.ones((10, len(case.y)), "f")
    return _rate(columns.rounded.nbytes, lambda: columns.screen(residuals))


def _blocks(case: Case) -> float:
    design, (n, p) = _design(case), case.X.shape
    began = time.process_time()
    found = estimate(
        design, BayesianLasso(selection=False, draws=400), Run(np.random.default_rng(0))
    )
    operations = found.diagnostics["iterations"] * (n * n * p + n**3 / 3)
    return operations / (time.process_time() - began) / 1e9
