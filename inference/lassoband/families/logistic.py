"""Logistic regression: y is 0 or 1, and the linear predictor is the log odds of 1."""

import math

import numpy as np
from scipy.special import expit, logit

from lassoband.core.arrays import Floats
from lassoband.core.response import Response
from lassoband.families.base import (
    FEWEST_INFORMATIVE_ROWS,
    Family,
    Scatter,
    weighted_sum,
    with_offset,
)
from lassoband_schemas.errors import InputError


class Logistic(Family):
    model = "logistic"
    ratio_name = "odds ratio"
    separates = True
    rows_per_member = 14  # with five, intervals at n = 100 were a quarter wider
    undetected_odds = 0.2

    def attenuation(self, information: float) -> float:
        """(16√3/(15π))², from Zeger, Liang and Albert (1988)."""
        return 0.346

    def null_intercept(self, y: Floats, weights: Floats, offset: Floats) -> float:
        return float(logit(np.average(y, weights=weights)) - offset.mean())

    def latent_share(self, share: float) -> float:
        """Sheppard's formula."""
        return math.sin(math.pi / 2 * share)

    def check(self, response: Response, name: str) -> None:
        if (rows := self.informative_rows(response)) < FEWEST_INFORMATIVE_ROWS:
            raise InputError(
                f"Too few events: the rarer value of the response {name!r} is in {rows // 2} of "
                f"{len(response.y):,} rows. The logistic model needs at least "
                f"{math.ceil(FEWEST_INFORMATIVE_ROWS / 2)} of each."
            )

    def informative_rows(self, response: Response) -> int:
        """Twice the rarer class."""
        ones = int(response.y.sum())
        return 2 * min(ones, len(response.y) - ones)

    def deviance(self, response: Response, linear_predictor: Floats) -> float:
        log_odds = with_offset(response, linear_predictor)
        return 2 * weighted_sum(response, np.logaddexp(0, log_odds) - response.y * log_odds)

    def inverse_link(self, linear_predictor: Floats) -> Floats:
        return expit(linear_predictor)

    def inverse_link_slope(self, linear_predictor: Floats) -> Floats:
        return expit(linear_predictor) * expit(-linear_predictor)

    def draw(
        self, linear_predictor: Floats, rng: np.random.Generator, scatter: Scatter
    ) -> Response:
        is_one = rng.random(len(linear_predictor)) < self.inverse_link(linear_predictor)
        return Response(is_one.astype(float), self.model)
