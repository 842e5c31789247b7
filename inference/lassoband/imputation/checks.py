"""What the data can show of blanks that are not at random. Silence proves nothing."""

from itertools import compress

import numpy as np
import scipy
from scipy.special import ndtr, ndtri

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.problem import Blanks
from lassoband.core.run import pieces
from lassoband.solvers.sandwich import sum_clusters
from lassoband_schemas.errors import name_some

_FALSE_ALARMS = 0.005  # of each check, over all columns
_FEWEST_BLANKS, _MOST_EXAMINED = 5, 200
_FEWEST_VALUES = 20  # distinct ones in a measured amount, and columns in a trend
_FAR_BELOW = 0.5  # standard deviations
_NORMAL_MISFIT, _CLEARLY_WORSE = 3.0, 4.0  # see `_is_cut_off`
_USUAL_SHAPES = 0.2  # up to this share of honest columns look cut off
_BLOCK_CELLS = 2**18


def check_response(
    cells: Mask, names: list[str], residual: Floats, cluster: Indices | None, is_linear: bool
) -> list[str]:
    """Whether rows with blanks have other residuals than the rest, by column or all together.

    Measuring only the rows with extreme responses leaves the blanks in the middle.
    """
    count, where = int(cells.any(axis=1).sum()), list[str]()
    spread = [np.abs(residual).mean() - np.abs(residual)] * is_linear
    vectors, in_row = [residual - residual.mean(), *spread], cells.sum(axis=0, keepdims=True)

    def differ(counts: np.ndarray, tests: int) -> Mask:
        level, *middle = (_scores(counts, vector, cluster) for vector in vectors)
        return np.max([np.abs(level), *middle], axis=0) > -ndtri(_FALSE_ALARMS / (3 * tests))

    for at in pieces(len(names), _BLOCK_CELLS / len(residual)):
        where += compress(names[at], differ(cells[at], count))
    if not where and not differ(in_row, 1)[0]:
        return []
    return [
        f"The blanks{f' in {name_some(where)}' * bool(where)} depend on the response, beyond what "
        "the predictors explain. Imputation assumes that they do not, so the intervals may be "
        f"biased. Find out why they are blank{', or list such columns in exclude' * bool(where)}."
    ]


def _scores(counts: np.ndarray, vector: Floats, cluster: Indices | None) -> Floats:
    """For each row of `counts`, its product with `vector` over the larger of two errors."""
    centred = counts - counts.mean(axis=1, keepdims=True)
    terms = centred * vector
    units = terms if cluster is None else sum_clusters(terms, cluster)
    pooled = np.vecdot(centred, centred) * np.mean(vector**2)
    return terms.sum(axis=1) / np.sqrt(np.maximum(np.vecdot(units, units), pooled)).clip(1e-300)


def check_detection_limit(X: Floats, blanks: Blanks, names: list[str]) -> list[str]:
    """Look at the measured amounts with most blanks, in a filled X."""
    counts = blanks.cells.sum(axis=1)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    values = {j: X[~blanks.cells[j], j] for j in order[:: 1 + len(order) // 2000].tolist()}
    amounts = [j for j, own in values.items() if len(np.unique(own)) >= _FEWEST_VALUES]
    examined = [j for j in amounts if counts[j] >= _FEWEST_BLANKS][:_MOST_EXAMINED]
    cut_off = [j for j in examined if _is_cut_off(values[j], counts[j])]
    if len(cut_off) < _USUAL_SHAPES * len(examined):
        cut_off = []
    low = [
        names[j]
        for j in examined
        if j in cut_off or _is_predicted_low(values[j], X[blanks.cells[j], j], len(examined))
    ]
    if low:
        sign = f"The blanks in {name_some(low)} seem to stand for low values"
    elif _lower_is_blanker([np.median(values[j]) for j in amounts], counts[amounts]):
        sign = "The columns with lower values have more blanks"
    else:
        return []
    return [
        f"{sign}, as under a detection limit. If so, imputation fills in values that are too "
        "high, and the intervals may be biased. Enter such values yourself, for example as half "
        "the limit."
    ]


def _is_cut_off(known: Floats, lacking: int) -> bool:
    """Whether the values look like a bell without its lowest `lacking`, and like no whole bell.

    The misfit is n·(1 − r²) of a normal quantile plot, on the best of three usual scales.
    """
    known, n = np.sort(known), len(known)
    scales = [known, *([np.cbrt(known), np.log(known)] if known[0] > 0 else [])]
    ranks = np.arange(n) + 0.625
    plots = ndtri([(ranks + lacking) / (n + lacking + 0.25), ranks / (n + 0.25)])
    fits = np.corrcoef(plots, scales)[:2, 2:].max(axis=1)
    cut, whole = n * (1 - fits**2)
    return bool(cut < _NORMAL_MISFIT and whole > max(_CLEARLY_WORSE * cut, cut + _NORMAL_MISFIT))


def _is_predicted_low(known: Floats, expected: Floats, tests: int) -> bool:
    """Whether the rest of their rows puts the blanks far below the known values."""
    gap = (known.mean() - expected.mean()) / known.std()
    chance = ndtr(-gap / np.sqrt(1 / len(expected) + 1 / len(known)))
    return bool(gap > _FAR_BELOW and chance < _FALSE_ALARMS / tests)


def _lower_is_blanker(levels: list[np.floating], counts: Indices) -> bool:
    if len(levels) < _FEWEST_VALUES or not np.ptp(counts) or not np.ptp(levels):
        return False
    trend = scipy.stats.spearmanr(levels, counts, alternative="less")
    return bool(trend.pvalue < _FALSE_ALARMS)
