"""Rows that only summarise the others, and a read counter's totals among the genes."""

import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.tables.lookup import Lookup
from lassoband_schemas.errors import InputError

_SUM, _MEAN = r"totals?|sums?|summe|gesamt", r"means?|mittelwert|average|avg"
_STATISTICS: dict[str, Callable[[Floats], Any]] = {
    _SUM: np.nansum,
    _MEAN: np.nanmean,
    r"median": np.nanmedian,
    r"min(imum)?": np.nanmin,
    r"max(imum)?": np.nanmax,
    r"count|n": lambda values: np.isfinite(values).sum(),
    r"s\.?d|st(andar)?d?\.? ?(dev(iation)?)?": lambda values: np.nanstd(values, ddof=1),
    r"s\.?e\.?m?|st(andar)?d?\.? ?error": lambda v: (
        np.nanstd(v, ddof=1) / np.isfinite(v).sum() ** 0.5
    ),
    r"cv ?%?|%cv": lambda values: 100 * np.nanstd(values, ddof=1) / np.nanmean(values),
}
_CAPTION = r"((grand|overall|column) )?({})( ?\(n ?= ?\d{{1,9}}\))?[.:]?"
_SUMMARY = re.compile(_CAPTION.format("|".join(_STATISTICS)), re.I)
_PERSONAL = re.compile(r"\w\w?|max|min|sem", re.I)  # initials, and first names
_POOLED = ("total", "summe", "gesamt", "mean", "mittelwert", "average", "median")
_SUBTOTAL = re.compile(rf"(.+[ _])?(sub)?({'|'.join(_POOLED)})([ :(].*)?", re.I)
_COUNTER = re.compile(  # of HTSeq, STAR, featureCounts and HUMAnN
    r"(X?__?|N_)(no_?[fF]eature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique|unmapped"
    r"|multimapping)|no_feature|too_low_aQual|not_aligned|alignment_not_unique|Unassigned_[A-Z]\w+"
    r"|UNMAPPED|UNINTEGRATED|UNGROUPED"
)
_MOST_SUMMARIES = 20
_FEWEST_COLUMNS, _FEWEST_ROWS = 3, 5  # for a row with no telling name to match by more than chance
_SAMPLED_COLUMNS = 200
_FEWEST_GENES = 30


def counter_totals(names: list[str], genes: Floats | None, real: list[str]) -> list[str]:
    """The variables that count reads of no gene, and a first or last of `genes` that sums all."""
    totals = list(filter(_COUNTER.fullmatch, names))
    totals += ["ambiguous"] * ("no_feature" in totals and "ambiguous" in names)  # old HTSeq
    if genes is not None and len(names) >= _FEWEST_GENES and (sums := np.nansum(genes, 1)).all():
        totals += [names[at] for at in (0, -1) if np.allclose(2 * genes[:, at], sums, 1e-4, 0)]
    return sorted(set(totals) - Lookup(totals).matching_any(real), key=totals.index)


def count_samples(
    labels: list[str],
    numbers: Floats,
    texts: np.ndarray,
    place: Callable[[int], str],
    real: list[str],
    is_transposed: bool,
) -> int:
    """The number of rows before those that provably summarise them. A doubtful row is an error.

    `texts` are the other columns of text. `real` names the rows that the user vouches for, by
    label or by place.
    """

    def is_real(row: int) -> bool:
        return bool(Lookup([labels[row].strip(), place(row)]).matching_any(real))

    n = len(labels)
    for row in range(n - 1, max(0, n - _MOST_SUMMARIES), -1):
        label = labels[row].strip()
        if is_real(row) or (
            label and not (_SUMMARY.fullmatch(label) and labels.count(labels[row]) == 1)
        ):
            break
        is_bare = len(texts) > 0 and not any(map(str.strip, texts[:, row]))
        if _is_summary(label, numbers[: row + 1], is_bare):
            n = row
        elif not label:
            break
    last = labels[n - 1].strip()
    doubtful = _named_like_subtotals(labels[:n], texts)
    if _SUMMARY.fullmatch(last) and not _PERSONAL.fullmatch(last) and len(set(labels[:n])) == n:
        doubtful.append(n - 1)
    remedy = "List it in skip" if is_transposed else "Delete it"
    for row in doubtful:
        if not is_real(row):
            label = labels[row].strip()
            subject = (
                f"Column {label!r} is named"
                if is_transposed
                else f"{place(row).capitalize()} is called {label!r},"
            )
            raise InputError(
                f"{subject} like a summary of other samples. {remedy}; or, if it is a sample, "
                f"read the file with {label!r} in real."
            )
    if any(_equals(kind, numbers[:n]) for kind in (np.nanmean, np.nansum)) and not is_real(n - 1):
        where = place(n - 1) + f" ({last!r})" * bool(last and not is_transposed)
        raise InputError(
            f"The values in {where} are the means or totals of the other samples. {remedy}; or, "
            f"if it is a sample, read the file with {last or place(n - 1)!r} in real."
        )
    return n


def _is_summary(label: str, numbers: Floats, is_bare: bool) -> bool:
    """Whether the last row is what its label says. A bare row has none of the samples' text."""
    if not label:
        return _equals(np.nansum, numbers)
    if is_bare and not _PERSONAL.fullmatch(label):
        return True
    named = (
        kind
        for name, kind in _STATISTICS.items()
        if re.fullmatch(_CAPTION.format(name), label, re.I)
    )
    return _equals(next(named), numbers, is_named=True)


def _equals(statistic: Callable[[Floats], Any], numbers: Floats, is_named: bool = False) -> bool:
    """Whether the last row is this statistic of the others, up to rounding, wherever they vary."""
    matched = 0
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for column in numbers.T[:_SAMPLED_COLUMNS]:
            above, last = column[:-1], column[-1]
            if np.isfinite(last) and (spread := np.nanstd(above)) > 0:
                slack = (
                    0.05 * spread + 0.01 * min(abs(last), 10 * spread)
                    if is_named
                    else 0.01 * spread
                )
                if not abs(statistic(above) - last) <= slack:
                    return False
                matched += 1
    return matched > 0 if is_named else matched >= _FEWEST_COLUMNS and len(numbers) > _FEWEST_ROWS


def _named_like_subtotals(labels: list[str], texts: np.ndarray) -> list[int]:
    """The rows called Mean or the like among ids. In a category, "average" is a level."""
    text = "\n".join(labels).lower()
    if not any(word in text for word in _POOLED):  # far quicker than a match for each row
        return []
    found = [row for row, label in enumerate(labels) if _SUBTOTAL.fullmatch(label.strip()[:60])]
    if len(texts) > 1:  # "Total Raisin Bran" is a sample, if it has a value in every category
        found = [row for row in found if len(labels[row].split()) < 3 or not all(texts[:, row])]
    are_ids = 4 * len(found) < len(labels) and len(set(labels)) > len(labels) - max(len(found), 1)
    return found if are_ids else []
