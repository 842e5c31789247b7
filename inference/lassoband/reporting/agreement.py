"""Which predictors the methods picked out, and how those predictors correlate."""

import numpy as np

from lassoband.core.frames import is_significant
from lassoband.core.predictors import standardise
from lassoband.core.problem import Problem
from lassoband_schemas.results import Agreement, Finding, MethodResult

MOST_PREDICTORS = 200


def find_agreement(problem: Problem, results: list[MethodResult], level: float) -> Agreement:
    """The predictors with the most support among the methods, in column order."""
    if (source := problem.unscreened) is not None:
        picked = [
            own.name
            for result in results
            for own in result.coefficients
            if own.selected or is_significant(own.p_adjusted, level)
        ]
        if not len(some := np.flatnonzero(source.compact.mask(picked))):
            return Agreement()
        problem = source.narrowed(some)
    findings: dict[int, Finding] = {}
    places = {name: column for column, name in enumerate(problem.names)}
    for result in results:
        for coefficient in result.coefficients:
            significant = is_significant(coefficient.p_adjusted, level)
            if coefficient.selected or significant:
                empty = Finding(name=coefficient.name, selected_by=[], significant_in=[])
                finding = findings.setdefault(places[coefficient.name], empty)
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
