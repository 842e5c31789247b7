"""Penalties chosen by cross-validation."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.design import Design
from lassoband.core.run import Run
from lassoband.solvers.lasso.batch import Batch
from lassoband.solvers.lasso.folds import FOLDS, Folds, shuffle_columns
from lassoband.solvers.lasso.solver import Solver, blocks

_SMALLEST = 1e-9  # the lowest penalty of any path, as a share of the largest
_RESPONSE_RATIO = 0.87  # between one penalty and the next
_CHEAP_SUPPORT = 100  # while supports are no larger, the path goes on to look for a second minimum
_PATIENCE = 4  # steps without a new minimum before the look ahead
_NODEWISE_RATIO = 0.8
# One wild fit can hide that the error is rising, and far smaller penalties may be unsolvable.
_NODEWISE_REACH = 0.1  # so the path goes no lower than this share of its best penalty
# The pooled nodewise error averages between these numbers of held-out values, from at least this
# many fits.
_NODEWISE_PREDICTIONS, _NODEWISE_FITS = (2500, 6000), 100
_NODEWISE_TIE = 0.2  # one needless coefficient adds 1/n to the error; this share of that is a tie


def response_penalty(
    folds: Folds, penalty_factors: Floats, largest: float, rule: Literal["1se", "min"], run: Run
) -> float:
    """The penalty of least prediction error for y, or the largest within one standard error.

    The range is glmnet's, down from `largest`. It goes on past its end while the error is falling,
    and stops short if the error has risen and a quick look ahead finds no second minimum.
    """
    lowest = largest * (1e-2 if folds.columns.n < len(penalty_factors) else 1e-4)
    batch, has_looked = folds.response_batch(penalty_factors, len(folds.sizes)), False
    path = _Path(folds.sizes / folds.sizes.sum(), independent=FOLDS)
    for penalty in _penalties(largest, _RESPONSE_RATIO):
        path.add(penalty, batch.solve(penalty, run.pause).held_out / folds.sizes)
        run.report(path.progress)
        if penalty < lowest and not path.is_falling():
            break
        if batch.sizes.max() > _CHEAP_SUPPORT:
            if path.is_past_minimum(below=0.4):
                break
        elif not has_looked and len(path.means) > path.best + _PATIENCE:
            rise, has_looked = path.means[-1] - path.means[path.best], True
            if _fall_ahead(folds, penalty_factors, penalty, lowest, run) < rise / 2:
                break
    return path.within_one_standard_error() if rule == "1se" else path.minimum()


def _fall_ahead(
    folds: Folds, penalty_factors: Floats, penalty: float, lowest: float, run: Run
) -> float:
    """How far the error falls between `penalty` and `lowest`, on one split and in long steps."""
    batch, errors = folds.response_batch(penalty_factors, FOLDS), []
    for ahead in _penalties(penalty, _RESPONSE_RATIO**3):
        errors.append(batch.solve(ahead, run.pause).held_out.sum() / folds.columns.n)
        if ahead < lowest or batch.sizes.max() > _CHEAP_SUPPORT:
            break
    return errors[0] - min(errors)


def nodewise_penalty(design: Design, rng: np.random.Generator, run: Run) -> float:
    """The one penalty that best predicts each column from the others.

    The pooled error is a mean over pairs of a column and a fold, and a sample of them estimates it.
    Its minimum can be so flat that the sample decides it, so a tie goes to the larger penalty.
    """
    folds = Folds.split(design, np.zeros(design.n), rng)
    Xt, penalty_factors = folds.columns.Xt, Solver.of(design).penalty_factors
    predictions = int(np.clip(2 * design.p, *_NODEWISE_PREDICTIONS))
    fits = min(max(predictions * FOLDS // design.n, _NODEWISE_FITS), design.p * FOLDS)
    turn, place = np.divmod(np.arange(fits), design.p)
    targets, held = shuffle_columns(design, rng)[place], (place + turn) % len(folds.sizes)
    batches = [
        folds.batch(Xt[targets[block]], penalty_factors, held[block], excluded=targets[block])
        for block in blocks(fits, *Xt.shape)
    ]
    path = _Path(folds.sizes[held] / folds.sizes[held].sum(), independent=fits)
    steps = Run(rng, lambda _: run.report(path.progress), run.threads)
    largest = max(steps.map(Batch.largest_penalty, batches))
    for penalty in _penalties(largest, _NODEWISE_RATIO):
        steps.map(partial(Batch.solve, penalty=penalty, pause=steps.pause), batches)
        path.add(penalty, np.concatenate([batch.held_out for batch in batches]) / folds.sizes[held])
        lowest = max(1e-4 * largest, _NODEWISE_REACH * path.penalties[path.best])
        if path.is_past_minimum(below=0.85) or penalty < lowest:
            break
    tied = path.first_within(min(path.means) * (1 + _NODEWISE_TIE / design.n))
    return max(path.minimum(), tied)


def _penalties(largest: float, ratio: float) -> Iterator[float]:
    for step in range(int(np.log(_SMALLEST) / np.log(ratio))):
        yield largest * ratio**step


class _Path:
    """Mean squared prediction errors of several fits, along falling penalties."""

    def __init__(self, shares: Floats, independent: int) -> None:
        self.shares = shares  # each fit's share of the held-out rows
        self.independent = independent  # how many of the fits a standard error may count
        self.penalties: list[float] = []
        self.errors: list[Floats] = []
        self.means: list[float] = []
        self.best = 0

    def add(self, penalty: float, errors: Floats) -> None:
        self.penalties.append(penalty)
        self.errors.append(errors)
        self.means.append(float(self.shares @ errors))
        if self.means[-1] < self.means[self.best]:
            self.best = len(self.means) - 1

    @property
    def progress(self) -> float:
        """A guess at the share done, since the end is not known in advance."""
        return 1 - 0.92 ** len(self.means)

    def is_past_minimum(self, below: float) -> bool:
        """Whether the penalty is `below` that share of the best, and the error clearly rising."""
        if self.penalties[-1] > below * self.penalties[self.best] or len(self.means) < 2:
            return False
        rise = self.errors[-1] - self.errors[self.best]
        is_clear = float(self.shares @ rise) >= 2 * self._standard_error(rise)
        return is_clear and self.means[-1] >= self.means[-2]

    def is_falling(self) -> bool:
        """Whether the last few steps gained more than one standard error."""
        return self.means[-5] - self.means[-1] > self._standard_error(self.errors[-1])

    def minimum(self) -> float:
        """The vertex of the parabola in log λ through the best penalty and its neighbours."""
        if self.best in (0, len(self.means) - 1):
            return self.penalties[self.best]
        before, least, after = self.means[self.best - 1 : self.best + 2]
        rise_before, rise_after = before - least, max(after - least, 0.0)
        offset = (rise_before - rise_after) / (rise_before + rise_after) / 2
        return self._between(self.best + offset)

    def within_one_standard_error(self) -> float:
        best = self.best
        return self.first_within(self.means[best] + self._standard_error(self.errors[best]))

    def first_within(self, bound: float) -> float:
        """The penalty at which the error first falls to `bound`."""
        first = next(step for step, mean in enumerate(self.means) if mean <= bound)
        if first == 0:
            return self.penalties[0]
        above, under = self.means[first - 1 : first + 1]
        return self._between(first - (bound - under) / (above - under))

    def _between(self, step: float) -> float:
        return self.penalties[0] * (self.penalties[1] / self.penalties[0]) ** step

    def _standard_error(self, errors: Floats) -> float:
        deviations = errors - self.shares @ errors
        return float(np.sqrt(self.shares @ deviations**2 / (self.independent - 1)))
