"""Columns of a transposed file that hold numbers and yet are no samples."""

import re
import warnings
from collections import defaultdict

import numpy as np
import pandas as pd

from lassoband.core.arrays import Floats, Mask
from lassoband.tables.lookup import Lookup
from lassoband_schemas.errors import InputError, name_some

_SAMPLED_CELLS = 100_000
_FEWEST = 5  # samples, and variables, from which to tell what is usual
_FEWEST_IN_BLOCK = 4
_MANY = 100  # variables, from which a correlation or a share is precise
_MOST = 0.6  # the share of the variables that counts as most of them
# Distances from a variable's median, in interquartile ranges. Five are 6.7 sd of a normal.
_FAR = 5
_FAR_IF_RELATED = 12  # the worst array of Scheetz et al. (2006) lies at 5
_FAR_IF_ALL_AGREE = 2  # for a row that is unrelated to samples which all rank the variables alike
_ALIKE = 0.7  # a rank correlation that samples of one kind of tissue pass
_SKEW_ALLOWANCE = 6  # how many times farther a skewed value may lie before its logarithm is taken
_BOUNDARY = re.compile(r"[ _.:|-]+")
_MEASURE = re.compile(
    r"intensit|lfq|ibaq|peptide|spectr|abundance|quantity|area|height|count(?!r?y)"
    r"|[fr]pkm|tpm|cpm|p.?val|detection|signal|coverage|norm(?!al\b|al_)|scaled|unique|beads"
    r"|unmethylated|(?<![a-z])(?:ratio|raw|std|expr|reads|calls?(?![a-z]))",
    re.I,
)
_SCALE_RATIO = 30  # blocks whose values differ by more than this measure different things
_WORDS = 6  # of a name, at either end, that may say what its block measures


def refuse_blocks(samples: list[str], numbers: Floats, real: list[str]) -> None:
    """Refuse several sets of columns for the same samples, as in "Peptides A" and "Intensity A".

    "Tumour A" and "Normal A" are named alike, so the sets must also differ in what their names
    say was measured, or grossly in their values.
    """
    if len(Lookup(samples).matching_any(real)) == len(samples):
        return
    for blocks in _parallel_blocks(samples):
        measures = {frozenset(_MEASURE.findall(pattern.lower())) for pattern in blocks}
        sizes = [_typical_size(numbers[rows[:50], :200]) for rows in blocks.values()]
        if len(measures) > 1 or max(sizes) > _SCALE_RATIO * min(sizes) > 0:
            patterns = [pattern for pattern in blocks if pattern != "*"]
            shown = ", ".join(map(repr, patterns[:20])) + " and the bare names" * ("*" in blocks)
            raise InputError(
                f"The file has {len(blocks)} blocks of columns for the same "
                f"{len(blocks[patterns[0]])} samples: {shown}. Choose one with keep, as in "
                f"keep={patterns[-1]!r}, or leave the others out with skip. If each column is a "
                "sample of its own, read the file with real='*'."
            )


def _parallel_blocks(samples: list[str]) -> list[dict[str, list[int]]]:
    """Sets of patterns whose * stands for the same names, with their rows; the largest first."""
    blocks: dict[str, dict[str, int]] = defaultdict(dict)
    for row, name in enumerate(samples):
        cuts = list(_BOUNDARY.finditer(name[:200]))
        for cut in cuts[:_WORDS]:
            blocks[f"{name[: cut.end()]}*"][name[cut.end() :]] = row
        for cut in cuts[-_WORDS:]:
            blocks[f"*{name[cut.start() :]}"][name[: cut.start()]] = row
    bare = {name: row for row, name in enumerate(samples)}
    parallel: dict[frozenset[str], dict[str, list[int]]] = defaultdict(dict)
    for pattern, rows in blocks.items():
        if len(rows) >= _FEWEST_IN_BLOCK:
            if rows.keys() <= bare.keys():
                parallel[frozenset(rows)]["*"] = [bare[name] for name in rows]
            parallel[frozenset(rows)][pattern] = list(rows.values())
    found = sorted(parallel.items(), key=lambda item: (-len(item[0]), -len(item[1])))
    return [blocks for _, blocks in found if len(blocks) > 1][:1]


def _typical_size(values: Floats) -> float:
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(np.median(sizes)) if len(sizes) else 0.0


def refuse_odd_samples(samples: list[str], numbers: Floats, real: list[str]) -> None:
    """Refuse the rows of `numbers` that are unlike all the others across most variables."""
    if min(numbers.shape) < _FEWEST:
        return
    n_sampled = max(_SAMPLED_CELLS // len(numbers), 30)
    values = numbers[:, :: numbers.shape[1] // min(n_sampled, 500) + 1]
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        is_odd = _is_unlike(values) | _is_evenly_spaced(values) | _is_pooled(values)
        is_odd |= _is_constant(values) | _has_one_sign(values)
    odd = [samples[row] for row in np.flatnonzero(is_odd)]
    vouched = Lookup(odd).matching_any(real)
    if odd := [name for name in odd if name not in vouched]:
        raise InputError(
            f"Unlike the samples across most variables, so probably annotation: {name_some(odd)}. "
            "List such columns in skip, or the samples in keep; labels chooses the column that "
            "names the variables. If they are samples, list them in real."
        )


def _is_unlike(values: Floats) -> Mask:
    """Which rows lie far from the others, the farther the more they rise and fall with them.

    A library that was sequenced ten times as deeply is far too, but it ranks the genes as the
    others do, and even a failed array does so more than by chance.
    """
    distances = _distances(values)
    if (values < 0).mean() < 0.01:  # counts and intensities, whose outliers are usual
        distances = np.maximum(_distances(np.arcsinh(values)), distances / _SKEW_ALLOWANCE)
    likeness = _likeness(values)
    usual, by_chance = np.median(likeness), min(2.5 / values.shape[1] ** 0.5, 0.85)
    is_related = (usual > 0.3) & (likeness > by_chance)
    allowed = np.select(
        [is_related & (likeness > usual / 2), is_related, usual > 0.8 and by_chance < 0.5],
        [np.inf, _FAR_IF_RELATED, _FAR_IF_ALL_AGREE],
        _FAR,
    )
    counts = np.maximum(np.isfinite(distances).sum(axis=1), _FEWEST)
    is_far = (distances > allowed[:, None]).sum(axis=1) > _MOST * counts
    # Counts vary so much that nothing lies far, but their samples all rank the genes alike. A
    # library that failed ranks nothing, as it is mostly zeros.
    is_filled = (np.abs(values) > 0).sum(axis=1) > max(_MANY, _MOST * values.shape[1])
    is_unrelated = is_filled & (likeness < by_chance) & (np.quantile(likeness, 0.25) > _ALIKE)
    return np.asarray(is_far | is_unrelated)


def _distances(values: Floats) -> Floats:
    """From each variable's median. One that is mostly constant borrows the others' spread."""
    lower, median, upper = np.nanquantile(values, [0.25, 0.5, 0.75], axis=0)
    spread = upper - lower
    borrowed = np.median(spread[spread > 0]) if (spread > 0).any() else 1.0
    return np.asarray(np.abs(values - median) / np.where(spread > 0, spread, borrowed))


def _likeness(values: Floats) -> Floats:
    """The correlation of each row's ranking of the variables with that of the other rows."""
    ranks = pd.DataFrame(values).rank(axis=1, pct=True).to_numpy()
    own = np.nan_to_num(ranks - np.nanmean(ranks, axis=1, keepdims=True))
    others = (own.sum(axis=0) - own) * np.isfinite(ranks)
    norms = np.linalg.norm(own, axis=1) * np.linalg.norm(others, axis=1)
    return np.asarray(np.nan_to_num((own * others).sum(axis=1) / norms))


def _is_evenly_spaced(values: Floats) -> Mask:
    """Which rows rise or fall in equal steps, as wavelengths and row numbers do."""
    steps = np.diff(values)
    is_even = (np.abs(steps / steps.mean(axis=1, keepdims=True) - 1) < 0.05).all(axis=1)
    return np.asarray(is_even & (values.shape[1] >= 2 * _FEWEST) & (is_even.mean() < 0.25))


def _is_constant(values: Floats) -> Mask:
    """Which rows hold one value other than zero throughout, as weights and flags may."""
    is_constant = (np.ptp(values, axis=1) == 0) & (values[:, 0] != 0)
    n_varied = np.count_nonzero(np.ptp(values, axis=1))
    is_measured = len(np.unique(values)) > 2 * _FEWEST  # in a survey, some tick one answer only
    is_telling = is_measured and values.shape[1] >= 2 * _FEWEST and n_varied > 0.75 * len(values)
    return np.asarray(is_constant & is_telling)


def _has_one_sign(values: Floats) -> Mask:
    """Which rows are never negative, as p-values among log ratios that are so half the time."""
    counts = np.isfinite(values).sum(axis=1)
    shares = (values < 0).sum(axis=1) / counts
    are_balanced = np.quantile(np.abs(np.nan_to_num(shares) - 0.5), 0.75) < 0.1
    return np.asarray((shares == 0) & (counts >= _MANY) & (values > 0).any(axis=1) & are_balanced)


def _is_pooled(values: Floats) -> Mask:
    """Which rows are a statistic of the others, as `baseMean` is."""
    values = values[:, np.isfinite(values).all(axis=0) & (np.ptp(values, axis=0) > 0)]
    if values.shape[1] < 2 * _FEWEST:
        return np.zeros(len(values), bool)
    ordered, slack = np.sort(values, axis=0), 0.01 * values.std(axis=0)
    statistics = [values.mean(axis=0), values.sum(axis=0) / 2]
    if len(np.unique(values.argmin(axis=0))) > 2:  # a dilution series has a middle sample
        statistics.append(np.median(values, axis=0))
    for end, beside in (ordered[:2], ordered[:-3:-1]):
        if (end == beside).all():  # a sample can be the greatest throughout, but not by a tie
            statistics.append(end)
    is_pooled = np.zeros(len(values), bool)
    for statistic in statistics:
        matches = (np.abs(values - statistic) <= slack).all(axis=1)
        if len(np.unique(statistic)) >= _FEWEST and matches.sum() == 1:
            is_pooled |= matches
    return is_pooled
