"""The linear model: y is its linear predictor plus noise."""

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.predictors import standardise
from lassoband.core.response import Response
from lassoband.families.base import Family, Scatter, weighted_sum, with_offset
from lassoband_schemas.errors import InputError


class Linear(Family):
    model = "linear"

    def check(self, response: Response, name: str) -> None:
        if standardise(response.y[:, None])[2][0] == 0:
            raise InputError(f"The response {name!r} is constant: nothing to explain.")

    def informative_rows(self, response: Response) -> int:
        return len(response.y)

    def deviance(self, response: Response, linear_predictor: Floats) -> float:
        residual = response.y - with_offset(response, linear_predictor)
        return weighted_sum(response, residual**2)

    def inverse_link(self, linear_predictor: Floats) -> Floats:
        return linear_predictor

    def inverse_link_slope(self, linear_predictor: Floats) -> Floats:
        return np.ones_like(linear_predictor)

    def draw(
        self, linear_predictor: Floats, rng: np.random.Generator, scatter: Scatter
    ) -> Response:
        return Response(rng.normal(linear_predictor, scatter.noise_sd))
