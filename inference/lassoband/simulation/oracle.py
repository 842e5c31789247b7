"""The yardstick of a study: a fit that knows which columns have an effect."""

from dataclasses import replace

import numpy as np

from lassoband.core.arrays import Indices
from lassoband.core.design import Design
from lassoband.core.estimates import Intervals
from lassoband.solvers import least_squares
from lassoband.solvers.combinations import fit_combinations
from lassoband.solvers.sandwich import choose_errors


def oracle(design: Design, support: Indices) -> Intervals:
    """Intervals from the fit on the forced columns, `support` and each target in turn.

    Errors are classical, unless weights or dispersed counts would make those wrong.
    """
    response = replace(design.response, cluster=None)
    design = replace(design, response=response)
    if response.is_plain:
        return least_squares.oracle(design, support)
    errors = choose_errors(response, None)
    known = np.union1d(np.arange(design.n_forced), support).astype(np.int64)
    fits = []
    for target in design.targets:
        columns = np.union1d(known, [target])
        fit = fit_combinations(design, columns, (columns == target)[None] * 1.0, errors)
        fits.append((fit.estimate[0], np.sqrt(fit.variance[0]), fit.df[0]))
    estimate, std_error, df = np.array(fits).T
    return Intervals.student(estimate, std_error, df, design.level)
