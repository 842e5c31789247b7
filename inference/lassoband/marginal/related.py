"""A mixed model for related rows, whose noise has the covariance σ²·(hK + (1 − h)·I).

K = XXᵀ/p over the free columns. Along its eigenvectors the rows are independent, so each h is one
weighting of them. As in GEMMA (Zhou and Stephens 2012), each column gets the h that maximises its
own restricted likelihood. Its fit is then least squares on rows that are whitened for that h.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import eigh

from lassoband.core.arrays import Floats, Indices, Singles
from lassoband.core.design import Design
from lassoband.core.estimates import Intervals
from lassoband.core.predictors import Predictors, project_off
from lassoband.core.run import Run
from lassoband.core.tolerances import RSS_FLOOR
from lassoband.marginal.linear import LinearNull
from lassoband_schemas.limits import enforce

_SHARES = 0.9999 * np.sin(np.linspace(0, np.pi / 2, 301)) ** 2  # the values of h
_STEPS = 0, 1, 2, 3, 5, 7, 10, 14, 19, 26, 35, 48, 65, 90, 130  # a column tries, from the null's h
_SCREENED_STEPS, _SLACK = (0, 48), 0.9  # the largest statistic at these is nearly that at its own h
_ROUNDING = 1e-12  # of a rotated column's sum of squares


@dataclass(frozen=True)
class _Kinship:
    values: Floats
    vectors: Floats
    rotated: Singles  # (p, n) every column times the vectors


@dataclass(frozen=True)
class _Weighting:
    """The null fit at one h, along K's eigenvectors."""

    roots: Floats  # of the weights
    basis: Floats
    residual: Floats
    log_determinant: float  # the part of twice the restricted log likelihood that is free of y

    def explained(self, columns: Floats) -> tuple[Floats, Floats]:
        """What the null fit leaves of each column's sum of squares, and each one's share of y's."""
        whole = np.square(columns) @ self.roots**2
        along = columns @ (self.roots[:, None] * np.column_stack([self.residual, self.basis]))
        left = np.maximum(whole - np.square(along[:, 1:]).sum(axis=1), _ROUNDING * whole)
        shares = along[:, 0] ** 2 / (left * (self.residual @ self.residual))
        return left, shares.clip(max=1 - RSS_FLOOR)

    def log_likelihood(self, df: int) -> float:
        return self.log_determinant - df * np.log(self.residual @ self.residual)


class RelatedNull:
    """`design` is linear, and `linear` its null fit for independent rows."""

    def __init__(self, design: Design, linear: LinearNull, run: Run) -> None:
        enforce("max_cells", design.n**2, "cells in the background's kinship (rows × rows)")
        predictors = design.predictors
        self._kinship = predictors.memo.get("kinship", lambda: _find_kinship(predictors, run))
        self._design, self._linear, vectors = design, linear, self._kinship.vectors
        self._base, self._y = linear.base @ vectors, design.y @ vectors

        def best_of(places: range) -> int:
            return max(places, key=lambda at: self._weighting(at).log_likelihood(linear.df))

        rough = best_of(range(0, len(_SHARES), 10))
        self._best = best_of(range(max(rough - 9, 0), min(rough + 10, len(_SHARES))))

    @property
    def share(self) -> float:
        """The null fit's h: about the share of the variance that relatedness takes."""
        return float(_SHARES[self._best])

    def statistics(self) -> Floats:
        """(p,) as `LinearNull.statistics`, with room for each column's own h and errors."""
        nearby = [self._tried[at] for at in self._around(_SCREENED_STEPS)]

        def largest(at: slice) -> Floats:
            columns = self._kinship.rotated[at].astype(float)
            return np.max([weighting.explained(columns)[1] for weighting in nearby], axis=0)

        shares = np.concatenate([*map(largest, self._design.predictors.blocks())])
        slack = _SLACK * self._linear.slack(self._linear.noise(self._design.y))
        return np.sqrt((self._linear.df - 1) * shares / (1 - shares)) / (slack + 1e-300)

    def choose(self, places: Indices) -> Indices:
        """Which h each column takes. A forced one is in the null fit, and takes that fit's."""
        columns, df = self._kinship.rotated[places].astype(float), self._linear.df - 1
        scores = []
        for weighting in self._tried.values():
            left, shares = weighting.explained(columns)
            scores.append(weighting.log_likelihood(df) - np.log(left) - df * np.log1p(-shares))
        chosen = np.array([*self._tried])[np.argmax(scores, axis=0)]
        return np.where(places < self._design.n_forced, self._best, chosen)

    def intervals(self, places: Indices, chosen: int) -> Intervals:
        """For columns that have all `chosen` the same h."""
        rows = np.vstack([self._y, self._base, self._kinship.rotated[places]])
        whitened = (rows * self._tried[chosen].roots) @ self._kinship.vectors.T
        (y,), base, columns = np.split(whitened, [1, 1 + len(self._base)])
        linear = replace(self._linear, base=base)
        return linear.intervals(places, columns, y, linear.noise(y))

    @cached_property
    def _tried(self) -> dict[int, _Weighting]:
        return {at: self._weighting(at) for at in self._around(_STEPS)}

    def _around(self, steps: tuple[int, ...]) -> list[int]:
        places = np.clip(self._best + np.outer([-1, 1], steps), 0, len(_SHARES) - 1)
        return np.unique(places).tolist()

    def _weighting(self, at: int) -> _Weighting:
        roots = 1 / np.sqrt(_SHARES[at] * self._kinship.values + 1 - _SHARES[at])
        basis, triangle = np.linalg.qr((self._base * roots).T)
        log_determinant = 2 * (np.log(roots).sum() - np.log(np.abs(np.diag(triangle))).sum())
        absorbed = self._design.n - self._design.predictors.n_left  # directions without any data
        log_determinant += absorbed * np.log1p(-_SHARES[at])
        return _Weighting(roots, basis, project_off(self._y * roots, basis), log_determinant)


def _find_kinship(predictors: Predictors, run: Run) -> _Kinship:
    (n, p), kinship = (predictors.n, predictors.p), np.zeros((predictors.n, predictors.n))
    for at in predictors.blocks(predictors.n_forced):
        block = predictors.columns(at)
        kinship += block.T @ block
        run.report(0.3 * at.stop / p)
    values, vectors = eigh(kinship, overwrite_a=True, driver="evd")
    rotated, rounded = np.empty((p, n), np.float32), vectors.astype(np.float32)

    def rotate(at: slice) -> None:
        np.matmul(predictors.columns(at).astype(np.float32), rounded, out=rotated[at])

    run.part(0.7, 1).map(rotate, predictors.blocks())
    return _Kinship(values.clip(0) / (values.mean() or 1.0), vectors, rotated)
