"""The linear model: y is its linear predictor plus noise."""

from lassoband.core.predictors import standardise
from lassoband.core.response import Response
from lassoband.families.base import Family
from lassoband_schemas.errors import InputError


class Linear(Family):
    model = "linear"

    def check(self, response: Response, name: str) -> None:
        if standardise(response.y[:, None])[2][0] == 0:
            raise InputError(f"The response {name!r} is constant: nothing to explain.")
