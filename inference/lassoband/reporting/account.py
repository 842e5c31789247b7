"""What a result says about itself: what was fitted, and which of its methods to doubt."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd

from lassoband.core.arrays import Indices
from lassoband.core.problem import Problem
from lassoband.reporting.cautions import caution
from lassoband.reporting.findings import findings
from lassoband.reporting.paragraph import listed, methods_paragraph
from lassoband_schemas.base import doubts_about
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.results import Account, Coefficient, IntervalsResult, Signal
from lassoband_schemas.roles import ROLES

_MOST_TERMS = 8


def account_of(problem: Problem, analysis: Analysis) -> Account:
    covariates = np.setdiff1d(np.flatnonzero(problem.forced), problem.treatments)
    found = {
        "treatments": _as_in_table(problem, problem.treatments),
        "adjust_for": _as_in_table(problem, covariates),
        "reference": problem.reference,
        "imputed": problem.imputed,
    }
    return Account(**analysis.model_dump(include={*ROLES, "interactions", "per_sd"}) | found)


def with_account(result: IntervalsResult, problem: Problem, analysis: Analysis) -> IntervalsResult:
    """Fill in the parts of `result` that describe it."""
    result = result.model_copy(update=dict(account_of(problem, analysis)))
    result.outcome, result.named_groups = problem.response.outcome, list(analysis.groups)
    result.contrast_terms = {name: _sum(terms) for name, terms in analysis.contrasts.items()}
    result.treatment_interactions = problem.interactions
    result.notes += doubts_about(result.level)
    held = [own.label for own in result.results]
    if lacking := [label for label in analysis.labels if label not in held]:
        result.partial = (
            f"This result holds {len(held)} of {len(analysis.labels)} methods: {listed(held)}. "
            f"It lacks {listed(lacking)}."
        )
    for own in result.results:
        leads = {name: signal.lead for signal in own.signals or [] for name in signal.columns}
        for entry in own.coefficients if leads else ():
            entry.signal = leads.get(entry.name)
        if problem.markers is not None:
            locate(own.coefficients, own.signals or [], problem.markers)
        own.warning, own.found = caution(problem, own), findings(result, own)
    result.methods_paragraph = methods_paragraph(result, result.results)
    return result


def locate(
    coefficients: list[Coefficient], signals: Sequence[Signal], markers: pd.DataFrame
) -> None:
    """Give each marker and each signal its place and its alleles."""
    names = [entry.name for entry in coefficients]
    names += [name for signal in signals for name in signal.columns]
    known = markers[markers.index.isin(names)].astype(object)
    known = known.where(known.notna(), None).to_dict("index")
    for entry in [*coefficients, *signals]:
        for field, value in known.get(entry.name, {}).items():
            setattr(entry, field, value)
    for signal in signals:
        members = (known[name] for name in signal.columns if known.get(name, {}).get("position"))
        if places := [one["position"] for one in members if one["chromosome"] == signal.chromosome]:
            signal.start, signal.end = min(places), max(places)


def _sum(weights: dict[str, float]) -> str:
    """Such as "a − 0.5 × b"."""
    terms = [
        f"{'−' if weight < 0 else '+'} {f'{abs(weight):g} × ' * (abs(weight) != 1)}{name}"
        for name, weight in islice(weights.items(), _MOST_TERMS)
    ]
    more = len(weights) - _MOST_TERMS
    return " ".join(terms).removeprefix("+ ") + f" and {more:,} more terms" * (more > 0)


def _as_in_table(problem: Problem, columns: Indices) -> list[str]:
    """The columns' names, with a category's own name in place of its indicators."""
    category = {j: name for name, members in problem.factors.items() for j in members.tolist()}
    return list(dict.fromkeys(category.get(j, problem.names[j]) for j in columns.tolist()))
