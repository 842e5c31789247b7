"""What the chains ask of a sampler."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from lassoband.core.arrays import Floats, Singles
from lassoband_schemas.errors import ConvergenceError

CHAINS = 4
CALL_SECONDS = 0.05  # of work between looks for a cancel

Iterations = tuple[Floats, Floats | csr_array]  # a row for each iteration: (σ, τ, …), and β
Pause = Callable[[], None]  # raises if the fit is cancelled


class ChainSampler(Protocol):
    """One Markov chain on the free columns.

    Its costs come from formulas and never from a clock, so that a seed always gives the same draws.
    """

    evidence: Floats  # (p,) grows for the columns that matter; the chains pool and reset it

    def advance(self, count: int, pause: Pause) -> Iterations:
        """Take `count` iterations, with a `pause` between the pieces of a long one."""

    def adapt(self, evidence: Floats) -> None:
        """Tune the moves to the latest iterations, and to the evidence of all chains."""

    def seconds(self) -> float:
        """The rough cost of an iteration."""


def check_finite(values: Floats | Singles) -> None:
    if not np.isfinite(values).all():
        raise ConvergenceError(
            "The chains ran past the range of floating point. Check that tau, sigma and "
            "penalty_prior suit the data, and that the response has some noise."
        )
