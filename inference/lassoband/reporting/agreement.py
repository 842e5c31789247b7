"""Which predictors the methods picked out, and how those predictors correlate."""

import numpy as np

from lassoband.core.frames import is_significant
from lassoband.core.predictors import standardise
from lassoband.core.problem import Problem
from lassoband_schemas.results import Agreement, Finding, MethodResult

MOST_PREDICTORS = 200


def find_agreement(problem: Problem, results: list[MethodResult], level: float) -> Agreement:
    """The predictors with the most support among the methods, in column order."""
    findings: dict[int, Finding] = {}
    for result in results:
        for column, coefficient in zip(problem.targets.tolist(), result.coefficients, strict=False):
            significant = is_significant(coefficient.p_adjusted, level)
            if coefficient.selected or significant:
                empty = Finding(name=coefficient.name, selected_by=[], significant_in=[])
                finding = findings.setdefault(column, empty)
                finding.selected_by += [result.label] * bool(coefficient.selected)
                finding.significant_in += [result.label] * significant
    ranked = sorted(
        findings, key=lambda j: (-len(findings[j].significant_in), -len(findings[j].selected_by))
    )
    columns = sorted(ranked[:MOST_PREDICTORS])
    Xt = standardise(problem.X[:, columns])[0]
    correlation = np.einsum("ji,ki->jk", Xt, Xt) / len(problem.X)
    roots = np.sqrt(problem.known_shares()[columns])  # means in the blanks weaken it by these
    correlation = np.round((correlation / np.outer(roots, roots)).clip(-1, 1), 10)
    return Agreement(predictors=[findings[j] for j in columns], correlation=correlation.tolist())
