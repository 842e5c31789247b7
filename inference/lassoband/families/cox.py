"""Cox's model: y is a time that may be censored, and the linear predictor is a log hazard."""

import numpy as np
import scipy  # it loads `optimize` on first use, which spares most processes its time and memory
from scipy.special import expit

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


class Cox(LogLinkFamily):
    model = "cox"
    ratio_name = "hazard ratio"
    has_intercept, has_risk_sets = False, True
    undetected_odds = 0.1  # times show such effects more clearly than two classes do

    def attenuation(self, information: float) -> float:
        """Fitted to large simulated cohorts. The information is the share of rows with an event."""
        return float(1.25 * np.sqrt(information))

    def check(self, response: Response, name: str) -> None:
        times = response.y
        self.refuse_negative(times, name, "Cox's model takes times")
        if times.min() == times.max() and response.strata is None:
            raise InputError(
                f"The response {name!r} is constant, so the times have no order. To explain who "
                "had the event, make that column the response. For matched sets, give strata."
            )
        if (events := self.informative_rows(response)) < FEWEST_INFORMATIVE_ROWS:
            raise InputError(
                f"Too few events: {events} of the {len(times):,} times in {name!r} ended in one. "
                f"Cox's model needs at least {FEWEST_INFORMATIVE_ROWS}."
            )

    def informative_rows(self, response: Response) -> int:
        """The events."""
        assert response.event is not None
        return int(response.event.sum())

    def deviance(self, response: Response, linear_predictor: Floats) -> float:
        """From the partial likelihood. Ties are Breslow's, which is enough to compare fits."""
        log_risks, order = with_offset(response, linear_predictor), np.argsort(-response.y)
        weighted = log_risks if response.weights is None else log_risks + np.log(response.weights)
        last_at_risk = np.searchsorted(-response.y[order], -response.y, side="right") - 1
        log_totals = np.logaddexp.accumulate(weighted[order])[last_at_risk]
        assert response.event is not None
        return 2 * weighted_sum(response, response.event * (log_totals - log_risks))

    def draw(
        self, linear_predictor: Floats, rng: np.random.Generator, scatter: Scatter
    ) -> Response:
        """Exponential times, censored by exponential times that do not depend on the predictors."""
        n = len(linear_predictor)
        log_times = np.log(rng.standard_exponential((2, n)))
        to_event = log_times[0] - linear_predictor
        to_censoring = log_times[1] - _log_censoring_rate(linear_predictor, scatter.censoring)
        ranks = np.minimum(to_event, to_censoring).argsort().argsort()
        return Response(ranks + 1.0, self.model, to_event <= to_censoring)  # only the order counts


def _log_censoring_rate(log_hazard: Floats, share: float) -> float:
    """The rate at which this share of the rows is censored before the event, on average."""
    if share == 0:
        return -np.inf
    lowest, highest = log_hazard.min() - 50, log_hazard.max() + 50
    return scipy.optimize.brentq(
        lambda rate: expit(rate - log_hazard).mean() - share, lowest, highest
    )
