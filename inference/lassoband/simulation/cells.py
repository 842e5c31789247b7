"""The cells of a study's grid."""

import hashlib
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
    """An upper bound on the number of cells, found without listing them."""
    noises = prod(map(len, _noise_grids(request)))
    return noises * sum(
        prod(map(len, _grids(design))) * len(_betas(request, design))
        for design in _designs(request)
    )


def list_settings(request: SimulationRequest) -> list[Setting]:
    settings = []
    noises = list(product(*_noise_grids(request)))
    for design in _designs(request):
        for shape, beta, (noise, sigma) in product(
            _shapes(design), _betas(request, design), noises
        ):
            settings.append(
                Setting(shape, beta, noise, sigma or (None if beta == "fitted" else 1.0))
            )
    return settings


def _designs(request: SimulationRequest) -> list[DrawnDesign | OwnDesign]:
    return [*request.design] if isinstance(request.design, list) else [request.design]


def _noise_grids(request: SimulationRequest) -> list[list[Any]]:
    grids: list[Any] = [request.noise.distribution, request.noise.sigma]
    return [values(grid) for grid in grids]


def _grids(design: DrawnDesign | OwnDesign) -> list[list[Any]]:
    if isinstance(design, OwnDesign):
        return []
    return [values(design.covariance), values(design.rho), values(design.n), values(design.p)]


def _shapes(design: DrawnDesign | OwnDesign) -> list[Shape | None]:
    """Independent columns appear once, however many values `rho` lists."""
    if isinstance(design, OwnDesign):
        return [None]
    shapes = (
        Shape(covariance, n, p, 0.0 if covariance == "independent" else rho + 0.0, design.fixed)
        for covariance, rho, n, p in product(*_grids(design))
    )
    return list(dict.fromkeys(shapes))


def _betas(request: SimulationRequest, design: DrawnDesign | OwnDesign) -> list[Beta]:
    given = (getattr(design, "beta", None), request.beta, "fitted")
    return beta_values(next(betas for betas in given if betas is not None))


def _digest(parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8])
