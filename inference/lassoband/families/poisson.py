"""Poisson regression: y counts events, and the linear predictor is the log of its mean."""

import numpy as np
from scipy.special import logsumexp

from lassoband.core.arrays import Floats
from lassoband.core.response import Response
from lassoband.families.base import (
    FEWEST_INFORMATIVE_ROWS,
    LogLinkFamily,
    Scatter,
    weighted_sum,
    with_offset,
)
from lassoband_schemas.errors import InputError

_LARGEST_MEAN = 1e15  # beyond this a float no longer holds every whole number


class Poisson(LogLinkFamily):
    model = "poisson"
    ratio_name = "rate ratio"
    has_dispersion = has_wild_rows = True
    growth_with_noise = 0.5  # the mean of a lognormal

    def null_intercept(self, y: Floats, weights: Floats, offset: Floats) -> float:
        return float(np.log(y @ weights) - logsumexp(offset, b=weights))

    def check(self, response: Response, name: str) -> None:
        y = response.y
        self.refuse_negative(y, name, "The Poisson model takes counts")
        if y.min() == y.max():
            raise InputError(f"The response {name!r} is constant: nothing to explain.")
        if self.informative_rows(response) < FEWEST_INFORMATIVE_ROWS:
            raise InputError(
                f"Too few events: the response {name!r} is above 0 in only "
                f"{np.count_nonzero(y)} of {len(y):,} rows."
            )

    def informative_rows(self, response: Response) -> int:
        """Twice the rows with a count above 0, as for a rare class, and at most all rows."""
        return min(len(response.y), 2 * int(np.count_nonzero(response.y)))

    def deviance(self, response: Response, linear_predictor: Floats) -> float:
        log_mean = with_offset(response, linear_predictor)
        return 2 * weighted_sum(response, self.inverse_link(log_mean) - response.y * log_mean)

    def draw(
        self, linear_predictor: Floats, rng: np.random.Generator, scatter: Scatter
    ) -> Response:
        """Poisson counts, or negative binomial ones if there is dispersion."""
        mean = self.inverse_link(linear_predictor)
        if scatter.dispersion:
            mean = mean * rng.gamma(1 / scatter.dispersion, scatter.dispersion, len(mean))
        if not mean.max() <= _LARGEST_MEAN:
            raise InputError(
                f"These coefficients give expected counts above {_LARGEST_MEAN:.0e}. They are on "
                "the log scale: choose smaller ones."
            )
        return Response(rng.poisson(mean).astype(float), self.model)
