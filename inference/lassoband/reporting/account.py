"""What a result says about itself: what was fitted, and which of its methods to doubt."""

import numpy as np

from lassoband.core.arrays import Indices
from lassoband.core.problem import Problem
from lassoband.reporting.cautions import caution
from lassoband.reporting.paragraph import methods_paragraph
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.results import IntervalsResult
from lassoband_schemas.roles import ROLES


def with_account(result: IntervalsResult, problem: Problem, analysis: Analysis) -> IntervalsResult:
    """Fill in the parts of `result` that describe it."""
    result = result.model_copy(update=analysis.model_dump(include=set(ROLES)))
    covariates = np.setdiff1d(np.flatnonzero(problem.forced), problem.treatments)
    result.treatments = _as_in_table(problem, problem.treatments)
    result.adjust_for = _as_in_table(problem, covariates)
    for own in result.results:
        own.warning = caution(problem, own)
    result.methods_paragraph = methods_paragraph(result, result.results)
    return result


def _as_in_table(problem: Problem, columns: Indices) -> list[str]:
    """The columns' names, with a category's own name in place of its indicators."""
    category = {j: name for name, members in problem.factors.items() for j in members.tolist()}
    return list(dict.fromkeys(category.get(j, problem.names[j]) for j in columns.tolist()))
