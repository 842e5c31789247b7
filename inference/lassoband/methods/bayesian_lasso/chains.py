"""The four chains, run in short calls, and the records of their draws."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.run import Run
from lassoband.methods.bayesian_lasso.derived import Derived
from lassoband.methods.bayesian_lasso.records import CoarseRecord, Record, SparseRecord
from lassoband.methods.bayesian_lasso.sampler import CALL_SECONDS, CHAINS, ChainSampler

ADAPTATION = (2, 3, 5, 10, 20)  # iterations between changes to the samplers' moves
_CALL_CELLS = 2**20  # the most values that one call to a sampler may draw
_CAPACITY = 2000  # draws of each chain, unless the user sets their number
# Each chain keeps this many draws of the targets in `rest`, or more if they fit in these cells.
_REST_CAPACITY, _REST_CELLS = 1000, 2**21
_LEADING = 250  # coefficients with draws to download, when most columns are reported
_MOST_CELLS = 2**24  # the most values in the draws to download

Sink = Callable[[int, Floats, Floats | csr_array], None]  # chain, parameters, free coefficients


class Chains:
    """Chains whose moves have been tuned. `length` is each one's number of draws, if it is set.

    The coefficients' draws are in three records: `forced`, `free`, and `rest` for the free targets
    that are too many to hold in full.
    """

    def __init__(
        self,
        design: Design,
        samplers: list[ChainSampler],
        selection: bool,
        length: int | None,
        run: Run,
    ) -> None:
        self.design, self.selection = design, selection
        self._samplers, self._run = samplers, run
        self._derived = Derived(design, run.rng)
        self.start = self.end = 0  # the recorded iterations, counted from the end of adaptation

        capacity, free = length or _CAPACITY, np.arange(design.n_forced, design.p)
        self._most_kept = _MOST_CELLS // (CHAINS * capacity)
        self.parameters = Record(np.arange(2 + selection), capacity)  # σ, τ, the support's size
        self.forced = Record(np.arange(design.n_forced), capacity)
        self.contrasts, self.means = (
            Record(np.arange(0 if combinations is None else len(combinations)), capacity)
            for combinations in (design.contrasts, design.rows)
        )
        self._evidence = np.zeros(len(free))
        for count in ADAPTATION:
            self._advance(count, lambda *_: None)
            self._adapt()
        self._strength = np.append(np.full(design.n_forced, np.inf), self._evidence)
        if selection:
            self.free: Record = SparseRecord(free, capacity)
        else:
            leading = self._strongest(free, min(_LEADING, self._most_kept))
            self.free = Record(np.union1d(leading, np.intersect1d(self.kept(), free)), capacity)
        # Targets too many to hold in full are held in single precision, and thinned sooner.
        rest = np.setdiff1d(np.intersect1d(design.targets, free), self.free.columns)
        room = max(_REST_CAPACITY, _REST_CELLS // max(len(rest), 1))
        self.rest = CoarseRecord(rest, min(capacity, room), float(design.free_y.std()))

    @property
    def coefficients(self) -> list[Record]:
        return [self.forced, self.free, self.rest]

    @property
    def iterations(self) -> int:
        """Of all chains together, warm-up included."""
        return CHAINS * (sum(ADAPTATION) + self.end)

    def seconds(self) -> float:
        """The rough cost of one iteration of one chain."""
        return max(sampler.seconds() for sampler in self._samplers)

    def extend(self, start: int, end: int) -> None:
        """Run on to iteration `end`, and keep the draws from `start` on."""
        for record in (self.parameters, *self.coefficients, self.contrasts, self.means):
            record.plan(start, end)
        if self.end:
            self._adapt()
        self._advance(end - self.end, self._record)
        self.start, self.end = start, end

    def kept(self) -> Indices:
        """The targets whose draws the user gets: all of a short list, or else the strongest."""
        design = self.design
        if self.selection:
            self._strength[design.n_forced :] = self.free.inclusion()
        chosen = 2 * len(design.targets) <= design.p
        most = self._most_kept if chosen else min(_LEADING, self._most_kept)
        return self._strongest(design.targets, most)

    def _strongest(self, columns: Indices, count: int) -> Indices:
        return np.sort(columns[np.argsort(-self._strength[columns], kind="stable")[:count]])

    def _adapt(self) -> None:
        """Pool the chains' evidence, which counts for half as much at each later adaptation."""
        self._evidence /= 2
        for sampler in self._samplers:
            self._evidence += sampler.evidence
            sampler.evidence.fill(0.0)
        for sampler in self._samplers:
            sampler.adapt(self._evidence)

    def _record(self, chain: int, parameters: Floats, beta: Floats | csr_array) -> None:
        self.parameters.append(chain, parameters)
        derived = self._derived.draw(chain, parameters[:, 0], beta)
        for record, draws in zip((self.forced, self.contrasts, self.means), derived, strict=True):
            record.append(chain, draws)
        if self.selection:
            self.free.append(chain, beta)
        else:
            q = self.design.n_forced
            self.free.append(chain, beta.take(self.free.columns - q, axis=1))
            self.rest.append(chain, beta.take(self.rest.columns - q, axis=1))

    def _advance(self, total: int, sink: Sink) -> None:
        run, left = self._run, [total] * CHAINS
        calls = Run(run.rng, lambda _: run.report(), run.threads)  # cancels, but shows no progress
        width = 1 + len(self.means.columns) + len(self.contrasts.columns) + len(self.forced.columns)
        width += 0 if self.selection else self.design.p

        def advance(chain: int) -> None:
            sampler = self._samplers[chain]
            most = max(1, int(min(CALL_SECONDS / sampler.seconds(), _CALL_CELLS / width)))
            count = min(left[chain], most)
            sink(chain, *sampler.advance(count, calls.pause))
            left[chain] -= count

        while any(left):
            calls.map(advance, [chain for chain in range(CHAINS) if left[chain]])
            run.report(1 - sum(left) / (CHAINS * total))
