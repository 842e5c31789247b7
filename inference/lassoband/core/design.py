"""What every method takes: predictors, a response, and the questions to answer."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.predictors import Predictors, Some
from lassoband.core.response import Response


@dataclass(frozen=True, eq=False)
class Design:
    """Under the linear model y is centred, has no offset, and keeps the response's units."""

    predictors: Predictors
    response: Response
    targets: Indices  # the columns to estimate, ascending; may be empty
    level: float = 0.95
    treatments: Indices = field(default_factory=lambda: np.empty(0, np.int64))  # forced targets
    groups: dict[str, Indices] = field(default_factory=dict)  # of free columns, to test as wholes
    contrasts: Floats | None = None  # (k, p) weights c; estimate c·β. Its columns are targets
    rows: Floats | None = None  # (m, p) standardised rows x; estimate the linear predictor there
    joint: bool = False  # whether the joint distribution of the estimates is wanted
    seeks_signals: bool = True  # False for a fit that only serves another estimate

    def with_y(self, y: Floats) -> Self:
        """The same design with other values of the response. It keeps the work done on X."""
        return replace(self, response=replace(self.response, y=y))

    def columns(self, some: Some | int) -> Floats:
        return self.predictors.columns(some)

    @property
    def y(self) -> Floats:
        return self.response.y

    @property
    def n(self) -> int:
        return self.predictors.n

    @property
    def p(self) -> int:
        return self.predictors.p

    @property
    def n_forced(self) -> int:
        return self.predictors.n_forced

    @property
    def df(self) -> int:
        return self.predictors.df

    @property
    def cluster(self) -> Indices | None:
        return self.response.cluster

    @cached_property
    def free_y(self) -> Floats:
        """y with the forced columns projected out."""
        return self.predictors.without_forced(self.y)
