"""Inference on several coefficients at once: corrections, bands, group tests and contrasts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtr, ndtri, stdtr, stdtrit

from lassoband.core.arrays import Floats, Indices
from lassoband.core.estimates import ROWS_PER_WALD_COLUMN, GroupResult, Intervals, Joint
from lassoband.core.randomness import generator

_DRAWS = 5000
_SHARE_APART = 0.1  # of a group test's level
_CELLS_PER_BLOCK = 2**21


def holm(p_values: Floats, family: int) -> Floats:
    """Holm's step-down correction. The family's other members count as having p = 1."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * (family - np.arange(len(order))))
    return np.minimum(adjusted, 1.0)


def benjamini_hochberg(p_values: Floats, family: int) -> Floats:
    order = np.argsort(p_values)[::-1]
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum.accumulate(p_values[order] * family / np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def combine_group_tests(whole: GroupResult | None, apart: GroupResult | None) -> GroupResult | None:
    """Bonferroni's rule for the test of a group as a whole and that of its adjusted members."""
    if whole is None or apart is None:
        return whole or apart
    tests = [(whole, 1 - _SHARE_APART), (apart, _SHARE_APART)]
    best, share = min(tests, key=lambda test: test[0].p_value / test[1])
    return replace(best, p_value=min(best.p_value / share, 1.0))


@dataclass(frozen=True)
class JointInference:
    """Members are positions in `intervals`. Statistics with different degrees of freedom are
    compared as the normal scores of their p-values."""

    intervals: Intervals
    joint: Joint
    level: float
    seed: int

    def max_t(self, members: Indices, family: int) -> Floats:
        """Single-step max-T p-values; the family's uncomputed members are added by Bonferroni."""
        p_values = self._p_value[members]
        maxima = self._maxima(members)
        beyond = len(maxima) - np.searchsorted(maxima, self._statistics[members])
        simulated = np.minimum((beyond + 1) / (len(maxima) + 1), p_values * len(members))
        return np.clip(simulated + p_values * (family - len(members)), p_values, 1.0)

    def band(self, members: Indices) -> Intervals:
        """The intervals, widened so that those of `members` all cover at once."""
        critical = np.quantile(self._maxima(members), self.level, method="higher")
        estimate = self.intervals.estimate
        if self.joint.resampled is not None:
            margin = critical * self._std_error
            return replace(self.intervals, lower=estimate - margin, upper=estimate + margin)
        own, df = (1 - self.level) / 2, self.joint.df
        tail = np.clip(ndtr(-critical), own / len(members), own)
        single, joint, to_zero = (-stdtrit(df, at) for at in (own, tail, self._p_value / 2))
        # Each interval keeps its shape. Towards zero, its p-value gives a second point of that.
        below, above = estimate - self.intervals.lower, self.intervals.upper - estimate
        near, far = np.where(estimate > 0, [below, above], [above, below])
        size, far = np.abs(estimate), far * joint / single
        with np.errstate(divide="ignore", invalid="ignore"):
            between = near + (size - near) * (joint - single) / (to_zero - single)
            near = np.select(
                [(to_zero <= single) | np.isinf(to_zero), to_zero <= joint],
                [near * joint / single, size * joint / to_zero],
                between,
            )
        below, above = np.where(estimate > 0, [near, far], [far, near])
        return replace(self.intervals, lower=estimate - below, upper=estimate + above)

    def test_group(self, members: Indices) -> GroupResult:
        """Wald's test for a small group, and the largest statistic for a large one."""
        size, df = len(members), float(self.joint.df[members].min())
        if size * ROWS_PER_WALD_COLUMN <= self.joint.units and self.joint.resampled is None:
            factor, spare = self._unit_factor(members)
            t = (self.intervals.estimate / self._std_error)[members]
            covariance = factor @ factor.T + np.diag(spare**2 + self._guarded[members])
            wald = float(t @ np.linalg.lstsq(covariance, t, rcond=None)[0])
            p_value = fdtrc(size, df, wald / size) if np.isfinite(df) else chdtrc(size, wald)
            return GroupResult("wald", wald / size, float(p_value))
        largest = np.abs(self.intervals.estimate / self._std_error)[members].max()
        return GroupResult("max_t", float(largest), float(self.max_t(members, size).min()))

    def contrasts(self, weights: Floats) -> Intervals:
        """Intervals for `weights @ estimates`."""
        known = np.flatnonzero(~np.isnan(self.intervals.estimate))
        (factor, spare), weights = self._unit_factor(known), weights[:, known]
        scaled = weights * self._std_error[known]
        std_error = np.sqrt(np.square(scaled @ factor).sum(1) + np.square(scaled * spare).sum(1))
        df = np.where(weights != 0, self.joint.df[known], np.inf).min(axis=1)
        estimate = weights @ self.intervals.estimate[known]
        intervals = Intervals.student(
            estimate, np.where(std_error > 0, std_error, np.nan), df, self.level
        )
        if self._guarded.any():
            guarded = np.sqrt(std_error**2 + np.square(scaled) @ self._guarded[known])
            p_value = 2 * stdtr(df, -np.abs(estimate) / guarded)
            intervals = intervals.with_p_values(p_value, 1 - self.level)
        return self.joint.widen(intervals) if self.joint.widen else intervals

    @cached_property
    def _guarded(self) -> Floats:
        """The further variance, in squared standard errors, that a guarded p-value implies."""
        t, df = np.abs(self.intervals.estimate / self._std_error), self.joint.df
        is_raised = self._p_value > 2.002 * stdtr(df, -t) + 1e-300
        if self.joint.resampled is not None or not is_raised.any():
            return np.zeros(len(t))
        implied = -stdtrit(df, self._p_value.clip(1e-300, 0.9) / 2)
        return np.where(is_raised, np.square(t / implied) - 1, 0.0).clip(0)

    @property
    def _p_value(self) -> Floats:
        assert self.intervals.p_value is not None
        return self.intervals.p_value

    @property
    def _std_error(self) -> Floats:
        assert self.intervals.std_error is not None
        return self.intervals.std_error

    @cached_property
    def _statistics(self) -> Floats:
        if self.joint.resampled is not None:
            return np.abs(self.intervals.estimate / self._std_error)
        return -ndtri(self._p_value / 2)

    def _unit_factor(self, members: Indices) -> tuple[Floats, Floats]:
        """F and s such that the members' correlation matrix is F Fᵀ + diag(s²)."""
        factor = self.joint.factor[members] / self._std_error[members, None]
        return factor, np.sqrt(np.maximum(1 - np.einsum("ji,ji->j", factor, factor), 0.0))

    def _maxima(self, members: Indices) -> Floats:
        """Sorted draws of the members' largest absolute statistic under the null."""
        if self.joint.resampled is not None:
            return np.sort(np.abs(self.joint.resampled[:, members]).max(axis=1)).astype(float)
        factor, spare = self._unit_factor(members)
        if factor.shape[1] > len(members):  # the same covariance from fewer normals
            factor = np.transpose(np.linalg.qr(factor.T, mode="r"))
        rng, maxima = generator(self.seed, "max_t"), np.zeros(_DRAWS)
        common = rng.standard_normal((factor.shape[1], _DRAWS), dtype=np.float32)
        size = _CELLS_PER_BLOCK // _DRAWS
        for start in range(0, len(members), size):
            draws = factor[start : start + size].astype(np.float32) @ common
            if (own := spare[start : start + size, None].astype(np.float32)).max() > 1e-4:
                draws += own * rng.standard_normal(draws.shape, dtype=np.float32)
            np.maximum(maxima, np.abs(draws).max(axis=0), out=maxima)
        return np.sort(maxima)
