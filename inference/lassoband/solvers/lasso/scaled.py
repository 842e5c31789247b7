"""The scaled lasso of Sun and Zhang (2012), which estimates the noise with the coefficients."""

from typing import Literal

import numpy as np
from scipy.special import ndtr

from lassoband.core.arrays import Floats
from lassoband.solvers.lasso.batch import Batch, Pause
from lassoband.solvers.lasso.solver import Solver
from lassoband_schemas.errors import ConvergenceError, InputError

_MOST_STEPS = 200


def penalty_level(rule: Literal["quantile", "universal"] | float, n: int, p: int) -> float:
    """λ₀ for p penalised columns."""
    if rule == "universal":
        return float(np.sqrt(2 * np.log(p) / n))
    if rule != "quantile":
        return rule
    low, high = 0.0, 10.0
    while high - low > 1e-12:  # bisect L = Φ⁻¹(1 − (L⁴ + 2L²)/p)
        L = (low + high) / 2
        low, high = (L, high) if p * ndtr(-L) > L**4 + 2 * L**2 else (low, L)
    return float(np.sqrt(2 / n) * low)


def solve_scaled(
    solver: Solver, batch: Batch, responses: Floats, lambda0: float, pause: Pause | None = None
) -> Floats:
    """Solve each lasso at λ₀·σ, where σ² is its own mean squared residual. Returns σ.

    That mean square rises with σ², and is linear in it while the support stays the same. So each
    trial bounds the answer from one side, and the secant through the last two soon lands on it.
    """
    responses = np.atleast_2d(responses)
    rows = responses.shape[1] - np.count_nonzero(solver.penalty_factors == 0)
    total = responses.var(axis=1) * responses.shape[1] / rows
    trial, low, high = total, np.zeros_like(total), total
    last_trial = last_gap = np.full_like(total, np.nan)
    for _ in range(_MOST_STEPS):
        residuals = solver.residuals(batch.solve(lambda0 * np.sqrt(trial), pause), responses)
        variance = np.vecdot(residuals, residuals) / rows
        if np.any(variance < 1e-20 * total):
            raise InputError(
                f"At lambda0 = {lambda0:.3g} the scaled lasso fits the response exactly, which "
                "leaves no estimate of the noise. Use a larger lambda0."
            )
        gap = variance - trial
        done = np.abs(gap) <= 1e-9 * trial + 1e-14 * np.sqrt(trial * total)
        if done.all():
            return np.sqrt(variance)
        low, high = np.where(gap > 0, variance, low), np.where(gap > 0, high, variance)
        with np.errstate(divide="ignore", invalid="ignore"):
            secant = trial - gap * (trial - last_trial) / (gap - last_gap)
        fallback = np.where(np.isnan(last_gap), variance, (low + high) / 2)
        following = np.where((low < secant) & (secant <= high), secant, fallback)
        last_trial, last_gap, trial = trial, gap, np.where(done, trial, following)
    raise ConvergenceError("The scaled lasso did not converge. Use a larger lambda0.")
