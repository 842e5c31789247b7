"""The marginal tests beside another method's: by column, and in a sentence."""

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.frames import is_significant
from lassoband.core.rounding import LEAST_P
from lassoband.preparation.prepare import Prepared
from lassoband.reporting.multiplicity import benjamini_hochberg
from lassoband.reporting.paragraph import category_of
from lassoband_schemas.results import IntervalsResult, MethodResult, Statement

_NAMED = 5


def marginal_by_column(p_values: Floats, prepared: Prepared) -> dict[str, Floats]:
    """For each column of the problem, or NaN. Alone, a copy is as good as its original."""
    spread, adjusted = np.full((2, len(prepared.status)), np.nan)
    spread[prepared.columns] = np.maximum(p_values, LEAST_P)
    forced = prepared.columns[: prepared.design.n_forced]
    spread[forced[prepared.status[forced] != "ok"]] = np.nan
    for kept, copies in prepared.copies.items():
        spread[copies] = spread[kept]
    is_tested = ~np.isnan(spread)
    adjusted[is_tested] = benjamini_hochberg(spread[is_tested], int(is_tested.sum()))
    return {"marginal_p_value": spread, "marginal_p_adjusted": adjusted}


def tell_associated(result: IntervalsResult, own: MethodResult) -> list[Statement]:
    """When columns go with the response, but the data cannot say which of them is needed."""
    if own.signals:
        return []
    forced = {*result.adjust_for, *result.treatments}
    forced.update(entry.name for entry in result.treatment_interactions)
    free = [
        entry
        for entry in own.coefficients
        if entry.marginal_p_value is not None
        and entry.name not in forced
        and category_of(entry.name, forced) is None
    ]
    found = [entry for entry in free if is_significant(entry.marginal_p_adjusted, result.level)]
    if not found or any(is_significant(entry.p_adjusted, result.level) for entry in free):
        return []
    found.sort(key=lambda entry: entry.marginal_p_value or 0.0)
    names, more = ", ".join(entry.name for entry in found[:_NAMED]), len(found) - _NAMED
    names += f" and {more:,} more" * (more > 0)
    subject, denial = f"{len(found):,} columns are", "none is"
    if len(found) == 1:
        subject, denial = "1 column is", "it is not"
    text = (
        f"Taken one at a time, {subject} associated with {result.response} at a false discovery "
        f"rate of {1 - result.level:.3g} ({names}), but {denial} shown to be needed given the "
        "others. See marginal_p_adjusted."
    )
    return [Statement(text=text)]
