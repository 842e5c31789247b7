"""What a response model says about y."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.response import Response
from lassoband_schemas.errors import InputError
from lassoband_schemas.options.base import Model

FEWEST_INFORMATIVE_ROWS = 5


@dataclass(frozen=True)
class Scatter:
    """How a drawn response varies around its mean. Each family reads its own field."""

    noise_sd: float = 1.0  # linear
    dispersion: float = 0.0  # Poisson: α in the variance μ + αμ²
    censoring: float = 0.3  # Cox: the expected share of times that do not end in the event


class Family(ABC):
    """One response model. Its score and information, which inner loops need, are kernels."""

    model: ClassVar[Model]
    ratio_name: ClassVar[str | None] = None  # what the exponential of a coefficient is called
    is_linear: ClassVar[bool] = False  # whether least squares fits it, with no iteration
    has_intercept: ClassVar[bool] = True
    has_risk_sets: ClassVar[bool] = False  # then a row's score depends on the other rows
    has_dispersion: ClassVar[bool] = False  # α in the variance μ + αμ²
    has_wild_rows: ClassVar[bool] = False  # whether y is unbounded, and its variance estimated
    separates: ClassVar[bool] = False  # whether columns often fit y perfectly, as with two classes
    # The informative rows that each column needs in one fit of them all, and in a support. Columns
    # that are in a likelihood fit by chance inflate its other coefficients and their errors.
    rows_per_column: ClassVar[int] = 5
    rows_per_member: ClassVar[int] = 6
    undetected_odds: ClassVar[float] = 0.0  # the prior odds of any `attenuation`
    growth_with_noise: ClassVar[float] = 0.0  # noise of variance s² adds this·s² to the link

    def centred(self, response: Response) -> tuple[Response, float]:
        """The response as methods take it, and the mean that was taken off it."""
        return response, 0.0

    def null_intercept(self, y: Floats, weights: Floats, offset: Floats) -> float:
        """About the intercept of a model without columns."""
        return 0.0

    def attenuation(self, information: float) -> float:
        """Undetected effects of variance s² divide each coefficient by √(1 + this·s²).

        `information` is the mean weight of a row in the fit.
        """
        return 0.0

    def latent_share(self, share: float) -> float:
        """The correlation of the normal draws behind outcomes whose own correlation is `share`."""
        return share

    @abstractmethod
    def check(self, response: Response, name: str) -> None:
        """Raise an InputError if the column called `name` cannot be fitted under this model."""

    @abstractmethod
    def informative_rows(self, response: Response) -> int:
        """The sample size that counts: rare outcomes tell less than the number of rows suggests."""

    @abstractmethod
    def deviance(self, response: Response, linear_predictor: Floats) -> float:
        """Minus twice the log likelihood, up to a constant. The response's offset is added here."""

    @abstractmethod
    def inverse_link(self, linear_predictor: Floats) -> Floats:
        """The mean of y, or under Cox's model the relative hazard."""

    @abstractmethod
    def inverse_link_slope(self, linear_predictor: Floats) -> Floats:
        """The derivative of `inverse_link`, which carries a standard error to the mean's scale."""

    @abstractmethod
    def draw(
        self, linear_predictor: Floats, rng: np.random.Generator, scatter: Scatter
    ) -> Response:
        """A random response. `linear_predictor` includes the intercept and any offset."""


def with_offset(response: Response, linear_predictor: Floats) -> Floats:
    return linear_predictor if response.offset is None else linear_predictor + response.offset


def weighted_sum(response: Response, values: Floats) -> float:
    return float(values.sum() if response.weights is None else values @ response.weights)


class LogLinkFamily(Family):
    """A model whose linear predictor is the logarithm of a rate."""

    @staticmethod
    def refuse_negative(y: Floats, name: str, what_it_takes: str) -> None:
        if y.min() < 0:
            raise InputError(
                f"The response {name!r} is negative in {(y < 0).sum():,} of {len(y):,} rows, down "
                f"to {y.min():g}. {what_it_takes}, which are 0 or more."
            )

    def inverse_link(self, linear_predictor: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(linear_predictor)

    def inverse_link_slope(self, linear_predictor: Floats) -> Floats:
        return self.inverse_link(linear_predictor)
