"""What a method returns, on the scale of the standardised design."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtr, stdtrit

from lassoband.core.arrays import Floats, Indices, Mask, Singles

ROWS_PER_WALD_COLUMN = 5  # a larger group's joint covariance is too rough to invert


@dataclass(frozen=True)
class Intervals:
    estimate: Floats
    lower: Floats
    upper: Floats
    std_error: Floats | None = None
    p_value: Floats | None = None

    @classmethod
    def student(cls, estimate: Floats, std_error: Floats, df: Floats | float, level: float) -> Self:
        """Intervals and two-sided p-values from Student's t; `df=inf` gives the normal."""
        margin = -stdtrit(df, (1 - level) / 2) * std_error
        p_value = 2 * stdtr(df, -np.abs(estimate / std_error))
        return cls(estimate, estimate - margin, estimate + margin, std_error, p_value)

    def __getitem__(self, some: Indices | Mask) -> Self:
        return type(self)(*(None if each is None else each[some] for each in vars(self).values()))  # type: ignore[arg-type]

    def times(self, factor: float) -> Self:
        """In other units. `factor` is positive, and there are standard errors."""
        names = "estimate", "lower", "upper", "std_error"
        return replace(self, **{name: factor * getattr(self, name) for name in names})

    def reaching_down(self, factor: Floats | float) -> Self:
        """Also hold what the intervals would hold if they were divided by `factor`."""
        lower, upper = self.lower / factor, self.upper / factor
        return replace(
            self, lower=np.minimum(self.lower, lower), upper=np.maximum(self.upper, upper)
        )

    def replacing(self, some: Indices, others: "Intervals") -> Self:
        """With `others` in the places `some`. Both have every field."""
        values = np.array(list(vars(self).values()))
        values[:, some] = list(vars(others).values())
        return type(self)(*values)

    def with_p_values(self, p_value: Floats, alpha: float) -> Self:
        """Take these p-values, and move the bounds that face zero to agree with them.

        An interval then holds zero just if its p-value is above `alpha`. One that already
        agrees with its p-value, as Student's do, is left as it is.
        """
        size, is_positive = np.abs(self.estimate), self.estimate > 0
        # How far the interval reaches towards zero, and how far it must, in units of the estimate.
        margin = np.where(is_positive, self.estimate - self.lower, self.upper - self.estimate)
        beyond = np.minimum(ndtri(alpha / 2) / ndtri(p_value / 2).clip(max=-0.1), 2.0)
        is_found, is_short = p_value <= alpha, margin < size
        reach = np.where(is_found, p_value / alpha, beyond) * (1 - 1e-9)
        needed = np.where(is_short, np.maximum(margin, reach * size), margin)
        needed = np.where(is_found, np.minimum(needed, size * (1 - 1e-9)), needed)
        lower = np.where(is_positive & (needed != margin), size - needed, self.lower)
        upper = np.where(~is_positive & (needed != margin), needed - size, self.upper)
        return replace(self, lower=lower, upper=upper, p_value=p_value)


@dataclass(frozen=True)
class Joint:
    """The joint distribution of the targets' errors, for bands, max-T, groups and contrasts.

    Their covariance is `factor @ factor.T`, plus a diagonal that makes up any shortfall against
    the squared standard errors.
    """

    factor: Floats  # (targets, r) with r from n to 2n
    df: Floats  # (targets,) degrees of freedom; inf for the normal
    units: int  # the clusters, or else the rows
    resampled: Singles | None = None  # (resamples, targets) bootstrap t statistics
    # Adds a doubt about all the estimates' scale, which their standard errors leave out.
    widen: Callable[[Intervals], Intervals] | None = None


@dataclass(frozen=True)
class Draws:
    """Posterior draws, each of shape (chains, draws)."""

    columns: Indices  # design columns whose draws were kept
    coefficients: NDArray[np.floating]  # (chains, draws, len(columns))
    parameters: dict[str, Floats]  # such as sigma and tau; these need no change of units


@dataclass(frozen=True)
class Signal:
    """A set of correlated columns, at least one of which has an effect."""

    columns: Indices  # of the design, starting with the most probable
    probability: float
    least_correlation: float


@dataclass(frozen=True)
class GroupResult:
    test: Literal["wald", "max_t", "components"]
    statistic: float
    p_value: float


@dataclass(frozen=True)
class FirstStage:
    """How instruments move the treatment."""

    instruments: int  # how many were used
    slopes: dict[str, Floats] = field(default_factory=dict)  # for a unit of each, with its error
    f: float = np.nan
    is_split: bool = False  # whether they were combined on other rows; `f` is then of that one
    rejected: tuple[float, float] | None = None  # the only effects that the data rule out


@dataclass(frozen=True)
class Estimates:
    """Arrays follow `design.targets`. Dictionaries hold plain JSON values."""

    coefficients: Intervals
    selected: Mask | None = None
    not_selected: Mask | None = None  # left out by a method that gives those no real interval
    not_converged: Mask | None = None  # its chains disagree, or it has no estimate and is NaN
    spanned: Mask | None = None  # those of the latter that the other columns of every fit determine
    unbounded: Mask | None = None  # by the likelihood, so that only its penalty gives a bound
    infinite: Mask | None = None  # in a bound, for the status "unbounded"; the estimate may be NaN
    p_adjusted: Floats | None = None  # from a method that corrects for multiplicity itself
    inclusion_probability: Floats | None = None  # (p,) for every column of the design
    marginal_p_value: Floats | None = None  # (p,) likewise
    signals: list[Signal] | None = None
    signal_effects: Intervals | None = None  # for `signals`, each on the scale of its first column
    groups: dict[str, GroupResult] = field(default_factory=dict)  # for `design.groups`
    mc_error: Floats | None = None
    joint: Joint | None = None  # if `design.joint`
    contrasts: Intervals | None = None  # for `design.contrasts`; None derives them from `joint`
    means: Intervals | None = None  # for `design.rows`
    draws: Draws | None = None
    first_stage: FirstStage | None = None
    tuning: dict[str, Any] = field(default_factory=dict)
    diagnostics: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def is_given(self) -> Mask:
        """Whether each interval has converged, so that the user gets it."""
        every = np.ones(len(self.coefficients.estimate), bool)
        return every if self.not_converged is None else ~self.not_converged

    @property
    def is_spanned(self) -> Mask:
        return np.zeros_like(self.is_given) if self.spanned is None else self.spanned

    @property
    def is_bounded(self) -> Mask:
        """Whether the user gets each interval with both its bounds, which must then be finite."""
        return self.is_given if self.infinite is None else self.is_given & ~self.infinite
