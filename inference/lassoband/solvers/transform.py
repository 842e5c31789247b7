"""The change of rows after which ordinary least squares fits a model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lassoband.core.arrays import Floats, Singles
from lassoband.core.axes import AlongAxes
from lassoband.core.design import Design


@dataclass(frozen=True)
class Transform:
    """Scales the rows by the roots of their weights, takes out the intercept, and then whitens.

    It takes one centred vector, or each row of several. Coefficients keep their units.
    """

    weights: Floats | None = None  # of mean 1
    whitener: Floats | AlongAxes | None = None  # (n, n) symmetric

    def __call__(self, vectors: Floats) -> Floats:
        return self.whiten(self.scale(vectors))

    def scale(self, vectors: Floats) -> Floats:
        if self.weights is None:
            return vectors
        centred = vectors - (vectors @ self.weights / self.weights.sum())[..., None]
        centred *= np.sqrt(self.weights)
        return centred

    def whiten(self, vectors: Floats) -> Floats:
        return vectors if self.whitener is None else vectors @ self.whitener

    def whiten_roughly(self, vectors: Floats) -> Floats:
        """`whiten` in single precision, which is enough for a ratio of variances."""
        if isinstance(self.whitener, AlongAxes):
            return vectors @ self.whitener
        return (vectors.astype(np.float32) @ self._single_whitener).astype(np.float64)

    def of(self, design: Design, y: Floats) -> Design:
        """The design in the new rows, with a `y` that is already in them. No column is copied."""
        intercept = design.predictors.ones if self.weights is None else np.sqrt(self.weights)
        predictors = design.predictors.transformed(self, intercept)
        return replace(design, predictors=predictors, response=design.response.plain(y))

    @cached_property
    def row_lengths(self) -> Floats:
        """(n,) of the whitener. Whitening gives independent noise these standard deviations."""
        if isinstance(self.whitener, AlongAxes):
            return np.sqrt(self.whitener.axes.diagonal(self.whitener.factors**2))
        return np.linalg.norm(np.asarray(self.whitener), axis=1)

    @cached_property
    def _single_whitener(self) -> Singles:
        return np.asarray(self.whitener, np.float32)
