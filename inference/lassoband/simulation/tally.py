"""Sums over replicates, which come to the same bits however the replicates were cut into blocks."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from lassoband.core.arrays import Floats
from lassoband_schemas.options.base import Model


class Each(IntEnum):
    """What a fit adds for each scored coefficient."""

    COVERED = 0
    REJECTED = 1
    WIDTH = 2
    ERROR = 3


class Once(IntEnum):
    """What a fit adds once."""

    FAILED = 0
    CPU_SECONDS = 1
    TESTED = 2  # whether it gave p-values
    FALSE_FINDING = 3  # whether Holm's correction rejected any zero coefficient
    TRUE_FINDINGS = 4
    NONZERO_COVERED_SQUARED = 5  # the square of the count, for the error of the group's mean
    ZERO_COVERED_SQUARED = 6


def empty_scores(variants: int, scored: int) -> Floats:
    return np.zeros((variants, len(Once) + len(Each) * scored))


def split_scores(scores: Floats) -> tuple[Floats, Floats]:
    """Views of one variant's scores: (Once,) and (Each, scored)."""
    return scores[: len(Once)], scores[len(Once) :].reshape(len(Each), -1)


class Facts(BaseModel):
    """What a summary needs to know of a cell, beyond the request."""

    n: int
    p: int
    model: Model = "linear"
    sigma: float
    names: list[str]  # of the scored coefficients
    beta: list[float]  # their true values
    planted: dict[str, float] | None = None  # on a data set, every coefficient that is not zero
    notes: list[str] = []


class _Header(BaseModel):
    version: Literal[1] = 1
    cell: int
    facts: Facts
    spans: list[tuple[int, int]]
    failures: dict[int, tuple[int, str]]


@dataclass
class Tally:
    """One cell's scores, summed along a fixed binary tree over the replicates' numbers.

    Floating-point sums depend on their order. Here two sums are added only when they are siblings
    in the tree, so the order is that of the tree, whoever computed its leaves.
    """

    cell: int
    facts: Facts
    sums: dict[tuple[int, int], Floats] = field(default_factory=dict)  # by (start, length)
    failures: dict[int, tuple[int, str]] = field(default_factory=dict)  # each variant's first

    @property
    def replicates(self) -> int:
        return sum(length for _, length in self.sums)

    def total(self) -> Floats:
        """(variants, scores)"""
        return np.sum([self.sums[span] for span in sorted(self.sums)], axis=0)

    def add(self, start: int, scores: Floats, length: int = 1) -> None:
        while (sibling := self.sums.pop((start ^ length, length), None)) is not None:
            start, length, scores = start & ~length, 2 * length, scores + sibling
        self.sums[start, length] = scores

    def fail(self, variant: int, replicate: int, reason: str) -> None:
        failure = (replicate, reason)
        self.failures[variant] = min(self.failures.get(variant, failure), failure)

    def absorb(self, other: "Tally") -> None:
        """Add a tally of other replicates of the same cell."""
        for (start, length), scores in other.sums.items():
            self.add(start, scores, length)
        for variant, failure in other.failures.items():
            self.fail(variant, *failure)

    def dump(self) -> bytes:
        """A line of JSON, then the sums as little-endian float64."""
        spans = list(self.sums)
        header = _Header(cell=self.cell, facts=self.facts, spans=spans, failures=self.failures)
        sums = np.array(list(self.sums.values()), "<f8")
        return b"\n".join([header.model_dump_json().encode(), sums.tobytes()])

    @classmethod
    def load(cls, content: bytes) -> Self:
        line, _, numbers = bytes(content).partition(b"\n")
        header = _Header.model_validate_json(line)
        width = empty_scores(1, len(header.facts.names)).size
        sums = np.frombuffer(numbers, "<f8").reshape(len(header.spans), -1, width)
        by_span = dict(zip(header.spans, sums, strict=True))
        return cls(header.cell, header.facts, by_span, header.failures)


def merge(contents: Iterable[bytes]) -> list[Tally]:
    """One tally for each cell that has any, in the grid's order."""
    merged: dict[int, Tally] = {}
    for tally in map(Tally.load, contents):
        if merged.setdefault(tally.cell, tally) is not tally:
            merged[tally.cell].absorb(tally)
    return [merged[cell] for cell in sorted(merged)]
