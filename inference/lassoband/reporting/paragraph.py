"""What was fitted, in words: a line to go under a table, and a paragraph for a paper."""

from collections.abc import Callable, Sequence

from lassoband.families import FAMILIES
from lassoband_schemas.results import IntervalsResult, MethodResult

_MOST_LISTED = 12
_MODELS = {
    "linear": "linear regression",
    "logistic": "logistic regression",
    "poisson": "Poisson regression",
    "cox": "Cox regression",
}
_CORRECTIONS = {
    "holm": "Holm's method",
    "bh": "the Benjamini–Hochberg method",
    "max_t": "the max-T method",
}


def describe_fit(result: IntervalsResult, own: MethodResult) -> str:
    """The settings behind one method's table, in a line."""
    correction = own.options.get("correction")
    parts = [
        _MODELS[result.model].capitalize()
        + (f" on {result.data_name}" if result.data_name else ""),
        result.treatments and f"treatments {_listed(result.treatments)}",
        result.adjust_for and f"adjusted for {_listed(result.adjust_for)}",
        result.event and f"events in {result.event}",
        result.offset and f"offset {result.offset}",
        result.weights and f"weighted by {result.weights}",
        result.cluster and f"clustered by {result.cluster}",
        f"p adjusted by {_CORRECTIONS[correction]}" if correction else "no p-values",
        f"seed {result.seed}",
    ]
    return "; ".join(str(part) for part in parts if part) + "."


def describe_signals(own: MethodResult) -> list[str]:
    """A line for each of the clearest signals."""
    signals, lines = own.signals or [], []
    for signal in signals[:_MOST_LISTED]:
        columns = "at least one of " * (len(signal.columns) > 1) + _listed(signal.columns)
        lines.append(f"Signal: {columns} has an effect (probability {signal.probability:.2f}).")
    more = len(signals) - _MOST_LISTED
    return lines + [f"There are {more:,} more signals."] * (more > 0)


def methods_paragraph(result: IntervalsResult, methods: Sequence[MethodResult]) -> str:
    """How `methods`, which are some of the result's, were fitted. Failed ones are left out."""
    sentences = _data(result)
    for own in methods:
        if own.error is None:
            sentences += _method(result, own)
    sentences.append(f"We used lassoband {result.version}, with the random seed {result.seed}.")
    return " ".join(sentences)


def _data(result: IntervalsResult) -> list[str]:
    sentences = [
        f"We fitted a {_MODELS[result.model]} of {result.response} on {result.p:,} "
        f"predictor{'s' * (result.p > 1)}, with {result.n:,} observations."
    ]
    if dropped := len(result.dropped_rows):
        sentences.append(f"We left out {dropped:,} more that had missing values.")
    if result.treatments:
        sentences.append(
            f"The effects of interest, which every model included, were those of "
            f"{_listed(result.treatments)}."
        )
    if result.adjust_for:
        sentences.append(f"Every model included {_listed(result.adjust_for)}, with no penalty.")
    if result.event:
        sentences.append(f"Events and censored times were told apart by {result.event}.")
    if result.offset:
        sentences.append(f"The linear predictor had {result.offset} as an offset.")
    if result.weights:
        sentences.append(f"Observations had the sampling weights {result.weights}.")
    if ratio := FAMILIES[result.model].ratio_name:
        sentences.append(f"Effects are given as {ratio}s.")
    if result.cluster:
        sentences.append(f"Standard errors were clustered by {result.cluster}.")
    return sentences


def _method(result: IntervalsResult, own: MethodResult) -> list[str]:
    kind = "credible" if own.method == "bayesian_lasso" else "confidence"
    reach = "Simultaneous" if result.simultaneous else "Pointwise"
    source = _SOURCES.get(own.method, lambda *_: f"the method {own.label}")(result, own)
    sentences = [f"{reach} {result.level * 100:g}% {kind} intervals came from {source}."]
    if correction := own.options.get("correction"):
        family = "all predictors" if own.options.get("family") == "all" else "the reported ones"
        if result.treatments:
            has_others = any(not _is_treatment(result, entry.name) for entry in own.coefficients)
            family = "the effects of interest" + f", and for the others over {family}," * has_others
        sentences.append(f"P-values were adjusted over {family} by {_CORRECTIONS[correction]}.")
    if own.signals:
        sentences.append(
            "Signals were defined as small sets of correlated predictors with a high posterior "
            "probability that at least one has an effect."
        )
    return sentences


def _is_treatment(result: IntervalsResult, name: str) -> bool:
    """The indicators of a category are named like `diet[fat]`."""
    return name in result.treatments or name.partition("[")[0] in result.treatments


def _model_averaged(result: IntervalsResult, own: MethodResult) -> str:
    robust: bool | None = own.options.get("robust")
    errors = {
        None: "the larger of the classical and the sandwich variance",
        True: "sandwich variances",
        False: "classical variances",
    }[robust]
    if robust is None and result.model in ("logistic", "cox"):
        errors = errors if result.cluster or result.weights else "the model's variances"
    if "background_share" not in own.diagnostics:  # nothing was averaged
        errors = "sandwich variances" if result.cluster or result.weights else errors
        return f"one fit of all the predictors, with {errors}"
    if share := own.diagnostics["background_share"]:
        errors += (
            ", allowing for a background of many small effects that took an estimated "
            f"{share:.0%} of the variance"
        )
    return (
        "model averaging: each coefficient was estimated beside its most correlated predictors, "
        "and averaged over sets of further predictors drawn from a spike-and-slab posterior, "
        f"with {errors}"
    )


def _desparsified(result: IntervalsResult, own: MethodResult) -> str:
    options = own.options
    start = "a cross-validated lasso"
    if options.get("initial") == "scaled_lasso":
        start = "the scaled lasso (Sun and Zhang 2012)"
    elif options.get("penalty"):
        start = f"a lasso with the penalty {options['penalty']:g}"
    text = f"the de-sparsified lasso (van de Geer et al. 2014), starting from {start}"
    if not own.tuning.get("penalty"):
        text = "one fit of all the predictors, with no penalty"
    if options.get("robust"):
        text += ", with robust standard errors"
    if options.get("bootstrap"):
        text += (
            f", with quantiles from {options['resamples']:,} resamples of the "
            f"{options['bootstrap']} bootstrap (Dezeure, Bühlmann and Zhang 2017)"
        )
    return text


def _bayesian_lasso(result: IntervalsResult, own: MethodResult) -> str:
    selection = " with a point mass at zero" * bool(own.options.get("selection"))
    return (
        f"the Bayesian lasso (Park and Casella 2008){selection}, as equal-tailed intervals of "
        f"{own.diagnostics['draws']:,} posterior draws"
    )


def _adaptive(result: IntervalsResult, own: MethodResult) -> str:
    bootstrap = "residual bootstrap"
    if own.method == "adaptive_perturbation":
        bootstrap = "perturbation bootstrap (Das, Gregory and Lahiri 2019)"
    return (
        f"the cross-validated adaptive lasso (Zou 2006), as {own.options['interval']} intervals "
        f"of {own.options['resamples']:,} resamples of the {bootstrap}"
    )


_SOURCES: dict[str, Callable[[IntervalsResult, MethodResult], str]] = {
    "model_averaged": _model_averaged,
    "desparsified": _desparsified,
    "bayesian_lasso": _bayesian_lasso,
    "adaptive_residual": _adaptive,
    "adaptive_perturbation": _adaptive,
}


def _listed(names: Sequence[str]) -> str:
    if len(names) > _MOST_LISTED:
        names = [*names[: _MOST_LISTED - 1], f"{len(names) - _MOST_LISTED + 1:,} other columns"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
