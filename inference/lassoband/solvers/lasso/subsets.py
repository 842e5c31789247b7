"""The columns that a cross-validated lasso selects, on one subset of the rows after another."""

import numpy as np

from lassoband.core.arrays import Floats, Indices, Singles
from lassoband.core.design import Design
from lassoband.core.predictors import project_off
from lassoband.core.tolerances import NO_NOISE, SPANNED
from lassoband.kernels.lanes import rows_of_lanes
from lassoband.kernels.lasso import descent
from lassoband.solvers.lasso.batch import Pause

_CELLS_PER_CALL = 2**23  # cells of X times steps of the path, between two checks for a cancel
_MOST_ROUNDS = 100  # then the support is taken as it stands, since any support can be tested


class SubsetLasso:
    """Keeps its working arrays from one subset of m rows to the next, so each thread needs one."""

    def __init__(self, design: Design, m: int) -> None:
        self._X = design.predictors.memo.get("rounded rows", lambda: _rounded_rows(design))
        self._y, self._forced = design.y, design.columns(slice(design.n_forced)).T
        self._fits, self._errors = _empty_fits(m, self._X.shape[1]), np.empty((descent.STEPS, 2))
        self._steps = max(_CELLS_PER_CALL // max(self._fits.X.size, 1), 1)
        self._reach = 1e-2 if m < design.p else 1e-4  # glmnet's range of penalties

    def select(self, rows: Indices, most: int, pause: Pause) -> Indices:
        """Up to `most` free columns, at the largest penalty within a standard error of the best.

        Nothing depends on the response in other rows. Every tenth of `rows` is in the same fold.
        """
        fits, y, none = self._fits, self._read(rows), np.empty(0, np.int64)
        if y is None or not (top := descent.begin(fits, y)):
            return none
        for start in range(0, descent.STEPS, self._steps):
            lowest, stop = top * self._reach, start + self._steps
            penalty = descent.walk(fits, top, lowest, self._errors, start, stop)
            if not np.isnan(penalty):
                break
            pause()
        if not penalty < top:
            return none
        descent.restart(fits, y, penalty)
        for _ in range(_MOST_ROUNDS):
            if descent.refine(fits):
                break
            pause()
        columns = fits.columns[: fits.size[0]]
        if len(columns) > most:
            columns = columns[np.argsort(-np.abs(fits.values[: len(columns), descent.WHOLE]))]
        return columns[:most] + self._forced.shape[1]

    def _read(self, rows: Indices) -> Floats | None:
        """Load these rows, less their fit on the forced columns. Returns y, if any is left."""
        X, y = self._X.take(rows, 0, self._fits.X, "clip"), self._y[rows]
        total, y = y @ y, y - y.mean()
        if self._forced.size:
            forced = self._forced[rows]
            basis, lengths, _ = np.linalg.svd(forced - forced.mean(axis=0), full_matrices=False)
            basis = basis[:, lengths**2 > SPANNED * len(rows)]
            y, rounded = project_off(y, basis), basis.astype(np.float32)
            X -= rounded @ (rounded.T @ X)
        return y / np.sqrt(squares / len(y)) if (squares := y @ y) > NO_NOISE * total else None


def _rounded_rows(design: Design) -> Singles:
    """(n, free columns, padded) in single precision, so that a row is quick to copy."""
    n_forced, free = design.n_forced, design.p - design.n_forced
    X = np.zeros((design.n, free + -free % descent.GROUP), np.float32)
    for some in design.predictors.blocks(n_forced):
        X[:, some.start - n_forced : some.stop - n_forced] = design.columns(some).T
    return X


def _empty_fits(m: int, p: int) -> descent.Fits:
    capacity = min(p, 4 * m + 32)  # each fit uses fewer than m columns, and they share most
    return descent.Fits(
        X=np.empty((m, p), np.float32),
        shares=rows_of_lanes(m),
        residuals=rows_of_lanes(m),
        scaled=rows_of_lanes(m),
        precisions=rows_of_lanes(p),
        penalties=rows_of_lanes(1),
        is_working=np.empty(p, bool),
        is_doubtful=np.empty(p // descent.GROUP, bool),
        found=np.empty(p, np.int64),
        scores=np.empty(p, np.float32),
        size=np.empty(1, np.int64),
        columns=np.empty(capacity, np.int64),
        order=np.empty(capacity, np.int64),
        packed=np.empty((capacity, m), np.float32),
        means=rows_of_lanes(capacity),
        scales=rows_of_lanes(capacity),
        values=rows_of_lanes(capacity),
        earlier=rows_of_lanes(capacity),
    )
