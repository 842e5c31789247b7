"""The inner loops of filling in blanks. Columns are standardised, with zeros in their blanks."""

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask, Singles
from lassoband.kernels.compile import inner_kernel, kernel
from lassoband.kernels.vectors import dot

_ROWS_TRIED = 32  # of a column's blanks, to see whether another column has values there
_RIDGE = 4.0  # rows' worth of independent noise, as large as what the others leave of each column
_LEAST_VARIANCE = 1e-7
_MOST_STEPS = 40


@inner_kernel
def is_at_hand(blank_rows: Indices, other_blank: Mask) -> bool:
    """Whether another column has a value in a quarter of these rows."""
    tried = found = 0
    for at in range(0, len(blank_rows), 1 + len(blank_rows) // _ROWS_TRIED):
        tried, found = tried + 1, found + (not other_blank[blank_rows[at]])
    return 4 * found >= tried


@kernel
def shortlist(
    column: int, rough: Singles, first: int, least: float, count: int, Z: Floats, blank: Mask
) -> tuple[Indices, Floats, Mask]:
    """Up to `count` columns with the largest `rough` correlations, which start at column `first`.

    With each come its exact r² in the rows that both have, and whether it `is_at_hand`. One that
    is not counts half, or a whole assay that is blank together would crowd out the rest.
    """
    blank_rows, size = np.flatnonzero(blank[column]), 0
    found, scores, at_hand = np.empty(count, np.int64), np.empty(count), np.empty(count, np.bool_)
    bar = least
    for at in range(len(rough)):
        score = abs(rough[at])
        if score <= bar or first + at == column:
            continue
        helps = is_at_hand(blank_rows, blank[first + at])
        score *= 1.0 if helps else 0.5
        if size == count and score <= scores[-1]:
            continue
        size = min(size + 1, count)
        place = size - 1
        while place and scores[place - 1] < score:
            found[place], scores[place] = found[place - 1], scores[place - 1]
            at_hand[place] = at_hand[place - 1]
            place -= 1
        found[place], scores[place], at_hand[place] = first + at, score, helps
        if size == count:
            bar = max(least, scores[-1])
    for at in range(size):
        scores[at] = _shared_fit(Z[column], Z[found[at]], blank_rows, blank[found[at]])
    return found[:size], scores[:size], at_hand[:size]


@inner_kernel
def _shared_fit(x: Floats, y: Floats, x_blank_rows: Indices, y_blank: Mask) -> float:
    """r² in the rows that both have."""
    n = sx = sy = sxx = syy = sxy = 0.0
    for i in range(len(x)):
        has = 0.0 if y_blank[i] else 1.0
        n, sx, sxx = n + has, sx + has * x[i], sxx + has * x[i] * x[i]
        sy, syy, sxy = sy + y[i], syy + y[i] * y[i], sxy + x[i] * y[i]
    for i in x_blank_rows:
        n, sy, syy = n - (not y_blank[i]), sy - y[i], syy - y[i] * y[i]
    spreads = (n * sxx - sx * sx), (n * syy - sy * sy)
    if min(spreads) <= 1e-9 * n * n:
        return 0.0
    return (n * sxy - sx * sy) ** 2 / (spreads[0] * spreads[1])


@kernel
def fit_normal(rows: Floats, blank: Mask, wanted: int) -> tuple[Floats, Floats, Floats]:
    """Fit a normal distribution to `rows` (n, k) by the EM algorithm, and fill them in place.

    Each blank gets its mean given the rest of its row. Returns the mean, the precision matrix, and
    each column's sum of its blanks' variances. It stops when the first `wanted` have settled.
    """
    n, k = rows.shape
    starts, places = np.zeros(n + 1, np.int64), np.empty(blank.sum() + 1, np.int64)
    unseen, size = np.zeros((k, k)), 0  # the sum of the blanks' covariances
    for i in range(n):
        for j in range(k):
            places[size] = j
            size += blank[i, j]
        starts[i + 1] = size
    for j in places[:size]:
        unseen[j, j] += 1.0
    left, ones = np.zeros(k), np.ones(n)  # the variance that the other columns leave of each
    mean, precision = np.empty(k), np.empty((k, k))
    block, pulls, levels = np.empty((k, k)), np.empty(k), np.empty(k)
    for _ in range(_MOST_STEPS):
        mean, precision, change = np.dot(ones, rows) / n, np.dot(rows.T, rows), 0.0
        for a in range(k):
            for b in range(k):
                precision[a, b] = (precision[a, b] + unseen[a, b]) / n - mean[a] * mean[b]
                unseen[a, b] = 0.0
            precision[a, a] += _RIDGE / n * left[a] + _LEAST_VARIANCE
        _invert(precision, k)
        for j in range(k):
            if j < wanted:
                change = max(change, abs(left[j] * precision[j, j] - 1))
            left[j], levels[j] = 1 / precision[j, j], dot(precision[j], mean)
        for i in range(n):
            first, count = starts[i], starts[i + 1] - starts[i]
            for a in range(count):
                j = places[first + a]
                pulls[a] = -levels[j]
                for b in range(k):
                    pulls[a] += precision[j, b] * rows[i, b]
                for b in range(count):
                    block[a, b] = precision[j, places[first + b]]
            _invert(block, count)
            for a in range(count):
                j = places[first + a]
                for b in range(count):
                    rows[i, j] -= block[a, b] * pulls[b]
                    unseen[j, places[first + b]] += block[a, b]
        if change * change * n < 4:  # about the sampling error of a variance
            break
    return mean, precision, np.diag(unseen).copy()


@inner_kernel
def _invert(matrix: Floats, size: int) -> None:
    """The leading block of a positive definite matrix, in place, by Gauss–Jordan steps."""
    for pivot in range(size):
        scale, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1.0
        for b in range(size):
            matrix[pivot, b] *= scale
        for a in range(size):
            if a != pivot:
                factor, matrix[a, pivot] = matrix[a, pivot], 0.0
                for b in range(size):
                    matrix[a, b] -= factor * matrix[pivot, b]
