"""The linear model: y is its linear predictor plus noise."""

from dataclasses import replace

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.predictors import standardise
from lassoband.core.response import Response
from lassoband.families.base import Family, Scatter, weighted_sum, with_offset
from lassoband_schemas.errors import InputError


class Linear(Family):
    model = "linear"
    is_linear = has_wild_rows = True
    rows_per_column = rows_per_member = 1  # only the degrees of freedom limit least squares

    def centred(self, response: Response) -> tuple[Response, float]:
        """An offset is simply subtracted."""
        y = _less_offset(response)
        mean = float(y.mean())
        return replace(response, y=y - mean - (y - mean).mean(), offset=None), mean

    def check(self, response: Response, name: str) -> None:
        if standardise(_less_offset(response)[:, None])[2][0] == 0:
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


def _less_offset(response: Response) -> Floats:
    return response.y if response.offset is None else response.y - response.offset
