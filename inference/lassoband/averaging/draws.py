"""Supports for each target: those of a round of the chains, weighed for that target."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lassoband.core.arrays import Floats, Indices, Singles
from lassoband.kernels.regression.cholesky import Regression, Table
from lassoband.kernels.supports.chain import Posterior
from lassoband.kernels.supports.walk import NOTE
from lassoband.kernels.supports.weights import Looks, weigh_columns
from lassoband.solvers.gram_tables import Rows, by_frequency

_TABLE_CELLS = 2**21  # members × targets in one table of products
_PRODUCTS_AT_ONCE = 2 * 10**8  # looks × members × targets, so that a cancel is seen soon
_FEWEST_AT_ONCE, _MOST_AT_ONCE = 512, 2048
_COMMON = 0.1  # a member of this share of the supports gets its products with the others tabled


@dataclass(frozen=True)
class Draws:
    """Supports for some targets. The draws of each chain stand together, in equal numbers."""

    supports: Indices  # (count, width) columns of the design, padded with −1
    picks: Indices  # (targets, draws) rows of `supports`
    weights: Floats  # (targets, draws)
    table: Table | None = None  # products among the free columns that the fits will need

    @classmethod
    def each(cls, supports: Indices) -> "Draws":
        """`supports` (targets, draws, width) gives each target its own, at equal weight."""
        targets, draws, width = supports.shape
        picks = np.arange(targets * draws).reshape(targets, draws)
        return cls(supports.reshape(targets * draws, width), picks, np.ones(picks.shape))

    def __getitem__(self, targets: slice) -> "Draws":
        return Draws(self.supports, self.picks[targets], self.weights[targets])


@dataclass(frozen=True)
class Stretch:
    """The looks at one chain while it keeps one working set. Free columns count from 0."""

    columns: Indices  # the working set
    boosts: Singles  # of those columns
    members: NDArray[np.int32]  # (looks, width) padded with −1
    notes: NDArray[np.void]  # (looks,) of `walk.NOTE`


class Round:
    """Looks at the chains, in `batches` of equal length."""

    def __init__(
        self, posterior: Posterior, stretches: list[Stretch], batches: int, n_forced: int
    ) -> None:
        self._posterior, self._stretches = posterior, stretches
        self.batches, self._n_forced = batches, n_forced
        members = stack_padded([each.members for each in stretches])
        self._used, counts = by_frequency(members)
        self._common = self._used[counts >= _COMMON * len(members)]
        ranks = np.full(len(posterior.norms) + 1, len(self._used))
        ranks[self._used] = np.arange(len(self._used))
        members = np.append(self._used, -1)[np.sort(ranks[members])]
        notes = np.frombuffer(bytearray().join(each.notes.tobytes() for each in stretches), NOTE)
        lengths = [len(each.notes) for each in stretches]
        notes["working_set"] = np.repeat(np.arange(len(stretches)), lengths)
        self._looks = Looks(members, notes, posterior.df)

    @cached_property
    def supports(self) -> Indices:
        """(looks, width) draws from the posterior, as columns of the design."""
        members = self._looks.members
        return members + self._n_forced * (members >= 0)

    def thinned(self, stride: int, batches: int) -> "Round":
        kept = [
            replace(each, members=each.members[::stride], notes=each.notes[::stride])
            for each in self._stretches
        ]
        return Round(self._posterior, kept, batches, self._n_forced)

    @property
    def at_once(self) -> int:
        """How many columns to weigh in one call."""
        size = _PRODUCTS_AT_ONCE // self._looks.members.size
        if not len(self._posterior.gram):
            size = min(size, _TABLE_CELLS // max(len(self._used), 1))
        return min(max(size - size % _FEWEST_AT_ONCE, _FEWEST_AT_ONCE), _MOST_AT_ONCE)

    def given(self, targets: Indices, beside: Indices) -> Draws:
        """Weighted draws of the other members, given that each free target is in the model.

        The fits will also hold the columns in `beside`, where numbers past the design are ignored.
        """
        free, beside = targets - self._n_forced, beside.ravel() - self._n_forced
        beside = beside[(beside >= 0) & (beside < len(self._posterior.norms))]
        picks, weights, table = self.weigh(free, beside)
        return Draws(
            self._rests, picks.T.astype(np.int64, "C"), weights.T.astype(float, "C"), table
        )

    def weigh(
        self, free: Indices, beside: Indices | None = None
    ) -> tuple[NDArray[np.int32], Singles, Table]:
        """(batches, columns) the chosen looks and their weights, and the table that served."""
        Xt, _, norms, products, total, *_ = self._posterior
        wanted = free if beside is None else np.union1d(free, np.append(beside, self._common))
        table = self._rows.against(wanted)
        data = Regression(Xt, table, norms, np.empty(0), products, total)
        firsts = np.arange(self.batches) * len(self._looks.notes) // self.batches
        picks = np.repeat(firsts.astype(np.int32)[:, None], len(free), axis=1)
        weights = np.full(picks.shape, 1e-30, np.float32)  # stays positive if every look underflows
        boosts = np.take(self._boosts, free, axis=1)
        weigh_columns(data, self._looks, free, boosts, picks, weights)
        return picks, weights, table

    @cached_property
    def _rests(self) -> Indices:
        """The supports without the member that each look vacates."""
        return np.where(
            self._looks.members == self._looks.notes["vacated"][:, None], -1, self.supports
        )

    @cached_property
    def _rows(self) -> Rows:
        return Rows(self._posterior.Xt, self._posterior.gram, self._used)

    @cached_property
    def _boosts(self) -> Singles:
        boosts = np.zeros((len(self._stretches), len(self._posterior.norms)), np.float32)
        for row, stretch in zip(boosts, self._stretches, strict=True):
            row[stretch.columns] = stretch.boosts
        return boosts


def evenly_spaced(draws: np.ndarray, count: int) -> np.ndarray:
    return draws[np.arange(count) * len(draws) // count]


def stack_padded(parts: list[np.ndarray]) -> Indices:
    """Join arrays along their first axis, padding the last with −1."""
    width = max(part.shape[-1] for part in parts)
    joined, start = np.full((sum(map(len, parts)), *parts[0].shape[1:-1], width), -1), 0
    for part in parts:
        joined[start : start + len(part), ..., : part.shape[-1]] = part
        start += len(part)
    return joined


def widened(sets: Indices, width: int) -> Indices:
    """`sets` with its last axis padded with −1 to at least `width`."""
    padding = np.full((*sets.shape[:-1], max(width - sets.shape[-1], 0)), -1)
    return np.concatenate([sets, padding], axis=-1)
