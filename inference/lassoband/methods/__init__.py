"""The methods. Each is a module with `fit(design, options, run) -> Estimates`."""

from functools import partial
from importlib import import_module

from lassoband.core.blas import serial_blas
from lassoband.core.design import Design
from lassoband.core.estimates import Estimates
from lassoband.core.run import Run
from lassoband.designs import Method
from lassoband.designs.absorb import fit_absorbed
from lassoband.designs.instruments import fit_instrumented
from lassoband_schemas.options.base import MethodOptions


def estimate(design: Design, options: MethodOptions, run: Run) -> Estimates:
    """Run the method that `options` names."""
    module = import_module(f"{__name__}.{options.module or options.name}")

    def fit(own: Design, part: Run) -> Estimates:
        return module.fit(own, options, part)

    method: Method = fit
    if design.response.absorbed is not None:
        method = partial(fit_absorbed, method=fit, alone=options.fits_columns_alone)
    with serial_blas():
        if design.response.instruments:
            return fit_instrumented(design, method, run)
        return method(design, run)
