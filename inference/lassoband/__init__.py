"""Confidence and credible intervals for regression with more predictors than rows.

`intervals` fits one method and `compare` several. `scan` fits many responses against one X.
`simulate` measures coverage, `read_table` reads a file, and `Client` makes the same calls through a
service. `IntervalRegressor` and `IntervalClassifier` are scikit-learn estimators.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lassoband.core.version import __version__ as __version__

if TYPE_CHECKING:
    from lassoband.api import compare, intervals, scan, simulate
    from lassoband.client import Client, ServiceError
    from lassoband.estimator import IntervalClassifier, IntervalRegressor
    from lassoband.genotypes import Genotypes
    from lassoband.reporting.results import Comparison, Fit
    from lassoband.scans.result import Scan
    from lassoband.simulation.study import Study
    from lassoband.tables import read_table
    from lassoband.tables.example import example_table
    from lassoband_schemas.errors import ConvergenceError, InputError

__all__ = [
    "Client",
    "Comparison",
    "ConvergenceError",
    "Fit",
    "Genotypes",
    "InputError",
    "IntervalClassifier",
    "IntervalRegressor",
    "Scan",
    "ServiceError",
    "Study",
    "compare",
    "example_table",
    "intervals",
    "read_table",
    "scan",
    "simulate",
]

# Names load on first use, so the API process and `--help` never pay for numba or scikit-learn.
_HOMES = {
    "Client": "lassoband.client",
    "Comparison": "lassoband.reporting.results",
    "ConvergenceError": "lassoband_schemas.errors",
    "Fit": "lassoband.reporting.results",
    "Genotypes": "lassoband.genotypes",
    "InputError": "lassoband_schemas.errors",
    "IntervalClassifier": "lassoband.estimator",
    "IntervalRegressor": "lassoband.estimator",
    "Scan": "lassoband.scans.result",
    "ServiceError": "lassoband.client",
    "Study": "lassoband.simulation.study",
    "compare": "lassoband.api",
    "example_table": "lassoband.tables.example",
    "intervals": "lassoband.api",
    "read_table": "lassoband.tables",
    "scan": "lassoband.api",
    "simulate": "lassoband.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lassoband' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
