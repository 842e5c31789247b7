"""The methods. Each is a module with `fit(design, options, run) -> Estimates`."""

from importlib import import_module

from lassoband.core.blas import serial_blas
from lassoband.core.design import Design
from lassoband.core.estimates import Estimates
from lassoband.core.run import Run
from lassoband.designs import Method
from lassoband.designs.instruments import fit_instrumented
from lassoband_schemas.options.base import MethodOptions


def estimate(design: Design, options: MethodOptions, run: Run) -> Estimates:
    """Run the method that `options` names."""
    module = import_module(f"{__name__}.{options.module or options.name}")
    with serial_blas():
        return _fit(design, lambda own, part: module.fit(own, options, part), run)


def _fit(design: Design, method: Method, run: Run) -> Estimates:
    if design.response.instruments:
        return fit_instrumented(design, method, run)
    return method(design, run)
