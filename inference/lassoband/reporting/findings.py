"""What a method found, in sentences: first what was asked, and then what the data chose."""

from collections.abc import Iterator, Sequence

from lassoband.core.frames import is_significant
from lassoband.core.rounding import rounded_p
from lassoband.families.naming import ratio_name
from lassoband.reporting.first_stage import tell_first_stage
from lassoband.reporting.marginal import tell_associated
from lassoband.reporting.paragraph import MOST_LISTED, category_of, effect_of, is_treatment, listed
from lassoband_schemas.results import (
    Coefficient,
    GroupTest,
    Interaction,
    IntervalsResult,
    MethodResult,
    Statement,
)

_MOST_INTERACTIONS = 3  # of one treatment


def findings(result: IntervalsResult, own: MethodResult) -> list[Statement]:
    products = {entry.name for entry in result.treatment_interactions}
    treatments = [
        entry
        for entry in (own.coefficients if result.treatments else [])
        if is_treatment(result, entry.name) and entry.name not in products
    ]
    if len(treatments) > MOST_LISTED:
        treatments.sort(key=_p_or_last)
    asked = {*result.named_groups, *result.treatments}
    groups = [group for group in separate_tests(result, own) if group.name in asked]
    found = [line for entry in treatments[:MOST_LISTED] for line in _treatment(result, own, entry)]
    found += _more(treatments, "treatments")
    if own.diagnostics.get("first_stage_f") is not None:
        is_unbounded = own.coefficients[0].status == "unbounded"
        found.append(Statement(text=tell_first_stage(own.diagnostics, is_unbounded)))
    found += [_group(result, group) for group in groups[:MOST_LISTED]] + _more(groups, "groups")
    averages = {entry.average for entry in result.treatment_interactions}
    contrasts = [entry for entry in own.contrasts if entry.name not in averages]
    for entry in contrasts[:MOST_LISTED]:
        text = f"Contrast {entry.name}: {effect_of(result, entry)}{_unadjusted(entry.p_value)}."
        found.append(Statement(text=text))
    found += [*_more(contrasts, "contrasts"), *_signals(result, own), *_hidden(result, own)]
    return found + tell_associated(result, own)


def separate_tests(result: IntervalsResult, own: MethodResult) -> list[GroupTest]:
    """The group tests, but for unasked ones of one coefficient, which repeat its row."""
    return [group for group in own.groups if group.size > 1 or group.name in result.named_groups]


def _treatment(
    result: IntervalsResult, own: MethodResult, entry: Coefficient
) -> Iterator[Statement]:
    """With interactions its average effect comes first, since its coefficient can mislead."""
    subject, turn = f"{entry.name}, {_step(result, entry.name)}", None
    if (column := category_of(entry.name, result.reference)) is not None:
        subject = f"{column}, {_step(result, entry.name)}"
        turn = {column: entry.name[len(column) + 1 : -1]}
    told = f"{effect_of(result, entry)}{_verdict(entry.p_adjusted, result.level)}."
    products = [one for one in result.treatment_interactions if one.treatment == entry.name]
    if not products:
        yield Statement(text=f"{subject}: {told}", reference=turn)
        return
    others = list(dict.fromkeys(_column_of(result, one.other) for one in products))
    if average := next((one for one in own.contrasts if one.name == products[0].average), None):
        effect = effect_of(result, average) + _unadjusted(average.p_value)
        text = f"{subject}, on average over {listed(others)}: {effect}."
        yield Statement(text=text, reference=turn)
        subject, turn = f"The coefficient {entry.name} is that effect", None
    else:
        subject += ","
    yield Statement(
        text=f"{subject} only where {_origin(result, products)}: {told}", reference=turn
    )
    yield from _interactions(result, own, products)


def _origin(result: IntervalsResult, products: list[Interaction]) -> str:
    """Where all of a treatment's products vanish."""
    means = {_column_of(result, one.other): one.mean for one in products}
    places = [
        f"{column} is {result.reference.get(column, f'0 (its mean is {mean:.3g})')}"
        for column, mean in means.items()
    ]
    if len(places) > _MOST_INTERACTIONS:
        return f"all {len(places):,} columns that it interacts with are 0 or at their reference"
    return listed(places)


def _interactions(
    result: IntervalsResult, own: MethodResult, products: list[Interaction]
) -> Iterator[Statement]:
    others = {one.name: one.other for one in products}
    entries = sorted((entry for entry in own.coefficients if entry.name in others), key=_p_or_last)
    ratio = ratio_name(result)
    measure = f"its {ratio} is multiplied by" if ratio else "its effect changes by"
    for entry in entries[:_MOST_INTERACTIONS]:
        other, verdict = others[entry.name], _verdict(entry.p_adjusted, result.level)
        if other == products[0].treatment:
            subject, effect = "Its square", effect_of(result, entry)
        else:
            subject = f"Its interaction with {_column_of(result, other)}, {_step(result, other)}"
            effect = effect_of(result, entry, measure)
        yield Statement(text=f"{subject}: {effect}{verdict}.")
    if (more := len(entries) - _MOST_INTERACTIONS) > 0:
        yield Statement(text=f"The table has {more:,} more of its interactions, with larger p.")


def _column_of(result: IntervalsResult, name: str) -> str:
    return category_of(name, result.reference) or name


def _step(result: IntervalsResult, name: str) -> str:
    """What a coefficient compares, such as "placebo against drug"."""
    if (column := category_of(name, result.reference)) is not None:
        return f"{name[len(column) + 1 : -1]} against {result.reference[column]}"
    return f"for each {'standard deviation' if result.per_sd else 'unit'} more"


def _group(result: IntervalsResult, group: GroupTest) -> Statement:
    outcome = _verdict(group.p_adjusted, result.level)[2:] or group.status.replace("_", " ")
    return Statement(text=f"Any effect of {group.name}: {outcome}.")


def _signals(result: IntervalsResult, own: MethodResult) -> Iterator[Statement]:
    kind = "Signal among the other predictors" if result.treatments else "Signal"
    for signal in (own.signals or [])[:MOST_LISTED]:
        is_set, step = len(signal.columns) > 1, _step(result, signal.lead)
        columns = "at least one of " * is_set + listed(signal.columns)
        lead = f"With {signal.lead} standing for the set, for" if is_set else "For"
        place = ""
        if signal.chromosome is not None:
            place = f" on chromosome {signal.chromosome}"
            place += f" at {signal.position:,}" if signal.position else ""
            step = step.replace("unit more", f"copy of {signal.allele}")
        yield Statement(
            text=f"{kind}{place}: {columns} has an effect (probability {signal.probability:.2f}). "
            f"{lead} {step.removeprefix('for ')}: {effect_of(result, signal)}."
        )
    yield from _more(own.signals or [], "signals")


def _hidden(result: IntervalsResult, own: MethodResult) -> Iterator[Statement]:
    """Why the table can seem to deny a signal."""
    members = {name for signal in own.signals or [] for name in signal.columns}
    names = [
        entry.name
        for entry in own.coefficients
        if entry.name in members and (entry.lower or 0) < 0 < (entry.upper or 0)
    ]
    if names:
        which = listed(names) if len(names) <= 3 else f"{len(names):,} of the signals' columns"
        no_effect = "a ratio of 1" if ratio_name(result) else "zero"
        yield Statement(
            text=f"For {which} the table's interval holds {no_effect}, because it asks what one "
            "column adds when those that resemble it are held fixed; the interval to quote is the "
            "signal's own."
        )


def _p_or_last(entry: Coefficient) -> float:
    return 2 if entry.p_value is None else entry.p_value


def _unadjusted(p_value: float | None) -> str:
    return "" if p_value is None else f", p {_is(p_value)}"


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
