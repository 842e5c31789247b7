"""A cell's design and truth on the standardised scale, ready for noise to be added."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.predictors import Predictors, standardise
from lassoband.core.response import Response
from lassoband.families import Scatter, family_of
from lassoband.simulation.cells import Setting
from lassoband.simulation.clusters import draw_together, with_shared_part
from lassoband.simulation.draw import draw_design, draw_noise
from lassoband.simulation.tally import Facts
from lassoband.simulation.truth import Truth, drawn_names
from lassoband_schemas.simulations import Distribution, Noise, SimulationRequest


@dataclass(frozen=True)
class Scene:
    design: Design  # its targets are the scored columns, and its y means nothing
    support: Indices  # columns of the design
    signal: Floats  # (n,) Xβ, with the intercept
    driver: int  # the column that heteroscedastic noise follows
    order: Indices  # for each scored coefficient, its place among the targets
    scale: Floats  # for each scored coefficient, signed: β in the user's units is β / scale
    facts: Facts
    scatter: Scatter
    cluster_share: float = 0.0  # of the noise's variance, where the design has clusters
    background: float = 0.0  # the variance that small effects of the other columns add to y

    def draw(self, distribution: Distribution, rng: np.random.Generator) -> Design:
        """The design with a new response."""
        given, cluster = self.design.response, self.design.cluster
        if family_of(given).is_linear:
            noise = draw_noise(distribution, self.design.columns(self.driver), rng)
            if cluster is not None:
                noise = with_shared_part(noise, cluster, self.cluster_share, rng)
            y = self.signal + self.scatter.noise_sd * noise
            if self.background:
                y += self._draw_background(rng)
            return self.design.with_y(y - y.mean())
        draw = partial(family_of(given).draw, rng=rng, scatter=self.scatter)
        link = self.signal if given.offset is None else self.signal + given.offset
        if cluster is None:
            drawn = draw(link)
        else:
            drawn = draw_together(draw, link, cluster, self.cluster_share, rng)
        return replace(self.design, response=replace(given, y=drawn.y, event=drawn.event))

    def _draw_background(self, rng: np.random.Generator) -> Floats:
        """The scored columns get no share of it, so that their true coefficients stay as stated."""
        effects = rng.standard_normal(self.design.p)
        effects[: self.design.n_forced] = effects[self.design.targets] = 0.0
        size = np.sqrt(self.background / max(int(np.count_nonzero(effects)), 1))
        return self.design.predictors.combination(size * effects)


def background_variance(noise: Noise, signal: Floats, scatter: Scatter) -> float:
    """The variance that gives the background its share of the response's."""
    share = noise.background or 0.0
    return share / (1 - share) * float(signal.var() + scatter.noise_sd**2)


def scatter_of(noise: Noise, usual: Scatter) -> Scatter:
    """`usual`, with what the request sets in its place."""
    return replace(
        usual, **noise.model_dump(include={"dispersion", "censoring"}, exclude_none=True)
    )


@dataclass(frozen=True)
class Drawn:
    """A drawn X, with the work that has been done on it."""

    predictors: Predictors
    scale: Floats
    position: Indices  # of each drawn column in `predictors`, where the treatments come first


def draw_columns(setting: Setting, truth: Truth, rng: np.random.Generator) -> Drawn:
    """Drawn columns are never constant or copies, so they skip the search that data sets get."""
    assert setting.shape is not None
    Xt, _, scale = standardise(draw_design(setting.shape, rng))
    columns = np.argsort(~np.isin(np.arange(len(Xt)), truth.treatments), kind="stable")
    if n_forced := len(truth.treatments):
        Xt = Xt[columns]
    predictors = Predictors(Xt, n_forced, seed=int(rng.integers(2**63)))
    return Drawn(predictors, scale, np.argsort(columns))


def drawn_facts(setting: Setting, truth: Truth, request: SimulationRequest) -> Facts:
    assert setting.shape is not None and setting.sigma is not None
    return Facts(
        n=setting.shape.n,
        p=setting.shape.p,
        model=request.model or "linear",
        sigma=setting.sigma,
        names=drawn_names(truth.scored),
        beta=truth.scored_beta.tolist(),
    )


def drawn_scene(drawn: Drawn, truth: Truth, facts: Facts, request: SimulationRequest) -> Scene:
    support, scored = drawn.position[truth.support], drawn.position[truth.scored]
    signal = (truth.effects * drawn.scale[truth.support]) @ drawn.predictors.columns(support)
    signal += request.baseline or 0.0
    targets = np.sort(scored)
    treatments = targets[targets < drawn.predictors.n_forced]
    design = Design(
        drawn.predictors, Response(signal, facts.model), targets, request.level, treatments
    )
    order, driver = np.searchsorted(targets, scored), int(drawn.position[0])
    scatter = scatter_of(request.noise, Scatter(facts.sigma))
    scale, background = (
        drawn.scale[truth.scored],
        background_variance(request.noise, signal, scatter),
    )
    return Scene(
        design, support, signal, driver, order, scale, facts, scatter, background=background
    )
