"""A cell's design and truth on the standardised scale, ready for noise to be added."""

from dataclasses import dataclass, replace

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design, Memo, standardise
from lassoband.simulation.cells import Setting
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

    def with_noise(self, distribution: Distribution, rng: np.random.Generator) -> Design:
        noise = draw_noise(distribution, self.design.Xt[self.driver], rng)
        y = self.signal + self.facts.sigma * noise
        return replace(self.design, y=y - y.mean())


@dataclass(frozen=True)
class Drawn:
    """A drawn X, with the work that has been done on it."""

    Xt: Floats
    scale: Floats
    memo: Memo


def draw_columns(setting: Setting, rng: np.random.Generator) -> Drawn:
    """Drawn columns are never constant or copies, so they skip the search that data sets get."""
    assert setting.shape is not None
    Xt, _, scale = standardise(draw_design(setting.shape, rng))
    return Drawn(Xt, scale, Memo(int(rng.integers(2**63))))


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
    signal = (truth.effects * drawn.scale[truth.support]) @ drawn.Xt[truth.support]
    design = Design(drawn.Xt, signal, truth.scored, level=level, memo=drawn.memo)
    order = np.arange(len(truth.scored))
    return Scene(design, truth.support, signal, 0, order, drawn.scale[truth.scored], facts)
