"""The cells of a study's grid."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from lassoband_schemas.simulations import (
    Beta,
    Covariance,
    Distribution,
    DrawnDesign,
    OwnDesign,
    SimulationRequest,
    beta_values,
    values,
)


@dataclass(frozen=True)
class Shape:
    """A drawn design at one point of its grid."""

    covariance: Covariance
    n: int
    p: int
    rho: float
    fixed: bool


@dataclass(frozen=True)
class Setting:
    """One cell, as the request states it."""

    shape: Shape | None  # None for a data set's own X
    beta: Beta
    noise: Distribution
    sigma: float | None  # None takes that of the fit

    @property
    def fixed(self) -> bool:
        return self.shape is None or self.shape.fixed

    @property
    def design_key(self) -> int:
        """Seeds a fixed X, which cells of the same shape share."""
        return _digest(self.shape and list(vars(self.shape).values()))

    @property
    def key(self) -> int:
        """Seeds the replicates. It depends on this cell alone, and not on the rest of the grid."""
        return _digest([self.design_key, self.beta, self.noise, self.sigma])


def count_settings(request: SimulationRequest) -> int:
    """The number of cells, found without listing them."""
    noises = prod(map(len, _noise_grids(request)))
    return noises * sum(_count_shapes(design) * len(betas) for design, betas in _designs(request))


def list_settings(request: SimulationRequest) -> list[Setting]:
    noises = list(product(*_noise_grids(request)))
    return [
        Setting(shape, beta, noise, sigma or (None if beta == "fitted" else 1.0))
        for design, betas in _designs(request)
        for shape, beta, (noise, sigma) in product(_shapes(design), betas, noises)
    ]


def _designs(request: SimulationRequest) -> Iterator[tuple[DrawnDesign | OwnDesign, list[Beta]]]:
    """Each design with its coefficient vectors."""
    shared = beta_values("fitted" if request.beta is None else request.beta)
    for design in request.design if isinstance(request.design, list) else [request.design]:
        own = getattr(design, "beta", None)
        yield design, shared if own is None else beta_values(own)


def _noise_grids(request: SimulationRequest) -> list[list[Any]]:
    grids: list[Any] = [request.noise.distribution, request.noise.sigma]
    return [values(grid) for grid in grids]


def _grids(design: DrawnDesign) -> list[list[Any]]:
    """The distinct (covariance, rho), n and p. Independent columns have one rho, which is 0."""
    rhos, covariances = _distinct(design.rho), _distinct(design.covariance)
    correlations = [
        (covariance, rho + 0.0)
        for covariance in covariances
        for rho in ([0] if covariance == "independent" else rhos)
    ]
    return [correlations, _distinct(design.n), _distinct(design.p)]


def _distinct(grid: Any) -> list[Any]:
    return list(dict.fromkeys(values(grid)))


def _count_shapes(design: DrawnDesign | OwnDesign) -> int:
    return 1 if isinstance(design, OwnDesign) else prod(map(len, _grids(design)))


def _shapes(design: DrawnDesign | OwnDesign) -> list[Shape | None]:
    if isinstance(design, OwnDesign):
        return [None]
    return [
        Shape(covariance, n, p, rho, design.fixed)
        for (covariance, rho), n, p in product(*_grids(design))
    ]


def _digest(parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8])
