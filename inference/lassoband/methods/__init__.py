"""The methods. Each is a module with `fit(design, options, run) -> Estimates`."""

from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from typing import Any

from threadpoolctl import ThreadpoolController

from lassoband.core.design import Design
from lassoband.core.estimates import Estimates
from lassoband.core.run import Run
from lassoband_schemas.options.base import MethodOptions

_MODULES = {"adaptive_residual": "adaptive", "adaptive_perturbation": "adaptive"}


def estimate(design: Design, options: MethodOptions, run: Run) -> Estimates:
    """Run the method that `options` names."""
    module = import_module(f"{__name__}.{_MODULES.get(options.name, options.name)}")
    with serial_blas():
        return module.fit(design, options, run)


def serial_blas() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread: ours are the only ones, so sums keep their order."""
    return _blas().limit(limits=1, user_api="blas")


@cache
def _blas() -> ThreadpoolController:
    import_module("scipy.linalg")  # numba calls SciPy's own copy of BLAS
    return ThreadpoolController()
