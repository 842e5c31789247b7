"""What a method found, in sentences: first what was asked, and then what the data chose."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from lassoband.core.frames import is_significant
from lassoband.core.rounding import rounded_alike, rounded_p, rounded_ratios
from lassoband.families import FAMILIES
from lassoband.reporting.paragraph import MOST_LISTED, category_of, is_treatment, listed
from lassoband_schemas.results import (
    Coefficient,
    Contrast,
    GroupTest,
    IntervalsResult,
    MethodResult,
    Statement,
)


def findings(result: IntervalsResult, own: MethodResult) -> list[Statement]:
    treatments = [entry for entry in own.coefficients if is_treatment(result, entry.name)]
    if len(treatments) > MOST_LISTED:
        treatments.sort(key=lambda entry: 2 if entry.p_value is None else entry.p_value)
    asked = {*result.named_groups, *result.treatments}
    groups = [group for group in separate_tests(result, own) if group.name in asked]
    found = [_treatment(result, entry) for entry in treatments[:MOST_LISTED]]
    found += _more(treatments, "treatments")
    found += [_group(result, group) for group in groups[:MOST_LISTED]] + _more(groups, "groups")
    for entry in own.contrasts[:MOST_LISTED]:
        p = "" if entry.p_value is None else f", p {_is(entry.p_value)}"
        found.append(Statement(text=f"Contrast {entry.name}: {_effect(result, entry)}{p}."))
    return [*found, *_more(own.contrasts, "contrasts"), *_signals(result, own)]


def separate_tests(result: IntervalsResult, own: MethodResult) -> list[GroupTest]:
    """The group tests, but for unasked ones of one coefficient, which repeat its row."""
    return [group for group in own.groups if group.size > 1 or group.name in result.named_groups]


def _treatment(result: IntervalsResult, entry: Coefficient) -> Statement:
    column, turn = category_of(entry.name, result.reference), None
    subject = f"{entry.name}, for each unit more"
    if column is not None:
        level = entry.name[len(column) + 1 : -1]
        subject, turn = f"{column}, {level} against {result.reference[column]}", {column: level}
    factors = [name.replace("[", "[[]") for pair in result.interactions for name in pair]
    if any(fnmatchcase(name, factor) for factor in factors for name in {column or "", entry.name}):
        subject += ", where what it interacts with is 0 or at its reference"
    verdict = _verdict(entry.p_adjusted, result.level)
    return Statement(text=f"{subject}: {_effect(result, entry)}{verdict}.", reference=turn)


def _group(result: IntervalsResult, group: GroupTest) -> Statement:
    outcome = _verdict(group.p_adjusted, result.level)[2:] or group.status.replace("_", " ")
    return Statement(text=f"Any effect of {group.name}: {outcome}.")


def _signals(result: IntervalsResult, own: MethodResult) -> Iterator[Statement]:
    kind = "Signal among the other predictors" if result.treatments else "Signal"
    for signal in (own.signals or [])[:MOST_LISTED]:
        columns = "at least one of " * (len(signal.columns) > 1) + listed(signal.columns)
        yield Statement(
            text=f"{kind}: {columns} has an effect (probability {signal.probability:.2f})."
        )
    yield from _more(own.signals or [], "signals")


def _effect(result: IntervalsResult, entry: Contrast) -> str:
    if entry.status != "ok" or entry.estimate is None or entry.lower is None or entry.upper is None:
        return entry.status.replace("_", " ")
    ratio = FAMILIES[result.model].ratio_name
    rounded = rounded_ratios if ratio else rounded_alike
    estimate, lower, upper = rounded(entry.estimate, entry.lower, entry.upper)
    measure = ratio or f"a difference in {result.response} of"
    return f"{measure} {estimate} ({result.level * 100:g}% interval {lower} to {upper})"


def _verdict(p_adjusted: float | None, level: float) -> str:
    if p_adjusted is None:
        return ""
    denial = "" if is_significant(p_adjusted, level) else "not "
    return f", adjusted p {_is(p_adjusted)}, {denial}significant"


def _is(p_value: float) -> str:
    text = rounded_p(p_value)
    return text if text.startswith("<") else f"= {text}"


def _more(entries: Sequence[object], noun: str) -> list[Statement]:
    more = len(entries) - MOST_LISTED
    return [Statement(text=f"There are {more:,} more {noun}.")] if more > 0 else []
