"""The sampler without selection, which draws all coefficients at once."""

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.design import Design
from lassoband.kernels.bayes.block import Moves, Regression, form_product, sample_block
from lassoband.kernels.bayes.laplace import Prior
from lassoband.methods.bayesian_lasso.sampler import (
    CALL_SECONDS,
    CHAINS,
    ChainSampler,
    Iterations,
    Pause,
    check_finite,
)

_FIRST_TAUS = (0.3, 1.0, 3.0, 10.0)  # times √p; far apart, so that R-hat can show poor mixing
_BEST_ACCEPTANCE = 0.6
_FLOP_SECONDS = 3e-11


def block_samplers(design: Design, prior: Prior, rng: np.random.Generator) -> list[ChainSampler]:
    Xt, y = design.predictors.free_columns, design.free_y
    gram = design.predictors.memo.get(
        "tall gram", lambda: Xt @ Xt.T if len(Xt) <= len(y) else np.eye(0)
    )
    data = Regression(Xt, y, gram, Xt @ y, float(y @ y), design.df)
    starts = zip(np.sqrt(len(Xt) + 1) * np.array(_FIRST_TAUS), rng.spawn(CHAINS), strict=True)
    return [BlockSampler(data, prior, prior.tau or tau, own) for tau, own in starts]


class BlockSampler:
    """An iteration first moves τ and the largest prior variances, with β and σ integrated out.

    It then draws σ, β, τ and all the variances, each given the others.
    """

    def __init__(
        self, data: Regression, prior: Prior, tau: float, rng: np.random.Generator
    ) -> None:
        self._data, self._prior, self._tau, self._rng = data, prior, tau, rng
        p, n = data.Xt.shape
        self.evidence = np.zeros(p)
        self._scales = np.sqrt(rng.exponential(2.0, p))
        self._product = np.empty((min(n, p), min(n, p)))
        steps = 0 if prior.tau else 1 if 2 * p < n else 3
        self._moves = Moves(steps, 0.5, np.empty(0, np.int64))
        self._accepted = self._tried = 0

    def advance(self, count: int, pause: Pause) -> Iterations:
        p, n = self._data.Xt.shape
        formed, width = 0, max(256, int(CALL_SECONDS / (_FLOP_SECONDS * n * n)))
        while n < p and formed + width < p:  # one product is too long for one call
            form_product(self._data, self._scales, formed, formed + width, self._product)
            formed += width
            pause()
        parameters, beta = np.empty((count, 2)), np.empty((count, p))
        state = self._moves, self._tau, self._scales, self._product, formed
        self._accepted += sample_block(self._data, self._prior, *state, self._rng, parameters, beta)
        check_finite(beta)
        check_finite(parameters)
        self._tau, self._tried = parameters[-1, 1], self._tried + count * self._moves.steps
        self.evidence += np.einsum("ij,ij->j", beta, beta)
        return parameters, beta

    def adapt(self, evidence: Floats) -> None:
        p, n = self._data.Xt.shape
        surplus = (self._accepted - _BEST_ACCEPTANCE * self._tried) / (self._tried + 5)
        count = 0 if p <= n else int(np.clip(p // 60, 6, 64))
        leaders = np.argsort(-evidence, kind="stable")[:count]
        self._moves = Moves(self._moves.steps, self._moves.jump * np.exp(2 * surplus), leaders)
        self._accepted = self._tried = 0

    def seconds(self) -> float:
        p, n = self._data.Xt.shape
        product = n * p * (n + 30) if p > n else 0
        return (
            3e-6 + 3e-8 * p + _FLOP_SECONDS * (product + (self._moves.steps + 2) * min(n, p) ** 3)
        )
