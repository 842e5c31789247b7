"""The methods. Each is a module with `fit(design, options, run) -> Estimates`."""

from importlib import import_module

from lassoband.core.blas import serial_blas
from lassoband.core.design import Design
from lassoband.core.estimates import Estimates
from lassoband.core.run import Run
from lassoband_schemas.options.base import MethodOptions


def estimate(design: Design, options: MethodOptions, run: Run) -> Estimates:
    """Run the method that `options` names."""
    module = import_module(f"{__name__}.{options.module or options.name}")
    with serial_blas():
        return module.fit(design, options, run)
