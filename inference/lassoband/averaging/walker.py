"""One chain, which takes its steps within a random working set of the columns.

A working set holds the chain's members, and each other column j with its own chance q_j. Given
that set, the posterior of the support is the usual one with each Bayes factor divided by q_j, which
is called its boost. So drawing sets and taking Gibbs steps in turn samples the whole posterior, at
a cost for each step that does not grow with p. The chances only decide how well the chain mixes.
"""

import numpy as np

from lassoband.averaging.draws import Stretch
from lassoband.core.arrays import Floats, Indices
from lassoband.kernels.supports.chain import Chain, Posterior
from lassoband.kernels.supports.walk import NOTE, STEPS_PER_LOOK, look_at_each_slot, walk
from lassoband.solvers.supports import empty_chain

_EVEN_SHARE = 0.2  # of the score, against 1 each for the inclusion probability and its root
_FEW_ROWS = 100  # with these, computing a set's products is quicker than collecting stored ones


class WorkingSets:
    """Draws sets of about `size` columns, which favour those of high `inclusion` probability.

    No set holds a `barred` column.
    """

    def __init__(self, posterior: Posterior, inclusion: Floats, size: int, barred: Indices) -> None:
        self._posterior, self._barred, p = posterior, barred, len(inclusion)
        self.chances = np.ones(p)
        if p > size:
            roots = np.sqrt(inclusion)
            scores = inclusion / inclusion.sum() + roots / roots.sum() + _EVEN_SHARE / p
            self.chances = _capped(scores, size)
        self._sure = np.flatnonzero(self.chances == 1)
        self._hazards = np.cumsum(-np.log1p(-np.where(self.chances < 1, self.chances, 0)))

    def draw(self, members: Indices, rng: np.random.Generator) -> tuple[Indices, Posterior]:
        """A set, and the posterior within it."""
        whole = self._posterior
        if len(self._sure) == len(self.chances) and len(whole.gram) and not len(self._barred):
            return self._sure, whole
        # A column is drawn if a Poisson process has a point within its share of the hazard.
        points = rng.uniform(0, self._hazards[-1], rng.poisson(self._hazards[-1]))
        drawn = np.searchsorted(self._hazards, np.sort(points))
        columns = np.unique(np.concatenate([self._sure, drawn, members]))
        if len(self._barred):
            columns = np.setdiff1d(columns, self._barred, assume_unique=True)
        if len(whole.gram) and whole.Xt.shape[1] > _FEW_ROWS:
            Xt, gram = whole.Xt[:0], whole.gram.take(columns[:, None] * len(whole.gram) + columns)
        else:
            Xt = whole.Xt[columns]
            gram = Xt @ Xt.T
        return columns, whole._replace(
            Xt=Xt,
            gram=gram,
            norms=whole.norms[columns],
            products=whole.products[columns],
            boosts=(1 / self.chances[columns]).astype(np.float32),
        )


def _capped(scores: Floats, total: int) -> Floats:
    """The scores scaled and capped at 1, so that they add up to about `total`."""
    is_capped = np.zeros(len(scores), bool)
    for _ in range(3):
        scaled = scores * (total - is_capped.sum()) / scores[~is_capped].sum()
        is_capped = scaled >= 1
    return np.minimum(scaled, 1.0)


class Walker:
    def __init__(self, members: Indices, slab: float, rng: np.random.Generator) -> None:
        self.members, self.slab, self._rng = members, slab, rng
        self._latest: tuple[Indices, Posterior, Chain]

    def advance(self, sets: WorkingSets, steps: int) -> Stretch:
        """Take `steps` within a new working set."""
        columns, posterior = sets.draw(self.members, self._rng)
        chain, size = empty_chain(posterior), len(self.members)
        chain.size[0], chain.members[:size] = size, np.searchsorted(columns, self.members)
        chain.rows[:size] = posterior.gram[chain.members[:size]]
        self._latest = columns, posterior, chain
        members, notes = self._blank(steps // STEPS_PER_LOOK)
        self.slab = walk(posterior, chain, self.slab, self._rng, columns, members, notes)
        self.members = columns[chain.members[: chain.size[0]]]
        return self._stretch(members, notes)

    def survey(self) -> Stretch:
        """Looks at every slot of the present support."""
        columns, posterior, chain = self._latest
        members, notes = self._blank(len(self.members) + 1)
        look_at_each_slot(posterior, chain, self.slab, columns, members, notes)
        return self._stretch(members, notes)

    def _blank(self, looks: int) -> tuple[np.ndarray, np.ndarray]:
        cap = len(self._latest[2].members)
        return np.full((looks, cap), -1, np.int32), np.zeros(looks, NOTE)

    def _stretch(self, members: np.ndarray, notes: np.ndarray) -> Stretch:
        columns, posterior, _ = self._latest
        width = max(int(notes["size"].max(initial=0)), 1)
        return Stretch(columns, posterior.boosts, members[:, :width], notes)
