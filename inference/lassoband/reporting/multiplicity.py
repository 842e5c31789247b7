"""Inference on several coefficients at once: corrections, bands, group tests and contrasts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtr, ndtri, stdtrit

from lassoband.core.arrays import Floats, Indices
from lassoband.core.estimates import Intervals, Joint
from lassoband.core.randomness import generator

_DRAWS = 5000
_CELLS_PER_BLOCK = 2**21
_ROWS_PER_WALD_COLUMN = 5  # a larger group's covariance is too rough to invert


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


@dataclass(frozen=True)
class GroupResult:
    test: Literal["wald", "max_t"]
    statistic: float
    p_value: float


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
        assert self.intervals.p_value is not None
        p_values = self.intervals.p_value[members]
        maxima = self._maxima(members)
        beyond = len(maxima) - np.searchsorted(maxima, self._statistics[members])
        simulated = np.minimum((beyond + 1) / (len(maxima) + 1), p_values * len(members))
        return np.clip(simulated + p_values * (family - len(members)), p_values, 1.0)

    def band(self, members: Indices) -> Intervals:
        """The intervals, widened so that those of `members` all cover at once."""
        critical = np.quantile(self._maxima(members), self.level, method="higher")
        if self.joint.resampled is None:
            tail = (1 - self.level) / 2
            critical = -stdtrit(self.joint.df, np.clip(ndtr(-critical), tail / len(members), tail))
        margin, estimate = critical * self._std_error, self.intervals.estimate
        return replace(self.intervals, lower=estimate - margin, upper=estimate + margin)

    def test_group(self, members: Indices) -> GroupResult:
        """Wald's test for a small group, and the largest statistic for a large one."""
        size, df = len(members), float(self.joint.df[members].min())
        if (
            size * _ROWS_PER_WALD_COLUMN <= self.joint.factor.shape[1]
            and self.joint.resampled is None
        ):
            factor, spare = self._unit_factor(members)
            t = (self.intervals.estimate / self._std_error)[members]
            wald = float(
                t @ np.linalg.lstsq(factor @ factor.T + np.diag(spare**2), t, rcond=None)[0]
            )
            p_value = fdtrc(size, df, wald / size) if np.isfinite(df) else chdtrc(size, wald)
            return GroupResult("wald", wald / size, float(p_value))
        largest = np.abs(self.intervals.estimate / self._std_error)[members].max()
        return GroupResult("max_t", float(largest), float(self.max_t(members, size).min()))

    def contrasts(self, weights: Floats) -> Intervals:
        """Intervals for `weights @ estimates`."""
        factor, spare = self._unit_factor(np.arange(weights.shape[1]))
        scaled = weights * self._std_error
        std_error = np.sqrt(np.square(scaled @ factor).sum(1) + np.square(scaled * spare).sum(1))
        df = np.where(weights != 0, self.joint.df, np.inf).min(axis=1)
        return Intervals.student(weights @ self.intervals.estimate, std_error, df, self.level)

    @property
    def _std_error(self) -> Floats:
        assert self.intervals.std_error is not None
        return self.intervals.std_error

    @cached_property
    def _statistics(self) -> Floats:
        assert self.intervals.p_value is not None
        if self.joint.resampled is not None:
            return np.abs(self.intervals.estimate / self._std_error)
        return -ndtri(self.intervals.p_value / 2)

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
