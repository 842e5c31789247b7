"""The blocks of a scan put together, and the object that the library and the client return."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from html import escape

import numpy as np
import pandas as pd

from lassoband.core.frames import as_frame
from lassoband.core.version import __version__
from lassoband.reporting.multiplicity import benjamini_hochberg
from lassoband.reporting.paragraph import PER_SD, tell_roles
from lassoband.reporting.results import AS_TEXT
from lassoband.scans.blocks import Block, adjust, compact_columns, merge_sorted
from lassoband.scans.plan import ScanPlan
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.results import Imputed, Timing
from lassoband_schemas.scans import ScanAnalysis, ScanColumns, ScanPage, ScanResult, ScanSignal

_FIRST_PAGE, _SHOWN = 1000, 10
_RATIOS = {"ratio": "estimate", "ratio_lower": "lower", "ratio_upper": "upper"}
_PLACES = ["chromosome", "position", "start", "end", "allele", "other_allele"]
_SIGNAL_FIELDS = ["response", "lead", "columns", "probability", "least_correlation"]


@dataclass(frozen=True, repr=False, eq=False)
class Scan:
    """Many responses fitted against one X. `result` is the same answer as the HTTP API gives."""

    result: ScanResult
    pairs: pd.DataFrame  # `table`, with its index as the first two columns

    @cached_property
    def table(self) -> pd.DataFrame:
        """The pairs that pass `keep_below`, indexed by response and name, smallest p first."""
        return self.pairs.set_index(["response", "name"])

    @property
    def signals(self) -> pd.DataFrame:
        """The signals of every response, as `Fit.signals` has them, with a `response` column."""
        return _signals(self.result)

    @property
    def responses(self) -> pd.DataFrame:
        """For each response that was fitted: its rows `n`, its `model` and its own `notes`."""
        fitted = [vars(own) for own in self.result.responses if own.error is None]
        frame = pd.DataFrame(fitted, columns=["name", "n", "model", "notes"])
        return frame.set_index("name").rename_axis("response")

    @property
    def errors(self) -> dict[str, str]:
        """Why each response that failed did so."""
        return {own.name: own.error.detail for own in self.result.responses if own.error}

    @property
    def notes(self) -> list[str]:
        return self.result.notes

    @property
    def dropped_rows(self) -> list[str]:
        """The rows that no response uses."""
        return self.result.dropped_rows

    @property
    def imputed(self) -> Imputed | None:
        """What `missing="impute"` filled in and where, and the columns that it set aside."""
        return self.result.imputed

    @property
    def headline(self) -> str:
        """What was found. A signal can be clear although none of its correlated pairs is."""
        result, signals = self.result, self.result.signals
        in_responses = _count(len({signal.response for signal in signals}), "response")
        return (
            f"{result.method}: {len(result.responses):,} responses, n = {result.n:,}, "
            f"p = {result.p:,}. "
            + f"Found {_count(len(signals), 'signal')} in {in_responses}. "
            * bool(signals)
            + f"Of {result.n_tests:,} tests of single predictors, {result.n_discoveries:,} pass a "
            f"false discovery rate of {1 - result.level:.3g}."
            + " Covariates are not counted." * bool(result.covariates)
            + f" {result.partial}" * bool(result.partial)
        )

    @property
    def settings(self) -> str:
        """What was fitted, in a line."""
        result = self.result
        data = "Scan" + f" against {result.data_name}" * bool(result.data_name)
        kept = f"{len(self.pairs):,} pairs with p up to {result.keep_below:g} kept"
        terms = [*tell_roles(result, "phrase"), *[PER_SD] * result.per_sd]
        return "; ".join([data, *terms, kept, f"seed {result.seed}."])

    def first_pairs(self, top: int) -> pd.DataFrame:
        """The first rows of `pairs` that are not those of a covariate."""
        return self.pairs.iloc[
            np.flatnonzero(~self.pairs["name"].isin(self.result.covariates))[:top]
        ]

    def leading(self, top: int = _SHOWN) -> pd.DataFrame:
        """The first rows of `table` in its main columns, without the covariates."""
        effect = [*_RATIOS.values(), *(ratio for ratio in _RATIOS if ratio in self.pairs)]
        first = self.first_pairs(top).set_index(["response", "name"])
        return first[[*effect, "p_value", "p_adjusted"]]

    def __repr__(self) -> str:
        leading, notes = self.leading(), [f"Note: {note}" for note in self.notes]
        table = [leading.to_string(**AS_TEXT)] * bool(len(leading))
        return "\n".join([self.headline, *table, self.settings, *notes])

    def _repr_html_(self) -> str:
        lines = [self.settings, *(f"Note: {note}" for note in self.notes)]
        footer = "".join(f"<p>{escape(line)}</p>" for line in lines)
        return f"<p>{escape(self.headline)}</p>{self.leading().to_html(**AS_TEXT)}{footer}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def join_blocks(
    plan: ScanPlan, analysis: ScanAnalysis, blocks: Iterable[Block], timing: Timing
) -> Scan:
    """The result of these blocks. If they hold every response and all failed, it raises.

    The names in its pairs are categories, which take a fraction of the memory of text.
    """
    responses, signals, frames, notes, n_tests = [], [], [], dict.fromkeys(plan.notes), 0
    dropped = np.zeros(1, np.int64)
    for block in blocks:
        responses += block.summary.responses
        signals += block.summary.signals
        frames.append(compact_columns(block.pairs))
        notes |= dict.fromkeys(block.summary.notes)
        n_tests += block.summary.n_tests
        dropped = dropped + np.array(block.summary.dropped)
    failed = {own.name: own.error.detail for own in responses if own.error}
    if len(failed) == plan.n_responses:
        name, cause = next(iter(failed.items()))
        raise InputError(f"No response could be fitted. For {name!r}: {cause}")

    pairs = merge_sorted(frames)
    p_values, is_covariate = pairs["p_value"].to_numpy(), pairs["name"].isin(plan.covariates)
    tested, apart = (own.to_numpy() & ~np.isnan(p_values) for own in (~is_covariate, is_covariate))
    adjusted = adjust(p_values[tested], dropped, analysis.keep_below, n_tests)
    family = len(plan.covariates) * (len(responses) - len(failed))
    p_adjusted = np.full(len(pairs), np.nan)
    p_adjusted[tested], p_adjusted[apart] = adjusted, benjamini_hochberg(p_values[apart], family)
    pairs["p_adjusted"] = pd.Series(p_adjusted, copy=False)
    if with_ratios := [own.name for own in responses if own.model not in (None, "linear")]:
        has_ratio = pairs["response"].isin(with_ratios)
        with np.errstate(over="ignore"):
            for ratio, log in _RATIOS.items():
                pairs[ratio] = np.exp(pairs[log].where(has_ratio)).replace(np.inf, np.nan)
    pairs = pairs[[name for name in ScanColumns.model_fields if name in pairs]]

    n_discoveries = int((adjusted <= 1 - analysis.level).sum())
    shorter = [own.name for own in responses if own.n is not None and own.n < plan.n]
    remarks = {
        f"These responses could not be fitted: {name_some([*failed])}.": failed,
        f"These responses have missing values, and use their own rows: {name_some(shorter)}.": (
            shorter
        ),
        "Every kept pair is a discovery, so there may be more. Raise keep_below to see them.": (
            0 < n_discoveries == len(adjusted) < n_tests
            and analysis.keep_below * n_tests / (n_discoveries + 1) < 1 - analysis.level
        ),
    }
    options = analysis.method
    result = ScanResult(
        **dict(plan.account),
        covariates=plan.covariates,
        n=plan.n,
        p=plan.p,
        n_responses=plan.n_responses,
        method=options.name,
        options=options.model_dump(mode="json", exclude={"name", "correction", "family"}),
        level=analysis.level,
        seed=analysis.seed,
        keep_below=analysis.keep_below,
        version=__version__,
        dropped_rows=plan.dropped_rows,
        notes=[*notes, *(remark for remark, applies in remarks.items() if applies)],
        n_tests=n_tests,
        n_discoveries=n_discoveries,
        responses=responses,
        signals=signals,
        table=page_of(pairs, 0, _FIRST_PAGE),
        timing=timing,
    )
    if len(responses) < plan.n_responses:
        result.partial = (
            f"This result holds {len(responses):,} of {plan.n_responses:,} responses, and corrects "
            "over those alone."
        )
    return Scan(result, pairs)


def tidy_signals(result: ScanResult) -> pd.DataFrame:
    """The signals for a CSV file, with the members of each between semicolons."""
    signals = _signals(result)
    return signals.assign(columns=signals["columns"].map("; ".join))


def _signals(result: ScanResult) -> pd.DataFrame:
    signals = as_frame(result.signals, ScanSignal).reset_index(drop=True)
    ratios = [] if result.table.columns.ratio is None else list(_RATIOS)
    places = _PLACES if signals["chromosome"].notna().any() else []
    return signals[[*_SIGNAL_FIELDS, "estimate", "lower", "upper", "std_error", *ratios, *places]]


def page_of(pairs: pd.DataFrame, offset: int, limit: int) -> ScanPage:
    shown = pairs.iloc[offset : offset + limit]
    columns = shown.astype(object).where(shown.notna(), None).to_dict("list")
    return ScanPage(total=len(pairs), offset=offset, columns=ScanColumns(**columns))
