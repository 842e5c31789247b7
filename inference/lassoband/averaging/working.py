"""Stages 1 and 2: the least-squares problem that stands in for the design."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lassoband.averaging.background import Background, find_background
from lassoband.averaging.pilot import Pilot, find_pilot, largest_support
from lassoband.averaging.rough import RoughFit, fit_roughly
from lassoband.averaging.tuning import Tuning
from lassoband.core.arrays import Floats
from lassoband.core.design import Design
from lassoband.core.predictors import is_tall, project_off
from lassoband.core.run import Run
from lassoband.families import family_of
from lassoband.solvers.noise import Noise, noise_in
from lassoband.solvers.sandwich import design_effect_of
from lassoband.solvers.transform import Transform


@dataclass(frozen=True)
class Working:
    original: Design
    transform: Transform
    design: Design  # the original in the rows that `transform` gives
    design_effect: float  # how many of those rows tell as much as one independent row
    largest_support: int
    tuning: Tuning
    pilot: Pilot | None  # unless the original is a plain linear model
    rough: RoughFit  # before any whitening
    background: Background | None = None  # on very tall data none is sought
    before: "Working | None" = None  # if the rows have been whitened

    @property
    def is_whitened(self) -> bool:
        return self.before is not None

    @property
    def unwhitened(self) -> "Working":
        return self.before or self

    @cached_property
    def spread(self) -> Floats | None:
        """The noise's variance in each row. A background that takes up the noise evens it out."""
        weights = self.original.response.weights
        if weights is None or not self.is_whitened:
            return weights
        assert self.background is not None
        return (
            1
            + (weights - 1) * np.minimum(self.transform.row_lengths / self.background.gain, 1) ** 2
        )

    @cached_property
    def noise(self) -> Noise:
        """From the fit of the forced columns and the background's probable ones."""
        design = self.design
        if self.spread is None and design.cluster is None:
            return Noise(None)
        chosen = np.arange(0) if self.background is None else self.background.support
        columns = design.columns(np.append(np.arange(design.n_forced), chosen))
        basis = np.linalg.qr(np.vstack([design.predictors.ones, columns]).T)[0]
        noise = noise_in(design, basis, project_off(design.y, basis), self.spread)
        return noise if family_of(self.original).is_linear else noise.with_variance(1.0)

    @property
    def tamed(self) -> Design:
        """The design that decides which columns matter. Estimates use every row as it is."""
        if not self.rough.excess.any():
            return self.design
        return self.design.with_y(self.design.y - self.transform.whiten(self.rough.excess))


def linearise(design: Design, tuning: Tuning, run: Run) -> Working:
    """Stage 1. A plain linear model stays as it is."""
    pilot, transform, linear = None, Transform(), design
    if not design.response.is_plain:
        pilot = find_pilot(design, tuning, run)
        transform, linear = pilot.linearised.transform, pilot.linearised.design
    effect, largest = design_effect_of(linear, design), largest_support(design, tuning)
    rough = fit_roughly(linear, largest, family_of(design).has_wild_rows, tuning, run.part(1, 1))
    return Working(design, transform, linear, effect, largest, tuning, pilot, rough)


def whiten(working: Working, run: Run) -> Working:
    """Stage 2. With few columns for the rows a background matters little, and costs much."""
    design, (per_column, most) = working.design, working.tuning.tall_background
    is_affordable = design.n <= min(per_column * (design.p - design.n_forced), most)
    if screened := design.predictors.screened:
        if screened.axes is None:
            return working
    elif is_tall(design.n, design.p, design.n_forced) and not is_affordable:
        return working
    sparse = working.rough.support, working.largest_support, working.design_effect
    background = find_background(
        working.tamed, *sparse, working.spread, working.tuning, run.part(0, 0.7)
    )
    working = replace(working, background=background)
    if background.is_absent:
        return working
    transform = replace(working.transform, whitener=background.whitener())
    design = transform.of(working.original, transform.whiten(working.design.y))
    design = replace(design, predictors=design.predictors.stored(run.part(0.7, 1)))
    effect = design_effect_of(design, working.original)
    return replace(
        working, transform=transform, design=design, design_effect=effect, before=working
    )
