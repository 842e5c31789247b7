"""The least-squares problem that stands in for the design: linearised, and then whitened."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.memo import Memo
from lassoband.core.predictors import Predictors, is_tall
from lassoband.core.run import Run, unwatched
from lassoband.methods.model_averaged.background import Background, Limits, find_background
from lassoband.methods.model_averaged.pilot import Pilot, find_pilot, largest_support
from lassoband.solvers.sandwich import estimate_design_effect

_MOST_ROWS_PER_COLUMN, _MOST_TALL_ROWS = 5, 3000  # the background's cost grows as n³
_PILOT_SHARE, _WHITENING_SHARE = 0.2, 0.35  # of the time, roughly


@dataclass(frozen=True)
class Working:
    original: Design
    pilot: Pilot | None  # unless the original is a plain linear model
    background: Background | None  # on very tall data there is none
    largest_support: int
    linear_design_effect: float  # `design_effect` before the rows are whitened
    _memo: Memo = field(default_factory=Memo, init=False)

    @property
    def linear(self) -> Design:
        """The design before it is whitened."""
        return self.original if self.pilot is None else self.pilot.linearised.design

    @property
    def is_whitened(self) -> bool:
        return self.background is not None and not self.background.is_absent

    @cached_property
    def design(self) -> Design:
        """The design after it is whitened."""
        return self.whitened(unwatched())

    def whitened(self, run: Run) -> Design:
        """`design`, with progress while it is first computed."""

        def compute() -> Design:
            assert self.background is not None
            linear = self.linear
            Xt = self.background.whiten_columns(linear.Xt, run)
            predictors = Predictors(Xt, linear.n_forced, linear.predictors.seed)
            return replace(linear, predictors=predictors).with_y(self.whiten(linear.y))

        return self._memo.get("whitened", compute) if self.is_whitened else self.linear

    @cached_property
    def tamed(self) -> Design:
        """`design` with the wild rows pulled in, so that no support is spent on absorbing them."""
        if self.background is None:
            return self.design
        return self.design.with_y(self.design.y - self.whiten(self.background.wild))

    @cached_property
    def design_effect(self) -> float:
        """How many rows tell as much as one independent row of equal weight."""
        if not self.is_whitened:
            return self.linear_design_effect
        return _design_effect(self.design, self.original)

    @property
    def intercept(self) -> Floats:
        """(n,) the influence vector of the intercept, in the rows of `design`."""
        gain = 1.0 if self.background is None else self.background.gain
        return _root_weights(self.original, self.pilot) / (self.original.n * gain)

    def with_background(self, run: Run, start: Indices | None = None) -> "Working":
        """Choose the background. Its forward selection begins with the columns in `start`."""
        effect = self.linear_design_effect
        can_be_wild = self.original.response.model in ("linear", "poisson")
        limits = Limits(max(1, round(self.largest_support / effect)), effect, can_be_wild)
        intercept = _root_weights(self.original, self.pilot)
        return replace(self, background=find_background(self.linear, intercept, limits, run, start))

    def linearise(self, vectors: Floats) -> Floats:
        """Centred vectors in the original rows, as `linear` would hold them."""
        return vectors if self.pilot is None else self.pilot.linearised.transform(vectors)

    def whiten(self, vectors: Floats) -> Floats:
        return vectors if self.background is None else self.background.whiten(vectors)


def working_design(design: Design, run: Run) -> Working:
    pilot, linear = None, design
    if not design.response.is_plain:
        pilot = find_pilot(design, run.part(0, _PILOT_SHARE))
        linear, run = pilot.linearised.design, run.part(_PILOT_SHARE, 1)
    working = Working(design, pilot, None, largest_support(design), _design_effect(linear, design))
    if gets_background(design):
        working = working.with_background(run.part(0, 1 - _WHITENING_SHARE))
        working.whitened(run.part(1 - _WHITENING_SHARE, 1))
    return working


def gets_background(design: Design) -> bool:
    """With few columns for the rows it matters little, and would dwarf the rest in cost."""
    free = design.p - design.n_forced
    is_affordable = design.n <= min(_MOST_ROWS_PER_COLUMN * free, _MOST_TALL_ROWS)
    return is_affordable or not is_tall(design.n, design.p, design.n_forced)


def _root_weights(design: Design, pilot: Pilot | None) -> Floats:
    return np.ones(design.n) if pilot is None else np.sqrt(pilot.linearised.weights)


def _design_effect(linear: Design, original: Design) -> float:
    weights = original.response.weights
    unequal = 1.0 if weights is None else float(np.mean(weights**2))  # Kish's effect of weighting
    return min(estimate_design_effect(linear) * unequal, max(1.0, linear.df / 4))
