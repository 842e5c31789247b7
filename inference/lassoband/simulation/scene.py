"""A cell's design and truth on the standardised scale, ready for noise to be added."""

from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.predictors import Predictors, standardise
from lassoband.core.response import Response
from lassoband.simulation.cells import Setting
from lassoband.simulation.clusters import with_shared_part
from lassoband.simulation.draw import draw_design, draw_noise
from lassoband.simulation.tally import Facts
from lassoband.simulation.truth import Truth, drawn_names
from lassoband_schemas.simulations import Distribution


@dataclass(frozen=True)
class Scene:
    design: Design  # its targets are the scored columns, and its y means nothing
    support: Indices  # columns of the design
    signal: Floats  # (n,) Xβ
    driver: int  # the column that heteroscedastic noise follows
    order: Indices  # for each scored coefficient, its place among the targets
    scale: Floats  # for each scored coefficient, signed: β in the user's units is β / scale
    facts: Facts
    cluster_share: float = 0.0  # of the noise's variance, where the design has clusters

    def with_noise(self, distribution: Distribution, rng: np.random.Generator) -> Design:
        noise = draw_noise(distribution, self.design.Xt[self.driver], rng)
        if self.design.cluster is not None:
            noise = with_shared_part(noise, self.design.cluster, self.cluster_share, rng)
        y = self.signal + self.facts.sigma * noise
        return self.design.with_y(y - y.mean())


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


def drawn_facts(setting: Setting, truth: Truth) -> Facts:
    assert setting.shape is not None and setting.sigma is not None
    return Facts(
        n=setting.shape.n,
        p=setting.shape.p,
        sigma=setting.sigma,
        names=drawn_names(truth.scored),
        beta=truth.scored_beta.tolist(),
    )


def drawn_scene(drawn: Drawn, truth: Truth, facts: Facts, level: float) -> Scene:
    support, scored = drawn.position[truth.support], drawn.position[truth.scored]
    signal = (truth.effects * drawn.scale[truth.support]) @ drawn.predictors.Xt[support]
    targets = np.sort(scored)
    treatments = targets[targets < drawn.predictors.n_forced]
    design = Design(drawn.predictors, Response(signal), targets, level, treatments)
    order, driver = np.searchsorted(targets, scored), int(drawn.position[0])
    return Scene(design, support, signal, driver, order, drawn.scale[truth.scored], facts)
