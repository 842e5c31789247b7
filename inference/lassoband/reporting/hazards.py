"""Whether the hazard ratios that a Cox fit puts forward stay the same over time."""

import numpy as np
from scipy.special import ndtr

from lassoband.core.estimates import Estimates
from lassoband.core.frames import is_significant
from lassoband.core.problem import Problem
from lassoband.core.rounding import LEAST_P, rounded_p
from lassoband.preparation.prepare import Prepared
from lassoband.reporting.multiplicity import holm
from lassoband.solvers.rows_enough import has_rows_enough
from lassoband_schemas.results import MethodResult

_ALPHA, _MOST_TOLD = 0.05, 3


def check_hazards(
    result: MethodResult, problem: Problem, prepared: Prepared, estimates: Estimates, alone: bool
) -> None:
    """Test the treatments, the significant columns and the signals' leads, and tell `result`.

    If the method fits each column `alone`, so does the test.
    """
    from lassoband.solvers.proportional import trends_over_time  # the API must not load numba

    design, names = prepared.design, np.array(problem.names, object)[prepared.columns]
    level, forced = design.level, np.arange(design.n_forced)
    found = {own.name for own in result.coefficients if is_significant(own.p_adjusted, level)}
    leads = [signal.columns[0] for signal in estimates.signals or []]
    significant = [at for at, name in enumerate(names) if name in found]
    tested = np.unique([*design.treatments, *significant, *leads]).astype(np.int64)
    result.diagnostics["proportional_hazards_p"] = None
    if not len(tested):
        return
    beside = forced
    if has_rows_enough(design.predictors, design.response) and not alone:
        beside = np.arange(design.p)
    elif estimates.inclusion_probability is not None:
        beside = np.flatnonzero(estimates.inclusion_probability > 0.5)
    trends: list[float] = []
    for some in tested[:, None] if alone else [tested]:
        columns = np.unique([*forced, *beside, *some])
        places = np.searchsorted(columns, some)
        trends.extend(trends_over_time(design.response, design.columns(columns), places))
    is_known = np.isfinite(trends)
    tested, statistics = tested[is_known], np.array(trends)[is_known]
    if not len(tested):
        return
    p_values = np.maximum(2 * ndtr(-np.abs(statistics)), LEAST_P)
    adjusted = holm(p_values, len(tested))
    result.diagnostics["proportional_hazards_p"] = float(adjusted.min())
    result.diagnostics["proportional_hazards"] = dict(
        zip(names[tested], p_values.tolist(), strict=True)
    )
    failing = [at for at in np.argsort(p_values) if adjusted[at] < _ALPHA]
    if failing:
        changes = [
            f"{names[tested[at]]!r} "
            f"{'rises' if statistics[at] * prepared.scale[tested[at]] > 0 else 'falls'} "
            f"(adjusted p {rounded_p(adjusted[at])})"
            for at in failing[:_MOST_TOLD]
        ]
        more = len(failing) - _MOST_TOLD
        result.notes.append(
            f"The hazards are not proportional: over time, the hazard ratio of "
            f"{', and that of '.join(changes)}.{f' So do {more:,} more.' * (more > 0)} The ratio "
            "in the table is then an average over the follow-up. To see it change, split the "
            "follow-up into periods with entry. For a mere covariate, list it in strata."
        )
