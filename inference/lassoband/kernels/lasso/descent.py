"""Ten-fold cross-validation of a lasso by coordinate descent, with all its fits side by side.

Lanes 0 to 9 each hold out every tenth row, and lane 10 fits all the rows. As in glmnet, each fit
scales the columns on its own rows. The solutions are rough and in single precision, which is
enough to choose a penalty and a support. `active_set` gives exact ones.
"""

from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask, Singles
from lassoband.kernels.compile import inner_kernel, kernel
from lassoband.kernels.lanes import LANES, Lanes, largest, load, magnitude, spread, store

FOLDS = WHOLE = 10  # the number of folds, and the lane after theirs
GROUP = 8  # columns that are screened at once. X is padded with zeros to a multiple of this
RATIO = 0.7  # between one penalty and the next
STEPS = 27  # these reach down to 10⁻⁴ of the largest penalty
_PATIENCE = 3  # steps without a new minimum, after which the path ends
_IDLE = 1e30  # the penalty of a lane that is not in use
_LEAST_VARIANCE = 1e-4  # a column that is constant on a fit's rows is scaled as if it had this
# A descent ends when no coefficient moves by more than this share of the penalty.
_ROUGH, _FINE, _ROUNDING = 0.2, 0.003, 1e-6
_SLACK = 1.01  # a column is admitted when its correlation is this far past the penalty
_MOST_ROUNDS, _MOST_SWEEPS = 20, 50  # rounds of admission at a penalty, and sweeps in each


class Fits(NamedTuple):
    """The lassos on m rows. A working set of `size[0]` columns holds those that any of them uses.

    The arrays whose rows are lanes come from `rows_of_lanes`.
    """

    X: Singles  # (m, p)
    shares: Singles  # (m, LANES) each row's weight in each fit: they sum to 1, and 0 holds it out
    residuals: Singles  # (m, LANES) on held-out rows, these are the prediction errors
    scaled: Singles  # (m, LANES) room for the weighted residuals over the penalty
    precisions: Singles  # (p, LANES) 1 / each column's variance
    penalties: Singles  # (1, LANES)
    is_working: Mask  # (p,)
    is_doubtful: Mask  # (p / GROUP,) whether a group of columns is still to be screened
    found: Indices  # (p,) room for the columns that a screen finds,
    scores: Singles  # (p,) and for how far past the penalty they are
    size: Indices  # (1,)
    columns: Indices  # (capacity,)
    order: Indices  # (capacity,) room for the order of a sweep
    packed: Singles  # (capacity, m) those columns of X
    means: Singles  # (capacity, LANES)
    scales: Singles  # (capacity, LANES) 1 / standard deviation
    values: Singles  # (capacity, LANES)
    earlier: Singles  # (capacity, LANES) the values at the penalty before


@kernel
def begin(fits: Fits, y: Floats) -> float:
    """Start on new rows in `fits.X`. Returns the least penalty at which no column is selected."""
    for i in range(len(y)):
        for lane in range(LANES):
            fits.shares[i, lane] = i % FOLDS != lane
    for lane in range(LANES):
        fits.shares[:, lane] /= fits.shares[:, lane].sum()
    _find_precisions(fits)
    restart(fits, y, 1.0)
    count = _screen(fits, 0.0)
    return np.sqrt(fits.scores[:count].max()) if count else 0.0


@kernel
def restart(fits: Fits, y: Floats, penalty: float) -> None:
    """Empty every fit, and leave only the one on all the rows in use, at `penalty`."""
    mean = spread(0)
    for i in range(len(y)):
        mean += load(fits.shares, i) * spread(y[i])
    for i in range(len(y)):
        store(fits.residuals, i, spread(y[i]) - mean)
    fits.size[0], fits.is_working[:], fits.is_doubtful[:] = 0, False, True
    fits.penalties[:] = _IDLE
    fits.penalties[0, WHOLE] = penalty


@kernel
def walk(fits: Fits, top: float, lowest: float, errors: Floats, start: int, stop: int) -> float:
    """Fit the folds at the penalties top·RATIOᵏ, for k from `start` up to `stop`.

    `errors` (STEPS, 2) keeps the mean squared prediction errors, with their standard errors.
    Returns the largest penalty within one standard error of the best, or NaN if the path goes on.
    It ends soon after its minimum, or below `lowest` once the error has stopped falling fast.
    """
    for step in range(start, stop):
        penalty = top * RATIO**step
        fits.penalties[:], fits.is_doubtful[:] = _IDLE, True
        fits.penalties[0, :FOLDS] = penalty
        if step > 1:
            _extrapolate(fits)
        for _ in range(_MOST_ROUNDS):
            is_complete = _admit(fits)
            _descend(fits, _ROUGH * penalty)
            if is_complete:
                break
        errors[step] = _prediction_error(fits)
        means = errors[: step + 1, 0]
        best = means.argmin()
        is_flat = penalty < lowest and means[step] > RATIO * means[step - 1]
        if is_flat or step == best + _PATIENCE or step == STEPS - 1:
            bound = errors[best].sum()
            first = (means <= bound).argmax()
            back = (bound - means[first]) / (means[first - 1] - means[first]) if first else 0.0
            return top * RATIO ** (first - back)
    return np.nan


@kernel
def refine(fits: Fits) -> bool:
    """Take the fit on all the rows nearer to its solution. Returns whether it is there."""
    size, fits.is_doubtful[:] = fits.size[0], True
    _admit(fits)
    is_complete = fits.size[0] == size
    return _descend(fits, _FINE * fits.penalties[0, WHOLE]) and is_complete


@kernel
def _admit(fits: Fits) -> bool:
    """Add the columns that are furthest past the penalty. Returns whether none has to wait."""
    count, size = _screen(fits, _SLACK**2), fits.size[0]
    room = min(len(fits.columns) - size, 16 + size // 2)
    found = fits.found[:count]
    if count > room:
        found = found[np.argpartition(-fits.scores[:count], room)[:room]]
    for slot, j in enumerate(found, size):
        mean = spread(0)
        for i in range(len(fits.X)):
            fits.packed[slot, i] = fits.X[i, j]
            mean += load(fits.shares, i) * spread(fits.X[i, j])
        for lane in range(LANES):
            fits.scales[slot, lane] = np.sqrt(fits.precisions[j, lane])
        store(fits.means, slot, mean)
        store(fits.values, slot, spread(0))
        store(fits.earlier, slot, spread(0))
        fits.columns[slot], fits.is_working[j] = j, True
    fits.size[0] += len(found)
    return count <= room or size + room == len(fits.columns)


@inner_kernel
def _screen(fits: Fits, floor: float) -> int:
    """List the other columns whose squared correlation over the penalty's passes `floor`."""
    for i in range(len(fits.X)):
        weighted = load(fits.shares, i) * load(fits.residuals, i)
        store(fits.scaled, i, weighted / load(fits.penalties, 0))
    count = 0
    for group in range(len(fits.is_doubtful)):
        if fits.is_doubtful[group]:
            j, before = group * GROUP, count
            for product in _products(fits.X, j, fits.scaled, 1):
                score = largest(product * product * load(fits.precisions, j))
                if score > floor and not fits.is_working[j]:
                    fits.found[count], fits.scores[count] = j, score
                    count += 1
                j += 1
            fits.is_doubtful[group] = count > before
    return count


@inner_kernel
def _find_precisions(fits: Fits) -> None:
    for j in range(0, fits.X.shape[1], GROUP):
        means, squares = _products(fits.X, j, fits.shares, 1), _products(fits.X, j, fits.shares, 2)
        for k in range(GROUP):
            variance = max(squares[k] - means[k] * means[k], spread(_LEAST_VARIANCE))
            store(fits.precisions, j + k, spread(1) / variance)


@inner_kernel
def _products(X: Singles, first: int, vectors: Singles, power: int) -> tuple[Lanes, ...]:
    """The products of each lane's vector with a group of columns, or with their squares."""
    a = b = c = d = e = f = g = h = spread(0)
    for i in range(len(X)):
        vector, x = load(vectors, i), X[i, np.uint64(first) :]
        a, b = a + _term(vector, x[0], power), b + _term(vector, x[1], power)
        c, d = c + _term(vector, x[2], power), d + _term(vector, x[3], power)
        e, f = e + _term(vector, x[4], power), f + _term(vector, x[5], power)
        g, h = g + _term(vector, x[6], power), h + _term(vector, x[7], power)
    return a, b, c, d, e, f, g, h


@inner_kernel
def _term(vector: Lanes, x: float, power: int) -> Lanes:
    return vector * spread(x) if power == 1 else vector * spread(x) * spread(x)


@inner_kernel
def _descend(fits: Fits, tolerance: float) -> bool:
    """Sweep over the working set, then drop its idle columns. Returns whether it settled.

    Each sweep takes a new order, which is several times as fast when all columns are correlated.
    """
    size, order, penalties = fits.size[0], fits.order, load(fits.penalties, 0)
    state, is_settled = size, False
    for slot in range(size):
        order[slot] = slot
    for _ in range(_MOST_SWEEPS):
        moved = spread(0)
        for turn in range(size):
            state = state * 48271 % 2147483647  # the generator of Park and Miller
            other = turn + (state * (size - turn) >> 31)
            slot = order[other]
            order[turn], order[other] = slot, order[turn]
            scale, value = load(fits.scales, slot), load(fits.values, slot)
            unpenalised = value + scale * scale * _correlation(fits, slot)
            change = unpenalised - _clip(unpenalised, scale * penalties) - value
            _move(fits, slot, change)
            moved = max(moved, magnitude(change))
        is_settled = largest(moved) < max(tolerance, _ROUNDING)
        if is_settled:
            break
    _drop_idle(fits)
    return is_settled


@inner_kernel
def _extrapolate(fits: Fits) -> None:
    """The solutions are piecewise linear in the penalty, so the last step suggests the next."""
    for slot in range(fits.size[0]):
        value = load(fits.values, slot)
        change = spread(RATIO) * (value - load(fits.earlier, slot))
        store(fits.earlier, slot, value)
        _move(fits, slot, _clip(change, magnitude(value)))


@inner_kernel
def _correlation(fits: Fits, slot: int) -> Lanes:
    """Four sums, so that no addition waits for the one before."""
    x, a, b, c, d = fits.packed[slot], spread(0), spread(0), spread(0), spread(0)
    for i in range(len(x) % 4):
        a += _weighted(fits, i, x[i])
    for i in range(len(x) % 4, len(x), 4):
        a, b = a + _weighted(fits, i, x[i]), b + _weighted(fits, i + 1, x[i + 1])
        c, d = c + _weighted(fits, i + 2, x[i + 2]), d + _weighted(fits, i + 3, x[i + 3])
    return (a + b) + (c + d)


@inner_kernel
def _weighted(fits: Fits, i: int, x: float) -> Lanes:
    return load(fits.shares, i) * load(fits.residuals, i) * spread(x)


@inner_kernel
def _move(fits: Fits, slot: int, change: Lanes) -> None:
    """Change a coefficient, and the intercept with it."""
    x, shift = fits.packed[slot], change * load(fits.means, slot)
    for i in range(len(x)):
        store(fits.residuals, i, load(fits.residuals, i) + shift - change * spread(x[i]))
    store(fits.values, slot, load(fits.values, slot) + change)


@inner_kernel
def _clip(values: Lanes, bounds: Lanes) -> Lanes:
    return max(min(values, bounds), spread(0) - bounds)


@inner_kernel
def _drop_idle(fits: Fits) -> None:
    for slot in range(fits.size[0] - 1, -1, -1):
        if largest(magnitude(load(fits.values, slot))) == 0:
            last = fits.size[0] = fits.size[0] - 1
            fits.is_working[fits.columns[slot]] = False
            fits.columns[slot] = fits.columns[last]
            for i in range(len(fits.X)):
                fits.packed[slot, i] = fits.packed[last, i]
            for rows in (fits.means, fits.scales, fits.values, fits.earlier):
                store(rows, slot, load(rows, last))


@kernel
def _prediction_error(fits: Fits) -> tuple[float, float]:
    """The mean over the held-out rows, and its standard error from the spread of the folds."""
    m = len(fits.X)
    sums, counts = np.zeros((2, min(m, FOLDS)))
    for i in range(m):
        sums[i % FOLDS] += fits.residuals[i, i % FOLDS] ** 2
        counts[i % FOLDS] += 1
    mean = sums.sum() / m
    return mean, np.sqrt(((sums - mean * counts) ** 2 / counts).sum() / m / (len(sums) - 1))
