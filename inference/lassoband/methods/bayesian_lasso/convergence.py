"""How long the chains run: a set number of draws, or until they have converged."""

from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.run import Run
from lassoband.methods.bayesian_lasso.chains import ADAPTATION, Chains
from lassoband.methods.bayesian_lasso.diagnostics import diagnose
from lassoband.methods.bayesian_lasso.records import Record
from lassoband.methods.bayesian_lasso.sampler import CHAINS
from lassoband_schemas.errors import ConvergenceError, InputError

LARGEST_R_HAT, LEAST_ESS = 1.05, 400
_WATCHED_INCLUSION = 0.1  # a coefficient that is nonzero less often has too few draws to judge
# Before the first check each chain runs for about this long, within these numbers of iterations.
_FIRST_SECONDS, _FIRST_LENGTHS = 0.02, (300, 1250)
LEAST_NOISE = 2e-7  # σ as a share of y's spread; below it, sums of squares are rounding error
_WARM_UP_SHARE = 5  # the first fifth of each chain is dropped, however long it becomes


@dataclass(frozen=True)
class Mixing:
    """R-hat, bulk ESS and tail ESS, as rows; NaN for a quantity that is not watched."""

    sigma: Floats  # (3,)
    coefficients: Floats  # (3, p)

    @property
    def worst(self) -> Floats:
        r_hat, bulk, tail = np.column_stack([self.sigma, self.coefficients])
        return np.array([np.nanmax(r_hat), np.nanmin(bulk), np.nanmin(tail)])

    @property
    def converged(self) -> bool:
        r_hat, *sizes = self.worst
        return bool(r_hat <= LARGEST_R_HAT and min(sizes) >= LEAST_ESS)

    def __str__(self) -> str:
        r_hat, *sizes = self.worst
        return (
            f"R-hat is up to {r_hat:.3f} (the rule is {LARGEST_R_HAT}) and the effective sample "
            f"size is down to {min(sizes):.0f} (the rule is {LEAST_ESS})"
        )


def sample_for(chains: Chains, length: int, run: Run) -> Mixing:
    """Keep exactly `length` draws of each chain."""
    warm_up = max(100, length // (_WARM_UP_SHARE - 1))
    with run.stage("sampling", until=0.9):
        chains.extend(warm_up, warm_up + length)
    return _assess(chains, run, final=True)


def sample_until_converged(chains: Chains, budget: int, run: Run) -> Mixing:
    """Lengthen the chains by as much as their effective sample size says, up to `budget` in all."""
    last = budget // CHAINS - sum(ADAPTATION)
    end, left = int(np.clip(_FIRST_SECONDS / chains.seconds(), *_FIRST_LENGTHS)), 0.85
    while True:
        end, left = min(end, last), left / 2
        with run.stage("sampling", until=0.9 - left):
            chains.extend(end // _WARM_UP_SHARE, end)
        mixing = _assess(chains, run, final=False)
        if mixing.converged:
            return mixing
        if end == last:
            raise ConvergenceError(
                f"The chains have not converged after {chains.iterations:,} iterations: {mixing}. "
                "Raise max_iterations, or put predictors that are known to matter in adjust_for."
            )
        end = int(end * np.clip(1.15 * LEAST_ESS / mixing.worst[1:].min(), 1.3, 3.0))


def _assess(chains: Chains, run: Run, final: bool) -> Mixing:
    """Unless `final`, the many coefficients in `rest` are looked at only once the others pass."""
    with run.stage("diagnostics"):
        sigma = chains.parameters.read(np.array([0]))
        if np.median(sigma) < LEAST_NOISE * chains.design.free_y.std():
            raise InputError(
                f"The noise is under {LEAST_NOISE:g} of the response's spread, which is too "
                "little to measure. Exclude the columns that the response was computed from."
            )
        mixing = Mixing(diagnose(sigma)[:, 0], np.full((3, chains.design.p), np.nan))
        for record in chains.coefficients:
            if final or record is not chains.rest or mixing.converged:
                _diagnose_into(mixing.coefficients, record, run)
        return mixing


def _diagnose_into(table: Floats, record: Record, run: Run) -> None:
    def fill(places: Indices) -> None:
        table[:, record.columns[places]] = diagnose(record.read(places))

    run.map(fill, record.parts(np.flatnonzero(record.inclusion() > _WATCHED_INCLUSION)))
