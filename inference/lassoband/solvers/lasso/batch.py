"""Many lassos on one design, solved side by side."""

from collections.abc import Callable

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.kernels.lasso.active_set import Problems, Screen, State, improve
from lassoband.kernels.lasso.products import centre_rows
from lassoband.solvers.lasso.columns import Columns
from lassoband_schemas.errors import ConvergenceError

_HUGE_PENALTY = 1e100  # leaves only the unpenalised columns, and is finite when multiplied by 0
_ROOM = 32  # free slots in a new or enlarged support

# Called between rounds. It cancels the work by raising.
Pause = Callable[[], None]


class Batch:
    """Lassos that differ in their response, penalties or rows. Each solve starts from the last.

    `Problems` describes the arguments. `start` is one solved lasso, on the same rows and with the
    same unpenalised columns, for all of these to start from.
    """

    def __init__(
        self,
        columns: Columns,
        responses: Floats,
        penalty_factors: Floats,
        *,
        training: Floats | None = None,
        n_rows: Indices | None = None,
        excluded: Indices | None = None,
        start: "Batch | None" = None,
    ) -> None:
        responses, penalty_factors = np.atleast_2d(responses, penalty_factors)
        count, m = responses.shape
        training = np.ones((1, m)) if training is None else training
        Xt, ones, responses, training, penalty_factors = (
            np.require(array, np.float64, ["C", "W"])  # other layouts would compile again
            for array in (columns.Xt, columns.ones, responses, training, penalty_factors)
        )
        self._columns = columns
        self._problems = Problems(
            Xt,
            ones,
            responses,
            training,
            penalty_factors,
            excluded=np.full(count, -1 if excluded is None else excluded, np.int64),
            n_rows=np.full(count, columns.n if n_rows is None else n_rows, np.float64),
            rounding=columns.rounding,
        )
        self._state = _starting_state(self._problems, start)
        rounded = self.residuals.astype(np.float32)
        self._screen = Screen(np.arange(count), rounded, columns.screen(rounded))

    def reweighted(self, kept: Indices, penalty_factors: Floats) -> "Batch":
        """Unsolved lassos of the same responses on the `kept` columns, with new factors."""
        return Batch(self._columns.take(kept), self._problems.responses, penalty_factors)

    def solve(self, penalty: Floats | float, pause: Pause | None = None) -> "Batch":
        """Solve at one penalty, or one each, until every column meets its optimality condition."""
        count = len(self.sizes)
        penalties = np.minimum(penalty, _HUGE_PENALTY, out=np.empty(count))
        pending, screen = count, self._screen
        for _ in range(_most_rounds(self._columns)):
            pending, is_full = improve(self._problems, self._state, screen, pending, penalties)
            if not pending:
                return self
            self._columns.screen(screen.residuals[:pending], out=screen.correlations[:pending])
            if is_full:
                self._state = _enlarged(self._state)
            if pause:
                pause()
        raise ConvergenceError(
            f"The lasso did not converge in {pending} of {count} fits. "
            "Use a larger penalty, or exclude columns that others almost determine."
        )

    def largest_penalty(self) -> float:
        """Fit the unpenalised columns alone, and return the least penalty that admits no other."""
        self.solve(_HUGE_PENALTY)
        problems = self._problems
        ratios = np.abs(self.residuals @ problems.Xt.T)
        ratios /= np.where(problems.weights > 0, problems.weights, np.inf)
        excluding = np.flatnonzero(problems.excluded >= 0)
        ratios[excluding, problems.excluded[excluding]] = 0.0
        return float(np.max(ratios.max(axis=1, initial=0.0) / problems.n_rows))

    @property
    def sizes(self) -> Indices:
        """(B,) how many columns each support holds."""
        return self._state.sizes

    @property
    def residuals(self) -> Floats:
        """(B, n) centred residuals, zero on held-out rows. The next solve overwrites them."""
        return self._state.residuals

    @property
    def held_out(self) -> Floats:
        """(B,) sums of squared prediction errors on the held-out rows."""
        return self._state.held_out

    def entries(self) -> tuple[Indices, Indices, Floats]:
        """The solutions in sparse form: each coefficient's lasso, column and value."""
        state = self._state
        used = np.nonzero(np.arange(state.supports.shape[1]) < state.sizes[:, None])
        return used[0], state.supports[used], state.values[used]

    def coefficients(self) -> Floats:
        """(B, p) the solutions."""
        lassos, columns, values = self.entries()
        coefficients = np.zeros(self._screen.correlations.shape)
        coefficients[lassos, columns] = values
        return coefficients


def _most_rounds(columns: Columns) -> int:
    return 200 + 20 * min(columns.Xt.shape)


def _starting_state(problems: Problems, start: Batch | None) -> State:
    Xt, ones, responses, training = problems[:4]
    count, size = len(responses), start.sizes[0] if start else 0
    usable = np.isfinite(problems.weights).sum(axis=1).max()
    capacity = size + (size + _ROOM) // 2 if start else min(_ROOM, usable + 1)
    state = _blank_state(count, len(ones), capacity)
    if start:
        _copy_supports(start._state, state, size)
    fitted = state.values[0, :size] @ Xt[state.supports[0, :size]]
    np.subtract(responses, fitted, out=state.residuals)
    centre_rows(state.residuals, ones, training, state.held_out)
    return state


def _enlarged(state: State) -> State:
    (count, n), capacity = state.residuals.shape, state.supports.shape[1]
    larger = _blank_state(count, n, capacity + max(capacity // 2, _ROOM))
    _copy_supports(state, larger, capacity)
    return larger._replace(residuals=state.residuals, held_out=state.held_out)


def _blank_state(count: int, n: int, capacity: int) -> State:
    return State(
        sizes=np.zeros(count, np.int64),
        supports=np.empty((count, capacity), np.int64),
        values=np.empty((count, capacity)),
        signs=np.empty((count, capacity)),
        factors=np.empty((count, capacity, capacity)),
        residuals=np.empty((count, n)),
        held_out=np.empty(count),
    )


def _copy_supports(source: State, target: State, size: int) -> None:
    target.sizes[:] = source.sizes
    target.supports[:, :size] = source.supports[:, :size]
    target.values[:, :size] = source.values[:, :size]
    target.signs[:, :size] = source.signs[:, :size]
    target.factors[:, :size, :size] = source.factors[:, :size, :size]
