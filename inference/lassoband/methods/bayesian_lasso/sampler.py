"""What the chains ask of a sampler."""

from typing import Protocol

from scipy.sparse import csr_array

from lassoband.arrays import Floats

CHAINS = 4
CALL_SECONDS = 0.05  # of work between looks for a cancel

Batch = tuple[Floats, Floats | csr_array]  # a row for each iteration: (σ, τ, …), and β


class Sampler(Protocol):
    """One Markov chain on the free columns. Its costs come from formulas, never from a clock."""

    evidence: Floats  # (p,) grows for the columns that matter; the chains pool and reset it

    def advance(self, most: int) -> Batch:
        """Work for about `CALL_SECONDS`. That completes up to `most` iterations, or none."""

    def adapt(self, evidence: Floats) -> None:
        """Tune the moves to the latest iterations, and to the evidence of all chains."""

    def seconds(self) -> float:
        """The rough cost of an iteration."""
