"""Penalties chosen by 10-fold cross-validation."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

import numpy as np

from lassoband.arrays import Floats
from lassoband.design import Design
from lassoband.lasso.batch import Batch
from lassoband.lasso.folds import Folds, shuffle_columns
from lassoband.lasso.solver import Solver, blocks, pause_in_map
from lassoband.run import Run

_SMALLEST = 1e-9  # the lowest penalty of any path, as a share of the largest
_GRID = 100  # penalties from the largest to glmnet's lower end
_NODEWISE_RATIO = 0.8  # between one nodewise penalty and the next
_NODEWISE_PREDICTIONS = 2500  # held-out values that the pooled error averages
_NODEWISE_FITS = 100  # and the fewest fits that they come from


def response_penalty(
    folds: Folds, weights: Floats, largest: float, rule: Literal["1se", "min"], run: Run
) -> float:
    """The penalty of least prediction error for y, or the largest within one standard error.

    The grid is glmnet's, down from `largest`. It goes on past its end while the error is falling.
    """
    count, shares = len(folds.sizes), folds.sizes / folds.sizes.sum()
    ratio = (1e-2 if folds.sizes.sum() < len(weights) else 1e-4) ** (1 / (_GRID - 1))
    batch = folds.batch(np.tile(folds.y, (count, 1)), weights, np.arange(count))
    path = _Path(shares)
    for penalty in _penalties(largest, ratio):
        path.add(penalty, batch.solve(penalty, run.report).held_out / folds.sizes)
        run.report(len(path.means) / _GRID)
        if path.is_past_minimum(below=0.4) or (len(path.means) >= _GRID and not path.is_falling()):
            break
    margin = path.standard_error(path.errors[path.best]) if rule == "1se" else 0.0
    return path.penalties[np.argmax(np.array(path.means) <= path.means[path.best] + margin)]


def nodewise_penalty(design: Design, rng: np.random.Generator, run: Run) -> float:
    """The one penalty that best predicts each column from the others.

    The pooled error is a mean over pairs of a column and a fold, and a sample of them estimates it.
    """
    folds = Folds.split(design, np.zeros(design.n), rng)
    p, count, weights = design.p, len(folds.sizes), Solver.of(design).weights
    fits = min(max(_NODEWISE_PREDICTIONS * count // design.n, _NODEWISE_FITS), p * count)
    turn, place = np.divmod(np.arange(fits), p)
    targets, held = shuffle_columns(design, rng)[place], (place + turn) % count
    Xt = folds.columns.Xt
    batches = [
        folds.batch(Xt[targets[block]], weights, held[block], excluded=targets[block])
        for block in blocks(fits, *Xt.shape)
    ]
    path = _Path(folds.sizes[held] / folds.sizes[held].sum())
    steps = Run(rng, lambda _: run.report(1 - 0.9 ** len(path.means)), run.threads)
    pause = pause_in_map(run)
    for penalty in _penalties(max(steps.map(Batch.largest_penalty, batches)), _NODEWISE_RATIO):
        steps.map(partial(Batch.solve, penalty=penalty, pause=pause), batches)
        errors = np.concatenate([batch.held_out for batch in batches])
        path.add(penalty, errors / folds.sizes[held])
        if path.is_past_minimum(below=0.85) or penalty < 1e-4 * path.penalties[0]:
            break
    return path.interpolated_minimum()


def _penalties(largest: float, ratio: float) -> Iterator[float]:
    for step in range(int(np.log(_SMALLEST) / np.log(ratio))):
        yield largest * ratio**step


class _Path:
    """Mean squared prediction errors of several fits, along falling penalties."""

    def __init__(self, shares: Floats) -> None:
        self.shares = shares  # each fit's share of the held-out rows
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

    def standard_error(self, errors: Floats) -> float:
        deviations = errors - self.shares @ errors
        return float(np.sqrt(self.shares @ deviations**2 / (len(errors) - 1)))

    def is_past_minimum(self, below: float) -> bool:
        """Whether the penalty is `below` that share of the best, and the error clearly rising."""
        if self.penalties[-1] > below * self.penalties[self.best] or len(self.means) < 2:
            return False
        rise = self.errors[-1] - self.errors[self.best]
        return self.means[-1] >= self.means[-2] and (
            self.shares @ rise >= 2 * self.standard_error(rise)
        )

    def is_falling(self) -> bool:
        """Whether the last ten steps gained more than one standard error."""
        return self.means[-11] - self.means[-1] > self.standard_error(self.errors[-1])

    def interpolated_minimum(self) -> float:
        """The vertex of the parabola in log λ through the best penalty and its neighbours."""
        best = self.best
        if best in (0, len(self.means) - 1):
            return self.penalties[best]
        before, least, after = self.means[best - 1 : best + 2]
        steps = (before - after) / (2 * (before - 2 * least + after))
        return self.penalties[best] * (self.penalties[1] / self.penalties[0]) ** steps
