"""One Markov chain on the free columns: with selection or without."""

from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from lassoband.arrays import Floats
from lassoband.design import Design
from lassoband.kernels.bayes.block import Regression, sample_block
from lassoband.kernels.laplace import Prior
from lassoband.kernels.supports.chain import Posterior
from lassoband.kernels.supports.selection import sample_selection
from lassoband.supports import empty_chain

CHAINS = 4
# Chains start apart, so that R-hat has something to see: in the support's size, or in τ/√p.
_FIRST_SIZES, _FIRST_TAUS = (0, 0, 10, 30), (0.3, 1.0, 3.0, 10.0)
_LONGEST_ITERATION = 0.2  # seconds, so that a cancel is seen soon
_BEST_ACCEPTANCE = 0.55


class Sampler(Protocol):
    def advance(self, count: int) -> tuple[Floats, Floats | csr_array]:
        """Take `count` iterations. Returns their parameters (σ, τ, …) and their coefficients."""

    def adapt(self) -> None:
        """Tune the moves to the iterations just taken. For the warm-up only."""

    def seconds(self) -> float:
        """The rough cost of an iteration. It follows from the state, never from a clock."""


def selection_samplers(
    posterior: Posterior, prior: Prior, rng: np.random.Generator
) -> list[Sampler]:
    starts = zip(_FIRST_SIZES, rng.spawn(CHAINS), strict=True)
    return [SelectionSampler(posterior, prior, size, own) for size, own in starts]


def block_samplers(design: Design, prior: Prior, rng: np.random.Generator) -> list[Sampler]:
    Xt, y = design.free_Xt, design.free_y
    gram = design.memo.get("tall_gram", lambda _: Xt @ Xt.T if len(Xt) <= len(y) else np.eye(0))
    data = Regression(Xt, y, gram, Xt @ y, float(y @ y), design.df)
    starts = zip(np.sqrt(len(Xt) + 1) * np.array(_FIRST_TAUS), rng.spawn(CHAINS), strict=True)
    return [BlockSampler(data, prior, prior.tau or tau, own) for tau, own in starts]


class SelectionSampler:
    """Steps over supports with β and σ integrated out, then σ, β, τ and the variances in turn."""

    def __init__(
        self, posterior: Posterior, prior: Prior, size: int, rng: np.random.Generator
    ) -> None:
        self._posterior, self._prior, self._rng = posterior, prior, rng
        self._chain, self._tau = empty_chain(posterior), prior.tau or 1.0
        self._size = float(min(size, len(self._chain.members)))
        self.adapt()
        # Until it next adapts, the chain is pushed towards supports of the given size.
        log_prior = self._tilted.log_prior
        log_prior += 20.0 * np.minimum(np.arange(len(log_prior)), size)

    def advance(self, count: int) -> tuple[Floats, csr_array]:
        room = count * len(self._chain.members)
        parameters, members, values = np.empty((count, 3)), np.empty(room, np.int64), np.empty(room)
        state = self._tilted, self._chain, self._prior, self._tau, self._steps, self._empty_slots
        sample_selection(*state, self._rng, parameters, members, values)
        self._tau, self._size = parameters[-1, 1], parameters[:, 2].mean()
        ends = np.append(0, parameters[:, 2].astype(np.int64).cumsum())
        entries = values[: ends[-1]], members[: ends[-1]], ends
        return parameters, csr_array(entries, shape=(count, len(self._posterior.norms)))

    def adapt(self) -> None:
        affordable = max(1, int(_LONGEST_ITERATION / self._step_seconds()))
        self._steps = min(round(self._size) + 4, affordable)
        # With one empty slot nearly every step is a swap, and the size hardly moves. `vacate`
        # weighs "no column" as for one, so the prior carries the correction for more.
        empty = self._empty_slots = round(self._size) + 1
        rest = np.arange(len(self._posterior.log_prior) - 1)
        odds = empty * (rest + 1 + empty) / (rest + empty) * (rest + 1) / (rest + 2)
        log_prior = self._posterior.log_prior - np.append(0, np.log(odds).cumsum())
        self._tilted = self._posterior._replace(log_prior=log_prior)

    def seconds(self) -> float:
        return (self._steps + self._size / 3) * self._step_seconds()

    def _step_seconds(self) -> float:
        p, n = self._posterior.Xt.shape
        new_row = 0 if len(self._posterior.gram) else n / 2
        return 5e-7 + 2e-10 * p * (self._size + 15 + new_row)


class BlockSampler:
    """τ and σ with β integrated out, then all of β at once, then τ again and the variances."""

    def __init__(
        self, data: Regression, prior: Prior, tau: float, rng: np.random.Generator
    ) -> None:
        self._data, self._prior, self._tau, self._rng = data, prior, tau, rng
        p, n = data.Xt.shape
        self._variances = rng.exponential(2 / tau**2, p)
        self._moves = 0 if prior.tau else 1 if p < 4 * n else 2
        self._jump, self._accepted, self._tried = 0.5, 0, 0

    def advance(self, count: int) -> tuple[Floats, Floats]:
        parameters, coefficients = np.empty((count, 2)), np.empty((count, len(self._variances)))
        state = self._data, self._prior, self._tau, self._variances, self._jump, self._moves
        self._accepted += sample_block(*state, self._rng, parameters, coefficients)
        self._tried += count * self._moves
        self._tau = parameters[-1, 1]
        return parameters, coefficients

    def adapt(self) -> None:
        self._jump *= np.exp(2 * (self._accepted / max(self._tried, 1) - _BEST_ACCEPTANCE))
        self._accepted = self._tried = 0

    def seconds(self) -> float:
        p, n = self._data.Xt.shape
        product = n * p * (n + 30) if p > n else 0
        return 3e-6 + 3e-8 * p + 2e-11 * (product + (self._moves + 1) * min(n, p) ** 3)
