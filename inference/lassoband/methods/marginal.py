"""`marginal`: each column alone, beside the forced ones."""

import numpy as np

from lassoband.core.design import Design
from lassoband.core.estimates import Estimates
from lassoband.core.run import Run
from lassoband.marginal.columns import fit_each_alone
from lassoband_schemas.options.marginal import Marginal


def fit(design: Design, options: Marginal, run: Run) -> Estimates:
    bars, targets = np.full(design.p, np.inf), design.targets
    bars[targets] = run.stopping.wanted_from
    if run.stopping.always is not None:
        bars[run.stopping.always] = 0.0
    with run.stage("fit", until=1.0):
        found = fit_each_alone(design, bars, options.robust, options.background, run)
    share = found.background_share
    return Estimates(
        coefficients=found.intervals[targets],
        unbounded=found.unbounded[targets],
        tuning={"errors": found.errors.value},
        diagnostics={} if share is None else {"background_share": share},
    )
