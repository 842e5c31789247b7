"""Small sets of correlated columns that are in nearly every support."""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from lassoband.averaging.tuning import TUNING, Tuning
from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.estimates import Signal
from lassoband.core.predictors import Predictors

_PRICES = np.geomspace(0.01, 1e5, 141)  # of a false signal, in units of the worth of a sure column


def least_probability(fdr: float | None, tuning: Tuning) -> float:
    """That a signal may have. At any false discovery rate it is more likely right than wrong."""
    return tuning.signal_probability if fdr is None else 0.5


def find_signals(
    predictors: Predictors, supports: Indices, fdr: float | None = None, tuning: Tuning = TUNING
) -> list[Signal]:
    """Disjoint signals in posterior draws of the support, starting with the clearest."""
    least = least_probability(fdr, tuning)
    enough = max(tuning.signal_probability, 1 - (fdr or 1) / 2)
    candidates = list(_Growth(predictors, supports, least, enough, tuning).candidates())
    return candidates if fdr is None or not candidates else _choose(candidates, fdr)


class _Growth:
    """Grows a set from each likely column, and keeps those stages that are probable enough."""

    def __init__(
        self, predictors: Predictors, supports: Indices, least: float, enough: float, tuning: Tuning
    ) -> None:
        draws, slots = np.nonzero(supports >= 0)
        self._columns, places = np.unique(supports[draws, slots], return_inverse=True)
        self._presence = np.zeros((len(self._columns), len(supports) // 64 + 1), np.uint64)
        bits = np.uint64(1) << (draws % 64).astype(np.uint64)  # one for each draw
        np.bitwise_or.at(self._presence, (places, draws // 64), bits)
        self._inclusion, self._draws = np.bincount(places) / len(supports), len(supports)
        self._units = predictors.columns(self._columns) / predictors.n**0.5
        self._least, self._enough, self._tuning = least, enough, tuning

    def candidates(self) -> Iterator[Signal]:
        """No later set holds a member of one that reached `enough`."""
        inclusion, is_free = self._inclusion, np.ones(len(self._columns), bool)
        is_tried = inclusion < self._tuning.least_lead
        for lead in np.argsort(-inclusion, kind="stable")[: np.count_nonzero(~is_tried)]:
            if is_tried[lead]:
                continue
            for members, probability, correlation in self._stages(lead, is_free):
                is_tried[members[inclusion[members] < self._least]] = True
                if probability >= self._least:
                    is_free[members] = probability < self._enough
                    is_tried |= ~is_free
                    ordered = members[np.argsort(-inclusion[members], kind="stable")]
                    yield Signal(self._columns[ordered], probability, correlation)

    def _stages(self, lead: int, is_free: Mask) -> Iterator[tuple[Indices, float, float]]:
        """From `lead`, keep adding the column that is in most of the supports not yet covered.

        Yields the set with its probability and least correlation, until it is complete or hopeless.
        """
        tuning, probability = self._tuning, min(float(self._inclusion[lead]), 1.0)
        yield np.array([lead]), probability, 1.0
        weakest = np.abs(self._units @ self._units[lead]) * is_free
        pool = np.flatnonzero(weakest >= tuning.least_correlation[1])
        members, least, weakest, units = [lead], 1.0, weakest[pool], self._units[pool]
        uncovered: NDArray[np.uint64] = self._presence[pool] & ~self._presence[lead]
        while probability < self._enough:
            gains: Floats = np.bitwise_count(uncovered).sum(axis=1) / self._draws
            may_join = weakest >= tuning.least_correlation[0]
            if probability + gains @ may_join < self._enough:
                is_rival = self._are_rivals(self._inclusion[pool], gains, probability)
                may_join |= is_rival & (weakest >= tuning.least_correlation[1])
            gains *= may_join
            if not gains.any() or probability + gains.sum() < self._least:
                return
            members.append(pool[newest := int(gains.argmax())])
            probability, least = probability + gains[newest], min(least, weakest[newest])
            # Members must take one another's place. Near twins do, however many are in at once.
            if self._inclusion[members].sum() > tuning.most_at_a_time and least < tuning.near_twins:
                return
            yield np.array(members), min(float(probability), 1.0), float(least)
            uncovered &= ~uncovered[newest]
            weakest = np.minimum(weakest, np.abs(units @ units[newest]))

    def _are_rivals(self, inclusion: Floats, gains: Floats, probability: float) -> Mask:
        """Whether a column's presence in the supports is correlated with the set's absence.

        Two pairs of columns can fit alike although no two of the four are close, as among the
        markers of one haplotype block. The pairs then take each other's place.
        """
        variances = inclusion * (1 - inclusion) * probability * (1 - probability)
        covariances = gains - inclusion * (1 - probability)
        return covariances > self._tuning.least_correlation[0] * np.sqrt(variances)


def _choose(candidates: list[Signal], fdr: float) -> list[Signal]:
    """As many and as small disjoint sets as the rate allows (Spector and Janson 2025).

    A set is worth its probability over the root of its size, less a price for the chance that it
    is false. The sets are taken by their worth, at the lowest price that keeps the rate.
    """
    probability = np.array([each.probability for each in candidates])
    worth = probability / np.sqrt([len(each.columns) for each in candidates])
    members, excess = [set(each.columns.tolist()) for each in candidates], 1 - probability - fdr

    def taken_at(price: float) -> list[int]:
        values, taken, used = worth - price * excess, [], set[int]()
        for at in np.argsort(-values, kind="stable")[: np.count_nonzero(values > 0)].tolist():
            if used.isdisjoint(members[at]):
                taken.append(at)
                used |= members[at]
        return taken

    lowest = bisect_left(_PRICES, True, key=lambda price: excess[taken_at(price)].sum() <= 0)
    chosen = taken_at(_PRICES[lowest]) if lowest < len(_PRICES) else []
    return [candidates[at] for at in sorted(chosen, key=lambda at: -probability[at])]
