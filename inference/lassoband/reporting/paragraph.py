"""What was fitted, in words: a line to go under a table, and a paragraph for a paper."""

import re
from collections.abc import Collection, Sequence
from typing import Literal

from lassoband.core.rounding import rounded_bounds
from lassoband.families import FAMILIES
from lassoband.families.naming import is_matched, ratio_name
from lassoband_schemas.options import as_fitted
from lassoband_schemas.options.base import Fitted
from lassoband_schemas.results import Contrast, IntervalsResult, MethodResult, Signal
from lassoband_schemas.roles import ROLES, Roles

MOST_LISTED = 12
WITH_INTERVAL = ("ok", "unbounded")  # statuses
PER_SD = "effects of numeric columns per standard deviation"
_MODELS = {
    "linear": "linear regression",
    "logistic": "logistic regression",
    "poisson": "Poisson regression",
    "cox": "Cox regression",
}


def describe_fit(result: IntervalsResult, own: MethodResult) -> str:
    """The settings behind one method's table, in a line."""
    correction = as_fitted(own.method, own.options).adjusted_by
    parts = [
        _model(result).capitalize() + (f" on {result.data_name}" if result.data_name else ""),
        *tell_roles(result, "phrase"),
        *[PER_SD] * result.per_sd,
        *["blanks imputed"] * bool(result.imputed and result.imputed.cells),
        *([f"signals at a false discovery rate of {q:g}"] if (q := own.options.get("fdr")) else []),
        f"p adjusted by {correction}" if correction else "no p-values",
        f"seed {result.seed}",
    ]
    return "; ".join(parts) + "."


def methods_paragraph(result: IntervalsResult, methods: Sequence[MethodResult]) -> str:
    """How `methods`, which are some of the result's, were fitted. Failed ones are left out."""
    sentences = _data(result)
    for own in methods:
        if own.error is None:
            sentences += _method(result, own)
    sentences.append(f"We used lassoband {result.version}, with the random seed {result.seed}.")
    return " ".join(sentences)


def _model(result: IntervalsResult) -> str:
    return "conditional logistic regression" if is_matched(result) else _MODELS[result.model]


def _data(result: IntervalsResult) -> list[str]:
    modelled = result.outcome.column if result.outcome and is_matched(result) else result.response
    sentences = [
        f"We fitted a {_model(result)} of {modelled} on {result.p:,} "
        f"predictor{'s' * (result.p > 1)}, with {result.n:,} observations."
    ]
    if dropped := len(result.dropped_rows):
        cause = "missing values" + " or a weight of zero" * bool(result.weights)
        cause += ", or that their level's own effect accounted for" * bool(
            result.absorb or result.strata
        )
        sentences.append(f"We left out {dropped:,} more that had {cause}.")
    sentences += _imputation(result)
    sentences += [*_outcome(result), *tell_roles(result, "sentence"), *_terms(result)]
    if ratio := ratio_name(result):
        sentences.append(f"Effects are given as {ratio}s.")
    return sentences + [f"We give the {PER_SD}."] * result.per_sd


def _imputation(result: IntervalsResult) -> list[str]:
    if (imputed := result.imputed) is None:
        return []
    sentences = []
    if imputed.set_aside:
        sentences.append(
            f"We set aside {listed(imputed.set_aside)}, where more than half of the values were "
            "missing."
        )
    if imputed.cells:
        flattened = FAMILIES[result.model].attenuation(1.0) > 0
        sentences.append(
            f"We imputed {imputed.cells:,} of the predictors' values ({100 * imputed.share:.2g}%) "
            "by regression calibration: each was replaced by its expected value given the "
            "observation's other predictors, under normal models that were fitted by the EM "
            "algorithm without the response. The intervals allow for the error of these values"
            f"{', and the estimates for the attenuation that it causes' * flattened}. This "
            "assumes that whether a value is missing depends neither on that value nor on the "
            "response, given the other predictors."
        )
    return sentences


def _outcome(result: IntervalsResult) -> list[str]:
    if (outcome := result.outcome) is None:
        return []
    event = f"The event was {outcome.event} in {outcome.column}, which {outcome.count:,} had"
    is_timed = outcome.column != result.response and not outcome.is_matched
    rest = "were censored" if is_timed else f"had {outcome.other}"
    return [event + f"; the other {result.n - outcome.count:,} {rest}" * bool(outcome.other) + "."]


def _terms(result: IntervalsResult) -> list[str]:
    levels = [f"{level} for {name}" for name, level in result.reference.items()]
    contrasts = [f"{name} ({terms})" for name, terms in result.contrast_terms.items()]
    told = {
        "Categories were compared with a reference level: {}.": levels,
        "The predictors included products: {}.": [*map(" × ".join, result.interactions)],
        "The coefficient of a treatment in a product is its effect where the other column is zero; "
        "this applies to {}.": [*dict.fromkeys(e.treatment for e in result.treatment_interactions)],
        "We tested these groups of predictors for any effect, with Holm's correction over the "
        "groups: {}.": result.named_groups,
        "We estimated these contrasts, with no correction: {}.": contrasts,
    }
    return [sentence.format(listed(names)) for sentence, names in told.items() if names]


def tell_roles(result: Roles, form: Literal["phrase", "sentence"]) -> list[str]:
    """The words that the table of roles has for each role that was given."""
    worded = ((getattr(ROLES[field], form), names) for field, names in result.given_roles())
    return [words.format(listed(names)) for words, names in worded if words]


def _method(result: IntervalsResult, own: MethodResult) -> list[str]:
    options = as_fitted(own.method, own.options)
    reach = "Simultaneous" if result.simultaneous else "Pointwise"
    fitted = Fitted(
        result.model, own.tuning, own.diagnostics, bool(result.cluster or result.weights)
    )
    sentences = [
        f"{reach} {result.level * 100:g}% {options.interval_kind} intervals came from "
        f"{options.describe(fitted)}."
    ]
    if (f := own.diagnostics.get("first_stage_f")) is not None:
        is_split = own.diagnostics["instruments_combined"] == "on earlier rows"
        sentences[0] = (
            f"The {result.level * 100:g}% confidence interval inverted the test of Anderson and "
            "Rubin (1949), which holds however weak the instruments are."
            + " They were combined into one, with each row's weights learned on other rows."
            * is_split
            + f" The first-stage F was {f:,.1f}. The instrument's slopes came from "
            f"{options.describe(fitted)}."
        )
    elif correction := options.adjusted_by:
        family = "all predictors" if options.adjusts_over_all else "the reported ones"
        if result.treatments:
            has_others = any(not is_treatment(result, entry.name) for entry in own.coefficients)
            family = "the effects of interest" + f", and for the others over {family}," * has_others
        sentences.append(f"P-values were adjusted over {family} by {correction}.")
    remedies = []
    if order := own.tuning.get("autoregression_order"):
        remedies.append(
            f"the observations were first whitened by an autoregression of order {order}"
        )
    if blocks := own.tuning.get("time_blocks"):
        remedies.append(f"errors were clustered by {blocks:,} stretches of adjacent observations")
    if remedies:
        sentences.append(f"To allow for serial correlation, {', and '.join(remedies)}.")
    sentences += _screening(own) if own.n_unlisted else []
    if own.signals:
        sentences.append(
            "Signals were defined as small sets of correlated predictors with a high posterior "
            "probability that at least one has an effect"
            + (f", at a false discovery rate of {q:g}." if (q := own.options.get("fdr")) else ".")
        )
        told = [f"{_in_brief(one)}, {effect_of(result, one)}" for one in own.signals[:MOST_LISTED]]
        count = f"{len(own.signals):,} signal{'s' * (len(own.signals) > 1)}"
        first = f", of which the clearest {MOST_LISTED} were" * (len(own.signals) > MOST_LISTED)
        sentences.append(f"We found {count}{first}: {'; '.join(told)}.")
    return sentences


def _screening(own: MethodResult) -> list[str]:
    test = "Every predictor had a score test of its own, with any missing value at its mean"
    if own.diagnostics["kinship_share"]:
        count = own.diagnostics["kinship_columns"]
        test += f", in a mixed model with the kinship from {count:,} of them"
        test += " and its own chromosome left out" * bool(own.diagnostics["parts_left_out"])
    fitted = (
        f"The {len(own.coefficients):,} that could matter, and only those, were fitted together, "
        "with the prior odds of all predictors, and any missing call imputed from nearby markers."
    )
    return [f"{test}.", *[fitted] * (own.signals is not None)]


def _in_brief(signal: Signal) -> str:
    return signal.lead + f" for a set of {len(signal.columns):,}" * (len(signal.columns) > 1)


def effect_of(result: IntervalsResult, entry: Contrast, measure: str | None = None) -> str:
    """An estimate with its interval. `measure` says what it is, unless it is a plain effect."""
    if entry.status not in WITH_INTERVAL or entry.estimate is None:
        return entry.status.replace("_", " ")
    ratio = ratio_name(result)
    estimate, lower, upper = rounded_bounds(entry.estimate, entry.lower, entry.upper, bool(ratio))
    measure = measure or ratio or f"a difference in {result.response} of"
    if entry.lower is None and entry.upper is None:  # it may still leave out a stretch around zero
        return f"{measure} {estimate} (its {result.level * 100:g}% interval has no bounds)"
    return f"{measure} {estimate} ({result.level * 100:g}% interval {lower} to {upper})"


def is_treatment(result: IntervalsResult, name: str) -> bool:
    """Whether a coefficient is that of a treatment, or of one of its levels."""
    term = re.sub(r"\[[^:]*\](?=:|$)", "", name)  # of a product, such as `arm[b]:site[2]`
    treatments = result.treatments
    return name in treatments or term in treatments or category_of(name, treatments) is not None


def category_of(name: str, categories: Collection[str]) -> str | None:
    """The one of `categories` that has this indicator, which is named like `diet[fat]`."""
    stems = (name[:at] for at, letter in enumerate(name) if letter == "[")
    is_indicator = name.endswith("]") and "]:" not in name  # and no product of one
    return next((stem for stem in stems if stem in categories and is_indicator), None)


def listed(names: Sequence[str]) -> str:
    if len(names) > MOST_LISTED:
        names = [*names[: MOST_LISTED - 1], f"{len(names) - MOST_LISTED + 1:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
